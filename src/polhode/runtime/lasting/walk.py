"""Finding the first moment in a step at which a touch leaves its mode, as `core/events.py` does for switches."""

import math

from polhode.runtime.constraints.ports import load_ports
from polhode.runtime.constraints.touches import GRIPS
from polhode.runtime.core.events import hides_nothing, interpolate
from polhode.runtime.core.jit import Entry, compiled, copy, enter
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import dot
from polhode.runtime.lasting.glimpses import is_clear
from polhode.runtime.lasting.kernels import take_state
from polhode.runtime.lasting.margins import OF_GRIPS, find_margins
from polhode.runtime.lasting.survey import is_braking
from polhode.runtime.lasting.workspace import MARGINS, NEW_MODE, SOLVE, LastingRun
from polhode.system.header import TIME

_START, _MIDDLE, _END, _TREND = range(4)
ROWS = 4
# Fractions of the step. The motion's own accuracy keeps the margins gentle, but a load may do anything in time.
_STRIDE, _STRIDE_IN_TIME, _FINEST_STRIDE, _RATIONED_STRIDE = 0.5, 0.25, 2.0**-16, 2.0**-5
_MOST_HALVINGS, _SECANTS = 40, 8
_FLAT = 0.5  # Up to 1 from this, a margin may be on a stretch that says nothing of its root.
_WAVY = 0.25  # Of its size: the bend from which a soft margin that is negative needs more looks.


@compiled
def _look(run: LastingRun, t: float, found: Floats) -> int:
    """The hard margin that is most negative at t; or -1."""
    w, worst = run.lasting, -1
    interpolate(run.base.base, t)
    take_state(run, run.work.probe)
    find_margins(run, found, enter(w.respond, run, SOLVE) != 0)
    last = MARGINS * run.scene.state.course[0].count
    for k in range(last + 1):
        if found[k] < 0 and (k == last or not w.is_soft[k]) and (worst < 0 or found[k] < found[worst]):
            worst = k
    return worst


@compiled
def _resolved(run: LastingRun, stride: float, is_first: bool) -> bool:
    looks = run.lasting.margins
    for k in range(MARGINS * run.scene.state.course[0].count):
        a, b, c = looks[_START, k], looks[_MIDDLE, k], looks[_END, k]
        if a < 0:
            if abs(a - 2 * b + c) > _WAVY * max(abs(a), abs(b), abs(c)) + 4:
                return False
        elif max(abs(b - a), abs(c - b)) > _FLAT and not hides_nothing(
            b - a if is_first else 0.5 * stride * looks[_TREND, k], a, b, c
        ):
            return False
    return True


@compiled
def _reversal(run: LastingRun, before: float, after: float, grip: int, early: float, late: float) -> float:
    """Nearly the time at which a friction row's margin is just negative. That needs no forces."""
    w, t = run.lasting, after
    for _ in range(_SECANTS):
        t = after - (late + 0.5) * (after - before) / (late - early)
        if not run.state.x0[TIME] < t < run.state.x1[TIME]:
            break
        interpolate(run.base.base, t)
        load_ports(run.scene, run.work.probe)
        touch = run.scene.state.touches[grip // GRIPS]
        slip = dot(run.scene.ports[touch.b].v, w.tractions[grip].along)
        before, early, after, late = after, late, t, 1 + slip / run.scene.state.grips[grip].slack
        if -1 < late < 0:
            break
    return t


@compiled
def _locate(run: LastingRun, before: float, after: float, early: Floats, late: Floats, guard: int) -> float:
    """A time at which a margin has just turned negative, by secants that keep to the bracket."""
    found, last, last_value, width = run.lasting.margins[_TREND], before, early[guard], math.inf
    latest, latest_value = after, late[guard]
    for attempt in range(200):
        if late[guard] > -1:
            break
        t = latest - (latest_value + 0.5) * (latest - last) / (latest_value - last_value)
        if not attempt and guard % MARGINS == OF_GRIPS and is_braking(run.scene, guard // MARGINS):
            t = _reversal(run, before, after, GRIPS * (guard // MARGINS), last_value, latest_value)
        is_slow = attempt % 4 == 3 and after - before > 0.5 * width
        width = after - before if attempt % 4 == 3 else width
        if is_slow or not before < t < after or _FLAT < last_value <= 1 + _FLAT:
            t = 0.5 * (before + after)
        if not before < t < after:
            break
        worst = _look(run, t, found)
        if worst >= 0 and found[guard] >= -1:
            guard, latest, latest_value = worst, before, early[worst]
        before, after = (before, t) if worst >= 0 else (t, after)
        copy(found, late if worst >= 0 else early)
        if not _FLAT < found[guard] <= 1 + _FLAT:
            last, last_value, latest, latest_value = latest, latest_value, t, found[guard]
    return after


@Entry
def walk(run: LastingRun, request: int) -> int:
    """Cut the last step short at its first change of mode."""
    state, looks, size = run.state, run.lasting.margins, MARGINS * run.scene.state.course[0].count + 1
    start, middle, end = looks[_START, :size], looks[_MIDDLE, :size], looks[_END, :size]
    t, h, halvings = state.x0[TIME], state.h, 0
    longest = h * (_STRIDE_IN_TIME if run.model.reads_time else _STRIDE)
    stride = min(longest, max(5 * state.stride, _FINEST_STRIDE * h))
    if stride == longest and not run.model.holds_step and is_clear(run):
        return 0
    _look(run, t, start)
    while t < state.reached:
        far = t + stride if t < t + 1.01 * stride < state.reached else state.reached
        half = 0.5 * (t + far)
        early, late = _look(run, half, middle), _look(run, far, end)
        finest = h * (_FINEST_STRIDE if halvings < _MOST_HALVINGS else _RATIONED_STRIDE)
        if far - t > finest and not _resolved(run, far - t, t == state.x0[TIME]):
            stride, halvings = 0.5 * (far - t), halvings + 1
        elif early >= 0 or late >= 0:
            state.reached = (
                _locate(run, t, half, start, middle, early)
                if early >= 0
                else _locate(run, half, far, middle, end, late)
            )
            state.at_event = NEW_MODE
            break
        else:
            for k in range(size):
                looks[_TREND, k] = (end[k] - middle[k]) / (far - half)
            copy(end, start)
            t, stride = far, min(2 * stride, longest)
    return 0
