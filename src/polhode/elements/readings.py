"""`reads=`: the markers, joints and states that a user's function is given."""

from typing import Any

from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker, checked_marker
from polhode.symbolic.tree import Bundle


class Reading(Bundle):
    """An element's quantities at one instant, such as a joint's `coordinate` and `rate`."""

    def __init__(self, **quantities: Any) -> None:
        vars(self).update(quantities)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no attribute {name!r}: during a run there are {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return f"Reading({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def checked_reads(given: Arguments, reads: Any) -> tuple[Any, ...]:
    def checked(item: Any) -> Any:
        if isinstance(item, Element) and type(item)._reading is not Element._reading:
            return item
        if getattr(item, "kind", None) not in ("body", "marker"):
            given.refuse(
                f"reads holds {shown(item)}. List bodies, markers, joints, ODEs, Sampled values or Noise. "
                "To use any other quantity, read it in a Sampled."
            )
        return checked_marker(given, "reads", item)

    return tuple(map(checked, reads if isinstance(reads, (list, tuple)) else [reads]))


def elements_of(items: Any) -> list[Element]:
    return [item.body if isinstance(item, Marker) else item for item in items if item is not None]


def readings(reads: tuple[Any, ...]) -> list[Any]:
    """Inside a law, what the user's function gets for each."""
    return [item if isinstance(item, Frame) else item._reading() for item in reads]
