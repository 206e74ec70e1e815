"""Calling a kernel with `Dense` wiring from Python for many worlds, on threads."""

from collections.abc import Sequence

import numpy as np

from polhode.compiler.kernel import Kernel
from polhode.runtime.core import batch
from polhode.simulation.threads import on_threads
from polhode.symbolic.scalar import Array

# In instructions.
_WORK_A_THREAD = 4_000_000  # Less is done sooner than a thread wakes.
_WORK_A_PIECE = 400_000
_PIECES_AT_ONCE = 2000  # Between looks for Ctrl-C.


def run_batch(compiled: Kernel, lanes: int, inputs: Sequence[Array], out: Array, threads: int) -> bool:
    """Fill `out` from contiguous arrays with a row for each world. False if any result is not finite."""
    count, finite = len(out), True
    if (whole := count - count % lanes) < count:
        last = np.minimum(np.arange(whole, whole + lanes), count - 1)
        padded = out[last]
        finite = run_batch(compiled, lanes, [array[last] for array in inputs], padded, 1)
        out[whole:] = padded[: count - whole]
    if not (blocks := whole // lanes):
        return finite
    *given, results = (array[:whole].reshape(blocks, -1) for array in (*inputs, out))
    record = batch.Batch(
        kernel=compiled.address,
        piece=1 + _WORK_A_PIECE // compiled.notes,
        taken=np.zeros((1, 1), np.int64),
        out=results,
        **dict(zip(("first", "second", "third"), given * 3, strict=False)),
    )

    def work() -> bool:
        faults = 0
        while record.taken[0, 0] < blocks:
            faults += batch.work(record, _PIECES_AT_ONCE)
        return not faults

    return all(on_threads(work, min(threads, blocks * compiled.notes // _WORK_A_THREAD))) and finite
