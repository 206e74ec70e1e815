"""What never moves: obstacles, and a floor to judge depth by."""

import numpy as np

from polhode.shapes.height_field import HeightField
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Sample
from polhode.view import palette
from polhode.view.drawing import CUBE, Drawing, Floor
from polhode.view.layers.layer import Carried, Layer, Setting
from polhode.view.looks import Patch, patches_of
from polhode.view.stage import planes_of

_THICKNESS = 0.03  # Of a plane, as drawn, by the stage's size.
_WALL_OPACITY, _SOLID_OPACITY = 0.14, 0.55


class Obstacles(Layer):
    """Unless they have a colour, those that could hide a body can be seen through."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        flat, riders = self.stage.normal is not None, []
        for obstacle in setting.model.obstacles:
            p, R = value_of(obstacle.position), value_of(obstacle.rotation)
            is_ground = isinstance(obstacle.shape, HeightField)
            plain = (*palette.OBSTACLE, 1.0 if is_ground else _SOLID_OPACITY)
            for patch in patches_of(obstacle.shape, obstacle.color):
                placed = patch._replace(center=p + R @ patch.center, rotation=R @ patch.rotation)
                riders.append((0, placed, patch.color or plain))
            for normal, point in planes_of(obstacle):
                opacity = 1.0 if flat or normal @ self.stage.up > 0.3 else _WALL_OPACITY
                riders.append((0, self._slab(normal, point), obstacle.color or (*palette.OBSTACLE, opacity)))
        self._drawing: Drawing = {**Carried(riders).at(np.zeros((1, 3)), np.eye(3)[None])}

    def _slab(self, normal: Array, point: Array) -> Patch:
        """The part of a plane that lies under the stage, with a margin where no other plane cuts it off."""
        stage, thickness = self.stage, _THICKNESS * self.stage.size
        x = np.cross(stage.axes[:, np.abs(normal @ stage.axes).argmin()], normal)
        x /= np.linalg.norm(x)
        axes = np.column_stack([x, np.cross(normal, x), normal])
        local = (stage.points - point) @ axes
        bounds = np.array([local.min(axis=0), local.max(axis=0)])
        for (side, sign), i in ((pair, i) for pair in enumerate((-1, 1)) for i in (0, 1)):
            walled = any(sign * other @ axes[:, i] < -0.999 for other, _ in stage.planes)
            bounds[side, i] += sign * (thickness if walled else 0.3 * stage.size)
        bounds[:, 2] = -thickness, 0.0
        return Patch(CUBE, point + axes @ bounds.mean(axis=0), axes, np.ptp(bounds, axis=0) / 2, None)

    def __bool__(self) -> bool:
        return bool(self._drawing)

    def draw(self, sample: Sample) -> Drawing:
        return self._drawing


class Grid(Layer):
    """It lies under a spatial model that has gravity, and no floor or water of its own."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        stage = self.stage
        own_floor = len(setting.model.waters) or any(normal @ stage.up > 0.3 for normal, _ in stage.planes)
        self._drawing: Drawing = {}
        if stage.has_gravity and stage.normal is None and not own_floor:
            depth = 0.03 * stage.size - ((stage.points - stage.center) @ stage.up).min()
            decade = 10 ** np.floor(np.log10(stage.size / 3))
            cell = max(step * decade for step in (1, 2, 5) if step * decade <= stage.size / 2.999)
            self._drawing[""] = Floor(stage.center - depth * stage.up, stage.axes, 2.2 * stage.size, cell)

    def __bool__(self) -> bool:
        return bool(self._drawing)

    def draw(self, sample: Sample) -> Drawing:
        return self._drawing
