"""Following equilibria as a parameter changes, through limit points, by arc length (Riks 1979)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from polhode.analysis.bordered import Bordered
from polhode.analysis.crossings import Crossings, modes_at, switch_count
from polhode.analysis.settling import carried, state_values
from polhode.errors import SolverError
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import SuperLU

MOST_POINTS = 2000
_SHARPEST_BEND = 0.15  # In rad, between the tangents at two points.
_AT_A_CORNER = 1e-6  # Of the spacing: a step this short that changes a switch may bend as it will.
_CONVERGED = 1e-11  # A Newton step along the path's measure: a little above the rounding of a stiff model.
_MOST_ITERATIONS = 20  # If these do not suffice, a shorter step is cheaper than more.
_SLOW = 0.02  # If an iteration leaves more than this of the last one's step, the factors are made afresh.
_DIFFERENCE = 1e-6  # In progress, for the slope of the residual.
_GROWTH = 1.5  # Of a step after one that stood: less than undoes the halving after one that failed.
_SHORTEST = 1e-9  # Of the spacing: if no step this short can be taken, the path ends.
ARRIVED = 1 - 1e-12  # The progress that is the end, but for rounding.
_LEAST_REACH = 1e-9  # In model sizes, so that a parameter that moves nothing still gives a measure.
# Old factors serve if so many rounds bring the relative change down to this.
_REFINEMENTS, _REFINED = 4, 1e-9
_STATE_WEIGHT = 1e-3  # First-order states are noisier than positions, and converge less far.
_LEVEL = 1e-9  # A tangent with less progress in it is that of a limit point.
_SECANT_STEPS = 8  # They converge faster than linearly, from within one step of the limit point.


@dataclass
class Point:
    problem: Problem
    x: Array
    progress: float  # 0 at the parameter's first value, and 1 at its last.
    slope: Array  # Of all the unknowns, by arc length.
    tangent: Array  # Of the displacements, and then the progress; of length one.
    bend: Array | float = 0.0  # The slope's own slope, from the point before.
    is_limit: bool = False


@dataclass
class Station:
    """What is kept of an equilibrium on the path."""

    system: System
    x: Array
    progress: float
    is_limit: bool = False
    notes: Notes | None = None

    @classmethod
    def of(cls, point: Point) -> Station:
        return cls(point.problem.system, point.x, point.progress, point.is_limit)


def follow(
    problem_at: Callable[[float], Problem],
    x: Array,
    spacing: float,
    is_clear: Callable[[Point, Point], bool] = lambda before, after: True,
) -> list[Point]:
    """From the equilibrium x on. `problem_at(progress)` gives the problems, all in one scaling.

    The points lie at most `spacing` apart along the path. They end early where the way is no longer clear.
    """
    tracker, length = _Tracker(problem_at, x), spacing
    points = [tracker.first]
    while len(points) < MOST_POINTS and length > _SHORTEST * spacing:
        last = points[-1]
        point = tracker.advance(last, last.tangent, length)
        is_short = length < _AT_A_CORNER * spacing
        if point is None or not (
            _is_corner(last, point) if is_short else tracker.is_smooth(last, point, length)
        ):
            length /= 2
            continue
        # The end is found from the last point before it, and what lies beyond does not matter.
        if not is_clear(last, (point.progress >= ARRIVED and tracker.end(last, point)) or point):
            if is_short:
                return points
            length /= 2
            continue
        turns_back = point.tangent[-1] * last.tangent[-1] < 0
        if is_short:
            reached = [replace(point, bend=0.0, is_limit=turns_back)]
        else:
            reached = [tracker.limit(last, point, length), point] if turns_back else [point]
        for new in reached:
            if new.progress >= ARRIVED and (end := tracker.end(points[-1], new)):
                points.append(end)
                return points
            points.append(new)
        length = spacing if is_short else min(_GROWTH * length, spacing)
    raise SolverError(
        f"The path of equilibria does not reach the parameter's end value: it got at most "
        f"{max(point.progress for point in points):.1%} of the way in {len(points)} points. Give a nearer end. "
        "If the path forks there, give the model a small imperfection."
    )


def _is_straight(before: Point, after: Point) -> bool:
    return bool(after.tangent @ before.tangent >= np.cos(_SHARPEST_BEND))


def _is_corner(before: Point, after: Point) -> bool:
    """Whether a very short step may stand: a contact that closes, or a table's knot, gives the path a corner."""
    earlier, later = (modes_at(point.problem, point.x) for point in (before, after))
    return _is_straight(before, after) or not np.array_equal(earlier, later)


class _Tracker:
    def __init__(self, problem_at: Callable[[float], Problem], x: Array) -> None:
        problem = problem_at(0.0)
        self._problem_at, self._layout = problem_at, problem.layout
        self._along = np.r_[np.zeros(self._layout.moving_rows), 1.0]
        self._factors: SuperLU | None = None
        self._reach = 1.0
        with overriding(problem.system.parameters):
            self._equations = Bordered(problem, x)
            slope = self._slope(self._matrix(problem, x, 0.0, self._along, self._residual(problem, x)))
            # Displacements count by how far they would go if the path stayed straight, up to the model's size.
            size = np.linalg.norm(slope[: self._layout.moving_rows])
            self._reach = float(np.clip(np.nan_to_num(size, nan=1.0), _LEAST_REACH, 1.0))
            self.first = self._point(problem, x, 0.0, slope)

    def _problem(self, progress: float, x: Array) -> Problem:
        problem = self._problem_at(progress)
        problem.system.put_constants(x)
        return problem

    def _residual(self, problem: Problem, x: Array) -> Array:
        with overriding(problem.system.parameters):  # A callback reads them as it runs.
            return self._equations.residual(problem, x)

    def _matrix(
        self, problem: Problem, x: Array, progress: float, normal: Array, residual: Array
    ) -> csc_array:
        # Inwards, since the parameter may mean nothing beyond its range.
        h = _DIFFERENCE if progress < 0.5 else -_DIFFERENCE
        beside = self._residual(self._problem(progress + h, moved := x.copy()), moved)
        last_row = np.append(normal[:-1] / self._reach, normal[-1])
        with overriding(problem.system.parameters):
            return self._equations.matrix(problem, x, (beside - residual) / h, last_row)

    def _factorize(self, matrix: csc_array) -> SuperLU | None:
        from scipy.sparse.linalg import splu

        try:
            self._factors = splu(matrix)
        except RuntimeError:
            self._factors = None
        return self._factors

    def _slope(self, matrix: csc_array) -> Array:
        """The path's direction, by refinement with the last factors if they are near enough."""
        right = np.zeros(matrix.shape[0])
        right[-1] = 1.0
        if self._factors is not None:
            solution = self._factors.solve(right)
            for _ in range(_REFINEMENTS):
                solution += (change := self._factors.solve(right - matrix @ solution))
                if np.linalg.norm(self._measured(change)) < _REFINED * np.linalg.norm(
                    self._measured(solution)
                ):
                    return self._equations.with_units(solution)
        factors = self._factorize(matrix)
        return right * np.nan if factors is None else self._equations.with_units(factors.solve(right))

    def _measured(self, step: Array) -> Array:
        return np.append(step[: self._layout.moving_rows] / self._reach, step[-1])

    def _point(self, problem: Problem, x: Array, progress: float, slope: Array) -> Point:
        slope = slope / np.linalg.norm(self._measured(slope))
        with overriding(problem.system.parameters):
            x = self._equations.with_least_reactions(problem, x)
        return Point(problem, x, progress, slope, self._measured(slope))

    def _stepped(self, problem: Problem, x: Array, step: Array) -> Array:
        n, states = self._layout.moving_rows, self._layout.state_rows
        change = step[:states] * self._equations.unit
        moved = problem.moved(x, change[:n])
        state_values(problem, moved)[:] += change[n:]
        if self._equations.carrying.any():
            with overriding(problem.system.parameters):
                state_values(problem, moved)[:] += carried(problem, x, change[:n]) - self._equations.carried(
                    step
                )
        moved[self._layout.a + states :] += step[states:-1]
        return moved

    def advance(self, start: Point, normal: Array, length: float) -> Point | None:
        """The equilibrium that lies `length` further along `normal`, or None if Newton does not find it."""
        arc = length / (normal @ start.tangent)
        problem, x, progress, miss = start.problem, start.x, start.progress, length
        step = arc * (start.slope + arc / 2 * start.bend)
        if self._equations.carrying.any():  # The step must be linear in this point's matrix, for `_stepped`.
            step = arc * start.slope
            self._matrix(problem, x, progress, normal, self._residual(problem, x))
        size, is_slow = np.inf, True
        for _ in range(_MOST_ITERATIONS):
            if not np.linalg.norm(measured := self._measured(step)) * self._reach < 1.0:
                return None
            x, progress, miss = self._stepped(problem, x, step), progress + step[-1], miss - normal @ measured
            residual = self._residual(problem := self._problem(progress, x), x)
            if is_slow:
                self._factorize(self._matrix(problem, x, progress, normal, residual))
            if self._factors is None:
                return None
            step = self._equations.with_units(self._factors.solve(self._equations.right_side(residual, miss)))
            before, size = size, max(float(np.linalg.norm(self._measured(step))), self._state_change(x, step))
            if size < _CONVERGED:
                slope = self._slope(self._matrix(problem, x, progress, normal, residual))
                point = self._point(problem, self._stepped(problem, x, step), progress, slope)
                point.bend = (point.slope - start.slope) / arc if arc else 0.0
                return point if np.isfinite(slope).all() else None
            is_slow = size > _SLOW * before
        return None

    def _state_change(self, x: Array, step: Array) -> float:
        """Relative to the states' sizes, and scaled to their noise, which a small σ raises."""
        n, states = self._layout.moving_rows, self._layout.state_rows
        unit = self._equations.unit[n:]
        sizes = np.maximum(unit, np.abs(x[self._layout.v + n : self._layout.turns]))
        return _STATE_WEIGHT * float(np.abs(step[n:states] * unit / sizes).max(initial=0.0))

    def is_smooth(self, before: Point, after: Point, length: float) -> bool:
        """Whether a step may stand: it bends little, and passes through no contact."""
        if not _is_straight(before, after):
            return False
        if not switch_count(before.problem):
            return True
        n = self._layout.moving_rows
        move = length * (before.slope + after.slope)[:n] / 2 * self._equations.unit[:n]
        with overriding(before.problem.system.parameters):
            return not Crossings(before.problem, before.x, move).passes_through

    def end(self, before: Point, after: Point) -> Point | None:
        """The point at the parameter's last value, which lies between the two."""
        nearer = min(
            before, after, key=lambda point: abs(1 - point.progress) / (abs(point.tangent[-1]) + _LEVEL)
        )
        return self.advance(replace(nearer, bend=0.0), self._along, 1 - nearer.progress)

    def limit(self, before: Point, after: Point, length: float) -> Point:
        """The point between the two at which the parameter turns back, by the secant method."""
        known, best = [(0.0, before.tangent[-1]), (length, after.tangent[-1])], before
        for _ in range(_SECANT_STEPS):
            (a, slope_a), (b, slope_b) = known[-2:]
            if abs(slope_b) < _LEVEL or slope_a == slope_b:
                break
            guess = float(np.clip(b - slope_b * (b - a) / (slope_b - slope_a), 0.0, length))
            best = self.advance(before, before.tangent, guess) or best
            known.append((guess, best.tangent[-1]))
        return replace(best, is_limit=True)
