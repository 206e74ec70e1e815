"""Exported FMUs, run by FMPy, against `Simulation` and closed forms."""

import platform
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from beam_rigs import cantilever
from contact_rigs import arm, box, on_a_floor
from mesh_rigs import bar
from rigs import G, close, four_bar, oscillator, turn

import polhode as ph
from polhode.api import columns
from polhode.simulation.ranges import ranges_of

fmpy = pytest.importorskip("fmpy")
validation = pytest.importorskip("fmpy.validation")
pytest.importorskip("ziglang")
HERE = f"{platform.machine()}-linux"


class Unit:
    """One instance, with FMI 2's and 3's calls under the same names."""

    def __init__(self, path, start=0.0, **values):
        self.description, self.t = fmpy.read_model_description(path), start
        self.numbers = {own.name: own.valueReference for own in self.description.modelVariables}
        self.outputs = [own.variable.valueReference for own in self.description.outputs]
        if not (folder := path.with_suffix("")).exists():
            fmpy.extract(path, folder)
        self.unit = unit = fmpy.instantiate_fmu(str(folder), self.description)
        self.is_new = is_new = self.description.fmiVersion == "3.0"
        self.get, self._set = (unit.getFloat64, unit.setFloat64) if is_new else (unit.getReal, unit.setReal)
        self.set(values)
        if not is_new:
            unit.setupExperiment(startTime=start)
        unit.enterInitializationMode(**{"startTime": start} if is_new else {})
        self.first = self.get(self.outputs)
        unit.exitInitializationMode()

    def set(self, values):
        self._set([self.numbers[name] for name in values], [*values.values()])

    def advance(self, dt, values=None):
        self.set(values or {})
        self.unit.doStep(self.t, dt)
        self.t += dt
        return np.array(self.get(self.outputs))

    def call(self, name, *arguments):
        return getattr(self.unit, name + ("FMUState" if self.is_new else "FMUstate"))(*arguments)


def exported(folder, model, **options):
    ph.export_fmu(model, path := folder / "1 model.fmu", platforms=HERE, **options)
    assert not validation.validate_fmu(path)
    return path


def assert_like_simulation(folder, model, dt, count, version=2, **options):
    unit, live = Unit(exported(folder, model, version=version, **options)), ph.Simulation(model, **options)
    names = [own.name for own in unit.description.modelVariables if own.causality == "input"]
    close(unit.first, live.outputs, 1e-9)
    for k in range(count):
        inputs = np.sin(k + np.arange(len(names)))
        expected = live.advance(dt, inputs if names else None)
        close(
            unit.advance(dt, dict(zip(names, inputs, strict=True))),
            expected,
            1e-9 * max(1, abs(expected).max()),
        )
    return unit, live


def test_a_four_bar(tmp_path):
    model = four_bar()
    outputs = [("A", "coordinate"), ("coupler", "velocity"), ("D", "force"), "kinetic"]
    unit, _ = assert_like_simulation(tmp_path, model, 0.02, 20, 3, inputs=["A"], outputs=outputs)
    units = {own.name: own.unit for own in unit.description.modelVariables}
    assert (units["A.effort"], units["A.coordinate"], units["coupler.velocity.y"]) == ("N.m", "rad", "m/s")
    assert units["kinetic"] == "J"
    on_no_input = [own.variable.name for own in unit.description.outputs if own.dependencies == []]
    assert on_no_input == ["A.coordinate", *(f"coupler.velocity.{axis}" for axis in "xyz")]
    before, after = unit.advance(0), unit.advance(0, {"A.effort": 50.0})
    close(after[:4], before[:4], 1e-9)
    assert abs(after - before).max() > 1


def test_a_beam(tmp_path):
    model, _, tip = cantilever("cable", 4, damping=1e-3)
    outputs = [(tip, "position"), (tip, "position_jacobian")]
    unit, _ = assert_like_simulation(tmp_path, model, 0.005, 10, inputs=[(tip, "force")], outputs=outputs)
    names = [*unit.numbers]
    assert names[1].removesuffix("force.x") == names[4].removesuffix("position.x")


def test_a_meshed_body(tmp_path):
    model = ph.Model()
    body = model.add(bar(stiffened_modes=0))
    model.add(ph.Fixed(model.ground, body, at=(0, 0, 0)))
    model.add(ph.Force(tip := body.at((1, 0, 0)), (0, 0, 2e3)))
    assert_like_simulation(tmp_path, model, 1e-4, 5, outputs=[(tip, "velocity"), (body, "deflection")])


def assert_it_goes_back(unit, live, dt, count):
    """To a state under one method from a later one under another."""
    state, t = unit.call("get"), unit.t
    expected = [live.advance(dt) for _ in range(count)]
    for _ in range(2):
        unit.call("set", state)
        unit.t = t
        close([unit.advance(dt) for _ in range(count)], expected, 1e-9)


def test_a_box_lands_slides_and_drops_through_a_floor_that_events_change(tmp_path):
    model, floor = on_a_floor(friction=0.1, restitution=0.3)
    rough = model.add(ph.Contact(friction=0.9), active=False)
    body = box(model, (0, 0, 0.4), rotation=turn(0.3, 0.4, 0.1), velocity=(2, 0, 0))
    model.add(ph.Event(lambda t: t > 0.81, engage=rough))
    model.add(ph.Event(lambda t: t > 1.51, release=[rough, model.contacts["rule"]]))
    outputs = [(body, "position"), (body, "velocity"), ((floor, body), "force")]
    unit, live = assert_like_simulation(tmp_path, model, 0.05, 30, outputs=outputs)
    close(live.outputs[3:], [0, 0, 0, 0, 0, 2 * G], 1e-6)
    assert_it_goes_back(unit, live, 0.05, 4)
    close(live.outputs[5], -G * 0.19, 1e-6)


def test_time_stepping_takes_over_where_it_has_no_room_for_lasting_points(tmp_path, monkeypatch):
    monkeypatch.setattr("polhode.simulation.unattended._TOUCHES_A_PART", 0)
    monkeypatch.setattr("polhode.simulation.unattended._SPARE_TOUCHES", 2)
    model, _ = on_a_floor(friction=0.4)
    body = box(model, (0, 0, 0.1), velocity=(1, 0, 0))
    position = Unit(exported(tmp_path, model, outputs=[(body, "position")])).advance(1.0)
    close(position, (1 / (2 * 0.4 * G), 0, 0.1), 1e-5)


def test_a_limit_brings_in_the_contacts(tmp_path):
    model, hinge = arm(limits=(-1, 0.7), restitution=0.4)
    unit, live = assert_like_simulation(tmp_path, model, 0.05, 2, outputs=[(hinge, "coordinate")])
    assert_it_goes_back(unit, live, 0.05, 30)
    close(live.outputs, 0.7, 1e-8)


def test_a_model_that_turns_stiff(tmp_path):
    damping, (model, slider, _) = ph.Parameter("damping", 0.0), oscillator(1e3, speed=1.0)
    model.add(ph.Force(slider, lambda t, m: -damping * m.velocity))
    model.add(ph.Event(lambda t: t > 0.21, set={damping: 1e6}))
    unit, live = assert_like_simulation(tmp_path, model, 0.05, 2, outputs=[(slider, "position")])
    assert_it_goes_back(unit, live, 0.05, 10)
    assert live.result.stats.method == "radau"


def test_a_step_that_is_too_long_is_reported_when_a_simulation_would(tmp_path, capsys):
    model, slider, _ = oscillator(200.0, mass=2.0, speed=1.0)
    options = {"outputs": [(slider, "position")], "method": "rk4", "step": 0.29}
    with pytest.raises(ph.SolverError, match="diverged") as error:
        ph.Simulation(model, **options).advance(100.0)
    with pytest.raises(Exception, match="DoStep"):
        Unit(exported(tmp_path, model, **options)).advance(100.0)
    assert str(error.value).partition("diverged")[0] in capsys.readouterr().out


def test_an_event_does_not_close_a_gap(tmp_path, capsys):
    model = ph.Model(gravity=(0, 0, -G))
    pin = model.add(ph.Spherical(model.ground, box(model, (0, 0, 0)), at=(0, 0, 0)), active=False)
    model.add(ph.Event(lambda t: t > 0.1, engage=pin))
    with pytest.raises(Exception, match="DoStep"):
        Unit(exported(tmp_path, model)).advance(0.2)
    assert "At t = 0.1 s, an Event engages a joint across a gap" in capsys.readouterr().out


def test_a_controller_a_table_and_events(tmp_path):
    gain, (model, hinge) = ph.Parameter("gain", 3.0), arm()
    effort = model.add(ph.Sampled(lambda t, _, j: -gain * j.coordinate, period=0.03, reads=[hinge]))
    model.add(ph.Actuator(hinge, lambda t, j, s: s.value, reads=[effort]))
    model.add(ph.Actuator(hinge, ph.Table([0, 0.3, 1], [0, 2, -1])))
    latch = model.add(ph.Fixed(model.ground, model.bodies["rod"], at=(1, 0, 0)), active=False)
    model.add(ph.Event(lambda t, j: j.coordinate > 0.8, reads=[hinge], engage=latch, set={gain: 2 * gain}))
    model.add(ph.Event(lambda t: t > 0.61, release=latch))
    outputs = [(hinge, "coordinate"), (hinge, "rate"), (effort, "value")]
    unit, live = assert_like_simulation(tmp_path, model, 0.05, 16, outputs=outputs)
    assert all(own.dependencies is None for own in unit.description.outputs)
    assert len(live.result.events) == 2


@pytest.mark.parametrize("version", [2, 3])
def test_parameters_instances_states_and_errors(tmp_path, version, capsys):
    k, mass, push = ph.Parameter("k <&>", 200.0), ph.Parameter("mass", 2.0), ph.Parameter("push", 1.0)
    model, slider, _ = oscillator(k, mass=mass, speed=1.0)
    model.add(ph.Force(slider, lambda t, m: (np.sqrt(push) - 1, 0, 0)))
    signals = {
        "inputs": [push],
        "outputs": [(slider, "velocity")],
        "parameters": [k, mass],
        "units": {k: "N/m"},
    }
    path = exported(tmp_path, model, version=version, **signals)
    first, second = Unit(path), Unit(path, 5.0, **{"k <&>": 50.0, "mass": 0.125})
    close([first.advance(0.3)[0], second.advance(0.3)[0]], np.cos([3.0, 6.0]), 1e-8)

    stored = first.unit.serializeFMUState if first.is_new else first.unit.serializeFMUstate
    saved, later = stored(state := first.call("get")), first.advance(0.2, {"mass": 3.0})
    first.t = 0.5
    with pytest.raises(Exception, match="DoStep"):
        first.advance(0.1, {"push": -1.0})
    assert "At t = 0.5 s, no step succeeds" in capsys.readouterr().out
    read = second.unit.deserializeFMUState if second.is_new else second.unit.deSerializeFMUstate
    for unit, own in ((first, state), (second, read(saved))):
        unit.call("set", own)
        unit.t = 0.3
        assert (unit.advance(0.2, {"mass": 3.0}) == later).all()
    with pytest.raises(Exception, match="erializeFMU"):
        read(saved[:100] + b"x" + saved[101:])
    with pytest.raises(Exception, match="Set"):
        first.set({"push": np.nan})
    assert re.search(r"damaged.*push is set to nan", capsys.readouterr().out, re.S)

    def assert_refused(call, words):
        with pytest.raises(Exception, match="status 3"):
            call()
        assert words in capsys.readouterr().out

    assert_refused(lambda: first.get([99]), "value reference 99")
    assert_refused(lambda: first.set({"time": 1.0}), "time is no input or parameter")
    assert_refused(lambda: first.unit.doStep(7.0, 0.1), "the instance is at 0.5 s")
    assert_refused(lambda: first.unit.doStep(0.5, -0.1), "The step is -0.1 s")
    assert_refused(first.unit.enterInitializationMode, "not allowed after initialization")
    first.unit.terminate()
    assert_refused(lambda: first.advance(0.1), "not allowed after termination")
    first.unit.reset()
    assert_refused(lambda: first.unit.doStep(0.0, 0.1), "not allowed before initialization")


def test_ranges_names_and_a_clock_that_drifts(tmp_path, capsys):
    k, mass, push = ph.Parameter("k\x01\n1", 200.0), ph.Parameter("mass", 2.0), ph.Parameter("push", 1.0)
    model, slider, _ = oscillator(k + 8, mass=mass, speed=1.0)
    model.add(ph.Force(slider, (push, 0, 0)))
    signals = {"inputs": [push], "outputs": [(slider, "velocity")], "parameters": [k, "mass"]}
    unit = Unit(exported(tmp_path, model, **signals, units={"mass": "kg"}), push=0.0)
    described = {own.name: own for own in unit.description.modelVariables}
    assert described["mass"].unit == "kg" and described["mass"].max is described["push"].min is None
    close(float(described["k 1"].min), -8, 1e-12)
    for values in ({"mass": 0.0}, {"mass": -1.0}, {"k 1": -8.1}):
        with pytest.raises(Exception, match="SetReal"):
            unit.set(values)
        assert f"{next(iter(values))} is set to" in capsys.readouterr().out

    # Over hours, a sum of steps drifts from their true total by more than any fixed allowance.
    unit.set({"k 1": -8.0})
    for _ in range(100):
        unit.t += 5e-10
        speed = unit.advance(1e-3)[0]
    close([speed, *unit.get([0])], [1, unit.t], 1e-12)


def test_a_mass_may_vanish_if_another_remains_and_joint_conditions_set_no_range():
    payload, a, b = ph.Parameter("payload", 1.0), ph.Parameter("a", 3.0), ph.Parameter("b", 1.0)
    model, slider, _ = oscillator(a - b)
    model.add(ph.Fixed(slider, model.add(ph.RigidBody(mass=payload, inertia=(0, 0, 0)))))
    system = model._system()
    assert ranges_of(system, [payload, a], beside=[b]) == {payload: (0, None), a: (None, None)}
    close(ranges_of(system, [b], beside=[])[b][1], 3, 1e-12)


def test_an_interface_goes_by_its_name():
    model = ph.Model()
    body = model.add(bar(name="bar", interfaces={"tip": lambda x, y, z: x == x.max()}, stiffened_modes=0))
    assert columns.title(model.state(), body.interfaces["tip"]) == "bar at tip"


def test_the_command_line(tmp_path):
    (tmp_path / "arm.py").write_text("from contact_rigs import arm\nmodel = arm()[0]\n")
    words = f"export arm.py -o arm.fmu --input hinge --read hinge.rate --platform {HERE}".split()
    subprocess.run([sys.executable, "-m", "polhode", *words], cwd=tmp_path, check=True)
    shutil.copy(tmp_path / "arm.fmu", tmp_path / "moved.fmu")
    close(Unit(tmp_path / "moved.fmu").advance(1e-3, {"hinge.effort": 1.0}), 1e-3 * 1.5 * 10.81, 1e-8)


@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
def test_what_it_cannot_take_is_refused(tmp_path):
    speed, path = ph.Parameter("speed", 1.0), tmp_path / "model.fmu"
    model, slider, _ = oscillator(speed=speed)
    with pytest.raises(ph.ModelError, match=r"'speed'.* worked out before a run"):
        ph.export_fmu(model, path, parameters=[speed])
    with pytest.raises(ph.ModelError, match=r"'riscv'.* 'aarch64-darwin'"):
        ph.export_fmu(model, path, platforms=["riscv"])
    with pytest.raises(ph.ModelError, match=r"units holds Parameter\('speed'"):
        ph.export_fmu(model, path, units={speed: "m/s"})
    model.add(ph.Force(slider, (push := ph.Parameter("load", 1.0), 0, 0)))
    with pytest.raises(ph.ModelError, match="the unit of 'load' is 3"):
        ph.export_fmu(model, path, inputs=[push], units={"load": 3})
    heavy, _ = on_a_floor()
    heavy.add(ph.PointMass(mass=speed))
    with pytest.raises(ph.ModelError, match="With contact, limits"):
        ph.export_fmu(heavy, path, parameters=[speed])
    model.add(ph.Force(slider, lambda t, m: (float(t), 0, 0), name="push"))
    with pytest.raises(ph.ModelError, match="'push' calls its function as Python"):
        ph.export_fmu(model, path)
    assert not [*tmp_path.iterdir()]
