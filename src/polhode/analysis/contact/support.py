"""The static equations with the forces of contact in them.

Each step of the solve is one of a slow fall: the gaps are made linear, and friction opposes the step's slip. It
ends where a new point closes. Newton's method may overshoot, and friction would then keep what it had gone too
far. So each cone remembers its last slip, and takes that back before it sticks.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from polhode.analysis.contact.complementarity import GIVE, Complementarity, Solution, directions, lengths
from polhode.analysis.contact.coulomb import Modes, solve_contact
from polhode.analysis.contact.finder import Finder, matches
from polhode.analysis.contact.stride import clear_share, leads_somewhere, travels_of
from polhode.analysis.contact.touches import ROLLING, SLIDING, Touches
from polhode.analysis.newton import mass_and_gradients, scaled, solve_saddle
from polhode.analysis.statics import Balance
from polhode.analysis.turning import Observer
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import FOLLOWED
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.collision.geometry import TOUCH
from polhode.simulation.meshes import has_mesh
from polhode.simulation.touching import TOUCHING, overlap_of
from polhode.symbolic.scalar import Array

UNLOADED = 1e-10  # Of the largest force: any less is rounding.
_SAME_FORCES = 1e-6  # Of the largest: forces that differ by less have the same stiffness.
_AT_THE_LIMIT = 1e-7  # Friction within this share of its limit is at it.
_NOISE = 1e-14  # The same, for what is not even kept.
_STILL = 1e-6  # Of the fastest port's speed, and of the scene's size each second: a slower slip is none.
_CLOSED = 10 * TOUCH  # Of the scene's size: a run takes a smaller gap as closed.
_ROUNDINGS = 64  # A gap or a slip within so many is none, and must not stress redundant points.
# Steps end at landings until these, each counted by its points or as a few, add up to so many.
_LOCATED, _FEW = 400, 4
_NEAR = (
    0.05  # From then on, and in a crowd, points within this share of the scene's size close within a step.
)
_LIFTED = 0.01  # Of the scene's size.
_LEAST_DAMPING = 1e-6  # Of the contact forces on a row. With less, their rounding would move what is loose.
_LIGHTEST = 1e-3  # Of its mechanism's typical inertia: the damping of a part that has less.
_STIFFEST = (
    1e-2  # The forces are measured against this share of the stiffness at least, so contacts are stiffer.
)
_JAMMED = 1e-10  # Of the model's size: an overlap that a step leaves is more than its error.
_CORRECTIONS = 3  # Of Newton's method, on the slip of one step.
_LONGEST_CORRECTION = 0.1  # Free of units. A longer one comes from rows that nearly repeat each other.
_MOST_FORGOTTEN = 3
_MOST_JOURNEYS = 20  # How often a solve that does not gain may go on, as something is still on its way.


class TooFarError(Exception):
    """A solve has moved the model farther than it was allowed to."""


@dataclass
class _Course:
    """What a whole solve counts."""

    farthest: float = np.inf
    way: Array | float = 0.0  # The sum of its steps.
    landings: int = 0
    journeys: int = 0
    forgotten: int = 0


@dataclass
class _Past:
    """What the last step leaves, by point. Forces and slips are vectors, since the rows' axes are chosen anew."""

    touches: Touches
    travel: float  # The most of any port since the points were found.
    stiffness: csr_array | None  # That of the contacts, as it was then.
    forces: Array
    slips: Array
    closed: Array
    sliding: Array  # For each kind of cone.
    slack: Array  # The gap that a point began with, if that is as good as closed.
    course: _Course
    was_jammed: bool  # Whether no step could take out an overlap.
    was_plain: bool  # Whether no gap or slip had a say in the forces.


def least_speed(touches: Touches, rates: Array) -> float:
    """The speed below which a row counts as at rest."""
    twists, size = np.abs(touches.jacobian @ rates).reshape(-1, 2, 3), touches.blueprint.size
    return _STILL * float(twists[:, 0].max() + size * (twists[:, 1].max() + 1.0))


def driven_directions(touches: Touches, rates: Array) -> Array:
    """By cone, the direction of its force if these rates make it slip, and otherwise zero."""
    slips = touches.of_cones(touches.gradients @ rates)
    return -directions(slips) * (lengths(slips) > least_speed(touches, rates))[:, None]


class Supported(Balance):
    """`forces` are by row of `touches`, and in N."""

    def __init__(
        self, finder: Finder, x: Array, observer: Observer | None = None, past: _Past | None = None
    ) -> None:
        super().__init__(finder.problem, x, observer)
        self.finder, size, length = finder, finder.blueprint.size, finder.length
        self._course = past.course if past else _Course()
        self.is_crowded = len(finder.blueprint.bodies) > FOLLOWED
        self._locates = not self.is_crowded and self._course.landings <= _LOCATED
        self._near = size * (TOUCHING if self._locates else _NEAR)
        self._blur = _ROUNDINGS * self.problem.rounding(x) * length
        self.blur, self._is_jammed = self._blur / length, past is not None and past.was_jammed
        self.touches = touches = self._recall(past)
        self.is_plain = not touches.count or (past is not None and past.was_plain)
        self._W = csr_array(touches.gradients @ diags_array(self.problem.scaling.unit[self.moving] / length))
        self.support = self._W.T @ self.forces * length
        self.force = self.force + self.support
        self.borne = touches.borne(self.forces) * self.problem.scaling.unit[self.moving]
        normal = self.forces[: touches.count]
        self._miss = self._sharp(self._gaps + self._depths(normal)) * ~touches.is_dry
        self._miss = np.where(normal > 0, self._miss, np.minimum(self._miss, 0.0))
        owed = touches.of_cones(self._slips)[~self._sliding]
        self.violation = np.abs(np.r_[self._miss, owed.ravel()]).max(initial=0.0) / length
        self._planned = self.forces, self._closed, self._sliding

    def _sharp(self, values: Array) -> Array:
        return np.where(np.abs(values) > self._blur, values, 0.0)

    def _found(self, past: _Past | None) -> tuple[Touches, Array]:
        """The points that are near or were closed, and the number that each had before, or -1."""
        if past is None:
            points = self.finder.near(self.x, self._near)
            return self.finder.touches(self.x, points), np.full(len(points), -1)
        # A point that has only just lifted off stays, or it would end every other step.
        gaps, size = past.touches.points["gap"], self.finder.blueprint.size
        stays = past.closed | (gaps < _LIFTED * size)
        points = self.finder.near(self.x, self._near + 2 * gaps[stays].max(initial=0.0))
        known = matches(points, past.touches.points)
        takes_part = (points["gap"] <= self._near) | np.append(stays, False)[known]
        return self.finder.touches(self.x, points[takes_part]), known[takes_part]

    def _recall(self, past: _Past | None) -> Touches:
        """Find the points that take part, and give them what the last step left."""
        finder = self.finder
        # Nothing else can have closed, and the detector's choices would only add noise.
        if past is not None and past.travel < TOUCHING * finder.blueprint.size / 2:
            touches, known = past.touches, np.arange(past.touches.count)
            self._travel, self._stiffness = past.travel, past.stiffness
        else:
            touches, known = self._found(past)
            self._travel, self._stiffness = 0.0, None
        gap, count = touches.points["gap"], touches.count

        def recalled(values: Array) -> Array:
            return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])[known]

        if past is None:
            is_flush = (gap > -TOUCHING * touches.points["span"]) & (
                gap < _CLOSED * finder.blueprint.size * (touches.points["key"] >= 0)
            )
            self._slack = self._sharp(gap) * (is_flush & touches.is_rigid)
            self.forces, self._slips = np.zeros((2, len(touches.point_of_row)))
            self._closed, self._sliding = np.zeros(count, bool), np.zeros(len(touches.owner), bool)
        else:
            self._slack, self._closed = recalled(past.slack), recalled(past.closed)
            self.forces = touches.values(recalled(past.forces))
            self._slips = self._sharp(touches.values(recalled(past.slips)))
            self._sliding = recalled(past.sliding)[touches.owner, touches.resists]
        normal = np.where(touches.is_dry, touches.rules["stiffness"], self.forces[:count])
        self.forces[:count] = normal * (normal > _NOISE * normal.max(initial=0.0))
        self._gaps = np.where(touches.is_rigid, self._sharp(gap - self._slack), gap)
        self._closed |= (known < 0) & (self._gaps <= self._blur)
        return touches

    def _depths(self, normal: Array) -> Array:
        """The overlaps at which compliant points have these forces."""
        rules, soft, depths = self.touches.rules, self.touches.is_compliant, np.zeros(len(normal))
        stiffness = np.maximum(
            rules["stiffness"] * self.touches.points["weight"], UNLOADED * rules["stiffness"]
        )
        depths[soft] = (np.maximum(normal[soft], 0.0) / stiffness[soft]) ** (1 / rules["exponent"][soft])
        return depths

    @property
    def loaded(self) -> Array:
        """By point. A row of dry friction always is."""
        normal = self.forces[: self.touches.count]
        return normal > UNLOADED * normal.max(initial=0.0)

    @property
    def modes(self) -> set[tuple[int, int]]:
        """The keys of the pairs that bear load, each with -1; and with each kind of friction that is at its limit."""
        touches, loaded, keys = self.touches, self.loaded, self.touches.points["key"]
        limits = touches.coefficient * self.forces[touches.owner]
        has_more = lengths(touches.of_cones(self.forces)) < (1 - _AT_THE_LIMIT) * limits
        cones = np.c_[keys[touches.owner], touches.resists][loaded[touches.owner]]
        spent = set(map(tuple, cones.tolist())) - set(
            map(tuple, cones[has_more[loaded[touches.owner]]].tolist())
        )
        return {(key, -1) for key in keys[loaded].tolist()} | spent

    @property
    def notes(self) -> Notes:
        return self.touches.notes(self.forces, self.loaded)

    @cached_property
    def weights(self) -> Array:
        """By their inertias, free bodies fall together, and a robot falls as it is posed."""
        scaling, moving = self.problem.scaling, self.moving
        if has_mesh(self.problem.system) or not self.finder.blueprint.bodies:
            return np.ones(moving.stop)
        inertias = np.maximum(scaling.own_inertia, _LIGHTEST * scaling.inertia)[moving]
        return inertias / inertias.max()

    def matrices(self) -> tuple[csr_array, csr_array]:
        stiffness, G = super().matrices()
        if self._stiffness is None and self.forces.any():
            self._stiffness = -scaled(self.problem, self.touches.load_slopes(self.forces))
        if self._stiffness is not None:
            stiffness = stiffness + self._stiffness
        return stiffness, G

    def solve(self, H: csr_array, G: csr_array, force: Array, measure: float) -> tuple[Array, Array, Array]:
        touches, length, count = self.touches, self.finder.length, self.touches.count
        if not count:
            return super().solve(H, G, force, measure)
        loads, normal = force - self.support, self.forces[:count]
        level = max(np.abs(loads).max(initial=0.0), normal.max() * length)
        scale = max(level, _STIFFEST * measure)
        # A compliant point's law is made linear in its force: by the tangent, or if it has none by a secant.
        about = np.where(normal > 0, normal, (level or scale) / length)
        slope = (
            self._depths(about) / about / np.where(normal > 0, np.maximum(touches.rules["exponent"], 1), 1)
        )
        offset = np.r_[self._gaps + self._depths(normal) - slope * normal, self._slips[count:]] / length
        rates = self.x[self.problem.layout.v :][self.moving]
        problem = Complementarity(
            H=csr_array(H * (measure / scale) + diags_array(_LEAST_DAMPING * self.borne / scale)),
            G=G,
            W=self._W,
            force=loads / scale,
            gap=self._sharp(self.gap * length) / length,
            offset=offset,
            compliance=slope * scale / length**2,
            given=np.where(touches.is_dry, normal * length / scale, np.nan),
            owner=touches.owner,
            coefficient=touches.coefficient,
            driven=driven_directions(touches, rates),
        )
        slips, frictions = touches.of_cones(offset), touches.of_cones(self.forces)
        heading = directions(np.where(frictions.any(axis=1, keepdims=True), frictions, -slips))
        limit = touches.coefficient * normal[touches.owner] * length / scale
        guess = Modes(self._closed, self._sliding, heading, lengths(slips), limit)
        reactions = (self.x[self.problem.layout.a :] * self.problem.scaling.unit)[
            self.problem.layout.state_rows :
        ]
        stiffening = abs(G).T @ np.abs(reactions)
        if self._stiffness is not None:
            stiffening = (
                stiffening + (abs(self._stiffness).sum(axis=0) + abs(self._stiffness).sum(axis=1)) / 2
            )
        found = solve_contact(problem, guess, stiffening / scale)
        self._is_jammed = found is not None and self._left(found[0]).min() < -_JAMMED
        if found is not None and self._is_jammed:
            if (parting := self._parting(problem)) is not None:
                self._is_jammed, self._planned = False, (self.forces, self._closed, self._sliding)
                return parting, 0 * self.gap, self.support
            # The forces of a jam have no bound, and would drown all others. A slight one counts as closed.
            offset[:count] -= (left := self._left(found[0]))
            is_slight = self._slack + left * length > -TOUCHING * touches.points["span"]
            self._slack, self._is_jammed = self._slack + left * length * is_slight, not is_slight.all()
            found = solve_contact(problem, guess, stiffening / scale)
        if found is None:
            return force * np.nan, self.gap * np.nan, force * np.nan
        solution, modes = found
        forces = solution.forces * scale / length
        forces[:count] = np.maximum(forces[:count], 0.0)
        self._planned = forces, modes.closed, modes.sliding | problem.is_driven
        return solution.step, solution.reactions * scale, self._W.T @ forces * length

    def _left(self, solution: Solution) -> Array:
        """The overlaps of the rigid points that press."""
        count = self.touches.count
        return np.minimum(solution.travels[:count], 0.0) * (
            self.touches.is_rigid & (solution.forces[:count] > 0)
        )

    def _parting(self, problem: Complementarity) -> Array | None:
        """The least step that takes out the overlaps if friction lets it. It may wedge what a curved way left."""
        count, none = self.touches.count, np.zeros(0)
        if problem.offset[:count][self.touches.is_rigid].min() >= -_JAMMED:
            return None
        bare = replace(
            problem,
            H=csr_array(diags_array(self.weights)),
            W=problem.W[:count],
            force=0 * problem.force,
            offset=problem.offset[:count],
            given=np.where(self.touches.is_rigid, np.nan, 0.0),
            owner=problem.owner[:0],
            coefficient=none,
            driven=problem.driven[:0],
        )
        found = solve_contact(bare, Modes(bare.offset < 0, none > 0, bare.driven, none, none))
        return found[0].step if found is not None and self._left(found[0]).min() >= -_JAMMED else None

    def clear_share(self, step: Array) -> float:
        move = step * self.problem.scaling.unit[self.moving]
        share = clear_share(self.finder, self.touches, self._planned[1], move, self._near)
        self._course.landings += (share < 1) * max(len(self.touches.points[~self.touches.is_dry]), _FEW)
        return share

    def after(self, x: Array, step: Array, share: float) -> "Supported":
        touches, (forces, closed, sliding) = self.touches, self._planned
        self._course.way = self._course.way + step
        if np.abs(self._course.way).max() > self._course.farthest:
            raise TooFarError
        end, slips = touches.at(x), np.zeros(len(forces))
        move = step * self.problem.scaling.unit[self.moving]
        acts = forces[touches.owner] > 0
        if acts.any():
            made = touches.of_cones(self._slipped(touches, end, move))
            planned, owed = touches.of_cones(touches.gradients @ move), touches.of_cones(self._slips)
            goes_back = (np.vecdot(owed, planned) < 0)[:, None]
            left = np.where(sliding[:, None], made + owed * goes_back, made - planned + (1 - share) * owed)
            touches.of_cones(slips)[:] = left * acts[:, None]
            if share < 1 and self._locates and self.problem.layout.state_rows == self.moving.stop:
                end = self._put_back(
                    end, slips, np.r_[closed & touches.is_rigid, np.repeat(acts & ~sliding, 2)], share
                )
        was_plain = not self._slips.any() and not self._gaps[closed & touches.is_rigid].any()
        past = self._past(end, forces, slips, closed, sliding, was_plain=was_plain)
        past.travel = self._travel + travels_of(self.finder, (touches.jacobian @ move).reshape(-1, 6)).max()
        if np.allclose(forces, self.forces, rtol=0, atol=_SAME_FORCES * np.abs(forces).max(initial=0.0)):
            past.stiffness = self._stiffness
        return Supported(self.finder, end.x, self.observer, past)

    def _slipped(self, start: Touches, end: Touches, move: Array) -> Array:
        """By Simpson's rule, unless the move is so short that it is straight."""
        if np.abs(move / self.problem.scaling.unit[self.moving]).max() ** 2 < self.blur:
            return start.gradients @ move
        middle = start.at(self.problem.moved(start.x, move / 2))
        return (start.slips(move) + 4 * middle.slips(move) + end.slips(move)) / 6

    def _put_back(self, end: Touches, slips: Array, held: Array, share: float) -> Touches:
        """Undo what a straight step has let the stuck points slip, before a point that lands makes that final."""
        count, length, unit = end.count, self.finder.length, self.problem.scaling.unit[self.moving]
        for _ in range(_CORRECTIONS):
            if np.abs(slips[held]).max(initial=0.0) < _CLOSED * end.blueprint.size:
                break
            there, misses = Balance(self.problem, end.x, self.observer), slips.copy()
            misses[:count] = end.points["gap"] - self._slack - (1 - share) * np.maximum(self._gaps, 0.0)
            rows = vstack([mass_and_gradients(self.problem, end.x)[1], end.gradients[held] * (unit / length)])
            gaps = np.r_[there.gap - (1 - share) * self.gap, -misses[held] / length]
            step = solve_saddle(diags_array(self.weights), rows, 0 * unit, gaps, GIVE)[0]
            if not np.abs(step).max() < _LONGEST_CORRECTION:
                break
            start, end = end, end.at(there.stepped(step, 0 * self.gap))
            slips[count:] += self._slipped(start, end, step * unit)[count:] * held[count:]
        return end

    def _past(
        self, at: Touches, forces: Array, slips: Array, closed: Array, sliding: Array, *, was_plain: bool
    ) -> _Past:
        by_kind = np.zeros((at.count, 3), bool)
        by_kind[at.owner, at.resists] = sliding
        vectors = at.vectors(forces), at.vectors(slips)
        return _Past(
            at,
            np.inf,
            None,
            *vectors,
            closed,
            by_kind,
            self._slack,
            self._course,
            self._is_jammed,
            was_plain,
        )

    def under(self, problem: Problem, x: Array, farthest: float = np.inf) -> "Supported":
        assert isinstance(problem, AbsoluteProblem)
        past = self._past(
            self.touches, self.forces, 0 * self._slips, self._closed, self._sliding, was_plain=False
        )
        past.course = _Course(farthest)
        return Supported(self.finder if problem is self.problem else Finder(problem), x, self.observer, past)

    def forget(self) -> None:
        """If that keeps upsetting the balance, as in a pile that friction has wedged, the way does count."""
        self._course.forgotten += bool(self._slips.any())
        if self._course.forgotten <= _MOST_FORGOTTEN:
            self._slips = 0 * self._slips

    def is_on_its_way(self, step: Array) -> bool:
        self._course.journeys += 1
        move = step * self.problem.scaling.unit[self.moving]
        return self._course.journeys <= _MOST_JOURNEYS and leads_somewhere(
            self.finder, self.touches, self.loaded, move
        )

    def obstacle(self) -> str:
        if not self._is_jammed or not self.touches.count:
            return ""
        point = self.touches.points[(self._miss * self.touches.is_rigid).argmin()]
        return f"{overlap_of(self.finder.blueprint, point)}, and cannot give way"

    def remark(self) -> str:
        touches, blueprint = self.touches, self.finder.blueprint
        slips = lengths(touches.of_cones(self._slips)) * (self._sliding & self.loaded[touches.owner])
        if not slips.any():
            return ""
        point, kind = touches.points[touches.owner[slips.argmax()]], touches.resists[slips.argmax()]
        if point["key"] < 0:
            return f" The friction of {blueprint.rule_owners[point['rule']]!r} is at its limit."
        a, b = blueprint.sides(int(point["key"]), int(point["b"]))
        verb = {SLIDING: "slides", ROLLING: "rolls"}.get(kind, "spins")
        return f" {b!r} {verb} on {a!r}, with friction at its limit."
