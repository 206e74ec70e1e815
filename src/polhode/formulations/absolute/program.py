"""A structure's kernels and indices, built when first needed and kept: no numbers are in them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.compiler.kernel import Kernel
from polhode.formulations.absolute.kernels import (
    as_index,
    batch_kernel,
    input_columns,
    matrix_entries,
    target_columns,
)
from polhode.formulations.absolute.lifting import Group, groups
from polhode.formulations.absolute.passes import PASSES, Target
from polhode.runtime.core.lift import Lift, lifting_kernel
from polhode.runtime.linalg.ordering import Sparsity, analyse
from polhode.symbolic.scalar import Array
from polhode.system.structure import Structure
from polhode.system.system import collector_paused

Call = tuple[int, int, Any]  # A batch's number, a kernel's address, and its index or `Lift`.


@dataclass
class Calls:
    calls: list[Call]
    rows: Any = None  # For a list of entries: the row and the column of each, in the calls' order.
    columns: Any = None
    sparsity: Any = None

    def plan(self, data: list[Array]) -> Array:
        def passed(index: Any) -> tuple[int, int]:
            return (1, index.address) if isinstance(index, Lift) else (len(index), index.ctypes.data)

        rows = [(address, *passed(index), data[k].ctypes.data) for k, address, index in self.calls]
        return np.array(rows, dtype=np.int64).reshape(-1, 4)


class Program:
    def __init__(self, structure: Structure) -> None:
        self._batches, self._slots, self._layout = structure.batches, structure.node_slots, structure.layout
        self._groups = [
            groups(self._layout, batch, slots, np.arange(len(slots)))
            for batch, slots in zip(self._batches, self._slots, strict=True)
        ]
        self._inputs = [
            input_columns(self._layout, batch, np.maximum(slots, 0), np.arange(len(slots)))
            for batch, slots in zip(self._batches, self._slots, strict=True)
        ]
        self._calls: dict[Any, Calls] = {}

    def _kernels(self, name: str, recorded: bool) -> list[tuple[int, Any]]:
        concerned = [k for k, batch in enumerate(self._batches) if PASSES[name].concerns(batch.laws[0])]
        kernels = [(k, batch_kernel(self._batches[k], name, recorded=recorded)) for k in concerned]
        return [(k, compiled) for k, compiled in kernels if compiled.address]

    def vector(self, name: str, *, recorded: bool = False) -> Calls:
        if (name, recorded) not in self._calls:
            kernels = self._kernels(name, recorded)
            calls = [call for k, compiled in kernels for call in self._vector_calls(name, k, compiled)]
            self._calls.setdefault((name, recorded), Calls(calls))
        return self._calls[name, recorded]

    def _vector_calls(self, name: str, k: int, compiled: Kernel) -> list[Call]:
        if self._groups[k] and (PASSES[name].target, PASSES[name].width) == (Target.ROWS, 1):
            return [(k, lifting_kernel.address, group.forces(compiled)) for group in self._groups[k]]
        targets = target_columns(self._layout, self._batches[k], np.maximum(self._slots[k], 0), name)
        return direct_calls(k, compiled, self._groups[k], self._inputs[k], targets)

    def _matrix_parts(self, k: int, compiled: Kernel) -> list[tuple[Array, Array, Callable[[Array], Call]]]:
        """The rows and the columns of each call's entries, and how it is made once their places are known."""

        def plain(places: Array) -> Call:
            return k, compiled.address, as_index(self._inputs[k], places.reshape(len(self._slots[k]), -1))

        def lifted(group: Group) -> tuple[Array, Array, Callable[[Array], Call]]:
            rows, columns, lift = group.matrix(compiled)
            return rows, columns, lambda places: (k, lifting_kernel.address, lift(places))

        return [*map(lifted, self._groups[k])] or [
            (*matrix_entries(self._layout, self._slots[k], compiled), plain)
        ]

    def matrix(self, name: str, *, weighted: bool | None = None) -> Calls:
        """Calls that fill a factorisable matrix; or, if `weighted` is None, a plain list of entries."""
        key = name, "matrix", weighted
        if key not in self._calls:
            layout, kernels = self._layout, self._kernels(name, False)
            parts = [part for k, compiled in kernels for part in self._matrix_parts(k, compiled)]
            rows, columns = (
                np.concatenate([np.zeros(0, int), *(part[:2][i].ravel() for part in parts)]) for i in (0, 1)
            )
            sparsity: Sparsity | None = None
            if weighted is not None:
                with collector_paused():
                    sparsity = analyse(
                        rows, columns, layout.node_of_row, layout.moving_rows, layout.state_rows, weighted
                    )
            places = np.arange(len(rows)) if sparsity is None else sparsity.places
            blocks = np.split(places, np.cumsum([part[0].size for part in parts], dtype=int))
            calls = [call(block) for (_, _, call), block in zip(parts, blocks, strict=False)]
            self._calls.setdefault(
                key, Calls(calls, sparsity=sparsity) if sparsity else Calls(calls, rows, columns)
            )
        return self._calls[key]


def direct_calls(k: int, compiled: Kernel, lifted: list[Group], inputs: Array, targets: Array) -> list[Call]:
    """Those of a batch whose results go to their targets as they are."""
    calls: list[Call] = [(k, lifting_kernel.address, g.passing(compiled, targets[g.members])) for g in lifted]
    return calls or [(k, compiled.address, as_index(inputs, targets))]


def program_of(structure: Structure) -> Program:
    if Program not in structure.derived:
        structure.derived.setdefault(Program, Program(structure))
    return structure.derived[Program]
