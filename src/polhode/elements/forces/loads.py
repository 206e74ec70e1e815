"""Forces and torques on a marker."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from polhode.aliases import Vector
from polhode.arguments import Arguments
from polhode.compiler.user_function import THREE_NUMBERS, Returns, call_user
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.readings import checked_reads, elements_of, readings
from polhode.symbolic.scalar import Array


@dataclass
class Load(Element):
    marker: Any
    value: Vector | Callable[..., Vector]
    _: KW_ONLY
    local: bool = False
    reads: Any = ()
    reaction: Any = None
    name: str | None = None  # type: ignore[misc]

    kind = "force"
    _in_plane: ClassVar[Returns]

    def _check(self, given: Arguments) -> None:
        self.marker = checked_marker(given, "marker", self.marker)
        if self.name is None:
            given.label += f" on {self.marker.body._title()}"
        self.reads, self.local = checked_reads(given, self.reads), bool(self.local)
        if self.reaction is not None:
            self.reaction = checked_marker(given, "reaction", self.reaction)
        self._planar = self.marker.body._planar
        if not callable(self.value):
            wanted = self._returns().description
            value = self._returns().widen(given.array("value", self.value, wanted))
            self.value = given.array("value", value if value.size == 3 else self.value, wanted, (3,))

    def _needs(self) -> Sequence[Element]:
        return elements_of([self.marker, self.reaction, *self.reads])

    def _markers(self) -> dict[str, Marker]:
        return {"marker": self.marker}

    def _returns(self) -> Returns:
        return self._in_plane if self._planar else THREE_NUMBERS

    def _equations(self, world: World) -> Equations:
        value = self.value
        if callable(value):
            value = call_user(value, (world.t, self.marker, *readings(self.reads)), self._returns())
        if self.local:
            value = self.marker.rotation @ value
        return Equations(applied=[(self._rate(), value * world.load)], acts_on=self.marker)

    def _rate(self) -> Array:
        raise NotImplementedError


@dataclass
class Force(Load):
    """A force (N) at a marker: a vector, or `f(t, m, *reads)`, where `m` is the marker's `Frame`.

    With `local=True` it is in the marker's axes. The marker `reaction` takes the opposite force, on
    the same line of action. On a planar body two numbers will do.
    """

    _in_plane = Returns(3, "two or three numbers", lambda f: np.append(f, 0.0) if f.size == 2 else f)

    def _rate(self) -> Array:
        m = self.marker
        return m.velocity if self.reaction is None else m.velocity - self.reaction._velocity_at(m.position)


@dataclass
class Torque(Load):
    """A torque (N m) at a marker: a vector, or `f(t, m, *reads)`, where `m` is the marker's `Frame`.

    With `local=True` it is in the marker's axes. The marker `reaction` takes the opposite torque. On a
    planar body one number, about z, will do.
    """

    _in_plane = Returns(3, "one or three numbers", lambda m: np.append([0.0, 0.0], m) if m.size == 1 else m)

    def _rate(self) -> Array:
        spin = self.marker.angular_velocity
        return spin if self.reaction is None else spin - self.reaction.angular_velocity
