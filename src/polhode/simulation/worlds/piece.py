"""Running one piece of a sweep's worlds from their starts to the end."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from polhode.errors import ModelError, SolverError
from polhode.simulation.options import Options
from polhode.simulation.simulate import Outcome, simulate
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.stats import STATS
from polhode.simulation.worlds.tracks import Track
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from polhode.simulation.worlds.course import Samples

# As built, one for all worlds, one for each, or what finds each world's from its system.
Starts: TypeAlias = Restart | list[Restart] | Callable[[System], Array] | None


@dataclass
class RunSettings:
    """What all worlds' runs have in common."""

    options: Options
    times: Array
    t_end: float
    stops: bool

    def run_alone(self, worlds: Worlds, starts: Starts, world: int) -> Outcome:
        start, system = _start_of(worlds, starts, world), worlds.system(world)
        with overriding(worlds.parameters(world)):
            return simulate(
                system, self.options, self.times, self.t_end, start, stops=self.stops, report=None
            )


def _start_of(worlds: Worlds, starts: Starts, world: int) -> Restart | None:
    if not callable(starts):
        return starts[world] if isinstance(starts, list) else starts
    system = worlds.system(world)
    with overriding(worlds.parameters(world)):
        return Restart(starts(system), system.structure)


@dataclass
class Outcomes:
    """All that is known of some worlds, as plain data. A world that failed has no final sample."""

    stats: Array
    failures: dict[int, str]
    tracks: list[Track] = field(default_factory=list)
    finals: list[Track] = field(default_factory=list)

    def take(self, other: "Outcomes", part: slice) -> None:
        """Take in those of a part of the worlds."""
        self.stats[part] = other.stats
        self.failures |= {part.start + world: reason for world, reason in other.failures.items()}
        for own, more in ((self.tracks, other.tracks), (self.finals, other.finals)):
            own += [replace(track, worlds=part.start + track.worlds) for track in more]


def run_piece(
    worlds: Worlds, starts: Starts, settings: RunSettings, lanes: int, halt: threading.Event
) -> Outcomes:
    outcomes = Outcomes(np.zeros(len(worlds), STATS), {} if worlds.retraced else worlds.faults())
    found: dict[int, Restart] = {}
    for world in (
        range(len(worlds)) if worlds.retraced or callable(starts) or isinstance(starts, list) else ()
    ):
        if halt.is_set():
            raise KeyboardInterrupt
        try:
            if worlds.retraced:
                worlds.system(world)
            if world not in outcomes.failures and (start := _start_of(worlds, starts, world)) is not None:
                found[world] = start
        except (ModelError, SolverError) as error:
            outcomes.failures[world] = str(error)
    sound = np.setdiff1d(np.arange(len(worlds)), list(outcomes.failures))
    times = np.union1d(settings.times, [settings.t_end])
    # Worlds that are traced anew may differ in their layout.
    for chosen in () if not len(sound) else sound[:, None] if worlds.retraced else [sound]:
        from polhode.simulation.worlds.course import Course  # A program with no sweep starts sooner.

        group = Course(worlds.only(chosen), settings.options, times, stops=settings.stops, lanes=lanes)
        own = starts if starts is None or isinstance(starts, Restart) else [found[k] for k in chosen.tolist()]
        samples = group.run(own, halt)
        outcomes.stats[chosen] = group.stats
        outcomes.failures |= {chosen.item(k): str(error) for k, error in group.failures.items()}
        _keep(outcomes, chosen, samples, settings.times, list(group.failures))
    return outcomes


def _keep(outcomes: Outcomes, worlds: Array, samples: "Samples", times: Array, failed: list[int]) -> None:
    """A world's last sample may be the one at which it ended, and lie at no output time."""
    numbers, counts = np.arange(samples.states.shape[1]), samples.counts[:, None]
    on_time = samples.states[:, :, TIME] == np.append(times, np.nan)[: len(numbers)]
    final = numbers == counts - 1
    final[failed] = False
    for tracks, chosen in ((outcomes.tracks, on_time & (numbers < counts)), (outcomes.finals, final)):
        if (kept := chosen.sum(axis=1)).any():
            noted = chosen.ravel()[samples.places]
            ranks = np.cumsum(chosen.ravel())[samples.places[noted]] - 1
            tracks.append(
                Track(worlds[kept > 0], kept[kept > 0], samples.states[chosen], samples.forces[noted], ranks)
            )
