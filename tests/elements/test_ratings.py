"""Actuators keep to their joint's rated effort, and a result says which joints passed their rated speed."""

import numpy as np
import pytest
from rigs import close
from trees import inertial, joint, link, written

import polhode as ph

FORMULATIONS = pytest.mark.parametrize("formulation", ["tree", "absolute"])


def wheel(**ratings):
    """Its inertia is 2."""
    model = ph.Model()
    body = model.add(ph.RigidBody("wheel", mass=1, inertia=(2, 2, 2)))
    return model, model.add(ph.Revolute(model.ground, body, name="axle", **ratings))


@FORMULATIONS
@pytest.mark.parametrize("sign", [1, -1])
def test_a_ramp_is_clipped_and_the_ledger_books_what_was_exerted(formulation, sign):
    model, axle = wheel(rated_effort=5)
    motor = model.add(ph.Actuator(axle, lambda t, j: sign * 10 * t))
    result = ph.simulate(model, 2.0, formulation=formulation)
    speed = (5 * 0.5 / 2 + 5 * 1.5) / 2
    close(result[motor].effort, sign * np.minimum(10 * result.t, 5), 1e-12)
    close(result.final[axle].rate, sign * speed, 1e-9)
    close((result[motor].work[-1], result.energy.work[-1]), [speed**2] * 2, 1e-8)


@FORMULATIONS
def test_the_sum_of_several_actuators_keeps_to_the_rating(formulation):
    model, axle = wheel(rated_effort=5)
    first = model.add(ph.Actuator(axle, 6.0))
    close(model.state()[first].effort, 5, 0)
    second = model.add(ph.Actuator(axle, lambda t, j: 4 - 10 * t))
    result = ph.simulate(model, 3.0, formulation=formulation)
    total = 10 - 10 * result.t
    scale = 5 / np.maximum(np.abs(total), 5)
    close(result[first].effort, 6 * scale, 1e-12)
    close(result[second].effort, (total - 6) * scale, 1e-12)
    close(result.final[axle].rate, (5 * 0.5 - 5 * 1.5) / 2, 1e-9)
    close(result[first].work[-1] + result[second].work[-1], 2.5**2, 1e-7)


@FORMULATIONS
def test_a_callback_and_a_law_that_reads_a_state_share_a_rating_against_friction(formulation):
    model, axle = wheel(rated_effort=5, friction=1.0)
    clock = model.add(ph.ODE(lambda t, x: 1.0, initial=[0.0]))
    model.add(ph.Actuator(axle, lambda t, j, c: 4 + c.value, reads=[clock]))
    model.add(ph.Actuator(axle, lambda t, j: float(f"{3 + 0 * t:.1f}")))
    with pytest.warns(ph.SlowFunctionWarning):
        result = ph.simulate(model, 1.0, formulation=formulation, times=2)
    close(result.final[axle].rate, (5 - 1) / 2, 1e-8)


def test_actuators_that_cancel_are_left_as_they_are():
    model, axle = wheel(rated_effort=5)
    motors = [model.add(ph.Actuator(axle, effort)) for effort in (8.0, -8.0)]
    result = ph.simulate(model, 1.0, times=2)
    close([result.final[motor].effort for motor in motors], (8, -8), 0)


def test_a_controller_that_clips_itself_at_the_rating_moves_the_same():
    ends = []
    for most in (5.0, 1e9):
        model, axle = wheel(rated_effort=5)
        model.add(ph.Actuator(axle, lambda t, j, m=most: np.clip(40 * (2 - j.coordinate) - j.rate, -m, m)))
        ends.append(ph.simulate(model, 6.0, times=2).final[axle].coordinate)
    close(*ends, 1e-7)


def test_a_rating_may_be_swept():
    rating = ph.Parameter("rating", 1.0)
    model, axle = wheel(rated_effort=rating)
    model.add(ph.Actuator(axle, 50.0))
    close(ph.sweep(model, 1.0, {rating: [2, 5, 80]}, times=2).final[axle].rate, (1, 2.5, 25), 1e-9)


def test_an_input_of_a_linearisation_shares_the_rating_with_a_controller():
    model, axle = wheel(rated_effort=5)
    model.add(ph.Actuator(axle, lambda t, j: -8 * j.coordinate))
    linear = ph.linearize(model, inputs=[axle])
    close(linear.A, [[0, 1], [-4, 0]], 1e-9)
    close(linear.B, [[0], [0.5]], 1e-9)


@pytest.mark.parametrize(("ignore", "effort"), [((), 5), ("effort", 50)])
def test_a_leader_drives_its_follower_within_its_own_rating_alone(tmp_path, ignore, effort):
    follows = '<limit effort="0.1"/><mimic joint="leader" multiplier="2"/>'
    path = written(
        tmp_path,
        *(link("base"), link("a", inertial(1, (1, 1, 1))), link("b", inertial(1, (1, 1, 1)))),
        joint("leader", "continuous", "base", "a", '<limit effort="5" velocity="7"/>'),
        joint("follower", "continuous", "base", "b", follows),
    )
    model = ph.read_urdf(path, ignore=ignore)
    model.add(ph.Actuator(model["leader"], 50.0))
    close(ph.simulate(model, 1.0, times=2).final["leader"].rate, effort / (1 + 2**2), 1e-9)
    assert model["leader"].rated_speed == 7


def test_a_printed_result_names_the_joints_that_were_too_fast(tmp_path):
    rated = ph.Parameter("rated", 2.0)
    model, axle = wheel(rated_speed=rated)
    model.add(ph.Actuator(axle, -6.0))
    for name, rating in (("at its rating", 1.5), ("unrated", None), ("rail", 0.5)):
        cart = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1), velocity=(1.5, 0, 0)))
        model.add(ph.Prismatic(model.ground, cart, name=name, rated_speed=rating))
    result = ph.simulate(model, 1.0)
    rated.value = 10.0
    result.save(tmp_path / "run.h5")
    loaded = ph.load(tmp_path / "run.h5")
    line = "  past their rated speed: rail (1.5 m/s, rated 0.5), axle (3 rad/s, rated 2)\n"
    assert line in repr(result) and line in repr(loaded)
    assert (loaded.model["axle"].rated_speed, loaded.model["axle"].rated_effort) == (2, np.inf)
    assert "axle" not in repr(ph.simulate(model, 1.0))


@FORMULATIONS
def test_an_idle_actuator_takes_no_share_of_the_rating(formulation):
    model, axle = wheel(rated_effort=2)
    gentle, strong = model.add(ph.Actuator(axle, 1.5)), model.add(ph.Actuator(axle, -10), active=False)
    model.add(ph.Event(lambda t: t > 1, engage=strong, release=gentle))
    result = ph.simulate(model, 3.0, times=[0.5, 3.0], formulation=formulation)
    close([result[gentle].effort, result[strong].effort], [[1.5, 0], [0, -2]], 1e-12)
    close(result.final[axle].rate, (1.5 - 2 * 2) / 2, 1e-9)
