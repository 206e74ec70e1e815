"""The camera."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array


@dataclass(frozen=True, eq=False)
class Camera:
    """A view from `position` towards `target`, in m, with `up` pointing up in the picture.

    `field_of_view` is the vertical angle in rad. With a `height` in m the view is parallel, and that high.
    By default `up` is z, or y in a view along z.

    In the browser, a parallel view is in fact 2.5° wide, and the view is widened for a window that is less than
    1.1 times as wide as it is high.
    """

    position: Any
    target: Any = (0.0, 0.0, 0.0)
    _: KW_ONLY
    up: Any = None
    field_of_view: float = math.radians(35)
    height: float | None = None

    def __post_init__(self) -> None:
        given, own = Arguments("Camera"), vars(self)
        for name in ("position", "target"):
            own[name] = value_of(given.vector(name, own[name]))
        if not self._distance > 0:
            given.refuse(f"position and target are both {shown(self.target)}. Move the camera away.")
        back = (self.position - self.target) / self._distance
        usual = (0, 0, 1) if np.hypot(*back[:2]) > 1e-6 else (0, 1, 0)
        own["up"] = value_of(given.direction("up", usual if self.up is None else self.up))
        if np.linalg.norm(np.cross(self.up, back)) < 1e-6:
            given.refuse(f"up is {shown(self.up)}, along the line of sight. Give a direction across it.")
        own["field_of_view"] = angle = value_of(given.positive("field_of_view", self.field_of_view))
        if angle >= 3:
            given.refuse(
                f"field_of_view is {angle:g}. Give less than 3, in radians: math.radians({angle:g})."
            )
        if self.height is not None:
            own["height"] = value_of(given.positive("height", self.height))

    @property
    def _distance(self) -> float:
        return float(np.linalg.norm(self.position - self.target))

    @property
    def _axes(self) -> Array:
        """Its columns point to the right, up, and back at the viewer."""
        back = (self.position - self.target) / self._distance
        right = np.cross(self.up, back)
        right /= np.linalg.norm(right)
        return np.column_stack([right, np.cross(back, right), back])

    def _light(self, flat: bool) -> Array:
        """The direction of the light: over the viewer's left shoulder, and lower in a flat view."""
        right, _, back = self._axes.T
        light = self.up * (0.5 if flat else 1.0) - 0.55 * right + (1.0 if flat else 0.5) * back
        return light / np.linalg.norm(light)

    @property
    def _half_height(self) -> float:
        """Of what it sees at its target."""
        return self._distance * math.tan(self.field_of_view / 2) if self.height is None else self.height / 2


def checked_camera(given: Arguments, camera: Camera | None) -> Camera | None:
    if camera is not None and not isinstance(camera, Camera):
        given.refuse(f"camera is {shown(camera)}. Give a Camera(position, target).")
    return camera
