"""The terms that act on a tree. Where a law works out a joint's coordinate from frames, it gets the tree's."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.elements.node import Kind, Node
from polhode.formulations.tree.links import Pose
from polhode.formulations.tree.topology import NoTreeError, Topology
from polhode.symbolic.graph import depends, substitute
from polhode.symbolic.scalar import Real, Scalar, symbols
from polhode.symbolic.tree import map_numbers, numbers_in, with_numbers
from polhode.system.law import Law, free_frame
from polhode.system.mechanics import Mechanics
from polhode.system.piece import Piece
from polhode.system.system import System

mechanics_of = cache(Mechanics)
_rewritten: dict[str, Law] = {}


@dataclass
class Attached:
    """A term of `batch`, at `place` in it. Its law's last node holds the coordinates of the tree's `rows`.

    `frames` are a link and a pose for each of its markers, and `nodes` are the layout's slots of its own.
    """

    element: Element
    batch: int
    place: int
    law: Law
    frames: list[tuple[int, Pose]]
    nodes: list[int]
    rows: list[int]
    bound: int | None = None  # For a constraint: the row that it takes out of the unknowns.
    masses: Sequence[Real] = ()  # For one with inertia: roughly what it adds to each of `rows`.
    closes: str = ""  # For a constraint that remains one: why, as a clause.

    @property
    def multipliers(self) -> list[int]:
        """The layout's slots of its constraints."""
        law = self.law
        return [self.nodes[k] for k in law.form["rows"] if law.nodes[k].kind in (Kind.GAP, Kind.SLIP)]

    def _linear_in(self, position: int) -> list[int] | None:
        """The rows that a value on its tape is linear in, if it depends on no others and on no frame."""
        instructions, count = self.law.tape.instructions, len(self.rows)
        first = len(numbers_in((self.law.world, self.law.frames, self.law.nodes[:-1])))
        found: list[frozenset[int] | None] = []
        for operation, *operands in instructions[: position + 1]:
            if operation == "input":  # The first is the time.
                k = operands[0] - first
                found.append(
                    frozenset([k % count]) if 0 <= k < 2 * count else None if operands[0] else frozenset()
                )
            elif operation in ("literal", "constant"):
                found.append(frozenset())
            else:
                parts = [found[i] for i in operands]
                factors = operands if operation == "mul" else operands[1:] if operation == "div" else ()
                scaled = any(instructions[i][0] in ("constant", "literal") for i in factors)
                linear = scaled or operation in ("add", "sub", "neg", "rate") or not any(parts)
                known = [part for part in parts if part is not None]
                found.append(frozenset().union(*known) if linear and len(known) == len(parts) else None)
        return [self.rows[k] for k in sorted(used)] if (used := found[position]) else None

    def reads(self) -> list[int] | None:
        """The rows that its constraint is linear in, if it has just one, on positions."""
        law = self.law
        constraints = [
            (law.nodes[slot].kind, x) for slot, x in with_numbers(law.form, law.tape.outputs)["rows"].items()
        ]
        is_one = [(kind, len(x)) for kind, x in constraints] == [(Kind.GAP, 1)]
        return self._linear_in(constraints[0][1][0]) if is_one else None

    def row_reads(self, number: int) -> list[int] | None:
        """Likewise for one of its bounded or friction rows."""
        return self._linear_in(with_numbers(self.law.form, self.law.tape.outputs)["coordinates"][number].rate)


def attached_terms(
    system: System,
    topology: Topology,
    *,
    only: Callable[[Element], bool] | None = None,
    binds_drivers: bool = True,
) -> list[Attached]:
    """All terms but the bodies' and joints' own; those that bind a row come first, each after those it needs."""
    structure, layout = system.structure, system.layout
    starts = {id(joint._ends[0]): joint for joint in topology.joints}
    terms = []
    for element in filter(only, system.elements):
        own = element.kind == "body" or id(element) in topology.member_of_joint
        for number, place in structure.terms.get(id(element), [])[own:]:
            piece = structure.batches[number].pieces[place][0]
            law = system.laws[structure.inventory.shape_of[id(piece)]]
            if any(node.kind in (Kind.VECTOR, Kind.ROTATION) for node in law.nodes):
                raise NoTreeError(f"{element!r} has coordinates of its own")
            joints = [(i, starts[id(m)]) for i, m in enumerate(piece.markers[:-1]) if id(m) in starts]
            joints = [(i, joint) for i, joint in joints if piece.markers[i + 1] is joint._ends[1]]
            rows = [row for _, j in joints for row in topology.member_of_joint[id(j)].rows[: j._drivable()]]
            frames = [topology.place(piece.markers[i]) for i in law.marker_slots]
            nodes = [layout.slot[id(piece.nodes[i])] for i in law.node_slots]
            terms.append(
                Attached(element, number, place, _on_coordinates(law, piece, joints), frames, nodes, rows)
            )
            if law.form["inertia"]:
                terms[-1].masses = _masses(terms[-1], law.data(piece))
    return _ordered(terms, binds_drivers)


def _masses(term: Attached, data: list[Real]) -> list[Real]:
    """Twice the kinetic energy at a unit rate of each row."""
    law = mechanics_of(term.law)
    energy, node = law.energies["translation"] + law.energies["rotation"], law.nodes[-1]
    if depends([energy], numbers_in((law.frames, law.nodes[:-1]))):
        raise NoTreeError(f"{term.element!r} has inertia on more than joints' coordinates")
    inputs = [*law.data, *node.q, *node.v]
    return [2.0 * substitute([energy], inputs, [*data, *0.0 * v, *v])[0] for v in np.eye(len(node.v))]


def _ordered(terms: list[Attached], binds_drivers: bool) -> list[Attached]:
    constraints = []
    for term in terms:
        if term.multipliers and (rows := term.reads()) and (binds_drivers or not term.law.reads_time):
            constraints.append((term, rows))
        elif term.multipliers:
            term.closes = "is a constraint on more than joints' coordinates"
    binding: dict[int, tuple[Attached, list[int]]] = {}
    for term, rows in sorted(constraints, key=lambda pair: len(pair[1])):
        if free := [row for row in rows if row not in binding]:
            term.bound, binding[free[-1]] = free[-1], (term, rows)
        else:
            term.closes = "holds coordinates that are held already"
    while True:
        needs = {bound: [row for row in rows if row != bound] for bound, (_, rows) in binding.items()}
        try:
            order = [binding[row][0] for row in TopologicalSorter(needs).static_order() if row in binding]
        except CycleError as error:
            term, _ = binding.pop(error.args[1][0])
            term.bound, term.closes = None, "closes a loop of couplings"
        else:
            return order + [term for term in terms if term.bound is None]


def _on_coordinates(law: Law, piece: Piece, joints: list[tuple[int, Any]]) -> Law:
    """The law with one more node. `joints` are those whose two ends are among the markers, by the first's place."""
    turns, searched = [], 0
    for _, joint in joints:  # A joint's markers and nodes come in the same order.
        searched = next(k for k in range(searched, len(piece.nodes)) if piece.nodes[k] is joint._turns) + 1
        turns.append(searched - 1)
    key = repr((law.digest, law.marker_slots, law.node_slots, turns, [(i, j._locked) for i, j in joints]))
    if key not in _rewritten:
        frames = dict(zip(law.marker_slots, law.frames, strict=True))
        nodes = dict(zip(law.node_slots, law.nodes, strict=True))
        coordinates, rates = [], []
        for (i, joint), k in zip(joints, turns, strict=True):
            node = nodes.get(k) or map_numbers(lambda _: Scalar(), joint._turns)
            ends = (frames[slot] if slot in frames else free_frame() for slot in (i, i + 1))
            q, v = joint._with({"_locked": joint._locked, "_turns": node})._coordinates(*ends)
            coordinates += list(q[: joint._drivable()])
            rates += list(v[: joint._drivable()])
        count, new = len(coordinates), copy.copy(law)
        added = Node(Kind.VECTOR, [], symbols(count), symbols(count))
        added.a = symbols(count)
        new.nodes, new.tape = [*law.nodes, added], copy.copy(law.tape)
        instructions = list(law.tape.instructions)
        for n, position in enumerate(law.tape.positions_of(law.inputs, [*coordinates, *rates])):
            if position is not None:
                instructions[position] = "input", len(law.inputs) + n
        new.tape.instructions, new.digest = tuple(instructions), key
        _rewritten[key] = new
    return _rewritten[key]
