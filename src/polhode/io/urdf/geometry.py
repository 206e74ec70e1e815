"""The shapes and colours of links."""

import numpy as np

from polhode.errors import ModelError
from polhode.io.urdf.packages import MeshFinder
from polhode.io.urdf.robot import Pose, pose_in
from polhode.io.urdf.tags import Tag
from polhode.shapes.color import Color
from polhode.shapes.compound import Compound, Part
from polhode.shapes.polyhedra import Mesh
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Sphere
from polhode.shapes.unread import Unread

_BY_RADIUS = {"sphere": Sphere, "cylinder": Cylinder, "capsule": Capsule}


class Geometry:
    def __init__(self, robot: Tag, finder: MeshFinder, *, convex: bool) -> None:
        self._finder, self._convex = finder, convex
        self._meshes: dict[tuple[str, bytes], Shape] = {}
        visuals = (visual for link in robot.all("link") for visual in link.all("visual"))
        materials = [*robot.all("material"), *(tag for visual in visuals for tag in visual.all("material"))]
        self._colors = {
            tag.attributes.get("name"): color for tag in reversed(materials) if (color := _own_color(tag))
        }

    def of(self, links: list[tuple[Tag, Pose]], role: str) -> Compound | None:
        """All the "visual" or "collision" shapes of these links, each of which has a pose in their body."""
        parts = []
        for link, pose in links:
            for tag in link.all(role):
                part = self._part(tag, pose)
                if part is not None and not (role == "visual" and isinstance(part.shape, Unread)):
                    parts.append(part)
        return Compound(parts) if parts else None

    def _part(self, tag: Tag, pose: Pose) -> Part | None:
        """A fault here does not touch the robot's dynamics, so it costs only this shape."""
        tag.expects("origin geometry material")
        try:
            shape, (position, rotation) = self._shape(tag.required("geometry")), pose.then(pose_in(tag))
        except ModelError as error:
            tag.source.note(
                "these shapes are faulty and are left out, which matters only to drawing and contact: {}",
                _without_path(tag, error),
            )
            return Part(Unread(str(error).rstrip("."), "correct it"))
        color = self._color(tag) if tag.name == "visual" else None
        return None if shape is None else Part(shape, position, rotation=rotation, color=color)

    def _color(self, visual: Tag) -> Color | None:
        for tag in visual.all("material")[:1]:
            return _own_color(tag) or (
                self._colors.get(name) if (name := tag.attributes.get("name")) else None
            )
        return None

    def _shape(self, geometry: Tag) -> Shape | None:
        tag = next((tag for tag in geometry.children if tag.name in ("mesh", "box", *_BY_RADIUS)), None)
        if tag is None:
            geometry.note("these shapes are no box, sphere, cylinder, capsule or mesh, and are left out: {}.")
            return None
        if tag.name == "mesh":
            return self._mesh(tag)
        names = ("radius",) if tag.name == "sphere" else ("radius", "length")
        sizes = tag.numbers("size", 3).tolist() if tag.name == "box" else list(map(tag.number, names))
        if min(sizes) < 0:
            tag.refuse(f"the {tag.name} has the negative size {min(sizes):g}. Give sizes above zero.")
        if min(sizes) == 0:
            tag.note("these shapes have a size of zero, and are left out: {}.")
            return None
        return _BY_RADIUS.get(tag.name, Box)(*sizes)

    def _mesh(self, tag: Tag) -> Shape:
        tag.expects(attributes="filename scale")
        address, alike = tag.text("filename"), len(tag.attributes.get("scale", "").split()) == 1
        scale = tag.numbers("scale", 1 if alike else 3, np.ones(3))
        key = address, scale.tobytes()
        if key not in self._meshes:
            try:
                self._meshes[key] = Mesh._deferred(
                    self._finder.find(address), scale * np.ones(3), convex=self._convex
                )
            except (FileNotFoundError, ModelError) as error:
                fault = f"mesh {address!r} {error}" if isinstance(error, OSError) else str(error).rstrip(".")
                tag.note(
                    "these meshes are left out, which matters only to drawing and contact: {}. "
                    "packages= tells read_urdf where else to look.",
                    fault,
                )
                self._meshes[key] = Unread(
                    f"{tag.source.path}, {tag.place}: {fault}", "tell read_urdf where it is with packages="
                )
        return self._meshes[key]


def _own_color(material: Tag) -> Color | None:
    for tag in material.all("color")[:1]:
        count = len(tag.attributes.get("rgba", "").split())
        if count:
            try:
                rgba = np.append(tag.numbers("rgba", 3 if count == 3 else 4), 1.0)[:4]
            except ModelError as error:
                tag.source.note("these colours are faulty, and are left out: {}", _without_path(tag, error))
                return None
            return tuple(np.clip(np.where(rgba.max() > 2, rgba / [255, 255, 255, 1], rgba), 0, 1).tolist())
    return None


def _without_path(tag: Tag, error: ModelError) -> str:
    return str(error).removeprefix(f"{tag.source.path}, ")
