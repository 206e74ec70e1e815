"""The impulses of a tree on the exact Coulomb cones, by Newton's method.

Each cone is open, stuck or sliding. The first iteration takes the modes of the warm start, and most often ends the
work. Later ones change the modes that proved wrong. A stuck cone is a stiff spring from its last impulse, so
redundant points need no care. If the modes do not settle, an augmented Lagrangian takes over: with the limits of
friction held, each of its rounds minimises a convex function, and so cannot cycle.

Sources: Hüeber, Stadler and Wohlmuth, SIAM J. Sci. Comput. 30 (2008), 572-596;
Alart and Curnier, Comput. Methods Appl. Mech. Eng. 92 (1991), 353-375.
"""

import math

from polhode.runtime.constraints.cones import (
    MOST_SLIDING,
    Cones,
    add_impulse,
    factorize_cones,
    find_pattern,
    find_rest,
    find_unbalanced,
    restore_iterate,
    save_iterate,
    subtract_momentum,
    velocity_for,
)
from polhode.runtime.constraints.coulomb import (
    choose_modes,
    clip_impulses,
    close_deepest,
    let_go,
    limits_of,
    spring_of,
)
from polhode.runtime.core.dynamics import EPSILON
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import across, dot, filled, vector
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
_ROUNDS = 40  # Of the augmented Lagrangian.
_ROUND_GAIN = 0.1  # Of the error: how exactly a round is minimised.
_SURE_ITERATIONS, _SEARCHES, _STALLS = 20, 30, 30
_FLAT = 0.02  # Of the merit's first slope: where a line search ends.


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
    for iteration in range(iterations + 1):
        error = choose_modes(n, boost)
        if at_start and not iteration:
            n.first_error = error
        n.error, allowed = max(max(error, unbalanced) - n.floor, 0.0), n.tolerance + n.floor
        stalls = n.error > 0.5 * before
        if n.error <= n.tolerance or (stalls and used == _MOST_BOOST and n.error < n.nearly * allowed):
            return True
        best = min(best, error) if iteration or not at_start else best
        if error == math.inf or iteration == iterations or error > _WILD * best:
            break
        if n.switched > 1:
            close_deepest(n)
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
def _pull_springs(n: Cones, boost: float, share: float) -> float:
    """The augmented Lagrangian's laws at a share of δy. Gives the impulses' work along δy."""
    work = 0.0
    for k in range(n.count):
        cone = n.cones[k]
        velocity, spring, (low, high) = (
            cone.velocity + cone.moved * share,
            spring_of(cone, boost),
            limits_of(cone, cone.bearing),
        )
        wanted = cone.saved_n - spring * (dot(velocity, cone.normal) + cone.softness * cone.saved_n)
        if wanted <= low and not (low or cone.bearing) and cone.gain_t:
            let_go(cone)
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
    restore_iterate(n)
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
    for _ in range(_ROUNDS):
        reach = _begin_round(n, 0.5 if stalls else 1.0)  # Whole moves may swing for ever.
        allowed = n.tolerance + n.floor
        unbalanced = _minimise(n, boost, _ROUND_GAIN * error + 0.1 * allowed, reach)
        if unbalanced < 0.3 * error + allowed or (best == math.inf and math.isfinite(unbalanced)):
            for k in range(n.count):
                cone = n.cones[k]
                cone.impulse_n, cone.impulse_t = cone.next_n, cone.next_t
            save_iterate(n)
            error = max(choose_modes(n, _FIRST_BOOST), unbalanced)
            if _settle_modes(n, _POLISHING, unbalanced, False):
                return
            best, stalls = (error, 0) if error < 0.7 * best else (best, stalls + 1)
            boost = min(boost * _SURE_GROWTH, _SURE_BOOSTS[1])
        else:
            boost, stalls = max(boost / _BOOST_GROWTH, 1.0), stalls + 2
        if stalls > _STALLS:
            break
    restore_iterate(n)
    n.error = error if best < math.inf else math.inf


@Entry
def newton(n: Cones, request: int) -> int:
    """Leaves impulses that lie in their cones, the `change` that they make, and its `error`."""
    for i in range(n.size):
        n.change[i] = 0.0
    find_pattern(n)
    save_iterate(n)
    if not _settle_modes(n, _ITERATIONS, math.inf if n.is_loaded else 0.0, True):
        _converge_surely(n)
    clip_impulses(n)
    return 0
