"""Setting up the record from which compiled code fills in some gauges. It gets only the stages that they need."""

from collections.abc import Iterator, Sequence

import numpy as np

from polhode.compiler.kernel import Source, kernel
from polhode.compiler.wiring import Dense
from polhode.elements.control.sensing import Gauge
from polhode.elements.element import Element
from polhode.elements.node import Kind
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.absolute.program import Calls
from polhode.formulations.problem import Problem
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.reactions import gives_multipliers, reaction_numbers, reaction_plan
from polhode.runtime.collision.ranges import Finder, look
from polhode.runtime.collision.rays import cast_rays
from polhode.runtime.constraints.gauges import OTHER, OWN, PAIR_SUMS, Columns, Panel
from polhode.runtime.constraints.scene import Note, Reading
from polhode.runtime.core import dynamics
from polhode.symbolic.graph import Tape, walk
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array, Real, symbols
from polhode.symbolic.tree import numbers_in
from polhode.system.system import collector_paused
from polhode.trajectory.sensing.rays import sight_of
from polhode.trajectory.traced import FullyTraced, NoFormulaError, Pair, Traced

MOST_NUMBERS, MOST_OPERATIONS = 10_000, 50_000  # In one quantity. More would compile for many minutes.
_OPERATIONS_A_PIECE = 3000


class CompiledGauges:
    """It owns all that its `panel` points to. The gauges that have no formula are `left_over`."""

    def __init__(self, problem: Problem, gauges: Sequence[Gauge], *, fully: bool) -> None:
        """`fully` leaves over only those whose formulas are too long."""
        self._problem, system = problem, problem.system
        self.panel, self.left_over = Panel(sample=np.zeros(system.layout.size)), list[Gauge]()
        with overriding(system.parameters), collector_paused():
            self._traced = (FullyTraced if fully else Traced)(system)
            self._blueprint = self._traced.blueprint
            formulas = self._formulas(gauges)
            self._used = {id(node) for node in walk(formulas.values())}
            tabled = self._set_up_tables()
            summed = self._set_up_memory()
            self._set_up_contacts()
            self._set_up_sample()
            self._set_up_values(formulas, summed, tabled)

    def _formulas(self, gauges: Sequence[Gauge]) -> dict[int, Real]:
        """By the place among the held values."""
        layout, formulas = self._problem.system.layout, dict[int, Real]()
        is_limited = isinstance(self._traced, FullyTraced)
        for gauge in gauges:
            try:
                if is_limited and gauge.node.q.size > MOST_NUMBERS:
                    raise NoFormulaError
                values = self._traced.formula(gauge.item, gauge.quantity).ravel().tolist()
                if is_limited and sum(1 for _ in walk(values)) > MOST_OPERATIONS:
                    raise NoFormulaError
            except NoFormulaError:
                self.left_over.append(gauge)
            else:
                formulas |= enumerate(values, start=layout.place_of(gauge.node) - layout.held)
        return formulas

    def _uses(self, leaves: Array) -> bool:
        return any(id(leaf) in self._used for leaf in leaves.flat)

    def _set_up_tables(self) -> list[Real]:
        """Gives the symbols of the panel's `tables`: the kernels' results, and then the rays' lengths."""
        traced, panel = self._traced, self.panel
        seen = {finder: x for finder, x in traced.distances.items() if self._uses(x)}
        sights = [self._sight(finder) for finder in seen]
        self._tables = [table for table in traced.tables if self._uses(table.values)]
        leaves, self._calls = list[Real](), Calls([])
        for number, (values, tabulation, _) in enumerate(self._tables):
            self._calls.calls += tabulation.calls(number, np.full(len(tabulation.slots), len(leaves)))
            leaves += values.tolist()
        panel.tables = np.zeros(len(leaves) + sum(x.size for x in seen.values()))
        place_of = {id(leaf): k for k, leaf in enumerate(leaves)}
        for (record, origins), distances in zip(sights, seen.values(), strict=True):
            record.frames = np.array([place_of[id(x)] for x in origins], np.uint32)
            record.tables, record.distances = panel.tables, panel.tables[len(leaves) :][: distances.size]
            leaves += distances.ravel().tolist()
        self._finders = [record for record, _ in sights]
        if sights:
            panel.look, panel.finders = look.address, np.array([[x.address] for x in self._finders])
        return leaves

    def _sight(self, finder: RangeFinder) -> tuple[Finder, list[Real]]:
        """Its record, and the first symbol of the pose of each frame in that."""
        traced = self._traced
        scenery, record = sight_of(Finder, traced, traced.system.elements, finder)
        record.cast, record.levers = cast_rays.address, np.vstack([scenery.p_BC, np.zeros(3)])
        markers = [*(body._origin for body in scenery.bodies), finder._marker]
        origins = [traced.block("motion", marker)["position"].flat[0] for marker in markers]
        self._used.update(map(id, origins))
        return record, origins

    def _set_up_memory(self) -> list[Real]:
        """The panel's `sums`, and then the model's numbers. Gives the symbols of those that formulas may read."""
        traced, panel, problem = self._traced, self.panel, self._problem
        self._pairs = [pair for pair in traced.pairs if self._uses(pair.values)]
        of_pairs = numbers_in([pair.values for pair in self._pairs])
        sums = [*traced.stored, *traced.efforts.flat, *of_pairs, *symbols(6 * len(traced.efforts))]
        numbers = reaction_numbers(problem.tree, self._blueprint) if isinstance(problem, TreeProblem) else []
        leaves = [*sums, *symbols(len(numbers))]
        for values, own in traced.numbers:
            leaves += values.tolist()
            numbers += own
        firsts = {}
        for k, table in enumerate(self._tables):
            if table.data.dtype == object:
                firsts[k] = len(sums) + len(numbers)
                numbers += table.data.ravel().tolist()

        self._memory = memory = np.concatenate([np.zeros(len(sums)), value_of(np.array(numbers))])
        self.numbers = memory[len(sums) :], numbers  # Worlds that share a run overwrite them.
        panel.sums, ends = memory[: len(sums)], np.cumsum([1, traced.efforts.size, len(of_pairs)])
        panel.stored, panel.efforts, panel.pair_sums, panel.wrenches = np.split(panel.sums, ends)
        panel.table_plan = self._calls.plan(
            [memory[firsts[k] :] if k in firsts else table.data for k, table in enumerate(self._tables)]
        )
        self._from_wrenches = memory[ends[-1] :]
        return leaves

    def _set_up_contacts(self) -> None:
        if self._blueprint is None:
            return
        panel, traced, owners = self.panel, self._traced, len(self._owners)
        if self._blueprint.has_skins:
            self._set_up_skins()
        panel.reads_contact = bool(self._pairs) or self._uses(traced.stored) or self._uses(traced.efforts)
        panel.sides = np.array([*map(self._sides, self._pairs)], np.int64).reshape(-1, owners + 1)
        if any(self._uses(pair.values[PAIR_SUMS - 1 :]) for pair in self._pairs):  # Its power.
            self._read_ports()

    @property
    def _owners(self) -> Sequence[Element]:
        assert self._blueprint
        return (self._blueprint.outlines or self._blueprint.pairs).owners

    def _set_up_skins(self) -> None:
        from polhode.runtime.flexible.survey import survey

        assert self._blueprint and self._blueprint.outlines
        panel, outlines = self.panel, self._blueprint.outlines
        panel.survey, panel.skins = survey.address, outlines.geometry(room=1)
        panel.skins.notes, panel.skins.note_count = Note.table(1), 1

    def _sides(self, pair: Pair) -> list[int]:
        assert self._blueprint
        sides = [
            OWN if owner is pair.b else OTHER * (pair.others is None or owner in pair.others)
            for owner in self._owners
        ]
        return [*sides, -1 if pair.by is None else self._blueprint.contacts.index(pair.by)]

    def _read_ports(self) -> None:
        assert self._blueprint
        panel, ports = self.panel, self._blueprint.ports
        panel.readings = Reading.table(len(ports.table))
        panel.port_plan, panel.port_values = ports.plan, panel.readings.view(float)

    def _set_up_sample(self) -> None:
        """A tree gives its accelerations and its joints' multipliers itself, at a fraction of the cost."""
        problem, panel, layout = self._problem, self.panel, self._problem.system.layout
        slots = [table.tabulation.slots.ravel() for table in self._tables if table.tabulation.reads_a]
        panel.reads_contact |= bool(slots and self._blueprint)
        if isinstance(problem, TreeProblem):
            read = np.concatenate([np.zeros(0, int), *slots])
            owners = {layout.owners[k] for k in read[np.isin(layout.kinds[read], (Kind.GAP, Kind.SLIP))]}
            if slots and not problem.tree.closing and gives_multipliers(problem.tree, owners):
                panel.sample_plan = reaction_plan(
                    problem, self._blueprint, self._from_wrenches, joints=bool(owners)
                )
                return
            panel.sample_plan = problem.plan("expanded")
        if slots:
            self._accelerate_the_whole()

    def _accelerate_the_whole(self) -> None:
        """With a mass matrix of its own, since the run's may have to stay factorised."""
        panel, self._whole = self.panel, AbsoluteProblem(self._problem.system)
        panel.serve, panel.whole = dynamics.serve.address, self._whole.dynamics
        panel.whole.table = panel.sample[None]
        if self._blueprint:
            ports = self._blueprint.ports
            self._read_ports()
            panel.jacobian_plan, panel.column_rows = ports.jacobian_plan, ports.column_rows
            panel.jacobians, panel.loads = np.zeros(6 * len(ports.column_rows)), np.zeros(panel.whole.rows)
            panel.columns = Columns.table(
                len(ports.table), first=ports.table["first_column"], count=ports.table["columns"]
            )

    def _set_up_values(self, formulas: dict[int, Real], summed: list[Real], tabled: list[Real]) -> None:
        arrays, rows = (summed, tabled, self._traced.samples[0].tolist()), []
        for piece in _pieces(formulas) if isinstance(self._traced, FullyTraced) else filter(None, [formulas]):
            rows.append(
                [_kernel_of(piece, arrays), 1, self._memory.ctypes.data, self.panel.tables.ctypes.data]
            )
        self.panel.value_plan = np.array(rows, np.int64).reshape(-1, 4)


def _kernel_of(formulas: dict[int, Real], arrays: Sequence[list[Real]]) -> int:
    places = [*formulas]
    tape, widths = Tape(numbers_in(arrays), [*formulas.values()]), [*map(len, arrays), max(places) + 1]
    return kernel(
        f"gauges {tape.digest} {widths} {places}", lambda: Source(tape, Dense(widths, places, 1, True), None)
    ).address


def _pieces(formulas: dict[int, Real]) -> Iterator[dict[int, Real]]:
    """LLVM's time grows much faster than a kernel's length. What two pieces share is computed twice."""
    piece, nodes = dict[int, Real](), set[int]()
    for place, formula in formulas.items():
        piece[place] = formula
        nodes.update(map(id, walk([formula])))
        if len(nodes) > _OPERATIONS_A_PIECE:
            yield piece
            piece, nodes = {}, set()
    if piece:
        yield piece
