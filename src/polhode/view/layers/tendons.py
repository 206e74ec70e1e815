"""Tendons that run through markers, as lines."""

import numpy as np

from polhode.elements.forces.tendon import Tendon
from polhode.trajectory.poses import Activity, Sample
from polhode.view import palette
from polhode.view.drawing import Drawing, lines
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a


class Tendons(Layer):
    """Those that are active."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        first = self.stage.samples[0]
        self._tendons = [x for x in setting.model.forces if is_a(x, Tendon) and "spans" in first.outputs(x)]
        self._activity = Activity(self._tendons, first)

    def __bool__(self) -> bool:
        return bool(self._tendons)

    def draw(self, sample: Sample) -> Drawing:
        active = zip(self._tendons, self._activity.at(sample), strict=True)
        spans = [span for tendon, is_on in active if is_on for span in sample.outputs(tendon)["spans"]]
        if not spans:
            return {}
        starts, ends = np.swapaxes(spans, 0, 1)
        return {"": lines(starts, ends, palette.ROPE, 2.5)}
