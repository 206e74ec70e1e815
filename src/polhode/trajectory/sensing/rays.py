"""Rays at a state, and a range finder's along a run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polhode.elements.element import Element
from polhode.elements.sensors.range_finder import RangeFinder
from polhode.errors import ModelError
from polhode.runtime.collision.geometry import Item, Node, Port
from polhode.runtime.collision.rays import Placement, Ray, Rays, cast_rays
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import paths
from polhode.trajectory.sensing.scenery import Scenery, scenery_of, with_shapes


@dataclass(frozen=True, eq=False)
class Hits:
    """What `state.raycast` found, with the rays' own leading axes.

    distance: along the ray in m; infinite for a miss.
    point, normal: the place in m, and the surface's unit normal on the side that the ray comes from; NaN for a miss.
    element: the body or the obstacle; None for a miss.
    """

    distance: Array
    point: Array
    normal: Array
    element: Array


def _seen(asker: str, history: History, elements: Sequence[Element]) -> Scenery:
    try:
        return scenery_of(history, with_shapes(elements), hulls=False)
    except ModelError as error:
        raise ModelError(f"{asker} needs the shapes of all that is not in its ignore=. {error}") from None


def _record(scenery: Scenery, rays: Array) -> Rays:
    """After the ports of the world and the bodies it has one more, for a marker."""
    record, count = scenery.record(Rays), len(scenery.parts.table)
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
    record, (positions, rotations) = _record(scenery, rays), scenery.poses(history)
    record.ports["position"][1:-1], record.ports["rotation"][1:-1] = positions[0], rotations[0]
    cast_rays(record)
    owners = np.array([*(scenery.owners[k] for k in scenery.parts.table["owner"][:-1]), None], dtype=object)
    distance, part = rays["distance"].reshape(shape).copy(), rays["part"].reshape(shape)
    point = origins + directions * np.where(part < 0, np.nan, distance)[..., None]
    return Hits(distance[()], point, rays["normal"].reshape(origins.shape) + 0.0, owners[part[()]])


def ranges(history: History, elements: Sequence[Element], finder: RangeFinder) -> Array:
    """By time and direction."""
    seen = [element for element in elements if element not in finder._ignored]
    scenery, marker = _seen(repr(finder), history, seen), finder._marker
    directions, bodies = value_of(finder._directions), scenery.bodies
    rays = Ray.table(
        directions.size // 3,
        port=len(bodies) + 1,
        blind=bodies.index(marker.body) + 1 if marker.body in bodies else -1,
        direction=directions.reshape(-1, 3),
        range=value_of(finder.max_distance),
    )
    record, found = _record(scenery, rays), np.empty((len(history.t), len(rays)))
    positions, rotations = map(np.hstack, zip(scenery.poses(history), paths(history, (marker,)), strict=True))
    places, axes, distances = record.ports["position"][1:], record.ports["rotation"][1:], rays["distance"]
    for k in range(len(found)):
        places[:], axes[:] = positions[k], rotations[k]
        cast_rays(record)
        found[k] = distances
    return found.reshape(len(found), *directions.shape[:-1])
