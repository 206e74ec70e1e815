"""The touches of a journal's entry, in one form: those that last, a tree's holds, a time step's, and an impact's."""

import math
from typing import Annotated

from polhode.runtime.collision.extents import within
from polhode.runtime.collision.places import STOP, Feature, unturned
from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point
from polhode.runtime.collision.recognition import PLACE, RECOGNISE, Followed
from polhode.runtime.constraints import touches
from polhode.runtime.constraints.holds import ENDLESS, hold_of, slope_of
from polhode.runtime.constraints.kick import closing_bias, curving_time
from polhode.runtime.constraints.notes import is_stale, set_aside, steps_on_trial
from polhode.runtime.constraints.points import CLOSED, adopt, slow
from polhode.runtime.constraints.rows import impulse_of, spin_at, velocity_at
from polhode.runtime.constraints.scene import GROWTH, ContactRun, Reading, Scene
from polhode.runtime.constraints.springs import SHEAR
from polhode.runtime.constraints.touches import GRIPS, MOVING, SLIP, SPIN, STUCK
from polhode.runtime.core.jit import (
    Entry,
    compiled,
    copy,
    enter,
    evaluate,
    record_at,
    restore_words,
)
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import ARRIVED, COMPRESSED, LEAPFROG, LEAVING, SAMPLED, STEPPED, TOUCHING
from polhode.runtime.core.table import Row, Table, copy_rows
from polhode.runtime.core.vector import Matrix3, Vector, across, cross, dot, filled, norm, of_rows, vector
from polhode.runtime.replay.journal import (
    AHEAD,
    COARSE,
    HOLDING,
    LEVEL,
    LOST,
    PASSES,
    STEPPING,
    STIFF,
    Journal,
    mix,
)
from polhode.system.header import HELD, HOLD, LEAST, MOST, SIGN

# What gives a touch's normal force: nothing, its gap, its spring, a spring that has let go, a friction row's limit,
# or the compression before.
SLACK, BEARING, SPRUNG, DRAINED, BRAKED, GIVEN = range(6)
# Its marks: it strikes; its expansion is cut; the step allowed for its curving; it runs off a's feature, or b's;
# a grip's motion ends, with a bit for each grip; it closes too slowly to strike, and no other strikes or is faster;
# it bore a load in the leap before.
STRIKES, IS_CUT, CURVES, LEAVES, STOPS, SETTLES, GOES_ON = 1, 2, 4, 8, 32, 256, 512
PATTERN = 13  # So many of a sighting's numbers are in the key.

_AT_THE_LIMIT = 0.999
_ON_THE_LIMIT = 1e-9
_SLIPS, _CREEPS = 10.0, 1e-4  # In the solver's tolerances.
_SETTLING = 0.01  # Of the least speed of a blow. The last of a run of bounces is faster, and rounding slower.
_TURNS_FAST = 0.3  # The rate at which friction turns a slip, times the step.
_MISSED = 0.1  # Of a step. A projection delays an impact by far less.
_NUDGE = 1e-6  # Of the scene's size, to find which way a feature ends.


class Sighting(Row):
    """All are floats, as the journal's numbers are."""

    key: float
    rule: float
    a: float
    b: float
    kind_a: float
    kind_b: float
    part_a: float
    part_b: float
    mode: float
    grips: Vector
    marks: float

    origin_a: Vector
    axis_a: Vector
    sizes_a: Vector  # Its extent, its radius and its face.
    origin_b: Vector
    axis_b: Vector
    sizes_b: Vector
    normal: Vector
    position: Vector
    force: Vector  # In an impact, the impulse.
    couple: Vector
    binormals: Matrix3
    outward: Vector  # Where it runs off, in the axes of that feature's port.
    weight: float
    speed: float  # The scale of speeds.
    # In a time step: the velocity that a unit of gap allows; the shares of its curving along the normal and
    # across; that of the slip before, if friction opposes the mean; and a compliant one's impulse at rest.
    closing: float
    curving: float
    veering: float
    sliding: float
    elastic: float
    landing: float  # 1 if its impulse is reported as an impact, and not as a force.
    gap: float
    planned: float  # The velocity that its gap allows.
    # Its number among the step's points and brakes; that in the step before, or -1; and whether that step had a force
    # to compare with. The rest are as a point's.
    slot: float
    earlier: float
    follows: float
    change: Vector
    trend: Vector
    travel: Vector
    # If it goes on: where it was in the leap before, and its velocity after that.
    last_normal: Vector
    last_position: Vector
    last_velocity: Vector


class Bygone(Row):
    """A known point as a leap begins."""

    normal: Vector
    position: Vector
    velocity: Vector
    is_loaded: int


class ContactJournal(Journal):
    table: Annotated[Table, Sighting]  # The same memory as `sightings`.
    table_room: int
    bygones: Annotated[Table, Bygone]
    follow: int
    followed: Followed  # On a geometry of its own, so that looking changes nothing in the run.
    port_values: Floats
    readings: Annotated[Table, Reading]
    x: Floats
    step: Floats


contact_journal_at = record_at(ContactJournal)


@compiled
def _add(s: Scene, j: ContactJournal, p: Point, mode: int) -> Sighting:
    k = min(j.count, j.table_room - 1)
    j.flags |= LOST * (j.count >= j.table_room)
    own, j.count = j.table[k], k + 1
    for i in range(k * j.sighting_size, (k + 1) * j.sighting_size):
        j.sightings[i] = 0.0
    copy_rows(p, j.followed.points[k], 1)
    own.key, own.rule, own.a, own.b, own.mode, own.weight = p.key, p.rule, p.a, p.b, mode, p.weight
    own.normal, own.position, own.speed = p.normal, p.position, max(s.speed, math.sqrt(s.size * s.state.pull))
    return own


@compiled
def _grip(n: Vector, force: Vector, most: float, motion: Vector, least: float) -> tuple[float, Vector]:
    """Its mode and its heading, from a force within its bound."""
    size = norm(force)
    if size > _AT_THE_LIMIT * most > 0 and -dot(motion, force) > least * size:
        return float(MOVING), force / -size
    anyway = across(vector(1.0, 0.0, 0.0) if abs(n[0]) < 0.7 else vector(0.0, 1.0, 0.0), n)
    return float(STUCK), anyway / norm(anyway)


@compiled
def _set_grips(s: Scene, own: Sighting, slip: Vector, spin: Vector, least: float) -> None:
    rule, n = s.rules[int(own.rule)], own.normal
    pressed = max(dot(own.force, n), 0.0)
    sliding, along = _grip(n, across(own.force, n), rule.friction * pressed, slip, least)
    rolling, over = _grip(n, across(own.couple, n), rule.rolling * pressed, spin * s.size, least)
    spinning, about = _grip(n, n * dot(own.couple, n), rule.spinning * pressed, spin * s.size, least)
    own.grips = vector(
        sliding * (rule.friction > 0), rolling * (rule.rolling > 0), spinning * (rule.spinning > 0)
    ) * (1.0 * (pressed > 0))
    own.binormals = of_rows(
        cross(n, along), cross(n, over), vector(math.copysign(1.0, dot(about, n)), 0.0, 0.0)
    )


@compiled
def _add_stop(s: Scene, j: ContactJournal, number: int, sign: float) -> Sighting:
    """A limit that bears; or dry friction, which slips with this sign or sticks."""
    stop, p = s.stops[number], j.followed.points[j.table_room]
    p.key, p.rule, p.a, p.b, p.normal = number - s.stop_count, stop.rule, 0, stop.port, stop.normal
    is_dry = s.rules[stop.rule].kind == DRY
    own = _add(s, j, p, BRAKED if is_dry else BEARING)
    own.grips = vector((MOVING if sign else STUCK) * is_dry, 0.0, 0.0)
    own.binormals = of_rows(vector(0.0, 0.0, -sign or -1.0), filled(0.0), filled(0.0))
    return own


@compiled
def _list_holds(run: ContactRun, j: ContactJournal, x: Floats) -> None:
    """Beside a limit that is pressed, friction takes a share of the effort, up to its bound."""
    d, s = run.dynamics, run.scene
    if len(d.hold_rows):
        evaluate(s.model.effort_plan, x, s.efforts)
    for k in range(s.state.point_count):
        p = s.state.points[k]
        hold = hold_of(s, p)
        if hold < 0:
            continue
        numbers, slope, rule = x[d.holds + HOLD * hold :], slope_of(s, p), s.rules[p.rule]
        force = s.efforts[d.moving + hold] / slope * numbers[HELD]
        is_stopped = abs(numbers[MOST if force * slope > 0 else LEAST]) == ENDLESS and numbers[HELD] != 0
        if rule.kind == DRY and (numbers[HELD] or numbers[SIGN]):
            is_capped = is_stopped and abs(force) * SHEAR / (1 + SHEAR) > rule.stiffness
            sign = -math.copysign(1.0, force) if is_capped else numbers[SIGN] * math.copysign(1.0, slope)
            _add_stop(s, j, p.key + s.stop_count, sign)
        elif rule.kind == RIGID and is_stopped and force * p.normal[0] >= 0 and p.gap < CLOSED * s.size:
            _add_stop(s, j, p.key + s.stop_count, 0.0)


@compiled
def _list_lasting(run: ContactRun, j: ContactJournal) -> None:
    s, p = run.scene, j.followed.points[j.table_room]
    for k in range(s.state.course[0].count):
        touch = s.state.touches[k]
        rule, sleeps = s.rules[touch.rule], touch.mode == touches.ASLEEP
        is_loaded = touch.mode in (touches.CLOSED, touches.PRESSED, touches.BRAKED) or (
            sleeps and dot(touch.force, touch.normal) > 0
        )
        if not (is_loaded or touch.mode == touches.DRAINING):
            continue
        p.key, p.rule, p.a, p.b, p.weight = touch.key, touch.rule, touch.a, touch.b, touch.weight
        p.normal, p.position, p.span, p.gap = touch.normal, touch.position, touch.span, touch.response
        mode = BRAKED if rule.kind == DRY else BEARING if rule.kind == RIGID else SPRUNG
        own = _add(s, j, p, mode if is_loaded else DRAINED)
        own.force, own.couple = touch.force, touch.couple
        j.flags |= LOST * (not touch.is_followed and rule.kind != COMPLIANT)
        copy_rows(s.state.features[2 * k], j.followed.features[2 * j.count - 2], 2)
        slip, roll, spin = (
            s.state.grips[GRIPS * k],
            s.state.grips[GRIPS * k + 1],
            s.state.grips[GRIPS * k + 2],
        )
        own.binormals, j.followed.points[j.count - 1].match = (
            of_rows(slip.binormal, roll.binormal, spin.binormal),
            k,
        )
        if sleeps:
            _set_grips(s, own, filled(0.0), filled(0.0), 0.0)
        else:
            own.grips = vector(slip.mode, roll.mode, spin.mode) * (1.0 * is_loaded)


@compiled
def _least_slip(s: Scene, friction: float, limit: float, speed: float) -> float:
    """Newton's method leaves no speed where it takes friction to stick. Where it slides, that may be of either sign."""
    is_on_limit = s.model.minimal and abs(friction - limit) < _ON_THE_LIMIT * limit
    return -math.inf if is_on_limit and speed > _CREEPS * s.tolerance + s.rounding else _SLIPS * s.tolerance


@compiled
def _note_bygones(s: Scene, j: ContactJournal) -> None:
    for k in range(min(s.state.point_count, j.table_room)):
        p, own = s.state.points[k], j.bygones[k]
        own.normal, own.position, own.velocity = p.normal, p.position, p.velocity
        own.is_loaded = p.force_n > 0 and p.row >= 0 and not p.rest


@compiled
def _list_step(run: ContactRun, j: ContactJournal) -> None:
    s, state, h = run.scene, run.scene.state, run.state.h
    leaps = state.stepping == LEAPFROG
    reach = 0.5 * (h + max(h, min(GROWTH * state.coarse_h, state.fixed_step or math.inf)))
    interval, brakes = 0.5 * (h + j.last_h), len(s.model.brakes)
    j.slots = brakes + state.point_count
    for k in range(state.point_count):
        p = state.points[k]
        kind, has_row = s.rules[p.rule].kind, p.row >= 0 and not p.rest and not state.is_asleep
        row, detail = s.rows[max(p.row, 0)], s.details[max(p.row, 0)]
        force = impulse_of(row) / h if has_row else p.force * (1.0 * (p.rest > 0))
        if not (dot(force, p.normal) > 0 or (has_row and leaps and kind == COMPLIANT and detail.spring)):
            continue
        sprung = SPRUNG if dot(force, p.normal) > 0 else DRAINED
        own = _add(s, j, p, BRAKED if kind == DRY else BEARING if kind == RIGID else sprung)
        own.force, own.couple = force, detail.couple / h if has_row else p.moment
        slip = across(p.velocity + row.slip_bias, p.normal) * (1.0 * has_row)
        least = _least_slip(
            s, norm(across(force, p.normal)), s.rules[p.rule].friction * dot(force, p.normal), norm(slip)
        )
        _set_grips(s, own, slip, spin_at(s, p) * (1.0 * has_row), least)
        own.slot, own.earlier = brakes + k, brakes + p.match if has_row and p.match >= 0 else -1
        if has_row and leaps:
            own.gap, own.planned, own.follows = p.gap, detail.planned, p.match >= 0 and j.last_h > 0
            own.change, own.trend, own.travel = p.change, p.trend, p.travel
            own.elastic, own.landing = detail.elastic, kind == RIGID and not p.force_n
            if kind == RIGID and detail.planned:
                island, farther = s.islands[max(s.ports[p.b or p.a].island, 0)], p.gap * (1 + _NUDGE)
                more = closing_bias(s, island, farther, reach) - closing_bias(s, island, p.gap, reach)
                own.closing = more / (farther - p.gap)
            own.sliding = dot(row.slip_bias, row.slip_bias) > 0 and norm(
                row.slip_bias - across(p.start_velocity, p.normal)
            ) <= 1e-12 * norm(row.slip_bias)
            has_borne = 0 <= p.match < j.table_room and j.bygones[p.match].is_loaded
            steered = curving_time(s, h, reach) if has_borne else reach
            own.curving = 0.5 * steered / interval * (kind == RIGID and row.bias != detail.planned)
            own.veering = 0.5 * h / interval * (dot(row.slip_bias, row.slip_bias) > 0 and not own.sliding)
        elif has_row:
            own.curving, own.sliding = (
                kind == RIGID,
                dot(row.slip_bias, row.slip_bias) > 0 and own.grips[0] == MOVING,
            )
            own.veering, own.elastic = not own.sliding, math.nan
        else:
            own.elastic = math.nan
        own.marks = CURVES * (own.curving + own.veering > 0)
        if own.follows and p.match < j.table_room and j.bygones[p.match].is_loaded:
            last, own.marks = j.bygones[p.match], GOES_ON
            own.last_normal, own.last_position, own.last_velocity = last.normal, last.position, last.velocity
    for k in range(brakes if leaps else 0):
        number, kept = s.model.brakes[k], state.brakes[k]
        force, change, trend = kept[0], kept[1], kept[2]
        slip = s.cones.cones[s.cones.count - brakes + k].velocity[0]
        limit = s.rules[s.stops[number].rule].stiffness
        slides = abs(force) > _AT_THE_LIMIT * limit
        slides &= -slip * math.copysign(1.0, force) > _least_slip(s, abs(force), limit, abs(slip))
        own = _add_stop(s, j, number, -math.copysign(1.0, force) * slides)
        own.force, own.slot, own.earlier, own.follows = vector(force, 0.0, 0.0), k, k, j.last_h > 0
        own.change, own.trend = vector(change, 0.0, 0.0), vector(trend, 0.0, 0.0)


@compiled
def _list_phase(s: Scene, j: ContactJournal, news: int) -> None:
    island, expands = s.islands[(news - COMPRESSED) // 2], (news - COMPRESSED) % 2
    fastest, top = -1, _SETTLING
    for k in range(island.first, island.first + island.count):
        row, detail = s.rows[k], s.details[k]
        p = s.solving[detail.point]
        mode = (
            BEARING if row.gain and row.impulse_n > row.least * (1 + 1e-9) else GIVEN if row.least else SLACK
        )
        mode = BRAKED if mode == GIVEN and s.rules[p.rule].kind == DRY else mode
        own, strikes = _add(s, j, p, mode), -dot(detail.before, row.normal) > slow(s, p)
        own.force, own.couple = impulse_of(row), detail.couple
        own.marks = IS_CUT * (0 < row.least < detail.elastic) if expands else STRIKES * strikes
        pace = -dot(detail.before, row.normal) / slow(s, p)
        if pace > top and mode == BEARING:
            fastest, top = j.count - 1, pace
        own.elastic = (
            row.least / detail.elastic if expands and detail.elastic else 0.0
        )  # The share given back.
        slip = across(velocity_at(s, row), row.normal)
        if mode == BRAKED and norm(slip) <= 1e-9 * s.speed:  # A stop has ended its slip.
            slip = detail.before
        _set_grips(s, own, slip, spin_at(s, row), 1e-9 * s.speed)
    if fastest >= 0 and top <= 1 and not (expands or s.state.stepping):
        j.table[fastest].marks = SETTLES


@compiled
def _list_onsets(s: Scene, j: ContactJournal) -> None:
    """The compliant points whose force jumps as they touch.

    Or the point that has ended a leap, if the projection on the constraints has just put it clear again.
    """
    soonest, wait, is_struck = -1, _MISSED * s.state.coarse_h, False
    for k in range(s.state.point_count):
        p = s.state.points[k]
        rule, is_near = s.rules[p.rule], abs(p.gap) < CLOSED * s.size
        jumps = rule.kind == COMPLIANT and rule.damping > 0 and rule.exponent == 1
        if jumps and is_near and -dot(p.velocity, p.normal) > slow(s, p):
            _add(s, j, p, SLACK).marks = STRIKES
        approach = -dot(p.velocity, p.normal)
        if rule.kind == RIGID and approach > slow(s, p):
            is_struck |= p.closed != 0
            soonest, wait = (k, p.gap / approach) if p.gap < approach * wait else (soonest, wait)
    if soonest >= 0 and s.state.stepping == LEAPFROG and not is_struck:
        _add(s, j, s.state.points[soonest], SLACK).marks = STRIKES


@compiled
def _look(run: ContactRun, j: ContactJournal, x: Floats, request: int) -> None:
    """Find the places at x, and with RECOGNISE the features too."""
    g = j.followed.geometry
    evaluate(run.scene.model.port_plan, x, j.port_values)
    for k in range(1, g.port_count):
        port, reading = g.ports[k], j.readings[k]
        port.position, port.rotation = reading.position, reading.rotation
        port.v, port.w = reading.velocity, reading.angular_velocity
        port.speed = norm(port.v) + norm(port.w) * port.reach
    j.followed.count = j.count
    j.flags |= LOST * (enter(j.follow, j.followed, request) >= 0)


@compiled
def _outward(j: ContactJournal, f: Feature, point: Vector) -> Vector:
    """Zero unless the point has passed the feature's end."""
    g = j.followed.geometry
    local, nudge = unturned(g, f.port, point - g.ports[f.port].position), _NUDGE * g.size
    if not within(g, f, local) < 0:
        return filled(0.0)
    x, y, z = vector(nudge, 0.0, 0.0), vector(0.0, nudge, 0.0), vector(0.0, 0.0, nudge)
    fall = vector(
        within(g, f, local - x) - within(g, f, local + x),
        within(g, f, local - y) - within(g, f, local + y),
        within(g, f, local - z) - within(g, f, local + z),
    )
    return fall / (2 * nudge)


@compiled
def _judge_lasting(run: ContactRun, j: ContactJournal, news: int) -> None:
    """At a step's end, whether a slip turns fast. At an event, which motions end and which points run off."""
    s, f = run.scene, j.followed
    for k in range(j.count):
        own, at, p, marks = j.table[k], f.places[k], f.points[k], 0
        rule = s.rules[p.rule]
        for kind in range(GRIPS):
            grip = s.state.grips[GRIPS * p.match + kind]
            if own.grips[kind] != MOVING:
                continue
            along = at.normal * grip.binormal[0] if kind == SPIN else cross(grip.binormal, at.normal)
            forward = dot(at.velocity if kind == SLIP else at.spin * s.size, along)
            marks |= STOPS << kind if forward <= 0 else 0
            drag = (rule.friction if kind == SLIP else rule.rolling / s.size) * dot(own.force, own.normal)
            turns = run.state.h * drag * p.gap > _TURNS_FAST * min(forward, grip.speed)
            j.flags |= STIFF * (news == STEPPED and turns and kind != SPIN and p.key >= 0)
        for side in range(2 if news == ARRIVED and p.key >= 0 else 0):
            outward = _outward(j, f.features[2 * k + side], at.on_b if side else at.on_a)
            if dot(outward, outward) > 0 and not marks & (LEAVES | 2 * LEAVES):
                marks, own.outward = marks | LEAVES << side, outward
        own.marks = marks * (news == ARRIVED)


@compiled
def _take_features(j: ContactJournal) -> None:
    for k in range(j.count):
        own, a, b = j.table[k], j.followed.features[2 * k], j.followed.features[2 * k + 1]
        if own.key < 0:
            own.kind_a = own.kind_b = STOP
            continue
        own.kind_a, own.part_a, own.origin_a, own.axis_a = a.kind, a.part, a.origin, a.axis
        own.kind_b, own.part_b, own.origin_b, own.axis_b = b.kind, b.part, b.origin, b.axis
        own.sizes_a, own.sizes_b = vector(a.extent, a.radius, a.face), vector(b.extent, b.radius, b.face)


@compiled
def _sight_step(run: ContactRun, j: ContactJournal) -> None:
    """Its points were found in its middle, or at its end."""
    d, s, state = run.dynamics, run.scene, run.state
    _list_step(run, j)
    leaps = s.state.stepping == LEAPFROG
    copy(state.x0 if leaps else state.x1, j.x)
    for i in range(d.moving):
        j.step[i] = 0.5 * state.h * state.x0[d.v + i] * leaps
    retract(d.plain, d.moving, j.x, j.step, j.x)
    _look(run, j, j.x, RECOGNISE)
    j.flags |= PASSES * max(s.solved_passes, 1) * leaps


@compiled
def _sight_ahead(run: ContactRun, j: ContactJournal) -> None:
    """The step that `runtime/constraints/notes.py` tries for a sample's forces. It leaves no trace."""
    s, state, work = run.scene, run.scene.state, run.work
    evaluations, factorizations, fault, own_fault = work.evaluations, work.factorizations, s.fault, work.fault
    words, j.last_h = set_aside(run), state.last_h
    _note_bygones(s, j)
    if steps_on_trial(run):
        adopt(s, 0.0)
        _sight_step(run, j)
        copy(state.x1, j.ahead)
        j.flags |= AHEAD
    work.evaluations, work.factorizations, s.fault, work.fault = evaluations, factorizations, fault, own_fault
    copy(s.kept_probe[: len(work.probe)], work.probe)
    restore_words(state, s.kept[0, :words])


@Entry
def sight(run: ContactRun, news: int) -> int:
    j, s, state = contact_journal_at(run.model.journal), run.scene, run.state
    if news == LEAVING:
        _note_bygones(s, j)
        return 0
    x = run.work.probe if news in (SAMPLED, ARRIVED) else state.x1
    j.flags = STEPPING * (s.state.stepping > 0) + COARSE * (s.state.coarse > 0)
    if news >= TOUCHING:
        _list_onsets(s, j) if news == TOUCHING else _list_phase(s, j, news)
        _look(run, j, x, RECOGNISE)
    elif s.state.stepping and news == STEPPED:
        _sight_step(run, j)
    elif s.state.stepping:
        j.flags |= LEVEL * (not state.last_h)
        if news == SAMPLED and is_stale(run):
            _sight_ahead(run, j)
    elif state.engaged:
        _list_lasting(run, j)
        if news in (STEPPED, ARRIVED):
            _look(run, j, x, PLACE)
            _judge_lasting(run, j, news)
    elif not s.state.course[0].is_on:
        _list_holds(run, j, state.x0 if news == STEPPED else x)
        j.flags |= HOLDING
    _take_features(j)
    for k in range(j.count):
        for i in range(PATTERN):
            mix(j.base, j.sightings[k * j.sighting_size + i])
    return 0
