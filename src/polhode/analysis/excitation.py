"""A `Motion` as an input u of a linearisation: a shift of its coordinate.

The shift and its rate are two more directions of the state, off that constraint. Its acceleration is an ordinary input.
With the minimal states s:

    ds/dt = A s + A₀ u + A₁ u' + B₂ u''        y = C s + C₀ u + C₁ u' + D₂ u''

The states z = s - (A₁ + A B₂) u - B₂ u' need no derivative of u.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polhode.aliases import Number
from polhode.analysis.newton import RANK_TOLERANCE, scaled
from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.joints.motion import Motion
from polhode.elements.node import Node
from polhode.errors import ModelError
from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.analysis.contact.held import Held

_BLOCKED = 1e-6  # Of a unit shift: a gap that it leaves in the other constraints.


@dataclass
class Shake(Element):
    """It adds an `acceleration` to a motion, and at the time `t` nothing to its coordinate or its rate."""

    motion: Motion
    acceleration: Number
    t: float

    name = None

    def _check(self, given: Arguments) -> None:
        given.number("acceleration", self.acceleration)

    def _terms(self) -> Sequence[Term]:
        return [Term(_shake_law, (self.motion._multiplier, self.acceleration, self.t))]


def _shake_law(world: World, multiplier: Node, acceleration: Number, t: Number) -> Equations:
    return Equations(rows=[(multiplier, [-0.5 * acceleration * (world.t - t) ** 2])])


def shifts(problem: Problem, x: Array, held: Held | None) -> Array:
    """Columns of (δq, δv, δz): for a unit shift of each motion that is shaken, and then for a unit rate of each."""
    layout, unit = problem.layout, problem.scaling.unit
    n, first = layout.moving_rows, layout.state_rows
    motions = [element.motion for element in problem.system.elements if isinstance(element, Shake)]
    if not motions:
        return np.zeros((n + first, 0))
    by_q, by_v = (
        scaled(problem, problem.sparse("velocity_gap_slopes", x, weights))[first:, :n].toarray()
        for weights in ((0, 0, 1), (0, 1, 0))
    )
    in_position = np.arange(len(by_v)) < layout.gap_rows - first
    if held:
        gradients, drifts = held.constraints()
        by_v, by_q = np.vstack([by_v, gradients]), np.vstack([by_q, drifts])
        in_position = np.r_[in_position, np.arange(len(gradients)) < held.in_position]
    rows = np.array([problem.system.layout.rows_of(motion)[0] for motion in motions])
    wanted = np.eye(len(by_v))[:, rows - first]

    def solved(matrix: Array, right: Array) -> Array:
        return np.linalg.lstsq(matrix, right, rcond=RANK_TOLERANCE)[0]

    moves, rates = solved(by_v[in_position], wanted[in_position]), solved(by_v, wanted)
    for k in np.flatnonzero(np.abs(by_v @ rates - wanted).max(axis=0) > _BLOCKED):
        raise ModelError(
            f"linearize: the input {motions[k]!r} cannot move, as it is not active or something else holds its joint. "
            "Leave out the other constraint; or if that is friction, name its joint in free=."
        )
    columns = np.block([[moves, 0 * rates], [-solved(by_v, by_q @ moves), rates]])
    columns *= np.tile(unit[:n], 2)[:, None] / np.tile(unit[rows], 2)
    return np.vstack([columns, np.zeros((first - n, columns.shape[1]))])


class Shifted(NamedTuple):
    B: Array
    C: Array
    D: Array
    by_rate: Array  # The outputs' slopes by the inputs' rates,
    by_acceleration: Array  # and by the rates of those.


def shifted(A: Array, by_shifts: Array, B: Array, C: Array, D: Array, places: Sequence[int]) -> Shifted:
    """The inputs at these `places` are the motions' accelerations, and become their shifts.

    C has a column for each state, and then those that `by_shifts` has.
    """
    (A0, A1), (C0, C1), C = np.hsplit(by_shifts, 2), np.hsplit(C[:, len(A) :], 2), C[:, : len(A)]
    found, B2 = Shifted(B.copy(), C, D.copy(), 0 * D, 0 * D), B[:, places]
    jump = A1 + A @ B2
    found.B[:, places], found.D[:, places] = A0 + A @ jump, C0 + C @ jump
    found.by_rate[:, places], found.by_acceleration[:, places] = C1 + C @ B2, D[:, places]
    return found
