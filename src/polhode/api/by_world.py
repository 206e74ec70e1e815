"""The states and the results of many live worlds."""

from collections.abc import Callable, Sequence
from typing import TypeVar, overload

import numpy as np

from polhode.api.reader import Snapshot
from polhode.api.result import Result
from polhode.api.state import State
from polhode.arguments import shown
from polhode.elements.bodies.body import Body
from polhode.errors import ModelError
from polhode.simulation.worlds.fleet import Failure
from polhode.simulation.worlds.saved import SavedWorld
from polhode.trajectory.restart import Restart

T = TypeVar("T", State, Result)


class ByWorld(Sequence[T]):
    """A `State` or a `Result` for each world, as they were when it was taken. Each is made when it is first read.

    A world that could not start has neither, and raises its error.
    """

    def __init__(self, saved: list[SavedWorld | Failure], make: Callable[[int, SavedWorld], T]) -> None:
        self._saved = saved
        self._made: dict[int, T] = {}
        self._make: Callable[[int, SavedWorld], T] = make

    def __len__(self) -> int:
        return len(self._saved)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        if not isinstance(index, (int, np.integer)):
            raise ModelError(f"{shown(index)} is not the number of a world. Write live.state[k][body].")
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no world {index}. Give a number from 0 to {len(self) - 1}.")
        if (number := int(index) % len(self)) not in self._made:
            if not isinstance(saved := self._saved[number], SavedWorld):
                raise type(saved)(f"World {number} could not start. {saved}")
            self._made[number] = self._make(number, saved)
        return self._made[number]

    def __reduce__(self) -> tuple[type[list[T | Failure]], tuple[list[T | Failure]]]:
        """A world that has failed leaves its error."""
        errors = enumerate(map(failure_of, self._saved))
        return list, ([type(error)(str(error)) if error else self[k] for k, error in errors],)

    def __repr__(self) -> str:
        return f"<one for each of {len(self):,} worlds>"


def failure_of(world: object) -> Failure | None:
    return world.failure if isinstance(world, SavedWorld) else world if isinstance(world, Failure) else None


def saved_in(worlds: ByWorld[State]) -> list[SavedWorld | Failure]:
    return worlds._saved


def state_of_world(ground: Body, saved: SavedWorld) -> State:
    system, restart = saved.system(), saved.restart
    shared = Snapshot.of(ground, system)
    own = Restart(restart.x, system.structure, restart.memory, restart.changed)
    return State(Snapshot(lambda: shared.model, saved.parameters), saved.history(system, only_last=True), own)


def result_of_world(ground: Body, saved: SavedWorld, wall_time: float) -> Result:
    system = saved.system()
    shared = Snapshot.of(ground, system)
    snapshot = Snapshot(lambda: shared.model, saved.parameters)
    facts = saved.facts() | {"wall_time": wall_time}
    return Result(snapshot, saved.history(system, only_last=False), state_of_world(ground, saved), facts)
