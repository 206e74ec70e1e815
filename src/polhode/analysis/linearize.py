"""Linearisation about rest or steady motion, in minimal coordinates.

A perturbation is (δq, δv, δz) on the rows, a rotation's δq being a small turn in its own axes. It is
watched from a frame in which the motion is steady, and kept on the linearised constraints.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from polhode.analysis.coordinates import JointCoordinates
from polhode.analysis.gaps import listed
from polhode.analysis.newton import null_space
from polhode.elements.node import Kind
from polhode.errors import ModelError, ModelWarning
from polhode.formulations.absolute.problem import Problem
from polhode.runtime.dynamics import ACCELERATE, SOLVE
from polhode.spatial.rotations import matrix_of
from polhode.spatial.vectors import skew
from polhode.symbolic.scalar import Array
from polhode.system.system import System

MOST_ROWS = 4000
_STEADY_WITHIN = 1e-6


@dataclass
class Linear:
    """d/dt s = A s, for minimal states s. `basis` takes s to a perturbation, and `pick` takes it back."""

    problem: Problem
    x: Array
    A: Array
    basis: Array
    pick: Array
    names: list[str]


def refuse_large(system: System, what: str) -> None:
    if system.layout.rows > MOST_ROWS:
        raise ModelError(
            f"{what} works on dense matrices, with at most {MOST_ROWS:,} coordinates and constraints together; "
            f"this model has {system.layout.rows:,}. Analyse a smaller part of it."
        )


def linearize(problem: Problem, x: Array, frame_spin: Array) -> Linear:
    """x must lie on its constraints. `frame_spin` is the angular velocity of the observer, in world axes."""
    layout = problem.layout
    refuse_large(problem.system, "Linearisation")
    n, states = layout.moving_rows, layout.state_rows
    x = x.copy()
    problem.serve(ACCELERATE, x)
    basis, pick, names = _minimal_states(problem, x)
    by_q, by_v = (problem.sparse("acceleration_slopes", x, weights) for weights in ((0, 0, 1), (0, 1, 0)))
    rates = np.vstack(
        [basis[n : 2 * n], accelerations(problem, x, by_q[:, :n] @ basis[:n] + by_v[:, :states] @ basis[n:])]
    )
    turning = _observer_terms(problem, x, frame_spin)
    rates[:n] += turning[0] @ basis[:n]
    rates[n : 2 * n] += turning[1] @ basis[n : 2 * n]
    A = pick @ rates
    if not np.isfinite(A).all():
        raise ModelError(
            "A law has no finite slope at this state. Linearise about a state away from its singular point."
        )
    _warn_unless_steady(problem, x, frame_spin, A)
    return Linear(problem, x, A, basis, pick, names)


def accelerations(problem: Problem, x: Array, residuals: Array) -> Array:
    """The changes in acceleration that take out these columns of changes in the residual."""
    changes = np.ascontiguousarray(-residuals.T)
    if len(changes):
        problem.serve(SOLVE, np.tile(x, (len(changes), 1)), changes)
    return changes.T[: problem.layout.state_rows]


def _observer_terms(problem: Problem, x: Array, frame_spin: Array) -> tuple[Array, Array]:
    """What the turning of the axes adds to the rates of δq and of δv."""
    layout = problem.layout
    on_q, on_v = np.zeros((2, layout.moving_rows, layout.moving_rows))
    mass = problem.sparse("mass", x)
    for slot, node in enumerate(layout.nodes):
        rows = slice(layout.row[slot], layout.row[slot] + layout.row_count[slot])
        if node.kind is Kind.ROTATION:
            spin = x[layout.v :][rows]
            local_frame_spin = matrix_of(x[layout.q[slot] :][:4]).T @ frame_spin
            on_q[rows, rows], on_v[rows, rows] = -skew(local_frame_spin), skew(spin - local_frame_spin)
            inertia, relative = mass[rows, rows].toarray(), on_v[rows, rows]
            scale = np.abs(inertia).max() * max(np.abs(spin).max(), np.abs(frame_spin).max())
            if (
                np.abs(relative @ inertia - inertia @ relative).max()
                > _STEADY_WITHIN * scale
                > 1e-15 * np.abs(inertia).max()
            ):
                raise ModelError(
                    f"{layout.owners[slot]!r} spins about an axis that it is not symmetric about, so its "
                    "linearisation changes with time. Give frame= a body that turns with it, or a state at rest."
                )
        elif node.in_world_axes:
            size = layout.row_count[slot]
            on_q[rows, rows] = on_v[rows, rows] = -skew(frame_spin)[:size, :size]
    return on_q, on_v


def unsteadiness(problem: Problem, x: Array, frame_spin: Array) -> Array:
    """By row, the acceleration that an observer in the frame sees, free of units. x must be whole."""
    layout = problem.layout
    seen = x[layout.a : layout.a + layout.state_rows].copy()
    seen[: layout.moving_rows] += (
        _observer_terms(problem, x, frame_spin)[0] @ x[layout.v : layout.v + layout.moving_rows]
    )
    return np.abs(seen) / problem.scaling.unit[: layout.state_rows]


def _warn_unless_steady(problem: Problem, x: Array, frame_spin: Array, A: Array) -> None:
    layout, seen = problem.layout, unsteadiness(problem, x, frame_spin)
    rate = np.abs(np.linalg.eigvals(A)).max(initial=0.0)
    limit = _STEADY_WITHIN * np.where(
        np.arange(len(seen)) < layout.moving_rows, min(rate**2, 1e4), min(rate, 1e2)
    ) + 1e-12 * (1 + rate**2)
    if (rows := np.flatnonzero(seen > limit)).size:
        warnings.warn(
            f"The state is neither at rest nor in steady motion: {listed(map(layout.owner_of, rows))} accelerates, so "
            "the linearisation holds for this instant only. Give state=ph.solve_static(model), or for a "
            "turning motion frame= a body that turns with it.",
            ModelWarning,
            stacklevel=4,
        )


def _minimal_states(problem: Problem, x: Array) -> tuple[Array, Array, list[str]]:
    """Joint coordinates and their rates where these are independent, and bodies' own for the rest."""
    layout, joints = problem.layout, JointCoordinates(problem.system)
    n, extra = layout.moving_rows, layout.state_rows - layout.moving_rows
    unit, wide = problem.scaling.unit[:n], joints.extended(x)
    by_q, by_v = (
        joints.problem.sparse("velocity_gap_slopes", wide, weights)[layout.state_rows :, :n].toarray()
        * unit
        / joints.unit[:, None]
        for weights in ((0, 0, 1), (0, 1, 0))
    )
    own, measures = joints.own, joints.measures
    positions = null_space(by_v[own[own < joints.problem.layout.gap_rows - layout.state_rows]])
    velocities = null_space(by_v[own])
    dragged = -np.linalg.lstsq(by_v[own], by_q[own] @ positions, rcond=1e-9)[0] if len(own) else 0 * positions
    span = np.block([[positions, np.zeros_like(velocities)], [dragged, velocities]])

    labels = [_title(joint) + (f"[{index}]" if joint._drivable() > 1 else "") for joint, index in joints.keys]
    labels += [f"{_title(layout.owner_of(row))}.{problem.name_of(row)}" for row in range(layout.state_rows)]
    sizes, candidates = np.r_[joints.unit[measures], unit][:, None], np.vstack([by_v[measures], np.eye(n)])
    by_position, by_rate = (
        _independent(candidates @ free, len(measures)) for free in (positions, velocities)
    )
    rate_rows = np.hstack([np.vstack([by_q[measures], np.zeros((n, n))]), candidates])
    pick = np.vstack(
        [(np.hstack([candidates, 0 * candidates]) * sizes)[by_position], (rate_rows * sizes)[by_rate]]
    )
    units = np.r_[unit, unit]
    basis = units[:, None] * span @ np.linalg.inv(pick @ span)
    names = (
        [labels[k] for k in by_position]
        + [labels[k] + " rate" for k in by_rate]
        + labels[len(measures) + n :]
    )

    def with_states(matrix: Array) -> Array:
        return np.block(
            [[matrix, np.zeros((len(matrix), extra))], [np.zeros((extra, matrix.shape[1])), np.eye(extra)]]
        )

    return with_states(basis), with_states(pick / units), names


def _title(element: Any) -> str:
    return element.name or repr(element)


def _independent(rows: Array, preferred: int) -> list[int]:
    """As many independent rows as there are columns: the preferred ones in order, and then the best."""
    rows, chosen = rows.copy(), []
    for _ in range(rows.shape[1]):
        sizes = np.linalg.norm(rows, axis=1)
        good = np.flatnonzero(sizes[:preferred] > 1e-3)
        chosen.append(int(good[0] if good.size else np.argmax(sizes > (1 - 1e-9) * sizes.max())))
        direction = rows[chosen[-1]] / sizes[chosen[-1]]
        rows -= np.outer(rows @ direction, direction)
    return sorted(chosen)
