"""How the triangles of some solids hang together: their flat patches, and the edges between those."""

from collections.abc import Sequence

import numpy as np

from polhode.formulations.contact.parts import Solid
from polhode.formulations.contact.trees import starts_of, sums, unit
from polhode.symbolic.scalar import Array

FLAT = 1e-7  # In rad: two triangles at a smaller angle lie in one plane.
_SINGLE = 2e-7  # Of a solid's size: what the single precision of a file does to a plane.
_ROUNDED = 1e-3  # In rad: the most that such rounding is taken to turn a triangle.
_TOUCHING = 1e-6  # In rad: of two faces that lie on each other, that which ends its material comes first.


def components(count: int, a: Array, b: Array) -> Array:
    """A number for each of so many, which is the same for those that the pairs join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(a)), (a, b)), (count, count)), directed=False)[1]


class Skeleton:
    """The solids are its members. Half-edge 3 f + k is side k of triangle f, and its wing leads into that."""

    def __init__(self, solids: Sequence[Solid], flush: float) -> None:
        firsts = starts_of(np.array([len(solid.vertices) for solid in solids]))
        self.count, self.vertices = len(solids), np.concatenate([solid.vertices for solid in solids])
        self.faces = np.concatenate([solid.faces + k for solid, k in zip(solids, firsts, strict=True)])
        self.member = np.repeat(np.arange(len(solids)), [len(solid.faces) for solid in solids])
        self.is_closed = np.array([solid.is_closed for solid in solids])
        self.corners = corners = self.vertices[self.faces]
        self.start, ways = corners.reshape(-1, 3), (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)
        self.length, self.along = np.linalg.norm(ways, axis=1), unit(ways)
        across = np.cross(ways[0::3], ways[1::3])
        self.area, self.normal = np.linalg.norm(across, axis=1) / 2, unit(across)
        self.wing = np.cross(np.repeat(self.normal, 3, axis=0), self.along)
        self.twin = self._twins()
        volumes = np.vecdot(corners[:, 0] - self.vertices[firsts][self.member], across) / 6
        self.thickness = (
            self.is_closed * np.bincount(self.member, volumes) / np.bincount(self.member, self.area)
        )
        sizes = np.array([np.abs(solid.vertices).max() for solid in solids])
        self._find_patches(np.minimum(_SINGLE * sizes, flush / 2)[self.member])
        paired = np.flatnonzero(self.twin >= 0)
        self.shell = components(len(self.faces), paired // 3, self.twin[paired] // 3)
        self.sides = np.flatnonzero(
            (self.twin < 0) | (self.patch[self.twin // 3] != np.repeat(self.patch, 3))
        )
        self.edges = self.sides[self.twin[self.sides] < self.sides]  # One half of each.

    def _twins(self) -> Array:
        """By half-edge, the other half or -1. Where closed shells share an edge, each face has the next one inwards."""
        start, end = self.faces.ravel(), np.roll(self.faces, -1, axis=1).ravel()
        keys, way = np.minimum(start, end) * len(self.vertices) + np.maximum(start, end), np.sign(end - start)
        _, example, edge, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        wing, axis = self.wing[example][edge], self.along * way[:, None]
        angle = np.arctan2(np.vecdot(np.cross(wing, self.wing), axis), np.vecdot(wing, self.wing))
        order = np.lexsort((np.mod(angle - _TOUCHING * way + 1, 2 * np.pi), edge))
        first, count = starts_of(counts)[edge[order]], counts[edge[order]]
        following = order[first + (np.arange(len(order)) - first + 1) % count]
        is_pair = (count == 2) | (
            self.is_closed[self.member[order // 3]] & (way[order] < 0) & (way[following] > 0)
        )
        twin = np.full(len(order), -1)
        twin[order[is_pair]], twin[following[is_pair]] = following[is_pair], order[is_pair]
        return twin

    def _find_patches(self, rounding: Array) -> None:
        """Triangles are joined if rounding explains their angle, unless their patch then proves to be curved."""
        own = np.flatnonzero(self.twin > np.arange(len(self.twin)))
        a, b = own // 3, self.twin[own] // 3
        angle = np.linalg.norm(self.wing[own] + self.wing[self.twin[own]], axis=1)
        height = 2 * np.minimum(self.area[a], self.area[b]) / self.length[own]
        is_flat = (angle < FLAT) | ((angle * height < 2 * rounding[a]) & (angle < _ROUNDED))
        self._join(a[is_flat], b[is_flat])
        off = np.abs(
            np.vecdot(self.corners, self.patch_normal[self.patch, None]) - self.height[self.patch, None]
        )
        is_curved = np.bincount(self.patch, off.max(axis=1) > rounding)[self.patch[a]] > 0
        if is_curved.any():
            is_flat &= ~is_curved | (angle < FLAT)
            self._join(a[is_flat], b[is_flat])

    def _join(self, a: Array, b: Array) -> None:
        self.patch = patch = components(len(self.faces), a, b)
        example = np.unique(patch, return_index=True)[1]
        # An open mesh's triangles need not be wound alike.
        weights = np.copysign(self.area, np.vecdot(self.normal, self.normal[example][patch]))
        self.patch_member, self.patch_area = self.member[example], np.bincount(patch, self.area)
        self.patch_normal = unit(sums(self.normal * weights[:, None], patch, len(example)))
        heights = np.vecdot(self.corners.mean(axis=1), self.patch_normal[patch])
        self.height = np.bincount(patch, heights * self.area) / self.patch_area

    def halves(self, edges: Array) -> Array:
        """Rows of two half-edges. A border has its one half twice."""
        return np.column_stack([edges, np.where(self.twin[edges] < 0, edges, self.twin[edges])])

    def stands_out(self, edges: Array) -> Array:
        """Any fold of a sheet does, on one of its sides."""
        falls = np.vecdot(self.wing[self.twin[edges]], self.normal[edges // 3]) < 0
        return falls | (self.twin[edges] < 0) | ~self.is_closed[self.member[edges // 3]]

    def is_in_pieces(self) -> Array:
        """By member, whether it may have seams of its own: it has borders, or several shells."""
        shells = np.bincount(self.member[np.unique(self.shell, return_index=True)[1]])
        return (shells > 1) | (np.bincount(np.repeat(self.member, 3), self.twin < 0) > 0)
