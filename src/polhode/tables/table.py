"""A function of time, or of two arguments, from samples."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial, reduce
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from polhode.arguments import Arguments, is_symbolic, shown
from polhode.symbolic.dispatch import as_symbols
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Scalar, interpreted
from polhode.symbolic.tables import Origin, Segments, patchwise, piecewise
from polhode.tables.axis import DEGREES, Axis
from polhode.tables.series import chosen_columns, numbers_of, scaled_values, time_conversion
from polhode.tables.sheet import read_sheet

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LATE = 100.0  # Times its length. A record that starts later than this was timed by a clock or a calendar.


class _Pieces(NamedTuple):
    segments: list[Segments]  # By argument.
    closed: tuple[bool, ...]
    polynomials: Array  # By segment and power for each argument, and then by column.


class _Present:
    """What a table has worked out from its values, which may follow parameters. Their last axis is the column."""

    def __init__(self, expressions: Array) -> None:
        self.expressions, self.is_symbolic = expressions, is_symbolic(expressions)
        self.pieces: _Pieces | None = None
        self.slopes: dict[tuple[bool, ...], csr_array] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A function of time through `values` at `times` (s): a number or a row of numbers for each time.

    Give it to a `Force`, `Torque`, `Actuator` or `Motion`; three columns make a vector. Or call it, at a time
    or an array of them, and in a function of your own. It is compiled, and its samples are data, so another
    table of the same kind compiles nothing. Its values may be `Parameter`s, except under "monotone". It follows
    them in sweeps, and `sensitivities=` and `gradient` give derivatives by each sample.

    interpolation: "linear", in which a time given twice is a jump; "cubic", a spline whose second derivative is
        continuous; "monotone", a cubic with a continuous slope that never overshoots; or "step", which holds
        each value until the next time.
    outside: beyond its times it will "hold" the nearest value, be "zero", or "repeat". If it repeats and its
        last value is its first, the cubics join smoothly.

    `Table((xs, ys), values)` is a function of two arguments, with `values[i][j]` at `xs[i]` and `ys[j]`.
    `interpolation` and `outside` may then be pairs, without "monotone".

    As a spring's `damping` it gives the force by the rate, and beyond the last rate the force holds. With two
    arguments, they are the deflection and the rate. A spring with several axes takes one column for all, or one
    for each.
    """

    times: Any
    values: Any
    _: KW_ONLY
    interpolation: str | tuple[str, str] = "linear"
    outside: str | tuple[str, str] = "hold"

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

        columns: a heading or a place counted from 0, or a list of them; by default every column of numbers but
            the time. Headings match in any letter case, with or without their unit.
        time: the column of times, likewise.
        scale, time_scale: factors for the values (one, or one a column) and for the times, in place of their
            units.
        start: the time in s to which the first sample is moved.
        decimal: "." or ",", for a file that could mean either.

        Files of up to 64 MiB are read as they are saved:

        - with commas, semicolons, tabs, bars or spaces between the cells, and any line ends;
        - in UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark;
        - with decimal points or commas, marks between the thousands, and negative numbers also as `(4)` or
          `4-`;
        - with one unit in all the cells of a column, as in `4 kN` or `12%`, which counts as its heading's;
        - with titles above the headings, a row of units below them, or no headings;
        - with empty rows, `#` comments and columns of text;
        - with times as numbers, as `12:30:00.5`, `1:30:00 PM` or `30:00.5`, or after a date such as
          `2024-01-31`, `31.01.2024`, `1/31/2024` or `31 Jan 2024`, which may have its own column. All but
          numbers count from the first row.

        These are refused, with the line or the column, and the remedy:

        - a cell that is empty or no number, in a column that is used;
        - times that go back;
        - numbers such as `1,250` or, between semicolons, `1.250`, when no other cell settles the mark: give
          `decimal`;
        - dates such as `01/02/2024`, where the order of day and month changes the times: write `2024-02-01`;
        - a first time over 100 times the record's length, as a calendar gives: give `start`.

        **The time** is the first column in a file with no headings. Otherwise the first of these signs that any
        column shows picks it. If two columns show that sign, or none shows any, give `time`.

        1. The name `t`, `time`, `timestamp`, `Zeit` or the like.
        2. A unit of time, or cells such as `12:30:00.5`; first where the name mentions time, as in
           `Elapsed time (s)`.
        3. A name that mentions time.
        4. A bare `T` over the first column. Elsewhere it may be a temperature.

        **Units** are converted to SI, by Pint. Angles become radians, percentages fractions, and temperatures
        kelvins, with no offset under a name such as `dT`.

        - `Force (kN)`, `force [KN]`, `F/kN`, `F in kN`, `F_kN` and `forceKN` all mean 1000 N.
        - It knows the usual units of mechanics and of sensors, by symbol or in full, and their products and
          ratios: `km/h`, `deg/s`, `rpm`, `N/mm`, `Nm`, `ft-lbf`, `m/s2`, `bar`, `psi`, `in`, `mV`, `°C`, `%`,
          `milliseconds`.
        - `a (g)`, `F (lb)`, `n (1/min)`, `M (nm)` and `F (min)` are ambiguous, and are refused with the `scale`
          for each meaning. So are `x_cm`, `v_in` and `p_atm`, since without brackets these may be subscripts.
        - An unknown unit, as in `F (counts)` or `F (left)`, is refused until `scale` is given.
        - `F_left`, `F_min`, `q[2]`, `F (x)` and `ratio [-]` have no unit.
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
        axes = self._checked_axes(given, place)
        counts = tuple(len(axis.times) for axis in axes)
        wanted = f"a number, or a row of numbers, for each {'time' if len(axes) == 1 else 'pair of them'}"
        values = given.array("values", self.values, wanted)
        if any(axis.interpolation == "monotone" for axis in axes):
            if len(axes) == 2:
                given.refuse('"monotone" takes one argument. Use "linear" or "cubic".')
            if is_symbolic(values):
                given.refuse(
                    'its values hold a Parameter, in which "monotone" is not smooth. Use "linear" or "cubic".'
                )
        if values.shape[: len(axes)] != counts or values.ndim > len(axes) + 1 or not values.size:
            places = f"{counts[0]} times" if len(axes) == 1 else "{} and {} places".format(*counts)
            given.refuse(f"there are {places}, and values has the shape {values.shape}. Give {wanted}.")
        times = axes[0].times if len(axes) == 1 else tuple(axis.times for axis in axes)
        vars(self).update(times=times, values=values, _samples=(axes, values))
        try:
            with np.errstate(all="ignore"):
                finite = bool(np.isfinite(self._pieces.polynomials).all())
        except ValueError:
            finite = False
        if not finite:
            given.refuse("its slopes overflow. Check the units of its times and values.")

    def _checked_axes(self, given: Arguments, place: Callable[[int], str]) -> tuple[Axis, ...]:
        has_two = isinstance(self.times, (tuple, list)) and len(self.times) == 2
        if not (has_two and all(hasattr(x, "__len__") and not isinstance(x, str) for x in self.times)):
            return (Axis.checked(given, self.times, self.interpolation, self.outside, place),)
        interpolation, outside = (
            x if isinstance(x, (tuple, list)) and len(x) == 2 else (x, x)
            for x in (self.interpolation, self.outside)
        )
        return tuple(
            Axis.checked(
                Arguments(f"Table, its {word} argument"), self.times[k], interpolation[k], outside[k], place
            )
            for k, word in enumerate(("first", "second"))
        )

    @property
    def _axes(self) -> tuple[Axis, ...]:
        return vars(self)["_samples"][0]

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return vars(self)["_samples"][1].shape[len(self._axes) :]

    @cached_property
    def _present(self) -> _Present:
        axes, values = vars(self)["_samples"]
        return _Present(values.reshape(*values.shape[: len(axes)], -1))

    @property
    def _pieces(self) -> _Pieces:
        present = self._present
        if present.pieces is not None and not present.is_symbolic:
            return present.pieces
        with interpreted(
            None
        ):  # A compiled function is made again when they change, so it does not take them.
            values = value_of(present.expressions)
        closed = tuple(axis.closes(np.moveaxis(values, k, 0)) for k, axis in enumerate(self._axes))
        segments = []
        for k, axis in enumerate(self._axes):
            along = np.moveaxis(values, 2 * k, 0)
            own, polynomials = axis.through(along.reshape(len(along), -1), closed[k])
            values = polynomials.reshape(polynomials.shape[:2] + along.shape[1:])
            values = np.moveaxis(values, (0, 1), (2 * k, 2 * k + 1))
            segments.append(own)
        present.pieces = pieces = _Pieces(segments, closed, values)
        return pieces

    def _slopes(self, closed: tuple[bool, ...]) -> "csr_array":
        """Of one column's polynomials, by its values."""
        from scipy.sparse import kron

        if closed not in (known := self._present.slopes):
            known[closed] = reduce(partial(kron, format="csr"), map(Axis.slopes, self._axes, closed))
        return known[closed]

    def derivative(self, *orders: int) -> "Table":
        """Its exact derivative, as a table: `derivative()`, or `derivative(2)` for the second.

        With two arguments, give an order for each: `derivative(0, 1)`. A jump in the table adds nothing.
        """
        given, axes = Arguments("Table.derivative"), self._axes
        orders = orders or (1,)
        if len(orders) != len(axes) or not all(isinstance(n, Integral) and n >= 0 for n in orders):
            example = "derivative(2)" if len(axes) == 1 else "derivative(0, 1)"
            given.refuse(
                f"it was given {shown(orders)}. Give a whole number for each argument, as in {example}; and then "
                "call the table that it returns."
            )
        axes = tuple(replace(axis, order=axis.order + int(n)) for axis, n in zip(axes, orders, strict=True))
        for axis in (axis for axis in axes if axis.order > DEGREES[axis.interpolation]):
            given.refuse(
                f"a {axis.interpolation} table has no derivative of order {axis.order}, but only jumps. Ask for a "
                "lower order, or give it interpolation='cubic'."
            )
        table = object.__new__(_Derivative)
        own = {name: getattr(self, name) for name in ("times", "interpolation", "outside")}
        vars(table).update(own, _samples=(axes, vars(self)["_samples"][1]))
        return table

    def __call__(self, t: Any, *others: Any) -> Any:
        """The values at one time or an array of times. The further arguments that a load passes are ignored.

        A table of two arguments takes two numbers, or arrays that broadcast.
        """
        arguments = (t, *others)[: len(self._axes)]
        if len(self._axes) == 2 and not (
            others and isinstance(others[0], (Scalar, Real, list, tuple, np.ndarray))
        ):
            Arguments(repr(self)).refuse(
                "it takes two numbers. Call it in a function, as in lambda t, j: table(j.rate, throttle)."
            )
        if all(isinstance(x, (Scalar, Real)) for x in arguments) and any(map(is_symbolic, arguments)):
            return self._at_symbols(arguments)
        arrays = np.broadcast_arrays(*arguments)
        if any(map(is_symbolic, arrays)):
            rows = [self(*point) for point in zip(*(array.flat for array in arrays), strict=True)]
            return as_symbols(np.array(rows).reshape(arrays[0].shape + self._row_shape))
        segments, _, polynomials = self._pieces
        points = [
            np.asarray(axis.wrapped(x.astype(float).ravel()))
            for axis, x in zip(self._axes, arrays, strict=True)
        ]
        cells = [np.searchsorted(own.knots, x, side="right") for own, x in zip(segments, points, strict=True)]
        total = polynomials[cells[0]] if len(cells) == 1 else polynomials[cells[0], :, cells[1]]
        for own, x, cell in zip(segments, points, cells, strict=True):
            since = (x - own.starts[cell]).reshape(-1, *[1] * (total.ndim - 2))
            coefficients, total = total.swapaxes(0, 1), np.zeros(())
            for coefficient in coefficients:
                total = total * since + coefficient
        return total.reshape(arrays[0].shape + self._row_shape)[()]

    def _at_symbols(self, arguments: tuple[Scalar, ...]) -> float | Scalar | Array:
        (segments, closed, polynomials), present = self._pieces, self._present
        points = [axis.wrapped(x) for axis, x in zip(self._axes, arguments, strict=True)]
        columns = []
        for k in range(polynomials.shape[-1]):
            origin = None
            if present.is_symbolic:
                origin = Origin(present.expressions[..., k].ravel().tolist(), partial(self._slopes, closed))
            if len(points) == 1:
                columns.append(piecewise(points[0], *segments[0], polynomials[..., k], origin))
            else:
                columns.append(patchwise(points, segments, polynomials[..., k], origin))
        return as_symbols(np.array(columns, dtype=object)) if self._row_shape else columns[0]

    def __repr__(self) -> str:
        axes = self._axes
        counts = " × ".join(str(len(axis.times)) for axis in axes)
        width = "".join(f" of {count} numbers" for count in self._row_shape)
        span = " and ".join(f"from {shown(axis.times[0])} to {shown(axis.times[-1])}" for axis in axes)
        kinds = " and ".join(dict.fromkeys(axis.interpolation for axis in axes))
        orders = ", ".join(str(axis.order) for axis in axes)
        derived = f".derivative({orders})" * any(axis.order for axis in axes)
        return f"Table({counts} samples{width} {span}{' s' * (len(axes) == 1)}, {kinds}){derived}"


class _Derivative(Table):
    """It keeps the samples that it is the derivative of."""

    @property
    def values(self) -> Array:
        return self(*np.meshgrid(*(axis.times for axis in self._axes), indexing="ij"))
