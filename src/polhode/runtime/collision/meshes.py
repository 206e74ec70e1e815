"""Any part against a mesh."""

from polhode.runtime.collision.facets import seek_facets, seek_on_plane
from polhode.runtime.collision.geometry import BOX, CYLINDER, PLANE, SPHERE, Geometry
from polhode.runtime.collision.heirs import is_seamed
from polhode.runtime.collision.hits import add, emit_hits
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.rounds import seek_round
from polhode.runtime.collision.surfaces import View
from polhode.runtime.collision.touching import depth_in, half_along
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import absolute, dot

_MOST_TILT = 0.25  # In rad: as far as a body turns between two looks for impacts.
_DEEPER = 8.0  # Times the overlap that was looked for, when surfaces cross and no point shows why.
_EXPLAINED = 4.0  # Times the deepest point: how deep two surfaces may then cross.
_PIERCED = 0.1  # Of the smaller part: how deep they may cross beside a seam.
_MOST_SEARCHES = 8  # So many times deeper, a flush overlap is as large as the scene.


@inlined
def _look(g: Geometry, view: View, a: int, b: int, sense: float) -> None:
    own, other = g.parts[a], g.parts[b]
    view.a, view.b, view.sense = a, b, sense
    view.turn, view.shift = own.axes @ other.axes.T, own.axes @ (other.center - own.center)


@compiled
def _seek_inside(g: Geometry, is_round: bool) -> None:
    m = g.surfaces
    for side in range(1 if is_round else 2):
        view = m.views[side]
        b = g.parts[view.b]
        point = view.shift if is_round else view.turn @ m.of_parts[view.b].inner + view.shift
        depth, n = depth_in(g, view.a, point)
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
