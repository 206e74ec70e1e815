"""The slopes of what a solver finds to rounding, such as an equilibrium, from its solutions at values near by.

Unlike a run, such a solution has no steps that change with the value, so differences of order 6 lose only a few digits.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from polhode.errors import DerivativeError, ModelError, SolverError
from polhode.simulation.derivatives.numbers import LEAST_SIZE, size_of
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.system.system import System

T = TypeVar("T")
# Of the parameter. The first is wide, since a fine mesh's eigenvalues have only eight digits. The others are for a law
# with a fine scale or a kink near by, and tell rounding from a kink.
_NUDGES = 1e-2, 1e-4, 1e-6, 1e-8
_ONE_SIDE = np.array([-147, 360, -450, 400, -225, 72, -10]) / 60
# By their offsets, the weights of a slope. One side alone serves at the end of a range, as at a damping of zero.
_STENCILS = {
    range(-3, 4): np.array([-1, 9, -45, 0, 45, -9, 1]) / 60,
    range(7): _ONE_SIDE,
    range(0, -7, -1): -_ONE_SIDE,
}
_SIXTH = np.array([1, -6, 15, -20, 15, -6, 1])
_SMOOTH, _KINKED = 1e-5, 1e-3  # Changes of slope, as shares of it: one that needs no second look, and a kink.
_SLIGHT = (
    1e-3  # A slope that is less than this share of the value over the parameter is judged as if it were that.
)
_NOTHING, _UNSEEN = 1e-9, 1e-9  # A change in SI units, and as a share of the value.
_ROUNDING = 1e-14
_BETTER = 3.0  # So much smoother must a shorter nudge be, for its rounding is worse.
_CHANCE, _MOST_ROUNDING = (
    30.0,
    1e-4,
)  # Between two sixth differences of rounding; and of the value, the most of that.


class Differences(NamedTuple):
    """`kinked` marks the slopes that do not exist. `change` is the largest, as a share of the values."""

    slopes: Array
    kinked: Array
    is_smooth: bool
    change: float


@dataclass
class Neighbours(Generic[T]):
    """Each of the `rungs` has the solutions for one of the nudges, which are shares of `scale`."""

    rungs: dict[float, list[T]]
    weights: Array
    scale: float

    def differences(self, read: Callable[[T], Array], *, by_entry: bool = False) -> Differences:
        """Entries are judged beside the largest, or else each by itself."""
        values = np.array([[read(member) for member in rung] for rung in self.rungs.values()])
        shape, shares = values.shape[2:], np.array([*self.rungs])[:, None]
        values = np.where(np.isfinite(values), values, 0.0).reshape(len(shares), len(_SIXTH), -1)
        changes, bends = (weights @ (values - values[:, :1]) for weights in (self.weights, _SIXTH))
        bend, change, size = (
            np.abs(own) if by_entry else np.abs(own).max(axis=-1, keepdims=True, initial=0.0)
            for own in (bends, changes, values[:, 0])
        )
        rung = np.arange(len(shares))[:, None]
        best = (bend / shares * _BETTER**rung).argmin(axis=0)[None]
        rounding = np.minimum((bend * (rung > best)).max(axis=0) * _CHANCE, _MOST_ROUNDING * size[0])
        measure = change + _SLIGHT * shares * size + _NOTHING * shares
        bend, measure, slopes = (np.take_along_axis(x, best, 0)[0] for x in (bend, measure, changes / shares))
        return Differences(
            slopes.reshape(shape) / self.scale,
            bend - rounding > _KINKED * measure + _NOTHING,
            bool((bend <= _SMOOTH * measure).all()),
            (change[0] / (size[0] + _NOTHING)).max(initial=0.0),
        )


def neighbours(
    parameter: Parameter,
    values: Mapping[Parameter, float],
    solve: Callable[[], T],
    judge: Callable[[Neighbours[T]], Differences],
    subject: str,
) -> Neighbours[T]:
    """Around these values, with as many rungs as it takes. `subject` names what is solved for."""
    value, failures, known = values[parameter], list[Exception](), dict[float, T]()

    def solved(offset: float) -> T:
        if offset not in known:
            with overriding({**values, parameter: value + offset}):
                known[offset] = solve()
        return known[offset]

    def ladder(scale: float) -> Neighbours[T] | None:
        for offsets, weights in _STENCILS.items():
            near = Neighbours[T]({}, weights, scale)
            for share in _NUDGES:
                try:
                    near.rungs[share] = [solved(k * share * scale) for k in offsets]
                except (ModelError, SolverError) as error:
                    failures.append(error)
                    continue
                if judge(near).is_smooth:
                    break
            if near.rungs:
                return near
        return None

    if (near := ladder(abs(value) or 1.0)) is None:
        raise DerivativeError(
            f"{subject} has no derivative by {parameter!r}, as a value beside it fails: {failures[-1]}"
        )
    # A small value's nudges may change the solution by no more than its rounding, which would pass for a slope.
    change = judge(near).change if 0 < abs(value) < 1 else np.inf
    is_next_to_nothing = change < _UNSEEN and (change > 0 or abs(value) < LEAST_SIZE)
    return (ladder(1.0) or near) if is_next_to_nothing else near


def aligned(system: System, like: Array) -> Callable[[Array], Array]:
    """Gives a state the signs of quaternions that another has."""
    part = slice(HEADER + system.layout.plain_rows, system.layout.v)

    def align(x: Array) -> Array:
        x, quaternions = x.copy(), x[part].reshape(-1, 4)
        x[part] = (quaternions * np.sign(np.vecdot(quaternions, like[part].reshape(-1, 4)))[:, None]).ravel()
        return x

    return align


def is_same(x: Array, usual: Array) -> bool:
    return bool(np.abs(x - usual).max(initial=0.0) <= _ROUNDING * np.abs(usual).max(initial=0.0))


def felt(
    parameters: Sequence[Parameter],
    values: Mapping[Parameter, float],
    solve: Callable[[], Array],
    usual: Array,
) -> Iterator[Parameter]:
    """Those that change a solution from the `usual` one. They are tried in groups, since among many most do not."""
    groups = [[*parameters]] if parameters else []
    shares = np.random.default_rng(0).uniform(0.5, 1, len(parameters)) * _NUDGES[0]
    moved = {p: values[p] + x * size_of(values[p]) for p, x in zip(parameters, shares.tolist(), strict=True)}
    while groups:
        group = groups.pop()
        try:
            with overriding({**values, **{p: moved[p] for p in group}}):
                if is_same(solve(), usual):
                    continue
        except (ModelError, SolverError):
            pass
        if len(group) == 1:
            yield group[0]
        else:
            groups += group[len(group) // 2 :], group[: len(group) // 2]
