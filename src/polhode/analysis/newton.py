"""Linear algebra for the analyses outside the time loop, on SciPy's pivoted sparse LU.

Everything here is free of units: a displacement is divided by its row's unit, and a force multiplied.
"""

from typing import TYPE_CHECKING

import numpy as np

from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray

_REACTION_SHIFT = 1e-10  # Keeps GᵀG regular where the constraints leave freedoms.
_REACTION_ROUNDS = 6  # Of refinement, which takes out that shift's error.
RANK_TOLERANCE = 1e-9  # A singular value below this share of the largest is rounding.


def scaled(problem: Problem, matrix: "sparray") -> "csr_array":
    """A matrix on the rows, with displacements, forces and gaps measured in their units."""
    unit, matrix = problem.scaling.unit, matrix.tocsr(copy=True)
    factors = np.where(np.arange(len(unit)) < problem.layout.moving_rows, unit, 1 / unit)
    matrix.data *= np.repeat(factors[: matrix.shape[0]], np.diff(matrix.indptr))
    matrix.data *= factors[matrix.indices]
    matrix.eliminate_zeros()
    return matrix


def way_between(problem: Problem, start: Array, end: Array) -> Array:
    """The move from one state's positions to another's, with its units."""
    from scipy.spatial.transform import Rotation

    turns = slice(HEADER + problem.layout.plain_rows, problem.layout.v)
    way = (end - start)[HEADER : turns.start]
    if turns.stop == turns.start:
        return way
    a, b = (Rotation.from_quat(own[turns].reshape(-1, 4), scalar_first=True) for own in (start, end))
    return np.r_[way, (a.inv() * b).as_rotvec().ravel()]


def mass_and_gradients(problem: Problem, x: Array) -> tuple["csr_array", "csr_array"]:
    """M, and the gradients of all constraints, in the order of their rows."""
    layout, matrix = problem.layout, scaled(problem, problem.sparse("mass", x))
    return matrix[: layout.moving_rows, : layout.moving_rows], matrix[
        layout.state_rows :, : layout.moving_rows
    ]


def solve_saddle(
    H: "sparray", G: "sparray", force: Array, gap: Array, shift: float, refinements: int = 0
) -> tuple[Array, Array]:
    """The step and multipliers with H step + Gᵀ λ = force and G step - shift λ = gap; NaN if singular."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    n, right = len(force), np.r_[force, gap]
    if not n:
        return force, 0 * gap
    H, G, own = H.tocoo(), (G if len(gap) else csc_array((0, n))).tocoo(), np.arange(n, len(right))
    places = np.r_[H.row, G.row + n, G.col, own], np.r_[H.col, G.col, G.row + n, own]
    entries = np.r_[H.data, G.data, G.data, np.full(len(own), -shift)]
    matrix = csc_array((entries, places), shape=(len(right),) * 2)  # Several times as fast as `block_array`.
    try:
        factors = splu(matrix)
    except RuntimeError:
        return force * np.nan, gap * np.nan
    solution = factors.solve(right)
    for _ in range(refinements):
        solution += factors.solve(right - matrix @ solution - np.r_[np.zeros(n), shift * solution[n:]])
    return solution[:n], solution[n:]


def least_reactions(G: "sparray", force: Array) -> Array:
    """The multipliers of least norm with Gᵀ λ = force. Built as G y, they hold no self-stress."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    multipliers = np.zeros(G.shape[0])
    if G.shape[0] and G.shape[1]:
        factors = splu((G.T @ G + _REACTION_SHIFT * eye_array(G.shape[1])).tocsc())
        for _ in range(_REACTION_ROUNDS):
            multipliers += G @ factors.solve(force - G.T @ multipliers)
    return multipliers


def null_space(matrix: Array, tolerance: float = RANK_TOLERANCE) -> Array:
    """An orthonormal basis, for a matrix that is free of units."""
    if not matrix.size:
        return np.eye(matrix.shape[1])
    _, values, directions = np.linalg.svd(matrix, full_matrices=len(matrix) < matrix.shape[1])
    return directions[np.count_nonzero(values > tolerance * max(values[0], 1.0)) :].T
