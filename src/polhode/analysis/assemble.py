"""Closing the gaps at joints with the least change, and posing a mechanism by its joints.

This is in absolute coordinates: in a tree, a joint cannot be open.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from polhode.analysis.coordinates import JointCoordinates
from polhode.analysis.newton import mass_and_gradients, solve_saddle
from polhode.elements.bodies.planar_body import PlanarBody
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.element import Element
from polhode.elements.joints.distance import Distance
from polhode.elements.joints.joint import Joint
from polhode.elements.machines.gear_mesh import GearMesh
from polhode.elements.machines.tie import Tie, ties_of
from polhode.elements.node import Unit
from polhode.errors import ModelError
from polhode.formulations.contact.notes import has_contact
from polhode.simulation.gaps import described, listed, refuse_reversed
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Targets = Mapping[tuple[Joint, int], float | None]  # By joint and index; None keeps the present value.

_LONGEST_MOVE = 0.3  # In rad or model sizes: short enough to stay on one branch of a loop.
_CLOSED = 1e-10  # A gap, free of units, that counts as none.
_JOINT_WEIGHT = 1e6  # Of a joint's change against a body's, when a mechanism is posed.
_LEAST_MASS = 1e-8  # Of an island's inertia. Added to every row, so that a massless freedom has a pivot.
_LEAST_SHIFT = 1e-10  # On the multipliers' diagonal, for redundant rows. Refinement takes out its error.
# The shift after a failed step, and that at which steps vanish.
_FIRST_DAMPING, _HOPELESS_DAMPING = 1e-4, 1e8
_EASING, _STIFFENING = 10, 100  # Of the shift, after a good step and after a failed one, which costs more.
_ROUNDINGS = 4  # A gap within so many roundings of the positions can close no further.
_LEAST_GAIN = 1e-5  # A step that takes less than this share off the gaps is at a minimum of them.
_MOST_CLOSING_STEPS, _MOST_SLIDING_STEPS = 200, 60  # Backstops: each loop ends when it stops gaining.
_NUDGES, _NUDGE = 3, 0.1  # Random moves off a saddle, in rad or model sizes: short enough to keep the branch.
_ROUNDING = 1e-14  # Of a step or a velocity that is free of units.
_LONGEST_STAGED = 10.0  # In model sizes. A longer slide gets longer stages, and no more of them.
# In rad, well within a stage's steps; and a backstop, since at a singular position a rope asks for any turn.
_LONGEST_GEARED, _MOST_GEARED_STAGES = 10.0, 1000
_VELOCITY_ROUNDS = 4  # The equations are linear, so these only refine.
_VELOCITY_CLOSED = 1e-8  # Of the largest velocity: a gap that counts as none.
_WORTH_NAMING = 1e-3  # Of the largest gap: joints with less are left out of the message.


def assemble(
    system: System,
    x: Array,
    kept: Sequence[Element],
    coordinates: Targets,
    rates: Targets,
    *,
    posing: bool,
    separating: bool = False,
) -> Array:
    """The nearest state, by the mass matrix, that satisfies the constraints and the targets.

    The bodies in `kept` do not move. When `posing`, nor do floating bases; gears and ropes pass the motion on, and
    the other joints change as little as they can. When `separating`, rigid shapes at most touch and joints
    are within their limits.
    """
    joints = None if posing else list({id(joint): joint for joint, _ in (*coordinates, *rates)}.values())
    ties, bases = (ties_of(system.elements), _bases(system)) if posing else ([], [])
    assembly = Assembly(JointCoordinates(system, joints, ties), kept, bases, _loose_gears(system, ties))
    x = assembly.joints.extended(x)
    assembly.problem.count_turns(x)
    x = assembly.state(x, coordinates, rates, system if separating and has_contact(system) else None)
    assembly.problem.record_callbacks(x)
    if separating and has_contact(system):
        _refuse_flexible_overlap(system, x[: system.layout.a])
    return x[: system.layout.a]


def _refuse_flexible_overlap(system: System, x: Array) -> None:
    from polhode.formulations.absolute.problem import AbsoluteProblem
    from polhode.simulation.touching import skin_probe

    if (skins := skin_probe(AbsoluteProblem(system))) and (fault := skins.overlap(x, after_a_run=False)):
        raise ModelError(
            f"assemble: {fault}, and it does not part flexible bodies. Build them clear of each other, or leave the "
            "pair out with Contact(exclude=...)."
        )


def _bases(system: System) -> list[Element]:
    """The first body of each mechanism that can move as a whole in every way that this body can."""
    bodies: list[Element] = [element for element in system.elements if element.kind == "body"]
    neighbours: dict[int, list[Element]] = {}
    held = set()
    for joint in system.elements:
        if joint.kind == "joint":
            ends = [marker.body for marker in joint._markers().values()]
            for body in ends:
                neighbours.setdefault(id(body), []).extend(ends)
                held |= set() if isinstance(joint, (Joint, Distance)) else {id(body)}
    bases, seen = [], set()
    for base in bodies:
        if id(base) in neighbours and id(base) not in seen:
            members = [base]
            seen.add(id(base))
            for member in members:
                members += {id(b): b for b in neighbours[id(member)] if id(b) not in seen}.values()
                seen |= {id(body) for body in neighbours[id(member)]}
            alike = any(all(isinstance(x, kind) for x in members) for kind in (RigidBody, PlanarBody))
            bases += [base] if alike and not any(id(body) in held for body in members) else []
    return bases


def _loose_gears(system: System, ties: Sequence[Tie]) -> list[Element]:
    """Those on soft bearings, which no joint keeps from dodging a turn."""
    jointed = {marker.body for x in system.elements if x.kind == "joint" for marker in x._markers().values()}
    meshes = [tie.machine for tie in ties if isinstance(tie.machine, GearMesh)]
    wheels = [end.body for mesh in meshes for end in mesh._ends[: len(mesh._radii)]]
    return [body for body in wheels if body not in jointed and body.kind == "body"]


class Assembly:
    def __init__(
        self,
        joints: JointCoordinates,
        kept: Sequence[Element],
        bases: Sequence[Element],
        turning: Sequence[Element],
    ) -> None:
        """The bodies that are `turning` keep their places."""
        self.joints, self.problem, self.layout = joints, joints.problem, joints.problem.layout
        fixed = [row for body in (*kept, *bases) for row in self.layout.rows_of(body)]
        fixed += [
            row
            for body in turning
            for row in self.layout.rows_of(body)
            if self.layout.units[row] != Unit.ANGLE
        ]
        self.free = np.setdiff1d(np.arange(self.layout.moving_rows), fixed)
        self.unit = self.problem.scaling.unit[self.free]
        self.kept = kept

    def _split(self, targets: Targets, present: Array, rows: Array) -> tuple[Array, Array, Array]:
        """The rows that must hold, those that should, and each row's goal."""
        goal, hard = np.zeros(len(present)), list(rows)
        for row, key in zip(self.joints.measures, self.joints.keys, strict=True):
            wanted = targets.get(key)
            goal[row] = present[row] if wanted is None else wanted / self.joints.unit[row]
            hard += [row] if key in targets else []
        return np.array(hard, dtype=int), np.setdiff1d(self.joints.measures, hard), goal

    def matrices(self, x: Array) -> tuple["csr_array", "csr_array"]:
        """For the free rows: the mass matrix, by each island's own inertia, and the constraints' gradients."""
        from scipy.sparse import diags_array, eye_array

        M, G = mass_and_gradients(self.problem, x)
        H = (diags_array(1 / self.problem.scaling.inertia[: M.shape[0]]) @ M)[self.free][:, self.free]
        return H + _LEAST_MASS * eye_array(len(self.free)), G[:, self.free]

    def _step(
        self, x: Array, hard: Array, soft: Array, miss: Array, moved: Array | None, shift: float
    ) -> Array:
        """The least step that takes out `miss`. With `moved`, the least in sum with that."""
        H, G = self.matrices(x)
        force = -_JOINT_WEIGHT * (G[soft].T @ miss[soft]) - (0 if moved is None else H @ moved)
        stiff = H + _JOINT_WEIGHT * (G[soft].T @ G[soft])
        weight = _JOINT_WEIGHT if len(soft) else 1.0
        return solve_saddle(
            stiff / weight, G[hard], force / weight, -miss[hard], shift, 2 if shift <= _LEAST_SHIFT else 0
        )[0]

    def moved(self, x: Array, step: Array) -> Array:
        whole = np.zeros(self.layout.moving_rows)
        whole[self.free] = step * self.unit
        return self.problem.moved(x, whole)

    def shortened(self, step: Array) -> Array:
        turns = step[self.layout.units[self.free] == Unit.ANGLE]
        return step * min(1.0, _LONGEST_MOVE / np.abs(turns).max(initial=1e-300))

    def _close(self, x: Array, hard: Array, goal: Array) -> tuple[Array, Array, bool]:
        """Levenberg–Marquardt on the gaps. Gives the state, the way that it moved, and whether it closed."""
        floor, shift, moved = _ROUNDINGS * self.problem.rounding(x), _LEAST_SHIFT, np.zeros(len(self.free))
        miss = self.joints.gaps(x)[0] - goal
        for _ in range(_MOST_CLOSING_STEPS):
            size = np.linalg.norm(miss[hard])
            if np.abs(miss[hard]).max(initial=0.0) <= floor or shift > _HOPELESS_DAMPING:
                break
            step = self.shortened(self._step(x, hard, hard[:0], miss, None, shift))
            trial = self.moved(x, step)
            new_miss = self.joints.gaps(trial)[0] - goal
            if np.linalg.norm(new_miss[hard]) < size:
                x, miss, moved, shift = trial, new_miss, moved + step, max(shift / _EASING, _LEAST_SHIFT)
                if np.linalg.norm(miss[hard]) > (1 - _LEAST_GAIN) * size:
                    break
            elif size < _CLOSED:
                break
            else:
                shift = max(_STIFFENING * shift, _FIRST_DAMPING)
        return x, moved, bool(np.abs(miss[hard]).max(initial=0.0) <= _CLOSED + floor)

    def _settle(self, x: Array, hard: Array, soft: Array, goal: Array) -> Array:
        """Close the gaps, and then slide along the constraints to the nearest point."""
        start = x
        x, moved, closed = self._close(start, hard, goal)
        # A pose with straight links can be a saddle of the gaps.
        for seed in range(0 if closed else _NUDGES):
            nudge = np.random.default_rng(seed).uniform(-_NUDGE, _NUDGE, len(self.free))
            other, moved, closed = self._close(self.moved(x, nudge), hard, goal)
            if closed:
                x, moved = other, 0 * moved
                break
        if not closed:
            raise self._impossible(x, hard, self.joints.gaps(x)[0] - goal, "be assembled", "")
        previous = np.inf
        for _ in range(_MOST_SLIDING_STEPS if moved.any() else 0):
            step = self._step(
                x, hard, soft, self.joints.gaps(x)[0] - goal, None if len(soft) else moved, _LEAST_SHIFT
            )
            size = np.abs(step).max(initial=0.0)
            if not _ROUNDING < size < previous:
                break
            step = self.shortened(step)
            trial, further, closed = self._close(self.moved(x, step), hard, goal)
            if not closed:
                break
            x, moved, previous = trial, moved + step + further, size
        return x

    def _follow(self, x: Array, hard: Array, ties: Array, soft: Array, goal: Array) -> Array:
        """Settle with the `ties` at their goals too, or as near to those as the hard rows allow."""
        tied = np.r_[hard, ties]
        if len(ties):
            with suppress(ModelError):
                return self._settle(x, tied, soft, goal)
            x = self._settle(x, hard, ties, goal)
            goal[ties] = self.joints.gaps(x)[0][ties]
        return self._settle(x, tied, soft, goal)

    def state(self, x: Array, coordinates: Targets, rates: Targets, separated: System | None) -> Array:
        """`separated` is the system whose contacts and limits count, if any do."""
        joints, layout, start = self.joints, self.layout, x
        present, speeds, _ = joints.gaps(x)
        hard, soft, goal = self._split(
            coordinates, present, joints.own[joints.own < layout.gap_rows - layout.state_rows]
        )
        way = np.zeros(len(goal))
        way[joints.measures] = (goal - present)[joints.measures]
        is_angle = layout.units[layout.state_rows :] == Unit.ANGLE
        stages = (
            max(np.abs(way[is_angle]).max(initial=0.0), min(np.abs(way).max(initial=0.0), _LONGEST_STAGED))
            // _LONGEST_MOVE
            + 1
        )
        taut = joints.lags[present[joints.lags] > -_CLOSED]
        goal[taut] = present[taut]  # A rope that is built stretched stays so.
        if len(taut):  # A gear may turn far more than the joint that is posed.
            step = self._step(x, np.r_[hard, taut], hard[:0], present - goal, None, _LEAST_SHIFT)
            turn = np.abs(step[layout.units[self.free] == Unit.ANGLE]).max(initial=0.0)
            stages = max(stages, min(turn // _LONGEST_GEARED, _MOST_GEARED_STAGES) + 1)
        for left in np.arange(stages)[::-1] / stages:
            before, x = x, self._follow(x, hard, taut, soft, goal - left * way)
            # A rope's parts come taut one after another.
            while (
                len(slack := np.setdiff1d(joints.lags, taut))
                and (pulls := joints.gaps(x)[0][slack] > 0).any()
            ):
                taut = np.r_[taut, slack[pulls]]
                x = self._follow(before, hard, taut, soft, goal - left * way)
        if separated is not None:
            from polhode.analysis.separation import Separation

            def closed(x: Array) -> Array | None:
                x, _, is_closed = self._close(x, hard, goal)
                return x if is_closed else None

            kept = [*self.kept, *(joint for joint, _ in coordinates)]
            x = Separation(separated, self, hard, closed).nearest(start, x, kept)
        reversed_axes = np.zeros(layout.rows)
        reversed_axes[layout.state_rows :] = joints.gaps(x)[2]
        refuse_reversed(layout, reversed_axes)
        hard, soft, goal = self._split(rates, speeds, joints.own)
        if len(taut):
            goal[taut] = 0.0 if rates else speeds[taut]
            with suppress(ModelError):
                return self._velocities(x.copy(), np.r_[hard, taut], soft, goal)
            x = self._velocities(x, hard, taut, goal)
            goal[taut] = joints.gaps(x)[1][taut]
        return self._velocities(x, np.r_[hard, taut], soft, goal)

    def _velocities(self, x: Array, hard: Array, soft: Array, goal: Array) -> Array:
        rows = self.layout.v + self.free
        first = np.abs(self.joints.gaps(x)[1] - goal).max(initial=0.0)
        for _ in range(_VELOCITY_ROUNDS if first else 0):
            x[rows] += self.unit * self._step(
                x, hard, soft, self.joints.gaps(x)[1] - goal, None, _LEAST_SHIFT
            )
        miss = self.joints.gaps(x)[1] - goal
        if (
            not np.abs(miss[hard]).max(initial=0.0)
            <= _VELOCITY_CLOSED * max(first, np.abs(x[rows] / self.unit).max(initial=0.0)) + _ROUNDING
        ):
            raise self._impossible(x, hard, miss, "move with these velocities", "/s")
        return x

    def _impossible(self, x: Array, hard: Array, miss: Array, action: str, per: str) -> ModelError:
        layout, joints = self.layout, self.joints
        sizes = np.nan_to_num(np.abs(miss[hard]), nan=np.inf)
        rows = hard[np.argsort(-sizes)][: max(1, np.count_nonzero(sizes > _WORTH_NAMING * sizes.max()))]
        held = dict(zip(joints.measures.tolist(), joints.keys, strict=True))
        involved = [held[row][0] if row in held else layout.owner_of(layout.state_rows + row) for row in rows]
        gaps = np.zeros(layout.rows)
        gaps[layout.state_rows + hard] = (miss * joints.unit)[hard]
        largest = described(layout, layout.owner_of(layout.state_rows + rows[0]), gaps, per)
        given = ", or ask for less to be kept" if self.kept or any(row in held for row in rows) else ""
        return ModelError(
            f"The mechanism cannot {action}. At best a gap of {largest} remains at {involved[0]!r}, and the "
            f"conflict is shared by {listed(involved, 12)}. Check the lengths and axes of these{given}."
        )
