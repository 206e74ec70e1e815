"""The ground."""

from collections.abc import Sequence
from dataclasses import dataclass

from polhode.elements.bodies.body import Body
from polhode.elements.equations import Term
from polhode.elements.frame import Frame
from polhode.elements.marker import Anchor
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array


@dataclass
class Ground(Body):
    """The world, which never moves. Each model has its own, `model.ground`."""

    _planar = True

    def _terms(self) -> Sequence[Term]:
        return ()

    def _anchor_for(self, position: Array) -> tuple[Anchor, Array]:
        return Anchor(_world, ()), position


def _world() -> Frame:
    return Frame(ZERO, IDENTITY, ZERO, ZERO)
