"""Circles on a plane curve: a cam and its followers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from polhode.aliases import Matrix
from polhode.arguments import Arguments, shown
from polhode.elements.connector import Connector
from polhode.elements.contacts.compliant import CompliantContact, Touch
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.marker import checked_marker
from polhode.spatial.vectors import norm, unit
from polhode.symbolic.functions import below, clipped, less, sqrt, where
from polhode.symbolic.scalar import Array

MOST_PAIRS = 20_000
_GAUSS = ((-(0.6**0.5), 5 / 9), (0.0, 8 / 9), (0.6**0.5, 5 / 9))


@dataclass
class CurveCirclesContact(CompliantContact):
    """Compliant contact of a curve in `a`'s x-y plane with circles about `b`: one marker, or a list.

    The curve is `points`, rows (x, y) joined in order, or `segments`, rows (x0, y0, x1, y1). Both its sides
    can be touched. `radius` is one number, or one a circle. `stiffness` (N/m²) and `damping` (N s/m²) are
    for each metre of curve. A segment of length l acts at its point nearest to the centre, with

        f = l max(stiffness δ + damping dδ/dt, 0)

    With `distributed=True` the same law is integrated along the part of it that lies in the circle, with
    δ = (radius² - distance²) / (2 radius). The force then does not depend on how a line is divided.

    Friction is as in `SphereSphereContact`. It may have 20,000 pairs of segment and circle, all of which are
    evaluated at each step. It gives `force` and `torque` on all circles together; `gap`, `circle_forces` and
    `circle_torques` by circle; and `segment_gaps` and `segment_forces` by circle and segment.
    """

    _: KW_ONLY
    radius: Any
    points: Matrix | None = None
    segments: Any = None
    distributed: bool = False

    _many_termed = True
    _not_in_law: ClassVar[tuple[str, ...]] = (
        *Connector._not_in_law,
        "b",
        "_circles",
        "radius",
        "points",
        "segments",
    )

    def _check(self, given: Arguments) -> None:
        circles = list(self.b) if isinstance(self.b, (list, tuple)) else [self.b]
        if not circles or (len(circles) > 1 and self.at is not None):
            given.refuse(f"b is {shown(self.b)}. Give a body or a marker, or without at= a list of them.")
        self.b = circles[0]
        super()._check(given)
        self._circles = (self.b, *(checked_marker(given, "b", circle) for circle in circles[1:]))
        if any(circle.body is self.a.body and circle.body._rigid for circle in self._circles):
            given.refuse(f"the curve and a circle are both on {self.a.body._title()}. Leave that circle out.")
        count, self.distributed = len(circles), bool(self.distributed)
        radii = given.array("radius", self.radius, f"one number, or {count}: one a circle", (), (count,))
        self.radius = np.array([given.positive("radius", r) for r in np.broadcast_to(radii, count).tolist()])
        self._record.sizes += self.radius.tolist()
        self._check_curve(given)

    def _check_curve(self, given: Arguments) -> None:
        def check(segments: Array) -> None:
            if (empty := (segments[:, :2] == segments[:, 2:]).all(axis=1)).any():
                given.refuse(f"segment {empty.argmax()} has no length. Leave out the repeated point.")

        given.at_most_one(points=self.points, segments=self.segments)
        if self.points is None and self.segments is None:
            given.refuse("it has no curve. Give points= or segments=.")
        name, width, least = ("segments", 4, 1) if self.points is None else ("points", 2, 2)
        rows = given.array(name, getattr(self, name), wanted := f"{least} or more rows of {width} numbers")
        if rows.ndim != 2 or rows.shape[1] != width or len(rows) < least:
            given.refuse(f"{name} has the shape {rows.shape}. Give {wanted}.")
        setattr(self, name, rows)
        self.segments = rows if name == "segments" else np.hstack([rows[:-1], rows[1:]])
        given.require(check, self.segments)
        if (pairs := len(self.segments) * len(self._circles)) > MOST_PAIRS:
            given.refuse(
                f"it has {pairs:,} pairs of segment and circle, and the limit is {MOST_PAIRS:,}. Use fewer."
            )

    def _needs(self) -> Sequence[Element]:
        return [marker.body for marker in (self.a, *self._circles)]

    def _terms(self) -> Sequence[Term]:
        return [
            Term(_pair_law, (self, circle, radius, segment))
            for circle, radius in zip(self._circles, self.radius.tolist(), strict=True)
            for segment in self.segments
        ]

    def _in_contact_plane(self, slip: Array) -> Array:
        z = self.a.rotation[:, 2]
        return slip - z * (z @ slip)

    def _joined(self, outputs: dict[str, Array], position: Array) -> dict[str, Array]:
        """`force` and `torque` are on all the circles together, about the first."""
        own = {name: x.reshape(len(x), len(self._circles), -1, *x.shape[2:]) for name, x in outputs.items()}
        forces, torques = own["force"].sum(axis=2), own["torque"].sum(axis=2)
        return {
            "force": forces.sum(axis=1),
            "torque": (torques + np.cross(own["center"][:, :, 0] - position[:, None], forces)).sum(axis=1),
            "power": outputs["power"].sum(axis=1),
            "energy": outputs["energy"].sum(axis=1),
            "circle_forces": forces,
            "circle_torques": torques,
            "gap": reduce(np.minimum, np.moveaxis(own["gap"], 2, 0)),
            "segment_gaps": own["gap"],
            "segment_forces": own["force"],
        }


def _pair_law(
    world: World, contact: CurveCirclesContact, circle: Frame, radius: Any, segment: Array
) -> Equations:
    curve, side = contact.a, segment[2:] - segment[:2]
    to_center = (curve.rotation.T @ (circle.position - curve.position))[:2] - segment[:2]
    length, tangent = norm(side), unit(side)
    foot = to_center @ tangent

    def ray(s: Any) -> Array:
        """From the point at s along the segment to the centre, in world axes."""
        return curve.rotation[:, :2] @ (to_center - tangent * s)

    nearest = ray(clipped(foot, 0.0, length))
    gap = norm(nearest) - radius
    # Each place: its ray, its gap, its length of curve, and the gap's slope along the ray.
    places = [(nearest, gap, length, 1.0)]
    if contact.distributed:
        inside = radius * radius - to_center @ to_center + foot * foot
        half_chord = sqrt(where(below(inside, 0.0), 0.0, inside))
        start, end = (clipped(foot + sign * half_chord, 0.0, length) for sign in (-1.0, 1.0))
        rays = [
            (ray((start + end + (end - start) * x) / 2), weight * (end - start) / 2) for x, weight in _GAUSS
        ]
        places = [(r, (r @ r - radius * radius) / (2 * radius), share, norm(r) / radius) for r, share in rays]

    total = Equations(acts_on=circle, outputs={"gap": gap, "center": circle.position})
    for r, own_gap, share, slope in places:
        one = contact._pressed(curve, circle, Touch(own_gap, unit(r), circle.position - r), less(gap, 0.0))
        total.elastic = total.elastic + one.elastic * share
        total.conservative = [
            *total.conservative,
            *((rate, f * (share * slope)) for rate, f in one.conservative),
        ]
        total.damping = [*total.damping, *((rate, f * (share * slope)) for rate, f in one.damping)]
    return total
