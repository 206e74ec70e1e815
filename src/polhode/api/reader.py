"""What states, results and paths share: they give the quantities of a model's elements."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import EllipsisType
from typing import TYPE_CHECKING, TypeAlias, overload

import numpy as np

from polhode.aliases import FilePath, Vector
from polhode.api.container import Container, Key
from polhode.api.touches import Columns, Touch
from polhode.arguments import Arguments
from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.symbolic.parameter import Parameter, by_name, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.history import History
from polhode.trajectory.ledger import LINES, Energy
from polhode.trajectory.measure import of_pair
from polhode.trajectory.quantities import Quantities
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from polhode.io.hdf5.results import Facts

Pair: TypeAlias = tuple[Key | list[Key] | tuple[Key, ...] | EllipsisType, Key]


@dataclass
class Snapshot:
    """The model as it was: its elements cannot change, so only the parameters' values need keeping."""

    make_model: Callable[[], Container]
    parameters: dict[Parameter, float]

    @classmethod
    def of(cls, ground: Body, system: System, x: Array | None = None) -> "Snapshot":
        """At the start, or at x."""
        parameters = system.parameters if x is None else system.parameters_at(x)
        return cls(lambda: Container(ground, system.as_built_gravity, system.elements), parameters)

    @cached_property
    def model(self) -> Container:
        return self.make_model()

    @property
    def elements(self) -> list[Element]:
        """As a file numbers them."""
        return [self.model.ground, *self.model._elements]

    @property
    def facts(self) -> "Facts":
        return {"gravity": self.model.gravity.tolist(), "parameters": by_name(self.parameters)}


def own_copy(ledger: Energy) -> Energy:
    """So that `total -= total[0]` in a script changes neither the result nor its file."""
    twin = copy.copy(ledger)
    vars(twin).update({line: getattr(ledger, line).copy() for line in LINES})
    return twin


class Reader:
    _timed = True

    def __init__(self, snapshot: Snapshot, history: History) -> None:
        self._snapshot, self._history = snapshot, history

    @property
    def model(self) -> Container:
        """The model's elements and markers, as they were."""
        return self._snapshot.model

    @property
    def parameters(self) -> dict[str, float]:
        """The values that the model's parameters had."""
        return self._snapshot.facts["parameters"]

    @overload
    def __getitem__(self, key: Key) -> Quantities: ...
    @overload
    def __getitem__(self, key: Pair) -> Touch: ...
    def __getitem__(self, key: Key | Pair) -> Quantities | Touch:
        """The quantities of a marker, a body or another element, or of the one with this name.

        `[a, b]` gives the contact that a exerts on b. In place of a there may be a list, or `...` for all.
        """
        if isinstance(item := self.model._own_item(key), tuple):
            with overriding(self._snapshot.parameters):
                return Touch(of_pair(self._history, self.model._elements, item), timed=self._timed)
        assert item is not None
        return Quantities(self._history, item, timed=self._timed)

    def _columns(self, name: str, *order: str) -> Columns:
        return Columns._named(
            self._history.block(name, None), [self.model.ground, *self.model._elements], order
        )

    @cached_property
    def contact_points(self) -> Columns:
        """A row for each loaded point at each output time, whose number is `sample`.

        It has the names `a` and `b`, the `point` (m), the `normal` from a to b, the `force` (N) and the couple
        `torque` (N m) on b, and the name of the Contact in `by`.
        """
        return self._columns("contact_points", "sample", "a", "b", "point", "normal", "force", "torque", "by")

    @cached_property
    def _energy(self) -> Energy:
        return Energy(self._history, self.model._elements, timed=self._timed)

    @property
    def energy(self) -> Energy:
        """The energy ledger, in J."""
        return own_copy(self._energy)

    def _summed(self, part: Callable[[dict[str, Array]], Array]) -> Array:
        blocks = (self._history.block("outputs", body) for body in self.model.bodies)
        total = sum(map(part, blocks), np.zeros((len(self._history.t), 3)))
        return total if self._timed else total[0]

    @property
    def momentum(self) -> Array:
        """The total momentum in kg m/s, in world axes."""
        return self._summed(lambda body: body["momentum"])

    def angular_momentum(self, about: Vector | Key = (0.0, 0.0, 0.0)) -> Array:
        """The total angular momentum in kg m²/s, in world axes, about a world point or a marker."""
        if isinstance(about, (str, Element, Marker)):
            point = self[about].position
        else:
            point = value_of(Arguments("angular_momentum").vector("about", about, planar=True))
        return self._summed(
            lambda body: body["angular_momentum"] + np.cross(body["center_of_mass"] - point, body["momentum"])
        )

    def _save(
        self,
        path: FilePath,
        history: History | None,
        final: History,
        restart: Restart,
        stats: Mapping[str, str | float] | None = None,
    ) -> None:
        from polhode.io.hdf5 import results as hdf5

        snapshot = self._snapshot
        with overriding(snapshot.parameters):
            hdf5.write(path, hdf5.Contents(snapshot.elements, snapshot.facts, history, final, restart, stats))
