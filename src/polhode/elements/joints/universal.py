"""The universal joint."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.aliases import Vector
from polhode.arguments import Arguments
from polhode.elements.joints.joint import Joint
from polhode.spatial.vectors import basis_about, cross, unit
from polhode.symbolic.functions import below, where
from polhode.symbolic.scalar import Array


@dataclass
class Universal(Joint):
    """A cross with one pin along `axis` in marker `a`'s frame, and one along `cross_axis` in `b`'s.

    The two pins stay square to each other. The coordinates are the angles about them, in rad.
    """

    _: KW_ONLY
    axis: Vector = (1.0, 0.0, 0.0)
    cross_axis: Vector = (0.0, 1.0, 0.0)

    _locked = (True, True, True, False, False, True)

    def _bases(self, given: Arguments) -> tuple[Array, Array]:
        self.axis = x = given.direction("axis", self.axis)
        self.cross_axis = y = given.direction("cross_axis", self.cross_axis)
        normal = cross(x, y)
        # The pins may have the same components, if the markers are turned against each other.
        same = below(normal @ normal, 1e-12)
        z = np.array([where(same, *pair) for pair in zip(basis_about(x)[:, 0], unit(normal), strict=True)])
        return np.column_stack([x, cross(z, x), z]), np.column_stack([cross(y, z), y, z])
