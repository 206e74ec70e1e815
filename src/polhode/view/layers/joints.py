"""Joints as pins, rails, balls and collars; and markers as small frames."""

import numpy as np

from polhode.aliases import Vector
from polhode.elements.element import Element
from polhode.elements.joints.axial import Cylindrical, Prismatic, Revolute
from polhode.elements.joints.distance import Distance
from polhode.elements.joints.generic import Fixed
from polhode.elements.joints.rolling_disc import RollingDisc
from polhode.elements.joints.screw import Screw
from polhode.elements.joints.universal import Universal
from polhode.elements.marker import Marker
from polhode.shapes.surface import Surface
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Activity, Poses, Sample
from polhode.view import palette
from polhode.view.drawing import BALL, CUBE, DRUM, Drawing, bars, lines, pointing
from polhode.view.layers.layer import Carried, Layer, Setting
from polhode.view.looks import Patch, is_a, markers_of


def _ends(joint: Element) -> tuple[Marker, Marker]:
    markers = joint._markers()
    return markers["a"], markers["b"]


def _halves(setting: Setting, joint: Element) -> list[tuple[Marker, Array]]:
    """Each end that is on a body with a form, and the half lengths of that body."""
    looks = setting.looks
    ends = [(end, looks.place.get(id(end.body))) for end in _ends(joint)]
    return [(end, looks.boxes[k, 1]) for end, k in ends if k is not None and looks.patches[k]]


def _along(surface: Surface, axis: Vector, radius: float, half_length: float) -> Patch:
    rotation = pointing(np.reshape(value_of(axis), (1, 3)))[1][0]
    return Patch(surface, np.zeros(3), rotation, np.array([radius, radius, half_length]), None)


def _collar(setting: Setting, joint: Element, radius: float) -> tuple[int, Patch]:
    """A band round the smaller body at its marker. A weld engages at any pose, so the other marker may be anywhere."""
    ends, looks = _ends(joint), setting.looks
    if not (halves := _halves(setting, joint)):
        return 1, _along(CUBE, (0, 0, 1), radius, radius)
    marker, half = min(halves, key=lambda pair: pair[1].max())
    p, R = value_of(marker.local_position), value_of(marker.local_rotation)
    middle, lengthwise = looks.boxes[looks.place[id(marker.body)], 0], np.arange(3) == half.argmax()
    center = np.where(lengthwise, np.clip(p, middle - half, middle + half), middle)
    scales = np.where(lengthwise, min(0.6 * radius, 0.3 * half.max()), half + 0.4 * radius)
    return int(marker is ends[1]), Patch(CUBE, R.T @ (center - p), R.T, scales, None)


class Joints(Layer):
    """Those that are active. A weld is drawn only if an `Event` switches it."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        joints = [joint for joint in setting.model.joints if {"a", "b"} <= joint._markers().keys()]
        self._poses = Poses([end for joint in joints for end in _ends(joint)])
        self._activity = Activity(joints, self.stage.samples[0])
        self._rods = np.array([2 * k for k, joint in enumerate(joints) if is_a(joint, Distance)], dtype=int)
        self._carried = Carried(
            [
                (2 * k + end, patch, palette.JOINT)
                for k, joint in enumerate(joints)
                for end, patch in self._symbol(setting, joint, self._activity.switched[k])
            ]
        )

    def _symbol(self, setting: Setting, joint: Element, is_switched: bool) -> list[tuple[int, Patch]]:
        """Its patches, on marker a (0) or b (1). A pin is as long as it takes to stand out of its bodies."""
        size, halves = self.stage.size, _halves(setting, joint)
        girth = min((np.sort(own)[1] for _, own in halves), default=size)
        radius = float(np.clip(1.25 * girth, 0.004 * size, 0.028 * size))
        if is_a(joint, Universal):
            pins = enumerate((joint.axis, joint.cross_axis))
            return [(end, _along(DRUM, axis, 0.6 * radius, 2.4 * radius)) for end, axis in pins]
        if is_a(joint, Prismatic, Cylindrical, Screw):
            surface = CUBE if is_a(joint, Prismatic) else DRUM
            rail, sleeve = (0.35 * radius, 10 * radius), (radius, 1.6 * radius)
            return [(0, _along(surface, joint.axis, *rail)), (1, _along(surface, joint.axis, *sleeve))]
        if is_a(joint, Revolute):
            axis = value_of(joint.axis)
            depth = max((np.abs(value_of(end.local_rotation) @ axis) @ own for end, own in halves), default=0)
            return [(0, _along(DRUM, axis, radius, float(np.clip(depth + radius / 2, radius, 3 * radius))))]
        if is_a(joint, RollingDisc):
            return [(1, _along(DRUM, joint.axis, value_of(joint.radius), 0.02 * value_of(joint.radius)))]
        if is_a(joint, Fixed):
            return [_collar(setting, joint, radius)] if is_switched else []
        ends = (0, 1) if is_a(joint, Distance) else (1,)
        return [
            (end, _along(BALL, (0, 0, 1), *[radius * (1.2 if len(ends) == 1 else 0.6)] * 2)) for end in ends
        ]

    def __bool__(self) -> bool:
        return bool(self._carried.frames)

    def draw(self, sample: Sample) -> Drawing:
        positions, rotations = self._poses.at(sample)
        active = np.repeat(self._activity.at(sample), 2)
        drawing: Drawing = {**self._carried.at(positions, rotations, active)}
        if len(rods := self._rods[active[self._rods]]):
            ends = positions[rods], positions[rods + 1]
            drawing["rods"] = bars(*ends, 0.006 * self.stage.size, palette.JOINT)
        return drawing


class Markers(Layer):
    """x is red, y green and z blue."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        markers = [marker for marker in markers_of(setting.model) if marker.show]
        self._count, self._poses = len(markers), Poses(markers)

    def __bool__(self) -> bool:
        return bool(self._count)

    def draw(self, sample: Sample) -> Drawing:
        positions, rotations = self._poses.at(sample)
        length = 0.1 * self.stage.size / max(self._count / 10, 1) ** 0.5
        starts = np.repeat(positions[:, None], 3, axis=1)
        ends = starts + length * rotations.transpose(0, 2, 1)
        return {"": lines(starts, ends, np.tile(palette.AXES, (self._count, 1)), 2.0)}
