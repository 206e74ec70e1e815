"""The rigid body in the x-y plane."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.solid import Solid, rigid_inertia
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.guide import Guide
from polhode.elements.marker import Anchor
from polhode.elements.node import Node, Unit
from polhode.spatial.rotations import rotation_about
from polhode.spatial.vectors import IDENTITY, vector
from polhode.symbolic.scalar import Array

_Z = IDENTITY[2]


@dataclass
class PlanarBody(Solid):
    """A rigid body that moves along x and y and turns about z, by `angle` (rad) at `spin` (rad/s).

    Its vectors are two or three numbers. `inertia` may be the one number about z, through the centre
    of mass. Otherwise it is as `RigidBody`. Results also give its `angle` and `spin`.
    """

    _: KW_ONLY
    angle: Number = 0.0
    velocity: Any = (0.0, 0.0, 0.0)
    spin: Number = 0.0

    _planar = True
    _origin_velocities = 2

    def _check(self, given: Arguments) -> None:
        def check(velocity: Array) -> None:
            if velocity[2]:
                given.refuse(f"velocity is {shown(velocity)}, which leaves the plane. Make its z zero.")

        self._check_mass(given, _Z)
        self.angle, self.spin = given.number("angle", self.angle), given.number("spin", self.spin)
        self.velocity = given.vector("velocity", self.velocity, planar=True)
        given.require(check, self.velocity)
        origin = Frame(
            self.position, rotation_about(_Z, self.angle), self.velocity, vector(0.0, 0.0, self.spin)
        )
        center = origin._moved(self.center_of_mass, IDENTITY)
        point = self._owned(Node.point(center.position[:2], center.velocity[:2]))
        turn = self._owned(Node.coordinates([self.angle], [self.spin], [Unit.ANGLE], ["angle"]))
        self._anchor = Anchor(_center, (point, turn, center.position[2]))

    def _winding(self) -> Array:
        return _Z * self.angle

    def _guide(self) -> Guide:
        return Guide((False, False, True, True, True, False), _Z * self._anchor.arguments[2])

    def _terms(self) -> Sequence[Term]:
        return [Term(_law, (self.mass, self.inertia, *self._anchor.arguments))]


def _center(point: Node, turn: Node, z: Any) -> Frame:
    return Frame(np.append(point.q, z), rotation_about(_Z, turn.q[0]), np.append(point.v, 0.0), _Z * turn.v)


def _law(world: World, mass: Any, inertia: Array, point: Node, turn: Node, z: Any) -> Equations:
    center = _center(point, turn, z)
    return Equations(
        inertia=rigid_inertia(mass, inertia, center, center.angular_velocity),
        outputs={"angle": turn.q[0], "spin": turn.v[0]},
    )
