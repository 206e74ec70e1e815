"""Finding the first moment in a step at which a switch leaves the mode that it is held in.

Each switch has a margin, which is positive while it keeps its mode. The step is walked in strides, on the
method's interpolant. A stride is halved until no margin can dip below zero between the looks at it.
"""

import math

from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import FOR_CONDITIONS, INTERPOLATE, Run, sense
from polhode.system.header import LOCKED, TIME

# The rows of `switches`. The last has, for each margin, the halvings that it caused and its latest slope.
_START, _MIDDLE, _END, _TREND = range(4)
ROWS = 4

# Fractions of the step.
_LONGEST_STRIDE, _SHORTEST_FIRST_STRIDE, _FINEST_STRIDE = 0.25, 2.0**-12, 1e-13
_SLOPE_LOOK = 1e-6  # Near enough to the start for its slope, and far enough for that to have digits.
# A margin that is only noise never looks straight. After so many halvings it gets no finer stride than this.
_MOST_HALVINGS, _RATIONED_STRIDE = 200, 1 / 128
_MOST_PASSED = 50  # Changes that a step without held modes locates, to test the stop at each.
# A convex margin lies above its chords, so a bend of 1 times its least value is enough to reach zero.
_CONVEX_SAFETY = 4.0
_CONCAVE_SAFETY = 1.5  # From 1 on, a concave bend cannot cancel the kink of a passage.


@compiled
def hold_modes(run: Run, x: Floats) -> None:
    """Put every switch in the mode that it has at x."""
    x[LOCKED] = 0.0
    sense(run, x, FOR_CONDITIONS)
    evaluate(run.model.switch_plan, x, run.work.switches[_START])
    _take_modes(run, run.work.switches[_START], x)
    x[LOCKED] = 0.0 if run.state.fixed_step else 1.0


@compiled
def _take_modes(run: Run, found: Floats, x: Floats) -> None:
    d = run.dynamics
    for k in range(d.holds - d.modes):
        x[d.modes + k] = found[2 * k]


@compiled
def interpolate(run: Run, t: float) -> None:
    copy(run.state.x1 if t == run.state.x1[TIME] else run.state.x0, run.work.probe)
    if t != run.work.probe[TIME]:
        run.work.probe[TIME] = t
        enter(run.model.method, run, INTERPOLATE)


@compiled
def _is_decisive(run: Run, switch: int) -> bool:
    """Whether it is a guard or a condition's verdict, and not a part of a law."""
    model, triggers = run.model, run.model.triggers
    found = switch >= model.limit_guards or switch == model.stop_switch
    for k in range(len(triggers)):
        found |= triggers[k, 0] == run.dynamics.modes + switch
    return found


@compiled
def _changed(run: Run, t: float, found: Floats, only_decisive: bool) -> int:
    """A switch that has left its mode at time t; or -1."""
    d = run.dynamics
    interpolate(run, t)
    sense(run, run.work.probe, FOR_CONDITIONS)
    evaluate(run.model.switch_plan, run.work.probe, found)
    for k in range(d.holds - d.modes):
        if found[2 * k] != run.state.x0[d.modes + k] and (not only_decisive or _is_decisive(run, k)):
            return k
    return -1


@compiled
def hides_nothing(arriving: float, a: float, b: float, c: float) -> bool:
    """Whether a margin of a, b and c at three even times, which arrives with this rise, crosses zero once at most."""
    first, second = b - a, c - b
    convex, concave = max(first - arriving, second - first), max(arriving - first, first - second)
    if min(b, c) < 0:
        return not max(convex, concave) > 0.5 * abs(c - a)
    if min(arriving, min(first, second)) >= 0:  # So it may start at zero, as after its own event.
        return not b < _CONCAVE_SAFETY * concave
    return not min(a, min(b, c)) < max(_CONVEX_SAFETY * convex, _CONCAVE_SAFETY * concave)


@compiled
def _resolved(run: Run, stride: float) -> bool:
    looks, resolved = run.work.switches, True
    trend, rationed = looks[_TREND], stride <= _RATIONED_STRIDE * run.state.h
    for k in range(1, len(trend), 2):
        if rationed and trend[k - 1] >= _MOST_HALVINGS:
            continue
        if not hides_nothing(0.5 * stride * trend[k], looks[_START, k], looks[_MIDDLE, k], looks[_END, k]):
            trend[k - 1], resolved = trend[k - 1] + 1, False
    return resolved


@compiled
def _note_slopes(run: Run, earlier: Floats, later: Floats, interval: float) -> None:
    trend = run.work.switches[_TREND]
    for k in range(1, len(trend), 2):
        trend[k] = (later[k] - earlier[k]) / interval


@compiled
def _begin_at(run: Run, t: float) -> None:
    start, soon = run.work.switches[_START], run.work.switches[_MIDDLE]
    later = min(t + max(_SLOPE_LOOK * run.state.h, 1e-13 * abs(t)), run.state.x1[TIME])
    _changed(run, t, start, False)
    _changed(run, later, soon, False)
    _note_slopes(run, start, soon, later - t)


@compiled
def _bisect(run: Run, before: float, after: float, switch: int, only_decisive: bool) -> tuple[float, int]:
    for _ in range(60):
        half = 0.5 * (before + after)
        if not before < half < after:
            break
        found = _changed(run, half, run.work.switches[_MIDDLE], only_decisive)
        before, after, switch = (before, half, found) if found >= 0 else (half, after, switch)
    return after, switch


@compiled
def _first_event(run: Run, any_change: bool) -> float:
    """The first time in the last step with a changed mode, to the last bit; infinity if there is none.

    Without `any_change` only the conditions and the guards count, and they are tested wherever another switch changes.
    """
    start, middle, end = run.work.switches[_START], run.work.switches[_MIDDLE], run.work.switches[_END]
    t, t1, longest, passed = run.state.x0[TIME], run.state.x1[TIME], _LONGEST_STRIDE * run.state.h, 0
    # What a margin did of late, it may do again: strides grow no faster than steps can.
    stride = min(max(5 * run.state.stride, _SHORTEST_FIRST_STRIDE * run.state.h), longest)
    for k in range(0, len(start), 2):
        run.work.switches[_TREND, k] = 0.0
    _begin_at(run, t)
    while t < t1:
        far = min(max(t + stride, t * (1 + math.copysign(1e-15, t))), t1)
        half, only_decisive = 0.5 * (t + far), passed >= _MOST_PASSED
        early, late = _changed(run, half, middle, only_decisive), _changed(run, far, end, only_decisive)
        finest, run.state.stride = max(_FINEST_STRIDE * run.state.h, 1e-14 * abs(t)), stride
        if far - t > finest and not _resolved(run, far - t):
            stride = 0.5 * (far - t)
            if not run.state.fixed_step:  # A longer step might straddle whole waves.
                run.state.next_h = min(run.state.next_h, run.state.h)
        elif early >= 0 or late >= 0:
            before, after, switch = (t, half, early) if early >= 0 else (half, far, late)
            t, switch = _bisect(run, before, after, switch, only_decisive)
            switch = switch if any_change else _changed(run, t, start, True)
            if switch >= 0:
                run.state.at_event = 1 + switch
                return t
            _take_modes(run, start, run.state.x0)
            _take_modes(run, start, run.state.x1)
            _begin_at(run, t)
            passed += 1
        else:
            _note_slopes(run, middle, end, far - half)
            copy(end, start)
            t, stride = far, min(max(2 * stride, finest), longest)
    return math.inf


@Entry
def scan(run: Run, request: int) -> int:
    """Cut the last step short at its first event. An entry of its own, as most models have no switch."""
    any_change = bool(run.state.x0[LOCKED] or run.work.unheld)
    if any_change or run.model.first_located < run.dynamics.holds - run.dynamics.modes:
        run.state.reached = min(run.state.reached, _first_event(run, any_change))
    return 0
