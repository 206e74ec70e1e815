"""A differential equation of the user's own, solved together with the mechanics."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.node import Node
from polhode.elements.readings import Reading, checked_reads, elements_of, readings
from polhode.symbolic.parameter import value_of


@dataclass
class ODE(Element):
    """dⁿx/dtⁿ = function(t, x, x′, …, *reads), for a number or a vector x: a controller, a motor.

    `initial` lists x and its first n - 1 derivatives, and so sets the order n. Listed in another
    element's `reads=`, it offers `value` (x), `derivatives` (all n) and, if n > 1, `rate`.
    The tolerance is relative to the largest size that a state has had, or to `scale` if that is larger.
    That defaults to the largest initial value, or to 1e-6 if all are zero: give it for smaller states.
    """

    function: Callable[..., Number | Vector]
    _: KW_ONLY
    initial: Any
    reads: Any = ()
    scale: Number | Vector | None = None
    name: str | None = None  # type: ignore[misc]

    kind = "ode"

    def _check(self, given: Arguments) -> None:
        given.function("function", self.function)
        wanted = "a list of x and its derivatives below the highest, such as [0.0] for the first order"
        self.initial = np.atleast_1d(given.array("initial", self.initial, wanted))
        if self.initial.ndim > 2 or not self.initial.size:
            given.refuse(f"initial is {shown(self.initial)}. Give {wanted}.")
        self.reads = checked_reads(given, self.reads)
        self.scale = given.positive(
            "scale", (np.abs(value_of(self.initial)).max() or 1e-6) if self.scale is None else self.scale
        )
        self._states = self._owned(Node.states(self.initial.ravel(), value_of(self.scale)))

    def _needs(self) -> Sequence[Element]:
        return elements_of(self.reads)

    def _reading(self) -> Reading:
        x = self._states.v.reshape(self.initial.shape)
        return Reading(value=x[0], derivatives=x, **({"rate": x[1]} if len(x) > 1 else {}))

    def _equations(self, world: World) -> Equations:
        x = self._states.v.reshape(self.initial.shape)
        size = x.size // len(x)
        returns = Returns(size, f"the highest derivative, {size} number(s) like x")
        highest = call_user(self.function, (world.t, *x, *readings(self.reads)), returns)
        rates = np.concatenate([x[1:].ravel(), highest])
        outputs = {"value": x[0], "rate": rates.reshape(x.shape)[0], "derivatives": x}
        return Equations(rows=[(self._states, rates)], outputs=outputs)
