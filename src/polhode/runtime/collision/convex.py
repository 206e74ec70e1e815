"""Any two convex parts; and an ellipsoid against a mesh, triangle by triangle."""

import math

from polhode.runtime.collision.distance import WITNESS, separation
from polhode.runtime.collision.features import feature, gap_along, support
from polhode.runtime.collision.geometry import (
    CYLINDER,
    ELLIPSOID,
    HULL,
    MESH,
    SEGMENT,
    SKIN,
    SPHERE,
    TRIANGLE,
    Geometry,
    Part,
)
from polhode.runtime.collision.manifold import add_nearest, clip, emit, keep, put_nearest
from polhode.runtime.collision.rims import exact_normal
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, cross, dot, filled, norm, of_rows

_LEVEL = 1e-6  # Of the size: a point so near to a tangent plane lies in it.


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
def _at_oval(g: Geometry, a: Part, b: Part, n: Vector) -> tuple[Vector, float]:
    """The middle between an ellipsoid's core and another, and their gap.

    The normal has only half the digits. The witness gives the gap with all, unless the cores were shrunk for it.
    """
    witness, gap = g.simplex[WITNESS], gap_along(g, a, b, n)
    if gap > 0 and a.kind != CYLINDER and b.kind != CYLINDER:
        gap = dot(witness.other - witness.position, n)
    if b.kind == ELLIPSOID:
        return support(g, b, -n, 0.0) - n * (0.5 * gap), gap
    return support(g, a, n, 0.0) + n * (0.5 * gap), gap


@inlined
def _covers(g: Geometry, position: Vector, normal: Vector, gap: float, other: Vector) -> bool:
    """Whether the other point of a mesh lies no higher than the tangent plane at this one."""
    return dot(other - position, normal) + 0.5 * gap < _LEVEL * g.size


@compiled
def _keep_on_mesh(g: Geometry, first: int, position: Vector, n: Vector, gap: float) -> None:
    """Of two points, the nearer stands for the other if it covers that. So no edge within a flat face is felt."""
    on_mesh = position - n * (0.5 * gap)
    for k in range(first, g.point_count):
        p = g.points[k]
        if p.gap <= gap and _covers(g, p.position, p.normal, p.gap, on_mesh):
            return
    kept = first
    for k in range(first, g.point_count):
        p = g.points[k]
        if p.gap <= gap or not _covers(g, position, n, gap, p.position - p.normal * (0.5 * p.gap)):
            if kept < k:
                copy_rows(p, g.points[kept], 1)
            kept += 1
    g.point_count = kept
    emit(g, position, n, gap, 1.0)


@compiled
def _oval_on_mesh(g: Geometry, mesh: Part, oval: Part) -> None:
    """The spare part becomes each triangle in turn."""
    center, reach = mesh.axes @ (oval.center - mesh.center), filled(oval.reach + g.margin)
    triangle, first, end = g.parts[g.part_count], g.point_count, mesh.first_face + 2 * mesh.faces - 1
    k = next_leaf(g.mesh_nodes, mesh.first_face, end, center - reach, center + reach)
    while k < end:
        links, corners = g.links[g.faces[g.mesh_nodes[k].first].first :], g.corners
        own = (
            of_rows(corners[links[0]].position, corners[links[1]].position, corners[links[2]].position)
            @ mesh.axes
        )
        p, q, r = mesh.center + own[0], mesh.center + own[1], mesh.center + own[2]
        triangle.axes, triangle.center = of_rows(p, q, r), (p + q + r) / 3.0
        triangle.reach = max(norm(q - p), norm(r - p))
        n, _ = _facing(g, triangle, oval, g.margin + oval.radius)
        if dot(n, n) > 0:
            middle, gap = _at_oval(g, triangle, oval, n)
            if gap - oval.radius < g.margin:
                _keep_on_mesh(g, first, middle - n * (0.5 * oval.radius), n, gap - oval.radius)
        k = next_leaf(g.mesh_nodes, k + 1, end, center - reach, center + reach)


@compiled
def _collide(g: Geometry, a: Part, b: Part) -> None:
    radius_a, radius_b = a.radius, b.radius
    if b.kind == SEGMENT and (a.kind == SEGMENT or a.kind == TRIANGLE) and radius_a + radius_b == 0:
        radius_b = 2 * SKIN * min(a.reach, b.reach)
    n, sharp = _facing(g, a, b, g.margin + radius_a + radius_b)
    if dot(n, n) == 0:
        return
    if a.kind == ELLIPSOID or b.kind == ELLIPSOID:
        middle, gap = _at_oval(g, a, b, n)
        keep(g, add_nearest(g, 0, middle, gap, 0.0), n, radius_a, radius_b)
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
    a, b = g.parts[g.part_a], g.parts[g.part_b]
    if a.kind == MESH:
        _oval_on_mesh(g, a, b)
    else:
        _collide(g, a, b)
    return 0
