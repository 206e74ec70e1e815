"""No seam is felt between triangles or flush parts, and a real step or gap is."""

import numpy as np
import pytest
from rigs import close
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from shape_scenes import DOWN, FLOORS, SLIDERS, G, crossing, flat_mesh, turned

import polhode as ph

SEAMED = [name for name in FLOORS if name != "plane"]
PUCK_SIZE = np.hypot(0.05, 0.01)


def path(slider, floor, heading, options=None, duration=1.2, **rule):
    model, body = crossing(slider, floor, heading, **rule)
    result = ph.simulate(model, duration, **options or {})
    return result[body].position, result.stats.steps


@pytest.mark.parametrize("floor", SEAMED)
def test_the_puck_slides_as_far_as_friction_lets_it(floor):
    position, steps = path("puck", floor, 0.0)
    close(position[-1] - position[0], (1.5 * 1.2 - 0.05 * G * 1.2**2, 0, 0), 1e-9)
    assert np.ptp(position[:, 2]) < 1e-9 and steps < 60


@pytest.mark.parametrize(("number", "slider"), list(enumerate(SLIDERS)))
@pytest.mark.parametrize("options", [{}, {"step": 0.002}, {"method": "moreau"}], ids=str)
def test_a_floor_with_seams_is_crossed_as_a_plane_is(number, slider, options):
    heading, floor = 0.15 + 0.14 * number, SEAMED[(number + len(str(options))) % len(SEAMED)]
    (expected, steps), (found, own) = (path(slider, x, heading, options) for x in ("plane", floor))
    close(found, expected, 1e-7)
    assert own <= 2 * steps


@pytest.mark.parametrize(
    ("slider", "floor"),
    [("puck", "tiles"), ("box", "bricks"), ("ball", "flat mesh"), ("box", "boxes in a plane")],
)
def test_a_compliant_floor_is_as_stiff_at_its_seams(slider, floor):
    (expected, steps), (found, own) = (
        path(slider, x, 0.6, stiffness=1e4, damping=20) for x in ("plane", floor)
    )
    close(found, expected, 1e-7)
    assert own <= 2 * steps


def two_slabs(step=0.0, gap=0.0):
    """They meet at x = 0.2."""
    box = ph.Box(2, 2, 0.2)
    return [ph.Obstacle(box, position=(-0.8, 0, -0.1)), ph.Obstacle(box, position=(1.2 + gap, 0, step - 0.1))]


@pytest.mark.parametrize(("share", "is_felt"), [(0.5e-6, False), (1e-5, True), (1e-2, True)])
def test_a_step_is_felt_from_a_millionth_of_the_smallest_body(share, is_felt):
    model, puck = crossing("puck", two_slabs(step=share * PUCK_SIZE), 0.0)
    result = ph.simulate(model, 0.3)
    assert (result.impacts["loss"].sum() > 0.01) == is_felt
    assert (abs(result.final[puck].velocity[0] - (1.5 - 0.03 * G)) > 1e-6) == is_felt


@pytest.mark.parametrize("gap", [0.0, 0.5e-6 * 0.04, 0.004, 0.008])
def test_a_slow_ball_sinks_into_a_real_gap(gap):
    model = ph.Model(gravity=DOWN)
    for slab in two_slabs(gap=gap):
        model.add(slab)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.04), mass=1, position=(0.2 + gap / 2, 0, 0.04)))
    model.add(ph.Contact(friction=0.3))
    close(ph.simulate(model, 0.1).final[ball].position[2], np.sqrt(0.04**2 - gap**2 / 4), 1e-9)


def test_a_box_passes_over_a_groove_that_it_spans():
    slabs = [x.shape._surfaces()[0].vertices + x.position for x in two_slabs(gap=0.005)]
    faces = ph.Box(1, 1, 1)._surfaces()[0].faces
    floor = ph.Mesh(vertices=np.concatenate(slabs), faces=np.concatenate([faces, faces + len(slabs[0])]))
    for options in ({}, {"step": 0.002}):
        found, expected = (path("box", x, 0.1, options, 0.4)[0] for x in ([ph.Obstacle(floor)], "plane"))
        close(found, expected, 1e-4)


def test_each_tile_bears_what_is_on_it():
    slabs = two_slabs()
    model, puck = crossing("puck", slabs, 0.0)
    result = ph.simulate(model, 0.4, times=41)
    x, on_second = result[puck].position[:, 0], result[slabs[1], puck].force[:, 2]
    close(result[slabs[0], puck].force[:, 2] + on_second, 0.2 * G, 1e-8)
    close(on_second[x < 0.15], 0, 1e-12)
    close(on_second[x > 0.25], 0.2 * G, 1e-8)


@pytest.mark.parametrize("is_set_in", [False, True])
def test_a_flush_part_keeps_its_own_friction(is_set_in):
    rough, ice = two_slabs()
    model = ph.Model(gravity=DOWN)
    model.add(ph.Obstacle(ph.Plane()) if is_set_in else rough)
    model.add(ice)
    ball = ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.1), velocity=(3, 0, 0))
    model.add(ball), model.add(ph.Contact(friction=0.2)), model.add(ph.Contact(between=(ice, ball)))
    close(ph.simulate(model, 0.3).final[ball].velocity[0], np.sqrt(9 - 2 * 0.2 * G * 0.2), 1e-5)


def test_a_tile_that_is_left_out_leaves_a_true_edge():
    slabs = two_slabs()
    model = ph.Model(gravity=DOWN)
    for slab in slabs:
        model.add(slab)
    box = model.add(ph.RigidBody(shape=ph.Box(0.1, 0.1, 0.02), mass=1, position=(0.17, 0, 0.01)))
    other = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(1, 0, 0.1)))
    model.add(ph.Contact(friction=0.5, exclude=(slabs[1], box)))
    final = ph.simulate(model, 0.2).final
    close([final[box].position, final[other].position], [(0.17, 0, 0.01), (1, 0, 0.1)], 1e-9)


@pytest.mark.parametrize("rule", [{}, {"stiffness": 1e4, "damping": 20}], ids=str)
@pytest.mark.parametrize("floor", ["plane", "tiles"])
def test_a_compound_of_flush_parts_moves_as_one_box(floor, rule):
    parts = ph.Compound(
        [ph.Part(ph.Box(x, 0.08, 0.04), (at, 0, 0)) for x, at in ((0.03, -0.045), (0.09, 0.015))]
    )
    one, two = ((x, *SLIDERS["box"][1:]) for x in (SLIDERS["box"][0], parts))
    close(path(two, floor, 0.5, None, 0.4, **rule)[0], path(one, "plane", 0.5, None, 0.4, **rule)[0], 1e-6)


def test_a_box_slides_over_the_parts_of_a_moving_compound():
    ends = []
    for deck in (
        ph.Box(1, 0.4, 0.1),
        ph.Compound([ph.Part(ph.Box(0.25, 0.4, 0.1), (x, 0, 0)) for x in (-0.375, -0.125, 0.125, 0.375)]),
    ):
        model = ph.Model(gravity=DOWN)
        floor, cart = (
            model.add(ph.Obstacle(ph.Plane())),
            model.add(ph.RigidBody(shape=deck, mass=2, position=(0, 0, 0.05))),
        )
        box = ph.RigidBody(shape=ph.Box(0.1, 0.1, 0.02), mass=1, position=(-0.4, 0, 0.11), velocity=(2, 0, 0))
        model.add(box), model.add(ph.Contact(friction=0.2)), model.add(ph.Contact(between=(floor, cart)))
        final = ph.simulate(model, 1.0).final
        close([final[x].velocity for x in (cart, box)], [(2 / 3, 0, 0)] * 2, 1e-8)
        ends.append(final[box].position)
    close(*ends, 1e-8)


def test_a_ramp_that_is_sunk_into_the_floor_is_climbed():
    angle = 0.2
    turn = Rotation.from_euler("y", -angle)
    ramp = ph.Obstacle(
        ph.Box(2, 1, 0.2),
        position=np.add((0.1, -0.1, 0), turn.apply((1, 0, -0.1))),
        rotation=turn.as_matrix(),
    )
    model, box = crossing("box", [ph.Obstacle(ph.Plane()), ramp], -0.2, friction=0.0)
    result = ph.simulate(model, 1.0)
    assert 0.9 < (result[box].position[:, 2].max() - 0.02) / (1.5**2 / (2 * G)) < 1


DISC = ph.Cylinder(0.15, 0.2)
ROUND_FLOORS = {
    "in a plane": lambda: [ph.Obstacle(ph.Plane()), ph.Obstacle(DISC, position=(0.3, -0.05, -0.1))],
    "over a seam": lambda: [*two_slabs(), ph.Obstacle(DISC, position=(0.3, -0.05, -0.1))],
    "in a row": lambda: [
        ph.Obstacle(ph.Cylinder(0.4, 0.2), position=(x, -0.1, -0.1)) for x in (-0.1, 0.4, 0.9)
    ],
}


@pytest.mark.parametrize("floor", ROUND_FLOORS)
@pytest.mark.parametrize("options", [{}, {"step": 0.002}], ids=str)
def test_a_flush_cylinder_trips_nothing(floor, options):
    close(*(path("box", x, 0.0, options, 0.6)[0] for x in (ROUND_FLOORS[floor](), "plane")), 1e-6)


CAM = ph.Profile([(0.15 * np.cos(a), 0.15 * np.sin(a)) for a in np.arange(36) * np.pi / 18], 0.2)


@pytest.mark.parametrize("shape", [DISC, CAM], ids=["cylinder", "profile"])
@pytest.mark.parametrize(
    ("slider", "options", "rule"),
    [("box", {}, {"stiffness": 1e4, "damping": 20}), ("rolling cylinder", {"step": 0.002}, {})],
)
def test_a_flush_rim_takes_no_share_of_the_load(shape, slider, options, rule):
    floor = [ph.Obstacle(ph.Plane()), ph.Obstacle(shape, position=(0.3, -0.05, -0.1))]
    close(*(path(slider, x, 0.1, options, 0.6, **rule)[0] for x in (floor, "plane")), 1e-8)


def field(x, length, **options):
    return ph.Obstacle(ph.HeightField(np.zeros((3, 3)), (length, 4), **options), position=(x, 0, 0))


SMOOTH_FLOORS = {
    "two fields": lambda: [field(0, 0.5), field(1.25, 2)],
    "on to a hull": lambda: [field(0, 0.5), field(1.25, 2, smooth=False)],
    "in a plane": lambda: [ph.Obstacle(ph.Plane()), field(0.4, 0.5)],
}


@pytest.mark.parametrize("floor", SMOOTH_FLOORS)
@pytest.mark.parametrize("options", [{}, {"step": 0.002}], ids=str)
@pytest.mark.parametrize("slider", ["puck", "box", "rolling cylinder", "ball"])
def test_flush_smooth_terrain_trips_nothing(slider, floor, options):
    close(*(path(slider, x, 0.4, options, 0.6)[0] for x in (SMOOTH_FLOORS[floor](), "plane")), 1e-5)


def test_a_box_that_has_sunk_in_compliant_terrain_does_not_trip_on_the_next():
    model, box = crossing("box", SMOOTH_FLOORS["on to a hull"](), 0.1, stiffness=1e4, damping=20)
    assert ph.simulate(model, 0.35).final[box].velocity[0] == pytest.approx(
        (1.5 - 0.035 * G) * np.cos(0.1), 0.01
    )


@pytest.mark.parametrize("slider", ["puck", "box"])
@pytest.mark.parametrize("table", ["mesh", "field"])
def test_what_slides_off_a_table_is_not_struck_by_its_edge(slider, table):
    """Without friction nothing is lost, and it tumbles as it does from a box."""
    tables = {"mesh": ph.Obstacle(flat_mesh(4.0, 2), position=(-1.75, 0, 0)), "field": field(-0.75, 2)}
    spins = []
    for floor in (ph.Obstacle(ph.Box(2, 4, 0.1), position=(-0.75, 0, -0.05)), tables[table]):
        model, body = crossing(slider, [floor], 0.0, friction=0.0)
        result = ph.simulate(model, 0.4)
        spins.append(result.final[body].angular_velocity)
        assert result.energy.dissipated[-1] < 1e-7
    close(*spins, 3e-3)


TABLES = {  # Each ends at x = 0.25.
    "box": lambda: ph.Obstacle(ph.Box(2, 4, 0.1), position=(-0.75, 0, -0.05)),
    "mesh": lambda: ph.Obstacle(flat_mesh(4.0, 2), position=(-1.75, 0, 0)),
    "field": lambda: field(-0.75, 2),
}
ALONG_X = Rotation.from_euler("y", 90, degrees=True)
SPOOL = [(0, -0.02), (0.05 * 2**0.5, -0.02), (0.03, 0), (0.05 * 2**0.5, 0.02), (0, 0.02)]
BARS = {  # Each is flat for 0.1 m along x, 0.02 m below its centre.
    "capsule": lambda: (ph.Capsule(0.02, 0.1), ALONG_X),
    "cylinder": lambda: (ph.Cylinder(0.02, 0.1), ALONG_X),
    "box": lambda: (ph.Box(0.1, 0.08, 0.04), Rotation.identity()),
    "spool": lambda: (turned(SPOOL, 4, closed=False, phase=0.5), Rotation.identity()),
}


def spin_off_an_edge(speed, gyration2, half=0.05, height=0.02):
    """Newton's and Euler's equations for a bar on an edge without friction, until it lifts or its end passes."""

    def push(t, y):
        _, _, angle, vx, vz, spin = y
        sliding = vx * np.cos(angle) - vz * np.sin(angle)
        return (G * np.cos(angle) - 2 * spin * sliding + height * spin**2) / (1 + past(y) ** 2 / gyration2)

    def past(y):
        return y[0] * np.cos(y[2]) - y[1] * np.sin(y[2])

    def ends(t, y):
        return past(y) - half

    def rates(t, y):
        force = push(t, y)
        return *y[3:], force * np.sin(y[2]), force * np.cos(y[2]) - G, force * past(y) / gyration2

    push.terminal = ends.terminal = True
    start = (0, height, 0, speed, 0, 0)
    return solve_ivp(rates, (0, 1), start, events=(push, ends), rtol=1e-10, atol=1e-12).y[5, -1]


@pytest.mark.parametrize("speed", [0.2, 1.0, 1.5])
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("bar", BARS)
def test_at_a_fixed_step_a_bar_tips_off_a_table_with_the_right_spin(bar, table, speed):
    """The slow one lifts off before its end comes. The fastest is on the edge for 17 steps."""
    (shape, turn), model = BARS[bar](), ph.Model(gravity=DOWN)
    start = {"position": (0.23, 0, 0.02), "rotation": turn.as_matrix(), "velocity": (speed, 0, 0)}
    body = model.add(ph.RigidBody(shape=shape, mass=1, inertia=1e-3 * np.eye(3), **start))
    model.add(TABLES[table]()), model.add(ph.Contact(friction=0.0))
    spin = ph.simulate(model, 0.3, step=0.002).final[body].angular_velocity
    assert spin[1] == pytest.approx(spin_off_an_edge(speed, 1e-3), rel=2e-3)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("slider", ["puck", "capsule"])
def test_at_a_fixed_step_it_tips_off_a_table_as_it_does_off_a_box(slider, table):
    """The capsule lies at a slant, and is on the edge for eight steps."""
    spins = []
    for floor, options in (("box", {}), (table, {"step": 0.002})):
        model, body = crossing(slider, [TABLES[floor]()], 0.0, friction=0.0)
        spins.append(ph.simulate(model, 0.4, **options).final[body].angular_velocity[1])
    assert spins[1] == pytest.approx(spins[0], rel=0.005)


def test_the_rounding_of_a_files_single_precision_makes_no_creases():
    turn, mesh = Rotation.from_rotvec((0.3, -0.5, 0.8)), flat_mesh(1.0, 12)
    stored = ph.Mesh(vertices=turn.apply(mesh.vertices).astype(np.float32), faces=mesh.faces)
    model = ph.Model(gravity=DOWN)
    model.add(ph.Obstacle(stored, rotation=turn.inv().as_matrix()))
    box = ph.RigidBody(shape=ph.Box(0.2, 0.2, 0.04), mass=1, position=(-0.3, 0, 0.02), velocity=(1, 0.2, 0))
    model.add(box), model.add(ph.Contact())
    result = ph.simulate(model, 0.5)
    close(result.final[box].position, (0.2, 0.1, 0.02), 1e-6)
    assert result.stats.steps < 50
