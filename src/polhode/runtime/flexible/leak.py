"""Which formula an implicit step takes: the backward one, while the energy that it loses is slight.

That formula lets steps grow, as it damps what they do not resolve. In a body with little damping of its own, that is
much of a blow's energy. So its losses draw on a small credit, and a step that would overdraw it is taken again by the
rule of `conserving.py`. No energy is put back.
"""

from polhode.runtime.core.jit import compiled, evaluate
from polhode.runtime.flexible.judge import short_step, travel
from polhode.runtime.flexible.workspace import BOOKS, CREDIT, PEAK, WAIT, FlexibleRun

# Times the tolerance, of the energy in play: the most credit, and what a travel of the model's size earns.
_MOST_CREDIT, _EARNED = 1.0, 0.4
_MISS = 0.1  # In the same unit: by how much a conserving step may miss the energy.
_PATIENCE = 16  # After so many conserving steps the backward formula is tried again.
_WEAK = 3.0  # In short steps: the time constant of a damping that leaves the ringing to the method.


@compiled
def may_leak(run: FlexibleRun) -> bool:
    """A given step is too long for the trapezoidal rule, which is not stable if a stiff body turns far in one."""
    return not run.state.fixed_step and run.implicit.least_damping <= _WEAK * short_step(run)


@compiled
def _in_play(run: FlexibleRun) -> float:
    """The most kinetic energy so far; or that of the flexible bodies' fall through the travel."""
    w, v, kinetic = run.implicit, run.state.x0[run.dynamics.v :], 0.0
    for i in range(w.moving):
        kinetic += 0.5 * w.masses[i] * v[i] * v[i]
    return max(kinetic, run.state.stages[BOOKS, PEAK], w.flexible_mass * run.scene.state.pull * travel(run))


@compiled
def _credit(run: FlexibleRun) -> float:
    unit, earned = (
        run.model.tolerance * _in_play(run),
        _EARNED * run.state.h * run.implicit.speed / run.model.length,
    )
    return min(run.state.stages[BOOKS, CREDIT] + earned * unit, _MOST_CREDIT * unit)


@compiled
def measure(run: FlexibleRun) -> None:
    """What the step has added to the ledger's residual, with the sign of a loss."""
    w, d, x0, x1, energies = run.implicit, run.dynamics, run.state.x0, run.state.x1, run.implicit.energies
    evaluate(w.energy_plan, x0, energies)
    w.leak += energies[0] + energies[1]
    evaluate(w.energy_plan, x1, energies)
    w.leak -= energies[0] + energies[1]
    for i in range(d.ledger, d.a, 2):
        w.leak += (x1[i] - x0[i]) - (x1[i + 1] - x0[i + 1])


@compiled
def is_overdrawn(run: FlexibleRun) -> bool:
    return abs(run.implicit.leak) > _credit(run)


@compiled
def miss(run: FlexibleRun) -> float:
    """As an error of a conserving step."""
    return abs(run.implicit.leak) / max(_MISS * run.model.tolerance * _in_play(run), 1e-300)


@compiled
def settle_books(run: FlexibleRun) -> None:
    """After a step that is kept."""
    w, books = run.implicit, run.state.stages[BOOKS]
    books[CREDIT] = max(_credit(run) - (0.0 if w.conserves else abs(w.leak)), 0.0)
    books[PEAK], books[WAIT] = (
        _in_play(run),
        (books[WAIT] - 1 if books[WAIT] > 1 else _PATIENCE) * w.conserves,
    )
