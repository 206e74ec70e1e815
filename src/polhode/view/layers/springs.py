"""Springs as coils, dashpots and cylinders as pistons, and torsion springs as spirals."""

import numpy as np

from polhode.elements.connector import Connector
from polhode.elements.element import Element
from polhode.elements.forces.axis_springs import LinearSpringDamper, TorsionalSpringDamper
from polhode.elements.forces.bushing import Bushing, CartesianSpringDamper
from polhode.elements.forces.hydraulic_actuator import HydraulicActuator
from polhode.elements.forces.spring_damper import SpringDamper
from polhode.symbolic.parameter import value_of
from polhode.trajectory.poses import Activity, Poses, Sample
from polhode.view import palette
from polhode.view.drawing import CUBE, Drawing, bars, curves, pointing, solids
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a

_TURNS = 9
_ANGLE = np.linspace(0, 2 * np.pi * _TURNS, 14 * _TURNS + 1)
_WOUND = np.column_stack([np.cos(_ANGLE), np.sin(_ANGLE), np.linspace(0.12, 0.88, len(_ANGLE))])
_COIL = np.vstack([(0, 0, 0), (0, 0, 0.1), _WOUND, (0, 0, 0.9), (0, 0, 1)])  # Of radius and length one.
_SPIRAL = (
    np.column_stack([np.cos(_ANGLE / 3), np.sin(_ANGLE / 3), 0 * _ANGLE]) * (_ANGLE / _ANGLE[-1])[:, None]
)
_ALONG_A_LINE: tuple[type[Connector], ...] = (
    SpringDamper,
    LinearSpringDamper,
    CartesianSpringDamper,
    Bushing,
    HydraulicActuator,
)


def _has(element: Element, name: str) -> bool:
    """A file may not say, and then it is taken to."""
    value = getattr(element, name, True)
    return callable(value) or bool(np.any(value_of(value)))


class Springs(Layer):
    """Those that are active."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        model = setting.model
        straight = [force for force in model.forces if is_a(force, *_ALONG_A_LINE)]
        wound = [x for x in model.forces if is_a(x, TorsionalSpringDamper) and _has(x, "stiffness")]
        self._ends = Poses([end for spring in straight for end in (spring.a, spring.b)])
        self._activity = Activity([*straight, *wound], self.stage.samples[0])
        self._hubs = Poses([spring.b for spring in wound])
        self._spirals = _SPIRAL @ pointing(np.reshape([value_of(x.axis) for x in wound], (-1, 3)))[1].mT
        hydraulic = np.array([is_a(x, HydraulicActuator) for x in straight], dtype=bool)
        self._pistons = hydraulic | np.array([_has(x, "damping") for x in straight], dtype=bool)
        self._coils = ~hydraulic & (
            np.array([_has(x, "stiffness") for x in straight], dtype=bool) | ~self._pistons
        )
        self._grounded = np.array(
            [end.body is model.ground for x in straight for end in (x.a, x.b)], dtype=bool
        )
        ends = self._ends.at(self.stage.samples[0])[0]
        self._lengths = np.linalg.norm(ends[1::2] - ends[::2], axis=1)
        self._radii = np.clip(0.08 * self._lengths, 0.004 * self.stage.size, 0.1 * self.stage.size)

    def __bool__(self) -> bool:
        return bool(len(self._lengths) or len(self._spirals))

    def draw(self, sample: Sample) -> Drawing:
        drawing: Drawing = {}
        ends = self._ends.at(sample)[0]
        a, b = ends[::2], ends[1::2]
        lengths, rotations = pointing(b - a)
        straight, wound = np.split(self._activity.at(sample), [len(a)])
        if (k := self._coils & straight).any():
            scales = np.column_stack([self._radii, self._radii, lengths])[k, None]
            drawing["coils"] = curves(a[k, None] + (_COIL * scales) @ rotations[k].mT, palette.SPRING, 2.5)
        if (k := self._pistons & straight).any():
            barrel = a + rotations[:, :, 2] * np.minimum(0.45 * self._lengths, lengths)[:, None]
            drawing["barrels"] = bars(a[k], barrel[k], 0.5 * self._radii[k], palette.OBSTACLE)
            drawing["rods"] = bars(a[k], b[k], 0.16 * self._radii[k], palette.JOINT)
        if (k := self._grounded & np.repeat(straight, 2)).any():
            halves = np.outer(np.repeat(self._radii, 2)[k], (1.6, 1.6, 0.2))
            drawing["mounts"] = solids(
                CUBE, ends[k], np.repeat(rotations, 2, axis=0)[k], halves, palette.JOINT
            )
        if wound.any():
            hubs, turned = self._hubs.at(sample)
            points = hubs[:, None] + 0.09 * self.stage.size * self._spirals @ turned.mT
            drawing["spirals"] = curves(points[wound], palette.SPRING, 2.0)
        return drawing
