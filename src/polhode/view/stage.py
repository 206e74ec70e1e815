"""The room that a run takes up, and the camera that frames it."""

import math

import numpy as np

from polhode.elements.contacts.obstacle import Obstacle
from polhode.shapes.plane import Plane
from polhode.spatial.vectors import basis_about
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import Poses, Sample
from polhode.trajectory.skin import skin_of
from polhode.view.camera import Camera
from polhode.view.drawing import CUBE
from polhode.view.looks import Looks, corners_of, is_a, markers_of, patches_of
from polhode.view.subjects import Parts

_MOST_SAMPLES, _FEWEST_SAMPLES, _POSES_TO_LOOK_AT = 120, 12, 5000
_MOST_VERTICES = 1000  # Of a body that deforms.
_MARGIN = 1.12
_FAR_AWAY = 20  # A plane this many sizes off is left out of the frame.
_AZIMUTH, _ELEVATION = math.radians(-58), math.radians(22)


def planes_of(obstacle: Obstacle) -> list[tuple[Array, Array]]:
    """The normal and a point of each, in world axes."""
    p_WO, R_WO = value_of(obstacle.position), value_of(obstacle.rotation)
    return [
        (R_WO @ value_of(R @ leaf.normal), p_WO + R_WO @ value_of(p + R @ leaf.point))
        for leaf, p, R, _ in obstacle.shape._leaves()
        if is_a(leaf, Plane)
    ]


class Outline:
    """For each sample, the `points` that outline the bodies.

    `positions` are those of markers and of bodies that deform, and `rotations` those of the markers.
    """

    def __init__(
        self, model: Parts, looks: Looks, samples: list[Sample], *, every_vertex: bool = False
    ) -> None:
        markers = [*(body._origin for body in model.bodies), *markers_of(model)]
        positions, self.rotations = map(np.array, zip(*map(Poses(markers).at, samples), strict=True))
        rigid = [k for k, body in enumerate(model.bodies) if body._rigid]
        local = looks.boxes[:, :1] + looks.boxes[:, 1:] * CUBE.vertices
        corners = positions[:, rigid, None] + local @ self.rotations[:, rigid].transpose(0, 1, 3, 2)

        def some(vertices: Array) -> Array:
            return vertices if every_vertex else vertices[:: len(vertices) // _MOST_VERTICES | 1]

        skins = [[some(skin_of(x.alone, body).vertices[0]) for x in samples] for body in looks.deformable]
        self.positions = np.concatenate([positions, *skins], axis=1)
        self.points = np.concatenate([self.positions, corners.reshape(len(samples), -1, 3)], axis=1)


class Stage:
    """`points` outline all that is to be seen, and lie within `size` of `center`.

    `normal` points at the viewer of a planar model, and is otherwise None. `facing` does so in any flat view.
    """

    points: Array
    center: Array
    size: float

    def __init__(self, model: Parts, looks: Looks, history: History, *, reach: float = math.inf) -> None:
        """What strays more than `reach` times the size at the start is left out."""
        count = _POSES_TO_LOOK_AT // max(len(model.bodies) + len(markers_of(model)), 1)
        count = np.clip(count, _FEWEST_SAMPLES, _MOST_SAMPLES)
        indices = np.unique(np.linspace(0, len(history.t) - 1, count).astype(int))
        self.samples = [Sample(history, index) for index in indices]
        outline = Outline(model, looks, self.samples)
        self.planes = [plane for obstacle in model.obstacles for plane in planes_of(obstacle)]
        self._outline(outline.points, _fixed_points(model), reach)
        for water in model.waters:
            if abs(height := self.center @ water.up - value_of(water.level)) < _FAR_AWAY * self.size:
                self._enclose(np.vstack([self.points, self.center - height * water.up]))
        self.has_gravity = bool(model.gravity.any())
        self.up = -model.gravity / np.linalg.norm(model.gravity) if self.has_gravity else np.eye(3)[2]
        self.normal = self._normal(model, outline.positions, outline.rotations)
        self.facing = self.normal
        if self.normal is not None and abs(self.normal @ self.up) > 0.999:
            self.up = np.eye(3)[1 if self.normal[2] else 2]

    def _outline(self, moving: Array, fixed: Array, reach: float) -> None:
        self._enclose(np.concatenate([moving[0], fixed]))
        points = np.concatenate([moving.reshape(-1, 3), fixed])
        self._enclose(points[np.linalg.norm(points - self.center, axis=1) <= reach * self.size])
        for normal, point in self.planes:  # A corner of a box around a ball may lie behind a wall.
            behind = np.minimum((self.points - point) @ normal, 0.0)
            self._enclose(self.points - np.outer(np.where(behind > -0.2 * self.size, behind, 0.0), normal))
        heights = [((self.center - point) @ normal, normal) for normal, point in self.planes]
        feet = [self.center - h * normal for h, normal in heights if abs(h) < _FAR_AWAY * self.size]
        if feet:
            self._enclose(np.vstack([self.points, *feet]))
            self.points = self.center + np.ptp(self.points, axis=0) / 2 * CUBE.vertices

    def _enclose(self, points: Array) -> None:
        self.points = points = points if len(points) else np.zeros((1, 3))
        self.center = (points.min(axis=0) + points.max(axis=0)) / 2
        size = float(np.linalg.norm(points - self.center, axis=1).max())
        self.size = size if size > 1e-12 * np.abs(self.center).max() else 1.0

    def _normal(self, model: Parts, positions: Array, rotations: Array) -> Array | None:
        if len(model.bodies) and all(body._planar for body in model.bodies):
            return np.eye(3)[2]
        still = np.allclose(positions, positions[0], rtol=0, atol=1e-9 * self.size)
        if len(model.obstacles) or len(model.waters) or (still and np.allclose(rotations, rotations[0])):
            return None
        for normal in np.array([(0.0, -1, 0), (0, 0, 1), (1, 0, 0)]):
            depths, local = positions @ normal, normal @ rotations
            keeps_to_it = (
                np.ptp(depths, axis=0).max() < 1e-6 * self.size and np.ptp(local, axis=0).max() < 1e-6
            )
            if keeps_to_it and np.ptp(depths) < 0.25 * self.size:
                return normal
        return None

    @property
    def axes(self) -> Array:
        """A rotation whose z is up, and whose x is as close to the world's as can be."""
        x = np.eye(3)[0] - self.up * self.up[0]
        x = x / np.linalg.norm(x) if x @ x > 1e-6 else basis_about(self.up)[:, 0]
        return np.column_stack([x, np.cross(self.up, x), self.up])

    def camera(self, aspect: float, beyond: list[Array]) -> Camera:
        """One that sees all, in a picture that is `aspect` times as wide as it is high."""
        level = math.cos(_ELEVATION)
        back = self.axes @ (level * math.cos(_AZIMUTH), level * math.sin(_AZIMUTH), math.sin(_ELEVATION))
        back = back if self.normal is None else self.normal
        trial = Camera(back, up=self.up)
        seen = (np.concatenate([self.points, *beyond]) - self.center) @ trial._axes
        middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
        target, seen = self.center + trial._axes @ middle, seen - middle
        needed = np.maximum(np.abs(seen[:, 0]) / aspect, np.abs(seen[:, 1])) * _MARGIN
        needed = np.maximum(needed, 0.45 * self.size)
        if self.normal is not None:
            return Camera(target + 4 * self.size * back, target, up=self.up, height=2 * needed.max())
        distance = (seen[:, 2] + needed / math.tan(trial.field_of_view / 2)).max()
        return Camera(target + distance * back, target, up=self.up)


def _fixed_points(model: Parts) -> Array:
    corners = [
        value_of(obstacle.position) + corners_of(patches_of(obstacle.shape)) @ value_of(obstacle.rotation).T
        for obstacle in model.obstacles
    ]
    return np.concatenate([np.empty((0, 3)), *corners])
