"""Elements between two markers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from polhode.aliases import Vector
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.marker import Marker, checked_marker
from polhode.spatial.vectors import norm


@dataclass
class Connector(Element):
    """Two bodies and `at=p` are short for two markers that coincide at the world point p as built."""

    a: Any
    b: Any
    _: KW_ONLY
    at: Vector | None = None
    name: str | None = None  # type: ignore[misc]

    _not_in_law: ClassVar[tuple[str, ...]] = (*Element._not_in_law, "at")

    def _check(self, given: Arguments) -> None:
        a, b = checked_marker(given, "a", self.a), checked_marker(given, "b", self.b)
        if self.name is None:
            given.label += f" between {a.body._title()} and {b.body._title()}"
        if a.body is b.body and a.body._rigid:
            given.refuse(f"both ends are on {a.body._title()}. Connect two different bodies.")
        if self.at is not None:
            if a is self.a or b is self.b:
                given.refuse("at= is given together with a marker. Give two bodies and at=, or two markers.")
            self.at = given.vector("at", self.at, planar=a.body._planar or b.body._planar)
            a, b = a.body.at_world(self.at, show=False), b.body.at_world(self.at, show=False)
        self.a, self.b = a, b

    def _needs(self) -> Sequence[Element]:
        return self.a.body, self.b.body

    def _markers(self) -> dict[str, Marker]:
        return {"a": self.a, "b": self.b}

    def _span_as_built(self) -> Any:
        return norm(self.b._as_built().position - self.a._as_built().position)
