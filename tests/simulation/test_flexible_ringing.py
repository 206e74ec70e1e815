"""Flexible bodies with no damping keep the energy of their ringing, however fast it is, until a contact takes it."""

import numpy as np
import pytest
from test_flexible_contact import STEEL, G, block, on_floor, rope

import polhode as ph


@pytest.mark.parametrize(
    "make",
    [
        lambda: rope(1e6, damping=0),
        lambda: rope(1e13, damping=0),
        lambda: rope(1e10, ph.Beam, damping=0),
        lambda: block(young=2e11, damping=0, position=(0, 0.08, 0), angular_velocity=(1, 0, 2)),
    ],
)
def test_a_body_with_no_damping_lands_with_its_ledger_closed_and_comes_to_rest(make):
    model, floor = on_floor()
    body = model.add(make())
    result = ph.simulate(model, 1.2)
    assert abs(result.energy.residual).max() < 0.01 * np.ptp(result.energy.gravity)
    assert result.final[floor, body].force[1] == pytest.approx(body.mass * G, rel=1e-4)
    assert result.stats.steps < 50_000 and result.stats.overlap < 1e-6


def test_a_steel_bar_that_falls_on_its_end_bounces_back():
    """The wave of a bar returns all of it. A mesh loses its end node's share, and rings with a little more."""
    model, _ = on_floor(friction=0)
    line = {"start": (0, 0.05), "end": (0, 0.55), "elements": 40, "damping": 0}
    bar = model.add(rope(kind=ph.Beam2D, section=ph.Section.circle(0.01, **STEEL), **line))
    result = ph.simulate(model, 0.25)
    assert result[bar].shape[500:, :, 1].mean(axis=1).max() - 0.25 == pytest.approx(0.05, rel=0.05)
    assert abs(result.energy.residual).max() < 5e-3 * bar.mass * G * 0.05


def ringing(model):
    """A steel cantilever that is struck at its tip, so that all its modes ring, from 2,800 Hz up."""
    line = {"start": (-1, 1), "end": (-0.9, 1), "damping": 0, "elements": 4}
    beam = model.add(rope(section=ph.Section.circle(0.02, **STEEL), **line))
    model.add(ph.Fixed(model.ground, beam, at=(-1, 1)))
    model.add(ph.Force(beam.at(0.1), lambda t, m: (0, 1e4 * np.exp(-((t / 2e-5 - 3) ** 2)), 0)))


def rigid_beside_a_ringing():
    model, floor = on_floor()
    ringing(model)
    ball, soft, roller = (
        model.add(ph.RigidBody(shape=ph.Sphere(0.05), mass=1, position=(x, y, 0), velocity=(speed, 0, 0)))
        for x, y, speed in ((1, 0.25, 0), (2, 0.05, 0), (4, 0.05, 1.4))
    )
    slider = model.add(ph.RigidBody(mass=2, inertia=(1, 1, 1), position=(3, 1, 0), velocity=(1, 0, 0)))
    model.add(ph.Prismatic(model.ground, slider, at=(3, 1, 0), axis=(1, 0, 0), friction=8))
    model.add(ph.Contact(between=(floor, ball), restitution=0.5))
    model.add(ph.Contact(between=(floor, soft), stiffness=1e4, damping=100))
    return model, ball, soft, roller, slider


def test_a_ringing_lasts_for_a_thousand_periods_and_rigid_bodies_keep_their_rules():
    model, ball, soft, roller, slider = rigid_beside_a_ringing()
    result = ph.simulate(model, 0.39)
    strain = result.energy.elastic[600:].mean() - 0.5 * G**2 / 1e4  # Less that under the soft ball.
    assert 2 * strain == pytest.approx(result.energy.work[-1], rel=0.02)
    assert result[ball].position[550:, 1].max() == pytest.approx(0.1, abs=3e-4)
    assert result.final[soft].position[1] == pytest.approx(0.05 - G / 1e4, abs=1e-6)
    assert result.final[roller].velocity[0] == pytest.approx(1.0, abs=1e-6)
    assert result.final[slider].position[0] == pytest.approx(3.125, abs=1e-4)


def test_output_times_and_saving_change_no_bit_of_a_ringing(tmp_path):
    model, _ = on_floor()
    cable = model.add(rope(1e10, damping=0))
    whole = ph.simulate(model, 0.2).final[cable].shape
    assert (ph.simulate(model, 0.2, times=3).final[cable].shape == whole).all()
    ph.simulate(model, 0.17).final.save(tmp_path / "state.h5")
    rest = ph.simulate(model, 0.2, start=ph.load(tmp_path / "state.h5"))
    assert (rest.final[cable].shape == whole).all()


def test_a_light_driven_ram_strikes_a_beam_and_its_work_is_booked():
    model, section = ph.Model(), ph.Section.circle(0.001, **STEEL)
    beam = model.add(rope(section=section, start=(0, 0), end=(0.1, 0), damping=0))
    model.add(ph.Fixed(model.ground, beam, at=(0, 0)))
    ram = model.add(ph.RigidBody(shape=ph.Sphere(0.005), mass=0.01, position=(0.09, 0.01, 0)))
    guide = model.add(ph.Prismatic(model.ground, ram, at=(0.09, 0.01, 0), axis=(0, -1, 0)))
    model.add(ph.Motion(guide, lambda t: 0.5 * t))
    model.add(ph.Contact())
    energy = ph.simulate(model, 0.012).energy
    assert energy.work[-1] > 1.5 * section.bending_stiffness[1] * 0.002**2 / 0.09**3
    assert abs(energy.residual).max() < 0.005 * energy.work[-1]


def test_a_rod_that_clatters_with_a_restitution_of_one_dissipates_nothing():
    model, _ = on_floor(friction=0, restitution=1)
    line = {"start": (0, 0.01), "end": (0.3, 0.02), "elements": 40, "damping": 0}
    model.add(rope(kind=ph.Beam2D, section=ph.Section.circle(0.005, **STEEL), **line))
    energy = ph.simulate(model, 0.07).energy
    assert abs(energy.total - energy.total[0]).max() < 0.005 * energy.kinetic.max()


def test_a_condition_reads_the_force_on_a_flexible_body():
    model, floor = on_floor()
    cable = model.add(rope())
    result = ph.simulate(model, 0.2, stop_when=lambda t, s: s[floor, cable].force[1] > 0.01)
    assert result.t[-1] == pytest.approx(np.sqrt(2 * 0.045 / G), rel=0.01)
