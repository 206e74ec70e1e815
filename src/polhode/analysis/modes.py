"""The eigenvalues and eigenvectors of a state matrix, with its zeros told apart from small values."""

import numpy as np

from polhode.symbolic.scalar import Array

# Of the root of the largest entry. Added to all, so that rounding cannot mislead the balancing.
_CRUMBS = 1e-9
_ROW_NOISE, _NOISE = 1e-14, 1e-13  # The rounding in an entry: by the largest of its row, and by the norm.
_LEAST_FLOOR, _MOST_FLOOR = 1e-12, 1e-8  # Of the norm: the bounds on what counts as a zero singular value.
_DISTURBANCES = 3  # By chance, one may all but miss a multiple zero.
_APART = 0.1  # A size below this share of another is clearly the smaller.
_LOST = 1e-3  # Of a root: a trace that is larger is not a correction to it.


def eigenmodes(A: Array, first_order: int) -> tuple[Array, Array]:
    """One of each conjugate pair, by rising size. A freedom with no stiffness gives one exact zero.

    Such a freedom has a multiple zero eigenvalue, which rounding would split by a root of itself, and
    which would blur its neighbours. So null spaces are taken out first, one after another.
    The last `first_order` states may be in any units.
    """
    from scipy.linalg import matrix_balance
    from scipy.optimize import linear_sum_assignment

    if not A.size:
        return np.zeros(0, complex), np.zeros((0, 0), complex)
    units = natural_units(A, first_order)
    A = A * units / units[:, None]
    _, (scale, _) = matrix_balance(A + _CRUMBS * np.sqrt(np.abs(A).max()), permute=False, separate=True)
    balanced = rest = A * scale / scale[:, None]
    norm, zeros = np.linalg.norm(balanced, 2), []
    floor = _LEAST_FLOOR * norm
    rough, vectors = np.linalg.eig(balanced)
    # An eigenvalue that a small disturbance hardly moves is no zero, however small beside the stiffest.
    noise = _ROW_NOISE * np.abs(A).max(axis=1, keepdims=True) * scale / scale[:, None] + _NOISE * norm
    rng, moved = np.random.default_rng(0), np.zeros(len(A))
    for _ in range(_DISTURBANCES):
        disturbed = np.linalg.eigvals(balanced + noise * rng.normal(size=A.shape))
        moved = np.maximum(moved, np.abs(rough[:, None] - disturbed).min(axis=1))
    certain = np.count_nonzero(moved < _APART * np.abs(rough))
    while rest.size:
        _, sizes, directions = np.linalg.svd(rest)
        rank = max(np.count_nonzero(sizes > floor), certain)
        if rank == len(rest):
            break
        zeros.append(directions[rank:].T)
        rest = directions[:rank] @ rest @ directions[:rank].T
        if rank:  # A null space is only as exact as the next singular value is far from it.
            floor = min(max(floor, _NOISE * norm**2 / sizes[rank - 1]), _MOST_FLOOR * norm)
    values = np.linalg.eigvals(rest).astype(complex)
    if zeros and len(values) > 1:
        # What was taken out with the zeros has a trace. It belongs to a real root that lies alone beside them.
        nearest, second = np.argsort(np.abs(values))[:2]
        lost = np.trace(balanced) - np.trace(rest)
        if abs(lost) / _LOST < abs(values[nearest]) < _APART * abs(values[second]):
            values[nearest] += lost
    vectors = vectors[:, linear_sum_assignment(np.abs(values[:, None] - rough))[1]]
    still = zeros[0] if zeros else np.zeros((len(A), 0))
    upper = values.imag >= 0
    values, vectors = np.r_[np.zeros(still.shape[1]), values[upper]], np.hstack([still, vectors[:, upper]])
    order = np.argsort(np.abs(values), kind="stable")
    return values[order], (units * scale)[:, None] * vectors[:, order].astype(complex)


def natural_units(A: Array, first_order: int) -> Array:
    """Units for the states in which a small entry of A has a small effect, whatever units the user chose.

    A first-order state is measured by the acceleration that it causes, directly or through other states.
    One that causes none is measured by what drives it.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    if not first_order:
        return np.ones(len(A))
    sizes, paces, first = np.abs(A), np.ones(len(A)), len(A) - first_order
    count, labels = connected_components(csr_array(sizes[first:, first:]), connection="strong")
    for label in range(count):
        group = first + np.flatnonzero(labels == label)
        # Divided by this rate, no way round a loop of states gains.
        paces[group] = np.abs(np.linalg.eigvals(sizes[np.ix_(group, group)])).max() or 1.0
    powers = np.r_[np.zeros(first), np.full(first_order, np.nan)]
    while (unknown := np.count_nonzero(np.isnan(powers))) > 0:
        powers = -_strongest_ways(sizes / paces[:, None], -powers)
        powers = _strongest_ways(sizes.T / paces[:, None], powers)
        if np.count_nonzero(np.isnan(powers)) == unknown:  # The rest have nothing to do with the others.
            powers[np.isnan(powers).argmax()] = 0.0
    return 2.0 ** np.rint(powers)


def _strongest_ways(gains: Array, powers: Array) -> Array:
    """Fill in NaNs with log₂ of the largest product of `gains[i, j]` along a way from a known i (Bellman–Ford)."""
    starts, ends = np.nonzero(gains * np.isnan(powers))
    steps, powers = np.log2(gains[starts, ends]), powers.copy()
    for _ in range(len(powers)):
        before = powers.copy()
        np.fmax.at(powers, ends, powers[starts] + steps)
        if np.allclose(powers, before, equal_nan=True):
            break
    return powers
