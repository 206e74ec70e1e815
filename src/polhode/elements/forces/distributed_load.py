"""A load spread along a cable or a beam."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Vector
from polhode.arguments import Arguments, shown
from polhode.compiler.user_function import THREE_NUMBERS, call_user
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.flexible.slender import Slender
from polhode.elements.flexible.span import gauss
from polhode.elements.forces.loads import Force
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

_RULE = gauss(3)  # Exact for a load that is quadratic along a cubic cable.


@dataclass
class DistributedLoad(Element):
    """A force per length as built (N/m) along a cable or a beam: a vector, or `f(t, m, s)`.

    There `m` is the `Frame` of the section at the arc length s. With `local=True` the force is in the
    section's axes. `between=(s0, s1)` limits it to a stretch. Its `force` and `torque` are the sums, about
    the start of the beam. Gravity needs none: it acts on every body.
    """

    beam: Any
    value: Vector | Callable[..., Vector]
    _: KW_ONLY
    local: bool = False
    between: Vector | None = None
    name: str | None = None  # type: ignore[misc]

    kind = "force"
    _many_termed = True

    def _check(self, given: Arguments) -> None:
        if not isinstance(self.beam, Slender):
            given.refuse(f"beam is {shown(self.beam)}. Give a Cable2D, a Beam2D or a Beam.")
        if self.name is None:
            given.label += f" on {self.beam._title()}"
        if not callable(self.value):
            self.value = given.vector("value", self.value, planar=self.beam._planar)
        self._own_terms = []
        for start, length in self._stretches(given):
            for xi, weight in zip(*_RULE, strict=True):
                marker = self.beam.at(s := start + xi * length, show=False)
                given.adopt(marker._given)
                arguments = self.value, bool(self.local), self.beam._planar, marker, s, weight * length
                self._own_terms.append(Term(_law, arguments))

    def _stretches(self, given: Arguments) -> list[tuple[Any, Any]]:
        """The start and the length of the loaded part of each element."""
        spans = self.beam._spans
        if self.between is None:
            return [(span.start, span.length) for span in spans]
        first, last = self.between = given.array("between", self.between, "two arc lengths", (2,))
        if not value_of(first) < value_of(last):
            given.refuse(f"between is {shown(value_of(self.between))}. Give the smaller arc length first.")
        for s in (first, last):
            self.beam._locate(given, s)
        inner = [span.start for span in spans if value_of(first) < value_of(span.start) < value_of(last)]
        return [(a, b - a) for a, b in zip([first, *inner], [*inner, last], strict=True)]

    def _needs(self) -> Sequence[Element]:
        return (self.beam,)

    def _markers(self) -> dict[str, Marker]:
        return {"marker": self.beam._origin}

    def _terms(self) -> Sequence[Term]:
        return self._own_terms

    def _joined(self, outputs: dict[str, Array], position: Array) -> dict[str, Array]:
        torque = np.cross(outputs["point"] - position[:, None], outputs["force"]).sum(axis=1)
        return {name: outputs[name].sum(axis=1) for name in ("force", "power", "energy")} | {"torque": torque}


def _law(
    world: World, value: Any, local: bool, planar: bool, section: Frame, s: Any, length: Any
) -> Equations:
    if callable(value):
        value = call_user(value, (world.t, section, s), Force._in_plane if planar else THREE_NUMBERS)
    force = (section.rotation @ value if local else value) * (length * world.load)
    return Equations(
        applied=[(section.velocity, force)], acts_on=section, outputs={"point": section.position}
    )
