"""All that the future of a run depends on, in a form that another model or process can take up."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from polhode.errors import ModelError
from polhode.symbolic.parameter import Parameter, by_name
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME
from polhode.system.structure import Structure
from polhode.system.system import System

# An integrator's own memory by name: step size, last step, factors. "fingerprint" says whose it is.
Memory = dict[str, Any]


@dataclass
class Recipe:
    """How a state was made from its model, so that it can follow the parameters."""

    make: Callable[[], "Restart"]  # At their present values.
    values: dict[Parameter, float]  # Those that they had.
    slopes: dict[Structure, dict[Parameter, Array | None]] = field(
        default_factory=dict
    )  # None if they are zero.

    def is_current(self, values: Mapping[Parameter, float] | None = None) -> bool:
        """Whether the parameters still have those values, or do among these."""
        return all(x == (p.value if values is None else values.get(p, x)) for p, x in self.values.items())


@dataclass
class Restart:
    x: Array
    source: Structure | dict[str, Array]  # What x belongs to, or each element's places in it by key.
    memory: Callable[[], Memory] | None = None
    changed: dict[str, float] = field(default_factory=dict)  # The parameters that its run has set, by name.
    recipe: Recipe | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"recipe": None}  # Another process only starts from it.

    @classmethod
    def of(cls, system: System, x: Array, memory: Callable[[], Memory] | None) -> "Restart":
        """At the end of a run of the model as it is now."""
        values = system.parameters_at(x)
        named = by_name({p: p for p in values})
        return cls(
            x,
            system.structure,
            memory,
            {name: values[p] for name, p in named.items() if values[p] != p._payload},
        )

    def carried(self, system: System) -> dict[Parameter, float]:
        """Those of the system's parameters that take their values from it."""
        named = by_name({p: p for p in system.parameters}) if self.changed else {}
        return {named[name]: value for name, value in self.changed.items() if name in named}

    @property
    def places(self) -> dict[str, Array]:
        return self.source if isinstance(self.source, dict) else _places(self.source)

    def onto(self, system: System) -> Array:
        """A whole state of the system. It may have other forces and joints, but must have the same bodies."""
        x, values = self._moved_onto(system), system.parameters | self.carried(system)
        for parameter, place in system.structure.held_parameters.items():
            x[place] = values[parameter]
        return x

    def _moved_onto(self, system: System) -> Array:
        x, layout = system.as_built.copy(), system.layout
        x[TIME] = self.x[TIME]
        if self.source is system.structure:
            x[HEADER : layout.modes] = self.x[HEADER : layout.modes]
            return x
        own, wanted = self.places, _places(system.structure)
        for key in own.keys() | wanted.keys():
            if key in own and key in wanted and len(own[key]) == len(wanted[key]):
                x[wanted[key]] = self.x[own[key]]
            elif key in own and key in wanted and key.startswith("sampled"):
                raise ModelError(
                    f"The state does not fit this model: the {key} has another size or delay. "
                    "Give a state of this model."
                )
            elif key.startswith("body"):
                fault = (
                    "is not in the state"
                    if key not in own
                    else "is not in the model"
                    if key not in wanted
                    else "has changed its kind"
                )
                raise ModelError(
                    f"The state does not fit this model: the {key} {fault}. Give a state of this model."
                )
        return x


def _places(structure: Structure) -> dict[str, Array]:
    if "places" not in structure.derived:
        unnamed: Counter[str] = Counter()
        places = {}
        for element in structure.elements:
            key = f"{element.kind} {element.name!r}"
            if element.name is None:
                key = f"{element.kind} {element!r}"
                unnamed[key] += 1
                key += f" number {unnamed[key]}"
            if element.kind not in ("gauge", "parameter") and len(own := structure.layout.places_of(element)):
                places[key] = own
        structure.derived["places"] = places
    return structure.derived["places"]
