"""Two gears with involute teeth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, is_given, shown
from polhode.elements.connector import Connector
from polhode.elements.equations import PER_EFFORT, Bounded, Equations, World
from polhode.elements.frame import Frame
from polhode.elements.node import Node
from polhode.elements.turns import unwrapped
from polhode.spatial.vectors import cross, norm
from polhode.symbolic.functions import below, less, rate, sqrt, where
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Real, apply

_STANDARD_PRESSURE = math.radians(20)
_PARALLEL = 1e-6  # The sine of the angle that the axes may have between them as built.
_HAIR = 1e-12  # Of the module. Of two flanks that just touch, one bears, however the numbers are rounded.


class _Engagement(NamedTuple):
    """Lengths along the line of action, in the plane across the axes, each but for a constant."""

    lead: Real  # By which a's teeth are ahead of b's.
    parting: Real  # By which both flanks have opened, as the centres have moved.
    point: Array  # The pitch point.
    angles: list[Real]  # Of each wheel, against the line of centres.


@dataclass
class GearMesh(Connector):
    """Involute gears about the z axes of `a` and `b`, which are parallel. Their bodies may ride on anything.

    `teeth` are their two counts: negative for an internal gear, and for `b` None if it is a rack along its x axis.
    `module` (m) and `pressure_angle` (rad) are taken normal to the teeth. `helix_angle` (rad) is positive if `a` is
    right-handed. `backlash` (m) is the whole play on the pitch circle, and the teeth are built in its middle.

    The teeth press at the pitch point in `a`'s x-y plane, along the line of action of the flank that bears. For the
    torque T and the pitch radius r = teeth × module / (2 cos helix_angle), the force on a gear is

        tangential  T / r      axial  (T / r) tan helix_angle      apart  |T / r| tan pressure_angle / cos helix_angle

    Rigid teeth strike with a `restitution`. With `stiffness` (N/m) and `damping` (N s/m), a flank that overlaps by δ
    bears stiffness δ + damping dδ/dt; where there is backlash it never pulls. Centres that part widen the backlash.

    `deflection` (m) is the lead of `a`'s teeth along the line of action, and `tooth_force` (N) is positive while they
    push forwards. It also gives the `contact_point`. Teeth have no friction.

    The pressure angle is 20° unless given. The teeth's stiffness does not vary as they pass. Planets that are
    alike share their load equally. Gears on soft bearings need their load for `modes`, since it decides which
    flank bears. Rigid teeth are contacts and no joints: `model.check()` does not count them, and `model.ode()`
    refuses them.
    """

    _: KW_ONLY
    teeth: tuple[int, int | None]
    module: Number
    pressure_angle: Number = _STANDARD_PRESSURE
    helix_angle: Number = 0.0
    backlash: Number = 0.0
    stiffness: Number | None = None
    damping: Number = 0.0
    restitution: Number = 0.0

    kind = "force"
    _not_in_law = (*Connector._not_in_law, "a", "b", "teeth")

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self._check_teeth(given)
        self._check_law(given)
        helix, counts = (
            self.helix_angle,
            np.array([float(count) for count in self.teeth if count is not None]),
        )
        transverse = apply(
            "atan", np.tan(self.pressure_angle) / np.cos(helix)
        )  # The pressure angle across the axes.
        self._sine, self._cosine = np.sin(transverse), np.cos(transverse)
        self._radii = counts * (0.5 * self.module / np.cos(helix))  # Negative for an internal gear.
        self._is_rack, self._is_helical = len(counts) == 1, is_given(helix)
        self._slope = math.copysign(1.0, counts[0]) * np.tan(helix) * self._cosine  # On the base cylinder.
        self._inside = math.copysign(1.0, counts.sum())
        self._ends = self.a, self.b._turned(self._righting(given))
        frames = [end._as_built() for end in self._ends]
        if not self._is_rack:
            given.require(self._centre_check(given), norm(_across(*frames)), self._radii, self.module)
        built = self._engagement(frames[0], frames[1], None)
        self._turns = self._owned(Node.turns(built.angles))
        self._built = built.lead, built.parting
        self._record.sizes += list(self._radii * np.sign(counts))

    def _check_teeth(self, given: Arguments) -> None:
        def check(pressure: float, helix: float) -> None:
            if not 0 < pressure < math.pi / 4:
                given.refuse(f"pressure_angle is {pressure:g}. Give it in rad, between 0 and π/4.")
            if not abs(helix) < math.pi / 3:
                given.refuse(f"helix_angle is {helix:g}. Give it in rad, between -π/3 and π/3.")

        self.teeth = _checked_counts(given, self.teeth)
        self.module = given.positive("module", self.module)
        self.pressure_angle = given.number("pressure_angle", self.pressure_angle)
        self.helix_angle = given.number("helix_angle", self.helix_angle)
        given.require(check, self.pressure_angle, self.helix_angle)

    def _check_law(self, given: Arguments) -> None:
        self.backlash = given.not_negative("backlash", self.backlash)
        self.damping = given.not_negative("damping", self.damping)
        self.restitution = given.restitution(self.restitution)
        self._is_tight = not is_given(self.backlash)
        if self.stiffness is not None:
            self.stiffness = given.positive("stiffness", self.stiffness)
        elif is_given(self.damping):
            given.refuse(
                "damping is given without a stiffness. Add stiffness=, or give restitution= instead."
            )
        if is_given(self.restitution) and (self.stiffness is not None or self._is_tight):
            given.refuse(
                "restitution is for rigid teeth with backlash. Leave it out, or give backlash= alone."
            )

    def _righting(self, given: Arguments) -> Array:
        """The turn of `b` that points its z as `a`'s, and a rack's y at the pinion."""
        A, B = self.a._as_built(), self.b._as_built()
        z_a, z_b = value_of(A.rotation[:, 2]), value_of(B.rotation[:, 2])
        if norm(cross(z_a, z_b)) > _PARALLEL:
            given.refuse(
                f"the z axes of its markers are {shown(z_a)} and {shown(z_b)}. Give markers whose z axes are "
                "parallel. For bevel or worm gears, couple two joints with a Gear."
            )
        height = value_of(B.rotation[:, 1] @ (A.position - B.position)) if self._is_rack else 1.0
        if abs(height) <= _PARALLEL * value_of(self.module):
            given.refuse("the rack's x axis passes through the pinion's. Put b on the rack, with x along it.")
        y, z = np.sign(height), np.sign(z_a @ z_b)
        return np.diag([y * z, y, z])

    def _centre_check(self, given: Arguments) -> Callable[[float, Array, float], None]:
        def check(distance: float, radii: Array, module: float) -> None:
            wanted = abs(radii.sum())
            if not max(wanted - module, wanted * value_of(self._cosine)) < distance < wanted + 2 * module:
                given.refuse(
                    f"its axes are {distance:.6g} m apart, but these teeth and this module mesh at {wanted:.6g} m. "
                    "Move the markers, or check the module, which is in m."
                )

        return check

    def _coordinate_unit(self) -> str | None:
        return "m"

    def _why_not_finite(self) -> str:
        return "has its axes so near that no teeth could mesh. Hold both gears by joints or bearings."

    def _engagement(self, A: Frame, B: Frame, before: Sequence[Real] | Array | None) -> _Engagement:
        """With the angles in the turns that are nearest to those `before`."""
        cosine, radii = self._cosine, self._radii
        line = -B.rotation[:, 1] if self._is_rack else _across(A, B)
        angles = []
        for k, frame in enumerate((A,) if self._is_rack else (A, B)):
            x, y = frame.rotation[:, 0] @ line, frame.rotation[:, 1] @ line
            angles.append(apply("atan2", -y, x) if before is None else unwrapped(-y, x, before[k]))
        lead = cosine * (radii @ np.array(angles))
        if self._is_rack:
            x, y, _ = B.rotation.T @ (A.position - B.position)
            lead, parting, point = lead + cosine * x, self._sine * y, A.position + radii[0] * line
        else:
            base = self._inside * cosine * radii.sum()
            tangent = sqrt(line @ line - base * base)  # Between the two base circles.
            parting = self._inside * (tangent - base * apply("atan2", tangent, base))
            point = A.position + line * (radii[0] / radii.sum())
        if self._is_helical:
            lead = lead + self._slope * (B.rotation[:, 2] @ (B.position - point))
        return _Engagement(lead, parting, point, angles)

    def _lags(self) -> Array:
        return np.array([self._engagement(*self._ends, self._turns.q[::2]).lead - self._built[0]])

    def _equations(self, world: World) -> Equations:
        now = self._engagement(*self._ends, self._turns.q[::2])
        to_normal = 1.0 / sqrt(1.0 + self._slope * self._slope) if self._is_helical else 1.0
        lead = (now.lead - self._built[0]) * to_normal
        play = (now.parting - self._built[1] + 0.5 * self.backlash * self._cosine) * to_normal
        overlaps = np.array([lead - play, -lead - play])
        if self.stiffness is None:
            equations = self._rigid(overlaps, self._radii[0] * rate(now.angles[0]))
        else:
            equations = self._elastic(overlaps, self.stiffness)
        equations.rows = [(self._turns, [x for angle in now.angles for x in (angle, rate(angle))])]
        equations.acts_on = self._ends[1]
        equations.outputs |= {"deflection": lead, "contact_point": now.point}
        return equations

    def _rigid(self, overlaps: Array, pitch_speed: Real) -> Equations:
        flank = Bounded(
            0.0, restitution=self.restitution, is_opposed=self._is_tight, squared_speed=pitch_speed**2
        )
        return Equations(
            bounded=[flank._replace(value=-x) for x in overlaps],
            outputs={"tooth_force": 0.0, PER_EFFORT + "tooth_force": np.array([1.0, -1.0])},
        )

    def _elastic(self, overlaps: Array, stiffness: Real) -> Equations:
        """Without backlash one flank takes over smoothly from the other, so that is no event."""
        hair = _HAIR * self.module
        rates, springs, dampers = rate(overlaps), [], []
        for overlap, closing, least in zip(overlaps, rates, (-hair, hair), strict=True):
            bears = (below if self._is_tight else less)(least, overlap)
            spring = where(bears, stiffness * overlap, 0.0)
            damper = where(bears, self.damping * closing, 0.0)
            pulls = 0.0 if self._is_tight else less(spring + damper, -hair * stiffness)
            springs.append(spring)
            dampers.append(where(pulls, -spring, damper))
        forwards, backwards = np.add(springs, dampers)
        return Equations(
            elastic=0.5 * (overlaps @ springs),
            conservative=[(rates, -np.array(springs))],
            damping=[(rates, -np.array(dampers))],
            outputs={"tooth_force": forwards - backwards},
        )


def _checked_counts(given: Arguments, teeth: object) -> tuple[int, int | None]:
    counts = list(teeth) if isinstance(teeth, (tuple, list, np.ndarray)) else []
    wheels = counts[:1] if counts[1:] == [None] else counts
    if len(counts) != 2 or not all(isinstance(z, Integral) and not isinstance(z, bool) and z for z in wheels):
        given.refuse(
            f"teeth is {shown(teeth)}. Give two whole numbers: negative for an internal gear, "
            "and None as the second for a rack."
        )
    if min(wheels) < 0 and not max(wheels) > 0 > sum(wheels):
        given.refuse(f"teeth is {shown(teeth)}. An internal gear needs a smaller, external one in it.")
    return counts[0], counts[1]


def _across(A: Frame, B: Frame) -> Array:
    """From A's origin to where B's z axis meets A's x-y plane."""
    d, z_a, z_b = B.position - A.position, A.rotation[:, 2], B.rotation[:, 2]
    return d - z_b * ((z_a @ d) / (z_a @ z_b))
