"""Dry friction whose limit follows a joint's load, which that friction changes in turn.

A caller solves with the limits held, and `review` finds those that its reactions give. They are brought to agree by
a secant method on their common direction, which is exact for one joint and has the same cost for many.
Source: Irons and Tuck, Int. J. Numer. Meth. Eng. 1 (1969), 275-277.
"""

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.constraints.rows import give
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.core.jit import compiled, copy, evaluate
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import dot

AGREED, REVISED, ENDLESS = range(3)  # The last is a jam: more friction gives more load, without end.
MOST_ROUNDS = 60
# The first change is only a probe. A whole one could reverse a screw's load, and lead to Painlevé's second solution.
PROBE = 0.02
_BOLDEST = 1e3  # Of a change: more comes of rounding in the secant.
_EXACT, _STALLED = (
    1e-13,
    1e-9,
)  # Of a limit: what counts as agreement, and what does if a round gains nothing.
_NOISE = 64 * ROUNDING  # Of the largest reaction.


@compiled
def forget_loads(s: Scene, own: float) -> None:
    """Begin with this share of the limits that the joints have with no load."""
    loads = s.loads
    loads.rounds = 0
    for k in range(loads.count):
        s.rules[loads.limits[k].rule].stiffness = own * loads.limits[k].unloaded


@compiled
def recall_loads(s: Scene) -> None:
    """Begin with the last step's."""
    forget_loads(s, 1.0)
    for k in range(s.state.point_count if s.loads.count and s.state.last_h else 0):
        p = s.state.points[k]
        if s.rules[p.rule].limit:
            s.rules[p.rule].stiffness = max(s.rules[p.rule].stiffness, p.force_n)


@compiled
def give_limits(s: Scene, span: float, earlier: float) -> None:
    """To the rows, as impulses over this time, beyond this share of those that they have applied."""
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        rule = s.rules[s.solving[detail.point].rule]
        if rule.limit:
            give(row, span * rule.stiffness + earlier * dot(detail.applied, row.normal))


@compiled
def _find_misses(s: Scene, x: Floats, reactions: Floats, scale: float, own: float) -> None:
    loads, first, largest = s.loads, len(s.loads.x) - len(s.loads.to_forces), 0.0
    copy(x[:first], loads.x)
    for i in range(len(loads.to_forces)):
        loads.x[first + i] = scale * reactions[i]
        largest = max(largest, abs(loads.x[first + i]) * loads.to_forces[i])
    evaluate(loads.plan, loads.x, loads.values)
    for k in range(loads.count):
        limit = loads.limits[k]
        wanted = own * limit.unloaded + loads.values[limit.place]
        limit.miss_before, limit.miss = limit.miss, wanted - s.rules[limit.rule].stiffness
    loads.noise = _NOISE * largest


def relaxation(last: float, along: float, squared: float) -> float:
    """From the last one, and the products of the change in the misses with those before and with itself.

    If the misses grow with the limits, bolder and bolder changes lead to where the joint sticks.
    """
    secant = -last * along / squared if squared else 0.0
    return min(secant if secant > 0 else max(2 * last, 1.0), _BOLDEST)


_relaxation = compiled(relaxation)  # Statics calls the plain one.


@compiled
def review(s: Scene, x: Floats, reactions: Floats, scale: float, own: float, pull: float) -> int:
    """At x, with `scale` times these accelerations and multipliers. A miss that gives less than `pull` is none."""
    loads = s.loads
    if not loads.count:
        return AGREED
    _find_misses(s, x, reactions, scale, own)
    for k in range(s.row_count if pull else 0):
        number = s.rules[s.solving[s.details[k].point].rule].limit
        if number:
            limit = loads.limits[number - 1]
            limit.response = max(s.rows[k].slip_response, limit.least_response)
    agrees, along, squared = True, 0.0, 0.0
    for k in range(loads.count):
        limit = loads.limits[k]
        miss, change = abs(limit.miss), limit.miss - limit.miss_before
        share = _STALLED if loads.rounds > 2 and miss > 0.5 * abs(limit.miss_before) else _EXACT
        agrees &= miss <= share * s.rules[limit.rule].stiffness + loads.noise or miss * limit.response < pull
        along, squared = along + limit.miss_before * change, squared + change * change
    if agrees:
        return AGREED
    loads.relaxation = _relaxation(loads.relaxation, along, squared) if loads.rounds else PROBE
    loads.rounds += 1
    for k in range(loads.count):
        rule = s.rules[loads.limits[k].rule]
        rule.stiffness = max(rule.stiffness + loads.relaxation * loads.limits[k].miss, 0.0)
    return REVISED if loads.rounds < MOST_ROUNDS else ENDLESS
