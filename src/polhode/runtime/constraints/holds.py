"""Limits and dry friction under a smooth method. A coordinate that rests on them is held, and guards watch it.

At a start, the coordinates at rest and their efforts make a complementarity problem with a positive definite
matrix. It has one solution, which pivoting on the first wrong hold finds (Murty, Opsearch 11 (1974), 123-130).
"""

import math

from polhode.runtime.collision.point import DRY, Point
from polhode.runtime.constraints.points import CLOSED, slow, write
from polhode.runtime.constraints.ports import load_jacobians
from polhode.runtime.constraints.scene import ContactRun, Scene
from polhode.runtime.constraints.springs import SHEAR
from polhode.runtime.core.jit import compiled, evaluate, inlined
from polhode.runtime.core.run import top_rate
from polhode.runtime.core.vector import filled, vector
from polhode.system.header import HELD, HOLD, LEAST, MOST, REVERSAL, SIGN, TIME

ENDLESS = 1e150  # An effort or a slack that nothing reaches, and whose differences are still numbers.
_AT_REST = 4e-12  # Of the speeds in play: what the solver leaves of a speed that it has stopped.
_CREEP = 1e-3  # Of a slow approach. An impact ignores a tenth of this.
_ALL_AT_ONCE, _MOST_PIVOTS = (
    4,
    500,
)  # The first rounds change every wrong hold, which is quicker but may cycle.


@inlined
def _allowance(run: ContactRun) -> float:
    """By this part of its scale a guard's bound may be passed, so that noise trips none."""
    return 0.1 * min(max(run.model.tolerance, 1e-12), 1e-10)


@inlined
def hold_of(s: Scene, p: Point) -> int:
    """-1 if it has none."""
    return s.stops[p.key + s.stop_count].hold if p.key < 0 else -1


@inlined
def slope_of(s: Scene, p: Point) -> float:
    """Of its port's travel, by the coordinate."""
    return s.jacobians[6 * s.ports[p.b].first_column]


@compiled
def set_slacks(run: ContactRun) -> None:
    """A limit's guard trips just beyond the overlap that there is. Contacts that last find their limits themselves."""
    s, x = run.scene, run.state.x1
    for k in range(s.stop_count):
        stop = s.stops[k]
        if stop.slack:
            overlap = max(stop.height - s.ports[stop.port].position[0] * stop.normal[0], 0.0)
            x[stop.slack] = (
                ENDLESS
                if s.state.stepping or s.state.course[0].is_on
                else (overlap + _allowance(run) * s.size) / stop.scale
            )


@compiled
def _find_ranges(run: ContactRun) -> None:
    """Of the efforts on the coordinates at rest. The friction's alone is left in REVERSAL."""
    d, s, x = run.dynamics, run.scene, run.state.x1
    for k in range(s.state.point_count):
        p = s.state.points[k]
        hold = hold_of(s, p)
        if hold < 0:
            continue
        numbers, place, slope = x[d.holds + HOLD * hold :], d.v + d.hold_rows[hold], slope_of(s, p)
        leaving, creep, resting = x[place] * slope * p.normal[0], _CREEP * slow(s, p), _AT_REST * s.speed
        if s.rules[p.rule].kind == DRY:
            numbers[REVERSAL] += s.rules[p.rule].stiffness * abs(slope)
            x[place] = x[place] if abs(x[place] * slope) > resting else 0.0
        elif p.gap < CLOSED * s.size and leaving >= -creep and leaving <= resting:
            outward = slope * p.normal[0] > 0
            numbers[MOST if outward else LEAST] = ENDLESS if outward else -ENDLESS
            x[place], p.velocity = 0.0, filled(0.0)
    for hold in range(len(d.hold_rows)):
        numbers, speed = x[d.holds + HOLD * hold :], x[d.v + d.hold_rows[hold]]
        numbers[LEAST], numbers[MOST] = numbers[LEAST] - numbers[REVERSAL], numbers[MOST] + numbers[REVERSAL]
        numbers[HELD] = speed == 0 and numbers[MOST] > numbers[LEAST]
        numbers[SIGN] = math.copysign(1.0, speed) if speed else 0.0


@compiled
def _pivot(run: ContactRun, pull: float, only_first: bool) -> bool:
    """Release what cannot be held, and hold what would move the wrong way. False if there is neither."""
    d, s, x, changed = run.dynamics, run.scene, run.state.x1, False
    evaluate(s.model.effort_plan, x, s.efforts)
    for hold in range(len(d.hold_rows)):
        numbers, row, effort = x[d.holds + HOLD * hold :], d.hold_rows[hold], s.efforts[d.moving + hold]
        excess = 0.5 * pull * run.model.masses[row] / d.inverse_unit[row]
        if numbers[HELD] and not numbers[LEAST] - excess <= effort <= numbers[MOST] + excess:
            numbers[HELD], numbers[SIGN], changed = 0.0, -1.0 if effort > numbers[MOST] else 1.0, True
        elif x[d.v + row] == 0 and numbers[SIGN] * s.efforts[row] < 0:
            numbers[HELD], numbers[SIGN], changed = 1.0, 0.0, True
        if changed and only_first:
            break
    return changed


@compiled
def choose_holds(run: ContactRun) -> bool:
    """At x1, whose accelerations are those without any. False if no choice is found."""
    d, x, rate = run.dynamics, run.state.x1, top_rate(run)
    pull = rate * rate
    for i in range(d.moving):
        pull = max(pull, abs(x[d.a + i]) * d.inverse_unit[i])
    pull = max(pull, run.scene.state.pull / run.scene.size) * _allowance(run)
    _find_ranges(run)
    pivots = 0
    while pivots < _MOST_PIVOTS and _pivot(run, pull, pivots >= _ALL_AT_ONCE):
        pivots += 1
    for hold in range(len(d.hold_rows)):
        numbers, row = x[d.holds + HOLD * hold :], d.hold_rows[hold]
        excess = pull * run.model.masses[row] / d.inverse_unit[row]
        numbers[LEAST], numbers[MOST] = numbers[LEAST] - excess, numbers[MOST] + excess
        numbers[SIGN] = numbers[SIGN] if numbers[REVERSAL] else 0.0
        numbers[REVERSAL] = _allowance(run) * rate / d.inverse_unit[row]
    return pivots < _MOST_PIVOTS


@compiled
def note_holds(run: ContactRun) -> None:
    """The efforts at the sample. A limit that is pressed shares them with friction as any open forces are shared."""
    d, s, x = run.dynamics, run.scene, run.work.probe
    active = False
    for hold in range(len(d.hold_rows)):
        active |= x[d.holds + HOLD * hold + HELD] != 0 or x[d.holds + HOLD * hold + SIGN] != 0
    if not active:
        return
    evaluate(s.model.effort_plan, x, s.efforts)
    load_jacobians(s, x)
    for of_friction in (True, False):
        for k in range(s.state.point_count):
            p = s.state.points[k]
            hold = hold_of(s, p)
            if hold < 0 or (s.rules[p.rule].kind == DRY) != of_friction:
                continue
            numbers, slope, most = x[d.holds + HOLD * hold :], slope_of(s, p), s.rules[p.rule].stiffness
            force = s.efforts[d.moving + hold] / slope if numbers[HELD] else 0.0
            if of_friction:
                is_stopped = numbers[MOST if force * slope > 0 else LEAST] in (ENDLESS, -ENDLESS)
                force *= SHEAR / (1 + SHEAR) if is_stopped else 1.0
                force = min(max(force, -most), most) - numbers[SIGN] * math.copysign(most, slope)
            elif force * p.normal[0] < 0 or p.gap >= CLOSED * s.size:
                force = 0.0
            s.efforts[d.moving + hold] -= force * slope
            if force:
                write(s.forces[s.force_count], x[TIME], p, vector(force, 0.0, 0.0), filled(0.0), 0.0)
                s.force_count += 1
