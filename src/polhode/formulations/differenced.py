"""A dense iteration matrix, by differences of a residual."""

import numpy as np

from polhode.formulations.problem import Problem
from polhode.runtime.core.differences import Differences, differencing_kernel
from polhode.runtime.linalg.ordering import analyse
from polhode.symbolic.scalar import Array


class Differenced:
    """`plan` fills a matrix of this `sparsity`, for as long as this lives."""

    def __init__(
        self, problem: Problem, residual_plan: Array, weighted: bool, order: Array | None = None
    ) -> None:
        layout, n = problem.layout, problem.layout.rows
        columns, rows = np.indices((n, n)).reshape(2, -1)
        used, places = (
            (np.minimum(rows, columns) < layout.state_rows) | (rows == columns),
            np.zeros(n * n, np.int64),
        )
        self.sparsity = analyse(
            rows[used], columns[used], np.arange(n), layout.moving_rows, layout.state_rows, weighted, order
        )
        places[used] = self.sparsity.places
        self._record = Differences(
            dynamics=problem.bare_dynamics,
            residual_plan=residual_plan,
            places=places.reshape(n, n),
            entry_count=len(self.sparsity.pattern.column),
            at=np.full(layout.size, np.nan),
            slopes=np.zeros((3 * n, n)),
            x=np.zeros(layout.size),
            residual=np.zeros(n),
            step=np.zeros(n),
        )
        self.plan = np.array([[differencing_kernel.address, 1, self._record.address, 0]], np.int64)
