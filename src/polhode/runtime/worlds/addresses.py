"""Records by their addresses, and words by theirs."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numba
from llvmlite import ir
from numba.core import types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature, signature
from numba.extending import intrinsic

from polhode.runtime.core.record import Record

R = TypeVar("R", bound=Record)
_WORD = ir.IntType(64)


def word_of(record: type[Record], field: str) -> int:
    """The field's place among the record's words. An array's address is followed by its shape."""
    return record.numba_type.fields[field][0]


def record_at(record: type[R]) -> Callable[[int], R]:
    """A compiled function that gives the record of this type at an address."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.inttoptr(given[0], context.get_value_type(record.numba_type))

    return intrinsic(lambda _, address: (signature(record.numba_type, numba.int64), generate))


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
