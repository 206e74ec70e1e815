"""A user's condition as a graph whose turning true can be located."""

from collections.abc import Callable

import numpy as np

from polhode.compiler.user_function import Returns, call_user
from polhode.errors import ModelError
from polhode.symbolic.functions import below, is_zero, less, less_equal, where
from polhode.symbolic.graph import evaluate, rewrite, substitute, walk
from polhode.symbolic.scalar import Array, Real, Scalar, apply

# Of 1 plus the sizes of two numbers. So near, they are equal; and from farther, a change of sign is a jump.
_EQUAL_WITHIN, _PASSED_WITHIN = 1e-12, 1e-6
_STRICT, _LOOSE = "negative", "not_positive"


def _truth(value: Array) -> Array:
    if value.size == 1 and isinstance(value.item(), float) and value.item() not in (0.0, 1.0):
        raise ModelError("it returns a number. Make it a condition, such as s[ball].position[2] < 0.")
    return value


def _scale(*numbers: Real) -> Real:
    return sum((x * (1.0 - 2.0 * below(x, 0.0)) for x in numbers), 1.0)


def _met_in_passing(node: Scalar, operands: tuple[Real, ...]) -> "Real | None":
    """`a == b` holds at no time that can be represented, so it is taken to hold where a passes b."""
    if node._operation != "coincide":
        return None
    difference, scale = operands[0] - operands[1], _scale(*operands)
    negative = less(difference, 0.0)
    distance = where(negative, -difference, difference)
    passed = apply("flipped", negative) * below(distance, _PASSED_WITHIN * scale)
    return is_zero(is_zero(passed + less_equal(distance, _EQUAL_WITHIN * scale)))


def _unswitched(node: Scalar, operands: tuple[Real, ...]) -> "Real | None":
    """`abs(x)` and `max(x, 0)` make no jump. They are no switches, as an x at rest has the sign of its rounding."""
    if node._operation != "mask" or not isinstance(test := operands[0], Scalar):
        return None
    value, is_inverted = operands[1], test._operation == "equal" and isinstance(test._operands[0], Scalar)
    comparison = test._operands[0] if is_inverted and not isinstance(test._operands[1], Scalar) else test
    if comparison._operation != _STRICT or _unsigned(x := comparison._operands[0]) is not _unsigned(value):
        return None
    smooth = below(x, 0.0)
    return apply("mask", apply("equal", smooth, test._operands[1]) if is_inverted else smooth, value)


def _unsigned(x: Real) -> Real:
    return x._operands[0] if isinstance(x, Scalar) and x._operation == "neg" else x


def _is_comparison(node: Scalar) -> bool:
    return node._operation in (_STRICT, _LOOSE)


def _sense(condition: Real, comparisons: list[Scalar], one: Scalar) -> float:
    """Positive if the one helps to meet the condition, and negative if it hinders."""
    total = 0.0
    for others in (0.0, 1.0):
        for own in (0.0, 1.0):
            truths = [own if x is one else others for x in comparisons]
            (value,) = evaluate(
                substitute([condition], comparisons, truths),
                lambda leaf: leaf._payload if leaf._operation == "constant" else np.nan,
            )
            total += (2 * own - 1) * value
    return float(np.nan_to_num(total))


def _with_hysteresis(condition: Real, t: Real, holds: Real) -> Real:
    """An event often stops a body just where its condition turned true, and rounding must not set it off again.

    The band lies on the side that leaves the verdict on equal numbers as it is: `force > 0` is false in the air.
    """
    comparisons, banded = [*filter(_is_comparison, walk([condition], _is_comparison))], []
    for comparison in comparisons:
        (difference,), is_strict = comparison._operands, comparison._operation == _STRICT
        sides = difference._operands if difference._operation == "sub" else (difference,)
        sense = 0.0 if any(side is t for side in sides) else _sense(condition, comparisons, comparison)
        band = _EQUAL_WITHIN * _scale(*sides) * (1.0 - holds if (sense > 0) == is_strict else holds)
        shifted = difference + band if is_strict else difference - band
        banded.append(apply(comparison._operation, shifted) if sense else comparison)
    return substitute([condition], comparisons, banded)[0]


def verdict(
    function: Callable[..., Real], t: Real, *arguments: object, holds: "Real | None" = None
) -> dict[str, Array]:
    """The outputs of a condition. `_met` is the last switch of its law. A callback that raises meets it.

    `holds` is 1 while a condition that can be met more than once stays so, and 0 otherwise.
    """
    (value,) = call_user(function, (t, *arguments), Returns(1, "True or False", _truth))
    (value,) = rewrite([value], _unswitched)
    if holds is not None:
        value = _with_hysteresis(value, t, holds)
    (value,) = rewrite([value], _met_in_passing)
    met = less(0.5, where(apply("equal", value, value), value, 1.0))
    return {"_value": np.array(value, dtype=object), "_met": np.array(met, dtype=object)}
