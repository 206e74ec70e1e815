"""Constraints that users write."""

from dataclasses import dataclass

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.hooks import call_hook, convert_fields, hook_arguments
from polhode.elements.node import Kind, Node, Unit
from polhode.symbolic.parameter import PlainNumbers, value_of
from polhode.symbolic.scalar import interpreted
from polhode.symbolic.tree import map_numbers

_HOOKS = {"gap": Kind.GAP, "slip": Kind.SLIP}


@dataclass
class Constraint(Connector):
    """The base of your own constraint between markers `a` and `b`. Subclass it as a dataclass.

    Define `gap(self, a, b)`, which depends on the frames' poses, or `slip(self, a, b)`, which is linear
    in their velocities, or both. Each returns one or more numbers that are held at zero, and may take
    the time as a last parameter `t`. Reactions and derivatives are derived.
    """

    kind = "joint"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        convert_fields(self, given)
        names = [name for name in _HOOKS if hasattr(self, name)]
        if not names:
            given.refuse("it constrains nothing. Define gap(self, a, b) or slip(self, a, b).")
        self._multipliers = {
            name: self._owned(Node(_HOOKS[name], [Unit.OWN] * self._count_rows(name))) for name in names
        }

    def _count_rows(self, name: str) -> int:
        arguments = hook_arguments(self, name, self.a._as_built(), self.b._as_built(), 0.0)
        numbers = map_numbers(value_of, arguments, np.array)
        with interpreted(PlainNumbers()), np.errstate(all="ignore"):
            return int(np.size(getattr(type(self), name)(*numbers)))

    def _equations(self, world: World) -> Equations:
        rows = [
            (
                node,
                call_hook(
                    self,
                    name,
                    world.t,
                    Returns(len(node.a), "the same count of numbers each time"),
                    smooth="A constraint",
                ),
            )
            for name, node in self._multipliers.items()
        ]
        return Equations(rows=rows, acts_on=self.b)
