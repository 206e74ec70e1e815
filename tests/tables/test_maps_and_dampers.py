"""A table's derivative, tables of two arguments, and dampers from tables."""

import pickle

import numpy as np
import pytest
from rigs import close
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline, PchipInterpolator, RectBivariateSpline, RegularGridInterpolator

import polhode as ph

XS, YS = np.array([0.0, 0.3, 0.5, 1.2, 1.5]), np.array([-1.0, -0.2, 0.4, 0.5, 0.9, 2.0])
GRID = np.random.default_rng(0).normal(size=(5, 6))
SHOCK = (-2, -0.1, 0, 0.2, 2), (-9, -1, 0, 3, 12)


def pushed(function, t_end, **options):
    model = ph.Model()
    puck = model.add(ph.PointMass("puck", mass=1))
    model.add(ph.Force(puck, lambda t, m: (function(t), 0, 0), name="push"))
    return ph.simulate(model, t_end, **options)


@pytest.mark.parametrize(("kind", "spline"), [("cubic", CubicSpline), ("monotone", PchipInterpolator)])
def test_a_derivative_is_that_of_scipys_spline(kind, spline):
    table, t = ph.Table(XS, GRID[:, :2], interpolation=kind), np.linspace(0, 1.5, 30)
    for order in (1, 2, 3):
        close(table.derivative(order)(t), spline(XS, GRID[:, :2])(t, order), 1e-10)
    close(pickle.loads(pickle.dumps(table.derivative())).derivative()(t), table.derivative(2)(t), 0)
    close(table.derivative().values, spline(XS, GRID[:, :2])(XS, 1), 1e-12)
    close(table.derivative()([-1, 2]), 0, 0)


@pytest.mark.parametrize("outside", ["hold", "repeat"])
@pytest.mark.parametrize("kind", ["linear", "cubic"])
def test_a_compiled_derivative_integrates_to_its_table(kind, outside):
    table = ph.Table(XS, [1, 3, -2, 0.5, 1], interpolation=kind, outside=outside)
    result = pushed(table.derivative(), 4.0)
    close(result["puck"].velocity[:, 0], table(result.t) - 1, 1e-9)


def test_two_arguments_are_scipys_tensor_products():
    x, y = np.random.default_rng(1).uniform((-0.5, -1.5), (2, 2.5), (200, 2)).T
    inside = x.clip(0, 1.5), y.clip(-1, 2)
    close(ph.Table((XS, YS), GRID)(x, y), RegularGridInterpolator((XS, YS), GRID)(inside), 1e-13)
    table, spline = ph.Table((XS, YS), GRID, interpolation="cubic"), RectBivariateSpline(XS, YS, GRID)
    close(table(x, y), spline.ev(*inside), 1e-12)
    close(table.derivative(1, 2)(*inside), spline.ev(*inside, 1, 2), 1e-9)
    rows = ph.Table(
        (XS, YS), np.stack([GRID, 2 * GRID], -1), interpolation=("step", "linear"), outside=("repeat", "zero")
    )
    close(rows(1.5 + 0.4, YS), np.outer(GRID[1], (1, 2)), 1e-13)
    assert rows(XS[:, None], [-2, 3]).shape == (5, 2, 2) and not rows(XS[:, None], [-2, 3]).any()


@pytest.mark.parametrize("kind", ["linear", ("cubic", "linear")])
def test_a_compiled_map_is_the_same_and_has_derivatives_by_its_samples(kind):
    """The impulse is linear in the samples, so its slope by one is the impulse of a map with a one there."""

    def impulse(values):
        table = ph.Table((XS, YS), values, interpolation=kind)
        rates = lambda t, _: [table(t, 2 * t - 1.2) + table(0.4, t) + table.derivative(1, 0)(t, 0.45)]  # noqa: E731
        options = {"rtol": 1e-12, "atol": 1e-13, "max_step": 0.02}
        return rates, solve_ivp(rates, (0, 1.7), [0.0], **options).y[0, -1]

    sample, values, unit = ph.Parameter("sample", GRID[2, 1]), GRID.astype(object), np.zeros(GRID.shape)
    values[2, 1], unit[2, 1] = sample, 1.0
    rates, expected = impulse(values)
    result = pushed(lambda t: rates(t, None)[0], 1.7, sensitivities=[sample])
    close(result["puck"].velocity[-1, 0], expected, 1e-8)
    close(result.derivative(sample)["puck"].velocity[-1, 0], impulse(unit)[1], 1e-8)


def slider(make, speed=1.5):
    model = ph.Model()
    body = model.add(
        ph.RigidBody("body", mass=2, inertia=(1, 1, 1), position=(1, 0, 0), velocity=(speed, 0, 0))
    )
    rail = model.add(ph.Prismatic(model.ground, body, at=(1, 0, 0), name="rail"))
    return model, model.add(make(model.ground, body, rail))


DAMPERS = {
    "line": lambda table: lambda a, b, rail: ph.SpringDamper(a, b, stiffness=50, damping=table),
    "joint": lambda table: lambda a, b, rail: ph.JointSpringDamper(rail, stiffness=50, damping=table),
    "bushing": lambda table: lambda a, b, rail: ph.Bushing(a, b, at=(1, 0, 0), stiffness=50, damping=table),
}


@pytest.mark.parametrize("kind", [*DAMPERS, "columns", "by deflection"])
def test_a_damper_from_a_table_books_its_loss(kind):
    table, growth = ph.Table(*SHOCK), 0.5 * (kind == "by deflection")
    if kind == "columns":
        table, kind = ph.Table(SHOCK[0], np.outer(SHOCK[1], (1, 2, 3, 4, 5, 6))), "bushing"
    elif growth:
        table, kind = ph.Table(((-1, 1), SHOCK[0]), np.outer((0.5, 1.5), SHOCK[1])), "joint"

    def rates(t, y):
        force = np.interp(y[1], *SHOCK) * (1 + growth * y[0])
        return y[1], (-50 * y[0] - force) / 2, force * y[1]

    model, damper = slider(DAMPERS[kind](table))
    result = ph.simulate(model, 1.0, times=21)
    q, _, loss = solve_ivp(rates, (0, 1), (0, 1.5, 0), t_eval=result.t, rtol=1e-12, atol=1e-13).y
    close([result["rail"].coordinate, result[damper].dissipated], [q, loss], 1e-8)
    assert not result.energy.work.any()


def test_a_damper_follows_its_parameters_and_has_derivatives_by_them():
    """Under a force of c v, a mass m coasts m v / c (1 - exp(-c t / m))."""
    c = ph.Parameter("c", 4.0)
    table = ph.Table((-2, 0, 2), (-3, 0, 2 * c))
    model, _ = slider(lambda a, b, rail: ph.JointSpringDamper(rail, damping=table))
    result = ph.simulate(model, 1.0, sensitivities=[c])
    close(result.derivative(c)["rail"].coordinate[-1], -3 / 16 * (1 - np.exp(-2)) + 3 / 8 * np.exp(-2), 1e-8)
    c.value = 6.0
    close(ph.simulate(model, 1.0).final["rail"].coordinate, 0.5 * (1 - np.exp(-3)), 1e-8)
    c.value = -1.0
    with pytest.raises(ph.ModelError, match="gives -2 at the rate 2, so it would feed energy in"):
        ph.simulate(model, 1.0)


def damper(*arguments, **options):
    return slider(DAMPERS["line"](ph.Table(*arguments, **options)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ph.Table(XS, XS).derivative(2), "a linear table has no derivative of order 2"),
        (lambda: ph.Table(XS, XS).derivative(0.3), "call the table that it returns"),
        (lambda: ph.Table((XS, YS), GRID).derivative(), r"as in derivative\(0, 1\)"),
        (lambda: ph.Table((XS, YS), GRID.T), r"5 and 6 places, and values has the shape \(6, 5\)"),
        (lambda: ph.Table((XS, YS[::-1]), GRID), r"its second argument: times\[1\] is 0.9"),
        (lambda: ph.Table((XS, YS), GRID, interpolation="monotone"), "takes one argument"),
        (lambda: ph.Table((XS, YS), GRID)(0.3), "it takes two numbers"),
        (
            lambda: ph.simulate(slider(lambda a, b, j: ph.Actuator(j, ph.Table((XS, YS), GRID)))[0], 1),
            "two numbers",
        ),
        (
            lambda: slider(
                lambda a, b, j: ph.Motion(j, ph.Table(XS, XS, interpolation="monotone").derivative())
            ),
            "jumps",
        ),
        (lambda: damper((0, 1), (0, 5)), "Give both directions"),
        (lambda: damper((-1, 1), (-2, 5)), "gives 1.5 at the rate 0"),
        (lambda: damper((-1, 0, 1, 2), (-9, 0, 0.01, 9), interpolation="cubic"), "feed energy in"),
        (lambda: damper((-1, 1), [(-1, -1), (1, 1)]), "Give it one column"),
    ],
)
def test_what_is_wrong_is_refused(call, message):
    with pytest.raises(ph.ModelError, match=message):
        call()
