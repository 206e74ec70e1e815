"""The modes at one speed: how each whirls, and which of them continue those at another speed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polhode.analysis.turning import Observer
from polhode.elements.flexible.flexible_body import ElasticBody
from polhode.elements.node import Kind
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.vibration import moved

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_EQUAL = 1e-7  # Of their size: eigenvalues that differ by less are one, whose shapes may be mixed.
_DEPENDENT = 1e-8  # The least eigenvalue of their Gram matrix, for shapes that span a space.
_SLIGHT = 1e-6  # Of a shape: a linear motion of a mesh's surface.
_SURE = 0.9  # A likeness that a mixture of two modes would not have.


class Tracks(NamedTuple):
    """By mode. An eigenvalue's imaginary part keeps its sign through a frequency of zero."""

    eigenvalues: Array
    shapes: Array  # In columns.
    whirl: Array
    likeness: Array  # To the shapes that they were matched with: from 0 to 1.


@dataclass
class Spectrum:
    """One of each conjugate pair, with a column of `shapes` for each."""

    eigenvalues: Array
    shapes: Array
    mass: "csr_array"
    whirl: Array
    is_multiple: Array

    @classmethod
    def of(cls, rest: Computed, eigenvalues: Array, steps: Array, axis: Array) -> "Spectrum":
        """The shapes of a multiple eigenvalue are mixed into those that whirl most purely about the `axis`."""
        from scipy.linalg import eigh

        n, x = rest.system.layout.moving_rows, rest.samples[0]
        mass = rest._problem.sparse("mass", x)[:n, :n]
        shapes = _normalized(steps.astype(complex), mass)
        turning, weights = _forms(rest, mass, shapes, axis)
        whirl = (turning.diagonal() / weights.diagonal()).real
        equal = np.abs(eigenvalues[:, None] - eigenvalues) <= _EQUAL * np.abs(eigenvalues)
        for group in {tuple(np.flatnonzero(row)) for row in equal if row.sum() > 1}:
            own = np.ix_(group, group)
            if eigenvalues[group[0]].imag > 0 and np.linalg.eigvalsh(weights[own])[0] > _DEPENDENT:
                whirl[[*group]], mixtures = eigh(turning[own], weights[own])
                shapes[:, group] = shapes[:, group] @ mixtures
        shapes = _normalized(shapes, mass)
        return cls(eigenvalues, shapes, mass, whirl * (eigenvalues.imag > 0), equal.sum(axis=1) > 1)

    def lowest(self, count: int | None) -> Tracks:
        """Of those that vibrate."""
        own = np.flatnonzero(self.eigenvalues.imag > 0)[:count]
        return Tracks(self.eigenvalues[own], self.shapes[:, own], self.whirl[own], np.ones(len(own)))

    def continuing(self, before: Tracks, expected: Array) -> Tracks:
        """Those that are most like the ones `before` in shape, and nearest to the `expected` eigenvalues."""
        from scipy.optimize import linear_sum_assignment

        values = np.array([self.eigenvalues, self.eigenvalues.conj()])[:, None]
        shapes, weighted = np.array([self.shapes, self.shapes.conj()]), (self.mass @ before.shapes).conj().T
        likeness = (
            np.abs(weighted @ shapes) ** 2 / np.abs(np.vecdot(weighted.conj(), before.shapes.T))[:, None]
        )
        sizes = np.abs(values) + (np.abs(expected) + np.abs(before.eigenvalues))[:, None]
        costs = 1 - likeness + np.abs(values - expected[:, None]) / np.where(sizes > 0, sizes, 1.0)
        tracks, chosen = linear_sum_assignment(costs.min(axis=0))
        side = costs.argmin(axis=0)[tracks, chosen]
        likeness = likeness[side, tracks, chosen]
        # Just where two modes cross, their shapes may come mixed. The former ones then tell them apart.
        is_mixed = self.is_multiple[chosen] & (likeness < _SURE)
        own = np.where(is_mixed, before.shapes, shapes[side, :, chosen].T)
        return Tracks(values[side, 0, chosen], own, self.whirl[chosen], np.where(is_mixed, 1.0, likeness))


def _normalized(shapes: Array, mass: "csr_array") -> Array:
    return shapes / np.sqrt(np.abs(np.vecdot(shapes.T, (mass @ shapes).T)))


def _forms(rest: Computed, mass: "csr_array", shapes: Array, axis: Array) -> tuple[Array, Array]:
    """Two Hermitian matrices, of ∫ -i ū · (axis × u) dm and ∫ ū · u dm for the shapes' displacements u."""
    layout, plain = rest.system.layout, shapes.copy()
    turning, weights = np.zeros((2, shapes.shape[1], shapes.shape[1]), complex)
    for body in rest.system.elements:
        if isinstance(body, ElasticBody):
            # Its coordinates are not in the world's axes, so its surface stands for it.
            plain[layout.rows_of(body, Kind.VECTOR, Kind.ROTATION)] = 0.0
            size = _SLIGHT / np.abs(shapes).max()
            steps = size * np.hstack([0 * shapes[:, :1].real, shapes.real, shapes.imag]).T
            points = Computed(rest.system, moved(rest, steps)).block("skin", body)["vertices"]
            real, imaginary = np.split((points[1:] - points[0]) / size, 2)
            u, share = real + 1j * imaginary, value_of(body.mass) / points.shape[1]
            turning += share * np.einsum("aki,bki->ab", u.conj(), np.cross(axis, u))
            weights += share * np.einsum("aki,bki->ab", u.conj(), u)
    weighted = (mass @ plain).conj().T
    turning -= weighted @ (Observer(rest._problem, axis).terms(rest.samples[0])[0] @ plain)
    return (turning - turning.conj().T) / 2j, weights + weighted @ plain
