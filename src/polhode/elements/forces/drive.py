"""A motor, a servo, a cylinder or a muscle: one control, one force, and the length that it acts along."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.compiler.user_function import ONE_NUMBER, call_user
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.forces.actuator import rated_law
from polhode.elements.forces.muscle import Muscle, activation_rate
from polhode.elements.forces.routes import AtMarker, Route, SliderCrank
from polhode.elements.forces.tendon import Tendon, route_of
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.node import Node
from polhode.elements.readings import Reading, checked_reads, elements_of, readings
from polhode.elements.sharing import Sharing
from polhode.symbolic.functions import clipped, less, maximum, minimum, where
from polhode.symbolic.scalar import Array, Real

_TIMES: dict[str | None, list[tuple[int, ...]]] = {
    None: [()],
    "integrator": [()],
    "filter": [()],
    "muscle": [(2,), (3,)],
}  # The shapes that each takes.


@dataclass
class Drive(Sharing):
    """An actuator with a gear, a feedback of its own and a lag, as MJCF has them.

    It acts `on` a joint or a `Tendon`, and its `length` L is `gear` times that coordinate or length. Its input u
    is `control`, a number or `f(t, *reads)`, clipped to `control_range`. Then, in N or N m:

        drive_force = (g₀ + g₁ L + g₂ dL/dt) a + b₀ + b₁ L + b₂ dL/dt,  clipped to `force_range`
        effort = gear × drive_force,  clipped to `effort_range`, and to a joint's `rated_effort`

    `gain` is g and `bias` is b: up to three numbers each, or a `Muscle`. The `activation` a is u; or by `lag`,
    da/dt is u for "integrator", and (u - a) / `time_constant` (s) for "filter". "muscle" takes the times to rise
    and to fall. It starts at 0, and keeps to `activation_range`.

    On a marker, `gear` is the force and the torque for each newton, in the marker's axes, and L is 0. With
    `reference=`, they are in that marker's axes, it takes the reaction, and L is `gear` times the displacement
    and the rotation vector. With `rod=` (m) too, L is `gear` times the travel of a slider on the reference's
    z axis, which a rod of that length joins to the marker.
    """

    on: Joint | Tendon | MarkerLike
    control: Number | Callable[..., Number]
    _: KW_ONLY
    gear: Number | Vector = 1.0
    gain: Number | Vector | Muscle = 1.0
    bias: Number | Vector | Muscle = 0.0
    control_range: Vector | None = None
    force_range: Vector | None = None
    effort_range: Vector | None = None
    lag: Literal["integrator", "filter", "muscle"] | None = None
    time_constant: Number | Vector = 1.0
    activation_range: Vector | None = None
    reference: MarkerLike | None = None
    rod: Number | None = None
    reads: Sequence[Element | Marker] = ()
    name: str | None = None  # type: ignore[misc]

    kind = "driver"
    _not_in_law = (*Element._not_in_law, "on", "gear", "gain", "bias", "time_constant", "reference", "rod")

    def _check(self, given: Arguments) -> None:
        self._route, self._ratio = self._transmission(given)
        if self.name is None:
            given.label += f" on {self.on!r}"
        if not callable(self.control):
            self.control = given.number("control", self.control)
        self.reads = checked_reads(given, self.reads)
        self._gain, self._bias = _terms_of(given, "gain", self.gain), _terms_of(given, "bias", self.bias)
        for name in ("control_range", "force_range", "effort_range", "activation_range"):
            if (ends := getattr(self, name)) is not None:
                setattr(self, name, ends := given.array(name, ends, "(lowest, highest)", (2,)))
                given.positive(f"the width of {name}", ends[1] - ends[0])
        if self.lag not in tuple(_TIMES):
            given.refuse(f"lag is {shown(self.lag)}. Give 'integrator', 'filter', 'muscle' or None.")
        if self.lag is None and self.activation_range is not None:
            given.refuse("activation_range is given without a lag. Give lag=, or control_range=.")
        wanted = "the times to rise and to fall" if self.lag == "muscle" else "one number"
        self._times = np.atleast_1d(
            given.array("time_constant", self.time_constant, wanted, *_TIMES[self.lag])
        )
        for time in self._times:
            given.positive("time_constant", time)
        self._state = None if self.lag is None else self._owned(Node.states(np.zeros(1), 1.0))

    def _transmission(self, given: Arguments) -> tuple[Route, Real]:
        if getattr(self.on, "kind", None) not in ("marker", "body"):
            if self.reference is not None or self.rod is not None:
                given.refuse("reference and rod are for a drive on a marker. Leave them out.")
            return route_of(given, "on", self.on), given.number("gear", self.gear)
        self.on = marker = checked_marker(given, "on", self.on)
        reference = None if self.reference is None else checked_marker(given, "reference", self.reference)
        self.reference = reference
        if self.rod is None:
            gear = given.array("gear", self.gear, "a force and a torque, as six numbers", (6,))
            return AtMarker(marker, reference, gear), 1.0
        if reference is None:
            given.refuse("rod is given without the slider's guide. Add reference=.")
        return SliderCrank(marker, reference, given.positive("rod", self.rod)), given.number(
            "gear", self.gear
        )

    def _needs(self) -> Sequence[Element]:
        return elements_of([self.on, self.reference, *self.reads])

    def _markers(self) -> dict[str, Marker]:
        return {"marker": self.on} if isinstance(self.on, Marker) else self.on._markers()

    def _coordinate_unit(self) -> str | None:
        return None if isinstance(self.on, Marker) else self.on._coordinate_unit()

    def _shared(self) -> Element | None:
        rating = getattr(self.on, "rated_effort", math.inf)
        is_unrated = isinstance(rating, float) and math.isinf(rating)
        return self.on if isinstance(self.on, Joint) and not is_unrated else None

    def _terms(self) -> Sequence[Term]:
        return super()._terms() if self._shared() is None else self._terms_with(())

    def _terms_with(self, others: Sequence[tuple[Self, Node | None]]) -> Sequence[Term]:
        return [Term(rated_law, (self, tuple(others), vars(self.on)["rated_effort"]))]

    def _input(self, world: World) -> Real:
        if callable(self.control):
            value = call_user(self.control, (world.t, *readings(tuple(self.reads))), ONE_NUMBER)[0]
            return _within(value, self.control_range)
        # A number changes only between steps, so there is no instant to locate.
        return self.control if self.control_range is None else clipped(self.control, *self.control_range)

    def _activation(self, world: World) -> Real:
        if self._state is None:
            return self._input(world)
        value = self._state.v[0]  # A fixed step may carry it a little past its range.
        return value if self.activation_range is None else clipped(value, *self.activation_range)

    def _activation_rate(self, world: World, activation: Real) -> Real:
        change = self._input(world)
        if self.lag == "filter":
            change = (change - activation) / self._times[0]
        elif self.lag == "muscle":
            change = activation_rate(change, activation, self._times)
        if self.activation_range is None:
            return change
        low, high = self.activation_range
        is_stopped = less(activation, low) * less(change, 0.0) + less(high, activation) * less(0.0, change)
        return where(is_stopped, 0.0, change)

    def _force(self, world: World) -> Real:
        length, rate = (self._ratio * x for x in self._route.measure())
        gain, bias = self._gain, self._bias
        by_input = gain._active(length, rate) if isinstance(gain, Muscle) else _affine(gain, length, rate)
        by_itself = bias._passive(length) if isinstance(bias, Muscle) else _affine(bias, length, rate)
        return _within(by_input * self._activation(world) + by_itself, self.force_range)

    def _demand(self, world: World) -> Real:
        return _within(self._ratio * self._force(world), self.effort_range)

    def _exerting(self, world: World, effort: Real) -> Equations:
        effort, (length, rate), state = effort * world.load, self._route.measure(), self._state
        return Equations(
            applied=[(rate, effort)],
            rows=[] if state is None else [(state, [self._activation_rate(world, state.v[0])])],
            acts_on=self._route.acts_on(),
            outputs={
                "effort": effort,
                "drive_force": self._force(world) * world.load,
                "length": self._ratio * length,
                "rate": self._ratio * rate,
                "activation": self._activation(world),
            },
        )

    def _equations(self, world: World) -> Equations:
        return self._exerting(world, self._demand(world))

    def _reading(self) -> Reading:
        length, rate = self._route.measure()
        lagging = {} if self._state is None else {"activation": self._state.v[0]}
        return Reading(length=self._ratio * length, rate=self._ratio * rate, **lagging)


def _terms_of(given: Arguments, name: str, value: Number | Vector | Muscle) -> Array | Muscle:
    """Without the last ones that are zero, which then cost nothing."""
    if isinstance(value, Muscle):
        return value._checked(given)
    terms = np.atleast_1d(given.array(name, value, "up to three numbers, or a Muscle", (), (1,), (2,), (3,)))
    while len(terms) and isinstance(terms[-1], float) and not terms[-1]:
        terms = terms[:-1]
    return terms


def _affine(terms: Array, length: Real, rate: Real) -> Real:
    return sum((factor * x for factor, x in zip(terms, (1.0, length, rate), strict=False)), 0.0)


def _within(x: Real, ends: Vector | None) -> Real:
    return x if ends is None else minimum(maximum(x, ends[0]), ends[1])
