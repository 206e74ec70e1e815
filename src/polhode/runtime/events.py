"""Finding the first moment in a step at which a switch leaves the mode that it is held in."""

import math

from polhode.runtime.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.record import Floats
from polhode.runtime.run import INTERPOLATE, Run
from polhode.system.header import LOCKED, TIME

# Fractions of the step. A margin that is only noise never looks straight, so the finest is rationed.
_FINEST_SCAN, _FINE_SCAN, _RATION = 1e-8, 1 / 128, 200


@compiled
def hold_modes(run: Run, x: Floats) -> None:
    """Put every switch in the mode that it has at x."""
    d = run.dynamics
    x[LOCKED] = 0.0
    evaluate(run.switch_plan, x, run.switches[0])
    for k in range(d.records - d.modes):
        x[d.modes + k] = run.switches[0, 2 * k]
    x[LOCKED] = 0.0 if run.fixed_step else 1.0


@compiled
def interpolate(run: Run, t: float) -> None:
    copy(run.x1 if t == run.x1[TIME] else run.x0, run.probe)
    if t != run.probe[TIME]:
        run.probe[TIME] = t
        enter(run.method, run, INTERPOLATE)


@compiled
def _changed(run: Run, t: float, found: Floats) -> int:
    """A switch that has left its mode at time t, or -1. Unless modes are held, only the stop counts."""
    d = run.dynamics
    interpolate(run, t)
    evaluate(run.switch_plan, run.probe, found)
    for k in range(d.records - d.modes):
        if found[2 * k] != run.x0[d.modes + k] and (run.x0[LOCKED] or k == run.stop_switch):
            return k
    return -1


@compiled
def _resolved(start: Floats, middle: Floats, end: Floats) -> bool:
    """Whether the margins are so nearly straight that none can cross zero twice unseen."""
    for k in range(1, len(start), 2):
        a, b, c = start[k], middle[k], end[k]
        bend, least = abs(a - 2 * b + c), min(b, c)
        if least < 0:
            if bend > 0.5 * abs(c - a):
                return False
        elif (min(least, a) if 4 * b < 3 * a + c else least) < 0.5 * bend:
            return False
    return True


@compiled
def _first_event(run: Run) -> float:
    """The first time in the last step with a changed mode, to the last bit; infinity if there is none."""
    start, middle, end = run.switches[0], run.switches[1], run.switches[2]
    t, t1 = run.x0[TIME], run.x1[TIME]
    stride, halvings = 0.25 * run.h, 0
    _changed(run, t, start)
    while t < t1:
        far = min(max(t + stride, t * (1 + math.copysign(1e-15, t))), t1)
        half = 0.5 * (t + far)
        early, late = _changed(run, half, middle), _changed(run, far, end)
        finest = max(run.h * (_FINEST_SCAN if halvings < _RATION else _FINE_SCAN), 1e-14 * abs(t))
        if run.x0[LOCKED] and stride > finest and not _resolved(start, middle, end):
            stride, halvings = 0.5 * stride, halvings + 1
            run.next_h = min(run.next_h, run.h)  # A longer step might straddle whole waves.
        elif early >= 0 or late >= 0:
            before, after, switch = (t, half, early) if early >= 0 else (half, far, late)
            for _ in range(60):
                half = 0.5 * (before + after)
                if not before < half < after:
                    break
                found = _changed(run, half, middle)
                before, after, switch = (before, half, found) if found >= 0 else (half, after, switch)
            run.at_event = 1 + switch
            return after
        else:
            copy(end, start)
            t, stride = far, min(max(2 * stride, finest), 0.25 * run.h)
    return math.inf


@Entry
def scan(run: Run, request: int) -> int:
    """Cut the last step short at its first event. An entry of its own, as most models have no switch."""
    run.reached = min(run.reached, _first_event(run))
    return 0
