"""`Experiment`, and how `fit` compares one with its model."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from polhode.api.container import Key
from polhode.api.derivative import Derivative, known_parameters
from polhode.api.model import Model, checked_model
from polhode.api.reader import Pair, Reader
from polhode.api.result import Result
from polhode.api.simulate import simulate
from polhode.api.state import State, restart_of
from polhode.arguments import Arguments, shown
from polhode.symbolic.parameter import Parameter, entries_of, overrides, overriding, settings_of, value_of
from polhode.symbolic.scalar import Array
from polhode.tables.table import Table

if TYPE_CHECKING:
    from polhode.simulation.derivatives.start import Maker

Measured: TypeAlias = tuple[Key | Pair, str] | tuple[Key | Pair, str, int]
Data: TypeAlias = Mapping[Measured, ArrayLike | Table]


class RunOptions(TypedDict):
    tolerance: float | None
    step: float | None
    method: str | None
    max_step: float | None
    formulation: str | None


@dataclass(frozen=True, eq=False)
class Experiment:
    """One of several runs that `fit` compares with their measurements.

    times, data, weights, start: as in `fit`. The times are in s.
    values: `{parameter: value}` for what is known to differ in this run, such as a load.
    model: its own, if it has other elements. It shares parameters with the others.
    """

    times: ArrayLike | None
    data: Data
    _: KW_ONLY
    weights: Mapping[Measured, ArrayLike] | None = None
    start: State | None = None
    values: Mapping[Parameter, ArrayLike] | None = None
    model: Model | None = None


@dataclass
class Series:
    """One measured quantity, with a column for each of its components. What was not measured has no weight."""

    key: Measured
    times: Array
    values: Array
    weights: Array

    def read(self, reader: Reader) -> Array:
        values = getattr(reader[self.key[0]], self.key[1])
        return (values[:, self.key[2]] if len(self.key) == 3 else values).reshape(len(values), -1)


def _numbers(given: Arguments, name: str, value: object) -> Array:
    try:
        return np.ma.filled(np.ma.asarray(value, dtype=float), np.nan)
    except (TypeError, ValueError):
        given.refuse(f"{name} is {shown(value)}. Give an array of numbers.")


def _series(given: Arguments, experiment: Experiment, key: Measured, example: State) -> Series:
    if not (isinstance(key, tuple) and len(key) in (2, 3) and isinstance(key[1], str)):
        given.refuse(
            f"data has the key {shown(key)}. Give one such as (hinge, 'coordinate') or (tip, 'position', 2)."
        )
    name, measured = f"the data of {shown(key)}", experiment.data[key]
    try:
        shape = np.shape(np.asarray(getattr(example[key[0]], key[1]))[key[2:]])
    except (AttributeError, IndexError) as error:
        given.refuse(f"{name}: {error}")
    if not isinstance(measured, Table) and experiment.times is None:
        given.refuse(f"{name} have no times. Give times, or a Table.")
    own = (
        (measured.times, value_of(measured.values))
        if isinstance(measured, Table)
        else (experiment.times, measured)
    )
    times, values = _numbers(given, "times", own[0]), _numbers(given, name, own[1])
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all() or times.min() < example.t:
        given.refuse(
            f"times is {shown(own[0])}. Give an array of times from the start at {example.t:g} s on."
        )
    if np.isinf(values).any():
        given.refuse(f"{name} hold an infinite number. Put NaN for what was not measured.")
    if values.shape not in ((len(times), *shape), (len(times), int(np.prod(shape)))):
        given.refuse(
            f"{name} have the shape {values.shape}. Give numbers in the shape {(len(times), *shape)}, with NaN "
            f"for what was not measured{', or name one component as a third item of the key' * bool(shape)}."
        )
    values, weights = (
        values.reshape(len(times), -1),
        _numbers(given, "weights", (experiment.weights or {}).get(key, 1.0)),
    )
    weights = weights[:, None] if weights.shape == times.shape else weights
    if (
        weights.shape not in ((), values.shape, values.shape[1:], (len(times), 1))
        or not (np.isfinite(weights) & (weights >= 0)).all()
    ):
        given.refuse(
            f"the weights of {shown(key)} are {shown(weights)}. Give 1 over the noise's size, for all or each."
        )
    return Series(key, times, values, np.where(np.isnan(values), 0.0, weights))


class Trial:
    """An experiment, checked. `known` has the parameters that its run depends on."""

    def __init__(self, given: Arguments, model: Model, experiment: Experiment, options: RunOptions) -> None:
        if not isinstance(experiment, Experiment):
            given.refuse(f"experiments holds {shown(experiment)}. Give ph.Experiment(times, data) for each.")
        if not isinstance(experiment.data, Mapping) or not experiment.data:
            given.refuse(
                f"data is {shown(experiment.data)}. Give a dictionary such as {{(hinge, 'coordinate'): angles}}."
            )
        if not isinstance(experiment.weights or {}, Mapping) or {*(experiment.weights or ())} - {
            *experiment.data
        }:
            given.refuse(
                f"weights is {shown(experiment.weights)}. Give a dictionary with keys that data has."
            )
        self._model = checked_model(given, model if experiment.model is None else experiment.model)
        self._start, self._options, restart = (
            experiment.start,
            options,
            restart_of(given, "start", experiment.start),
        )
        self._follows = bool(restart and restart.recipe and restart.recipe.is_current())
        self._fixed = None if self._follows else self._start
        self.known, self.given = known_parameters(self._model._system(), restart), dict[Parameter, float]()
        for parameter, value in (experiment.values or {}).items():
            if not any(own in self.known for own in entries_of(parameter)):
                given.refuse(
                    f"values holds {shown(parameter)}, which is no parameter of its model. Leave it out."
                )
            self.given |= settings_of(parameter, value)
        self.carried = restart.carried(self._model._system()) if restart else {}
        plain = self._model.state()
        self.series = [_series(given, experiment, key, self._start or plain) for key in experiment.data]
        self.times = np.unique(np.concatenate([own.times for own in self.series]))
        self._rows = [np.searchsorted(self.times, own.times) for own in self.series]

    def _maker(self) -> "Maker":
        from polhode.simulation.derivatives.start import Maker

        assert self._start
        return Maker(self._model._system(), self._start._restart)

    def fix_start(self, parameters: Sequence[Parameter]) -> None:
        """Unless one of these changes it. To make it takes longer than many a run."""
        if self._follows and self._start and not self._maker().felt([*parameters, *self.given]):
            restart = replace(self._start._restart, recipe=None)
            self._fixed = State(self._start._snapshot, self._start._history, restart)

    def frees_start(self, values: Mapping[Parameter, float]) -> bool:
        """Whether it turns out to change at these values after all. It then follows them."""
        if self._follows and self._fixed and not self._maker().is_same_at({**self.given, **values}):
            self._fixed = None
            return True
        return False

    def run(self, values: Mapping[Parameter, float], sensitivities: Sequence[Parameter] = ()) -> Result:
        with overriding({**overrides(), **self.given, **values}):
            start = self._fixed or (self._start._again() if self._start and self._start._again else None)
            return simulate(
                self._model,
                self.times[-1],
                times=self.times,
                start=start,
                progress=False,
                sensitivities=[*sensitivities] or None,
                **self._options,
            )

    def misfits(self, result: Result) -> list[Array]:
        """By series, the model less the data."""
        return [
            own.read(result)[rows] - own.values for own, rows in zip(self.series, self._rows, strict=True)
        ]

    def weighted(self, parts: Sequence[Array]) -> Array:
        """Those that count, in one column. There may be further axes."""
        pairs = zip(self.series, parts, strict=True)
        return np.concatenate(
            [(part[own.weights > 0].T * own.weights[own.weights > 0]).T for own, part in pairs]
        )

    def jacobian(self, values: Mapping[Parameter, float]) -> Array:
        """Of the weighted misfits, with a column for each of these parameters."""
        is_used = np.array([own in self.known for own in values])
        used, count = (
            [own for own in values if own in self.known],
            sum(np.count_nonzero(x.weights) for x in self.series),
        )
        jacobian = np.zeros((count, len(values)))
        if used:
            result = self.run(values, used)
            assert result._sensitivities
            derivative = Derivative(
                result._snapshot, result._sensitivities, np.arange(len(used)), slice(None)
            )
            parts = [
                derivative._of(own.read, shown(own.key))[rows]
                for own, rows in zip(self.series, self._rows, strict=True)
            ]
            jacobian[:, is_used] = self.weighted(parts)
        return jacobian
