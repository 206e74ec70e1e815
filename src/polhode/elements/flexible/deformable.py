"""What all bodies that deform have in common: they can be drawn, and stored without their laws."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.marker import Marker
from polhode.elements.node import Kind, Node, Unit
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

Arrays = dict[str, Array]
Reader = Callable[[str], Arrays]  # Gives a block of the body's history by its name.


@dataclass
class Deformable(Body):
    _rigid = False
    _many_termed = _meshed = True
    _form: ClassVar[str]  # Which kind of stand-in a file makes of it.
    shape: ClassVar[None] = None  # It touches by its `_outline`.

    def _field(self, name: str, read: Reader) -> Array:
        raise NotImplementedError

    def _faces(self) -> tuple[Array, bool]:
        """The triangles of its surface, and whether that is shaded smoothly."""
        raise NotImplementedError

    def _skin(self, read: Reader) -> Arrays:
        """By time and vertex: the `vertices`, and the `strain` and `stress` there if it has them."""
        raise NotImplementedError

    def _stored(self) -> Arrays:
        """All that its markers, fields and skin need, as plain numbers."""
        nodes = [node for node in self._record.nodes if node.kind in (Kind.VECTOR, Kind.ROTATION)]
        return {
            "node_kinds": np.array([(node.kind, len(node.v)) for node in nodes], dtype=np.uint32),
            "node_values": value_of(np.concatenate([node.q.ravel() for node in nodes])),
        }

    def _restore(self, stored: Arrays) -> None:
        """The inverse of `_stored`, on a stand-in."""
        first, values = 0, stored["node_values"]
        for kind, size in stored["node_kinds"].tolist():
            if kind == Kind.ROTATION:
                node = Node.rotation(values[first : first + 9].reshape(3, 3), np.zeros(3))
            else:
                node = Node.coordinates(
                    values[first : first + size].reshape(size), np.zeros(size), [Unit.OWN] * size
                )
            first += self._owned(node).q.size

    def _placing(self, marker: Marker) -> Any:
        """What a file must note of a marker beside its pose, as JSON."""
        return None

    def _marker_from(
        self, placing: Any, position: Any, rotation: Any, name: str | None, show: bool
    ) -> Marker:
        return self.at(position, rotation, name=name, show=show)
