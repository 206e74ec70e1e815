"""Four numbers in one register, for loops that are too short for LLVM to vectorise with any gain."""

import numpy as np

from polhode.runtime.core.jit import primitive
from polhode.runtime.core.record import FloatRows, lazy_zeros

quad = primitive("quads.quad")  # (array, first)
put = primitive("quads.put")  # (array, first, quad)
zero_quad = primitive("quads.zero_quad")
plus = primitive("quads.plus")  # (first, second, factor) gives first + second × factor.


def quad_rows(count: int, width: int) -> FloatRows:
    """Zeros, in rows of whole quads. None of those straddles two cache lines."""
    width += -width % 4
    memory = lazy_zeros(count * width + 3, np.dtype(float))
    return memory[-memory.ctypes.data // 8 % 4 :][: count * width].reshape(count, width)
