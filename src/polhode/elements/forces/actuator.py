"""A force or torque along a joint's coordinate."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from polhode.arguments import Arguments
from polhode.compiler.user_function import ONE_NUMBER, call_user
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.joints.coordinate import Driver, coordinate_and_rate
from polhode.elements.node import Node
from polhode.elements.readings import checked_reads, elements_of, readings
from polhode.elements.sharing import Sharing
from polhode.symbolic.functions import less, where
from polhode.symbolic.scalar import Real


@dataclass
class Actuator(Driver, Sharing):
    """Drives a joint's coordinate with a force (N) or torque (N m): a number, or `f(t, j, *reads)`.

    `j` has the joint's `coordinate` and `rate`. The reaction acts on the joint's other body. `index`
    picks the coordinate of a joint that has several.

    Its `effort` is clipped to the joint's `rated_effort`. Several on one joint are scaled by one factor, so
    that their sum keeps to it.
    """

    _: KW_ONLY
    reads: Any = ()

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.reads = checked_reads(given, self.reads)

    def _needs(self) -> Sequence[Element]:
        return [self.joint, *elements_of(self.reads)]

    def _shared(self) -> Element | None:
        rating = getattr(self.joint, "rated_effort", math.inf)
        return None if isinstance(rating, float) and math.isinf(rating) else self.joint

    def _terms(self) -> Sequence[Term]:
        return super()._terms() if self._shared() is None else self._terms_with(())

    def _terms_with(self, others: Sequence[tuple[Self, Node | None]]) -> Sequence[Term]:
        return [Term(rated_law, (self, tuple(others), self.joint.rated_effort))]

    def _demand(self, world: World) -> Real:
        if not callable(self.value):
            return self.value
        return call_user(self.value, (world.t, *readings((self.joint, *self.reads))), ONE_NUMBER)[0]

    def _exerting(self, world: World, effort: Real) -> Equations:
        effort = effort * world.load
        _, rate = coordinate_and_rate(self.joint, self.index)
        return Equations(applied=[(rate, effort)], acts_on=self.joint._ends[1], outputs={"effort": effort})

    def _equations(self, world: World) -> Equations:
        return self._exerting(world, self._demand(world))


def rated_law(
    world: World, actuator: Actuator, others: Sequence[tuple[Actuator, Node | None]], rating: Real
) -> Equations:
    """With active demands uᵢ whose sum is u, the effort is uᵢ min(1, rating / |u|)."""
    own = actuator._demand(world)
    total = own
    for other, switch in others:
        demand = other._demand(world)
        total = total + (demand if switch is None else where(switch.q[0], demand, 0.0))
    above, below = less(rating, total), less(total, -rating)
    share = own / where(above + below, total, 1.0) if others else 1.0
    return actuator._exerting(world, where(above, share * rating, where(below, -share * rating, own)))
