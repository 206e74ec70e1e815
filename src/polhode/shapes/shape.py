"""What all shapes have in common."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

from polhode.aliases import Number
from polhode.arguments import Arguments, shown
from polhode.shapes.color import Color
from polhode.shapes.surface import Surface
from polhode.spatial.inertia import MassProperties
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array


class Placed(NamedTuple):
    """A shape that is no compound, and its pose in the axes of the whole. Both may hold parameters."""

    shape: "Shape"
    position: Array
    rotation: Array
    color: Color | None


@dataclass(frozen=True, eq=False)
class Shape:
    """A shape in its own axes. A subclass's fields are its sizes in m."""

    _has_volume: ClassVar[bool] = True

    def __post_init__(self) -> None:
        given = self._given
        for field in fields(self):
            object.__setattr__(self, field.name, given.positive(field.name, getattr(self, field.name)))

    @property
    def _given(self) -> Arguments:
        return vars(self).setdefault("_arguments", Arguments(type(self).__name__))

    def _sizes(self) -> list[Number]:
        return [getattr(self, field.name) for field in fields(self)]

    def mass_properties(self, *, density: Any = None, mass: Any = None) -> MassProperties:
        """The properties of the uniform solid, from its density in kg/m³ or its mass in kg."""
        return self._weighed(Arguments(type(self).__name__), density, mass)

    def _weighed(self, given: Arguments, density: Any, mass: Any) -> MassProperties:
        given.at_most_one(density=density, mass=mass)
        given.adopt(self._given)
        if fault := self._why_not_solid():
            given.refuse(f"{fault}; or give the body both mass= and inertia=.")
        unit = self._at_unit_density()
        if mass is not None:
            scaled = unit.scaled(given.not_negative("mass", mass) / unit.mass)
            return MassProperties(given.number("mass", mass), scaled.center_of_mass, scaled.inertia)
        if density is None:
            given.refuse(f"the {type(self).__name__} has no mass yet. Give density= or mass=.")
        if not self._has_volume:
            given.refuse(f"a {type(self).__name__} has no volume, so density says nothing. Give mass=.")
        return unit.scaled(given.not_negative("density", density))

    def _at_unit_density(self) -> MassProperties:
        raise NotImplementedError

    def _why_not_solid(self) -> str | None:
        """If it has no mass properties, the reason and a remedy, without a full stop."""
        return None

    def _why_size_is_unclear(self) -> str | None:
        """If it is too large to move in the unit that was assumed for it, that and a remedy, without a full stop."""
        return None

    def _leaves(self) -> list[Placed]:
        return [Placed(self, ZERO, IDENTITY, None)]

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        """Its triangles at the parameters' present values. A plane is a square with sides of `extent`."""
        raise NotImplementedError


def checked_shape(given: Arguments, name: str, shape: Any) -> Shape:
    if not isinstance(shape, Shape):
        given.refuse(f"{name} is {shown(shape)}. Give a shape, such as Box(1, 1, 1).")
    given.adopt(shape._given)
    return shape
