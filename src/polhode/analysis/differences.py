"""The input and output matrices of a linearisation, by differences."""

from collections.abc import Callable, Sequence

import numpy as np

from polhode.analysis.linearize import Linear, accelerations
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import Problem
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed

# Central differences of fourth order: the offsets, and their weights.
OFFSETS, _WEIGHTS = np.array([-2.0, -1.0, 1.0, 2.0]), np.array([1.0, -8.0, 8.0, -1.0]) / 12
Reader = Callable[[Computed], Array]


def settled(estimate: Callable[[float], Array]) -> Array:
    """Each entry at the longest relative step that the next shorter one confirms: a law may have a fine scale."""
    estimates = np.array([estimate(step) for step in (1e-4, 1e-6, 1e-8, 1e-10)])
    changes = np.abs(np.diff(estimates, axis=0))
    confirmed = changes <= 1e-6 * np.abs(estimates[:-1]) + 1e-9 * np.abs(estimates[0]).max(initial=0.0)
    best = np.where(confirmed.any(axis=0), confirmed.argmax(axis=0), changes.argmin(axis=0))
    return np.take_along_axis(estimates, best[None], axis=0)[0]


def output_matrix(linear: Linear, read: Reader, step: float) -> Array:
    """C, by differences. `read` gives the outputs of each sample as a row."""
    problem, layout = linear.problem, linear.problem.layout
    n, unit = layout.moving_rows, problem.scaling.unit[: layout.state_rows]
    steps = step / np.abs(linear.basis / np.r_[unit[:n], unit][:, None]).max(axis=0, initial=1e-300)
    samples = [linear.x[: layout.a]]
    for direction in (linear.basis * steps).T:
        for offset in OFFSETS:
            x = problem.moved(linear.x, offset * direction[:n])
            x[layout.v : layout.turns] += offset * direction[n:]
            problem.record_callbacks(x)
            samples.append(x[: layout.a])
    values = read(Computed(problem.system, np.array(samples)))
    return (
        np.einsum("k,sko->os", _WEIGHTS, values[1:].reshape(len(steps), len(OFFSETS), values.shape[1]))
        / steps
    )


def input_columns(linear: Linear, systems: Sequence[System], step: float, read: Reader, name: str) -> Array:
    """One column of B and then of D, from the systems with an input changed by -2, -1, 1 and 2 steps."""
    layout, weights = linear.problem.layout, _WEIGHTS / step
    residuals, outputs = [], []
    for system in systems:
        problem, x = Problem(system), linear.x.copy()
        system.put_constants(x)
        problem.record_callbacks(x)
        if (
            np.abs(problem.vector("gaps", x) - linear.problem.vector("gaps", x)).max(initial=0.0)
            > 1e-9 * step
        ):
            raise ModelError(
                f"linearize: the input {name} moves a constraint. Give one that acts through a force."
            )
        residuals.append(problem.vector("acceleration", x))
        outputs.append(read(Computed(system, x[None, : layout.a]))[0])
    change = accelerations(linear.problem, linear.x, (weights @ np.array(residuals))[:, None])[:, 0]
    return np.r_[linear.pick[:, layout.moving_rows :] @ change, weights @ np.array(outputs)]
