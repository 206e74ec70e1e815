"""Linear couplings between joint coordinates: gears, racks, screws, differentials."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.joints.coordinate import checked_index, coordinate_and_rate
from polhode.elements.marker import Marker
from polhode.elements.node import Kind, Node, Unit


@dataclass
class Coupling(Element):
    """Holds Σ cᵢ qᵢ = offset, for `coefficients` = {joint: cᵢ}. The offset defaults to the sum as built.

    Each qᵢ is in m or rad. A key may be `(joint, index)`, for a joint with several coordinates.
    The force or torque along qᵢ is cᵢ times `effort`; `force` and `torque` are those on `b` of the last joint.
    """

    coefficients: Any
    _: KW_ONLY
    offset: Number | None = None
    name: str | None = None  # type: ignore[misc]

    kind = "driver"
    _not_in_law = (*Element._not_in_law, "coefficients")

    def _check(self, given: Arguments) -> None:
        def check(factors: Any) -> None:
            if not factors.any():
                given.refuse("all coefficients are zero, so it couples nothing. Give others.")

        if not isinstance(self.coefficients, Mapping) or not self.coefficients:
            given.refuse(f"coefficients is {shown(self.coefficients)}. Give a dictionary {{joint: number}}.")
        self.coefficients = dict(self.coefficients)
        keys = [key if isinstance(key, tuple) else (key, None) for key in self.coefficients]
        self._coupled = tuple((joint, checked_index(given, joint, index)) for joint, index in keys)
        if self.name is None:
            given.label += " of " + " and ".join(repr(joint) for joint, _ in keys)
        self._factors = np.array([given.number("a coefficient", c) for c in self.coefficients.values()])
        given.require(check, self._factors)
        as_built = self._factors @ np.array([joint._coordinates_as_built()[i] for joint, i in self._coupled])
        self.offset = given.number("offset", as_built if self.offset is None else self.offset)
        self._multiplier = self._owned(Node(Kind.GAP, [Unit.OWN]))

    def _needs(self) -> Sequence[Element]:
        return [joint for joint, _ in self._coupled]

    def _markers(self) -> dict[str, Marker]:
        return self._coupled[-1][0]._markers()

    def _equations(self, world: World) -> Equations:
        coordinates = np.array([coordinate_and_rate(joint, index)[0] for joint, index in self._coupled])
        return Equations(
            rows=[(self._multiplier, [self._factors @ coordinates - self.offset])],
            acts_on=self._coupled[-1][0]._ends[1],
            outputs={"effort": -self._multiplier.a[0]},
        )


class Gear(Coupling):
    """follower = ratio × leader + offset, for two joints' coordinates. The offset defaults to as built.

    Coordinates are in m or rad, and `effort` is the force (N) or torque (N m) on the follower.
    Either may be `(joint, index)`.
    """

    def __init__(
        self,
        leader: Any,
        follower: Any,
        *,
        ratio: Number,
        offset: Number | None = None,
        name: str | None = None,
    ) -> None:
        given = Arguments("Gear" if name is None else f"Gear {name!r}")
        if leader == follower:
            given.refuse(f"the leader and the follower are both {shown(leader)}. Give two coordinates.")
        super().__init__({leader: -given.number("ratio", ratio), follower: 1.0}, offset=offset, name=name)
