"""The rays of range finders."""

import math

import numpy as np

from polhode.elements.sensors.range_finder import RangeFinder
from polhode.symbolic.parameter import value_of
from polhode.trajectory.poses import Poses, Sample
from polhode.view import palette
from polhode.view.drawing import Drawing, balls, lines
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a

_DOT, _STUB, _LONGEST = (
    0.014,
    0.3,
    2.0,
)  # Of the stage's size. A plane is hit however far off, and drawn only near.
_MOST_LINES = 120  # Of one finder. More would hide what they point at.


class Rays(Layer):
    """A ray that hits is a line with a dot at its end. One that misses is a pale stub."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._finders = [sensor for sensor in setting.model.sensors if is_a(sensor, RangeFinder)]
        self._poses = Poses([finder._markers()["marker"] for finder in self._finders])
        self._directions = [np.reshape(value_of(finder.directions), (-1, 3)) for finder in self._finders]

    def __bool__(self) -> bool:
        return bool(self._finders)

    def draw(self, sample: Sample) -> Drawing:
        drawing: Drawing = {}
        size = self.stage.size
        for k, (origin, rotation) in enumerate(zip(*self._poses.at(sample), strict=True)):
            distances = np.ravel(sample.outputs(self._finders[k])["distance"])
            hits = np.isfinite(distances)
            lengths = np.where(hits, np.minimum(distances, _LONGEST * size), _STUB * size)
            ends = origin + lengths[:, None] * self._directions[k] @ rotation.T
            some = slice(None, None, math.ceil(len(ends) / _MOST_LINES))
            colors = np.where(hits[some, None], palette.RAY, palette.MISS)
            drawing[f"{k} lines"] = lines(np.broadcast_to(origin, ends.shape)[some], ends[some], colors, 1.0)
            if len(dots := ends[distances <= _LONGEST * size]):
                drawing[f"{k} dots"] = balls(dots, _DOT * size / max(len(ends) / 10, 1) ** 0.25, palette.RAY)
        return drawing
