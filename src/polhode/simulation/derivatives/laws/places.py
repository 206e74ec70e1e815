"""Where two features touch, as `runtime/collision/places.py` has it, with parts that parameters move and stretch."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from polhode.compiler.derivatives import derivatives
from polhode.elements.frame import Frame
from polhode.runtime.collision.places import CIRCLE, FLAT, LINE, OVAL, POINT
from polhode.runtime.replay import patches
from polhode.runtime.replay.sightings import Sighting
from polhode.spatial.vectors import ZERO, cross, skew, unit
from polhode.symbolic.functions import below, clipped, where
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in

READING, VARIATION, SIGHTING = 18, 22, Sighting.dtype.itemsize // 8
_ITERATIONS, _LARGEST_TURN = 6, 0.5  # Of Newton's method on a circle, from where the normal was a step ago.


def field(sighting: Array, name: str) -> Array:
    kind, offset = Sighting.dtype.fields[name][:2]
    return sighting[offset // 8 :][: kind.itemsize // 8].reshape(kind.shape)[()]


class Place(NamedTuple):
    """The rates are zero unless they were asked for."""

    gap: Real
    normal: Array
    position: Array
    lever_a: Array
    lever_b: Array
    velocity: Array
    spin: Array
    normal_rate: Array
    position_rate: Array
    room: Real  # Before it runs off a feature that it is marked as leaving.

    @classmethod
    def of(cls, numbers: Array) -> Self:
        normal, position, lever_a, lever_b, velocity, spin, turning, drift = numbers[1:-1].reshape(-1, 3)
        return cls(
            numbers[0], normal, position, lever_a, lever_b, velocity, spin, turning, drift, numbers[-1]
        )


PLACE = 26


def frame_of(reading: Array) -> Frame:
    return Frame(reading[:3], reading[3:12].reshape(3, 3), reading[12:15], reading[15:])


def across(vector: Array, normal: Array) -> Array:
    return vector - normal * (vector @ normal)


def _stretched(way: Array, variation: Array) -> Array:
    axes = variation[13:].reshape(3, 3)
    return (variation[6:9] * (axes @ way)) @ axes


def _turned(way: Array, variation: Array) -> Array:
    """The way between two points of a part."""
    return way + cross(variation[3:6], way) + _stretched(way, variation)


def _moved(point: Array, variation: Array) -> Array:
    """A point of a part. All of the variation is zero but for its slopes, its anchor and its axes."""
    anchor = variation[10:13]
    return anchor + variation[:3] + _turned(point - anchor, variation)


class _Feature:
    """In the world's axes."""

    def __init__(self, kind: int, frame: Frame, sighting: Array, side: str, variation: Array) -> None:
        axis, (extent, radius, _) = field(sighting, f"axis_{side}"), field(sighting, f"sizes_{side}")
        tilt = across(_stretched(axis, variation), axis) * (-1.0 if kind == FLAT else 1.0)
        self.kind, self.axis = kind, frame.rotation @ (axis + cross(variation[3:6], axis) + tilt)
        self.origin = frame.position + frame.rotation @ _moved(field(sighting, f"origin_{side}"), variation)
        self.extent, self.radius = (
            extent * (1.0 + variation[6]),
            radius * (1.0 + variation[9]) * (kind != OVAL),
        )

    def facing(self, toward: Array) -> Array:
        return (
            self.origin if self.kind == POINT else self.origin + unit(across(toward, self.axis)) * self.extent
        )

    def nearest(self, near: Array) -> tuple[Array, Array, Array]:
        """With the tangent and the curvature there."""
        if self.kind == POINT:
            return self.origin, ZERO, ZERO
        if self.kind == LINE:
            return self.origin + self.axis * ((near - self.origin) @ self.axis), self.axis, ZERO
        spoke = unit(across(near - self.origin, self.axis))
        return self.origin + spoke * self.extent, cross(self.axis, spoke), spoke * (-1.0 / self.extent)

    def bounded(self, step: Real) -> Real:
        most = _LARGEST_TURN * self.extent
        return clipped(step, -most, most) if self.kind == CIRCLE else step


def _on_curves(a: _Feature, b: _Feature, hint: Array) -> tuple[Array, Array, Array]:
    near_a = b.origin if b.kind == POINT else a.origin + hint * (a.extent * (a.kind == CIRCLE))
    near_b = a.origin if a.kind == POINT else b.origin - hint * (b.extent * (b.kind == CIRCLE))
    rounds = 0 if POINT in (a.kind, b.kind) else _ITERATIONS if CIRCLE in (a.kind, b.kind) else 1
    for round_ in range(rounds + 1):
        (on_a, t_a, k_a), (on_b, t_b, k_b) = a.nearest(near_a), b.nearest(near_b)
        way, cosine = on_b - on_a, t_a @ t_b
        if round_ < rounds:
            own_a, own_b = 1.0 - way @ k_a, 1.0 + way @ k_b
            inverse = 1.0 / (own_a * own_b - cosine * cosine)
            near_a = on_a + t_a * a.bounded((way @ t_a * own_b - cosine * (way @ t_b)) * inverse)
            near_b = on_b + t_b * b.bounded((way @ t_a * cosine - own_a * (way @ t_b)) * inverse)
    is_round = below(0.0, a.radius + b.radius)
    return (
        on_a,
        on_b,
        unit(np.array([where(is_round, *pair) for pair in zip(way, cross(t_a, t_b), strict=True)])),
    )


def _nearest(a: _Feature, b: _Feature, hint: Array) -> tuple[Array, Array, Array]:
    if FLAT not in (a.kind, b.kind):
        return _on_curves(a, b, hint)
    face, other = (a, b) if a.kind == FLAT else (b, a)
    point = other.facing(-face.axis)
    foot = point - face.axis * ((point - face.origin) @ face.axis)
    return (foot, point, face.axis) if face is a else (point, foot, -face.axis)


def _on_patch(patch: Array, at: Array) -> tuple[Array, list[Array]]:
    """The point at these parameters, and a tangent for each."""
    (x, x_u, x_v, uu, uv, vv, uuu, uuv, uvv, vvv), (u, v, *_) = patch, (*at, 0.0, 0.0)
    bend_u, bend_v = uu * u + uv * v, uv * u + vv * v
    more_u = (uuu * u + uuv * (2 * v)) * u + uvv * (v * v)
    more_v = (vvv * v + uvv * (2 * u)) * v + uuv * (u * u)
    point = x + (x_u + bend_u * 0.5) * u + (x_v + bend_v * 0.5) * v
    return point, [x_u + bend_u + more_u * 0.5, x_v + bend_v + more_v * 0.5][: len(at)]


def _on_patches(
    kinds: list[int], frames: Sequence[Frame], variations: Sequence[Array], meeting: Array
) -> list[Array]:
    """The meeting has the root. Each correction with its matrix makes one more order of its slopes right."""
    counts, sides = (
        [patches.TANGENTS[kind] for kind in kinds],
        meeting[patches.PATCHES : patches.MATRIX].reshape(2, -1, 3),
    )
    unknowns, ways = (
        np.zeros(count := 2 + sum(counts), object),
        meeting[patches.ACROSS : patches.PATCHES].reshape(2, 3),
    )
    inverse = meeting[patches.MATRIX :].reshape(patches.UNKNOWNS, -1)[:count, patches.UNKNOWNS :][:, :count]
    for _ in range(3):
        turn, *seats = np.split(unknowns, [2, 2 + counts[0]])
        normal, points, rises = unit(meeting[: patches.ACROSS] + turn @ ways), [], []
        for frame, variation, patch, seat in zip(frames, variations, sides, seats, strict=True):
            point, tangents = _on_patch(patch, seat)
            points.append(frame.position + frame.rotation @ _moved(point, variation))
            rises += [normal @ frame.rotation @ _turned(own, variation) for own in tangents]
        unknowns = unknowns - inverse @ np.array([*ways @ across(points[1] - points[0], normal), *rises])
    return [*points, normal]


def placed(
    flags: tuple[int, int, bool, int], reading_a: Array, reading_b: Array, sighting: Array, *rest: Array
) -> list[list[Real]]:
    """The flags are the features' kinds, whether the rates are wanted, and the side that it leaves, counted from 1.

    The rest are the two parts' variations, and for a spline or an ellipsoid their meeting.
    """
    variations, meeting = rest[:2], rest[2:]
    (*kinds, with_rates, leaves), frames = flags, (frame_of(reading_a), frame_of(reading_b))
    a, b = map(_Feature, kinds, frames, [sighting] * 2, "ab", variations)
    *points, normal = (
        _on_patches(kinds, frames, variations, *meeting)
        if meeting
        else _nearest(a, b, field(sighting, "normal"))
    )
    gap = (points[1] - points[0]) @ normal - a.radius - b.radius
    position, rates, room = points[0] + normal * (a.radius + 0.5 * gap), np.zeros((2, 3)), 0.0
    levers = [position - frame.position for frame in frames]
    velocities = [
        f.velocity + cross(f.angular_velocity, lever) for f, lever in zip(frames, levers, strict=True)
    ]
    if with_rates:
        poses = numbers_in([(f.position, f.rotation) for f in frames])
        motion = numbers_in([(f.velocity, skew(f.angular_velocity) @ f.rotation) for f in frames])
        rates = derivatives([*normal, *position], poses, np.array(motion, dtype=object)[:, None]).reshape(
            2, 3
        )
    if leaves:
        local = (points[leaves - 1] - frames[leaves - 1].position) @ frames[leaves - 1].rotation
        room = field(sighting, "outward") @ (_moved(local, variations[leaves - 1]) - local - local)
    spin = frames[1].angular_velocity - frames[0].angular_velocity
    return [numbers_in([gap, normal, position, levers, velocities[1] - velocities[0], spin, rates, room])]


def on_stop(reading: Array, sighting: Array, height: Array) -> list[list[Real]]:
    port, normal = frame_of(reading), field(sighting, "normal")
    gap = port.position @ normal - height[0]
    return [numbers_in([gap, normal, port.rotation[0], ZERO, ZERO, port.velocity])]
