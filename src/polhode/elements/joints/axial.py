"""Joints with one axis."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

from polhode.aliases import Number, Vector
from polhode.arguments import LARGEST, Arguments, is_given, shown
from polhode.elements.equations import Bounded, Equations, Friction, Term, World
from polhode.elements.joints.armature import armature_law
from polhode.elements.joints.joint import Joint
from polhode.elements.node import Unit
from polhode.spatial.vectors import basis_about, norm
from polhode.symbolic.functions import rate
from polhode.symbolic.scalar import Array, Real

_RATINGS = ("rated_effort", "rated_speed")


@dataclass
class AxialJoint(Joint):
    """The axis is the z of the joint's frames."""

    _: KW_ONLY
    axis: Vector = (0.0, 0.0, 1.0)

    def _bases(self, given: Arguments) -> tuple[Array, Array]:
        self.axis = given.direction("axis", self.axis, planar=self.a.body._planar and self.b.body._planar)
        basis = basis_about(self.axis)
        return basis, basis


@dataclass
class LimitedJoint(AxialJoint):
    """A joint with one coordinate, which may have stops and dry friction."""

    _: KW_ONLY
    limits: Vector | None = None
    restitution: Number = 0.0
    friction: Number = 0.0
    friction_coefficient: Number = 0.0
    armature: Number = 0.0
    rated_effort: Number | None = None
    rated_speed: Number | None = None

    _not_in_law = (
        *AxialJoint._not_in_law,
        *("limits", "restitution", "friction", "friction_coefficient", "radius", "armature", *_RATINGS),
    )

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.restitution = given.restitution(self.restitution)
        self.friction = given.not_negative("friction", self.friction)
        self.friction_coefficient = given.not_negative("friction_coefficient", self.friction_coefficient)
        self.armature = given.not_negative("armature", self.armature)
        for name in _RATINGS:
            unrated = (value := getattr(self, name)) is None or (isinstance(value, float) and value > LARGEST)
            setattr(self, name, math.inf if unrated else given.positive(name, value))
        if self.limits is not None:
            self.limits = checked_limits(given, self.limits)
        elif is_given(self.restitution):
            given.refuse("restitution is given without limits. Add limits=(lowest, highest).")

    def _terms(self) -> Sequence[Term]:
        ends = [None if isinstance(end, float) and math.isinf(end) else end for end in self.limits or ()]
        factor = self._friction_per_load() if is_given(self.friction_coefficient) else None
        friction = self.friction if is_given(self.friction) or factor is not None else None
        stops = [Term(_stops, (self, ends, self.restitution, friction, factor))] * bool(
            ends or friction is not None
        )
        rotor = [Term(armature_law, (self, self.armature))] * is_given(self.armature)
        return [*super()._terms(), *rotor, *stops]

    def _friction_per_load(self) -> Real:
        return self.friction_coefficient

    def _load_across(self) -> Real:
        """In its law: the size of its force across the axis."""
        if self._free(0):
            return norm(self._multipliers.a[:2])
        return norm(self._ends[0].rotation[:, :2].T @ self._multipliers.a[:3])


def _stops(
    world: World,
    joint: LimitedJoint,
    ends: "Sequence[Real | None]",
    restitution: Real,
    friction: "Real | None",
    factor: "Real | None",
) -> Equations:
    (coordinate,), _ = joint._coordinates(*joint._ends)
    unit, on = Unit.ANGLE if joint._free(3) else Unit.LENGTH, joint._ends[1]
    by_load = None if factor is None else factor * joint._load_across()
    return Equations(
        bounded=[Bounded(coordinate, ends[0], ends[1], restitution, unit, on)] if ends else [],
        friction=[] if friction is None else [Friction(rate(coordinate), friction, unit, on, by_load)],
    )


def checked_limits(given: Arguments, limits: Any) -> tuple[Any, Any]:
    def check(low: float, high: float) -> None:
        if not low < high:
            given.refuse(
                f"limits are {low:g} and {high:g}. Give the lower first; to hold the joint, use Fixed or Motion."
            )

    def bound(value: Any, open_end: float) -> Any:
        is_open = value is None or (isinstance(value, float) and math.copysign(1, open_end) * value > LARGEST)
        return open_end if is_open else given.number("limits", value)

    if isinstance(limits, str) or not hasattr(limits, "__len__") or len(limits) != 2:
        given.refuse(f"limits is {shown(limits)}. Give (lowest, highest), with None for an open end.")
    low, high = bound(limits[0], -math.inf), bound(limits[1], math.inf)
    given.require(check, low, high)
    return low, high


@dataclass
class Revolute(LimitedJoint):
    """A hinge about `axis`, given in marker `a`'s frame. Its coordinate is the angle in rad.

    `limits=(lowest, highest)` are rigid stops with a `restitution`. `friction` is a dry friction torque in N m.
    `friction_coefficient` × `radius` × the force across the axis adds to it, for a pin of that radius in m.
    `armature` in kg m² is a geared rotor's inertia: it adds the kinetic energy armature × rate² / 2.
    `rated_effort` in N m is the most that its `Actuator`s exert together. `rated_speed` in rad/s is not enforced:
    a printed result says if it was passed. Both are infinite unless given.

    It gives the `limit_effort` of its stops and its `friction_effort`.

    The armature is the rotor's inertia times the square of its gear ratio. It has no weight and no momentum,
    and the joint's `torque` includes what speeds it up. A link on such a joint may be massless. For a rotor's
    gyroscopic torque, give it a body of its own and a `Gear`.

    Friction from `friction_coefficient` sticks without creep, and acts in impacts too. Redundant joints share
    their load by least norm. A model with such friction runs in absolute coordinates, cannot be run with
    flexible bodies, and is linearised only where the joint sticks.
    """

    _: KW_ONLY
    radius: Number | None = None

    _locked = (True, True, True, True, True, False)

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        if self.radius is None and is_given(self.friction_coefficient):
            given.refuse("friction_coefficient is given without a radius. Add the pin's radius=.")
        self.radius = None if self.radius is None else given.positive("radius", self.radius)

    def _friction_per_load(self) -> Real:
        return self.friction_coefficient * cast("Real", self.radius)


@dataclass
class Prismatic(LimitedJoint):
    """A slide along `axis`, given in marker `a`'s frame. Its coordinate is the travel in m.

    `limits=(lowest, highest)` are rigid stops with a `restitution`. `friction` is a dry friction force in N.
    `friction_coefficient` × the force across the axis adds to it.
    `armature` in kg is a geared rotor's inertia: it adds the kinetic energy armature × rate² / 2.
    `rated_effort` in N is the most that its `Actuator`s exert together. `rated_speed` in m/s is not enforced:
    a printed result says if it was passed. Both are infinite unless given.

    It gives `limit_effort` and `friction_effort`. What `Revolute` says of armature and friction holds here too.
    """

    _: KW_ONLY
    axis: Vector = (1.0, 0.0, 0.0)

    _locked = (True, True, False, True, True, True)


@dataclass
class Cylindrical(AxialJoint):
    """A slide and a hinge on one `axis`, in marker `a`'s frame.

    Its coordinates are the travel in m and the angle in rad.
    """

    _locked = (True, True, False, True, True, False)
