"""The edges, rims and curves along which a distance's minima are sought."""

import math
from collections.abc import Callable

from polhode.runtime.collision.geometry import Geometry, Part
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, norm
from polhode.runtime.curved.depths import from_face
from polhode.runtime.curved.forms import curve_at
from polhode.runtime.curved.tables import Curve, Path

STRAIGHT, ROUND, SPLINE = range(3)
LEVEL = 1e-9  # A slope that is less is rounding, along a stretch that lies flat.
_ROUND_STEP = 0.5  # In rad.
_FINEST = 0.06  # Of the longest step. What it can miss falls with its cube.
ROOT_ITERATIONS = 60


@compiled
def path_at(g: Geometry, t: float) -> tuple[Vector, Vector]:
    """The point, and its derivative."""
    path = g.curved.paths[0]
    if path.kind == STRAIGHT:
        return path.origin + path.first * t, path.first
    if path.kind == ROUND:
        cosine, sine = math.cos(t / path.radius), math.sin(t / path.radius)
        spoke = path.first * cosine + path.second * sine
        return path.origin + spoke * path.radius, path.second * cosine - path.first * sine
    part = g.parts[path.part]
    point, slope, _ = curve_at(g.curved, g.curved.curves[path.curve], t)
    return part.center + point @ part.axes, slope @ part.axes


@compiled
def take_straight(g: Geometry, start: Vector, end: Vector, grain: float) -> None:
    path = g.curved.paths[0]
    path.kind, path.origin, path.length, path.is_closed = STRAIGHT, start, norm(end - start), 0
    path.first, path.step, path.speed, path.bend = (end - start) / path.length, grain, 1.0, 0.0


@compiled
def take_rim(g: Geometry, cylinder: Part, sense: float, grain: float) -> None:
    path, axes = g.curved.paths[0], cylinder.axes
    path.kind, path.origin, path.is_closed = ROUND, cylinder.center + axes[2] * (sense * cylinder.half[2]), 1
    path.first, path.second, path.radius, path.speed = axes[0], axes[1], cylinder.half[0], 1.0
    path.length, path.step = 2 * math.pi * path.radius, min(grain, _ROUND_STEP * path.radius)
    path.bend = 1 / path.radius


@compiled
def take_curve(g: Geometry, part: int, number: int, grain: float) -> None:
    c, path = g.curved, g.curved.paths[0]
    curve = c.curves[number]
    path.kind, path.part, path.curve, path.is_closed = SPLINE, part, number, curve.is_closed
    path.length, path.speed = curve.length, curve.speed
    solid = c.solids[g.parts[part].first_face]
    path.step, path.bend = min(grain, solid.grain), solid.bend


@inlined
def stride(path: Path, gap: float, slope: float, bend: float) -> float:
    """A step in which the gap cannot dip by much of itself and come back, past a surface with this curvature."""
    bend = (bend + path.bend) * path.speed * path.speed + 1e-100
    return min((abs(slope) + math.sqrt(max(gap, 0.0) * bend)) / bend + _FINEST * path.step, path.step)


@compiled
def normals_at(g: Geometry, part: Part, curve: Curve, t: float) -> tuple[Vector, Vector]:
    """Those of the two faces that meet there, in the world."""
    point = curve_at(g.curved, curve, t)[0]
    return from_face(g.curved, part, curve.face_a, point)[1] @ part.axes, from_face(
        g.curved, part, curve.face_b, point
    )[1] @ part.axes


@inlined
def narrowed(
    low: float, high: float, under: float, over: float, t: float, slope: float, side: int
) -> tuple[float, float, float, float, int]:
    """A step of the Illinois method, for a slope that is `under` zero at `low` and `over` it at `high`."""
    if slope > 0:
        return low, t, under * (0.5 if side > 0 else 1.0), slope, 1
    return t, high, slope, over * (0.5 if side < 0 else 1.0), -1


def minimum_finder(
    slope_at: Callable[[Geometry, float], float],
) -> Callable[[Geometry, float, float, float, float], tuple[float, float]]:
    """The search for where this slope along the path rises through zero. It gives also the slope that is left."""

    @compiled
    def minimum_between(
        g: Geometry, low: float, high: float, under: float, over: float
    ) -> tuple[float, float]:
        t, side, slope = low, 0, 1.0
        for _ in range(ROOT_ITERATIONS):
            t = low + (high - low) * under / (under - over)
            slope = slope_at(g, t)
            if abs(slope) < LEVEL * LEVEL**0.5 or not low < t < high:
                break
            low, high, under, over, side = narrowed(low, high, under, over, t, slope, side)
        return t, slope

    return minimum_between
