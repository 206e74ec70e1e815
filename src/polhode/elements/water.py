"""Water: its surface, and the motion under it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import pi
from typing import Any, ClassVar, NamedTuple

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.spatial.vectors import norm, unit
from polhode.symbolic.functions import is_zero, sqrt
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import Bundle, map_numbers


@dataclass(frozen=True, eq=False)
class Wave(Bundle):
    """A wave on deep water, of height `amplitude` cos(k x - ω t + `phase`), with ω² = g k.

    Give its `wavelength` 2π/k (m) or its `period` 2π/ω (s). It runs along x, the level part of `direction`.
    """

    amplitude: Number
    _: KW_ONLY
    wavelength: Any = None
    period: Number | None = None
    direction: Vector = (1.0, 0.0, 0.0)
    phase: Number = 0.0

    def __post_init__(self) -> None:
        self._check(Arguments("Wave"))

    def _check(self, given: Arguments) -> None:
        given.at_most_one(wavelength=self.wavelength, period=self.period)
        if self.wavelength is None and self.period is None:
            given.refuse("it has no length. Give wavelength= or period=.")
        length = "wavelength" if self.period is None else "period"
        vars(self)[length] = given.positive(length, getattr(self, length))
        vars(self).update(
            amplitude=given.not_negative("amplitude", self.amplitude),
            direction=given.vector("direction", self.direction, planar=True),
            phase=given.number("phase", self.phase),
        )
        given.direction("direction", self.direction)


class Flow(NamedTuple):
    """The water at a point. `slope` is the gradient of the surface's `height`."""

    height: Any
    slope: Array
    depth: Any
    velocity: Array
    acceleration: Array


@dataclass(kw_only=True)
class Water(Element):
    """Water of `density` (kg/m³) whose mean surface is square to gravity, at the height `level` (m).

    `waves` is a `Wave` or a list of them, which add. `current` (m/s) carries the water and its waves along.
    At a depth d under the surface, a wave moves the water in circles of radius amplitude exp(-k d).

    The current must be level. Every number may be a `Parameter`. `height` and `velocity` also work on the model
    of a loaded result.
    """

    level: Number = 0.0
    density: Number = 1000.0
    waves: Any = ()
    current: Any = (0.0, 0.0, 0.0)
    name: str | None = None  # type: ignore[misc]

    kind = "water"
    _not_in_law: ClassVar[tuple[str, ...]] = (*Element._not_in_law, "_saved_gravity")

    def _check(self, given: Arguments) -> None:
        self.level, self.density = given.number("level", self.level), given.positive("density", self.density)
        self.current = given.vector("current", self.current, planar=True)
        waves = () if self.waves is None else self.waves
        self.waves = tuple(waves) if isinstance(waves, (list, tuple)) else (waves,)
        for wave in self.waves:
            if not isinstance(wave, Wave):
                given.refuse(
                    f"waves holds {shown(wave)}. Give Wave(amplitude, wavelength=), or a list of them."
                )
            wave._check(given)
        given.kept.append((self._check_gravity, ()))  # Gravity is known only when the model is run.

    def _check_gravity(self) -> None:
        given, up = self._record.given, self.up
        if abs(up @ (current := value_of(self.current))) > 1e-9 * norm(current):
            given.refuse(f"current is {shown(current)}, which is not level. Make it square to gravity.")
        for direction in (value_of(wave.direction) for wave in self.waves):
            if norm(np.cross(up, direction)) < 1e-6 * norm(direction):
                given.refuse(f"a wave's direction is {shown(direction)}, along gravity. Give a level one.")

    def _terms(self) -> Sequence[Term]:
        return ()

    def _gravity(self) -> Array:
        model = self._record.model
        gravity = vars(self).get("_saved_gravity") if model is None else model.gravity
        if gravity is None:
            self._record.given.refuse("it is in no model, and so has no gravity. Add it with model.add.")
        if not gravity.any():
            self._record.given.refuse(
                "the model has no gravity, so there is no surface. Give Model(gravity=(0, 0, -9.81))."
            )
        return gravity

    @property
    def up(self) -> Array:
        """The unit vector against gravity, along which heights are measured from the world's origin."""
        return unit(-self._gravity()) + 0.0

    def height(self, points: Any, t: Any = 0.0) -> Any:
        """The surface's height in m, over or under world points of shape (..., 3), at the time t."""
        return self._at(points, t).height[()]

    def velocity(self, points: Any, t: Any = 0.0) -> Array:
        """The water's velocity in m/s at world points of shape (..., 3). Above the surface, that on it."""
        return np.moveaxis(self._at(points, t).velocity, 0, -1)

    def _at(self, points: Any, t: Any) -> Flow:
        given = Arguments(self._label())
        p, t = value_of(given.array("points", points, "world points")), value_of(given.array("t", t, "times"))
        if p.shape[-1:] not in ((2,), (3,)):
            given.refuse(f"points has the shape {p.shape}. Give one point, or rows of two or three numbers.")
        x, y, z, t = np.broadcast_arrays(p[..., 0], p[..., 1], p[..., 2] if p.shape[-1] == 3 else 0.0, t)
        now = map_numbers(value_of, self, np.array)
        return now._flow(self._gravity(), t, np.array([x, y, z]), lambda depth: np.maximum(depth, 0.0))

    def _flow(self, gravity: Array, t: Any, p: Array, wet: Any) -> Flow:
        """For symbols, or for arrays whose first axis is x, y, z. `wet` limits the depth of the motion."""
        g, up, zero = norm(gravity), unit(-gravity), 0.0 * t
        waves, height, slope = [], self.level + zero, _times(0.0 * up, zero)
        for wave in self.waves:
            k = (
                2 * pi / wave.wavelength
                if wave.period is None
                else (2 * pi / wave.period) ** 2 / (g + is_zero(g))
            )
            along, omega = unit(wave.direction - up * (up @ wave.direction)), sqrt(g * k)
            phase = k * _along(along, p) - (omega + k * (along @ self.current)) * t + wave.phase
            cos, sin = wave.amplitude * np.cos(phase), wave.amplitude * np.sin(phase)
            height, slope = height + cos, slope - _times(along, k * sin)
            waves.append((k, omega, along, cos, sin))
        depth = height - _along(up, p)
        velocity, acceleration = _times(self.current, 1.0 + zero), _times(0.0 * up, zero)
        for k, omega, along, cos, sin in waves:
            scale = omega * np.exp(-k * wet(depth))
            velocity = velocity + _times(along, scale * cos) + _times(up, scale * sin)
            acceleration = acceleration + _times(along, omega * scale * sin) - _times(up, omega * scale * cos)
        return Flow(height, slope, depth, velocity, acceleration)


def _times(vector: Array, factor: Any) -> Array:
    return np.array([x * factor for x in vector])


def _along(vector: Array, p: Array) -> Any:
    return vector[0] * p[0] + vector[1] * p[1] + vector[2] * p[2]
