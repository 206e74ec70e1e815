"""How far a point that is followed on a feature may go before another feature takes over."""

import math

from polhode.runtime.collision.features import support
from polhode.runtime.collision.geometry import (
    BOX,
    CURVED,
    CYLINDER,
    ELLIPSOID,
    HULL,
    MESH,
    PLANE,
    SPHERE,
    Geometry,
)
from polhode.runtime.collision.patches import FAR, in_part, patch_of, rise_beside, within_sheet
from polhode.runtime.collision.places import FLAT, LINE, Feature, Place, hand_over, turned, unturned
from polhode.runtime.core.jit import compiled, enter
from polhode.runtime.core.vector import Vector, absolute, across, cross, dot, largest, norm
from polhode.runtime.curved.tables import JUDGE


@compiled
def within_face(g: Geometry, face: int, normal: Vector, point: Vector) -> float:
    """The distance from the nearest side of a hull's face or of a triangle, in the axes of its corners."""
    corners, links, count, least = g.corners, g.links[g.faces[face].first :], g.faces[face].count, FAR
    start = corners[links[0]].position
    sense = dot(cross(corners[links[1]].position - start, corners[links[count - 1]].position - start), normal)
    before = corners[links[count - 1]].position
    for k in range(count):
        here = corners[links[k]].position
        inward = cross(normal, here - before)
        least, before = min(least, dot(point - here, inward) / math.copysign(norm(inward), sense)), here
    return least


@compiled
def within(g: Geometry, f: Feature, local: Vector) -> float:
    part = g.parts[f.part]
    if f.kind == LINE:
        return f.extent - abs(dot(local - f.origin, f.axis))
    if f.kind != FLAT:
        return FAR
    if part.kind in (MESH, PLANE):
        patch = patch_of(g, f.part, f.face)
        return FAR if patch < 0 else within_sheet(g.surfaces, part, patch, local)
    point, normal = in_part(part, local), part.local_axes @ f.axis
    if part.kind == BOX:
        return -largest(absolute(point) - part.half - absolute(normal) * norm(part.half))
    if part.kind == CYLINDER:
        return part.half[0] - norm(across(point, normal))
    return within_face(g, f.face, normal, point)


@compiled
def _rise_beside(g: Geometry, f: Feature, outward: Vector) -> float:
    """Of the corners next to a hull's corner, or to both ends of its edge."""
    corner, other, most = g.corners[f.corner], g.corners[max(f.other, 0)], 0.0
    for i in range(corner.first_neighbour, corner.first_neighbour + corner.neighbours):
        is_beside = f.other < 0
        for j in range(other.first_neighbour, other.first_neighbour + other.neighbours * (f.other >= 0)):
            is_beside |= g.links[i] == g.links[j]
        if is_beside:
            most = max(most, dot(g.corners[g.links[i]].position - corner.position, outward))
    return most


@compiled
def _rise(g: Geometry, f: Feature, point: Vector, outward: Vector) -> float:
    """By how much the rest of its part stands out beyond it."""
    part, port = g.parts[f.part], g.ports[f.port]
    if f.kind == FLAT or part.kind in (SPHERE, ELLIPSOID):
        return 0.0
    if part.kind == MESH:
        m, own = g.surfaces, part.local_axes @ unturned(g, f.port, outward)
        return rise_beside(m, m.summits[f.face], own) if 0 <= f.face < m.summit_count else 0.0
    if part.kind == HULL and f.corner >= 0:
        return _rise_beside(g, f, part.local_axes @ unturned(g, f.port, outward))
    if f.port:
        part.center, part.axes = (
            port.position + turned(g, f.port, part.offset),
            part.local_axes @ port.rotation.T,
        )
    rise = dot(support(g, part, outward, 0.0) - point, outward)
    return rise - f.radius if part.kind == CYLINDER else rise


@compiled
def _judge(g: Geometry, f: Feature, point: Vector, outward: Vector) -> tuple[float, float]:
    part, local = g.parts[f.part], unturned(g, f.port, point - g.ports[f.port].position)
    if part.kind != CURVED:
        return within(g, f, local), _rise(g, f, point, outward)
    c = g.curved
    hand_over(f, c.sides[0])
    c.answer[0].value, c.answer[1].value = (
        in_part(part, local),
        part.local_axes @ unturned(g, f.port, outward),
    )
    enter(c.follow, g, JUDGE)
    return min(c.first_number, FAR), c.second_number


@compiled
def margins(g: Geometry, a: Feature, b: Feature, at: Place, ahead: float) -> tuple[float, float]:
    """Two lengths that are not negative while the features are the right ones, a short time `ahead`.

    The first is how far the point lies within their ends. The second is zero until something beside them is nearer.
    """
    on_a, on_b, n = at.on_a + at.along_a * ahead, at.on_b + at.along_b * ahead, at.normal
    port_a, port_b = g.ports[a.port], g.ports[b.port]
    from_a, from_b = at.normal_rate - cross(port_a.w, n), at.normal_rate - cross(port_b.w, n)
    within_a, rise_a = _judge(g, a, on_a, n + from_a * ahead)
    within_b, rise_b = _judge(g, b, on_b, -n - from_b * ahead)
    return min(within_a, within_b), -max(rise_a, rise_b)
