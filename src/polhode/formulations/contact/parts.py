"""Shapes as the narrow phase takes them: convex cores with a radius, triangles and planes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from polhode.errors import ModelError
from polhode.formulations.contact.splines import Splines
from polhode.formulations.contact.trees import box_tree
from polhode.runtime.collision import geometry as kinds
from polhode.runtime.collision.geometry import Corner, Face, Node, Part
from polhode.shapes.height_field import HeightField
from polhode.shapes.plane import Plane
from polhode.shapes.polyhedra import ConvexHull, Mesh, Polyhedron
from polhode.shapes.profile import Profile
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Rod, Sphere
from polhode.spatial.vectors import basis_about
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Real

_X_AS_Z = np.array([(0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (1.0, 0.0, 0.0)])
_CORES: dict[type, Any] = {
    Sphere: lambda s: (kinds.SPHERE, (0.0, 0.0, 0.0), s.radius),
    Capsule: lambda s: (kinds.SEGMENT, (0.0, 0.0, s.length / 2), s.radius),
    Rod: lambda s: (kinds.SEGMENT, (0.0, 0.0, s.length / 2), 0.0),
    Box: lambda s: (kinds.BOX, (s.lx / 2, s.ly / 2, s.lz / 2), 0.0),
    Cylinder: lambda s: (kinds.CYLINDER, (s.radius, s.radius, s.length / 2), 0.0),
}


def pose_of(owner: Any, leaf: Any) -> tuple[Array, Array]:
    """In the axes of its body's centre of mass, or else of the world, with the parameters still in it."""
    if owner.kind == "body":
        return owner._anchor_for(leaf.position)[1], leaf.rotation
    return owner.position + owner.rotation @ leaf.position, owner.rotation @ leaf.rotation


def sizes_of(shape: Shape) -> tuple[Array, Array, Real]:
    """Its core's axes as rows, half lengths and radius, with their parameters. Zeros if it has points of its own."""
    _, half, radius = _CORES[type(shape)](shape) if type(shape) in _CORES else (0, np.zeros(3), 0.0)
    return _X_AS_Z if isinstance(shape, Rod) else np.eye(3), np.array(half), radius


def oval_core(shape: Ellipsoid) -> dict[str, object]:
    """Its radius is half its least radius of curvature, so that the core is smooth too."""
    radii = value_of(np.array(shape._sizes()))
    radius = 0.5 * radii.min() ** 2 / radii.max()
    sizes = {"half": radii - radius, "radius": radius, "reach": radii.max()}
    return {"kind": kinds.ELLIPSOID, "offset": np.zeros(3), "local_axes": np.eye(3), **sizes}


class Solid(NamedTuple):
    """A mesh's triangles, in the axes of its part."""

    vertices: Array
    faces: Array
    is_closed: bool
    first_face: int  # Their place in the table of faces.


class Parts:
    """`table` has the moving parts, then the other bounded ones, then the planes, and one spare row."""

    _meets_flexible = False

    def __init__(self, owners: Sequence[Any], groups: Array) -> None:
        self._tables: dict[type, list[Array]] = {kind: [kind.table(0)] for kind in (Corner, Face, Node)}
        self._links, self._cores = [np.zeros(0, int)], dict[int, dict[str, Any]]()
        self._counts, self._link_count = dict.fromkeys(self._tables, 0), 0
        self.outline_room, self.solids = 32, dict[int, Solid]()  # By the first node of its tree.
        self.splines = Splines()
        leaves = [(k, owner, leaf) for k, owner in enumerate(owners) for leaf in owner.shape._leaves()]
        leaves.sort(key=lambda own: (own[1].kind != "body", isinstance(own[2].shape, Plane)))
        self._has_splines = any(isinstance(leaf.shape, (Profile, HeightField)) for _, _, leaf in leaves)
        self.leaves = [own[1:] for own in leaves]  # By row: its owner, and its part of that one's shape.
        rows = [
            self._part(owner, leaf)
            | {"owner": k, "group": groups[k], "port": (k + 1) * (owner.kind == "body")}
            for k, owner, leaf in leaves
        ]
        self.table = table = Part.table(len(rows) + 1, kind=kinds.TRIANGLE)
        for k, row in enumerate(rows):
            for name, value in row.items():
                table[name][k] = value
        self.moving = int(np.count_nonzero(table["port"]))
        self.bounded = len(rows) - int(np.count_nonzero(table["kind"] == kinds.PLANE))
        self._finish()

    def _finish(self) -> None:
        table = self.table
        table["center"], table["axes"] = table["offset"], table["local_axes"]
        extent = np.einsum("ni,nij->nj", table["half"], np.abs(table["axes"])) + table["radius"][:, None]
        table["low"], table["high"] = table["center"] - extent, table["center"] + extent
        self.corners, self.faces, self.mesh_nodes = (np.concatenate(own) for own in self._tables.values())
        self.links = np.concatenate(self._links).astype(np.uint32)

    def _part(self, owner: Any, leaf: Any) -> dict[str, Any]:
        shape = leaf.shape
        if owner.kind == "body" and (isinstance(shape, Plane) or not owner._rigid):
            raise ModelError(f"{owner!r}: its {type(shape).__name__} cannot collide as it moves. Use a Box.")
        position, rotation = map(value_of, pose_of(owner, leaf))
        if id(shape) not in self._cores:
            self._cores[id(shape)] = self._core(shape)
        core = self._cores[id(shape)]
        return core | {
            "offset": position + rotation @ core["offset"],
            "local_axes": core["local_axes"] @ rotation.T,
        }

    def _core(self, shape: Any) -> dict[str, Any]:
        if isinstance(shape, (Profile, HeightField)):
            return self.splines.core(shape)
        if isinstance(shape, Mesh) and not shape._is_hull:
            return self._mesh(shape.vertices, shape.faces, is_closed=not shape._fault)
        if isinstance(shape, Polyhedron):
            return self._hull(shape)
        if isinstance(shape, Ellipsoid):
            if self._has_splines or self._meets_flexible:  # Their searches know corners, edges and faces.
                return self._hull(ConvexHull(shape._surfaces()[0].vertices))
            return oval_core(shape)
        if isinstance(shape, Plane):
            axes = basis_about(value_of(shape.normal)).T
            return {"kind": kinds.PLANE, "offset": value_of(shape.point), "local_axes": axes, "reach": np.inf}
        kind, half, radius = _CORES[type(shape)](shape)
        half, radius = value_of(np.array(half)), value_of(radius)
        return {
            "kind": kind,
            "half": half,
            "radius": radius,
            "reach": np.linalg.norm(half[int(kind == kinds.CYLINDER) :]) + radius,
            "offset": np.zeros(3),
            "local_axes": _X_AS_Z if isinstance(shape, Rod) else np.eye(3),
        }

    def _add(self, row: Any, count: int, /, **columns: Any) -> int:
        self._tables[row].append(row.table(count, **columns))
        self._counts[row] += count
        return self._counts[row] - count

    def _link(self, numbers: Array) -> int:
        self._links.append(numbers.ravel())
        self._link_count += numbers.size
        return self._link_count - numbers.size

    def _add_corners(self, vertices: Array, triangles: Array) -> int:
        count, first = len(vertices), self._counts[Corner]
        own, other = triangles[:, [0, 1, 2, 1, 2, 0]], triangles[:, [1, 2, 0, 0, 1, 2]]
        own, other = np.divmod(np.unique(own.astype(np.int64) * count + other), count)
        neighbours = np.bincount(own, minlength=count)
        starts = self._link(first + other) + np.cumsum(neighbours) - neighbours
        return self._add(Corner, count, position=vertices, first_neighbour=starts, neighbours=neighbours)

    def _hull(self, shape: Polyhedron) -> dict[str, Any]:
        """Triangles in one plane become one polygon."""
        from scipy.spatial import ConvexHull as Qhull
        from scipy.spatial import QhullError

        try:
            hull = Qhull(shape.vertices)
        except QhullError:
            raise ModelError(f"{shape!r} is flat, so it has no convex hull. Give it a thickness.") from None
        center = hull.points[hull.vertices].mean(axis=0)
        points = hull.points[hull.vertices] - center
        reach = np.linalg.norm(points, axis=1).max()
        _, example, plane = np.unique(
            np.round(hull.equations[:, :3] + 0.123e-7, 7), axis=0, return_index=True, return_inverse=True
        )
        normals, corners = hull.equations[example, :3], np.searchsorted(hull.vertices, hull.simplices)
        face, corner = np.divmod(np.unique(plane.reshape(-1, 1) * len(points) + corners), len(points))
        counts = np.bincount(face)
        starts = np.cumsum(counts) - counts
        spokes = points[corner] - (np.add.reduceat(points[corner], starts) / counts[:, None])[face]
        first = spokes[starts][face]
        angle = np.arctan2(np.vecdot(np.cross(first, spokes), normals[face]), np.vecdot(first, spokes))
        first_corner = self._add_corners(points, corners)
        first_link = self._link(first_corner + corner[np.lexsort((angle, face))])
        heights = np.maximum.reduceat(np.vecdot(points[corner], normals[face]), starts)
        self.outline_room = max(self.outline_room, len(points) + 1, 2 * int(counts.max()) + 16)
        return {
            "kind": kinds.HULL,
            "half": np.abs(points).max(axis=0),
            "reach": reach,
            "offset": center,
            "local_axes": np.eye(3),
            "first_corner": first_corner,
            "corners": len(points),
            "first_face": self._add(
                Face, len(counts), normal=normals, height=heights, first=first_link + starts, count=counts
            ),
            "faces": len(counts),
        }

    def _mesh(self, vertices: Array, faces: Array, *, is_closed: bool) -> dict[str, Any]:
        """Its corners are kept about the middle of its box."""
        edges = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
        area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
        faces = faces[area > 1e-12 * np.square(edges).sum(axis=(1, 2))]
        if not len(faces):
            raise ModelError("A Mesh has no triangle with an area, so it cannot collide. Check its vertices.")
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        vertices = vertices - (high + low) / 2
        first_node = self._add_triangles(vertices, faces, is_closed=is_closed)
        return {
            "kind": kinds.MESH,
            "half": (high - low) / 2,
            "reach": np.linalg.norm(vertices, axis=1).max(),
            "offset": (high + low) / 2,
            "local_axes": np.eye(3),
            "first_face": first_node,
            "faces": len(faces),
        }

    def _add_triangles(self, vertices: Array, faces: Array, *, is_closed: bool) -> int:
        """With their tree, whose first node it gives."""
        numbers, corners = np.arange(len(faces)), vertices[faces]
        first_link = self._link(self._add(Corner, len(vertices), position=vertices) + faces)
        first_face = self._add(Face, len(faces), first=first_link + 3 * numbers, count=3)
        nodes = box_tree(corners.min(axis=1), corners.max(axis=1), first_face)
        first_node = self._add(Node, len(nodes), **{name: nodes[name] for name in Node.dtype.names})
        self.solids[first_node] = Solid(vertices, faces, is_closed, first_face)
        return first_node
