"""The contacts' impulses in one linear step: S y + lack = Jᵀ impulses, each on its cone.

An augmented Lagrangian holds the cones' centres in each round. Newton's method solves the round in the coordinates,
with S + Jᵀ D J, so its cost is that of a sparse factorisation. If that does not settle, the rounds hold the bounds
of friction too, which makes each the minimum of a convex function.

The slope of a sliding cone is the primal-dual one of Chan, Golub and Mulet, SIAM J. Sci. Comput. 20 (1999),
1964-1977.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.core.jit import Entry, compiled, copy, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import Matrix3, Vector, across, dot, filled, in_disc, norm, of_rows, vector
from polhode.runtime.flexible.columns import rate, spread
from polhode.runtime.flexible.system import factorize_with_cones, solve_with_cones
from polhode.runtime.flexible.workspace import Implicit, SparseCone
from polhode.runtime.linalg.sparse import multiply

SETTLED, UNSETTLED = range(2)
_FAST_ITERATIONS, _SURE_ITERATIONS = 25, 120
_BOLD_ROUNDS = 3  # Later ones move the bounds of friction halfway, or they would swing between close points.
_UPHILL = 0.5  # The share that is taken of a direction that does not lead downhill.
_SEARCHES, _FLAT = 30, 1e-3  # The line search ends at this share of the first slope.
_IMPULSE_TOLERANCE = 1e-5  # Of a cone's own impulse.
_ROUGH = 1e-3  # Of the change in velocity: the tolerance while Newton's method on the step is still far off.
_ENOUGH = 30.0  # In tolerances, once the iterations are spent.
_SLOW, _FIRMER, _FIRMING_ROUNDS = (
    0.2,
    10.0,
    12,
)  # A round that leaves this share of the error makes a cone firmer.
_STALE = 0.01  # The relative change in a slope that is worth a factorisation.


@inlined
def _pressed(c: SparseCone, u: Vector) -> float:
    return min(max(dot(c.center, c.normal) - c.firm_n * dot(u, c.normal), c.least), c.most)


@inlined
def _answer(c: SparseCone, u: Vector) -> Vector:
    pressed = _pressed(c, u)
    radius = c.friction * pressed if c.follows else c.radius
    return c.normal * pressed + in_disc(across(c.center - u * c.firm_t, c.normal), radius)


@inlined
def _slope_along(c: SparseCone, e: Vector, by_normal: Vector, firm: float, p: Vector, z: Vector) -> Vector:
    return by_normal * dot(c.normal, e) + (across(e, c.normal) - (p * dot(z, e) + z * dot(p, e)) * 0.5) * firm


@compiled
def _slope(c: SparseCone) -> Matrix3:
    pressed, z = _pressed(c, c.u), across(c.center - c.u * c.firm_t, c.normal)
    radius, closed = c.friction * pressed if c.follows else c.radius, c.firm_n * (c.least < pressed < c.most)
    by_normal, size, firm, p = c.normal * closed, norm(z), c.firm_t * (radius > 0), filled(0.0)
    if size > radius > 0:
        firm, z, p = firm * radius / size, z / size, in_disc(across(c.foreseen, c.normal), radius) / radius
        by_normal += z * (c.friction * closed * c.follows)
    return of_rows(
        _slope_along(c, vector(1.0, 0.0, 0.0), by_normal, firm, p, z),
        _slope_along(c, vector(0.0, 1.0, 0.0), by_normal, firm, p, z),
        _slope_along(c, vector(0.0, 0.0, 1.0), by_normal, firm, p, z),
    ).T


@compiled
def _is_stale(w: Implicit) -> bool:
    for k in range(w.cone_count):
        c = w.cones[k]
        slope, n = _slope(c), c.normal
        if norm(slope @ n - c.slope @ n) > _STALE * c.firm_n:
            return True
        for i in range(3):
            own = across(slope[i], n)
            if norm(own - across(c.slope[i], n)) > _STALE * norm(own) + 64 * ROUNDING * c.firm_n:
                return True
    return False


@compiled
def _find_direction(w: Implicit, is_first: bool) -> bool:
    g, d = w.geometry, w.direction
    if is_first or _is_stale(w):
        for k in range(w.cone_count):
            w.cones[k].slope = _slope(w.cones[k])
        if not factorize_with_cones(w):
            return False
    for i in range(len(d)):
        d[i] = -w.lack[i]
    for k in range(w.cone_count):
        c = w.cones[k]
        if dot(c.impulse, c.impulse):
            spread(g, c.first, c.end, c.impulse, d)
    solve_with_cones(w, d)
    multiply(w.matrix, d, w.pushed)
    for k in range(w.cone_count):
        w.cones[k].du = rate(g, w.cones[k].first, w.cones[k].end, d)
    return True


@compiled
def _downhill(w: Implicit, share: float, smooth: float) -> float:
    for k in range(w.cone_count):
        c = w.cones[k]
        smooth -= dot(c.du, _answer(c, c.u + c.du * share))
    return smooth


@compiled
def _search(w: Implicit) -> float:
    """The share of the direction at which the function is least, by the Illinois method on its slope."""
    start = growth = 0.0
    for i in range(w.moving):
        start, growth = start + w.direction[i] * w.lack[i], growth + w.direction[i] * w.pushed[i]
    first, over = _downhill(w, 0.0, start), _downhill(w, 1.0, start + growth)
    if not first < 0:
        return _UPHILL
    if over < -_FLAT * first:
        return 1.0
    low, high, under, side, share = 0.0, 1.0, -first, 0, 1.0
    for _ in range(_SEARCHES):
        share = low + (high - low) * under / (under + over)
        slope = _downhill(w, share, start + share * growth)
        if abs(slope) < -_FLAT * first:
            return share
        if slope > 0:
            high, over, under, side = share, slope, under * (0.5 if side > 0 else 1.0), 1
        else:
            low, under, over, side = share, -slope, over * (0.5 if side < 0 else 1.0), -1
    return high


@inlined
def _allowed(w: Implicit, c: SparseCone, tolerance: float) -> float:
    """The error in its impulse."""
    rounding = 16 * ROUNDING * max(c.firm_n, c.firm_t) * (norm(c.du) + norm(c.u) + w.speed / c.scale)
    return _IMPULSE_TOLERANCE * norm(c.impulse) + tolerance / (c.lightness * c.scale) + rounding


@compiled
def _speed(w: Implicit, change: Floats) -> float:
    most = 0.0
    for i in range(w.moving):
        most = max(most, abs(change[i]) * w.levers[i])
    return most


@compiled
def _advance(w: Implicit, share: float) -> tuple[float, float]:
    """Gives the tolerance, and in those the most by which an impulse missed its linear forecast."""
    miss = 0.0
    for i in range(len(w.change)):
        w.change[i] += share * w.direction[i]
        w.lack[i] += share * w.pushed[i]
    tolerance = max(w.tolerance, _ROUGH * _speed(w, w.change))
    for k in range(w.cone_count):
        c = w.cones[k]
        c.u, c.foreseen = c.u + c.du * share, c.impulse - c.slope @ c.du * share
        c.impulse = _answer(c, c.u)
        own = norm(c.impulse - c.foreseen) / _allowed(w, c, tolerance)
        if not own <= miss:
            miss, w.worst = own, c.point
    return tolerance, miss


@inlined
def _pressure(w: Implicit, k: int) -> float:
    own = w.cones[k - w.cones[k].turns]
    return dot(own.impulse, own.normal)


@compiled
def _errors(w: Implicit, tolerance: float) -> tuple[float, float]:
    """In tolerances: of the velocities that the cones let through, and of the bounds of friction."""
    through = bounds = 0.0
    for k in range(w.cone_count):
        c, pressure = w.cones[k], _pressure(w, k)
        change = c.impulse - c.center
        own = norm(across(change, c.normal)) / c.firm_t
        own = own if c.is_given else max(own, abs(dot(change, c.normal)) / c.firm_n)
        c.through = own * c.scale / tolerance
        through = max(through, c.through)
        if not c.follows:
            rubbed, radius = norm(across(c.impulse, c.normal)), c.friction * pressure
            miss = max(rubbed - radius, radius - c.radius if rubbed >= (1 - 1e-9) * c.radius else 0.0)
            miss = max(miss, abs(c.spinning * pressure - c.most) if c.turns else 0.0)
            bounds = max(bounds, miss / _allowed(w, c, tolerance))
    return through, bounds


@compiled
def _next_round(w: Implicit, least: float, share: float) -> None:
    """The bounds that are held go this share of the way to what the normal impulses allow."""
    for k in range(w.cone_count):
        c, pressure = w.cones[k], _pressure(w, k)
        c.radius += share * (c.friction * pressure - c.radius)
        if c.turns:
            c.most += share * (c.spinning * pressure - c.most)
            c.least = -c.most
        c.center = (
            c.normal * dot(c.center, c.normal) + across(c.impulse, c.normal) if c.is_given else c.impulse
        )
        firmer, c.before = _FIRMER if c.through > max(_SLOW * c.before, least) else 1.0, c.through or math.inf
        c.firm_n, c.firm_t = c.firm_n * (1.0 if c.is_given else firmer), c.firm_t * firmer
    for k in range(w.cone_count):
        w.cones[k].impulse = _answer(w.cones[k], w.cones[k].u)


@compiled
def _iterate(w: Implicit, follows: bool, iterations: int) -> bool:
    """From the cones' `guess`. If friction `follows` the normal impulse it is fast, and otherwise sure."""
    for i in range(len(w.change)):
        w.change[i], w.lack[i] = 0.0, w.first_lack[i]
    for k in range(w.cone_count):
        c = w.cones[k]
        c.foreseen, c.impulse, c.through = c.guess, c.guess, 0.0
        c.u, c.radius, c.most, c.follows = c.first_u, 0.0, 0.0 if c.turns else c.most, follows and not c.turns
    _next_round(w, 1.0, 1.0)
    moved, since, rounds = 0.0, 0, 0
    for iteration in range(iterations):
        if not _find_direction(w, iteration == 0):
            return False
        share, since = _search(w) if iteration else 1.0, since + 1  # The first also closes the joints.
        tolerance, miss = _advance(w, share)
        if not math.isfinite(miss + tolerance):
            return False
        (through, bounds), size = _errors(w, tolerance), _speed(w, w.direction) / tolerance
        miss, moved = max(miss, size if share < 1 else 0.0), size + (moved if since > 1 else 0.0)
        # Redundant points pass their load on to each other for long, which moves nothing.
        bounds = min(bounds, moved) if rounds else bounds
        error = max(miss, through, bounds)
        if error <= 1 or (error < _ENOUGH and 2 * iteration > iterations):
            return True
        if miss <= max(1.0, through, 0.5 * bounds):
            _next_round(
                w,
                max(bounds, 1.0, 0.1 * through) if rounds < _FIRMING_ROUNDS else math.inf,
                1.0 if rounds < _BOLD_ROUNDS else 0.5,
            )
            since, rounds = 0, rounds + 1
    return False


@Entry
def settle(w: Implicit, request: int) -> int:
    """The change in the velocities and the multipliers goes into `change`."""
    copy(w.lack, w.first_lack)
    for k in range(w.cone_count):
        c = w.cones[k]
        c.guess, c.first_u, c.first_firm = c.impulse, c.u, vector(c.firm_n, c.firm_t, 0.0)
    if _iterate(w, True, _FAST_ITERATIONS):
        return SETTLED
    for k in range(w.cone_count):
        c = w.cones[k]
        c.firm_n, c.firm_t = c.first_firm[0], c.first_firm[1]
    return SETTLED if not w.geometry.overflow and _iterate(w, False, _SURE_ITERATIONS) else UNSETTLED
