"""Loads: native forces and torques, and weight in proportion to the mass."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.compiler.user_function import ONE_NUMBER, THREE_NUMBERS
from polhode.elements.element import Element
from polhode.elements.equations import Effort, Equations, Term, World
from polhode.exudyn._native.values import Values
from polhode.symbolic.tree import Bundle


class LoadVector(Bundle):
    """A load's value. The steps of a static solve scale a constant one, and not that of a function."""

    def __init__(self, name: str, values: Values, call: Any) -> None:
        self.name, self.values, self.call = name, values, call

    def share(self, world: World) -> Any:
        return world.load if self.call is None else 1.0

    def at(self, world: World) -> Any:
        if self.call is None:
            return self.values.numbers[self.name]
        if self.name == "load":
            return self.call(world, self.values.changed(world.t), ONE_NUMBER)[0]
        return self.call(world, self.values.changed(world.t), THREE_NUMBERS)


@dataclass
class CoordinateLoad(Element):
    """A force along one coordinate."""

    coordinate: Any
    load: LoadVector
    _: KW_ONLY
    name: Any = None  # type: ignore[misc]

    kind = "force"

    def _equations(self, world: World) -> Equations:
        value = self.load.at(world)
        return Equations(
            applied=[(self.coordinate.state()[1], value * self.load.share(world))], outputs={"load": value}
        )


def load_fields(world: World, vector: LoadVector) -> dict[str, Any]:
    value = vector.at(world)
    return {"value": value * (1.0 / world.load), "load": value}


@dataclass
class Weight(Element):
    """An acceleration that acts on one body alone. Its power is that acceleration times the body's momentum."""

    body: Any
    _: KW_ONLY
    terms: Sequence[Term]  # Those of the body, or of its part, that hold the mass.
    vector: LoadVector
    name: Any = None  # type: ignore[misc]

    kind = "force"

    def _needs(self) -> Sequence[Element]:
        return [self.body]

    def _terms(self) -> Sequence[Term]:
        return [Term(_weight_law, (self.vector, term.law, term.arguments)) for term in self.terms]


def _weight_law(world: World, vector: LoadVector, law: Any, arguments: tuple[Any, ...]) -> Equations:
    value = vector.at(world)
    own = law(World(world.t, world.load, gravity := value * vector.share(world)), *arguments)
    applied = [] if own.inertia is None else [(own.inertia.momentum, gravity)]
    return Equations(applied=[*applied, *getattr(own, "weight", ())], outputs={"load": value})


def with_weight(equations: Equations, efforts: list[Effort]) -> Equations:
    """Add what gravity does to a term beyond pulling at its centre of mass."""
    equations.applied, vars(equations)["weight"] = [*equations.applied, *efforts], efforts
    return equations
