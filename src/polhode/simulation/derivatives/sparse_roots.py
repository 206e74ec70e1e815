"""A large root: the pattern of its matrix, the colors of its columns, and its solution by SciPy's sparse LU."""

import ctypes
from typing import TYPE_CHECKING

import numpy as np

from polhode.compiler.wiring import DATA, Indexed
from polhode.runtime.replay.machine import CALL, COMBINE, PRODUCT, SHADOWS, Machine
from polhode.runtime.replay.solutions import FACTORS, TRANSPOSED
from polhode.simulation.derivatives.program import Program
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from scipy.sparse.linalg import SuperLU

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


def _reach(program: Program, number: int) -> tuple[Array, Array]:
    """For each term of a kernel, the places that it reads and those that it writes."""
    op, (instructions, _, wiring, _) = program.operations[number], program.kernels[number][0].source()
    used = [wiring.inputs[x[1]] for x in instructions if x[0] == "input"]
    source, target = op.get("source", 0), op.get("target", 0)
    if not isinstance(wiring, Indexed):
        return source + np.array([[i for array, i in used if array == 2]]), target + np.array(
            [wiring.outputs]
        )
    pointer = ctypes.cast(op["index"], ctypes.POINTER(ctypes.c_uint32))
    index = np.ctypeslib.as_array(pointer, (op["count"], wiring.index_width)).astype(int)
    read, written = (
        np.array([x for x in own if x[0] != DATA], int).reshape(-1, 2).T for own in (used, wiring.outputs)
    )
    return source + index[:, read[0]] + read[1], target + index[:, written[0]] + written[1]


def pattern_of(program: Program, number: int, links: Array) -> tuple[Array, Array]:
    """The rows and the columns of its entries. All that a term writes is taken to depend on all that it reads."""
    from scipy.sparse import csr_array, eye_array

    root, nodes, edges = program.operations[number], program.high, list[tuple[Array, ...]]()
    for k in range(number - root["body"], number):
        op = program.operations[k]
        own = links[op["first"] : op["end"]]
        if not op["passes"] & SHADOWS:
            continue
        if op["kind"] == CALL:
            read, written = _reach(program, k)
            terms, nodes = nodes + np.arange(len(read))[:, None], nodes + len(read)
            edges += [(terms, read), (written, terms)]
        elif op["kind"] == COMBINE:
            edges.append(
                (op["target"] + np.arange(op["count"]), own["source"][:, None] + np.arange(op["count"]))
            )
        else:
            assert op["kind"] == PRODUCT
            edges += [(own["target"], own["source"]), (own["target"], own["by"])]
    later, earlier = np.hstack([np.reshape(np.broadcast_arrays(*edge), (2, -1)) for edge in edges])
    graph, count = (
        csr_array((np.ones(len(later), bool), (later, earlier)), shape=(nodes, nodes)),
        root["count"],
    )
    front, found = (
        eye_array(nodes, count, k=-root["target"], dtype=bool, format="csr"),
        eye_array(count, dtype=bool),
    )
    while front.nnz:
        front = graph @ front
        found = found + front[root["source"] : root["source"] + count]
    return found.nonzero()


def colors_of(rows: Array, columns: Array, count: int) -> Array:
    """Columns of one color share no row."""
    order, taken, colors = np.argsort(columns, kind="stable"), [0] * count, np.zeros(count, int)
    for column, own in enumerate(np.split(rows[order], np.cumsum(np.bincount(columns))[:-1])):
        used = 0
        for row in (own := own.tolist()):
            used |= taken[row]
        colors[column] = color = (~used & (used + 1)).bit_length() - 1
        for row in own:
            taken[row] |= 1 << color
    return colors


class SparseSolver:
    """The machine calls it. An exception is kept in `error`, and ends the sweep."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._entry = machine, _ENTRY(self._serve)
        self._factors: dict[
            int, tuple[SuperLU, Array] | None
        ] = {}  # By place in the store, with the rows' scales.
        self.error: BaseException | None = None
        machine.sparse = ctypes.cast(self._entry, ctypes.c_void_p).value or 0

    def _serve(self, _: int, request: int) -> int:
        try:
            self._factorize() if request == FACTORS else self._solve(transposed=request == TRANSPOSED)
        except BaseException as error:  # Nothing may unwind through machine code.
            self.error = error
        return self.error is not None

    def _factorize(self) -> None:
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        m = self._machine
        op = m.operations[m.operation]
        n, first = op["count"], op["first"]
        entries = m.links[first + 2 * n : op["end"]]
        rows, columns, scales = entries["target"], entries["source"], np.zeros(n)
        values = m.store[op["store"] + 1 :][: len(rows)] + (rows == columns) * m.links["factor"][first + rows]
        np.maximum.at(scales, rows, np.abs(values))
        kept, self._factors[op["store"]] = values != 0, None
        if np.isfinite(scales).all() and scales.all():
            matrix = csc_array((values[kept] / scales[rows[kept]], (rows[kept], columns[kept])), shape=(n, n))
            try:
                self._factors[op["store"]] = splu(matrix), scales[:, None]
            except RuntimeError:  # It is singular, which gives NaN as a small one does.
                return

    def _solve(self, *, transposed: bool) -> None:
        m = self._machine
        op = m.operations[m.operation]
        b = m.scratch[0, : op["count"] * m.lanes].reshape(-1, m.lanes)[:, : m.width]
        if (found := self._factors[op["store"]]) is None:
            b[...] = np.nan
        else:
            with np.errstate(all="ignore"):
                b[...] = found[0].solve(b, "T") / found[1] if transposed else found[0].solve(b / found[1])
