"""Tables at a symbol. A table is data, so its length and numbers compile nothing."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from polhode.symbolic.functions import below
from polhode.symbolic.scalar import Array, Real, Scalar, apply

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Origin(NamedTuple):
    """The expressions that some numbers are linear in, and what gives the matrix of that."""

    sources: Sequence[Real]
    slopes: Callable[[], "csr_array"]


class Segments(NamedTuple):
    """There is one more than there are `knots`, and each has a polynomial in the distance from its start."""

    knots: Array
    starts: Array


class Following(np.ndarray[tuple[int], np.dtype[np.float64]]):
    """A table that was made from the present values of some expressions, which it remembers as an `Origin` does."""

    sources: Sequence[Real]
    slopes: Callable[[], "csr_array"]


def _following(table: Array, places: Array, origin: Origin) -> Following:
    """The origin's numbers lie at these places."""

    def slopes() -> "csr_array":
        from scipy.sparse import csr_array

        own = origin.slopes().tocoo()
        return csr_array((own.data, (places[own.row], own.col)), shape=(len(table), own.shape[1]))

    following = table.view(Following)
    following.sources, following.slopes = origin.sources, slopes
    return following


def _constant(value: float | Array) -> Scalar:
    return Scalar("constant", payload=value)


def piecewise(
    x: Scalar, knots: Array, starts: Array, coefficients: Array, origin: Origin | None = None
) -> Real:
    """On segment i, of len(knots) + 1, the polynomial coefficients[i] (highest first) of x - starts[i].

    The table's layout is the knots, between two infinite ones, and then a row for each segment.
    """
    rows = np.column_stack([starts, coefficients])
    numbers = np.concatenate([[-np.inf], knots, [np.inf], rows.ravel()])
    if origin:
        numbers = _following(
            numbers, len(knots) + 2 + np.arange(rows.size).reshape(rows.shape)[:, 1:].ravel(), origin
        )
    table = _constant(numbers)
    count = _constant(len(knots) + 1.0)
    # The first knot is -inf, so segments count from one.
    row = count + 1.0 + (apply("segment", table, count, x) - 1.0) * rows.shape[1]
    start, value, *others = (apply("load", table, row + column) for column in range(rows.shape[1]))
    for coefficient in others:
        value = value * (x - start) + coefficient
    return value


def patchwise(
    points: Sequence[Real], segments: Sequence[Segments], coefficients: Array, origin: Origin | None = None
) -> Real:
    """As `piecewise` in two arguments: `coefficients` are by segment and power of one, and then of the other."""
    cells, distances = [], []
    for x, (knots, starts) in zip(points, segments, strict=True):
        x = x if isinstance(x, Scalar) else _constant(float(x))
        edges, count = _constant(np.r_[-np.inf, knots, np.inf, starts]), _constant(len(knots) + 1.0)
        cells.append(apply("segment", edges, count, x) - 1.0)
        distances.append(x - apply("load", edges, count + 1.0 + cells[-1]))
    numbers = np.array(coefficients).ravel()
    table = _constant(_following(numbers, np.arange(numbers.size), origin) if origin else numbers)
    _, powers, others, other_powers = coefficients.shape
    row_length, value = _constant(float(others * other_powers)), 0.0
    for i in range(powers):
        first, inner = (cells[0] * powers + i) * row_length + cells[1] * other_powers, 0.0
        for j in range(other_powers):
            inner = inner * distances[1] + apply("load", table, first + j)
        value = value * distances[0] + inner
    return value


def interpolate(
    x: Real,
    xp: ArrayLike,
    fp: ArrayLike,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> Real:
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


def search_sorted(edges: ArrayLike, x: Real, side: Literal["left", "right"]) -> Real:
    """`np.searchsorted` of a symbol: how many edges lie below it, or with "right" not above it."""
    items = np.asarray(edges)
    if items.dtype == object and any(isinstance(edge, Scalar) for edge in items):
        return sum((edge < x if side == "left" else edge <= x for edge in items), 0.0)
    knots = items.astype(float)
    if not isinstance(x, Scalar):
        return np.searchsorted(knots, x, side)
    if np.any(np.diff(knots) < 0):
        raise ValueError("a search needs its points in increasing order")
    table = np.r_[-np.inf, np.nextafter(knots, np.inf) if side == "left" else knots, np.inf]
    return apply("segment", _constant(table), _constant(len(knots) + 1.0), x) - 1.0


def look_up(values: Array, index: Scalar) -> Array:
    """`values[index]` for a whole number. A kernel computes both sides of a branch, so any index is safe."""
    table, count = _constant(np.array(values, dtype=float).ravel()), len(values)
    index = index + below(index, 0.0) * count
    row = apply("mask", below(-1.0, index) * below(index, count), index) * (width := values.size // count)
    items = [apply("load", table, row + column) for column in range(width)]
    return np.array(items, dtype=object).reshape(values.shape[1:])
