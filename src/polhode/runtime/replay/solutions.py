"""The machine's linear equations, for all lanes at once, and their transposes."""

import math

from polhode.runtime.core.dynamics import SHIFT, Dynamics
from polhode.runtime.core.jit import compiled, copy, enter, inlined, record_at
from polhode.runtime.core.quad import plus, put, quad, zero_quad
from polhode.runtime.core.record import Floats
from polhode.runtime.linalg.sparse import Matrix
from polhode.runtime.replay.band import factorize_band, solve_band
from polhode.runtime.replay.machine import Machine, Operation, add_lanes, clear

FACTORS, PLAIN, TRANSPOSED = range(3)  # What is asked of a large root.
_REDUNDANT = 1e-7  # The share of a solution that the shifts hold, from which it is filtered.

dynamics_at = record_at(Dynamics)


@inlined
def _scale(b: Floats, first: int, lanes: int, factor: float) -> None:
    for c in range(first, first + lanes, 4):
        put(b, c, plus(zero_quad(), quad(b, c), factor))


@compiled
def _substitute(m: Matrix, factors: Floats, b: Floats, lanes: int, transposed: bool) -> None:
    order, lower, upper, column = m.pattern.order, m.pattern.lower, m.pattern.upper, m.pattern.column
    for sweep in range(2):
        starts = upper if bool(sweep) != transposed else lower
        for step in range(len(order)):
            i = len(order) - 1 - step if sweep else step
            own, pivot = order[i] * lanes, factors[order[i]] if bool(sweep) != transposed else 1.0
            for c in range(0, lanes, 4):
                total = quad(b, own + c)
                for p in range(starts[i], starts[i] if transposed else starts[i + 1]):
                    total = plus(total, quad(b, column[p] * lanes + c), -factors[p])
                total = plus(zero_quad(), total, pivot)
                put(b, own + c, total)
                for p in range(starts[i], starts[i + 1] if transposed else starts[i]):
                    put(b, column[p] * lanes + c, plus(quad(b, column[p] * lanes + c), total, -factors[p]))


@compiled
def _solve_shifted(m: Matrix, entries: Floats, b: Floats, lanes: int, transposed: bool) -> None:
    pattern, weight = m.pattern, m.conditioning.weight
    if transposed:
        _substitute(m, entries[len(m.entries) :], b, lanes, True)
    for row in range(pattern.moving if m.conditioning.weighted else 0):
        for p in range(pattern.upper[pattern.step_of[row]], pattern.upper[pattern.step_of[row] + 1]):
            own, other = row * lanes, pattern.column[p] * lanes
            factor = entries[p] * weight[pattern.column[p]]
            add_lanes(b, other if transposed else own, b, own if transposed else other, lanes, factor)
    if not transposed:
        _substitute(m, entries[len(m.entries) :], b, lanes, False)


@compiled
def _drop_self_stress(m: Matrix, kept: Floats, b: Floats, work: Floats, lanes: int, transposed: bool) -> None:
    """As `drop_self_stress` does for one lane."""
    rows, softness = len(m.work), m.conditioning.softness
    for _ in range(3):
        copy(b, work[: rows * lanes])
        for _ in range(2):
            if transposed:
                _substitute(m, kept[len(m.entries) :], work, lanes, True)
            for row in range(rows):
                _scale(work, row * lanes, lanes, -SHIFT * softness[row])
            if not transposed:
                _substitute(m, kept[len(m.entries) :], work, lanes, False)
        add_lanes(b, 0, work, 0, rows * lanes, -1.0)


@compiled
def solve_mass(machine: Machine, op: Operation, transposed: bool) -> None:
    """In the first row of the scratch. The store has the matrix's entries and then its factors."""
    m, lanes, kept = dynamics_at(op.index).mass, machine.lanes, machine.store[op.store :]
    b, rest, order, column = machine.scratch[0], machine.scratch[1], m.pattern.order, m.pattern.column
    if not m.conditioning.guarded:
        _solve_shifted(m, kept, b, lanes, transposed)
        return
    if op.is_strict and transposed:
        _drop_self_stress(m, kept, b, rest, lanes, True)
    copy(b, rest[: len(order) * lanes])
    _solve_shifted(m, kept, b, lanes, transposed)
    for i in range(len(order)):
        own = order[i] * lanes
        add_lanes(rest, own, b, own, lanes, -kept[order[i]])
        for starts in (m.pattern.lower, m.pattern.upper):
            for p in range(starts[i], starts[i + 1]):
                other = column[p] * lanes
                add_lanes(
                    rest, other if transposed else own, b, own if transposed else other, lanes, -kept[p]
                )
    _solve_shifted(m, kept, rest, lanes, transposed)
    add_lanes(b, 0, rest, 0, len(order) * lanes, 1.0)
    if op.is_strict and not transposed:
        _drop_self_stress(m, kept, b, rest, lanes, False)


@compiled
def _solve_once(m: Machine, op: Operation, number: int, width: int, transposed: bool) -> None:
    if not op.stride:
        m.operation, m.width = number, width
        m.failed |= enter(m.sparse, m, TRANSPOSED if transposed else PLAIN)
        return
    b, ranked = m.scratch[0], m.scratch[2]
    for c in range(0, width, 4):
        for i in range(op.count):
            put(ranked, 4 * m.links[op.first + i].target, quad(b, i * m.lanes + c))
        solve_band(op, m.store[op.store + 1 :], ranked, transposed)
        for i in range(op.count):
            put(b, i * m.lanes + c, quad(ranked, 4 * m.links[op.first + i].target))


@compiled
def _shift_and_solve(m: Machine, op: Operation, number: int, width: int, transposed: bool) -> None:
    for i in range(op.count):
        _scale(m.scratch[0], i * m.lanes, m.lanes, m.links[op.first + i].factor)
    _solve_once(m, op, number, width, transposed)


@compiled
def factorize_root(m: Machine, op: Operation, number: int) -> None:
    """The store has whether any rows repeat others, and then the matrix with its shifts."""
    if not op.stride:
        m.operation = number
        m.failed |= enter(m.sparse, m, FACTORS)
    else:
        for i in range(op.count):
            link = m.links[op.first + i]
            m.store[op.store + 1 + link.target * (op.stride + 1)] += link.factor
        factorize_band(op, m.store[op.store + 1 :], m.scratch[2])
    b, held, is_shifted = m.scratch[0], 0.0, False
    clear(b, 0, op.count * m.lanes)
    for i in range(op.count):
        if m.links[op.first + i].factor:
            b[i * m.lanes], is_shifted = math.sin(1.0 + i * i), True  # Any numbers with no pattern.
    if is_shifted:
        _shift_and_solve(m, op, number, 4, False)
    for i in range(op.count):
        held = max(held, abs(b[i * m.lanes]) * (m.links[op.first + i].factor != 0))
    m.store[op.store] = held > _REDUNDANT


@compiled
def solve_root(m: Machine, op: Operation, number: int, width: int, transposed: bool) -> None:
    """In the first row of the scratch.

    With the shifts D and the shifted matrix K, N = K⁻¹ D is 1 on self-stress and small on all else. So
    (1 - N)² (1 + 3 N) takes the first out, and undoes the shift to second order.
    """
    _solve_once(m, op, number, width, transposed)
    if m.store[op.store]:
        b, first, count = m.scratch[0], m.scratch[1], op.count * m.lanes
        copy(b, first[:count])
        _scale(b, 0, count, 3.0)
        for coefficient in (-5.0, 1.0, 1.0):
            _shift_and_solve(m, op, number, width, transposed)
            add_lanes(b, 0, first, 0, count, coefficient)
