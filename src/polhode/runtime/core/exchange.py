"""One advance of a live run: inputs in, steps, outputs out."""

from polhode.runtime.core.driver import CHANGE, FINISHED
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.core.record import Floats, Indices, IntRows, Record
from polhode.runtime.core.run import FOR_OUTPUTS, FORGET, Run, sense

REPORT = -1  # A request: only give the outputs of the last sample. Any other is the number of attempts.
BAD_INPUT = -1
_LARGEST = 1e50  # As for any number in a model.


class Exchange(Record):
    run: Run
    advance: int  # The address of the driver's entry.
    t: float  # That of the last sample.
    dt: float
    clock_error: float
    places: Indices  # Of the inputs, among the held values.
    inputs: Floats
    report_plan: IntRows
    first_output: int
    outputs: Floats
    forgets: int  # Whether a new sample takes the place of the one before.


@compiled
def _take_inputs(e: Exchange) -> int:
    d, work, changed = e.run.dynamics, e.run.work, False
    held = e.run.state.x1[d.held : d.modes]
    for k in range(len(e.places)):
        if not abs(e.inputs[k]) <= _LARGEST:
            return BAD_INPUT
        changed |= e.inputs[k] != held[e.places[k]]
    if not changed:
        return FINISHED
    copy(held, work.updates)
    for k in range(len(e.places)):
        work.updates[e.places[k]] = e.inputs[k]
    work.change_time = e.t
    return enter(e.advance, e.run, CHANGE)


@Entry
def exchange(e: Exchange, request: int) -> int:
    """Hold the inputs for `dt`, and take one more sample, for which there must be room. Gives the driver's status."""
    run, work = e.run, e.run.work
    if request != REPORT:
        status = _take_inputs(e)
        if status == BAD_INPUT:
            return status
        dt = e.dt - e.clock_error  # Kahan's sum, so that ten advances of 0.1 end at 1.
        e.t, e.clock_error = max(e.t + dt, e.t), ((e.t + dt) - e.t) - dt
        work.times[work.sampled], work.spare = e.t, len(work.times) - 1 - work.sampled
        status = enter(e.advance, run, request) if status == FINISHED else status
        if status != FINISHED:
            return status
        if e.forgets and work.sampled == 2:
            copy(work.samples[1], work.samples[0])
            work.sampled = 1
            if run.model.contacts:
                enter(run.model.contacts, run, FORGET)
    if len(e.outputs):
        sense(run, work.probe, FOR_OUTPUTS)
        evaluate(e.report_plan, work.probe, work.updates)
        copy(work.updates[e.first_output :], e.outputs)
    return FINISHED
