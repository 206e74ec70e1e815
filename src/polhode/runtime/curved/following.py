"""A point on a solid as a smooth function of the poses: its features, their nearest points, and their ends.

The way between two nearest points is along the normal, and the normal is across all their tangents. Newton's method
solves that for any two features, and its matrix then gives the rates.
"""

import math

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.places import CIRCLE, CURVE, FLAT, LINE, POINT, SURFACE, turned
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.record import FloatRows
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, vector
from polhode.runtime.curved.depths import beyond_others, from_bent, from_face, has_face, shares_of
from polhode.runtime.curved.forms import curve_at, surface_at
from polhode.runtime.curved.tables import BENT, GATHER, MEET, MOST_SIDES, Mate

_ITERATIONS, _SETTLED = (
    60,
    1e-12,
)  # Of Newton's method; and its last correction, in rad or of the scene's size.
_LARGEST_TURN = 0.4  # In rad, for each correction.
_SQUARE = 1e-4  # In rad: two directions this near to each other may be the same.
_CHANGE, _RATE = 6, 7  # The columns of the system's two right sides.


@inlined
def _any_across(n: Vector) -> Vector:
    way = across(vector(1.0, 0.0, 0.0) if abs(n[0]) < 0.7 else vector(0.0, 1.0, 0.0), n)
    return way / norm(way)


@compiled
def _take_spline(g: Geometry, s: Mate) -> None:
    part, zero = g.parts[s.part], filled(0.0)
    if s.kind == CURVE:
        x, x_u, x_uu = curve_at(g.curved, g.curved.curves[s.face], s.seat[0])
        x_v, x_uv, x_vv, s.count = x_u, zero, zero, 1
    else:
        x, x_u, x_v, x_uu, x_uv, x_vv = surface_at(g.curved, part, s.face, s.seat[0], s.seat[1])
        s.count = 2
    axes = part.local_axes @ g.ports[s.port].rotation.T if s.port else part.local_axes
    u, v = 1 / norm(x_u), 1 / norm(x_v)
    s.point, s.pace = g.ports[s.port].position + turned(g, s.port, part.offset) + x @ axes, vector(u, v, 0.0)
    s.first, s.second = x_u @ axes * u, x_v @ axes * v
    s.bend_11, s.bend_12, s.bend_22 = x_uu @ axes * (u * u), x_uv @ axes * (u * v), x_vv @ axes * (v * v)


@compiled
def _take(g: Geometry, s: Mate) -> None:
    """Its point, tangents and bends at its seat."""
    if s.kind >= CURVE:
        _take_spline(g, s)
        return
    origin, axis = g.ports[s.port].position + turned(g, s.port, s.origin), turned(g, s.port, s.axis)
    s.bend_11 = s.bend_12 = s.bend_22 = filled(0.0)
    s.point, s.count = origin, 0 if s.kind == POINT else 2 if s.kind == FLAT else 1
    if s.kind == LINE:
        s.point, s.first = origin + axis * dot(s.seat - origin, axis), axis
    elif s.kind == FLAT:
        s.point, s.first = origin + across(s.seat - origin, axis), _any_across(axis)
        s.second = cross(axis, s.first)
    elif s.kind == CIRCLE:
        spoke = across(s.seat - origin, axis)
        spoke = spoke / norm(spoke)
        s.point, s.first, s.bend_11 = origin + spoke * s.extent, cross(axis, spoke), spoke / -s.extent


@inlined
def _carried(g: Geometry, s: Mate) -> Vector:
    port = g.ports[s.port]
    return port.v + cross(port.w, s.point - port.position)


@compiled
def _pose(g: Geometry, n: Vector, e1: Vector, e2: Vector) -> int:
    """The unknowns are the normal's turns, and then the travels along the tangents, in the scene's size."""
    a, b, m, size, row = g.curved.sides[0], g.curved.sides[1], g.curved.system, g.size, 2
    for i in range(_CHANGE):
        for j in range(_CHANGE):
            m[i, j] = 0.0
    way, apart = (b.point - a.point) / size, (_carried(g, b) - _carried(g, a)) / size
    for k in range(2):
        e = e2 if k else e1
        m[k, k], m[k, _CHANGE], m[k, _RATE] = -dot(way, n), -dot(e, way), -dot(e, apart)
    for side in range(2):
        s, sense, first = b if side else a, 2.0 * side - 1, row
        for k in range(s.count):
            tangent = s.second if k else s.first
            m[row, 0], m[row, 1] = dot(e1, tangent), dot(e2, tangent)
            m[0, row], m[1, row] = sense * m[row, 0], sense * m[row, 1]
            m[row, row] = dot(n, s.bend_22 if k else s.bend_11) * size
            if s.count == 2:
                m[row, first + 1 - k] = dot(n, s.bend_12) * size
            m[row, _CHANGE], m[row, _RATE] = -dot(n, tangent), -dot(n, cross(g.ports[s.port].w, tangent))
            row += 1
    return row


@compiled
def _solve(m: FloatRows, count: int) -> float:
    """By Gauss and Jordan. Gives the least pivot."""
    least = 1.0
    for k in range(count):
        best = k
        for i in range(k + 1, count):
            best = i if abs(m[i, k]) > abs(m[best, k]) else best
        pivot, least = m[best, k], min(least, abs(m[best, k]))
        for j in range(k, _RATE + 1):
            m[best, j], m[k, j] = m[k, j], m[best, j] / pivot
        for i in range(count):
            factor = m[i, k] * (i != k)
            for j in range(k, _RATE + 1):
                m[i, j] -= factor * m[k, j]
    return least


@inlined
def _travel(g: Geometry, s: Mate, row: int, column: int) -> Vector:
    m = g.curved.system
    first, second = m[row, column] if s.count else 0.0, m[row + 1, column] if s.count == 2 else 0.0
    return vector(first, second, 0.0) * g.size


@inlined
def _along(s: Mate, travel: Vector) -> Vector:
    return (s.first * travel[0] if s.count else filled(0.0)) + (
        s.second * travel[1] if s.count == 2 else filled(0.0)
    )


@compiled
def _excess(g: Geometry, s: Mate, travel: Vector) -> float:
    """Its ratio to the most that one correction may go."""
    if s.kind < CURVE:
        return norm(travel) / (_LARGEST_TURN * s.extent) if s.kind == CIRCLE else 0.0
    solid = g.curved.solids[g.parts[s.part].first_face]
    turn = norm(s.bend_11 * travel[0] + s.bend_22 * travel[1]) / _LARGEST_TURN
    return max(turn, (norm(travel) if solid.is_field else abs(travel[0])) / (4 * solid.grain))


@compiled
def _meet(g: Geometry) -> None:
    """From a normal of not long ago, as the first answer. The answers are then the normal, its rate and the way's."""
    c, a, b, n = g.curved, g.curved.sides[0], g.curved.sides[1], g.curved.answer[0].value
    for side in range(2):
        s = c.sides[side]
        if s.kind >= CURVE:
            s.seat = s.origin
            _take(g, s)
    for side in range(2):
        s, other = c.sides[side], c.sides[1 - side]
        if s.kind == CIRCLE:
            s.seat = g.ports[s.port].position + turned(g, s.port, s.origin) + n * (1.0 - 2 * side)
        elif s.kind < CURVE:
            s.seat = other.point
    rounding, before = _SETTLED * (1 + norm(a.point if a.kind >= CURVE else b.point) / g.size), math.inf
    for _ in range(_ITERATIONS):
        _take(g, a)
        _take(g, b)
        e1, m = _any_across(n), c.system
        e2 = cross(n, e1)
        least = _solve(m, _pose(g, n, e1, e2))
        turn = e1 * m[0, _CHANGE] + e2 * m[1, _CHANGE]
        on_a, on_b = _travel(g, a, 2, _CHANGE), _travel(g, b, 2 + a.count, _CHANGE)
        change = norm(turn) + (norm(on_a) + norm(on_b)) / g.size
        if change < rounding or (0.5 * before < change and change * least < rounding):
            a.travel, b.travel = (
                _along(a, _travel(g, a, 2, _RATE)),
                _along(b, _travel(g, b, 2 + a.count, _RATE)),
            )
            c.answer[0].value, c.answer[1].value = n + turn, e1 * m[0, _RATE] + e2 * m[1, _RATE]
            c.answer[2].value = _carried(g, b) + b.travel - _carried(g, a) - a.travel
            a.point, b.point, c.first_number = (
                a.point + _along(a, on_a),
                b.point + _along(b, on_b),
                math.sqrt(least),
            )
            return
        if not change < math.inf:
            break
        share = 1 / max(1.0, norm(turn) / _LARGEST_TURN, _excess(g, a, on_a), _excess(g, b, on_b))
        n, before = (n + turn * share) / norm(n + turn * share), change
        for side in range(2):
            s, travel = c.sides[side], (on_b if side else on_a) * share
            s.seat = s.seat + travel * s.pace if s.kind >= CURVE else s.point + _along(s, travel)
    c.answer[0].value, c.first_number, a.seat, b.seat = filled(math.nan), 0.0, a.origin, b.origin


@inlined
def _list(g: Geometry, kind: int, face: int, origin: Vector, axis: Vector) -> None:
    c = g.curved
    s, c.side_count = c.sides[min(c.side_count, MOST_SIDES - 1)], min(c.side_count + 1, MOST_SIDES)
    s.kind, s.face, s.origin, s.axis = kind, face, origin, axis


@compiled
def _gather(g: Geometry) -> None:
    """The features of the part `own` that a point and its normal, the first two answers, lie on."""
    c, part, p, n = g.curved, g.parts[g.curved.own], g.curved.answer[0].value, g.curved.answer[1].value
    solid, (height, normal, seat), c.side_count = c.solids[part.first_face], from_bent(c, part, p), 0
    is_on = int(abs(height) < c.near)  # A bit for each face.
    if is_on and norm(normal - n) < _SQUARE:
        _list(g, SURFACE, int(seat[2]), seat, n)
    for face in range(1, solid.faces):
        height, normal = from_face(c, part, face, p)
        if has_face(c, part, face) and abs(height) < c.near:
            is_on |= 1 << face
            if norm(normal - n) < _SQUARE:
                _list(g, FLAT, face, p - normal * height, normal)
    for number in range(solid.first_curve, solid.first_curve + solid.curves):
        curve = c.curves[number]
        is_own = solid.is_field or 0 <= number - int(seat[2]) <= 1
        if is_own and is_on >> curve.face_a & is_on >> curve.face_b & 1:
            t = seat[0] if curve.is_closed else dot(p - curve_at(c, curve, 0.0)[0], curve.along)
            _list(g, CURVE, number, vector(t, 0.0, 0.0), n)


@compiled
def _rise_at_edge(g: Geometry, face_a: int, face_b: int, p: Vector, n: Vector) -> tuple[float, Vector]:
    """By how much n misses the blends of two faces' normals, and the direction of their edge."""
    part = g.parts[g.curved.own]
    first, second = from_face(g.curved, part, face_a, p)[1], from_face(g.curved, part, face_b, p)[1]
    one, two = shares_of(first, second, dot(n, first), dot(n, second))
    return max(-one, -two, 0.0), cross(first, second)


@compiled
def _judge(g: Geometry) -> None:
    """As `extents.margins` does, for the first side at the point and the normal that are the first two answers."""
    c, s = g.curved, g.curved.sides[0]
    c.own, part = s.part, g.parts[s.part]
    p, n, within, rise = c.answer[0].value, c.answer[1].value, math.inf, 0.0
    if s.kind == SURFACE or s.kind == FLAT:
        face = BENT if s.kind == SURFACE else s.face
        within = -beyond_others(c, part, face, face, p)
    elif s.kind == CURVE:
        curve = c.curves[s.face]
        rise = _rise_at_edge(g, curve.face_a, curve.face_b, p, n)[0]
        if not curve.is_closed:
            t = dot(p - curve_at(c, curve, 0.0)[0], curve.along)
            within = min(t, curve.length - t)
    else:  # A material point: a foot, a corner of a field, or one of a stretch that lies flat.
        first, last, count = BENT, BENT, 0
        for face in range(c.solids[part.first_face].faces):
            if has_face(c, part, face) and abs(from_face(c, part, face, p)[0]) < _SQUARE * g.size:
                first, last, count = first if count else face, face, count + 1
        if count == 2:
            rise, along = _rise_at_edge(g, first, last, p, n)
            rise += abs(dot(along, n))
        elif count < 2:
            rise = norm(n - from_face(c, part, first, p)[1])
    c.first_number, c.second_number = within, rise * g.size


@Entry
def follow_curved(g: Geometry, request: int) -> int:
    if request == MEET:
        _meet(g)
    elif request == GATHER:
        _gather(g)
    else:
        _judge(g)
    return 0
