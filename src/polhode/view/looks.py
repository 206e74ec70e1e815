"""What a rigid body looks like in its own axes, and what an element is, in memory or loaded from a file."""

from functools import cache
from typing import NamedTuple, TypeGuard, TypeVar

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.contacts.obstacle import Obstacle
from polhode.elements.element import Element
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.shapes.color import Color
from polhode.shapes.plane import Plane
from polhode.shapes.shape import Shape
from polhode.shapes.surface import Surface
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.view.drawing import CUBE, normalised
from polhode.view.subjects import Parts

T = TypeVar("T", bound=Element | Shape)


class Patch(NamedTuple):
    """A surface that fills the cube from -1 to 1, and how it lies in its body."""

    surface: Surface
    center: Array
    rotation: Array
    scales: Array
    color: Color | None


def is_a(element: Element | Shape, *kinds: type[T]) -> TypeGuard[T]:
    """An element from a file has no class of its own, but its label begins with that name."""
    own = {kind.__name__ for kind in type(element).__mro__} | {repr(element).split()[0]}
    return not own.isdisjoint(kind.__name__ for kind in kinds)


def title_of(body: Body) -> str:
    return repr(body) if body.name is None else body.name


def markers_of(model: Parts) -> list[Marker]:
    """Those that have a name or carry an element, each once."""
    ends = [marker for element in model._elements for marker in element._markers().values()]
    return list({id(marker): marker for marker in (*model.markers, *ends)}.values())


def center_of(body: Body) -> Array:
    center = getattr(body, "center_of_mass", None)
    return np.zeros(3) if center is None else value_of(center)


def drawn_shape(item: Body | Obstacle) -> Shape | None:
    visual = getattr(item, "visual", None)
    return getattr(item, "shape", None) if visual is None else visual


def patches_of(shape: Shape, owners_color: Color | None = None) -> list[Patch]:
    """A part's colour holds before its owner's, and that before those of a mesh's file."""
    return [
        Patch(
            unit,
            value_of(p) + value_of(R) @ center,
            value_of(R),
            scales,
            color or owners_color or surface.color,
        )
        for leaf, p, R, color in shape._leaves()
        if not is_a(leaf, Plane)
        for surface in leaf._surfaces()
        if len(surface.faces)
        for unit, center, scales in [normalised(surface)]
    ]


def _box_of_same_inertia(body: Body) -> list[Patch]:
    mass, inertia = (value_of(getattr(body, name, None)) for name in ("mass", "inertia"))
    if not mass or inertia is None or not np.any(inertia):
        return []
    diagonal = np.allclose(inertia, np.diag(np.diag(inertia)), atol=1e-12 * np.trace(inertia))
    moments, axes = (np.diag(inertia), np.eye(3)) if diagonal else np.linalg.eigh(inertia)
    halves = np.sqrt(np.maximum(1.5 * (moments.sum() - 2 * moments) / mass, 0.0))
    return [
        Patch(CUBE, center_of(body), axes * np.linalg.det(axes), np.maximum(halves, halves.max() / 20), None)
    ]


class Looks:
    """The `patches` of each rigid body, and its `boxes`: the centre and the half lengths, in its own axes.

    A body with no shape appears as the uniform box that has its inertia. A point has no patches.
    """

    def __init__(self, model: Parts) -> None:
        self.bodies = [body for body in model.bodies if body._rigid]
        self.deformable = [body for body in model.bodies if isinstance(body, Deformable)]
        self.place = {id(body): k for k, body in enumerate(self.bodies)}
        known = cache(patches_of)
        self.patches = [
            _box_of_same_inertia(body)
            if (shape := drawn_shape(body)) is None
            else known(shape, getattr(body, "color", None))
            for body in self.bodies
        ]
        boxes = [_box_around(*pair) for pair in zip(self.bodies, self.patches, strict=True)]
        self.boxes: Array = np.reshape(boxes, (-1, 2, 3))


def _box_around(body: Body, patches: list[Patch]) -> tuple[Array, Array]:
    if not patches:
        return center_of(body), np.zeros(3)
    corners = corners_of(patches)
    low, high = corners.min(axis=0), corners.max(axis=0)
    return (low + high) / 2, (high - low) / 2


def corners_of(patches: list[Patch]) -> Array:
    return np.reshape([p.center + (CUBE.vertices * p.scales) @ p.rotation.T for p in patches], (-1, 3))
