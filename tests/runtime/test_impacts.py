import itertools

import numpy as np
import pytest
from rigs import G, turn
from scenes import SHAPE_KINDS, UNITS, ball, block, on_floor, random_body, rod_in_a_box, walls

import polhode as ph


def test_a_rod_in_a_box_keeps_its_energy_and_stays_inside():
    model = rod_in_a_box()
    rod = model["rod"]
    times = ph.simulate(model, 250).impacts["time"]
    assert len(times) > 1000
    # At each impact, where an end is deepest, and all the way between.
    result = ph.simulate(model, 250, times=np.union1d(times, np.linspace(0, 250, 100_001)))
    assert np.abs(result.energy.total / result.energy.total[0] - 1).max() < 1e-10
    for end in (-0.3, 0.3):
        assert np.abs(result[rod.at((end, 0))].position).max() < 1 + 1e-9
    flight, t, own = np.searchsorted(times, result.t), result.t, result[rod]
    first = np.searchsorted(flight, flight)
    since = (t - t[first])[:, None]
    parabola = own.position[first] + own.velocity[first] * since + 0.5 * model.gravity * since**2
    assert np.abs(own.position - parabola).max() < 2e-12
    assert np.array_equal(own.spin, own.spin[first])


def test_a_box_tumbles_in_a_room_and_keeps_its_energy():
    model = ph.Model(gravity=(0, 0, -G))
    walls(model, 1.0)
    box = block(model, (0.5, 0.3, 0.2), (0, 0, 0), velocity=(3, 2, 4), angular_velocity=(4, 7, -3))
    model.add(ph.Contact(restitution=1))
    result = ph.simulate(model, 200, times=20_001)
    assert len(result.impacts) > 1000
    assert np.abs(result.energy.total / result.energy.total[0] - 1).max() < 1e-8
    for corner in itertools.product((-0.25, 0.25), (-0.15, 0.15), (-0.1, 0.1)):
        assert np.abs(result[box.at(corner)].position).max() < 1 + 1e-9


def dropped_rod(angle, t_end=0.33, **rule):
    model = ph.Model(gravity=(0, -G))
    model.add(ph.Obstacle(ph.Plane((0, 1)), name="floor"))
    model.add(
        ph.PlanarBody("rod", shape=ph.Rod(1), mass=1, position=(0, 0.5 + np.sin(angle) / 2), angle=angle)
    )
    model.add(ph.Contact(**rule))
    return ph.simulate(model, t_end)


@pytest.mark.parametrize(("degrees", "e"), [(60, 1), (60, 0.5), (3, 1), (90, 1)])
def test_a_tilted_rod_leaves_with_the_closed_form(degrees, e):
    angle, v, t = np.radians(degrees), np.sqrt(G), np.sqrt(1 / G)
    result, impulse = dropped_rod(angle, t + 1e-3, restitution=e), (1 + e) * v / (1 + 3 * np.cos(angle) ** 2)
    (impact,) = result.impacts
    assert (impact["a"], impact["b"]) == ("floor", "rod")
    assert impact["time"] == pytest.approx(0.319275428, abs=1e-9)
    assert impact["impulse"] == pytest.approx(impulse, rel=1e-11)
    assert impact["point"] == pytest.approx([-np.cos(angle) / 2, 0, 0], abs=1e-11)
    assert impact["normal"] == pytest.approx([0, 1, 0])
    assert result["rod"].velocity[-1, 1] == pytest.approx(impulse - v - G * 1e-3, abs=1e-10)
    assert result["rod"].spin[-1] == pytest.approx(-6 * impulse * np.cos(angle), abs=1e-10)
    lost = 0.5 * (1 - e) * impulse * v
    assert (impact["loss"], result.energy.dissipated[-1]) == pytest.approx((lost, lost), abs=1e-10)


@pytest.mark.parametrize("mode", ["reflections", "sequential"])
def test_a_flat_rod_leaves_without_spin(mode):
    result = dropped_rod(0, restitution=1, simultaneous=mode)
    assert result["rod"].spin[-1] == pytest.approx(0, abs=1e-11)
    assert result["rod"].velocity[-1, 1] == pytest.approx(2 * np.sqrt(G) - G * 0.33, abs=1e-10)
    assert result.impacts["impulse"] == pytest.approx([np.sqrt(G)] * 2)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(("e", "height"), [(1, 1), (0.8, 1), (0.8, 0.01)])
def test_a_ball_bounces_to_the_right_heights_and_comes_to_rest(e, height, unit):
    model = on_floor(unit, restitution=e)
    own, fall = ball(model, 0.1, (0, 0, 0.1 + height), unit), np.sqrt(2 * height / G)
    n = np.arange(1, 21 if e == 1 else 4)
    hits = fall * (1 + 2 * np.cumsum(e**n) - 2 * e**n)
    result = ph.simulate(model, 20, times=np.r_[hits + fall * e**n, 20])
    assert result.impacts["time"][: len(n)] == pytest.approx(hits, abs=1e-9)
    assert result[own].position[:-1, 2] * unit - 0.1 == pytest.approx(height * e ** (2 * n), abs=1e-9)
    if e < 1:
        assert result.impacts["time"][-1] == pytest.approx(fall * (1 + e) / (1 - e), abs=1e-4)
        assert result[own].position[-1, 2] * unit == pytest.approx(0.1, abs=1e-9)
        assert np.abs(result[own].velocity[-1] * unit).max() < 1e-9
        assert result["floor", own].force[-1] * unit == pytest.approx([0, 0, G])
        assert result["rule"].dissipated[-1] * unit**2 == pytest.approx(G * height * e**2, rel=1e-6)


@pytest.mark.parametrize("mode", ["reflections", "sequential"])
@pytest.mark.parametrize(
    ("arriving", "gap", "e", "wanted"),
    [
        (1, 0, 1, [0, 0, 0, 0, 1]),
        (2, 0, 1, [0, 0, 0, 1, 1]),
        (1, 0, 0, [0.2] * 5),
        (1, 0.05, 0.9, [0.81450625]),
    ],
)
def test_newtons_cradle(arriving, gap, e, wanted, mode):
    model = ph.Model()
    for i in range(5):
        ball(model, 0.1, ((0.2 + gap) * i - 0.1 * (i < arriving), 0, 0), velocity=(i < arriving, 0, 0))
    model.add(ph.Contact(restitution=e, simultaneous=mode))
    final = ph.simulate(model, 1).final
    assert [final[body].velocity[0] for body in model.bodies][-len(wanted) :] == pytest.approx(
        wanted, abs=1e-11
    )


def test_a_blow_runs_through_a_cradle_of_any_length():
    model = ph.Model()
    for i in range(300):
        ball(model, 0.1, (0.2 * i, 0, 0), velocity=(i == 0, 0, 0))
    model.add(ph.Contact(restitution=1))
    final = ph.simulate(model, 0.1, times=2).final
    assert [final[body].velocity[0] for body in model.bodies] == pytest.approx([0] * 299 + [1], abs=1e-9)


def test_a_cradle_on_strings_passes_the_swing_on():
    model = ph.Model(gravity=(0, 0, -G))
    for i in range(4):
        top = np.array([0.2 * i, 0, 1])
        own = ball(model, 0.1, top + turn(0, 0.5 * (i == 0), 0) @ (0, 0, -1))
        model.add(ph.Distance(model.ground.at(top), own))
    model.add(ph.Contact(restitution=1))
    result = ph.simulate(model, 1.2, times=2401)
    assert result[model.bodies[3]].position[:, 2].max() == pytest.approx(1 - np.cos(0.5), rel=1e-5)
    assert np.abs(result[model.bodies[1]].velocity).max() < 1e-9


def test_an_impulse_passes_through_a_joint():
    model = ph.Model()
    door = model.add(ph.PlanarBody(shape=ph.Rod(1), mass=3, position=(0.5, 0)))
    hinge = model.add(ph.Revolute(model.ground, door, at=(0, 0, 0)))
    puck = model.add(ph.PlanarBody(shape=ph.Sphere(0.05), mass=2, position=(0.8, -0.2), velocity=(0, 1)))
    model.add(ph.Contact(restitution=0.5))
    result, impulse = ph.simulate(model, 0.2), 1.5 / (1 / 2 + 0.8**2 / 1)
    assert result[hinge].rate[-1] == pytest.approx(impulse * 0.8, rel=1e-10)
    assert result[puck].velocity[-1] == pytest.approx([0, 1 - impulse / 2, 0], abs=1e-10)
    assert np.abs(result.energy.residual).max() < 1e-10


def test_a_driven_bat_does_work_on_a_ball():
    model = ph.Model()
    bat = block(model, (0.1, 1, 1), (0, 0, 0))
    drive = model.add(ph.Motion(model.add(ph.Prismatic(model.ground, bat, at=(0, 0, 0))), lambda t: 2 * t))
    own = ball(model, 0.1, (1, 0.1, 0))
    model.add(ph.Contact(restitution=0.5))
    result = ph.simulate(model, 1)
    assert result[own].velocity[-1] == pytest.approx([3, 0, 0], abs=1e-10)
    assert (result[drive].work[-1], result.energy.dissipated[-1]) == pytest.approx((6, 1.5), rel=1e-10)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("x0", [0, 0.07, 0.13])
def test_a_fast_ball_rebounds_from_a_thin_wall(x0, unit):
    model = ph.Model()
    own = ball(model, 0.01, (x0, 0, 0), unit, 0.01, (200, 0, 0))
    model.add(ph.Obstacle(ph.Box(*np.array([0.002, 1, 1]) / unit), position=(1.031 / unit, 0, 0)))
    model.add(ph.Contact(restitution=0.5))
    final = ph.simulate(model, 0.02).final[own]
    assert final.velocity[0] * unit == pytest.approx(-100, rel=1e-12)
    assert final.position[0] * unit == pytest.approx(1.02 - 100 * (0.02 - (1.02 - x0) / 200), abs=1e-9)


@pytest.mark.parametrize("crowd", [0, 40])
@pytest.mark.parametrize("e", [0, 1])
@pytest.mark.parametrize(
    "options",
    [{"method": name} for name in ("rk", "radau", "alpha", "symplectic", "moreau")]
    + [{"step": 0.01}, {"step": 0.01, "method": "moreau"}],
    ids=str,
)
def test_no_method_lets_a_bullet_through_a_plate(options, e, crowd):
    model = ph.Model()
    own = ball(model, 0.005, (0, 0, 0), velocity=(1000, 0, 0))
    for i in range(crowd):
        ball(model, 0.005, (0, 1 + i, 0))
    model.add(ph.Obstacle(ph.Box(0.001, 1, 1), position=(3.3, 0, 0)))
    model.add(ph.Contact(restitution=e))
    motion = ph.simulate(model, 0.02, **options)[own]
    assert motion.position[:, 0].max() < 3.3 - 0.0055 + 1e-6
    assert motion.velocity[-1, 0] == pytest.approx(-1000 * e, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second"), list(itertools.combinations_with_replacement(range(SHAPE_KINDS), 2))
)
def test_random_impacts_gain_no_energy_and_keep_both_momenta(first, second):
    rng, hits = np.random.default_rng([first, second]), 0
    for _ in range(4):
        model = ph.Model()
        for kind, side in ((first, -1), (second, 1)):
            place = np.array([0.5 * side, 0, 0]) + rng.normal(0, 0.01, 3)
            motion = {"velocity": (-2 * side, 0, 0), "angular_velocity": rng.normal(0, 2, 3)}
            model.add(random_body(rng, kind, mass=rng.uniform(0.2, 5), position=place, **motion))
        e, friction = rng.choice([0, rng.uniform(), 1]), rng.choice([0, rng.uniform(0, 2)])
        model.add(
            ph.Contact(
                restitution=e, friction=friction, simultaneous=rng.choice(["reflections", "sequential"])
            )
        )
        result = ph.simulate(model, 0.4, times=101)
        energy, momentum, spin = result.energy.total, result.momentum, result.angular_momentum()
        # Time stepping is of second order.
        error = 1e-4 if "moreau" in result.stats.reason + result.stats.method else 1e-9
        hits += len(result.impacts) > 0
        times, which = np.unique(result.impacts["time"], return_inverse=True)
        assert np.bincount(which, result.impacts["loss"], len(times)).min(initial=0) > -1e-12 * energy[0]
        assert np.diff(energy).max() < error * energy[0]
        assert np.abs(result.energy.residual).max() < error * energy[0]
        assert np.abs(momentum - momentum[0]).max() < 1e-11
        assert np.abs(spin - spin[0]).max() < error
        assert result.stats.overlap < 1e-6
    assert hits >= 2


def test_friction_in_an_impact_sets_a_ball_rolling():
    model = on_floor(gravity=(0, 0, 0), restitution=0.6, friction=1)
    own = ball(model, 0.1, (0, 0, 0.2), velocity=(0.6, 0.8, -1))
    result = ph.simulate(model, 0.2)
    assert result[own].velocity[-1] == pytest.approx([0.6 * 5 / 7, 0.8 * 5 / 7, 0.6], abs=1e-11)
    assert result.impacts["friction_impulse"][0] == pytest.approx([-0.6 * 2 / 7, -0.8 * 2 / 7, 0], abs=1e-11)
