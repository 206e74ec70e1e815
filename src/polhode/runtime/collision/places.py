"""A contact point as a smooth function of two poses: the nearest points of two features, and how they move.

The detector finds points one state at a time, and its choices jump. A method of high order needs these instead.
"""

import math

from polhode.runtime.collision.features import oval_point
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.point import Port
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.table import Row
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, vector
from polhode.runtime.curved.tables import MEET, Mate

POINT, LINE, CIRCLE, FLAT, STOP, CURVE, SURFACE, OVAL = range(8)
_ITERATIONS, _LARGEST_TURN = 20, 0.5  # Of Newton's method on a circle, and in rad for each.
_SETTLED = 1e-9  # In rad. The next correction would be its square.


class Feature(Row):
    """A corner, an edge, a rim, a face or an ellipsoid's core, in the axes of its port, with a radius around it.

    A spline's curve or surface has for its `origin` the parameters at which it touched last, and a curve as its `face`.
    """

    kind: int
    port: int
    part: int  # For a stop, its number.
    origin: Vector
    axis: Vector  # Along a line, and normal to a circle or a face.
    extent: float  # Half a line's length, or a circle's radius.
    radius: float
    face: int  # Of a hull or a mesh; for a mesh's corner or edge, its summit. -1 for none.
    corner: int  # Those of a hull that it ends in.
    other: int


class Place(Row):
    """Where two features touch. The normal points from a to b, and the position lies halfway between the surfaces."""

    a: int
    b: int
    gap: float
    normal: Vector
    position: Vector
    lever_a: Vector
    lever_b: Vector
    normal_rate: Vector
    position_rate: Vector
    velocity: Vector  # Of b past a.
    spin: Vector
    on_a: Vector  # The nearest points of the features themselves,
    on_b: Vector
    along_a: Vector  # and how fast each travels over its own body.
    along_b: Vector
    seat_a: Vector  # On a spline, their parameters.
    seat_b: Vector
    sharpness: float  # From 1 down to 0, where the features no longer fix a point and a normal.


@inlined
def turned(g: Geometry, port: int, local: Vector) -> Vector:
    return g.ports[port].rotation @ local if port else local


@inlined
def unturned(g: Geometry, port: int, direction: Vector) -> Vector:
    return direction @ g.ports[port].rotation if port else direction


@inlined
def _carried(port: Port, point: Vector) -> Vector:
    return port.v + cross(port.w, point - port.position)


@inlined
def _origin(g: Geometry, f: Feature) -> Vector:
    return g.ports[f.port].position + turned(g, f.port, f.origin)


@compiled
def _shown(g: Geometry, f: Feature, d: Vector) -> Vector:
    """Its farthest point in a direction. For a line, any of its points."""
    if f.kind == OVAL:
        axes = g.parts[f.part].local_axes
        return _origin(g, f) + turned(
            g, f.port, oval_point(g.parts[f.part], axes @ unturned(g, f.port, d)) @ axes
        )
    if f.kind == CIRCLE:
        spoke = across(d, turned(g, f.port, f.axis))
        return _origin(g, f) + spoke * (f.extent / norm(spoke))
    return _origin(g, f)


@compiled
def _travel(g: Geometry, f: Feature, d: Vector, change: Vector) -> Vector:
    """Of that point, for a change in the unit vector d. It is the change times the radii of curvature."""
    if f.kind == OVAL:
        part = g.parts[f.part]
        radii, axes = part.half + filled(part.radius), part.local_axes
        scaled, more = (axes @ unturned(g, f.port, d)) * radii, (axes @ unturned(g, f.port, change)) * radii
        height = norm(scaled)
        return (
            turned(g, f.port, (across(more, scaled / height) * radii / height) @ axes) - change * part.radius
        )
    if f.kind == CIRCLE:
        axis = turned(g, f.port, f.axis)
        tilt = norm(across(d, axis))
        return across(across(change, axis), across(d, axis) / tilt) * (f.extent / tilt)
    return filled(0.0)


@compiled
def _turn_for(
    g: Geometry, a: Feature, b: Feature, n: Vector, gap: float, shift: Vector, edge: Vector
) -> Vector:
    """The turn of the normal by which both points make up for a shift across it. It is square to the edge, if any."""
    has_edge = dot(edge, edge) > 0
    first = cross(
        n, edge if has_edge else vector(1.0, 0.0, 0.0) if abs(n[0]) < 0.7 else vector(0.0, 1.0, 0.0)
    )
    first = first / norm(first)
    by_first = _travel(g, a, n, first) + _travel(g, b, -n, first) + first * gap
    if has_edge:
        return first * (dot(shift, first) / dot(by_first, first))
    second = cross(n, first)
    by_second = _travel(g, a, n, second) + _travel(g, b, -n, second) + second * gap
    k11, k12, k22 = dot(by_first, first), dot(by_first, second), dot(by_second, second)
    s, t = dot(shift, first), dot(shift, second)
    return (first * (k22 * s - k12 * t) + second * (k11 * t - k12 * s)) / (k11 * k22 - k12 * k12)


@compiled
def _on_oval(g: Geometry, a: Feature, b: Feature, hint: Vector, at: Place) -> Vector:
    """By Newton's method on the normal, along which the way between the two farthest points must lie."""
    port_a, port_b, edge, edge_rate = g.ports[a.port], g.ports[b.port], filled(0.0), filled(0.0)
    if a.kind == LINE or b.kind == LINE:
        line = a if a.kind == LINE else b
        edge = turned(g, line.port, line.axis)
        edge_rate = cross(g.ports[line.port].w, edge)
    n, is_settled = across(hint, edge), False
    for _ in range(_ITERATIONS):
        n = n / norm(n)
        on_a, on_b = _shown(g, a, n), _shown(g, b, -n)
        gap = dot(on_b - on_a, n)
        if is_settled:
            break
        turn = _turn_for(g, a, b, n, gap, on_b - on_a, edge)
        n, is_settled = n + turn / max(1.0, norm(turn) / _LARGEST_TURN), norm(turn) < _SETTLED
    past = edge * dot(on_b - on_a, edge)
    on_a, on_b = (on_a + past, on_b) if a.kind == LINE else (on_a, on_b - past)
    apart, rate = _carried(port_b, on_b) - _carried(port_a, on_a), edge * -dot(n, edge_rate)
    for is_known in range(2):  # What an edge's own turn leaves over gives the rest of the normal's rate.
        along_a = _travel(g, a, n, rate - cross(port_a.w, n))
        along_b = _travel(g, b, -n, cross(port_b.w, n) - rate)
        shift = apart + along_b - along_a - rate * gap
        if not is_known:
            rate += _turn_for(g, a, b, n, gap, shift, edge)
    past = edge * dot(shift, edge)
    at.along_a, at.along_b = (along_a + past, along_b) if a.kind == LINE else (along_a, along_b - past)
    at.on_a, at.on_b, at.normal, at.normal_rate, at.sharpness = on_a, on_b, n, rate, 1.0 * is_settled
    return apart + at.along_b - at.along_a


@compiled
def _facing(g: Geometry, f: Feature, toward: Vector, toward_rate: Vector) -> tuple[Vector, Vector, float]:
    """Against a face: its farthest point that way, the travel of that, and the sharpness."""
    if f.kind == POINT:
        return _origin(g, f), filled(0.0), 1.0
    if f.kind == OVAL:
        seen = toward_rate - cross(g.ports[f.port].w, toward)
        return _shown(g, f, toward), _travel(g, f, toward, seen), 1.0
    axis = turned(g, f.port, f.axis)
    sideways = across(toward, axis)
    tilt = norm(sideways)
    spoke, seen = sideways / tilt, across(toward_rate - cross(g.ports[f.port].w, toward), axis)
    return _origin(g, f) + spoke * f.extent, across(seen, spoke) * (f.extent / tilt), tilt


@compiled
def _on_face(g: Geometry, face: Feature, other: Feature, at: Place, sense: float) -> Vector:
    """`sense` is 1 if the face is a's. Gives the rate of the way from `on_a` to `on_b`."""
    port, outward = g.ports[face.port], turned(g, face.port, face.axis)
    outward_rate = cross(port.w, outward)
    point, travel, at.sharpness = _facing(g, other, -outward, -outward_rate)
    rate, height = _carried(g.ports[other.port], point) + travel, dot(point - _origin(g, face), outward)
    climb = dot(rate - _carried(port, point), outward)
    foot = point - outward * height
    foot_travel = rate - outward * climb - outward_rate * height - _carried(port, foot)
    at.normal, at.normal_rate = outward * sense, outward_rate * sense
    if sense > 0:
        at.on_a, at.along_a, at.on_b, at.along_b = foot, foot_travel, point, travel
    else:
        at.on_a, at.along_a, at.on_b, at.along_b = point, travel, foot, foot_travel
    return (outward * climb + outward_rate * height) * sense


@inlined
def _on_curve(f: Feature, origin: Vector, axis: Vector, near: Vector) -> tuple[Vector, Vector, Vector]:
    """Its point nearest to another, with the tangent and the curvature there. A point has neither."""
    if f.kind == POINT:
        return origin, filled(0.0), filled(0.0)
    if f.kind == LINE:
        return origin + axis * dot(near - origin, axis), axis, filled(0.0)
    spoke = across(near - origin, axis)
    spoke = spoke / norm(spoke)
    return origin + spoke * f.extent, cross(axis, spoke), spoke / -f.extent


@inlined
def _bounded(f: Feature, step: float) -> float:
    most = _LARGEST_TURN * f.extent if f.kind == CIRCLE else math.inf
    return min(max(step, -most), most)


@compiled
def _on_curves(g: Geometry, a: Feature, b: Feature, hint: Vector, at: Place) -> Vector:
    """The way between the nearest points is across both tangents. Gives its rate."""
    port_a, port_b, origin_a, origin_b = g.ports[a.port], g.ports[b.port], _origin(g, a), _origin(g, b)
    axis_a, axis_b = turned(g, a.port, a.axis), turned(g, b.port, b.axis)
    near_a = origin_b if b.kind == POINT else origin_a + hint * (a.extent * (a.kind == CIRCLE))
    near_b = origin_a if a.kind == POINT else origin_b - hint * (b.extent * (b.kind == CIRCLE))
    is_settled = a.kind == POINT or b.kind == POINT
    for _ in range(_ITERATIONS):
        on_a, t_a, k_a = _on_curve(a, origin_a, axis_a, near_a)
        on_b, t_b, k_b = _on_curve(b, origin_b, axis_b, near_b)
        way, cosine = on_b - on_a, dot(t_a, t_b)
        own_a, own_b = 1 - dot(way, k_a), 1 + dot(way, k_b)
        determinant = own_a * own_b - cosine * cosine
        if is_settled:
            break
        s = _bounded(a, (dot(way, t_a) * own_b - cosine * dot(way, t_b)) / determinant)
        t = _bounded(b, (dot(way, t_a) * cosine - own_a * dot(way, t_b)) / determinant)
        near_a, near_b = on_a + t_a * s, on_b + t_b * t
        is_settled = norm(k_a * s) + norm(k_b * t) < _SETTLED
    apart = _carried(port_b, on_b) - _carried(port_a, on_a)
    turn_a, turn_b = cross(port_a.w, t_a), cross(port_b.w, t_b)
    first, second = dot(apart, t_a) + dot(way, turn_a), dot(apart, t_b) + dot(way, turn_b)
    s, t = (first * own_b - cosine * second) / determinant, (first * cosine - own_a * second) / determinant
    at.on_a, at.on_b, at.along_a, at.along_b = on_a, on_b, t_a * s, t_b * t
    normal = way
    rate = way_rate = apart + t_b * t - t_a * s
    if a.radius + b.radius == 0:  # They meet, so only the tangents show the normal.
        normal, rate = cross(t_a, t_b), cross(turn_a + k_a * s, t_b) + cross(t_a, turn_b + k_b * t)
        determinant = min(determinant, dot(normal, normal))
    at.normal, at.sharpness = normal / norm(normal), math.sqrt(max(determinant, 0.0)) * is_settled
    at.normal_rate = across(rate, at.normal) / norm(normal)
    return way_rate


@inlined
def hand_over(f: Feature, side: Mate) -> None:
    side.kind, side.part, side.port, side.face = f.kind, f.part, f.port, f.face
    side.origin, side.axis, side.extent = f.origin, f.axis, f.extent


@compiled
def _on_spline(g: Geometry, a: Feature, b: Feature, hint: Vector, at: Place) -> Vector:
    c, first, second = g.curved, g.curved.sides[0], g.curved.sides[1]
    hand_over(a, first)
    hand_over(b, second)
    c.answer[0].value = hint
    enter(c.follow, g, MEET)
    at.on_a, at.along_a, at.seat_a = first.point, first.travel, first.seat
    at.on_b, at.along_b, at.seat_b = second.point, second.travel, second.seat
    at.normal, at.normal_rate, at.sharpness = c.answer[0].value, c.answer[1].value, c.first_number
    return c.answer[2].value


@inlined
def reseat(a: Feature, b: Feature, at: Place) -> None:
    """The next search on a spline begins where this one ended."""
    a.origin = at.seat_a if CURVE <= a.kind <= SURFACE else a.origin
    b.origin = at.seat_b if CURVE <= b.kind <= SURFACE else b.origin


@inlined
def on_stop(g: Geometry, b: Feature, at: Place) -> None:
    stop, port = g.stops[b.part], g.ports[b.port]
    at.gap, at.normal = dot(port.position, stop.normal) - stop.height, stop.normal
    at.a, at.b = 0, b.port
    at.position, at.velocity, at.sharpness = port.rotation[0], port.v, 1.0
    at.lever_a = at.lever_b = at.normal_rate = at.position_rate = at.spin = filled(0.0)


@compiled
def place(g: Geometry, a: Feature, b: Feature, hint: Vector, at: Place) -> None:
    """At the ports as they are loaded. `hint` is a normal from not long ago."""
    at.a, at.b = a.port, b.port
    if b.kind == STOP:
        on_stop(g, b, at)
        return
    if CURVE <= max(a.kind, b.kind) <= SURFACE:
        way_rate = _on_spline(g, a, b, hint, at)
    elif a.kind == FLAT:
        way_rate = _on_face(g, a, b, at, 1.0)
    elif b.kind == FLAT:
        way_rate = _on_face(g, b, a, at, -1.0)
    elif max(a.kind, b.kind) == OVAL:
        way_rate = _on_oval(g, a, b, hint, at)
    else:
        way_rate = _on_curves(g, a, b, hint, at)
    port_a, port_b, n = g.ports[a.port], g.ports[b.port], at.normal
    at.gap = dot(at.on_b - at.on_a, n) - a.radius - b.radius
    height = a.radius + 0.5 * at.gap
    at.position = position = at.on_a + n * height
    at.position_rate = (
        _carried(port_a, at.on_a) + at.along_a + at.normal_rate * height + n * (0.5 * dot(way_rate, n))
    )
    at.lever_a, at.lever_b = position - port_a.position, position - port_b.position
    at.velocity, at.spin = _carried(port_b, position) - _carried(port_a, position), port_b.w - port_a.w
