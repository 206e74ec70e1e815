"""A run from a start to an end time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.compiler import clock
from polhode.errors import Interrupted, SolverError
from polhode.formulations.contact.notes import Notes, has_contact
from polhode.simulation.choice import integrator_for
from polhode.simulation.collapse import MOST_STEPS
from polhode.simulation.gaps import refuse_gaps
from polhode.simulation.integrator import Integrator, Report
from polhode.simulation.memory import physical_memory
from polhode.simulation.options import Options
from polhode.symbolic.parameter import Parameter, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.restart import Restart

if TYPE_CHECKING:
    from polhode.simulation.derivatives.history import Sensitivities

DEFAULT_SAMPLES = 1001


@dataclass
class Outcome:
    history: Computed
    final: Restart
    facts: dict[str, Any]  # For the statistics.
    failure: SolverError | Interrupted | None
    final_notes: Notes | None = None
    sensitivities: "Sensitivities | None" = None


def output_times(
    given: Arguments, times: Any, t_start: float, t_end: float, sample_size: int, remedy: str = ""
) -> Array:
    """`remedy` is a further way out, if the samples do not fit in memory."""
    if t_end < t_start:
        given.refuse(
            f"t_end is {t_end:g}, before the start at {t_start:g}. It is an absolute time: give a later one."
        )
    times = DEFAULT_SAMPLES if times is None else times
    if isinstance(times, (int, np.integer)) and not isinstance(times, bool):
        if times < 2:
            given.refuse(f"times is {times}. Give a count of 2 or more, which includes both ends.")
        _refuse_past_memory(given, int(times), sample_size, remedy)
        return np.linspace(t_start, t_end, times if t_end > t_start else 1)
    array = value_of(given.array("times", times, "a count, or an array of times"))
    if array.ndim != 1 or not array.size or np.any(np.diff(array) <= 0):
        given.refuse(f"times is {shown(times)}. Give a whole number, or an array of increasing times.")
    slack = 1e-12 * max(abs(t_start), abs(t_end))
    if array[0] < t_start - slack or array[-1] > t_end + slack:
        given.refuse(
            f"times runs from {array[0]:g} to {array[-1]:g}. Keep it within {t_start:g} to {t_end:g}."
        )
    _refuse_past_memory(given, len(array), sample_size, remedy)
    return np.clip(array, t_start, t_end)


def _refuse_past_memory(given: Arguments, count: int, sample_size: int, remedy: str) -> None:
    if 8 * count * sample_size > (memory := physical_memory()) / 2:
        given.refuse(
            f"{count:,} output times would take {8 * count * sample_size / 1e9:.3g} GB, over half of this "
            f"machine's {memory / 1e9:.3g} GB. Give times= a smaller count{remedy}."
        )


def refuse_too_many_steps(options: Options, span: float) -> None:
    if options.step and span / options.step > MOST_STEPS:
        Arguments("simulate").refuse(
            f"step is {options.step:g}, which makes over {MOST_STEPS:.0e} steps. Give a longer one."
        )


def begin(integrator: Integrator, start: Restart | None) -> float:
    """Start or resume the integrator, and give the time that it is at."""
    problem = integrator.whole
    x = problem.system.as_built.copy() if start is None else start.onto(problem.system)
    memory = None if start is None or start.memory is None else start.memory()
    held = x[[*problem.system.structure.held_parameters.values()]].tolist()
    if not (memory and memory.get("parameters") == held and integrator.resume(memory, x[TIME])):
        problem.count_turns(x)
        refuse_gaps(problem, x, after_a_run=memory is not None)
        if has_contact(problem.system):
            from polhode.simulation.touching import refuse_overlap

            refuse_overlap(problem, x, after_a_run=memory is not None)
        integrator.start(x)
    return x[TIME]


def simulate(
    system: System,
    options: Options,
    times: Array,
    t_end: float,
    start: Restart | None,
    *,
    stops: bool,
    report: Report | None,
    parameters: Sequence[Parameter] = (),
) -> Outcome:
    """With the sensitivities to these `parameters`."""
    began = clock.now()
    t_start = 0.0 if start is None else start.x[TIME]
    refuse_too_many_steps(options, t_end - t_start)
    integrator = integrator_for(system, options, stops=stops)
    all_times = np.append(times, t_end) if times[-1] < t_end else times  # `final` is at t_end in any case.
    samples, count = np.empty((len(all_times), system.layout.a)), 1
    failure: SolverError | Interrupted | None = None
    sensitivities = None

    def run(start: Restart | None, report: Report | None) -> None:
        nonlocal began, count
        begin(integrator, start)
        began = clock.now()  # Setting up is no part of the run.
        try:
            integrator.sample(all_times, samples, report)
        finally:
            count = integrator.sampled

    try:
        if parameters:
            from polhode.simulation.derivatives.forward import followed
            from polhode.simulation.derivatives.history import Sensitivities

            found = followed(integrator, run, start, t_end - t_start, parameters, report)
            sensitivities = Sensitivities(Computed(system, samples[:count]), found)
        else:
            run(start, report)
    except (SolverError, Interrupted) as error:
        failure = error
        if not integrator.sampled:
            samples[0], count = integrator.reached()[: system.layout.a], 1
    facts = integrator.facts() | integrator.counts()
    final = Restart.of(
        system,
        samples[count - 1].copy(),
        None if isinstance(failure, SolverError) else integrator.memory,
    )
    kept = samples[: len(times)] if count == len(samples) else samples[:count].copy()
    facts["wall_time"] = clock.now() - began
    history = Computed(system, kept, integrator.notes(kept[:, TIME]))
    return Outcome(history, final, facts, failure, integrator.last_notes(), sensitivities)
