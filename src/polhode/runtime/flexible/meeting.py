"""The points of one facet's pair. The narrow phase finds them on stand-ins, and they are moved to the true surface."""

import math

from polhode.runtime.collision.collide import _collide_pair as collide_pair
from polhode.runtime.collision.facets import SHEET_DEPTH
from polhode.runtime.collision.geometry import BOX, MESH, SEGMENT, TRIANGLE, Part
from polhode.runtime.collision.point import Point
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, dot, filled, largest, norm, vector
from polhode.runtime.flexible.facets import lever_at, normal_of, section, weights_at
from polhode.runtime.flexible.on_meshes import meet_mesh
from polhode.runtime.flexible.pairs import box_of, key_of, margin_of
from polhode.runtime.flexible.skins import EDGE_OWNER, FAR_VERTEX, Facet, Skins
from polhode.runtime.flexible.thin import girth, is_sheet, radius_against

# The slope at which a neighbour rises towards the other body, beyond which it has the true contact. Below it both
# keep their points, so that none flickers where a surface lies flat.
_RISE = 0.05
_AT_THE_END = 1e-6  # Of a facet.
_STRAIGHT = 1e-10  # Of a facet: a bulge that is rounding.
_SAME_NORMAL, _OWN_NORMAL = 0.9, 0.999  # Cosines.
_BEHIND = -0.1  # The cosine below which a point lies on a triangle's back.
_CHORD, _MIDDLE = -1.0, 0.5  # The shares of the two stand-ins for a whole facet.
_TANGENTS, _ALIGNED = 4, 0.01  # A point is sought again so often, or until its normal is right to this angle.
_DOUBTFUL = 0.25  # Of the girth: with such a bulge the chord may be on the other's wrong side.


@compiled
def _stand_in(g: Skins, side: int, f: Facet, share: float, radius: float, margin: float) -> None:
    """The chord's part; or, for a `share` that is not negative, the same part on the tangent there."""
    part, port = g.parts[g.stand_in + side], g.ports[g.port_count + side]
    part.port = g.port_count + side
    part.kind, part.half, part.radius, part.reach = f.kind, f.half, radius, f.reach
    part.center, part.axes = section(g, f, share) if share >= 0 else (f.center, f.axes)
    part.low, part.high = box_of(f, margin + radius - f.radius + (f.reach if share >= 0 else 0.0))
    port.position = part.center


@compiled
def _ask(g: Skins, facet: int, other: int, rule: int, share: float, other_share: float) -> None:
    """Append the stand-ins' points to the geometry's, with the facet as b."""
    f, margin, first = g.facets[facet], margin_of(g, facet, other), g.point_count
    own, radius, port, slop = g.stand_in, radius_against(g, f, other), g.ports[g.port_count], g.slop
    if is_sheet(g, other) and radius:  # What lies on it must not count as sunk in from its other side.
        g.slop = min(slop, 0.5 * radius / SHEET_DEPTH)
    if other >= g.part_count:
        e = g.facets[other - g.part_count]
        g.ports[g.port_count + 1].v = g.ways[g.port_count + other - g.part_count].move
        margin, other = margin + e.bulge, g.stand_in + 1
        _stand_in(g, 1, e, other_share, e.radius, 0.0)
    part = g.parts[other]
    _stand_in(g, 0, f, share, f.radius if f.kind == BOX else radius, margin)
    port.margin, port.v = margin + f.bulge - g.ports[part.port].margin, g.ways[g.port_count + facet].move
    if f.kind == TRIANGLE and part.kind < TRIANGLE:
        own, other = other, own
    if part.kind == MESH and (f.kind == BOX or f.kind == TRIANGLE):
        meet_mesh(g, f, radius, other, rule)
    else:
        collide_pair(g.base, own, other, rule)
    g.slop = slop
    for k in range(first, g.point_count):
        p = g.points[k]
        p.normal = p.normal if p.b == g.port_count else -p.normal


@inlined
def _core(part: Part, p: Point, sign: float) -> Vector:
    """The point's foot on a stand-in's core. `sign` is 1 for b's."""
    return p.position + p.normal * (sign * (0.5 * p.gap + part.radius))


@inlined
def _share(part: Part, p: Point, sign: float, middle: float) -> float:
    return (middle if middle >= 0 else 0.5) + 0.5 * dot(
        _core(part, p, sign) - part.center, part.axes[2]
    ) / part.half[2]


@compiled
def _on_beam(
    g: Skins, number: int, part: Part, p: Point, sign: float, middle: float
) -> tuple[int, Vector, Vector]:
    """The facet that has the point, or -1; its coordinates; and its shift from the stand-in to the surface."""
    f, core, outward = g.facets[number], _core(part, p, sign), p.normal * -sign
    local, share = part.axes @ (core - part.center), _share(part, p, sign, middle)
    y, z = (0.0, 0.0) if f.kind == SEGMENT else (local[0], local[1])
    beside, sense = (f.after, 1.0) if share > 0.5 else (f.before, -1.0)
    if abs(share - 0.5) > 0.5 - _AT_THE_END:
        is_whole = middle in (_CHORD, _MIDDLE)
        if is_whole and beside >= 0 and sense * dot(outward, g.facets[beside].axes[2]) > _RISE:
            return -1, core, core
        share = 0.5 + 0.5 * sense if abs(share - 0.5) < 0.5 + _AT_THE_END or beside < 0 else share
        if beside >= 0 and g.facets[beside].kind == f.kind and not 0 <= share < 1:
            number, share = beside, share - sense
    f = g.facets[number]
    center, axes = section(g, f, share)
    return number, vector(y, z, share * f.size), center + axes[0] * y + axes[1] * z - core


@inlined
def _rises(g: Skins, start: Vector, vertex: int, outward: Vector) -> bool:
    way = g.vertices[vertex].position - start
    return dot(way, outward) > _RISE * norm(way)


@compiled
def _on_triangle(g: Skins, number: int, part: Part, p: Point, sign: float) -> tuple[int, Vector, Vector]:
    """As `_on_beam`. A vertex and an edge belong to the first triangle that has them."""
    f, core, outward = g.facets[number], _core(part, p, sign), p.normal * -sign
    facing, links, lever = dot(outward, normal_of(f)), g.facet_links[f.first :], lever_at(g, f, core)
    weights, is_hidden = weights_at(f, lever), False
    for k in range(3):
        if weights[k] > 1 - _AT_THE_END:
            vertex = g.vertices[links[k]]
            number = vertex.facet
            for i in range(vertex.first_neighbour, vertex.first_neighbour + vertex.neighbours):
                is_hidden |= _rises(g, vertex.position, g.facet_links[i], outward)
        elif weights[k] < _AT_THE_END and largest(weights) <= 1 - _AT_THE_END:
            number = links[EDGE_OWNER + k]
            is_hidden |= _rises(g, core, links[FAR_VERTEX + k], outward)
    if facing < _BEHIND or (is_hidden and facing < _OWN_NORMAL):
        return -1, core, core
    f = g.facets[number]
    lever = lever_at(g, f, core)
    least = _AT_THE_END * f.size  # Weights that are exactly zero save their columns.
    return number, vector(lever[0] * (lever[0] > least), lever[1] * (lever[1] > least), 0.0), filled(0.0)


@compiled
def _on_facet(g: Skins, number: int, side: int, p: Point, middle: float) -> tuple[int, Vector, Vector]:
    part, sign = g.parts[g.stand_in + side], 1.0 - 2 * side
    if g.is_plain:
        return number, filled(0.0), filled(0.0)
    if part.kind == TRIANGLE:
        return _on_triangle(g, number, part, p, sign)
    return _on_beam(g, number, part, p, sign, middle)


@compiled
def _keep(
    g: Skins, facet: int, other: int, p: Point, share: float, other_share: float, through: float
) -> None:
    """Unless it overlaps by over `through`, which means that the stand-in was on the wrong side."""
    if g.is_probed and is_sheet(g, other) and p.gap < -girth(g, g.facets[facet], other):
        lever_b = shift_b = filled(0.0)  # No neighbour has the point at which it pierces.
    else:
        facet, lever_b, shift_b = _on_facet(g, facet, 0, p, share)
    if other < g.part_count:
        a = g.parts[other].port
        lever_a, shift_a = p.position - p.normal * (0.5 * p.gap) - g.ports[a].position, filled(0.0)
    else:
        a, lever_a, shift_a = _on_facet(g, other - g.part_count, 1, p, other_share)
        a, other = g.port_count + a if a >= 0 else -1, g.part_count + a
    gap = p.gap + dot(shift_b - shift_a, p.normal)
    if facet < 0 or a < 0 or min(gap, p.gap) < -through:
        return
    if g.unsorted_count == g.room:
        g.overflow = 1
        return
    q = g.unsorted[g.unsorted_count]
    q.key, q.a, q.b, q.rule, q.span = (
        key_of(g, facet, other),
        a,
        g.port_count + facet,
        p.rule,
        g.facets[facet].size,
    )
    q.gap, q.normal = gap, p.normal
    q.position, q.lever_a, q.lever_b = p.position + (shift_a + shift_b) * 0.5, lever_a, lever_b
    g.unsorted_count += 1


@compiled
def _tangent_at(g: Skins, number: int, side: int, p: Point, rounded: float) -> float:
    """The share at which a curved facet's side has the point, or -1. Its ends may be `rounded`."""
    f = g.facets[max(number, 0)]
    if number < 0 or f.kind == TRIANGLE or f.bulge < _STRAIGHT * f.size:
        return -1.0
    share = _share(g.parts[g.stand_in + side], p, 1.0 - 2 * side, -1.0)
    return share if abs(share - 0.5) < 0.5 - _AT_THE_END - rounded / f.size else -1.0


@compiled
def _nearest_like(g: Skins, f: Facet, p: Point, first: int, cosine: float) -> int:
    """Among the points from `first` on, or -1."""
    best, least = -1, 0.45 * f.size
    for k in range(first, g.point_count):
        q = g.points[k]
        distance = norm(q.position - p.position)
        if distance < least and dot(q.normal, p.normal) > cosine:
            best, least = k, distance
    return best


@compiled
def _follow(g: Skins, number: int, side: int, p: Point, share: float) -> tuple[float, float]:
    """The facet's share that is nearest to the tangent's point; and the angle by which it turns up to there."""
    if share < 0:
        return share, 0.0
    f, part = g.facets[number], g.parts[g.stand_in + side]
    found = _share(part, p, 1.0 - 2 * side, share)
    found = min(max(found, -1.0 if f.before >= 0 else 0.0), 2.0 if f.after >= 0 else 1.0)
    return min(max(found, 0.0), 1.0), norm(section(g, f, found)[1][2] - part.axes[2])


@compiled
def _refine(g: Skins, facet: int, other: int, p: Point, through: float) -> None:
    """Put the tangent's point in its place, so that no kink is felt. By what is thin, it may be on the other side."""
    first, mark, f, is_gone = g.point_count, g.unsorted_count, g.facets[facet], False
    share, other_share, deepest = p.spin[0], p.spin[1], through
    if p.row >= 0 and is_sheet(g, other):  # The tangent may pierce it where the facet does not.
        deepest = min(through, 2 * f.bulge - g.unsorted[p.row].gap)
    for attempt in range(_TANGENTS):
        g.point_count = first
        _ask(g, facet, other, p.rule, share, other_share)
        best = _nearest_like(g, f, p, first, _SAME_NORMAL)
        if best < 0 and through < math.inf:
            best = _nearest_like(g, f, p, first, -math.inf)
        if best < 0:
            break
        q = g.points[best]
        own, turn = _follow(g, facet, 0, q, share)
        others, other_turn = _follow(g, other - g.part_count, 1, q, other_share)
        is_gone = turn + other_turn >= _ALIGNED and own == share and others == other_share  # To a neighbour.
        if is_gone:
            break
        if turn + other_turn < _ALIGNED or attempt == _TANGENTS - 1:
            _keep(g, facet, other, q, share, other_share, deepest)
            break
        share, other_share, p.position, p.normal = own, others, q.position, q.normal
    if p.row >= 0 and (is_gone or g.unsorted_count > mark):
        g.unsorted[p.row].rule = -1
    g.point_count = first


@compiled
def _seek(
    g: Skins, facet: int, other: int, rule: int, share: float, other_share: float, through: float
) -> bool:
    """Gives whether the stand-in pierces the other."""
    g.point_count = 0
    _ask(g, facet, other, rule, share, other_share)
    count, pierces, f = g.point_count, False, g.facets[facet]
    rounded = radius_against(g, f, other) * (f.kind == BOX)
    for k in range(count):
        p = g.points[k]
        p.spin = vector(
            _tangent_at(g, facet, 0, p, rounded), _tangent_at(g, other - g.part_count, 1, p, 0.0), 0.0
        )
        mark, pierces = g.unsorted_count, pierces or p.gap < -through
        _keep(g, facet, other, p, share, other_share, through)
        p.row = mark if g.unsorted_count > mark else -1
    for k in range(count):
        p = g.points[k]
        if (p.row >= 0 or through < math.inf) and max(p.spin[0], p.spin[1]) >= 0:
            _refine(g, facet, other, p, through)
    return pierces


@compiled
def meet(g: Skins, facet: int, other: int, rule: int) -> None:
    """What is thinner than a facet's bulge may lie between it and its chord. So its middle tangent is asked too."""
    f, through = g.facets[facet], girth(g, g.facets[facet], other)
    is_doubtful = f.bulge > _DOUBTFUL * through
    is_other_doubtful = other >= g.part_count and g.facets[other - g.part_count].bulge > _DOUBTFUL * through
    through = through if is_doubtful or is_other_doubtful else math.inf
    always_pierces = True
    for own in range(1 + is_doubtful):
        for others in range(1 + is_other_doubtful):
            share, other_share = _MIDDLE if own else _CHORD, _MIDDLE if others else _CHORD
            always_pierces &= _seek(g, facet, other, rule, share, other_share, through)
            through = math.inf if always_pierces and g.is_probed else through
    g.pierced += always_pierces
