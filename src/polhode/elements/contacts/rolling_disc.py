"""A thin disc on a plane, with a compliant rim that can slip and lift off."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments
from polhode.elements.contacts.compliant import CompliantContact, Touch, less_while
from polhode.elements.equations import Equations
from polhode.elements.frame import Frame
from polhode.spatial.vectors import basis_about, cross, norm, unit
from polhode.symbolic.functions import is_zero, where
from polhode.symbolic.scalar import Array


@dataclass
class RollingDiscContact(CompliantContact):
    """Compliant contact of the plane through `a` with the rim of the disc centred on `b`: a simple wheel.

    `radius`, `axis` and `normal` are as in `RollingDisc`. With the overlap δ of the rim's lowest point, the
    normal force is f = max(stiffness δ + damping dδ/dt, 0). For that point's slip velocity s, friction is

        -φ f diag(friction + viscous_friction |s|) s / |s|,    φ = x (2 - x) for x = |s| / creep_speed < 1, else 1

    Each coefficient is one number or two: sideways, and in the rolling direction. `friction_angle` (rad)
    turns those two directions about the normal. With `linear_creep`, φ = x. The centre is held back by
    `rolling_damping` (s/m) times f times its velocity along the plane.
    `stiffness` is in N/m, `damping` in N s/m, `creep_speed` in m/s and `viscous_friction` in s/m.
    Source of φ: Géradin and Cardona, Flexible Multibody Dynamics (2001), section 7.9.3.

    It gives the quantities of a `SphereSphereContact`.
    """

    _: KW_ONLY
    radius: Number
    axis: Vector = (0.0, 1.0, 0.0)
    normal: Any = (0.0, 0.0, 1.0)
    viscous_friction: Number | Vector = 0.0
    friction_angle: Number = 0.0
    linear_creep: bool = False
    rolling_damping: Number = 0.0

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.radius = given.positive("radius", self.radius)
        self.axis, self.normal = given.direction("axis", self.axis), given.direction("normal", self.normal)
        self._record.sizes.append(self.radius)

    def _check_friction(self, given: Arguments) -> None:
        for name in ("friction", "viscous_friction"):
            pair = given.array(
                name, getattr(self, name), "one number, or two: sideways and rolling", (), (2,)
            )
            setattr(self, name, given.not_negative(name, pair * np.ones(2)))
        self.friction_angle = given.number("friction_angle", self.friction_angle)
        self.linear_creep = bool(self.linear_creep)
        self.rolling_damping = given.not_negative(
            "rolling_damping", given.number("rolling_damping", self.rolling_damping)
        )

    def _touch(self) -> Touch:
        n, axle = self.a.rotation @ self.normal, self.b.rotation @ self.axis
        point = self.b.position - unit(n - axle * (n @ axle)) * self.radius
        return Touch(n @ (point - self.a.position), n, point)

    def _directions(self, n: Array) -> tuple[Array, Array]:
        """Sideways and rolling. A disc that lies flat has neither, and takes two of the plane's."""
        rolling = unit(cross(self.b.rotation @ self.axis, n))
        rolling = rolling + self.a.rotation @ basis_about(self.normal)[:, 0] * is_zero(rolling @ rolling)
        return cross(n, rolling), rolling

    def _friction_per_load(self, touch: Touch, slip: Array, closed: Any) -> Array:
        speed, creep = norm(slip), self.creep_speed
        rising = 1.0 / creep if self.linear_creep else (2.0 - speed / creep) / creep
        scale = where(less_while(closed, creep, speed), 1.0 / speed, rising)
        sideways, rolling = self._directions(touch.normal)
        cos, sin = np.cos(self.friction_angle), np.sin(self.friction_angle)
        axes = np.array([sideways * cos - rolling * sin, sideways * sin + rolling * cos])
        return ((self.friction + self.viscous_friction * speed) * (axes @ slip) * -scale) @ axes

    def _pressed(self, a: Frame, b: Frame, touch: Touch, closed: Any) -> Equations:
        equations, n = super()._pressed(a, b, touch, closed), touch.normal
        travel = b.velocity - a._velocity_at(b.position)
        travel = travel - n * (n @ travel)
        load = self._load(equations.outputs["normal_force"], closed)
        equations.damping = [*equations.damping, (travel, travel * (-self.rolling_damping * load))]
        equations.outputs["sideways"], equations.outputs["rolling_direction"] = self._directions(n)
        return equations
