"""The entry for the surfaces: all their points in the order of their keys, and the loads of noted forces."""

from polhode.runtime.collision.collide import _place_parts as place_parts
from polhode.runtime.constraints.scene import Note
from polhode.runtime.core.jit import Entry, compiled, enter
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, dot, norm
from polhode.runtime.flexible.columns import add_wrench
from polhode.runtime.flexible.facets import lever_at, place
from polhode.runtime.flexible.meeting import meet
from polhode.runtime.flexible.pairs import pair, strays
from polhode.runtime.flexible.skins import FIND, PAIR, PLACE, STRAYS, Skins

_SAME_NORMAL = 0.999  # The cosine beyond which two points at one place are one.


@compiled
def _sort(g: Skins) -> None:
    """Shell's, on the keys and then the places in the list."""
    ranks, count, stride = g.ranks, g.unsorted_count, 1
    for k in range(count):
        ranks[k, 0], ranks[k, 1] = g.unsorted[k].key, k
    while 3 * stride + 1 < count:
        stride = 3 * stride + 1
    while stride:
        for k in range(stride, count):
            key, number, i = ranks[k, 0], ranks[k, 1], k
            while i >= stride and (ranks[i - stride, 0], ranks[i - stride, 1]) > (key, number):
                ranks[i, 0], ranks[i, 1], i = ranks[i - stride, 0], ranks[i - stride, 1], i - stride
            ranks[i, 0], ranks[i, 1] = key, number
        stride //= 3


@compiled
def _merge(g: Skins) -> None:
    """Neighbours find the same point. The deeper stays."""
    first = g.found_count
    for k in range(g.unsorted_count):
        q, place_for = g.unsorted[g.ranks[k, 1]], g.found_count
        if q.rule < 0:
            continue
        while first < g.found_count and g.found[first].key < q.key:
            first += 1
        grain = g.facets[q.b - g.port_count].grain
        for i in range(first, g.found_count):
            p = g.found[i]
            if norm(p.position - q.position) < grain and dot(p.normal, q.normal) > _SAME_NORMAL:
                place_for = i
        if place_for == g.room:
            g.overflow = 1
        elif place_for == g.found_count or q.gap < g.found[place_for].gap:
            copy_rows(q, g.found[place_for], 1)
            g.found_count = max(g.found_count, place_for + 1)


@compiled
def _find(g: Skins) -> None:
    enter(g.collide, g.base, 0)
    copy_rows(g.points, g.found, g.point_count)
    g.found_count, g.unsorted_count, g.pierced = g.point_count, 0, 0
    if g.near_count:
        place_parts(g.base)
    for k in range(g.near_count):
        meet(g, g.near[k, 0], g.near[k, 1], g.near[k, 2])
    _sort(g)
    _merge(g)


@compiled
def _side(g: Skins, number: int, note: Note, sign: float) -> tuple[int, Vector]:
    if number < g.part_count:
        port = g.parts[number].port
        return port, note.position - g.ports[port].position
    f = g.facets[number - g.part_count]
    return g.port_count + number - g.part_count, lever_at(
        g, f, note.position + note.normal * (sign * f.radius)
    )


@compiled
def _load(g: Skins) -> None:
    count = g.part_count + g.facet_count
    for k in range(g.note_count):
        note = g.notes[k]
        key = note.key - g.part_count * g.part_count
        a, lever_a = _side(g, key % count, note, -1.0)
        b, lever_b = _side(g, g.part_count + key // count, note, 1.0)
        add_wrench(g, a, b, lever_a, lever_b, note.normal, note.force, note.moment, g.loads)


@Entry
def survey(g: Skins, request: int) -> int:
    if request == PLACE:
        place(g)
    elif request == PAIR:
        pair(g)
    elif request == FIND:
        _find(g)
    elif request == STRAYS:
        return int(strays(g))
    else:
        _load(g)
    return 0
