"""The part of a solid under a plane: its volume and its first and second moments, on numbers or symbols.

Every cut takes the plane's unit normal `up` in the shape's axes and the `depth` of the shape's origin
under it. The moments are about that origin. They are continuous, so no branch here is an event.
"""

from collections.abc import Callable
from math import pi
from typing import Any, NamedTuple

import numpy as np

from polhode.shapes.polyhedra import Polyhedron
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Sphere
from polhode.spatial.vectors import IDENTITY, ZERO, cross, norm, vector
from polhode.symbolic.functions import below, clipped, sqrt, where
from polhode.symbolic.scalar import Array, Real, apply

_TRIANGLES_A_CUT = 4
_GAUSS_POINTS = 14  # They integrate a cylinder's volume and centroid to rounding.
# A tilt below this is taken as this, and what is odd in it is scaled back. Slopes then hold at zero tilt.
_LEAST_TILT = 1e-8


class Wet(NamedTuple):
    """∫ dV, ∫ r dV and ∫ r rᵀ dV."""

    volume: Any
    first: Array
    second: Array

    def plus(self, other: "Wet") -> "Wet":
        return Wet(self.volume + other.volume, self.first + other.first, self.second + other.second)

    def moved(self, p: Array) -> "Wet":
        mixed = np.outer(p, self.first)
        second = self.second + mixed + mixed.T + np.outer(p, p) * self.volume
        return Wet(self.volume, self.first + p * self.volume, second)


class Cut(NamedTuple):
    """`moments(up, depth, *sizes)` is a share of a shape's wet part."""

    moments: Callable[..., Wet]
    sizes: tuple[Any, ...]


def cuts(shape: Shape) -> tuple[Array, list[Cut]]:
    """A solid's centroid, and cuts that take it as their origin and add up to the solid's wet part."""
    if isinstance(shape, Sphere):
        return ZERO, [Cut(_sphere, (shape.radius,))]
    if isinstance(shape, Ellipsoid):
        return ZERO, [Cut(_ellipsoid, (vector(*shape._sizes()),))]
    if isinstance(shape, (Cylinder, Capsule)):
        return ZERO, [
            Cut(_cylinder if isinstance(shape, Cylinder) else _capsule, (shape.radius, shape.length))
        ]
    if isinstance(shape, Box):
        vertices, faces = Box(1.0, 1.0, 1.0)._surfaces()[0][:2]
        scale, center = vector(shape.lx, shape.ly, shape.lz), ZERO
    else:
        assert isinstance(shape, Polyhedron)
        (vertices, faces), scale, center = shape._unscaled, shape.scale, shape._moments[1]
    corners = np.concatenate([vertices[faces] - center, np.zeros((-len(faces) % _TRIANGLES_A_CUT, 3, 3))])
    reach = norm(np.abs(corners).max(axis=(0, 1)) * scale)
    groups = corners.reshape(-1, _TRIANGLES_A_CUT, 3, 3)
    return center * scale, [Cut(_triangles, (group, scale, reach)) for group in groups]


def _ellipsoid(up: Array, depth: Real, radii: Array) -> Wet:
    """It is the unit sphere, stretched."""
    stretch, volume = norm(up * radii), radii[0] * radii[1] * radii[2]
    wet = _sphere(up * radii / stretch, depth / stretch, 1.0)
    return Wet(wet.volume * volume, wet.first * radii * volume, wet.second * np.outer(radii, radii) * volume)


def _at_least(x: Any, least: Any) -> Any:
    return where(below(x, least), least, x)


def _within(x: Any, bound: Any) -> Any:
    return clipped(x, -bound, bound)


def _sphere(up: Array, depth: Any, radius: Any) -> Wet:
    d, r = _within(depth, radius), radius
    h, waterline = r + d, r * r - d * d
    volume = pi / 3 * h * h * (2 * r - d)
    along = pi * (r * r * (d**3 + r**3) / 3 - (d**5 + r**5) / 5)
    across = (r * r * volume - along) / 4
    second = IDENTITY * across + np.outer(up, up) * (along - across)
    return Wet(volume, up * (-pi / 4 * waterline * waterline), second)


def _triangles(up: Array, depth: Any, corners: Array, scale: Array, reach: Any) -> Wet:
    """Tetrahedra from the wet part of each face to one point of the plane: the waterplane then adds none."""
    depth = _within(depth, reach)
    handed = 1.0 - 2.0 * below(scale[0] * scale[1] * scale[2], 0.0)
    total = Wet(0.0, ZERO, 0.0 * IDENTITY)
    for triangle in corners * scale - up * depth:
        rows = np.column_stack([triangle, -(triangle @ up)])
        wet = [below(0.0, d) for d in rows[:, 3]]
        mostly = below(1.5, sum(wet))
        # The corner that is alone on its side of the plane comes first. If none is, `alone` is all zero.
        alone = np.array([(w - mostly) * (w - mostly) for w in wet])
        a, b, c = (alone @ np.roll(rows, -k, axis=0) for k in range(3))
        uncut = 1.0 - sum(alone)
        to_b, to_c = (a[3] / (a[3] - other[3] + uncut) for other in (b, c))
        tip = np.array([a, a + (b - a) * to_b, a + (c - a) * to_c])[:, :3]
        volume = handed * (triangle[0] @ cross(triangle[1], triangle[2])) / 6
        total = total.plus(_tetrahedron(triangle, volume * mostly))
        total = total.plus(_tetrahedron(tip, volume * to_b * to_c * (1.0 - 2.0 * mostly)))
    return total.moved(up * depth)


def _tetrahedron(corners: Array, volume: Any) -> Wet:
    """Its fourth corner is the origin."""
    total = corners.sum(axis=0)
    return Wet(volume, total * (volume / 4), (corners.T @ corners + np.outer(total, total)) * (volume / 20))


def _tilt(up: Array) -> Any:
    return _at_least(norm(up[:2]), _LEAST_TILT)


def _about_z(up: Array, flip: Any, volume: Any, x: Any, z: Any, xx: Any, yy: Any, zz: Any, xz: Any) -> Wet:
    """From moments in axes whose x lies along the part of `up` across z, and whose z is `flip` times z."""
    e_x, e_z = vector(up[0], up[1], 0.0) / _tilt(up), IDENTITY[2]
    mixed = np.outer(e_x, e_z) * (flip * xz)
    second = np.diag(vector(yy, yy, zz)) + np.outer(e_x, e_x) * (xx - yy) + mixed + mixed.T
    return Wet(volume, e_x * x + e_z * (flip * z), second)


def _segment(radius2: Any, angle: Any, half_chord: Any, offset: Any) -> tuple[Any, Any, Any, Any]:
    """Of a disc, the part beyond a chord at u = offset, seen under twice the angle: ∫ 1, u, u² and v²."""
    area, cube = radius2 * angle - half_chord * offset, half_chord**3
    return area, 2 / 3 * cube, radius2 * area / 4 + cube * offset / 2, radius2 * area / 4 - cube * offset / 6


def _cylinder(up: Array, depth: Any, radius: Any, length: Any) -> Wet:
    """In slices at x = -radius cos θ: those wet from end to end in closed form, and those partly wet by Gauss.

    The closed form of the second kind would lose all its digits where the cylinder lies level.
    """
    a, b, half = _tilt(up), _at_least(sqrt(up[2] * up[2]), _LEAST_TILT), length / 2
    cosines = [_within((side * b * half - depth) / (a * radius), 1.0) for side in (1.0, -1.0)]
    sines = [sqrt(1.0 - cos * cos) for cos in cosines]
    start, end = (apply("atan2", sin, cos) for sin, cos in zip(sines, cosines, strict=True))
    area, u, uu, vv = _segment(radius * radius, start, radius * sines[0], radius * cosines[0])
    sums = vector(area, -u, 0.0, uu, vv, area * half * half / 3, 0.0) * length
    for node, weight in zip(*np.polynomial.legendre.leggauss(_GAUSS_POINTS), strict=True):
        x = -radius * apply("cos", start + (end - start) * float(0.5 + 0.5 * node))
        y2, top = radius * radius - x * x, _within((depth - a * x) / b, half)
        strip = y2 * (end - start) * float(weight)
        wet, z, zz = top + half, (top * top - half * half) / 2, (top**3 + half**3) / 3
        sums = sums + vector(wet, wet * x, z, wet * x * x, wet * y2 / 3, zz, z * x) * strip
    return _about_z(up, up[2] / b, *sums)


def _half_sphere(up: Array, depth: Any, radius: Any, side: float) -> Wet:
    """The half towards `side` times z.

    The divergence theorem gives all from two plane faces, the base and the waterplane, and from the wet
    solid angle, which is Gauss and Bonnet's.
    """
    a, b, d = _tilt(up), side * up[2], _within(depth / radius, 1.0)
    w = sqrt(_at_least(a * a - d * d, 0.0))
    # Where the base is not cut the angles are 0 or π, and where the sphere is not cut, b does not matter.
    b = where(below(d * d, 1.0), b, 1.0)
    base_angle, top_angle, corner = (apply("atan2", w, x) for x in (-d, -d * b, b))
    base, base_u, _, _ = _segment(1.0, base_angle, w / a, -d / a)
    top, u, uu, yy = _segment(1.0 - d * d, top_angle, w / a, -d * b / a)
    volume = (2 * corner + 2 * d * top_angle + d * top) / 3
    n, t = vector(a, b), vector(-b, a)
    moment = n * (d * top) + t * u
    x, z = (moment * d - n * top + vector(0.0, base)) / 4
    on_top = np.outer(moment, n) * d + np.outer(n, t) * (d * u) + np.outer(t, t) * uu
    (xx, xz), (_, zz) = np.eye(2) * volume - np.outer(moment, n) + on_top * d
    second = vector(xx, volume + d * yy, zz, xz - base_u) * (radius**5 / 5)
    return _about_z(up, side, volume * radius**3, x * radius**4, z * radius**4, *second)


def _capsule(up: Array, depth: Any, radius: Any, length: Any) -> Wet:
    total = _cylinder(up, depth, radius, length)
    for side in (1.0, -1.0):
        center = vector(0.0, 0.0, side * length / 2)
        total = total.plus(_half_sphere(up, depth - up @ center, radius, side).moved(center))
    return total
