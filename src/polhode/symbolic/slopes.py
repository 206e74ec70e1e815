"""The slope of each operation by each of its operands, and of a model's numbers by its parameters."""

from collections.abc import Callable, Mapping, Sequence

from polhode.symbolic.functions import is_zero
from polhode.symbolic.graph import walk
from polhode.symbolic.operations import FLAT, compute
from polhode.symbolic.parameter import Parameter, leaf_value
from polhode.symbolic.scalar import Real, Scalar, apply


def _root(x: Real) -> Real:
    return apply("sqrt", x)


def _of_angle(_: Real, y: Real, x: Real) -> tuple[Real, Real]:
    square = x * x + y * y
    return x / (square + is_zero(square)), -y / (square + is_zero(square))


# From an operation's result and its operands, which may be numbers or symbols. A mask has a rule of its own.
PARTIALS: dict[str, Callable[..., tuple[Real, ...]]] = {
    "add": lambda *_: (1.0, 1.0),
    "sub": lambda *_: (1.0, -1.0),
    "neg": lambda *_: (-1.0,),
    "mul": lambda _, a, b: (b, a),
    "div": lambda y, _, b: (apply("div", 1.0, b), -y * apply("div", 1.0, b)),
    "sqrt": lambda y, _: (apply("div", 0.5, y),),
    "pow": lambda y, a, b: (b * apply("pow", a, b - 1.0), y * apply("log", a + is_zero(a))),
    "atan2": _of_angle,
    "sin": lambda _, x: (apply("cos", x),),
    "cos": lambda _, x: (-apply("sin", x),),
    "tan": lambda y, _: (1.0 + y * y,),
    "asin": lambda _, x: (apply("div", 1.0, _root(1.0 - x * x)),),
    "acos": lambda _, x: (apply("div", -1.0, _root(1.0 - x * x)),),
    "atan": lambda _, x: (1.0 / (1.0 + x * x),),
    "sinh": lambda _, x: (apply("cosh", x),),
    "cosh": lambda _, x: (apply("sinh", x),),
    "tanh": lambda y, _: (1.0 - y * y,),
    "asinh": lambda _, x: (1.0 / _root(x * x + 1.0),),
    "acosh": lambda _, x: (apply("div", 1.0, _root(x * x - 1.0)),),
    "atanh": lambda _, x: (apply("div", 1.0, 1.0 - x * x),),
    "exp": lambda y, _: (y,),
    "expm1": lambda y, _: (y + 1.0,),
    "log": lambda _, x: (apply("div", 1.0, x),),
    "log1p": lambda _, x: (apply("div", 1.0, 1.0 + x),),
}


def slopes_of(expressions: Sequence[Real], numbers: Mapping[Parameter, int]) -> list[dict[int, float]]:
    """For each expression, its slopes at the present values by those parameters in it, which go by these numbers."""
    values, slopes = dict[int, float](), dict[int, dict[int, float]]()
    for node in walk(expressions):
        if not node._operands:
            values[id(node)] = leaf_value(node)
            if isinstance(node, Parameter) and node in numbers:
                slopes[id(node)] = {numbers[node]: 1.0}
            continue
        operands = [values.get(id(x), x) for x in node._operands]
        values[id(node)] = value = compute(node._operation, operands)
        if node._operation in FLAT or not any(id(x) in slopes for x in node._operands):
            continue
        is_mask, own = node._operation == "mask", dict[int, float]()
        partials = (0.0, 1.0 * (operands[0] != 0)) if is_mask else PARTIALS[node._operation](value, *operands)
        for operand, partial in zip(node._operands, partials, strict=True):
            for number, slope in slopes.get(id(operand), {}).items():
                own[number] = own.get(number, 0.0) + (float(partial) * slope if partial and slope else 0.0)
        slopes[id(node)] = own
    return [slopes.get(id(x), {}) if isinstance(x, Scalar) else {} for x in expressions]
