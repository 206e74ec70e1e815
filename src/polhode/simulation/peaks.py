"""Where a quantity's size is greatest. A run keeps only its samples, so it is repeated, and read within its steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polhode.errors import DerivativeError, ModelError
from polhode.runtime.core.run import ON_STEP, STEPPED
from polhode.simulation.choice import integrator_for
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin, simulate
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.restart import Restart

Read = Callable[[Computed], Array]
_AT_ONCE = 2**22  # Numbers, in the samples that are held together.
_LOOKS, _FIXED_LOOKS = (
    8,
    2,
)  # In a step. One of order 8 spans a radian or two of a swing, and a fixed one far less.
_INSIDE = 4 * ON_STEP  # Of a step: so near its ends, a sample still has its side of a jump.
_MOST_CANDIDATES, _FINER = 24, np.linspace(-1, 1, 257)
_ROUNDING, _TIE = 1e-12, 1e-7  # Of a size.
_WINDOW = 0.05 * np.cos(np.pi * (np.arange(7) + 0.5) / 7)[::-1]  # Of a step: where a peak's slopes are read.
_MOST_TIES, _SAME_SLOPE = 4, 1e-4


class Peak(NamedTuple):
    """A quantity's `value` where its `size` is greatest, and that time `t` in s. The size of a vector is its length."""

    value: Array
    t: float
    size: float


def _sizes(values: Array) -> Array:
    return np.nan_to_num(np.linalg.norm(values.reshape(len(values), -1), axis=1), nan=0.0)


def _vertex(t: Array, sizes: Array, k: Array) -> tuple[Array, Array]:
    """The time and the height of the parabola through each k and its neighbours, or its own if that is no peak."""
    before, after = np.maximum(k - 1, 0), np.minimum(k + 1, len(t) - 1)
    left, right = t[k] - t[before], t[after] - t[k]
    with np.errstate(all="ignore"):
        rise, fall = (sizes[k] - sizes[before]) / left, (sizes[after] - sizes[k]) / right
        bend = (fall - rise) / (left + right)
        slope = rise + bend * left
        shift = -0.5 * slope / bend
        is_peak = (bend < 0) & (shift > -left) & (shift < right) & (np.abs(np.log(left / right)) < 2)
    shift = np.where(is_peak, shift, 0.0)
    return t[k] + shift, sizes[k] + np.where(is_peak, 0.5 * slope * shift, 0.0)


@dataclass
class Rerun:
    """All that it takes to repeat a run, which began at `t_start` and ended in the state `last`."""

    system: System
    options: Options
    start: Restart | None
    stops: bool
    t_start: float
    last: Array

    @cached_property
    def _ends(self) -> Array:
        """The start, and the end of each step."""
        from polhode.runtime.replay.journal import KIND, UNTIL
        from polhode.simulation.derivatives.entries import Scribe, new_journal

        integrator, t_end = integrator_for(self.system, self.options, stops=self.stops), self.last[TIME]
        ends, samples = [np.array([self.t_start, t_end])], np.empty((1, self.system.layout.a))
        with Scribe(integrator, new_journal(None, integrator.problem.layout.size)) as scribe:

            def take(_: float = 0.0) -> None:
                pages = scribe.take()
                ends.append(pages.column(UNTIL)[pages.column(KIND) == STEPPED])

            begin(integrator, self.start)
            integrator.sample(np.array([t_end]), samples, take)
            take()
        positions = slice(HEADER, self.system.layout.v)
        if self.system.callbacks and not np.allclose(samples[0, positions], self.last[positions], 1e-6, 1e-9):
            raise ModelError(
                "peak repeats the run, which now ends elsewhere: a function that is called as Python has changed. "
                "Ask for the peak right after simulate."
            )
        return np.unique(np.clip(np.concatenate(ends), self.t_start, t_end))

    def read(self, read: Read, times: Array) -> Array:
        """At times that rise. The ledger counts from the start, so that is in every batch."""
        integrator, size = integrator_for(self.system, self.options, stops=self.stops), self.system.layout.a
        times, first, parts = np.r_[self.t_start, times], np.zeros((0, size)), []
        with overriding(self.system.parameters):
            begin(integrator, self.start)
            for own in np.array_split(times, 1 + len(times) * size // _AT_ONCE):
                integrator.sample(own, samples := np.empty((len(own), size)))
                samples, notes = samples[: integrator.sampled], integrator.take_notes()
                notes = notes and replace(notes, sample=notes.sample + len(first))
                parts.append(read(Computed(self.system, np.vstack([first, samples]), notes))[len(first) :])
                first = first if len(first) else samples[:1]
                if integrator.stopped:
                    break
        values = np.concatenate(parts)[1:]
        return values[np.minimum(np.arange(len(times) - 1), len(values) - 1)]

    def _refined(self, read: Read, centres: Array, kept: Array, widths: Array) -> tuple[Array, Array]:
        """A row of times around each centre, with the values there. The `kept` times come last."""
        times = np.column_stack([centres[:, None] + widths[:, None] * _FINER, kept])
        times = np.clip(times, self.t_start, self.last[TIME])
        rising, places = np.unique(times, return_inverse=True)
        return times, self.read(read, rising)[places.reshape(times.shape)]

    def peaks(self, read: Read) -> list[Peak]:
        """Those that tie for the greatest, in the order of time."""
        with overriding(self.system.parameters):
            ends = self._ends
        shares = np.linspace(_INSIDE, 1 - _INSIDE, 1 + (_FIXED_LOOKS if self.options.step else _LOOKS))
        t = np.unique(np.r_[ends[[0, -1]], (ends[:-1, None] + np.diff(ends)[:, None] * shares).ravel()])
        sizes = self.read(lambda history: _sizes(read(history)), t)
        k = np.flatnonzero((sizes >= np.r_[0.0, sizes[:-1]]) & (sizes >= np.r_[sizes[1:], 0.0]))
        heights = _vertex(t, sizes, k)[1]
        earliest = np.flatnonzero(heights >= heights.max() * (1 - _SAME_SLOPE))[:_MOST_TIES]
        k = k[np.union1d(earliest, np.argsort(-heights, kind="stable")[:_MOST_CANDIDATES])]
        centres = best = t[k]
        widths = np.maximum(t[np.minimum(k + 2, len(t) - 1)] - best, best - t[np.maximum(k - 2, 0)])
        each = np.arange(len(k))
        for _ in range(2):
            times, values = self._refined(read, centres, best, widths)
            sizes = np.array([_sizes(own) for own in values])
            favour = 1 + _ROUNDING * (np.arange(sizes.shape[1]) == len(_FINER) // 2)
            tops = (sizes * favour).argmax(axis=1)
            best, widths = times[each, tops], widths * (_FINER[1] - _FINER[0])
            centres = np.array(
                [
                    _vertex(own[:-1], size[:-1], top)[0] if top < len(_FINER) else own[-1]
                    for own, size, top in zip(times, sizes, tops, strict=True)
                ]
            )
        found = [
            Peak(values[j, top], float(times[j, top]), float(sizes[j, top])) for j, top in enumerate(tops)
        ]
        return [own for own in found if own.size >= max(x.size for x in found) * (1 - _TIE)]

    def peak_slopes(self, read: Read, parameters: Sequence[Parameter], name: str) -> list[Array]:
        """Those of a `Peak`'s fields, with the parameters last."""
        peaks = self.peaks(read)
        peaks = [peaks[k] for k in np.unique(np.linspace(0, len(peaks) - 1, _MOST_TIES).astype(int))]
        found = [self._slopes(read, own.t, parameters, name) for own in peaks]
        values = np.array([abs(self.system.parameters.get(own, own.value)) or 1.0 for own in parameters])
        for peak, (*_, slopes) in zip(peaks, found, strict=True):
            first = found[0][-1]
            for k in np.flatnonzero(
                abs(slopes - first) > _SAME_SLOPE * (abs(first) + peak.size / values)
            ).tolist():
                raise DerivativeError(
                    f"{name} peaks equally at t = {peaks[0].t:.9g} and {peak.t:.9g} s, and {parameters[k]!r} would "
                    "part the two, so the peak has no derivative. End the run between them."
                )
        return found[0]

    def _slopes(self, read: Read, t: float, parameters: Sequence[Parameter], name: str) -> list[Array]:
        """A smooth peak keeps a rate of zero. Any other moves with the instant that it lies at."""
        ends = self._ends
        if len(ends) < 2:
            raise DerivativeError(
                "The run has no length, so its peak is its start. Read the derivative there."
            )
        k = int(np.clip(np.searchsorted(ends, t), 1, len(ends) - 1))
        h = ends[k] - ends[k - 1]
        reach = h * (_WINDOW[-1] + _INSIDE)
        times = np.clip(t, ends[k - 1] + reach, ends[k] - reach) + h * _WINDOW
        with overriding(self.system.parameters):
            t_end = min(ends[k] + 0.01 * h, ends[-1] + h * self.stops)
            run = self.system, self.options, np.r_[self.t_start, times], t_end, self.start
            outcome = simulate(*run, stops=self.stops, report=None, parameters=parameters)
        if outcome.failure or not (found := outcome.sensitivities):
            raise outcome.failure or AssertionError
        values, own = read(found.history)[1 : 1 + len(times)], range(len(parameters))
        slopes = np.stack([found.of(read, j, name)[1 : 1 + len(times)] for j in own], axis=-1)
        taylor = np.linalg.inv(np.vander((times - t) / h, increasing=True))[:3] * [[1], [1 / h], [2 / h**2]]
        value, rate, bend = taylor @ values.reshape(len(times), -1)
        slope, rate_slope, _ = np.tensordot(taylor, slopes.reshape(len(times), -1, len(own)), 1)
        growth, curvature, size = value @ rate, rate @ rate + value @ bend, np.linalg.norm(value)
        instants = np.concatenate(found.found.instants)
        instants = instants[np.abs(instants[:, 0] - t) <= 10 * _INSIDE * h + 4 * np.spacing(t)]
        if is_level := np.ptp(_sizes(values)) <= 100 * _ROUNDING * size:
            shift = np.zeros(len(own))
        elif abs(growth) < -1e-4 * h * curvature:
            shift = -(rate @ slope + value @ rate_slope) / curvature
        else:
            shift = instants[0, 1:] if len(instants) else np.zeros(len(own))
        slope = slope + np.outer(rate, shift)
        return [
            slope.reshape(slopes.shape[1:]),
            shift + (np.nan if is_level else 0.0),
            value @ slope / (size or 1.0),
        ]
