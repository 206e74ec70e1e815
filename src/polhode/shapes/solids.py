"""The elementary shapes, each centred on its origin."""

from dataclasses import dataclass
from math import pi
from typing import Any

import numpy as np

from polhode.shapes.shape import Shape
from polhode.spatial.inertia import MassProperties
from polhode.spatial.vectors import ZERO


def _centred(volume: Any, *squared_gyration_radii: Any) -> MassProperties:
    return MassProperties(volume, ZERO, np.diag(np.array(squared_gyration_radii)) * volume)


@dataclass(frozen=True, eq=False)
class Box(Shape):
    """A box with the full lengths `lx`, `ly` and `lz`, in m."""

    lx: Any
    ly: Any
    lz: Any

    def _at_unit_density(self) -> MassProperties:
        x, y, z = self.lx**2 / 12, self.ly**2 / 12, self.lz**2 / 12
        return _centred(self.lx * self.ly * self.lz, y + z, x + z, x + y)


@dataclass(frozen=True, eq=False)
class Sphere(Shape):
    """A solid sphere; `radius` is in m."""

    radius: Any

    def _at_unit_density(self) -> MassProperties:
        return _centred(4 / 3 * pi * self.radius**3, *[0.4 * self.radius**2] * 3)


@dataclass(frozen=True, eq=False)
class Cylinder(Shape):
    """A solid cylinder along z; `radius` and `length` are in m."""

    radius: Any
    length: Any

    def _at_unit_density(self) -> MassProperties:
        r2 = self.radius**2
        across = r2 / 4 + self.length**2 / 12
        return _centred(pi * r2 * self.length, across, across, r2 / 2)


@dataclass(frozen=True, eq=False)
class Capsule(Shape):
    """A cylinder along z with a half sphere on each end. `length`, in m, is that of the cylinder alone."""

    radius: Any
    length: Any

    def _at_unit_density(self) -> MassProperties:
        r, length = self.radius, self.length
        # A half sphere's centre of mass lies 3r/8 from its flat face.
        across = 0.4 * r**2 + length**2 / 4 + 3 * length * r / 8
        caps = _centred(4 / 3 * pi * r**3, across, across, 0.4 * r**2)
        return Cylinder(r, length)._at_unit_density() + caps


@dataclass(frozen=True, eq=False)
class Rod(Shape):
    """A thin rod along x, with no inertia about its own axis; `length` is in m. It takes a mass."""

    length: Any
    _has_volume = False

    def _at_unit_density(self) -> MassProperties:
        return _centred(self.length, 0.0, self.length**2 / 12, self.length**2 / 12)
