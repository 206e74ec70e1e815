"""Shapes made of other shapes."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import reduce
from operator import add
from typing import Any

from polhode.arguments import Arguments, shown
from polhode.shapes.color import checked_color
from polhode.shapes.shape import Placed, Shape
from polhode.shapes.surface import Surface
from polhode.spatial.inertia import MassProperties
from polhode.spatial.rotations import checked_rotation
from polhode.symbolic.parameter import value_of


@dataclass(frozen=True, eq=False)
class Part:
    """A shape at a `position` (m) and `rotation` in a `Compound`.

    It may have a `density` (kg/m³), a `mass` (kg) or a `color` of its own.
    """

    shape: Shape
    position: Any = (0.0, 0.0, 0.0)
    _: KW_ONLY
    rotation: Any = None
    quaternion_wxyz: Any = None
    density: Any = None
    mass: Any = None
    color: Any = None


@dataclass(frozen=True, eq=False, init=False)
class Compound(Shape):
    """Several shapes as one: each part is a `Part`, or a shape at the origin.

    Parts with no density or mass of their own share the body's. Where parts overlap, both count.

    **Seams.** None is felt between flush parts, nor between flush obstacles, such as tiles or a box that is sunk in a
    plane. What crosses flat ones moves as it does on one plane, in as few steps. Faces are flush if the step and the
    gap between them are under 1e-6 of the smallest moving body, which counts by the radius of its largest part. Any
    more is a real edge. A mesh that is stored in single precision has flat faces still, if its rounding is under that.

    Each obstacle keeps its own rule and its own force. Where flush obstacles overlap, the one that was added first
    bears, and a plane last. Obstacles that do not collide with the same bodies keep their edges. So do separate
    bodies, even if a `Fixed` joint holds them flush.

    Nothing trips on a flush `Cylinder`, `Profile` or smooth `HeightField`. But a puck that slides from one to the next
    can take a thousand times the steps, and under compliant contact a slider may end 1 mm off its path.
    """

    parts: tuple[Part, ...]

    def __init__(self, *parts: Any) -> None:
        if len(parts) == 1 and isinstance(parts[0], (list, tuple)):
            parts = tuple(parts[0])
        if not parts:
            self._given.refuse("it has no parts. Give one or more shapes.")
        object.__setattr__(self, "parts", tuple(self._placed(part) for part in parts))

    def _placed(self, part: Any) -> Part:
        given = self._given
        part = part if isinstance(part, Part) else Part(part)
        if not isinstance(part.shape, Shape):
            given.refuse(f"a part is {shown(part.shape)}. Give a shape, or Part(shape, position).")
        given.adopt(part.shape._given)
        return replace(
            part,
            position=given.vector("position", part.position),
            rotation=checked_rotation(given, part.rotation, part.quaternion_wxyz),
            quaternion_wxyz=None,
            color=checked_color(given, part.color),
        )

    def _weighed(self, given: Arguments, density: Any, mass: Any) -> MassProperties:
        given.at_most_one(density=density, mass=mass)
        given.adopt(self._given)
        if mass is not None:
            if any(part.density is not None or part.mass is not None for part in self.parts):
                given.refuse("mass is given for the Compound and for its parts. Keep one of them.")
            if len({part.shape._has_volume for part in self.parts}) > 1:
                given.refuse("a Compound of rods and solids cannot share one mass. Give each Part its own.")
            return super()._weighed(given, None, mass)
        weighed = [
            part.shape._weighed(given, part.density, part.mass)
            if part.density is not None or part.mass is not None
            else part.shape._weighed(given, density, None)
            for part in self.parts
        ]
        return self._combined(weighed)

    def _at_unit_density(self) -> MassProperties:
        return self._combined([part.shape._at_unit_density() for part in self.parts])

    def _why_not_solid(self) -> str | None:
        return next(filter(None, (part.shape._why_not_solid() for part in self.parts)), None)

    def _why_size_is_unclear(self) -> str | None:
        return next(filter(None, (part.shape._why_size_is_unclear() for part in self.parts)), None)

    def _leaves(self) -> list[Placed]:
        return [
            Placed(shape, part.position + part.rotation @ p, part.rotation @ R, color or part.color)
            for part in self.parts
            for shape, p, R, color in part.shape._leaves()
        ]

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        return [
            own._replace(vertices=value_of(p) + own.vertices @ value_of(R).T, color=color or own.color)
            for shape, p, R, color in self._leaves()
            for own in shape._surfaces(extent)
        ]

    def _combined(self, properties: list[MassProperties]) -> MassProperties:
        pairs = zip(properties, self.parts, strict=True)
        return reduce(add, (own.moved(part.position, rotation=part.rotation) for own, part in pairs))
