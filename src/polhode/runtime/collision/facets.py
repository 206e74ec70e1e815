"""Two surfaces of flat faces: corners against patches, and edges against edges, each within its cone of normals."""

import math

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.hits import add
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.surfaces import Bough, Edge, Surfaces, View
from polhode.runtime.collision.touching import (
    NO_CORNER,
    crosses,
    has_sunk,
    is_exposed,
    is_summit,
    note_piercing,
    on_patch,
)
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, absolute, across, cross, dot, largest, norm, of_rows, vector

CLEAR, NEAR, TOUCHING = range(3)  # How a bough lies to the other part.
PARALLEL = 1e-6  # The sine below which two edges have no crossing.
LENGTHWISE = 0.2  # The sine below which a capsule lies along an edge, and not across it.
_LEANING = 0.01  # In rad: what a flush overlap lets a short edge lean out of its cone.
_SAGGING = 0.1  # The slope at which a compliant corner still bears, though one on the next part lies deeper.
_CHORD = 1.42  # Of a unit vector, for each sine by which it turns, up to a right angle.
SHEET_DEPTH = 4.0  # In slops: how far a time step may take one sheet through another.


@inlined
def is_leaf(bough: Bough, nearness: int) -> bool:
    """A narrow strip of a fine mesh has one item that stands in for it while nothing touches it."""
    return bough.count == 1 or (nearness == NEAR and bough.first >= 0)


@inlined
def is_turned_away(m: Surfaces, bough: Bough, way: Vector, reach: float) -> bool:
    """Whether none of its normals leads to a place that lies about this way from it, give or take `reach`."""
    length = norm(way)
    return (
        length > reach and norm(way / length - bough.facing) > bough.spread + m.tilt + _CHORD * reach / length
    )


@inlined
def _nearness(g: Geometry, view: View, x: Bough, y: Bough, is_of_edges: bool) -> int:
    """Patches that touch are visited even if they face away, as they may be pierced."""
    m = g.surfaces
    way, reach, pad = (
        view.turn @ y.center + view.shift - x.center,
        x.radius + y.radius,
        g.margin + 2 * m.allowance,
    )
    if dot(way, way) > (reach + pad) ** 2:
        return CLEAR
    opposed = x.facing + view.turn @ y.facing
    is_averted = dot(opposed, opposed) > (x.spread + y.spread + 2 * m.tilt + _LEANING) ** 2
    if is_averted and is_of_edges and m.allowance == m.flush:
        return CLEAR
    axes = y.axes @ view.turn.T
    turn = axes @ x.axes.T
    spread = of_rows(absolute(turn[0]), absolute(turn[1]), absolute(turn[2]))
    gap = max(
        largest(absolute(x.axes @ way) - x.half - y.half @ spread),
        largest(absolute(axes @ way) - y.half - spread @ x.half),
    )
    if gap > pad or gap <= 2 * m.allowance:
        return CLEAR if gap > pad else TOUCHING
    if is_averted:
        return CLEAR
    return (
        CLEAR if is_turned_away(m, x, way, reach) or is_turned_away(m, y, -(way @ view.turn), reach) else NEAR
    )


@compiled
def _flattest(m: Surfaces, number: int, n: Vector, skipped: int) -> int:
    """The spoke that is most nearly across the normal."""
    summit, best, least = m.summits[number], -1, math.inf
    for k in range(summit.first, summit.first + summit.count):
        slope = abs(dot(m.spokes[k].direction, n))
        best, least = (k, slope) if slope < least and k != skipped else (best, least)
    return best


@inlined
def _angle(x: Vector, y: Vector) -> float:
    return math.atan2(norm(cross(x, y)), dot(x, y))


@compiled
def corner_share(g: Geometry, number: int, n: Vector) -> float:
    """Of a compliant pair's stiffness: the angle by which the outline of what bears turns there."""
    m = g.surfaces
    if g.rules[g.rule].kind != COMPLIANT:
        return 1.0
    first = _flattest(m, number, n, -1)
    angle = _angle(m.spokes[first].direction, m.spokes[_flattest(m, number, n, first)].direction)
    return 0.5 - angle / (2 * math.pi)


@compiled
def _steepest(m: Surfaces, number: int, outward: Vector) -> float:
    summit, most = m.summits[number], -1.0
    for k in range(summit.first, summit.first + summit.count):
        most = max(most, dot(m.spokes[k].direction, outward))
    return most


@inlined
def _corner_slope(g: Geometry) -> float:
    return max(g.surfaces.tilt, _SAGGING) if g.rules[g.rule].kind == COMPLIANT else g.surfaces.tilt


@inlined
def _sheet_depth(g: Geometry, view: View) -> float:
    """What lies farther behind a sheet is on its other side, unless the two have been found to cross."""
    m = g.surfaces
    thickness = max(m.of_parts[view.a].thickness, m.of_parts[view.b].thickness)
    return max(thickness or SHEET_DEPTH * g.slop, 2 * m.allowance)


@compiled
def _edge_on_patch(g: Geometry, view: View, number: int, edge: Edge) -> None:
    m = g.surfaces
    p, normal = view.turn @ edge.start + view.shift, m.patches[number].normal
    q = p + (view.turn @ edge.along) * edge.length
    for end in range(2):
        tip, point, n, own = (
            edge.last_tip if end else edge.first_tip,
            q if end else p,
            normal,
            normal @ view.turn,
        )
        if tip < 0:
            continue
        if not m.of_parts[view.a].is_closed and _steepest(m, tip, own) < _steepest(m, tip, -own):
            n, own = -n, -own
        if is_summit(m, tip, -own, _corner_slope(g)) and on_patch(
            g, view, number, tip, point, n, 0.0, _sheet_depth(g, view)
        ):
            gap = dot(point - normal * m.patches[number].height, n)
            add(g, view, point - n * gap, n, gap, corner_share(g, tip, own))
    note_piercing(g, view, number, p, q, 0.0)


@inlined
def summit_at(m: Surfaces, edge: Edge, along: float) -> int:
    """That of the point of the edge which is nearest to this place on its line; -1 if another edge has it."""
    return (
        edge.first_tip
        if along < -m.flush
        else edge.last_tip
        if along > edge.length + m.flush
        else edge.summit
    )


@compiled
def _tips_near_edge(g: Geometry, view: View, edge: Edge, other: Edge) -> None:
    """A corner never bears on an edge or a corner, but it may be the nearest point while they are apart."""
    m = g.surfaces
    for end in range(2):
        tip = other.last_tip if end else other.first_tip
        if tip < 0:
            continue
        point = view.turn @ m.summits[tip].position + view.shift
        along = dot(point - edge.start, edge.along)
        summit, on_a = summit_at(m, edge, along), edge.start + edge.along * min(max(along, 0.0), edge.length)
        gap = norm(point - on_a)
        if summit < 0 or not m.flush + m.allowance < gap < g.margin:
            continue
        n = (point - on_a) / gap
        is_nearest = is_summit(m, summit, n, 0.0) and is_summit(m, tip, -(n @ view.turn), 0.0)
        if is_nearest and is_exposed(m, edge, on_a) and crosses(g, view, edge, point, point, n, gap):
            add(g, view, on_a, n, gap, 0.0)


@compiled
def _edges_cross(g: Geometry, a: Edge, b: Edge) -> None:
    m = g.surfaces
    view, back = m.views[0], m.views[1]
    start, along = view.turn @ b.start + view.shift, view.turn @ b.along
    n, between = cross(a.along, along), start - a.start
    square = dot(n, n)
    s, t = dot(cross(between, along), n) / square, dot(cross(between, a.along), n) / square
    if square < PARALLEL * PARALLEL or not min(s, t, a.length - s, b.length - t) > -m.flush:
        return
    outward = m.summits[a.summit].outward - view.turn @ m.summits[b.summit].outward
    n = n / math.copysign(math.sqrt(square), dot(n, outward))
    gap, own = dot(between, n), -(n @ view.turn)
    if gap >= g.margin or not (is_summit(m, a.summit, n, m.tilt) and is_summit(m, b.summit, own, m.tilt)):
        return
    on_a, on_b = a.start + a.along * s, b.start + b.along * t
    p = back.turn @ a.start + back.shift
    if not (
        is_exposed(m, a, on_a)
        and is_exposed(m, b, on_b)
        and crosses(g, view, a, start, start + along * b.length, n, gap)
        and crosses(g, back, b, p, p + (back.turn @ a.along) * a.length, own, gap)
    ):
        return
    if gap < -m.flush and not (
        (m.of_parts[view.a].is_closed & m.of_parts[view.b].is_closed or -gap < _sheet_depth(g, view))
        and has_sunk(g, view, NO_CORNER, a.summit, on_a + n * gap, n, -gap)
        and has_sunk(g, back, NO_CORNER, b.summit, on_b + own * gap, own, -gap)
    ):
        return
    wing_a, wing_b = m.spokes[_flattest(m, a.summit, n, -1)], m.spokes[_flattest(m, b.summit, own, -1)]
    share = _angle(across(wing_a.direction, n), across(view.turn @ wing_b.direction, n)) / (2 * math.pi)
    add(g, view, on_a, n, gap, share)


@compiled
def _walk(g: Geometry, view: View, root: int, is_of_edges: bool) -> None:
    """Both trees at once: a's from this root, and that of b's edges."""
    m = g.surfaces
    stack, depth = m.stack, 1
    stack[0, 0], stack[0, 1] = root, m.of_parts[view.b].edge_root
    while depth:
        depth, m.visits = depth - 1, m.visits + 1
        i, j = stack[depth, 0], stack[depth, 1]
        x, y = m.boughs[i], m.boughs[j]
        nearness = _nearness(g, view, x, y, is_of_edges)
        if nearness == CLEAR:
            continue
        if not (is_leaf(x, nearness) and is_leaf(y, nearness)):
            if is_leaf(y, nearness) or (not is_leaf(x, nearness) and x.radius > y.radius):
                stack[depth, 0], stack[depth + 1, 0], stack[depth + 1, 1] = i + 2 * (x.count // 2), i + 1, j
            else:
                stack[depth, 1], stack[depth + 1, 1], stack[depth + 1, 0] = j + 2 * (y.count // 2), j + 1, i
            depth += 2
        elif is_of_edges:
            _edges_cross(g, m.edges[x.first], m.edges[y.first])
            _tips_near_edge(g, view, m.edges[x.first], m.edges[y.first])
            _tips_near_edge(g, m.views[1], m.edges[y.first], m.edges[x.first])
        else:
            _edge_on_patch(g, view, x.first, m.edges[y.first])


@compiled
def seek_facets(g: Geometry) -> None:
    m = g.surfaces
    a, b = m.of_parts[g.part_a], m.of_parts[g.part_b]
    if b.edge_root >= 0:
        _walk(g, m.views[0], a.patch_root, False)
    if a.edge_root >= 0:
        _walk(g, m.views[1], b.patch_root, False)
    if min(a.edge_root, b.edge_root) >= 0:
        _walk(g, m.views[0], a.edge_root, True)


@compiled
def seek_on_plane(g: Geometry) -> None:
    m = g.surfaces
    view = m.views[0]
    k, up, level = m.of_parts[view.b].edge_root, view.turn[2], view.shift[2]
    end = k + 2 * m.boughs[k].count - 1 if k >= 0 else k
    while k < end:
        bough = m.boughs[k]
        lowest = level + dot(bough.center, up) - dot(absolute(bough.axes @ up), bough.half)
        if lowest > g.margin or (
            lowest > m.allowance and norm(bough.facing + up) > bough.spread + 2 * m.tilt
        ):
            k += 2 * bough.count - 1
            continue
        k += 1
        for end_of_edge in range(2 if bough.count == 1 else 0):
            tip = m.edges[bough.first].last_tip if end_of_edge else m.edges[bough.first].first_tip
            if (
                tip >= 0
                and level + dot(m.summits[tip].position, up) < g.margin
                and is_summit(m, tip, -up, _corner_slope(g))
            ):
                point = view.turn @ m.summits[tip].position + view.shift
                foot = vector(point[0], point[1], 0.0)
                add(g, view, foot, vector(0.0, 0.0, 1.0), point[2], corner_share(g, tip, up))
