"""A flexible body's outline, divided into the facets that the runtime takes."""

from dataclasses import dataclass, field

import numpy as np

from polhode.elements.outline import Shell, Tube
from polhode.runtime.collision.geometry import BOX, CYLINDER, SEGMENT, SKIN, TRIANGLE
from polhode.runtime.flexible.skins import TRIANGLE_LINKS, Facet, Skin, SkinVertex
from polhode.symbolic.scalar import Array
from polhode.system.layout import Layout

_FACETS_AN_ELEMENT, _LEAST_FACETS = (
    2,
    32,
)  # A cubic has two freedoms an element; a coarse beam bends much in one.
_GRAIN, _GRAIN_ACROSS = 0.02, 0.2  # Of a facet's length, and of its section.
# Of the shortest edges: a mesh's triangles lie so far within it, and have that radius. Two then have a normal.
_ROUNDED = 0.01
_FLAT = 1e-2  # Normals at a vertex that differ by less, squared, belong to one face.


@dataclass
class Facets:
    """The tables grow by a body at a time."""

    layout: Layout
    skins: list[Array] = field(default_factory=lambda: [Skin.table(0)])
    facets: list[Array] = field(default_factory=lambda: [Facet.table(0)])
    vertices: list[Array] = field(default_factory=lambda: [SkinVertex.table(0)])
    links: list[Array] = field(default_factory=lambda: [np.zeros(0, int)])
    shapes: list[Array] = field(default_factory=lambda: [np.zeros(0)])

    def add(self, outline: Tube | Shell, port: int, owner: int) -> None:
        """Its ports begin at `port`."""
        skin = Skin.table(1, port=port, flow_row=-1)
        facets = self._tube(outline, skin) if isinstance(outline, Tube) else self._shell(outline, skin)
        facets["skin"], facets["owner"] = len(self.skins) - 1, owner
        self.skins.append(skin)
        self.facets.append(facets)

    def _tube(self, tube: Tube, skin: Array) -> Array:
        stretches = len(tube.sections)
        each = -(-max(_FACETS_AN_ELEMENT * tube.elements, _LEAST_FACETS) // stretches)
        stretch, part = np.divmod(np.arange(stretches * each), each)
        sections, size = tube.sections[stretch], tube.length / len(stretch)
        is_round, width, height = sections[:, 0] > 0, sections[:, 1], sections[:, 2]
        arc, number = (np.arange(len(stretch)) + 0.5) * size, _count(self.facets) + np.arange(len(stretch))
        # The ends are flat, so no round facet may reach beyond them.
        is_flat = np.minimum(arc, tube.length - arc) - 0.5 * size < width * (1 - 1e-9)
        kind = np.where(is_round, np.where(is_flat & (width > 0), CYLINDER, SEGMENT), BOX)
        is_same = (sections[1:] == sections[:-1]).all(axis=1)
        skin["thin"] = SKIN * tube.length
        if tube.travel is not None:
            skin["flow_row"] = self.layout.row[self.layout.slot_of(tube.travel)]
        return Facet.table(
            len(stretch),
            kind=kind,
            first=skin["port"] + stretch,
            start=part / each,
            end=(part + 1) / each,
            length=size * each,
            arc=arc,
            size=size,
            grain=np.minimum(
                _GRAIN * size, np.where(kind == SEGMENT, np.inf, _GRAIN_ACROSS * np.minimum(width, height))
            ),
            before=np.where(np.r_[False, is_same], number - 1, -1),
            after=np.where(np.r_[is_same, False], number + 1, -1),
            half=np.c_[width, height, 0 * width] * (kind != SEGMENT)[:, None],
            radius=width * (kind == SEGMENT),
        )

    def _shell(self, shell: Shell, skin: Array) -> Array:
        triangles, count = shell.triangles, len(shell.rest)
        corners = shell.rest[triangles]
        sides = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        heights = np.linalg.norm(normals, axis=1) / sides.max(axis=1)
        radius = _ROUNDED * float(np.quantile(heights, 0.05))
        first_vertex, first_facet = _count(self.vertices), _count(self.facets)
        own, other = np.divmod(
            np.unique(triangles[:, [0, 1, 2, 1, 2, 0]] * count + triangles[:, [1, 2, 0, 0, 1, 2]]), count
        )
        neighbours, first_facets = np.bincount(own, minlength=count), np.full(count, len(triangles))
        np.minimum.at(first_facets, triangles, np.arange(len(triangles))[:, None])
        far, owners = _across_edges(triangles, count)
        first_link = _append(
            self.links, np.c_[triangles + first_vertex, far + first_vertex, owners + first_facet]
        )
        coordinates, stiffened = shell.shapes.shape[1], len(shell.amplitudes)
        skin["first_weight"] = sum(int(own["stiffened"].sum()) for own in self.skins)
        skin["count"], skin["stiffened"], skin["first_vertex"], skin["vertices"] = (
            coordinates,
            stiffened,
            first_vertex,
            count,
        )
        skin["first_amplitude"] = _append(self.shapes, shell.amplitudes)
        self.vertices.append(
            SkinVertex.table(
                count,
                rest=shell.rest - radius * _outward(triangles, normals, count),
                row=self.layout.row[[self.layout.slot_of(node) for node in shell.nodes]],
                first_shape=_append(self.shapes, shell.shapes)
                + 3 * coordinates * (np.arange(count) % len(shell.shapes)),
                first_drawn=_append(self.shapes, shell.drawn) + 3 * shell.drawn.shape[1] * np.arange(count),
                facet=first_facet + first_facets,
                first_neighbour=_append(self.links, first_vertex + other)
                + np.cumsum(neighbours)
                - neighbours,
                neighbours=neighbours,
            )
        )
        return Facet.table(
            len(triangles),
            kind=TRIANGLE,
            first=first_link + TRIANGLE_LINKS * np.arange(len(triangles)),
            size=sides.mean(axis=1),
            grain=_GRAIN * heights,
            before=-1,
            after=-1,
            radius=radius,
        )


def _count(tables: list[Array]) -> int:
    return sum(map(len, tables))


def _append(tables: list[Array], values: Array) -> int:
    """Gives where they begin."""
    tables.append(values.ravel())
    return _count(tables[:-1])


def _across_edges(triangles: Array, count: int) -> tuple[Array, Array]:
    """For the edge across from each corner: the neighbour's far vertex, or else that corner; and its first triangle."""
    ends = np.sort([np.roll(triangles, -1, axis=1), np.roll(triangles, -2, axis=1)], axis=0).reshape(2, -1)
    keys, corner = ends[0] * count + ends[1], np.arange(triangles.size)
    _, first, edge = np.unique(keys, return_index=True, return_inverse=True)
    last = np.zeros(len(first), int)
    np.maximum.at(last, edge, corner)
    twin = np.where(first[edge] == corner, last[edge], first[edge])
    return triangles.ravel()[twin].reshape(-1, 3), (first[edge] // 3).reshape(-1, 3)


def _outward(triangles: Array, normals: Array, count: int) -> Array:
    """By vertex, the least shift that moves each of its triangles' planes out by one."""
    normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    products, sums = np.zeros((count, 3, 3)), np.zeros((count, 3))
    np.add.at(products, triangles, (normals[:, :, None] * normals[:, None])[:, None])
    np.add.at(sums, triangles, normals[:, None])
    return np.matvec(np.linalg.pinv(products, rtol=_FLAT, hermitian=True), sums)
