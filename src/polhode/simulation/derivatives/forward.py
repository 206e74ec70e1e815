"""Sensitivities: the slopes of a run's samples, along some directions among its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polhode.formulations.problem import Problem
from polhode.runtime.core.run import SAMPLED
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
    def __init__(self, replay: Replay, found: Slopes) -> None:
        self._replay, self._found, self._count = replay, found, 0

    def _note(self, program: int, samples: Array, values: Array, slopes: Array) -> None:
        """The values and the slopes have a row for each sample."""
        table = self._replay.library.exerting[program]
        touches = np.column_stack([table[name] for name in ("key", "rule", "b")]).astype(int)
        own = values.reshape(-1, EXERTED), slopes.reshape(len(samples) * len(table), EXERTED, -1)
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
    return found
