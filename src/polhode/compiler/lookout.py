"""A quick look at what many functions read, for a loop that must notice a change at every advance."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter, is_

import numpy as np

from polhode.compiler.surroundings import Surroundings

_CONTENTS = attrgetter("cell_contents")


class Lookout:
    """It compares identities in a few calls, and asks the surroundings themselves only if one differs."""

    def __init__(self, surroundings: Sequence[Surroundings]) -> None:
        self._surroundings = surroundings
        variables = {key: pair for x in surroundings for key, pair in x.variables.items()}.values()
        containers = {key: pair for x in surroundings for key, pair in x.containers.items()}.values()
        cells = [(x.holder, value) for x, value in variables if x.name is None]
        named = [(x, value) for x, value in variables if x.name is not None]
        self._cells, self._named = [cell for cell, _ in cells], [x for x, _ in named]
        self._arrays = [x for x, _ in containers if isinstance(x, np.ndarray)]
        self._bytes = [before.tobytes() for x, before in containers if isinstance(x, np.ndarray)]
        mappings = [pair for pair in containers if hasattr(pair[0], "items")]
        others = [
            pair for pair in containers if not (hasattr(pair[0], "items") or isinstance(pair[0], np.ndarray))
        ]
        self._mappings, self._others = [x for x, _ in mappings], [x for x, _ in others]
        self._values = [value for _, value in (*cells, *named)]
        self._values += chain.from_iterable(before for _, before in (*mappings, *others))
        self._lengths = [len(before) // 2 for _, before in mappings] + [len(before) for _, before in others]

    def _is_identical(self) -> bool:
        try:
            now = [*map(_CONTENTS, self._cells), *[x.get() for x in self._named]]
        except ValueError:  # An empty cell.
            return False
        for mapping in self._mappings:
            now += chain.from_iterable(mapping.items())
        now += chain.from_iterable(self._others)
        return (
            [*map(len, self._mappings), *map(len, self._others)] == self._lengths
            and all(map(is_, now, self._values))
            and [x.tobytes() for x in self._arrays] == self._bytes
        )

    def changed(self) -> bool:
        return not self._is_identical() and any(x.changed() for x in self._surroundings)
