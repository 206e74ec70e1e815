"""The bounded and friction rows of a tree's terms, and the coordinates that they depend on."""

from collections.abc import Sequence
from typing import NamedTuple

from polhode.formulations.tree.links import GROUND
from polhode.formulations.tree.terms import Attached
from polhode.formulations.tree.topology import Topology
from polhode.system.rows import Coordinate


class TreeRow(NamedTuple):
    term: int  # Among the tree's.
    number: int  # Among its term's.
    declared: Coordinate
    free: list[int]  # The unknown rows that it moves with.
    is_linear: bool  # In those rows, with factors that are data.
    is_driven: bool  # Whether the time moves it too.

    @property
    def follows(self) -> int | None:
        """The one coordinate that it is a multiple of, if there is one. A smooth method can hold that."""
        return self.free[0] if self.is_linear and len(self.free) == 1 and not self.is_driven else None


class Dependence:
    """What each of a tree's rows follows, through the constraints that bind some."""

    def __init__(self, topology: Topology, terms: Sequence[Attached]) -> None:
        self._links = topology.links
        self._free = [{row} for row in range(topology.rows)]
        self._driven: set[int] = set()
        for term in terms:
            if term.bound is not None:
                others = [row for row in term.reads() or () if row != term.bound]
                self._free[term.bound] = set(self.free(others))
                self._driven |= {term.bound} if term.law.reads_time or self._driven & {*others} else set()

    def free(self, rows: Sequence[int]) -> list[int]:
        return sorted({free for row in rows for free in self._free[row]})

    def rows_under(self, link: int) -> list[int]:
        """All that move a link."""
        return [] if link == GROUND else [*self.rows_under(self._links[link].parent), *self._links[link].rows]

    def declared(self, terms: Sequence[Attached]) -> list[TreeRow]:
        found = []
        for k, term in enumerate(terms):
            for number, declared in enumerate(term.law.coordinates):
                linear = term.row_reads(number)
                rows = linear or [
                    *term.rows,
                    *(row for link, _ in term.frames for row in self.rows_under(link)),
                ]
                found.append(
                    TreeRow(k, number, declared, self.free(rows), bool(linear), bool(self._driven & {*rows}))
                )
        return found
