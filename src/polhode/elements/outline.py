"""By what a body that deforms touches: the sections along a line, or the triangles of a surface. All plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

from polhode.elements.marker import Anchor
from polhode.elements.node import Node
from polhode.symbolic.scalar import Array


@dataclass
class Tube:
    """The `stations` are frames with x along the line, all the same length apart.

    `sections` has a row for each stretch between two: whether it is round, and its half width and half height.
    Those of a bare line are zero. `travel` is that of material which moves along it.
    """

    stations: Sequence[Anchor]
    length: float
    elements: int
    sections: Array
    travel: Node | None


@dataclass
class Shell:
    """Its vertices lie at `rest` in the `frame`, and are moved by `shapes` times the coordinates of their `nodes`.

    shapes: by vertex, or one for all; by coordinate; and by axis.
    drawn: the same for the products yₐ yᵦ with a ≤ b, where y is `amplitudes` times those coordinates.
    triangles: anticlockwise from outside. There are none if its surface is not known.
    """

    frame: Anchor
    rest: Array
    triangles: Array
    nodes: Sequence[Node]
    shapes: Array
    drawn: Array
    amplitudes: Array
