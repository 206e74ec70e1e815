"""One island's contact problem in generalised coordinates, and the linear algebra of Newton's method on it.

With the change y in the coordinates' rates, and the impulse λ of each cone:

    A y = load + Σ Jᵀ (λ - before)        each λ obeys Coulomb's law at the velocity start + J y

An iteration replaces each law by a linear one, λ = next - D J δy, and so solves with A + Σ Jᵀ D J.
"""

from typing import Annotated

import numpy as np

from polhode.runtime.core.jit import compiled, inlined, unsigned
from polhode.runtime.core.record import FloatRows, Floats, Indices, Record, lazy_zeros
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Vector, dot, filled
from polhode.runtime.linalg.skyline import factorize_skyline, solve_skyline

MOST_COORDINATES = 240  # Forty free bodies. A dense factorisation of that size takes a millisecond.
MOST_SLIDING = 64  # The cones whose friction follows their normal impulse within an iteration.
_MOST_SLOPES = 250_000  # A thousand points that each feel all those coordinates.


class Slope(Row):
    """A column of a cone's J."""

    coordinate: int
    velocity: Vector


class MassEntry(Row):
    """One of A's below the diagonal."""

    row: int
    column: int
    value: float


class Cone(Row):
    """A point's impulse, or the couple at the point before it, over the scene's size."""

    first: int  # Its slopes, by rising coordinate.
    count: int
    is_couple: int
    normal: Vector
    start: Vector  # With its biases.
    before: Vector
    response: float
    softness: float
    gain_n: float  # As a row's. They only judge the modes and the error, so roughly right will do.
    gain_t: float
    least: float
    friction: float  # For a couple, against rolling;
    twist: float  # and against spinning.

    velocity: Vector
    impulse_n: float
    impulse_t: Vector

    # The linear law: D is stiff_n along the normal, and stiff_t across both it and the heading.
    next_n: float
    next_t: Vector
    stiff_n: float
    stiff_t: float
    heading: Vector  # Of the friction if it slides, and otherwise zero.
    coupled: int  # Whether that friction follows the normal impulse.
    moved: Vector  # J δy.

    # An iterate to come back to, and the normal impulse that caps the friction meanwhile.
    saved_n: float
    saved_t: Vector
    bearing: float


class Cones(Record):
    size: int  # The number of coordinates.
    diagonal: Floats
    entries: Annotated[Table, MassEntry]
    entry_count: int
    load: Floats
    is_loaded: int
    cones: Annotated[Table, Cone]
    count: int
    slopes: Annotated[Table, Slope]
    slope_count: int
    slope_room: int
    answers: FloatRows  # The Jacobians of ports that have no coordinates of their own.
    counting: Indices  # 0, 1, 2 and so on.

    change: Floats  # y.
    saved: Floats
    step: Floats  # δy, or the right side that gives it.
    work: Floats
    first: Indices  # The envelope.
    matrix: FloatRows
    inverse: Floats
    sliding: Indices
    sliding_steps: FloatRows
    coupling: FloatRows
    coupling_right: Floats

    tolerance: float
    rounds: int  # The most of the slow and sure method.
    floor: float  # The error that rounding alone gives.
    switched: int  # How many cones have changed their mode.
    first_error: float
    error: float


def empty_cones(size: int, room: int, ports: int) -> Cones:
    """For up to `size` coordinates and `room` points. Only `ports` need room for answers."""

    def rows(count: int, width: int) -> np.ndarray:
        return lazy_zeros(count * width, np.dtype(float)).reshape(count, width)

    vectors = dict(
        zip(("diagonal", "load", "change", "saved", "step", "work", "inverse"), rows(7, size), strict=True)
    )
    return Cones(
        **vectors,
        entries=MassEntry.table(size * size // 2),
        cones=Cone.table(2 * room),
        slopes=Slope.table(_MOST_SLOPES),
        slope_room=_MOST_SLOPES,
        answers=rows(6 * ports, size + 2),
        counting=np.arange(size, dtype=np.uint32),
        first=np.zeros(size, np.uint32),
        matrix=rows(size, size),
        sliding=np.zeros(MOST_SLIDING, np.uint32),
        sliding_steps=rows(MOST_SLIDING, size),
        coupling=rows(MOST_SLIDING, MOST_SLIDING),
        coupling_right=np.zeros(MOST_SLIDING),
    )


@inlined
def velocity_for(n: Cones, cone: Cone, rates: Floats) -> Vector:
    velocity, slopes = filled(0.0), n.slopes
    for k in range(cone.first, cone.first + cone.count):
        velocity += slopes[k].velocity * rates[unsigned(slopes[k].coordinate)]
    return velocity


@inlined
def add_impulse(n: Cones, cone: Cone, impulse: Vector, loads: Floats) -> None:
    slopes = n.slopes
    for k in range(cone.first, cone.first + cone.count):
        loads[unsigned(slopes[k].coordinate)] += dot(slopes[k].velocity, impulse)


@compiled
def subtract_momentum(n: Cones, rates: Floats, loads: Floats) -> None:
    """loads -= A rates."""
    for i in range(n.size):
        loads[i] -= n.diagonal[i] * rates[i]
    for k in range(n.entry_count):
        i, j, value = unsigned(n.entries[k].row), unsigned(n.entries[k].column), n.entries[k].value
        loads[i] -= value * rates[j]
        loads[j] -= value * rates[i]


@compiled
def find_unbalanced(n: Cones, at_start: bool) -> None:
    """Leave in `step` the impulse that the linear laws leave over at δy = 0. At the start y is zero."""
    step = n.step
    for i in range(n.size):
        step[i] = n.load[i]
    if not at_start:
        subtract_momentum(n, n.change, step)
    for k in range(n.count):
        cone = n.cones[k]
        add_impulse(n, cone, (cone.normal * cone.next_n + cone.next_t) - cone.before, step)


@inlined
def _add_stiffness(n: Cones, cone: Cone) -> None:
    normal, heading, slopes, matrix = cone.normal, cone.heading, n.slopes, n.matrix
    across, along = cone.stiff_t, cone.stiff_n - cone.stiff_t
    for e in range(cone.first, cone.first + cone.count):
        u, row = slopes[e].velocity, matrix[unsigned(slopes[e].coordinate)]
        impulse = (u - heading * dot(heading, u)) * across + normal * (along * dot(normal, u))
        for f in range(cone.first, e + 1):
            row[unsigned(slopes[f].coordinate)] += dot(impulse, slopes[f].velocity)


@compiled
def find_envelope(n: Cones) -> None:
    first, slopes = n.first, n.slopes
    for i in range(n.size):
        first[i] = i
    for k in range(n.entry_count):
        i = unsigned(n.entries[k].row)
        first[i] = min(first[i], n.entries[k].column)
    for k in range(n.count):
        cone = n.cones[k]
        for e in range(cone.first + 1, cone.first + cone.count):
            i = unsigned(slopes[e].coordinate)
            first[i] = min(first[i], slopes[cone.first].coordinate)


@compiled
def factorize_cones(n: Cones) -> None:
    matrix, first = n.matrix, n.first
    for i in range(unsigned(n.size)):
        row = matrix[i]
        for j in range(unsigned(first[i]), i):
            row[j] = 0.0
        row[i] = n.diagonal[i]
    for k in range(n.entry_count):
        entry = n.entries[k]
        matrix[unsigned(entry.row), unsigned(entry.column)] = entry.value
    for k in range(n.count):
        if n.cones[k].stiff_n or n.cones[k].stiff_t:
            _add_stiffness(n, n.cones[k])
    factorize_skyline(matrix, first, n.inverse[: n.size])


@compiled
def solve_cones(n: Cones, right: Floats) -> None:
    solve_skyline(n.matrix, n.first, n.inverse[: n.size], right)
