"""The `worldbody`: its bodies, joints, geoms and sites, in MJCF's order."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import count
from operator import add
from typing import Protocol

import numpy as np

from polhode.elements.frame import Frame
from polhode.io.mjcf import masses
from polhode.io.mjcf.assets import Assets
from polhode.io.mjcf.defaults import Class, Defaults
from polhode.io.mjcf.document import Document, Item, Named
from polhode.io.mjcf.geoms import Geom, Site
from polhode.io.mjcf.settings import Settings, direction
from polhode.io.mjcf.skeleton import RATES, WORLD, Hinge, Link, Skeleton
from polhode.io.urdf.masses import moved
from polhode.io.urdf.robot import Pose
from polhode.spatial.inertia import MassProperties
from polhode.spatial.rotations import quaternions_of
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array

_MOST_DENSE = 2000  # Freedoms, in a model that needs its mass matrix as it is read.
_PARTS_A_BODY = 10  # The limit on geoms and sites, for each body that is allowed.
_SINGULAR = 1e-15  # Of the largest inertia: one that is smaller is rounding.
_OF_SUBTREES = {"force": "site", "torque": "site"} | {
    f"subtree{x}": "body" for x in ("com", "linvel", "angmom")
}


class _Tendon(Protocol):
    armature: float

    def moment(self) -> Array: ...


@dataclass(eq=False)
class Joint:
    """A free joint with an armature or friction is three slides and a ball, which has its name."""

    item: Item
    name: str
    hinge: Hinge
    spring_at: float
    armature: float
    is_free: bool

    @property
    def has_one_axis(self) -> bool:
        return RATES[self.hinge.type] == 1


@dataclass(eq=False)
class Body:
    """`root` is the number of the first body of all that it is fixed to."""

    item: Item
    name: str
    number: int
    link: Link
    root: int = WORLD
    is_mocap: bool = False
    moves: bool = False  # By some joint.
    is_solid: bool = False  # Whether it becomes a body of the model, and not a marker on the ground.
    inertial: tuple[Item, Pose] | None = None
    axes: Array = field(default_factory=lambda: IDENTITY)  # Its principal ones.
    last: int = 0  # The number of the last body beyond it.
    joints: list[Joint] = field(default_factory=list)
    geoms: list[Geom] = field(default_factory=list)
    inner: list[tuple[Item, Pose, Class]] = field(default_factory=list)


class Tree:
    def __init__(self, document: Document, settings: Settings, defaults: Defaults, max_bodies: int) -> None:
        self.document, self.settings, self.defaults = document, settings, defaults
        self._assets, self._max_bodies = Assets(document, settings, defaults), max_bodies
        self.named_bodies, self.named_joints = Named[Body]("body"), Named[Joint]("joint")
        self.named_geoms, self.named_sites = Named[Geom]("geom"), Named[Site]("site")
        self._qpos0, self._size, self._joint_count = list[float](), 0, 0
        world = self.named_bodies.add(
            document.root, Body(document.root, "world", WORLD, Link(WORLD, Pose())), "world"
        )
        self.bodies, self._parts = [world], count()
        for section in document.root.each("worldbody"):
            self._contents(section, world, Pose(), defaults.class_of(section, None, "childclass"))
        self._descend(world)
        self.joints = [joint for body in self.bodies for joint in body.joints]
        self.skeleton = Skeleton([body.link for body in self.bodies], np.array(self._qpos0), self._size)
        self._last_frames: tuple[bytes | None, list[Frame]] = None, []
        self.tendons: list[_Tendon] = []  # They are read later.
        self._mark_solids()
        self._weigh()
        if settings.has_fluid and self.joints:
            document.unread(settings.option, "fluid", "the density or the viscosity of a fluid")

    def beyond(self, body: Body) -> list[Body]:
        """It, and all that it carries."""
        return self.bodies[body.number : body.last + 1]

    def _descend(self, parent: Body) -> None:
        for item, frame, outer in parent.inner:
            self._count(item)
            number, pose = len(self.bodies), frame.then(self.settings.pose(item))
            body = Body(
                item, item.word("name"), number, Link(parent.number, pose), is_mocap=item.flag("mocap")
            )
            self.bodies.append(self.named_bodies.add(item, body))
            self._contents(item, body, Pose(), self.defaults.class_of(item, outer, "childclass"))
            body.root = number if body.joints or body.is_mocap else parent.root
            body.moves = parent.moves or bool(body.joints)
            if body.is_mocap and (body.joints or parent.number != WORLD):
                item.refuse("a mocap body has no joint, and is a child of the world. Make it so.")
            for geom in (geom for geom in body.geoms if geom.type == "plane" and body.moves):
                geom.item.refuse("a plane cannot move. Put it in the world, or use a box.")
            self._descend(body)
        parent.last = len(self.bodies) - 1

    def _count(self, item: Item) -> None:
        if max(len(self.bodies), self._joint_count) > self._max_bodies:
            item.refuse(
                f"there are over {self._max_bodies:,} bodies or joints. If it is meant so, raise max_bodies=."
            )

    def _contents(self, section: Item, body: Body, frame: Pose, outer: Class) -> None:
        for item in section.items:
            match item.name:
                case "body":
                    body.inner.append((item, frame, outer))
                case "frame":
                    own = self.defaults.class_of(item, outer, "childclass")
                    self._contents(item, body, frame.then(self.settings.pose(item)), own)
                case "geom" | "site" if next(self._parts) >= _PARTS_A_BODY * self._max_bodies:
                    most = _PARTS_A_BODY * self._max_bodies
                    item.refuse(
                        f"there are over {most:,} geoms and sites. If it is meant so, raise max_bodies=."
                    )
                case "geom":
                    item = self.defaults.complete(item, outer)
                    geom = Geom(item, body.number, frame, self.document, self.settings, self._assets)
                    body.geoms.append(self.named_geoms.add(item, geom))
                case "site":
                    item = self.defaults.complete(item, outer)
                    self.named_sites.add(item, Site.read(item, body.number, frame, self.settings))
                case "joint" | "freejoint" | "inertial" if body.number == WORLD:
                    item.refuse(f"the world has no <{item.name}>. Put it in a body.")
                case "joint":
                    self._joint(self.defaults.complete(item, outer), body, frame)
                case "freejoint":
                    self._joint(item.having(item.attributes | {"type": "free"}), body, frame)
                case "inertial":
                    if body.inertial is not None:
                        item.refuse(
                            f"<inertial> is given twice, first on line {body.inertial[0].line}. Keep one."
                        )
                    body.inertial = item, frame

    def _joint(self, item: Item, body: Body, frame: Pose) -> None:
        type, name = (
            item.choice("type", "hinge slide ball free"),
            item.word("name", f"joint{self._joint_count}"),
        )
        self._joint_count += 1
        self._count(item)
        is_free = type == "free"
        if (is_free and (body.joints or body.link.parent != WORLD)) or any(x.is_free for x in body.joints):
            item.refuse(
                "a free joint is the only joint of a child of the world. Move it, or use slides and a ball."
            )
        armature = item.not_negative("armature", 0)

        def added(
            type: str, name: str, anchor: Array, axis: Array, qpos0: list[float], *ends: float
        ) -> Joint:
            reference, spring_at = ends or (0.0, qpos0[0])
            hinge = Hinge(type, body.number, anchor, axis, reference, len(self._qpos0), self._size)
            self._qpos0 += qpos0
            self._size += RATES[type]
            body.link.joints.append(hinge)
            body.joints.append(Joint(item, name, hinge, spring_at, armature, is_free))
            return body.joints[-1]

        if is_free:
            position, quaternion = body.link.pose.position, quaternions_of(body.link.pose.rotation[None])[0]
            if armature or (item.number("frictionloss", 0) and "friction" not in self.settings.off):
                body.link.pose = Pose()
                for letter, axis, place in zip("xyz", IDENTITY, position.tolist(), strict=True):
                    added("slide", f"{name}_{letter}", ZERO, axis, [place])
                joint = added("ball", name, ZERO, ZERO, quaternion.tolist())
            else:
                joint = added("free", name, ZERO, ZERO, [*position, *quaternion])
        else:
            anchor = frame.position + frame.rotation @ item.numbers("pos", 3, ZERO)
            if type == "ball":
                joint = added(type, name, anchor, ZERO, [1.0, 0.0, 0.0, 0.0])
            else:
                axis = frame.rotation @ direction(item, "axis", item.numbers("axis", 3, (0, 0, 1)))
                unit = self.settings.angle if type == "hinge" else 1.0
                reference, spring_at = (item.number(x, 0) * unit for x in ("ref", "springref"))
                joint = added(type, name, anchor, axis, [reference], reference, spring_at)
        self.named_joints.add(item, joint)

    def limits(self, joint: Joint) -> tuple[float, float] | None:
        """In m or rad, as the file has them, whether or not limits are on."""
        type = joint.hinge.type
        if joint.is_free or (ends := self.settings.limits(joint.item, ordered=type != "ball")) is None:
            return None
        unit = 1.0 if type == "slide" else self.settings.angle
        return ends[0] * unit, ends[1] * unit

    def stops(self, joint: Joint) -> tuple[float, float] | None:
        """Where its limits act. A ball turns as far one way as another."""
        ends = self.limits(joint)
        return self.settings.stops(
            joint.item, ends if joint.has_one_axis or not ends else (-ends[1], ends[1])
        )

    def _mark_solids(self) -> None:
        """Those that move, and those whose mass a sensor feels."""
        for item in () if "sensors" in self.settings.off else self.document.section("sensor"):
            if item.name in _OF_SUBTREES:
                is_at_a_site = _OF_SUBTREES[item.name] == "site"
                first = self.named_sites.get(item, "site").link if is_at_a_site else None
                root = self.named_bodies.get(item, "body") if first is None else self.bodies[first]
                for body in self.beyond(root):
                    body.is_solid = body.number != WORLD and not self.bodies[body.root].is_mocap
        for body in self.bodies:
            body.is_solid |= body.moves or self.bodies[body.link.parent].is_solid

    def _weigh(self) -> None:
        compiler = self.settings.compiler
        total = compiler.number("settotalmass", -1)
        for body in self.bodies[1:]:
            if body.is_solid or total > 0:
                body.link.mass = masses.bounded(body.item, self._own_mass(body), compiler)
        if total > 0 and (present := sum(body.link.mass.mass for body in self.bodies)):
            for body in self.bodies:
                body.link.mass = body.link.mass.scaled(total / present)

    def _own_mass(self, body: Body) -> MassProperties:
        compiler = self.settings.compiler
        rule = compiler.choice("inertiafromgeom", "auto true false")
        if rule == "true" or (rule == "auto" and body.inertial is None):
            low, high = compiler.numbers("inertiagrouprange", 2, (0, 5))
            if counted := [geom for geom in body.geoms if low <= geom.group <= high and geom.mass.mass]:
                whole = reduce(add, (geom.mass for geom in counted))
                is_one_solid = len(counted) == 1 and counted[0].type != "mesh"
                body.axes = counted[0].pose.rotation if is_one_solid else masses.principal(whole.inertia)[1]
                return whole
        if (
            body.inertial is None
        ):  # MJCF puts what the compiler's bounds add at the body's `pos`, in its own axes.
            is_bounded = compiler.number("boundmass", 0) > 0
            return replace(masses.NO_MASS, center_of_mass=body.item.numbers("pos", 3, ZERO) * is_bounded)
        item, frame = body.inertial
        mass, axes = masses.stated(item, self.settings)
        body.axes = frame.rotation @ axes
        return moved(mass, frame)

    def frames(self, qpos: Array) -> list[Frame]:
        """By body. Many tendons ask for the same ones."""
        if self._last_frames[0] != (key := qpos.tobytes()):
            self._last_frames = key, [own[-1] for own in self.skeleton.stages(qpos)]
        return self._last_frames[1]

    @cached_property
    def as_written(self) -> list[Frame]:
        return self.frames(self.skeleton.qpos0)

    @cached_property
    def mobility(self) -> Array:
        """The inverse of the mass matrix at qpos0, with all armatures."""
        root = self.document.root
        if self._size > _MOST_DENSE:
            root.refuse(
                f"springdamper, dampratio and a muscle's scale take at most {_MOST_DENSE} freedoms, and there "
                f"are {self._size}. Give stiffnesses, dampings and forces themselves."
            )
        armatures = [joint.armature for joint in self.joints for _ in range(RATES[joint.hinge.type])]
        matrix = self.skeleton.mass_matrix() + np.diag(armatures)
        for line in (line for line in self.tendons if line.armature):
            matrix += line.armature * np.outer(moment := line.moment(), moment)
        moments = np.linalg.eigvalsh(matrix)
        if moments[0] <= _SINGULAR * moments[-1]:
            root.refuse("some joint moves nothing that has inertia. Give each moving body a mass.")
        return np.linalg.inv(matrix)
