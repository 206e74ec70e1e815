"""Profiles and height fields, as the tables of `runtime/curved/`."""

import math
from functools import cache

import numpy as np

from polhode.runtime.collision.geometry import CURVED
from polhode.runtime.curved import tables as t
from polhode.runtime.curved.casting import cast_curved
from polhode.runtime.curved.detection import collide_curved
from polhode.runtime.curved.following import follow_curved
from polhode.shapes import height_field
from polhode.shapes.height_field import HeightField
from polhode.shapes.loops import Loop
from polhode.shapes.profile import Profile
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

_GRAIN = 0.35  # Of the least radius of curvature.
_FINEST, _COARSEST = 1e-4, 1 / 16  # The grain's bounds, in the length of an outline.
_CHORD_TURN = 0.1  # In rad.
_FEET = 12
_ROOM = 1e-3  # Of its size: between a solid's curved face and its box.
_ENTRIES = {"collide": collide_curved, "follow": follow_curved, "cast": cast_curved}
_UP = np.array([0.0, 0.0, 1.0])


@cache
def _basis() -> Array:
    from scipy.interpolate import BSpline

    spline = BSpline(np.arange(-t.SPAN + 1.0, t.SPAN + 1), np.eye(t.SPAN), height_field.DEGREE)
    return np.array([spline(0.0, power) / math.factorial(power) for power in range(t.SPAN)]).T.copy()


class Splines:
    def __init__(self) -> None:
        self._tables = {row: [row.table(0)] for row in (t.Solid, t.Curve, t.Chord, t.Term)}
        self._knots, self._heights = [np.zeros(0)], [np.zeros(0)]
        self._joined: dict[str, Array] = {}
        self.hollow = math.inf  # The least radius of any hollow.

    def __len__(self) -> int:
        return self._count(t.Solid)

    def _count(self, row: type[t.Solid | t.Curve | t.Chord | t.Term]) -> int:
        return sum(map(len, self._tables[row]))

    def arrays(self) -> dict[str, Array]:
        if not self._joined:
            tables = (*self._tables.values(), self._knots, self._heights)
            names = "solids", "curves", "chords", "terms", "knots", "heights"
            self._joined = {name: np.concatenate(own) for name, own in zip(names, tables, strict=True)}
        return self._joined

    def fields(self, *entries: str) -> dict[str, t.Curved]:
        """For a new `Geometry`, with scratch of its own and these entries compiled."""
        if not len(self):
            return {}
        curved = t.Curved(
            **self.arrays(),
            **{name: _ENTRIES[name].address for name in entries},
            basis=_basis(),
            weights=t.Term.table(t.SPAN),
            paths=t.Path.table(1),
            facets=t.SmoothFacet.table(1),
            sides=t.Mate.table(t.MOST_SIDES),
            system=np.zeros((7, 8)),
            foreseen=t.Term.table(t.MOST_FORESEEN),
            answer=t.Term.table(3),
        )
        return {"curved": curved}

    def core(self, shape: Profile | HeightField) -> dict[str, object]:
        """The fields of its part."""
        solid = t.Solid.table(1, first_curve=self._count(t.Curve), upright=1.0)
        center, half = (
            self._profile(solid, shape) if isinstance(shape, Profile) else self._field(solid, shape)
        )
        solid["curves"], self.hollow = (
            self._count(t.Curve) - solid["first_curve"],
            min(self.hollow, *solid["hollow"]),
        )
        self._tables[t.Solid].append(solid)
        return {
            "kind": CURVED,
            "first_face": len(self) - 1,
            "half": half,
            "reach": np.linalg.norm(half),
            "offset": center,
            "local_axes": np.eye(3),
        }

    def _add_pieces(self, knots: Array, terms: Array, feet: Array) -> dict[str, object]:
        """`terms` is by piece, power and axis. The feet follow the knots, and each knot has room for a piece."""
        first, pieces = sum(map(len, self._knots)), len(terms)
        self._knots.append(np.r_[knots, feet])
        padding = (0, 1 + len(feet)), (0, t.TERMS - terms.shape[1]), (0, 3 - terms.shape[2])
        values = np.pad(terms, padding).reshape(-1, 3)
        self._tables[t.Term].append(t.Term.table(len(values), value=values))
        return {
            "first": first,
            "pieces": pieces,
            "length": knots[-1],
            "first_foot": first + pieces + 1,
            "feet": len(feet),
        }

    def _profile(self, solid: Array, shape: Profile) -> tuple[Array, Array]:
        outline = shape._loops[0].spline(shape._flat[0][0])
        low, high = outline.min(axis=0), outline.max(axis=0)
        center = np.r_[(low + high) / 2, 0.0]
        half = np.r_[(high - low) / 2 + _ROOM * (high - low).max(), value_of(shape.thickness) / 2]
        leaves = np.concatenate([self._loop(loop, center, half) for loop in shape._loops])
        curvature, length = (
            np.concatenate([loop.curvature for loop in shape._loops]),
            shape._loops[0].knots[-1],
        )
        solid["grain"] = np.clip(_GRAIN / np.abs(curvature).max(), _FINEST * length, _COARSEST * length)
        solid["bend"] = np.abs(curvature).max()
        solid["hollow"] = -1 / curvature.min() if curvature.min() < 0 else math.inf
        solid["faces"], solid["first_chord"], solid["chords"] = t.ABOVE + 1, self._count(t.Chord), len(leaves)
        self._tables[t.Chord].append(_tree_over(leaves))
        return center, half

    def _loop(self, loop: Loop, center: Array, half: Array) -> Array:
        """Add its rims. Gives the chords that stand for it in a search."""
        starts, stations = loop.knots[:-1], loop.stations(_CHORD_TURN, loop.knots[-1] * _COARSEST)
        terms = np.stack([loop.spline(starts, k) / math.factorial(k) for k in range(t.TERMS)], axis=1)
        corners, angles = (
            np.c_[loop.spline(stations), 0 * stations] - center,
            np.arange(_FEET) * 2 * np.pi / _FEET,
        )
        feet = np.unique(stations[(corners @ [np.cos(angles), np.sin(angles), 0 * angles]).argmax(axis=0)])
        pieces, number = self._add_pieces(loop.knots, terms, feet), self._count(t.Curve)
        room = np.r_[[_ROOM * 2 * half[:2].max()] * 2, 0.0]
        for face, lift in ((t.BELOW, -half * _UP), (t.ABOVE, half * _UP)):
            low, high = corners.min(axis=0) + lift - 2 * room, corners.max(axis=0) + lift + 2 * room
            rim = {"speed": loop.speed, "shift": lift - center, "face_b": face, "low": low, "high": high}
            self._tables[t.Curve].append(t.Curve.table(1, **pieces, **rim, is_closed=1, face_a=t.BENT))
        ways, ends = np.roll(corners, -1, axis=0) - corners, np.r_[stations[1:], loop.knots[-1]]
        return t.Chord.table(len(ways), start=corners, way=ways, count=1, curve=number, t0=stations, t1=ends)

    def _field(self, solid: Array, shape: HeightField) -> tuple[Array, Array]:
        size, cells = value_of(shape.size), np.array(shape.heights.shape[::-1]) - 1
        width = size / cells
        ranges = {key: own / np.prod(width**key) for key, own in shape._ranges.items()}
        most, top = (
            {key: np.abs(own).max() for key, own in ranges.items()},
            ranges[0, 0][1] + _ROOM * size.min(),
        )
        center, half = _UP * (top + shape._floor) / 2, np.r_[size / 2, (top - shape._floor) / 2]
        grid, slope = shape._coefficients - center[2], math.hypot(most[1, 0], most[0, 1])
        hollow = max(ranges[2, 0][1], ranges[0, 2][1]) + most[1, 1]
        either = max(most[2, 0], most[0, 2]) + most[1, 1]
        solid["hollow"], solid["bend"] = 1 / hollow if hollow > 0 else math.inf, either
        solid["grain"], solid["upright"] = 0.5 * width.min(), 1 / math.hypot(1, slope)
        if either * size.max() < _ROOM**4:  # It is flat.
            solid["grain"] = size.max()
        solid["is_field"], solid["faces"], solid["first_height"] = (
            1,
            t.NORTH + 1,
            sum(map(len, self._heights)),
        )
        solid["cells_x"], solid["cells_y"] = cells
        self._heights.append(grid.ravel())
        self._borders(grid, half, 1 / solid["upright"][0])
        return center, half

    def _borders(self, grid: Array, half: Array, speed: float) -> None:
        at_knot, sides = _basis()[:-1, 0], ((t.SOUTH, t.NORTH), (t.WEST, t.EAST))
        for axis, along in enumerate(np.eye(3)[:2]):
            rows = grid.T if axis else grid
            cells = rows.shape[1] - height_field.DEGREE
            knots = np.linspace(0, 2 * half[axis], cells + 1)
            for sign, face, line in zip(
                (-1, 1), sides[axis], (at_knot @ rows[:5], at_knot @ rows[-5:]), strict=True
            ):
                start = half * (sign * (1 - along - _UP) - along)
                terms = np.zeros((cells, t.SPAN, 3))
                terms[:, 0], terms[:, 1] = start + knots[:-1, None] * along, along
                terms[..., 2] = (
                    np.lib.stride_tricks.sliding_window_view(line, t.SPAN)
                    @ _basis()
                    / knots[1] ** np.arange(t.SPAN)
                )
                low, high = start + _UP * line.min(), start + along * knots[-1] + _UP * line.max()
                curve = {"speed": speed, "along": along, "face_b": face, "low": low, "high": high}
                pieces = self._add_pieces(knots, terms, knots[[0, -1]])
                self._tables[t.Curve].append(t.Curve.table(1, **pieces, **curve, face_a=t.BENT))
                self._add_straight(start - half * _UP, along, knots[-1], t.BELOW, face)
                if not axis:
                    for corner, end, beside in zip((-1, 1), (line[:5], line[-5:]), sides[1], strict=True):
                        foot = half * (corner, sign, -1)
                        self._add_straight(foot, _UP, at_knot @ end + half[2], beside, face)

    def _add_straight(self, start: Array, along: Array, length: float, face_a: int, face_b: int) -> None:
        ends = np.array([0.0, length])
        curve = {
            "along": along,
            "face_a": face_a,
            "face_b": face_b,
            "low": start,
            "high": start + along * length,
        }
        pieces = self._add_pieces(ends, np.array([[start, along]]), ends)
        self._tables[t.Curve].append(t.Curve.table(1, **pieces, **curve, speed=1.0))


def _tree_over(leaves: Array) -> Array:
    """They follow each other along the loops, so each node takes a run of them."""
    if len(leaves) == 1:
        return leaves
    start, ends = leaves["start"][0], np.r_[leaves["start"], leaves["start"] + leaves["way"]]
    way = ends[-1] - start
    shares = np.clip((ends - start) @ way / (way @ way or 1.0), 0, 1)
    sag = np.linalg.norm(ends - start - shares[:, None] * way, axis=1).max()
    node, middle = t.Chord.table(1, start=start, way=way, sag=sag, count=len(leaves)), len(leaves) // 2
    return np.concatenate([node, _tree_over(leaves[:middle]), _tree_over(leaves[middle:])])
