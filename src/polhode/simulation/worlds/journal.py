"""The samples and notes of live worlds, each since its own last start."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from polhode.formulations.contact.notes import Notes
from polhode.runtime.constraints.scene import Note
from polhode.symbolic.scalar import Array

Noted = list[
    tuple[Array, Array]
]  # Notes with their worlds. An impact's is counted from the number of worlds.


@dataclass(slots=True)
class _Page:
    number: int
    worlds: Array  # Rising.
    samples: Array
    noted: Noted


class Journal:
    """Unless it `records`, a world keeps only its last sample. No page changes, so a copy is cheap."""

    def __init__(self, count: int, *, records: bool) -> None:
        self._records, self._pages, self._written = records, deque[_Page](), 0
        self._firsts = np.zeros(count, int)  # The number of each world's first page.

    def copy(self) -> "Journal":
        other = Journal(0, records=self._records)
        other._pages, other._written, other._firsts = self._pages.copy(), self._written, self._firsts.copy()
        return other

    def forget(self, worlds: Array) -> None:
        self._firsts[worlds] = self._written
        oldest = self._firsts.min()
        while self._pages and self._pages[0].number < oldest:
            self._pages.popleft()

    def write(self, worlds: Array, samples: Array, noted: Noted) -> None:
        if not self._records and len(worlds) == len(self._firsts):
            self._firsts[:] = self._written
            self._pages.clear()
        elif not self._records:
            self._firsts[worlds] = self._written
            self._pages = deque(x for x in self._pages if (self._firsts[x.worlds] == x.number).any())
        self._pages.append(_Page(self._written, worlds, samples, noted))
        self._written += 1

    def read(self, world: int, *, only_last: bool = False) -> tuple[Array, Notes | None]:
        """It must have a sample."""
        found: list[tuple[Array, Array, Array]] = []
        for page in reversed(self._pages):
            if page.number < self._firsts[world] or (only_last and found):
                break
            row = np.searchsorted(page.worlds, world)
            if row < len(page.worlds) and page.worlds[row] == world:
                impacts, forces = (_of(page.noted, x) for x in (len(self._firsts) + world, world))
                found.append((page.samples[row], impacts, forces))
        samples, each_impacts, each_forces = zip(*reversed(found), strict=True)
        impacts, forces = np.concatenate(each_impacts), np.concatenate(each_forces)
        impacts = impacts[:0] if only_last else impacts[np.argsort(impacts["time"], kind="stable")]
        numbers = np.repeat(np.arange(len(samples)), list(map(len, each_forces)))
        return np.array(samples), Notes(impacts, forces, numbers) if len(impacts) or len(forces) else None


def _of(noted: Noted, owner: int) -> Array:
    own = [notes[owners == owner] for notes, owners in noted]
    return own[0] if len(own) == 1 else np.concatenate([Note.table(0), *own])
