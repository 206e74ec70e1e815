"""A history as a file holds it: like blocks of many elements side by side, a piece of time at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from polhode.symbolic.scalar import Array
from polhode.trajectory.history import Block
from polhode.trajectory.touches import TABLES

MODEL_BLOCKS = ("energy", "gaps", "gravity", *TABLES)
MARKER_BLOCKS = ("motion", "acceleration", "jacobian")
ELEMENT_BLOCKS = (*MARKER_BLOCKS, "outputs", "account", "coordinates", "accelerations")
_PIECE_BYTES, _FEWEST_ROWS, _MOST_ROWS = 64 << 20, 32, 8192


Rows: TypeAlias = slice | tuple[slice, int]  # Some times, of all members or of one.


class Stored(Protocol):
    """An array, which may stay in a file until it is indexed."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Rows, /) -> Array: ...


@dataclass
class Stack:
    """One block of the model; or of the elements with the numbers in `members`, which are the second axis."""

    name: str
    members: list[int] | None
    arrays: Mapping[str, Stored]

    def changed(self, change: Callable[[str, Stored], Array]) -> "Stack":
        return Stack(self.name, self.members, {key: change(key, x) for key, x in self.arrays.items()})

    def rows(self, rows: slice) -> "Stack":
        return self.changed(lambda _, x: x[rows])


@dataclass
class Stretch:
    """Some output times in a row. The `sample` of its contact points counts from the start of the run."""

    t: Array
    stacks: list[Stack]


def stacked(name: str, blocks: Sequence[Block]) -> Iterator[Stack]:
    """The k-th block is element k's. Those with the same quantities, of the same shapes, share a stack."""
    alike: dict[tuple[tuple[str, tuple[int, ...]], ...], list[int]] = {}
    for k, block in enumerate(blocks):
        if block:
            alike.setdefault(tuple((key, x.shape) for key, x in block.items()), []).append(k)
    for form, members in alike.items():
        yield Stack(name, members, {key: np.stack([blocks[k][key] for k in members], 1) for key, _ in form})


def rows_at_once(numbers: int) -> int:
    """How many samples of so many numbers make a stretch."""
    return min(max(_PIECE_BYTES // (8 * max(numbers, 1)), _FEWEST_ROWS), _MOST_ROWS)
