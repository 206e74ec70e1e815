"""One kernel on many rows. Threads take pieces of them without returning to Python."""

from polhode.runtime.core.jit import Entry, call_kernel, primitive
from polhode.runtime.core.record import FloatRows, IntRows, Record

_take = primitive("memory.take")  # Add to a counter as one step among all threads, and give what it was.


class Batch(Record):
    """The arrays have a row for each block of lanes."""

    kernel: int
    piece: int  # In rows.
    taken: IntRows  # One number: how many rows are.
    first: FloatRows
    second: FloatRows
    third: FloatRows
    out: FloatRows


@Entry
def work(batch: Batch, pieces: int) -> int:
    """Do so many pieces, if there are any left. Gives the number of results that are not finite."""
    faults = 0
    for _ in range(pieces):
        start = _take(batch.taken, batch.piece)
        end = min(start + batch.piece, len(batch.out))
        if start >= end:
            break
        first, second = batch.first[start].ctypes.data, batch.second[start].ctypes.data
        call_kernel(batch.kernel, end - start, first, second, batch.third[start], batch.out[start])
        for row in range(start, end):
            results = batch.out[row]
            for i in range(len(results)):
                faults += results[i] - results[i] != 0
    return faults
