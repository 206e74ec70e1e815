import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import problems
import pytest
from rigs import G, close, four_bar, held_body, oscillator, pendulum

import polhode as ph

OPTIONS = [
    {},
    {"step": 1e-3},
    {"step": 7e-3},
    {"method": "radau"},
    {"method": "alpha", "tolerance": 1e-6},
    {"method": "symplectic", "step": 1e-3},
]


def kicked_four_bar():
    model = four_bar()
    model.add(
        ph.Actuator(
            model["A"], lambda t, j: np.interp(t, [0, 0.3, 0.7], [0, 0.02, -0.01]) - 1e-3 * abs(j.rate)
        )
    )
    return model


def bits(state):
    return np.r_[state["rocker"].position, state["rocker"].velocity, state["A"].coordinate].tobytes()


@pytest.mark.parametrize("options", OPTIONS)
def test_a_run_continues_to_the_same_bits(options, tmp_path):
    model = kicked_four_bar()
    whole = bits(ph.simulate(model, 1.0, **options).final)
    middle = ph.simulate(model, 0.5, **options).final
    middle.save(tmp_path / "middle.h5")
    assert bits(ph.simulate(model, 1.0, start=middle, **options).final) == whole
    assert (
        bits(ph.simulate(kicked_four_bar(), 1.0, start=ph.load(tmp_path / "middle.h5"), **options).final)
        == whole
    )
    live = ph.Simulation(model, **options)
    for _ in range(5):
        live.advance(0.1)
    saved = live.state
    for _ in range(2):
        live.advance(0.5)
        assert bits(live.state) == whole
        live.state = saved


def test_a_stiff_run_continues_to_the_same_bits():
    model = problems.stiff_arm()
    resumed = ph.simulate(model, 1.0, start=ph.simulate(model, 0.4).final)
    close(resumed.final["arm"].velocity, ph.simulate(model, 1.0).final["arm"].velocity, 0)


def test_another_process_continues_to_the_same_bits(tmp_path):
    ph.simulate(kicked_four_bar(), 0.5).save(tmp_path / "first.h5")
    start = f"ph.load({str(tmp_path / 'first.h5')!r}).final"
    script = f"from test_live import *; print(bits(ph.simulate(kicked_four_bar(), 1.0, start={start}).final).hex())"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
    printed = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == bits(ph.simulate(kicked_four_bar(), 1.0).final).hex()


def test_an_impulse_passes_through_the_joint_and_is_booked():
    model, rod, hinge = pendulum()
    live = ph.Simulation(model)
    live.apply_impulse(rod.at((0.5, 0, 0)), (5, 0, -2))
    assert live.state[hinge].rate == pytest.approx(3)
    live.advance(0.3)
    ledger = live.result.energy
    close(ledger.work, (0, 3, 3), 1e-12)
    close(ledger.residual, 0, 1e-9)


def test_a_changed_parameter_is_booked_and_stays_in_its_simulation():
    stiffness = ph.Parameter("stiffness", 8.0)
    model, mass, _ = oscillator(stiffness=stiffness, speed=1.0)
    live = ph.Simulation(model)
    live.advance(np.pi / 4)
    live.set(stiffness, 32.0)
    live.advance(np.pi / 8)
    result = live.result
    close(result[mass].rate[-1], -2, 1e-9)
    close(result.energy.work[-1], 3, 1e-9)
    close(result.energy.residual, 0, 1e-9)
    assert stiffness.value == 8
    with pytest.raises(ph.ModelError, match="stiffness is -1"):
        live.set("stiffness", -1)
    live.advance(0.1)


def test_a_changed_length_closes_the_joint_again():
    length, model = ph.Parameter("length", 1.0), ph.Model(gravity=(0, 0, -G))
    bob = model.add(ph.PointMass(mass=1, position=(0, 0, -1)))
    model.add(ph.Distance(model.ground, bob, length=length))
    live = ph.Simulation(model)
    live.set(length, 0.5)
    close(live.state[bob].position, (0, 0, -0.5), 1e-10)
    close(live.result.energy.work[-1], G / 2, 1e-9)


@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
@pytest.mark.parametrize("read", [lambda t: 0, lambda t: 0 * float(t)], ids=["compiled", "called back"])
def test_a_variable_changed_between_advances_takes_effect(read):
    model, body = held_body()
    controls = {"thrust": 0.0}
    model.add(ph.Force(body, lambda t, m: (controls["thrust"] + read(t), 0, 0)))
    live = ph.Simulation(model)
    for thrust in (0.0, 4.0, 4.0, -2.0):
        controls["thrust"] = thrust
        live.advance(1.0)
    close(live.state[body].velocity, (3, 0, 0), 1e-12)
    close(live.result.energy.residual, 0, 1e-10)


def test_a_state_serves_after_a_force_is_added_but_not_on_other_bodies():
    model, rod, _ = pendulum()
    hanging = ph.solve_static(model)
    model.add(ph.Force(rod, (1, 0, 0)))
    close(ph.simulate(model, 0.1, start=hanging)[rod].position[0], (0, 0, -0.5), 1e-11)
    with pytest.raises(ph.ModelError, match="does not fit this model"):
        ph.simulate(held_body()[0], 1.0, start=hanging)


def test_threads_do_not_disturb_each_other():
    model = kicked_four_bar()
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: bits(ph.simulate(model, 1.0).final), range(12)))
    assert found == {bits(ph.simulate(model, 1.0).final)}


def test_a_change_inside_a_librarys_object_takes_effect():
    model, body = held_body()
    pressed = threading.Event()
    model.add(ph.Force(body, lambda t, m: (2.0 * pressed.is_set(), 0, 0)))
    live = ph.Simulation(model)
    live.advance(1.0)
    pressed.set()
    live.advance(1.0)
    close(live.state[body].velocity, (1, 0, 0), 1e-12)


def test_a_limit_that_is_set_inside_the_angle_is_refused_and_the_run_goes_on():
    model, top = ph.Model(), ph.Parameter("top", 2.0)
    wheel = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1), angular_velocity=(0, 0, 1)))
    axle = model.add(ph.Revolute(model.ground, wheel, limits=(-1, top)))
    live = ph.Simulation(model)
    live.advance(1.0)
    with pytest.raises(ph.ModelError, match="With that value at t = 1 s"):
        live.set(top, 0.5)
    live.advance(2.0)
    assert abs(live.state[axle].coordinate - 2) < 1e-8
