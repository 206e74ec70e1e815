"""Islands: the sets of closed points whose impulses act on each other."""

import math

from polhode.runtime.constraints.scene import Island, Scene
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import norm

_SMALL = 12  # Coordinates. Newton's method then costs no more than a few sweeps.
_DENSE = 240  # Coordinates of one mechanism. Their factorisation takes a millisecond.
_SPARSE = 2.0  # Pairs for each port, as a ball bearing has. A heap has three or more.
_MOSTLY = 0.75
# In the budget, a unit is so many sweeps over a row for each port, or over the fewest rows.
_SWEEPS_A_UNIT, _FEWEST_ROWS = 60.0, 32
_USUAL_SWEEPS = 120.0  # A step's or an impact's own price covers so many.


@inlined
def is_small(island: Island) -> bool:
    return island.coordinates <= _SMALL


@inlined
def is_held(island: Island) -> bool:
    """Whether it is a structure that stands or moves as a whole, for the most part, and no heap that flows."""
    return 2 * island.held >= island.touching > 0


@inlined
def is_sparse(island: Island) -> bool:
    """Whether it has many bodies, which touch few others each."""
    return island.pairs <= _SPARSE * island.members and not is_small(island)


@inlined
def is_rolling(island: Island) -> bool:
    """Whether its bodies mostly roll or stick, as in a bearing or a tower that rocks."""
    return island.gripping >= _MOSTLY * island.touching > 0 and is_sparse(island)


@inlined
def is_exact(island: Island) -> bool:
    """Whether a crowd's step solves it as it would be alone."""
    return is_small(island) or is_held(island) or is_rolling(island)


@inlined
def cost_of_effort(s: Scene) -> float:
    """In the budget, beyond the usual."""
    unusual = max(s.effort - _USUAL_SWEEPS * s.row_count, 0.0)
    return unusual / (_SWEEPS_A_UNIT * max(s.port_count, _FEWEST_ROWS))


@compiled
def _root(s: Scene, k: int) -> int:
    while s.ports[k].root != k:
        s.ports[k].root = k = s.ports[s.ports[k].root].root
    return k


@compiled
def _join(s: Scene, i: int, j: int) -> None:
    i, j = _root(s, i), _root(s, j)
    s.ports[max(i, j)].root = min(i, j)


@compiled
def _touch(s: Scene, k: int) -> None:
    port = s.ports[k]
    if k and port.rank < 0:
        port.rank = 0
        if port.mechanism < 0:
            port.inverse_inertia = port.rotation @ port.local_inverse_inertia @ port.rotation.T
        else:
            mechanism = s.mechanisms[port.mechanism]
            port.rank, s.members[mechanism.first + mechanism.count] = mechanism.count, k
            mechanism.count += 1
            _join(s, k, s.members[mechanism.first])


@compiled
def _number_islands(s: Scene) -> None:
    s.island_count = 0
    for k in range(1, s.port_count):
        port = s.ports[k]
        if port.rank >= 0:
            if _root(s, k) == k:
                port.island, island = s.island_count, s.islands[s.island_count]
                island.count, island.coordinates, island.lightest, island.heaviest = 0, 0, 0.0, math.inf
                island.touching = island.gripping = island.held = 0
                island.members = island.pairs = island.is_dense = 0
                island.root, island.is_steady, island.speed, island.motion = k, 1, 0.0, 0.0
                s.island_count += 1
            port.island = s.ports[_root(s, k)].island
            island = s.islands[port.island]
            island.speed, island.is_steady = max(island.speed, port.speed), island.is_steady & port.steady
            island.members += 1
            island.motion = max(island.motion, norm(port.v) + norm(port.w) * max(port.reach, s.size))
            if port.mechanism < 0:
                island.coordinates += port.freedoms
            elif port.rank == 0:
                mechanism = s.mechanisms[port.mechanism]
                own = min(6 * mechanism.count, mechanism.freedoms)
                island.coordinates, island.is_dense = (
                    island.coordinates + own,
                    island.is_dense or own > _DENSE,
                )


@compiled
def find_islands(s: Scene) -> None:
    """Each gets room for its rows, from `first`, and a `count` of zero."""
    for m in range(s.model.mechanism_count):
        s.mechanisms[m].count = 0
    for k in range(s.port_count):
        s.ports[k].root, s.ports[k].rank, s.ports[k].island = k, -1, -1
        s.ports[k].next_port = 0
    for k in range(s.solving_count):
        p = s.solving[k]
        if p.closed:
            _touch(s, p.a)
            _touch(s, p.b)
            _join(s, p.a or p.b, p.b or p.a)
    _number_islands(s)
    for k in range(s.solving_count):
        p = s.solving[k]
        if p.closed:
            s.islands[s.ports[p.b or p.a].island].count += 1
    for k in range(s.port_count - 1, 0, -1):
        port = s.ports[k]
        if port.island >= 0 and k != s.islands[port.island].root:
            root = s.ports[s.islands[port.island].root]
            port.next_port, root.next_port = root.next_port, k
    s.row_count = s.driven_count = 0
    for k in range(s.island_count):
        island = s.islands[k]
        island.first, island.count, s.row_count = s.row_count, 0, s.row_count + island.count
