"""Ropes as lines round their sheaves. One that is slack sags."""

from itertools import pairwise

import numpy as np

from polhode.elements.machines.rope import Rope
from polhode.spatial.vectors import basis_about
from polhode.spatial.wrapping import Groove, span_between
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Activity, Poses, Sample
from polhode.view import palette
from polhode.view.drawing import Drawing, lines
from polhode.view.layers.layer import Layer, Setting
from polhode.view.looks import is_a

_ALONG = np.linspace(0, 1, 25)


def _arc(groove: Groove, start: Array, angle: float) -> Array:
    angles = np.arctan2(start[1], start[0]) + angle * _ALONG
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) * groove.radius
    return groove.centre + circle @ groove.rotation[:, :2].T


class Ropes(Layer):
    """Those that are active."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._ropes = [force for force in setting.model.forces if is_a(force, Rope)]
        self._poses = [Poses(list(rope._markers().values())) for rope in self._ropes]
        self._activity = Activity(self._ropes, self.stage.samples[0])

    def __bool__(self) -> bool:
        return bool(self._ropes)

    def draw(self, sample: Sample) -> Drawing:
        pieces = [
            piece
            for rope, poses, is_active in zip(
                self._ropes, self._poses, self._activity.at(sample), strict=True
            )
            if is_active
            for piece in self._pieces(rope, poses, sample)
        ]
        if not pieces:
            return {}
        points = np.array(pieces)
        return {"": lines(points[:, :-1], points[:, 1:], palette.ROPE, 2.5)}

    def _pieces(self, rope: Rope, poses: Poses, sample: Sample) -> list[Array]:
        places = zip(*poses.at(sample), value_of(rope.axis), value_of(rope.radius), strict=True)
        grooves = [Groove(p, R @ basis_about(axis), radius or None) for p, R, axis, radius in places]
        spans = [span_between(a, b) for a, b in pairwise(grooves)]
        pieces = [
            _arc(groove, start, 2 * np.pi)
            for groove, start in ((grooves[0], spans[0][0]), (grooves[-1], spans[-1][1]))
            if groove.radius
        ]
        for groove, (_, meets), (leaves, _) in zip(grooves[1:], spans, spans[1:], strict=False):
            if groove.radius:
                wrap = np.arctan2(leaves[1], leaves[0]) - np.arctan2(meets[1], meets[0])
                pieces.append(_arc(groove, meets, wrap % (2 * np.pi)))
        ends = [
            (a.in_world(p), b.in_world(q)) for (a, b), (p, q) in zip(pairwise(grooves), spans, strict=True)
        ]
        whole = sum(np.linalg.norm(end - start) for start, end in ends)
        slack = max(-np.sum(sample.outputs(rope)["stretch"]), 0.0) / whole
        return pieces + [self._hanging(start, end, slack) for start, end in ends]

    def _hanging(self, start: Array, end: Array, slack: float) -> Array:
        """A shallow parabola that is longer than its chord by this share. An upright one bows sideways."""
        chord = end - start
        length = np.linalg.norm(chord)
        down = chord * (chord @ self.stage.up) / length**2 - self.stage.up
        down = down + 0.01 * basis_about(chord / length)[:, 0]
        depth = length * np.sqrt(3 * slack / 8)
        return (
            start
            + np.outer(_ALONG, chord)
            + np.outer(4 * _ALONG * (1 - _ALONG), down * depth / np.linalg.norm(down))
        )
