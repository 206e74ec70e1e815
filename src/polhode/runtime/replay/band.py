"""LU with row exchanges for a matrix that is dense or banded, and its solution for several lanes.

An entry lies at row × stride + column. In a band the rows overlap where they have nothing, and the stride is three
times its width. After the matrix come four numbers for each row: its scale, the row that was exchanged for it, the end
of its part of U, and the end of its column of L.
"""

from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.quad import plus, put, quad, zero_quad
from polhode.runtime.core.record import Floats
from polhode.runtime.replay.machine import Operation


@inlined
def whole_quads(count: int) -> int:
    return (count + 3) & -4


@inlined
def size_of(op: Operation) -> int:
    """Of the matrix alone."""
    return op.count * op.stride + whole_quads(op.count)


@compiled
def _scale_rows(op: Operation, matrix: Floats, notes: Floats) -> None:
    for i in range(op.count):
        row, first, end, largest = i * op.stride, max(i - op.band, 0), min(i + op.band + 1, op.count), 0.0
        while end > first + 1 and matrix[row + end - 1] == 0:
            end -= 1
        for k in range(row + first, row + end):
            largest = max(largest, abs(matrix[k]))
        notes[4 * i], notes[4 * i + 2] = 1 / largest, end
        for k in range(row + first, row + end):
            matrix[k] *= 1 / largest


@compiled
def factorize_band(op: Operation, matrix: Floats, pivots: Floats) -> None:
    """`pivots` has room for a row."""
    n, stride, notes = op.count, op.stride, matrix[size_of(op) :]
    _scale_rows(op, matrix, notes)
    for k in range(n):
        best, largest, bottom = k, abs(matrix[k * stride + k]), k + 1
        for i in range(k + 1, min(k + op.band + 1, n)):
            size = abs(matrix[i * stride + k])
            best, largest, bottom = (
                i if size > largest else best,
                max(largest, size),
                i + 1 if size else bottom,
            )
        own, end = k * stride, int(notes[4 * best + 2])
        for c in range(k, max(end, int(notes[4 * k + 2])) if best != k else k):
            matrix[own + c], matrix[best * stride + c] = matrix[best * stride + c], matrix[own + c]
        notes[4 * best + 2] = notes[4 * k + 2]
        notes[4 * k + 1], notes[4 * k + 2], notes[4 * k + 3] = best, end, bottom
        matrix[own + k] = inverse = 1 / matrix[own + k]
        first = (k + 1) & -4
        for c in range(first, whole_quads(end)):  # With zeros around it, so that whole quads serve.
            pivots[c] = matrix[own + c] if k < c < end else 0.0
        for i in range(k + 1, bottom):
            row, multiple = i * stride, matrix[i * stride + k] * inverse
            if multiple != 0:
                for c in range(first, end, 4):
                    put(matrix, row + c, plus(quad(matrix, row + c), quad(pivots, c), -multiple))
                matrix[row + k], notes[4 * i + 2] = multiple, max(notes[4 * i + 2], end)


@inlined
def _exchange(b: Floats, k: int, other: int) -> None:
    kept = quad(b, 4 * other)
    put(b, 4 * other, quad(b, 4 * k))
    put(b, 4 * k, kept)


@inlined
def _spread(b: Floats, k: int, end: int, matrix: Floats, first: int, stride: int) -> None:
    """Take multiples of unknown k from those after it."""
    known = quad(b, 4 * k)
    for i in range(k + 1, end):
        put(b, 4 * i, plus(quad(b, 4 * i), known, -matrix[first + i * stride]))


@inlined
def _gather(b: Floats, k: int, end: int, matrix: Floats, first: int, stride: int) -> None:
    """Take multiples of those after it from unknown k. The one that was found last comes last."""
    total = quad(b, 4 * k)
    for i in range(end - 1, k, -1):
        total = plus(total, quad(b, 4 * i), -matrix[first + i * stride])
    put(b, 4 * k, total)


@inlined
def _times(b: Floats, k: int, factor: float) -> None:
    put(b, 4 * k, plus(zero_quad(), quad(b, 4 * k), factor))


@compiled
def solve_band(op: Operation, matrix: Floats, b: Floats, transposed: bool) -> None:
    """For four lanes."""
    n, stride, notes = op.count, op.stride, matrix[size_of(op) :]
    if transposed:
        for k in range(n):
            _times(b, k, matrix[k * stride + k])
            _spread(b, k, int(notes[4 * k + 2]), matrix, k * stride, 1)
        for k in range(n - 1, -1, -1):
            _gather(b, k, int(notes[4 * k + 3]), matrix, k, stride)
            _exchange(b, k, int(notes[4 * k + 1]))
    for k in range(n):
        _times(b, k, notes[4 * k])
    if not transposed:
        for k in range(n):
            _exchange(b, k, int(notes[4 * k + 1]))
            _spread(b, k, int(notes[4 * k + 3]), matrix, k, stride)
        for k in range(n - 1, -1, -1):
            _gather(b, k, int(notes[4 * k + 2]), matrix, k * stride, 1)
            _times(b, k, matrix[k * stride + k])
