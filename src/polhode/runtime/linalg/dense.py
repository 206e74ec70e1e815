"""Small dense systems, in the top left corner of a larger array."""

import math

from polhode.runtime.core.jit import compiled
from polhode.runtime.core.record import FloatRows, Floats


@compiled
def cholesky(source: FloatRows, offset: int, factor: FloatRows, size: int) -> None:
    """Of the block whose columns begin at `offset`. The diagonal holds the inverses; NaN if it is not definite."""
    for i in range(size):
        row = factor[i]
        for j in range(i + 1):
            other, total = factor[j], source[i, offset + j]
            for k in range(j):
                total -= row[k] * other[k]
            row[j] = total * other[j] if j < i else 1 / math.sqrt(total)


@compiled
def solve_cholesky(factor: FloatRows, size: int, b: Floats) -> None:
    for i in range(size):
        row, total = factor[i], b[i]
        for k in range(i):
            total -= row[k] * b[k]
        b[i] = total * row[i]
    for i in range(size - 1, -1, -1):
        row = factor[i]
        b[i] = known = b[i] * row[i]
        for k in range(i):
            b[k] -= row[k] * known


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
        sign *= math.copysign(1.0, pivot[k] if best == k else -pivot[k])
        for i in range(k + 1, size):
            row, factor = matrix[i], matrix[i, k] / pivot[k]
            for j in range(k + 1, size):
                row[j] -= factor * pivot[j]
            b[i] -= factor * b[k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            b[i] -= matrix[i, j] * b[j]
        b[i] /= matrix[i, i]
    return sign > 0
