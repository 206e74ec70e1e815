"""Starting a run, and starting it again: under another method, with contacts, with more room, or after an event."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.control.sampled import clocked
from polhode.errors import SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.problem import Problem
from polhode.runtime.core import driver
from polhode.runtime.core.dynamics import ACCELERATE
from polhode.runtime.core.run import LASTING, LEAPFROG, ON_STEP, SMOOTH, TRY, TWO_HALVES, Run
from polhode.simulation import meshes
from polhode.simulation.diagnosis import Ending, diagnose, law_failed
from polhode.simulation.engine import Engine
from polhode.simulation.firing import Events
from polhode.simulation.gauges import Gauges
from polhode.simulation.options import METHODS, STEPPING, STEPPING_KINDS, Method, Options
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

if TYPE_CHECKING:
    from polhode.simulation.contact import Contacts

_LONGEST_TRIAL = 1e3  # Seconds: a bound for the steps of a trial run in which nothing happens.
_TRIAL_STEPS, _WARMING_STEPS = 60, 10
_SLOWEST_START = 10.0  # In 1/s: the rate that the first step allows for in a model at rest.


class Starter:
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
        self._switched: list[float] = []
        self._first_stepping: float | None = None
        self._cause = ""
        self._sampled_before = 0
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
    def _smooth_method(self) -> str:
        options = self.options
        return options.method or ("alpha" if options.step else "radau" if self._meshed else "rk")

    def _use(self, kind: int) -> None:
        """A smooth method, or one of the kinds of time stepping. After that comes its first method again."""
        engine, contacts, smooth = self._engine, self.contacts, METHODS[self._smooth_method]
        may_refine, is_first = not (self.options.step or self._meshed), smooth.name == STEPPING and not kind
        if is_first:
            kind = TWO_HALVES if may_refine else LEAPFROG
        if contacts and kind == LASTING:
            contacts.make_room()
            if contacts.kind not in STEPPING_KINDS and engine.can_last(engine.method):
                smooth = engine.method
            elif contacts.slips_stiffly and not self.options.method and engine.can_last(METHODS["radau"]):
                smooth, self.run.state.explicit_h = METHODS["radau"], contacts.scene.state.coarse_h
        engine.use(contacts.stepping_kinds.get(kind, smooth) if contacts else smooth, lasting=kind == LASTING)
        if contacts:
            contacts.change_kind(kind)
            course = contacts.scene.state.course
            course["is_allowed"], course["may_refine"] = engine.can_last(smooth), may_refine
            course["is_fine"] |= is_first and may_refine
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
        self._restart()
        if self.run.state.handover:
            self._hand_over()
        else:
            self._find_first_forces()

    def _find_first_forces(self) -> None:
        """A sample or a condition may need them before any time step has been taken."""
        contacts = self._engine.contacts
        if contacts and contacts.scene.state.stepping and not self.run.state.at_event:
            contacts.ask(TRY)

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
            contacts.activate(self.reached())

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
            contacts.widen()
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
        trial = Starter(
            self.problem,
            replace(self.options, method="rk", tolerance=1e-9, max_step=_LONGEST_TRIAL),
            clear=True,
        )
        trial.start(x)
        run = trial.run
        run.work.times, run.work.samples = np.array([np.inf]), np.zeros((1, self.problem.layout.a))
        steps = [run.state.next_h for _ in range(_TRIAL_STEPS) if driver.advance(run, 1) == driver.PAUSED]
        steps = steps[_WARMING_STEPS:] or steps or [1.0]
        # Around a jump that is not located the steps are many and short, and tell nothing of the motion.
        by_time = steps if self.problem.system.has_hidden_jumps else None
        typical = float(
            np.quantile(steps, 0.25, weights=by_time, method="inverted_cdf" if by_time else "linear")
        )
        return min(typical * min(10 * self.options.tolerance**0.5, 0.5), self.run.state.max_step)

    def _hand_over(self) -> None:
        """Between a smooth method and time stepping, or from one kind of that to the other."""
        assert self._engine.contacts
        had_forces = self._engine.contacts.kind in STEPPING_KINDS and self.run.state.last_h
        while (state := self._engine.contacts.scene.state).handover:
            kind, next_h = state.wanted, state.next_h
            if self._first_stepping is None and kind in STEPPING_KINDS:
                self._first_stepping, self._cause = state.reached, self._engine.contacts.cause
            state.handover = 0
            self._use(kind)
            self._restart()
            if kind not in STEPPING_KINDS and not self.run.state.fixed_step:
                self.run.state.next_h = next_h or self.run.state.next_h
        if not had_forces:
            self._find_first_forces()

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
            contacts.leave_for_stiffness()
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

    def _reason(self) -> str:
        method, options = self._engine.method, self.options
        if self._first_stepping is not None and options.method != STEPPING:
            since = f"{self._cause} from t = {self._first_stepping:.3g} s"
            return since if method.name == STEPPING else f"{STEPPING} took over for a while, as {since}"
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
