"""All the contact points within the ports' margins, in an order that depends on nothing but the poses."""

import math

from polhode.runtime.collision.features import feature, low_corners, signs
from polhode.runtime.collision.geometry import (
    BOX,
    CURVED,
    CYLINDER,
    ELLIPSOID,
    HULL,
    MESH,
    PLANE,
    SEGMENT,
    SKIN,
    SPHERE,
    Geometry,
    Part,
)
from polhode.runtime.collision.manifold import FOUND, emit, keep
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.tree import build, next_leaf, overlaps
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.vector import absolute, dot, filled, greater, largest, lesser, norm, of_rows, vector

_SLACK = 0.3  # How far, in sizes, a part may move before the pairs are sought again.


@compiled
def _place_parts(g: Geometry) -> bool:
    """True if each is still well within its bounds."""
    within = g.pair_count >= 0
    for k in range(g.moving_parts):
        part, bounds = g.parts[k], g.bounds[k]
        port = g.ports[part.port]
        part.center, extent = port.position + port.rotation @ part.offset, filled(port.margin + part.radius)
        if part.kind != SPHERE:
            part.axes = axes = part.local_axes @ port.rotation.T
            extent += part.half @ of_rows(absolute(axes[0]), absolute(axes[1]), absolute(axes[2]))
        if part.kind == SEGMENT:
            extent += filled(2 * SKIN * part.reach)
        part.low, part.high = part.center - extent, part.center + extent
        below, above = part.low - bounds.low, bounds.high - part.high
        within &= largest(-lesser(below, above)) <= 0 and largest(below + above) < 6 * _SLACK * g.size
    return within


@compiled
def _rule_for(g: Geometry, a: Part, b: Part) -> int:
    if a.port == b.port:
        return -1
    key, low, high = min(a.owner, b.owner) * g.owners + max(a.owner, b.owner), 0, len(g.exceptions)
    while low < high:
        middle = (low + high) // 2
        if g.exceptions[middle, 0] == key:
            return g.exceptions[middle, 1]
        low, high = (middle + 1, high) if g.exceptions[middle, 0] < key else (low, middle)
    return g.rule_of[a.group, b.group]


@compiled
def _add_pair(g: Geometry, first: int, i: int, j: int) -> None:
    """Keep the pairs from `first` on sorted by j."""
    rule, pairs, k = _rule_for(g, g.parts[i], g.parts[j]), g.pairs, g.pair_count
    if rule >= 0 and k == len(pairs):
        g.overflow = 1
    elif rule >= 0:
        pairs[k, 0] = i
        while k > first and pairs[k - 1, 1] > j:
            pairs[k, 1], pairs[k, 2] = pairs[k - 1, 1], pairs[k - 1, 2]
            k -= 1
        pairs[k, 1], pairs[k, 2] = j, rule
        g.pair_count += 1


@compiled
def _find_pairs(g: Geometry) -> None:
    end, g.pair_count = 2 * g.bounded_parts - 1, 0
    for k in range(g.bounded_parts):
        slack, bounds, item = filled(_SLACK * g.size * (k < g.moving_parts)), g.bounds[k], g.items[k]
        bounds.low, bounds.high = g.parts[k].low - slack, g.parts[k].high + slack
        item.low, item.high, item.number = bounds.low, bounds.high, k
    build(g.nodes, g.items, g.bounded_parts)
    for i in range(g.moving_parts):
        low, high, first = g.bounds[i].low, g.bounds[i].high, g.pair_count
        k = next_leaf(g.nodes, 0, end, low, high)
        while k < end:
            if g.nodes[k].first > i:
                _add_pair(g, first, i, g.nodes[k].first)
            k = next_leaf(g.nodes, k + 1, end, low, high)


@compiled
def _on_plane(g: Geometry, plane: Part, b: Part) -> None:
    n, out, first = plane.axes[2], g.outline, FOUND * g.outline_room
    if b.kind == HULL and g.rules[g.rule].kind != COMPLIANT:  # A sole may be flat only nearly.
        count = low_corners(g, b, b.axes @ n, dot(plane.center - b.center, n), first)
    else:
        count = feature(g, b, -n, first)
    for k in range(first, first + count):
        out[k].gap = dot(out[k].position - plane.center, n)
        out[k].position -= n * (0.5 * out[k].gap)
    keep(g, count, n, 0.0, b.radius)


@compiled
def _on_sphere(g: Geometry, a: Part, sphere: Part) -> None:
    """For a sphere, a capsule, a box or a cylinder as a."""
    p, half = sphere.center - a.center, a.half
    if a.kind == SPHERE:
        gap = norm(p)
        n = p / gap if gap > 0 else vector(0.0, 0.0, 1.0)
    else:
        p = a.axes @ p
        side = math.sqrt(p[0] * p[0] + p[1] * p[1])
        outside = (vector(side, 0.0, abs(p[2])) if a.kind == CYLINDER else absolute(p)) - half
        gap = largest(outside)
        if gap > 0:
            gap = norm(greater(outside, filled(0.0)))
            n = greater(outside, filled(0.0)) / gap
        else:
            n = (
                vector(0.0, 0.0, 1.0)
                if outside[2] == gap
                else vector(outside[0] == gap, outside[0] != gap, 0.0)
            )
        if a.kind == CYLINDER and side > 0:
            n = vector(n[0] * abs(p[0]) / side, n[0] * abs(p[1]) / side, n[2])
        n = (n * signs(p)) @ a.axes
    gap -= a.radius + sphere.radius
    if gap < g.margin:
        emit(g, sphere.center - n * (sphere.radius + 0.5 * gap), n, gap, 1.0)


@compiled
def _add_stops(g: Geometry) -> None:
    for k in range(g.stop_count):
        stop = g.stops[k]
        port, p = g.ports[stop.port], g.points[g.point_count]
        gap = dot(port.position, stop.normal) - stop.height
        if gap <= port.margin and not (stop.is_brake or stop.is_off):
            p.key, p.a, p.b, p.rule, p.span = k - g.stop_count, 0, stop.port, stop.rule, g.size
            p.gap, p.normal, p.position, p.axis = gap, stop.normal, port.rotation[0], port.rotation[1]
            p.lever_a = p.lever_b = filled(0.0)
            g.point_count += 1


@compiled
def _collide_pair(g: Geometry, i: int, j: int, rule: int) -> None:
    a, b = g.parts[j], g.parts[i]
    g.key, g.rule, g.part_a, g.part_b = i * g.part_count + j, rule, j, i
    g.margin = g.ports[a.port].margin + g.ports[b.port].margin
    if (a.kind == SPHERE and b.kind != SPHERE) or (b.kind == MESH and a.kind < MESH):
        a, b, g.part_a, g.part_b = b, a, i, j
    if CURVED in (a.kind, b.kind):
        enter(g.curved.collide, g, 0)
    elif MESH in (a.kind, b.kind) and b.kind != ELLIPSOID:
        enter(g.meshes, g, 0)
    elif a.kind == PLANE:
        _on_plane(g, a, b)
    elif b.kind == SPHERE and a.kind <= CYLINDER:
        _on_sphere(g, a, b)
    else:
        enter(g.boxes if a.kind == BOX and b.kind == BOX else g.convex, g, 0)


@inlined
def _collide_planes(g: Geometry, i: int) -> None:
    """Most parts are far from a plane, and are not even placed."""
    part = g.parts[i]
    port = g.ports[part.port]
    center = port.position + port.rotation @ part.offset
    for j in range(g.bounded_parts, g.part_count):
        plane = g.parts[j]
        height = dot(center - plane.center, plane.axes[2]) - port.margin
        if height > part.reach:
            continue
        up = part.local_axes @ (plane.axes[2] @ port.rotation)
        rule = _rule_for(g, part, plane) if height <= dot(absolute(up), part.half) + part.radius else -1
        if rule >= 0:
            part.center = center
            if part.kind != SPHERE:
                part.axes = part.local_axes @ port.rotation.T
            _collide_pair(g, i, j, rule)


@Entry
def collide(g: Geometry, request: int) -> int:
    g.point_count = k = 0
    _add_stops(g)
    if g.has_pairs and not _place_parts(g):
        _find_pairs(g)
    for i in range(g.moving_parts):
        part = g.parts[i]
        sleeps = g.ports[part.port].rest
        while k < g.pair_count and g.pairs[k, 0] == i:
            other = g.parts[g.pairs[k, 1]]
            is_known = sleeps and (g.ports[other.port].rest or not other.port)
            if not is_known and overlaps(other, part.low, part.high):
                _collide_pair(g, i, g.pairs[k, 1], g.pairs[k, 2])
            k += 1
        if not sleeps:
            _collide_planes(g, i)
    if g.seams:
        enter(g.seams, g, 0)
    return 0
