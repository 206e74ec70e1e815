"""A beam that folds round a wire within one element. Its fold can close to a cusp, which no contact holds.

So a run notes that something thin has borne such a fold from within, and ends if a fold then leaves it point first.
"""

import math

from polhode.runtime.collision.geometry import MESH, TRIANGLE
from polhode.runtime.collision.point import Point
from polhode.runtime.constraints.scene import UNSETTLED
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, dot, filled
from polhode.runtime.flexible.skins import Skins
from polhode.runtime.flexible.thin import girth, is_sheet

SLIPPED = UNSETTLED + 1  # A fault.
_FOLDED = 2.0  # In rad, from leg to leg: more than a box's edge turns a beam.
_LEAST_REACH = 2  # In facets, to each leg: the point may lie beside the tip.


@inlined
def _other(g: Skins, p: Point) -> int:
    return (p.key - g.part_count * g.part_count) % (g.part_count + g.facet_count)


@inlined
def _reach(g: Skins, facet: int) -> int:
    """Half of the way between two ports, in facets."""
    return max(_LEAST_REACH, int(0.5 / (g.facets[facet].end - g.facets[facet].start)))


@compiled
def _opening(g: Skins, facet: int) -> Vector:
    """The direction in which a fold at this facet is open, or zero if there is none."""
    if g.facets[facet].kind == TRIANGLE:
        return filled(0.0)
    first = last = facet
    for _ in range(_reach(g, facet)):
        first = g.facets[first].before if g.facets[first].before >= 0 else first
        last = max(last, g.facets[last].after)
    turn = 0.0  # It is added up, since the legs may cross.
    for k in range(first, last):
        turn += math.acos(min(max(dot(g.facets[k].axes[2], g.facets[k + 1].axes[2]), -1.0), 1.0))
    legs = (g.facets[first].center + g.facets[last].center) * 0.5
    return legs - g.facets[facet].center if turn > _FOLDED else filled(0.0)


@compiled
def _is_thin(g: Skins, facet: int, other: int) -> bool:
    f = g.facets[facet]
    if other >= g.part_count:
        return g.facets[other - g.part_count].skin != f.skin and girth(g, f, other) < f.size
    if g.parts[other].kind == MESH:
        return not is_sheet(g, other) and g.surfaces.of_parts[other].thickness < f.size
    return girth(g, f, other) < f.size


@compiled
def within_fold(g: Skins, p: Point, of_a: bool) -> float:
    """Positive if something thin lies within a fold of this side, negative if before its tip, and otherwise zero."""
    side = p.a if of_a else p.b
    if side < g.port_count or not _is_thin(g, p.b - g.port_count, _other(g, p)):
        return 0.0
    return dot(_opening(g, side - g.port_count), p.normal if of_a else -p.normal)


@compiled
def is_gone(g: Skins, p: Point) -> bool:
    """Whether no point has been found near this former one."""
    other = _other(g, p)
    for k in range(g.found_count):
        q = g.found[k]
        is_beside = q.b >= g.port_count and abs(q.b - p.b) <= _LEAST_REACH
        if is_beside and abs(_other(g, q) - other) <= _LEAST_REACH * (other >= g.part_count):
            return False
    return True
