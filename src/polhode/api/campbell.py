"""`campbell`: modes as a speed changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polhode.aliases import FilePath, Vector
from polhode.analysis.whirl import Spectrum, Tracks
from polhode.api.linear import Modes, modes
from polhode.api.model import Model, checked_model
from polhode.api.statics import observed, solve_static
from polhode.api.touches import Columns
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import MarkerLike
from polhode.errors import ModelError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.core.dynamics import ACCELERATE
from polhode.symbolic.parameter import Parameter, overrides, overriding, value_of
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEADY = 1e-10  # Of the largest speed's square, free of units: an acceleration that is rounding.
_ALIKE = 0.8  # With less likeness a mode is followed through a speed in between,
_HALVINGS = 4  # so many times over at most.
_LOST = 0.5  # With less, it may have risen past the modes that were found.
_SPARE = 6  # Modes that are found beyond twice the count: free motions, and those that may come down.
_NO_WHIRL = 1e-3  # A flatter orbit is a line.
_ROUNDING = 1e-9  # Of a speed.


@dataclass(frozen=True, eq=False)
class Campbell:
    """Modes as a `parameter` takes these `values`. The arrays have a row for each value, and a column for each mode.

    A column follows one mode by its shape, through crossings.

    eigenvalues, frequencies, damped_frequencies, damping_ratios: as those of `Modes`.
    whirl: 1 for circular orbits in the sense of the spin, -1 against it, and 0 for motion along lines.
    spin: the speed in rad/s at each value.
    crossings: a table of where a damped frequency is a multiple of the speed, with the columns `value`, `order`,
        `mode`, `frequency` (Hz), `damping_ratio` and `sense`: "forward", "backward" or "".
    """

    parameter: Parameter
    values: Array
    spin: Array
    eigenvalues: Array
    whirl: Array
    orders: tuple[float, ...]
    crossings: Columns

    @property
    def frequencies(self) -> Array:
        """|λ| / 2π, in Hz."""
        return np.abs(self.eigenvalues) / (2 * np.pi)

    @property
    def damped_frequencies(self) -> Array:
        """Im λ / 2π, in Hz."""
        return self.eigenvalues.imag / (2 * np.pi)

    @property
    def damping_ratios(self) -> Array:
        """-Re λ / |λ|. A mode with a negative one grows."""
        return _damping_ratios(self.eigenvalues)

    @property
    def critical_speeds(self) -> Array:
        """The parameter's values at the `crossings`, rising."""
        return self.crossings["value"]

    def _senses(self) -> list[str]:
        """By mode; none for one that changes its sense."""
        senses = [{*map(_sense, column)} - {""} for column in self.whirl.T]
        return [own.pop() if len(own) == 1 else "" for own in senses]

    def plot(self, path: FilePath | None = None) -> "Figure":
        """The damped frequencies, the orders and their crossings. It is saved, or shown if there is no path."""
        from polhode.view.spectra import campbell

        orders = {order: order * self.spin / (2 * np.pi) for order in self.orders}
        marks = self.critical_speeds, self.crossings["frequency"]
        return campbell(
            self.parameter.name, self.values, self.damped_frequencies, self._senses(), orders, marks, path
        )

    def __repr__(self) -> str:
        span = f"{self.parameter.name} from {self.values[0]:g} to {self.values[-1]:g}"
        lines = [
            f"  critical at {x['value']:.6g}: order {x['order']:g}, mode {x['mode']}, "
            f"{x['frequency']:.6g} Hz {x['sense']}"
            for x in self.crossings
        ]
        return "\n".join([f"Campbell of {self.whirl.shape[1]} mode(s), for {span}", *map(str.rstrip, lines)])


def _damping_ratios(eigenvalues: Array) -> Array:
    return -eigenvalues.real / np.where(eigenvalues != 0, np.abs(eigenvalues), 1.0) + 0.0


def _sense(whirl: float) -> str:
    return "forward" if whirl > _NO_WHIRL else "backward" if whirl < -_NO_WHIRL else ""


class _Station(NamedTuple):
    value: float
    spin: float
    tracks: Tracks
    slopes: Array  # Of the eigenvalues by the value, on the way here.


class _Rotor:
    """A model at any value of its speed."""

    def __init__(
        self,
        model: Model,
        parameter: Parameter,
        values: Array,
        count: int | None,
        frame: MarkerLike | str | None,
    ) -> None:
        self._model, self._parameter, self._frame = model, parameter, frame
        self._asked = None if count is None else 2 * count + _SPARE
        self._known: dict[float, tuple[Spectrum, float]] = {}
        # Its speed is that of the frame; or of a body that turns at the parameter's value; or of the fastest.
        fastest = float(values[np.abs(values).argmax()])
        state = self._modes(fastest).state
        keys = [frame] if frame is not None else []
        spins = {key: state[key].angular_velocity for key in (*keys, *model.bodies)}
        speeds = {key: float(np.linalg.norm(spin)) for key, spin in spins.items() if spin.any()}
        own = [key for key, speed in speeds.items() if key in keys or abs(speed / abs(fastest) - 1) < 1e-6]
        self._turning = own[0] if own else max(speeds, key=speeds.__getitem__, default=None)
        self._axis = np.zeros(3) if self._turning is None else spins[self._turning] / speeds[self._turning]

    def _modes(self, value: float) -> Modes:
        model, frame = self._model, self._frame
        try:
            with overriding(overrides() | {self._parameter: value}):
                problem = AbsoluteProblem(system := model._system())
                observer, x = observed(
                    Arguments("modes"), model, problem, system.as_built, frame, after_a_run=False
                )
                problem.serve(ACCELERATE, x)
                n, state = system.layout.moving_rows, None
                speed = np.abs(x[system.layout.v :][:n] / problem.scaling.unit[:n]).max(initial=0.0)
                if speed and observer.unsteadiness(x).max() > _STEADY * speed**2:
                    state = solve_static(model, frame=model.ground if frame is None else frame)
                return modes(model, self._asked, state=state, frame=frame)
        except (ModelError, SolverError) as error:
            error.args = (f"campbell, at {self._parameter.name} = {value:g}: {error}",)
            raise

    def at(self, value: float) -> tuple[Spectrum, float]:
        """With the speed."""
        if value not in self._known:
            found, axis, speed = self._modes(value), self._axis, abs(value)
            if self._turning is not None:
                spin = found.state[self._turning].angular_velocity
                axis = spin / speed if (speed := float(np.linalg.norm(spin))) else axis
            with overriding(found._history.system.parameters):
                self._known[value] = Spectrum.of(found._history, found.eigenvalues, found._steps, axis), speed
        return self._known[value]

    def followed(self, before: _Station, value: float, halvings: int = _HALVINGS) -> _Station:
        if value == before.value:
            return before
        (spectrum, spin), way = self.at(value), value - before.value
        if len(spectrum.eigenvalues) < len(before.slopes):
            raise SolverError(
                f"campbell: at {self._parameter.name} = {value:g} the model has fewer modes than at {before.value:g}, "
                "as a contact has changed. Give a smaller count, or values on one side of that."
            )
        tracks = spectrum.continuing(before.tracks, before.tracks.eigenvalues + way * before.slopes)
        if tracks.likeness.min() < _ALIKE and halvings:
            between = self.followed(before, before.value + way / 2, halvings - 1)
            return self.followed(between, value, halvings - 1)
        if tracks.likeness.min() < _LOST and self._asked == len(spectrum.eigenvalues):
            self._asked, self._known = 2 * len(spectrum.eigenvalues), {}
            return self.followed(before, value, 0)
        return _Station(value, spin, tracks, (tracks.eigenvalues - before.tracks.eigenvalues) / way)

    def stations(self, values: list[float], count: int | None) -> list[_Station]:
        """The modes are picked at the first value at which the most of them vibrate."""
        lowest = [self.at(value)[0].lowest(count) for value in values]
        first = int(np.argmax([len(tracks.whirl) for tracks in lowest]))
        if not len(lowest[first].whirl):
            raise ModelError("campbell: nothing in the model vibrates. Give it springs, or less damping.")
        found = [
            _Station(values[first], self.at(values[first])[1], lowest[first], 0 * lowest[first].eigenvalues)
        ]
        for value in values[first + 1 :]:
            found.append(self.followed(found[-1], value))
        for value in values[:first][::-1]:
            found.insert(0, self.followed(found[0], value))
        return found

    def crossings(self, a: _Station, b: _Station, order: float) -> Iterator[tuple[_Station, int]]:
        from scipy.optimize import brentq

        def margins(station: _Station) -> Array:
            return np.abs(station.tracks.eigenvalues.imag) - order * station.spin

        def margin(value: float, mode: int) -> float:
            return margins(b if value == b.value else self.followed(start, value))[mode]

        start = a._replace(slopes=(b.tracks.eigenvalues - a.tracks.eigenvalues) / (b.value - a.value))
        for mode in np.flatnonzero((margins(a) > 0) != (margins(b) > 0)).tolist():
            within = _ROUNDING * 1e-3 * max(abs(a.value), abs(b.value))
            value = brentq(margin, a.value, b.value, (mode,), xtol=within, rtol=1e-12)
            if (found := self.followed(start, value)).spin > _ROUNDING * max(a.spin, b.spin):
                yield found, mode


def campbell(
    model: Model,
    parameter: Parameter,
    values: Vector,
    count: int | None = None,
    *,
    frame: MarkerLike | str | None = None,
    orders: Sequence[float] = (1,),
) -> Campbell:
    """The modes of the steady motion at each of the `values` of a `parameter` that sets a speed.

    count: how many of the lowest modes that vibrate are followed; by default all.
    frame: as for `modes`. Frequencies and whirl are then those seen from there.
    orders: the multiples of the speed whose crossings are located.

    The speed is that of the `frame`; or else of a body that turns at the parameter's value, or of the fastest. If
    nothing turns, it is the parameter in rad/s.

    Crossings are located by further solves, and not read off the curves. Two crossings of one curve between
    neighbouring `values` are missed.
    """
    given = Arguments("campbell")
    if (
        not isinstance(parameter, Parameter)
        or parameter not in checked_model(given, model)._system().parameters
    ):
        given.refuse(
            f"{shown(parameter)} is not a parameter of this model. Give the Parameter that sets the speed."
        )
    speeds = value_of(given.array("values", values, "a list of numbers"))
    if np.ndim(speeds) != 1 or len(speeds) < 2 or abs(np.sign(np.diff(speeds)).sum()) != len(speeds) - 1:
        given.refuse(f"values is {shown(values)}. Give two or more, which rise or fall, as np.linspace does.")
    if count is not None and (not isinstance(count, Integral) or count < 1):
        given.refuse(f"count is {shown(count)}. Give a whole number, 1 or more.")
    listed = np.ravel(value_of(given.array("orders", orders, "a list of numbers")))
    multiples = tuple(given.positive("an order", order) for order in dict.fromkeys(listed.tolist()))
    rotor = _Rotor(model, parameter, speeds, count, frame)
    stations = rotor.stations(speeds.tolist(), count)
    rows = sorted(
        (at.value, order, mode, at.tracks.eigenvalues[mode], at.tracks.whirl[mode])
        for a, b in pairwise(stations)
        for order in multiples
        for at, mode in rotor.crossings(a, b, order)
    )
    value, order, mode, eigenvalue, whirl = (np.array([row[k] for row in rows]) for k in range(5))
    crossings = {
        "value": value,
        "order": order,
        "mode": mode.astype(int),
        "frequency": np.abs(eigenvalue.imag) / (2 * np.pi),
        "damping_ratio": _damping_ratios(eigenvalue),
        "sense": np.array([*map(_sense, whirl)], dtype=object),
    }
    eigenvalues = np.array([station.tracks.eigenvalues for station in stations])
    return Campbell(
        parameter,
        speeds,
        np.array([station.spin for station in stations]),
        eigenvalues.real + 1j * np.abs(eigenvalues.imag),
        np.array([station.tracks.whirl for station in stations]),
        multiples,
        Columns(crossings),
    )
