"""The flexible bodies that collide: their facets, their ports, and the rule for each pair."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.element import Element
from polhode.elements.marker import Anchor, Marker
from polhode.elements.outline import Shell, Tube
from polhode.errors import ModelError
from polhode.formulations.absolute.ports import AbsolutePorts
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.facets import Facets
from polhode.formulations.contact.pairs import flexible_rules, held_with
from polhode.runtime.collision import boxes, collide, convex
from polhode.runtime.collision.geometry import BOX, TRIANGLE, Geometry, Item, Node, Part
from polhode.runtime.collision.point import Point, Port
from polhode.runtime.constraints.scene import Reading
from polhode.runtime.flexible.skins import FIND, LOAD, PAIR, PLACE, Column, Skins, Way
from polhode.runtime.flexible.survey import survey
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.formulations.contact.blueprint import Blueprint

_POINTS_A_FACET = 8  # At first.
# Of a facet. A curve that is built along a shape misses it by so much between its nodes, and is left as it lies.
TOUCHING = 0.02
_SLOP = 1e-3  # Of the smallest facet.
_PAIRS_A_POINT = 4
_COLUMNS_A_SIDE = 24  # Beside those of a reduced body's modes.


class Outlines:
    """`bodies` are the flexible ones with a rule. As owners they follow the blueprint's."""

    def __init__(self, problem: AbsoluteProblem, blueprint: "Blueprint", lasting: Sequence[Element]) -> None:
        self._blueprint, self._lasting, self._system = blueprint, lasting, problem.system
        rigid, flexible = blueprint.pairs.owners, [x for x in problem.system.elements if x._meshed]
        outlines = {body: body._outline() for body in flexible} if blueprint.contacts else {}
        self._bare = [
            body for body, own in outlines.items() if isinstance(own, Shell) and not len(own.triangles)
        ]
        has_rule = (self._rules(flexible, [*rigid, *flexible], ()) >= 0).any(axis=1)
        self.bodies = [body for body, own in zip(flexible, np.ravel(has_rule), strict=True) if own]
        self.owners = [*rigid, *self.bodies]
        self.rules = self._rules(self.bodies, self.owners, ())
        self._refuse_what_cannot_touch()
        tables, anchors, first = (
            Facets(problem.layout),
            list[tuple[Anchor, Element]](),
            len(blueprint.ports.table),
        )
        for number, body in enumerate(self.bodies, start=len(rigid)):
            outline = outlines[body]
            tables.add(outline, first + len(anchors), number)
            anchors += [
                (own, body) for own in (outline.stations if isinstance(outline, Tube) else [outline.frame])
            ]
        self.skins, self.facets, self._vertices, links, self._shapes = map(
            np.concatenate, (tables.skins, tables.facets, tables.vertices, tables.links, tables.shapes)
        )
        self._links, self._parts = links.astype(np.uint32), len(blueprint.parts.table) - 1
        self.ports = (
            AbsolutePorts(problem, blueprint.bodies, blueprint.rows, blueprint.size, anchors)
            if anchors
            else blueprint.ports
        )
        self.size = min(self.facets["size"].min(initial=np.inf), blueprint.size)
        blueprint.facet_room = _POINTS_A_FACET * len(self.facets)
        self.exempt = np.zeros((0, 1), np.int64)
        if self.bodies:
            self.exempt = self._held_together()

    def _rules(
        self, bodies: Sequence[Element], owners: Sequence[Element], idle: Collection[Element]
    ) -> Array:
        rules = flexible_rules(self._lasting, self._blueprint.contacts, bodies, owners, idle)
        for body in set(self._bare) & set(bodies):
            rules[bodies.index(body), owners.index(body)] = -1
        return rules

    def _refuse_what_cannot_touch(self) -> None:
        for body, rules in zip(self.bodies, self.rules, strict=True):
            others = np.flatnonzero(rules >= 0).tolist()
            if body in self._bare:
                raise ModelError(
                    f"{body!r} has no surface, so it cannot touch {self.owners[others[0]]!r}. Give it faces=, or "
                    "leave it out with Contact(exclude=[(body, others)]) or between=."
                )
            for other in others:
                if (contact := self._blueprint.contacts[rules[other]]).stiffness is not None:
                    raise ModelError(
                        f"{contact!r} has a stiffness, which would depend on the mesh between {body!r} and "
                        f"{'itself' if self.owners[other] is body else repr(self.owners[other])}. A flexible body "
                        "gives way by itself: add a later Contact with no stiffness whose between= has it, or leave "
                        "it out with exclude=."
                    )

    def geometry(self, room: int = 0) -> Skins:
        """A new one, with room for so many points or for as many as most models need."""
        blueprint, count, ports = self._blueprint, len(self.facets), self.ports
        g = blueprint.geometry(Skins, room)
        room, g.port_count, g.stand_in = g.room, len(ports.table), len(g.parts)
        g.ports = np.concatenate([g.ports, ports.table[len(g.ports) :], Port.table(2)])
        g.ports["freedoms"][len(blueprint.ports.table) :] = 0
        g.parts = np.concatenate([g.parts, Part.table(2, port=g.port_count + np.arange(2))])
        readings, each = Reading.table(g.port_count), _COLUMNS_A_SIDE + self.skins["count"].max(initial=0)
        fields = {
            "size": self.size,
            "slop": _SLOP * self.size,
            "collide": collide.collide.address,
            "port_plan": ports.plan,
            "jacobian_plan": ports.jacobian_plan,
            "column_rows": ports.column_rows,
            "readings": readings,
            "port_values": readings.view(float),
            "jacobians": np.zeros(6 * len(ports.column_rows)),
            "skins": self.skins,
            "skin_count": len(self.skins),
            "vertices": self._vertices.copy(),
            "facets": self.facets.copy(),
            "facet_count": count,
            "facet_links": self._links,
            "shapes": self._shapes,
            "amplitudes": np.zeros(self.skins["stiffened"].sum()),
            "skin_rules": self.rules,
            "meet_each_other": (self.rules[:, len(self.owners) - len(self.bodies) :] >= 0).any(),
            "exempt": self.exempt,
            "x": np.zeros(self._system.layout.size),
            "step": np.zeros(self._system.layout.moving_rows),
            "other_step": np.zeros(self._system.layout.moving_rows),
            "ways": Way.table(g.port_count + count),
            "facet_items": Item.table(count),
            "facet_nodes": Node.table(2 * count),
            "near": np.zeros((_PAIRS_A_POINT * room, 3), np.int64),
            "unsorted": Point.table(room),
            "ranks": np.zeros((room, 2), np.int64),
            "found": Point.table(room),
            "column_room": room * max(each, ports.table["columns"].max()),
            "loads": np.zeros(self._system.layout.rows),
        }
        for name, value in fields.items():
            setattr(g, name, value)
        g.columns = Column.table(g.column_room)
        if count:
            g.convex = convex.collide_convex.address
            g.boxes = boxes.collide_boxes.address if BOX in self.facets["kind"] else g.boxes
        return g

    @property
    def tables(self) -> tuple[Array, ...]:
        """All that tells it from another."""
        return self.facets, self._vertices, self._links, self.rules, self.exempt

    def activate(self, geometry: Geometry, idle: Collection[Element]) -> None:
        if isinstance(geometry, Skins):
            geometry.skin_rules = self._rules(self.bodies, self.owners, idle)

    def found(self, geometry: Skins, x: Array, within: float) -> tuple[Skins, Array]:
        """The points on facets whose gap is `within` this length; and a geometry that had room for them."""
        while True:
            geometry.x[: len(x)], geometry.allowance, geometry.is_probed = x, within, 1
            for request in (PLACE, PAIR, FIND):
                survey(geometry, request)
            if not geometry.overflow:
                points = geometry.found[: geometry.found_count]
                return geometry, points[self.is_own(points["key"]) & (points["gap"] <= within)]
            before, geometry = geometry, self.geometry(4 * geometry.room)
            geometry.skin_rules, geometry.is_plain = before.skin_rules, before.is_plain

    def is_own(self, keys: Array) -> Array:
        return keys >= self._parts**2

    def numbers(self, keys: Array) -> tuple[Array, Array]:
        """The sides a and b of its own points, in the row of parts and facets."""
        b, a = np.divmod(keys - self._parts**2, self._parts + len(self.facets))
        return a, self._parts + b

    def sides(self, keys: Array) -> tuple[Array, Array]:
        """The same as owners."""
        owner = np.r_[self._blueprint.parts.table["owner"][:-1], self.facets["owner"]]
        a, b = self.numbers(keys)
        return owner[a], owner[b]

    def loads(self, states: Array, notes: Array, rows: Array) -> Array:
        """By state and row, from the notes of its own points. `rows` gives their states, in order."""
        g, loads = self.geometry(), np.zeros((len(states), self._system.layout.rows))
        for row, first, count in zip(*np.unique(rows, return_index=True, return_counts=True), strict=True):
            g.x[:], g.loads, g.notes, g.note_count = (
                states[row],
                loads[row],
                notes[first : first + count].copy(),
                count,
            )
            survey(g, PLACE)
            survey(g, LOAD)
        return loads

    def _near_marker(self, g: Skins, body: Element, marker: Marker) -> Array:
        """By facet, whether it is this body's, and lies where the marker holds that."""
        facets, place = g.facets, value_of(marker._as_built().position)
        distance = np.linalg.norm(facets["center"] - place, axis=1) - facets["reach"]
        own = facets["owner"] == self.owners.index(body)
        is_near = own & (distance <= max(distance[own].min(), 0.0) + _SLOP * self.size)
        triangles = np.flatnonzero(own & (facets["kind"] == TRIANGLE))
        first = self.skins["first_vertex"][self.bodies.index(body)]
        vertices = self._links[facets["first"][triangles, None] + np.arange(3)] - first
        is_near[triangles] |= np.isin(vertices, body._vertices_under(marker)).any(axis=1)
        return is_near

    def _held_together(self) -> Array:
        """The keys of the pairs that are built into each other at a joint, or flush with what the joint holds to."""
        joints = [x for x in self._system.elements if x.kind == "joint"]
        held = [
            (
                marker,
                {
                    own
                    for other in ends
                    if other is not marker
                    for own in held_with(self._lasting, other.body)
                },
            )
            for ends in ([*joint._markers().values()] for joint in joints)
            for marker in ends
            if marker.body in self.bodies
        ]
        if not held:
            return self.exempt
        g = self.geometry()
        g.is_plain = 1
        g, points = self.found(g, self._system.as_built, TOUCHING * self.size)
        (a, b), (owner_a, owner_b), count = (
            self.numbers(points["key"]),
            self.sides(points["key"]),
            len(self.owners),
        )
        is_deep, pairs = -points["gap"] > TOUCHING * points["span"], owner_b * count + owner_a
        is_exempt, facets_of = np.zeros(len(points), bool), np.bincount(self.facets["owner"], minlength=count)
        for marker, kin in held:
            is_near = np.r_[np.zeros(self._parts, bool), self._near_marker(g, marker.body, marker)]
            is_kin = np.array([owner in kin for owner in self.owners])
            is_exempt |= (is_near[b] & is_kin[owner_a]) | (is_near[a] & is_kin[owner_b])
            for pair in np.unique(pairs[is_deep & (is_near[a] | is_near[b])]).tolist():
                sunk = is_deep & (pairs == pair)
                # Most of a body that lies in something is a slip, such as a cable's centre line on the floor.
                if 2 * len(np.unique(b[sunk])) <= facets_of[pair // count]:
                    is_exempt |= (pairs == pair) & np.isin(b, b[sunk])
        return np.unique(points["key"][is_exempt])[:, None]
