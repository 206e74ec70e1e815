"""Small strain in material that has turned far: the linear strain, in axes that turn with it.

That is Biot's strain but for terms in the turn times the square of the strain. A pure stretch of any size stays
linear, as it does in a beam, and a pure turn is no strain. Each takes gradients ∂uᵢ/∂xⱼ on its last two axes.
"""

from polhode.spatial.vectors import IDENTITY
from polhode.symbolic.scalar import Array


def corotated_strain(gradient: Array) -> Array:
    back = _turn_back(gradient)
    return _symmetric(gradient + back + back @ gradient)


def corotated_rate(gradient: Array, rate: Array) -> Array:
    """The rate of stretching, in the same axes."""
    return _symmetric(rate + _turn_back(gradient) @ rate)


def _turn_back(gradient: Array) -> Array:
    """Rᵀ - 1, by Cayley's formula. The 1 is left out so that rounding does not swamp a small strain."""
    half = (gradient - gradient.swapaxes(-1, -2)) * (1.0 / (4.0 + _total(gradient * IDENTITY)))
    return (half @ half - half) * (4.0 / (2.0 + _total(half * half)))


def _symmetric(matrix: Array) -> Array:
    return (matrix + matrix.swapaxes(-1, -2)) * 0.5


def _total(matrix: Array) -> Array:
    return matrix.sum(axis=(-2, -1), keepdims=True)
