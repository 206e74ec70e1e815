"""Inputs and outputs of a live run, and parameters that change during one."""

import tracemalloc

import numpy as np
import pytest
from rigs import G, close
from simulation.test_sampled import DAMPING, GAINS, MASS, PERIOD, STIFFNESS, exactly

import polhode as ph
from polhode.compiler.cache import on_miss


def cart(offset=0.0):
    model = ph.Model()
    body = model.add(ph.RigidBody("cart", mass=MASS, inertia=(1, 1, 1)))
    slide = model.add(ph.Prismatic(model.ground, body, name="slide"))
    model.add(ph.JointSpringDamper(slide, stiffness=STIFFNESS, damping=DAMPING, offset=offset, name="spring"))
    return model


OUTPUTS = [("slide", "coordinate"), ("slide", "rate")]


@pytest.mark.parametrize("way", ["joint", "force", "parameter", "set"])
@pytest.mark.parametrize(
    ("options", "within"), [({}, 1e-9), ({"step": 0.003}, 2e-4), ({"step": 1e-3, "method": "moreau"}, 2e-5)]
)
def test_a_loop_in_python_follows_the_matrix_exponential(way, options, within):
    offset = ph.Parameter("offset", 0.0)
    inputs = {"joint": ["slide"], "force": [("cart", "force")], "parameter": [offset], "set": []}[way]
    live = ph.Simulation(cart(offset), inputs=inputs, outputs=OUTPUTS, **options)
    y, integral, coordinates = live.outputs, 0.0, []
    for _ in range(61):
        coordinates.append(y[0])
        integral += PERIOD * (1 - y[0])
        effort = GAINS[0] * (1 - y[0]) - GAINS[1] * y[1] + GAINS[2] * integral
        if way == "set":
            live.set(offset, effort / STIFFNESS)
        y = live.advance(
            PERIOD, {"joint": effort, "force": (effort, 0, 0), "parameter": [effort / STIFFNESS]}.get(way)
        )
    close(coordinates, exactly(61)[0], within)
    close(live.result["slide"].coordinate[-1], y[0], 1e-14)
    close(live.result.energy.residual, 0, 100 * within)


@pytest.mark.parametrize("options", [{}, {"step": 2e-3}, {"formulation": "absolute", "step": 2e-3}])
def test_outputs_are_the_results_quantities(options):
    model = ph.Model(gravity=(0, 0, -G))
    floor = model.add(ph.Obstacle(ph.Plane()))
    box = model.add(ph.RigidBody("box", shape=ph.Box(0.4, 0.4, 0.2), mass=5, position=(0, 0, 0.1)))
    arm = model.add(ph.RigidBody("arm", mass=0.5, inertia=(0.01,) * 3, position=(0.1, 0, 0.5)))
    hinge = model.add(ph.Revolute(box, arm, at=(0, 0, 0.5), axis=(0, 1, 0), limits=(-1, 0.3), friction=0.05))
    eye = model.add(ph.RangeFinder(arm, [(1, 0, -1), (0, 0, 1)]))
    model.add(ph.Contact(friction=0.8))
    outputs = [
        *((arm, name) for name in ("position", "quaternion_wxyz", "proper_acceleration", "momentum")),
        *((hinge, name) for name in ("rate", "force", "local_torque", "limit_effort", "friction_effort")),
        ((floor, box), "force"),
        (eye, "distance"),
    ]
    live = ph.Simulation(model, inputs=[hinge], outputs=[*outputs, "kinetic"], **options)
    found = np.array([live.advance(0.02, 0.1 * np.sin(k)) for k in range(25)])
    result = live.result
    wanted = [getattr(result[item], name).reshape(26, -1) for item, name in outputs]
    np.testing.assert_allclose(found, np.column_stack([*wanted, result.energy.kinetic])[1:], atol=1e-8)
    assert result[hinge].limit_effort[-1] < -0.1 and result[floor, box].force[-1, 2] > 5 * G


@pytest.mark.parametrize("bad", [[1.0, 2.0], [np.nan], np.array([np.inf]), np.array([np.nan]), "one"])
def test_bad_inputs_are_refused_and_the_state_is_kept(bad):
    live, twin = (ph.Simulation(cart(), inputs=["slide"], outputs=OUTPUTS) for _ in range(2))
    live.advance(0.1, 1.0), twin.advance(0.1, 1.0)
    with pytest.raises(ph.ModelError, match="inputs is"):
        live.advance(0.1, bad)
    assert live.t == 0.1 and live.inputs == [1.0]
    close(live.advance(0.1), twin.advance(0.1), 0)


def test_a_state_holds_the_parameters_and_the_inputs(tmp_path):
    target = ph.Parameter("target", 0.0)
    model = cart(target)
    live = ph.Simulation(model, inputs=["slide"], outputs=OUTPUTS)
    live.set(target, 0.25)
    live.advance(0.3, 2.0)
    saved = live.state
    saved.save(tmp_path / "state.h5")
    wanted = live.advance(1.0)
    for state in (saved, ph.load(tmp_path / "state.h5")):
        live.set(target, 0.9)
        live.advance(0.2, -1.0)
        live.state = state
        close(live.advance(1.0), wanted, 0)
        close(ph.Simulation(model, inputs=["slide"], outputs=OUTPUTS, start=state).advance(1.0), wanted, 0)
    close(ph.simulate(model, 200.0, start=saved).final["slide"].coordinate, 0.25, 1e-6)
    assert target.value == 0 and saved.parameters == {"target": 0.25, "slide.effort": 2.0}


def test_a_parameter_may_hold_an_array():
    model, gains = cart(), ph.Parameter("gains", [[4.0, 1.0], [0.0, 2.0]])
    model.add(ph.Actuator(model["slide"], lambda t, j: (gains @ [1 - j.coordinate, -j.rate]).sum()))
    close(ph.solve_static(model)["slide"].coordinate, 4 / 12, 1e-9)
    gains.value = [[8, 1], [0, 2]]
    live = ph.Simulation(model, inputs=[gains[0]], outputs=OUTPUTS)
    close(live.advance(40.0), (8 / 16, 0), 1e-8)
    with on_miss(pytest.fail):
        close(live.advance(40.0, [24, 1]), (24 / 32, 0), 1e-8)
        live.set("gains", [[1, 1], [1, 1]])
        close(live.advance(40.0), (2 / 10, 0), 1e-8)
    assert gains.value.tolist() == [[8, 1], [0, 2]] and gains.name == "gains"
    with pytest.raises(ph.ModelError, match=r"has the shape \(3,\). Give the shape \(2, 2\)"):
        live.set(gains, [1, 2, 3])


def test_an_input_that_changes_more_than_a_law():
    model, mass = ph.Model(), ph.Parameter("mass", 1.0)
    body = model.add(ph.PointMass(mass=mass))
    live = ph.Simulation(model, inputs=[mass, (body, "force")], outputs=[(body, "velocity")])
    live.advance(1.0, [2, 1, 0, 0])
    close(live.advance(1.0, [4, 1, 2, 0]), (0.75, 0.5, 0), 1e-12)
    close(live.result.energy.residual, 0, 1e-12)


def test_without_a_record_memory_stays_flat():
    model = cart()
    model.add(
        ph.Actuator(
            model.add(
                ph.Prismatic(model.ground, model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1))), friction=2)
            ),
            1.0,
        )
    )
    live = ph.Simulation(model, inputs=["slide"], outputs=OUTPUTS, record=False, step=2e-3)
    sizes = []
    tracemalloc.start()
    for _ in range(3):
        for k in range(5120):
            live.advance(2e-3, np.array([k % 7.0]))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 20_000 and live.result.t.tolist() == [live.t]
