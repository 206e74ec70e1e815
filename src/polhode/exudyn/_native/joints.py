"""Exudyn's joints, where no native one has the same equations."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.frame import Frame
from polhode.elements.joints import generic
from polhode.elements.node import Kind, Node, Unit
from polhode.exudyn import _rotations as rot
from polhode.exudyn._native.values import Values
from polhode.spatial.vectors import cross, unit
from polhode.symbolic.scalar import Array


@dataclass
class Joint(Connector):
    """`rows` lists which of its equations hold."""

    _: KW_ONLY
    rows: tuple[int, ...]

    kind = "joint"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self._multipliers = self._owned(self._node())

    def _node(self) -> Node:
        return Node(Kind.GAP, [Unit.LENGTH] * len(self.rows))

    def _all(self) -> Any:
        raise NotImplementedError

    def _equations(self, world: World) -> Equations:
        equations = self._all()
        return Equations(rows=[(self._multipliers, [equations[i] for i in self.rows])], acts_on=self.b)


@dataclass
class Spherical(Joint):
    """Two points agree along some of the world's axes."""

    def _all(self) -> Any:
        return self.b.position - self.a.position


@dataclass
class Prismatic2D(Joint):
    _: KW_ONLY
    axis: Array
    normal: Array

    def _node(self) -> Node:
        return Node(Kind.GAP, [Unit.LENGTH, Unit.ANGLE][: len(self.rows)])

    def _all(self) -> Any:
        n = self.b.rotation @ self.normal
        return n @ (self.b.position - self.a.position), n @ (self.a.rotation @ self.axis)


@dataclass
class RollingDisc(Joint):
    """The rim's lowest point has no velocity sideways, forward or along the normal: its height may drift."""

    _: KW_ONLY
    radius: float
    axis: Array
    normal: Array

    def _node(self) -> Node:
        self._record.sizes.append(self._record.given.positive("discRadius", self.radius))
        return Node(Kind.SLIP, [Unit.LENGTH] * len(self.rows))

    def _all(self) -> Any:
        n, axle = self.a.rotation @ self.normal, self.b.rotation @ self.axis
        forward = unit(cross(axle, n))
        point = self.b.position + cross(axle, forward) * self.radius
        slip = self.b._velocity_at(point) - self.a._velocity_at(point)
        return slip @ cross(n, forward), slip @ forward, slip @ n


@dataclass
class GenericJoint(generic.GenericJoint):
    """One whose first frame is moved by an offset: three translations, and three Tait–Bryan angles."""

    _: KW_ONLY
    values: Values
    call: Any

    def _equations(self, world: World) -> Equations:
        p, (A, B) = self.values.at(world.t), self._ends
        if self.call is None:
            offset = p["target"]
        else:
            changed = self.values.changed(world.t)
            offset = self.call(world, changed, Returns(6, "six numbers"), smooth="An offset")
        R = A.rotation @ np.asarray(rot.xyz_matrix(offset[3:]))
        vars(self)["_ends"] = Frame(A.position, R, A.velocity, A.angular_velocity), B
        equations, d = super()._equations(world), B.position - A.position
        shifts = (d if all(self._locked[:3]) else d @ R) - offset[:3]
        gaps, count = equations.rows[0][1], sum(self._locked[:3])
        gaps[:count] = [shifts[i] for i in range(3) if self._locked[i]]
        return equations
