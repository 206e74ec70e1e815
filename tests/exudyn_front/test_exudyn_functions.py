"""Users' functions and pre-step functions give what they give in Exudyn, compiled or called back."""

import contextlib
import math
import random

import numpy as np
import pytest
from exudyn_rigs import Rig, assert_agree, both, miss

import polhode as ph

SCRIPTS = {}


def script(*, slow=False):
    def register(function):
        SCRIPTS[function.__name__] = function, slow
        return function

    return register


def oscillator(r, function):
    """Two masses on springs, a load on the first, and sensors. `r.kept` is compared after the run."""
    r.nodes = [
        r.watch(r.add("Node1D", referenceCoordinates=[0.5], initialVelocities=[v])) for v in (1.0, 0.0)
    ]
    r.masses = [r.add("Mass1D", mass=2, nodeNumber=node) for node in r.nodes]
    r.ends = [r.coordinate(), *map(r.coordinate, r.nodes)]
    r.springs = [
        r.add("CoordinateSpringDamper", markerNumbers=r.ends[k : k + 2], stiffness=90, damping=1)
        for k in (0, 1)
    ]
    r.load = r.add("LoadCoordinate", markerNumber=r.ends[1], load=3)
    r.sensors = [
        r.add("SensorNode", nodeNumber=r.nodes[0], outputVariableType=r.x.OV.Coordinates, storeInternal=True),
        r.add("SensorLoad", loadNumber=r.load, storeInternal=True),
        r.add("SensorObject", objectNumber=r.springs[0], outputVariableType=r.x.OV.Force, storeInternal=True),
    ]
    r.travel = lambda k=0: r.mbs.GetNodeOutput(r.nodes[k], r.x.OV.Coordinates)
    r.drive = lambda value: r.mbs.SetLoadParameter(r.load, "load", value)
    r.kept = list
    if (pre_step := function(r)) is not None:
        r.mbs.SetPreStepUserFunction(pre_step)


def held(r, **own):
    return r.watch(r.add("CoordinateConstraint", markerNumbers=[r.ends[0], r.ends[2]], **own))


@script()
def a_load_is_set_by_the_time(r):
    def pre_step(mbs, t):
        mbs.SetLoadParameter(r.load, "load", 20 * math.sin(9 * t) if t < 0.2001 else -4)
        return True

    r.kept = lambda: [r.mbs.GetLoadParameter(r.load, "load")]
    return pre_step


@script()
def a_load_calls_the_symbolic_module(r):
    s = r.x.exu.symbolic

    def load(mbs, t, value):
        x = 3 * t - 0.45025
        smooth = s.sin(x) + s.cos(x) * s.tan(x) + s.asin(x) * s.acos(x) + s.atan(x) + s.atan2(x, 2) + s.exp(x)
        smooth += s.sinh(x) * s.cosh(x) + s.tanh(x) + s.asinh(x) * s.acosh(2 + x) + s.atanh(x) + s.pow(2, x)
        bent = s.log(2 + x) * s.sqrt(2 + x) + s.abs(x) + s.min(x, 0.1) + s.max(x, 0.2) + s.mod(x, 1)
        steps = (
            s.sign(x)
            + s.floor(x)
            + s.ceil(x)
            + s.round(-2.5)
            + s.IfThenElse(s.Not(x > 0), s.exp(x), s.cos(2))
        )
        return smooth + bent + 0.1 * steps

    r.mbs.SetLoadParameter(r.load, "loadUserFunction", load)


@script()
def a_controller_keeps_a_sum(r):
    def pre_step(mbs, t):
        mbs.variables["sum"] += mbs.GetSensorValues(r.sensors[0])
        mbs.variables["count"] += 1
        speed = mbs.GetObjectOutputBody(r.masses[1], r.x.OV.Velocity, [0, 0, 0])[0]
        pull = mbs.GetObjectOutput(r.springs[1], r.x.OV.Force)
        r.drive(-mbs.variables["sum"] - 5 * speed + pull + 0.5 * mbs.GetLoadParameter(r.load, "load"))
        return True

    r.mbs.variables.update(sum=0.0, count=0)
    r.kept = lambda: list(r.mbs.variables.values())
    return pre_step


@script()
def a_variable_passes_to_a_load_function(r):
    gain = 1.0

    def pre_step(mbs, t):
        nonlocal gain
        gain *= 1.002
        mbs.variables["target"] = [r.travel(1), t]
        return True

    r.mbs.variables["target"] = [0.0, 0.0]
    r.mbs.SetLoadParameter(
        r.load, "loadUserFunction", lambda mbs, t, load: gain * load + 50 * sum(mbs.variables["target"])
    )
    r.kept = lambda: [gain, *r.mbs.variables["target"]]
    return pre_step


@script()
def a_spring_is_changed(r):
    def pre_step(mbs, t):
        mbs.SetObjectParameter(r.springs[0], "offset", 0.3 * t)
        if t > 0.1001:
            mbs.SetObjectParameter(r.springs[0], "stiffness", 200)
            mbs.SetObjectParameter(r.springs[1], "activeConnector", False)
        return True

    r.kept = lambda: [
        r.mbs.GetObjectParameter(r.springs[0], "stiffness"),
        r.mbs.GetObject(r.springs[1])["activeConnector"],
    ]
    return pre_step


@script()
def a_constraint_is_moved(r):
    def pre_step(mbs, t):
        mbs.SetObjectParameter(constraint, "offset", 0.1 * (1 - math.cos(5 * t)) ** 2)
        return True

    constraint = held(r)
    return pre_step


@script(slow=True)
def a_constraint_is_moved_from_python(r):
    move, log = a_constraint_is_moved(r), []
    return lambda mbs, t: log.append(t) or move(mbs, t)


@script()
def the_run_starts_between_two_multiples_of_the_step(r):
    r.settings.timeIntegration.startTime = 0.01234
    return a_controller_keeps_a_sum(r)


@script()
def the_run_is_stopped(r):
    r.kept = lambda: [r.mbs.systemData.GetTime()]
    return lambda mbs, t: bool(r.travel() < 0.06)


@script()
def all_coordinates_are_read(r):
    def load(mbs, t, value):
        return (
            value
            - 7 * mbs.systemData.GetODE2Coordinates_t()[1]
            + mbs.systemData.GetODE2Coordinates() @ [30, 20]
        )

    r.mbs.SetLoadParameter(r.load, "loadUserFunction", load)


@script()
def an_explicit_method_has_a_controller(r):
    r.solver = "RK44"
    r.steps(0.3, 6000)
    r.tolerance = 1e-3  # Exudyn's last stage and the next step's first see different loads.
    return lambda mbs, t: r.drive(-40 * r.travel()) or True


@script()
def a_static_solve_has_load_steps(r):
    r.solver, r.settings.staticSolver.numberOfLoadSteps = "static", 5
    r.add(
        "LoadCoordinate", markerNumber=r.ends[2], load=2, loadUserFunction=lambda mbs, t, load: load * t * t
    )
    return lambda mbs, t: mbs.SetObjectParameter(r.springs[0], "offset", 0.1 * t) or True


@script(slow=True)
def a_list_is_filled(r):
    log = []
    r.kept = lambda: log
    return lambda mbs, t: log.append([t, mbs.systemData.GetTime(), r.travel()]) or True


@script()
def a_table_is_indexed(r):
    table = np.random.default_rng(0).uniform(-30, 30, 40)
    return lambda mbs, t: r.drive(table[int(t * 100 - 1e-6)]) or True


@script(slow=True)
def a_variable_is_made_in_the_first_step(r):
    def pre_step(mbs, t):
        mbs.variables["force"] = mbs.variables.get("force", 30.0) * 0.99
        return r.drive(mbs.variables["force"]) or True

    return pre_step


@script(slow=True)
def a_flag_is_raised(r):
    def pre_step(mbs, t):
        if mbs.variables["done"] is False and t > 0.1001:
            mbs.variables["done"] = True
            r.drive(500 * r.travel())
        return True

    r.mbs.variables["done"] = False
    return pre_step


@script(slow=True)
def a_count_indexes_a_table(r):
    table = np.linspace(0, 30, 601) ** 2 / 30

    def pre_step(mbs, t):
        mbs.variables["step"] += 1
        return True

    r.mbs.variables["step"] = 0
    r.mbs.SetLoadParameter(r.load, "loadUserFunction", lambda mbs, t, load: table[mbs.variables["step"]])
    return pre_step


@script(slow=True)
def the_systems_own_dictionary_is_used(r):
    def pre_step(mbs, t):
        mbs.sys["farthest"] = max(mbs.sys["farthest"], r.travel())
        return True

    r.mbs.sys["farthest"] = 0.0
    r.kept = lambda: [r.mbs.sys["farthest"]]
    return pre_step


@script()
def a_list_is_replaced_by_a_longer_ones_end(r):
    def pre_step(mbs, t):
        mbs.variables["past"] = (mbs.variables["past"] + [r.travel()])[1:]
        return r.drive(-50 * mbs.variables["past"][0]) or True

    r.mbs.variables["past"] = [0.0] * 3
    return pre_step


@script(slow=True)
def noise_is_drawn(r):
    generator = random.Random(1)
    return lambda mbs, t: r.drive(generator.uniform(-30, 30)) or True


@script(slow=True)
def an_array_is_changed_in_place(r):
    state = np.zeros(2)

    def pre_step(mbs, t):
        state[0] += r.travel()
        return True

    r.mbs.SetLoadParameter(r.load, "loadUserFunction", lambda mbs, t, load: load - state[0])
    r.kept = lambda: state
    return pre_step


@script(slow=True)
def a_constraint_breaks_under_its_force(r):
    def pre_step(mbs, t):
        if abs(mbs.GetObjectOutput(constraint, r.x.OV.Force)) > 4:
            mbs.SetObjectParameter(constraint, "activeConnector", False)
        return True

    constraint = held(r)
    r.steps(0.3, 6000)
    r.tolerance = 1e-3  # Exudyn's accelerations lag half a step behind the jump.
    return pre_step


@script(slow=True)
def a_mass_is_changed(r):
    r.steps(0.3, 3000)
    r.tolerance = 1e-3  # As above.
    r.settings.timeIntegration.reuseConstantMassMatrix = False
    return lambda mbs, t: mbs.SetObjectParameter(r.masses[0], "physicsMass", 2 + (t > 0.10001)) or True


@script(slow=True)
def the_velocities_are_set(r):
    def pre_step(mbs, t):
        if abs(t - 0.1) < 1e-9:
            mbs.systemData.SetODE2Coordinates_t([-1, 2])
        return True

    r.steps(0.3, 3000)
    r.tolerance = 1e-3  # As above.
    return pre_step


@script()
def a_post_step_function_logs(r):
    log = []
    r.kept = lambda: log
    r.mbs.SetPostStepUserFunction(lambda mbs, t: log.append([t, r.travel()]) or True)


@script(slow=True)
def a_spring_function_needs_plain_numbers(r):
    def force(mbs, t, item, u, v, k, d, offset):
        return k * float(u) + math.gamma(2 + v)

    r.mbs.SetObjectParameter(r.springs[0], "springForceUserFunction", force)


@script(slow=True)
def an_offset_needs_plain_numbers(r):
    held(r, offsetUserFunction=lambda mbs, t, item, offset: float(t) ** 4)


@script()
def a_sensor_function_keeps_a_peak(r):
    def peak(mbs, t, numbers, factors, configuration):
        mbs.variables["peak"] = max(mbs.variables["peak"], factors[0] * mbs.GetSensorValues(numbers[0]))
        return [mbs.variables["peak"], t]

    r.mbs.variables["peak"] = 0.0
    r.sensors.append(
        r.add(
            "SensorUserFunction",
            sensorNumbers=r.sensors[:1],
            factors=[2],
            sensorUserFunction=peak,
            storeInternal=True,
        )
    )
    r.kept = lambda: [r.mbs.variables["peak"]]


@script(slow=True)
def a_sensor_function_feeds_a_load(r):
    a_sensor_function_keeps_a_peak(r)
    r.mbs.SetLoadParameter(r.load, "loadUserFunction", lambda mbs, t, load: -100 * mbs.variables["peak"])
    r.tolerance = 1e-3  # As above.


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_function_acts_as_in_exudyn(name):
    """Any warning is an error, so those that are not marked as slow are compiled."""
    function, slow = SCRIPTS[name]
    with pytest.warns(ph.SlowFunctionWarning) if slow else contextlib.nullcontext():
        theirs, ours = both(oscillator, function)
    assert_agree(theirs, ours)
    assert miss(np.array(theirs.kept(), float), np.array(ours.kept(), float)) < ours.tolerance
    for their_sensor, sensor in zip(theirs.sensors, ours.sensors, strict=True):
        expected, found = theirs.mbs.GetSensorStoredData(their_sensor), ours.mbs.GetSensorStoredData(sensor)
        assert found[:, 0] == pytest.approx(expected[:, 0], abs=1e-12)
        assert miss(expected[:, 1:], found[:, 1:]) < ours.tolerance, f"sensor {sensor}"


@pytest.mark.parametrize("compiled", [True, False])
def test_a_step_that_fails_is_halved_and_the_function_is_still_called_once(compiled):
    """The wheel would turn by 5 rad in a step, which is refused."""
    r, log = Rig(), []
    wheel = r.body(w=(0, 0, 50), inertia=r.x.InertiaSphere(mass=1, radius=1))
    r.add("RevoluteJointZ", markerNumbers=[r.marker(r.ground), r.marker(wheel)])

    def pre_step(mbs, t):
        mbs.variables["calls"] += 1
        return compiled or log.append(t) or True

    r.mbs.variables["calls"] = 0
    r.mbs.SetPreStepUserFunction(pre_step)
    r.steps(1, 10)
    with contextlib.nullcontext() if compiled else pytest.warns(ph.SlowFunctionWarning):
        r.solve()
    rim = r.mbs.GetObjectOutputBody(wheel, r.x.OV.Position, [1, 0, 0])
    assert rim == pytest.approx([math.cos(50), math.sin(50), 0], abs=1e-6)
    assert r.mbs.variables["calls"] == 10 < r.mbs.result.stats.steps
    r.mbs.SetPreStepUserFunction(0)
    r.settings.timeIntegration.adaptiveStep = False
    with pytest.raises(ph.SolverError, match="half a turn"):
        r.solve()


def test_a_second_solve_sees_changed_variables():
    r = Rig()
    oscillator(
        r,
        lambda r: r.mbs.SetLoadParameter(
            r.load, "loadUserFunction", lambda mbs, t, _: mbs.variables["force"]
        ),
    )
    r.solver = "static"
    r.mbs.SetNodeParameter(r.nodes[0], "initialVelocities", [0])
    for force in (9.0, 18.0):
        r.mbs.variables["force"] = force
        r.solve()
        assert r.travel() == pytest.approx(force / 90)


@pytest.mark.parametrize("where", ["pre-step", "load"])
def test_a_functions_own_error_reaches_the_user(where):
    def faulty(mbs, t, *others):
        return mbs.variables["gian"]

    r = Rig()
    oscillator(
        r,
        lambda r: (
            faulty if where == "pre-step" else r.mbs.SetLoadParameter(r.load, "loadUserFunction", faulty)
        ),
    )
    with pytest.raises((KeyError, ph.ModelError), match="gian"):
        r.solve()


def test_a_force_that_reads_a_reaction_is_refused():
    r = Rig()
    oscillator(r, lambda r: None)
    constraint = held(r)
    r.mbs.SetLoadParameter(
        r.load, "loadUserFunction", lambda mbs, t, _: mbs.GetObjectOutput(constraint, r.x.OV.Force)
    )
    with pytest.raises(
        ph.ModelError, match=r"LoadCoordinate 0.*reaction of ObjectConnectorCoordinate.*pre-step"
    ):
        r.solve()
