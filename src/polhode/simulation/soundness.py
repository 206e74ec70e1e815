"""A contact state from a file holds indices, which compiled code follows unchecked."""

import numpy as np

from polhode.formulations.contact.blueprint import Blueprint
from polhode.runtime.collision.geometry import CURVED, HULL, MESH
from polhode.runtime.collision.places import CURVE, FLAT, STOP, SURFACE
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.constraints.touches import GRIPS
from polhode.symbolic.scalar import Array


def _inside(table: Array, ranges: dict[str, tuple[int, int]]) -> bool:
    return all(((table[name] >= low) & (table[name] < high)).all() for name, (low, high) in ranges.items())


def is_sound(scene: Scene, touch_room: int, blueprint: Blueprint) -> bool:
    """Whether the indices in a restored state can be followed."""
    points = scene.state.points[: scene.state.point_count]
    state, course = scene.state, scene.state.course[0]
    count = course["count"]
    if not (0 <= state.point_count <= scene.room and 0 <= count <= course["room"] == touch_room):
        return False
    sides, facets = scene.port_count, 0
    if blueprint.outlines and state.stepping:
        facets = len(blueprint.outlines.facets)
        sides = len(blueprint.outlines.ports.table) + facets
    of_points = {
        "a": (0, sides),
        "b": (0, sides),
        "rule": (0, len(scene.rules)),
        "key": (-scene.stop_count, max(scene.part_count**2 + facets * (scene.part_count + facets), 1)),
    }
    touches = state.touches[:count]
    followed = state.features[: 2 * count][np.repeat(touches["is_followed"] != 0, 2)]
    stops, shapes = followed[followed["kind"] == STOP], followed[followed["kind"] != STOP]
    corners = -1, len(scene.corners)
    is_faced = np.isin(scene.parts["kind"][np.clip(shapes["part"], 0, scene.part_count)], (HULL, MESH))
    splines, on_curved = shapes[np.isin(shapes["kind"], (CURVE, SURFACE))], scene.parts["kind"] == CURVED
    curves = len(scene.curved.curves) if on_curved.any() else 0
    return (
        _inside(splines, {"face": (0, curves)})
        and bool(on_curved[np.clip(splines["part"], 0, scene.part_count)].all())
        and _inside(points, of_points)
        and _inside(touches, of_points | {"listed": (0, count), "grips": (0, GRIPS + 1)})
        and len(np.unique(touches["listed"])) == count
        and _inside(stops, {"port": of_points["a"], "part": (0, scene.stop_count)})
        and _inside(
            shapes,
            {"port": of_points["a"], "part": (0, scene.part_count), "corner": corners, "other": corners},
        )
        and _inside(shapes[is_faced & (shapes["kind"] == FLAT)], {"face": (0, len(scene.faces))})
    )
