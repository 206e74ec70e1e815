"""The normal force of the three sphere contacts: a power of the overlap, and damping by restitution."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments, shown
from polhode.elements.contacts.compliant import CompliantContact, Push, Touch
from polhode.elements.equations import Equations
from polhode.elements.frame import Frame
from polhode.elements.node import Node
from polhode.symbolic.functions import below, is_zero, where
from polhode.symbolic.scalar import Real, apply

_NOT_YET = -1.0  # The remembered impact speed until a run begins.
_STILL = 1e-12  # In m/s: an approach that is slower is rounding, and would scale the damping without bound.


def _hunt_crossley(e: Any) -> Any:
    return 1.5 * (1.0 - e)


def _carvalho_martins(e: Any) -> Any:
    return where(below(1 / 3, e), 1.5 * (1.0 - e) * (11.0 - e) / (1.0 + 9.0 * e), (1.0 - e * e) / e)


def _exact(e: Any) -> Any:
    """The root of 1 - χ e = (1 + χ) exp(-χ (1 + e)), which is the impact integrated in the phase plane."""
    # Near e = 1 rounding hides the root, and its series is used.
    loss, nearly_elastic = 1.0 - e, below(0.999, e)
    e = where(nearly_elastic, 0.5, e)
    chi = _carvalho_martins(e)
    for _ in range(6):
        decay = apply("exp", -chi * (1.0 + e))
        chi = chi - (1.0 - chi * e - (1.0 + chi) * decay) / (decay * (e + chi * (1.0 + e)) - e)
    return where(nearly_elastic, 1.5 * loss * (1.0 + loss + 0.9 * loss * loss), chi)


_IMPACT_MODELS = {"exact": _exact, "hunt-crossley": _hunt_crossley, "carvalho-martins": _carvalho_martins}


@dataclass
class SphereContact(CompliantContact):
    """While the overlap δ is positive, the normal force is

        f = max(stiffness δ^exponent (1 + χ (dδ/dt) / v) + damping dδ/dt, 0)

    χ follows from `restitution` by `impact_model`. v is the speed of approach when the contact closed, or at
    the start if it is built closed; or `min_impact_speed` (m/s) if that is more.
    Source: Hunt and Crossley, J. Appl. Mech. 42 (1975).
    """

    _: KW_ONLY
    exponent: Number = 1.0
    restitution: Number | None = None
    impact_model: str = "exact"
    min_impact_speed: Number = 1e-3

    def _check(self, given: Arguments) -> None:
        def check(e: float) -> None:
            if not (0 < e <= 1 or (e == 0 and self.impact_model == "hunt-crossley")):
                given.refuse(f"restitution is {shown(e)}. Give a number above 0, and at most 1.")

        super()._check(given)
        self.exponent = given.positive("exponent", self.exponent)
        self.min_impact_speed = given.not_negative(
            "min_impact_speed", given.number("min_impact_speed", self.min_impact_speed)
        )
        if not isinstance(self.impact_model, str) or self.impact_model not in _IMPACT_MODELS:
            given.refuse(
                f"impact_model is {shown(self.impact_model)}. Give one of {', '.join(map(repr, _IMPACT_MODELS))}."
            )
        if self.restitution is not None:
            self.restitution = given.number("restitution", self.restitution)
            given.require(check, self.restitution)
            self._hysteresis = _IMPACT_MODELS[self.impact_model](self.restitution)
            self._impact_speed = self._owned(Node.memory(_NOT_YET))

    def _pressed(self, a: Frame, b: Frame, touch: Touch, closed: Any) -> Equations:
        equations = super()._pressed(a, b, touch, closed)
        if self.restitution is not None:
            approach = -equations.outputs["gap_rate"]
            speed = where(closed, self._closing_speed(-touch.gap, approach), approach)
            equations.rows = [(self._impact_speed, [where(below(speed, _STILL), 0.0, speed), 0.0])]
        return equations

    def _closing_speed(self, overlap: Real, approach: Real) -> Real:
        remembered = self._impact_speed.q[0]
        return where(below(remembered, 0.0), self._speed_as_built(overlap, approach), remembered)

    def _speed_as_built(self, overlap: Real, approach: Real) -> Real:
        """Rounding decides whether spheres that just touch are closed, and must not decide how they rebound."""
        return approach

    def _push(self, overlap: Any, approach: Any, closed: Any) -> Push:
        elastic = self.stiffness * signed_power(overlap, self.exponent)
        return Push(
            self._damped(elastic, overlap, approach, closed),
            elastic * overlap / (self.exponent + 1.0),
            elastic,
        )

    def _damped(self, force: Any, overlap: Real, approach: Any, closed: Any) -> Any:
        if self.restitution is not None:
            speed, least = self._closing_speed(overlap, approach), self.min_impact_speed
            speed = where(below(speed, least), least, speed)
            force = force * (1.0 + where(below(speed, _STILL), 0.0, self._hysteresis * approach / speed))
        return self._never_pulling(force + self.damping * approach, closed)


def signed_power(x: Any, exponent: Any) -> Any:
    """Odd in x, so that a step may run on past the end of a contact until that event is located."""
    sign = 1.0 - 2.0 * below(x, 0.0)
    zero = is_zero(x)
    return where(zero, x * is_zero(exponent - 1.0), sign * apply("pow", sign * x + zero, exponent))
