"""Modes as runs that can be drawn, and the viewer with a menu of them."""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.elements.node import Unit
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.poses import Sample
from polhode.trajectory.vibration import Vibration, moved
from polhode.view.controls import Choice, Control
from polhode.view.looks import Looks
from polhode.view.replay import Replay
from polhode.view.scene import Scene
from polhode.view.stage import Outline
from polhode.view.style import StyleOptions, checked_layers
from polhode.view.subjects import ModeSet
from polhode.view.viewer import Viewer, ViewerOptions

_PERIOD, _SAMPLES = 2.0, 201
_USUAL_AMPLITUDE = 0.12  # Of the model's diameter.
_USUAL_TURN, _LARGEST_TURN = 0.6, 3.0  # In rad.
_TRIAL = 1e-6
_FRAMED, _MOST_IN_MENU = 6, 200


class Cycles:
    """Each mode's period, from a peak to the next. Whatever its frequency, it takes two seconds."""

    def __init__(self, given: Arguments, modes: ModeSet, amplitude: float | None) -> None:
        self._given, self._modes, self._rest = given, modes, modes._history
        self._amplitude = None if amplitude is None else value_of(given.positive("amplitude", amplitude))
        self.count = len(modes.frequencies)
        with overriding(self._rest.system.parameters):
            self._looks = Looks(modes.state.model)

    def caption(self, mode: int) -> str:
        return f"mode {mode}: {self._modes.frequencies[mode]:.5g} Hz"

    def _step(self, mode: int) -> Array:
        """Its real part is the move to the peak of the point that moves most."""
        if isinstance(mode, bool) or not isinstance(mode, (int, np.integer)) or not 0 <= mode < self.count:
            choice = f"Give a whole number from 0 to {self.count - 1}" if self.count else "The model has none"
            self._given.refuse(f"mode is {shown(mode)}. {choice}.")
        rest, step = self._rest, self._modes._steps[:, mode]
        rows = len(step)
        step = step / (np.abs(step / rest._problem.scaling.unit[:rows]).max() or 1.0)
        trials = Computed(rest.system, moved(rest, _TRIAL * np.array([0 * step.real, step.real, step.imag])))
        with overriding(rest.system.parameters):
            samples = [Sample(trials, k) for k in range(3)]
            still, *others = Outline(self._modes.state.model, self._looks, samples, every_vertex=True).points
        real, imaginary = (others - still) / _TRIAL
        squares = np.sum((real + 1j * imaginary) ** 2, axis=1)
        reaches = np.sqrt((np.sum(real**2 + imaginary**2, axis=1) + np.abs(squares)) / 2)
        step = step * np.exp(-0.5j * np.angle(squares[reaches.argmax()]))
        turn = np.abs(step[rest.system.layout.units[:rows] == Unit.ANGLE]).max(initial=0.0)
        size = np.linalg.norm(np.ptp(still, axis=0)) or rest.system.length or 1.0
        reach = reaches.max()
        if self._amplitude is None:
            return step / (max(reach / (_USUAL_AMPLITUDE * size), turn / _USUAL_TURN) or 1.0)
        if turn * self._amplitude > _LARGEST_TURN * reach:
            self._given.refuse(
                f"amplitude is {self._amplitude:g}, at which mode {mode} turns a part by half a turn or more. "
                f"Give less than {_LARGEST_TURN * reach / turn:.2g}."
            )
        return step * self._amplitude / (reach or 1.0)

    def history(self, mode: int) -> Vibration:
        t = np.linspace(0.0, _PERIOD, _SAMPLES)
        steps = np.outer(np.exp(2j * np.pi * t / _PERIOD), self._step(mode)).real
        history = Vibration.of(self._rest, steps, self.caption(mode))
        history.t = t
        return history

    def extremes(self, mode: int) -> Vibration:
        """Of this mode and the first few, for a camera that suits them all."""
        steps = [self._step(k) for k in sorted({mode, *range(min(self.count, _FRAMED))})]
        return Vibration.of(
            self._rest, np.concatenate([np.outer((0, 1, 1j, -1, -1j), x).real for x in steps])
        )

    def restyle(self, options: StyleOptions) -> None:
        """A mode has no forces to show."""
        hidden = checked_layers(self._given, "hide", options.get("hide"))
        options["hide"] = ["forces", "contacts", "trails", *hidden]
        options.setdefault("color_by", "displacement" if self._looks.deformable else None)


class _Menu(Replay):
    _history: Vibration

    def __init__(self, scene: Scene, cycles: Cycles, mode: int, history: Vibration) -> None:
        super().__init__(scene, history)
        self._cycles, self._mode = cycles, mode
        self._survey()

    def _survey(self) -> None:
        self.scene.coloring.survey(Sample(self._history, k) for k in range(0, _SAMPLES, _SAMPLES // 8))

    def controls(self, pause: Callable[[], None]) -> list[Control]:
        cycles = self._cycles
        listed = sorted({self._mode, *range(min(cycles.count, _MOST_IN_MENU))})
        modes = {cycles.caption(mode): mode for mode in listed}

        def choose(caption: str) -> None:
            self._history = cycles.history(modes.get(caption, self._mode))
            self.sample = Sample(self._history, self.sample.index)
            self._survey()

        return [Choice("mode", lambda: self._history.caption, choose, list(modes))]


class ModeViewer(Viewer):
    def __init__(
        self, modes: ModeSet, mode: int, amplitude: float | None, **options: Unpack[ViewerOptions]
    ) -> None:
        self._cycles, self._mode = Cycles(Arguments("show"), modes, amplitude), mode
        self._period = self._cycles.history(mode)
        self._cycles.restyle(options)
        super().__init__(modes._in_motion(self._period), **options)

    def _replay(self) -> Replay:
        scene = Scene(self._shown.model, self._cycles.extremes(self._mode), self._style)
        return _Menu(scene, self._cycles, self._mode, self._period)
