"""Which method a run goes on with, and how it starts again: at first, when stiff, at a limit, and after an Event.

It decides, and sets nothing up. For that it returns EQUIP: Python then makes the plans and the matrices of the method
that it names, or an FMU takes them from those that were made for it. The next request is EQUIPPED.
"""

import math

from polhode.runtime.core.driver import FINISHED, NEAR_SINGULAR, RESTART, SWITCH_METHOD, TOUCHED, TRIGGERED
from polhode.runtime.core.jit import Entry, compiled, enter
from polhode.runtime.core.record import Record
from polhode.runtime.core.run import ON_STEP, SMOOTH, Run
from polhode.system.header import TIME

# Requests, beside the driver's SWITCH_METHOD and TOUCHED, and its TRIGGERED once the Events have acted.
FIRST = 20  # Take the first method, with contacts if it `has_contacts`, and do not start.
BEGIN = 21  # Start at x1.
WIDENED = 22  # The contacts have more room for points.
EQUIPPED = 23
HAND_OVER = 24  # Only a reason to equip: the contacts want another kind of method.
EQUIP = 25  # Beside the driver's statuses.

# What it asks of the contacts' entry.
CHOOSE_FIRST, CHOOSE_WANTED, KEEP_KIND, TAKE_UP, PACE, FIND_FORCES, LEAVE_FOR_STIFFNESS = range(7)

# So many Events within this part of the time set each other off for ever.
AT_ONCE, MOST_AT_ONCE = 1e-9, 100
_SLOWEST_START = 10.0  # In 1/s: the rate that the first step allows for in a model at rest.
_MORE_PATIENCE = 4  # On each return to the explicit method, so that a model on the border settles.
_DETOUR_STEP = 10.0  # Times Radau's last step, which the singular position had kept short.


class Steering(Record):
    run: Run
    advance: int  # The addresses of the driver's entry,
    contacts: int  # and of that which steers the contacts; 0 if there are none.

    # What the options and the model allow.
    is_free: int  # Whether neither a method nor a step was given.
    first_is_implicit: int
    has_detour: int  # Whether the implicit method is Radau's, with steps of its own choice.
    stays: int  # Time stepping was asked for.
    may_refine: int  # Whether that may follow the tolerance.
    explicit_lasts: int  # Whether each smooth method can take lasting contact.
    implicit_lasts: int
    most_touches: int
    given_step: float
    smooth_step: float  # That of the smooth method, if it is fixed.
    max_step: float

    # What to equip it with.
    reason: int
    has_contacts: int
    kind: int
    is_implicit: int  # Of a smooth method.
    touches: int  # The least room for them.

    # What outlasts that.
    request: int
    kept_h: float  # The next step after the start. 0 for one that suits the speeds.
    former_h: float
    origin: float
    taken: int
    had_forces: int
    is_detour: int

    # For the statistics.
    first_switch: float
    switches: int
    has_stepped: int
    first_stepping: float
    cause: int


@compiled
def first_step(run: Run) -> float:
    d, x, rate = run.dynamics, run.state.x1, _SLOWEST_START
    for i in range(d.moving):
        unit = 1 / d.inverse_unit[i]
        rate = max(rate, max(abs(x[d.v + i] / unit), abs(x[d.a + i] / unit) ** 0.5))
    return max(0.1 * run.model.tolerance ** (1 / run.model.order) / rate, 1e-13 * abs(x[TIME]))


@compiled
def _as_it_is(s: Steering, reason: int) -> int:
    model = s.run.model
    s.reason, s.has_contacts, s.kind, s.is_implicit = reason, model.contacts != 0, SMOOTH, model.holds_step
    if model.contacts:
        enter(s.contacts, s, KEEP_KIND)
    return EQUIP


@compiled
def _meet_contacts(s: Steering) -> int:
    _as_it_is(s, TOUCHED)
    s.has_contacts, s.kept_h = 1, s.kept_h or s.run.state.next_h
    return EQUIP


@compiled
def _switch(s: Steering) -> int:
    """Between the explicit method and the implicit one."""
    state, is_implicit = s.run.state, s.run.model.holds_step
    # Radau's stages share one matrix, which cannot serve on both sides of a singular position.
    s.is_detour = state.detour < 0 and state.calm_strain > NEAR_SINGULAR * state.usual_strain
    if not (s.is_detour or state.detour > 0):
        s.first_switch = s.first_switch if s.switches else state.reached
        s.switches += 1
        state.patience *= _MORE_PATIENCE if is_implicit else 1
    state.suspicion, s.kept_h = 0, state.next_h * (_DETOUR_STEP if s.is_detour else 1.0)
    _as_it_is(s, SWITCH_METHOD)
    s.is_implicit = not is_implicit
    return FINISHED if s.has_contacts and enter(s.contacts, s, LEAVE_FOR_STIFFNESS) else EQUIP


@compiled
def _take_up(s: Steering) -> None:
    model, state = s.run.model, s.run.state
    state.max_step = s.max_step
    if s.reason == SWITCH_METHOD and s.is_detour:
        state.may_switch, state.detour = 0, 1
    elif s.reason != TOUCHED and s.reason != WIDENED:
        state.may_switch = 0 if model.keeps_grid or not s.is_free else -1 if model.holds_step else 1
        state.detour = -1 if s.has_detour and model.holds_step and not model.keeps_grid else 0
    if s.has_contacts:
        enter(s.contacts, s, TAKE_UP)


@compiled
def _hand_over(s: Steering) -> int:
    """If the contacts want that. A sample or a condition may need their forces before any time step is taken."""
    if s.run.state.handover and enter(s.contacts, s, CHOOSE_WANTED):
        s.reason = HAND_OVER
        return EQUIP
    if s.run.model.contacts and not s.had_forces:
        enter(s.contacts, s, FIND_FORCES)
    return FINISHED


@compiled
def _start(s: Steering) -> int:
    run, state = s.run, s.run.state
    status = enter(s.advance, run, RESTART)
    if status != FINISHED:
        return _meet_contacts(s) if status == TOUCHED else status
    if s.kept_h:
        state.next_h = s.kept_h
    elif run.model.keeps_grid and (state.fixed_step or s.has_stepped):
        enter(s.contacts, s, PACE)
    else:
        state.next_h = math.inf if state.fixed_step else first_step(run)
    if s.request == TRIGGERED and run.model.keeps_grid and state.fixed_step:
        state.origin, state.taken = s.origin, s.taken
    if s.request in (BEGIN, WIDENED, HAND_OVER) and _hand_over(s) == EQUIP:
        return EQUIP
    if s.request == WIDENED and state.fixed_step:
        state.origin, state.taken = s.origin, int((state.reached - s.origin) / state.fixed_step + ON_STEP)
    elif s.request == WIDENED:
        state.next_h = s.former_h or state.next_h
    return FINISHED


@Entry
def steer(s: Steering, request: int) -> int:
    """Gives EQUIP, FINISHED, or the status of a start that failed. For FIRST the run need have no state yet."""
    if request == EQUIPPED:
        _take_up(s)
        return FINISHED if s.reason == FIRST else _start(s)
    s.request, s.kept_h, s.had_forces, s.touches = request, 0.0, 0, 0
    if request == FIRST:
        s.reason, s.kind, s.is_implicit = FIRST, SMOOTH, s.first_is_implicit
        if s.has_contacts:
            enter(s.contacts, s, CHOOSE_FIRST)
        return EQUIP
    state = s.run.state
    s.former_h, s.origin, s.taken = state.next_h, state.origin, state.taken
    if request == SWITCH_METHOD and state.handover:
        s.request, s.had_forces = HAND_OVER, s.run.model.keeps_grid and state.last_h != 0
        return _hand_over(s)
    if request == SWITCH_METHOD:
        return _switch(s)
    if request == TOUCHED:
        return _meet_contacts(s)
    if request == WIDENED:
        return _as_it_is(s, WIDENED)
    s.kept_h = state.next_h if request == TRIGGERED and not state.fixed_step else 0.0
    return _start(s)
