"""A file's actuators as `Drive` elements, with one control each."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from math import sqrt
from typing import Literal, TypedDict

import numpy as np

from polhode.aliases import Number
from polhode.elements.forces.drive import Drive
from polhode.elements.forces.muscle import Muscle
from polhode.elements.forces.tendon import Tendon
from polhode.elements.joints.joint import Joint as ModelJoint
from polhode.elements.marker import Marker
from polhode.io.mjcf.bodies import Bodies
from polhode.io.mjcf.defaults import laid_over
from polhode.io.mjcf.document import Item, Named, Names
from polhode.io.mjcf.joints import Joints, linear, rating
from polhode.io.mjcf.laws import Law
from polhode.io.mjcf.schema import UNREAD_ACTUATORS
from polhode.io.mjcf.skeleton import RATES, WORLD
from polhode.io.mjcf.tendons import Line, Tendons
from polhode.io.mjcf.tree import Joint, Tree
from polhode.spatial.vectors import ZERO
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array

_Range = tuple[float, float] | None
_TARGETS = ("joint", "jointinparent", "tendon", "site", "cranksite", "body")
_LAGS: dict[str, Literal["integrator", "filter", "muscle"]] = {
    "integrator": "integrator",
    "filter": "filter",
    "filterexact": "filter",
    "muscle": "muscle",
}


class _Transmission(TypedDict, total=False):
    on: ModelJoint | Tendon | Marker
    gear: float | Array
    reference: Marker | None
    rod: float


@dataclass(eq=False)
class Motor:
    """An actuator of the file. One that is not read `is_idle`: it keeps its control, and exerts nothing."""

    item: Item
    law: Law
    gear: Array
    target: Joint | Line | None = None
    is_idle: bool = False

    @property
    def is_along_one(self) -> bool:
        return isinstance(self.target, Line) or (self.target is not None and self.target.has_one_axis)


class Actuators:
    """Reading them adds their armatures to their joints and tendons."""

    def __init__(self, tree: Tree, tendons: Tendons) -> None:
        self._tree, self._tendons, self.named = tree, tendons, Named[Motor]("actuator")
        self.added_damping: dict[object, float] = {}
        self.motors = [self.named.add(item, self._read(item)) for item in tree.document.section("actuator")]
        self.of: dict[Motor, Drive] = {}
        self.controls = Parameter("controls", np.zeros(len(self.motors))) if self.motors else None
        self._drivers = Counter(x for motor in self.motors if not motor.is_idle for x in self.reached(motor))

    def _read(self, item: Item) -> Motor:
        tree = self._tree
        if item.name in UNREAD_ACTUATORS:
            tree.document.unread(item, item.name)
            return Motor(item, Law(), np.zeros(6), is_idle=True)
        levels = [*tree.defaults.class_of(item).actuators, [item]]
        item = item.having(reduce(laid_over, (own.attributes for items in levels for own in items)))
        motor = Motor(item, law := Law.of(levels), item.leading("gear", np.eye(6)[0]))
        if len(targets := list(filter(item.has, _TARGETS))) != 1:
            item.refuse(f"it has {len(targets)} things to act on. Give one of {', '.join(_TARGETS)}.")
        if targets[0] in ("joint", "jointinparent"):
            motor.target = tree.named_joints.get(item, targets[0])
        elif targets[0] == "tendon":
            motor.target = self._tendons.named.get(item, "tendon")
        is_users = "user" in (law.lag, law.gain_type, law.bias_type) or item.whole("actdim", -1) > 1
        for feature, holds in {
            "adhesion": item.has("body"),
            "user": is_users,
            "pid": item.has("input"),
        }.items():
            if holds:
                tree.document.unread(item, feature)
                motor.is_idle = True
        if item.not_negative("delay", 0):
            tree.document.unread(item, "delay")
        armature, damping = item.not_negative("armature", 0), linear(item, "damping", tree)
        if armature or damping:
            if motor.target is None:
                item.refuse(
                    "armature and damping are for an actuator on a joint or a tendon. Leave them out."
                )
            motor.target.armature += armature * motor.gear[0] ** 2
            self.added_damping[motor.target] = (
                self.added_damping.get(motor.target, 0.0) + damping * motor.gear[0] ** 2
            )
        off = tree.settings.option.row("actuatorgroupdisable")
        motor.is_idle |= "actuation" in tree.settings.off or item.whole("group", 0) in off
        return motor

    def reached(self, motor: Motor) -> list[Joint | Line]:
        """All whose `actuatorfrcrange` it counts in."""
        if isinstance(motor.target, Line):
            return [motor.target, *motor.target.joints()]
        if motor.target is not None:
            return [motor.target]
        if motor.is_idle:
            return []
        link = self._tree.named_sites.get(motor.item, "site" if motor.item.has("site") else "cranksite").link
        return [
            joint for body in self._tree.bodies if body.number <= link <= body.last for joint in body.joints
        ]

    def elements(self, bodies: Bodies, joints: Joints, names: Names) -> list[Drive]:
        for number, motor in enumerate(self.motors):
            assert self.controls is not None
            control = np.asarray(self.controls)[number]
            name = motor.item.word("name") or names.free("driver", f"actuator{number}")
            with motor.item.blamed():
                if motor.item.name in UNREAD_ACTUATORS or motor.item.has("body"):
                    self.of[motor] = Drive(
                        bodies.marker(WORLD), control, gear=np.zeros(6), gain=0.0, name=name
                    )
                else:
                    self.of[motor] = self._drive(
                        motor, self._transmission(motor, bodies, joints), control, name
                    )
        return list(self.of.values())

    def _transmission(self, motor: Motor, bodies: Bodies, joints: Joints) -> _Transmission:
        item, gear, target = motor.item, motor.gear, motor.target

        def site(attribute: str) -> Marker:
            return bodies.sites[self._tree.named_sites.get(item, attribute)]

        if isinstance(target, Line):
            return {"on": self._tendons.of[target], "gear": gear[0]}
        if target is None and item.has("cranksite"):
            rod = item.number("cranklength")
            return {"on": site("cranksite"), "reference": site("slidersite"), "rod": rod, "gear": gear[0]}
        if target is None:
            return {
                "on": site("site"),
                "reference": site("refsite") if item.has("refsite") else None,
                "gear": gear,
            }
        if target.has_one_axis:
            return {"on": joints.of[target], "gear": gear[0]}
        if not target.is_free:
            a, b, turn = joints.of[target].a, joints.of[target].b, np.r_[ZERO, gear[:3]]
            return (
                {"on": a, "reference": b, "gear": -turn}
                if item.has("joint")
                else {"on": b, "reference": a, "gear": turn}
            )
        # A free joint has no length. Its force is in world axes, and with `joint` its torque is in the body's.
        motor.law.gain, motor.law.bias = (
            x * (np.arange(len(x)) != 1) for x in (motor.law.gain, motor.law.bias)
        )
        body = bodies.marker(target.hinge.link)
        if item.has("joint") and gear[3:].any():
            if gear[:3].any():
                self._tree.document.unread(item, "wrench")
            return {"on": body, "gear": np.r_[ZERO, gear[3:]]}
        return {"on": body, "reference": bodies.marker(WORLD), "gear": gear}

    def _drive(self, motor: Motor, transmission: _Transmission, control: Number, name: str) -> Drive:
        item, law, settings = motor.item, motor.law, self._tree.settings
        lag = _LAGS.get(law.lag)
        ranges = {prefix: settings.limits(item, prefix) for prefix in ("ctrl", "act")}
        if share := item.not_negative("inheritrange", 0) * (law.bias_type == "affine"):
            if (ends := self._limits(motor)) is None:
                item.refuse("inheritrange needs a hinge, a slide or a tendon that has a range. Give it one.")
            middle, half = (ends[0] + ends[1]) / 2, share * (ends[1] - ends[0]) / 2
            ranges["act" if lag == "integrator" else "ctrl"] = middle - half, middle + half
        times = (
            law.times[: 2 + bool(law.times[2])]
            if lag == "muscle"
            else law.times[0]
            if lag == "filter"
            else 1.0
        )
        force_range, effort_range = (None, None) if motor.is_idle else self._force_ranges(motor)
        return Drive(
            control=control,
            gain=0.0 if motor.is_idle else self._terms(motor, law.gain_type, law.gain),
            bias=0.0 if motor.is_idle else self._terms(motor, law.bias_type, self._bias(motor)),
            control_range=None if "clampctrl" in settings.off else ranges["ctrl"],
            force_range=force_range,
            effort_range=effort_range,
            lag=lag,
            time_constant=times,
            activation_range=ranges["act"] if lag else None,
            name=name,
            **transmission,
        )

    def _limits(self, motor: Motor) -> _Range:
        if isinstance(motor.target, Line):
            return self._tree.settings.limits(motor.target.item)
        return self._tree.limits(motor.target) if motor.target and motor.is_along_one else None

    def _force_ranges(self, motor: Motor) -> tuple[_Range, _Range]:
        """Before and after its gear. A tendon's range bounds the first, and a joint's that is no rating the last."""
        tree, document = self._tree, self._tree.document
        force, effort = tree.settings.limits(motor.item, "force"), None
        for other in self.reached(motor):
            if isinstance(other, Joint) and (other.is_free or not other.has_one_axis):
                continue
            if (ends := tree.settings.limits(other.item, "actuatorfrc")) is None:
                continue
            if other is motor.target and isinstance(other, Joint) and rating(other, tree):
                continue
            if other is not motor.target or self._drivers[other] > 1:
                document.unread(other.item, "actuatorfrcrange")
            elif isinstance(other, Joint):
                effort = ends
            else:
                force = (max(force[0], ends[0]), min(force[1], ends[1])) if force else ends
        return force, effort

    def _moment(self, motor: Motor) -> Array | None:
        """The slope of its length at qpos0, by each of qvel."""
        if isinstance(motor.target, Line):
            return motor.gear[0] * motor.target.moment()
        if motor.target is None or motor.target.is_free:
            self._tree.document.unread(motor.item, "dampratio", "a dampratio or a muscle's scale on a site")
            return None
        moment, hinge = np.zeros(self._tree.skeleton.size), motor.target.hinge
        moment[hinge.rates] = motor.gear[: RATES[hinge.type]]
        return moment

    def _bias(self, motor: Motor) -> Array:
        law, bias = motor.law, motor.law.bias.copy()
        if law.bias_type == "affine" and law.gain[0] == -bias[1] > 0 and bias[2] > 0:
            moment = self._moment(motor)
            mobility = 0.0 if moment is None else moment @ self._tree.mobility @ moment
            bias[2] *= -2 * sqrt(law.gain[0] / mobility) if mobility else 0.0
        return bias

    def _terms(self, motor: Motor, type: str, numbers: Array) -> float | Array | Muscle:
        if type != "muscle":
            return {"none": 0.0, "fixed": numbers[0], "affine": numbers[:3]}[type]
        force, scale, shortest, longest, speed, passive, lengthening = numbers[2:9].tolist()
        if force < 0:
            moment = self._moment(motor)
            response = 0.0 if moment is None else float(np.linalg.norm(self._tree.mobility @ moment))
            force = scale / response if response else 0.0
        return Muscle(
            force,
            self._length_range(motor),
            working_range=numbers[:2],
            shortest=shortest,
            longest=longest,
            speed=speed,
            passive=passive,
            lengthening=lengthening,
        )

    def _length_range(self, motor: Motor) -> Array:
        """Unless it is given, the least and the most that the limits allow."""
        if (stated := motor.item.numbers("lengthrange", 2, (0, 0))).any():
            return stated
        ends = self._limits(motor)
        if isinstance(motor.target, Line) and (reach := motor.target.reach()):
            ends = (max(ends[0], reach[0]), min(ends[1], reach[1])) if ends else reach
        if ends is None:
            motor.item.refuse("no limits tell how long this muscle can be. Give it a lengthrange.")
        return np.sort(motor.gear[0] * np.array(ends))
