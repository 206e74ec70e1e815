"""The audit of a run at a fixed step, where no Python gathers its ledger."""

from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.core.audit import (
    DISSIPATED,
    MOST,
    STILL,
    STORED,
    UNSOUND_GROWTH,
    WORK,
    next_growth,
    overshoot_of_alpha,
)
from polhode.runtime.core.jit import compiled, copy, evaluate, record_at
from polhode.runtime.core.record import Floats, IntRows, Record
from polhode.runtime.core.run import Run, top_rate
from polhode.runtime.worlds.addresses import address_of
from polhode.system.header import LOCKED, TIME

_with_contacts = record_at(ContactRun)


class Auditor(Record):
    step: float  # 0 if the steps follow the error, and need no audit.
    is_alpha: int
    is_open: int
    expansion_plan: IntRows  # A tree's.
    energy_plan: IntRows
    first: Floats  # In the system's layout, as is the next.
    x: Floats
    start: Floats
    now: Floats
    later: Floats  # The first state's two energies at the present time.
    first_energies: Floats
    memory: Floats


@compiled
def _in_contacts(run: Run) -> float:
    s, stored = _with_contacts(address_of(run)).scene, 0.0
    for k in range(s.state.point_count if s.state.stepping else 0):
        p = s.state.points[k]
        rule = s.rules[p.rule]
        if rule.kind == COMPLIANT:
            stored += (
                p.weight * rule.stiffness * max(-p.gap, 0.0) ** (1 + rule.exponent) / (1 + rule.exponent)
            )
    return stored


@compiled
def _read_ledger(a: Auditor, run: Run, lines: Floats) -> None:
    d, x = run.dynamics, run.state.x1
    if len(a.expansion_plan):
        evaluate(a.expansion_plan, x, a.x)
    else:
        copy(x, a.x)
    evaluate(a.energy_plan, a.x, lines)
    for i in range(d.ledger, d.a, 2):
        lines[WORK] += x[i]
        lines[DISSIPATED] += x[i + 1]
    if run.model.contacts:
        lines[STORED] += _in_contacts(run)


@compiled
def open_audit(a: Auditor, run: Run) -> None:
    _read_ledger(a, run, a.start)
    copy(a.x, a.first)
    evaluate(a.energy_plan, a.first, a.first_energies)
    a.memory[MOST], a.memory[UNSOUND_GROWTH], a.is_open = 0.0, 1.0, 1
    run.work.audit_above = max(STILL / a.step, top_rate(run))


@compiled
def has_diverged(a: Auditor, run: Run) -> bool:
    state, switched_in, overshoot = run.state, 0.0, 0.0
    _read_ledger(a, run, a.now)
    a.first[TIME], a.first[LOCKED] = state.reached, 0.0
    evaluate(a.energy_plan, a.first, a.later)
    for i in range(len(a.later)):
        switched_in += abs(a.later[i] - a.first_energies[i])
    if a.is_alpha and not run.model.keeps_grid:
        overshoot = overshoot_of_alpha(run.model.spectral_radius, state.taken)
    growth = next_growth(a.memory, a.start, a.now, switched_in, overshoot)
    if growth > 1:
        run.work.audit_above = growth * top_rate(run)
    return growth == 0
