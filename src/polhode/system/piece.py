"""A term taken apart into its shape, its numbers, its markers and its nodes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from polhode.elements.control.held import HeldParameter, Switch, may_read_held
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.elements.marker import Marker
from polhode.elements.node import Node
from polhode.elements.sharing import Sharing
from polhode.symbolic.parameter import parameters_in
from polhode.symbolic.scalar import Scalar
from polhode.symbolic.tree import Bundle


class _Same:
    """A key that is equal only for the very same object, which need not be hashable."""

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.thing is self.thing


class Piece:
    """Terms with equal `shape` differ only in the three lists, and so share one trace."""

    def __init__(self, term: Term, label: str, held: Sequence[HeldParameter] = ()) -> None:
        """Its law reads the `held` parameters from their nodes, which come after its own."""
        self.term, self.label, self.held = term, label, [own.parameter for own in held]
        self.numbers: list[Any] = []
        self.markers: list[Marker] = []
        self.nodes: list[Node] = []
        self.shape: Hashable = (term.law, self._take_apart(term.arguments))
        self.following_held: list[int] = []  # Those of its numbers that depend on one.
        # What a law with no user's function in it depends on: not which parameters are held, but their places.
        self.pure_shape: Hashable | None = self.shape
        if held:
            known = {id(parameter): k for k, parameter in enumerate(self.held)}
            self.following_held = [
                i
                for i, x in enumerate(self.numbers)
                if isinstance(x, Scalar) and not known.keys().isdisjoint(map(id, parameters_in([x])))
            ]
            if places := {i: known.get(id(self.numbers[i])) for i in self.following_held}:
                self.pure_shape = None if None in places.values() else (self.shape, *places.items())
            self.nodes += [own.node for own in held]
            self.shape = (
                self.shape,
                *map(_Same, (*self.held, *(self.numbers[i] for i in self.following_held))),
                *self.following_held,
            )

    def _take_apart(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            self.numbers += x.ravel().tolist()
            return x.shape
        if isinstance(x, (float, Scalar)):
            self.numbers.append(x)
            return float
        if isinstance(x, Marker):
            self.markers.append(x)
            return Marker
        if isinstance(x, Node):
            self.nodes.append(x)
            return type(x), x.kind, x.q.size, x.a.size
        if isinstance(x, (tuple, list)):
            return tuple, *map(self._take_apart, x)
        if isinstance(x, (Bundle, dict)):
            parts = x if isinstance(x, dict) else x._parts()
            return type(x), *parts, *map(self._take_apart, parts.values())
        return (type(x), x) if x is None or isinstance(x, (int, str)) else _Same(x)

    def filled(self, numbers: list[Any], markers: list[Any], nodes: list[Any]) -> Any:
        """The term's arguments, with these in place of its own numbers, markers and nodes."""
        number, marker, node = iter(numbers), iter(markers), iter(nodes)

        def fill(x: Any) -> Any:
            if isinstance(x, np.ndarray):
                return np.array([next(number) for _ in range(x.size)], dtype=object).reshape(x.shape)
            if isinstance(x, (float, Scalar)):
                return next(number)
            if isinstance(x, (Marker, Node)):
                return next(marker if isinstance(x, Marker) else node)
            if isinstance(x, (tuple, list)):
                return tuple(map(fill, x))
            if isinstance(x, Bundle):
                return x._with(fill(x._parts()))
            return {name: fill(part) for name, part in x.items()} if isinstance(x, dict) else x

        return fill(self.term.arguments)


def pieces_of(element: Element) -> list[Piece]:
    record = element._record
    if record.pieces is None:
        record.pieces = [Piece(term, element._label()) for term in element._terms()]
    return record.pieces


def pieces_among(elements: Sequence[Element]) -> dict[Element, list[Piece]]:
    """Each element's pieces in a model of these."""
    pieces = {element: pieces_of(element) for element in elements}
    sharers: dict[Element, list[Sharing]] = {}
    for element in elements:
        if isinstance(element, Sharing) and (shared := element._shared()) is not None:
            sharers.setdefault(shared, []).append(element)
    switches = {x.element: x for x in elements if isinstance(x, Switch)}
    nodes = {element: switch.node for element, switch in switches.items()}
    for group in sharers.values():
        for element in group if len(group) > 1 else ():
            terms = element._terms_with(
                [(other, nodes.get(other)) for other in group if other is not element]
            )
            pieces[element] = [Piece(term, element._label()) for term in terms]
    for switch in switches.values():
        own = pieces[switch.element]
        pieces[switch.element] = [Piece(switch.switched(piece.term), piece.label) for piece in own]
    if held := [element for element in elements if isinstance(element, HeldParameter)]:
        for element in filter(may_read_held, elements):
            pieces[element] = [Piece(piece.term, piece.label, held) for piece in pieces[element]]
    return pieces


def piece_of(marker: Marker) -> Piece:
    if vars(marker).get("_piece") is None:
        vars(marker)["_piece"] = Piece(marker._term(), repr(marker))
    return vars(marker)["_piece"]
