"""The lowest modes of a large model, by subspace iteration on its sparse equations.

For a small departure y = (δq, δv) and a shift σ, the map from y to (A - σ)⁻¹ y is one solve with the
constraints in it. Its largest eigenvalues are those nearest to σ. A whole block of vectors is iterated,
since equal frequencies are the rule: a round shaft has each twice, and a free body has six zeros.
"""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from polhode.analysis.modes import natural_units
from polhode.analysis.turning import Observer
from polhode.errors import ModelWarning
from polhode.runtime.core.dynamics import EPSILON
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.analysis.contact.held import Held

_MOST_ROUNDS = 300  # A backstop, for values that lie close together.
_SHIFTING_ROUNDS = (3, 7, 11)  # Few, since each new shift costs a factorisation.
_SHIFT_RANGE = (0.3, 3)  # A shift stays if the best one is within these multiples of it.
# The iteration has stalled after more rounds than this that each leave this share of the residual.
_PATIENCE, _PROGRESS = 3, 0.9
_RATE = 20  # In shifts: the size of the block's values, which velocities are measured against.
_MARGIN, _LEAST_MARGIN = 1.01, 1e-6  # Of the largest zero and of the shift: Schur's values round otherwise.
_MOVES = 0.1  # A direction with less of its length in δq is the velocity of a freedom that is counted.
_FIRST_SHIFT, _LEAST_SHIFT = 1e-6, 1e-7  # Of the typical frequency. At zero a free body would be singular.
_SHIFT_SHARE = 0.05  # Of the median of the block's values.
_CONVERGED, _GOOD_ENOUGH = 1e-12, 1e-6  # The vectors' residual: that aimed at, and that taken once it stalls.
_ZERO = 1e-7  # Of the largest value. Rounding splits a double zero by about the root of itself.
_REDUNDANT = 1e-13  # On the multipliers' diagonal, so that redundant rows have a pivot.


def block_size(count: int) -> int:
    """Each mode has two eigenvalues. Twice as many vectors, and some for the zeros, converge quickly."""
    return 4 * count + 24


class Pencil:
    """The linearised equations at the whole state x. `fastest` is roughly their largest eigenvalue."""

    def __init__(self, observer: Observer, x: Array, held: "Held | None") -> None:
        from scipy.sparse import block_diag, csr_array

        problem, layout = observer.problem, observer.problem.layout
        self._n, self._states, self._gaps = n, states, _ = (
            layout.moving_rows,
            layout.state_rows,
            layout.gap_rows,
        )
        self._by_a, self._by_v, self._by_q = (
            problem.sparse("tangent", x, weights) for weights in np.eye(3).tolist()
        )
        if held:
            self._by_a, self._by_v, self._by_q = held.added_to(self._by_a, self._by_v, self._by_q)
            self._gaps += held.in_position
        self._on_q, on_v = observer.terms(x)
        self._on_v = block_diag([on_v, csr_array((states - n,) * 2)], format="csr")
        self._unit = unit = problem.scaling.unit[:states]
        self._stiffness, self._mass = abs(self._by_q[:n, :n]), abs(self._by_a[:n, :n])
        self._typical = (
            np.sqrt((unit[:n] @ self._stiffness @ unit[:n]) / (unit[:n] @ self._mass @ unit[:n])) or 1.0
        )
        masses = self._mass.diagonal()
        self.fastest = np.sqrt((self._stiffness.diagonal()[masses > 0] / masses[masses > 0]).max(initial=0.0))
        self._state_units = self._natural_state_units(
            np.where(masses > 0, masses, masses.max(initial=0.0) or 1.0)
        )

    def _natural_state_units(self, masses: Array) -> Array:
        """Of the first-order states, with all the coordinates taken as one."""
        n, own, unit = self._n, slice(self._n, self._states), self._unit[: self._n]
        pushes = (1 / (masses * unit)) @ abs(self._by_v[:n, own])
        drives = (abs(self._by_q[own, :n]) + abs(self._by_v[own, :n])) @ unit
        A = np.vstack([np.r_[0.0, pushes], np.c_[drives, self._by_v[own, own].toarray()]])
        return natural_units(A, len(pushes))[1:]

    def lowest(self, count: int) -> tuple[Array, Array]:
        """As `eigenmodes` gives them, with the δq of each in a column."""
        n, shift, best, stalled = self._n, _FIRST_SHIFT * self._typical, np.inf, 0
        image = np.random.default_rng(0).normal(size=(n + self._states, min(block_size(count), n)))
        inverse = self._inverse(shift)
        for round_ in range(_MOST_ROUNDS):
            block = np.linalg.qr(image)[0]
            image = inverse(block)
            inverses, mixes = np.linalg.eig(projected := block.T @ image)
            values = shift + 1 / np.where(inverses == 0, 1e-150, inverses)
            wanted = np.argsort(np.abs(values))[: 2 * count]
            vectors = block @ mixes[:, wanted]
            miss = (np.linalg.norm(image @ mixes[:, wanted] / inverses[wanted] - vectors, axis=0)).max()
            best, stalled = (miss, 0) if miss < _PROGRESS * best else (best, stalled + 1)
            # Far below the wanted values, the shift would let the zeros drown them. Far above, it would be slow.
            better = max(_SHIFT_SHARE * np.median(np.abs(values)), _LEAST_SHIFT * self._typical)
            if round_ in _SHIFTING_ROUNDS and not _SHIFT_RANGE[0] < better / shift < _SHIFT_RANGE[1]:
                shift, inverse, best = better, self._inverse(better), np.inf
            elif round_ > _SHIFTING_ROUNDS[0] and (
                miss < _CONVERGED or (stalled > _PATIENCE and miss < _GOOD_ENOUGH)
            ):
                break
        else:
            message = (
                f"The modes are only exact to about {miss:.0e}, as many lie close together. Ask for fewer."
            )
            warnings.warn(message, ModelWarning, stacklevel=4)
        values, steps = values[wanted].astype(complex), vectors[:n]
        zero = self._is_zero(values, steps)
        others = ~zero & (values.imag >= 0)
        still = _freedoms(block[:n], projected, shift, values[zero])
        steps = np.hstack([still, steps[:, others]]) * self._unit[:n, None]
        return np.r_[np.zeros(still.shape[1]), values[others]][:count], steps[:, :count].astype(complex)

    def _is_zero(self, values: Array, steps: Array) -> Array:
        """Whether rounding in the stiffness could explain each value."""
        sizes = np.abs(steps) * self._unit[: self._n, None]
        stiffness, mass = ((sizes * (matrix @ sizes)).sum(axis=0) for matrix in (self._stiffness, self._mass))
        return (np.abs(values) ** 2 * mass < 4 * EPSILON * stiffness) | (
            np.abs(values) < _ZERO * np.abs(values).max()
        )

    def _inverse(self, shift: float) -> Callable[[Array], Array]:
        """Its vectors are free of units."""
        from scipy.sparse import block_array, block_diag, csr_array, diags_array, eye_array, hstack, vstack
        from scipy.sparse.linalg import splu

        n, states, gaps, by_a, by_v = self._n, self._states, self._gaps, self._by_a, self._by_v
        # The unknowns are δq and the first-order states. δv is `to_rates` times those, plus the given δq.
        to_rates = block_diag([shift * eye_array(n) - self._on_q, eye_array(states - n)], format="csr")
        mass, slips = by_a[:states, :states], by_a[gaps:, :states]
        by_rates = shift * mass + by_v[:states, :states] - mass @ self._on_v
        H = by_rates @ to_rates + self._by_q[:states, :states]
        slips_by_q = hstack([by_v[gaps:, :n], csr_array((slips.shape[0], states - n))])
        diagonal = np.abs(H.diagonal())
        own = diags_array(1 / np.sqrt(np.where(diagonal > 0, diagonal, diagonal.max())))
        G, reactions = (
            vstack([by_a[states:gaps, :states], slips @ to_rates + slips_by_q]) @ own,
            own @ by_a[:states, states:],
        )
        rows, columns = (
            diags_array(1 / (abs(x).sum(axis=1) + 1e-300) * (abs(x).sum(axis=1) > 0))
            for x in (G, reactions.T)
        )
        soft = -_REDUNDANT * eye_array(G.shape[0])
        factors = splu(block_array([[own @ H @ own, reactions @ columns], [rows @ G, soft]], format="csc"))
        rate = _RATE * shift
        units = np.r_[self._unit[:n], rate * self._unit[:n], rate**2 * self._state_units][:, None]

        def inverse(block: Array) -> Array:
            q, v = np.split(block * units, [n])
            closed = np.vstack([np.zeros((gaps - states, q.shape[1])), slips[:, :n] @ q])
            found = (
                -own
                @ factors.solve(np.vstack([own @ (mass @ v + by_rates[:, :n] @ q), rows @ closed]))[:states]
            )
            rates = to_rates @ found
            rates[:n] += q
            return np.vstack([found[:n], rates]) / units

        return inverse


def _freedoms(positions: Array, projected: Array, shift: float, zeros: Array) -> Array:
    """One δq for each freedom without stiffness. Eigenvectors would not do: those of a double zero coincide."""
    from scipy.linalg import schur

    if not zeros.size:
        return positions[:, :0]
    within = _MARGIN * np.abs(zeros).max() + _LEAST_MARGIN * shift
    _, basis, size = schur(
        projected, sort=lambda x, y: abs(shift * complex(x, y) + 1) <= within * abs(complex(x, y))
    )
    directions, shares, _ = np.linalg.svd(positions @ basis[:, :size], full_matrices=False)
    return directions[:, shares > _MOVES]
