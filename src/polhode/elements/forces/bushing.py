"""Springs that act in three or six directions at once."""

from dataclasses import KW_ONLY, dataclass
from math import nan, pi
from typing import Any

import numpy as np

from polhode.aliases import Vector
from polhode.arguments import Arguments, is_given, shown
from polhode.elements.equations import Equations, World
from polhode.elements.forces.spring import Spring
from polhode.elements.node import Node
from polhode.spatial.rotations import rotation_vector
from polhode.spatial.vectors import norm
from polhode.symbolic.functions import below, where
from polhode.symbolic.scalar import Array, Real

_LARGEST_TURN = pi - 1e-4  # Any nearer to half a turn, and rounding swamps the axis.
_LARGEST_TILT = 1.0  # In rad, about the stiff axes, with which it still counts as turned about a free one.


@dataclass
class CartesianSpringDamper(Spring):
    """Springs and dashpots along the three axes of marker `a`.

    With u = R_WAᵀ (p_WB - p_WA) - offset, in m:

        restoring force = stiffness u + damping du/dt + law(t, u, du/dt)

    `stiffness` (N/m) and `damping` (N s/m) are one number, three, or a symmetric 3×3 matrix.

    Its results, its `law` and a `Table` as `damping` are as for a `SpringDamper`.
    """

    _: KW_ONLY
    offset: Vector | None = None

    _size = 3

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        n = self._size
        self.offset = given.array(
            "offset", np.zeros(n) if self.offset is None else self.offset, f"{n} numbers", (n,)
        )

    def _checked_coefficient(self, given: Arguments, name: str, value: Any) -> Array:
        def check(matrix: Array) -> None:
            if np.abs(matrix - matrix.T).max() > 1e-9 * np.abs(matrix).max():
                given.refuse(f"{name} {shown(matrix)} is not symmetric. Mirror its entries, or use law=.")
            least = np.linalg.eigvalsh(matrix)[0]
            if least < -1e-9 * np.abs(matrix).max():
                given.refuse(
                    f"{name} is negative ({least:g}) in some direction. Check its signs, or use law=."
                )

        n = self._size
        array = given.array(name, value, f"one number, {n} numbers or a {n}×{n} matrix", (), (n,), (n, n))
        matrix = array if array.ndim == 2 else np.eye(n) * array
        given.require(check, matrix)
        return matrix

    def _deflection(self) -> Array:
        return self.a.rotation.T @ (self.b.position - self.a.position)

    def _equations(self, world: World) -> Equations:
        return self._restoring(world, self._deflection() - self.offset)


@dataclass
class Bushing(CartesianSpringDamper):
    """An elastic mount with six freedoms, in the axes of marker `a`.

    The deflection u is the displacement (m) and then the rotation vector (rad) of `b` against `a`, less
    `offset`. Half a turn about an axis that has a stiffness ends a run with an error.

        restoring load = stiffness u + damping du/dt + law(t, u, du/dt)

    `stiffness` and `damping` are symmetric 6×6 matrices, or their diagonals: in N/m and N s/m along
    the axes, and in N m/rad and N m s/rad about them.

    Its results, its `law` and a `Table` as `damping` are as for a `SpringDamper`.
    """

    _size, _unit = 6, None

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self._springs_back = self.law is not None or any(map(is_given, self.stiffness[3:].ravel().tolist()))
        if self._springs_back:
            self._last_turn = self._owned(Node.turns([0.0] * 3))

    def _equations(self, world: World) -> Equations:
        turn, rows = rotation_vector(self.a.rotation.T @ self.b.rotation), []
        if self._springs_back:
            spin = self.a.rotation.T @ (self.b.angular_velocity - self.a.angular_velocity)
            rows = [(self._last_turn, np.column_stack([turn, spin]).ravel())]
            turn = turn * where(self._is_past_its_range(turn), nan, 1.0)
        equations = self._restoring(world, np.concatenate([self._deflection(), turn]) - self.offset)
        equations.rows = rows
        return equations

    def _is_past_its_range(self, turn: Array) -> Real:
        """At half a turn the vector flips. That does no harm about an axis with no stiffness, as in a hinge."""
        flipped = below(pi, norm(turn - self._last_turn.q[::2]))  # No step takes it so far.
        stiff = [1.0 if self.law else below(0.0, k) for k in self.stiffness.diagonal()[3:]]
        return (flipped + below(_LARGEST_TURN, norm(turn))) * below(_LARGEST_TILT, norm(turn * stiff))

    def _why_not_finite(self) -> str:
        return (
            f"is turned by half a turn, where its deflection ends{', or its law gives NaN' * bool(self.law)}. "
            "Make it stiffer; or, for whole turns about one axis, use a Revolute or a TorsionalSpringDamper."
        )
