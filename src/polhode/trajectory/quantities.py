"""`result[x]` and `state[x]`: the quantities of one marker or element."""

import difflib
from typing import Any

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.marker import Marker
from polhode.elements.merged import why_merged
from polhode.spatial.rotations import quaternions_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block, History

_BLOCK_OF = {
    **dict.fromkeys(("position", "velocity", "rotation", "quaternion_wxyz"), "motion"),
    **dict.fromkeys(("angular_velocity", "local_angular_velocity"), "motion"),
    **dict.fromkeys(("acceleration", "angular_acceleration", "proper_acceleration"), "acceleration"),
    **dict.fromkeys(("position_jacobian", "rotation_jacobian"), "jacobian"),
}


class Quantities:
    """The quantities of a marker or an element, as attributes. Printing it lists them."""

    def __init__(self, history: History, item: Element | Marker, *, timed: bool) -> None:
        self._history, self._item, self._timed = history, item, timed
        self._marker = item if isinstance(item, Marker) else item._origin if isinstance(item, Body) else None
        self._blocks: dict[str, Block] = {}

    def _block(self, name: str) -> Block:
        if name not in self._blocks:
            if name in _BLOCK_OF.values():
                self._blocks[name] = self._history.block(name, self._marker)
            else:
                self._blocks[name] = (
                    {} if self._item.kind == "marker" else self._history.block(name, self._item)
                )
        return self._blocks[name]

    def _values(self, name: str) -> Array:
        if self._marker is not None and name in _BLOCK_OF:
            block = self._block(_BLOCK_OF[name])
            if name == "quaternion_wxyz":
                return _continuous(quaternions_of(block["rotation"]))
            if name == "local_angular_velocity":
                return np.einsum("nij,ni->nj", block["rotation"], block["angular_velocity"])
            if name == "proper_acceleration":
                felt = block["acceleration"] - self._history.block("gravity", None)["acceleration"]
                return np.einsum("nij,ni->nj", self._block("motion")["rotation"], felt)
            return block[name].copy()
        if isinstance(self._item, Deformable) and name in self._fields():
            return self._history.block("field", (self._item, name))[name]
        if (values := self._kinematic(name)) is not None:
            return values
        for block_name in ("outputs", "account") if self._timed else ("outputs",):
            if name in self._block(block_name):
                return self._block(block_name)[name].copy()
        names = self._names()
        guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, names, 1))
        if self._item.kind == "contact" and name in ("force", "torque", "power"):
            guess = " It is between many: ask for one pair, as in result[floor, box]."
        if isinstance(self._item, Marker) and name.removeprefix("local_") in ("force", "torque"):
            body = self._item.body
            for joint in (joint for joint, link in body._record.merged.items() if link == self._item.name):
                guess = f" It is a link on the joint {joint!r}. {why_merged(joint, body)}"
        raise AttributeError(f"{self._item!r} has no quantity {name!r}.{guess} It has: {', '.join(names)}.")

    def _kinematic(self, name: str) -> Array | None:
        """A coordinate need not wait for the accelerations that its joint's force takes."""
        if isinstance(self._history, Computed) and isinstance(self._item, Element):
            return self._history.kinematic(self._item, name)
        return None

    def _fields(self) -> tuple[str, ...]:
        return self._item._field_names() if isinstance(self._item, Body) else ()

    def _names(self) -> list[str]:
        own = [*self._fields(), *self._block("outputs"), *(self._block("account") if self._timed else ())]
        return [*(() if self._marker is None else _BLOCK_OF), *own]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        values = self._values(name)
        return values if self._timed else values[0]

    def __dir__(self) -> list[str]:
        return self._names()

    def __repr__(self) -> str:
        return f"<{self._item!r}: {', '.join(self._names())}>"


def _continuous(quaternions: Array) -> Array:
    """q and -q are one rotation. Choose the signs so that the curve does not jump."""
    flips = np.einsum("ni,ni->n", quaternions[1:], quaternions[:-1]) < 0
    return quaternions * np.where(np.cumsum(np.r_[False, flips]) % 2, -1.0, 1.0)[:, None]
