"""The time loop that all methods share: step control, events and output.

Output times never enter the choice of steps. A step that passes one is interpolated.
"""

import math

from polhode.runtime.core.changes import ASK_TRIGGERS, NO_VALUE, START_AFRESH, TICK, UPDATE
from polhode.runtime.core.dynamics import EPSILON, accelerate, largest_gap, project, rounding
from polhode.runtime.core.events import hold_modes, interpolate
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate, flush_subnormals
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import (
    ARRIVED,
    BEGIN,
    DONE,
    FAILED,
    FIRING,
    FOR_CONDITIONS,
    GIVE_UP,
    IMPACT,
    LEAVING,
    NOTE,
    ON_STEP,
    OUT_OF_ROOM,
    PASSED,
    PREPARE,
    RELEASE,
    SAMPLED,
    SHORTEN,
    START,
    STEP,
    STEPPED,
    STRIKE,
    WATCH,
    Run,
    set_weights,
    tell,
    time_slack,
    top_rate,
)
from polhode.system.header import HOLD, LOCKED, SIGN, TIME

# Requests. Any other is the number of attempts to make before pausing.
RESTART = -1  # Begin afresh from x1.
CHANGE = -2  # Hold the values in `updates`.
FINISHED, PAUSED, STOPPED, SWITCH_METHOD, STUCK, TOO_FAST, CHATTERING, JUMPED, CONTACT_FAULT = range(9)
FASTER = 9  # The ledger is due for an audit.
TOUCHED = 10  # x1 is at a limit, and the run has no contacts yet. Give it them, and restart.
TRIGGERED = 11  # An Event is to act at x1.
NO_SAMPLE = 12  # The function of the clock `last_switch` gave NaN.
FULL = 13  # The contacts need more room. Give it them, and restart from x1.
_GOING = -1

NEAR_SINGULAR = 100.0  # Times the usual 1/σ².
DIVERGED = 1e60  # A speed that no model means, and whose energy is still finite.
_STRAINED = 1e4  # 1/σ² from which a position counts as nearly singular.
_LARGEST_TURN = 2.0  # In rad a step: whole turns can then be counted, and the exponential map is tame.
_EVENT_RUN = 50  # So many events in as many steps may be chatter.
_CHATTER = 1e-3  # Of a step: they are, if they all fit in this.
_ENDS_ONLY = 3  # The order of the estimates of the methods with no inner stages.
_SAME_EVENT = 1e-6  # Of a step: two events so close are one, or chatter.
_UNHELD_TRAVEL = 1e-6  # Of the model's size. A step with free switches could leap over more unseen.
# A function of time gets a look at least every 2 % of the time so far, or every 10 ms.
_LOOK_SHARE, _LOOK_INTERVAL = 0.02, 0.01

# The factors from one step to the next.
_SAFETY, _MOST_GROWTH, _MOST_SHRINKING = 0.85, 5.0, 0.2
_AFTER_FAILURE = 0.3
_DEEPEST_CUT = 0.1  # Past its guard a held branch may blow up, and says nothing of the motion.
_WORTH_A_FACTORIZATION = (0.95, 1.25)
_RECOVERY = 2**0.25  # After a fixed step was halved, four are taken before it is doubled again.
_DODGE = 0.93  # Moves the stages off a singular position, and hardly shortens the step.

# What counts as a jump at an event, beyond a thousand tolerances. A spline's knots are rounded to less.
_POSITION_JUMP, _VELOCITY_JUMP, _TOLERANCES = 1e-6, 1e-4, 1e3


@compiled
def _count_turns(run: Run, x: Floats) -> float:
    """Bring the angles' whole turns up to date, and give the fastest rate among them."""
    d, found, fastest = run.dynamics, run.work.scratch, 0.0
    evaluate(run.model.turn_plan, x, found[: d.held - d.turns])
    turns = x[d.turns : d.held]
    for i in range(0, len(turns), 2):
        rate = found[i + 1]
        if max(abs(turns[i + 1]), abs(rate)) > fastest:
            fastest = max(abs(turns[i + 1]), abs(rate))
            run.work.fastest_turn = i
        turns[i], turns[i + 1] = found[i], rate
    return fastest


@compiled
def _note_speeds(run: Run) -> float:
    """Remember the highest speeds so far, and give the fastest spin of a rotation now."""
    d, state, lengthwise = run.dynamics, run.state, run.model.lengthwise
    v, spin2 = state.x1[d.v :], 0.0
    speed, spin = state.top_speed, state.top_spin
    for i in range(d.moving):
        speed, spin = max(speed, abs(v[i]) * lengthwise[i]), max(spin, abs(v[i]) * (1 - lengthwise[i]))
    state.top_speed, state.top_spin = speed, spin
    for i in range(d.moving, d.states):
        state.top_states[i - d.moving] = max(state.top_states[i - d.moving], abs(v[i]))
    for i in range(d.plain, d.moving, 3):
        spin2 = max(spin2, v[i] * v[i] + v[i + 1] * v[i + 1] + v[i + 2] * v[i + 2])
    return math.sqrt(spin2)


@compiled
def _release_holds(run: Run, x: Floats) -> None:
    """A slip that has just passed through zero ends there. The contacts then choose the holds anew."""
    d = run.dynamics
    for k in range(len(d.hold_rows)):
        if x[d.holds + HOLD * k + SIGN] * x[d.v + d.hold_rows[k]] < 0:
            x[d.v + d.hold_rows[k]] = 0.0
    for i in range(d.holds, d.records):
        x[i] = 0.0


@compiled
def _settle_after_event(run: Run) -> int:
    """Put the switches in their new modes. A jump in a constraint would take an infinite force."""
    d, state, work, x = run.dynamics, run.state, run.work, run.state.x1
    tolerance = run.model.tolerance
    position_jump, velocity_jump = (
        _POSITION_JUMP + _TOLERANCES * tolerance,
        _VELOCITY_JUMP + _TOLERANCES * tolerance,
    )
    project(d, x)  # The interpolant's own error is no jump.
    set_weights(run)
    before, after = work.driven[0], work.driven[1]
    evaluate(d.driven_plan, x, before)
    hold_modes(run, x)
    evaluate(d.driven_plan, x, after)
    copy(x, work.stage)
    if largest_gap(d, x) > position_jump:
        return JUMPED
    closed = project(d, x)
    for i in range(d.moving):
        moved, change = after[2 * i] - before[2 * i], after[2 * i + 1] - before[2 * i + 1]
        change += x[d.v + i] - work.stage[d.v + i]
        if abs(moved) * d.inverse_unit[i] > position_jump:
            return JUMPED
        if abs(change) * state.velocity_weight[i] * tolerance > velocity_jump:
            return JUMPED
    return _GOING if closed else STUCK


@compiled
def _settle(run: Run) -> int:
    x = run.state.x1
    if not run.state.at_event:  # Modes from elsewhere would look like a crossing.
        hold_modes(run, x)
    hold_modes(run, x)
    copy(x, run.work.stage)
    return _GOING if project(run.dynamics, x) else STUCK


@compiled
def _restart(run: Run, after_event: bool) -> int:
    d, model, state, x = run.dynamics, run.model, run.state, run.state.x1
    _count_turns(run, x)
    _release_holds(run, x)
    if state.engaged:
        enter(model.contacts, run, RELEASE)
    status = _settle_after_event(run) if after_event else _settle(run)
    if status != _GOING:
        return status
    for k in range(model.limit_guards, 0 if model.contacts else model.hold_guards):
        if x[d.modes + k]:
            return TOUCHED
    if state.at_event == IMPACT:
        enter(model.contacts, run, STRIKE)
    if not accelerate(d, x):
        return STUCK
    if not (model.keeps_grid and state.at_event):
        state.origin, state.taken = x[TIME], 0
    elif x[TIME] < state.origin + (state.taken - ON_STEP) * state.fixed_step:
        state.taken -= 1
    state.reached, state.at_event, state.last_h, state.factorized_h = x[TIME], 0, 0.0, 0.0
    _note_speeds(run)
    if model.contacts:
        enter(model.contacts, run, PREPARE)
    if model.gauged & FOR_CONDITIONS:  # The contacts' forces are known only now.
        hold_modes(run, x)
    evaluate(d.power_plan, x, state.power1)
    copy(x, state.x0)
    enter(model.method, run, START)
    return _GOING


@compiled
def _last_wanted(run: Run) -> int:
    return len(run.work.times) - 1 - run.work.spare


@compiled
def _next_stop(run: Run) -> float:
    """The time that no step may pass."""
    alarm, end = run.state.alarm, run.work.times[_last_wanted(run)] if run.work.ends_on_samples else math.inf
    return end if end + time_slack(run, end) < alarm else alarm


@compiled
def _fixed_step(run: Run) -> int:
    """To the next point of the grid, or part of the way if the method asks for that."""
    state, work, t = run.state, run.work, run.state.x0[TIME]
    step, end = state.fixed_step, state.origin + (state.taken + 1) * state.fixed_step
    stop = _next_stop(run)
    is_whole = stop > end - _SAME_EVENT * step
    if stop < end + _SAME_EVENT * step and (stop == state.alarm or abs(stop - end) > time_slack(run, end)):
        end = stop
    rest, outcome = step if abs(end - t - step) < _SAME_EVENT * step else end - t, SHORTEN
    is_fast = False
    while outcome == SHORTEN:
        parts = max(math.ceil(rest / state.next_h - ON_STEP), 1)
        copy(state.x0, state.x1)
        state.h, state.dense = rest / parts, 0
        state.x1[TIME] = end if parts == 1 else t + state.h
        outcome = enter(run.model.method, run, STEP) if state.x1[TIME] > t else STUCK
        is_fast = outcome == DONE and not work.fault and state.h * _count_turns(run, state.x1) > math.pi
        if (outcome == FAILED or is_fast) and 0 < run.model.least_step <= 0.5 * state.h:
            outcome, state.next_h, work.retry = SHORTEN, 0.5 * state.h, 1
        work.rejections += outcome == SHORTEN
    if outcome != DONE or work.fault or max(state.top_speed, state.top_spin) > DIVERGED:
        return CONTACT_FAULT if work.fault else STUCK
    if is_fast:
        return TOO_FAST
    if run.model.least_step and state.x1[TIME] == end:
        state.next_h *= _RECOVERY
    _note_speeds(run)
    state.taken += is_whole and state.x1[TIME] == end
    return _GOING


@compiled
def longest_step(run: Run, t: float) -> float:
    """Nothing announces a change in a function of time, so a model at rest must keep looking."""
    looking = max(_LOOK_SHARE * abs(t), _LOOK_INTERVAL) if run.model.reads_time else math.inf
    return min(run.state.max_step, looking, _next_stop(run) - t)


@compiled
def _adaptive_step(run: Run) -> int:
    """One accepted step, after as many rejections as it takes."""
    d, model, state, work = run.dynamics, run.model, run.state, run.work
    x0, x1, t = state.x0, state.x1, state.x0[TIME]
    dodges, before_dodging, calm, longest = 0, 0.0, state.calm_strain, longest_step(run, t)
    stop, planned = _next_stop(run), state.next_h
    while True:
        x1[TIME] = t + min(state.next_h, longest)
        x1[TIME] = stop if x1[TIME] + time_slack(run, x1[TIME]) >= stop else x1[TIME]
        state.h = h = x1[TIME] - t
        state.dense, d.least_strain, d.most_strain = 0, calm, 0.0
        if not x1[TIME] > t or (work.retry and h < 4 * EPSILON * max(abs(t), 1e-20)):
            return STUCK
        solved = enter(model.method, run, STEP) == DONE
        if work.fault:
            return CONTACT_FAULT
        turn = h * _count_turns(run, x1) if solved else 0.0
        if max(state.top_speed, state.top_spin) > DIVERGED:
            return STUCK
        # Near a singular position, rounding grows as 1/σ³. Shorter steps would only come closer to it, so
        # try to straddle it by chance, and otherwise make allowance for the noise.
        d.most_strain *= model.project_stages  # Only a loop has such positions.
        noise = 0.1 * EPSILON * d.most_strain**1.5 / model.tolerance if d.most_strain > _STRAINED else 0.0
        dodging = noise > 1 and d.most_strain > max(10 * _STRAINED, 30 * d.least_strain) * 1.6**dodges
        factor = _AFTER_FAILURE
        if solved:
            factor = min(max(_SAFETY * work.error ** (-1 / model.order), _MOST_SHRINKING), _MOST_GROWTH)
        if solved and not dodging and work.error <= 1 + noise and turn < 1.25 * _LARGEST_TURN:
            factor = 1.0 if (factor > 1 and work.retry) or (factor < 1 and noise > 0.1) else factor
            factor = min(factor, _LARGEST_TURN / max(turn, h * _note_speeds(run)))
            keeps = model.holds_step and _WORTH_A_FACTORIZATION[0] < factor < _WORTH_A_FACTORIZATION[1]
            state.next_h = max(h if keeps else h * factor, min(before_dodging, 2 * h))
            if (
                x1[TIME] == stop and factor > 1
            ):  # A step that was cut short says nothing against a longer one.
                state.next_h = max(state.next_h, planned)
            state.calm_strain = d.most_strain
            state.taken += 1
            return _GOING
        if dodging:
            before_dodging, dodges, state.next_h = max(before_dodging, h), dodges + 1, _DODGE * h
        else:
            state.next_h = h * max(min(factor, _SAFETY, _LARGEST_TURN / turn), _DEEPEST_CUT)
        work.rejections += 1
        if not solved and work.retry and x0[LOCKED] and h * top_rate(run) < _UNHELD_TRAVEL:
            x0[LOCKED], work.unheld = 0.0, 1  # A held branch may have left its domain.
        work.retry = 1
        copy(x0, x1)


@compiled
def _step(run: Run) -> int:
    state = run.state
    if state.engaged:
        enter(run.model.contacts, run, BEGIN)
    copy(state.x1, state.x0)
    copy(state.power1, state.power0)
    run.work.retry = run.work.unheld = 0
    tell(run, LEAVING)
    status = _fixed_step(run) if state.fixed_step else _adaptive_step(run)
    if status != _GOING:
        copy(state.x0, state.x1)
    return status


@compiled
def _find_event(run: Run) -> None:
    model, state, h = run.model, run.state, run.state.h
    enter(model.scan, run, 0)
    if state.at_event and not state.fixed_step:
        state.next_h = min(state.next_h, h)
        # A method that looks only at a step's ends must not span the next two events, between which a bump lies.
        since = state.reached - state.x0[TIME]
        if model.order <= _ENDS_ONLY and state.events_in_a_row and since > _SAME_EVENT * h:
            state.next_h = min(state.next_h, 0.5 * since)
    elif not (state.at_event or state.x1[LOCKED]):
        hold_modes(run, state.x1)
    if model.contacts and model.limit_guards < state.at_event <= model.hold_guards:
        state.at_event = IMPACT


@compiled
def _weigh_method(run: Run) -> None:
    state, looks_stiff = run.state, run.work.looks_stiff
    state.usual_strain = min(state.usual_strain, max(state.calm_strain, 10.0))
    if state.detour and (state.calm_strain > NEAR_SINGULAR * state.usual_strain) == (state.detour < 0):
        state.suspicion = state.patience
    elif state.may_switch > 0:
        state.suspicion = state.suspicion + 1 if looks_stiff else max(state.suspicion - 1, 0)
        state.explicit_h = state.h if looks_stiff else state.explicit_h
    elif state.may_switch < 0:  # An implicit step costs about twice as much.
        state.suspicion = state.suspicion + 1 if state.h < 2 * state.explicit_h else 0


@compiled
def _after_step(run: Run) -> int:
    model, state, work = run.model, run.state, run.work
    work.steps, state.reached, state.last_h = work.steps + 1, state.x1[TIME], state.h
    if (
        model.keeps_grid and model.gauged & FOR_CONDITIONS
    ):  # A time step's forces are known once it is watched.
        enter(model.contacts, run, WATCH)
        impact, until = state.at_event, state.reached
        _find_event(run)
        state.at_event = impact if impact and state.reached == until else state.at_event
    else:
        if model.scan:
            _find_event(run)
        if model.contacts:
            enter(model.contacts, run, WATCH)
    if work.fault == OUT_OF_ROOM:  # The step may have passed an impact.
        copy(state.x0, state.x1)
        state.reached, state.at_event = state.x0[TIME], 0
        return FULL
    tell(run, STEPPED)
    if state.events_in_a_row >= _EVENT_RUN and state.h < _CHATTER * state.event_h:
        return CHATTERING
    if not state.at_event:
        state.events_in_a_row = 0
    _weigh_method(run)
    return FASTER if top_rate(run) > work.audit_above else _GOING


@compiled
def _pass_event(run: Run) -> int:
    state, switch = run.state, run.state.at_event - 1
    of_a_law = 0 <= switch < run.model.limit_guards  # The contacts see to their own chatter.
    interpolate(run, state.reached)
    tell(run, ARRIVED)
    copy(run.work.probe, state.x1)
    status = _restart(run, of_a_law)
    tell(run, PASSED)
    run.work.events += status != TOUCHED
    if not of_a_law:
        return status
    run.work.last_switch = switch
    if state.events_in_a_row == 0:
        state.first_event, state.event_h = state.reached, state.h
    state.events_in_a_row += 1
    if state.events_in_a_row >= _EVENT_RUN:
        if state.reached - state.first_event < _CHATTER * state.event_h:
            state.x1[LOCKED] = 0.0  # If it is only noise around a kink, a free step passes it at full length.
        else:
            state.events_in_a_row = 0
    return status


@compiled
def _change(run: Run, request: int) -> int:
    outcome = enter(run.model.change, run, request)
    return _restart(run, False) if outcome == START_AFRESH else NO_SAMPLE if outcome == NO_VALUE else _GOING


@compiled
def _sample(run: Run, t: float) -> None:
    d, state, work, x = run.dynamics, run.state, run.work, run.work.probe
    on_step = abs(t - state.x1[TIME]) <= time_slack(run, t)
    interpolate(run, state.x1[TIME] if on_step else t)
    if not on_step and d.rows > d.states and largest_gap(d, x) > 1e3 * rounding(d, x):
        project(d, x)
    x[TIME], x[LOCKED] = t, 0.0
    evaluate(run.model.record_plan, x, work.scratch[: d.ledger - d.records])
    copy(work.scratch, x[d.records : d.ledger])
    copy(x, work.samples[work.sampled])
    tell(run, SAMPLED)
    work.lacks_notes = work.defers_notes
    if run.model.contacts and not work.defers_notes:
        enter(run.model.contacts, run, NOTE)
    work.sampled += 1


@compiled
def _advance(run: Run, request: int) -> int:
    model, state, work = run.model, run.state, run.work
    if request < 0:
        if request == RESTART:
            state.at_event, state.stride, state.alarm = (
                0,
                math.inf,
                state.x1[TIME] if model.tick else math.inf,
            )
        status = _restart(run, False) if request == RESTART else _change(run, UPDATE)
        return FINISHED if status == _GOING else status
    status, last = _GOING, _last_wanted(run)
    while status == _GOING and work.fault != OUT_OF_ROOM:
        if state.handover and not (
            state.last_h or state.at_event
        ):  # No sample or condition has its forces yet.
            return SWITCH_METHOD
        # At a clock's instant, a sample shows the new value, unless that belongs to the next step's end.
        slack = time_slack(run, state.reached)
        is_due = state.alarm <= state.reached + slack
        until = state.reached - slack - 1e-300 if is_due and not model.ramped else state.reached + slack
        while work.sampled <= last and work.times[work.sampled] <= until:
            if work.pause:
                return PAUSED
            _sample(run, work.times[work.sampled])
        if work.sampled > last:
            return FINISHED
        if work.fault:
            status = CONTACT_FAULT
        elif work.pause:
            return PAUSED
        elif state.at_event:
            status = _pass_event(run)
        elif is_due:
            status = _change(run, TICK)
        elif len(model.triggers) and enter(model.change, run, ASK_TRIGGERS):
            tell(run, FIRING)
            return TRIGGERED
        elif model.stop_switch >= 0 and state.x1[run.dynamics.modes + model.stop_switch]:
            status = STOPPED
        elif state.suspicion >= state.patience or state.handover:
            return SWITCH_METHOD
        elif request <= 0:
            return PAUSED
        else:
            request, state.changed = request - 1, 0
            status = _step(run)
            if status == _GOING:
                status = _after_step(run)
            elif status == STUCK and state.engaged:
                enter(model.contacts, run, GIVE_UP)
                status = _GOING
    if work.fault == OUT_OF_ROOM:
        return FULL
    if status in (FASTER, TOUCHED):
        return status
    if (
        status == STUCK
        and work.times[last] - state.reached <= 1e-12 * abs(state.reached)
        and work.sampled == last
    ):
        status = FINISHED  # A function that is defined only up to the end time is no fault.
    if status == FINISHED or work.sampled == 0 or work.samples[work.sampled - 1, TIME] < state.x1[TIME]:
        _sample(run, state.x1[TIME])
    if status == FINISHED:
        work.samples[last, TIME] = work.times[last]
    return status


@Entry
def advance(run: Run, request: int) -> int:
    """Step until all of `times` are sampled. After a stop or a failure, sample where the run ended."""
    before = flush_subnormals(True)
    status = _advance(run, request)
    flush_subnormals(before)
    return status
