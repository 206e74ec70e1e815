"""Running a schedule of programs through a journal: forward with tangents, or backward with adjoints."""

import math

from polhode.runtime.core.dynamics import SHIFT, factorize_mass, project
from polhode.runtime.core.jit import Entry, call_kernel, compiled, copy, enter, flush_subnormals
from polhode.runtime.core.quad import plus, put, quad, zero_quad
from polhode.runtime.core.record import Floats
from polhode.runtime.linalg.sparse import drop_self_stress, solve_exactly
from polhode.runtime.replay.band import size_of
from polhode.runtime.replay.machine import (
    AGAIN,
    BREACH,
    CALL,
    CARRIED,
    COMBINE,
    CULPRIT,
    DOUBT,
    ENTER,
    KEEP,
    NOTES,
    ONE,
    PRODUCT,
    PROJECT,
    RECALL,
    ROOT,
    SHADOWS,
    SOLVE,
    VALUES,
    Machine,
    Operation,
    Routine,
    add_lanes,
    address_of,
    call_linear,
    clear,
)
from polhode.runtime.replay.solutions import dynamics_at, factorize_root, solve_mass, solve_root

VALUES_ALONE, FORWARD, BACKWARD = range(3)  # Requests.
_EXACT, _ROUNDED = 1e-14, 1e-10  # Errors at which Newton's method ends: at once, and once it stalls.
_UNMOVED = 1e-9  # After no larger a correction, the matrix from before it is still exact, and so is the root.
_SLOW = 0.1  # A rate of convergence that is worth a new matrix.


@compiled
def _with_mass(m: Machine, op: Operation) -> None:
    d, w = dynamics_at(op.index), m.values
    if op.kind == SOLVE:
        copy(w[op.source :], d.r)
        solve_exactly(d.mass, d.r)
        for _ in range(2 * op.is_strict):
            drop_self_stress(d.mass, SHIFT, d.r, 4)
        for i in range(d.rows):
            w[op.target + i] -= d.r[i]
        return
    x, count = w[op.source : op.source + d.a + d.rows], len(d.mass.entries)
    if op.kind == PROJECT:
        project(d, x)
    else:
        factorize_mass(d, x, SHIFT)
    copy(d.mass.entries, m.store[op.store : op.store + count])
    copy(d.mass.factors, m.store[op.store + count : op.store + 2 * count])


@compiled
def _compute(m: Machine, op: Operation) -> None:
    w, links = m.values, m.links
    if not op.passes & VALUES:
        return
    if op.kind == CALL:
        call_kernel(op.kernel, op.count, op.index, op.data, w[op.source :], w[op.target :])
    elif op.kind == COMBINE:
        for k in range(op.first, op.end):
            factor, target, source = links[k].factor * w[links[k].by], w[op.target :], w[links[k].source :]
            for i in range(op.count):
                target[i] += factor * source[i]
    elif op.kind == PRODUCT:
        for k in range(op.first, op.end):
            w[links[k].target] += links[k].factor * w[links[k].by] * w[links[k].source]
    elif op.kind == ENTER:
        enter(op.kernel, m, op.first)
    else:
        _with_mass(m, op)


@compiled
def _pass_solution(m: Machine, op: Operation, number: int, shadow: Floats, transposed: bool) -> None:
    lanes, count = m.lanes, op.count * m.lanes
    source, target = (op.target, op.source) if transposed else (op.source, op.target)
    copy(shadow[source * lanes :], m.scratch[0, :count])
    if op.kind == SOLVE:
        solve_mass(m, op, transposed)
    else:
        root = number - op.body if op.kind == AGAIN else number
        solve_root(m, m.operations[root], root, lanes, transposed)
    add_lanes(shadow, target * lanes, m.scratch[0], 0, count, -1.0)


@compiled
def _pass_product(m: Machine, op: Operation, s: Floats, transposed: bool) -> None:
    w, links, lanes = m.values, m.links, m.lanes
    for k in range(op.first, op.end):
        link = links[k]
        target, source, by = link.target * lanes, link.source * lanes, link.by * lanes
        of_source, of_by = link.factor * w[link.by], link.factor * w[link.source]
        if link.by == ONE:
            add_lanes(
                s, source if transposed else target, s, target if transposed else source, lanes, of_source
            )
        elif transposed:
            for c in range(0, lanes, 4):
                put(s, source + c, plus(quad(s, source + c), quad(s, target + c), of_source))
                put(s, by + c, plus(quad(s, by + c), quad(s, target + c), of_by))
        else:
            for c in range(0, lanes, 4):
                own = plus(plus(zero_quad(), quad(s, source + c), of_source), quad(s, by + c), of_by)
                put(s, target + c, plus(quad(s, target + c), own, 1.0))


@compiled
def _pass_sum(m: Machine, op: Operation, s: Floats) -> None:
    """Three terms at a time, which spares most of the target's loads and stores."""
    w, links, lanes, to = m.values, m.links, m.lanes, op.target * m.lanes
    for k in range(op.first, op.end - 2, 3):
        a, b, c = links[k], links[k + 1], links[k + 2]
        by_a, by_b, by_c = a.factor * w[a.by], b.factor * w[b.by], c.factor * w[c.by]
        of_a, of_b, of_c = a.source * lanes, b.source * lanes, c.source * lanes
        for i in range(0, op.count * lanes, 4):
            total = plus(plus(quad(s, to + i), quad(s, of_a + i), by_a), quad(s, of_b + i), by_b)
            put(s, to + i, plus(total, quad(s, of_c + i), by_c))
    for k in range(op.end - (op.end - op.first) % 3, op.end):
        add_lanes(s, to, s, links[k].source * lanes, op.count * lanes, links[k].factor * w[links[k].by])


@compiled
def _pass_kept(m: Machine, op: Operation, s: Floats, kept: Floats, transposed: bool) -> None:
    clear(kept, 0, len(kept) * (op.kind == KEEP and not transposed))
    for k in range(op.first, op.end):
        link = m.links[k]
        count, slot = int(link.factor) * m.lanes, int(m.values[link.by])
        own, other = link.source * m.lanes, link.target * m.lanes + slot * count
        if slot < 0 or other + count > len(kept):  # Nothing was kept there.
            continue
        if (op.kind == KEEP) != transposed:
            add_lanes(kept, other, s, own, count, 1.0)
        else:
            add_lanes(s, own, kept, other, count, 1.0)
    clear(kept, 0, len(kept) * (op.kind == KEEP and transposed))


@compiled
def _pass(m: Machine, first: int, end: int, block: int, transposed: bool) -> None:
    """These operations on a shadow."""
    w, links, lanes, s = m.values, m.links, m.lanes, m.shadows[block]
    for step in range(first, end):
        number = first + end - 1 - step if transposed else step
        op = m.operations[number]
        if not op.passes & SHADOWS:
            continue
        if op.kind == CALL:
            of_data, x = address_of(m.varied[block], op.varied * lanes), address_of(w, op.source)
            of_x, of_results = address_of(s, op.source * lanes), address_of(s, op.target * lanes)
            kernel = op.adjoint if transposed else op.tangent
            call_linear(kernel, (op.count, op.index, op.data, x, of_data, of_x, of_results))
        elif op.kind == COMBINE and transposed:
            for k in range(op.first, op.end):
                factor = links[k].factor * w[links[k].by]
                add_lanes(s, links[k].source * lanes, s, op.target * lanes, op.count * lanes, factor)
        elif op.kind == COMBINE:
            _pass_sum(m, op, s)
        elif op.kind == PRODUCT:
            _pass_product(m, op, s, transposed)
        elif op.kind in (SOLVE, ROOT, AGAIN):
            _pass_solution(m, op, number, s, transposed)
        elif op.kind == KEEP or op.kind == RECALL:
            _pass_kept(m, op, s, m.kept[block], transposed)


@compiled
def _find_matrix(m: Machine, op: Operation, number: int) -> None:
    """By the tangents of its body, along each unknown, or along all those of one color."""
    lanes, n, block, links = m.lanes, op.count, len(m.shadows) - 1, m.links
    s, matrix, entry = m.shadows[block], m.store[op.store + 1 :], op.first + 2 * n
    clear(matrix, 0, size_of(op) if op.stride else 0)
    for first in range(0, op.colors or n, lanes):
        for i in range(n):
            if first <= links[op.first + i].by < first + lanes:
                s[(op.target + i) * lanes + links[op.first + i].by - first] = 1.0
        _pass(m, number - op.body, number, block, False)
        for i in range(0 if op.colors else n):
            add_lanes(matrix, i * op.stride + first, s, (op.source + i) * lanes, min(lanes, n - first), 1.0)
        while entry < op.end and links[entry].by < first + lanes:
            place = (op.source + links[entry].target) * lanes + links[entry].by - first
            matrix[int(links[entry].factor)], entry = s[place], entry + 1
        clear(s, op.target * lanes, op.high * lanes)
    factorize_root(m, op, number)


@compiled
def _find_root(m: Machine, op: Operation, number: int) -> bool:
    """With no iterations the unknowns are right as they are, and with one the residual is linear in them."""
    w, b, lanes, previous, is_stale = m.values, m.scratch[0], m.lanes, math.inf, True
    has_converged, moved = not op.is_strict, math.inf
    for _ in range(op.iterations):
        if is_stale:
            _find_matrix(m, op, number)
            moved = 0.0
        clear(b, 0, op.count * lanes)
        for i in range(op.count):
            b[i * lanes] = w[op.source + i]
        solve_root(m, op, number, 4, False)
        size = 0.0
        for i in range(op.count):
            w[op.target + i] -= b[i * lanes]
            size = max(size, abs(b[i * lanes]) * m.links[op.first + op.count + i].factor * w[op.scale])
        clear(w, op.target + op.count, op.high)
        for k in range(number - op.body, number):
            _compute(m, m.operations[k])
        moved += size
        if size <= _EXACT or (op.is_strict and moved < _UNMOVED) or 0.5 * previous < size < _ROUNDED:
            has_converged = True
            break
        is_stale, previous = size > max(_SLOW * previous, _ROUNDED), size
    if op.iterations != 1 and not (op.is_strict and moved < _UNMOVED):
        _find_matrix(m, op, number)
    return has_converged


@compiled
def _find_values(m: Machine, routine: Routine, start: int, notes: Floats) -> None:
    w = m.values
    copy(m.journal[start:], w[routine.low : routine.low + routine.read])
    clear(w, routine.low + routine.read, routine.high)
    clear(notes, 0, len(notes))
    for number in range(routine.first, routine.end):
        op = m.operations[number]
        if op.kind != ROOT:
            _compute(m, op)
        elif not _find_root(m, op, number):
            notes[DOUBT] = math.inf
    if routine.notes:
        copy(w[routine.notes :], notes[:NOTES])


@compiled
def _largest(s: Floats, first: int, lanes: int, weights: Floats, inverse: bool) -> float:
    """Of one lane's weighted numbers; infinite for a NaN."""
    largest = total = 0.0
    for i in range(len(weights)):
        if weights[i]:
            size = (
                abs(s[first + i * lanes]) / weights[i] if inverse else abs(s[first + i * lanes]) * weights[i]
            )
            largest, total = max(largest, size), total + size
    return largest if total < math.inf else math.inf


@compiled
def _judge_tangents(m: Machine, routine: Routine, block: int, notes: Floats) -> None:
    s, lanes = m.shadows[block], m.lanes
    for lane in range(lanes if routine.doubt or routine.check_count else 0):
        direction = block * lanes + lane
        if direction >= len(m.tops):
            break
        m.tops[direction] = top = max(
            m.tops[direction], _largest(s, CARRIED * lanes + lane, lanes, m.weights, False)
        )
        if routine.doubt:
            doubt = _largest(s, routine.doubt * lanes + lane, lanes, m.weights, False)
            notes[DOUBT] = max(notes[DOUBT], doubt / top if doubt < math.inf else doubt)
        for i in range(routine.checks, routine.checks + routine.check_count):
            if abs(s[i * lanes + lane]) > notes[BREACH] * top:
                notes[BREACH], notes[CULPRIT] = abs(s[i * lanes + lane]) / top, direction


@compiled
def _go_forward(m: Machine, routine: Routine, notes: Floats) -> None:
    lanes, carried = m.lanes, len(m.weights) * m.lanes
    for block in range(len(m.shadows) - 1):
        s = m.shadows[block]
        clear(s, routine.low * lanes, routine.high * lanes)
        if routine.fed_count:
            copy(m.feed[block, m.fed * lanes :], s[routine.fed * lanes :][: routine.fed_count * lanes])
        _pass(m, routine.first, routine.end, block, False)
        if routine.state:
            copy(s[routine.state * lanes :], s[CARRIED * lanes :][:carried])
        _judge_tangents(m, routine, block, notes)
        if routine.emitted_count:
            output = m.output_shadows[block, m.emitted * lanes :]
            copy(s[routine.emitted * lanes :], output[: routine.emitted_count * lanes])
    m.fed += routine.fed_count


@compiled
def _go_backward(m: Machine, routine: Routine, notes: Floats) -> None:
    """The first lane has the adjoint. The second takes it through the estimate of the error."""
    lanes, s, data = m.lanes, m.shadows[0], m.varied[0]
    clear(s, routine.low * lanes, routine.high * lanes)
    for i in range(len(m.weights)):
        s[(routine.state + i) * lanes] = own = s[(CARRIED + i) * lanes]
        s[(CARRIED + i) * lanes] = s[(CARRIED + i) * lanes + 1] = 0.0
        if routine.doubt:
            s[(routine.doubt + i) * lanes + 1] = own
    _pass(m, routine.first, routine.end, 0, True)
    if routine.doubt:
        first, weights = (CARRIED + routine.first_judged) * lanes, m.weights[routine.first_judged :]
        top = max(_largest(s, first, lanes, weights, True), _largest(data, 0, lanes, m.sizes, False))
        doubt = max(_largest(s, first + 1, lanes, weights, True), _largest(data, 1, lanes, m.sizes, False))
        m.tops[0] = max(m.tops[0], top)
        notes[DOUBT] = max(notes[DOUBT], doubt / m.tops[0] if doubt < math.inf else doubt)
        for i in range(len(m.sizes)):
            data[i * lanes + 1] = 0.0


@Entry
def sweep(m: Machine, request: int) -> int:
    before, count = flush_subnormals(True), len(m.schedule)
    m.fed = m.emitted = m.failed = 0
    for step in range(count):
        k = count - 1 - step if request == BACKWARD else step
        routine = m.routines[m.schedule[k, 0]]
        _find_values(m, routine, m.schedule[k, 1], m.notes[k])
        if request == FORWARD:
            _go_forward(m, routine, m.notes[k])
        elif request == BACKWARD and routine.state:
            _go_backward(m, routine, m.notes[k])
        if len(m.output):
            copy(m.values[routine.emitted :], m.output[m.emitted : m.emitted + routine.emitted_count])
            m.emitted += routine.emitted_count
        if m.failed:
            break
    flush_subnormals(before)
    return m.failed
