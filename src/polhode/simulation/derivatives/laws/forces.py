"""A touch with its modes held: its forces from its unknowns, and the equations for those.

Its unknowns are the normal force, and then the components of each grip's force along its heading and beside that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polhode.runtime.constraints.touches import MOVING, ROLL, SLIP, SPIN
from polhode.runtime.replay.sightings import BEARING, BRAKED, DRAINED, SLACK, SPRUNG
from polhode.simulation.derivatives.laws.places import Place, across, field, frame_of
from polhode.spatial.vectors import IDENTITY, ZERO, cross, norm, unit
from polhode.symbolic.functions import absolute, below, clipped, is_zero, maximum, sign, sqrt, where
from polhode.symbolic.scalar import Array, Real

# What a moving grip opposes: the present motion, its heading, or the motion that is solved for. Or all grips are loose.
PRESENT, HEADING, OUTCOME, LOOSENED = range(4)
_SLOWEST = 1e-8  # Of the speeds in play. A slip that ends turns no faster than one of this speed.


class Modes(NamedTuple):
    normal: int
    grips: tuple[int, ...]
    is_hertzian: bool

    def directions(self) -> Iterator[tuple[int, int]]:
        """Each grip that has a force, and its number of directions."""
        return (
            (k, 1 if k == SPIN or self.normal == BRAKED else 2) for k, mode in enumerate(self.grips) if mode
        )

    @property
    def unknowns(self) -> int:
        return 0 if self.normal == SLACK else (self.normal != BRAKED) + sum(n for _, n in self.directions())


class Rule(NamedTuple):
    """A stop's has its height. Couples are measured at the radius `size`."""

    height: Real
    restitution: Real
    stiffness: Real
    damping: Real
    friction: Real
    rolling: Real
    spinning: Real
    size: Real

    def coefficient(self, grip: int) -> Real:
        return (
            self.friction if grip == SLIP else (self.rolling if grip == ROLL else self.spinning) / self.size
        )


def _grips(modes: Modes, at: Place, sighting: Array) -> Iterator[tuple[int, slice, Array]]:
    """Each one's kind, its place among the unknowns, and its directions."""
    first = int(modes.normal != BRAKED)
    for kind, count in modes.directions():
        binormal = field(sighting, "binormals")[kind]
        if modes.normal == BRAKED:
            directions = [IDENTITY[0] * -binormal[2]]
        elif kind == SPIN:
            directions = [at.normal * binormal[0]]
        else:
            directions = [along := unit(cross(binormal, at.normal)), cross(at.normal, along)]
        yield kind, slice(first, first := first + count), np.array(directions, dtype=object)


def guessed(modes: Modes, place: Array, sighting: Array, rule: Array) -> list[list[Real]]:
    """The unknowns that give the forces in the journal."""
    at, force, couple = (
        Place.of(place),
        field(sighting, "force"),
        field(sighting, "couple") / Rule(*rule).size,
    )
    along = (
        directions @ (force if kind == SLIP else couple)
        for kind, _, directions in _grips(modes, at, sighting)
    )
    return [[*([] if modes.normal == BRAKED else [force @ at.normal]), *(x for own in along for x in own)]]


def softness(modes: Modes, depth: Real, sighting: Array) -> Real:
    """What a compliant touch's stiffness and damping are multiplied by."""
    return field(sighting, "weight") * (
        sqrt(where(below(0.0, depth), depth, 0.0)) if modes.is_hertzian else 1.0
    )


def exerted(modes: Modes, place: Array, sighting: Array, rule: Array, unknowns: Array) -> list[Array]:
    """Its own numbers, and the wrenches on the ports of a and b."""
    at, own = Place.of(place), Rule(*rule)
    force, couple = ZERO if modes.normal == BRAKED else at.normal * unknowns[0], ZERO
    energy: Real = 0.0
    for kind, part, directions in _grips(modes, at, sighting):
        force, couple = (
            (force + unknowns[part] @ directions, couple)
            if kind == SLIP
            else (force, couple + unknowns[part] @ directions * own.size)
        )
    if modes.normal in (SPRUNG, DRAINED):
        energy = (
            softness(modes, -at.gap, sighting)
            * own.stiffness
            * at.gap
            * at.gap
            / (2.5 if modes.is_hertzian else 2)
        )
        energy = where(below(at.gap, 0.0), energy, 0.0)
    on_a, on_b = (np.r_[force, cross(lever, force) + couple] for lever in (at.lever_a, at.lever_b))
    return [np.r_[force, couple, at.position, at.normal, energy], -on_a, on_b]


def relative(at: Place, twist_a: Array, twist_b: Array) -> tuple[Array, Array]:
    linear = twist_b[:3] + cross(twist_b[3:], at.lever_b) - twist_a[:3] - cross(twist_a[3:], at.lever_a)
    return linear, twist_b[3:] - twist_a[3:]


def equations(
    flags: tuple[Modes, int], place: Array, sighting: Array, rule: Array, unknowns: Array, *rest: Array
) -> list[list[Real]]:
    """The rest are the ports' twists for the unknown motion; the touch's motion without those, with the normal force
    that is given; and by how much that falls for a unit of normal motion."""
    (modes, opposes), at, own, (twist_a, twist_b, given) = flags, Place.of(place), Rule(*rule), rest
    linear, angular = relative(at, twist_a, twist_b)
    linear, angular, pressed = linear + given[:3], angular + given[3:6], given[6]
    rows = []
    if modes.normal != BRAKED:
        rise, pressed = linear @ at.normal, unknowns[0]
        rows.append(rise if modes.normal == BEARING else pressed - given[6] + given[7] * rise)
    for kind, part, directions in _grips(modes, at, sighting):
        force, most = unknowns[part], own.coefficient(kind) * pressed
        motion = directions @ (linear if kind == SLIP else angular * own.size)
        if opposes == LOOSENED:
            rows += [*force]
        elif modes.grips[kind] != MOVING:
            rows += [*motion]
        elif len(force) == 1 or opposes == HEADING:
            rows += [force[0] + most, *force[1:]]
        elif opposes == PRESENT:
            forward, sideways = directions @ (at.velocity if kind == SLIP else at.spin * own.size)
            heading = np.array(
                [maximum(absolute(forward), _SLOWEST * field(sighting, "speed")), sideways * sign(forward)]
            )
            rows += [*force + unit(heading) * most]
        else:
            size = norm(force)
            rows += [size - most, (force[1] * motion[0] - force[0] * motion[1]) / size]
    return [rows]


def accelerating(modes: Modes, place: Array, sighting: Array, rule: Array, *ports: Array) -> list[Array]:
    """What `equations` is given, and the force of its spring, from the ports' readings and their accelerations."""
    at, own, (*readings, bias_a, bias_b) = Place.of(place), Rule(*rule), ports
    rate, turning = relative(at, bias_a, bias_b)
    for sense, port in zip((-1.0, 1.0), map(frame_of, readings), strict=True):
        rate = rate + cross(port.angular_velocity, at.position_rate - port.velocity) * sense
    seen = [
        own_rate + at.normal * (at.normal_rate @ value) - at.normal_rate * (at.normal @ value)
        for value, own_rate in ((at.velocity, rate), (at.spin, turning))
    ]
    factor = softness(modes, -at.gap, sighting) if modes.normal in (SPRUNG, DRAINED) else 0.0
    elastic = -factor * own.stiffness * at.gap
    pressed = elastic - factor * own.damping * (at.velocity @ at.normal) if modes.normal == SPRUNG else 0.0
    return [np.r_[seen[0], seen[1], own.stiffness if modes.normal == BRAKED else pressed, 0.0, elastic, 0.0]]


# The motion, the normal force and its fall, the same two for its spring alone, and the speed that undoes an overlap.
GIVEN_NUMBERS = 11


def moving(place: Array) -> list[Array]:
    at = Place.of(place)
    return [np.r_[at.velocity, at.spin]]


def closing(place: Array, sighting: Array) -> list[Array]:
    """A gap that a time step closes by itself is left to that."""
    at = Place.of(place)
    return [at.normal * (at.gap * is_zero(field(sighting, "closing")))]


def _spring(modes: Modes, at: Place, sighting: Array, own: Rule, h: Real) -> list[Real]:
    """As `runtime/constraints/kick.py` has it."""
    speed = at.velocity @ at.normal
    before, after = h * speed - at.gap, -h * speed - at.gap
    factor = h * softness(
        modes, maximum(-at.gap, 0.5 * (maximum(before, 0.0) + maximum(after, 0.0))), sighting
    )
    inside = where(
        speed, clipped(0.5 - at.gap / (h * absolute(speed) + is_zero(speed)), 0.0, 1.0), below(at.gap, 0.0)
    )
    damping, spring = 0.5 * factor * own.damping * inside, 0.5 * factor * own.stiffness * h
    elastic = 0.5 * factor * own.stiffness * (maximum(before, 0.0) - at.gap)
    span = after - before + is_zero(speed)
    share = where(below(before, 0.0) * below(0.0, after), after / span, 1.0)
    crossed = share * elastic - where(
        below(after, 0.0) * below(0.0, before), spring / h * after * after / span, 0.0
    )
    crosses = below(
        absolute(crossed - field(sighting, "elastic")), absolute(elastic - field(sighting, "elastic"))
    )
    elastic, spring = where(crosses, crossed, elastic), spring * where(crosses, share, 1.0)
    pressed = [(elastic - damping * speed) / h, spring + damping] if modes.normal == SPRUNG else [0.0, 0.0]
    return [*pressed, elastic / h, spring]


def stepping(
    modes: Modes, place: Array, sighting: Array, rule: Array, earlier: Array, step: Array
) -> list[Array]:
    """What `equations` is given in a time step: the velocities at its end and their biases, over the step.

    `step` has its length and the last one's, and two zeros with their slopes. A gap may close by the next's middle.
    """
    at, own, before = Place.of(place), Rule(*rule), Place.of(earlier)
    (h, last_h, longer, last_longer), closing = step, field(sighting, "closing")
    planned = field(sighting, "planned") * (1.0 - 0.5 * closing * longer)
    planned = planned + closing * (at.gap - field(sighting, "gap"))
    # Each share is a time that grows with the step, over that between the two middles.
    more, less = 0.5 * longer / (h + last_h), 1.0 - (longer + last_longer) / (h + last_h)
    curving, veering = (field(sighting, name) for name in ("curving", "veering"))
    curving, veering = (
        where(curving, curving * less + more, 0.0),
        where(veering, veering * less + 2 * more, 0.0),
    )
    rise = planned + curving * (at.velocity @ at.normal - before.velocity @ before.normal)
    slip = (at.velocity - before.velocity) * veering + at.velocity * field(sighting, "sliding")
    given = [own.stiffness * (modes.normal == BRAKED), 0.0, 0.0, 0.0]
    if modes.normal in (SPRUNG, DRAINED):
        given = _spring(modes, at, sighting, own, h)
    linear = at.velocity + at.normal * rise + across(slip, at.normal)
    return [np.r_[linear * (1.0 / h), at.spin * (1.0 / h), given, where(below(planned, 0.0), planned, 0.0)]]


def loss(
    place: Array, forces: Array, given: Array, twist_a: Array, twist_b: Array, whole: Array
) -> list[list[Real]]:
    """The power against its forces, but for its spring's, at the mean of its velocities now and a `whole` twist on.

    And by how much that twist changes the power.
    """
    at = Place.of(place)
    linear, angular = relative(at, twist_a, twist_b)
    stored = given[8] - given[9] * ((given[:3] + linear) @ at.normal)
    lost = forces[:3] - at.normal * where(given[9], maximum(stored, 0.0), stored)
    half = 0.5 * whole[0]
    power = -(lost @ (at.velocity + linear * half)) - forces[3:6] @ (at.spin + angular * half)
    return [[power - given[10] * (forces[:3] @ at.normal)], [-(lost @ linear) * whole[0]]]


def forward_speed(flags: tuple[Modes, int], place: Array, sighting: Array) -> list[list[Real]]:
    """Of one of its grips."""
    at, (modes, grip) = Place.of(place), flags
    along = next(directions[0] for kind, _, directions in _grips(modes, at, sighting) if kind == grip)
    return [[along @ (at.velocity if grip == SLIP else at.spin)]]


def about_the_origin(forces: Array, motion: Array) -> list[Array]:
    """The force and its torque; and their power at this velocity and spin."""
    force, couple, position = forces[:9].reshape(3, 3)
    return [np.r_[force, cross(position, force) + couple, force @ motion[:3] + couple @ motion[3:]]]


def about_the_port(wrench: Array, position: Array) -> list[Array]:
    return [np.r_[wrench[:3], wrench[3:] - cross(position, wrench[:3])]]
