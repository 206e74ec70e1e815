"""Named numbers that can change without anything being compiled again."""

import json
import math
import numbers
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from polhode.errors import ModelError
from polhode.symbolic.dispatch import Symbols
from polhode.symbolic.graph import evaluate, walk
from polhode.symbolic.operations import compute
from polhode.symbolic.scalar import Array, Scalar

_Value = TypeVar("_Value")
_overrides: ContextVar[Mapping["Parameter", float]] = ContextVar("overrides", default=MappingProxyType({}))


class Parameter(Scalar):
    """A named number. It, and expressions of it such as `L / 2`, stand wherever a number does.

    Assign to `value` between runs, or call `Simulation.set` during one. Neither compiles anything.

    Given an array, it is an array of parameters, named `name[0]` and so on, with a `name` and a `value` of its own.
    """

    __slots__ = ("name",)

    def __new__(cls, name: str, value: ArrayLike) -> Any:
        if isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim):
            return ParameterArray.of(name, value)
        return super().__new__(cls)

    def __init__(self, name: str, value: ArrayLike) -> None:
        if not isinstance(name, str) or not name:
            raise ModelError(f"Parameter: the name {name!r} is not text. Write Parameter('length', 1.0).")
        super().__init__("parameter")
        self.name = name
        self._payload = self._checked(value)

    def __getnewargs__(self) -> tuple[str, float]:
        return self.name, 0.0

    @property
    def value(self) -> float:
        """The present number, in the unit of whatever it stands for."""
        return _overrides.get().get(self, self._payload)

    @value.setter
    def value(self, value: float) -> None:
        self._payload = self._checked(value)

    def _checked(self, value: Any) -> float:
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ModelError(f"Parameter {self.name!r}: the value is {value!r}. Give one finite number.")
        return float(value)

    def __repr__(self) -> str:
        return f"Parameter({self.name!r}, {self.value!r})"


class ParameterArray(Symbols):
    """What `Parameter` gives for an array. A slice of it is one too."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    @classmethod
    def of(cls, name: str, value: ArrayLike) -> "ParameterArray":
        values = _checked_array(Parameter(name, 0.0).name, value, None)
        entries = [Parameter(f"{name}{list(index)}", x) for index, x in np.ndenumerate(values)]
        array = np.fromiter(entries, object, values.size).reshape(values.shape).view(cls)
        array.flags.writeable = False
        return array

    @property
    def name(self) -> str:
        return self.flat[0].name.rpartition("[")[0]

    @property
    def value(self) -> Array:
        """The present numbers. Assign a whole array: this one cannot be written to."""
        values = np.array([entry.value for entry in self.flat]).reshape(self.shape)
        values.flags.writeable = False
        return values

    @value.setter
    def value(self, value: ArrayLike) -> None:
        for entry, x in settings_of(self, value).items():
            entry.value = x

    def __repr__(self) -> str:
        return (
            f"Parameter({self.name!r}, {self.value.tolist()!r})" if entries_of(self) else super().__repr__()
        )


def _checked_array(name: str, value: ArrayLike, shape: tuple[int, ...] | None) -> Array:
    try:
        values = np.array(value)
    except ValueError:
        values = np.array(None)
    if values.dtype.kind not in "iuf" or not values.size or not np.isfinite(values).all():
        raise ModelError(
            f"Parameter {name!r}: the value is {reprlib.repr(value)}. Give an array of finite numbers."
        )
    if shape is not None and values.shape not in (shape, ()):
        raise ModelError(
            f"Parameter {name!r}: the value has the shape {values.shape}. Give the shape {shape}."
        )
    return np.broadcast_to(values.astype(float), shape or values.shape)


def entries_of(parameter: object) -> list[Parameter]:
    """Itself, or those of an array of parameters. Anything else has none."""
    entries = parameter.ravel().tolist() if isinstance(parameter, ParameterArray) else [parameter]
    return cast(list[Parameter], entries) if all(isinstance(entry, Parameter) for entry in entries) else []


def settings_of(parameter: "Parameter | ParameterArray", value: ArrayLike) -> dict[Parameter, float]:
    if isinstance(parameter, Parameter):
        return {parameter: parameter._checked(value)}
    values = _checked_array(parameter.name, value, parameter.shape)
    return dict(zip(parameter.flat, values.ravel().tolist(), strict=True))


def named_among(parameters: Iterable[Parameter], name: str) -> "Parameter | str":
    """The one of this name, or the array whose entries all are among them. Otherwise the name as it is."""
    parameters = list(parameters)
    if len(found := [p for p in parameters if p.name == name]) == 1:
        return found[0]
    entries = {
        p.name[len(name) :]: p for p in parameters if re.fullmatch(re.escape(name) + r"\[[\d, ]+\]", p.name)
    }
    indices = {tuple(json.loads(index)): p for index, p in entries.items()}
    if not indices or math.prod(shape := [1 + max(axis) for axis in zip(*indices, strict=False)]) != len(
        indices
    ):
        return name
    array = np.fromiter((indices[index] for index in sorted(indices)), object).reshape(shape)
    return cast(Parameter, array.view(ParameterArray))


def by_name(values: Mapping[Parameter, _Value]) -> dict[str, _Value]:
    """Parameters may share a name: the second "k" is listed as "k (2)"."""
    named: dict[str, _Value] = {}
    counts: Counter[str] = Counter()
    for parameter, value in values.items():
        name = parameter.name
        while name in named:
            counts[parameter.name] += 1
            name = f"{parameter.name} ({counts[parameter.name] + 1})"
        named[name] = value
    return named


@contextmanager
def overriding(values: Mapping[Parameter, float]) -> Iterator[None]:
    """Let parameters have other values in this thread alone, so that runs do not disturb each other."""
    token = _overrides.set(values)
    try:
        yield
    finally:
        _overrides.reset(token)


def overrides() -> dict[Parameter, float]:
    return dict(_overrides.get())


def leaf_value(leaf: Scalar) -> Any:
    return leaf.value if isinstance(leaf, Parameter) else leaf._payload


def value_of(x: Any) -> Any:
    """A number or an array, with the parameters in it replaced by their present values."""
    if isinstance(x, Scalar):
        return x.value if isinstance(x, Parameter) else evaluate([x], leaf_value)[0]
    if isinstance(x, np.ndarray) and x.dtype == object:
        return np.array(evaluate(x.ravel().tolist(), leaf_value), dtype=float).reshape(x.shape)
    return x


def parameters_in(expressions: Iterable[Any]) -> list[Parameter]:
    return [node for node in walk(expressions) if isinstance(node, Parameter)]


class PlainNumbers:
    """The interpreter under which a parameter is just its value: for calling users' functions directly."""

    def apply(self, operation: str, operands: tuple[Any, ...]) -> float:
        return compute(operation, [value_of(x) for x in operands])

    def truth(self, condition: Scalar) -> bool:
        return bool(value_of(condition))

    def number(self, symbol: Scalar) -> float:
        return value_of(symbol)
