"""Live worlds as they were at one moment. What is slow to work out waits until a world is asked for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polhode.errors import ModelError, SolverError
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.tree import Tree
from polhode.simulation.integrator import Facts
from polhode.simulation.worlds.journal import Journal
from polhode.simulation.worlds.numbers import Worlds
from polhode.symbolic.parameter import Parameter, overriding
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.restart import Memory, Restart


@dataclass
class LaneMemory:
    """That of a world on lanes, which need only its `own` part. The `rest` takes an integrator to find."""

    own: Memory
    rest: Callable[[], Memory]

    def __call__(self) -> Memory:
        return self.rest() | self.own


@dataclass
class SavedWorld:
    worlds: Worlds
    number: int  # Among those.
    tree: Tree | None  # The layout of the journal's samples, unless it is the system's.
    journal: Journal
    restart: Restart
    held: dict[Parameter, float]
    facts: Callable[[], Facts]
    failure: ModelError | SolverError | None

    @property
    def parameters(self) -> dict[Parameter, float]:
        return self.worlds.parameters(self.number) | self.held

    def own_memory(self) -> Memory:
        """As much as is at hand."""
        memory = self.restart.memory
        return memory.own if isinstance(memory, LaneMemory) else memory() if memory else {}

    def system(self) -> System:
        return self.worlds.system(self.number)

    def history(self, system: System, *, only_last: bool) -> Computed:
        own, notes = self.journal.read(self.number, only_last=only_last)
        samples = self.restart.x[None] if only_last else own
        if self.tree is not None and not only_last:
            samples = np.empty((len(own), system.layout.a))
            with overriding(system.parameters):
                TreeProblem(system, self.tree).expand(own, samples)
        return Computed(system, samples, notes)
