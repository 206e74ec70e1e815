"""A convex body of revolution on a plane, such as a roller of a Mecanum wheel."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.contacts.compliant import CompliantContact, Touch, less_while
from polhode.spatial.vectors import norm, unit
from polhode.symbolic.functions import below, clipped, is_zero, where
from polhode.symbolic.scalar import Array, apply

_HALVINGS, _NEWTON_STEPS = 20, 2


@dataclass
class ConvexRollContact(CompliantContact):
    """Compliant contact of the plane through `a` with a body of revolution about `b`, at its lowest point.

    `normal` is the plane's, in `a`'s frame; `axis` is in `b`'s. `profile` holds the coefficients, highest
    power first, of the radius h(x) for |x| ≤ `length` / 2. It must bulge outward. With the overlap δ the
    normal force is max(stiffness δ + damping dδ/dt, 0). At a slip speed s the friction coefficient is

        static_friction s / creep_speed,  or for u = s - creep_speed > 0:
        friction + (static_friction - friction) exp(-u / decay_speed) + viscous_friction u

    Lengths are in m, `stiffness` in N/m, `damping` in N s/m, speeds in m/s and `viscous_friction` in s/m.
    Source: Manzl and Gerstmayr, ASME IDETC/CIE (2021).

    It gives the quantities of a `SphereSphereContact`.
    """

    _: KW_ONLY
    profile: Any
    length: Number
    axis: Vector = (1.0, 0.0, 0.0)
    normal: Vector = (0.0, 0.0, 1.0)
    static_friction: Any = None
    viscous_friction: Number = 0.0
    decay_speed: Number = 1e-3

    def _check(self, given: Arguments) -> None:
        def check(profile: Array, length: float) -> None:
            x = np.linspace(-length / 2, length / 2, 201)
            radii, bends = np.polyval(profile, x), np.polyval(np.polyder(profile, 2), x)
            if bends.max() > 1e-12 * -bends.min() or not bends.min() < 0:
                given.refuse(
                    f"profile is {shown(profile)}, which does not bulge at x = {shown(x[bends.argmax()])}. "
                    "Give one that does, such as (-2, 0, 0.1), highest power first."
                )
            if radii.min() < -1e-12 * length:
                given.refuse(
                    f"the profile's radius is {shown(radii.min())} at an end. Give a shorter length."
                )

        super()._check(given)
        self.profile = given.array(
            "profile", self.profile, wanted := "a polynomial's three or more coefficients"
        )
        if self.profile.ndim != 1 or len(self.profile) < 3:
            given.refuse(
                f"profile is {shown(self.profile)}. Give {wanted}: a straight roll has no one lowest point."
            )
        self.length = given.positive("length", self.length)
        given.require(check, self.profile, self.length)
        self.axis, self.normal = given.direction("axis", self.axis), given.direction("normal", self.normal)
        self._record.sizes += [self.length, self.profile[-1]]

    def _check_friction(self, given: Arguments) -> None:
        super()._check_friction(given)
        for name in ("viscous_friction", *(() if self.static_friction is None else ("static_friction",))):
            setattr(self, name, given.not_negative(name, given.number(name, getattr(self, name))))
        self.decay_speed = given.positive("decay_speed", self.decay_speed)

    def _touch(self) -> Touch:
        n, axis = self.a.rotation @ self.normal, self.b.rotation @ self.axis
        across = n - axis * (n @ axis)
        x = self._lowest(n @ axis, norm(across))
        point = self.b.position + axis * x - unit(across) * _value(self.profile, x)
        return Touch(n @ (point - self.a.position), n, point)

    def _lowest(self, sine: Any, cosine: Any) -> Any:
        """Where the height x sine - h(x) cosine is least. Halving finds it, and Newton makes it smooth."""
        slope, half = _derivative(self.profile), self.length / 2
        x: Any = 0.0
        for k in range(1, _HALVINGS + 1 if len(slope) > 2 else 0):
            x = x + half * 0.5**k * (2.0 * below(sine, cosine * _value(slope, x)) - 1.0)
        for _ in range(_NEWTON_STEPS):
            bend = -cosine * _value(_derivative(slope), x)
            step = (cosine * _value(slope, x) - sine) / (bend + is_zero(bend) / self.length)
            x = clipped(x + step, -half, half)
        return x

    def _friction_per_load(self, touch: Touch, slip: Array, closed: Any) -> Array:
        speed = norm(slip)
        sliding = less_while(closed, self.creep_speed, speed)
        excess = where(sliding, speed - self.creep_speed, 0.0)
        coefficient = self.friction + self.viscous_friction * excess
        if self.static_friction is not None:
            coefficient += (self.static_friction - self.friction) * apply("exp", -excess / self.decay_speed)
        return slip * (-coefficient / where(sliding, speed, self.creep_speed))


def _derivative(coefficients: Array) -> Array:
    return coefficients[:-1] * np.arange(len(coefficients) - 1.0, 0.0, -1.0)


def _value(coefficients: Array, x: Any) -> Any:
    total: Any = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
