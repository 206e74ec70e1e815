"""Sweeps: each world against its own single run and against closed forms, here and on other processes."""

import multiprocessing
import os
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from rigs import G, close, oscillator, parallel_cranks, pendulum
from scipy.interpolate import CubicSpline
from sweeps import double_pendulum, variants
from trees import random_tree

import polhode as ph
from polhode.compiler import kernel

QUANTITIES = {
    "bodies": ("position", "quaternion_wxyz", "velocity", "angular_acceleration", "momentum"),
    "joints": ("coordinate", "rate", "force"),
    "drivers": ("effort", "work"),
    "forces": ("power", "work", "dissipated"),
}


def assert_each_is_its_own_run(model, t_end, values, *, within=1e-10, sweeping=None, **options):
    """`values` is by Parameter."""
    found = ph.sweep(model, t_end, values=values, **options, **(sweeping or {}))
    assert not found.failures
    for k in range(len(found)):
        for parameter, numbers in values.items():
            parameter.value = numbers[k]
        single = ph.simulate(model, t_end, **options)
        close(found.t, single.t, 0)
        assert found.stats.steps[k] == single.stats.steps
        for kind, names in QUANTITIES.items():
            for item in getattr(model, kind):
                for name in set(names) & set(dir(single[item])):
                    close(getattr(found[item], name)[k], getattr(single[item], name), 100 * within)
        for body in model.bodies:
            close(found.final[body].position[k], single.final[body].position, within)
        for line in ("total", "work", "dissipated", "residual"):
            close(getattr(found.energy, line)[k], getattr(single.energy, line), within)
        close(found.angular_momentum((1, 2, 3))[k], single.angular_momentum((1, 2, 3)), 10 * within)
    return found


def by_parameter(model, values):
    return {parameter: values[parameter.name] for parameter in model._system().parameters}


def spring():
    stiffness = ph.Parameter("stiffness", 200.0)
    return oscillator(stiffness, speed=1.0)[0], stiffness


@pytest.mark.parametrize("lanes", [1, 4, 8])
def test_masses_sizes_and_starts_on_lanes(lanes):
    model, options = double_pendulum(), {"lanes": lanes, "threads": 2}
    found = assert_each_is_its_own_run(
        model, 1.0, by_parameter(model, variants(11)), times=5, sweeping=options
    )
    assert (found.stats.lanes == lanes).all() and len(set(found.stats.steps)) > 3
    assert found["lower"].position.shape == (11, 5, 3) and found.final["elbow"].rate.shape == (11,)


@pytest.mark.parametrize("options", [{}, {"method": "rk4", "step": 0.01}])
def test_balls_drivers_states_and_branches_on_lanes(options):
    model, gain, rate = random_tree(1, 3, floating=True), ph.Parameter("gain", 1.0), ph.Parameter("rate", 1.0)
    wheel = model.add(ph.RigidBody("wheel", shape=ph.Sphere(0.2), mass=gain, position=(1, 0, 0)))
    axle = model.add(ph.Revolute(model.bodies[0], wheel, at=(0.9, 0, 0)))
    model.add(ph.Motion(axle, lambda t: rate * t))
    lag = model.add(ph.ODE(lambda t, x, j: j.coordinate - x, initial=[gain], reads=[axle]))
    model.add(ph.Force(wheel, lambda t, m, x: (max(x.value, 0.9), 0, 0) - gain * m.velocity, reads=[lag]))
    values = {gain: [0.5, 1, 2, 1.2, 0.7], rate: [1, -2, 3, 0, 2]}
    found = assert_each_is_its_own_run(model, 0.5, values, times=[0.1, 0.25], within=1e-9, **options)
    assert (found.stats.lanes > 1).all() and (options or found.stats.events.any())


def test_a_world_that_reaches_a_limit_leaves_the_lanes():
    model, limit = ph.Model(gravity=(0, -G)), ph.Parameter("limit", -4.0)
    arm = model.add(ph.PlanarBody("arm", shape=ph.Rod(1), mass=3, position=(0.5, 0)))
    model.add(ph.Revolute(model.ground, arm, at=(0, 0), name="hinge", limits=(limit, None)))
    found = assert_each_is_its_own_run(model, 1.5, {limit: [-4.0, -0.5, -2.5, -5.0]}, times=7)
    assert found.stats.formulation.tolist() == ["tree"] * 4
    assert (found.stats.lanes > 1).tolist() == [True, False, False, True]
    close(found.final["hinge"].limit_effort, (0, 1.5 * G * np.cos(0.5), 0, 0), 1e-6)


def test_oscillators_follow_the_closed_form_and_the_parameter_is_left_alone():
    (model, stiffness), values = spring(), np.linspace(50, 500, 300)
    found, rate = ph.sweep(model, 1.0, {stiffness: values}, times=21), np.sqrt(values / 2)[:, None]
    close(found["mass"].position[..., 0], 1 + np.sin(rate * found.t) / rate, 1e-9)
    close(found.parameters["stiffness"], values, 0)
    close(found.world(-1)["mass"].position[:, 0], found["mass"].position[-1, :, 0], 1e-12)
    assert stiffness.value == 200 and (found.stats.lanes > 1).all()


@pytest.mark.parametrize("options", [{}, {"step": 0.01}])
def test_loops_and_implicit_methods_run_on_threads(options):
    model, push = parallel_cranks(), ph.Parameter("push", 0.0)
    model.add(ph.Force(model["coupler"], (push, 0, 0)))
    found = assert_each_is_its_own_run(model, 0.3, {push: [-3, 0, 5]}, times=4, **options)
    assert (found.stats.formulation == "absolute").all()


def test_gravity_water_and_a_beam_follow_their_parameters():
    gravity, density, young = ph.Parameter("g", G), ph.Parameter("density", 1e3), ph.Parameter("young", 1e7)
    model = ph.Model(gravity=(0, -gravity, 0))
    hull = model.add(ph.RigidBody("hull", shape=ph.Box(1, 0.5, 1), density=400))
    model.add(ph.Buoyancy(hull, model.add(ph.Water(density=density)), name="lift"))
    assert_each_is_its_own_run(
        model, 0.2, {gravity: [5, 10], density: [1100, 800]}, times=3, formulation="absolute"
    )
    model, section = ph.Model(gravity=(0, -G, 0)), ph.Section.circle(0.02, young=young, density=1e3)
    beam = model.add(ph.Cable2D("beam", end=(1, 0), section=section, elements=2))
    model.add(ph.Fixed(model.ground, beam.at(0)))
    found = ph.sweep(model, 0.1, {young: [1e8, 1e9]}, times=3)
    for name in dir(found[beam]):
        close(getattr(found[beam], name)[1], getattr(found.world(1)[beam], name), 1e-9)


def test_tables_and_a_start_are_shared():
    (model, _, hinge), gain = pendulum(), ph.Parameter("gain", 1.0)
    spline = CubicSpline([0, 0.3, 0.6, 1], [0, 2, -1, 0])
    model.add(ph.Actuator(hinge, lambda t, j: gain * spline(t)))
    start = model.state(coordinates={hinge: 7.0}, rates={hinge: 1.0})
    found = assert_each_is_its_own_run(model, 1.0, {gain: [1, 2, 3]}, times=3, start=start)
    close(found[hinge].coordinate[:, 0], 7, 1e-12)


def test_a_function_that_reads_a_parameters_value_is_traced_for_each_world():
    (model, _, hinge), gain = pendulum(), ph.Parameter("gain", 1.0)
    model.add(ph.Actuator(hinge, lambda t, j: -abs(j.rate) if 1.5 < gain.value < 2.5 else gain.value))
    assert_each_is_its_own_run(model, 0.5, {gain: [1, 2, 3]}, times=3)


def test_a_callback_sees_its_own_world():
    model, force = ph.Model(), ph.Parameter("force", 1.0)
    mass = model.add(ph.Slider("mass", mass=1))
    model.add(ph.Force(mass, lambda t, m: (float(t) * force, 0, 0)))
    with pytest.warns(ph.SlowFunctionWarning):
        found = ph.sweep(model, 1.0, {force: [1, 2, 3]}, times=2)
    close(found.final[mass].position[:, 0], np.array([1, 2, 3]) / 6, 1e-12)
    close(found[mass].acceleration[:, 1, 0], (1, 2, 3), 1e-12)


def test_each_world_stops_at_its_own_time():
    model, height = ph.Model(gravity=(0, 0, -G)), ph.Parameter("height", 1.0)
    ball, heights = model.add(ph.PointMass("ball", mass=1, position=(0, 0, height))), np.array([1, 2, 30])
    found = ph.sweep(model, 1.0, {height: heights}, times=11, stop_when=lambda t, s: s[ball].position[2] < 0)
    close(found.final.t, np.minimum(np.sqrt(2 * heights / G), 1), 1e-12)
    expected = heights[:, None] - G / 2 * found.t**2
    close(found[ball].position[..., 2], np.where(expected > 0, expected, np.nan), 1e-12)
    assert found.stats.stopped.tolist() == [True, True, False] and not found.failed.any()


def test_a_world_that_fails_is_marked_and_spoils_no_other():
    mass, reach, gap, damping = (ph.Parameter(name, 1.0) for name in ("mass", "reach", "gap", "damping"))
    model = ph.Model()
    block = model.add(ph.RigidBody("block", mass=mass, inertia=(1, 1, 1)))
    rail = model.add(ph.Prismatic(model.ground.at((0, gap - 1, 0)), block, name="rail"))
    model.add(ph.Actuator(rail, lambda t, j: np.sqrt(reach - t) - damping * j.rate, name="motor"))
    values = np.tile([1.0, 4.0, 1.0, 0.0], (8, 1))
    values[[1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 2, 3]] = -1, np.nan, 0, 0.6, 1.1, 1e6
    found = ph.sweep(model, 1.0, dict(zip((mass, reach, gap, damping), values.T, strict=True)), times=5)
    reasons = "'block': mass is -1", "'mass': the value is nan", "no mass or inertia", "'motor'", "not closed"
    assert list(found.failures) == [1, 2, 3, 4, 5] and "5 failed" in repr(found)
    assert all(part in reason for part, reason in zip(reasons, found.failures.values(), strict=True))
    close(found.final[rail].rate[[0, 7]], 2 / 3 * (8 - 3**1.5), 1e-9)
    close(found.final[rail].rate[6], 3**0.5 / 1e6, 1e-12)
    assert found.stats.method[6] == "radau" and np.isnan(found.final[rail].rate[found.failed]).all()
    assert np.isfinite(found[rail].force).all(axis=2).sum(axis=1).tolist() == [5, 0, 0, 0, 3, 0, 5, 5]
    with pytest.raises(ph.SolverError, match=r"At t = 0.6 s, Actuator 'motor'"):
        found.world(4)


def test_an_impossible_inertia_or_rotation_marks_its_world():
    moment, cosine, model = ph.Parameter("moment", 1.0), ph.Parameter("cosine", 1.0), ph.Model()
    model.add(ph.RigidBody(mass=1, inertia=(1, 1, moment), rotation=np.diag([1, cosine, cosine])))
    found = ph.sweep(model, 0.1, {moment: [2, 2.001, 1, 1], cosine: [-1, 1, 0.999, 1]}, outputs=[])
    assert list(found.failures) == [1, 2]
    assert "triangle inequality" in found.failures[1] and "is no rotation" in found.failures[2]


def test_only_what_is_chosen_is_kept_and_it_makes_a_table(tmp_path):
    model, values = double_pendulum(), variants(6)
    whole, lower = ph.sweep(model, 1.0, values, times=4), model["lower"]
    found = ph.sweep(model, 1.0, values, times=4, outputs=[(lower.at((0.5, 0)), "position"), "energy"])
    close(found[lower.at((0.5, 0))].position, whole[lower.at((0.5, 0))].position, 0)
    close(found.final["elbow"].force, whole["elbow"].force[:, -1], 0)
    with pytest.raises(ph.ModelError, match=r"did not keep .*'velocity'.* Add it to outputs="):
        _ = found[lower].velocity
    table = found.to_dataframe()
    assert list(table)[:5] == ["world", "angle", "mass", "length", "t"] and len(table) == 24
    close(table.query("world == 2")["energy.kinetic"], whole.energy.kinetic[2], 0)
    found.final.to_csv(tmp_path / "final.csv", ("elbow", "rate"))
    rows = np.genfromtxt(tmp_path / "final.csv", delimiter=",", names=True)
    close([rows["mass"], rows["elbowrate"]], [values["mass"], whole["elbow"].rate[:, -1]], 0)


def test_a_sweep_is_a_snapshot():
    (model, _, hinge), gain, torque = pendulum(), ph.Parameter("gain", 1.0), ph.Parameter("torque", 1.0)
    factor = 2.0
    motor = model.add(ph.Actuator(hinge, lambda t, j: factor * gain * torque))
    found = ph.sweep(model, 0.1, {gain: [1, 2]}, times=2)
    factor, torque.value = 0.0, 0.0
    close(found.final[motor].effort, (2, 4), 0)
    close(found.world(1)[motor].effort, 4, 0)


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_is_reported_and_an_interrupt_keeps_what_is_done(threads):
    (model, stiffness), seen = spring(), []

    def progress(done):
        seen.append(done)
        if done:
            raise KeyboardInterrupt

    with pytest.raises(ph.Interrupted) as caught:
        ph.sweep(model, 1.0, {stiffness: np.full(1000, 200)}, times=2, progress=progress, threads=threads)
    found = caught.value.result
    assert 0 < seen[-1] == (~found.failed).sum() < 1000
    close(found.final["mass"].velocity[~found.failed, 0], np.cos(10), 1e-8)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({}, {}, "Give a dictionary"),
        ({ph.Parameter("other", 1.0): [1]}, {}, r"'other', 1.0\) is not a parameter of this model"),
        ({"mass": [1, 2], "angle": [1]}, {}, "zipped, but 'mass' has 2, 'angle' has 1"),
        ({"mass": np.ones((2, 2))}, {}, r"have the shape \(2, 2\)"),
        ({"mass": 2.0}, {}, "Give one number for each world"),
        ({"mass": [1]}, {"outputs": [("elbow", "rat")]}, "Did you mean rate"),
        ({"mass": [1]}, {"executor": 4}, "Give a concurrent.futures.Executor"),
        ({"mass": [1]}, {"formulation": "tree", "method": "symplectic"}, "cannot take this model"),
        ({"mass": np.ones(10**6)}, {"times": 10**5}, "1,000,000 worlds would take .* outputs="),
    ],
)
def test_bad_arguments_are_refused(values, options, message):
    with pytest.raises(ph.ModelError, match=message):
        ph.sweep(double_pendulum(), 1.0, values, **options)


def controlled():
    """With a lambda, a closure, a table, a deep expression and a stop that reads the model."""
    model, spline = double_pendulum(), CubicSpline([0, 0.3, 0.6, 1], [0, 2, -1, 0])
    gain = damping = next(iter(model._system().parameters))
    for _ in range(600):
        damping = 0.5 * damping + 0.01
    model.add(ph.JointSpringDamper(model["shoulder"], damping=damping))
    model.add(ph.Actuator(model["elbow"], lambda t, j: spline(t) - 0.01 * gain**2 * j.rate))
    return model, {
        "stop_when": lambda t, s: s[model["shoulder"]].coordinate < -2,
        "outputs": [(model["lower"].at((0.5, 0)), "velocity"), "energy"],
        "times": 4,
    }


def assert_same(found, expected, within=0.0):
    tip = found.model["lower"].at((0.5, 0))
    assert found.failures == expected.failures
    close(found[tip].velocity, expected[tip].velocity, within)
    close(found.final["elbow"].force, expected.final["elbow"].force, 100 * within)


def test_on_dask_the_results_are_the_same_also_when_a_worker_dies():
    distributed = pytest.importorskip("distributed", reason="needs Dask: pip install '.[dask]'")
    (model, options), values = controlled(), variants(800)
    values["mass"][7] = -1
    here = ph.sweep(model, 1.0, values, **options)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        alive, killed = client.run(os.getpid), []

        def kill_one(done):
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if done and busy and not killed:
                killed.append(alive[busy[0]])
                os.kill(killed[0], 9)

        found = ph.sweep(model, 1.0, values, executor=client.get_executor(), progress=kill_one, **options)
    assert killed and list(here.failures) == [7] and 0 < here.stats.stopped.sum() < 799
    assert_same(found, here)


def fetched(log):
    with log.open("a") as file:
        file.write(".")
    if len(log.read_text()) < 3:
        raise OSError("the share is not mounted yet")
    return 0.0


class Remote(float):
    """A zero that a worker has to fetch, which goes wrong twice."""

    def __reduce__(self):
        return fetched, (self.log,)


def test_on_dask_a_piece_that_raises_is_tried_three_times(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs Dask: pip install '.[dask]'")
    (model, stiffness), push = spring(), Remote()
    push.log = tmp_path / "log"
    model.add(ph.Force(model["mass"], lambda t, m: (t * float(push), 0, 0)))
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        found = ph.sweep(model, 1.0, {stiffness: [200]}, executor=client.get_executor())
    assert not found.failures and push.log.read_text() == "..."
    close(found.final["mass"].velocity[0, 0], np.cos(10), 1e-8)


def become_another_processor():
    older = kernel.host()._replace(cpu="generic", features="")
    kernel.host = lambda: older


def test_a_worker_with_another_processor_compiles_for_itself():
    model, values = double_pendulum(), variants(8)
    here = ph.sweep(model, 1.0, values, times=3)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), become_another_processor) as pool:
        found = ph.sweep(model, 1.0, values, times=3, executor=pool)
    assert (found.stats.lanes == 2).all()
    assert_same(found, here, 1e-9)


class Unreliable(ThreadPoolExecutor):
    def __init__(self, loses):
        super().__init__(2)
        self.loses = loses

    def submit(self, function, *arguments):
        if not self.loses(arguments[-1]):
            return super().submit(function, *arguments)
        (future := Future()).set_exception(ConnectionError("gone"))
        return future


def test_lost_work_is_sent_again_and_at_last_marked():
    (model, stiffness), losses = spring(), iter([True, True])
    values = {stiffness: [100, 200, 300]}
    with Unreliable(lambda part: 300 in part or next(losses, False)) as pool:
        found = ph.sweep(model, 1.0, values, executor=pool)
    assert found.failures == {2: "The executor lost it: ConnectionError('gone')."}
    close(found.final["mass"].velocity[1, 0], np.cos(10), 1e-8)
    with pytest.raises(ph.SolverError, match="the executor gave back no world"):
        ph.sweep(model, 1.0, values, executor=pool)


def test_a_model_that_cannot_travel_says_so():
    (model, stiffness), lock = spring(), threading.Lock()
    model.add(ph.Force(model["mass"], lambda t, m: (lock.locked() * t, 0, 0)))
    with ThreadPoolExecutor(1) as pool, pytest.raises(ph.ModelError, match=r"cannot be sent .*lock"):
        ph.sweep(model, 1.0, {stiffness: [1]}, executor=pool)


def test_a_sweep_leaves_the_ports_of_a_tree_as_they_were():
    length, model = ph.Parameter("length", 0.4), ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane()))
    bob = model.add(ph.RigidBody(mass=1, shape=ph.Sphere(0.05), position=(length, 0, 0.2)))
    model.add(ph.Revolute(model.ground, bob, at=(0, 0, 0.2), axis=(0, 1, 0)))
    model.add(ph.Contact(friction=0.5))
    for threads in (1, 2):
        found = ph.sweep(model, 0.5, {length: np.linspace(0.3, 0.6, 8)}, step=2e-3, times=2, threads=threads)
        close(found[bob].position[:, -1, 2], 0.05, 1e-6)
    close(ph.simulate(model, 0.5, step=2e-3).final[bob].position[2], 0.05, 1e-6)
