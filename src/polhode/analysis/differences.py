"""The input and output matrices of a linearisation, by differences: they show kinks, and serve for callbacks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from polhode.analysis.linearize import Linear, accelerations
from polhode.errors import ModelError
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed

OFFSETS = np.array([-2.0, -1.0, 0.0, 1.0, 2.0])
SLOPE = np.array([1.0, -8.0, 0.0, 8.0, -1.0]) / 12  # Central, and of fourth order.
_KINK = np.array([-1.0, 4.0, -6.0, 4.0, -1.0]) / 2  # The slope on the right less that on the left.
_STEPS = (1e-4, 1e-6, 1e-8, 1e-10)
_SAME = 1e-3  # Two estimates of a kink that agree so well are not rounding.
_LEAST_KINK = 1e-6  # Of the largest slope.
_LEAST_JUMP = 1e-9  # Of the values, of the largest slope, or in SI units: whichever is most.
# Two estimates agree within these shares of the slope and of the largest.
_CONFIRMED, _NEGLIGIBLE = 1e-6, 1e-9
_UNMOVED = 1e-9  # Of an input's step: a gap that changes less does not depend on the input.
Reader = Callable[[Computed], Array]


class Samples(NamedTuple):
    """The values at each of the `OFFSETS` along the first axis, and the step of each column."""

    values: Array
    steps: Array | float

    def combined(self, weights: Array) -> Array:
        changes = (
            self.values - self.values[len(OFFSETS) // 2]
        )  # So that a constant has a slope of exactly zero.
        return np.tensordot(weights, changes, 1) / self.steps


def settled(sample: Callable[[float], Samples]) -> tuple[Array, Array]:
    """The slopes, and which of them do not exist, at a kink or a jump.

    Each is taken at the longest relative step that the next shorter one confirms: a law may have a fine scale.
    """
    samples = [sample(step) for step in _STEPS]
    estimates = np.array([own.combined(SLOPE) for own in samples])
    largest = np.abs(estimates[0]).max(initial=0.0)
    changes = np.abs(np.diff(estimates, axis=0))
    confirmed = changes <= _CONFIRMED * np.abs(estimates[:-1]) + _NEGLIGIBLE * largest
    best = np.where(confirmed.any(axis=0), confirmed.argmax(axis=0), changes.argmin(axis=0))
    # As the step shrinks, a kink keeps its change of slope, and a jump its change of value.
    coarse, fine = (own.combined(_KINK) for own in samples[1:3])
    kinked = (np.abs(coarse - fine) < _SAME * np.abs(fine)) & (np.abs(fine) > _LEAST_KINK * largest)
    coarse, fine = (own.values - own.values[len(OFFSETS) // 2] for own in samples[2:])
    size = np.abs(fine).max(axis=0)
    uneven = np.abs([*(coarse - fine), fine[0] - fine[1], fine[-1] - fine[-2]]).max(axis=0)
    least = _LEAST_JUMP * np.maximum(np.abs(samples[-1].values).max(axis=0), max(largest, 1.0))
    jumps = (uneven < _SAME * size) & (size > least)
    return np.take_along_axis(estimates, best[None], axis=0)[0], kinked | jumps


def _computed(problem: Problem, states: Array, notes: Notes | None) -> Computed:
    return Computed(problem.system, problem.expanded(states)[:, : problem.system.layout.a].copy(), notes)


def state_steps(linear: Linear, step: float) -> Array:
    """For each state, the change that moves the model by this share of its size."""
    layout = linear.problem.layout
    unit = linear.problem.scaling.unit[: layout.state_rows]
    sizes = np.abs(linear.basis / np.r_[unit[: layout.moving_rows], unit][:, None])
    return step / sizes.max(axis=0, initial=1e-300)


def output_matrix(linear: Linear, read: Reader, step: float) -> Samples:
    """For C. `read` gives the outputs of each sample as a row."""
    problem, layout = linear.problem, linear.problem.layout
    n, steps = layout.moving_rows, state_steps(linear, step)
    samples, changes = [linear.x], [np.zeros(len(linear.forces))]
    for direction, change in zip((linear.basis * steps).T, (linear.forces * steps).T, strict=True):
        for offset in OFFSETS:
            x = problem.moved(linear.x, offset * direction[:n])
            x[layout.v : layout.turns] += offset * direction[n:]
            problem.record_callbacks(x)
            samples.append(x)
            changes.append(offset * change)
    values = read(
        _computed(problem, np.array(samples), linear.held.notes_at(samples, changes) if linear.held else None)
    )
    return Samples(values[1:].reshape(len(steps), len(OFFSETS), values.shape[1]).transpose(1, 2, 0), steps)


def input_columns(linear: Linear, systems: Sequence[System], step: float, read: Reader, name: str) -> Samples:
    """For one column of B and then of D, from the systems with an input changed by each of the `OFFSETS`."""
    layout, held = linear.problem.layout, linear.held
    residuals, cases = [], []
    for system in systems:
        problem, x = linear.problem.with_system(system), linear.x.copy()
        system.put_constants(x)
        # A joint that is no constraint has no gap: it takes its bodies along.
        before, after = (
            np.r_[own.vector("gaps", x), own.expanded(x)[: system.layout.turns]]
            for own in (linear.problem, problem)
        )
        touches, forces, shift = held.under(problem, x) if held else (None, np.zeros(0), 0.0)
        if np.abs(after - before).max(initial=shift) > _UNMOVED * step:
            raise ModelError(
                f"linearize: the input {name} moves a constraint. Give a Motion, or one that acts through a force."
            )
        with overriding(system.parameters):  # A callback reads them as it runs.
            problem.record_callbacks(x)
            residuals.append(problem.vector("acceleration", x))
        if touches:
            residuals[-1][: layout.moving_rows] -= touches.gradients.T @ forces
        cases.append((problem, x, touches, forces))
    columns = (np.array(residuals) - residuals[len(OFFSETS) // 2]).T
    changes, more = (
        held.response(columns) if held else (accelerations(linear.problem, linear.x, columns), columns[:0])
    )
    outputs = [
        read(
            _computed(
                problem, x[None], touches.notes(forces + own, held.loaded) if held and touches else None
            )
        )[0]
        for (problem, x, touches, forces), own in zip(cases, more.T, strict=True)
    ]
    return Samples(np.hstack([(linear.pick[:, layout.moving_rows :] @ changes).T, np.array(outputs)]), step)
