"""A robot as elements: links that are fixed to each other make one body, and stay on it as named markers."""

from collections.abc import Collection
from typing import Any

from polhode.elements.bodies.body import Body
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.connector import Connector
from polhode.elements.element import Element
from polhode.elements.forces.joint_spring import JointSpringDamper
from polhode.elements.joints.axial import Prismatic, Revolute
from polhode.elements.joints.coupling import Gear
from polhode.elements.joints.generic import Fixed, GenericJoint
from polhode.elements.joints.motion import Motion
from polhode.elements.marker import Marker
from polhode.io.urdf.geometry import Geometry
from polhode.io.urdf.masses import merged_mass, resists_turning
from polhode.io.urdf.posture import joint_motion, lock_idle_joints, starting_coordinates
from polhode.io.urdf.robot import ONE_AXIS, UNLIMITED, Joint, Link, Pose, Robot
from polhode.spatial.inertia import MassProperties
from polhode.spatial.vectors import basis_about

_IN_PLANE = (False, False, True, True, True, False)


class Assembly:
    """The root link is placed at `base`. One that is named "world" is the ground.

    The fixed joints that are `kept` stay joints.
    """

    def __init__(
        self,
        robot: Robot,
        geometry: Geometry,
        ground: Body,
        base: Pose,
        *,
        floating: bool,
        repair: bool,
        kept: Collection[str],
    ) -> None:
        self._robot, self._ground, self._base, self._floating = robot, ground, base, floating
        self._coordinates = starting_coordinates(robot)
        lock_idle_joints(robot, self._coordinates)
        root = robot.root
        on_root = [joint for joint in robot.joints.values() if joint.parent == root.name]
        if root.name == "world" and any(joint.type == "floating" for joint in on_root):
            self._floating = False  # The file frees the robot by itself.
        bare = not any(root.tag.all(part) for part in ("visual", "collision"))
        self._grounded = root.name == "world" and bare and not self._floating

        # Each link's body is named by its first link, and the link has a pose in it.
        self._placed = {root.name: (root.name, Pose())}
        self._poses, self._joints = {root.name: base}, []
        members: dict[str, list[tuple[Link, Pose]]] = {root.name: [(root, Pose())]}
        for joint in robot.joints.values():
            head, pose = self._placed[joint.parent]
            pose = pose.then(joint.origin)
            if joint.type != "fixed" or joint.name in kept or (self._grounded and head == root.name):
                moved = pose.then(joint_motion(joint, self._coordinates[joint.name]))
                self._poses[joint.child] = self._poses[head].then(moved)
                self._joints.append(joint)
                head, pose = joint.child, Pose()
            self._placed[joint.child] = head, pose
            members.setdefault(head, []).append((robot.links[joint.child], pose))

        self._bodies: dict[str, RigidBody] = {}
        inboard = {joint.child: joint.name for joint in robot.joints.values()}
        for head, links in members.items():
            if self._grounded and head == root.name:
                ground.at(*base, name=head, show=False)
                continue
            mass, tags = merged_mass(links, repair=repair), [(link.tag, pose) for link, pose in links]
            self._bodies[head] = body = RigidBody(
                head,
                mass=mass.mass,
                center_of_mass=mass.center_of_mass,
                inertia=mass.inertia,
                position=self._poses[head].position,
                rotation=self._poses[head].rotation,
                shape=geometry.of(tags, "collision"),
                visual=geometry.of(tags, "visual"),
            )
            body._record.is_link = True
            for link, pose in links[1:]:
                body.at(*pose, name=link.name, show=False)
                body._record.merged[inboard[link.name]] = link.name

    def elements(self) -> list[Element]:
        root, movers = self._robot.root.name, [joint for joint in self._joints if joint.type in ONE_AXIS]
        self._refuse_unresisted(movers)
        joints = {joint.name: self._joint(joint) for joint in self._joints if joint.type != "floating"}
        elements = [*self._bodies.values(), *joints.values()]
        if not (self._grounded or self._floating):
            name = None if "mount" in self._robot.joints else "mount"
            elements.append(Fixed(self._ground.at(*self._base, show=False), self._bodies[root], name=name))
        for joint in movers:
            own = joints[joint.name]
            if joint.leader is not None:
                ratio, name = joint.multiplier, f"{joint.name}_mimic"
                elements.append(Gear(joints[joint.leader], own, ratio=ratio, offset=joint.offset, name=name))
            elif joint.limits[0] == joint.limits[1]:
                elements.append(Motion(own, joint.limits[0], name=f"{joint.name}_held"))
            if joint.damping:
                elements.append(JointSpringDamper(own, damping=joint.damping, name=f"{joint.name}_damping"))
        return elements

    def _refuse_unresisted(self, movers: list[Joint]) -> None:
        """A point mass on the axis of the last joint of a branch, which nothing else turns."""
        carrying = {self._placed[joint.parent][0] for joint in self._joints}
        coupled = {name for joint in movers if joint.leader for name in (joint.name, joint.leader)}
        for joint in movers:
            body = self._bodies[joint.child]
            mass = MassProperties(body.mass, body.center_of_mass, body.inertia)
            resists = mass.mass > 0 if joint.type == "prismatic" else resists_turning(mass, joint.axis)
            if not (resists or joint.child in carrying or joint.name in coupled):
                joint.tag.refuse(
                    f"it moves nothing that has inertia. Give link {joint.child!r} a mass and an <inertia>, or "
                    "make the joint fixed."
                )

    def _joint(self, joint: Joint) -> Connector:
        head, pose = self._placed[joint.parent]
        parent, child = self._bodies.get(head, self._ground), self._bodies[joint.child]
        pose = (self._base.then(pose) if parent is self._ground else pose).then(joint.origin)
        turn = Pose(rotation=basis_about(joint.axis)) if joint.type == "planar" else Pose()
        a, b = parent.at(*pose.then(turn), show=False), child.at(*turn, show=False)
        if joint.type == "fixed":
            return Fixed(a, b, name=joint.name)
        if joint.type == "planar":
            return GenericJoint(a, b, locked=_IN_PLANE, name=joint.name)
        coordinate = self._coordinates[joint.name]
        if joint.type != "prismatic" and abs(coordinate) > 3:  # The poses alone would forget whole turns.
            b = Marker(**vars(b) | {"_winding": child.rotation @ joint.axis * coordinate})
        low, high = joint.limits
        stops: dict[str, Any] = {"limits": (low, high)} if low < high and (low, high) != UNLIMITED else {}
        stops |= {"friction": joint.friction} if joint.friction else {}
        kind = Prismatic if joint.type == "prismatic" else Revolute
        return kind(
            a,
            b,
            axis=joint.axis,
            name=joint.name,
            rated_effort=joint.rated_effort,
            rated_speed=joint.rated_speed,
            **stops,
        )
