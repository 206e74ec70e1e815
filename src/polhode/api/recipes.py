"""States that are made from a model remember how, so that derivatives and fits can make them at other values."""

from collections.abc import Callable, Mapping
from typing import TypeVar, cast

import numpy as np

from polhode.api.state import State
from polhode.symbolic.parameter import parameters_in
from polhode.symbolic.tree import numbers_in
from polhode.system.fixed_uses import taken_as_numbers
from polhode.system.system import Freezer, System
from polhode.trajectory.restart import Recipe, Restart

T = TypeVar("T")
Maker = Callable[[System, Restart | None], State]


def refrozen(system: System) -> System:
    """The same elements, at the parameters' present values."""
    if system.callbacks or taken_as_numbers(system):
        return Freezer(system.book).freeze(system.elements, system.gravity)
    return System(system.structure, system.laws, system.gravity, system.book)


def kept(argument: T) -> T:
    """A copy that later changes to its lists and arrays do not reach."""
    if isinstance(argument, Mapping):
        return cast(T, {key: kept(value) for key, value in argument.items()})
    if isinstance(argument, (list, tuple)):
        return cast(T, (list if isinstance(argument, list) else tuple)(map(kept, argument)))
    return cast(T, argument.copy()) if isinstance(argument, np.ndarray) else argument


def with_recipe(make: Maker, system: System, start: Restart | None, *arguments: object) -> State:
    """`arguments` are the other numbers that it is made from."""
    earlier = start.recipe if start and start.recipe and start.recipe.is_current() else None
    values = system.parameters | {p: p.value for p in parameters_in(numbers_in(arguments))}

    def again() -> State:
        return with_recipe(make, refrozen(system), earlier.make() if earlier else start, *arguments)

    state = make(system, start)
    state._again = again
    state._restart.recipe = Recipe(lambda: again()._restart, values | (earlier.values if earlier else {}))
    return state
