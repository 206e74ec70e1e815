"""Each function is checked against SciPy integrating direct calls of that same function."""

import functools
import math
import types
from math import cos

import numpy as np
import pytest
from rigs import G, close, held_body, oscillator
from scipy.integrate import quad, solve_ivp
from scipy.interpolate import CubicSpline

import polhode as ph
from polhode.compiler.cache import on_miss
from polhode.compiler.subnormals import FLUSH

GAIN = 3.0
KNOTS, VALUES = np.linspace(0, 1.5, 40), np.cos(np.arange(40.0))
SPLINE = CubicSpline(KNOTS, np.column_stack([VALUES, -VALUES, VALUES**2]))


def helper(x):
    return math.exp(-x * x) + cos(x)


def closure(k):
    return lambda t, m: -k * m.position


def branches(t, m):
    if m.position[0] > 0.5 and t < 1:
        return [-4.0, 0, 0]
    return (0, 0, 1.0) if abs(m.velocity[1]) > 0.2 else (0, math.sqrt(1 + t), 0)


def in_place(t, m):
    force = np.zeros(3)
    force[2] = -2 * m.position[2]
    force += np.array([1.0, 0, 0]) * t
    force[:2] -= m.velocity[:2]
    return force


class Controller:
    gain = 2.0

    def __init__(self):
        self.target = np.array([1.0, 0.0, 0.5])

    def __call__(self, t, m):
        return self.gain * self.error(m) * math.cos(t)

    def error(self, m):
        return self.target - m.position


COMPILED = {
    "np.sin": lambda t, m: np.sin(m.position + t),
    "math.sin": lambda t, m: (math.sin(3 * t), math.atan2(m.position[0], 2), math.hypot(t, 1)),
    "if": branches,
    "max": lambda t, m: (max(0.0, 1 - 3 * m.position[0]), min(t, 0.5, m.velocity[0]), 0),
    "np.cross": lambda t, m: np.cross(m.velocity, (0, 0, 2)) + np.cross([1, 0, 0], m.position),
    "np.interp": lambda t, m: (
        np.interp(t, KNOTS, VALUES),
        np.interp(m.position[0], [0, 1], [2, -1]),
        np.interp(t, [0.1, 0.3], [1, 2], period=0.5),
    ),
    "spline": lambda t, m: SPLINE(t),
    "0-d arrays": lambda t, m: (np.where(t > 1, 1.0, 0.0), SPLINE(t)[0], np.nan_to_num(t * t / (t + 1))),
    "closure": closure(7.0),
    "call": lambda t, m: (helper(m.position[0]) * GAIN, 0, 0),
    "in place": in_place,
    "object": Controller(),
    "partial": functools.partial(lambda k, t, m: -k * np.tanh(m.velocity), 2.0),
    "arrays": lambda t, m: (
        np.where(m.position > 0.3, -1, 1) + np.clip(m.velocity, -0.2, 0.2) - np.maximum(m.position, 0) ** 1.5
    ),
    "matrices": lambda t, m: (
        -np.diag([1, 2, 3]) @ m.position / np.linalg.norm(m.position)
        - np.sum(m.velocity**2) * np.sign(m.position)
    ),
    "modulo": lambda t, m: (1 if t % 0.4 < 0.1 else 0, math.floor(3 * t), 2**t),
}


def fly(function, **options):
    model = ph.Model()
    ball = model.add(ph.PointMass(mass=2, position=(0.2, -0.1, 0.4), velocity=(1, 0.1, -0.3)))
    model.add(ph.Force(ball, function, name="push"))
    return ph.simulate(model, 1.5, **options).final[ball].position


def fly_with_scipy(function):
    def rates(t, y):
        return np.r_[
            y[3:],
            np.array(function(t, types.SimpleNamespace(position=y[:3], velocity=y[3:])), dtype=float) / 2,
        ]

    return solve_ivp(
        rates, (0, 1.5), (0.2, -0.1, 0.4, 1, 0.1, -0.3), rtol=1e-11, atol=1e-12, max_step=0.02
    ).y[:3, -1]


@pytest.mark.parametrize("name", COMPILED)
def test_functions_compile_and_are_right(name):
    close(fly(COMPILED[name]), fly_with_scipy(COMPILED[name]), 2e-8)  # A warning would be an error.
    assert math.sin is vars(math)["sin"] and "max" not in globals() and type(np) is types.ModuleType


def swallowing(t, m):
    try:
        return (float(t), 0, 0)
    except TypeError:
        return (0, 0, 0)


CALLED_BACK = {
    "float": lambda t, m: (-float(m.position[0]), 0, 0),
    "scipy": lambda t, m: (quad(np.cos, 0, m.position[0])[0], 0, 0),
    "swallowed": swallowing,
    "type test": lambda t, m: (t if isinstance(t, float) else 0.0, 0, 0),
    "look-up": lambda t, m: ({-1.0: 5.0}.get(t, 1.0), 0, 0),
}


@pytest.mark.parametrize("name", CALLED_BACK)
def test_functions_that_cannot_be_traced_warn_once_and_are_right(name):
    with pytest.warns(
        ph.SlowFunctionWarning, match=r"Force 'push'.*test_user_functions.py, line \d+.*Write it with"
    ) as caught:
        found = fly(CALLED_BACK[name])
    assert len(caught) == 1
    close(found, fly_with_scipy(CALLED_BACK[name]), 1e-7)


def test_a_stiff_callback_has_a_jacobian():
    model, mass, _ = oscillator(stiffness=0)
    model.add(ph.Force(mass, lambda t, m: (1e8 * (1.001 - float(m.position[0])) - 1e5 * m.velocity[0], 0, 0)))
    with pytest.warns(ph.SlowFunctionWarning):
        assert ph.simulate(model, 1.0, step=0.01, spectral_radius=0.3).final[
            mass
        ].coordinate == pytest.approx(1e-3)


def test_a_global_changed_between_runs(monkeypatch):
    model, body = held_body()
    push = model.add(ph.Force(body, lambda t, m: (GAIN, 0, 0)))
    first = ph.simulate(model, 1.0)
    assert first[push].force[-1, 0] == 3
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    with on_miss(pytest.fail):
        second = ph.simulate(model, 1.0)
    close([first[push].force[-1, 0], second[push].force[-1, 0]], (3, 1), 0)
    close([first.final[body].position[0], second.final[body].position[0]], (0.75, 0.25), 1e-12)


def test_a_result_keeps_what_a_callback_gave():
    model, body = held_body()
    strength = [3.0]
    push = model.add(ph.Force(body, lambda t, m: (strength[0] * float(t), 0, 0)))
    with pytest.warns(ph.SlowFunctionWarning):
        result = ph.simulate(model, 1.0, times=5)
    strength[0] = 100.0
    close(result[push].force[:, 0], 3 * result.t, 1e-15)
    close(result[body].acceleration[:, 0], 1.5 * result.t, 1e-15)


def test_functions_of_one_shape_share_a_kernel():
    model = ph.Model()
    balls = [model.add(ph.PointMass(mass=1, position=(1, 0, 0))) for _ in range(100)]
    for k, ball in enumerate(balls):
        model.add(ph.Force(ball, closure(k)))
    assert len(model._system().structure.batches) == 2
    final = ph.simulate(model, 1.0, times=2).final
    close([final[ball].position[0] for ball in balls], np.cos(np.sqrt(np.arange(100))), 1e-8)


METHODS = [({}, 1e-8), ({"step": 1e-4}, 1e-5), ({"method": "radau"}, 1e-7)]


@pytest.mark.parametrize(("options", "within"), METHODS)
def test_quadratic_drag_from_rest(options, within):
    model = ph.Model(gravity=(0, 0, -G))
    ball = model.add(ph.PointMass(mass=1))
    model.add(ph.Force(ball, lambda t, m: -0.5 * np.linalg.norm(m.velocity) * m.velocity))
    result = ph.simulate(model, 1.0, **options)
    close(result[ball].velocity[:, 2], -np.sqrt(2 * G) * np.tanh(np.sqrt(G / 2) * result.t), within)


@pytest.mark.parametrize(("options", "within"), METHODS)
@pytest.mark.parametrize(
    "law", [lambda d: 1e4 * max(d, 0) ** 1.5, lambda d: 1e4 * d * math.sqrt(d) if d > 0 else 0.0]
)
def test_a_hertz_law_out_of_contact(law, options, within):
    model = ph.Model()
    ball = model.add(ph.PointMass(mass=1, position=(0, 0, 0.1), velocity=(0, 0, -1)))
    model.add(ph.Force(ball, lambda t, m: (0, 0, law(-m.position[2]))))
    duration = 2 * (1.25e-4) ** 0.4 * quad(lambda x: (1 - x**2.5) ** -0.5, 0, 1)[0]
    close(ph.simulate(model, 0.5, **options).final[ball].position[2], 0.4 - duration, within)


@pytest.mark.parametrize(("options", "within"), METHODS)
@pytest.mark.parametrize(
    "tie",
    [
        lambda a, b: ph.SpringDamper(a, b, stiffness=50, rest_length=0),
        lambda a, b: ph.Bushing(a, b, stiffness=(50, 50, 50, 1, 1, 1)),
    ],
)
def test_springs_that_start_with_their_ends_together(tie, options, within):
    model, body = held_body()
    model.gravity = (0, 0, -G)
    model.add(tie(model.ground, body))
    result = ph.simulate(model, 1.0, **options)
    close(result[body].position[:, 2], G / 25 * (np.cos(5 * result.t) - 1), within)
    close(ph.solve_static(model)[body].position, (0, 0, -G / 25), 1e-12)


@pytest.mark.skipif(not FLUSH, reason="only x86 processors flush")
def test_the_solver_flushes_subnormal_numbers_and_python_keeps_them():
    tiny, seen = np.finfo(float).tiny, set()

    def push(t, m):
        seen.add(float(m.position[0]) * 0 + tiny / 4)
        return 0, 0, 0

    model, mass, _ = oscillator(stiffness=0)
    model.add(ph.Force(mass, push))
    decay = model.add(ph.ODE(lambda t, y: -y, initial=1.0))
    with pytest.warns(ph.SlowFunctionWarning):
        result = ph.simulate(model, 725.0, method="rk", step=0.5, times=[700.0, 725.0])
    early, late = result[decay].value.ravel()
    assert early == pytest.approx(math.exp(-700), rel=1e-3, abs=0)
    assert late == 0 or late >= tiny  # In place of 1e-315.
    assert seen == {tiny / 4} != {0}
