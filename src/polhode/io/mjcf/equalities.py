"""A file's equalities, as joints and couplings that hold exactly."""

from collections.abc import Iterator

import numpy as np

from polhode.elements.element import Element
from polhode.elements.forces.polynomial_coupling import PolynomialCoupling
from polhode.elements.forces.tendon import Tendon
from polhode.elements.joints.coupling import Coupling, Gear
from polhode.elements.joints.generic import Fixed, Spherical
from polhode.elements.joints.joint import Joint as ModelJoint
from polhode.elements.joints.motion import Motion
from polhode.elements.marker import Marker
from polhode.io.mjcf.bodies import Bodies
from polhode.io.mjcf.document import Item, Names
from polhode.io.mjcf.joints import Joints
from polhode.io.mjcf.settings import direction
from polhode.io.mjcf.skeleton import WORLD
from polhode.io.mjcf.tendons import Tendons
from polhode.io.mjcf.tree import Joint, Tree
from polhode.io.urdf.robot import Pose
from polhode.spatial.rotations import matrix_of
from polhode.spatial.vectors import ZERO

_Side = tuple[
    ModelJoint | Tendon, float, dict[Joint, float]
]  # With its value at qpos0, and its sum of joints.


class Equalities:
    def __init__(self, tree: Tree, bodies: Bodies, joints: Joints, tendons: Tendons, names: Names) -> None:
        self._tree, self._bodies, self._joints, self._tendons, self._names = (
            tree,
            bodies,
            joints,
            tendons,
            names,
        )

    def elements(self) -> Iterator[tuple[Element, bool]]:
        """Each with whether it is active."""
        tree = self._tree
        for number, item in enumerate(
            () if "equality" in tree.settings.off else tree.document.section("equality")
        ):
            item = tree.defaults.complete(item, tag="equality")
            closes = item.name in ("connect", "weld")
            name = self._names.free("joint" if closes else "driver", item.word("name", f"equality{number}"))
            with item.blamed():
                element = self._closure(item, name) if closes else self._coupling(item, name)
            if element is not None:
                yield element, item.flag("active", True)

    def _closure(self, item: Item, name: str) -> Element | None:
        a, b = self._ends(item)
        if a.body is b.body:
            item.note("these equalities join what cannot move apart, and are left out: {}.")
            return None
        holds_turns = item.name == "weld" and item.not_negative("torquescale", 1) > 0
        return (Fixed if holds_turns else Spherical)(b, a, name=name)

    def _ends(self, item: Item) -> tuple[Marker, Marker]:
        """Two markers that are to coincide."""
        tree = self._tree
        if item.has("site1") or item.has("site2"):
            for other in filter(item.has, ("body1", "body2", "anchor", "relpose")):
                item.refuse(f"it has sites and {other}. Give two sites, or bodies and an anchor.")
            a, b = (self._bodies.sites[tree.named_sites.get(item, name)] for name in ("site1", "site2"))
            return a, b
        first = tree.named_bodies.get(item, "body1").number
        second = tree.named_bodies.get(item, "body2").number if item.has("body2") else WORLD

        def seen(link: int, other: int, pose: Pose) -> Pose:
            """From a link, a pose in another, as the file has them."""
            own, frame = tree.as_written[link], tree.as_written[other]._moved(*pose)
            return Pose(own.rotation.T @ (frame.position - own.position), own.rotation.T @ frame.rotation)

        if item.name == "connect":
            in_first = Pose(item.numbers("anchor", 3))
            in_second = seen(second, first, in_first)
        else:
            in_second, stated = Pose(item.numbers("anchor", 3, ZERO)), item.numbers("relpose", 7, np.zeros(7))
            in_first = seen(first, second, in_second)
            if stated[3:].any():
                in_first = Pose(stated[:3], matrix_of(direction(item, "relpose", stated[3:])))
        return self._bodies.marker(first, in_first), self._bodies.marker(second, in_second)

    def _side(self, item: Item, attribute: str) -> _Side:
        qpos0 = self._tree.skeleton.qpos0
        if item.name == "tendon":
            line = self._tendons.named.get(item, attribute)
            return self._tendons.of[line], line.length(qpos0), line.coefficients
        if not (joint := self._tree.named_joints.get(item, attribute)).has_one_axis:
            item.refuse(f"the joint {joint.name!r} has several axes. Give a hinge or a slide.")
        return self._joints.of[joint], float(qpos0[joint.hinge.q]), {joint: 1.0}

    def _coupling(self, item: Item, name: str) -> Element:
        """y - y₀ is a polynomial in x - x₀. One that is linear in joints takes a freedom out of a tree."""
        follower, y0, of_y = self._side(item, f"{item.name}1")
        leader, x0, of_x = self._side(item, f"{item.name}2") if item.has(f"{item.name}2") else (None, 0.0, {})
        constant, ratio, *higher = item.leading("polycoef", (0.0, 1.0, 0.0, 0.0, 0.0)).tolist()
        if leader is None:
            ratio, higher = 0.0, []
        if any(higher) or not of_y or (leader is not None and not of_x):
            terms = [y0 + constant, ratio, *higher]
            return PolynomialCoupling(leader, follower, coefficients=terms, center=x0, name=name)
        offset = y0 + constant - ratio * x0
        if item.name == "joint" and not ratio:
            return Motion(follower, offset, name=name)
        if item.name == "joint":
            return Gear(leader, follower, ratio=ratio, offset=offset, name=name)
        factors = {joint: of_y.get(joint, 0.0) - ratio * of_x.get(joint, 0.0) for joint in of_x | of_y}
        return Coupling({self._joints.of[x]: c for x, c in factors.items() if c}, offset=offset, name=name)
