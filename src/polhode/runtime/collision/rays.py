"""Where rays first cross the surface of a part. It reads the ports' poses, and changes nothing of the geometry."""

import math
from typing import Annotated

from polhode.runtime.collision.features import signs
from polhode.runtime.collision.geometry import (
    BOX,
    CURVED,
    CYLINDER,
    ELLIPSOID,
    HULL,
    MESH,
    PLANE,
    SEGMENT,
    Face,
    Geometry,
    Item,
    Node,
    Part,
)
from polhode.runtime.collision.tree import build
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import (
    Matrix3,
    Vector,
    absolute,
    cross,
    dot,
    filled,
    greater,
    largest,
    lesser,
    norm,
    of_rows,
    vector,
)

_SEAM = 1e-9  # Triangles and their boxes overlap by this share, so that no ray slips between two by rounding.
_PARALLEL = 1e-100  # A direction's component that is smaller counts as this, and so has an inverse.
_GRAZING = 1e-14  # The sine of the angle at which a ray lies in a flat face, for all that rounding can tell.


class Ray(Row):
    port: int  # Its origin and direction are in this port's axes.
    blind: int  # It passes through this port's parts; -1 for none.
    origin: Vector
    direction: Vector  # Of length 1.
    range: float
    distance: float  # Infinite if it meets nothing within its range.
    normal: Vector  # In world axes, on the side that the ray comes from.
    part: int  # -1 for none.


class Placement(Row):
    center: Vector
    axes: Matrix3  # As rows.


class Rays(Geometry):
    rays: Annotated[Table, Ray]
    ray_count: int
    placements: Annotated[Table, Placement]  # One for each part.
    ray_items: Annotated[Table, Item]  # One for each bounded part.
    ray_nodes: Annotated[Table, Node]  # Two for each.


@inlined
def _inverse(d: Vector) -> Vector:
    size = greater(absolute(d), filled(_PARALLEL))
    return vector(1 / size[0], 1 / size[1], 1 / size[2]) * signs(d)


@inlined
def _in_box(low: Vector, high: Vector, inverse: Vector) -> tuple[float, float]:
    """The span of a ray from the origin that lies in a box. Like any span, it is empty if it ends first."""
    near, far = low * inverse, high * inverse
    return largest(lesser(near, far)), -largest(-greater(near, far))


@inlined
def _next_leaf(nodes: Table, k: int, end: int, p: Vector, inverse: Vector, pad: float, reach: float) -> int:
    """The first leaf from node k on that the ray meets within its reach, or `end`."""
    below, above = p + filled(pad), p - filled(pad)
    while k < end:
        node = nodes[k]
        enters, leaves = _in_box(node.low - below, node.high - above, inverse)
        if max(enters, 0.0) > min(leaves, reach):
            k += 2 * node.count - 1
        elif node.count == 1:
            break
        else:
            k += 1
    return k


@inlined
def _padding(root: Node, p: Vector) -> float:
    return _SEAM * largest(absolute(p) + greater(absolute(root.low), absolute(root.high)))


@inlined
def _in_ball(p: Vector, d: Vector, radius: float) -> tuple[float, float]:
    """Where |p + t d| < radius. It starts from the nearest point, and so loses no digits to a far origin."""
    speed2 = dot(d, d)
    middle = -dot(p, d) / speed2 if speed2 > _PARALLEL else 0.0
    nearest = p + d * middle
    room = radius * radius - dot(nearest, nearest)
    if room <= 0:
        return math.inf, -math.inf
    half = math.sqrt(room / speed2)
    return middle - half, middle + half


@compiled
def _in_cylinder(p: Vector, d: Vector, radius: float, half: float) -> tuple[float, float]:
    level = vector(1.0, 1.0, 0.0)
    enters, leaves = _in_ball(p * level, d * level, radius)
    ends = vector(math.inf, math.inf, half)
    first, last = _in_box(-ends - p, ends - p, _inverse(d))
    enters, leaves = max(enters, first), min(leaves, last)
    return (enters, leaves) if enters <= leaves else (math.inf, -math.inf)


@compiled
def _in_hull(g: Rays, part: Part, p: Vector, d: Vector) -> tuple[float, float]:
    enters, leaves = -math.inf, math.inf
    for k in range(part.first_face, part.first_face + part.faces):
        face = g.faces[k]
        slope, depth = dot(face.normal, d), face.height - dot(face.normal, p)
        if slope > 0:
            leaves = min(leaves, depth / slope)
        elif slope < 0:
            enters = max(enters, depth / slope)
        if enters > leaves or (slope == 0 and depth < 0):
            return math.inf, -math.inf
    return enters, leaves


@compiled
def _in_solid(g: Rays, part: Part, p: Vector, d: Vector) -> tuple[float, float]:
    half = part.half
    if part.kind == BOX:
        return _in_box(-half - p, half - p, _inverse(d))
    if part.kind == HULL:
        return _in_hull(g, part, p, d)
    if part.kind == CYLINDER:
        return _in_cylinder(p, d, half[0], half[2])
    if part.kind == ELLIPSOID:
        shrunk = _inverse(half + filled(part.radius))
        return _in_ball(p * shrunk, d * shrunk, 1.0)
    enters, leaves = _in_ball(p - half, d, part.radius)
    if part.kind == SEGMENT:
        for first, last in (_in_ball(p + half, d, part.radius), _in_cylinder(p, d, part.radius, half[2])):
            enters, leaves = min(enters, first), max(leaves, last)
    return enters, leaves


@compiled
def _solid_normal(g: Rays, part: Part, p: Vector) -> Vector:
    """At a point of its surface; of any length."""
    half = part.half
    if part.kind == HULL:
        best, height = part.first_face, -math.inf
        for k in range(part.first_face, part.first_face + part.faces):
            own = dot(g.faces[k].normal, p) - g.faces[k].height
            if own > height:
                best, height = k, own
        return g.faces[best].normal
    if part.kind == ELLIPSOID:
        shrunk = _inverse(half + filled(part.radius))
        return p * shrunk * shrunk
    outside = absolute(p) - half
    if part.kind == BOX:
        axis = 0 if outside[0] == largest(outside) else 1 if outside[1] >= outside[2] else 2
        return vector(axis == 0, axis == 1, axis == 2)
    if part.kind == CYLINDER:
        spoke = vector(p[0], p[1], 0.0)
        return spoke if norm(spoke) - half[0] > outside[2] else vector(0.0, 0.0, 1.0)
    return p - lesser(greater(p, -half), half)


@inlined
def _on_triangle(g: Rays, face: Face, p: Vector, d: Vector) -> tuple[float, Vector]:
    """By Cramer's rule for p + t d = corner + u first + v second."""
    corner = g.corners[g.links[face.first]].position
    first = g.corners[g.links[face.first + 1]].position - corner
    second = g.corners[g.links[face.first + 2]].position - corner
    normal, swept = cross(first, second), cross(corner - p, d)
    slope = dot(normal, d)
    t, u, v = dot(normal, corner - p) / slope, dot(second, swept) / slope, -dot(first, swept) / slope
    inside = u >= -_SEAM and v >= -_SEAM and u + v <= 1 + _SEAM
    return t if inside and t >= 0 and abs(slope) > _GRAZING * norm(normal) else math.inf, normal


@compiled
def _on_mesh(g: Rays, part: Part, p: Vector, d: Vector, reach: float) -> tuple[float, Vector]:
    nodes, end = g.mesh_nodes, part.first_face + 2 * part.faces - 1
    best, normal, inverse, pad = math.inf, filled(0.0), _inverse(d), _padding(nodes[part.first_face], p)
    k = _next_leaf(nodes, part.first_face, end, p, inverse, pad, reach)
    while k < end:
        t, own = _on_triangle(g, g.faces[nodes[k].first], p, d)
        if t < best:
            best, normal, reach = t, own, min(reach, t)
        k = _next_leaf(nodes, k + 1, end, p, inverse, pad, reach)
    return best, normal


@compiled
def _on_spline(g: Rays, number: int, p: Vector, d: Vector, reach: float) -> tuple[float, Vector]:
    c, half = g.curved, g.parts[number].half
    enters, leaves = _in_box(-half - p, half - p, _inverse(d))
    if max(enters, 0.0) > min(leaves, reach):
        return math.inf, d
    c.own, c.answer[0].value, c.answer[1].value, c.first_number, c.second_number = (
        number,
        p,
        d,
        enters,
        leaves,
    )
    enter(c.cast, g, 0)
    return c.first_number, c.answer[0].value


@compiled
def _try_part(g: Rays, ray: Ray, number: int, p_W: Vector, d_W: Vector) -> None:
    """Keep its crossing if that is the nearest so far."""
    part, placed, reach = g.parts[number], g.placements[number], min(ray.distance, ray.range)
    if part.port == ray.blind:
        return
    p, d = placed.axes @ (p_W - placed.center), placed.axes @ d_W
    if part.kind == MESH:
        t, normal = _on_mesh(g, part, p, d, reach)
    elif part.kind == CURVED:
        t, normal = _on_spline(g, number, p, d, reach)
    elif part.kind == PLANE:
        t, normal = -p[2] / d[2] if abs(d[2]) > _GRAZING else math.inf, vector(0.0, 0.0, 1.0)
    else:
        enters, leaves = _in_solid(g, part, p, d)
        t = enters if enters >= 0 else leaves
        if enters > leaves or not 0 <= t <= reach:
            return
        normal = _solid_normal(g, part, p + d * t)
    if 0 <= t <= reach and t < ray.distance:
        ray.distance, ray.part = abs(t), number
        ray.normal = (normal @ placed.axes) / math.copysign(norm(normal), -dot(normal, d))


@compiled
def _place(g: Rays, number: int) -> None:
    part, placed = g.parts[number], g.placements[number]
    center, axes = part.offset, part.local_axes
    if part.port:
        port = g.ports[part.port]
        center, axes = port.position + port.rotation @ center, axes @ port.rotation.T
    placed.center, placed.axes = center, axes
    if number < g.bounded_parts:
        extent = part.half @ of_rows(absolute(axes[0]), absolute(axes[1]), absolute(axes[2]))
        extent += filled(part.radius)
        item = g.ray_items[number]
        item.low, item.high, item.number = center - extent, center + extent, number


@compiled
def _cast(g: Rays, ray: Ray) -> None:
    p, d = ray.origin, ray.direction
    if ray.port:
        port = g.ports[ray.port]
        p, d = port.position + port.rotation @ p, port.rotation @ d
    ray.distance, ray.part, ray.normal = math.inf, -1, filled(math.nan)
    for plane in range(g.bounded_parts, g.part_count):
        _try_part(g, ray, plane, p, d)
    if g.bounded_parts:
        nodes, end = g.ray_nodes, 2 * g.bounded_parts - 1
        inverse, pad = _inverse(d), _padding(nodes[0], p)
        k = _next_leaf(nodes, 0, end, p, inverse, pad, min(ray.distance, ray.range))
        while k < end:
            _try_part(g, ray, nodes[k].first, p, d)
            k = _next_leaf(nodes, k + 1, end, p, inverse, pad, min(ray.distance, ray.range))


@Entry
def cast_rays(g: Rays, request: int) -> int:
    for number in range(g.part_count):
        _place(g, number)
    if g.bounded_parts:
        build(g.ray_nodes, g.ray_items, g.bounded_parts)
    for k in range(g.ray_count):
        _cast(g, g.rays[k])
    return 0
