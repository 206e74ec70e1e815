"""The call that made an element or a marker, kept so that it can be made again with changes."""

import dataclasses
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from operator import is_
from typing import Any

import numpy as np

_LINEAGE_BYTES = 12  # Enough that no two are ever the same, in any processes.


@dataclass(frozen=True)
class Recipe:
    """`lineage` is shared by all that stand for one thing: its copies, and what has replaced it."""

    positional: tuple[Any, ...]
    keywords: dict[str, Any]
    lineage: bytes = field(default_factory=lambda: os.urandom(_LINEAGE_BYTES))

    @classmethod
    def of(cls, positional: tuple[Any, ...], keywords: dict[str, Any]) -> "Recipe":
        return cls(_kept(positional), _kept(keywords))

    def arguments(self, method: Callable[..., object]) -> dict[str, Any]:
        """All by name."""
        return dict(zip(parameters_of(method), self.positional, strict=False)) | self.keywords


@cache
def parameters_of(method: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """Those after `self`."""
    return dict(list(inspect.signature(method).parameters.items())[1:])


def _kept(value: Any) -> Any:
    """A copy of what its owner may go on to change, as a loop does with one array of positions."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind([item if type(item) is float else _kept(item) for item in value])
    if kind is dict:
        return {key: _kept(item) for key, item in value.items()}
    return value.copy() if kind is np.ndarray else value


def exchanged(value: Any, kinds: tuple[type, ...], exchange: Callable[[Any], Any]) -> Any:
    """The value with `exchange(x)` for each x of these kinds in it. If none differs, the very same object."""
    if isinstance(value, kinds):
        return exchange(value)
    if isinstance(value, (tuple, list)):
        items = [exchanged(item, kinds, exchange) for item in value]
        return value if all(map(is_, items, value)) else getattr(value, "_make", type(value))(items)
    if isinstance(value, dict):
        pairs = list(value.items())
        return value if (new := exchanged(pairs, kinds, exchange)) is pairs else dict(new)
    if dataclasses.is_dataclass(value) and not isinstance(value, type) and not callable(value):
        own = {part.name: getattr(value, part.name) for part in dataclasses.fields(value) if part.init}
        return value if (new := exchanged(own, kinds, exchange)) is own else dataclasses.replace(value, **new)
    return value
