"""A file's bodies and joints as numbers alone: where they are at a `qpos`, and their inertia there."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from polhode.elements.frame import Frame
from polhode.io.mjcf.masses import NO_MASS
from polhode.io.urdf.robot import Pose
from polhode.spatial.inertia import MassProperties
from polhode.spatial.rotations import matrix_of, quaternions_of, rotation_about
from polhode.spatial.vectors import IDENTITY, ZERO, skew
from polhode.symbolic.scalar import Array

WORLD = 0
RATES = {"hinge": 1, "slide": 1, "ball": 3, "free": 6}


@dataclass(eq=False)
class Hinge:
    """A joint of any `type`. Its numbers begin at `q` in qpos and at `v` in qvel.

    `anchor` and `axis` are in its body's axes. At the coordinate `reference`, the body lies as it is written.
    """

    type: str
    link: int
    anchor: Array
    axis: Array
    reference: float
    q: int
    v: int

    @property
    def rates(self) -> slice:
        return slice(self.v, self.v + RATES[self.type])

    def moved(self, before: Frame, qpos: Array, qvel: Array) -> Frame:
        q, v, R = qpos[self.q :], qvel[self.rates], before.rotation
        if self.type == "free":
            R = _turn(q[3:7])
            return Frame(q[:3], R, v[:3], R @ v[3:])
        if self.type == "slide":
            after = before._moved(self.axis * (q[0] - self.reference), IDENTITY)
            return Frame(after.position, R, after.velocity + R @ self.axis * v[0], after.angular_velocity)
        pivot, is_ball = before._moved(self.anchor, IDENTITY), self.type == "ball"
        R = R @ (_turn(q[:4]) if is_ball else rotation_about(self.axis, q[0] - self.reference))
        spin = pivot.angular_velocity + R @ (v if is_ball else self.axis * v[0])
        return Frame(pivot.position, R, pivot.velocity, spin)._moved(-self.anchor, IDENTITY)

    def nudged(self, qpos: Array, row: int, step: float) -> Array:
        """After a small move along one of its rows of qvel."""
        qpos, k, slides = qpos.copy(), row - self.v, {"free": 3, "ball": 0}.get(self.type, 1)
        if k < slides:
            qpos[self.q + k] += step
        else:
            quaternion = qpos[self.q + slides :][:4]
            quaternion[:] = quaternions_of(
                (_turn(quaternion) @ rotation_about(IDENTITY[k - slides], step))[None]
            )[0]
        return qpos

    def twists(self, after: Frame) -> Array:
        """For each of its rates, a column: the velocity at the world's origin, and the spin."""
        R = after.rotation
        if self.type == "slide":
            return np.r_[R @ self.axis, ZERO][:, None]
        spins = (R @ self.axis)[:, None] if self.type == "hinge" else R
        turns = np.vstack([skew(after.position + R @ self.anchor) @ spins, spins])
        return np.hstack([np.eye(6, 3), turns]) if self.type == "free" else turns


def _turn(quaternion: Array) -> Array:
    length = np.linalg.norm(quaternion)
    return matrix_of(quaternion / length) if length else IDENTITY


@dataclass(eq=False)
class Link:
    """A body of the file, with its `pose` in its parent. Its joints move it one after the other."""

    parent: int
    pose: Pose
    joints: list[Hinge] = field(default_factory=list)
    mass: MassProperties = NO_MASS


@dataclass
class Skeleton:
    """The world comes first, and each link after its parent."""

    links: list[Link]
    qpos0: Array
    size: int  # Of qvel.

    def stages(
        self, qpos: Array, qvel: Array | None = None, placed: Mapping[int, Pose] | None = None
    ) -> list[list[Frame]]:
        """By link, its frame before its joints and after each. Some links may be `placed` otherwise."""
        qvel = np.zeros(self.size) if qvel is None else qvel
        found = [[Frame(ZERO, IDENTITY, ZERO, ZERO)]]
        for number, link in enumerate(self.links[1:], start=1):
            own = [found[link.parent][-1]._moved(*(placed or {}).get(number, link.pose))]
            for joint in link.joints:
                own.append(joint.moved(own[-1], qpos, qvel))
            found.append(own)
        return found

    def mass_matrix(self) -> Array:
        """At qpos0, without armatures."""
        matrix, chains = np.zeros((self.size, self.size)), [(np.zeros(0, int), np.zeros((6, 0)))]
        for link, stages in zip(self.links[1:], self.stages(self.qpos0)[1:], strict=True):
            rows, twists = chains[link.parent]
            for joint, after in zip(link.joints, stages[1:], strict=True):
                rows, twists = np.r_[rows, joint.rates], np.hstack([twists, joint.twists(after)])
            chains.append((rows, twists))
            center, spins = stages[-1]._moved(link.mass.center_of_mass, IDENTITY), twists[3:]
            moves, turns = twists[:3] - skew(center.position) @ spins, center.rotation.T @ spins
            matrix[np.ix_(rows, rows)] += (
                link.mass.mass * moves.T @ moves + turns.T @ link.mass.inertia @ turns
            )
        return matrix
