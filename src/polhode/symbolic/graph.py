"""Walking, rewriting and listing expression graphs."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from polhode.symbolic.operations import compute
from polhode.symbolic.scalar import Real, Scalar, apply

_COMMUTATIVE = ("add", "mul")


def walk(roots: Iterable[Any], stop: Callable[[Scalar], bool] | None = None) -> list[Scalar]:
    """Every node under the roots, once, operands first. `stop` names nodes to treat as leaves."""
    order: list[Scalar] = []
    seen: set[int] = set()
    waiting, above = iter(roots), []  # For each node on the way down: itself, and the siblings that follow.
    while True:
        for node in waiting:
            if isinstance(node, Scalar) and id(node) not in seen:
                seen.add(id(node))
                if (stop is None or not stop(node)) and node._operands:
                    above.append((node, waiting))
                    waiting = iter(node._operands)
                    break
                order.append(node)
        else:
            if not above:
                return order
            node, waiting = above.pop()
            order.append(node)


def rewrite(roots: Iterable[Any], rule: Callable[[Scalar, tuple[Any, ...]], Any]) -> list[Any]:
    """Rebuild the roots. `rule(node, new operands)` gives a node's replacement, or None to keep it."""
    roots = list(roots)
    new: dict[int, Any] = {}
    for node in walk(roots):
        operands = tuple(new.get(id(x), x) for x in node._operands)
        replacement = rule(node, operands)
        if replacement is None:
            same = all(x is y for x, y in zip(operands, node._operands, strict=True))
            replacement = node if same else apply(node._operation, *operands)
        new[id(node)] = replacement
    return [new.get(id(root), root) for root in roots]


def substitute(roots: Iterable[Any], old: Iterable[Scalar], new: Iterable[Any]) -> list[Any]:
    replacements = {id(a): b for a, b in zip(old, new, strict=True)}
    return rewrite(roots, lambda node, _: replacements.get(id(node)))


def depends(roots: Iterable[Any], sources: Iterable[Any]) -> bool:
    wanted = {id(source) for source in sources}
    return any(id(node) in wanted for node in walk(roots))


def evaluate(
    roots: Sequence[Any], leaf_value: Callable[[Scalar], Any], compute: Callable[[str, Any], Any] = compute
) -> list[float]:
    values: dict[int, Any] = {}
    for node in walk(roots):
        if node._operands:
            values[id(node)] = compute(node._operation, [values.get(id(x), x) for x in node._operands])
        else:
            values[id(node)] = leaf_value(node)
    return [values.get(id(root), root) for root in roots]


def _instruction(operation: str, operands: list[int]) -> tuple[Any, ...]:
    return operation, *(sorted(operands) if operation in _COMMUTATIVE else operands)


class Tape:
    """A graph as a list of instructions, with common subexpressions merged.

    An instruction is `(operation, *operands)`, an operand being the position of an earlier one.
    The leaves are `("input", i)`, `("literal", value)` and `("constant", i)`. Any symbol that is
    not an input is a constant: it is listed in `constants`, and its value is no part of the tape.
    So two graphs of one shape have one `digest`, whatever their numbers.
    """

    def __init__(self, inputs: Sequence[Scalar], outputs: Sequence[Real]) -> None:
        input_index = {id(symbol): i for i, symbol in enumerate(inputs)}
        self.constants: list[Scalar] = []
        positions: dict[tuple[Any, ...], int] = {}
        placed: dict[int, int] = {}

        def place(x: Any) -> int:
            if isinstance(x, Scalar):
                return placed[id(x)]
            return positions.setdefault(("literal", float(x).hex()), len(positions))

        for node in walk(outputs):
            instruction: tuple[Any, ...]
            if node._operands:
                instruction = _instruction(node._operation, [place(x) for x in node._operands])
            elif id(node) in input_index:
                instruction = ("input", input_index[id(node)])
            else:
                instruction = ("constant", len(self.constants))
                self.constants.append(node)
            placed[id(node)] = positions.setdefault(instruction, len(positions))
        self.outputs = tuple(place(x) for x in outputs)
        self.instructions = tuple(positions)

    def positions_of(self, inputs: Sequence[Scalar], expressions: Sequence[Any]) -> list[int | None]:
        """Where the tape computes each of these expressions of its inputs, in just the same way."""
        positions = {instruction: i for i, instruction in enumerate(self.instructions)}
        found = {id(symbol): positions.get(("input", i), -1) for i, symbol in enumerate(inputs)}

        def place(x: Any) -> int:
            if isinstance(x, Scalar):
                return found.get(id(x), -1)
            return positions.get(("literal", float(x).hex()), -1)

        for node in walk(expressions):
            if node._operands:
                found[id(node)] = positions.get(
                    _instruction(node._operation, list(map(place, node._operands))), -1
                )
        return [None if position < 0 else position for position in map(place, expressions)]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.instructions, self.outputs)).encode()).hexdigest()
