"""`model.state(poses=, velocities=)`: moving a free body, and with it all that is jointed to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import atan2, ceil, remainder, tau
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from polhode.analysis.assemble import Targets
from polhode.api.container import Container
from polhode.api.state import State, assembled, state_of
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body
from polhode.elements.bodies.planar_body import PlanarBody
from polhode.elements.bodies.point_mass import PointMass
from polhode.elements.joints.distance import Distance
from polhode.elements.joints.joint import Joint
from polhode.elements.marker import Marker, checked_marker
from polhode.elements.node import Kind, Node, Unit
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.spatial.rotations import checked_rotation, matrix_of, quaternions_of, rotation_about
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.system.layout import Layout
from polhode.system.system import System

# By bodies, markers or their names. Keys are invariant, so a union would refuse a dict of one kind.
ByBody: TypeAlias = Mapping[Any, object]
_Z = IDENTITY[2]
_IN_PLANE = 1e-9  # In m, rad or their rates: no more than rounding leaves the plane.
_LONGEST_TURN = 2.0  # In rad: below half a turn, so that springs count the turns of a planar body.


@dataclass
class _Goal:
    """What is asked of one marker. What is None stays as it is."""

    marker: Marker
    position: Array | None = None
    rotation: Array | None = None
    angle: float | None = None  # Of a planar body, with its whole turns.
    velocity: Array | None = None
    angular_velocity: Array | None = None


def with_free_bodies(
    state: State,
    system: System,
    poses: ByBody | None,
    velocities: ByBody | None,
    targets: tuple[Targets, Targets],
) -> State:
    given, model = Arguments("model.state"), state.model
    goals = _checked_goals(given, model, poses, velocities)
    x, mixed, moved = state._restart.onto(system), False, dict[Body, _Goal]()
    for goal in goals:
        bodies, is_rigid = _mechanism(given, system, goal.marker.body)
        if (other := moved.get(goal.marker.body)) is not None:
            given.refuse(
                f"{other.marker!r} and {goal.marker!r} are in one mechanism. Give the pose and the velocity of one "
                "of them, and its joints' coordinates= and rates=."
            )
        moved |= dict.fromkeys(bodies, goal)
        mixed |= not is_rigid
        _move(given, system, x, bodies, goal, state[goal.marker])
    if not mixed:
        return state_of(model.ground, system, x)
    return assembled(model.ground, system, x, [goal.marker.body for goal in goals], *targets, posing=False)


def _checked_goals(
    given: Arguments, model: Container, poses: ByBody | None, velocities: ByBody | None
) -> list[_Goal]:
    goals: dict[Marker, _Goal] = {}
    for name, values in (("poses", poses), ("velocities", velocities)):
        if values is not None and not isinstance(values, Mapping):
            given.refuse(f"{name} is {shown(values)}. Give a dictionary {{body: value}}.")
        for key, value in (values or {}).items():
            if isinstance(key, str):  # A joint may have the name of a link.
                key = next((kind[key] for kind in (model.bodies, model.markers) if key in kind), key)
            marker = checked_marker(given, f"a key of {name}", item := model._own(key))
            goal, own = goals.setdefault(marker, _Goal(marker)), Arguments(f"model.state, {name}[{item!r}]")
            (_read_pose if name == "poses" else _read_velocity)(own, goal, *_as_pair(value))
    return list(goals.values())


def _as_pair(value: Any) -> tuple[Any, Any]:
    is_pair = isinstance(value, (tuple, list)) and len(value) == 2
    return tuple(value) if is_pair and (value[0] is None or hasattr(value[0], "__len__")) else (value, None)


def _vector(given: Arguments, name: str, value: Any, body: Body) -> Array | None:
    return None if value is None else value_of(given.vector(name, value, planar=body._planar))


def _read_pose(given: Arguments, goal: _Goal, position: Any, rotation: Any) -> None:
    body = goal.marker.body
    goal.position = _vector(given, "the position", position, body)
    if goal.position is not None and len(position) == 2:
        goal.position = np.append(goal.position[:2], value_of(goal.marker._as_built().position)[2])
    if body._planar and isinstance(rotation, Real):
        goal.angle = given.number("the angle", rotation)
        goal.rotation = rotation_about(_Z, goal.angle)
    elif rotation is not None:
        goal.rotation = value_of(checked_rotation(given, rotation))


def _read_velocity(given: Arguments, goal: _Goal, velocity: Any, spin: Any) -> None:
    body = goal.marker.body
    goal.velocity = _vector(given, "the velocity", velocity, body)
    if body._planar and isinstance(spin, Real):
        goal.angular_velocity = _Z * given.number("the spin", spin)
    elif spin is not None:
        goal.angular_velocity = value_of(given.vector("the angular velocity", spin))


def _mechanism(given: Arguments, system: System, first: Body) -> tuple[list[Body], bool]:
    """The bodies that are jointed to this one, and whether any rigid motion of them all keeps their joints."""
    joints_at: dict[Body, list[Any]] = {}
    for joint in (element for element in system.elements if element.kind == "joint"):
        for marker in joint._markers().values():
            joints_at.setdefault(marker.body, []).append(joint)
    bodies, seen, is_rigid = [first], {first}, True
    for body in bodies:
        if not any(node.in_world_axes for node in body._record.nodes):
            held = "it cannot move freely" if body is first else f"its joints tie it to {body!r}"
            given.refuse(
                f"{first!r} is no free body: {held}. Give its joints' coordinates= and rates=, or make it with "
                "other first values by model.replace."
            )
        for joint in joints_at.get(body, ()):
            is_rigid &= isinstance(joint, (Joint, Distance)) and not isinstance(body, PointMass)
            bodies += (new := {marker.body for marker in joint._markers().values()} - seen)
            seen |= new
    return bodies, is_rigid


def _move(given: Arguments, system: System, x: Array, bodies: list[Body], goal: _Goal, now: Any) -> None:
    def wanted(name: str) -> Array:
        return getattr(now, name) if getattr(goal, name) is None else getattr(goal, name)

    R, body = wanted("rotation") @ now.rotation.T, goal.marker.body
    shift = wanted("position") - now.position
    dv, dw = wanted("velocity") - R @ now.velocity, wanted("angular_velocity") - R @ now.angular_velocity
    if isinstance(body, PointMass) and np.abs([*(R - IDENTITY), dw]).max() > _IN_PLANE:
        given.refuse(f"{body!r} keeps the world's axes. Give it no rotation and no angular velocity.")
    planar = [own for own in bodies if own._planar]
    if planar and np.abs([*(R[2] - _Z), shift[2], dv[2], *dw[:2]]).max() > _IN_PLANE:
        given.refuse(
            f"the pose or the velocity of {body!r} takes {planar[0]!r} out of its plane. Keep z as it is, and "
            "turn about z alone."
        )
    angle = atan2(R[1, 0], R[0, 0])
    if goal.angle is not None and isinstance(body, PlanarBody):
        layout = system.layout
        whole = goal.angle - x[layout.q[layout.slot_of(body._record.nodes[1])]]
        angle = whole + remainder(angle - whole, tau)
    nodes = [node for own in bodies for node in own._record.nodes]
    stages = ceil(abs(angle) / _LONGEST_TURN) if planar else 0
    for _ in range(stages):
        _turn(system.layout, x, nodes, now.position, rotation_about(_Z, angle / stages), angle / stages)
        AbsoluteProblem(system).count_turns(x)
    if not planar:
        _turn(system.layout, x, nodes, now.position, R, 0.0)
    _shift(system.layout, x, nodes, now.position, shift, dv, dw)


def _numbers(layout: Layout, x: Array, node: Node) -> tuple[Array, Array]:
    """Views of its coordinates and of their rates."""
    slot = layout.slot_of(node)
    q, v = layout.q[slot], layout.v + layout.row[slot]
    return x[q : q + layout.q_size[slot]], x[v : v + layout.row_count[slot]]


def _turn(layout: Layout, x: Array, nodes: list[Node], pivot: Array, R: Array, angle: float) -> None:
    for node in nodes:
        q, v = _numbers(layout, x, node)
        if node.kind is Kind.ROTATION:
            q[:] = quaternions_of((R @ matrix_of(q))[None])[0]
        elif node.in_world_axes:
            n = len(q)
            center = (pivot if node.units[0] is Unit.LENGTH else ZERO)[:n]
            q[:], v[:] = center + R[:n, :n] @ (q - center), R[:n, :n] @ v
        elif node.names == ("angle",):
            q += angle


def _shift(
    layout: Layout, x: Array, nodes: list[Node], pivot: Array, shift: Array, dv: Array, dw: Array
) -> None:
    """Add a rigid velocity, which is `dv` at the pivot, and then move everything by `shift`."""
    for node in nodes:
        q, v = _numbers(layout, x, node)
        if node.kind is Kind.ROTATION:
            v += matrix_of(q).T @ dw
        elif node.in_world_axes:
            n, is_point = len(q), node.units[0] is Unit.LENGTH
            arm = np.append(q, 0.0)[:3] - pivot * is_point
            v += (np.cross(dw, arm) + dv * is_point)[:n]
            q += shift[:n] * is_point
        elif node.names == ("angle",):
            v += dw[2]
