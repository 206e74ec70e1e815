"""Derivatives that share no code with polhode's: complex steps through closed forms, and differences of tight runs."""

import numpy as np

import polhode as ph


def parameters(**values):
    return [ph.Parameter(name, value) for name, value in values.items()]


def complex_step(formula, listed, k):
    """The formula's slope by its argument k, exact to rounding."""
    return np.imag(formula(*(own.value + 1e-30j * (j == k) for j, own in enumerate(listed)))) / 1e-30


def differenced(function, parameter, share=1e-3):
    """Of order 4."""
    value, values = parameter.value, []
    step = share * (abs(value) or 1.0)
    try:
        for offset in (-2, -1, 1, 2):
            parameter.value = value + offset * step
            values.append(np.array(function()))
    finally:
        parameter.value = value
    return np.tensordot([1, -8, 8, -1], values, 1) / (12 * step)


def alike(found, expected, within=1e-7, least=0.0):
    """Relative to the largest."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=within * max(np.abs(expected).max(), least))


def assert_follows(result, read, formula, listed, within=1e-7):
    """`formula` gives what `read` does, from the parameters' values."""
    usual = np.real(formula(*(own.value for own in listed)))
    alike(read(result), usual, within)
    for k, own in enumerate(listed):
        least = 0.01 * np.abs(usual).max() / (abs(own.value) or 1.0)
        alike(read(result.derivative(own)), complex_step(formula, listed, k), within, least)


def assert_like_differences(
    model, end, listed, read, within=1e-6, share=1e-3, make_start=lambda: None, **options
):
    """Both the sensitivities, and the gradient of their sum at the end."""
    options = {"times": 7} | options
    result = ph.simulate(model, end, sensitivities=listed, start=make_start(), **options)
    tight = options if "step" in options else options | {"tolerance": 1e-12}
    options = {name: x for name, x in options.items() if name != "times"}
    cost = ph.gradient(
        model, end, wrt=listed, final=lambda t, s: np.sum(read(s)), start=make_start(), **options
    )
    for own in listed:
        expected = differenced(lambda: read(ph.simulate(model, end, start=make_start(), **tight)), own, share)
        least = 0.01 * np.abs(read(result)).max() / (abs(own.value) or 1.0)
        alike(found := read(result.derivative(own)), expected, within, least)
        alike(cost[own], np.sum(found[-1]), 0.1 * within, max(least, np.abs(found).max()))
