"""One island's contact problem in generalised coordinates, and the linear algebra of Newton's method on it.

With the change y in the coordinates' rates, and the impulse λ of each cone:

    A y = load + Σ Jᵀ (λ - before)        each λ obeys Coulomb's law at the velocity start + J y

An iteration replaces each law by a linear one, λ = next - D J δy, and so solves with A + Σ Jᵀ D J.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from polhode.runtime.core.jit import compiled, copy, inlined
from polhode.runtime.core.quad import plus, put, quad, quad_rows
from polhode.runtime.core.record import FloatRows, Floats, Indices, Record, lazy_zeros
from polhode.runtime.core.table import Row, Table
from polhode.runtime.core.vector import Vector, dot, filled
from polhode.runtime.linalg.forest import Forest, clear_row, empty_forest, factorize_forest, lay_out, link
from polhode.runtime.linalg.sparse import Matrix, Pattern
from polhode.runtime.linalg.tiled import Tiled, empty_tiled
from polhode.runtime.linalg.tiles import SIDE

OPEN, CLOSED, SLIDING = 0, 1, 2  # A mode is their sum.
MOST_SLIDING = 64  # A tree's cones whose friction follows their normal impulse within an iteration.
_SPARE_SLOPES = 250_000  # A thousand points that each feel all the coordinates of a large tree.
_POINTS_A_MEMBER = 8  # Of a mechanism. Each of its points feels all its coordinates.


class Slope(Row):
    """A column of a cone's J."""

    coordinate: int
    velocity: Vector


class Cone(Row):
    """A point's impulse, or the couple at the point before it, over the scene's size."""

    first: int  # Its slopes, by rising coordinate.
    count: int
    is_couple: int
    pair: int  # The same for those between the same two ports.
    normal: Vector
    start: Vector  # With its biases.
    before: Vector
    response: float
    softness: float
    gain_n: float  # As a row's. They only judge the modes and the error, so roughly right will do.
    gain_t: float
    response_t: float  # 1 / gain_t, or 0.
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
    mode: int
    moved: Vector  # J δy.

    # An iterate to come back to, and the normal impulse that caps the friction meanwhile.
    saved_n: float
    saved_t: Vector
    bearing: float

    drag: Vector  # In tiles: the change in friction for a unit of normal impulse.


class Disc(Row):
    """An impulse within a radius, and its slip within a bound. On the central path their Jordan product is small."""

    weight: float  # Of that product; 0 if the impulse is given.
    friction: float  # The radius for a unit of normal impulse.
    radius: float
    impulse: Vector
    bound: float
    slip: Vector

    # The linear law: δbound = rise - δradius / scale - lean δslip.
    scale: float
    lean: Vector
    rise: float
    give: float  # The slip for a unit of impulse.

    more_radius: float
    more_impulse: Vector
    more_bound: float
    more_slip: Vector


class Pressure(Row):
    """A normal impulse above its least, and its clearance, which is a velocity. Both stay positive."""

    weight: float  # Of their product; 0 if the impulse is given.
    impulse: float
    clearance: float
    more_impulse: float
    more_clearance: float


class Cones(Record):
    size: int  # The number of coordinates.
    mass: Matrix  # A. The coordinates are numbered in the order in which it eliminates them.
    diagonal: Floats
    load: Floats
    is_loaded: int
    cones: Annotated[Table, Cone]
    count: int
    brakes: (
        int  # How many of them, at the end, are brakes. Those have one slope, and only x in their vectors.
    )
    slopes: Annotated[Table, Slope]
    slope_count: int
    slope_room: int
    answers: Floats  # The Jacobians of ports that have no coordinates of their own.

    change: Floats  # y.
    saved: Floats
    step: Floats  # δy, or the right side that gives it.
    work: Floats
    rest: Floats  # load - A y.

    forest: Forest  # This and the next six serve a tree.
    jacobian: FloatRows  # One cone's, by depth.
    sliding: Indices
    pressing: FloatRows  # For each of those, L⁻¹ Jᵀ of its normal,
    dragging: FloatRows  # and of its friction.
    coupling: FloatRows
    coupling_right: Floats

    tiled: Tiled
    strips: FloatRows  # One cone's part of it,
    strip_places: Indices  # and where that goes.
    reach: Floats  # By coordinate: the most velocity that a unit of impulse on it gives a cone.
    boost: float  # Of the stiffest springs.
    is_static: int  # Whether y is a displacement of springs, with no inertia.
    shear: float  # Their softness across the normal.

    # The interior-point method's iterate, with a cone's disc at twice its number and a couple's twist after it.
    pressures: Annotated[Table, Pressure]
    discs: Annotated[Table, Disc]
    inner: Floats  # Its y.
    speed: float  # The scale of its velocities.
    duality: float  # The products' mean, from 1.
    aim: float  # That for the next step.
    following: float  # Of the way to the normal impulses that the discs' radii go in a step.

    tolerance: float
    nearly: float  # In tolerances. An error that stalls below this is rounding.
    is_bold: int  # Whether its springs may be very stiff from the start.
    attempts: int  # The most of the interior-point method.
    most_work: float  # Of a factorisation in tiles, for each cone;
    most_sure_work: float  # and the same for the sure method.
    negligible: float  # The first error on which it does not iterate.
    floor: float  # The error that rounding alone gives,
    saved_floor: float  # and that of the saved iterate.
    factorizations: int
    switched: int  # How many cones have changed their mode.
    first_error: float
    error: float


def empty_cones(room: int, *, tree: int, ports: int, mechanisms: Sequence[int]) -> Cones:
    """For `room` points: on a tree of so many coordinates, or on ports, so many of which are in each mechanism."""

    def rows(count: int, width: int) -> np.ndarray:
        return lazy_zeros(count * width, np.dtype(float)).reshape(count, width)

    tiles, dense = ports + -(-tree // SIDE), sum(count * count for count in mechanisms)
    size, slopes = SIDE * tiles, _SPARE_SLOPES + 2 * SIDE * room + _POINTS_A_MEMBER * SIDE * dense
    names = "diagonal", "load", "change", "saved", "step", "work", "rest", "reach", "inner"
    counting, none = np.arange(size, dtype=np.uint32), np.zeros(size + 1, np.uint32)
    return Cones(
        **dict(zip(names, rows(len(names), size), strict=True)),
        mass=Matrix(pattern=Pattern(order=counting, step_of=counting, upper=none), entries=np.ones(size)),
        cones=Cone.table(2 * room),
        slopes=Slope.table(slopes),
        slope_room=slopes,
        answers=rows(1, SIDE * (SIDE * dense + (SIDE + 2) * ports))[0],
        forest=empty_forest(tree),
        jacobian=quad_rows(3, tree),
        sliding=np.zeros(MOST_SLIDING, np.uint32),
        pressing=rows(MOST_SLIDING, tree),
        dragging=rows(MOST_SLIDING, tree),
        coupling=rows(MOST_SLIDING, MOST_SLIDING),
        coupling_right=np.zeros(MOST_SLIDING),
        tiled=empty_tiled(tiles, room + 1, slopes + tiles, room + dense),
        strips=rows(tiles, SIDE * SIDE),
        strip_places=np.zeros(tiles, np.uint32),
        pressures=Pressure.table(2 * room),
        discs=Disc.table(4 * room),
    )


@inlined
def velocity_for(n: Cones, cone: Cone, rates: Floats) -> Vector:
    velocity, slopes = filled(0.0), n.slopes
    for k in range(cone.first, cone.first + cone.count):
        velocity += slopes[k].velocity * rates[slopes[k].coordinate]
    return velocity


@inlined
def add_impulse(n: Cones, cone: Cone, impulse: Vector, loads: Floats) -> None:
    slopes = n.slopes
    for k in range(cone.first, cone.first + cone.count):
        loads[slopes[k].coordinate] += dot(slopes[k].velocity, impulse)


@compiled
def subtract_momentum(n: Cones, rates: Floats, loads: Floats) -> None:
    """loads -= A rates."""
    pattern, entries = n.mass.pattern, n.mass.entries
    for i in range(n.size):
        own, total = rates[i], n.diagonal[i] * rates[i]
        for p in range(pattern.upper[i], pattern.upper[i + 1]):
            j = pattern.step_of[pattern.column[p]]
            loads[j], total = loads[j] - entries[p] * own, total + entries[p] * rates[j]
        loads[i] -= total


@compiled
def find_rest(n: Cones, at_start: bool) -> None:
    """At the start y is zero."""
    for i in range(n.size):
        n.rest[i] = n.load[i]
    if not at_start:
        subtract_momentum(n, n.change, n.rest)


@compiled
def find_unbalanced(n: Cones, was_balanced: bool) -> None:
    """Leave in `step` the impulse that the linear laws leave over at δy = 0.

    If the cones' present impulses balanced the rest, only their changes count.
    """
    step = n.step
    for i in range(n.size):
        step[i] = 0.0 if was_balanced else n.rest[i]
    for k in range(n.count - n.brakes):
        cone = n.cones[k]
        known = cone.normal * cone.impulse_n + cone.impulse_t if was_balanced else cone.before
        more = (cone.normal * cone.next_n + cone.next_t) - known
        if dot(more, more) != 0:
            add_impulse(n, cone, more, step)
    for k in range(n.count - n.brakes, n.count):
        cone = n.cones[k]
        slope, held = n.slopes[cone.first], cone.impulse_t[0] if was_balanced else cone.before[0]
        step[slope.coordinate] += slope.velocity[0] * (cone.next_t[0] - held)


@compiled
def save_iterate(n: Cones) -> None:
    copy(n.change, n.saved[: n.size])
    for k in range(n.count):
        cone = n.cones[k]
        cone.saved_n, cone.saved_t = cone.impulse_n, cone.impulse_t


@compiled
def restore_iterate(n: Cones) -> None:
    copy(n.saved, n.change[: n.size])
    for k in range(n.count):
        cone = n.cones[k]
        cone.impulse_n, cone.impulse_t, cone.heading = cone.saved_n, cone.saved_t, filled(0.0)
        cone.velocity, cone.moved = cone.start + velocity_for(n, cone, n.change), filled(0.0)


@inlined
def resisted(cone: Cone, velocity: Vector) -> Vector:
    """D times it."""
    sideways = (velocity - cone.heading * dot(cone.heading, velocity)) * cone.stiff_t
    return sideways + cone.normal * ((cone.stiff_n - cone.stiff_t) * dot(cone.normal, velocity))


@inlined
def _add_stiffness(n: Cones, cone: Cone) -> None:
    f, slopes, leaf = n.forest, n.slopes, n.slopes[cone.first].coordinate
    if cone.count == 1:
        velocity = slopes[cone.first].velocity
        f.rows[leaf, f.depth[leaf]] += dot(resisted(cone, velocity), velocity)
        return
    x, y, z = n.jacobian[0], n.jacobian[1], n.jacobian[2]
    if cone.count <= f.depth[leaf]:  # Otherwise its slopes fill them.
        for row in (x, y, z):
            clear_row(f, leaf, row)
    for e in range(cone.first, cone.first + cone.count):
        depth, velocity = f.depth[slopes[e].coordinate], slopes[e].velocity
        x[depth], y[depth], z[depth] = velocity[0], velocity[1], velocity[2]
    top = f.depth[slopes[cone.first + cone.count - 1].coordinate] & ~3
    for e in range(cone.first, cone.first + cone.count):
        k, impulse, d = slopes[e].coordinate, resisted(cone, slopes[e].velocity), top
        row, depth = f.rows[k], f.depth[k]
        while d <= depth:
            total = plus(plus(quad(row, d), quad(x, d), impulse[0]), quad(y, d), impulse[1])
            put(row, d, plus(total, quad(z, d), impulse[2]))
            d += 4


@compiled
def find_pattern(n: Cones) -> None:
    f, pattern, slopes = n.forest, n.mass.pattern, n.slopes
    f.size = n.size
    for i in range(n.size):
        first, end = pattern.upper[i], pattern.upper[i + 1]
        f.parent[i] = pattern.step_of[pattern.column[first]] if first < end else n.size
        f.farthest[i] = pattern.step_of[pattern.column[end - 1]] if first < end else i
    for k in range(n.count - n.brakes):
        first, last = n.cones[k].first, n.cones[k].first + n.cones[k].count - 1
        if first < last and not (k and n.cones[k].pair == n.cones[k - 1].pair):
            for e in range(first, last):
                link(f, slopes[e].coordinate, slopes[e + 1].coordinate)
            leaf = slopes[first].coordinate
            f.farthest[leaf] = max(f.farthest[leaf], slopes[last].coordinate)
    lay_out(f)


@compiled
def factorize_cones(n: Cones) -> None:
    f, pattern, entries = n.forest, n.mass.pattern, n.mass.entries
    n.factorizations += 1
    for i in range(n.size):
        row, depth, first, end = f.rows[i], np.int64(f.depth[i]), pattern.upper[i], pattern.upper[i + 1]
        if first + depth == end:  # It is coupled to all its ancestors, as in a robot.
            for j in range(depth):
                row[depth - 1 - j] = entries[first + j]
        else:
            clear_row(f, i, row)
            for p in range(first, end):
                row[f.depth[pattern.step_of[pattern.column[p]]]] = entries[p]
        row[depth] = n.diagonal[i]
    for k in range(n.count - n.brakes, n.count):
        cone = n.cones[k]
        slope, stiffness = n.slopes[cone.first], 0.0 if cone.heading[0] else cone.stiff_t
        f.rows[slope.coordinate, f.depth[slope.coordinate]] += stiffness * slope.velocity[0] ** 2
    for k in range(n.count - n.brakes):
        if (n.cones[k].stiff_n or n.cones[k].stiff_t) and n.cones[k].count:
            _add_stiffness(n, n.cones[k])
    factorize_forest(f)
