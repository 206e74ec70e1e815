"""A run read from a file: stand-ins for its elements, and their stored quantities."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.elements.flexible.deformable import Deformable
from polhode.elements.flexible.floating import Floating
from polhode.elements.flexible.slender import Slender
from polhode.elements.marker import Anchor, Marker
from polhode.errors import ModelError
from polhode.symbolic.parameter import Parameter, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import Freezer
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block, Item, deformed
from polhode.trajectory.stacks import Rows, Stack, Stored, Stretch, rows_at_once
from polhode.trajectory.touches import TABLES


@dataclass(init=False)
class RecordedElement(Element):
    """It has the `name`, the `kind` and the markers of the element that was saved."""

    def __init__(self, label: str, **attributes: Any) -> None:
        vars(self).update(attributes)
        self._record.given.label = label
        self._record.finished = True

    def _markers(self) -> dict[str, Marker]:
        return {
            role: value for role, value in vars(self).items() if isinstance(value, Marker) and role[0] != "_"
        }

    def _coordinate_unit(self) -> str | None:
        return vars(self)["_unit"]

    def _terms(self) -> NoReturn:
        raise ModelError(
            f"{self!r} was loaded from a file, which holds results and no laws. Build the model again."
        )


@dataclass(init=False)
class RecordedBody(RecordedElement, Body):
    """It also has the `shape`, and `position` and `rotation` as built."""

    def _pose_as_built(self) -> tuple[Array, Array]:
        return vars(self)["position"], vars(self)["rotation"]

    def _anchor_for(self, position: Array) -> tuple[Anchor, Array]:
        if not self._rigid and value_of(position).any():
            raise ModelError(f"{self!r} deforms, and its file holds the motion of its origin alone.")
        return Anchor(self._terms, ()), position


@dataclass(init=False)
class RecordedDeformable(RecordedElement, Deformable):
    """It has the nodes and the interpolation of the body that was saved, so any marker on it can be followed."""

    def __init__(self, label: str, stored: Block, **attributes: Any) -> None:
        self._restore(stored)
        super().__init__(label, **attributes)


@dataclass(init=False)
class RecordedSlender(RecordedDeformable, Slender):
    pass


@dataclass(init=False)
class RecordedFloating(RecordedDeformable, Floating):
    pass


STAND_INS = {kind._form: kind for kind in (RecordedSlender, RecordedFloating)}


@dataclass
class _Lawless(Element):
    name: str | None = None  # type: ignore[misc]

    def _terms(self) -> Sequence[Term]:
        return ()


class Recorded:
    def __init__(
        self, t: Array, stacks: list[Stack], elements: Sequence[Element], parameters: dict[Parameter, float]
    ) -> None:
        """The elements are stand-ins, or those of the run with their `parameters`. A body's blocks are its origin's."""
        self.t, self._stacks, self._elements, self._parameters = t, stacks, elements, parameters
        self._replays: dict[int, Computed] = {}
        self.derived: dict[Any, Any] = {}  # What others work out from the elements, and keep.

    @cached_property
    def _places(self) -> dict[tuple[str, int], tuple[Stack, Rows]]:
        whole = {(x.name, id(None)): (x, slice(None)) for x in self._stacks if x.members is None}
        return whole | {
            (stack.name, id(self._elements[k])): (stack, (slice(None), place))
            for stack in self._stacks
            for place, k in enumerate(stack.members or ())
        }

    def _stored(self, name: str, item: Item) -> Block:
        if (found := self._places.get((name, id(item)))) is None:
            return {}
        return {key: values[found[1]] for key, values in found[0].arrays.items()}

    def stretches(self) -> Iterator[Stretch]:
        timed = [x for stack in self._stacks if stack.name not in TABLES for x in stack.arrays.values()]
        count, rows = len(self.t), rows_at_once(sum(math.prod(x.shape[1:]) for x in timed))

        def share(first: int, stack: Stack) -> Stack:
            """A table is cut in the same proportions as the times."""
            return stack.changed(lambda _, x: x[len(x) * first // count : len(x) * (first + rows) // count])

        for first in range(0, count, rows):
            yield Stretch(self.t[first : first + rows], [share(first, stack) for stack in self._stacks])

    def at(self, index: int) -> "Recorded":
        index %= len(self.t)

        def one(name: str, values: Stored) -> Array:
            return values[index : index + 1] * (name not in ("work", "dissipated"))

        stacks = [self._rows_at(x, index) if x.name in TABLES else x.changed(one) for x in self._stacks]
        return Recorded(self.t[index][None], stacks, self._elements, self._parameters)

    def _rows_at(self, table: Stack, index: int) -> Stack:
        if "sample" in table.arrays:
            rows = slice(*np.searchsorted(table.arrays["sample"][:], [index, index + 1]))
            return table.changed(lambda name, x: x[rows] * (name != "sample"))
        span = self.t[[max(index - 1, 0), index]]
        return table.rows(slice(*np.searchsorted(table.arrays["time"][:], span, side="right")))

    def block(self, name: str, item: Item) -> Block:
        if isinstance(item, Marker):
            with overriding(self._parameters):
                return self._carried(name, item)
        if isinstance(item, tuple) or (name == "skin" and isinstance(item, Deformable)):
            with overriding(self._parameters):
                return deformed(self, *item) if isinstance(item, tuple) else deformed(self, item)
        return self._stored(name, item)

    def _carried(self, name: str, item: Marker) -> Block:
        body = item.body
        if isinstance(body, Deformable):
            return self._replayed(body).block(name, item)
        if not body._rigid and value_of(item.local_position).any():
            raise ModelError(f"{body!r} deforms, and its file holds the motion of its origin alone.")
        origin = self._stored("motion", body)
        block = origin if name == "motion" else self._stored(name, body)
        if name == "jacobian" and not block:
            block = _rigid_jacobian(origin["rotation"])
        r, w = origin["rotation"] @ value_of(item.local_position), origin["angular_velocity"]
        if name == "motion":
            rotation = origin["rotation"] @ value_of(item.local_rotation)
            return origin | {
                "position": origin["position"] + r,
                "rotation": rotation,
                "velocity": origin["velocity"] + np.cross(w, r),
            }
        if name == "acceleration":
            carried = np.cross(block["angular_acceleration"], r) + np.cross(w, np.cross(w, r))
            return block | {"acceleration": block["acceleration"] + carried}
        carried = np.cross(block["rotation_jacobian"], r[:, :, None], axis=1)
        return block | {"position_jacobian": block["position_jacobian"] + carried}

    def _replayed(self, body: Deformable) -> Computed:
        """The motion of this body's nodes, in a system that has nothing else."""
        if id(body) not in self._replays:
            holder = _Lawless()
            holder._record.nodes = body._record.nodes
            system = Freezer().freeze([holder], np.zeros(3))
            layout, states = system.layout, np.tile(system.as_built, (len(self.t), 1))
            states[:, TIME], states[:, layout.places_of(body)] = (
                self.t,
                self.block("coordinates", body)["state"],
            )
            states[:, layout.a + layout.rows_of(body)] = self.block("accelerations", body)["rates"]
            self._replays[id(body)] = Computed(system, states)
        return self._replays[id(body)]


def _rigid_jacobian(R_WB: Array) -> Block:
    """By a RigidBody's velocity coordinates: its origin's velocity in world axes, and its spin in its own."""
    jacobian = np.zeros((len(R_WB), 6, 6))
    jacobian[:, :3, :3], jacobian[:, 3:, 3:] = np.eye(3), R_WB
    return {"position_jacobian": jacobian[:, :3], "rotation_jacobian": jacobian[:, 3:]}
