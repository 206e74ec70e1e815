"""A large root: the pattern of its matrix, the colors of its columns, and its solution if it is no narrow band."""

import ctypes
from collections.abc import Callable

import numpy as np

from polhode.compiler.wiring import DATA, Indexed
from polhode.runtime.replay.machine import CALL, COMBINE, PRODUCT, SHADOWS, Machine
from polhode.runtime.replay.solutions import FACTORS, TRANSPOSED
from polhode.simulation.derivatives.program import Program
from polhode.symbolic.scalar import Array

Solve = Callable[[Array, bool], Array]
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


def ranks_of(rows: Array, columns: Array, count: int) -> Array:
    """The unknowns' places in an order that keeps the entries near the diagonal, as those of a beam can be."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    return np.argsort(
        reverse_cuthill_mckee(csr_array((np.ones(len(rows)), (rows, columns)), shape=(count, count)))
    )


def _factorized(values: Array, rows: Array, columns: Array, count: int) -> Solve | None:
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    kept = values != 0
    try:
        factors = splu(csc_array((values[kept], (rows[kept], columns[kept])), shape=(count, count)))
    except RuntimeError:
        return None
    return lambda b, transposed: factors.solve(b, "T" if transposed else "N")


class _Root:
    """One that is singular gives NaN, as a small one does."""

    def __init__(self, links: Array, count: int) -> None:
        self._rows, self._columns = (links[name][2 * count :].copy() for name in ("target", "source"))
        self._shifts, self._count = (self._rows == self._columns) * links["factor"][self._rows], count
        self._by_row = np.argsort(self._rows, kind="stable")
        self._firsts = np.searchsorted(self._rows[self._by_row], np.arange(count))
        self._solve: Solve | None = None

    def factorize(self, store: Array) -> None:
        values = store[: len(self._rows)] + self._shifts
        scales, self._solve = np.maximum.reduceat(np.abs(values)[self._by_row], self._firsts), None
        if np.isfinite(scales).all() and scales.all():
            values, self._scales = values / scales[self._rows], scales[:, None]
            self._solve = _factorized(values, self._rows, self._columns, self._count)

    def solve(self, b: Array, *, transposed: bool) -> None:
        if self._solve is None:
            b[...] = np.nan
            return
        with np.errstate(all="ignore"):
            b[...] = (
                self._solve(b, True) / self._scales if transposed else self._solve(b / self._scales, False)
            )


class SparseSolver:
    """The machine calls it. An exception is kept in `error`, and ends the sweep."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._entry = machine, _ENTRY(self._serve)
        self._roots: dict[int, _Root] = {}  # By operation.
        self.error: BaseException | None = None
        machine.sparse = ctypes.cast(self._entry, ctypes.c_void_p).value or 0

    def _serve(self, _: int, request: int) -> int:
        m = self._machine
        try:
            op = m.operations[m.operation]
            if (root := self._roots.get(m.operation)) is None:
                root = self._roots[m.operation] = _Root(m.links[op["first"] : op["end"]], op["count"])
            if request == FACTORS:
                root.factorize(m.store[op["store"] + 1 :])
            else:
                b = m.scratch[0, : op["count"] * m.lanes].reshape(-1, m.lanes)[:, : m.width]
                root.solve(b, transposed=request == TRANSPOSED)
        except BaseException as error:  # Nothing may unwind through machine code.
            self.error = error
        return self.error is not None
