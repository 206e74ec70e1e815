"""A kernel around a kernel, for terms on nodes that are a constant matrix B times other coordinates z.

It gathers the terms' inputs with B z among them, runs their own kernel on that copy, and takes the results
back: Bᵀ f for forces, and Bᵀ K B for a matrix. The products go to BLAS, so B is in no traced graph.
"""

from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import get_cython_function_address, intrinsic

from polhode.runtime.core.jit import as_array, call_kernel, compiled, native
from polhode.runtime.core.record import FloatRows, Floats, Indices, Record

AS_THEY_ARE, FORCES, MATRIX, WEIGHTED = range(4)  # What becomes of the results.
_PLAIN, _TRANSPOSED = ord("N"), ord("T")
_NUMBERS = types.CPointer(numba.float64)
_ANY_LENGTH = 1 << 32
_allocate = types.ExternalFunction("calloc", _NUMBERS(numba.int64, numba.int64))
_release = types.ExternalFunction("free", numba.void(_NUMBERS))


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


@intrinsic  # type: ignore[untyped-decorator]
def _blas(_: Any, address: Any, arguments: Any) -> Any:
    """Fortran takes every argument by its address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                pointers.append(context.make_array(kind)(context, builder, value).data)
            else:
                narrowed = builder.trunc(value, ir.IntType(32)) if isinstance(kind, types.Integer) else value
                pointers.append(cgutils.alloca_once_value(builder, narrowed))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), pointers)

    return numba.void(numba.int64, arguments), generate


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


def _run(_: int, lift: Lift, data: int, x: Any, out: Any) -> None:
    memory = _allocate(lift.room, 8)
    local, B, taken = as_array(memory, lift.room), lift.weights, lift.taken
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
    _release(memory)


@cache
def _compiled() -> Any:
    return native(_run, (numba.int64, Lift.numba_type, numba.int64, _NUMBERS, _NUMBERS), numba.void)


def lifting_kernel() -> int:
    """Its address. It is called as any kernel is, with a `Lift` as the index."""
    return _compiled().address


@cache
def routines() -> dict[str, int]:
    return {
        name: get_cython_function_address("scipy.linalg.cython_blas", f"d{name}") for name in ("gemv", "gemm")
    }
