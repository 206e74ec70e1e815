"""Models and `Dynamics` give the same bits after pickling, a deep copy, or a journey to another process."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import cloudpickle
import numpy as np
import pytest
from rigs import close, four_bar
from test_editing import URDF, afloat, crane, flexible, guided, in_world_axes, meshed, on_a_floor, planar

import polhode as ph

GAIN = ph.Parameter("gain", 2.0)
Q = np.array([[0.3, -0.7], [1.0, 2.0]])
WAYS = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), lambda x: pickle.loads(cloudpickle.dumps(x))]


def last_numbers(model):
    return ph.simulate(model, 0.2, times=2).final._restart.x


def computed_torque():
    model = ph.read_urdf(URDF)
    arm, joints = ph.dynamics(model), [model["shoulder"], model["elbow"]]

    def hold(t, j, a, b):
        return arm.inverse(np.array([a.coordinate, b.coordinate]), 0, np.array([GAIN, 0.0]))[0]

    model.add(ph.Actuator(joints[0], hold, reads=joints))
    return model


def included():
    model = ph.Model()
    model.include(in_world_axes(), "a_", position=(1, 2, 3), quaternion_wxyz=(0.6, 0, 0.8, 0))
    model.replace("a_box", mass=2 * GAIN)
    return model


BUILDS = [crane, four_bar, guided, planar, flexible, meshed, afloat, on_a_floor, computed_torque, included]


@pytest.mark.parametrize("build", BUILDS)
def test_a_model_gives_the_same_bits(build):
    model = build()
    expected = last_numbers(model)
    for way in WAYS:
        close(last_numbers(way(model)), expected, 0)
    close(last_numbers(WAYS[1](model).copy()), expected, 0)


def damper(t, m):
    return -GAIN * m.velocity


@pytest.mark.parametrize("way", WAYS)
def test_what_is_sent_beside_a_model_belongs_to_it(way):
    model = ph.Model()
    ball = model.add(ph.PointMass("ball", mass=1, velocity=(1, 0, 0)))
    model.add(ph.Force(ball, damper))
    sent = (ball, ball.at((0, 1, 0)), ball.at((0, 0, 1), name="top"), GAIN, model)
    body, side, top, gain, twin = way(sent)
    assert body is twin["ball"] is side.body is not ball and top is twin["top"]
    gain.value = 5.0
    final = ph.simulate(twin, 1.0).final
    close([final[side].velocity[0], final[ball].velocity[0]], np.exp(-5), 1e-8)
    close(ph.simulate(model, 1.0).final[ball].velocity[0], np.exp(-2), 1e-8)


def answers(arm):
    return [
        arm.forward(Q[0], Q[1], Q[1]),
        arm.inverse(Q, Q, Q),
        arm.jacobian("tool", Q),
        *arm.pose("tool", Q),
    ]


@pytest.mark.parametrize("way", WAYS)
def test_dynamics_keeps_the_model_as_it_was_taken(way):
    model, mass = ph.read_urdf(URDF), ph.Parameter("mass", 3.0)
    model.replace("lower", mass=mass)
    expected = answers(arm := ph.dynamics(model))
    mass.value = 5.0
    model.replace("upper", mass=7.0)
    twin, tool = way((arm, model["tool"]))
    for found, own in zip(answers(twin), expected, strict=True):
        close(found, own, 0)
    close(twin.pose(tool, Q)[0], expected[3], 0)
    assert repr(twin) == repr(arm)


def test_they_travel_to_another_process():
    models, arm = [crane(), computed_torque(), included()], ph.dynamics(ph.read_urdf(URDF))
    expected = [last_numbers(model) for model in models]
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        for found, own in zip(pool.map(last_numbers, models), expected, strict=True):
            close(found, own, 0)
        for found, own in zip(pool.submit(answers, arm).result(), answers(arm), strict=True):
            close(found, own, 0)
        close(last_numbers(pool.submit(crane).result()), expected[0], 0)
        there = ph.sweep(models[1], 0.2, {GAIN: [1.0, 3.0]}, times=2, executor=pool)
    here = ph.sweep(models[1], 0.2, {GAIN: [1.0, 3.0]}, times=2)
    close(there.final["elbow"].coordinate, here.final["elbow"].coordinate, 1e-12)
