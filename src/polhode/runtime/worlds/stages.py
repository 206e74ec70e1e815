"""The stages of an explicit step for several runs of one tree at once, each on a vector lane.

Each lane has its own time and step. The driver then judges the step, finds events and samples, as in a single
run. A repeated attempt does without the lanes. An array "by lane" has each number of all lanes side by side.
"""

from polhode.runtime.core.driver import longest_step
from polhode.runtime.core.dynamics import Dynamics
from polhode.runtime.core.jit import call_kernel, compiled, copy
from polhode.runtime.core.lie import retract, step_rate
from polhode.runtime.core.record import FloatRows, Floats, Record
from polhode.runtime.core.run import Run
from polhode.runtime.methods.rk import CHANGE, LAST_STAGE
from polhode.system.header import HEADER, TIME


class Stages(Record):
    kernel: int  # From x and the data to a stage's rates, all by lane. 0 to do without lanes.
    lanes: int
    dynamics: Dynamics  # For the layout.
    A: FloatRows  # The method's table, with its weights in row `end`.
    C: Floats
    end: int

    # By lane.
    data: Floats
    x0: Floats
    x: Floats
    h: Floats  # Repeated for each number of a stage.
    rates: FloatRows  # Its rows are those of a run's `stages`.
    ball: FloatRows  # Room for one rotation.


@compiled
def _to_lane(values: Floats, lane: int, lanes: int, by_lane: Floats) -> None:
    for i in range(len(values)):
        by_lane[i * lanes + lane] = values[i]


@compiled
def _from_lane(by_lane: Floats, lane: int, lanes: int, values: Floats) -> None:
    for i in range(len(values)):
        values[i] = by_lane[i * lanes + lane]


@compiled
def load(stages: Stages, lane: int, run: Run) -> None:
    """Foresee the driver's next attempt. If it makes another, it computes the stages itself."""
    d, lanes, first = run.dynamics, stages.lanes, stages.rates[0]
    x, t = run.state.x1, run.state.x1[TIME]
    longest = longest_step(run, t)
    run.work.prepared_h = (
        run.state.fixed_step if run.state.fixed_step else (t + min(run.state.next_h, longest)) - t
    )
    _to_lane(x[: d.a], lane, lanes, stages.x0)
    _to_lane(x[d.v : d.v + d.moving], lane, lanes, first)
    _to_lane(x[d.a :], lane, lanes, first[d.moving * lanes :])
    _to_lane(run.state.power1, lane, lanes, first[(d.moving + d.states) * lanes :])
    for i in range(lane, len(stages.h), lanes):
        stages.h[i] = run.work.prepared_h


@compiled
def _add(first: Floats, second: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = first[i] + second[i]


@compiled
def _stage(stages: Stages, s: int, change: Floats) -> None:
    d, lanes, x0, x, h = stages.dynamics, stages.lanes, stages.x0, stages.x, stages.h
    for i in range(len(change)):
        change[i] = 0.0
    for k in range(s):
        weight, rates = stages.A[s, k], stages.rates[k]
        if weight != 0:
            for i in range(len(change)):
                change[i] += (h[i] * weight) * rates[i]
    q, v, rates = HEADER * lanes, d.v * lanes, stages.rates[s]
    _add(x0[q:], change, x[q : q + d.plain * lanes])
    _add(x0[v:], change[d.moving * lanes :], x[v : v + d.states * lanes])
    for lane in range(lanes):
        x[TIME * lanes + lane] = x0[TIME * lanes + lane] + stages.C[s] * h[lane]
    turn, spin, quaternion = stages.ball[0, :3], stages.ball[1, :3], stages.ball[2]
    for row in range(d.plain, d.moving, 3):
        place = (HEADER + d.plain + (row - d.plain) // 3 * 4) * lanes
        for lane in range(lanes):
            _from_lane(change[row * lanes :], lane, lanes, turn)
            _from_lane(x0[place:], lane, lanes, quaternion[HEADER:])
            retract(0, 3, quaternion, turn, quaternion)
            _to_lane(quaternion[HEADER:], lane, lanes, x[place:])
    call_kernel(stages.kernel, 1, stages.data.ctypes.data, 0, x, rates)
    for row in range(d.plain, d.moving, 3):
        for lane in range(lanes):
            _from_lane(change[row * lanes :], lane, lanes, turn)
            _from_lane(rates[row * lanes :], lane, lanes, spin)
            step_rate(0, 3, turn, spin, quaternion)
            _to_lane(quaternion[:3], lane, lanes, rates[row * lanes :])


@compiled
def compute(stages: Stages) -> None:
    copy(stages.x0, stages.x)
    for s in range(1, stages.end + 1):
        _stage(stages, s, stages.rates[CHANGE if s == stages.end else LAST_STAGE])


@compiled
def unload(stages: Stages, lane: int, run: Run) -> bool:
    """False if the driver must compute the stages itself: it deals with a NaN in its own way."""
    lanes, own, total = stages.lanes, run.state.stages, 0.0
    width = len(stages.h) // lanes
    for s in range(stages.end + 1):
        _from_lane(stages.rates[s], lane, lanes, own[s, :width])
    for s in (CHANGE, LAST_STAGE):
        _from_lane(stages.rates[s], lane, lanes, own[s, :width])
    for i in range(width):
        total += own[stages.end, i] + own[CHANGE, i]
    if total - total != 0:
        run.work.prepared_h = 0.0
    return run.work.prepared_h > 0
