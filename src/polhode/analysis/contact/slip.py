"""The slip of a static solve's steps.

Newton's method may overshoot, and friction would then keep what it had gone too far. So a sliding cone remembers
its last slip, and takes that back before it sticks. A stuck one owes what a straight step has let it slip.
"""

import numpy as np
from scipy.sparse import diags_array, vstack

from polhode.analysis.contact.complementarity import GIVE
from polhode.analysis.contact.memory import CLOSED, Memory
from polhode.analysis.contact.touches import Touches
from polhode.analysis.newton import mass_and_gradients, solve_saddle
from polhode.analysis.statics import Balance
from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array

_STRAIGHT = 1e-7  # A move, free of units, whose square is rounding.
_CORRECTIONS = 3  # Of Newton's method, on the slip of one step.
_LONGEST_CORRECTION = 0.1  # Free of units. A longer one comes from rows that nearly repeat each other.


def _slipped(problem: Problem, start: Touches, end: Touches, move: Array) -> Array:
    """By row, by Simpson's rule."""
    if np.abs(move / problem.scaling.unit[: len(move)]).max() < _STRAIGHT:
        return start.gradients @ move
    middle = start.at(problem.moved(start.x, move / 2))
    return (start.slips(move) + 4 * middle.slips(move) + end.slips(move)) / 6


def owed_after(problem: Problem, plan: Memory, end: Touches, move: Array, share: float) -> Array:
    """The slips to remember after a move, which is this share of the one that the `plan` was made for."""
    start, slips = plan.touches, np.zeros(len(plan.slips))
    if (acts := plan.forces[start.owner] > 0).any():
        made = start.of_cones(_slipped(problem, start, end, move))
        planned, owed = start.of_cones(start.gradients @ move), start.of_cones(plan.slips)
        goes_back = (np.vecdot(owed, planned) < 0)[:, None]
        left = np.where(plan.sliding[:, None], made + owed * goes_back, made - planned + (1 - share) * owed)
        start.of_cones(slips)[:] = left * acts[:, None]
    return slips


def put_back(start: Balance, memory: Memory, gaps: Array, joint_gaps: Array, length: float) -> None:
    """Undo what stuck points owe, before a point that lands makes it final. The closed ones get these `gaps`."""
    problem, end, slips = start.problem, memory.touches, memory.slips
    count, unit = end.count, problem.scaling.unit[start.moving]
    stuck = (memory.forces[end.owner] > 0) & ~memory.sliding
    held = np.r_[memory.closed & end.is_rigid, np.repeat(stuck, 2)]
    for _ in range(_CORRECTIONS):
        if np.abs(slips[held]).max(initial=0.0) < CLOSED * end.blueprint.size:
            break
        there, misses = (
            Balance(problem, end.x, start.observer),
            np.r_[end.points["gap"] - gaps, slips[count:]],
        )
        rows = vstack([mass_and_gradients(problem, end.x)[1], end.gradients[held] * (unit / length)])
        wanted = np.r_[there.gap - joint_gaps, -misses[held] / length]
        step = solve_saddle(diags_array(start.weights), rows, 0 * unit, wanted, GIVE)[0]
        if not np.abs(step).max() < _LONGEST_CORRECTION:
            break
        before, end = end, end.at(there.stepped(step, 0 * joint_gaps))
        slips[count:] += _slipped(problem, before, end, step * unit)[count:] * held[count:]
    memory.touches = end
