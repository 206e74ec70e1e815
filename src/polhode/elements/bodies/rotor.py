"""The body with one rotation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.bodies.solid import Solid, rigid_inertia
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.guide import Guide
from polhode.elements.marker import Anchor
from polhode.elements.node import Node, Unit
from polhode.spatial.rotations import checked_rotation, rotation_about
from polhode.spatial.vectors import IDENTITY, ZERO, basis_about
from polhode.symbolic.scalar import Array


@dataclass
class Rotor(Solid):
    """A body on a fixed shaft through `position`, along the world vector `axis`.

    The axis defaults to the body's own z. It is turned from `rotation` by `angle` (rad), at `spin`
    (rad/s). `inertia` (kg m²) may be the one number about the axis, through the centre of mass.
    Results also give its `angle` and `spin`.
    """

    _: KW_ONLY
    axis: Any = None
    rotation: Any = None
    angle: Number = 0.0
    spin: Number = 0.0

    def _check(self, given: Arguments) -> None:
        self.rotation = checked_rotation(given, self.rotation)
        self.axis = self.rotation[:, 2] if self.axis is None else given.direction("axis", self.axis)
        local_axis = self.rotation.T @ self.axis
        self._check_mass(given, local_axis)
        self.angle, self.spin = given.number("angle", self.angle), given.number("spin", self.spin)
        turn = self._owned(Node.coordinates([self.angle], [self.spin], [Unit.ANGLE], ["angle"]))
        self._anchor = Anchor(_center, (turn, local_axis, self.position, self.rotation, self.center_of_mass))

    def _winding(self) -> Array:
        return self.axis * self.angle

    def _guide(self) -> Guide:
        basis = basis_about(self.rotation.T @ self.axis)
        return Guide((*[True] * 5, False), self.position, self.rotation @ basis, -self.center_of_mass, basis)

    def _terms(self) -> Sequence[Term]:
        return [Term(_law, (self.mass, self.inertia, *self._anchor.arguments))]


def _center(turn: Node, u_B: Array, p_WB: Array, R_W0: Array, p_BC: Array) -> Frame:
    R_WB = R_W0 @ rotation_about(u_B, turn.q[0])
    return Frame(p_WB, R_WB, ZERO, R_W0 @ u_B * turn.v)._moved(p_BC, IDENTITY)


def _law(world: World, mass: Any, inertia: Array, turn: Node, u_B: Array, *mount: Array) -> Equations:
    return Equations(
        inertia=rigid_inertia(mass, inertia, _center(turn, u_B, *mount), u_B * turn.v),
        outputs={"angle": turn.q[0], "spin": turn.v[0]},
    )
