"""The machine as Python sees it: it takes programs, makes room for them, and runs them."""

from collections.abc import Callable

import numpy as np

from polhode.compiler.kernel import vector_lanes
from polhode.compiler.linearized import linearized
from polhode.runtime.core.quad import quad_rows
from polhode.runtime.replay import sweeps
from polhode.runtime.replay.machine import (
    CARRIED,
    CULPRIT,
    ONE,
    ROOT,
    SHADOWS,
    SOLVE,
    Link,
    Machine,
    Operation,
    Routine,
)
from polhode.simulation.derivatives.numbers import Numbers
from polhode.simulation.derivatives.program import Program
from polhode.simulation.derivatives.sparse_roots import SparseSolver, colors_of, pattern_of, ranks_of
from polhode.symbolic.scalar import Array

_MOST_LANES = 12
_MOST_PLAIN = 48  # Unknowns. With more, colors and a band are worth finding.
_WIDEST_BAND = 200  # Up to here, dense products beat a sparse factorisation.


def _lanes_for(directions: int) -> int:
    """A kernel finds its values again for each block of lanes. Over four would spill from narrower registers."""
    return min(max(directions + -directions % 4, 4), _MOST_LANES) if vector_lanes() >= 8 else 4


def _appended(table: Array, used: int, rows: Array) -> Array:
    if used + len(rows) > len(table):
        table, before = np.zeros(2 * (used + len(rows)), table.dtype), table
        table[:used] = before[:used]
    table[used : used + len(rows)] = rows
    return table


class Computer:
    """It goes forward along so many `directions`, or backward if that is 0."""

    def __init__(self, numbers: Numbers, carried: int, directions: int, fixed: int = 0) -> None:
        """So many `fixed` places follow those that are carried."""
        self.numbers, self.directions, self.low = numbers, directions, CARRIED + carried + fixed
        self._lanes = _lanes_for(directions)
        self._blocks = -(-max(directions, 1) // self._lanes)
        self.programs: list[Program] = []
        self._operation_count = self._link_count = self._stored = self._unknowns = 0
        self._high, self._seeds, self._seeded = self.low, np.zeros((0, 0)), -1
        self._table_shadows: dict[int, Array] = {}
        self.machine = m = Machine(
            operations=Operation.table(0),
            links=Link.table(0),
            routines=Routine.table(0),
            values=np.zeros(self.low),
            store=np.zeros(0),
            lanes=self._lanes,
            shadows=quad_rows(self._blocks + 1, self._lanes * self.low),
            varied=quad_rows(self._blocks + 1, self._lanes),
            kept=quad_rows(self._blocks, self._lanes),
            scratch=quad_rows(3, self._lanes),
            weights=np.zeros(carried),
            tops=np.ones(max(directions, 1)),
        )
        m.values[ONE], self._solver = 1.0, SparseSolver(m)

    def install(self, program: Program) -> int:
        """Gives its number."""
        m, links = self.machine, np.concatenate([Link.table(0), *program.links])
        table, added = Operation.table(len(program.operations)), [links]
        for name in Operation.dtype.names:
            table[name] = [op.get(name, 0) for op in program.operations]
        probed = np.zeros(len(table), bool)
        for k in np.flatnonzero(table["kind"] == ROOT).tolist():
            probed[k - table["body"][k] : k] = True
            added += self._lay_out_root(program, table, k, links, sum(map(len, added)))
        for k, (compiled, columns) in program.kernels.items():
            if table["passes"][k] & SHADOWS and (self.directions or probed[k]):
                table["tangent"][k] = linearized(compiled, columns, self._lanes, adjoint=False)
            if table["passes"][k] & SHADOWS and not self.directions:
                table["adjoint"][k] = linearized(compiled, columns, self._lanes, adjoint=True)
        table["first"] += self._link_count
        table["end"] += self._link_count
        first, links = self._operation_count, np.concatenate(added)
        m.operations, m.links = (
            _appended(m.operations, first, table),
            _appended(m.links, self._link_count, links),
        )
        self._operation_count, self._link_count = first + len(table), self._link_count + len(links)
        places = {"low": program.low, "read": program.read, "high": program.high}
        routine = Routine.table(1, first=first, end=self._operation_count, **places, **program.fields)
        m.routines = _appended(m.routines, len(self.programs), routine)
        self._high, self._stored = max(self._high, program.high), max(self._stored, program.stored)
        self._unknowns = max(
            self._unknowns, table["count"][np.isin(table["kind"], (SOLVE, ROOT))].max(initial=0)
        )
        program.links, program.operations, program.kernels = [], [], {}
        self.programs.append(program)
        return len(self.programs) - 1

    def _lay_out_root(self, program: Program, table: Array, k: int, links: Array, first: int) -> list[Array]:
        """Give it its room in the store. A large one gets new links, which begin at `first`."""
        op, n = table[k], int(table["count"][k])
        op["store"], op["band"], op["stride"] = program.stored + -(program.stored + 1) % 4, n, n + -n % 4
        added = [] if n <= _MOST_PLAIN else self._colored(op, pattern_of(program, k, links), links, first)
        entries = n * op["stride"] + 5 * n + 3 if op["stride"] else len(added[1])
        program.stored = int(op["store"] + 1 + entries)
        return added

    def _colored(self, op: Array, pattern: tuple[Array, Array], links: Array, first: int) -> list[Array]:
        """Its unknowns' links, and one for each entry of its matrix with its place there."""
        (rows, columns), n, own = pattern, int(op["count"]), links[op["first"] : op["end"]].copy()
        colors, ranks = colors_of(rows, columns, n), ranks_of(rows, columns, n)
        order = np.argsort(colors[columns], kind="stable")
        rows, columns, own["by"][:n], own["target"][:n] = rows[order], columns[order], colors, ranks
        op["band"] = band = np.abs(ranks[rows] - ranks[columns]).max()
        op["stride"] = min(op["stride"], (3 * band + 8) & -4) if band <= _WIDEST_BAND else 0
        places = ranks[rows] * op["stride"] + ranks[columns] if op["stride"] else np.arange(len(rows))
        op["first"], op["end"], op["colors"] = first, first + 2 * n + len(rows), colors.max() + 1
        return [own, Link.table(len(rows), target=rows, source=columns, by=colors[columns], factor=places)]

    @property
    def bytes_needed(self) -> int:
        return 8 * self._lanes * (self._blocks + 1) * self._high

    def _make_room(self) -> None:
        m = self.machine
        if len(m.values) < self._high:
            kept, shadows = m.values[: self.low], m.shadows[:, : self._lanes * self.low]
            m.values, m.shadows = np.zeros(self._high), quad_rows(self._blocks + 1, self._lanes * self._high)
            m.values[: self.low], m.shadows[:, : self._lanes * self.low] = kept, shadows
        if len(m.store) < self._stored:
            m.store = quad_rows(1, self._stored)[0]
        if m.scratch.shape[1] < self._lanes * self._unknowns:
            m.scratch = quad_rows(3, self._lanes * self._unknowns)
        if self._seeded != self.numbers.version:
            self._seed()

    def reserve(self, count: int) -> None:
        """Room to keep so many numbers."""
        m = self.machine
        if m.kept.shape[1] < self._lanes * count:
            m.kept, before = quad_rows(self._blocks, self._lanes * count), m.kept
            m.kept[:, : before.shape[1]] = before

    def begin(self, seeds: Array | None = None) -> None:
        """Afresh. Going forward, `seeds` has the parameters' rates, with a column for each direction."""
        m, self._seeded = self.machine, -1
        m.shadows[:, : self._lanes * self.low] = m.varied[...] = m.kept[...] = 0.0
        self._table_shadows = {}
        if seeds is not None:
            self._seeds = np.pad(seeds, ((0, 0), (0, self._lanes * self._blocks - self.directions)))

    def _seed(self) -> None:
        """Going backward, what has gathered stays."""
        m, numbers, blocks = self.machine, self.numbers, self._blocks
        if m.varied.shape[1] < self._lanes * numbers.size:
            m.varied, before = quad_rows(blocks + 1, self._lanes * numbers.size), m.varied
            m.varied[:, : before.shape[1]] = before
        if self.directions:
            (places, parameters, slopes), rates = (
                numbers.slopes(),
                np.zeros((numbers.size, self._lanes * blocks)),
            )
            np.add.at(rates, places, slopes[:, None] * self._seeds[parameters])
            m.varied[:blocks, : self._lanes * numbers.size] = self._by_block(rates)
        for place, table in numbers.tables().items():
            if place not in self._table_shadows:
                self._table_shadows[place] = shadows = quad_rows(blocks + 1, self._lanes * table.size)
                if self.directions:
                    shadows[:blocks] = self._by_block(numbers.of_table(table) @ self._seeds)
            m.varied[:, self._lanes * place] = [row.ctypes.data for row in self._table_shadows[place]]
        m.sizes, self._seeded = np.zeros(0) if self.directions else numbers.sizes(), numbers.version

    @property
    def carried(self) -> Array:
        """The shadows of the state, by block, place and lane."""
        m = self.machine
        return m.shadows[:-1, self._lanes * CARRIED : self._lanes * (CARRIED + len(m.weights))].reshape(
            self._blocks, -1, self._lanes
        )

    def saved(self) -> list[Array]:
        """All that a sweep changes."""
        self._make_room()
        gathered = () if self.directions else (self.machine.varied, *self._table_shadows.values())
        return [x.copy() for x in (self.carried, self.machine.tops, self.machine.kept, *gathered)]

    def restore(self, saved: list[Array]) -> None:
        """Before any other program is installed."""
        m = self.machine
        own_parts = self.carried, m.tops, m.kept, m.varied, *self._table_shadows.values()
        for own, x in zip(own_parts, saved, strict=False):
            own[...] = x

    def gradient(self) -> Array:
        """After going backward."""
        numbers, (places, parameters, slopes) = self.numbers, self.numbers.slopes()
        gathered = self.machine.varied[0, :: self._lanes][places]
        total = np.bincount(
            parameters, np.where(gathered != 0, slopes, 0.0) * gathered, numbers.count
        ).astype(float)
        for place, table in numbers.tables().items():
            total += self._table_shadows[place][0, :: self._lanes] @ numbers.of_table(table)
        return total

    def prepared(self, journal: Array, schedule: Array, feed: Array) -> Callable[[Array], Array | None]:
        """For a schedule that is run forward again and again. From a journal like this one, it gives the slopes."""
        self.run(journal, schedule, feed)
        m, journal = self.machine, journal.copy()
        own = {name: getattr(m, name) for name in ("schedule", "notes", "output", "output_shadows", "feed")}
        by_place = m.output_shadows.reshape(self._blocks, -1, self._lanes).swapaxes(0, 1)

        def run(numbers: Array) -> Array | None:
            if m.journal is not journal:
                for name, value in (own | {"journal": journal}).items():
                    setattr(m, name, value)
            journal[:] = numbers
            has_failed = sweeps.sweep(m, sweeps.FORWARD)
            return None if has_failed else by_place.copy().reshape(len(by_place), -1)[:, : self.directions]

        return run

    def run(
        self, journal: Array, schedule: Array, feed: Array | None = None, *, values_alone: bool = False
    ) -> tuple[Array, Array, Array]:
        """Gives each entry's notes, the emitted values, and their slopes. Those and `feed` are by direction."""
        self._make_room()
        m, count = self.machine, int(self.machine.routines["emitted_count"][schedule[:, 0]].sum())
        m.journal, m.schedule, m.notes = journal, schedule, np.zeros((len(schedule), CULPRIT + 1))
        m.output, m.output_shadows = np.empty(count), np.empty((self._blocks, self._lanes * count))
        if feed is not None:
            m.feed = self._by_block(np.pad(feed, ((0, 0), (0, self._lanes * self._blocks - self.directions))))
        request = (
            sweeps.VALUES_ALONE if values_alone else sweeps.FORWARD if self.directions else sweeps.BACKWARD
        )
        if sweeps.sweep(m, request):
            error, self._solver.error = self._solver.error, None
            assert error is not None
            raise error
        slopes = (
            m.output_shadows.reshape(self._blocks, count, self._lanes)
            .swapaxes(0, 1)
            .reshape(count, self._lanes * self._blocks)
        )
        return m.notes, m.output, slopes[:, : self.directions]

    def _by_block(self, slopes: Array) -> Array:
        """From a column for each direction."""
        blocks = slopes.shape[1] // self._lanes
        return np.ascontiguousarray(slopes.reshape(-1, blocks, self._lanes).swapaxes(0, 1)).reshape(
            blocks, -1
        )
