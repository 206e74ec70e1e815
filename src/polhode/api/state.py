"""A model at one instant."""

from collections.abc import Sequence

from polhode.aliases import FilePath
from polhode.analysis.assemble import Targets, assemble
from polhode.api.pictures import Shown
from polhode.api.reader import Snapshot
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import History
from polhode.trajectory.restart import Restart


class State(Shown):
    """A model at one instant, with all that its future depends on.

    `state[x]` has the quantities of `result[x]`, without the time axis. Pass it to `simulate` as `start`.
    """

    _timed = False

    def __init__(self, snapshot: Snapshot, history: History, restart: Restart) -> None:
        super().__init__(snapshot, history)
        self._restart = restart

    @property
    def t(self) -> float:
        """The time in s."""
        return float(self._history.t[0])

    def save(self, path: FilePath) -> None:
        """Write it to an HDF5 file, which `polhode.load` reads."""
        self._save(path, None, self._history, self._restart)

    def __repr__(self) -> str:
        bodies = self.model.bodies
        lines = [f"  {body!r} at {shown(self[body].position)}" for body in bodies[:8]]
        return "\n".join(
            [
                f"State at t = {self.t:g} s",
                *lines,
                *([f"  and {len(bodies) - 8} more"] if len(bodies) > 8 else []),
            ]
        )


def state_of(ground: Body, system: System, x: Array, *, whole: bool = False) -> State:
    """A state that no run led to. If it is `whole`, x's accelerations and reactions are kept."""
    x, problem = x.copy(), AbsoluteProblem(system)
    problem.count_turns(x)
    with overriding(system.parameters):
        problem.record_callbacks(x)
    sample = x if whole else x[: system.layout.a]
    return State(Snapshot.of(ground, system), Computed(system, sample[None]), Restart(x, system.structure))


def assembled(
    ground: Body,
    system: System,
    x: Array,
    kept: Sequence[Element],
    coordinates: Targets,
    rates: Targets,
    *,
    posing: bool,
) -> State:
    return state_of(ground, system, assemble(system, x, kept, coordinates, rates, posing=posing))


def restart_of(given: Arguments, name: str, state: State | None) -> Restart | None:
    if state is not None and not isinstance(state, State):
        given.refuse(
            f"{name} is a {type(state).__name__}. Give a State, such as model.state() or result.final."
        )
    return None if state is None else state._restart


def whole_state(given: Arguments, name: str, state: State | None, system: System) -> Array:
    """The state that an argument means, for this system: as built if it is None."""
    restart = restart_of(given, name, state)
    return system.as_built.copy() if restart is None else restart.onto(system)
