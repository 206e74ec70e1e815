"""Inverse kinematics: Levenberg–Marquardt on a tree's coordinates, from several starts.

A kernel gives rows, each with a value and a gradient, free of units. The targets' rows come first, and should be zero.
Then come the gaps of loops, which must be zero, and then rows that must keep within bounds. Each step ends on those
constraints, so a loop keeps its branch, and the nearest pose to a target out of reach is a valid one.
"""

import math

from polhode.runtime.core.jit import Entry, call_kernel, compiled, copy
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import FloatRows, Floats, Indices, Record
from polhode.system.header import HEADER

_GIVE = 1e-14  # On a constraint's diagonal, so that a redundant one has a pivot.
_LEAST_DAMPING = 1e-12  # On a target's, which must give way before a constraint does.
_INSIDE = 1e-12  # A row is held this far within its bound, so that rounding leaves it there.
_GAP_DAMPING = 0.01  # Times a gap's square: off the constraints, redundant rows disagree.
_FIRST_DAMPING = 0.1  # Times the cost, so that it fades and the last steps are Newton's.
_EASING, _STIFFENING = 3.0, 4.0
_GOOD_STEP, _POOR_STEP = 0.75, 0.25  # The share of the forecast gain that came true.
_ROUNDING = 1e-15  # Of the cost: a gain that cannot be seen.
_BETTER = 1e-6  # Of the cost: a start that gains less has found the same minimum, or its mirror image.
_CLOSING_STEPS, _ASSEMBLY_STEPS, _DESCENT_STEPS = 8, 200, 2000
_WINDOW = 4  # In steps. A descent ends if so many do not bring its cost below a share of what it was:
_HASTY, _PATIENT = 0.7, 0.999  # to try the next start is faster, until many have failed.
_HASTY_STARTS = 40
_STANDSTILL = 1e-6  # A step that ends a walk.


class Posing(Record):
    """A kernel's results are the rows' values, their gradients, and then the state's new turn counts."""

    kernel: int
    data: int  # Its address.
    plain: int
    moving: int
    turns: int  # Where they begin in a state.
    turn_count: int
    targets: int  # The ends of the three kinds of row.
    gaps: int
    rows: int
    is_curved: int  # Whether any constraint is not linear in the coordinates.
    closed: float  # A gap that counts as none.
    exact: float  # The cost at which a descent ends.
    enough: float  # The cost that needs no other start.
    # By row.
    lowest: Floats
    highest: Floats
    follows: Indices  # The one coordinate that it is linear in, or else `moving`.
    # By coordinate.
    unit: Floats
    longest: Floats  # Of one step.
    spread: Floats  # How far from the first another start may be.
    shifts: Indices  # Those that shift a floating base.
    wraps: Indices  # Hinges whose whole turns change nothing.
    starts: FloatRows  # Numbers from -1 to 1, each row after a share of the spread.
    # By world.
    goals: FloatRows  # The kernel's first argument.
    states: FloatRows  # The start, and then the answer.
    misses: FloatRows  # The targets' rows there.
    # Scratch.
    goal: Floats
    x: Floats
    results: Floats
    trial: Floats
    trial_results: Floats
    best: Floats
    low: Floats  # By coordinate: its range, from the start.
    high: Floats
    heading: Floats
    wish: Floats
    step: Floats
    move: Floats
    held: Indices  # The rows that the step takes as equations.
    wanted: Floats  # The change in each of those.
    factor: FloatRows
    multipliers: Floats


@compiled
def _evaluate(p: Posing, x: Floats, results: Floats) -> None:
    call_kernel(p.kernel, 1, p.goal.ctypes.data, p.data, x, results)
    first = p.rows * (1 + p.moving)
    for i in range(p.turn_count):
        x[p.turns + i] = results[first + i]


@compiled
def _cost(p: Posing, results: Floats) -> float:
    total = 0.0
    for i in range(p.targets):
        total += results[i] * results[i]
    return total


@compiled
def _largest_gap(p: Posing, results: Floats, first: int) -> float:
    """Of the rows from `first` on. It is infinite if one has no value."""
    largest = 0.0
    for i in range(first, p.rows):
        if math.isnan(results[i]):
            return math.inf
        largest = max(largest, p.lowest[i] - results[i], results[i] - p.highest[i])
    return largest


@compiled
def _change(p: Posing, results: Floats, row: int, step: Floats) -> float:
    first, total = p.rows + row * p.moving, 0.0
    for j in range(p.moving):
        total += results[first + j] * step[j]
    return total


@compiled
def _factorize(p: Posing, results: Floats, done: int, count: int, damping: float) -> None:
    """Go on with the Cholesky factor of J Jᵀ + D for the held rows. Its diagonal is stored inverted."""
    for i in range(done, count):
        row, own = p.held[i], p.factor[i]
        gradient = results[p.rows + row * p.moving :]
        for k in range(i):
            total, other = _change(p, results, p.held[k], gradient), p.factor[k]
            for j in range(k):
                total -= own[j] * other[j]
            own[k] = total * other[k]
        pivot = _change(p, results, row, gradient)
        for j in range(i):
            pivot -= own[j] * own[j]
        give = damping if row < p.targets or (p.held[0] >= p.targets and row < p.gaps) else 0.0
        own[i] = 1.0 / math.sqrt(max(pivot + give, 0.0) + _GIVE)


@compiled
def _substitute(p: Posing, results: Floats, count: int) -> None:
    y = p.multipliers
    for i in range(count):
        total = p.wanted[i]
        for j in range(i):
            total -= p.factor[i, j] * y[j]
        y[i] = total * p.factor[i, i]
    copy(p.wish, p.step)
    for i in range(count - 1, -1, -1):
        y[i] *= p.factor[i, i]
        for j in range(i):
            y[j] -= p.factor[i, j] * y[i]
        first = p.rows + p.held[i] * p.moving
        for j in range(p.moving):
            p.step[j] += y[i] * results[first + j]


@compiled
def _most_violated(p: Posing, results: Floats, count: int) -> int:
    """Of the bounds that are not held, after the step; or -1."""
    worst, most = -1, 0.0
    for row in range(p.gaps, p.rows):
        value = results[row] + _change(p, results, row, p.step)
        beyond = max(p.lowest[row] - value, value - p.highest[row])
        for i in range(count if beyond > most else 0):
            beyond = 0.0 if p.held[i] == row else beyond
        if beyond > most:
            worst, most = row, beyond
    return worst


@compiled
def _pulling(p: Posing, results: Floats, first: int, count: int) -> int:
    """The place of a held bound that pulls, or -1."""
    for i in range(first, count):
        row = p.held[i]
        value = results[row] + _change(p, results, row, p.wish) + p.wanted[i]
        if p.multipliers[i] * (1.0 if value - p.lowest[row] < p.highest[row] - value else -1.0) < 0:
            return i
    return -1


@compiled
def _find_step(p: Posing, results: Floats, first: int, damping: float) -> bool:
    """The step nearest to `wish` that takes out the rows from `first` on, by an active set of bounds.

    The damping is that of the targets, or without them that of the gaps. Gives whether the step was shortened.
    """
    equations = p.gaps - first
    for i in range(equations):
        p.held[i] = first + i
        p.wanted[i] = -results[first + i] - _change(p, results, first + i, p.wish)
    done, count, releases = 0, equations, p.rows - p.gaps
    while True:
        _factorize(p, results, done, count, damping)
        _substitute(p, results, count)
        row = _most_violated(p, results, count)
        if row >= 0:
            is_low = results[row] + _change(p, results, row, p.step) < p.lowest[row]
            bound = p.lowest[row] + _INSIDE if is_low else p.highest[row] - _INSIDE
            p.held[count], p.wanted[count] = row, bound - results[row] - _change(p, results, row, p.wish)
            done, count = count, count + 1
            continue
        done = _pulling(p, results, equations, count)
        if done < 0 or not releases:  # Their number is limited, since they could go round in a circle.
            break
        count, releases = count - 1, releases - 1
        p.held[done], p.wanted[done] = p.held[count], p.wanted[count]
    excess = 1.0
    for j in range(p.moving):
        excess = max(excess, abs(p.step[j]) / p.longest[j])
    for j in range(p.moving):
        p.step[j] /= excess
        p.wish[j] = 0.0
    return excess > 1.0


@compiled
def _take_step(p: Posing) -> None:
    for j in range(p.moving):
        p.move[j] = p.step[j] * p.unit[j]
    retract(p.plain, p.moving, p.trial, p.move, p.trial)
    _evaluate(p, p.trial, p.trial_results)


@compiled
def _try_step(p: Posing, closing_steps: int) -> bool:
    """Make `trial` from x by the step, and then by Newton's method on the constraints. False if they stay open."""
    copy(p.x, p.trial)
    _take_step(p)
    for k in range(closing_steps):
        gap = _largest_gap(p, p.trial_results, p.targets)
        is_inside = (
            k > 0 or _largest_gap(p, p.trial_results, p.gaps) == 0
        )  # Even by rounding, if one step does it.
        if (gap <= p.closed and is_inside) or gap == math.inf:
            break
        _find_step(p, p.trial_results, p.targets, _GAP_DAMPING * gap * gap)
        _take_step(p)
    return _largest_gap(p, p.trial_results, p.targets) <= p.closed


@compiled
def _accept(p: Posing) -> None:
    copy(p.trial, p.x)
    copy(p.trial_results, p.results)


@compiled
def _descend(p: Posing, share: float) -> float:
    """Gives the cost at which it ends."""
    cost = before = _cost(p, p.results)
    damping, waited = _FIRST_DAMPING, 0
    for _ in range(_DESCENT_STEPS):
        if cost <= p.exact:
            break
        shortened = _find_step(p, p.results, 0, damping * min(cost, 1.0) + _LEAST_DAMPING)
        forecast = 0.0
        for i in range(p.targets):
            change = _change(p, p.results, i, p.step)
            forecast -= change * (2.0 * p.results[i] + change)
        if not forecast > _ROUNDING * cost:
            break
        gain = cost - _cost(p, p.trial_results) if _try_step(p, _CLOSING_STEPS) else 0.0
        if gain > 0:
            _accept(p)
            cost = _cost(p, p.results)
        is_good = gain > _GOOD_STEP * forecast
        damping *= 1 / _EASING if is_good else 1.0 if gain > _POOR_STEP * forecast else _STIFFENING
        waited += 1
        if cost <= share * before or (shortened and is_good):
            before, waited = cost, 0
        elif waited == _WINDOW:
            break
    return cost


@compiled
def _find_ranges(p: Posing) -> None:
    for j in range(p.moving):
        p.low[j], p.high[j] = -math.inf, math.inf
    for row in range(p.gaps, p.rows):
        j = p.follows[row]
        slope = p.results[p.rows + row * p.moving + j] if j < p.moving else 0.0
        if slope:
            one, other = (p.lowest[row] - p.results[row]) / slope, (p.highest[row] - p.results[row]) / slope
            p.low[j], p.high[j] = max(p.low[j], min(one, other)), min(p.high[j], max(one, other))


@compiled
def _shift_base(p: Posing) -> None:
    """Towards the targets' mean. Or else a far target would drag the base along, and turn it about."""
    for j in range(p.moving):
        p.step[j] = 0.0
    for k in range(len(p.shifts)):
        j, along, square = p.shifts[k], 0.0, _GIVE
        for i in range(p.targets):
            slope = p.results[p.rows + i * p.moving + j]
            along, square = along + slope * p.results[i], square + slope * slope
        p.step[j] = -along / square
    if _try_step(p, 0):
        _accept(p)


@compiled
def _length(vector: Floats) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j] * vector[j]
    return math.sqrt(total)


@compiled
def _wander(p: Posing, numbers: Floats) -> None:
    """To another start: by a jump, or where the constraints are curved by a walk straight along them."""
    for j in range(p.moving):
        half = min(p.spread[j], 0.5 * (p.high[j] - p.low[j]))
        middle = min(max(0.0, p.low[j] + half), p.high[j] - half)
        p.step[j] = numbers[0] * (middle + half * numbers[1 + j])
    if not p.is_curved:
        if _try_step(p, _CLOSING_STEPS):
            _accept(p)
        return
    left = 2.0 * _length(p.step)  # The joints of a loop share the way, and one must get half round.
    copy(p.step, p.heading)
    for _ in range(_ASSEMBLY_STEPS):
        size = _length(p.heading)
        if min(size, left) <= _STANDSTILL:
            return
        for j in range(p.moving):
            p.wish[j] = p.heading[j] * (left / size)
        _find_step(p, p.results, p.targets, 0.0)
        copy(p.step, p.heading)
        if not _try_step(p, _CLOSING_STEPS):
            return
        _accept(p)
        left -= _length(p.heading)


@compiled
def _unwind(p: Posing, start: Floats) -> None:
    """Take out the whole turns since the start that the limits allow."""
    for k in range(len(p.wraps)):
        j = p.wraps[k]
        way = p.x[HEADER + j] - start[HEADER + j]
        shorter = way - 2 * math.pi * math.floor(way / (2 * math.pi) + 0.5)
        if shorter != way and p.low[j] <= shorter <= p.high[j]:
            p.x[HEADER + j] = start[HEADER + j] + shorter


@compiled
def _resume(p: Posing, x: Floats) -> None:
    copy(x, p.x)
    _evaluate(p, p.x, p.results)


@compiled
def _solve(p: Posing, state: Floats) -> bool:
    """False if the start cannot be put on the constraints."""
    copy(state, p.x)
    for j in range(p.moving):
        p.step[j] = 0.0
    if not _try_step(p, _ASSEMBLY_STEPS):
        return False
    _accept(p)
    if len(p.shifts):
        _shift_base(p)
    copy(p.x, state)
    _find_ranges(p)
    least = _descend(p, _HASTY)
    copy(p.x, p.best)
    for k in range(len(p.starts)):
        if least <= p.enough:
            break
        if k == _HASTY_STARTS:  # So that the best is not outdone only because it was left too soon.
            _resume(p, p.best)
            least = _descend(p, math.inf)
            copy(p.x, p.best)
        _resume(p, state)
        _wander(p, p.starts[k])
        cost = _descend(p, _HASTY if k < _HASTY_STARTS else _PATIENT)
        if cost < (1 - _BETTER) * least:
            least = cost
            copy(p.x, p.best)
    _resume(p, p.best)
    _descend(p, math.inf)
    _unwind(p, state)
    copy(p.x, state)
    return True


@Entry
def pose(p: Posing, _: int) -> int:
    """Gives the first world whose start cannot be put on the constraints, or -1."""
    for world in range(len(p.states)):
        copy(p.goals[world], p.goal)
        if not _solve(p, p.states[world]):
            return world
        copy(p.results, p.misses[world])
    return -1
