"""Elements that can read every quantity, forces and accelerations too, since they act only at instants.

Poses, velocities, coordinates and states are traced into their laws. Any other quantity gets a *gauge*: a hidden
node that the run fills in before the law is evaluated. Tracing a function shows, one by one, which it needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import NamedTuple, TypeAlias

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.elements.contacts.contact import has_surface
from polhode.elements.control.held import Hidden
from polhode.elements.element import Element
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.node import Node
from polhode.elements.readings import Reading
from polhode.symbolic.tree import Bundle

Party: TypeAlias = Element | tuple[Element, ...] | EllipsisType
# A pair stands for the contact between two parties, and None for the whole model.
Item: TypeAlias = Element | Marker | tuple[Party, Element] | None


class Unmeasured(BaseException):
    """A function asked for a quantity that has no gauge yet. Users' `except` lets this pass."""

    def __init__(self, reader: "Sensing", number: int, name: str) -> None:
        super().__init__(f"the quantity {name!r}, which it did not ask for before the run")
        self.reader, self.number, self.name = reader, number, name
        self.others: list[Unmeasured] = []  # Those that the same trace met later.


@dataclass
class Gauge(Hidden):
    reader: "Sensing"
    item: Item
    quantity: str
    shape: tuple[int, ...]

    kind = "gauge"

    def _check(self, given: Arguments) -> None:
        self._owned(Node.held(np.zeros(int(np.prod(self.shape)))))


class _Asker:
    def __init__(self, reader: "Sensing", number: int) -> None:
        self.reader, self.number = reader, number


class _Asking:
    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        asker = vars(self)["_asker"]
        raise Unmeasured(asker.reader, asker.number, name)


class _SensedFrame(_Asking, Frame):
    pass


class _SensedReading(_Asking, Reading):
    pass


class _Gauged(NamedTuple):
    name: str
    node: Node
    shape: tuple[int, ...]


@dataclass
class Source(Bundle):
    """One item, as an argument of a law."""

    traced: Element | Marker | Frame | None
    gauges: Sequence[_Gauged]
    asker: _Asker

    def sensed(self) -> Frame | Reading:
        """Inside the law, what the user's function gets."""
        traced = self.traced
        known = (
            vars(traced._reading() if isinstance(traced, Element) else traced) if traced is not None else {}
        )
        sensed = object.__new__(_SensedFrame) if isinstance(traced, Frame) else _SensedReading()
        measured = {name: node.q.reshape(shape)[()] for name, node, shape in self.gauges}
        vars(sensed).update(known | measured, _asker=self.asker)
        return sensed


class Sensing(Element):
    _items: tuple[Item, ...]

    def _needs(self) -> Sequence[Element]:
        def elements(item: object) -> list[Element]:
            if isinstance(item, tuple):
                return [element for part in item for element in elements(part)]
            return [item.body] if isinstance(item, Marker) else [item] if isinstance(item, Element) else []

        return elements(self._items)

    def _read_markers(self) -> list[Marker]:
        return [item for item in self._items if isinstance(item, Marker)]

    @property
    def _gauges(self) -> list[Gauge]:
        return [x for x in self._record.attendants.values() if isinstance(x, Gauge)]

    def _measure(self, number: int, name: str, shape: tuple[int, ...]) -> None:
        self._record.attendants[number, name] = Gauge(self, self._items[number], name, shape)
        self._record.pieces = None

    def _sources(self) -> list[Source]:
        def traced(item: Item) -> Element | Marker | None:
            if isinstance(item, Element) and item.kind == "body":
                return checked_marker(self._record.given, "reads", item)
            if isinstance(item, Element) and type(item)._reading is not Element._reading:
                return item
            return item if isinstance(item, Marker) else None

        return [
            Source(
                traced(item),
                [_Gauged(x.quantity, x.node, x.shape) for x in self._gauges if x.item is item],
                _Asker(self, number),
            )
            for number, item in enumerate(self._items)
        ]


def checked_items(given: Arguments, reads: object) -> tuple[Item, ...]:
    def is_party(x: object) -> bool:
        return isinstance(x, Element) and has_surface(x)

    def checked(item: object) -> Item:
        if isinstance(item, (Element, Marker)):
            return item
        if isinstance(item, (tuple, list)) and len(item) == 2 and is_party(item[1]):
            first = tuple(item[0]) if isinstance(item[0], (tuple, list)) else item[0]
            if first is ... or all(map(is_party, first if isinstance(first, tuple) else [first])):
                return first, item[1]
        return given.refuse(
            f"reads holds {shown(item)}. List elements, markers, or pairs of shapes in contact such as (floor, foot)."
        )

    return tuple(map(checked, reads if isinstance(reads, (list, tuple)) else [reads]))
