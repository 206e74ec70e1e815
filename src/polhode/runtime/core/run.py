"""The three records of a run, and how its errors are measured. The driver and the methods share them."""

import math
from typing import Annotated

from polhode.runtime.core.dynamics import EPSILON, Dynamics, rounding
from polhode.runtime.core.jit import compiled, copy, enter
from polhode.runtime.core.record import Complexes, Flat, FloatRows, Floats, IntRows, Record
from polhode.runtime.core.table import Row, Table
from polhode.runtime.linalg.sparse import ComplexMatrix, Matrix

# What the driver asks of a method.
START = 0  # Forget the past: x1 is a consistent state, with its accelerations.
STEP = 1  # Go from x0 to x1, whose time is set. Set `error`, or return FAILED.
INTERPOLATE = 2  # Fill in `probe` at its time, which lies in the last step.
DONE, FAILED = 0, 1
SHORTEN = 2  # A fixed step must be taken in parts, the first as long as `next_h`.

# What the driver asks of a run's contacts.
PREPARE = 0  # The method is about to start afresh at x1.
WATCH = 1  # A step was accepted. Cut it short at its first impact.
STRIKE = 2  # Resolve the impact at x1, where the mass matrix is factorised.
NOTE = 3  # Keep the contact forces of the sample in `probe`.
TRY = 4  # Find the forces at x1 by a time step that is not kept.
# And while contacts last under a smooth method:
BEGIN = 5  # A step is about to leave x1.
RELEASE = 6  # The modes are about to be chosen anew.
GIVE_UP = 7  # No step can be taken.
MARK = 8  # Give a `row` to those of the points found that are followed already.
FORGET = -1  # Of two samples keep the notes of the second, as those of the first.
IMPACT = -1  # In place of a switch in `at_event`.
# The kinds of method that they ask for. The middle two are time stepping; the last is smooth, with contacts engaged.
SMOOTH, TWO_HALVES, LEAPFROG, LASTING = range(4)

# What a run tells its journal.
LEAVING, STEPPED, SAMPLED, ARRIVED, PASSED, TICKING, TICKED, FIRING, TOUCHING = range(9)
COMPRESSED, EXPANDED = 9, 10  # A phase of an impact. Twice its island's number is added.

OUT_OF_ROOM = 1  # The one fault of the contacts that a run can go on from.

FOR_CONDITIONS, FOR_SAMPLES, FOR_OUTPUTS = 1, 2, 4  # Whose gauges are to be filled in.
ON_STEP = 1e-9  # Of a fixed step: a time so near its end differs by rounding.


class Clock(Row):
    """Where a sampled value's numbers lie among the held ones."""

    level: int  # Those of one level do not read each other.
    size: int
    value: int
    latest: int  # The one made last. Without a delay it is the same.
    timing: int
    queue: int  # Those on their way, each after the time at which it arrives.
    room: int
    stream: int  # 0 unless it is random.


class RunModel(Record):
    """What no step changes."""

    method: int  # The address of its entry.
    order: float  # The power of h in its error estimate.
    holds_step: int  # Whether a new step size costs it a factorisation.
    keeps_grid: int  # Whether its fixed steps end at the same times after an impact.
    tolerance: float
    spectral_radius: float
    least_step: float  # A fixed step that fails is halved down to this; 0 if it is not.
    ramped: int  # Whether a new held value is that of the coming step's end, and no jump.

    length: float  # The model's size; 0 if it has only points.
    lengthwise: Floats  # By row: 1 for a length and 0 for an angle.
    slack: Floats  # By row, in 1/m, or empty: an angle's rate is also measured against this times the speed.
    masses: Floats  # By moving row, roughly: they turn an error in a velocity into one in energy.
    reads_time: int
    project_stages: int

    residual_plan: IntRows
    tangent_plan: IntRows
    damped_plan: IntRows
    momentum_plan: IntRows
    turn_plan: IntRows
    switch_plan: IntRows
    record_plan: IntRows
    update_plan: IntRows
    stored_plan: IntRows

    change: int  # The address of the entry that changes held values; 0 if there are none.
    tick: int  # The address of the clocks' entry; 0 if there are none.
    clocks: Annotated[Table, Clock]  # By rising level.
    clock_count: int
    epoch: float  # The time of their first instant.
    triggers: (
        IntRows  # For each Event: the places in x of its condition's mode, and of whether it held before.
    )
    sensor: int  # The address of what fills in the gauges of `probe`,
    gauged: int  # the sum of the requests that it has any for,
    gauges: IntRows  # and by request, the address of their record.

    scribe: int  # The address of the entry that keeps a journal of the run, or 0;
    journal: int  # and that of its record.

    scan: int  # The address of the search for events; 0 if there is nothing to find.
    contacts: int  # That of the contacts' entry; 0 if there are none, or none has been needed yet.
    # The laws' switches end with those of the Events and the stop. The guards of limits and of holds follow.
    first_located: int  # From this one on, a fixed step locates their changes too.
    stop_switch: int  # -1 for none.
    limit_guards: int
    hold_guards: int


class RunState(Flat):
    """All that the future depends on. Saving, restoring or cloning a run is a copy of its words."""

    x0: Floats
    x1: Floats
    power0: Floats  # The ledger's rates at x0 and x1.
    power1: Floats
    stages: FloatRows  # The method's own.
    factors: Floats  # The memory of the matrices that an implicit method keeps from step to step.
    factorized_h: float  # 0 if they are out of date.
    extra_iterations: int  # Beyond two a step, since they were made.
    dense: int  # Whether the method has prepared its interpolant.

    fixed_step: float  # 0 if the steps are adaptive.
    origin: float  # Fixed steps end at origin + taken × fixed_step, so that no rounding adds up.
    taken: int
    max_step: float
    h: float
    next_h: float
    last_h: float  # That of the last accepted step; 0 after a start.

    position_weight: Floats
    velocity_weight: Floats
    top_speed: float
    top_spin: float
    top_states: Floats

    alarm: float  # The next instant of a clock, at which a step must end.
    changed: int  # Whether held values have changed at x1 since the last step.
    reached: float  # The last step holds until this time, which is x1's or an event's.
    at_event: int  # If so, one more than the number of its switch.
    stride: float  # The last one of the search for events.
    events_in_a_row: int
    first_event: float  # The time and the step at the first of these.
    event_h: float

    # For the choice of method.
    may_switch: int  # 1 to leave when the model proves stiff, -1 when it no longer is.
    suspicion: int
    patience: int
    explicit_h: float
    calm_strain: float  # That of the last accepted step.
    usual_strain: float  # The least so far.
    detour: int  # -1 to leave the method near a singular position, and 1 to come back after it.
    handover: int  # The contacts need another method.
    engaged: int  # Whether contacts are held in their modes, and add their forces to the equations.


class Workspace(Record):
    """Scratch, counts and output. Nothing in it outlasts a step that could change a later one."""

    probe: Floats
    stage: Floats  # Where the equations were last evaluated, kept for the message if they gave NaN.
    scratch: Floats
    switches: FloatRows  # Each switch's own mode and its margin, as the search for events looks at them.
    driven: FloatRows  # The driven coordinates before an event and after it.
    updates: Floats  # New held values.
    stored: FloatRows  # The energies that follow those, before and after.
    tangent: Matrix
    damped: Matrix  # M + c C + k K, of which only the stiff part need be right.
    pair: ComplexMatrix
    pair_right: Complexes

    error: float  # 1 at the tolerance.
    retry: int  # Whether this attempt follows a rejection.
    unheld: int  # Whether it lets its switches go, as it failed with them held.
    noise: float  # The rounding in a spin.
    noise_share: float  # The least part that rounding has in what a velocity is measured against.
    prepared_h: float  # That of the next attempt, if vector lanes have filled in its stages. Otherwise 0.
    looks_stiff: int  # Whether the last step was kept short by something other than the motion.

    times: Floats
    samples: FloatRows
    sampled: int
    spare: int  # How many of the last `times` are not asked for yet.
    ends_on_samples: int  # Whether steps end at the last of the others, as new inputs may follow.
    change_time: float
    defers_notes: int  # Whether samples are taken without their contact forces,
    lacks_notes: int  # and whether the last one was.
    pause: int  # The contacts' logs need emptying.
    fault: int  # The contacts cannot go on.
    audit_above: float  # The `top_rate` at which the energy is next checked for divergence.
    last_switch: int
    fastest_turn: int

    steps: int
    rejections: int
    events: int
    evaluations: int
    factorizations: int


class Run(Record):
    dynamics: Dynamics
    model: RunModel
    state: RunState
    work: Workspace


@compiled
def time_slack(run: Run, t: float) -> float:
    """Two times that differ by no more are one instant."""
    return ON_STEP * run.state.fixed_step + 8 * EPSILON * abs(t)


@compiled
def tell(run: Run, news: int) -> None:
    if run.model.scribe:
        enter(run.model.scribe, run, news)


@compiled
def sense(run: Run, x: Floats, request: int) -> None:
    """Fill in some of x's gauges. It uses `probe` up, unless that is x."""
    if run.model.gauged & request:
        d, probe = run.dynamics, run.work.probe
        copy(x, probe)
        enter(run.model.sensor, run, request)
        copy(probe[d.held : d.modes], x[d.held : d.modes])


@compiled
def top_rate(run: Run) -> float:
    """The highest speed so far, in rad/s or in the model's sizes a second."""
    return max(run.state.top_spin, run.state.top_speed / (run.model.length or 1.0))


@compiled
def set_weights(run: Run) -> None:
    """Measure errors against the model's own size, and against the highest speeds so far.

    An error that moves nothing by more than rounding does in one step is no error.
    """
    d, h, lengthwise = run.dynamics, run.state.h, run.model.lengthwise
    v0, v1 = run.state.x0[d.v :], run.state.x1[d.v :]
    speed, spin = run.state.top_speed, run.state.top_spin
    for i in range(d.moving):
        fastest = max(abs(v0[i]), abs(v1[i]))
        speed, spin = max(speed, fastest * lengthwise[i]), max(spin, fastest - fastest * lengthwise[i])
    # Equations of index 3 amplify rounding.
    angle_noise = (32 if run.model.holds_step else 4) * rounding(d, run.state.x0)
    for i in range(d.moving):
        noise = angle_noise / d.inverse_unit[i]
        size, fastest = (run.model.length + h * speed, speed) if lengthwise[i] else (1.0, spin)
        if len(run.model.slack):
            fastest = max(fastest, speed * run.model.slack[i])
        run.state.position_weight[i] = 1 / (run.model.tolerance * size + noise)
        run.state.velocity_weight[i] = 1 / (run.model.tolerance * fastest + noise / h)
    for i in range(d.moving, d.states):
        size = max(run.state.top_states[i - d.moving], max(abs(v0[i]), abs(v1[i])))
        run.state.velocity_weight[i] = 1 / (run.model.tolerance * size)
    run.work.noise = angle_noise / h
    run.work.noise_share = run.work.noise / (
        run.work.noise + run.model.tolerance * max(spin, speed / (run.model.length or 1e-300))
    )


@compiled
def weighted(d: Dynamics, weight: Floats, error: Floats) -> float:
    """The largest weighted error, whose row is noted; infinite for a NaN."""
    largest = total = 0.0
    for i in range(len(weight)):
        size = abs(error[i]) * weight[i]
        total += size
        if size > largest:
            largest, d.worst = size, i
    return largest if math.isfinite(total) else math.inf
