"""A system's contacts as tables of numbers, from which each run makes a scene of its own."""

import hashlib
import itertools
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from polhode.elements.element import Element
from polhode.formulations.absolute.loads import LoadReadings
from polhode.formulations.absolute.ports import AbsolutePorts
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.colliders import Colliders, least_size
from polhode.formulations.contact.declared import declared_rows
from polhode.formulations.contact.links import has_links, overlapping_links
from polhode.formulations.contact.pairs import Pairs, find_pairs
from polhode.runtime.collision import boxes, convex
from polhode.runtime.collision import geometry as g
from polhode.runtime.collision.point import COMPLIANT, DRY, RIGID, Point, Rule, Stop
from polhode.runtime.collision.surfaces import FLUSH
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.rows import FRICTION, HIGHEST, LOWEST, RESTITUTION
from polhode.system.system import System, collector_paused

if TYPE_CHECKING:
    from polhode.formulations.contact.skins import Outlines

FOLLOWED = 32  # The most free bodies and mechanisms whose impacts are located while some contact lasts.
_POINTS_PER_PART = 64  # At first. A box in a dense pile has about a third as many.
MORE_ROOM = 4  # Times the points, when there are too many. What is not used takes no memory.
POINTS_A_PAIR, POINTS_A_PAIR_IN_A_CROWD = (
    16,
    4,
)  # Enough for a cylinder's cap, and the least that a face needs.
_SPARE_POINTS, _SPARE_POINTS_WITH_MESHES = 4000, 50_000
_SLOP = 1e-3  # Of the scene's size: too little to see.
_MOST_LISTED = 200  # Bodies and obstacles. More are not worth listing by pairs.
_Record = TypeVar("_Record", bound=g.Geometry)


class Blueprint:
    def __init__(self, problem: AbsoluteProblem) -> None:
        system = problem.system
        self.contacts: list[Any] = [element for element in system.elements if element.kind == "contact"]
        self.rows = declared_rows(problem)
        self._structure = structure = system.structure
        # The bodies of a joint that may be released collide, as those of none do.
        self._lasting = [x for x in system.elements if x not in structure.switches]
        self.facet_room = 0  # For the points on flexible bodies.
        self._overlapping: list[tuple[Element, Element]] = []
        self.pairs = find_pairs(self._lasting, self.contacts)
        has_mesh = any(element._meshed for element in system.elements)
        self.parts = parts = _BesideFlexible(self.pairs, system.length) if has_mesh else Colliders(self.pairs)
        self.bodies = [owner for owner in self.pairs.owners if owner.kind == "body"]
        moving = parts.table[: parts.moving]
        self.size = least_size(moving) if parts.moving else system.length or 1.0
        self.ports = AbsolutePorts(problem, self.bodies, self.rows, self.size)
        reach = np.linalg.norm(moving["offset"], axis=1) + moving["reach"] - moving["radius"]
        np.maximum.at(self.ports.table["reach"], moving["port"], reach)
        self.rule_owners: list[Any] = []
        self.rules, self.stops = self._rules_and_stops(system)
        self.loaded = [row for row in self.rows if row.follows_load]
        scales = self.ports.scales[self.stops["port"][self.rules["limit"][self.stops["rule"]] > 0]]
        self.loads = LoadReadings(problem, self.loaded, scales) if self.loaded else None
        if has_links(self.pairs.owners):
            self._overlapping = overlapping_links(self.geometry(g.Geometry), self.pairs.owners)
            self.pairs = find_pairs(self._lasting, self.contacts, self._overlapping)
            del self._has_pairs
        self.outlines: Outlines | None = None  # Only a model with flexible bodies has them.
        if has_mesh:
            from polhode.formulations.contact import skins

            self.outlines = skins.Outlines(problem, self, self._lasting)

    @property
    def has_skins(self) -> bool:
        """Whether any flexible body collides."""
        return bool(self.outlines and self.outlines.bodies)

    def _rules_and_stops(self, system: System) -> tuple[Any, Any]:
        accounts = {id(element): k for k, element in enumerate(system.structure.accounts)}
        rules, stops, loaded = [], [], itertools.count(1)

        def rule(owner: Element, account: int, **columns: Any) -> int:
            numbers = {name: value_of(x) for name, x in columns.items()}
            rules.append(Rule.table(1, account=2 * account + 1, **numbers))
            self.rule_owners.append(owner)
            return len(rules) - 1

        for contact in self.contacts:
            rule(
                contact,
                accounts[id(contact)],
                kind=RIGID if contact.stiffness is None else COMPLIANT,
                stiffness=0.0 if contact.stiffness is None else contact.stiffness,
                rolling=contact.rolling_friction,
                spinning=contact.spinning_friction,
                sequential=contact.simultaneous == "sequential",
                **{
                    name: getattr(contact, name)
                    for name in ("restitution", "friction", "damping", "exponent")
                },
            )
        for port, row in enumerate(self.rows, start=len(self.bodies) + 1):
            scale = self.ports.scales[port]
            for side, bound in ((1, row.numbers[LOWEST]), (-1, row.numbers[HIGHEST])):
                if np.isfinite(bound):
                    own = rule(row.element, row.account, restitution=row.numbers[RESTITUTION])
                    stops.append(
                        Stop.table(
                            1,
                            port=port,
                            rule=own,
                            normal=(side, 0, 0),
                            height=side * bound * scale,
                            scale=scale,
                            hold=-1,
                            is_opposed=row.is_opposed,
                        )
                    )
            if (limit := row.numbers[FRICTION]) or row.follows_load:
                own = rule(row.element, row.account, kind=DRY, friction=1.0, stiffness=limit / scale)
                rules[own]["limit"] = next(loaded) if row.follows_load else 0
                stops.append(Stop.table(1, port=port, rule=own, normal=(0, 1, 0), scale=scale, hold=-1))
        return np.concatenate([Rule.table(0), *rules]), np.concatenate([Stop.table(0), *stops])

    @cached_property
    def _has_pairs(self) -> bool:
        """Whether two parts that are no planes may collide."""
        pairs, owners = self.pairs, np.unique(self.parts.table["owner"][: self.parts.bounded])
        if len(owners) > _MOST_LISTED:
            return True
        first, second = (owners[k] for k in np.triu_indices(len(owners), 1))
        rules, keys = (
            pairs.rule_of[pairs.groups[first], pairs.groups[second]],
            first * len(pairs.owners) + second,
        )
        listed = np.isin(keys, pairs.exceptions[:, 0])
        rules[listed] = pairs.exceptions[np.searchsorted(pairs.exceptions[:, 0], keys[listed]), 1]
        return bool((rules[first < len(self.bodies)] >= 0).any())

    @cached_property
    def digest(self) -> str:
        parts, pairs = self.parts, self.pairs
        tables = (
            parts.table,
            parts.corners,
            parts.links,
            *parts.splines.arrays().values(),
            pairs.rule_of,
            pairs.exceptions,
            self.rules,
            self.stops,
            *(self.outlines.tables if self.outlines and self.has_skins else ()),
        )
        return hashlib.sha256(b"".join(table.tobytes() for table in tables)).hexdigest()

    def geometry(self, record: type[_Record], room: int = 0) -> _Record:
        """With `room` for so many points, or for as many as most scenes need."""
        parts, pairs = self.parts, self.pairs
        count, kinds = len(parts.table) - 1, parts.table["kind"][:-1]
        meshed = bool(len(parts.mesh_nodes))
        room = room or (
            _POINTS_PER_PART * count
            + len(self.stops)
            + self.facet_room
            + (_SPARE_POINTS_WITH_MESHES if meshed else _SPARE_POINTS)
        )
        solids = kinds[(kinds != g.SPHERE) & (kinds != g.PLANE)]
        general = (len(solids) > 1 and (solids != g.BOX).any()) or (
            (solids >= g.HULL).any() and parts.bounded > 1
        )
        return record(
            ports=self.ports.table.copy(),
            port_count=len(self.ports.table),
            parts=parts.table.copy(),
            moving_parts=parts.moving,
            bounded_parts=parts.bounded,
            part_count=count,
            corners=parts.corners,
            faces=parts.faces,
            links=parts.links,
            mesh_nodes=parts.mesh_nodes,
            **parts.surface_fields(seeks_inside=record is g.Geometry),
            **parts.splines.fields("collide", "follow"),
            rules=self.rules.copy() if self.loaded else self.rules,
            rule_of=pairs.rule_of,
            exceptions=pairs.exceptions,
            owners=len(pairs.owners),
            stops=self.stops.copy(),
            stop_count=len(self.stops),
            size=self.size,
            slop=_SLOP * self.size,
            most_points=POINTS_A_PAIR_IN_A_CROWD if len(self.bodies) > FOLLOWED else POINTS_A_PAIR,
            bounds=g.Item.table(count),
            items=g.Item.table(count),
            nodes=g.Node.table(2 * count),
            pairs=np.zeros((min(count * count, 4 * room), 3), dtype=np.int64),
            pair_count=-1,
            has_pairs=self._has_pairs,
            outline=g.Spot.table(4 * parts.outline_room),
            outline_room=parts.outline_room,
            found_corners=np.zeros(parts.outline_room, np.uint32),
            corner_marks=np.zeros(len(parts.corners), np.uint32),
            simplex=g.Spot.table(5),
            points=Point.table(room),
            room=room,
            convex=convex.collide_convex.address if general else 0,
            boxes=boxes.collide_boxes.address if np.count_nonzero(kinds == g.BOX) > 1 else 0,
        )

    def activate(self, geometry: g.Geometry, x: Array) -> None:
        """Leave out the rules and the rows whose elements are released at x."""
        structure = self._structure
        if not structure.switches:
            return
        idle = {element for element in structure.switches if not structure.active(element, x)}
        if any(contact in structure.switches for contact in self.contacts):
            pairs = find_pairs(self._lasting, self.contacts, self._overlapping, idle)
            geometry.rule_of, geometry.exceptions, geometry.pair_count = pairs.rule_of, pairs.exceptions, -1
        if self.outlines:
            self.outlines.activate(geometry, idle)
        is_off = np.array([owner in idle for owner in self.rule_owners], dtype=int)
        geometry.stops["is_off"] = is_off[geometry.stops["rule"]]

    def row_ports(self, element: Element) -> Array:
        """Those of its bounded and friction rows."""
        return 1 + len(self.bodies) + np.flatnonzero([row.element is element for row in self.rows])

    def sides(self, key: int, port_b: int) -> tuple[Any, Any]:
        """The two elements that a point lies between."""
        if key < 0:
            return ends_of(self.rule_owners[self.stops["rule"][key]])
        if self.outlines and self.outlines.is_own(np.array(key)):
            first, second = self.outlines.sides(np.array(key))
            return self.outlines.owners[first], self.outlines.owners[second]
        b, a = self.parts.table[list(divmod(key, len(self.parts.table) - 1))]
        a, b = (a, b) if b["port"] == port_b else (b, a)
        return self.pairs.owners[a["owner"]], self.pairs.owners[b["owner"]]


class _BesideFlexible(Colliders):
    """Flexible bodies meet meshes and seams even where no rigid shape moves."""

    _meets_flexible = True

    def __init__(self, pairs: Pairs, size: float) -> None:
        super().__init__(pairs)
        if not self.moving:
            self._pairs, self._flush = pairs, FLUSH * size
            members = self._seamed_members()
            if members or (self.table["kind"] == g.MESH).any():
                self._tabulate(members + self._lone_members({row for x in members for row in x.rows}))


def ends_of(element: Element) -> tuple[Element | None, Element | None]:
    """The bodies of its first marker and its last."""
    bodies = [marker.body for marker in element._markers().values()] or [None]
    return bodies[0], bodies[-1]


def blueprint_of(system: System) -> Blueprint:
    if Blueprint not in system.derived:
        with overriding(system.parameters), collector_paused():
            system.derived.setdefault(Blueprint, Blueprint(AbsoluteProblem(system)))
    return system.derived[Blueprint]
