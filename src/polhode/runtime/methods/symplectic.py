"""RATTLE on a Lie group, for any kinetic energy: the variational integrator of the trapezoidal rule.

With the mean velocity u = θ/h, the momentum p(q, v) = ∂T/∂v, and F(q, u, λ) all loads and ∂T/∂q:

    p½ = p₀ + h/2 F(q₀, u, λ₀) = T⁻¹(θ) (p(q₀, u) + p(q₁, u)) / 2        g(q₁) = 0
    p₁ = exp(-θ) p½ + h/2 F(q₁, u, λ₁) = p(q₁, v₁)                        G(q₁) v₁ = 0

The momentum is carried from step to step, so a free body keeps it whatever Newton leaves over.
Source: Marsden and West, Acta Numerica 10 (2001), 357-514, sections 2.6 and 3.5.
"""

import math

from polhode.runtime.core.dynamics import SHIFT, factorize_mass, largest_gap
from polhode.runtime.core.jit import Entry, compiled, copy, evaluate
from polhode.runtime.core.lie import carry, retract, step_rate
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, START, Run, set_weights, weighted
from polhode.runtime.linalg.sparse import drop_self_stress, factorize, solve, solve_exactly
from polhode.runtime.methods.implicit import CONVERGED, GOING, interpolate_cubic, verdict

_MOMENTUM, _HALF, _STEP, _MEAN, _WORK = range(5)
ROWS = 5


@compiled
def _kick(run: Run, x: Floats, momentum: Floats, out: Floats) -> None:
    d, load = run.dynamics, run.state.stages[_WORK, : run.dynamics.rows]
    evaluate(run.model.residual_plan, x, load)
    run.work.evaluations += 1
    for i in range(d.moving):
        out[i] = momentum[i] + 0.5 * run.state.h * load[i]


@compiled
def _drift(run: Run) -> None:
    """`stage` is q₀ with u and λ₀. Put x1 at q₁, with u."""
    d, step = run.dynamics, run.state.stages[_STEP]
    for i in range(d.moving):
        run.state.x1[d.v + i] = run.work.stage[d.v + i]
        step[i] = run.state.h * run.work.stage[d.v + i]
    retract(d.plain, d.moving, run.state.x0, step, run.state.x1)


@compiled
def _factorize_across(run: Run) -> None:
    """Reactions act at q₀ and gaps are measured at q₁. Near a singular position that difference counts."""
    d, pattern = run.dynamics, run.dynamics.mass.pattern
    entries, at_end = d.mass.entries, d.mass.factors
    evaluate(d.mass_plan, run.state.x1, at_end)
    for row in range(d.states, d.rows):
        i = pattern.step_of[row]
        for starts in (pattern.lower, pattern.upper):
            copy(at_end[starts[i] :], entries[starts[i] : starts[i + 1]])
    factorize(d.mass, SHIFT)


@compiled
def _first_half(run: Run) -> bool:
    d, h, K, x = run.dynamics, run.state.h, run.state.stages, run.work.stage
    r, mean, work = d.r, K[_MEAN, : d.rows], K[_WORK, : d.rows]
    copy(run.state.x0, x)
    for i in range(d.moving):
        x[d.v + i] += 0.5 * h * x[d.a + i]
    _drift(run)
    set_weights(run)
    evaluate(d.mass_plan, x, d.mass.entries)
    previous, outcome = 0.0, GOING
    for iteration in range(60):
        _kick(run, x, K[_MOMENTUM], K[_HALF])
        if outcome == CONVERGED:
            return True
        if iteration == 0 or iteration > 8:
            _factorize_across(run)
        evaluate(run.model.momentum_plan, x, mean)
        evaluate(run.model.momentum_plan, run.state.x1, work)
        for i in range(d.moving):
            mean[i] = 0.5 * (mean[i] + work[i])
        step_rate(d.plain, d.moving, K[_STEP], mean, r)
        largest_gap(d, run.state.x1)
        for i in range(d.rows):
            r[i] = r[i] - K[_HALF, i] if i < d.moving else d.gap[3 * i] / h
        solve(d.mass, r)
        drop_self_stress(d.mass, SHIFT, r, 1)
        size = weighted(d, run.state.velocity_weight, r)
        outcome = verdict(run, size, previous, 1e-16 / run.model.tolerance, r, 1.0)
        if size == math.inf or (outcome not in (CONVERGED, GOING) and iteration > 20):
            break
        for i in range(d.rows):
            x[d.v + i if i < d.moving else d.a + i] -= r[i] if i < d.moving else 2 / h * r[i]
        _drift(run)
        previous = size
    return False


@compiled
def _step(run: Run) -> int:
    d, h, K, x1 = run.dynamics, run.state.h, run.state.stages, run.state.x1
    r, work = d.r, K[_MEAN, : d.rows]
    if not _first_half(run):
        return FAILED
    evaluate(d.power_plan, run.work.stage, run.state.power0)
    carry(d.plain, d.moving, K[_STEP], K[_HALF])
    copy(run.work.stage[d.a :], x1[d.a :])
    _kick(run, x1, K[_HALF], r)
    evaluate(run.model.momentum_plan, x1, work)
    largest_gap(d, x1)
    for i in range(d.rows):
        r[i] = r[i] - work[i] if i < d.moving else -d.gap[3 * i + 1]
    factorize_mass(d, x1, SHIFT)
    solve_exactly(d.mass, r)
    drop_self_stress(d.mass, SHIFT, r, 1)
    if weighted(d, run.state.velocity_weight, r) == math.inf:
        copy(x1, run.work.stage)
        return FAILED
    for i in range(d.moving, d.rows):
        x1[d.a + i] += 2 / h * r[i]
    _kick(run, x1, K[_HALF], K[_MOMENTUM])
    evaluate(d.power_plan, x1, run.state.power1)
    for i in range(len(run.state.power1)):
        x1[d.ledger + i] = run.state.x0[d.ledger + i] + 0.5 * h * (run.state.power0[i] + run.state.power1[i])
    for i in range(d.moving):
        x1[d.v + i] += r[i]
        x1[d.a + i] = (x1[d.v + i] - run.state.x0[d.v + i]) / h  # Only to predict the next step.
    return DONE


@Entry
def method(run: Run, request: int) -> int:
    if request == START:
        evaluate(run.model.momentum_plan, run.state.x1, run.state.stages[_MOMENTUM, : run.dynamics.rows])
    elif request == INTERPOLATE:
        interpolate_cubic(run, run.state.stages[_STEP], run.state.stages[_WORK], 0.0)
    else:
        return _step(run)
    return DONE
