"""What flexible bodies touch at one state. Only a run takes those contacts, so all else must refuse them."""

import numpy as np

from polhode.errors import ModelError, OverlapError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import blueprint_of
from polhode.formulations.contact.skins import TOUCHING
from polhode.runtime.collision.geometry import SEGMENT
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER

_PRESSED = 0.2  # Of a facet: the most overlap that a run has left.
_CLOSED = 1e-6  # Of a facet.
_MOST_STRIDES = 500  # On the way between two states, however long.
_ONLY_A_RUN = (
    "Only simulate takes the contact of a flexible body: give it damping= and run it until it rests. Or leave the "
    "pair out with Contact(exclude=...), and put a joint or a spring in its place."
)


class SkinProbe:
    def __init__(self, problem: AbsoluteProblem) -> None:
        self._layout, self._blueprint = problem.layout, blueprint_of(problem.system)
        assert self._blueprint.outlines
        self._outlines, self._geometry = self._blueprint.outlines, self._blueprint.outlines.geometry()

    def _points(self, x: Array, within: float) -> Array:
        """The deepest first."""
        self._blueprint.activate(self._geometry, x)
        self._geometry, points = self._outlines.found(self._geometry, x, within)
        return points[np.argsort(points["gap"] / points["span"], kind="stable")]

    def _pair(self, point: Array) -> str:
        a, b = self._blueprint.sides(int(point["key"]), int(point["b"]))
        return f"two parts of {b!r}" if a is b else f"{b!r} and {a!r}"

    def overlap(self, x: Array, *, after_a_run: bool) -> str:
        """In words; empty if there is none."""
        points, g = self._points(x, 0.0), self._geometry
        is_deep, facets = (
            -points["gap"] > (_PRESSED if after_a_run else TOUCHING) * points["span"],
            g.facets[points["b"] - g.port_count],
        )
        # A centre line that lies on another line is on neither side of it.
        is_line = (facets["kind"] == SEGMENT) & (facets["radius"] == 0)
        has_no_side = is_line & np.isclose(
            -points["gap"], g.skins["thin"][facets["skin"]], rtol=_CLOSED, atol=0
        )
        for point in points[is_deep | has_no_side][:1]:
            return f"{self._pair(point)} overlap by {-point['gap']:.6g} m"
        return ""

    def refuse_overlap(self, x: Array, *, after_a_run: bool) -> None:
        if fault := self.overlap(x, after_a_run=after_a_run):
            raise OverlapError.at_the_start(
                fault,
                "A cable or a beam touches by its section, so keep its centre line clear by that. Or leave the pair "
                "out with Contact(exclude=...)",
            )

    def refuse_touching(self, x: Array, remedy: str = _ONLY_A_RUN) -> None:
        for point in self._points(x, _CLOSED * self._outlines.size)[:1]:
            raise ModelError(f"{self._pair(point)} touch. {remedy}")

    def _places(self, x: Array) -> Array:
        self._points(x, 0.0)
        g = self._geometry
        return np.concatenate([g.facets["center"], g.ports["position"][: g.port_count]])

    def refuse_passing(self, start: Array, end: Array, remedy: str = _ONLY_A_RUN) -> None:
        """If any touch on the straight way between two states. Each stride is as long as the least gap."""
        # Two may come towards each other, and a turn makes a way longer than its chord.
        travel = 4 * np.linalg.norm(self._places(end) - self._places(start), axis=1).max()
        turns, size, gone = slice(HEADER + self._layout.plain_rows, self._layout.v), self._outlines.size, 0.0
        end = end.copy()
        last = end[turns].reshape(-1, 4)
        last *= np.where(np.vecdot(last, start[turns].reshape(-1, 4)) < 0, -1.0, 1.0)[:, None]
        while gone < travel:
            x = start + (end - start) * (gone / travel)
            quaternions = x[turns].reshape(-1, 4)
            quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
            points = self._points(x, within := max(size, travel / _MOST_STRIDES))
            for point in points[points["gap"] <= _CLOSED * size][:1]:
                raise ModelError(f"{self._pair(point)} would touch on the way. {remedy}")
            gone += max(points["gap"].min(initial=within), TOUCHING * size, travel / _MOST_STRIDES)
        self.refuse_touching(end, remedy)
