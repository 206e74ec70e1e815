"""Statics, paths, linearisation and modes in each formulation, against closed forms."""

from functools import partial

import numpy as np
import pytest
from rigs import G, close
from scipy.optimize import brentq
from trees import random_tree

import polhode as ph
from polhode.analysis import differences, path
from polhode.analysis.linearize import linearize, lowest_modes
from polhode.analysis.statics import Balance, at_rest, solve_static
from polhode.analysis.turning import Observer
from polhode.analysis.variation import Variation
from polhode.api.state import state_of
from polhode.arguments import Arguments
from polhode.elements.marker import checked_marker
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.tree import tree_of

Y = (0, 1, 0)


def absolute(model):
    return AbsoluteProblem(model._system())


def tree(model):
    return TreeProblem(system := model._system(), tree_of(system))


both = pytest.mark.parametrize("formulation", [absolute, tree])


def settled(problem):
    return solve_static(Balance(problem, at_rest(problem, problem.as_built))).finished()


def state(model, problem, x):
    return state_of(model.ground, problem.system, problem.expanded(x))


def from_ground(problem):
    return Observer(problem, np.zeros(3))


def arm(**hinge):
    """A point of 2 kg at 0.5 m along x from its hinge. A positive angle lowers it."""
    model = ph.Model(gravity=(0, 0, -G))
    body = model.add(ph.RigidBody("arm", mass=2, position=(0.5, 0, 0)))
    return model, model.add(ph.Revolute(model.ground, body, at=(0, 0, 0), axis=Y, name="hinge", **hinge))


@both
def test_a_double_pendulum_sinks_and_then_swings_at_its_two_frequencies(formulation):
    model, length = ph.Model(gravity=(0, 0, -G)), 0.5
    upper = model.add(ph.RigidBody(mass=1, position=(0.3, 0, -0.4)))
    lower = model.add(ph.RigidBody(mass=1, position=(0.7, 0, -0.7)))
    model.add(ph.Revolute(model.ground, upper, at=(0, 0, 0), axis=Y, name="shoulder"))
    model.add(ph.Revolute(upper, lower, at=(0.3, 0, -0.4), axis=Y, name="elbow"))
    x = settled(problem := formulation(model))
    close(state(model, problem, x)[lower].position, (0, 0, -2 * length), 1e-12)

    values, steps = lowest_modes(from_ground(problem), x, None)
    close(values, 1j * np.sqrt(G / length * (2 + np.sqrt(2) * np.array([-1, 1]))), 1e-10)
    linear = linearize(from_ground(problem), x)
    assert linear.names == ["shoulder", "elbow", "shoulder rate", "elbow rate"]
    close(linear.A[2:, :2], G / length * np.array([[-1, 1], [1, -3]]), 1e-10)
    shoulder, elbow = linear.pick[:2, : len(steps)] @ steps
    close((shoulder + elbow) / shoulder, (np.sqrt(2), -np.sqrt(2)), 1e-10)


@both
def test_a_spring_holds_an_arm_where_the_moments_balance(formulation):
    model, hinge = arm(limits=(-2, 2))
    model.add(ph.Actuator(hinge, lambda t, j: -12 * j.coordinate - 0.3 * j.rate))
    x = settled(problem := formulation(model))
    angle = brentq(lambda a: 12 * a - G * np.cos(a), 0, 2, xtol=1e-15)
    close(state(model, problem, x)[hinge].coordinate, angle, 1e-12)
    close(linearize(from_ground(problem), x).A, [[0, 1], [-(12 + G * np.sin(angle)) / 0.5, -0.6]], 1e-10)


@both
def test_a_parallelogram_hangs_and_swings_as_one_pendulum(formulation):
    """Each crank has its mass half way down, and the coupler stays level."""
    model, reach = ph.Model(gravity=(0, 0, -G)), np.array([0.6, 0, -0.8])
    coupler = model.add(ph.RigidBody(mass=3, inertia=(1, 1, 1), position=reach + np.array([1, 0, 0])))
    for pivot in np.array([[0, 0, 0], [2, 0, 0]]):
        crank = model.add(ph.RigidBody(mass=1, inertia=(0.1, 0.1, 0.1), position=pivot + reach / 2))
        model.add(ph.Revolute(model.ground, crank, at=pivot, axis=Y))
        model.add(ph.Revolute(crank, coupler, at=pivot + reach, axis=Y))
    x = settled(problem := formulation(model))
    assert problem.layout.rows > problem.layout.state_rows
    close(state(model, problem, x)[coupler].position, (1, 0, -1), 1e-11)
    stiffness, inertia = G * (3 + 2 * 0.5), 3 + 2 * (0.1 + 0.25)
    close(lowest_modes(from_ground(problem), x, None)[0], [1j * np.sqrt(stiffness / inertia)], 1e-9)


@both
def test_a_geared_pair_has_one_freedom_with_the_reflected_inertia(formulation):
    model, hinge = arm()
    rotor = model.add(ph.RigidBody(mass=1, inertia=(0.02, 0.02, 0.02), position=(0, 1, 0)))
    shaft = model.add(ph.Revolute(model.ground, rotor, at=(0, 1, 0), axis=Y, name="shaft"))
    model.add(ph.Gear(hinge, shaft, ratio=-3))
    model.add(ph.Actuator(shaft, lambda t, j: -2 * j.coordinate))
    x = settled(problem := formulation(model))
    assert len(problem.bound_rows) == (formulation is tree)
    angle, found = brentq(lambda a: 9 * 2 * a - G * np.cos(a), 0, 2, xtol=1e-15), state(model, problem, x)
    close([found[hinge].coordinate, found[shaft].coordinate], (angle, -3 * angle), 1e-11)
    square = (9 * 2 + G * np.sin(angle)) / (0.5 + 9 * 0.02)
    linear = linearize(from_ground(problem), x)
    assert linear.names == ["hinge", "hinge rate"]
    close(linear.A, [[0, 1], [-square, 0]], 1e-10)


@both
def test_a_body_on_a_ball_joint_swings_two_ways_and_turns_freely(formulation):
    model = ph.Model(gravity=(0, 0, -G))
    body = model.add(ph.RigidBody(mass=2, inertia=(0.1, 0.1, 0.1), position=(0.2, 0.2, -0.1)))
    model.add(ph.Spherical(model.ground, body, at=(0, 0, 0)))
    x = settled(problem := formulation(model))
    close(state(model, problem, x)[body].position, (0, 0, -0.3), 1e-11)
    swing = 1j * np.sqrt(2 * G * 0.3 / (0.1 + 2 * 0.09))
    close(lowest_modes(from_ground(problem), x, None)[0], (0, swing, swing), 1e-9)


@both
def test_an_integral_controller_settles_on_its_target(formulation):
    model, hinge = arm()
    integral = model.add(ph.ODE(lambda t, z, j: 0.4 - j.coordinate, initial=[0.0], reads=[hinge], name="sum"))
    model.add(
        ph.Actuator(hinge, lambda t, j, z: 30 * z.value - 20 * j.coordinate - 4 * j.rate, reads=[integral])
    )
    x = settled(problem := formulation(model))
    found = state(model, problem, x)
    close(found[hinge].coordinate, 0.4, 1e-10)
    close(found[integral].value, (8 - G * np.cos(0.4)) / 30, 1e-10)
    A = [[0, 1, 0], [-2 * (20 + G * np.sin(0.4)), -8, 60], [-1, 0, 0]]
    close(linearize(from_ground(problem), x).A, A, 1e-8)


@both
def test_a_path_passes_the_most_torque_that_the_weight_can_resist(formulation):
    """The torque that holds the arm is 3 a - g cos a, which has a maximum and then a minimum."""
    model, hinge = arm()
    torque = ph.Parameter("torque", 0.0)
    model.add(ph.Actuator(hinge, lambda t, j: torque - 3 * j.coordinate))
    x = settled(problem := formulation(model))
    variation = Variation(problem.system, torque)
    points = path.follow(lambda progress: problem.with_system(variation.system(25 * progress)), x, 0.05)
    angles = np.array([state(model, point.problem, point.x)[hinge].coordinate for point in points])
    close(3 * angles - G * np.cos(angles), [25 * point.progress for point in points], 1e-8)
    turn = np.arcsin(3 / G)
    close(angles[[point.is_limit for point in points]], (np.pi + turn, 2 * np.pi - turn), 1e-7)
    close(points[-1].progress, 1, 1e-12)


def input_column(linear, parameter, read, step):
    variation = Variation(linear.problem.system, parameter)
    systems = [variation.system(parameter.value + offset * step) for offset in differences.OFFSETS]
    return differences.input_columns(linear, systems, step, read, repr(parameter))


@both
def test_the_input_and_output_matrices_of_a_hanging_arm(formulation):
    model, hinge = arm()
    torque = ph.Parameter("torque", 0.0)
    model.add(ph.Actuator(hinge, torque))
    x = settled(problem := formulation(model))
    linear = linearize(from_ground(problem), x)

    def position(history):
        return history.block("motion", checked_marker(Arguments("linearize"), "output", model["arm"]))[
            "position"
        ]

    C = differences.settled(partial(differences.output_matrix, linear, position))[0]
    close(C, [[-0.5, 0], [0, 0], [0, 0]], 1e-9)
    close(differences.settled(partial(input_column, linear, torque, position))[0], (0, 2, 0, 0, 0), 1e-9)


@both
def test_an_input_that_moves_a_driver_is_refused(formulation):
    model, hinge = arm()
    angle = ph.Parameter("angle", 0.0)
    model.add(ph.Motion(hinge, angle))
    x = settled(problem := formulation(model))
    with pytest.raises(ph.ModelError, match="moves a constraint"):
        input_column(linearize(from_ground(problem), x), angle, lambda history: np.zeros((1, 0)), 1e-4)


@both
def test_a_stop_with_a_switch_holds_the_arm_and_its_kink_is_refused(formulation):
    model, hinge = arm()
    model.add(ph.Actuator(hinge, lambda t, j: -500 * np.maximum(j.coordinate, 0), name="stop"))
    x = settled(problem := formulation(model))
    angle = brentq(lambda a: 500 * a - G * np.cos(a), 0, 1, xtol=1e-15)
    close(state(model, problem, x)[hinge].coordinate, angle, 1e-12)
    with pytest.raises(ph.ModelError, match=r"'stop'.* has a kink"):
        linearize(from_ground(problem), problem.as_built)


@pytest.mark.parametrize("motion", [lambda t: 2 * t, lambda t: t**2], ids=["moves", "accelerates"])
def test_a_tree_refuses_a_driver_that_is_not_at_rest(motion):
    model, hinge = arm()
    model.add(ph.Motion(hinge, motion))
    with pytest.raises(ph.ModelError, match=r"'arm'.* moves.*absolute coordinates"):
        settled(tree(model))


def test_a_tree_refuses_a_frame_that_turns():
    problem = tree(arm()[0])
    with pytest.raises(ph.ModelError, match="The frame moves"):
        linearize(Observer(problem, np.array([0.0, 0.0, 1.0])), problem.as_built)


def test_the_formulations_give_the_same_modes_for_a_random_tree():
    model = random_tree(1, bodies=3, gravity=(0, 0, 0))
    for body in model.bodies:
        model.add(ph.Bushing(model.ground, body, at=body.position, stiffness=[50] * 6, damping=[0.5] * 6))
    first, second = (
        lowest_modes(from_ground(p), p.as_built, None)[0] for p in (absolute(model), tree(model))
    )
    close(second, first, 1e-9)
