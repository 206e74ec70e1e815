"""A simulation that keeps pace with the clock, for the viewer."""

import contextlib
import copy
import math
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from polhode.analysis.assemble import assemble
from polhode.analysis.mobility import mobility
from polhode.elements.control.conditions import Event
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.errors import ModelError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.gaps import refuse_gaps
from polhode.symbolic.parameter import Parameter, entries_of, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import History
from polhode.trajectory.poses import Poses, Sample
from polhode.trajectory.restart import Restart
from polhode.trajectory.skin import skin_of
from polhode.view import chart, controls
from polhode.view.controls import Control, Display
from polhode.view.looks import title_of
from polhode.view.picking import Hit, picked, push_direction
from polhode.view.scene import Scene, Style
from polhode.view.slider import Slider
from polhode.view.subjects import LiveRun

_PREVIEW_FRAMES, _PREVIEW_STEP, _PREVIEW_PATIENCE, _PREVIEW_REACH = 100, 0.04, 1.0, 6.0
_PATIENCE = 0.05  # The real time in s that one frame's steps may take.
_MOST_GAIN = 4.0  # Of the speed of a push, where it strikes a flexible body.
_LEAST_GAIN = 1e-6  # Less than this is the rounding of a body that is held.
_MOST_COUNTED = 600  # Coordinates. Counting freedoms takes a time that grows as their cube.
_PLOTTED, _MOST_PLOTTED = 8.0, 2000  # Seconds, at the usual speed, and samples.
_WORK, _DISSIPATED, _TOTAL = map(chart.LINES.index, ("work", "dissipated", "total"))


def _twin(simulation: LiveRun) -> LiveRun:
    twin = copy.copy(simulation)
    twin._begin(simulation.state._restart)
    return twin


def _preview(simulation: LiveRun, speed: float) -> History:
    """The next seconds of a copy, so that the camera can frame where things will go."""
    twin = _twin(simulation)
    deadline = time.monotonic() + _PREVIEW_PATIENCE
    with contextlib.suppress(SolverError):
        for _ in range(0 if twin._system.callbacks else _PREVIEW_FRAMES):  # A callback may have effects.
            twin.advance(_PREVIEW_STEP * speed)
            if time.monotonic() > deadline:
                break
    return twin.result._history


def can_be_pushed(simulation: LiveRun) -> bool:
    """Whether its joints and drivers leave it any freedom, or may come to."""
    system = simulation._system
    if system.structure.switched_constraints:
        return True
    coordinates, constraints = system.layout.moving_rows, system.layout.rows - system.layout.state_rows
    if not coordinates or constraints < coordinates or coordinates > _MOST_COUNTED:
        return coordinates > 0
    x = Restart(simulation._x, system.structure).onto(system)
    with overriding(simulation._values):
        return mobility(AbsoluteProblem(system), x, x).degrees_of_freedom > 0


class LivePlayer:
    """After each frame the simulation forgets its samples, so the ledger's sums are carried on here."""

    def __init__(
        self,
        simulation: LiveRun,
        style: Style,
        speed: float,
        advance: Callable[[float], None] | None,
        restart: Callable[[], None] | None,
        on_click: Callable[[Array, Array], None] | None,
        *,
        timed: bool,
    ) -> None:
        self.timed, self._can_be_pushed = timed, can_be_pushed(simulation)
        self._simulation, self._on_click, self._span = simulation, on_click, _PLOTTED * speed
        self._advance, self._restart = advance or simulation.advance, restart
        self._start, self._first_values = simulation.state, simulation._values
        built = simulation._system.as_built
        # Then a restart follows the parameters of initial values.
        self._starts_as_built = np.allclose(simulation._x, built[: len(simulation._x)], rtol=1e-6, atol=1e-9)
        self.scene = Scene(self._start.model, _preview(simulation, speed), style, reach=_PREVIEW_REACH)
        size, gravity = self.scene.stage.size, np.linalg.norm(self._start.model.gravity)
        self._push_speed = float(f"{max(size / speed, math.sqrt(gravity * size)) / 2:.1g}")
        self._pushed, self._longest, self._pace = "", 0.02 * speed, 1.0
        self._rows: deque[Array] = deque(maxlen=_MOST_PLOTTED)  # The time, and the chart's table.
        self._first_total = 0.0
        self._last: Array | None = None
        simulation._forget()
        self._take()

    def advance(self, dt: float) -> None:
        """If the steps cannot keep up, the simulation runs slower than asked, and the page stays alive."""
        try:
            if dt:
                began, taken = time.perf_counter(), min(dt, self._longest)
                self._advance(taken)
                hurry = (time.perf_counter() - began + 1e-9) / _PATIENCE
                self._longest = min(taken / min(hurry, 2.0), 2 * self._longest, self._span / 30)
                self._pace += 0.05 * (taken / dt - self._pace)
        finally:
            if self._simulation._x is not self._last:
                self._take()

    def _take(self) -> None:
        simulation = self._simulation
        history = simulation.result._history
        rows = np.column_stack([history.t, chart.energy_table(history)])
        table = rows[:, 1:]
        if (
            self._rows
            and history.t[0] == self._rows[-1][0]
            and table[0, _TOTAL] == self._rows[-1][1 + _TOTAL]
        ):
            table[:, [_WORK, _DISSIPATED]] += self._rows[-1][1:][[_WORK, _DISSIPATED]]
            rows = rows[1:]
        else:  # It was given another state.
            self._rows.clear()
            self._first_total = table[0, _TOTAL]
        table[:, -1] = table[:, _TOTAL] - self._first_total - table[:, _WORK] + table[:, _DISSIPATED]
        self._rows.extend(rows)
        while self._rows[0][0] < history.t[-1] - self._span:
            self._rows.popleft()
        self.sample = Sample(history, len(history.t) - 1)
        simulation._forget()
        self._last = simulation._x

    def restart(self) -> None:
        """What an `Event` has set goes back too, or it would seem to have acted already."""
        if self._restart is not None:
            self._restart()
            return
        events = [x for x in self._simulation._system.elements if isinstance(x, Event)]
        set_by_events = {p for event in events for key in event.set or () for p in entries_of(key)}
        values = self._simulation._values | {
            p: x for p, x in self._first_values.items() if p in set_by_events
        }
        start = self._start._restart if values == self._first_values else self._start_for_the_sliders(values)
        self._simulation._start(start, values)

    def _start_for_the_sliders(self, values: dict[Parameter, float]) -> Restart:
        """They keep their values, which may open the joints or the drivers of the first state."""
        system, first = self._simulation._system, self._start._restart
        x = system.as_built.copy() if self._starts_as_built else first.onto(system)
        with overriding(values):
            try:
                (problem := AbsoluteProblem(system)).count_turns(x)
                refuse_gaps(problem, x)
            except ModelError:
                x = assemble(system, x, (), {}, {}, posing=False)
        return Restart(x, system.structure)

    def click(self, origin: Array, direction: Array) -> None:
        if self._on_click is not None:
            self._on_click(origin, direction)
        elif self._can_be_pushed and (hit := picked(self.scene, self.sample, origin, direction)) is not None:
            self._push(hit, push_direction(self.scene, hit, direction))

    def _push(self, hit: Hit, way: Array) -> None:
        with overriding(self._simulation._values):
            impulse, marker = value_of(getattr(hit.body, "mass", 0.0)) * self._push_speed, self._marker(hit)
        twin = _twin(self._simulation)
        twin.apply_impulse(marker, impulse * way)
        gained = (twin.state[marker].velocity - self._simulation.state[marker].velocity) @ way
        if gained < _LEAST_GAIN * self._push_speed:
            self._pushed = f"{title_of(hit.body)} cannot move that way."
            return
        if hit.vertex is not None:  # Only a little of the body takes the blow at first.
            impulse /= max(gained / (_MOST_GAIN * self._push_speed or 1.0), 1.0)
        self._simulation.apply_impulse(marker, impulse * way)
        self._pushed = f"Pushed {title_of(hit.body)} with {impulse:.3g} N s."

    def _marker(self, hit: Hit) -> Marker:
        if not isinstance(hit.body, Deformable):
            (p_WB,), (R_WB,) = Poses([hit.body._origin]).at(self.sample)
            return hit.body.at(R_WB.T @ (hit.point - p_WB))
        system = self._simulation._system
        built = skin_of(Computed(system, system.as_built[None]), hit.body)
        return hit.body.at_world(built.vertices[0, hit.vertex])

    def _clock(self) -> str:
        lag = f", {self._pace:.0%} of the speed" if self._pace < 0.9 else ""
        decimals = max(2, round(-math.log10(self._span / _PLOTTED)) + 2)
        return controls.readout("time", f"{self.sample.t:z.{decimals}f} s{lag}")

    def _chart(self) -> str:
        rows = np.array(self._rows)
        return controls.block(chart.chart(rows[:, 0], rows[:, 1:], self._span))

    def controls(self, pause: Callable[[], None]) -> list[Control]:
        def set_push(speed: float) -> None:
            self._push_speed = speed

        pushing = [
            Slider(
                "push (m/s)", lambda: self._push_speed, set_push, 0.0, 5 * self._push_speed, (0, math.inf)
            ),
            Display(lambda: controls.note(self._pushed or "Click a body to push it.")),
        ]
        return [
            *(pushing if self._on_click is None and self._can_be_pushed else ()),
            *((Display(self._clock), Display(self._chart)) if self.timed else ()),
        ]
