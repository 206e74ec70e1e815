"""First-order states in a static solve: they go where their rates vanish, as a slow run would take them.

With dz/dt = φ(q, v, z), a step δq that takes the pseudo-time 1/σ changes them by an implicit Euler step,

    (σ - ∂φ/∂z) δz = φ + (∂φ/∂q + σ ∂φ/∂v) δq.

As σ falls this becomes Newton's method. A state that nothing drives stays, one that follows a velocity (as
trapped oil follows its piston) follows the step, and what several conserve together is conserved.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from polhode.analysis.turning import Observer
from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NOISE = 1e3  # A rate below so many roundings of its terms is zero.
_PACE_FACTOR = 4.0  # By which σ falls after a good step, and rises after one that went too far.
_WARY_FACTOR = 1.4  # After an overshoot, until the rates halve: a drive that saturates would swing for ever.
_LEAST_PACE = 1e-9  # Of a group's fastest rate. With less, rounding would change what the group conserves.
_MOST_CURVATURE = 0.25  # How far a rate may end from its linear prediction, as a share of its terms.
_CREEP = 1e-30  # A velocity that picks the side of a law such as |v|, and changes nothing else.


def state_values(problem: Problem, x: Array) -> Array:
    """A view of the first-order states in x."""
    return x[problem.layout.v + problem.layout.moving_rows : problem.layout.turns]


def coupled_groups(by_states: csr_array) -> list[Array]:
    """The states whose rates depend on each other."""
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(by_states != 0, directed=False)[1]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def carried(problem: Problem, x: Array, move: Array) -> Array:
    """∫ ∂φ/∂v dq along a move of the coordinates, by the classical Runge–Kutta rule."""
    layout = problem.layout
    n, end = layout.moving_rows, layout.state_rows

    def slope(share: float, change: Array | float) -> Array:
        there = problem.moved(x, share * move)
        there[layout.v : layout.v + n] += _CREEP * move
        state_values(problem, there)[:] += change
        rows, columns, values = problem.entries("tangent", there, (0.0, 1.0, 0.0))
        own = (rows >= n) & (rows < end) & (columns < n)
        return -np.bincount(rows[own] - n, values[own] * move[columns[own]], end - n)

    first = slope(0.0, 0.0)
    second = slope(0.5, first / 2)
    third = slope(0.5, second / 2)
    return (first + 2 * (second + third) + slope(1.0, third)) / 6


class Settling:
    """The states' side of each Newton step. Steps and forces are free of units, and the states are not.

    `pace` is σ, and `open` marks the states whose rates are not yet zero.
    """

    def __init__(self, problem: Problem, observer: Observer | None) -> None:
        layout = problem.layout
        self._problem, self._observer = problem, observer
        self._rows = slice(layout.moving_rows, layout.state_rows)
        self._sizes = problem.scaling.unit[self._rows]
        self.pace, self.open = 0.0, np.zeros(len(self._sizes), bool)
        self._rates = np.zeros(len(self._sizes))
        self._is_read = np.zeros(len(self._sizes), bool)
        self._largest_push = np.zeros(layout.moving_rows)
        self._overshoot: Array | None = None  # The rates after the last step that went too far.

    def linearize(self, x: Array, *, balanced: bool) -> None:
        """`balanced` tells whether the forces were, one step ago."""
        from scipy.sparse import diags_array

        problem, own, moving = self._problem, self._rows, slice(0, self._rows.start)
        units = diags_array(problem.scaling.unit[moving])
        by_q, by_v = (-problem.sparse("tangent", x, weights) for weights in ((0, 0, 1), (0, 1, 0)))
        steady = by_q[own, moving]
        if self._observer is not None:
            steady = steady - by_v[own, moving] @ self._observer.terms(x)[0]
        self._x, self._by_z, self._push = x, by_v[own, own], units @ by_v[moving, own]
        self._by_q, self._by_v = steady @ units, by_v[own, moving] @ units
        self._sizes = np.maximum(self._sizes, np.abs(state_values(problem, x)))
        rates = -problem.vector("residual", x)[own]
        terms = abs(self._by_z) @ self._sizes + abs(self._by_q).sum(axis=1)
        was_open, self.open = self.open, np.abs(rates) > _NOISE * problem.rounding(x) * terms
        # One that nothing reads waits, since what it would gather on the way depends on the way.
        self._is_read |= abs(self._by_z).sum(axis=0) + abs(self._push).sum(axis=0) > 0
        is_due = balanced and not ((was_open | self.open) & self._is_read).any()
        is_driven = self._is_read | (is_due & self.open)
        self._by_q = diags_array(is_driven.astype(float)) @ self._by_q
        self._set_pace(np.where(self.open & is_driven, rates, 0.0))

    def _set_pace(self, rates: Array) -> None:
        if not self.pace:
            self.pace = float(abs(self._by_z).sum(axis=1).max()) or 1.0
        elif ((rates * self._rates < 0) & (np.abs(rates) > np.abs(self._rates) / 2)).any():
            self.pace, self._overshoot = self.pace * _PACE_FACTOR, np.abs(rates)
        elif rates.any() and (self._overshoot is None or (np.abs(rates) < self._overshoot / 2).any()):
            self.pace, self._overshoot = self.pace / _PACE_FACTOR, None
        elif rates.any():
            self.pace /= _WARY_FACTOR
        self._rates = rates

    def force_noise(self) -> Array:
        """By moving row, the size of the forces that rounding in the states acts on."""
        return abs(self._push) @ np.abs(state_values(self._problem, self._x))

    def condensed(self, stiffness: csr_array, force: Array) -> tuple[csr_array, Array]:
        """The stiffness and the force that the coordinates feel, with the states following them."""
        from scipy.sparse import csr_array, diags_array

        paces, places, inverses = np.zeros(len(self._rates)), [], []
        for group in coupled_groups(self._by_z):
            block = np.nan_to_num(self._by_z[group][:, group].toarray(), posinf=0.0, neginf=0.0)
            # A step that is longer than a growth's own time would lead to the unstable equilibrium.
            values = np.linalg.eigvals(block)
            growth = values.real[values.imag == 0].max(initial=0.0)
            paces[group] = pace = max(self.pace, 2 * growth, _LEAST_PACE * np.abs(block).max())
            inverses.append(np.linalg.inv(pace * np.eye(len(group)) - block).ravel())
            places.append([np.repeat(group, len(group)), np.tile(group, len(group))])
        inverse = csr_array((np.concatenate(inverses), tuple(np.hstack(places))), shape=self._by_z.shape)
        self._alone = inverse @ self._rates
        self._following = inverse @ (self._by_q + diags_array(paces) @ self._by_v)
        return stiffness - self._push @ self._following, force + self._push @ self._alone

    def advance(self, trial: Array, step: Array) -> bool:
        """Give `trial`, which is x moved by the step, its states. False if they went too far: σ is then raised."""
        problem = self._problem
        change = self._alone + self._following @ step
        if self._by_v.count_nonzero():
            change += carried(problem, self._x, step * problem.scaling.unit[: len(step)]) - self._by_v @ step
        state_values(problem, trial)[:] += change
        predicted = self._rates + self._by_z @ change + self._by_q @ step
        terms = np.abs(self._rates) + abs(self._by_z) @ np.abs(change) + abs(self._by_q) @ np.abs(step)
        miss = np.abs(-problem.vector("residual", trial)[self._rows] - predicted)
        if (miss <= _MOST_CURVATURE * terms)[self._rates != 0].all() and self._pushes_as_predicted(change):
            return True
        self.pace *= _PACE_FACTOR
        return False

    def _pushes_as_predicted(self, change: Array) -> bool:
        """Whether the forces follow this change in the states. They do not far into a drive's saturation."""
        problem, n, there = self._problem, self._rows.start, self._x.copy()
        state_values(problem, there)[:] += change
        before, after = (
            problem.vector("residual", np.array([self._x, there]))[:, :n] * problem.scaling.unit[:n]
        )
        self._largest_push = np.maximum(self._largest_push, self.force_noise())
        terms = abs(self._push) @ np.abs(change) + self._largest_push
        noise = _NOISE * problem.rounding(there) * np.abs(before)
        return bool(
            (np.abs(before - after - self._push @ change) <= _MOST_CURVATURE * terms + noise)[terms > 0].all()
        )
