"""Starting a run, and starting it again: under another method, with contacts, with more room, or after an event."""

import signal
import sys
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
from polhode.runtime.core import driver, steering
from polhode.runtime.core.dynamics import ACCELERATE
from polhode.runtime.core.run import LASTING, SMOOTH, Run
from polhode.simulation import meshes
from polhode.simulation.diagnosis import Ending, diagnose, law_failed
from polhode.simulation.engine import Engine
from polhode.simulation.firing import Events
from polhode.simulation.gauges import Gauges
from polhode.simulation.options import METHODS, STEPPING, Method, Options
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

if TYPE_CHECKING:
    from polhode.simulation.contact import Contacts

_LONGEST_TRIAL = 1e3  # Seconds: a bound for the steps of a trial run in which nothing happens.
_TRIAL_STEPS, _WARMING_STEPS = 60, 10
_STARTING = steering.BEGIN, driver.TRIGGERED  # The requests that need no other equipment first.
_TAKING_TURNS = "rk", "radau"  # The explicit method and the implicit one.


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
        self._sampled_before, self.calls_python = 0, False
        if options.method == STEPPING or (has_contact(system) and not clear):
            self._engine.add_contacts()
        self.steering = self._new_steering()
        self.take_first_method()
        self._events = Events(problem, self.whole)
        self.gauges = Gauges(problem, self.run, self._engine.forces_at_probe)
        self.calls_python = bool(system.callbacks) or self.gauges.call_python

    @property
    def run(self) -> Run:
        return self._engine.run

    @property
    def engine(self) -> Engine:
        return self._engine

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

    def _new_steering(self) -> steering.Steering:
        options, first, can_last = self.options, METHODS[self._smooth_method], self._engine.can_last
        takes_turns = first.name in _TAKING_TURNS
        return steering.Steering(
            advance=driver.advance.address,
            is_free=not (options.method or options.step),
            first_is_implicit=first.implicit,
            has_detour=takes_turns and not options.step,
            stays=first.name == STEPPING,
            may_refine=not (options.step or self._meshed),
            explicit_lasts=takes_turns and can_last(METHODS["rk"]),
            implicit_lasts=takes_turns and can_last(METHODS["radau"]),
            most_touches=sys.maxsize,
            given_step=options.step or 0.0,
            max_step=options.max_step or np.inf,
        )

    def take_first_method(self, *, clear: bool = False) -> None:
        """A `clear` run leaves its contacts aside until a guard trips."""
        self.steering.has_contacts = bool(self.contacts) and not clear
        self.steering.smooth_step = self.steering.given_step
        self._steer(steering.FIRST)

    def equip(self, has_contacts: bool, kind: int, is_implicit: bool) -> None:
        """Set it up for a smooth method, or for one of the kinds of time stepping."""
        engine, name = self._engine, self._smooth_method
        method = METHODS[_TAKING_TURNS[is_implicit] if name in _TAKING_TURNS else name]
        if has_contacts:
            contacts = self.contacts or engine.add_contacts()
            contacts.touch_room = max(contacts.touch_room, self.steering.touches)
            method = contacts.stepping_kinds.get(kind, method)
        engine.use(method, lasting=kind == LASTING, clear=not has_contacts)

    def _steer(self, request: int) -> None:
        """The compiled code decides, and this gives it what that needs."""
        s = self.steering
        while (status := self._ask_steering(request)) == steering.EQUIP:
            self.equip(bool(s.has_contacts), s.kind, bool(s.is_implicit))
            if s.reason == steering.HAND_OVER and s.kind == SMOOTH and self._needs_a_trial:
                s.smooth_step = self._step_by_trial(self.run.state.x1)
            request = steering.EQUIPPED
        if status != driver.FINISHED:
            raise self._failure(status)

    def _ask_steering(self, request: int) -> int:
        s = self.steering
        s.run, s.contacts = self.run, self.contacts.steering_entry if self.contacts else 0
        if s.reason != steering.FIRST if request == steering.EQUIPPED else request in _STARTING:
            self._activate()
        with self._deferred_interrupt():
            return steering.steer(s, request)

    @property
    def _needs_a_trial(self) -> bool:
        return self.method.name == "symplectic" and not self.options.step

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
        if self._needs_a_trial and not self.run.state.fixed_step:
            self.run.state.fixed_step = self.steering.smooth_step = self._step_by_trial(self.run.state.x1)
        self._steer(steering.BEGIN)

    def _activate(self) -> None:
        if (contacts := self._engine.contacts) and self.problem.system.structure.switches:
            contacts.activate(self.reached())

    def _fire(self) -> None:
        self._events.fire(self.run, self._engine.contacts)
        self._steer(driver.TRIGGERED)

    def _widen(self) -> None:
        """Give the contacts room for more points."""
        assert self.contacts
        self._empty_logs()
        try:
            self.contacts.widen()
        except SolverError:
            self.run.work.fault = 0
            self._sample_the_end()
            raise
        self._steer(steering.WIDENED)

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
        return min(typical * min(10 * self.options.tolerance**0.5, 0.5), self.steering.max_step)

    def bound_steps(self, max_step: float) -> None:
        """Another `max_step`, from the next step on."""
        engine, state = self._engine, self.run.state
        self.options = engine.options = replace(self.options, max_step=max_step)
        self.steering.max_step = max_step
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
        method, options, s = self._engine.method, self.options, self.steering
        if self.contacts and s.has_stepped and options.method != STEPPING:
            since = f"{self.contacts.cause_of(s.cause)} from t = {s.first_stepping:.3g} s"
            return since if method.name == STEPPING else f"{STEPPING} took over for a while, as {since}"
        if s.switches:
            first, count = s.first_switch, s.switches
            again = f", and the method changed {count - 1} more time(s)" if count > 1 else ""
            return f"the model proved stiff at t = {first:.3g} s{again}"
        if options.method and not options.default_method:
            return "as asked"
        return (
            "a fixed step was asked for"
            if options.step
            else f"the model is {'' if method.implicit else 'not '}stiff"
        )
