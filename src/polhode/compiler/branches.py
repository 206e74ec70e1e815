"""Tracing a Python function down every branch, with its numbers lifted into data."""

from collections.abc import Callable
from typing import Any

from polhode.symbolic.functions import where
from polhode.symbolic.scalar import Scalar, interpreted

MOST_PATHS = 256
MOST_DECISIONS = 64


class UntraceableError(TypeError):
    """The function needs the value of something that is only known during the run."""


class Tracer:
    """The interpreter of a trace. Equal operations give the same node, along every path."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Scalar] = {}
        self._script: list[bool] = []
        self._decided: dict[int, tuple[Scalar, bool]] = {}
        self._paths = 0
        self._failure: UntraceableError | None = None

    def apply(self, operation: str, operands: tuple[Any, ...]) -> Scalar:
        key = (operation, *(id(x) if isinstance(x, Scalar) else x.hex() for x in operands))
        if key not in self._nodes:
            self._nodes[key] = Scalar(operation, tuple(map(_lifted, operands)))
        return self._nodes[key]

    def truth(self, condition: Scalar) -> bool:
        if id(condition) not in self._decided:
            depth = len(self._decided)
            if depth >= MOST_DECISIONS:
                raise self._fail(f"it takes more than {MOST_DECISIONS} decisions in a row")
            self._decided[id(condition)] = (
                condition,
                self._script[depth] if depth < len(self._script) else True,
            )
        return self._decided[id(condition)][1]

    def number(self, symbol: Scalar) -> float:
        raise self._fail(
            "it needs a plain number, such as float() or int() gives, from what changes in a run"
        )

    def _fail(self, reason: str) -> UntraceableError:
        self._failure = UntraceableError(reason)  # Kept, as the function may swallow it.
        return self._failure

    def trace(self, run: Callable[[], list[Any]]) -> list[Any]:
        """What `run` returns, with every branch followed both ways and the two joined by a select."""
        with interpreted(self):
            return self._explore(run, [])

    def _explore(self, run: Callable[[], list[Any]], script: list[bool]) -> list[Any]:
        self._paths += 1
        if self._paths > MOST_PATHS:
            raise UntraceableError(f"its branches make more than {MOST_PATHS} paths")
        self._script, self._decided = script, {}
        values = [_lifted(x) for x in run()]
        if self._failure is not None:
            raise self._failure
        decisions = list(self._decided.values())
        for depth in reversed(range(len(script), len(decisions))):
            others = self._explore(run, [taken for _, taken in decisions[:depth]] + [False])
            with interpreted(None):
                values = [where(decisions[depth][0], a, b) for a, b in zip(values, others, strict=True)]
        return values


def _lifted(x: Any) -> Scalar:
    return x if isinstance(x, Scalar) else Scalar("constant", payload=float(x))
