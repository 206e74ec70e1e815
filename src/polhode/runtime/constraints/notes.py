"""The contact forces of a sample that lies in a time step."""

from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point
from polhode.runtime.constraints.brakes import level_brakes, note_brakes
from polhode.runtime.constraints.pace import FIRST_STEP
from polhode.runtime.constraints.points import (
    find_points,
    match,
    softness_of,
    write,
)
from polhode.runtime.constraints.ports import load_jacobians, load_ports
from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.constraints.shares import may_share, peel
from polhode.runtime.core.dynamics import SHIFT, factorize_mass
from polhode.runtime.core.jit import compiled, copy, enter, inlined, restore_words, save_words
from polhode.runtime.core.lie import retract
from polhode.runtime.core.run import (
    DONE,
    LEAPFROG,
    STEP,
    time_slack,
)
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, across, dot, filled, in_disc, norm
from polhode.system.header import TIME

_POINT_WORDS = Point.dtype.itemsize // 8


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


@inlined
def _force_at(p: Point, share: float) -> Vector:
    """At this share of the last step."""
    force = p.force + p.trend * (share - 0.5)
    return force if dot(force, p.normal) > 0 else p.force


@compiled
def _share_out(run: ContactRun, share: float) -> int:
    """Put the known points whose forces may be open among those found, with their shares. Gives their number.

    Each has its place among the known ones as its `match`. Those that sleep have their shares already.
    """
    d, s, state, x, count = run.dynamics, run.scene, run.scene.state, run.scene.kept_probe, 0
    for k in range(state.point_count):
        count += s.rules[state.points[k].rule].kind == RIGID and not state.points[k].rest
    if count < 2:
        return 0
    copy(state.x1, x)
    if state.age:  # Back to where they were found.
        for i in range(d.moving):
            d.r[i] = -state.age * x[d.v + i]
        retract(d.plain, d.moving, state.x1, d.r, x)
        x[TIME] -= state.age
    load_ports(s, x)
    load_jacobians(s, x)
    count = 0
    for k in range(state.point_count):
        p, q = state.points[k], s.points[count]
        if not p.rest and may_share(s, p):
            copy_rows(p, q, 1)
            q.force, q.match, q.closed, count = _force_at(p, share), k, 1, count + 1
    s.solving, s.solving_count = s.points, count
    if not peel(s):
        return 0
    if s.model.minimal or s.model.mechanism_count:
        factorize_mass(d, x, SHIFT)
    s.matrix = d.mass
    enter(s.model.shares, s, 0)
    return count


@compiled
def _note(run: ContactRun) -> None:
    s, state, t = run.scene, run.scene.state, run.work.probe[TIME]
    share = (t - state.x0[TIME]) / (state.x1[TIME] - state.x0[TIME]) if state.last_h else 1.0
    shared, i = _share_out(run, share), 0
    for k in range(state.point_count):
        is_shared = i < shared and s.points[i].match == k
        p, i = s.points[i] if is_shared else state.points[k], i + is_shared
        rule, note = s.rules[p.rule], s.forces[s.force_count]
        if p.force_n > 0 and rule.kind != COMPLIANT:
            force = p.force if is_shared else _force_at(p, share)
            if rule.kind == DRY:  # Its trend may overshoot its limit.
                most = max(dot(force, p.normal), 0.0) if rule.limit else rule.stiffness
                force = in_disc(across(force, p.normal), most)
            write(note, t, p, force, p.moment, 0.0)
            note.position = p.position + p.travel * (share - (0.5 if state.age else 1.0))
            s.force_count += 1
    note_brakes(s, t, share)
    if s.model.has_compliant:
        _note_compliant(run)


@compiled
def forget(run: ContactRun) -> None:
    s, first = run.scene, 0
    while first < s.force_count and s.forces[first].time == 0:
        first += 1
    s.impact_count, s.force_count = 0, s.force_count - first
    copy_rows(s.forces[first], s.forces, s.force_count)
    for k in range(s.force_count):
        s.forces[k].time = 0.0


@compiled
def set_aside(run: ContactRun) -> int:
    """The state and the probe, before a step from x1 that is not kept. Gives the number of words."""
    s, state = run.scene, run.scene.state
    words = s.kept.shape[1] - (s.room - state.point_count) * _POINT_WORDS
    save_words(state, s.kept[0, :words])
    copy(run.work.probe, s.kept_probe[: len(run.work.probe)])
    copy(state.x1, state.x0)
    return words


@compiled
def steps_on_trial(run: ContactRun) -> bool:
    state, run.work.retry = run.scene.state, 0
    state.x1[TIME] += min(state.coarse_h * (1.0 if state.stepping == LEAPFROG else FIRST_STEP), 1.0)
    state.h = state.x1[TIME] - state.x0[TIME]
    return state.h > 0 and enter(run.model.method, run, STEP) == DONE


@compiled
def try_step(run: ContactRun) -> None:
    s, state = run.scene, run.scene.state
    budget, next_h = state.budget, state.next_h
    if steps_on_trial(run):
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
    t0, evaluations, factorizations, fault = state.x0[TIME], work.evaluations, work.factorizations, s.fault
    words = set_aside(run)
    try_step(run)
    for k in range(state.point_count):
        state.points[k].trend = filled(0.0)
    level_brakes(s)
    state.x0[TIME], work.evaluations, work.factorizations, s.fault = t0, evaluations, factorizations, fault
    copy(s.kept_probe[: len(work.probe)], work.probe)
    _note(run)
    restore_words(state, s.kept[0, :words])


@compiled
def is_stale(run: ContactRun) -> bool:
    state = run.state
    at_the_end = run.work.probe[TIME] >= state.x1[TIME] - time_slack(run.base, state.x1[TIME])
    return state.changed != 0 and at_the_end and not state.at_event


@compiled
def note_stepping(run: ContactRun) -> None:
    if is_stale(run):
        _note_ahead(run)
    else:
        _note(run)
