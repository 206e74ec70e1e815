"""A file's bodies as rigid bodies, obstacles and markers, at the pose that the model is built in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polhode.elements.bodies.body import Body as ModelBody
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.contacts.obstacle import Obstacle
from polhode.elements.element import Element
from polhode.elements.forces.loads import Force
from polhode.elements.frame import Frame
from polhode.elements.joints.generic import Fixed
from polhode.elements.marker import Marker
from polhode.io.mjcf.document import Names
from polhode.io.mjcf.geoms import Geom
from polhode.io.mjcf.masses import NO_MASS
from polhode.io.mjcf.skeleton import WORLD
from polhode.io.mjcf.surfaces import Surfaces
from polhode.io.mjcf.tree import Body, Tree
from polhode.io.urdf.robot import Pose
from polhode.shapes.compound import Compound, Part
from polhode.shapes.unread import Unread
from polhode.spatial.inertia import MassProperties
from polhode.spatial.rotations import matrix_of, quaternions_of
from polhode.spatial.vectors import unit
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array

_UNSEEN = (0.0, 0.0, 0.0, 0.0)
Holder = RigidBody | Obstacle


def _compound(parts: Sequence[Part]) -> Compound | None:
    return Compound(parts) if parts else None


class Bodies:
    """A body with several joints hangs on massless ones. Geoms of another surface ride on a massless one too."""

    def __init__(self, tree: Tree, surfaces: Surfaces, names: Names, ground: ModelBody) -> None:
        self._tree, self._surfaces, self._names, self._ground = tree, surfaces, names, ground
        self.qpos = self._nearest_to_qpos0()
        self._stages = tree.skeleton.stages(self.qpos)
        self.elements: list[Element] = []
        self.chains: dict[int, list[RigidBody]] = {}  # By link: the body after each of its joints.
        self.placed: list[tuple[RigidBody, int, int]] = []  # With the link and the stage whose frame it has.
        self.holders: dict[int, list[tuple[Holder, Geom]]] = {}  # By link, each with one of its geoms.
        self.mocap: dict[str, tuple[Parameter, Parameter]] = {}
        self.lifts: dict[int, Force] = {}  # By link, its gravity compensation.
        self._on_ground = {WORLD: Pose()}
        for body in tree.bodies:
            with body.item.blamed():
                self._solid(body) if body.is_solid else self._static(body)
        self.sites = {
            site: self.marker(site.link, site.pose, name) for name, site in tree.named_sites.by_name.items()
        }

    def _nearest_to_qpos0(self) -> Array:
        tree = self._tree
        qpos = tree.skeleton.qpos0.copy()
        for joint in tree.joints:
            if joint.has_one_axis and (ends := tree.stops(joint)):
                qpos[joint.hinge.q] = np.clip(qpos[joint.hinge.q], *ends)
        return qpos

    def marker(self, link: int, pose: Pose | None = None, name: str | None = None) -> Marker:
        pose = pose or Pose()
        if link in self.chains:
            return self.chains[link][-1].at(*pose, name=name, show=False)
        return self._ground.at(*self._on_ground[link].then(pose), name=name, show=False)

    def _static(self, body: Body) -> None:
        pose = body.link.pose
        if body.is_mocap:
            name = body.name or f"body{body.number}"
            position = Parameter(f"{name}.position", pose.position)
            quaternion = Parameter(f"{name}.quaternion_wxyz", quaternions_of(pose.rotation[None])[0])
            self.mocap[name] = position, quaternion
            pose = Pose(np.array(position), matrix_of(unit(np.array(quaternion))))
        if body.number != WORLD:
            self._on_ground[body.number] = self._on_ground[body.link.parent].then(pose)
            if body.name:
                self.marker(body.number, name=self._names.free("marker", body.name))
        count = len(self.elements)
        self._obstacles(body, body.geoms, self._on_ground[body.number])
        if body.is_mocap and len(self.elements) == count:  # A run has only the parameters of its elements.
            holder = self._names.free("force", f"{name}_mocap")
            self.elements.append(Force(self.marker(body.number), np.zeros(3), name=holder))

    def _obstacles(self, body: Body, geoms: Sequence[Geom], pose: Pose) -> None:
        for geom in geoms:
            collides = self._surfaces.collides(geom)
            if collides or (geom.is_shown and not isinstance(geom.shape, Unread)):
                part = geom.grown if collides else geom.part
                position, rotation = pose.then(Pose(part.position, part.rotation))
                color = geom.color if geom.is_shown else _UNSEEN
                obstacle = Obstacle(
                    part.shape, position=position, rotation=rotation, color=color, name=geom.name or None
                )
                self.elements.append(obstacle)
                if collides:
                    self.holders.setdefault(body.number, []).append((obstacle, geom))

    def _solid(self, body: Body) -> None:
        name, stages = body.name or self._names.free("body", f"body{body.number}"), self._stages[body.number]
        chain = self.chains[body.number] = [
            self._rigid(self._names.free("body", f"{name}/{joint.name}"), body, stage)
            for stage, joint in enumerate(body.joints[:-1], start=1)
        ]
        planes = [geom for geom in body.geoms if geom.type == "plane"]
        self._obstacles(body, planes, Pose(stages[-1].position, stages[-1].rotation))
        geoms = [geom for geom in body.geoms if geom.type != "plane"]
        own, *others = self._surfaces.grouped(geoms) or [[]]
        apart = {geom for group in others for geom in group}
        shown = [geom for geom in geoms if geom not in apart]
        chain.append(rigid := self._rigid(name, body, len(body.joints), body.link.mass, own, shown))
        if not body.joints:
            mount = self.marker(body.link.parent, body.link.pose)
            self.elements.append(Fixed(mount, rigid, name=self._names.free("joint", f"{name}_mount")))
        for number, group in enumerate(others, start=1):
            title = self._names.free("body", group[0].name or f"{name}/{number}")
            carrier = self._rigid(title, body, len(body.joints), NO_MASS, group, group)
            self.elements.append(Fixed(rigid, carrier, name=self._names.free("joint", f"{title}_mount")))
        if (share := body.item.number("gravcomp", 0)) and self._tree.settings.compensates_gravity:
            self._check_lift(body)
            lift = -share * body.link.mass.mass * self._tree.settings.gravity
            center = rigid.at(body.link.mass.center_of_mass, show=False)
            self.lifts[body.number] = Force(center, lift, name=self._names.free("force", f"{name}_gravcomp"))
            self.elements.append(self.lifts[body.number])

    def _check_lift(self, body: Body) -> None:
        """A joint that takes it as an actuator's force may limit it, or switch it off."""
        tree, settings = self._tree, self._tree.settings
        while body.number != WORLD:
            for item in (joint.item for joint in body.joints if joint.item.flag("actuatorgravcomp")):
                if "actuation" in settings.off or settings.limits(item, "actuatorfrc"):
                    tree.document.unread(item, "actuatorgravcomp")
            body = tree.bodies[body.link.parent]

    def _rigid(
        self,
        name: str,
        body: Body,
        stage: int,
        mass: MassProperties = NO_MASS,
        colliding: Sequence[Geom] = (),
        geoms: Sequence[Geom] = (),
    ) -> RigidBody:
        frame: Frame = self._stages[body.number][stage]
        shown = [geom for geom in geoms if geom.is_shown and not isinstance(geom.shape, Unread)]
        hidden = [] if shown else [geom.part for geom in colliding[:1]]  # Or its shape would be drawn.
        rigid = RigidBody(
            name,
            mass=mass.mass,
            center_of_mass=mass.center_of_mass,
            inertia=mass.inertia,
            position=frame.position,
            rotation=frame.rotation,
            shape=_compound([geom.grown for geom in colliding]),
            visual=Compound([replace(part, color=_UNSEEN) for part in hidden])
            if hidden
            else _compound([geom.part for geom in shown]),
        )
        self.elements.append(rigid)
        self.placed.append((rigid, body.number, stage))
        if colliding:
            self.holders.setdefault(body.number, []).append((rigid, colliding[0]))
        return rigid
