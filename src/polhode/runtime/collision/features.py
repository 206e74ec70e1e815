"""What a convex part shows in a direction: its farthest point, and the face, edge or corner around it."""

import math

from polhode.runtime.collision.geometry import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    HULL,
    SEGMENT,
    TRIANGLE,
    Geometry,
    Part,
)
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, absolute, cross, dot, filled, largest, norm, vector

CAP_CORNERS = 12
_SAMPLED = 24  # About so many of a hull's corners are tried as the start of a climb.
_FLAT = 0.7  # The cosine beyond which a cylinder shows its cap, and a triangle its face.


@inlined
def signs(x: Vector) -> Vector:
    return vector(1.0 if x[0] >= 0 else -1.0, 1.0 if x[1] >= 0 else -1.0, 1.0 if x[2] >= 0 else -1.0)


@compiled
def _outward(d: Vector) -> Vector:
    """The direction away from a cylinder's axis. Along the axis it is x, so that a standing one is steady."""
    side = math.sqrt(d[0] * d[0] + d[1] * d[1])
    return vector(d[0], d[1], 0.0) / side if side > 1e-10 * abs(d[2]) else vector(1.0, 0.0, 0.0)


@compiled
def farthest_corner(g: Geometry, part: Part, d: Vector) -> int:
    """Of a hull: the best of a few, and then uphill along its edges."""
    corners, best, height, stride = g.corners, part.first_corner, -math.inf, 1 + part.corners // _SAMPLED
    for k in range(part.first_corner, part.first_corner + part.corners, stride):
        if dot(corners[k].position, d) > height:
            best, height = k, dot(corners[k].position, d)
    reached = best if stride == 1 else -1
    while reached != best:
        reached, corner = best, corners[best]
        for i in range(corner.first_neighbour, corner.first_neighbour + corner.neighbours):
            if dot(corners[g.links[i]].position, d) > height:
                best, height = g.links[i], dot(corners[g.links[i]].position, d)
    return best


@compiled
def low_corners(g: Geometry, part: Part, up: Vector, floor: float, first: int) -> int:
    """Put a hull's corners that can reach a plane within the margin in the outline, and count them.

    `up` and `floor` are in the hull's own axes. Only a corner that a turn by the margin could make the lowest can
    touch. Edges lead from the lowest one to all of those, by corners of the same kind.
    """
    corners, found, lowest = g.corners, g.found_corners, farthest_corner(g, part, -up)
    bottom, tilt2 = corners[lowest].position, (g.margin / part.reach) ** 2
    level, ceiling = max(dot(bottom, up), floor), floor + g.margin
    found[0], count, k = lowest, int(dot(bottom, up) < ceiling), 0
    g.corner_marks[lowest] = count
    while k < count:
        corner, k = corners[found[k]], k + 1
        for i in range(corner.first_neighbour, corner.first_neighbour + corner.neighbours):
            other = g.links[i]
            position = corners[other].position
            height, way = dot(position, up), position - bottom
            may_lead = max(height - level, 0.0) ** 2 <= tilt2 * dot(way, way)
            if may_lead and height < ceiling and not g.corner_marks[other]:
                found[count], g.corner_marks[other], count = other, 1, count + 1
    for k in range(count):
        g.outline[first + k].position = part.center + corners[found[k]].position @ part.axes
        g.corner_marks[found[k]] = 0
    return count


@inlined
def oval_point(part: Part, d: Vector) -> Vector:
    """The farthest point of an ellipsoid's core, in its own axes."""
    radii = part.half + filled(part.radius)
    return d * radii * radii / norm(d * radii) - d * (part.radius / norm(d))


@compiled
def support(g: Geometry, part: Part, direction: Vector, shrink: float) -> Vector:
    """The core's farthest point. If the core has a volume, it is first made smaller by up to `shrink`."""
    d, half = part.axes @ direction, part.half
    if part.kind == TRIANGLE:
        return part.axes[0 if d[0] == largest(d) else 1 if d[1] >= d[2] else 2]
    if part.kind == HULL or part.kind == ELLIPSOID:
        local = g.corners[farthest_corner(g, part, d)].position if part.kind == HULL else oval_point(part, d)
        local *= max(1 - shrink / -largest(-half), 0.1)
    else:
        half -= filled(min(shrink, -0.9 * largest(-half)))
        local = half * signs(d)
        if part.kind == CYLINDER:
            local = _outward(d) * half[0] + vector(0.0, 0.0, local[2])
    return part.center + local @ part.axes


@compiled
def gap_along(g: Geometry, a: Part, b: Part, n: Vector) -> float:
    return dot(support(g, b, -n, 0.0) - support(g, a, n, 0.0), n)


@compiled
def _hull_face(g: Geometry, part: Part, d: Vector, first: int) -> int:
    top, best, facing = g.corners[farthest_corner(g, part, d)].position, part.first_face, -math.inf
    for k in range(part.first_face, part.first_face + part.faces):
        face = g.faces[k]
        if dot(face.normal, d) > facing and dot(face.normal, top) > face.height - 1e-7 * part.reach:
            best, facing = k, dot(face.normal, d)
    face = g.faces[best]
    for k in range(face.count):
        g.outline[first + k].position = g.corners[g.links[face.first + k]].position
    return face.count


@inlined
def box_face(g: Geometry, part: Part, d: Vector, first: int) -> int:
    """In the box's own axes, as are d and the other features."""
    size, out = absolute(d), g.outline
    x, y, z = vector(part.half[0], 0.0, 0.0), vector(0.0, part.half[1], 0.0), vector(0.0, 0.0, part.half[2])
    if size[0] == largest(size):
        x, y, z = y, z, x
    elif size[1] > size[2]:
        x, y, z = z, x, y
    z = z if dot(z, d) > 0 else -z
    out[first].position, out[first + 1].position = z + x + y, z - x + y
    out[first + 2].position, out[first + 3].position = z - x - y, z + x - y
    return 4


@compiled
def _triangle_feature(g: Geometry, part: Part, direction: Vector, first: int) -> int:
    corners, heights = part.axes, part.axes @ direction
    normal = cross(corners[1] - corners[0], corners[2] - corners[0])
    lowest = 0 if -heights[0] == largest(-heights) else 1 if heights[1] <= heights[2] else 2
    for k in range(3):
        g.outline[first + k].position = corners[(lowest + 1 + k) % 3]
    return 3 if abs(dot(normal, direction)) > _FLAT * norm(normal) else 2


@compiled
def feature(g: Geometry, part: Part, direction: Vector, first: int) -> int:
    """Put the corners of the core's feature in the outline, in turn, and count them."""
    if part.kind == TRIANGLE:
        return _triangle_feature(g, part, direction, first)
    d, out, count = part.axes @ direction, g.outline, 1
    up, radius = vector(0.0, 0.0, part.half[2]), part.half[0]
    if part.kind == BOX:
        count = box_face(g, part, d, first)
    elif part.kind == HULL:
        count = _hull_face(g, part, d, first)
    elif part.kind == ELLIPSOID:
        out[first].position = oval_point(part, d)
    elif part.kind == CYLINDER and abs(d[2]) > _FLAT:
        spoke, count, angle = _outward(d) * radius, CAP_CORNERS, 2 * math.pi / CAP_CORNERS
        for k in range(count):
            out[first + k].position = spoke + (up if d[2] > 0 else -up)
            spoke = spoke * math.cos(angle) + vector(-spoke[1], spoke[0], 0.0) * math.sin(angle)
    else:
        spoke, count = _outward(d) * radius, 2 if part.kind == CYLINDER or part.kind == SEGMENT else 1
        out[first].position, out[first + 1].position = spoke - up, spoke + up
    for k in range(first, first + count):
        out[k].position = part.center + out[k].position @ part.axes
    return count
