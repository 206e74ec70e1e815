"""An MJCF file as elements."""

from dataclasses import dataclass

from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.errors import ModelError
from polhode.io.mjcf.actuators import Actuators
from polhode.io.mjcf.bodies import Bodies
from polhode.io.mjcf.contacts import contacts
from polhode.io.mjcf.defaults import Defaults
from polhode.io.mjcf.document import Document, Names
from polhode.io.mjcf.equalities import Equalities
from polhode.io.mjcf.joints import Joints
from polhode.io.mjcf.keys import Keys, read_keys
from polhode.io.mjcf.sensors import Sensors
from polhode.io.mjcf.settings import Settings
from polhode.io.mjcf.surfaces import Surfaces
from polhode.io.mjcf.tendons import Tendons
from polhode.io.mjcf.tree import Tree
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array


@dataclass
class Contents:
    gravity: Array
    elements: list[tuple[Element, bool]]  # Each with whether it is active.
    controls: Parameter | None
    mocap: dict[str, tuple[Parameter, Parameter]]
    keys: Keys


def contents_of(document: Document, ground: Body, max_bodies: int) -> Contents:
    try:
        contents = _contents(document, ground, max_bodies)
    except ModelError:
        document.refuse_unread()  # It may be the cause, as with a name that only a flex would have given.
        raise
    document.refuse_unread()
    return contents


def _contents(document: Document, ground: Body, max_bodies: int) -> Contents:
    tree = Tree(document, Settings(document), Defaults(document), max_bodies)
    tendons, surfaces = Tendons(tree), Surfaces(tree)
    actuators = Actuators(tree, tendons)
    names = Names(
        {
            "body": tree.named_bodies.by_name,
            "joint": tree.named_joints.by_name,
            "marker": tree.named_sites.by_name,
            "force": tendons.named.by_name,
            "driver": actuators.named.by_name,
            "sensor": [item.word("name") for item in document.section("sensor")],
        }
    )
    bodies = Bodies(tree, surfaces, names, ground)
    joints = Joints(tree, bodies, names, actuators.added_damping)
    lines = list(tendons.elements(bodies, joints, names, actuators.added_damping))
    drives = actuators.elements(bodies, joints, names)
    closures = list(Equalities(tree, bodies, joints, tendons, names).elements())
    sensors = Sensors(tree, bodies, joints, tendons, actuators).elements(names)
    mechanism = [*bodies.elements, *joints.elements, *lines, *drives]
    last = [*contacts(tree, surfaces, bodies, names), *sensors]
    lagging = [drive._record.lineage for drive in drives if drive.lag]
    keys = Keys(
        read_keys(tree, len(lagging), len(drives)),
        tree.skeleton,
        [(body._record.lineage, link, stage) for body, link, stage in bodies.placed],
        [(own._record.lineage, x.hinge.q) for x, own in joints.of.items() if x.hinge.type == "hinge"],
        lagging,
        [body.number for body in tree.bodies if body.is_mocap],
    )
    elements = [*((x, True) for x in mechanism), *closures, *((x, True) for x in last)]
    return Contents(tree.settings.gravity, elements, actuators.controls, bodies.mocap, keys)
