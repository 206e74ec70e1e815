"""The impulses of an island of any size on the exact Coulomb cones, by Newton's method in tiles.

A closed or stuck cone is a spring so stiff that the sway of a tall tower does not feel it. Such springs would turn
the rounding in redundant points' velocities into self-stress. So an iteration solves twice with its factors: once
for the velocities, and once for the least impulses that balance them. If the modes do not settle, the
interior-point method takes over, and hands back as soon as it has found them.
"""

import math

from polhode.runtime.constraints.cones import (
    SLIDING,
    Cones,
    add_impulse,
    find_rest,
    restore_iterate,
    save_iterate,
    velocity_for,
)
from polhode.runtime.constraints.coulomb import choose_modes, clip_impulses, close_deepest, let_go, limits_of
from polhode.runtime.constraints.interior import begin_path, follow_path, resume_path
from polhode.runtime.constraints.tiling import (
    factorize_tiles,
    find_excess,
    law_after,
    order_tiles,
    solve_tiles,
)
from polhode.runtime.core.jit import Entry, compiled, inlined
from polhode.runtime.core.vector import across, dot, filled, norm
from polhode.runtime.linalg.graph import ORDERED

SOLVE, SHARE = range(2)  # Requests.

# A spring's stiffness, over the one that would close its cone in one sweep. The most leaves two digits in the factors.
_LEAST_BOOST, _MOST_BOOST = 1e10, 1e13
_SWAY = 1e3  # A tower of n bodies sways n⁴ times as easily as one. The springs are so much stiffer than that needs.
_FIRST_PUSH, _PUSH_GROWTH = (
    1e4,
    100.0,
)  # The boost with which points whose velocities disagree push each other.
_ITERATIONS, _POLISHING = 10, 5
_WILD = 30.0  # An error that grows by so much shows modes that contradict each other.
_SHORTEST, _STUMBLES = 0.02, 0.15  # If this share of the steps is so short, the path ends.
# Where friction locks, paths from elsewhere end elsewhere. Each attempt has the scale of its first clearances and
# impulses, the share of the slips in that, the most evenness among light and heavy, and its steps.
_ATTEMPTS = (
    (1.0, 0.0, math.inf, 150.0),
    (1.0, 1.0, 10.0, 500.0),
    (30.0, 0.0, math.inf, 500.0),
    (0.03, 0.1, 100.0, 500.0),
)
ATTEMPTS = len(_ATTEMPTS)
_WEDGED = 30.0  # Times the likely impulses. What was nearly solved without them is not to be wedged by them.
_FIRST_POLISH, _NEXT_POLISH = 1e-3, 1e-2  # Of the path's first error, and of that at the last polishing.

# Of a cone's spring along the normal: that across it. Friction then takes only what the normal forces cannot.
SHEAR = 0.01
_ANCHOR = 1e-13  # Of a coordinate's springs: what keeps one that they leave free from drifting.
_BALANCED, _FAIRLY_BALANCED = 1e-13, 1e-7  # Of the forces on a coordinate.
_SHARING_STEPS = 60
_FOUND_MODES = 1e-7, 1e-12  # The path's duality at the tries to end it.


@compiled
def _unbalanced(n: Cones) -> float:
    """The largest velocity by which the cones' impulses miss the `change`. It leaves `rest`."""
    find_rest(n, n.is_static > 0)
    for i in range(n.size):
        n.work[i] = n.rest[i]
    for k in range(n.count):
        cone = n.cones[k]
        more = (cone.normal * cone.impulse_n + cone.impulse_t) - cone.before
        if dot(more, more) != 0:
            add_impulse(n, cone, more, n.work)
    most = total = 0.0
    for i in range(n.size):
        most, total = max(most, abs(n.work[i]) * n.reach[i]), total + n.work[i]
    return most if math.isfinite(total) else math.inf


@compiled
def _judge(n: Cones) -> float:
    """Make the linear laws, and give the error. The best iterate so far is saved, and its error is the cones'."""
    error = max(max(choose_modes(n, n.boost), _unbalanced(n)) - n.floor, 0.0)
    if error < n.error:
        n.error, n.saved_floor = error, n.floor
        save_iterate(n)
    return error


@compiled
def _advance(n: Cones, kept: float) -> None:
    """Solve with the linear laws. Of the change that its stiff springs make, an impulse keeps only a share."""
    find_excess(n)
    solve_tiles(n)
    for i in range(n.size):
        n.change[i] += n.step[i]
    for k in range(n.count):
        cone = n.cones[k]
        moved = velocity_for(n, cone, n.step)
        pressed, friction = law_after(cone, moved)
        if cone.stiff_n and not cone.softness:
            pressed = cone.impulse_n + kept * (pressed - cone.impulse_n)
        if cone.stiff_t and cone.mode < SLIDING:
            friction = cone.impulse_t + (friction - cone.impulse_t) * kept
        cone.next_t = cone.impulse_t = friction + cone.drag * (pressed - cone.impulse_n)
        cone.next_n = cone.impulse_n = pressed
        cone.velocity += moved


@compiled
def _settle_modes(n: Cones, iterations: int, negligible: float) -> bool:
    push, before, best, factorized = _FIRST_PUSH, math.inf, math.inf, 0.0
    for iteration in range(iterations + 1):
        error = _judge(n)
        stalls = error > 0.5 * before
        # Rounding's bound may hide errors of one sign, which add up along a stack.
        is_hidden = iteration < min(2, iterations) and n.floor * n.tiled.graph.size > n.tolerance
        if error <= (n.tolerance if iteration else negligible) and not is_hidden:
            n.error, n.saved_floor = error, n.floor
            save_iterate(n)
            return True
        if stalls and iteration > 2 and _will_do(n):
            return True
        best = min(best, error) if iteration else best
        if error == math.inf or iteration == iterations or error > _WILD * best:
            break
        if n.switched > 1:
            close_deepest(n)
        slides = False
        for k in range(n.count - n.brakes):
            cone = n.cones[k]
            cone.drag, slides = cone.heading * (cone.friction * cone.coupled), slides or cone.mode >= SLIDING
        if slides or n.switched or factorized != n.boost:
            factorize_tiles(n)
        _advance(n, min(push / n.boost, 1.0))
        find_rest(n, False)
        _advance(n, 1.0)
        factorized, push = n.boost, push * (_PUSH_GROWTH if iteration and not n.switched else 1.0)
        if iteration and not (n.switched or slides) and error > 0.01 * before:
            n.boost = min(n.boost * _PUSH_GROWTH, _MOST_BOOST)
        before = error
    return False


@compiled
def _weigh(n: Cones) -> float:
    """Set `reach` and the first `boost`. Gives a bound for the island's mass."""
    for i in range(n.size):
        n.work[i] = 0.0
    least = math.inf
    for k in range(n.count):
        cone = n.cones[k]
        cone.drag, least = filled(0.0), min(least, cone.gain_n or math.inf)
        for e in range(cone.first, cone.first + cone.count):
            slope = n.slopes[e]
            n.work[slope.coordinate] = max(n.work[slope.coordinate], dot(slope.velocity, slope.velocity))
    mass = most = 0.0
    for i in range(n.size):
        n.change[i], n.reach[i] = 0.0, math.sqrt(n.work[i]) / n.diagonal[i]
        own = n.diagonal[i] / n.work[i] if n.work[i] else 0.0
        mass, most = mass + own, max(most, own)
    n.boost = min(max(_SWAY * most / least * float(n.tiled.graph.size) ** 4, _LEAST_BOOST), _MOST_BOOST)
    return mass / 3


@compiled
def _seed(n: Cones) -> None:
    """With no impulses to start from, what touches is taken to bear. Otherwise a stack would close one by one."""
    for k in range(n.count):
        if n.cones[k].impulse_n > n.cones[k].least:
            return
    for k in range(n.count):
        cone = n.cones[k]
        if not cone.is_couple and abs(dot(cone.velocity, cone.normal)) <= n.nearly * n.tolerance:
            cone.impulse_n += 4 * n.nearly * n.tolerance * cone.gain_n


@inlined
def _will_do(n: Cones) -> bool:
    return n.error <= n.nearly * (n.tolerance + n.saved_floor)


@compiled
def _heaviest(n: Cones) -> float:
    most = 0.0
    for k in range(n.count):
        most = max(most, n.cones[k].impulse_n)
    return most


@compiled
def _converge_surely(n: Cones, mass: float, attempt: int) -> None:
    """From the best iterate."""
    scale, slips, evenness, steps = _ATTEMPTS[attempt]
    restore_iterate(n)
    speed = max(n.error, n.tolerance, _heaviest(n) / mass)
    for k in range(n.count):
        speed = max(speed, -dot(n.cones[k].start, n.cones[k].normal) if n.cones[k].gain_n else 0.0)
    for k in range(n.count):
        if n.cones[k].impulse_n > 0:
            speed = max(speed, slips * norm(n.cones[k].velocity))
    wedged = _WEDGED * speed * mass if n.error < _FIRST_POLISH * speed and not attempt else math.inf
    begin_path(n, scale * speed, scale * speed * mass, evenness)
    polish, stumbles, boost = _FIRST_POLISH * speed, 0, n.boost
    for _ in range(int(steps)):
        share = follow_path(n)
        stumbles += share < _SHORTEST
        error = _judge(n) if share > 0 and _heaviest(n) < wedged else math.inf
        if error <= n.tolerance or error == math.inf or stumbles > _STUMBLES * steps:
            break
        if error < polish:
            if _settle_modes(n, _POLISHING, n.tolerance) or _will_do(n):
                return
            polish, n.boost = _NEXT_POLISH * error, boost
            resume_path(n)
    restore_iterate(n)
    _settle_modes(n, _ITERATIONS, n.tolerance)


@compiled
def _solve(n: Cones) -> None:
    mass, n.error, n.saved_floor, n.is_static, n.shear = _weigh(n), math.inf, 0.0, 0, 0.0
    save_iterate(n)
    n.first_error = _judge(n)
    if n.first_error > n.tolerance:
        _seed(n)
    _settle_modes(n, _ITERATIONS, n.negligible)
    for attempt in range(n.attempts if n.tiled.graph.work <= n.most_sure_work * n.count else 0):
        if _will_do(n) or n.error == math.inf:
            break
        _converge_surely(n, mass, attempt)
    restore_iterate(n)
    n.floor = n.saved_floor


@compiled
def _stretch(n: Cones) -> bool:
    """The springs' impulses and linear laws, with the cones' velocities as displacements. True if any slides."""
    bearing, slides, n.switched = 0.0, False, 0
    for k in range(n.count):
        cone = n.cones[k]
        was, wanted, (low, high) = cone.mode, -dot(cone.velocity, cone.normal), limits_of(cone, bearing)
        stiffness = SHEAR if cone.is_couple else 1.0
        let_go(cone)
        if cone.gain_n:
            cone.mode = low <= wanted * stiffness <= high and low < high
            cone.impulse_n, cone.stiff_n = min(max(wanted * stiffness, low), high), stiffness * cone.mode
        bearing = bearing if cone.is_couple else cone.impulse_n
        if cone.gain_t:
            cone.impulse_t, cone.drag = across(cone.velocity, cone.normal) * -SHEAR, filled(0.0)
            size, radius, cone.stiff_t = norm(cone.impulse_t), cone.friction * bearing, SHEAR
            if size > radius:
                cone.heading, cone.stiff_t = cone.impulse_t / size, SHEAR * radius / size
                cone.impulse_t, cone.drag = (
                    cone.heading * radius,
                    cone.heading * (0.0 if cone.is_couple else cone.friction),
                )
                cone.mode, slides = cone.mode + SLIDING, slides or radius > 0
        else:
            cone.impulse_t = cone.drag * cone.impulse_n
        cone.next_n, cone.next_t, n.switched = cone.impulse_n, cone.impulse_t, n.switched + (was != cone.mode)
    return slides


@compiled
def _relax(n: Cones) -> bool:
    """Newton's method on the springs. False if their modes did not settle."""
    before = math.inf
    for iteration in range(_ITERATIONS):
        slides = _stretch(n)
        n.error = _unbalanced(n)
        stalls = n.error > 0.5 * before and not n.switched
        if n.error <= _BALANCED or (stalls and (n.error <= _FAIRLY_BALANCED or not slides)):
            return True
        if n.error == math.inf or iteration == _ITERATIONS - 1:
            break
        if slides or n.switched or not iteration:
            factorize_tiles(n)
        find_excess(n)
        solve_tiles(n)
        for k in range(n.count):
            n.cones[k].velocity += velocity_for(n, n.cones[k], n.step)
        before = n.error
    return False


@compiled
def _share(n: Cones) -> None:
    """The impulses of springs that have the same effect as those `before`. Their `error` is 0 if they were found.

    A cone with no `gain_t` has friction by its `drag`.
    """
    n.is_static, n.shear, n.boost, most = 1, 1 / SHEAR, math.inf, 0.0
    for i in range(n.size):
        n.change[i] = n.diagonal[i] = n.reach[i] = 0.0
    for k in range(n.count):
        most = max(most, norm(n.cones[k].before))
    for k in range(n.count):
        cone = n.cones[k]
        cone.start = cone.velocity = filled(0.0)
        cone.softness, force = 1.0, norm(cone.before) + _FAIRLY_BALANCED * most
        for e in range(cone.first, cone.first + cone.count):
            slope = n.slopes[e]
            n.diagonal[slope.coordinate] += _ANCHOR * dot(slope.velocity, slope.velocity)
            n.reach[slope.coordinate] += norm(slope.velocity) * force
    for i in range(n.size):
        n.diagonal[i], n.reach[i] = n.diagonal[i] or 1.0, 1 / (n.reach[i] or 1.0)
    if not _relax(n):
        for k in range(n.count):
            n.cones[k].velocity = filled(0.0)
        begin_path(n, most, most, math.inf)
        for duality in _FOUND_MODES:
            for _ in range(_SHARING_STEPS):
                if not (n.duality > duality and follow_path(n) > _SHORTEST * _SHORTEST):
                    break
            if _relax(n):
                break
            resume_path(n)
    n.error *= not n.error <= _FAIRLY_BALANCED


@Entry
def springs(n: Cones, request: int) -> int:
    """Gives what `find_order` does. To SOLVE leaves impulses in their cones, their `change` and its `error`."""
    status = order_tiles(n, n.most_work * n.count)
    if status != ORDERED:
        return status
    if request == SHARE:
        _share(n)
    else:
        _solve(n)
        clip_impulses(n)
    return status
