"""Tables: arrays of structures. Python sees a structured array, and compiled code `table[i].field`."""

import operator
from typing import Any, ClassVar, get_args, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from polhode.runtime.core.record import RecordType, lazy_zeros

Table = NDArray[Any]  # Its rows are structures in Python, and `Row`s in compiled code.


class _TableType(types.Opaque):  # type: ignore[misc]
    def __init__(self, row: RecordType, dtype: Any) -> None:
        self.row, self.row_dtype = row, dtype
        super().__init__(f"Table[{row.name}]")


register_model(_TableType)(models.OpaqueModel)


class Row:
    """Subclasses annotate their fields: int, float, Vector or Matrix3.

    A record's field that holds a table of them is annotated `Annotated[Table, TheRow]`.
    """

    table_type: ClassVar[Any]
    dtype: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        fields, columns, words = {}, [], 0
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if name not in Row.__annotations__:
                kind = {int: numba.int64, float: numba.float64}.get(hint) or get_args(hint)[1]
                fields[name] = words, kind
                columns.append((name, np.int64 if hint is int else float, getattr(kind, "shape", ())))
                words += getattr(kind, "size", 1)
        cls.dtype = np.dtype(columns)
        cls.table_type = _TableType(RecordType(cls.__name__, fields), cls.dtype)

    @classmethod
    def table(cls, count: int, /, **columns: Any) -> Any:
        """Zeros but for these columns."""
        table = lazy_zeros(count, cls.dtype)
        for name, values in columns.items():
            table[name] = values
        return table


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
