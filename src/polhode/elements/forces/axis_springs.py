"""Springs that act along or about one axis."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.equations import Equations, World
from polhode.elements.forces.spring import Spring
from polhode.elements.node import Node
from polhode.elements.turns import unwrapped, wound_as_built
from polhode.spatial.vectors import basis_about


@dataclass
class AxisSpring(Spring):
    _: KW_ONLY
    axis: Any = (1.0, 0.0, 0.0)
    offset: Number = 0.0
    preload: Number = 0.0

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.axis = given.direction("axis", self.axis)
        self.offset, self.preload = given.number("offset", self.offset), given.number("preload", self.preload)

    def _along(self, world: World, coordinate: Any) -> Equations:
        equations = self._restoring(world, coordinate - self.offset, self.preload)
        equations.elastic += self.preload * coordinate
        equations.outputs["coordinate"] = coordinate
        return equations


@dataclass
class LinearSpringDamper(AxisSpring):
    """A spring and a dashpot along `axis`, given in marker `a`'s frame.

    With x the distance of `b` from `a` along the axis and u = x - offset, in m:

        restoring force = stiffness u + damping du/dt + preload + law(t, u, du/dt)

    `stiffness` is in N/m, `damping` in N s/m and `preload` in N.

    Its results, its `law` and a `Table` as `damping` are as for a `SpringDamper`.
    """

    def _equations(self, world: World) -> Equations:
        return self._along(world, (self.a.rotation @ self.axis) @ (self.b.position - self.a.position))


@dataclass
class TorsionalSpringDamper(AxisSpring):
    """A spring and a dashpot about `axis`, given in marker `a`'s frame.

    With θ the twist of `b` against `a`, whole turns counted, and u = θ - offset, in rad:

        restoring torque = stiffness u + damping du/dt + preload + law(t, u, du/dt)

    `stiffness` is in N m/rad, `damping` in N m s/rad and `preload` in N m. If the two axes tilt apart,
    θ is the twist that remains after the shortest turn that aligns them.

    Its results, its `law` and a `Table` as `damping` are as for a `SpringDamper`.
    """

    _: KW_ONLY
    axis: Any = (0.0, 0.0, 1.0)

    _unit = "rad"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self._basis = basis_about(self.axis)
        self._turns = self._owned(Node.turns([wound_as_built(self.a, self.b, self.axis)]))

    def _equations(self, world: World) -> Equations:
        a, b = (self.a.rotation @ self._basis).T, (self.b.rotation @ self._basis).T
        angle = unwrapped(a[1] @ b[0] - a[0] @ b[1], a[0] @ b[0] + a[1] @ b[1], self._turns.q[0])
        equations = self._along(world, angle)
        equations.rows = [(self._turns, [angle, equations.outputs["deflection_rate"]])]
        return equations
