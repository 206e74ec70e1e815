"""The spring and dashpot between two points."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.equations import Equations, World
from polhode.elements.forces.spring import Spring
from polhode.spatial.vectors import norm
from polhode.symbolic.functions import is_zero, where


@dataclass
class SpringDamper(Spring):
    """A spring and a dashpot along the line between two markers.

    With the stretch s = |p_WB - p_WA| - rest_length, in m:

        tension = stiffness s + damping ds/dt + preload + law(t, s, ds/dt)

    `stiffness` is in N/m, `damping` in N s/m and `preload` in N. `rest_length` defaults to the
    length as built.

    It gives `deflection`, `deflection_rate` and `restoring_force`. The power of `law` is booked as work. Its
    forces are derived from its deflection, couples included, so it keeps both momenta at any size of
    deflection. `damping` may be a `Table` of the force by the rate.
    """

    _: KW_ONLY
    rest_length: Any = None
    preload: Number = 0.0

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        span = self._span_as_built()
        self.rest_length = given.not_negative(
            "rest_length", span if self.rest_length is None else self.rest_length
        )
        self.preload = given.number("preload", self.preload)
        self._record.sizes += [span, self.rest_length]

    def _equations(self, world: World) -> Equations:
        d = self.b.position - self.a.position
        stretch = norm(d) - self.rest_length
        equations = self._restoring(world, stretch, self.preload)
        # Without the root, a spring of zero length keeps its stiffness where its ends meet.
        squared = where(is_zero(self.rest_length), d @ d, stretch * stretch)
        equations.elastic = 0.5 * self.stiffness * squared + self.preload * stretch
        return equations
