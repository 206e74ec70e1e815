"""A drawing as an image, with no display, GPU or OpenGL."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from polhode.shapes.surface import Surface
from polhode.spatial.vectors import basis_about
from polhode.symbolic.scalar import Array
from polhode.view import palette
from polhode.view.camera import Camera
from polhode.view.coloring import Legend
from polhode.view.drawing import Drawable, Drawing, Floor, Label, Lines, Sheet, Solids, curves, face_normals
from polhode.view.stage import Stage
from polhode.view.triangle_fill import AMBIENT, COLUMNS, DEPTH, DIRECT, OPACITY, SHADOW, Target, fill

_FINER = 2  # Samples along a pixel's side.
_SHADOW_CELLS = 900
_FLOOR_SHADOW = 0.13
_VERTICES_AT_ONCE = 200_000


class _Mesh(NamedTuple):
    """Everything is given at the vertices."""

    points: Array
    normals: Array
    colors: Array
    faces: Array
    opacity: float
    closed: bool


def _with_normals(surface: Surface, smooth: bool) -> tuple[Array, Array, Array]:
    corners = surface.vertices[surface.faces]
    normals = face_normals(surface.vertices, surface.faces)
    if not smooth:
        return (
            corners.reshape(-1, 3),
            np.repeat(normals, 3, axis=0),
            np.arange(3 * len(corners)).reshape(-1, 3),
        )
    summed = np.zeros_like(surface.vertices, dtype=float)
    np.add.at(summed, surface.faces, normals[:, None])
    return surface.vertices, summed, surface.faces


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def _meshes(item: Drawable) -> Iterator[_Mesh]:
    if isinstance(item, Sheet):
        by_face = item.colors.ndim == 2
        points, normals, faces = _with_normals(item.surface, item.surface.smooth and not by_face)
        colors = np.repeat(item.colors, 3, axis=0) if by_face else np.broadcast_to(item.colors, points.shape)
        yield _Mesh(points, _unit(normals), colors, faces, item.opacity, closed=False)
    elif isinstance(item, Solids):
        points, normals, faces = _with_normals(item.surface, item.surface.smooth)
        at_once = 1 + _VERTICES_AT_ONCE // len(points)
        for first in range(0, len(item.positions), at_once):
            p, R, scales, colors = (x[first : first + at_once] for x in item[1:5])
            yield _Mesh(
                ((points * scales[:, None]) @ R.mT + p[:, None]).reshape(-1, 3),
                _unit((normals / np.maximum(scales[:, None], 1e-150)) @ R.mT).reshape(-1, 3),
                np.repeat(colors, len(points), axis=0),
                (faces + len(points) * np.arange(len(p))[:, None, None]).reshape(-1, 3),
                item.opacity,
                closed=True,
            )


class _Lettering(TypedDict):
    font: ImageFont.FreeTypeFont
    fill: str
    stroke_width: int
    stroke_fill: str


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path

    return ImageFont.truetype(str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")), size)


class Rasteriser:
    """One light from above the viewer's left shoulder casts shadows, except in a flat view."""

    def __init__(self, stage: Stage, camera: Camera, size: tuple[int, int]) -> None:
        self._stage, self._camera, self._size, self._axes = stage, camera, size, camera._axes
        self._width, self._height = size[0] * _FINER, size[1] * _FINER
        self._point_size = _FINER * max(size[1] / 600, 0.6)  # Lines and text grow with the picture.
        flat = stage.normal is not None
        self._light = camera._light(flat)
        self._light_axes, self._cell = basis_about(self._light), 2.8 * stage.size / _SHADOW_CELLS
        self._shadow_cells = 1 if flat else _SHADOW_CELLS

    def _projected(self, points: Array) -> Array:
        """Homogeneous pixel coordinates, and the depth."""
        camera = self._camera
        x, y, z = ((points - camera.position) @ self._axes).T
        w = -z / camera._distance if camera.height is None else np.ones_like(z)
        scale = self._height / (2 * camera._half_height)
        return np.column_stack([scale * x + w * self._width / 2, w * self._height / 2 - scale * y, w, -z])

    def _from_light(self, points: Array) -> Array:
        """The place in the shadow map, and the depth there."""
        local = (points - self._stage.center) @ self._light_axes / self._cell
        return local * (1, 1, -1) + (_SHADOW_CELLS / 2, _SHADOW_CELLS / 2, 10 * _SHADOW_CELLS)

    def _shadow_map(self, drawing: Drawing) -> Array:
        depths = np.full((self._shadow_cells,) * 2, np.inf)
        target = Target(depths=depths, colors=np.empty((0, 3)))
        for item in drawing.values() if self._shadow_cells > 1 else ():
            for mesh in _meshes(item) if getattr(item, "opacity", 0) == 1 else ():
                vertices = np.ones((len(mesh.points), COLUMNS))
                vertices[:, [0, 1, DEPTH]] = self._from_light(mesh.points)
                _fill(target, vertices, mesh.faces)
        return depths

    def _shaded(self, mesh: _Mesh) -> Array:
        camera, normals = self._camera, mesh.normals
        eye = self._axes[:, 2] if camera.height is not None else _unit(camera.position - mesh.points)
        facing = np.sum(normals * eye, axis=1, keepdims=True)
        normals = np.where(facing < (-0.3 if mesh.closed else 0.0), -normals, normals)
        diffuse = np.maximum(normals @ self._light, 0.0)[:, None]
        gleam = np.maximum(np.sum(normals * _unit(eye + self._light), axis=1, keepdims=True), 0.0) ** 30
        ambient = 0.47 + 0.1 * (normals @ camera.up)[:, None] + 0.17 * np.abs(facing)
        # Off the surface, so that it does not shade itself.
        lifted = self._from_light(mesh.points + self._cell * (2.5 * normals + self._light))
        direct = 0.42 * diffuse * mesh.colors + 0.16 * gleam * (1 - mesh.colors)
        opacity = np.full(len(normals), mesh.opacity)
        return np.column_stack([self._projected(mesh.points), ambient * mesh.colors, direct, lifted, opacity])

    def _ribbons(self, item: Lines) -> tuple[Array, Array]:
        """Each segment as a rectangle on the screen."""
        ends = self._projected(item.ends.reshape(-1, 3)).reshape(-1, 2, 4)
        seen = (ends[:, :, DEPTH] > 0).all(axis=1)
        ends, half = ends[seen], item.width * self._point_size / 2
        pixels = ends[:, :, :2] / ends[:, :, 2:3]
        along = _unit(pixels[:, 1] - pixels[:, 0]) * half
        across = along[:, ::-1] * (1, -1)
        offsets = np.stack(
            [across - along / 2, -across - along / 2, across + along / 2, along / 2 - across], 1
        )
        vertices = np.zeros((len(ends), 4, COLUMNS))
        vertices[:, :, :AMBIENT] = np.repeat(ends, 2, axis=1)
        vertices[:, :, :2] += offsets * vertices[:, :, 2:3]
        vertices[:, :, DEPTH] -= 0.003 * self._stage.size  # A line on a surface is in front of it.
        vertices[:, :, AMBIENT:DIRECT] = np.repeat(item.colors[seen], 2, axis=1)
        vertices[:, :, OPACITY] = 1.0
        faces = np.array([(0, 1, 2), (2, 1, 3)]) + 4 * np.arange(len(ends))[:, None, None]
        return vertices.reshape(-1, COLUMNS), faces.reshape(-1, 3)

    def _floor(self, target: Target, floor: Floor) -> None:
        if (self._camera.position - floor.center) @ floor.rotation[:, 2] <= 0:
            return
        square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 2 * floor.half_width
        points = floor.center + square @ floor.rotation[:, :2].T
        vertices = np.ones((4, COLUMNS))
        vertices[:, :AMBIENT], vertices[:, SHADOW:OPACITY] = self._projected(points), self._from_light(points)
        vertices[:, AMBIENT:DIRECT], vertices[:, DIRECT:SHADOW] = 1 - _FLOOR_SHADOW, _FLOOR_SHADOW
        _fill(target, vertices, np.array([(0, 1, 2), (0, 2, 3)]))
        count = math.ceil(floor.half_width / floor.cell)
        grid = floor.cell * np.mgrid[-count : count + 1, -count : count + 1].T
        grid = np.concatenate([grid, grid.swapaxes(0, 1)])
        strength = np.clip(1.5 - 1.5 * np.linalg.norm(grid, axis=-1, keepdims=True) / floor.half_width, 0, 1)
        colors = palette.WHITE + strength * (palette.GRID - palette.WHITE)
        _fill(target, *self._ribbons(curves(floor.center + grid @ floor.rotation[:, :2].T, colors, 1.0)))

    def image(self, drawing: Drawing, caption: str = "", legend: Legend | None = None) -> Image.Image:
        target = Target(
            depths=np.full((self._height, self._width), np.inf),
            colors=np.ones((self._height * self._width, 3)),
            shadows=self._shadow_map(drawing),
        )
        translucent = []
        for item in drawing.values():
            if isinstance(item, Floor):
                self._floor(target, item)
            elif isinstance(item, Lines):
                _fill(target, *self._ribbons(item))
            for mesh in _meshes(item):
                vertices = self._shaded(mesh)
                if mesh.opacity == 1:
                    _fill(target, vertices, mesh.faces)
                else:
                    corners = vertices[mesh.faces]
                    front = np.linalg.det(corners[:, :, :3]) < 0
                    translucent.append(corners[front] if mesh.closed else corners)
        if translucent:
            corners = np.concatenate(translucent)
            far_first = np.argsort(-corners[:, :, DEPTH].sum(axis=1))
            _fill(target, corners.reshape(-1, COLUMNS), 3 * far_first[:, None] + np.arange(3))
        levels = np.minimum(target.colors * 255 + 0.5, 255, out=target.colors).astype(np.uint8)
        image = Image.fromarray(levels.reshape(self._height, self._width, 3)).reduce(_FINER)
        self._write(image, [item for item in drawing.values() if isinstance(item, Label)], caption)
        if legend is not None:
            self._scale(image, legend)
        return image

    def _lettering(self, share: float = 1.0) -> tuple[int, _Lettering]:
        size, ink = round(8 * share * self._point_size) + 2, palette.css(palette.INK)
        return size, {"font": _font(size), "fill": ink, "stroke_width": 2, "stroke_fill": "white"}

    def _scale(self, image: Image.Image, legend: Legend) -> None:
        """At the top right."""
        pen, (size, style), (title, values) = ImageDraw.Draw(image), self._lettering(0.8), legend.texts
        edges = np.linspace(image.width - 16 * size, image.width - 3 * size, len(legend.colors) + 1)
        for left, right, color in zip(edges, edges[1:], legend.colors, strict=False):
            pen.rectangle((left, 2 * size, right, 2.8 * size), fill=palette.css(color))
        pen.text((edges.mean(), 1.2 * size), title, anchor="mm", **style)
        for x, value in zip(np.linspace(edges[0], edges[-1], 3), values, strict=True):
            pen.text((x, 3.7 * size), value, anchor="mm", **style)

    def _write(self, image: Image.Image, labels: list[Label], caption: str) -> None:
        if not (labels or caption):
            return
        pen, (size, style) = ImageDraw.Draw(image), self._lettering()
        for label in labels:
            x, y, w, depth = self._projected(label.position[None])[0]
            if depth > 0 and 0 <= x / w <= self._width and 0 <= y / w <= self._height:
                pen.text((x / w / _FINER, y / w / _FINER), label.text, anchor="mm", **style)
        pen.text((size, size), caption, anchor="lm", **style)


def _fill(target: Target, vertices: Array, faces: Array) -> None:
    target.vertices, target.faces = (
        np.ascontiguousarray(vertices),
        np.ascontiguousarray(faces, dtype=np.int64),
    )
    fill(target)
