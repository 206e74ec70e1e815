"""LDLᵀ of a positive definite matrix whose pattern changes from step to step, stored along its elimination tree.

An unknown is coupled only to its ancestors, which come later, and its row lists them by their depth. So rows line up
with their ancestors' rows, and elimination needs no indices. A robot's own tree has no fill.

Source: Featherstone, Int. J. Robot. Res. 24 (2005), 487-500.
"""

import numpy as np

from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.quad import plus, put, quad, quad_rows, zero_quad
from polhode.runtime.core.record import FloatRows, Floats, Indices, IntRows, Record, lazy_zeros


class Forest(Record):
    size: int
    parent: Indices  # `size` for a root.
    farthest: Indices  # The last ancestor that it is coupled to.
    depth: Indices
    top: Indices  # The depth at which its row begins.
    path: IntRows  # By depth, its ancestors and then itself.
    rows: FloatRows  # Likewise the entries, which become L D. What lies past the diagonal means nothing.
    inverse: Floats  # 1 / D.


def empty_forest(size: int) -> Forest:
    return Forest(
        **{name: np.zeros(size, np.uint32) for name in ("parent", "farthest", "depth", "top")},
        path=lazy_zeros(size * size, np.dtype(np.int64)).reshape(size, size),
        rows=quad_rows(size, size),
        inverse=np.zeros(size),
    )


@inlined
def link(f: Forest, early: int, late: int) -> None:
    """Make the one an ancestor of the other, by merging their ways to the root."""
    parent = f.parent
    while early != late and late != f.size:
        above: int = parent[early]
        if above > late:
            parent[early] = late
        early, late = min(above, late), max(above, late)


@compiled
def lay_out(f: Forest) -> None:
    """From `parent` and `farthest`."""
    parent, farthest, depth, size = f.parent, f.farthest, f.depth, f.size
    for k in range(size):
        if parent[k] < size:
            farthest[parent[k]] = max(farthest[parent[k]], farthest[k])
    for k in range(size - 1, -1, -1):
        depth[k] = depth[parent[k]] + 1 if parent[k] < size else 0
        f.top[k], path, above = depth[farthest[k]], f.path[k], f.path[min(parent[k], size - 1)]
        for d in range(f.top[k], depth[k]):
            path[d] = above[d]
        path[depth[k]] = k


@inlined
def clear_row(f: Forest, k: int, row: Floats) -> None:
    for d in range(f.top[k] & ~3, f.depth[k] + 1, 4):
        put(row, d, zero_quad())


@compiled
def factorize_forest(f: Forest) -> None:
    rows = f.rows
    for k in range(f.size):
        row, path, top = rows[k], f.path[k], np.int64(f.top[k])
        f.inverse[k] = inverse = 1 / row[f.depth[k]]
        for depth in range(f.depth[k] - 1, top - 1, -1):
            above, multiple, d = rows[path[depth]], -row[depth] * inverse, top & ~3
            while d <= depth:
                put(above, d, plus(quad(above, d), quad(row, d), multiple))
                d += 4


@inlined
def eliminate(f: Forest, k: int, b: Floats) -> None:
    """One step of b ← L⁻¹ b."""
    row, path, known = f.rows[k], f.path[k], b[k] * f.inverse[k]
    for d in range(f.top[k], f.depth[k]):
        b[path[d]] -= row[d] * known


@compiled
def solve_lower(f: Forest, b: Floats) -> None:
    for k in range(f.size):
        eliminate(f, k, b)


@compiled
def solve_upper(f: Forest, b: Floats) -> None:
    """b ← (D Lᵀ)⁻¹ b."""
    for k in range(f.size - 1, -1, -1):
        row, path, total = f.rows[k], f.path[k], b[k]
        for d in range(f.top[k], f.depth[k]):
            total -= row[d] * b[path[d]]
        b[k] = total * f.inverse[k]


@compiled
def solve_dense(matrix: FloatRows, b: Floats) -> None:
    """Any small system, by elimination with row exchanges. The matrix is lost."""
    count = len(b)
    for k in range(count):
        best = k
        for i in range(k + 1, count):
            best = i if abs(matrix[i, k]) > abs(matrix[best, k]) else best
        pivot, other = matrix[k], matrix[best]
        b[k], b[best] = b[best], b[k]
        for j in range(k, count):
            pivot[j], other[j] = other[j], pivot[j]
        for i in range(k + 1, count):
            row, factor = matrix[i], matrix[i, k] / pivot[k]
            for j in range(k + 1, count):
                row[j] -= factor * pivot[j]
            b[i] -= factor * b[k]
    for i in range(count - 1, -1, -1):
        for j in range(i + 1, count):
            b[i] -= matrix[i, j] * b[j]
        b[i] /= matrix[i, i]
