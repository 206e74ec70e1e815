"""Contact points through time: finding them, knowing them again, and what counts as slow or closed.

The state has the *known* points, with their last forces. The workspace has those *found* last.
"""

import math

from polhode.runtime.collision.geometry import TOUCH
from polhode.runtime.collision.heirs import match_across_seams
from polhode.runtime.collision.point import COMPLIANT, RIGID, Point, Rule
from polhode.runtime.constraints.rows import spin_at, velocity_at
from polhode.runtime.constraints.scene import JAMMED, OVERFLOW, ContactRow, Note, Scene
from polhode.runtime.core.jit import compiled, enter, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, across, dot, filled

CLOSED = 10 * TOUCH
LEAP = 1.6  # In steps: a leapfrog step brakes a point that would close so soon.
SWEPT = 0.25  # Of the highest speed: within a step, a neighbour may give a slow port as much.
_FASTER = 1.2  # For the speed that a port gains on the way.
# A search of meshes that visits over so many boughs outweighs the rest of a step, and from twice as many costs
# this much of the budget. A fine mesh's facets then lead to coarse steps, and not to ever more events.
_LONG_SEARCH, _MESH_SEARCH = 100.0, 2.0
_SAME_NORMAL = 0.8  # The cosine below which two points are not the same.


@compiled
def slow(s: Scene, p: Point) -> float:
    """The normal speed below which a bounce would not lift the point clear of touching."""
    a, b, pull = s.ports[p.a], s.ports[p.b], s.state.pulls[p.a] + s.state.pulls[p.b]
    return math.sqrt(2 * TOUCH * (s.size * pull + a.speed * a.speed + b.speed * b.speed))


@inlined
def bounce_speed(s: Scene) -> float:
    """In long steps, a slower bounce would be over within two of them."""
    long_steps = s.state.coarse or (s.state.stepping and s.model.given_step > 0)
    return 2 * s.state.pull * s.state.coarse_h if long_steps else 0.0


@compiled
def find_points(s: Scene, horizon: float, swept: float) -> None:
    """All that may close within a time, at the loaded ports' speeds and `swept` more."""
    state = s.state
    least = 2 * CLOSED * s.size + 4 * state.step_error * horizon + (s.slop if state.stepping else 0.0)
    for k in range(1, s.port_count):
        port = s.ports[k]
        speed = max(port.speed, swept) if s.model.crowded else port.speed + swept
        pull = state.pulls[k]
        if state.course[0].is_on and horizon * (speed + horizon * port.swerve) < TOUCH * s.size:
            pull = (
                0.0  # It has lain still through a long step, in which a fall would reach all of a fine mesh.
            )
        port.margin = least + horizon * (_FASTER * speed + horizon * max(pull, port.swerve))
    if s.meshes:
        s.surfaces.visits = 0
    enter(s.model.collide, s, 0)
    if s.meshes and horizon and not state.coarse:  # A sample's look has no horizon, and must leave no trace.
        state.budget -= _MESH_SEARCH * min(max(s.surfaces.visits / _LONG_SEARCH - 1, 0.0), 1.0)
    s.fault = s.fault or OVERFLOW * s.overflow
    for k in range(s.point_count):
        p = s.points[k]
        p.velocity, p.spin, p.match, p.closed, p.row = velocity_at(s, p), spin_at(s, p), -1, 0, -1
        p.force_n = p.loss = p.early_n = 0.0
        p.rest = 0
        p.force = p.moment = p.trend = p.change = p.travel = filled(0.0)
        p.start_velocity = p.velocity


@inlined
def _distance2(p: Point, q: Point) -> float:
    """As seen from whichever body carries the point along."""
    from_a, from_b = across(q.lever_a - p.lever_a, p.normal), across(q.lever_b - p.lever_b, p.normal)
    return (
        min(dot(from_a, from_a), dot(from_b, from_b)) if dot(p.normal, q.normal) > _SAME_NORMAL else math.inf
    )


@compiled
def match(s: Scene) -> None:
    """Pair each point found with the nearest known one of the same two parts, one to one."""
    known, first, last = s.state.points, 0, s.state.point_count
    for k in range(last):
        known[k].heir, known[k].distance = -1, math.inf
    for k in range(s.point_count):
        q = s.points[k]
        while first < last and known[first].key < q.key:
            first += 1
        i, best, least = first, -1, 0.25 * q.span * q.span
        while i < last and known[i].key == q.key:
            distance = _distance2(known[i], q) if q.key >= 0 else 0.0
            if distance < least:
                best, least = i, distance
            i += 1
        if best >= 0 and least < known[best].distance:
            p = known[best]
            if p.heir >= 0:
                s.points[p.heir].match = -1
            p.heir, p.distance, q.match = k, least, best
    if s.seams:
        match_across_seams(s.base, known, last)


@compiled
def adopt(s: Scene, age: float) -> None:
    """The points found become the known ones."""
    s.state.age = age
    if not s.state.is_asleep:
        copy_rows(s.points, s.state.points, s.point_count)
        s.state.point_count = s.point_count


@compiled
def refresh(s: Scene, horizon: float, swept: float) -> None:
    """Find the known points again at the loaded ports. They keep their forces."""
    find_points(s, horizon, swept)
    match(s)
    for k in range(s.point_count):
        q = s.points[k]
        if q.match >= 0:
            p = s.state.points[q.match]
            q.force_n, q.force, q.moment = p.force_n, p.force, p.moment
    s.state.is_asleep = 0
    adopt(s, 0.0)


@inlined
def softness_of(rule: Rule, p: Point, depth: float) -> float:
    """What a compliant point's stiffness and damping are multiplied by."""
    if rule.kind != COMPLIANT or depth <= 0:
        return 0.0
    return p.weight * (1.0 if rule.exponent == 1 else math.sqrt(depth))


@compiled
def blame(s: Scene, p: Point) -> None:
    culprit = s.culprit[0]
    s.fault, culprit.key, culprit.b, culprit.gap, culprit.normal = JAMMED, p.key, p.b, p.gap, p.normal


@inlined
def refuse_driven_in(s: Scene, row: ContactRow, p: Point) -> None:
    """No force could stop a point that is driven on."""
    is_deep = not row.response and p.gap < -s.slop and s.rules[p.rule].kind == RIGID
    if is_deep and -dot(velocity_at(s, row), p.normal) > slow(s, p):
        blame(s, p)


@compiled
def write(note: Note, t: float, p: Point, force: Vector, moment: Vector, energy: float) -> None:
    note.time, note.key, note.rule, note.b = t, p.key, p.rule, p.b
    note.position, note.normal, note.axis = p.position, p.normal, p.axis
    note.force, note.moment, note.energy = force, moment, energy
