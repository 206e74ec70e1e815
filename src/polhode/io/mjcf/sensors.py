"""A file's sensors."""

from collections.abc import Iterator, Sequence

from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.sensors.sensor import AT_A_SITE, OF_A_FRAME, OF_BODIES, OF_ELEMENTS, TYPES, Sensor
from polhode.io.mjcf.actuators import Actuators
from polhode.io.mjcf.bodies import Bodies
from polhode.io.mjcf.document import Item, Named, Names
from polhode.io.mjcf.joints import Joints
from polhode.io.mjcf.tendons import Line, Tendons
from polhode.io.mjcf.tree import Body, Joint, Tree
from polhode.io.urdf.robot import Pose

_LEFT_OUT = "these sensors are of a kind that is not read, and are left out: {}."
_INEXACT = "these sensors are exact, though they ask for a delay or an interval: {}."


class Sensors:
    def __init__(
        self, tree: Tree, bodies: Bodies, joints: Joints, tendons: Tendons, actuators: Actuators
    ) -> None:
        self._tree, self._bodies, self._joints = tree, bodies, joints
        self._tendons, self._actuators = tendons, actuators

    def elements(self, names: Names) -> Iterator[Sensor]:
        tree, named = self._tree, Named[Item]("sensor")
        for number, item in enumerate(
            () if "sensors" in tree.settings.off else tree.document.section("sensor")
        ):
            named.add(item, item)
            if not self._is_read(item):
                item.note(_LEFT_OUT, item.name if item.owner else "")
                continue
            if item.row("delay").any() or item.row("interval").any():
                item.note(_INEXACT)
            with item.blamed():
                yield self._sensor(item, item.word("name") or names.free("sensor", f"sensor{number}"))

    def _is_read(self, item: Item) -> bool:
        if item.name not in TYPES or item.has("camera") or item.word("data", "dist") != "dist":
            return False
        if item.name == "touch":
            return self._tree.named_sites.get(item, "site").zone() is not None
        if item.name in (*OF_BODIES, "force", "torque"):
            return bool(self._beyond(item))
        return "camera" not in (item.word("objtype"), item.word("reftype"))

    def _sensor(self, item: Item, name: str) -> Sensor:
        tree, marker, reference, zone = self._tree, None, None, None
        elements: Sequence[Element] = ()
        if item.name in AT_A_SITE:
            site = tree.named_sites.get(item, "site")
            marker, zone = self._bodies.sites[site], site.zone() if item.name == "touch" else None
            if item.name in ("touch", "rangefinder"):
                elements = [holder for holder, _ in self._bodies.holders.get(site.link, ())]
        elif item.name in OF_A_FRAME:
            marker = self._frame(item, "obj")
            reference = self._frame(item, "ref") if item.has("refname") else None
        if item.name in (*OF_BODIES, "force", "torque"):
            elements = self._beyond(item)
        elif item.name in OF_ELEMENTS:
            elements = self._elements(item)
        return Sensor(
            item.name,
            marker,
            elements=elements,
            reference=reference,
            zone=zone,
            field=tree.settings.option.numbers("magnetic", 3, (0, -0.5, 0)),
            cutoff=item.not_negative("cutoff", 0) or None,
            name=name,
        )

    def _frame(self, item: Item, prefix: str) -> Marker:
        tree, name = self._tree, f"{prefix}name"
        item.text(f"{prefix}type")  # It refuses if there is none.
        match item.choice(f"{prefix}type", "body xbody geom site"):
            case "site":
                return self._bodies.sites[tree.named_sites.get(item, name)]
            case "geom":
                geom = tree.named_geoms.get(item, name)
                return self._bodies.marker(geom.link, geom.pose)
            case "xbody":
                return self._bodies.marker(tree.named_bodies.get(item, name).number)
        body = tree.named_bodies.get(item, name)
        return self._bodies.marker(body.number, Pose(body.link.mass.center_of_mass, body.axes))

    def _beyond(self, item: Item) -> list[Element]:
        """The bodies of its subtree, beginning with the one that hangs on the parent; and what the joints lift."""
        tree = self._tree
        root: Body
        if item.name in OF_BODIES:
            root = tree.named_bodies.get(item, "body")
        else:
            root = tree.bodies[tree.named_sites.get(item, "site").link]
        links = range(root.number, root.last + 1)
        lifts = [
            lift for link, lift in self._bodies.lifts.items() if link in links and item.name not in OF_BODIES
        ]
        return [*(body for body, link, _ in self._bodies.placed if link in links), *lifts]

    def _elements(self, item: Item) -> list[Element]:
        actuators, kind = self._actuators, item.name
        if kind.startswith("actuator"):
            return [actuators.of[actuators.named.get(item, "actuator")]]
        target: Joint | Line
        if kind.startswith("tendon"):
            target = self._tendons.named.get(item, "tendon")
            own: Element = self._tendons.of[target]
        else:
            target = self._tree.named_joints.get(item, "joint")
            is_a_ball = not target.has_one_axis
            if target.is_free or (is_a_ball != kind.startswith("ball") and kind != "jointlimitfrc"):
                item.refuse(f"a {kind} cannot read the joint {target.name!r}. Give one of its own type.")
            own = self._joints.of[target]
        if kind.endswith("actuatorfrc"):
            if any(
                motor.target is not target and target in actuators.reached(motor)
                for motor in actuators.motors
            ):
                item.note(
                    "these sensors leave out the actuators that reach their joint by a tendon or a site: {}."
                )
            if isinstance(target, Joint) and target.item.flag("actuatorgravcomp"):
                item.note("these sensors leave out the compensation of gravity: {}.")
            return [drive for motor, drive in actuators.of.items() if motor.target is target]
        has_stops = getattr(own, "limits", None) or getattr(own, "max_angle", None)
        return [own] if has_stops or not kind.endswith("limitfrc") else []
