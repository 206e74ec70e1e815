"""`fit`, against linear regression and against known parameters."""

import numpy as np
import pytest
from contact_rigs import arm
from rigs import G, close, oscillator
from slopes import alike, parameters

import polhode as ph

T = np.linspace(0.05, 2, 40)


def thrown():
    g, up, forward = listed = parameters(g=5.0, up=1.0, forward=1.0)
    model = ph.Model(gravity=(0, 0, -g))
    return model, model.add(ph.PointMass("stone", mass=1.0, velocity=(forward, 0, up))), listed


def test_a_linear_problem_has_the_errors_of_regression(tmp_path):
    model, stone, listed = thrown()
    random = np.random.default_rng(1)
    x, z = 3 * T + random.normal(0, 0.001, 40), 8 * T - G * T**2 / 2 + random.normal(0, 0.1, 40)
    z[5], seen = np.nan, []
    data = {(stone, "position"): np.column_stack([x, np.full(40, np.nan), z])}
    found = ph.fit(model, listed, T, data, progress=seen.append)
    A = np.delete(np.column_stack([-(T**2) / 2, T]), 5, axis=0)
    values, squares = np.linalg.lstsq(A, np.delete(z, 5))[:2]
    covariance = np.linalg.inv(A.T @ A) * squares / 37
    alike(found.flat, [*values, x @ T / (T @ T)])
    alike(found.covariance[:2, :2], covariance, 1e-6)
    alike(found.correlation[0, 1], covariance[0, 1] / np.sqrt(covariance.diagonal().prod()))
    alike(found.errors["forward"], np.linalg.norm(x - found["forward"] * T) / np.sqrt(39 * T @ T), 1e-6)
    assert listed[0].value == 5.0 and seen[-1] < seen[0] and "pattern" not in repr(found)
    close(found.residuals[stone, "position"][:, 0], found.result[stone].position[:, 0] - x, 0)
    assert [axes.get_ylabel() for axes in found.plot(tmp_path / "fit.png").axes] == [
        "position (m)",
        "model − data",
    ]


def test_weights_bounds_and_a_table():
    model, stone, (g, up, _) = thrown()
    heights, weights = ph.Table(T, 8 * T - G * T**2 / 2 + (T > 1.5)), 1.0 * (T <= 1.5)
    key = stone, "position", 2
    alike(ph.fit(model, [g, up], {key: heights}, weights={key: weights}).flat, [G, 8])
    assert "pattern" in repr(ph.fit(model, [g, up], {key: heights}))
    bounded = ph.fit(model, [g, up], {key: heights}, weights={key: weights}, bounds={g: (None, 9)})
    alike(bounded.flat, [9, 8 - (G - 9) / 2 * (weights @ T**3) / (weights @ T**2)], 1e-6)
    assert "g  = 9 ± " in repr(bounded) and "at its bound" in repr(bounded)


def test_a_pendulum_with_dry_friction_from_two_releases():
    armature, damping, friction, angle = parameters(armature=0.1, damping=0.15, friction=0.8, angle=0.0)
    model, hinge = arm(armature=armature, friction=friction)
    model.add(ph.JointSpringDamper(hinge, damping=damping))
    listed, times, experiments = [armature, damping, friction], np.linspace(0, 4, 81), []
    for first in (0.2, 2.2):
        angles = ph.simulate(model, 4, times=times, start=model.state(coordinates={hinge: first}))[
            hinge
        ].coordinate
        start = model.state(coordinates={hinge: angle})
        experiments.append(
            ph.Experiment(times, {(hinge, "coordinate"): angles}, start=start, values={angle: first})
        )
    for own, guess in zip(listed, (0.15, 0.3, 0.3), strict=True):
        own.value = guess
    experiments = [
        ph.Experiment(x.times, x.data, values=x.values, start=model.state(coordinates={hinge: angle}))
        for x in experiments
    ]
    alike(ph.fit(model, listed, experiments=experiments).flat, [0.1, 0.15, 0.8], 1e-6)


def test_parameters_that_the_data_cannot_tell_apart_are_named():
    k, c, m, v = listed = parameters(k=200.0, c=1.5, m=2.0, v=0.7)
    model, slider, _ = oscillator(*listed)
    data = {
        (slider, "position", 0): ph.simulate(model, 2, times=T)[slider].position[:, 0] + 1e-4 * np.sin(99 * T)
    }
    with pytest.warns(ph.ModelWarning, match="cannot tell apart 'k', 'c', 'm'"):
        found = ph.fit(model, listed, T, data)
    assert found.indistinct == [[k, c, m]] and found.errors[k] == np.inf and found.errors[v] < 1e-3
    model, stone, (g, _, forward) = thrown()
    with pytest.warns(ph.ModelWarning, match="do not show 'forward'"):
        ph.fit(model, [g, forward], T, {(stone, "position", 2): T - 4 * T**2})


def test_a_fit_that_is_held_up_says_so():
    k, c = listed = parameters(k=190.0, c=1.0)
    model, slider, _ = oscillator(k, c, speed=1.0)
    growing = {(slider, "position", 0): 1 + 0.1 * np.exp(0.3 * T) * np.sin(10 * T)}
    with pytest.raises(ph.SolverError, match=r"held up at .*damping.*bounds="):
        ph.fit(model, listed, T, growing)
    close(ph.fit(model, listed, T, growing, bounds={c: (0, None)})[c], 0, 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": {("stone", "place"): T}}, "place"),
        ({"data": {("stone", "position"): T}}, r"shape \(40,\).*\(40, 3\).*third item"),
        ({"times": None}, "no times"),
        ({"times": T - 1}, "from the start at 0"),
        ({"weights": {("stone", "position", 2): -1}}, "weights of"),
        ({"bounds": {"g": (6, 7)}}, "around its value"),
        ({"bounds": {"up": (0, 7)}}, "not fitted"),
        ({"data": {("stone", "position", 2): np.nan * T}}, "0 measured"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ph.ModelError, match=message):
        ph.fit(thrown()[0], ["g"], **{"times": T, "data": {("stone", "position", 2): T}} | options)


def test_a_fit_that_runs_into_the_end_of_a_range_asks_for_bounds():
    (damping,) = listed = parameters(damping=1.0)
    model, slider, _ = oscillator(200.0, damping, speed=1.0)
    growing = {(slider, "position", 0): 1 + 0.1 * np.exp(T) * np.sin(10 * T)}
    with pytest.raises(ph.SolverError, match=r"held up at damping = .*bounds="):
        ph.fit(model, listed, T, growing)
