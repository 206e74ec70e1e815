"""Joints that need no axis: their frames are the markers'."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import pi

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, is_given, shown
from polhode.elements.equations import Bounded, Equations, Friction, Term, World
from polhode.elements.frame import Frame
from polhode.elements.joints.armature import armature_law
from polhode.elements.joints.joint import Joint
from polhode.elements.node import Unit
from polhode.spatial.vectors import ZERO, axial, unit
from polhode.symbolic.scalar import Array, Real, apply


@dataclass
class Spherical(Joint):
    """A ball joint.

    Its coordinate is the rotation vector (rad), and its rate the relative spin (rad/s), in `a`'s frame.
    `max_angle` (rad) is a rigid stop on the length of that vector. `friction` is a dry friction torque in N m about
    each of `b`'s axes. `armature` in kg m² adds the kinetic energy armature × rate² / 2.
    """

    _: KW_ONLY
    max_angle: Number | None = None
    friction: Number = 0.0
    armature: Number = 0.0

    _locked = (True, True, True, False, False, False)
    _not_in_law = (*Joint._not_in_law, "max_angle", "friction", "armature")

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.friction = given.not_negative("friction", self.friction)
        self.armature = given.not_negative("armature", self.armature)
        if self.max_angle is not None:
            self.max_angle = given.positive("max_angle", self.max_angle)
            given.positive("π - max_angle", pi - self.max_angle)

    def _terms(self) -> Sequence[Term]:
        friction = self.friction if is_given(self.friction) else None
        has_rows = self.max_angle is not None or friction is not None
        rotor = [Term(armature_law, (self, self.armature))] * is_given(self.armature)
        return [*super()._terms(), *rotor, *[Term(_ball_rows, (self, self.max_angle, friction))] * has_rows]


def _ball_rows(
    world: World, joint: Spherical, max_angle: "Real | None", friction: "Real | None"
) -> Equations:
    A, B = joint._ends

    def about(axis: Array) -> Frame:
        return Frame(B.position, np.column_stack([ZERO, ZERO, axis]), ZERO, ZERO)

    equations, R_AB, spin = Equations(), A.rotation.T @ B.rotation, B.angular_velocity - A.angular_velocity
    if max_angle is not None:
        # The angle has a kink at zero, and its cosine has none. So scaled, the effort at the stop is a torque.
        room = (0.5 * (np.trace(R_AB) - 1.0) - apply("cos", max_angle)) / apply("sin", max_angle)
        on = about(-(A.rotation @ unit(axial(R_AB))))
        equations.bounded = [Bounded(room, unit=Unit.ANGLE, on=on, squared_speed=spin @ spin)]
    if friction is not None:
        equations.friction = [
            Friction(axis @ spin, friction, Unit.ANGLE, about(axis)) for axis in B.rotation.T
        ]
    return equations


@dataclass
class Fixed(Joint):
    """A weld: the two markers coincide.

    It also serves as a force sensor. Its `local_force` and `local_torque` are what it exerts on `b`, in that
    marker's axes. They include the weight, the inertia and the contact forces of all that lies beyond it.

    For a joint that `read_urdf` is told to `keep`, that is the parent's load on the child link, about that
    link's origin. The link is then a body of its own, with no new freedom, and its contact forces are read by
    its name. It shares a joint with fewer links than the merged body did, so it may collide with a neighbour of
    its parent.
    """

    _locked = (True,) * 6


@dataclass
class GenericJoint(Joint):
    """`locked` is six booleans: the translations along, then the rotations about, `a`'s x, y and z.

    With two rotations free it turns about `a`'s first free axis and then about `b`'s second.
    Its coordinates are the free translations in m, and then the free angles in rad.
    """

    _: KW_ONLY
    locked: Sequence[bool] = (True,) * 6

    def _check(self, given: Arguments) -> None:
        flags = np.asarray(self.locked, dtype=object)
        if flags.shape != (6,) or not all(flag in (0, 1) for flag in flags):
            given.refuse(f"locked is {shown(self.locked)}. Give six booleans, translations first.")
        self.locked = self._locked = tuple(map(bool, flags))  # type: ignore[misc]
        super()._check(given)
