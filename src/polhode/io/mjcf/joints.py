"""A file's joints, with their springs and dampers."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import pi

import numpy as np

from polhode.elements.element import Element
from polhode.elements.forces.ball_spring import BallSpringDamper
from polhode.elements.forces.bushing import CartesianSpringDamper
from polhode.elements.forces.joint_spring import JointSpringDamper
from polhode.elements.joints.axial import Prismatic, Revolute
from polhode.elements.joints.generic import Spherical
from polhode.elements.joints.joint import Joint as ModelJoint
from polhode.elements.marker import Marker
from polhode.io.mjcf.bodies import Bodies
from polhode.io.mjcf.document import Item, Names
from polhode.io.mjcf.skeleton import RATES, WORLD
from polhode.io.mjcf.tree import Body, Joint, Tree
from polhode.io.urdf.robot import Pose
from polhode.spatial.rotations import matrix_of, rotation_about

_WOUND = 3.0  # In rad. Near half a turn and beyond, the poses alone would forget whole turns.


@dataclass
class Resistance:
    """What resists along a joint or a tendon, where it is not switched off."""

    stiffness: float
    damping: float
    friction: float

    @classmethod
    def of(cls, item: Item, tree: Tree) -> "Resistance":
        for feature in ("springyield", "tensionref"):
            if item.row(feature).any():
                tree.document.unread(item, feature)
        return cls(
            linear(item, "stiffness", tree),
            linear(item, "damping", tree),
            item.not_negative("frictionloss", 0),
        )

    def switched(self, off: set[str]) -> "Resistance":
        own = zip(vars(self).values(), ("springs", "damping", "friction"), strict=True)
        return Resistance(*(0.0 if name in off else value for value, name in own))


def linear(item: Item, attribute: str, tree: Tree) -> float:
    """The first of a polynomial's coefficients."""
    first, *higher = item.leading(attribute, np.zeros(3)).tolist()
    if any(higher):
        tree.document.unread(item, "polynomial")
    if first < 0:
        item.refuse(f"{attribute} is {first:g}. Give zero or more.")
    return first


class Joints:
    """`added_damping` is that of the actuators on each."""

    def __init__(
        self, tree: Tree, bodies: Bodies, names: Names, added_damping: Mapping[object, float]
    ) -> None:
        self._tree, self._bodies, self._names, self._added = tree, bodies, names, added_damping
        self.elements: list[Element] = []
        self.of: dict[Joint, ModelJoint] = {}
        for body in tree.bodies:
            for stage, joint in enumerate(body.joints):
                with joint.item.blamed():
                    self._add(body, stage, joint)

    def _add(self, body: Body, stage: int, joint: Joint) -> None:
        hinge, chain, resistance = joint.hinge, self._bodies.chains[body.number], self._resistance(joint)
        is_named = joint.name == joint.item.word("name")
        name = joint.name if is_named else self._names.free("joint", joint.name)
        if hinge.type == "free":
            self._add_springs(joint, resistance, None, chain[stage].at(show=False))
            return
        zero = Pose(hinge.anchor)  # Where the joint's second marker lies at a coordinate of zero.
        if hinge.reference:
            turn = Pose(hinge.anchor, rotation_about(hinge.axis, -hinge.reference))
            zero = turn if hinge.type == "hinge" else Pose(hinge.anchor - hinge.axis * hinge.reference)
        if stage:
            a = chain[stage - 1].at(*zero, show=False)
        else:
            a = self._bodies.marker(body.link.parent, body.link.pose.then(zero))
        b, coordinate = chain[stage].at(hinge.anchor, show=False), self._bodies.qpos[hinge.q]
        if hinge.type == "hinge" and abs(coordinate) > _WOUND:
            b = Marker(**vars(b) | {"_winding": chain[stage].rotation @ hinge.axis * coordinate})
        limits = self._tree.stops(joint)
        own: ModelJoint
        if hinge.type == "ball":
            angle = limits[1] if limits and limits[1] < pi else None
            own = Spherical(
                a, b, max_angle=angle, friction=resistance.friction, armature=joint.armature, name=name
            )
        else:
            own = (Revolute if hinge.type == "hinge" else Prismatic)(
                a,
                b,
                axis=hinge.axis,
                limits=limits,
                friction=resistance.friction,
                armature=joint.armature,
                rated_effort=rating(joint, self._tree),
                name=name,
            )
        self.of[joint] = own
        self.elements.append(own)
        self._add_springs(joint, resistance, a, b)

    def _resistance(self, joint: Joint) -> Resistance:
        tree, hinge = self._tree, joint.hinge
        resistance = Resistance.of(joint.item, tree)
        time, ratio = joint.item.numbers("springdamper", 2, (0, 0)).tolist()
        if time > 0 and ratio > 0:
            first = tree.bodies[hinge.link].joints[0].hinge.v
            inertia = (
                1 / tree.mobility.diagonal()[slice(first, first + 6) if joint.is_free else hinge.rates].mean()
            )
            resistance.stiffness, resistance.damping = inertia / (time * ratio) ** 2, 2 * inertia / time
        resistance.damping += self._added.get(joint, 0.0)
        return resistance.switched(tree.settings.off)

    def _add_springs(self, joint: Joint, resistance: Resistance, a: Marker | None, b: Marker) -> None:
        stiffness, damping, hinge = resistance.stiffness, resistance.damping, joint.hinge
        if not (stiffness or damping):
            return

        def name() -> str:
            return self._names.free("force", f"{joint.name}_{'spring' if stiffness else 'damping'}")

        if joint.has_one_axis:
            own, offset = self.of[joint], joint.spring_at
            self.elements.append(
                JointSpringDamper(own, stiffness=stiffness, damping=damping, offset=offset, name=name())
            )
            return
        if joint.is_free or a is None:
            first = hinge.q - 3 * (RATES[hinge.type] == 3)
            rest = self._tree.skeleton.qpos0[first : first + 7]
            if a is None:
                place = self._bodies.marker(WORLD, Pose(rest[:3]))
                self.elements.append(
                    CartesianSpringDamper(place, b, stiffness=stiffness, damping=damping, name=name())
                )
            a = self._bodies.marker(WORLD, Pose(rest[:3], matrix_of(rest[3:])))
        self.elements.append(BallSpringDamper(a, b, stiffness=stiffness, damping=damping, name=name()))


def rating(joint: Joint, tree: Tree) -> float | None:
    """The most that its actuators exert together, if that is the same both ways."""
    ends = None if joint.is_free else tree.settings.limits(joint.item, "actuatorfrc")
    return ends[1] if ends and ends[0] == -ends[1] else None
