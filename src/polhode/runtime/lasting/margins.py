"""The guards of the touches' modes.

A margin is 1 where its bound is reached, and 0 where that is passed by its slack. What a late change of force does
to the motion is of second order, so a force's slack can be the root of the tolerance, far above any noise.
"""

import math

from polhode.runtime.collision.extents import margins
from polhode.runtime.collision.patches import FAR
from polhode.runtime.constraints.touches import (
    ASLEEP,
    BRAKED,
    CLOSED,
    DRAINING,
    GRIPS,
    IDLE,
    MOVING,
    OPEN,
    PRESSED,
    STUCK,
)
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import dot, norm
from polhode.runtime.lasting.survey import pressure, share_matters
from polhode.runtime.lasting.workspace import JUDGE, MARGINS, LastingRun

OWN, WITHIN, NEAREST, OF_GRIPS = range(4)  # A touch's margins.
_FAILED = -1e3  # Of a guard whose numbers cannot be found.


@inlined
def lateness(run: LastingRun) -> float:
    """The part of its scale by which a force may pass its bound."""
    return 0.1 * math.sqrt(min(max(run.model.tolerance, 1e-13), 1e-6))


@inlined
def room_of(run: LastingRun, k: int, room: Floats) -> None:
    """What a touch has left before each of its bounds, in their own units."""
    s, w = run.scene, run.lasting
    touch, at, bearing, features = s.state.touches[k], w.places[k], w.bearings[k], s.state.features
    rule, mode = s.rules[touch.rule], touch.mode
    for j in range(MARGINS):
        room[j] = FAR
    if mode == OPEN:
        room[OWN] = at.gap - min(touch.gap, 0.0) if at.gap == at.gap else FAR
    elif mode in (CLOSED, IDLE):
        room[OWN] = bearing.wanted_n if mode == CLOSED else -bearing.wanted_n
    elif mode in (PRESSED, DRAINING):
        room[OWN] = pressure(rule, at) / rule.stiffness * (1.0 if mode == PRESSED else -1.0)
    if OPEN < mode < ASLEEP and touch.key >= 0:
        room[WITHIN], nearest = margins(s.base, features[2 * k], features[2 * k + 1], at, 0.0)
        room[NEAREST] = FAR if touch.is_one_of_many else nearest
    if mode == DRAINING:
        room[WITHIN] = min(room[WITHIN], -at.gap)
    for kind in range(0 if mode >= ASLEEP else touch.grips):
        traction, grip = w.tractions[GRIPS * k + kind], s.state.grips[GRIPS * k + kind]
        if grip.mode == STUCK:
            room[OF_GRIPS + kind] = traction.coefficient * max(bearing.force_n, 0.0) - norm(traction.force)
        elif grip.mode == MOVING:
            room[OF_GRIPS + kind] = dot(traction.motion, traction.along)


@compiled
def scale_margins(run: LastingRun, k: int, own: Floats) -> bool:
    """Gives whether a soft one is negative."""
    s, w = run.scene, run.lasting
    touch, is_soft, doubted = s.state.touches[k], w.is_soft[MARGINS * k :], False
    is_shared = w.bearings[k].is_shared != 0 and touch.mode < ASLEEP
    own[OWN], own[WITHIN] = own[OWN] / touch.slack, own[WITHIN] / touch.within_slack
    own[NEAREST], is_soft[OWN] = own[NEAREST] / touch.nearest_slack, is_shared and touch.mode == CLOSED
    is_soft[OWN] &= not share_matters(s, k)
    for kind in range(GRIPS):
        grip = s.state.grips[GRIPS * k + kind]
        own[OF_GRIPS + kind], is_soft[OF_GRIPS + kind] = (
            own[OF_GRIPS + kind] / grip.slack,
            is_shared and grip.mode == STUCK,
        )
    for j in range(MARGINS):
        own[j] = 1 + min(own[j], FAR) if own[j] == own[j] else _FAILED
        doubted |= own[j] < 0 and is_soft[j] != 0
    return doubted


@compiled
def find_margins(run: LastingRun, found: Floats, solved: bool) -> None:
    """With the forces just found. The last is that of the accelerations that no mode allows.

    Islands with a soft margin that is negative are left with the contact solver's forces.
    """
    s, w = run.scene, run.lasting
    touches, count, any_doubted, island = s.state.touches, s.state.course[0].count, False, -2
    for k in range(count if solved else 0):
        own = found[MARGINS * k : MARGINS * (k + 1)]
        room_of(run, k, own)
        w.bearings[k].is_asked = scale_margins(run, k, own)
        any_doubted |= w.bearings[k].is_asked != 0
    for step in range(2 * count if any_doubted else 0):  # There and back, to reach all of each island.
        k = touches[step if step < count else 2 * count - 1 - step].listed
        island, mode = touches[k].island if w.bearings[k].is_asked else island, touches[k].mode
        bears = mode in (CLOSED, IDLE, PRESSED, BRAKED)
        w.bearings[k].is_asked = bears and touches[k].island == island
    solved = solved and (not any_doubted or enter(w.consult, run, JUDGE) != 0)
    found[MARGINS * count] = 1 - w.mismatch / (lateness(run) * s.state.course[0].pull) if solved else _FAILED
