"""The kernel for inverse kinematics: how far a tree is from its targets and from its constraints."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polhode.compiler.cache import source_digest
from polhode.compiler.kernel import Kernel
from polhode.formulations.tree.kernels import Trace
from polhode.formulations.tree.links import Pose
from polhode.formulations.tree.passes import Passes
from polhode.formulations.tree.problem import plan_kernel
from polhode.formulations.tree.tree import Tree
from polhode.spatial.rotations import quaternion_of
from polhode.spatial.vectors import norm, unit
from polhode.symbolic.scalar import Array, Real, apply, symbols
from polhode.system.rows import HIGHEST, LOWEST

POSE = 12  # Numbers: a position, and a rotation by rows.


class Aim(NamedTuple):
    """A marker's link, and what is asked of it."""

    link: int
    has_position: bool
    has_rotation: bool


def _pose(numbers: Array) -> Pose:
    return Pose(numbers[:3], numbers[3:].reshape(3, 3))


def _turn(R: Array) -> Array:
    """The rotation vector, up to half a turn and at it."""
    q = quaternion_of(R)
    return unit(q[1:]) * (2.0 * apply("atan2", norm(q[1:]), q[0]))


class Rows:
    """The targets' rows, the gaps of loops, and the bounded rows; `targets`, `gaps` and `count` are their ends.

    The kernel's argument has each aim's goal and its marker's pose in its link, a factor for each row, and a
    unit for each coordinate. Its results are the values, the gradients, the turn counts, the lowest and the
    highest values, and for each bound coordinate its slopes by the others.
    """

    def __init__(self, tree: Tree, aims: Sequence[Aim]) -> None:
        self.tree, self.aims, layout = tree, aims, tree.layout
        self.bounded = [row for row in tree.declared if row.declared.sides]
        self.bound = np.flatnonzero(~tree.is_free).tolist()
        self.targets = 3 * sum(aim.has_position + aim.has_rotation for aim in aims)
        self.gaps = self.targets + layout.gap_rows - layout.state_rows
        self.count, n = self.gaps + len(self.bounded), layout.moving_rows
        self.argument_sizes = 2 * POSE * len(aims), self.count, n
        turns = layout.held - layout.turns
        self.result_sizes = self.count, self.count * n, turns, self.count, self.count, len(self.bound) * n

    def kernel(self) -> Kernel:
        source = source_digest("analysis/kinematics/rows.py")
        return plan_kernel(self.tree, f"posing {list(map(tuple, self.aims))} {source}", self._trace)

    def _trace(self, data: Array, x: Array) -> Trace:
        argument, layout = symbols(sum(self.argument_sizes)), self.tree.layout
        poses, factors, units = np.split(argument, np.cumsum(self.argument_sizes)[:-1])
        passes = Passes(self.tree, x, data)
        values: list[Real] = []
        rates: list[Real] = []
        for aim, (goal, place) in zip(self.aims, poses.reshape(-1, 2, POSE), strict=True):
            frame, wanted = passes.equations.frame(aim.link, _pose(place)), _pose(goal)
            if aim.has_position:
                values += list(frame.position - wanted.position)
                rates += list(frame.velocity)
            if aim.has_rotation:  # The spin is not this vector's rate, but gives its square's exact gradient.
                values += list(_turn(frame.rotation @ wanted.rotation.T))
                rates += list(frame.angular_velocity)
        gaps = passes.gaps().reshape(-1, 3)[layout.state_rows : layout.gap_rows]
        declared = [passes._declared(row) for row in self.bounded]
        values += [*gaps[:, 0], *(row.value for row in declared)]
        rates += [*gaps[:, 1], *(row.rate for row in declared)]
        slopes = passes.equations.slopes(rates) * factors[:, None] * units
        ends = [[*[0.0] * self.gaps, *(row.numbers[side] for row in declared)] for side in (LOWEST, HIGHEST)]
        shares = [passes.equations.shares[row].get(j, 0.0) for row in self.bound for j in range(len(units))]
        results = [*np.array(values) * factors, *slopes.ravel(), *passes.turns(), *ends[0], *ends[1], *shares]
        return Trace((argument, data, x), results)
