"""The error of an implicit time step, such that what a mesh's highest modes do after a blow does not set the step."""

import math

from polhode.runtime.constraints.watch import MOST_BUDGET
from polhode.runtime.core.jit import compiled
from polhode.runtime.flexible.workspace import LAST_CHANGE, MEMORY, ON_A_SHAPE, TRAVEL, FlexibleRun

# By how much a velocity's change may vary, of the speed: times the tolerance, and for a bulk times its root.
_SMOOTH, _BULK = 0.1, 3.0
_CALM = 0.01  # Of what a step may be out by in a landing, in place and in energy: that for any other.
_PUSH = 2.0  # Times the tolerance: the share of the speed that a blow may give a flexible body's centre in a step.
_WEIGHTS = 3.0  # A load of less than so many weights is no blow.
_JUMP = 1e-4  # Of the step for the mesh's highest mode. What a shorter step cannot follow is a jump.
# Times the tolerance, which makes them about 1e-3 and 1 by default: a short step, in the time for the travel so far
# at the highest speed; and its cost.
_SHORT, _COST = 0.5, 500.0
_LEAST_TRAVEL = 3e-3  # Of the model's size.
_BEND = 4  # The column of `sums` after those by axis.


@compiled
def _add_up(run: FlexibleRun) -> float:
    """By body: the change in its centre's velocity, and the mean square of how all changes differ from the last.

    Gives the largest such difference among the first-order states, relative to their sizes.
    """
    w, d, state, worst = run.implicit, run.dynamics, run.state, 0.0
    ratio = state.h / state.last_h if state.last_h else 0.0
    for k in range(len(w.sums)):
        for column in range(_BEND + 1):
            w.sums[k, column] = 0.0
    for i in range(d.states):
        change = state.x1[d.v + i] - state.x0[d.v + i]
        bend = change - ratio * state.stages[LAST_CHANGE, i]
        if i < d.moving:
            w.sums[w.bodies[i], w.axes[i]] += w.shares[i] * change
            w.sums[w.bodies[i], _BEND] += w.shares[i] * bend * bend
        else:
            worst = max(worst, abs(bend) / max(state.top_states[i - d.moving], abs(state.x1[d.v + i])))
    return worst


@compiled
def travel(run: FlexibleRun) -> float:
    return max(run.state.stages[MEMORY, TRAVEL], _LEAST_TRAVEL * run.model.length)


@compiled
def short_step(run: FlexibleRun) -> float:
    """Shorter ones follow a ringing that is small beside the motion. They draw on a budget that time refills."""
    return _SHORT * run.model.tolerance * run.state.stages[MEMORY, TRAVEL] / run.implicit.speed


@compiled
def pay(run: FlexibleRun) -> bool:
    """For the last step; and whether it was short. Once the budget is spent none is, until half of it is back."""
    state, cost, short = run.scene.state, _COST * run.model.tolerance, short_step(run)
    earned = cost * (state.h / short - (state.h < short and not state.spell)) if short else 0.0
    state.budget = min(state.budget + earned, MOST_BUDGET)
    state.spell = state.budget < (0.5 * MOST_BUDGET if state.spell else 0.0) and short > 0
    return state.h < short or state.spell > 0


@compiled
def judge(run: FlexibleRun, missed: float) -> float:
    """The differences may be large if they move nothing by much, as at a landing or in a mesh's high modes.

    But a blow that changes the velocity of a flexible body's bulk is followed through it, so that it can spring back.
    """
    w, state, tolerance, h = run.implicit, run.scene.state, run.model.tolerance, run.state.h
    of_states, worst, bulk, push = _add_up(run) / (_SMOOTH * tolerance), 0.0, 0.0, 0.0
    for k in range(len(w.sums)):
        own = w.sums[k]
        worst = max(worst, own[_BEND])
        if k < w.flexible_bodies:
            bulk, push = max(bulk, own[_BEND]), max(push, own[0] ** 2 + own[1] ** 2 + own[2] ** 2)
    shift = tolerance**1.5 * travel(run)
    speed = max(w.speed, math.sqrt(state.pull * shift))
    leeway = 1.0 if max(w.landing, state.landing) == ON_A_SHAPE else _CALM
    smooth = math.sqrt(worst) / max(_SMOOTH * tolerance * speed, leeway * shift / h)
    ringing = math.sqrt(bulk) / (_BULK * math.sqrt(leeway * tolerance) * speed)
    blow = min(math.sqrt(push) / (_PUSH * tolerance * speed + _WEIGHTS * state.pull * h), h / w.quickest)
    error = max(min(smooth, h / (_JUMP * w.quickest)), min(ringing, h / w.quickest))
    short = (h / short_step(run)) ** 2
    error = max(min(error, short) if w.conserves else error, blow, min(missed, h / w.quickest))
    return max(min(error, short) if state.spell else error, of_states)
