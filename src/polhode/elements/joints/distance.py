"""The distance constraint."""

from dataclasses import KW_ONLY, dataclass

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.node import Kind, Node, Unit
from polhode.spatial.vectors import norm
from polhode.symbolic.functions import rate


@dataclass
class Distance(Connector):
    """A massless rod with a ball joint at each end: |p_WB - p_WA| = length.

    `length` (m) defaults to the distance as built. Its `coordinate` is that distance, and `tension`
    (N) is positive when it pulls.
    """

    _: KW_ONLY
    length: Number | None = None

    kind = "joint"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.length = given.positive("length", self._span_as_built() if self.length is None else self.length)
        self._record.sizes.append(self.length)
        self._multiplier = self._owned(Node(Kind.GAP, [Unit.LENGTH]))

    def _coordinate_unit(self) -> str | None:
        return "m"

    def _equations(self, world: World) -> Equations:
        distance = norm(self.b.position - self.a.position)
        return Equations(
            rows=[(self._multiplier, [distance - self.length])],
            acts_on=self.b,
            outputs={"coordinate": distance, "rate": rate(distance), "tension": self._multiplier.a[0]},
        )
