"""Geoms and sites: their shapes, their places in their bodies, their masses and their surfaces."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polhode.arguments import shown
from polhode.io.mjcf.assets import Assets
from polhode.io.mjcf.document import Document, Item
from polhode.io.mjcf.masses import NO_MASS, of_shell, principal
from polhode.io.mjcf.settings import Settings, direction, turn_of_z
from polhode.io.urdf.masses import moved
from polhode.io.urdf.robot import Pose
from polhode.shapes.compound import Part
from polhode.shapes.plane import Plane
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Sphere
from polhode.spatial.inertia import MassProperties
from polhode.symbolic.scalar import Array

# Each solid's class, and the factors from MJCF's half sizes to its own.
_SOLIDS: dict[str, tuple[type[Shape], tuple[int, ...]]] = {
    "sphere": (Sphere, (1,)),
    "capsule": (Capsule, (1, 2)),
    "cylinder": (Cylinder, (1, 2)),
    "ellipsoid": (Ellipsoid, (1, 1, 1)),
    "box": (Box, (2, 2, 2)),
}
_LAST_SHOWN_GROUP = 2
_SITE_SIZE = (0.005, 0.005, 0.005)


class Surface(NamedTuple):
    """All that decides with what a geom collides, and how."""

    contype: int
    conaffinity: int
    priority: int
    condim: int
    friction: tuple[float, ...]  # Against sliding, spinning and rolling.


def condim_of(item: Item) -> int:
    return int(item.choice("condim", "3 1 4 6"))


def _placed(item: Item, type: str, settings: Settings, sizes: Array) -> tuple[Pose, Array]:
    """`fromto` gives the pose and the length."""
    if not item.has("fromto"):
        return settings.pose(item), sizes
    if type not in _SOLIDS or type == "sphere":
        item.refuse(f"a {type} has no fromto. Give pos, or type capsule, cylinder, box or ellipsoid.")
    start, end = item.numbers("fromto", 6).reshape(2, 3)
    pose = Pose((start + end) / 2, turn_of_z(direction(item, "fromto", start - end)))
    across = [sizes[0]] * (len(_SOLIDS[type][1]) - 1)
    return pose, np.array([*across, np.linalg.norm(end - start) / 2])


def _solid(item: Item, type: str, sizes: Array) -> Shape:
    kind, factors = _SOLIDS[type]
    if (used := sizes[: len(factors)]).min() <= 0:
        item.refuse(
            f"a {type} needs {len(factors)} size(s) above zero, and has {shown(used)}. Correct its size."
        )
    return kind(*(used * factors).tolist())


@dataclass(eq=False)
class Site:
    item: Item
    link: int
    pose: Pose
    type: str
    sizes: Array

    @classmethod
    def read(cls, item: Item, link: int, frame: Pose, settings: Settings) -> "Site":
        type = item.choice("type", f"{' '.join(_SOLIDS)} mesh")
        pose, sizes = _placed(item, type, settings, item.leading("size", _SITE_SIZE))
        return cls(item, link, frame.then(pose), type, sizes)

    def zone(self) -> Shape | None:
        return _solid(self.item, self.type, self.sizes) if self.type in _SOLIDS else None


class Geom:
    """`pose` is that of its shape, in its body. A mesh keeps its file's axes."""

    def __init__(
        self, item: Item, link: int, frame: Pose, document: Document, settings: Settings, assets: Assets
    ) -> None:
        self.item, self.link, self.name, self._assets = item, link, item.word("name"), assets
        self.type = item.choice("type", f"{' '.join(_SOLIDS)} plane hfield mesh sdf")
        self.group, self.color = item.whole("group", 0), assets.color(item)
        pose, self.sizes = _placed(item, self.type, settings, item.leading("size", np.zeros(3)))
        self.pose = frame.then(pose)
        if self.type in _SOLIDS and item.has("mesh"):
            if settings.compiler.flag("fitaabb"):
                document.unread(item, "fitaabb")
            self._fit()
        self.shape, self.margin = self._shape(), settings.margin(item)
        if (friction := item.leading("friction", (1.0, 0.005, 0.0001))).min() < 0:
            item.refuse(f"friction is {shown(friction)}. Give numbers that are not negative.")
        self.surface = Surface(
            item.whole("contype", 1),
            item.whole("conaffinity", 1),
            item.whole("priority", 0),
            condim_of(item),
            tuple(friction.tolist()),
        )
        if self.type == "sdf":
            document.unread(item, "sdf")
        for feature in ("adhesion", "surfacevel"):
            if item.row(feature).any():
                document.unread(item, feature)

    def _fit(self) -> None:
        """To the box that has the mesh's inertia."""
        mesh = self._assets.meshes.get(self.item, "mesh").at_unit_density
        moments, axes = principal(mesh.inertia)
        box = np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments) / mesh.mass, 0.0))
        radius = box[:2].mean()
        sizes = {
            "sphere": [box.mean()],
            "capsule": [radius, box[2] - radius / 2],
            "cylinder": [radius, box[2]],
        }
        self.sizes = np.array(sizes.get(self.type, box)) * self.item.number("fitscale", 1.0)
        self.pose = self.pose.then(Pose(mesh.center_of_mass, axes))

    def _shape(self) -> Shape:
        if self.type in _SOLIDS:
            return _solid(self.item, self.type, self.sizes)
        if self.type == "hfield":
            return self._assets.fields.get(self.item, "hfield").shape
        return Plane() if self.type == "plane" else self._assets.meshes.get(self.item, "mesh").shape

    @property
    def is_shown(self) -> bool:
        return self.group <= _LAST_SHOWN_GROUP and (self.color is None or self.color[3] > 0)

    @property
    def part(self) -> Part:
        return Part(self.shape, self.pose.position, rotation=self.pose.rotation, color=self.color)

    @property
    def can_grow(self) -> bool:
        return self.type in (*_SOLIDS, "plane")

    @property
    def grown(self) -> Part:
        """As it collides, with each face moved out by its margin."""
        if not (self.margin and self.can_grow):
            return self.part
        if self.type == "plane":
            return replace(self.part, position=self.pose.position + self.margin * self.pose.rotation[:, 2])
        sizes = self.sizes + self.margin
        if self.type == "capsule":  # Its ends grow with its radius.
            sizes[1] = self.sizes[1]
        return replace(self.part, shape=_solid(self.item, self.type, sizes))

    @cached_property
    def mass(self) -> MassProperties:
        """In its body's axes."""
        item = self.item
        amount = item.not_negative("mass") if item.has("mass") else item.not_negative("density", 1000.0)
        if not amount or self.type in ("plane", "hfield"):
            return NO_MASS
        if self.type not in _SOLIDS:
            unit = self._assets.meshes.get(item, "mesh").at_unit_density
        else:
            unit = of_shell(self.shape) if item.flag("shellinertia") else self.shape._at_unit_density()
        return moved(unit.scaled(amount / unit.mass if item.has("mass") else amount), self.pose)
