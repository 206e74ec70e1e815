"""The operations of `linalg/tiles.py`. Each is straight code on rows held in registers."""

from collections.abc import Callable, Sequence

import numba
from llvmlite import ir
from numba.core import types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic

from polhode.runtime.core.record import Floats
from polhode.runtime.lowering.records import set_apart

SIDE = 6
_REAL = ir.DoubleType()
_ROW = ir.VectorType(_REAL, SIDE)
_ALL = range(SIDE)


class _Code:
    """Writes instructions. A value is a number or a row, and a number serves as a row of its copies."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def _place(self, array: ir.Value, k: int, kind: ir.Type) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(array, [ir.IntType(64)(k)]), kind.as_pointer())

    def item(self, array: ir.Value, row: int, column: int) -> ir.Value:
        return set_apart(self.builder.load(self._place(array, SIDE * row + column, _REAL)), "item double")

    def row(self, array: ir.Value, row: int) -> ir.Value:
        return set_apart(self.builder.load(self._place(array, SIDE * row, _ROW), align=8), "item double")

    def put(self, array: ir.Value, row: int, column: int, value: ir.Value) -> None:
        place = self._place(array, SIDE * row + column, value.type)
        set_apart(self.builder.store(value, place, align=8), "item double")

    def times(self, number: ir.Value, value: ir.Value) -> ir.Value:
        if value.type == _ROW:
            first = self.builder.insert_element(ir.Constant(_ROW, None), number, ir.IntType(32)(0))
            number = self.builder.shuffle_vector(
                first, first, ir.Constant(ir.VectorType(ir.IntType(32), SIDE), None)
            )
        return self.builder.fmul(number, value, flags=["contract"])

    def less(self, total: ir.Value, number: ir.Value, value: ir.Value) -> ir.Value:
        return self.builder.fsub(total, self.times(number, value), flags=["contract"])


def _operation(formula: Callable[..., None]) -> Callable[..., None]:
    """A compiled function of as many arrays as the formula takes."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> None:
        pairs = zip(signature.args, given, strict=True)
        formula(_Code(builder), *(context.make_array(kind)(context, builder, x).data for kind, x in pairs))

    def typed(*arrays: types.Array) -> tuple[Signature, object]:
        return numba.void(*arrays), generate

    forms = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
    return intrinsic(forms[formula.__code__.co_argcount - 2])


def _subtract_product(c: _Code, target: Floats, left: Floats, right: Floats, depth: int) -> None:
    rows = [c.row(right, k) for k in range(depth)]
    for i in _ALL:
        total = c.row(target, i)
        for k in range(depth):
            total = c.less(total, c.item(left, k, i), rows[k])
        c.put(target, i, 0, total)


@_operation
def subtract_product(c: _Code, target: Floats, left: Floats, right: Floats) -> None:
    _subtract_product(c, target, left, right, SIDE)


@_operation
def subtract_thin_product(c: _Code, target: Floats, left: Floats, right: Floats) -> None:
    _subtract_product(c, target, left, right, 3)


@_operation
def clear_tile(c: _Code, tile: Floats) -> None:
    for i in _ALL:
        c.put(tile, i, 0, ir.Constant(_ROW, None))


@_operation
def factorize_tile(c: _Code, tile: Floats) -> None:
    entries = [[c.item(tile, i, j) for j in _ALL] for i in _ALL]
    for k, pivots in enumerate(entries):
        pivots[k] = c.builder.fdiv(_REAL(1.0), pivots[k])
        for row in entries[k + 1 :]:
            row[k] = c.times(row[k], pivots[k])
            for j in range(k + 1, SIDE):
                row[j] = c.less(row[j], row[k], pivots[j])
        for j in _ALL:
            c.put(tile, k, j, pivots[j])


def _by_lower(c: _Code, factors: Floats, values: list[ir.Value]) -> list[ir.Value]:
    for k in _ALL:
        for i in range(k + 1, SIDE):
            values[i] = c.less(values[i], c.item(factors, i, k), values[k])
    return values


@_operation
def reduce_upper(c: _Code, factors: Floats, tile: Floats) -> None:
    for i, row in enumerate(_by_lower(c, factors, [c.row(tile, i) for i in _ALL])):
        c.put(tile, i, 0, row)


@_operation
def reduce_lower(c: _Code, factors: Floats, tile: Floats) -> None:
    rows = [c.row(tile, i) for i in _ALL]
    for k in _ALL:
        rows[k] = c.times(c.item(factors, k, k), rows[k])
        for i in range(k + 1, SIDE):
            rows[i] = c.less(rows[i], c.item(factors, k, i), rows[k])
        c.put(tile, k, 0, rows[k])


@_operation
def mirror_upper(c: _Code, factors: Floats, upper: Floats, lower: Floats) -> None:
    for k in _ALL:
        c.put(lower, k, 0, c.times(c.item(factors, k, k), c.row(upper, k)))


@_operation
def substitute_lower(c: _Code, factors: Floats, x: Floats) -> None:
    for i, value in enumerate(_by_lower(c, factors, [c.item(x, 0, i) for i in _ALL])):
        c.put(x, 0, i, value)


@_operation
def substitute_upper(c: _Code, factors: Floats, x: Floats) -> None:
    values = [c.item(x, 0, i) for i in _ALL]
    for k in reversed(_ALL):
        values[k] = c.times(c.item(factors, k, k), values[k])
        for i in range(k):
            values[i] = c.less(values[i], c.item(factors, i, k), values[k])
        c.put(x, 0, k, values[k])


@_operation
def subtract_transposed(c: _Code, target: Floats, tile: Floats, x: Floats) -> None:
    total = c.row(target, 0)
    for k in _ALL:
        total = c.less(total, c.item(x, 0, k), c.row(tile, k))
    c.put(target, 0, 0, total)


@_operation
def subtract_applied(c: _Code, target: Floats, tile: Floats, x: Floats) -> None:
    values = [c.item(x, 0, k) for k in _ALL]
    for i in _ALL:
        total = c.item(target, 0, i)
        for k in _ALL:
            total = c.less(total, c.item(tile, i, k), values[k])
        c.put(target, 0, i, total)
