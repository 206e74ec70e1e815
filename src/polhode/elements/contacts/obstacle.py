"""A shape that is fixed in the world."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Vector
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.shapes.color import checked_color
from polhode.shapes.shape import Shape, checked_shape
from polhode.spatial.rotations import checked_pose
from polhode.symbolic.scalar import Array


@dataclass
class Obstacle(Element):
    """A `shape` fixed in the world at a `position` (m) and `rotation`. A `Contact` makes bodies hit it.

    No seam is felt between obstacles that are set flush.
    """

    shape: Shape
    _: KW_ONLY
    position: Any = (0.0, 0.0, 0.0)
    rotation: Any = None
    quaternion_wxyz: Vector | None = None
    color: Any = None
    name: str | None = None  # type: ignore[misc]

    kind = "obstacle"

    def _check(self, given: Arguments) -> None:
        checked_shape(given, "shape", self.shape)
        if self.name is None:
            given.label += f" ({type(self.shape).__name__})"
        self.color = checked_color(given, self.color)
        self.position, self.rotation = checked_pose(
            given, self.position, self.rotation, self.quaternion_wxyz, None, planar=True
        )

    def _terms(self) -> Sequence[Term]:
        return ()

    def _pose_as_built(self) -> tuple[Array, Array]:
        return self.position, self.rotation
