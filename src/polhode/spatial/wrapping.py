"""A taut string round a cylinder or a sphere: where it touches, and how long it is.

But for a `Groove`, points are given in the obstacle's own frame: its centre is the origin, and a cylinder is
endless along z. No branch here is an event, so a length may be a bounded row. A length and its slope are continuous
where the string lifts off; the derivative of the length gives the forces on both ends and on the obstacle.
"""

from math import pi
from typing import NamedTuple

import numpy as np

from polhode.spatial.vectors import basis_about, cross, norm, unit, vector
from polhode.symbolic.functions import below, is_zero, sqrt, where
from polhode.symbolic.scalar import Array, Real, apply

# Newton's method finds a ring's point. The length is stationary there, and has all its digits after these.
_RING_ITERATIONS = 7
_IN_LINE = 1e-24  # The squared sine below which two points and a sphere's centre define no plane.


class Wrap(NamedTuple):
    """The path from a start to an end. Where it does not touch, `arrival` and `departure` are its middle."""

    length: Real  # Of the whole path.
    arrival: Array
    departure: Array
    touches: Real  # 1 or 0.


class Groove(NamedTuple):
    """A circle about the z axis of a frame in the world, round which a string runs anticlockwise; or a point."""

    centre: Array
    rotation: Array
    radius: "Real | None"

    def in_world(self, point: Array) -> Array:
        return self.centre + self.rotation[:, :2] @ point

    def _tangent(self, p_W: Array, sense: float) -> Array:
        if self.radius is None:
            return np.zeros(2)
        return tangent_point(self.rotation[:, :2].T @ (p_W - self.centre), self.radius, sense)


def span_between(a: Groove, b: Groove) -> tuple[Array, Array]:
    """The x and y, each in its own frame, at which a string leaves a and meets b. It is square to both radii there.

    The first guess is exact for parallel axes. For others, each tangent in turn squares the error of the last.
    """
    if a.radius is None or b.radius is None:
        return a._tangent(b.centre, -1.0), b._tangent(a.centre, 1.0)
    difference = a.radius - b.radius * (a.rotation[:, 2] @ b.rotation[:, 2])
    leaves = _radial(a.rotation[:, :2].T @ (b.centre - a.centre), difference, -1.0) * a.radius
    leaves = a._tangent(b.in_world(b._tangent(a.in_world(leaves), 1.0)), -1.0)
    return leaves, b._tangent(a.in_world(leaves), 1.0)


def round_cylinder(
    start: Array, end: Array, radius: Real, side: Array | None = None, *, ring: bool = False
) -> Wrap:
    """The path past a cylinder, on which it follows a helix. It is straight if an end lies inside.

    Without `side` it is the shortest path. With it, the string is laid through that point and then drawn
    tight, so it stays on even where the straight line has passed right through to the other side.
    With `ring` it must instead pass through the cylinder, and bends at one point of the surface if the
    straight line misses. MJCF asks for that by a side site which is nearer to the centre than `radius`.
    """
    a, b = start[:2], end[:2]
    flat = _in_plane(a, b, radius, None if side is None else side[:2], ring)
    rise = end[2] - start[2]
    slope = rise / (flat.length + is_zero(flat.length))  # Unrolled, the path is a straight line.
    arrival = vector(*flat.arrival, start[2] + slope * norm(flat.arrival - a))
    departure = vector(*flat.departure, end[2] - slope * norm(flat.departure - b))
    touching = Wrap(sqrt(flat.length * flat.length + rise * rise), arrival, departure, flat.touches)
    return _or_straight(touching, start, end)


def round_sphere(
    start: Array, end: Array, radius: Real, side: Array | None = None, *, ring: bool = False
) -> Wrap:
    """The path past a sphere, in the plane of its centre and the two ends. See `round_cylinder` for the rest."""
    x = unit(start)
    normal = cross(x, unit(end))
    normal = _either(below(normal @ normal, _IN_LINE), basis_about(x)[:, 0], unit(normal))
    y = cross(normal, x)

    def projected(point: Array) -> Array:
        return vector(x @ point, y @ point)

    flat = _in_plane(
        projected(start), projected(end), radius, None if side is None else projected(side), ring
    )
    arrival, departure = (x * point[0] + y * point[1] for point in (flat.arrival, flat.departure))
    return _or_straight(Wrap(flat.length, arrival, departure, flat.touches), start, end)


def tangent_point(point: Array, radius: Real, sense: Real) -> Array:
    """The x and y at which a string from `point` meets a circle about z, to go on round it.

    `sense` is 1 if it goes on anticlockwise, and -1 if clockwise. For a string that leaves the circle
    towards `point`, reverse the sense.
    """
    return _radial(point, radius, sense) * radius


def _radial(point: Array, radius: Real, sense: Real) -> Array:
    x, y = point[0], point[1]
    squared = x * x + y * y
    aside = sense * sqrt(squared - radius * radius)
    return vector(radius * x - aside * y, radius * y + aside * x) * (1.0 / squared)


def _in_plane(a: Array, b: Array, radius: Real, side: Array | None, ring: bool) -> Wrap:
    """The path that touches a circle, and whether the string takes it."""
    outside = below(radius * radius, a @ a) * below(radius * radius, b @ b)
    # An end that lies inside has no tangent. These stand in for it, on the path that is then not taken.
    a, b = _either(outside, a, vector(2 * radius, 0.0)), _either(outside, b, vector(0.0, 2 * radius))
    swept = _angle(a, b) if side is None or ring else _angle(a, side) + _angle(side, b)
    sense = where(below(swept, 0.0), -1.0, 1.0)
    legs = [sqrt(point @ point - radius * radius) for point in (a, b)]
    arc = sense * swept - apply("atan2", legs[0], radius) - apply("atan2", legs[1], radius)
    if ring:
        point = _reflection(a, b, radius, sense)
        return Wrap(norm(a - point) + norm(b - point), point, point, outside * below(arc, 0.0))
    ends = tangent_point(a, radius, sense), tangent_point(b, radius, -sense)
    return Wrap(legs[0] + legs[1] + radius * arc, *ends, outside * below(0.0, arc))


def _reflection(a: Array, b: Array, radius: Real, sense: Real) -> Array:
    """The point of the circle at which a ray from a is reflected to b (Alhazen's problem).

    At the angle of incidence i, an end at the distance d lies i - asin(r sin i / d) round from that point.
    The sum of the two is convex in i, so Newton's method from grazing incidence cannot overshoot.
    """
    between = sense * _angle(a, b)
    ratios = radius / norm(a), radius / norm(b)
    incidence: Real = pi / 2
    for _ in range(_RING_ITERATIONS):
        sine, cosine = apply("sin", incidence), apply("cos", incidence)
        excess = 2 * incidence - between - sum(apply("asin", k * sine) for k in ratios)
        slope = 2 - sum(k * cosine / sqrt(1 - k * k * sine * sine) for k in ratios)
        incidence = incidence - excess / slope
    angle = sense * (incidence - apply("asin", ratios[0] * apply("sin", incidence)))
    return (a * apply("cos", angle) + vector(-a[1], a[0]) * apply("sin", angle)) * ratios[0]


def _or_straight(path: Wrap, start: Array, end: Array) -> Wrap:
    touches, middle = path.touches, (start + end) * 0.5
    length = where(touches, path.length, norm(end - start))
    return Wrap(
        length, _either(touches, path.arrival, middle), _either(touches, path.departure, middle), touches
    )


def _angle(a: Array, b: Array) -> Real:
    return apply("atan2", a[0] * b[1] - a[1] * b[0], a @ b)


def _either(condition: Real, if_true: Array, if_false: Array) -> Array:
    return vector(*(where(condition, x, y) for x, y in zip(if_true, if_false, strict=True)))
