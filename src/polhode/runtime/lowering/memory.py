"""Calls by address, and raw memory."""

from collections.abc import Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_WORD, _POINTER = ir.IntType(64), ir.IntType(8).as_pointer()

signed = numba.int64
calloc = types.ExternalFunction("calloc", numba.int64(numba.int64, numba.int64))
realloc = types.ExternalFunction("realloc", numba.int64(numba.int64, numba.int64))
free = types.ExternalFunction("free", numba.void(numba.int64))


@intrinsic  # type: ignore[untyped-decorator]
def enter(_: Any, address: Any, record: Any, request: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_POINTER, _WORD])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return numba.int64(numba.int64, record, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def flush_subnormals(_: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(1), [ir.IntType(1)])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "flush_subnormals"), arguments
        )

    return numba.boolean(numba.boolean), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_kernel(_: Any, address: Any, count: Any, index: Any, data: Any, x: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = zip(signature.args[4:], arguments[4:], strict=True)
        arrays = [context.make_array(kind)(context, builder, value).data for kind, value in pairs]
        kind = ir.FunctionType(ir.VoidType(), [_WORD] * 3 + [array.type for array in arrays])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [*arguments[1:4], *arrays])

    return numba.void(address, count, index, data, x, out), generate


@intrinsic  # type: ignore[untyped-decorator]
def as_array(_: Any, pointer: Any, length: Any) -> Any:
    """As numba.carray, which needs reference counts."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(signature.return_type)(context, builder), ir.IntType(64)(8)
        populate_array(array, values[0], [values[1]], [size], size, None)
        return array._getvalue()

    return numba.float64[::1](pointer, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def restore_words(_: Any, record: Any, words: Any) -> Any:
    """Overwrite a flat record."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(words)(context, builder, values[1])
        cgutils.raw_memcpy(builder, values[0], array.data, array.nitems, 8, align=8)

    return numba.void(record, words), generate


@intrinsic  # type: ignore[untyped-decorator]
def save_words(_: object, record: types.Type, words: types.Array) -> tuple[Signature, object]:
    """Fill them from the start of a flat record."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: list[ir.Value]) -> None:
        array = context.make_array(words)(context, builder, given[1])
        cgutils.raw_memcpy(builder, array.data, given[0], array.nitems, 8, align=8)

    return numba.void(record, words), generate


@intrinsic  # type: ignore[untyped-decorator]
def address_of(_: object, record: types.Type) -> tuple[Signature, object]:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.ptrtoint(given[0], _WORD)

    return numba.int64(record), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: object, address: types.Integer, word: types.Integer) -> tuple[Signature, object]:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Sequence[ir.Value]
    ) -> None:
        builder.store(given[1], builder.inttoptr(given[0], _WORD.as_pointer()))

    return numba.void(numba.int64, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def take(_: object, counter: types.Array, count: types.Integer) -> tuple[Signature, object]:
    """Add to the counter as one step among all threads, and give what it was."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        place = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", place, arguments[1], "monotonic")

    return numba.int64(counter, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_fortran(_: Any, address: Any, arguments: Any) -> Any:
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


@intrinsic  # type: ignore[untyped-decorator]
def call_linear(_: object, address: types.Integer, arguments: types.UniTuple) -> tuple[Signature, object]:
    """All its arguments are whole numbers or addresses."""

    def generate(_: BaseContext, builder: ir.IRBuilder, __: Signature, given: list[ir.Value]) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * len(arguments))
        words = [builder.extract_value(given[1], k) for k in range(len(arguments))]
        builder.call(builder.inttoptr(given[0], kind.as_pointer()), words)

    return numba.void(numba.int64, arguments), generate


@intrinsic  # type: ignore[untyped-decorator]
def pointer_at(_: object, address: types.Integer) -> tuple[Signature, object]:
    def generate(_: BaseContext, builder: ir.IRBuilder, __: Signature, given: list[ir.Value]) -> ir.Value:
        return builder.inttoptr(given[0], ir.DoubleType().as_pointer())

    return types.CPointer(numba.float64)(numba.int64), generate
