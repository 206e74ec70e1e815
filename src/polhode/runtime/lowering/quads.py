"""The type and the functions of `core/quad.py`."""

from collections.abc import Callable, Sequence

import numba
from llvmlite import ir
from numba.core import types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic, models, register_model

from polhode.runtime.lowering.records import set_apart

_QUAD = ir.VectorType(ir.DoubleType(), 4)
_Typed = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value]]


class _QuadType(types.Type):  # type: ignore[misc]
    pass


register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _QUAD))
_Q = _QuadType("Quad")


def _place(
    context: BaseContext, b: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
) -> ir.Value:
    data = context.make_array(signature.args[0])(context, b, given[0]).data
    return b.bitcast(b.gep(data, [given[1]]), _QUAD.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def quad(_: object, array: types.Array, first: types.Integer) -> _Typed:
    return _Q(array, numba.int64), lambda context, b, signature, given: set_apart(
        b.load(_place(context, b, signature, given), align=8), "item double"
    )


@intrinsic  # type: ignore[untyped-decorator]
def put(_: object, array: types.Array, first: types.Integer, value: _QuadType) -> _Typed:
    def generate(
        context: BaseContext, b: ir.IRBuilder, signature: Signature, given: Sequence[ir.Value]
    ) -> None:
        set_apart(b.store(given[2], _place(context, b, signature, given), align=8), "item double")

    return numba.void(array, numba.int64, _Q), generate


@intrinsic  # type: ignore[untyped-decorator]
def zero_quad(_: object) -> _Typed:
    return _Q(), lambda *_: ir.Constant(_QUAD, None)


@intrinsic  # type: ignore[untyped-decorator]
def plus(_: object, first: _QuadType, second: _QuadType, factor: types.Float) -> _Typed:
    def generate(_: BaseContext, b: ir.IRBuilder, __: Signature, given: Sequence[ir.Value]) -> ir.Value:
        factors = ir.Constant(_QUAD, None)
        for lane in range(4):
            factors = b.insert_element(factors, given[2], ir.IntType(32)(lane))
        return b.fadd(given[0], b.fmul(given[1], factors))

    return _Q(_Q, _Q, numba.float64), generate
