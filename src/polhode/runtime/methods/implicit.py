"""What the implicit methods share: the iteration matrix, Newton's verdict, and cubic interpolation."""

import math

from polhode.runtime.core.jit import compiled, evaluate
from polhode.runtime.core.lie import retract, step_rate
from polhode.runtime.core.record import Floats, IntRows
from polhode.runtime.core.run import Run
from polhode.runtime.linalg.sparse import Matrix, multiply, solve
from polhode.system.header import TIME, WEIGHTS

SHIFT = 1e-9
CONVERGED, GOING, DIVERGED = range(3)


@compiled
def assemble(plan: IntRows, matrix: Matrix, x: Floats, by_a: float, by_v: float, by_q: float) -> None:
    """by_a ∂r/∂a + by_v ∂r/∂v + by_q ∂r/∂q, with each constraint's row scaled to by_a times its gradient."""
    entries = matrix.entries
    x[WEIGHTS], x[WEIGHTS + 1], x[WEIGHTS + 2] = by_a, by_v, by_q
    evaluate(plan, x, entries)
    for i in range(len(entries)):
        if not math.isfinite(entries[i]):  # An infinite slope only slows Newton down if it is left out.
            entries[i] = 0.0


@compiled
def verdict(run: Run, size: float, previous: float, wanted: float, change: Floats, scale: float) -> int:
    """Judge Newton by its last two corrections, where 1 is the tolerance. `previous` is 0 at first."""
    if size == math.inf:
        return DIVERGED
    rate = size / previous if previous else 1.0
    if rate < 1 and size * rate <= wanted * (1 - rate):
        return CONVERGED
    # Corrections that are down to rounding count as converged; more so once they stall, most in a loop.
    d = run.dynamics
    allowance = (
        0.01
        if not previous
        else 1.0
        if rate < 0.3
        else 1e4
        if rate > 0.7 and run.model.project_stages
        else 10.0
    )
    for i in range(d.states):
        if i < d.moving:
            limit = allowance * run.work.noise / d.inverse_unit[i]
        else:
            limit = 1e-14 / (run.state.velocity_weight[i] * run.model.tolerance)
        if abs(change[i]) * scale > limit:
            return DIVERGED if previous and rate >= 1 else GOING
    return CONVERGED


@compiled
def smooth(run: Run, matrix: Matrix, error: Floats, out: Floats) -> None:
    """An estimate without the parts that constraints and stiff forces take out again.

    That is S⁻¹ M error for a velocity. For a position, which a damper does not restore, M + c C takes M's place.
    """
    d = run.dynamics
    for i in range(d.states, d.rows):
        error[i] = 0.0
    multiply(matrix, error, out)
    for i in range(d.states, d.rows):
        out[i] = 0.0
    solve(run.work.tangent, out)


@compiled
def interpolate_cubic(run: Run, step: Floats, work: Floats, bend: float) -> None:
    """Hermite's cubic through the step's ends. `bend` is 1 if the accelerations there may be used."""
    d, h, x0, x1, x = run.dynamics, run.state.h, run.state.x0, run.state.x1, run.work.probe
    s = (x[TIME] - x0[TIME]) / (x1[TIME] - x0[TIME])
    whole, first, last = s * s * (3 - 2 * s), h * s * (1 - s) * (1 - s), h * s * s * (s - 1)
    step_rate(d.plain, d.moving, step, x1[d.v :], work)
    for i in range(d.moving):
        work[i] = whole * step[i] + first * x0[d.v + i] + last * work[i]
    retract(d.plain, d.moving, x0, work, x)
    sag = 0.5 * h * s * (s - 1)
    for i in range(d.states):
        x[d.v + i] += s * (x1[d.v + i] - x0[d.v + i]) + bend * sag * (x1[d.a + i] - x0[d.a + i])
    for i in range(d.a - d.ledger):
        x[d.ledger + i] += s * (x1[d.ledger + i] - x0[d.ledger + i]) + sag * (
            run.state.power1[i] - run.state.power0[i]
        )
