"""One length or coordinate as a polynomial of another."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.forces.tendon import Tendon, route_of
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker
from polhode.elements.node import Kind, Node, Unit
from polhode.symbolic.scalar import Real


@dataclass
class PolynomialCoupling(Element):
    """Holds follower = Σ cₖ (leader - center)ᵏ, for `coefficients` = (c₀, c₁, ...).

    Each is a joint's coordinate or a `Tendon`'s length, in m or rad. With `leader=None` the follower stays at c₀.
    `effort` is the force (N) or torque (N m) along the follower.
    """

    leader: Joint | Tendon | None
    follower: Joint | Tendon
    _: KW_ONLY
    coefficients: Vector
    center: Number = 0.0
    name: str | None = None  # type: ignore[misc]

    kind = "driver"
    _not_in_law = (*Element._not_in_law, "leader", "follower", "_coupled")

    def _check(self, given: Arguments) -> None:
        if self.leader is self.follower:
            given.refuse(f"the leader and the follower are both {shown(self.leader)}. Give two.")
        self._follows = route_of(given, "follower", self.follower)
        self._leads = None if self.leader is None else route_of(given, "leader", self.leader)
        self._coupled = [x for x in (self.leader, self.follower) if x is not None]
        if self.name is None:
            given.label += " of " + " and ".join(map(repr, self._coupled))
        self.coefficients = factors = given.array("coefficients", self.coefficients, "a list of numbers")
        if factors.ndim != 1 or not factors.size:
            given.refuse(f"coefficients is {shown(factors)}. Give a list of one or more numbers.")
        self.center = given.number("center", self.center)
        self._multiplier = self._owned(Node(Kind.GAP, [Unit.OWN]))

    def _needs(self) -> Sequence[Element]:
        return self._coupled

    def _markers(self) -> dict[str, Marker]:
        return self.follower._markers()

    def _equations(self, world: World) -> Equations:
        x = 0.0 if self._leads is None else self._leads.measure()[0] - self.center
        wanted: Real = 0.0
        for factor in self.coefficients[::-1]:
            wanted = wanted * x + factor
        return Equations(
            rows=[(self._multiplier, [self._follows.measure()[0] - wanted])],
            outputs={"effort": -self._multiplier.a[0]},
        )
