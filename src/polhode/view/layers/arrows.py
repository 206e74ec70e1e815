"""Forces and torques as arrows, scaled so that the largest of the run has a handy length."""

import numpy as np

from polhode.elements.element import Element
from polhode.elements.forces.axis_springs import LinearSpringDamper, TorsionalSpringDamper
from polhode.elements.forces.buoyancy import Buoyancy
from polhode.elements.forces.bushing import Bushing, CartesianSpringDamper
from polhode.elements.forces.hydraulic_actuator import HydraulicActuator
from polhode.elements.forces.spring_damper import SpringDamper
from polhode.elements.machines.rope import Rope
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Poses, Sample, Wrenches
from polhode.view import palette
from polhode.view.drawing import Drawing, arrows, curved_arrows, pointing
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a
from polhode.view.subjects import Parts

_LONGEST, _RADIUS = 0.4, 0.008  # Of the stage's size.
_ARC_RADII = np.array([0.15, 0.2, 0.25])  # Likewise. They take turns, as torques often share a point.
_WIDEST_SWEEP = np.radians(300)
_DRAWN_OTHERWISE = (
    *(SpringDamper, LinearSpringDamper, TorsionalSpringDamper, CartesianSpringDamper, Bushing),
    *(HydraulicActuator, Buoyancy, Rope),
)


class Forces(Layer):
    """Those of loads, actuators and the user's own elements.

    A torque along the line of sight of a flat view would be a dot. It is an arc, whose angle gives its size.
    """

    _colors = palette.FORCE, palette.TORQUE

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._elements = [element for element in self._chosen(setting.model) if element._markers()]
        self._poses = Poses([[*element._markers().values()][-1] for element in self._elements])
        self._wrenches = Wrenches(self._elements)
        self._largest: Array | None = None

    def _chosen(self, model: Parts) -> list[Element]:
        return [x for x in (*model.forces, *model.drivers) if not is_a(x, *_DRAWN_OTHERWISE)]

    def __bool__(self) -> bool:
        return bool(self._elements)

    def _arrows(self, sample: Sample) -> tuple[Array, Array]:
        """Their starts, and their vectors, of shape (elements, 2, 3)."""
        if self._largest is None:
            self._largest = np.max([_largest(self._wrenches.at(x)) for x in self.stage.samples], axis=0)
        wrenches, size = self._wrenches.at(sample), self.stage.size
        self._largest = np.maximum(self._largest, _largest(wrenches))
        force, torque = self._largest
        # Rounding must not be blown up to an arrow.
        references = [max(force, 1e-6 * torque / size) or 1.0], [max(torque, 1e-6 * force * size) or 1.0]
        return self._poses.at(sample)[0], wrenches * (_LONGEST * size) / references

    def reach(self) -> Array:
        tips = [starts[:, None] + vectors for starts, vectors in map(self._arrows, self.stage.samples)]
        if (facing := self.stage.facing) is not None:
            across = self._arc_radii()[:, None, None] * pointing(facing[None])[1][0, :, :2].T
            for starts, vectors in map(self._arrows, self.stage.samples):
                turns = vectors[:, 1] @ facing != 0
                tips += [(starts[:, None] + side * across)[turns] for side in (-1, 1)]
        return np.concatenate(tips).reshape(-1, 3)

    def _arc_radii(self) -> Array:
        return np.resize(_ARC_RADII, len(self._elements)) * self.stage.size

    def _arcs(self, centers: Array, lengths: Array, facing: Array) -> Drawing:
        """They lie before all else, so that no body hides one."""
        size = self.stage.size
        front = (self.stage.points @ facing).max() + 3 * _RADIUS * size
        centers = centers + np.outer(np.maximum(front - centers @ facing, 0), facing)
        sweeps = _WIDEST_SWEEP * lengths / (_LONGEST * size)
        return curved_arrows("1", centers, facing, self._arc_radii(), sweeps, _RADIUS * size, self._colors[1])

    def draw(self, sample: Sample) -> Drawing:
        starts, vectors = self._arrows(sample)
        drawing: Drawing = {}
        if (facing := self.stage.facing) is not None:
            along = vectors[:, 1] @ facing
            drawing |= self._arcs(starts, along, facing)
            vectors[:, 1] -= np.outer(along, facing)
        for k, color in enumerate(self._colors):
            drawing |= arrows(str(k), starts, vectors[:, k], _RADIUS * self.stage.size, color, heads=k + 1)
        return drawing


class Reactions(Forces):
    """What each joint exerts on its marker b."""

    _colors = palette.REACTION, palette.REACTION

    def _chosen(self, model: Parts) -> list[Element]:
        return list(model.joints)


def _largest(wrenches: Array) -> Array:
    return np.linalg.norm(wrenches, axis=2).max(axis=0)
