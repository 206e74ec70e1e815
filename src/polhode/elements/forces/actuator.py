"""A force or torque along a joint's coordinate."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.arguments import Arguments
from polhode.compiler.user_function import ONE_NUMBER, call_user
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.joints.coordinate import Driver, coordinate_and_rate
from polhode.elements.readings import checked_reads, elements_of, readings


@dataclass
class Actuator(Driver):
    """Drives a joint's coordinate with a force (N) or torque (N m): a number, or `f(t, j, *reads)`.

    `j` has the joint's `coordinate` and `rate`. The reaction acts on the joint's other body. `index`
    picks the coordinate of a joint that has several.
    """

    _: KW_ONLY
    reads: Any = ()

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.reads = checked_reads(given, self.reads)

    def _needs(self) -> Sequence[Element]:
        return [self.joint, *elements_of(self.reads)]

    def _equations(self, world: World) -> Equations:
        effort = self.value
        if callable(effort):
            effort = call_user(effort, (world.t, *readings((self.joint, *self.reads))), ONE_NUMBER)[0]
        effort = effort * world.load
        _, rate = coordinate_and_rate(self.joint, self.index)
        return Equations(applied=[(rate, effort)], acts_on=self.joint._ends[1], outputs={"effort": effort})
