"""The program of a time step with contact, at the forces that the run found and with their modes held.

It is that of `runtime/methods/leapfrog.py`. A step in two halves is taken as the same one with implicit forces, which
has the same order.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from polhode.runtime.methods.leapfrog import BETA, THETA
from polhode.runtime.replay.journal import LAST_H, PASSES, H
from polhode.runtime.replay.machine import ONE, SHADOWS
from polhode.runtime.replay.sightings import CURVES
from polhode.simulation.derivatives.field import Field, Loaded
from polhode.simulation.derivatives.gauges import FOR_COSTS
from polhode.simulation.derivatives.laws.forces import OUTCOME
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.program import Term
from polhode.simulation.derivatives.steps import Step, cubic
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME, WEIGHTS

_ITERATIONS = 3  # For a pass before the last, whose forces are not in the journal. Only a slip is not linear.


def _matrix(p: Motion, name: str, x: int) -> tuple[Array, Array, Array]:
    """The rows and the columns of its entries, and their places."""
    plan, sparsity = p.problem.matrix_plan(name, bool(p.problem.conditioning.weighted))
    pattern = sparsity.pattern
    own = [np.repeat(pattern.order, np.diff(starts.astype(int))) for starts in (pattern.lower, pattern.upper)]
    rows, columns = np.r_[np.arange(p.rows), *own], np.r_[np.arange(p.rows), pattern.column[p.rows :]]
    entries = np.unique(sparsity.places)
    return rows[entries], columns[entries], p.call(plan, x, p.new(len(rows))) + entries


class _Span:
    """The places of a step's length and of its square. `step` has the length, and a zero with its slopes."""

    def __init__(self, p: Motion, x0: int, *, varies: bool) -> None:
        """If it `varies`, it ends at a fixed time though the time of x0 has slopes."""
        self._p, self._varies, self.fixed = p, varies, p.spans(p.new(1), p.entry.first + H)[0]
        self.step = self.h = p.copy(self.fixed, p.new(2), 1)
        self.h2 = self.fixed + 1
        if varies:
            with p.only(SHADOWS):
                p.product(self.step + np.arange(2), x0 + TIME, factors=-1.0)
            self.h2 = p.new(1)
            p.product(self.h2, self.h, self.h)

    def combine(self, target: int, count: int, terms: Sequence[Term]) -> int:
        """As a program's, with the slopes of the terms' factors."""
        if not self._varies:
            return self._p.combine(target, count, terms)
        for source, factor, by in (term for term in terms if term[1]):
            self._p.product(target + np.arange(count), source + np.arange(count), by, factor)
        return target

    def moved(self, x0: int, change: int, share: float, width: int | None = None) -> int:
        """To this share of the step."""
        x = self._p.moved(x0, change, [(self.h, share, ONE)], width)
        with self._p.only(SHADOWS):
            self._p.copy(self.step + 1, x + TIME, self._varies, share)
        return x


def time_step(p: Motion, field: Field, *, leaps: bool, glides: bool, damped: bool, stiff: bool) -> Step:
    """It `glides` if it begins at an instant that moves. `damped` and `stiff` say which slopes of the forces the run
    had in its matrix."""
    entry, layout, touches = p.entry, p.layout, field.touches
    goes_on, passes = bool(leaps and entry.numbers[LAST_H]), entry.flags // PASSES
    theta, beta = (THETA if damped else 0.5, BETA * stiff) if leaps else (0.5, BETA)
    x0 = p.begin(entry.x, layout.size if goes_on else None)
    span = _Span(p, x0, varies=glides)
    v0, last, h, h2 = x0 + layout.v, x0 + layout.a, span.h, span.h2

    def stage(a: int, theta: float) -> int:
        change = span.combine(p.new(p.to_ledger), p.moving, [(v0, 0.5, h), (a, beta, h2)])
        span.combine(change + p.moving, p.states, [(a, theta, h), (last, (0.5 - theta) * goes_on, h)])
        return p.with_accelerations(span.moved(x0, change, 0.5, p.to_ledger), a)

    if touches:
        middle = span.combine(p.new(p.moving), p.moving, [(v0, 0.5, h)])
        at = earlier = touches.placed(span.moved(x0, middle, 0.5, p.moving))
        if (touches.table["marks"].astype(int) & CURVES).any():
            back = p.sum(p.moving, (v0, -0.5, last_h := entry.first + LAST_H))
            before = p.moved(x0, back, [(last_h, -0.5, ONE)], p.moving) if goes_on else x0
            earlier = touches.placed(before, jacobians=False)
        given = touches.stepping(at, earlier, span.step)

    def guess(unknowns: int) -> None:
        p.copy(entry.other + layout.a, unknowns, p.rows)
        if touches:
            touches.guess(at, unknowns)

    def solved(rows: Callable[[int], int], iterations: int) -> int:
        """`rows` gives the residual without contact."""

        def residual(unknowns: int) -> int:
            own = p.copy(rows(unknowns), p.new(touches.count if touches else p.rows), p.rows)
            if touches:
                touches.complete(at, given, OUTCOME, unknowns, own)
            return own

        shifts = touches.shifts(OUTCOME) if touches else p.setting.shifts
        return p.root(shifts, guess, residual, iterations=iterations)

    def linear(rest: int, about: int, unknowns: int) -> int:
        own, more = p.sum(p.rows, (rest, 1.0, ONE)), p.sum(p.rows, (unknowns, 1.0, ONE), (about, -1.0, ONE))
        p.product(own + rows, more + columns, entries)
        return own

    if leaps:  # Each pass takes the forces where the last has ended, and keeps the first one's matrix.
        a, x, weights = last, stage(last, theta), p.new(3)
        p.product(weights + np.arange(3), np.array([ONE, h, h2]), factors=[1.0, theta, beta])
        weighted = p.replaced(x, [(WEIGHTS, 3, weights)])
        rows, columns, entries = _matrix(p, "damped" if damped else "mass", weighted)
        for number in range(passes):
            rest = p.plan("acceleration", stage(a, theta) if number else x, p.rows)
            a = solved(partial(linear, rest, a), _ITERATIONS * (number + 1 < passes))
    else:
        a = solved(lambda unknowns: p.plan("acceleration", stage(unknowns, theta), p.rows), 0)
    change, loaded = span.combine(p.new(p.width), p.moving, [(v0, 1.0, h), (a, 0.5, h2)]), None
    span.combine(change + p.moving, p.states, [(a, 1.0, h)])
    if touches:
        loaded = Loaded(touches, at, given, touches.exerted(at, a))
    if p.setting.keeps_ledger:
        powers = [p.plan("power", field.gauged(stage(a, 0.5), FOR_COSTS, loaded), p.accounts)]
        if touches and loaded:
            powers.append(touches.losses(at, loaded.forces, given, touches.twists(at, a), h))
        span.combine(change + p.to_ledger, p.accounts, [(power, 1.0, h) for power in powers])
    loaded = loaded and loaded._replace(forces=loaded.touches.reported(loaded.forces))
    x1 = p.with_accelerations(p.kicked_back(span.moved(x0, change, 1.0))[0], a)
    if glides:  # Its interpolant begins at a fixed time.
        rates = p.sum(p.width, (change, 1.0, span.fixed + 2))
        p.combine(rates, p.moving, [(a, -0.5, span.fixed)])
        x0, change = p.glided(x0, rates, span.step + 1), p.sum(p.width, (change, 1.0, ONE))
        p.product(change + np.arange(p.width), rates + np.arange(p.width), span.step + 1, -1.0)
    return Step(x0, x1, span.fixed + 2, lambda q: cubic(q, change, x0, x1, span.fixed), loaded=loaded)
