"""Solving a `Complementarity` by Newton's method on its modes: each point open or closed, each cone stuck or sliding.

From the modes of a nearby problem that takes a factorisation or two. If they do not settle, an interior-point
method finds them.
"""

from typing import NamedTuple

import numpy as np

from polhode.analysis.contact.complementarity import (
    GIVE,
    Complementarity,
    Factors,
    Laws,
    Solution,
    directions,
    lengths,
)
from polhode.analysis.contact.interior import from_within
from polhode.symbolic.scalar import Array

_MOST_TRIES = 14  # At the modes. The interior-point method costs about twice as many.
_EXACT, _ROUGH = 1e-12, 1e-6  # Of the largest force: the error aimed at, and the most that rounding excuses.
_ROUNDING = 2e-15
_AT_THE_EDGE = 0.999  # Of its limit: a force from within that is larger is taken to slide.


class Modes(NamedTuple):
    """A sliding cone has a `heading`, the direction of its force; and a `slip` and a `limit` as last seen."""

    closed: Array
    sliding: Array
    heading: Array
    slip: Array
    limit: Array


def solve_contact(problem: Complementarity, guess: Modes) -> tuple[Solution, Modes] | None:
    """None if there is no solution to be found."""
    found = _settled(problem, guess)
    if found is None:
        if (rough := from_within(problem)) is None:
            return None
        modes = _modes_of(problem, rough[1])
        found = _settled(problem, modes) or (*rough, modes)
    factors, solution, modes = found
    return factors.solve(solution), modes


def _settled(problem: Complementarity, modes: Modes) -> tuple[Factors, Solution, Modes] | None:
    for _ in range(_MOST_TRIES):
        try:
            factors = Factors(problem, _laws(problem, modes))
        except RuntimeError:
            return None
        if not np.isfinite((solution := factors.solve()).forces).all():
            return None
        if (better := _corrected(problem, modes, solution)) is None:
            return factors, solution, modes
        modes = better
    return None


def _laws(problem: Complementarity, modes: Modes) -> Laws:
    is_given, is_driven = ~np.isnan(problem.given), problem.driven.any(axis=1)
    touching, holds = (modes.closed | is_given)[problem.owner], modes.closed & ~is_given
    slides = touching & (modes.sliding | is_driven)
    heading = directions(np.where(is_driven[:, None], problem.driven, modes.heading))
    # Across its slip, a sliding cone is a spring of the stiffness limit / slip.
    total, is_stuck, bends = modes.slip + modes.limit, touching & ~slides, slides & ~is_driven
    ease = np.divide(modes.slip, total, out=np.zeros(len(total)), where=total > 0)
    across = np.where(bends, ease, ~is_stuck)
    on_force = np.r_[~holds, np.c_[~is_stuck, across].ravel()]
    right = np.r_[np.nan_to_num(problem.given), np.zeros(2 * len(total))]
    return Laws(on_force, 1 - on_force, right, heading, problem.coefficient * slides)


def _corrected(problem: Complementarity, modes: Modes, solution: Solution) -> Modes | None:
    """None if the solution obeys the laws."""
    (normal, friction), (gap, slip) = problem.split(solution.forces), problem.split(solution.travels)
    level = max(np.abs(solution.forces).max(), np.abs(problem.force).max(initial=0.0))
    blur = _ROUNDING * np.abs(solution.step).max(initial=0.0)
    little = min(_EXACT * level + blur / GIVE, _ROUGH * level)
    short = GIVE * little + blur + np.finfo(float).tiny
    is_given, is_free = ~np.isnan(problem.given), ~problem.driven.any(axis=1)
    closed = is_given | np.where(modes.closed, normal >= -little, gap < -short)
    was_closed = modes.closed | is_given
    limit, size, speed = (
        problem.coefficient * np.maximum(normal[problem.owner], 0.0),
        *map(lengths, (friction, slip)),
    )
    stays, lands = (closed & was_closed)[problem.owner] & is_free, (closed & ~was_closed)[problem.owner]
    breaks = stays & ~modes.sliding & (size > limit + little)
    goes_back = (np.vecdot(slip, modes.heading) > short) & (limit > little)
    sticks, goes_on = stays & modes.sliding & goes_back, stays & modes.sliding & ~goes_back
    against = -slip / np.maximum(speed, short)[:, None]
    is_askew = (lengths(friction - limit[:, None] * against) - little) * speed > limit * short
    is_askew |= size > limit + little
    if (closed == was_closed).all() and not (breaks | sticks | (goes_on & is_askew)).any():
        return None
    skids = lands & (speed > -problem.coefficient * gap[problem.owner])
    pushing = np.where((limit > little)[:, None], directions(friction), modes.heading)
    heading = np.where(breaks[:, None], friction, against + pushing * goes_on[:, None])
    return Modes(closed, breaks | goes_on | skids, directions(heading), np.where(breaks, 0.0, speed), limit)


def _modes_of(problem: Complementarity, rough: Solution) -> Modes:
    (normal, friction), (gap, slip) = problem.split(rough.forces), problem.split(rough.travels)
    limit = problem.coefficient * np.maximum(normal[problem.owner], 0.0)
    sliding = lengths(friction) > _AT_THE_EDGE * limit
    return Modes(np.sqrt(GIVE) * normal > gap, sliding, directions(friction), lengths(slip), limit)
