"""The state that a run begins at, with the parameters still in it."""

from collections.abc import Sequence

import numpy as np

from polhode.elements.node import Kind
from polhode.errors import DerivativeError, ModelError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.spatial.vectors import axial, cross
from polhode.symbolic.parameter import Parameter, overrides, overriding, value_of
from polhode.symbolic.scalar import Array, Real
from polhode.system.fixed_uses import fixed_uses
from polhode.system.header import GRAVITY, HEADER
from polhode.system.system import System
from polhode.trajectory.restart import Restart

_NUDGE = 1e-4  # Of a parameter. The error of the differences is about its fourth power.
_KINK = 1e-3  # Of a slope: by so much, those on the two sides may differ.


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


def _slopes(system: System, start: Restart, parameter: Parameter) -> Array:
    """Of a state that a solver has made, by differences of order 4."""
    assert start.recipe
    nudge, states = _NUDGE * (abs(parameter.value) or 1.0), []
    fault = f"The start is made with {parameter!r}, and has no derivative by it"
    for share in (-2, -1, 0, 1, 2):
        with overriding(overrides() | {parameter: parameter.value + share * nudge}):
            try:
                states.append(start.recipe.make().onto(system)[: system.layout.a])
            except (ModelError, SolverError) as error:
                raise DerivativeError(f"{fault}, as a value beside that fails: {error}") from None
    layout, near = system.layout, np.array(states)
    quaternions = near[:, HEADER + layout.plain_rows : layout.v].reshape(5, -1, 4)
    near[:, HEADER + layout.plain_rows : layout.v] = (
        quaternions * np.sign(np.vecdot(quaternions, quaternions[2]))[..., None]
    ).reshape(5, -1)
    slopes, kink = np.array([[1, -8, 0, 8, -1], [1, -4, 6, -4, 1]]) @ near / 12
    if np.abs(kink).max() > _KINK * np.abs(slopes).max() + 1e-11 * np.abs(near[2]).max():
        raise DerivativeError(
            f"{fault}, since shapes just touch or part there. Let their positions follow it."
        )
    return slopes / nudge


def start_expressions(system: System, start: Restart | None, parameters: Sequence[Parameter]) -> list[Real]:
    """A state stays as it is, unless it was made from the model at these very values."""
    layout = system.layout
    if start is None:
        return system.derived.get(_as_built) or system.derived.setdefault(
            _as_built, _as_built(system)[: layout.a].tolist()
        )
    x = np.zeros(layout.a, dtype=object) + 0.0
    if start.recipe and all(
        system.parameters.get(own, value) == value for own, value in start.recipe.values.items()
    ):
        shaping = (
            None
            if start.recipe.feels_loads
            else fixed_uses(system, in_bodies=False).keys() | start.recipe.given
        )
        for parameter in (own for own in parameters if shaping is None or own in shaping):
            slopes = _slopes(system, start, parameter)
            x[slopes != 0] += slopes[slopes != 0] * np.fromiter([parameter], object)
    x[:HEADER], x[GRAVITY:HEADER] = 0.0, system.gravity
    for parameter, place in system.structure.held_parameters.items():
        x[place] = parameter
    return x.tolist()
