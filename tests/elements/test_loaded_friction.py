"""Friction that follows a joint's load, against closed forms."""

import numpy as np
import pytest
from beam_rigs import KINDS
from rigs import G, close
from scipy.integrate import solve_ivp

import polhode as ph

METHODS = {"default": ({}, 1e-7), "moreau": ({"method": "moreau"}, 1e-4), "step": ({"step": 1e-3}, 1e-4)}
MASS, SPIN_INERTIA, RADIUS = 50.0, 1e-4, 0.01


def jack(lead_angle, torque=0.0, mu=0.2, speed=0.0, **thread):
    """A nut of 50 kg on an upright thread, with so little inertia that friction changes its load greatly."""
    model, advance = ph.Model(gravity=(0, 0, -G)), RADIUS * np.tan(lead_angle)
    moving = {"velocity": (0, 0, speed), "angular_velocity": (0, 0, speed / advance)}
    nut = model.add(
        ph.RigidBody("nut", mass=MASS, inertia=[SPIN_INERTIA] * 3, shape=ph.Sphere(0.1), **moving)
    )
    sizes = {"lead": 2 * np.pi * advance, "radius": RADIUS, "friction_coefficient": mu}
    screw = model.add(ph.Screw(model.ground, nut, name="screw", **sizes, **thread))
    model.add(ph.Actuator(screw, torque, index=1))
    return model


def lift(lead_angle, torque, sense, mu=0.2):
    """The nut's acceleration, from J α = T - m (g + a) r tan(λ ± φ)."""
    lever = RADIUS * np.tan(lead_angle + sense * np.arctan(mu))
    return (torque - MASS * G * lever) / (SPIN_INERTIA / (RADIUS * np.tan(lead_angle)) + MASS * lever)


def test_statics_follows_a_screw_until_its_load_has_reversed():
    """It is wound down by eight turns on to a spring, and meets ever less friction on the first of them."""
    model = jack(0.08, torque=-1.0)
    model.add(ph.JointSpringDamper(model["screw"], index=0, stiffness=2e4))
    load = 1.0 / (RADIUS * np.tan(0.08 + np.arctan(0.2)))
    close(ph.solve_static(model)["nut"].position[2], -(MASS * G + load) / 2e4, 1e-8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("share", [0.1, 0.999, 1.001, 2.0])
def test_a_screw_locks_itself_below_its_friction_angle(share, method):
    angle, (options, within) = share * np.arctan(0.2), METHODS[method]
    result, a = ph.simulate(jack(angle), 1.0, **options), min(lift(angle, 0.0, -1), 0.0) * (share > 1)
    close(result["nut"].position[:, 2], a * result.t**2 / 2, within * max(abs(a), 1e-3))
    close(result["screw"].force[-1, 2] / (MASS * (G + a)), 1, within)
    close(result.energy.residual, 0, within * MASS * G)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("torque", "sense"), [(2.0, 1), (1.4, 0), (-0.4, 0), (-0.6, -1)])
def test_a_screw_that_locks_is_driven_either_way(torque, sense, method):
    """It takes 1.50 N m to raise, and 0.48 N m to lower."""
    (options, within), a = METHODS[method], lift(0.1, torque, sense) * abs(sense)
    result = ph.simulate(jack(0.1, torque), 0.5, **options)
    close(result["nut"].position[:, 2], a * result.t**2 / 2, within)


def test_the_torque_of_a_left_hand_thread_with_flanks():
    model = jack(-0.1, flank_angle=np.pi / 6)
    motor = model.add(ph.Motion(model["screw"], lambda t: 1 - np.cos(t), index=1))
    result = ph.simulate(model, 5.0, times=[np.pi / 2, 3 * np.pi / 2])
    friction_angle = np.arctan(0.2 / np.cos(np.pi / 6))
    expected = MASS * G * RADIUS * np.tan(-0.1 + np.array([1, -1]) * friction_angle)
    close(result[motor].effort / expected, 1, 1e-7)
    close(result["screw"].torque[:, 2] / expected, -1, 1e-7)


def test_a_screw_that_rises_comes_to_rest_and_stays():
    mu = ph.Parameter("mu", 0.2)
    result = ph.simulate(jack(0.1, mu=mu, speed=0.5), 1.0, sensitivities=[mu])

    def height(mu):
        return -(0.5**2) / (2 * lift(0.1, 0.0, 1, mu))

    close(result["nut"].position[-1, 2] / height(0.2), 1, 1e-7)
    close(result.derivative(mu)["nut"].position[-1, 2] / (height(0.2 + 1e-20j).imag / 1e-20), 1, 1e-7)


def test_a_blow_does_not_turn_a_screw_that_locks():
    model = jack(0.1)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=20, position=(0, 0, 0.25)))
    model.add(ph.Contact(restitution=0.5))
    result = ph.simulate(model, 1.0)
    close(result["nut"].position[:, 2], 0, 1e-9)
    close(result.impacts["impulse"][0], 20 * 1.5 * np.sqrt(2 * G * 0.05), 1e-7)
    close([result[ball].position[-1, 2], result["screw"].force[-1, 2] / 70], (0.2, G), 1e-7)


def test_a_screw_at_rest_holds_or_sinks_onto_its_spring():
    for angle, sinks in ((0.1, False), (0.5, True)):
        model = jack(angle)
        model.add(ph.JointSpringDamper(model["screw"], stiffness=1e4, index=0))
        close(ph.solve_static(model)["nut"].position[2], -MASS * G / 1e4 * sinks, 1e-9)
    model = jack(0.1, 2.0)
    close(model.state()["nut"].acceleration[2], lift(0.1, 2.0, 1), 1e-7)
    with pytest.raises(ph.ModelError, match="'screw' slips with friction that follows its load"):
        ph.linearize(model, state=model.state())


@pytest.mark.parametrize("slope", [0.29, 0.3, 1.0])
def test_a_slide_on_a_slope_that_leans_across_both_its_axes(slope):
    """Its friction angle is 0.2915."""
    gravity = G * np.array([np.sin(slope), 0.6 * np.cos(slope), -0.8 * np.cos(slope)])
    model = ph.Model(gravity=gravity)
    block = model.add(ph.RigidBody(mass=2, inertia=(1, 1, 1)))
    guide = model.add(ph.Prismatic(model.ground, block, friction_coefficient=0.3))
    result, a = ph.simulate(model, 1.0), max(G * (np.sin(slope) - 0.3 * np.cos(slope)), 0)
    close(result[guide].coordinate, a * result.t**2 / 2, 1e-7)
    close(result[guide].friction_effort, 2 * (a - gravity[0]), 1e-7)


def swing(mu, end):
    """The angle below the level of a rod of 1 kg and 1 m, whose pin has a radius of 0.1 m and 0.05 N m of its own."""

    def rates(t, y):
        alpha = 0.0
        for _ in range(40):
            load = np.hypot(G * np.sin(y[0]) + y[1] ** 2 / 2, G * np.cos(y[0]) - alpha / 2)
            alpha = 3 * (G * np.cos(y[0]) / 2 - 0.05 - 0.1 * mu * load)
        return y[1], alpha

    return solve_ivp(rates, (0, end), (0, 0), method="DOP853", rtol=1e-13, atol=1e-13).y[0, -1]


@pytest.mark.parametrize("method", METHODS)
def test_a_pendulums_pin_rubs_by_the_load_of_its_swing(method):
    model, mu, (options, within) = ph.Model(gravity=(0, 0, -G)), ph.Parameter("mu", 0.4), METHODS[method]
    rod = model.add(ph.RigidBody(shape=ph.Rod(1.0), mass=1, position=(0.5, 0, 0)))
    pin = {"friction": 0.05, "friction_coefficient": mu, "radius": 0.1}
    hinge = model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0), **pin))
    model.add(ph.Force(rod.at((-0.5, 0, 0)), (0, 30, 0)))  # Along the axis, which does not rub.
    result = ph.simulate(model, 0.7, sensitivities=[mu], **options)
    close(result[hinge].coordinate[-1], swing(0.4, 0.7), within)
    slope = (swing(0.4001, 0.7) - swing(0.3999, 0.7)) / 2e-4
    close(result.derivative(mu)[hinge].coordinate[-1], slope, 10 * within)
    close(result.energy.residual, 0, within)


def test_a_pin_rubs_while_its_stop_is_struck():
    """A rod's pin takes the impulse m Δω L / 2, so friction is the share c = 3 μ r / (2 L) of its change in momentum.

    That share helps the stop to brake it, and hinders the rebound, which is then e (1 - c) / (1 + c).
    """
    model, mu = ph.Model(), ph.Parameter("mu", 0.4)
    spinning = {"velocity": (0, 0, -1), "angular_velocity": (0, 2, 0)}
    rod = model.add(ph.RigidBody(shape=ph.Rod(1.0), mass=1, position=(0.5, 0, 0), **spinning))
    pin = {"friction_coefficient": mu, "radius": 0.1, "limits": (None, 1e-6), "restitution": 0.5}
    hinge = model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0), **pin))
    result = ph.simulate(model, 1e-6, sensitivities=[mu])
    close(result[hinge].rate[-1], -0.94 / 1.06, 1e-6)
    close(result.derivative(mu)[hinge].rate[-1], 0.3 / 1.06**2, 1e-6)


def test_what_cannot_be_done_is_refused():
    model = ph.Model()
    beam = model.add(
        KINDS["cable"](end=(1, 0, 0), section=ph.Section.rectangle(0.1, 0.1, young=1e6, density=300))
    )
    with pytest.raises(ph.ModelError, match="without a radius"):
        ph.Revolute(model.ground, beam, friction_coefficient=0.1)
    with pytest.raises(ph.ModelError, match="lead is 0"):
        jack(0.1).replace("screw", lead=0.0)
    model.add(ph.Revolute(model.ground, beam, at=(0, 0), friction_coefficient=0.1, radius=0.01, name="pin"))
    with pytest.raises(ph.ModelError, match=r"'pin'.*flexible bodies"):
        ph.simulate(model, 0.1)


@pytest.mark.parametrize("method", METHODS)
def test_the_bearing_of_a_gear_rubs_by_its_tooth_force_on_either_flank(method):
    """A wheel of radius 0.3 has a pin of 0.2, so its friction is that share of the force along the line of action."""
    model, (options, within) = ph.Model(), METHODS[method]
    a, b = (model.add(ph.PlanarBody(mass=1, inertia=J, position=(x, 0))) for J, x in ((0.01, 0), (0.18, 0.4)))
    model.add(ph.Revolute(model.ground, b, at=(0.4, 0), friction_coefficient=0.5, radius=0.2))
    model.add(ph.GearMesh(a, b, teeth=(20, 60), module=0.01))
    motor = model.add(ph.Motion(model.add(ph.Revolute(model.ground, a)), lambda t: t**2 - t**3 / 3))
    result, share = ph.simulate(model, 1.5, times=[0.5, 1.5], **options), 0.1 / (0.3 * np.cos(np.pi / 9))
    close(result[motor].effort, [0.01 + 0.02 / (1 - share), -0.01 - 0.02 / (1 + share)], within)
