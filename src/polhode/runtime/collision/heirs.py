"""Knowing a point again when it has crossed a seam, and so belongs to another pair of parts."""

import math

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.table import Table
from polhode.runtime.core.vector import across, dot

_SAME_NORMAL = 0.8  # The cosine below which two points are not the same.


@inlined
def is_seamed(g: Geometry, key: int) -> bool:
    if key < 0 or not g.seams:
        return False
    of_parts = g.surfaces.of_parts
    return of_parts[key // g.part_count].is_seamed + of_parts[key % g.part_count].is_seamed > 0


@compiled
def kindred_keys(g: Geometry, key: int) -> tuple[int, int]:
    """The least and the greatest key that the same point may have had. The first rises with the key."""
    if key < 0 or not g.seams:
        return key, key
    first = last = key // g.part_count
    port = g.parts[first].port
    while first > 0 and g.parts[first - 1].port == port:
        first -= 1
    while last + 1 < g.moving_parts and g.parts[last + 1].port == port:
        last += 1
    return first * g.part_count, (last + 1) * g.part_count - 1


@compiled
def match_across_seams(g: Geometry, known: Table, count: int) -> None:
    """Pair each point of a seamed part anew, with the nearest known one of the same two ports."""
    first = 0
    for k in range(count):
        if is_seamed(g, known[k].key):
            known[k].heir, known[k].distance = -1, math.inf
    for k in range(g.point_count):
        q = g.points[k]
        if not is_seamed(g, q.key):
            continue
        low, high = kindred_keys(g, q.key)
        while first < count and known[first].key < low:
            first += 1
        i, best, least, q.match = first, -1, 0.25 * q.span * q.span, -1
        while i < count and known[i].key <= high:
            p = known[i]
            if p.a == q.a and p.b == q.b and dot(p.normal, q.normal) > _SAME_NORMAL and is_seamed(g, p.key):
                from_a, from_b = (
                    across(q.lever_a - p.lever_a, p.normal),
                    across(q.lever_b - p.lever_b, p.normal),
                )
                distance = min(dot(from_a, from_a), dot(from_b, from_b))
                best, least = (i, distance) if distance < least else (best, least)
            i += 1
        if best >= 0 and least < known[best].distance:
            p = known[best]
            if p.heir >= 0:
                g.points[p.heir].match = -1
            p.heir, p.distance, q.match = k, least, best
