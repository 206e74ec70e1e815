"""The signed distance between the shapes of two bodies or obstacles: the least over their parts."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from polhode.elements.element import Element
from polhode.errors import ModelError
from polhode.runtime.collision.geometry import CURVED, MESH, PLANE, SPHERE, TRIANGLE, Part, Spot
from polhode.runtime.collision.nearest import SEEK, SUPPORTS, TAKE, Meeting, Nearest, nearest
from polhode.shapes.triangles import encloses
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.sensing.penetration import way_out
from polhode.trajectory.sensing.scenery import Scenery, scenery_of, with_shapes
from polhode.trajectory.sensing.splines import nearest_to_spline

# Of the larger core: how far two that met are parted, to find their nearest points. These are the same at
# any distance, but the search cannot tell a very small one from touching.
_CLEAR = 1e-3
_SAME_DEPTH = 1e-12  # Of the smaller core. A triangle that cannot be deeper by more is not tried.


@dataclass(frozen=True, eq=False)
class Separation:
    """What `state.distance(a, b)` found. `float()` of it is the distance.

    distance: in m. Where the shapes overlap it is negative, and its size is the depth.
    point_a, point_b: the nearest points of the two surfaces, or the deepest, in m.
    normal: the unit vector along which b moves away from a, so that point_b = point_a + distance × normal.

    The depth is the shortest move that parts the shapes. What lies wholly in a closed mesh's material is as
    deep as its way out through the nearest face. A `Compound` or a `Mesh` gives the least distance of any one
    part or triangle, so parting the whole may take a longer move. Two planes are refused.
    """

    distance: float
    point_a: Array
    point_b: Array
    normal: Array

    def __float__(self) -> float:
        return self.distance


def separation(history: History, elements: Sequence[Element], a: Element, b: Element) -> Separation:
    """At the first sample."""
    scenery = None
    with suppress(ModelError):  # One scenery serves all pairs, unless some other shape cannot be used.
        scenery = scenery_of(history, with_shapes(elements), hulls=True)
    scenery = scenery or scenery_of(history, (a, b), hulls=True)
    first, second = _placed(scenery, history, a), _placed(scenery, history, b)
    if PLANE in first["kind"] and PLANE in second["kind"]:
        raise ModelError(
            f"distance: {a!r} and {b!r} both have a Plane, and those have no nearest points. Use a Box for one."
        )
    search = _Search(scenery, np.concatenate([first, second]))
    apart = np.maximum(first["low"][:, None] - second["high"], second["low"] - first["high"][:, None])
    # No two parts are nearer than their boxes, nor deeper in each other.
    bounds = np.where(apart.max(axis=2) > 0, np.linalg.norm(np.maximum(apart, 0), axis=2), apart.max(axis=2))
    bounds[first["kind"] == PLANE] = bounds[:, second["kind"] == PLANE] = -math.inf
    best = Separation(math.inf, *np.full((3, 3), np.nan))
    for i, j in zip(*np.unravel_index(np.argsort(bounds, axis=None), bounds.shape), strict=True):
        if bounds[i, j] >= best.distance:
            break
        best = min(best, search.between(i, len(first) + j), key=float)
    return best


def _placed(scenery: Scenery, history: History, owner: Element) -> Array:
    """Its parts, with their present centres, axes and boxes."""
    table, number = scenery.parts.table[:-1], scenery.owners.index(owner)
    parts = table[table["owner"] == number]
    if number < len(scenery.bodies):
        p_WC, R_WB = (x[0, number] for x in scenery.poses(history))
        parts["center"], parts["axes"] = p_WC + parts["offset"] @ R_WB.T, parts["local_axes"] @ R_WB.T
        extent = np.einsum("ni,nij->nj", parts["half"], np.abs(parts["axes"])) + parts["radius"][:, None]
        parts["low"], parts["high"] = parts["center"] - extent, parts["center"] + extent
    return parts


class _Search:
    """After the parts come a point at the origin, and the runtime's two triangles."""

    def __init__(self, scenery: Scenery, parts: Array) -> None:
        self._scenery, record = scenery, scenery.record(Nearest)
        self._record, self._solids = record, scenery.parts.solids
        self._origin, record.part_count = len(parts), len(parts) + 1
        record.parts = np.concatenate([parts, Part.table(3, kind=(SPHERE, TRIANGLE, TRIANGLE))])
        record.simplex, record.found = Spot.table(5), Spot.table(2)
        record.meetings, record.meeting_room = Meeting.table(1), 1

    def between(self, i: int, j: int) -> Separation:
        a, b = self._record.parts[[i, j]]
        if b["kind"] > a["kind"]:  # A spline comes first, then a plane, and then a mesh.
            other = self.between(j, i)
            return Separation(other.distance, other.point_b, other.point_a, -other.normal)
        if a["kind"] == CURVED:
            distance, middle, normal = nearest_to_spline(self._scenery, a, b)
            return Separation(
                distance, middle - normal * distance / 2, middle + normal * distance / 2, normal + 0.0
            )
        gap, on_b, normal = self._to_plane(i, j) if a["kind"] == PLANE else self._of_cores(i, j)
        distance, point_b = float(gap - a["radius"] - b["radius"]), on_b - normal * b["radius"]
        return Separation(distance, point_b - normal * distance, point_b, normal + 0.0)

    def _farthest(self, i: int, j: int, directions: Array) -> Array:
        record = self._record
        record.part_a, record.part_b = i, j
        record.probes, record.probe_count = Spot.table(len(directions), position=directions), len(directions)
        nearest(record, SUPPORTS)
        return record.probes["other"]

    def _to_plane(self, i: int, j: int) -> tuple[float, Array, Array]:
        """The signed gap between the cores, b's point, and the normal."""
        plane = self._record.parts[i]
        lowest = self._lowest(j, plane["axes"][2])
        return (lowest - plane["center"]) @ plane["axes"][2], lowest, plane["axes"][2]

    def _corners(self, i: int) -> Array:
        """A mesh's, by triangle."""
        part = self._record.parts[i]
        solid = self._solids[part["first_face"]]
        return part["center"] + solid.vertices[solid.faces] @ part["axes"]

    def _lowest(self, j: int, up: Array) -> Array:
        is_mesh = self._record.parts["kind"][j] == MESH
        points = self._corners(j).reshape(-1, 3) if is_mesh else self._farthest(j, self._origin, -up[None])
        return points[(points @ up).argmin()]

    def _is_in(self, i: int, point: Array) -> bool:
        """Whether it lies in the material of a closed mesh."""
        part = self._record.parts[i]
        may_be = part["kind"] == MESH and self._solids[part["first_face"]].is_closed
        return bool(
            may_be
            and (part["low"] < point).all()
            and (point < part["high"]).all()
            and encloses(self._corners(i), point)
        )

    def _seek(self, i: int, j: int) -> None:
        record = self._record
        record.part_a, record.part_b, record.gap = i, j, math.inf
        nearest(record, SEEK)
        if record.meeting_count > record.meeting_room:
            record.meetings, record.meeting_room = Meeting.table(record.meeting_count), record.meeting_count
            self._seek(i, j)

    def _of_cores(self, i: int, j: int) -> tuple[float, Array, Array]:
        """As `_to_plane`."""
        record = self._record
        self._seek(i, j)
        if not record.meeting_count:
            (on_a, way), on_b = record.found["position"].copy(), record.found["other"][0].copy()
            gap, normal = record.gap, way / record.gap
            # What lies wholly in a mesh's material must pass through the nearest face.
            if self._is_in(i, on_b):
                on_b = self._lowest(j, -normal)
                return (on_a - on_b) @ normal, on_b, -normal
            if self._is_in(j, on_a):
                return (self._lowest(i, normal) - on_b) @ normal, on_b, -normal
            return gap, on_b, normal
        depths, deepest = record.meetings["depth"][: record.meeting_count], (-math.inf, 0, np.zeros(3))
        for k in np.argsort(-depths).tolist():
            cores = self._cores(i, j, k)
            if depths[k] <= deepest[0] + _SAME_DEPTH * record.parts["reach"][list(cores)].min():
                break
            normal, depth = way_out(partial(self._farthest, *cores))
            deepest = (depth, k, normal) if depth > deepest[0] else deepest
        depth, k, normal = deepest
        return -depth, self._deepest_point(*self._cores(i, j, k), depth, normal), normal

    def _cores(self, i: int, j: int, meeting: int) -> tuple[int, int]:
        record = self._record
        record.part_a, record.part_b, record.taken = i, j, meeting
        nearest(record, TAKE)
        return record.part_a, record.part_b

    def _deepest_point(self, i: int, j: int, depth: float, normal: Array) -> Array:
        """That of b which is nearest to a, once b is moved out of it."""
        parts = self._record.parts
        shift, kept = normal * (depth + _CLEAR * parts["reach"][[i, j]].max()), parts[j].copy()
        parts["center"][j] += shift
        parts["axes"][j] += shift * (kept["kind"] == TRIANGLE)
        self._seek(i, j)
        parts[j] = kept
        return self._record.found["other"][0] - shift
