"""Sensitivities: the slopes of a run's samples, along some directions among its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polhode.formulations.problem import Problem
from polhode.runtime.core.run import SAMPLED
from polhode.runtime.replay.journal import STEPPING
from polhode.simulation.derivatives.entries import Scribe
from polhode.simulation.derivatives.field import EXERTED
from polhode.simulation.derivatives.replay import Replay, library_for
from polhode.simulation.derivatives.schedule import Chunk, Chunker
from polhode.simulation.derivatives.start import first_state, start_expressions
from polhode.simulation.integrator import Integrator, Report
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.trajectory.restart import Restart

CHUNK_BYTES = 2**22  # Of the journal, which then stays in the processor's cache for its replay.


@dataclass
class Exerted:
    """The forces of touches: a row for each touch at each sample."""

    sample: Array
    touch: Array  # Its key, its rule and its port b.
    values: Array
    slopes: Array


@dataclass
class Slopes:
    """Of a run's samples in its problem's own layout. The directions come last."""

    problem: Problem
    parameters: Sequence[Parameter]
    seeds: Array
    states: list[Array] = field(default_factory=list)
    slopes: list[Array] = field(default_factory=list)
    exerted: list[Exerted] = field(default_factory=list)
    instants: list[Array] = field(default_factory=list)  # A row for each: its time, and the slopes of that.


def afresh(start: Restart | None) -> Restart | None:
    """A run that went on exactly would begin within a step that has no entry."""
    return start and replace(start, memory=start.memory and dict)


class _Gatherer:
    """A sample under time stepping has the forces of its step; or on an instant, those of the next if there is one."""

    def __init__(self, replay: Replay, found: Slopes) -> None:
        self._replay, self._found, self._count = replay, found, 0
        self._waiting: list[int] = []
        self._last: tuple[int, Array, Array] | None = None

    def _note(self, program: int, samples: Array, values: Array, slopes: Array) -> None:
        """The values and the slopes have a row for each sample, or one for all."""
        if values.size and len(samples):
            table = self._replay.library.program(program).entry.sightings
            touches, rows = (
                np.column_stack([table[name] for name in ("key", "rule", "b")]).astype(int),
                len(samples) * len(table),
            )
            values, slopes = (np.broadcast_to(x, (len(samples), *x.shape[1:])) for x in (values, slopes))
            own = values.reshape(rows, EXERTED), slopes.reshape(rows, EXERTED, -1)
            self._found.exerted.append(
                Exerted(np.repeat(samples, len(table)), np.tile(touches, (len(samples), 1)), *own)
            )

    def take(self, chunk: Chunk) -> None:
        self._replay.weigh()
        schedule, _, values, slopes = self._replay.sweep(chunk, samples=True)
        programs, entries, size = schedule.rows[:, 0], schedule.entries, self._found.problem.layout.a
        counts = self._replay.computer.machine.routines["emitted_count"][programs]
        starts, kinds = np.cumsum(counts) - counts, schedule.kinds[entries]
        rows, at_instants = np.flatnonzero(kinds == SAMPLED), starts[(counts == 1) & (kinds != SAMPLED)]
        numbers, places = self._count + np.cumsum(kinds == SAMPLED) - 1, starts[rows, None] + np.arange(size)
        self._found.states.append(values[places])
        self._found.slopes.append(slopes[places])
        self._found.instants.append(np.column_stack([values[at_instants], slopes[at_instants]]))
        self._count += len(rows)
        for program in np.unique(programs[rows[counts[rows] > size]]).tolist():
            own = rows[programs[rows] == program]
            places = starts[own, None] + np.arange(size, counts[own[0]])
            self._note(program, numbers[own], values[places], slopes[places])
        is_stepping = schedule.flags[entries] & STEPPING > 0
        has_state = self._replay.computer.machine.routines["state"][programs] > 0
        steps = schedule.is_step[entries] & (programs == schedule.programs[entries, 1]) & has_state
        for row in np.flatnonzero(
            steps & (is_stepping | np.r_[False, is_stepping[:-1]]) | (is_stepping & (kinds == SAMPLED))
        ).tolist():
            if kinds[row] != SAMPLED:
                own = slice(starts[row], starts[row] + counts[row])
                self._last = programs[row], values[None, own], slopes[None, own]
                self.flush()
            elif self._last and schedule.in_step[entries[row]]:
                self._note(self._last[0], numbers[row : row + 1], *self._last[1:])
            else:
                self._waiting.append(numbers[row])

    def flush(self) -> None:
        if self._last and self._waiting:
            self._note(self._last[0], np.array(self._waiting), *self._last[1:])
        self._waiting = []


def followed(
    integrator: Integrator,
    run: Callable[[Restart | None, Report], None],
    start: Restart | None,
    span: float,
    parameters: Sequence[Parameter],
    report: Report | None,
    seeds: Array | None = None,
) -> Slopes:
    """`run` takes the integrator from a start to its end, and calls what it is given whenever it pauses."""
    system, names = (
        integrator.problem.system,
        [repr(own) for own in parameters] if seeds is None else ["a parameter"],
    )
    seeds = np.eye(len(parameters)) if seeds is None else seeds
    with (
        library_for(integrator, parameters, seeds.shape[1]) as library,
        Scribe(integrator, library.journal) as scribe,
    ):
        replay, found, chunker = (
            Replay(library, integrator, span, names),
            Slopes(integrator.problem, parameters, seeds),
            Chunker(),
        )
        replay.begin(seeds)
        replay.start(first_state(system, start), start_expressions(system, start, parameters))
        gatherer = _Gatherer(replay, found)

        def pause(t: float) -> None:
            if scribe.bytes_used > CHUNK_BYTES and (chunk := chunker.cut(scribe.take())):
                gatherer.take(chunk)
            if report:
                report(t)

        run(afresh(start), pause)
        gatherer.take(chunker.rest(scribe.take()))
        gatherer.flush()
    return found
