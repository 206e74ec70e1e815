"""Following equilibria as a parameter changes, through limit points, by arc length (Riks 1979)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polhode.analysis.newton import solve_saddle
from polhode.analysis.statics import Balance, finished, solve_static
from polhode.errors import SolverError
from polhode.formulations.absolute.problem import Problem
from polhode.symbolic.scalar import Array
from polhode.system.system import System

MOST_POINTS = 2000
_SHARPEST_BEND = 0.15  # In rad, between the tangents at two points.


@dataclass
class Point:
    problem: Problem
    x: Array
    progress: float  # 0 at the parameter's first value, and 1 at its last.
    tangent: Array  # Displacements, and then progress; of length one.
    is_limit: bool = False


def follow(system_at: Callable[[float], System], x: Array, spacing: float) -> list[Point]:
    """`system_at(progress)` gives the system. The points lie at most `spacing` apart along the path."""
    first = Problem(system_at(0.0))
    tracker = _Tracker(system_at, first)
    along = np.r_[np.zeros(first.layout.moving_rows), 1.0]
    x = solve_static(first, x, 1)
    slope = tracker.bordered(Balance(first, x), 0.0, along, 1.0, tangent=True)[0]
    # Displacements count by how far they would go if the path stayed straight, up to the model's size.
    tracker.reach = float(np.clip(np.nan_to_num(np.linalg.norm(slope[:-1]), nan=1.0), 1e-9, 1.0))
    tangent = tracker.bordered(Balance(first, x), 0.0, along, 1.0, tangent=True)[0]
    points, length = [Point(first, x, 0.0, tangent / np.linalg.norm(tangent))], spacing
    while len(points) < MOST_POINTS and length > 1e-9 * spacing:
        last = points[-1]
        point = tracker.advance(last, last.tangent, length)
        if point is None or point.tangent @ last.tangent < np.cos(_SHARPEST_BEND):
            length /= 2
            continue
        reached = [tracker.limit(last, point, length)] if point.tangent[-1] * last.tangent[-1] < 0 else []
        for new in (*reached, point):
            if new.progress >= 1 - 1e-12 and (
                end := tracker.advance(points[-1], along, 1 - points[-1].progress)
            ):
                return [
                    Point(p.problem, finished(p.problem, p.x), p.progress, p.tangent, p.is_limit)
                    for p in (*points, end)
                ]
            points.append(new)
        length = min(1.5 * length, spacing)
    raise SolverError(
        f"The path of equilibria does not reach the parameter's end value: it got at most "
        f"{max(point.progress for point in points):.1%} of the way in {len(points)} points. Give a nearer end. "
        "If the path forks there, give the model a small imperfection."
    )


class _Tracker:
    def __init__(self, system_at: Callable[[float], System], first: Problem) -> None:
        self._system_at, self._scaling, self.reach = system_at, first.scaling, 1.0

    def _problem(self, progress: float, x: Array) -> Problem:
        problem = Problem(self._system_at(progress))
        problem.scaling = self._scaling  # One measure for the whole path.
        problem.system.put_constants(x)
        return problem

    def bordered(
        self, balance: Balance, progress: float, normal: Array, miss: float, *, tangent: bool = False
    ) -> tuple[Array, Array]:
        """Newton's step with progress as one more unknown, and normal · step = miss as one more equation."""
        from scipy.sparse import block_array, csr_array, eye_array

        ahead, behind = (
            Balance(self._problem(progress + h, x), x)
            for h, x in ((1e-6, balance.x.copy()), (-1e-6, balance.x.copy()))
        )
        by_force, by_gap = (behind.force - ahead.force) / 2e-6, (behind.gap - ahead.gap) / 2e-6
        K, G = balance.matrices()
        size = max(np.abs(K.data).max(initial=0.0), np.abs(by_force).max(initial=0.0)) or 1.0
        K = K / size + 1e-13 * eye_array(K.shape[0])
        n, m = K.shape[0], G.shape[0]
        matrix = block_array(
            [
                [K, G.T, csr_array(by_force[:, None] / size)],
                [G, -1e-12 * eye_array(m), csr_array(by_gap[:, None])],
                [csr_array(normal[None, :-1] / self.reach), csr_array((1, m)), csr_array(normal[None, -1:])],
            ]
        )
        right = np.r_[np.zeros(n + m) if tangent else np.r_[balance.force / size, balance.gap], miss]
        solution, _ = solve_saddle(matrix, None, right, right[:0], 0.0)
        return np.r_[solution[:n] / self.reach, solution[-1]], solution[n:-1] * size

    def advance(self, start: Point, normal: Array, length: float) -> Point | None:
        """The equilibrium that lies `length` further along `normal`, or None if Newton does not find it."""
        x, progress, miss = start.x.copy(), start.progress, length
        for _ in range(12):
            problem = self._problem(progress, x)
            balance = Balance(problem, x)
            step, reactions = self.bordered(balance, progress, normal, miss)
            size = np.linalg.norm(step)
            if not size * self.reach < 1.0:
                return None
            if not miss and size < 1e-11:
                tangent = self.bordered(balance, progress, start.tangent, 1.0, tangent=True)[0]
                return Point(
                    problem,
                    balance.stepped(step[:-1] * self.reach, reactions),
                    progress,
                    tangent / np.linalg.norm(tangent),
                )
            x, progress, miss = balance.stepped(step[:-1] * self.reach, reactions), progress + step[-1], 0.0
        return None

    def limit(self, before: Point, after: Point, length: float) -> Point:
        """The point between the two at which the parameter turns back, by the secant method."""
        known, best = [(0.0, before.tangent[-1]), (length, after.tangent[-1])], before
        for _ in range(8):
            (a, slope_a), (b, slope_b) = known[-2:]
            if abs(slope_b) < 1e-9 or slope_a == slope_b:
                break
            guess = float(np.clip(b - slope_b * (b - a) / (slope_b - slope_a), 0.0, length))
            best = self.advance(before, before.tangent, guess) or best
            known.append((guess, best.tangent[-1]))
        return Point(best.problem, best.x, best.progress, best.tangent, is_limit=True)
