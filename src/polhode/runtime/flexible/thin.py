"""What keeps a beam on its own side of something thin, such as a wire, a sheet or another string.

The narrow phase takes the side from a straight stand-in, which may lie beyond the other where the beam bends.
"""

import math

from polhode.runtime.collision.geometry import BOX, CYLINDER, MESH, PLANE, SEGMENT, TRIANGLE
from polhode.runtime.collision.point import Point
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, dot, largest
from polhode.runtime.flexible.skins import Facet, Skins

_ROUNDEST = 0.9  # Of a box's least half: its edges keep a length.
_SAG = 0.05  # Of a facet. A line dips by less between its ends, so with this radius it stays above a sheet's border.
_OPPOSED = -0.7  # A cosine.
_JUST_THROUGH = 0.1  # Of a facet: a point that has passed through in one step is no farther.


@inlined
def is_sheet(g: Skins, other: int) -> bool:
    return other < g.part_count and g.parts[other].kind == MESH and not g.surfaces.of_parts[other].is_closed


@compiled
def _is_line(g: Skins, other: int) -> bool:
    if other < g.part_count:
        return g.parts[other].kind == SEGMENT and not g.parts[other].radius
    return g.facets[other - g.part_count].kind == SEGMENT and not g.facets[other - g.part_count].radius


@compiled
def radius_against(g: Skins, f: Facet, other: int) -> float:
    """Two things without thickness have no sides. A box meets a sheet by its edges, which are rounded by this."""
    thin = g.skins[f.skin].thin
    if f.kind == BOX and is_sheet(g, other):
        return min(thin, _ROUNDEST * min(f.half[0], f.half[1]))
    if f.kind != SEGMENT or f.radius:
        return f.radius
    return _SAG * f.size if is_sheet(g, other) else thin * _is_line(g, other)


@inlined
def _half_thickness(kind: int, half: Vector, radius: float) -> float:
    if kind in (TRIANGLE, PLANE):  # They know their outside.
        return math.inf
    return radius + (min(half[0], half[2]) if kind == CYLINDER else -largest(-half))


@compiled
def girth(g: Skins, f: Facet, other: int) -> float:
    """The overlap at which a facet is halfway through the other."""
    own = _half_thickness(f.kind, f.half, 0.0 if f.kind == BOX else radius_against(g, f, other))
    if is_sheet(g, other):
        return own
    if other >= g.part_count:
        e = g.facets[other - g.part_count]
        return own + _half_thickness(e.kind, e.half, e.radius)
    part = g.parts[other]
    return own + _half_thickness(part.kind, part.half, part.radius)


@compiled
def has_passed(g: Skins, p: Point, first: int) -> bool:
    """Whether a point that is gone has a new one beside it, from `first` on, that faces the other way."""
    if p.b < g.port_count or g.facets[p.b - g.port_count].kind == TRIANGLE:
        return False
    stride = g.part_count + g.facet_count  # Between the keys of neighbouring facets.
    for k in range(first, g.found_count):
        q = g.found[k]
        if q.key > p.key + stride + 1:
            break
        is_beside = abs(q.b - p.b) <= 1 and abs(q.a - p.a) <= (p.a >= g.port_count)
        if (
            is_beside
            and q.match < 0
            and q.gap < _JUST_THROUGH * q.span
            and dot(p.normal, q.normal) < _OPPOSED
        ):
            return True
    return False
