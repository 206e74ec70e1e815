"""A model's terms sorted into batches that share a kernel: all that does not depend on its numbers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from polhode.elements.control.held import HeldParameter, Switch
from polhode.elements.element import Element
from polhode.symbolic.scalar import Array
from polhode.system.law import Law
from polhode.system.layout import Layout
from polhode.system.piece import Piece, piece_of, pieces_among


class Inventory:
    """A model's pieces and those of their markers, with one example of each shape."""

    def __init__(self, elements: Sequence[Element]) -> None:
        self.elements = tuple(elements)
        self.pieces = pieces_among(elements)
        self.examples: list[Piece] = []
        self.shape_of: dict[int, int] = {}
        shapes: dict[Hashable, int] = {}
        for element in elements:
            for piece in self.pieces[element]:
                for part in (piece, *map(piece_of, piece.markers)):
                    if id(part) not in self.shape_of:
                        self.shape_of[id(part)] = shapes.setdefault(part.shape, len(shapes))
                        if len(shapes) > len(self.examples):
                            self.examples.append(part)


@dataclass
class Batch:
    """Terms with one law, whose markers have one law each. `laws` lists the term's and then theirs."""

    laws: tuple[Law, ...]
    elements: list[Element] = field(default_factory=list)
    pieces: list[tuple[Piece, ...]] = field(default_factory=list)
    # Where the first term's own numbers lie among all the modes, records and accounts.
    first_mode: int = 0
    first_record: int = 0
    first_account: int = 0

    @cached_property
    def identity(self) -> str:
        return " ".join(law.digest for law in self.laws)

    def node_slots(self, layout: Layout, laws_of: Any) -> Array:
        """For each term, the layout's slots of the nodes that it touches."""
        rows = [
            [layout.slot_of(piece.nodes[i]) for piece in pieces for i in laws_of(piece).node_slots]
            for pieces in self.pieces
        ]
        return np.array(rows, dtype=int)


class Structure:
    def __init__(self, inventory: Inventory, laws: list[Law]) -> None:
        self.inventory, self.elements = inventory, inventory.elements
        self.signature = signature(laws)
        self.terms: dict[int, list[tuple[int, int]]] = {}  # By element: (batch, place in it).
        self.batches: list[Batch] = []
        found: dict[tuple[str, ...], int] = {}

        def law_of(piece: Piece) -> Law:
            return laws[inventory.shape_of[id(piece)]]

        for element in sorted(self.elements, key=lambda element: element._switch_rank):
            for piece in inventory.pieces[element]:
                pieces = (piece, *(piece_of(piece.markers[i]) for i in law_of(piece).marker_slots))
                own = tuple(map(law_of, pieces))
                number = found.setdefault(tuple(law.digest for law in own), len(found))
                if number == len(self.batches):
                    self.batches.append(Batch(own))
                batch = self.batches[number]
                self.terms.setdefault(id(element), []).append((number, len(batch.pieces)))
                batch.elements.append(element)
                batch.pieces.append(pieces)

        self.accounts: list[Element] = []
        self.switch_owners: list[Element] = []
        records = 0
        for batch in self.batches:
            law = batch.laws[0]
            batch.first_mode, batch.first_record, batch.first_account = (
                len(self.switch_owners),
                records,
                len(self.accounts),
            )
            self.switch_owners += [element for element in batch.elements for _ in law.switches]
            records += len(law.callback_results) * len(batch.elements)
            self.accounts += batch.elements if law.has_ledger else []
        self.layout = Layout(self.elements, len(self.switch_owners), records, len(self.accounts))
        self.node_slots = [batch.node_slots(self.layout, law_of) for batch in self.batches]
        self.switches = {x.element: x for x in self.elements if isinstance(x, Switch)}
        self.switch_places = np.array(
            [self.layout.place_of(x.node) for x in self.switches.values()], dtype=int
        )
        self.switched_constraints = [x for x in self.switches if any(map(_has_rows, self.laws_of(x)))]
        self.held_parameters = {
            x.parameter: self.layout.place_of(x.node) for x in self.elements if isinstance(x, HeldParameter)
        }
        self.derived: dict[Any, Any] = {}  # What formulations work out from the structure, and keep.

    def laws_of(self, element: Element) -> list[Law]:
        return [self.batches[number].laws[0] for number, _ in self.terms.get(id(element), ())]

    def active(self, element: Element, states: Array) -> Array:
        """By state, for one that may be switched."""
        return states[..., self.layout.place_of(self.switches[element].node)]


def _has_rows(law: Law) -> bool:
    return law.constrains or bool(law.coordinates)


def signature(laws: list[Law]) -> list[Any]:
    return [(law.digest, law.marker_slots, law.node_slots) for law in laws]
