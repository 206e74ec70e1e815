"""The corners and edges of another part against a solid.

Along an edge the distance from the solid is least where its slope turns, or at a kink, where another face takes over.
"""

import math

from polhode.runtime.collision.features import support
from polhode.runtime.collision.geometry import CURVED, MESH, Geometry
from polhode.runtime.collision.patches import rise_beside
from polhode.runtime.collision.touching import LEEWAY
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, absolute, cross, dot, filled, largest, norm
from polhode.runtime.curved.depths import beyond_others, from_face, has_face, into_part, level, shares_of
from polhode.runtime.curved.found import keep
from polhode.runtime.curved.paths import LEVEL, minimum_finder, path_at, stride
from polhode.runtime.curved.tables import BENT

_HALVINGS, _POLISHES = 8, 4  # For a kink.
_LEANING = 0.1  # The slope by which an edge may lean away from a face, and yet have a point where it crosses the rim.
_LYING = 0.7  # The cosine from which a rim lies on a face, and does not stand on it.
_OVERHANG = 0.02  # The slope by which its own part may stand out beyond that point.


@compiled
def _behind(g: Geometry, p: Vector, normal: Vector) -> float:
    """How far the other part goes on from its point p against a normal."""
    other = g.parts[g.curved.other]
    if other.kind == MESH:
        return rise_beside(g.surfaces, g.surfaces.summits[g.curved.summit], other.axes @ -normal)
    if other.kind != CURVED:
        return max(dot(p - support(g, other, -normal, 0.0), normal), 0.0)
    height, slope = into_part(other, p)[2], dot(other.axes[2], normal)  # Only its way along z is sure.
    above = 0.0 if g.curved.solids[other.first_face].is_field else other.half[2] - height
    return max(-slope * above, slope * (height + other.half[2]), 0.0)


@compiled
def look(g: Geometry, p: Vector) -> tuple[int, float, Vector, bool]:
    """The face that p is farthest outside, its distance and the normal; and whether those are from an edge.

    Where it is outside none, the face is that by which its part would be out soonest. Flush faces then do not count.
    """
    c, part = g.curved, g.parts[g.curved.own]
    local, face, faces = into_part(part, p), BENT, c.solids[part.first_face].faces
    first, normal = from_face(c, part, BENT, local)
    bent, bent_normal, second, beside = first, normal, -math.inf, filled(0.0)
    for k in range(1, faces):
        height, own = from_face(c, part, k, local)
        if has_face(c, part, k) and height > first:
            face, first, normal, second, beside = k, height, own, first, normal
        elif has_face(c, part, k) and height > second:
            second, beside = height, own
    if first > c.near:
        one, two = shares_of(normal, beside, first, second)
        way = normal * one + beside * two
        if one > 0 and two > 0 and abs(dot(normal, beside)) < 1:
            return face, norm(way), way @ part.axes / norm(way), True
    elif first - _behind(g, p, normal @ part.axes) < second:
        best = -math.inf
        for k in range(faces):
            height, own = (bent, bent_normal) if k == BENT else from_face(c, part, k, local)
            score = height - _behind(g, p, own @ part.axes)
            if has_face(c, part, k) and score > best:
                face, first, normal, best = k, height, own, score
    return face, first, normal @ part.axes, False


@compiled
def _glides_on(g: Geometry, face: int, p: Vector, tangent: Vector) -> bool:
    """Whether its part lies in the plane of another face, and so would pass over this one."""
    c, part = g.curved, g.parts[g.curved.own]
    for k in range(0 if c.keeps_nearest else c.solids[part.first_face].faces):
        if k == face or not has_face(c, part, k):
            continue
        height, normal = from_face(c, part, k, into_part(part, p))
        is_flush = max(abs(height), abs(dot(tangent, normal @ part.axes)) * g.size) <= c.near
        if is_flush and _behind(g, p, normal @ part.axes) <= c.near:
            return True
    return False


@compiled
def _slips_off(g: Geometry, face: int, p: Vector, normal: Vector, gap: float) -> bool:
    """Whether its part hangs over the face's rim. The point then comes down to the face only as it leaves it."""
    c, part = g.curved, g.parts[g.curved.own]
    room = 2 * g.margin + c.near
    behind = 0.0 if c.keeps_nearest or gap < -c.near else _behind(g, p, normal)
    if behind > room:
        return beyond_others(c, part, face, face, into_part(part, p)) > -room
    if not c.looks_ahead or min(behind, gap) <= c.near:
        return False
    a, b = g.ports[part.port], g.ports[g.parts[c.other].port]
    velocity = b.v + cross(b.w, p - b.position) - a.v - cross(a.w, p - a.position)
    if dot(velocity, normal) >= 0:
        return False
    later = p + velocity * min(LEEWAY * gap / -dot(velocity, normal), g.margin / norm(velocity))
    return beyond_others(c, part, face, face, into_part(part, later)) > 0


@compiled
def clearance(g: Geometry, p: Vector) -> float:
    """At most the distance from the solid."""
    part = g.parts[g.curved.own]
    local = into_part(part, p)
    return max(largest(absolute(local) - part.half), level(g.curved, part, local))


@compiled
def try_point(g: Geometry, p: Vector, tangent: Vector) -> None:
    """With the tangent of the edge that it lies on, or zero."""
    if clearance(g, p) < g.margin:
        face, gap, normal, _ = look(g, p)
        if not (_glides_on(g, face, p, tangent) or _slips_off(g, face, p, normal, gap)):
            keep(g, g.curved.own, p - normal * (0.5 * gap), normal, gap)


@inlined
def try_corner(g: Geometry, p: Vector) -> None:
    try_point(g, p, filled(0.0))


@inlined
def _sample(g: Geometry, t: float) -> tuple[int, float]:
    p, tangent = path_at(g, t)
    face, _, normal, _ = look(g, p)
    return face, dot(normal, tangent)


@compiled
def _try_crossing(g: Geometry, face_a: int, face_b: int, t: float) -> bool:
    """Where the edge passes that between two faces, near t. The normal is the blend of theirs that is across it.

    True if the distance is least there, and not a little farther on.
    """
    c, part = g.curved, g.parts[g.curved.own]
    p = normal_a = normal_b = filled(0.0)
    height_a = height_b = slope_a = slope_b = 0.0
    for _ in range(_POLISHES):
        p, tangent = path_at(g, t)
        local, tangent = into_part(part, p), part.axes @ tangent
        (height_a, normal_a), (height_b, normal_b) = (
            from_face(c, part, face_a, local),
            from_face(c, part, face_b, local),
        )
        slope_a, slope_b = dot(normal_a, tangent), dot(normal_b, tangent)
        if not slope_b - slope_a > LEVEL:
            return False
        t += (height_a - height_b) / (slope_b - slope_a)
    path, share = c.paths[0], slope_b / (slope_b - slope_a)
    if min(slope_b, -slope_a) < -_LEANING or not (path.is_closed or 0 <= t <= path.length):
        return False
    share = min(max(share, 0.0), 1.0)
    blend = normal_a * share + normal_b * (1 - share)
    normal, gap = blend @ part.axes / norm(blend), (height_a * share + height_b * (1 - share)) / norm(blend)
    if path.is_closed and min(slope_b, -slope_a) < 0 and abs(dot(g.parts[c.other].axes[2], normal)) < _LYING:
        return False  # A wheel would brake for this point, which only rolls down to the face.
    is_there = abs(height_a - height_b) < c.near and not (c.keeps_nearest and gap > c.near)
    if not is_there or beyond_others(c, part, face_a, face_b, into_part(part, p)) > max(gap, 0.0) + c.near:
        return False
    if _behind(g, p, normal) > _OVERHANG * min(g.parts[c.other].reach, part.reach) + c.near:
        return False
    face = face_a if share > 0.5 else face_b
    if not _glides_on(g, face, p, path_at(g, t)[1]):
        keep(g, c.own, p - normal * (0.5 * gap), normal, gap)
    return min(slope_b, -slope_a) >= 0


@compiled
def _try_kinks(g: Geometry, low: float, face: int, end: float, last_face: int) -> bool:
    found = False
    for _ in range(g.curved.solids[g.parts[g.curved.own].first_face].faces):
        if face == last_face:
            break
        high, next_face = end, last_face
        for _ in range(_HALVINGS):
            middle = 0.5 * (low + high)
            own = _sample(g, middle)[0]
            low, high, next_face = (middle, high, next_face) if own == face else (low, middle, own)
        found |= _try_crossing(g, face, next_face, 0.5 * (low + high))
        low, face = high, next_face
    return found


@inlined
def _slope_at(g: Geometry, t: float) -> float:
    return _sample(g, t)[1]


_minimum_between = minimum_finder(_slope_at)


@compiled
def _try_minimum(g: Geometry, low: float, high: float, under: float, over: float) -> None:
    t, slope = _minimum_between(g, low, high, under, over)
    if abs(slope) < LEVEL**0.5:  # Or else it is a kink.
        p, tangent = path_at(g, t)
        try_point(g, p, tangent)


@compiled
def try_edge(g: Geometry) -> None:
    """The path in hand, without its ends."""
    c, path = g.curved, g.curved.paths[0]
    t = before = falling = under = 0.0
    face = -1  # While the last look was from afar.
    while True:
        p, tangent = path_at(g, t)
        spare = clearance(g, p) - g.margin
        if spare > 2 * path.step * path.speed:
            face, under, step = -1, 0.0, spare / path.speed - path.step
        else:
            was, (face, gap, normal, _) = face, look(g, p)
            slope = dot(normal, tangent)
            step = stride(path, gap, slope, c.solids[g.parts[c.own].first_face].bend)
            if was >= 0 and was != face and _try_kinks(g, before, was, t, face) and not c.keeps_nearest:
                under = 0.0
            if slope > LEVEL and under:
                _try_minimum(g, falling, t, under, slope)
            if abs(slope) > LEVEL:
                falling, under = t, min(slope, 0.0)
        if t >= path.length and not (path.is_closed and under and t < 2 * path.length):
            return
        before, t = t, t + step if t >= path.length else min(t + step, path.length)
