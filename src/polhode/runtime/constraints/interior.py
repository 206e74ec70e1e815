"""The sure method in tiles: a primal-dual interior-point method on Coulomb's law itself.

Each normal impulse and its clearance stay positive, and each friction and its slip stay within their cones, while
their products fall together. So all modes change at once and gradually, in a few dozen steps at any size. Every
cone gets a little more clearance than it has, so that what fits tightly between two others is not pressed by that.

Where friction locks, the path folds back. So the limits of friction follow the normal impulses only in part, and less
where the determinant changes its sign or the steps get short. With the limits held, the problem would be convex.

Sources: Nesterov and Todd, SIAM J. Optim. 8 (1998), 324-364; Howell and others, arXiv 2203.00806.
"""

import math

from polhode.runtime.constraints.cones import Cone, Cones, Disc, Pressure, find_rest, velocity_for
from polhode.runtime.constraints.tiling import factorize_tiles, find_excess, law_after, solve_tiles
from polhode.runtime.core.jit import compiled, copy, inlined
from polhode.runtime.core.vector import Vector, across, dot, filled, norm
from polhode.runtime.linalg.tiled import is_inverted

_TO_THE_WALL = 0.98  # Of the way to the nearest cone's surface.
_CENTRING = 0.03, 0.7  # After a whole step, and after a very short one.
_LOOSENESS = 1e-4  # Of the clearance at which a cone would be as near to open as to closed.
_LAG = 0.3  # Of the radii's lag: the products fall no lower, or each move of a radius would meet a rim.
# The radii follow more slowly after a short step, and faster after a long one.
_SHORT, _SLOWER, _SLOWEST, _LONG, _FASTER = 0.3, 0.7, 0.1, 0.7, 0.8
_SLOWINGS = 6  # Within a step, while its determinant shows a fold.
_DIGITS = 1e-12  # Of its radius: no impulse is brought nearer to the rim, which rounding would blur.


@inlined
def _begin_disc(disc: Disc, friction: float, bearing: float, weight: float, slip: Vector) -> None:
    """On the central path."""
    disc.weight, disc.friction, disc.radius, disc.slip = friction * weight, friction, friction * bearing, slip
    disc.impulse = filled(0.0)
    if disc.weight:
        half = 0.5 * disc.weight / disc.radius
        disc.bound = half + math.sqrt(half * half + dot(slip, slip))
        disc.impulse = slip * (-disc.radius / disc.bound)


@compiled
def resume_path(n: Cones) -> None:
    """Give the cones its iterate."""
    copy(n.inner, n.change[: n.size])
    for k in range(n.count):
        cone, pressure = n.cones[k], n.pressures[k]
        cone.velocity = cone.start + velocity_for(n, cone, n.change)
        if pressure.weight:
            cone.impulse_n = cone.least + pressure.impulse
        elif cone.is_couple:
            cone.impulse_n = dot(n.discs[2 * k + 1].impulse, cone.normal)
        if cone.gain_t:
            cone.impulse_t = n.discs[2 * k].impulse
        elif n.is_static:
            cone.impulse_t = cone.drag * cone.impulse_n


@compiled
def begin_path(n: Cones, speed: float, impulse: float, evenness: float) -> None:
    """From the cones' velocities, with the scales of their changes. No impulse is over `evenness` times its own."""
    n.speed, n.duality, n.aim, n.following = speed, 1.0, 0.1, 1.0
    copy(n.change, n.inner[: n.size])
    bearing = weight = 0.0
    for k in range(n.count):
        cone, pressure, twist = n.cones[k], n.pressures[k], n.discs[2 * k + 1]
        rise = dot(cone.velocity, cone.normal)
        own = min(impulse, evenness * max(speed * cone.gain_n, cone.impulse_n))
        pressure.weight, twist.weight = speed * own if cone.gain_n > 0 and not cone.is_couple else 0.0, 0.0
        if cone.is_couple:
            _begin_disc(twist, cone.twist, bearing, weight, cone.normal * rise)
        elif pressure.weight:
            pressure.clearance = max(rise, 0.0) + speed
            pressure.impulse = pressure.weight / pressure.clearance
            bearing, weight = cone.least + pressure.impulse, pressure.weight + cone.least * speed
        else:
            bearing = cone.impulse_n = max(cone.impulse_n, cone.least)
            weight = bearing * speed
        slip = cone.velocity - cone.normal * rise
        _begin_disc(n.discs[2 * k], cone.friction if cone.gain_t else 0.0, bearing, weight, slip)
    resume_path(n)


@inlined
def _scaled(v: Vector, heading: Vector, sideways: float, along: float) -> Vector:
    return v * sideways + heading * (dot(heading, v) * (along - sideways))


@compiled
def _linearize(
    n: Cones, disc: Disc, slip: Vector, response: float, bearing: float
) -> tuple[Vector, Vector, float, float]:
    """In Nesterov and Todd's scaling. Gives its next impulse, its heading, and its stiffness across and along that."""
    pulled, slid = norm(disc.impulse), norm(disc.slip)
    inside = math.sqrt((disc.radius - pulled) * (disc.radius + pulled))
    within = math.sqrt((disc.bound - slid) * (disc.bound + slid))
    product = disc.radius * disc.bound + dot(disc.impulse, disc.slip)
    w = (disc.impulse / inside - disc.slip / within) / math.sqrt(
        2 + 2 * max(product / (inside * within), 1.0)
    )
    size2, sideways = dot(w, w), inside / within
    heading, stretch = w / math.sqrt(size2) if size2 > 1e-30 else filled(0.0), 1 + 2 * size2
    disc.scale, disc.lean = sideways * stretch, w * (2 * math.sqrt(1 + size2) / stretch)
    aim = max(n.aim * disc.weight, _DIGITS * disc.radius * disc.bound) / (within * within)
    disc.more_radius = n.following * (disc.friction * bearing - disc.radius)
    more, along = aim * disc.bound - disc.radius - disc.more_radius, sideways / stretch
    disc.rise, disc.give = more / disc.scale, n.shear + response / n.boost
    kept, kept_along = 1 / (1 + disc.give * sideways), 1 / (1 + disc.give * along)
    disc.more_slip, disc.more_impulse = slip + disc.impulse * n.shear - disc.slip, disc.lean * kept_along
    free = _scaled(disc.slip * -aim - disc.impulse - disc.lean * more, heading, kept, kept_along)
    sideways, along = sideways * kept, along * kept_along
    return disc.impulse + free - _scaled(disc.more_slip, heading, sideways, along), heading, sideways, along


@compiled
def _make_laws(n: Cones) -> None:
    """A disc's `more_slip` is then that at δy = 0, and its `more_impulse` that for a unit of radius."""
    looseness = _LOOSENESS * n.speed * math.sqrt(n.duality)
    bearing = 0.0
    for k in range(n.count):
        cone, pressure, disc, twist = n.cones[k], n.pressures[k], n.discs[2 * k], n.discs[2 * k + 1]
        rise, bearing = dot(cone.velocity, cone.normal), bearing if cone.is_couple else cone.impulse_n
        cone.next_n, cone.next_t, cone.heading = cone.impulse_n, cone.impulse_t, filled(0.0)
        cone.stiff_n = cone.stiff_t = 0.0
        if pressure.weight:
            cone.stiff_n = 1 / (
                pressure.clearance / pressure.impulse + cone.softness + cone.response / n.boost
            )
            aim = n.aim * pressure.weight / pressure.impulse
            cone.next_n += cone.stiff_n * (aim - rise - cone.softness * cone.impulse_n - looseness)
        elif twist.weight:
            following, _, _, cone.stiff_n = _linearize(n, twist, cone.normal * rise, cone.response, bearing)
            cone.next_n = dot(following, cone.normal)
        if disc.weight:
            cone.next_t, heading, cone.stiff_t, along = _linearize(
                n, disc, cone.velocity - cone.normal * rise, cone.response_t, bearing
            )
            cone.heading = heading * math.sqrt(max(1 - along / cone.stiff_t, 0.0))
            cone.drag = disc.more_impulse * (n.following * disc.friction if pressure.weight else 0.0)


@inlined
def _room_in_cone(radius: float, x: Vector, more_radius: float, more: Vector) -> float:
    """The inverse of the share of this change at which x reaches the rim; not positive if it never does."""
    size = norm(x)
    inside, slope = (radius - size) * (radius + size), radius * more_radius - dot(x, more)
    spread = slope * slope - (more_radius * more_radius - dot(more, more)) * inside
    return (math.sqrt(max(spread, 0.0)) - slope) / inside


@compiled
def _aim_disc(disc: Disc, impulse: Vector, slip: Vector, pressed: float) -> float:
    """From its law's impulse, and the changes in its slip and the normal impulse. Gives `_room_in_cone`."""
    disc.more_radius += disc.friction * pressed
    disc.more_impulse = impulse - disc.impulse + disc.more_impulse * (disc.friction * pressed)
    disc.more_slip += slip + disc.more_impulse * disc.give
    disc.more_bound = disc.rise - disc.friction * pressed / disc.scale - dot(disc.lean, disc.more_slip)
    return max(
        _room_in_cone(disc.radius, disc.impulse, disc.more_radius, disc.more_impulse),
        _room_in_cone(disc.bound, disc.slip, disc.more_bound, disc.more_slip),
    )


@inlined
def _aim_pressure(n: Cones, pressure: Pressure, cone: Cone, impulse: float) -> float:
    pressure.more_impulse = impulse - cone.impulse_n
    aim = n.aim * pressure.weight - pressure.clearance * pressure.more_impulse
    pressure.more_clearance = aim / pressure.impulse - pressure.clearance
    return max(-pressure.more_impulse / pressure.impulse, -pressure.more_clearance / pressure.clearance)


@compiled
def _find_share(n: Cones) -> float:
    """Of δy, that keeps all within their cones."""
    nearest = _TO_THE_WALL
    for k in range(n.count):
        cone, pressure, disc, twist = n.cones[k], n.pressures[k], n.discs[2 * k], n.discs[2 * k + 1]
        moved = velocity_for(n, cone, n.step)
        impulse, friction = law_after(cone, moved)
        pressed = n.following * (impulse - cone.impulse_n) if pressure.weight else 0.0
        if pressure.weight:
            nearest = max(nearest, _aim_pressure(n, pressure, cone, impulse))
        elif twist.weight:
            turn = cone.normal * dot(moved, cone.normal)
            nearest = max(nearest, _aim_disc(twist, cone.normal * impulse, turn, pressed))
        if disc.weight:
            nearest = max(nearest, _aim_disc(disc, friction, across(moved, cone.normal), pressed))
    return _TO_THE_WALL / nearest


@compiled
def _move(n: Cones, share: float) -> float:
    """Gives the duality that the radii's lag behind the normal impulses amounts to."""
    total = lag = bearing = 0.0
    count = 0
    for i in range(n.size):
        n.inner[i] += share * n.step[i]
    for k in range(n.count):
        cone, pressure = n.cones[k], n.pressures[k]
        bearing = bearing if cone.is_couple else cone.impulse_n
        if pressure.weight:
            pressure.impulse += share * pressure.more_impulse
            pressure.clearance += share * pressure.more_clearance
            total, count = total + pressure.impulse * pressure.clearance / pressure.weight, count + 1
            bearing = cone.least + pressure.impulse
        for disc in (n.discs[2 * k], n.discs[2 * k + 1]):
            if disc.weight:
                disc.radius += share * disc.more_radius
                disc.impulse += disc.more_impulse * share
                disc.bound += share * disc.more_bound
                disc.slip += disc.more_slip * share
                product = disc.radius * disc.bound * (1 - 2 * _DIGITS) + dot(disc.impulse, disc.slip)
                total, count = total + max(product, 0.0) / disc.weight, count + 1
                lag += abs(disc.friction * bearing - disc.radius) * disc.bound / disc.weight
    n.duality = max(total / max(count, 1), _CENTRING[0] * n.duality)
    return lag / max(count, 1)


@compiled
def follow_path(n: Cones) -> float:
    """One step, whose iterate the cones get. Gives its share of Newton's, or NaN."""
    for _ in range(_SLOWINGS):
        _make_laws(n)
        factorize_tiles(n)
        if not is_inverted(n.tiled):
            break
        n.following *= _SLOWER
    find_rest(n, n.is_static > 0)
    find_excess(n)
    solve_tiles(n)
    share = _find_share(n)
    lag = _move(n, share)
    centring = min(max(1 - share, _CENTRING[0]), _CENTRING[1])
    n.aim = max(centring * n.duality, min(_LAG * lag, n.duality))
    if share < _SHORT:
        n.following = max(n.following * _SLOWER, _SLOWEST)
    elif share > _LONG:
        n.following += _FASTER * (1 - n.following)
    resume_path(n)
    return share if math.isfinite(n.duality + lag) else math.nan
