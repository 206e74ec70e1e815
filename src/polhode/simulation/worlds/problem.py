"""The equations of many worlds in absolute coordinates. A state names its world at `WORLD`."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.core import dynamics as runtime
from polhode.runtime.linalg.sparse import Conditioning
from polhode.runtime.worlds.tour import WORLD, Tour, serve_worlds
from polhode.simulation.worlds.numbers import Worlds
from polhode.symbolic.scalar import Array
from polhode.system.structure import Batch

_ALIKE_WITHIN = 1e3


def toured(
    record: runtime.Dynamics, numbers: Array, data: Array, request: int, states: Array, size: int
) -> Array:
    """`size` results for each state, whose world has its row of `numbers` put into `data`.

    Any request but `EVALUATE` changes the states, and its one result is whether it failed.
    """
    record.table, record.results = np.zeros((1, states.shape[1])), np.zeros((1, size))
    tour = Tour(
        dynamics=record,
        serve=runtime.serve.address,
        numbers=np.ascontiguousarray(numbers.reshape(len(numbers), data.size)),
        data=data.reshape(-1),
        table=states,
        results=np.empty((len(states), size)),
    )
    serve_worlds(tour, request)
    return tour.results


class WorldsProblem(AbsoluteProblem):
    """It is conditioned as the base system is."""

    def __init__(self, worlds: Worlds) -> None:
        self._worlds, base = worlds, worlds.base
        sizes = [block.size for block in base.data]
        self._data = np.concatenate([np.zeros(0), *(block.ravel() for block in base.data)])
        system, blocks = copy.copy(base), np.split(self._data, np.cumsum(sizes, dtype=int))
        system.data = [flat.reshape(block.shape) for flat, block in zip(blocks, base.data, strict=False)]
        system.derived = {}
        self._base = AbsoluteProblem(base)
        self._table_data: tuple[Array, Array] | None = None
        super().__init__(system)

    @cached_property
    def scaling(self) -> Any:
        return self._base.scaling

    def _condition(self) -> tuple[Conditioning, bool]:
        return self._base.conditioning, self._base.is_redundant

    @cached_property
    def batch_data(self) -> list[Array]:
        return self._worlds.data()

    @cached_property
    def _numbers(self) -> Array:
        count = len(self._worlds)
        return np.hstack([np.zeros((count, 0)), *(block.reshape(count, -1) for block in self.batch_data)])

    def run(self, plan: Array, states: Array, size: int) -> Array:
        self.record.plan = plan
        numbers, data = self._table_data or (self._numbers, self._data)
        return toured(self.record, numbers, data, runtime.EVALUATE, np.ascontiguousarray(states), size)

    def table(
        self, name: str, batch: Batch, slots: Array, terms: Array, data: Array, states: Any
    ) -> dict[str, Array]:
        """`data` has worlds in front."""
        self._table_data = data, data[0].copy()
        try:
            return super().table(name, batch, slots, terms, self._table_data[1], states)
        finally:
            self._table_data = None

    def served(self, request: int, states: Array) -> Array:
        """For each state, whether the request can be trusted to have done as in its world's own problem."""
        failed = toured(self.dynamics, self._numbers, self._data, request, states, 1)[:, 0]
        sound = (failed == 0) & np.isfinite(states).all(axis=1)
        return sound & self._are_alike[states[:, WORLD].astype(int)]

    @cached_property
    def _are_alike(self) -> Array:
        """Whether a world's masses and size are close enough to those that the conditioning is made for."""
        base, alike = self._worlds.base, np.full(len(self._worlds), not self.is_redundant)
        pairs: list[tuple[Array, Any]] = [(self._worlds.lengths()[:, None] ** 2, base.length**2)]
        for batch, data, usual in zip(base.structure.batches, self.batch_data, base.data, strict=True):
            if batch.laws[0].form["inertia"]:
                pairs.append(
                    (np.abs(data).max(axis=-1, initial=0.0), np.abs(usual).max(axis=-1, initial=0.0))
                )
        for own, usual in pairs:
            alike &= ((own <= _ALIKE_WITHIN * usual) & (usual <= _ALIKE_WITHIN * own)).all(axis=1)
        return alike
