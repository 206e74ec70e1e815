"""The surface of a body that deforms, for drawing."""

from typing import NamedTuple

from polhode.elements.flexible.deformable import Deformable
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History


class Skin(NamedTuple):
    """`faces` run anticlockwise seen from outside. `vertices` (n, V, 3) are in world axes.

    `fields` has those of "strain" and "stress" (Pa) that the body knows, each of shape (n, V).
    """

    faces: Array
    vertices: Array
    fields: dict[str, Array]
    smooth: bool


def skin_of(history: History, body: Deformable) -> Skin:
    fields, (faces, smooth) = dict(history.block("skin", body)), body._faces()
    return Skin(faces, fields.pop("vertices"), fields, smooth)
