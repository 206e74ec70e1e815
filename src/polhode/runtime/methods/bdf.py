"""Time stepping for a model with flexible bodies: all forces and all contacts are implicit.

It is the backward differentiation formula of order 2. With the last step's changes Δq and Δv, and the impulses P:

    q₁ = q₀ ∘ exp(ρ Δq + τ v₁)        M (v₁ - v₀ - ρ Δv) = τ F(q₁, v₁) + Jᵀ (P₁ - ρ P₀)

At equal steps ρ = 1/3 and τ = 2h/3. The joints and the gaps hold at q₁. A vibration that the step does not resolve
dies away within a few steps, and its energy is left in the ledger's residual. Where that would be much,
`flexible/leak.py` has the step taken by the trapezoidal rule instead.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.constraints.scene import OVERFLOW, UNSETTLED
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, SHORTEN
from polhode.runtime.core.run import STEP as TAKE_A_STEP
from polhode.runtime.flexible import workspace
from polhode.runtime.flexible.conserving import end_impacts, step_partly, take_both_ends
from polhode.runtime.flexible.judge import judge
from polhode.runtime.flexible.laws import (
    close_cones,
    find_points,
    has_tunnelled,
    keep_points,
    open_cones,
    recall,
    take_forces,
)
from polhode.runtime.flexible.leak import is_overdrawn, may_leak, measure, miss
from polhode.runtime.flexible.settle import SETTLED
from polhode.runtime.flexible.skins import PAIR, PLACE, STRAYS
from polhode.runtime.flexible.workspace import (
    BOOKS,
    CONSERVED,
    CUSHION,
    LAST_CHANGE,
    LAST_POWER,
    LAST_STEP,
    STEP,
    WAIT,
    WORK,
    FlexibleRun,
)
from polhode.runtime.methods.implicit import assemble, interpolate_cubic
from polhode.system.header import HEADER, TIME

ROWS = workspace.ROWS

_MOST_CARRIED = 0.8  # That of a step twice as long as the last. With more the formula is not stable.
_ITERATIONS, _SEARCHES, _RESTARTS = 30, 5, 3
_NEWTON, _FINEST = (
    1e-2,
    1e-5,
)  # Newton's tolerance, in the step's own; and at a fixed step, of the typical speed.
_CONTACT = 0.5  # The contacts', in Newton's.
_STALLED = 1e3  # In roundings: corrections that no longer fall below this are noise.
_MOVED = 1e-3  # Of the smallest facet. After less, the points' gaps are still right to its square.
_TOO_FAR = 0.05  # After so much, with the searches spent, they are no longer to be trusted.
_SHORTEST = 1e-7  # Of the first step: one that fails is cut no further.
_SPURIOUS = 1.5  # Times the mean of a power at a step's ends. A smooth one has no more halfway.
_LEAST_SPEED = 1e-9  # In facets a second.


@compiled
def _size(run: FlexibleRun, change: Floats) -> float:
    """As a speed. Its worst row is noted."""
    w, d, state = run.implicit, run.dynamics, run.state
    largest = total = 0.0
    for i in range(d.states):
        if i < d.moving:
            size = abs(change[i]) * w.levers[i]
        else:
            size = abs(change[i]) * w.speed / max(state.top_states[i - d.moving], abs(state.x1[d.v + i]))
        total += size
        if size > largest:
            largest, d.worst = size, i
    return largest if math.isfinite(total) else math.inf


@compiled
def _follow(run: FlexibleRun) -> None:
    """x1's positions and accelerations, from its velocities."""
    w, d, state = run.implicit, run.dynamics, run.state
    stages, v0, v1, a = state.stages, state.x0[d.v :], state.x1[d.v :], state.x1[d.a :]
    for i in range(d.states):
        stages[STEP, i] = w.carry * stages[LAST_STEP, i] + w.tau * (v1[i] + w.conserves * v0[i])
        a[i] = (v1[i] - v0[i] - w.carry * stages[LAST_CHANGE, i]) / (w.tau * (1 + w.conserves))
    retract(d.plain, d.moving, state.x0, stages[STEP], state.x1)


@compiled
def _search(run: FlexibleRun, is_start: bool) -> bool:
    """From the start the points are those that the step's way could close. False if it has left that way."""
    w, state, g = run.implicit, run.state, run.implicit.geometry
    copy(state.x0 if is_start else state.x1, g.x)
    enter(w.survey, g, PLACE)
    if is_start:
        copy(state.stages[STEP], g.step)
        enter(w.survey, g, PAIR)
        recall(run)
    elif enter(w.survey, g, STRAYS):
        return False
    else:
        keep_points(w)
    for i in range(len(w.found_at)):
        w.found_at[i] = 0.0 if is_start else state.stages[STEP, i]
    find_points(run, is_start)
    return True


@compiled
def _correct(run: FlexibleRun) -> float:
    """One step of Newton's method, with the contacts' impulses on their cones. Gives its size."""
    w, d, x = run.implicit, run.dynamics, run.state.x1
    copy(x, run.work.stage)
    if w.conserves:
        take_both_ends(run, x, w.tau, 0.0)
    else:
        assemble(w.plan, w.matrix, x, 1.0, w.tau, w.tau * w.tau)
        evaluate(run.model.residual_plan, x, w.lack)
        for i in range(d.gaps):
            w.lack[i] *= w.tau if i < d.states else 1 / w.tau
    run.work.evaluations += 1 + w.conserves
    open_cones(run)
    if enter(w.settle, w, 0) != SETTLED:
        return math.inf
    take_forces(run)
    for i in range(d.states):
        x[d.v + i] += w.change[i]
    for i in range(d.states, d.rows):
        x[d.a + i] += w.change[i] / (w.tau * (1 + w.conserves))
    _follow(run)
    return _size(run, w.change)


@compiled
def _moved(run: FlexibleRun) -> float:
    """Since the last search, in the smallest facet's size."""
    w, step, most = run.implicit, run.state.stages[STEP], 0.0
    for i in range(w.moving):
        most = max(most, abs(step[i] - w.found_at[i]) * w.levers[i])
    return most / w.geometry.size


@compiled
def _newton(run: FlexibleRun) -> bool:
    w, d, state, g = run.implicit, run.dynamics, run.state, run.implicit.geometry
    rounding = 16 * ROUNDING * max(run.scene.extent, run.model.length) / w.tau
    share = min(_NEWTON * run.model.tolerance, _FINEST) if not state.fixed_step else _FINEST
    previous, searches, restarts = 0.0, 0, 0
    _search(run, True)
    for _ in range(_ITERATIONS):
        w.tolerance = _CONTACT * share * w.speed + rounding
        size = math.inf if g.overflow else _correct(run)
        if size == math.inf:
            return False
        w.speed = max(w.speed, _size(run, state.x1[d.v :]) if not previous else 0.0)
        wanted, rate = share * w.speed + rounding, size / previous if previous else 1.0
        is_done = size * min(rate, 1.0) <= wanted or (
            rate > 0.5 and size < _STALLED * rounding and previous > 0
        )
        previous = size
        if searches < _SEARCHES and (
            _moved(run) > _MOVED or (run.model.reads_time and g.stop_count > 0 and not searches)
        ):
            searches += 1
            if _search(run, False):
                if has_tunnelled(w):
                    return False
                is_done &= not g.found_count
            elif restarts == _RESTARTS:
                return False
            else:
                restarts, searches, is_done = restarts + 1, 0, False
                _search(run, True)
        if is_done:
            return not g.overflow and _moved(run) < _TOO_FAR
    return False


@compiled
def _power_at_the_ends(run: FlexibleRun) -> None:
    """Its mean goes into `power0`."""
    plan, state = run.dynamics.power_plan, run.state
    evaluate(plan, state.x0, state.power0)
    evaluate(plan, state.x1, state.power1)
    for i in range(len(state.power0)):
        state.power0[i] = 0.5 * (state.power0[i] + state.power1[i])


@compiled
def _book(run: FlexibleRun) -> None:
    """The powers are taken halfway, at the mean velocity. That at the end would strain a stiff damper as it turns.

    So does the mean, by the step's error, though the step felt no such force. The powers at its ends then take over.
    """
    d, state, h, x = run.dynamics, run.state, run.state.h, run.work.probe
    x0, x1, half, ledger = state.x0, state.x1, state.stages[WORK], state.x1[d.ledger : d.a]
    close_cones(run, ledger, x0[TIME] + 0.5 * h)
    copy(x1, x)
    x[TIME] = x0[TIME] + 0.5 * h
    for i in range(d.states):
        half[i] = 0.5 * state.stages[STEP, i]
        x[d.v + i] = state.stages[STEP, i] / h if i < d.moving else 0.5 * (x0[d.v + i] + x1[d.v + i])
    for i in range(d.rows if state.last_h and not run.implicit.conserves else 0):
        x[d.a + i] = 0.5 * (x0[d.a + i] + x1[d.a + i])
    retract(d.plain, d.moving, x0, half, x)
    _power_at_the_ends(run)
    evaluate(d.power_plan, x, state.power1)
    for i in range(len(ledger)):
        is_work = run.implicit.conserves and i % 2 == 0  # A driver's is all in the step of a blow.
        if state.last_h and not is_work and abs(state.power1[i]) > _SPURIOUS * abs(state.power0[i]):
            state.power1[i] = state.power0[i]
        power = state.power1[i]
        rise = (power - state.stages[LAST_POWER, i]) * 2 * h / (h + state.last_h) if state.last_h else 0.0
        # Only the difference between the two shapes the interpolant.
        ledger[i], state.power0[i] = ledger[i] + h * power, power - rise - run.scene.slip_power[i]


@compiled
def _fail(run: FlexibleRun) -> int:
    w, s, state, g = run.implicit, run.scene, run.state, run.implicit.geometry
    is_last = run.work.retry and state.h < _SHORTEST * s.state.coarse_h
    if g.overflow:
        s.fault = OVERFLOW
    elif is_last and 0 <= w.worst < g.found_count:
        s.fault, s.culprit[0].key, s.culprit[0].b = UNSETTLED, g.found[w.worst].key, g.found[w.worst].b
    if s.fault or is_last or not state.fixed_step:
        return FAILED
    state.next_h, run.work.retry = 0.5 * state.h, 1
    return SHORTEN


@compiled
def _solve(run: FlexibleRun, conserves: bool) -> bool:
    w, d, s, state, h = run.implicit, run.dynamics, run.scene, run.state, run.state.h
    g, ratio, x0, x1 = w.geometry, h / state.last_h if state.last_h else 0.0, state.x0, state.x1
    w.carry = min(ratio * ratio / (1 + 2 * ratio), CUSHION if s.state.landing else _MOST_CARRIED)
    w.carry, w.tau = (0.0, 0.5 * h) if conserves else (w.carry, h - w.carry * state.last_h)
    w.conserves, w.leak, w.envelope, w.worst = conserves, 0.0, 0, -1
    copy(x0[HEADER:], x1[HEADER:])
    for k in range(g.port_count + g.facet_count):
        g.ways[k].swerve = 0.0
    for i in range(d.states, 0 if state.last_h else d.rows):  # Those at a start know nothing of the contacts.
        x1[d.a + i] = 0.0
    g.allowance = 0.0
    _follow(run)
    if not _newton(run) or (conserves and not end_impacts(run)):
        return False
    _book(run)
    return True


@compiled
def _step(run: FlexibleRun) -> int:
    w, d, s, state, x0 = run.implicit, run.dynamics, run.scene, run.state, run.state.x0
    w.speed, s.extent = max(state.top_speed, s.state.pull * state.h, _LEAST_SPEED * w.geometry.size), 0.0
    for i in range(d.moving):
        w.speed = max(w.speed, abs(x0[d.v + i]) * w.levers[i])
    for i in range(d.plain):
        s.extent = max(s.extent, abs(x0[HEADER + i]) * run.model.lengthwise[i])
    is_watched = may_leak(run)
    conserves = is_watched and state.stages[BOOKS, WAIT] > 1
    while True:
        if not _solve(run, conserves):
            return _fail(run)
        if is_watched:
            measure(run)
        if conserves or not (is_watched and is_overdrawn(run)):
            break
        conserves = True
    state.stages[BOOKS, CONSERVED] = conserves
    run.work.error = 0.0 if state.fixed_step else judge(run, miss(run) if conserves else 0.0)
    return DONE


@Entry
def method(run: FlexibleRun, request: int) -> int:
    if request == INTERPOLATE:
        interpolate_cubic(run.base.base, run.state.stages[STEP], run.state.stages[WORK], 0.0)
        if run.state.stages[BOOKS, CONSERVED]:
            step_partly(run)
    elif request == TAKE_A_STEP:
        status = _step(run)
        run.work.fault, run.work.factorizations = (
            run.scene.fault,
            run.work.factorizations + run.implicit.factorizations,
        )
        run.implicit.factorizations = 0
        return status
    return DONE
