"""Joints with one axis."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.arguments import Arguments
from polhode.elements.joints.joint import Joint
from polhode.spatial.vectors import basis_about
from polhode.symbolic.scalar import Array


@dataclass
class AxialJoint(Joint):
    """The axis is the z of the joint's frames."""

    _: KW_ONLY
    axis: Any = (0.0, 0.0, 1.0)

    def _bases(self, given: Arguments) -> tuple[Array, Array]:
        self.axis = given.direction("axis", self.axis, planar=self.a.body._planar and self.b.body._planar)
        basis = basis_about(self.axis)
        return basis, basis


@dataclass
class Revolute(AxialJoint):
    """A hinge about `axis`, given in marker `a`'s frame. Its coordinate is the angle in rad."""

    _locked = (True, True, True, True, True, False)


@dataclass
class Prismatic(AxialJoint):
    """A slide along `axis`, given in marker `a`'s frame. Its coordinate is the travel in m."""

    _: KW_ONLY
    axis: Any = (1.0, 0.0, 0.0)

    _locked = (True, True, False, True, True, True)


@dataclass
class Cylindrical(AxialJoint):
    """A slide and a hinge on one `axis`, in marker `a`'s frame. Its coordinates are travel and angle."""

    _locked = (True, True, False, True, True, False)
