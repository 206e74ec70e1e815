"""The slopes of one advance of a live run. A twin of the run takes that advance, so the run stays where it is."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from polhode.runtime.core.run import ARRIVED, FIRING, ON_STEP, STEPPED
from polhode.runtime.replay.journal import FLAGS, HEAD, KEY, KIND, LAST_H, PASSES, UNTIL, H
from polhode.simulation.choice import integrator_for
from polhode.simulation.derivatives.entries import Entry, Pages, Scribe, new_journal
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.replay import Replay, library_for, manner_of
from polhode.simulation.derivatives.schedule import Chunk
from polhode.simulation.live import Live
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.restart import Memory, Restart

_FLOOR = 1e-5  # Of a direction's own size: a smaller slope need only be as exact as one of this size.
_MOST_KNOWN = 1000  # Schedules.


class Standing(NamedTuple):
    """Where a live run is. `memory` has at least its integrator's outline and words; `restart` is slower."""

    t: float
    clock_error: float
    memory: Memory
    restart: Callable[[], Restart]


class Twin:
    """A *departure* has a change for each moving row, for each of v, and for each of the `held` places."""

    def __init__(self, system: System, options: Options, inputs: Sequence[Parameter], held: Array) -> None:
        """`held` counts from the first held value."""
        self.system, self._options, self._inputs, self._held = system, options, inputs, held
        with overriding(system.parameters):
            self._integrator = integrator_for(system, options)
        self.problem = self._integrator.problem
        self._live: Live | None = None
        is_sighted = manner_of(self._integrator).is_sighted
        self._journal = new_journal(system if is_sighted else None, self.problem.layout.size)

    def _placed(self, standing: Standing) -> Live:
        integrator, t = self._integrator, standing.t
        if self._live is None or not integrator.rewind(standing.memory) or self._is_past(t):
            with overriding(self.system.parameters):
                begin(integrator, start := standing.restart())
                if self._is_past(t):  # The last step has no entry.
                    begin(integrator, Restart(start.x, start.source, dict, start.changed))
                self._live = Live(integrator, t, self._inputs, records=False)
            integrator.rewind(integrator.memory())
        self._live.record.t, self._live.record.clock_error = t, standing.clock_error
        return self._live

    def _is_past(self, t: float) -> bool:
        state = self._integrator.run.state
        return bool(state.reached > t + ON_STEP * state.h)

    def advance(self, standing: Standing, dt: float, inputs: Array) -> Pages | None:
        """None if an input is not finite."""
        live = self._placed(standing)
        with Scribe(self._integrator, self._journal) as scribe:
            try:
                return scribe.take() if live.advance(dt, inputs) else None
            except BaseException:
                self._live = None
                raise

    def ends(self, pages: Pages) -> tuple[Array, Array]:
        """The states before and after."""
        size, (first, last) = self.problem.layout.size, pages.states[[0, -1]]
        return pages.numbers[first : first + size], pages.numbers[last : last + size]

    def slopes(
        self, pages: Pages, dt: float, departures: Array, names: Sequence[str], *, is_usual: bool
    ) -> Array:
        """Those of the departure at the end and then of the outputs, for each column of the departures at the start.

        Departures that are `is_usual` are the same at each call.
        """
        with library_for(self._integrator, (), len(names)) as library:
            signature = self._signature(pages, dt) if is_usual else None
            known = library.schedules.get(signature)
            if known and (slopes := known(pages.numbers)) is not None and math.isfinite(slopes.sum()):
                return slopes
            with overriding(self.system.parameters):
                if not (library.setting.reads_contact and (level := self._levelled(pages))):
                    return self._with_care(library, pages, dt, departures, names, signature)
                by_states, by_inputs = (
                    self._with_care(library, own, dt, departures, names, None) for own in (level, pages)
                )
        count = len(names) - len(self._inputs)
        return np.hstack([by_states[:, :count], by_inputs[:, count:]])

    def _levelled(self, pages: Pages) -> Pages | None:
        """The same, where the first leap's forces have no trend. None if they have none as it is.

        A trend comes from the step before, which another state would not have had. Another input would.
        """
        level = Pages(pages.numbers.copy(), pages.starts)
        for start in pages.starts[(pages.column(KIND) == STEPPED) & (pages.column(FLAGS) >= PASSES)][:1]:
            follows = Entry(level.numbers[start:], 0, self.problem.layout.size).sightings["follows"]
            if follows.any():
                follows[:] = 0.0
                return level
        return None

    def _signature(self, pages: Pages, dt: float) -> Hashable:
        """Equal for advances that the same programs replay with no verdict. None unless the steps are fixed."""
        if not self._options.step:
            return None
        step, heads = (
            self._options.step,
            (pages.numbers[k : k + HEAD].tolist() for k in pages.starts.tolist()),
        )
        return (dt, *((own[KEY], round(own[H] / step, 6), own[LAST_H] > 0) for own in heads))

    def _with_care(
        self,
        library: Library,
        pages: Pages,
        dt: float,
        departures: Array,
        names: Sequence[str],
        signature: Hashable,
    ) -> Array:
        computer, kinds, (_, end) = library.computer, pages.column(KIND), self.ends(pages)
        last_step = pages.starts[kinds == STEPPED][-1:]
        is_cut = (pages.numbers[last_step + UNTIL] > end[TIME] + ON_STEP * pages.numbers[last_step + H]).any()
        pages.numbers[last_step + UNTIL] = np.minimum(pages.numbers[last_step + UNTIL], end[TIME])
        library.departed, replay = self._held, Replay(library, self._integrator, dt, names)
        replay.begin(np.zeros((0, len(names))))
        replay.weigh()
        first = pages.between(0, 1).numbers
        entering = np.array([[library.get("departure", (first[KIND], len(first)), 0, first), 0]])
        computer.run(pages.numbers, entering, departures)
        sizes = np.abs(computer.carried * computer.machine.weights[:, None]).max(axis=1).ravel()[: len(names)]
        computer.machine.tops[:] = _FLOOR * np.where(sizes > 0, sizes, _FLOOR)
        schedule, _, _, slopes = replay.sweep(Chunk(pages, 0), samples=False, last="arrival")
        routines = computer.machine.routines[schedule.rows[:, 0]]
        is_plain = not (
            is_cut or np.isin(kinds, (ARRIVED, FIRING)).any() or routines["emitted_count"][:-1].any()
        )
        if signature and is_plain and schedule.journal is pages.numbers:
            if len(library.schedules) > _MOST_KNOWN:
                library.schedules.clear()
            library.schedules[signature] = computer.prepared(
                pages.numbers, np.vstack([entering, schedule.rows]), departures
            )
        return slopes[len(slopes) - routines["emitted_count"][-1] :]
