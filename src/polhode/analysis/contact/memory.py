"""What a static solve carries from step to step: the points that take part, their forces, and the slip they owe."""

from dataclasses import dataclass, replace

import numpy as np

from polhode.analysis.contact.finder import Finder, matches
from polhode.analysis.contact.touches import Touches
from polhode.runtime.collision.geometry import TOUCH
from polhode.simulation.touching import TOUCHING
from polhode.symbolic.scalar import Array

_CREASE = 1e-4  # In rad: two normals that differ by less are those of one facet.
CLOSED = 10 * TOUCH  # Of the scene's size: a run takes a smaller gap as closed.
_LIFTED = (
    0.01  # The same, for a point that stays after it lifts off. It would otherwise end every other step.
)


def _across_valleys(old: Touches, stays: Array, found: Array) -> Array:
    """The old points whose place has passed on to the next facet of a mesh, in a hollow.

    The detector has them no more, but they still bound the way back. Without them, steps would swing across the valley.
    """
    points, left = old.points, []
    if not old.blueprint.parts.solids:
        return np.zeros(0, int)
    for k in np.flatnonzero(stays & old.is_rigid & (points["key"] >= 0)):
        own = found[found["key"] == points["key"][k]]
        turn = np.linalg.norm(own["normal"] - points["normal"][k], axis=1)
        way = np.linalg.norm(own["position"] - points["position"][k], axis=1)
        rise, near = points["gap"][k] - own["gap"], TOUCHING * points["span"][k]
        is_found = (turn < _CREASE) & (way < 4 * near)
        is_next = (turn > _CREASE) & (turn < 1) & (rise > 0) & (way * turn < 2 * rise + near * turn)
        if is_next.any() and not is_found.any():
            left.append(k)
    return np.array(left, dtype=int)


@dataclass
class Memory:
    touches: Touches
    forces: Array  # By row, in N.
    slips: Array  # By row: what friction opposes beyond the next step's slip.
    closed: Array  # By point.
    sliding: Array  # By cone.
    slack: Array  # By point: a gap or an overlap that counts as none.
    travel: float = 0.0  # The most of any port since the points were found.

    @classmethod
    def first(cls, finder: Finder, x: Array, near: float) -> "Memory":
        """Of the points whose gap is no more than `near`."""
        touches = finder.touches(x, finder.near(x, near))
        points, rows = touches.points, len(touches.point_of_row)
        widest = CLOSED * finder.blueprint.size * (points["key"] >= 0)
        is_flush = touches.is_rigid & (points["gap"] > -TOUCHING * points["span"]) & (points["gap"] < widest)
        closed, sliding = is_flush | (points["gap"] <= 0), np.zeros(len(touches.owner), bool)
        return cls(touches, np.zeros(rows), np.zeros(rows), closed, sliding, points["gap"] * is_flush)

    def renewed(self, finder: Finder, x: Array, near: float) -> "Memory":
        """With the points found again, unless nothing else can have closed: the detector's choices add noise."""
        old, size = self.touches, finder.blueprint.size
        if self.travel < TOUCHING * size / 2:
            return replace(self, forces=self.forces.copy())
        stays = self.closed | (old.points["gap"] < _LIFTED * size)
        points = finder.near(x, near + 2 * old.points["gap"][stays].max(initial=0.0))
        known = matches(points, old.points)
        takes_part = (points["gap"] <= near) | np.append(stays, False)[known]
        touches, known = finder.touches(x, points[takes_part]), known[takes_part]
        if len(left := _across_valleys(old, stays, touches.points)):
            touches, known = touches.joined(old, left), np.r_[known, left]
            known[: -len(left)][np.isin(known[: -len(left)], left)] = -1

        def recalled(by_point: Array) -> Array:
            return np.concatenate([by_point, np.zeros((1, *by_point.shape[1:]), by_point.dtype)])[known]

        sliding = np.zeros((old.count, 3), bool)
        sliding[old.owner, old.resists] = self.sliding
        return Memory(
            touches,
            forces=touches.values(recalled(old.vectors(self.forces))),
            slips=touches.values(recalled(old.vectors(self.slips))),
            closed=recalled(self.closed) | ((known < 0) & (touches.points["gap"] < CLOSED * size)),
            sliding=recalled(sliding)[touches.owner, touches.resists],
            slack=recalled(self.slack),
        )
