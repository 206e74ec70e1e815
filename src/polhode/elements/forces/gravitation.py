"""Newton's attraction between two markers."""

from dataclasses import KW_ONLY, dataclass
from math import pi
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.spatial.vectors import norm
from polhode.symbolic.functions import is_zero, less, where
from polhode.symbolic.scalar import apply


@dataclass
class Gravitation(Connector):
    """The attraction f = constant m_a m_b / (r² + max(softening - r, 0)²) over the distance r.

    `masses` (kg) defaults to those of the two bodies. `constant` is in m³/(kg s²). Below the distance
    `softening` (m) the force stays finite.
    """

    _: KW_ONLY
    masses: Any = None
    constant: Number = 6.6743e-11
    softening: Number = 0.0

    kind = "force"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        if self.masses is None:
            self.masses = [getattr(end.body, "mass", None) for end in (self.a, self.b)]
            if any(mass is None for mass in self.masses):
                given.refuse("one of its bodies has no mass of its own. Give masses=(m_a, m_b).")
        self.masses = given.not_negative("masses", given.array("masses", self.masses, "two numbers", (2,)))
        self.constant = given.number("constant", self.constant)
        self.softening = given.not_negative("softening", self.softening)

    def _equations(self, world: World) -> Equations:
        r = norm(self.b.position - self.a.position)
        s = self.softening + is_zero(self.softening)
        inside = (1.0 + pi / 4 - apply("atan", 2.0 * r / s - 1.0)) / s
        strength = self.constant * self.masses[0] * self.masses[1]
        potential = -strength * where(less(r, self.softening), inside, 1.0 / r)
        return Equations(potential=potential, acts_on=self.b, outputs={"distance": r})
