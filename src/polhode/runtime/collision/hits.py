"""The points that a pair with a mesh may have, and the few of them that are kept."""

import math

from polhode.runtime.collision.geometry import TOUCH, Geometry
from polhode.runtime.collision.manifold import emit
from polhode.runtime.collision.patches import FAR
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.collision.surfaces import SPOT_ROOM, Hit, Surfaces, View
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import Vector, cross, dot, norm

_OPPOSED = -0.5  # The cosine below which two normals push against each other.
SAME_NORMAL = 1e-4  # In rad.
_ALIKE = 0.87  # The cosine of 30°. Compliant points whose normals are nearer share one stiffness.
_OPEN, _HAIR = (
    10 * TOUCH,
    2e-5,
)  # Of the scene's size: gaps that no longer touch, and that a graze may pass through.
_SHADE = 0.2  # In rad, and of the smaller part.
_COMPLIANT_ROOM = 4  # Times the points: one that is left out would make a force jump.


@inlined
def velocity_past(g: Geometry, view: View, point: Vector) -> Vector:
    """Of b past a, in a's axes."""
    part = g.parts[view.a]
    a, b, position = g.ports[part.port], g.ports[g.parts[view.b].port], part.center + point @ part.axes
    return part.axes @ (b.v + cross(b.w, position - b.position) - a.v - cross(a.w, position - a.position))


@inlined
def _write(g: Geometry, view: View, hit: Hit, on_a: Vector, n: Vector, gap: float) -> None:
    part = g.parts[view.a]
    hit.position, hit.gap = part.center + (on_a + n * (0.5 * gap)) @ part.axes, gap
    hit.normal, hit.approach = (n @ part.axes) * view.sense, -dot(velocity_past(g, view, on_a), n)


@compiled
def add(g: Geometry, view: View, on_a: Vector, n: Vector, gap: float, weight: float) -> None:
    m = g.surfaces
    if m.hit_count == SPOT_ROOM:
        thin_out(g)
    _write(g, view, m.hits[m.hit_count], on_a, n, gap)
    m.hits[m.hit_count].weight, m.hit_count, m.deepest = weight, m.hit_count + 1, max(m.deepest, -gap)


@compiled
def note_overlap(g: Geometry, view: View, on_a: Vector, n: Vector, gap: float, proven: float) -> None:
    """Of those that prove about as much, the one with the shortest way out is kept."""
    m = g.surfaces
    if proven > 2 * m.pierced or (2 * proven > m.pierced and gap > m.piercing[0].gap):
        _write(g, view, m.piercing[0], on_a, n, gap)
    m.pierced = max(m.pierced, proven)


@inlined
def _merit(m: Surfaces, hit: Hit, turn: int, is_closed: bool) -> float:
    """First comes the nearest, then that which closes first, and then those that add most to the ones kept."""
    if turn == 0:
        return -hit.gap
    if turn == 1 and hit.approach > 0:
        return FAR * min(hit.approach / max(hit.gap, m.flush) / 1e20 + 1e-100, 1.0)
    return hit.apart - 5 * (hit.gap + m.deepest) if is_closed else hit.apart * hit.apart / hit.gap


@inlined
def _is_in_the_shade(g: Geometry, hit: Hit, kept: Hit, way: float, turned: float, span: float) -> bool:
    """Whether it is only the next facet of a fine curve, and makes no move to close.

    So small a gap would hold the search for impacts to tiny strides. If it does close, it is found then.
    """
    swerve = g.ports[g.parts[g.part_a].port].swerve + g.ports[g.parts[g.part_b].port].swerve
    is_hair = max(kept.gap, _OPEN * g.size) < hit.gap < _HAIR * g.size
    is_still = hit.approach <= 0 or hit.approach * hit.approach < swerve * hit.gap
    return is_hair and is_still and SAME_NORMAL < turned < _SHADE and way < _SHADE * span


@compiled
def thin_out(g: Geometry) -> None:
    """Keep a few that touch and a few that may, each just once. They stay in their order."""
    m, span = g.surfaces, min(g.parts[g.part_a].reach, g.parts[g.part_b].reach)
    hits, count, most = m.hits, m.hit_count, max(g.most_points, 8)
    for k in range(count):
        hits[k].apart, hits[k].heir = 1e3 * span, -1
    for group in range(2):
        for turn in range(most * (_COMPLIANT_ROOM if g.rules[g.rule].kind == COMPLIANT and not group else 1)):
            best, merit = -1, -math.inf
            for k in range(count):
                if hits[k].apart > 0 and (hits[k].gap < m.flush) == (group == 0):
                    own = _merit(m, hits[k], turn, group == 0)
                    best, merit = (k, own) if own > merit else (best, merit)
            if best < 0:
                break
            kept = hits[best]
            kept.apart = -1.0
            for k in range(count):
                hit = hits[k]
                if hit.apart > 0:
                    way, turned = norm(hit.position - kept.position), norm(hit.normal - kept.normal)
                    is_same = way < 4 * m.flush and turned < SAME_NORMAL
                    is_covered = is_same or _is_in_the_shade(g, hit, kept, way, turned, span)
                    apart = 0.0 if is_covered else way + span * turned
                    hit.apart, hit.heir = (apart, best) if apart < hit.apart else (hit.apart, hit.heir)
    for k in range(count):
        if hits[k].apart > 0 and hits[k].gap < 0:
            hits[hits[k].heir].weight += hits[k].weight
    m.hit_count = 0
    for k in range(count):
        if hits[k].apart < 0:
            copy_rows(hits[k], hits[m.hit_count], 1)
            m.hit_count += 1


@compiled
def _sharers(m: Surfaces, hit: Hit) -> float:
    """The weight of all that bear with it. One that is less deep counts for less, so that no force jumps."""
    total = hit.weight
    for k in range(m.hit_count):
        other = m.hits[k]
        likeness = min(2 * (dot(other.normal, hit.normal) - _ALIKE) / (1 - _ALIKE), 1.0)
        if other.gap < 0 and likeness > 0:
            total += other.weight * likeness * (1.0 if other.gap <= hit.gap else other.gap / hit.gap)
    return total - hit.weight * (hit.gap < 0)


@compiled
def _choose_a_side(m: Surfaces) -> None:
    """What lies in a wall has sunk through both of its faces. It is to leave by the nearer."""
    worst, is_through = 0, False
    for k in range(m.hit_count):
        worst = k if m.hits[k].gap < m.hits[worst].gap else worst
    n, gap, position = m.hits[worst].normal, m.hits[worst].gap, m.hits[worst].position
    for k in range(m.hit_count):
        hit = m.hits[k]
        is_opposed = hit.gap < 0 and dot(hit.normal, n) < _OPPOSED
        is_through |= is_opposed and 2 * abs(dot(hit.position - position, n)) < -(gap + hit.gap) - m.flush
    count, m.hit_count = m.hit_count, 0 if is_through else m.hit_count
    for k in range(count if is_through else 0):
        if dot(m.hits[k].normal, n) <= -_OPPOSED:
            copy_rows(m.hits[k], m.hits[m.hit_count], 1)
            m.hit_count += 1


@compiled
def emit_hits(g: Geometry) -> None:
    """A stretch that is flat, or nearly so, is as stiff as one face however it is divided."""
    m, is_compliant = g.surfaces, g.rules[g.rule].kind == COMPLIANT
    if m.hit_count > 1:
        thin_out(g)
    if m.hit_count > 1 and m.deepest > g.slop:
        _choose_a_side(m)
    for k in range(m.hit_count):
        hit = m.hits[k]
        sharers = _sharers(m, hit) if is_compliant else 1.0
        emit(g, hit.position, hit.normal, hit.gap, hit.weight / sharers if sharers > 1 + 1e-9 else hit.weight)
