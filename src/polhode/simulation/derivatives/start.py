"""The state that a run begins at, with the parameters still in it."""

from collections.abc import Iterator, Sequence

import numpy as np

from polhode.elements.node import Kind
from polhode.errors import DerivativeError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.derivatives.neighbours import Differences, Neighbours, aligned, felt, neighbours
from polhode.spatial.vectors import axial, cross
from polhode.symbolic.parameter import Parameter, value_of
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


def _slopes(
    system: System, start: Restart, parameters: Sequence[Parameter]
) -> Iterator[tuple[Parameter, Array]]:
    """Of a state that a solver has made."""
    recipe = start.recipe
    assert recipe
    align, others = (
        aligned(system, start.onto(system)),
        [*range(HEADER), *system.structure.held_parameters.values()],
    )

    def solve() -> Array:
        x = align(recipe.make().onto(system))[: system.layout.a]
        x[others] = 0.0
        return x

    def judge(near: Neighbours[Array]) -> Differences:
        return near.differences(np.asarray)

    for parameter in felt([own for own in parameters if own in recipe.values], recipe.values, solve):
        if (found := judge(neighbours(parameter, recipe.values, solve, judge, "The start"))).kinked.any():
            raise DerivativeError(
                f"The start is made with {parameter!r}, and has no derivative by it, since a contact or a law "
                "changes its mode just there. Let the positions of shapes that touch follow it."
            )
        yield parameter, found.slopes


def start_expressions(system: System, start: Restart | None, parameters: Sequence[Parameter]) -> list[Real]:
    """A state stays as it is, unless it was made from the model at these very values."""
    layout = system.layout
    if start is None:
        return system.derived.get(_as_built) or system.derived.setdefault(
            _as_built, _as_built(system)[: layout.a].tolist()
        )
    x = np.zeros(layout.a, dtype=object) + 0.0
    if start.recipe and start.recipe.is_current(system.parameters):
        for parameter, slopes in _slopes(system, start, parameters):
            x[slopes != 0] += slopes[slopes != 0] * np.fromiter([parameter], object)
    x[:HEADER], x[GRAVITY:HEADER] = 0.0, system.gravity
    for parameter, place in system.structure.held_parameters.items():
        x[place] = parameter
    return x.tolist()
