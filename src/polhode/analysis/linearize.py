"""Linearisation about rest or steady motion, in minimal coordinates.

A perturbation is (δq, δv, δz) on the rows, a rotation's δq being a small turn in its own axes. It is
watched from a frame in which the motion is steady, and kept on the linearised constraints.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polhode.analysis.absolute import refuse_motion
from polhode.analysis.coordinates import Candidates, candidates, row_name
from polhode.analysis.excitation import shifts
from polhode.analysis.kinks import state_for_slopes
from polhode.analysis.modes import eigenmodes
from polhode.analysis.newton import RANK_TOLERANCE, null_space, scaled
from polhode.analysis.sparse_modes import Pencil, block_size
from polhode.analysis.turning import STEADY_WITHIN, Observer
from polhode.errors import ModelError, ModelWarning
from polhode.formulations.problem import Problem
from polhode.runtime.core.dynamics import ACCELERATE, SOLVE
from polhode.simulation.gaps import listed
from polhode.simulation.meshes import has_mesh
from polhode.symbolic.scalar import Array
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.analysis.contact.held import Held

MOST_ROWS = 4000  # Dense work grows as their cube.
_SPARSE_FROM = 150  # Rows of a model with a mesh. With fewer, all its modes cost little.
_FASTEST_COUNTED = 1e2  # In 1/s. A stiff part must not excuse a large acceleration as steady.
_ROUNDING = 1e-12  # Of the squared rate: the noise in a stiff model's accelerations.
_WELL_POSED = 1e-3  # A joint's coordinate that moves less with the remaining freedoms would be a poor state.
_HELD_APART = 1e-7  # Rows of contact that differ by less repeat each other: a run's gaps close no better.
_TIE = 1e-9  # Of rows whose sizes differ by less the first is taken, so that rounding does not choose.


@dataclass
class Linear:
    """d/dt s = A s, for minimal states s. `basis` takes s to a perturbation, and `pick` takes it back."""

    problem: Problem
    x: Array
    A: Array
    basis: Array
    pick: Array
    names: list[str]
    held: Held | None
    forces: Array  # The changes in those of `held`, by s.
    by_shifts: Array  # What motions that are inputs add to A. `basis` and `forces` have these columns last.


def refuse_large(system: System, what: str) -> None:
    if system.layout.rows > MOST_ROWS:
        raise ModelError(
            f"{what} works on dense matrices, with at most {MOST_ROWS:,} coordinates and constraints together; "
            f"this model has {system.layout.rows:,}. Analyse a part of it, or ask for modes(model, count)."
        )


def _accelerated(observer: Observer, x: Array) -> Array:
    x = x.copy()
    refuse_motion(observer.problem, x, observer.spin)
    observer.problem.serve(ACCELERATE, x)
    return x


def linearize(observer: Observer, x: Array, held: Held | None = None) -> Linear:
    """x must lie on its constraints. `held` has the contacts there, if any touch."""
    problem, layout = observer.problem, observer.problem.layout
    refuse_large(problem.system, "Linearisation")
    n, states = layout.moving_rows, layout.state_rows
    x = held.x if held else _accelerated(observer, x)
    basis, pick, names, _ = minimal_states(problem, x, held, candidates(problem, x))
    there = state_for_slopes(problem, x)
    beyond = shifts(problem, x, held)
    basis = np.hstack([basis, beyond - basis @ (pick @ beyond)])
    by_q, by_v = (problem.sparse("acceleration_slopes", there, weights) for weights in ((0, 0, 1), (0, 1, 0)))
    residuals = by_q[:, :n] @ basis[:n] + by_v[:, :states] @ basis[n:]
    if held:
        changes, forces = held.response(residuals, basis[:n], basis[n : 2 * n])
    else:
        changes, forces = accelerations(problem, x, residuals), residuals[:0]
    rates = np.vstack([basis[n : 2 * n], changes])
    observer.refuse_wobble(x)
    turning = observer.terms(x)
    rates[:n] += turning[0] @ basis[:n]
    rates[n : 2 * n] += turning[1] @ basis[n : 2 * n]
    A, by_shifts = np.hsplit(pick @ rates, [len(pick)])
    if not np.isfinite(A).all():
        raise ModelError(
            "A law has no finite slope at this state. Linearise about a state away from its singular point."
        )
    _warn_unless_steady(observer, x, np.abs(np.linalg.eigvals(A)).max(initial=0.0), held)
    return Linear(problem, x, A, basis, pick, names, held, forces, by_shifts)


def lowest_modes(
    observer: Observer, x: Array, count: int | None, held: Held | None = None
) -> tuple[Array, Array]:
    """The eigenvalues, and the δq of each in a column. A few of many are found without a dense matrix."""
    problem, layout = observer.problem, observer.problem.layout
    freedoms = layout.moving_rows - (layout.rows - layout.state_rows) - (held.most_constraints if held else 0)
    large = layout.rows > (_SPARSE_FROM if has_mesh(problem.system) else MOST_ROWS)
    if count is None or not large or freedoms < block_size(count):
        linear = linearize(observer, x, held)
        values, vectors = eigenmodes(linear.A, layout.state_rows - layout.moving_rows)
        return values[:count], (linear.basis @ vectors[:, :count])[: layout.moving_rows]
    x = held.x if held else _accelerated(observer, x)
    observer.refuse_wobble(x)
    pencil = Pencil(observer, state_for_slopes(problem, x), held)
    _warn_unless_steady(observer, x, pencil.fastest, held)
    return pencil.lowest(count)


def accelerations(problem: Problem, x: Array, residuals: Array) -> Array:
    """The changes in acceleration that take out these columns of changes in the residual."""
    changes = np.ascontiguousarray(-residuals.T)
    if len(changes):
        problem.serve(SOLVE, np.tile(x, (len(changes), 1)), changes)
    return changes.T[: problem.layout.state_rows]


def _warn_unless_steady(observer: Observer, x: Array, rate: float, held: Held | None) -> None:
    """`rate` is the size of the largest eigenvalue."""
    layout, seen = observer.problem.layout, observer.unsteadiness(x)
    limit = STEADY_WITHIN * np.where(
        np.arange(len(seen)) < layout.moving_rows,
        min(rate**2, _FASTEST_COUNTED**2),
        min(rate, _FASTEST_COUNTED),
    ) + _ROUNDING * (1 + rate**2)
    limit[: layout.moving_rows] += held.noise if held else 0.0
    if (rows := np.flatnonzero(seen > limit)).size:
        owners = listed(map(layout.owner_of, rows.tolist()))
        warnings.warn(
            f"The state is neither at rest nor in steady motion: {owners} accelerates, so "
            "the linearisation holds for this instant only. Give state=ph.solve_static(model), or for a "
            "turning motion frame= a body that turns with it.",
            ModelWarning,
            stacklevel=4,
        )


class MinimalStates(NamedTuple):
    basis: Array
    pick: Array
    names: list[str]
    chosen: list[list[int]]  # The candidates that are positions, and those whose rates are states.


def minimal_states(
    problem: Problem, x: Array, held: Held | None, choice: Candidates, chosen: list[list[int]] | None = None
) -> MinimalStates:
    """Unless they are `chosen`: joints' coordinates and rates where these are independent, and bodies' for the rest."""
    layout, bound = problem.layout, problem.bound_rows
    n, extra = layout.moving_rows, layout.state_rows - layout.moving_rows
    unit = problem.scaling.unit[:n]
    by_q, by_v = (
        scaled(problem, problem.sparse("velocity_gap_slopes", x, weights))[layout.state_rows :, :n].toarray()
        for weights in ((0, 0, 1), (0, 1, 0))
    )
    still = np.eye(n)[bound]
    positions = null_space(np.vstack([by_v[: layout.gap_rows - layout.state_rows], still]))
    velocities = null_space(np.vstack([by_v, still]))
    if held:
        gradients, drifts = held.constraints()
        by_v, by_q = np.vstack([by_v, gradients]), np.vstack([by_q, drifts])
        is_same = held.in_position == len(gradients) and layout.gap_rows == layout.rows
        positions = positions @ null_space(gradients[: held.in_position] @ positions, _HELD_APART)
        velocities = positions if is_same else velocities @ null_space(gradients @ velocities, _HELD_APART)
    dragged, drift = 0 * positions, by_q @ positions
    if drift.any():
        dragged = -np.linalg.lstsq(by_v, drift, rcond=_HELD_APART if held else RANK_TOLERANCE)[0]
    span = np.block([[positions, np.zeros_like(velocities)], [dragged, velocities]])

    slopes, rate_slopes = choice.slopes * unit, choice.rate_slopes * unit
    by_position, by_rate = chosen or [
        _independent(slopes @ free / choice.unit[:, None], choice.joints) for free in (positions, velocities)
    ]
    pick = np.block([[slopes[by_position], 0 * slopes[by_position]], [rate_slopes[by_rate], slopes[by_rate]]])
    units = np.r_[unit, unit]
    basis = units[:, None] * span @ np.linalg.inv(pick @ span)
    names = [choice.names[k] for k in by_position] + [choice.names[k] + " rate" for k in by_rate]
    names += [row_name(problem, row) for row in range(n, layout.state_rows)]

    def with_states(matrix: Array) -> Array:
        return np.block(
            [[matrix, np.zeros((len(matrix), extra))], [np.zeros((extra, matrix.shape[1])), np.eye(extra)]]
        )

    return MinimalStates(with_states(basis), with_states(pick / units), names, [by_position, by_rate])


def _independent(rows: Array, preferred: int) -> list[int]:
    """As many independent rows as there are columns: the preferred ones in order, and then the best."""
    rows, chosen = rows.copy(), []
    for _ in range(rows.shape[1]):
        sizes = np.linalg.norm(rows, axis=1)
        good = np.flatnonzero(sizes[:preferred] > _WELL_POSED)
        chosen.append(int(good[0] if good.size else np.argmax(sizes > (1 - _TIE) * sizes.max())))
        direction = rows[chosen[-1]] / sizes[chosen[-1]]
        rows -= np.outer(rows @ direction, direction)
    return sorted(chosen)
