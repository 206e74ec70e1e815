"""The marker's promise: everything attaches to everything."""

from pathlib import Path

import numpy as np
import pytest
from beam_rigs import KINDS, RUBBER
from mesh_rigs import bar, ends
from pairs import BODIES, ITEMS, SOFT, is_moved, listing, pair
from rigs import close
from scipy.integrate import cumulative_simpson

import polhode as ph


def momenta(quantities):
    about_origin = quantities.angular_momentum + np.cross(quantities.center_of_mass, quantities.momentum)
    return np.hstack([quantities.momentum, about_origin])


def carried_out(result, cable):
    """The momenta that the moving half of the mass has taken through the cable's ends."""
    flux = 0.0
    for sign, station in ((-1, 0), (1, -1)):
        end = result[cable.at(cable.stations[station])]
        slope = end.rotation[:, :, 0] * (1 + result[cable].strain[:, station, :1])
        momentum = 0.5 * SOFT.mass_per_length * (end.velocity + 0.5 * slope)
        flux = flux + sign * 0.5 * np.hstack([momentum, np.cross(end.position, momentum)])
    return cumulative_simpson(flux, x=result.t, axis=0, initial=0)


@pytest.mark.parametrize("item", ITEMS)
@pytest.mark.parametrize("body", BODIES)
def test_a_pair_acts_equally_on_both_sides_and_its_ledger_closes(body, item):
    model, own, _ = pair(body, item)
    result = ph.simulate(model, 0.05, method="rk", formulation="absolute", tolerance=1e-9, times=51)
    close(result.energy.residual, 0, 1e-8)
    given = momenta(result["partner"]) + momenta(result["shaker"])
    assert np.abs(given).max() > 1e-3
    if body != "ground":
        kept, taken = list(BODIES[body].kept), momenta(result[own])
        taken = taken - taken[0] + (carried_out(result, own) if body == "ale" else 0)
        assert (np.abs(taken[:, kept]).max() > 1e-4) == is_moved(body, item)
        close(taken[:, kept], -given[:, kept], 1e-5 if body == "ale" else 1e-9)


def test_the_manual_shows_all_the_pairs():
    assert len(BODIES) >= 12 and len(ITEMS) >= 23
    assert listing() in (Path(__file__).parents[2] / "docs" / "flexible.md").read_text(encoding="utf-8")


def rubber_bar(kind, **options):
    """1 m long and 2 kg, with a wave speed of 100 m/s; and the marker at its root."""
    if kind in KINDS:
        beam = KINDS[kind](end=(1, 0, 0), section=RUBBER, elements=8, **options)
        return beam, beam.at(0)
    options |= {"formulation": "full"} if kind == "full" else {"modes": 30}
    material = {"young": 1e7, "poisson": 0, "density": 1000}
    body = bar((8, 1, 1), (1, 0.05, 0.04), order=1, interfaces=ends(), **material, **options)
    return body, body.interfaces["root"]


@pytest.mark.parametrize("step", [None, 2e-5])
@pytest.mark.parametrize("kind", ["cable", "full", "reduced"])
def test_an_elastic_bar_stays_at_a_stop_while_a_wave_runs_there_and_back(kind, step):
    """Saint-Venant: it presses with ρ c A v for 2 L / c."""
    model, (body, root) = ph.Model(), rubber_bar(kind, velocity=(-0.1, 0, 0), damping=1e-5)
    model.add(body)
    rail = model.add(ph.Prismatic(model.ground, root, limits=(-0.001, None)))
    result = ph.simulate(model, 0.032, times=801, step=step)
    close(result.t[result[rail].limit_effort > 0][[0, -1]], (0.01, 0.03), 8e-4)
    assert result[rail].limit_effort[400:600].mean() == pytest.approx(20, rel=0.01)
    assert result[rail].coordinate.min() > -0.001 - 2e-7
    assert 0.9 < result[body].momentum[-1, 0] / 0.2 < 1  # The end's own mass strikes plastically.
    close(result.energy.residual / result.energy.total[0], 0, 5e-3)


@pytest.mark.parametrize("kind", ["cable", "reduced"])
def test_dry_friction_holds_a_flexible_arm_or_lets_it_sink_to_its_stop(kind):
    """Its weight has a moment of 1 N m."""
    model, friction = ph.Model(gravity=(0, -1, 0)), ph.Parameter("friction", 3.0)
    body, root = rubber_bar(kind, damping=0.05)
    model.add(body)
    hinge = model.add(ph.Revolute(model.ground, root, friction=friction, limits=(-0.05, 0.05)))
    close(ph.simulate(model, 0.3)[hinge].coordinate, 0, 1e-6)
    friction.value = 0.5
    result = ph.simulate(model, 0.8)
    close(result[hinge].coordinate[-1], -0.05, 1e-6)
    assert result.energy.dissipated_by_element[hinge][-1] == pytest.approx(0.5 * 0.05, rel=0.01)
    close(result.energy.residual, 0, 5e-5)


@pytest.mark.parametrize("kind", ["ale", "quadratic", "exact", "ancf", "full", "reduced"])
def test_a_sweep_gives_each_worlds_own_run_and_fields(kind):
    model, young = ph.Model(gravity=(0, -1, 0)), ph.Parameter("young", 1e7)
    if kind in KINDS:
        section = ph.Section.rectangle(0.1, 0.08, young=young, density=300)
        body = KINDS[kind](end=(1, 0, 0), section=section, elements=2, damping=1e-3)
    else:
        options = {"formulation": "full"} if kind == "full" else {"modes": 4}
        body = bar((2, 1, 1), order=1, young=young, density=300, damping=1e-3, **options)
    model.add(ph.Fixed(model.ground, model.add(body), at=(0, 0, 0)))
    tip, values = body.at((1, 0, 0)), [1e6, 3e6]
    found = ph.sweep(model, 0.1, {young: values}, times=3, step=0.01)
    assert np.ptp(found[tip].position[:, -1, 1]) > 1e-5
    for k, young.value in enumerate(values):
        own = ph.simulate(model, 0.1, times=3, step=0.01)
        close(found[tip].position[k], own[tip].position, 1e-12)
        close(found[body].shape[k], own[body].shape, 1e-12)
        close(found[body].von_mises[k], own[body].von_mises, 1e-6)
        close(found.energy.elastic[k], own.energy.elastic, 1e-12)
