"""The adjoint, against closed forms and against the forward sensitivities."""

import numpy as np
import pytest
from beam_rigs import cantilever
from contact_rigs import arm
from rigs import close, oscillator
from slopes import alike, complex_step, parameters
from trees import random_tree

import polhode as ph
from polhode.simulation import integrator
from polhode.simulation.derivatives import adjoint, computer


def test_a_running_cost():
    listed = parameters(k=200.0, m=2.0, v=0.7)
    model, slider, _ = oscillator(listed[0], 0.0, *listed[1:])
    cost = ph.gradient(model, 1.3, wrt=listed, running=lambda t, s: s[slider].velocity[0] ** 2)

    def integral(k, m, v):
        rate = np.sqrt(k / m)
        return v**2 * (1.3 / 2 + np.sin(2 * rate * 1.3) / (4 * rate))

    close(cost.value, integral(200.0, 2.0, 0.7), 1e-8)
    for k, own in enumerate(listed):
        alike(cost[own], complex_step(integral, listed, k))
    assert "by k:" in repr(cost)


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_the_sensitivities_of_a_random_model(seed):
    random = np.random.default_rng(seed)
    gravity, place, spring = (
        ph.Parameter(name, random.uniform(0.5, 1.5, 3)) for name in ("g", "place", "spring")
    )
    model = random_tree(seed, 3, floating=seed == 1, gravity=-5 * gravity)
    first, last = model.bodies[0], model.bodies[2].at(0.2 * place)
    model.add(
        ph.SpringDamper(
            model.ground, last, stiffness=30 * spring[0], damping=spring[1], rest_length=spring[2]
        )
    )
    listed, options = [gravity, place, spring], {"formulation": "absolute" if seed == 2 else None}

    def read(own):
        return (
            own[last].position[..., 0] + own[first].velocity[..., 1] + 0.01 * own[last].acceleration[..., 2]
        )

    cost = ph.gradient(model, 0.5, wrt=listed, final=lambda t, s: read(s), **options)
    result = ph.simulate(model, 0.5, sensitivities=listed, times=2, **options)
    finals = [result.derivative(own).final for own in listed]
    slopes = [
        own[last].position[0] + own[first].velocity[1] + 0.01 * own[last].acceleration[2] for own in finals
    ]
    close(cost.value, read(result.final), 1e-9)
    alike(cost.flat, np.concatenate(slopes), 1e-9)


def test_checkpoints_change_nothing(monkeypatch):
    efforts, friction = ph.Parameter("efforts", np.sin(np.arange(40.0))), ph.Parameter("friction", 0.2)
    model, hinge = arm(friction=friction, limits=(None, 2.5), restitution=0.9)
    model.add(ph.Actuator(hinge, ph.Table(np.linspace(0, 4, 40), efforts)))

    def gradient():
        costs = {"final": lambda t, s: s[hinge].rate, "running": lambda t, s: s[hinge].coordinate ** 2}
        return ph.gradient(model, 4.0, wrt=[efforts, friction], **costs)

    whole, runs, again = gradient(), [], adjoint.integrator_for
    monkeypatch.setattr(integrator, "_FIRST_WORK", 1)
    monkeypatch.setattr(integrator, "_PAUSE_EVERY", 0.0)
    monkeypatch.setattr(adjoint, "CHUNK_BYTES", 2**11)
    monkeypatch.setattr(adjoint, "STRETCH_BYTES", 2**13)
    monkeypatch.setattr(adjoint, "integrator_for", lambda *x, **y: runs.append(1) or again(*x, **y))
    in_parts = gradient()
    assert len(runs) > 2
    close(in_parts.value, whole.value, 1e-10)
    alike(in_parts.flat, whole.flat, 1e-10)


def test_a_start_follows_its_parameters_only_while_they_are_its_own():
    k, load = parameters(k=200.0, load=10.0)
    model, slider, _ = oscillator(k)
    model.add(ph.Force(slider, (load, 0, 0)))
    rest, options = ph.solve_static(model), {"wrt": [k, load], "final": lambda t, s: s[slider].position[0]}
    alike(ph.gradient(model, 0.4, start=rest, **options).flat, [-10 / 200**2, 1 / 200])
    load.value = 20.0
    alike(ph.gradient(model, 0.4, start=rest, **options)[load], (1 - np.cos(4.0)) / 200)


def test_it_needs_a_cost():
    model, *_ = oscillator(k := ph.Parameter("k", 200.0))
    with pytest.raises(ph.ModelError, match="no cost"):
        ph.gradient(model, 1.0, wrt=[k])


@pytest.mark.parametrize("widest", [200, 0], ids=["banded", "sparse"])
def test_a_stiff_cable_whose_steps_are_divided(widest, monkeypatch):
    """At rest it takes long steps. Its slopes are those of a linear cable, which a small load shows."""
    monkeypatch.setattr(computer, "_WIDEST_BAND", widest)
    load = ph.Parameter("load", 1e-2)
    section = ph.Section.rectangle(0.01, 0.01, young=2.1e11, poisson=0.3, density=7850)
    model, _, tip = cantilever("cable", 4, section, force=(0, load, 0), end=(1, 0, 0), damping=1e-3)
    expected = ph.simulate(model, 0.02, times=5, tolerance=1e-13)[tip].position[:, 1] / load.value
    load.value, options = 0.0, {"method": "radau", "tolerance": 1e-9}
    result = ph.simulate(model, 0.02, times=5, sensitivities=[load], **options)
    alike(result.derivative(load)[tip].position[:, 1], expected, 1e-8)
    alike(
        ph.gradient(model, 0.02, wrt=[load], final=lambda t, s: s[tip].position[1], **options)[load],
        expected[-1],
    )
