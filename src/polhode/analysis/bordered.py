"""Newton's matrix on a path of equilibria, with the path's progress as one more unknown.

The unknowns are those of the rows, free of units, and then the progress. The last equation fixes how far
a step goes. The pattern is found once, since making SciPy's sparse matrices costs more than factorising them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from polhode.analysis.settling import coupled_groups, state_values
from polhode.analysis.statics import finished
from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from scipy.sparse import csc_array

# Relative to the largest stiffness: they keep a loose freedom and a redundant constraint from being singular.
_LOOSE, _REDUNDANT = 1e-13, 1e-12
_PACE = 1e-6  # σ of `settling`, by a group's fastest rate: small, so that Newton's method stays fast.
_MOST_DENSE = 20_000  # Entries of the constraints' gradients, up to which dense algebra is the cheaper.
_FORCE_DRIFT = 10  # Within this factor the measure of the forces stays, so that the last factors still serve.


class Bordered:
    def __init__(self, problem: Problem, x: Array) -> None:
        layout = problem.layout
        self._n, self._states = n, states = layout.moving_rows, layout.state_rows
        self._slips, self._last = layout.gap_rows, layout.rows
        unit = problem.scaling.unit.copy()
        unit[n:states] = np.maximum(unit[n:states], np.abs(state_values(problem, x)))
        self.unit = unit[:states]
        self._by_row = np.r_[unit[:n], 1 / unit[n:]]
        self._by_column = np.r_[unit[:states], 1 / unit[states:]]

        rows, columns, _ = problem.entries("tangent", x, (0.0, 0.0, 1.0))
        self._slopes = np.flatnonzero((rows < states) & (columns < states))
        rows, columns = rows[self._slopes], columns[self._slopes]
        self._rows, self._columns = rows, columns
        self._slope_factors = self._by_row[rows] * self._by_column[columns]
        held, holding, _ = problem.entries("mass", x)
        self._gradients = np.flatnonzero((held >= states) & (holding < n))
        self._held, self._holding = held, holding = held[self._gradients], holding[self._gradients]
        self._gradient_factors = self._by_row[held] * self._by_column[holding]

        every, last = np.arange(layout.rows), layout.rows
        measured = np.r_[:n, last]
        all_rows = np.r_[rows, held, holding, every, every, np.full(n + 1, last)]
        all_columns = np.r_[columns, holding, held, every, np.full(last, last), measured]
        keys, self._places = np.unique(all_columns * (last + 1) + all_rows, return_inverse=True)
        self._indices = (keys % (last + 1)).astype(np.int32)
        self._starts = np.searchsorted(keys, np.arange(last + 2) * (last + 1)).astype(np.int32)
        self._force = 0.0  # What the forces are measured against.
        self._gradient = np.zeros(len(held))
        self.carrying = np.zeros(len(rows))

    def residual(self, problem: Problem, x: Array) -> Array:
        """The forces, the states' rates and the gaps, with the sign of a right-hand side."""
        residual = -problem.vector("residual", x) * self._by_row
        residual[self._slips :] = 0.0  # A rolling body moves only by rolling.
        return residual

    def right_side(self, residual: Array, miss: float) -> Array:
        right = np.append(residual, miss)
        right[: self._n] /= self._force
        return right

    def matrix(self, problem: Problem, x: Array, by_progress: Array, normal: Array) -> csc_array:
        """`by_progress` is the slope of the residual, and `normal` the last row on the moving rows and progress."""
        from scipy.sparse import csc_array

        n, states = self._n, self._states
        slopes = problem.entries("tangent", x, (0.0, 0.0, 1.0))[2][self._slopes] * self._slope_factors
        self._gradient = problem.entries("mass", x)[2][self._gradients] * self._gradient_factors
        diagonal = np.full(self._last, -_REDUNDANT)
        diagonal[:n] = _LOOSE
        if states > n:
            slopes, diagonal[n:states] = self._with_states(problem, x, slopes)
        slopes, forces = np.nan_to_num(slopes, posinf=0.0, neginf=0.0), self._rows < n
        size = max(np.abs(slopes[forces]).max(initial=0.0), np.abs(by_progress[:n]).max(initial=0.0)) or 1.0
        if not 1 / _FORCE_DRIFT < self._force / size < _FORCE_DRIFT:
            self._force = size
        slopes[forces] /= self._force
        border = -self.right_side(by_progress, 0.0)[:-1]
        values = np.concatenate([slopes, self._gradient, self._gradient, diagonal, border, normal])
        shape = (self._last + 1,) * 2
        return csc_array((np.bincount(self._places, values), self._indices, self._starts), shape=shape)

    def _with_states(self, problem: Problem, x: Array, slopes: Array) -> tuple[Array, Array]:
        from scipy.sparse import csr_array

        n, rows, columns = self._n, self._rows, self._columns
        by_v = problem.entries("tangent", x, (0.0, 1.0, 0.0))[2][self._slopes] * self._slope_factors
        own, paces = (rows >= n) & (columns >= n), np.zeros(self._states)
        by_z = abs(csr_array((by_v[own], (rows[own] - n, columns[own] - n)), shape=(self._states - n,) * 2))
        fastest = by_z.sum(axis=1)
        for group in coupled_groups(by_z):
            paces[n + group] = _PACE * (fastest[group].max() or _PACE)
        self.carrying = np.where((rows >= n) & (columns < n), -by_v, 0.0)
        return np.where(columns < n, slopes + paces[rows] * by_v, by_v), paces[n:]

    def carried(self, step: Array) -> Array:
        """The part of a step's change in the states that the last matrix puts down to their following velocities."""
        change = np.bincount(self._rows, self.carrying * step[self._columns], self._states)
        return (change * self.unit)[self._n :]

    def with_units(self, solution: Array) -> Array:
        """A solution with its reactions as forces, so that it means the same under every matrix."""
        solution = solution.copy()
        solution[self._states : -1] *= self._force * self._by_column[self._states :]
        return solution

    def with_least_reactions(self, problem: Problem, x: Array) -> Array:
        """x, the state of the last matrix, without the self-stress of any redundant constraints."""
        count = self._last - self._states
        if count * self._n > _MOST_DENSE:
            return finished(problem, x)
        places = (self._held - self._states) * self._n + self._holding
        G = np.bincount(places, self._gradient, count * self._n).reshape(count, self._n)
        values, vectors = np.linalg.eigh(G @ G.T)
        stresses, x = vectors[:, values < _REDUNDANT * values.max(initial=1.0)], x.copy()
        reactions, factors = x[problem.layout.a + self._states :], self._by_column[self._states :]
        reactions -= factors * (stresses @ (stresses.T @ (reactions / factors)))
        problem.record_callbacks(x)
        return x
