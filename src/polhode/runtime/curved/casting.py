"""Where a ray first crosses the surface of a solid."""

import math

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.core.jit import Entry, compiled
from polhode.runtime.core.vector import absolute, largest, vector
from polhode.runtime.curved.depths import from_bent, level
from polhode.runtime.curved.paths import ROOT_ITERATIONS, narrowed

_LEAST_STEP = 0.02  # Of the grain. A ray that dips in for less is under a millionth of the radius deep.


@compiled
def _crossing(g: Geometry, low: float, high: float, under: float, over: float, sign: float) -> float:
    c, t, side = g.curved, low, 0
    for _ in range(ROOT_ITERATIONS):
        t = low + (high - low) * under / (under - over)
        height = sign * level(c, g.parts[c.own], c.answer[0].value + c.answer[1].value * t)
        if not (height and low < t < high):
            break
        low, high, under, over, side = narrowed(low, high, under, over, t, height, side)
    return t


@Entry
def cast_curved(g: Geometry, request: int) -> int:
    """The answers are the ray's origin and direction, and the numbers its span in the box of the part `own`.

    They become the normal, and the distance or infinity.
    """
    c, part, p, d = g.curved, g.parts[g.curved.own], g.curved.answer[0].value, g.curved.answer[1].value
    enters, leaves, least = c.first_number, c.second_number, _LEAST_STEP * c.solids[part.first_face].grain
    t = max(enters, 0.0)
    height = level(c, part, p + d * t)
    is_inside, found = height <= 0, math.inf
    while t < leaves and not (is_inside and enters >= 0):
        before, was, t = t, height, min(t + max(abs(height), least), leaves)
        height = level(c, part, p + d * t)
        if (height <= 0) != is_inside:
            sign = 1.0 if is_inside else -1.0
            c.first_number = _crossing(g, before, t, sign * was, sign * height, sign)
            c.answer[0].value = from_bent(c, part, p + d * c.first_number)[1]
            return 0
    if is_inside:
        found = enters if enters >= 0 else leaves
        outside = absolute(p + d * found) - part.half
        axis = 0 if outside[0] == largest(outside) else 1 if outside[1] >= outside[2] else 2
        c.answer[0].value = vector(axis == 0, axis == 1, axis == 2)
    c.first_number = found
    return 0
