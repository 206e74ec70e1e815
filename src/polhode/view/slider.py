"""A number on the panel: a track to drag, and a box that shows the value in use and takes any other."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from polhode.errors import ModelError
from polhode.view.controls import Later, Refresh, Setting, on_input

if TYPE_CHECKING:
    from viser import GuiApi, GuiSliderHandle

_BOX_WIDTH = 10  # In characters.
_TRACK_DIGITS = 3  # Beyond the step's own, so that the track's rounding never moves a value by a step.


def written(value: float) -> str:
    """With as many digits as the box has room for."""
    return next(text for digits in range(10, 0, -1) if len(text := f"{value:z.{digits}g}") <= _BOX_WIDTH)


@dataclass
class Slider(Setting[float]):
    """The track spans `low` to `high`, and grows to hold a value that is typed. That must keep to the `limits`.

    viser's own box cannot serve: it cuts a value to the track and to its decimals, and sends each keystroke.
    """

    low: float = 0.0
    high: float = 1.0
    limits: tuple[float, float] = (-math.inf, math.inf)
    fewest_steps: int = 100

    @property
    def _round_step(self) -> float:
        return 10.0 ** math.floor(math.log10((self.high - self.low) / self.fewest_steps) + 1e-9)

    def _dragged(self, place: float) -> float:
        """An end of the track, or a round number between them."""
        step = self._round_step
        for end in (self.low, self.high):
            if abs(place - end) < step / 2:
                return end
        return min(max(float(f"{round(place / step) * step:.12g}"), self.low), self.high)

    def _typed(self, text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ModelError(f"{self.label} cannot be {text!r}. Type a number, such as 0.5 or 2e-3.")
        least, most = self.limits
        for limit in self.limits:  # As it is shown.
            value = limit if written(value) == written(limit) else value
        if not least <= value <= most:
            bound = f"at least {written(least)}" if value < least else f"at most {written(most)}"
            raise ModelError(f"{self.label} cannot be {written(value)}. It is {bound}.")
        return value

    def _span(self, track: "GuiSliderHandle[float]", value: float) -> None:
        if value < self.low:
            self.low = min(value, max(value - abs(value), self.limits[0]))
        if value > self.high:
            self.high = max(value, min(value + abs(value), self.limits[1]))
        span, step = self.high - self.low, self._round_step
        track.min, track.max, track.step = float(self.low), float(self.high), span / round(span / step)
        track.precision = max(_TRACK_DIGITS - round(math.log10(step)), 0)

    def mount(self, gui: "GuiApi", later: Later) -> Refresh:
        track, box = gui.add_slider("", 0.0, 1.0, 0.5, 0.0, marks=()), gui.add_text(self.label, "")
        shown: float | None = None

        def drag(place: float) -> None:
            nonlocal shown
            before, shown = shown, None
            self.write(self._dragged(place))
            shown = before  # If that changed nothing, as between two samples, the handle may rest there.

        def enter(text: str) -> None:
            nonlocal shown
            shown = None
            self.write(self._typed(text.strip()))

        def refresh() -> None:
            nonlocal shown
            if (value := float(self.read())) != shown:
                self._span(track, value)
                track.value, box.value, shown = value, written(value), value

        refresh()
        on_input(track, later, drag)
        on_input(box, later, enter)
        return refresh
