"""The point mass."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.bodies.solid import Solid, rigid_inertia
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.guide import Guide
from polhode.elements.marker import Anchor, Marker
from polhode.elements.node import Node
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.parameter import value_of


@dataclass
class PointMass(Solid):
    """A `mass` (kg) at a `position` (m) with a `velocity` (m/s). It keeps the world's axes.

    Torques do nothing to it, and a joint that holds its axes holds its other body's. To swing a
    point mass on a hinge, use a `RigidBody` with a mass and no inertia: a hinge away from a `PointMass` is
    refused.
    """

    _: KW_ONLY
    velocity: Any = (0.0, 0.0, 0.0)

    def _check(self, given: Arguments) -> None:
        self._check_mass(given)
        self.velocity = given.vector("velocity", self.velocity)
        point = Node.point(self.position + self.center_of_mass, self.velocity)
        self._anchor = Anchor(_center, (self._owned(point),))

    def _refuse_swinging(self, given: Arguments, pivot: Marker) -> None:
        if value_of(pivot._offset).any():
            given.refuse(
                f"{self!r} keeps the world's axes, so it cannot swing about a pivot away from itself. "
                "Make it a RigidBody with a mass and no inertia, or hang it by a Distance."
            )

    def _guide(self) -> Guide:
        return Guide((False, False, False, True, True, True))

    def _terms(self) -> Sequence[Term]:
        return [Term(_law, (self.mass, *self._anchor.arguments))]


def _center(point: Node) -> Frame:
    return Frame(point.q, IDENTITY, point.v, ZERO)


def _law(world: World, mass: Any, point: Node) -> Equations:
    return Equations(inertia=rigid_inertia(mass, np.zeros((3, 3)), _center(point), ZERO))
