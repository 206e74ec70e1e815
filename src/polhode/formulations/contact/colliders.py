"""The parts of a scene, with the surfaces by which meshes and flush parts collide."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from polhode.errors import ModelError
from polhode.formulations.contact.mates import find_mates
from polhode.formulations.contact.pairs import Pairs
from polhode.formulations.contact.parts import Parts, Solid
from polhode.formulations.contact.seams import Covers, find_covers
from polhode.formulations.contact.skeleton import Skeleton
from polhode.formulations.contact.surfaces import Tables
from polhode.formulations.contact.trees import meeting, runs, starts_of
from polhode.runtime.collision import meshes, seams
from polhode.runtime.collision.geometry import BOX, CURVED, CYLINDER, HULL, MESH, PLANE
from polhode.runtime.collision.surfaces import FLUSH, SPOT_ROOM, STACK_ROOM, Hit, Surface, Surfaces, View
from polhode.symbolic.scalar import Array

_BOX_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], dtype=float)
_BOX_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_BOX_FACES = _BOX_SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
_AROUND = np.array(
    [(4.0, 0.0, 0.0), (-2.0, 4.0, 0.0), (-2.0, -4.0, 0.0)]
)  # A triangle well round the unit circle.
_FLAT = 1e-9  # Of its size: a mesh that is thinner has no side to collide with.
_SHAPE = ("kind", "half", "first_corner", "first_face")
_TABLES = ("patches", "sides", "edges", "summits", "spokes", "boughs")


class _Member(NamedTuple):
    """One surface, and the parts that have it."""

    rows: list[int]
    solid: Solid  # About `center`.
    center: Array
    kin: int  # Only those of one kin may be flush.
    number: int  # Of its part, less that of its port's first.
    rule: int
    is_seamed: bool


def least_size(moving: Array) -> float:
    """Each body counts by its largest part: a small one beside that can neither fall nor be crushed alone."""
    largest = np.zeros(moving["port"].max() + 1)
    np.maximum.at(largest, moving["port"], moving["reach"])
    return float(largest[moving["port"]].min())


def _numbered(keys: Sequence[Hashable]) -> Array:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


def _likeness(pairs: Pairs) -> tuple[Array, Array]:
    """By owner, two numbers: the same for those that meet the same bodies, and for those with the same rules."""
    count, is_body = len(pairs.owners), np.array([owner.kind == "body" for owner in pairs.owners])
    own: list[list[tuple[int, int]]] = [[] for _ in range(count)]
    for key, rule in pairs.exceptions.tolist():
        for i, j in (divmod(key, count), divmod(key, count)[::-1]):
            own[i] += [(j, rule)] * bool(
                is_body[j] and rule != pairs.rule_of[pairs.groups[i], pairs.groups[j]]
            )
    meets = (pairs.rule_of[:, np.unique(pairs.groups[is_body])] >= 0)[pairs.groups]
    return (
        _numbered([(meets[k].tobytes(), *(j for j, rule in own[k] if rule < 0)) for k in range(count)]),
        _numbered([(pairs.groups[k], *own[k]) for k in range(count)]),
    )


class Colliders(Parts):
    """A box or a hull that is flush with another part of its port becomes a mesh."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs.owners, pairs.groups)
        self._surfaces: dict[str, Array] = {}
        if not self.moving:
            return
        self._pairs, self._flush = pairs, FLUSH * least_size(self.table[: self.moving])
        self._refuse_flat_bodies()
        members = self._seamed_members()
        if members or (self.table["kind"] == MESH).any():
            self._tabulate(members + self._lone_members({row for member in members for row in member.rows}))
        if np.isin(self.table["kind"], (CYLINDER, CURVED)).any():
            self._add_mates()

    @cached_property
    def _likeness(self) -> tuple[Array, Array]:
        """By part. Those of one body are all alike."""
        meets, rules = _likeness(self._pairs)
        return meets[self.table["owner"]], rules[self.table["owner"]]

    def _add_mates(self) -> None:
        mates = find_mates(self.table[:-1], self.bounded, self._likeness[0], self._solid, self._flush)
        if len(mates):
            counts = np.bincount(mates[:, 0], minlength=len(self.table))
            of_parts = self._surfaces.setdefault("of_parts", self._no_surfaces())
            of_parts["first_mate"], of_parts["mates"] = starts_of(counts), counts
            of_parts["is_seamed"] |= counts > 0
            self._surfaces["mates"] = mates[:, 1].astype(np.uint32)

    def is_seamed(self, row: int) -> bool:
        return "of_parts" in self._surfaces and bool(self._surfaces["of_parts"]["is_seamed"][row])

    def _no_surfaces(self) -> Array:
        return Surface.table(len(self.table), patch_root=-1, edge_root=-1, patch=-1)

    def _refuse_flat_bodies(self) -> None:
        moving = self.table[: self.moving]
        for part in moving[moving["kind"] == MESH]:
            solid = self.solids[part["first_face"]]
            if (
                not solid.is_closed
                and np.linalg.matrix_rank(solid.vertices - solid.vertices[0], rtol=_FLAT) < 3
            ):
                raise ModelError(
                    f"{self._pairs.owners[part['owner']]!r}: its Mesh is flat, so it cannot collide as a body. "
                    "Give it a thickness."
                )

    def _solid(self, row: int) -> Solid:
        """In the part's own axes. Only a mesh's has a place among the faces yet."""
        part = self.table[row]
        if part["kind"] == MESH:
            return self.solids[part["first_face"]]
        if part["kind"] == BOX:
            return Solid(_BOX_CORNERS * part["half"], _BOX_FACES, True, -1)
        polygons = self.faces[part["first_face"] :][: part["faces"]]
        second = runs(polygons["first"] + 1, polygons["count"] - 2)
        fans = self.links[
            np.column_stack([np.repeat(polygons["first"], polygons["count"] - 2), second, second + 1])
        ]
        vertices, faces = (
            self.corners["position"][part["first_corner"] :][: part["corners"]],
            fans - part["first_corner"],
        )
        edges = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
        area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
        return Solid(
            vertices, faces[area > 1e-12 * np.square(edges).sum(axis=(1, 2))].astype(np.int64), True, -1
        )

    def _in_port(self, row: int, among: Array) -> tuple[Solid, Array]:
        """In its port's axes, about a centre. A plane is a triangle that lies under all the other parts."""
        part = self.table[row]
        if part["kind"] != PLANE:
            solid = self._solid(row)
            return solid._replace(vertices=solid.vertices @ part["local_axes"], first_face=-1), part[
                "offset"
            ].copy()
        others = self.table[among[among < self.bounded]]
        low, high, axes = others["low"].min(axis=0), others["high"].max(axis=0), part["local_axes"]
        middle = (low + high) / 2 - axes[2] * (((low + high) / 2 - part["offset"]) @ axes[2])
        corners = middle + _AROUND @ axes * np.linalg.norm(high - low)
        return Solid(corners, np.array([(0, 1, 2)]), False, -1), np.zeros(3)

    def _touching(self, rows: Array) -> Array:
        """Those whose boxes meet another's, or a plane."""
        bounded, planes = rows[rows < self.bounded], rows[rows >= self.bounded]
        parts, normals = self.table[bounded], self.table["local_axes"][planes, 2]
        heights = parts["offset"] @ normals.T - np.vecdot(self.table["offset"][planes], normals)
        depths = np.einsum("nik,ni->nk", np.abs(parts["local_axes"] @ normals.T), parts["half"])
        # One that stands on a plane hides nothing.
        is_sunk = (heights - depths < -self._flush) | (depths < self._flush)
        part, plane = np.nonzero(is_sunk & (np.abs(heights) < depths + self._flush))
        found = [bounded[part], planes[plane]]
        if len(bounded) > 1:
            i, j = meeting(
                parts["low"] - self._flush, parts["high"] + self._flush, parts["low"], parts["high"]
            )
            found.append(bounded[i[i != j]])
        return np.unique(np.concatenate(found))

    def _covers(self, members: Sequence[_Member]) -> tuple[Skeleton, Covers, Array]:
        solids = [member.solid._replace(vertices=member.solid.vertices + member.center) for member in members]
        body, kin = Skeleton(solids, self._flush), np.array([member.kin for member in members])
        is_plane = self.table["kind"][[member.rows[0] for member in members]] == PLANE
        may_be = body.is_in_pieces() | (np.bincount(kin)[kin] > 1)
        return body, find_covers(body, np.where(may_be, kin, -1), is_plane, self._flush), is_plane

    def _seamed_members(self) -> list[_Member]:
        """Bodies that are built alike share theirs."""
        table, alike = self.table[:-1], dict[Hashable, list[Array]]()
        faceted = np.flatnonzero(np.isin(table["kind"], (BOX, HULL, MESH, PLANE)))
        faceted = faceted[np.bincount(table["port"][faceted], minlength=1)[table["port"][faceted]] > 1]
        for port, group in groupby(faceted.tolist(), key=lambda row: table["port"][row]):
            rows = np.array(list(group))
            columns = (table[name][rows].tobytes() for name in (*_SHAPE, "offset", "local_axes"))
            alike.setdefault((port > 0, (rows - rows[0]).tobytes(), *columns), []).append(rows)
        members: list[_Member] = []
        for copies in alike.values():
            if not len(rows := self._touching(copies[0])):
                continue
            meets, rules = self._likeness
            first_kin, shifts = (
                1 + max((x.kin for x in members), default=-1),
                [own[0] - copies[0][0] for own in copies],
            )
            found = [
                _Member(
                    [row + k for k in shifts],
                    *self._in_port(row, rows),
                    first_kin + meets[row],
                    row - rows[0],
                    rules[row],
                    True,
                )
                for row in rows.tolist()
            ]
            body, covers, _ = self._covers(found)
            own, other = body.member[body.edges[covers.edge] // 3], body.member[covers.face]
            is_seam = (covers.hides | (body.twin[body.edges[covers.edge]] < 0)) & (own != other)
            members += [found[k] for k in np.union1d(own[is_seam], other[is_seam])]
        return members

    def _lone_members(self, seamed: set[int]) -> list[_Member]:
        """The other meshes; and the boxes and hulls, which may meet one."""
        table, alike = self.table, dict[Hashable, list[int]]()
        for row in np.flatnonzero(np.isin(table["kind"], (BOX, HULL, MESH))).tolist():
            if row not in seamed:
                alike.setdefault(b"".join(table[name][row].tobytes() for name in _SHAPE), []).append(row)
        return [_Member(rows, self._solid(rows[0]), np.zeros(3), -1, 0, 0, False) for rows in alike.values()]

    def _tabulate(self, members: list[_Member]) -> None:
        last = max(member.kin for member in members)
        members = [x if x.is_seamed else x._replace(kin=last + 1 + k) for k, x in enumerate(members)]
        body, covers, is_plane = self._covers(members)
        centers, numbers, rules = (
            np.array(x) for x in zip(*((x.center, x.number, x.rule) for x in members), strict=True)
        )
        tables = Tables(body, covers, centers, numbers, rules, is_plane, self._flush)
        of_parts = self._no_surfaces()
        nodes, faces = {solid.first_face: node for node, solid in self.solids.items()}, []
        for member, surface, plane in zip(members, tables.surfaces, is_plane, strict=True):
            solid, rows = member.solid, member.rows
            surface["is_seamed"] = member.is_seamed
            if not plane:
                node = nodes.get(solid.first_face, -1)
                node = (
                    self._add_triangles(solid.vertices, solid.faces, is_closed=solid.is_closed)
                    if node < 0
                    else node
                )
                surface["first_node"], surface["triangles"], solid = node, len(solid.faces), self.solids[node]
            faces.append(np.full(1, -1) if plane else solid.first_face + np.arange(len(solid.faces)))
            of_parts[rows] = surface
            if member.is_seamed and not plane:
                changes = {"kind": MESH, "half": np.abs(solid.vertices).max(axis=0), "local_axes": np.eye(3)}
                for name, value in (changes | {"first_face": node, "faces": len(solid.faces)}).items():
                    self.table[name][rows] = value
        self._finish()
        patch_of = np.zeros(len(self.faces) + 1, np.uint32)  # A plane's goes to the last.
        patch_of[np.concatenate(faces)] = body.patch
        self._surfaces = {"of_parts": of_parts, "patch_of": patch_of} | {
            x: getattr(tables, x) for x in _TABLES
        }

    def surface_fields(self, *, seeks_inside: bool) -> dict[str, object]:
        """Those of a new `Geometry`."""
        if not self._surfaces:
            return {}
        surfaces = Surfaces(
            **self._surfaces,
            summit_count=len(self._surfaces.get("summits", ())),
            seeks_inside=seeks_inside,
            views=View.table(2),
            stack=np.zeros((STACK_ROOM, 2), np.int64),
            hits=Hit.table(SPOT_ROOM),
            piercing=Hit.table(1),
            flush=self._flush,
        )
        return {
            "surfaces": surfaces,
            "meshes": meshes.collide_meshes.address if "patches" in self._surfaces else 0,
            "seams": seams.mend_seams.address if self._surfaces["of_parts"]["is_seamed"].any() else 0,
        }
