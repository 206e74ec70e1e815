"""The range finder."""

import math
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import LARGEST, Arguments, shown
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.elements.marker import Marker, checked_marker
from polhode.symbolic.scalar import Array


@dataclass
class RangeFinder(Element):
    """Measures the `distance` in m from a marker to the first shape in each of its `directions`.

    `directions` are in the marker's axes: one vector, or an array with vectors along its last axis.
    The distance is infinite where nothing lies within `max_distance` (m). It looks through its own body,
    and through the bodies and obstacles in `ignore`.

    The rays are cast only when the quantity is read or saved.
    """

    marker: MarkerLike
    directions: Vector | Matrix
    _: KW_ONLY
    max_distance: Number | None = None
    ignore: Element | Collection[Element] = ()
    name: str | None = None  # type: ignore[misc]

    kind = "sensor"

    def _check(self, given: Arguments) -> None:
        self.marker = self._marker = checked_marker(given, "marker", self.marker)
        if self.name is None:
            given.label += f" on {self._marker.body._title()}"
        self.directions = self._directions = checked_directions(given, self.directions)
        if not self._directions.size:
            given.refuse("directions is empty. Give one or more, such as (1, 0, 0).")
        self.max_distance = checked_range(given, self.max_distance)
        several = self.ignore if isinstance(self.ignore, Collection) else [self.ignore]
        self.ignore = self._ignored = (self.ignore,) if isinstance(self.ignore, str) else tuple(several)
        for item in self._ignored:
            if getattr(item, "kind", None) not in ("body", "obstacle"):
                given.refuse(f"ignore holds {shown(item)}. List bodies or obstacles.")

    def _needs(self) -> Sequence[Element]:
        return [self._marker.body, *self._ignored]

    def _markers(self) -> dict[str, Marker]:
        return {"marker": self._marker}

    def _terms(self) -> Sequence[Term]:
        return ()


def checked_vectors(given: Arguments, name: str, value: Vector | Matrix) -> Array:
    wanted = "three numbers, or rows of three"
    vectors = given.array(name, value, wanted)
    if vectors.shape[-1:] != (3,):
        given.refuse(f"{name} has the shape {vectors.shape}. Give {wanted}.")
    return vectors


def checked_directions(given: Arguments, value: Vector | Matrix) -> Array:
    """Scaled to length one."""

    def check(squares: Array) -> None:
        if not squares.all():
            place = "".join(f"[{k}]" for k in np.argwhere(squares[..., 0] == 0)[0].tolist())
            given.refuse(f"directions{place} is {shown(np.zeros(3))}. Give a direction, such as (1, 0, 0).")

    vectors = checked_vectors(given, "directions", value)
    squares = (vectors * vectors).sum(axis=-1, keepdims=True)
    given.require(check, squares)
    return vectors / squares**0.5


def checked_range(given: Arguments, value: Number | None) -> Number:
    is_open = value is None or (isinstance(value, float) and value > LARGEST)
    return math.inf if is_open else given.positive("max_distance", value)
