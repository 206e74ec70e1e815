"""Values in discrete time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import Arguments, is_given, shown
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.control.sensing import Item, Sensing, Source, checked_items
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Moment, Term, World
from polhode.elements.node import Node
from polhode.elements.readings import Reading
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Real, Scalar

_MOST_WAITING = 100_000  # Numbers on their way through a delay. Each is in every stored sample.
_ROOM_TO_VARY = 32  # The periods that a delay may last, or twice those as built, if it follows a Parameter.
_LARGEST_SEED = 2**53


class Clocked(Sensing):
    """At each instant its law gives the next value, and in `_clock` its period, its delay and a seed."""

    kind = "sampled"
    _is_random: ClassVar[bool] = False

    def _make_nodes(self, initial: Array, room: int = 0) -> None:
        """`room` is for so many values on their way."""
        self._shape, self._room = initial.shape, room
        self._value = self._owned(Node.held(initial.ravel()))
        self._latest = self._owned(Node.held(initial.ravel())) if room else self._value
        self._clock = self._owned(
            Node.held([-1.0, 0.0, 0.0])
        )  # Its last instant; the queue's head and length.
        self._queue = self._owned(Node.held(np.zeros(room * (1 + initial.size))))
        earlier = [item._level for item in self._items if isinstance(item, Clocked)]
        self._level: int = 1 + max(
            earlier, default=-1
        )  # At a common instant, it follows those that it reads.

    def _parts(self) -> dict[str, object]:
        return {"_value": self._value, "_shape": self._shape}

    def _reading(self) -> Reading:
        return Reading(value=self._value.q.reshape(self._shape)[()])


@dataclass
class Sampled(Clocked):
    """At 0, `period`, … (in s) its `value` becomes `function(t, value, *reads)`, and holds: a controller, a filter.

    The value is a number or an array like `initial`. Laws read it through their own `reads=`. The function may
    read every quantity of the items in `reads`, forces and accelerations too.

    With a `delay` in s, each value shows only so much later. The function is given the one that it made last.
    Until the first value shows, `initial` does.

    Every method ends a step at each instant, so with `step=` a
    period that is a multiple of the step costs least. At a common instant, a `Sampled` that reads another sees
    its new value. Forces and accelerations are those just before the instant. Statics, modes, `linearize` and
    `model.ode()` refuse it.

    What it reads is compiled, as for an `Event`, `stop_when` and a `Simulation`'s outputs. These few quantities
    are worked out in Python, which is far slower:

    - a marker's Jacobians;
    - a flexible body's own quantities, such as its `shape`, and the total momenta of a model that has one, but
      not its markers' quantities;
    - forces and accelerations in a model in which a flexible body collides;
    - those of a `Buoyancy`, a `DistributedLoad` and a `CurveCirclesContact`.
    """

    function: Callable[..., Number | Vector | Matrix]
    _: KW_ONLY
    period: Number
    initial: Number | Vector | Matrix = 0.0
    reads: Item | Sequence[Item] = ()
    delay: Number = 0.0
    name: str | None = None  # type: ignore[misc]

    def _check(self, given: Arguments) -> None:
        given.function("function", self.function)
        self.period, self.delay = (
            given.positive("period", self.period),
            given.not_negative("delay", self.delay),
        )
        self.initial = initial = given.array("initial", self.initial, "a number or an array")
        if not initial.size:
            given.refuse("initial is empty. Give a number, or an array with the shape of the value.")
        self.reads = self._items = checked_items(given, self.reads)
        periods = value_of(self.delay) / value_of(self.period)
        if isinstance(self.delay, Scalar) or isinstance(self.period, Scalar):
            periods = max(2 * periods, _ROOM_TO_VARY)
        room = math.floor(min(periods, _MOST_WAITING)) + 2 if is_given(self.delay) else 0

        def check(delay: float, period: float) -> None:
            if (delay / period + 2) * (1 + initial.size) > _MOST_WAITING:
                given.refuse(
                    f"a delay of {delay:g} s at a period of {period:g} s keeps over {_MOST_WAITING:,} numbers "
                    "waiting, which is the limit. Give a longer period, or fewer numbers."
                )
            if delay / period >= room - 1:
                given.refuse(
                    f"a delay of {delay:g} s lasts {delay / period:.3g} periods, and it has room for {room - 2}. "
                    "Make it while its Parameters give the longest delay."
                )

        if room:
            given.require(check, self.delay, self.period)
        self._make_nodes(initial, room)

    def _terms(self) -> Sequence[Term]:
        timing = np.array([self.period, self.delay, 0.0])
        return [Term(_sampled, (self, self.function, self._latest, self._clock, timing, self._sources()))]


def _sampled(
    world: World,
    own: Sampled,
    function: Callable[..., Real],
    latest: Node,
    clock: Node,
    timing: Array,
    sources: Sequence[Source],
) -> Equations:
    size, last = latest.q.size, latest.q.reshape(own._shape)[()]
    returns = Returns(size, f"{size} number(s) like initial, or give initial= the shape of its value")
    new = call_user(function, (world.t, last, *(source.sensed() for source in sources)), returns)
    return Equations(
        rows=[(latest, new), (clock, timing)], moment=Moment.SAMPLE, outputs=vars(own._reading())
    )


@dataclass
class Noise(Clocked):
    """A `value` that is drawn anew at 0, `period`, … (in s) from a normal distribution around zero, and holds.

    `deviation` is the standard deviation: a number, or an array for independent values. The same `seed`, a
    whole number, gives the same values. Without one, each Noise of a model has its own, the same in every run.

    The seed may be a `Parameter`. It is read like a `Sampled`, and refused by the same analyses.
    """

    deviation: Number | Vector | Matrix
    _: KW_ONLY
    period: Number
    seed: int | Number | None = None
    name: str | None = None  # type: ignore[misc]

    _is_random = True

    def _check(self, given: Arguments) -> None:
        def check(seed: float) -> None:
            if not (0 <= seed <= _LARGEST_SEED and seed == int(seed)):
                given.refuse(f"seed is {shown(seed)}. Give a whole number from 0 to 2**53.")

        self.deviation = deviation = given.array("deviation", self.deviation, "a number or an array")
        if not deviation.size:
            given.refuse("deviation is empty. Give a number, or an array.")
        given.not_negative("deviation", deviation.ravel())
        self.period, self._items = given.positive("period", self.period), ()
        if self.seed is not None:
            self.seed = given.number("seed", self.seed)
            given.require(check, self.seed)
        self._make_nodes(np.zeros(deviation.shape))

    def _terms(self) -> Sequence[Term]:
        timing = np.array([self.period, 0.0, -1.0 if self.seed is None else self.seed])
        return [Term(_noise, (self, self._clock, timing, np.ravel(np.array(self.deviation))))]


def _noise(world: World, own: Noise, clock: Node, timing: Array, deviation: Array) -> Equations:
    rows = [(own._value, deviation), (clock, timing)]
    return Equations(rows=rows, moment=Moment.SAMPLE, outputs=vars(own._reading()))


def clocked(elements: Sequence[Element]) -> list[Clocked]:
    """In the order in which they take their samples."""
    return sorted((x for x in elements if isinstance(x, Clocked)), key=lambda x: x._level)
