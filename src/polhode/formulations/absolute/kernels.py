"""A batch's kernel for a pass, and the index that tells it where each term's numbers lie."""

from typing import Any

import numpy as np

from polhode.compiler.kernel import Kernel, Source, kernel
from polhode.formulations.absolute.fusion import Fusion
from polhode.formulations.absolute.passes import PASSES, Target
from polhode.symbolic.graph import depends
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import numbers_in
from polhode.system.layout import Layout
from polhode.system.structure import Batch


def batch_kernel(batch: Batch, name: str, *, recorded: bool = False) -> Kernel:
    """Its notes say whether it `reads_a`, and list a matrix's `entries` or a table's `shapes`."""
    recorded = recorded and bool(batch.laws[0].callback_results)

    def recipe() -> Source:
        fusion, wanted = Fusion(batch.laws, recorded=recorded), PASSES[name]
        results = wanted.compute(fusion)
        accelerations = numbers_in([node.a for node in fusion.nodes])
        notes: dict[str, Any] = {"reads_a": depends(numbers_in(results), accelerations)}
        if wanted.target in (Target.ROWS, Target.TURNS, Target.HELD):
            outputs = [
                (slot, i, x) for slot, values in results.items() for i, x in enumerate(numbers_in(values))
            ]
            return Source(*fusion.wired(outputs, len(fusion.nodes)), notes)
        if wanted.target is Target.MATRIX:
            outputs = [(k, 0, x) for k, x in enumerate(results.values())]
            return Source(*fusion.wired(outputs, len(outputs)), notes | {"entries": list(results)})
        if wanted.target is Target.TABLE:
            notes["shapes"] = {key: values.shape for key, values in results.items()}
        return Source(*fusion.wired([(0, i, x) for i, x in enumerate(numbers_in(results))], 1), notes)

    return kernel(f"absolute {name} {recorded} {batch.identity}", recipe)


def input_columns(layout: Layout, batch: Batch, slots: Array, terms: Array) -> Array:
    """The index's first columns for these terms of the batch, whose nodes are in `slots`."""
    law = batch.laws[0]
    modes = layout.modes + batch.first_mode + terms * len(law.switches)
    records = layout.records + batch.first_record + terms * len(law.callback_results)
    nodes = np.stack([layout.q[slots], layout.v + layout.row[slots], layout.a + layout.row[slots]], axis=-1)
    return np.column_stack([0 * terms, modes, records, nodes.reshape(len(terms), -1)])


def target_columns(layout: Layout, batch: Batch, slots: Array, name: str) -> Array:
    """The index's last columns, for any pass but a matrix or a table."""
    wanted, law, terms = PASSES[name], batch.laws[0], np.arange(len(slots))[:, None]
    if wanted.target is Target.ROWS:
        return wanted.width * layout.row[slots]
    if wanted.target in (Target.TURNS, Target.HELD):
        return layout.q[slots] - (layout.turns if wanted.target is Target.TURNS else layout.held)
    first, each = {
        Target.MODES: (batch.first_mode, len(law.switches)),
        Target.RECORDS: (batch.first_record, len(law.callback_results)),
        Target.ACCOUNTS: (batch.first_account, 1),
        Target.TOTALS: (0, 0),
    }[wanted.target]
    return wanted.width * (first + terms * each)


def matrix_entries(layout: Layout, slots: Array, compiled: Kernel) -> tuple[Array, Array]:
    """The row and the column of each term's entries."""
    row_slot, row, column_slot, column = np.array(compiled.notes["entries"], dtype=int).reshape(-1, 4).T
    return layout.row[slots[:, row_slot]] + row, layout.row[slots[:, column_slot]] + column


def as_index(*columns: Array) -> Array:
    return np.ascontiguousarray(np.column_stack(columns), dtype=np.uint32)
