"""Tables: arrays of structures. Python sees a structured array, and compiled code `table[i].field`."""

import math
from typing import Any, ClassVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from polhode.runtime.core.jit import primitive
from polhode.runtime.core.record import lazy_zeros

Table = NDArray[Any]  # Its rows are structures in Python, and `Row`s in compiled code.


class Row:
    """Subclasses annotate their fields: int, float, Vector or Matrix3.

    A record's field that holds a table of them is annotated `Annotated[Table, TheRow]`.
    """

    fields: ClassVar[dict[str, tuple[int, object]]]
    dtype: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        fields, columns, words = {}, [], 0
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if name not in Row.__annotations__:
                shape, fields[name] = () if hint in (int, float) else get_args(hint)[1], (words, hint)
                columns.append((name, np.int64 if hint is int else float, shape))
                words += math.prod(shape)
        cls.fields, cls.dtype = fields, np.dtype(columns)

    @classmethod
    def table(cls, count: int, /, **columns: Any) -> Any:
        """Zeros but for these columns."""
        table = lazy_zeros(count, cls.dtype)
        for name, values in columns.items():
            table[name] = values
        return table


copy_rows = primitive(
    "records.copy_rows"
)  # (source, target, count). Either may be a row, and they may overlap.
