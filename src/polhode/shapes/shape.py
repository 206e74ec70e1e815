"""What all shapes have in common."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

from polhode.arguments import Arguments
from polhode.spatial.inertia import MassProperties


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

    def mass_properties(self, *, density: Any = None, mass: Any = None) -> MassProperties:
        """The properties of the uniform solid, from its density in kg/m³ or its mass in kg."""
        return self._weighed(Arguments(type(self).__name__), density, mass)

    def _weighed(self, given: Arguments, density: Any, mass: Any) -> MassProperties:
        given.at_most_one(density=density, mass=mass)
        given.adopt(self._given)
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
