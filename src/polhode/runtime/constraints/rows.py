"""The law of a closed point, and Gauss and Seidel's sweep over an island of them."""

import math

from polhode.runtime.collision.geometry import ROUNDING, Point
from polhode.runtime.constraints.ports import push
from polhode.runtime.constraints.scene import ContactRow, Detail, Island, Scene
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, in_disc, norm

_STILL = 3e-11  # Of the speeds in play: a step closes its joints to a third of this, so less is no slip.


@inlined
def velocity_at(s: Scene, point: Point | ContactRow) -> Vector:
    """Of b past a, at a point or a row."""
    a, b = s.ports[point.a], s.ports[point.b]
    return b.v + cross(b.w, point.lever_b) - a.v - cross(a.w, point.lever_a)


@inlined
def spin_at(s: Scene, point: Point | ContactRow) -> Vector:
    return s.ports[point.b].w - s.ports[point.a].w


@inlined
def impulse_of(row: ContactRow) -> Vector:
    return row.normal * row.impulse_n + row.impulse_t


@inlined
def _strike(s: Scene, row: ContactRow, impulse: Vector) -> None:
    push(s, s.ports[row.b], impulse, cross(row.lever_b, impulse))
    if row.a:
        push(s, s.ports[row.a], -impulse, cross(impulse, row.lever_a))


@inlined
def give(row: ContactRow, impulse: float) -> None:
    """Fix its normal impulse."""
    row.gain, row.least, row.impulse_n = 0.0, impulse, impulse


@inlined
def strike(s: Scene, row: ContactRow, detail: Detail, impulse: Vector, couple: Vector) -> None:
    """Change the ports' velocities. In minimal coordinates that waits for the next solution."""
    if s.model.minimal:
        detail.pending, detail.pending_couple = detail.pending + impulse, detail.pending_couple + couple
    else:
        _strike_and_turn(s, row, impulse, couple)


@compiled
def _strike_and_turn(s: Scene, row: ContactRow, impulse: Vector, couple: Vector) -> None:
    push(s, s.ports[row.b], impulse, cross(row.lever_b, impulse) + couple)
    push(s, s.ports[row.a], -impulse, cross(impulse, row.lever_a) - couple)


@compiled
def gather(s: Scene, row: ContactRow, impulse: Vector, couple: Vector) -> None:
    """Leave an impulse at the ports, to be delivered to the coordinates."""
    a, b = s.ports[row.a], s.ports[row.b]
    b.force, b.torque = b.force + impulse, b.torque + cross(row.lever_b, impulse) + couple
    a.force, a.torque = a.force - impulse, a.torque + cross(impulse, row.lever_a) - couple


@compiled
def gather_all(s: Scene) -> None:
    """What the rows' impulses have beyond those applied."""
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        if row.impulse_n or dot(detail.applied, detail.applied):
            gather(s, row, impulse_of(row) - detail.applied, detail.couple - detail.applied_couple)


@compiled
def _resisted(row: ContactRow, detail: Detail, wanted: Vector) -> Vector:
    """The couple nearest to the one wanted that rolling and spinning friction can give."""
    n, most = row.normal, detail.spinning * row.impulse_n
    return in_disc(across(wanted, n), detail.rolling * row.impulse_n) + n * min(
        max(dot(wanted, n), -most), most
    )


@compiled
def _resist(s: Scene, row: ContactRow, detail: Detail) -> float:
    couple = _resisted(row, detail, detail.couple - spin_at(s, row) * row.turn_gain)
    change, detail.couple = couple - detail.couple, couple
    _strike_and_turn(s, row, filled(0.0), change)
    return dot(change, change) * (s.size / row.turn_gain) ** 2


@compiled
def direction_of(s: Scene, slip: Vector) -> Vector:
    """Of a driven slip; zero if it is at rest."""
    size = norm(slip)
    return slip / size if size > _STILL * s.speed + s.rounding else filled(0.0)


@compiled
def oppose_driven(s: Scene, row: ContactRow, detail: Detail) -> None:
    """Friction against a motion that constraints fix is at its limit, and changes no velocity.

    At rest any force within the limit would do. The least is none, so that the constraints take all.
    """
    n = row.normal
    if detail.slip_driven:
        slip = across(velocity_at(s, row) + row.slip_bias, n)
        row.impulse_t = direction_of(s, slip) * (-row.friction * row.impulse_n)
    if detail.turn_driven:
        turning = spin_at(s, row) * s.size
        rolling, spinning = direction_of(s, across(turning, n)), direction_of(s, n * dot(turning, n))
        detail.couple = (rolling * detail.rolling + spinning * detail.spinning) * -row.impulse_n


@compiled
def sweep(s: Scene, island: Island) -> float:
    """Solve each row with the others held. Gives the largest change in a velocity beyond rounding."""
    largest = loaded = progress = 0.0
    backwards = s.backwards
    for i in range(island.count):
        k = island.first + (island.count - 1 - i if backwards else i)
        row = s.rows[k]
        n, u = row.normal, velocity_at(s, row)
        excess = dot(u, n) + row.bias + row.softness * row.impulse_n
        pressed = max(row.impulse_n - excess * row.gain, row.least)
        if pressed == 0 and row.impulse_n == 0 and row.idle:
            continue
        row.idle = pressed == 0
        more, row.impulse_n = pressed - row.impulse_n, pressed
        slip = across(u + row.along * more + row.slip_bias, n)
        friction = in_disc(row.impulse_t - slip * row.slip_gain, row.friction * pressed)
        change, row.impulse_t = friction - row.impulse_t, friction
        row.moved = moved = change + n * more
        if row.idle:
            row.heading = filled(0.0)
        _strike(s, row, moved)
        slid = dot(change, change) / (row.slip_gain * row.slip_gain) if row.slip_gain else 0.0
        size = (more * row.response) ** 2 + slid
        largest, progress = max(largest, size), progress + size
        loaded = max(loaded, pressed * row.response)
        if row.turn_gain:
            largest = max(largest, _resist(s, row, s.details[k]))
    floor = 32 * ROUNDING * loaded
    island.floor, island.progress = floor, progress / island.count
    return max(math.sqrt(largest) - floor, 0.0)


@compiled
def hasten(s: Scene, island: Island, before: float) -> None:
    """Between two sweeps, go on along their conjugate direction, unless their progress has grown.

    Source: Silcowitz-Hansen, Niebe and Erleben, Vis. Comput. 26 (2010), 893-901.
    """
    share = island.progress / before if island.progress < before else 0.0
    for k in range(island.first, island.first + island.count):
        row = s.rows[k]
        if row.idle:
            continue
        ahead = row.heading * share if share else filled(0.0)
        row.heading = ahead + row.moved
        if dot(ahead, ahead):
            row.impulse_n, row.impulse_t = (
                row.impulse_n + dot(ahead, row.normal),
                row.impulse_t + across(ahead, row.normal),
            )
            _strike(s, row, ahead)
