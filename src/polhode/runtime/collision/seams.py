"""After all pairs: the points that flush parts share, and those that a round or curved part's flush neighbour hides."""

from polhode.runtime.collision.geometry import BOX, CURVED, CYLINDER, HULL, MESH, PLANE, Geometry, Part
from polhode.runtime.collision.heirs import is_seamed, kindred_keys
from polhode.runtime.collision.hits import SAME_NORMAL
from polhode.runtime.collision.patches import in_part
from polhode.runtime.collision.places import unturned
from polhode.runtime.collision.point import Point
from polhode.runtime.collision.touching import depth_in
from polhode.runtime.core.jit import Entry, compiled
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


@compiled
def _hides(g: Geometry, mate: int, number: int, local: Vector, outward: Vector) -> bool:
    """Whether the mate lies over a point of this part; or rises through the tangent plane, if that is an edge's."""
    off = outward * (_OFF * g.surfaces.flush)
    if _holds(g, mate, local + off):
        return True
    aside = across(vector(0.0, 0.6, 0.8) if abs(outward[0]) > 0.7 else vector(1.0, 0.0, 0.0), outward)
    aside *= _ASIDE * g.surfaces.flush / norm(aside)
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
def _is_buried(g: Geometry, p: Point, number: int) -> bool:
    """Whether a mate lies before this part's side of the point."""
    m, part = g.surfaces, g.parts[number]
    surface, outward = m.of_parts[number], p.normal if part.port == p.a else -p.normal
    if not surface.mates or part.kind == PLANE:
        return False
    local = unturned(g, part.port, p.position - outward * (0.5 * p.gap) - g.ports[part.port].position)
    outward, point = unturned(g, part.port, outward), in_part(part, local)
    point = _brought_in(g, part, point)
    local = part.offset + point @ part.local_axes
    for k in range(surface.first_mate, surface.first_mate + surface.mates):
        mate = g.parts[m.mates[k]]
        beyond = largest(absolute(in_part(mate, local)) - mate.half) - mate.radius
        if (mate.kind == PLANE or beyond < _ASIDE * m.flush) and _hides(
            g, m.mates[k], number, local, outward
        ):
            return True
    return False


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
                is_near = q.a == p.a and q.b == p.b and norm(q.position - p.position) < 4 * g.surfaces.flush
                is_new &= not (is_near and norm(q.normal - p.normal) < SAME_NORMAL and is_seamed(g, q.key))
        if is_new and k > g.point_count:
            copy_rows(p, points[g.point_count], 1)
        g.point_count += is_new
    return 0
