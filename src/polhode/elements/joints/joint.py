"""Joints that lock some of the six relative freedoms of two frames."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.elements.node import Kind, Node, Unit
from polhode.elements.readings import Reading
from polhode.elements.turns import unwrapped, wound_as_built
from polhode.spatial.rotations import quaternion_of
from polhode.spatial.vectors import IDENTITY, cross, norm, unit
from polhode.symbolic.scalar import Array, apply


@dataclass
class Joint(Connector):
    """A joint is described once: by its two frames, and by which freedoms between them it locks.

    The freedoms are the translations along, and the rotations about, frame A's x, y and z. The
    constraints, the coordinates (translations first) and their rates all follow from that.
    """

    kind = "joint"
    _not_in_law = (*Connector._not_in_law, "a", "b")  # It has `_ends` in their place.
    _locked: ClassVar[tuple[bool, ...]]

    def _bases(self, given: Arguments) -> tuple[Array, Array]:
        """The rotations from the two markers to the joint's own frames."""
        return IDENTITY, IDENTITY

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        R_a, R_b = self._bases(given)
        self._ends: tuple[Any, Any] = self.a._turned(R_a), self.b._turned(R_b)
        units = [Unit.LENGTH if i < 3 else Unit.ANGLE for i in range(6) if self._locked[i]]
        self._multipliers = self._owned(Node(Kind.GAP, units))
        self._turns = self._owned(
            Node.turns(
                [wound_as_built(*self._ends, IDENTITY[i]) for i in self._free(3) if len(self._free(3)) < 3]
            )
        )
        for end in self._ends if self._free(3) else ():
            end.body._refuse_swinging(given, end)

    def _free(self, first: int) -> list[int]:
        return [i for i in range(3) if not self._locked[first + i]]

    def _welded_ends(self) -> tuple[Marker, ...]:
        return self._ends if all(self._locked) else ()

    def _coordinate_unit(self) -> str | None:
        return "m" if not self._free(3) else None if self._free(0) else "rad"

    def _drivable(self) -> int:
        """How many leading coordinates have rates that are their derivatives: not a ball's three."""
        return len(self._free(0)) + len(self._free(3)) % 3

    def _equations(self, world: World) -> Equations:
        A, B = self._ends
        d = B.position - A.position
        slides = self._free(0)
        gaps = [A.rotation[:, i] @ d for i in range(3) if i not in slides] if slides else list(d)
        tilts, aligned = _rotation_gaps(A.rotation.T, B.rotation.T, self._free(3))
        angles = self._angles(A, B)
        return Equations(
            rows=[(self._multipliers, gaps + tilts), (self._turns, [x for pair in angles for x in pair])],
            aligned=aligned,
            acts_on=B,
            outputs=vars(self._reading()),
        )

    def _reading(self) -> Reading:
        coordinates, rates = self._coordinates(*self._ends)
        if len(coordinates) == 1:
            return Reading(coordinate=coordinates[0], rate=rates[0])
        return Reading(coordinate=coordinates, rate=rates)

    def _coordinates(self, A: Frame, B: Frame) -> tuple[Array, Array]:
        d, d_rate = B.position - A.position, B.velocity - A._velocity_at(B.position)
        pairs = [(A.rotation[:, i] @ d, A.rotation[:, i] @ d_rate) for i in self._free(0)] + self._angles(
            A, B
        )
        if len(self._free(3)) == 3:
            q = quaternion_of(A.rotation.T @ B.rotation)
            turn = unit(q[1:]) * (2.0 * apply("atan2", norm(q[1:]), q[0]))
            pairs += zip(turn, A.rotation.T @ (B.angular_velocity - A.angular_velocity), strict=True)
        return np.array([x for x, _ in pairs]), np.array([v for _, v in pairs])

    def _coordinates_as_built(self) -> Array:
        return self._coordinates(*(end._as_built() for end in self._ends))[0]

    def _angles(self, A: Frame, B: Frame) -> list[tuple[Any, Any]]:
        """With two free axes i < j, B is turned first about A's i and then about its own j."""
        a, b = A.rotation.T, B.rotation.T
        match self._free(3):
            case [i]:
                j, k = (i + 1) % 3, (i + 2) % 3
                turns = [(a[i], a[k] @ b[j], a[j] @ b[j])]
            case [i, j]:
                turns = [
                    (a[i], cross(a[i], a[j]) @ b[j], a[j] @ b[j]),
                    (b[j], a[i] @ cross(b[i], b[j]), a[i] @ b[i]),
                ]
            case _:
                turns = []
        spin = B.angular_velocity - A.angular_velocity
        return [
            (unwrapped(sine, cosine, self._turns.q[2 * n]), axis @ spin)
            for n, (axis, sine, cosine) in enumerate(turns)
        ]


def _rotation_gaps(a: Array, b: Array, free: list[int]) -> tuple[list[Any], Any]:
    """Products of the frames' axes, the rows of a and b, that vanish; and one that must be positive."""
    match free:
        case []:
            return [a[2] @ b[1], a[0] @ b[2], a[1] @ b[0]], a[0] @ b[0] + a[1] @ b[1] + a[2] @ b[2] - 0.5
        case [i]:
            return [a[i] @ b[j] for j in range(3) if j != i], a[i] @ b[i]
        case [i, j]:
            return [a[i] @ b[j]], 1.0
    return [], 1.0
