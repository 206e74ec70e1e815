"""Engaging the contacts at a start: which points are touches, and in what modes."""

import math

from polhode.runtime.collision.features import CAP_CORNERS
from polhode.runtime.collision.geometry import (
    BOX,
    CYLINDER,
    ELLIPSOID,
    MESH,
    PLANE,
    ROUNDING,
    SEGMENT,
    SPHERE,
)
from polhode.runtime.collision.heirs import kindred_keys
from polhode.runtime.collision.places import CIRCLE, FLAT, Place
from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point, Rule
from polhode.runtime.collision.recognition import ON_EDGE, recognise
from polhode.runtime.constraints.limits import forget_loads
from polhode.runtime.constraints.points import CLOSED as TOUCHING
from polhode.runtime.constraints.points import slow
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.constraints.touches import (
    ASLEEP,
    BRAKED,
    CLOSED,
    DRAINING,
    GRIPS,
    IDLE,
    LOOSE,
    MOVING,
    NO_MODES,
    NOT_FOLLOWED,
    OPEN,
    PRESSED,
    SPIN,
    STUCK,
    TOO_LARGE,
    Touch,
)
from polhode.runtime.core.dynamics import accelerate
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import across, dot, filled, norm, vector
from polhode.runtime.lasting.consult import heading_for
from polhode.runtime.lasting.kernels import take_state
from polhode.runtime.lasting.margins import lateness
from polhode.runtime.lasting.survey import arrange, coefficient_of, part_for, pressure, share_matters
from polhode.runtime.lasting.upkeep import book_kick, close, set_slacks
from polhode.runtime.lasting.workspace import CHOOSE, CHOOSE_BASIS, CLOSE, SOLVE, SURVEY, Lasting, LastingRun

RESTING = 2e-4  # Of a slow approach. An impact ignores half of this.
_AT_REST = 100.0  # Times the creep: friction would end so slow a slip before it has moved anything.
_SURFACE = 4e-12  # Of the scene's size: an impact on a compliant contact is located nearer than this.
_SAME_SHARE = 1e-9
_ATTEMPTS, _EXCHANGES = 5, 12
_REVISIONS = 8  # More attempts, if the limits of friction follow the loads.
_AMPLE = 1e4  # Times the force that would give a port its free acceleration: a limit that nothing reaches.
_WRONG = 1e3  # In slacks: a force so far past its bound shows that the modes contradict each other.


@inlined
def is_touch(s: Scene, p: Point) -> bool:
    kind = s.rules[p.rule].kind
    is_closed = p.gap < TOUCHING * s.size
    return kind == DRY or (is_closed and (kind != RIGID or dot(p.velocity, p.normal) <= slow(s, p)))


@compiled
def _has_fixed_share(s: Scene, k: int) -> bool:
    """Whether a compliant point's share of its pair's stiffness stays as it is while it moves."""
    a, b = s.state.features[2 * k], s.state.features[2 * k + 1]
    kind_a, kind_b = s.parts[a.part].kind, s.parts[b.part].kind
    if kind_a == PLANE:
        s.state.touches[k].is_one_of_many = kind_b != CYLINDER
        return kind_b <= BOX or kind_b == ELLIPSOID or (kind_b == CYLINDER and b.kind == CIRCLE)
    if kind_a == MESH and a.kind == FLAT:  # As on a plane, unless it shares its load with another face.
        touch = s.state.touches[k]
        touch.is_one_of_many = kind_b != CYLINDER
        corners = 1 if kind_b == SPHERE else 2 if kind_b in (SEGMENT, CYLINDER) else 4
        is_whole = abs(touch.weight * corners - 1) < _SAME_SHARE
        if kind_b == CYLINDER:
            return b.kind == CIRCLE and (is_whole or abs(touch.weight * CAP_CORNERS - 1) < _SAME_SHARE)
        return kind_b <= BOX and is_whole
    return SPHERE in (kind_a, kind_b) and kind_a != MESH


@inlined
def _first_mode(s: Scene, rule: Rule, at: Place) -> int:
    if rule.kind != COMPLIANT:
        return BRAKED if rule.kind == DRY else CLOSED
    surface = _SURFACE * s.size + 8 * ROUNDING * s.extent
    if at.gap < surface and (dot(at.velocity, at.normal) <= 0 or pressure(rule, at) > 0):
        return PRESSED
    return DRAINING if at.gap < -surface else OPEN


@compiled
def _take_point(s: Scene, w: Lasting, p: Point, k: int) -> None:
    """One that cannot be followed may still sleep."""
    touch, at, features, rule = s.state.touches[k], w.places[k], s.state.features, s.rules[p.rule]
    violation = recognise(s.base, w.candidates, p, features[2 * k], features[2 * k + 1], at)
    touch.key, touch.rule, touch.a, touch.b, touch.span, touch.is_one_of_many = (
        p.key,
        p.rule,
        p.a,
        p.b,
        p.span,
        0,
    )
    touch.weight, touch.leeway = (
        p.weight if rule.kind == COMPLIANT else 0.0,
        2 * ON_EDGE * s.size * (violation > 0 and rule.kind == RIGID),
    )
    touch.is_followed = violation < math.inf and (rule.kind != COMPLIANT or _has_fixed_share(s, k))
    if not touch.is_followed:
        at.a, at.b, at.gap, at.normal, at.position = p.a, p.b, p.gap, p.normal, p.position
        at.lever_a, at.lever_b, at.velocity, at.spin = p.lever_a, p.lever_b, p.velocity, p.spin
        at.normal_rate = at.position_rate = filled(0.0)
    touch.gap, touch.normal, touch.position = at.gap, at.normal, at.position
    touch.force, touch.couple, touch.in_basis, touch.is_leaving = p.force, p.moment, 0, 0
    touch.grips = GRIPS if rule.rolling or rule.spinning else rule.friction > 0
    touch.slack = touch.within_slack = touch.nearest_slack = math.inf


@compiled
def _former(w: Lasting, count: int, first: int, last_key: int, touch: Touch) -> int:
    """The nearest of the touches before, if any is near; or -1. Those that it may be begin at `first`."""
    best, least = -1, math.inf if touch.key < 0 else 0.5 * touch.span
    while first < count and w.former_touches[first].key <= last_key:
        former = w.former_touches[first]
        distance = (
            norm(former.position - touch.position)
            if former.a == touch.a and former.b == touch.b
            else math.inf
        )
        best, least, first = (first, distance, first + 1) if distance < least else (best, least, first + 1)
    return best


@compiled
def _guess_modes(s: Scene, w: Lasting, k: int, former: int) -> None:
    """All that is at rest may stay so. A slip keeps the line that it had, which is surer than its own direction."""
    touch, at, creep = s.state.touches[k], w.places[k], s.state.course[0].creep
    rule, n = s.rules[touch.rule], at.normal
    touch.mode = OPEN if touch.is_leaving else _first_mode(s, rule, at)
    bears = touch.mode != OPEN and touch.mode != DRAINING
    w.bearings[k].is_asked = bears
    for kind in range(GRIPS):
        grip, motion = s.state.grips[GRIPS * k + kind], part_for(s, kind, n, at.velocity, at.spin)
        grip.speed, grip.veers, grip.in_basis, grip.slack = norm(motion), 0, 0, math.inf
        grip.mode = LOOSE if not (bears and coefficient_of(s, rule, kind)) else STUCK
        if grip.mode == STUCK and grip.speed > _AT_REST * creep:
            grip.mode, was = MOVING, w.former_grips[GRIPS * max(former, 0) + kind]
            heading_for(grip, kind, n, motion)
            keeps = (
                former >= 0
                and kind != SPIN
                and was.mode == MOVING
                and abs(dot(motion, was.binormal)) <= creep
            )
            if keeps and not was.veers and dot(was.binormal, grip.binormal) > 0.5:
                grip.binormal = was.binormal
        else:
            any_way = across(vector(1.0, 0.0, 0.0) if abs(n[0]) < 0.7 else vector(0.0, 1.0, 0.0), n)
            heading_for(grip, kind, n, n if kind == SPIN else any_way)


@compiled
def _take_points(s: Scene, w: Lasting) -> None:
    state, course, first = s.state, s.state.course[0], 0
    before, course.count = course.count, 0
    copy_rows(state.touches, w.former_touches, before)
    copy_rows(state.grips, w.former_grips, GRIPS * before)
    for i in range(state.point_count):
        p, k = state.points[i], course.count
        if not is_touch(s, p):
            continue
        _take_point(s, w, p, k)
        first_key, last_key = kindred_keys(s.base, p.key)
        while first < before and w.former_touches[first].key < first_key:
            first += 1
        touch, course.count = state.touches[k], k + 1
        former = _former(w, before, first, last_key, touch)
        if former >= 0:
            touch.force, touch.couple = w.former_touches[former].force, w.former_touches[former].couple
        touch.former = former


@compiled
def _exchange_idle(run: LastingRun, all_at_once: bool) -> bool:
    """A moving point that would pull, and that others hold, is let off. False if none changes."""
    s, w, changed = run.scene, run.lasting, False
    for k in range(s.state.course[0].count):
        touch, bearing = s.state.touches[k], w.bearings[k]
        if not ((touch.mode == CLOSED or touch.mode == IDLE) and bearing.is_shared and share_matters(s, k)):
            continue
        least = 0.1 * lateness(run) * s.state.course[0].pull / (touch.response or math.inf)
        if bearing.wanted_n * (1.0 if touch.mode == IDLE else -1.0) > least and (all_at_once or not changed):
            touch.mode, changed = CLOSED + IDLE - touch.mode, True
    return changed


@compiled
def _find_forces(run: LastingRun) -> bool:
    w = run.lasting
    for exchange in range(_EXCHANGES):
        if not (enter(w.respond, run, CHOOSE_BASIS) and enter(w.respond, run, SOLVE)):
            return False
        if not _exchange_idle(run, exchange < 2):
            return True
    return False


@compiled
def _put_to_sleep(run: LastingRun) -> bool:
    """False if a touch that stays awake cannot be followed."""
    d, s, w = run.dynamics, run.scene, run.lasting
    for k in range(s.state.course[0].count):
        touch = s.state.touches[k]
        if touch.mode != ASLEEP and not touch.is_followed:
            return False
        touch.force, touch.couple = w.bearings[k].force, w.bearings[k].couple
        if touch.mode == ASLEEP:
            touch.slack = touch.within_slack = touch.nearest_slack = 1.0
            for kind in range(GRIPS):
                s.state.grips[GRIPS * k + kind].slack = 1.0
        for side in range(2 if touch.mode == ASLEEP else 0):
            port = s.ports[touch.a if side else touch.b]
            for j in range(port.first_column, port.first_column + port.columns):
                run.state.x1[d.v + s.model.column_rows[j]] = 0.0
    return True


@compiled
def _let_go(run: LastingRun) -> bool:
    """Of the points that are leaving, only those stay that would be back before they had cleared touching."""
    s, w, found = run.scene, run.lasting, False
    for k in range(s.state.course[0].count):
        touch, at = s.state.touches[k], w.places[k]
        speed, pull = (
            dot(at.velocity, at.normal),
            max(dot(w.bearings[k].force, at.normal), 0.0) * touch.response,
        )
        if touch.mode == CLOSED and speed > _AT_REST * s.state.course[0].creep:
            touch.is_leaving = speed * speed > TOUCHING * s.size * pull
            found |= touch.is_leaving != 0
    return found


@compiled
def _assume_limits(s: Scene, is_first: bool) -> None:
    """Of friction that follows a load. What is at rest is first taken to stick, as a screw that locks itself does."""
    if is_first:
        forget_loads(s, 1.0)
    for k in range(s.state.course[0].count if is_first else 0):
        rule = s.rules[s.state.touches[k].rule]
        if rule.limit and s.state.grips[GRIPS * k].mode == STUCK:
            rule.stiffness += _AMPLE * s.state.course[0].pull / s.loads.limits[rule.limit - 1].least_response
    for k in range(s.loads.count):
        s.loads.limits[k].assumed = s.rules[s.loads.limits[k].rule].stiffness


@compiled
def _limits_were_right(s: Scene) -> bool:
    """Whether the modes were chosen with the limits that they have led to."""
    for k in range(s.loads.count):
        limit = s.loads.limits[k]
        if abs(s.rules[limit.rule].stiffness - limit.assumed) > _SAME_SHARE * limit.assumed + s.loads.noise:
            return False
    return True


@compiled
def engage(run: LastingRun) -> int:
    """At x1, whose points are known. It then has the accelerations with contact. Gives 0, or why it cannot."""
    s, w, x, course = run.scene, run.lasting, run.state.x1, run.scene.state.course[0]
    _take_points(s, w)
    take_state(run, x)
    for attempt in range(_ATTEMPTS + _REVISIONS * (s.loads.count > 0)):
        for k in range(course.count):
            _guess_modes(s, w, k, s.state.touches[k].former)
            w.bearings[k].force, w.bearings[k].couple = s.state.touches[k].force, s.state.touches[k].couple
        _assume_limits(s, attempt == 0)
        enter(w.respond, run, SURVEY)
        if not enter(w.consult, run, CHOOSE):
            return NO_MODES
        if _let_go(run):
            continue
        if not _put_to_sleep(run):
            return NOT_FOLLOWED
        if not _find_forces(run):
            return NO_MODES if arrange(s, w) else TOO_LARGE
        if not _limits_were_right(s):
            continue
        excess = w.mismatch / (lateness(run) * course.pull) * _WRONG
        for k in range(course.count):
            excess = max(excess, set_slacks(run, k) if s.state.touches[k].mode != ASLEEP else 0.0)
        if excess < _WRONG:
            run.state.engaged = 1
            if not close(run, CLOSE, False):
                return NO_MODES
            book_kick(run)
            take_state(run, x)
            return 0 if accelerate(run.dynamics, x) else NO_MODES
    return NO_MODES
