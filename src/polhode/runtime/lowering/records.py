"""Records and tables as Numba's types."""

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, cast, get_args

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    Signature,
    infer_getattr,
    infer_global,
)
from numba.extending import intrinsic, models, register_model
from numba.np.arrayobj import populate_array

from polhode.runtime.core.record import Numbers, Record
from polhode.runtime.lowering.vectors import VALUE_TYPES

_WORD = ir.IntType(64)


class RecordType(types.Type):  # type: ignore[misc]
    def __init__(
        self,
        name: str,
        fields: dict[str, tuple[int, types.Type]],
        base: types.Type = None,
        flat: bool = False,
    ) -> None:
        self.fields, self.base, self.flat = fields, base, flat
        super().__init__(name)


class _TableType(types.Opaque):  # type: ignore[misc]
    def __init__(self, row: RecordType, dtype: Any) -> None:
        self.row, self.row_dtype = row, dtype
        super().__init__(f"Table[{row.name}]")


register_model(_TableType)(models.OpaqueModel)


@cache
def type_of(hint: object) -> types.Type:
    """That of a field's or an argument's annotation."""
    plain = {int: numba.int64, float: numba.float64, None: numba.void, Numbers: types.CPointer(numba.float64)}
    if hint in plain:
        return plain[hint]
    match get_args(hint)[1:]:
        case (tuple(shape),):
            return VALUE_TYPES[shape]
        case (dtype, dimensions):
            return types.Array(getattr(numba, dtype), dimensions, "C")
        case (row,):
            return _TableType(RecordType(row.__name__, _fields_of(row.fields)), row.dtype)
    assert isinstance(hint, type) and issubclass(hint, Record)
    base = hint.__base__ if getattr(hint.__base__, "fields", None) else None
    return RecordType(hint.__name__, _fields_of(hint.fields), base and type_of(base), hint._flat)


def _fields_of(fields: dict[str, tuple[int, object]]) -> dict[str, tuple[int, types.Type]]:
    return {name: (offset, type_of(hint)) for name, (offset, hint) in fields.items()}


def record_at(record: type[Record]) -> Callable[[int], Record]:
    kind = type_of(cast(Hashable, record))

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.inttoptr(given[0], context.get_value_type(kind))

    return intrinsic(lambda _, address: (Signature(kind, (numba.int64,), None), generate))


register_model(RecordType)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.fields[name][1] if name in record.fields else record.base if name == "base" else None


def _word(builder: ir.IRBuilder, record: ir.Value, offset: int, kind: ir.Type) -> ir.Value:
    words = builder.bitcast(record, _WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [_WORD(offset)]), kind.as_pointer())


def set_apart(instruction: ir.Instruction, name: str) -> ir.Instruction:
    """Tell LLVM that a load or a store meets no memory that goes by another name. It then keeps fields in registers."""
    module, zero = instruction.module, _WORD(0)
    kind = module.add_metadata([name, module.add_metadata(["polhode"]), zero])
    instruction.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))
    return instruction


@lower_getattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _get(
    context: BaseContext, builder: ir.IRBuilder, record_type: RecordType, record: ir.Value, name: str
) -> ir.Value:
    if name == "base":
        return record
    offset, kind = record_type.fields[name]

    def load(later: int, target: ir.Type) -> ir.Value:
        return set_apart(builder.load(_word(builder, record, offset + later, target)), name)

    def pointer(target: ir.Type) -> ir.Value:
        return (
            builder.bitcast(builder.gep(record, [load(0, _WORD)]), target)
            if record_type.flat
            else load(0, target)
        )

    if isinstance(kind, types.Opaque):  # A table.
        return pointer(context.get_value_type(kind))
    if not isinstance(kind, types.Array):
        return load(0, context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    item = context.get_data_type(kind.dtype)
    size, shape = _WORD(context.get_abi_sizeof(item)), [load(1 + i, _WORD) for i in range(kind.ndim)]
    strides = [size] if kind.ndim == 1 else [builder.mul(shape[1], size), size]
    data = pointer(item.as_pointer())
    populate_array(
        array, data, cgutils.pack_array(builder, shape), cgutils.pack_array(builder, strides), size, None
    )
    return array._getvalue()


@lower_setattr_generic(RecordType)  # type: ignore[untyped-decorator]
def _set(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    arguments: Sequence[ir.Value],
    name: str,
) -> None:
    offset, kind = signature.args[0].fields[name]
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    set_apart(builder.store(value, _word(builder, arguments[0], offset, context.get_value_type(kind))), name)


@infer_global(operator.getitem)
class _Indexing(AbstractTemplate):  # type: ignore[misc]
    def generic(self, given: Any, _: Any) -> Any:
        return given[0].row(given[0], numba.int64) if isinstance(given[0], _TableType) else None


@lower_builtin(operator.getitem, _TableType, numba.int64)  # type: ignore[untyped-decorator]
def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, index = arguments
    return builder.gep(table, [builder.mul(index, ir.IntType(64)(signature.args[0].row_dtype.itemsize))])


@intrinsic  # type: ignore[untyped-decorator]
def copy_rows(_: Any, source: Any, target: Any, count: Any) -> Any:
    """Either may be a row, from which it goes on. They may overlap."""
    row = source.row if isinstance(source, _TableType) else source
    size = 8 * sum(getattr(kind, "size", 1) for _, kind in row.fields.values())

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.raw_memmove(builder, arguments[1], arguments[0], arguments[2], size, align=8)

    return numba.void(source, target, numba.int64), generate
