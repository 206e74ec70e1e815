"""From a line, a section and a number of elements to a chain of spans: what all cables and beams share."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from polhode.aliases import ColorLike, Matrix, Number, Vector
from polhode.arguments import Arguments, is_symbolic, shown
from polhode.elements.flexible import centerline
from polhode.elements.flexible.centerline import Centerline
from polhode.elements.flexible.moving_cable import Flow
from polhode.elements.flexible.section import Section
from polhode.elements.flexible.slender import Slender
from polhode.elements.flexible.span import Span, Theory
from polhode.elements.frame import Frame
from polhode.elements.outline import Tube
from polhode.shapes.color import checked_color
from polhode.spatial.vectors import ZERO, cross, vector
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, apply

MOST_ELEMENTS = 100_000
_SHARPEST_TURN = 1.6  # In rad within one element as built: a quarter turn passes.


@dataclass
class Line(Slender):
    """The arguments that all three kinds share; `Beam` describes them."""

    _: KW_ONLY
    start: Vector | None = None
    end: Vector | None = None
    through: Vector | Matrix | None = None
    path: Callable[[float], Vector] | None = None
    section: Any
    elements: int = 10
    formulation: str | None = None
    damping: Number = 0.0
    tension: Number = 0.0
    stress_free: bool = True
    rest_curvature: Number | Vector | None = None
    material: Callable[..., Vector] | None = None
    velocity: Vector = (0.0, 0.0, 0.0)
    color: ColorLike | None = None

    _needed: ClassVar[tuple[str, ...]]  # Of the section.

    def _check(self, given: Arguments) -> None:
        if (
            isinstance(self.elements, bool)
            or not isinstance(self.elements, (int, np.integer))
            or not 1 <= self.elements <= MOST_ELEMENTS
        ):
            given.refuse(
                f"elements is {shown(self.elements)}. Give a whole number from 1 to {MOST_ELEMENTS:,}."
            )
        self.color, self.damping = (
            checked_color(given, self.color),
            given.not_negative("damping", given.number("damping", self.damping)),
        )
        self.tension = given.number("tension", self.tension)
        if self.material is not None:
            given.function("material", self.material)
        theory, count = self._theory(given), int(self.elements)
        step = theory.joints - 1
        line = self._centerline(given, step * count + 1)
        if (turn := centerline.sharpest_turn(line, step)) > _SHARPEST_TURN:
            given.refuse(
                f"one of its {count} element(s) turns by {turn:.3g} rad as built. Give more elements."
            )
        self.start, self.end = line.positions[0], line.positions[-1]
        joints = [tuple(map(self._owned, theory.nodes(*place))) for place in self._places(given, line)]
        sections, length = self._sections(given, line.length), line.length / count
        level, flow, spans = self.start[2], self._flow(given), []
        constants = {
            id(section): self._constants(given, theory, section) for section in dict.fromkeys(sections)
        }
        for k, section in enumerate(sections):
            stiffness, viscosity, rest = constants[id(section)]
            own = tuple(joints[step * k : step * (k + 1) + 1])
            masses = section.mass_per_length, section.inertia_per_length
            span = Span(
                theory,
                own,
                length,
                stiffness,
                *masses,
                rest,
                viscosity,
                level,
                k * length,
                self.material,
                flow,
            )
            if self.stress_free and self._is_curved():
                span.rest = rest + np.array([theory.strains(span, xi) for xi in theory.points])
            spans.append(span)
        self._chain(spans, [vars(section)["_profile"] for section in sections], line.length)
        self._has_outline = [vars(section)["_has_outline"] for section in sections]
        self.mass = sum(section.mass_per_length for section in sections) * length

    def _outline(self) -> Tube:
        spans, flow = self._spans, self._spans[0].flow
        theory, each = spans[0].theory, spans[0].theory.joints - 1
        places = [(span, k / each) for span in spans for k in range(each)] + [(spans[-1], 1.0)]
        sections = value_of(self._profiles)[:, :3] * np.where(np.c_[self._has_outline], 1.0, (1.0, 0.0, 0.0))
        return Tube(
            [theory.anchor(span, xi, ZERO)[0] for span, xi in places],
            float(value_of(self.length)),
            len(spans),
            sections.repeat(each, axis=0),
            flow.travel if flow and flow.itself else None,
        )

    def _theory(self, given: Arguments) -> Theory:
        raise NotImplementedError

    def _spin(self, given: Arguments) -> Array:
        raise NotImplementedError

    def _flow(self, given: Arguments) -> Flow | None:
        return None

    def _is_curved(self) -> bool:
        return self.path is not None or self.through is not None

    def _chosen(self, given: Arguments, name: str, choices: Mapping[str, Any]) -> Any:
        """The first is the default."""
        if getattr(self, name) is None:
            setattr(self, name, next(iter(choices)))
        if not isinstance(choice := getattr(self, name), str) or choice not in choices:
            given.refuse(f"{name} is {shown(choice)}. Give {' or '.join(map(repr, choices))}.")
        return choices[choice]

    def _centerline(self, given: Arguments, count: int, y_axis: Any = None) -> Centerline:
        def point(name: str, value: Any) -> Array:
            return given.vector(name, value, planar=self._planar)

        def level(heights: Array) -> None:
            if np.ptp(heights) > 1e-12 * np.abs(heights).max():
                given.refuse(
                    f"its z runs from {heights.min():g} to {heights.max():g}. Keep it level, or use a Beam."
                )

        if self.path is not None:
            for name in ("start", "end", "through"):
                given.at_most_one(path=self.path, **{name: getattr(self, name)})
            path = given.function("path", self.path)

            def curve(places: Array) -> Array:
                points = np.array([point(f"path({u:g})", path(u)) for u in places.tolist()])
                return centerline.refuse_parameters(given, points)

            line = centerline.curved(given, curve, y_axis, count)
        else:
            if self.end is None:
                given.refuse("it has no end. Give start= and end=, or path=.")
            start, end = (
                point("start", (0.0, 0.0, 0.0) if self.start is None else self.start),
                point("end", self.end),
            )
            if self.through is None:
                line = centerline.straight(given, start, end, y_axis, count)
            else:
                inner = np.atleast_2d(given.array("through", self.through, "a point, or a list of points"))
                points = np.array([start, *(point("one of through", p) for p in inner), end])
                line = centerline.curved(given, centerline.curve_through(given, points), y_axis, count)
        if self._planar:
            given.require(level, line.positions[:, 2])
        return line

    def _places(self, given: Arguments, line: Centerline) -> list[tuple[Frame, Any]]:
        def level(velocity: Array) -> None:
            if self._planar and velocity[2]:
                given.refuse(f"velocity is {shown(velocity)}, which leaves the plane. Make its z zero.")

        self.velocity, spin = given.vector("velocity", self.velocity, planar=self._planar), self._spin(given)
        given.require(level, self.velocity)
        angles = [apply("atan2", R[1, 0], R[0, 0]) for R in line.rotations]
        return [
            (Frame(p, R, self.velocity + cross(spin, p - self.start), spin), angle)
            for p, R, angle in zip(
                line.positions,
                line.rotations,
                angles if is_symbolic(line.rotations) else np.unwrap(angles),
                strict=True,
            )
        ]

    def _sections(self, given: Arguments, length: Any) -> list[Section]:
        sections, count = self.section, self.elements
        if callable(sections):
            sections = [sections(length * (k + 0.5) / count) for k in range(count)]
        elif not isinstance(sections, (list, tuple)):
            sections = [sections] * count
        if len(sections) != count:
            given.refuse(
                f"section lists {len(sections)} for {count} elements. Give one for each, or one for all."
            )
        for section in sections:
            if not isinstance(section, Section):
                given.refuse(
                    f"a section is {shown(section)}. Give a Section, such as ph.Section.circle(...)."
                )
        return list(sections)

    def _constants(
        self, given: Arguments, theory: Theory, section: Section
    ) -> tuple[Array, Array | None, Array]:
        """The stiffnesses, the viscosities, and the strains without stress of a straight span."""

        def check(stiffness: Array) -> None:
            if self._needed and not stiffness[list(theory.rules)].all():
                given.refuse(
                    f"its section has the stiffnesses {shown(stiffness[:6])}. Make each one positive."
                )

        given.adopt(vars(section)["_given"])
        if missing := [name for name in self._needed if getattr(section, name) is None]:
            given.refuse(f"its section has no {' and no '.join(missing)}. Add that to the Section.")
        stiffness = self._stiffnesses(section)
        given.require(check, stiffness)
        viscosity = stiffness * self.damping
        if section.viscosity is not None:
            viscosity = viscosity + np.append(section.viscosity, np.zeros(len(stiffness) - 6))
        rest = np.array(
            [
                -self.tension / stiffness[0],
                0.0,
                0.0,
                *self._rest_curvature(given),
                *[0.0] * (len(stiffness) - 6),
            ]
        )
        damped = is_symbolic(np.array(viscosity.tolist())) or viscosity.any()
        return stiffness, viscosity if damped else None, np.tile(rest, (len(theory.points), 1))

    def _stiffnesses(self, section: Section) -> Array:
        return section._stiffnesses()

    def _rest_curvature(self, given: Arguments) -> Array:
        raise NotImplementedError


@dataclass
class PlanarLine(Line):
    _: KW_ONLY
    spin: Number = 0.0

    _planar = True

    def _spin(self, given: Arguments) -> Array:
        self.spin = given.number("spin", self.spin)
        return vector(0.0, 0.0, self.spin)

    def _rest_curvature(self, given: Arguments) -> Array:
        return vector(
            0.0,
            0.0,
            given.number("rest_curvature", 0.0 if self.rest_curvature is None else self.rest_curvature),
        )
