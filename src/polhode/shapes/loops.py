"""Smooth closed curves through given points, and triangles that fill them."""

from collections.abc import Sequence

import numpy as np

from polhode.aliases import Matrix
from polhode.arguments import Arguments, is_symbolic, shown
from polhode.symbolic.scalar import Array

DEGREE = 7  # Through 36 points of a circle, the curvature is then right to 1e-8.
MOST_POINTS = 20_000
_SAME = 1e-9  # Of the outline's size: two points so near are one.
_ROUNDS = 3  # Of making the parameter the arc's length. Uneven points would otherwise show in the curvature.
_GAUSS = np.polynomial.legendre.leggauss(6)
_LOOKS = 8  # At each piece, for its curvature.
_STRAYING = 0.02  # Of a piece's chord: how far it may bulge beyond what the angles at its ends explain.
_DRAWN_TURN = 0.03  # In rad, from one side of its triangles to the next.
_SPLITS, _MOST_GROWTH = 12, 8  # Of the sides; and of their number, which doubles where two curves coincide.


class Loop:
    """`spline` gives its points by the way along it. It runs anticlockwise, or round a hole clockwise."""

    def __init__(self, given: Arguments, name: str, points: Matrix, *, is_hole: bool) -> None:
        from scipy.interpolate import make_interp_spline

        self.name, self.given = name, _checked(given, name, points)
        own = self.given - self.given.mean(axis=0)
        is_anticlockwise = _cross(own, np.roll(own, -1, axis=0)).sum() > 0
        closed = np.r_[self.given, self.given[:1]][:: 1 if is_anticlockwise != is_hole else -1]
        lengths = chords = np.linalg.norm(np.diff(closed, axis=0), axis=1)
        for round_ in range(_ROUNDS + 1):
            self.knots = np.r_[0.0, np.cumsum(lengths)]
            self.spline = make_interp_spline(self.knots, closed, k=DEGREE, bc_type="periodic")
            if not round_:
                self._refuse_straying(given, closed, chords)
            t = self.knots[:-1, None] + lengths[:, None] * (1 + _GAUSS[0]) / 2
            lengths = np.linalg.norm(self.spline(t, 1), axis=2) @ _GAUSS[1] * lengths / 2
        t = self._looks()
        slope = self.spline(t, 1)
        speed = np.linalg.norm(slope, axis=2)
        self.speed, self.curvature = float(speed.max()), _cross(slope, self.spline(t, 2)) / speed**3

    def _looks(self) -> Array:
        return self.knots[:-1, None] + np.diff(self.knots)[:, None] * np.arange(_LOOKS) / _LOOKS

    def _refuse_straying(self, given: Arguments, closed: Array, chords: Array) -> None:
        """A spline swings wide across a long gap beside points that are close together."""
        ways = np.diff(closed, axis=0) / chords[:, None]
        before = np.roll(ways, 1, axis=0)
        angles = np.abs(np.arctan2(_cross(before, ways), np.vecdot(before, ways)))
        bulges = np.abs(_cross(ways[:, None], self.spline(self._looks()) - closed[:-1, None])).max(axis=1)
        excess = bulges / chords - 0.25 * np.maximum(angles, np.roll(angles, -1))
        if excess.max() > _STRAYING:
            k = int((excess * chords).argmax())
            given.refuse(
                f"the curve through {self.name} swings out by {bulges[k]:.3g} m between {shown(closed[k])} and "
                f"{shown(closed[k + 1])}. Spread the points more evenly, along straight stretches too, and round "
                "off any corner."
            )

    def stations(self, turn: float, longest: float) -> Array:
        """Parameters from 0 on, between which it turns by about `turn` at most, and goes no more than `longest`."""
        t = np.r_[self._looks().ravel(), self.knots[-1]]
        work = np.r_[
            0.0, np.cumsum(np.diff(t) * np.maximum(np.abs(self.curvature.ravel()) / turn, 1 / longest))
        ]
        return np.interp(np.linspace(0, work[-1], int(work[-1]) + 1, endpoint=False), work, t)


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _checked(given: Arguments, name: str, points: Matrix) -> Array:
    """Without those that repeat the one before, as the last often does the first."""
    wanted = "rows (x, y), in their order round the outline"
    array = given.array(name, points, wanted)
    if is_symbolic(array):
        given.refuse(f"{name} holds a Parameter. Give numbers.")
    if array.ndim != 2 or array.shape[1] != 2:
        given.refuse(f"{name} has the shape {array.shape}. Give {wanted}.")
    if len(array) > MOST_POINTS:
        given.refuse(
            f"{name} has {len(array):,} rows, and the limit is {MOST_POINTS:,}. A few hundred are enough."
        )
    if len(array):
        steps = np.linalg.norm(np.roll(array, -1, axis=0) - array, axis=1)
        array = array[steps > _SAME * np.ptp(array, axis=0).max()]
    if len(array) < 3 or np.linalg.matrix_rank(array - array[0], rtol=_SAME) < 2:
        given.refuse(f"{name} encloses no area. Give three or more points that are not on one line.")
    return array


def filled_in(given: Arguments, loops: Sequence[Loop]) -> tuple[list[Array], Array]:
    """Stations on each loop, and anticlockwise triangles between them all that cover what the loops enclose.

    They are Delaunay's, once the sides that those lack have been split.
    """
    from scipy.spatial import Delaunay

    stations = [loop.stations(_DRAWN_TURN, loop.knots[-1] / 32) for loop in loops]
    most = _MOST_GROWTH * sum(map(len, stations))
    for split in range(_SPLITS + 1):
        points = np.concatenate([loop.spline(own) for loop, own in zip(loops, stations, strict=True)])
        count, ends = len(points), np.cumsum([len(own) for own in stations])
        ahead = np.concatenate([np.roll(own, -1) for own in np.split(np.arange(count), ends[:-1])])
        # A frame keeps the straight stretches off the hull, where they would give triangles of no area.
        frame = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 2 * np.ptp(points, axis=0).max()
        mesh = Delaunay(np.r_[points - points.mean(axis=0), frame])
        triangles = mesh.simplices
        follows = np.r_[ahead, [-1] * 4][np.roll(triangles, -1, axis=1)] == np.roll(triangles, -2, axis=1)
        is_missing = np.ones(count, bool)
        is_missing[np.roll(triangles, -1, axis=1)[follows]] = False
        if not is_missing.any():
            break
        if split == _SPLITS or count > most:
            given.refuse(
                f"its curves cross or touch near {shown(points[is_missing][0])}. Give the points in their order round "
                "each, and keep the holes inside the outline."
            )
        for k, own in enumerate(np.split(is_missing, ends[:-1])):
            middles = (stations[k] + np.r_[stations[k][1:], loops[k].knots[-1]]) / 2
            stations[k] = np.sort(np.r_[stations[k], middles[own]])
    return stations, triangles[_inside(given, mesh.neighbors, follows)]


def _inside(given: Arguments, neighbours: Array, follows: Array) -> Array:
    """By triangle. `follows` marks its sides that run along a loop, each by the corner across from it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(neighbours)
    left, right, is_open = follows.any(axis=1), neighbours[follows], (neighbours >= 0) & ~follows
    graph = coo_array((np.ones(is_open.sum()), (np.nonzero(is_open)[0], neighbours[is_open])), (count, count))
    regions = connected_components(graph.multiply(graph.T), directed=False)[1]
    if len(np.unique(regions[left])) > 1 or np.isin(regions[right], regions[left]).any():
        given.refuse("a hole lies outside the outline, or inside another hole. Check its points.")
    return np.isin(regions, regions[left])
