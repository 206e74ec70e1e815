"""A structure's kernels and indices, built when first needed and kept: no numbers are in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.formulations.absolute.kernels import (
    as_index,
    batch_kernel,
    input_columns,
    matrix_entries,
    target_columns,
)
from polhode.formulations.absolute.passes import PASSES
from polhode.runtime.ordering import Sparsity, analyse
from polhode.symbolic.scalar import Array
from polhode.system.structure import Structure
from polhode.system.system import collector_paused


@dataclass
class Calls:
    """For each batch with something to compute: its number, its kernel's address and its index."""

    calls: list[tuple[int, int, Array]]
    rows: Any = None  # For a list of entries: the row and the column of each, in the calls' order.
    columns: Any = None
    sparsity: Any = None

    def plan(self, data: list[Array]) -> Array:
        rows = [
            (address, len(index), index.ctypes.data, data[k].ctypes.data) for k, address, index in self.calls
        ]
        return np.array(rows, dtype=np.int64).reshape(-1, 4)


class Program:
    def __init__(self, structure: Structure) -> None:
        self._batches, self._slots, self._layout = structure.batches, structure.node_slots, structure.layout
        self._inputs = [
            input_columns(self._layout, batch, slots, np.arange(len(slots)))
            for batch, slots in zip(self._batches, self._slots, strict=True)
        ]
        self._calls: dict[Any, Calls] = {}

    def _kernels(self, name: str, recorded: bool) -> list[tuple[int, Any]]:
        concerned = [k for k, batch in enumerate(self._batches) if PASSES[name].concerns(batch.laws[0])]
        kernels = [(k, batch_kernel(self._batches[k], name, recorded=recorded)) for k in concerned]
        return [(k, compiled) for k, compiled in kernels if compiled.address]

    def vector(self, name: str, *, recorded: bool = False) -> Calls:
        if (name, recorded) not in self._calls:
            calls = [
                (
                    k,
                    compiled.address,
                    as_index(
                        self._inputs[k], target_columns(self._layout, self._batches[k], self._slots[k], name)
                    ),
                )
                for k, compiled in self._kernels(name, recorded)
            ]
            self._calls.setdefault((name, recorded), Calls(calls))
        return self._calls[name, recorded]

    def matrix(self, name: str, *, weighted: bool | None = None) -> Calls:
        """Calls that fill a factorisable matrix; or, if `weighted` is None, a plain list of entries."""
        key = name, "matrix", weighted
        if key not in self._calls:
            layout, kernels = self._layout, self._kernels(name, False)
            entries = [matrix_entries(layout, self._slots[k], compiled) for k, compiled in kernels]
            rows, columns = (
                np.concatenate([np.zeros(0, int), *(pair[i].ravel() for pair in entries)]) for i in (0, 1)
            )
            sparsity: Sparsity | None = None
            if weighted is not None:
                with collector_paused():
                    sparsity = analyse(
                        rows, columns, layout.node_of_row, layout.moving_rows, layout.state_rows, weighted
                    )
            places = np.arange(len(rows)) if sparsity is None else sparsity.places
            blocks = np.split(places, np.cumsum([pair[0].size for pair in entries], dtype=int))
            calls = [
                (k, compiled.address, as_index(self._inputs[k], block.reshape(len(self._slots[k]), -1)))
                for (k, compiled), block in zip(kernels, blocks, strict=False)
            ]
            self._calls.setdefault(
                key, Calls(calls, sparsity=sparsity) if sparsity else Calls(calls, rows, columns)
            )
        return self._calls[key]


def program_of(structure: Structure) -> Program:
    if Program not in structure.derived:
        structure.derived.setdefault(Program, Program(structure))
    return structure.derived[Program]
