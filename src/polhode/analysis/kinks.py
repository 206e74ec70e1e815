"""Kinks and jumps in the laws at the state of a linearisation, which then has no one slope to take.

The slopes are compared at states around it, at two distances. In a smooth law their spread shrinks with
the distance, and at a kink it does not. That finds a kink however it is written, with a switch or without.
The laws are tested in absolute coordinates, where each has kernels of its own.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from polhode.analysis.absolute import in_absolute
from polhode.analysis.newton import mass_and_gradients, solve_saddle
from polhode.elements.element import Element
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.problem import Problem
from polhode.runtime.core.dynamics import ACCELERATE, SOLVE
from polhode.symbolic.scalar import Array

_DIRECTIONS = 4  # Each is taken both ways, so that a kink that needs two conditions is seldom missed.
_FARTHER = 100.0  # The ratio of the two distances.
# The nearer distance, free of units, and the least kink as a share of its row's slopes. Both lie well above
# rounding, which is coarser for a callback, as its slopes come from differences.
_EXACT, _BY_DIFFERENCES = (1e-11, 1e-9), (1e-8, 1e-4)
_LEAST_JUMP = 1e-10  # Of a row's value, well above its rounding.
_FAINT = 1e-2  # The share of a value's noise that its slopes are allowed, and the other way round.
_DIFFERENCE = 1 / 8  # Of the distance from the state, so that a difference stays on one side of a kink.
_ABSORBED = 1e-6  # A force of which the joints leave less than this moves nothing.
_ROUNDINGS = 1e3  # The nearer distance is at least so many roundings of the positions.
_REDUNDANT = 1e-12  # On the multipliers' diagonal, so that redundant rows have a pivot.
_HELD = 1e-9  # A part of a direction that is smaller is what that shift leaves of a held freedom.
_SPILL = 1e-4  # The share of the noisiest row's noise that every row is allowed.

Terms = Mapping[int, Array]  # By batch, the places of some of its terms.


def _with_only(problem: AbsoluteProblem, terms: Terms) -> AbsoluteProblem:
    """The problem whose equations are those of these terms alone."""
    system, whole = copy.copy(problem.system), problem.system.structure
    system.structure = part = copy.copy(whole)
    part.batches = [
        replace(batch, elements=[batch.elements[k] for k in own], pieces=[batch.pieces[k] for k in own])
        for batch, own in ((whole.batches[number], own) for number, own in terms.items())
    ]
    part.node_slots = [whole.node_slots[number][own] for number, own in terms.items()]
    system.data = [system.data[number][own] for number, own in terms.items()]
    part.derived, system.derived = {}, {}
    return AbsoluteProblem(system)


class _Neighbourhood:
    """States around x, in directions that the constraints allow. A direction is (δq, δv, δz)."""

    def __init__(self, problem: AbsoluteProblem, x: Array) -> None:
        from scipy.sparse import eye_array

        self._problem, self._x, layout = problem, x, problem.layout
        n, states, unit = layout.moving_rows, layout.state_rows, problem.scaling.unit
        self._by_differences = bool(problem.system.callbacks)
        near, self._least = _BY_DIFFERENCES if self._by_differences else _EXACT
        self.near = max(near, _ROUNDINGS * problem.rounding(x))
        self._sizes = np.r_[unit[:n], np.maximum(unit[:states], np.abs(x[layout.v : layout.turns]))]
        self._mass, G = mass_and_gradients(problem, x)
        self.directions = np.random.default_rng(0).normal(size=(_DIRECTIONS, n + states))
        self.directions *= self._sizes
        for part, held in ((slice(0, n), G[: layout.gap_rows - states]), (slice(n, 2 * n), G)):
            for direction in self.directions if held.shape[0] else ():
                gaps = np.zeros(held.shape[0])
                free = solve_saddle(eye_array(n), held, direction[part] / unit[:n], gaps, _REDUNDANT, 2)[0]
                direction[part] = np.where(np.abs(free) > _HELD, free, 0.0) * unit[:n]
        self._by_row = np.r_[unit[:n], 1 / unit[n:]]

    def moved(self, x: Array, change: Array) -> Array:
        layout = self._problem.layout
        x = self._problem.moved(x, change[: layout.moving_rows])
        x[layout.v : layout.turns] += change[layout.moving_rows :]
        return x

    def _slopes(self, part: AbsoluteProblem, x: Array, direction: Array, *, in_size: bool = False) -> Array:
        """By the positions and by the velocities, in two rows."""
        layout, found = part.layout, []
        for weights, vector in zip(
            ((0, 0, 1), (0, 1, 0)), np.split(direction, [layout.moving_rows]), strict=True
        ):
            rows, columns, values = part.entries("acceleration_slopes", x, weights)
            along = np.r_[vector, np.zeros(layout.rows - len(vector))][columns]
            found.append(np.bincount(rows, (np.abs(values) if in_size else values) * along, layout.rows))
        return np.array(found)

    def _sample(self, part: AbsoluteProblem, x: Array, distance: float) -> Array:
        """The slopes in the first direction, and in a third row the values."""
        probe = self.directions[0]
        if self._by_differences:  # A callback's own differences would reach across the kink.
            is_position, step = np.arange(len(probe)) < part.layout.moving_rows, distance * _DIFFERENCE
            ends = [
                [part.vector("acceleration", self.moved(x, h * probe * own)) for h in (step, -step)]
                for own in (is_position, ~is_position)
            ]
            slopes = np.array([(ahead - behind) / (2 * step) for ahead, behind in ends])
        else:
            slopes = self._slopes(part, x, probe)
        return np.vstack([slopes, part.vector("acceleration", x)]) * self._by_row

    def _samples(self, part: AbsoluteProblem, distance: float) -> Array:
        changes = distance * np.vstack([self.directions, -self.directions])
        return np.array([self._sample(part, self.moved(self._x, change), distance) for change in changes])

    def _noise(self, part: AbsoluteProblem, samples: Array) -> Array:
        beside = self.moved(self._x, self.near * self.directions[0])
        slopes = np.nan_to_num(self._slopes(part, beside, self._sizes, in_size=True)) * self._by_row
        values = np.abs(samples[:, 2]).max(axis=0)
        noise = np.vstack(
            [self._least * slopes, _LEAST_JUMP * values + _FAINT * self.near * slopes.sum(axis=0)]
        )
        if self._by_differences:
            noise[:2] += self._least * (values + slopes[0]) * _FAINT
        return noise + _SPILL * noise.max(axis=1, keepdims=True)

    def _moves_anything(self, change: Array) -> bool:
        """`change` is one in the residual, free of units."""
        problem, n = self._problem, self._problem.layout.moving_rows
        if change[n:].any() or not change.any():
            return bool(change.any())
        response = change / self._by_row
        problem.serve(SOLVE, self._x.copy(), response)
        left = self._mass @ (response[:n] / problem.scaling.unit[:n])
        return bool(np.abs(left).max() > _ABSORBED * np.abs(change).max())

    def fault(self, part: AbsoluteProblem) -> str:
        """Either "jump" or "kink", or nothing."""
        near = self._samples(part, self.near)
        spread, noise = np.ptp(near, axis=0), self._noise(part, near)
        if not (spread > noise).any():
            return ""
        lasting = (spread > noise) & (spread > np.ptp(self._samples(part, _FARTHER * self.near), axis=0) / 2)
        for name, kinds in (("jump", [2]), ("kink", [0, 1])):
            for kind in kinds:
                changes = (near[:, kind] - near[0, kind]) * lasting[kind]
                if self._moves_anything(changes[np.abs(changes).max(axis=1).argmax()]):
                    return name
        return ""

    def is_typical(self, part: AbsoluteProblem) -> bool:
        """Whether the slopes at x itself are those around it."""
        if self._by_differences:
            return True
        own, near, far = (
            self._sample(part, self.moved(self._x, distance * self.directions[0]), distance)
            for distance in (0.0, self.near, _FARTHER * self.near)
        )
        apart = np.abs(own - near)
        odd = (apart > self._noise(part, near[None])) & (apart > np.abs(own - far) / 2)
        return not (odd[:2].any() or np.isnan(own).any())


def state_for_slopes(problem: Problem, x: Array) -> Array:
    """The whole state x, unless a law has a kink or a jump there, which is refused.

    Where laws meet that agree on both sides, as in max(u, 0) + min(u, 0), the slope at the very point may
    be that of neither. A state just beside it is then given.
    """
    terms = {
        number: np.arange(len(batch.elements))
        for number, batch in enumerate(problem.system.structure.batches)
        if batch.laws[0].uses or batch.laws[0].switches or batch.elements[0].kind == "force"
    }
    if not terms or not problem.layout.state_rows:
        return x
    absolute, there = in_absolute(problem, x)
    if absolute is not problem:
        absolute.serve(ACCELERATE, there)
    around, part = _Neighbourhood(absolute, there), _with_only(absolute, terms)
    if fault := around.fault(part):
        culprit = _culprit(absolute, around, terms)
        sides = "value" if fault == "jump" else "slope"
        raise ModelError(
            f"The law of {culprit!r} has a {fault} at this state: its {sides} differs from one side to the "
            "other, as at a table's knot, at abs, max or if, or where a contact just touches. Give a state= on "
            "the side that you mean, or a load that holds it there, or make the law smooth there."
        )
    if around.is_typical(part):
        return x
    beside = problem.reduced(around.moved(there, around.near * around.directions[0]))
    return np.r_[beside[: problem.layout.a], x[problem.layout.a :]]


def _culprit(problem: AbsoluteProblem, around: _Neighbourhood, terms: Terms) -> Element:
    """By halving: if a sum of laws has a kink, so has one of its halves."""
    left = [(number, int(k)) for number, own in terms.items() for k in own]
    while len(left) > 1:
        first, second = left[: len(left) // 2], left[len(left) // 2 :]
        chosen = {number: np.array([k for own, k in first if own == number]) for number in dict(first)}
        left = first if around.fault(_with_only(problem, chosen)) else second
    return problem.system.structure.batches[left[0][0]].elements[left[0][1]]
