"""What all the programs of one problem share: its numbers, its matrices, and the layout of what is carried."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.control.costs import RunningCost
from polhode.elements.control.sensing import Gauge
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.problem import Problem
from polhode.formulations.tree.problem import TreeProblem
from polhode.runtime.core.dynamics import Dynamics
from polhode.runtime.replay.machine import CARRIED
from polhode.simulation.derivatives.numbers import Expressions, Numbers, Region
from polhode.simulation.discrete import triggers_of
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array, Real
from polhode.system.system import System
from polhode.trajectory.ledger import LINES

if TYPE_CHECKING:
    from polhode.simulation.derivatives.gauges import Formulas
    from polhode.simulation.derivatives.scenery import Scenery

REDUNDANCY = 1e-11  # Of a constraint's likely pivot: the shift that carries a root through redundant ones.
FIXED = 20


def tables_of(system: System) -> list[list[list[Real]]]:
    derived = system.derived
    return derived[tables_of] if tables_of in derived else derived.setdefault(tables_of, system.tables())


class Setting:
    """The carried numbers are x, the method's memory, and a result.

    The fixed ones after them are the span of the run, its inverse, and the reading of the world's port.
    """

    def __init__(self, problem: Problem, parameters: Sequence[Parameter], *, gauged: bool = True) -> None:
        system = problem.system
        self.problem, self.layout, self.parameters = problem.with_system(system), problem.layout, parameters
        self.whole = self.problem if isinstance(self.problem, AbsoluteProblem) else AbsoluteProblem(system)
        self.numbers = Numbers(system, parameters)
        for k, data in enumerate(system.data):
            self.numbers.stand_in_for(data, lambda own, k=k: tables_of(own)[k])  # type: ignore[misc]
        if isinstance(self.problem, TreeProblem):
            self.numbers.stand_in_for(self.problem.data, self._tree_numbers)
        self.has_contact = has_contact(system)
        self.gauges = [element for element in system.elements if gauged and isinstance(element, Gauge)]
        self.keeps_ledger = (
            bool(parameters) or not gauged or any(own.quantity in LINES for own in self.gauges)
        )
        if self.has_contact:
            _ = self.scenery  # It knows the data of the ports.
        self._regions: dict[Hashable, Region] = {}
        self._dynamics: dict[str, Dynamics] = {}
        self.memory = self.layout.size
        self.result = self.memory + self.layout.rows
        self.carried = self.result + 1
        costs = [k for k, element in enumerate(system.structure.accounts) if isinstance(element, RunningCost)]
        self.cost = self.layout.ledger + 2 * costs[0] if costs else 0  # Its place in a state.
        self.span, self.rate, self.world = range(CARRIED + self.carried, CARRIED + self.carried + 3)

    @property
    def system(self) -> System:
        return self.numbers.system

    @cached_property
    def scenery(self) -> "Scenery":
        from polhode.simulation.derivatives.scenery import Scenery

        return Scenery(self)

    @cached_property
    def formulas(self) -> "Formulas":
        from polhode.simulation.derivatives.gauges import Formulas

        return Formulas(self.system, self.gauges)

    @cached_property
    def reads_contact(self) -> bool:
        """Whether any gauge does."""
        return bool(self.gauges and self.formulas.reads_contact())

    def _tree_numbers(self, system: System) -> list[list[Real]]:
        assert isinstance(self.problem, TreeProblem)
        tree, tables = self.problem.tree, tables_of(system)
        own = [
            *tree.numbers,
            *(x for t in tree.terms for x in tables[t.batch][t.place][: len(t.law.sources)]),
        ]
        return [own + self.problem.data[len(own) :].tolist()]  # The rest are only scales.

    def verdicts(self, x: Array) -> bytes:
        """Which Events act at x, and what is active there."""
        whole = self.system.layout
        met, held_before = triggers_of(self.problem).T
        return np.r_[
            x[met] > x[held_before], x[self.system.structure.switch_places - whole.held + self.layout.held]
        ].tobytes()

    def region(self, key: Hashable, expressions: Expressions) -> Region:
        return self._regions.get(key) or self._regions.setdefault(key, self.numbers.add(expressions))

    def dynamics(self, problem: Problem) -> Dynamics:
        """With plans on the data of these programs."""
        if problem.name not in self._dynamics:
            record = problem.dynamics
            plans = {name: getattr(record, name).copy() for name in ("mass_plan", "gap_plan")}
            for row in (row for plan in plans.values() for row in plan):
                row[3] = self.numbers.at(row[3])[1]
            self._dynamics[problem.name] = record.but_for(**plans)
        return self._dynamics[problem.name]

    @cached_property
    def shifts(self) -> Array:
        """By row."""
        if self.layout.rows == self.layout.state_rows:
            return np.zeros(self.layout.rows)
        return -REDUNDANCY * self.problem.conditioning.softness
