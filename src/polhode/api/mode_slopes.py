"""`modes.derivative(p)`."""

import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from polhode.errors import DerivativeError, ModelWarning
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array


class ModeSlopes(NamedTuple):
    """The derivatives of those of `Modes`, in their units over the parameter's. An array's axes come last."""

    eigenvalues: Array
    frequencies: Array
    damped_frequencies: Array
    damping_ratios: Array

    @classmethod
    def of(cls, eigenvalues: Array, slopes: Array) -> Self:
        """From the eigenvalues and their derivatives."""
        values = eigenvalues.reshape(-1, *[1] * (slopes.ndim - 1))
        size = np.where(values != 0, np.abs(values), 1.0)
        growth = (values.conj() * slopes).real / size
        ratios = (values.real * growth / size - slopes.real) / size
        return cls(slopes, growth / (2 * np.pi), slopes.imag / (2 * np.pi), ratios)


def eigenvalue_slopes(
    parameter: Parameter, values: Mapping[Parameter, float], solve: Callable[[], Array], count: int
) -> Array:
    """Of so many. Beside these values there may be more or fewer, where a mode is critically damped."""
    from polhode.simulation.derivatives.neighbours import Differences, Neighbours, neighbours

    def read(eigenvalues: Array) -> Array:
        return np.r_[eigenvalues, np.zeros(count)][:count]

    def judge(near: Neighbours[Array]) -> Differences:
        return near.differences(read, by_entry=True)

    with warnings.catch_warnings(action="ignore", category=ModelWarning):  # The modes themselves have warned.
        found = judge(neighbours(parameter, values, solve, judge, "A mode"))
    for k in np.flatnonzero(found.kinked)[:1]:
        raise DerivativeError(
            f"Mode {k} has no derivative by {parameter!r}. It shares its frequency with another that this would part "
            "from it, or is just critically damped or buckled, or a contact changes its mode. Take another value"
            + (f", or give count={k}." if k else ".")
        )
    return found.slopes
