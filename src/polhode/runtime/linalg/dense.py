"""Small dense systems, in the top left corner of an array whose rows are whole quads."""

import math

from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.quad import plus, put, quad, zero_quad
from polhode.runtime.core.record import FloatRows, Floats


@inlined
def add_scaled(target: Floats, source: Floats, factor: float, first: int, end: int) -> None:
    """It also changes the rest of the first quad and of the last."""
    for j in range(first & ~3, end, 4):
        put(target, j, plus(quad(target, j), quad(source, j), factor))


@compiled
def factorize_definite(source: FloatRows, factor: FloatRows, inverse: Floats, size: int) -> None:
    """As Uᵀ D U, with the inverses of D. Each row of U is zero up to its diagonal, and past `size`."""
    for i in range(size):
        row = factor[i]
        for j in range(i & ~3, size, 4):
            put(row, j, quad(source[i], j))
        for j in range(size, (size + 3) & ~3):
            row[j] = 0.0
    for i in range(size):
        row = factor[i]
        inverse[i] = scale = 1 / row[i]
        for k in range(i + 1, size):
            add_scaled(factor[k], row, -row[k] * scale, k, size)
        for j in range(i & ~3, size, 4):
            put(row, j, plus(zero_quad(), quad(row, j), scale))
        for j in range(i & ~3, i + 1):
            row[j] = 0.0


@compiled
def solve_definite(factor: FloatRows, inverse: Floats, size: int, b: Floats) -> None:
    for i in range(size):
        row, known = factor[i], b[i]
        for j in range(i + 1, size):
            b[j] -= row[j] * known
    for i in range(size - 1, -1, -1):
        row, total = factor[i], b[i] * inverse[i]
        for j in range(size - 1, i, -1):
            total -= row[j] * b[j]
        b[i] = total


@compiled
def solve_general(matrix: FloatRows, size: int, b: Floats) -> bool:
    """By elimination with row exchanges. The matrix is lost. Gives whether its determinant is positive."""
    sign = 1.0
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            best = i if abs(matrix[i, k]) > abs(matrix[best, k]) else best
        pivot, other = matrix[k], matrix[best]
        b[k], b[best] = b[best], b[k]
        for j in range(k, size if best != k else k):
            pivot[j], other[j] = other[j], pivot[j]
        sign, scale = sign * math.copysign(1.0, pivot[k] if best == k else -pivot[k]), 1 / pivot[k]
        for i in range(k + 1, size):
            factor = -matrix[i, k] * scale
            add_scaled(matrix[i], pivot, factor, k + 1, size)
            b[i] += factor * b[k]
    for i in range(size - 1, -1, -1):
        row, total = matrix[i], b[i]
        for j in range(size - 1, i, -1):
            total -= row[j] * b[j]
        b[i] = total / row[i]
    return sign > 0
