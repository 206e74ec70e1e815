"""The law of a closed point, and Gauss and Seidel's sweep over an island of them."""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.collision.point import Point
from polhode.runtime.constraints.ports import push
from polhode.runtime.constraints.scene import ContactRow, Detail, Island, Scene
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, in_disc, norm

_STILL = 3e-11  # Of the speeds in play: a step closes its joints to a third of this, so less is no slip.
# Rows that follow each other mostly share a body. Those of a long island are taken from several places in turn, so
# that the processor can work on more than one at a time.
_STREAMS, _LONG = 4, 256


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
def _resist(s: Scene, row: ContactRow, detail: Detail, share: float) -> float:
    had = detail.couple + detail.heading * share
    couple = _resisted(row, detail, had - (spin_at(s, row) + detail.spin_bias) * row.turn_gain)
    change, detail.heading, detail.couple = couple - had, couple - detail.couple, couple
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
        turning = (spin_at(s, row) + detail.spin_bias) * s.size
        rolling, spinning = direction_of(s, across(turning, n)), direction_of(s, n * dot(turning, n))
        detail.couple = (rolling * detail.rolling + spinning * detail.spinning) * -row.impulse_n


@inlined
def _solve_row(s: Scene, island: Island, k: int, share: float) -> tuple[float, float]:
    """Gives the square of the change in its velocity, and the velocity that its normal impulse stands for."""
    row = s.rows[k]
    n, u = row.normal, velocity_at(s, row)
    excess = dot(u, n) + row.bias
    if row.idle:
        if excess >= 0 and row.impulse_n == 0 and row.least == 0:
            return 0.0, 0.0
        share = 0.0
    had_n, had_t = row.impulse_n + share * row.heading_n, row.impulse_t + row.heading_t * share
    pressed = max(had_n - (excess + row.softness * had_n) * row.gain, row.least)
    slip = across(u + row.along * (pressed - had_n) + row.slip_bias, n)
    friction = in_disc(had_t - slip * row.slip_gain, row.friction * pressed)
    more, change = pressed - had_n, friction - had_t
    row.heading_n, row.heading_t = pressed - row.impulse_n, friction - row.impulse_t
    row.impulse_n, row.impulse_t, row.idle = pressed, friction, pressed == 0
    _strike(s, row, change + n * more)
    size = (more * row.response) ** 2 + dot(change, change) * row.slip_response**2
    if row.idle:
        row.next_freed, island.freed = island.freed, k
    if row.turn_gain:
        size = max(size, _resist(s, row, s.details[k], share))
    return size, pressed * row.response


@compiled
def sweep(s: Scene, island: Island, share: float) -> float:
    """Solve each row with the others held. Gives the largest change in a velocity beyond rounding.

    The ports have gone ahead by this share of the last sweep's changes, as `hasten` leaves them, and the rows follow.
    """
    largest = loaded = progress = 0.0
    count, island.freed, i, turn = island.count, -1, 0, 0
    stride = (count + _STREAMS - 1) // _STREAMS if count > _LONG else 1
    for _ in range(count):
        size, load = _solve_row(s, island, island.first + (count - 1 - i if s.backwards else i), share)
        largest, progress, loaded = max(largest, size), progress + size, max(loaded, load)
        turn += i + stride >= count
        i = i + stride if i + stride < count else turn
    island.floor, island.progress = 32 * ROUNDING * loaded, progress / count
    return max(math.sqrt(largest) - island.floor, 0.0)


@compiled
def hasten(s: Scene, island: Island, share: float) -> None:
    """Between two sweeps, go on along their conjugate direction. The ports do, but for the rows that have opened.

    Source: Silcowitz-Hansen, Niebe and Erleben, Vis. Comput. 26 (2010), 893-901.
    """
    k = island.root
    while k:
        port = s.ports[k]
        v, w, k = port.v, port.w, port.next_port
        if share:
            port.v, port.w = v + (v - port.swept_v) * share, w + (w - port.swept_w) * share
        port.swept_v, port.swept_w = v, w
    k = island.freed if share else -1
    while k >= 0:
        row, detail = s.rows[k], s.details[k]
        impulse = row.normal * row.heading_n + row.heading_t
        _strike_and_turn(s, row, impulse * -share, detail.heading * -share if row.turn_gain else filled(0.0))
        k = row.next_freed
