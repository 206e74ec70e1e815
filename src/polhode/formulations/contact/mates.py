"""The parts of one port that may hide each other's edges, though they cannot be joined as meshes are.

They are those that are flush with a cylinder's cap or side, and all that lie beside a profile or a height field.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from polhode.formulations.contact.parts import Solid
from polhode.formulations.contact.trees import meeting, unit
from polhode.runtime.collision.geometry import BOX, CURVED, CYLINDER, HULL, MESH, PLANE, SEGMENT
from polhode.symbolic.scalar import Array

_SQUARE = 1e-6  # In rad.


def _meets_a_face(cylinder: Array, normals: Array, heights: Array, flush: float) -> bool:
    """Whether one of these planes holds a cap or touches the side, and faces the same way."""
    axis = cylinder["local_axes"][2]
    cosine, sine = np.abs(normals @ axis), np.linalg.norm(np.cross(normals, axis), axis=1)
    reached = normals @ cylinder["offset"] + cosine * cylinder["half"][2] + sine * cylinder["half"][0]
    return bool(((np.minimum(cosine, sine) < _SQUARE) & (np.abs(reached - heights) <= flush)).any())


def _are_flush(cylinder: Array, other: Array, solid: Callable[[], Solid], flush: float) -> bool:
    axis, between = other["local_axes"][2], other["offset"] - cylinder["offset"]
    if other["kind"] == PLANE:
        return _meets_a_face(cylinder, axis[None], axis[None] @ other["offset"], flush)
    if other["kind"] in (BOX, HULL, MESH):
        own = solid()
        corners = other["offset"] + own.vertices[own.faces] @ other["local_axes"]
        normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        return own.is_closed and _meets_a_face(cylinder, normals, np.vecdot(normals, corners[:, 0]), flush)
    if (
        other["kind"] not in (SEGMENT, CYLINDER)
        or np.linalg.norm(np.cross(axis, cylinder["local_axes"][2])) > _SQUARE
    ):
        return False
    off = np.linalg.norm(np.cross(between, axis)) + abs(
        other["half"][0] + other["radius"] - cylinder["half"][0]
    )
    step = abs(abs(between @ axis) - abs(other["half"][2] - cylinder["half"][2]))
    return bool(off <= flush or (other["kind"] == CYLINDER and step <= flush))


def find_mates(table: Array, bounded: int, kin: Array, solid: Callable[[int], Solid], flush: float) -> Array:
    """Sorted rows of a part and its mate, each pair both ways round. Only parts of one `kin` are paired."""
    kinds = table["kind"]
    rounded = np.flatnonzero(np.isin(kinds, (CYLINDER, CURVED)))
    apart = np.outer(
        table["port"][:bounded] * 4 * np.abs([table["low"][:bounded], table["high"][:bounded]]).max(),
        (1, 0, 0),
    )
    low, high = table["low"][:bounded] + apart - flush, table["high"][:bounded] + apart + flush
    first, second = meeting(low[rounded], high[rounded], low, high)
    pairs = [*zip(rounded[first].tolist(), second.tolist(), strict=True)]
    pairs += [
        (i, j) for i in rounded[table["port"][rounded] == 0].tolist() for j in range(bounded, len(table))
    ]
    found = [
        (i, j)
        for i, j in pairs
        if i != j
        and kin[i] == kin[j]
        and (kinds[i] == CURVED or _are_flush(table[i], table[j], partial(solid, j), flush))
    ]
    return np.unique(np.array([*found, *(pair[::-1] for pair in found)], dtype=int).reshape(-1, 2), axis=0)
