"""The contacts' impulses in one linear step: S y + lack = Jᵀ impulses, each on its cone.

An augmented Lagrangian holds the cones' centres and the friction's bounds in each round, which makes the round the
minimum of a convex function. Newton's method finds that in the coordinates, with S + Jᵀ D J, so its cost is that of
a sparse factorisation. The slope of a sliding cone is the primal-dual one of Chan, Golub and Mulet, SIAM J. Sci.
Comput. 20 (1999), 1964-1977.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.vector import Matrix3, Vector, across, dot, filled, in_disc, norm, of_rows, vector
from polhode.runtime.flexible.columns import rate, spread
from polhode.runtime.flexible.system import factorize_with_cones, solve_with_cones
from polhode.runtime.flexible.workspace import SparseCone, Implicit
from polhode.runtime.linalg.sparse import multiply

SETTLED, UNSETTLED = range(2)
_MOST_ITERATIONS = 120
_BOLD = 3  # Whole steps at first, which close many points at once. Later ones go only as far as is downhill.
_SEARCHES, _FLAT = 30, 1e-3  # The line search ends at this share of the first slope.
_IMPULSE_TOLERANCE = 1e-6  # Of a cone's own impulse.
_ROUGH = 1e-3  # Of the change in velocity: the tolerance while Newton's method on the step is still far off.
_ENOUGH = 30.0  # In tolerances, once the iterations are spent.
_SLOW, _FIRMER, _MOST_FIRMINGS = (
    0.2,
    10.0,
    8,
)  # A round that leaves this share of the error makes the cones firmer.
_STALE = 0.01  # The relative change in a slope that is worth a factorisation.


@inlined
def _answer(c: SparseCone, u: Vector) -> Vector:
    n = c.normal
    pressed = min(max(dot(c.center, n) - c.firm_n * dot(u, n), c.least), c.most)
    return n * pressed + in_disc(across(c.center - u * c.firm_t, n), c.radius)


@inlined
def _slope_along(c: SparseCone, e: Vector, closed: float, firm: float, p: Vector, z: Vector) -> Vector:
    return (
        c.normal * (closed * dot(c.normal, e))
        + (across(e, c.normal) - (p * dot(z, e) + z * dot(p, e)) * 0.5) * firm
    )


@compiled
def _slope(c: SparseCone) -> Matrix3:
    pressed, z = (
        dot(c.center, c.normal) - c.firm_n * dot(c.u, c.normal),
        across(c.center - c.u * c.firm_t, c.normal),
    )
    closed, size, firm, p = (
        c.firm_n * (c.least < pressed < c.most),
        norm(z),
        c.firm_t * (c.radius > 0),
        filled(0.0),
    )
    if size > c.radius > 0:
        firm, z, p = (
            firm * c.radius / size,
            z / size,
            in_disc(across(c.foreseen, c.normal), c.radius) / c.radius,
        )
    return of_rows(
        _slope_along(c, vector(1.0, 0.0, 0.0), closed, firm, p, z),
        _slope_along(c, vector(0.0, 1.0, 0.0), closed, firm, p, z),
        _slope_along(c, vector(0.0, 0.0, 1.0), closed, firm, p, z),
    )


@compiled
def _is_stale(w: Implicit) -> bool:
    for k in range(w.cone_count):
        c = w.cones[k]
        slope, n = _slope(c), c.normal
        if abs(dot(n, slope @ n - c.slope @ n)) > _STALE * c.firm_n:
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
    if not first < 0 or over < -_FLAT * first:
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
def _advance(w: Implicit, share: float) -> tuple[float, float]:
    """Gives the tolerance, and in those the most by which an impulse missed its linear forecast."""
    size = miss = 0.0
    for i in range(len(w.change)):
        w.change[i] += share * w.direction[i]
        w.lack[i] += share * w.pushed[i]
    for i in range(w.moving):
        size = max(size, abs(w.change[i]) * w.levers[i])
    tolerance = max(w.tolerance, _ROUGH * size)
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
        through = max(through, own * c.scale / tolerance)
        rubbed, radius = norm(across(c.impulse, c.normal)), c.friction * pressure
        miss = max(rubbed - radius, radius - c.radius if rubbed >= (1 - 1e-9) * c.radius else 0.0)
        miss = max(miss, abs(c.spinning * pressure - c.most) if c.turns else 0.0)
        bounds = max(bounds, miss / _allowed(w, c, tolerance))
    return through, bounds


@compiled
def bound_friction(w: Implicit) -> None:
    for k in range(w.cone_count):
        c, pressure = w.cones[k], _pressure(w, k)
        c.radius = c.friction * pressure
        if c.turns:
            c.least, c.most = -c.spinning * pressure, c.spinning * pressure


@compiled
def _next_round(w: Implicit, firmer: float) -> None:
    bound_friction(w)
    for k in range(w.cone_count):
        c = w.cones[k]
        c.center = (
            c.normal * dot(c.center, c.normal) + across(c.impulse, c.normal) if c.is_given else c.impulse
        )
        c.firm_n, c.firm_t = c.firm_n * (1.0 if c.is_given else firmer), c.firm_t * firmer
    for k in range(w.cone_count):
        w.cones[k].impulse = _answer(w.cones[k], w.cones[k].u)


@Entry
def settle(w: Implicit, request: int) -> int:
    """From the cones' `impulse` as a guess. The change in the velocities and the multipliers goes into `change`."""
    for i in range(len(w.change)):
        w.change[i] = 0.0
    for k in range(w.cone_count):
        w.cones[k].foreseen = w.cones[k].impulse
    _next_round(w, 1.0)
    before, error, firmings, since = math.inf, math.inf, 0, 0
    for iteration in range(_MOST_ITERATIONS):
        if not _find_direction(w, iteration == 0):
            return UNSETTLED
        share, since = 1.0 if since < _BOLD and iteration < 4 * _BOLD else _search(w), since + 1
        tolerance, miss = _advance(w, share)
        if not math.isfinite(miss + tolerance):
            return UNSETTLED
        through, bounds = _errors(w, tolerance)
        if share < 1:
            size = 0.0
            for i in range(w.moving):
                size = max(size, abs(w.direction[i]) * w.levers[i])
            miss = max(miss, size / tolerance)
        error = max(miss, through, bounds)
        if error <= 1 or (error < _ENOUGH and 2 * iteration > _MOST_ITERATIONS):
            return SETTLED
        if miss <= max(1.0, through, 0.5 * bounds):
            is_slow = through > max(_SLOW * before, bounds, 1.0) and firmings < _MOST_FIRMINGS
            _next_round(w, _FIRMER if is_slow else 1.0)
            before, firmings, since = through, firmings + is_slow, 0
    return UNSETTLED
