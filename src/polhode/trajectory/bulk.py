"""All that a file holds of a history, worked out a batch of elements and a stretch of time at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.element import Element
from polhode.elements.equations import Equations
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.formulations.contact.notes import Notes
from polhode.symbolic.scalar import Array
from polhode.system.system import System, collector_paused
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block, History, Joined
from polhode.trajectory.poses import MarkerBatch, marker_batches
from polhode.trajectory.recorded import Recorded
from polhode.trajectory.stacks import (
    ELEMENT_BLOCKS,
    MARKER_BLOCKS,
    MODEL_BLOCKS,
    Stack,
    Stretch,
    rows_at_once,
    stacked,
)


class Bulk(Computed):
    """It works out a whole batch when one member is asked for, and keeps it. `first` is the run's first sample."""

    def __init__(self, system: System, samples: Array, notes: Notes | None, first: Array) -> None:
        super().__init__(system, samples, notes, first)
        self._tables: dict[int | tuple[int, str], Block] = {}

    @cached_property
    def _groups(self) -> list[list[Marker]]:
        """The origins of rigid bodies; and the markers on them in whose axes elements give their forces."""
        elements = self.system.elements
        origins = [element._origin for element in elements if isinstance(element, Body)]
        ends = [end for e in elements if e.kind != "body" for end in [*e._markers().values()][-1:]]
        return [[marker for marker in group if marker.body._rigid] for group in (origins, ends)]

    def _places(self, law: Callable[..., Equations], group: int) -> dict[int, tuple[MarkerBatch, int]]:
        """For each marker's id, its batch and its place in that."""
        derived, key = self.system.derived, (Bulk, law, group)
        if key not in derived:
            markers = self._groups[group]
            derived[key] = {
                id(markers[k]): (batch, place)
                for batch in marker_batches(self.system, law, markers)
                for place, k in enumerate(batch[0].tolist())
            }
        return derived[key]

    def _observe(self, law: Callable[..., Equations], marker: Marker, name: str) -> tuple[Block, Array]:
        found = self._places(law, 0).get(id(marker))
        if found is None and marker is not marker.body._origin:
            found = self._places(law, 1).get(id(marker))
        if found is None:
            return super()._observe(law, marker, name)
        (places, batch, slots, data), place = found
        if (key := (id(batch), name)) not in self._tables:
            self._tables[key] = self._problem.table(name, batch, slots, 0 * places, data, self._states)
        return {part: x[:, place] for part, x in self._tables[key].items()}, slots[place]

    def _table(self, name: str, number: int, terms: Array, times: slice = slice(None)) -> Block:
        if name != "outputs" or len(terms) > 1 or times != slice(None):
            return super()._table(name, number, terms, times)
        if number not in self._tables:
            count = len(self.system.structure.batches[number].elements)
            self._tables[number] = super()._table(name, number, np.arange(count))
        return {key: x[:, terms[0], None] for key, x in self._tables[number].items()}


def stretch_length(system: System) -> int:
    return rows_at_once(2 * system.layout.size + 10 * len(system.elements))


def stretches(history: History, elements: Sequence[Element]) -> Iterator[Stretch]:
    """All but the last have the same length. The first element is the ground."""
    if isinstance(history, Recorded):
        yield from history.stretches()
    elif isinstance(history, Computed):
        system, samples, rows = history.system, history.samples, stretch_length(history.system)
        for first in range(0, len(samples), rows):
            notes = history.notes and history.notes.between(first, first + rows)
            yield stretch_of(Bulk(system, samples[first : first + rows], notes, samples[0]), elements, first)
    else:
        yield stretch_of(_in_bulk(history), elements, 0)


def _in_bulk(history: History) -> History:
    if isinstance(history, Joined):
        return history.with_parts(_in_bulk)
    if type(history) is Computed:
        return Bulk(history.system, history.samples, history.notes, history.samples[0])
    return history


def stretch_of(history: History, elements: Sequence[Element], first: int) -> Stretch:
    """`first` is the number of its first sample in the whole run."""
    with collector_paused():
        whole = {name: history.block(name, None) for name in MODEL_BLOCKS}
        whole["contact_points"]["sample"] += np.uint32(first)
        stacks = [Stack(name, None, block) for name, block in whole.items()]
        for name in ELEMENT_BLOCKS:
            stacks += stacked(name, [_block(history, name, element) for element in elements])
    return Stretch(np.ascontiguousarray(history.t), stacks)


def _block(history: History, name: str, element: Element) -> Block:
    if name in MARKER_BLOCKS:
        follows = isinstance(element, Deformable) or (name == "jacobian" and isinstance(element, RigidBody))
        return history.block(name, element._origin) if isinstance(element, Body) and not follows else {}
    if name in ("coordinates", "accelerations") and not isinstance(element, Deformable):
        return {}
    return history.block(name, element)
