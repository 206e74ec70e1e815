"""One run of a problem through time: it feeds the compiled loop output times, and does what that returns for."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from polhode.compiler.cache import source_digest
from polhode.compiler.misuse import MisuseError
from polhode.elements.control.sampled import clocked
from polhode.errors import Interrupted, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes, has_contact
from polhode.formulations.problem import Problem
from polhode.runtime.core import driver
from polhode.runtime.core.dynamics import ACCELERATE
from polhode.runtime.core.run import GIVE_UP, LASTING, LEAPFROG, ON_STEP, SMOOTH, TRY, TWO_HALVES, Run
from polhode.simulation import divergence, meshes
from polhode.simulation.collapse import TINY, Pace, Spells
from polhode.simulation.diagnosis import Ending, crawling, diagnose, law_failed, not_finite, sliding
from polhode.simulation.engine import Engine
from polhode.simulation.firing import Events
from polhode.simulation.gauges import Gauges
from polhode.simulation.options import METHODS, STEPPING, STEPPING_KINDS, Method, Options
from polhode.symbolic.parameter import overrides, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.trajectory.restart import Memory

if TYPE_CHECKING:
    from polhode.simulation.contact import Contacts

_PAUSE_EVERY = 0.05  # Seconds between returns to Python, for progress and Ctrl-C.
_MOST_OVERSHOOT = 1e8  # Of the energy, in the first steps of "alpha" on what they cannot resolve.
_SLOWEST_DECAY = (
    0.95  # Of that overshoot, a step. Nearer to 1 there is hardly any, and it must not last for ever.
)
_CALLBACK_WORK = 5000  # The rows that would cost a step as much as a callback does.
_FIRST_WORK = 200_000  # Steps times rows before the first return to Python.
_LONGEST_TRIAL = 1e3  # Seconds: a bound for the steps of a trial run in which nothing happens.
_TRIAL_STEPS, _WARMING_STEPS = 60, 10
_SLOWEST_START = 10.0  # In 1/s: the rate that the first step allows for in a model at rest.
_CHATTER_REJECTIONS = 0.4  # For each time step. On a jump in a force it is over a half.
_CHATTER_STEPS = 300.0  # Its steps there, against those that are tiny for the other methods.
_MORE_ROOM = 4  # Times the points, when there are too many. What is not used takes no memory.
_COUNTERS = ("steps", "rejections", "events", "evaluations", "factorizations")

Report = Callable[[float], None]
Facts = dict[str, str | bool | int | float]


class Integrator:
    """What goes in and comes out is in the system's layout, which is that of `whole`."""

    def __init__(
        self, problem: Problem, options: Options, *, stops: bool = False, clear: bool = False
    ) -> None:
        """With `stops`, the system's last switch ends the run. A `clear` one gets contacts only if a guard trips."""
        system = problem.system
        self._meshed = meshes.has_mesh(system)
        self.problem, self.options = problem, meshes.loosened(options) if self._meshed else options
        self.whole = problem if isinstance(problem, AbsoluteProblem) else AbsoluteProblem(system)
        self._engine = Engine(problem, self.options, stops=stops)
        self.stopped = self._was_interrupted = False
        self._switched: list[float] = []
        self._first_stepping: float | None = None
        self._spells: Spells | None = None
        self._audit: divergence.Audit | None = None
        self._sampled_before = 0
        self._step_work = problem.layout.rows + _CALLBACK_WORK * len(system.callbacks)
        self._attempts = max(1, _FIRST_WORK // (self._step_work + 20))
        if options.method == STEPPING or (has_contact(system) and not clear):
            self._engine.add_contacts()
        self._use(SMOOTH)
        self._events = Events(problem, self.whole)
        self.gauges = Gauges(problem, self.run, self._engine.forces_at_probe)
        self.calls_python = bool(system.callbacks) or self.gauges.call_python

    @property
    def run(self) -> Run:
        return self._engine.run

    @property
    def method(self) -> Method:
        return self._engine.method

    @property
    def contacts(self) -> "Contacts | None":
        return self._engine.contacts

    @property
    def sampled(self) -> int:
        """How many samples the last call filled."""
        return self.run.work.sampled

    @property
    def _smooth_method(self) -> str:
        options = self.options
        return options.method or ("alpha" if options.step else "radau" if self._meshed else "rk")

    def _use(self, kind: int) -> None:
        """A smooth method, or one of the kinds of time stepping. After that comes its first method again."""
        engine, contacts, smooth = self._engine, self.contacts, METHODS[self._smooth_method]
        if smooth.name == STEPPING and not kind:
            assert contacts
            model = contacts.scene.model
            kind = LEAPFROG if model.given_step or model.crowded else TWO_HALVES
        if contacts and kind == LASTING:
            contacts.make_room()
            if contacts.kind not in STEPPING_KINDS and engine.can_last(engine.method):
                smooth = engine.method
        engine.use(STEPPING_KINDS.get(kind, smooth), lasting=kind == LASTING)
        if contacts:
            contacts.change_kind(kind)
            contacts.scene.state.course["is_allowed"] = engine.can_last(smooth)
            self.run.state.fixed_step = self.options.step or 0.0

    def reached(self, *, accelerated: bool = False) -> Array:
        """The state after the last step. In absolute coordinates it is the run's own, unless `accelerated`."""
        x = self._expanded(self.run.state.x1)
        if accelerated and (self.problem is not self.whole or self._engine.method.name == STEPPING):
            x = x.copy()  # A time step's own are means, in which a jump cancels.
            self.whole.serve(ACCELERATE, x)
        return x

    def _expanded(self, x: Array) -> Array:
        if self.problem is self.whole:
            return x
        whole = np.zeros((1, self.whole.layout.size))
        self.problem.expand(x[None], whole)
        return whole[0]

    def start(self, x: Array) -> None:
        """Begin afresh at x, which must be close to its constraints."""
        own = self.problem.reduced(x)
        self.run.state.x1[: len(own)], self.run.state.engaged = own, 0
        self._begin()

    def _begin(self) -> None:
        """A sample may follow at once, so it needs the contacts' forces."""
        self._restart()
        if self.run.state.handover:
            self._hand_over()
        contacts = self._engine.contacts
        if contacts and contacts.scene.state.stepping and not self.run.state.at_event:
            contacts.ask(TRY)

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

    def _restart(self) -> None:
        """From x1, with a first step that suits its speeds."""
        layout, method = self.problem.layout, self._engine.method
        self._activate()
        if method.name == "symplectic" and not self.run.state.fixed_step:
            self.run.state.fixed_step = self._step_by_trial(self.run.state.x1)
        with self._deferred_interrupt():
            status = driver.advance(self.run, driver.RESTART)
        if status == driver.TOUCHED:
            self._add_contacts()
            return
        if status != driver.FINISHED:
            raise self._failure(status)
        model, state, contacts = self.run.model, self.run.state, self._engine.contacts
        if contacts and method.name == STEPPING and (state.fixed_step or self._first_stepping is not None):
            state.next_h = contacts.first_step()
        elif state.fixed_step:
            state.next_h = np.inf
        else:
            unit, x = self.problem.scaling.unit[: layout.moving_rows], state.x1
            speed, acceleration = (
                np.abs(x[k : k + len(unit)] / unit).max(initial=0.0) for k in (layout.v, layout.a)
            )
            first = 0.1 * model.tolerance ** (1 / model.order) / max(speed, acceleration**0.5, _SLOWEST_START)
            state.next_h = max(first, 1e-13 * abs(x[TIME]))

    def _activate(self) -> None:
        if (contacts := self._engine.contacts) and self.problem.system.structure.switches:
            contacts.blueprint.activate(contacts.scene, self.reached())

    def _fire(self) -> None:
        state = self.run.state
        grid, next_h = (state.origin, state.taken), state.next_h
        self._events.fire(self.run, self._engine.contacts)
        self._restart()
        if self._engine.method.name == STEPPING and state.fixed_step:
            state.origin, state.taken = grid
        elif not state.fixed_step:
            self.run.state.next_h = next_h

    def _add_contacts(self) -> None:
        engine, state = self._engine, self.run.state
        next_h, choice = state.next_h, (state.may_switch, state.detour)
        engine.add_contacts()
        engine.use(engine.method)
        assert self.contacts
        self.contacts.scene.state.course["is_allowed"] = engine.can_last(METHODS[self._smooth_method])
        self.run.state.may_switch, self.run.state.detour = choice
        self._restart()
        self.run.state.next_h = next_h or self.run.state.next_h

    def _widen(self) -> None:
        """Give the contacts room for more points."""
        contacts, state = self.contacts, self.run.state
        assert contacts
        next_h, origin, choice = state.next_h, state.origin, (state.may_switch, state.detour)
        self._empty_logs()
        try:
            contacts.widen(_MORE_ROOM * contacts.scene.room)
        except SolverError:
            self.run.work.fault = 0
            self._sample_the_end()
            raise
        self._engine.use(self.method, lasting=contacts.kind == LASTING)
        self.run.state.may_switch, self.run.state.detour = choice
        self.run.state.engaged = 0
        self._begin()
        state = self.run.state
        if state.fixed_step:
            state.origin, state.taken = origin, int((state.reached - origin) / state.fixed_step + ON_STEP)
        else:
            state.next_h = next_h or state.next_h

    def _step_by_trial(self, x: Array) -> float:
        """A second-order step for the tolerance, from the time scale that a short adaptive run finds."""
        trial = Integrator(
            self.problem,
            replace(self.options, method="rk", tolerance=1e-9, max_step=_LONGEST_TRIAL),
            clear=True,
        )
        trial.start(x)
        run = trial.run
        run.work.times, run.work.samples = np.array([np.inf]), np.zeros((1, self.problem.layout.a))
        steps = [run.state.next_h for _ in range(_TRIAL_STEPS) if driver.advance(run, 1) == driver.PAUSED]
        steps = steps[_WARMING_STEPS:] or steps or [1.0]
        # Around a callback's jump the steps are many and short, and tell nothing of the motion.
        by_time = steps if self.problem.system.callbacks else None
        typical = float(
            np.quantile(steps, 0.25, weights=by_time, method="inverted_cdf" if by_time else "linear")
        )
        return min(typical * min(10 * self.options.tolerance**0.5, 0.5), self.run.state.max_step)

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
            work.audit_above = max(divergence.STILL / self._given_step, self._top_rate)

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
                    if status in (driver.FINISHED, driver.PAUSED) and spells.is_over(work.steps):
                        self._refuse_crawling(spells, t_end)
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
                    if report is not None:
                        report(self.run.state.reached)
            except KeyboardInterrupt:
                pass
        return False

    def _attend(self, status: int) -> None:
        if status == driver.SWITCH_METHOD and self.run.state.handover:
            self._hand_over()
        elif status == driver.SWITCH_METHOD:
            self._switch()
        elif status == driver.TOUCHED:
            self._add_contacts()
        elif status == driver.FULL:
            self._widen()
        elif status == driver.TRIGGERED:
            self._fire()
        elif status == driver.FASTER:
            self._refuse_divergence()
        elif status != driver.PAUSED:
            raise self._failure(status)

    def _hand_over(self) -> None:
        """Between a smooth method and time stepping, or from one kind of that to the other."""
        assert self._engine.contacts
        while (state := self._engine.contacts.scene.state).handover:
            kind, next_h = state.wanted, state.next_h
            if self._first_stepping is None and kind in STEPPING_KINDS:
                self._first_stepping = state.reached
            state.handover = 0
            self._use(kind)
            self._restart()
            if kind not in STEPPING_KINDS and not self.run.state.fixed_step:
                self.run.state.next_h = next_h or self.run.state.next_h

    def _switch(self) -> None:
        """Between the explicit method and the implicit one."""
        state, implicit = self.run.state, self._engine.method.implicit
        # Radau's stages share one matrix, which cannot serve on both sides of a singular position.
        leaving = state.detour < 0 and state.calm_strain > driver.NEAR_SINGULAR * state.usual_strain
        if not (leaving or state.detour > 0):
            self._switched.append(state.reached)
            state.patience *= 4 if implicit else 1  # So that a model on the border settles.
        next_h, state.suspicion = state.next_h, 0
        method, contacts = METHODS["rk" if implicit else "radau"], self.contacts
        lasting = contacts is not None and contacts.kind == LASTING
        if contacts and lasting and not self._engine.can_last(method):
            contacts.ask(GIVE_UP)
            return
        self._engine.use(method, lasting=lasting)
        if leaving:
            self.run.state.detour, self.run.state.may_switch = 1, 0
        self._restart()
        self.run.state.next_h = next_h * (10 if leaving else 1)

    def bound_steps(self, max_step: float) -> None:
        """Another `max_step`, from the next step on."""
        engine, state = self._engine, self.run.state
        self.options = engine.options = replace(self.options, max_step=max_step)
        state.max_step = min(max_step, state.max_step) if engine.method.name == STEPPING else max_step
        if engine.contacts:
            engine.contacts.bound_steps(max_step)

    def _empty_logs(self) -> None:
        if self._engine.contacts:
            self._engine.contacts.empty_logs(self._sampled_before)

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

    def _ending(self) -> Ending:
        run = self.run
        worst = self.problem.system_row(run.dynamics.worst) if self.problem.layout.rows else 0
        x = self.reached(accelerated=self.problem is not self.whole)
        return Ending(self.whole, run, x, self._expanded(run.work.stage), worst)

    def _failure(self, status: int) -> SolverError:
        if status == driver.CONTACT_FAULT and self._engine.contacts:
            return self._engine.contacts.fault()
        if status == driver.NO_SAMPLE:
            element = clocked(self.problem.system.elements)[self.run.work.last_switch]
            return law_failed(self.whole, element, self.run.state.reached)
        return diagnose(self._ending(), status, self._top_rate)

    def _sample_the_end(self) -> None:
        work, reached = self.run.work, self.run.state.reached
        done = work.sampled
        if done < len(work.samples) and (not done or work.samples[done - 1, TIME] < reached):
            work.times[done:], work.spare = min(reached, work.times[done]), len(work.times) - 1 - done
            self._empty_logs()
            driver.advance(self.run, 0)

    @property
    def _top_rate(self) -> float:
        state = self.run.state
        return max(state.top_spin, state.top_speed / (self.run.model.length or 1.0))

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
        decay = min(self.options.spectral_radius, _SLOWEST_DECAY) ** (2 * state.taken)
        overshoot = _MOST_OVERSHOOT * decay * (self._engine.method.name == "alpha")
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
        pace, error = spells.pace(work.steps, state.reached, t_end, tiny), None
        if pace is not Pace.FINE and not state.fixed_step and spells.mean < 0.5 * state.max_step:
            error = sliding(self.whole, self.reached(accelerated=True), spells.mean, self._top_rate)
        if error := error or (crawling(self._ending(), spells.mean) if pace is Pace.HOPELESS else None):
            self._sample_the_end()
            raise error

    @contextmanager
    def _deferred_interrupt(self) -> Iterator[list[bool]]:
        """Ctrl-C must not surface inside a callback, under machine code."""
        interrupts: list[bool] = []
        in_main = threading.current_thread() is threading.main_thread()
        if not (
            self.calls_python and in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ):
            yield interrupts
            return
        signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
        try:
            yield interrupts
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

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

    def _reason(self) -> str:
        method, options = self._engine.method, self.options
        if self._first_stepping is not None and options.method != STEPPING:
            lasted = f"a contact lasted from t = {self._first_stepping:.3g} s"
            return lasted if method.name == STEPPING else f"{lasted}, under {STEPPING}, and has ended"
        if self._switched:
            first, count = self._switched[0], len(self._switched)
            again = f", and the method changed {count - 1} more time(s)" if count > 1 else ""
            return f"the model proved stiff at t = {first:.3g} s{again}"
        if options.method and not options.default_method:
            return "as asked"
        return (
            "a fixed step was asked for"
            if options.step
            else f"the model is {'' if method.implicit else 'not '}stiff"
        )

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

    def memory(self) -> Memory:
        engine, system = self._engine, self.problem.system
        x, shift = self.run.state.x1, self.problem.layout.held - system.layout.held
        return {
            "fingerprint": self._fingerprint(),
            "method": engine.method.name,
            "stepping": engine.contacts.kind if engine.contacts else None,
            "touches": engine.contacts.touch_room if engine.contacts else 0,
            "points": engine.contacts.scene.room if engine.contacts else 0,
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
            engine.use(STEPPING_KINDS.get(kind) or METHODS[memory["method"]], lasting=lasting)
            if engine.restore(memory["words"]):
                self._activate()
                return True
        self._use(SMOOTH)
        return False
