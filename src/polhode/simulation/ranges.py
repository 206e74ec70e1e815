"""The range of each parameter, for a run in which the elements' own checks cannot be called."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from polhode.arguments import LARGEST
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.parameter import Parameter, overriding, parameters_in, value_of
from polhode.symbolic.tree import numbers_in
from polhode.system.system import Freezer, System

Check: TypeAlias = tuple[Callable[..., None], tuple[object, ...]]
_FAR = 1e9  # Times a value. If its checks pass there, it has no bound on that side.
_HALVINGS = 90  # From that far to within rounding.
_LIGHTEST = 1e-9  # The part of a mass that must stay, where none at all leaves a motion without inertia.


def _passes(system: System, checks: Sequence[Check], parameter: Parameter, value: float) -> bool:
    try:
        with overriding(system.parameters | {parameter: value}), np.errstate(all="ignore"):
            for check, given in checks:
                check(*map(value_of, given))
    except ModelError:
        return False
    return True


def _bound(passes: Callable[[float], bool], value: float, sense: int) -> float | None:
    """The last value that passes, going from this one in that sense."""
    inside, outside = value, sense * _FAR * max(abs(value), 1.0)
    if passes(outside):
        return None
    for usual in (math.copysign(1 / LARGEST, value), 0.0):  # Halving would only come near them.
        if sense * (usual - inside) > 0 and passes(usual):
            inside = usual
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if passes(middle) else (inside, middle)
    return inside


def _has_inertia(system: System, values: dict[Parameter, float]) -> bool:
    try:
        with overriding(system.parameters | values):
            _ = AbsoluteProblem(Freezer(system.book).freeze(system.elements, system.gravity)).conditioning
    except ModelError:
        return False
    return True


def ranges_of(
    system: System, parameters: Sequence[Parameter], beside: Sequence[Parameter]
) -> dict[Parameter, tuple[float | None, float | None]]:
    """The least and the most of each. A check is left out if another of them, or one `beside` them, takes part."""
    varying = {*parameters, *beside, *system.structure.held_parameters}
    checks: dict[Parameter, list[Check]] = {own: [] for own in parameters}
    in_bodies = set()
    for element in system.elements:
        for check in element._record.given.kept:
            parts = varying.intersection(parameters_in(numbers_in(check[1])))
            if len(parts) == 1 and (own := parts.pop()) in checks:
                checks[own].append(check)
                if element.kind == "body":
                    in_bodies.add(own)
    least, most = (
        {own: _bound(partial(_passes, system, checks[own], own), value_of(own), sense) for own in parameters}
        for sense in (-1, 1)
    )
    lightest = {own: bound for own in in_bodies if (bound := least[own]) is not None}
    if lightest and not _has_inertia(system, lightest):
        least |= {own: bound + _LIGHTEST * (value_of(own) - bound) for own, bound in lightest.items()}
    return {own: (least[own], most[own]) for own in parameters}
