"""Piecewise polynomials of a symbol. The table is data, so its length and numbers compile nothing."""

from typing import Any

import numpy as np

from polhode.symbolic.scalar import Array, Real, Scalar, apply


def piecewise(x: Scalar, knots: Array, starts: Array, coefficients: Array) -> Any:
    """On segment i, of len(knots) + 1, the polynomial coefficients[i] (highest first) of x - starts[i].

    The table's layout is the knots, between two infinite ones, and then a row for each segment.
    """
    rows = np.column_stack([starts, coefficients])
    numbers = np.concatenate([[-np.inf], knots, [np.inf], rows.ravel()])
    table, count = Scalar("constant", payload=numbers), Scalar("constant", payload=len(knots) + 1.0)
    # The first knot is -inf, so segments count from one.
    row = count + 1.0 + (apply("segment", table, count, x) - 1.0) * rows.shape[1]
    start, value, *others = (apply("load", table, row + column) for column in range(rows.shape[1]))
    for coefficient in others:
        value = value * (x - start) + coefficient
    return value


def interpolate(x: Real, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    """`np.interp` of a symbol."""
    xp, fp = np.asarray(xp, dtype=float), np.asarray(fp, dtype=float)
    if not isinstance(x, Scalar):
        return np.interp(x, xp, fp, left, right, period)
    if period is not None:
        order = np.argsort(xp % period)
        xp, fp = (xp % period)[order], fp[order]
        xp, fp = np.r_[xp[-1] - period, xp, xp[0] + period], np.r_[fp[-1], fp, fp[0]]
        return interpolate(x % period, xp, fp)
    widths = np.diff(xp)
    if np.any(widths < 0):
        raise ValueError("np.interp needs its points in increasing order")
    slopes = np.divide(np.diff(fp), widths, out=np.zeros_like(widths), where=widths > 0)
    values = np.r_[fp[0] if left is None else left, fp[:-1], fp[-1] if right is None else right]
    return piecewise(x, xp, np.r_[xp[0], xp], np.column_stack([np.r_[0.0, slopes, 0.0], values]))


def evaluate_spline(spline: Any, x: Scalar) -> Any:
    """A SciPy `PPoly`, such as a `CubicSpline`, at a symbol."""
    knots = spline.x
    if spline.extrapolate == "periodic":
        x = knots[0] + (x - knots[0]) % (knots[-1] - knots[0])
    elif not spline.extrapolate or knots[0] > knots[-1]:
        raise ValueError("a spline needs increasing knots and extrapolate=True")
    values = [
        piecewise(x, knots[1:-1], knots[:-1], spline.c[(slice(None), slice(None), *index)].T)
        for index in np.ndindex(spline.c.shape[2:])
    ]
    return np.array(values, dtype=object).reshape(spline.c.shape[2:])[()]
