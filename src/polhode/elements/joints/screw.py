"""The screw joint."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, is_given
from polhode.elements.equations import Equations, Friction, Term, World
from polhode.elements.joints.axial import Cylindrical
from polhode.elements.node import Kind, Node, Unit
from polhode.spatial.vectors import norm
from polhode.symbolic.scalar import Real


@dataclass
class Screw(Cylindrical):
    """A nut on a thread about `axis`, in marker `a`'s frame. Its coordinates are the travel in m and the angle in rad.

    It travels by `lead` (m) in a turn, which is negative for a left-hand thread. The thread rubs at its mean `radius`
    (m), with `friction_coefficient` μ on flanks that lean by `flank_angle` (rad): 0 if square, and 30° if metric.
    With tan λ = lead / (2π radius) and tan φ = μ / cos flank_angle, the torque that turns it against an axial load W is

        W radius tan(φ + λ)    and with the load    W radius tan(φ - λ)

    So it locks itself if λ < φ. `friction` is a further dry torque in N m, as a preloaded nut has.
    `friction_effort` is the torque that would lose as much power.
    """

    _: KW_ONLY
    lead: Number
    radius: Number | None = None
    friction_coefficient: Number = 0.0
    flank_angle: Number = 0.0
    friction: Number = 0.0

    _not_in_law = (
        *Cylindrical._not_in_law,
        *("lead", "radius", "friction_coefficient", "flank_angle", "friction", "_thread", "_offset"),
    )

    def _check(self, given: Arguments) -> None:
        def check(lead: float, flank: float) -> None:
            if not lead:
                given.refuse("lead is 0. Give the travel in one turn, or use a Revolute.")
            if not 0 <= flank < math.pi / 2:
                given.refuse(f"flank_angle is {flank:g}. Give it in rad, from 0 to below π/2.")

        super()._check(given)
        self.lead, self.flank_angle = (
            given.number("lead", self.lead),
            given.number("flank_angle", self.flank_angle),
        )
        given.require(check, self.lead, self.flank_angle)
        self.friction = given.not_negative("friction", self.friction)
        self.friction_coefficient = given.not_negative("friction_coefficient", self.friction_coefficient)
        if self.radius is not None:
            self.radius = given.positive("radius", self.radius)
        elif is_given(self.friction_coefficient):
            given.refuse("friction_coefficient is given without a radius. Add the thread's mean radius=.")
        travel, angle = self._coordinates_as_built()
        self._offset = travel - self.lead / math.tau * angle
        self._thread = self._owned(Node(Kind.GAP, [Unit.LENGTH]))

    def _terms(self) -> Sequence[Term]:
        advance = self.lead / math.tau
        terms = [*super()._terms(), Term(_thread, (self, self._thread, advance, self._offset))]
        if is_given(self.friction_coefficient):
            coefficient = self.friction_coefficient / np.cos(self.flank_angle)
            terms.append(
                Term(_rubbing, (self, self._thread, advance, self.radius, coefficient, self.friction))
            )
        elif is_given(self.friction):
            terms.append(Term(_dragging, (self, self.friction)))
        return terms


def _thread(world: World, joint: Screw, thread: Node, advance: Real, offset: Real) -> Equations:
    (travel, angle), _ = joint._coordinates(*joint._ends)
    return Equations(rows=[(thread, [travel - advance * angle - offset])], acts_on=joint._ends[1])


def _rubbing(
    world: World, joint: Screw, thread: Node, advance: Real, radius: Real, coefficient: Real, friction: Real
) -> Equations:
    """The slip is taken along the helix, so that friction has its axial part. It equals the angle's rate."""
    _, (speed, spin) = joint._coordinates(*joint._ends)
    squared = radius * radius + advance * advance
    slip = (radius * radius * spin + advance * speed) / squared
    by_load = coefficient * squared / radius * norm(thread.a)
    return Equations(friction=[Friction(slip, friction, Unit.ANGLE, by_load=by_load)], acts_on=joint._ends[1])


def _dragging(world: World, joint: Screw, friction: Real) -> Equations:
    _, (_, spin) = joint._coordinates(*joint._ends)
    return Equations(friction=[Friction(spin, friction, Unit.ANGLE, joint._ends[1])])
