"""The smooth pieces of another part's surface: how far a point is from one, and whether it lies over it."""

import math

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.patches import inset, within_sheet
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.vector import Vector, across, cross, dot, norm
from polhode.runtime.curved.depths import beyond_others, from_face, into_part

BALL, TUBE, PLATE, OF_SOLID = range(4)


@compiled
def take_round(g: Geometry, kind: int, origin: Vector, axis: Vector, extent: float, radius: float) -> None:
    f = g.curved.facets[0]
    f.kind, f.origin, f.axis, f.extent, f.radius, f.corners = kind, origin, axis, extent, radius, 0
    f.center, f.reach, f.patch = origin, extent + radius, -1


@compiled
def take_polygon(g: Geometry, count: int, normal: Vector, radius: float) -> None:
    """Its corners are the first of the outline."""
    f, out = g.curved.facets[0], g.outline
    f.kind, f.origin, f.axis, f.radius, f.corners = PLATE, out[0].position, normal, radius, count
    f.center, f.reach, f.patch = f.origin * 0.0, 0.0, -1
    for k in range(count):
        f.center += out[k].position / float(count)
    for k in range(count):
        f.reach = max(f.reach, norm(out[k].position - f.center) + radius)


@compiled
def take_face(g: Geometry, number: int, face: int) -> None:
    f, part = g.curved.facets[0], g.parts[number]
    f.kind, f.part, f.face, f.center, f.reach, f.radius = OF_SOLID, number, face, part.center, part.reach, 0.0


@compiled
def from_facet(g: Geometry, p: Vector) -> tuple[float, Vector]:
    """The signed distance from it, as if it had no border, and its normal."""
    f = g.curved.facets[0]
    if f.kind == PLATE:
        return dot(p - f.origin, f.axis) - f.radius, f.axis
    if f.kind == OF_SOLID:
        part = g.parts[f.part]
        height, normal = from_face(g.curved, part, f.face, into_part(part, p))
        return height, normal @ part.axes
    way = p - f.origin if f.kind == BALL else across(p - f.origin, f.axis)
    return norm(way) - f.radius, way / (norm(way) or 1.0)


@compiled
def within_facet(g: Geometry, p: Vector) -> float:
    """How far p lies from its border."""
    f, out = g.curved.facets[0], g.outline
    if f.kind == BALL:
        return math.inf
    if f.kind == TUBE:
        return f.extent - abs(dot(p - f.origin, f.axis))
    if f.kind == OF_SOLID:
        height, normal = from_facet(g, p)
        return -beyond_others(
            g.curved, g.parts[f.part], f.face, f.face, into_part(g.parts[f.part], p - normal * height)
        )
    if f.patch >= 0:
        m, part, patch = g.surfaces, g.parts[g.curved.other], g.surfaces.patches[f.patch]
        local = into_part(part, p)
        own = inset(m, patch.first_side, patch.sides, local)[0]
        return (
            own
            if own < -g.curved.near
            else within_sheet(m, part, f.patch, part.offset + local @ part.local_axes)
        )
    if not f.corners:
        return f.extent - norm(across(p - f.origin, f.axis))
    least, before = math.inf, out[f.corners - 1].position
    for k in range(f.corners):
        inward = cross(f.axis, out[k].position - before)
        size = math.copysign(norm(inward), dot(inward, f.center - before))
        least, before = min(least, dot(p - before, inward) / size), out[k].position
    return least
