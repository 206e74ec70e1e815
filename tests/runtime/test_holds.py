"""A tree's joints stick and let go under the method of order 8, at the instants of the closed form."""

import numpy as np
from rigs import close
from scipy.optimize import brentq

import polhode as ph

AROUND = np.array([-1e-8, 1e-8])


def ramped_wheel(spin, **joint):
    """Its inertia is 2, and the torque on it 6 t - 1."""
    model = ph.Model()
    wheel = model.add(ph.RigidBody(mass=1, inertia=(2, 2, 2), angular_velocity=(0, 0, spin)))
    hinge = model.add(ph.Revolute(model.ground, wheel, at=(0, 0, 0), **joint))
    model.add(ph.Actuator(hinge, lambda t, j: 6 * t - 1))
    return model, hinge


def run(model, times):
    result = ph.simulate(model, times[-1], times=times)
    assert (result.stats.formulation, result.stats.method) == ("tree", "rk")
    return result


def test_a_joint_with_dry_friction_sticks_and_is_released_by_a_ramp():
    model, hinge = ramped_wheel(-0.4, friction=3)
    sticks, slips = brentq(lambda t: -0.4 + t + 1.5 * t**2, 0, 1, xtol=1e-15), 2 / 3
    result = run(model, np.r_[0, 0.1, sticks + AROUND, 0.5, slips + AROUND, 1.5])
    t, found = result.t, result[hinge]
    first, late = np.minimum(t, sticks), np.maximum(t - slips, 0)
    back, on = 0.4 * first - first**2 / 2 - first**3 / 2, late**3 / 2
    close(found.friction_effort, np.where(t < sticks, 3, np.maximum(1 - 6 * t, -3)), 1e-10)
    close(found.rate, -0.4 + first + 1.5 * first**2 + 1.5 * late**2, 1e-10)
    close(found.coordinate, on - back, 1e-10)
    close(found.dissipated, 3 * (on + back), 1e-9)


def test_a_joint_leaves_its_limit_when_a_ramp_turns_the_load():
    model, hinge = ramped_wheel(0.0, limits=(0, 3))
    result = run(model, np.r_[0.1, 1 / 6 + AROUND, 1.0])
    close(result[hinge].limit_effort, np.maximum(1 - 6 * result.t, 0), 1e-10)
    close(result[hinge].coordinate, np.maximum(result.t - 1 / 6, 0) ** 3 / 2, 1e-10)
