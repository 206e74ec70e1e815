"""`stop_when=`: a condition on the state, watched like any other switch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.readings import checked_reads, elements_of, readings
from polhode.errors import ModelError
from polhode.symbolic.functions import less
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import Bundle


class Unlisted(BaseException):
    """The condition asked for something that it does not read yet. Users' `except` lets this pass."""


class _Keys:
    def __init__(self, keys: Sequence[Any]) -> None:
        self.place = {self.of(key): i for i, key in enumerate(keys)}

    @staticmethod
    def of(key: Any) -> Any:
        if getattr(key, "kind", None) == "marker":  # `body.at(p)` makes a new one in each call.
            return id(key.body), repr(key.local_position.tolist()), repr(key.local_rotation.tolist())
        return key if isinstance(key, str) else id(key)


class _Instant(Bundle):
    def __init__(self, keys: _Keys, values: list[Any]) -> None:
        self._keys, self._values = keys, values

    def __getitem__(self, key: Any) -> Any:
        if _Keys.of(key) not in self._keys.place:
            raise Unlisted(key)
        return self._values[self._keys.place[_Keys.of(key)]]


def _truth(value: Array) -> Array:
    if value.size == 1 and isinstance(value.item(), float) and value.item() not in (0.0, 1.0):
        raise ModelError("it returns a number. Make it a condition, such as s[ball].position[2] < 0.")
    return value


@dataclass
class StopCondition(Element):
    function: Any
    keys: Any
    reads: Any

    name = None

    def _check(self, given: Arguments) -> None:
        given.label = "stop_when"
        given.function("it", self.function)
        self.keys, self.reads = _Keys(self.keys), checked_reads(given, self.reads)

    def _needs(self) -> Sequence[Element]:
        return elements_of(self.reads)

    def _equations(self, world: World) -> Equations:
        instant = _Instant(self.keys, readings(self.reads))
        (met,) = call_user(self.function, (world.t, instant), Returns(1, "True or False", _truth))
        # The last switch of its law, and so of the whole model.
        return Equations(outputs={"met": np.array(less(0.5, met), dtype=object)})
