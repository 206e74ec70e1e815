"""Worlds that are trees, run in one compiled loop. A world that needs more is left to a run of its own."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polhode.elements.node import Unit
from polhode.formulations.tree.problem import TreeProblem, stage_kernel
from polhode.formulations.tree.tree import Tree
from polhode.runtime.core import driver
from polhode.runtime.core.dynamics import EVALUATE, PROJECT
from polhode.runtime.worlds import fleet
from polhode.runtime.worlds.tour import WORLD
from polhode.simulation.choice import tree_integrator
from polhode.simulation.collapse import MOST_STEPS, TINY
from polhode.simulation.divergence import Balance, Lines, lines_of
from polhode.simulation.gaps import CLOSED_QUIETLY
from polhode.simulation.options import METHODS, Options
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.problem import WorldsProblem, toured
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.trajectory.restart import Restart

_PAUSE_EVERY = 0.05


@dataclass
class Sailed:
    """The `worlds` that came to an end, with a row of `outcomes` each, and all their samples in a row."""

    worlds: Array
    outcomes: Array
    samples: Array
    lanes: int


def _starts(worlds: Worlds, start: Restart | None) -> Array:
    base = worlds.base
    x = base.layout.as_built(base.gravity, worlds.value_of)
    if start is not None:
        given = np.isnan(Restart(np.full_like(start.x, np.nan), start.source).onto(base))
        x[:, given] = start.onto(base)[given]
    x[:, WORLD] = np.arange(len(x))
    return x


def _are_closed(problem: WorldsProblem, x: Array, lengths: Array) -> Array:
    """Well within what a single run would close by itself."""
    layout, unit = problem.layout, problem.scaling.unit
    unit = np.where((layout.units == Unit.LENGTH) & (lengths[:, None] > 0), lengths[:, None], unit)
    gaps = np.abs(problem.vector("gaps", x).reshape(len(x), -1, 3))
    position, velocity = ((gaps[..., k] / unit).max(axis=1, initial=0.0) for k in (0, 1))
    moving = layout.moving_rows
    speed = np.abs(x[:, layout.v : layout.v + moving] / unit[:, :moving]).max(axis=1, initial=0.0)
    allowed = 0.1 * CLOSED_QUIETLY
    return (position < allowed) & ((speed == 0) | (velocity < allowed * speed)) & ~gaps[..., 2].any(axis=1)


def _lines(problem: WorldsProblem, states: Array) -> list[Lines]:
    energies = problem.vector("total_energies", states)
    return [lines_of(problem.layout, x, own) for x, own in zip(states, energies, strict=True)]


def sail(
    worlds: Worlds,
    tree: Tree,
    options: Options,
    times: Array,
    start: Restart | None,
    *,
    stops: bool,
    lanes: int,
    halt: threading.Event,
) -> Sailed:
    absolute, lengths, x = WorldsProblem(worlds), worlds.lengths(), _starts(worlds, start)
    fit = _are_closed(absolute, x, lengths)
    if tree.is_bound:
        fit &= absolute.served(PROJECT, x)
    numbers, layout = tree.data(worlds.value_of, absolute.batch_data, lengths), tree.layout
    compiled = stage_kernel(tree, lanes) if lanes > 1 else None
    lanes = lanes if compiled else 1
    own_numbers = np.tile(numbers[0], (lanes, 1))
    problems = [TreeProblem(worlds.base, tree, data=row) for row in own_numbers]

    def converted(name: str, states: Array, size: int) -> Array:
        record = problems[0].bare_dynamics
        record.plan = problems[0].plan(name)
        return toured(record, numbers, own_numbers[0], EVALUATE, states, size)

    chosen = np.flatnonzero(fit)
    runs = [tree_integrator(problem, options, stops=stops).run for problem in problems]
    for run in runs:
        run.work.times, run.work.samples = times, np.zeros((len(times), layout.a))
    width = lanes * (layout.moving_rows + layout.rows + layout.a - layout.ledger)
    method = METHODS[options.method or "rk"].module
    record = fleet.Fleet(
        advance=driver.advance.address,
        kernel=compiled.address if compiled else 0,
        most_steps=MOST_STEPS,
        tiny=TINY,
        A=method.A,
        C=method.C,
        end=method.END,
        starts=converted("reduced", x[chosen], layout.a),
        numbers=numbers[chosen],
        units=problems[0].units(numbers[chosen]),
        masses=np.ascontiguousarray(problems[0].masses(numbers[chosen])),
        lengths=lengths[chosen],
        samples=np.empty((len(chosen), len(times) * layout.a)),
        outcomes=np.full((len(chosen), fleet.ON_LANES + 1), 0, np.int64),
        runs=np.array([[run.address] for run in runs]),
        fresh_state=runs[0].state.words[None].copy(),
        own_numbers=own_numbers,
        worlds=np.full((lanes, 1), -1, np.int64),
        data=np.ones(lanes * tree.data_size),
        x0=np.zeros(lanes * layout.a),
        x=np.zeros(lanes * layout.a),
        h=np.zeros(width),
        stages=np.zeros((method.ROWS, width)),
        ball=np.zeros((3, HEADER + 4)),
    )
    _until_finished(lambda rounds: fleet.sail(record, rounds), halt)

    outcomes, samples = record.outcomes, record.samples.reshape(len(chosen), len(times), layout.a)
    counts, status = outcomes[:, fleet.SAMPLED], outcomes[:, fleet.STATUS]
    last = samples[np.arange(len(chosen)), counts - 1]
    ended = np.isin(status, (driver.FINISHED, driver.STOPPED)) & (counts > 0)
    if options.step and ended.any():  # A run of its own tells whether one has diverged.
        both = (converted("expanded", own[ended], worlds.base.layout.a) for own in (record.starts, last))
        ended[ended] = [
            Balance(*ends).is_sound for ends in zip(*(_lines(absolute, own) for own in both), strict=True)
        ]
    taken = samples[ended[:, None] & (np.arange(len(times)) < counts[:, None])]
    return Sailed(chosen[ended], outcomes[ended], converted("expanded", taken, worlds.base.layout.a), lanes)


def _until_finished(take: Callable[[int], int], halt: threading.Event) -> None:
    rounds, began = 1000, time.perf_counter()
    while take(rounds) == driver.PAUSED:
        if halt.is_set():
            raise KeyboardInterrupt
        before, began = began, time.perf_counter()
        rounds = max(1, int(rounds * min(_PAUSE_EVERY / (began - before + 1e-9), 4.0)))
