"""What all springs share: the step from a deflection to its energy and its forces."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.forces.damper_table import checked_damper, damper_force
from polhode.symbolic.functions import rate
from polhode.tables.table import Table


@dataclass
class Spring(Connector):
    """For a deflection u, the restoring force is K u + C du/dt + law(t, u, du/dt).

    `damping` may be a `Table` of the force by the rate.

    It acts through u's own derivative with respect to the frames, so couples are never left out.
    """

    _: KW_ONLY
    stiffness: Any = 0.0
    damping: Number | Vector | Matrix | Table = 0.0
    law: Callable[..., Number | Vector] | None = None

    kind = "force"
    _unit: ClassVar[str | None] = "m"
    _size: ClassVar[int] = 1

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.stiffness = self._checked_coefficient(given, "stiffness", self.stiffness)
        if isinstance(self.damping, Table):
            checked_damper(given, self.damping, self._size)
        else:
            self.damping = self._checked_coefficient(given, "damping", self.damping)
        if self.law is not None:
            given.function("law", self.law)

    def _coordinate_unit(self) -> str | None:
        return self._unit

    def _checked_coefficient(self, given: Arguments, name: str, value: Any) -> Any:
        return given.not_negative(name, given.number(name, value))

    def _restoring(self, world: World, u: Any, preload: Any = 0.0) -> Equations:
        def times(coefficient: Any, x: Any) -> Any:
            return coefficient @ x if np.ndim(coefficient) == 2 else coefficient * x

        u_rate = rate(u)
        own: Any
        spring, own = times(self.stiffness, u), 0.0
        damper = (
            damper_force(self.damping, u, u_rate)
            if isinstance(self.damping, Table)
            else times(self.damping, u_rate)
        )
        if self.law is not None:
            size = int(np.size(u))
            returns = Returns(size, f"the restoring force, {size} number(s)")
            own = call_user(self.law, (world.t, u, u_rate), returns).reshape(np.shape(u))[()]
        return Equations(
            elastic=0.5 * sum(np.atleast_1d(u * spring)),
            damping=[(u_rate, -damper)],
            applied=[] if self.law is None else [(u_rate, -own)],
            acts_on=self.b,
            outputs={
                "deflection": u,
                "deflection_rate": u_rate,
                "restoring_force": spring + damper + own + preload,
            },
        )
