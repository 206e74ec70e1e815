"""Arrays of triangles: joining them, finding their outside, and integrating over what they enclose."""

from typing import Any

import numpy as np

from polhode.symbolic.scalar import Array

_WELD = 1e-9  # Of the mesh's size: closer vertices are one.
_DENT = (
    1e-6  # Of its size, or of its volume: a hollow that is only the rounding of a file's single precision.
)
_HOLLOW = 0.1  # In rad: more than rounding bends all edges inwards together, for each size of their length.


def welded(vertices: Array, faces: Array) -> tuple[Array, Array, Array]:
    """With each vertex once, and without unused vertices and faces that have two corners alike.

    A mesh that has none of these keeps its numbering. The third array tells which faces are left.
    """
    used = np.unique(faces)
    points = vertices[used]
    size = np.ptp(points, axis=0).max() or 1.0
    cells = np.round((points - points.min(axis=0)) / (size * _WELD)).astype(np.int64)
    order = np.lexsort(cells.T)
    starts = np.append(True, np.diff(cells[order], axis=0).any(axis=1))
    first = np.empty(len(vertices), dtype=np.int64)
    first[used[order]] = used[order][starts][np.cumsum(starts) - 1]
    faces = first[faces]
    left = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    kept, renumbered = np.unique(faces[left], return_inverse=True)
    return vertices[kept], renumbered.reshape(-1, 3), left


def _edges(faces: Array) -> tuple[Array, Array]:
    """For each side of each face, the number of its edge, and +1 or -1 for the way that it runs along it."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(start, end) * (faces.max() + 1) + np.maximum(start, end)
    return np.unique(keys, return_inverse=True)[1], np.sign(end - start)


def open_edges(faces: Array) -> int:
    """How many edges are not run along equally often in both ways. With none, the surface bounds a volume."""
    edge, way = _edges(faces)
    return int(np.count_nonzero(np.bincount(edge, way)))


def _components(count: int, a: Array, b: Array) -> Any:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(a)), (a, b)), (count, count)), directed=False)[1]


def _flipped(faces: Array, which: Array) -> Array:
    return np.where(which[:, None], faces[:, ::-1], faces)


def _wound_alike(faces: Array) -> Array:
    """Neighbours agree on which side is out. In each patch the majority keeps its winding."""
    edge, way = _edges(faces)
    sides = np.argsort(edge, kind="stable")
    a, b = sides[np.bincount(edge)[edge[sides]] == 2].reshape(-1, 2).T
    clash, count = way[a] == way[b], len(faces)
    if not clash.any():
        return faces
    # Each face is two nodes, as it is and flipped. Those that go together are joined.
    left, right = a // 3, b // 3 + count * clash
    labels = _components(
        2 * count, np.append(left, left + count), np.append(right, (right + count) % (2 * count))
    )
    as_is, other = labels[:count], labels[count:]
    votes = np.bincount(as_is, minlength=labels.max() + 1)
    return _flipped(faces, (votes[other] > votes[as_is]) | ((votes[other] == votes[as_is]) & (other < as_is)))


def _six_volumes(corners: Array) -> Array:
    return np.einsum("ij,ij->i", corners[:, 0], np.cross(corners[:, 1], corners[:, 2]))


def encloses(corners: Array, point: Array) -> bool:
    """By the solid angle that the faces fill, seen from the point (Van Oosterom and Strackee)."""
    rays = corners - point
    lengths = np.linalg.norm(rays, axis=2)
    dots = np.einsum("ijk,ijk->ij", np.roll(rays, 1, axis=1), np.roll(rays, 2, axis=1))
    angle = 2 * np.arctan2(_six_volumes(rays), lengths.prod(axis=1) + (dots * lengths).sum(axis=1)).sum()
    return bool(angle > 3 * np.pi)


def outward(vertices: Array, faces: Array) -> Array:
    """The faces, anticlockwise from outside if they are closed. An inward shell inside another is a cavity."""
    faces = _wound_alike(faces)
    if open_edges(faces):
        return faces
    shell = _components(len(vertices), faces.ravel(), np.roll(faces, 1, axis=1).ravel())[faces[:, 0]]
    volumes = np.bincount(shell, _six_volumes(vertices[faces] - vertices.mean(axis=0)))
    if volumes[np.abs(volumes).argmax()] < 0:
        faces, volumes = faces[:, ::-1], -volumes
    solid = vertices[faces[volumes[shell] > 0]]
    for k in np.flatnonzero(volumes < 0):
        if not encloses(solid, vertices[faces[(shell == k).argmax()]].mean(axis=0)):
            faces = _flipped(faces, shell == k)
    return np.ascontiguousarray(faces)


def moments(vertices: Array, faces: Array) -> tuple[float, Array, Array]:
    """The enclosed volume, its centroid, and ∫ r rᵀ dV about the centroid: sums over tetrahedra."""
    apex = vertices.mean(axis=0)
    corners = vertices[faces] - apex
    volumes, sums = _six_volumes(corners) / 6, corners.sum(axis=1)
    volume = float(volumes.sum())
    centroid = volumes @ sums / (4 * volume or 1.0)
    points = np.concatenate([corners, sums[:, None]], axis=1).reshape(-1, 3)
    second = points.T * np.repeat(volumes, 4) @ points / 20
    return volume, apex + centroid, second - volume * np.outer(centroid, centroid)


def is_convex(vertices: Array, faces: Array) -> bool:
    """Of a closed mesh with a volume. No edge may be hollow, and its hull must hold no more."""
    from scipy.spatial import ConvexHull

    edge = _edges(faces)[0]
    if (np.bincount(edge) != 2).any():
        return False
    sides, corners = np.argsort(edge, kind="stable").reshape(-1, 2), vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    apexes = np.roll(corners, 1, axis=1).reshape(-1, 3)[sides]
    rises = np.vecdot(apexes[:, ::-1] - apexes, normals[sides // 3]).min(axis=1)
    size, lengths = (
        np.ptp(vertices, axis=0).max(),
        np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2),
    )
    bends = np.linalg.norm(normals[sides[:, 0] // 3] - normals[sides[:, 1] // 3], axis=1)
    if rises.max() > _DENT * size or (bends * lengths.ravel()[sides[:, 0]])[rises > 0].sum() > _HOLLOW * size:
        return False
    return bool(moments(vertices, faces)[0] > (1 - 10 * _DENT) * ConvexHull(vertices).volume)
