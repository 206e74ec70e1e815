"""Impulses for the closed points, island by island, on the round Coulomb cone."""

import math

from polhode.runtime.collision.point import DRY, Point
from polhode.runtime.constraints.cones import Cones
from polhode.runtime.constraints.coordinates import (
    add_cone,
    factorize_responses,
    has_room,
    pose_cones,
    rough_responses,
    take_impulses,
    take_matrix,
)
from polhode.runtime.constraints.islands import find_islands, is_held, is_rolling, is_small, is_sparse
from polhode.runtime.constraints.points import blame
from polhode.runtime.constraints.ports import find_responses, rates, transfer
from polhode.runtime.constraints.rows import hasten, impulse_of, oppose_driven, strike, sweep, velocity_at
from polhode.runtime.constraints.scene import (
    ALL,
    ARRANGE,
    GIVE_UP,
    OVERFLOW,
    UNSETTLED,
    ContactRow,
    Detail,
    Island,
    Scene,
)
from polhode.runtime.constraints.springs import ATTEMPTS, SOLVE
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, vector
from polhode.runtime.linalg.graph import ORDERED, TOO_LARGE

HELD_FAST = 1e-11  # Of a typical response. Any less is the rounding of none.
_PATIENCE = 5  # Sweeps, after which a coarse step makes do with less.
_MOST_SWEEPS = 400  # They cost about one factorisation of a large heap.
_HELD = 1e-7  # Of the speeds in play. Sweeps never leave a heap's points so still.
_GRIPPING = (
    0.02  # Of its ports' speed and of that which the forces give in a step. Sweeps leave less of a slip.
)
_FACTORIZATION = 20.0  # The sweeps that cost as much as an iteration with one.
_NEGLIGIBLE, _NEARLY_HELD = 1e-6, 30.0  # In its tolerance: what a held island ignores, and makes do with.
_UNEVEN = 100.0  # The ratio of responses at which sweeps alone are hopeless.
_CALM = 0.1  # Of the speed of a fall by the scene's size.
_STILL = 0.03  # Of the speed that the forces give in a step.
_EACH_STEP = 240  # Coordinates. A heap with more gets Newton's method the more seldom.
# Products of tiles for each cone. At the first a factorisation costs less than the rest of an iteration, as in a wall.
# A heap of balls has more, and some of them roll in their cages for ever: held exactly, it would never sleep.
_CHEAP, _BEARABLE = 12.0, 40.0
_NO_FILL = 2.0  # A bearing or a tower has less, and a heap that flows has more.
_IF_NO_FILL, _IF_CHEAP, _SURE_IF_BEARABLE, _AT_ANY_COST, _BY_ALL_MEANS = range(5)  # Efforts.
_REPEATS = 3  # Of Newton's method, whose coordinates leave out the part of a response that is not symmetric.


@inlined
def _begin_row(s: Scene, p: Point, number: int) -> tuple[ContactRow, Detail]:
    row, detail, rule, zero = s.rows[p.row], s.details[p.row], s.rules[p.rule], filled(0.0)
    row.a, row.b, row.normal, row.lever_a, row.lever_b = p.a, p.b, p.normal, p.lever_a, p.lever_b
    row.bias = row.softness = row.least = row.impulse_n = row.slip_gain = row.turn_gain = detail.elastic = 0.0
    row.slip_bias = row.impulse_t = detail.couple = detail.applied = detail.applied_couple = zero
    detail.pending = detail.pending_couple = detail.spin_bias = zero
    row.heading_n, row.heading_t, detail.heading = 0.0, zero, zero
    row.idle, row.friction = 0, rule.friction
    detail.point, detail.rolling, detail.spinning = number, rule.rolling, rule.spinning
    return row, detail


@inlined
def _set_gains(s: Scene, p: Point, along: float, sideways: float, turning: float, least: float) -> None:
    """From its responses along the normal, across it and to a couple."""
    row, detail, rule = s.rows[p.row], s.details[p.row], s.rules[p.rule]
    row.response = along if along > least and rule.kind != DRY else 0.0
    row.gain = 1 / row.response if row.response else 0.0
    row.slip_gain = 1 / sideways if rule.friction and sideways > least else 0.0
    row.slip_response = sideways if row.slip_gain else 0.0
    row.turn_gain = 1 / turning if turning * s.size * s.size > least else 0.0
    detail.slip_driven = rule.friction > 0 and not row.slip_gain
    detail.turn_driven = rule.rolling + rule.spinning > 0 and not row.turn_gain
    s.driven_count += detail.slip_driven or detail.turn_driven


@compiled
def _arrange_minimal(s: Scene) -> None:
    n, island = s.cones, s.islands[0]
    take_matrix(s)
    s.row_count = s.driven_count = 0
    for k in range(s.port_count):
        s.ports[k].rank = -1
    for k in range(s.solving_count):
        p = s.solving[k]
        s.fault = s.fault or OVERFLOW * (not has_room(n))
        p.row = s.row_count if p.closed and not s.fault else -1
        if p.row >= 0:
            (row, detail), turning = _begin_row(s, p, k), 0.0
            s.row_count, detail.cone, s.ports[p.a].rank, s.ports[p.b].rank = p.row + 1, n.count, 0, 0
            along, sideways = rough_responses(n, add_cone(s, row, False))
            if detail.rolling or detail.spinning:
                twisting, rolling = rough_responses(n, add_cone(s, row, True))
                turning = (twisting + rolling) / (s.size * s.size)
            _set_gains(
                s, p, along, sideways, turning, HELD_FAST * (along + sideways + turning * s.size * s.size)
            )
            n.count = detail.cone + 1 + (row.turn_gain > 0)
    s.island_count, island.first, island.count, island.coordinates = 1, 0, s.row_count, 0


@inlined
def _is_redundant(n: Cones) -> bool:
    """Whether two points between the same ports bear a load."""
    loaded = -1
    for k in range(n.count):
        cone = n.cones[k]
        if cone.impulse_n > 0 and cone.count > 1 and not cone.is_couple:
            if cone.pair == loaded:
                return True
            loaded = cone.pair
    return False


@compiled
def _solve_afresh(s: Scene) -> None:
    """In tiles, where all sliding cones are coupled, and another sure method may get further."""
    n = s.cones
    for k in range(n.count):
        n.cones[k].velocity, n.cones[k].heading = n.cones[k].start, filled(0.0)
    n.most_work, n.most_sure_work, n.negligible = math.inf, math.inf, n.tolerance
    n.attempts = ATTEMPTS
    enter(s.model.springs, n, SOLVE)


@compiled
def _solve_minimal(s: Scene) -> None:
    """Its caller may have put a load on the cones' coordinates. That is used up."""
    n, order, change = s.cones, s.matrix.pattern.order, s.work
    pose_cones(s, s.islands[0])
    n.tolerance, n.nearly = s.tolerance, s.nearly
    n.is_bold = s.model.given_step > 0 and not _is_redundant(n)
    enter(s.model.newton, n, 0)
    s.first_change = n.first_error
    if not n.error <= n.nearly * (n.tolerance + n.floor):
        _solve_afresh(s)
    s.residual, s.floor, n.is_loaded = n.error, n.floor, 0
    for i in range(n.size):
        change[order[i]], n.load[i] = n.change[i], 0.0
    for k in range(1, s.port_count):
        port = s.ports[k]
        if port.rank >= 0:
            v, w = rates(s, port, change)
            port.v, port.w = port.v + v, port.w + w
    for k in range(s.row_count):
        detail = s.details[k]
        take_impulses(s, s.rows[k], detail)
        detail.pending = detail.pending_couple = filled(0.0)


@inlined
def _free_answer(s: Scene, row: ContactRow, impulse: Vector) -> Vector:
    a, b = s.ports[row.a], s.ports[row.b]
    w_a, w_b = (
        a.inverse_inertia @ cross(row.lever_a, impulse),
        b.inverse_inertia @ cross(row.lever_b, impulse),
    )
    return (a.inverse_mass + b.inverse_mass) * impulse + cross(w_a, row.lever_a) + cross(w_b, row.lever_b)


@inlined
def _velocity_for(s: Scene, row: ContactRow, impulse: Vector) -> Vector:
    return (
        _answer(s, row, impulse, filled(0.0))[0] if s.model.mechanism_count else _free_answer(s, row, impulse)
    )


@compiled
def _answer(s: Scene, row: ContactRow, impulse: Vector, couple: Vector) -> tuple[Vector, Vector]:
    """The change in the row's own velocity and spin."""
    on_b, on_a = cross(row.lever_b, impulse) + couple, cross(row.lever_a, impulse) + couple
    v_b, w_b = transfer(s, row.b, row.b, impulse, on_b)
    v_a, w_a = transfer(s, row.a, row.a, impulse, on_a)
    if s.ports[row.a].mechanism >= 0:
        v, w = transfer(s, row.b, row.a, impulse, on_a)
        v_b, w_b = v_b - v, w_b - w
        v, w = transfer(s, row.a, row.b, impulse, on_b)
        v_a, w_a = v_a - v, w_a - w
    return v_b + cross(w_b, row.lever_b) + v_a + cross(w_a, row.lever_a), w_b + w_a


@compiled
def _make_row(s: Scene, p: Point, number: int) -> None:
    island, n, sideways, turning = s.islands[s.ports[p.b or p.a].island], p.normal, 0.0, 0.0
    p.row = island.first + island.count
    last = s.rows[max(p.row - 1, 0)]
    island.pairs += p.a > 0 and not (island.count and last.a == p.a and last.b == p.b)
    island.count += 1
    row, detail = _begin_row(s, p, number)
    row.along = _velocity_for(s, row, n)
    t = across(vector(1.0, 0.0, 0.0) if abs(n[0]) < 0.7 else vector(0.0, 1.0, 0.0), n)
    t = t / norm(t)
    if row.friction:
        first, second = _velocity_for(s, row, t), _velocity_for(s, row, cross(n, t))
        xx, xy, yy = dot(first, t), dot(second, t), dot(second, cross(n, t))
        sideways = 0.5 * (xx + yy) + math.sqrt(0.25 * (xx - yy) ** 2 + xy * xy)
    if detail.rolling or detail.spinning:
        for axis in (n, t, cross(n, t)):
            turning += dot(_answer(s, row, filled(0.0), axis)[1], axis)
    least = s.ports[p.a].least_response + s.ports[p.b].least_response
    _set_gains(s, p, dot(row.along, n), sideways, turning, least)
    if p.gap < s.slop:
        motion = dot(p.velocity, p.velocity) + dot(p.spin, p.spin) * s.size * s.size
        is_still = motion <= _HELD * _HELD * (s.size * s.state.pull + island.speed * island.speed)
        # What slides on the world may still be one piece.
        island.touching, island.held = island.touching + (is_still or p.a > 0), island.held + is_still
        slip = _GRIPPING * (min(s.ports[p.a].speed, s.ports[p.b].speed) + s.state.coarse_h * s.state.pull)
        island.gripping += is_still or (p.a > 0 and dot(p.velocity, p.velocity) <= slip * slip)
    if row.response:
        island.lightest, island.heaviest = (
            max(island.lightest, row.response),
            min(island.heaviest, row.response),
        )


@compiled
def _arrange(s: Scene) -> None:
    find_islands(s)
    find_responses(s)
    s.row_count, s.island_count = (0, 0) if s.fault else (s.row_count, s.island_count)
    for k in range(s.solving_count):
        s.solving[k].row = -1
        if s.solving[k].closed and not s.fault:
            _make_row(s, s.solving[k], k)


@inlined
def _spend(s: Scene, island: Island, sweeps: float) -> None:
    s.effort += 0.0 if is_small(island) else sweeps * island.count


@compiled
def _finish(s: Scene, number: int, residual: float, tolerance: float, nearly: float, effort: int) -> float:
    """Newton's method, for what the sweeps have left."""
    n, island = s.cones, s.islands[number]
    n.most_work = _NO_FILL if effort == _IF_NO_FILL else _CHEAP if effort == _IF_CHEAP else math.inf
    n.most_sure_work = math.inf if effort >= _AT_ANY_COST else _BEARABLE
    n.attempts = ATTEMPTS if effort == _BY_ALL_MEANS and (is_small(island) or not s.may_fail) else 1
    n.tolerance, n.nearly, n.negligible = (
        tolerance,
        nearly,
        tolerance * (_NEGLIGIBLE if residual == math.inf else 1.0),
    )
    for _ in range(_REPEATS if factorize_responses(s, number) else 0):
        pose_cones(s, island)
        factorizations = n.factorizations
        status = enter(s.model.springs, n, SOLVE)
        _spend(s, island, _FACTORIZATION * (n.factorizations - factorizations))
        s.fault = OVERFLOW if status == TOO_LARGE else s.fault
        if status != ORDERED or not n.error < residual:
            break
        for k in range(island.first, island.first + island.count):
            row, detail = s.rows[k], s.details[k]
            impulse, couple = impulse_of(row), detail.couple
            take_impulses(s, row, detail)
            strike(s, row, detail, impulse_of(row) - impulse, detail.couple - couple)
        island.floor = n.floor
        if island.is_steady or not s.model.mechanism_count:
            return n.error
        before, residual, n.negligible = residual, sweep(s, island, 0.0), tolerance
        if residual <= 2 * tolerance or n.error > 2 * tolerance or residual > 0.5 * before:
            break
    return residual


@compiled
def _sweep_coarsely(s: Scene, island: Island) -> float:
    """Later steps go on from where these leave off, at far less cost than Newton's method."""
    residual, tolerance, before = sweep(s, island, 0.0), s.tolerance, 0.0
    for k in range(_MOST_SWEEPS):
        # By the mean, so that a large pile takes no more sweeps than a small one.
        will_do = residual <= 100 * tolerance and island.progress <= (4 * tolerance) ** 2
        is_tired = k >= s.sweeps or (k >= _PATIENCE and will_do)
        if residual <= tolerance or (is_tired and residual <= s.enough):
            break
        if (
            k >= _PATIENCE
            and island.lightest >= _UNEVEN * island.heaviest
            and island.coordinates <= _EACH_STEP
        ):
            break
        share = island.progress / before if island.progress < before else 0.0
        hasten(s, island, share)
        before, residual = island.progress, sweep(s, island, share)
    return residual


@compiled
def _solve_heap(s: Scene, number: int, island: Island, is_still: bool) -> float:
    """Sweeps hardly feel a tall stack's sway or a heavy load. So now and then Newton's method tries to hold it."""
    residual, state = _sweep_coarsely(s, island), s.state
    if residual > s.enough:
        return _finish(s, number, residual, s.tolerance, 0.5 * s.enough / s.tolerance, _BY_ALL_MEANS)
    if island.is_dense or state.taken % (1 + island.coordinates // (_EACH_STEP + 1)):
        return residual
    if residual > s.finest and island.speed <= _CALM * math.sqrt(s.size * state.pull):
        return _finish(s, number, residual, s.finest, _NEARLY_HELD, _AT_ANY_COST if is_still else _IF_CHEAP)
    if residual > s.tolerance and island.lightest >= _UNEVEN * island.heaviest:
        return _finish(s, number, residual, s.tolerance, s.nearly, _IF_CHEAP)
    return residual


@compiled
def _sweep_finely(s: Scene, island: Island, tolerance: float) -> float:
    """A large island's sweeps end as soon as their rate shows that they will not get there."""
    residual = earlier = sweep(s, island, 0.0)
    s.first_change = max(s.first_change, residual)
    most = _MOST_SWEEPS if island.is_dense else _PATIENCE if s.enough else s.sweeps
    for k in range(most):
        if residual <= tolerance:
            break
        if k and k % _PATIENCE == 0 and not (is_small(island) or island.is_dense):
            if residual * (residual / earlier) ** ((most - k) / _PATIENCE) > tolerance:
                break
            earlier = residual
        residual = sweep(s, island, 0.0)
        _spend(s, island, 1.0)
    return residual


@compiled
def _solve(s: Scene, number: int, island: Island) -> float:
    """Gives its error."""
    is_still, island.floor = island.motion <= _STILL * s.state.coarse_h * s.state.pull, 0.0
    # What sweeps leave would keep a stack rattling, and so bring on the next spell of coarse steps.
    rattles = s.enough > 0 and not s.model.crowded and is_sparse(island)
    if s.fine and (is_held(island) or is_rolling(island) or rattles) and not island.is_dense:
        effort = _AT_ANY_COST if is_still or not s.enough else _SURE_IF_BEARABLE
        effort = effort if is_held(island) or not s.enough else _IF_NO_FILL
        residual = _finish(s, number, math.inf, s.finest, _NEARLY_HELD, effort)
        if residual <= s.tolerance:
            return residual
    if s.enough and not is_small(island):
        return _solve_heap(s, number, island, is_still)
    tolerance = s.fine or s.tolerance
    residual = _sweep_finely(s, island, tolerance)
    if residual > tolerance:
        return _finish(s, number, residual, 0.5 * tolerance, s.nearly, _BY_ALL_MEANS)
    return residual


@compiled
def _blame(s: Scene, island: Island) -> None:
    """Its point that misses its law by most."""
    most, culprit = -1.0, 0
    for k in range(island.first, island.first + island.count):
        row = s.rows[k]
        excess = dot(velocity_at(s, row), row.normal) + row.bias + row.softness * row.impulse_n
        missed = abs(min(excess, (row.impulse_n - row.least) * row.response)) if row.gain else 0.0
        if missed > most:
            most, culprit = missed, s.details[k].point
    blame(s, s.solving[culprit])
    s.fault = UNSETTLED


@Entry
def solver(s: Scene, request: int) -> int:
    if request == ARRANGE:
        if s.model.minimal:
            _arrange_minimal(s)
        else:
            _arrange(s)
        return 0
    if request == GIVE_UP:
        _blame(s, s.islands[s.worst])
        return 0
    s.first_change = s.residual = s.floor = 0.0
    s.worst = 0
    for number in range(max(request, 0), s.island_count if request == ALL else request + 1):
        island = s.islands[number]
        if s.model.minimal:
            _solve_minimal(s)
        else:
            residual = _solve(s, number, island)
            s.floor = max(s.floor, island.floor)
            if not residual <= s.residual:
                s.residual, s.worst = residual, number
        for k in range(island.first, island.first + island.count if s.driven_count else 0):
            oppose_driven(s, s.rows[k], s.details[k])
    return 0
