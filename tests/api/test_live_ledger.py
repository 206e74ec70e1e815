"""A live run's outputs of the ledger go on through whatever is changed from outside."""

import pytest

import polhode as ph


@pytest.mark.parametrize("record", [True, False])
def test_the_outputs_balance_after_a_new_mass_and_an_impulse(record):
    mass, model = ph.Parameter("mass", 2.0), ph.Model(gravity=(0, 0, -9.81))
    arm = model.add(ph.RigidBody(mass=mass, inertia=(1, 1, 1), center_of_mass=(0.3, 0, 0)))
    hinge = model.add(ph.Revolute(model.ground, arm, axis=(0, 1, 0)))
    model.add(ph.JointSpringDamper(hinge, damping=0.2))
    live = ph.Simulation(model, outputs=["total", "work", "dissipated"], record=record)
    lost = live.advance(0.5)[2]
    live.set(mass, 5)
    assert live.outputs[2] == lost > 0.1
    live.advance(0.1)
    live.apply_impulse(arm.at((1, 0, 0)), (0, 0, 3))
    total, work, dissipated = live.advance(0.1)
    assert total == pytest.approx(work - dissipated, abs=1e-7)
