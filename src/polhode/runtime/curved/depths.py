"""How far a point lies outside a solid's faces, in its part's axes."""

import math

from polhode.runtime.collision.geometry import Part
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, cross, dot, filled, norm, vector
from polhode.runtime.curved.forms import curve_at, height_at, surface_at
from polhode.runtime.curved.tables import ABOVE, BENT, Chord, Curved

_ITERATIONS, _FIELD_ITERATIONS = (
    30,
    100,
)  # On a field, a step away from a saddle only doubles the way from it.
_SETTLED = 1e-9  # Of the grain. The next correction would be its square.
_FOCUS = 0.05  # Of a distance's convexity. With less the point is near a centre of curvature, and any foot will do.


@inlined
def _from_chord(chord: Chord, p: Vector) -> tuple[float, float]:
    """The distance, and the share of the chord at which it is least."""
    length2 = dot(chord.way, chord.way)
    share = min(max(dot(p - chord.start, chord.way) / length2, 0.0), 1.0) if length2 else 0.0
    return norm(p - chord.start - chord.way * share), share


@compiled
def _along_loop(c: Curved, number: int, t: float, p: Vector, grain: float) -> tuple[float, Vector, float]:
    """Downhill from t to the nearest point: the signed distance, the normal, and the parameter."""
    curve, way, slope, is_settled = c.curves[number], filled(0.0), filled(0.0), False
    for _ in range(_ITERATIONS):
        point, slope, bend = curve_at(c, curve, t)
        way = vector(p[0] - point[0], p[1] - point[1], 0.0)
        if is_settled:
            break
        convexity = dot(slope, slope) - dot(way, bend)
        step = dot(way, slope) / max(convexity, _FOCUS)
        t, is_settled = t + min(max(step, -grain), grain), abs(step) < _SETTLED * grain or convexity < _FOCUS
    normal = vector(slope[1], -slope[0], 0.0) / norm(slope)
    return dot(way, normal), normal, t


@compiled
def _from_wall(c: Curved, part: Part, p: Vector) -> tuple[float, Vector, Vector]:
    solid, p = c.solids[part.first_face], vector(p[0], p[1], 0.0)
    k, end = solid.first_chord, solid.first_chord + 2 * solid.chords - 1
    while c.chords[k].count > 1:  # A near leaf first lets the search pass over most of the others.
        left, right = c.chords[k + 1], c.chords[k + 2 * (c.chords[k].count // 2)]
        is_left = _from_chord(left, p)[0] - 0.5 * left.sag <= _from_chord(right, p)[0] - 0.5 * right.sag
        k = k + 1 if is_left else k + 2 * (c.chords[k].count // 2)
    best, least, k = k, _from_chord(c.chords[k], p)[0], solid.first_chord
    while k < end:
        chord = c.chords[k]
        distance = _from_chord(chord, p)[0]
        if chord.count == 1 and distance < least:
            best, least = k, distance
        k += 2 * chord.count - 1 if distance - chord.sag >= least else 1
    chord = c.chords[best]
    start = chord.t0 + (chord.t1 - chord.t0) * _from_chord(chord, p)[1]
    height, normal, t = _along_loop(c, chord.curve, start, p, solid.grain)
    return height, normal, vector(t, 0.0, chord.curve)


@compiled
def _from_field(c: Curved, part: Part, p: Vector) -> tuple[float, Vector, Vector]:
    """From the nearest point downhill of the one straight below. Past its border it goes on along its tangents."""
    solid, u, v = c.solids[part.first_face], p[0], p[1]
    way, normal, last_u, last_v = filled(0.0), filled(0.0), math.inf, math.inf
    least, settled = math.inf, _SETTLED * solid.grain
    for _ in range(_FIELD_ITERATIONS):
        u, v = min(max(u, -part.half[0]), part.half[0]), min(max(v, -part.half[1]), part.half[1])
        x, x_u, x_v, x_uu, x_uv, x_vv = surface_at(c, part, 0, u, v)
        way, normal = p - x, cross(x_u, x_v)
        if abs(u - last_u) + abs(v - last_v) < settled:
            break
        if norm(way) > least + settled:  # The step went too far.
            u, v = 0.5 * (u + last_u), 0.5 * (v + last_v)
            continue
        least = norm(way)
        e, f, g = dot(x_u, x_u), dot(x_u, x_v), dot(x_v, x_v)
        uu, uv, vv = e - dot(way, x_uu), f - dot(way, x_uv), g - dot(way, x_vv)
        # Over a saddle the distance is convex one way, and must be made so the other way too.
        mean, product = 0.5 * (uu * g + vv * e) - uv * f, (uu * vv - uv * uv) * (e * g - f * f)
        weakest = (mean - math.sqrt(max(mean * mean - product, 0.0))) / (e * g - f * f)
        lift = max(abs(weakest), _FOCUS * _FOCUS) - weakest
        uu, uv, vv = uu + lift * e, uv + lift * f, vv + lift * g
        along_u, along_v = dot(way, x_u), dot(way, x_v)
        is_u_held = abs(u) == part.half[0] and along_u * u > 0
        is_v_held = abs(v) == part.half[1] and along_v * v > 0
        if is_u_held or is_v_held:
            step = vector(0.0 if is_u_held else along_u / uu, 0.0 if is_v_held else along_v / vv, 0.0)
        else:
            step = vector(vv * along_u - uv * along_v, uu * along_v - uv * along_u, 0.0) / (uu * vv - uv * uv)
        step *= min(1.0, max(solid.grain, 0.5 * solid.hollow) / (norm(step) or 1.0))
        last_u, last_v, u, v = u, v, u + step[0], v + step[1]
    normal = normal / norm(normal)
    return dot(way, normal), normal, vector(u, v, 0.0)


@inlined
def flat_normal(face: int) -> Vector:
    axis, sign = (face + 3) // 2 % 3, 1.0 if face % 2 == 0 else -1.0
    return vector(sign * (axis == 0), sign * (axis == 1), sign * (axis == 2))


@inlined
def has_face(c: Curved, part: Part, face: int) -> bool:
    return not (face == ABOVE and c.solids[part.first_face].is_field)


@compiled
def from_bent(c: Curved, part: Part, p: Vector) -> tuple[float, Vector, Vector]:
    """The signed distance and the normal; and the nearest point's parameters, with a profile's curve as a third."""
    if c.solids[part.first_face].is_field:
        return _from_field(c, part, p)
    height, normal, seat = _from_wall(c, part, p)
    return height, normal, vector(seat[0], p[2], seat[2])


@compiled
def from_face(c: Curved, part: Part, face: int, p: Vector) -> tuple[float, Vector]:
    if face == BENT:
        height, normal, _ = from_bent(c, part, p)
        return height, normal
    normal = flat_normal(face)
    return dot(p, normal) - abs(dot(part.half, normal)), normal


@compiled
def beyond_others(c: Curved, part: Part, face: int, other: int, p: Vector) -> float:
    """The most by which it lies outside any face but these two."""
    most = -math.inf
    for k in range(c.solids[part.first_face].faces):
        if k != face and k != other and has_face(c, part, k):
            most = max(most, from_face(c, part, k, p)[0])
    return most


@compiled
def level(c: Curved, part: Part, p: Vector) -> float:
    """It has the sign of the distance from the curved face, and is no larger."""
    solid = c.solids[part.first_face]
    if not solid.is_field:
        return _from_wall(c, part, p)[0]
    x, y = min(max(p[0], -part.half[0]), part.half[0]), min(max(p[1], -part.half[1]), part.half[1])
    return (p[2] - height_at(c, part, x, y)[0][0]) * solid.upright


@inlined
def shares_of(first: Vector, second: Vector, along_first: float, along_second: float) -> tuple[float, float]:
    """Of two unit vectors, in the vector of their plane that has these components along them."""
    cosine = dot(first, second)
    sine2 = max(1 - cosine * cosine, 1e-12)
    return (along_first - cosine * along_second) / sine2, (along_second - cosine * along_first) / sine2


@inlined
def into_part(part: Part, p: Vector) -> Vector:
    return part.axes @ (p - part.center)
