"""The half space."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.shapes.shape import Shape
from polhode.shapes.surface import Surface
from polhode.spatial.vectors import basis_about
from polhode.symbolic.parameter import value_of


@dataclass(frozen=True, eq=False)
class Plane(Shape):
    """All that lies behind the plane through `point` (m), whose `normal` points out of the material.

    It can only be an `Obstacle`.
    """

    normal: Any = (0.0, 0.0, 1.0)
    point: Any = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        given = self._given
        vars(self)["normal"] = given.direction("normal", self.normal, planar=True)
        vars(self)["point"] = given.vector("point", self.point, planar=True)

    def _why_not_solid(self) -> str | None:
        return "a Plane has no end, and so no mass or volume. Make it an Obstacle, or use a Box"

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (extent / 2)
        vertices = value_of(self.point) + corners @ basis_about(value_of(self.normal)).T
        return [Surface(vertices, np.array([(0, 1, 2), (0, 2, 3)]))]
