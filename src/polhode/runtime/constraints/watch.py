"""What the driver asks of the contacts: when to strike, which method to be in, and what to keep."""

import math

from polhode.runtime.collision.geometry import COMPLIANT, DRY, RIGID, Point
from polhode.runtime.constraints.brakes import level_brakes, note_brakes
from polhode.runtime.constraints.holds import choose_holds, hold_of, note_holds, set_slacks
from polhode.runtime.constraints.points import (
    CLOSED,
    LEAP,
    adopt,
    blame,
    bounce_speed,
    find_points,
    match,
    refresh,
    slow,
    softness_of,
    write,
)
from polhode.runtime.constraints.ports import load_jacobians, load_ports, note_pulls
from polhode.runtime.constraints.scene import GROWTH, RINGING_STEP, TRAVEL, ContactRun, Scene
from polhode.runtime.core.dynamics import accelerate
from polhode.runtime.core.events import hold_modes
from polhode.runtime.core.jit import Entry, compiled, copy, enter, restore_words, save_words
from polhode.runtime.core.run import (
    DONE,
    FORGET,
    IMPACT,
    LEAPFROG,
    NOTE,
    PREPARE,
    SMOOTH,
    STEP,
    STRIKE,
    TWO_HALVES,
    WATCH,
    time_slack,
)
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import across, dot, filled, in_disc, norm
from polhode.system.header import TIME

TRY = 4  # A request: find the forces at x1 by a step that is not kept.
FIRST_STEP = 0.05  # Of a coarse step, for the two halves.
_SQUASHED = 0.25  # An overlap of this part of the smaller shape means that nothing can give way.

# The budget, in about the cost of one step.
MOST_BUDGET = 2000.0
_IMPACT_COST, _HOLD_COST = 2.0, 0.25
_SPELL = 25  # Coarse steps, once it is spent.
_FREE_STEPS, _FREE_STEPS_IN_A_CROWD = 3, 50  # With no load, after which a smooth method is worth its start.

# The longest steps: in the time to travel the scene's size, and in that to fall by it.
_COMPLIANT_TRAVEL, _COARSE_SHARE = 0.1, 0.2
_FALL, _COARSE_FALL = 0.2, 0.03
_NO_LIMIT = 1e30
_POINT_WORDS = Point.dtype.itemsize // 8


@compiled
def _limit_steps(s: Scene) -> None:
    model, state = s.model, s.state
    state.coarse = state.stepping and (model.crowded or state.spell > 0)
    longest = min(model.longest, GROWTH * state.coarse_h) if state.landing else model.longest
    if model.given_step:
        travel = TRAVEL * s.size / s.speed if state.coarse else math.inf
        state.coarse_h = min(model.given_step, longest, travel)
        state.next_h = min(state.next_h, state.coarse_h) if state.stepping else state.next_h
        return
    falling = math.sqrt(s.size / state.pull)
    travel = (_COMPLIANT_TRAVEL if model.has_compliant else TRAVEL) * s.size / s.speed
    travel = min(travel, RINGING_STEP / state.ringing, longest)
    share = 1.0 if model.crowded or model.has_compliant else _COARSE_SHARE
    state.coarse_h = min(share * travel, _COARSE_FALL * falling, _NO_LIMIT)
    if state.stepping:
        state.max_step = state.coarse_h if state.coarse else min(travel, _FALL * falling)
        if state.coarse_h < _NO_LIMIT:
            state.next_h = max(state.next_h, 1e-4 * state.coarse_h)


@compiled
def _want(s: Scene, stepping: bool) -> None:
    leaps = s.model.given_step > 0 or s.model.crowded or s.state.spell > 0
    s.state.wanted = (LEAPFROG if leaps else TWO_HALVES) if stepping else SMOOTH
    s.state.handover = s.state.wanted != s.state.stepping


@compiled
def _load(run: ContactRun) -> None:
    """All that belongs to x1, whose accelerations are those without contact."""
    s, x = run.scene, run.state.x1
    load_ports(s, x)
    load_jacobians(s, x)
    note_pulls(s, x[run.dynamics.a :], 1.0)
    _limit_steps(s)
    for k in range(1, s.port_count):
        s.ports[k].swerve = 0.0
    if s.state.coarse:
        refresh(s, LEAP * s.state.coarse_h, s.speed)
    else:
        refresh(s, 1e-15 * abs(x[TIME]), 0.0)


@compiled
def _note_overlap(s: Scene) -> None:
    for k in range(s.state.point_count):
        p = s.state.points[k]
        if p.gap < 0 and s.rules[p.rule].kind == RIGID:
            s.deepest = max(s.deepest, -p.gap)
            if -p.gap > _SQUASHED * p.span:
                blame(s, p)


@compiled
def _prepare(run: ContactRun) -> None:
    d, s, state = run.dynamics, run.scene, run.scene.state
    lasting, holding = False, len(d.hold_rows) > 0 and not state.stepping
    _load(run)
    set_slacks(run)
    if holding:
        state.budget -= _HOLD_COST
        if not choose_holds(run):
            lasting, state.just_left = True, 0
        accelerate(d, state.x1)
    if s.model.guarded:
        hold_modes(run.base, state.x1)
    for k in range(state.point_count):
        p = state.points[k]
        kind, u = s.rules[p.rule].kind, dot(p.velocity, p.normal)
        if p.gap < CLOSED * s.size + max(-u, 0.0) * (0.5 * state.coarse_h if state.coarse else 0.0):
            if holding and hold_of(s, p) >= 0:
                strikes = u < 0
                lasting |= strikes
            else:
                strikes = u < -max(slow(s, p) + 4 * state.step_error, bounce_speed(s))
                lasting |= kind != RIGID or u <= slow(s, p)
            if kind == RIGID and strikes and not state.struck:
                state.at_event = IMPACT
    state.spell = _SPELL if state.budget < 0 and not state.spell else state.spell
    begins = (lasting or state.spell > 0) and not (state.just_left or state.at_event)
    _want(s, state.stepping > 0 or begins)
    state.just_left = state.struck = 0


@compiled
def _will_bounce(s: Scene) -> bool:
    state = s.state
    for k in range(state.point_count):
        p = state.points[k]
        approach, closing = -dot(p.velocity, p.normal), p.gap / (LEAP * state.coarse_h + state.age)
        if s.rules[p.rule].restitution and approach > closing and approach > bounce_speed(s) + slow(s, p):
            return True
    return False


@compiled
def _after_stepping(s: Scene) -> bool:
    """Take over the step's points. True if some of them could have struck unseen."""
    state, unseen, loaded = s.state, False, False
    state.landing = 0
    for k in range(s.point_count):
        q = s.points[k]
        kind = s.rules[q.rule].kind
        state.landing |= q.early_n > 0
        if state.stepping == TWO_HALVES:
            unseen |= not q.closed or q.match < 0 or state.points[q.match].row < 0
        if not (s.model.stays or loaded) and hold_of(s, q) < 0:
            loaded = q.force_n > 0 or q.early_n > 0 or kind == DRY or (kind == COMPLIANT and q.gap < 0)
    adopt(s, 0.5 * state.h if state.stepping == LEAPFROG else 0.0)
    s.unconverged += s.doubtful
    s.coarse_steps += state.coarse
    state.free_steps = 0 if loaded else state.free_steps + 1
    return unseen or (state.stepping == LEAPFROG and s.to_locate > 0)


@compiled
def _watch(run: ContactRun) -> None:
    s, model, state = run.scene, run.scene.model, run.scene.state
    t0, speed, s.impact_time = state.x0[TIME], s.speed, math.inf
    if _after_stepping(s) if state.stepping else s.moving_parts > 0 or not model.guarded:
        enter(model.scan, run, 0)
    elif state.coarse and model.has_bounces and _will_bounce(s):
        s.impact_time = state.x1[TIME]
    if s.impact_time < state.reached or (s.impact_time == state.reached and not state.at_event):
        state.reached, state.at_event = s.impact_time, IMPACT
        if not state.fixed_step:
            state.next_h = min(state.next_h, max(4 * (s.impact_time - t0), 0.2 * state.h))
    if state.stepping:
        s.speed = speed
        if state.stepping == LEAPFROG and state.reached >= t0 + 0.5 * state.h:
            s.impact_count += s.landings
        if state.coarse or not (state.at_event or s.to_locate):
            _note_overlap(s)
    earned = model.allowance * (state.reached - t0) / state.coarse_h
    state.budget = min(max(state.budget, -1.0) + earned, MOST_BUDGET)
    state.spell = state.spell - 1 if state.spell else _SPELL * (state.budget < 0 and state.stepping > 0)
    if state.stepping:
        _limit_steps(s)
        patience = _FREE_STEPS_IN_A_CROWD if model.crowded else _FREE_STEPS
        _want(s, model.stays > 0 or state.spell > 0 or state.free_steps < patience)
    elif s.moving_parts or not model.guarded:
        _limit_steps(s)


@compiled
def _note_compliant(run: ContactRun) -> None:
    """Their law gives the normal force at this very time."""
    s, known = run.scene, run.scene.state.points
    load_ports(s, run.work.probe)
    find_points(s, 0.0, 0.0)
    match(s)
    for k in range(s.point_count):
        q = s.points[k]
        rule = s.rules[q.rule]
        factor = softness_of(rule, q, -q.gap)
        if factor:
            normal = factor * max(-rule.stiffness * q.gap - rule.damping * dot(q.velocity, q.normal), 0.0)
            friction = across(known[q.match].force, q.normal) if q.match >= 0 else filled(0.0)
            friction *= min(1.0, rule.friction * normal / (norm(friction) or 1.0))
            moment = known[q.match].moment if q.match >= 0 else filled(0.0)
            stored = factor * rule.stiffness * q.gap * q.gap / (1 + rule.exponent)
            write(
                s.forces[s.force_count], run.work.probe[TIME], q, q.normal * normal + friction, moment, stored
            )
            s.force_count += 1


@compiled
def _note(run: ContactRun) -> None:
    s, state, t = run.scene, run.scene.state, run.work.probe[TIME]
    share = (t - state.x0[TIME]) / (state.x1[TIME] - state.x0[TIME]) if state.last_h else 1.0
    for k in range(state.point_count):
        p = state.points[k]
        rule, note = s.rules[p.rule], s.forces[s.force_count]
        if p.force_n > 0 and rule.kind != COMPLIANT:
            force = p.force + p.trend * (share - 0.5)
            force = force if dot(force, p.normal) > 0 else p.force
            if rule.kind == DRY:  # Its trend may overshoot its limit.
                force = in_disc(across(force, p.normal), rule.stiffness)
            write(note, t, p, force, p.moment, 0.0)
            note.position = p.position + p.travel * (share - (0.5 if state.age else 1.0))
            s.force_count += 1
    note_brakes(s, t, share)
    if s.model.has_compliant:
        _note_compliant(run)


@compiled
def _forget(run: ContactRun) -> None:
    s, first = run.scene, 0
    while first < s.force_count and s.forces[first].time == 0:
        first += 1
    s.impact_count, s.force_count = 0, s.force_count - first
    copy_rows(s.forces[first], s.forces, s.force_count)
    for k in range(s.force_count):
        s.forces[k].time = 0.0


@compiled
def _try(run: ContactRun) -> None:
    s, state = run.scene, run.scene.state
    budget, next_h = state.budget, state.next_h
    state.x1[TIME] += min(state.coarse_h * (1.0 if state.stepping == LEAPFROG else FIRST_STEP), 1.0)
    state.h = state.x1[TIME] - state.x0[TIME]
    if state.h > 0 and enter(run.model.method, run, STEP) == DONE:
        for k in range(s.point_count):
            q = s.points[k]
            if q.match >= 0:
                p = state.points[q.match]
                p.force_n, p.force, p.moment = q.force_n, q.force, q.moment
    copy(state.x0, state.x1)
    state.budget, state.next_h = budget, next_h


@compiled
def _note_ahead(run: ContactRun) -> None:
    """The last step's forces do not answer loads that have changed since, so a step is tried. It leaves no trace."""
    s, state, work = run.scene, run.scene.state, run.work
    words = s.kept[0, : s.kept.shape[1] - (s.room - state.point_count) * _POINT_WORDS]
    t0, evaluations, factorizations, fault = state.x0[TIME], work.evaluations, work.factorizations, s.fault
    save_words(state, words)
    copy(work.probe, s.kept_probe[: len(work.probe)])
    copy(state.x1, state.x0)
    _try(run)
    for k in range(state.point_count):
        state.points[k].trend = filled(0.0)
    level_brakes(s)
    state.x0[TIME], work.evaluations, work.factorizations, s.fault = t0, evaluations, factorizations, fault
    copy(s.kept_probe[: len(work.probe)], work.probe)
    _note(run)
    restore_words(state, words)


@compiled
def _is_stale(run: ContactRun) -> bool:
    state = run.state
    at_the_end = run.work.probe[TIME] >= state.x1[TIME] - time_slack(run.base, state.x1[TIME])
    return state.changed != 0 and at_the_end and not state.at_event


@compiled
def _strike(run: ContactRun) -> None:
    s, state = run.scene, run.scene.state
    accelerate(run.dynamics, state.x1)
    _load(run)
    _note_overlap(s)
    enter(s.model.impact, run, 0)
    copy(state.x1, run.work.stage)
    state.budget, state.struck = state.budget - _IMPACT_COST * (not state.coarse), 1


@Entry
def watch(run: ContactRun, request: int) -> int:
    s, noted = run.scene, run.scene.force_count
    if request == WATCH:
        _watch(run)
    elif request == PREPARE:
        _prepare(run)
    elif request == STRIKE:
        _strike(run)
    elif request == NOTE and s.state.stepping:
        if _is_stale(run):
            _note_ahead(run)
        else:
            _note(run)
    elif request == NOTE:
        note_holds(run)
    elif request == FORGET:
        _forget(run)
    else:
        _try(run)
    for k in range(noted, s.force_count):
        s.forces[k].time = run.work.sampled  # Two samples may have one time.
    run.work.fault, run.work.pause = s.fault, max(s.impact_count, s.force_count) >= s.model.log_room
    return 0
