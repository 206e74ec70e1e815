"""A model at one instant."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import FilePath, Matrix, Number, Vector
from polhode.analysis.assemble import Targets, assemble
from polhode.analysis.contact.unsolved import Unsolved
from polhode.api.container import Key
from polhode.api.derivative import Derivative, Differenced, places_among
from polhode.api.pictures import Shown
from polhode.api.reader import Snapshot
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.sensors.range_finder import checked_directions, checked_range, checked_vectors
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes, has_contact
from polhode.symbolic.parameter import Parameter, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import History
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from polhode.trajectory.sensing.rays import Hits
    from polhode.trajectory.sensing.separation import Separation


class State(Shown):
    """A model at one instant, with all that its future depends on.

    `state[x]` has the quantities of `result[x]`, without the time axis. Pass it to `simulate` as `start`.

    With the same model and options, that run has the same bits as an unbroken one, also after `save` and
    `load`. With other options, forces or joints, it starts afresh from this state, and a joint or spring that
    is new counts its turns as built.
    """

    _timed = False

    def __init__(self, snapshot: Snapshot, history: History, restart: Restart) -> None:
        super().__init__(snapshot, history)
        self._restart = restart
        self._again: Callable[[], State] | None = None  # Makes it at the parameters' present values.
        self._sensitivities: Differenced | None = None

    def derivative(self, parameter: Parameter | Array | str) -> Derivative:
        """Its quantities' derivatives by one of `solve_static`'s `sensitivities`: `state.derivative(p)[x].force`."""
        found = self._sensitivities
        places = places_among(
            [*found.parameters] if found else [], parameter, "solve_static's sensitivities="
        )
        assert found
        return Derivative(self._snapshot, found, places, 0)

    @property
    def t(self) -> float:
        """The time in s."""
        return float(self._history.t[0])

    def raycast(
        self,
        origins: Vector | Matrix,
        directions: Vector | Matrix,
        *,
        max_distance: Number | None = None,
        ignore: Key | Collection[Key] = (),
    ) -> "Hits":
        """Where rays first meet the shape of a body or an obstacle, with or without a `Contact`.

        origins, directions: in m and in world axes, with vectors along the last axis. The other axes broadcast.
        max_distance: in m. What lies farther is missed.
        ignore: the bodies and obstacles that the rays pass through.
        """
        from polhode.trajectory.sensing.rays import hits

        given = Arguments("raycast")
        keys = ignore if isinstance(ignore, Collection) and not isinstance(ignore, str) else [ignore]
        ignored = {self._solid(given, key) for key in keys}
        with overriding(self._snapshot.parameters):
            starts = value_of(checked_vectors(given, "origins", origins))
            ways = value_of(checked_directions(given, directions))
            try:
                starts, ways = np.broadcast_arrays(starts, ways)
            except ValueError:
                given.refuse(
                    f"origins has the shape {starts.shape} and directions {ways.shape}. Give one origin, or one "
                    "for each direction."
                )
            seen = [element for element in self.model._elements if element not in ignored]
            return hits(self._history, seen, starts, ways, value_of(checked_range(given, max_distance)))

    def distance(self, a: Key, b: Key) -> "Separation":
        """The signed distance between the shapes of two bodies or obstacles, and their nearest points.

        The shapes are those of contact, so a mesh with `convex=True` counts by its hull.
        """
        from polhode.trajectory.sensing.separation import separation

        given = Arguments("distance")
        first, second = self._solid(given, a), self._solid(given, b)
        for element in (x for x in (first, second) if x._meshed):
            given.refuse(
                f"{element!r} is flexible, and only rigid shapes are measured. Read its `shape`, or its markers."
            )
        for element in (x for x in (first, second) if getattr(x, "shape", None) is None):
            given.refuse(f"{element!r} has no shape. Give bodies that have a shape=, or obstacles.")
        if first is second:
            given.refuse(f"a and b are both {first!r}. Give two bodies or obstacles.")
        with overriding(self._snapshot.parameters):
            return separation(self._history, self.model._elements, first, second)

    def _solid(self, given: Arguments, key: Key) -> Element:
        """A name that a joint has too means the body."""
        item = (
            self.model.bodies[key]
            if isinstance(key, str) and key in self.model.bodies
            else self.model._own(key)
        )
        if isinstance(item, Marker):
            given.refuse(f"{item!r} is a marker, and has no shape. Give its body, {item.body._title()}.")
        if item.kind not in ("body", "obstacle"):
            given.refuse(f"{item!r} has no shape. Give a body or an obstacle.")
        return item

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


def state_of(
    ground: Body, system: System, x: Array, *, whole: bool = False, notes: Notes | None = None
) -> State:
    """A state that no run led to. If it is `whole`, x's accelerations and reactions are kept.

    `notes` has its forces of contact.
    """
    x, problem = x.copy(), AbsoluteProblem(system)
    problem.count_turns(x)
    with overriding(system.parameters):
        problem.record_callbacks(x)
    if notes is None and not whole and has_contact(system):
        history: Computed = Unsolved(system, x)
    else:
        history = Computed(system, (x if whole else x[: system.layout.a])[None], notes)
    return State(Snapshot.of(ground, system), history, Restart(x, system.structure))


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


def is_from_a_run(state: State | None) -> bool:
    """Its shapes may then overlap by the error of a step."""
    return state is not None and state._restart.memory is not None


def restart_of(given: Arguments, name: str, state: State | None) -> Restart | None:
    if state is not None and not isinstance(state, State):
        given.refuse(
            f"{name} is a {type(state).__name__}. Give a State, such as model.state() or result.final."
        )
    return None if state is None else state._restart


def whole_state(given: Arguments, name: str, state: State | None, system: System) -> Array:
    """The state that an argument means, for this system: as built if it is None."""
    return state_at(restart_of(given, name, state), system)


def state_at(restart: Restart | None, system: System) -> Array:
    return system.as_built.copy() if restart is None else restart.onto(system)
