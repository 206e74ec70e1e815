"""Programs that fill in gauges, from the formulas that `trajectory/traced.py` gives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.control.costs import RunningCost
from polhode.elements.control.sensing import Gauge
from polhode.errors import DerivativeError
from polhode.formulations.absolute.program import Calls
from polhode.formulations.absolute.tables import Tabulation
from polhode.formulations.problem import Ports
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.gauges import request_of
from polhode.symbolic.graph import depends, substitute, walk
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in
from polhode.system.system import System
from polhode.trajectory.traced import NoFormulaError, Traced

if TYPE_CHECKING:
    from polhode.simulation.derivatives.field import Loaded

FOR_COSTS = 8  # Beside the run's own requests.
_PAIR = 7


def accelerate_whole(p: Motion, whole: int, wrenches: int | None) -> None:
    """A state in the system's layout, under a wrench about the world's origin for each port."""
    problem, loads = p.setting.whole, None
    if wrenches is not None:
        from polhode.simulation.derivatives.laws.forces import about_the_port
        from polhode.simulation.derivatives.laws.places import READING
        from polhode.simulation.derivatives.touches import jacobian_entries

        own = p.setting.scenery.blueprint.ports
        ports, each = (
            Ports(own.table, own.plan, own.jacobian_plan, own.column_rows, own.table, own.table),
            np.arange(len(own.table)),
        )
        x = p.replaced(whole, [], problem)
        readings = p.call(own.plan, x, p.new(READING * len(each)))
        jacobians, about, loads = (
            p.call(own.jacobian_plan, x, p.new(6 * len(own.column_rows))),
            p.new(6 * len(each)),
            p.new(problem.layout.rows),
        )
        p.apply(
            about_the_port, (wrenches + 6 * each, 6), (readings + READING * each, 3), to=[about + 6 * each]
        )
        places, rows, entries = jacobian_entries(ports, each)
        p.product(loads + rows, about + places, jacobians + entries)
    p.accelerate(whole, problem, loads, exactly=True)


class Formulas:
    """The *sums* are compliant contacts' energy, the efforts by port, the pairs' forces, and the ports' wrenches."""

    def __init__(self, system: System, gauges: Sequence[Gauge]) -> None:
        self._by_request: dict[int, dict[Gauge, list[Real]]] = {}
        with overriding(system.parameters):
            self._traced = traced = Traced(system)
            for gauge in gauges:
                request = FOR_COSTS if isinstance(gauge.reader, RunningCost) else request_of(gauge)
                self._by_request.setdefault(request, {})[gauge] = self._formula(gauge)
        self._sums = np.array(
            numbers_in([traced.stored, traced.efforts, [pair.values for pair in traced.pairs]])
        )
        self.sum_count = len(self._sums) + 6 * len(traced.efforts) if traced.blueprint else 0

    def _formula(self, gauge: Gauge) -> list[Real]:
        traced = self._traced
        try:
            values = traced.formula(gauge.item, gauge.quantity).ravel().tolist()
            if depends(values, numbers_in([*traced.distances.values()])):
                raise NoFormulaError
        except NoFormulaError:
            raise DerivativeError(
                f"{gauge.reader._label()} reads the {gauge.quantity} of {gauge.item!r}, which has no derivative "
                "during a run. Let it read markers' and joints' quantities, or forces."
            ) from None
        return substitute(values, *(numbers_in([list(x[k]) for x in traced.numbers]) for k in (0, 1)))

    def has(self, request: int) -> bool:
        return request in self._by_request

    def _used(self, request: int) -> set[int]:
        return {id(x) for x in walk(numbers_in(self._by_request[request]))}

    def _tables(self, request: int) -> list[int]:
        used = self._used(request)
        return [
            k for k, table in enumerate(self._traced.tables) if not used.isdisjoint(map(id, table.values))
        ]

    def _reads_accelerations(self, request: int) -> bool:
        return any(self._traced.tables[k].tabulation.reads_a for k in self._tables(request))

    def reads_contact(self, request: int | None = None) -> bool:
        if request is None:
            return any(map(self.reads_contact, self._by_request))
        reads_sums = not self._used(request).isdisjoint(map(id, self._sums))
        return bool(self.sum_count) and (reads_sums or self._reads_accelerations(request))

    def summed(self, p: Motion, loaded: "Loaded") -> int:
        from polhode.runtime.collision.point import DRY
        from polhode.simulation.derivatives.field import EXERTED
        from polhode.simulation.derivatives.laws.forces import about_the_origin

        touches, traced, sums, blueprint = (
            loaded.touches,
            self._traced,
            p.new(self.sum_count),
            self._traced.blueprint,
        )
        assert blueprint
        table, own, six = touches.table, touches.each(_PAIR), np.arange(6)
        p.apply(about_the_origin, (loaded.forces, EXERTED), (touches.moving(loaded.at), 6), to=[own])
        p.product(sums, loaded.forces + EXERTED - 1)
        on_stops, is_dry = table["key"] < 0, blueprint.rules["kind"][touches.rule_numbers] == DRY
        p.product((sums + 1 + 2 * touches.sides[1] + is_dry)[on_stops], own[on_stops])
        for sense, ports in zip((-1.0, 1.0), touches.sides, strict=True):
            p.product(sums + len(self._sums) + 6 * ports[:, None] + six, own[:, None] + six, factors=sense)
        owners = [blueprint.sides(int(key), int(b)) for key, b in zip(table["key"], table["b"], strict=True)]
        for number, pair in enumerate(traced.pairs):
            first = sums + 1 + traced.efforts.size + _PAIR * number
            for k in np.flatnonzero(~on_stops).tolist():
                (a, b), rule = owners[k], blueprint.rule_owners[touches.rule_numbers[k]]
                other, sense = (a, 1.0) if b is pair.b else (b, -1.0)
                if (
                    pair.b in (a, b)
                    and (pair.others is None or other in pair.others)
                    and pair.by in (None, rule)
                ):
                    p.product(
                        first + np.arange(_PAIR), own[k] + np.arange(_PAIR), factors=[sense] * 6 + [1.0]
                    )
        return sums

    def filled(self, p: Motion, x: int, request: int, sums: int | None) -> int:
        traced, whole, formulas = self._traced, p.expanded(x), self._by_request[request]
        if self._reads_accelerations(request):
            accelerate_whole(p, whole, None if sums is None else sums + len(self._sums))
        inputs = [(traced.samples[0], whole), (self._sums, p.new(len(self._sums)) if sums is None else sums)]
        inputs += [
            (traced.tables[k].values, tabulated(p, whole, *traced.tables[k][1:]))
            for k in self._tables(request)
        ]
        values, parts = p.formula(numbers_in(formulas), inputs), []
        for gauge, own in formulas.items():
            layout = p.setting.whole.layout
            parts.append((layout.place_of(gauge.node) - layout.held + p.layout.held, len(own), values))
            values += len(own)
        return p.replaced(x, parts)


def tabulated(p: Motion, whole: int, tabulation: Tabulation, data: Array, *, summed: bool = True) -> int:
    """Its terms' results, summed or one after another. `data` is the system's own, or has the parameters in it."""
    if data.dtype == object:
        expressions, data = data.tolist(), np.zeros(data.shape)
        p.numbers.stand_in_for(data, lambda _: expressions)
    count = len(tabulation.slots)
    calls = Calls(tabulation.calls(0, tabulation.width * np.arange(count) * (not summed)))
    p.kept.append(calls)
    return p.call(calls.plan([data]), whole, p.new(tabulation.width * (1 if summed else count)))
