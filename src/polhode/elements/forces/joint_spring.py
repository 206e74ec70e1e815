"""A spring and a dashpot on a joint's coordinate."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.equations import Equations, World
from polhode.elements.forces.damper_table import checked_damper, damper_force
from polhode.elements.joints.coordinate import OnCoordinate, coordinate_and_rate
from polhode.tables.table import Table


@dataclass
class JointSpringDamper(OnCoordinate):
    """With u = q - offset, for a joint's coordinate q in m or rad:

        restoring force or torque = stiffness u + damping du/dt

    `stiffness` is in N/m or N m/rad, and `damping` in N s/m or N m s/rad, or a `Table` of the effort by the rate.
    `index` picks the coordinate of a joint that has several.
    """

    joint: Any
    _: KW_ONLY
    stiffness: Number = 0.0
    damping: Number | Table = 0.0
    offset: Number = 0.0
    index: Any = None
    name: str | None = None  # type: ignore[misc]

    kind = "force"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.stiffness = given.not_negative("stiffness", given.number("stiffness", self.stiffness))
        if isinstance(self.damping, Table):
            checked_damper(given, self.damping, 1)
        else:
            self.damping = given.not_negative("damping", given.number("damping", self.damping))
        self.offset = given.number("offset", self.offset)

    def _equations(self, world: World) -> Equations:
        coordinate, rate = coordinate_and_rate(self.joint, self.index)
        u = coordinate - self.offset
        spring = self.stiffness * u
        damper = (
            damper_force(self.damping, u, rate) if isinstance(self.damping, Table) else self.damping * rate
        )
        return Equations(
            elastic=0.5 * spring * u,
            damping=[(rate, -damper)],
            acts_on=self.joint._ends[1],
            outputs={"deflection": u, "deflection_rate": rate, "restoring_force": spring + damper},
        )
