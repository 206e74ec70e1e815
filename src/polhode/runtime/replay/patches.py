"""Where a spline or an ellipsoid touches, for a program: both features as cubic patches about their nearest points.

The run's own search finds those points. The patches then hold all that their slopes, and those of their rates, need.
"""

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.places import (
    CIRCLE,
    CURVE,
    FLAT,
    OVAL,
    SURFACE,
    Feature,
    place,
    turned,
    unturned,
)
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, of_rows, vector
from polhode.runtime.curved.forms import curve_at, surface_at
from polhode.runtime.replay.machine import Machine
from polhode.runtime.replay.sightings import Sighting, contact_journal_at

# A patch has these derivatives by its parameters u and v, each a vector in the axes of its port.
X, U, V, UU, UV, VV, UUU, UUV, UVV, VVV = range(0, 30, 3)
PATCH, UNKNOWNS = 30, 6
# A meeting has the normal, two directions across it, both patches, and a matrix with its inverse beside it.
NORMAL, ACROSS, PATCHES, MATRIX = 0, 3, 9, 9 + 2 * PATCH
MEETING = MATRIX + 2 * UNKNOWNS**2
TANGENTS = 0, 1, 1, 2, 0, 1, 2, 2  # By the kind of feature.
_NUDGE = 2e-5  # Of a spline's grain. Its third derivatives are differences, right to about ten digits.
_PORT, _KIND, _PART, _OF_A, _OF_B, _HINT = (
    Sighting.dtype.fields[name][1] // 8
    for name in ("a", "kind_a", "part_a", "origin_a", "origin_b", "normal")
)


@inlined
def _get(numbers: Floats, first: int) -> Vector:
    return vector(numbers[first], numbers[first + 1], numbers[first + 2])


@compiled
def _put(numbers: Floats, first: int, own: Vector) -> None:
    numbers[first], numbers[first + 1], numbers[first + 2] = own[0], own[1], own[2]


@compiled
def _square_to(n: Vector) -> tuple[Vector, Vector]:
    way = across(vector(1.0, 0.0, 0.0) if abs(n[0]) < 0.7 else vector(0.0, 1.0, 0.0), n)
    return way / norm(way), cross(n, way) / norm(way)


@compiled
def _spline_at(
    g: Geometry, f: Feature, u: float, v: float
) -> tuple[Vector, Vector, Vector, Vector, Vector, Vector]:
    if f.kind == SURFACE:
        return surface_at(g.curved, g.parts[f.part], f.face, u, v)
    point, slope, bend = curve_at(g.curved, g.curved.curves[f.face], u)
    return point, slope, filled(0.0), bend, filled(0.0), filled(0.0)


@compiled
def _of_spline(g: Geometry, f: Feature, seat: Vector, patch: Floats) -> None:
    """In its part's axes."""
    nudge = _NUDGE * g.curved.solids[g.parts[f.part].first_face].grain
    at = _spline_at(g, f, seat[0], seat[1])
    for k in range(6):
        _put(patch, 3 * k, at[k])
    for by_v in range(2):
        u, v = nudge * (1 - by_v), nudge * by_v
        ahead, behind = _spline_at(g, f, seat[0] + u, seat[1] + v), _spline_at(g, f, seat[0] - u, seat[1] - v)
        _put(patch, UUV if by_v else UUU, (ahead[3] - behind[3]) / (2 * nudge))
        _put(patch, VVV if by_v else UVV, (ahead[5] - behind[5]) / (2 * nudge))


@compiled
def _of_ball(patch: Floats, spoke: Vector, first: Vector, second: Vector, radii: Vector) -> None:
    """That of radii × unit(spoke + u first + v second)."""
    for slot, own in ((X, spoke), (U, first), (V, second), (UU, -spoke), (VV, -spoke)):
        _put(patch, slot, own * radii)
    for slot, own in ((UUU, first * -3.0), (UUV, -second), (UVV, -first), (VVV, second * -3.0)):
        _put(patch, slot, own * radii)


@compiled
def _of_feature(g: Geometry, f: Feature, point: Vector, seat: Vector, outward: Vector, patch: Floats) -> None:
    """An ellipsoid's is of its surface, and not of its core."""
    part, point = g.parts[f.part], unturned(g, f.port, point - g.ports[f.port].position)
    if f.kind == OVAL:
        radii = part.half + filled(part.radius)
        spoke = (part.local_axes @ unturned(g, f.port, outward)) * radii
        first, second = _square_to(spoke / norm(spoke))
        _of_ball(patch, spoke / norm(spoke), first, second, radii)
    elif f.kind >= CURVE:
        _of_spline(g, f, seat, patch)
    elif f.kind == CIRCLE:
        spoke = (point - f.origin) / f.extent
        _of_ball(patch, spoke, cross(f.axis, spoke), filled(0.0), filled(f.extent))
        _put(patch, X, point)
    else:
        first, second = _square_to(f.axis) if f.kind == FLAT else (f.axis, f.axis)
        for slot, own in ((X, point), (U, first), (V, second)):
            _put(patch, slot, own)
    for k in range(0, PATCH if f.kind >= CURVE else 0, 3):
        _put(patch, k, _get(patch, k) @ part.local_axes + part.offset * (1.0 * (k == X)))


@compiled
def _pose(g: Geometry, a: Feature, b: Feature, meeting: Floats) -> int:
    """The slopes of the way across the normal, and of the tangents along it: by its turns, and by the parameters."""
    n, m, width, row, gap = _get(meeting, NORMAL), meeting[MATRIX:], 2 * UNKNOWNS, 2, 0.0
    for side in range(2):
        f, patch, sense = b if side else a, meeting[PATCHES + side * PATCH :], 2.0 * side - 1
        gap += sense * dot(n, g.ports[f.port].position + turned(g, f.port, _get(patch, X)))
        count = TANGENTS[f.kind]
        for i in range(count):
            for k in range(2):
                share = dot(_get(meeting, ACROSS + 3 * k), turned(g, f.port, _get(patch, U + 3 * i)))
                m[(row + i) * width + k], m[k * width + row + i] = share, sense * share
            for k in range(count):
                m[(row + i) * width + row + k] = dot(n, turned(g, f.port, _get(patch, UU + 3 * (i + k))))
        row += count
    m[0] = m[width + 1] = -gap
    return row


@compiled
def _invert(m: Floats, count: int) -> None:
    """By Gauss and Jordan."""
    width = 2 * UNKNOWNS
    for k in range(count):
        m[k * width + UNKNOWNS + k] = 1.0
    for k in range(count):
        best = k
        for i in range(k + 1, count):
            best = i if abs(m[i * width + k]) > abs(m[best * width + k]) else best
        pivot = m[best * width + k]
        for c in range(width):
            m[best * width + c], m[k * width + c] = m[k * width + c], m[best * width + c] / pivot
        for i in range(count):
            factor = m[i * width + k] * (i != k)
            for c in range(width):
                m[i * width + c] -= factor * m[k * width + c]


@Entry
def meet(m: Machine, first: int) -> int:
    """Each side has a link, whose `target` is the meeting, `source` its reading, and `by` the sighting."""
    followed, w = contact_journal_at(m.sights).followed, m.values
    g, at, a, b = followed.geometry, followed.places[0], followed.features[0], followed.features[1]
    for side in range(2):
        f, link = b if side else a, m.links[first + side]
        reading, own, seen = w[link.source :], w[link.by + side :], w[link.by + (_OF_B if side else _OF_A) :]
        f.kind, f.port, f.part = int(own[_KIND]), int(own[_PORT]), int(own[_PART])
        f.origin, f.axis, f.extent, f.radius, f.face = (
            _get(seen, 0),
            _get(seen, 3),
            seen[6],
            seen[7],
            int(seen[8]),
        )
        port = g.ports[f.port]
        port.position, port.rotation = (
            _get(reading, 0),
            of_rows(_get(reading, 3), _get(reading, 6), _get(reading, 9)),
        )
    meeting = w[m.links[first].target :]
    place(g, a, b, _get(w, m.links[first].by + _HINT), at)
    one, two = _square_to(at.normal)
    for slot, direction in ((NORMAL, at.normal), (ACROSS, one), (ACROSS + 3, two)):
        _put(meeting, slot, direction)
    _of_feature(g, a, at.on_a, at.seat_a, at.normal, meeting[PATCHES:])
    _of_feature(g, b, at.on_b, at.seat_b, -at.normal, meeting[PATCHES + PATCH :])
    _invert(meeting[MATRIX:], _pose(g, a, b, meeting))
    return 0
