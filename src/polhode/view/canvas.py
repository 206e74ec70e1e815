"""Drawings sent to viser."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from viser import SceneNodeHandle

from polhode.shapes.surface import Surface
from polhode.spatial.rotations import quaternions_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import Block
from polhode.view import palette, web
from polhode.view.camera import Camera
from polhode.view.drawing import Drawable, Drawing, Floor, Label, Lines, Sheet, Solids
from polhode.view.server import LocalServer

ASPECT = 1.1  # The width by the height of what a page always shows: its canvas is about square.
_NEARLY_PARALLEL = math.radians(2.5)  # viser has no parallel view.
_LINEAR = np.round(255 * np.linspace(0, 1, 256) ** 2.2).astype(np.uint8)
_PLACES = np.array([2**16, 2**8, 1])
_MOST_CASTING_SHADOWS = 300
_HALF_HEIGHT = 1.5  # Of the view, in viser's units: its shadows and its zoom suit scenes of about that size.


def _levels(colors: Array) -> Array:
    return (np.asarray(colors) * 255 + 0.5).astype(np.uint8)


def _linear(colors: Array) -> Array:
    """viser takes the colours of lines and of copies as linear, and all others as sRGB."""
    return _LINEAR[_levels(colors)]


def _rgb(color: Array) -> tuple[int, ...]:
    return tuple(_levels(color).tolist())


def _in_one_color_each(drawing: Drawing) -> Iterator[tuple[str, Drawable]]:
    for key, item in drawing.items():
        if isinstance(item, Sheet) and item.colors.ndim == 2:
            codes = _levels(item.colors) @ _PLACES
            for code, shade in zip(_levels(item.shades) @ _PLACES, item.shades, strict=True):
                used, faces = np.unique(item.surface.faces[codes == code], return_inverse=True)
                band = Surface(item.surface.vertices[used], faces.reshape(-1, 3))
                yield f"{key} {code}", Sheet(band, shade, item.opacity)
        else:
            yield key, item


def _emptied(item: Drawable) -> Drawable | None:
    """The same with nothing to draw, or None if it has no such form."""
    if isinstance(item, Sheet):
        vertices, faces = item.surface[:2]
        return item._replace(surface=item.surface._replace(vertices=vertices[:0], faces=faces[:0]))
    if isinstance(item, Solids):
        return item.only(slice(0))
    if isinstance(item, Lines):
        return Lines(item.ends[:0], item.colors[:0], item.width)
    return None


_Setting: TypeAlias = str | float | tuple[float, ...] | Array | None
_Settings: TypeAlias = dict[str, _Setting]
T = TypeVar("T", bound=_Setting)


class _Node(NamedTuple):
    handle: SceneNodeHandle
    item: Drawable
    settings: _Settings
    values: Block


class Canvas:
    """The scene is moved and scaled to fit single precision, be it of microns or of planets.

    Nodes are numbered and never removed, so that no user's text names one and their count is bounded.
    Nor is one hidden if it can be emptied: viser hides and reveals a frame sooner than it changes a form,
    which would leave holes and stray pieces in that frame.
    """

    def __init__(self, server: LocalServer, camera: Camera) -> None:
        self._server, self._scene = server, server.scene
        self._origin, self._scale = camera.target, _HALF_HEIGHT / camera._half_height
        self._nodes: dict[str, _Node] = {}
        self._present: set[str] = set()
        self._numbers = itertools.count()
        self.bytes_given = 0  # In arrays, so far.
        angle = camera.field_of_view if camera.height is None else _NEARLY_PARALLEL
        distance, view = _HALF_HEIGHT / math.tan(angle / 2), server.initial_camera
        self._scene.set_up_direction(camera.up)
        self._light(camera)
        view.position, view.look_at, view.up = camera._axes[:, 2] * distance, np.zeros(3), camera.up
        view.fov, view.near, view.far = angle, distance / 200, distance * 200
        server.run_in_page(web.script("fit.js", angle=angle, aspect=ASPECT))

    def _light(self, camera: Camera) -> None:
        """viser's own lights bleach colours, and its environment map arrives late and slows a weak GPU."""
        scene, flat = self._scene, camera.height is not None
        key = camera._light(flat)
        scene.configure_default_lights(enabled=False)
        scene.configure_environment_map(None)
        scene.add_light_ambient("/ambient light", intensity=1.25)
        scene.add_light_directional("/key light", intensity=1.7, position=10 * key, cast_shadow=not flat)
        scene.add_light_directional("/fill light", intensity=0.7, position=camera._axes @ (8, -2, 5))

    def _placed(self, points: Array) -> Array:
        return ((points - self._origin) * self._scale).astype(np.float32)

    def in_world(self, point: ArrayLike) -> Array:
        return np.asarray(point) / self._scale + self._origin

    def _described(self, item: Drawable) -> tuple[Callable[..., SceneNodeHandle], _Settings, Block]:
        """What adds its node, the settings that need a new node, and the values that can be assigned."""
        settings: _Settings
        if isinstance(item, Solids | Sheet):
            settings = {
                "opacity": None if item.opacity == 1 else float(item.opacity),
                "flat_shading": not item.surface.smooth,
                "cast_shadow": bool(item.opacity == 1),
            }
        if isinstance(item, Solids):
            settings |= {"vertices": item.surface.vertices, "faces": item.surface.faces, "lod": "off"}
            settings["cast_shadow"] = settings["cast_shadow"] and len(item.positions) <= _MOST_CASTING_SHADOWS
            values = {
                "batched_wxyzs": quaternions_of(item.rotations).astype(np.float32),
                "batched_positions": self._placed(item.positions),
                "batched_scales": (item.scales * self._scale).astype(np.float32),
                "batched_colors": _linear(item.colors),
            }
            return self._scene.add_batched_meshes_simple, settings, values
        if isinstance(item, Sheet):
            values = {
                "vertices": self._placed(item.surface.vertices),
                "faces": item.surface.faces.astype(np.uint32),
            }
            return (
                self._scene.add_mesh_simple,
                settings | {"side": "double", "color": _rgb(item.colors)},
                values,
            )
        if isinstance(item, Lines):
            values = {"points": self._placed(item.ends), "colors": _linear(item.colors)}
            return (
                self._scene.add_line_segments,
                {"thickness": item.width, "thickness_units": "screen"},
                values,
            )
        if isinstance(item, Label):
            settings = {"text": item.text, "anchor": "center-center", "font_screen_scale": 1.3}
            return self._scene.add_label, settings, {"position": self._placed(item.position)}
        return self._scene.add_grid, self._grid(item), {"position": self._placed(item.center)}

    def _grid(self, floor: Floor) -> _Settings:
        half, cell, color = floor.half_width * self._scale, floor.cell * self._scale, _rgb(0.9 * palette.GRID)
        return {
            "width": 2 * half,
            "height": 2 * half,
            "fade_distance": half,
            "fade_from": "origin",
            "cell_size": cell,
            "section_size": cell,
            "cell_color": color,
            "section_color": color,
            "wxyz": tuple(quaternions_of(floor.rotation[None])[0]),
        }

    def show(self, drawing: Drawing) -> None:
        items = dict(_in_one_color_each(drawing))
        self._server.send_together(lambda: self._change_to(items))

    def _change_to(self, items: Drawing) -> None:
        for key in self._present - items.keys():
            if (empty := _emptied(self._nodes[key].item)) is not None:
                self._put(key, empty)
            else:
                self._nodes[key].handle.visible = False
        for key, item in items.items():
            self._put(key, item)
            if not (handle := self._nodes[key].handle).visible:
                handle.visible = True
        self._present = set(items)

    def _put(self, key: str, item: Drawable) -> None:
        old = self._nodes.get(key)
        if old is not None and item is old.item:
            return
        add, settings, values = self._described(item)
        if (
            old is not None
            and old.settings.keys() == settings.keys()
            and not _changed(old.settings, settings)
        ):
            handle, sent = old.handle, _changed(old.values, values)
            for name, value in sent.items():
                setattr(handle, name, value)
        else:
            name, sent = f"/{next(self._numbers)}" if old is None else old.handle.name, values
            handle = add(name, **settings, **values)
        self.bytes_given += sum(value.nbytes for value in sent.values())
        self._nodes[key] = _Node(handle, item, settings, values)


def _changed(old: Mapping[str, T], new: Mapping[str, T]) -> dict[str, T]:
    """viser makes this comparison too, but only after slow checks of types."""
    return {
        name: x
        for name, x in new.items()
        if x is not old[name] and not np.array_equal(np.asarray(x), np.asarray(old[name]))
    }
