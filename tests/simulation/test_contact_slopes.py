"""Derivatives through fixed time steps, the end of bouncing, and shapes that are curved or stretched."""

import numpy as np
import pytest
from contact_rigs import arm, box, on_a_floor
from rigs import G, close, oscillator
from slopes import alike, assert_follows, assert_like_differences, differenced, parameters

import polhode as ph


def bouncing(**options):
    """A swinging arm that strikes its stop twice."""
    stop, restitution = listed = parameters(stop=0.3, restitution=0.6)
    return *arm(limits=(-1, stop), restitution=restitution, **options), listed


def test_a_fixed_step_that_takes_its_forces_twice_or_ends_a_bounce():
    model, hinge, listed = bouncing()
    model.add(ph.Actuator(hinge, lambda t, j: -0.5 * j.rate**3))
    assert_like_differences(model, 0.5, listed, lambda r: r[hinge].rate, 1e-6, 1e-5, step=0.02)


def test_a_moving_bounce_books_the_friction_of_its_fixed_step():
    model, _, (stop, _) = bouncing(friction=0.5)
    found = ph.simulate(model, 0.3, step=0.002, times=2, sensitivities=[stop]).derivative(stop)
    close(found.energy.residual[-1] / found.energy.dissipated[-1], 0, 1e-3)


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_the_ledger_and_a_running_cost_past_bounces_at_a_fixed_step(formulation):
    model, hinge, listed = bouncing(friction=0.5)
    options = {"step": 0.005, "formulation": formulation, "tolerance": 1e-14}

    def read(result):
        return np.c_[result[hinge].rate, result.energy.dissipated]

    def cost():
        return ph.gradient(model, 0.5, wrt=listed, running=lambda t, s: s[hinge].rate ** 2, **options)

    result = ph.simulate(model, 0.5, times=24, sensitivities=listed, **options)
    assert len(result.impacts) == 2
    for own in listed:
        expected = differenced(lambda: read(ph.simulate(model, 0.5, times=24, **options)), own, 1e-5)
        alike(read(result.derivative(own)), expected, 1e-6)
        alike(cost()[own], differenced(lambda: cost().value, own, 1e-5), 1e-6)


def test_adaptive_time_steps_of_a_mechanism_are_of_second_order():
    model, hinge, (stop, _) = bouncing()
    options = {"times": 11, "sensitivities": [stop], "formulation": "absolute"}
    found, expected = (
        ph.simulate(model, 0.5, method=method, tolerance=1e-11, **options).derivative(stop)[hinge].rate
        for method in ("moreau", None)
    )
    alike(found, expected, 1e-6)


def shaken_ball(**contact):
    """It slides on a curve, and then rolls. A controller feeds back the floor's force."""
    friction, shake, period = listed = parameters(friction=0.4, shake=3.0, period=0.0173)
    model, floor = on_a_floor(friction=friction, **contact)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 0.1), velocity=(2, 0, 0)))
    felt = model.add(ph.Sampled(lambda t, _, pair: pair.force[2], period=period, reads=[(floor, ball)]))

    def force(t, _, felt):
        return shake * np.sin(9 * t), shake * np.cos(7 * t), shake * np.sin(11 * t) + 0.1 * felt.value

    model.add(ph.Force(ball, force, reads=[felt]))
    return model, lambda r: r[floor, ball], listed


@pytest.mark.parametrize("contact", [{}, {"stiffness": 1e4, "damping": 20.0}], ids=["rigid", "compliant"])
def test_forces_of_contact_at_a_fixed_step(contact):
    model, pair, listed = shaken_ball(**contact)
    options = {"step": 0.005, "tolerance": 1e-14, "times": 24}
    assert_like_differences(model, 0.4, listed, lambda r: pair(r).force, 1e-6, 1e-5, **options)


def test_forces_on_a_tick_and_in_a_running_cost():
    model, pair, (_, shake, period) = shaken_ball()
    period.value, options = 0.02, {"step": 0.005, "tolerance": 1e-14}

    def cost():
        return ph.gradient(model, 0.4, wrt=[shake], running=lambda t, s: pair(s).force[0] ** 2, **options)

    assert_like_differences(model, 0.4, [shake], lambda r: pair(r).force, 1e-6, 1e-5, times=11, **options)
    alike(cost()[shake], differenced(lambda: cost().value, shake, 1e-5), 1e-6)


def test_a_joint_that_only_just_slips_at_a_fixed_step():
    (push,) = listed = parameters(push=1e-4)
    model, hinge = arm(friction=0.5)
    model.add(ph.Actuator(hinge, lambda t, j: 0.5 - G + push))
    result = ph.simulate(model, 0.01, step=0.002, times=6, sensitivities=listed)
    assert result.final[hinge].rate > 1e-6
    alike(result.derivative(push)[hinge].rate, result[hinge].rate / push.value, 1e-5)


def test_a_landing_is_no_force():
    model, hinge = arm(limits=(-1, 0.01))
    signals = {"inputs": [hinge], "outputs": [(hinge, "limit_effort")]}
    live = ph.Simulation(model, step=0.002, start=model.state(rates={hinge: 2.0}), **signals)
    live.advance(0.004, [0.0])
    found = live.jacobians(0.002)
    assert live.state[hinge].rate > 1 and live.advance(0.002)[0] == 0
    close(live.state[hinge].rate, 0, 1e-6)
    close(np.c_[found.C, found.D], 0, 1e-9)


def test_time_stepping_without_contact_is_the_midpoint_rule():
    (k,) = listed = parameters(k=1e6)  # An explicit step of this length would blow up.
    model, slider, _ = oscillator(k, 0.0, speed=1.0)
    result = ph.simulate(model, 0.1, method="moreau", step=0.01, times=2, sensitivities=listed)

    def speed(k):
        return np.cos(20 * np.arctan(0.005 * np.sqrt(k / 2)))

    assert_follows(result, lambda r: r.final[slider].velocity[0], speed, listed)


def test_a_ball_that_slides_on_after_its_last_bounce():
    """Friction takes its share of all the normal impulses, and they add up to the weight's."""
    (restitution,) = listed = parameters(restitution=0.5)
    model, _ = on_a_floor(friction=0.2, restitution=restitution)
    ball = ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 0.3), velocity=(9, 0, 0))
    model.add(ball)
    found = ph.simulate(model, 0.8, times=2, sensitivities=listed).derivative(restitution)
    close(found.final[ball].velocity, 0, 1e-6)
    close(found.energy.residual, 0, 1e-5)


def test_torques_that_cancel_have_a_derivative():
    (friction,) = listed = parameters(friction=0.4)
    model, floor = on_a_floor(friction=friction)
    block = box(model, (0, 0, 0.1), velocity=(2, 0, 0))
    found = ph.simulate(model, 0.3, times=4, sensitivities=listed).derivative(friction)[floor, block]
    alike(found.force, [(-2 * G, 0, 0)] * 4)
    close(found.torque, 0, 1e-6)


def test_a_stretched_hull_tilts_its_face():
    (height,) = listed = parameters(height=1.2)
    wedge = [(x, y, z) for x, z in ((-2, 0), (2, 0), (-2, 1)) for y in (-2, 2)]
    model = ph.Model()
    model.add(ph.Obstacle(ph.ConvexHull(wedge, scale=(1, 1, height))))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 1), velocity=(0, 0, -1)))
    model.add(ph.Contact(restitution=1.0))

    def sideways(height):
        slope = height / 4
        return (height / 2 + 0.1 * np.sqrt(1 + slope**2)) * 2 * slope / (1 + slope**2)

    result = ph.simulate(model, 1.0, times=2, sensitivities=listed)
    assert_follows(result, lambda r: r.final[ball].position[0], sideways, listed)


@pytest.mark.parametrize("shape", ["terrain", "ellipsoid"])
def test_a_ball_rolls_over_a_stretched_bump(shape):
    (length,) = listed = parameters(length=2.0)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 11)] * 2)
    model = ph.Model(gravity=(0, 0, -G))
    if shape == "terrain":
        bump = model.add(ph.Obstacle(ph.HeightField(0.3 - 0.2 * x**4 - 0.3 * y**2, size=(length, 2))))
    else:
        bump = model.add(ph.Obstacle(ph.Ellipsoid(length, 1.0, 0.3)))
    motion = {"velocity": (0.8, 0.3, 0), "angular_velocity": (-3, 8, 0)}
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 0.4), **motion))
    model.add(ph.Contact(friction=0.8))
    assert_like_differences(model, 0.5, listed, lambda r: r[bump, ball].force, tolerance=1e-11)
