"""What a result has between the middles of time steps, as `runtime/constraints/notes.py` and the ledger make it.

A `step` has its length and the last one's, and two zeros with the slopes of those.
"""

from typing import NamedTuple

import numpy as np

from polhode.runtime.replay.sightings import BRAKED, DRAINED, SPRUNG
from polhode.simulation.derivatives.laws.forces import Modes, Rule, relative, softness
from polhode.simulation.derivatives.laws.places import Place, across, field
from polhode.spatial.vectors import ZERO, norm
from polhode.symbolic.functions import absolute, below, is_zero, where
from polhode.symbolic.scalar import Array, Real

_STEADY = 1e-9  # Of a force. A smaller trend is rounding, whose sign would choose among three slopes.


class Means(NamedTuple):
    """Those of a touch over a step. Only their slopes are kept."""

    force: Array
    couple: Array
    position: Array
    normal: Array
    change: Array
    trend: Array
    travel: Array
    velocity: Array  # At its end.


MEANS = 3 * len(Means._fields)


def _sighted(sighting: Array) -> Array:
    """The values of its means, but for the velocity."""
    return np.array([*(field(sighting, name) for name in Means._fields[:-1]), ZERO])


def bygone(sighting: Array, recalled: Array) -> list[Array]:
    """Its place in the leap before, as far as the next one reads it."""
    before = Means(*recalled.reshape(-1, 3))
    normal, position, velocity = (
        field(sighting, f"last_{name}") + getattr(before, name) for name in ("normal", "position", "velocity")
    )
    return [np.r_[0.0, normal, position, ZERO, ZERO, velocity]]


def _pace(step: Array) -> tuple[Real, Real]:
    """The step over the time between the two middles, and a zero with the slopes of its logarithm."""
    h, last_h, longer, last_longer = step
    return 2 * h / (h + last_h), longer / h - (longer + last_longer) / (h + last_h)


def means(place: Array, sighting: Array, forces: Array, earlier: Array, *rest: Array) -> list[Array]:
    """Numbers with their slopes. The rest are the last step's slopes, the step, and the twists of its accelerations."""
    (recalled, step, *twists), at = rest, Place.of(place)
    (force, couple, position, normal), before = forces[:12].reshape(4, 3), Means(*recalled.reshape(-1, 3))
    (h, last_h, longer, last_longer), (ratio, stretch) = step, _pace(step)
    own, velocity = Means(*_sighted(sighting)), at.velocity + relative(at, *twists)[0] * (h + longer)
    follows, is_matched = field(sighting, "follows"), below(-0.5, field(sighting, "earlier"))
    change = (own.change * stretch + (force - before.force) * ratio) * follows
    last_h = last_h + is_zero(last_h)
    lagging = (own.trend * (longer / h - last_longer / last_h) + before.change * (h / last_h)) * follows
    # The run has taken the lesser of the two changes, or none.
    trend = [
        where(below(_STEADY * norm(own.force), absolute(taken)), where(taken - latest, older, newer), 0.0)
        for taken, latest, older, newer in zip(own.trend, own.change, lagging, change, strict=True)
    ]
    travel = (own.travel * stretch + (position - Place.of(earlier).position) * ratio) * is_matched
    is_force = 1.0 - field(sighting, "landing")
    return [np.r_[force * is_force, couple * is_force, position, normal, change, trend, travel, velocity]]


def _within(vector: Array, most: Real) -> Array:
    size = norm(vector)
    return vector * where(below(most, size), most / (size + is_zero(size)), 1.0)


def _compliant(modes: Modes, at: Place, sighting: Array, rule: Rule, mean: Array) -> tuple[Array, Real]:
    """Its law gives the normal force, and the energy, at this very time."""
    factor = softness(modes, -at.gap, sighting) * below(at.gap, 0.0)
    pressed = -rule.stiffness * at.gap - rule.damping * (at.velocity @ at.normal)
    pressed = factor * where(below(0.0, pressed), pressed, 0.0)
    energy = factor * rule.stiffness * at.gap * at.gap / (2.5 if modes.is_hertzian else 2)
    return at.normal * pressed + _within(across(mean, at.normal), rule.friction * pressed), energy


def reported(
    flags: tuple[Modes, bool, bool, bool], place: Array, sighting: Array, rule: Array, *rest: Array
) -> list[Array]:
    """What a touch exerts. The rest are zeros with the slopes of its means, and the time since the step's middle.

    The flags tell whether it is a stop, whether a load sets its limit, and whether it has no trend.
    """
    (modes, is_stop, is_loaded, is_level), (slopes, (since,)), at = flags, rest, Place.of(place)
    own = Means(*_sighted(sighting) + slopes.reshape(-1, 3))
    force, couple, position, normal = own.force, own.couple, at.position, at.normal
    if modes.normal in (SPRUNG, DRAINED):
        force, energy = _compliant(modes, at, sighting, Rule(*rule), force)
        return [np.r_[force, couple * below(at.gap, 0.0), position, normal, energy]]
    if not (is_level or is_stop):
        position, normal = own.position + own.travel * since, own.normal
    trended = force + (ZERO if is_level else own.trend * since)
    if modes.normal == BRAKED:
        force = across(trended, own.normal)
        force = force if is_loaded else _within(force, Rule(*rule).stiffness)
    else:
        force = np.array(
            [where(below(0.0, trended @ normal), *pair) for pair in zip(trended, force, strict=True)]
        )
    is_force = 1.0 - field(sighting, "landing")
    return [np.r_[force * is_force, couple * is_force, position, normal, 0.0]]


def since_the_middle(t: Array, end: Array, h: Array) -> list[list[Real]]:
    """In steps."""
    return [[0.5 + (t[0] - end[0]) / h[0]]]


def power_change(whole: Array, slips: Array, power: Array, last: Array, step: Array) -> list[list[Real]]:
    """A number with the slopes of the `whole`: what the touches' `slips` add, and the rise since the last step."""
    ratio, stretch = _pace(step)
    rise = (whole[0] - slips[0]) * stretch + (power[0] - last[0]) * ratio
    return [[slips[0] + where(step[1], rise, 0.0)]]
