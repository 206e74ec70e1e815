"""The body with one translation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.solid import Solid, rigid_inertia
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.guide import Guide
from polhode.elements.marker import Anchor
from polhode.elements.node import Node, Unit
from polhode.spatial.rotations import checked_rotation
from polhode.spatial.vectors import ZERO, basis_about
from polhode.symbolic.scalar import Array


@dataclass
class Slider(Solid):
    """A `mass` (kg) on a fixed straight guide through `position`, along the world vector `axis`.

    The axis defaults to the body's own x. `velocity` (m/s) is the speed along it, or that vector.
    Its `coordinate` is the distance from where it was built, and `rate` is that speed.
    """

    _: KW_ONLY
    axis: Any = None
    rotation: Any = None
    velocity: Number | Vector = 0.0

    def _check(self, given: Arguments) -> None:
        def check(velocity: Array, axis: Array) -> None:
            if np.linalg.norm(np.cross(velocity, axis)) > 1e-9 * np.linalg.norm(velocity):
                given.refuse(
                    f"velocity {shown(velocity)} is not along the axis {shown(axis)}. Give the speed."
                )

        self._check_mass(given)
        self.rotation = checked_rotation(given, self.rotation)
        self.axis = self.rotation[:, 0] if self.axis is None else given.direction("axis", self.axis)
        velocity = given.array("velocity", self.velocity, "the speed, or three numbers", (), (3,))
        self.velocity = velocity if velocity.ndim else self.axis * velocity
        given.require(check, self.velocity, self.axis)
        travel = Node.coordinates([0.0], [self.velocity @ self.axis], [Unit.LENGTH], ["coordinate"])
        start = self.position + self.rotation @ self.center_of_mass
        self._anchor = Anchor(_center, (self._owned(travel), start, self.rotation, self.axis))

    def _coordinate_unit(self) -> str | None:
        return "m"

    def _guide(self) -> Guide:
        start, basis = self._anchor.arguments[1], basis_about(self.axis)
        return Guide((True, True, False, True, True, True), start, basis, R_CB=self.rotation.T @ basis)

    def _terms(self) -> Sequence[Term]:
        return [Term(_law, (self.mass, *self._anchor.arguments))]


def _center(travel: Node, start: Array, rotation: Array, axis: Array) -> Frame:
    return Frame(start + axis * travel.q, rotation, axis * travel.v, ZERO)


def _law(world: World, mass: Any, travel: Node, *guide: Array) -> Equations:
    return Equations(
        inertia=rigid_inertia(mass, np.zeros((3, 3)), _center(travel, *guide), ZERO),
        outputs={"coordinate": travel.q[0], "rate": travel.v[0]},
    )
