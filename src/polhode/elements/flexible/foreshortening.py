"""The displacement of second order that goes with a reduced body's shapes, by which it stiffens and buckles.

A linear shape u with the strain ε also strains the material that it turns, by η = ½ (∇uᵀ ∇u - ε²), the second
order of Biot's strain. The foreshortening is the displacement that relieves η as far as any can: a beam that bends
draws its ends in. What is left does no work with any shape's stress, so the strain energy stays ½ ζ · K ζ to third
order. A load does work on the foreshortening, and by Betti's theorem that is -∫ σ : η with the whole mesh's stress σ
under that load: its geometric stiffness. So no shape has to carry that stress, and none is added.

Its size grows as the square of the number of shapes. So it is found for those that turn the material most for
their energy. A stress σ changes the stiffness of any other by a share of about σ ∫ |∇u|² / (u · K u).
The stress at which that share is one is a shape's *critical* stress. Each slender member has its own low ones.
"""

from typing import NamedTuple

import numpy as np

from polhode.elements.flexible.quadrature import Quadrature
from polhode.elements.flexible.reduction import Solver
from polhode.symbolic.scalar import Array

_POINTS_AT_ONCE = 2048  # Their products then stay in the processor's cache.
MOST_STIFFENED = 30  # Kernels for so many take minutes to compile.
_LEAST_STIFFENED = 12  # Enough for one beam's first three modes in each plane.
_SPREAD = (
    60.0  # Of critical stresses. A cantilever's are as 1, 9, 25, 49: its third mode needs the fourth too.
)
_STOUT = 0.02  # Of Young's modulus: a critical stress that is over ten times what metals bear.
_HARMLESS = 0.02  # Of a critical stress: it changes that stiffness by as much, and its frequency by half.


class Foreshortening(NamedTuple):
    """With y = `amplitudes` ζ, it is ½ Σ Θₐᵦ yₐ yᵦ. `shapes` has a column Θₐᵦ for each a ≤ b.

    `mixes` are the weights ζ of the shape that each y stands for.
    """

    amplitudes: Array
    mixes: Array
    shapes: Array

    def products(self, deflections: Array) -> Array:
        """The weights of `shapes`, for each row of ζ."""
        y, (a, b) = deflections @ self.amplitudes.T, np.triu_indices(len(self.amplitudes))
        return y[:, a] * y[:, b] * np.where(a == b, 0.5, 1.0)


class Buckling(NamedTuple):
    """The combinations of a basis, as columns of `mixes`, by rising `critical` stress for a unit Young's modulus.

    `amplitudes` has a row for each, which takes the basis's weights to its own.
    """

    critical: Array
    mixes: Array
    amplitudes: Array

    @property
    def slender(self) -> int:
        """How many are not far harder to buckle than the first, and so must stiffen."""
        count = int((self.critical < min(_SPREAD * self.critical[0], _STOUT)).sum())
        return min(max(count, _LEAST_STIFFENED), len(self.critical))

    def harmless_stress(self, count: int) -> float:
        """That which shifts no frequency by over 1 %, if only so many stiffen."""
        return _HARMLESS * self.critical[count]


def buckling_of(quadrature: Quadrature, basis: Array, stiffness: Array) -> Buckling:
    """Of the shapes in `basis`, on whose weights `stiffness` acts."""
    from scipy.linalg import eigh
    from scipy.sparse import diags_array

    nodes, volumes = len(basis) // 3, quadrature.volumes.ravel()
    gradient = quadrature.gradient(nodes)
    laplacian = gradient.T @ diags_array(np.repeat(volumes, 3)) @ gradient
    turning = basis.T @ (laplacian @ basis.reshape(nodes, -1)).reshape(basis.shape) / volumes.sum()
    energies, mixes = eigh(stiffness, turning)
    return Buckling(energies / volumes.sum(), mixes, mixes.T @ turning)


def foreshortening_of(
    quadrature: Quadrature, solve: Solver, basis: Array, buckling: Buckling, count: int
) -> Foreshortening:
    """For the `count` combinations that buckle most easily."""
    nodes, volumes, mixes = len(basis) // 3, quadrature.volumes.ravel(), buckling.mixes[:, :count]
    gradient, count = quadrature.gradient(nodes), mixes.shape[1]
    shapes, loads = (basis @ mixes).reshape(nodes, -1), np.zeros((nodes, 3, count * (count + 1) // 2))
    for first in range(0, len(volumes), _POINTS_AT_ONCE):
        own = gradient[3 * first : 3 * (first + _POINTS_AT_ONCE)]
        stresses = _stresses(quadrature, (own @ shapes).reshape(-1, 3, 3, count))
        stresses *= volumes[first : first + _POINTS_AT_ONCE, None, None, None]
        reached = np.unique(own.indices)
        loads[reached] -= (own[:, reached].T @ stresses.reshape(own.shape[0], -1)).reshape(
            len(reached), 3, -1
        )
    return Foreshortening(buckling.amplitudes[:count], mixes, solve(loads.reshape(len(basis), -1)))


def _stresses(quadrature: Quadrature, slopes: Array) -> Array:
    """Those of ∇uₐᵀ ∇uᵦ - εₐ εᵦ for each a ≤ b, from slopes by point, axis, component and shape."""

    def pairs(x: Array) -> Array:
        return np.concatenate([x[:, None, :, :, a] @ x[..., a:] for a in range(x.shape[3])], axis=3)

    products = pairs(slopes) - pairs(0.5 * (slopes + slopes.swapaxes(1, 2)))
    stresses = quadrature.shear * (products + products.swapaxes(1, 2))
    stresses[:, range(3), range(3)] += quadrature.lame * np.trace(products, axis1=1, axis2=2)[:, None]
    return stresses


def quadratic(forms: Array, y: Array, rates: Array) -> tuple[Array, Array]:
    """½ y · G y and its rate, for each symmetric G whose upper triangle is a row of `forms`."""
    (a, b), places = np.triu_indices(len(y)), np.zeros((len(y), len(y)), int)
    places[a, b] = places[b, a] = np.arange(len(a))
    slopes = forms[:, places] @ y
    return slopes @ y * 0.5, slopes @ rates
