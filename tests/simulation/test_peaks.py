"""Peaks between the samples, and their derivatives, against closed forms."""

import numpy as np
import pytest
from contact_rigs import on_a_floor
from rigs import G, close, oscillator
from slopes import assert_follows, parameters

import polhode as ph


def test_a_smooth_peak():
    listed = parameters(k=1e5, c=20.0, m=2.0, v=1.0)
    model, slider, _ = oscillator(*listed)
    result = ph.simulate(model, 10.0, sensitivities=listed, times=11)

    def time(k, c, m, v):
        rate = np.sqrt(k / m - (c / 2 / m) ** 2)
        return np.arctan(2 * m * rate / c) / rate

    def size(k, c, m, v):
        return v * np.sqrt(m / k) * np.exp(-c / 2 / m * time(k, c, m, v))

    assert_follows(result, lambda r: r.peak(slider, "position").value[0], lambda *x: 1 + size(*x), listed)
    assert_follows(result, lambda r: r.peak(slider, "position").t, time, listed, 1e-6)


def test_equal_peaks_give_the_first():
    model, _, spring = oscillator(1e5, speed=1.0)
    result = ph.simulate(model, 10.0)
    peak = result.peak(spring, "force")
    close(peak.size, np.sqrt(2e5), 1e-6)
    close(peak.t, np.pi / 2 / np.sqrt(5e4), 1e-8)


def test_a_blow_that_no_sample_sees():
    model, floor = on_a_floor(stiffness=1e7)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 1.1)))
    result = ph.simulate(model, 0.8, times=5)
    assert not result[floor, ball].force.any()
    close(result.peak((floor, ball), "force").value / (G + np.sqrt(G**2 + 2e7 * G)), (0, 0, 1), 1e-7)


def test_a_peak_at_an_impact_moves_with_it():
    height, e = listed = parameters(height=1.1, e=0.5)
    model, _ = on_a_floor(restitution=e)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, height)))
    result = ph.simulate(model, 0.7, sensitivities=listed, times=3)
    for name, formula in (
        ("size", lambda h, _: np.sqrt(2 * G * (h - 0.1))),
        ("t", lambda h, _: np.sqrt(2 * (h - 0.1) / G)),
    ):
        assert_follows(result, lambda r, name=name: getattr(r.peak(ball, "velocity"), name), formula, listed)


def test_peaks_that_a_parameter_would_part_have_no_derivative():
    (c,) = parameters(c=0.0)
    model, _, spring = oscillator(damping=c, speed=1.0)
    with pytest.raises(ph.DerivativeError, match=r"peaks equally at t = 0\.157.*'c'"):
        ph.simulate(model, 1.0, sensitivities=[c]).derivative(c).peak(spring, "force")


def test_it_needs_the_run(tmp_path):
    model, slider, _ = oscillator(speed=1.0)
    close(ph.simulate(model, 1.0, times=2, file=tmp_path / "run.h5").peak(slider, "position").size, 1.1, 1e-9)
    with pytest.raises(ph.ModelError, match="a result that simulate has returned"):
        ph.load(tmp_path / "run.h5").peak("mass", "position")
