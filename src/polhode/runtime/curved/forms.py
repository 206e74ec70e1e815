"""The points of a solid's curves and of its curved face, with their derivatives."""

import math

from polhode.runtime.collision.geometry import Part
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, filled, vector
from polhode.runtime.curved.tables import SPAN, TERMS, Curve, Curved

_FARTHEST = 1e9  # In cells, so that no number overflows an index.


@compiled
def curve_at(c: Curved, curve: Curve, t: float) -> tuple[Vector, Vector, Vector]:
    """An open one goes on past its ends."""
    if curve.is_closed:
        t -= curve.length * math.floor(min(max(t / curve.length, -_FARTHEST), _FARTHEST))
    low, high = curve.first, curve.first + curve.pieces
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if c.knots[middle] <= t else (low, middle)
    t -= c.knots[low]
    point = slope = bend = filled(0.0)
    for k in range(TERMS * low + TERMS - 1, TERMS * low - 1, -1):
        bend, slope, point = bend * t + slope, slope * t + point, point * t + c.terms[k].value
    return point + curve.shift, slope, bend * 2.0


@inlined
def _spline(c: Curved, k: int, t: float) -> Vector:
    """Its value and two derivatives."""
    value = slope = bend = 0.0
    for power in range(SPAN - 1, -1, -1):
        bend, slope, value = bend * t + slope, slope * t + value, value * t + c.basis[k, power]
    return vector(value, slope, 2 * bend)


@inlined
def _cell(place: float, cells: int) -> tuple[int, float]:
    k = min(int(min(place, _FARTHEST)), cells - 1) if place > 0 else 0
    return k, place - k


@compiled
def height_at(c: Curved, part: Part, x: float, y: float) -> tuple[Vector, Vector]:
    """A field's (z, z_x, z_y) and (z_xx, z_xy, z_yy)."""
    solid = c.solids[part.first_face]
    per_x, per_y = 0.5 * solid.cells_x / part.half[0], 0.5 * solid.cells_y / part.half[1]
    i, s = _cell((x + part.half[0]) * per_x, solid.cells_x)
    j, t = _cell((y + part.half[1]) * per_y, solid.cells_y)
    for k in range(SPAN):
        c.weights[k].value = _spline(c, k, s)
    level = slope = bend = filled(0.0)  # By y; each has the value and two derivatives by x.
    for m in range(SPAN):
        row, first, own = (
            filled(0.0),
            solid.first_height + (j + m) * (solid.cells_x + SPAN - 1) + i,
            _spline(c, m, t),
        )
        for k in range(SPAN):
            row += c.weights[k].value * c.heights[first + k]
        level, slope, bend = level + row * own[0], slope + row * own[1], bend + row * own[2]
    return (
        vector(level[0], level[1] * per_x, slope[0] * per_y),
        vector(level[2] * per_x * per_x, slope[1] * per_x * per_y, bend[0] * per_y * per_y),
    )


@compiled
def surface_at(
    c: Curved, part: Part, curve: int, u: float, v: float
) -> tuple[Vector, Vector, Vector, Vector, Vector, Vector]:
    """x, x_u, x_v, x_uu, x_uv and x_vv, with x_u × x_v outward.

    A field's parameters are x and y. A profile's are the way along one of its curves, and z.
    """
    up, zero = vector(0.0, 0.0, 1.0), filled(0.0)
    if c.solids[part.first_face].is_field:
        z, bend = height_at(c, part, u, v)
        along_u, along_v = vector(1.0, 0.0, z[1]), vector(0.0, 1.0, z[2])
        return vector(u, v, z[0]), along_u, along_v, up * bend[0], up * bend[1], up * bend[2]
    point, slope, bend = curve_at(c, c.curves[curve], u)
    return vector(point[0], point[1], v), slope, up, bend, zero, zero
