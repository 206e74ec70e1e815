"""One call of a kernel from Python. Numba takes arrays several times faster than ctypes does."""

import math
from collections.abc import Callable
from functools import cache

import numba

from polhode.compiler.cache import source_digest
from polhode.runtime.core.jit import call_kernel
from polhode.runtime.core.record import Floats
from polhode.runtime.core.stored import StoredCode


def _call_once(address: int, size: int, first: Floats, second: Floats, third: Floats, out: Floats) -> bool:
    if len(first) != size or len(second) != len(out) or len(third) != len(out):
        return False
    call_kernel(address, 1, first.ctypes.data, second.ctypes.data, third, out)
    total = 0.0
    for i in range(len(out)):
        total += out[i]
    return math.isfinite(total)


@cache
def single_call() -> Callable[..., bool]:
    """`f(address, size, q, v, third, out)`, which is false for wrong lengths or a result that is not finite.

    For anything but contiguous vectors of floats it raises TypeError.
    """
    given, out = (numba.types.Array(numba.float64, 1, "C", readonly=readonly) for readonly in (True, False))
    dispatcher = numba.njit(_call_once)
    dispatcher._cache = StoredCode(_call_once, source_digest("runtime/core/jit.py", "runtime/core/single.py"))
    dispatcher.compile((numba.int64, numba.int64, given, given, given, out))
    dispatcher.disable_compile()
    return dispatcher
