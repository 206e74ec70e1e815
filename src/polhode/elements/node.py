"""Nodes: the small blocks of unknowns that elements own."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Self

import numpy as np

from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import Bundle

_NONE = np.zeros(0)


class Kind(IntEnum):
    """In the order in which the unknowns are laid out."""

    VECTOR = 0  # Coordinates `q`, with their rates `v` and accelerations `a`.
    ROTATION = 1  # A matrix `q`, the spin `v` in its own axes, and that spin's rate `a`.
    STATE = 2  # First-order states `v`, with their rates `a`.
    GAP = 3  # The multipliers `a` of constraints on positions.
    SLIP = 4  # The multipliers `a` of constraints on velocities.
    TURNS = 5  # Pairs in `q`: an angle with its whole turns, and its rate, after the last step.
    HELD = 6  # Numbers `q` that change only at instants: sampled values, inputs, what is active.


class Unit(IntEnum):
    """What an unknown is measured against, so that no tolerance depends on the choice of units."""

    LENGTH = 0
    ANGLE = 1
    OWN = 2  # A state's `least` size; for a constraint, the size of its gradient.


class Node(Bundle):
    """In an element, `q` and `v` are the values as built. In its law they are symbols, as is `a`."""

    def __init__(self, kind: Kind, units: Sequence[Unit], q: Array = _NONE, v: Array = _NONE) -> None:
        self.kind = kind
        self.units = tuple(units)
        self.q, self.v, self.a = q, v, np.zeros(len(units))
        self.names: tuple[str, ...] = ()
        self.in_world_axes = False
        self.least = 0.0
        self.is_memory = False

    @classmethod
    def coordinates(cls, q: Any, v: Any, units: Sequence[Unit], names: Sequence[str] = ()) -> Self:
        node = cls(Kind.VECTOR, units, np.array(q), np.array(v))
        node.names = tuple(names)
        return node

    @classmethod
    def point(cls, position: Array, velocity: Array) -> Self:
        """The first two or three world coordinates of a point."""
        size = len(position)
        node = cls.coordinates(position, velocity, [Unit.LENGTH] * size, "xyz"[:size])
        node.in_world_axes = True
        return node

    @classmethod
    def direction(cls, name: str, vector: Array, rate: Array) -> Self:
        """The first two or three world components of a vector whose length is near one."""
        node = cls.coordinates(vector, rate, [Unit.ANGLE] * len(vector), [f"{name}_{x}" for x in "xyz"])
        node.in_world_axes = True
        return node

    @classmethod
    def rotation(cls, matrix: Array, local_angular_velocity: Array) -> Self:
        node = cls(Kind.ROTATION, [Unit.ANGLE] * 3, matrix, local_angular_velocity)
        node.names = ("turn_x", "turn_y", "turn_z")
        return node

    @classmethod
    def states(cls, values: Array, least: float) -> Self:
        node = cls(Kind.STATE, [Unit.OWN] * len(values), v=values)
        node.least = least
        return node

    @classmethod
    def turns(cls, angles: Sequence[Any]) -> Self:
        """Each angle starts in the turn that is nearest to the one given."""
        return cls(Kind.TURNS, (), q=np.array([x for angle in angles for x in (angle, 0.0)]))

    @classmethod
    def memory(cls, value: Any) -> Self:
        """A number `q[0]` that is replaced after each step and at each event: an angle of no rate."""
        node = cls.turns([value])
        node.is_memory = True
        return node

    @classmethod
    def held(cls, values: Sequence[Real] | Array) -> Self:
        return cls(Kind.HELD, (), q=np.array(values))

    def _parts(self) -> dict[str, Any]:
        return {"kind": self.kind, "q": self.q, "v": self.v, "a": self.a}


class Combination(Node):
    """Coordinates that are a constant `matrix` times those of other nodes, which are plain and all different.

    A law takes it as any node, but it adds no unknowns. The matrix may be large, since it is never traced.
    """

    def __init__(self, sources: Sequence[Node], matrix: Array) -> None:
        q, v = (np.concatenate([getattr(node, part) for node in sources]) for part in "qv")
        super().__init__(Kind.VECTOR, [Unit.OWN] * len(matrix), matrix @ q, matrix @ v)
        self.sources, self.matrix = tuple(sources), matrix
