"""Coulomb's law on a cone: whether it is open, stuck or sliding, and the linear law of that mode."""

import math

from polhode.runtime.constraints.cones import CLOSED, OPEN, SLIDING, Cone, Cones
from polhode.runtime.core.dynamics import EPSILON
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, dot, filled, in_disc, vector

_AS_FAST = 0.99  # Points that approach so much alike close together, which keeps a symmetry.


@inlined
def limits_of(cone: Cone, bearing: float) -> tuple[float, float]:
    return (-cone.twist * bearing, cone.twist * bearing) if cone.is_couple else (cone.least, math.inf)


@inlined
def spring_of(cone: Cone, boost: float) -> float:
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
def let_go(cone: Cone) -> None:
    cone.mode, cone.coupled, cone.stiff_n, cone.stiff_t, cone.next_n = OPEN, 0, 0.0, 0.0, 0.0
    cone.heading = cone.next_t = filled(0.0)


@compiled
def choose_modes(n: Cones, boost: float) -> float:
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
            let_go(cone)
            switched, bearing = switched + (was != OPEN), 0.0
            continue
        slip, speed = cone.velocity - cone.normal * speed, speed + cone.softness * cone.impulse_n
        wanted, (low, high) = cone.impulse_n - speed * cone.gain_n, limits_of(cone, bearing)
        pressed, closed = min(max(wanted, low), high), low < wanted < high and cone.gain_n > 0
        cone.mode, cone.stiff_n = closed, spring_of(cone, boost) if closed else 0.0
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
def close_deepest(n: Cones) -> None:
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
                let_go(cone)
        first = end


@compiled
def clip_impulses(n: Cones) -> None:
    """Into their cones."""
    for k in range(n.count - n.brakes, n.count):
        cone = n.cones[k]
        cone.impulse_t = vector(min(max(cone.impulse_t[0], -cone.least), cone.least), 0.0, 0.0)
    bearing = 0.0
    for k in range(n.count - n.brakes):
        cone = n.cones[k]
        low, high = limits_of(cone, bearing)
        cone.impulse_n = min(max(cone.impulse_n, low), high)
        bearing = bearing if cone.is_couple else cone.impulse_n
        cone.impulse_t = in_disc(cone.impulse_t, cone.friction * bearing)
