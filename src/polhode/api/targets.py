"""The targets of `inverse_kinematics`, checked."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from polhode.api.container import Container
from polhode.api.free_bodies import ByBody
from polhode.arguments import Arguments, shown
from polhode.elements.marker import Marker, checked_marker
from polhode.spatial.rotations import _are_rotations, checked_rotation
from polhode.spatial.vectors import IDENTITY, ZERO, skew
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array


class Target(NamedTuple):
    """Each part may have one leading axis, for a batch. What is None is free."""

    marker: Marker
    position: Array | None
    rotation: Array | None

    @property
    def counts(self) -> list[int]:
        parts = (self.position, 1), (self.rotation, 2)
        return [len(part) for part, own in parts if part is not None and part.ndim > own]

    def numbers(self, count: int) -> Array:
        position = ZERO if self.position is None else self.position
        rotation = IDENTITY if self.rotation is None else self.rotation
        return np.hstack(
            [np.broadcast_to(x, (count, n)) for x, n in ((position, 3), (rotation.reshape(-1, 9), 9))]
        )


def checked_targets(given: Arguments, model: Container, targets: ByBody) -> list[Target]:
    if not isinstance(targets, Mapping) or not targets:
        given.refuse(
            f"targets is {shown(targets)}. Give {{marker: position}} or {{marker: (position, rotation)}}."
        )
    found = []
    for key, value in targets.items():
        if isinstance(key, str):  # A joint may have the name of a link.
            key = next((kind[key] for kind in (model.bodies, model.markers) if key in kind), key)
        marker = checked_marker(given, "a key of targets", item := model._own(key))
        own = Arguments(f"{given.label}, the target of {item!r}")
        if marker.body is model.ground:
            own.refuse("it is fixed to the ground. Give a body, or a marker on one.")
        position, rotation = _as_pair(value)
        if position is None and rotation is None:
            own.refuse("it is empty. Give a position, a rotation or both.")
        found.append(Target(marker, _positions(own, marker, position), _rotations(own, marker, rotation)))
    return found


def _as_pair(value: object) -> tuple[object, object]:
    """Two positions in a list are a batch, and so are two in a tuple if they have one length."""
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        return value, None
    first, second = map(_shape, value)
    return (value, None) if first == second and not any(x is None for x in value) else (value[0], value[1])


def _shape(value: object) -> tuple[int, ...] | None:
    try:
        return np.shape(np.array(value, dtype=object)) if not hasattr(value, "as_matrix") else None
    except ValueError:
        return None


def _positions(given: Arguments, marker: Marker, value: object) -> Array | None:
    if value is None:
        return None
    wanted = "three numbers, or a row of three for each pose of a batch"
    positions = value_of(given.array("the position", value, wanted))
    if marker.body._planar and positions.shape[-1:] == (2,):
        positions = np.insert(positions, 2, value_of(marker._as_built().position)[2], axis=-1)
    if positions.ndim > 2 or positions.shape[-1:] != (3,):
        given.refuse(f"the position has the shape {positions.shape}. Give {wanted}.")
    return positions


def _rotations(given: Arguments, marker: Marker, value: object) -> Array | None:
    if value is None:
        return None
    wanted = "a 3×3 matrix or a SciPy Rotation, or a stack of them for a batch"
    matrices = value.as_matrix() if hasattr(value, "as_matrix") else value
    R = value_of(given.array("the rotation", matrices, wanted))
    if marker.body._planar and np.ndim(R) < 2:
        angles, across = np.asarray(R)[..., None, None], skew(IDENTITY[2])
        return IDENTITY + np.sin(angles) * across + (1 - np.cos(angles)) * (across @ across)
    if np.ndim(R) > 3 or np.shape(R)[-2:] != (3, 3):
        given.refuse(f"the rotation has the shape {np.shape(R)}. Give {wanted}.")
    stack = R.reshape(-1, 3, 3)
    for k in np.flatnonzero(~_are_rotations(stack)):
        checked_rotation(Arguments(f"{given.label}, pose {k}") if R.ndim == 3 else given, stack[k])
    return R @ (1.5 * IDENTITY - 0.5 * R.swapaxes(-1, -2) @ R)  # As `checked_rotation` mends rounding.
