"""The impulses of an island on the exact Coulomb cones, by Newton's method.

Each cone is open, stuck or sliding. The first iteration takes the modes of the warm start, and most often ends the
work. Later ones change the modes that proved wrong. A stuck cone is a stiff spring from its last impulse, so
redundant points need no care. If the modes do not settle, an augmented Lagrangian takes over: with the limits of
friction held, each of its rounds minimises a convex function, and so cannot cycle.

Sources: Hüeber, Stadler and Wohlmuth, SIAM J. Sci. Comput. 30 (2008), 572-596;
Alart and Curnier, Comput. Methods Appl. Mech. Eng. 92 (1991), 353-375.
"""

import math

from polhode.runtime.constraints.cones import (
    CLOSED,
    MOST_SLIDING,
    OPEN,
    SLIDING,
    Cone,
    Cones,
    add_impulse,
    factorize_cones,
    find_pattern,
    find_rest,
    find_unbalanced,
    subtract_momentum,
    velocity_for,
)
from polhode.runtime.core.dynamics import EPSILON
from polhode.runtime.core.jit import Entry, compiled, copy, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import Vector, across, dot, filled, in_disc, vector
from polhode.runtime.linalg.forest import Forest, eliminate, solve_dense, solve_lower, solve_upper

# A spring's stiffness, over the one that would close its cone in one sweep. An iteration divides the error by it.
_FIRST_BOOST = 1e4  # Much more, and rounding in the biases of redundant points would stress them.
_BOLD_BOOST = 1e6  # Without such points, one iteration then meets the tolerance of a fixed step.
_MOST_BOOST = 1e10  # Leaves six digits in the factors.
_BOOST_GROWTH = 100.0
_SURE_BOOSTS, _SURE_GROWTH = (100.0, 1e7), 3.0  # A line search finds one kink at a time in stiff springs.

_ITERATIONS = 14  # Half of them may go into raising the boost, at a ratio of masses of 1e6.
_POLISHING = 10
_WILD = 30.0  # An error that grows by so much shows modes that contradict each other. They seldom recover.
_ROUND_GAIN = 0.1  # Of the error: how exactly a round is minimised.
_SURE_ITERATIONS, _SEARCHES, _STALLS = 20, 30, 30
_AS_FAST = 0.99  # Points that approach so much alike close together, which keeps a symmetry.
_FLAT = 0.02  # Of the merit's first slope: where a line search ends.


@inlined
def _limits(cone: Cone, bearing: float) -> tuple[float, float]:
    return (-cone.twist * bearing, cone.twist * bearing) if cone.is_couple else (cone.least, math.inf)


@inlined
def _spring(cone: Cone, boost: float) -> float:
    return boost / (boost * cone.softness + cone.response) if cone.softness else boost * cone.gain_n


@inlined
def _choose_friction(cone: Cone, slip: Vector, radius: float, boost: float) -> float:
    """Gives the square of its error. A slip that has reversed may have stopped on the way, so it sticks next."""
    wanted = cone.impulse_t - slip * cone.gain_t
    size2, turned = dot(wanted, wanted), dot(wanted, cone.heading) < 0
    missed, heading, stiffness = -slip, filled(0.0), boost * cone.gain_t
    following = cone.impulse_t - slip * stiffness
    if size2 > radius * radius:
        size = math.sqrt(size2)
        direction = wanted / size
        missed = (direction * radius - cone.impulse_t) * cone.response_t
        if not turned:
            heading, cone.coupled = direction, cone.mode == CLOSED and not cone.is_couple
            cone.mode += SLIDING
            if cone.count == 1 and not cone.coupled:  # With one coordinate, its slip cannot veer.
                stiffness = 0.0
            elif size > radius:
                stiffness = min(radius / (size - radius), boost) * cone.gain_t
            radius = cone.friction * cone.impulse_n if cone.coupled else radius
            following = heading * radius - across(slip, heading) * stiffness
    cone.heading, cone.stiff_t, cone.next_t = heading, stiffness, following
    return dot(missed, missed)


@inlined
def _choose_brake(cone: Cone, boost: float) -> float:
    """As `_choose_friction`, in one direction and with no branch to mispredict."""
    slip, impulse, most = cone.velocity[0], cone.impulse_t[0], cone.least
    wanted = impulse - slip * cone.gain_t
    direction, is_over = math.copysign(1.0, wanted), abs(wanted) > most
    slides = (is_over & (wanted * cone.heading[0] >= 0)) | (most == 0)
    missed = (direction * most - impulse) * cone.response_t if is_over else slip
    cone.mode, cone.stiff_t = SLIDING * slides, 0.0 if slides else boost * cone.gain_t
    cone.heading = vector(direction * slides, 0.0, 0.0)
    cone.next_t = vector(direction * most if slides else impulse - slip * cone.stiff_t, 0.0, 0.0)
    return missed * missed


@inlined
def _stays_open(cone: Cone, speed: float) -> bool:
    is_idle = cone.impulse_n == 0 and cone.least == 0 and dot(cone.impulse_t, cone.impulse_t) == 0
    return is_idle and speed >= 0 and not cone.is_couple


@inlined
def _open(cone: Cone) -> None:
    cone.mode, cone.coupled, cone.stiff_n, cone.stiff_t, cone.next_n = OPEN, 0, 0.0, 0.0, 0.0
    cone.heading = cone.next_t = filled(0.0)


@compiled
def _choose_modes(n: Cones, boost: float) -> float:
    """Make the linear laws. Gives the error: the largest change in velocity that a sweep would make."""
    error = total = loaded = bearing = 0.0
    switched = 0
    for k in range(n.count - n.brakes, n.count):
        cone = n.cones[k]
        was = cone.mode
        missed = _choose_brake(cone, boost)
        error, total, switched = max(error, missed), total + missed, switched + (was != cone.mode)
    for k in range(n.count - n.brakes):
        cone = n.cones[k]
        was, speed = cone.mode, dot(cone.velocity, cone.normal)
        if _stays_open(cone, speed):
            _open(cone)
            switched, bearing = switched + (was != OPEN), 0.0
            continue
        slip, speed = cone.velocity - cone.normal * speed, speed + cone.softness * cone.impulse_n
        wanted, (low, high) = cone.impulse_n - speed * cone.gain_n, _limits(cone, bearing)
        pressed, closed = min(max(wanted, low), high), low < wanted < high and cone.gain_n > 0
        cone.mode, cone.stiff_n = closed, _spring(cone, boost) if closed else 0.0
        cone.next_n = cone.impulse_n - speed * cone.stiff_n if closed else pressed
        missed = ((pressed - cone.impulse_n) * cone.response) ** 2
        bearing, cone.coupled = bearing if cone.is_couple else pressed, 0
        if cone.gain_t and bearing > 0:
            missed += _choose_friction(cone, slip, cone.friction * bearing, boost)
        else:
            cone.stiff_t, cone.heading = 0.0, filled(0.0)
            cone.next_t = filled(0.0) if cone.gain_t else cone.impulse_t
            missed += dot(cone.impulse_t, cone.impulse_t) * cone.response_t**2
        switched += was != cone.mode
        error, total, loaded = max(error, missed), total + missed, max(loaded, pressed * cone.response)
    n.switched, n.floor = switched, 32 * EPSILON * loaded
    return math.sqrt(error) if math.isfinite(total) else math.inf


@compiled
def _close_deepest(n: Cones) -> None:
    """Of a pair's points that would close, only the fastest do. All at once would overdetermine it."""
    first, count = 0, n.count - n.brakes
    while first < count:
        end, fastest = first, 0.0
        while end < count and n.cones[end].pair == n.cones[first].pair:
            cone, end = n.cones[end], end + 1
            if cone.mode and cone.impulse_n <= 0:
                fastest = min(fastest, dot(cone.velocity, cone.normal))
        for k in range(first, end if fastest else first):
            cone = n.cones[k]
            is_new = cone.mode and cone.impulse_n <= 0 and not (cone.is_couple or cone.softness)
            if is_new and dot(cone.velocity, cone.normal) > _AS_FAST * fastest:
                _open(cone)
        first = end


@inlined
def _product(f: Forest, leaf: int, first: Floats, second: Floats) -> float:
    """firstᵀ D⁻¹ second, where the first is zero but on the way from this leaf to its root."""
    total = 0.0
    while leaf < f.size:
        total, leaf = total + first[leaf] * f.inverse[leaf] * second[leaf], f.parent[leaf]
    return total


@compiled
def _couple_friction(n: Cones) -> None:
    """Sliding friction follows the normal impulse, which is not symmetric. Woodbury's formula adds it to L⁻¹ step."""
    f, count = n.forest, 0
    for k in range(n.count - n.brakes):
        cone = n.cones[k]
        cone.coupled = cone.coupled and count < MOST_SLIDING
        if cone.coupled:
            pressing, dragging, leaf = n.pressing[count], n.dragging[count], n.slopes[cone.first].coordinate
            for i in range(n.size):
                pressing[i] = dragging[i] = 0.0
            add_impulse(n, cone, cone.normal * cone.stiff_n, pressing)
            add_impulse(n, cone, cone.heading * cone.friction, dragging)
            while leaf < f.size:
                eliminate(f, leaf, pressing)
                eliminate(f, leaf, dragging)
                leaf = f.parent[leaf]
            n.sliding[count], count = k, count + 1
    more = n.coupling_right[:count]
    for i in range(count):
        cone, pressing = n.cones[n.sliding[i]], n.pressing[i]
        leaf = n.slopes[cone.first].coordinate
        more[i] = cone.next_n - cone.impulse_n - _product(f, leaf, pressing, n.step)
        for j in range(count):
            n.coupling[i, j] = (i == j) + _product(f, leaf, pressing, n.dragging[j])
    solve_dense(n.coupling, more)
    for j in range(count):
        for i in range(n.size):
            n.step[i] += more[j] * n.dragging[j, i]


@compiled
def _iterate(n: Cones) -> float:
    """Solve with the linear laws for what is unbalanced. Gives the largest change in a cone's velocity."""
    factorize_cones(n)
    solve_lower(n.forest, n.step)
    _couple_friction(n)
    solve_upper(n.forest, n.step)
    most = 0.0
    for k in range(n.count - n.brakes, n.count):
        cone = n.cones[k]
        turned = n.slopes[cone.first].velocity[0] * n.step[n.slopes[cone.first].coordinate]
        cone.velocity, most = vector(cone.velocity[0] + turned, 0.0, 0.0), max(most, turned * turned)
        cone.impulse_t = vector(cone.next_t[0] - turned * cone.stiff_t, 0.0, 0.0)
    for k in range(n.count - n.brakes):
        cone = n.cones[k]
        moved = velocity_for(n, cone, n.step)
        cone.velocity, most = cone.velocity + moved, max(most, dot(moved, moved))
        if not (cone.stiff_n or cone.stiff_t):
            cone.impulse_n, cone.impulse_t = cone.next_n, cone.next_t
            continue
        speed = dot(moved, cone.normal)
        pressed, slip = cone.next_n - cone.stiff_n * speed, across(moved - cone.normal * speed, cone.heading)
        more = cone.friction * (pressed - cone.impulse_n) * cone.coupled
        cone.impulse_n, cone.impulse_t = pressed, cone.next_t - slip * cone.stiff_t + cone.heading * more
    for i in range(n.size):
        n.change[i] += n.step[i]
    return math.sqrt(most)


@compiled
def _settle_modes(n: Cones, iterations: int, unbalanced: float, at_start: bool) -> bool:
    """`unbalanced` is the error in velocity that the impulses do not show, as that of a fresh load."""
    boost, used, before, best = (
        _BOLD_BOOST if at_start and n.is_bold else _FIRST_BOOST,
        0.0,
        math.inf,
        math.inf,
    )
    is_sure = n.rounds > 1  # A pile's step has one round, and does better to take every chance here.
    for iteration in range(iterations + 1):
        error = _choose_modes(n, boost)
        if at_start and not iteration:
            n.first_error = error
        n.error, allowed = max(max(error, unbalanced) - n.floor, 0.0), n.tolerance + n.floor
        stalls = n.error > 0.5 * before
        if n.error <= n.tolerance or (stalls and used == _MOST_BOOST and n.error < n.nearly * allowed):
            return True
        best = min(best, error) if iteration or not at_start else best
        if error == math.inf or iteration == iterations or (error > _WILD * best and is_sure):
            break
        if n.switched > 1 and is_sure:
            _close_deepest(n)
        is_balanced = iteration > 0 and unbalanced < 0.1 * allowed
        if not is_balanced:
            find_rest(n, at_start and not iteration)
        find_unbalanced(n, is_balanced)
        before, change = n.error, _iterate(n)
        # What rounding leaves of the balance.
        unbalanced, used = (
            4 * EPSILON * boost * max(error, change) + (unbalanced if is_balanced else 0.0),
            boost,
        )
        if (stalls or iteration) and (not n.switched or (stalls and n.error < n.nearly * allowed)):
            boost = min(boost * _BOOST_GROWTH, _MOST_BOOST)
    return False


@compiled
def _save(n: Cones) -> None:
    copy(n.change, n.saved[: n.size])
    for k in range(n.count):
        cone = n.cones[k]
        cone.saved_n, cone.saved_t = cone.impulse_n, cone.impulse_t


@compiled
def _restore(n: Cones) -> None:
    copy(n.saved, n.change[: n.size])
    for k in range(n.count):
        cone = n.cones[k]
        cone.impulse_n, cone.impulse_t, cone.heading = cone.saved_n, cone.saved_t, filled(0.0)
        cone.velocity, cone.moved = cone.start + velocity_for(n, cone, n.change), filled(0.0)


@compiled
def _pull_springs(n: Cones, boost: float, share: float) -> float:
    """The augmented Lagrangian's laws at a share of δy. Gives the impulses' work along δy."""
    work = 0.0
    for k in range(n.count):
        cone = n.cones[k]
        velocity, spring, (low, high) = (
            cone.velocity + cone.moved * share,
            _spring(cone, boost),
            _limits(cone, cone.bearing),
        )
        wanted = cone.saved_n - spring * (dot(velocity, cone.normal) + cone.softness * cone.saved_n)
        if wanted <= low and not (low or cone.bearing) and cone.gain_t:
            _open(cone)
            continue
        cone.next_n, cone.stiff_n = min(max(wanted, low), high), spring if low < wanted < high else 0.0
        cone.stiff_t, cone.heading = boost * cone.gain_t, filled(0.0)
        cone.next_t = cone.saved_t - across(velocity, cone.normal) * cone.stiff_t
        size2, radius = dot(cone.next_t, cone.next_t), cone.friction * cone.bearing
        if size2 > radius * radius and cone.gain_t:
            inverse = 1 / math.sqrt(size2)
            cone.heading, cone.stiff_t = cone.next_t * inverse, cone.stiff_t * radius * inverse
            cone.next_t = cone.heading * radius
        cone.stiff_t = cone.stiff_t if radius else 0.0
        work += dot(cone.moved, cone.normal * cone.next_n + cone.next_t)
    return work


@compiled
def _search(n: Cones, boost: float, first: float) -> float:
    """The share of δy at which the merit is least, by the Illinois rule. `first` is its slope at 0.

    It leaves -A δy in `work`, and the laws at that share.
    """
    for i in range(n.size):
        n.work[i] = 0.0
    subtract_momentum(n, n.step, n.work)
    curvature, level = 0.0, first
    for i in range(n.size):
        curvature -= n.work[i] * n.step[i]
    for k in range(n.count):
        cone = n.cones[k]
        level += dot(cone.moved, cone.normal * cone.next_n + cone.next_t)
    low, high, share, side, below = 0.0, 1.0, 1.0, 0, first
    above = level + curvature - _pull_springs(n, boost, 1.0)
    for _ in range(_SEARCHES if below < 0 and above > -0.05 * _FLAT * first else 0):
        share = low + (high - low) * max(below / (below - above), _FLAT)
        slope = level + share * curvature - _pull_springs(n, boost, share)
        if abs(slope) < -_FLAT * first:
            break
        if slope < 0:
            low, below, above, side = share, slope, above * (0.25 if side < 0 else 1.0), -1
        else:
            high, above, below, side = share, slope, below * (0.25 if side > 0 else 1.0), 1
    return share


@compiled
def _minimise(n: Cones, boost: float, wanted: float, reach: float) -> float:
    """One round, from the saved impulses. Gives what is left unbalanced, as a velocity."""
    unbalanced = math.inf
    _pull_springs(n, boost, 0.0)
    find_rest(n, False)
    for iteration in range(_SURE_ITERATIONS + 1):
        find_unbalanced(n, False)
        unbalanced = slope = 0.0
        for i in range(n.size):
            n.work[i], unbalanced = n.step[i], unbalanced + n.step[i] ** 2 / n.diagonal[i]
        unbalanced = math.sqrt(unbalanced * reach)
        if (iteration and not unbalanced > wanted) or iteration == _SURE_ITERATIONS:
            break
        factorize_cones(n)
        solve_lower(n.forest, n.step)
        solve_upper(n.forest, n.step)
        for i in range(n.size):
            slope -= n.work[i] * n.step[i]
        for k in range(n.count):
            n.cones[k].moved = velocity_for(n, n.cones[k], n.step)
        share = _search(n, boost, slope)
        for i in range(n.size):
            n.change[i], n.rest[i] = n.change[i] + share * n.step[i], n.rest[i] + share * n.work[i]
        for k in range(n.count):
            cone = n.cones[k]
            cone.velocity, cone.moved = cone.velocity + cone.moved * share, filled(0.0)
    return unbalanced


@compiled
def _begin_round(n: Cones, share: float) -> float:
    """Move the limits of friction by this share towards the normal impulses. Gives the largest response."""
    _restore(n)
    reach = 0.0
    for k in range(n.count):
        cone = n.cones[k]
        own = max(cone.impulse_n, 0.0) * share + (cone.bearing * (1 - share) if share < 1 else 0.0)
        cone.bearing = n.cones[k - 1].bearing if cone.is_couple else own
        reach = max(reach, cone.response, cone.response_t)
    return reach


@compiled
def _converge_surely(n: Cones) -> None:
    """From the saved iterate. After each round, a few quick iterations try to end the work."""
    boost, error, best, stalls = _SURE_BOOSTS[0], max(n.first_error, n.tolerance), math.inf, 0
    for _ in range(n.rounds):
        reach = _begin_round(n, 0.5 if stalls else 1.0)  # Whole moves may swing for ever.
        allowed = n.tolerance + n.floor
        unbalanced = _minimise(n, boost, _ROUND_GAIN * error + 0.1 * allowed, reach)
        if unbalanced < 0.3 * error + allowed or (best == math.inf and math.isfinite(unbalanced)):
            for k in range(n.count):
                cone = n.cones[k]
                cone.impulse_n, cone.impulse_t = cone.next_n, cone.next_t
            _save(n)
            error = max(_choose_modes(n, _FIRST_BOOST), unbalanced)
            if _settle_modes(n, _POLISHING, unbalanced, False):
                return
            best, stalls = (error, 0) if error < 0.7 * best else (best, stalls + 1)
            boost = min(boost * _SURE_GROWTH, _SURE_BOOSTS[1])
        else:
            boost, stalls = max(boost / _BOOST_GROWTH, 1.0), stalls + 2
        if stalls > _STALLS:
            break
    _restore(n)
    n.error = error if best < math.inf else math.inf


@Entry
def newton(n: Cones, request: int) -> int:
    """Leaves impulses that lie in their cones, the `change` that they make, and its `error`."""
    for i in range(n.size):
        n.change[i] = 0.0
    find_pattern(n)
    _save(n)
    if not _settle_modes(n, _ITERATIONS, math.inf if n.is_loaded else 0.0, True):
        _converge_surely(n)
    for k in range(n.count - n.brakes, n.count):
        cone = n.cones[k]
        cone.impulse_t = vector(min(max(cone.impulse_t[0], -cone.least), cone.least), 0.0, 0.0)
    bearing = 0.0
    for k in range(n.count - n.brakes):
        cone = n.cones[k]
        low, high = _limits(cone, bearing)
        cone.impulse_n = min(max(cone.impulse_n, low), high)
        bearing = bearing if cone.is_couple else cone.impulse_n
        cone.impulse_t = in_disc(cone.impulse_t, cone.friction * bearing)
    return 0
