"""The explicit Runge–Kutta method of order 8, in the chart q = q₀ ∘ exp(θ) of each step.

A row of `stages` holds θ, then v, then the ledger, or the rates of these.
"""

import math

from polhode.runtime.core.dynamics import SHIFT, accelerate, factorize_mass, project
from polhode.runtime.core.jit import Entry, compiled, copy, evaluate
from polhode.runtime.core.lie import retract, step_rate
from polhode.runtime.core.record import FloatRows, Floats
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, STEP, Run, set_weights, weighted
from polhode.runtime.methods.dop853 import DENSE, ERROR, A, C
from polhode.system.header import TIME

_STABLE = 2.5  # h |λ|
_SINGULAR = 1e10  # The 1/σ² at which a stage's accelerations are mostly rounding.
_PROBE_ERROR = 1e3  # In tolerances, by the estimate of order 5, which is far above the step's own error.
_FULL, _CUBIC = 1, 2  # What `dense` says of the polynomial.
END = 12
CHANGE, LAST_STAGE, WORK, _POLYNOMIAL = 16, 17, 18, 19  # Further rows of `stages`.
ROWS = _POLYNOMIAL + 7


@compiled
def _combine(run: Run, weights: Floats, count: int, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for s in range(count):
        if weights[s] != 0:
            weight, rates = run.state.h * weights[s], run.state.stages[s]
            for i in range(len(out)):
                out[i] += weight * rates[i]


@compiled
def place(run: Run, change: Floats, x: Floats) -> None:
    d, x0 = run.dynamics, run.state.x0
    retract(d.plain, d.moving, x0, change, x)
    for i in range(d.states):
        x[d.v + i] = x0[d.v + i] + change[d.moving + i]
    for i in range(d.a - d.ledger):
        x[d.ledger + i] = x0[d.ledger + i] + change[d.moving + d.states + i]


@compiled
def _stage(run: Run, s: int, weights: Floats, share: float, is_end: bool, change: Floats, x: Floats) -> bool:
    d, rates = run.dynamics, run.state.stages[s]
    _combine(run, weights, s, change)
    place(run, change, x)
    if not is_end:
        x[TIME] = run.state.x0[TIME] + share * run.state.h
    # In a closed loop, redundant rows are redundant only on the constraints.
    if len(d.forward_plan):
        closed = True
    elif is_end or run.model.project_stages:
        closed = project(d, x)
    else:
        closed = True
        factorize_mass(d, x, SHIFT)
    finite = accelerate(d, x)
    step_rate(d.plain, d.moving, change, x[d.v :], rates)
    copy(x[d.a :], rates[d.moving : d.moving + d.states])
    evaluate(d.power_plan, x, rates[d.moving + d.states : d.moving + d.states + len(run.state.power1)])
    return closed and finite


@compiled
def _size(run: Run, change: Floats) -> float:
    d = run.dynamics
    position = weighted(d, run.state.position_weight, change)
    return max(position, weighted(d, run.state.velocity_weight, change[d.moving :]))


@compiled
def _ledger_error(run: Run) -> float:
    """Against the energy that the velocities' own error may carry.

    It binds only where an element's power does not show in the motion, as when its forces cancel.
    """
    d, K = run.dynamics, run.state.stages
    allowed = third = fifth = 0.0
    for i in range(len(run.model.masses)):
        allowed += 10 * run.model.masses[i] / (run.state.velocity_weight[i] ** 2 * run.model.tolerance)
    for i in range(d.moving + d.states, d.moving + d.states + len(run.state.power1)):
        allowed += 10 * run.model.tolerance * abs(K[CHANGE, i])
        for s in range(END):
            third, fifth = third + ERROR[1, s] * K[s, i], fifth + ERROR[0, s] * K[s, i]
    return run.state.h * fifth * fifth / (allowed * math.sqrt(fifth * fifth + 0.01 * third * third) + 1e-300)


@compiled
def _fastest_rate(run: Run) -> float:
    """The last stage and the end share their time. Between them, |Δa| = ρ |Δv| + ρ² |Δθ| gives ρ."""
    d, K, weight = run.dynamics, run.state.stages, run.state.velocity_weight
    position = velocity = acceleration = 0.0
    for i in range(d.states):
        j = d.moving + i
        if i < d.moving:
            position = max(position, abs(K[CHANGE, i] - K[LAST_STAGE, i]) * weight[i])
        velocity = max(velocity, abs(K[CHANGE, j] - K[LAST_STAGE, j]) * weight[i])
        acceleration = max(acceleration, abs(K[END, j] - K[END - 1, j]) * weight[i])
    rate = 2 * acceleration / (velocity + math.sqrt(velocity * velocity + 4 * position * acceleration))
    return rate if velocity > 1e-2 else 0.0


@compiled
def take_stages(run: Run, A: FloatRows, C: Floats, end: int) -> bool:
    """Go from x0 to x1 by any explicit method, whose weights are in row `end`. False if a stage fails."""
    d, K = run.dynamics, run.state.stages
    ledger = d.moving + d.states
    prepared, run.work.prepared_h = run.work.prepared_h == run.state.h, 0.0
    if prepared:
        run.work.evaluations += end
        place(run, K[CHANGE], run.state.x1)
        copy(K[end, d.moving :], run.state.x1[d.a :])
    else:
        copy(run.state.x0[d.v :], K[0, : d.moving])
        copy(run.state.x0[d.a :], K[0, d.moving : ledger])
        copy(run.state.power0, K[0, ledger : ledger + len(run.state.power0)])
        copy(run.state.x0, run.work.stage)
        for s in range(1, end + 1):
            run.work.evaluations += 1
            change, x = (K[CHANGE], run.state.x1) if s == end else (K[LAST_STAGE], run.work.stage)
            if not _stage(run, s, A[s], C[s], s == end, change, x):
                copy(x, run.work.stage)
                return False
    copy(K[end, ledger:], run.state.power1)
    return True


@compiled
def _step(run: Run) -> int:
    K = run.state.stages
    if not take_stages(run, A, C, END):
        return FAILED
    set_weights(run)
    _combine(run, ERROR[1], END, K[WORK])
    third = _size(run, K[WORK])
    _combine(run, ERROR[0], END, K[WORK])
    fifth = _size(run, K[WORK])
    run.work.error = fifth * fifth / math.sqrt(fifth * fifth + 0.01 * third * third + 1e-300)
    if len(run.state.power1):
        run.work.error = max(run.work.error, _ledger_error(run))
    # Either stability holds the step, or a fast decay does, while the motion is so slow that even
    # the method of order 3 would nearly keep the tolerance.
    rate = run.state.h * _fastest_rate(run)
    slow = third**4 * max(run.model.tolerance, 1e-14) < 1e-2
    run.work.looks_stiff = rate > _STABLE or (slow and rate > 0.1 and run.work.error > 0.01)
    return DONE if math.isfinite(run.work.error) else FAILED


@compiled
def _step_to_probe(run: Run, change: Floats) -> bool:
    """A step of its own from x0, for where the polynomial is only cubic. False if it misses the tolerance."""
    whole, sound = run.state.h, True
    run.state.h = run.work.probe[TIME] - run.state.x0[TIME]
    for s in range(1, END):
        sound &= _stage(run, s, A[s], C[s], False, change, run.work.stage)
    _combine(run, ERROR[0], END, change)
    sound &= _size(run, change) < _PROBE_ERROR and run.dynamics.most_strain < _SINGULAR
    _combine(run, A[END], END, change)
    run.state.h = whole
    return sound


@compiled
def _interpolate(run: Run) -> None:
    K, h = run.state.stages, run.state.h
    change, F = K[WORK], K[_POLYNOMIAL:]
    if not run.state.dense:
        copy(run.state.x0, run.work.stage)
        finite, run.dynamics.most_strain = True, 0.0
        for s in range(END + 1, 16):
            finite &= _stage(run, s, A[s], C[s], False, change, run.work.stage)
        # Only the cubic part is kept if an extra stage fails, hits a singular position, or hits a narrow
        # bump that the step did not: then the top coefficient dwarfs the step's error of order 3.
        _combine(run, ERROR[1], END, change)
        _combine(run, DENSE[3], 16, F[6])
        sound = (
            finite
            and run.dynamics.most_strain < _SINGULAR
            and _size(run, F[6]) < 1e3 * (_size(run, change) + 1)
        )
        for k in range(4):
            _combine(run, DENSE[k], 16 if sound else 0, F[3 + k])
        for i in range(len(change)):
            F[0, i] = K[CHANGE, i]
            F[1, i] = h * K[0, i] - F[0, i]
            F[2, i] = 2 * F[0, i] - h * (K[END, i] + K[0, i])
        run.state.dense = _FULL if sound else _CUBIC
    if run.state.dense == _CUBIC and not run.state.fixed_step and _step_to_probe(run, change):
        place(run, change, run.work.probe)
        return
    s = (run.work.probe[TIME] - run.state.x0[TIME]) / h
    for i in range(len(change)):
        inner = F[3, i] + s * (F[4, i] + (1 - s) * (F[5, i] + s * F[6, i]))
        change[i] = s * (F[0, i] + (1 - s) * (F[1, i] + s * (F[2, i] + (1 - s) * inner)))
    place(run, change, run.work.probe)


@Entry
def method(run: Run, request: int) -> int:
    if request == INTERPOLATE:
        _interpolate(run)
    return _step(run) if request == STEP else DONE
