"""After all pairs: the points that flush parts share, and those that a round or curved part's flush neighbour hides."""

import math

from polhode.runtime.collision.features import CAP_CORNERS, feature
from polhode.runtime.collision.geometry import BOX, CURVED, CYLINDER, HULL, MESH, PLANE, Geometry, Part
from polhode.runtime.collision.heirs import is_seamed, kindred_keys
from polhode.runtime.collision.hits import SAME_NORMAL
from polhode.runtime.collision.patches import in_part
from polhode.runtime.collision.places import unturned
from polhode.runtime.collision.point import COMPLIANT, Point
from polhode.runtime.collision.touching import depth_in
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import (
    Vector,
    absolute,
    across,
    cross,
    dot,
    filled,
    greater,
    largest,
    lesser,
    norm,
    vector,
)
from polhode.runtime.curved.depths import level

# In flush lengths: a probe lies just off its face, and so far aside that a slanting normal shows.
_OFF, _ASIDE = 3.0, 1000.0
_INSCRIBED = math.cos(math.pi / CAP_CORNERS)  # Of a cap's radius: its polygon bears everywhere within this.
_ALIKE = 0.999  # The cosine above which two normals are those of one stretch.
_TILT = 0.05  # In rad: that between such normals.


@compiled
def _holds(g: Geometry, number: int, local: Vector) -> bool:
    """Whether a point, in its port's axes, lies well within a part."""
    part, least = g.parts[number], 1.5 * g.surfaces.flush
    point = in_part(part, local)
    if part.kind == MESH:
        return depth_in(g, number, point)[0] > least
    if part.kind == PLANE:
        return -point[2] > least
    if part.kind == BOX:
        return largest(absolute(point) - part.half) < -least
    if part.kind == CURVED:
        return max(largest(absolute(point) - part.half), level(g.curved, part, point)) < -least
    if part.kind == CYLINDER:
        return (
            max(norm(vector(point[0], point[1], 0.0)) - part.half[0], abs(point[2]) - part.half[2]) < -least
        )
    if part.kind == HULL:
        for k in range(part.first_face, part.first_face + part.faces):
            if dot(g.faces[k].normal, point) > g.faces[k].height - least:
                return False
        return True
    return norm(point - lesser(greater(point, -part.half), part.half)) < part.radius - least


@inlined
def _aside(g: Geometry, outward: Vector, gap: float) -> Vector:
    """A point that has sunk lies off its edge by about its depth."""
    aside = across(vector(0.0, 0.6, 0.8) if abs(outward[0]) > 0.7 else vector(1.0, 0.0, 0.0), outward)
    return aside * ((_ASIDE * g.surfaces.flush + 2 * max(-gap, 0.0)) / norm(aside))


@compiled
def _hides(g: Geometry, mate: int, number: int, local: Vector, outward: Vector, aside: Vector) -> bool:
    """Whether the mate lies over a point of this part; or rises through the tangent plane, if that is an edge's."""
    off = outward * (_OFF * g.surfaces.flush)
    if _holds(g, mate, local + off):
        return True
    for _ in range(4):
        if _holds(g, mate, local + off + aside) and not _holds(g, number, local - off - aside):
            return True
        aside = cross(outward, aside)
    return False


@compiled
def _brought_in(g: Geometry, part: Part, point: Vector) -> Vector:
    """A point may be given anywhere along a side that it is level with, and so beyond the part."""
    size = greater(part.half + filled(part.radius), filled(g.surfaces.flush))
    point = lesser(greater(point, -size), size)
    for k in range(part.first_face, part.first_face + part.faces * (part.kind == HULL)):
        point -= g.faces[k].normal * max(dot(g.faces[k].normal, point) - g.faces[k].height, 0.0)
    if part.kind == CURVED and g.curved.solids[part.first_face].is_field:
        over = max(level(g.curved, part, point), 0.0) / g.curved.solids[part.first_face].upright
        point -= vector(0.0, 0.0, over)
    return point


@compiled
def _on_part(g: Geometry, p: Point, part: Part) -> tuple[Vector, Vector]:
    """This part's side of a point, and the normal out of it, in its port's axes."""
    outward = p.normal if part.port == p.a else -p.normal
    local = unturned(g, part.port, p.position - outward * (0.5 * p.gap) - g.ports[part.port].position)
    point = _brought_in(g, part, in_part(part, local))
    return part.offset + point @ part.local_axes, unturned(g, part.port, outward)


@compiled
def _is_buried(g: Geometry, p: Point, number: int) -> bool:
    """Whether a mate lies before this part's side of the point."""
    m, part = g.surfaces, g.parts[number]
    surface = m.of_parts[number]
    if not surface.mates or part.kind == PLANE:
        return False
    local, outward = _on_part(g, p, part)
    aside = _aside(g, outward, p.gap)
    for k in range(surface.first_mate, surface.first_mate + surface.mates):
        mate = g.parts[m.mates[k]]
        beyond = largest(absolute(in_part(mate, local)) - mate.half) - mate.radius
        if (mate.kind == PLANE or beyond < norm(aside)) and _hides(
            g, m.mates[k], number, local, outward, aside
        ):
            return True
    return False


@compiled
def _bears(g: Geometry, number: int, probe: Vector, outward: Vector) -> bool:
    """Whether a part lies under a probe, and would give a corner there a point."""
    part = g.parts[number]
    if part.kind == CYLINDER and abs(dot(outward, part.local_axes[2])) > _ALIKE:
        point = in_part(part, probe)
        if math.hypot(point[0], point[1]) > _INSCRIBED * part.half[0]:
            return False
    return _holds(g, number, probe)


@compiled
def _is_on_seam(g: Geometry, p: Point, number: int) -> bool:
    """Whether this part's face ends at the point, and those of its mates go on all round."""
    m, part = g.surfaces, g.parts[number]
    surface, ends = m.of_parts[number], False
    if not surface.mates or part.kind == PLANE:
        return False
    local, outward = _on_part(g, p, part)
    aside = _aside(g, outward, p.gap)
    for _ in range(4):
        probe, aside = local - outward * (2 * _OFF * m.flush) + aside, cross(outward, aside)
        if _bears(g, number, probe, outward):
            continue
        ends, goes_on = True, False
        for k in range(surface.first_mate, surface.first_mate + surface.mates):
            goes_on = goes_on or _bears(g, m.mates[k], probe, outward)
        if not goes_on:
            return False
    return ends


@inlined
def _nearness(g: Geometry, p: Point) -> float:
    """Within which two points are one. A slight tilt shifts one that has sunk."""
    return 4 * g.surfaces.flush + _TILT * max(-p.gap, 0.0)


@compiled
def _is_corner_of_mesh(g: Geometry, number: int, point: Vector, near: float) -> bool:
    surface, low, high = g.surfaces.of_parts[number], point - filled(near), point + filled(near)
    end = surface.first_node + 2 * surface.triangles - 1
    k = next_leaf(g.mesh_nodes, surface.first_node, end, low, high)
    while k < end:
        links = g.links[g.faces[g.mesh_nodes[k].first].first :]
        for i in range(3):
            if norm(g.corners[links[i]].position - point) < near:
                return True
        k = next_leaf(g.mesh_nodes, k + 1, end, low, high)
    return False


@compiled
def _is_corner(g: Geometry, p: Point, number: int) -> bool:
    """Whether this part may have the point on a plane too."""
    part, near = g.parts[number], _nearness(g, p)
    outward = p.normal if part.port == p.a else -p.normal
    if part.kind == MESH:
        point = part.axes @ (p.position - outward * (0.5 * p.gap) - part.center)
        return _is_corner_of_mesh(g, number, point, near)
    if part.kind == CURVED:
        return True
    count = feature(g, part, outward, 0)
    for k in range(count):
        if norm(across(g.outline[k].position - p.position, outward)) < near:
            return True
    return count == 1


@compiled
def _is_crossing(g: Geometry, p: Point) -> bool:
    """Whether the point is there only because a part lies across a seam."""
    for side in range(2 if is_seamed(g, p.key) else 0):
        first, second = p.key // g.part_count, p.key % g.part_count
        if _is_on_seam(g, p, first if side else second):
            return not _is_corner(g, p, second if side else first)
    return False


@inlined
def _are_alike(p: Point, q: Point) -> bool:
    return p.a == q.a and p.b == q.b and dot(p.normal, q.normal) > _ALIKE


@compiled
def _drop_crossings(g: Geometry, first: int, last: int) -> None:
    """Mark one body's points on seams as not `closed`. One stays if it is the lowest, as it is on a ridge."""
    points = g.points
    for k in range(first, last):
        points[k].closed = not _is_crossing(g, points[k])
    for k in range(first, last):
        p, is_needed = points[k], True
        for i in range(first, first if p.closed else last):
            q = points[i]
            is_needed &= not (q.closed and _are_alike(p, q) and q.gap <= p.gap + g.surfaces.flush)
        p.closed = is_needed


@inlined
def _is_of_spline(g: Geometry, p: Point) -> bool:
    return CURVED in (g.parts[p.key // g.part_count].kind, g.parts[p.key % g.part_count].kind)


@compiled
def _share_across_seams(g: Geometry, first: int, last: int) -> None:
    """A spline's compliant points share what the others of their stretch leave of one stiffness."""
    for k in range(first, last):
        p, count, left = g.points[k], 0, 1.0
        if not (is_seamed(g, p.key) and g.rules[p.rule].kind == COMPLIANT and _is_of_spline(g, p)):
            continue
        for i in range(first, last):
            q = g.points[i]
            if q.gap < 0 and _are_alike(p, q):
                is_own = _is_of_spline(g, q)
                count, left = count + is_own, left - (0.0 if is_own else q.weight)
        p.weight = max(left, 0.0) / max(count, 1)


@compiled
def _mend_rims(g: Geometry) -> None:
    """Body by body, so that it has the points that it would have on one face."""
    points, count, first, g.point_count = g.points, g.point_count, 0, 0
    while first < count:
        last, highest, start = first + 1, kindred_keys(g, points[first].key)[1], g.point_count
        while last < count and points[last].key <= highest:
            last += 1
        _drop_crossings(g, first, last)
        for k in range(first, last):
            is_kept = points[k].closed
            if is_kept and k > g.point_count:
                copy_rows(points[k], points[g.point_count], 1)
            g.point_count += is_kept
        _share_across_seams(g, start, g.point_count)
        first = last


@Entry
def mend_seams(g: Geometry, request: int) -> int:
    """A point on the border of two flush parts, or where they overlap, belongs to the first."""
    points, count, first, g.point_count = g.points, g.point_count, 0, 0
    for k in range(count):
        p, is_new = points[k], True
        if is_seamed(g, p.key):
            is_new = not (_is_buried(g, p, p.key // g.part_count) or _is_buried(g, p, p.key % g.part_count))
            low = kindred_keys(g, p.key)[0]
            while first < g.point_count and points[first].key < low:
                first += 1
            for i in range(first, g.point_count):
                q = points[i]
                is_near = _are_alike(p, q) and norm(q.position - p.position) < _nearness(g, p)
                is_sunk = p.gap < -g.surfaces.flush and q.key != p.key
                is_same = is_near and (is_sunk or norm(q.normal - p.normal) < SAME_NORMAL)
                is_new &= not (is_same and is_seamed(g, q.key))
        if is_new and k > g.point_count:
            copy_rows(p, points[g.point_count], 1)
        g.point_count += is_new
    if len(g.surfaces.mates):
        _mend_rims(g)
    return 0
