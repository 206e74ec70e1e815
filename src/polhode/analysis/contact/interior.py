"""A `Complementarity` by an interior-point method, whose work hardly depends on how many modes must change.

A cone's force and its limit lie in one second-order cone, and its slip and a bound on that in another. They are
scaled as by Nesterov and Todd. The limit follows the normal force, so the problem need not be convex.
"""

import numpy as np

from polhode.analysis.contact.complementarity import (
    GIVE,
    Complementarity,
    Factors,
    Laws,
    Solution,
    directions,
    lengths,
)
from polhode.symbolic.scalar import Array

_MOST_ROUNDS = 90
_SOLVED = (
    1e-8  # The product of a force and its travel that is aimed at, in squares of the largest force by `GIVE`.
)
_USABLE = 1e-6  # What must be left of the first product, and of the first residual, at the most.
_OFF_THE_EDGE = 1e-10  # Of limit × slip. Nearer, rounding would put a sliding force outside its cone.
_INSIDE = 0.95  # The share of the way to a boundary that a round may go.
_LEAST_AIM = 0.1  # Of the present product, after a full round. After a short one it is nearly all.
_BLOCKED, _RETREAT = 0.05, 3.0  # After so short a round the aim is raised, to get away from the boundary.
# Where the rows' give begins to count, friction may block the way. A few such short rounds end a usable solve.
_SLOW, _MOST_BLOCKED = 0.2, 3
_STALLED = 1e-6  # A round that goes no further than this share gains nothing.
_FLIP = np.array([1.0, -1.0, -1.0])


def from_within(problem: Complementarity) -> Solution | None:
    """A solution that keeps a little away from all bounds. None if it finds none."""
    is_open, is_free = np.isnan(problem.given), ~problem.is_driven
    level = max(np.abs(problem.force).max(initial=0.0), np.nan_to_num(problem.given).max(initial=0.0))
    level = (
        level or np.abs(problem.H.diagonal()).max() * np.abs(np.r_[problem.offset, problem.gap]).max() or 1.0
    )
    reach = max(np.abs(problem.offset).max(), 1.0)
    product = first = level * reach
    normal, gap = np.where(is_open, level, problem.given), np.full(len(is_open), reach)
    force, slip = np.zeros((2, np.count_nonzero(is_free), 3))
    owner, coefficient = problem.owner[is_free], problem.coefficient[is_free]
    force[:, 0] = coefficient * normal[owner]
    slip[:, 0] = product / force[:, 0]
    found, share, left, blocked = None, 0.5, 1.0, 0
    for _ in range(_MOST_ROUNDS):
        aim = product * max(1 - share + _RETREAT * (share < _BLOCKED), _LEAST_AIM)
        cones = _Scaled(force, slip, np.maximum(aim, _OFF_THE_EDGE * force[:, 0] * slip[:, 0]))
        try:
            full = Factors(problem, _laws(problem, normal, gap, aim, cones)).solve()
        except RuntimeError:
            break
        if not np.isfinite(full.forces).all():
            break
        (to_normal, friction), (to_gap, travel) = problem.split(full.forces), problem.split(full.travels)
        limit, travel = coefficient * to_normal[owner], travel[is_free]
        more_force = np.c_[limit, friction[is_free]] - force
        more_slip = np.c_[cones.bound(limit, travel), travel] - slip
        falls = np.r_[1 - to_normal / normal, 1 - to_gap / gap][np.tile(is_open, 2)]
        most = np.r_[falls, _to_edge(force, more_force), _to_edge(slip, more_slip)].max(initial=0.0)
        if not (share := _INSIDE / max(most, _INSIDE)) > _STALLED:
            break
        normal, gap = (
            normal + share * (to_normal - normal),
            np.where(is_open, gap + share * (to_gap - gap), gap),
        )
        force, slip = force + share * more_force, slip + share * more_slip
        product, left = product + share * (aim - product), left * (1 - share)
        found = Solution(*(a + share * (b - a) for a, b in zip(found or full, full, strict=True)))
        blocked += share < _SLOW and product < _USABLE * first
        if blocked > _MOST_BLOCKED or (left < _USABLE and product < _SOLVED * GIVE * level**2):
            break
    return found if max(left, product / first) < _USABLE else None


def _determinant(x: Array) -> Array:
    size = lengths(x[:, 1:])
    return np.maximum((x[:, 0] - size) * (x[:, 0] + size), np.finfo(float).eps * x[:, 0] ** 2)


def _to_edge(x: Array, change: Array) -> Array:
    """One over the share of the change that takes x to its cone's edge; zero or less if none does."""
    own, mixed, square = _determinant(x), np.vecdot(x * _FLIP, change), np.vecdot(change * _FLIP, change)
    return (np.sqrt(np.maximum(mixed**2 - own * square, 0.0)) - mixed) / own


class _Scaled:
    """Newton's equation for the cones, force + Θ slip = `right`, and what is left of it without the slip's bound."""

    def __init__(self, force: Array, slip: Array, aim: Array) -> None:
        of_force, of_slip = np.sqrt(_determinant(force)), np.sqrt(_determinant(slip))
        x, y = force / of_force[:, None], slip / of_slip[:, None]
        middle = (x + y * _FLIP)[:, 1:] / np.sqrt(2 + 2 * np.maximum(np.vecdot(x, y), 1.0))[:, None]
        self.heading, size = directions(middle), lengths(middle)
        self.across, spread = of_force / of_slip, 1 + 2 * size**2
        self.along, self._first = self.across / spread, self.across * spread
        self.lean = 2 * size * np.sqrt(1 + size**2) / spread
        self.right = force + y * _FLIP * (aim / of_slip)[:, None]

    def bound(self, limit: Array, travel: Array) -> Array:
        return (self.right[:, 0] - limit) / self._first - self.lean * np.vecdot(self.heading, travel)


def _laws(problem: Complementarity, normal: Array, gap: Array, aim: float, cones: _Scaled) -> Laws:
    is_open, is_free = np.isnan(problem.given), ~problem.is_driven
    stiffness, right = np.zeros((2, len(is_free), 2))
    heading, drag = problem.driven.copy(), problem.coefficient.copy()
    stiffness[is_free], heading[is_free] = np.c_[cones.along, cones.across], cones.heading
    (cosine, sine), (first, x, y) = cones.heading.T, cones.right.T
    right[is_free] = np.c_[cosine * x + sine * y - cones.lean * first, cosine * y - sine * x]
    drag[is_free] *= cones.lean
    stiffnesses = np.r_[is_open * normal / gap, stiffness.ravel()]
    rights = np.r_[np.where(is_open, aim / gap + normal, problem.given), right.ravel()]
    total = 1 + stiffnesses
    return Laws(1 / total, stiffnesses / total, rights / total, heading, drag / (1 + stiffness[:, 0]))
