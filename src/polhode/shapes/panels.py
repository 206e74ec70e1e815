"""A solid's surface as triangles for potential flow. Those of plain solids get finer towards their edges."""

import heapq
from math import pi

import numpy as np

from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

# At a fineness of 1:
_SECTORS = 16  # Of a round solid.
_RINGS = 6  # On its end.
_ALONG = 6  # Panels along a cube's side.
FEWEST = 300  # A polyhedron's triangles are halved until there are so many.


def _graded(count: int) -> Array:
    """From -1 to 1, as the flow round an edge needs them."""
    return -np.cos(np.linspace(0, pi, count + 1))


def _count(length: float, typical: float) -> int:
    """It grows slowly with the length: far from the ends, little changes along it."""
    return int(np.clip(round(_ALONG * (length / typical) ** (1 / 3)), 1, 1.5 * _ALONG))


def _triangles(grid: Array) -> Array:
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
    return np.concatenate([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in ((a, b, c), (a, c, d))])


def _with_mirror_image(corners: Array, axis: int) -> Array:
    """The two sides of a thin plate need panels that lie over each other."""
    image = corners[:, ::-1].copy()
    image[..., axis] *= -1
    return np.concatenate([corners, image])


def _box(sizes: Array, fineness: int) -> Array:
    lines = [size / 2 * _graded(fineness * _count(size, float(np.median(sizes)))) for size in sizes]
    sides = []
    for k in range(3):
        u, v = np.meshgrid(lines[(k + 1) % 3], lines[(k + 2) % 3], indexing="ij")
        grid = np.roll(np.stack([np.full(u.shape, sizes[k] / 2), u, v], axis=-1), k, axis=-1)
        sides.append(_with_mirror_image(_triangles(grid), k))
    return np.concatenate(sides)


def _round(radius: float, length: float, fineness: int, *, has_caps: bool) -> Array:
    count = fineness * max(1, _count(length, 2 * radius) // 2)
    side = np.column_stack([np.full(count, radius), length / 2 * _graded(2 * count)[count:-1]])
    angles = np.linspace(0, pi / 2, fineness * _RINGS + 1)
    r, z = np.vstack([side, radius * np.c_[np.cos(angles), has_caps * np.sin(angles)] + (0, length / 2)]).T
    turns = np.linspace(0, 2 * pi, fineness * _SECTORS + 1)[:, None]
    r = r * np.sqrt(turns[1] / np.sin(turns[1]))  # The polygon has the circle's area.
    grid = np.stack(np.broadcast_arrays(r * np.cos(turns), r * np.sin(turns), z), axis=-1)
    return _with_mirror_image(_triangles(grid), 2)


def _halved(corners: Array, count: int) -> Array:
    """Always across the longest side of all."""
    waiting: list[tuple[float, int, Array]] = []

    def add(triangle: Array, number: int) -> None:
        sides = np.linalg.norm(triangle - np.roll(triangle, -1, axis=0), axis=1)
        heapq.heappush(waiting, (-sides.max(), number, np.roll(triangle, -int(sides.argmax()), axis=0)))

    for number, triangle in enumerate(corners):
        add(triangle, number)
    for number in range(len(corners), count):
        a, b, c = heapq.heappop(waiting)[2]
        add(np.array([a, (a + b) / 2, c]), count + number)
        add(np.array([(a + b) / 2, b, c]), 2 * count + number)
    return np.array([triangle for _, _, triangle in waiting])


def panels(shape: Shape, fineness: int) -> Array:
    """Their corners, of shape (n, 3, 3), anticlockwise seen from outside. Twice the `fineness` halves them."""
    if isinstance(shape, Box):
        return _box(value_of(np.array([shape.lx, shape.ly, shape.lz])), fineness)
    if isinstance(shape, (Cylinder, Capsule)):
        return _round(
            value_of(shape.radius), value_of(shape.length), fineness, has_caps=isinstance(shape, Capsule)
        )
    return _halved(
        np.concatenate([own.vertices[own.faces] for own in shape._surfaces()]), FEWEST * fineness**2
    )
