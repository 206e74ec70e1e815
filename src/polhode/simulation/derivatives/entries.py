"""A run's journal as Python reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polhode.errors import SolverError
from polhode.runtime.replay import journal
from polhode.runtime.replay.journal import COUNT, FIRST, FLAGS, HEAD, LENGTH, Journal
from polhode.simulation.integrator import Integrator
from polhode.symbolic.scalar import Array
from polhode.system.system import System

_MOST_TOUCHES = 20_000


@dataclass
class Entry:
    """One of them, which a program reads from the place `first` on."""

    numbers: Array
    first: int
    size: int  # Of a state.

    @cached_property
    def length(self) -> int:
        return int(self.numbers[LENGTH])

    @property
    def flags(self) -> int:
        return int(self.numbers[FLAGS])

    @property
    def count(self) -> int:
        return int(self.numbers[COUNT])

    @cached_property
    def x(self) -> int:
        return self.first + int(self.numbers[FIRST])

    @property
    def other(self) -> int:
        return self.x + self.size

    @property
    def memory(self) -> int:
        return self.x + 2 * self.size

    def at(self, place: int, count: int | None = None) -> Array:
        """Its own numbers there."""
        return self.numbers[place - self.first :][: self.size if count is None else count]

    @cached_property
    def sightings(self) -> Array:
        from polhode.runtime.replay.sightings import Sighting

        return self.numbers[HEAD : self.x - self.first].view(Sighting.dtype)

    def following(self) -> "Entry":
        return Entry(self.numbers[self.length :], self.first + self.length, self.size)


@dataclass
class Pages:
    """Entries in a row, and where each begins."""

    numbers: Array
    starts: Array

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, place: int) -> Array:
        """Of the heads."""
        return self.numbers[self.starts + place]

    @property
    def states(self) -> Array:
        """Where each one's x begins."""
        return self.starts + self.column(FIRST).astype(int)

    def between(self, first: int, end: int) -> "Pages":
        count, whole = len(self.starts), len(self.numbers)
        low, high = self.starts[first] if first < count else whole, self.starts[end] if end < count else whole
        return Pages(self.numbers[low:high], self.starts[first:end] - low)

    @classmethod
    def joined(cls, parts: "list[Pages]") -> "Pages":
        firsts = np.cumsum([0, *(len(part.numbers) for part in parts)])
        starts = [part.starts + first for part, first in zip(parts, firsts, strict=False)]
        return cls(np.concatenate([part.numbers for part in parts]), np.concatenate(starts))


def new_journal(system: System | None, size: int) -> Journal:
    """For states of this size. The system is given if it has contact, or takes time steps."""
    if system is None:
        return Journal(sightings=np.zeros(0), ahead=np.zeros(0))
    from polhode.formulations.contact.blueprint import blueprint_of
    from polhode.runtime.collision import recognition
    from polhode.runtime.collision.geometry import Geometry
    from polhode.runtime.collision.places import Feature, Place
    from polhode.runtime.collision.point import Point
    from polhode.runtime.constraints.scene import Reading
    from polhode.runtime.replay.sightings import Bygone, ContactJournal, Sighting, sight

    blueprint = blueprint_of(system)
    room, table, readings = (
        _MOST_TOUCHES,
        Sighting.table(_MOST_TOUCHES),
        Reading.table(len(blueprint.ports.table)),
    )
    followed = recognition.Followed(
        geometry=blueprint.geometry(Geometry, 1),
        candidates=recognition.Candidates(features=Feature.table(2 * recognition.MOST_CANDIDATES)),
        points=Point.table(room + 1),
        features=Feature.table(2 * room),
        places=Place.table(room),
    )
    return ContactJournal(
        sight=sight.address,
        sightings=table.view(float),
        sighting_size=table.itemsize // 8,
        table=table,
        table_room=room,
        bygones=Bygone.table(room),
        follow=recognition.follow.address,
        followed=followed,
        port_values=readings.view(float),
        readings=readings,
        ahead=np.zeros(size),
        x=np.zeros(size),
        step=np.zeros(size),
    )


class Scribe:
    """While it is entered, the run keeps a journal."""

    def __init__(self, integrator: Integrator, record: Journal) -> None:
        self._model, self._record = integrator.run.model, record

    def __enter__(self) -> "Scribe":
        self._model.scribe, self._model.journal = journal.scribe.address, self._record.address
        return self

    def __exit__(self, *_: object) -> None:
        self._model.scribe = self._record.is_full = 0
        if self._record.memory:
            self.take()

    @property
    def bytes_used(self) -> int:
        return 8 * self._record.used

    @property
    def entries(self) -> int:
        return self._record.entries

    def take(self) -> Pages:
        """Those since the last call."""
        record = self._record
        if record.is_full:
            raise SolverError(
                "This machine's memory has no room for the steps of the run. Give times= fewer."
            )
        record.copied, record.starts = np.empty(record.used), np.empty((record.entries, 1), np.int64)
        journal.hand_over(record)
        return Pages(record.copied, record.starts[:, 0])
