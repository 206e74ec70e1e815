"""`values=` and `start=`, which mean the same in `sweep` and for many live worlds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from polhode.analysis import assemble, statics
from polhode.analysis.start import refuse_sampled, rest_from
from polhode.api.state import State, restart_of
from polhode.arguments import Arguments, shown
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.parameter import Parameter, ParameterArray, by_name, entries_of, named_among
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.restart import Restart

Values: TypeAlias = (
    Mapping[Parameter, ArrayLike] | Mapping[str, ArrayLike] | Mapping[Parameter | str, ArrayLike]
)
Start: TypeAlias = State | Sequence[State] | Literal["assemble", "static"] | None


def checked_values(
    given: Arguments, base: System, taken: set[Parameter], values: object, *, shared: bool = False
) -> dict[Parameter, Array]:
    """By single parameter. If they may be `shared`, one value for all worlds gives an array with no axis.

    `taken` are the parameters that are in the system only as plain numbers.
    """
    if not isinstance(values, Mapping):
        given.refuse(f"values is {shown(values)}. Give a dictionary {{parameter: array}}.")
    known = base.parameters.keys() | taken
    arrays: dict[Parameter, Array] = {}
    for key, numbers in values.items():
        parameter = named_among(known, key) if isinstance(key, str) else key
        entries = entries_of(parameter)
        # What a callback reads is not known.
        if not entries or not (any(p in known for p in entries) or base.callbacks):
            listed = [*base.parameters, *(taken - base.parameters.keys())]
            is_ambiguous = isinstance(key, str) and any(p.name == key for p in listed)
            given.refuse(
                f"{shown(key)} {'names several parameters' if is_ambiguous else 'is not a parameter'} of this "
                f"model, which has: {', '.join(map(repr, listed)) or 'none'}."
            )
        assert not isinstance(parameter, str)
        for twice in (p for p in entries if p in arrays):
            given.refuse(f"{twice!r} is given twice. Keep one.")
        shape = parameter.shape if isinstance(parameter, ParameterArray) else ()
        try:
            array = np.array(numbers)
        except ValueError:
            array = np.array(None)
        fits = (array.ndim and array.shape[1:] == shape) or (shared and array.shape == shape)
        if array.dtype.kind not in "iuf" or not fits or not (array.size or shared):
            found = f"have the shape {array.shape}" if array.ndim > 1 or shape else f"are {shown(numbers)}"
            wanted = (
                f"an array of the shape {shape} for each world, with the worlds first"
                if shape
                else "one number for each world; for a grid, ravel each array of np.meshgrid"
            )
            given.refuse(f"the values of {parameter.name!r} {found}. Give {wanted}.")
        flat = array.astype(float).reshape(*array.shape[: array.ndim - len(shape)], len(entries))
        arrays |= {p: flat[..., k].copy() for k, p in enumerate(entries) if p in known or base.callbacks}
    return arrays


def carried_values(
    starts: Sequence[Restart | None], base: System, others: Mapping[Parameter, Array]
) -> dict[Parameter, Array]:
    """For each start, the values that it brings, and otherwise the `others` or the model's."""
    found: dict[Parameter, Array] = {}
    named = by_name({p: p for p in base.parameters}) if any(x and x.changed for x in starts) else {}
    for k, start in enumerate(starts):
        brought = {named[name]: x for name, x in start.changed.items() if name in named} if start else {}
        for p, value in brought.items():
            if p not in found:
                found[p] = others[p].copy() if p in others else np.full(len(starts), base.parameters[p])
            found[p][k] = value
    return found


def _assembled(system: System) -> Array:
    return assemble.assemble(system, system.as_built.copy(), [], {}, {}, posing=False, separating=True)


def _at_rest(system: System) -> Array:
    problem = AbsoluteProblem(system)
    refuse_sampled(Arguments("solve_static"), system)
    return rest_from(problem, statics.at_rest(problem, system.as_built)).finished()


def checked_starts(
    given: Arguments, start: Start, base: System
) -> Restart | list[Restart] | Callable[[System], Array] | None:
    """One for all worlds, one for each, or what finds a world's from its system."""

    def checked(name: str, state: State) -> Restart:
        restart = restart_of(given, name, state)
        if restart is None:
            given.refuse(f"{name} is None. Give a State for each world; model.state() is the one as built.")
        if id(restart.source) not in fitting:
            restart.onto(base)
            fitting.add(id(restart.source))
        return restart

    fitting: set[int] = set()
    if start is None:
        return None
    if isinstance(start, State):
        return checked("start", start)
    if isinstance(start, str) and start in ("assemble", "static"):
        return _assembled if start == "assemble" else _at_rest
    if isinstance(start, str) or not isinstance(start, Sequence):
        found = shown(start) if isinstance(start, str) else f"a {type(start).__name__}"
        given.refuse(
            f'start is {found}. Give a State, a list with one for each world, "assemble" or "static".'
        )
    return [checked(f"start[{k}]", cast(State, state)) for k, state in enumerate(start)]
