"""Conditions on the state, which are watched like any other switch: an `Event`'s, and that of `stop_when`."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.control.sensing import Item, Sensing, Source, checked_items
from polhode.elements.control.verdicts import verdict
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.marker import Marker
from polhode.elements.node import Node
from polhode.elements.readings import Reading
from polhode.symbolic.parameter import Parameter, entries_of
from polhode.symbolic.scalar import Real
from polhode.symbolic.tree import Bundle

_SWITCHABLE = ("joint", "driver", "force", "contact")


@dataclass
class Event(Sensing):
    """Acts each time that `when(t, *reads)` turns true, or is true at the start. That instant t, in s, is located.

    It releases the joints, drivers, forces and contacts in `release`, gives the parameters in `set` their new
    values, and engages the elements in `engage`. Add one of those with `model.add(element, active=False)` to leave
    it idle until then. A `Fixed` joint engages at the pose that its bodies have, as in a plastic impact.

    `when` may read every quantity of the items in `reads`. `count` is how often it has acted.

    `result[x].active` says when an element was on. The instant is located with `step=` too. A condition that
    has been met must turn false by more than rounding, 1e-12 of its numbers, before it can be met again.

    - Engaging a joint or a `Motion` is a plastic impact, whose loss is dissipated. Except for a `Fixed`, its
      gap must be closed, or the run ends with an error.
    - Releasing a spring or a compliant contact dissipates its stored energy.
    - Engaging a spring or setting a parameter books the change in energy as work.

    A value in `set` may be an expression of parameters, as in `set={push: -push}`. An event sets what acts
    through forces alone: not a size, a marker, gravity, a contact's coefficient or a joint's own numbers. A run
    from a result's `final` state goes on with the values that events have set.

    Bodies that share a joint which can be switched do collide. Use `Contact(exclude=)` if they overlap.
    Statics, modes and `linearize` take what is active in their state, and no event acts in them. `model.ode()`
    refuses an event.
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
    outputs = verdict(when, world.t, *(source.sensed() for source in sources), holds=own._memory.q[0])
    return Equations(damping=[(0.0, 0.0)], outputs=vars(own._reading()) | outputs)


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


class Keys:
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


class Instant(Bundle):
    def __init__(self, keys: Keys, values: Sequence[Bundle]) -> None:
        self._keys, self._values = keys, values

    def __getitem__(self, key: object) -> Bundle:
        if Keys.of(key) not in self._keys.place:
            raise Unlisted(key)
        return self._values[self._keys.place[Keys.of(key)]]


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
        return [Term(_stop, (self.function, Keys(self.keys), self._sources()))]


def _stop(world: World, function: Callable[..., Real], keys: Keys, sources: Sequence[Source]) -> Equations:
    return Equations(
        outputs=verdict(function, world.t, Instant(keys, [source.sensed() for source in sources]))
    )
