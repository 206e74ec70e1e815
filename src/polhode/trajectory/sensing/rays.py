"""Rays at a state, and a range finder's along a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from polhode.elements.element import Element
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.errors import ModelError
from polhode.runtime.collision.geometry import Item, Node
from polhode.runtime.collision.point import Port
from polhode.runtime.collision.rays import Placement, Ray, Rays, cast_rays
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import paths
from polhode.trajectory.sensing.scenery import Scenery, scenery_of, with_shapes

_Rays = TypeVar("_Rays", bound=Rays)


@dataclass(frozen=True, eq=False)
class Hits:
    """What `state.raycast` found, with the rays' own leading axes.

    distance: along the ray in m; infinite for a miss.
    point, normal: the place in m, and the surface's unit normal on the side that the ray comes from; NaN for a miss.
    element: the body or the obstacle; None for a miss.

    The distance does not depend on a direction's length. A ray that starts inside a shape meets it on the way
    out. A `Mesh` is met triangle by triangle, or with `convex=True` at its hull. Rays do not see a `visual`,
    water or a `Rod`, which has no thickness. A flexible body is refused until it is in `ignore`.
    """

    distance: Array
    point: Array
    normal: Array
    element: Array


def _seen(asker: str, history: History, elements: Sequence[Element]) -> Scenery:
    for body in (x for x in elements if x._meshed):
        raise ModelError(f"{asker} cannot see {body!r}, which is flexible. Put it in ignore=.")
    try:
        return scenery_of(history, with_shapes(elements), hulls=False)
    except ModelError as error:
        raise ModelError(f"{asker} needs the shapes of all that is not in its ignore=. {error}") from None


def _record(kind: type[_Rays], scenery: Scenery, rays: Array) -> _Rays:
    """After the ports of the world and the bodies it has one more, for a marker."""
    record, count = scenery.record(kind), len(scenery.parts.table)
    record.ports, record.rays, record.ray_count = Port.table(len(scenery.bodies) + 2), rays, len(rays)
    record.placements = Placement.table(count)
    record.ray_items, record.ray_nodes = Item.table(count), Node.table(2 * count)
    return record


def hits(
    history: History, elements: Sequence[Element], origins: Array, directions: Array, reach: float
) -> Hits:
    """At the first sample. The directions have length one."""
    scenery, shape = _seen("raycast", history, elements), origins.shape[:-1]
    starts, ways = origins.reshape(-1, 3), directions.reshape(-1, 3)
    rays = Ray.table(len(starts), blind=-1, origin=starts, direction=ways, range=reach)
    record, (positions, rotations) = _record(Rays, scenery, rays), scenery.poses(history)
    record.ports["position"][1:-1], record.ports["rotation"][1:-1] = positions[0], rotations[0]
    cast_rays(record)
    owners = np.array([*(scenery.owners[k] for k in scenery.parts.table["owner"][:-1]), None], dtype=object)
    distance, part = rays["distance"].reshape(shape).copy(), rays["part"].reshape(shape)
    point = origins + directions * np.where(part < 0, np.nan, distance)[..., None]
    return Hits(distance[()], point, rays["normal"].reshape(origins.shape) + 0.0, owners[part[()]])


def sight_of(
    kind: type[_Rays], history: History, elements: Sequence[Element], finder: RangeFinder
) -> tuple[Scenery, _Rays]:
    """What a range finder can see, and a record of its rays that lacks only the ports' poses."""
    seen = [element for element in elements if element not in finder._ignored]
    scenery, body = _seen(repr(finder), history, seen), finder._marker.body
    directions, bodies = value_of(finder._directions), scenery.bodies
    rays = Ray.table(
        directions.size // 3,
        port=len(bodies) + 1,
        blind=bodies.index(body) + 1 if body in bodies else -1,
        direction=directions.reshape(-1, 3),
        range=value_of(finder.max_distance),
    )
    return scenery, _record(kind, scenery, rays)


def ranges(history: History, elements: Sequence[Element], finder: RangeFinder) -> Array:
    """By time and direction."""
    scenery, record = sight_of(Rays, history, elements, finder)
    found, distances = np.empty((len(history.t), record.ray_count)), record.rays["distance"]
    poses = zip(scenery.poses(history), paths(history, (finder._marker,)), strict=True)
    positions, rotations = map(np.hstack, poses)
    places, axes = record.ports["position"][1:], record.ports["rotation"][1:]
    for k in range(len(found)):
        places[:], axes[:] = positions[k], rotations[k]
        cast_rays(record)
        found[k] = distances
    return found.reshape(len(found), *finder._directions.shape[:-1])
