"""Exact contacts with a cylinder. The search for nearest points only comes near a round edge."""

import math

from polhode.runtime.collision.distance import WITNESS
from polhode.runtime.collision.features import farthest_corner, feature, gap_along, support
from polhode.runtime.collision.geometry import CYLINDER, HULL, Geometry, Part
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm

_RIM, _SIDE = range(2)


@compiled
def _outline(g: Geometry, part: Part, n: Vector, near: Vector) -> tuple[Vector, Vector, Vector]:
    """Of the feature that faces n: a point and the direction of its edge nearest to a place, and its normal."""
    out, count = g.outline, feature(g, part, n, 0)
    start, along, least = out[0].position, filled(0.0), math.inf
    sides = count if count > 1 else 0
    # A hull's edge that touches ends in its farthest corner, but need not lie in the face that faces n best.
    top = farthest_corner(g, part, part.axes @ n) if part.kind == HULL else -1
    for k in range(sides + (g.corners[top].neighbours if top >= 0 else 0)):
        if k < sides:
            corner, edge = out[k].position, out[(k + 1) % count].position - out[k].position
        else:
            own, other = g.corners[top], g.corners[g.links[g.corners[top].first_neighbour + k - sides]]
            corner, edge = part.center + own.position @ part.axes, (other.position - own.position) @ part.axes
        distance = norm(corner + edge * min(max(dot(near - corner, edge) / dot(edge, edge), 0.0), 1.0) - near)
        if distance < least:
            start, along, least = corner, edge / norm(edge), distance
    facing = cross(out[1].position - out[0].position, out[2].position - out[0].position)
    return start, along, facing if count > 2 else filled(0.0)


@compiled
def _tangent(part: Part, n: Vector, near: Vector, which: int) -> tuple[Vector, Vector]:
    """The line that touches a cylinder's rim, or lies in its side, nearest to a place."""
    axis = part.axes[2]
    spoke = across(near - part.center, axis)
    spoke = spoke / norm(spoke)
    point = part.center + spoke * part.half[0] + axis * math.copysign(part.half[2], dot(n, axis))
    return point, axis if which == _SIDE else cross(axis, spoke)


@compiled
def exact_normal(g: Geometry, a: Part, b: Part, rough: Vector, shrunk: bool) -> tuple[Vector, bool]:
    """The best of the normals that the nearby features suggest, as any gives a lower bound on the gap.

    Also tells whether the witness is then the one true point of contact.
    """
    witness, tie = g.simplex[WITNESS], 1e-13 * min(a.reach, b.reach) + 4e-16 * norm(a.center)
    near_a, near_b = witness.position, witness.other
    start_a, edge_a, face_a = _outline(g, a, rough, near_a)
    start_b, edge_b, face_b = _outline(g, b, -rough, near_b)
    best, most, sharp = rough, gap_along(g, a, b, rough), not shrunk
    for k in range(8):
        p, e, q, f = start_a, edge_a, start_b, edge_b
        if k < 4:  # Edge against edge, by Gauss and Newton's method.
            if (k % 2 and a.kind != CYLINDER) or (k // 2 and b.kind != CYLINDER):
                continue
            p, q = near_a if a.kind == CYLINDER else p, near_b if b.kind == CYLINDER else q
            n = rough
            for _ in range(6):
                p, e = _tangent(a, rough, p, k % 2) if a.kind == CYLINDER else (p, e)
                q, f = _tangent(b, -rough, q, k // 2) if b.kind == CYLINDER else (q, f)
                n, between = cross(e, f), q - p
                p, q = (
                    p + e * (dot(cross(between, f), n) / dot(n, n)),
                    q + f * (dot(cross(between, e), n) / dot(n, n)),
                )
            n = n if norm(n) > 1e-3 else filled(0.0)
        elif k < 6:  # A corner against a cylinder's side.
            round_, p = (a, support(g, b, -rough, 0.0)) if k == 4 else (b, support(g, a, rough, 0.0))
            q, n = p, across(p - round_.center, round_.axes[2]) * (1.0 if round_.kind == CYLINDER else 0.0)
        else:
            n = face_a if k == 6 else face_b
        n = n / math.copysign(norm(n), dot(n, rough))
        if dot(n, rough) > 0.9 and gap_along(g, a, b, n) > most - tie:
            best, most, sharp = n, gap_along(g, a, b, n), k < 6
            witness.position, witness.other = (p, q) if sharp else (near_a, near_b)
    for side in range(
        2 if shrunk else 0
    ):  # Shrunk, a cap that has just slid over an edge seems to strike it.
        part = b if side else a
        n = part.axes[2] * math.copysign(1.0, dot(part.axes[2], b.center - a.center))
        if part.kind == CYLINDER and gap_along(g, a, b, n) > most + tie:
            best, most, sharp = n, gap_along(g, a, b, n), False
            witness.position, witness.other = near_a, near_b
    return best, sharp
