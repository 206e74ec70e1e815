"""`Simulation(worlds=)`."""

import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from rigs import G, close
from simulation.test_sampled import DAMPING, GAINS, MASS, PERIOD, STIFFNESS, exactly
from simulation.test_signals import OUTPUTS, cart
from simulation.test_worlds import box_on_a_floor, leg, pile

import polhode as ph

BOX = [("box", "position"), ("box", "velocity")]


def assert_each_is_its_own_run(model, values, *, within=0.0, dt=0.01, count=40, size=1.0, **options):
    """Under random inputs, if it has any."""
    worlds = len(next(iter(values.values())))
    many = ph.Simulation(model, worlds=worlds, values=values, threads=2, **options)
    inputs = size * np.random.default_rng(0).normal(size=(count, *many.inputs.shape))
    found = np.array([many.outputs, *(many.advance(dt, u if u.size else None) for u in inputs)])
    assert not many.failures
    for k, result in enumerate(many.result):
        for parameter, numbers in values.items():
            parameter.value = numbers[k]
        one = ph.Simulation(model, **options)
        close(
            found[:, k], [one.outputs, *(one.advance(dt, u[k] if u.size else None) for u in inputs)], within
        )
        own = one.result
        assert result.t.tolist() == own.t.tolist() and own.parameters.items() <= result.parameters.items()
        for name in ("steps", "events", "method", "unconverged", "overlap") if not within else ():
            assert getattr(result.stats, name) == getattr(own.stats, name), name
        for body in model.bodies:
            close(result[body].position, own[body].position, within)
            close(result[body].acceleration, own[body].acceleration, 1e-8 + 1e3 * within)
        close(result.energy.residual, own.energy.residual, 1e-10 + within)
        close(result.events["time"], own.events["time"], within)
        close(result.impacts["time"], own.impacts["time"], within)
    return many


def test_each_world_follows_the_matrix_exponential(set_up):
    live, goals = ph.Simulation(cart(), worlds=11, inputs=["slide"], outputs=OUTPUTS), np.linspace(-1, 4, 11)
    y, integral, coordinates = live.outputs, 0.0, []
    for _ in range(61):
        coordinates.append(y[:, 0])
        integral += PERIOD * (goals - y[:, 0])
        effort = GAINS[0] * (goals - y[:, 0]) - GAINS[1] * y[:, 1] + GAINS[2] * integral
        y = live.advance(PERIOD, effort)
    close(coordinates, np.outer(exactly(61)[0], goals), 1e-9)
    close(live.t, 61 * PERIOD, 1e-15)
    close(live.inputs[:, 0], effort, 0)
    assert not set_up


@pytest.mark.parametrize(
    ("build", "numbers", "step", "own"),
    [
        (pile, [0.1, 0.5, 0.9], 2e-3, 0),
        (lambda p: leg(friction=p), [0.1, 0.5, 0.9], 1e-3, 0),
        (lambda p: leg(mass=p, friction=0.5), [0.5, 1, 4], 1e-3, 0),
        (lambda p: box_on_a_floor(p, height=0.3, friction=0.5), [0.1, 0.2, 0.3], 1e-3, 3),
        (lambda p: box_on_a_floor(height=p, friction=0.5), [0.1, 0.3, 9], None, 2),
    ],
)
def test_each_world_with_contact_is_its_own_run_to_the_bit(build, numbers, step, own, set_up):
    parameter = ph.Parameter("p", 0.2)
    options = {"step": step, "inputs": [("box", "force")], "outputs": BOX}
    assert_each_is_its_own_run(build(parameter), {parameter: numbers}, **options)
    assert len(set_up) == own


@pytest.mark.parametrize(("name", "own"), [("friction", 0), ("mass", 0), ("reach", 3)])
def test_each_world_senses_its_own_forces_and_distances(name, own, set_up):
    friction, mass, reach = (ph.Parameter(x, 0.5) for x in ("friction", "mass", "reach"))
    model = leg(mass, friction=friction)
    outputs = [
        (("floor", "foot"), "force"),
        ("knee", "force"),
        ("box", "proper_acceleration"),
        ("box", "momentum"),
        (model.add(ph.RangeFinder(model["box"], (0, 1, -1), max_distance=reach)), "distance"),
        "kinetic",
    ]
    values = {p: [0.3, 0.9, 0.6] for p in (friction, mass, reach) if p.name == name}
    options = {"count": 25, "size": 0.1, "step": 1e-3, "inputs": ["knee"], "outputs": outputs}
    many = assert_each_is_its_own_run(model, values, **options)
    assert many.result[0]["floor", "foot"].force.any() and len(set_up) == own


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_each_smooth_world_senses_its_own_reactions(formulation):
    model, length, mass = ph.Model(gravity=(0, 0, -G)), ph.Parameter("length", 1.0), ph.Parameter("mass", 1.0)
    bob = model.add(ph.RigidBody("bob", mass=mass, inertia=(0.1, 0.1, 0.1), position=(length, 0, 0)))
    hinge = model.add(ph.Revolute(model.ground, bob, at=(0, 0, 0), axis=(0, 1, 0)))
    outputs = [(hinge, "force"), (bob, "acceleration"), (bob, "angular_momentum"), "potential"]
    values = {length: [1, 2, 0.5, 3, 1.5], mass: [1, 2, 3, 4, 5]}
    options = {"inputs": [hinge], "outputs": outputs, "formulation": formulation}
    assert_each_is_its_own_run(model, values, within=1e-9, count=5, dt=0.1, **options)


def test_worlds_leave_the_lanes_at_a_limit_and_the_others_go_on(set_up):
    model, limit = ph.Model(gravity=(0, -G)), ph.Parameter("limit", -4.0)
    arm = model.add(ph.PlanarBody("arm", shape=ph.Rod(1), mass=3, position=(0.5, 0)))
    hinge = model.add(ph.Revolute(model.ground, arm, at=(0, 0), limits=(limit, None)))
    values = {limit: [-4.0, -0.5, -5.0, -2.5, -6.0]}
    assert_each_is_its_own_run(model, values, within=1e-9, dt=0.04, inputs=[hinge], outputs=[(hinge, "rate")])
    assert len(set_up) == 2


@pytest.mark.parametrize("way", ["taken", "callback", "radau"])
@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
def test_worlds_that_share_no_set_up_are_their_own_runs(way):
    model, gain = cart(), ph.Parameter("gain", 1.0)
    laws = {
        "taken": lambda t, j: gain.value * np.cos(t),
        "callback": lambda t, j: gain.value * float(np.linalg.eigvalsh([[j.rate, 1], [1, 0]])[0]),
        "radau": lambda t, j: gain * np.cos(t),
    }
    model.add(ph.Actuator(model["slide"], laws[way]))
    options = {"method": "radau"} if way == "radau" else {"step": 0.005}
    many = assert_each_is_its_own_run(
        model, {gain: [1, 3]}, count=5, inputs=["slide"], outputs=OUTPUTS, **options
    )
    many.reset(values={gain: 2})
    y = many.advance(0.1)
    assert y[0].tolist() == y[1].tolist() and y.any()


def hopper():
    """It has contact, a delayed controller with a noisy sensor, and Events that set a parameter and cut a spring."""
    mass, gain, push = ph.Parameter("mass", 1.0), ph.Parameter("gain", 0.2), ph.Parameter("push", 0.0)
    model = leg(mass, friction=0.5)
    noise = model.add(ph.Noise(0.1, period=0.004, name="noise"))
    control = ph.Sampled(
        lambda t, _, j, n: -gain * (j.coordinate + n.value),
        period=0.004,
        delay=0.006,
        reads=[model["knee"], noise],
    )
    model.add(ph.Actuator(model["knee"], lambda t, j, c: c.value + push, reads=[model.add(control)]))
    cord = model.add(ph.SpringDamper(model.ground.at((0, 0, 1)), model["box"], stiffness=10.0))
    model.add(
        ph.Event(lambda t, b: b.position[2] < 0.25, reads=[model["box"]], release=[cord], set={push: 0.1})
    )
    return model, {mass: [0.05, 1, 2], gain: [0.1, 0.2, 0.3]}


def hoppers(**options):
    model, values = hopper()
    options = {"step": 1e-3, "inputs": ["knee"], "outputs": [*BOX, ("noise", "value")]} | options
    return model, ph.Simulation(model, worlds=3, values=values, **options), options


def go(live, count=20):
    return np.array([live.advance(0.01, np.full(live.inputs.shape, 0.01 * np.sin(k))) for k in range(count)])


@pytest.mark.parametrize("before", [0, 5, 30])
def test_saved_and_restored_worlds_give_the_same_bits(before):
    model, live, options = hoppers()
    go(live, before)
    saved, outputs = live.state, live.outputs
    first = go(live)
    assert before < 30 or len(live.result[2].events["time"]) == 1
    live.reset(values={"mass": 3, "gain": 0.0})
    go(live, 3)
    for states in (saved, list(saved), pickle.loads(pickle.dumps(saved))):
        live.state = states
        close(live.outputs, outputs, 0)
        close(go(live), first, 0)
    for k in (0, 2):
        close(go(ph.Simulation(model, start=saved[k], **options)), first[:, k], 0)


@pytest.mark.parametrize("worlds", [None, 1])
def test_a_restored_clock_rounds_as_before(worlds):
    live = ph.Simulation(cart(), worlds=worlds, inputs=["slide"], outputs=OUTPUTS)

    def pushed(count):
        return [live.advance(0.1, np.full(live.inputs.shape, k)) for k in range(count)]

    pushed(7)
    saved, first = live.state, pushed(20)
    live.state = saved
    close(pushed(20), first, 0)


def test_threads_change_no_bit():
    close(go(hoppers(threads=1)[1], 30), go(hoppers(threads=3)[1], 30), 0)


def test_noise_is_independent_by_world_and_by_start_and_follows_a_seed():
    model = cart()
    outputs = [(model.add(ph.Noise(2.0, period=0.01)), "value")]
    live = ph.Simulation(model, worlds=4000, outputs=outputs)

    def draws(simulation):
        return np.hstack([simulation.advance(0.01) for _ in range(10)])

    first = draws(live)
    close(first[0], draws(ph.Simulation(model, outputs=outputs)), 0)
    live.reset()
    both = np.hstack([first, draws(live)])
    assert len(np.unique(both)) == both.size
    close(np.cov(both.T), 4 * np.eye(20), 0.4)  # 4.5 standard errors.
    seeded = [(live.reset(seed=seed), draws(live))[1] for seed in (1, 2, 1)]
    assert (seeded[0] == seeded[2]).all() and not np.isin(seeded[0], seeded[1]).any()


def test_a_reset_starts_some_worlds_again_and_leaves_the_others(set_up):
    mass, friction = ph.Parameter("mass", 1.0), ph.Parameter("friction", 0.5)
    model, options = leg(mass, friction=friction), {"step": 1e-3, "inputs": ["knee"], "outputs": BOX}
    live, untouched = (
        ph.Simulation(model, worlds=4, values={mass: [1, 2, 3, 4]}, **options) for _ in range(2)
    )
    first, whole = go(live), np.r_[go(untouched), go(untouched)]
    bent = model.state(coordinates={model["knee"]: -0.3})
    live.reset([False, True, False, False])
    y = live.reset([3, 0], start=[bent, model.state()], values={friction: [0.1, 0.5]})
    assert live.t.tolist() == [0, 0, 0.2, 0] and not live.inputs[[0, 1, 3]].any()
    assert [len(result.t) for result in live.result] == [1, 1, 21, 1]
    close(y[2], first[-1, 2], 0)
    second = go(live)
    close(second[:, :2], first[:, :2], 0)
    close(second[:, 2], whole[20:, 2], 0)
    assert not set_up
    mass.value, friction.value = 4, 0.1
    close(second[:, 3], go(ph.Simulation(model, start=bent, **options)), 0)


def test_a_reset_may_give_values_that_the_lanes_cannot_take():
    side = ph.Parameter("side", 0.2)
    live = ph.Simulation(box_on_a_floor(side, speed=0.0), worlds=3, step=1e-3, outputs=BOX[:1], threads=1)
    live.advance(0.1)
    live.reset([1], values={side: 0.6})
    close(live.advance(0.1)[:, 2], [0.1, 0.3, 0.1], 1e-6)


def test_worlds_start_at_rest_each_with_its_own_values():
    offset = ph.Parameter("offset", 0.0)
    live = ph.Simulation(cart(offset), worlds=2, values={offset: [1, 2]}, start="static", outputs=OUTPUTS)
    live.reset([0], values={offset: 5})
    close(live.advance(0.1), [[5, 0], [2, 0]], 1e-9)


@pytest.mark.parametrize("record", [True, False])
def test_a_world_that_fails_spoils_no_other(record):
    model, mass, reach = ph.Model(), ph.Parameter("mass", 1.0), ph.Parameter("reach", 9.0)
    slide = model.add(ph.Prismatic(model.ground, model.add(ph.RigidBody(mass=mass, inertia=(1, 1, 1)))))
    model.add(
        ph.Actuator(
            slide, lambda t, j: 0 * np.sqrt(reach - j.coordinate) * j.rate + np.log(reach - t) * 1e-30
        )
    )
    values = {mass: [1, -1, 1, 2], reach: [9, 9, 0.25, 9]}
    live = ph.Simulation(
        model, worlds=4, values=values, inputs=[slide], outputs=[(slide, "rate")], record=record
    )
    for _ in range(5):
        y = live.advance(0.1, 1 + 0 * live.outputs)
    assert live.failed.tolist() == [False, True, True, False] and np.isnan(y[1:3]).all()
    assert "mass is -1" in live.failures[1] and "t = 0.25" in live.failures[2]
    close(y[[0, 3], 0], [0.5, 0.25], 1e-12)
    close([live.t[2], live.result[2].t[-1], live.state[2][slide].rate], 0.25, 1e-6)
    with pytest.raises(ph.ModelError, match="World 1 could not start"):
        live.state[1]
    live.state = live.state
    live.reset(live.failed)
    assert 1 in live.failures
    live.reset([1, 2], values={mass: 4, reach: 9})
    close(live.advance(0.1, np.ones(4))[:, 0], [0.6, 0.025, 0.025, 0.3], 1e-12)
    assert not live.failures


def test_a_world_that_diverges_is_reported():
    model, stiffness = cart(), ph.Parameter("stiffness", 1.0)
    model.add(ph.JointSpringDamper(model["slide"], stiffness=stiffness, offset=1.0))
    live = ph.Simulation(
        model, worlds=3, values={stiffness: [1, 1e7, 2]}, step=0.01, method="rk4", outputs=OUTPUTS
    )
    y = [live.advance(0.01) for _ in range(30)][-1]
    assert list(live.failures) == [1] and "diverged" in live.failures[1] and np.isfinite(y[[0, 2]]).all()


def test_bad_input_is_refused_and_the_state_is_kept():
    offset = ph.Parameter("offset", 0.0)
    model = cart(offset)
    live = ph.Simulation(model, worlds=3, inputs=["slide", offset], outputs=OUTPUTS)
    y = live.advance(0.1, np.ones((3, 2)))
    for call, message in (
        (lambda: live.advance(0.1, np.ones(2)), r"shape \(2,\).*\(3, 2\)"),
        (lambda: live.advance(0.1, np.ones((2, 3))), r"shape \(2, 3\)"),
        (lambda: live.advance(0.1, [[1, 2], [3], "x"]), "Give numbers"),
        (lambda: live.advance(0.1, [[0, 0], [0, 0], [0, np.nan]]), "'offset' in world 2, is nan"),
        (lambda: live.advance(-1), "dt is -1"),
        (lambda: live.reset([True, False]), "mask is"),
        (lambda: live.reset([0, 1, 1]), "each once"),
        (lambda: live.reset([3]), "mask is"),
        (lambda: live.reset([0], values={offset: [1, 2]}), "each of the 3 worlds, or for each of the 1"),
        (lambda: live.reset(values={offset: [1, np.nan, 2]}), "nan for world 1"),
        (lambda: live.reset(values={"other": 1}), "not a parameter"),
        (lambda: live.reset(start=[model.state()]), "1 state"),
        (lambda: live.reset(start=leg().state()), "does not fit"),
        (lambda: live.reset(seed=-1), "seed is -1"),
        (lambda: setattr(live, "state", model.state()), "a State for each world"),
        (lambda: live.state["slide"], "not the number of a world"),
        (lambda: ph.Simulation(model, worlds=0), "worlds is 0"),
        (lambda: ph.Simulation(model, values={offset: [1]}), "worlds="),
    ):
        with pytest.raises(ph.ModelError, match=message):
            call()
    close(live.advance(0), y, 0)
    assert live.t.tolist() == [0.1] * 3 and (live.inputs == 1).all()
    mass = ph.Parameter("mass", 1.0)
    with pytest.raises(ph.ModelError, match="Give it in values="):
        ph.Simulation(leg(mass), worlds=2, inputs=[mass])
    model.add(ph.Force(model["cart"], (1, 0, 0)))
    with pytest.warns(ph.ModelWarning, match="new element"):
        live.advance(0.1)


def test_a_variable_that_changes_is_warned_of():
    model, push = cart(), [1.0]
    model.add(ph.Actuator(model["slide"], lambda t, j: push[0]))
    live = ph.Simulation(model, worlds=2)
    live.advance(0.1)
    push[0] = 2.0
    with pytest.warns(ph.ModelWarning, match="variable"):
        live.advance(0.1)


def test_an_array_of_parameters_takes_a_row_for_each_world():
    model, pull = ph.Model(), ph.Parameter("pull", [0.0, 0.0, 0.0])
    model.add(ph.Force(model.add(ph.PointMass("point", mass=2)), pull))
    pulls = np.arange(12.0).reshape(4, 3)
    for key in (pull, "pull"):
        close(ph.sweep(model, 1.0, {key: pulls}, times=2).final["point"].velocity, pulls / 2, 1e-12)
    live = ph.Simulation(model, worlds=4, values={pull: pulls}, outputs=[("point", "velocity")])
    live.reset([0], values={pull: [2, 4, 6]})
    close(live.advance(1.0), [[1, 2, 3], *pulls[1:] / 2], 1e-12)
    with pytest.raises(ph.ModelError, match=r"shape \(3, 4\). Give an array of the shape \(3,\)"):
        ph.sweep(model, 1.0, {pull: pulls.T})


def test_memory_is_flat_without_a_record():
    live = ph.Simulation(leg(friction=0.5), worlds=4, step=1e-3, inputs=["knee"], outputs=BOX, record=False)

    def used():
        for k in range(600):
            live.advance(1e-3, np.zeros(4))
            live.reset([k // 50 % 3] if k % 50 == 0 else [])
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -used() + used() < 20_000
    finally:
        tracemalloc.stop()
    assert len(live.result[3].t) == 1 and live.state[3][..., "box"].force[2] > 0


@pytest.mark.parametrize("options", [{"step": 1e-3, "method": "rk4"}, {"method": "radau", "max_step": 1e-3}])
def test_after_ctrl_c_each_world_goes_on_from_where_it_was(options, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    live = ph.Simulation(cart(), worlds=12, inputs=["slide"], outputs=OUTPUTS, threads=2, **options)
    live.advance(0.01, np.full(12, STIFFNESS))
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(ph.Interrupted):
        live.advance(1e6)
    t = live.t
    assert 0.01 < t.max() < 1e6 and [state.t for state in live.state] == t.tolist()
    y, decay = live.advance(0.1), DAMPING / (2 * MASS)
    rate = np.sqrt(STIFFNESS / MASS - decay**2)
    wanted = 1 - np.exp(-decay * live.t) * (np.cos(rate * live.t) + decay / rate * np.sin(rate * live.t))
    close(y[:, 0], wanted, 1e-8)
    close(live.t, t + 0.1, 1e-9)


@pytest.mark.parametrize("step", [1e-3, None])
def test_a_run_with_sensors_goes_on_from_its_file_to_the_same_bits(step, tmp_path):
    model = hopper()[0]
    box, reads = model["box"], [model["box"], (..., model["box"])]
    felt = model.add(
        ph.Sampled(
            lambda t, v, b, c: v / 2 + b.proper_acceleration[2] + c.force[2], period=0.005, reads=reads
        )
    )
    model.add(ph.Force(box, lambda t, _, f: (1e-3 * f.value, 0, 0), reads=[felt]))
    options = {"step": step, "inputs": ["knee"], "outputs": [*BOX, (felt, "value"), ("knee", "force")]}
    live = ph.Simulation(model, **options)
    go(live, 45)
    live.state.save(tmp_path / "state.h5")
    assert len(live.result.events["time"]) and len(live.result.contact_points["sample"])
    close(go(ph.Simulation(model, start=ph.load(tmp_path / "state.h5"), **options)), go(live), 0)


def pushed():
    """An Event reverses the push at 0.5 s."""
    mass, push, model = ph.Parameter("mass", 1.0), ph.Parameter("push", 1.0), ph.Model()
    slide = model.add(
        ph.Prismatic(model.ground, model.add(ph.RigidBody(mass=mass, inertia=(1, 1, 1))), name="slide")
    )
    model.add(ph.Actuator(slide, push))
    model.add(ph.Event(lambda t: t > 0.5, set={push: -push}))
    return model, mass


def test_a_state_brings_its_worlds_values_even_if_they_are_the_models_own():
    model, mass = pushed()
    swept = ph.sweep(model, 1.0, {mass: [1, 4]}, times=2)
    finals = [swept.world(k).final for k in (0, 1)]
    close(ph.sweep(model, 2.0, start=finals).final["slide"].rate, [-1, -0.25], 1e-9)
    close(ph.sweep(model, 2.0, {mass: [2, 5]}, start=finals[1]).final["slide"].rate, [-0.5, -0.2], 1e-9)
    live = ph.Simulation(model, worlds=2, values={mass: [1, 3]}, outputs=[("slide", "rate")])
    live.reset(start=live.state[0])
    close(live.advance(0.25).ravel(), [0.25, 0.25], 1e-9)
    live.reset(values={mass: 3})
    live.reset(start=finals)
    close(live.advance(1.0).ravel(), [-1, -0.25], 1e-9)


@pytest.mark.parametrize("force", [1e13, 1e18])
def test_a_world_that_runs_away_fails_and_stays_so_when_restored(force):
    model = box_on_a_floor(height=0.2, speed=1.0, mass=(mass := ph.Parameter("mass", 1.0)), friction=0.5)
    options = {"step": 2e-3, "inputs": [(model["box"], "force")], "outputs": BOX}
    live = ph.Simulation(model, worlds=3, values={mass: [1, 1, -1]}, **options)
    live.advance(0.1, [(0, 0, 0), (force, 0, -force), (0, 0, 0)])
    saved, outputs = live.state, live.outputs
    for states in (saved, pickle.loads(pickle.dumps(saved))):
        live.reset(values={mass: 1})
        live.reset(live.failed, values={mass: []})
        live.state = states
        assert live.failed.tolist() == [False, True, True]
        np.testing.assert_array_equal(live.outputs, outputs)
