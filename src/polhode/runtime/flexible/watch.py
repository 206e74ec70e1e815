"""What the driver asks of the contacts in a model with flexible bodies.

Under a smooth method the rigid shapes' own watch locates their impacts, and this one looks out for the surfaces.
Once anything lasts, or a surface comes near, the implicit step takes all the contacts.
"""

import math

from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID
from polhode.runtime.constraints.notes import forget
from polhode.runtime.constraints.points import blame, softness_of, write
from polhode.runtime.core.events import hold_modes, interpolate
from polhode.runtime.core.jit import Entry, compiled, copy, enter
from polhode.runtime.core.run import (
    DONE,
    FOR_CONDITIONS,
    FORGET,
    IMPACT,
    LEAPFROG,
    NOTE,
    OUT_OF_ROOM,
    PREPARE,
    SMOOTH,
    TRY,
    WATCH,
)
from polhode.runtime.core.run import STEP as TAKE_A_STEP
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import across, dot, norm
from polhode.runtime.flexible.columns import add_point, rate
from polhode.runtime.flexible.folds import SLIPPED, is_gone, within_fold
from polhode.runtime.flexible.judge import pay
from polhode.runtime.flexible.leak import settle_books
from polhode.runtime.flexible.skins import FIND, PAIR, PLACE
from polhode.runtime.flexible.workspace import (
    BOOKS,
    CALM,
    CREDIT,
    HOOKED,
    LAST_CHANGE,
    LAST_POWER,
    LAST_STEP,
    MEMORY,
    PEAK,
    STEP,
    TRAVEL,
    WAIT,
    FlexibleRun,
)
from polhode.system.header import GRAVITY, HEADER, TIME

_NEAR = 10.0  # In slops: a surface so near is left to time stepping.
_CLEAR, _PATIENCE = 4.0, 20  # So many times farther for so many steps, and a smooth method takes over again.
_LONGEST_STRIDE = 0.25  # Of a smooth step: a swing out and back then shows in the velocities.
_CLOSE = 0.01  # Of a smooth step: so near to its ends, the interpolant is about as good as they are.
_FIRST, _LONGEST = 0.01, 0.2  # Steps, in the time to travel the model's size or to fall by it.
_GROWTH, _GROWTH_IN_A_LANDING = (
    1.6,
    1.14,
)  # The second keeps the share that a step carries on within the cushion.
_RECOVERY = 1.14  # Of a fixed step that was divided.
_SQUASHED = 0.25  # An overlap of this part of the smaller shape means that nothing can give way.


@compiled
def _may_touch(run: FlexibleRun, t: float, stride: float) -> bool:
    """Whether a surface may come near anything within a stride of the last smooth step."""
    w, g, v = run.implicit, run.implicit.geometry, run.work.probe[run.dynamics.v :]
    interpolate(run.base.base, t + stride)
    for i in range(w.moving):
        g.other_step[i] = stride * v[i]
    interpolate(run.base.base, t)
    for i in range(w.moving):
        g.step[i] = stride * v[i]
    copy(run.work.probe, g.x)
    for k in range(g.port_count + g.facet_count):
        g.ways[k].swerve = 0.0
    g.allowance, g.is_unsure = 2 * _NEAR * g.slop, 1
    enter(w.survey, g, PLACE)
    enter(w.survey, g, PAIR)
    g.is_unsure = 0
    if not g.near_count:
        return False
    enter(w.survey, g, FIND)
    for k in range(g.found_count):
        q, g.column_count = g.found[k], 0
        if q.b >= g.port_count:
            add_point(g, q.a, q.b, q.lever_a, q.lever_b, q.normal, False)
            first, last = rate(g, 0, g.column_count, g.step), rate(g, 0, g.column_count, g.other_step)
            # A curved surface bends towards what slides past it.
            closing = max(-dot(first, q.normal), 0.0) + norm(last - first) + dot(first, first) / q.span
            if q.gap - closing < _NEAR * g.slop:
                return True
    return g.overflow != 0


@compiled
def _look_out(run: FlexibleRun) -> None:
    """End the smooth step before the first stride in which a surface comes near."""
    state, g = run.scene.state, run.implicit.geometry
    t, stride = state.x0[TIME], _LONGEST_STRIDE * state.h
    shortest = _NEAR * g.slop / max(state.top_speed, state.top_spin * run.model.length, 1e-150)
    shortest = state.h if state.fixed_step else max(shortest, 1e-14 * abs(t))
    stride = max(stride, shortest)
    while t < state.reached:
        stride = min(stride, state.reached - t)
        if not _may_touch(run, t, stride):
            t, stride = state.reached if stride == state.reached - t else t + stride, 2 * stride
            stride = min(stride, max(_LONGEST_STRIDE * state.h, shortest))
        elif stride > shortest and not g.overflow:
            stride *= 0.5
        else:
            state.reached, state.at_event, state.wanted, state.handover = t, IMPACT, LEAPFROG, 1


@compiled
def _come_closer(run: FlexibleRun) -> None:
    """A long step's interpolant strains a stiff mesh. So the step is taken again, to just before the impact."""
    state, t0 = run.scene.state, run.state.x0[TIME]
    if min(state.reached - t0, state.x1[TIME] - state.reached) > max(_CLOSE * state.h, run.implicit.quickest):
        state.next_h, state.reached, state.handover = (1 - 0.5 * _CLOSE) * (state.reached - t0), t0, 0


@compiled
def _note_travel(run: FlexibleRun) -> None:
    memory, x = run.state.stages[MEMORY], run.state.x1
    for i in range(run.dynamics.plain):
        moved = abs(x[HEADER + i] - run.implicit.as_built[i]) * run.model.lengthwise[i]
        memory[TRAVEL] = min(max(memory[TRAVEL], moved), run.model.length)


@compiled
def _prepare(run: FlexibleRun) -> None:
    model, state, x, length = run.scene.model, run.scene.state, run.state.x1, run.model.length
    state.pull = math.sqrt(x[GRAVITY] ** 2 + x[GRAVITY + 1] ** 2 + x[GRAVITY + 2] ** 2)
    natural = min(length / state.top_speed, math.sqrt(length / state.pull), 1.0)
    state.coarse_h = min(model.given_step or _FIRST * natural, model.longest)
    state.max_step, state.landing, state.handover = min(model.longest, _LONGEST * natural), 0, 0
    for i in range(run.dynamics.states):
        state.stages[LAST_STEP, i] = state.stages[LAST_CHANGE, i] = 0.0
    state.stages[MEMORY, TRAVEL] = state.stages[MEMORY, CALM] = state.stages[MEMORY, HOOKED] = 0.0
    state.stages[BOOKS, CREDIT] = state.stages[BOOKS, PEAK] = state.stages[BOOKS, WAIT] = 0.0
    _note_travel(run)


@compiled
def _adopt(run: FlexibleRun) -> None:
    g, state = run.implicit.geometry, run.scene.state
    copy_rows(g.found, state.points, g.found_count)
    state.point_count = g.found_count


@compiled
def _watch_folds(run: FlexibleRun) -> bool:
    """Whether one may be slipping away. The state still has the points of the step before."""
    s, state, g, is_slipping = run.scene, run.scene.state, run.implicit.geometry, False
    for k in range(state.point_count):
        p = state.points[k]
        for side in range(2):
            within = within_fold(g, p, side == 0)
            if within > 0 and p.force_n > 0:
                state.stages[MEMORY, HOOKED] = 1.0
            is_outside = within < 0 and state.stages[MEMORY, HOOKED] > 0
            is_slipping |= is_outside
            if is_outside and is_gone(g, p):
                s.fault, s.culprit[0].key, s.culprit[0].b = SLIPPED, p.key, p.b
                s.culprit[0].row = side  # Which of a and b has the fold.
    return is_slipping


@compiled
def _after_stepping(run: FlexibleRun) -> None:
    d, s, state, g = run.dynamics, run.scene, run.scene.state, run.implicit.geometry
    stages, is_clear = state.stages, not _watch_folds(run)
    for i in range(d.states):
        stages[LAST_STEP, i], stages[LAST_CHANGE, i] = stages[STEP, i], state.x1[d.v + i] - state.x0[d.v + i]
    copy(state.power1, stages[LAST_POWER, : len(state.power1)])
    _adopt(run)
    settle_books(run)
    _note_travel(run)
    for k in range(state.point_count):
        p = state.points[k]
        is_clear &= p.gap > _CLEAR * _NEAR * g.slop and not p.force_n
        if p.gap < 0 and g.rules[p.rule].kind == RIGID:
            s.deepest = max(s.deepest, -p.gap)
            if -p.gap > _SQUASHED * p.span:
                blame(s, p)
    s.impact_count += s.landings if state.reached >= state.x0[TIME] + 0.5 * state.h else 0
    s.coarse_steps, state.landing = s.coarse_steps + 1, run.implicit.landing
    if state.fixed_step:
        state.next_h = min(_RECOVERY * state.next_h, state.coarse_h)
        return
    state.next_h = min(state.next_h, state.h * (_GROWTH_IN_A_LANDING if state.landing else _GROWTH))
    stages[MEMORY, CALM] = stages[MEMORY, CALM] + 1 if not pay(run) and is_clear else 0.0
    if stages[MEMORY, CALM] >= _PATIENCE and not s.model.stays:
        state.wanted, state.handover = SMOOTH, 1


@compiled
def _note(run: FlexibleRun) -> None:
    s, state, t = run.scene, run.scene.state, run.work.probe[TIME]
    share = (t - state.x0[TIME]) / (state.x1[TIME] - state.x0[TIME]) if state.last_h else 1.0
    for k in range(state.point_count):
        p, note = state.points[k], s.forces[s.force_count]
        rule = s.rules[p.rule]
        force, stored = across(p.force, p.normal) if rule.kind == DRY else p.force, 0.0
        if rule.kind == COMPLIANT:
            depth = -p.early_n - share * (p.gap - p.early_n)
            stored = softness_of(rule, p, depth) * rule.stiffness * depth * depth / (1 + rule.exponent)
        if p.force_n > 0 or stored:
            write(note, t, p, force, p.moment, stored)
            note.position, note.time = p.position + p.travel * (share - 1), run.work.sampled
            if p.b >= run.implicit.geometry.port_count:
                note.axis = p.start_velocity + (p.velocity - p.start_velocity) * share
            s.force_count += 1


@compiled
def _try_step(run: FlexibleRun) -> None:
    """For the forces at a start."""
    state = run.scene.state
    next_h, run.work.retry = state.next_h, 0
    state.x1[TIME] += state.coarse_h
    state.h = state.x1[TIME] - state.x0[TIME]
    if state.h > 0 and enter(run.model.method, run, TAKE_A_STEP) == DONE:
        _adopt(run)
        for k in range(state.point_count):
            p = state.points[k]
            p.position, p.gap, p.trend, p.loss = p.position - p.travel, p.early_n, p.trend * 0.0, 0.0
            p.velocity = p.start_velocity
    copy(state.x0, state.x1)
    state.next_h = next_h
    if run.model.gauged & FOR_CONDITIONS:
        hold_modes(run.base.base, state.x1)
        copy(state.x1, state.x0)


@compiled
def _while_smooth(run: FlexibleRun, request: int) -> None:
    state, g = run.scene.state, run.implicit.geometry
    is_asked = state.handover and state.wanted == LEAPFROG
    enter(run.implicit.smooth_watch, run, request)
    if request == WATCH and g.facet_count:
        _look_out(run)
    if request == WATCH and state.at_event == IMPACT and not state.fixed_step:
        _come_closer(run)
    elif request == PREPARE and (is_asked or (g.facet_count and _may_touch(run, state.x1[TIME], 0.0))):
        state.wanted, state.handover = LEAPFROG, 1


@Entry
def watch(run: FlexibleRun, request: int) -> int:
    s = run.scene
    if not s.state.stepping:
        _while_smooth(run, request)
    elif request == WATCH:
        _after_stepping(run)
    elif request == PREPARE:
        _prepare(run)
    elif request == NOTE:
        _note(run)
    elif request == FORGET:
        forget(run.base)
    elif request == TRY:
        _try_step(run)
    s.fault = s.fault or OUT_OF_ROOM * run.implicit.geometry.overflow
    run.work.fault, run.work.pause = s.fault, max(s.impact_count, s.force_count) >= s.model.log_room
    return 0
