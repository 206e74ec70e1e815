"""Elements whose law depends on which others the model has."""

from collections.abc import Sequence
from typing import Self

from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.elements.node import Node


class Sharing(Element):
    """Those that draw on one element, as actuators do on a joint's rating, state their terms together."""

    def _shared(self) -> Element | None:
        raise NotImplementedError

    def _terms_with(self, others: Sequence[tuple[Self, Node | None]]) -> Sequence[Term]:
        """In place of `_terms`, if others share the same element. Each comes with its switch, if it has one."""
        raise NotImplementedError
