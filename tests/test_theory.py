"""The formulas of docs/theory.md, each against a run."""

import numpy as np

import polhode as ph

MASS, BOX = 2.0, ph.Box(0.3, 0.2, 0.1)
J = MASS / 12 * np.diag([0.2**2 + 0.1**2, 0.3**2 + 0.1**2, 0.3**2 + 0.2**2])


def inertia_about(d):
    return J + MASS * (d @ d * np.eye(3) - np.outer(d, d))


def test_the_parallel_axis_theorem():
    block, d = BOX.mass_properties(mass=MASS), np.array([0.15, 0.1, 0.05])
    assert np.allclose(block.inertia, J)
    assert np.allclose(block.inertia_about(d), inertia_about(d))


def test_a_spin_about_the_middle_axis_flips_and_keeps_its_momentum():
    model = ph.Model()
    brick = model.add(ph.RigidBody(mass=MASS, inertia=J, local_angular_velocity=(0.1, 10, 0.1)))
    free = ph.simulate(model, 4.0)[brick]
    assert np.allclose(free.angular_momentum, J @ (0.1, 10, 0.1))
    assert free.local_angular_velocity[:, 1].min() < -9.99


def test_eulers_laws_about_any_origin():
    c, spin, force, torque = np.array([[0.1, -0.2, 0.3], [1, 2, 3], [4, 0, -1], [0, 0.5, 0.2]])
    model = ph.Model()
    body = model.add(ph.RigidBody(mass=MASS, inertia=J, center_of_mass=c, angular_velocity=spin))
    model.add(ph.Force(body, force))
    model.add(ph.Torque(body, torque))

    now, I_O = model.state()[body], inertia_about(c)
    a, alpha = now.acceleration, now.angular_acceleration
    assert np.allclose(force, MASS * (a - np.cross(c, alpha) + np.cross(spin, np.cross(spin, c))))
    assert np.allclose(torque, MASS * np.cross(c, a) + I_O @ alpha + np.cross(spin, I_O @ spin))


def test_the_impulse_and_the_loss_of_a_blow_on_a_corner():
    e, u = 0.5, -2.0
    model = ph.Model()
    tilted = ph.RigidBody(shape=BOX, mass=MASS, quaternion_wxyz=ph.unit((1, 0.1, 0.2, 0)), velocity=(0, 0, u))
    model.add(tilted)
    model.add(ph.Obstacle(ph.Plane(point=(0, 0, -0.5))))
    model.add(ph.Contact(restitution=e))

    hit = ph.simulate(model, 0.5).impacts[0]
    r, R = hit["point"] - (0, 0, u * hit["time"]), tilted.rotation
    lever = np.cross(r, (0, 0, 1))
    w = 1 / MASS + lever @ np.linalg.solve(R @ J @ R.T, lever)
    assert np.isclose(hit["impulse"], -(1 + e) * u / w)
    assert np.isclose(hit["loss"], (1 - e**2) * u**2 / (2 * w))


def test_a_damper_books_all_the_energy_that_it_takes():
    model = ph.Model()
    bob = model.add(ph.PointMass(mass=MASS, position=(1, 0, 0), velocity=(3, 0, 0)))
    model.add(ph.SpringDamper(model.ground, bob, stiffness=200, damping=8))
    energy = ph.simulate(model, 6.0).energy
    assert np.isclose(energy.dissipated[-1], MASS * 3**2 / 2)
    assert abs(energy.residual).max() < 1e-7
