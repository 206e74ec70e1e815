"""`simulate`."""

import os
from typing import Any

import numpy as np

from polhode.api.model import Model, checked_model
from polhode.api.reader import Snapshot
from polhode.api.result import Result
from polhode.api.state import State, restart_of
from polhode.arguments import Arguments, shown
from polhode.elements.control.conditions import StopCondition, Unlisted
from polhode.errors import ModelError
from polhode.simulation import simulate as analysis
from polhode.simulation.options import checked_options
from polhode.symbolic.parameter import overriding, value_of
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.view.progress import reporting

_MOST_READS = 200


def simulate(
    model: Model,
    t_end: float,
    *,
    tolerance: float | None = None,
    step: float | None = None,
    method: str | None = None,
    times: Any = None,
    start: State | None = None,
    stop_when: Any = None,
    max_step: float | None = None,
    spectral_radius: float = 0.9,
    formulation: str | None = None,
    progress: Any = None,
    file: Any = None,
    resume: bool = False,
) -> Result:
    """Run the model from `start` (by default as built, at t = 0) to the absolute time `t_end`, in s.

    tolerance: the error to aim for, relative to the model's own size and speeds; 1e-9 by default.
    step: a fixed step in s, in place of error control. With contact, limits or dry friction it selects "moreau".
    method: "rk", "rk4", "radau", "alpha", "symplectic" or "moreau". By default `result.stats` tells the choice.
    times: the output times, as an array or as a count that includes both ends; 1,001 by default.
    stop_when: a condition `f(t, s)`, such as `s[ball].position[2] < 0`. The run ends where it is first true.
    max_step: a bound in s on adaptive steps.
    spectral_radius: the numerical damping of "alpha", from 0 (most) to 1 (none).
    formulation: "tree" for minimal coordinates, or "absolute". By default a small tree gets the first.
    progress: True or False for a bar, or a function of the time reached. By default a terminal gets a bar.
    file: an HDF5 file, such as "run.h5", that the run is written to as it goes, in bounded memory. Until the
        run ends it is called "run.partial.h5", and an earlier "run.h5" is untouched.
    resume: go on with the unfinished run for `file`, if there is one, to the same bits as an unbroken run.

    A `SolverError`, and the `KeyboardInterrupt` of Ctrl-C, carry the run so far as `.result`.
    """
    given = Arguments("simulate")
    model, restart = checked_model(given, model), restart_of(given, "start", start)
    options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
    t_start, t_end = 0.0 if start is None else start.t, value_of(given.number("t_end", t_end))
    if file is not None and not isinstance(file, (str, os.PathLike)):
        given.refuse(f"file is {shown(file)}. Give a path, such as 'run.h5'.")
    if not isinstance(resume, (bool, np.bool_)) or (resume and file is None):
        given.refuse(f"resume is {shown(resume)}. Give True or False, and the run's path as file=.")
    with reporting(progress, t_start, t_end) as report:
        system = system_for(given, model, stop_when)
        if restart is not None and (carried := restart.carried(system)):
            with overriding(carried):
                system = system_for(given, model, stop_when)
        # With a file, only the times themselves stay in memory, and the ledger once it is read.
        size, remedy = (
            (system.layout.a, ", or write the run to disk with file=") if file is None else (16, "")
        )
        times = analysis.output_times(given, times, t_start, t_end, size, remedy)
        run = (system, options.for_run(system, t_start, t_end), times, t_end, restart)
        with overriding(system.parameters):
            if file is not None:
                analysis.refuse_too_many_steps(options, t_end - t_start)
                from polhode.api.streaming import streamed

                return streamed(
                    model.ground, *run, stops=stop_when is not None, report=report, path=file, resume=resume
                )
            outcome = analysis.simulate(*run, stops=stop_when is not None, report=report)
    return result_of(model.ground, outcome)


def result_of(ground: Any, outcome: analysis.Outcome) -> Result:
    """A failure is raised, and carries it."""
    system = outcome.history.system
    snapshot = Snapshot.of(ground, system)
    final = State(
        Snapshot.of(ground, system, outcome.final.x),
        Computed(system, outcome.final.x[None], outcome.final_notes),
        outcome.final,
    )
    result = Result(snapshot, outcome.history, final, outcome.facts)
    if outcome.failure is not None:
        outcome.failure.result = result
        raise outcome.failure
    return result


def system_for(given: Arguments, model: Model, condition: Any) -> System:
    """With the condition of `stop_when`, if any. Tracing it shows, one by one, what it reads."""
    if condition is None:
        return model._system()
    keys: list[Any] = []
    while len(keys) < _MOST_READS:
        try:
            system = model._system(StopCondition(condition, keys, [model._own_item(key) for key in keys]))
        except Unlisted as unlisted:
            keys.append(unlisted.args[0])
            continue
        if not system.structure.batches[-1].laws[0].switches:
            given.refuse(
                "stop_when does not depend on the time or the state. Write it as f(t, s), reading s[body]."
            )
        return system
    raise ModelError(f"simulate: stop_when reads more than {_MOST_READS} things. Let it read fewer.")
