"""Conditions on the state, which are watched like any other switch: an `Event`'s, and that of `stop_when`."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import Arguments, shown
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.control.sensing import Item, Sensing, Source, checked_items
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.marker import Marker
from polhode.elements.node import Node
from polhode.elements.readings import Reading
from polhode.errors import ModelError
from polhode.symbolic.functions import below, is_zero, less, less_equal, where
from polhode.symbolic.graph import rewrite
from polhode.symbolic.parameter import Parameter, entries_of
from polhode.symbolic.scalar import Array, Real, Scalar, apply
from polhode.symbolic.tree import Bundle

# Of 1 plus the sizes of two numbers. So near, they are equal; and from farther, a change of sign is a jump.
_EQUAL_WITHIN, _PASSED_WITHIN = 1e-12, 1e-6
_SWITCHABLE = ("joint", "driver", "force", "contact")


def _truth(value: Array) -> Array:
    if value.size == 1 and isinstance(value.item(), float) and value.item() not in (0.0, 1.0):
        raise ModelError("it returns a number. Make it a condition, such as s[ball].position[2] < 0.")
    return value


def _met_in_passing(node: Scalar, operands: tuple[Real, ...]) -> "Real | None":
    """`a == b` holds at no time that can be represented, so it is taken to hold where a passes b."""
    if node._operation != "coincide":
        return None
    a, b = operands
    difference, scale = a - b, 1.0 + a * (1.0 - 2.0 * below(a, 0.0)) + b * (1.0 - 2.0 * below(b, 0.0))
    negative = less(difference, 0.0)
    distance = where(negative, -difference, difference)
    passed = apply("flipped", negative) * below(distance, _PASSED_WITHIN * scale)
    return is_zero(is_zero(passed + less_equal(distance, _EQUAL_WITHIN * scale)))


def _verdict(function: Callable[..., Real], *arguments: object) -> dict[str, Array]:
    """The outputs of a condition. `_met` is the last switch of its law. A callback that raises meets it."""
    (value,) = call_user(function, arguments, Returns(1, "True or False", _truth))
    (value,) = rewrite([value], _met_in_passing)
    met = less(0.5, where(apply("equal", value, value), value, 1.0))
    return {"_value": np.array(value, dtype=object), "_met": np.array(met, dtype=object)}


@dataclass
class Event(Sensing):
    """Acts each time that `when(t, *reads)` turns true, or is true at the start. That instant t, in s, is located.

    It releases the joints, drivers, forces and contacts in `release`, gives the parameters in `set` their new
    values, and engages the elements in `engage`. Add one of those with `model.add(element, active=False)` to leave
    it idle until then. A `Fixed` joint engages at the pose that its bodies have, as in a plastic impact.

    `when` may read every quantity of the items in `reads`. `count` is how often it has acted.
    """

    when: Callable[..., Real]
    _: KW_ONLY
    reads: Item | Sequence[Item] = ()
    engage: Element | Sequence[Element] = ()
    release: Element | Sequence[Element] = ()
    set: Mapping[Parameter, Number | Vector | Matrix] | None = None
    name: str | None = None  # type: ignore[misc]

    kind = "event"
    _switch_rank = 1

    def _check(self, given: Arguments) -> None:
        given.function("when", self.when)
        self.reads = self._items = checked_items(given, self.reads)
        self.engage = self._engaged = checked_switchables(given, "engage", self.engage)
        self.release = self._released = checked_switchables(given, "release", self.release)
        for element in self._engaged:
            if element in self._released:
                given.refuse(f"{element!r} is in both engage and release. Keep it in one.")
        if not isinstance(self.set, Mapping | None):
            given.refuse(f"set is {shown(self.set)}. Give a dictionary {{parameter: value}}.")
        self._settings: dict[Parameter, Real] = {}
        for key, value in (self.set or {}).items():
            if not (entries := entries_of(key)):
                given.refuse(f"set has the key {shown(key)}. Give a Parameter.")
            shape = np.shape(key) if isinstance(key, np.ndarray) else ()
            values = given.array(f"set[{key.name!r}]", value, "a value like the parameter's", shape, ())
            self._settings |= zip(entries, np.broadcast_to(values, shape).ravel().tolist(), strict=True)
        self._memory = self._owned(Node.held([0.0, 0.0]))  # Whether its condition holds, and its count.

    def _needs(self) -> Sequence[Element]:
        return [*super()._needs(), *self._engaged, *self._released]

    def _parts(self) -> dict[str, object]:
        return {"_memory": self._memory}

    def _reading(self) -> Reading:
        return Reading(count=self._memory.q[1])

    def _terms(self) -> Sequence[Term]:
        return [Term(_event, (self, self.when, self._sources()))]


def _event(world: World, own: Event, when: Callable[..., Real], sources: Sequence[Source]) -> Equations:
    """Its damping gives it a line in the ledger."""
    verdict = _verdict(when, world.t, *(source.sensed() for source in sources))
    return Equations(damping=[(0.0, 0.0)], outputs=vars(own._reading()) | verdict)


def checked_switchables(given: Arguments, name: str, items: object) -> tuple[Element, ...]:
    listed = list(items) if hasattr(items, "__iter__") and not isinstance(items, str) else [items]
    for item in listed:
        if not isinstance(item, Element) or item.kind not in _SWITCHABLE:
            given.refuse(
                f"{name} holds {shown(item)}. Only joints, drivers, forces and contacts can be switched."
            )
    return tuple(item for item in listed if isinstance(item, Element))


class Unlisted(BaseException):
    """The condition asked for something that it does not read yet. Users' `except` lets this pass."""


class _Keys:
    def __init__(self, keys: Sequence[object]) -> None:
        self.place = {self.of(key): i for i, key in enumerate(keys)}

    @classmethod
    def of(cls, key: object) -> Hashable:
        if isinstance(key, Marker):  # `body.at(p)` makes a new one in each call.
            return id(key.body), repr(key.local_position.tolist()), repr(key.local_rotation.tolist())
        return (
            tuple(map(cls.of, key))
            if isinstance(key, (tuple, list))
            else key
            if isinstance(key, str)
            else id(key)
        )


class _Instant(Bundle):
    def __init__(self, keys: _Keys, values: Sequence[Bundle]) -> None:
        self._keys, self._values = keys, values

    def __getitem__(self, key: object) -> Bundle:
        if _Keys.of(key) not in self._keys.place:
            raise Unlisted(key)
        return self._values[self._keys.place[_Keys.of(key)]]


@dataclass
class StopCondition(Sensing):
    """Its switch is the last of the whole model."""

    function: Callable[..., Real]
    keys: Sequence[object]
    reads: Sequence[Item]

    name = None
    _switch_rank = 2

    def _check(self, given: Arguments) -> None:
        given.label = "stop_when"
        given.function("it", self.function)
        self._items = checked_items(given, self.reads)

    def _terms(self) -> Sequence[Term]:
        return [Term(_stop, (self.function, _Keys(self.keys), self._sources()))]


def _stop(world: World, function: Callable[..., Real], keys: _Keys, sources: Sequence[Source]) -> Equations:
    return Equations(
        outputs=_verdict(function, world.t, _Instant(keys, [source.sensed() for source in sources]))
    )
