"""A sphere, a capsule, a rod or a cylinder as b, against a mesh. On a patch it has the same points as on a plane."""

import math

from polhode.runtime.collision.facets import (
    CLEAR,
    LENGTHWISE,
    NEAR,
    PARALLEL,
    SHEET_DEPTH,
    TOUCHING,
    is_leaf,
    is_turned_away,
    summit_at,
)
from polhode.runtime.collision.features import CAP_CORNERS, feature
from polhode.runtime.collision.geometry import CYLINDER, SEGMENT, SKIN, SPHERE, TRIANGLE, Geometry
from polhode.runtime.collision.hits import add, note_overlap
from polhode.runtime.collision.patches import inset
from polhode.runtime.collision.surfaces import Bough, Edge, Patch, Surfaces, View
from polhode.runtime.collision.touching import (
    NO_CORNER,
    ROUND,
    crosses,
    face_at,
    glances,
    half_along,
    has_sunk,
    is_exposed,
    is_lowest,
    is_summit,
    note_piercing,
    on_patch,
)
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.vector import (
    Vector,
    absolute,
    across,
    cross,
    dot,
    greater,
    largest,
    lesser,
    norm,
    of_rows,
    vector,
)

_SQUARE = 1e-4  # In rad: the search for nearest points is only so exact on a round edge.
_LINED = 1 - 1e-4  # The cosine from which a face runs along a cylinder, as the wall of its hole does.


@inlined
def radius_against(g: Geometry, mesh: int, part: int) -> float:
    """A rod and a sheet could not tell on which side of each other they lie."""
    b = g.parts[part]
    is_thin = b.kind == SEGMENT and not (b.radius or g.surfaces.of_parts[mesh].is_closed)
    return 2 * SKIN * min(g.parts[mesh].reach, b.reach) if is_thin else b.radius


@inlined
def _on_axis(view: View, point: Vector) -> Vector:
    return view.shift + view.axis * min(max(dot(point - view.shift, view.axis), -view.length), view.length)


@inlined
def _nearness(g: Geometry, view: View, bough: Bough, radius: float) -> int:
    m, axes, between = g.surfaces, bough.axes, view.shift - bough.center
    extent = vector(half_along(view, axes[0]), half_along(view, axes[1]), half_along(view, axes[2]))
    gap = largest(absolute(axes @ between) - bough.half - extent) - radius
    if gap > g.margin:
        return CLEAR
    way = _on_axis(view, bough.center) - bough.center
    near = bough.center + lesser(greater(axes @ way, -bough.half), bough.half) @ axes
    n = _on_axis(view, near) - near
    for _ in range(2 if view.girth else 1):
        if dot(n, n) > 0:
            n = n / math.copysign(norm(n), dot(n, between))
            gap = max(
                gap, dot(between, n) - dot(absolute(axes @ n), bough.half) - half_along(view, n) - radius
            )
        n = view.axis
    if gap > g.margin or gap <= m.allowance:
        return CLEAR if gap > g.margin else TOUCHING
    return CLEAR if is_turned_away(m, bough, between, bough.radius + view.length + view.girth) else NEAR


@compiled
def _goes_round(m: Surfaces, patch: Patch, center: Vector, point: Vector) -> bool:
    """Whether the way from b's centre to its point passes a sheet's plane beyond the border."""
    way = point - center
    crossing = center + way * ((patch.height - dot(center, patch.normal)) / dot(way, patch.normal))
    within, side = inset(m, patch.first_side, patch.sides, crossing)
    return within < -m.flush and side >= 0 and norm(m.sides[side].beyond) == 0


@compiled
def _on_patch(g: Geometry, view: View, number: int, radius: float) -> None:
    m, a, b = g.surfaces, g.parts[view.a], g.parts[view.b]
    patch, is_closed = m.patches[number], m.of_parts[view.a].is_closed
    n = patch.normal if is_closed or dot(view.shift, patch.normal) > patch.height else -patch.normal
    depth = max(min(view.length, view.girth), SHEET_DEPTH * g.slop, 2 * m.allowance)
    count = 1 if b.kind == SPHERE else feature(g, b, -(n @ a.axes), 0)
    for k in range(count):
        point = view.shift if b.kind == SPHERE else a.axes @ (g.outline[k].position - a.center)
        height = dot(point - patch.normal * patch.height, n)
        # A capsule's end that is well through a sheet's plane lies over its other side.
        is_through = radius > 0 and not is_closed and height < -max(0.5 * radius, depth)
        if not (radius or is_closed) and height < -m.flush:
            is_through = _goes_round(m, patch, view.shift, point)
        own, height = (-n, -height) if is_through else (n, height)
        # The end of what hangs over an edge comes down to the face only as it leaves it.
        if not radius and height > -m.flush and not is_lowest(m, view, ROUND, point, own, 2 * m.tilt):
            continue
        if on_patch(g, view, number, ROUND, point, own, radius, depth):
            add(g, view, point - own * height, own, height - radius, 1 / count)
    reach = view.axis * math.copysign(view.length, dot(view.axis, n))
    if view.girth and norm(across(n, view.axis)) > PARALLEL:
        reach += across(n, view.axis) * (view.girth / norm(across(n, view.axis)))
    note_piercing(g, view, number, view.shift - reach, view.shift + reach, radius)


@compiled
def _around(
    g: Geometry, view: View, edge: Edge, summit: int, on_a: Vector, core: Vector, radius: float
) -> None:
    """A point of the edge, against the radius round a point of b's axis."""
    m, distance = g.surfaces, norm(core - on_a)
    if summit >= 0 and m.flush < distance < radius + g.margin:
        n = (core - on_a) / distance
        if is_summit(m, summit, n, 0.0) and is_exposed(m, edge, on_a):
            add(g, view, on_a, n, distance - radius, 0.5 if view.length else 1.0)


@compiled
def _across_axis(g: Geometry, view: View, edge: Edge, radius: float) -> None:
    """Where the edge and b's axis are nearest, if that is within both."""
    m, n, between = g.surfaces, cross(edge.along, view.axis), view.shift - edge.start
    square = dot(n, n)
    s, t = dot(cross(between, view.axis), n) / square, dot(cross(between, edge.along), n) / square
    if square < PARALLEL * PARALLEL or not min(s, edge.length - s, view.length - abs(t)) > -m.flush:
        return
    on_a, is_closed = edge.start + edge.along * s, m.of_parts[view.a].is_closed
    n = n / math.copysign(math.sqrt(square), dot(n, m.summits[edge.summit].outward if is_closed else between))
    height, end = dot(between, n), view.axis * view.length
    if height - radius >= g.margin or not (is_summit(m, edge.summit, n, 0.0) and is_exposed(m, edge, on_a)):
        return
    if (not radius or height < 0) and not crosses(
        g, view, edge, view.shift - end, view.shift + end, n, height
    ):
        return
    if height >= -m.flush or has_sunk(g, view, NO_CORNER, edge.summit, on_a + n * height, n, -height):
        add(g, view, on_a, n, height - radius, 0.5)


@compiled
def _edge_on_capsule(g: Geometry, view: View, edge: Edge, radius: float) -> None:
    m = g.surfaces
    # An end that points away from the edge lies behind the rest of the capsule. Only one that lies along the edge
    # can come down on it.
    lean = 2 * m.tilt if norm(cross(edge.along, view.axis)) < LENGTHWISE else 0.0
    for end in range(2 if view.length else 1):
        core = view.shift + view.axis * (view.length if end else -view.length)
        along = dot(core - edge.start, edge.along)
        on_a = edge.start + edge.along * min(max(along, 0.0), edge.length)
        away = dot(core - on_a, view.axis) * (1.0 if end else -1.0)
        if not view.length or away <= lean * norm(core - on_a):
            _around(g, view, edge, summit_at(m, edge, along), on_a, core, radius)
    for end in range(2 if view.length else 0):
        tip, point = edge.last_tip if end else edge.first_tip, edge.start + edge.along * (edge.length * end)
        if abs(dot(point - view.shift, view.axis)) < view.length:
            _around(g, view, edge, tip, point, _on_axis(view, point), radius)
    if view.length:
        _across_axis(g, view, edge, radius)


@compiled
def _tip_on_cylinder(g: Geometry, view: View, tip: int) -> None:
    m = g.surfaces
    point = m.summits[tip].position
    along, spoke = dot(point - view.shift, view.axis), across(point - view.shift, view.axis)
    cap, side = abs(along) - view.length, norm(spoke) - view.girth
    to_cap, to_side = view.axis * math.copysign(1.0, -along), spoke / -max(norm(spoke), m.flush)
    n, gap = (to_cap, cap) if cap > side else (to_side, side)
    if min(cap, side) > m.flush:
        gap = math.hypot(cap, side)
        n = (to_cap * cap + to_side * side) / gap
    if gap < g.margin and is_summit(m, tip, n, m.tilt):
        add(g, view, point, n, gap, 0.25)
    elif gap < -m.flush:
        note_overlap(g, view, point, n, gap, -gap)


@compiled
def _meets_only_the_side(g: Geometry, view: View, edge: Edge) -> bool:
    m, between = g.surfaces, edge.start - view.shift
    first = dot(between, view.axis)
    last = first + dot(edge.along, view.axis) * edge.length
    spoke, step = across(between, view.axis), across(edge.along, view.axis)
    nearest = spoke + step * min(max(-dot(spoke, step) / (dot(step, step) + 1e-300), 0.0), edge.length)
    is_inside = max(abs(first), abs(last)) < view.length - max(view.girth - norm(nearest), 0.0) - m.flush
    for k in range(m.summits[edge.summit].first, m.summits[edge.summit].first + 2):
        is_inside |= (
            first * last > 0 and dot(m.spokes[k].direction, view.axis) * math.copysign(1.0, -first) > _LINED
        )
    return is_inside


@compiled
def _edge_on_rim(g: Geometry, view: View, edge: Edge) -> None:
    """The edge stands in as a convex part. Of its points, those are true that its two faces leave free."""
    m, a, line, first = g.surfaces, g.parts[view.a], g.parts[g.part_count], g.point_count
    wing = m.spokes[m.summits[edge.summit].first].direction
    line.kind, line.port, line.reach, line.radius = SEGMENT, a.port, g.parts[view.b].reach, 0.0
    line.center, line.half = (
        a.center + (edge.start + edge.along * (0.5 * edge.length)) @ a.axes,
        vector(0.0, 0.0, 0.5 * edge.length),
    )
    line.axes, g.part_a = of_rows(wing, cross(edge.along, wing), edge.along) @ a.axes, g.part_count
    enter(g.convex, g, 0)
    last, g.point_count, g.part_a, line.kind = g.point_count, first, view.a, TRIANGLE
    for k in range(first, last):
        n, gap = a.axes @ g.points[k].normal, g.points[k].gap
        on_a = a.axes @ (g.points[k].position - a.center) - n * (0.5 * gap)
        if not is_exposed(m, edge, on_a):
            continue
        is_true, proven = abs(dot(n, edge.along)) < _SQUARE and is_summit(m, edge.summit, n, _SQUARE), -gap
        for side in range(2):
            over = face_at(m, edge, side, n)
            lowest = dot(view.shift - edge.start, over) - half_along(view, over)
            is_true &= not (abs(lowest) < m.flush + m.allowance and glances(g, view, on_a, n, over))
            proven = min(proven, -lowest)  # Along an inexact normal, what only touches seems to overlap.
        if is_true:
            add(g, view, on_a, n, gap, 3 / CAP_CORNERS)
        elif proven > m.flush:
            note_overlap(g, view, on_a, n, gap, proven)


@compiled
def _edge_on_cylinder(g: Geometry, view: View, edge: Edge) -> None:
    for end in range(2):
        if (tip := edge.last_tip if end else edge.first_tip) >= 0:
            _tip_on_cylinder(g, view, tip)
    if _meets_only_the_side(g, view, edge):
        _across_axis(g, view, edge, view.girth)
    else:
        _edge_on_rim(g, view, edge)


@compiled
def seek_round(g: Geometry) -> None:
    m, b = g.surfaces, g.parts[g.part_b]
    view, radius = m.views[0], radius_against(g, g.part_a, g.part_b)
    view.axis, view.length, view.girth = vector(0.0, 0.0, 1.0), b.half[2], b.half[0]
    if b.kind != SPHERE:
        view.axis = view.turn.T[2]
    for tree in range(2):
        k = m.of_parts[view.a].edge_root if tree else m.of_parts[view.a].patch_root
        end = k + 2 * m.boughs[k].count - 1 if k >= 0 else k
        while k < end:
            bough = m.boughs[k]
            nearness, m.visits = _nearness(g, view, bough, radius), m.visits + 1
            if nearness != CLEAR and not is_leaf(bough, nearness):
                k += 1
                continue
            k += 2 * bough.count - 1
            if nearness == CLEAR:
                continue
            if not tree:
                _on_patch(g, view, bough.first, radius)
            elif b.kind == CYLINDER:
                _edge_on_cylinder(g, view, m.edges[bough.first])
            else:
                _edge_on_capsule(g, view, m.edges[bough.first], radius)
