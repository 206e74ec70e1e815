"""Worlds that one thread advances together, in the compiled loop, for as long as each of them can do without Python.

A world that needs more than an audit gets an `Integrator` of its own, which goes on from where the world is.
"""

import contextlib
import mmap
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from polhode.errors import ModelError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.topology import NoTreeError
from polhode.runtime.collision.point import Point
from polhode.runtime.constraints.scene import ContactState, Note
from polhode.runtime.core import driver
from polhode.runtime.core.audit import STILL
from polhode.runtime.core.dynamics import PROJECT, WORLD
from polhode.runtime.core.record import lazy_zeros
from polhode.runtime.worlds import loop
from polhode.runtime.worlds.addresses import word_of
from polhode.runtime.worlds.stages import Stages
from polhode.simulation.choice import integrator_for, tree_integrator
from polhode.simulation.collapse import MOST_STEPS, TINY
from polhode.simulation.divergence import Audit, DivergedError, Lines
from polhode.simulation.integrator import Integrator
from polhode.simulation.meshes import has_mesh
from polhode.simulation.options import Options
from polhode.simulation.touching import TOUCHING
from polhode.simulation.worlds.lanes import Lanes, lanes_for
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.problem import WorldsProblem
from polhode.simulation.worlds.sharing import tree_for_all
from polhode.simulation.worlds.stats import STATS
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.restart import Restart

COUNTS = ("steps", "rejections", "events", "evaluations", "factorizations")
_OF_THE_SCENE = ("coarse_steps", "unconverged", "deepest")
_PAUSE_EVERY = 0.05  # Seconds between returns to Python, for Ctrl-C.
_FIRST_STEPS = 1000  # Before the first of them.
# Of the smaller shape, and half of what a single run refuses at its start. A world with more is left to that check.
_MOST_OVERLAP, _MOST_PRESSED = 0.5 * TOUCHING, 0.1
_CACHE_LINE = 8  # In words.


class WorldGroup(ABC):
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
        self._halt: threading.Event | None = None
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
            keeps=loop.FORCES,
            least_audit=STILL / self._options.step if self._options.step else 0.0,
            most_pressed=_MOST_PRESSED,
            most_steps=MOST_STEPS,
            tiny=TINY,
        )
        if lanes:
            first = lanes.integrators[0]
            record.targets, record.numbers = lanes.differences()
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

    def _clear(self, chosen: Array) -> None:
        numbers, rows = chosen.tolist(), self._rows
        for known in (self.failures, self._integrators, self._audits):
            for world in known.keys() & numbers if known else ():
                del known[world]
        for name in ("run", "on_lanes", "looked_steps", *COUNTS, *_OF_THE_SCENE):
            rows[name][chosen] = 0
        rows["status"][chosen], self._stats[chosen] = loop.ALONE, np.zeros((), STATS)

    def _start_on_lanes(self, chosen: Array, x: Array, after_a_run: Array) -> None:
        """Those whose whole states x need nothing but the loop."""
        assert self._lanes
        rows, is_plain = self._rows, self._problem.are_closed(x)
        if self._tree is not None and self._tree.is_bound:
            is_plain &= self._problem.served(PROJECT, x)
        self._record.x[chosen] = self._problem.reduced_to(self._tree, x)
        self._record.x[chosen, WORLD] = 0.0
        rows["most_overlap"][chosen] = np.where(after_a_run, _MOST_PRESSED, _MOST_OVERLAP)
        rows["status"][chosen[is_plain]], first = loop.NEW, self._lanes.integrators[0]
        self._stats["method"][chosen[is_plain]] = first.method.name
        self._stats["formulation"][chosen[is_plain]] = first.problem.name

    @abstractmethod
    def _begin(self, world: int, integrator: Integrator) -> None:
        """Start a world's own integrator."""

    @abstractmethod
    def _finish(self, world: int, integrator: Integrator, status: int) -> None:
        """Let a world's own integrator take its remaining samples. `status` is what the driver last gave."""

    @abstractmethod
    def _note(self, notes: Array, owners: Array) -> None:
        """Keep these notes of the loop's contacts."""

    def _look_up(self, _: float = 0.0) -> None:
        if self._halt is not None and self._halt.is_set():
            raise KeyboardInterrupt

    def _run(self) -> None:
        """Until no world is due."""
        status = self._rows["status"]
        if self._lanes or self._rows["run"].any():
            self._through_the_loop()
            while self._audit():
                self._through_the_loop()
        for world in np.flatnonzero((status == loop.ALONE) | (status == loop.DUE)).tolist():
            self._attend(world)

    def _through_the_loop(self) -> None:
        record, status = self._record, driver.PAUSED
        record.next_world = 0
        while status == driver.PAUSED:
            self._look_up()
            began, is_timed = time.perf_counter(), True
            status = loop.advance(record, self._steps_a_call)
            pace = _PAUSE_EVERY / (time.perf_counter() - began + 1e-9)
            if noted := record.force_count:
                forces = record.forces[:noted].view(np.int64).copy().view(Note.dtype)  # Faster than by field.
                self._note(forces, record.force_worlds[:noted].astype(int))
                record.force_count, is_timed = 0, noted < loop.LOG_ROOM
            for lane in np.flatnonzero(record.lanes["waits"]).tolist():
                world, is_timed = record.lanes["world"].item(lane), False
                record.lanes["waits"][lane], record.lanes["world"][lane] = 0, loop.FREE
                self._attend(world, self._lanes.integrators[lane] if self._lanes else None)
            if status == driver.PAUSED and is_timed:
                self._steps_a_call = max(1, int(self._steps_a_call * min(pace, 4.0)))

    def _audit(self) -> bool:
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
            self._attend(world)
        rows["audit_above"][due[growths > 1]] = (growths * rows["top_rate"][due])[growths > 1]
        rows["status"][rows["status"] == driver.FASTER] = loop.DUE
        return True

    def _new_integrator(self, system: System) -> Integrator:
        if self._tree is None:
            return integrator_for(system, self._options, stops=self._stops)
        _ = AbsoluteProblem(system).conditioning  # Refuses a motion that has no inertia.
        return tree_integrator(TreeProblem(system, self._tree), self._options, stops=self._stops)

    def _attend(self, world: int, lane: Integrator | None = None) -> None:
        """Let the world's own integrator do what its status asks for, and take it through the rest of the times."""
        self._look_up()
        row, integrator = self._rows[world], self._integrators.pop(world, None)
        status, is_new = int(row["status"]), integrator is None
        row["status"], row["run"], row["on_lanes"] = loop.FAILED, 0, 0
        try:
            with overriding(self.worlds.parameters(world)):
                integrator = integrator or self._new_integrator(self.worlds.system(world))
                if status == loop.ALONE:
                    self._begin(world, integrator)
                elif is_new:
                    words = self._states[world] if self._take_turns or not lane else lane.run.state.words
                    integrator.take_over(
                        words[: self._used_words(words)], self._audits.pop(world, None), lane
                    )
                    integrator.run.work.audit_above = row["audit_above"]
                    if integrator.contacts:
                        for name in _OF_THE_SCENE:
                            setattr(integrator.contacts.scene, name, row[name])
                for name in COUNTS if status != loop.ALONE else ():
                    setattr(integrator.run.work, name, row[name])
                self._finish(world, integrator, driver.PAUSED if status < 0 else status)
            row["status"] = driver.STOPPED if integrator.stopped else driver.FINISHED
        except (ModelError, SolverError) as error:
            self.failures[world] = error
        if integrator is None:
            return
        work = integrator.run.work
        for name in (*COUNTS, "audit_above"):
            row[name] = getattr(work, name)
        if integrator.contacts:
            for name in _OF_THE_SCENE:
                row[name] = getattr(integrator.contacts.scene, name)
        row["looked_steps"], row["looked_time"] = work.steps, integrator.run.state.reached
        self._stats[["method", "formulation"]][world] = integrator.method.name, integrator.problem.name
        if not self._once and row["status"] == driver.FINISHED:
            self._integrators[world] = integrator
            if not (
                self.worlds.retraced or integrator.calls_python
            ):  # Only an integrator may call Python's functions.
                row["run"] = integrator.run.address
                _make_room_for_forces(self._record, integrator)

    @property
    def stats(self) -> Array:
        """A row of `STATS` for each world."""
        stats, rows = self._stats.copy(), self._rows
        for name in {*COUNTS} & {*(STATS.names or ())}:
            stats[name] = rows[name]
        lanes = len(self._lanes.integrators) if self._lanes else 1
        stats["lanes"] = np.where(rows["on_lanes"], lanes, 1)
        stats["stopped"] = rows["status"] == driver.STOPPED
        return stats


def follow_runs(starts: Sequence[Restart | None]) -> Array:
    """For each start, whether a run led to it. It may then overlap as much as a run does."""
    return np.array([start is not None and start.memory is not None for start in starts])


def _make_room_for_forces(record: loop.Group, integrator: Integrator) -> None:
    """Each lane may add a whole log to those that make the loop pause, and so may a world as it takes a lane."""
    if integrator.contacts is None:
        return
    scene = integrator.contacts.scene
    room = loop.LOG_ROOM + (record.lane_count + 1) * (len(scene.forces) + len(scene.impacts))
    if room > len(record.forces):
        record.forces, record.force_worlds = Note.table(room), lazy_zeros(room, np.dtype(np.uint32))
