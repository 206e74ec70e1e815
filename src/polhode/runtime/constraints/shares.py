"""The forces that rigid contact leaves open, as stiff springs would share them that have no history.

Among the forces that have the same effect on the motion, those are the ones of least norm, with friction counted
tenfold. Being springs' forces, they press nowhere that the loads do not, as the least norm within the cones might.
"""

import math

from polhode.runtime.collision.point import RIGID, Point, Port
from polhode.runtime.constraints.coordinates import factorize_responses, pose_cones
from polhode.runtime.constraints.islands import is_exact
from polhode.runtime.constraints.points import CLOSED, slow
from polhode.runtime.constraints.ports import column_at
from polhode.runtime.constraints.scene import ARRANGE, OVERFLOW, Island, Scene
from polhode.runtime.constraints.springs import SHARE
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm
from polhode.runtime.linalg.graph import ORDERED

_INDEPENDENT = 1e-9  # The least determinant of a point's own Gram matrix, over its trace cubed.
_PEELINGS = 4
_AT_THE_LIMIT, _CREEPS = (
    0.999,
    1e-4,
)  # Of friction's limit, and of a slow approach: a point there slides, if so slowly.


@inlined
def may_share(s: Scene, p: Point) -> bool:
    """Whether it bears a load, or could."""
    touches = p.gap < CLOSED * s.size and abs(dot(p.velocity, p.normal)) <= slow(s, p) and not p.early_n
    return s.rules[p.rule].kind == RIGID and (p.force_n > 0 or touches)


@inlined
def _count_columns(s: Scene, p: Point, count: float) -> None:
    for side in (p.a, p.b):
        port = s.ports[side]
        for j in range(port.first_column, port.first_column + port.columns):
            s.work[s.model.column_rows[j]] += count


@compiled
def _is_determined(s: Scene, p: Point, port: Port, lever: Vector) -> bool:
    """By the balance of the port's coordinates that no other point feels."""
    x = y = z = filled(0.0)
    for j in range(port.columns if s.model.minimal or port.mechanism < 0 else 0):
        if s.work[s.model.column_rows[port.first_column + j]] == 1:
            linear, angular = column_at(s, port, j)
            v = linear + cross(angular, lever)
            x, y, z = x + v * v[0], y + v * v[1], z + v * v[2]
    rule, trace, n = s.rules[p.rule], x[0] + y[1] + z[2], p.normal
    if not rule.friction:
        return (
            dot(x * n[0] + y * n[1] + z * n[2], n) > _INDEPENDENT * trace and not rule.rolling + rule.spinning
        )
    return dot(x, cross(y, z)) > _INDEPENDENT * trace**3 and not rule.rolling + rule.spinning


@compiled
def peel(s: Scene) -> bool:
    """Open those of the closed points in `solving` whose forces are plainly determined. True if any are left.

    It needs the Jacobians alone, and spares a robot on its feet all the rest.
    """
    left = 0
    for i in range(len(s.work)):
        s.work[i] = 0.0
    for k in range(s.solving_count):
        if s.solving[k].closed:
            _count_columns(s, s.solving[k], 1.0)
            left += 1
    for _ in range(_PEELINGS):
        before = left
        for k in range(s.solving_count):
            p = s.solving[k]
            if p.closed and (
                _is_determined(s, p, s.ports[p.b], p.lever_b) or _is_determined(s, p, s.ports[p.a], p.lever_a)
            ):
                _count_columns(s, p, -1.0)
                p.closed, left = 0, left - 1
        if left in (0, before):
            break
    return left > 1


@compiled
def _pose(s: Scene, island: Island) -> None:
    """What slides or turns keeps the direction of its friction. What constraints fix keeps its force."""
    n = s.cones
    pose_cones(s, island)
    for k in range(island.first, island.first + island.count):
        row, detail = s.rows[k], s.details[k]
        p, cone = s.solving[detail.point], n.cones[detail.cone]
        friction, pressed = across(p.force, p.normal), dot(p.force, p.normal)
        cone.before, cone.impulse_n, cone.least, cone.drag = p.force, pressed, 0.0, filled(0.0)
        slip = across(p.velocity, p.normal)
        if pressed > 0:
            cone.drag = friction / pressed
        is_at_limit = pressed > 0 and norm(friction) > _AT_THE_LIMIT * row.friction * pressed
        if norm(slip) > slow(s, p) * (_CREEPS if is_at_limit else 1.0):
            cone.drag, cone.gain_t = cone.drag if pressed > 0 else slip * (-row.friction / norm(slip)), 0.0
        if row.turn_gain:
            couple = n.cones[detail.cone + 1]
            couple.before, couple.drag = p.moment / s.size, filled(0.0)
    for i in range(n.size):
        n.load[i] = 0.0


@compiled
def _take(s: Scene, island: Island) -> None:
    for k in range(island.first, island.first + island.count):
        detail = s.details[k]
        p, cone = s.solving[detail.point], s.cones.cones[detail.cone]
        p.force_n, p.force = cone.impulse_n, cone.normal * cone.impulse_n + cone.impulse_t
        if s.rows[k].turn_gain:
            couple = s.cones.cones[detail.cone + 1]
            p.moment = (couple.normal * couple.impulse_n + couple.impulse_t) * s.size


@Entry
def shares(s: Scene, request: int) -> int:
    """Among the closed points in `solving`, with the ports and their Jacobians loaded and the matrix factorised.

    Those of a heap that is only swept are left as they are, and so are any that springs could not bear.
    """
    for k in range(s.solving_count):
        p = s.solving[k]
        p.closed &= not (dot(p.moment, p.moment) and norm(p.spin) * s.size > slow(s, p))
    enter(s.model.solver, s, ARRANGE)
    n = s.cones
    for number in range(0 if s.fault else s.island_count):
        island = s.islands[number]
        if island.count < 2 or (s.state.coarse and not is_exact(island)):
            continue
        if s.model.minimal or (not island.is_dense and factorize_responses(s, number)):
            _pose(s, island)
            n.most_work = math.inf
            if enter(s.model.springs, n, SHARE) != ORDERED:
                s.fault = OVERFLOW
            elif n.error == 0:
                _take(s, island)
    n.factorizations = 0
    return 0
