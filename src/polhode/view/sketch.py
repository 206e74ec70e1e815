"""The user's own additions to a picture."""

import numpy as np

from polhode.aliases import ColorLike, Matrix, Number, RotationLike, Vector
from polhode.arguments import Arguments, shown
from polhode.shapes.color import checked_color
from polhode.shapes.surface import Surface
from polhode.spatial.rotations import checked_rotation
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.view.drawing import BALL, Drawing, Label, Sheet, arrows, curves, solids

_INK = "#212529"


class Sketch:
    """What `draw(sketch, state)` adds to one frame. Positions are in m, in world axes.

    A colour is a name, a code such as "#ff8800", or three or four numbers from 0 to 1.
    """

    def __init__(self, size: float) -> None:
        self._size, self._given = size, Arguments("Sketch")
        self._drawing: Drawing = {}
        self._calls = 0

    def _key(self, kind: str) -> str:
        self._calls += 1
        return f"{kind} {self._calls}"

    def _vector(self, name: str, value: Vector) -> Array:
        return value_of(self._given.vector(name, value, planar=True))

    def _rows(self, name: str, value: Matrix) -> Array:
        rows = value_of(self._given.array(name, value, "rows of three numbers"))
        if rows.size and rows.shape[1:] != (3,):
            self._given.refuse(f"{name} has the shape {rows.shape}. Give rows of three numbers.")
        return rows.reshape(-1, 3)

    def _color(self, color: ColorLike | None) -> Array:
        return np.array(checked_color(self._given, _INK if color is None else color))

    def arrow(
        self, start: Vector, vector: Vector, *, color: ColorLike | None = None, label: str | None = None
    ) -> None:
        """An arrow from `start` to `start + vector`, with a `label` at its tip."""
        start, vector = self._vector("start", start), self._vector("vector", vector)
        radius = 0.012 * self._size
        self._drawing |= arrows(self._key("arrow"), start[None], vector[None], radius, self._color(color)[:3])
        if label is not None and (length := np.linalg.norm(vector)):
            self.label(start + vector * (1 + 4 * radius / length), label)

    def curve(self, points: Matrix, *, color: ColorLike | None = None, width: float = 2.0) -> None:
        """A line through the points, `width` pixels wide."""
        key, points = self._key("curve"), self._rows("points", points)
        if len(points) > 1:
            self._drawing[key] = curves(points, self._color(color)[:3], self._given.positive("width", width))

    def sphere(
        self,
        center: Vector,
        radius: Number | Vector,
        *,
        rotation: RotationLike | None = None,
        color: ColorLike | None = None,
    ) -> None:
        """A sphere; or with three radii an ellipsoid, whose axes are the columns of `rotation`."""
        radii = self._given.not_negative(
            "radius", self._given.array("radius", radius, "1 or 3 numbers", (), (3,))
        )
        rotation, rgba = value_of(checked_rotation(self._given, rotation)), self._color(color)
        center = self._vector("center", center)
        self._drawing[self._key("ball")] = solids(BALL, center, rotation, value_of(radii), rgba[:3], rgba[3])

    def surface(self, vertices: Matrix, faces: Matrix, *, color: ColorLike | None = None) -> None:
        """Triangles, each of which is three numbers of vertices."""
        vertices, corners, rgba = (
            self._rows("vertices", vertices),
            self._rows("faces", faces),
            self._color(color),
        )
        if np.any((corners < 0) | (corners >= len(vertices)) | (corners % 1 != 0)):
            self._given.refuse(f"faces is {shown(faces)}. Give whole numbers from 0 to {len(vertices) - 1}.")
        self._drawing[self._key("surface")] = Sheet(Surface(vertices, corners.astype(int)), rgba[:3], rgba[3])

    def label(self, position: Vector, text: str) -> None:
        """Plain text, centred on a point."""
        self._drawing[self._key("label")] = Label(str(text), self._vector("position", position))
