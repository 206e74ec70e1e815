"""`SolveDynamic`: a script's settings as native options, and a run with its functions between the steps."""

import time
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.api.reader import Snapshot
from polhode.api.result import Result
from polhode.api.state import State
from polhode.arguments import Arguments
from polhode.compiler.surroundings import Surroundings
from polhode.errors import Interrupted, ModelError, SlowFunctionWarning, SolverError
from polhode.exudyn._items import Item
from polhode.exudyn._layout import Coordinates
from polhode.exudyn._names import unsupported
from polhode.exudyn._native.calls import Key, Plan
from polhode.exudyn._native.connectors import offset_function
from polhode.exudyn._native.gaps import closed
from polhode.exudyn._native.run_view import RunView
from polhode.exudyn._native.translation import Translation, translated
from polhode.exudyn._recorder import Recorder, due_steps
from polhode.exudyn._views import Row, Stored, View
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.integrator import Integrator
from polhode.simulation.live import Live
from polhode.simulation.options import Options
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.trajectory.computed import Computed
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from polhode.exudyn._system import MainSystem

_ADAPTIVE = "ODE23", "DOPRI5", "DVERK6"
_MOST_HALVINGS = 14  # Of a step that fails.
_MOST_NUMBERS = 1e9


def native_options(settings: dict[str, Any], solver: str, step: float, *, between_steps: bool) -> Options:
    """The nearest native method that is at least as accurate."""

    def own(name: str) -> Any:
        return settings[f"timeIntegration.{name}"]

    if solver == "GeneralizedAlpha" and not own("generalizedAlpha.useNewmark"):
        radius = float(own("generalizedAlpha.spectralRadius"))
        if not 0 <= radius <= 1:
            raise ModelError(f"SimulationSettings: spectralRadius is {radius:g}. Give one from 0 to 1.")
        if radius < 0.96 or not own("generalizedAlpha.useIndex2Constraints"):
            return Options(1e-9, step, "alpha", None, radius, "absolute")
    if solver in ("GeneralizedAlpha", "TrapezoidalIndex2"):
        # The trapezoidal rule is not stable at index 3. Half its step makes up for a little damping.
        return Options(1e-9, step / 2, "alpha", None, 0.9, "absolute")
    if solver in _ADAPTIVE and own("automaticStepSize") and not between_steps:
        tolerance = min(own("relativeTolerance") or 1.0, own("absoluteTolerance") or 1.0, 1e-9)
        return Options(max(tolerance, 1e-13), None, "rk", step, 0.9, "absolute")
    return Options(
        1e-9, step, "rk" if solver in ("RK67", "DOPRI5", "DVERK6") else "rk4", None, 0.9, "absolute"
    )


class Run:
    """One solve. It goes in one piece unless a Python function must be called between its steps."""

    def __init__(self, system: "MainSystem", settings: dict[str, Any], solver: str) -> None:
        given, self.system, self.settings = Arguments("SimulationSettings.timeIntegration"), system, settings
        self.start, self.end = (
            given.number(name, settings[f"timeIntegration.{name}"]) for name in ("startTime", "endTime")
        )
        steps = given.number("numberOfSteps", settings["timeIntegration.numberOfSteps"])
        if not 1 <= round(steps) <= 1e9 or abs(steps - round(steps)) > 1e-3:
            given.refuse(f"numberOfSteps is {steps:g}. Give a whole number from 1 to 10⁹.")
        if self.end <= self.start:
            given.refuse(f"endTime is {self.end:g}, and startTime is {self.start:g}. Give a later endTime.")
        if settings["solution.restart.continueIfAvailable"] or settings["solution.restart.write"]:
            unsupported("A restart file", "Keep mbs.systemData.GetSystemState(), or save mbs.result.final.")
        self.count, self.solver = round(steps), solver
        self.step = (self.end - self.start) / self.count
        self.pre_step, self.post_step = system._pre_step, system._post_step
        self.plan = Plan(step=self.step)
        self.recorder = Recorder(system, settings)
        self.result: Result | None = None
        self._choose_outputs()

    def _choose_outputs(self) -> None:
        def steps(wanted: Any, period: float) -> Array:
            rows = min(self.count, (self.end - self.start) / period if period > 0 else np.inf)
            if wanted and rows * (20 + 3 * self.recorder.layout.sizes["ODE2"]) > _MOST_NUMBERS:
                raise ModelError(
                    f"SimulationSettings: {rows:.3g} output times are too many. Give a longer writePeriod."
                )
            return due_steps(self.count, self.step, period) if wanted else np.zeros(0, int)

        self.sensed = steps(self.recorder.sensors, self.settings["solution.sensors.writePeriod"])
        self.written = steps(self.recorder.writes, self.settings["solution.file.writePeriod"])
        shown = steps(max(len(self.sensed), len(self.written)) < 101, (self.end - self.start) / 100)
        self.kept = np.unique(np.concatenate([self.sensed, self.written, shown]))

    def time_of(self, steps: Any) -> Any:
        return np.where(steps == self.count, self.end, self.start + steps * self.step)

    def solve(self) -> None:
        first = Stored(self.system, self.system._view("Initial").coordinates.changed(t=self.start))
        self.system._states["Current"], self._began = first, time.perf_counter()
        with self.recorder.recording():
            self.plan.pre_step = None if self.post_step else self.pre_step
            translation = self.translate(first)
            if self.plan.pre_step is None and (self.pre_step or self.post_step or self.plan.stepped_offsets):
                Stepping(self, translation).through(np.arange(self.count + 1))
            elif self.recorder.with_functions and self._sensors_are_live(translation):
                if self.plan.pre_step is not None:
                    self.plan = Plan(step=self.step)
                    translation = self.translate(first)
                Stepping(self, translation).through(np.arange(self.count + 1) if self.pre_step else self.kept)
            else:
                self._in_one_piece(translation)

    def translate(self, start: View) -> Translation:
        """What cannot be compiled is left to Python, between the steps."""
        while True:
            try:
                return translated(start, self.plan)
            except ModelError as error:
                message, plan = str(error), self.plan
                moved = [
                    item
                    for item in self.system._items.objects
                    if "An offset needs" in message
                    and repr(item.name) in message.partition(": its function")[0]
                ]
                # Another function may fail only because a variable of the pre-step function's is a symbol.
                if not (
                    moved or (plan.pre_step is not None and (message.startswith("PreStep") or plan.variables))
                ):
                    raise
                reason = message.partition("cannot be compiled ")[2].rpartition(". ")[0].rpartition(". ")[0]
                if not (reason or moved or message.startswith("PreStep")):
                    reason = "(another function needs its variables as plain numbers)"
                what = f"{moved[0].label}: its offset function" if moved else "The pre-step function"
                if reason:
                    warnings.warn(
                        f"{what} cannot be compiled {reason}. It is called as Python once a step, which is slow.",
                        SlowFunctionWarning,
                        stacklevel=4,
                    )
                self.plan = Plan(
                    step=self.step, stepped_offsets=plan.stepped_offsets | {item.index for item in moved}
                )
                for index in self.plan.stepped_offsets:
                    self.plan.hold(("Object", index, "target"), self.offset(index, self.start))

    def offset(self, index: int, t: float) -> Array:
        item = self.system._items.objects[index]
        function, parameter = offset_function(item)
        return np.array(item[function](self.system, t, item.index, item.get(parameter)), dtype=float)

    def _sensors_are_live(self, translation: Translation) -> bool:
        """Whether sensors' functions share with others anything that changes, so that their order matters."""
        functions = [sensor["sensorUserFunction"] for sensor in self.recorder.with_functions]
        around = Surroundings((functions, self.system.variables))
        others = translation.system.surroundings
        return any(
            around.may_be_changed_by(other) or other.may_be_changed_by(around) for other in others
        ) and (
            bool(translation.system.callbacks or self.system.variables or around._assigned)
            or len(around.containers) > 2
        )

    def integrator(self, translation: Translation) -> Integrator:
        """Started at the translation's own state."""
        between = bool(self.pre_step or self.post_step or self.plan.stepped_offsets)
        options = native_options(self.settings, self.solver, self.step, between_steps=between)
        if options.step:
            least = max(self.settings["timeIntegration.minimumStepSize"], options.step / 2**_MOST_HALVINGS)
            least *= bool(self.settings["timeIntegration.adaptiveStep"])
            options = replace(options, least_step=least, epoch=self.start, ramped=True)
        problem = AbsoluteProblem(translation.system)
        options = options.for_run(problem.system, self.start, self.end)
        integrator = Integrator(problem, options, stops=self.plan.may_stop)
        integrator.start(closed(problem, translation.first_state()))
        return integrator

    def _in_one_piece(self, translation: Translation) -> None:
        integrator, times = self.integrator(translation), self.time_of(self.kept)
        samples, failure = np.empty((len(times), translation.system.layout.a)), None
        try:
            integrator.sample(times, samples)
        except (SolverError, Interrupted, ModelError) as error:
            failure = error
        if self.plan.stale:  # A function that is called back has come to read something new.
            return self._in_one_piece(self.translate(translation.start))
        # A run that ends early has one more sample, where it did.
        count = np.count_nonzero(samples[: integrator.sampled, TIME] == times[: integrator.sampled])
        steps = self.kept[:count]
        if integrator.stopped:
            steps = np.union1d(steps, round((integrator.reached()[TIME] - self.start) / self.step))
        samples = samples[: len(steps)]
        if failure is not None:
            self.conclude(translation, integrator, steps, samples)
            failure.result = self.result  # type: ignore[union-attr]
            raise failure
        view = self.conclude(translation, integrator, steps, samples)
        if self.recorder.with_functions:
            self._sense_afterwards(translation, view.rows(np.isin(steps, self.sensed)))
        return self._take_over(translation, samples[-1])

    def _sense_afterwards(self, translation: Translation, sensed: RunView) -> None:
        """Call the sensors' functions at each of these times."""
        last = self.system._states["Current"]
        values: dict[Any, Any] = {}
        for row in range(len(sensed.t)):
            self.system._states["Current"] = Row(sensed, row, values)
            self._take_over(translation, sensed.samples[row])
            self.recorder.sense_now()
        self.system._states["Current"] = last

    def _take_over(self, translation: Translation, x: Array) -> None:
        """Give the items and variables the values that a compiled pre-step function has left them with."""
        if self.plan.pre_step is None:
            return
        for key, places in translation.places.items():
            value = np.array(x[places])
            if key in self.plan.variables:
                before = self.plan.variables[key].get()
                whole = isinstance(before, int) and float(value).is_integer()
                plain = value.copy() if isinstance(before, np.ndarray) else value.tolist()
                self.plan.variables[key].set(type(before)(value) if whole else plain)
            else:
                self.system._items.lists[key[0]][key[1]].set(key[2], value.tolist())
        self.system._version += 1

    def conclude(
        self, translation: Translation, integrator: Integrator, steps: Array, samples: Array
    ) -> RunView:
        """Record a part of the run, and make its end the current state."""
        view, system = RunView(translation, samples), translation.system
        if len(steps):
            for record, wanted in ((self.recorder.write, self.written), (self.recorder.sense, self.sensed)):
                rows = np.isin(steps, wanted)
                record(view if rows.all() else view.rows(rows))
            self.system._states["Current"] = view.rows(slice(-1, None))
            snapshot, last = Snapshot.of(translation.model.ground, system), samples[-1].copy()
            final = State(snapshot, Computed(system, last[None]), Restart(last, system.structure))
            facts = (
                integrator.facts() | integrator.counts() | {"wall_time": time.perf_counter() - self._began}
            )
            self.result, self.translation = Result(snapshot, view.history, final, facts), translation
        return view


class Stepping:
    """A run that returns to Python at each of some steps, for functions that may change anything."""

    def __init__(self, run: Run, translation: Translation) -> None:
        self.run, self.system, self.plan = run, run.system, run.plan
        self._begin(translation)
        self.changes: list[tuple[Item, str, dict[str, Any]]] = []  # With the item's values before.
        self._steps: list[int] = []
        self._samples: list[Array] = []

    def _begin(self, translation: Translation) -> None:
        self.translation, self.integrator = translation, self.run.integrator(translation)
        self.live = Live(
            self.integrator, translation.start.t.item(0), translation.changes.parameters, records=False
        )

    def through(self, stops: Array) -> None:
        self.system._run = self
        try:
            self._through(stops.tolist(), self.run.time_of(stops).tolist())
        except (SolverError, Interrupted) as error:
            self.record()
            error.result = self.run.result
            raise
        finally:
            self.system._run = self.system._clock = None
        self.record()

    def _through(self, stops: list[int], times: list[float]) -> None:
        run, system, going = self.run, self.system, True
        kept, sensed = set(run.kept.tolist()), set(run.sensed.tolist())
        for k, step in enumerate(stops):
            sample = self._advance(times[k])
            whole = self.integrator.reached().copy() if self.integrator.options.step else sample.copy()
            whole[: len(sample)] = sample
            system._states["Current"] = now = RunView(self.translation, whole[None])
            self.changes.clear()
            if step in sensed:
                run.recorder.sense_now()
            if run.post_step is not None:
                going = _goes_on(run.post_step(system, times[k])) and going
            if step in kept or not going:
                self._steps.append(step)
                self._samples.append(sample)
            if step == run.count or not going:
                return
            going, values = self._before_step(times[k + 1])
            if self._is_stale() or system._states["Current"] is not now:
                self._rebuild(system._states["Current"].coordinates.changed(t=times[k]))
            self.translation.changes.renew(self.live.inputs, values, times[k])

    def _advance(self, t: float) -> Array:
        while True:
            before = self.integrator.reached().copy()
            try:
                if not self.live.advance(t - self.live.record.t):
                    raise SolverError(
                        f"At t = {t:.9g} s, a function sets a value that is not finite, or beyond 1e50. "
                        "Mend it for that case."
                    )
            except (SolverError, ModelError):
                if not self.plan.stale:
                    raise
            if not self.plan.stale:
                sample = self.live.last()[0]
                sample[TIME] = t
                return sample
            self.changes.clear()  # A function that is called back has come to read something new.
            self._rebuild(RunView(self.translation, before[None]).coordinates)

    def _before_step(self, t: float) -> tuple[bool, dict[Key, Any]]:
        """Whether to go on after the step that ends at t, and the values to hold for it."""
        self.system._clock = t
        going = self.run.pre_step is None or _goes_on(self.run.pre_step(self.system, t))
        values: dict[Key, Any] = {
            ("Object", i, "target"): self.run.offset(i, t) for i in self.plan.stepped_offsets
        }
        self.system._clock = None
        for item, name, before in self.changes:
            if self.system._is_holdable(item, name):
                if (key := (item.category, item.index, name)) not in self.plan.held:
                    self.plan.hold(key, before[name])
                values[key] = item[name]
            else:
                self.plan.stale = True
        return going, values

    def _is_stale(self) -> bool:
        uses = (
            () if self.plan.call_back else (use for law in self.translation.system.laws for use in law.uses)
        )
        if any(use.callback is None and use.surroundings.changed() for use in uses):
            self.plan.call_back = self.plan.stale = True
        return self.plan.stale

    def record(self) -> None:
        """Hand the samples so far to the recorder, which sees the items as they were before their last changes."""
        current, after = self.system._states["Current"], [(item, item.values) for item, _, _ in self.changes]
        for item, _, before in reversed(self.changes):
            item.values = before
        try:
            if self._steps:
                self.run.conclude(
                    self.translation, self.integrator, np.array(self._steps), np.array(self._samples)
                )
        finally:
            for item, values in after:
                item.values = values
        self.system._states["Current"], self._steps, self._samples = current, [], []

    def _rebuild(self, state: Coordinates) -> None:
        self.record()
        self.plan.held |= self.translation.changes.values_in(self.live.inputs)
        translation = self.run.translate(Stored(self.system, state))
        self.plan = self.run.plan
        self._begin(translation)


def _goes_on(returned: Any) -> bool:
    return returned is None or bool(returned)
