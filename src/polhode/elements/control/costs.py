"""The two parts of what `gradient` differentiates. Their functions read the state as that of `stop_when` does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import ONE_NUMBER, call_user
from polhode.elements.control.conditions import Instant, Keys
from polhode.elements.control.sensing import Item, Sensing, Source, checked_items
from polhode.elements.equations import Equations, Moment, Term, World
from polhode.elements.node import Node
from polhode.symbolic.scalar import Real


@dataclass
class _Cost(Sensing):
    function: Callable[..., Real]
    keys: Sequence[object]
    reads: Sequence[Item]

    name = None

    def _take(self, given: Arguments, label: str) -> None:
        given.label = label
        given.function("it", self.function)
        self._items = checked_items(given, self.reads)


def _value(world: World, function: Callable[..., Real], keys: Keys, sources: Sequence[Source]) -> Real:
    return call_user(function, (world.t, Instant(keys, [source.sensed() for source in sources])), ONE_NUMBER)[
        0
    ]


@dataclass
class RunningCost(_Cost):
    """Its integral is its line in the ledger."""

    def _check(self, given: Arguments) -> None:
        self._take(given, "gradient's running")

    def _terms(self) -> Sequence[Term]:
        return [Term(_running, (self.function, Keys(self.keys), self._sources()))]


def _running(world: World, function: Callable[..., Real], keys: Keys, sources: Sequence[Source]) -> Equations:
    return Equations(integrand=_value(world, function, keys, sources))


@dataclass
class FinalCost(_Cost):
    kind = "gauge"

    def _check(self, given: Arguments) -> None:
        self._take(given, "gradient's final")
        self.node = self._owned(Node.held(np.zeros(1)))

    def _terms(self) -> Sequence[Term]:
        return [Term(_final, (self.node, self.function, Keys(self.keys), self._sources()))]


def _final(
    world: World, node: Node, function: Callable[..., Real], keys: Keys, sources: Sequence[Source]
) -> Equations:
    return Equations(rows=[(node, [_value(world, function, keys, sources)])], moment=Moment.OUTPUT)
