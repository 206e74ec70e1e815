"""The marker: a frame fixed on a body, and the only way to attach anything to it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from polhode.arguments import Arguments, shown
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.recipe import Recipe
from polhode.symbolic.scalar import Array


class Anchor(NamedTuple):
    """A frame of a body as a function of a few of its nodes: `frame(*arguments)`."""

    frame: Callable[..., Frame]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Placing:
    """How a body's `method` made a marker, and what was done to it afterwards."""

    method: str
    recipe: Recipe
    turn: Array | None = None  # In its own axes.
    winding: Array | None = None  # Beyond its body's own.

    def on(self, body: Any, **changes: Any) -> "Marker":
        """Make the marker on another body."""
        if self.method == "interfaces":
            return _interface(body, *self.recipe.positional)
        if self.method == "_origin":
            return body._origin
        arguments = self.recipe.arguments(getattr(type(body), self.method)) | changes
        marker = getattr(body, self.method)(**arguments)
        own = vars(marker)  # Nothing holds it yet.
        own["_placing"] = replace(self, recipe=Recipe((), arguments, self.recipe.lineage))
        if self.turn is not None:
            own["local_rotation"] = marker.local_rotation @ self.turn
        if self.winding is not None:
            own["_winding"] = marker._winding + self.winding
        return marker


def _interface(body: Any, name: str) -> "Marker":
    if name not in body.interfaces:
        body._record.given.refuse(f"its interface {name!r} is in use. Keep it in interfaces=.")
    return body.interfaces[name]


def noting_its_call(method: Callable[..., "Marker"]) -> Callable[..., "Marker"]:
    """For each method of a body that makes a marker."""

    @functools.wraps(method)
    def noted(self: Any, *positional: Any, **keywords: Any) -> Marker:
        marker = method(self, *positional, **keywords)
        is_new, recipe = marker._placing is None, Recipe.of(positional, keywords)
        if marker._placing is not None:  # Another such method made it for this one.
            recipe = replace(recipe, lineage=marker._placing.recipe.lineage)
        vars(marker).update(_placing=Placing(method.__name__, recipe), _bodys_winding=marker._winding)
        if is_new and marker.name is not None and (model := self._record.model) is not None:
            marker._on(model._member_for(self), named=True)  # The body may have been replaced.
        return marker

    return noted


class Marker:
    """A frame fixed on a body. Make one with `body.at` or `body.at_world`.

    `local_position` (m) and `local_rotation` are its pose in the axes of its `body`. It has the `name`
    and `show` that it was made with.

    **Its quantities**, as `result[marker]`, are those of a body's origin too. Along a result, `quaternion_wxyz`
    keeps its sign from sample to sample. `proper_acceleration` is the acceleration less the model's `gravity`,
    in the marker's axes: 9.81 m/s² upward at rest, and zero in free fall. The pull of a `Gravitation` counts as
    a force, and so shows in it.

    `position_jacobian` and `rotation_jacobian` give its velocity and its angular velocity, in world axes, from
    its body's `velocity_coordinates`. They do not depend on the marker's own rotation. Those coordinates are:

    - for a `RigidBody`, the origin's velocity in world axes, and then the spin in body axes;
    - for a `PlanarBody`, the origin's velocity along x and y, and then the spin;
    - for a `PointMass` the velocity, for a `Slider` the speed along its axis, and for a `Rotor` the spin.
    """

    kind = "marker"
    body: Any
    name: str | None
    show: bool
    local_position: Array
    local_rotation: Array
    _anchor: Anchor
    _offset: Array  # From the anchor, in its axes.
    _winding: Array
    _given: Arguments
    _placing: Placing | None = None
    _bodys_winding: Array

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{self!r} cannot be changed. Make another, or place it by a Parameter.")

    def __repr__(self) -> str:
        return self._given.label

    def __reduce__(self) -> tuple[Callable[..., "Marker"], tuple[Any, ...]]:
        return _found_on, (self.body, self._how_placed())

    def _how_placed(self) -> Placing:
        if self is vars(self.body).get("_origin_marker"):
            return Placing("_origin", Recipe((), {}))
        for name, marker in (getattr(self.body, "interfaces", None) or {}).items():
            if marker is self:
                return Placing("interfaces", Recipe((name,), {}))
        if self._placing is None:
            return Placing("at", Recipe((self.local_position, self.local_rotation), {"show": self.show}))
        if self._winding is self._bodys_winding:
            return self._placing
        return replace(self._placing, winding=self._winding - self._bodys_winding)

    def _on(self, body: Any, *, named: bool = False) -> "Marker":
        """The marker that stands for it on a copy or a replacement of its body. A new one may be `named` too."""
        if body is self.body:
            return self
        known = body._record.markers_for
        if self not in known or (named and known[self].name != self.name):
            known[self] = _found_on(body, self._how_placed(), self.name if named else None)
        return known[self]

    def _turned(self, rotation: Array) -> "Marker":
        turned = {"local_rotation": self.local_rotation @ rotation, "name": None}
        return Marker(**vars(self) | turned | {"_piece": None, "_placing": None})

    def _term(self) -> Term:
        return Term(
            _placement, (self._anchor.frame, self._anchor.arguments, self._offset, self.local_rotation)
        )

    def _as_built(self) -> Frame:
        return self._anchor.frame(*self._anchor.arguments)._moved(self._offset, self.local_rotation)


def _found_on(body: Any, placing: Placing, name: str | None = None) -> Marker:
    for marker in body._record.named_markers:
        if marker._placing is not None and marker._placing.recipe.lineage == placing.recipe.lineage:
            return marker
    return placing.on(body, name=name)


def _placement(world: World, frame: Any, arguments: Any, offset: Array, rotation: Array) -> Equations:
    return Equations(outputs=vars(frame(*arguments)._moved(offset, rotation)))


def checked_marker(given: Arguments, name: str, value: Any) -> Marker:
    """The marker itself, or the one at a body's origin."""
    marker = value._origin if getattr(value, "kind", None) == "body" else value
    if not isinstance(marker, Marker):
        given.refuse(f"{name} is {shown(value)}. Give a body, or a marker such as body.at((0, 0, 0)).")
    given.adopt(marker._given)
    return marker
