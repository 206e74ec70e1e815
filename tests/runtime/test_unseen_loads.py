"""Loads that a lasting contact hides from the accelerations, or that pass within one of its steps."""

import numpy as np
import pytest
from rigs import close
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import erf, i0e

import polhode as ph

pytestmark = pytest.mark.usefixtures("_each_way_to_last")


def slide(**joint):
    model = ph.Model()
    body = model.add(ph.PlanarBody(mass=1, inertia=1))
    return model, model.add(ph.Prismatic(model.ground, body, **joint))


def slip_in_one_period(peak, friction, w):
    """Of a unit mass under the force peak sin²(w t)."""
    start = np.arcsin(np.sqrt(friction / peak)) / w

    def speed(t):
        return (peak / 2 - friction) * (t - start) - peak * (np.sin(2 * w * t) - np.sin(2 * w * start)) / (
            4 * w
        )

    return quad(speed, start, brentq(speed, np.pi / w - start, np.pi / w + start))[0]


@pytest.mark.parametrize("peak", [105, 120])
def test_a_stuck_joint_slips_in_every_cycle_of_its_load(peak):
    model, guide = slide(friction=100)
    model.add(ph.Actuator(guide, lambda t, j: peak * np.sin(10 * np.pi * t) ** 2))
    result = ph.simulate(model, 20.0, times=5001)
    slips = np.diff(result[guide].coordinate[::25]) / slip_in_one_period(peak, 100, 10 * np.pi)
    close(slips, 1, 0.02)  # The slip's speed is a hundredth of the one that the tolerance is relative to.
    assert abs(result[guide].friction_effort).max() <= 100 * (1 + 1e-12)


def test_a_stuck_box_slips_in_every_cycle_of_its_load():
    model = ph.Model(gravity=(0, 0, -200))
    box = model.add(ph.RigidBody(shape=ph.Box(1, 1, 0.1), mass=1, position=(0, 0, 0.05)))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact(friction=0.5))
    model.add(ph.Force(box, lambda t, m: (120 * np.sin(10 * np.pi * t) ** 2, 0, 0)))
    close(
        ph.simulate(model, 10.0).final[box].position[0] / slip_in_one_period(120, 100, 10 * np.pi), 100, 0.75
    )


def test_a_joint_leaves_its_limit_in_every_cycle_of_its_load():
    model, guide = slide(limits=(0, 1))
    model.add(ph.Actuator(guide, lambda t, j: -10 + 13 * np.sin(20 * np.pi * t)))
    assert len(ph.simulate(model, 20.0).impacts["time"]) == 200


@pytest.mark.parametrize("width", [0.1, 0.03, 0.01])
def test_a_flywheel_with_friction_meets_a_narrow_load_in_every_turn(width):
    """The load takes 1 J a turn, of 5,000: each turn's is right to 1e-5 of that."""
    model = ph.Model()
    wheel = model.add(ph.PlanarBody(mass=1, inertia=1, spin=100.0))
    hinge, peak = model.add(ph.Revolute(model.ground, wheel, friction=0.01)), 1 / (2 * np.pi * i0e(width**-2))
    model.add(ph.Actuator(hinge, lambda t, j: -peak * np.exp((np.cos(j.coordinate - 1) - 1) / width**2)))
    final = ph.simulate(model, 10.0).final[hinge]
    lost, passes = (
        (1e4 - final.rate**2) / 2 - 0.01 * final.coordinate,
        (final.coordinate - 1) // (2 * np.pi) + 1,
    )
    close(lost / passes, 1, 0.05)


def test_a_slow_feed_has_its_friction_beside_a_fast_spindle():
    model, guide = slide(friction=500)
    spindle = model.add(ph.Revolute(model.ground, model.add(ph.PlanarBody(mass=1, inertia=1)), friction=0.1))
    model.add(ph.Motion(spindle, lambda t: 3000 * t))
    feed = model.add(ph.Motion(guide, lambda t: 1e-6 * t))
    close(ph.simulate(model, 0.1)[feed].effort[1:], 500, 1e-6)


@pytest.mark.parametrize("width", [1e-2, 1e-5])
def test_a_blow_frees_a_stuck_joint(width):
    """Of 1 N s, against 1 N, which holds the mass until the force has risen to that."""
    model, guide = slide(friction=1)
    peak = 1 / (width * np.sqrt(np.pi))
    model.add(ph.Actuator(guide, lambda t, j: peak * np.exp(-(((t - 3.3) / width) ** 2))))
    early = width * np.sqrt(np.log(peak))

    def speed(t):
        return (erf(t / width) + erf(early / width)) / 2 - (t + early)

    travel = quad(speed, -early, brentq(speed, 0.5, 1.5), points=[0, 5 * width])[0]
    close(ph.simulate(model, 10.0).final[guide].coordinate / travel, 1, 1e-3)
