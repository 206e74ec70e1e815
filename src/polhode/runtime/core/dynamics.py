"""The equations of motion at one state: accelerations, and projection on the constraints."""

import math

from polhode.runtime.core.jit import Entry, compiled, copy, evaluate
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import FloatRows, Floats, Indices, IntRows, Record
from polhode.runtime.linalg.sparse import Matrix, drop_self_stress, factorize, solve, solve_exactly
from polhode.system.header import HEADER, WEIGHTS

EPSILON = 2.0**-52
SHIFT = 1e-12
CLOSED = 1e-9  # The largest relative gap that counts as closed, where rounding allows no better.
WORLD = WEIGHTS  # Where a state of one of many worlds names it. Only iteration matrices read this place.


class Dynamics(Record):
    # The ends of the kinds of row, and the starts of the parts of x, as in the layout.
    plain: int
    moving: int
    states: int
    gaps: int
    rows: int
    v: int
    turns: int
    held: int
    modes: int
    holds: int
    records: int
    ledger: int
    a: int
    forward_plan: IntRows  # Straight to the accelerations, if the formulation has a way. Otherwise empty.
    mass_plan: IntRows
    acceleration_plan: IntRows
    gap_plan: IntRows
    power_plan: IntRows
    driven_plan: (
        IntRows  # The coordinates and rates that a function of time fixes, and that have no row of gaps.
    )
    hold_rows: Indices  # The coordinates that limits or dry friction can hold.
    mass: Matrix
    inverse_unit: Floats  # By row: one over the size that it is measured against.
    r: Floats
    gap: Floats  # By row: the gap in position, the gap in velocity, and whether an axis is reversed.
    worst: int  # The row with the largest gap or error when last looked at.
    # The range of 1/σ² in the accelerations since it was reset. It peaks at a singular position.
    least_strain: float
    most_strain: float
    # For the requests below: a state in each row, and what is computed from it.
    plan: IntRows
    table: FloatRows
    results: FloatRows
    failed: Indices  # By state, or empty: whether the request failed for it.
    numbers: FloatRows  # By world, or empty: what `data` must hold for a state of that world.
    data: Floats  # What the plans point into.


@compiled
def rounding(d: Dynamics, x: Floats) -> float:
    """The relative error in any position that rounding alone can cause."""
    reach = 1.0
    for i in range(d.plain):
        reach = max(reach, abs(x[HEADER + i]) * d.inverse_unit[i])
    for i in range(d.turns, d.held, 2):
        if x[i + 1]:  # What is only remembered, and has no rate, may have any size and adds no noise.
            reach = max(reach, abs(x[i]))
    return EPSILON * reach


@compiled
def factorize_mass(d: Dynamics, x: Floats, shift: float) -> None:
    evaluate(d.mass_plan, x, d.mass.entries)
    factorize(d.mass, shift)


@compiled
def accelerate(d: Dynamics, x: Floats) -> bool:
    """Fill in x's accelerations and multipliers, with the mass matrix factorised. False for a NaN."""
    r, a = d.r, x[d.a :]
    if len(d.forward_plan):
        evaluate(d.forward_plan, x, r)
        total = 0.0
        for i in range(d.rows):
            a[i], total = r[i], total + r[i]
        return math.isfinite(total)
    for i in range(d.rows):
        a[i] = 0.0
    evaluate(d.acceleration_plan, x, r)
    total = 0.0
    for i in range(d.rows):
        total += r[i]
    if not math.isfinite(total):
        return False
    strain = solve_exactly(d.mass, r) / SHIFT
    d.least_strain, d.most_strain = min(d.least_strain, strain), max(d.most_strain, strain)
    for i in range(d.rows):
        a[i] = -r[i]
    return True


@compiled
def largest_gap(d: Dynamics, x: Floats) -> float:
    evaluate(d.gap_plan, x, d.gap)
    largest = 0.0
    for i in range(d.states, d.gaps):
        size = abs(d.gap[3 * i]) * d.inverse_unit[i]
        if not size <= largest:
            largest, d.worst = size if math.isfinite(size) else math.inf, i
    return largest


@compiled
def _gaps_to_right_side(d: Dynamics, level: int) -> None:
    for i in range(d.rows):
        d.r[i] = -d.gap[3 * i + level]


@compiled
def project(d: Dynamics, x: Floats) -> bool:
    """Move x onto the constraints by the least change, and leave the mass matrix there factorised."""
    size, floor = largest_gap(d, x), 2 * rounding(d, x)
    for _ in range(20):
        if size <= floor or size == math.inf:
            break
        # Off the constraints, redundant rows look independent by about the gap. The shift hides that.
        factorize_mass(d, x, max(SHIFT, min(1e-3 * size, 1e-4)))
        _gaps_to_right_side(d, 0)
        solve(d.mass, d.r)
        retract(d.plain, d.moving, x, d.r, x)
        before, size = size, largest_gap(d, x)
        if size > 0.5 * before and (size < CLOSED or size > before):
            break
    factorize_mass(d, x, SHIFT)
    if d.rows > d.states:
        _gaps_to_right_side(d, 1)
        solve_exactly(d.mass, d.r)
        for i in range(d.moving):
            x[d.v + i] += d.r[i]
    return size <= CLOSED + 100 * floor


EVALUATE, MOVE, FACTORIZE, PROJECT, ACCELERATE, SOLVE = range(6)


@Entry
def serve(d: Dynamics, request: int) -> int:
    """Do one thing to each state in `table`. Returns the number of states for which it failed."""
    failures, world = 0, -1
    for k in range(len(d.table)):
        x, before = d.table[k], failures
        if len(d.numbers) and x[WORLD] != world:
            world = int(x[WORLD])
            copy(d.numbers[world], d.data)
        if request == EVALUATE:
            evaluate(d.plan, x, d.results[k])
        elif request == MOVE:
            retract(d.plain, d.moving, x, d.results[k], x)
        elif request == PROJECT:
            failures += not project(d, x)
        else:
            factorize_mass(d, x, SHIFT)
            if request == SOLVE:
                solve_exactly(d.mass, d.results[k])
            elif request == ACCELERATE:
                failures += not accelerate(d, x)
                for _ in range(2):  # Leaves the reactions of least norm.
                    drop_self_stress(d.mass, SHIFT, x[d.a :], 4)
        if k < len(d.failed):
            d.failed[k] = failures - before
    return failures
