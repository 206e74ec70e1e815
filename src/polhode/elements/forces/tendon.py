"""A length that springs, stops, friction and drives act along."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, is_given, shown
from polhode.elements.element import Element
from polhode.elements.equations import Bounded, Equations, Friction, ReflectedInertia, Term, World
from polhode.elements.forces.routes import (
    AlongJoint,
    OverJoints,
    Route,
    Stop,
    ThroughMarkers,
    Wrapping,
    laid_out,
)
from polhode.elements.joints.axial import checked_limits
from polhode.elements.joints.coordinate import checked_index
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.node import Unit
from polhode.elements.readings import Reading
from polhode.elements.recipe import exchanged
from polhode.symbolic.functions import maximum, minimum, rate
from polhode.symbolic.scalar import Array, Real, Scalar


@dataclass
class Tendon(Element):
    """A massless line whose `length` L follows from the poses. It pulls and pushes.

    `path` is `{joint: c}`, for L = Σ c × coordinate. Or it lists the markers that the tendon runs through, with
    a `Wrapping` between two of them where it slides round something. A number in that list begins a new branch,
    whose length counts divided by it, as behind a pulley.

        tension = stiffness (L - rest_length) + damping dL/dt

    `stiffness` is in N/m and `damping` in N s/m. `rest_length` (m) is by default as built; two numbers give a
    band with no force. `limits=(shortest, longest)` are rigid stops with a `restitution`, `friction` (N) is dry,
    and `armature` (kg) adds the kinetic energy armature × rate² / 2.
    It gives `length`, `rate` and `tension`. One through markers also gives `spans`, the two ends of each straight part.
    """

    path: Mapping[Joint, Number] | Sequence[Stop]
    _: KW_ONLY
    stiffness: Number = 0.0
    damping: Number = 0.0
    rest_length: Number | Vector | None = None
    limits: Vector | None = None
    restitution: Number = 0.0
    friction: Number = 0.0
    armature: Number = 0.0
    name: str | None = None  # type: ignore[misc]

    kind = "force"

    def _check(self, given: Arguments) -> None:
        for name in ("stiffness", "damping", "friction", "armature"):
            setattr(self, name, given.not_negative(name, given.number(name, getattr(self, name))))
        self.restitution = given.restitution(self.restitution)
        self.limits = None if self.limits is None else checked_limits(given, self.limits)
        self._route: Route
        self._joints: tuple[Joint, ...] = ()
        self._stops: list[Marker] = []
        as_built = (
            self._over_joints(given, self.path)
            if isinstance(self.path, Mapping)
            else self._through_markers(given, self.path)
        )
        rest = as_built if self.rest_length is None else self.rest_length
        self.rest_length = self._rest = given.array("rest_length", rest, "one number or two", (), (2,))[()]
        if np.ndim(self._rest):
            given.not_negative("the width of rest_length", self._rest[1] - self._rest[0])
        if is_given(self.armature):
            self._coupled = self._joints  # Its inertia counts in `dynamics`.

    def _over_joints(self, given: Arguments, path: Mapping[Joint, Number]) -> Real:
        if not path:
            given.refuse("path is empty. Give {joint: number}, or a list of markers.")
        for joint in path:
            checked_index(given, joint, None)
        self._joints = tuple(path)
        factors = np.array([given.number("a coefficient", c) for c in path.values()])
        self._route = OverJoints(self._joints, factors)
        return factors @ np.array([joint._coordinates_as_built()[0] for joint in path])

    def _through_markers(self, given: Arguments, path: Sequence[Stop]) -> Real:
        def marker(item: object) -> Marker:
            self._stops.append(checked_marker(given, "a part of path", item))
            return self._stops[-1]

        def checked(stop: Stop) -> Stop:
            if isinstance(stop, Wrapping):
                side = None if stop.side is None else marker(stop.side)
                radius = given.positive("a Wrapping's radius", stop.radius)
                return replace(stop, marker=marker(stop.marker), radius=radius, side=side)
            return (
                given.positive("a divisor", stop) if isinstance(stop, (int, float, Scalar)) else marker(stop)
            )

        if not isinstance(path, (list, tuple)):
            given.refuse(f"path is {shown(path)}. Give {{joint: number}}, or a list of markers.")
        stops = tuple(map(checked, path))
        letters = "".join(
            "m" if isinstance(x, Marker) else "w" if isinstance(x, Wrapping) else " " for x in stops
        )
        branches = letters.removeprefix(" ").split(" ")
        if any(len(own) < 2 or "ww" in own or own[0] + own[-1] != "mm" for own in branches):
            given.refuse(
                "each branch of path needs two markers or more, and each Wrapping one on either side. Add them."
            )
        self._route = ThroughMarkers(stops)
        return laid_out(exchanged(stops, (Marker,), Marker._as_built))[0]

    def _parts(self) -> dict[str, object]:
        return {"_route": self._route}

    def _needs(self) -> Sequence[Element]:
        return [*self._joints, *(marker.body for marker in self._stops)]

    def _markers(self) -> dict[str, Marker]:
        return self._joints[-1]._markers() if self._joints else {"a": self._stops[0], "b": self._stops[-1]}

    def _coordinate_unit(self) -> str | None:
        return "rad" if {joint._coordinate_unit() for joint in self._joints} == {"rad"} else "m"

    def _reading(self) -> Reading:
        length, speed = self._route.measure()
        return Reading(length=length, rate=speed)

    def _terms(self) -> Sequence[Term]:
        stiffness, damping, friction = (
            x if is_given(x) else None for x in (self.stiffness, self.damping, self.friction)
        )
        terms = [Term(_pull, (self._route, stiffness, damping, self._rest))]
        if is_given(self.armature):
            terms.append(Term(_inertia, (self._route, self.armature)))
        if self.limits is not None or friction is not None:
            ends = [None if isinstance(end, float) and math.isinf(end) else end for end in self.limits or ()]
            unit = Unit.ANGLE if self._coordinate_unit() == "rad" else Unit.LENGTH
            terms.append(Term(_stops, (self._route, ends, self.restitution, friction, unit)))
        return terms


def _pull(
    world: World, route: Route, stiffness: "Real | None", damping: "Real | None", rest: "Real | Array"
) -> Equations:
    length, speed = route.measure()
    equations, tension = Equations(), 0.0 * length
    if stiffness is not None:
        if isinstance(rest, np.ndarray):
            stretch = minimum(length - rest[0], 0.0) + maximum(length - rest[1], 0.0)
        else:
            stretch = length - rest
        equations.elastic, tension = 0.5 * stiffness * stretch * stretch, stiffness * stretch
    if damping is not None:
        equations.damping, tension = [(speed, -damping * speed)], tension + damping * speed
    equations.outputs = {"length": length, "rate": speed, "tension": tension}
    if isinstance(route, ThroughMarkers):
        equations.outputs["spans"] = laid_out(route.path)[1]
    return equations


def _inertia(world: World, route: Route, armature: Real) -> Equations:
    _, speed = route.measure()
    return Equations(ReflectedInertia(0.5 * armature * (speed * speed), 0.0))


def _stops(
    world: World,
    route: Route,
    ends: "Sequence[Real | None]",
    restitution: Real,
    friction: "Real | None",
    unit: Unit,
) -> Equations:
    (length, _), speed = route.measure(), route.squared_speed()
    return Equations(
        bounded=[Bounded(length, ends[0], ends[1], restitution, unit, squared_speed=speed)] if ends else [],
        friction=[] if friction is None else [Friction(rate(length), friction, unit)],
    )


def route_of(given: Arguments, name: str, item: object) -> Route:
    """That of a tendon, or of a joint with one coordinate."""
    if isinstance(item, Tendon):
        return item._route
    if not isinstance(item, Joint) or item._drivable() != 1:
        given.refuse(f"{name} is {shown(item)}. Give a Tendon, or a joint such as a Revolute or Prismatic.")
    return AlongJoint(item)
