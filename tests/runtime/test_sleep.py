"""Islands at rest are left out of the steps, and that shows in nothing but their cost."""

import numpy as np
import pytest
from rigs import G
from scenes import ball, block, on_floor

import polhode as ph

STEP = 0.002


def stacks(*, awake=False, gravity=(0, 0, -G), friction=0.5, speed=2.0):
    """Two of them, and a ball that rolls into the first. A force of zero keeps a body awake."""
    model = on_floor(gravity=gravity, friction=friction)
    for x, k in np.ndindex(2, 3):
        body = block(model, (0.1,) * 3, (x, 0, 0.05 + 0.1 * k), name=f"box {x} {k}")
        if awake:
            model.add(ph.Force(body, lambda t, _: (0 * t, 0, 0)))
    if speed:
        ball(model, 0.04, (-0.7, 0, 0.04), velocity=(speed, 0, 0), name="ball")
    return model


def places(result):
    return np.stack([result[body].position for body in result.model.bodies], axis=1)


def test_sleep_changes_no_motion_and_no_force():
    asleep, awake = (ph.simulate(stacks(awake=flag), 1.0, step=STEP, times=21) for flag in (False, True))
    assert np.abs(places(asleep)[-1, 0] - places(asleep)[0, 0]).max() > 1e-3
    assert places(asleep) == pytest.approx(places(awake), abs=1e-5)
    for result in (asleep, awake):
        assert result["floor", "box 1 0"].force == pytest.approx(np.tile([0, 0, 3 * G], (21, 1)), abs=1e-6)


def test_a_scene_at_rest_takes_no_evaluations():
    result = ph.simulate(stacks(speed=0), 1.0, step=STEP)
    assert result.stats.steps == 500 and result.stats.evaluations < 20
    assert np.abs(result["box 0 2"].acceleration[1:]).max() < 1e-9


def test_a_slight_lean_still_grows():
    """A ball on a ball, off its top by far less than any tolerance."""
    model = on_floor(friction=1.0)
    model.add(ph.Obstacle(ph.Sphere(0.1), position=(0, 0, 0.1)))
    top = ball(model, 0.1, (1e-11, 0, 0.3))
    rate = np.sqrt(5 / 7 * G / 0.2)
    result = ph.simulate(model, 3.0, step=STEP, times=2)
    assert result.final[top].position[0] == pytest.approx(1e-11 * np.cosh(3 * rate), rel=0.01)


@pytest.mark.parametrize("change", ["gravity", "friction", "impulse"])
def test_a_change_wakes_them(change):
    lean, friction = ph.Parameter("lean", 1.0), ph.Parameter("friction", 0.2)
    model = on_floor(friction=friction)
    model.gravity = (lean, 0, -G)
    box = block(model, (0.4, 0.4, 0.1), (0, 0, 0.05))
    live = ph.Simulation(model, step=STEP)
    live.advance(0.1)
    if change == "impulse":
        live.apply_impulse(box, (1, 0, 0))
    else:
        live.set(*((lean, 3.0) if change == "gravity" else (friction, 0.05)))
    live.advance(0.1)
    expected = {"gravity": 0.1 * (3 - 0.2 * G), "friction": 0.1 * (1 - 0.05 * G), "impulse": 1.1 - 0.02 * G}
    assert live.state[box].velocity[0] == pytest.approx(expected[change], abs=1e-6)


def test_an_event_that_takes_the_floor_away_wakes_them():
    model = stacks(speed=0)
    model.add(ph.Event(lambda t: t > 0.1, release=model["rule"]))
    result = ph.simulate(model, 0.2, step=STEP, times=2)
    assert result.final["box 1 2"].velocity[2] == pytest.approx(-0.1 * G, abs=1e-6)


def test_a_restored_run_and_a_world_keep_their_bits():
    speed = ph.Parameter("speed", 2.0)
    model = stacks(speed=0)
    model.add(ph.RigidBody(shape=ph.Sphere(0.04), mass=1, position=(-0.7, 0, 0.04), velocity=(speed, 0, 0)))
    whole = ph.simulate(model, 1.0, step=STEP, times=[0, 0.2, 1.0])
    half = ph.simulate(model, 0.2, step=STEP, times=2)
    assert np.array_equal(places(ph.simulate(model, 1.0, step=STEP, start=half.final))[-1], places(whole)[-1])
    many = ph.Simulation(
        model, worlds=3, values={speed: [0.0, 2.0, 3.0]}, threads=1, formulation="absolute", step=STEP
    )
    for _ in range(5):
        many.advance(0.2)
    assert np.array_equal(places(many.result[1])[-1], places(whole)[-1])
