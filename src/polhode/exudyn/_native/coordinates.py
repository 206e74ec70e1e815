"""Coordinate markers, and the constraints, springs and loads between them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import ONE_NUMBER, Returns
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.node import Kind, Node, Unit
from polhode.elements.turns import unwrapped
from polhode.exudyn import _rotations as rot
from polhode.exudyn._native.bodies import Holding, twist_about
from polhode.exudyn._native.springs import linear_law
from polhode.exudyn._native.values import Values
from polhode.exudyn._nodes import RIGID, VECTOR
from polhode.symbolic.functions import rate
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import Bundle


class Coordinate(Bundle):
    """What a coordinate marker measures. This one is the ground's, which is zero."""

    has_its_rate = True  # Whether the velocity is the rate of the value, and not an angular velocity.

    def state(self) -> tuple[Any, Any]:
        """In a law: the value, and the velocity that a force along it works with."""
        return 0.0, 0.0

    def remembered(self) -> list[tuple[Node, Any]]:
        return []


class NodeCoordinate(Coordinate):
    """The coordinate is picked by weights, so that all of one node share a kernel."""

    def __init__(self, holding: Holding, index: int, reference: Array) -> None:
        self.turning = holding.kind in RIGID and index >= 3
        part = slice(3, None) if self.turning else slice(3 if holding.kind in RIGID else None)
        self.holding, self.reference = holding, float(reference[index])
        self.has_its_rate = not (self.turning and holding.kind == VECTOR)
        self.weights = np.eye(1, len(reference), index)[0, part]

    def state(self) -> tuple[Any, Any]:
        if self.turning:
            return (
                self.weights @ self.holding.rotation() - self.reference,
                self.weights @ self.holding.rates()[3:],
            )
        value = self.weights @ self.holding.translation() - self.reference
        return value, rate(value)


class NodeCoordinates(Coordinate):
    """All the coordinates of some nodes, with their reference values."""

    def __init__(self, holdings: Sequence[Holding]) -> None:
        self.holdings = tuple(holdings)

    def state(self) -> tuple[Any, Any]:
        total = np.concatenate([np.zeros(0), *(holding.total() for holding in self.holdings)])
        return total, np.concatenate([np.zeros(0), *(own.rates() for own in self.holdings)])


class RotationCoordinate(Coordinate):
    has_its_rate = False

    def __init__(self, frame: Any, axis: int) -> None:
        self.frame, self.axis = frame, axis

    def state(self) -> tuple[Any, Any]:
        return rot.xyz_angles(self.frame.rotation)[self.axis], self.frame.angular_velocity[self.axis]


class RelativeTranslation(Coordinate):
    def __init__(self, a: Any, b: Any, axis: Array, offset: float) -> None:
        self.a, self.b, self.axis, self.offset = a, b, axis, offset

    def state(self) -> tuple[Any, Any]:
        value = (self.a.rotation @ self.axis) @ (self.b.position - self.a.position) - self.offset
        return value, rate(value)


class RelativeRotation(RelativeTranslation):
    memory: Node | None = None
    has_its_rate = False

    def state(self) -> tuple[Any, Any]:
        last = 0.0 if self.memory is None else self.memory.q[0]
        angle = unwrapped(*twist_about(self.a, self.b, self.axis), last)
        return angle - self.offset, (self.a.rotation @ self.axis) @ (
            self.b.angular_velocity - self.a.angular_velocity
        )

    def remembered(self) -> list[tuple[Node, Any]]:
        return [] if self.memory is None else [(self.memory, [self.state()[0] + self.offset, 0.0])]


@dataclass
class CoordinateMarker(Element):
    """Gives a coordinate marker's outputs, and counts its turns."""

    coordinate: Coordinate
    _: KW_ONLY
    name: Any = None  # type: ignore[misc]

    kind = "driver"

    def _equations(self, world: World) -> Equations:
        value, velocity = map(np.atleast_1d, self.coordinate.state())
        outputs = {"Coordinates": value, "Coordinates_t": velocity}
        return Equations(rows=self.coordinate.remembered(), outputs=outputs)


@dataclass
class OnCoordinates(Element):
    ends: tuple[Coordinate, ...]
    _: KW_ONLY
    values: Values
    call: Any = None
    name: Any = None  # type: ignore[misc]

    kind = "force"


@dataclass
class CoordinateSpringDamper(OnCoordinates):
    def _equations(self, world: World) -> Equations:
        p, ((q0, v0), (q1, v1)) = self.values.at(world.t), (end.state() for end in self.ends)
        u, v = q1 - q0 - p["offset"], v1 - v0
        exact = all(end.has_its_rate for end in self.ends)
        equations, force = linear_law(self, world, p, u, v, {"u": q1 - q0, "v": v}, is_gradient=exact)
        energy = 0.5 * p["stiffness"] * u * u
        equations.outputs = {
            "Displacement": q1 - q0,
            "Velocity": v,
            "Force": force,
            "PotentialEnergy": energy,
        }
        return equations


@dataclass
class CoordinateConstraint(OnCoordinates):
    """factor1 q₁ - q₀ = offset, or the same of the velocities."""

    on_velocities: bool = False
    active: bool = True

    kind = "driver"

    def _check(self, given: Arguments) -> None:
        kind = Kind.SLIP if self.on_velocities else Kind.GAP
        self.multipliers = self._owned(Node(kind, [Unit.OWN] * self.active))

    def _miss(self, world: World, p: dict[str, Any], first: Any, second: Any) -> Any:
        offset = p.get("target", p["offset"])
        if self.call is not None:
            offset = self.call(world, self.values.changed(world.t), ONE_NUMBER, smooth="An offset")[0]
        return np.array([p["factor1"] * second - first - offset])

    def _equations(self, world: World) -> Equations:
        p, ((q0, v0), (q1, v1)) = self.values.at(world.t), (end.state() for end in self.ends)
        miss = self._miss(world, p, *((v0, v1) if self.on_velocities else (q0, q1)))
        outputs = {"Displacement": q1 - q0, "Velocity": v1 - v0}
        return Equations(
            rows=[(self.multipliers, miss)] * self.active,
            outputs=outputs | {"ConstraintEquation": miss * self.active},
        )


@dataclass
class CoordinateVectorConstraint(Element):
    """X₁ q₁ + Y₁ q₁² - X₀ q₀ - Y₀ q₀² = offset, with a term for each node; or a user's function of all q.

    `blocks` has, for each node, its coordinates and its columns of X and of Y with their signs.
    """

    blocks: Sequence[tuple[NodeCoordinates, Array, Array | None]]
    _: KW_ONLY
    values: Values
    rows: int
    on_velocities: bool
    whole: tuple[NodeCoordinates, Any] | None = None  # All q, and the function.
    name: Any = None  # type: ignore[misc]

    kind = "driver"

    def _check(self, given: Arguments) -> None:
        self.multipliers = self._owned(
            Node(Kind.SLIP if self.on_velocities else Kind.GAP, [Unit.OWN] * self.rows)
        )

    def _terms(self) -> Sequence[Term]:
        if self.whole is not None:
            return [Term(_function_law, (self.multipliers, *self.whole))]
        blocks = [Term(_block_law, (self.multipliers, self.on_velocities, *block)) for block in self.blocks]
        return [Term(_offset_law, (self.multipliers, self.values)), *blocks]


def _offset_law(world: World, multipliers: Node, values: Values) -> Equations:
    return Equations(rows=[(multipliers, -values.at(world.t)["offset"])])


def _block_law(
    world: World, multipliers: Node, on_velocities: bool, own: NodeCoordinates, X: Array, Y: Array | None
) -> Equations:
    x = own.state()[on_velocities]
    return Equations(rows=[(multipliers, X @ x if Y is None else X @ x + Y @ (x * x))])


def _function_law(world: World, multipliers: Node, own: NodeCoordinates, call: Any) -> Equations:
    (q, v), rows = own.state(), len(multipliers.a)
    returns = Returns(rows, f"{rows} number(s), one for each row of the scaling")
    return Equations(rows=[(multipliers, call(world, {"q": q, "v": v}, returns, smooth="A constraint"))])
