"""Solving a `Complementarity` by Newton's method on its modes: each point open or closed, each cone stuck or sliding.

From the modes of a nearby problem that takes a factorisation or two. If they do not settle, an interior-point
method finds them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import diags_array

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
_LAST_TRIES = 5  # From the modes of the stiffened problem.
_EXACT, _ROUGH = 1e-12, 1e-6  # Of the largest force: the error aimed at, and the most that rounding excuses.
_ROUNDING = 2e-15
_BACKWARDS = 0.7  # The cosine between a slip and its force from which the cone is tried as stuck.
_JAM = 1e3
_AT_THE_EDGE = 0.999  # Of its limit: a force from within that is larger is taken to slide.


class Modes(NamedTuple):
    """A sliding cone has a `heading`, the direction of its force; and a `slip` and a `limit` as last seen."""

    closed: Array
    sliding: Array
    heading: Array
    slip: Array
    limit: Array


def solve_contact(
    problem: Complementarity, guess: Modes, stiffening: Array | None = None
) -> tuple[Solution, Modes] | None:
    """None if there is no solution to be found.

    If H is not positive there may be none near by. With `stiffening` on its diagonal it is, and that will then do.
    """
    found = _settled(problem, guess, _MOST_TRIES)
    stiff = problem if stiffening is None else replace(problem, H=problem.H + diags_array(stiffening))
    if found is None and stiff is not problem:
        found = _settled(stiff, guess, _MOST_TRIES)
    if found is None:
        if (rough := from_within(stiff)) is None:
            return None
        modes = _modes_of(stiff, rough)
        if (found := _settled(stiff, modes, _MOST_TRIES)) is None:
            return _unrefined(stiff, rough), modes
    if found[0].problem is not problem:
        found = _settled(problem, found[2], _LAST_TRIES) or found
    return _rigid(*found)


def _rigid(factors: Factors, solution: Solution, modes: Modes) -> tuple[Solution, Modes]:
    """Take out what the rows have given. Where gaps are as small as that, it changes modes, and takes rounds."""
    problem, refined = factors.problem, factors.solve(solution)
    normal, friction = problem.split(refined.forces)
    excess = np.r_[-normal, lengths(friction) - problem.coefficient * normal[problem.owner]].max()
    level = problem.level(refined.forces)
    gap, slip = problem.split(refined.travels)
    backwards = np.vecdot(slip, modes.heading)[modes.sliding & ~problem.is_driven]
    wrong_way = np.r_[-gap[~modes.closed & np.isnan(problem.given)], backwards].max(initial=0.0)
    if excess <= _EXACT * level and wrong_way <= _ROUNDING * max(
        level, np.abs(refined.step).max(initial=0.0)
    ):
        return refined, modes
    for _ in range(_LAST_TRIES):
        found = _settled(
            replace(problem, offset=problem.offset - problem.give * solution.forces), modes, _LAST_TRIES
        )
        if found is None:
            return (refined if excess <= _ROUGH * level else _unrefined(problem, solution)), modes
        before, (_, solution, modes) = solution.forces, found
        if np.abs(solution.forces - before).max() < GIVE * level:
            break
    return _unrefined(problem, solution), modes


def _unrefined(problem: Complementarity, solution: Solution) -> Solution:
    """Its travels show what the rows give only if that is far more than any load explains, as in a jam."""
    given = problem.give * solution.forces
    return solution._replace(travels=solution.travels - given * (solution.forces > _JAM))


def _settled(problem: Complementarity, modes: Modes, tries: int) -> tuple[Factors, Solution, Modes] | None:
    for _ in range(tries):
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
    is_given, is_driven = ~np.isnan(problem.given), problem.is_driven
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
    level = problem.level(solution.forces)
    blur = _ROUNDING * np.abs(solution.step).max(initial=0.0)
    little = min(_EXACT * level + blur / GIVE, _ROUGH * level)
    short = GIVE * little + blur + np.finfo(float).tiny
    is_given, is_free = ~np.isnan(problem.given), ~problem.is_driven
    closed = is_given | np.where(modes.closed, normal >= -little, gap < -short)
    was_closed = modes.closed | is_given
    limit, size, speed = (
        problem.coefficient * np.maximum(normal[problem.owner], 0.0),
        *map(lengths, (friction, slip)),
    )
    stays, lands = (closed & was_closed)[problem.owner] & is_free, (closed & ~was_closed)[problem.owner]
    breaks = stays & ~modes.sliding & (size > limit + little)
    goes_back = (np.vecdot(slip, modes.heading) > short + _BACKWARDS * speed) & (limit > little)
    sticks, goes_on = stays & modes.sliding & goes_back, stays & modes.sliding & ~goes_back
    against = -slip / np.maximum(speed, short)[:, None]
    is_askew = (lengths(friction - limit[:, None] * against) - little) * speed > limit * short
    is_askew |= size > limit + little
    if (closed == was_closed).all() and not (breaks | sticks | (goes_on & is_askew)).any():
        return None
    skids = lands & (speed > -problem.coefficient * gap[problem.owner])
    # The force's direction is the steadier guide: a short slip may point anywhere.
    heading = np.where((breaks | (goes_on & (limit > little)))[:, None], friction, against)
    return Modes(closed, breaks | goes_on | skids, directions(heading), np.where(breaks, 0.0, speed), limit)


def _modes_of(problem: Complementarity, rough: Solution) -> Modes:
    (normal, friction), (gap, slip) = problem.split(rough.forces), problem.split(rough.travels)
    limit = problem.coefficient * np.maximum(normal[problem.owner], 0.0)
    sliding = lengths(friction) > _AT_THE_EDGE * limit
    return Modes(np.sqrt(GIVE) * normal > gap, sliding, directions(friction), lengths(slip), limit)
