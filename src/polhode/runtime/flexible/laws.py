"""The points of an implicit step: what each keeps from search to search, its cones, and what it has done.

A point's `force` and `moment` are its means over the step, and `early_t` and `early_couple` the share of its last
step's impulses that the method carries on. That share is taken off again, so the cone holds for the whole impulse
of the step, and a blow has no echo. `early_n` is its gap at the step's start, and `travel` how far it has
gone since. `trend` and `loss` add up over a landing.
"""

import math

from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point, Rule
from polhode.runtime.constraints.points import softness_of, write
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, across, dot, filled, norm
from polhode.runtime.flexible.columns import add_point, add_wrench, rate, spread
from polhode.runtime.flexible.skins import FIND
from polhode.runtime.flexible.thin import has_passed
from polhode.runtime.flexible.workspace import (
    CUSHION,
    ON_A_ROW,
    ON_A_SHAPE,
    STEP,
    FlexibleRun,
    Implicit,
    SparseCone,
)

_SAME_NORMAL = 0.7  # The cosine below which two points are not the same.
# A cone is as firm as so many times its mass; or so that it gives by this share of the typical speed under its load.
_FIRM, _GIVE = 300.0, 1e-3
_STIFFEST = 1e-3  # Of its response in all directions: the least that counts for any one.
_RECOVERY, _GENTLE = (
    0.1,
    0.01,
)  # A step takes back this share of a deep overlap, at this share of the speed at most.
_MISSED = 0.1  # Of a step's travel: so much of an overlap that is found late may be the step's own doing.
_SLOW = 1e-3  # Of the typical speed: a slower approach is no impact.
_SOON = 2.0  # In steps. A point that is to bounce does so before the cushion brakes it.
_LANDED = 0.01  # In slops: a step that closes a gap by less has no landing in it.


@compiled
def _match(w: Implicit) -> None:
    """Each point found with the nearest former one of its pair, as seen from whichever side carries it along."""
    g, first = w.geometry, 0
    for k in range(w.former_count):
        w.former[k].heir, w.former[k].distance = -1, math.inf
    for k in range(g.found_count):
        q = g.found[k]
        while first < w.former_count and w.former[first].key < q.key:
            first += 1
        i, best, least, q.match = first, -1, q.span, -1
        while i < w.former_count and w.former[i].key == q.key:
            p = w.former[i]
            distance = norm(
                q.lever_b - p.lever_b if q.b >= g.port_count else across(q.lever_b - p.lever_b, q.normal)
            )
            distance = min(distance, norm(across(q.lever_a - p.lever_a, q.normal)))
            if distance < least and dot(p.normal, q.normal) > _SAME_NORMAL:
                best, least = i, distance
            i += 1
        if best >= 0 and least < w.former[best].distance:
            p = w.former[best]
            if p.heir >= 0:
                g.found[p.heir].match = -1
            p.heir, p.distance, q.match = k, least, best


@compiled
def _inherit(q: Point, p: Point) -> None:
    n = q.normal
    q.force = n * dot(p.force, p.normal) + across(across(p.force, p.normal), n)
    q.early_t = n * dot(p.early_t, p.normal) + across(across(p.early_t, p.normal), n)
    q.moment, q.early_couple, q.trend, q.loss = p.moment, p.early_couple, p.trend, p.loss
    q.early_n, q.start_velocity, q.spin = p.early_n, p.start_velocity, p.spin
    q.travel = p.travel + q.position - p.position


@compiled
def recall(run: FlexibleRun) -> None:
    """The known points become the former ones, with what the method would carry on of their impulses."""
    w, state = run.implicit, run.scene.state
    copy_rows(state.points, w.former, state.point_count)
    w.former_count = state.point_count
    for k in range(w.former_count):
        p = w.former[k]
        is_compliant = w.geometry.rules[p.rule].kind == COMPLIANT
        time = -w.tau * w.conserves if is_compliant else w.carry * state.last_h
        p.early_t, p.early_couple = p.force * time, p.moment * time
    for i in range(len(w.echoes)):
        w.echoes[i] = 0.0


@compiled
def _add_cone(w: Implicit, number: int, turns: bool) -> SparseCone:
    g, c = w.geometry, w.cones[w.cone_count]
    q = g.found[number]
    c.first = add_point(g, q.a, q.b, q.lever_a, q.lever_b, q.normal, turns)
    c.end, c.point, c.turns, c.normal, c.scale = (
        g.column_count,
        number,
        turns,
        q.normal,
        g.size if turns else 1.0,
    )
    w.cone_count += 1
    return c


@compiled
def find_points(run: FlexibleRun, is_start: bool) -> None:
    """With the surfaces placed at the step `found_at`. Each point takes over from a former one, and gets its cones."""
    w, v0 = run.implicit, run.state.x0[run.dynamics.v :]
    g = w.geometry
    enter(w.survey, g, FIND)
    _match(w)
    g.column_count = w.cone_count = 0
    for k in range(w.former_count):
        p = w.former[k]
        if p.heir < 0 and dot(p.early_t, p.early_t):
            add_wrench(g, p.a, p.b, p.lever_a, p.lever_b, p.normal, p.early_t, p.early_couple, w.echoes)
    if is_start:
        w.deepest, w.pierced = 0.0, g.pierced
    for k in range(g.found_count):
        q, rule = g.found[k], g.rules[g.found[k].rule]
        q.row, c = w.cone_count, _add_cone(w, k, False)
        if q.match >= 0:
            _inherit(q, w.former[q.match])
        else:
            q.force = q.moment = q.early_t = q.early_couple = q.trend = filled(0.0)
            q.loss = 0.0
        is_new = is_start or q.match < 0
        if is_new:
            q.early_n = q.gap - dot(rate(g, c.first, c.end, w.found_at), q.normal)
            q.start_velocity, q.travel = rate(g, c.first, c.end, v0), filled(0.0)
            w.deepest = max(w.deepest, -q.gap) if is_start and rule.kind == RIGID else w.deepest
            if rule.kind == RIGID:
                q.early_n = min(max(q.early_n, -w.deepest), q.early_n + _MISSED * w.speed * run.state.h)
        if rule.rolling or rule.spinning:
            c = _add_cone(w, k, True)
            q.spin = rate(g, c.first, c.end, v0) if is_new else q.spin


@compiled
def has_tunnelled(w: Implicit) -> bool:
    """Since the search before the last. A beam that slides far along its own bend dips through what is thin."""
    g, first = w.geometry, 0
    for k in range(w.former_count):
        p = w.former[k]
        while first < g.found_count and g.found[first].key < p.key - g.part_count - g.facet_count - 1:
            first += 1
        if p.heir < 0 and has_passed(g, p, first):
            return True
    return g.pierced > w.pierced


@compiled
def keep_points(w: Implicit) -> None:
    """Before another search."""
    copy_rows(w.geometry.found, w.former, w.geometry.found_count)
    w.former_count = w.geometry.found_count


@inlined
def _lively(run: FlexibleRun) -> float:
    return 2 * run.scene.state.pull * run.state.h + _SLOW * run.implicit.speed


@compiled
def _least_gap(w: Implicit, q: Point, travel: float, bend: float) -> float:
    """At the step's end. What the `bend` of a passing surface takes from a gap is no landing.

    `travel` is the step's at the highest speed so far. So what lies at rest is not stirred by its overlap.
    """
    if q.early_n >= 0:
        return 0.0 if w.conserves else CUSHION * max(q.early_n - 2 * max(bend, 0.0), 0.0)
    return q.early_n + min(_RECOVERY * max(-q.early_n - w.geometry.slop, 0.0), _GENTLE * travel)


@compiled
def weigh(w: Implicit, c: SparseCone) -> None:
    """By the mass at the point, or by its load. A firmer one would make the solver feel each high mode's kinks."""
    along = aside = yielding = 0.0
    for k in range(c.first, c.end):
        column = w.geometry.columns[k]
        mass, size, normal = (
            w.masses[column.row],
            dot(column.along, column.along),
            dot(column.along, c.normal) ** 2,
        )
        along, aside = along + normal / mass, aside + max(size - normal, 0.0) / mass
        yielding += size / max(abs(w.matrix.entries[column.row]), mass)
    c.lightness = along + aside or 1.0
    least, loaded = _STIFFEST * c.lightness, norm(c.impulse) * c.scale / (_GIVE * w.speed)
    loaded = min(loaded, _FIRM / (yielding or 1.0))
    c.firm_n, c.firm_t = max(_FIRM / max(along, least), loaded), max(_FIRM / max(aside, least), loaded)


@compiled
def _open_compliant(w: Implicit, c: SparseCone, q: Point, rule: Rule, gap: float) -> float:
    """Its law is made linear at this gap. Gives the normal velocity, from that at which it has no force."""
    factor = q.weight if rule.exponent == 1 else softness_of(rule, q, -gap)
    damping = rule.damping * (min(gap, q.early_n) < 0)
    force = factor * (-rule.stiffness * gap - damping * dot(c.u, c.normal))
    c.firm_n, c.is_given = w.tau * factor * (rule.exponent * rule.stiffness * w.tau + damping), 1
    c.center = filled(0.0)
    return -w.tau * force / c.firm_n if c.firm_n else 0.0


@compiled
def open_cones(run: FlexibleRun) -> None:
    """At the iterate in x1. It adds to `lack` what the method carries on of the last step's impulses."""
    w, h, step, v1 = run.implicit, run.state.h, run.state.stages[STEP], run.state.x1[run.dynamics.v :]
    g, lively = w.geometry, _lively(run)
    for i in range(w.moving):
        w.lack[i] += w.echoes[i]
    for k in range(w.cone_count):
        c = w.cones[k]
        q = g.found[c.point]
        rule, n, echo = g.rules[q.rule], c.normal, q.early_couple if c.turns else q.early_t
        time, is_mean = w.tau if rule.kind == COMPLIANT else h, w.conserves != 0 and rule.kind != COMPLIANT
        spread(g, c.first, c.end, echo, w.lack)
        c.u, c.is_given, c.impulse = rate(g, c.first, c.end, v1), 0, (q.moment if c.turns else q.force) * time
        weigh(w, c)
        if c.turns:
            c.friction, c.spinning, c.u = rule.rolling, rule.spinning, c.u + q.spin if is_mean else c.u
            continue
        c.least, c.most, c.friction, moved = 0.0, math.inf, rule.friction, rate(g, c.first, c.end, step)
        gap, approach = q.gap + dot(moved - rate(g, c.first, c.end, w.found_at), n), -dot(q.start_velocity, n)
        if rule.kind == DRY:
            c.least = c.most = h * rule.stiffness
            c.impulse, c.center, c.is_given, rising = n * c.most + across(c.impulse, n), filled(0.0), 1, 0.0
        elif rule.kind == COMPLIANT:
            rising = _open_compliant(w, c, q, rule, gap)
        elif rule.restitution and not is_mean and approach > lively and q.early_n < _SOON * h * approach:
            rising = dot(c.u, n) - rule.restitution * approach
        elif rule.restitution and is_mean and q.early_n > 0 and dot(q.force, n) > 0:
            rising = (gap - rule.restitution**2 * q.early_n) / w.tau  # To close the gap is a plastic blow.
        else:
            rising = (
                gap - _least_gap(w, q, run.state.top_speed * h, q.early_n + dot(moved, n) - gap)
            ) / w.tau
        c.u = across(c.u + q.start_velocity if is_mean else c.u, n) + n * rising


@compiled
def rebound(run: FlexibleRun, q: Point, c: SparseCone) -> float:
    """The normal velocity at which a point that has closed is to leave. A stop may have come nearer by itself."""
    g, n, drift = run.implicit.geometry, q.normal, 0.0
    if q.key < 0 and run.model.reads_time:
        drift = (q.gap - q.early_n - dot(rate(g, c.first, c.end, run.implicit.found_at), n)) / run.state.h
    approach = max(-dot(q.start_velocity, n) - drift, abs(dot(c.midway, n) + drift))
    return g.rules[q.rule].restitution * approach * (approach > _lively(run)) - drift


@compiled
def take_forces(run: FlexibleRun) -> None:
    w, g = run.implicit, run.implicit.geometry
    for k in range(w.cone_count):
        c = w.cones[k]
        q = g.found[c.point]
        mean = c.impulse / (w.tau if g.rules[q.rule].kind == COMPLIANT else run.state.h)
        q.force, q.moment = (q.force, mean) if c.turns else (mean, q.moment)


@compiled
def _loss(w: Implicit, c: SparseCone, impulse: Vector, before: Vector, after: Vector) -> float:
    if w.conserves:
        return -0.5 * (dot(c.early, before + c.midway) + dot(impulse - c.early, c.midway + after))
    return -0.5 * dot(impulse, before + after)


@compiled
def close_cones(run: FlexibleRun, ledger: Floats, t: float) -> None:
    """Book the losses, and write the landings that have ended after the log's end."""
    w, s, h, step = run.implicit, run.scene, run.state.h, run.state.stages[STEP]
    g, v1, lively = w.geometry, run.state.x1[run.dynamics.v :], _lively(run)
    s.landings = w.landing = 0
    for i in range(len(ledger)):
        s.slip_power[i] = 0.0
    for k in range(g.found_count):
        q, c = g.found[k], w.cones[g.found[k].row]
        rule, n = g.rules[q.rule], q.normal
        q.gap += dot(rate(g, c.first, c.end, step) - rate(g, c.first, c.end, w.found_at), n)
        q.velocity, q.force_n = rate(g, c.first, c.end, v1), dot(q.force, n)
        loss = _loss(w, c, q.force * h, q.start_velocity, q.velocity)
        if rule.kind == COMPLIANT:
            loss = -h * dot(q.force + n * (softness_of(rule, q, -q.gap) * rule.stiffness * q.gap), q.velocity)
        if rule.rolling or rule.spinning:
            c = w.cones[q.row + 1]
            loss += _loss(w, c, q.moment * h, q.spin, rate(g, c.first, c.end, v1))
        ledger[rule.account] += loss
        if rule.kind != COMPLIANT:
            s.slip_power[rule.account] -= dot(q.force, q.velocity - q.start_velocity)
        if rule.kind != RIGID:
            continue
        bounces = rule.restitution > 0 and q.force_n > 0 and -dot(q.start_velocity, n) > lively
        if not (bounces or w.conserves):  # What the cushion takes, a bounce would have given back.
            w.leak -= 0.5 * h * rule.restitution**2 * q.force_n * dot(q.start_velocity + q.velocity, n)
        if bounces or q.early_n - q.gap > max(CUSHION * q.gap, _LANDED * g.slop):
            w.landing = max(w.landing, ON_A_ROW if q.key < 0 else ON_A_SHAPE)
        if dot(q.trend, q.trend) or (q.force_n > 0 and -dot(q.start_velocity, n) > lively):
            q.trend, q.loss = q.trend + q.force * h, q.loss + loss
            if not (q.force_n > 0 and -dot(q.velocity, n) > 0.5 * lively):
                write(s.impacts[s.impact_count + s.landings], t, q, q.trend, filled(0.0), q.loss)
                s.landings, q.trend, q.loss = s.landings + 1, filled(0.0), 0.0
