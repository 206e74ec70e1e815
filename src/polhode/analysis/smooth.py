"""What f(t, y) cannot know: it goes ahead only where contact, limits and dry friction play no part."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.node import Unit
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER

if TYPE_CHECKING:
    from polhode.simulation.skin_probe import SkinProbe
    from polhode.simulation.touching import Probe

_REMEDY = "f(t, y) knows no contact: use simulate"
_LEAST_STRIDE = 0.02  # Of the smallest shape: how finely a way is searched where shapes nearly touch.
_MOST_STRIDES = 200  # For one step, however long.


class Clearance:
    """Refuses dry friction at once; and shapes that touch and passed limits, where asked."""

    def __init__(self, given: Arguments, problem: AbsoluteProblem) -> None:
        self._given, self._problem = given, problem
        self._probe: Probe | None = None
        self._skins: SkinProbe | None = None
        if has_contact(problem.system):
            from polhode.simulation.touching import Probe, skin_probe

            self._probe, self._skins = Probe(problem), skin_probe(problem)
            if (joint := self._probe.joint_with_friction()) is not None:
                given.refuse(
                    f"{joint!r} has dry friction, which f(t, y) cannot hold. To leave it out, give "
                    "friction= a Parameter and set that to 0, or use read_urdf(..., ignore='friction')."
                )

    @property
    def is_needed(self) -> bool:
        return self._probe is not None

    def check(self, x: Array) -> None:
        if self._probe is None:
            return
        from polhode.simulation.touching import TOUCHING, overlap_of

        if self._skins:
            self._skins.refuse_touching(x, f"{_REMEDY}.")
        points = self._probe.points(x)
        self._refuse_shapes(points)
        for point in points[points["key"] < 0]:
            if point["gap"] < -TOUCHING * point["span"]:
                fault = overlap_of(self._probe.blueprint, point)
                self._given.refuse(f"{fault}. {_REMEDY}, or hold the joint with a Motion.")

    def _refuse_shapes(self, points: Array) -> None:
        from polhode.simulation.touching import TOUCHING

        assert self._probe is not None
        blueprint = self._probe.blueprint
        for point in points[(points["key"] >= 0) & (points["gap"] <= 2 * TOUCHING * blueprint.size)]:
            a, b = blueprint.sides(int(point["key"]), int(point["b"]))
            self._given.refuse(f"{b!r} and {a!r} touch. {_REMEDY}, or put a joint in the contact's place.")

    def check_between(self, start: Array, end: Array) -> None:
        """The shapes on the straight way between two states, each stride as long as the least gap."""
        if self._skins:
            self._skins.refuse_passing(start, end, f"{_REMEDY}.")
        if self._probe is None or not self._probe.blueprint.parts.moving:
            return
        layout, blueprint = self._problem.system.layout, self._probe.blueprint
        turns, change = slice(HEADER + layout.plain_rows, layout.v), np.abs(end - start)
        plain, is_length = change[HEADER : turns.start], layout.units[: layout.plain_rows] == Unit.LENGTH
        angle = max(plain[~is_length].max(initial=0.0), 4 * change[turns].max(initial=0.0))
        # No two points come closer by more than this.
        travel = 2 * (
            3**0.5 * plain[is_length].max(initial=0.0) + angle * blueprint.ports.table["reach"].max()
        )
        gone = 0.0
        while gone < travel:
            x = start + (end - start) * (gone / travel)
            quaternions = x[turns].reshape(-1, 4)
            quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
            within = min(travel - gone, blueprint.size)
            points = self._probe.points(x, within)
            self._refuse_shapes(points)
            gap = points["gap"][points["key"] >= 0].min(initial=within)
            gone += max(gap, _LEAST_STRIDE * blueprint.size, travel / _MOST_STRIDES)
