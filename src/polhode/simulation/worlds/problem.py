"""The equations of many worlds in absolute coordinates. A state names its world at `WORLD`."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from polhode.elements.node import Unit
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.scaling import Scaling
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.tree import Tree
from polhode.runtime.core.dynamics import WORLD
from polhode.runtime.linalg.sparse import Conditioning
from polhode.simulation.gaps import CLOSED_QUIETLY
from polhode.simulation.worlds.numbers import Worlds
from polhode.symbolic.scalar import Array
from polhode.system.structure import Batch
from polhode.system.system import System
from polhode.trajectory.restart import Restart

_ALIKE_WITHIN = 1e3
_MOST_SOURCES = 16  # Models whose states' places are remembered.
_NO_FLAGS = np.zeros(0, np.uint32)


def with_own_data(base: System) -> tuple[System, Array]:
    """A copy whose kernels read all their numbers from this one vector."""
    data = np.concatenate([np.zeros(0), *(block.ravel() for block in base.data)])
    system, blocks = (
        copy.copy(base),
        np.split(data, np.cumsum([block.size for block in base.data], dtype=int)),
    )
    system.data = [flat.reshape(block.shape) for flat, block in zip(blocks, base.data, strict=False)]
    system.derived = {}
    return system, data


class WorldsProblem(AbsoluteProblem):
    """It is conditioned as the base system is."""

    def __init__(self, worlds: Worlds) -> None:
        self._base = AbsoluteProblem(worlds.base)
        system, self.data = with_own_data(worlds.base)
        super().__init__(system)
        self._trees: dict[Tree, TreeProblem] = {}
        self._sources: dict[int, tuple[object, Array, Array]] = {}
        self.take_values(worlds)

    def take_values(self, worlds: Worlds) -> None:
        """As many worlds of the same base as before."""
        self.worlds = worlds
        for name in ("lengths", "_as_built", "_are_alike"):
            vars(self).pop(name, None)
        self.batch_data, count = self.worlds.data(), len(self.worlds)
        self.numbers = np.hstack(
            [np.zeros((count, 0)), *(block.reshape(count, -1) for block in self.batch_data)]
        )
        self.record.numbers, self.record.data = self.numbers, self.data
        for tree, problem in self._trees.items():
            problem.record.numbers = self._tree_numbers(tree)

    @cached_property
    def scaling(self) -> Scaling:
        return self._base.scaling

    def _condition(self) -> tuple[Conditioning, bool]:
        return self._base.conditioning, self._base.is_redundant

    @cached_property
    def lengths(self) -> Array:
        return self.worlds.lengths()

    def total_energies(self, x: Array) -> Array:
        return self.vector("total_energies", x)

    def table(
        self,
        name: str,
        batch: Batch,
        slots: Array,
        terms: Array,
        data: Array,
        states: Callable[[bool], Array],
    ) -> dict[str, Array]:
        """`data` has worlds in front."""
        record, own = self.record, data[0].copy()
        usual = record.numbers, record.data

        def with_this_data(with_a: bool) -> Array:
            table = states(with_a)  # It may solve for the accelerations, with the usual numbers.
            record.numbers, record.data = (
                np.ascontiguousarray(data.reshape(len(data), own.size)),
                own.reshape(-1),
            )
            return table

        try:
            return super().table(name, batch, slots, terms, own, with_this_data)
        finally:
            record.numbers, record.data = usual

    def served(self, request: int, states: Array) -> Array:
        """For each state, whether the request can be trusted to have done as in its world's own problem."""
        self.record.failed = failed = np.zeros(len(states), np.uint32)
        try:
            self.serve(request, states)
        finally:
            self.record.failed = _NO_FLAGS
        return (failed == 0) & np.isfinite(states).all(axis=1) & self._are_alike[states[:, WORLD].astype(int)]

    @cached_property
    def _as_built(self) -> Array:
        return self.worlds.as_built()

    def _places_in(self, start: Restart) -> tuple[Array, Array]:
        """Those of a whole state that the start fills, and where it has their numbers."""
        if id(start.source) not in self._sources:
            if len(self._sources) >= _MOST_SOURCES:
                self._sources.clear()
            unknown, numbered = (
                Restart(x, start.source).onto(self.worlds.base)
                for x in (np.full(len(start.x), np.nan), np.arange(len(start.x), dtype=float))
            )
            filled = np.flatnonzero(np.isnan(unknown))
            self._sources[id(start.source)] = start.source, filled, numbered[filled].astype(int)
        return self._sources[id(start.source)][1:]

    def starts(self, starts: Restart | Sequence[Restart | None] | None, chosen: Array) -> Array:
        """The whole states at which these worlds begin. What a start does not hold is as built in each world."""
        x = self._as_built[chosen]
        for rows, start in enumerate(starts) if isinstance(starts, Sequence) else [(slice(None), starts)]:
            if start is not None:
                filled, own = self._places_in(start)
                x[rows][..., filled] = start.x[own]
        x[:, WORLD] = chosen
        turns = self.vector("turns", x)
        x[:, self.layout.turns : self.layout.turns + turns.shape[1]] = turns
        return x

    def are_closed(self, x: Array) -> Array:
        """For each state, whether it is well within the gaps that a single run closes by itself."""
        layout, lengths = self.layout, self.lengths[x[:, WORLD].astype(int), None]
        unit = np.where((layout.units == Unit.LENGTH) & (lengths > 0), lengths, self.scaling.unit)
        gaps = np.abs(self.vector("gaps", x).reshape(len(x), -1, 3))
        position, velocity = ((gaps[..., k] / unit).max(axis=1, initial=0.0) for k in (0, 1))
        moving = layout.moving_rows
        speed = np.abs(x[:, layout.v : layout.v + moving] / unit[:, :moving]).max(axis=1, initial=0.0)
        allowed = 0.1 * CLOSED_QUIETLY
        return (
            (position < allowed) & ((speed == 0) | (velocity < allowed * speed)) & ~gaps[..., 2].any(axis=1)
        )

    def _in_tree(self, tree: Tree) -> TreeProblem:
        if tree not in self._trees:
            numbers = self._tree_numbers(tree)
            problem = self._trees[tree] = TreeProblem(
                self.worlds.base, tree, data=(data := numbers[0].copy())
            )
            problem.record.numbers, problem.record.data = numbers, data
        return self._trees[tree]

    def _tree_numbers(self, tree: Tree) -> Array:
        return np.ascontiguousarray(tree.data(self.worlds.value_of, self.batch_data, self.lengths))

    def tree_data(self, tree: Tree) -> Array:
        return self._in_tree(tree).record.numbers

    def reduced_to(self, tree: Tree | None, states: Array) -> Array:
        """Samples in the tree's layout, if there is one."""
        if tree is None:
            return states[:, : self.layout.a]
        problem = self._in_tree(tree)
        return problem.run(problem.plan("reduced"), states, tree.layout.a)

    def expanded_from(self, tree: Tree, own: Array) -> Array:
        problem = self._in_tree(tree)
        return problem.run(problem.plan("expanded"), own, self.layout.a)

    @cached_property
    def _are_alike(self) -> Array:
        """Whether a world's masses and size are close enough to those that the conditioning is made for."""
        base, alike = self.worlds.base, np.full(len(self.worlds), not self.is_redundant)
        pairs: list[tuple[Array, Array | float]] = [(self.lengths[:, None] ** 2, base.length**2)]
        for batch, data, usual in zip(base.structure.batches, self.batch_data, base.data, strict=True):
            if batch.laws[0].form["inertia"]:
                pairs.append(
                    (np.abs(data).max(axis=-1, initial=0.0), np.abs(usual).max(axis=-1, initial=0.0))
                )
        for own, others in pairs:
            alike &= ((own <= _ALIKE_WITHIN * others) & (others <= _ALIKE_WITHIN * own)).all(axis=1)
        return alike
