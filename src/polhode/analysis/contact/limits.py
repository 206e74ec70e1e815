"""The limits of friction that follow the joints' loads, at one state, by the method of a run."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from polhode.analysis.contact.touches import Touches
from polhode.formulations.problem import Problem
from polhode.runtime.constraints.limits import MOST_ROUNDS, PROBE, relaxation
from polhode.symbolic.scalar import Array

_AGREED = 1e-11  # Of the largest limit or reaction: the linear problems are solved no better.
T = TypeVar("T")


def dry_limits(problem: Problem, touches: Touches, x: Array) -> Array:
    """By point, the limit of a row of dry friction, for the multipliers in x."""
    limits, loads = touches.rules["stiffness"].copy(), touches.blueprint.loads
    if loads is not None:
        limits += np.r_[0.0, loads.at(problem, x)][touches.rules["limit"]]
    return limits * touches.is_dry


def agreed(
    problem: Problem, touches: Touches, x: Array, solve: Callable[[Array], tuple[T, Array]]
) -> T | None:
    """`solve(limits)` gives a solution, and a state with its multipliers. None if friction jams."""
    limits, before, share = dry_limits(problem, touches, x), None, PROBE
    layout, units = problem.layout, problem.scaling.unit / touches.blueprint.size
    for _ in range(MOST_ROUNDS):
        solution, whole = solve(limits)
        miss = dry_limits(problem, touches, whole) - limits
        reactions = (whole[layout.a :] * units)[layout.state_rows :]
        if not np.abs(miss).max() > _AGREED * np.abs(np.r_[limits, reactions]).max():
            return solution
        if before is not None:
            share = relaxation(share, before @ (miss - before), (miss - before) @ (miss - before))
        limits, before = np.maximum(limits + share * miss, 0.0), miss
    return None
