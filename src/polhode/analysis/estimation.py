"""Least squares with exact Jacobians, and how sure its answer is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from polhode.errors import ModelError, SolverError
from polhode.symbolic.scalar import Array

MOST_RUNS = 300
_CONVERGED = 1e-10  # Of the cost, and of the parameters: beneath the error of a run.
_INDISTINCT = (
    1e-6  # A singular value of the Jacobian, whose columns have unit length. Its error is a hundredth.
)
_INVOLVED = 1e-3  # A parameter's part in a change that the data do not show.
_UNFELT = 1e-9  # Of the data: what doubling a parameter must do for the data to show it.


class Estimate(NamedTuple):
    """`shortfall` is the drop in the sum of squares that the last Jacobian still promises."""

    values: Array
    sizes: Array  # Of a large change in each.
    residuals: Array
    jacobian: Array
    at_bound: Array
    shortfall: float
    failure: ModelError | SolverError | None  # That of the last trial that had one.
    has_converged: bool
    keeps_failing: bool  # Whether those took up much of its runs.


def least_squares(
    residuals: Callable[[Array], Array], jacobian: Callable[[Array], Array], start: Array, bounds: Array
) -> Estimate:
    """A trial that fails is taken as too far. The start must not."""
    from scipy import optimize

    first, failures = residuals(start), list[ModelError | SolverError]()
    unit = np.linalg.norm(first) or 1.0  # SciPy's first trust region, and its scaling, go by sizes near 1.

    def trial(values: Array) -> Array:
        try:
            return (first if np.array_equal(values, start) else residuals(values)) / unit
        except (ModelError, SolverError) as error:
            failures.append(error)
            return np.full(len(first), np.inf)

    with np.errstate(all="ignore"):
        found = optimize.least_squares(
            trial,
            start,
            lambda values: jacobian(values) / unit,
            bounds=tuple(bounds.T),
            x_scale="jac",
            ftol=_CONVERGED,
            xtol=_CONVERGED,
            gtol=np.finfo(float).eps,
            max_nfev=MOST_RUNS,
        )
    misfit, slopes = found.fun * unit, found.jac * unit
    sizes = np.maximum(np.abs(found.x), np.where(start != 0, np.abs(start), 1.0))
    at_bound = np.abs(bounds.T - found.x).min(axis=0) <= _INDISTINCT * sizes
    free = _by_column(slopes[:, ~at_bound])[0]
    promised = free @ np.linalg.lstsq(free, misfit, rcond=_INDISTINCT)[0]
    return Estimate(
        found.x,
        sizes,
        misfit,
        slopes,
        at_bound,
        promised @ promised,
        next(reversed(failures), None),
        found.status > 0,
        len(failures) > MOST_RUNS / 4,
    )


def _by_column(matrix: Array) -> tuple[Array, Array]:
    lengths = np.linalg.norm(matrix, axis=0)
    return matrix / np.where(lengths > 0, lengths, 1.0), np.where(lengths > 0, lengths, 1.0)


class Spread(NamedTuple):
    covariance: Array
    indistinct: list[
        Array
    ]  # Groups of parameters that the data cannot tell apart, or single ones that they do not show.


def spread_of(estimate: Estimate, series: Sequence[Array], data_size: float) -> Spread:
    """Each series, given by its rows, has noise of its own size, so that the errors hold with any weights."""
    from scipy.sparse.csgraph import connected_components

    is_felt = np.linalg.norm(estimate.jacobian, axis=0) * estimate.sizes > _UNFELT * data_size
    columns, lengths = _by_column(estimate.jacobian * is_felt)
    left, sizes, right = np.linalg.svd(columns, full_matrices=False)
    is_seen = sizes > _INDISTINCT * sizes.max(initial=0.0)
    left, variances = left[:, is_seen], np.zeros(len(columns))
    for rows in series:
        freedoms = len(rows) - np.sum(left[rows] ** 2)
        variances[rows] = np.sum(estimate.residuals[rows] ** 2) / freedoms if freedoms > _INVOLVED else np.inf
    inverse = (right[is_seen].T / sizes[is_seen]) @ left.T / lengths[:, None]
    with np.errstate(invalid="ignore"):
        covariance = (inverse * variances) @ inverse.T
    links = np.abs(right[~is_seen].T @ right[~is_seen]) > _INVOLVED**2
    unknown, labels = np.flatnonzero(links.diagonal()), connected_components(links)[1]
    covariance[unknown], covariance[:, unknown] = np.nan, np.nan
    covariance[unknown, unknown] = np.inf
    return Spread(covariance, [np.flatnonzero(labels == label) for label in np.unique(labels[unknown])])
