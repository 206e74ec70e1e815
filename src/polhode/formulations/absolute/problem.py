"""Absolute coordinates: each body's own nodes, and a multiplier for each constraint. They are the system's layout."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from polhode.formulations.absolute.program import Calls, program_of
from polhode.formulations.absolute.scaling import find_islands, scale
from polhode.formulations.absolute.tables import Tabulation
from polhode.formulations.problem import NO_PLAN, Ports, Problem
from polhode.formulations.scaling import Scaling
from polhode.runtime.core import dynamics as runtime
from polhode.runtime.linalg.ordering import Sparsity
from polhode.symbolic.scalar import Array
from polhode.system.header import WEIGHTS
from polhode.system.layout import Layout
from polhode.system.structure import Batch
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.formulations.contact.blueprint import Blueprint


class AbsoluteProblem(Problem):
    """Beyond any problem, it has a `table` of what each term does, and the system's energies."""

    name = "absolute"
    layout: Layout

    def __init__(self, system: System, *, recorded: bool = False) -> None:
        """With `recorded`, the results of callbacks are read from the states, and none is called."""
        super().__init__(system, system.layout)
        self.program, self._recorded = program_of(system.structure), recorded and bool(system.callbacks)

    def with_system(self, system: System) -> "AbsoluteProblem":
        problem = AbsoluteProblem(system, recorded=self._recorded)
        problem.scaling = self.scaling
        return problem

    def _planned(self, calls: Calls) -> Array:
        return self.kept(id(calls), lambda: calls.plan(self.system.data))

    def plan(self, name: str) -> Array:
        if name in ("forward", "driven", "hold_guards", "efforts"):
            return NO_PLAN
        return self._planned(self.program.vector(name, recorded=self._recorded))

    def matrix_plan(self, name: str, weighted: bool) -> tuple[Array, Sparsity]:
        calls = self.program.matrix("tangent" if name == "damped" else name, weighted=weighted)
        return self._planned(calls), calls.sparsity

    def entries(
        self, name: str, x: Array, weights: Sequence[float] = (1.0, 0.0, 0.0)
    ) -> tuple[Array, Array, Array]:
        calls, x = self.program.matrix(name), x.copy()
        x[WEIGHTS : WEIGHTS + 3] = weights
        return calls.rows, calls.columns, self.run(calls.plan(self.system.data), x, len(calls.rows))

    @cached_property
    def scaling(self) -> Scaling:
        def make() -> Scaling:
            rows, columns, values = self.entries("mass", self.all_active)
            derived = self.system.structure.derived
            if "islands" not in derived:
                islands, has_loops = find_islands(self.layout, rows, columns)
                # A released constraint has a gradient of zero, as a redundant one has in effect.
                derived["islands"] = islands, has_loops or bool(self.system.structure.switched_constraints)
            return scale(self.system, rows, columns, values, derived["islands"])

        return self.kept(Scaling, make)

    @property
    def as_built(self) -> Array:
        return self.system.as_built

    def ports(self, blueprint: "Blueprint", *, springs: bool) -> Ports:
        return self.kept((Ports, springs), lambda: blueprint.ports.with_responses(self, springs=springs))

    def port_accelerations(self, blueprint: "Blueprint") -> Array:
        return blueprint.ports.acceleration_plan

    def reduced(self, x: Array) -> Array:
        return x

    def expand(self, own: Array, samples: Array) -> None:
        samples[:, : self.layout.a] = own[:, : self.layout.a]

    def system_row(self, row: int) -> int:
        return row

    @cached_property
    def _energy_request(self) -> runtime.Dynamics:
        return runtime.Dynamics(
            plan=self.plan("total_energies"), table=np.zeros((1, self.layout.a)), results=np.zeros((1, 2))
        )

    def total_energies(self, x: Array) -> Array:
        """That pass at one state, until the next call. A short run would feel the set-up that `vector` has."""
        request = self._energy_request
        request.table[0] = x[: self.layout.a]
        runtime.serve(request, runtime.EVALUATE)
        return request.results[0]

    def table(
        self,
        name: str,
        batch: Batch,
        slots: Array,
        terms: Array,
        data: Array,
        states: Callable[[bool], Array],
    ) -> dict[str, Array]:
        """Named results, of shape (states, terms, ...). `states(with_a)` gives the states to use."""
        tabulation, calls = self._tabulation(name, batch, slots, terms)
        data, table = np.ascontiguousarray(data), states(tabulation.reads_a)
        results = self.run(calls.plan([data]), table, len(terms) * tabulation.width)
        return tabulation.named(results.reshape(len(table), len(terms), tabulation.width))

    def _tabulation(self, name: str, batch: Batch, slots: Array, terms: Array) -> tuple[Tabulation, Calls]:
        """That of one term is kept, as a live run may be asked for it at each advance."""
        derived = self.system.structure.derived
        key = (
            name,
            self._recorded,
            batch.identity,
            batch.first_mode,
            batch.first_record,
            slots.tobytes(),
            terms.tobytes(),
        )
        if key in derived:
            return derived[key]
        tabulation = Tabulation(self.layout, name, batch, slots, terms, recorded=self._recorded)
        found = tabulation, Calls(tabulation.calls(0, tabulation.width * np.arange(len(terms))))
        # Each marker on a reduced body has nodes of its own, so there would be no end to those.
        return derived.setdefault(key, found) if len(terms) == 1 and (slots >= 0).all() else found
