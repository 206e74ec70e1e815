"""Water, and the hit points that bodies float on."""

import numpy as np

from polhode.elements.forces.buoyancy import Buoyancy
from polhode.elements.water import Water
from polhode.shapes.surface import Surface
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Activity, Poses, Sample
from polhode.view import palette
from polhode.view.drawing import Drawing, Sheet, balls
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a

_CELLS = 56
_HALF_WIDTH, _DEPTH = 2.4, 0.5  # Of the block that is drawn, by the stage's size.
_SHADES = np.linspace(palette.WATER, palette.CREST, 12)


def _quads(corners: Array) -> Array:
    """The triangles of a grid of vertices' numbers."""
    a, b, c, d = corners[:-1, :-1], corners[1:, :-1], corners[1:, 1:], corners[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


class Waters(Layer):
    """A block of each water, lighter on the crests. A hit point is yellow while dry."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        model, stage = setting.model, self.stage
        self._waters = list(model.waters)
        self._blocks: dict[int, tuple[Sheet, Sheet]] = {}
        cells = _CELLS if any(water.waves for water in self._waters) else 1
        line = np.linspace(-1, 1, cells + 1) * _HALF_WIDTH * stage.size
        self._up = self._waters[0].up if self._waters else stage.up
        level = np.stack(np.meshgrid(line, line, indexing="ij"), axis=-1).reshape(-1, 2) @ stage.axes[:, :2].T
        self._base = level + stage.center - self._up * (stage.center @ self._up)
        numbers = np.arange(len(level)).reshape(cells + 1, -1)
        self._faces = _quads(numbers)
        self._rim = np.r_[numbers[:, 0], numbers[-1, 1:], numbers[-2::-1, -1], numbers[0, -2::-1]]
        bed = len(self._rim) + cells * np.array([(0, 2, 1), (0, 3, 2)])
        self._sides = np.vstack([_quads(np.arange(2 * len(self._rim)).reshape(2, -1)), bed])
        floating = [x for x in model.forces if is_a(x, Buoyancy) and x.points is not None and x.body._rigid]
        self._poses = Poses([x.body.at(value_of(point)) for x in floating for point in x.points])
        self._activity = Activity(floating, stage.samples[0])
        self._counts = np.array([len(x.points) for x in floating], dtype=int)
        self._water_of = np.array(
            [self._waters.index(x.water) for x in floating for _ in x.points], dtype=int
        )

    def __bool__(self) -> bool:
        return bool(self._waters)

    def _block(self, water: Water, t: float) -> tuple[Sheet, Sheet]:
        level, heights = value_of(water.level), water.height(self._base, t)
        top = self._base + np.outer(heights, self._up)
        reach = 0.8 * sum(value_of(wave.amplitude) for wave in water.waves) or 1.0
        shares = 0.5 + (heights[self._faces].mean(axis=1) - level) / (2 * reach)
        colors = _SHADES[np.clip(shares * len(_SHADES), 0, len(_SHADES) - 1).astype(int)]
        lowest = min(level - reach * bool(water.waves), (self.stage.points @ self._up).min())
        bottom = self._base[self._rim] + self._up * (lowest - _DEPTH * self.stage.size / 2)
        sides = Surface(np.concatenate([top[self._rim], bottom]), self._sides)
        return Sheet(Surface(top, self._faces), colors, 0.72, _SHADES), Sheet(sides, palette.WATER, 0.6)

    def draw(self, sample: Sample) -> Drawing:
        drawing: Drawing = {}
        points, active = self._poses.at(sample)[0], np.repeat(self._activity.at(sample), self._counts)
        for k, water in enumerate(self._waters):
            if water.waves or k not in self._blocks:
                self._blocks[k] = self._block(water, sample.t)
            drawing[f"{k} surface"], drawing[f"{k} sides"] = self._blocks[k]
            if len(own := points[active & (self._water_of == k)]):
                dry = own @ self._up > water.height(own, sample.t)
                colors = np.where(dry[:, None], palette.BODIES[5], palette.CONTACT)
                drawing[f"{k} points"] = balls(own, 0.03 * self.stage.size, colors)
        return drawing
