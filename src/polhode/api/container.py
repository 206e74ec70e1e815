"""The part of a model that holds elements and finds them. A result keeps one as its `model`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias, cast

from polhode.api.catalog import Catalog, UnknownNameError
from polhode.arguments import shown
from polhode.elements.bodies.body import Body
from polhode.elements.contacts.contact import Contact, has_surface
from polhode.elements.contacts.obstacle import Obstacle
from polhode.elements.control.sensing import Item
from polhode.elements.element import Element
from polhode.elements.joints.axial import Revolute
from polhode.elements.marker import Marker
from polhode.elements.ode import ODE
from polhode.elements.water import Water
from polhode.errors import ModelError
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

Key: TypeAlias = Element | Marker | str  # An element or a marker, or the name of one.

_PLURALS = {
    "body": "bodies",
    "joint": "joints",
    "driver": "drivers",
    "force": "forces",
    "ode": "odes",
    "sampled": "sampled",
    "event": "events",
    "obstacle": "obstacles",
    "contact": "contacts",
    "water": "waters",
    "sensor": "sensors",
    "marker": "markers",
}


class Container:
    """Elements by kind: `bodies`, `joints`, `drivers`, `forces`, `odes`, `sampled`, `events`, `obstacles`,
    `contacts`, `waters`, `sensors`, and the named `markers`.
    """

    bodies: Catalog[Body]
    joints: Catalog[Element]
    drivers: Catalog[Element]
    forces: Catalog[Element]
    odes: Catalog[ODE]
    sampled: Catalog[Element]
    events: Catalog[Element]
    obstacles: Catalog[Obstacle]
    contacts: Catalog[Contact]
    waters: Catalog[Water]
    sensors: Catalog[Element]
    markers: Catalog[Marker]

    def __init__(self, ground: Body, gravity: Array, elements: Iterable[Element] = ()) -> None:
        self.ground, self._gravity = ground, gravity
        self._hold(elements)

    def _hold(self, elements: Iterable[Element], first_markers: Iterable[str | None] = ()) -> None:
        """These elements, and no others. The markers of these names come first, in this order."""
        self._elements: list[Element] = []
        self._members: dict[bytes, Element] = {self.ground._record.lineage: self.ground}
        self._catalogs: dict[str, Catalog[Element | Marker]] = {kind: Catalog(kind) for kind in _PLURALS}
        vars(self).update({_PLURALS[kind]: catalog for kind, catalog in self._catalogs.items()})
        for marker in self.ground._record.named_markers:
            self.markers._add(marker)
        for element in elements:
            if element.kind in self._catalogs:
                self._insert(element)
        if rank := {name: k for k, name in enumerate(first_markers)}:
            markers = sorted(self.markers, key=lambda marker: rank.get(marker.name, len(rank)))
            vars(self)["markers"] = self._catalogs["marker"] = Catalog("marker")
            for marker in markers:
                self.markers._add(marker)

    @property
    def gravity(self) -> Array:
        """The acceleration of free fall, in m/s²."""
        return value_of(self._gravity)

    def _register(self, marker: Marker) -> None:
        self.markers._refuse_taken(marker)
        self.markers._add(marker)

    def _member_for(self, key: Element | Marker) -> Element | None:
        """The element, or the marker's body, or what stands for that here as its copy or its replacement."""
        element = key.body if isinstance(key, Marker) else key
        return self._members.get(element._record.lineage) if isinstance(element, Element) else None

    def _insert(self, element: Element) -> None:
        items: list[Element | Marker] = [element, *element._record.named_markers]
        for item in items:
            self._catalogs[item.kind]._refuse_taken(item)
        self.joints._merged |= dict.fromkeys(element._record.merged, element)
        for item in items:
            self._catalogs[item.kind]._add(item)
        self._elements.append(element)
        self._members[element._record.lineage] = element

    def __getitem__(self, name: str) -> Any:
        """The element or marker of this name, if only one kind has it."""
        if not isinstance(name, str):
            raise ModelError(f"model[{shown(name)}]: give the name of an element, or use model.bodies[...].")
        found = {kind: catalog[name] for kind, catalog in self._catalogs.items() if name in catalog}
        if len(found) > 1:
            ways = " or ".join(f"model.{_PLURALS[kind]}[{name!r}]" for kind in found)
            raise ModelError(f"The name {name!r} is ambiguous. Use {ways}.")
        if not found and name in self.joints._merged:
            return self.joints[name]  # It refuses, with the reason.
        if not found and name != "ground":
            raise UnknownNameError(
                "element", name, (key for catalog in self._catalogs.values() for key in catalog._named)
            )
        return next(iter(found.values()), self.ground)

    def __contains__(self, key: Key) -> bool:
        """Whether it has this element, or one or a marker of this name."""
        if isinstance(key, str):
            return key == "ground" or any(key in catalog for catalog in self._catalogs.values())
        return self._member_for(key) is not None

    def _own(self, key: Key) -> Element | Marker:
        """The element or marker that a key means, which must be of this model."""
        if isinstance(key, str):
            return self[key]
        if not isinstance(key, (Element, Marker)):
            raise ModelError(f"{shown(key)} is not part of a model. Give an element, a marker or a name.")
        if (member := self._member_for(key)) is None:
            raise ModelError(
                f"{key!r} belongs to another model, or was not added before this run. For a result that "
                "was loaded, ask by name: result['arm'], or result[result.model['arm'].at(p)]."
            )
        return key._on(member) if isinstance(key, Marker) else member

    def _own_item(self, key: object) -> Item:
        """As `_own`, or for a pair of parties in contact."""
        if not (isinstance(key, tuple) and len(key) == 2):
            return self._own(cast(Key, key))
        group = key[0] if isinstance(key[0], (list, tuple)) else [key[0]]
        return ... if key[0] is ... else tuple(map(self._colliding, group)), self._colliding(key[1])

    def _colliding(self, key: Key) -> Element:
        item = self._own(key)
        if isinstance(item, Marker) or item.kind not in ("body", "obstacle") or not has_surface(item):
            raise ModelError(
                f"{item!r} has no shape that collides. Give two bodies or obstacles: [floor, box]."
            )
        return item

    def __repr__(self) -> str:
        lines = [f"Model with gravity {shown(self.gravity)} m/s²"]
        for kind, catalog in self._catalogs.items():
            if len(catalog) > 8:
                counts = Counter(repr(item).split()[0] for item in catalog)
                lines.append(
                    f"  {_PLURALS[kind]}: " + ", ".join(f"{count} × {name}" for name, count in counts.items())
                )
            elif len(catalog):
                lines += [f"  {_PLURALS[kind]}:", *(f"    {item!r}{_mass(item)}" for item in catalog)]
        return "\n".join([*lines, *self._notes()])

    def _notes(self) -> list[str]:
        """What has no effect, or looks like a slip. Each may be meant, so none is a warning."""
        x, y, z = self.gravity
        cases = {
            "the model has no Contact, so its obstacles are only drawn": self.obstacles
            and not (self.contacts or self.sensors),
            "no body has a shape, so the Contact acts on nothing": self.contacts
            and not any(map(has_surface, self.bodies)),
            "the model has no Buoyancy, so its water lifts nothing": self.waters
            and not any(hasattr(force, "water") for force in self.forces),
            "gravity is along z, so it does not move planar bodies, which lie in the x-y plane": z
            and not (x or y)
            and any(body._planar for body in self.bodies),
            "a hinge's limits look like degrees, but angles are in rad": any(
                map(_limited_in_degrees, self.joints)
            ),
        }
        return [f"  note: {note}" for note, holds in cases.items() if holds]


def _limited_in_degrees(joint: Element) -> bool:
    ends = [abs(value_of(end)) for end in joint.limits or ()] if isinstance(joint, Revolute) else [0]
    return any(ends) and all(end % 15 == 0 and end <= 360 for end in ends)


def _mass(item: Element | Marker) -> str:
    mass = value_of(getattr(item, "mass", None)) if item.kind == "body" else None
    return f", {mass:.6g} kg" if mass else ""
