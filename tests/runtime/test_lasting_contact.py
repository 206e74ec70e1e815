import numpy as np
import pytest
from rigs import G, turn
from scenes import SHAPE_KINDS, UNITS, ball, block, on_floor, random_body

import polhode as ph

pytestmark = pytest.mark.usefixtures("_each_way_to_last")


def on_slope(degrees, heading=0.0, unit=1.0, sides=(0.2, 0.2, 0.1), speed=0.0):
    """Gives the model, the block, and the slope's axes, of which x points downhill."""
    axes = turn(0, 0, heading) @ turn(0, np.radians(degrees), 0)
    model = ph.Model(gravity=(0, 0, -G / unit))
    model.add(ph.Obstacle(ph.Plane(axes[:, 2]), name="floor"))
    model.add(ph.Contact(friction=0.5))
    rotation = axes @ turn(0, 0, 0.7 * heading)
    return (
        model,
        block(model, sides, axes[:, 2] * sides[2] / 2, unit, 1, axes[:, 0] * speed, rotation=rotation),
        axes,
    )


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("heading", [0, 2.2])
def test_a_block_that_sticks_does_not_creep(heading, unit):
    model, own, axes = on_slope(20, heading, unit, (0.1,) * 3)
    result = ph.simulate(model, 60)
    assert np.abs(result[own].position - result[own].position[0]).max() * unit < 1e-9
    assert np.abs(result["floor", own].force @ axes * unit - (-3.355218, 0, 9.218385)).max() < 1e-6
    assert not result.stats.unconverged


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("heading", [0, 0.4, np.pi / 4, 4])
def test_a_block_slides_alike_whichever_way_the_slope_faces(heading, unit):
    model, own, axes = on_slope(30, heading, unit)
    result, wanted = ph.simulate(model, 2), G * (0.5 - 0.5 * np.sqrt(0.75))
    assert np.abs(result[own].acceleration @ axes * unit - (wanted, 0, 0)).max() < 1e-6 * wanted
    travel = (result[own].position[-1] - result[own].position[0]) @ axes * unit
    assert travel == pytest.approx([1.314290789, 0, 0], abs=1e-8)
    assert np.abs(result.energy.residual).max() * unit**2 < 1e-7


def test_a_pushed_block_stops_for_good():
    model, own, axes = on_slope(20, speed=1)
    result = ph.simulate(model, 3, times=[0, 0.797464256 - 1e-4, 0.797464256 + 1e-4, 3])
    assert result[own].velocity @ axes[:, 0] == pytest.approx([1, 1e-4 / 0.797464256, 0, 0], abs=1e-6)
    assert result[own].position[-1] @ axes[:, 0] == pytest.approx(0.398732128, abs=1e-8)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("heading", np.radians([0, 22.5, 30, 45]))
def test_friction_is_the_same_in_every_direction(heading, aligned, unit):
    model, axes, t = on_floor(unit, friction=0.3), turn(0, 0, heading), 2 / (0.3 * G)
    start = axes if aligned else np.eye(3)
    own = block(model, (0.2, 0.2, 0.05), (0, 0, 0.025), unit, 1, 2 * axes[:, 0], rotation=start)
    motion = ph.simulate(model, 1, times=[t - 1e-4, t + 1e-4, 1])[own]
    assert motion.position[-1] @ axes * unit == pytest.approx([t, 0, 0.025], abs=1e-6)
    assert motion.velocity @ axes[:, 0] * unit == pytest.approx([0.3 * G * 1e-4, 0, 0], abs=1e-5)
    assert np.abs(motion.rotation[-1] - start).max() < 1e-5


def test_a_sliding_sphere_starts_to_roll():
    model = on_floor(friction=0.2)
    own = ball(model, 0.1, (0, 0, 0.1), velocity=(2, 0, 0))
    result = ph.simulate(model, 2, times=[0, *(0.291247998 + np.array([-2e-5, 0, 2e-5])), 2])
    speed, spin = result[own].velocity[:, 0], result[own].angular_velocity[:, 1]
    slip = speed - 0.1 * spin
    assert slip[1] == pytest.approx(3.5 * 0.2 * G * 2e-5, abs=1e-5)
    assert slip[3:] == pytest.approx(0, abs=1e-9)
    assert result[own].position[2, 0] == pytest.approx(0.499282282, abs=1e-8)
    assert speed[-1] == pytest.approx(10 / 7, abs=1e-10)
    assert result.energy.dissipated[-1] == pytest.approx(2 * 2 / 7, abs=1e-9)


@pytest.mark.parametrize("planar", [False, True])
def test_housners_block_rocks_and_comes_to_rest(planar):
    model, tilt = ph.Model(gravity=(0, -G, 0)), turn(0, 0, -0.1)
    model.add(ph.Obstacle(ph.Plane((0, 1, 0))))
    body, pose = (ph.PlanarBody, {"angle": -0.1}) if planar else (ph.RigidBody, {"rotation": tilt})
    own = model.add(
        body(shape=ph.Box(0.2, 1, 0.4), mass=3, position=(0.1, 0, 0) + tilt @ (-0.1, 0.5, 0), **pose)
    )
    model.add(ph.Contact(friction=0.5))
    result = ph.simulate(model, 10)
    times = np.unique(result.impacts["time"])
    assert times[:3] == pytest.approx([0.351119854, 0.960606577, 1.501977881], abs=2e-5)
    assert times[-1] == pytest.approx(8.705759, abs=0.01)
    assert np.abs(result[own].angular_velocity[-1]).max() < 1e-9
    assert result[own].position[-1] == pytest.approx([0, 0.5, 0], abs=1e-6)
    spin = ph.simulate(model, 0.36, times=times[0] + np.array([-1e-9, 1e-9]))[own].angular_velocity[:, 2]
    assert spin[1] / spin[0] == pytest.approx(49 / 52, abs=1e-5)


def test_ten_stacked_boxes_stand():
    model = on_floor(friction=0.5)
    boxes = [
        block(model, (0.2, 0.2, 0.1), (0.004 * (i % 3), 0, 0.05 + 0.1 * i), mass=1 + i % 2) for i in range(10)
    ]
    result = ph.simulate(model, 60)
    for i, box in enumerate(boxes):
        assert np.abs(result[box].position - box.position).max() < 1e-9
        weight = G * sum(above.mass for above in boxes[i:])
        assert (
            np.abs(result[boxes[i - 1] if i else "floor", box].force - (0, 0, weight)).max() < 1e-7 * weight
        )
    assert np.abs(result[..., boxes[4]].force - (0, 0, G)).max() < 1e-6


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("mass", [1e3, 1e6])
def test_a_light_cube_bears_a_heavy_one(mass, unit):
    model = on_floor(unit, friction=0.5)
    light, heavy = (block(model, (0.2,) * 3, (0, 0, z), unit, m) for z, m in ((0.1, 1), (0.3, mass)))
    result = ph.simulate(model, 5)
    assert np.abs(result[heavy].position * unit - (0, 0, 0.3)).max() < 1e-9
    assert np.abs(result[light].position * unit - (0, 0, 0.1)).max() < 1e-9
    assert result[light, heavy].force[:, 2] * unit == pytest.approx(mass * G, rel=1e-7)
    assert result["floor", light].force[:, 2] * unit == pytest.approx((mass + 1) * G, rel=1e-7)
    assert not result.stats.unconverged


def test_a_ball_slides_off_a_dome_where_the_force_ends():
    model = ph.Model(gravity=(0, 0, -G))
    dome = model.add(ph.Obstacle(ph.Sphere(0.9)))
    own = ball(model, 0.1, (np.sin(0.1), 0, np.cos(0.1)))
    model.add(ph.Contact())
    result = ph.simulate(model, 1.5, times=15_001)
    force, height = np.linalg.norm(result[dome, own].force, axis=1), result[own].position[:, 2]
    assert height[np.flatnonzero(force)[-1]] == pytest.approx(2 / 3 * np.cos(0.1), abs=2e-3)
    assert np.abs(force - G * np.maximum(3 * height - 2 * np.cos(0.1), 0)).max() < 0.03
    assert np.abs(result.energy.residual).max() < 1e-5
    assert result.stats.method == "rk"


def test_lasting_contact_converges_at_second_order():
    """A ball that rolls to and fro in a bowl's section: a pendulum with 7/5 of the inertia."""
    from scipy.integrate import solve_ivp

    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Sphere(0.9)))
    own = ball(model, 0.1, (np.sin(0.1), 0, np.cos(0.1)))
    model.add(ph.Contact(friction=2))
    angle = solve_ivp(
        lambda t, y: (y[1], G / 1.4 * np.sin(y[0])), (0, 0.8), (0.1, 0), rtol=1e-12, atol=1e-14
    ).y[0, -1]
    errors = [
        abs(ph.simulate(model, 0.8, step=h, method="moreau").final[own].position[0] - np.sin(angle))
        for h in (0.008, 0.004, 0.002)
    ]
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx(2, abs=0.15)
    assert ph.simulate(model, 0.8).final[own].position[0] == pytest.approx(np.sin(angle), abs=1e-5)


def test_rolling_and_spinning_friction_stop_each_ball():
    model = on_floor(friction=1, rolling_friction=0.002, spinning_friction=0.001)
    balls = [ball(model, 0.1, (0, y, 0.1), velocity=(0.5, 0, 0), angular_velocity=(0, 5, 4)) for y in (0, 1)]
    result = ph.simulate(model, 5, times=[0, 1, 5])
    for own in balls:
        assert result[own].velocity[:, 0] == pytest.approx([0.5, 0.5 - 0.002 * G / 0.14, 0], abs=1e-5)
        assert result[own].angular_velocity[:, 2] == pytest.approx([4, 4 - 0.001 * G / 0.004, 0], abs=1e-4)
    assert result.energy.dissipated[-1] == pytest.approx(result.energy.kinetic[0], rel=1e-5)


def test_a_resting_ball_lifts_off_when_the_pull_exceeds_its_weight():
    model = on_floor()
    own = ball(model, 0.1, (0, 0, 0.1))
    model.add(ph.Force(own, lambda t, _: (0, 0, G * t)))
    result = ph.simulate(model, 2, times=[0, 0.5, 1, 2])
    assert result[own].position[:, 2] - 0.1 == pytest.approx([0, 0, 0, G / 6], abs=2e-5)
    assert result["floor", own].force[1, 2] == pytest.approx(G / 2, rel=0.01)
    assert result.stats.method == "rk"


def test_a_leaning_arm_shares_its_weight_between_the_hinge_and_the_floor():
    model = on_floor()
    arm = model.add(
        ph.RigidBody(shape=ph.Rod(1), mass=2, position=(0.4, 0, 0.3), rotation=turn(0, np.arcsin(0.6), 0))
    )
    hinge = model.add(ph.Revolute(model.ground, arm, at=(0, 0, 0.6), axis=(0, 1, 0)))
    final = ph.simulate(model, 1).final
    assert final["floor", arm].force == pytest.approx([0, 0, G], abs=1e-8)
    assert final[hinge].force == pytest.approx([0, 0, G], abs=1e-8)
    assert final[arm].acceleration == pytest.approx([0, 0, 0], abs=1e-8)


FLOORS = {
    "plane": ph.Plane,
    "box": lambda: ph.Compound([ph.Part(ph.Box(8, 8, 1), (0, 0, -0.5))]),
    "mesh": lambda: ph.Mesh(
        vertices=[(x, y, 0) for x in (-4, 0.01, 4) for y in (-4, 0.02, 4)],
        faces=[face for k in (0, 1, 3, 4) for face in ((k, k + 3, k + 4), (k, k + 4, k + 1))],
    ),
}


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("kind", range(SHAPE_KINDS))
def test_every_shape_settles_on_every_floor(kind, floor):
    rng = np.random.default_rng(kind)
    model = ph.Model(gravity=(0, 0, -G))
    own = model.add(random_body(rng, kind, mass=2, position=(0, 0, 0.5)))
    model.add(ph.Obstacle(FLOORS[floor](), name="floor"))
    model.add(ph.Contact(restitution=0.2, friction=0.6, rolling_friction=0.01, spinning_friction=0.01))
    result = ph.simulate(model, 4)
    assert result.energy.kinetic[-1] < 1e-10
    assert result["floor", own].force[-1] == pytest.approx([0, 0, 2 * G], abs=1e-4)
    assert result.stats.overlap < 1e-5
    assert np.abs(result.energy.residual).max() < 1e-4 * result.energy.total[0]


@pytest.mark.parametrize("place", [(0, 0, 0), (0.1, 0, -0.0495)], ids=["buried", "flush with the floor"])
def test_a_small_part_of_a_body_does_not_shorten_the_step(place):
    def slid(*small):
        model = ph.Model(gravity=(0, 0, -G))
        model.add(ph.Obstacle(ph.Plane()))
        shape = ph.Compound(ph.Box(0.2, 0.2, 0.1), *small)
        mass = {"mass": 1, "inertia": (0.004, 0.004, 0.007), "center_of_mass": (0, 0, 0)}
        box = model.add(ph.RigidBody(shape=shape, position=(0, 0, 0.05), velocity=(2, 0, 0), **mass))
        model.add(ph.Contact(friction=0.1))
        result = ph.simulate(model, 1.0, step=0.002)
        return result.stats.steps, result.final[box].position[0]

    (steps, travel), (plain_steps, _) = slid(ph.Part(ph.Box(1e-3, 1e-3, 1e-3), place)), slid()
    assert steps == plain_steps < 510
    assert travel == pytest.approx(2 - 0.1 * G / 2, abs=1e-9)
