"""The settings of a run, and the integration methods to choose from."""

import importlib
from dataclasses import dataclass, field, replace
from types import ModuleType

from polhode.arguments import Arguments, shown
from polhode.runtime.core.run import LEAPFROG, TWO_HALVES
from polhode.symbolic.parameter import value_of
from polhode.system.system import System

DEFAULT_TOLERANCE = 1e-9
TIGHTEST_TOLERANCE = 1e-14
_LEAST_STEPS_WITH_CALLBACKS = 1000  # One for each default output time: no pulse that a plot shows is missed.
_SHORTEST_BOUND = 1e-12  # Of the time itself, below which a step would be lost in its rounding.


@dataclass(frozen=True)
class Method:
    """A step's own error is held below `margin` × tolerance ** `exponent`."""

    name: str
    estimate_order: int
    margin: float
    exponent: float = 1.0
    implicit: bool = True
    file: str = ""  # If it is not named after it.

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"polhode.runtime.methods.{self.file or self.name}")


METHODS = {
    method.name: method
    for method in (
        Method("rk", 8, 0.02, implicit=False),
        Method("rk4", 4, 1.0, implicit=False),
        # Its estimate is of order 3, and so far larger than its error.
        Method("radau", 4, 0.03, 0.8),
        Method("alpha", 3, 0.1),
        Method("symplectic", 3, 1.0, implicit=False),
        # Its estimate is of order 2, and its error of order 3.
        Method("moreau", 2, 4.0, 2 / 3, implicit=False),
    )
}
EXPLICIT, STEPPING = ("rk", "rk4"), "moreau"
# By the contacts' numbers for them. To a user they are one method.
STEPPING_KINDS = {TWO_HALVES: METHODS[STEPPING], LEAPFROG: replace(METHODS[STEPPING], file="leapfrog")}


@dataclass(frozen=True)
class Options:
    tolerance: float
    step: float | None
    method: str | None
    max_step: float | None
    spectral_radius: float
    formulation: str | None = None
    default_tolerance: bool = False  # Whether none was given.
    default_method: bool = False
    horizon: float | None = field(default=None, repr=False)  # The end of a run that is sampled in parts.
    # For fixed steps in the manner of other engines.
    least_step: float = field(default=0.0, repr=False)  # One that fails is halved down to this.
    epoch: float = field(default=0.0, repr=False)  # The first instant of all clocks.
    # Held values are samples of smooth functions, each for the end of the coming step. A change then needs no new
    # start, which would cost more than the step and its order. Conditions read held values alone, and need no search.
    ramped: bool = field(default=False, repr=False)

    def for_run(self, system: System, t_start: float, t_end: float) -> "Options":
        """Nothing locates the jumps of a callback, so adaptive steps must be short enough to meet them."""
        if self.step or not system.callbacks or t_end <= t_start:
            return self
        longest = max((t_end - t_start) / _LEAST_STEPS_WITH_CALLBACKS, _SHORTEST_BOUND * abs(t_end))
        return replace(self, max_step=min(longest, self.max_step or longest))


def checked_options(
    given: Arguments,
    tolerance: float | None,
    step: float | None,
    method: str | None,
    max_step: float | None,
    spectral_radius: float,
    formulation: str | None = None,
) -> Options:
    def positive(name: str, value: object) -> float | None:
        return None if value is None else value_of(given.positive(name, value))

    if method is not None and (not isinstance(method, str) or method not in METHODS):
        given.refuse(
            f"method is {shown(method)}. Give one of {', '.join(map(repr, METHODS))}, or leave it out."
        )
    default = tolerance is None
    if method == "rk4" and step is None:
        given.refuse('method="rk4" cannot estimate its error. Give step=, or use method="rk".')
    tolerance = positive("tolerance", tolerance) or DEFAULT_TOLERANCE
    if not TIGHTEST_TOLERANCE <= tolerance <= 0.1:
        given.refuse(
            f"tolerance is {tolerance:g}. Give one from {TIGHTEST_TOLERANCE:g}, where rounding ends all gain, to 0.1."
        )
    radius = value_of(given.number("spectral_radius", spectral_radius))
    if not 0 <= radius <= 1:
        given.refuse(f"spectral_radius is {radius:g}. Give one from 0 (most damping) to 1 (none).")
    if formulation not in (None, "absolute", "tree"):
        given.refuse(f"formulation is {shown(formulation)}. Give 'absolute' or 'tree', or leave it out.")
    given.at_most_one(step=step, max_step=max_step)
    return Options(
        tolerance,
        positive("step", step),
        method,
        positive("max_step", max_step),
        radius,
        formulation,
        default,
    )
