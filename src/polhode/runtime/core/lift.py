"""A kernel around a kernel, for terms on nodes that are a constant matrix B times other coordinates z.

It gathers the terms' inputs with B z among them, runs their own kernel on that copy, and takes the results
back: Bᵀ f for forces, and Bᵀ K B for a matrix. The products go to BLAS, so B is in no traced graph.
"""

import ctypes
from functools import cache

from polhode.runtime.core.jit import (
    Native,
    as_array,
    call_kernel,
    calloc,
    compiled,
    free,
    pointer_at,
    primitive,
)
from polhode.runtime.core.record import FloatRows, Floats, Indices, Numbers, Record

AS_THEY_ARE, FORCES, MATRIX, WEIGHTED = range(4)  # What becomes of the results.
_PLAIN, _TRANSPOSED = ord("N"), ord("T")
_ANY_LENGTH = 1 << 32
_blas = primitive("memory.call_fortran")  # (address, arguments)


class Lift(Record):
    """The *local* rows are `direct` ones, of ordinary nodes, and then B's. It does not change once made."""

    kernel: int
    count: int
    index: Indices
    first_datum: int  # In bytes.
    weights: FloatRows  # B.
    levels: int  # 2 for z and its rates, 3 with its accelerations.
    taken: Indices  # The places in x of the inputs. The last are z at each level, and B z follows them.
    mode: int
    direct: int
    entry_rows: Indices  # Local, for each value of a matrix.
    entry_columns: Indices
    picks: Indices  # The results that are added to `places` in the output.
    places: Indices
    factors: Floats  # On the picks, if they are weighted.
    room: int  # For the inputs and all results.
    gemv: int
    gemm: int


@compiled
def _matrix_back(lift: Lift, results: Floats) -> None:
    """The values are followed by K B, with a row for each local one, and then by the rows Bᵀ K B."""
    B, direct, count = lift.weights, lift.direct, len(lift.entry_rows)
    r, k = B.shape
    width = direct + k
    for e in range(count):
        row, column, value = results[count + lift.entry_rows[e] * width :], lift.entry_columns[e], results[e]
        if column < direct:
            row[column] += value
        else:
            combined, weights = row[direct:], B[column - direct]
            for i in range(k):
                combined[i] += value * weights[i]
    halfway, back = results[count + direct * width :], results[count + (direct + r) * width :]
    _blas(lift.gemm, (_PLAIN, _TRANSPOSED, width, k, r, 1.0, halfway, width, B, k, 0.0, back, width))


@Native
def lifting_kernel(_: int, lift: Lift, data: int, x: Numbers, out: Numbers) -> None:
    """It is called as any kernel is, with a `Lift` as the index."""
    memory = calloc(lift.room, 8)
    local, B, taken = as_array(pointer_at(memory), lift.room), lift.weights, lift.taken
    (r, k), end = B.shape, len(taken)
    for i in range(end):
        local[i] = x[taken[i]]
    for level in range(lift.levels):
        z, combined = local[end - (lift.levels - level) * k :], local[end + level * r :]
        _blas(lift.gemv, (_TRANSPOSED, k, r, 1.0, B, k, z, 1, 0.0, combined, 1))
    results = as_array(out, _ANY_LENGTH) if lift.mode == AS_THEY_ARE else local[end + 3 * r :]
    call_kernel(lift.kernel, lift.count, lift.index.ctypes.data, data + lift.first_datum, local, results)
    if lift.mode == FORCES:
        forces, back = results[lift.direct :], results[lift.direct + r :]
        _blas(lift.gemv, (_PLAIN, k, r, 1.0, B, k, forces, 1, 0.0, back, 1))
    elif lift.mode == MATRIX:
        _matrix_back(lift, results)
    picks, places = lift.picks, lift.places
    for i in range(len(picks)):
        out[places[i]] += results[picks[i]] * (lift.factors[i] if lift.mode == WEIGHTED else 1.0)
    free(memory)


@cache
def routines() -> dict[str, int]:
    from scipy.linalg import cython_blas

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsules = {name: cython_blas.__pyx_capi__[f"d{name}"] for name in ("gemv", "gemm")}
    return {name: address_of(own, name_of(own)) for name, own in capsules.items()}
