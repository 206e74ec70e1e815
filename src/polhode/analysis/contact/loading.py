"""A path of equilibria with contact: by arc length while nothing bears on a contact, and then by the parameter.

Friction remembers the way, so each equilibrium is the one that the last sinks into. Where a mode changes or the
model jumps, the step is halved until the place is known.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from polhode.analysis import path
from polhode.analysis.contact.finder import Finder, Sharing
from polhode.analysis.contact.stride import clear_share
from polhode.analysis.contact.support import Supported, TooFarError
from polhode.analysis.newton import way_between
from polhode.analysis.path import ARRIVED, Point, Station
from polhode.analysis.statics import Balance, solve_static
from polhode.errors import SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.touching import TOUCHING
from polhode.symbolic.parameter import Parameter, overriding

_LOCATED = 1e-5  # Of the spacing: how nearly a corner or a jump is found.
_LONGEST = 0.2  # In rad and in the model's size: a longer step may hide a jump.
_JUMP = 1e-3  # The same, for a step that hardly changes the parameter.
_SAME = 1e-12  # Of the scene's size: an overlap that is rounding.
_MOST_CORNERS = 40  # A pile has no end of them. Later ones lie between the points.


class Loading:
    def __init__(
        self, problem_at: Callable[[float], AbsoluteProblem], parameter: Parameter, spacing: float
    ) -> None:
        self._problem_at, self._parameter, self._spacing = problem_at, parameter, spacing
        self._sharing = Sharing(problem_at(0.0).system)

    def _problem(self, progress: float) -> AbsoluteProblem:
        problem = self._problem_at(progress)
        self._sharing.share(problem.system, self._parameter)
        return problem

    def follow(self, rest: Balance) -> list[Station]:
        assert isinstance(rest, Supported)
        if rest.loaded.any():
            return self._stepped([_station(rest, 0.0)], rest)
        points = path.follow(self._problem, rest.finished(), self._spacing, self._is_clear)
        if (last := points[-1]).progress < ARRIVED:
            assert isinstance(last.problem, AbsoluteProblem)
            rest = Supported(Finder(last.problem), last.x)
        return self._stepped([Station.of(point) for point in points], rest)

    def _is_clear(self, before: Point, after: Point) -> bool:
        assert isinstance(after.problem, AbsoluteProblem)
        finder = Finder(after.problem)
        points = finder.near(after.x, near := TOUCHING * finder.blueprint.size)
        if (points["gap"] < -_SAME * finder.blueprint.size).any():
            return False
        nothing = finder.touches(before.x, points[:0])
        move = way_between(after.problem, before.x, after.x)
        return clear_share(finder, nothing, np.zeros(0, bool), move, near) == 1

    def _settled(self, rest: Supported, progress: float, farthest: float) -> Supported:
        problem, x = self._problem(progress), rest.x.copy()
        problem.system.put_constants(x)
        with overriding(problem.system.parameters):  # A callback reads them as it runs.
            found = solve_static(rest.under(problem, x, farthest))
        assert isinstance(found, Supported)
        return found

    def _stepped(self, stations: list[Station], rest: Supported) -> list[Station]:
        """`rest` is the last station's. `beyond` is the nearest progress by which something is known to change."""
        progress, beyond, corners, least = stations[-1].progress, None, 0, _LOCATED * self._spacing
        if any(
            kind >= 0 for _, kind in rest.modes
        ):  # Friction at its limit sticks at once if the load turns back.
            with suppress(TooFarError, SolverError):
                rest = self._settled(rest, progress + least / 2, _JUMP)
        while progress < ARRIVED:
            is_located = beyond is not None and beyond - progress < least
            if beyond is None:
                goal = min((np.floor(progress / self._spacing + _SAME) + 1) * self._spacing, 1.0)
            else:
                goal = beyond if is_located else (progress + beyond) / 2
            try:
                found = self._settled(rest, goal, np.inf if is_located else _LONGEST)
            except (TooFarError, SolverError) as error:
                if is_located:
                    raise self._ended(rest, error) from None
                beyond = goal
                continue
            if found.modes != rest.modes and corners < _MOST_CORNERS and not (found.is_crowded or is_located):
                beyond = goal
                continue
            move = way_between(rest.problem, rest.x, found.x) / rest.problem.scaling.unit[rest.moving]
            size = np.abs(move).max(initial=0.0)
            if is_located:
                stations += [_station(rest, progress)] * bool(stations[-1].progress < progress)
                stations[-1].is_limit |= bool(size > _JUMP)
                corners += 1
            if beyond is None or is_located or size > _LONGEST / 4:
                stations.append(_station(found, goal))
                beyond = None
            rest, progress = found, goal
        return stations

    def _ended(self, rest: Supported, error: Exception) -> SolverError:
        value = rest.problem.system.parameters[self._parameter]
        return SolverError(
            f"The path of equilibria ends where {self._parameter.name!r} is {value:.5g}. {error}"
        )


def _station(rest: Supported, progress: float) -> Station:
    with overriding(rest.problem.system.parameters):
        return Station(rest.problem.system, rest.finished(), progress, notes=rest.notes)
