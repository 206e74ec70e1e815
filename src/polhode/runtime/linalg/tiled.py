"""Sparse LU in tiles of 6×6, without pivoting, on a symmetric pattern that a graph gives.

A place in the graph's order has a tile on the diagonal, and two for each later neighbour: the one to its right, and
the transpose of the one below it. A symmetric matrix needs only the first of those filled in, and half the work.
"""

import numpy as np

from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.record import FloatRows, Floats, Record, lazy_zeros
from polhode.runtime.linalg.graph import Graph, empty_graph
from polhode.runtime.linalg.tiles import (
    SIDE,
    clear_tile,
    factorize_tile,
    mirror_upper,
    reduce_lower,
    reduce_upper,
    substitute_lower,
    substitute_upper,
    subtract_applied,
    subtract_product,
    subtract_transposed,
)


class Tiled(Record):
    graph: Graph
    tiles: FloatRows
    is_symmetric: int
    right: FloatRows  # By place.


def empty_tiled(size: int, cliques: int, members: int, entries: int) -> Tiled:
    """For `size` tiles on the diagonal, and `entries` above it."""
    return Tiled(
        graph=empty_graph(size, cliques, members, entries),
        tiles=lazy_zeros((size + 2 * entries) * SIDE**2, np.dtype(float)).reshape(-1, SIDE**2),
        right=np.zeros((size, SIDE)),
    )


@inlined
def _upper(g: Graph, entry: int) -> int:
    """The lower one is next."""
    return g.size + 2 * (entry - g.columns[0])


@inlined
def tile_at(g: Graph, early: int, late: int) -> int:
    """The upper one between two places."""
    low, high = np.int64(g.columns[early]), np.int64(g.columns[early + 1])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if g.members[middle] <= late else (low, middle)
    return _upper(g, int(low))


@compiled
def clear_tiled(m: Tiled) -> None:
    g = m.graph
    for k in range(g.size):
        clear_tile(m.tiles[k])
    for k in range(g.size, _upper(g, g.columns[g.size]), 1 + m.is_symmetric):
        clear_tile(m.tiles[k])


@compiled
def factorize_tiled(m: Tiled) -> None:
    g, tiles, is_symmetric = m.graph, m.tiles, m.is_symmetric
    for k in range(g.size):
        factorize_tile(tiles[k])
        first, end = np.int64(g.columns[k]), np.int64(g.columns[k + 1])
        for e in range(first, end):
            own = _upper(g, e)
            reduce_upper(tiles[k], tiles[own])
            if is_symmetric:
                mirror_upper(tiles[k], tiles[own], tiles[own + 1])
            else:
                reduce_lower(tiles[k], tiles[own + 1])
        for e in range(first, end):
            own, at = _upper(g, e), np.int64(g.columns[g.members[e]])
            subtract_product(tiles[g.members[e]], tiles[own + 1], tiles[own])
            for later in range(e + 1, end):
                while g.members[at] != g.members[later]:
                    at += 1
                target, other = _upper(g, int(at)), _upper(g, later)
                subtract_product(tiles[target], tiles[own + 1], tiles[other])
                if not is_symmetric:
                    subtract_product(tiles[target + 1], tiles[own], tiles[other + 1])


@compiled
def is_inverted(m: Tiled) -> bool:
    """Whether the factorised matrix has a negative determinant."""
    negative = False
    for k in range(0 if m.is_symmetric else m.graph.size):
        for i in range(SIDE):
            negative ^= m.tiles[k, (SIDE + 1) * i] < 0
    return negative


@compiled
def solve_tiled(m: Tiled, b: Floats) -> None:
    """b is in the vertices' order, and has a whole row for each."""
    g, tiles, x = m.graph, m.tiles, m.right
    for k in range(g.size):
        for i in range(SIDE):
            x[g.vertices[k].place, i] = b[SIDE * k + i]
    for k in range(g.size):
        substitute_lower(tiles[k], x[k])
        for e in range(g.columns[k], g.columns[k + 1]):
            subtract_transposed(x[g.members[e]], tiles[_upper(g, e) + 1], x[k])
    for k in range(g.size - 1, -1, -1):
        for e in range(g.columns[k], g.columns[k + 1]):
            subtract_applied(x[k], tiles[_upper(g, e)], x[g.members[e]])
        substitute_upper(tiles[k], x[k])
    for k in range(g.size):
        for i in range(SIDE):
            b[SIDE * k + i] = x[g.vertices[k].place, i]
