"""The static equations with the forces of contact in them.

Each step of the solve is one of a slow fall: the gaps are made linear, and friction opposes the step's slip. It
ends where a new point closes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from polhode.analysis.contact.complementarity import Complementarity, Solution, directions, lengths
from polhode.analysis.contact.coulomb import Modes, solve_contact
from polhode.analysis.contact.finder import Finder
from polhode.analysis.contact.limits import agreed, dry_limits
from polhode.analysis.contact.memory import Memory
from polhode.analysis.contact.slip import owed_after, put_back
from polhode.analysis.contact.stride import clear_share, leads_somewhere, refuse_crushed, travels_of
from polhode.analysis.contact.touches import ROLLING, SLIDING, UNLOADED
from polhode.analysis.newton import scaled
from polhode.analysis.statics import Balance
from polhode.analysis.turning import Observer
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import FOLLOWED
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.simulation.meshes import has_mesh
from polhode.simulation.touching import TOUCHING, overlap_of
from polhode.symbolic.scalar import Array

_NOISE = 1e-14  # Of the largest normal force: any less is not even kept.
_SAME_FORCES = 1e-6  # Of the largest: forces that differ by less have the same stiffness.
_AT_THE_LIMIT = 1e-7  # Friction within this share of its limit is at it.
_ROUNDINGS = 64  # A gap or a slip within so many is none, and must not stress redundant points.
# Steps end at landings until these, each counted by its points or as a few, add up to so many. From then on, and
# in a crowd, points that are near by a share of the scene's size close within a step.
_LOCATED, _FEW, _NEAR = 400, 4, 0.05
_LEAST_DAMPING = 1e-6  # Of the contact forces on a row. With less, their rounding would move what is loose.
_LIGHTEST = 1e-3  # Of its mechanism's typical inertia: the damping of a part that has less.
_STIFFEST = 1e-2  # Of the stiffness: the least measure of the forces, so that rigid points are far stiffer.
_JAMMED = 1e-10  # Of the model's size: an overlap that a step leaves is more than its error.
_MOST_FORGOTTEN = 3  # If forgetting the slips upsets the balance so often, friction has wedged something.
_MOST_JOURNEYS = 20  # How often a solve that does not gain may go on, as something is still on its way.
_CHANGING = 1e-3  # Friction that follows a load, and has changed by this share in a journey, may yet hold.


class TooFarError(Exception):
    """A solve has moved the model farther than it was allowed to."""


@dataclass
class _Course:
    """What the steps of one solve share."""

    farthest: float = np.inf
    way: Array | float = 0.0  # The sum of the steps.
    landings: int = 0
    journeys: int = 0
    limits: float = 0.0  # The sum of those of dry friction, as the last journey began.
    forgotten: int = 0
    is_jammed: bool = False  # Whether the last step could not take out an overlap.
    was_plain: bool = False  # Whether no gap or slip had a say in its forces.
    stiffness: csr_array | None = None  # That of the forces, while they and the points stay as they are.


class Supported(Balance):
    def __init__(
        self,
        finder: Finder,
        x: Array,
        observer: Observer | None = None,
        memory: Memory | None = None,
        course: _Course | None = None,
    ) -> None:
        super().__init__(finder.problem, x, observer)
        self.finder, self._course, length = finder, course or _Course(), finder.length
        self.is_crowded = len(finder.blueprint.bodies) > FOLLOWED
        self._locates = not self.is_crowded and self._course.landings <= _LOCATED
        self._near = finder.blueprint.size * (TOUCHING if self._locates else _NEAR)
        self.blur, self._unit = _ROUNDINGS * self.problem.rounding(x), self.problem.scaling.unit[self.moving]
        memory = memory.renewed(finder, x, self._near) if memory else Memory.first(finder, x, self._near)
        self._memory = self._plan = memory
        self.touches, self.forces = touches, forces = memory.touches, memory.forces
        if not memory.travel:
            self._course.stiffness = None
        normal, gap = forces[: touches.count], touches.points["gap"]
        normal *= normal > _NOISE * touches.largest(forces)
        normal[touches.is_dry] = dry_limits(self.problem, touches, x)[touches.is_dry]
        memory.slips = self._sharp(memory.slips)
        self._gaps = np.where(touches.is_rigid, self._sharp(gap - memory.slack), gap)
        self.is_plain = not touches.count or self._course.was_plain

        self._W = csr_array(touches.gradients @ diags_array(self._unit / length))
        self.support, self.borne = self._W.T @ forces * length, touches.borne(forces) * self._unit
        self.force = self.force + self.support
        miss = self._sharp(self._gaps + self._depths(normal)) * ~touches.is_dry
        self._miss = np.where(normal > 0, miss, np.minimum(miss, 0.0))
        owed = touches.of_cones(memory.slips)[~memory.sliding]
        self.violation = np.abs(np.r_[self._miss, owed.ravel()]).max(initial=0.0) / length

    def _sharp(self, lengths: Array) -> Array:
        return np.where(np.abs(lengths) > self.blur * self.finder.length, lengths, 0.0)

    def _depths(self, normal: Array) -> Array:
        """The overlaps at which compliant points have these forces."""
        soft, depths = self.touches.is_compliant, np.zeros(len(normal))
        rules, shares = self.touches.rules[soft], np.maximum(self.touches.points["weight"][soft], UNLOADED)
        depths[soft] = (normal[soft] / (rules["stiffness"] * shares)) ** (1 / rules["exponent"])
        return depths

    @property
    def loaded(self) -> Array:
        """By point. A row of dry friction always is."""
        touches = self.touches
        return touches.is_dry | (self.forces[: touches.count] > UNLOADED * touches.largest(self.forces))

    @property
    def modes(self) -> set[tuple[int, int]]:
        """The keys of the pairs that bear load, each with -1, and with each kind of friction that is at its limit."""
        touches, loaded, keys = self.touches, self.loaded, self.touches.points["key"]
        limits = (1 - _AT_THE_LIMIT) * touches.coefficient * self.forces[touches.owner]
        cones, acts = np.c_[keys[touches.owner], touches.resists], loaded[touches.owner]
        holding = cones[acts & (lengths(touches.of_cones(self.forces)) < limits)]
        spent = set(map(tuple, cones[acts].tolist())) - set(map(tuple, holding.tolist()))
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
        (stiffness, G), course = super().matrices(), self._course
        if course.stiffness is None and self.touches.largest(self.forces):
            course.stiffness = -scaled(self.problem, self.touches.load_slopes(self.forces))
        return stiffness if course.stiffness is None else stiffness + course.stiffness, G

    def _linear(
        self, H: csr_array, G: csr_array, loads: Array, measure: float
    ) -> tuple[Complementarity, float]:
        """The step's problem, and what its forces are measured against."""
        touches, length, normal = self.touches, self.finder.length, self.forces[: self.touches.count]
        level = max(np.abs(loads).max(initial=0.0), touches.largest(self.forces) * length)
        scale = max(level, _STIFFEST * measure)
        # A compliant point's law is made linear in its force: by the tangent, or if it has none by a secant.
        about = np.where(normal > 0, normal, (level or scale) / length)
        exponents = np.where(touches.is_compliant & (normal > 0), touches.rules["exponent"], 1.0)
        slope = self._depths(about) / (about * exponents)
        gaps = self._gaps + self._depths(normal) - slope * normal
        return Complementarity(
            H=csr_array(H * (measure / scale) + diags_array(_LEAST_DAMPING * self.borne / scale)),
            G=G,
            W=self._W,
            force=loads / scale,
            gap=self._sharp(self.gap * length) / length,
            offset=np.r_[gaps, self._memory.slips[touches.count :]] / length,
            compliance=slope * scale / length**2,
            given=np.where(touches.is_dry, normal * length / scale, np.nan),
            owner=touches.owner,
            coefficient=touches.coefficient,
            driven=touches.driven(self.x[self.problem.layout.v :][self.moving]),
        ), scale

    def _stiffening(self, G: csr_array) -> Array:
        """A diagonal that outweighs the geometric stiffness of the joints and of the contacts (Gershgorin)."""
        layout, stiffness = self.problem.layout, self._course.stiffness
        of_joints = abs(G).T @ np.abs(self.x[layout.a :] * self.problem.scaling.unit)[layout.state_rows :]
        return (
            of_joints
            if stiffness is None
            else of_joints + (abs(stiffness) + abs(stiffness).T).sum(axis=1) / 2
        )

    def solve(self, H: csr_array, G: csr_array, force: Array, measure: float) -> tuple[Array, Array, Array]:
        if not self.finder.blueprint.loaded or not self.touches.count:
            return self._solve(H, G, force, measure)
        rows, before = np.flatnonzero(self.touches.is_dry), self.forces.copy()

        def solved(limits: Array) -> tuple[tuple[Array, Array, Array], Array]:
            self.forces[rows] = limits[rows]
            found = self._solve(H, G, force, measure)
            return found, self.stepped(np.zeros(len(force)), found[1])

        found = agreed(self.problem, self.touches, self.x, solved)
        self.forces[:] = before
        return found or (force * np.nan, self.gap * np.nan, force * np.nan)

    def _solve(self, H: csr_array, G: csr_array, force: Array, measure: float) -> tuple[Array, Array, Array]:
        """With the limits of dry friction that `forces` has."""
        touches, memory, length, count = self.touches, self._memory, self.finder.length, self.touches.count
        if not count:
            return super().solve(H, G, force, measure)
        problem, scale = self._linear(H, G, force - self.support, measure)
        slips, frictions = touches.of_cones(problem.offset), touches.of_cones(self.forces)
        heading = directions(np.where(frictions.any(axis=1, keepdims=True), frictions, -slips))
        limit = touches.coefficient * self.forces[touches.owner] * length / scale
        guess, stiffening = (
            Modes(memory.closed, memory.sliding, heading, lengths(slips), limit),
            self._stiffening(G),
        )
        found, self._course.is_jammed = solve_contact(problem, guess, stiffening / scale), False
        if found is not None and (left := self._left(found[0])).min() < -_JAMMED:
            if (parting := self._parting(problem)) is not None:
                self._plan = memory
                return parting, 0 * self.gap, self.support
            # The forces of a jam have no bound, and would drown all others. A slight one counts as closed.
            problem.offset[:count] -= left
            is_slight = memory.slack + left * length > -TOUCHING * touches.points["span"]
            memory.slack, self._course.is_jammed = (
                memory.slack + left * length * is_slight,
                not is_slight.all(),
            )
            found = solve_contact(problem, guess, stiffening / scale)
        if found is None:
            return force * np.nan, self.gap * np.nan, force * np.nan
        solution, modes = found
        forces = solution.forces * scale / length
        forces[:count] = np.maximum(forces[:count], 0.0)
        self._plan = replace(
            memory, forces=forces, closed=modes.closed, sliding=modes.sliding | problem.is_driven
        )
        return solution.step, solution.reactions * scale, self._W.T @ forces * length

    def _left(self, solution: Solution) -> Array:
        """The overlaps of the rigid points that press."""
        presses = self.touches.is_rigid & (solution.forces[: self.touches.count] > 0)
        return np.minimum(solution.travels[: self.touches.count], 0.0) * presses

    def _parting(self, problem: Complementarity) -> Array | None:
        """The least step that takes out the overlaps without friction, which may wedge what a curved way left."""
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
        share = clear_share(self.finder, self.touches, self._plan.closed, step * self._unit, self._near)
        self._course.landings += (share < 1) * max(int(np.count_nonzero(~self.touches.is_dry)), _FEW)
        return share

    def after(self, x: Array, step: Array, share: float) -> "Supported":
        touches, plan, course, move = self.touches, self._plan, self._course, step * self._unit
        course.way = course.way + step
        if np.abs(course.way).max() > course.farthest:
            raise TooFarError
        course.was_plain = not plan.slips.any() and not self._gaps[plan.closed & touches.is_rigid].any()
        if np.abs(plan.forces - self.forces).max(initial=0.0) > _SAME_FORCES * touches.largest(self.forces):
            course.stiffness = None
        end, travel = touches.at(x), travels_of(self.finder, (touches.jacobian @ move).reshape(-1, 6)).max()
        refuse_crushed(touches, end)
        slips = owed_after(self.problem, plan, end, move, share)
        memory = replace(plan, touches=end, slips=slips, travel=plan.travel + travel)
        # First-order states would have to follow the correction.
        if share < 1 and self._locates and self.problem.layout.state_rows == self.moving.stop:
            gaps = plan.slack + (1 - share) * np.maximum(self._gaps, 0.0)
            put_back(self, memory, gaps, (1 - share) * self.gap, self.finder.length)
            memory.travel = np.inf
        return Supported(self.finder, memory.touches.x, self.observer, memory, course)

    def under(self, problem: Problem, x: Array, farthest: float = np.inf) -> "Supported":
        """Its solve raises `TooFarError` once it has moved anything `farthest`, free of units."""
        assert isinstance(problem, AbsoluteProblem)
        memory = replace(self._memory, slips=0 * self._memory.slips, travel=np.inf)
        finder = self.finder if problem is self.problem else Finder(problem)
        return Supported(finder, x, self.observer, memory, _Course(farthest))

    def forget(self) -> None:
        self._course.forgotten += bool(self._memory.slips.any())
        if self._course.forgotten <= _MOST_FORGOTTEN:
            self._memory.slips = 0 * self._memory.slips

    def is_on_its_way(self, step: Array) -> bool:
        self._course.journeys += 1
        has_time = self._course.journeys <= _MOST_JOURNEYS
        before, limits = self._course.limits, dry_limits(self.problem, self.touches, self.x)
        self._course.limits = float(limits.sum())
        is_changing = bool(self.finder.blueprint.loaded) and abs(limits.sum() - before) > _CHANGING * before
        return has_time and (
            is_changing or leads_somewhere(self.finder, self.touches, self.loaded, step * self._unit)
        )

    def obstacle(self) -> str:
        if not self._course.is_jammed or not self.touches.count:
            return ""
        point = self.touches.points[(self._miss * self.touches.is_rigid).argmin()]
        return f"{overlap_of(self.finder.blueprint, point)}, and cannot give way"

    def remark(self) -> str:
        touches, memory, blueprint = self.touches, self._memory, self.finder.blueprint
        slips = lengths(touches.of_cones(memory.slips)) * (memory.sliding & self.loaded[touches.owner])
        if not slips.any():
            return ""
        point, kind = touches.points[touches.owner[slips.argmax()]], touches.resists[slips.argmax()]
        if point["key"] < 0:
            return f" The friction of {blueprint.rule_owners[point['rule']]!r} is at its limit."
        a, b = blueprint.sides(int(point["key"]), int(point["b"]))
        verb = {SLIDING: "slides", ROLLING: "rolls"}.get(kind, "spins")
        return f" {b!r} {verb} on {a!r}, with friction at its limit."
