"""The rigid body in space."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Vector
from polhode.arguments import Arguments
from polhode.elements.bodies.solid import Solid, rigid_inertia
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.guide import Guide
from polhode.elements.marker import Anchor
from polhode.elements.node import Node
from polhode.spatial.rotations import checked_rotation
from polhode.spatial.vectors import ZERO
from polhode.symbolic.scalar import Array


@dataclass
class RigidBody(Solid):
    """A rigid body with six freedoms.

    `position` (m) and `velocity` (m/s) are its origin's, which need not be its centre of mass.
    `center_of_mass` (m) is in body axes. `inertia` (kg m²) is three principal values or a 3×3 tensor,
    in body axes, about the centre of mass. A `shape` with `density` (kg/m³) or `mass` (kg) gives both.
    The spin (rad/s) is `angular_velocity` in world axes or `local_angular_velocity` in body axes.

    Every kind of rigid body also takes these:

    mass, inertia, center_of_mass: override the shape's. With a mesh that is not closed, the centre of mass is
        by default the origin.
    check_inertia: False admits an inertia that no real body has, with a warning.
    color: a name, a code such as "#ff8800", or red, green, blue and optionally opacity from 0 to 1. With none,
        it has those of its mesh file's materials, without their textures.
    visual: a shape that is drawn in place of `shape`, and has no mass and no contact.

    It may have no mass or inertia in a direction that joints hold: a thin rod, a massless link, or only a mass
    on a hinge. A motion that is left free with none is refused.
    """

    _: KW_ONLY
    rotation: Any = None
    quaternion_wxyz: Vector | None = None
    velocity: Vector = (0.0, 0.0, 0.0)
    angular_velocity: Vector | None = None
    local_angular_velocity: Vector | None = None

    _origin_velocities = 3

    def _check(self, given: Arguments) -> None:
        self._check_mass(given)
        nodes = center_nodes(self, given, self.center_of_mass)
        self._anchor = Anchor(center_frame, tuple(map(self._owned, nodes)))

    def _pose_as_built(self) -> tuple[Array, Array]:
        return self.position, self.rotation

    def _guide(self) -> Guide:
        return Guide((False,) * 6, p_CB=-self.center_of_mass)

    def _terms(self) -> Sequence[Term]:
        return [Term(_law, (self.mass, self.inertia, *self._anchor.arguments))]


def center_nodes(body: Any, given: Arguments, p_BC: Array) -> tuple[Node, Node]:
    """Check a body's rotation and velocities, and make the nodes of its frame at p_BC."""
    body.rotation = R_WB = checked_rotation(given, body.rotation, body.quaternion_wxyz)
    body.velocity = given.vector("velocity", body.velocity)
    given.at_most_one(
        angular_velocity=body.angular_velocity, local_angular_velocity=body.local_angular_velocity
    )
    if body.local_angular_velocity is not None:
        w_WB_B = given.vector("local_angular_velocity", body.local_angular_velocity)
    elif body.angular_velocity is not None:
        w_WB_B = R_WB.T @ given.vector("angular_velocity", body.angular_velocity)
    else:
        w_WB_B = ZERO
    body.angular_velocity, body.local_angular_velocity = R_WB @ w_WB_B, w_WB_B
    center = Frame(body.position, R_WB, body.velocity, body.angular_velocity)._moved(p_BC, R_WB.T)
    return Node.point(center.position, center.velocity), Node.rotation(R_WB, w_WB_B)


def center_frame(point: Node, turn: Node) -> Frame:
    return Frame(point.q, turn.q, point.v, turn.q @ turn.v)


def _law(world: World, mass: Any, inertia: Array, point: Node, turn: Node) -> Equations:
    return Equations(inertia=rigid_inertia(mass, inertia, center_frame(point, turn), turn.v))
