"""Keeping the points that are found between a solid and another part."""

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.manifold import emit
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.vector import Vector, across, dot, norm

_ALIKE = 0.999  # The cosine above which two normals are those of one stretch.
_SAME = 10.0  # In what counts as near: points so close are one.


@compiled
def keep(g: Geometry, owner: int, position: Vector, normal: Vector, gap: float) -> None:
    """The normal is outward for the part `owner`. Several searches may find one point."""
    c, normal = g.curved, normal if owner == g.part_a else -normal
    if not gap < g.margin:
        return
    if c.keeps_nearest:
        if g.point_count > c.first_point and gap >= g.points[c.first_point].gap:
            return
        g.point_count, g.margin = c.first_point, max(gap, 0.0) + c.near
    for k in range(c.first_point, g.point_count):
        p = g.points[k]
        apart = p.position - position
        is_beside = norm(across(apart, normal)) < _SAME * c.near + 0.5 * abs(gap)
        if is_beside and abs(dot(apart, normal)) < c.near + 0.5 * abs(gap) and dot(p.normal, normal) > _ALIKE:
            return
    emit(g, position, normal, gap, 1.0)


@compiled
def share_stiffness(g: Geometry) -> None:
    """A stretch is as stiff as one point, however many stand for it."""
    for i in range(g.curved.first_point, g.point_count):
        count = 0
        for j in range(g.curved.first_point, g.point_count):
            count += g.points[j].gap < 0 and dot(g.points[i].normal, g.points[j].normal) > _ALIKE
        g.points[i].weight = 1 / max(count, 1)
