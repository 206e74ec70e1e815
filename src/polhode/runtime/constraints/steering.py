"""The contacts' part in a change of method. An entry of its own, as many models have none."""

from polhode.runtime.constraints.handover import PATIENCE, give_up
from polhode.runtime.constraints.pace import FIRST_STEP
from polhode.runtime.constraints.scene import ContactRun, Scene
from polhode.runtime.constraints.touches import CURVING, TOO_LARGE, TOO_STIFF
from polhode.runtime.core.driver import TOUCHED
from polhode.runtime.core.jit import Entry, compiled, enter, record_at
from polhode.runtime.core.run import GIVE_UP, LASTING, LEAPFROG, SMOOTH, TRY, TWO_HALVES
from polhode.runtime.core.steering import (
    CHOOSE_FIRST,
    CHOOSE_WANTED,
    FIND_FORCES,
    FIRST,
    HAND_OVER,
    KEEP_KIND,
    PACE,
    TAKE_UP,
    WIDENED,
    Steering,
)
from polhode.runtime.worlds.addresses import address_of

_LEAST_TOUCHES = 8
_NO_STEP = 1.0  # In s. Where nothing limits a coarse step, the first one is no longer.

_with_contacts = record_at(ContactRun)


@compiled
def _kind(scene: Scene) -> int:
    return LASTING if scene.state.course[0].is_on else scene.state.stepping


@compiled
def _is_stepping(kind: int) -> bool:
    return kind in (TWO_HALVES, LEAPFROG)


@compiled
def _lasts(s: Steering, is_implicit: int) -> int:
    return s.implicit_lasts if is_implicit else s.explicit_lasts


@compiled
def _choose_first(s: Steering) -> None:
    s.kind = SMOOTH if not s.stays else TWO_HALVES if s.may_refine else LEAPFROG


@compiled
def _touches(scene: Scene) -> int:
    state, closed = scene.state, 0
    for k in range(state.point_count):
        closed += state.points[k].gap < scene.slop
    return max(state.course[0].wanted_room, max(closed, _LEAST_TOUCHES))


@compiled
def _choose_lasting(s: Steering, scene: Scene) -> None:
    state, course, wanted = scene.state, scene.state.course[0], _touches(scene)
    s.touches = course.room if wanted <= course.room else min(2 * wanted, s.most_touches)
    # A slip that has stayed too slow for an explicit method, through more than one of its attempts.
    slips_stiffly = course.cause == CURVING and course.patience > PATIENCE
    if not state.stepping and _lasts(s, s.run.model.holds_step):
        s.is_implicit = s.run.model.holds_step
    elif slips_stiffly and s.is_free and s.implicit_lasts:
        s.is_implicit, state.explicit_h = 1, state.coarse_h


@compiled
def _choose_wanted(s: Steering, scene: Scene) -> bool:
    """False if it stays as it is after all. After time stepping comes the first smooth method again."""
    state, course = scene.state, scene.state.course[0]
    if state.wanted == LASTING and course.wanted_room > s.most_touches:
        course.wanted_room = 0
        give_up(scene, TOO_LARGE)
        if not state.handover:
            return False
    if _is_stepping(state.wanted) and not s.has_stepped:
        s.has_stepped, s.first_stepping, s.cause = 1, state.reached, course.cause
    state.handover, s.has_contacts, s.kind, s.is_implicit = 0, 1, state.wanted, s.first_is_implicit
    if s.kind == SMOOTH:
        _choose_first(s)
    elif s.kind == LASTING:
        _choose_lasting(s, scene)
    s.kept_h = state.next_h
    return True


@compiled
def _change_kind(s: Steering, scene: Scene) -> None:
    """Points keep their forces unless no contact lasts."""
    state, course, kind, before = scene.state, scene.state.course[0], s.kind, _kind(scene)
    if kind == SMOOTH or before == SMOOTH:
        state.just_left, state.point_count = state.stepping > 0, 0
    if kind != before:
        state.free_steps, course.reserve, state.engaged = 0, 0.5 * max(state.budget, 0.0), 0
        course.count = course.steps = course.stalls = course.is_stiff = course.calm = 0
    course.is_on, course.room = kind == LASTING, max(course.room, s.touches)
    state.stepping, state.step_error = 0 if kind == LASTING else kind, 0.0
    course.is_allowed, course.may_refine = _lasts(s, s.is_implicit), s.may_refine
    course.is_fine |= s.stays and s.may_refine and (s.reason == FIRST or state.wanted == SMOOTH)
    state.fixed_step = s.given_step if state.stepping else s.smooth_step
    s.kept_h = 0.0 if state.stepping or state.fixed_step else s.kept_h


@Entry
def steer_contacts(s: Steering, request: int) -> int:
    if request == CHOOSE_FIRST:
        _choose_first(s)
        return 0
    run, scene = s.run, _with_contacts(address_of(s.run)).scene
    state, course = scene.state, scene.state.course[0]
    if request == CHOOSE_WANTED:
        return _choose_wanted(s, scene)
    if request == KEEP_KIND:
        s.kind = _kind(scene)
    elif request == TAKE_UP:
        if s.reason in (FIRST, HAND_OVER):
            _change_kind(s, scene)
        elif s.reason == TOUCHED:
            course.is_allowed = _lasts(s, s.first_is_implicit)
        elif s.reason == WIDENED:
            state.engaged = 0
    elif request == PACE:
        share = 1.0 if state.stepping == LEAPFROG else FIRST_STEP
        state.next_h = state.coarse_h if scene.model.given_step else min(share * state.coarse_h, _NO_STEP)
    elif request == FIND_FORCES:
        if state.stepping and not state.at_event:
            enter(run.model.contacts, run, TRY)
    elif s.kind == LASTING and not _lasts(s, s.is_implicit):
        enter(run.model.contacts, run, GIVE_UP)
        course.cause = TOO_STIFF
        return 1
    return 0
