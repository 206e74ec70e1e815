"""Islands at rest are left out of a leapfrog step until a point from outside reaches them.

One falls asleep when only weight acts on its bodies, and a step moves none by more than the rounding of its position.
Its points keep their forces, and are marked with its first port. They are all that the state knows of it, so whatever
finds the points anew, as a start or an impact does, wakes it.
"""

from polhode.runtime.constraints.points import find_points
from polhode.runtime.constraints.scene import OVERFLOW, Scene
from polhode.runtime.constraints.shares import may_share
from polhode.runtime.core.jit import compiled, enter
from polhode.runtime.core.record import Floats
from polhode.runtime.core.table import copy_rows
from polhode.runtime.core.vector import filled, norm

_NOISE = 1e-3  # Of the speed that rounds away: what a step's own rounding adds to one.


@compiled
def mark_sleepers(s: Scene) -> int:
    """Mark their ports, for one step. Gives the number of their coordinates."""
    count = s.sleepers = 0
    for k in range(s.state.point_count):
        p = s.state.points[k]
        if p.rest:
            s.ports[p.a].rest = s.ports[p.b].rest = p.rest
            s.sleepers += 1
    s.ports[0].rest = 0
    for k in range(1, s.port_count if s.sleepers else 0):
        count += s.ports[k].columns if s.ports[k].rest else 0
    return count


@compiled
def clear_marks(s: Scene) -> None:
    for k in range(s.port_count if s.sleepers else 0):
        s.ports[k].rest = 0


@compiled
def find_waking_points(s: Scene, horizon: float, swept: float) -> None:
    """As `find_points`, for those that are awake and all that they reach."""
    while True:
        find_points(s, horizon, swept)
        reached = False
        for k in range(s.point_count if s.sleepers else 0):
            for side in (s.points[k].a, s.points[k].b):
                if s.ports[side].rest:
                    s.ports[s.ports[side].rest].rest, reached = 0, True
        if not reached:
            return
        for k in range(1, s.port_count):
            s.ports[k].rest = s.ports[s.ports[k].rest].rest


@compiled
def keep_still(s: Scene, velocities: Floats, change: Floats) -> None:
    """Give the sleepers' rows the change that leaves them at rest."""
    for k in range(1, s.port_count if s.sleepers else 0):
        port = s.ports[k]
        for j in range(port.first_column, port.first_column + (port.columns if port.rest else 0)):
            change[s.model.column_rows[j]] = -velocities[s.model.column_rows[j]]


@compiled
def lull(s: Scene) -> None:
    """After a step's forces are kept. A motion that grows, however slight, may be a fall that begins."""
    if s.model.minimal:
        return
    tired = False
    for k in range(s.island_count):
        island = s.islands[k]
        island.rests = island.is_steady and island.motion <= s.rounding + island.floor
        tired |= island.rests > 0
    for k in range(1, s.port_count if tired else 0):
        port = s.ports[k]
        if port.island >= 0:
            island = s.islands[port.island]
            motion = norm(port.v) + norm(port.w) * max(port.reach, s.size)
            island.rests &= motion <= max(island.motion, _NOISE * s.rounding)
    for k in range(s.point_count if tired else 0):
        q = s.points[k]
        if q.row < 0 or q.early_n:
            for side in (q.a, q.b):
                if s.ports[side].island >= 0:
                    s.islands[s.ports[side].island].rests = 0
    falls = False
    for k in range(s.point_count if tired else 0):
        q = s.points[k]
        number = s.ports[q.b or q.a].island
        if q.row >= 0 and s.islands[number].rests:
            q.rest, q.loss, falls = s.islands[number].root, 0.0, True
            q.velocity = q.start_velocity = q.spin = q.trend = q.change = q.travel = filled(0.0)
        q.closed = q.rest > 0 and may_share(s, q)
    if falls:  # Once for all the samples to come.
        enter(s.model.shares, s, 0)


@compiled
def add_sleepers(s: Scene) -> None:
    """Put their points among those found, in the order of the keys."""
    known, count = s.state.points, 0
    for k in range(s.state.point_count if s.sleepers else 0):
        count += known[k].rest > 0 and s.ports[known[k].rest].rest > 0
    if s.point_count + count > s.room:
        s.fault = OVERFLOW
        return
    found, k = s.point_count, s.state.point_count
    s.point_count += count
    while count:
        k -= 1
        if known[k].rest and s.ports[known[k].rest].rest:
            while found and s.points[found - 1].key > known[k].key:
                found -= 1
                copy_rows(s.points[found], s.points[found + count], 1)
            count -= 1
            q = s.points[found + count]
            copy_rows(known[k], q, 1)
            q.match, q.row = k, -1
