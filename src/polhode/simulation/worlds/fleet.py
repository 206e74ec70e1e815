"""Many live worlds, in a group for each thread."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from polhode.errors import Interrupted, ModelError, SolverError
from polhode.simulation.live import output_count
from polhode.simulation.options import Options
from polhode.simulation.threads import on_threads
from polhode.simulation.worlds.live_group import Beginning, LiveGroup
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.saved import SavedWorld
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array

Failure = ModelError | SolverError

_WORTH_THREADS = 4e-4  # Seconds of work. Waking a thread and waiting for it takes a good part of that.


class Fleet:
    """No world has started at first. The `worlds` have only the values that the state does not hold."""

    def __init__(
        self,
        worlds: Worlds,
        options: Options,
        inputs: list[Parameter],
        *,
        threads: int,
        lanes: int,
        records: bool,
    ) -> None:
        count, base = len(worlds), worlds.base
        size = output_count(base)
        self.inputs, self.outputs = np.zeros((count, len(inputs))), np.full((count, size), np.nan)
        self.worlds, self._halt, self._work = worlds, threading.Event(), 0.0
        self._threads = 1 if base.callbacks else min(threads, count)
        self._new_group = partial(
            LiveGroup, options=options, inputs=inputs, halt=self._halt, lanes=lanes, records=records
        )
        # Worlds that are traced anew may differ in their layout.
        ends = np.linspace(0, count, 1 + (count if worlds.retraced else self._threads)).round().astype(int)
        self._parts = [slice(*pair) for pair in pairwise(ends.tolist())]
        self._groups = [self._group_for(part) for part in self._parts]

    def _only(self, part: slice) -> Worlds:
        return self.worlds.only(np.arange(part.start, part.stop))

    def _group_for(self, part: slice) -> LiveGroup:
        return self._new_group(self._only(part), signals=(self.inputs[part], self.outputs[part]))

    def _gathered(self, of: Callable[[LiveGroup], Array]) -> Array:
        return np.concatenate(list(map(of, self._groups)))

    @property
    def t(self) -> Array:
        return self._gathered(lambda group: group.t)

    def present_inputs(self) -> Array:
        return self._gathered(LiveGroup.present_inputs)

    def present_series(self) -> Array:
        return self._gathered(LiveGroup.present_series)

    @property
    def failures(self) -> dict[int, Failure]:
        pairs = zip(self._parts, self._groups, strict=True)
        return {part.start + k: group.failures[k] for part, group in pairs for k in sorted(group.failures)}

    def start(
        self, chosen: Array, beginning: Beginning, values: dict[Parameter, Array], refused: dict[int, Failure]
    ) -> None:
        """Start the `chosen` worlds, which rise, with these values. The `refused` ones, by their row, fail."""
        is_sound, old = ~np.isin(np.arange(len(chosen)), list(refused)), self.worlds
        new, is_changed = dict(old.values), np.zeros(len(old), bool)
        for parameter, own in values.items():
            before = new.get(
                parameter, np.full(len(old), old.base.parameters.get(parameter, parameter.value))
            )
            after = before.copy()  # Saved worlds share the old ones.
            after[chosen[is_sound]] = own[is_sound]
            if (after != before).any():
                new[parameter], is_changed = after, is_changed | (after != before)
        self.worlds = replace(old, values=new)

        def start_group(number: int) -> None:
            part, group = self._parts[number], self._groups[number]
            if is_changed[part].any() and old.retraced:
                group = self._groups[number] = self._group_for(part)
            elif is_changed[part].any():
                group.take_values(self._only(part))
            is_own = (part.start <= chosen) & (chosen < part.stop)
            for row in np.flatnonzero(is_own & ~is_sound).tolist():
                group.refuse(chosen.item(row) - part.start, refused[row])
            if len(rows := np.flatnonzero(is_own & is_sound)):
                group.start(chosen[rows] - part.start, beginning.only(rows))

        with self._uninterrupted("as the worlds had started"):
            for number in range(len(self._groups)):  # Most of it is Python, which threads would not speed up.
                start_group(number)

    def advance(self, dt: float, *, takes_inputs: bool) -> None:
        waiting = iter(self._groups)

        def work() -> float:
            began = time.perf_counter()
            for group in waiting:
                group.advance(dt, takes_inputs=takes_inputs)
            return time.perf_counter() - began

        with self._uninterrupted("and each world has a sample where it was"):
            threads = 1 if 0 < self._work < _WORTH_THREADS else self._threads
            self._work = sum(on_threads(work, threads, self._halt))

    @contextmanager
    def _uninterrupted(self, when: str) -> Iterator[None]:
        """Ctrl-C only sets `halt`, so that no world is left in the middle of an advance."""
        defers = threading.current_thread() is threading.main_thread()
        defers = defers and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        self._halt.clear()
        if defers:
            signal.signal(signal.SIGINT, lambda *_: self._halt.set())
        try:
            yield
        finally:
            if defers:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._halt.is_set():
            raise Interrupted(f"Interrupted, {when}.")

    def saved(self) -> list[SavedWorld | Failure]:
        return [world for group in self._groups for world in group.saved()]
