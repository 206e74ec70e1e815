"""One argument of a table: its samples' places, and the polynomials through values at them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from polhode.arguments import Arguments, is_symbolic, shown
from polhode.symbolic.scalar import Array, Scalar
from polhode.symbolic.tables import Segments

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Time = TypeVar("_Time", Array, Scalar)
DEGREES = {"linear": 1, "cubic": 3, "monotone": 3, "step": 0}
_CHOICES = {"interpolation": tuple(DEGREES), "outside": ("hold", "zero", "repeat")}
_AT_ONCE = 256  # Values whose slopes are found together.
_ROUNDING = 1e-12  # Of the times' size: a run that ends so near the last sample ends on it.
_CLOSED = 1e-9  # Of the values' size: a last value so near the first is the same.


@dataclass(frozen=True, eq=False)
class Axis:
    """Its polynomials are differentiated `order` times."""

    times: Array
    interpolation: str
    outside: str
    order: int = 0

    @classmethod
    def checked(
        cls,
        given: Arguments,
        times: object,
        interpolation: object,
        outside: object,
        place: Callable[[int], str],
    ) -> Self:
        for (name, choices), choice in zip(_CHOICES.items(), (interpolation, outside), strict=True):
            if not isinstance(choice, str) or choice not in choices:
                given.refuse(f"{name} is {shown(choice)}. Give one of {', '.join(map(repr, choices))}.")
        t = given.array("times", times, "a list of numbers")
        if is_symbolic(t):
            given.refuse(
                "its times hold a Parameter. Apply that in a function: lambda t, *_: table(t - delay)."
            )
        if t.ndim != 1 or len(t) < 2:
            given.refuse(f"times is {shown(t)}. Give two or more times.")
        axis = cls(t, str(interpolation), str(outside))
        wrong = t[1:] <= t[:-1] if axis.is_cubic or t[0] == t[-1] else t[1:] < t[:-1]
        if wrong.any():
            k = int(wrong.argmax()) + 1
            given.refuse(
                f"{place(k)} is {t[k]:.15g}, which does not come after {t[k - 1]:.15g}. "
                "Sort the rows by time, and give each time once."
            )
        return axis

    @property
    def is_cubic(self) -> bool:
        return DEGREES[self.interpolation] == 3

    @property
    def has_continuous_slope(self) -> bool:
        return self.order < {"cubic": 2, "monotone": 1}.get(self.interpolation, 0)

    def closes(self, values: Array) -> bool:
        """Whether it repeats values that end as they begin."""
        gap = np.abs(values[-1] - values[0]).max()
        return self.outside == "repeat" and bool(gap <= _CLOSED * np.abs(values).max())

    def wrapped(self, t: _Time) -> _Time:
        first, last = self.times[[0, -1]]
        return first + (t - first) % (last - first) if self.outside == "repeat" else t

    def through(self, values: Array, is_closed: bool) -> tuple[Segments, Array]:
        """For columns of values: the segments, and their polynomials by segment, power and column."""
        times, inner = self.times, self._polynomials(values, is_closed)
        outer = np.zeros((2, *inner.shape[1:]))
        if self.outside != "zero":
            outer[:, -1] = values[[0, -1]]
        # The last piece reaches past the last time, so that a motion still has its rate there.
        reaches = self.is_cubic or self.outside == "zero" or self.order > 0
        end = times[-1] + reaches * _ROUNDING * np.abs(times).max()
        knots, starts = np.r_[times[:-1], end], np.r_[times[0], times]
        if (
            self.interpolation == "step" or times[-1] == times[-2]
        ):  # The last value belongs to no other piece.
            last = np.zeros_like(inner[:1])
            last[0, -1] = values[-1]
            knots, starts, inner = (
                np.r_[times, end],
                np.r_[times[0], times, end],
                np.concatenate([inner, last]),
            )
        polynomials = np.concatenate([outer[:1], inner, outer[1:]])
        for _ in range(self.order):
            polynomials = polynomials[:, :-1] * np.arange(polynomials.shape[1] - 1, 0, -1)[:, None]
        used = slice(1, -1) if self.outside == "repeat" else slice(None)
        return Segments(knots[used], starts[used]), polynomials[used]

    def _polynomials(self, values: Array, closed: bool) -> Array:
        times = self.times
        if self.interpolation == "step":
            return values[:-1, None]
        if self.interpolation == "linear":
            widths = np.diff(times)[:, None]
            return np.stack(
                [np.diff(values, axis=0) / np.where(widths > 0, widths, np.inf), values[:-1]], axis=1
            )
        from scipy.interpolate import CubicSpline, PchipInterpolator

        if closed:
            values = np.concatenate([values[:-1], values[:1]])
        if self.interpolation == "cubic":
            return CubicSpline(times, values, bc_type="periodic" if closed else "not-a-knot").c.swapaxes(0, 1)
        if not closed:
            return PchipInterpolator(times, values).c.swapaxes(0, 1)
        period = times[-1] - times[0]
        around = (
            np.r_[times[-2] - period, times, times[1] + period],
            np.r_[values[-2:-1], values, values[1:2]],
        )
        return PchipInterpolator(*around).c.swapaxes(0, 1)[1:-1]

    def slopes(self, is_closed: bool) -> "csr_array":
        """Of one column's polynomials, by its values."""
        from scipy.sparse import csr_array, eye_array, hstack

        count, blocks = len(self.times), []
        for first in range(0, count, _AT_ONCE):
            units = eye_array(count, min(_AT_ONCE, count - first), k=-first).toarray()
            own = self.through(units, is_closed)[1]
            own = own * (np.abs(own) > 1e-18 * np.abs(own).max(axis=(0, 2), keepdims=True))
            blocks.append(csr_array(own.reshape(-1, own.shape[2])))
        return hstack(blocks, format="csr")
