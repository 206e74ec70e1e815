"""Radau IIA with three stages (order 5), for the equations of index 3, with projection after each step.

The unknowns are the stages' accelerations and multipliers. In the eigenvectors of the method's
matrix, Newton's system splits into a real and a complex one, each M + h μ C + (h μ)² K.

Source: Hairer and Wanner, Solving Ordinary Differential Equations II, sections IV.8 and VII.8.
"""

import math

import numpy as np

from polhode.runtime.core.dynamics import accelerate, project
from polhode.runtime.core.jit import Entry, compiled, copy, evaluate
from polhode.runtime.core.lie import retract, step_rate
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import DONE, FAILED, INTERPOLATE, STEP, Run, set_weights, weighted
from polhode.runtime.linalg.sparse import drop_self_stress, factorize, solve
from polhode.runtime.methods.implicit import CONVERGED, GOING, SHIFT, assemble, smooth, verdict
from polhode.system.header import TIME

_C = np.array([(4 - math.sqrt(6)) / 10, (4 + math.sqrt(6)) / 10, 1.0])
# Lagrange's polynomials on the nodes, and their integrals over s: the coefficient of sᵏ is in row k.
_LAGRANGE = np.ascontiguousarray(np.linalg.inv(np.vander(_C, increasing=True)))
_INTEGRAL = _LAGRANGE / np.arange(1, 4)[:, None]
_A = (_C[:, None] * np.vander(_C, increasing=True)) @ _INTEGRAL
_values, _vectors = np.linalg.eig(_A)
_real, _complex = np.argmin(abs(_values.imag)), np.argmax(_values.imag)
_MU_REAL, _MU_COMPLEX = float(_values[_real].real), complex(_values[_complex])
_FROM_REAL, _FROM_COMPLEX = _vectors[:, _real].real.copy(), _vectors[:, _complex].copy()
_TO_REAL, _TO_COMPLEX = np.linalg.inv(_vectors)[_real].real.copy(), np.linalg.inv(_vectors)[_complex].copy()

# Rows of `stages`, three for each; the rates of θ, of v and of the ledger come first.
_RATE, _ACCELERATION, _POWER, _BEFORE, _STEP, _VELOCITY, _RESIDUAL, _WORK = range(0, 24, 3)
ROWS = _WORK + 2


@compiled
def _integrate(run: Run, first: int, weights: Floats, start: Floats, out: Floats) -> None:
    K, h = run.state.stages, run.state.h
    a, b, c = h * weights[0], h * weights[1], h * weights[2]
    for i in range(len(out)):
        out[i] = (start[i] if len(start) else 0.0) + (
            a * K[first, i] + b * K[first + 1, i] + c * K[first + 2, i]
        )


@compiled
def _place_stages(run: Run) -> None:
    """Velocities from the accelerations, and θ from both: a rotation's needs a few sweeps."""
    d, K = run.dynamics, run.state.stages
    for s in range(3):
        _integrate(run, _ACCELERATION, _A[s], run.state.x0[d.v :], K[_VELOCITY + s, : d.states])
    for _ in range(30):
        change = 0.0
        for s in range(3):
            step_rate(d.plain, d.moving, K[_STEP + s], K[_VELOCITY + s], K[_RATE + s])
        for s in range(3):
            _integrate(run, _RATE, _A[s], run.state.x0[:0], K[_WORK, : d.moving])
            for i in range(d.plain, d.moving):
                change = max(change, abs(K[_WORK, i] - K[_STEP + s, i]))
            copy(K[_WORK], K[_STEP + s, : d.moving])
        if not change > 1e-15:
            break


@compiled
def _load_stage(run: Run, s: int, x: Floats) -> None:
    d, K = run.dynamics, run.state.stages
    x[TIME] = run.state.x1[TIME] if s == 2 else run.state.x0[TIME] + _C[s] * run.state.h
    retract(d.plain, d.moving, run.state.x0, K[_STEP + s], x)
    copy(K[_VELOCITY + s], x[d.v : d.turns])
    copy(K[_ACCELERATION + s], x[d.a :])


@compiled
def _factorize(run: Run) -> None:
    """At the middle stage, which halves how far the stiff directions turn away from the matrix's."""
    x, real, pair = run.work.stage, run.work.tangent.entries, run.work.pair.entries
    _load_stage(run, 1, x)
    mu = run.state.h * _MU_COMPLEX
    assemble(run.model.tangent_plan, run.work.tangent, x, 1.0, mu.real, (mu * mu).real)
    for i in range(len(real)):
        pair[i] = real[i]
    assemble(run.model.tangent_plan, run.work.tangent, x, 0.0, mu.imag, (mu * mu).imag)
    for i in range(len(real)):
        pair[i] += 1j * real[i]
    factorize(run.work.pair, SHIFT)
    assemble(
        run.model.tangent_plan,
        run.work.tangent,
        x,
        1.0,
        run.state.h * _MU_REAL,
        (run.state.h * _MU_REAL) ** 2,
    )
    factorize(run.work.tangent, SHIFT)
    run.state.factorized_h = run.state.h
    run.work.factorizations += 1


@compiled
def _correct(run: Run) -> float:
    """One iteration. The correction is left in the rows of the residual, and its size is returned."""
    d, K, real, pair = run.dynamics, run.state.stages, run.dynamics.r, run.work.pair_right
    for s in range(3):
        _load_stage(run, s, run.work.stage)
        evaluate(run.model.residual_plan, run.work.stage, K[_RESIDUAL + s, : d.rows])
        run.work.evaluations += 1
        if weighted(d, d.inverse_unit, K[_RESIDUAL + s]) == math.inf:
            return math.inf
    by_real, by_complex = 1 / (run.state.h * _MU_REAL), 1 / (run.state.h * _MU_COMPLEX)
    for i in range(d.rows):
        a, b, c = K[_RESIDUAL, i], K[_RESIDUAL + 1, i], K[_RESIDUAL + 2, i]
        real[i] = _TO_REAL[0] * a + _TO_REAL[1] * b + _TO_REAL[2] * c
        pair[i] = _TO_COMPLEX[0] * a + _TO_COMPLEX[1] * b + _TO_COMPLEX[2] * c
        for _ in range(0 if i < d.states else 2 if i < d.gaps else 1):
            real[i] *= by_real
            pair[i] *= by_complex
    solve(run.work.tangent, real)
    drop_self_stress(run.work.tangent, SHIFT, real, 1)
    solve(run.work.pair, pair)
    drop_self_stress(run.work.pair, SHIFT, pair, 1)
    size = 0.0
    for s in range(3):
        for i in range(d.rows):
            K[_RESIDUAL + s, i] = _FROM_REAL[s] * real[i] + 2 * (_FROM_COMPLEX[s] * pair[i]).real
            K[_ACCELERATION + s, i] -= K[_RESIDUAL + s, i]
        size = max(size, weighted(d, run.state.velocity_weight, K[_RESIDUAL + s]))
    _place_stages(run)
    return _MU_REAL * run.state.h * size


@compiled
def _newton(run: Run) -> bool:
    d, K = run.dynamics, run.state.stages
    for s in range(3):
        ahead = 1 + _C[s] * run.state.h / run.state.last_h if run.state.last_h else 0.0
        for i in range(d.rows):
            K[_STEP + s, i] = 0.0
            K[_ACCELERATION + s, i] = 0.0 if run.state.last_h else run.state.x0[d.a + i]
        for j in range(3 if run.state.last_h else 0):
            weight = _LAGRANGE[0, j] + ahead * (_LAGRANGE[1, j] + ahead * _LAGRANGE[2, j])
            for i in range(d.rows):
                K[_ACCELERATION + s, i] += weight * K[_BEFORE + j, i]
    _place_stages(run)
    _load_stage(run, 2, run.state.x1)
    set_weights(run)
    previous = 0.0
    for iteration in range(50 if run.state.fixed_step else 12):
        if abs(run.state.factorized_h - run.state.h) > 1e-6 * run.state.h or iteration % 4 == 3:
            _factorize(run)
        size = _correct(run)
        outcome = verdict(run, size, previous, 1e-4, K[_RESIDUAL + 2], _MU_REAL * run.state.h)
        if outcome == CONVERGED:
            if iteration >= 2:
                run.state.factorized_h = 0.0
            return True
        if outcome != GOING and (iteration > 4 or size == math.inf):
            break
        previous = size
    run.state.factorized_h = 0.0
    return False


@compiled
def _estimate_error(run: Run) -> None:
    """The embedded formula of order 3: the defect of the collocation polynomial at the step's start."""
    d, K, c = run.dynamics, run.state.stages, run.state.h * _MU_REAL
    defect, error, to_start = K[_WORK, : d.rows], K[_WORK + 1, : d.rows], _LAGRANGE[0]
    set_weights(run)
    for i in range(d.states):
        defect[i] = run.state.x0[d.a + i]
        for s in range(3):
            defect[i] -= to_start[s] * K[_ACCELERATION + s, i]
    smooth(run, d.mass, defect, error)
    velocity = weighted(d, run.state.velocity_weight, error)
    for i in range(d.moving):
        defect[i] = c * error[i] + run.state.x0[d.v + i]
        for s in range(3):
            defect[i] -= to_start[s] * K[_RATE + s, i]
    assemble(run.model.damped_plan, run.work.damped, run.work.stage, 1.0, c, 0.0)
    smooth(run, run.work.damped, defect, error)
    run.work.error = c * max(velocity, weighted(d, run.state.position_weight, error))


@compiled
def _step(run: Run) -> int:
    d, K, x1 = run.dynamics, run.state.stages, run.state.x1
    if not run.work.retry:
        for s in range(3):
            copy(K[_ACCELERATION + s], K[_BEFORE + s])
    copy(run.state.x0, run.work.stage)
    if not _newton(run):
        return FAILED
    for s in range(3):
        _load_stage(run, s, run.work.stage)
        evaluate(d.power_plan, run.work.stage, K[_POWER + s, : len(run.state.power1)])
    _load_stage(run, 2, x1)
    _integrate(run, _POWER, _A[2], run.state.x0[d.ledger :], x1[d.ledger : d.a])
    if not (project(d, x1) and accelerate(d, x1)):
        copy(x1, run.work.stage)
        return FAILED
    copy(K[_POWER + 2], run.state.power1)
    _estimate_error(run)
    return DONE if math.isfinite(run.work.error) else FAILED


@compiled
def _interpolate(run: Run) -> None:
    d, x, x0 = run.dynamics, run.work.probe, run.state.x0
    s = (x[TIME] - x0[TIME]) / run.state.h
    step, weights = run.state.stages[_WORK, : d.moving], run.state.stages[_WORK + 1]
    for j in range(3):
        weights[j] = s * (_INTEGRAL[0, j] + s * (_INTEGRAL[1, j] + s * _INTEGRAL[2, j]))
    _integrate(run, _RATE, weights, x0[:0], step)
    retract(d.plain, d.moving, x0, step, x)
    _integrate(run, _ACCELERATION, weights, x0[d.v :], x[d.v : d.turns])
    _integrate(run, _POWER, weights, x0[d.ledger :], x[d.ledger : d.a])


@Entry
def method(run: Run, request: int) -> int:
    if request == INTERPOLATE:
        _interpolate(run)
    return _step(run) if request == STEP else DONE
