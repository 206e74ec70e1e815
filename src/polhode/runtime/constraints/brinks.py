"""Where a point runs off the flat feature that it travels on, as when a body slides off a table.

Its force may then drop at once. A leapfrog step that spanned that instant would be wrong by up to half its impulse,
so steps end there. And the body's trailing end comes down to the table's plane just as it leaves. It never lands,
so it must not be braked.
"""

import math

from polhode.runtime.collision.features import feature
from polhode.runtime.collision.geometry import CYLINDER, HULL, MESH, SEGMENT, SPHERE, Geometry, Part
from polhode.runtime.collision.heirs import is_seamed
from polhode.runtime.collision.point import RIGID, Point
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.constraints.points import slow
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm

# Of the speed between two bodies. A point that travels more slowly is fixed, and one that is faster has jumped.
_FIXED, _JUMPED = 0.05, 16.0
_BROAD = (
    0.25  # Of the smaller part. A narrower feature is a facet of a curve, whose next one bears as it did.
)
_SLANT = 0.1  # The slope below which a point runs along a side, and not over it.
_ON_FACE = 0.999  # The cosine from which a mesh's patch is the one that bears.
_BESIDE, _LEVEL = (
    2.0,
    0.05,
)  # In steps of travel, and in slops: a point so near to another may leave it its load.
_LYING = 5e-3  # In rad: a cap that is tilted by more touches with its rim.
_LEEWAY = 2.5  # On the time in which a trailing end comes down. A round one seems to take half as long.
_NEGLIGIBLE = (
    1 / 32
)  # Of a step. Nearer to the brink, a corner that has sunk by a hair may seem to strike it.


@inlined
def _speed(q: Point) -> float:
    return norm(q.velocity) + norm(q.spin) * q.span


@inlined
def _core(q: Point, part: Part) -> Vector:
    """Where a point lies on this part's core, from the part's port."""
    out = q.normal * (part.radius + 0.5 * q.gap)
    return q.lever_b + out if part.port == q.b else q.lever_a - out


@inlined
def _time_to_side(inset: float, inward: Vector, travel: Vector) -> float:
    rate = -dot(travel, inward)
    return inset / rate if inset > 0 and rate > _SLANT * norm(travel) else math.inf


@compiled
def _on_convex(g: Geometry, part: Part, outward: Vector, core: Vector, travel: Vector) -> tuple[float, float]:
    """The time until it leaves the feature, and the feature's length in its direction."""
    out, count, middle = g.outline, feature(g, part, outward, 0), filled(0.0)
    for k in range(count):
        middle += out[k].position / float(count)
    time, low, high = math.inf, math.inf, -math.inf
    for k in range(count):
        corner = out[k].position
        inward, edge = middle - corner, out[(k + 1) % count].position - corner
        inward = across(inward, edge / norm(edge)) if count > 2 else inward
        inward = inward / norm(inward)
        time = min(time, _time_to_side(dot(core - corner, inward), inward, travel))
        low, high = min(low, dot(corner, travel)), max(high, dot(corner, travel))
    return time, (high - low) / norm(travel)


@compiled
def _on_cap(s: Scene, q: Point, part: Part, core: Vector, travel: Vector) -> tuple[float, float]:
    """The same for a cylinder's cap that tips over an edge. Its points follow the rim until they meet."""
    radius, is_tipping = part.half[0], norm(across(q.spin, q.normal)) * q.span > slow(s, q)
    if not is_tipping or norm(across(q.normal, part.axes[2])) > _LYING:
        return math.inf, 2 * radius
    along_edge = across(travel + q.velocity if part.port == q.b else travel - q.velocity, q.normal)
    is_still = norm(along_edge) < _FIXED * norm(travel)
    onward = travel if is_still else across(travel, along_edge / norm(along_edge))
    onward = onward / norm(onward)
    return _time_to_side(radius - dot(core - part.center, onward), -onward, travel), 2 * radius


@compiled
def _patch_at(g: Geometry, number: int, outward: Vector, core: Vector) -> int:
    m, surface, around = g.surfaces, g.surfaces.of_parts[number], filled(g.slop)
    end = surface.first_node + 2 * surface.triangles - 1
    k = next_leaf(g.mesh_nodes, surface.first_node, end, core - around, core + around)
    while k < end:
        patch = m.patch_of[g.mesh_nodes[k].first]
        if abs(dot(m.patches[patch].normal, outward)) > _ON_FACE:
            return patch
        k = next_leaf(g.mesh_nodes, k + 1, end, core - around, core + around)
    return -1


@compiled
def _on_mesh(g: Geometry, number: int, outward: Vector, core: Vector, travel: Vector) -> tuple[float, float]:
    """The same in a mesh's own axes. A patch may have hollows, so the point must meet a side between its ends."""
    m, found = g.surfaces, _patch_at(g, number, outward, core)
    if found < 0:
        return math.inf, 0.0
    patch, time, low, high = m.patches[found], math.inf, math.inf, -math.inf
    for k in range(patch.first_side, patch.first_side + patch.sides):
        side = m.sides[k]
        own = _time_to_side(dot(core - side.start, side.inward), side.inward, travel)
        if own < time:
            along, slack = dot(core + travel * own - side.start, side.along), _SLANT * own * norm(travel)
            time = own if -slack < along < side.length + slack else time
        low, high = min(low, dot(side.start, travel)), max(high, dot(side.start, travel))
    return time, (high - low) / norm(travel)


@compiled
def _pass_trailing(s: Scene, number: int, part: Part, travel: Vector, time: float) -> None:
    """Leave out the points that come down only where this one runs off the part.

    One that is new beside it waits for a step too. Its curvature is not known yet, so it would take too much.
    """
    q, first = s.points[number], number
    while first and s.points[first - 1].key == q.key:
        first -= 1
    for k in range(first, s.point_count):
        p = s.points[k]
        if p.key != q.key:
            break
        before = s.state.points[max(p.match, 0)]
        if p.match >= 0 and (before.force_n or before.early_n):
            continue
        way, approach = _core(p, part) - _core(q, part), -dot(p.velocity, p.normal)
        meeting, height = dot(way, way) / dot(way, travel), p.gap - min(q.gap, 0.0)
        if p.gap > q.gap and meeting > 0.5 * time and 0 < meeting * approach < _LEEWAY * height:
            p.closed = 0
        is_beside = norm(way) < _BESIDE * s.state.coarse_h * norm(travel)
        if p.match < 0 and is_beside and p.gap > q.gap - _LEVEL * s.slop:
            p.closed = 0


@compiled
def _follow(s: Scene, number: int, part_number: int, h: float) -> float:
    """The time from the step's middle until a point runs off one of its two parts."""
    q, part = s.points[number], s.parts[part_number]
    is_tile = not part.port and is_seamed(s.base, q.key) and s.surfaces.of_parts[part_number].is_seamed
    if is_tile or not (SEGMENT <= part.kind <= HULL or part.kind == MESH):
        return math.inf
    p, port, speed = s.state.points[q.match], s.ports[part.port], _speed(q)
    now, before = _core(q, part), _core(p, part)
    travel = (now - before) / (s.state.age + 0.5 * h) - cross(port.w, now + before) * 0.5
    if not _FIXED * speed < norm(travel) < _JUMPED * speed:
        return math.inf
    core, outward = port.position + now, -q.normal if part.port == q.b else q.normal
    if part.kind == MESH:
        axes = part.axes
        time, length = _on_mesh(
            s.base, part_number, axes @ outward, axes @ (core - part.center), axes @ travel
        )
    elif part.kind == CYLINDER and abs(dot(outward, part.axes[2])) > _ON_FACE:
        time, length = _on_cap(s, q, part, core, travel)
    elif part.kind == CYLINDER and abs(dot(outward, part.axes[2])) > _SLANT:
        return math.inf  # It is on a rim, which has no end.
    else:
        time, length = _on_convex(s.base, part, outward, core, travel)
    if length < _BROAD * q.span:
        return math.inf
    if part.kind != MESH:  # It may rise again beyond a patch, and its own search knows where it does not.
        _pass_trailing(s, number, part, travel, time)
    return time


@compiled
def _pass_on_loads(s: Scene) -> None:
    """Where two points run together, the one that bears may have been taken for the other."""
    known = s.state.points
    for i in range(s.state.point_count):
        p, best, least = known[i], -1, s.slop
        if p.heir >= 0 or p.rest or p.key < 0 or not p.force_n:
            continue
        travel = _JUMPED * _speed(p) * s.state.coarse_h
        for k in range(s.point_count):
            q = s.points[k]
            is_near = q.key == p.key and norm(q.position - p.position) < min(travel, _BROAD * p.span)
            if is_near and q.gap < least and dot(q.normal, p.normal) > _ON_FACE:
                best, least = k, q.gap
        q = s.points[max(best, 0)]
        if best >= 0 and (q.match < 0 or not (known[q.match].force_n or known[q.match].early_n)):
            if q.match >= 0:
                known[q.match].heir = -1
            p.heir, q.match = best, i


@compiled
def mind_brinks(s: Scene, h: float) -> float:
    """For the points found and matched. Gives the time from this step's end until the next brink of one that bears."""
    soonest = math.inf
    if s.model.crowded or not s.state.last_h:
        return soonest
    _pass_on_loads(s)
    for k in range(s.point_count):
        q = s.points[k]
        if (
            q.key < 0
            or q.match < 0
            or q.key % s.part_count >= s.bounded_parts
            or s.rules[q.rule].kind != RIGID
        ):
            continue
        first, second = q.key // s.part_count, q.key % s.part_count
        # A ball, and what rolls, go round an edge. Short steps would only make them graze the next one.
        slides = norm(q.velocity) > max(slow(s, q), _FIXED * _speed(q))
        has_ball = SPHERE in (s.parts[first].kind, s.parts[second].kind)
        if q.gap < s.slop and slides and not has_ball:
            for part in (first, second):
                left = _follow(s, k, part, h) - 0.5 * h
                if s.state.points[q.match].force_n > 0 and left > _NEGLIGIBLE * s.state.coarse_h:
                    soonest = min(soonest, left)
    return soonest
