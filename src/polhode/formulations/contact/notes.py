"""What the contact solver noted during a run: plain arrays, which travel between processes."""

from dataclasses import dataclass

import numpy as np

from polhode.symbolic.scalar import Array
from polhode.system.system import System


def has_contact(system: System) -> bool:
    """Whether it needs the contact solver: for shapes that collide, or for bounded or friction rows."""
    derived = system.structure.derived
    if has_contact not in derived:
        has_rows = any(law.coordinates for law in system.laws)
        derived[has_contact] = has_rows or any(element.kind == "contact" for element in system.elements)
    return derived[has_contact]


@dataclass
class Notes:
    """The forces are listed by `sample`, the number of their output time. Events are among the impacts."""

    impacts: Array
    forces: Array
    sample: Array

    @classmethod
    def joined(cls, parts: list["Notes"]) -> "Notes":
        return cls(*map(np.concatenate, zip(*((x.impacts, x.forces, x.sample) for x in parts), strict=True)))

    def first(self, count: int) -> "Notes":
        end = np.searchsorted(self.sample, count)
        return Notes(self.impacts, self.forces[:end], self.sample[:end])

    def between(self, first: int, end: int) -> "Notes":
        """The forces of some samples, which are numbered afresh. The impacts all go with sample 0."""
        rows = slice(*np.searchsorted(self.sample, [first, end]))
        return Notes(self.impacts[: 0 if first else None], self.forces[rows], self.sample[rows] - first)

    def until(self, t: float) -> "Notes":
        """Without the impacts after t."""
        return Notes(self.impacts[self.impacts["time"] <= t], self.forces, self.sample)

    def at(self, index: int, t: Array) -> "Notes":
        """One sample's forces, and the impacts since the one before."""
        index %= len(t)
        first, last = np.searchsorted(self.sample, [index, index + 1])
        early, late = np.searchsorted(self.impacts["time"], [t[max(index - 1, 0)], t[index]], side="right")
        return Notes(self.impacts[early:late], self.forces[first:last], np.zeros(last - first, int))
