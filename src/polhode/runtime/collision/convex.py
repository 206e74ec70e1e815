"""Any two convex parts, and a convex part against the triangles of a fixed mesh."""

import math

from polhode.runtime.collision.distance import WITNESS, separation
from polhode.runtime.collision.features import feature, gap_along, support
from polhode.runtime.collision.geometry import (
    CYLINDER,
    HULL,
    MESH,
    SEGMENT,
    SKIN,
    SPHERE,
    TRIANGLE,
    Geometry,
    Part,
)
from polhode.runtime.collision.manifold import add_nearest, clip, drop_nearer, keep, put_nearest
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.rims import exact_normal
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.core.jit import Entry, compiled
from polhode.runtime.core.vector import Vector, cross, dot, filled, largest, norm, of_rows, vector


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
def _is_ridge(g: Geometry, face: int, witness: Vector, n: Vector) -> bool:
    """Whether the mesh falls away on all sides of the edge or corner at which the witness lies."""
    t, first = g.parts[g.part_count], g.faces[face].first
    facing = cross(t.axes[1] - t.axes[0], t.axes[2] - t.axes[0])
    p, q, r = t.axes[0] - witness, t.axes[1] - witness, t.axes[2] - witness
    shares = vector(dot(cross(q, r), facing), dot(cross(r, p), facing), dot(cross(p, q), facing))
    most = 0 if shares[0] == largest(shares) else 1 if shares[1] >= shares[2] else 2
    second = (most + 1) % 3 if shares[(most + 1) % 3] > shares[(most + 2) % 3] else (most + 2) % 3
    corner, other = g.corners[g.links[first + most]], g.corners[g.links[first + second]]
    for i in range(corner.first_neighbour, corner.first_neighbour + corner.neighbours):
        beside = shares[second] < 1e-9 * shares[most]
        for j in range(other.first_neighbour, other.first_neighbour + other.neighbours):
            beside |= g.links[i] == g.links[j]
        step = g.corners[g.links[i]].position - corner.position
        if beside and dot(step, n) > 1e-6 * norm(step):
            return False
    return True


@compiled
def _collide(g: Geometry, a: Part, b: Part, face: int) -> None:
    """If a is a triangle, `face` is its number."""
    radius_a, radius_b = a.radius, b.radius
    if b.kind == SEGMENT and (a.kind == SEGMENT or a.kind == TRIANGLE) and radius_a + radius_b == 0:
        radius_b = 2 * SKIN * min(a.reach, b.reach)
    n, sharp = _facing(g, a, b, g.margin + radius_a + radius_b)
    if dot(n, n) == 0:
        return
    on_a, on_b, inner, apart = g.simplex[WITNESS].position, g.simplex[WITNESS].other, False, 0.0
    if face >= 0 and dot(n, _normal_of(a, b.center)) < 1 - 1e-12:
        # An edge within a flat or hollow stretch is no obstacle: its neighbour has the true contact.
        inner, apart = not _is_ridge(g, face, on_a, n), gap_along(g, a, b, n)
        n = _normal_of(a, b.center) if inner else n
    count = 0
    if a.kind != SPHERE and b.kind != SPHERE:
        count = clip(g, feature(g, a, n, 0), feature(g, b, -n, g.outline_room), n)
    if inner:
        count = drop_nearer(g, count, apart - g.slop) if apart > 0 else count
    else:
        gap, middle = gap_along(g, a, b, n), (on_a + on_b) * 0.5
        middle += n * (dot(support(g, a, n, 0.0) - middle, n) + 0.5 * gap)
        allowance = 1e-3 * abs(gap - radius_a - radius_b) + 1e-3 * g.slop
        count = put_nearest(g, count, middle, gap) if sharp else add_nearest(g, count, middle, gap, allowance)
    keep(g, count, n, radius_a, radius_b)


@compiled
def _merge(g: Geometry, first: int, own: int) -> None:
    """Drop the points from `own` on that a neighbouring triangle has given since `first`."""
    points, last, g.point_count = g.points, g.point_count, own
    for k in range(own, last):
        p, fresh = points[k], True
        for i in range(first, own):
            fresh &= norm(points[i].position - p.position) > 1e-6 * g.size
        if fresh:
            q = points[g.point_count]
            q.position, q.normal, q.gap, q.weight = p.position, p.normal, p.gap, p.weight
            q.lever_a, q.lever_b = p.lever_a, p.lever_b
            g.point_count += 1


@compiled
def _collide_mesh(g: Geometry, mesh: Part, b: Part) -> None:
    triangle, end = g.parts[g.part_count], mesh.first_face + 2 * mesh.faces - 1
    first = g.point_count
    k = next_leaf(g.mesh_nodes, mesh.first_face, end, b.low, b.high)
    while k < end:
        face, own = g.mesh_nodes[k].first, g.point_count
        links, corners = g.links[g.faces[face].first :], g.corners
        p, q, r = corners[links[0]].position, corners[links[1]].position, corners[links[2]].position
        triangle.axes, triangle.center, triangle.reach = of_rows(p, q, r), (p + q + r) / 3.0, b.reach
        _collide(g, triangle, b, face)
        _merge(g, first, own)
        k = next_leaf(g.mesh_nodes, k + 1, end, b.low, b.high)
    if g.rules[g.rule].kind == COMPLIANT:  # A flat stretch is as stiff as one face, however it is divided.
        for i in range(first, g.point_count):
            g.points[i].distance = 0.0
            for j in range(first, g.point_count):
                if g.points[j].gap < 0 and dot(g.points[i].normal, g.points[j].normal) > 0.999:
                    g.points[i].distance += g.points[j].weight
        for i in range(first, g.point_count):
            g.points[i].weight /= max(g.points[i].distance, 1.0)


@Entry
def collide_convex(g: Geometry, request: int) -> int:
    a, b = g.parts[g.part_a], g.parts[g.part_b]
    if a.kind == MESH:
        _collide_mesh(g, a, b)
    else:
        _collide(g, a, b, -1)
    return 0
