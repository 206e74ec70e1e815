"""Worlds that one thread advances together, in the compiled loop, for as long as each of them can do without Python.

A world that needs more than an audit gets an `Integrator` of its own, which goes on from where the world is.
"""

import contextlib
import mmap
import threading
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polhode.errors import ModelError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.topology import NoTreeError
from polhode.runtime.collision.geometry import Point
from polhode.runtime.constraints.scene import ContactState, Note
from polhode.runtime.core import driver
from polhode.runtime.core.dynamics import PROJECT, WORLD
from polhode.runtime.core.record import lazy_zeros
from polhode.runtime.worlds import loop
from polhode.runtime.worlds.addresses import word_of
from polhode.runtime.worlds.stages import Stages
from polhode.simulation.choice import integrator_for, tree_integrator
from polhode.simulation.collapse import MOST_STEPS, TINY
from polhode.simulation.divergence import STILL, Audit, DivergedError, Lines
from polhode.simulation.integrator import Integrator
from polhode.simulation.meshes import has_mesh
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin
from polhode.simulation.touching import TOUCHING
from polhode.simulation.worlds.lanes import Lanes, lanes_for
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.problem import WorldsProblem
from polhode.simulation.worlds.sharing import tree_for_all
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.trajectory.restart import Restart

STATS = np.dtype(
    [
        *((name, "U10") for name in ("method", "formulation")),
        *((name, int) for name in ("lanes", "steps", "rejections", "events", "evaluations")),
        ("stopped", bool),
    ]
)
_COUNTS = ("steps", "rejections", "events", "evaluations")
_PAUSE_EVERY = 0.05  # Seconds between returns to Python, for Ctrl-C.
_FIRST_STEPS = 1000  # Before the first of them.
# Of the smaller shape, and half of what a single run refuses at its start. A world with more is left to that check.
_MOST_OVERLAP, _MOST_PRESSED = 0.5 * TOUCHING, 0.1
_CACHE_LINE = 8  # In words.


@dataclass
class Samples:
    """By world and time, `states` in the system's layout, of which each world has the first `counts`.

    The last of a world that stopped or failed is where it did. Each of the contacts' `forces` has its place in
    `places`, which is its world times the number of times, plus the number of its time. They rise.
    """

    states: Array
    counts: Array
    forces: Array
    places: Array


class WorldGroup:
    """One thread uses it at a time. The worlds' values must have no `faults`."""

    def __init__(
        self, worlds: Worlds, options: Options, *, stops: bool = False, lanes: int = 1, once: bool = False
    ) -> None:
        """Worlds that are advanced only `once` keep no more than they need meanwhile."""
        self.worlds, self._options, self._stops = worlds, options, stops
        self._once = once
        self._take_turns = not once or bool(options.step)  # Under a fixed step they wait for audits together.
        self.failures: dict[int, ModelError | SolverError] = {}
        self._tree = tree_for_all(worlds, options)
        self._lanes: Lanes | None = None
        if not worlds.retraced and (self._tree or not has_mesh(worlds.base)):
            with np.errstate(all="ignore"):
                self._share(lanes)
        self._rows = loop.World.table(len(worlds))
        self._rows["status"] = loop.FAILED
        self._starts: list[Restart | None] = [None] * len(worlds)
        self._integrators: dict[int, Integrator] = {}
        self._audits: dict[int, Audit] = {}
        self._stats = np.zeros(len(worlds), STATS)
        self._steps_a_call = _FIRST_STEPS

    def _share(self, lanes: int) -> None:
        """What stands in the way of all worlds is met, and reported, by each alone."""
        try:
            self._lanes = lanes_for(self._problem, self._tree, self._options, lanes, stops=self._stops)
        except NoTreeError:
            self._tree = None
        except ModelError:
            self._lanes = None

    @cached_property
    def _problem(self) -> WorldsProblem:
        return WorldsProblem(self.worlds)

    @cached_property
    def _width(self) -> int:
        """Of a sample in the system's layout."""
        return (self.worlds.system(0) if self.worlds.retraced else self.worlds.base).layout.a

    @cached_property
    def _record(self) -> loop.Group:
        lanes, count = self._lanes, len(self.worlds)
        runs = [integrator.run.address for integrator in lanes.integrators] if lanes else [0]
        record = loop.Group(
            driver=driver.advance.address,
            stages=lanes.stages if lanes else Stages(),
            lanes=loop.Lane.table(len(runs), shared_run=runs, world=loop.FREE),
            lane_count=len(runs),
            worlds=self._rows,
            world_count=count,
            x=np.zeros((count, self._tree.layout.a if self._tree else self._width)),
            forces=Note.table(0),
            force_worlds=np.zeros(0, np.uint32),
            least_audit=STILL / self._options.step if self._options.step else 0.0,
            most_pressed=_MOST_PRESSED,
            most_steps=MOST_STEPS,
            tiny=TINY,
        )
        if lanes:
            first = lanes.integrators[0]
            record.targets, record.numbers = lanes.targets, lanes.numbers
            record.fresh = first.run.state.words[None, : self._used_words(first.run.state.words)].copy()
            if self._take_turns:
                self._rows["state"] = self._states.ctypes.data + self._states.strides[0] * np.arange(count)
            _make_room_for_forces(record, first)
        return record

    @cached_property
    def _states(self) -> Array:
        """A row of words for each world. Most is room for points of contact, which takes no memory until it is used."""
        assert self._lanes
        words = -(-len(self._lanes.integrators[0].run.state.words) // _CACHE_LINE) * _CACHE_LINE
        memory = mmap.mmap(-1, 8 * words * len(self.worlds), access=mmap.ACCESS_COPY)
        if self._lanes.integrators[0].contacts:
            with contextlib.suppress(AttributeError, OSError):
                memory.madvise(mmap.MADV_NOHUGEPAGE)
        return np.frombuffer(memory, np.int64).reshape(len(self.worlds), words)

    def _used_words(self, words: Array) -> int:
        assert self._lanes
        first = self._lanes.integrators[0]
        if first.contacts is None:
            return len(first.run.state.words)
        unused = first.contacts.scene.room - words.item(word_of(ContactState, "point_count"))
        return len(first.run.state.words) - unused * Point.dtype.itemsize // 8

    def start(self, starts: Restart | list[Restart] | None, chosen: Array | None = None) -> None:
        """Let the `chosen` worlds, by default all, begin afresh at the next `advance`: as built, or at these states."""
        chosen = np.arange(len(self.worlds)) if chosen is None else chosen
        numbers, rows = chosen.tolist(), self._rows
        each = starts if isinstance(starts, list) else [starts] * len(numbers)
        for world, start in zip(numbers, each, strict=True):
            self._starts[world] = start
        for known in (self.failures, self._integrators, self._audits):
            for world in known.keys() & numbers if known else ():
                del known[world]
        for name in ("run", "on_lanes", "looked_steps", *_COUNTS):
            rows[name][chosen] = 0
        rows["status"][chosen], self._stats[chosen] = loop.ALONE, np.zeros((), STATS)
        if self._lanes is None:
            return
        with np.errstate(all="ignore"), contextlib.suppress(ModelError):
            x = self._problem.starts(starts, chosen)
            is_plain = self._problem.are_closed(x)
            if self._tree is not None and self._tree.is_bound:
                is_plain &= self._problem.served(PROJECT, x)
            self._record.x[chosen] = self._problem.reduced_to(self._tree, x)
            self._record.x[chosen, WORLD] = 0.0
            after_a_run = [start is not None and start.memory is not None for start in each]
            rows["most_overlap"][chosen] = np.where(after_a_run, _MOST_PRESSED, _MOST_OVERLAP)
            rows["status"][chosen[is_plain]], first = loop.NEW, self._lanes.integrators[0]
            self._stats["method"][chosen[is_plain]] = first.method.name
            self._stats["formulation"][chosen[is_plain]] = first.problem.name

    def advance(self, times: Array, halt: threading.Event | None = None) -> Samples:
        """Take each world through these times. One that stops or fails stays where it is, until it is started again.

        Setting `halt` raises `KeyboardInterrupt`.
        """
        rows, count = self._rows, len(self.worlds)
        status = rows["status"]
        status[status == driver.FINISHED], rows["sampled"] = loop.DUE, 0
        call = _Call(times, np.empty((count, len(times), self._width)), np.zeros(count, int), halt)
        own = None
        if self._lanes or rows["run"].any():
            own = np.empty((count, len(times), self._tree.layout.a)) if self._tree else call.states
            self._record.times, self._record.samples = times, own.reshape(count, -1)
            self._through_the_loop(call)
            while self._audit(call):
                self._through_the_loop(call)
        for world in np.flatnonzero((status == loop.ALONE) | (status == loop.DUE)).tolist():
            self._attend(call, world)
        if own is not None and self._tree is not None:
            own[:, :, WORLD] = np.arange(count)[:, None]
            if (rows["sampled"] == len(times)).all():
                flat = self._problem.expanded_from(self._tree, own.reshape(count * len(times), -1))
                call.states = flat.reshape(call.states.shape)
            else:
                taken = np.arange(len(times)) < rows["sampled"][:, None]
                call.states[taken] = self._problem.expanded_from(self._tree, own[taken])
        return call.samples(rows["sampled"])

    def _through_the_loop(self, call: "_Call") -> None:
        record, status = self._record, driver.PAUSED
        record.next_world = 0
        while status == driver.PAUSED:
            call.look_up()
            began, is_timed = time.perf_counter(), True
            status = loop.advance(record, self._steps_a_call)
            pace = _PAUSE_EVERY / (time.perf_counter() - began + 1e-9)
            if noted := record.force_count:
                forces = record.forces[:noted].view(np.int64).copy().view(Note.dtype)  # Faster than by field.
                call.note(forces, record.force_worlds[:noted], forces["time"].astype(int))
                record.force_count, is_timed = 0, noted < loop.LOG_ROOM
            for lane in np.flatnonzero(record.lanes["waits"]).tolist():
                world, is_timed = record.lanes["world"].item(lane), False
                record.lanes["waits"][lane], record.lanes["world"][lane] = 0, loop.FREE
                self._attend(call, world, self._lanes.integrators[lane] if self._lanes else None)
            if status == driver.PAUSED and is_timed:
                self._steps_a_call = max(1, int(self._steps_a_call * min(pace, 4.0)))

    def _audit(self, call: "_Call") -> bool:
        """The ledgers of all the worlds that wait for that. False if none does."""
        rows = self._rows
        if not len(due := np.flatnonzero(rows["status"] == driver.FASTER)):
            return False
        x, problem, step = self._record.x[due], self._problem, self._options.step or 0.0
        x[:, WORLD] = due
        x = x if self._tree is None else problem.expanded_from(self._tree, x)
        x[:, WORLD] = due
        energies = problem.vector("total_energies", x)
        energies[:, 0] += rows["stored"][due]
        booked = x[:, problem.layout.ledger :].reshape(
            len(due), (problem.layout.a - problem.layout.ledger) // 2, 2
        )
        ledgers = map(Lines._make, np.hstack([energies, booked.sum(axis=1)]).tolist())
        growths, diverged = np.ones(len(due)), []
        for k, (world, lines, t) in enumerate(zip(due.tolist(), ledgers, x[:, TIME].tolist(), strict=True)):
            if (audit := self._audits.get(world)) is None:
                self._audits[world] = Audit(problem, x[k], lines)
                continue
            try:
                growths[k] = audit.next_growth(lines, t, step, 0.0)
            except DivergedError:
                diverged.append(world)
        for world in diverged:
            self._attend(call, world)
        rows["audit_above"][due[growths > 1]] = (growths * rows["top_rate"][due])[growths > 1]
        rows["status"][rows["status"] == driver.FASTER] = loop.DUE
        return True

    def _new_integrator(self, world: int) -> Integrator:
        system = self.worlds.system(world)
        if self._tree is None:
            return integrator_for(system, self._options, stops=self._stops)
        _ = AbsoluteProblem(system).conditioning  # Refuses a motion that has no inertia.
        return tree_integrator(TreeProblem(system, self._tree), self._options, stops=self._stops)

    def _attend(self, call: "_Call", world: int, lane: Integrator | None = None) -> None:
        """Let the world's own integrator do what its status asks for, and take it through the rest of the times."""
        call.look_up()
        row, integrator = self._rows[world], self._integrators.pop(world, None)
        status, done, is_new = int(row["status"]), int(row["sampled"]), integrator is None
        row["status"], row["run"], row["on_lanes"] = loop.FAILED, 0, 0
        try:
            with overriding(self.worlds.parameters(world)):
                integrator = integrator or self._new_integrator(world)
                if status == loop.ALONE:
                    self._begin(call, world, integrator)
                elif is_new:
                    words = self._states[world] if self._take_turns or not lane else lane.run.state.words
                    integrator.take_over(
                        words[: self._used_words(words)], self._audits.pop(world, None), lane
                    )
                    integrator.run.work.audit_above = row["audit_above"]
                for name in _COUNTS if status != loop.ALONE else ():
                    setattr(integrator.run.work, name, row[name])
                call.sample(world, done, integrator, driver.PAUSED if status < 0 else status)
            row["status"] = driver.STOPPED if integrator.stopped else driver.FINISHED
        except (ModelError, SolverError) as error:
            self.failures[world] = error
        if integrator is None:
            return
        work = integrator.run.work
        for name in (*_COUNTS, "audit_above"):
            row[name] = getattr(work, name)
        row["looked_steps"], row["looked_time"] = work.steps, integrator.run.state.reached
        self._stats[["method", "formulation"]][world] = integrator.method.name, integrator.problem.name
        if not self._once and row["status"] == driver.FINISHED:
            self._integrators[world] = integrator
            if not self.worlds.retraced:  # Only an integrator may call Python's functions.
                row["run"] = integrator.run.address
                _make_room_for_forces(self._record, integrator)

    def _begin(self, call: "_Call", world: int, integrator: Integrator) -> None:
        try:
            begin(integrator, self._starts[world])
        except SolverError:
            call.states[world, 0], call.more[world] = integrator.reached()[: self._width], 1
            raise

    @property
    def stats(self) -> Array:
        """A row of `STATS` for each world."""
        stats, rows = self._stats.copy(), self._rows
        for name in _COUNTS:
            stats[name] = rows[name]
        lanes = len(self._lanes.integrators) if self._lanes else 1
        stats["lanes"] = np.where(rows["on_lanes"], lanes, 1)
        stats["stopped"] = rows["status"] == driver.STOPPED
        return stats


def _make_room_for_forces(record: loop.Group, integrator: Integrator) -> None:
    """Each lane may add a whole log to those that make the loop pause, and so may a world as it takes a lane."""
    if integrator.contacts is None:
        return
    room = loop.LOG_ROOM + (record.lane_count + 1) * len(integrator.contacts.scene.forces)
    if room > len(record.forces):
        record.forces, record.force_worlds = Note.table(room), lazy_zeros(room, np.dtype(np.uint32))


class _Call:
    """What one `advance` collects. `more` counts each world's samples after those that the loop took."""

    def __init__(self, times: Array, states: Array, more: Array, halt: threading.Event | None) -> None:
        self.times, self.states, self.more, self._halt = times, states, more, halt
        self._forces: list[Array] = []
        self._places: list[Array] = []

    def look_up(self, _: float = 0.0) -> None:
        if self._halt is not None and self._halt.is_set():
            raise KeyboardInterrupt

    def note(self, forces: Array, worlds: Array | int, samples: Array) -> None:
        self._forces.append(forces)
        self._places.append(np.int64(len(self.times)) * worlds + samples)

    def sample(self, world: int, done: int, integrator: Integrator, status: int) -> None:
        try:
            integrator.sample(self.times[done:], self.states[world, done:], self.look_up, status=status)
        finally:
            self.more[world] = integrator.sampled
            if (notes := integrator.take_notes()) is not None:
                self.note(notes.forces, world, done + notes.sample)

    def samples(self, counts: Array) -> Samples:
        if not self._forces:
            return Samples(self.states, counts + self.more, Note.table(0), np.zeros(0, int))
        forces = np.concatenate(self._forces) if len(self._forces) > 1 else self._forces[0]
        places = np.concatenate(self._places)
        if (np.diff(places) < 0).any():
            order = np.argsort(places, kind="stable")
            forces, places = forces[order], places[order]
        return Samples(self.states, counts + self.more, forces, places)
