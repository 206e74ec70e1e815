"""Adaptive time stepping for lasting contact: Moreau's impulses in the two halves of a RATTLE step.

With the mean velocity u, the contact impulses P and all other forces F:

    M (u - v₀) = h/2 F(q₀, u) + J₀ᵀ P₁        joints and gaps hold at q₁ = q₀ + h u
    M (v₁ - u) = h/2 F(q₁, u) + J₁ᵀ P₂        they hold for v₁, with P₁ + P₂ in the friction cone

It is of second order while the contacts keep their modes, and the two halves give its error. It takes only the
closed points, and leaves impacts to be located.

Source: Breuling, Capobianco, Eugster and Leine, Nonlinear Anal. Hybrid Syst. 52 (2024), 101469.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.constraints import halves
from polhode.runtime.constraints.islands import cost_of_effort
from polhode.runtime.constraints.limits import AGREED, REVISED, give_limits, recall_loads, review
from polhode.runtime.constraints.points import find_points, match
from polhode.runtime.constraints.ports import deliver, load_jacobians, load_ports, note_pulls
from polhode.runtime.constraints.rows import gather_all
from polhode.runtime.constraints.scene import ALL, GIVE_UP, NEARLY, ContactRun, Scene
from polhode.runtime.core.dynamics import SHIFT, factorize_mass, largest_gap
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.core.lie import retract
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, STEP
from polhode.runtime.linalg.sparse import drop_self_stress, factorize, solve, solve_exactly
from polhode.runtime.methods.implicit import assemble, interpolate_cubic
from polhode.runtime.methods.stepping import speed_of, typical_speed
from polhode.system.header import TIME

_STEP, _LOAD, _WORK = range(3)
ROWS = 3

# Of the typical speed: so little adds up to no creep that could be seen.
_NEWTON_TOLERANCE, _CONTACT_TOLERANCE = 1e-11, 4e-12
_ITERATIONS, _SOLUTIONS, _STRAIGHTENED, _SWEEPS = 50, 12, 8, 60
_STEP_COST, _RETRY_COST, _DOUBT_COST = 0.25, 1.0, 5.0  # In the budget.
_REVERSAL = 100.0  # The error of a step in which a driven slip reverses: enough to cut it by the most.
# In coarse steps: the shortest that is retried for contact forces short of rounding, for its error, and at all.
_SHORTEST_DOUBTED, _SHORTEST_JUDGED, _SHORTEST = 0.01, 2e-4, 1e-6


@compiled
def _drift(run: ContactRun) -> None:
    """From the accelerations in `stage`, give it u, and put x1 at q₁ with u."""
    d, state, x = run.dynamics, run.state, run.work.stage
    step = state.stages[_STEP]
    for i in range(d.states):
        state.x1[d.v + i] = x[d.v + i] = state.x0[d.v + i] + 0.5 * state.h * x[d.a + i]
        step[i] = state.h * x[d.v + i]
    retract(d.plain, d.moving, state.x0, step, state.x1)


@compiled
def _correct(run: ContactRun) -> float:
    """One step of Newton's method on the first half, with the contact forces held."""
    d, h, x, r = run.dynamics, run.state.h, run.work.stage, run.dynamics.r
    evaluate(d.acceleration_plan, x, r)
    run.work.evaluations += 1
    for i in range(d.moving):
        r[i] -= run.state.stages[_LOAD, i]
    if d.rows > d.gaps:
        largest_gap(d, x)
        for i in range(d.gaps, d.rows):
            r[i] = d.gap[3 * i + 1] / h
    if d.rows > d.states:
        largest_gap(d, run.state.x1)
        for i in range(d.states, d.rows):
            r[i] = 2 * d.gap[3 * i] / (h * h) if i < d.gaps else r[i] + d.gap[3 * i + 1] / h
    solve(run.scene.matrix, r)
    drop_self_stress(run.scene.matrix, SHIFT, r, 1)
    for i in range(d.rows):
        x[d.a + i] -= r[i]
    _drift(run)
    return 0.5 * h * speed_of(run, r)


@compiled
def _take_loads(run: ContactRun) -> None:
    load = run.state.stages[_LOAD]
    for i in range(len(load)):
        load[i] = 0.0
    gather_all(run.scene)
    deliver(run.scene, 2 / run.state.h, load)


@compiled
def _look_ahead(run: ContactRun) -> None:
    load_ports(run.scene, run.state.x1)
    find_points(run.scene, run.state.h, 0.0)
    match(run.scene)


@compiled
def _first_half(run: ContactRun) -> bool:
    d, s, state, h, x = run.dynamics, run.scene, run.state, run.state.h, run.work.stage
    typical = typical_speed(run)
    s.rounding = rounding = 16 * ROUNDING * max(s.extent, run.model.length) / h
    recall_loads(s)
    halves.open_first(s, h, 0.25 * run.model.tolerance * typical)
    _take_loads(run)
    for i in range(d.states):
        x[d.a + i] = state.x0[d.a + i] if state.last_h else 0.0
    _drift(run)
    wanted = rounding + typical * _NEWTON_TOLERANCE
    solutions, previous, settled, s.floor = 0, math.inf, s.row_count == 0, 0.0
    follows = s.loads.count > 0
    for _ in range(_ITERATIONS):
        size = _correct(run)
        if size == math.inf or s.fault:
            break
        done = size <= wanted + s.floor or (0.5 * previous < size < NEARLY * (wanted + s.floor))
        if done and settled:
            return True
        previous = size
        if not settled:
            if solutions < _STRAIGHTENED:
                _look_ahead(run)
            load_ports(s, x)
            s.bend = halves.straighten(s, h) if solutions < _STRAIGHTENED else s.bend
            s.tolerance = _CONTACT_TOLERANCE * typical + rounding + 1e-4 * s.bend
            verdict = (
                review(s, x, x[d.a :], 1.0, 1.0, 4 * s.tolerance / h) if solutions else REVISED * follows
            )
            if follows:
                give_limits(s, 0.5 * h, 0.0)
            enter(s.model.solver, s, ALL)
            solutions += 1
            if done and s.first_change <= 2 * s.tolerance and verdict == AGREED:
                return True
            settled = solutions >= _SOLUTIONS and verdict == AGREED
            _take_loads(run)
    return False


@compiled
def _second_half(run: ContactRun) -> bool:
    d, s, h, x1, r = run.dynamics, run.scene, run.state.h, run.state.x1, run.dynamics.r
    for i in range(d.rows):
        x1[d.a + i] = 0.0
    evaluate(d.acceleration_plan, x1, r)
    run.work.evaluations += 1
    if d.rows > d.states:
        largest_gap(d, x1)
    for i in range(d.rows):
        r[i] = -r[i] if i < d.states else -2 / h * d.gap[3 * i + 1]
    factorize_mass(d, x1, SHIFT)
    solve_exactly(d.mass, r)
    if speed_of(run, r) == math.inf:
        copy(x1, run.work.stage)
        return False
    load_jacobians(s, x1)
    note_pulls(s, r, 1.0)
    copy(r, x1[d.a :])
    s.matrix = d.mass
    halves.open_second(s, h, r)
    load, s.loads.rounds = run.state.stages[_LOAD, : d.rows], 0
    while True:
        enter(s.model.solver, s, ALL)
        _take_loads(run)
        solve_exactly(d.mass, load)
        for i in range(d.rows):
            x1[d.a + i] = r[i] + load[i]
        drop_self_stress(d.mass, SHIFT, x1[d.a :], 1)
        verdict = review(s, x1, x1[d.a :], 1.0, 1.0, 4 * s.tolerance / h)
        if verdict != REVISED:
            return verdict == AGREED
        give_limits(s, 0.5 * h, 1.0)


@compiled
def _book(run: ContactRun) -> None:
    """The elements' powers, taken at u as their forces were. x1 then gets v₁."""
    d, state, h, x1, stage = run.dynamics, run.state, run.state.h, run.state.x1, run.work.stage
    evaluate(d.power_plan, stage, state.power0)
    evaluate(d.power_plan, x1, state.power1)
    for i in range(len(state.power1)):
        x1[d.ledger + i] += 0.5 * h * (state.power0[i] + state.power1[i])
    for i in range(d.states):
        x1[d.v + i] += 0.5 * h * x1[d.a + i]
    copy(state.x0[d.v :], stage[d.v : d.turns])
    evaluate(d.power_plan, stage, state.power0)
    evaluate(d.power_plan, x1, state.power1)
    for i in range(len(state.power1)):
        state.power1[i] += run.scene.slip_power[i]


@compiled
def _unseen_error(run: ContactRun) -> float:
    """The error in the velocity that the loads' own course in time would give, if no contact held it.

    What sticks shows no acceleration, so nothing else keeps a step from passing over the load that frees it.
    """
    d, state, x = run.dynamics, run.state, run.work.probe
    bend = state.stages[_WORK, : d.rows]
    copy(state.x1, x)
    for i in range(d.rows):
        bend[i] = 0.0
    for look in range(3):
        x[TIME] = state.x0[TIME] + 0.5 * look * state.h
        evaluate(d.acceleration_plan, x, d.r)
        for i in range(d.moving):
            bend[i] += d.r[i] * (-2.0 if look == 1 else 1.0)
    run.work.evaluations += 3
    solve_exactly(d.mass, bend)
    return state.h / 3 * speed_of(run, bend)  # Simpson's rule less the trapezoid's.


@compiled
def _judge(run: ContactRun, residual: float) -> float:
    """By how the acceleration changes within the step and since the last, and by the error in its contact forces."""
    d, s, state, tolerance = run.dynamics, run.scene, run.scene.state, run.model.tolerance
    h, x1, change = state.h, state.x1, state.stages[_WORK]
    since = 0.5 * h * h / (h + state.last_h) if state.last_h else 0.0
    for i in range(d.states):
        early, late = run.work.stage[d.a + i], x1[d.a + i]
        x1[d.a + i] = 0.5 * (early + late)
        change[i] = max(0.25 * h * abs(late - early), since * abs(x1[d.a + i] - state.x0[d.a + i]))
    state.step_error, allowed = (
        max(speed_of(run, change), s.withdrawn),
        tolerance * typical_speed(run) + s.rounding,
    )
    # A driven friction shows in no acceleration. It errs as a chord does against its arc.
    error = max(state.step_error / allowed, min(s.veered / (8 * tolerance), _REVERSAL))
    if h < _SHORTEST_JUDGED * state.coarse_h and s.row_count and error * s.model.has_springs < NEARLY:
        error = min(error, 0.5)  # A jump in friction cannot be made smooth.
    s.doubtful = residual > (0.0 if h > _SHORTEST_DOUBTED * state.coarse_h else allowed)
    if s.doubtful and run.work.retry and h < _SHORTEST * state.coarse_h:
        enter(s.model.solver, s, GIVE_UP)
    error = max(error, 10.0 * s.doubtful)
    return max(error, _unseen_error(run) / allowed) if run.model.reads_time and s.row_count else error


@compiled
def _residual(s: Scene) -> float:
    """That of the last solution, or 0 if it is down to rounding."""
    return s.residual if s.row_count and s.residual > NEARLY * s.tolerance else 0.0


@compiled
def _step(run: ContactRun) -> int:
    d, s, state, work = run.dynamics, run.scene, run.scene.state, run.work
    h, x = state.h, work.stage
    state.budget -= _RETRY_COST if work.retry else _STEP_COST
    s.sweeps, s.nearly, s.bend, s.backwards = _SWEEPS, NEARLY, 0.0, 0
    copy(state.x0, x)
    if s.model.damped:
        assemble(run.model.damped_plan, work.damped, x, 1.0, 0.5 * h, 0.0)
        factorize(work.damped, SHIFT)
        s.matrix = work.damped
    else:
        factorize_mass(d, x, SHIFT)
        s.matrix = d.mass
    work.factorizations += 2
    load_jacobians(s, x)
    load_ports(s, state.x0)
    if not _first_half(run):
        return FAILED
    load_ports(s, x)
    residual = _residual(s)
    halves.close_first(s, h, state.x1[d.ledger : d.a])
    _look_ahead(run)
    if not _second_half(run):
        return FAILED
    residual = max(residual, _residual(s))
    state.budget -= _DOUBT_COST * (residual > 0)
    halves.close_second(s, h, state.last_h, state.x1[d.ledger : d.a])
    _book(run)
    work.error = _judge(run, residual)
    load_ports(s, state.x1)
    return DONE


@Entry
def method(run: ContactRun, request: int) -> int:
    if request == INTERPOLATE:
        interpolate_cubic(run.base, run.state.stages[_STEP], run.state.stages[_WORK], 0.0)
    elif request == STEP:
        run.scene.effort = 0.0
        status = _step(run)
        run.scene.state.budget -= cost_of_effort(run.scene)
        run.work.fault = run.scene.fault
        return status
    return DONE
