"""The guards as the explicit method's own stages show them. In most steps that is enough to know that none trips."""

import math

import numpy as np

from polhode.runtime.core.jit import Entry, compiled, enter, evaluate
from polhode.runtime.core.run import FOR_CONDITIONS
from polhode.runtime.lasting.margins import lateness, room_of, scale_margins
from polhode.runtime.lasting.workspace import MARGINS, LastingRun
from polhode.runtime.methods.dop853 import C
from polhode.system.header import LOCKED, TIME

SHARES = np.array([C[stage] for stage in (1, 3, 5, 8, 10, 12)])  # Of the step, rising and fairly even.
_SAME_STAGE = 1e-4
_FAR = 4.0  # Times all that it changes in the step: how far from zero a law's switch needs no search.
_DIP = 1.0  # Times the bend and the interval squared: four times as deep as a parabola could dip between two.


@compiled
def forget_glimpses(run: LastingRun) -> None:
    for row in range(len(SHARES)):
        run.lasting.glimpses[row, 0] = -math.inf
    for k in range(run.scene.port_count):
        run.lasting.speeds[k] = 0.0


@compiled
def glimpse(run: LastingRun, t: float) -> None:
    """With the forces of a stage just found."""
    w, count, share = run.lasting, run.scene.state.course[0].count, (t - run.state.x0[TIME]) / run.state.h
    for row in range(len(SHARES)):
        if abs(share - SHARES[row]) < _SAME_STAGE:
            evaluate(run.model.switch_plan, w.x, w.switches[row])
            for k in range(run.scene.port_count):
                w.speeds[k] = max(w.speeds[k], run.scene.ports[k].speed)
            for k in range(count):
                room_of(run, k, w.glimpses[row, MARGINS * k :])
            w.glimpses[row, MARGINS * count] = lateness(run) * run.scene.state.course[0].pull - w.mismatch


@compiled
def _least(run: LastingRun, j: int) -> float:
    """That a guard's room can have been."""
    seen, last = run.lasting.glimpses, len(SHARES) - 1
    least, arriving = seen[0, j], (seen[1, j] - seen[0, j]) / (SHARES[1] - SHARES[0])
    if seen[0, j] == seen[last, j] and arriving == 0:
        return min(min(least, seen[2, j]), min(seen[3, j], seen[4, j]))
    for i in range(last):
        span, after = SHARES[i + 1] - SHARES[i], min(i + 1, last - 1)
        slope, leaving = (
            (seen[i + 1, j] - seen[i, j]) / span,
            (seen[after + 1, j] - seen[after, j]) / (SHARES[after + 1] - SHARES[after]),
        )
        is_monotonic = min(arriving, slope, leaving) >= 0 or (
            max(arriving, slope, leaving) <= 0 and i + 1 < last
        )
        dip = 0.0 if is_monotonic else 0.5 * _DIP * max(abs(slope - arriving), abs(leaving - slope)) * span
        least, arriving = min(least, min(seen[i, j], seen[i + 1, j]) - dip), slope
    return least


@compiled
def is_clear(run: LastingRun) -> bool:
    w, count, clear = run.lasting, run.scene.state.course[0].count, True
    for j in range(MARGINS * count + 1):
        w.noted[j] = _least(run, j)
    for k in range(count):
        scale_margins(run, k, w.noted[MARGINS * k :])
    for j in range(MARGINS * count + 1):
        clear &= w.noted[j] > 0
    return clear


@Entry
def scan(run: LastingRun, request: int) -> int:
    """In place of the search for the laws' events, whose interpolant would cost three more stages."""
    w, state = run.lasting, run.state
    seen, is_far = w.switches, state.engaged != 0 and w.glimpses[0, 0] > -math.inf
    for j in range(1, 2 * run.model.limit_guards, 2):
        least = most = total = seen[0, j]
        for row in range(1, len(SHARES)):
            least, most, total = min(least, seen[row, j]), max(most, seen[row, j]), total + seen[row, j]
        is_far &= least > _FAR * (most - least) and total == total
    if is_far and state.x0[LOCKED] and not run.model.gauged & FOR_CONDITIONS:
        state.stride = state.h
        return 0
    return enter(w.scan, run, request)
