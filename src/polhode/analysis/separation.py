"""The nearest state in which rigid shapes at most touch, and joints are within their limits.

Each step is the least one for the gaps made linear. The joints are closed again after it.
As a part of assembly, this is in absolute coordinates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, vstack

from polhode.analysis.bounded import solve_bounded
from polhode.analysis.newton import way_between
from polhode.elements.element import Element
from polhode.elements.node import Unit
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.collision.point import RIGID
from polhode.simulation.gaps import listed
from polhode.simulation.touching import TOUCHING, Probe, overlap_of, overlaps
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.analysis.assemble import Assembly

_CLEAR = 1e-11  # The overlap aimed at, in sizes of the smaller shape: less than a run counts as a touch.
_MOST_STEPS = 100  # A backstop: each loop ends when it stops gaining.
_PATIENCE = 6  # Steps without progress. One that meets a new contact may well make things worse.
_PROGRESS = 0.99  # The overlap must fall to this share of its least.
_ADVANCE, _RETREAT = 1.5, 0.25  # Factors on a step, after one that stood and after one that failed.
_NUDGES, _NUDGE = 3, 0.05  # In rad: enough to bend a straight leg, whose length no small turn changes.
_SAME = 1e-9  # Two distances that differ by this share are told apart by rounding alone.
_NEAREST = 1e-6  # A step this small beside the way gone is not worth taking.
_LEAST_SHARE = 1e-3  # Of the way back. If even so little overshoots, the pose is as near as it gets.
_AT_ONCE = 64  # Limits whose gradients are held as full rows.


@dataclass
class _Pose:
    """A state with its joints closed, and the rigid points of contact that are near to closing."""

    x: Array
    points: Array

    @property
    def overlap(self) -> float:
        return float(np.linalg.norm(np.minimum(self.points["gap"], 0.0)))

    def is_within(self, share: float) -> bool:
        return not overlaps(self.points, share).any()


class Separation:
    def __init__(
        self, system: System, assembly: "Assembly", hard: Array, close: Callable[[Array], Array | None]
    ) -> None:
        """`close` gives a state near to the one given in which the `hard` constraints hold, if it finds one."""
        self._assembly, self._hard, self._close = assembly, hard, close
        self._problem = AbsoluteProblem(system)
        self._probe, self._margin, self._depth = Probe(self._problem), 0.0, 0.0
        # Assembly measures each mechanism by its own inertia. Those that push each other need one measure.
        self._roots = np.sqrt(assembly.problem.scaling.inertia[assembly.free])
        self._turns = assembly.layout.units[assembly.free] == Unit.ANGLE

    def nearest(self, start: Array, x: Array, kept: Sequence[Element]) -> Array:
        """To `start`, of which x is the nearest with the joints closed."""
        if (pose := self._pose(x)).is_within(TOUCHING):
            return x
        self._depth = -pose.points["gap"].min()
        self._margin = min(2 * self._depth, self._probe.blueprint.size)
        best = pose = self._parted(self._pose(x))
        for seed in range(_NUDGES):
            if pose.is_within(TOUCHING):
                break
            nudge = self._turns * np.random.default_rng(seed).uniform(-_NUDGE, _NUDGE, len(self._turns))
            pose = self._parted(self._after(best, nudge) or best)
        if not pose.is_within(TOUCHING):
            raise self._impossible(best, kept)
        return self._drawn_back(start, pose).x

    def _pose(self, x: Array) -> _Pose:
        points = self._probe.points(x, self._margin)
        return _Pose(x, points[self._probe.blueprint.rules["kind"][points["rule"]] == RIGID])

    def _after(self, pose: _Pose, step: Array) -> _Pose | None:
        assembly = self._assembly
        # Near a singular position the linear gaps ask for a leap.
        longest = np.maximum(1.0, 2 * self._depth / assembly.unit)
        step = assembly.shortened(step / np.abs(step / longest).max(initial=1.0))
        for share in (1, _RETREAT, _RETREAT**2) if np.isfinite(step).all() else ():
            if (x := self._close(assembly.moved(pose.x, share * step))) is not None:
                return self._pose(x)
        return None

    def _parted(self, pose: _Pose) -> _Pose:
        """Newton's method on the overlaps. It gives the pose with the least."""
        best, idle = pose, 0
        for _ in range(_MOST_STEPS):
            if pose.is_within(_CLEAR) or idle > (0 if best.is_within(TOUCHING) else _PATIENCE):
                break
            pose = self._after(pose, self._step(pose, 0 * self._roots)) or pose
            idle = 0 if pose.overlap < _PROGRESS * best.overlap else idle + 1
            best = pose if pose.overlap < best.overlap else best
        return best

    def _drawn_back(self, start: Array, pose: _Pose) -> _Pose:
        """Slide along the contacts and joints towards the start, less boldly where their curves overshoot."""
        share, (way, distance) = 1.0, self._way(start, pose.x)
        for _ in range(_MOST_STEPS):
            step = self._step(pose, share * way)
            if not np.abs(step).max() > _NEAREST * np.abs(way).max() or share < _LEAST_SHARE:
                break
            trial = self._parted(self._after(pose, step) or pose)
            new_way, new_distance = self._way(start, trial.x)
            if trial.is_within(TOUCHING) and new_distance < distance:
                pose, way, distance, share = trial, new_way, new_distance, min(1.0, _ADVANCE * share)
            elif abs(new_distance - distance) < _SAME * distance:
                break
            else:
                share *= _RETREAT
        return pose

    def _way(self, start: Array, x: Array) -> tuple[Array, float]:
        """The step from the start to x, and its square by the mass matrix."""
        assembly = self._assembly
        way = way_between(self._problem, start, x)[assembly.free] / assembly.unit
        weighed = way * self._roots
        return way, float(weighed @ assembly.matrices(x)[0] @ weighed)

    def _step(self, pose: _Pose, way: Array) -> Array:
        """The step that is least in sum with `way`, keeps the joints closed and leaves no overlap."""
        assembly, roots = self._assembly, self._roots
        H, G = assembly.matrices(pose.x)
        N = csr_array(self._gradients(pose)[:, assembly.free] @ diags_array(assembly.unit))
        N.data[np.abs(N.data) < _CLEAR * self._probe.blueprint.size] = 0.0  # Such as a ball's turn.
        N.eliminate_zeros()
        movable = np.flatnonzero(np.diff(N.indptr))
        N = N[movable] @ diags_array(1 / roots)
        lengths = np.sqrt((N * N).sum(axis=1))
        least = -pose.points["gap"][movable] / lengths
        return (
            solve_bounded(H, G[self._hard], -(H @ (way * roots)), csr_array(N / lengths[:, None]), least)
            / roots
        )

    def _gradients(self, pose: _Pose) -> csr_array:
        """Of each point's gap: what a unit force along its normal does to the coordinates."""
        points, blueprint, layout = pose.points, self._probe.blueprint, self._problem.layout
        ports = len(blueprint.ports.table)

        def loads(wrenches: Array) -> Array:
            return blueprint.ports.loads(self._problem, pose.x[None].repeat(len(wrenches), axis=0), wrenches)

        # No two bodies share a row, so six loads on all of them at once give each one's Jacobian.
        of_bodies, wrenches = np.arange(1, len(blueprint.bodies) + 1), np.zeros((6, ports, 6))
        wrenches[:, of_bodies] = np.eye(6)[:, None]
        port_of_row = np.zeros(layout.rows, dtype=int)
        for port, body in zip(of_bodies, blueprint.bodies, strict=True):
            port_of_row[layout.rows_of(body)] = port
        every = coo_array(loads(wrenches))
        jacobians = csr_array(
            (every.data, (6 * port_of_row[every.col] + every.row, every.col)), shape=(6 * ports, layout.rows)
        )
        normal, numbers = points["normal"], np.arange(len(points))
        pushes = np.stack(
            [np.c_[normal, np.cross(points[lever], normal)] for lever in ("lever_a", "lever_b")]
        )
        pushes[0] *= -1
        columns = 6 * np.stack([points["a"], points["b"]])[..., None] + np.arange(6)
        rows = np.broadcast_to(numbers[:, None], columns.shape)
        by_port = csr_array((pushes.ravel(), (rows.ravel(), columns.ravel())), shape=(len(points), 6 * ports))
        shapes, limits = numbers[points["key"] >= 0], numbers[points["key"] < 0]
        blocks = [by_port[shapes] @ jacobians]
        for first in range(0, len(limits), _AT_ONCE):
            blocks += [
                csr_array(loads(by_port[limits[first : first + _AT_ONCE]].toarray().reshape(-1, ports, 6)))
            ]
        return csr_array(vstack(blocks))[np.argsort(np.r_[shapes, limits])]

    def _impossible(self, pose: _Pose, kept: Sequence[Element]) -> ModelError:
        blueprint = self._probe.blueprint
        deep = pose.points[overlaps(pose.points, TOUCHING)]
        involved: list[Element] = []
        for point in deep:
            is_limit = point["key"] < 0
            involved += (
                [blueprint.rule_owners[point["rule"]]]
                if is_limit
                else blueprint.sides(int(point["key"]), int(point["b"]))
            )
        remedies = ["Check the sizes and limits of these, and the joints and drivers that hold them"]
        remedies += ["leave the pair out with Contact(exclude=...)"] * bool((deep["key"] >= 0).any())
        remedies += [f"ask for less to be kept than {listed(kept)}"] * bool(kept)
        return ModelError(
            f"The mechanism cannot be assembled. At best {overlap_of(blueprint, deep[0])}, and the conflict is "
            f"shared by {listed(involved, 12)}. {', or '.join(remedies)}."
        )
