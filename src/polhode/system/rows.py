"""A law's bounded and friction rows, gathered by the quantity that they act along."""

from dataclasses import dataclass

import numpy as np

from polhode.elements.equations import Bounded, Equations, Friction
from polhode.elements.frame import Frame
from polhode.elements.node import Unit
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.functions import rate
from polhode.symbolic.scalar import Array, Real, Scalar
from polhode.symbolic.tree import Bundle

LOWEST, HIGHEST, RESTITUTION, FRICTION = range(4)  # The `numbers` of a coordinate.


@dataclass
class Coordinate(Bundle):
    """A bounded row, a friction row, or one of each along the same quantity: a solver takes those together."""

    value: Real
    rate: Real
    numbers: Array  # An open end is infinite.
    place: Array  # The point and the axis at which its effort is reported; zeros for none.
    sides: tuple[int, ...]  # Which of `LOWEST` and `HIGHEST` it has.
    has_friction: bool
    is_angle: bool
    is_opposed: bool
    by_load: "Real | None"
    squared_speed: Real

    def as_slide(self, scale: Real) -> Frame:
        """Its port: a frame that slides along x. Its rotation holds the `place` and then the `squared_speed`."""
        along = IDENTITY[0] * scale
        notes = np.vstack([self.place, along * (scale * self.squared_speed)])
        return Frame(along * self.value, notes, along * self.rate, ZERO)


def coordinates_of(equations: Equations) -> list[Coordinate]:
    alone, paired = list(equations.friction), []
    for bounded in equations.bounded:
        along = [k for k, row in enumerate(alone) if _is_rate_of(row.slip, bounded.value)]
        paired.append(_coordinate(bounded, alone.pop(along[0]) if along else None))
    return paired + [_coordinate(Bounded(0.0, None, unit=row.unit, on=row.on), row) for row in alone]


def _is_rate_of(slip: Real, value: Real) -> bool:
    return isinstance(slip, Scalar) and slip._operation == "rate" and slip._operands[0] is value


def _coordinate(bounded: Bounded, friction: Friction | None) -> Coordinate:
    bounds, on = (bounded.lowest, bounded.highest), bounded.on or Frame(ZERO, 0.0 * IDENTITY, ZERO, ZERO)
    ends = [
        open_end if bound is None else bound
        for bound, open_end in zip(bounds, (-np.inf, np.inf), strict=True)
    ]
    return Coordinate(
        value=bounded.value,
        rate=rate(bounded.value) if friction is None else friction.slip,
        numbers=np.array(
            [*ends, bounded.restitution, 0.0 if friction is None else friction.limit], dtype=object
        ),
        place=np.array([on.position, on.rotation[:, 2]], dtype=object),
        sides=tuple(side for side in (LOWEST, HIGHEST) if bounds[side] is not None),
        has_friction=friction is not None,
        is_angle=bounded.unit is Unit.ANGLE,
        is_opposed=bounded.is_opposed,
        by_load=None if friction is None else friction.by_load,
        squared_speed=bounded.squared_speed,
    )
