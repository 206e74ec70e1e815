"""The gradient of a run's cost, by the adjoint. Memory is bounded: a long journal is written again from checkpoints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from polhode.elements.control.costs import FinalCost
from polhode.runtime.core.run import SAMPLED, STEPPED
from polhode.runtime.replay.journal import KIND, UNTIL
from polhode.simulation.choice import integrator_for
from polhode.simulation.derivatives.crossings import COST
from polhode.simulation.derivatives.entries import Scribe
from polhode.simulation.derivatives.forward import CHUNK_BYTES, afresh, followed
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.replay import Replay, library_for
from polhode.simulation.derivatives.schedule import Chunk, Chunker
from polhode.simulation.derivatives.start import first_state, start_expressions
from polhode.simulation.integrator import Integrator, Report
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.restart import Memory, Restart

STRETCH_BYTES = 2**26  # The most journal that is kept at once.
_FLOOR = 1e-5  # Of the cost. A smaller slope need only be as exact as one of this size.


class _Enough(BaseException):
    """Ends a stretch that is being run again."""


@dataclass
class _Stretch:
    """The run from a checkpoint until the next. `entries` is how many it has."""

    memory: Memory | None
    chunker: Chunker
    entries: int = 0
    chunks: list[Chunk] = field(default_factory=list)


class _Run:
    def __init__(self, integrator: Integrator, library: Library, start: Restart | None, t_end: float) -> None:
        self._integrator, self._library, self._start, self._t_end = integrator, library, start, t_end
        self._stretches = [_Stretch(None, Chunker())]

    def _run(
        self, integrator: Integrator, stretch: _Stretch, report: Report | None, *, is_again: bool
    ) -> None:
        chunker, wanted, kept = stretch.chunker.copy(), stretch.entries, 0
        stretch.entries, samples = 0, np.empty((1, integrator.problem.system.layout.a))

        def pause(t: float) -> None:
            nonlocal stretch, kept
            if report:
                report(t)
            if scribe.bytes_used < CHUNK_BYTES and not (
                is_again and stretch.entries + scribe.entries >= wanted
            ):
                return
            pages = scribe.take()
            pages = pages.between(0, wanted - stretch.entries) if is_again else pages
            stretch.chunks += filter(None, [chunker.cut(pages)])
            stretch.entries, kept = stretch.entries + len(pages), kept + pages.numbers.nbytes
            if is_again and stretch.entries == wanted:
                raise _Enough
            if kept > STRETCH_BYTES and not is_again:
                stretch.chunks, kept = [], 0
                self._stretches.append(stretch := _Stretch(integrator.memory(), chunker.copy()))

        with Scribe(integrator, self._library.journal) as scribe:
            if stretch.memory is None:
                begin(integrator, afresh(self._start))
            elif not integrator.resume(stretch.memory, stretch.memory["reached"]):
                raise AssertionError("a checkpoint does not fit its own run")
            try:
                integrator.sample(np.array([self._t_end]), samples, pause)
            except _Enough:
                return
            pages = scribe.take()
        if is_again:
            stretch.chunks += filter(None, [chunker.cut(pages.between(0, wanted - stretch.entries))])
        else:
            stretch.chunks.append(self._ended(chunker.rest(pages)))

    def _ended(self, chunk: Chunk) -> Chunk:
        """The last step may have gone past the end."""
        pages = chunk.pages
        steps = pages.starts[pages.column(KIND) == STEPPED]
        pages.numbers[steps[-1:] + UNTIL] = np.minimum(pages.numbers[steps[-1:] + UNTIL], self._t_end)
        assert pages.column(KIND)[-1] == SAMPLED
        return chunk

    def forward(self, report: Report | None) -> None:
        self._run(self._integrator, self._stretches[0], report, is_again=False)

    def backward(self, options: Options, *, stops: bool) -> Iterator[Chunk]:
        while self._stretches:
            stretch = self._stretches.pop()
            if not stretch.chunks:
                again = integrator_for(self._integrator.problem.system, options, stops=stops)
                self._run(again, stretch, None, is_again=True)
            while stretch.chunks:
                yield stretch.chunks.pop()


def gradient(
    system: System,
    options: Options,
    t_end: float,
    start: Restart | None,
    parameters: Sequence[Parameter],
    *,
    stops: bool,
    report: Report | None,
) -> tuple[float, Array]:
    """The sum of the system's costs, and its slopes."""
    integrator, x = integrator_for(system, options, stops=stops), first_state(system, start)
    has_final, value, has_checks = any(isinstance(own, FinalCost) for own in system.elements), 0.0, False
    with library_for(integrator, parameters, 0) as library:
        run, replay = (
            _Run(integrator, library, start, t_end),
            Replay(library, integrator, t_end - x[0], ["a parameter"]),
        )
        run.forward(report)
        replay.begin(None)
        replay.weigh()
        computer = library.computer
        computer.carried[0, [library.setting.result, *[library.cost] * bool(library.cost)], 0] = 1.0
        replay.cost_size = abs(integrator.run.state.x1[library.cost]) if library.cost else 0.0
        computer.machine.tops[0] = _FLOOR * replay.cost_size or 1e-300
        for k, chunk in enumerate(run.backward(options, stops=stops)):
            schedule, notes, *_ = replay.sweep(
                chunk, samples=False, last="final" if has_final and not k else None
            )
            value += notes[:, COST].sum()
            has_checks |= computer.machine.routines["check_count"][schedule.rows[:, 0]].any()
        replay.start(x, start_expressions(system, start, parameters))
        slopes = computer.gradient()
    if has_checks:  # Only a tangent shows whether instants that coincide stay together.
        integrator, seeds = (
            integrator_for(system, options, stops=stops),
            np.random.default_rng(0).uniform(1, 2, (len(parameters), 1)),
        )

        def again(start: Restart | None, pause: Report) -> None:
            begin(integrator, start)
            integrator.sample(np.array([t_end]), np.empty((1, system.layout.a)), pause)

        followed(integrator, again, start, t_end - x[0], parameters, None, seeds)
    return float(value), slopes
