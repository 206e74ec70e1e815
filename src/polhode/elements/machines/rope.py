"""A rope over sheaves."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from math import tau

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, is_given
from polhode.elements.bodies.body import MarkerLike
from polhode.elements.element import Element
from polhode.elements.equations import PER_EFFORT, Bounded, Equations, World
from polhode.elements.forces.routes import squared_speed
from polhode.elements.frame import Frame
from polhode.elements.machines.sheaves import Drum, Pulley, checked_path, marker_of, senses
from polhode.elements.marker import Marker
from polhode.elements.node import Node
from polhode.elements.turns import unwrapped
from polhode.spatial.vectors import basis_about, norm
from polhode.spatial.wrapping import Groove, span_between
from polhode.symbolic.functions import less, rate, sqrt, where
from polhode.symbolic.scalar import Array, Real

_GRAZING = 1e-6  # In rad. A wrap so little below zero is none, and not a whole turn.
_TAUT = (
    1e-13  # Of its length. A rope that is just taut has its stiffness, whichever way that length is rounded.
)


@dataclass
class Rope(Element):
    """A massless rope that pulls and never pushes, along `path`: two ends, and any `Pulley`s between them.

    An end is a marker or a `Drum`. A marker between them is an eye with no friction. `length` (m) is by default that
    as built, from where the rope leaves any drum. Each pulley that has a body divides the rope into *parts*, which
    share its slack by their lengths as built. With a part's `stretch` s, negative while slack:

    - Without `stiffness`, s ≤ 0. The rope snatches with an impact, which has a `restitution`.
    - With it, `tension` = max(stiffness s + damping ds/dt, 0) `length` / l while s > 0, where l is the unstretched
      rope that the part has now. So `stiffness` (N/m) and `damping` (N s/m) are those of the whole `length`, and
      grow as it is wound in. Rope on a drum holds no energy, so a winch takes its tension times 1 + s / 2l, and
      the line of pull lies off a wheel's groove by s / 2l of its radius.

    `tension` (N) and `stretch` have a number for each part, if there are several. The output `length` is the path's
    at each instant. `force` and `torque` act on the last end. The rope never leaves a groove.

    It grips its grooves even while slack, and does not travel along a drum. The sheaves' planes may lie in any
    way. Without `stiffness` it is a contact and no joint: `model.check()` does not count it, and `model.ode()`
    refuses it. `model.state(coordinates=)` hoists what hangs on a taut rope.
    """

    path: Sequence[MarkerLike | Pulley | Drum]
    _: KW_ONLY
    length: Number | None = None
    stiffness: Number | None = None
    damping: Number = 0.0
    restitution: Number = 0.0
    name: str | None = None  # type: ignore[misc]

    kind = "force"
    _not_in_law = (*Element._not_in_law, "path", "axis", "_places")

    def _check(self, given: Arguments) -> None:
        self.path = self._places = path = checked_path(given, self.path)
        markers = list(map(marker_of, path))
        if self.name is None:
            given.label += f" from {markers[0].body._title()} to {markers[-1].body._title()}"
        if all(marker.body is markers[0].body for marker in markers) and markers[0].body._rigid:
            given.refuse(f"all of it is on {markers[0].body._title()}. Connect two different bodies.")
        self._check_law(given)
        self._is_round = tuple(not isinstance(place, Marker) for place in path)
        self._grips = tuple(isinstance(place, Pulley) and not place.massless for place in path)
        # By place. The rope runs anticlockwise about each of these axes.
        self.radius = np.array([getattr(place, "radius", 0.0) for place in path])
        self.axis = np.array(
            [
                np.multiply(getattr(x, "axis", (0, 0, 1)), k or 1.0)
                for x, k in zip(path, senses(path), strict=True)
            ]
        )
        self._guides = tuple(m._turned(basis_about(z)) for m, z in zip(markers, self.axis, strict=True))
        self._measure_as_built(given)

    def _check_law(self, given: Arguments) -> None:
        self.damping = given.not_negative("damping", self.damping)
        self.restitution = given.restitution(self.restitution)
        if self.stiffness is not None:
            self.stiffness = given.positive("stiffness", self.stiffness)
            if is_given(self.restitution):
                given.refuse("restitution is given with a stiffness. Give an elastic rope damping= instead.")
        elif is_given(self.damping):
            given.refuse(
                "damping is given without a stiffness. Add stiffness=, or give restitution= instead."
            )

    def _measure_as_built(self, given: Arguments) -> None:
        def check(spans: Array) -> None:
            for k in np.flatnonzero(~(spans > 0)):
                given.refuse(
                    f"no straight span fits between path[{k}] and path[{k + 1}]. "
                    "Move them apart, or check their radii and axes."
                )

        frames = [guide._as_built() for guide in self._guides]
        with np.errstate(divide="ignore", invalid="ignore"):  # The check names such a span.
            built = np.array([self._span(frames, k, (0.0, 0.0)) for k in range(len(frames) - 1)])
        spans, leaves, meets = built.T
        given.require(check, spans)
        wraps = (leaves[1:] - meets[:-1] + _GRAZING) % tau - _GRAZING
        leaves[1:] = meets[:-1] + wraps
        # A span within one rigid body never changes. Any other counts the turns of its two angles.
        self._kept = tuple(
            span if a.body is b.body and a.body._rigid else self._owned(Node.turns(span[1:]))
            for span, (a, b) in zip(built, pairwise(self._guides), strict=True)
        )
        arcs = np.array([0.0, *(self.radius[1:-1] * wraps), 0.0])
        parts = self._by_part(spans + 0.5 * (arcs[:-1] + arcs[1:]))
        self.length = given.positive("length", parts.sum() if self.length is None else self.length)
        shares = parts * (self.length / parts.sum())
        self._unstretched = self._paid_out(built) - parts + shares
        self._unmoved = shares - self._drawn_in(built)
        self._record.sizes.append(parts.sum())

    def _needs(self) -> Sequence[Element]:
        return [guide.body for guide in self._guides]

    def _markers(self) -> dict[str, Marker]:
        first, *between, last = map(marker_of, self._places)
        return {"a": first, **{f"via{k}": marker for k, marker in enumerate(between, start=1)}, "b": last}

    def _coordinate_unit(self) -> str | None:
        return "m"

    def _why_not_finite(self) -> str:
        return "has been drawn into one of its sheaves, so that no span fits. Stop hoisting before they meet."

    def _span(self, frames: Sequence[Frame], k: int, before: Sequence[Real] | Array) -> Array:
        """Its length, and the angles in the two grooves at which it leaves and meets, nearest to those `before`."""
        a, b = (
            Groove(frames[i].position, frames[i].rotation, self.radius[i] if self._is_round[i] else None)
            for i in (k, k + 1)
        )
        leaves, meets = span_between(a, b)
        ends = zip((a, b), (leaves, meets), before, strict=True)
        angles = (0.0 if groove.radius is None else unwrapped(y, x, angle) for groove, (x, y), angle in ends)
        return np.array([norm(b.in_world(meets) - a.in_world(leaves)), *angles])

    def _by_part(self, by_span: Array) -> Array:
        return np.array([part.sum() for part in np.split(by_span, np.flatnonzero(self._grips))])

    def _paid_out(self, spans: Array) -> Array:
        """By part, the way between two marks that are fixed on the bodies at its ends."""
        straight, leaves, meets = spans.T
        return self._by_part(straight + self.radius[:-1] * leaves - self.radius[1:] * meets)

    def _drawn_in(self, spans: Array) -> Array:
        """By part, the rope that has come into it over its ends, but for a constant. It ends halfway round a sheave."""
        _, leaves, meets = spans.T
        marks = self.radius * np.array([leaves[0], *(0.5 * (leaves[1:] + meets[:-1])), meets[-1]])
        return np.diff(marks[np.array([True, *self._grips[1:-1], True])])

    def _spans(self) -> Array:
        frames: Sequence[Frame] = vars(self)["_guides"]
        return np.array(
            [self._span(frames, k, x.q[::2]) if isinstance(x, Node) else x for k, x in enumerate(self._kept)]
        )

    def _lags(self) -> Array:
        return self._paid_out(self._spans()) - self._unstretched

    def _equations(self, world: World) -> Equations:
        frames: Sequence[Frame] = vars(self)["_guides"]
        spans = self._spans()
        counted = [
            (node, [leaves, rate(leaves), meets, rate(meets)])
            for node, (_, leaves, meets) in zip(self._kept, spans, strict=True)
            if isinstance(node, Node)
        ]
        stretch = self._paid_out(spans) - self._unstretched
        length = spans[:, 0].sum() + self.radius[1:-1] @ (spans[1:, 1] - spans[:-1, 2])
        if self.stiffness is None:
            rims = self.radius * np.array([frame.angular_velocity @ frame.rotation[:, 2] for frame in frames])
            equations = self._inextensible(stretch, squared_speed(frames) + rims @ rims)
        else:
            equations = self._elastic(stretch, self._unmoved + self._drawn_in(spans), _TAUT * length)
        equations.rows, equations.acts_on = counted, frames[-1]
        equations.outputs |= {"stretch": _one_or_all(stretch), "length": length}
        return equations

    def _inextensible(self, stretch: Array, speed: Real) -> Equations:
        pulls = np.array([_one_or_all(row) for row in -np.eye(len(stretch))])
        return Equations(
            bounded=[Bounded(s, None, 0.0, self.restitution, squared_speed=speed) for s in stretch],
            outputs={"tension": 0.0 * pulls[0], PER_EFFORT + "tension": pulls},
        )

    def _elastic(self, stretch: Array, unstretched: Array, hair: Real) -> Equations:
        """`unstretched` is the rope that each part has. The root leaves no value to one that has none."""
        per_length = np.array([1.0 / sqrt(own) for own in unstretched]) ** 2
        rates, springs, dampers = rate(stretch), [], []
        for s, s_rate, factor in zip(stretch, rates, per_length * self.length, strict=True):
            stiffness, is_taut = self.stiffness * factor, less(-hair, s)
            spring = where(is_taut, stiffness * s, 0.0)
            damper = where(is_taut, self.damping * factor * s_rate, 0.0)
            springs.append(spring)
            dampers.append(where(less(spring + damper, -stiffness * hair), -spring, damper))
        energies = 0.5 * stretch * springs
        return Equations(
            elastic=energies.sum(),
            conservative=[(rates, -np.array(springs)), (rate(unstretched), energies * per_length)],
            damping=[(rates, -np.array(dampers))],
            outputs={"tension": _one_or_all(np.add(springs, dampers))},
        )


def _one_or_all(by_part: Array) -> Array:
    return by_part[0] if len(by_part) == 1 else by_part
