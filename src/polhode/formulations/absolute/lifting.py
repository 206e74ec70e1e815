"""The calls for terms that touch a `Combination`: `runtime.lift` runs them."""

from collections.abc import Callable
from itertools import groupby
from weakref import WeakValueDictionary

import numpy as np

from polhode.compiler.kernel import Kernel
from polhode.runtime.core.lift import AS_THEY_ARE, FORCES, MATRIX, WEIGHTED, Lift, routines
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.system.layout import Layout, ranges
from polhode.system.structure import Batch

lifts: WeakValueDictionary[int, Lift] = WeakValueDictionary()  # By their addresses, which plans hold.


class Group:
    """Terms in a row that have the same ordinary nodes, and combine the same ones: they share one matrix B.

    `rows` are the system's rows that they reach: those of the ordinary nodes, and then the columns of B.
    """

    def __init__(self, layout: Layout, batch: Batch, slots: Array, terms: Array, members: slice) -> None:
        self._layout, self._batch, self.members = layout, batch, members
        self._slots, self._terms = slots[members], terms[members]
        self._ordinary = ordinary = self._slots[0][self._slots[0] >= 0]
        combinations = [layout.combinations[slot] for slot in self._slots[self._slots < 0]]
        sources = [np.array([layout.slot_of(node) for node in c.sources]) for c in combinations]
        self._sources = np.unique(np.concatenate(sources))
        own_rows, combined_rows = layout.rows_at(ordinary), layout.rows_at(self._sources)
        self.rows, self._direct = np.r_[own_rows, combined_rows], len(own_rows)

        sizes = np.array([len(c.matrix) for c in combinations])
        self._weights = np.zeros((sizes.sum(), len(combined_rows)))
        for c, own, block in zip(
            combinations, sources, np.split(self._weights, np.cumsum(sizes)), strict=False
        ):
            block[:, np.searchsorted(combined_rows, layout.rows_at(own))] = c.matrix
        self._local_row = np.zeros_like(self._slots)
        self._local_row[:, self._slots[0] >= 0] = _starts(layout.row_count[ordinary])
        self._local_row[self._slots < 0] = self._direct + _starts(sizes)
        self._local_rows = self._direct + sizes.sum()

    def passing(self, compiled: Kernel, targets: Array) -> Lift:
        """For results that do not lie on the combinations' rows."""
        return self._lift(compiled, AS_THEY_ARE, targets, 0)

    def forces(self, compiled: Kernel) -> Lift:
        picks = np.r_[: self._direct, self._local_rows + np.arange(self._weights.shape[1])]
        return self._lift(compiled, FORCES, self._local_row, picks[-1] + 1, picks=picks, places=self.rows)

    def jacobians(self, compiled: Kernel, targets: Array) -> Lift:
        """Each term's has a column for each of the rows that `Layout.reach` gives."""
        height, width = compiled.notes["shapes"]["jacobian"]
        own, row, parts = height * width * np.arange(len(targets)), np.arange(height)[:, None], []
        for slots, first, target in zip(self._slots, own, targets, strict=True):
            spread = self._layout.reach(slots)[1]
            i, j = spread.nonzero()
            parts.append(
                (first + row * width + i, target + row * spread.shape[1] + j, spread[i, j] + 0 * row)
            )
        picks, places, factors = (np.concatenate(part, axis=None) for part in zip(*parts, strict=True))
        lift = self._lift(compiled, WEIGHTED, own, height * width * len(own), picks=picks, places=places)
        lift.factors = factors
        return lift

    def matrix(self, compiled: Kernel) -> tuple[Array, Array, Callable[[Array], Lift]]:
        """The rows and the columns of its entries, and its call, given where those lie."""
        from scipy.sparse import block_diag, csr_array, eye_array

        row_slot, row, column_slot, column = np.array(compiled.notes["entries"], dtype=int).reshape(-1, 4).T
        rows, columns = self._local_row[:, row_slot] + row, self._local_row[:, column_slot] + column
        local = csr_array(
            (np.ones(rows.size), (rows.ravel(), columns.ravel())), shape=(self._local_rows,) * 2
        )
        spread = block_diag(
            [eye_array(self._direct), csr_array(self._weights != 0, dtype=float)], format="csr"
        )
        i, j = (spread.T @ local @ spread).nonzero()
        width, skipped = len(self.rows), len(self._weights)
        picks = rows.size + np.where(i < self._direct, i, i + skipped) * width + j
        targets, room = np.arange(rows.size).reshape(rows.shape), rows.size + (width + skipped) * width
        indices = {"entry_rows": rows, "entry_columns": columns, "picks": picks}
        return (
            self.rows[i],
            self.rows[j],
            lambda places: self._lift(compiled, MATRIX, targets, room, places=places, **indices),
        )

    def _lift(self, compiled: Kernel, mode: int, targets: Array, results: int, **indices: Array) -> Lift:
        levels = 3 if compiled.notes["reads_a"] else 2  # Stored samples end before the accelerations.
        taken, inputs = self._inputs(levels)
        indices |= {"taken": taken, "index": np.column_stack([inputs, targets])}
        lift = Lift(
            kernel=compiled.address,
            count=len(self._terms),
            first_datum=8 * self.members.start * sum(len(law.sources) for law in self._batch.laws),
            weights=self._weights,
            levels=levels,
            mode=mode,
            direct=self._direct,
            room=len(taken) + 3 * len(self._weights) + results,
            **{name: values.astype(np.uint32).ravel() for name, values in indices.items()},
            **routines(),
        )
        lifts[lift.address] = lift
        return lift

    def _inputs(self, levels: int) -> tuple[Array, Array]:
        """What is gathered from x, and the first columns of the index into that copy."""
        layout, batch, ordinary, terms = self._layout, self._batch, self._ordinary, self._terms
        own_rows, combined_rows = np.split(self.rows, [self._direct])
        switches, results = len(batch.laws[0].switches), len(batch.laws[0].callback_results)
        parts = [
            np.arange(HEADER),
            layout.modes + batch.first_mode + ranges(terms * switches, np.full(len(terms), switches)),
            layout.records + batch.first_record + ranges(terms * results, np.full(len(terms), results)),
            ranges(layout.q[ordinary], layout.q_size[ordinary]),
            layout.v + own_rows,
            layout.a + own_rows if levels == 3 else 0 * own_rows,
            *(start + combined_rows for start in (HEADER, layout.v, layout.a)[:levels]),
        ]
        _, modes, records, q, v, a, *_ = _starts(np.array([len(part) for part in parts]))
        taken, each = np.concatenate(parts), np.arange(len(terms))
        nodes = len(taken) + (self._local_row - self._direct)[..., None] + len(self._weights) * np.arange(3)
        is_ordinary = self._slots[0] >= 0
        own = self._local_row[0, is_ordinary]
        nodes[:, is_ordinary] = np.column_stack([q + _starts(layout.q_size[ordinary]), v + own, a + own])
        places = 0 * each, modes + each * switches, records + each * results, nodes.reshape(len(terms), -1)
        return taken, np.column_stack(places)


def groups(layout: Layout, batch: Batch, slots: Array, terms: Array) -> list[Group]:
    """Empty if the batch has no combinations. Otherwise each of its terms has them, in the same places."""

    def nodes(k: int) -> object:
        return [slot if slot >= 0 else layout.combinations[slot].sources for slot in slots[k].tolist()]

    if not slots.size or slots.min() >= 0:
        return []
    runs = [list(members) for _, members in groupby(range(len(slots)), nodes)]
    return [Group(layout, batch, slots, terms, slice(run[0], run[-1] + 1)) for run in runs]


def _starts(sizes: Array) -> Array:
    return np.cumsum(sizes) - sizes
