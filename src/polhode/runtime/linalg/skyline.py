"""LDLᵀ of a positive definite matrix whose row i has entries only from column `first[i]` on.

A tree's mass matrix has no zeros within that envelope if the leaves come first, and a stack's is a band.
"""

from polhode.runtime.core.jit import compiled, unsigned
from polhode.runtime.core.record import FloatRows, Floats, Indices


@compiled
def factorize_skyline(matrix: FloatRows, first: Indices, inverse: Floats) -> None:
    """L takes the place of the lower triangle, and `inverse` gets 1 / D."""
    for i in range(unsigned(len(inverse))):
        row, start = matrix[i], unsigned(first[i])
        for j in range(start, i):
            other, total = matrix[j], row[j]
            for k in range(max(start, unsigned(first[j])), j):
                total -= row[k] * other[k]
            row[j] = total
        pivot = row[i]
        for j in range(start, i):
            multiple = row[j] * inverse[j]
            pivot, row[j] = pivot - multiple * row[j], multiple
        inverse[i] = 1 / pivot


@compiled
def solve_skyline(matrix: FloatRows, first: Indices, inverse: Floats, b: Floats) -> None:
    count = unsigned(len(inverse))
    for i in range(count):
        row, total = matrix[i], b[i]
        for j in range(unsigned(first[i]), i):
            total -= row[j] * b[j]
        b[i] = total
    for i in range(count):
        b[i] *= inverse[i]
    for back in range(count):
        i = count - unsigned(1) - back
        row, known = matrix[i], b[i]
        for j in range(unsigned(first[i]), i):
            b[j] -= row[j] * known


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
