"""One run of a problem through time: it feeds the compiled loop output times, and does what that returns for."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from polhode.compiler.cache import source_digest
from polhode.compiler.misuse import MisuseError
from polhode.errors import Interrupted, SolverError
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.core import driver
from polhode.runtime.core.audit import STILL, overshoot_of_alpha
from polhode.runtime.core.run import LASTING
from polhode.simulation import divergence
from polhode.simulation.collapse import TINY, Pace, Spells
from polhode.simulation.diagnosis import crawling, not_finite, sliding
from polhode.simulation.options import METHODS, STEPPING, Options
from polhode.simulation.starter import Starter
from polhode.symbolic.parameter import overrides, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.trajectory.restart import Memory

_PAUSE_EVERY = 0.05  # Seconds between returns to Python, for progress and Ctrl-C.
_CALLBACK_WORK = 5000  # The rows that would cost a step as much as a callback does.
_FIRST_WORK = 200_000  # Steps times rows before the first return to Python.
_CHATTER_REJECTIONS = 0.1  # For each time step. On a jump in a force it is a fifth or more.
_CHATTER_STEPS = 300.0  # Its steps there, against those that are tiny for the other methods.
_LOOKS, _LOOK_EVERY = 20, 101  # For the jump, as coarse steps throw it off; and the steps between two.
_COUNTERS = ("steps", "rejections", "events", "evaluations", "factorizations")

Report = Callable[[float], None]
Facts = dict[str, str | bool | int | float]


class Integrator(Starter):
    def __init__(
        self, problem: Problem, options: Options, *, stops: bool = False, clear: bool = False
    ) -> None:
        super().__init__(problem, options, stops=stops, clear=clear)
        self.stopped = self._was_interrupted = False
        self._spells: Spells | None = None
        self._audit: divergence.Audit | None = None
        self._step_work = problem.layout.rows + _CALLBACK_WORK * len(problem.system.callbacks)
        self._attempts = max(1, _FIRST_WORK // (self._step_work + 20))

    @property
    def sampled(self) -> int:
        """How many samples the last call filled."""
        return self.run.work.sampled

    def take_over(self, words: Array, audit: divergence.Audit | None, former: "Integrator | None") -> None:
        """Go on from the state of a run that was set up as this one is. `former` has its workspace, if it failed."""
        restored, self._audit = self.run.state.restore(words), audit
        assert restored
        if former is None:
            return
        run, own = former.run, self.run
        own.work.stage[:] = run.work.stage
        own.work.last_switch, own.work.fastest_turn = run.work.last_switch, run.work.fastest_turn
        own.dynamics.worst, own.dynamics.most_strain = run.dynamics.worst, run.dynamics.most_strain
        if self.contacts and former.contacts:
            scene = former.contacts.scene
            self.contacts.scene.fault, self.contacts.scene.culprit[:] = scene.fault, scene.culprit

    def sample(
        self, times: Array, samples: Array, report: Report | None = None, *, status: int | None = None
    ) -> None:
        """Fill `samples` at `times`. If the run ends early, the last of `sampled` is where it did.

        `status` is what the driver last returned, if another has called it.
        """
        own = samples if self.problem is self.whole else np.empty((len(times), self.problem.layout.a))
        self.open(times.copy(), own)
        try:
            self.go_on(times[-1] if self.options.horizon is None else self.options.horizon, report, status)
        finally:
            self.close()
            if own is not samples:
                self.problem.expand(own[: self.sampled], samples[: self.sampled])

    def open(self, times: Array, own: Array) -> None:
        """Give the run room for samples in its own layout."""
        work, state = self.run.work, self.run.state
        work.times, work.samples, work.sampled, work.spare = times, own, 0, 0
        if self._spells is None:
            self._spells = Spells(self._step_work, work.steps, state.reached, longest=state.last_h)
        if self._audit is None and self._given_step:
            self._audit = divergence.Audit(self.whole, self.reached(), self._ledger_lines())
            work.audit_above = max(STILL / self._given_step, self._top_rate)

    def go_on(self, t_end: float, report: Report | None = None, pending: int | None = None) -> None:
        """Until all samples are taken. `pending` is a status that the compiled loop has just given."""
        assert self._spells is not None
        if not self._advance(self._spells, t_end, report, pending):
            self._sample_the_end()
            raise Interrupted(f"Interrupted at t = {self.run.work.samples[self.sampled - 1, TIME]:.9g} s.")

    def close(self) -> None:
        """Count the samples taken, and take over their notes."""
        self._empty_logs()
        self._sampled_before += self.sampled

    @contextmanager
    def calling_python(self) -> Iterator[None]:
        """For a call of the compiled loop from outside."""
        with self._deferred_interrupt() as interrupts, self._present_parameters():
            yield
        self._was_interrupted |= bool(interrupts)

    def _present_parameters(self) -> AbstractContextManager[None]:
        """A callback reads a parameter's `value`."""
        system = self.problem.system
        if not (system.callbacks and system.structure.held_parameters):
            return nullcontext()
        return overriding(overrides() | system.parameters_at(self.reached()))

    def _advance(self, spells: Spells, t_end: float, report: Report | None, pending: int | None) -> bool:
        """False after Ctrl-C."""
        work, callbacks = self.run.work, self.problem.system.callbacks
        with self._deferred_interrupt() as interrupts:
            interrupts += [True] * self._was_interrupted
            self._was_interrupted = False
            try:
                while not interrupts:
                    began = time.perf_counter()
                    with self._present_parameters():
                        status = driver.advance(self.run, self._attempts) if pending is None else pending
                    was_pending, pending = pending is not None, None
                    if self.gauges.error is not None:
                        raise self.gauges.error
                    # A run that keeps changing its method may never pause.
                    leaves = status == driver.SWITCH_METHOD and self._engine.method.name == STEPPING
                    if (leaves or status in (driver.FINISHED, driver.PAUSED)) and spells.is_over(work.steps):
                        self._refuse_crawling(spells, t_end)
                    elif status == driver.PAUSED and spells.looks:
                        self._refuse_sliding(spells)
                    for callback in callbacks:  # Its NaN stops no step in a condition.
                        if isinstance(callback.error, MisuseError):
                            raise callback.error
                    if status in (driver.FINISHED, driver.STOPPED):
                        self.stopped = status == driver.STOPPED
                        if self.stopped and callbacks and (error := not_finite(self.whole, self.reached())):
                            raise error  # A condition that raised has stopped the run.
                        return True
                    self._attend(status)
                    spells.longest = max(spells.longest, self.run.state.last_h)
                    if work.pause:
                        self._empty_logs()
                    elif status == driver.PAUSED and not was_pending:
                        pace = _PAUSE_EVERY / (time.perf_counter() - began + 1e-9)
                        self._attempts = max(1, min(int(self._attempts * min(pace, 4.0)), spells.length))
                    self._attempts = min(self._attempts, _LOOK_EVERY) if spells.looks else self._attempts
                    if report is not None:
                        report(self.run.state.reached)
            except KeyboardInterrupt:
                pass
        return False

    def _attend(self, status: int) -> None:
        if status in (driver.SWITCH_METHOD, driver.TOUCHED):
            self._steer(status)
        elif status == driver.FULL:
            self._widen()
        elif status == driver.TRIGGERED:
            self._fire()
        elif status == driver.FASTER:
            self._refuse_divergence()
        elif status != driver.PAUSED:
            raise self._failure(status)

    def notes(self, t: Array) -> Notes | None:
        """Of its contacts and events, at these times."""
        return self._events.with_notes(
            self._engine.contacts.notes(t) if self._engine.contacts else None, t[-1]
        )

    def last_notes(self) -> Notes | None:
        return self._engine.contacts.forces_of(self._sampled_before - 1) if self._engine.contacts else None

    def take_notes(self) -> Notes | None:
        """Those since the last call, with their samples numbered from then. It forgets them."""
        contacts, count, self._sampled_before = self.contacts, self._sampled_before, 0
        notes = self.notes(np.full(count + 1, np.inf))
        self._events.forget(np.inf)
        if contacts:
            contacts.forget(np.inf, -1)
        return notes

    def forget(self, t: float) -> None:
        """Keep notes only from the last sample on, whose time is t."""
        if self._engine.contacts:
            self._engine.contacts.forget(t, self._sampled_before - 1)
        self._events.forget(t)
        self._sampled_before = 1

    @property
    def _given_step(self) -> float:
        """0 if the steps follow the error."""
        return self.options.step or self.run.state.fixed_step

    def _ledger_lines(self) -> divergence.Lines:
        x, contacts = self.reached(), self._engine.contacts
        lines = divergence.lines_of(self.whole.layout, x, self.whole.total_energies(x))
        return lines._replace(stored=lines.stored + contacts.stored()) if contacts else lines

    def _refuse_divergence(self) -> None:
        state, work = self.run.state, self.run.work
        assert self._audit is not None
        is_alpha = self._engine.method.name == "alpha"
        overshoot = overshoot_of_alpha(self.options.spectral_radius, state.taken) * is_alpha
        try:
            growth = self._audit.next_growth(self._ledger_lines(), state.reached, self._given_step, overshoot)
            work.audit_above = growth * self._top_rate if growth > 1 else work.audit_above
        except SolverError:
            self._sample_the_end()
            raise

    def _refuse_crawling(self, spells: Spells, t_end: float) -> None:
        state, work = self.run.state, self.run.work
        rejected, spells.rejections = (
            (work.rejections - spells.rejections) / (work.steps - spells.steps),
            work.rejections,
        )
        # Time stepping has so loose a tolerance that only its rejections tell chatter from a fast motion.
        chatters = self._engine.method.name == STEPPING and rejected > _CHATTER_REJECTIONS
        tiny = TINY * (_CHATTER_STEPS if chatters else 1.0) / self._top_rate if self._top_rate else np.inf
        pace = spells.pace(work.steps, state.reached, t_end, tiny)
        if pace is not Pace.FINE and not state.fixed_step and spells.mean < 0.5 * state.max_step:
            spells.looks = _LOOKS if chatters else 1
            self._refuse_sliding(spells)
        if pace is Pace.HOPELESS:
            error = crawling(self._ending(), spells.mean)
            self._sample_the_end()
            raise error

    def _refuse_sliding(self, spells: Spells) -> None:
        spells.looks -= 1
        if error := sliding(self.whole, self.reached(accelerated=True), spells.mean, self._top_rate):
            self._sample_the_end()
            raise error

    def counts(self) -> dict[str, int]:
        counts = {name: getattr(self.run.work, name) for name in _COUNTERS}
        if contacts := self._engine.contacts:
            counts |= {"coarse_steps": contacts.scene.coarse_steps, "unconverged": contacts.scene.unconverged}
        return counts

    @property
    def overlap(self) -> float:
        """The deepest so far."""
        return self._engine.contacts.scene.deepest if self._engine.contacts else 0.0

    def facts(self) -> Facts:
        return {
            "method": self._engine.method.name,
            "reason": self._reason(),
            "formulation": self.problem.name,
            "stopped": self.stopped,
            "redundant": self.whole.is_redundant,
            "overlap": self.overlap,
        }

    def _fingerprint(self) -> str:
        parts = [
            self.problem.name,
            self.problem.system.fingerprint,
            self.options,
            source_digest("runtime", "formulations"),
        ]
        return " ".join(
            map(str, [*parts, *([self._engine.contacts.blueprint.digest] if self._engine.contacts else ())])
        )

    def outline(self) -> Memory:
        """What the layout of its state depends on."""
        contacts = self._engine.contacts
        return {
            "method": self._engine.method.name,
            "stepping": contacts.kind if contacts else None,
            "touches": contacts.touch_room if contacts else 0,
            "points": contacts.scene.room if contacts else 0,
        }

    def glance(self) -> Memory:
        """What `rewind` needs. It is no copy."""
        return self.outline() | {"words": self._engine.used_words}

    def rewind(self, memory: Memory) -> bool:
        """Go to the state of a run of the same equations, if it has the same outline. It is then audited no more."""
        if not self.outline().items() <= memory.items():
            return False
        self.run.state.words[: len(memory["words"])] = memory["words"].view(np.int64)
        self.run.work.audit_above, self._spells = (
            np.inf,
            Spells(self._step_work, self.run.work.steps, self.run.state.reached),
        )
        return True

    def memory(self) -> Memory:
        engine, system = self._engine, self.problem.system
        x, shift = self.run.state.x1, self.problem.layout.held - system.layout.held
        return self.outline() | {
            "fingerprint": self._fingerprint(),
            "words": engine.saved(),
            "reached": self.run.state.x1.item(TIME),
            "fixed_step": self.run.state.fixed_step,
            "parameters": [x.item(shift + place) for place in system.structure.held_parameters.values()],
        }

    def restore(self, words: Array) -> bool:
        """Take these as its state. False if they are none of this problem and method."""
        return self._engine.restore(words)

    def resume(self, memory: Memory, t: float) -> bool:
        """Go on exactly where a run with the same equations and options was. False if this is another."""
        engine = self._engine
        if not memory["fingerprint"].startswith(self._fingerprint()):
            return False
        if self.problem.system.callbacks and abs(memory["reached"] - t) > 1e-9 * memory["fixed_step"]:
            return False  # The last step ran ahead of t, with callbacks that may since have changed.
        if memory["stepping"] is not None and not engine.contacts:
            engine.add_contacts()
        if memory["fingerprint"] == self._fingerprint():
            if engine.contacts:
                engine.contacts.take_room(memory["points"], memory["touches"])
            kind = memory["stepping"]
            lasting = kind == LASTING and memory["touches"] > 0
            kinds = engine.contacts.stepping_kinds if engine.contacts else {}
            engine.use(kinds.get(kind) or METHODS[memory["method"]], lasting=lasting)
            if engine.restore(memory["words"]):
                self._activate()
                return True
        self.take_first_method()
        return False
