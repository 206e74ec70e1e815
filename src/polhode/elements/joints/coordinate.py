"""Elements that act on one coordinate of a joint."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker


def checked_joint(given: Arguments, joint: Element | Marker) -> Joint:
    if not isinstance(joint, Joint) or not joint._drivable():
        given.refuse(
            f"{shown(joint)} has no coordinate to act on. Give a joint such as a Revolute or Prismatic."
        )
    return joint


def checked_index(given: Arguments, joint: Element, index: int | None) -> int:
    """Which of the joint's coordinates is meant; it need not be said if there is only one."""
    count = checked_joint(given, joint)._drivable()
    if index is None and count == 1:
        return 0
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        given.refuse(
            f"{joint!r} has {count} coordinate(s), and index is {index}. Give index= from 0 to {count - 1}."
        )
    return int(index)


def coordinate_and_rate(joint: Joint, index: int) -> tuple[Any, Any]:
    coordinates, rates = joint._coordinates(*joint._ends)
    return coordinates[index], rates[index]


class OnCoordinate(Element):
    """No dataclass, so that each subclass gives `joint` and `index` their places among its own arguments."""

    joint: Any
    index: Any

    def _check(self, given: Arguments) -> None:
        self.index = checked_index(given, self.joint, self.index)
        if self.name is None:
            given.label += f" of {self.joint!r}"

    def _coordinate_unit(self) -> str | None:
        return "m" if self.index < len(self.joint._free(0)) else "rad"

    def _needs(self) -> Sequence[Element]:
        return [self.joint]

    def _markers(self) -> dict[str, Marker]:
        return self.joint._markers()


@dataclass
class Driver(OnCoordinate):
    joint: Any
    value: Number | Callable[..., Number]
    _: KW_ONLY
    index: Any = None
    name: str | None = None  # type: ignore[misc]

    kind = "driver"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        if not callable(self.value):
            self.value = given.number("value", self.value)
