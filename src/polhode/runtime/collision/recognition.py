"""Which two features a point that the detector has found lies on."""

import math
from typing import Annotated

from polhode.runtime.collision.extents import margins, within_face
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
    SKIN,
    Geometry,
    Part,
)
from polhode.runtime.collision.patches import in_part
from polhode.runtime.collision.places import (
    CIRCLE,
    CURVE,
    FLAT,
    LINE,
    OVAL,
    POINT,
    STOP,
    Feature,
    Place,
    place,
    unturned,
)
from polhode.runtime.collision.point import Point
from polhode.runtime.collision.tree import next_leaf
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.record import Record
from polhode.runtime.core.table import Table
from polhode.runtime.core.vector import Vector, absolute, across, cross, dot, filled, largest, norm, vector
from polhode.runtime.curved.tables import GATHER

MOST_CANDIDATES = 32  # On one side. A corner of a hull has up to four for each face around it.
ON_EDGE = 2e-6  # Of the scene's size. The detector counts a corner within half of this as on an edge.
_SQUARE = 1e-4  # In rad: two directions this near to parallel or to a right angle may be so.
_UPRIGHT = 1e-6  # In rad: a rim that is tilted by less has no lowest point.
_BLUNT = 1e-3  # The sharpness below which two edges count as parallel.
_REPRODUCED = 1e-4  # In rad, and of the smaller part: the detector is only so exact on a round edge.
_AHEAD = (
    10 * ON_EDGE
)  # On a border, the features that the point is moving on to are those that hold so far on.


class Candidates(Record):
    """Room for the features of both sides that a point may lie on, and for the pair in hand."""

    features: Annotated[Table, Feature]
    count: int
    end: int


@compiled
def _add(c: Candidates, part: Part, kind: int, origin: Vector, axis: Vector, extent: float) -> Feature:
    """From its part's axes."""
    f, c.count = c.features[min(c.count, c.end - 1)], min(c.count + 1, c.end)
    f.origin = part.offset + origin @ part.local_axes
    f.kind, f.port, f.axis, f.extent, f.radius = kind, part.port, axis @ part.local_axes, extent, part.radius
    f.face = f.corner = f.other = -1
    return f


@inlined
def _unit(k: int) -> Vector:
    return vector(k == 0, k == 1, k == 2)


@compiled
def _of_box(c: Candidates, part: Part, point: Vector, n: Vector, near: float) -> None:
    """A segment is a box with no width."""
    corner = part.half * signs(point)
    away = absolute(corner - point)
    if largest(away) < near:
        _add(c, part, POINT, corner, n, 0.0)
    for k in range(3):
        if part.half[k] and largest(across(away, _unit(k))) < near and abs(n[k]) < _SQUARE:
            _add(c, part, LINE, across(corner, _unit(k)), _unit(k), part.half[k])
    for k in range(3 if part.kind == BOX else 0):
        if away[k] < near and largest(absolute(across(n, _unit(k)))) < _SQUARE:
            _add(c, part, FLAT, _unit(k) * corner[k], _unit(k) * signs(n)[k], 0.0)


@compiled
def _of_cylinder(c: Candidates, part: Part, point: Vector, n: Vector, near: float) -> None:
    axis, radius, length = _unit(2), part.half[0], part.half[2]
    on_side, on_cap = norm(across(point, axis)) > radius - near, abs(point[2]) > length - near
    cap, tilt = axis * math.copysign(length, point[2]), norm(across(n, axis))
    if on_side and on_cap and tilt > _UPRIGHT:
        _add(c, part, CIRCLE, cap, axis, radius)
    if on_cap and tilt < _SQUARE:
        _add(c, part, FLAT, cap, cap / length, 0.0)
    if on_side and abs(n[2]) < _SQUARE:
        _add(c, part, LINE, filled(0.0), axis, length).radius = radius
        _add(c, part, POINT, axis * point[2], axis, 0.0).radius = radius


@compiled
def _of_face(
    g: Geometry, c: Candidates, part: Part, face: int, point: Vector, n: Vector, near: float
) -> None:
    links, count, normal = g.links[g.faces[face].first :], g.faces[face].count, g.faces[face].normal
    start = g.corners[links[0]].position
    if abs(dot(point - start, normal)) > near or within_face(g, face, normal, point) < -near:
        return
    for k in range(count):
        corner, other = links[k], links[(k + 1) % count]
        here, edge = g.corners[corner].position, g.corners[other].position - g.corners[corner].position
        along = edge / norm(edge)
        if norm(point - here) < near:
            _add(c, part, POINT, here, n, 0.0).corner = corner
        if norm(across(point - here, along)) < near and abs(dot(along, n)) < _SQUARE:
            f = _add(c, part, LINE, here + edge * 0.5, along, 0.5 * norm(edge))
            f.corner, f.other = corner, other
    if norm(across(n, normal)) < _SQUARE:
        _add(c, part, FLAT, start, normal, 0.0).face = face


@compiled
def _of_mesh(g: Geometry, c: Candidates, number: int, point: Vector, n: Vector, near: float) -> None:
    m, part = g.surfaces, g.parts[number]
    k = m.of_parts[number].edge_root
    end = k + 2 * m.boughs[k].count - 1 if k >= 0 else k
    while k < end:
        bough = m.boughs[k]
        is_near = largest(absolute(bough.axes @ (point - bough.center)) - bough.half) < near
        if is_near and bough.count == 1:
            edge = m.edges[bough.first]
            for tip in (edge.first_tip, edge.last_tip):
                if tip >= 0 and norm(m.summits[tip].position - point) < near:
                    _add(c, part, POINT, m.summits[tip].position, n, 0.0).face = tip
            if abs(dot(edge.along, n)) < _SQUARE:
                middle = edge.start + edge.along * (0.5 * edge.length)
                _add(c, part, LINE, middle, edge.along, 0.5 * edge.length).face = edge.summit
        k += 1 if is_near else 2 * bough.count - 1
    end, low, high = part.first_face + 2 * part.faces - 1, point - filled(near), point + filled(near)
    k, last = next_leaf(g.mesh_nodes, part.first_face, end, low, high), -1
    while k < end:
        face = g.mesh_nodes[k].first
        patch = m.patches[m.patch_of[face]]
        is_on = (
            abs(dot(point, patch.normal) - patch.height) < near and norm(across(n, patch.normal)) < _SQUARE
        )
        if is_on and m.patch_of[face] != last and within_face(g, face, patch.normal, point) > -near:
            outward, last = patch.normal * math.copysign(1.0, dot(patch.normal, n)), m.patch_of[face]
            _add(c, part, FLAT, patch.normal * patch.height, outward, 0.0).face = face
        k = next_leaf(g.mesh_nodes, k + 1, end, low, high)


@compiled
def _of_spline(g: Geometry, c: Candidates, number: int, point: Vector, n: Vector, near: float) -> None:
    own = g.curved
    own.own, own.near, own.answer[0].value, own.answer[1].value = number, near, point, n
    enter(own.follow, g, GATHER)
    for k in range(own.side_count):
        side = own.sides[k]
        f = _add(c, g.parts[number], side.kind, side.origin, side.axis, 0.0)
        f.face, f.origin = side.face, side.origin if side.kind >= CURVE else f.origin


@compiled
def _gather(
    g: Geometry, c: Candidates, number: int, surface: Vector, outward: Vector, skin: float, near: float
) -> None:
    """All that the point lies on and the normal is square to. Last comes the material point itself."""
    part, first = g.parts[number], c.count
    core = surface - outward * (part.radius + skin) - g.ports[part.port].position
    point, n = in_part(part, unturned(g, part.port, core)), part.local_axes @ unturned(g, part.port, outward)
    if part.kind == PLANE:
        _add(c, part, FLAT, filled(0.0), _unit(2), 0.0)
    elif part.kind == ELLIPSOID:
        _add(c, part, OVAL, filled(0.0), n, 0.0)
    elif part.kind == CYLINDER:
        _of_cylinder(c, part, point, n, near)
    elif part.kind == HULL:
        for face in range(part.first_face, part.first_face + part.faces):
            _of_face(g, c, part, face, point, n, near)
    elif part.kind == CURVED:
        _of_spline(g, c, number, point, n, near)
    elif part.kind == MESH:
        _of_mesh(g, c, number, point, n, near)
    else:
        _of_box(c, part, point, n, near)
    if part.kind != PLANE and part.kind != ELLIPSOID:
        _add(c, part, POINT, point, n, 0.0)
    for k in range(first, c.count):
        c.features[k].part, c.features[k].radius = number, c.features[k].radius + skin


@compiled
def _reproduces(g: Geometry, a: Feature, b: Feature, p: Point, at: Place) -> bool:
    """It may turn b's axis round, as the tangents of two edges give the normal's sense."""
    if max(a.kind, b.kind) == FLAT and min(a.kind, b.kind) != POINT and min(a.kind, b.kind) != CIRCLE:
        return False
    place(g, a, b, p.normal, at)
    if dot(at.normal, p.normal) < 0 and (b.kind == LINE or b.kind == CIRCLE):
        b.axis = -b.axis
        place(g, a, b, p.normal, at)
    is_sharp = max(a.kind, b.kind) == FLAT or at.sharpness > _BLUNT
    is_near = norm(at.position - p.position) < _REPRODUCED * p.span
    return is_sharp and is_near and norm(at.normal - p.normal) < _REPRODUCED


@compiled
def _violation(g: Geometry, a: Feature, b: Feature, at: Place, last_resort: float) -> float:
    """How wrong the features are a little way on, in parts of that way. A material point is a last resort."""
    turning = max(norm(at.normal_rate - cross(g.ports[a.port].w, at.normal)), norm(at.spin))
    speed = max(norm(at.along_a), norm(at.along_b), turning * g.size)
    moves = speed > _UPRIGHT * (g.ports[a.port].speed + g.ports[b.port].speed) and speed > 0
    within, nearest = margins(g, a, b, at, _AHEAD * g.size / speed if moves else 0.0)
    violation = -min(within, nearest, 0.0) / (_AHEAD * g.size)
    if last_resort and moves and -nearest > _BLUNT * _AHEAD * g.size:
        return math.inf
    return (violation if violation > _BLUNT else 0.0) + _BLUNT * last_resort


@inlined
def _resort(part: Part, is_material: bool) -> float:
    """The points round a cylinder's cap go with the cap, and do not stay behind on what it stands on."""
    return (
        0.0 if not is_material or part.kind in (PLANE, ELLIPSOID) else 0.5 if part.kind == CYLINDER else 0.75
    )


@compiled
def recognise(g: Geometry, c: Candidates, p: Point, a: Feature, b: Feature, at: Place) -> float:
    """Fill in the features and their place. Gives infinity if there are none, and 0 if they hold a little way on."""
    if p.key < 0:
        a.kind, a.port, b.kind, b.port, b.part = STOP, 0, STOP, p.b, p.key + g.stop_count
        place(g, a, b, p.normal, at)
        return 0.0
    i, j = p.key // g.part_count, p.key % g.part_count
    i, j = (j, i) if g.parts[i].port == p.b else (i, j)
    part_a, part_b, half = g.parts[i], g.parts[j], p.normal * (0.5 * p.gap)
    is_sheet = part_a.kind == MESH and not g.surfaces.of_parts[i].is_closed
    is_thin = (
        part_b.kind == SEGMENT and (part_a.kind == SEGMENT or is_sheet) and not part_a.radius + part_b.radius
    )
    skin = 2 * SKIN * min(part_a.reach, part_b.reach) if is_thin else 0.0
    is_round = part_a.kind in (CYLINDER, ELLIPSOID) or part_b.kind in (CYLINDER, ELLIPSOID)
    near = _REPRODUCED * p.span if is_round else ON_EDGE * g.size
    c.count, c.end = 0, MOST_CANDIDATES
    _gather(g, c, i, p.position - half, p.normal, 0.0, near)
    first_b, c.end = c.count, c.count + MOST_CANDIDATES
    _gather(g, c, j, p.position + half, -p.normal, skin, near)
    best, least = -1, math.inf
    for pair in range(first_b * (c.count - first_b)):
        k, m = pair % first_b, first_b + pair // first_b
        if least > 0 and _reproduces(g, c.features[k], c.features[m], p, at):
            last_resort = max(_resort(part_a, k == first_b - 1), _resort(part_b, m == c.count - 1))
            violation = _violation(g, c.features[k], c.features[m], at, last_resort)
            best, least = (pair, violation) if violation < least else (best, least)
    if best >= 0:
        _take(c.features[best % first_b], a)
        _take(c.features[first_b + best // first_b], b)
        _reproduces(g, a, b, p, at)
    return least if least > _BLUNT else 0.0


@inlined
def _take(source: Feature, f: Feature) -> None:
    f.kind, f.port, f.part, f.origin, f.axis = (
        source.kind,
        source.port,
        source.part,
        source.origin,
        source.axis,
    )
    f.extent, f.radius, f.face, f.corner, f.other = (
        source.extent,
        source.radius,
        source.face,
        source.corner,
        source.other,
    )


RECOGNISE, PLACE = range(2)


class Followed(Record):
    """For Python: `count` points, with two features and a place for each."""

    geometry: Geometry
    candidates: Candidates
    count: int
    points: Annotated[Table, Point]  # Their normals are the hints.
    features: Annotated[Table, Feature]
    places: Annotated[Table, Place]


@Entry
def follow(f: Followed, request: int) -> int:
    """At the geometry's ports. Gives the number of the first point that has no features, or -1."""
    for k in range(f.count):
        a, b, at = f.features[2 * k], f.features[2 * k + 1], f.places[k]
        if request == PLACE:
            place(f.geometry, a, b, f.points[k].normal, at)
        elif recognise(f.geometry, f.candidates, f.points[k], a, b, at) == math.inf:
            return k
    return -1
