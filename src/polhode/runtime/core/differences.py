"""A kernel that gives an iteration matrix by differences of a residual, for equations too large to differentiate.

Newton's method needs its matrix only roughly, and a whole tree's derivatives would take minutes to compile.
"""

import math

from polhode.runtime.core.dynamics import Dynamics
from polhode.runtime.core.jit import Native, as_array, compiled, copy, evaluate
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import FloatRows, Floats, IntRows, Numbers, Record
from polhode.system.header import HEADER, WEIGHTS

# Of a coordinate's own scale. Far below the usual √ε, since a stiff contact bends within micrometres.
_POSITION_STEP, _VELOCITY_STEP = 1e-9, 1e-7
_SLOWEST = 1e-3  # In 1/s: the scale of the rates in a model at rest.
_ACCELERATION, _VELOCITY, _POSITION = range(3)


class Differences(Record):
    dynamics: Dynamics
    residual_plan: IntRows
    places: IntRows  # By column and row: where the entry lies among the matrix's.
    entry_count: int
    at: Floats  # The state that `slopes` belong to. One matrix is often wanted with several weights.
    slopes: FloatRows  # The columns by a, then those by v, then those by q.
    x: Floats
    residual: Floats
    step: Floats


@compiled
def _take_column(f: Differences, kind: int, column: int, size: float) -> None:
    slopes = f.slopes[kind * f.dynamics.rows + column]
    evaluate(f.residual_plan, f.x, slopes)
    for i in range(len(slopes)):
        slopes[i] = (slopes[i] - f.residual[i]) / size
    copy(f.at, f.x)


@compiled
def _differentiate(f: Differences) -> None:
    d, x, rate, load = f.dynamics, f.x, _SLOWEST, 0.0
    copy(f.at, x)
    evaluate(f.residual_plan, x, f.residual)
    for i in range(d.moving):
        rate = max(rate, abs(x[d.v + i]) * d.inverse_unit[i], math.sqrt(abs(x[d.a + i]) * d.inverse_unit[i]))
        load = max(load, abs(f.residual[i]))
    for j in range(d.rows):
        unit = 1 / d.inverse_unit[j]
        size = abs(x[d.a + j]) + (
            unit * max(rate * rate, 1.0) if j < d.states else 1.0 + load
        )  # It is linear.
        x[d.a + j] += size
        _take_column(f, _ACCELERATION, j, size)
        if j < d.states:
            size = _VELOCITY_STEP * (unit * rate if j < d.moving else max(unit, abs(x[d.v + j])))
            x[d.v + j] += size
            _take_column(f, _VELOCITY, j, x[d.v + j] - f.at[d.v + j])
        if j < d.moving:
            far = abs(x[HEADER + j]) * d.inverse_unit[j] if j < d.plain else 0.0
            f.step[j] = size = _POSITION_STEP * unit * math.sqrt(max(far, 1.0))
            retract(d.plain, d.moving, x, f.step, x)
            f.step[j] = 0.0
            _take_column(f, _POSITION, j, x[HEADER + j] - f.at[HEADER + j] if j < d.plain else size)


@Native
def differencing_kernel(_: int, f: Differences, data: int, state: Numbers, out: Numbers) -> None:
    """It is called as any kernel is, with a `Differences` as the index."""
    d, x, entries, changed = f.dynamics, as_array(state, len(f.x)), as_array(out, f.entry_count), False
    for i in range(len(x)):
        changed |= x[i] != f.at[i] and not WEIGHTS <= i < WEIGHTS + 3
    if changed:
        copy(x, f.at)
        _differentiate(f)
    by_a, by_v, by_q = x[WEIGHTS], x[WEIGHTS + 1], x[WEIGHTS + 2]
    for j in range(d.rows):
        a, v, q = f.slopes[j], f.slopes[d.rows + j], f.slopes[2 * d.rows + j]
        for i in range(d.rows if j < d.states else d.states):  # A constraint's gradient has the weight by_a.
            if i < d.states:
                entries[f.places[j, i]] = by_a * a[i] + by_v * v[i] + by_q * q[i]
            else:
                entries[f.places[j, i]] = by_a * q[i] if i < d.gaps else by_a * v[i] + by_v * q[i]
