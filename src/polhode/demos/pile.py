"""Ninety-six boxes, balls and capsules fall into a bin, and come to rest."""

from typing import Any

import numpy as np

import polhode as ph

T_END = 2.5
CAMERA = ph.Camera((0.95, -1.5, 1.1), (0, 0, 0.25))


def build(friction: float | ph.Parameter = 0.5) -> ph.Model:
    model = ph.Model(gravity=(0, 0, -9.81))
    model.add(ph.Obstacle(ph.Plane(), name="floor"))
    for normal in np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)]):
        model.add(ph.Obstacle(ph.Plane(normal, -0.36 * normal)))
    shapes = ph.Box(0.11, 0.09, 0.07), ph.Sphere(0.055), ph.Capsule(0.035, 0.08)
    random = np.random.default_rng(0)
    for layer, row, column in random.permutation(list(np.ndindex(6, 4, 4))):
        place = 0.165 * np.array([row - 1.5, column - 1.5, layer + 1]) + random.uniform(-0.002, 0.002, 3)
        turn = ph.unit(random.normal(size=4))
        model.add(
            ph.RigidBody(shape=shapes[random.integers(3)], density=600, position=place, quaternion_wxyz=turn)
        )
    model.add(ph.Contact(friction=friction, rolling_friction=0.002, spinning_friction=0.002))
    return model


def picture(result: ph.Result) -> dict[str, Any]:
    return {"camera": CAMERA}


def viewer(seed: int | None) -> ph.Viewer:
    friction = ph.Parameter("friction", 0.5)
    viewer = ph.Viewer(ph.Simulation(build(friction)), title="Pile", camera=CAMERA, speed=0.5)
    viewer.slider(friction, 0, 1)
    return viewer
