"""The program of a time step with contact, at the forces that the run found and with their modes held.

It is that of `runtime/methods/leapfrog.py`. A step in two halves is taken as the same one with implicit forces, which
has the same order.
"""

import numpy as np

from polhode.runtime.methods.leapfrog import BETA, THETA
from polhode.runtime.replay.journal import LAST_H, ONE_PASS, H
from polhode.runtime.replay.machine import ONE, VALUES
from polhode.runtime.replay.sightings import CURVES
from polhode.simulation.derivatives.field import Field, Loaded
from polhode.simulation.derivatives.gauges import FOR_COSTS
from polhode.simulation.derivatives.laws.forces import OUTCOME
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.steps import Step, cubic
from polhode.symbolic.scalar import Array
from polhode.system.header import WEIGHTS


def _matrix(p: Motion, name: str, x: int) -> tuple[Array, Array, Array]:
    """The rows and the columns of its entries, and their places."""
    plan, sparsity = p.problem.matrix_plan(name, bool(p.problem.conditioning.weighted))
    pattern = sparsity.pattern
    own = [np.repeat(pattern.order, np.diff(starts.astype(int))) for starts in (pattern.lower, pattern.upper)]
    rows, columns = np.r_[np.arange(p.rows), *own], np.r_[np.arange(p.rows), pattern.column[p.rows :]]
    entries = np.unique(sparsity.places)
    return rows[entries], columns[entries], p.call(plan, x, p.new(len(rows))) + entries


def time_step(p: Motion, field: Field, *, leaps: bool, damped: bool, stiff: bool) -> Step:
    """`damped` and `stiff` say which slopes of the forces the run had in its matrix."""
    entry, layout, touches = p.entry, p.layout, field.touches
    goes_on, (h, h2, inverse_h, _) = bool(leaps and entry.numbers[LAST_H]), p.spans(p.new(1), entry.first + H)
    theta, beta = (THETA if damped else 0.5, BETA * stiff) if leaps else (0.5, BETA)
    x0 = p.begin(entry.x, layout.size if goes_on else None)
    v0, last = x0 + layout.v, x0 + layout.a

    def drifted(share: float, span: int) -> int:
        return p.moved(x0, p.sum(p.moving, (v0, share, span)), [(span, share, ONE)], p.moving)

    def stage(a: int, theta: float) -> int:
        change = p.combine(p.new(p.to_ledger), p.moving, [(v0, 0.5, h), (a, beta, h2)])
        p.combine(change + p.moving, p.states, [(a, theta, h), (last, (0.5 - theta) * goes_on, h)])
        return p.with_accelerations(p.moved(x0, change, [(h, 0.5, ONE)], p.to_ledger), a)

    if entry.flags & ONE_PASS:
        x = stage(last, theta)
        with p.only(VALUES):
            p.product(
                (weights := p.new(3)) + np.arange(3), np.array([ONE, h, h2]), factors=[1.0, theta, beta]
            )
        rows, columns, entries = _matrix(
            p, "damped" if damped else "mass", p.replaced(x, [(WEIGHTS, 3, weights)])
        )
        rest = p.plan("acceleration", x, p.rows)
    if touches:
        at = earlier = touches.placed(drifted(0.5, h))
        if (touches.table["marks"].astype(int) & CURVES).any():
            earlier = touches.placed(drifted(-0.5, entry.first + LAST_H) if goes_on else x0, jacobians=False)
        given = touches.stepping(at, earlier, h)

    def guess(unknowns: int) -> None:
        p.copy(entry.other + layout.a, unknowns, p.rows)
        if touches:
            touches.guess(at, unknowns)

    def residual(unknowns: int) -> int:
        own = p.new(touches.count if touches else p.rows)
        if entry.flags & ONE_PASS:
            more = p.sum(p.rows, (unknowns, 1.0, ONE), (last, -1.0, ONE))
            p.product(p.copy(rest, own, p.rows) + rows, more + columns, entries)
        else:
            p.copy(p.plan("acceleration", stage(unknowns, theta), p.rows), own, p.rows)
        if touches:
            touches.complete(at, given, OUTCOME, unknowns, own)
        return own

    a = p.root(touches.shifts(OUTCOME) if touches else p.setting.shifts, guess, residual, iterations=0)
    change, loaded = p.combine(p.new(p.width), p.moving, [(v0, 1.0, h), (a, 0.5, h2)]), None
    p.copy(a, change + p.moving, p.states, by=h)
    if touches:
        loaded = Loaded(touches, at, given, touches.exerted(at, a))
    if p.setting.keeps_ledger:
        power = p.plan("power", field.gauged(stage(a, 0.5), FOR_COSTS, loaded), p.accounts)
        p.copy(power, change + p.to_ledger, p.accounts, by=h)
        if touches and loaded:
            losses = touches.losses(at, loaded.forces, given, touches.twists(at, a), h)
            p.copy(losses, change + p.to_ledger, p.accounts, by=h)
    x1 = p.with_accelerations(p.kicked_back(p.moved(x0, change, [(h, 1.0, ONE)]))[0], a)
    return Step(x0, x1, inverse_h, lambda q: cubic(q, change, x0, x1, h), loaded=loaded)
