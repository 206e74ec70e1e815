"""Worlds that one thread advances from outside, each from a time of its own, by one sample a call."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polhode.elements.control.sampled import clocked
from polhode.errors import ModelError, SolverError
from polhode.formulations.problem import Problem, StateLayout
from polhode.formulations.tree.problem import TreeProblem
from polhode.runtime.core import driver
from polhode.runtime.core.clocks import SERIES
from polhode.runtime.core.dynamics import WORLD
from polhode.runtime.core.exchange import REPORT, Exchange, exchange
from polhode.runtime.core.run import RunState
from polhode.runtime.worlds import loop
from polhode.runtime.worlds.addresses import word_of
from polhode.simulation.integrator import Facts, Integrator
from polhode.simulation.live import exchange_of, places_among_held
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin
from polhode.simulation.worlds.group import COUNTS, WorldGroup, follow_runs
from polhode.simulation.worlds.journal import Journal, Noted
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.saved import LaneMemory, SavedWorld
from polhode.symbolic.parameter import Parameter, by_name, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.trajectory.restart import Memory, Restart

_REACHED, _X1 = word_of(RunState, "reached"), word_of(RunState, "x1")
_NO_PLACES = np.zeros(0, np.uint32)


@dataclass
class Beginning:
    """For each of some worlds: where it starts, the `held` parameters' values in their order, and its noise."""

    starts: list[Restart | None]
    held: Array
    series: Array | None  # None for those that the starts have.

    def only(self, rows: Array) -> "Beginning":
        series = None if self.series is None else self.series[rows]
        return Beginning([self.starts[k] for k in rows.tolist()], self.held[rows], series)


class LiveGroup(WorldGroup):
    """Its `inputs` are read at an advance. Its `outputs` are those of the last sample, or NaN after a failure."""

    def __init__(
        self,
        worlds: Worlds,
        options: Options,
        inputs: list[Parameter],
        signals: tuple[Array, Array],
        halt: threading.Event,
        *,
        lanes: int,
        records: bool,
    ) -> None:
        """`signals` are the rows for the inputs and the outputs. Setting `halt` cuts an advance short."""
        super().__init__(worlds, options, lanes=lanes)
        base, count = worlds.base, len(worlds)
        (self.inputs, self.outputs), self._halt = signals, halt
        self._input_places = places_among_held(base, inputs)
        self._held = [*base.structure.held_parameters]
        self._held_places = places_among_held(base, self._held).astype(int)
        noises = [x._clock for x in clocked(base.elements) if x._is_random]
        self._series_places = (
            np.array([base.layout.place_of(x) for x in noises], int) + SERIES - base.layout.held
        )
        self._layout: StateLayout = self._tree.layout if self._tree else base.layout
        self._retraced: Problem | None = (
            None  # That of a world that is traced anew, which has a group to itself.
        )
        self._times, self._own = np.zeros((count, 1)), np.full((count, self._layout.a), np.nan)
        self._t_starts, self._numbers = np.zeros(count), {p: k for k, p in enumerate(base.parameters)}
        self._journal, self._noted = Journal(count, records=records), Noted()
        self._exchanges: dict[int, Exchange] = {}
        self._last_facts: dict[int, Facts] = {}  # Of those that have failed.
        self._starting, self._beginning = np.zeros(0, int), Beginning([], np.zeros(0), None)
        self._lanes_fit = self._lanes is not None
        self._lane_memory = self._lanes.integrators[0].memory() if self._lanes else {}
        self._lane_exchanges = [self._exchange_of(x) for x in self._lanes.integrators] if self._lanes else []
        record = self._record
        record.exchange, record.keeps = exchange.address, loop.IMPACTS if records else loop.FORCES
        record.times, record.samples = self._times, self._own
        record.inputs, record.outputs = signals
        record.lanes["shared_exchange"] = [x.address for x in self._lane_exchanges] or 0

    def _exchange_of(self, integrator: Integrator, world: int = 0) -> Exchange:
        return exchange_of(integrator, self._input_places, self.inputs[world], self.outputs[world])

    @property
    def t(self) -> Array:
        return self._rows["t"]

    def present_inputs(self) -> Array:
        return self._own[:, self._layout.held + self._input_places]

    def present_series(self) -> Array:
        """NaN for a world that has no sample."""
        return self._own[:, self._layout.held + self._series_places].max(axis=1, initial=0.0)

    def take_values(self, worlds: Worlds) -> None:
        """Worlds whose values have changed must be started again."""
        self.worlds = worlds
        with np.errstate(all="ignore"):
            if self._lanes or self._tree:
                self._problem.take_values(worlds)
            if self._lanes:
                self._record.targets, self._record.numbers = self._lanes.differences()
                self._lanes_fit = self._lanes.fit(worlds)

    def refuse(self, world: int, error: ModelError | SolverError) -> None:
        """End it, as it cannot start."""
        self._forget(np.array([world]))
        self._rows["status"][world], self.failures[world] = loop.FAILED, error

    def _forget(self, chosen: Array) -> None:
        self._clear(chosen)
        self._journal.forget(chosen)
        self._own[chosen] = self.outputs[chosen] = np.nan
        for world in self._exchanges.keys() & chosen.tolist() if self._exchanges else ():
            del self._exchanges[world]
            self._last_facts.pop(world, None)

    def start(self, chosen: Array, beginning: Beginning) -> None:
        """`chosen` rise."""
        rows, starts = self._rows, beginning.starts
        self._forget(chosen)
        rows["t"][chosen] = self._t_starts[chosen] = [x.x[TIME] if x else 0.0 for x in starts]
        rows["clock_error"][chosen] = 0.0
        self._beginning, self._starting = beginning, chosen
        is_fresh = np.ones(len(chosen), bool)
        memories: dict[int, Memory] = {}
        for k, start in enumerate(starts):
            if start is not None and start.memory is not None:
                if id(start) not in memories:
                    memories[id(start)] = self._memory_of(start)
                is_fresh[k] = not self._resumes(chosen.item(k), memories[id(start)], beginning, k)
        if self._lanes_fit and is_fresh.any():
            with np.errstate(all="ignore"), contextlib.suppress(ModelError):
                self._start_afresh(chosen[is_fresh], beginning.only(np.flatnonzero(is_fresh)))
        self._sample(chosen, 0.0, _NO_PLACES)

    def _start_afresh(self, chosen: Array, beginning: Beginning) -> None:
        starts, first = beginning.starts, self.worlds.base.layout.held
        x = self._problem.starts(starts[0] if all(x is starts[0] for x in starts) else starts, chosen)
        x[:, first + self._held_places] = beginning.held
        if beginning.series is not None:
            x[:, first + self._series_places] = beginning.series[:, None]
        self._start_on_lanes(chosen, x, follow_runs(starts))

    def _memory_of(self, start: Restart) -> Memory:
        """With "world" for the equations that it belongs to, and "alone" unless the lanes can take it."""
        assert start.memory is not None
        if isinstance(start.memory, LaneMemory):
            return start.memory.own
        memory = start.memory()
        if self._lanes is None or not memory:
            return memory
        memory.setdefault("world", memory["fingerprint"])
        if memory["world"].startswith(self._lane_memory["fingerprint"]) and not memory.get("alone"):
            is_alike = all(memory[key] == self._lane_memory[key] for key in ("method", "stepping"))
            memory["alone"] = not (is_alike and self._lanes.integrators[0].restore(memory["words"]))
        return memory

    def _key(self, world: int) -> str:
        """Equal for two worlds only if their equations and options are."""
        base = self.worlds.base.parameters
        own = ((p, values.item(world)) for p, values in self.worlds.values.items())
        changed = sorted(f" {self._numbers[p]}={x!r}" for p, x in own if p in base and x != base[p])
        return self._lane_memory.get("fingerprint", "") + "".join(changed)

    def _resumes(self, world: int, memory: Memory, beginning: Beginning, row: int) -> bool:
        """Whether it is to go on exactly where the memory was. If the lanes can take it, it is then due."""
        self._rows["clock_error"][world] = memory.get("clock_error", 0.0)
        if memory.get("world") != self._key(world) or memory["parameters"] != beginning.held[row].tolist():
            return False
        if self._lanes_fit and not memory.get("alone"):
            words, rows = self._states[world], self._rows
            words[: len(memory["words"])] = memory["words"].view(np.int64)
            if beginning.series is not None:
                self._held_in(words)[self._series_places] = beginning.series[row]
            rows["status"][world], rows["looked_time"][world] = loop.DUE, rows["t"][world]
            rows["audit_above"][world] = self._record.least_audit or np.inf
        return True

    def _begin(self, world: int, integrator: Integrator) -> None:
        row, system = int(np.searchsorted(self._starting, world)), integrator.problem.system
        start, series = self._beginning.starts[row], self._beginning.series
        held = dict(zip(self._held, self._beginning.held[row].tolist(), strict=True))
        changed = {
            name: held[p] for name, p in by_name({p: p for p in system.parameters}).items() if p in held
        }
        if self.worlds.retraced:
            self._retraced, self._layout = integrator.problem, integrator.problem.layout
            self._own = np.full((1, self._layout.a), np.nan)
        begin(integrator, replace(start or Restart(system.as_built, system.structure), changed=changed))
        if series is not None:
            integrator.run.state.x1[integrator.problem.layout.held + self._series_places] = series[row]

    def advance(self, dt: float, *, takes_inputs: bool) -> None:
        going = np.flatnonzero(self._rows["status"] == driver.FINISHED)
        self._rows["status"][going] = loop.DUE
        self._sample(going, dt, self._input_places if takes_inputs else _NO_PLACES)

    def _sample(self, chosen: Array, dt: float, places: Array) -> None:
        rows, record, failed = self._rows, self._record, len(self.failures)
        rows["sampled"], rows["takes_inputs"] = 0, 1
        record.dt, record.places, self._noted = dt, places, []
        self._run()
        if len(self.failures) > failed:
            ended = chosen[rows["status"][chosen] == loop.FAILED]
            self.outputs[ended], chosen = np.nan, chosen[rows["sampled"][chosen] > 0]
            ended = ended[~np.isnan(self._own[ended, TIME])]
            rows["t"][ended] = self._own[ended, TIME]
        if len(chosen):
            self._journal.write(chosen, self._own[chosen], self._noted)

    def _look_up(self, _: float = 0.0) -> None:
        """After a halt, each world takes its sample where it is."""
        if self._halt is None or not self._halt.is_set():
            return
        rows, self._record.dt = self._rows, 0.0
        is_under_way = (rows["takes_inputs"] == 0) & (rows["t"] > self._own[:, TIME])
        for world in np.flatnonzero(is_under_way & (rows["sampled"] == 0)).tolist():
            own = self._exchanges.get(world)
            reached = own.run.state.reached if own else self._states[world].view(float)[_REACHED]
            rows["t"][world] = self._times[world] = min(
                max(reached, self._own[world, TIME]), rows["t"][world]
            )
            rows["clock_error"][world] = 0.0

    def _finish(self, world: int, integrator: Integrator, status: int) -> None:
        row, dt, system = self._rows[world], self._record.dt, integrator.problem.system
        record = self._exchanges.get(world) or self._exchanges.setdefault(
            world, self._exchange_of(integrator, world)
        )
        if system.callbacks and row["takes_inputs"]:  # The run is as long as it has got.
            bounded = self._options.for_run(system, self._t_starts[world], row["t"] + dt).max_step
            if bounded is not None:
                integrator.bound_steps(bounded)
        integrator.open(self._times[world], self._own[world : world + 1])

        def look_up(_: float) -> None:
            record.run = integrator.run
            self._look_up()

        try:
            if row["takes_inputs"]:
                record.t, record.clock_error, record.dt = row["t"], row["clock_error"], dt
                record.places = self._record.places
                with integrator.calling_python():
                    status = exchange(record, 0)
                row["t"], row["clock_error"], row["takes_inputs"] = record.t, record.clock_error, 0
            integrator.go_on(row["t"], look_up, status)
            record.run, row["exchange"] = integrator.run, record.address
            with integrator.calling_python():
                exchange(record, REPORT)
        except (ModelError, SolverError):
            self._last_facts[world] = integrator.facts()
            raise
        finally:
            row["sampled"] |= integrator.sampled
            integrator.close()
            if (notes := integrator.take_notes()) is not None:
                self._note(notes.forces, np.full(len(notes.forces), world))
                self._note(notes.impacts, np.full(len(notes.impacts), len(self.worlds) + world))

    def _note(self, notes: Array, owners: Array) -> None:
        self._noted.append((notes, owners))

    def saved(self) -> list[SavedWorld | ModelError | SolverError]:
        """For a world that could not start, why."""
        worlds, journal, rows, x = self.worlds, self._journal.copy(), self._rows.copy(), self._last_samples()
        structure = (self._retraced.system if self._retraced else worlds.base).structure
        tree = self._retraced.tree if isinstance(self._retraced, TreeProblem) else self._tree
        usual = self._lanes.integrators[0].facts() if self._lanes else {}
        found: list[SavedWorld | ModelError | SolverError] = []
        for world, values in enumerate(self._own[:, self._layout.held + self._held_places].tolist()):
            if np.isnan(self._own[world, TIME]):
                found.append(self.failures[world])
                continue
            own = self._integrators.get(world)
            facts = partial(_facts, own.facts() if own else self._last_facts.get(world, usual), rows[world])
            restart = Restart(x[world], structure, dict if world in self.failures else self._memory(world))
            held = dict(zip(self._held, values, strict=True))
            found.append(
                SavedWorld(worlds, world, tree, journal, restart, held, facts, self.failures.get(world))
            )
        return found

    def _last_samples(self) -> Array:
        """In the system's layout."""
        x = self._own.copy()
        if isinstance(self._retraced, TreeProblem):
            self._retraced.expand(self._own, x := np.empty((1, self._retraced.system.layout.a)))
        elif self._tree is not None:
            x[:, WORLD] = np.arange(len(x))
            x = self._problem.expanded_from(self._tree, x)
            x[:, WORLD] = 0.0
        return x

    def _memory(self, world: int) -> Callable[[], Memory]:
        own: Memory = {"world": self._key(world), "clock_error": self._rows["clock_error"].item(world)}
        if integrator := self._integrators.get(world):
            return (integrator.memory() | own | {"alone": True}).copy
        words = self._states[world, : self._used_words(self._states[world])].copy()
        own |= {name: self._lane_memory[name] for name in ("method", "stepping", "touches", "points")} | {
            "words": words.view(np.uint64),
            "parameters": self._held_in(words)[self._held_places].tolist(),
        }
        return LaneMemory(own, partial(self._memory_alone, self.worlds, world, words))

    def _held_in(self, words: Array) -> Array:
        return words[words[_X1] // 8 + self._layout.held :].view(float)

    def _memory_alone(self, worlds: Worlds, world: int, words: Array) -> Memory:
        with overriding(worlds.parameters(world)):
            integrator = self._new_integrator(worlds.system(world))
        integrator.take_over(words, None, None)
        return integrator.memory()


def _facts(general: Facts, row: np.void) -> Facts:
    counts = {name: row[name].item() for name in (*COUNTS, "coarse_steps", "unconverged")}
    return general | counts | {"overlap": row["deepest"].item()}
