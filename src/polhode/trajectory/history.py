"""What results are read from: a run in memory, several in a row, or a file."""

import copy
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np

from polhode.elements.element import Element
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.symbolic.scalar import Array

Block = dict[str, Array]
Item: TypeAlias = Element | Marker | tuple[Deformable, str] | None  # What a block is of.


class History(Protocol):
    """Blocks of named arrays, each with time first:

    - "motion", "acceleration" and "jacobian" of a marker;
    - "outputs" and "account" (`work` and `dissipated` since the first sample) of an element;
    - "coordinates", "accelerations" and "skin" of a body that deforms, and "field" of it and a name;
    - "energy", "gaps" and "gravity" of the whole model, whose item is None.

    "impacts", "contact_points" and "events" of the whole model are tables with a row for each of those.
    """

    t: Array

    def block(self, name: str, item: Item) -> Block: ...

    def at(self, index: int) -> "History":
        """The history of one sample."""


def deformed(history: History, body: Deformable, field: str | None = None) -> Block:
    """The "skin", or a "field", which the body works out from its other blocks."""

    def read(block: str) -> Block:
        return history.block(block, body)

    return body._skin(read) if field is None else {field: body._field(field, read)}


class Joined:
    """Histories one after another. `given` is, for each, the energy put in by the user before it."""

    def __init__(self, parts: Sequence[History], given: Sequence[float] = ()) -> None:
        self._parts, self._given = parts, np.cumsum(given or [0.0] * len(parts))
        self._counts = [len(part.t) for part in parts]
        self.t = np.concatenate([part.t for part in parts])

    def with_parts(self, change: Callable[[History], History]) -> "Joined":
        changed = copy.copy(self)
        changed._parts = list(map(change, self._parts))
        return changed

    def block(self, name: str, item: Item) -> Block:
        blocks = [part.block(name, item) for part in self._parts]
        joined = {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
        if name == "contact_points":
            firsts = np.cumsum([0, *self._counts[:-1]], dtype=np.uint32)
            joined["sample"] += np.repeat(firsts, [len(block["sample"]) for block in blocks])
        for key in {"work", "dissipated"} & joined.keys() if name != "events" else ():
            before = np.cumsum([0.0] + [block[key][-1] for block in blocks[:-1]])
            joined[key] += np.repeat(
                before + (self._given if (name, key) == ("energy", "work") else 0), self._counts
            )
        return joined

    def at(self, index: int) -> History:
        index %= len(self.t)
        part = int(np.searchsorted(np.cumsum(self._counts), index, side="right"))
        return self._parts[part].at(index - sum(self._counts[:part]))
