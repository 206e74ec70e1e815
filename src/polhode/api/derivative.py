"""`result.derivative(p)`, and what checks the parameters that a derivative is asked by."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import Vector
from polhode.api.container import Key
from polhode.api.reader import Pair, Reader, Snapshot
from polhode.arguments import Arguments, shown
from polhode.errors import DerivativeError, ModelError
from polhode.simulation.peaks import Peak, Rerun
from polhode.symbolic.parameter import Parameter, entries_of, named_among
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from polhode.simulation.derivatives.history import Sensitivities
    from polhode.simulation.derivatives.neighbours import Neighbours
    from polhode.trajectory.computed import Computed

Listed = Sequence[Parameter | Array | str] | Parameter | Array
Read = Callable[[Reader], Array]
_MOST_NAMED = 12


def _names(parameters: Iterable[Parameter]) -> str:
    names = [*dict.fromkeys(repr(own.name.partition("[")[0]) for own in parameters)]
    return ", ".join(names[:_MOST_NAMED] + ["…"] * (len(names) > _MOST_NAMED)) or "none"


def known_parameters(system: System, start: Restart | None) -> dict[Parameter, float]:
    return (start.recipe.values if start and start.recipe else {}) | system.parameters


def _items(listed: object) -> Sequence[object]:
    return listed if isinstance(listed, (list, tuple)) else [listed]


def checked_parameters(
    given: Arguments, name: str, listed: object, system: System, start: Restart | None
) -> list[Parameter]:
    return listed_parameters(given, name, listed, known_parameters(system, start))


def listed_parameters(
    given: Arguments, name: str, listed: object, known: Collection[Parameter]
) -> list[Parameter]:
    """A list of parameters, arrays of them or their names, laid out flat."""
    found: dict[Parameter, None] = {}
    for item in _items(listed):
        entries = entries_of(named_among(known, item) if isinstance(item, str) else item)
        if not entries:
            given.refuse(
                f"{name} holds {shown(item)}, which is no parameter of this model. It has: {_names(known)}."
            )
        if twice := [own for own in entries if own in found]:
            given.refuse(f"{name} holds {twice[0]!r} twice. Keep one.")
        found |= dict.fromkeys(entries)
    if not found:
        given.refuse(f"{name} is empty. Give the parameters, as in {name}=[length].")
    return [*found]


def refuse_unused(given: Arguments, listed: object, system: System, start: Restart | None) -> None:
    """After the check for what functions take as plain numbers, which has a better remedy."""
    known = known_parameters(system, start)
    for item in _items(listed):
        if not isinstance(item, str) and not any(own in known for own in entries_of(item)):
            given.refuse(f"{shown(item)} is no parameter of this model. It has: {_names(known)}.")


def used_parameters(
    given: Arguments, name: str, listed: object, system: System, start: Restart | None
) -> list[Parameter]:
    parameters = checked_parameters(given, name, listed, system, start)
    refuse_unused(given, listed, system, start)
    return parameters


@dataclass
class Differenced:
    """The sensitivities of an equilibrium."""

    history: "Computed"
    parameters: Sequence[Parameter]
    neighbours: "list[Neighbours[Computed]]"

    @property
    def time_slopes(self) -> Array:
        return np.zeros((1, len(self.parameters)))

    def of(self, read: "Callable[[Computed], Array]", direction: int, name: str) -> Array:
        if (found := self.neighbours[direction].differences(read)).kinked.any():
            raise DerivativeError(
                f"At this equilibrium, {name} has no derivative by {self.parameters[direction]!r}: a contact or a law "
                "changes its mode just there, or the equilibrium is not the only one. Take a value on one side."
            )
        return found.slopes


def places_among(parameters: list[Parameter], item: object, option: str) -> Array:
    """Those of a parameter, an array of them or a name, in its own shape."""
    own = named_among(parameters, item) if isinstance(item, str) else item
    numbers, entries = {parameter: k for k, parameter in enumerate(parameters)}, entries_of(own)
    if not entries or not all(entry in numbers for entry in entries):
        raise ModelError(
            f"There is no derivative by {shown(item)}: {option} had {_names(parameters)}. Add it there."
        )
    return np.array([numbers[entry] for entry in entries]).reshape(
        own.shape if isinstance(own, np.ndarray) else ()
    )


def reading(snapshot: Snapshot, read: Read) -> "Callable[[Computed], Array]":
    """For any history of the same model."""

    def from_history(history: "Computed") -> Array:
        return np.asarray(
            read(Reader(Snapshot(lambda: snapshot.model, history.system.parameters), history)), float
        )

    return from_history


class _Slopes:
    """Each attribute is the derivative of the same one of what `part` picks."""

    def __init__(self, derivative: "Derivative", part: Callable[[Reader], object], label: str) -> None:
        self._derivative, self._part, self._label = derivative, part, label

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._derivative._of(
            lambda reader: getattr(self._part(reader), name), f"the {name} of {self._label}"
        )

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._part(self._derivative._plain)) if not name.startswith("_")]

    def __repr__(self) -> str:
        return f"<The derivatives of {self._label}: {', '.join(dir(self))}>"


class Derivative:
    """`[x].quantity` is the derivative of that quantity by one parameter, in its unit over the parameter's.

    By an array of parameters, that array's axes come last. A run's has time first, and `final` has its end alone. If
    `stop_when` ends the run, `final.t` is the derivative of that time, and the other final values move with it.
    The tables of impacts and events have no derivatives, and none are saved with a result.

    The parameter may stand in a mass, a size, a marker, a first value, your own law, a friction, a restitution or a
    `Table`'s values. A `start` from `model.state`, `assemble` or `solve_static` follows the parameters that it was made
    with, as long as none of the model's has changed since. Any other start is taken as fixed.

    At a kink you get the derivative of one side. So it is with a sample that falls exactly on an event. At a fixed
    time step, so it is too with a force of contact that is just steady, which has the derivative of its mean over the
    step. Forces that rigid bodies leave open, in redundant joints or contacts, or between a stop and dry friction,
    have derivatives that are open in the same way. At a fixed time step, their course within a step is then open too.

    Those of `solve_static` and `modes` are differences of order 6 between converged solutions, good to about eight
    digits, or six for a finely meshed beam's frequencies. Each parameter costs seven solutions or more. Modes' shapes
    have no derivatives.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        sensitivities: "Sensitivities | Differenced",
        directions: Array,
        rows: slice | int,
        rerun: Rerun | None = None,
    ) -> None:
        self._snapshot, self._all, self._directions, self._rows = snapshot, sensitivities, directions, rows
        self._plain, self._rerun = Reader(snapshot, sensitivities.history), rerun

    def _of(self, read: Read, name: str) -> Array:
        from_history = reading(self._snapshot, read)
        slopes = np.stack(
            [self._all.of(from_history, k, name)[self._rows] for k in self._directions.flat], axis=-1
        )
        return slopes.reshape(slopes.shape[:-1] + self._directions.shape)[()]

    def __getitem__(self, key: Key | Pair) -> _Slopes:
        item = self._snapshot.model._own_item(key)
        return _Slopes(self, lambda reader: reader[key], repr(item))

    @property
    def t(self) -> Array:
        """That of the output times, which is zero unless `stop_when` ends the run."""
        return self._all.time_slopes[self._rows][..., self._directions]

    def peak(self, key: Key | Pair, quantity: str) -> Peak:
        """Those of `result.peak`'s three parts. A peak that is level for a while has NaN for that of its time."""
        if self._rerun is None:
            raise ModelError("Only a whole run has a peak. Write result.derivative(p).peak(x, quantity).")
        parameters = [self._all.parameters[k] for k in self._directions.flat]
        read = reading(self._snapshot, lambda reader: getattr(reader[key], quantity))
        read(self._all.history)  # It refuses an unknown quantity at once.
        found = self._rerun.peak_slopes(
            read, parameters, f"The {quantity} of {self._snapshot.model._own_item(key)!r}"
        )
        return Peak._make(own.reshape(own.shape[:-1] + self._directions.shape)[()] for own in found)

    @property
    def final(self) -> "Derivative":
        """Those of the final state."""
        return Derivative(self._snapshot, self._all, self._directions, -1)

    @property
    def energy(self) -> _Slopes:
        """Those of the ledger's lines."""
        return _Slopes(self, lambda reader: reader.energy, "the energy")

    @property
    def momentum(self) -> Array:
        """That of the total momentum."""
        return self._of(lambda reader: reader.momentum, "the momentum")

    def angular_momentum(self, about: Vector | Key = (0.0, 0.0, 0.0)) -> Array:
        """That of the total angular momentum, about a world point or a marker."""
        return self._of(lambda reader: reader.angular_momentum(about), "the angular momentum")

    def __repr__(self) -> str:
        parameters = self._all.parameters
        return (
            f"<Derivatives by {_names(parameters[k] for k in self._directions.flat)}: index it as its result>"
        )
