"""Shapes as plain JSON values, and back. One that several bodies share is written once."""

import base64
import warnings
from dataclasses import fields
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.errors import ModelError, ModelWarning
from polhode.shapes.compound import Compound, Part
from polhode.shapes.height_field import HeightField
from polhode.shapes.mesh_colors import UNPAINTED
from polhode.shapes.plane import Plane
from polhode.shapes.polyhedra import ConvexHull, Mesh, Polyhedron
from polhode.shapes.profile import Profile
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Rod, Sphere
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

_BY_FIELDS = {shape.__name__: shape for shape in (Box, Sphere, Ellipsoid, Cylinder, Capsule, Rod, Plane)}


def plain(x: Number | Vector | None) -> Any:
    return None if x is None else np.asarray(value_of(x)).tolist()


def _packed(rows: Array, kind: str) -> str:
    return base64.b64encode(rows.astype(kind).tobytes()).decode()


def _unpacked(text: str, kind: str, columns: int = 3) -> Array:
    return np.frombuffer(base64.b64decode(text), kind).reshape(-1, columns)


class ShapeWriter:
    def __init__(self) -> None:
        self._numbers: dict[Shape, int] = {}

    def write(self, shape: Shape | None) -> dict[str, Any] | None:
        if shape is None:
            return None
        if shape in self._numbers:
            return {"same": self._numbers[shape]}
        if (entry := self._contents(shape)) is None:
            return None
        self._numbers[shape] = len(self._numbers)
        return {"type": type(shape).__name__, **entry}

    def _contents(self, shape: Shape) -> dict[str, Any] | None:
        if isinstance(shape, Compound):
            numbers = [field.name for field in fields(Part) if field.name != "shape"]
            parts = [
                {"shape": own, **{name: plain(getattr(part, name)) for name in numbers}}
                for part in shape.parts
                if (own := self.write(part.shape)) is not None
            ]
            return {"parts": parts} if parts else None
        if isinstance(shape, Profile):
            loops = [_packed(points, "<f8") for points in (shape.points, *shape.holes)]
            return {"loops": loops, "thickness": plain(shape.thickness)}
        if isinstance(shape, HeightField):
            grid = {"heights": _packed(shape.heights, "<f8"), "columns": shape.heights.shape[1]}
            return grid | {"size": plain(shape.size), "depth": shape.depth, "smooth": shape.smooth}
        if isinstance(shape, Polyhedron):
            try:
                entry = {"vertices": _packed(shape.vertices, "<f8"), "faces": _packed(shape.faces, "<i4")}
            except ModelError as error:  # A file that the run never needed must not cost its results.
                warnings.warn(f"{error} The mesh is left out.", ModelWarning, stacklevel=2)
                return None
            if isinstance(shape, Mesh) and (colors := shape._contents[2]).max() > UNPAINTED:
                entry["colors"] = _packed(colors, "<i4")
            if isinstance(shape, Mesh) and shape.convex:
                return {**entry, "convex": True}
            return entry
        return {field.name: plain(getattr(shape, field.name)) for field in fields(shape)}


class ShapeReader:
    """It must read the entries in the order in which they were written."""

    def __init__(self) -> None:
        self._shapes: list[Shape] = []

    def read(self, entry: dict[str, Any] | None) -> Shape | None:
        if entry is None:
            return None
        if "same" in entry:
            return self._shapes[entry["same"]]
        shape = self._built(entry)
        self._shapes.append(shape)
        return shape

    def _built(self, entry: dict[str, Any]) -> Shape:
        if entry["type"] == "Compound":
            return Compound([Part(**part | {"shape": self.read(part["shape"])}) for part in entry["parts"]])
        if entry["type"] == "Profile":
            points, *holes = (_unpacked(loop, "<f8", 2) for loop in entry["loops"])
            return Profile(points, entry["thickness"], holes=holes)
        if entry["type"] == "HeightField":
            heights = _unpacked(entry["heights"], "<f8", entry["columns"])
            return HeightField(heights, entry["size"], depth=entry["depth"], smooth=entry["smooth"])
        if entry["type"] == "ConvexHull":
            return ConvexHull(_unpacked(entry["vertices"], "<f8"))
        if entry["type"] == "Mesh":
            vertices, faces = _unpacked(entry["vertices"], "<f8"), _unpacked(entry["faces"], "<i4")
            convex = bool(entry.get("convex"))
            if "colors" in entry:
                colors = np.frombuffer(base64.b64decode(entry["colors"]), "<i4")
                return Mesh._painted(vertices, faces, colors, convex=convex)
            return Mesh(vertices=vertices, faces=faces, convex=convex)
        return _BY_FIELDS[entry["type"]](**{name: size for name, size in entry.items() if name != "type"})
