"""What one picture holds, as plain arrays in world axes. The browser and the rasteriser both draw from it."""

import hashlib
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from polhode.shapes.solids import Box
from polhode.shapes.surface import Surface, drum, revolved, rounded
from polhode.symbolic.scalar import Array


class Solids(NamedTuple):
    """Copies of one surface, each scaled along its own axes, then turned, then moved."""

    surface: Surface
    positions: Array
    rotations: Array
    scales: Array
    colors: Array
    opacity: float = 1.0

    def only(self, chosen: Array | slice) -> "Solids":
        arrays = self.positions[chosen], self.rotations[chosen], self.scales[chosen], self.colors[chosen]
        return Solids(self.surface, *arrays, self.opacity)

    def corners(self) -> Array:
        """The vertices of every copy, of shape (copies, vertices, 3)."""
        scaled = self.surface.vertices * self.scales[:, None]
        return scaled @ self.rotations.transpose(0, 2, 1) + self.positions[:, None]


class Sheet(NamedTuple):
    """A surface that may change its form from frame to frame, with one colour or one for each face.

    The browser draws a mesh for each colour, so a field is best shown in bands.
    `shades` are all the colours that its faces may take, in this frame or another.
    """

    surface: Surface
    colors: Array
    opacity: float
    shades: Array = np.empty((0, 3))


class Lines(NamedTuple):
    """`ends` and `colors` have the shape (segments, 2, 3). The width is in pixels."""

    ends: Array
    colors: Array
    width: float


class Label(NamedTuple):
    text: str
    position: Array


class Floor(NamedTuple):
    """A square grid that catches shadows. The z of its `rotation` is its normal."""

    center: Array
    rotation: Array
    half_width: float
    cell: float


# A key names the same thing in every frame. An item that is the very object of the last frame is not sent.
Drawable: TypeAlias = Solids | Sheet | Lines | Label | Floor
Drawing = dict[str, Drawable]

_ARC_SEGMENTS = 24

# Each fills the cube from -1 to 1.
BALL, DRUM, CUBE = rounded(1.0, 0.0), drum(1.0, 2.0), Box(2, 2, 2)._surfaces()[0]
CONE = revolved(np.array([(0, -1), (1, -1)]), np.array([(1, -1), (0.02, 1), (0, 1)]))
BEAD = Surface(
    np.vstack([np.eye(3), -np.eye(3)]),
    np.array([(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)]),
    smooth=True,
)


@lru_cache(maxsize=256)
def _shared(digest: bytes) -> list[Surface]:
    return []


def normalised(surface: Surface) -> tuple[Surface, Array, Array]:
    """The surface squeezed into the cube from -1 to 1, and the centre and the scales that undo it.

    Surfaces that are then alike give the very same object, so that all boxes are drawn as one batch.
    """
    low, high = surface.vertices.min(axis=0), surface.vertices.max(axis=0)
    center, scales = (low + high) / 2, np.maximum(high - low, 1e-6 * (high - low).max() or 1.0) / 2
    vertices = np.round((surface.vertices - center) / scales, 6) + 0.0
    known = _shared(hashlib.sha1(vertices.tobytes() + surface.faces.tobytes()).digest())
    if not known:
        known.append(Surface(vertices, surface.faces, surface.smooth))
    return known[0], center, scales


def face_normals(vertices: Array, faces: Array) -> Array:
    """Each is as long as twice its face's area."""
    corners = vertices[faces]
    return np.cross(corners[..., 1, :] - corners[..., 0, :], corners[..., 2, :] - corners[..., 0, :])


def solids(
    surface: Surface,
    positions: ArrayLike,
    rotations: ArrayLike,
    scales: ArrayLike,
    colors: ArrayLike,
    opacity: float = 1.0,
) -> Solids:
    """One value of any argument stands for all copies."""
    positions = np.reshape(positions, (-1, 3))
    count = len(positions)
    return Solids(
        surface,
        positions,
        np.broadcast_to(rotations, (count, 3, 3)),
        np.broadcast_to(scales, (count, 3)),
        np.broadcast_to(colors, (count, 3)),
        opacity,
    )


def balls(centers: Array, radius: ArrayLike, colors: ArrayLike) -> Solids:
    many = np.size(centers) > 3 * 100
    return solids(BEAD if many else BALL, centers, np.eye(3), np.reshape(radius, (-1, 1)), colors)


def lines(starts: Array, ends: Array, colors: ArrayLike, width: float) -> Lines:
    """`colors` is one for all, or one for each segment."""
    pairs = np.stack([starts, ends], axis=-2).reshape(-1, 2, 3)
    return Lines(pairs, np.broadcast_to(np.reshape(colors, (-1, 1, 3)), pairs.shape), width)


def curves(points: Array, colors: ArrayLike, width: float) -> Lines:
    """Curves through points of the shape (..., points, 3). `colors` broadcasts to that shape."""

    def paired(x: Array) -> Array:
        return np.stack([x[..., :-1, :], x[..., 1:, :]], axis=-2).reshape(-1, 2, 3)

    return Lines(paired(points), paired(np.broadcast_to(colors, points.shape)), width)


def pointing(vectors: Array) -> tuple[Array, Array]:
    """The lengths of vectors, and rotations that take z along them."""
    lengths = np.linalg.norm(vectors, axis=1)
    z = np.where(lengths[:, None] > 0, vectors / np.where(lengths > 0, lengths, 1.0)[:, None], (0, 0, 1))
    x = np.cross(np.where(np.abs(z[:, 1:2]) < 0.9, (0, 1, 0), (1, 0, 0)), z)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return lengths, np.stack([x, np.cross(z, x), z], axis=2)


def bars(
    starts: Array, ends: Array, radius: float | Array, colors: ArrayLike, surface: Surface = DRUM
) -> Solids:
    lengths, rotations = pointing(ends - starts)
    scales = np.column_stack(np.broadcast_arrays(radius, radius, np.maximum(lengths / 2, 1e-3 * radius)))
    return solids(surface, (starts + ends) / 2, rotations, scales, colors)


def arrows(
    key: str, starts: Array, vectors: Array, radius: float, colors: ArrayLike, heads: int = 1
) -> Drawing:
    """A short arrow is also thinner, so that it keeps its form. A torque has two heads."""
    lengths = np.linalg.norm(vectors, axis=1)
    seen = lengths > 0.5 * radius
    if not seen.any():
        return {}
    colors = np.broadcast_to(colors, starts.shape)[seen]
    starts, vectors, lengths = starts[seen], vectors[seen], lengths[seen]
    radii = np.minimum(radius, lengths / (7 * heads + 5))
    head, tips = vectors * (7 * radii / lengths)[:, None], starts + vectors
    drawing: Drawing = {f"{key} shafts": bars(starts, tips - head, radii, colors)}
    for k in range(heads):
        drawing[f"{key} heads {k}"] = bars(tips - (k + 1) * head, tips - k * head, 2.6 * radii, colors, CONE)
    return drawing


def curved_arrows(
    key: str, centers: Array, axis: Array, radii: Array, sweeps: Array, thickness: float, color: ArrayLike
) -> Drawing:
    """Arcs about one axis, each through a signed angle. As with `arrows`, a short one is also thinner."""
    lengths = np.abs(sweeps) * radii
    seen = lengths > 0.5 * thickness
    if not seen.any():
        return {}
    centers, radii, sweeps, lengths = centers[seen], radii[seen], sweeps[seen], lengths[seen]
    widths = np.minimum(thickness, lengths / 12)
    shaft = np.outer(1 - 7 * widths / lengths, np.linspace(0, 1, _ARC_SEGMENTS + 1))
    angles = sweeps[:, None] * np.column_stack([shaft, np.ones(len(sweeps))])
    across = np.stack([np.cos(angles), np.sin(angles)], axis=-1) @ pointing(axis[None])[1][0, :, :2].T
    points = centers[:, None] + radii[:, None, None] * across
    starts, ends = points[:, :-2].reshape(-1, 3), points[:, 1:-1].reshape(-1, 3)
    return {
        f"{key} arcs": bars(starts, ends, np.repeat(widths, _ARC_SEGMENTS), color),
        f"{key} arcs' heads": bars(points[:, -2], points[:, -1], 2.6 * widths, color, CONE),
    }
