"""The Jacobians of an advance, against the matrix exponential and against differences of the advance itself."""

import numpy as np
import pytest
from contact_rigs import arm, on_a_floor
from rigs import close, four_bar, oscillator, turn
from scipy.linalg import expm
from slopes import alike

import polhode as ph


def slopes_of(function, count, step=1e-6):
    return np.column_stack([(function(own) - function(-own)) / (2 * step) for own in step * np.eye(count)])


def test_a_linear_plant_and_its_worlds():
    k = ph.Parameter("k", 200.0)
    model, slider, _ = oscillator(k, 3.0, speed=1.0)
    push = ph.Parameter("push", 0.0)
    model.add(ph.Force(slider, (push, 0, 0)))
    signals = {"inputs": [push], "outputs": [(slider, "acceleration")]}

    def exact(k):
        whole = np.array([[0, 1, 0], [-k / 2, -1.5, 0.5], [0, 0, 0]])
        return np.vstack([expm(0.1 * whole)[:2], (whole @ expm(0.1 * whole))[1]])

    live, twin = (ph.Simulation(model, **signals) for _ in range(2))
    for own in (live, twin):
        own.advance(0.05, [2.0])
    found = live.jacobians(0.1, [1.0])
    alike(np.block([[found.A, found.B], [found.C[:1], found.D[:1]]]), exact(200.0))
    assert live.t == 0.05 and (live.advance(0.1) == twin.advance(0.1)).all()
    many = ph.Simulation(model, worlds=2, values={k: [200.0, 50.0]}, **signals)
    many.advance(0.05, [2.0, 1.0])
    found = many.jacobians(0.1)
    alike(np.concatenate([found.A, found.B], axis=2), [exact(200.0)[:2], exact(50.0)[:2]])
    free = ph.Simulation(model)
    free.advance(0.0123)
    alike(free.jacobians(0.1).A, exact(200.0)[:2, :2])


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_a_sampled_value_is_a_state(formulation):
    model, hinge = arm()
    total = model.add(ph.Sampled(lambda t, z, j: z + j.coordinate, period=0.01, reads=[hinge], name="sum"))
    model.add(ph.Actuator(hinge, lambda t, j, z: -z.value, reads=[total]))
    found = ph.Simulation(model, inputs=[hinge], formulation=formulation).jacobians(0.01, [0.0])
    assert found.state_names == ["hinge", "hinge rate", "sum"]
    close(found.A[:2, 2], -found.B[:, 0][:2], 1e-12)
    close(found.A[2], found.A[0] + [0, 0, 1], 1e-12)
    close(found.B[:2, 0], [0.75e-4, 0.015], 1e-8)


def test_a_loop_has_the_states_of_its_crank():
    model = four_bar()
    crank = model.joints["A"]
    signals = {
        "inputs": [crank],
        "outputs": [(crank, "coordinate"), (crank, "rate"), (model.joints["D"], "force")],
    }

    def live(change):
        start = model.state(coordinates={crank: 0.2 + change[0]}, rates={crank: 5 + change[1]})
        return ph.Simulation(model, start=start, tolerance=1e-12, **signals)

    found = live(np.zeros(2)).jacobians(0.05, [0.1])
    expected = slopes_of(lambda change: live(change).advance(0.05, 0.1 + change[2:]), 3, 1e-5)
    assert found.state_names == ["A", "A rate"]
    alike(np.hstack([found.A, found.B]), expected[:2], 1e-6)
    alike(np.hstack([found.C, found.D]), expected, 1e-6)


@pytest.mark.parametrize("speed", [0.0, 1.0], ids=["rolls", "slides"])
def test_a_fixed_step_with_contact(speed):
    model, floor = on_a_floor(friction=0.5)
    ball = model.add(ph.RigidBody("ball", shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 0.1)))
    signals = {"inputs": [(ball, "force")], "outputs": [(ball, "velocity"), ((floor, ball), "force")]}

    def live(x):
        pose, twist = ((x[0], x[1], 0.1), turn(*x[3:6])), (np.add(x[6:9], (speed, 0, 0)), x[9:12])
        return ph.Simulation(
            model, step=0.002, start=model.state(poses={ball: pose}, velocities={ball: twist}), **signals
        )

    usual = live(np.zeros(12))
    found, again = (usual.jacobians(0.004, [1.0, 2.0, 0.0]) for _ in range(2))
    expected = slopes_of(lambda x: live(x).advance(0.004, np.add(x[12:], (1, 2, 0))), 15)
    along = [k for k in range(15) if k not in (2, 8)]  # Into the floor and off it, the slopes differ.
    alike(np.hstack([found.C, found.D])[:, along], expected[:, along], 1e-6)
    close(np.hstack([found.A, found.B])[6:9], np.hstack([found.C, found.D])[:3], 1e-12)
    assert (found.A == again.A).all()

    for push in (1.0, 4.0, 9.0):  # The force of the floor then has a trend, which the next push changes.
        usual.advance(0.002, [0.0, 0.0, -push])
    saved = usual.state

    def pushed(change):
        usual.state = saved
        return usual.advance(0.002, np.add(change, (0, 0, -10)))

    found = usual.jacobians(0.002, [0.0, 0.0, -10.0])
    alike(found.D, slopes_of(pushed, 3), 1e-6)
    close(found.D[5, 2], -1.5, 1e-9)


@pytest.mark.parametrize(
    ("formulation", "point", "lever"), [("tree", "body", -0.5), ("absolute", "body.center_of_mass", 0.0)]
)
def test_the_point_whose_position_is_a_state(formulation, point, lever):
    model = ph.Model()
    body = model.add(ph.RigidBody("body", mass=1.0, inertia=(2, 2, 2), center_of_mass=(0.5, 0, 0)))
    found = ph.Simulation(model, inputs=[(body, "torque")], formulation=formulation).jacobians(0.1)
    close(found.B[found.state_names.index(f"{point}.y rate"), 2], lever * 0.1 / 2, 1e-9)


def test_what_it_cannot_take_is_refused():
    mass = ph.Parameter("mass", 2.0)
    with pytest.raises(ph.DerivativeError, match=r"input Parameter\('mass'.*sensitivities="):
        ph.Simulation(oscillator(mass=mass)[0], inputs=[mass]).jacobians(0.1)
    model, hinge = arm()
    live = ph.Simulation(model, inputs=[hinge])
    with pytest.raises(ph.ModelError, match="inputs"):
        live.jacobians(0.1, np.array([np.nan]))
    model.add(ph.Sampled(lambda t, _: t, period=0.1, delay=0.05, name="late"))
    with pytest.raises(ph.DerivativeError, match="'late' has a delay"):
        ph.Simulation(model).jacobians(0.1)
