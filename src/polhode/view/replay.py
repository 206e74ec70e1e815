"""Playing a finished run."""

from collections.abc import Callable

import numpy as np

from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import Sample
from polhode.view import chart
from polhode.view.controls import Control, Display, block
from polhode.view.scene import Scene
from polhode.view.slider import Slider

_SHORTEST, _LONGEST, _USUAL = 1.0, 60.0, 10.0  # Lengths of a replay, in s.


def usual_speed(span: float) -> float:
    """Real time, unless that would be over at once or take too long."""
    return 1.0 if not span or _SHORTEST <= span <= _LONGEST else float(f"{span / _USUAL:.2g}")


def nearest(t: Array, times: float | Array) -> Array:
    """The samples closest to these times. Of several at one time, it is the last."""
    after = np.minimum(np.searchsorted(t, times), len(t) - 1)
    before = np.maximum(after - 1, 0)
    return (
        np.searchsorted(t, np.where(times - t[before] < t[after] - times, t[before], t[after]), "right") - 1
    )


class Replay:
    """It shows the sample nearest to its clock, and starts again at the end."""

    def __init__(self, scene: Scene, history: History) -> None:
        self.scene, self._history = scene, history
        self._start, self._end = float(history.t[0]), float(history.t[-1])
        self._t, self.sample = self._start, Sample(history, 0)
        self.timed = self._end > self._start

    def advance(self, dt: float) -> None:
        self._t = self._start if dt and self._t >= self._end else min(self._t + dt, self._end)
        if (index := int(nearest(self._history.t, self._t))) != self.sample.index:
            self.sample = Sample(self._history, index)

    def restart(self) -> None:
        self._t = self._start

    def click(self, origin: Array, direction: Array) -> None:
        """What has happened cannot be pushed."""

    def controls(self, pause: Callable[[], None]) -> list[Control]:
        def seek(t: float) -> None:
            self._t = min(max(t, self._start), self._end)
            pause()

        if not self.timed:
            return []
        ends = start, end = self._start, self._end
        plot = block(chart.chart(self._history.t, chart.energy_table(self._history)))
        return [
            Slider("time (s)", lambda: self.sample.t, seek, start, end, ends, fewest_steps=1000),
            Display(lambda: block(chart.cursor((self.sample.t - start) / (end - start)), "padding-bottom:0")),
            Display(lambda: plot),
        ]
