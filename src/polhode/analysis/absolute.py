"""The way from any problem to absolute coordinates, which are the system's own layout.

Statics and linearisation take it for what concerns elements and not equations: to name one in a message,
to test one law alone, to find shapes that touch, and to choose states by joint and body.
"""

import numpy as np

from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array


def in_absolute(problem: Problem, x: Array) -> tuple[AbsoluteProblem, Array]:
    """A state that has to be converted has zeros for its accelerations and multipliers."""
    if isinstance(problem, AbsoluteProblem):
        return problem, x
    return AbsoluteProblem(problem.system), problem.expanded(x)


def by_own_rows(problem: Problem, x: Array, slopes: Array) -> Array:
    """Slopes by the system's moving rows, as slopes by the problem's. x is at rest unless these are the same."""
    if isinstance(problem, AbsoluteProblem):
        return slopes
    own, whole = problem.layout, problem.system.layout
    states = np.tile(x, (own.moving_rows, 1))
    states[:, own.v : own.v + own.moving_rows] = np.eye(own.moving_rows)
    return slopes @ problem.expanded(states)[:, whole.v : whole.v + whole.moving_rows].T


def refuse_motion(problem: Problem, x: Array, spin: Array | float = 0.0) -> None:
    """Only in absolute coordinates can a driver be stopped, or a motion be watched from a frame that turns."""
    if isinstance(problem, AbsoluteProblem):
        return
    whole, bound = problem.system.layout, problem.bound_rows
    moving = np.flatnonzero(problem.expanded(x)[whole.v : whole.v + whole.moving_rows]).tolist()
    lacking = x[problem.layout.a + bound] - problem.vector("residual", x)[bound]  # What their drivers demand.
    moving += map(problem.system_row, bound[lacking != 0])
    if moving or np.any(spin):
        raise ModelError(
            f"{repr(whole.owner_of(moving[0])) if moving else 'The frame'} moves, and in the {problem.name} "
            "formulation statics and linearisation are about rest. Use absolute coordinates."
        )
