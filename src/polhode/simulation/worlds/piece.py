"""Running some worlds: together where that can be done, and otherwise one by one."""

import contextlib
import threading
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polhode.errors import Interrupted, ModelError, SolverError
from polhode.formulations.tree.topology import NoTreeError
from polhode.formulations.tree.tree import Tree
from polhode.runtime.core import driver
from polhode.runtime.worlds import fleet
from polhode.simulation.choice import tree_for
from polhode.simulation.options import EXPLICIT, Options
from polhode.simulation.simulate import Outcome, simulate
from polhode.simulation.worlds.fleet import Sailed, sail
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.tracks import Track
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.trajectory.restart import Restart

STATS = np.dtype(
    [
        *((name, "U10") for name in ("method", "formulation")),
        *((name, int) for name in ("lanes", "steps", "rejections", "events", "evaluations")),
        ("stopped", bool),
    ]
)


@dataclass
class Course:
    """What all worlds' runs have in common."""

    options: Options
    times: Array
    t_end: float
    start: Restart | None
    stops: bool

    def tree(self, worlds: Worlds) -> Tree | None:
        """The tree, if the worlds can run together."""
        tree = tree_for(worlds.base, self.options, many=True)
        if (
            worlds.retraced
            or tree is None
            or not tree.layout.rows
            or tree.closing
            or not tree.is_clear_at_first
        ):
            return None
        options = self.options
        smooth_default = "moreau" if options.step and tree.limits else "rk"
        return tree if (options.method or smooth_default) in EXPLICIT else None

    def run_alone(self, worlds: Worlds, world: int, report: Any = None) -> Outcome:
        system = worlds.system(world)
        with overriding(worlds.parameters(world)):
            return simulate(
                system, self.options, self.times, self.t_end, self.start, stops=self.stops, report=report
            )


@dataclass
class Harvest:
    """All that is known of some worlds, as plain data. A world that failed has no final sample."""

    stats: Array
    failures: dict[int, str]
    tracks: list[Track] = field(default_factory=list)
    finals: list[Track] = field(default_factory=list)

    def take(self, other: "Harvest", part: slice) -> None:
        """Take in that of a part of the worlds."""
        self.stats[part] = other.stats
        self.failures |= {part.start + world: reason for world, reason in other.failures.items()}
        for own, more in ((self.tracks, other.tracks), (self.finals, other.finals)):
            own += [replace(track, worlds=part.start + track.worlds) for track in more]

    def add(
        self, course: Course, worlds: Array, counts: Array, samples: Array, alone: Outcome | None = None
    ) -> None:
        """Each world's last sample may be the one at which it ended, and lie at no output time.

        `alone` is the outcome of a single world, which may have failed, or have had contacts.
        """
        lasts = np.cumsum(counts) - 1
        if not (alone and alone.failure):
            final = [alone.final_notes if alone else None] * len(worlds)
            self.finals.append(Track(worlds, np.ones_like(counts), samples[lasts], final))
        extra = samples[lasts, TIME] != np.append(course.times, np.nan)[counts - 1]
        if (sampled := counts > extra).any():
            kept = np.delete(samples, lasts[extra], axis=0) if extra.any() else samples
            notes = alone.history.notes.first(len(kept)) if alone and alone.history.notes else None
            self.tracks.append(
                Track(worlds[sampled], (counts - extra)[sampled], kept, [notes] * sampled.sum())
            )


def run_piece(worlds: Worlds, course: Course, lanes: int, halt: threading.Event) -> Harvest:
    harvest = Harvest(np.zeros(len(worlds), STATS), {} if worlds.retraced else worlds.faults())
    waiting = np.setdiff1d(np.arange(len(worlds)), list(harvest.failures))
    if len(waiting) and (tree := course.tree(worlds)) is not None:
        times = np.union1d(course.times, [course.t_end])
        # What stands in the way of all worlds is met, and reported, by each alone.
        with contextlib.suppress(NoTreeError, ModelError), np.errstate(all="ignore"):
            own, options = worlds.only(waiting), course.options
            sailed = sail(own, tree, options, times, course.start, stops=course.stops, lanes=lanes, halt=halt)
            if len(sailed.worlds):
                _gather(harvest, course, waiting[sailed.worlds], sailed)
            waiting = np.delete(waiting, sailed.worlds)
    for world in waiting.tolist():
        _run_alone(harvest, course, worlds, world, halt)
    if not worlds.retraced:
        harvest.tracks, harvest.finals = (
            [Track.joined(tracks)] if len(tracks) > 1 else tracks
            for tracks in (harvest.tracks, harvest.finals)
        )
    return harvest


def _gather(harvest: Harvest, course: Course, worlds: Array, sailed: Sailed) -> None:
    outcomes = sailed.outcomes.T
    harvest.add(course, worlds, outcomes[fleet.SAMPLED].copy(), sailed.samples)
    for name, values in {
        "method": course.options.method or "rk",
        "formulation": "tree",
        "lanes": np.where(outcomes[fleet.ON_LANES], sailed.lanes, 1),
        "steps": outcomes[fleet.STEPS],
        "rejections": outcomes[fleet.REJECTIONS],
        "events": outcomes[fleet.EVENTS],
        "evaluations": outcomes[fleet.EVALUATIONS],
        "stopped": outcomes[fleet.STATUS] == driver.STOPPED,
    }.items():
        harvest.stats[name][worlds] = values


def _run_alone(harvest: Harvest, course: Course, worlds: Worlds, world: int, halt: threading.Event) -> None:
    def look_up(_: float) -> None:
        if halt.is_set():
            raise KeyboardInterrupt

    look_up(0.0)
    try:
        outcome = course.run_alone(worlds, world, look_up)
    except (ModelError, SolverError) as error:
        harvest.failures[world] = str(error)
        return
    if isinstance(outcome.failure, Interrupted):
        raise KeyboardInterrupt
    if outcome.failure is not None:
        harvest.failures[world] = str(outcome.failure)
    facts = {"formulation": "absolute", "lanes": 1} | outcome.facts
    harvest.stats[world] = tuple(facts[name] for name in STATS.names or ())
    samples = outcome.history.samples
    if samples[-1, TIME] < outcome.final.x[TIME]:
        samples = np.vstack([samples, outcome.final.x])
    harvest.add(course, np.array([world]), np.array([len(samples)]), samples, outcome)
