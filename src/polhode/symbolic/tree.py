"""Nested arguments (tuples, arrays, bundles) seen as a flat list of numbers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from polhode.symbolic.scalar import Scalar


class Bundle:
    """An object whose attributes hold numbers, and can be copied with others in their place."""

    def _parts(self) -> dict[str, Any]:
        return vars(self)

    def _with(self, parts: dict[str, Any]) -> Any:
        copy = object.__new__(type(self))
        vars(copy).update(parts)
        return copy


def map_numbers(
    function: Callable[[Any], Any], tree: Any, wrap: Callable[[list[Any]], Any] | None = None
) -> Any:
    """A copy of the tree with each float or symbol x replaced by `function(x)`.

    `wrap` makes an array of a list of the results; the default holds objects.
    """
    if isinstance(tree, (Scalar, float)):
        return function(tree)
    if isinstance(tree, np.ndarray):
        items = [function(x) for x in tree.ravel().tolist()]
        return (np.fromiter(items, object, len(items)) if wrap is None else wrap(items)).reshape(tree.shape)
    if isinstance(tree, Bundle):
        return tree._with({name: map_numbers(function, x, wrap) for name, x in tree._parts().items()})
    if isinstance(tree, (tuple, list)):
        return type(tree)(map_numbers(function, x, wrap) for x in tree)
    if isinstance(tree, dict):
        return {name: map_numbers(function, x, wrap) for name, x in tree.items()}
    return tree


def numbers_in(tree: Any) -> list[Any]:
    if isinstance(tree, (Scalar, float)):
        return [tree]
    if isinstance(tree, np.ndarray):
        return tree.ravel().tolist()
    if isinstance(tree, Bundle):
        tree = tree._parts()
    if isinstance(tree, dict):
        tree = tuple(tree.values())
    if isinstance(tree, (tuple, list)):
        return [number for item in tree for number in numbers_in(item)]
    return []


def with_numbers(tree: Any, numbers: Iterable[Any], wrap: Callable[[list[Any]], Any] | None = None) -> Any:
    """The inverse of `numbers_in`."""
    supply = iter(numbers)
    return map_numbers(lambda _: next(supply), tree, wrap)
