"""Motion as seen from a frame that turns steadily. One that does turn needs the system's own layout."""

from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.node import Kind
from polhode.errors import ModelError
from polhode.formulations.problem import Problem
from polhode.spatial.rotations import matrix_of
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER

if TYPE_CHECKING:
    from scipy.sparse import csr_array

STEADY_WITHIN = 1e-6  # The relative change that a steady motion may show, as a run's state is not exact.
_NO_SPIN = 1e-15  # In rad/s: rounding.


class Observer:
    """`spin` is its angular velocity in world axes. Matrices are sparse, on the moving rows."""

    def __init__(self, problem: Problem, spin: Array) -> None:
        from scipy.sparse import block_diag, csr_array

        self.problem, self.spin, layout = problem, spin, problem.layout
        self._turns = slice(layout.plain_rows, layout.moving_rows)
        (cross,) = _skews(spin)
        plain = [node for node in problem.system.layout.nodes if node.kind is Kind.VECTOR]
        blocks = [
            cross[: len(node.v), : len(node.v)] if node.in_world_axes else csr_array((len(node.v),) * 2)
            for node in plain
        ]
        self._on_plain = (
            block_diag(blocks, format="csr") if blocks and spin.any() else csr_array((layout.plain_rows,) * 2)
        )

    def _local_spin(self, x: Array) -> Array:
        """Its own, in the axes of each rotation."""
        layout = self.problem.layout
        quaternions = x[HEADER + layout.plain_rows : layout.v].reshape(-1, 4)
        return (matrix_of(quaternions.T).T @ self.spin).ravel()

    def _with_turns(self, plain: "csr_array", spins: Array) -> "csr_array":
        from scipy.sparse import block_diag

        return block_diag([plain, *_skews(spins)], format="csr")

    def terms(self, x: Array) -> tuple["csr_array", "csr_array"]:
        """What the turning of the axes adds to the rates of δq and of δv."""
        own, spins = self._local_spin(x), x[self.problem.layout.v :][self._turns]
        return -self._with_turns(self._on_plain, own), self._with_turns(-self._on_plain, spins - own)

    def carried(self, before: Array, x: Array) -> None:
        """Give x, which is `before` with other positions, the velocities and accelerations of steady motion."""
        layout = self.problem.layout
        v, plain = x[layout.v :][: layout.moving_rows], slice(HEADER, HEADER + layout.plain_rows)
        v += np.r_[
            self._on_plain @ (x[plain] - before[plain]), self._local_spin(x) - self._local_spin(before)
        ]
        x[layout.a :][: layout.moving_rows] = -self.terms(x)[0] @ v

    def unsteadiness(self, x: Array) -> Array:
        """By row, the acceleration that it sees, free of units. x must be whole."""
        layout = self.problem.layout
        seen = x[layout.a : layout.a + layout.state_rows].copy()
        seen[: layout.moving_rows] += self.terms(x)[0] @ x[layout.v : layout.v + layout.moving_rows]
        unit, states = self.problem.scaling.unit[: layout.state_rows].copy(), slice(layout.moving_rows, None)
        unit[states] = np.maximum(unit[states], np.abs(x[layout.v : layout.turns][states]))
        return np.abs(seen) / unit

    def refuse_wobble(self, x: Array) -> None:
        layout, mass = self.problem.layout, self.problem.sparse("mass", x)
        spins = x[layout.v :][self._turns].reshape(-1, 3)
        for k, relative in enumerate(_skews(spins.ravel() - self._local_spin(x))):
            rows = slice(first := layout.plain_rows + 3 * k, first + 3)
            inertia = mass[rows, rows].toarray() if relative.any() else np.zeros((3, 3))
            scale = np.abs(inertia).max() * max(np.abs(spins[k]).max(), np.abs(self.spin).max())
            if (
                np.abs(relative @ inertia - inertia @ relative).max()
                > STEADY_WITHIN * scale
                > _NO_SPIN * np.abs(inertia).max()
            ):
                raise ModelError(
                    f"{layout.owner_of(first)!r} spins about an axis that it is not symmetric about, so its "
                    "linearisation changes with time. Give frame= a body that turns with it, or a state at rest."
                )


def _skews(vectors: Array) -> Array:
    return np.cross(np.eye(3), vectors.reshape(-1, 1, 3))
