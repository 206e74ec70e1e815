"""The paths that markers have taken in the last seconds."""

from collections import deque

import numpy as np

from polhode.elements.marker import Marker
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Poses, Sample
from polhode.view import palette
from polhode.view.drawing import Drawing, curves
from polhode.view.layers.bodies import color_of
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import center_of

_MOST_TRAILS = 4  # That nobody asked for.
_MOST_POINTS = 300
_SHARE_OF_RUN = 0.3


def _usual(setting: Setting) -> list[Marker]:
    """The named markers that move, or else the centres of mass of a few bodies."""
    model = setting.model
    named = [marker for marker in model.markers if marker.show and marker.body is not model.ground]
    if 0 < len(named) <= _MOST_TRAILS:
        return named
    return (
        [body.at(center_of(body)) for body in setting.looks.bodies]
        if len(model.bodies) <= _MOST_TRAILS
        else []
    )


class Trails(Layer):
    """A replay reads them from its history. A live run keeps none, so they are remembered here."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._markers = _usual(setting) if setting.trails is None else setting.trails
        self._poses = Poses(self._markers)
        colors = [color_of(m.body, setting.looks.place.get(id(m.body), 0))[:3] for m in self._markers]
        self._colors = np.array(colors).reshape(-1, 1, 3)
        self._paths: Array | None = None
        self._remembered: deque[Array] = deque(maxlen=_MOST_POINTS)
        self._t = -np.inf

    def __bool__(self) -> bool:
        return bool(self._markers)

    def _replayed(self, sample: Sample) -> Array:
        if self._paths is None:
            self._paths = np.array([sample.history.block("motion", m)["position"] for m in self._markers])
        count = int(_SHARE_OF_RUN * self._paths.shape[1]) + 1
        indices = np.arange(sample.index, max(sample.index - count, 0) - 1, -1 - count // (3 * _MOST_POINTS))
        return self._paths[:, indices[::-1]]

    def _live(self, sample: Sample) -> Array:
        if sample.t < self._t or len(self._remembered) == 1 == len(sample.history.t):  # It has begun anew.
            self._remembered.clear()
        if sample.t != self._t or not self._remembered:
            self._remembered.append(self._poses.at(sample)[0])
        self._t = sample.t
        return np.stack(self._remembered, axis=1)

    def draw(self, sample: Sample) -> Drawing:
        points = (
            self._replayed(sample) if sample.history is self.stage.samples[0].history else self._live(sample)
        )
        if points.shape[1] < 2 or np.ptp(points, axis=1).max() < 1e-4 * self.stage.size:
            return {}
        strength = np.linspace(0.12, 0.9, points.shape[1])[:, None]
        return {"": curves(points, palette.WHITE + strength * (self._colors - palette.WHITE), 2.0)}
