"""Which facets may meet what in a step, and whether the step has kept to the way that this assumed."""

import math

from polhode.runtime.collision.collide import _place_parts as place_parts
from polhode.runtime.collision.geometry import TRIANGLE
from polhode.runtime.collision.tree import build, next_leaf
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import Vector, absolute, dot, filled, greater, lesser, norm, of_rows, vector
from polhode.runtime.flexible.columns import add_side, rate
from polhode.runtime.flexible.facets import normal_of
from polhode.runtime.flexible.skins import Facet, Skins, Way

AHEAD = 1.7  # In moves: a step begins to brake a point that is so near.
_ROOM = 0.1  # Of its size: by so much anything may miss its way.
_OFF_COURSE = 0.2  # And by this share of its move.
_FACING = -0.3  # The cosine below which two triangles of one body face each other.


@compiled
def _motion(g: Skins, side: int, lever: Vector, turns: bool, step: Floats) -> Vector:
    first = g.column_count
    add_side(g, side, lever, filled(0.0), 1.0, turns)
    end, g.column_count = g.column_count, first
    return rate(g, first, end, step)


@compiled
def _foresee(g: Skins, side: int, lever: Vector, reach: float, size: float) -> None:
    """It is judged by its middle and its turn."""
    way = g.ways[side]
    way.move, way.turn = _motion(g, side, lever, False, g.step), _motion(g, side, lever, True, g.step)
    way.spread = AHEAD * norm(way.turn) * reach + _OFF_COURSE * norm(way.move) + _ROOM * size + way.swerve
    if g.is_unsure:
        way.swerve = norm(_motion(g, side, lever, False, g.other_step) - way.move)
        way.swerve += norm(_motion(g, side, lever, True, g.other_step) - way.turn) * reach
        way.spread += way.swerve
    way.spread += 0.5 * g.allowance


@inlined
def box_of(f: Facet, margin: float) -> tuple[Vector, Vector]:
    more = filled(margin + f.radius + f.bulge)
    if f.kind == TRIANGLE:
        p, q, r = f.axes[0], f.axes[1], f.axes[2]
        return lesser(p, lesser(q, r)) - more, greater(p, greater(q, r)) + more
    more += f.half @ of_rows(absolute(f.axes[0]), absolute(f.axes[1]), absolute(f.axes[2]))
    return f.center - more, f.center + more


@inlined
def key_of(g: Skins, facet: int, other: int) -> int:
    """Beyond those of the rigid pairs."""
    return g.part_count * g.part_count + facet * (g.part_count + g.facet_count) + other


@compiled
def margin_of(g: Skins, facet: int, other: int) -> float:
    own = g.ways[g.port_count + facet]
    if other < g.part_count:
        return AHEAD * norm(own.move) + own.spread + g.ports[g.parts[other].port].margin
    f, e, way = g.facets[facet], g.facets[other - g.part_count], g.ways[g.port_count + other - g.part_count]
    if f.kind == TRIANGLE and f.skin == e.skin:  # Its frame's motion brings them no nearer.
        return _ROOM * (f.size + e.size) + g.allowance
    return AHEAD * norm(own.move - way.move) + own.spread + way.spread


@compiled
def _add(g: Skins, facet: int, other: int, rule: int) -> None:
    key, low, high = key_of(g, facet, other), 0, len(g.exempt)
    while low < high:
        middle = (low + high) // 2
        if g.exempt[middle, 0] == key:
            return
        low, high = (middle + 1, high) if g.exempt[middle, 0] < key else (low, middle)
    if g.near_count == len(g.near):
        g.overflow = 1
        return
    g.near[g.near_count, 0], g.near[g.near_count, 1], g.near[g.near_count, 2] = facet, other, rule
    g.near_count += 1


@compiled
def _may_meet(g: Skins, f: Facet, e: Facet) -> bool:
    """Within one body. A beam must bend through half a turn first, and two triangles must face each other."""
    if f.kind != TRIANGLE:
        girth = max(f.radius + math.hypot(f.half[0], f.half[1]), e.radius + math.hypot(e.half[0], e.half[1]))
        return abs(f.arc - e.arc) - 0.5 * (f.size + e.size) > max(math.pi * girth, 0.5 * f.size)
    for i in range(3):
        for j in range(3):
            if g.facet_links[f.first + i] == g.facet_links[e.first + j]:
                return False
    n, m, between = normal_of(f), normal_of(e), e.center - f.center
    return dot(n, m) < _FACING and dot(n - m, between) > 0


@compiled
def _pair_facets(g: Skins) -> None:
    nodes, end = g.facet_nodes, 2 * g.facet_count - 1
    for leaf in range(end):
        if nodes[leaf].count > 1:
            continue
        i, low, high = nodes[leaf].first, nodes[leaf].low, nodes[leaf].high
        k = next_leaf(nodes, leaf + 1, end, low, high)
        while k < end:
            first, second = min(i, nodes[k].first), max(i, nodes[k].first)
            f, e, other = g.facets[first], g.facets[second], g.part_count + second
            rule = g.skin_rules[f.skin, e.owner]
            if rule >= 0 and (f.skin != e.skin or _may_meet(g, f, e)):
                apart = norm(f.center - e.center) - f.reach - e.reach - f.bulge - e.bulge
                if apart < margin_of(g, first, other):
                    _add(g, first, other, rule)
            k = next_leaf(nodes, k + 1, end, low, high)


@compiled
def _pair_parts(g: Skins) -> None:
    nodes, end = g.facet_nodes, 2 * g.facet_count - 1
    for j in range(g.bounded_parts):
        part = g.parts[j]
        k = next_leaf(nodes, 0, end, part.low, part.high)
        while k < end:
            rule = g.skin_rules[g.facets[nodes[k].first].skin, part.owner]
            if rule >= 0:
                _add(g, nodes[k].first, j, rule)
            k = next_leaf(nodes, k + 1, end, part.low, part.high)
    for j in range(g.bounded_parts, g.part_count):
        plane = g.parts[j]
        for i in range(g.facet_count):
            f = g.facets[i]
            height, rule = dot(f.center - plane.center, plane.axes[2]), g.skin_rules[f.skin, plane.owner]
            if rule >= 0 and height - f.reach - f.bulge < margin_of(g, i, j):
                _add(g, i, j, rule)


@compiled
def pair(g: Skins) -> None:
    g.near_count = 0
    for k in range(1, g.port_count):
        port, way = g.ports[k], g.ways[k]
        if port.freedoms:  # Those of the skins have none.
            _foresee(g, k, filled(0.0), port.reach, g.size)
            way.center, way.axes = port.position, port.rotation
            port.margin, port.v = AHEAD * norm(way.move) + way.spread, way.move
    for k in range(g.facet_count):
        f, way, item = g.facets[k], g.ways[g.port_count + k], g.facet_items[k]
        middle = vector(1.0, 1.0, 0.0) / 3.0 if f.kind == TRIANGLE else vector(0.0, 0.0, 0.5)
        _foresee(g, g.port_count + k, middle * f.size, f.reach, f.size)
        way.center, way.axes = f.center, f.axes
        low, high = box_of(f, way.spread)
        ahead = way.move * AHEAD
        item.low, item.high, item.number = lesser(low, low + ahead), greater(high, high + ahead), k
    if g.facet_count:
        place_parts(g.base)
        build(g.facet_nodes, g.facet_items, g.facet_count)
        _pair_parts(g)
    if g.meet_each_other:
        _pair_facets(g)


@inlined
def _strays(way: Way, center: Vector, turned: float) -> bool:
    """A motion that falls short of its way is on it."""
    moved, length2 = center - way.center, dot(way.move, way.move)
    share = min(max(dot(moved, way.move) / length2, 0.0), AHEAD) if length2 else 0.0
    miss = norm(moved - way.move * share) + turned
    if miss > way.spread:
        way.swerve = AHEAD * miss
    return miss > way.spread


@compiled
def strays(g: Skins) -> bool:
    """What has gets a wider margin."""
    found = False
    for k in range(1, g.port_count):
        port, way, turned = g.ports[k], g.ways[k], 0.0
        for i in range(3 if port.reach else 0):
            turned = max(turned, norm(port.rotation[i] - way.axes[i]) * port.reach)
        if port.freedoms:
            found |= _strays(way, port.position, turned)
    for k in range(g.facet_count):
        f, way, turned = g.facets[k], g.ways[g.port_count + k], 0.0
        for i in range(3):
            change = f.axes[i] - way.axes[i]
            own = norm(change - f.center + way.center) if f.kind == TRIANGLE else norm(change) * f.half[i]
            turned = max(turned, own)
        found |= _strays(way, f.center, turned)
    return found
