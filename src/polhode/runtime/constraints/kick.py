"""The contacts' part in a leapfrog step: one impulse at its middle, for every point that could close by the next."""

import math

from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point, Rule
from polhode.runtime.constraints.brinks import mind_brinks
from polhode.runtime.constraints.halves import most_bend
from polhode.runtime.constraints.islands import is_exact, is_rolling
from polhode.runtime.constraints.play import give_play
from polhode.runtime.constraints.points import (
    CLOSED,
    bounce_speed,
    refuse_driven_in,
    slow,
    softness_of,
    write,
)
from polhode.runtime.constraints.rows import give, impulse_of, spin_at, strike, velocity_at
from polhode.runtime.constraints.scene import ARRANGE, TRAVEL, ContactRow, Detail, Island, Scene
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import across, dot, filled, in_disc, minmod

_RECOVERY = 0.1  # The part of an overlap that a step takes back.
_DEEP = 4.0  # In slops. Less is taken back only gently.
_GENTLE = 0.01  # Of the velocity that the forces give in a step.
_CARELESS = 1e-3  # In slops: the overlap that a start may have, and that a tight fit could not give back.
_SWEPT = 0.5  # The same in a crowd, whose sweeps soon make as much.
_WARM = 16.0  # In last steps. A short one's forces are those of a blow, and would stay on as self-stress.
_SLIDES_ON = 0.5  # Of its slip: a point whose last step changed it by less does not stop in this one.
_GRAZES = 4.0  # Times what curving takes from an approach in a step: a point that comes no faster may pass.
_AT_THE_LIMIT = 0.998  # Of the friction's limit, squared.


@inlined
def closing_bias(s: Scene, island: Island, gap: float, reach: float) -> float:
    if gap >= 0:  # Among redundant points, to close what rounding has opened would shift all the load.
        return gap / reach if gap > CLOSED * s.size else 0.0
    deep = _RECOVERY * min(gap + _DEEP * s.slop, 0.0) / reach
    left = (_SWEPT if s.model.crowded and not is_rolling(island) else _CARELESS) * s.slop
    return deep + max(_RECOVERY * min(gap + left, 0.0) / reach, -_GENTLE * reach * s.state.pull)


@inlined
def _cross_the_surface(detail: Detail, before: float, after: float, h: float) -> None:
    """Where the depth changes its sign, the force is the change in stored energy over that in depth."""
    if before < 0 < after:
        share = after / (after - before)
        detail.elastic, detail.spring = share * detail.elastic, share * detail.spring
    elif after < 0 < before:
        detail.elastic += detail.spring / h * after * after / (before - after)


@compiled
def _open_compliant(s: Scene, row: ContactRow, detail: Detail, q: Point, rule: Rule, h: float) -> None:
    """Its spring feels the mean of the depths a step before and a step after, which cannot gain energy."""
    state, speed = s.state, dot(q.velocity, q.normal)
    before, after = max(h * speed - q.gap, 0.0), max(-h * speed - q.gap, 0.0)
    depth = max(-q.gap, 0.5 * (before + after))
    factor = h * (q.weight if rule.exponent == 1 else softness_of(rule, q, depth))
    inside = min(max(0.5 - q.gap / (h * abs(speed)), 0.0), 1.0) if speed else 1.0 * (q.gap < 0)
    damping = 0.5 * factor * rule.damping * inside
    detail.elastic, detail.spring = (
        0.5 * factor * rule.stiffness * (before - q.gap),
        0.5 * factor * rule.stiffness * h,
    )
    # A fixed step follows a blow in parts, and is implicit for a load that rests.
    earlier = dot(state.points[q.match].start_velocity, q.normal) if q.match >= 0 else speed
    swing = abs(speed - earlier) if state.last_h else detail.elastic * row.response
    swing *= state.coarse_h / (state.last_h or h)
    if not s.model.given_step or (depth and max(abs(speed), swing) > bounce_speed(s) + slow(s, q)):
        slope = rule.stiffness * (1.0 if rule.exponent == 1 else 1.5 * math.sqrt(max(after, depth)))
        state.ringing = max(state.ringing, math.sqrt(slope * row.response))
        if s.model.given_step and rule.exponent == 1:
            _cross_the_surface(detail, h * speed - q.gap, -h * speed - q.gap, h)
    if factor and row.response:
        row.softness = 1 / (detail.spring + damping)
        row.bias, row.gain = (
            (damping * speed - detail.elastic) * row.softness,
            1 / (row.response + row.softness),
        )
    else:
        give(row, max(detail.elastic - (detail.spring + 2 * damping) * speed, 0.0))


@inlined
def curving_time(s: Scene, h: float, reach: float) -> float:
    """For how long a point is steered along its curve. A part of a fixed step ends on the tangent, as a whole does."""
    return h if s.state.fixed_step else reach


@inlined
def _follow_curves(s: Scene, row: ContactRow, p: Point, q: Point, h: float, reach: float) -> None:
    """The same velocities gave p's and give q's, so the difference is what turning and curving do."""
    bend, interval = q.velocity - p.velocity, s.state.age + 0.5 * h
    if dot(bend, bend) > (1e-3 * s.tolerance) ** 2:
        limit = math.inf if q.key < 0 else most_bend(s, q, interval)
        row.slip_bias = in_disc(across(bend, q.normal), limit) * (0.5 * h / interval)
        if s.rules[q.rule].kind == RIGID:
            rise = dot(q.velocity, q.normal) - dot(p.velocity, p.normal)
            row.bias += min(max(rise, -limit), limit) * (0.5 * curving_time(s, h, reach) / interval)


@inlined
def _let_graze(s: Scene, row: ContactRow, p: Point, q: Point, h: float, reach: float) -> None:
    """A ball that rolls over a seam only grazes the edge ahead, though by its tangent it would strike it.

    So it is with a point that has just lifted off, and would fall back if its way did not curve.
    """
    approach = -dot(q.velocity, q.normal)
    rise, interval = -approach - dot(p.velocity, p.normal), s.state.age + 0.5 * h
    if max(approach, 0.0) < _GRAZES * rise and q.key >= 0 and s.rules[q.rule].kind == RIGID:
        lift = min(rise, most_bend(s, q, interval)) * (0.5 * reach / interval)
        fall = 0.0 if s.model.crowded else h * s.state.pull  # A crowd's blows would pass for curving.
        row.bias += min(lift, max(approach, 0.0) + fall)


@inlined
def _slides_on(s: Scene, row: ContactRow, p: Point, q: Point, h: float) -> bool:
    friction, slip = across(p.force, p.normal), across(q.velocity, q.normal)
    if not (s.state.last_h and dot(friction, friction) > _AT_THE_LIMIT * (row.friction * p.force_n) ** 2):
        return False
    change, left = (
        (slip - across(p.start_velocity, p.normal)) * (h / s.state.last_h),
        across(p.velocity, p.normal),
    )
    return dot(change, change) + s.tolerance**2 < _SLIDES_ON**2 * min(dot(slip, slip), dot(left, left))


@inlined
def _is_located(s: Scene, q: Point, h: float, lively: float) -> bool:
    """A bounce is. So is a blow that the first half step has carried in, or that comes from too far to foresee."""
    state, rule, approach = s.state, s.rules[q.rule], -dot(q.velocity, q.normal)
    if rule.kind != RIGID:
        return False
    touched = q.match >= 0 and state.points[q.match].gap < _DEEP * s.slop
    if q.key >= 0 and not touched and h * (s.ports[q.a].speed + s.ports[q.b].speed) > TRAVEL * q.span:
        return True
    strikes = rule.restitution > 0 or (q.gap < 0 and not state.last_h)
    return strikes and approach > lively and approach > lively + slow(s, q)


@compiled
def open_rows(s: Scene, h: float, reach: float, is_retry: bool) -> float:
    """From the points found and matched. No gap may close within the time `reach`.

    A retry takes back no overlap and follows no curve, either of which a tight fit may make impossible.
    Gives the longest that the next step may be, so as not to span a brink.
    """
    lively, s.to_locate, s.recovers = bounce_speed(s), 0, 0
    for k in range(s.point_count):
        s.points[k].closed = s.state.coarse or not _is_located(s, s.points[k], h, lively)
        s.to_locate |= not s.points[k].closed
    brink = mind_brinks(s, h)
    s.solving, s.solving_count, s.state.ringing = s.points, s.point_count, 0.0
    enter(s.model.solver, s, ARRANGE)
    warm = min(h, _WARM * s.state.last_h) if s.state.last_h and not s.model.crowded else h
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        q = s.points[detail.point]
        rule, detail.planned, detail.spring = s.rules[q.rule], 0.0, 0.0
        p, island = s.state.points[max(q.match, 0)], s.islands[max(s.ports[q.b or q.a].island, 0)]
        row.impulse_n = warm * p.force_n if row.gain and q.match >= 0 else 0.0
        if rule.kind == DRY:
            give(row, h * rule.stiffness)
        elif rule.kind == COMPLIANT:
            _open_compliant(s, row, detail, q, rule, h)
        else:
            row.bias = detail.planned = closing_bias(s, island, max(q.gap, 0.0) if is_retry else q.gap, reach)
            s.recovers |= row.bias < 0
        if q.match >= 0 and row.impulse_n:
            row.impulse_t = in_disc(across(p.force, q.normal) * warm, row.friction * row.impulse_n)
            detail.couple = p.moment * warm
            if not is_retry and (not s.model.crowded or is_exact(island)):
                _follow_curves(s, row, p, q, h, reach)
                if rule.kind != DRY and _slides_on(s, row, p, q, h):
                    row.slip_bias = across(q.velocity, q.normal)  # Friction then opposes the mean velocity.
        elif q.match >= 0 and not is_retry and (not s.model.crowded or is_exact(island)):
            _let_graze(s, row, p, q, h, reach)
        if row.impulse_n:
            strike(s, row, detail, impulse_of(row), detail.couple)
    if not s.state.coarse:
        give_play(s, reach)
    return brink


@compiled
def most_recovery(s: Scene) -> float:
    """The largest impulse at a point that takes back an overlap."""
    most = 0.0
    for k in range(s.row_count if s.recovers else 0):
        most = max(most, s.rows[k].impulse_n if s.details[k].planned < 0 else 0.0)
    return most


@compiled
def _land(s: Scene, row: ContactRow, detail: Detail, q: Point, t: float, lively: float) -> None:
    """A landing takes two steps: one to close the gap, and one to stop. It is written as one impact."""
    q.early_n, q.early_t, q.early_couple = row.impulse_n, row.impulse_t, detail.couple
    p = s.state.points[max(q.match, 0)]
    if q.match >= 0 and p.early_n:
        q.early_n, q.early_t = q.early_n + p.early_n, q.early_t + across(p.early_t, q.normal)
        q.early_couple, q.loss = q.early_couple + p.early_couple, q.loss + p.loss
    q.force_n, q.force, q.moment = 0.0, filled(0.0), filled(0.0)
    if not (row.impulse_n and -dot(q.velocity, q.normal) > lively):
        note = s.impacts[s.impact_count + s.landings]
        write(note, t, q, q.normal * q.early_n + q.early_t, q.early_couple, q.loss)
        s.landings, q.early_n = s.landings + 1, 0.0


@compiled
def close_rows(s: Scene, t: float, h: float, ledger: Floats) -> None:
    """Book the losses and keep the forces, with the ports at the step's last velocity."""
    state, lively, inverse_h = s.state, bounce_speed(s), 1 / h
    s.landings = 0
    for i in range(len(ledger)):
        s.slip_power[i] = 0.0
    for k in range(s.point_count):
        q = s.points[k]
        q.velocity = velocity_at(s, q)
        if q.row < 0:
            continue
        row, detail, rule = s.rows[q.row], s.details[q.row], s.rules[q.rule]
        refuse_driven_in(s, row, q)
        p = state.points[max(q.match, 0)]
        is_landing = q.match >= 0 and p.early_n > 0
        if not (row.impulse_n or detail.spring or is_landing):
            continue
        impulse = impulse_of(row)
        stored = max(detail.elastic - detail.spring * dot(q.velocity, q.normal), 0.0)
        lost = impulse - q.normal * stored
        q.loss = -0.5 * dot(lost, q.start_velocity + q.velocity)
        if row.turn_gain or detail.turn_driven:
            q.loss -= 0.5 * dot(detail.couple, q.spin + spin_at(s, row))
        q.loss -= row.impulse_n * min(detail.planned, 0.0)  # Recovery from an overlap stays in the residual.
        ledger[rule.account] += q.loss
        s.slip_power[rule.account] -= dot(lost, q.velocity - q.start_velocity) * inverse_h
        q.force_n, q.force, q.moment = (
            row.impulse_n * inverse_h,
            impulse * inverse_h,
            detail.couple * inverse_h,
        )
        if q.match >= 0:
            share = h / (state.age + 0.5 * h)
            q.travel = (q.position - p.position) * share
            if state.last_h:  # The lesser of two changes where they agree, so that a jump makes no overshoot.
                q.change = (q.force - p.force) * share
                q.trend = minmod(q.change, p.change * (h / state.last_h))
        approach = -dot(q.start_velocity, q.normal)
        lands = rule.kind == RIGID and approach > lively and (q.match < 0 or not p.force_n)
        if is_landing or (lands and approach > lively + slow(s, q)):
            _land(s, row, detail, q, t, lively + slow(s, q))
