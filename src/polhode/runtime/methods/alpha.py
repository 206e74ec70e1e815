"""The generalised-α method on a Lie group, for the equations of index 3, with modified Newton.

With the algorithmic acceleration ā:

    (1 - α_m) ā₁ + α_m ā₀ = (1 - α_f) a₁ + α_f a₀
    θ = h v₀ + h² ((½ - β) ā₀ + β ā₁)        q₁ = q₀ ∘ exp(θ)
    v₁ = v₀ + h ((1 - γ) ā₀ + γ ā₁)

Source: Brüls, Cardona and Arnold, Mech. Mach. Theory 48 (2012), 121-137.
"""

from polhode.runtime.core.dynamics import SHIFT as MASS_SHIFT
from polhode.runtime.core.dynamics import accelerate, factorize_mass
from polhode.runtime.core.jit import Entry, compiled, copy, evaluate
from polhode.runtime.core.lie import retract
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, START, Run, set_weights, weighted
from polhode.runtime.linalg.sparse import drop_self_stress, factorize, solve
from polhode.runtime.methods.implicit import (
    CONVERGED,
    GOING,
    SHIFT,
    assemble,
    interpolate_cubic,
    smooth,
    verdict,
)

# Rows of `stages`. Those with a 0 belong to the step before, and those with a 1 to this one.
_BAR0, _BAR1, _SLOPE0, _SLOPE1, _JERK0, _JERK1, _EXACT0, _EXACT1, _MEAN0, _MEAN1, _STEP, _WORK = range(12)
ROWS = 12
_ITERATIONS_A_FACTORIZATION = 6  # An old matrix is kept until it has cost about as much as a new one.


@compiled
def _coefficients(run: Run) -> tuple[float, float, float, float]:
    radius = run.model.spectral_radius
    alpha_m, alpha_f = (2 * radius - 1) / (radius + 1), radius / (radius + 1)
    gamma = 0.5 + alpha_f - alpha_m
    return alpha_m, alpha_f, gamma, 0.25 * (gamma + 0.5) ** 2


@compiled
def _predict(run: Run, boldly: bool) -> None:
    """Boldly, a₁ goes on along its line. Otherwise nothing moves but by v₀, which suits stiff models."""
    d, h, K = run.dynamics, run.state.h, run.state.stages
    alpha_m, alpha_f, gamma, beta = _coefficients(run)
    v0, a0, v1, a1 = run.state.x0[d.v :], run.state.x0[d.a :], run.state.x1[d.v :], run.state.x1[d.a :]
    bar0, bar1, slope, step = K[_BAR0], K[_BAR1], K[_SLOPE0], K[_STEP]
    for i in range(d.rows):
        a1[i] = a0[i] + h * slope[i] if boldly else a0[i]
    if not boldly:
        for i in range(d.moving):
            a1[i] = (((1 - alpha_m) * (1 - 0.5 / beta) + alpha_m) * bar0[i] - alpha_f * a0[i]) / (1 - alpha_f)
    new, old, own = (1 - alpha_f) / (1 - alpha_m), alpha_f / (1 - alpha_m), alpha_m / (1 - alpha_m)
    for i in range(d.states):
        bar1[i] = new * a1[i] + old * a0[i] - own * bar0[i]
        v1[i] = v0[i] + h * ((1 - gamma) * bar0[i] + gamma * bar1[i])
        step[i] = h * (v0[i] + h * ((0.5 - beta) * bar0[i] + beta * bar1[i]))
    retract(d.plain, d.moving, run.state.x0, step, run.state.x1)


@compiled
def _newton(run: Run, always_fresh: bool) -> bool:
    d, h, x = run.dynamics, run.state.h, run.state.x1
    alpha_m, alpha_f, gamma, beta = _coefficients(run)
    by_a = (1 - alpha_f) / (1 - alpha_m)
    by_v, by_q = h * gamma * by_a, h * h * beta * by_a
    r, v, a, bar, step = d.r, x[d.v :], x[d.a :], run.state.stages[_BAR1], run.state.stages[_STEP]
    previous = wanted = 0.0
    share = (
        max(1e-3, run.model.tolerance**0.5) if run.state.fixed_step else 1e-3
    )  # A loose tolerance asks for less.
    for iteration in range(40 if always_fresh else 8):
        if always_fresh or abs(run.state.factorized_h - h) > 1e-6 * h:
            assemble(run.model.tangent_plan, run.work.tangent, x, 1.0, by_v, by_q)
            factorize(run.work.tangent, SHIFT)
            run.state.factorized_h, run.state.extra_iterations = h, 0
            run.work.factorizations += 1
        evaluate(run.model.residual_plan, x, r)
        run.work.evaluations += 1
        for i in range(d.states, d.rows):
            r[i] *= 1 / by_q if i < d.gaps else 1 / by_v
        solve(run.work.tangent, r)
        drop_self_stress(run.work.tangent, SHIFT, r, 1)
        size = by_v * weighted(d, run.state.velocity_weight, r)
        if iteration == 0:  # The first correction is about the size of the step's own error.
            wanted = min(1.0, max(share * size, 0.01 * run.work.noise_share))
        outcome = verdict(run, size, previous, wanted, r, by_v)
        if outcome not in (CONVERGED, GOING) and not (always_fresh and size < 1e300 and iteration < 10):
            break
        for i in range(d.rows):
            a[i] -= r[i]
        for i in range(d.states):
            bar[i] -= by_a * r[i]
            v[i] -= by_v * r[i]
            step[i] -= by_q * r[i]
        retract(d.plain, d.moving, run.state.x0, step, x)
        if outcome == CONVERGED:
            run.state.extra_iterations += max(iteration - 1, 0)
            if run.state.extra_iterations >= _ITERATIONS_A_FACTORIZATION:
                run.state.factorized_h = 0.0
            return True
        previous = size
    copy(x, run.work.stage)
    run.state.factorized_h = 0.0
    return False


@compiled
def _estimate_error(run: Run) -> None:
    """The local errors are h³/12 times the third derivatives of position and of velocity.

    The method's own accelerations ring after each change of step, so these are solved for afresh.
    """
    d, h, K = run.dynamics, run.state.h, run.state.stages
    jerk, work = K[_JERK1, : d.rows], K[_WORK, : d.rows]
    copy(run.state.x1, run.work.stage)
    factorize_mass(d, run.work.stage, MASS_SHIFT)
    accelerate(d, run.work.stage)
    for i in range(d.states):
        K[_EXACT1, i] = run.work.stage[d.a + i]
        work[i] = (K[_EXACT1, i] - K[_EXACT0, i]) / h
    smooth(run, d.mass, work, jerk)
    set_weights(run)
    span = 0.5 * (h + run.state.last_h)
    for i in range(d.states):
        work[i] = (jerk[i] - K[_JERK0, i]) / span
    velocity = weighted(d, run.state.velocity_weight, work)
    for i in range(d.states):
        K[_MEAN1, i] = (run.state.x1[d.v + i] - run.state.x0[d.v + i]) / h
        work[i] = (K[_MEAN1, i] - K[_MEAN0, i]) / span
    assemble(run.model.damped_plan, run.work.damped, run.work.stage, 1.0, 0.5 * h, 0.0)
    smooth(run, run.work.damped, work, d.r)
    run.work.error = h * h * h / 12 * max(velocity, weighted(d, run.state.position_weight, d.r))


@compiled
def _step(run: Run) -> int:
    d, h, K = run.dynamics, run.state.h, run.state.stages
    if not run.work.retry:
        for row in range(_BAR0, _SLOPE1 if run.state.fixed_step else _MEAN1, 2):
            copy(K[row + 1, : d.rows], K[row, : d.rows])
    _predict(run, True)
    set_weights(run)
    if not _newton(run, False):
        _predict(run, False)
        if not _newton(run, True):
            return FAILED
    a0, a1, slope = run.state.x0[d.a :], run.state.x1[d.a :], K[_SLOPE1]
    for i in range(d.rows):
        slope[i] = (a1[i] - a0[i]) * (1 / h)
    evaluate(d.power_plan, run.state.x1, run.state.power1)
    for i in range(len(run.state.power1)):
        run.state.x1[d.ledger + i] = run.state.x0[d.ledger + i] + 0.5 * h * (
            run.state.power0[i] + run.state.power1[i]
        )
    if not run.state.fixed_step:
        _estimate_error(run)
    return DONE


@Entry
def method(run: Run, request: int) -> int:
    K = run.state.stages
    if request == START:
        for i in range(run.dynamics.rows):
            K[_BAR1, i] = K[_EXACT1, i] = K[_MEAN1, i] = run.state.x1[run.dynamics.a + i]
            K[_SLOPE1, i] = K[_JERK1, i] = 0.0
    elif request == INTERPOLATE:
        interpolate_cubic(run, K[_STEP], K[_WORK], 1.0)
    else:
        return _step(run)
    return DONE
