"""Profiles and height fields touch on their own smooth surfaces."""

import numpy as np
import pytest
from rigs import G, turn
from scipy.integrate import solve_ivp

import polhode as ph

RADIUS, THROW, ROLLER = 0.05, 0.02, 0.01


def circle(radius, count=72, center=(0, 0)):
    angles = np.arange(count) * 2 * np.pi / count
    return center + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def terrain(height, size=2.0, count=21, **options):
    x, y = np.meshgrid(*[np.linspace(-size / 2, size / 2, count)] * 2)
    return ph.HeightField(height(x, y), size=size, **options)


def world(shape, *, rotation=None, **rule):
    model = ph.Model(gravity=(0, 0, -G))
    ground = model.add(ph.Obstacle(shape, rotation=rotation))
    model.add(ph.Contact(**rule))
    return model, ground


def flat_lift(angle):
    """The height of a flat follower on an eccentric, and its second derivative."""
    return RADIUS + THROW * np.cos(angle), -THROW * np.cos(angle)


def round_lift(angle, radius=ROLLER):
    sine, cosine = THROW * np.sin(angle), THROW * np.cos(angle)
    root = np.sqrt((RADIUS + radius) ** 2 - sine**2)
    return cosine + root, -cosine - (cosine**2 - sine**2) / root - (sine * cosine) ** 2 / root**3


WEDGE = [(0, 0, -0.004), (0, 0, 0.004), *[(x, 0.03, z) for x in (-0.005, 0.005) for z in (-0.004, 0.004)]]
FOLLOWERS = {
    "wide plate": (lambda: ph.Box(0.1, 0.02, 0.03), 0.01, flat_lift),
    "flush plate": (lambda: ph.Box(0.1, 0.02, 0.01), 0.01, flat_lift),
    "narrow plate": (lambda: ph.Box(0.1, 0.02, 0.004), 0.01, flat_lift),
    "ball": (lambda: ph.Sphere(ROLLER), 0, round_lift),
    "wide roller": (lambda: ph.Cylinder(ROLLER, 0.03), 0, round_lift),
    "flush roller": (lambda: ph.Cylinder(ROLLER, 0.01), 0, round_lift),
    "narrow roller": (lambda: ph.Cylinder(ROLLER, 0.004), 0, round_lift),
    "capsule": (lambda: ph.Capsule(ROLLER, 0.03), 0, round_lift),
    "profile": (lambda: ph.Profile(circle(ROLLER), 0.01), 0, round_lift),
    "knife": (lambda: ph.ConvexHull(WEDGE), 0, lambda angle: round_lift(angle, 0.0)),
}


def cam_and_follower(name, speed, **rule):
    shape, offset, lift = FOLLOWERS[name]
    model = ph.Model(gravity=(0, -G, 0))
    cam = model.add(ph.RigidBody(shape=ph.Profile(circle(RADIUS, center=(0, THROW)), 0.01), mass=1))
    follower = model.add(ph.RigidBody(shape=shape(), mass=0.5, position=(0, lift(0.0)[0] + offset, 0)))
    model.add(
        ph.Motion(
            model.add(ph.Revolute(model.ground, cam, at=(0, 0, 0), axis=(0, 0, 1))), lambda t: speed * t
        )
    )
    model.add(ph.Prismatic(model.ground, follower, axis=(0, 1, 0)))
    model.add(ph.Contact(**rule))
    return model, cam, follower


@pytest.mark.parametrize("name", FOLLOWERS)
def test_a_cams_follower_feels_the_force_of_its_closed_form(name):
    model, cam, follower = cam_and_follower(name, 12.0, friction=0.1)
    result = ph.simulate(model, 1.0, times=101, start=ph.assemble(model))
    height, bend = FOLLOWERS[name][2](12.0 * result.t)
    assert result[follower].position[:, 1] == pytest.approx(height + FOLLOWERS[name][1], abs=1e-9)
    assert result[cam, follower].force[:, 1] == pytest.approx(0.5 * (G + 144 * bend), rel=1e-6)
    assert result.stats.steps < 200 and np.abs(result.energy.residual).max() < 1e-8


@pytest.mark.parametrize("name", ["flush plate", "narrow roller"])
def test_a_follower_lifts_off_at_the_speed_that_gravity_cannot_follow(name):
    lift, offset = FOLLOWERS[name][2], FOLLOWERS[name][1]
    critical, gaps = np.sqrt(-G / lift(0.0)[1]), []
    for speed in (critical * (1 - 1e-4), critical * (1 + 1e-3)):
        model, _, follower = cam_and_follower(name, speed)
        result = ph.simulate(model, 0.6, times=601, start=ph.assemble(model))
        gaps.append((result[follower].position[:, 1] - offset - lift(speed * result.t)[0]).max())
    assert gaps[0] < 1e-10 < 1e-8 < gaps[1]


@pytest.mark.parametrize("options", [{"step": 0.001}, {"method": "moreau"}], ids=str)
@pytest.mark.parametrize("name", ["flush plate", "flush roller", "profile"])
def test_time_stepping_follows_a_cam_too(name, options):
    model, _, follower = cam_and_follower(name, 12.0, friction=0.1)
    result = ph.simulate(model, 0.6, times=31, start=ph.assemble(model), **options)
    height = FOLLOWERS[name][2](12.0 * result.t)[0] + FOLLOWERS[name][1]
    assert result[follower].position[:, 1] == pytest.approx(height, abs=5e-6)


def test_a_ball_loops_the_loop_inside_a_track():
    model, track = world(
        ph.Profile(circle(0.6), 0.1, holes=[circle(0.5)]), rotation=turn(np.pi / 2, 0, 0), friction=2
    )
    motion = {"velocity": (5, 0, 0), "angular_velocity": (0, 100, 0)}
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.05), mass=1, position=(0, 0, -0.45), **motion))
    result = ph.simulate(model, 1.0, times=51)
    place = result[ball].position
    speed2 = 25 - G * (place[:, 2] + 0.45) / 0.7
    pressing = np.vecdot(result[track, ball].force, place / -0.45)
    assert place[:, 2].max() > 0.44
    assert pressing == pytest.approx(speed2 / 0.45 - G * place[:, 2] / 0.45, rel=1e-6)


def test_an_ellipse_rocks_on_a_floor_as_its_own_equation_says():
    a, b = 0.2, 0.1
    for floor in (
        ph.Plane(),
        ph.Compound([ph.Part(ph.Box(1, 1, 0.1), (x, 0, -0.05)) for x in (-0.52, 0.48)]),
    ):
        model, _ = world(floor, friction=1)
        pose = {"position": (0, 0, b), "rotation": turn(np.pi / 2, 0, 0)}
        motion = {"velocity": (0.4, 0, 0), "angular_velocity": (0, 4, 0)}
        plate = model.add(
            ph.RigidBody(shape=ph.Profile(circle(1, 120) * (a, b), 0.05), mass=1, **pose, **motion)
        )
        result = ph.simulate(model, 1.0, times=41)
        angle = np.arctan2(-result[plate].rotation[:, 2, 0], result[plate].rotation[:, 0, 0])
        height = np.hypot(a * np.sin(angle), b * np.cos(angle))
        inertia = (a**2 + b**2) / 4 + ((a**2 * np.sin(angle)) ** 2 + (b**2 * np.cos(angle)) ** 2) / height**2
        assert result[plate].position[:, 2] == pytest.approx(height, abs=1e-9)
        energy = 0.5 * inertia * result[plate].angular_velocity[:, 1] ** 2 + G * height
        assert energy == pytest.approx(energy[0], rel=1e-8) and np.ptp(angle) > 0.5


def test_a_corner_slides_over_terrain_as_a_particle_on_its_surface():
    def slope(x, y):
        return np.array([0.4 * x + 0.1 * y + 0.3 * x * x, 0.1 * x + 0.6 * y])

    def rates(_, s):
        grade, bend = slope(*s[:2]), (0.4 + 0.6 * s[0]) * s[2] ** 2 + 0.2 * s[2] * s[3] + 0.6 * s[3] ** 2
        return [*s[2:], *(-grade * (G + bend) / (1 + grade @ grade))]

    model, _ = world(terrain(lambda x, y: 0.2 * x * x + 0.1 * x * y + 0.3 * y * y + 0.1 * x**3))
    spike = ph.ConvexHull([(0, 0, 0), (0.01, 0, 0.1), (0, 0.01, 0.1), (-0.01, -0.01, 0.1)])
    mass = {"mass": 1, "center_of_mass": (0, 0, 0), "inertia": (1, 1, 1)}
    body = model.add(ph.RigidBody(shape=spike, velocity=(0.8, 0.5, 0), **mass))
    result = ph.simulate(model, 3.0, times=7)
    exact = solve_ivp(
        rates, (0, 3), [0, 0, 0.8, 0.5], t_eval=result.t, rtol=1e-12, atol=1e-13, method="DOP853"
    )
    assert result[body].position[:, :2] == pytest.approx(exact.y[:2].T, abs=1e-8)
    assert result.stats.steps < 150


SHAPES = {
    "ball": (lambda: ph.Sphere(0.05), 0.05),
    "box": (lambda: ph.Box(0.3, 0.2, 0.1), 0.05),
    "puck": (lambda: ph.Cylinder(0.1, 0.04), 0.02),
    "plate": (lambda: ph.Profile(circle(1) * (0.15, 0.1), 0.04), 0.02),
}


@pytest.mark.parametrize("name", SHAPES)
def test_flat_terrain_is_a_plane(name):
    places = []
    for floor in (ph.Plane(), terrain(lambda x, y: 0 * x)):
        model, _ = world(floor, friction=0.2)
        shape, height = SHAPES[name]
        body = model.add(
            ph.RigidBody(shape=shape(), mass=1, position=(-0.3, 0, height), velocity=(1, 0.3, 0))
        )
        places.append(ph.simulate(model, 0.8, times=2).final[body].position)
    assert places[1] == pytest.approx(places[0], abs=1e-7)


def test_a_slab_rocks_on_a_hilltop_and_a_ball_in_a_bowl_at_their_frequencies():
    model, _ = world(terrain(lambda x, y: -0.25 * x * x - 0.5 * y * y), friction=1)
    model.add(ph.RigidBody(shape=ph.Box(0.4, 0.3, 0.1), mass=1, position=(0, 0, 0.05)))
    wanted = [
        G * (radius - 0.05) / ((side**2 + 0.01) / 12 + 0.05**2) for radius, side in ((2, 0.4), (1, 0.3))
    ]
    assert np.sort(ph.modes(model).frequencies)[-2:] == pytest.approx(
        np.sort(np.sqrt(wanted)) / (2 * np.pi), rel=1e-6
    )
    model, _ = world(terrain(lambda x, y: 0.5 * (x * x + y * y)), friction=1)
    model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.1)))
    assert ph.modes(model).frequencies.max() == pytest.approx(
        np.sqrt(G / (1.4 * 0.9)) / (2 * np.pi), rel=1e-6
    )


def test_a_ball_too_large_for_a_valley_rests_on_both_its_sides():
    model, ground = world(terrain(lambda x, y: 5 * x * x))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.3), mass=1, position=(0.01, 0, 0.6)))
    result = ph.simulate(model, 1.0, times=2)
    assert result.final[ball].position == pytest.approx([0, 0, 5 * 0.3**2 + 1 / 20], abs=1e-8)
    assert result.final[ground, ball].force == pytest.approx([0, 0, G], abs=1e-7)


@pytest.mark.parametrize("seed", [3, 26, 102])
def test_a_ball_feels_both_walls_of_a_hollow_within_one_cell(seed):
    count = [4, 5, 7, 10][seed % 4]
    x = np.linspace(-1, 1, count)
    heights = np.random.default_rng(seed).normal(size=(count, count)) * 1.5 / count + 0.6 * (
        x**4 + x[:, None] ** 4
    )
    model, _ = world(
        ph.HeightField(heights, size=1.5), friction=[0, 0.5, 0.2][seed % 3], restitution=0.5 * (seed // 4 % 2)
    )
    model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0.1, 0.2, 1.6)))
    assert ph.simulate(model, 1.5, times=2).stats.overlap < 1e-6


def test_a_ball_that_falls_into_a_steep_saddle_stays_on_its_surface():
    model, _ = world(ph.HeightField(np.eye(4), size=1))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0.01, 0.02, 2)))
    result = ph.simulate(model, 0.8)
    corners = model.obstacles[0].shape.vertices
    assert min(np.linalg.norm(corners - p, axis=1).min() for p in result[ball].position) > 0.1 - 1e-8
    assert result.stats.overlap < 1e-8 and np.abs(result.energy.residual).max() < 1e-6


@pytest.mark.parametrize(
    "wheel", [ph.Cylinder(0.04, 0.1), ph.Capsule(0.04, 0.1), ph.Profile(circle(0.04), 0.05)], ids=repr
)
@pytest.mark.parametrize("speed", [2.5, 6.0])
def test_a_fast_wheel_rolls_on_at_a_fixed_step(wheel, speed):
    model, _ = world(terrain(lambda x, y: 0 * x, size=8), friction=0.5)
    motion = {"velocity": (speed, 0, 0), "angular_velocity": (0, speed / 0.04, 0)}
    rotation = [(1, 0, 0), (0, 0, -1), (0, 1, 0)]
    body = model.add(ph.RigidBody(shape=wheel, mass=1, position=(0, 0, 0.04), rotation=rotation, **motion))
    assert ph.simulate(model, 0.2, step=0.002).final[body].position == pytest.approx(
        [0.2 * speed, 0, 0.04], abs=1e-8
    )


def test_a_ball_leaves_the_border_of_terrain_as_that_of_a_box():
    places = []
    for floor in (ph.Compound([ph.Part(ph.Box(2, 2, 0.1), (0, 0, -0.05))]), terrain(lambda x, y: 0 * x)):
        model, _ = world(floor)
        ball = model.add(
            ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0.9, 0, 0.1), velocity=(0.3, 0.1, 0))
        )
        places.append(ph.simulate(model, 0.8, times=2).final[ball].position)
    assert places[0][2] < -0.1 and places[1] == pytest.approx(places[0], abs=1e-7)


@pytest.mark.parametrize("options", [{}, {"step": 0.002}], ids=str)
def test_shapes_that_tumble_onto_rough_ground_stay_above_it_and_keep_their_ledger(options):
    rng = np.random.default_rng(1)
    model, ground = world(ph.HeightField(rng.normal(0, 0.02, (16, 16)), size=4), friction=0.8)
    shapes = [make() for make, _ in SHAPES.values()] + [
        ph.Capsule(0.04, 0.2),
        ph.ConvexHull(rng.normal(0, 0.06, (12, 3))),
    ]
    for k, shape in enumerate(shapes):
        pose = {"position": (k % 3 - 1, k // 3 - 0.5, 0.4), "rotation": turn(*rng.normal(size=3))}
        model.add(ph.RigidBody(shape=shape, mass=1, **pose))
    result = ph.simulate(model, 1.0, times=11, **options)
    assert np.abs(result.energy.residual).max() < 0.01 * result.energy.dissipated[-1]
    for body in model.bodies:
        assert abs(result.final.distance(ground, body).distance) < 1e-2
        corners = (
            result.final[body].position + body.shape._surfaces()[0].vertices @ result.final[body].rotation.T
        )
        hits = result.final.raycast(np.add(corners, (0, 0, 1)), (0, 0, -1), ignore=model.bodies)
        assert hits.distance.min() > 1 - 1e-4


def test_a_compliant_ball_sinks_into_a_cam_by_its_weight_over_the_stiffness():
    for name in ("ball", "flush roller", "wide plate"):
        model, _, follower = cam_and_follower(name, 0.0, stiffness=1e5, damping=400)
        sunk = follower.position[1] - ph.simulate(model, 0.2, times=2).final[follower].position[1]
        assert sunk == pytest.approx(0.5 * G / 1e5, rel=1e-4)


def test_rays_and_distances_are_those_of_the_smooth_surface():
    model, ground = world(terrain(lambda x, y: 0.5 * (x * x + y * y)))
    ring = model.add(
        ph.RigidBody(shape=ph.Profile(circle(0.3), 0.1, holes=[circle(0.2)]), mass=1, position=(0, 0, 2))
    )
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0.3, 0.4, 2.45)))
    state = model.state()
    origins = [(0.37, -0.61, 1.5), (0, 0, 2), (1, 0, 2), (0.25, 0, 3), (0, 0, 3), (-3, 0, 0.2), (0, 0, 0.125)]
    ways = [(0, 0, -1), (0.6, 0.8, 0), (-1, 0, 0), (0, 0, -1), (0, 0, -1), (1, 0, 0), (0, 1, 0)]
    hits = state.raycast(origins, ways)
    assert hits.distance == pytest.approx(
        [1.5 - 0.5 * (0.37**2 + 0.61**2), 0.2, 0.7, 0.95, 3, 2, 0.5], abs=1e-9
    )
    assert hits.normal[-1] == pytest.approx(np.array([0, -0.5, 1]) / np.hypot(0.5, 1), abs=1e-9)
    assert state.distance(ring, ball).distance == pytest.approx(np.hypot(0.2, 0.4) - 0.1, abs=1e-9)
    assert state.distance(ring, ground).distance == pytest.approx(np.hypot(np.sqrt(2) - 0.3, 0.95), abs=1e-9)
