"""What the driver asks of the contacts while they last under a smooth method."""

import math

from polhode.runtime.collision.geometry import MESH, PLANE, ROUNDING
from polhode.runtime.collision.heirs import is_seamed, kindred_keys
from polhode.runtime.collision.patches import part_under, patch_of
from polhode.runtime.collision.places import FLAT, Feature, place, unturned
from polhode.runtime.collision.point import DRY, RIGID, Point
from polhode.runtime.constraints.handover import LOAD, give_up, want
from polhode.runtime.constraints.holds import hold_of, set_slacks
from polhode.runtime.constraints.points import CLOSED as TOUCHING
from polhode.runtime.constraints.points import find_points, slow
from polhode.runtime.constraints.ports import load_ports
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.constraints.touches import ASLEEP, CURVING, GONE, NO_MODES, OPEN, TOO_THICK
from polhode.runtime.core.events import hold_modes
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.run import BEGIN, GIVE_UP, IMPACT, MARK, NOTE, PREPARE, RELEASE, WATCH
from polhode.runtime.core.vector import Vector, across, dot, in_disc, norm
from polhode.runtime.lasting.choice import RESTING, engage, is_touch
from polhode.runtime.lasting.glimpses import forget_glimpses
from polhode.runtime.lasting.kernels import take_state
from polhode.runtime.lasting.margins import find_margins
from polhode.runtime.lasting.upkeep import DRIFT, close, renew, set_scales
from polhode.runtime.lasting.workspace import CLOSE, NEW_MODE, SHARE, SOLVE, LastingRun
from polhode.system.header import TIME

_CHOICE_COST = 0.5  # In the budget.
_FREE_STEPS = 30  # With no need of it, after which the plain method is worth a hand-over.
# Time stepping takes over after so many steps that get nowhere. A stiff slip counts for more, and a good step less.
_MOST_STALLS, _SLIP_STALL, _FORGIVEN = 40, 10, 3
# In coarse steps: a step that gets nowhere, if it ends in no event, in an impact, or in a change of mode.
_NOWHERE, _RATTLE, _CHATTER = 1e-5, 1e-4, 1e-2
_STIFF_SLIP = 30.0  # In 1 / coarse step: the rate at which friction turns a slip that has only just begun.
_COPING = 1e-3  # In coarse steps: a step with which an implicit method copes with such a slip.
_FASTER = 1.25  # Than at any stage, which a port may have been between them.
_SAME_POINT = 1e-3  # Of the smaller part.
_SAME_FACE = 0.8  # The cosine below which a point of another part is not a touch that has crossed a seam.
_QUIET = 1e3  # Times a fall by the scene's size: the steps that rounding in the forces should allow a body at rest.


@inlined
def _most_stalls(s: Scene) -> int:
    """Many touches may well change one after another."""
    return _MOST_STALLS + 2 * s.state.course[0].count


@compiled
def _allow_for_rounding(run: LastingRun) -> None:
    """Forces that cancel leave noise, against which speeds of zero would hold the steps short."""
    s, state, course, most = run.scene, run.state, run.scene.state.course[0], 0.0
    for k in range(course.count):
        touch = s.state.touches[k]
        most = max(most, norm(touch.force) * touch.response * (touch.mode != ASLEEP))
    falling = math.sqrt(s.size / course.pull)
    least = min(ROUNDING * most * _QUIET * falling / run.model.tolerance, s.size / falling)
    state.top_speed, state.top_spin = max(state.top_speed, least), max(state.top_spin, least / s.size)


@compiled
def _prepare(run: LastingRun) -> None:
    s, state, course, wanted = run.scene, run.scene.state, run.scene.state.course[0], 0
    enter(run.lasting.watch, run, LOAD)
    set_scales(run)
    course.is_needed = 0
    for k in range(state.point_count):
        p = state.points[k]
        if is_touch(s, p):
            wanted, course.is_needed = wanted + 1, course.is_needed or hold_of(s, p) < 0
            strikes = s.rules[p.rule].kind == RIGID and dot(p.velocity, p.normal) < -RESTING * slow(s, p)
            state.at_event = IMPACT if strikes and not state.struck else state.at_event
            if strikes and state.struck and dot(p.velocity, p.normal) < -slow(s, p):
                course.stalls = _most_stalls(s)
    state.just_left = state.struck = 0
    state.budget -= _CHOICE_COST
    if wanted > course.room:
        course.wanted_room, state.handover = wanted, 1
    elif state.budget < course.reserve or course.stalls >= _most_stalls(s):
        give_up(s, TOO_THICK)
    elif wanted and not state.at_event:
        cause = engage(run)
        if cause:
            state.engaged = 0
            give_up(s, cause)
        else:
            _allow_for_rounding(run)
    load_ports(s, state.x1)
    set_slacks(run.base)
    if s.model.guarded:
        hold_modes(run.base.base, state.x1)


@compiled
def _begin(run: LastingRun) -> None:
    state, course = run.scene.state, run.scene.state.course[0]
    forget_glimpses(run)
    if state.last_h:
        is_coping = run.model.holds_step and state.next_h > _COPING * state.coarse_h
        course.is_stiff = renew(run) * state.coarse_h > _STIFF_SLIP and not is_coping


@compiled
def _is_followed(run: LastingRun, p: Point, k: int) -> bool:
    """Whether a point that the search for impacts has found is this touch of its pair, or lies still beside it."""
    s, touch, error = run.scene, run.scene.state.touches[k], DRIFT * run.model.tolerance
    if touch.mode == GONE:
        return False
    position = touch.position if touch.mode == ASLEEP else run.lasting.places[k].position
    is_same = norm(position - p.position) < _SAME_POINT * p.span
    if touch.weight:
        return is_same
    is_near = abs(p.gap - touch.gap) < 2 * TOUCHING * s.size + error * max(run.model.length, s.size)
    noise = (
        slow(s, p) * (1.0 if is_same and touch.mode != OPEN else RESTING) + error * s.state.course[0].speed
    )
    return is_near and abs(dot(p.velocity, p.normal)) < noise


@compiled
def _mark(run: LastingRun) -> None:
    s, first, count = run.scene, 0, run.scene.state.course[0].count
    for k in range(count):
        touch, features = s.state.touches[k], s.state.features
        if touch.mode < ASLEEP:
            place(s.base, features[2 * k], features[2 * k + 1], touch.normal, run.lasting.places[k])
    for i in range(s.point_count):
        p = s.points[i]
        first_key, last_key = kindred_keys(s.base, p.key)
        while first < count and s.state.touches[first].key < first_key:
            first += 1
        k = first
        while p.row < 0 and k < count and s.state.touches[k].key <= last_key:
            touch = s.state.touches[k]
            is_kin = touch.key == p.key or (
                touch.a == p.a
                and touch.b == p.b
                and is_seamed(s.base, touch.key)
                and is_seamed(s.base, p.key)
                and dot(touch.normal, p.normal) > _SAME_FACE
            )
            p.row, k = k if is_kin and _is_followed(run, p, k) else -1, k + 1


@compiled
def _is_far_from_impacts(run: LastingRun) -> bool:
    """Whether the step, at its stages' speeds, has brought no point within reach but those that are followed."""
    s = run.scene
    load_ports(s, run.state.x1)
    for k in range(1, s.port_count):
        s.ports[k].speed, s.ports[k].swerve = _FASTER * run.lasting.speeds[k], 0.0
        if run.state.h * s.ports[k].speed > min(s.model.lookahead, s.size):
            return False
    find_points(s, run.state.h, 0.0)
    _mark(run)
    is_far = not s.fault
    for k in range(s.point_count):
        is_far &= s.points[k].row >= 0 or s.rules[s.points[k].rule].kind == DRY
    return is_far


@compiled
def _watch(run: LastingRun) -> None:
    s, state, course = run.scene, run.scene.state, run.scene.state.course[0]
    if state.engaged:
        enter(run.lasting.walk, run, 0)
        course.is_clear = not run.model.holds_step and _is_far_from_impacts(run)
    enter(run.lasting.watch, run, WATCH)
    course.is_clear = 0
    nowhere = _CHATTER if state.at_event == NEW_MODE else _RATTLE if state.at_event == IMPACT else _NOWHERE
    is_short = state.reached - state.x0[TIME] < nowhere * min(state.coarse_h, 1.0)
    stalls = _SLIP_STALL * _most_stalls(s) // _MOST_STALLS if course.is_stiff else is_short
    course.stalls, course.steps = (
        course.stalls + stalls if stalls else max(course.stalls - _FORGIVEN, 0),
        course.steps + 1,
    )
    state.free_steps = 0 if course.is_needed and state.engaged else state.free_steps + 1
    if course.stalls >= _most_stalls(s):
        give_up(s, CURVING if course.is_stiff else TOO_THICK if state.at_event else NO_MODES)
    elif state.free_steps > _FREE_STEPS and not state.at_event:
        want(s, False)


@compiled
def _part_at(s: Scene, f: Feature, position: Vector) -> int:
    """A touch goes on across seams, and its force belongs to the part that it has come to."""
    has_patch = (
        f.kind == FLAT and s.parts[f.part].kind in (MESH, PLANE) and s.surfaces.of_parts[f.part].is_seamed
    )
    patch = patch_of(s.base, f.part, f.face) if has_patch else -1
    local = unturned(s.base, f.port, position - s.ports[f.port].position)
    return f.part if patch < 0 else part_under(s.base, f.part, patch, local)


@compiled
def _note(run: LastingRun) -> None:
    """A force that is past its bound by its slack is written as on it."""
    s, w = run.scene, run.lasting
    take_state(run, run.work.probe)
    solved = enter(w.respond, run, SOLVE) != 0
    find_margins(run, w.noted, solved)
    for k in range(s.state.course[0].count if solved else 0):
        if w.bearings[k].is_asked:
            enter(w.consult, run, SHARE)
            break
    for k in range(s.state.course[0].count):
        touch, at, bearing, note = s.state.touches[k], w.places[k], w.bearings[k], s.forces[s.force_count]
        if touch.mode == OPEN or touch.mode == GONE:
            continue
        rule, sleeps = s.rules[touch.rule], touch.mode == ASLEEP
        n, force = (touch.normal, touch.force) if sleeps else (at.normal, bearing.force)
        pressed, depth = max(dot(force, n), 0.0), max(-(touch.gap if sleeps else at.gap), 0.0)
        note.force = in_disc(across(force, n), rule.friction * pressed) + n * (pressed * (rule.kind != DRY))
        note.energy = touch.weight * rule.stiffness * depth ** (1 + rule.exponent) / (1 + rule.exponent)
        note.time, note.key, note.rule, note.b, note.normal = (
            run.work.sampled,
            touch.key,
            touch.rule,
            touch.b,
            n,
        )
        note.position, note.moment = (
            (touch.position, touch.couple) if sleeps else (at.position, bearing.couple)
        )
        note.axis = s.ports[touch.b].rotation[1]
        if not sleeps and is_seamed(s.base, touch.key):
            i, j = (
                _part_at(s, s.state.features[2 * k], at.position),
                _part_at(s, s.state.features[2 * k + 1], at.position),
            )
            note.key = min(i, j) * s.part_count + max(i, j)
        s.force_count += pressed > 0 or note.energy > 0


@Entry
def watch(run: LastingRun, request: int) -> int:
    s, engaged = run.scene, run.state.engaged
    if request == MARK:
        _mark(run)
    elif request == BEGIN:
        _begin(run)
    elif request == WATCH:
        _watch(run)
    elif request == PREPARE:
        _prepare(run)
    elif request == RELEASE:
        close(run, CLOSE, True)
        for k in range(s.state.course[0].count):
            touch = s.state.touches[k]
            touch.position = touch.position if touch.mode >= ASLEEP else run.lasting.places[k].position
        run.state.engaged = 0
    elif request == GIVE_UP:
        give_up(s, NO_MODES)
    elif request != NOTE:
        enter(run.lasting.watch, run, request)
    elif engaged:
        _note(run)
    run.work.fault, run.work.pause = s.fault, max(s.impact_count, s.force_count) >= s.model.log_room
    return 0
