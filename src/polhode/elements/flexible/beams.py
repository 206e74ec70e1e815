"""`Cable2D`, `Beam2D` and `Beam`: the theory that each chooses, and the arguments that are its own."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.compiler.user_function import ONE_NUMBER, call_user
from polhode.elements.equations import Equations, Term, World
from polhode.elements.flexible import centerline
from polhode.elements.flexible.ancf_beam import ANCF_BEAM
from polhode.elements.flexible.cable import CABLES
from polhode.elements.flexible.centerline import Centerline
from polhode.elements.flexible.deformable import Arrays
from polhode.elements.flexible.exact_beam import EXACT_BEAM
from polhode.elements.flexible.line import Line, PlanarLine
from polhode.elements.flexible.moving_cable import MOVING_CABLES, Flow
from polhode.elements.flexible.planar_beam import PLANAR_BEAMS
from polhode.elements.flexible.section import Section
from polhode.elements.flexible.span import Theory
from polhode.elements.node import Kind, Node, Unit
from polhode.symbolic.parameter import PlainNumbers, value_of
from polhode.symbolic.scalar import Array, interpreted


@dataclass
class Cable2D(PlanarLine):
    """A cable or a thin beam in the x-y plane, which stretches and bends but does not shear.

    It takes the arguments of `Beam`, with points of two numbers, `spin` in rad/s, and one `rest_curvature`.

    formulation: "ancf", or "ale" if its material moves through it from start to end. Markers then stay
        where they are, and the material passes them.
    quadrature: "lobatto", the default; or "reduced" or "full", which both lock when it is very thin.

    With "ale" it also takes, and gives as `travel`, `speed` and `drive_force`:

    speed: that of the material in m/s, a number or `f(t)`.
    driven: False leaves the speed free after the start.
    moving_share: below 1, only this share of the mass moves, like a fluid in a pipe.

    Its elements are cubic, and of order 4. The energy that moving material carries through the ends is booked
    as work. Moving material drags what touches it, as a belt does.
    """

    _: KW_ONLY
    quadrature: str | None = None
    speed: Number | Callable[..., Number] | None = None
    driven: bool = True
    moving_share: Number | None = None

    _needed = ()

    def _theory(self, given: Arguments) -> Theory:
        theories = self._chosen(given, "formulation", {"ancf": CABLES, "ale": MOVING_CABLES})
        return self._chosen(given, "quadrature", theories)

    def _flow(self, given: Arguments) -> Flow | None:
        def check(share: float) -> None:
            if not 0 <= share <= 1:
                given.refuse(f"moving_share is {shown(share)}. Give a number from 0 to 1.")

        self._drive: list[Term] = []
        if self.formulation != "ale":
            if self.speed is not None or self.moving_share is not None:
                given.refuse("speed and moving_share are for a moving cable. Add formulation='ale'.")
            return None
        share = given.number("moving_share", 1.0 if self.moving_share is None else self.moving_share)
        given.require(check, share)
        if not isinstance(self.section, Section):
            given.refuse("material that moves must be the same all along. Give one Section.")
        itself = isinstance(share, float) and share == 1
        if itself and self.stress_free and self._is_curved():
            given.refuse(
                "material that moves cannot be free of stress in a curve that stays. Add stress_free=False."
            )
        if callable(self.speed):
            with interpreted(PlainNumbers()):
                first = given.number("speed(0)", value_of(self.speed(0.0)))
        else:
            first = self.speed = given.number("speed", 0.0 if self.speed is None else self.speed)
        travel = self._owned(Node.coordinates([0.0], [first], [Unit.LENGTH], ["travel"]))
        kind = Kind.SLIP if callable(self.speed) else Kind.GAP
        drive = self._owned(Node(kind, [Unit.LENGTH])) if self.driven else None
        self._drive = [Term(_drive_law, (travel, drive, self.speed))]
        return Flow(travel, share, itself)

    def _terms(self) -> Sequence[Term]:
        return [*super()._terms(), *self._drive]

    def _joined(self, outputs: Arrays, position: Array) -> Arrays:
        own = {name: outputs[name][:, 0] for name in ("travel", "speed", "drive_force") if name in outputs}
        return super()._joined(outputs, position) | own


def _drive_law(world: World, travel: Node, drive: Node | None, speed: Any) -> Equations:
    outputs = {"travel": travel.q[0], "speed": travel.v[0]}
    if drive is None:
        return Equations(outputs=outputs)
    if callable(speed):
        miss = travel.v - call_user(speed, (world.t,), ONE_NUMBER, smooth="a cable's speed")
    else:
        miss = travel.q - speed * world.t
    return Equations(rows=[(drive, miss)], outputs=outputs | {"drive_force": -drive.a[0]})


@dataclass
class Beam2D(PlanarLine):
    """A geometrically exact beam in the x-y plane, which stretches, shears and bends.

    It takes the arguments of `Beam`, with points of two numbers, `spin` in rad/s, and one `rest_curvature`.
    `formulation` is "quadratic", the default, with three nodes an element and of order 4; or "linear", with two
    nodes and of order 2, for comparison with other codes.
    """

    _needed = ("shear_stiffness",)

    def _theory(self, given: Arguments) -> Theory:
        return self._chosen(given, "formulation", PLANAR_BEAMS)


@dataclass
class Beam(Line):
    """A beam in space, which stretches, shears, twists and bends through turns of any size.

    start, end: world points in m. It is straight, unless it passes `through` one point, as an arc, or
        several, as a spline. In their place, `path(u)` gives its points for u from 0 to 1.
    section: a `Section`, a list with one for each element, or a function of the arc length that gives one.
    elements: how many, all of one length; up to 100,000.
    formulation: "exact", the default, is the geometrically exact beam on SE(3). "ancf" has absolute nodal
        coordinates, and a section that deforms. Both are of order 2.
    y_axis: the world direction of the section's y at the start; level by default.
    twist: the angle in rad by which the sections turn about the line from start to end, as built.
    damping: a time in s. Each section force grows by this times its stiffness times its rate of strain.
    tension: the axial force as built, in N.
    stress_free: False makes it straight when free of stress, however it is built.
    rest_curvature: added to the twist and the two curvatures, in 1/m, that are free of stress.
    material: `f(t, s, strain, rate)` gives the six section forces in place of the stiffnesses. Its power
        is booked as work.
    velocity, angular_velocity: its rigid motion as built: the start's in m/s, and the spin in rad/s.

    Lengths and sections may be `Parameter`s, but not the points of a curved beam. Its markers lie from 0 to its
    `length`. At each of its `stations` it gives:

    shape, section_rotation: the line's point in the world, and the section's axes.
    strain: the stretch, and the shear along y and z.
    curvature: the twist, and the curvatures about y and z, in 1/m.
    section_force, section_torque: what the rest of the beam exerts on the part before the station, in the
        section's axes.
    stress, von_mises: the largest normal stress in the section; and that together with the largest shear from
        torsion. Both leave out the shear force's stress.

    **Contact.** It touches by the outline of a `circle`, a `tube` or a `rectangle`, with flat ends, along a
    smooth curve through its nodes. A tube is solid to what touches it, and the outline stays as built even
    where an "ancf" section deforms. With a `Section` of stiffnesses it touches by the circle of that section's
    `radius`, or else by its centre line. A centre line has a radius against what has no thickness, so build it
    clear by that: 1e-4 of its length against another line, and up to 1/40 of an element against an open mesh.
    An overlap at the start of over 1 % of an element's length is refused, or less for a coarse beam.
    """

    _: KW_ONLY
    y_axis: Vector | None = None
    twist: Number | None = None
    angular_velocity: Vector = (0.0, 0.0, 0.0)

    _needed = ("shear_stiffness", "torsional_stiffness")

    def _theory(self, given: Arguments) -> Theory:
        return self._chosen(given, "formulation", {"exact": EXACT_BEAM, "ancf": ANCF_BEAM})

    def _is_curved(self) -> bool:
        return super()._is_curved() or self.twist is not None

    def _centerline(self, given: Arguments, count: int, y_axis: Any = None) -> Centerline:
        line = super()._centerline(given, count, self.y_axis)
        return line if self.twist is None else centerline.twisted(line, given.number("twist", self.twist))

    def _spin(self, given: Arguments) -> Array:
        self.angular_velocity = given.vector("angular_velocity", self.angular_velocity)
        return self.angular_velocity

    def _rest_curvature(self, given: Arguments) -> Array:
        return given.vector(
            "rest_curvature", (0.0, 0.0, 0.0) if self.rest_curvature is None else self.rest_curvature
        )

    def _stiffnesses(self, section: Section) -> Array:
        C = section._stiffnesses()
        return np.array([*C, C[0], C[0], C[1] + C[2]]) if self.formulation == "ancf" else C
