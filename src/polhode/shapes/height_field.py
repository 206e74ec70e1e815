"""Terrain, from heights on a grid."""

from functools import cached_property

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import is_symbolic, shown
from polhode.shapes.polyhedra import Mesh, Polyhedron
from polhode.shapes.shape import Placed
from polhode.shapes.surface import Surface
from polhode.spatial.vectors import IDENTITY, ZERO, vector
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

DEGREE = 5  # The force on a body that rolls then has two smooth derivatives.
MOST_HEIGHTS = 4097**2
_ENDS = (
    4  # The order of the differences that vanish at the borders. A higher one swings wide on rough ground.
)
_DEPTH = 0.05  # Of its shorter side, by default.
_LOOKS, _LARGE, _STRIP = (
    (2, 4),
    100_000,
    64,
)  # At each cell of a large grid and of a small one; and the rows at a time.
_UNSEEN = 0.1  # Of a derivative's range: what may lie beyond it, between the looks.
_DRAWN = 96, 512  # The fewest and the most cells each way.


class HeightField(Polyhedron):
    """Terrain through `heights` (m): a grid whose rows lie at rising y, and its columns at rising x.

    The grid is centred on the origin, and `size` is its lengths along x and y in m. The surface is a smooth spline, or
    with `smooth=False` two flat triangles for each cell. It is solid down to `depth` below its lowest height.

    `numpy.meshgrid` makes grids in that order, and one may have 4,097² heights. The spline is of degree 5, and beside a
    step in the heights it ripples by a tenth of the step. Two smooth fields that share a border meet there at a slight
    angle, as each has its own spline.
    """

    heights: Array
    size: Array
    depth: float
    smooth: bool

    def __init__(
        self, heights: Matrix, size: Number | Vector, *, depth: float | None = None, smooth: bool = True
    ) -> None:
        given, wanted = self._given, "rows of numbers, at least two by two"
        if np.ma.is_masked(heights):
            given.refuse(f"{np.ma.count_masked(heights)} of its heights are masked. Fill them in.")
        grid = given.array("heights", heights, wanted)
        if is_symbolic(grid):
            given.refuse("heights holds a Parameter. Give numbers.")
        if grid.ndim != 2 or min(grid.shape) < 2:
            given.refuse(f"heights has the shape {grid.shape}. Give {wanted}.")
        if grid.size > MOST_HEIGHTS:
            given.refuse(
                f"it has {grid.size:,} heights, and the limit is {MOST_HEIGHTS:,}. Give a coarser grid."
            )
        lengths = given.array("size", size, "its lengths along x and y", (), (2,)) * np.ones(2)
        lengths = vector(*(given.positive("size", length) for length in lengths), 1.0)
        below = given.positive("depth", _DEPTH * value_of(lengths[:2]).min() if depth is None else depth)
        if is_symbolic(np.asarray(below)):
            given.refuse("depth is a Parameter. Give a number.")
        if not isinstance(smooth, (bool, np.bool_)):
            given.refuse(f"smooth is {shown(smooth)}. Give True or False.")
        vars(self).update(heights=grid, size=lengths[:2], depth=below, smooth=bool(smooth), scale=lengths)
        if not smooth:
            _ = self._mesh

    @cached_property
    def _coefficients(self) -> Array:
        """Of uniform B-splines. A cell has six each way, from that with its own number on."""
        return _interpolating(_interpolating(self.heights).T).T

    @cached_property
    def _ranges(self) -> dict[tuple[int, int], Array]:
        """By the orders of a derivative along x and y, counted in cells: the least and the most that it may be."""
        grid, found = self._coefficients, dict[tuple[int, int], list[float]]()
        looks = _LOOKS[0] if grid.size > _LARGE else _LOOKS[1]
        for first in range(0, len(grid) - DEGREE, _STRIP):
            strip = grid[first : first + _STRIP + DEGREE]
            for j in range(3):
                rows = _sampled(strip, looks * (len(strip) - DEGREE), j).T
                for i in range(3 - j):
                    own = _sampled(rows, looks * (len(rows) - DEGREE), i)
                    found.setdefault((i, j), []).extend([own.min(), own.max()])
        ranges = {key: np.array([min(own), max(own)]) for key, own in found.items()}
        between = sum(np.abs(ranges[key]).max() for key in ((2, 0), (1, 1), (0, 2))) / (4 * looks**2)
        return {
            key: own + np.array([-1, 1]) * (_UNSEEN * np.ptp(own) if any(key) else between)
            for key, own in ranges.items()
        }

    @cached_property
    def _floor(self) -> float:
        """Lower, if the spline dips between the heights by much of the depth."""
        lowest = self._ranges[0, 0][0] if self.smooth else self.heights.min()
        return float(min(self.heights.min() - self.depth, lowest - 0.5 * self.depth))

    def _drawn_heights(self) -> Array:
        grid = self._coefficients
        for _ in range(2):
            cells = len(grid) - DEGREE
            grid = _sampled(grid, min(cells * -(-_DRAWN[0] // cells), _DRAWN[1]), 0).T
        return grid

    @cached_property
    def _unscaled(self) -> tuple[Array, Array]:
        """The top's corners, those under its border, and the middle of its underside."""
        z = self._drawn_heights() if self.smooth else self.heights
        x, y = np.meshgrid(np.linspace(-0.5, 0.5, z.shape[1]), np.linspace(-0.5, 0.5, z.shape[0]))
        top, n = np.column_stack([x.ravel(), y.ravel(), z.ravel()]), np.arange(z.size).reshape(z.shape)
        a, b, c, d = n[:-1, :-1].ravel(), n[:-1, 1:].ravel(), n[1:, 1:].ravel(), n[1:, :-1].ravel()
        border = np.r_[n[0, :-1], n[:-1, -1], n[-1, :0:-1], n[:0:-1, 0]]
        under, middle = z.size + np.arange(len(border)), np.full(len(border), z.size + len(border))
        ahead, under_ahead = np.roll(border, -1), np.roll(under, -1)
        vertices = np.r_[
            top, np.c_[top[border, :2], np.full(len(border), self._floor)], [(0, 0, self._floor)]
        ]
        skirt = (
            np.c_[under, under_ahead, ahead],
            np.c_[under, ahead, border],
            np.c_[middle, under_ahead, under],
        )
        return vertices, np.concatenate([np.c_[a, b, c], np.c_[a, c, d], *skirt])

    @cached_property
    def _mesh(self) -> Mesh:
        return Mesh(vertices=self._unscaled[0], faces=self._unscaled[1], scale=self.scale)

    def _leaves(self) -> list[Placed]:
        return [Placed(self if self.smooth else self._mesh, ZERO, IDENTITY, None)]

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        vertices, faces = self.vertices, self.faces
        is_top = (vertices[faces, 2] > self._floor).all(axis=1)
        used, skirt = np.unique(faces[~is_top], return_inverse=True)
        top = Surface(vertices[: faces[is_top].max() + 1], faces[is_top], smooth=self.smooth)
        return [top, Surface(vertices[used], skirt.reshape(-1, 3))]

    def __repr__(self) -> str:
        return f"HeightField({self.heights.shape[0]} by {self.heights.shape[1]} heights)"


def _sampled(coefficients: Array, parts: int, order: int) -> Array:
    """A derivative of each column's spline, at the ends of so many equal parts of it."""
    from scipy.interpolate import BSpline

    cells = len(coefficients) - DEGREE
    spline = BSpline(np.arange(-DEGREE, cells + DEGREE + 1.0), coefficients, DEGREE)
    return spline(np.linspace(0, cells, parts + 1), order)


def _interpolating(values: Array) -> Array:
    """The coefficients for each column."""
    from scipy.sparse import diags_array, vstack
    from scipy.sparse.linalg import splu

    count, order = len(values), min(len(values), _ENDS)
    at_knots = diags_array(np.array([1, 26, 66, 26, 1]) / 120, offsets=range(5), shape=(count, count + 4))
    stencil = np.diff(np.eye(order + 1), order)[:, 0]
    differences = diags_array(stencil, offsets=range(order + 1), shape=(count + 4 - order, count + 4)).tocsr()
    matrix = vstack([differences[:2], at_knots, differences[-2:]]).tocsc()
    return splu(matrix).solve(np.pad(values, ((2, 2), (0, 0))))
