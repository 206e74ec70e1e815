"""Contact points that are followed on their features, against the detector and against differences."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

import polhode as ph
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import blueprint_of
from polhode.runtime.collision import recognition
from polhode.runtime.collision.collide import collide
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.places import Feature, Place

CORNERS = np.random.default_rng(0).normal(size=(12, 3)) * 0.3
SHAPES = {
    "sphere": ph.Sphere(0.3),
    "capsule": ph.Capsule(0.15, 0.6),
    "box": ph.Box(0.5, 0.4, 0.3),
    "cylinder": ph.Cylinder(0.3, 0.25),
    "hull": ph.ConvexHull(CORNERS),
    "ellipsoid": ph.Ellipsoid(0.3, 0.2, 0.12),
}
FIXED = {"plane": ph.Plane(), "mesh": ph.Mesh(vertices=SHAPES["hull"].vertices, faces=SHAPES["hull"].faces)}
PAIRS = [(a, b) for k, b in enumerate(SHAPES) for a in [*FIXED, *list(SHAPES)[: k + 1]]]


class Pair:
    def __init__(self, a, b):
        model = ph.Model()
        model.add(ph.Obstacle(FIXED[a]) if a in FIXED else ph.RigidBody(shape=SHAPES[a], mass=1))
        model.add(ph.RigidBody(shape=SHAPES[b], mass=1, position=(0, 0, 5)))
        model.add(ph.Contact())
        self.geometry = blueprint_of(AbsoluteProblem(model._system()).system).geometry(Geometry)
        self.ports = self.geometry.ports[1:]
        room = Feature.table(2 * recognition.MOST_CANDIDATES)
        self.followed = recognition.Followed(
            geometry=self.geometry,
            candidates=recognition.Candidates(features=room),
            count=1,
            features=Feature.table(2),
            places=Place.table(1),
        )

    def nearest(self, margin):
        self.ports["margin"] = margin
        collide(self.geometry, 0)
        points = self.geometry.points[: self.geometry.point_count]
        return points[np.argsort(points["gap"])[:1]]

    def touch(self, rng):
        self.ports["rotation"] = Rotation.random(len(self.ports), rng=rng).as_matrix()
        self.ports["v"], self.ports["w"] = rng.normal(size=(2, len(self.ports), 3))
        self.ports["position"], way = 0.0, np.r_[rng.normal(size=2) * 0.5, 1.0]

        def gap(distance):
            self.ports["position"][-1] = way * distance
            return self.nearest(2.0)["gap"][0] - 1e-10

        distance = 1.5
        while (left := gap(distance)) > 0:
            before, distance = distance, distance - 0.5 * left / np.linalg.norm(way) - 1e-3
        gap(brentq(gap, distance, before, xtol=1e-14))
        self.followed.points = self.nearest(1e-8)

    def after(self, t):
        positions, rotations = self.ports["position"].copy(), self.ports["rotation"].copy()
        self.ports["position"] += t * self.ports["v"]
        self.ports["rotation"] = Rotation.from_rotvec(t * self.ports["w"]).as_matrix() @ rotations
        recognition.follow(self.followed, recognition.PLACE)
        self.ports["position"], self.ports["rotation"] = positions, rotations
        return self.followed.places[0].copy()


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_a_followed_point_is_the_one_found_and_its_rates_are_its_derivatives(a, b):
    pair, rng, dt = Pair(a, b), np.random.default_rng(1), 1e-6
    for _ in range(25):
        pair.touch(rng)
        assert len(pair.followed.points)
        assert recognition.follow(pair.followed, recognition.RECOGNISE) == -1
        (found,), (before, now, later) = pair.followed.points, map(pair.after, (-dt, 0.0, dt))
        assert abs(now["gap"] - found["gap"]) < 1e-8
        assert abs((later["gap"] - before["gap"]) / (2 * dt) - now["velocity"] @ now["normal"]) < 1e-7
        for name in ("position", "normal"):
            assert np.abs(now[name] - found[name]).max() < (
                1e-4 if {"cylinder", "ellipsoid"} & {a, b} else 1e-6
            )
            rate = now[f"{name}_rate"]
            assert np.abs((later[name] - before[name]) / (2 * dt) - rate).max() < 1e-5 * (1 + rate @ rate)
