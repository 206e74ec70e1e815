"""Exudyn's springs. Three of them leave out couples, so they are no gradient of their energy.

Their energy is still booked as elastic, and what their forces do beyond its gradient is booked as work.
So is all that a spring does whose law is a user's function, or whose numbers change during the run.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments
from polhode.compiler.user_function import Returns
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.node import Node
from polhode.elements.turns import unwrapped
from polhode.exudyn import _rotations as rot
from polhode.exudyn._native.memory import remembered
from polhode.exudyn._native.values import Values
from polhode.spatial.rotations import rotation_vector
from polhode.spatial.vectors import IDENTITY, axial, cross, norm, skew, unit
from polhode.symbolic.functions import below, is_zero, rate, where
from polhode.symbolic.scalar import Array, apply

_ELASTIC = {"stiffness", "offset", "referenceLength", "activeConnector"}  # What a spring's energy depends on.


def _times(coefficient: Any, x: Any) -> Any:
    return coefficient @ x if np.ndim(coefficient) == 2 else coefficient * x


def linear_law(
    spring: Any,
    world: World,
    p: dict[str, Any],
    u: Any,
    v: Any,
    arguments: dict[str, Any],
    preload: Any = 0.0,
    *,
    is_gradient: bool = True,
) -> tuple[Equations, Any]:
    """The force K u + C (v - velocityOffset) + preload, acting against the velocity v; and its equations."""
    active, drift = p["activeConnector"], p.get("velocityOffset", 0.0)
    if spring.call is not None:
        size, changed = int(np.size(u)), spring.values.changed(world.t)
        force = spring.call(world, changed | arguments, Returns(size, f"{size} number(s)"))
        force = force.reshape(np.shape(u))[()] * active
        return Equations(applied=[(v, -force)]), force
    elastic, viscous = _times(p["stiffness"], u) * active, _times(p["damping"], v) * active
    constant = (preload - (p["damping"] * drift if "velocityOffset" in p else 0.0)) * active + 0.0 * u
    equations = Equations(damping=[(v, -viscous)], applied=[(v, -constant)])
    if _ELASTIC.intersection(spring.values.changing) or p.get("skew"):
        equations.applied = [(v, -constant - elastic)]
    else:
        equations.elastic = 0.5 * sum(np.atleast_1d(u * elastic))
        equations.conservative = [(v if is_gradient else rate(u), -elastic)]
        if not is_gradient:
            equations.applied = [(v, -constant - elastic), (equations.conservative[0][0], elastic)]
    return equations, elastic + viscous + constant


@dataclass
class Spring(Connector):
    """`memory` is the node of its data, if it has one."""

    _: KW_ONLY
    values: Values
    call: Any = None
    memory: Node | None = None

    kind = "force"

    def _check(self, given: Arguments) -> None:
        """Both ends may lie on one body, and the numbers have been checked."""

    # The viewer draws a coil and a piston by these.
    stiffness = property(lambda self: self.values.numbers["stiffness"])
    damping = property(lambda self: self.values.numbers["damping"])

    def _finished(self, equations: Equations, **outputs: Any) -> Equations:
        equations.acts_on, equations.outputs = self.b, outputs
        return equations


@dataclass
class SpringDamper(Spring):
    def _check(self, given: Arguments) -> None:
        self._record.sizes.append(self._span_as_built())

    def _equations(self, world: World) -> Equations:
        p, d, dv = (
            self.values.at(world.t),
            self.b.position - self.a.position,
            self.b.velocity - self.a.velocity,
        )
        length, e = norm(d), unit(d)
        u, v = length - p["referenceLength"], e @ dv
        equations, force = linear_law(
            self, world, p, u, v, {"u": u, "v": v - p["velocityOffset"]}, p["force"]
        )
        if self.call is None:  # Where the ends of a spring of no length meet, it keeps its stiffness.
            meeting = p["stiffness"] * p["activeConnector"] * is_zero(length + p["referenceLength"])
            equations.applied = [*equations.applied, (dv, -d * meeting)]
        energy = (0.5 * p["stiffness"] * u + p["force"]) * u * p["activeConnector"]
        return self._finished(
            equations,
            Distance=length,
            Displacement=d,
            Velocity=dv,
            Force=e * force,
            ForceLocal=force,
            PotentialEnergy=energy,
        )


@dataclass
class CartesianSpringDamper(Spring):
    """Along the world's axes."""

    def _equations(self, world: World) -> Equations:
        p, v = self.values.at(world.t), self.b.velocity - self.a.velocity
        u = self.b.position - self.a.position - p["offset"]
        equations, force = linear_law(self, world, p, u, v, {"u": u, "v": v})
        energy = 0.5 * (u @ (p["stiffness"] * u)) * p["activeConnector"]
        return self._finished(
            equations, Displacement=u, Distance=norm(u), Velocity=v, Force=force, PotentialEnergy=energy
        )


@dataclass
class LinearSpringDamper(Spring):
    def _equations(self, world: World) -> Equations:
        p = self.values.at(world.t)
        axis = self.a.rotation @ p["axisMarker0"]
        x, v = axis @ (self.b.position - self.a.position), axis @ (self.b.velocity - self.a.velocity)
        u = x - p["offset"]
        equations, force = linear_law(self, world, p, u, v, {"u": x, "v": v}, p["force"], is_gradient=False)
        energy = (0.5 * p["stiffness"] * u * u + p["force"] * x) * p["activeConnector"]
        return self._finished(
            equations, DisplacementLocal=x, VelocityLocal=v, ForceLocal=force, PotentialEnergy=energy
        )


@dataclass
class TorsionalSpringDamper(Spring):
    """Without a data node, its angle wraps at half a turn."""

    axis = (0.0, 0.0, 1.0)

    def _equations(self, world: World) -> Equations:
        p, a, b = self.values.at(world.t), self.a.rotation.T, self.b.rotation.T
        angle = unwrapped(-(a[0] @ b[1]), a[0] @ b[0], 0.0 if self.memory is None else self.memory.q[0])
        u, v = angle - p["offset"], a[2] @ (self.b.angular_velocity - self.a.angular_velocity)
        equations, torque = linear_law(
            self, world, p, u, v, {"u": angle, "v": v}, p["torque"], is_gradient=False
        )
        if self.memory is not None:
            equations.rows = [(self.memory, [angle, v])]
        energy = (0.5 * p["stiffness"] * u * u + p["torque"] * angle) * p["activeConnector"]
        return self._finished(
            equations, Rotation=angle, AngularVelocityLocal=v, TorqueLocal=torque, PotentialEnergy=energy
        )


@dataclass
class Bushing(Spring):
    """Exudyn's RigidBodySpringDamper. `renew` gives its data anew after each step."""

    _: KW_ONLY
    intrinsic: bool = False
    renew: Any = None

    def _equations(self, world: World) -> Equations:
        p, a, b = self.values.at(world.t), self.a, self.b
        turn, shift, J = a.rotation.T @ b.rotation, a.rotation.T @ (b.position - a.position), a.rotation
        if self.intrinsic:
            angles = rotation_vector(turn)
            shift, J = _logarithm(angles, shift), J @ _half(turn)
        else:
            angles = np.asarray(rot.xyz_angles(turn))
        x = np.concatenate([shift, angles])
        v = np.concatenate([(b.velocity - a.velocity) @ J, (b.angular_velocity - a.angular_velocity) @ J])
        # The couple of the force about the midpoint is shared by both ends.
        swing = cross((a.angular_velocity + b.angular_velocity) @ J, shift) * 0.5 if self.intrinsic else 0.0
        u, arguments = x - p["offset"], {"u": x, "v": v}
        equations, load = linear_law(self, world, p, u, v, arguments, is_gradient=False)
        if self.intrinsic:
            equations.applied = [*equations.applied, (swing, load[:3])]
        if self.renew is not None and self.memory is not None:
            data, changed = self.memory.q[::2], self.values.changed(world.t)
            returns = Returns(2 + len(data), "the error, a step size, and then the new data")
            equations.rows = [
                (
                    self.memory,
                    remembered(self.renew(world, changed | arguments | {"data": data}, returns)[2:]),
                )
            ]
        return self._finished(
            equations,
            DisplacementLocal=shift,
            Rotation=angles,
            VelocityLocal=v[:3],
            AngularVelocityLocal=v[3:],
            ForceLocal=load[:3],
            TorqueLocal=load[3:],
            PotentialEnergy=0.5 * (u @ (p["stiffness"] @ u)) * p["activeConnector"],
        )


def _logarithm(turn: Array, shift: Array) -> Array:
    """The translation's part of the logarithm on SE(3)."""
    square = turn @ turn
    small = below(square, 1e-3)
    half = 0.5 * apply("sqrt", where(small, 1.0, square))
    exact = (1.0 - half * apply("cos", half) / apply("sin", half)) / (4.0 * half * half)
    factor = where(small, 1 / 12 + square * (1 / 720 + square * (1 / 30240)), exact)
    across = cross(turn, shift)
    return shift - across * 0.5 + cross(turn, across) * factor


def _half(R: Array) -> Array:
    """Half of a turn that is less than π."""
    w = 0.5 * apply("sqrt", 1.0 + np.trace(R))
    v = skew(axial(R) * (0.5 / w))
    return IDENTITY + v + v @ v * (1.0 / (1.0 + w))
