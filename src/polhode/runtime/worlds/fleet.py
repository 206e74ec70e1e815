"""Many worlds of one tree, each a run of the usual driver, whose explicit stages are computed on vector lanes.

Each lane has its own time and step, and takes the next world when its own ends. The driver then judges the
step, finds events and samples, as in a single run. A repeated attempt does without the lanes.
An array "by lane" has each number of all lanes side by side.
"""

import math
from typing import Any

import numba
from numba.extending import intrinsic

from polhode.runtime.core.driver import FINISHED, PAUSED, RESTART, STUCK, longest_step
from polhode.runtime.core.jit import (
    Entry,
    call_kernel,
    compiled,
    copy,
    enter,
    flush_subnormals,
    restore_words,
)
from polhode.runtime.core.lie import retract, step_rate
from polhode.runtime.core.record import FloatRows, Floats, IntRows, Record
from polhode.runtime.core.run import Run, top_rate
from polhode.runtime.methods.rk import CHANGE, LAST_STAGE
from polhode.system.header import HEADER, TIME

STATUS, SAMPLED, STEPS, REJECTIONS, EVENTS, EVALUATIONS, ON_LANES = range(7)  # The columns of `outcomes`.
_CHECK_EVERY = 50_000


class Fleet(Record):
    advance: int  # The address of the driver's entry.
    kernel: int  # From x and the data to a stage's rates, all by lane. 0 to do without lanes.
    most_steps: int
    tiny: float  # A step that moves the fastest part by less of the model's size may have collapsed.
    A: FloatRows  # The method's table, with its weights in row `end`.
    C: Floats
    end: int

    # By world.
    starts: FloatRows
    numbers: FloatRows
    units: FloatRows
    masses: FloatRows
    lengths: Floats
    samples: FloatRows
    outcomes: IntRows
    launched: int
    fresh_state: IntRows  # One row: the words of a state that has not started.

    # A row for each lane.
    runs: IntRows  # The address of a `Run`.
    own_numbers: FloatRows  # What its plans point to.
    worlds: IntRows  # Its world, or -1.

    # By lane.
    data: Floats
    x0: Floats
    x: Floats
    h: Floats  # Repeated for each number of a stage.
    stages: FloatRows
    ball: FloatRows  # Room for one rotation.


@intrinsic  # type: ignore[untyped-decorator]
def _as_run(_: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.load(context.make_array(row)(context, builder, arguments[0]).data)
        return builder.inttoptr(address, context.get_value_type(Run.numba_type))

    return numba.core.typing.signature(Run.numba_type, row), generate


@compiled
def _to_lane(values: Floats, lane: int, lanes: int, by_lane: Floats) -> None:
    for i in range(len(values)):
        by_lane[i * lanes + lane] = values[i]


@compiled
def _from_lane(by_lane: Floats, lane: int, lanes: int, values: Floats) -> None:
    for i in range(len(values)):
        values[i] = by_lane[i * lanes + lane]


@compiled
def _settle(fleet: Fleet, lane: int, status: int) -> None:
    """Free the lane if its world has ended, or may never."""
    run, world = _as_run(fleet.runs[lane]), fleet.worlds[lane, 0]
    if status == PAUSED:
        left, done = (
            run.work.times[len(run.work.times) - 1] - run.state.reached,
            run.state.reached - fleet.starts[world, TIME],
        )
        crawls = not run.state.fixed_step and run.work.steps > 0 and run.state.h * top_rate(run) < fleet.tiny
        if run.work.steps % _CHECK_EVERY or not (crawls or left * run.work.steps > fleet.most_steps * done):
            return
    outcome, width = fleet.outcomes[world], run.work.samples.shape[1]
    outcome[STATUS], outcome[SAMPLED], outcome[STEPS] = status, run.work.sampled, run.work.steps
    outcome[REJECTIONS], outcome[EVENTS], outcome[EVALUATIONS] = (
        run.work.rejections,
        run.work.events,
        run.work.evaluations,
    )
    for k in range(run.work.sampled):
        copy(run.work.samples[k], fleet.samples[world, k * width : (k + 1) * width])
    fleet.worlds[lane, 0] = -1


@compiled
def _launch(fleet: Fleet, lane: int) -> None:
    """As `Integrator.start`."""
    world, run = fleet.launched, _as_run(fleet.runs[lane])
    fleet.worlds[lane, 0], fleet.launched = world, world + 1
    work = run.work
    restore_words(run.state, fleet.fresh_state[0])
    work.sampled = work.steps = work.rejections = work.events = work.evaluations = work.looks_stiff = 0
    work.prepared_h = 0.0
    d, unit = run.dynamics, fleet.units[world]
    copy(fleet.numbers[world], fleet.own_numbers[lane])
    _to_lane(fleet.numbers[world], lane, len(fleet.runs), fleet.data)
    copy(fleet.starts[world], run.state.x1[: d.a])
    copy(fleet.masses[world], run.model.masses)
    copy(unit[d.moving :], run.state.top_states)
    run.model.length = fleet.lengths[world]
    for i in range(d.rows):
        d.inverse_unit[i] = 1 / unit[i]
    for i in range(d.states):
        run.state.velocity_weight[i] = 0.0
    if enter(fleet.advance, run, RESTART) != FINISHED:
        _settle(fleet, lane, STUCK)
        return
    rate = 10.0
    for i in range(d.moving):
        rate = max(
            rate, max(abs(run.state.x1[d.v + i] / unit[i]), abs(run.state.x1[d.a + i] / unit[i]) ** 0.5)
        )
    run.state.next_h = (
        math.inf
        if run.state.fixed_step
        else max(0.1 * run.model.tolerance ** (1 / run.model.order) / rate, 1e-13 * abs(run.state.x1[TIME]))
    )
    _settle(fleet, lane, enter(fleet.advance, run, 0))


@compiled
def _load(fleet: Fleet, lane: int) -> None:
    """Foresee the driver's next attempt. If it makes another, it computes the stages itself."""
    run, lanes, first = _as_run(fleet.runs[lane]), len(fleet.runs), fleet.stages[0]
    d, x, t = run.dynamics, run.state.x1, run.state.x1[TIME]
    longest = longest_step(run, t)
    run.work.prepared_h = (
        run.state.fixed_step if run.state.fixed_step else (t + min(run.state.next_h, longest)) - t
    )
    _to_lane(x[: d.a], lane, lanes, fleet.x0)
    _to_lane(x[d.v : d.v + d.moving], lane, lanes, first)
    _to_lane(x[d.a :], lane, lanes, first[d.moving * lanes :])
    _to_lane(run.state.power1, lane, lanes, first[(d.moving + d.states) * lanes :])
    for i in range(lane, len(fleet.h), lanes):
        fleet.h[i] = run.work.prepared_h


@compiled
def _add(first: Floats, second: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = first[i] + second[i]


@compiled
def _stage(fleet: Fleet, s: int, change: Floats) -> None:
    d, lanes, x0, x, h = _as_run(fleet.runs[0]).dynamics, len(fleet.runs), fleet.x0, fleet.x, fleet.h
    for i in range(len(change)):
        change[i] = 0.0
    for k in range(s):
        weight, rates = fleet.A[s, k], fleet.stages[k]
        if weight != 0:
            for i in range(len(change)):
                change[i] += (h[i] * weight) * rates[i]
    q, v, rates = HEADER * lanes, d.v * lanes, fleet.stages[s]
    _add(x0[q:], change, x[q : q + d.plain * lanes])
    _add(x0[v:], change[d.moving * lanes :], x[v : v + d.states * lanes])
    for lane in range(lanes):
        x[TIME * lanes + lane] = x0[TIME * lanes + lane] + fleet.C[s] * h[lane]
    turn, spin, quaternion = fleet.ball[0, :3], fleet.ball[1, :3], fleet.ball[2]
    for row in range(d.plain, d.moving, 3):
        place = (HEADER + d.plain + (row - d.plain) // 3 * 4) * lanes
        for lane in range(lanes):
            _from_lane(change[row * lanes :], lane, lanes, turn)
            _from_lane(x0[place:], lane, lanes, quaternion[HEADER:])
            retract(0, 3, quaternion, turn, quaternion)
            _to_lane(quaternion[HEADER:], lane, lanes, x[place:])
    call_kernel(fleet.kernel, 1, fleet.data.ctypes.data, 0, x, rates)
    for row in range(d.plain, d.moving, 3):
        for lane in range(lanes):
            _from_lane(change[row * lanes :], lane, lanes, turn)
            _from_lane(rates[row * lanes :], lane, lanes, spin)
            step_rate(0, 3, turn, spin, quaternion)
            _to_lane(quaternion[:3], lane, lanes, rates[row * lanes :])


@compiled
def _unload(fleet: Fleet, lane: int) -> None:
    run, lanes = _as_run(fleet.runs[lane]), len(fleet.runs)
    width, total = len(fleet.h) // lanes, 0.0
    for s in range(fleet.end + 1):
        _from_lane(fleet.stages[s], lane, lanes, run.state.stages[s, :width])
    for s in (CHANGE, LAST_STAGE):
        _from_lane(fleet.stages[s], lane, lanes, run.state.stages[s, :width])
    for i in range(width):
        total += run.state.stages[fleet.end, i] + run.state.stages[CHANGE, i]
    if total - total != 0:  # The driver deals with a NaN in its own way.
        run.work.prepared_h = 0.0
    fleet.outcomes[fleet.worlds[lane, 0], ON_LANES] += run.work.prepared_h > 0


@compiled
def _sail(fleet: Fleet, rounds: int) -> int:
    lanes = len(fleet.runs)
    for _ in range(rounds):
        busy = 0
        for lane in range(lanes):
            while fleet.worlds[lane, 0] < 0 and fleet.launched < len(fleet.starts):
                _launch(fleet, lane)
            if fleet.worlds[lane, 0] >= 0:
                busy += 1
                if fleet.kernel:
                    _load(fleet, lane)
        if not busy:
            return FINISHED
        if fleet.kernel:
            copy(fleet.x0, fleet.x)
            for s in range(1, fleet.end + 1):
                _stage(fleet, s, fleet.stages[CHANGE if s == fleet.end else LAST_STAGE])
        for lane in range(lanes):
            if fleet.worlds[lane, 0] >= 0:
                if fleet.kernel:
                    _unload(fleet, lane)
                _settle(fleet, lane, enter(fleet.advance, _as_run(fleet.runs[lane]), 1))
    return PAUSED


@Entry
def sail(fleet: Fleet, rounds: int) -> int:
    """Take this many steps in each lane, and pause; or finish all worlds."""
    before = flush_subnormals(True)
    status = _sail(fleet, rounds)
    flush_subnormals(before)
    return status
