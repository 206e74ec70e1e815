"""The outputs of a live run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.control.sensing import Item, Sensing, Source, Unmeasured
from polhode.elements.equations import Equations, Moment, Term, World
from polhode.elements.node import Node
from polhode.symbolic.tree import numbers_in


@dataclass
class Outputs(Sensing):
    """Its law lays the quantities out flat."""

    items: Sequence[Item]
    quantities: Sequence[str]
    size: int
    firsts: Sequence[int]  # Each quantity's first place.

    name = None
    kind = "gauge"

    def _check(self, given: Arguments) -> None:
        given.label, self._items = "outputs", tuple(self.items)
        self.node = self._owned(Node.held(np.zeros(self.size)))

    def _terms(self) -> Sequence[Term]:
        return [Term(_outputs, (self.node, self.quantities, self._sources()))]


def _outputs(world: World, node: Node, quantities: Sequence[str], sources: Sequence[Source]) -> Equations:
    """It asks for all its gauges at once, since each request costs a new trace."""
    values, lacking = [], list[Unmeasured]()
    for source, name in zip(sources, quantities, strict=True):
        try:
            values.append(getattr(source.sensed(), name))
        except Unmeasured as wanted:
            lacking.append(wanted)
    if lacking:
        lacking[0].others = lacking[1:]
        raise lacking[0]
    return Equations(rows=[(node, numbers_in(values))], moment=Moment.OUTPUT)
