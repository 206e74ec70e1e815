"""A function of time from samples."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polhode.arguments import Arguments, is_symbolic, shown
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Scalar, interpreted
from polhode.symbolic.tables import Origin, piecewise
from polhode.tables.series import chosen_columns, numbers_of, scaled_values, time_conversion
from polhode.tables.sheet import read_sheet

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_AT_ONCE = 256  # Values whose slopes are found together.
_CHOICES = {"interpolation": ("linear", "cubic", "monotone", "step"), "outside": ("hold", "zero", "repeat")}
_LATE = 100.0  # Times its length. A record that starts later than this was timed by a clock or a calendar.
_ROUNDING = 1e-12  # Of the times' size: a run that ends so near the last sample ends on it.


class _Present:
    """What a table has worked out from its values, which may follow parameters."""

    def __init__(self, expressions: Array) -> None:
        self.expressions, self.is_symbolic = expressions, is_symbolic(expressions)
        self.pieces: tuple[tuple[Array, Array, Array], bool] | None = (
            None  # With whether it closes on itself.
        )
        self.slopes: dict[bool, csr_array] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A function of time through `values` at `times` (s): a number or a row of numbers for each time.

    Give it to a `Force`, `Torque`, `Actuator` or `Motion`, or call it in a function of your own. It is
    compiled, and its samples are data. Its values may be `Parameter`s.

    `interpolation` is "linear"; "cubic", a spline whose second derivative is continuous; "monotone", a cubic
    that never overshoots; or "step", which holds each value until the next time. `outside` its times the table
    will "hold" the nearest value, be "zero", or "repeat".
    """

    times: Any
    values: Any
    _: KW_ONLY
    interpolation: str = "linear"
    outside: str = "hold"

    def __post_init__(self) -> None:
        self._check(Arguments("Table"), lambda k: f"times[{k}]")

    @classmethod
    def from_csv(
        cls,
        path: Any,
        columns: Any = None,
        *,
        time: Any = None,
        scale: Any = None,
        time_scale: Any = None,
        start: Any = None,
        decimal: str | None = None,
        interpolation: str = "linear",
        outside: str = "hold",
    ) -> Self:
        """The table in a CSV file, whose separator, decimal mark, encoding and headings are found by looking.

        `columns` (one, or a list) and `time` are headings, in any letter case and with or without their unit,
        or places counted from 0. By default the time is the column with a time's name or unit, and the values
        are all other columns of numbers. Units in the headings are converted to SI, unless `scale` or
        `time_scale` gives the factor. `start` (s) moves the first sample to that time. `decimal` is "." or ",",
        for a file that could mean either.
        """
        given = Arguments("Table")
        sheet = read_sheet(given, path)
        clock, chosen = chosen_columns(given, sheet, time, columns)
        times, values = numbers_of(given, sheet, clock, chosen, decimal)
        factor, offset = time_conversion(given, sheet, clock, time_scale)
        with np.errstate(over="ignore", invalid="ignore"):
            if start is not None:
                times, offset = times - times[0], given.number("start", start)
            times = times * factor + offset
            values = scaled_values(given, sheet, chosen, values, scale)
        table = object.__new__(cls)
        values = values[:, 0] if len(chosen) == 1 else values
        vars(table).update(times=times, values=values, interpolation=interpolation, outside=outside)
        table._check(given, lambda k: f"the time on line {sheet.rows[k].line}")
        if start is None and times[0] / _LATE > times[-1] - times[0]:
            given.refuse(
                f"its first time is {times[0]:.15g}, as on a calendar. Give start=0 to begin there, and "
                "time_scale=86400 if it counts days."
            )
        return table

    def _check(self, given: Arguments, place: Callable[[int], str]) -> None:
        for name, choices in _CHOICES.items():
            if not isinstance(choice := getattr(self, name), str) or choice not in choices:
                given.refuse(f"{name} is {shown(choice)}. Give one of {', '.join(map(repr, choices))}.")
        times = given.array("times", self.times, "a list of numbers")
        values = given.array("values", self.values, wanted := "a number, or a row of numbers, for each time")
        if is_symbolic(times):
            given.refuse(
                "its times hold a Parameter. Apply that in a function: lambda t, *_: table(t - delay)."
            )
        if is_symbolic(values) and self.interpolation == "monotone":
            given.refuse(
                'its values hold a Parameter, in which "monotone" is not smooth. Use "linear" or "cubic".'
            )
        if times.ndim != 1 or len(times) < 2:
            given.refuse(f"times is {shown(times)}. Give two or more times.")
        if values.ndim not in (1, 2) or len(values) != len(times) or not values.size:
            given.refuse(
                f"there are {len(times)} times, and values has the shape {values.shape}. Give {wanted}."
            )
        wrong = (
            times[1:] <= times[:-1] if self._is_smooth or times[0] == times[-1] else times[1:] < times[:-1]
        )
        if wrong.any():
            k = int(wrong.argmax()) + 1
            given.refuse(
                f"{place(k)} is {times[k]:.15g}, which does not come after {times[k - 1]:.15g}. "
                "Sort the rows by time, and give each time once."
            )
        vars(self).update(times=times, values=values)
        try:
            with np.errstate(all="ignore"):
                finite = all(np.isfinite(part).all() for part in self._pieces)
        except ValueError:
            finite = False
        if not finite:
            given.refuse("its slopes overflow. Check the units of its times and values.")

    @property
    def _is_smooth(self) -> bool:
        return self.interpolation in ("cubic", "monotone")

    @cached_property
    def _present(self) -> "_Present":
        return _Present(self.values.reshape(len(self.times), -1))

    @property
    def _pieces(self) -> tuple[Array, Array, Array]:
        present = self._present
        if present.pieces is None or present.is_symbolic:
            with interpreted(
                None
            ):  # A compiled function is made again when they change, and they are no plain numbers to it.
                values = value_of(present.expressions)
            is_closed = (
                self.outside == "repeat"
                and np.abs(values[-1] - values[0]).max() <= 1e-9 * np.abs(values).max()
            )
            present.pieces = (pieces := self._through(values, is_closed=bool(is_closed))), bool(is_closed)
            return pieces
        return present.pieces[0]

    def _slopes(self, is_closed: bool) -> "csr_array":
        """Of one column's polynomials, by its values."""
        from scipy.sparse import csr_array, eye_array, hstack

        if is_closed not in (known := self._present.slopes):
            count, blocks = len(self.times), []
            for first in range(0, count, _AT_ONCE):
                own = self._through(
                    eye_array(count, min(_AT_ONCE, count - first), k=-first).toarray(), is_closed=is_closed
                )[2]
                own = own[slice(1, -1) if self.outside == "repeat" else slice(None)]
                blocks.append(
                    csr_array(
                        (own * (np.abs(own) > 1e-18 * np.abs(own).max(axis=(0, 2), keepdims=True))).reshape(
                            -1, own.shape[2]
                        )
                    )
                )
            known[is_closed] = hstack(blocks, format="csr")
        return known[is_closed]

    def _origin(self, column: int) -> Origin | None:
        present = self._present
        assert present.pieces
        return (
            Origin(present.expressions[:, column].tolist(), partial(self._slopes, present.pieces[1]))
            if present.is_symbolic
            else None
        )

    def _through(self, values: Array, *, is_closed: bool) -> tuple[Array, Array, Array]:
        """The knots; and for each piece, with the two outside, its start and its polynomial by power and column."""
        times, inner = self.times, self._polynomials(self.times, values, is_closed)
        outer = np.zeros((2, *inner.shape[1:]))
        if self.outside != "zero":
            outer[:, -1] = values[[0, -1]]
        # The last piece reaches past the last time, so that a motion still has its rate there.
        end = times[-1] + (self._is_smooth or self.outside == "zero") * _ROUNDING * np.abs(times).max()
        if (
            self.interpolation == "step" or times[-1] == times[-2]
        ):  # The last value belongs to no other piece.
            last = np.zeros_like(inner[:1])
            last[0, -1] = values[-1]
            return (
                np.r_[times, end],
                np.r_[times[0], times, end],
                np.concatenate([outer[:1], inner, last, outer[1:]]),
            )
        return np.r_[times[:-1], end], np.r_[times[0], times], np.concatenate([outer[:1], inner, outer[1:]])

    def _polynomials(self, times: Array, values: Array, closed: bool) -> Array:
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

    def __call__(self, t: Any, *_: Any) -> Any:
        """The values at one time or an array of times. The further arguments that a load passes are ignored."""
        knots, starts, polynomials = self._pieces
        if not isinstance(t, Scalar):
            if is_symbolic(t := np.asarray(t)):
                return as_symbols(
                    np.array([self(x) for x in t.flat]).reshape(t.shape + self.values.shape[1:])
                )
            t = t.astype(float)
        if self.outside == "repeat":
            t = self.times[0] + (t - self.times[0]) % (self.times[-1] - self.times[0])
            knots, starts, polynomials = knots[1:-1], starts[1:-1], polynomials[1:-1]
        if isinstance(t, Scalar):
            columns = [
                piecewise(t, knots, starts, own, self._origin(k))
                for k, own in enumerate(np.moveaxis(polynomials, 2, 0))
            ]
            return as_symbols(np.array(columns, dtype=object)) if self.values.ndim == 2 else columns[0]
        piece = np.searchsorted(knots, t, side="right")
        since, total = np.asarray(t - starts[piece])[..., None], np.zeros(())
        for coefficient in np.moveaxis(polynomials[piece], -2, 0):
            total = total * since + coefficient
        return total.reshape(np.shape(t) + self.values.shape[1:])[()]

    def __repr__(self) -> str:
        width = f" of {self.values.shape[1]} numbers" if self.values.ndim == 2 else ""
        span = f"from {shown(self.times[0])} to {shown(self.times[-1])} s"
        return f"Table({len(self.times)} samples{width} {span}, {self.interpolation})"
