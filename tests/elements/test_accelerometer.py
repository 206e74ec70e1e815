"""`proper_acceleration`, wherever a quantity can be read."""

from pathlib import Path

import numpy as np
import pytest
from rigs import G, close, turn

import polhode as ph

LENGTH, MOUNT = 0.8, turn(0.3, -0.5, 0.7)


def pendulum(g=G):
    """A point mass, let go level. Its rod pulls with 3 m g sin(angle), and nothing else is felt."""
    model = ph.Model(gravity=(0, 0, -g))
    bob = model.add(ph.RigidBody("bob", mass=2, center_of_mass=(LENGTH, 0, 0)))
    hinge = model.add(ph.Revolute(model.ground, bob, axis=(0, 1, 0), name="hinge"))
    return model, hinge, bob.at((LENGTH, 0, 0), MOUNT, name="imu")


def felt(angle, g=G):
    return (-3 * g * np.sin(angle))[..., None] * MOUNT[0]


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_a_pendulums_bob_feels_only_its_rod(formulation, tmp_path):
    model, hinge, imu = pendulum()
    result = ph.simulate(model, 1.0, formulation=formulation, tolerance=1e-11)
    expected = felt(result[hinge].coordinate)
    result.save(tmp_path / "run.h5")
    for run in (result, ph.load(tmp_path / "run.h5")):
        close(run["imu"].proper_acceleration, expected, 1e-7)
        close(run.final["imu"].proper_acceleration, expected[-1], 1e-7)
        close(run["ground"].proper_acceleration, np.tile((0, 0, G), (len(run.t), 1)), 0)
    result.to_csv(tmp_path / "run.csv", (imu, "proper_acceleration"))
    assert (tmp_path / "run.csv").read_text().startswith("t,imu.proper_acceleration.x,")
    close(np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1)[:, 1:], expected, 1e-7)


def test_a_body_feels_nothing_as_it_falls_and_its_weight_on_the_floor():
    model = ph.Model(gravity=(0, 0, -G))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.5), rotation=MOUNT))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact())
    close(
        ph.simulate(model, 1.0, times=[0.1, 1.0])[ball].proper_acceleration[-2:],
        [(0, 0, 0), G * MOUNT[2]],
        1e-7,
    )


def test_a_falling_beam_feels_nothing_also_in_a_file(tmp_path):
    model = ph.Model(gravity=(0, -G, 0))
    cable = ph.Cable2D(end=(1, 0), elements=2, section=ph.Section.circle(0.005, young=5e6, density=1000))
    model.add(cable).at(0.3, name="imu")
    result = ph.simulate(model, 0.01, times=2)
    result.save(tmp_path / "run.h5")
    for run in (result, ph.load(tmp_path / "run.h5")):
        close(run["imu"].proper_acceleration, 0, 1e-5)


def test_each_world_of_a_sweep_has_its_own_gravity():
    g, values = ph.Parameter("g", G), np.array([1.6, 3.7, G])
    model, hinge, imu = pendulum(g)
    outputs = [(imu, "proper_acceleration"), (hinge, "coordinate")]
    runs = ph.sweep(model, 0.5, {g: values}, outputs=outputs, times=5, tolerance=1e-11)
    close(runs[imu].proper_acceleration, felt(runs[hinge].coordinate, values[:, None]), 1e-7)


def test_a_file_follows_gravity_that_changed_during_the_run(tmp_path):
    g = ph.Parameter("g", 1.0)
    model = ph.Model(gravity=(0, 0, -g))
    model.add(ph.PointMass("stone", mass=1))
    live = ph.Simulation(model)
    live.advance(0.1)
    live.set(g, 5.0)
    live.advance(0.1)
    live.result.save(tmp_path / "run.h5")
    loaded = ph.load(tmp_path / "run.h5")
    close(loaded["stone"].acceleration[[0, -1], 2], (-1, -5), 1e-12)
    close(loaded["stone"].proper_acceleration, 0, 1e-12)


def test_it_is_an_output_of_a_linearisation():
    """At a small angle from hanging, the bob feels across its rod only the torque that is applied."""
    model = ph.Model(gravity=(0, 0, -G))
    bob = model.add(ph.RigidBody(mass=2, center_of_mass=(0, 0, -LENGTH)))
    hinge = model.add(ph.Revolute(model.ground, bob, axis=(0, 1, 0)))
    outputs = [(marker, "proper_acceleration") for marker in (bob.at((0, 0, -LENGTH)), bob)]
    linear = ph.linearize(model, inputs=[hinge], outputs=outputs)
    close(linear.C[[0, 3]], [(0, 0), (-G, 0)], 1e-7)
    close(linear.D[[0, 3], 0], (-1 / (2 * LENGTH), 0), 1e-7)


def test_a_file_of_the_last_release_gives_it(tmp_path):
    old = ph.load(Path(__file__).parents[1] / "data" / "version_1.h5")
    old.save(tmp_path / "again.h5")
    assert old.model.gravity.any()
    for run in (old, ph.load(tmp_path / "again.h5")):
        for body in run.model.bodies:
            own = run[body]
            in_world = np.einsum("nij,nj->ni", own.rotation, own.proper_acceleration)
            close(in_world, own.acceleration - old.model.gravity, 1e-9)
