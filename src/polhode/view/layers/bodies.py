"""Rigid bodies, and their names."""

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.marker import Marker
from polhode.shapes.color import Color
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Poses, Sample
from polhode.view import palette
from polhode.view.drawing import BALL, DRUM, Drawing, Label, Solids, pointing
from polhode.view.layers.layer import Carried, Layer, Setting
from polhode.view.looks import Patch, center_of, markers_of

_POINT_RADIUS, _STRUT_RADIUS = 0.05, 0.009  # Of the stage's size.
_MOST_NAMES = 100


def color_of(body: Body, number: int) -> Color | Array:
    return getattr(body, "color", None) or palette.BODIES[number % len(palette.BODIES)]


class Bodies(Layer):
    """A marker that lies outside its body is joined to it by a strut, unless the body has a `visual`."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        looks, size = setting.looks, self.stage.size
        self.bodies = looks.bodies
        self._poses = Poses([body._origin for body in self.bodies])
        patches = [list(own) for own in looks.patches]
        points = [
            k for k, own in enumerate(patches) if not own and value_of(getattr(self.bodies[k], "mass", 0))
        ]
        for k in points:
            radius = _POINT_RADIUS * size / max(len(points) / 4, 1) ** 0.5
            patches[k].append(Patch(BALL, center_of(self.bodies[k]), np.eye(3), np.full(3, radius), None))
        for marker in markers_of(setting.model):
            place = looks.place.get(id(marker.body))
            if place is not None and getattr(marker.body, "visual", None) is None:
                (center, halves), end = looks.boxes[place], value_of(marker.local_position)
                outside = np.linalg.norm(np.maximum(np.abs(end - center) - halves, 0.0))
                if (outside > 0.02 * size and marker is not marker.body._origin) or outside > 0.1 * size:
                    (length,), (rotation,) = pointing((end - center)[None])
                    scales = np.array([_STRUT_RADIUS * size, _STRUT_RADIUS * size, length / 2])
                    patches[place].append(Patch(DRUM, (center + end) / 2, rotation, scales, None))
        # The faces of a planar model's bodies often share a plane, and would flicker where they overlap.
        towards = np.zeros(3) if self.stage.normal is None else self.stage.normal
        self._stagger = np.outer(np.arange(len(self.bodies)) % 7 * 4e-4 * size, towards)
        self.carried = Carried(
            [
                (k, patch, patch.color or color_of(self.bodies[k], k))
                for k, own in enumerate(patches)
                for patch in own
            ]
        )

    def __bool__(self) -> bool:
        return bool(self.bodies)

    def draw(self, sample: Sample) -> Drawing:
        return {**self.solids(sample)}

    def solids(self, sample: Sample) -> dict[str, Solids]:
        positions, rotations = self._poses.at(sample)
        return self.carried.at(positions + self._stagger, rotations)


class Names(Layer):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        model = setting.model
        named: list[tuple[str, Marker]] = [
            (body.name, body._origin) for body in model.bodies if body.name is not None
        ]
        named = [*named, *((marker.name, marker) for marker in model.markers if marker.name and marker.show)][
            :_MOST_NAMES
        ]
        self._names, self._poses = [name for name, _ in named], Poses([marker for _, marker in named])

    def __bool__(self) -> bool:
        return bool(self._names)

    def draw(self, sample: Sample) -> Drawing:
        pairs = zip(self._names, self._poses.at(sample)[0], strict=True)
        return {str(k): Label(*pair) for k, pair in enumerate(pairs)}
