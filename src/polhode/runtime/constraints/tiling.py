"""The linear algebra of Newton's method on cones at any size: A + Σ Jᵀ D J, with six coordinates to a tile.

A cone's friction may follow its normal impulse by its `drag`. That is part of D here, however many of them slide.
"""

import numpy as np

from polhode.runtime.constraints.cones import Cone, Cones, add_impulse, resisted
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, dot
from polhode.runtime.linalg.graph import add_member, close_clique, find_order
from polhode.runtime.linalg.tiled import clear_tiled, factorize_tiled, solve_tiled, tile_at
from polhode.runtime.linalg.tiles import SIDE, clear_tile, subtract_thin_product

_THIN = 3 * SIDE


@inlined
def _tile_of(coordinate: int) -> int:
    return np.int64(np.uint32(coordinate) // np.uint32(SIDE))  # type: ignore[return-value]


@compiled
def order_tiles(n: Cones, most_work: float) -> int:
    """Gives what `find_order` does. A tree's mass matrix counts as dense."""
    g = n.tiled.graph
    g.size, g.clique_count, g.member_count = (n.size + SIDE - 1) // SIDE, 0, 0
    is_dense = n.mass.pattern.upper[n.size] > n.mass.pattern.upper[0]
    for k in range(g.size if is_dense else 0):
        add_member(g, k)
    close_clique(g, 0)
    for k in range(0 if is_dense else n.count):
        cone, first, last = n.cones[k], g.member_count, -1
        if k and cone.pair == n.cones[k - 1].pair:
            continue
        for e in range(cone.first, cone.first + cone.count):
            if _tile_of(n.slopes[e].coordinate) != last:
                last = _tile_of(n.slopes[e].coordinate)
                add_member(g, last)
        if g.member_count > first + 1:
            close_clique(g, first)
        else:
            g.member_count = first
    return find_order(g, most_work)


@compiled
def _add_mass(n: Cones) -> None:
    g, tiles, pattern = n.tiled.graph, n.tiled.tiles, n.mass.pattern
    for i in range(SIDE * g.size):
        place, row = g.vertices[_tile_of(i)].place, i - SIDE * _tile_of(i)
        tiles[place, (SIDE + 1) * row] = n.diagonal[i] if i < n.size else 1.0
    for i in range(0 if n.is_static else n.size):
        for p in range(pattern.upper[i], pattern.upper[i + 1]):
            j, entry = int(np.int64(pattern.step_of[pattern.column[p]])), n.mass.entries[p]
            early, late = g.vertices[_tile_of(i)].place, g.vertices[_tile_of(j)].place
            row, column = i - SIDE * _tile_of(i), j - SIDE * _tile_of(j)
            if early == late:
                tiles[early, SIDE * row + column] = tiles[early, SIDE * column + row] = entry
            else:
                own = tile_at(g, min(early, late), max(early, late))
                item = SIDE * row + column if early < late else SIDE * column + row
                tiles[own, item] = tiles[own + 1, item] = entry


@inlined
def _add_stiffness(n: Cones, cone: Cone) -> None:
    """A row of `strips` has the cone's J on one tile, and then -D J."""
    m, strips, places, count, last = n.tiled, n.strips, n.strip_places, 0, -1
    dragged = cone.drag * cone.stiff_n
    for e in range(cone.first, cone.first + cone.count):
        slope = n.slopes[e]
        if _tile_of(slope.coordinate) != last:
            last = _tile_of(slope.coordinate)
            clear_tile(strips[count])
            places[count], count = m.graph.vertices[last].place, count + 1
        strip, j, velocity = strips[count - 1], slope.coordinate - SIDE * last, slope.velocity
        impulse = -resisted(cone, velocity) - dragged * dot(cone.normal, velocity)
        strip[j], strip[SIDE + j], strip[2 * SIDE + j] = velocity[0], velocity[1], velocity[2]
        j += _THIN
        strip[j], strip[SIDE + j], strip[2 * SIDE + j] = impulse[0], impulse[1], impulse[2]
    for i in range(count):
        subtract_thin_product(m.tiles[places[i]], strips[i], strips[i, _THIN:])
        for j in range(i):
            early, late = (i, j) if places[i] < places[j] else (j, i)
            own = tile_at(m.graph, places[early], places[late])
            subtract_thin_product(m.tiles[own], strips[early], strips[late, _THIN:])
            if not m.is_symmetric:
                subtract_thin_product(m.tiles[own + 1], strips[early, _THIN:], strips[late])


@compiled
def factorize_tiles(n: Cones) -> None:
    n.factorizations, n.tiled.is_symmetric = n.factorizations + 1, 1
    for k in range(n.count):
        n.tiled.is_symmetric &= not n.cones[k].stiff_n * dot(n.cones[k].drag, n.cones[k].drag)
    clear_tiled(n.tiled)
    _add_mass(n)
    for k in range(n.count):
        if n.cones[k].stiff_n or n.cones[k].stiff_t:
            _add_stiffness(n, n.cones[k])
    factorize_tiled(n.tiled)


@compiled
def find_excess(n: Cones) -> None:
    """Leave in `step` the impulse that the linear laws and `rest` leave over at δy = 0."""
    for i in range(SIDE * n.tiled.graph.size):
        n.step[i] = n.rest[i] if i < n.size else 0.0
    for k in range(n.count):
        cone = n.cones[k]
        friction = cone.next_t + cone.drag * (cone.next_n - cone.impulse_n)
        more = (cone.normal * cone.next_n + friction) - cone.before
        if dot(more, more) != 0:
            add_impulse(n, cone, more, n.step)


@compiled
def solve_tiles(n: Cones) -> None:
    solve_tiled(n.tiled, n.step)


@inlined
def law_after(cone: Cone, moved: Vector) -> tuple[float, Vector]:
    """The impulses by its linear law, after this change in its velocity. The friction is without its drag."""
    speed = dot(moved, cone.normal)
    slip = across(moved - cone.normal * speed, cone.heading)
    return cone.next_n - cone.stiff_n * speed, cone.next_t - slip * cone.stiff_t
