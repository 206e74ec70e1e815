"""The state that a run begins at, with the parameters still in it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from polhode.elements.node import Kind
from polhode.errors import DerivativeError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.derivatives.neighbours import (
    Differences,
    Neighbours,
    aligned,
    felt,
    is_same,
    neighbours,
)
from polhode.spatial.vectors import axial, cross
from polhode.symbolic.parameter import Parameter, overriding, value_of
from polhode.symbolic.scalar import Array, Real
from polhode.system.header import GRAVITY, HEADER
from polhode.system.system import System
from polhode.trajectory.restart import Restart


def first_state(system: System, start: Restart | None) -> Array:
    x = system.as_built.copy() if start is None else start.onto(system)
    AbsoluteProblem(system).count_turns(x)
    return x


def _as_built(system: System) -> Array:
    layout, x = system.layout, system.as_built.astype(object)
    x[GRAVITY:HEADER] = system.gravity
    for slot, node in enumerate(layout.nodes):
        place = slice(layout.q[slot], layout.q[slot] + layout.q_size[slot])
        if node.kind is Kind.ROTATION and node.q.dtype == object:
            q, half = system.as_built[place], 0.5 * axial(value_of(node.q).T @ node.q)
            x[place] = q + np.r_[-(q[1:] @ half), half * q[0] + cross(q[1:], half)]
        elif node.kind is not Kind.ROTATION and node.q.dtype == object:
            x[place] = node.q
        if node.v.dtype == object:
            x[layout.v + layout.row[slot] :][: len(node.v)] = node.v
    return x


class Maker:
    """Of a start that has a recipe. What it finds is kept there."""

    def __init__(self, system: System, start: Restart) -> None:
        assert start.recipe
        self._system, self._recipe, self._align = system, start.recipe, aligned(system, start.onto(system))
        self._usual = self._numbers(start)
        self._known = start.recipe.slopes.setdefault(system.structure, {})

    def _numbers(self, start: Restart) -> Array:
        x = self._align(start.onto(self._system))[: self._system.layout.a]
        x[[*range(HEADER), *self._system.structure.held_parameters.values()]] = 0.0
        return x

    def _solve(self) -> Array:
        return self._numbers(self._recipe.make())

    def is_same_at(self, values: Mapping[Parameter, float]) -> bool:
        with overriding({**self._recipe.values, **values}):
            return is_same(self._solve(), self._usual)

    def felt(self, parameters: Iterable[Parameter]) -> list[Parameter]:
        listed = [own for own in parameters if own in self._recipe.values]
        if new := [own for own in listed if own not in self._known]:
            found = {*felt(new, self._recipe.values, self._solve, self._usual)}
            self._known.update((own, None) for own in new if own not in found)
        return [own for own in listed if self._known.get(own, ...) is not None]

    def slopes(self, parameter: Parameter) -> Array:
        def judge(near: Neighbours[Array]) -> Differences:
            return near.differences(np.asarray)

        if (slopes := self._known.get(parameter)) is None:
            found = judge(neighbours(parameter, self._recipe.values, self._solve, judge, "The start"))
            if found.kinked.any():
                raise DerivativeError(
                    f"The start is made with {parameter!r}, and has no derivative by it, since a contact or a law "
                    "changes its mode just there. Let the positions of shapes that touch follow it."
                )
            self._known[parameter] = slopes = found.slopes
        return slopes


def start_expressions(system: System, start: Restart | None, parameters: Sequence[Parameter]) -> list[Real]:
    """A state stays as it is, unless it was made from the model at these very values."""
    layout = system.layout
    if start is None:
        return system.derived.get(_as_built) or system.derived.setdefault(
            _as_built, _as_built(system)[: layout.a].tolist()
        )
    x = np.zeros(layout.a, dtype=object) + 0.0
    if start.recipe and start.recipe.is_current(system.parameters):
        for parameter in (maker := Maker(system, start)).felt(parameters):
            slopes = maker.slopes(parameter)
            x[slopes != 0] += slopes[slopes != 0] * np.fromiter([parameter], object)
    x[:HEADER], x[GRAVITY:HEADER] = 0.0, system.gravity
    for parameter, place in system.structure.held_parameters.items():
        x[place] = parameter
    return x.tolist()
