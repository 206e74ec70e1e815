"""The poses of many markers, and the loads and the activity of many elements, at one sample of a run."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import numpy as np

from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.law import LawBook
from polhode.system.piece import Piece, piece_of
from polhode.system.structure import Batch, Structure
from polhode.system.system import System, numeric
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block, History
from polhode.trajectory.recorded import Recorded


def _pose(world: World, frame: Frame) -> Equations:
    return Equations(outputs={"position": frame.position, "rotation": frame.rotation})


class Sample:
    """One instant of a history. That of a file is read in place, since a copy would take every array."""

    def __init__(self, history: History, index: int) -> None:
        self.t, self.history, self.index = float(history.t[index]), history, index
        one = None if isinstance(history, Recorded) else history.at(index)
        self.computed = one if isinstance(one, Computed) else None

    @cached_property
    def alone(self) -> History:
        return self.computed or self.history.at(self.index)

    def outputs(self, element: Element) -> Block:
        history, index = (self.history, self.index) if self.computed is None else (self.computed, 0)
        return {name: values[index] for name, values in history.block("outputs", element).items()}


MarkerBatch: TypeAlias = tuple[Array, Batch, Array, Array]


def marker_batches(
    system: System, law: Callable[..., Equations], markers: Sequence[Marker]
) -> list[MarkerBatch]:
    """For each set of like markers: their places in the list, and the batch, slots and data of a law of a frame."""
    alike: dict[Hashable, list[int]] = {}
    for k, marker in enumerate(markers):
        alike.setdefault(piece_of(marker).shape, []).append(k)
    batches = []
    for places in alike.values():
        first, pieces = markers[places[0]], [piece_of(markers[k]) for k in places]
        laws = LawBook().trace([Piece(Term(law, (first,)), repr(first)), pieces[0]])
        slots = [[system.layout.slot_of(piece.nodes[i]) for i in laws[1].node_slots] for piece in pieces]
        with overriding(system.parameters):
            data = numeric([laws[1].data(piece) for piece in pieces])
        batches.append((np.array(places), Batch(tuple(laws)), np.array(slots, dtype=int), data))
    return batches


def paths(history: History, markers: tuple[Marker, ...]) -> tuple[Array, Array]:
    """The positions, of shape (times, markers, 3), and the rotations."""
    positions = np.empty((len(history.t), len(markers), 3))
    rotations = np.empty((*positions.shape, 3))
    if isinstance(history, Computed) and history.has_plain_data:
        derived, key = history.system.derived, (paths, markers)
        if key not in derived:
            derived[key] = marker_batches(history.system, _pose, markers)
        for places, batch, slots, data in derived[key]:
            with history._lock:
                table = history._problem.table("outputs", batch, slots, 0 * places, data, history._states)
            positions[:, places], rotations[:, places] = table["position"], table["rotation"]
    else:
        for k, block in enumerate(history.block("motion", marker) for marker in markers):
            positions[:, k], rotations[:, k] = block["position"], block["rotation"]
    return positions, rotations


class Poses:
    def __init__(self, markers: Sequence[Marker]) -> None:
        self._markers = markers
        self._source: System | History | None = None  # What `_batches` or `_paths` are for.
        self._batches: list[MarkerBatch] = []
        self._paths: list[Array] = []

    def at(self, sample: Sample) -> tuple[Array, Array]:
        """The positions, of shape (markers, 3), and the rotations."""
        if not self._markers:
            return np.empty((0, 3)), np.empty((0, 3, 3))
        if (computed := sample.computed) is None:
            if self._source is not sample.history:
                blocks = [sample.history.block("motion", marker) for marker in self._markers]
                self._source = sample.history
                self._paths = [np.stack([b[key] for b in blocks], 1) for key in ("position", "rotation")]
            return self._paths[0][sample.index], self._paths[1][sample.index]
        if self._source is not computed.system:
            self._batches = marker_batches(computed.system, _pose, self._markers)
            self._source = computed.system
        positions, rotations = np.empty((len(self._markers), 3)), np.empty((len(self._markers), 3, 3))
        for places, batch, slots, data in self._batches:
            table = computed._problem.table("outputs", batch, slots, 0 * places, data, computed._states)
            positions[places], rotations[places] = table["position"][0], table["rotation"][0]
        return positions, rotations


class Activity:
    """`switched` says which of the elements an `Event` may engage or release."""

    def __init__(self, elements: Sequence[Element], first: Sample) -> None:
        if first.computed is None:
            switched = ["active" in first.outputs(element) for element in elements]
        else:
            switched = [element in first.computed.system.structure.switches for element in elements]
        self.switched = np.array(switched, dtype=bool)
        self._elements = list(compress(elements, switched))

    def at(self, sample: Sample) -> Array:
        """Whether each acts."""
        active = np.ones(len(self.switched), dtype=bool)
        if (computed := sample.computed) is None:
            active[self.switched] = [sample.outputs(element)["active"] for element in self._elements]
        else:
            structure, x = computed.system.structure, computed.samples[0]
            active[self.switched] = [structure.active(element, x) for element in self._elements]
        return active


class Wrenches:
    def __init__(self, elements: Sequence[Element]) -> None:
        self._elements = elements
        self._structure: Structure | None = None
        self._batches: dict[int, Array] = {}

    def at(self, sample: Sample) -> Array:
        """Each element's `force` and `torque`, of shape (elements, 2, 3); zero for one that has none."""
        wrenches = np.zeros((len(self._elements), 2, 3))
        if (computed := sample.computed) is None:
            for k, element in enumerate(self._elements):
                if "force" in (block := sample.history.block("outputs", element)):
                    wrenches[k] = block["force"][sample.index], block["torque"][sample.index]
            return wrenches
        if self._structure is not (structure := computed.system.structure):
            rows: dict[int, list[tuple[int, int]]] = {}
            for k, element in enumerate(self._elements):
                for number, place in structure.terms.get(id(element), ()):
                    rows.setdefault(number, []).append((k, place))
            self._structure, self._batches = structure, {number: np.array(x).T for number, x in rows.items()}
        for number, (owners, places) in self._batches.items():
            if "force" in (table := computed._table("outputs", number, places)):
                np.add.at(wrenches, owners, np.stack([table["force"][0], table["torque"][0]], axis=1))
        return wrenches
