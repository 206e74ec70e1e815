"""One advance of a live run: inputs in, steps, outputs out."""

from polhode.runtime.core.driver import CHANGE, FINISHED
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.core.record import Floats, Indices, IntRows, Record
from polhode.runtime.core.run import FOR_OUTPUTS, FORGET, Run, sense
from polhode.system.header import TIME

# Requests. Any other is the number of attempts.
REPORT = -1  # Only give the outputs of the last sample.
COMPLETE = -2  # Take the last sample again, with its contact forces.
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
    defers: int  # Whether a time step's contact forces then wait until they are asked for.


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


@compiled
def _complete(e: Exchange) -> int:
    work = e.run.work
    work.sampled -= 1
    work.times[work.sampled], work.spare = (
        work.samples[work.sampled, TIME],
        len(work.times) - 1 - work.sampled,
    )
    return enter(e.advance, e.run, 0)


@Entry
def exchange(e: Exchange, request: int) -> int:
    """Hold the inputs for `dt`, and take one more sample, for which there must be room. Gives the driver's status."""
    run, work = e.run, e.run.work
    if request == COMPLETE:
        return _complete(e)
    if request != REPORT:
        status = _take_inputs(e)
        if status == BAD_INPUT:
            return status
        dt = e.dt - e.clock_error  # Kahan's sum, so that ten advances of 0.1 end at 1.
        e.t, e.clock_error = max(e.t + dt, e.t), ((e.t + dt) - e.t) - dt
        work.times[work.sampled], work.spare = e.t, len(work.times) - 1 - work.sampled
        work.defers_notes = e.defers and run.model.keeps_grid and run.state.fixed_step > 0
        status = enter(e.advance, run, request) if status == FINISHED else status
        work.defers_notes = 0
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
