"""The implicit step that keeps a body's ringing, where the backward formula would damp it.

It is the trapezoidal rule, with the joints and the gaps held at its end, and friction against the mean velocity:

    q₁ = q₀ ∘ exp(h (v₀ + v₁) / 2)        M (v₁ - v₀) = h (F₀ + F₁) / 2 + Jᵀ P

A vibration that it does not resolve comes out too slow, but keeps its energy. The rule would turn a point that lands
straight back, so the law of impact then acts on each point that was pressed, through the mass matrix alone.
"""

from polhode.runtime.collision.point import COMPLIANT, DRY
from polhode.runtime.core.jit import compiled, copy, enter, evaluate
from polhode.runtime.core.lie import retract
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import across, dot, filled
from polhode.runtime.flexible.columns import rate, spread
from polhode.runtime.flexible.laws import rebound, weigh
from polhode.runtime.flexible.settle import SETTLED
from polhode.runtime.flexible.workspace import IMPACTS, IMPULSES, WORK, FlexibleRun
from polhode.runtime.methods.implicit import assemble
from polhode.system.header import HEADER, TIME

_PARTIAL_ITERATIONS = (
    2  # Of Newton's method. A whole step mostly needs no more, and a part is nearer to linear.
)


@compiled
def take_both_ends(run: FlexibleRun, x: Floats, tau: float, left: float) -> None:
    """The matrix and `lack` of a step of 2 `tau` to x, which leaves the share `left` of the joints' first gaps."""
    w, d = run.implicit, run.dynamics
    copy(run.state.x0, w.start)
    copy(x[d.a :], w.start[d.a :])
    assemble(w.plan, w.matrix, x, 1.0, tau, tau * tau)
    evaluate(run.model.residual_plan, x, w.lack)
    evaluate(run.model.residual_plan, w.start, w.pushed)
    for i in range(d.gaps):
        w.lack[i] = (
            tau * (w.lack[i] + w.pushed[i]) if i < d.states else (w.lack[i] - left * w.pushed[i]) / tau
        )


@compiled
def _open_impacts(run: FlexibleRun) -> bool:
    """Each cone holds for its whole impulse, so what it has given may be taken back. False if none is pressed."""
    w, stages, v1, is_pressed = run.implicit, run.state.stages, run.state.x1[run.dynamics.v :], False
    g = w.geometry
    for i in range(len(w.lack)):
        w.lack[i], stages[IMPULSES, i] = 0.0, -w.echoes[i]
    for k in range(w.cone_count):
        c = w.cones[k]
        q = g.found[c.point]
        rule, n = g.rules[q.rule], c.normal
        spread(g, c.first, c.end, c.impulse - (q.early_couple if c.turns else q.early_t), stages[IMPULSES])
        c.early, c.midway, c.is_given = c.impulse, rate(g, c.first, c.end, v1), rule.kind == DRY
        c.u, c.center = across(c.midway, n) if c.is_given else c.midway, filled(0.0)
        if rule.kind == COMPLIANT or not (c.is_given or dot(q.force, n) > 0):
            c.early, c.impulse, c.least, c.most = filled(0.0), filled(0.0), 0.0, 0.0
        elif not (c.turns or c.is_given):
            c.u -= n * rebound(run, q, c)
        spread(g, c.first, c.end, c.early, w.lack)
        is_pressed |= dot(c.early, c.early) > 0
    return is_pressed


@compiled
def end_impacts(run: FlexibleRun) -> bool:
    """After the rule has been solved. False if they do not settle."""
    w, d, x, h, stages = run.implicit, run.dynamics, run.state.x1, run.state.h, run.state.stages
    for i in range(d.states):
        stages[IMPACTS, i] = 0.0
    if not _open_impacts(run):
        return True
    assemble(w.plan, w.matrix, x, 1.0, 0.0, 0.0)
    for k in range(w.cone_count):
        weigh(w, w.cones[k])
    if enter(w.settle, w, 0) != SETTLED:
        return False
    for k in range(w.cone_count):
        c = w.cones[k]
        q = w.geometry.found[c.point]
        if w.geometry.rules[q.rule].kind != COMPLIANT:
            q.force, q.moment = (q.force, c.impulse / h) if c.turns else (c.impulse / h, q.moment)
    for i in range(d.rows):
        x[d.a + i] += w.change[i] / h
    for i in range(d.moving):
        x[d.v + i], stages[IMPACTS, i] = x[d.v + i] + w.change[i], w.change[i]
    return True


@compiled
def _follow_partly(run: FlexibleRun, tau: float) -> None:
    d, x0, x, step = run.dynamics, run.state.x0, run.implicit.trial, run.state.stages[WORK]
    for i in range(d.states):
        step[i], x[d.a + i] = tau * (x0[d.v + i] + x[d.v + i]), (x[d.v + i] - x0[d.v + i]) / (2 * tau)
    retract(d.plain, d.moving, x0, step, x)


@compiled
def step_partly(run: FlexibleRun) -> None:
    """To the probe's time, under the whole step's contact forces. No polynomial keeps the energy of a fast ringing."""
    w, d, state, probe, x = run.implicit, run.dynamics, run.state, run.work.probe, run.implicit.trial
    tau = 0.5 * (probe[TIME] - state.x0[TIME])
    share = 2 * tau / (state.x1[TIME] - state.x0[TIME])
    copy(probe, x)
    copy(state.x1[d.a :], x[d.a :])
    w.cone_count, w.envelope, w.tolerance = 0, 0, 1.0
    _follow_partly(run, tau)
    for _ in range(_PARTIAL_ITERATIONS):
        take_both_ends(run, x, tau, 1 - share)
        for i in range(d.moving):
            w.lack[i] -= share * state.stages[IMPULSES, i]
        if enter(w.settle, w, 0) != SETTLED:
            return
        for i in range(d.rows):
            x[d.v + i if i < d.states else d.a + i] += w.change[i] / (1.0 if i < d.states else 2 * tau)
        _follow_partly(run, tau)
    copy(x[HEADER : d.v + d.states], probe[HEADER : d.v + d.states])
    for i in range(d.moving):
        probe[d.v + i] += share * state.stages[IMPACTS, i]
