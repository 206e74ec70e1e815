"""Telling whether a call of a user's function draws random numbers."""

import pickle
import random
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from polhode.compiler.surroundings import Surroundings

T = TypeVar("T")
# A function that names none of these, and reaches no generator, is not watched: other threads may draw.
_NAMES = frozenset({"random", "numpy.random", "rvs", "secrets"})
_FROM_THE_SYSTEM = frozenset(
    method.__code__
    for method in (random.SystemRandom.random, random.SystemRandom.getrandbits, random.SystemRandom.randbytes)
)


class Chance:
    """A generator that is seeded within the call gives the same numbers each time, and so does not count."""

    def __init__(self, around: Surroundings) -> None:
        self.is_possible = bool(around.generators) or around.mentions(_NAMES)
        own = [
            x
            for x in around.generators
            if not (callable(x) or isinstance(x, (random.SystemRandom, types.ModuleType)))
        ]
        self._generators = [*own, random, np.random] if self.is_possible else []
        # It asks the system for a seed even when it is given one.
        self._heeds_the_system = not around.mentions(frozenset({"RandomState"}))

    def call(self, run: Callable[[], T]) -> tuple[T, bool]:
        """What it returns, and whether it drew."""
        before, seeds = self._states(), list[str]()

        def notice(frame: types.FrameType, event: str, _: object) -> None:
            code = frame.f_code
            if event == "call" and (
                code in _FROM_THE_SYSTEM
                or (code is random.Random.seed.__code__ and frame.f_locals["a"] is None)
            ):
                seeds.append(code.co_name)

        if listens := self._heeds_the_system and sys.getprofile() is None:
            sys.setprofile(notice)
        try:
            value = run()
        finally:
            if listens:
                sys.setprofile(None)
        if seeds or (after := self._states()) == before:
            return value, bool(seeds)
        run()
        return value, self._states() != after

    def _states(self) -> list[object]:
        return [_state_of(generator) for generator in self._generators]


def _state_of(generator: Any) -> object:
    if hasattr(generator, "getstate"):
        return generator.getstate()
    if hasattr(generator, "get_state"):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(getattr(getattr(generator, "bit_generator", generator), "state", None))
