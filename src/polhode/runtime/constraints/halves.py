"""The contacts' part in the two halves of a time step: which points are rows, by what law, and at what cost."""

import math

from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point, Rule
from polhode.runtime.constraints.islands import is_small
from polhode.runtime.constraints.play import give_play
from polhode.runtime.constraints.points import CLOSED, refuse_driven_in, slow, softness_of
from polhode.runtime.constraints.ports import add_rates
from polhode.runtime.constraints.rows import direction_of, give, impulse_of, spin_at, strike, velocity_at
from polhode.runtime.constraints.scene import ARRANGE, ContactRow, Detail, Scene
from polhode.runtime.core.jit import compiled, enter
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import across, dot, filled, in_disc, minmod, norm

_LEFT_OPEN = 0.2  # Of a closed gap: closing the rest would only chase rounding.
_SLIDES_ON = (
    0.75  # Of its slip: a point that keeps so much of it for half a step does not stop in the next half.
)
_DRAINING = 5.0  # Steps for the way out of a compliant contact that has let go.
_NO_JUMP = 1e-3  # Of a force. Its trend is then not limited, which would unbalance a body's points.
_NOISE = 0.25  # Of the rounding that a step allows for: a bend that is only the last digits of two gaps.


@compiled
def _open_compliant(s: Scene, row: ContactRow, detail: Detail, p: Point, rule: Rule, h: float) -> None:
    state, speed = s.state, dot(p.velocity, p.normal)
    factor, depth = softness_of(rule, p, -p.gap), max(-p.gap - h * speed, -p.gap, 0.0)
    slope = rule.stiffness * (1.0 if rule.exponent == 1 else 1.5 * math.sqrt(depth))
    state.ringing = max(state.ringing, math.sqrt(slope * row.response))
    if p.gap < 0 and p.force_n == 0:  # It has let go, and no force shows its energy drain.
        state.ringing = max(state.ringing, _DRAINING * speed / (s.slop - p.gap))
    detail.elastic, damping = -0.5 * h * factor * rule.stiffness * p.gap, 0.5 * h * factor * rule.damping
    if damping and row.response:
        row.softness, row.bias = 1 / damping, -detail.elastic / damping
        row.gain = 1 / (row.response + row.softness)
    else:
        give(row, detail.elastic)


@compiled
def open_first(s: Scene, h: float, gentle: float) -> None:
    """Make the rows at the step's start, with the last step's forces as a guess.

    A gap at the level of the solver's error is closed at a `gentle` speed. A deeper overlap stays as it is.
    """
    state, closed = s.state, CLOSED * s.size
    for k in range(state.point_count):
        p = state.points[k]
        p.velocity, p.spin = velocity_at(s, p), spin_at(s, p)
        resting = p.gap < closed and dot(p.velocity, p.normal) <= slow(s, p) + 4 * state.step_error
        p.closed = s.rules[p.rule].kind != RIGID or resting or (p.force_n > 0 and p.gap < s.slop)
    s.solving, s.solving_count, state.ringing = state.points, state.point_count, 0.0
    enter(s.model.solver, s, ARRANGE)
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        p = state.points[detail.point]
        rule = s.rules[p.rule]
        row.impulse_n = 0.5 * h * p.force_n if row.gain else 0.0
        if rule.kind == DRY:
            give(row, 0.5 * h * rule.stiffness)
        elif rule.kind == COMPLIANT:
            _open_compliant(s, row, detail, p, rule, h)
        elif p.gap > -closed:
            excess = p.gap - min(max(p.gap, -_LEFT_OPEN * closed), _LEFT_OPEN * closed)
            row.bias = min(max(excess / max(h, state.coarse_h), -gentle), gentle)
        detail.planned = row.bias
        row.impulse_t = in_disc(across(p.force, p.normal) * (0.5 * h), row.friction * row.impulse_n)
        detail.couple = p.moment * (0.5 * h if row.impulse_n else 0.0)
    give_play(s, max(h, state.coarse_h))


@compiled
def most_bend(s: Scene, p: Point, interval: float) -> float:
    """By which turning and curving can change its velocity. More is the jump of a point that changed its nature."""
    a, b = s.ports[p.a], s.ports[p.b]
    return interval * (norm(a.w) + norm(b.w) + (a.speed + b.speed) / s.size) * (a.speed + b.speed)


@compiled
def straighten(s: Scene, h: float) -> float:
    """Let each row allow for the turning and curving that the points ahead show. Gives the most of that."""
    most = 0.0
    for k in range(s.row_count):
        row, p = s.rows[k], s.state.points[s.details[k].point]
        if p.heir >= 0:
            q, u = s.points[p.heir], velocity_at(s, row)
            row.slip_bias = across(q.velocity - u, p.normal) * 0.5
            bend = (q.gap - p.gap) / h - dot(u, p.normal) if s.rules[p.rule].kind == RIGID else 0.0
            bend *= abs(bend) > _NOISE * s.rounding
            # A declared row is smooth. A bend that opens no gap is not worth the iterations that it costs.
            limit = math.inf if p.key < 0 and abs(bend) * h > CLOSED * s.size else most_bend(s, p, h)
            row.bias = s.details[k].planned + min(max(bend, -limit), limit)
            most = max(most, min(abs(bend), limit) + norm(row.slip_bias))
    return most


@compiled
def _loss(s: Scene, row: ContactRow, detail: Detail, p: Point) -> float:
    """The work against the half's impulse, but for what a compliant point stores."""
    impulse = impulse_of(row) - detail.applied - row.normal * detail.elastic
    resists = row.turn_gain or detail.turn_driven
    turning = dot(detail.couple - detail.applied_couple, p.spin + spin_at(s, row)) if resists else 0.0
    return -0.5 * (dot(impulse, p.velocity + velocity_at(s, row)) + turning)


@compiled
def _power_slope(rule: Rule, p: Point, h: float) -> float:
    """From the halves' losses to the change in power. They stand for its quarters, or if let go for its ends."""
    return (2 if rule.kind == COMPLIANT and p.early_n == 0 and p.gap < 0 else 4) / h


@compiled
def close_first(s: Scene, h: float, ledger: Floats) -> None:
    """With the ports at u."""
    for i in range(len(ledger)):
        s.slip_power[i] = 0.0
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        p = s.state.points[detail.point]
        rule = s.rules[p.rule]
        p.early_n, p.early_t, p.early_couple = row.impulse_n, row.impulse_t, detail.couple
        p.loss = _loss(s, row, detail, p) if row.impulse_n or detail.elastic else 0.0
        if rule.kind == RIGID and detail.planned < 0:  # Recovery from an overlap stays in the residual.
            p.loss -= row.impulse_n * detail.planned
        ledger[rule.account] += p.loss
        s.slip_power[rule.account] -= _power_slope(rule, p, h) * p.loss


@compiled
def open_second(s: Scene, h: float, accelerations: Floats) -> None:
    """The rows ahead hold the whole step's impulses, of which the first half's are applied already.

    A large island takes none of those back: its redundant points would, where nothing lifts.
    """
    known = s.state.points
    for k in range(s.point_count):
        q = s.points[k]
        was_row, touching = q.match >= 0 and known[q.match].row >= 0, q.gap < CLOSED * s.size
        q.closed = (was_row and known[q.match].early_n > 0) or (
            touching and (was_row or s.rules[q.rule].kind != RIGID)
        )
    s.solving, s.solving_count = s.points, s.point_count
    enter(s.model.solver, s, ARRANGE)
    add_rates(s, accelerations, 0.5 * h)
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        q = s.points[detail.point]
        rule, early, n = s.rules[q.rule], 0.0, q.normal
        if q.match >= 0 and known[q.match].row >= 0:
            p = known[q.match]
            early, friction = p.early_n, across(p.early_t, n)
            detail.applied, detail.applied_couple = n * early + friction, p.early_couple
            share = 1 + min(0.5 * h * p.force_n / early, 1.0) if early else 0.0
            row.impulse_n, row.impulse_t, detail.couple = (
                early * share,
                friction * share,
                p.early_couple * share,
            )
            row.least = 0.0 if s.model.minimal or is_small(s.islands[s.ports[q.b or q.a].island]) else early
            slip = across(p.velocity, n)
            if dot(slip, q.velocity) > _SLIDES_ON * dot(slip, slip) and norm(slip) > slow(s, q):
                row.slip_bias = slip  # While it slides on, friction opposes the mean velocity.
        if rule.kind == DRY:
            give(row, early + 0.5 * h * rule.stiffness)
        elif rule.kind == COMPLIANT:
            factor = 0.5 * h * softness_of(rule, q, -q.gap)
            detail.elastic = -factor * rule.stiffness * q.gap
            give(row, early + max(detail.elastic - factor * rule.damping * dot(q.velocity, n), 0.0))
        strike(s, row, detail, impulse_of(row) - detail.applied, detail.couple - detail.applied_couple)
        detail.planned = 0.0
    give_play(s, max(h, s.state.coarse_h))


@compiled
def _veering(s: Scene, row: ContactRow, detail: Detail, p: Point) -> float:
    """The square of the change, from the step's start at p, in the direction of what is driven."""
    slip = turn = filled(0.0)
    if detail.slip_driven:
        now = across(velocity_at(s, row), row.normal)
        slip = direction_of(s, now) - direction_of(s, across(p.velocity, p.normal))
    if detail.turn_driven:
        turn = direction_of(s, spin_at(s, row) * s.size) - direction_of(s, p.spin * s.size)
    return max(dot(slip, slip), dot(turn, turn))


@compiled
def close_second(s: Scene, h: float, last_h: float, ledger: Floats) -> None:
    s.withdrawn = s.veered = 0.0
    known = s.state.points
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        q = s.points[detail.point]
        rule, loss = s.rules[q.rule], _loss(s, row, detail, q)
        refuse_driven_in(s, row, q)
        ledger[rule.account] += loss
        s.slip_power[rule.account] += (
            _power_slope(rule, known[q.match], h) if q.match >= 0 else 4 / h
        ) * loss
        q.force_n, q.force, q.moment = row.impulse_n / h, impulse_of(row) / h, detail.couple / h
        if q.match < 0:
            continue
        p = known[q.match]
        q.travel = q.position - p.position
        if p.row >= 0:  # The mean of the forces as they acted, each along its own normal.
            early = p.normal * p.early_n + p.early_t
            q.force += (early - detail.applied) / h
            lifts = dot(velocity_at(s, row), q.normal) if row.least and row.gain else 0.0
            s.withdrawn = max(s.withdrawn, (p.early_n - row.impulse_n) * row.response, lifts)
            if s.driven_count and row.impulse_n:
                s.veered = max(s.veered, _veering(s, row, detail, p))
            if last_h:  # The lesser of two measures where they agree, so that a jump makes no overshoot.
                within = (q.force * h - early * 2.0) * (2 / h)
                since = (q.force - p.force) * (2 * h / (h + last_h))
                q.trend = since if norm(within - since) < _NO_JUMP * q.force_n else minmod(within, since)
    for k in range(s.point_count):
        s.points[k].velocity = velocity_at(s, s.points[k])
