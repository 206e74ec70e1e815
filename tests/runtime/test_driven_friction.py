"""Friction where constraints fix the slip. Coulomb's law gives each effort at once."""

import numpy as np
import pytest
from rigs import G, close

import polhode as ph

pytestmark = pytest.mark.usefixtures("_each_way_to_last")


def rotor(model, friction):
    body = model.add(ph.RigidBody(mass=1, inertia=(0.1, 0.1, 0.1)))
    return model.add(ph.Revolute(model.ground, body, friction=friction))


@pytest.mark.parametrize("speed", [10.0, -10.0, 1e-4])
@pytest.mark.parametrize("options", [{}, {"step": 1e-2}])
def test_a_motion_overcomes_the_friction_of_its_joint(speed, options):
    model = ph.Model()
    hinge = rotor(model, 0.5)
    drive = model.add(ph.Motion(hinge, lambda t: speed * t))
    result = ph.simulate(model, 1.0, **options)
    close(result[drive].effort, 0.5 * np.sign(speed), 1e-9)
    close(result[hinge].friction_effort, -0.5 * np.sign(speed), 1e-9)
    close(result[drive].work[-1] / abs(speed), 0.5, 1e-9)
    close(result[hinge].dissipated[-1] / abs(speed), 0.5, 1e-9)


def test_friction_reverses_with_the_motion():
    model = ph.Model()
    hinge = rotor(model, 0.5)
    drive = model.add(ph.Motion(hinge, lambda t: np.sin(5 * t)))
    result = ph.simulate(model, 2 * np.pi / 5, times=998)
    close(result[drive].effort, -2.5 * np.sin(5 * result.t) + 0.5 * np.sign(np.cos(5 * result.t)), 1e-5)
    close(result[hinge].dissipated[-1], 0.5 * 4, 1e-5)


def test_a_motion_that_dwells_takes_no_effort_and_loses_nothing():
    model = ph.Model()
    hinge = rotor(model, 0.5)
    drive = model.add(ph.Motion(hinge, lambda t: 1 - np.cos(np.pi * t) if t < 1 else 2.0))
    result = ph.simulate(model, 2.0)
    close(result[drive].effort[result.t > 1.01], 0, 1e-9)
    close(result[hinge].dissipated[-1], 0.5 * 2, 1e-5)


def test_a_gear_passes_on_the_friction_of_its_follower():
    model = ph.Model()
    leader, follower = rotor(model, 0.5), rotor(model, 0.2)
    model.add(ph.Gear(leader, follower, ratio=-3))
    drive = model.add(ph.Motion(leader, lambda t: 10 * t))
    close(ph.simulate(model, 1.0)[drive].effort, 0.5 + 3 * 0.2, 1e-9)


def test_a_crank_overcomes_the_friction_of_its_slider():
    """By virtual work, the friction adds its force times the slider's travel for a radian of the crank."""

    def run(friction):
        model = ph.Model()
        crank, rod, block = (
            model.add(ph.PlanarBody(mass=1, inertia=0.01, position=(x, 0))) for x in (0.05, 0.25, 0.4)
        )
        hinge = model.add(ph.Revolute(model.ground, crank, at=(0, 0)))
        model.add(ph.Revolute(crank, rod, at=(0.1, 0)))
        model.add(ph.Revolute(rod, block, at=(0.4, 0)))
        guide = model.add(ph.Prismatic(model.ground, block, at=(0.4, 0), friction=friction))
        drive = model.add(ph.Motion(hinge, lambda t: 2 * np.pi * t))
        result = ph.simulate(model, 1.0)
        return result[drive].effort, result[guide].rate, result.energy.dissipated[-1]

    (with_friction, rate, lost), (without, _, _) = run(20.0), run(0.0)
    close(with_friction - without, 20 * abs(rate) / (2 * np.pi), 1e-3)
    close(lost, 20 * 0.4, 1e-4)


def dragged(shape, height, locked, speed, **rule):
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane()))
    body = model.add(ph.RigidBody(shape=shape, mass=10, position=(0, 0, height)))
    guide = model.add(ph.GenericJoint(model.ground, body, at=(0, 0, height), locked=locked))
    model.add(ph.Contact(**rule))
    return model, guide, model.add(ph.Motion(guide, lambda t: speed * t, index=0))


@pytest.mark.parametrize("speed", [1.0, 1e-4])
@pytest.mark.parametrize("sideways", [0, 1], ids=["free", "held"])
@pytest.mark.parametrize("softness", [{}, {"stiffness": 1e5, "damping": 2e3}], ids=["rigid", "compliant"])
def test_a_box_dragged_on_a_guide_takes_its_friction(softness, sideways, speed):
    model, _, drive = dragged(
        ph.Box(0.2, 0.2, 0.2), 0.1, (0, sideways, 0, 1, 1, 1), speed, friction=0.5, **softness
    )
    result = ph.simulate(model, 1.0)
    close(result[drive].effort[result.t > 0.5], 49.05, 1e-4)
    close(result.energy.residual, 0, 1e-4)


def test_a_ball_that_is_spun_takes_its_spinning_friction():
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane()))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=10, position=(0, 0, 0.1)))
    spindle = model.add(ph.Cylindrical(model.ground, ball, at=(0, 0, 0.1)))
    rule = model.add(ph.Contact(friction=0.5, spinning_friction=0.01))
    drive = model.add(ph.Motion(spindle, lambda t: 3 * t, index=1))
    result = ph.simulate(model, 1.0)
    close(result[drive].effort, 0.01 * 10 * G, 1e-8)
    close(result[rule].dissipated[-1], 3 * 0.01 * 10 * G, 1e-8)


def test_a_dragged_box_that_lands_takes_a_friction_impulse():
    model = ph.Model()
    model.add(ph.Obstacle(ph.Plane()))
    box = ph.RigidBody(shape=ph.Box(0.2, 0.2, 0.2), mass=10, position=(0, 0, 0.2), velocity=(1, 0, -1))
    guide = model.add(
        ph.GenericJoint(model.ground, model.add(box), at=(0, 0, 0.2), locked=(0, 1, 0, 1, 1, 1))
    )
    model.add(ph.Contact(friction=0.5, restitution=1))
    drive = model.add(ph.Motion(guide, lambda t: t, index=0))
    result = ph.simulate(model, 0.2)
    close(result.impacts["friction_impulse"].sum(axis=0), (-0.5 * 20, 0, 0), 1e-8)
    close(result[drive].work[-1], 0.5 * 20, 1e-8)


@pytest.mark.parametrize("amplitude", [0.51, 2.0])
def test_a_motion_into_a_limit_is_refused(amplitude):
    model = ph.Model()
    body = model.add(ph.RigidBody(mass=1, inertia=(0.1, 0.1, 0.1)))
    hinge = model.add(ph.Revolute(model.ground, body, limits=(-0.5, 0.5), name="hinge"))
    model.add(ph.Motion(hinge, lambda t: amplitude * np.sin(t)))
    with pytest.raises(ph.SolverError, match="hinge") as caught:
        ph.simulate(model, 3.0)
    assert caught.value.result[hinge].coordinate.max() < 0.502
