"""A sphere on either face of a triangle."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, shown
from polhode.elements.contacts.compliant import Touch, less_while
from polhode.elements.contacts.sphere_law import SphereContact
from polhode.elements.equations import Equations, World
from polhode.spatial.vectors import cross, norm, unit
from polhode.symbolic.functions import below, clipped, less, where
from polhode.symbolic.scalar import Array


@dataclass
class SphereTriangleContact(SphereContact):
    """Compliant contact of a sphere of `radius` about `a` with the triangle of `corners`, in `b`'s frame.

    The gap is the distance to the triangle's nearest point, less the radius, in m. `edges[i]` says whether the
    edge from corner i to the next can be touched; a corner can if one of its edges can. The contact point
    lies midway in the overlap. The force is that of `SphereSphereContact`, without plasticity.
    """

    _: KW_ONLY
    radius: Number
    corners: Any
    edges: Sequence[bool] = (True, True, True)

    def _check(self, given: Arguments) -> None:
        def check(corners: Array) -> None:
            u, v = corners[1:] - corners[0]
            if norm(cross(u, v)) <= 1e-12 * norm(u) * norm(v):
                given.refuse(f"corners is {shown(corners)}, which lie on one line. Give a triangle.")

        super()._check(given)
        self.radius = given.positive("radius", self.radius)
        self.corners = given.array("corners", self.corners, "three points of three numbers", (3, 3))
        given.require(check, self.corners)
        if not isinstance(self.edges, (list, tuple, np.ndarray)) or np.shape(self.edges) != (3,):
            given.refuse(f"edges is {shown(self.edges)}. Give three booleans.")
        self.edges = tuple(map(bool, self.edges))
        self._record.sizes.append(self.radius)

    def _equations(self, world: World) -> Equations:
        p_BA = self.b.rotation.T @ (self.a.position - self.b.position)
        sides, rays = np.roll(self.corners, -1, axis=0) - self.corners, p_BA - self.corners
        face = unit(cross(sides[0], sides[1]))
        along = [(side @ ray) / (side @ side) for side, ray in zip(sides, rays, strict=True)]
        inward = [cross(face, side) @ ray for side, ray in zip(sides, rays, strict=True)]

        nearest, *others = (
            side * clipped(s, 0.0, 1.0) - ray for side, ray, s in zip(sides, rays, along, strict=True)
        )
        for other in others:
            nearest = _chosen(below(other @ other, nearest @ nearest), other, nearest)
        nearest = _chosen(sum(below(x, 0.0) for x in inward), nearest, face * -(face @ rays[0]))

        gap, normal = norm(nearest) - self.radius, self.b.rotation @ unit(nearest)
        touch = Touch(gap, normal, self.a.position + normal * (self.radius + gap / 2))
        closed = near = less(gap, 0.0)
        for i in (i for i in range(3) if not self.edges[i]):
            past_start = less_while(near, 0.0, along[i])
            closed = closed * (
                1.0 - less_while(near, inward[i], 0.0) * past_start * less_while(near, along[i], 1.0)
            )
            if not self.edges[i - 1]:
                at_corner = (1.0 - past_start) * (1.0 - less_while(near, along[i - 1], 1.0))
                closed = closed * (1.0 - at_corner)
        return self._pressed(self.a, self.b, touch, closed)


def _chosen(condition: Any, if_true: Array, if_false: Array) -> Array:
    return np.array([where(condition, x, y) for x, y in zip(if_true, if_false, strict=True)])
