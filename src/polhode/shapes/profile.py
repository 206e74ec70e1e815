"""A plate with a smooth outline, as a cam or a track has."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from polhode.aliases import Matrix, Number
from polhode.shapes.loops import Loop, filled_in
from polhode.shapes.polyhedra import Polyhedron
from polhode.shapes.surface import Surface
from polhode.spatial.vectors import vector
from polhode.symbolic.scalar import Array

_GAUSS = np.polynomial.legendre.leggauss(14)  # Exact for the second moments of a piece.


class Profile(Polyhedron):
    """A plate in the x-y plane, whose outline is a smooth closed curve through `points`: rows (x, y), in m.

    It is `thickness` thick, half of it to each side. `holes` is a list of more such curves, and a ball may run round
    inside one. It touches on the curve itself, so a follower's force is smooth too. Any shape may follow it, even
    another profile.

    The points may run either way round, and there may be 20,000. The curve is a spline of degree 7: through 36 points
    of a circle, its curvature is right to 1e-8. It passes through every point, so rounded digits show in the force.
    Give fewer points, or more digits. It has no corners, and needs its points spread along straight stretches too. A
    curve that would swing wide between two of them is refused.
    """

    points: Array
    holes: tuple[Array, ...]
    thickness: Number
    _loops: tuple[Loop, ...]  # Each has the material on its left.
    _flat: tuple[
        list[Array], Array
    ]  # Their parameters at the corners that are drawn, and the triangles between those.

    def __init__(self, points: Matrix, thickness: Number, *, holes: Sequence[Matrix] = ()) -> None:
        given = self._given
        if not isinstance(holes, (list, tuple)):
            given.refuse(f"holes is a {type(holes).__name__}. Give a list, with the points of each hole.")
        names = ["points", *(f"holes[{k}]" for k in range(len(holes)))]
        loops = tuple(
            Loop(given, name, own, is_hole=name != "points")
            for name, own in zip(names, (points, *holes), strict=True)
        )
        thickness = given.positive("thickness", thickness)
        vars(self).update(
            points=loops[0].given,
            holes=tuple(loop.given for loop in loops[1:]),
            thickness=thickness,
            scale=vector(1.0, 1.0, thickness),
            _loops=loops,
            _flat=filled_in(given, loops),
        )

    @cached_property
    def _unscaled(self) -> tuple[Array, Array]:
        stations, cap = self._flat
        flat = np.concatenate([loop.spline(own) for loop, own in zip(self._loops, stations, strict=True)])
        count, starts = len(flat), np.cumsum([0, *map(len, stations)])
        here = np.arange(count)
        ahead = np.concatenate([np.roll(here[i:j], -1) for i, j in pairwise(starts)])
        wall = np.r_[np.c_[here, ahead, ahead + count], np.c_[here, ahead + count, here + count]]
        vertices = np.r_[np.c_[flat, np.full(count, -0.5)], np.c_[flat, np.full(count, 0.5)]]
        return vertices, np.r_[wall, cap[:, ::-1], cap + count]

    @cached_property
    def _moments(self) -> tuple[float, Array, Array]:
        """Those of the curves themselves, by Green's theorem."""
        apex, area, first, second = self.points.mean(axis=0), 0.0, np.zeros(2), np.zeros((2, 2))
        for loop in self._loops:
            halves = np.diff(loop.knots)[:, None] / 2
            t = (loop.knots[:-1, None] + halves * (1 + _GAUSS[0])).ravel()
            r, slope = loop.spline(t) - apex, loop.spline(t, 1)
            swept = (r[:, 0] * slope[:, 1] - r[:, 1] * slope[:, 0]) * (halves * _GAUSS[1]).ravel()
            area, first, second = (
                area + swept.sum() / 2,
                first + swept @ r / 3,
                second + (r.T * swept) @ r / 4,
            )
        central = np.diag([0, 0, area / 12])
        central[:2, :2] = second - np.outer(first, first) / area
        return area, np.r_[apex + first / area, 0.0], central

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        vertices, faces = self.vertices, self.faces
        wall, caps = faces[: len(vertices)], faces[len(vertices) :] + len(vertices)
        return [Surface(np.r_[vertices, vertices], np.r_[wall, caps], smooth=True)]

    def __repr__(self) -> str:
        return f"Profile({len(self.points)} points{f', {len(self.holes)} hole(s)' if self.holes else ''})"
