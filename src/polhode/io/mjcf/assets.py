"""Meshes, height fields and materials. A file is opened only when a geom uses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.errors import ModelError
from polhode.io.mjcf.defaults import Defaults
from polhode.io.mjcf.document import Document, Item, Named
from polhode.io.mjcf.masses import of_triangles
from polhode.io.mjcf.settings import Settings, direction
from polhode.shapes.color import Color
from polhode.shapes.height_field import MOST_HEIGHTS, HeightField
from polhode.shapes.mesh_file import checked_path, read_triangles
from polhode.shapes.mesh_limits import MOST_BYTES
from polhode.shapes.polyhedra import ConvexHull, Mesh
from polhode.shapes.shape import Shape
from polhode.shapes.unread import Unread
from polhode.spatial.inertia import MassProperties
from polhode.spatial.rotations import matrix_of
from polhode.spatial.vectors import ZERO
from polhode.symbolic.scalar import Array

_PLAIN = (0.5, 0.5, 0.5, 1.0)  # A geom of this colour takes its material's.


def _stem(item: Item) -> str:
    return PurePosixPath(item.word("file").replace("\\", "/")).stem


class _Asset:
    def __init__(self, item: Item, document: Document, compiler: Item) -> None:
        self.item, self._document, self._compiler = item, document, compiler

    @contextmanager
    def _file(self) -> Iterator[Path]:
        item, compiler = self.item, self._compiler
        name = item.word("file").replace("\\", "/")
        name = name.rpartition("/")[2] if compiler.flag("strippath") else name
        try:
            yield self._document.find(item, name, compiler.word("meshdir", compiler.word("assetdir")))
        except OSError as error:
            item.refuse(f"the file {shown(name)} {error if error.errno is None else 'cannot be read'}.")

    def _content(self, path: Path) -> bytes:
        if (size := path.stat().st_size) > MOST_BYTES:
            self.item.refuse(
                f"{path} has {size >> 20} MiB, and the limit is {MOST_BYTES >> 20}. Simplify it."
            )
        return path.read_bytes()


class MeshAsset(_Asset):
    @cached_property
    def shape(self) -> Shape:
        """It collides as its hull. A fault in its file costs only what needs its triangles."""
        item = self.item
        if item.has("builtin"):
            self._document.unread(item, "builtin")
        try:
            with item.blamed():
                if self._is_in_a_usual_file and not (item.has("refpos") or item.has("refquat")):
                    with self._file() as path:
                        return Mesh._deferred(path, item.numbers("scale", 3, np.ones(3)), convex=True)
                vertices, faces = self._triangles
                return Mesh(vertices=vertices, faces=faces, convex=True)
        except ModelError as error:
            if not (item.has("file") or item.has("builtin")):
                raise
            kind = "these meshes are left out, which matters only to drawing and contact: {}."
            item.source.note(kind, str(error).removeprefix(f"{item.source.path}, ").rstrip("."))
            return Unread(str(error).rstrip("."), "correct it")

    @property
    def _is_in_a_usual_file(self) -> bool:
        return self.item.has("file") and not self.item.word("file").lower().endswith(".msh")

    @cached_property
    def _triangles(self) -> tuple[Array, Array]:
        item = self.item
        if self._is_in_a_usual_file:
            with self._file() as path:
                given = Arguments(f"Mesh {str(path)!r}")
                vertices, faces, _ = read_triangles(given, checked_path(given, path))
        else:
            vertices, faces = self._binary() if item.has("file") else self._listed()
        if not np.abs(vertices).max() < np.finfo(np.float32).max:
            item.refuse("a vertex is not finite. Export the mesh again.")
        vertices = vertices.astype(np.float32).astype(float)  # MJCF's meshes have single precision.
        faces = faces if len(faces) else _hull(vertices)
        if faces.min() < 0 or faces.max() >= len(vertices) or (faces % 1).any():
            item.refuse(f"a face uses a vertex that is not among its {len(vertices)}. Count them from 0.")
        turn = matrix_of(direction(item, "refquat", item.numbers("refquat", 4, (1, 0, 0, 0))))
        placed = (vertices - item.numbers("refpos", 3, ZERO)) @ turn * item.numbers("scale", 3, np.ones(3))
        return placed, faces.astype(int)

    def _listed(self) -> tuple[Array, Array]:
        vertices, faces = self.item.row("vertex"), self.item.row("face")
        if len(vertices) < 12 or len(vertices) % 3 or len(faces) % 3:
            self.item.refuse(
                "it needs a file, or four vertices or more. Give three numbers for each, and each face."
            )
        return vertices.reshape(-1, 3), faces.reshape(-1, 3)

    def _binary(self) -> tuple[Array, Array]:
        """MSH: four counts, and then the vertices, normals, texture coordinates and faces."""
        with self._file() as path:
            content = self._content(path)
        counts = np.frombuffer(content.ljust(16, b"\0"), "<i4", 4).astype(int)
        if counts.min() < 0 or counts[0] < 4 or len(content) != 16 + counts @ (12, 12, 8, 12):
            self.item.refuse(f"{path} is not a mesh in MuJoCo's binary format. Convert it to OBJ or STL.")
        vertices = np.frombuffer(content, "<f4", 3 * counts[0], 16)
        faces = np.frombuffer(content[len(content) - 12 * counts[3] :], "<i4")
        return vertices.reshape(-1, 3), faces.reshape(-1, 3)

    @cached_property
    def at_unit_density(self) -> MassProperties:
        item = self.item
        usual = "exact legacy" if self._compiler.flag("exactmeshinertia") else "legacy exact"
        rule = item.choice("inertia", f"{usual} convex shell")
        with item.blamed():
            vertices, faces = self._triangles
            properties = of_triangles(vertices[_hull(vertices) if rule == "convex" else faces], rule)
        if properties is None:
            item.refuse(
                'it encloses no volume, and so has no mass. Give it inertia="shell", or the body an inertial.'
            )
        return properties


def _hull(vertices: Array) -> Array:
    """Its faces, by the numbers of these vertices."""
    hull = ConvexHull(vertices)
    number = {vertex.tobytes(): k for k, vertex in enumerate(vertices)}
    return np.array([number[vertex.tobytes()] for vertex in hull.vertices])[hull.faces]


class FieldAsset(_Asset):
    @cached_property
    def shape(self) -> Shape:
        """Two flat triangles for each cell, with the heights scaled to run from 0 to its own."""
        item = self.item
        x, y, height, base = item.numbers("size", 4).tolist()
        heights = self._from_file() if item.has("file") else self._listed()
        if not np.isfinite(heights).all() or min(heights.shape) < 2:
            item.refuse("it needs two rows and two columns or more, of finite heights. Correct it.")
        heights = heights.astype(float) - heights.min()
        with item.blamed():
            scaled = heights * (height / (heights.max() or 1.0))
            return HeightField(scaled, (2 * x, 2 * y), depth=base, smooth=False)

    def _refuse_past_the_limit(self, rows: int, columns: int) -> None:
        if min(rows, columns) < 0 or max(rows, 1) * max(columns, 1) > MOST_HEIGHTS:
            self.item.refuse(f"it has {rows:,} by {columns:,} heights. Give from 4 to {MOST_HEIGHTS:,}.")

    def _listed(self) -> Array:
        rows, columns = self.item.whole("nrow", 0), self.item.whole("ncol", 0)
        self._refuse_past_the_limit(rows, columns)
        heights = self.item.numbers("elevation", rows * columns, np.zeros(rows * columns))
        return heights.reshape(rows, columns)[::-1]  # As in a picture, the first row lies at the largest y.

    def _from_file(self) -> Array:
        with self._file() as path:
            if path.suffix.lower() == ".png" or self.item.word("content_type") == "image/png":
                return self._picture(path)
            content = self._content(path)
        rows, columns = np.frombuffer(content.ljust(8, b"\0"), "<i4", 2).tolist()
        self._refuse_past_the_limit(rows, columns)
        if len(content) != 8 + 4 * rows * columns:
            self.item.refuse(
                f"{path} is neither a PNG nor a height field in MuJoCo's binary format. Save it again."
            )
        return np.frombuffer(content[8:], "<f4").reshape(rows, columns)

    def _picture(self, path: Path) -> Array:
        from PIL import Image

        try:
            with Image.open(path, formats=["PNG"]) as picture:
                self._refuse_past_the_limit(picture.height, picture.width)
                grey = picture if picture.mode.startswith("I") else picture.convert("RGB").getchannel(0)
                return np.asarray(grey)[::-1]
        except (OSError, SyntaxError, Image.DecompressionBombError):
            self.item.refuse(f"{path} cannot be read as PNG. Save it again.")


class Assets:
    def __init__(self, document: Document, settings: Settings, defaults: Defaults) -> None:
        self.meshes, self.fields = Named[MeshAsset]("mesh"), Named[FieldAsset]("hfield")
        self._materials = Named[Item]("material")
        for item in document.section("asset"):
            name = item.word("name") or _stem(item)
            if item.name == "mesh":
                self.meshes.add(item, MeshAsset(defaults.complete(item), document, settings.compiler), name)
            elif item.name == "hfield":
                self.fields.add(item, FieldAsset(item, document, settings.compiler), name)
            elif item.name == "material":
                self._materials.add(item, defaults.complete(item))

    def color(self, geom: Item) -> Color | None:
        """None if only a texture would tell."""
        rgba = geom.leading("rgba", _PLAIN)
        if geom.has("material"):
            material = self._materials.get(geom, "material")
            if tuple(rgba) == _PLAIN:
                rgba = material.leading("rgba", np.ones(4))
                if (material.has("texture") or material.children) and (rgba == 1).all():
                    return None
        return tuple(np.clip(rgba, 0, 1).tolist())
