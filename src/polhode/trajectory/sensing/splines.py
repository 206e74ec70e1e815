"""The distance from a profile or a height field: the least gap among the points that contact would find."""

import numpy as np

from polhode.runtime.collision.geometry import PLANE, TRIANGLE, Geometry, Part, Spot
from polhode.runtime.collision.point import Point, Port, Rule
from polhode.runtime.curved.detection import collide_curved
from polhode.symbolic.scalar import Array
from polhode.trajectory.sensing.scenery import Scenery

_FIRST_MARGIN, _GROWTH = 0.01, 4.0  # Of the smaller part. A wide search is slow, so it begins narrow.


def nearest_to_spline(scenery: Scenery, a: Array, b: Array) -> tuple[float, Array, Array]:
    """The signed distance, the point halfway, and the normal from a to b. Both parts are placed."""
    g, room = scenery.record(Geometry), scenery.parts.outline_room
    g.parts, g.part_count = np.concatenate([np.array([a, b]), Part.table(1, kind=TRIANGLE)]), 2
    g.parts["port"], g.ports, g.rules = 0, Port.table(1), Rule.table(1)
    g.outline, g.outline_room, g.points, g.room = Spot.table(4 * room), room, Point.table(1), 1
    g.size, g.part_a, g.part_b, g.curved.keeps_nearest = min(float(a["reach"]), float(b["reach"])), 0, 1, 1
    apart = np.linalg.norm(b["center"] - a["center"]) + a["reach"] + (0 if b["kind"] == PLANE else b["reach"])
    margin = _FIRST_MARGIN * g.size
    while not g.point_count and margin < _GROWTH**2 * apart:
        g.margin, margin = margin, margin * _GROWTH
        collide_curved(g)
    assert g.point_count
    return float(g.points["gap"][0]), g.points["position"][0], g.points["normal"][0]
