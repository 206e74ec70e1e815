"""Whether a corner or an edge truly touches a mesh.

One that lies behind a face has either sunk through it, or come there another way. It has sunk only if no other
face offers it a shorter way out.
"""

import math

from polhode.runtime.collision.extents import within_face
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.hits import note_overlap, velocity_past
from polhode.runtime.collision.patches import FAR, TIE, inset, is_veiled
from polhode.runtime.collision.surfaces import Edge, Surfaces, View
from polhode.runtime.collision.tree import next_leaf, overlaps
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm

NO_CORNER, ROUND = -1, -2  # In place of a summit's number.
STEEP = 0.5  # A slope at which a feature is turned away from a normal, whatever the margin.
# On the time in which a point comes down: one that trails over an edge does so just as it leaves.
LEEWAY = 1.3
_SCANNED = 24  # A patch with no more sides is searched by them, and a larger one by its triangles.
_GLANCING = 0.1  # The slope at which a flush corner passes over an edge, and does not hit the face below it.


@inlined
def is_summit(m: Surfaces, number: int, outward: Vector, slope: float) -> bool:
    summit = m.summits[number]
    if dot(summit.outward, outward) < -STEEP:
        return False
    for k in range(summit.first, summit.first + summit.count):
        rise = dot(m.spokes[k].direction, outward)
        if rise > slope and (rise > STEEP or (rise - slope) * m.spokes[k].length > m.allowance):
            return False
    return True


@inlined
def half_along(view: View, n: Vector) -> float:
    """Of a round b's core."""
    cosine = dot(view.axis, n)
    return view.length * abs(cosine) + (view.girth * norm(across(n, view.axis)) if view.girth else 0.0)


@compiled
def is_lowest(m: Surfaces, view: View, corner: int, point: Vector, n: Vector, slope: float) -> bool:
    """Whether this point of b is about its lowest, against a's normal."""
    if corner == ROUND:
        drop = dot(point - view.shift, n) + half_along(view, n)
        return drop <= slope * (view.length + view.girth) + m.allowance
    return corner >= 0 and is_summit(m, corner, -(n @ view.turn), slope)


@compiled
def nearest_on_face(g: Geometry, face: int, normal: Vector, point: Vector) -> Vector:
    links = g.links[g.faces[face].first :]
    before = g.corners[links[2]].position
    if within_face(g, face, normal, point) >= 0:
        return point - normal * dot(point - before, normal)
    best = before
    for k in range(3):
        edge = g.corners[links[k]].position - before
        near = before + edge * min(max(dot(point - before, edge) / dot(edge, edge), 0.0), 1.0)
        best, before = near if norm(near - point) < norm(best - point) else best, before + edge
    return best


@compiled
def depth_in(g: Geometry, part: int, point: Vector) -> tuple[float, Vector]:
    """Of a point in a closed surface, with the normal of the nearest face. It is negative outside."""
    m = g.surfaces
    surface = m.of_parts[part]
    if not (surface.is_closed and overlaps(g.mesh_nodes[surface.first_node], point, point)):
        return -1.0, point
    k, end = surface.first_node, surface.first_node + 2 * surface.triangles - 1
    least, height, n = 2 * g.parts[part].reach, 0.0, point
    k = next_leaf(g.mesh_nodes, k, end, point - filled(least), point + filled(least))
    while k < end:
        patch = m.patches[m.patch_of[g.mesh_nodes[k].first]]
        way = point - nearest_on_face(g, g.mesh_nodes[k].first, patch.normal, point)
        # Of the faces at one edge or corner, that which is most square to the way tells the side.
        is_as_near = norm(way) <= least * (1 + TIE) and abs(dot(way, patch.normal)) > abs(height)
        if norm(way) < least * (1 - TIE) or is_as_near:
            least, height, n = norm(way), dot(way, patch.normal), patch.normal
        k = next_leaf(g.mesh_nodes, k + 1, end, point - filled(1.01 * least), point + filled(1.01 * least))
    return math.copysign(least, -height), n


@compiled
def has_sunk(g: Geometry, view: View, corner: int, edge: int, point: Vector, n: Vector, depth: float) -> bool:
    """Whether a point of b has come to this depth in a against the normal.

    If it has come by one of a's edges, it may lie before that edge's own faces, as it does under a blade.
    """
    m = g.surfaces
    surface, reach = m.of_parts[view.a], filled(depth)
    left, right = (m.edges[edge].left, m.edges[edge].right) if edge >= 0 else (-1, -1)
    end = surface.first_node + 2 * surface.triangles - 1
    k = next_leaf(g.mesh_nodes, surface.first_node, end, point - reach, point + reach)
    while k < end:
        face = g.mesh_nodes[k].first
        patch = m.patches[m.patch_of[face]]
        near = nearest_on_face(g, face, patch.normal, point)
        distance, cosine = norm(near - point), dot(patch.normal, n)
        is_other = m.patch_of[face] != left and m.patch_of[face] != right
        if is_other and distance < depth - m.flush and not is_veiled(m, patch, near):
            height = dot(point, patch.normal) - patch.height
            if surface.is_closed and height > m.flush + (0.25 * depth if cosine > -STEEP else 0.0):
                return False
            if (
                surface.is_closed
                and distance < 0.9 * depth
                and is_lowest(m, view, corner, point, patch.normal, STEEP)
            ):
                return False
        k = next_leaf(g.mesh_nodes, k + 1, end, point - reach, point + reach)
    return True


@compiled
def foot_on(g: Geometry, part: int, number: int, foot: Vector, n: Vector) -> tuple[bool, int]:
    """Whether a patch holds a point of its plane; and the side that the point lies at, or -1."""
    m = g.surfaces
    patch, surface, slack = m.patches[number], m.of_parts[part], m.flush + m.allowance
    if patch.sides > _SCANNED:
        end, low, high = (
            surface.first_node + 2 * surface.triangles - 1,
            foot - filled(slack),
            foot + filled(slack),
        )
        k, most = next_leaf(g.mesh_nodes, surface.first_node, end, low, high), -FAR
        while k < end and most <= slack:
            if m.patch_of[g.mesh_nodes[k].first] == number:
                most = max(most, within_face(g, g.mesh_nodes[k].first, n, foot))
            k = next_leaf(g.mesh_nodes, k + 1, end, low, high)
        if abs(most) > slack:
            return most > 0 and not is_veiled(m, patch, foot), -1
    within, side = inset(m, patch.first_side, patch.sides, foot)
    # Behind a hollow edge lies room that is under neither of its faces.
    holds = within > (-slack if dot(m.sides[side].beyond, n) > 0 else -m.flush)
    return holds and not is_veiled(m, patch, foot), side if within < slack else -1


@compiled
def glances(g: Geometry, view: View, point: Vector, n: Vector, over: Vector) -> bool:
    """Whether what is level with the face `over` slides on to that, and so does not strike along n."""
    velocity = velocity_past(g, view, point)
    return dot(over, n) < STEEP and dot(velocity, over) >= _GLANCING * min(dot(velocity, n), 0.0)


@inlined
def face_at(m: Surfaces, edge: Edge, wing: int, n: Vector) -> Vector:
    """The normal of one of an edge's two faces. At a sheet's border it is that on the side of n."""
    summit = m.summits[edge.summit]
    normal = cross(edge.along, m.spokes[summit.first + wing].direction)
    outward = dot(normal, summit.outward)
    return normal if (outward if abs(outward) > 1e-9 else dot(normal, n)) > 0 else -normal


@compiled
def crosses(g: Geometry, view: View, edge: Edge, p: Vector, q: Vector, n: Vector, gap: float) -> bool:
    """Whether the line from p to q meets a's edge along n, and does not pass over one of its faces."""
    m = g.surfaces
    for wing in range(2):
        over = face_at(m, edge, wing, n)
        lowest = min(dot(p - edge.start, over), dot(q - edge.start, over))
        if gap < -m.flush and lowest > 0.5 * gap:
            return False
        if abs(lowest) < m.flush + m.allowance and glances(g, view, edge.start, n, over):
            return False
    return True


@inlined
def is_exposed(m: Surfaces, edge: Edge, point: Vector) -> bool:
    return not (
        (edge.left >= 0 and is_veiled(m, m.patches[edge.left], point))
        or (edge.right >= 0 and is_veiled(m, m.patches[edge.right], point))
    )


@compiled
def note_piercing(g: Geometry, view: View, number: int, p: Vector, q: Vector, radius: float) -> None:
    """If the line from p to q, which lies in b, passes through a's patch."""
    m = g.surfaces
    patch = m.patches[number]
    n = patch.normal
    at_p, at_q = dot(p, n) - patch.height, dot(q, n) - patch.height
    ends = min(abs(at_p), abs(at_q))
    if at_p * at_q >= 0 or ends <= max(m.flush, 0.5 * m.pierced):
        return
    point = p + (q - p) * (at_p / (at_p - at_q))
    if foot_on(g, view.a, number, point, n)[0]:
        within = inset(m, patch.first_side, patch.sides, point)[0] * abs(at_p - at_q) / norm(q - p)
        depth = -min(at_p, at_q)
        if not m.of_parts[view.a].is_closed and depth > ends:
            n, depth = -n, ends
        if within > m.flush:
            note_overlap(g, view, point, n, -depth - radius, min(ends, within))
        elif m.seeks_inside and m.of_parts[view.a].is_closed:  # It may enter just at an edge.
            way = (p if at_p < 0 else q) - point
            inner = point + way * min(m.of_parts[view.a].thickness / norm(way), 1.0)
            note_overlap(g, view, point, n, -depth - radius, depth_in(g, view.a, inner)[0])


@inlined
def _ends_at(m: Surfaces, number: int, foot: Vector) -> bool:
    """Whether a patch's side, at which this point lies, is known to be no seam."""
    patch = m.patches[number]
    if patch.first_border < 0:
        return patch.next == number
    return inset(m, patch.first_border, patch.borders, foot + patch.shift)[0] < m.flush + m.allowance


@compiled
def _leaves_first(
    g: Geometry, view: View, number: int, foot: Vector, n: Vector, velocity: Vector, gap: float
) -> bool:
    """Whether a point will have passed the patch's brink before it comes down. A long step would brake it."""
    m, patch, approach = g.surfaces, g.surfaces.patches[number], -dot(velocity, n)
    if approach <= 0:
        return False
    later = foot + across(velocity, n) * min(LEEWAY * gap / approach, g.margin / norm(velocity))
    if foot_on(g, view.a, number, later, n)[0]:
        return False
    side = inset(m, patch.first_side, patch.sides, later)[1]
    return dot(m.sides[side].beyond, n) <= 0 and _ends_at(m, number, later)


@compiled
def on_patch(
    g: Geometry, view: View, number: int, corner: int, point: Vector, n: Vector, radius: float, limit: float
) -> bool:
    """Whether b's point, with a radius round it, is over a's patch on the side n. It sinks in a sheet to `limit`."""
    m = g.surfaces
    patch = m.patches[number]
    height = dot(point - patch.normal * patch.height, n)
    if height - radius >= g.margin or (height < -limit and not m.of_parts[view.a].is_closed):
        return False
    foot = point - n * height
    holds, side = foot_on(g, view.a, number, foot, n)
    if holds and side >= 0 and not radius and dot(m.sides[side].beyond, n) < 0 and _ends_at(m, number, foot):
        over = cross(m.sides[side].along, m.sides[side].beyond)
        over = -over if dot(over, m.sides[side].inward) > 0 else over
        holds = not (is_lowest(m, view, corner, point, over, m.tilt) and glances(g, view, point, n, over))
    if (
        holds
        and m.looks_ahead
        and height - radius > m.flush
        and not is_lowest(m, view, corner, point, n, 0.0)
    ):
        return not _leaves_first(g, view, number, foot, n, velocity_past(g, view, point), height - radius)
    return holds and (height >= -m.flush or has_sunk(g, view, corner, -1, point, n, -height))
