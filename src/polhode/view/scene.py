"""A run as drawings, one for each sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from polhode.elements.marker import Marker
from polhode.symbolic.parameter import Parameter, overriding
from polhode.trajectory.history import History
from polhode.trajectory.poses import Sample
from polhode.view.camera import Camera
from polhode.view.coloring import Coloring, Legend
from polhode.view.drawing import Drawing
from polhode.view.looks import Looks
from polhode.view.sketch import Sketch
from polhode.view.stage import Stage
from polhode.view.subjects import Parts

HIDDEN = ("reactions", "names")


@dataclass(frozen=True)
class Style:
    """The user's choices. `draw` is given a sketch and the sample."""

    camera: Camera | None = None
    trails: list[Marker] | None = None
    hide: tuple[str, ...] = HIDDEN
    color_by: str | None = None
    draw: Callable[[Sketch, Sample], None] | None = None


class Scene:
    """It is framed for one history, and draws samples of that or of any other of the same model."""

    def __init__(self, model: Parts, history: History, style: Style, *, reach: float = math.inf) -> None:
        self._model, self._style, self.hidden = model, style, set(style.hide)
        self._parameters = _parameters_of(Sample(history, 0))
        with overriding(self._parameters):
            looks = Looks(model)
            self.stage = Stage(model, looks, history, reach=reach)
            if style.camera is not None:  # Arrows and symbols should suit what it sees.
                self.stage.size = max(self.stage.size, 0.5 * style.camera._half_height)
                if style.camera.height is not None:
                    self.stage.facing = style.camera._axes[:, 2]
            self.coloring = Coloring(looks.deformable, self.stage.samples[0], style.color_by)
            self.coloring.survey(self.stage.samples)
            self._make_layers(looks)

    def _make_layers(self, looks: Looks) -> None:
        from polhode.view.layers.layer import Setting
        from polhode.view.layers.listing import LAYERS

        setting = Setting(self._model, looks, self.stage, self._style.trails, self.coloring)
        self.layers = {name: layer for name, kind in LAYERS.items() if (layer := kind(setting))}

    def camera(self, aspect: float) -> Camera:
        if self._style.camera is not None:
            return self._style.camera
        with overriding(self._parameters):
            beyond = [layer.reach() for name, layer in self.layers.items() if name not in self.hidden]
        return self.stage.camera(aspect, beyond)

    @property
    def legend(self) -> Legend | None:
        return None if "flexible" in self.hidden else self.coloring.legend

    def draw(self, sample: Sample) -> Drawing:
        with overriding(parameters := _parameters_of(sample)):
            if parameters != self._parameters:
                self._parameters = parameters
                self._make_layers(Looks(self._model))
            parts = {name: x.draw(sample) for name, x in self.layers.items() if name not in self.hidden}
            if self._style.draw is not None:
                self._style.draw(sketch := Sketch(self.stage.size), sample)
                parts["sketch"] = sketch._drawing
        return {f"{name} {key}": item for name, part in parts.items() for key, item in part.items()}


def _parameters_of(sample: Sample) -> dict[Parameter, float]:
    return {} if sample.computed is None else sample.computed.system.parameters
