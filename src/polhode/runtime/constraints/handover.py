"""Which kind of method the contacts want. A smooth one is tried first, and again after ever longer waits."""

from polhode.runtime.collision.point import RIGID
from polhode.runtime.constraints.points import CLOSED
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.constraints.touches import TOO_THICK
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.run import LASTING, LEAPFROG, SMOOTH, TWO_HALVES

LOAD = 9  # A request: all that belongs to x1, whose accelerations are those without contact.
SPELL = 25  # Coarse steps, once the budget is spent.
PATIENCE = 4  # Time steps.
# A slip that has just begun turns too fast for a smooth method. So many short time steps take it on, and keep the
# error near that method's.
_ONSET_STEPS, _ONSET_STEP = 32, 0.04  # And their length, in coarse steps.
_CROWDS_BUDGET = 20.0  # A crowd keeps its exact steps only while calm: a blow would run through it for long.
_WORTH_IT = 12  # Steps of a smooth method, which pay for the hand-over to it and back.


@compiled
def _ask_for(s: Scene, kind: int) -> None:
    state = s.state
    state.wanted, state.handover = kind, kind != (LASTING if state.course[0].is_on else state.stepping)


@compiled
def _stepping_kind(s: Scene) -> int:
    is_crowded = s.model.crowded and not s.state.course[0].is_fine
    return LEAPFROG if s.model.given_step > 0 or is_crowded or s.state.spell > 0 else TWO_HALVES


@compiled
def want(s: Scene, lasts: bool) -> None:
    state, course = s.state, s.state.course[0]
    may_engage = (
        course.is_allowed
        and not state.spell
        and (not state.stepping or course.calm > max(course.patience, course.onset))
    )
    _ask_for(s, (LASTING if may_engage else _stepping_kind(s)) if lasts else SMOOTH)


@compiled
def give_up(s: Scene, cause: int) -> None:
    """The smooth method cannot go on with the contacts."""
    state, course = s.state, s.state.course[0]
    if not (state.handover and state.wanted != LASTING and state.wanted != SMOOTH):
        has_paid = course.steps - course.stalls > _WORTH_IT and state.budget >= course.reserve
        course.patience = PATIENCE if has_paid else max(2 * course.patience, PATIENCE)
    course.cause, course.is_fine = cause, course.may_refine and cause != TOO_THICK
    course.onset = _ONSET_STEPS * course.is_stiff
    course.calm, state.spell = 0, SPELL if state.budget < 0 else 0
    _ask_for(s, _stepping_kind(s))


@compiled
def count_calm(s: Scene) -> None:
    """After a time step. It is not calm if a point bears a load across a gap, as in a landing or a coarse pile."""
    state, course, is_calm = s.state, s.state.course[0], not (s.state.at_event or s.state.spell)
    for k in range(state.point_count if is_calm and (course.is_allowed or course.may_refine) else 0):
        p = state.points[k]
        is_calm &= not (p.force_n > 0 and p.gap > CLOSED * s.size and s.rules[p.rule].kind == RIGID)
    course.calm, course.onset = course.calm + 1 if is_calm else 0, course.onset * is_calm
    course.is_fine = course.is_fine and not state.spell
    if (
        s.model.crowded
        and course.may_refine
        and not (course.is_allowed or course.is_fine)
        and course.calm > course.patience
    ):
        course.is_fine, course.patience = 1, max(2 * course.patience, SPELL)
    if s.model.crowded and course.is_fine:
        state.budget, state.max_step = min(state.budget, _CROWDS_BUDGET), min(state.max_step, state.coarse_h)
    if course.calm < course.onset:
        state.max_step = min(state.max_step, _ONSET_STEP * state.coarse_h)
