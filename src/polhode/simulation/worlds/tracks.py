"""The samples of many worlds, and reading quantities from them."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import Number
from polhode.elements.element import Element
from polhode.errors import ModelError
from polhode.formulations.contact.notes import Notes
from polhode.runtime.core.dynamics import ACCELERATE, WORLD
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.problem import WorldsProblem
from polhode.simulation.worlds.sharing import share_geometry
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block

if TYPE_CHECKING:
    from polhode.formulations.contact.log import Log


class _OneByOneError(Exception):
    """This cannot be read from all worlds at once."""


class _Together(Computed):
    """Several worlds' samples in a row, as if of one run."""

    def __init__(self, worlds: Worlds, samples: Array, counts: Array, notes: Notes | None) -> None:
        super().__init__(worlds.base, samples, notes)
        samples[:, WORLD] = np.repeat(np.arange(len(counts)), counts)
        self._worlds, self._counts, self._firsts = worlds, counts, np.cumsum(counts) - counts

    @cached_property
    def _problem(self) -> WorldsProblem:
        return WorldsProblem(self._worlds)

    @cached_property
    def _log(self) -> "Log | None":
        if self.notes is not None and not share_geometry(self._worlds):
            raise _OneByOneError  # The notes number each world's own parts and rules.
        return super()._log

    @cached_property
    def whole_states(self) -> Array:
        states = np.pad(self.samples, ((0, 0), (0, self.system.layout.rows)))
        log = self._log
        try:
            doubtful = states[~self._problem.served(ACCELERATE, states), WORLD]
            if log:
                log.add_accelerations(self._problem, states)
        except ModelError:  # The base system has a motion with no inertia.
            doubtful = states[:, WORLD]
        for world in np.unique(doubtful).astype(int):
            first, end = self._firsts[world], self._firsts[world] + self._counts[world]
            notes = self.notes and self.notes.between(first, end)
            states[first:end] = Computed(
                self._worlds.system(world), self.samples[first:end], notes
            ).whole_states
        return states

    def _numeric(self, table: list[list[Number]]) -> Array:
        return self._worlds.numeric(table)

    def _data(self, number: int, terms: Array) -> Array:
        return self._worlds.batch_data(number, terms)

    def _joined_outputs(self, element: Element, by_batch: dict[int, list[int]]) -> Block:
        raise _OneByOneError  # The element joins them with its own parameters.

    def _booked(self, accounts: list[int] | slice) -> Block:
        layout = self.system.layout
        ledger = self.samples[:, layout.ledger : layout.a].reshape(len(self.t), -1, 2)[:, accounts]
        work, dissipated = (ledger - ledger[np.repeat(self._firsts, self._counts)]).sum(axis=1).T
        return {"work": work, "dissipated": dissipated}


@dataclass
class Track:
    """For each of these `worlds`, as many of the `samples` as it `counts`: at least one, from the first on."""

    worlds: Array
    counts: Array
    samples: Array
    forces: Array  # Of the contacts, each at the sample with its number in `loaded`.
    loaded: Array

    @property
    def _notes(self) -> Notes | None:
        return Notes(self.forces[:0], self.forces, self.loaded) if len(self.forces) else None

    def _each(self, worlds: Worlds) -> Iterator[Computed]:
        notes, ends = self._notes, np.cumsum(self.counts)
        for world, first, end in zip(self.worlds.tolist(), ends - self.counts, ends, strict=True):
            own = notes and notes.between(first, end)
            yield Computed(
                worlds.system(world), self.samples[first:end], own if own and len(own.forces) else None
            )

    def read(self, worlds: Worlds, quantity: Callable[[Computed], Array]) -> Array:
        # A flexible body works out some of its outputs in Python, from its parameters.
        rigid = all(getattr(element, "_rigid", True) for element in worlds.base.elements)
        if rigid and not worlds.retraced:
            with contextlib.suppress(_OneByOneError):
                return quantity(_Together(worlds.only(self.worlds), self.samples, self.counts, self._notes))
        return np.concatenate(list(map(quantity, self._each(worlds))))


def stacked(worlds: Worlds, tracks: list[Track], times: int, quantity: Callable[[Computed], Array]) -> Array:
    """A quantity by world and time, with NaN where there is no sample."""
    found = None
    for track in tracks:
        values = track.read(worlds, quantity)
        if found is None:
            found = np.full((len(worlds), times, *values.shape[1:]), np.nan)
        places = np.arange(len(values)) - np.repeat(np.cumsum(track.counts) - track.counts, track.counts)
        found[np.repeat(track.worlds, track.counts), places] = values
    if found is None:
        base = worlds.base
        shape = quantity(Computed(base, base.as_built[None].copy())).shape[1:]
        return np.full((len(worlds), times, *shape), np.nan)
    return found
