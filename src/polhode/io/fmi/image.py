"""All the memory that a record leads to, as one block that can lie at any address.

Plans and records hold addresses as plain numbers. So any word that points into an array of the run, or at one of its
functions, is taken for one. No number of a model is that large and that exact by chance.
"""

import ctypes
import gc
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import FunctionType, ModuleType

import numpy as np

from polhode.symbolic.scalar import Array

WHOLE, REAL, FUNCTION = range(3)  # How a word holds an address. A table's is data, and so a float.
_LINE = 64  # Bytes. Each array keeps its place in a cache line.
_GAP = 4  # Fewer words of zero than this do not end a run.


def _arrays(owners: Iterable[object]) -> list[Array]:
    """Those that own their memory, by address."""
    found, seen, waiting = dict[int, Array](), set[int](), [*owners]
    while waiting:
        if id(item := waiting.pop()) in seen or isinstance(item, (type, ModuleType, FunctionType)):
            continue
        seen.add(id(item))
        if not isinstance(item, np.ndarray):
            waiting += gc.get_referents(item)
            continue
        while isinstance(item.base, np.ndarray):
            item = item.base
        if not item.dtype.hasobject and item.nbytes >= found.get(item.ctypes.data, item).nbytes:
            found[item.ctypes.data] = item
    return [found[address] for address in sorted(found)]


def _used_words(address: int, size: int) -> tuple[Array, Array]:
    """The places of those that are not zero, and their values. The room for contacts is large, and is not copied."""
    content = np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)
    words = content[: size - size % 8].view(np.int64)
    places, rest = np.flatnonzero(words), int.from_bytes(content[words.nbytes :].tobytes(), "little")
    return (np.r_[places, len(words)], np.r_[words[places], rest]) if rest else (places, words[places])


@dataclass
class Image:
    """Most of its `size` bytes are zero. The other `words` lie at the rising `places`.

    `relocations` has a row for each address: its word, its kind, and an offset or a function's number.
    """

    size: int
    places: Array
    words: Array
    relocations: Array
    functions: list[str]
    _starts: Array
    _offsets: Array

    def offset_of(self, address: int) -> int:
        """In bytes."""
        k = np.searchsorted(self._starts, address, side="right") - 1
        return int(self._offsets[k] + address - self._starts[k])

    def packed(self) -> bytes:
        """The number of runs, each as its place, its length and its words; and then the relocations."""
        ends, parts = np.flatnonzero(np.diff(self.places) > _GAP) + 1, []
        runs = [*zip(np.split(self.places, ends), np.split(self.words, ends), strict=True)]
        for places, words in runs:
            parts.append(own := np.zeros(3 + places[-1] - places[0], np.int64))
            own[:2], own[2 + places - places[0]] = (places[0], len(own) - 2), words
        return np.concatenate([[len(runs)], *parts, self.relocations.ravel()]).astype("<i8").tobytes()


def image_of(root: int, owners: Iterable[object], functions: Mapping[int, str]) -> Image:
    """`root` is a record's address, and `owners` keep alive all that it leads to. `functions` names their addresses."""
    arrays = _arrays(owners)
    starts, sizes = np.array([(own.ctypes.data, own.nbytes) for own in arrays]).T
    offsets, code = np.full(len(arrays), -1), np.array([*functions])
    parts, found, names, end = (
        list[Array](),
        list[tuple[int, int, int]](),
        dict[str, int](),
        _LINE,
    )
    waiting: list[int] = []

    def holders(addresses: Array) -> Array:
        k = np.searchsorted(starts, addresses, side="right") - 1
        return np.where((k >= 0) & (addresses <= starts[k] + sizes[k]), k, -1)

    def placed(address: int, k: int) -> int:
        nonlocal end
        if offsets[k] < 0:
            offsets[k] = end + (starts[k] - end) % _LINE
            end = offsets[k] + sizes[k] + 8
            waiting.append(k)
        return offsets[k] + address - starts[k]

    placed(root, holders(np.array([root])).item())
    while waiting:
        places, words = _used_words(int(starts[k := waiting.pop()]), int(sizes[k]))
        parts.append(np.array([offsets[k] // 8 + places, words]))
        if arrays[k].dtype.itemsize < 8 and arrays[k].dtype != np.uint8:
            continue
        places, words = parts[-1]
        with np.errstate(invalid="ignore"):
            reals = (
                np.where(words.view(float) % 8 == 0, words.view(float), 0.0).clip(0, 2.0**53).astype(np.int64)
            )
        for kind, addresses in ((WHOLE, words.copy()), (REAL, reals)):
            for i in np.flatnonzero((own := holders(addresses)) >= 0).tolist():
                found.append((places[i], kind, placed(addresses[i], own[i])))
                words[i] = 0
        for i in np.flatnonzero(np.isin(words, code)).tolist():
            found.append((places[i], FUNCTION, names.setdefault(functions[words[i]], len(names))))
            words[i] = 0
    places, words = np.hstack(parts)
    order = np.argsort(places)
    return Image(8 * (end // 8 + 1), places[order], words[order], np.array(found), [*names], starts, offsets)
