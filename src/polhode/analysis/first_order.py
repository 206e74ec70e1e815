"""The equations of motion in absolute coordinates as dy/dt = f(t, y), for other people's integrators."""

import numpy as np

from polhode.analysis.smooth import Clearance
from polhode.errors import ModelError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.core.dynamics import ACCELERATE, PROJECT
from polhode.simulation.diagnosis import not_finite
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME


class FirstOrder:
    """y holds the coordinates, the quaternions, the velocities, the states, and the angles that count turns."""

    def __init__(self, problem: AbsoluteProblem, x: Array, clearance: Clearance) -> None:
        layout = problem.layout
        self.problem, self._template = problem, x
        self._places = np.r_[HEADER : layout.turns, layout.turns : layout.held : 2]
        self._quaternions = slice(HEADER + layout.plain_rows, layout.v)
        self.start = x[self._places]
        self._clearance, self._last = clearance, x

    def state(self, t: float, y: Array) -> Array:
        """The whole state nearest to y on the constraints, so that drift in y does no harm."""
        if np.shape(y) != self.start.shape:
            raise ModelError(f"y has the shape {np.shape(y)}. Give one state of {len(self.start)} numbers.")
        x = self._template.copy()
        x[TIME], x[self._places] = t, y
        quaternions = x[self._quaternions].reshape(-1, 4)
        quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
        self.problem.serve(PROJECT, x)
        if not self.problem.serve(ACCELERATE, x):
            raise not_finite(self.problem, x) or SolverError(
                f"At t = {t:.9g} s the state is not finite. Tighten the tolerance."
            )
        self.problem.count_turns(x)
        self._clearance.check(x)
        return x

    def _check_way_to(self, x: Array) -> None:
        """A long step may pass through a shape. If x follows on from the last state, search between the two."""
        layout, last, self._last = self.problem.layout, self._last, x
        elapsed, plain = x[TIME] - last[TIME], layout.plain_rows
        moved, velocity = (x - last)[HEADER:][:plain], (x + last)[layout.v :][:plain] / 2
        if elapsed > 0 and np.linalg.norm(moved - elapsed * velocity) <= np.linalg.norm(moved) / 2:
            self._clearance.check_between(last, x)

    def rates(self, t: float, y: Array) -> Array:
        layout, x = self.problem.layout, self.state(t, y)
        if self._clearance.is_needed:
            self._check_way_to(x)
        q = np.asarray(y)[layout.plain_rows : layout.v - HEADER].reshape(-1, 4)
        spin = x[layout.v + layout.plain_rows : layout.v + layout.moving_rows].reshape(-1, 3)
        turning = 0.5 * np.column_stack(
            [-(q[:, 1:] * spin).sum(axis=1), q[:, :1] * spin + np.cross(q[:, 1:], spin)]
        )
        plain, accelerations = (
            x[layout.v : layout.v + layout.plain_rows],
            x[layout.a : layout.a + layout.state_rows],
        )
        return np.concatenate([plain, turning.ravel(), accelerations, x[layout.turns + 1 : layout.held : 2]])
