"""The points that a pair with a mesh may have: which of them are true, and the few that are kept.

A corner or an edge that lies behind a face has either sunk through it, or come there another way. It has sunk
only if no other face offers it a shorter way out.
"""

import math

from polhode.runtime.collision.extents import within_face
from polhode.runtime.collision.geometry import TOUCH, Geometry
from polhode.runtime.collision.manifold import emit
from polhode.runtime.collision.patches import FAR, inset, is_veiled
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.surfaces import SPOT_ROOM, Edge, Hit, Surfaces, View
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm

NO_CORNER, ROUND = -1, -2  # In place of a summit's number.
STEEP = 0.5  # A slope at which a feature is turned away from a normal, whatever the margin.
_SCANNED = 24  # A patch with no more sides is searched by them, and a larger one by its triangles.
_GLANCING = 0.1  # The slope at which a flush corner passes over an edge, and does not hit the face below it.
_SAME_NORMAL = 1e-4  # In rad.
_ALIKE = 0.87  # The cosine of 30°. Compliant points whose normals are nearer share one stiffness.
_OPEN, _HAIR = (
    10 * TOUCH,
    2e-5,
)  # Of the scene's size: gaps that no longer touch, and that a graze may pass through.
_SHADE = 0.2  # In rad, and of the smaller part.
_COMPLIANT_ROOM = 4  # Times the points: one that is left out would make a force jump.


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
def _faces(m: Surfaces, view: View, corner: int, point: Vector, n: Vector, slope: float) -> bool:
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
                and _faces(m, view, corner, point, patch.normal, STEEP)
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


@inlined
def _velocity(g: Geometry, view: View, point: Vector) -> Vector:
    """Of b past a, in a's axes."""
    part = g.parts[view.a]
    a, b, position = g.ports[part.port], g.ports[g.parts[view.b].port], part.center + point @ part.axes
    return part.axes @ (b.v + cross(b.w, position - b.position) - a.v - cross(a.w, position - a.position))


@compiled
def glances(g: Geometry, view: View, point: Vector, n: Vector, over: Vector) -> bool:
    """Whether what is level with the face `over` slides on to that, and so does not strike along n."""
    velocity = _velocity(g, view, point)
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


@inlined
def _write(g: Geometry, view: View, hit: Hit, on_a: Vector, n: Vector, gap: float) -> None:
    part = g.parts[view.a]
    hit.position, hit.gap = part.center + (on_a + n * (0.5 * gap)) @ part.axes, gap
    hit.normal, hit.approach = (n @ part.axes) * view.sense, -dot(_velocity(g, view, on_a), n)


@compiled
def add(g: Geometry, view: View, on_a: Vector, n: Vector, gap: float, weight: float) -> None:
    m = g.surfaces
    if m.hit_count == SPOT_ROOM:
        thin_out(g)
    _write(g, view, m.hits[m.hit_count], on_a, n, gap)
    m.hits[m.hit_count].weight, m.hit_count, m.deepest = weight, m.hit_count + 1, max(m.deepest, -gap)


@compiled
def note_overlap(g: Geometry, view: View, on_a: Vector, n: Vector, gap: float, proven: float) -> None:
    """Of those that prove about as much, the one with the shortest way out is kept."""
    m = g.surfaces
    if proven > 2 * m.pierced or (2 * proven > m.pierced and gap > m.piercing[0].gap):
        _write(g, view, m.piercing[0], on_a, n, gap)
    m.pierced = max(m.pierced, proven)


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


@inlined
def _ends_at(m: Surfaces, number: int, foot: Vector) -> bool:
    """Whether a patch's side, at which this point lies, is known to be no seam."""
    patch = m.patches[number]
    if patch.first_border < 0:
        return patch.next == number
    return inset(m, patch.first_border, patch.borders, foot + patch.shift)[0] < m.flush + m.allowance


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
        holds = not (_faces(m, view, corner, point, over, m.tilt) and glances(g, view, point, n, over))
    return holds and (height >= -m.flush or has_sunk(g, view, corner, -1, point, n, -height))


@inlined
def _merit(m: Surfaces, hit: Hit, turn: int, is_closed: bool) -> float:
    """First comes the nearest, then that which closes first, and then those that add most to the ones kept."""
    if turn == 0:
        return -hit.gap
    if turn == 1 and hit.approach > 0:
        return FAR * min(hit.approach / max(hit.gap, m.flush) / 1e20 + 1e-100, 1.0)
    return hit.apart - 5 * (hit.gap + m.deepest) if is_closed else hit.apart * hit.apart / hit.gap


@inlined
def _is_in_the_shade(g: Geometry, hit: Hit, kept: Hit, way: float, turned: float, span: float) -> bool:
    """Whether it is only the next facet of a fine curve, and makes no move to close.

    So small a gap would hold the search for impacts to tiny strides. If it does close, it is found then.
    """
    swerve = g.ports[g.parts[g.part_a].port].swerve + g.ports[g.parts[g.part_b].port].swerve
    is_hair = max(kept.gap, _OPEN * g.size) < hit.gap < _HAIR * g.size
    is_still = hit.approach <= 0 or hit.approach * hit.approach < swerve * hit.gap
    return is_hair and is_still and _SAME_NORMAL < turned < _SHADE and way < _SHADE * span


@compiled
def thin_out(g: Geometry) -> None:
    """Keep a few that touch and a few that may, each just once. They stay in their order."""
    m, span = g.surfaces, min(g.parts[g.part_a].reach, g.parts[g.part_b].reach)
    hits, count, most = m.hits, m.hit_count, max(g.most_points, 8)
    for k in range(count):
        hits[k].apart, hits[k].heir = 1e3 * span, -1
    for group in range(2):
        for turn in range(most * (_COMPLIANT_ROOM if g.rules[g.rule].kind == COMPLIANT and not group else 1)):
            best, merit = -1, -math.inf
            for k in range(count):
                if hits[k].apart > 0 and (hits[k].gap < m.flush) == (group == 0):
                    own = _merit(m, hits[k], turn, group == 0)
                    best, merit = (k, own) if own > merit else (best, merit)
            if best < 0:
                break
            kept = hits[best]
            kept.apart = -1.0
            for k in range(count):
                hit = hits[k]
                if hit.apart > 0:
                    way, turned = norm(hit.position - kept.position), norm(hit.normal - kept.normal)
                    is_same = way < 4 * m.flush and turned < _SAME_NORMAL
                    is_covered = is_same or _is_in_the_shade(g, hit, kept, way, turned, span)
                    apart = 0.0 if is_covered else way + span * turned
                    hit.apart, hit.heir = (apart, best) if apart < hit.apart else (hit.apart, hit.heir)
    for k in range(count):
        if hits[k].apart > 0 and hits[k].gap < 0:
            hits[hits[k].heir].weight += hits[k].weight
    m.hit_count = 0
    for k in range(count):
        if hits[k].apart < 0:
            copy_rows(hits[k], hits[m.hit_count], 1)
            m.hit_count += 1


@compiled
def _sharers(m: Surfaces, hit: Hit) -> float:
    """The weight of all that bear with it. One that is less deep counts for less, so that no force jumps."""
    total = hit.weight
    for k in range(m.hit_count):
        other = m.hits[k]
        likeness = min(2 * (dot(other.normal, hit.normal) - _ALIKE) / (1 - _ALIKE), 1.0)
        if other.gap < 0 and likeness > 0:
            total += other.weight * likeness * (1.0 if other.gap <= hit.gap else other.gap / hit.gap)
    return total - hit.weight * (hit.gap < 0)


@compiled
def emit_hits(g: Geometry) -> None:
    """A stretch that is flat, or nearly so, is as stiff as one face however it is divided."""
    m, is_compliant = g.surfaces, g.rules[g.rule].kind == COMPLIANT
    if m.hit_count > 1:
        thin_out(g)
    for k in range(m.hit_count):
        hit = m.hits[k]
        sharers = _sharers(m, hit) if is_compliant else 1.0
        emit(g, hit.position, hit.normal, hit.gap, hit.weight / sharers if sharers > 1 + 1e-9 else hit.weight)
