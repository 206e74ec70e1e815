"""`simulate`."""

import os
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

import numpy as np

from polhode.api.derivative import Listed, checked_parameters, refuse_unused
from polhode.api.model import Model, checked_model
from polhode.api.reader import Snapshot
from polhode.api.result import Result
from polhode.api.state import State, restart_of
from polhode.api.systems import Systems
from polhode.arguments import Arguments, shown
from polhode.elements.control.conditions import StopCondition, Unlisted
from polhode.elements.control.costs import FinalCost, RunningCost
from polhode.elements.element import Element
from polhode.errors import ModelError
from polhode.simulation import simulate as analysis
from polhode.simulation.options import checked_options
from polhode.simulation.peaks import Rerun
from polhode.symbolic.parameter import Parameter, overriding, parameters_in, value_of
from polhode.symbolic.scalar import Real
from polhode.system.system import Freezer, System
from polhode.trajectory.computed import Computed
from polhode.trajectory.restart import Restart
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
    sensitivities: Listed | None = None,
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
    sensitivities: the parameters that `result.derivative` is to take.

    The tolerance measures a position against the size of the model's largest part plus the distance moved in
    the step, an angle against one radian, and a velocity or a spin against the highest so far. A first-order
    state is measured against its largest value so far, or its `scale`: by default its initial size, or 1e-6
    if that is zero.

    Under "alpha", the error of a run falls as the tolerance to the power 2/3, and the energy that its damping
    takes shows in the residual. At a fixed step, its Newton iteration reduces the first correction by 1e-3,
    or by √tolerance if that is more. Constrained bodies that spin fast can make it unstable at a long step:
    lower the radius or the step. "symplectic" takes no first-order states and no constraints on velocities,
    and with no `step` it picks one from the tolerance. "radau" hands the few steps across a singular position
    to "rk". Only a flexible body in lasting contact, or on a limit, takes shorter steps than `step`
    throughout.

    An adaptive step finds a pulse made of `exp`, `tanh` or 1 / (c + x²), as it does one made of conditions.
    In `stop_when`, `s[x]` has every quantity, forces and accelerations too, and `a == b` is true where a
    passes b or comes within 1e-12 of it. That instant is located with `step` too.

    A sample takes about 120 bytes a body. A request for over half of the machine's memory is refused.

    A `SolverError`, and the `KeyboardInterrupt` of Ctrl-C, carry the run so far as `.result`.

    **Formulations.** Both give the same results, and a run keeps its own to the end. "absolute" takes any model
    and any method. "tree" takes any method but "symplectic". It takes rigid bodies on trees of joints, fixed or
    floating, and free ones beside them; any forces, ODEs, `Motion`, `Gear` and `Coupling`; limits, dry friction
    and contact; and a few loops and other constraints. Any other model is refused, with the reason. The tree is
    the default for a model with at least one joint, within the first of these limits:

    | At most | By default | With `formulation="tree"` |
    |---|---|---|
    | freedoms | 64 | 200 |
    | freedoms in one chain | 24 | 64 |
    | operations in the forces | 30,000, and about 1,000 a body (some twenty springs) | 100,000 |
    | rows of loops and other constraints | 12 | 60 |

    Even so, these run in absolute coordinates unless you ask for the tree:

    - a loop or another constraint, except with `Contact` and `step`;
    - a model with no limits, friction or contact under "radau" or "alpha", which `step` alone selects for it;
    - first-order states beside `Contact`, or under "moreau".

    A tree is compiled once for each structure. Other numbers compile nothing, unless one becomes or ceases to be
    exactly zero, which a `Parameter` never does.

    **Runs with a file.**

    - The partial file is brought up to date every 2 s, also between output times, or less often where that would
      take over a tenth of the time. Each update takes effect whole or not at all. Its last sample is where the
      run was, which need not be an output time.
    - A kill, a crash, a full disk (which raises `OSError`) and Ctrl-C leave a partial file to resume. A second
      Ctrl-C acts as a kill. A `SolverError` ends the run and its file, and resuming raises it again.
    - Resuming is refused if the model, the options, the times or the start differ, and so is a second run on a
      file that is being written. It needs the version of polhode that began the run, and for the same bits the
      same kind of processor. In `stats`, the counts and the wall time are summed over the parts.
    - Resuming notices no edit to a function that runs as Python, and restores no state that such a function
      keeps.
    - Samples are held a stretch at a time: 32 to 8,192 of them, about 64 MB. Only the output times stay in
      memory, and the ledger once it is read or printed, at about 130 bytes a sample.
    - A killed run leaves a hidden ".run.partial.h5.lock", which does no harm. The next run removes it.
    """
    given = Arguments("simulate")
    model, restart = checked_model(given, model), restart_of(given, "start", start)
    options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
    t_start, t_end = 0.0 if start is None else start.t, value_of(end := given.number("t_end", t_end))
    given.at_most_one(file=file, sensitivities=sensitivities)
    if file is not None and not isinstance(file, (str, os.PathLike)):
        given.refuse(f"file is {shown(file)}. Give a path, such as 'run.h5'.")
    if not isinstance(resume, (bool, np.bool_)) or (resume and file is None):
        given.refuse(f"resume is {shown(resume)}. Give True or False, and the run's path as file=.")
    with reporting(progress, t_start, t_end) as report:
        system, parameters = system_for(given, model, restart, stop_when), list[Parameter]()
        if sensitivities is not None:
            from polhode.simulation.derivatives.refusals import refuse

            parameters = checked_parameters(given, "sensitivities", sensitivities, system, restart)
            refuse_moving_end(given, end, parameters)
            with overriding(system.parameters):
                refuse(system, options, parameters, t_start)
            refuse_unused(given, sensitivities, system, restart)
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

                result = streamed(
                    model.ground, *run, stops=stop_when is not None, report=report, path=file, resume=resume
                )
            else:
                outcome = analysis.simulate(
                    *run, stops=stop_when is not None, report=report, parameters=parameters
                )
    result = result if file is not None else result_of(model.ground, outcome)
    result._rerun = Rerun(system, run[1], restart, stop_when is not None, t_start, result.final._restart.x)
    return result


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
    result._sensitivities = outcome.sensitivities
    if outcome.failure is not None:
        outcome.failure.result = result
        raise outcome.failure
    return result


def refuse_moving_end(given: Arguments, t_end: Real, parameters: list[Parameter]) -> None:
    for parameter in set(parameters_in([t_end])).intersection(parameters):
        given.refuse(
            f"t_end follows {parameter!r}. For a derivative by that, give a later t_end, and "
            "stop_when=lambda t, s: t > ..."
        )


def _likeness(function: object) -> Hashable:
    """The same for two functions that one line has made from the same things."""
    if not isinstance(function, FunctionType):
        return id(function)
    with suppress(ValueError):  # A cell is empty.
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        return function.__code__, id(function.__globals__), *map(id, (*cells, *(function.__defaults__ or ())))
    return id(function)


def system_for(given: Arguments, model: Model, start: Restart | None, *functions: object) -> System:
    """With the condition of `stop_when`, and a final and a running cost, if any, at the parameters of the start."""
    system = _reading(given, model, functions)
    if start is not None and (carried := start.carried(system)):
        with overriding(carried):
            return _reading(given, model, functions)
    return system


def _reading(given: Arguments, model: Model, functions: Sequence[object]) -> System:
    """Tracing the functions shows, one by one, what they read. A gradient's are kept for its next call."""
    kinds: list[tuple[Callable[..., Element], object]] = [
        (kind, f)
        for kind, f in zip((StopCondition, FinalCost, RunningCost), functions, strict=False)
        if f is not None
    ]
    if not kinds:
        return model._system()
    key, keys = (*map(_likeness, functions), *map(id, model._elements)), list[object]()
    kept = model._systems.costs
    if key not in kept and len(functions) > 1:
        kept.clear()
    systems, readers = kept.get(key) or (
        Systems(Freezer(model._system().book)) if len(functions) > 1 else model._systems,
        [],
    )
    while len(keys) < _MOST_READS:
        readers = readers or [kind(f, keys, [model._own_item(own) for own in keys]) for kind, f in kinds]
        try:
            model._refuse_incomplete(*readers)
            system = systems.system([*model._elements, *readers], model._gravity)
        except Unlisted as unlisted:
            keys, readers = [*vars(readers[0])["keys"], unlisted.args[0]], []
            continue
        if functions[0] is not None and not system.structure.batches[-1].laws[0].switches:
            given.refuse(
                "stop_when does not depend on the time or the state. Write it as f(t, s), reading s[body]."
            )
        if len(functions) > 1:
            kept[key] = systems, readers
        return system
    raise ModelError(
        f"{given.label}: its functions read more than {_MOST_READS} things. Let them read fewer."
    )
