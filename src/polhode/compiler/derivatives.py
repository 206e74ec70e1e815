"""Derivatives of expression graphs, as graphs. Only a cache miss comes here."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polhode.symbolic.graph import walk
from polhode.symbolic.operations import FLAT, SWITCHES
from polhode.symbolic.scalar import Array, Real, Scalar, apply
from polhode.symbolic.slopes import PARTIALS


def _is_leaf(node: Scalar) -> bool:
    return not node._operands or node._operation in FLAT


def _unsigned(x: Real) -> tuple[Real, bool]:
    """Signs are drawn out of products and into sums, so that equal terms look alike, and cancel."""
    if isinstance(x, Scalar):
        return (x._operands[0], True) if x._operation == "neg" else (x, False)
    return abs(float(x)), bool(x < 0)


def _sum(a: Real, b: Real) -> Real:
    (x, minus_x), (y, minus_y) = _unsigned(a), _unsigned(b)
    if x is y and minus_x != minus_y:
        return 0.0
    total = apply("add" if minus_x == minus_y else "sub", x, y)
    return apply("neg", total) if minus_x else total


def _factors(node: Scalar) -> Iterator[tuple[Scalar, Real]]:
    """Each symbolic operand with the node's slope by it. That of a mask is its condition."""
    first, last = node._operands[0], node._operands[-1]
    if node._operation == "mask":
        found = [(last, first)]
    elif node._operation == "mul" and first is last:
        found = [(first, first + first)]
    else:
        found = list(zip(node._operands, PARTIALS[node._operation](node, *node._operands), strict=True))
    return (pair for pair in found if isinstance(pair[0], Scalar))


def _chained(node: Scalar, factor: Real, slope: Real) -> Real:
    """A mask stays one, or a NaN in the branch that is not taken would come through."""
    (x, minus_x), (y, minus_y) = _unsigned(factor), _unsigned(slope)
    if node._operation == "mask":
        product, minus_x = apply("mask", factor, y), False
    else:
        product = apply("mul", x, y)
    return product if minus_x == minus_y else apply("neg", product)


def _is_zero(x: Real) -> bool:
    return not isinstance(x, Scalar) and x == 0


def derivatives(outputs: Sequence[Any], inputs: Sequence[Scalar], directions: Array) -> Array:
    """(∂outputs/∂inputs) @ directions, by a forward sweep. What is structurally zero comes back as 0.0."""
    inputs, directions = _through_callbacks(outputs, list(inputs), directions)
    rows, slopes = (
        {id(x): row for x, row in zip(inputs, directions, strict=True)},
        dict[int, dict[int, Real]](),
    )
    for node in walk(outputs, _is_leaf):
        own: dict[int, Real] = {}
        if _is_leaf(node):
            own = dict(enumerate(rows.get(id(node), ())))
        elif any(slopes.get(id(x)) for x in node._operands):
            for operand, factor in _factors(node):
                for column, slope in slopes[id(operand)].items():
                    term = _chained(node, factor, slope)
                    own[column] = _sum(own[column], term) if column in own else term
        slopes[id(node)] = {column: slope for column, slope in own.items() if not _is_zero(slope)}
    result = np.full((len(outputs), directions.shape[1]), 0.0, dtype=object)
    for row, output in enumerate(outputs):
        for column, slope in slopes.get(id(output), {}).items():
            result[row, column] = slope if isinstance(slope, Scalar) else float(slope)
    return result


def jacobian(outputs: Sequence[Any], inputs: Sequence[Scalar]) -> Array:
    return derivatives(outputs, inputs, np.eye(len(inputs)))


def gradient(outputs: Sequence[Any], weights: Sequence[Any], inputs: Sequence[Scalar]) -> Array:
    """weights @ (∂outputs/∂inputs), by a reverse sweep. The weights are not differentiated."""
    if len(inputs) and any(node._operation in SWITCHES for node in walk(outputs)):
        # A reverse sweep would carry a NaN out of a branch that is not taken.
        return np.array(weights, dtype=object) @ jacobian(outputs, inputs)
    adjoints: dict[int, Real] = {}
    for output, weight in zip(outputs, weights, strict=True):
        adjoints[id(output)] = _sum(adjoints.get(id(output), 0.0), weight)
    for node in reversed(walk(outputs, _is_leaf)):
        if not (_is_leaf(node) or _is_zero(adjoint := adjoints.get(id(node), 0.0))):
            for operand, factor in _factors(node):
                adjoints[id(operand)] = _sum(adjoints.get(id(operand), 0.0), _chained(node, factor, adjoint))
    return np.array([adjoints.get(id(x), 0.0) for x in inputs], dtype=object)


def _through_callbacks(
    outputs: Sequence[Any], inputs: list[Scalar], directions: Array
) -> tuple[list[Scalar], Array]:
    """Add the results of callbacks to the inputs. Called with 1, a callback gives its own Jacobian."""
    results = [
        node
        for node in walk(outputs, _is_leaf)
        if node._operation == "load" and node._operands[0]._operation == "call"
    ]
    rows = []
    for result in results:
        call, index = result._operands
        handle, _, *arguments = call._operands
        slopes = apply("call", handle, 1.0, *arguments)
        row = [apply("load", slopes, index * len(arguments) + j) for j in range(len(arguments))]
        rows.append(np.array(row, dtype=object) @ derivatives(arguments, inputs, directions))
    return inputs + results, np.vstack([directions, *rows])
