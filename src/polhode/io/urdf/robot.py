"""The links and joints that a URDF file states, checked to form a tree."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polhode.arguments import LARGEST, shown
from polhode.io.urdf.tags import Tag, nearest
from polhode.spatial.inertia import MassProperties
from polhode.spatial.rotations import matrix_of, rotation_about
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array

ONE_AXIS = ("revolute", "continuous", "prismatic")
UNLIMITED = -math.inf, math.inf
_TYPES = (*ONE_AXIS, "fixed", "floating", "planar")


class Pose(NamedTuple):
    position: Array = ZERO
    rotation: Array = IDENTITY

    def then(self, other: "Pose") -> "Pose":
        return Pose(self.position + self.rotation @ other.position, self.rotation @ other.rotation)


@dataclass
class Link:
    """`mass` is in the link's frame."""

    name: str
    tag: Tag
    mass: MassProperties


@dataclass
class Joint:
    """A follower's coordinate is `multiplier` times that of its `leader`, plus `offset`."""

    name: str
    tag: Tag
    type: str
    parent: str
    child: str
    origin: Pose
    axis: Array
    limits: tuple[float, float] = UNLIMITED
    rated_effort: float | None = None
    rated_speed: float | None = None
    damping: float = 0.0
    friction: float = 0.0
    leader: str | None = None
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass
class Robot:
    """`joints` are depth first from the root, with those of one link in the order of their names."""

    tag: Tag
    root: Link
    links: dict[str, Link]
    joints: dict[str, Joint]


def pose_in(tag: Tag) -> Pose:
    if (origin := tag.optional("origin")) is None:
        return Pose()
    origin.expects(attributes="xyz rpy quat_xyzw")
    position = origin.numbers("xyz", 3, ZERO)
    if "quat_xyzw" not in origin.attributes:
        roll, pitch, yaw = map(rotation_about, IDENTITY, origin.numbers("rpy", 3, ZERO))
        return Pose(position, yaw @ pitch @ roll)
    if "rpy" in origin.attributes:
        origin.refuse("the origin has both rpy and quat_xyzw. Keep one.")
    quaternion = np.roll(origin.numbers("quat_xyzw", 4), 1)
    if not abs((length := np.linalg.norm(quaternion)) - 1) < 0.05:
        origin.refuse(f"quat_xyzw has the length {length:g}. Give one of length 1; 0 0 0 1 is no turn.")
    return Pose(position, matrix_of(quaternion / length))


def robot_of(tag: Tag, max_links: int, ignore: Collection[str]) -> Robot:
    if tag.name != "robot":
        tag.refuse(f"the outermost tag is <{tag.name}>, and a URDF's is <robot>. Export the model as URDF.")
    tag.expects("link joint material gazebo transmission sensor")
    link_tags, joint_tags = tag.all("link"), tag.all("joint")
    if not link_tags:
        tag.refuse("the robot has no links. Add a <link>.")
    for tags in (link_tags, joint_tags):
        if len(tags) > max_links:
            tags[max_links].refuse(
                f"the file has {len(tags):,} {tags[0].name}s, and the limit is {max_links:,}. If it is meant "
                "so, raise max_links=."
            )
    links = {name: Link(name, own, _mass(own)) for name, own in _by_name(link_tags).items()}
    unset = UNLIMITED if _version(tag) >= (1, 2) else (0.0, 0.0)
    joints = {name: _joint(name, own, links, unset, ignore) for name, own in _by_name(joint_tags).items()}
    _check_leaders(joints)
    root, ordered = _tree(links, joints)
    return Robot(tag, root, links, {joint.name: joint for joint in ordered})


def _version(tag: Tag) -> tuple[int, ...]:
    parts = tag.attributes.get("version", "1.0").strip().split(".")
    return tuple(int(part) if part.isdecimal() and len(part) < 9 else 0 for part in parts)


def _by_name(tags: list[Tag]) -> dict[str, Tag]:
    named: dict[str, Tag] = {}
    for tag in tags:
        if (first := named.setdefault(tag.text("name"), tag)) is not tag:
            tag.refuse(f"the name is taken by the {tag.name} of line {first.line}. Give it another.")
    return named


def _mass(link: Tag) -> MassProperties:
    link.expects("inertial visual collision contact")
    if (inertial := link.optional("inertial")) is None:
        if link.all("collision"):
            link.note("these links have a collision shape but no <inertial>, and so no mass: {}.")
        return MassProperties(0.0, ZERO, np.zeros((3, 3)))
    inertial.expects("origin mass inertia")
    mass, tensor = inertial.required("mass").not_negative("value"), inertial.required("inertia")
    xx, xy, xz, yy, yz, zz = map(tensor.number, ("ixx", "ixy", "ixz", "iyy", "iyz", "izz"))
    J = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    if not mass and J.any():
        link.note("these links have inertia but no mass: {}.")
    position, R = pose_in(inertial)
    return MassProperties(mass, position, R @ J @ R.T)


def _joint(
    name: str, tag: Tag, links: dict[str, Link], unset: tuple[float, float], ignore: Collection[str]
) -> Joint:
    def link(role: str) -> str:
        end = tag.required(role)
        if (found := end.text("link")) not in links:
            end.refuse(
                f"its {role} {shown(found)} is no link of this file.{nearest(found, links) or ' Add it.'}"
            )
        return found

    tag.expects("origin parent child axis limit dynamics mimic calibration safety_controller")
    if (kind := tag.text("type")) not in _TYPES:
        tag.refuse(f"the type {shown(kind)} is unknown. Give one of {', '.join(_TYPES)}.")
    axis = IDENTITY[0] if kind in ("fixed", "floating") else _axis(tag)
    joint = Joint(name, tag, kind, link("parent"), link("child"), pose_in(tag), axis)
    if kind in ("revolute", "prismatic") and "limits" not in ignore:
        joint.limits = _limits(tag, unset)
    if kind in ONE_AXIS and (limit := tag.optional("limit")) is not None:
        joint.rated_effort = None if "effort" in ignore else _rating(limit, "effort")
        joint.rated_speed = _rating(limit, "velocity")
    if kind != "fixed" and (dynamics := tag.optional("dynamics")) is not None:
        dynamics.expects(attributes="damping friction")
        joint.damping, joint.friction = (
            0.0 if part in ignore else dynamics.not_negative(part, 0.0) for part in ("damping", "friction")
        )
        if kind not in ONE_AXIS and (joint.damping or joint.friction):
            tag.note("damping and friction are left out at floating and planar joints: {}.")
    if kind != "fixed" and "mimic" not in ignore and (mimic := tag.optional("mimic")) is not None:
        if kind not in ONE_AXIS:
            mimic.refuse(f"a {kind} joint has several coordinates, and cannot mimic. Remove <mimic>.")
        mimic.expects(attributes="joint multiplier offset")
        joint.leader = mimic.text("joint")
        joint.multiplier, joint.offset = mimic.number("multiplier", 1.0), mimic.number("offset", 0.0)
    return joint


def _axis(joint: Tag) -> Array:
    if (tag := joint.optional("axis")) is None:
        return IDENTITY[0]
    axis = tag.numbers("xyz", 3)
    if not (length := np.linalg.norm(axis)):
        tag.refuse("the axis has zero length. Give a direction, such as 0 0 1.")
    if abs(length - 1) > 1e-3:
        tag.note("these axes are not of length 1, and are scaled to it: {}.", shown(axis))
    return axis / length


def _limits(joint: Tag, unset: tuple[float, float]) -> tuple[float, float]:
    lower = upper = 0.0
    if (tag := joint.optional("limit")) is not None:
        tag.expects(attributes="lower upper effort velocity acceleration deceleration jerk")
        lower, upper = (
            tag.number("lower", unset[0], finite=False),
            tag.number("upper", unset[1], finite=False),
        )
        if lower > upper or (lower == upper and math.isinf(lower)):
            tag.refuse(f"lower {lower:g} is above upper {upper:g}. Swap them, or give both.")
    if lower == upper == 0:
        joint.note("these joints give no range, and are left unlimited: {}. Give <limit lower= upper=>.")
        return UNLIMITED
    return lower, upper


def _rating(limit: Tag, attribute: str) -> float | None:
    """Exporters write nothing, 0 or -1 where they know none."""
    value = limit.number(attribute, finite=False) if limit.attributes.get(attribute, "").strip() else 0.0
    return value if value >= 1 / LARGEST else None


def _check_leaders(joints: dict[str, Joint]) -> None:
    movers = {name for name, joint in joints.items() if joint.type in ONE_AXIS}
    lost = [joint for joint in joints.values() if joint.leader is not None and joint.leader not in movers]
    for count, joint in enumerate(lost):
        hint = nearest(str(joint.leader), movers - {joint.name}) if count < 3 else ""
        joint.tag.note(
            "these joints mimic no moving joint of the file, and are left free: {}",
            f"it names {shown(joint.leader)}.{hint}",
        )
        joint.leader = None
    leader_of = {name: joint.leader for name, joint in joints.items() if joint.leader is not None}
    if cycle := _cycle(leader_of):
        joints[cycle[0]].tag.refuse(f"mimic cycle: {_listed(cycle)}. Remove one of their <mimic> tags.")


def _cycle(above: dict[str, str]) -> list[str]:
    """Names that lead back to themselves, if there are any."""
    cleared: set[str] = set()
    for name in above:
        path: dict[str, int] = {}
        while name in above and name not in cleared:
            if name in path:
                return list(path)[path[name] :]
            path[name], name = len(path), above[name]
        cleared.update(path)
    return []


def _listed(names: list[str]) -> str:
    return ", ".join(map(shown, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _tree(links: dict[str, Link], joints: dict[str, Joint]) -> tuple[Link, list[Joint]]:
    inboard: dict[str, Joint] = {}
    for joint in joints.values():
        if (first := inboard.setdefault(joint.child, joint)) is not joint:
            joint.tag.refuse(
                f"link {joint.child!r} has a parent already, by {first.tag.place}, so the links form a loop or "
                "a cycle. A URDF is a tree: remove one of the joints, and add it to the model in Python."
            )
    if cycle := _cycle({child: joint.parent for child, joint in inboard.items()}):
        inboard[cycle[0]].tag.refuse(
            f"the links {_listed(cycle)} form a cycle. A URDF is a tree: remove one of the joints between them."
        )
    root, *others = (link for name, link in links.items() if name not in inboard)
    if others:
        others[0].tag.refuse(
            f"the robot has {1 + len(others)} roots, which no joint has as its child: "
            f"{_listed([link.name for link in (root, *others)])}. Join them, or remove the spare links."
        )
    outboard: dict[str, list[Joint]] = {name: [] for name in links}
    for name in sorted(joints, reverse=True):
        outboard[joints[name].parent].append(joints[name])
    ordered, waiting = [], list(outboard[root.name])
    while waiting:
        ordered.append(joint := waiting.pop())
        waiting += outboard[joint.child]
    return root, ordered
