"""A thin disc that rolls on a plane without slip."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.node import Kind, Node, Unit
from polhode.spatial.vectors import basis_about, unit
from polhode.symbolic.scalar import Array


@dataclass
class RollingDisc(Connector):
    """The disc centred on marker `b` rolls on the plane through marker `a`, and never leaves it.

    `normal` is the plane's, in `a`'s frame; `axis` is the disc's axle, in `b`'s; `radius` is in m.
    With n the normal and w the axle, the rim's lowest point is P = p_WB - radius unit(n - (n·w) w).
    Its height over the plane is held at zero, so it cannot drift, and so is its velocity along the plane.
    It gives that point as `contact_point`, and has no coordinates.
    """

    _: KW_ONLY
    radius: Number
    axis: Vector = (0.0, 1.0, 0.0)
    normal: Vector = (0.0, 0.0, 1.0)

    kind = "joint"

    def _check(self, given: Arguments) -> None:
        def check(n: Array, w: Array) -> None:
            if np.linalg.norm(np.cross(n, w)) < 1e-6:
                given.refuse("the disc lies flat on the plane. Give its axle as axis=, in b's frame.")

        super()._check(given)
        self.radius = given.positive("radius", self.radius)
        self.axis, self.normal = given.direction("axis", self.axis), given.direction("normal", self.normal)
        given.require(
            check, self.a._as_built().rotation @ self.normal, self.b._as_built().rotation @ self.axis
        )
        self._record.sizes.append(self.radius)
        self._plane = self.a._turned(basis_about(self.normal))
        self._support = self._owned(Node(Kind.GAP, [Unit.LENGTH]))
        self._grip = self._owned(Node(Kind.SLIP, [Unit.LENGTH] * 2))

    def _equations(self, world: World) -> Equations:
        plane, disc = self._plane, self.b
        x, y, n = plane.rotation.T
        w = disc.rotation @ self.axis
        p_WP = disc.position - unit(n - w * (n @ w)) * self.radius
        slip = disc._velocity_at(p_WP) - plane._velocity_at(p_WP)
        return Equations(
            rows=[(self._support, [n @ (p_WP - plane.position)]), (self._grip, [x @ slip, y @ slip])],
            acts_on=disc,
            outputs={"contact_point": p_WP},
        )
