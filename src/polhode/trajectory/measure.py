"""Any one quantity of a history, by its item and its name."""

from collections.abc import Sequence

import numpy as np

from polhode.elements.control.sensing import Item, Party
from polhode.elements.element import Element
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import Block, History
from polhode.trajectory.ledger import LINES, Energy
from polhode.trajectory.quantities import Quantities
from polhode.trajectory.touches import between

OF_THE_WHOLE = (*LINES[:-1], "momentum", "angular_momentum")  # A residual needs the start as well.


def of_pair(history: History, elements: Sequence[Element], pair: tuple[Party, Element]) -> Block:
    first, second = pair
    return between(
        history, elements, None if first is ... else first if isinstance(first, tuple) else [first], second
    )


def measured(history: History, elements: Sequence[Element], item: Item, name: str) -> Array:
    """With time first. Raises `AttributeError` if the item has none of this name."""
    if isinstance(item, tuple):
        block = of_pair(history, elements, item)
        if name not in block:
            raise AttributeError(
                f"The contact of a pair has no quantity {name!r}. It has: {', '.join(block)}."
            )
        return block[name]
    if item is not None:
        return getattr(Quantities(history, item, timed=True), name)
    if name in LINES:
        return getattr(Energy(history, ()), name)
    total = np.zeros((len(history.t), 3))
    for body in (history.block("outputs", element) for element in elements if element.kind == "body"):
        total = total + body[name]
        if name == "angular_momentum":
            total = total + np.cross(body["center_of_mass"], body["momentum"])
    return total
