"""From two features that face each other to a few contact points."""

import math

from polhode.runtime.collision.geometry import Geometry, Spot
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm

# The outline's four polygons: a's feature, b's feature, the points found, and room for clipping.
OF_A, OF_B, FOUND, SPARE = range(4)
_SAME = 1e-6  # Points closer than this part of the size are one.


@inlined
def emit(g: Geometry, position: Vector, normal: Vector, gap: float, weight: float) -> None:
    """Add a point of the pair in hand."""
    if g.point_count == g.room:
        g.overflow = 1
        return
    a, b, p = g.parts[g.part_a], g.parts[g.part_b], g.points[g.point_count]
    p.key, p.a, p.b, p.rule, p.span = g.key, a.port, b.port, g.rule, max(min(a.reach, b.reach), g.size)
    p.gap, p.normal, p.position, p.weight = gap, normal, position, weight
    p.lever_a, p.lever_b = position - g.ports[a.port].position, position - g.ports[b.port].position
    g.point_count += 1


@compiled
def _cut(g: Geometry, source: int, count: int, target: int, inward: Vector, level: float) -> int:
    """Sutherland and Hodgman's step: keep the part of a polygon or segment that lies above the level.

    A corner that is all but on the level counts as on it, so that flush edges make no points of their own.
    """
    out, kept, band = g.outline, 0, _SAME * g.size * norm(inward)
    before = out[source + count - 1].position
    for k in range(count):
        here = out[source + k].position
        was, now = dot(before, inward) - level, dot(here, inward) - level
        if (
            was * now < 0
            and min(abs(was), abs(now)) > band
            and (count > 2 or k == 1)
            and kept < g.outline_room - 2
        ):
            out[target + kept].position = before + (here - before) * (was / (was - now))
            kept += 1
        if now >= -band:
            out[target + kept].position = here
            kept += 1
        before = here
    return kept


@compiled
def clip(g: Geometry, count_a: int, count_b: int, n: Vector) -> int:
    """The corners of the features' common shadow along n, each halfway between them, with the cores' gap."""
    out, room = g.outline, g.outline_room
    flip = count_a < count_b and count_a < 3
    frame, sides, source, count = (room, count_b, 0, count_a) if flip else (0, count_a, room, count_b)
    if count < 2:
        return 0
    start, edge = out[frame].position, out[frame + 1].position - out[frame].position
    if sides == 2:  # Two edges have more than a point in common only if they are parallel.
        own = out[source + 1].position - out[source].position
        if abs(dot(cross(edge, own), n)) > 1e-3 * norm(edge) * norm(own):
            return 0
        facing = across(n, edge / norm(edge))
    else:
        facing = cross(edge, out[frame + 2].position - start)
    slope = dot(facing, n)
    if abs(slope) < 0.05 * norm(facing):
        return 0
    for k in range(sides):
        corner = out[frame + k].position
        inward = out[frame + (k + 1 if k + 1 < sides else 0)].position - corner
        inward = across(inward, n) if sides == 2 else cross(n, inward) * slope
        target = room * (FOUND if (sides - k) % 2 else SPARE)
        count = _cut(g, source, count, target, inward, dot(corner, inward))
        source = target
        if not count:
            return 0
    for k in range(source, source + count):
        rise = dot(out[k].position - start, facing) / slope
        out[k].position, out[k].gap = out[k].position - n * (0.5 * rise), -rise if flip else rise
    return count


@inlined
def _edge(start: Spot, end: Spot, n: Vector) -> Vector:
    """As it lies on the slanting one of the two features, so that a tilt changes no angle."""
    return across(end.position - start.position, n) + n * (end.gap - start.gap)


@compiled
def _share(g: Geometry, first: int, count: int, n: Vector) -> None:
    """Each corner's share is the angle by which the outline turns there, so a corner may split in two."""
    out = g.outline
    for k in range(count):
        before = _edge(out[first + (k + count - 1) % count], out[first + k], n)
        after = _edge(out[first + k], out[first + (k + 1) % count], n)
        turn = math.atan2(norm(cross(before, after)), dot(before, after))
        out[first + k].weight = turn / (2 * math.pi) if count > 1 else 1.0


@compiled
def _thin_out(g: Geometry, first: int, count: int) -> None:
    """Keep the deepest point, and then those that are deep and far from the ones kept."""
    out, deepest = g.outline, math.inf
    for k in range(first, first + count):
        out[k].weight, deepest = 1e3 * g.size, min(deepest, out[k].gap)
    for _ in range(g.most_points):
        best, merit = first, -math.inf
        for k in range(first, first + count):
            own = out[k].weight - 5 * (out[k].gap - deepest)
            if out[k].weight > 0 and own > merit:
                best, merit = k, own
        for k in range(first, first + count):
            out[k].weight = min(out[k].weight, norm(out[k].position - out[best].position))
    for k in range(first, first + count):
        out[k].gap, out[k].weight = math.inf if out[k].weight > 0 else out[k].gap, 1.0


@compiled
def keep(g: Geometry, count: int, n: Vector, radius_a: float, radius_b: float) -> None:
    """Emit the points found that lie within the margin, once the radii are put around the cores."""
    out, first, kept = g.outline, FOUND * g.outline_room, 0
    compliant, same = g.rules[g.rule].kind == COMPLIANT, (4 * _SAME * g.size) ** 2
    last = filled(math.inf)
    for k in range(first, first + count):
        position, gap = out[k].position, out[k].gap - radius_a - radius_b
        step, loop = position - last, position - out[first].position
        if (compliant or gap < g.margin) and not (kept and min(dot(step, step), dot(loop, loop)) < same):
            out[first + kept].position, out[first + kept].gap, last = position, gap, position
            kept += 1
    if compliant:
        _share(g, first, kept, n)
    elif kept > g.most_points:
        _thin_out(g, first, kept)
    for k in range(first, first + kept):
        if out[k].gap < g.margin:
            emit(g, out[k].position + n * (0.5 * (radius_a - radius_b)), n, out[k].gap, out[k].weight)


@compiled
def add_nearest(g: Geometry, count: int, position: Vector, gap: float, allowance: float) -> int:
    """Add the cores' nearest point, unless one of those found is as near."""
    out, first = g.outline, FOUND * g.outline_room
    for k in range(first, first + count):
        if out[k].gap < gap + allowance:
            return count
    out[first + count].position, out[first + count].gap = position, gap
    return count + 1


@compiled
def put_nearest(g: Geometry, count: int, position: Vector, gap: float) -> int:
    """The exact nearest point takes the place of those found around it, unless a flat stretch is as near."""
    out, first, kept = g.outline, FOUND * g.outline_room, 0
    around = 0.15 * min(g.parts[g.part_a].reach, g.parts[g.part_b].reach)
    for k in range(first, first + count):
        if out[k].gap < gap + 1e-11 * g.size and norm(out[k].position - position) > 1e-4 * around:
            return count
    for k in range(first, first + count):
        if norm(out[k].position - position) > around:
            out[first + kept].position, out[first + kept].gap = out[k].position, out[k].gap
            kept += 1
    out[first + kept].position, out[first + kept].gap = position, gap
    return kept + 1
