"""One sample whose numbers are symbols. A quantity read from it is a formula, made by the code that reads results.

The formula's leaves are the sample, the results of output kernels, sums of contact forces and rays' lengths.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polhode.aliases import Number
from polhode.elements.bodies.body import Body
from polhode.elements.control.sensing import Item as Measured
from polhode.elements.element import Element
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.absolute.tables import Tabulation
from polhode.formulations.contact.blueprint import blueprint_of
from polhode.formulations.contact.notes import has_contact
from polhode.spatial.rotations import quaternion_of
from polhode.spatial.vectors import cross
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.scalar import Array, symbols
from polhode.system.structure import Batch
from polhode.system.system import System
from polhode.trajectory.computed import ENERGIES, Computed
from polhode.trajectory.history import Block, Item, deformed
from polhode.trajectory.measure import measured


class NoFormulaError(Exception):
    """The quantity is left to arrays' arithmetic, as a mesh's fields and the Jacobians are."""


class Table(NamedTuple):
    """The results of one kernel, summed over its terms."""

    values: Array
    tabulation: Tabulation
    data: Array  # The system's own; or as objects, a marker's numbers with their parameters still in them.


class Pair(NamedTuple):
    """The contact of some others, or with None of all, on b. It may be that of one Contact alone."""

    values: Array  # The force, the torque about the world's origin, and the power.
    others: Sequence[Element] | None
    b: Element
    by: Element | None


class _Noting(AbsoluteProblem):
    """It notes the tables that it is asked for, and computes none."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.tables: list[Table] = []

    def table(
        self,
        name: str,
        batch: Batch,
        slots: Array,
        terms: Array,
        data: Array,
        states: Callable[[bool], Array],
    ) -> Block:
        tabulation = Tabulation(self.layout, name, batch, slots, terms)
        self.tables.append(Table(values := symbols(tabulation.width), tabulation, data))
        return tabulation.named(values[None, None])


class Traced(Computed):
    """It lists every leaf that it gives out. A formula may need only some."""

    _problem: _Noting

    def __init__(self, system: System) -> None:
        super().__init__(system, symbols(1, system.layout.a), first=np.zeros(system.layout.a))
        self._problem = _Noting(system)
        self.tables, self.pairs = self._problem.tables, list[Pair]()
        self.distances: dict[RangeFinder, Array] = {}
        self.numbers: list[
            tuple[Array, Sequence[Number]]
        ] = []  # Symbols, and the model's numbers that they are.
        self.blueprint = blueprint_of(system) if has_contact(system) else None
        self.stored = symbols(1)  # The energy in compliant contacts.
        self._blocks: dict[tuple[str, int], Block] = {}

    def formula(self, item: Measured, name: str) -> Array:
        """As `measured`, without the time."""
        if isinstance(item, tuple):
            first, b = item
            others = None if first is ... else first if isinstance(first, tuple) else [first]
            return self._between(others, b)[name][0, ...]
        if name == "quaternion_wxyz":
            return quaternion_of(self.formula(item, "rotation"))
        return measured(self, self.system.elements, item, name)[0, ...]

    def block(self, name: str, item: Item) -> Block:
        key = (f"{name} {item[1]}", id(item[0])) if isinstance(item, tuple) else (name, id(item))
        if key not in self._blocks:
            self._blocks[key] = super().block(name, item)
        return self._blocks[key]

    def _numeric(self, table: list[list[Number]]) -> Array:
        return np.array(table, dtype=object)

    def _data(self, number: int, terms: Array) -> Array:
        """The system's own memory, which worlds that share a run overwrite."""
        return self.system.data[number][terms[0] : terms[-1] + 1]

    def _table(self, name: str, number: int, terms: Array, times: slice = slice(None)) -> Block:
        tables = [Computed._table(self, name, number, own) for own in terms[:, None]]
        return {key: np.concatenate([table[key] for table in tables], axis=1) for key in tables[0]}

    def _energy_block(self, _: None) -> Block:
        batches = enumerate(self.system.structure.batches)
        tables = [Computed._table(self, "energies", k, np.arange(len(x.elements))) for k, x in batches]
        totals = {key: sum((table[key][0] for table in tables), np.zeros(1)) for key in ENERGIES}
        if self.blueprint:
            totals["elastic"] = totals["elastic"] + self.stored
        return totals | self._booked(slice(None))

    def _jacobian_block(self, marker: Marker) -> Block:
        raise NoFormulaError

    def _field_block(self, field: tuple[Deformable, str]) -> Block:
        raise NoFormulaError

    def _joined_outputs(self, element: Element, by_batch: dict[int, list[int]]) -> Block:
        if not isinstance(element, RangeFinder):
            raise NoFormulaError
        self.distances[element] = symbols(1, *element._directions.shape[:-1])
        return {"distance": self.distances[element]}

    def _as_data(self, numbers: Sequence[Number]) -> Array:
        self.numbers.append((values := symbols(len(numbers)), numbers))
        return values

    @cached_property
    def efforts(self) -> Array:
        """By port, the force along x of its bounds and that of its friction."""
        return symbols(len(self.blueprint.ports.scales) if self.blueprint else 0, 2)

    def _efforts(self, element: Element, rows: int) -> Array:
        assert self.blueprint
        ports = self.blueprint.row_ports(element)
        return (self.efforts[ports].T * self._as_data(self.blueprint.ports.scales[ports].tolist()))[:, None]

    def _contact_points_block(self, _: None) -> Block:
        raise NoFormulaError

    def _between(self, others: Sequence[Element] | None, b: Element, by: Element | None = None) -> Block:
        self.pairs.append(Pair(values := symbols(7), others, b, by))
        if isinstance(b, Body):
            origin = self.block("motion", b._origin)["position"][0]
        else:
            origin = self._as_data(vars(b)["position"].tolist())
        force, torque = values[:3], values[3:6] - cross(origin, values[:3])
        return {"force": force[None], "torque": torque[None], "power": values[6:]}


class FullyTraced(Traced):
    """With formulas for those too. They may be long, and are worth compiling only where there is no Python."""

    def _table(self, name: str, number: int, terms: Array, times: slice = slice(None)) -> Block:
        return {key: as_symbols(x) for key, x in super()._table(name, number, terms, times).items()}

    def _jacobian_block(self, marker: Marker) -> Block:
        return Computed._jacobian_block(self, marker)

    def _field_block(self, field: tuple[Deformable, str]) -> Block:
        return deformed(self, *field)

    def _joined_outputs(self, element: Element, by_batch: dict[int, list[int]]) -> Block:
        owner = Traced if isinstance(element, RangeFinder) else Computed
        return owner._joined_outputs(self, element, by_batch)
