"""Prescribed motion of a joint."""

from dataclasses import dataclass

from polhode.arguments import Arguments
from polhode.compiler.user_function import ONE_NUMBER, call_user
from polhode.elements.equations import Equations, World
from polhode.elements.joints.coordinate import Driver, coordinate_and_rate
from polhode.elements.node import Kind, Node, Unit
from polhode.tables.table import Table


@dataclass
class Motion(Driver):
    """Prescribes a joint's coordinate (m or rad) as a number or as `f(t)`, whose rate must not jump.

    Its `effort` is the force (N) or torque (N m) along the coordinate that this takes: inverse
    dynamics. `index` picks the coordinate of a joint that has several.

    A model that is wholly at rest starts with the velocities that its `Motion`s demand. Where it fixes a slip,
    in a joint or between shapes, its `effort` includes the friction. While it holds still none is reported.

    A `Table` must be "cubic" or "monotone". The run stops with an error if it passes an end of the table at
    which the rate is not zero.
    """

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        if isinstance(self.value, Table) and not self.value._axes[0].has_continuous_slope:
            given.refuse(
                f"the rate of {self.value!r} jumps, which takes an infinite force. Give it interpolation='cubic'."
            )
        unit = Unit.LENGTH if self._coordinate_unit() == "m" else Unit.ANGLE
        self._multiplier = self._owned(Node(Kind.GAP, [unit]))

    def _equations(self, world: World) -> Equations:
        coordinate, _ = coordinate_and_rate(self.joint, self.index)
        target = self.value
        if callable(target):
            target = call_user(target, (world.t,), ONE_NUMBER, smooth="A prescribed motion")[0]
        return Equations(
            rows=[(self._multiplier, [coordinate - target])],
            acts_on=self.joint._ends[1],
            outputs={"effort": -self._multiplier.a[0]},
        )
