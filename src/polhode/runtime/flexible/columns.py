"""The sparse Jacobian of a point on a port or on a facet: a column for each coordinate that moves it."""

from polhode.runtime.collision.geometry import TRIANGLE
from polhode.runtime.collision.point import Port
from polhode.runtime.constraints.ports import three
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import Vector, across, cross, dot, filled
from polhode.runtime.flexible.facets import hermite, section, weights_at
from polhode.runtime.flexible.skins import Facet, Skin, Skins, SkinVertex


@inlined
def _add(g: Skins, row: int, along: Vector) -> None:
    if g.column_count == g.column_room:
        g.overflow = 1
    else:
        column = g.columns[g.column_count]
        column.row, column.along = row, along
        g.column_count += 1


@compiled
def _add_port(g: Skins, port: Port, weight: float, lever: Vector, turns: bool) -> None:
    """`weight` times its velocity and its spin on the lever; or with `turns`, that times its spin."""
    first, count = 6 * port.first_column, port.columns
    for j in range(count):
        linear, angular = (
            three(g.jacobians, first + j, count),
            three(g.jacobians, first + 3 * count + j, count),
        )
        along = angular * weight if turns else linear * weight + cross(angular, lever)
        if dot(along, along):
            _add(g, g.column_rows[port.first_column + j], along)


@compiled
def _add_beam(g: Skins, f: Facet, lever: Vector, outward: Vector, sign: float, turns: bool) -> None:
    a, b, share = g.ports[f.first], g.ports[f.first + 1], lever[2] / f.size
    xi, axes = f.start + share * (f.end - f.start), section(g, f, share)[1]
    (whole, first, last), aside = hermite(xi), axes[0] * lever[0] + axes[1] * lever[1] + outward * f.radius
    on_a = a.rotation.T[0] * (first * f.length) + aside * (1 - xi)
    on_b = b.rotation.T[0] * (last * f.length) + aside * xi
    if xi < 1:
        _add_port(g, a, sign * (1 - (xi if turns else whole)), on_a * sign, turns)
    if xi > 0:
        _add_port(g, b, sign * (xi if turns else whole), on_b * sign, turns)
    if g.skins[f.skin].flow_row >= 0 and not turns:
        _add(g, g.skins[f.skin].flow_row, across(axes[2], outward) * sign)


@compiled
def _add_deformation(g: Skins, skin: Skin, vertex: SkinVertex, weight: float, first: int) -> None:
    """To the columns from `first` on, in the frame's axes."""
    shapes, y, count = g.shapes, g.amplitudes[skin.first_weight :], skin.stiffened
    for j in range(skin.count):
        g.columns[first + j].along += three(shapes, vertex.first_shape + 3 * j, 1) * weight
    for a in range(count):
        slope = filled(0.0)
        for b in range(count):
            low, high = min(a, b), max(a, b)
            pair = low * count - low * (low + 1) // 2 + high
            slope += three(shapes, vertex.first_drawn + 3 * pair, 1) * (y[b] * weight)
        for j in range(skin.count):
            g.columns[first + j].along += slope * shapes[skin.first_amplitude + a * skin.count + j]


@compiled
def _add_triangle(g: Skins, f: Facet, lever: Vector, outward: Vector, sign: float, turns: bool) -> None:
    skin, weights = g.skins[f.skin], weights_at(f, lever)
    port, row, first = g.ports[skin.port], -1, 0
    _add_port(g, port, sign, (weights @ f.axes + outward * f.radius - port.position) * sign, turns)
    own = g.column_count
    for k in range(0 if turns else 3):
        vertex = g.vertices[g.facet_links[f.first + k]]
        if weights[k] and vertex.row != row:  # A reduced body's vertices share their coordinates.
            row, first = vertex.row, g.column_count
            for j in range(skin.count):
                _add(g, row + j, filled(0.0))
        if weights[k] and not g.overflow:
            _add_deformation(g, skin, vertex, sign * weights[k], first)
    for k in range(own, g.column_count):
        g.columns[k].along = port.rotation @ g.columns[k].along


@compiled
def add_side(g: Skins, side: int, lever: Vector, outward: Vector, sign: float, turns: bool) -> None:
    """Append the columns of `sign` times the velocity there, or with `turns` the spin."""
    if side < g.port_count:
        _add_port(g, g.ports[side], sign, lever * sign, turns)
    elif g.facets[side - g.port_count].kind == TRIANGLE:
        _add_triangle(g, g.facets[side - g.port_count], lever, outward, sign, turns)
    else:
        _add_beam(g, g.facets[side - g.port_count], lever, outward, sign, turns)


@compiled
def add_point(g: Skins, a: int, b: int, lever_a: Vector, lever_b: Vector, n: Vector, turns: bool) -> int:
    """Those of b's motion past a's. Gives the first."""
    first = g.column_count
    add_side(g, b, lever_b, -n, 1.0, turns)
    add_side(g, a, lever_a, n, -1.0, turns)
    return first


@inlined
def rate(g: Skins, first: int, end: int, by_row: Floats) -> Vector:
    total = filled(0.0)
    for k in range(first, end):
        total += g.columns[k].along * by_row[g.columns[k].row]
    return total


@inlined
def spread(g: Skins, first: int, end: int, force: Vector, by_row: Floats) -> None:
    for k in range(first, end):
        by_row[g.columns[k].row] += dot(g.columns[k].along, force)


@compiled
def add_wrench(
    g: Skins,
    a: int,
    b: int,
    lever_a: Vector,
    lever_b: Vector,
    n: Vector,
    force: Vector,
    couple: Vector,
    by_row: Floats,
) -> None:
    """What a force and a couple on b, and their opposites on a, do to the coordinates. It keeps no columns."""
    for turns in range(1 + (dot(couple, couple) > 0)):
        first = add_point(g, a, b, lever_a, lever_b, n, turns == 1)
        spread(g, first, g.column_count, couple if turns else force, by_row)
        g.column_count = first
