"""Between two steps: taking out the drift, and renewing what the next step holds fixed."""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.collision.places import reseat
from polhode.runtime.constraints.points import CLOSED as TOUCHING
from polhode.runtime.constraints.touches import (
    ASLEEP,
    CLOSED,
    GONE,
    GRIPS,
    IDLE,
    MOVING,
    OPEN,
    SPIN,
    STUCK,
)
from polhode.runtime.constraints.work import book_impulse
from polhode.runtime.core.dynamics import project
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.lie import retract
from polhode.runtime.core.vector import across, dot, norm
from polhode.runtime.lasting.consult import heading_for
from polhode.runtime.lasting.kernels import take_state
from polhode.runtime.lasting.margins import NEAREST, OF_GRIPS, OWN, WITHIN, lateness, room_of
from polhode.runtime.lasting.workspace import CHOOSE_BASIS, CLOSE_AND_SOLVE, MARGINS, LastingRun
from polhode.runtime.linalg.sparse import solve_exactly

_CREEP = 5.0  # In tolerances: a slip that is the method's own error.
DRIFT = 1e3  # In tolerances: the most that a step or its interpolant leaves of a gap or a slip that is held.
_SHARP = 1e-11  # Of the scene's size: the slack of a length that has no error of its own.
_WEAK = 1e-3  # Of a response: a basis with a pivot below this is chosen again.
_NOISE = 1e-12  # Of the largest force: what rounding leaves in the others.


@inlined
def error_share(run: LastingRun) -> float:
    return min(max(run.model.tolerance, 1e-14), 1e-7)


@compiled
def set_scales(run: LastingRun) -> None:
    """With the ports loaded."""
    s, state, course = run.scene, run.state, run.scene.state.course[0]
    speed = max(state.top_speed, state.top_spin * s.size, s.speed, math.sqrt(s.size * s.state.pull), 1e-100)
    course.speed, course.pull = (
        speed,
        max(s.state.pull, s.speed * s.speed / s.size, 1e-6 * speed * speed / s.size),
    )
    course.creep = speed * _CREEP * error_share(run)


@compiled
def close(run: LastingRun, request: int, is_bounded: bool) -> bool:
    """Put x1 back on its lines. If `is_bounded`, not if it is off by more than drift, which has another cause."""
    d, s, w, x = run.dynamics, run.scene, run.lasting, run.state.x1
    if d.rows > d.states:
        project(d, x)
    take_state(run, x)
    if not enter(w.respond, run, request):
        return False
    solve_exactly(d.mass, w.shift)
    solve_exactly(d.mass, w.kick)
    most, size = DRIFT * run.model.tolerance, max(run.model.length, s.size)
    for i in range(d.moving if is_bounded else 0):
        lever = 1.0 if run.model.lengthwise[i] else s.size
        if not (
            abs(w.shift[i]) * lever <= most * size
            and abs(w.kick[i]) * lever <= most * s.state.course[0].speed
        ):
            return False
    retract(d.plain, d.moving, x, w.shift, x)
    for i in range(d.moving):
        x[d.v + i] += w.kick[i]
    return True


@compiled
def book_kick(run: LastingRun) -> None:
    """What `close` has just stopped may have been a bounce too small to follow. It is booked as an impact is."""
    d, s, w, x = run.dynamics, run.scene, run.lasting, run.state.x1
    for k in range(s.state.course[0].count):
        if s.state.touches[k].mode < ASLEEP:
            x[d.ledger + s.rules[s.state.touches[k].rule].account] += w.bearings[k].loss
    run.state.engaged = 0
    book_impulse(run.base, w.kick)
    run.state.engaged = 1


@inlined
def _loosened(base: float, former: float, room: float) -> float:
    """A guard that begins past its bound must not trip at once."""
    return max(base, min(former, -2 * room))


@compiled
def set_slacks(run: LastingRun, k: int) -> float:
    """With the forces just found. Gives by how many of its slacks a force that is not open is past its bound."""
    s, w = run.scene, run.lasting
    touch, bearing, course, room = (
        s.state.touches[k],
        w.bearings[k],
        s.state.course[0],
        w.margins[0, :MARGINS],
    )
    room_of(run, k, room)
    own = course.pull / touch.response if touch.response else 0.0
    force, noise = lateness(run) * max(own, abs(bearing.force_n)), _NOISE * w.largest + 1e-100
    length = _SHARP * s.size + 16 * ROUNDING * s.extent
    lax = length + 0.1 * DRIFT * error_share(run) * max(run.model.length, s.size)
    is_rigid, excess = touch.mode == CLOSED or touch.mode == IDLE, 0.0
    base = (
        force + noise
        if is_rigid
        else length + (0.0 if touch.weight else course.creep / course.speed * s.size)
    )
    if is_rigid and not bearing.is_shared:
        excess = -room[OWN] / base
    touch.slack = (
        base
        if is_rigid and bearing.is_shared and touch.mode == CLOSED
        else _loosened(base, touch.slack, room[OWN])
    )
    touch.within_slack = max(
        _loosened(length, touch.within_slack, room[WITHIN]), lax if room[WITHIN] < lax else 0.0, touch.leeway
    )
    touch.nearest_slack = _loosened(lax, touch.nearest_slack, room[NEAREST])
    for kind in range(GRIPS):
        grip, left = s.state.grips[GRIPS * k + kind], room[OF_GRIPS + kind]
        base = (
            force * min(w.tractions[GRIPS * k + kind].coefficient, 1.0) + noise
            if grip.mode == STUCK
            else course.creep
        )
        if grip.mode == STUCK and not bearing.is_shared:
            excess = max(excess, -left / base)
        grip.slack = base if grip.mode == STUCK and bearing.is_shared else _loosened(base, grip.slack, left)
    touch.force, touch.couple = bearing.force, bearing.couple
    return excess


@compiled
def _follow(run: LastingRun, k: int) -> float:
    """Renew a touch's directions. Gives the rate at which friction turns its slip, if that veers and does not end."""
    s, w = run.scene, run.lasting
    touch, at, rate = s.state.touches[k], w.places[k], 0.0
    touch.normal, touch.position = at.normal, at.position
    reseat(s.state.features[2 * k], s.state.features[2 * k + 1], at)
    for kind in range(touch.grips if touch.mode != OPEN and touch.key >= 0 else 0):
        grip, traction = s.state.grips[GRIPS * k + kind], w.tractions[GRIPS * k + kind]
        if kind == SPIN:
            continue
        speed, sideways = norm(traction.motion), abs(dot(traction.motion, traction.beside))
        grip.veers |= grip.mode == MOVING and sideways > s.state.course[0].creep
        if grip.veers and speed > 0:
            heading_for(grip, kind, at.normal, traction.motion)
            if speed > 0.9 * grip.speed:
                rate = max(rate, traction.coefficient * dot(touch.force, at.normal) * touch.response / speed)
        else:
            binormal = across(grip.binormal, at.normal)
            grip.binormal = binormal / norm(binormal)
        grip.speed = speed
    return rate


@compiled
def renew(run: LastingRun) -> float:
    """At x1. Gives the highest rate of a slip's direction. So little drift leaves the accelerations as they are."""
    s, w, rate = run.scene, run.lasting, 0.0
    touches, count = s.state.touches, s.state.course[0].count
    if not close(run, CLOSE_AND_SOLVE, False):
        return math.inf
    set_scales(run)
    for k in range(count):
        if touches[k].mode == OPEN and not w.places[k].gap < 2 * TOUCHING * s.size + touches[k].slack:
            touches[k].mode = GONE  # The search for impacts has it from here on.
        elif touches[k].mode < ASLEEP:
            set_slacks(run, k)
            rate = max(rate, _follow(run, k))
    if w.weakest < _WEAK:
        enter(w.respond, run, CHOOSE_BASIS)
    return rate
