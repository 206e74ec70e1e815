"""The elementary shapes, each centred on its origin."""

from dataclasses import dataclass
from math import pi
from typing import Any

import numpy as np

from polhode.aliases import Number
from polhode.shapes.shape import Shape
from polhode.shapes.surface import Surface, drum, rounded
from polhode.spatial.inertia import MassProperties
from polhode.spatial.vectors import ZERO
from polhode.symbolic.parameter import value_of

_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_ROD_RADIUS = 0.01  # As drawn, for each m of length.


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

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        sizes = value_of(np.array([self.lx, self.ly, self.lz]))
        return [Surface(_CORNERS * sizes, _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))]


@dataclass(frozen=True, eq=False)
class Sphere(Shape):
    """A solid sphere; `radius` is in m."""

    radius: Any

    def _at_unit_density(self) -> MassProperties:
        return _centred(4 / 3 * pi * self.radius**3, *[0.4 * self.radius**2] * 3)

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        return [rounded(value_of(self.radius), 0.0)]


@dataclass(frozen=True, eq=False)
class Ellipsoid(Shape):
    """A solid ellipsoid with the radii `rx`, `ry` and `rz` along its axes, in m.

    It collides as itself. In a model with a `Profile`, a smooth `HeightField` or a flexible body, it collides as the
    hull of 482 points on it.
    """

    rx: Number
    ry: Number
    rz: Number

    def _at_unit_density(self) -> MassProperties:
        x, y, z = self.rx**2 / 5, self.ry**2 / 5, self.rz**2 / 5
        return _centred(4 / 3 * pi * self.rx * self.ry * self.rz, y + z, x + z, x + y)

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        ball = rounded(1.0, 0.0)
        return [ball._replace(vertices=ball.vertices * value_of(np.array(self._sizes())))]


@dataclass(frozen=True, eq=False)
class Cylinder(Shape):
    """A solid cylinder along z; `radius` and `length` are in m."""

    radius: Any
    length: Any

    def _at_unit_density(self) -> MassProperties:
        r2 = self.radius**2
        across = r2 / 4 + self.length**2 / 12
        return _centred(pi * r2 * self.length, across, across, r2 / 2)

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        return [drum(value_of(self.radius), value_of(self.length))]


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

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        return [rounded(value_of(self.radius), value_of(self.length))]


@dataclass(frozen=True, eq=False)
class Rod(Shape):
    """A thin rod along x, with no inertia about its own axis; `length` is in m. It takes a mass.

    One that moves in space needs `inertia=` about its own axis. It collides as a line, but against another rod or an
    open mesh it has a radius of 1e-4 of its length.
    """

    length: Any
    _has_volume = False

    def _at_unit_density(self) -> MassProperties:
        return _centred(self.length, 0.0, self.length**2 / 12, self.length**2 / 12)

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        along_z = drum(_ROD_RADIUS * value_of(self.length), value_of(self.length))
        return [along_z._replace(vertices=np.roll(along_z.vertices, 1, axis=1))]
