"""What the driver asks of the contacts: when to strike, which method to be in, and what to keep."""

import math

from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID
from polhode.runtime.constraints.handover import LOAD, SPELL, count_calm, want
from polhode.runtime.constraints.holds import choose_holds, hold_of, note_holds, set_slacks
from polhode.runtime.constraints.notes import forget, note_stepping, try_step
from polhode.runtime.constraints.pace import limit_steps
from polhode.runtime.constraints.points import (
    CLOSED,
    LEAP,
    adopt,
    blame,
    bounce_speed,
    refresh,
    slow,
)
from polhode.runtime.constraints.ports import load_jacobians, load_ports, note_pulls
from polhode.runtime.constraints.scene import ContactRun, Scene
from polhode.runtime.core.dynamics import accelerate
from polhode.runtime.core.events import hold_modes
from polhode.runtime.core.jit import Entry, compiled, copy, enter
from polhode.runtime.core.run import (
    FOR_CONDITIONS,
    FORGET,
    IMPACT,
    LEAPFROG,
    NOTE,
    PREPARE,
    STRIKE,
    TWO_HALVES,
    WATCH,
)
from polhode.runtime.core.vector import dot
from polhode.system.header import TIME

_SQUASHED = 0.25  # An overlap of this part of the smaller shape means that nothing can give way.

# The budget, in about the cost of one step.
MOST_BUDGET = 2000.0
_IMPACT_COST, _HOLD_COST = 2.0, 0.25
# The patience after four defeats in a row; and the most by which earnings are divided, which leaves enough to find
# that the motion has calmed.
_HOPEFUL, _MOST_THRIFT = 64.0, 5.0
_FREE_STEPS, _FREE_STEPS_IN_A_CROWD = 3, 50  # With no load, after which a smooth method is worth its start.


@compiled
def _load(run: ContactRun) -> None:
    """All that belongs to x1, whose accelerations are those without contact."""
    s, x = run.scene, run.state.x1
    load_ports(s, x)
    load_jacobians(s, x)
    note_pulls(s, x[run.dynamics.a :], 1.0)
    limit_steps(s)
    for k in range(1, s.port_count):
        s.ports[k].swerve = 0.0
    if s.state.coarse:
        refresh(s, LEAP * s.state.coarse_h, s.speed)
    else:
        refresh(s, 1e-15 * abs(x[TIME]), 0.0)


@compiled
def _note_overlap(s: Scene) -> None:
    for k in range(0 if s.state.is_asleep else s.state.point_count):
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
    state.spell = SPELL if state.budget < 0 and not state.spell else state.spell
    begins = (lasting or state.spell > 0) and not (state.just_left or state.at_event)
    want(s, state.stepping > 0 or begins)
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
    state, unseen, loaded = s.state, False, s.state.is_asleep > 0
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
def _allowance(s: Scene) -> float:
    """Where a mesh's facets keep defeating the smooth method, a spell earns less.

    It would all go on a few instants between spells, which leaves the motion as coarse as it was.
    """
    if not (s.meshes and s.state.spell) or s.model.crowded:
        return s.model.allowance
    return s.model.allowance / min(max(s.state.course[0].patience / _HOPEFUL, 1.0), _MOST_THRIFT)


@compiled
def _watch(run: ContactRun) -> None:
    s, model, state = run.scene, run.scene.model, run.scene.state
    t0, speed, s.impact_time = state.x0[TIME], s.speed, math.inf
    is_open = s.moving_parts > 0 or not model.guarded or state.course[0].is_on != 0
    if _after_stepping(s) if state.stepping else is_open and not state.course[0].is_clear:
        enter(model.scan, run, 0)
    elif state.coarse and model.has_bounces and _will_bounce(s):
        s.impact_time = state.x1[TIME]
    if s.impact_time < state.reached or (s.impact_time == state.reached and not state.at_event):
        state.reached, state.at_event = s.impact_time, IMPACT
        if not state.fixed_step:
            state.next_h = min(state.next_h, max(4 * (s.impact_time - t0), 0.2 * state.h))
    if state.stepping:
        s.speed = speed
        if state.stepping == LEAPFROG and state.reached >= t0 + 0.5 * state.h and not s.fault:
            s.impact_count += s.landings
        if state.coarse or not (state.at_event or s.to_locate):
            _note_overlap(s)
    earned = _allowance(s) * (state.reached - t0) / state.coarse_h
    state.budget = min(max(state.budget, -1.0) + earned, MOST_BUDGET)
    state.spell = state.spell - 1 if state.spell else SPELL * (state.budget < 0 and state.stepping > 0)
    if state.stepping:
        limit_steps(s)
        count_calm(s)
        patience = _FREE_STEPS_IN_A_CROWD if model.crowded else _FREE_STEPS
        want(s, model.stays > 0 or state.spell > 0 or state.free_steps < patience)
    elif is_open:
        limit_steps(s)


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
    elif request == LOAD:
        _load(run)
    elif request == STRIKE:
        _strike(run)
    elif request == NOTE and s.state.stepping:
        note_stepping(run)
    elif request == NOTE:
        note_holds(run)
    elif request == FORGET:
        forget(run)
    else:
        try_step(run)
        if run.model.gauged & FOR_CONDITIONS:
            hold_modes(run.base, run.state.x1)
            copy(run.state.x1, run.state.x0)
    for k in range(noted, s.force_count):
        s.forces[k].time = run.work.sampled  # Two samples may have one time.
    run.work.fault, run.work.pause = s.fault, max(s.impact_count, s.force_count) >= s.model.log_room
    return 0
