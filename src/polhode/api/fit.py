"""`fit`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from polhode.aliases import FilePath
from polhode.analysis import estimation
from polhode.api import columns
from polhode.api.derivative import Listed, listed_parameters, places_among
from polhode.api.experiment import Data, Experiment, Measured, RunOptions, Trial
from polhode.api.model import Model
from polhode.api.result import Result
from polhode.api.state import State
from polhode.arguments import Arguments, shown
from polhode.errors import DerivativeError, ModelWarning, SolverError
from polhode.symbolic.parameter import Parameter, entries_of, named_among
from polhode.symbolic.scalar import Array
from polhode.view.labels import axis_label
from polhode.view.plot import Panel, plot
from polhode.view.progress import reporting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Bounds = Mapping[Parameter | str, tuple[ArrayLike | None, ArrayLike | None]]
_CURVE = 1001  # Points.
_EXACT = 1e-6  # Of the data: a misfit this small may be the runs' own error.
_PATTERN = 4.0  # Standard deviations by which neighbouring residuals may agree, and still be noise.
_USUAL_RUNS = 20  # For the progress bar, which cannot know their number.


class ByParameter:
    """`[p]` is the number of a parameter, or those of an array of them. `flat` has all, in their order."""

    def __init__(self, flat: Array, parameters: list[Parameter]) -> None:
        self.flat, self._parameters = flat, parameters

    def __getitem__(self, parameter: Parameter | Array | str) -> Array:
        return self.flat[places_among(self._parameters, parameter, "fit's parameters")]

    def __repr__(self) -> str:
        return repr({own.name: x for own, x in zip(self._parameters, self.flat.tolist(), strict=True)})


class Fit(ByParameter):
    """`[p]` is a parameter's fitted value, and `errors[p]` its standard error. `flat` has all the values.

    values: `{parameter: value}`. The parameters themselves keep their values.
    covariance, correlation: matrices in the parameters' order.
    indistinct: the groups of parameters that the data cannot tell apart. Such are a mass and a stiffness of which only
        the ratio shows. Their errors are infinite, and a warning names them.
    result, residuals: the run at the data's times, and by key the model less the data.
    results: a run for each experiment. `result` and `residuals` are those of the first.

    The errors take each measured component's noise from its own residuals, and hold if that noise is independent from
    sample to sample. The printed fit says so if the residuals have a pattern.
    """

    def __init__(
        self, parameters: list[Parameter], trials: list[Trial], estimate: estimation.Estimate
    ) -> None:
        super().__init__(estimate.values, parameters)
        self.values = dict(zip(parameters, estimate.values.tolist(), strict=True))
        self.results: list[Result] = [own.run(self.values) for own in trials]
        self._trials, self._estimate = trials, estimate
        self._misfits = [own.misfits(result) for own, result in zip(trials, self.results, strict=True)]
        self.result = self.results[0]
        self.residuals = {
            own.key: misfit[:, 0] if misfit.shape[1] == 1 else misfit
            for own, misfit in zip(trials[0].series, self._misfits[0], strict=True)
        }
        self._size = float(
            np.linalg.norm(np.concatenate([x.weighted([own.values for own in x.series]) for x in trials]))
        )
        self._series = _rows_by_series(trials)
        self.covariance, groups = estimation.spread_of(estimate, self._series, self._size)
        self.errors = ByParameter(
            errors := np.sqrt(np.nan_to_num(self.covariance.diagonal(), nan=np.inf, posinf=np.inf)),
            parameters,
        )
        with np.errstate(all="ignore"):
            self.correlation = self.covariance / np.outer(errors, errors)
        np.fill_diagonal(self.correlation, 1.0)
        self.indistinct = [[parameters[k] for k in group] for group in groups]

    def _is_patterned(self) -> bool:
        residuals = self._estimate.residuals
        return any(
            own[1:] @ own[:-1] * np.sqrt(len(own)) > _PATTERN * (own @ own) > (_EXACT * self._size) ** 2
            for own in (residuals[rows] for rows in self._series)
        )

    def _doubts(self) -> list[str]:
        return [
            f"The data do not show {group[0].name!r}."
            if len(group) == 1
            else f"The data cannot tell apart {', '.join(repr(own.name) for own in group)}."
            for group in self.indistinct
        ]

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Plot the data, the fitted model and the residuals, and return the figure. With a `path` it is saved."""
        panels: dict[tuple[str, bool], Panel] = {}
        for number, (trial, result, misfits) in enumerate(
            zip(self._trials, self.results, self._misfits, strict=True)
        ):
            for own, misfit in zip(trial.series, misfits, strict=True):
                t, curves = result._densely(own.read, _CURVE)
                item = None if isinstance(own.key[0], tuple) else result.model._own(own.key[0])
                label, names = axis_label(item, own.key[1]), [*columns.table(result, (own.key[:2],))][1:]
                for k, name in enumerate(names[own.key[2] :][:1] if len(own.key) == 3 else names):
                    name, counts = (
                        name + f", run {number + 1}" * (len(self._trials) > 1),
                        own.weights[:, k] > 0,
                    )
                    if counts.any():
                        above = panels.setdefault((label, False), Panel(label, {}))
                        below = panels.setdefault((label, True), Panel("model − data", {}))
                        above.curves[name], above.times[name] = curves[:, k], t
                        above.dots[name] = own.times[counts], own.values[counts, k]
                        below.dots[name] = own.times[counts], misfit[counts, k]
        return plot(self.result.t, [*panels.values()], path)

    def __repr__(self) -> str:
        residuals, width = self._estimate.residuals, max(len(own.name) for own in self._parameters)
        rows = zip(self._parameters, self.flat, self.errors.flat, self._estimate.at_bound, strict=True)
        lines = [
            f"Fit to {len(residuals):,} numbers, with a weighted residual of {np.sqrt(np.mean(residuals**2)):.3g} (rms)"
        ]
        lines += [
            f"  {p.name:<{width}} = {x:.6g} ± {error:.2g}{' (at its bound)' * bool(held)}"
            for p, x, error, held in rows
        ]
        lines += ["  " + doubt for doubt in self._doubts()]
        if self._is_patterned():
            lines.append(
                "  The residuals have a pattern, so the errors are too small, or a better fit lies elsewhere."
            )
        return "\n".join(lines)


def _rows_by_series(trials: Sequence[Trial]) -> list[Array]:
    """For each component of each measured quantity, its rows among the weighted misfits."""
    found, first = [], 0
    for own in (series for trial in trials for series in trial.series):
        components = np.nonzero(own.weights)[1]
        found += [first + np.flatnonzero(components == k) for k in np.unique(components)]
        first += len(components)
    return found


def _checked_bounds(given: Arguments, bounds: Bounds | None, parameters: list[Parameter]) -> Array:
    found = np.tile([-np.inf, np.inf], (len(parameters), 1))
    if not isinstance(bounds or {}, Mapping):
        given.refuse(f"bounds is {shown(bounds)}. Give a dictionary such as {{friction: (0, None)}}.")
    for key, pair in (bounds or {}).items():
        entries = entries_of(named_among(parameters, key) if isinstance(key, str) else key)
        if not (entries and {*entries} <= {*parameters}):
            given.refuse(
                f"bounds holds {shown(key)}, which is not fitted. Add it to the parameters, or leave it out."
            )
        places = places_among(parameters, key, "fit's parameters")
        try:
            for side, bound in zip((0, 1), pair, strict=True):
                found[places, side] = found[places, side] if bound is None else bound
        except (TypeError, ValueError):
            given.refuse(
                f"the bounds of {shown(key)} are {shown(pair)}. Give (lowest, highest), with None for none."
            )
    for parameter, (low, high) in zip(parameters, found, strict=True):
        if not (low <= parameter.value <= high and low < high):
            given.refuse(
                f"{parameter!r} has the bounds {low:g} and {high:g}. Let them lie apart, around its value."
            )
    return found


def _judge(fitted: Fit, estimate: estimation.Estimate) -> None:
    variance = np.mean(estimate.residuals**2)
    reached = ", ".join(f"{own.name} = {x:.6g}" for own, x in [*fitted.values.items()][:12])
    if not (estimate.has_converged or estimate.keeps_failing):
        raise SolverError(
            f"fit has not converged in {estimation.MOST_RUNS} runs, and has reached {reached}. Start nearer, or fit "
            "fewer parameters, or a shorter time first."
        )
    if not estimate.has_converged or (
        estimate.shortfall > variance + (_EXACT * fitted._size) ** 2
    ):  # The optimum is over a standard error away.
        cause = (
            f"a step beyond fails: {estimate.failure}"
            if estimate.failure
            else "the motion jumps just beyond."
        )
        raise SolverError(f"fit is held up at {reached}, as {cause} Give bounds=, or start elsewhere.")
    for doubt in fitted._doubts():
        remedy = "Fit fewer parameters, or add a measurement or an experiment."
        warnings.warn(f"{doubt} {remedy}", ModelWarning, stacklevel=3)


def fit(
    model: Model,
    parameters: Listed,
    times: ArrayLike | None = None,
    data: Data | None = None,
    *,
    weights: Mapping[Measured, ArrayLike] | None = None,
    bounds: Bounds | None = None,
    start: State | None = None,
    experiments: Sequence[Experiment] = (),
    tolerance: float | None = None,
    step: float | None = None,
    method: str | None = None,
    max_step: float | None = None,
    formulation: str | None = None,
    progress: bool | Callable[[float], None] | None = None,
) -> Fit:
    """The values of the `parameters`, near their present ones, with which runs come closest to measurements.

    times: those of the measurements, in s.
    data: `{(x, quantity): array}`, with time first and NaN for what is missing. A key's third item picks one
        component, as in `(tip, "position", 2)`. A `Table` in place of an array has its own times.
    weights: by the same keys, a number or an array that multiplies the differences. Give 1 over the size of the noise,
        above all with quantities of different units.
    bounds: `{parameter: (lowest, highest)}`, with None for no bound.
    start: one from `model.state`, `assemble` or `solve_static` is made again for each trial, so an unknown first
        angle can be fitted.
    experiments: several, each an `Experiment`, in place of `times`, `data`, `weights` and `start`.
    progress: True or False for a bar, or a function of the weighted residual (rms) of each trial.

    The other options are those of `simulate`. A fit takes the time of some tens of runs.
    """
    given = Arguments("fit")
    times, data = (None, times) if data is None and isinstance(times, Mapping) else (times, data)
    if not isinstance(experiments, (list, tuple)) or (
        experiments and any(x is not None for x in (times, data, weights, start))
    ):
        given.refuse(
            "give times and data, or else experiments=[ph.Experiment(times, data), ...], each with its own start."
        )
    options = RunOptions(
        tolerance=tolerance, step=step, method=method, max_step=max_step, formulation=formulation
    )
    listed = experiments or [Experiment(times, {} if data is None else data, weights=weights, start=start)]
    trials = [Trial(given, model, own, options) for own in listed]
    known = {p: x for trial in trials for p, x in trial.known.items()}
    fitted = listed_parameters(given, "parameters", parameters, known)
    for parameter in fitted:
        if parameter not in known:
            given.refuse(
                f"{parameter!r} is no parameter of this model. Leave it out, or use it in an element."
            )
        if any(parameter in own.given | own.carried for own in trials):
            given.refuse(
                f"{parameter!r} is fitted, but an experiment's values or its start set it. Keep one."
            )
    if (count := sum(map(len, _rows_by_series(trials)))) < len(fitted):
        given.refuse(f"there are {count} measured number(s) for {len(fitted)} parameters. Give more data.")
    limits, runs = _checked_bounds(given, bounds, fitted), [0]

    def residuals(values: Array) -> Array:
        settings = dict(zip(fitted, values.tolist(), strict=True))
        found = np.concatenate([own.weighted(own.misfits(own.run(settings))) for own in trials])
        runs[0] += 1
        if callable(progress):
            progress(float(np.sqrt(np.mean(found**2))))
        elif report:
            report(100 * runs[0] / (runs[0] + _USUAL_RUNS / 4))
        return found

    def jacobian(values: Array) -> Array:
        settings = dict(zip(fitted, values.tolist(), strict=True))
        try:
            return np.vstack([own.jacobian(settings) for own in trials])
        except DerivativeError as error:
            reached = ", ".join(f"{own.name} = {x:.6g}" for own, x in [*settings.items()][:12])
            raise DerivativeError(f"fit, with {reached}: {error}") from None

    with reporting(False if callable(progress) else progress, 0, 100, "fitting") as report:
        for trial in trials:
            trial.fix_start(fitted)
        estimate = estimation.least_squares(
            residuals, jacobian, np.array([own.value for own in fitted]), limits
        )
        if sum(own.frees_start(dict(zip(fitted, estimate.values.tolist(), strict=True))) for own in trials):
            estimate = estimation.least_squares(residuals, jacobian, estimate.values, limits)
    _judge(found := Fit(fitted, trials, estimate), estimate)
    return found
