"""Rotations as the runtime moves them, interpolation, and what tells a crossing from a graze."""

import numpy as np

from polhode.spatial.vectors import cross
from polhode.symbolic.functions import absolute, below, is_zero, maximum, where
from polhode.symbolic.scalar import Array, Real, apply

_SERIES = 0.01  # The square of an angle below which a series takes the place of a quotient.
_LOOK = 1e-4  # Of a step: how far before and after an event its margin is looked at,
_LEAST_STEP = 1e-3  # and of the whole run: the shortest step that counts for that.
ORDERS = 7


def _half_turn(angle2: Real) -> tuple[Real, Real, Real]:
    """cos(θ/2), sin(θ/2)/θ, and whether θ is small."""
    small = below(angle2, _SERIES)
    angle = apply("sqrt", where(small, 1.0, angle2))
    cosine = 1 + angle2 * (-1 / 8 + angle2 * (1 / 384 + angle2 * (-1 / 46080 + angle2 / 10321920)))
    sine = 0.5 + angle2 * (-1 / 48 + angle2 * (1 / 3840 + angle2 * (-1 / 645120 + angle2 / 185794560)))
    return (
        where(small, cosine, apply("cos", 0.5 * angle)),
        where(small, sine, apply("sin", 0.5 * angle) / angle),
        small,
    )


def _times(q: Array, real: Real, imaginary: Array) -> Array:
    return np.r_[q[0] * real - q[1:] @ imaginary, imaginary * q[0] + q[1:] * real + cross(q[1:], imaginary)]


def turned(q: Array, turn: Array) -> list[Array]:
    cosine, sine, _ = _half_turn(turn @ turn)
    return [_times(q, cosine, turn * sine) * (1.5 - 0.5 * (q @ q))]


def nudged(q: Array, turn: Array) -> list[Array]:
    """The change that a small turn makes."""
    return [_times(q, 0.0, 0.5 * turn)]


def turn_between(q: Array, near: Array) -> list[Array]:
    return [2.0 * _times(np.r_[q[0], -q[1:]], near[0], near[1:])[1:]]


def turn_rate(turn: Array, spin: Array) -> list[Array]:
    angle2 = turn @ turn
    cosine, sine, small = _half_turn(angle2)
    series = 1 / 12 + angle2 * (1 / 720 + angle2 * (1 / 30240 + angle2 / 1209600))
    bend, once = where(small, series, (1 - 0.5 * cosine / sine) / (angle2 + small)), cross(turn, spin)
    return [spin + 0.5 * once + cross(turn, once) * bend]


def spans(start: Array, end: Array) -> list[list[Real]]:
    """A step, its square, and their inverses."""
    h = end[0] - start[0]
    inverse = 1.0 / (h + is_zero(h))
    return [[h, h * h, inverse, inverse * inverse]]


def basis(t: Array, start: Array, inverse_h: Array) -> list[list[Real]]:
    """s, s (1 - s), s² (1 - s), and so on."""
    s = (t[0] - start[0]) * inverse_h[0]
    weights = [s]
    for k in range(1, ORDERS):
        weights.append(weights[-1] * (1.0 - s if k % 2 else s))
    return [weights]


def looks(h: Array, span: Array) -> list[list[Real]]:
    """The time to look ahead, and half its square."""
    ahead = _LOOK * maximum(h[0], _LEAST_STEP * span[0])
    return [[ahead, 0.5 * ahead * ahead]]


def crossing(is_known: bool, before: Array, now: Array, after: Array) -> list[list[Real]]:
    """Of a margin that falls to zero: whether it crosses that, whether it only grazes it, and its fall in a look.

    One that `is_known` to be at zero may be so only roughly.
    """
    fall, bend = 0.5 * (before[0] - after[0]), before[0] + after[0] - 2 * now[0]
    is_near = 1.0 if is_known else 1.0 - below(absolute(fall) + absolute(bend), absolute(now[0]))
    grazes = is_near * (1.0 - below(bend, absolute(fall)))
    return [[(is_near - grazes) * (1.0 - is_zero(fall)), grazes, fall]]


def either(choice: Array, first: Array, second: Array) -> list[list[Real]]:
    return [[where(choice[0], first[0], second[0])]]


def lateness(margin: Array, verdict: Array, look: Array, span: Array) -> list[list[Real]]:
    """When it reaches zero, in parts of the whole run."""
    return [[where(verdict[0], margin[0] * look[0] / (span[0] * (verdict[2] + is_zero(verdict[2]))), 0.0)]]


def multiple(unit: Array, held: Array) -> list[list[Real]]:
    """The number that `held` is of the `unit`."""
    return [[held[0] / (unit[0] + is_zero(unit[0]))]]
