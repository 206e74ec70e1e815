"""Any two convex parts."""

import math

from polhode.runtime.collision.distance import WITNESS, separation
from polhode.runtime.collision.features import feature, gap_along, support
from polhode.runtime.collision.geometry import (
    CYLINDER,
    HULL,
    SEGMENT,
    SKIN,
    SPHERE,
    TRIANGLE,
    Geometry,
    Part,
)
from polhode.runtime.collision.manifold import add_nearest, clip, keep, put_nearest
from polhode.runtime.collision.rims import exact_normal
from polhode.runtime.core.jit import Entry, compiled
from polhode.runtime.core.vector import Vector, cross, dot, filled, norm


@compiled
def _normal_of(triangle: Part, towards: Vector) -> Vector:
    corners = triangle.axes
    n = cross(corners[1] - corners[0], corners[2] - corners[0])
    return n / math.copysign(norm(n), dot(n, towards - corners[0]))


@compiled
def _way_out(g: Geometry, a: Part, b: Part) -> Vector:
    """For cores deep in each other: the best among the line of centres and the normals of the faces."""
    if a.kind == TRIANGLE:
        return _normal_of(a, b.center)
    between = b.center - a.center
    best = between / norm(between) if norm(between) > 0 else a.axes[0]
    gap = gap_along(g, a, b, best)
    for side in range(2):
        part = b if side else a
        for k in range(part.faces if part.kind == HULL else 6):
            n = g.faces[part.first_face + k].normal @ part.axes if part.kind == HULL else part.axes[k // 2]
            n = n if (side if part.kind == HULL else k) % 2 == 0 else -n
            if gap_along(g, a, b, n) > gap:
                best, gap = n, gap_along(g, a, b, n)
    return best


@compiled
def _facing(g: Geometry, a: Part, b: Part, beyond: float) -> tuple[Vector, bool]:
    """The normal from a to b, or zero if they are farther apart; and whether the witness is exact.

    Cores that touch are shrunk to find it.
    """
    shrink, scale = 0.0, min(a.reach, b.reach)
    is_round = a.kind == CYLINDER or b.kind == CYLINDER
    least = scale * (1e-4 if is_round else 1e-7)
    while shrink < scale:
        way = separation(g, a, b, shrink, beyond if shrink == 0 else math.inf)
        if shrink == 0 and norm(way) > beyond:
            return filled(0.0), False
        if norm(way) > least:
            n = way / norm(way)
            return exact_normal(g, a, b, n, shrink > 0) if is_round else (n, False)
        shrink = max(10 * shrink, 4 * least)
    n, witness = _way_out(g, a, b), g.simplex[WITNESS]
    witness.position = witness.other = support(g, b, -n, 0.0) if b.reach < a.reach else support(g, a, n, 0.0)
    return n, False


@compiled
def _collide(g: Geometry, a: Part, b: Part) -> None:
    radius_a, radius_b = a.radius, b.radius
    if b.kind == SEGMENT and (a.kind == SEGMENT or a.kind == TRIANGLE) and radius_a + radius_b == 0:
        radius_b = 2 * SKIN * min(a.reach, b.reach)
    n, sharp = _facing(g, a, b, g.margin + radius_a + radius_b)
    if dot(n, n) == 0:
        return
    on_a, on_b, count = g.simplex[WITNESS].position, g.simplex[WITNESS].other, 0
    if a.kind != SPHERE and b.kind != SPHERE:
        count = clip(g, feature(g, a, n, 0), feature(g, b, -n, g.outline_room), n)
    gap, middle = gap_along(g, a, b, n), (on_a + on_b) * 0.5
    middle += n * (dot(support(g, a, n, 0.0) - middle, n) + 0.5 * gap)
    allowance = 1e-3 * abs(gap - radius_a - radius_b) + 1e-3 * g.slop
    count = put_nearest(g, count, middle, gap) if sharp else add_nearest(g, count, middle, gap, allowance)
    keep(g, count, n, radius_a, radius_b)


@Entry
def collide_convex(g: Geometry, request: int) -> int:
    _collide(g, g.parts[g.part_a], g.parts[g.part_b])
    return 0
