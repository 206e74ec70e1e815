"""The types and operators of `core/vector.py`."""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import intrinsic, models, register_model

_REAL = ir.DoubleType()


class ValueType(types.Type):  # type: ignore[misc]
    def __init__(self, *shape: int) -> None:
        self.shape, self.size = shape, 3 ** len(shape)
        super().__init__(f"Value{shape}")


class _VectorType(ValueType):
    pass


class _MatrixType(ValueType):
    pass


@register_model(_VectorType)
@register_model(_MatrixType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ValueType) -> None:
        super().__init__(manager, kind, ir.ArrayType(_REAL, kind.size))


_V, _M, _F, _I = _VectorType(3), _MatrixType(3, 3), numba.float64, numba.int64
VALUE_TYPES = {_V.shape: _V, _M.shape: _M}

_Formula = Callable[..., Any]  # Takes the builder, then numbers and lists of them; gives either.


def _generator(formula: _Formula) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = [
            cgutils.unpack_tuple(builder, x) if isinstance(kind, ValueType) else x
            for kind, x in zip(signature.args, arguments, strict=True)
        ]
        result = formula(builder, *parts)
        return cgutils.pack_array(builder, result) if isinstance(result, list) else result

    return generate


def _operator(operations: tuple[Any, ...], signature: Any, formula: _Formula) -> None:
    def fits(given: Any, wanted: Any) -> bool:
        return given == wanted if isinstance(wanted, ValueType) else isinstance(given, types.Number)

    for operation in operations:

        @infer_global(operation)
        class Typing(AbstractTemplate):  # type: ignore[misc]
            def generic(self, given: Any, _: Any) -> Any:
                same = len(given) == len(signature.args) and all(map(fits, given, signature.args))
                return signature if same else None

        patterns = [type(kind) if isinstance(kind, ValueType) else kind for kind in signature.args]
        lower_builtin(operation, *patterns)(_generator(formula))


def _dot(b: Any, x: Any, y: Any) -> Any:
    return b.fadd(b.fadd(b.fmul(x[0], y[0]), b.fmul(x[1], y[1])), b.fmul(x[2], y[2]))


def _cross(b: Any, x: Any, y: Any) -> Any:
    return [b.fsub(b.fmul(x[i], y[j]), b.fmul(x[j], y[i])) for i, j in ((1, 2), (2, 0), (0, 1))]


def _pick(b: Any, x: Any, i: Any) -> Any:
    first, second = (b.icmp_signed("==", i, i.type(k)) for k in (0, 1))
    return b.select(first, x[0], b.select(second, x[1], x[2]))


def _scaled(b: Any, x: Any, factor: Any) -> Any:
    return [b.fmul(part, factor) for part in x]


def _extreme(comparison: str) -> _Formula:
    return lambda b, x, y: [
        b.select(b.fcmp_ordered(comparison, p, q), p, q) for p, q in zip(x, y, strict=True)
    ]


def _call(name: str, b: Any, x: Any) -> Any:
    return b.call(b.module.declare_intrinsic(f"llvm.{name}", [_REAL]), [x])


_operator((operator.add, operator.iadd), _V(_V, _V), lambda b, x, y: list(map(b.fadd, x, y)))
_operator((operator.sub, operator.isub), _V(_V, _V), lambda b, x, y: list(map(b.fsub, x, y)))
_operator((operator.mul,), _V(_V, _V), lambda b, x, y: list(map(b.fmul, x, y)))
_operator((operator.mul, operator.imul), _V(_V, _F), _scaled)
_operator((operator.mul,), _V(_F, _V), lambda b, factor, x: _scaled(b, x, factor))
_operator((operator.truediv,), _V(_V, _F), lambda b, x, y: _scaled(b, x, b.fdiv(_REAL(1.0), y)))
_operator((operator.neg,), _V(_V), lambda b, x: list(map(b.fneg, x)))
_operator((operator.getitem,), _F(_V, _I), _pick)
_operator((operator.getitem,), _V(_M, _I), lambda b, m, i: [_pick(b, m[k::3], i) for k in range(3)])
_operator((operator.matmul,), _V(_M, _V), lambda b, m, x: [_dot(b, m[i : i + 3], x) for i in (0, 3, 6)])
_operator((operator.matmul,), _V(_V, _M), lambda b, x, m: [_dot(b, x, m[j::3]) for j in range(3)])
_operator(
    (operator.matmul,),
    _M(_M, _M),
    lambda b, m, n: [_dot(b, m[i : i + 3], n[j::3]) for i in (0, 3, 6) for j in range(3)],
)


@infer_getattr
class _Transpose(AttributeTemplate):  # type: ignore[misc]
    key = _MatrixType

    def generic_resolve(self, matrix: Any, name: str) -> Any:
        return _M if name == "T" else None


@lower_getattr(_MatrixType, "T")  # type: ignore[untyped-decorator]
def _transposed(context: Any, builder: Any, kind: Any, matrix: Any) -> Any:
    m = cgutils.unpack_tuple(builder, matrix)
    return cgutils.pack_array(builder, m[0::3] + m[1::3] + m[2::3])


def _function(signature: Any, formula: _Formula) -> Any:
    typed = signature, _generator(formula)
    return intrinsic(
        [lambda _, x: typed, lambda _, x, y: typed, lambda _, x, y, z: typed][len(signature.args) - 1]
    )


vector = _function(_V(_F, _F, _F), lambda b, *parts: list(parts))
of_rows = _function(_M(_V, _V, _V), lambda b, x, y, z: x + y + z)
dot = _function(_F(_V, _V), _dot)
cross = _function(_V(_V, _V), _cross)
norm = _function(_F(_V), lambda b, x: _call("sqrt", b, _dot(b, x, x)))
absolute = _function(_V(_V), lambda b, x: [_call("fabs", b, part) for part in x])
lesser, greater = (_function(_V(_V, _V), _extreme(comparison)) for comparison in "<>")
filled = _function(_V(_F), lambda b, x: [x] * 3)
largest = _function(_F(_V), lambda b, x: _extreme(">")(b, _extreme(">")(b, x[:1], x[1:2]), x[2:])[0])
across = _function(_V(_V, _V), lambda b, x, n: list(map(b.fsub, x, _scaled(b, n, _dot(b, x, n)))))
