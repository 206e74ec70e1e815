"""Derivatives of equilibria and of modes, and the exactness of a linearisation's B, C and D."""

import numpy as np
import pytest
from beam_rigs import cantilever
from contact_rigs import box, on_a_floor
from rigs import G, oscillator
from slopes import alike, assert_follows, parameters

import polhode as ph


def test_a_cantilever():
    young, depth, length, load = listed = parameters(young=2.1e11, depth=0.01, length=1.0, load=1e-3)
    section = ph.Section.rectangle(depth, depth, young=young, poisson=0.3, density=7850)
    model, _, tip = cantilever("cable", 8, section, force=(0, load, 0), end=(length, 0, 0))

    modes = ph.modes(model, 1, sensitivities=listed)
    root = 1.875104068711961 * np.sqrt(1 + 2.08e-6)  # Eight cubic elements are too stiff by so much.

    def frequency(young, depth, length, _):
        return root**2 / (2 * np.pi * length**2) * depth * np.sqrt(young / 12 / 7850)

    def deflection(young, depth, length, load):
        return 4 * load * length**3 / (young * depth**4)

    assert_follows(modes, lambda r: r.frequencies[0], frequency, listed)
    assert_follows(
        ph.solve_static(model, sensitivities=listed), lambda r: r[tip].position[1], deflection, listed
    )


@pytest.mark.parametrize("damping", [0.0, 3.0])
def test_a_damping_ratio(damping):
    listed = parameters(k=200.0, c=damping, m=2.0)
    modes = ph.modes(oscillator(*listed)[0], sensitivities=listed)
    alike(modes.derivative("c").damping_ratios, [1 / 40])
    alike(modes.derivative("k").frequencies, [1 / (4 * np.pi * 20)])
    alike(
        modes.derivative("c").damped_frequencies,
        [-damping / 16 / np.sqrt(100 - damping**2 / 16) / (2 * np.pi)],
        least=1e-3,
    )


def test_frequencies_that_a_parameter_would_part_are_refused():
    kx, mass = parameters(kx=100.0, mass=1.0)
    model = ph.Model()
    body = model.add(ph.PointMass(mass=mass))
    model.add(ph.CartesianSpringDamper(model.ground, body, stiffness=(kx, 100.0, 50.0)))
    modes = ph.modes(model, sensitivities=[mass])
    alike(modes.derivative(mass).frequencies, -modes.frequencies / 2)
    with pytest.raises(ph.DerivativeError, match=r"Mode 1 .*'kx'.* count=1"):
        ph.modes(model, sensitivities=[kx])


def test_a_box_on_a_floor():
    mass, lift = listed = parameters(mass=2.0, lift=5.0)
    model, floor = on_a_floor(friction=0.5)
    body = box(model, (0, 0, 0.1), mass)
    model.add(ph.Force(body, (1.0, 0, lift)))
    rest = ph.solve_static(model, sensitivities=listed)
    assert_follows(rest, lambda r: r[floor, body].force[2], lambda mass, lift: mass * G - lift, listed)


def test_a_kink_is_refused():
    (load,) = parameters(load=0.0)
    model, slider, _ = oscillator()
    model.add(ph.Force(slider, lambda t, m: (max(load, 0.0), 0, 0)))
    with pytest.raises(ph.DerivativeError, match=r"position of .*'mass' has no derivative by .*'load'"):
        _ = ph.solve_static(model, sensitivities=[load]).derivative(load)[slider].position


def test_a_small_input_beside_a_great_load_is_exact():
    """Differences would lose it in the rounding of the load."""
    (u,) = parameters(u=0.3)
    model, slider, spring = oscillator(stiffness=1e9)
    model.add(ph.Force(slider, lambda t, m: (1e8 + 1e-3 * np.sin(u), 0, 0)))
    linear = ph.linearize(model, inputs=[u], outputs=[(spring, "force")])
    alike(linear.B[1, 0], 5e-4 * np.cos(0.3), 1e-14)
    alike(linear.C[0], [-1e9, 0], 1e-11)
