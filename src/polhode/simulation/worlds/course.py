"""Worlds that go once from their starts through the same output times, as in a sweep."""

import contextlib
import threading
from dataclasses import dataclass

import numpy as np

from polhode.errors import ModelError, SolverError
from polhode.runtime.constraints.scene import Note
from polhode.runtime.core.dynamics import WORLD
from polhode.simulation.integrator import Integrator
from polhode.simulation.options import Options
from polhode.simulation.simulate import begin
from polhode.simulation.worlds.group import WorldGroup, follow_runs
from polhode.simulation.worlds.numbers import Worlds
from polhode.symbolic.scalar import Array
from polhode.trajectory.restart import Restart


@dataclass
class Samples:
    """By world and time, `states` in the system's layout, of which each world has the first `counts`.

    The last of a world that stopped or failed is where it did. Each of the contacts' `forces` has its place in
    `places`, which is its world times the number of times, plus the number of its time. They rise.
    """

    states: Array
    counts: Array
    forces: Array
    places: Array


class Course(WorldGroup):
    def __init__(self, worlds: Worlds, options: Options, times: Array, *, stops: bool, lanes: int) -> None:
        super().__init__(worlds, options, stops=stops, lanes=lanes, once=True)
        self._times, self._starts = times, list[Restart | None]()
        self._whole = np.empty((len(worlds), len(times), self._width))
        self._more = np.zeros(len(worlds), int)  # Each world's samples after those that the loop took.
        self._forces: list[Array] = []
        self._places: list[Array] = []

    def run(self, starts: Restart | list[Restart] | None, halt: threading.Event | None = None) -> Samples:
        """From these states, or as built. Setting `halt` raises `KeyboardInterrupt`."""
        count, times, states, tree = len(self.worlds), self._times, self._whole, self._tree
        self._starts[:], self._halt = starts if isinstance(starts, list) else [starts] * count, halt
        self._clear(everyone := np.arange(count))
        if self._lanes is None:
            self._run()
            return self._samples(states)
        with np.errstate(all="ignore"), contextlib.suppress(ModelError):
            self._start_on_lanes(everyone, self._problem.starts(starts, everyone), follow_runs(self._starts))
        own = np.empty((count, len(times), tree.layout.a)) if tree else states
        self._record.times, self._record.samples = times[None], own.reshape(count, -1)
        self._run()
        if tree is not None:
            own[:, :, WORLD] = everyone[:, None]
            if (taken := np.arange(len(times)) < self._rows["sampled"][:, None]).all():
                states = self._problem.expanded_from(tree, own.reshape(taken.size, -1)).reshape(states.shape)
            else:
                states[taken] = self._problem.expanded_from(tree, own[taken])
        return self._samples(states)

    def _begin(self, world: int, integrator: Integrator) -> None:
        try:
            begin(integrator, self._starts[world])
        except SolverError:
            self._whole[world, 0], self._more[world] = integrator.reached()[: self._width], 1
            raise

    def _finish(self, world: int, integrator: Integrator, status: int) -> None:
        done = self._rows["sampled"].item(world)
        if done == len(self._times):  # It has failed, and the sample of where it did was its last.
            integrator.open(self._times[:0], np.empty((0, integrator.problem.layout.a)))
            integrator.go_on(self._times[-1], pending=status)
            return
        try:
            integrator.sample(self._times[done:], self._whole[world, done:], self._look_up, status=status)
        finally:
            self._more[world] = integrator.sampled
            if (notes := integrator.take_notes()) is not None:
                self._forces.append(notes.forces)
                self._places.append(len(self._times) * world + done + notes.sample)

    def _note(self, notes: Array, owners: Array) -> None:
        self._forces.append(notes)
        self._places.append(len(self._times) * owners + notes["time"].astype(int))

    def _samples(self, states: Array) -> Samples:
        counts = self._rows["sampled"] + self._more
        if not self._forces:
            return Samples(states, counts, Note.table(0), np.zeros(0, int))
        forces = np.concatenate(self._forces) if len(self._forces) > 1 else self._forces[0]
        places = np.concatenate(self._places)
        if (np.diff(places) < 0).any():
            order = np.argsort(places, kind="stable")
            forces, places = forces[order], places[order]
        return Samples(states, counts, forces, places)
