"""Any part against a mesh, and the points that flush parts share."""

import math

from polhode.runtime.collision.facets import seek_facets, seek_on_plane
from polhode.runtime.collision.geometry import BOX, CYLINDER, PLANE, SPHERE, Geometry
from polhode.runtime.collision.heirs import is_seamed, kindred_keys
from polhode.runtime.collision.hits import add, emit_hits, half_along, nearest_on_face
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.rounds import seek_round
from polhode.runtime.collision.surfaces import View
from polhode.runtime.collision.tree import next_leaf, overlaps
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, absolute, dot, filled, norm

_MOST_TILT = 0.25  # In rad: as far as a body turns between two looks for impacts.
_DEEPER = 8.0  # Times the overlap that was looked for, when surfaces cross and no point shows why.
_EXPLAINED = 4.0  # Times the deepest point: how deep two surfaces may then cross.
_PIERCED = 0.1  # Of the smaller part: how deep they may cross beside a seam.
_MOST_SEARCHES = 8  # So many times deeper, a flush overlap is as large as the scene.
_SAME_NORMAL = 1e-4  # In rad.
_TIE = 1e-9


@inlined
def _look(g: Geometry, view: View, a: int, b: int, sense: float) -> None:
    own, other = g.parts[a], g.parts[b]
    view.a, view.b, view.sense = a, b, sense
    view.turn, view.shift = own.axes @ other.axes.T, own.axes @ (other.center - own.center)


@compiled
def _depth_in(g: Geometry, part: int, point: Vector) -> tuple[float, Vector]:
    """Of a point in a closed surface, with the normal of the nearest face. It is negative outside."""
    m = g.surfaces
    surface = m.of_parts[part]
    if not (surface.is_closed and overlaps(g.mesh_nodes[surface.first_node], point, point)):
        return -1.0, point
    k, end = surface.first_node, surface.first_node + 2 * surface.triangles - 1
    least, height, n = 2 * g.parts[part].reach, 0.0, point
    k = next_leaf(g.mesh_nodes, k, end, point - filled(least), point + filled(least))
    while k < end:
        patch = m.patches[m.patch_of[g.mesh_nodes[k].first]]
        way = point - nearest_on_face(g, g.mesh_nodes[k].first, patch.normal, point)
        # Of the faces at one edge or corner, that which is most square to the way tells the side.
        is_as_near = norm(way) <= least * (1 + _TIE) and abs(dot(way, patch.normal)) > abs(height)
        if norm(way) < least * (1 - _TIE) or is_as_near:
            least, height, n = norm(way), dot(way, patch.normal), patch.normal
        k = next_leaf(g.mesh_nodes, k + 1, end, point - filled(1.01 * least), point + filled(1.01 * least))
    return math.copysign(least, -height), n


@compiled
def _seek_inside(g: Geometry, is_round: bool) -> None:
    m = g.surfaces
    for side in range(1 if is_round else 2):
        view = m.views[side]
        b = g.parts[view.b]
        point = view.shift if is_round else view.turn @ m.of_parts[view.b].inner + view.shift
        depth, n = _depth_in(g, view.a, point)
        if depth > m.flush:
            below = half_along(view, n) + b.radius if is_round else dot(absolute(n @ view.turn), b.half)
            add(g, view, point + n * depth, n, dot(view.shift - point, n) - depth - below, 1.0)
            return


@Entry
def collide_meshes(g: Geometry, request: int) -> int:
    """The part a is the mesh, unless it is a plane. Points that have sunk are sought as deep as any is found."""
    m, a, b = g.surfaces, g.parts[g.part_a], g.parts[g.part_b]
    is_round, is_compliant = SPHERE <= b.kind <= CYLINDER and b.kind != BOX, g.rules[g.rule].kind == COMPLIANT
    _look(g, m.views[0], g.part_a, g.part_b, 1.0)
    _look(g, m.views[1], g.part_b, g.part_a, -1.0)
    span = min(a.reach, b.reach)
    m.tilt, m.allowance = min(g.margin / span, _MOST_TILT), m.flush
    # What has sunk into one of some flush parts may well have its deepest point in another.
    is_shared = is_seamed(g, g.key) and (is_compliant or not m.seeks_inside)
    least = _PIERCED * span if is_shared else _EXPLAINED * m.flush
    for _ in range(_MOST_SEARCHES):
        m.hit_count, m.deepest, m.pierced = 0, 0.0, 0.0
        if a.kind == PLANE:
            seek_on_plane(g)
        elif is_round:
            seek_round(g)
        else:
            seek_facets(g)
        if m.deepest > (m.allowance if is_compliant else max(m.allowance, 0.25 * g.margin)):
            m.allowance = 1.5 * m.deepest
        elif m.pierced > max(_EXPLAINED * m.deepest, least) and m.allowance < m.pierced:
            m.allowance *= _DEEPER
        else:
            break
    if m.pierced > max(_EXPLAINED * m.deepest, least):
        m.hit_count, m.deepest, m.piercing[0].weight = 1, -m.piercing[0].gap, 1.0
        copy_rows(m.piercing, m.hits, 1)
    elif m.seeks_inside and m.deepest <= m.flush and a.kind != PLANE:
        _seek_inside(g, is_round)
    emit_hits(g)
    return 0


@Entry
def mend_seams(g: Geometry, request: int) -> int:
    """A point on the border of two flush parts, or where they overlap, belongs to the first."""
    points, count, first, g.point_count = g.points, g.point_count, 0, 0
    for k in range(count):
        p, is_new = points[k], True
        if is_seamed(g, p.key):
            low = kindred_keys(g, p.key)[0]
            while first < g.point_count and points[first].key < low:
                first += 1
            for i in range(first, g.point_count):
                q = points[i]
                is_near = q.a == p.a and q.b == p.b and norm(q.position - p.position) < 4 * g.surfaces.flush
                is_new &= not (is_near and norm(q.normal - p.normal) < _SAME_NORMAL and is_seamed(g, q.key))
        if is_new and k > g.point_count:
            copy_rows(p, points[g.point_count], 1)
        g.point_count += is_new
    return 0
