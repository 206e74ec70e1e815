"""Impulses for the closed points, island by island, on the round Coulomb cone."""

import math

from polhode.runtime.collision.geometry import DRY, Point
from polhode.runtime.constraints.cones import Cones
from polhode.runtime.constraints.coordinates import (
    add_cone,
    factorize_responses,
    fits,
    has_room,
    pose_cones,
    rough_responses,
    take_impulses,
    take_matrix,
)
from polhode.runtime.constraints.islands import find_islands
from polhode.runtime.constraints.ports import find_responses, rates, transfer
from polhode.runtime.constraints.rows import hasten, impulse_of, oppose_driven, strike, sweep
from polhode.runtime.constraints.scene import ALL, ARRANGE, OVERFLOW, ContactRow, Detail, Island, Scene
from polhode.runtime.core.jit import Entry, compiled, enter, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, vector

HELD_FAST = 1e-11  # Of a typical response. Any less is the rounding of none.
_ROUNDS, _COARSE_ROUNDS = 40, 1  # Of the augmented Lagrangian.
_PATIENCE = 5  # Sweeps, after which a coarse step makes do with less.
_CALM = 3e-3  # Of the tolerance.
_UNEVEN = 100.0  # The ratio of responses at which sweeps alone are hopeless.
_STILL = 0.1  # Of the speed of a fall by the scene's size.
_REPEATS = 3  # Of Newton's method, whose coordinates leave out the part of a response that is not symmetric.


@inlined
def _begin_row(s: Scene, p: Point, number: int) -> tuple[ContactRow, Detail]:
    row, detail, rule, zero = s.rows[p.row], s.details[p.row], s.rules[p.rule], filled(0.0)
    row.a, row.b, row.normal, row.lever_a, row.lever_b = p.a, p.b, p.normal, p.lever_a, p.lever_b
    row.bias = row.softness = row.least = row.impulse_n = row.slip_gain = row.turn_gain = detail.elastic = 0.0
    row.slip_bias = row.impulse_t = detail.couple = detail.applied = detail.applied_couple = zero
    detail.pending = detail.pending_couple = zero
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
    s.island_count, island.first, island.count = 1, 0, s.row_count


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
def _solve_minimal(s: Scene) -> None:
    """Its caller may have put a load on the cones' coordinates. That is used up."""
    n, order, change = s.cones, s.matrix.pattern.order, s.work
    pose_cones(s, s.islands[0])
    n.tolerance, n.nearly, n.rounds = s.tolerance, s.nearly, _ROUNDS
    n.is_bold = s.model.given_step > 0 and not _is_redundant(n)
    enter(s.model.newton, n, 0)
    s.first_change, s.residual, s.floor, n.is_loaded = n.first_error, n.error, n.floor, 0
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


@compiled
def _finish(s: Scene, number: int, residual: float, tolerance: float, rounds: int) -> float:
    """Newton's method, for what the sweeps have left."""
    n, island = s.cones, s.islands[number]
    for _ in range(_REPEATS if factorize_responses(s, number) else 0):
        pose_cones(s, island)
        n.tolerance, n.nearly, n.rounds = 0.5 * tolerance, s.nearly, rounds
        enter(s.model.newton, n, 0)
        if not n.error < residual:
            break
        for k in range(island.first, island.first + island.count):
            row, detail = s.rows[k], s.details[k]
            impulse, couple = impulse_of(row), detail.couple
            take_impulses(s, row, detail)
            strike(s, row, detail, impulse_of(row) - impulse, detail.couple - couple)
        before, residual = residual, sweep(s, island)
        if residual <= tolerance or n.error > tolerance or residual > 0.5 * before:
            break
    return residual


@compiled
def _solve(s: Scene, number: int, island: Island) -> None:
    residual, tolerance, coarse = sweep(s, island), s.tolerance, s.state.coarse
    s.first_change = max(s.first_change, residual)
    calm, before = residual <= tolerance, 0.0
    patience = _PATIENCE * (2 if fits(island) else 1)  # Newton's method would cost more.
    for k in range(s.sweeps):
        # By the mean, so that a large pile takes no more sweeps than a small one.
        will_do = residual <= 100 * tolerance and island.progress <= (4 * tolerance) ** 2
        if residual <= tolerance or (coarse and k >= patience and will_do):
            break
        if coarse:
            hasten(s, island, before)
        before, residual = island.progress, sweep(s, island)
    rounds = _ROUNDS
    if coarse and island.lightest < _UNEVEN * island.heaviest:
        # Among like masses, later steps go on from here at far less cost than Newton's method. But sweeps
        # hardly feel a tall stack's sway, so one that is all but still ends its step with exact forces.
        rounds = _COARSE_ROUNDS if island.speed < _STILL * math.sqrt(s.size * s.state.pull) else 0
        if calm and residual > _CALM * tolerance:
            tolerance *= 1e-2 * _CALM
    if residual > tolerance and rounds and fits(island):
        residual = _finish(s, number, residual, tolerance, rounds)
    s.residual = max(s.residual, residual)


@Entry
def solver(s: Scene, request: int) -> int:
    if request == ARRANGE:
        if s.model.minimal:
            _arrange_minimal(s)
        else:
            _arrange(s)
        return 0
    s.first_change = s.residual = s.floor = 0.0
    for number in range(max(request, 0), s.island_count if request == ALL else request + 1):
        island = s.islands[number]
        if s.model.minimal:
            _solve_minimal(s)
        else:
            _solve(s, number, island)
        for k in range(island.first, island.first + island.count if s.driven_count else 0):
            oppose_driven(s, s.rows[k], s.details[k])
    return 0
