"""A run with its journal, and the sweeps through that."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from polhode.errors import DerivativeError
from polhode.formulations.contact.notes import has_contact
from polhode.runtime.replay.machine import DOUBT
from polhode.simulation.derivatives.crossings import COST, COST_DOUBT
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.manner import Manner, Variant
from polhode.simulation.derivatives.numbers import size_of
from polhode.simulation.derivatives.refinement import foreseen, refined
from polhode.simulation.derivatives.refusals import Verdicts
from polhode.simulation.derivatives.schedule import Chunk, Schedule
from polhode.simulation.integrator import Integrator
from polhode.simulation.memory import physical_memory
from polhode.simulation.options import STEPPING
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array, Real
from polhode.system.header import HEADER

_KEPT = 4  # Libraries for one structure.
_MOST_ROUNDS, _MOST_NUMBERS = 30, 2**25  # Of dividing the steps of one chunk.
_FLOOR = 1e-5  # Of what a parameter could do to the motion: a smaller slope need only be as exact as one of this size.
_LEEWAY = 3.0  # On a step's doubt. Dividing any step repeats its stretch, so all that are doubtful there are divided.
# Of a chunk, at first; and the fewest rows that are worth a call. After a good stretch comes one twice as long.
_STRETCHES, _SHORTEST = 12, 48
_lock = threading.Lock()


def manner_of(integrator: Integrator) -> Manner:
    model = integrator.contacts.scene.model if integrator.contacts else None
    options = integrator.options
    return Manner(
        not options.step,
        options.spectral_radius,
        bool(model and model.damped),
        bool(model and model.stiff),
        has_contact(integrator.problem.system) or bool(options.step and options.method == STEPPING),
    )


@contextmanager
def library_for(
    integrator: Integrator, parameters: Sequence[Parameter], directions: int
) -> Iterator[Library]:
    """One that an earlier run has left, if it fits. No two runs have the same at once."""
    problem, manner = integrator.problem, manner_of(integrator)
    system, key = problem.system, (problem.name, manner, directions, *map(id, parameters))
    with _lock:
        kept: dict[object, Library] = system.structure.derived.setdefault(Library, {})
        library = kept.pop(key, None)
    if library and library.setting.system is not system:
        library.start_expressions = [0.0] * len(library.start_expressions)
    fits = library and (
        library.setting.system is system or not has_contact(system) or library.setting.scenery.fits(system)
    )
    if not (library and fits and library.setting.numbers.bind(system)):
        library = Library(problem, parameters, directions, manner)
    if library.is_curved:
        library.computer.machine.sights = library.journal.address
    yield library
    with _lock:
        kept[key] = library
        for old in [*kept][:-_KEPT]:
            del kept[old]


class Replay:
    """Of one run. `names` are those of the directions."""

    def __init__(self, library: Library, integrator: Integrator, span: float, names: Sequence[str]) -> None:
        self.library, self.computer, self._integrator, self._span = (
            library,
            library.computer,
            integrator,
            span or 1.0,
        )
        self._verdicts = Verdicts(library, names, is_stepped=bool(integrator.options.step))
        self.computer.machine.values[[library.setting.span, library.setting.rate]] = (
            self._span,
            1 / self._span,
        )
        self.cost_size, self.added_steps = 0.0, 0

    def begin(self, seeds: Array | None) -> None:
        """`seeds` are as a computer's."""
        self.computer.begin(seeds)
        if seeds is not None:
            sizes = np.array([size_of(own.value) for own in self.library.setting.parameters])
            self.computer.machine.tops[:] = _FLOOR * (np.abs(seeds) / sizes[:, None]).max(axis=0, initial=0.0)

    def weigh(self) -> None:
        """Against the model's size, and the highest speeds that the run has had."""
        layout, state, weights = (
            self.library.setting.layout,
            self._integrator.run.state,
            self.computer.machine.weights,
        )
        unit = self.library.setting.problem.scaling.unit
        rate = max(
            state.top_spin, state.top_speed / (self._integrator.run.model.length or 1.0), 1 / self._span
        )
        weights[HEADER : layout.v], weights[HEADER : HEADER + layout.plain_rows] = (
            2.0,
            1 / unit[: layout.plain_rows],
        )
        weights[layout.v : layout.turns] = 1 / np.r_[rate * unit[: layout.moving_rows], state.top_states]

    def start(self, x: Array, expressions: list[Real]) -> None:
        """At x, in the system's layout. The expressions have its slopes."""
        library, numbers = self.library, self.library.setting.numbers
        if expressions is not library.start_expressions:
            library.start_expressions = expressions
            numbers.fill(library.start_region)
        self.computer.run(x, np.array([[library.get("start", 0, 0, x), 0]]))

    def _excess(self, programs: Array, notes: Array) -> Array:
        """By row, its doubt over what that may be."""
        allowed, tolerance = np.full(len(self.computer.programs), np.inf), self._integrator.options.tolerance
        for number, (factor, power) in self.library.allowed.items():
            allowed[number] = factor * max(tolerance, 1e-12) ** power
        self.cost_size = max(
            self.cost_size,
            np.abs(np.nan_to_num(notes[:, COST], posinf=0, neginf=0)).sum()
            * np.isfinite(notes[:, DOUBT]).all(),
        )
        with np.errstate(all="ignore"):
            doubt = np.maximum(notes[:, DOUBT], np.abs(notes[:, COST_DOUBT]) / (self.cost_size or 1.0))
            return np.where(
                np.isfinite(own := allowed[programs]), np.nan_to_num(doubt / own, nan=np.inf), 0.0
            )

    def _stretch(self, schedule: Schedule, done: int, length: int) -> slice:
        """About so many rows after those done, in the sweep's direction. No step is parted from its samples."""
        computer, count = self.computer, len(schedule.rows)
        cuts = np.r_[
            0, np.flatnonzero(computer.machine.routines["low"][schedule.rows[:, 0]] == computer.low), count
        ]
        if computer.directions:
            return slice(done, cuts[np.searchsorted(cuts, min(done + length, count))])
        return slice(
            cuts[np.searchsorted(cuts, max(count - done - length, 0), side="right") - 1], count - done
        )

    def _doubtful(
        self, schedule: Schedule, entries: Array, excess: Array, *, may_go_on: bool
    ) -> dict[int, float]:
        """The excess of those to divide. They are given in the sweep's order."""
        rows = np.flatnonzero(excess > 1)
        rows = rows[: 1 + np.argmax(np.r_[excess[rows] > 1e300, True])]  # What follows a NaN tells nothing.
        if not (may_go_on and self.library.manner.is_adaptive) or len(schedule.pages.numbers) > _MOST_NUMBERS:
            raise DerivativeError(
                f"At t = {schedule.t[entries[rows[-1]]]:.9g} s, no step is short enough for the derivatives. A law may "
                "have an endless slope there, or a mechanism a singular position. Change it, or end the run sooner."
            )
        return dict(zip(entries[rows].tolist(), excess[rows].tolist(), strict=True))

    def sweep(
        self, chunk: Chunk, *, samples: bool, last: str | None = None
    ) -> tuple[Schedule, Array, Array, Array]:
        """Gives what `Computer.run` does, after the schedule that it was for.

        It goes a stretch at a time, so that only one with steps to divide is taken again.
        """
        computer, order = self.computer, slice(None, None, 1 if self.computer.directions else -1)
        self._verdicts.on_touches(chunk.pages)
        schedule, done, rounds = Schedule(self.library, chunk, samples=samples, last=last), 0, 0
        found: list[tuple[Array, Array, Array]] = []
        usual = len(schedule.rows)
        length = usual = max(usual // _STRETCHES, _SHORTEST) if self.library.manner.is_adaptive else usual
        while done < len(schedule.rows) or not found:
            self._refuse_past_memory()
            part, saved, cost_size = self._stretch(schedule, done, length), computer.saved(), self.cost_size
            own = computer.run(schedule.journal, schedule.rows[part])
            excess = self._excess(schedule.rows[part, 0], own[0])[order]
            entries, count = schedule.entries[part][order], len(chunk.pages)
            if (excess > _LEEWAY).any():
                computer.restore(saved)
                self.cost_size, rounds = cost_size, rounds + 1
                wanted = self._doubtful(schedule, entries, excess, may_go_on=rounds < _MOST_ROUNDS)
                length = np.flatnonzero(excess > _LEEWAY)[-1] + 1
            else:
                self._refuse_endless(schedule, part, saved, own[0])
                found, done, rounds = [*found, own], done + len(excess), 0
                wanted = {}
                if len(schedule.rows) > done and self.added_steps:
                    wanted = foreseen(
                        schedule, entries, excess, schedule.entries[self._stretch(schedule, done, usual)]
                    )
                is_stiff = (schedule.variants & Variant.IMPLICIT).any()  # Its rows cost far more than a call.
                length = usual if is_stiff else max(2 * length, usual)
            if wanted:
                chunk = refined(self.library, schedule, chunk.first, wanted)
                schedule, added = (
                    Schedule(self.library, chunk, samples=samples, last=last),
                    len(chunk.pages) - count,
                )
                length, self.added_steps = length + added, self.added_steps + added
        notes, values, slopes = (np.concatenate(own) for own in zip(*found[order], strict=True))
        self._verdicts.on_notes(schedule, notes)
        return schedule, notes, values, slopes

    def _refuse_past_memory(self) -> None:
        if (needed := self.computer.bytes_needed) > physical_memory() / 2:
            raise DerivativeError(
                f"{self.computer.directions:,} sensitivities of this model would take {needed / 1e9:.3g} GB. "
                "Ask for fewer, or use gradient."
            )

    def _refuse_endless(self, schedule: Schedule, part: slice, saved: list[Array], notes: Array) -> None:
        """The entry that makes the first is found by taking them one by one."""
        computer, judged = self.computer, self.computer.machine.weights != 0
        if np.isfinite(computer.carried[:, judged]).all():
            return
        computer.restore(saved)
        whole = np.zeros((len(schedule.rows), notes.shape[1]))
        whole[part] = notes
        self._verdicts.on_notes(schedule, whole)  # They may name a cause.
        for row in range(len(schedule.rows))[part][:: 1 if computer.directions else -1]:
            if computer.machine.routines["state"][schedule.rows[row, 0]]:
                computer.run(schedule.journal, schedule.rows[row : row + 1])
            if not np.isfinite(computer.carried[:, judged]).all():
                break
        raise DerivativeError(
            f"At t = {schedule.t[schedule.entries[row]]:.9g} s, the derivatives are not finite. A law has "
            "an endless slope there, or the forces of contact have no single value. Change it, or end the run sooner."
        )
