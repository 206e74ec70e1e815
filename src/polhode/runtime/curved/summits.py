"""A solid's curves and its curved face against a facet of another part."""

import math

from polhode.runtime.collision.facets import LENGTHWISE
from polhode.runtime.collision.geometry import BOX, PLANE, SEGMENT, Geometry
from polhode.runtime.core.jit import compiled, inlined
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
from polhode.runtime.curved.depths import beyond_others, flat_normal, into_part, shares_of
from polhode.runtime.curved.facets import BALL, OF_SOLID, PLATE, TUBE, from_facet, within_facet
from polhode.runtime.curved.forms import surface_at
from polhode.runtime.curved.found import keep
from polhode.runtime.curved.paths import LEVEL, minimum_finder, normals_at, path_at, stride, take_curve
from polhode.runtime.curved.tables import BENT

_LEANING = (
    0.2  # By so much a normal may miss those of a curve's faces, as at the higher end of a line of contact.
)
_AT_A_RIM = 0.5  # Of an overlap: so much deeper in, what a rim overlaps is surely within the solid.
_MOST_AT_A_RIM = 0.002  # Of the scene's size.
FLAT = 1e-3  # In rad: a rim that is tilted by less stands on its feet.
_MOST_TILT = 0.5  # A fast wheel's margin is wide, but it would brake for feet that only roll down.
_ITERATIONS, _SETTLED = 40, 1e-9  # Of Newton's method; and of the grain, its last correction.
_DESCENTS = 4  # Of those, the steps downhill in search of a place where it can begin.
_PROBE = 1e-7  # Of the grain: the step of a difference.
_SHARP = (
    1e-10  # The least ratio of a minimum's two curvatures. With less it is a line, whose ends stand for it.
)
NESTLING = 0.5  # Of the least radius of a hollow: a ball that is larger may touch in several places.
# Of its radius: the cells that tell apart a round part's points on the walls of a steep hollow.
_NESTLED = 0.2
_LOOSE = 0.25  # A slope may come to zero within a cell, if it misses that at the corners by this share of its range.


@inlined
def lying_tilt(g: Geometry, reach: float) -> float:
    """The sine up to which a rim may come to lie on its feet within the margin."""
    return FLAT + min(g.margin / reach, _MOST_TILT)


@compiled
def _is_overlap(g: Geometry, p: Vector, inward: Vector, gap: float, normal: Vector) -> bool:
    """For a point behind the facet, which may just as well lie beyond the other part or within itself."""
    c, part, other = g.curved, g.parts[g.curved.own], g.parts[g.curved.other]
    if other.kind == PLANE:
        return True
    if other.kind == BOX and abs(largest(absolute(into_part(other, p)) - other.half) - gap) < c.near:
        return True
    foot = p - normal * gap + inward * min(-_AT_A_RIM * gap, _MOST_AT_A_RIM * g.size)
    return beyond_others(c, part, -1, -1, into_part(part, foot)) < 0


@compiled
def _try_point(g: Geometry, p: Vector, inward: Vector) -> None:
    """A point of the solid, and a direction into it. What only skims the facet's border passes by it."""
    c, (gap, normal) = g.curved, from_facet(g, p)
    if not gap < g.margin or (gap < -c.near and not _is_overlap(g, p, inward, gap, normal)):
        return
    within, depth = within_facet(g, p), max(-gap, 2 * c.near)
    is_over = within >= depth or c.keeps_nearest
    if within >= -c.near and (is_over or within_facet(g, p + inward * (3 * depth)) >= depth):
        keep(g, c.own, p - normal * (0.5 * gap), -normal, gap)


@inlined
def _is_behind_its_side(g: Geometry, tangent: Vector, normal: Vector) -> bool:
    """Whether the facet is the end of a capsule that lies across the curve, and whose side is nearer to that."""
    f, other = g.curved.facets[0], g.parts[g.curved.other]
    if f.kind != BALL or other.kind != SEGMENT:
        return False
    is_across = norm(cross(tangent, other.axes[2])) > LENGTHWISE * norm(tangent)
    return is_across and dot(normal, other.center - f.origin) > g.curved.near


@compiled
def _try_on_curve(g: Geometry, t: float, is_foot: bool) -> None:
    c, (p, tangent), part = g.curved, path_at(g, t), g.parts[g.curved.own]
    curve, (gap, normal) = c.curves[c.paths[0].curve], from_facet(g, p)
    if not gap < g.margin or _is_behind_its_side(g, tangent, normal):
        return
    first, second = normals_at(g, part, curve, t)
    if is_foot and curve.is_closed:
        is_facing = dot(normal, second) < 0 and norm(across(normal, second)) < lying_tilt(g, part.reach)
    else:
        one, two = shares_of(first, second, -dot(normal, first), -dot(normal, second))
        is_facing = min(one, two) >= (0.0 if c.facets[0].kind == BALL else -_LEANING)
    if is_facing:
        _try_point(g, p, (first + second) / -norm(first + second))


@inlined
def _slope_at(g: Geometry, t: float) -> float:
    p, tangent = path_at(g, t)
    return dot(from_facet(g, p)[1], tangent)


_minimum_between = minimum_finder(_slope_at)


@inlined
def _spare(g: Geometry, p: Vector, gap: float) -> float:
    """How far a point may go before it could be within the margin."""
    f = g.curved.facets[0]
    sure = gap * (g.curved.solids[g.parts[f.part].first_face].upright if f.kind == OF_SOLID else 1.0)
    return max(sure, norm(p - f.center) - f.reach) - g.margin


@compiled
def _try_curve(g: Geometry) -> None:
    path = g.curved.paths[0]
    t = falling = under = 0.0
    while True:
        p, tangent = path_at(g, t)
        gap, normal = from_facet(g, p)
        spare, slope = _spare(g, p, gap), dot(normal, tangent)
        step = stride(path, abs(gap), slope, 0.0)
        if spare > 2 * path.step * path.speed:
            under, step = 0.0, spare / path.speed - path.step
        elif abs(slope) > LEVEL:
            if slope > 0 and under:
                _try_on_curve(g, _minimum_between(g, falling, t, under, slope)[0], False)
            falling, under = t, min(slope, 0.0)
        if t >= path.length and not (path.is_closed and under and t < 2 * path.length):
            return
        t = t + step if t >= path.length else min(t + step, path.length)


@compiled
def _is_in_reach(g: Geometry, low: Vector, high: Vector) -> bool:
    """Whether the facet may touch a box in the solid's axes."""
    f, part = g.curved.facets[0], g.parts[g.curved.own]
    center = into_part(part, f.center)
    if norm(greater(greater(low - center, center - high), filled(0.0))) > f.reach + g.margin:
        return False
    if f.kind != PLATE:
        return True
    normal = part.axes @ f.axis
    middle = dot((low + high) * 0.5 - into_part(part, f.origin), normal) - f.radius
    spread = 0.5 * dot(absolute(normal), high - low)
    is_behind = middle + spread < -2 * part.reach and g.parts[g.curved.other].kind != PLANE
    return middle - spread < g.margin and not is_behind


@compiled
def try_curves(g: Geometry) -> None:
    c, solid = g.curved, g.curved.solids[g.parts[g.curved.own].first_face]
    for number in range(solid.first_curve, solid.first_curve + solid.curves):
        curve = c.curves[number]
        if _is_in_reach(g, curve.low, curve.high):
            take_curve(g, c.own, number, math.inf)
            _try_curve(g)
            for k in range(curve.feet if c.facets[0].kind == PLATE or not curve.is_closed else 0):
                _try_on_curve(g, c.knots[curve.first_foot + k], True)


@compiled
def _slopes(g: Geometry, curve: int, u: float, v: float) -> tuple[Vector, float]:
    """Those of the distance from the facet, by both parameters; and the spare room."""
    part = g.parts[g.curved.own]
    x, x_u, x_v, _, _, _ = surface_at(g.curved, part, curve, u, v)
    p = part.center + x @ part.axes
    gap, normal = from_facet(g, p)
    normal = part.axes @ normal
    return vector(dot(normal, x_u), dot(normal, x_v), 0.0), _spare(g, p, gap)


@compiled
def _try_summit(g: Geometry, curve: int, u: float, v: float) -> None:
    """Newton's method for a minimum of the distance from the facet. A ball takes any level point."""
    c, f, part = g.curved, g.curved.facets[0], g.parts[g.curved.own]
    solid, is_ball, is_settled = c.solids[part.first_face], c.facets[0].kind == BALL, False
    probe, start = _PROBE * solid.grain, vector(u, v, 0.0)
    for iteration in range(_ITERATIONS):
        x, x_u, x_v, x_uu, x_uv, x_vv = surface_at(c, part, curve, u, v)
        p = part.center + x @ part.axes
        gap, outward = from_facet(g, p)
        normal = part.axes @ outward
        if f.kind == OF_SOLID and gap < -c.solids[g.parts[f.part].first_face].grain:
            return  # It lies over a cap, or under a field.
        if is_settled:
            is_inside = beyond_others(c, part, BENT, BENT, x) <= c.near
            if is_inside and dot(normal, cross(x_u, x_v)) < 0:
                _try_point(g, p, outward)
            return
        turn_u = part.axes @ (from_facet(g, p + x_u @ part.axes * probe)[1] - outward) / probe
        turn_v = part.axes @ (from_facet(g, p + x_v @ part.axes * probe)[1] - outward) / probe
        uu, vv = dot(normal, x_uu) + dot(turn_u, x_u), dot(normal, x_vv) + dot(turn_v, x_v)
        uv, slope_u, slope_v = dot(normal, x_uv) + dot(turn_u, x_v), dot(normal, x_u), dot(normal, x_v)
        is_minimum = (
            uu > 0 and uu * vv - uv * uv > _SHARP * (uu + vv) ** 2 and (uu + vv) * solid.grain > LEVEL
        )
        if is_minimum:
            step = vector(uv * slope_v - vv * slope_u, uv * slope_u - uu * slope_v, 0.0) / (uu * vv - uv * uv)
        elif abs(slope_u) + abs(slope_v) > LEVEL and (is_ball or iteration < _DESCENTS):
            length = (
                gap + c.facets[0].radius if is_ball else 0.25 * solid.grain / (abs(slope_u) + abs(slope_v))
            )
            step = vector(slope_u, slope_v, 0.0) * -length
        elif is_ball:
            step = filled(0.0)
        else:
            return
        reach = norm(step) if solid.is_field else abs(step[0])  # A profile is straight the other way.
        step *= min(1.0, solid.grain / (reach or 1.0))
        u, v, is_settled = u + step[0], v + step[1], norm(step) < _SETTLED * solid.grain
        if abs(u - start[0]) > 3 * solid.grain or abs(v) > part.half[2 - solid.is_field] + solid.grain:
            return  # It is another cell's.
        if solid.is_field and abs(v - start[1]) > 3 * solid.grain:
            return


@compiled
def _try_row(g: Geometry, curve: int, u: float, end: float, width: float, low: float, high: float) -> None:
    """Cell by cell, each between `low` and `high` in v."""
    stretch = 1 / g.curved.solids[g.parts[g.curved.own].first_face].upright
    (first, spare_a), (second, spare_b) = _slopes(g, curve, u, low), _slopes(g, curve, u, high)
    while u < end:
        room = 0.5 * ((spare_a + spare_b) / stretch - (high - low))
        step = min(max(room, width), end - u)
        (third, spare_a), (fourth, spare_b) = (
            _slopes(g, curve, u + step, low),
            _slopes(g, curve, u + step, high),
        )
        least = lesser(lesser(first, second), lesser(third, fourth))
        most = greater(greater(first, second), greater(third, fourth))
        missed = greater(least, -most) - (most - least) * _LOOSE
        if room < width and largest(missed) <= 0 and largest(most - least) > LEVEL:
            _try_summit(g, curve, u + 0.5 * step, 0.5 * (low + high))
        first, second, u = third, fourth, u + step if u + step < end - LEVEL * width else end


@compiled
def _may_face(g: Geometry, up: Vector, upright: float) -> bool:
    """Whether some normal of the facet points down as steeply as a field's all point up."""
    f = g.curved.facets[0]
    if f.kind == OF_SOLID and f.face != BENT:
        return dot(flat_normal(f.face) @ g.parts[f.part].axes, up) < LEVEL - upright
    if f.kind == OF_SOLID and not g.curved.solids[g.parts[f.part].first_face].is_field:
        return norm(across(up, g.parts[f.part].axes[2])) > upright - LEVEL
    if f.kind == TUBE:
        return norm(across(up, f.axis)) > upright - LEVEL
    return f.kind != PLATE or dot(f.axis, up) < LEVEL - upright


@compiled
def try_surface(g: Geometry) -> None:
    c, f, part = g.curved, g.curved.facets[0], g.parts[g.curved.own]
    solid, center, reach = c.solids[part.first_face], into_part(part, f.center), f.reach + g.margin
    low, high = greater(center - filled(reach), -part.half), lesser(center + filled(reach), part.half)
    if not _is_in_reach(g, -part.half, part.half):
        return
    if solid.is_field:
        if not _may_face(g, part.axes[2], solid.upright):
            return
        width = solid.grain
        if (f.kind == BALL or f.kind == TUBE) and f.radius + g.margin > NESTLING * solid.hollow:
            width = min(width, _NESTLED * (f.radius + g.margin))
        rows = int((high[1] - low[1]) / width) + 1
        height = (high[1] - low[1]) / rows
        for k in range(rows):
            _try_row(g, 0, low[0], high[0], width, low[1] + k * height, low[1] + (k + 1) * height)
    elif f.kind != PLATE and not (f.kind == OF_SOLID and f.face != BENT):  # A wall meets a plane in a line.
        for curve in range(solid.first_curve, solid.first_curve + solid.curves, 2):
            _try_row(g, curve, 0.0, c.curves[curve].length, solid.grain, low[2], high[2])
