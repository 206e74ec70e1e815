"""The nearest points of two placed parts' cores, however far apart. A mesh counts triangle by triangle."""

import math
from typing import Annotated

from polhode.runtime.collision.distance import WITNESS, separation
from polhode.runtime.collision.features import gap_along, support
from polhode.runtime.collision.geometry import MESH, Geometry, Node, Part, Spot
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Vector, absolute, cross, filled, greater, norm, of_rows

SEEK, TAKE, SUPPORTS = range(3)


class Meeting(Row):
    """Two cores that touch or overlap. Each is a part, or the triangle of this number in it."""

    face_a: int
    face_b: int
    depth: float  # At most.


class Nearest(Geometry):
    """Of `part_a` and `part_b`, of which b is a mesh only if a is. `parts` has room for two triangles.

    SEEK lowers `gap`, and sets `found`, if the cores are apart and nearer than that. It counts the cores that
    meet, and lists as many as have room.
    TAKE makes `part_a` and `part_b` the two cores of the meeting `taken`.
    SUPPORTS takes each probe's `position` as a direction, and puts the farthest point of a - b in its `other`.
    """

    gap: float
    found: Annotated[Table, Spot]  # The points on a and on b; and then the way from a to b, as a `position`.
    meetings: Annotated[Table, Meeting]
    meeting_count: int
    meeting_room: int
    taken: int
    probes: Annotated[Table, Spot]
    probe_count: int


@compiled
def _core(g: Nearest, number: int, face: int, spare: int) -> int:
    """The part's own number; or for a mesh that of a spare part, which becomes this triangle."""
    if g.parts[number].kind != MESH:
        return number
    mesh, triangle, links = g.parts[number], g.parts[g.part_count + spare], g.links[g.faces[face].first :]
    own = (
        of_rows(g.corners[links[0]].position, g.corners[links[1]].position, g.corners[links[2]].position)
        @ mesh.axes
    )
    p, q, r = mesh.center + own[0], mesh.center + own[1], mesh.center + own[2]
    triangle.axes, triangle.center = of_rows(p, q, r), (p + q + r) / 3.0
    triangle.reach = max(norm(q - p), norm(r - p))
    return g.part_count + spare


@compiled
def _try_cores(g: Nearest, face_a: int, face_b: int) -> None:
    a, b = g.parts[_core(g, g.part_a, face_a, 0)], g.parts[_core(g, g.part_b, face_b, 1)]
    way = separation(g.base, a, b, 0.0, max(g.gap, 0.0))
    if norm(way) == 0:
        if g.meeting_count < g.meeting_room:
            meeting = g.meetings[g.meeting_count]
            meeting.face_a, meeting.face_b, meeting.depth = face_a, face_b, math.inf
            if face_a >= 0:
                n = cross(a.axes[1] - a.axes[0], a.axes[2] - a.axes[0])
                meeting.depth = -max(gap_along(g.base, a, b, n), gap_along(g.base, a, b, -n)) / norm(n)
        g.gap, g.meeting_count = min(g.gap, 0.0), g.meeting_count + 1
    elif norm(way) < g.gap:
        points, witness = g.found[0], g.simplex[WITNESS]
        g.gap, points.position, points.other = norm(way), witness.position, witness.other
        g.found[1].position = way


@inlined
def _apart(node: Node, low: Vector, high: Vector) -> float:
    return norm(greater(greater(node.low - high, low - node.high), filled(0.0)))


@compiled
def _near_leaf(nodes: Table, k: int, low: Vector, high: Vector) -> int:
    """A face that is fairly near to the box. Trying it first lets the search pass over most of the others."""
    while nodes[k].count > 1:
        left, right = k + 1, k + 2 * (nodes[k].count // 2)
        k = left if _apart(nodes[left], low, high) <= _apart(nodes[right], low, high) else right
    return nodes[k].first


@inlined
def _next_leaf(g: Nearest, k: int, end: int, low: Vector, high: Vector) -> int:
    """The first leaf from node k on that may be nearer to the box than the gap, or may meet it; or `end`."""
    while k < end:
        node = g.mesh_nodes[k]
        if _apart(node, low, high) > max(g.gap, 0.0):
            k += 2 * node.count - 1
        elif node.count == 1:
            break
        else:
            k += 1
    return k


@compiled
def _box_in(mesh: Part, other: Part, low: Vector, high: Vector) -> tuple[Vector, Vector]:
    """In the mesh's axes, around one that is given in those of the other part."""
    turn = other.axes @ mesh.axes.T
    center = mesh.axes @ (other.center - mesh.center) + ((low + high) * 0.5) @ turn
    half = ((high - low) * 0.5) @ of_rows(absolute(turn[0]), absolute(turn[1]), absolute(turn[2]))
    return center - half, center + half


@compiled
def _try_mesh(g: Nearest, low: Vector, high: Vector, face_b: int) -> None:
    """Against the core of b that lies in this box, in b's axes."""
    mesh = g.parts[g.part_a]
    low, high = _box_in(mesh, g.parts[g.part_b], low, high)
    first, end = _near_leaf(g.mesh_nodes, mesh.first_face, low, high), mesh.first_face + 2 * mesh.faces - 1
    _try_cores(g, first, face_b)
    k = _next_leaf(g, mesh.first_face, end, low, high)
    while k < end:
        if g.mesh_nodes[k].first != first:
            _try_cores(g, g.mesh_nodes[k].first, face_b)
        k = _next_leaf(g, k + 1, end, low, high)


@compiled
def _seek(g: Nearest) -> None:
    a, b, g.meeting_count = g.parts[g.part_a], g.parts[g.part_b], 0
    if a.kind != MESH:
        _try_cores(g, -1, -1)
    elif b.kind != MESH:
        _try_mesh(g, -b.half, b.half, -1)
    else:
        end, (low, high) = b.first_face + 2 * b.faces - 1, _box_in(b, a, -a.half, a.half)
        k = _next_leaf(g, b.first_face, end, low, high)
        while k < end:
            leaf = g.mesh_nodes[k]
            _try_mesh(g, leaf.low, leaf.high, leaf.first)
            k = _next_leaf(g, k + 1, end, low, high)


@Entry
def nearest(g: Nearest, request: int) -> int:
    if request == SEEK:
        _seek(g)
    elif request == TAKE:
        meeting = g.meetings[g.taken]
        g.part_a, g.part_b = _core(g, g.part_a, meeting.face_a, 0), _core(g, g.part_b, meeting.face_b, 1)
    else:
        a, b = g.parts[g.part_a], g.parts[g.part_b]
        for k in range(g.probe_count):
            probe = g.probes[k]
            probe.other = support(g.base, a, probe.position, 0.0) - support(g.base, b, -probe.position, 0.0)
    return 0
