"""Time stepping with one evaluation and one solution a step: half a drift, a kick, and half a drift.

With the mean acceleration a, that of the last step ā, and the contact impulses P at q₀ + h/2 v₀:

    M a = F(q₀ + h/2 v₀ + β h² a, v₀ + h (θ a - (θ - ½) ā)) + Jᵀ P / h
    v₁ = v₀ + h a        q₁ = q₀ + h (v₀ + v₁) / 2

No gap closes before the next step's middle. It is of second order while the contacts keep their modes, and of first
at an impact, which it does not locate. Where a point runs off an edge, a fixed step is taken in parts. Newton's method
starts from ā, so one iteration is mostly enough.

Sources: Moreau, in Nonsmooth Mechanics and Applications (1988), 1-82; Ascher, Ruuth and Wetton, SIAM J. Numer.
Anal. 32 (1995), 797-823.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.collision.point import RIGID
from polhode.runtime.constraints.brakes import apply_brakes, close_brakes, open_brakes
from polhode.runtime.constraints.kick import close_rows, most_recovery, open_rows
from polhode.runtime.constraints.limits import AGREED, REVISED, give_limits, recall_loads, review
from polhode.runtime.constraints.points import LEAP, SWEPT, find_points, match
from polhode.runtime.constraints.ports import add_rates, deliver, load_jacobians, load_ports, note_pulls
from polhode.runtime.constraints.rows import gather_all
from polhode.runtime.constraints.scene import ALL, GIVE_UP, GROWTH, RINGING_STEP, ContactRun, Scene
from polhode.runtime.constraints.sleep import (
    add_sleepers,
    clear_marks,
    find_waking_points,
    keep_still,
    lull,
    mark_sleepers,
)
from polhode.runtime.core.dynamics import SHIFT, project
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate, inlined
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, SHORTEN, STEP
from polhode.runtime.core.vector import dot
from polhode.runtime.linalg.sparse import drop_self_stress, factorize, multiply, solve_exactly
from polhode.runtime.methods.implicit import assemble, interpolate_cubic
from polhode.runtime.methods.stepping import speed_of, typical_speed
from polhode.system.header import GRAVITY, TIME

# Rows of `stages`. The last two belong to the step before: its free change in velocity, and its elements' powers.
_STEP, _LOAD, _MORE, _WORK, _FREE, _POWER = range(6)
ROWS = 6

THETA = 9 / 16  # At ½ a stiff damper would ring. This makes it die away fastest, by 3 in a step.
BETA = 1 / 4  # The midpoint rule, which keeps a spring's energy at any stiffness.
_COARSE = 1e-2  # The tolerance of a coarse step, as a part of the velocity that the forces give in it.
_SURPRISE = 1e-2  # Of the typical speed. If a step misses its forecast by more, the forces are taken again,
_SETTLED, _MOST_PASSES = 1e-4, 6  # until they change the velocities by less than this.
_DOUBT = 10.0  # In tolerances.
_FINEST = 1e-8  # That for what is held, where an error in each joint of a stack adds up at its top.
_SHORTEST_PART = 1 / 1024  # Of a step that does not converge.
_SWEEPS, _SWEEPS_BEFORE_NEWTON = 60, 10
_WEDGED = 3.0  # Times all the momentum that the model could have: no overlap is worth such an impulse.
_MOST_SEARCHES = 4
_CARRIED_IN = 0.01  # In slops: the most overlap that a step of a spell may make unforeseen.
_PASSED_OVER = -1  # As a port's `rest`: the search leaves it out as if it slept.
_LEAST_PULL = 1e-3  # Of the accelerations by the matrix's diagonal, which overrates those of light links.
_LEVERS = 4.0  # The most, in the model's sizes, by which a turn in one joint moves a point, roughly.


@inlined
def _weights(run: ContactRun) -> tuple[float, float]:
    model = run.scene.model
    return THETA if model.damped else 0.5, BETA if model.stiff else 0.0


@compiled
def _place_stage(run: ContactRun, theta: float, beta: float) -> None:
    """Where the forces act, for the accelerations in x1."""
    d, state, x = run.dynamics, run.state, run.work.stage
    h, step, lag = state.h, state.stages[_WORK], (theta - 0.5) * (state.last_h > 0)
    v0, last, a, v = state.x0[d.v :], state.x0[d.a :], state.x1[d.a :], x[d.v :]
    for i in range(d.states):
        v[i] = v0[i] + h * (theta * a[i] - lag * last[i])
        step[i] = h * (0.5 * v0[i] + beta * h * a[i])
    retract(d.plain, d.moving, state.x0, step, x)
    copy(a, x[d.a :])


@compiled
def _take_forces(run: ContactRun, first: bool) -> bool:
    """The impulse that drives the step's matrix goes into `_LOAD`, and its change into `_MORE`."""
    d, s, state, x = run.dynamics, run.scene, run.state, run.work.stage
    (theta, beta), h, total = _weights(run), state.h, 0.0
    load, more, r = state.stages[_LOAD], state.stages[_MORE], d.r
    _place_stage(run, theta, beta)
    if first:
        s.matrix = run.work.damped if s.model.damped else d.mass
        assemble(
            run.model.damped_plan if s.model.damped else d.mass_plan,
            s.matrix,
            x,
            1.0,
            theta * h,
            beta * h * h,
        )
    evaluate(d.acceleration_plan, x, r)
    run.work.evaluations += 1
    s.passes = 1 if first else s.passes + 1
    multiply(s.matrix, x[d.a :], more)
    for i in range(d.rows):
        own = h * (more[i] - r[i])
        more[i], load[i], total = own if first else own - load[i], own, total + own
    return math.isfinite(total)


@compiled
def _weigh_forces(run: ContactRun) -> None:
    """The accelerations without contact set the scales. Where they would cost a factorisation, gravity mostly does."""
    d, s, state = run.dynamics, run.scene, run.state
    run.work.error = 0.0
    if s.model.minimal and state.fixed_step and not s.model.has_bounces:
        x = state.x0
        gravity = math.sqrt(x[GRAVITY] ** 2 + x[GRAVITY + 1] ** 2 + x[GRAVITY + 2] ** 2)
        s.state.pull = max(gravity, _LEAST_PULL * _rough_speed(run, state.stages[_LOAD]) / state.h)
        for k in range(1, s.port_count):
            s.state.pulls[k] = s.state.pull
        return
    free, before = state.stages[_WORK, : d.rows], state.stages[_FREE]
    factorize(s.matrix, SHIFT)
    run.work.factorizations += 1
    copy(state.stages[_LOAD], free)
    solve_exactly(s.matrix, free)
    note_pulls(s, free, 1 / state.h)
    if (
        s.model.has_springs and state.last_h and not state.fixed_step
    ):  # Impacts are no error, so only these count.
        for i in range(d.states):
            d.r[i] = 0.25 * (free[i] - before[i] * state.h / state.last_h)
        run.work.error = speed_of(run, d.r) / (_COARSE * typical_speed(run))
    if run.work.error <= 1:
        copy(free, before[: d.rows])


@compiled
def _solve(run: ContactRun, change: Floats) -> None:
    """Apply `_MORE` and the contacts' answer to it, and add what they do to `change`."""
    d, s, more = run.dynamics, run.scene, run.state.stages[_MORE, : run.dynamics.rows]
    s.solved_passes = s.passes
    if s.model.minimal:
        order = s.matrix.pattern.order
        for i in range(d.rows):
            s.cones.load[i] = more[order[i]]
        s.cones.is_loaded = 1
        enter(s.model.solver, s, ALL)
        apply_brakes(s)
        for i in range(d.rows):
            change[i] += s.work[i]
        return
    solve_exactly(s.matrix, more)
    add_rates(s, more, 1.0)
    h, s.loads.rounds, verdict = run.state.h, 0, REVISED
    while verdict == REVISED:
        if s.loads.rounds:
            give_limits(s, h, 0.0)
        enter(s.model.solver, s, ALL)
        copy(run.state.stages[_LOAD], change)
        gather_all(s)
        deliver(s, 1.0, change)
        solve_exactly(s.matrix, change)
        drop_self_stress(s.matrix, SHIFT, change, 1)
        verdict = review(s, run.work.stage, change, 1 / h, 1.0, s.finest / h)
    s.residual = s.residual if verdict == AGREED else math.inf
    keep_still(s, run.state.x0[d.v :], change)


@compiled
def _rough_speed(run: ContactRun, impulses: Floats) -> float:
    d, work = run.dynamics, run.state.stages[_WORK, : run.dynamics.rows]
    if run.scene.model.minimal:
        for i in range(d.rows):
            work[i] = impulses[i] / run.scene.matrix.entries[i]
    else:
        copy(impulses, work)
        solve_exactly(run.scene.matrix, work)
    return speed_of(run, work)


@compiled
def _kick(run: ContactRun) -> bool:
    """Leaves the step's accelerations in x1."""
    d, state, h = run.dynamics, run.state, run.state.h
    change, a, typical = state.stages[_STEP, : d.rows], state.x1[d.a :], typical_speed(run)
    copy(state.stages[_LOAD], state.stages[_MORE, : d.rows])
    for i in range(d.rows):
        change[i] = 0.0
    for _ in range(_MOST_PASSES):
        _solve(run, change)
        for i in range(d.rows):
            d.r[i], a[i] = change[i] - h * a[i], change[i] / h
        surprise = speed_of(run, d.r)
        if surprise < _SURPRISE * typical:
            break
        if surprise == math.inf or not _take_forces(run, False):
            return False
        if _rough_speed(run, state.stages[_MORE]) < _SETTLED * typical:
            break
    return True


@compiled
def _runs_into(s: Scene, reach: float, swept: float) -> bool:
    """Whether a port that swerves meets anything. In a large pile one always swerves, and seldom does."""
    points, count, meets = s.points, s.point_count, False
    for k in range(1, s.port_count):
        port = s.ports[k]
        port.rest = port.rest or _PASSED_OVER * (not port.swerve)
    s.points = s.spare_points
    find_points(s, reach, swept)
    for k in range(s.point_count):
        q = s.points[k]
        meets |= max(q.gap, 0.0) + reach * dot(q.velocity, q.normal) < -s.slop
    s.points, s.point_count = points, count
    for k in range(1, s.port_count):
        s.ports[k].rest = max(s.ports[k].rest, 0)
    return meets


@compiled
def _outruns(run: ContactRun, reach: float, swept: float) -> bool:
    """Whether a port moves farther than its points were sought. It then gets a wider margin."""
    d, s, x, found = run.dynamics, run.scene, run.work.probe, False
    change, most = run.state.stages[_STEP], 0.0
    for i in range(d.moving):
        most = max(most, abs(change[i]) * (1.0 if run.model.lengthwise[i] else _LEVERS * run.model.length))
    if most < (0.0 if s.model.crowded else swept) + 2 * s.slop / reach:
        return False
    for i in range(d.moving):
        x[d.v + i] += change[i]
    load_ports(s, x)
    copy(run.state.x0[d.v :], x[d.v : d.turns])
    for k in range(1, s.port_count):
        port = s.ports[k]
        if port.speed * reach > port.margin + 2 * s.slop:
            port.swerve, found = 1.5 * port.speed / reach, True
    return found and (not s.model.crowded or _runs_into(s, reach, swept))


@compiled
def _set_tolerance(run: ContactRun) -> None:
    s, h = run.scene, run.state.h
    s.rounding = 16 * ROUNDING * max(s.extent, run.model.length) / h
    speed, share = h * s.state.pull + 1e-2 * s.speed, math.sqrt(run.model.tolerance)
    s.fine, s.finest = share * speed + s.rounding, _FINEST * speed + s.rounding
    s.tolerance = max(_COARSE * speed + s.rounding, s.fine) if s.state.coarse else s.fine
    s.nearly, s.enough = _DOUBT, max(s.slop / h, s.tolerance) if s.state.coarse else 0.0
    s.sweeps = _SWEEPS if s.state.coarse else _SWEEPS_BEFORE_NEWTON
    # Sweeps that stop early act as springs. All in one direction they would be unsymmetric ones, and flutter.
    s.backwards = run.state.taken % 2
    s.state.step_error = 0.0 if s.state.coarse else 0.25 * h * s.state.pull


@compiled
def _drift(run: ContactRun) -> bool:
    """Book the step's energy, and end it at x1."""
    d, s, state, h = run.dynamics, run.scene, run.state, run.state.h
    x0, x1, step, before = state.x0, state.x1, state.stages[_STEP], state.stages[_POWER]
    ledger, power = x1[d.ledger : d.a], state.power1
    close_rows(s, x0[TIME] + 0.5 * h, h, ledger)
    close_brakes(s, h, ledger)
    lull(s)
    add_sleepers(s)
    _place_stage(run, 0.5, _weights(run)[1])
    evaluate(d.power_plan, run.work.stage, power)
    for i in range(len(power)):
        rise = (power[i] - before[i]) * h / (s.state.age + 0.5 * h) if state.last_h else 0.0
        ledger[i], before[i] = ledger[i] + h * power[i], power[i] if run.work.error <= 1 else before[i]
        state.power0[i], power[i] = (
            0.0,
            rise + s.slip_power[i],
        )  # Only their difference shapes the interpolant.
    for i in range(d.states):
        x1[d.v + i] = x0[d.v + i] + step[i]
        step[i] = 0.5 * h * (x0[d.v + i] + x1[d.v + i])
    retract(d.plain, d.moving, x0, step, x1)
    return d.rows == d.states or project(d, x1)


@compiled
def _sleep_on(run: ContactRun) -> None:
    """A step in which all is asleep."""
    d, s, state = run.dynamics, run.scene, run.state
    for i in range(d.rows):
        state.x1[d.v + i] = state.x1[d.a + i] = state.stages[_STEP, i] = 0.0
    for i in range(len(state.power1)):
        state.power0[i] = state.power1[i] = state.stages[_POWER, i] = 0.0
    s.speed = s.spin = s.state.ringing = run.work.error = 0.0
    s.point_count = s.landings = s.to_locate = s.doubtful = s.solved_passes = 0
    s.state.is_asleep = 1


@compiled
def _is_wedged(run: ContactRun) -> bool:
    """Whether it takes back an overlap against friction that locks."""
    impulse, mass, size = most_recovery(run.scene), 0.0, run.scene.size
    for i in range(run.dynamics.moving if impulse else 0):
        mass += run.model.masses[i] * (1.0 if run.model.lengthwise[i] else 1 / (size * size))
    return impulse > _WEDGED * mass * typical_speed(run)


@compiled
def _grows_too_boldly(s: Scene, h: float) -> bool:
    """Whether a step of a spell, longer than the last, carries in a point that was not braked for it."""
    state, deepest = s.state, 0.0
    if h <= GROWTH * state.last_h or state.fixed_step or s.model.crowded or not state.coarse:
        return False
    for k in range(s.point_count):
        q = s.points[k]
        if s.rules[q.rule].kind == RIGID and not (
            q.match >= 0 and state.last_h and state.points[q.match].force_n
        ):
            deepest = max(deepest, min(-q.gap, -0.5 * h * dot(q.velocity, q.normal)))
    return deepest > _CARRIED_IN * s.slop


@compiled
def _try_shorter(run: ContactRun) -> int:
    """After a step that has not converged. A fixed one is first retried at its length."""
    s, state = run.scene, run.state
    if run.work.retry and state.h < _SHORTEST_PART * s.state.coarse_h:
        enter(s.model.solver, s, GIVE_UP)
    if s.fault or not state.fixed_step:
        return FAILED
    state.next_h, run.work.retry = 0.5 * state.h if run.work.retry else state.next_h, 1
    return SHORTEN


@compiled
def _step(run: ContactRun) -> int:
    d, s, state, h = run.dynamics, run.scene, run.state, run.state.h
    if s.state.is_asleep or (mark_sleepers(s) == d.rows and s.sleepers and not s.model.has_springs):
        _sleep_on(run)
        return DONE
    x0, middle, half = state.x0, run.work.probe, state.stages[_STEP]
    later = min(
        GROWTH * s.state.coarse_h, state.fixed_step or math.inf, math.inf if s.state.coarse else state.next_h
    )
    reach = 0.5 * (h + max(h, later))
    horizon = reach * (
        0.5 + LEAP if s.state.coarse and s.model.has_bounces else 1.0
    )  # To strike before it brakes.
    copy(x0, middle)
    middle[TIME] += 0.5 * h
    for i in range(d.moving):
        half[i] = 0.5 * h * x0[d.v + i]
    retract(d.plain, d.moving, x0, half, middle)
    copy(middle, run.work.stage)
    for i in range(d.a, 0 if state.last_h else len(x0)):  # Those at a start know nothing of the contacts.
        state.x1[i] = 0.0
    if not _take_forces(run, True):
        return FAILED
    load_jacobians(s, middle)
    load_ports(s, middle)
    _weigh_forces(run)
    _set_tolerance(run)
    for k in range(1, s.port_count):
        s.ports[k].swerve = 0.0
    brink = math.inf
    for search in range(_MOST_SEARCHES):
        if search:
            load_ports(s, middle)
        swept = SWEPT * s.speed
        find_waking_points(s, horizon, swept)
        match(s)
        if _grows_too_boldly(s, h):
            return FAILED
        recall_loads(s)
        brink = open_rows(s, h, reach, run.work.retry > 0)
        open_brakes(s, h)
        if state.fixed_step and h * s.state.ringing > 1.5 * RINGING_STEP:
            state.next_h = RINGING_STEP / s.state.ringing
            return SHORTEN
        if s.fault or not _kick(run) or s.fault:
            return FAILED
        if not _outruns(run, reach, swept):
            break
    s.doubtful = not s.residual <= (s.enough or _DOUBT * s.tolerance)
    if s.doubtful or _is_wedged(run):
        return _try_shorter(run)
    if state.fixed_step:
        state.next_h = min(RINGING_STEP / s.state.ringing, s.model.longest, brink)
    return DONE if _drift(run) else FAILED


@Entry
def method(run: ContactRun, request: int) -> int:
    if request == INTERPOLATE:
        interpolate_cubic(run.base, run.state.stages[_STEP], run.state.stages[_WORK], 0.0)
    elif request == STEP:
        status = _step(run)
        clear_marks(run.scene)
        run.scene.fine = run.scene.enough = 0.0
        run.work.fault, cones = run.scene.fault, run.scene.cones
        run.work.factorizations, cones.factorizations = run.work.factorizations + cones.factorizations, 0
        return status
    return DONE
