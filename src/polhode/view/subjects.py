"""What the viewer needs of the things that it shows. The classes of `api/` provide it."""

from collections.abc import Collection, Sequence
from typing import Protocol

from polhode.elements.bodies.body import Body
from polhode.elements.contacts.obstacle import Obstacle
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.water import Water
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import History
from polhode.trajectory.poses import Sample
from polhode.trajectory.quantities import Quantities
from polhode.trajectory.restart import Restart


class Parts(Protocol):
    """A model's elements by kind. Those of a loaded run are stand-ins, which `looks.is_a` recognises."""

    @property
    def ground(self) -> Body: ...
    @property
    def gravity(self) -> Array: ...
    @property
    def bodies(self) -> Collection[Body]: ...
    @property
    def joints(self) -> Collection[Element]: ...
    @property
    def drivers(self) -> Collection[Element]: ...
    @property
    def forces(self) -> Collection[Element]: ...
    @property
    def obstacles(self) -> Collection[Obstacle]: ...
    @property
    def contacts(self) -> Collection[Element]: ...
    @property
    def waters(self) -> Collection[Water]: ...
    @property
    def sensors(self) -> Collection[Element]: ...
    @property
    def markers(self) -> Collection[Marker]: ...
    @property
    def _elements(self) -> Sequence[Element]: ...
    def _own(self, key: Element | Marker | str) -> Element | Marker: ...


class Instant(Protocol):
    """What `draw` is given: it reads like a `State`."""

    @property
    def t(self) -> float: ...
    def __getitem__(self, key: Element | Marker | str) -> Quantities: ...


class Finished(Protocol):
    """A `Result`, a `State`, or a period of a mode."""

    @property
    def model(self) -> Parts: ...
    @property
    def _history(self) -> History: ...
    def _instant(self, sample: Sample) -> Instant: ...


class LiveState(Finished, Instant, Protocol):
    """A `State`."""

    @property
    def _restart(self) -> Restart: ...


class LiveRun(Protocol):
    """A `Simulation`."""

    _system: System

    @property
    def _x(self) -> Array: ...
    @property
    def state(self) -> LiveState: ...
    @property
    def result(self) -> Finished: ...
    @property
    def _values(self) -> dict[Parameter, float]: ...

    def advance(self, dt: float) -> object: ...
    def apply_impulse(self, marker: Marker, impulse: Array) -> None: ...
    def set(self, parameter: Parameter, value: float) -> None: ...
    def _begin(self, start: Restart) -> None: ...
    def _start(self, start: Restart, values: dict[Parameter, float]) -> None: ...
    def _forget(self) -> None: ...


class ModeSet(Protocol):
    """`Modes`: `_steps` has a column for each, and `_history` the state that they swing about."""

    frequencies: Array
    _steps: Array
    _history: Computed

    @property
    def state(self) -> Finished: ...
    def _in_motion(self, history: History) -> Finished: ...
