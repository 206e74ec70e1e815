"""A run that hands over its samples as it goes, with all that it needs to go on from each such point."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polhode.compiler import clock
from polhode.errors import Interrupted, SolverError
from polhode.formulations.contact.notes import Notes
from polhode.simulation.choice import integrator_for
from polhode.simulation.integrator import Report
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.bulk import Bulk, stretch_length
from polhode.trajectory.computed import Computed
from polhode.trajectory.restart import Restart

_EVERY = 2.0  # Seconds between instalments, at least.
_RUN_TO_WRITE = 10.0  # Unless a stretch is full, so much more time goes into running than into writing.


@dataclass
class Tail:
    """The samples of the stretch that is not yet full.

    A stretch is always worked out as a whole, so that no rounding depends on where the run was broken.
    """

    before: int  # The number of samples in earlier stretches.
    first: Array  # The run's first sample, or nothing yet.
    samples: Array
    notes: Notes | None = None  # Its impacts are those not yet handed over.
    stats: dict[str, Any] = field(default_factory=dict)


@dataclass
class Instalment:
    """`history` takes the place of all but the first `before` samples. Its impacts are new ones.

    It may end in a sample between the output times, which the next instalment drops.
    """

    before: int
    history: Bulk | None
    final: Computed
    restart: Restart
    stats: dict[str, Any]
    tail: Tail | None  # None once the run has ended.
    failure: SolverError | None


class Stream:
    def __init__(self, system: System, options: Options, times: Array, t_end: float, *, stops: bool) -> None:
        self._system, self._times, self._t_end = system, times, t_end
        self._count = len(times) + (times[-1] < t_end)  # `final` is at t_end in any case.
        self._integrator = integrator_for(system, replace(options, horizon=t_end), stops=stops)
        self._tail = Tail(0, np.zeros(0), np.zeros((0, system.layout.a)))
        self._last: tuple[Array, Notes | None] | None = None
        self._earlier: dict[str, Any] = {}  # The statistics of the run that this one resumes.
        self._failure: SolverError | None = None
        self._wall_time, self._forgotten, self._due = 0.0, False, 0.0
        self._presses: list[bool] = []  # Of Ctrl-C.

    def begin(self, start: Restart | None) -> None:
        try:
            begin(self._integrator, start)
        except SolverError as error:
            self._failure = error

    def resume(self, tail: Tail, restart: Restart) -> bool:
        """False if the memory is another build's."""
        memory = restart.memory() if restart.memory else None
        self._tail, self._earlier, self._last = tail, tail.stats, (restart.x, None)
        return memory is not None and self._integrator.resume(memory, memory.get("reached", 0.0))

    def run(self, take: Callable[[Instalment], None], report: Report | None) -> bool:
        """True if the run has ended, and False after Ctrl-C."""
        costs = [0.0]
        with self._counting_presses():
            while True:
                # One slow write may have been a compilation.
                self._due = time.perf_counter() + max(_EVERY, _RUN_TO_WRITE * min(costs[-2:]))
                instalment = self._next(report)
                began = time.perf_counter()
                take(instalment)
                costs = [costs[-1], time.perf_counter() - began]
                if instalment.tail is None or self._presses:
                    return instalment.tail is None
                self._tell(report, instalment.restart.x[TIME])
                if self._presses:
                    return False

    def _tell(self, report: Report | None, t: float) -> None:
        try:
            if report is not None:
                report(t)
        except KeyboardInterrupt:
            self._presses.append(True)

    @contextmanager
    def _counting_presses(self) -> Iterator[None]:
        """The first Ctrl-C waits until the run can be saved. The second does not."""

        def press(*_: Any) -> None:
            self._presses.append(True)
            if len(self._presses) > 1:
                raise KeyboardInterrupt

        in_main = threading.current_thread() is threading.main_thread()
        if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, press)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _sample(self, times: Array, report: Report | None) -> Array:
        """At some of these times, and perhaps where the run then was."""
        samples, paused = np.empty((len(times), self._system.layout.a)), []

        def watch(t: float) -> None:
            self._tell(report, t)
            if self._presses or time.perf_counter() > self._due:
                paused.append(True)
                raise KeyboardInterrupt

        began = clock.now()
        try:
            self._integrator.sample(times, samples, watch)
        except SolverError as error:
            self._failure = error
        except Interrupted:
            if not paused:  # It came at any point, so the integrator's memory may be half updated.
                raise
        self._wall_time += clock.now() - began
        return samples[: self._integrator.sampled]

    def _fresh_notes(self, count: int) -> Notes | None:
        """Of the last `count` samples, and all impacts since the last call. The integrator then forgets them."""
        kept = int(self._forgotten)  # It keeps the last sample's forces, as number 0.
        notes = self._integrator.notes(np.full(kept + count, np.inf)) if count else None
        if count:
            self._integrator.forget(np.inf)
            self._forgotten = True
        return notes and replace(notes.between(kept, kept + count), impacts=notes.impacts)

    def _next(self, report: Report | None) -> Instalment:
        system, tail, integrator = self._system, self._tail, self._integrator
        held, full = len(tail.samples), stretch_length(system)
        done, end = tail.before + held, min(tail.before + full, self._count)
        wanted = np.append(self._times[done:end], self._t_end)[: end - done]
        fresh = tail.samples[:0] if self._failure else self._sample(wanted, report)
        notes = self._fresh_notes(len(fresh))
        if len(fresh):
            self._last = fresh[-1].copy(), notes and notes.between(len(fresh) - 1, len(fresh)).until(-np.inf)
        elif self._last is None:
            fresh = integrator.reached()[None, : system.layout.a].copy()
            self._last = fresh[0], None
        on_time = len(fresh) - (len(fresh) > 0 and fresh[-1, TIME] != wanted[len(fresh) - 1])
        if done + on_time and len(fresh) > on_time and fresh[-1, TIME] <= self._times[done + on_time - 1]:
            fresh = fresh[:-1]  # The run has not moved since the last output time.
        if notes is not None:
            notes.sample = notes.sample + held
        parts = [part for part in (tail.notes, notes) if part is not None]
        notes = Notes.joined(parts) if parts else None

        samples = np.concatenate([tail.samples, fresh])
        shown = samples[: len(self._times) - tail.before]
        first = tail.first if len(tail.first) else shown[0].copy()
        t = shown[-1, TIME] if len(shown) else -np.inf
        history = (
            Bulk(system, shown, notes and notes.first(len(shown)).until(t), first) if len(shown) else None
        )

        dropped = full if held + on_time == full else 0
        later = notes and replace(
            notes.between(dropped, held + on_time), impacts=notes.impacts[notes.impacts["time"] > t]
        )
        stats, first = self._stats(), first if done + on_time else tail.first
        self._tail = Tail(
            tail.before + dropped, first, samples[dropped : held + on_time].copy(), later, stats
        )
        ended = self._failure is not None or integrator.stopped or done + on_time == self._count
        x, last_notes = self._last
        restart = Restart.of(system, x, None if self._failure else integrator.memory)
        final = Computed(system, x[None], last_notes)
        return Instalment(
            tail.before, history, final, restart, stats, None if ended else self._tail, self._failure
        )

    def _stats(self) -> dict[str, Any]:
        earlier, counts = self._earlier, self._integrator.counts() | {"wall_time": self._wall_time}
        stats = (
            earlier
            | self._integrator.facts()
            | {name: x + earlier.get(name, 0) for name, x in counts.items()}
        )
        stats["overlap"] = max(stats.get("overlap", 0.0), earlier.get("overlap", 0.0))
        if stats["method"] == earlier.get("method"):  # Only the earlier run saw why.
            stats["reason"] = earlier["reason"]
        return stats
