"""What a click hits, and which way it pushes."""

from typing import NamedTuple

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Sample
from polhode.view.drawing import face_normals
from polhode.view.layers.bodies import Bodies
from polhode.view.scene import Scene

_NEAR_MISS = 0.025  # Of the stage's size: a thin body need not be hit exactly.


class Hit(NamedTuple):
    """`outward` points from the patch's centre towards the nearest of its sides.

    On a body that deforms, `vertex` is the number of the nearest.
    """

    body: Body
    point: Array
    outward: Array
    vertex: int | None = None


_Found = list[tuple[bool, float, Hit]]  # Whether it is a near miss, and its distance.


def _distance_to(corners: Array, origin: Array, direction: Array) -> float:
    """Along a ray to the nearest of these triangles (Möller and Trumbore, 1997), or infinity."""
    first, second, offset = (
        corners[:, 1] - corners[:, 0],
        corners[:, 2] - corners[:, 0],
        origin - corners[:, 0],
    )
    p, q = np.cross(direction, second), np.cross(offset, first)
    u, v, distance = np.array([np.sum(offset * p, 1), q @ direction, np.sum(second * q, 1)]) / np.sum(
        first * p, 1
    )
    return float(distance[(u >= 0) & (v >= 0) & (u + v <= 1) & (distance > 0)].min(initial=np.inf))


@np.errstate(divide="ignore", invalid="ignore")
def picked(scene: Scene, sample: Sample, origin: Array, direction: Array) -> Hit | None:
    """The first body on the ray; or failing that, the first thin one that the ray nearly touches."""
    found = _on_rigid(scene, sample, origin, direction) + _on_skins(scene, sample, origin, direction)
    return min(found, key=lambda entry: entry[:2])[2] if found else None


def _on_skins(scene: Scene, sample: Sample, origin: Array, direction: Array) -> _Found:
    found: _Found = []
    for body, skin in zip(scene.coloring.bodies, scene.coloring.skins(sample), strict=True):
        offsets = skin.vertices - origin
        depths = offsets @ direction
        aside = np.linalg.norm(offsets - np.outer(depths, direction), axis=1)
        distance = _distance_to(skin.vertices[skin.faces], origin, direction)
        missed = distance == np.inf
        if missed and not (aside.min() < 2 * _NEAR_MISS * scene.stage.size and depths[aside.argmin()] > 0):
            continue
        vertex = int((aside if missed else np.linalg.norm(offsets - distance * direction, axis=1)).argmin())
        normals = face_normals(skin.vertices, skin.faces)
        sides = np.flatnonzero(np.abs(normals @ direction) < 0.7 * np.linalg.norm(normals, axis=1))
        outward = normals[sides[aside[skin.faces[sides]].sum(axis=1).argmin()]] if len(sides) else -direction
        found.append((missed, depths[vertex], Hit(body, skin.vertices[vertex], outward, vertex)))
    return found


def _on_rigid(scene: Scene, sample: Sample, origin: Array, direction: Array) -> _Found:
    layer = scene.layers.get("bodies")
    if not isinstance(layer, Bodies):
        return []
    found, least = [], _NEAR_MISS * scene.stage.size
    batches = layer.solids(sample).values()
    for frames, solids in zip(layer.carried.frames, batches, strict=True):
        starts = np.einsum("nij,ni->nj", solids.rotations, origin - solids.positions)
        steps, halves = direction @ solids.rotations, np.maximum(solids.scales, least)
        sides = np.sort([(-halves - starts) / steps, (halves - starts) / steps], axis=0)
        enter, leave = sides[0].max(axis=1), sides[1].min(axis=1)
        for k in np.flatnonzero((enter <= leave) & (leave > 0)):
            scales = solids.scales[k]
            distance = _distance_to(
                (solids.surface.vertices * scales)[solids.surface.faces], starts[k], steps[k]
            )
            missed = distance == np.inf
            if not missed or scales.min() < least:
                local = starts[k] + steps[k] * ((enter[k] + leave[k]) / 2 if missed else distance)
                local, R = np.clip(local, -scales, scales), solids.rotations[k]
                hit = Hit(layer.bodies[frames[k]], solids.positions[k] + R @ local, R @ (local / scales**2))
                found.append((missed, enter[k] if missed else distance, hit))
    return found


def push_direction(scene: Scene, hit: Hit, direction: Array) -> Array:
    """Along the line of sight. That would not move a planar model, which is pushed in from the nearest side."""
    if (normal := scene.stage.normal) is None or abs(normal @ direction) < 0.9:
        return direction
    inward = normal * (normal @ hit.outward) - hit.outward
    length = np.linalg.norm(inward)
    return (
        inward / length if length > 1e-9 * np.linalg.norm(hit.outward) else np.cross(scene.stage.up, normal)
    )
