"""Impacts: generalised reflections, each a compression and Poisson's expansion on the Coulomb cone.

Only the points that approach take part in a reflection, so a blow runs through a row of touching bodies.
Sources: Smith, Kaufman, Vouga, Tamstorf and Grinspun, ACM Trans. Graph. 31 (2012), 106;
Glocker, Multibody Syst. Dyn. 29 (2013), 77-117.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.collision.point import RIGID
from polhode.runtime.constraints.islands import cost_of_effort
from polhode.runtime.constraints.limits import AGREED, REVISED, forget_loads, give_limits, review
from polhode.runtime.constraints.points import CLOSED, LEAP, bounce_speed, slow, write
from polhode.runtime.constraints.ports import deliver
from polhode.runtime.constraints.rows import direction_of, gather, impulse_of, spin_at, strike, velocity_at
from polhode.runtime.constraints.scene import ARRANGE, GIVE_UP, NEARLY, ContactRun, Island, Scene
from polhode.runtime.constraints.work import book_impulse
from polhode.runtime.core.dynamics import SHIFT
from polhode.runtime.core.jit import Entry, compiled, enter
from polhode.runtime.core.run import COMPRESSED, EXPANDED, TOUCHING, tell
from polhode.runtime.core.vector import dot, filled
from polhode.runtime.linalg.sparse import drop_self_stress, solve_exactly
from polhode.system.header import TIME

_WORK_LIMIT = (
    50_000  # Reflections times rows. What then still approaches has collapsed into a plastic impact.
)
_ROUNDS_A_POINT = 2  # And enough for a blow to run down a row and back, however long.
_LEAST_REFLECTIONS, _COARSE_REFLECTIONS = 20, 4
_CREEP = 1e-4  # Of a slow approach. Any less is no reason for a reflection.
_SEARCHES, _COARSE_SEARCHES = 45, 8  # For the expansion that gives back just what was stored.
_EXACTLY, _ROUGHLY = 1e-13, 4e-3  # Of that energy: the least and the most by which it may miss.
# Of the highest speed: the tolerances in a crowd, of a heap, a small island and one that is held.
_COARSE_TOLERANCE, _FINE, _FINEST = 1e-4, 1e-9, 1e-12
_LEAST_DOUBT = (
    1e-6  # Of the same. An impact cannot be shortened, and this is below the error of the steps around it.
)
_SWEEPS, _COARSE_SWEEPS = 200, 30


@compiled
def _choose(s: Scene, island: Island, plastic: bool) -> bool:
    """Arm the rows of the next reflection, with their restitution in `elastic`. False if none approaches."""
    first, last, fastest, most = island.first, island.first + island.count, -1, 0.0
    for k in range(first, last):
        row, detail, p = s.rows[k], s.details[k], s.solving[s.details[k].point]
        detail.before, detail.spin_before = velocity_at(s, row), spin_at(s, row)
        approach, creep = -dot(detail.before, row.normal), _CREEP * slow(s, p) + 4 * s.tolerance
        closing = max(p.gap, 0.0) / (LEAP * s.state.coarse_h) if s.state.coarse else 0.0
        creep += closing
        detail.elastic = 0.0 if plastic else s.rules[p.rule].restitution
        lively = approach > max(slow(s, p) + 4 * s.state.step_error, bounce_speed(s))
        takes_part = approach > creep or (detail.elastic == 0 and p.gap < s.slop)
        # One that is only near may go on closing. A fit with less play than the slop would jam.
        row.bias = closing if approach <= creep and p.gap > CLOSED * s.size else 0.0
        row.gain, detail.elastic = (
            takes_part / row.response if row.response else 0.0,
            detail.elastic * lively,
        )
        if approach > max(creep, most) and row.response:
            fastest, most = k, approach
    for k in range(first, last):
        if k != fastest and s.details[k].elastic and s.rules[s.solving[s.details[k].point].rule].sequential:
            s.rows[k].gain = 0.0
    return fastest >= 0


@compiled
def _loss(s: Scene, k: int) -> float:
    """The work against a row's impulses, which change the velocities evenly."""
    row, detail = s.rows[k], s.details[k]
    linear = dot(impulse_of(row), detail.before + velocity_at(s, row))
    return -0.5 * (linear + dot(detail.couple, detail.spin_before + spin_at(s, row)))


@compiled
def _settle(s: Scene, island: Island) -> float:
    """End a phase: book its impulses, and leave in `elastic` what they would give back."""
    total = 0.0
    for k in range(island.first, island.first + island.count):
        row, detail, loss = s.rows[k], s.details[k], _loss(s, k)
        s.solving[detail.point].loss += loss
        detail.applied, detail.applied_couple = (
            detail.applied + impulse_of(row),
            detail.applied_couple + detail.couple,
        )
        detail.before, detail.spin_before = velocity_at(s, row), spin_at(s, row)
        detail.elastic *= row.impulse_n
        row.impulse_n = row.least = 0.0
        row.impulse_t = detail.couple = filled(0.0)
        total += loss
    return total


@compiled
def _answer(run: ContactRun) -> None:
    """Leave in `r` the change in the velocities, and the joints' impulses, for those gathered at the ports."""
    d = run.dynamics
    for i in range(d.rows):
        d.r[i] = 0.0
    deliver(run.scene, 1.0, d.r)
    solve_exactly(d.mass, d.r)
    drop_self_stress(d.mass, SHIFT, d.r, 1)


@compiled
def _oppose_slips(s: Scene, island: Island) -> None:
    """A joint that a stop brings to rest has slipped until then. Both could hold it, so the solver starts from that."""
    for k in range(island.first, island.first + island.count):
        row, detail = s.rows[k], s.details[k]
        if s.rules[s.solving[detail.point].rule].limit:
            friction = direction_of(s, detail.before) * -row.impulse_n
            strike(s, row, detail, friction - row.impulse_t, filled(0.0))
            row.impulse_t = friction


@compiled
def _solve_with_joints(run: ContactRun, number: int, island: Island) -> None:
    """A blow through a joint whose friction follows its load meets as much more friction."""
    d, s, verdict = run.dynamics, run.scene, REVISED
    forget_loads(s, 0.0)
    while verdict == REVISED:
        give_limits(s, 1.0, 0.0)
        _oppose_slips(s, island)
        enter(s.model.solver, s, number)
        for k in range(island.first, island.first + island.count):
            gather(s, s.rows[k], impulse_of(s.rows[k]), s.details[k].couple)
        _answer(run)
        verdict = review(s, run.state.x1, d.r, 1.0, 0.0, s.tolerance)
    s.residual = s.residual if verdict == AGREED else math.inf


@compiled
def _solve(run: ContactRun, number: int, island: Island) -> None:
    """In a crowd, a phase that does not converge is left to the next step, which can be shortened."""
    s = run.scene
    if s.loads.count:
        _solve_with_joints(run, number, island)
    else:
        enter(s.model.solver, s, number)
    if s.fault or s.residual <= (s.enough or _LEAST_DOUBT * s.speed):
        return
    if not s.enough:
        enter(s.model.solver, s, GIVE_UP)
    for k in range(island.first, island.first + island.count):
        row, detail = s.rows[k], s.details[k]
        strike(s, row, detail, -impulse_of(row), -detail.couple)
        row.impulse_n, row.impulse_t, detail.couple = 0.0, filled(0.0), filled(0.0)


@compiled
def _expand(run: ContactRun, number: int, island: Island, share: float) -> float:
    """Gives the energy that comes back."""
    s = run.scene
    for k in range(island.first, island.first + island.count):
        row, detail = s.rows[k], s.details[k]
        strike(s, row, detail, row.normal * (share * detail.elastic) - impulse_of(row), -detail.couple)
        row.impulse_n = row.least = share * detail.elastic
        row.impulse_t = detail.couple = filled(0.0)
    _solve(run, number, island)
    returned = 0.0
    for k in range(island.first, island.first + island.count):
        returned -= _loss(s, k)
    return returned


@compiled
def _give_back(run: ContactRun, number: int, island: Island, stored: float, impulse: float) -> None:
    """With friction or unlike restitutions, Poisson's law can give back more than was stored. It is then cut.

    The energy's root is nearly linear in the share, which suits the Illinois method.
    """
    s = run.scene
    returned, most = _expand(run, number, island, 1.0), stored * (1 + _EXACTLY)
    if returned <= most:
        return
    slack = min(_EXACTLY * stored + s.tolerance * impulse, _ROUGHLY * stored)
    aim, low, high, side = math.sqrt(stored - 0.5 * slack), 0.0, 1.0, 0
    under, over = aim, math.sqrt(returned) - aim
    for _ in range(_COARSE_SEARCHES if s.state.coarse else _SEARCHES):
        share = low + (high - low) * under / (under + over)
        if not low < share < high:
            break
        returned = _expand(run, number, island, share)
        if stored - slack <= returned <= most:
            return
        miss = math.sqrt(max(returned, 0.0)) - aim
        if miss > 0:
            high, over, under, side = share, miss, under * (0.5 if side > 0 else 1.0), 1
        else:
            low, under, over, side = share, -miss, over * (0.5 if side < 0 else 1.0), -1
    _expand(run, number, island, low)


@compiled
def _resolve(run: ContactRun, number: int) -> None:
    s, island = run.scene, run.scene.islands[number]
    passing = _ROUNDS_A_POINT * island.count + _LEAST_REFLECTIONS + _WORK_LIMIT // max(island.count, 1)
    rounds = _COARSE_REFLECTIONS if s.state.coarse else passing
    for round_ in range(rounds + 1):
        if s.fault or not _choose(s, island, round_ == rounds):
            break
        _solve(run, number, island)
        tell(run.base, COMPRESSED + 2 * number)
        stored, impulse = max(_settle(s, island), 0.0), 0.0
        for k in range(island.first, island.first + island.count):
            impulse += s.details[k].elastic
        if impulse:
            _give_back(run, number, island, stored, impulse)
            tell(run.base, EXPANDED + 2 * number)
            _settle(s, island)


@compiled
def _pass_on(run: ContactRun) -> None:
    """From the ports to the coordinates. A driver that is struck does work."""
    d, x = run.dynamics, run.state.x1
    _answer(run)
    book_impulse(run, d.r)
    for i in range(d.moving):
        x[d.v + i] += d.r[i]


@Entry
def impact(run: ContactRun, request: int) -> int:
    """At x1, whose ports, Jacobians and points are loaded."""
    d, s, t = run.dynamics, run.scene, run.state.x1[TIME]
    s.solving, s.solving_count, s.matrix, s.backwards = s.state.points, s.state.point_count, d.mass, 0
    for k in range(s.solving_count):
        p = s.solving[k]
        unresolved = max(-dot(p.velocity, p.normal), 0.0) * 8 * ROUNDING * abs(t)  # By the time's own digits.
        near = p.gap < CLOSED * s.size + unresolved or (p.force_n > 0 and p.gap < s.slop)
        p.closed, p.loss = (near or s.state.coarse) and s.rules[p.rule].kind == RIGID, 0.0
        p.closed |= s.rules[p.rule].limit > 0
    s.tolerance, s.sweeps = (
        (_COARSE_TOLERANCE * s.speed, _COARSE_SWEEPS)
        if s.state.coarse
        else (16 * ROUNDING * s.speed, _SWEEPS)
    )
    s.nearly, s.effort = NEARLY, 0.0
    if s.state.coarse:
        s.fine, s.finest = _FINE * s.speed, _FINEST * s.speed
        s.enough = max(s.slop / s.state.coarse_h, s.tolerance)
    enter(s.model.solver, s, ARRANGE)
    tell(run.base, TOUCHING)
    for k in range(s.island_count):
        _resolve(run, k)
    s.fine = s.enough = 0.0
    s.state.budget -= 0.0 if s.state.coarse else cost_of_effort(s)
    for k in range(s.row_count):
        row, detail = s.rows[k], s.details[k]
        p = s.solving[detail.point]
        gather(s, row, detail.applied, detail.applied_couple)
        run.state.x1[d.ledger + s.rules[p.rule].account] += p.loss
        if dot(detail.applied, p.normal) * row.response > slow(s, p) + 4 * s.state.step_error:
            write(s.impacts[s.impact_count], t, p, detail.applied, detail.applied_couple, p.loss)
            s.impact_count += 1
    _pass_on(run)
    return 0
