"""Convex shapes, each with a function of points that is negative inside it and zero on its surface."""

import numpy as np
import trimesh
from rigs import turn
from scipy.spatial import ConvexHull

import polhode as ph

TURN = turn(0.4, -0.9, 0.3)
CLOUD = np.random.default_rng(3).normal(size=(20, 3)) * 0.2 + (0.05, 0, 0)
FACES = ConvexHull(CLOUD).equations
BRICK = trimesh.creation.box((0.8, 0.5, 0.3))


def brick(p):
    return (np.abs(p) - (0.4, 0.25, 0.15)).max(axis=-1)


SOLIDS = {
    "sphere": (ph.Sphere(0.3), lambda p: ph.norm(p) - 0.3),
    "box": (ph.Box(0.8, 0.5, 0.3), brick),
    "cylinder": (
        ph.Cylinder(radius=0.2, length=0.7),
        lambda p: np.maximum(np.hypot(p[..., 0], p[..., 1]) - 0.2, np.abs(p[..., 2]) - 0.35),
    ),
    "capsule": (
        ph.Capsule(radius=0.2, length=0.7),
        lambda p: ph.norm(p - np.clip(p, (0, 0, -0.35), (0, 0, 0.35))) - 0.2,
    ),
    "hull": (ph.ConvexHull(CLOUD), lambda p: (p @ FACES[:, :3].T + FACES[:, 3]).max(axis=-1)),
    "mesh": (ph.Mesh(vertices=BRICK.vertices, faces=BRICK.faces), brick),
    "compound": (
        ph.Compound(ph.Part(ph.Box(0.8, 0.5, 0.3), (0.1, 0, 0.1), rotation=TURN)),
        lambda p: brick((p - (0.1, 0, 0.1)) @ TURN),
    ),
}


def holding(model, shape, position, rotation, *, moving=True):
    """A body whose centre of mass is not its origin, or an obstacle."""
    if not moving:
        return model.add(ph.Obstacle(shape, position=position, rotation=rotation))
    mass = {"mass": 1, "inertia": (1, 1, 1), "center_of_mass": (0.1, 0.2, -0.1)}
    return model.add(ph.RigidBody(shape=shape, position=position, rotation=rotation, **mass))
