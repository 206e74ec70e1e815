"""A tree bound to a system's numbers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from polhode.compiler.kernel import Kernel
from polhode.elements.equations import Moment
from polhode.elements.node import Unit
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.problem import NO_PLAN, Ports, Problem
from polhode.formulations.scaling import Scaling, gradient_sizes, typical_inertias
from polhode.formulations.tree.conversion import Conversion
from polhode.formulations.tree.kernels import Trace, tree_kernel
from polhode.formulations.tree.layout import TreeLayout
from polhode.formulations.tree.passes import Passes
from polhode.formulations.tree.topology import NoTreeError
from polhode.formulations.tree.tree import Tree, tree_of
from polhode.runtime.core import dynamics as runtime
from polhode.runtime.linalg.ordering import Sparsity, analyse
from polhode.runtime.linalg.sparse import Conditioning
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array, symbols
from polhode.system.header import WEIGHTS
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.formulations.contact.blueprint import Blueprint

_UNUSED = symbols(0)


def plan_kernel(tree: Tree, name: str, trace: Callable[[Array, Array], Trace]) -> Kernel:
    """One for a plan, traced from the symbols of the data and of x: those are its second and third arrays."""

    def traced() -> Trace:
        return trace(symbols(tree.data_size), symbols(tree.layout.size))

    compiled = tree_kernel(
        f"{name} {tree.identity}", traced, interleaved=True, cleared=True, vector_sines=True
    )
    if compiled.notes is None:
        raise NoTreeError("a law reads accelerations")
    return compiled


def _vector_kernel(tree: Tree, name: str) -> Kernel:
    def trace(data: Array, x: Array) -> Trace:
        if name == "reduced":
            sample = symbols(tree.structure.layout.a)
            return Trace((_UNUSED, data, sample), Conversion(tree, x, data).reduced(sample))
        passes = Conversion(tree, x, data) if name == "expanded" else Passes(tree, x, data)
        return Trace((_UNUSED, data, x), getattr(passes, name)())

    return plan_kernel(tree, name, trace)


def _sparsity(tree: Tree, entries: Sequence[tuple[int, int]] | Array, weighted: bool) -> Sparsity:
    layout, (rows, columns) = tree.layout, np.array(entries, dtype=int).reshape(-1, 2).T
    order = None if tree.closing else tree.order
    return analyse(
        rows, columns, np.arange(layout.rows), layout.moving_rows, layout.state_rows, weighted, order
    )


def _matrix_kernel(tree: Tree, name: str, weighted: bool) -> tuple[Kernel, Sparsity]:
    """It writes each entry to its place in the pattern, and its notes list them."""

    def trace(data: Array, x: Array) -> Trace:
        entries = getattr(Passes(tree, x, data), name)()
        sparsity = _sparsity(tree, [*entries], weighted)
        values = np.full(len(sparsity.pattern.column), 0.0, dtype=object)
        values[sparsity.places] = np.fromiter(entries.values(), object)
        return Trace((_UNUSED, data, x), values, [*entries])

    key = name, weighted
    if key not in tree.matrices:
        compiled = plan_kernel(tree, f"{name} {weighted}", trace)
        sparsity = _sparsity(tree, compiled.notes, weighted)
        tree.matrices.setdefault(key, (compiled, sparsity))
    return tree.matrices[key]


def stage_kernel(tree: Tree, lanes: int) -> Kernel | None:
    """`Passes.stage` on lanes, from the data in the first array and x in the third. None if it has tables."""

    def trace() -> Trace:
        x, data = symbols(tree.layout.size), symbols(tree.data_size)
        return Trace((data, _UNUSED, x), Passes(tree, x, data).stage())

    compiled = tree_kernel(f"stage {tree.identity}", trace, lanes=lanes, interleaved=True)
    return compiled if compiled.address else None


class TreeProblem(Problem):
    name = "tree"
    layout: TreeLayout

    def __init__(self, system: System, tree: Tree, *, data: Array | None = None) -> None:
        """`data` stands in for the system's own numbers."""
        super().__init__(system, tree.layout)
        self.tree, self.record.hold_rows = tree, np.array(tree.holds, np.uint32)
        self.bound_rows = np.flatnonzero(~tree.is_free)
        self.data = self.kept(Tree, self._own_data) if data is None else data
        self._stands_in = data is not None

    def with_system(self, system: System) -> "TreeProblem":
        problem = TreeProblem(system, tree_of(system))
        problem.scaling = self.scaling
        return problem

    def _own_data(self) -> Array:
        with overriding(self.system.parameters):
            return self.tree.data(value_of, self.system.data, self.system.length)

    def units(self, data: Array) -> Array:
        """By row, the size that it is measured against."""
        layout = self.layout
        unit = np.where(layout.units == Unit.LENGTH, data[..., -1:], 1.0)
        unit[..., layout.moving_rows : layout.state_rows] = layout.least_states
        return unit

    def masses(self, data: Array) -> Array:
        return data[..., -1 - self.layout.moving_rows : -1]

    @cached_property
    def scaling(self) -> Scaling:
        layout, unit, closing = self.layout, self.units(self.data), bool(self.tree.closing)
        own, none = np.zeros(layout.rows), np.zeros(layout.rows, bool)
        own[: layout.moving_rows] = self.masses(self.data) * unit[: layout.moving_rows] ** 2
        if not closing:
            return Scaling(unit, own, own, none, none, np.ones(layout.rows), False)
        rows, columns, values = self.entries("mass", self.as_built)
        of_g = (rows >= layout.state_rows) & (columns < layout.moving_rows)
        is_own = (layout.units == Unit.OWN) & (np.arange(layout.rows) >= layout.state_rows)
        constrains, held = gradient_sizes(
            unit, is_own, (rows[of_g], columns[of_g], np.nan_to_num(values[of_g]))
        )
        inertia = typical_inertias(own, np.zeros(layout.rows, int))
        return Scaling(unit, inertia, own * self.tree.is_free, constrains, held, np.ones(layout.rows), True)

    def _condition(self) -> tuple[Conditioning, bool]:
        if self.tree.closing:
            return super()._condition()
        nothing = np.zeros(self.layout.rows)
        return Conditioning(softness=nothing, weight=nothing), False

    def planned(self, compiled: Kernel, first_array: Array | None = None) -> Array:
        first = 0 if first_array is None else first_array.ctypes.data
        return (
            np.array([[compiled.address, 1, first, self.data.ctypes.data]], np.int64)
            if compiled.address
            else NO_PLAN
        )

    def plan(self, name: str) -> Array:
        return self._plan(name) if self._stands_in else self.kept((Tree, name), lambda: self._plan(name))

    def _plan(self, name: str) -> Array:
        layout, tree = self.layout, self.tree
        name = "acceleration" if name == "residual" and not tree.closing else name
        has_any = {
            "forward": not tree.closing,
            "gaps": tree.closing,
            "driven": tree.may_jump,
            "power": layout.a - layout.ledger,
            "turns": layout.held - layout.turns,
            "updates": any(term.law.moment is Moment.SAMPLE for term in tree.terms),
            "stored": any(term.law.holds_energy for term in tree.terms),
            "switches": layout.hold_guards - layout.modes,
            "hold_guards": tree.holds,
            "efforts": tree.holds,
            "records": layout.ledger - layout.records,
        }
        return self.planned(_vector_kernel(tree, name)) if has_any.get(name, True) else NO_PLAN

    def matrix_plan(self, name: str, weighted: bool) -> tuple[Array, Sparsity]:
        if name == "tangent":
            return self._differenced(weighted)
        compiled, sparsity = _matrix_kernel(self.tree, name, weighted)
        return self.planned(compiled), sparsity

    def _differenced(self, weighted: bool) -> tuple[Array, Sparsity]:
        from polhode.formulations.differenced import Differenced

        if "_differences" not in vars(self):
            order = None if self.tree.closing else self.tree.order
            self._differences = Differenced(self, self.plan("residual"), weighted, order)
        return self._differences.plan, self._differences.sparsity

    def entries(
        self, name: str, x: Array, weights: Sequence[float] = (1.0, 0.0, 0.0)
    ) -> tuple[Array, Array, Array]:
        (compiled, sparsity), x = _matrix_kernel(self.tree, name, False), x.copy()
        x[WEIGHTS : WEIGHTS + 3] = weights
        rows, columns = np.array(compiled.notes, dtype=int).reshape(-1, 2).T
        return (
            rows,
            columns,
            self.run(self.planned(compiled), x, len(sparsity.pattern.column))[sparsity.places],
        )

    @property
    def as_built(self) -> Array:
        return np.pad(self._converted(self.system.as_built), (0, self.layout.rows))

    def ports(self, blueprint: "Blueprint", *, springs: bool) -> Ports:
        from polhode.formulations.tree.ports import tree_ports

        if self._stands_in:  # Their plans point into this problem's data, which is not the system's.
            return tree_ports(self, blueprint)
        return self.kept(Ports, lambda: tree_ports(self, blueprint))

    def port_accelerations(self, blueprint: "Blueprint") -> Array:
        from polhode.formulations.tree.ports import acceleration_plan

        return acceleration_plan(self, blueprint)

    def contact_block(self, blueprint: "Blueprint") -> Array:
        from polhode.formulations.tree.ports import block_plan

        return NO_PLAN if self.tree.closing else block_plan(self, blueprint)

    def _converted(self, x: Array) -> Array:
        return self.run(self.plan("reduced"), x, self.layout.a)

    def reduced(self, x: Array) -> Array:
        if self.tree.is_bound:  # A driver that starts at speed strikes the other joints too.
            x = np.pad(x, (0, self.system.layout.size - len(x)))
            AbsoluteProblem(self.system).serve(runtime.PROJECT, x)
        return self._converted(x)

    @cached_property
    def _expansion(self) -> runtime.Dynamics:
        return runtime.Dynamics(plan=self.plan("expanded"))

    def expand(self, own: Array, samples: Array) -> None:
        self._expansion.table, self._expansion.results = own, samples
        runtime.serve(self._expansion, runtime.EVALUATE)

    def system_row(self, row: int) -> int:
        return int(self.layout.system_rows[row])
