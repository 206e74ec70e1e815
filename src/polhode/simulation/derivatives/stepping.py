"""The program of a time step with contact, at the forces that the run found and with their modes held.

It is that of `runtime/methods/leapfrog.py`. A step in two halves is taken as the same one with implicit forces, which
has the same order.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from polhode.runtime.methods.leapfrog import BETA, THETA
from polhode.runtime.replay.journal import LAST_H, PART, PASSES, H
from polhode.runtime.replay.machine import CARRIED, ONE, SHADOWS, VALUES
from polhode.runtime.replay.sightings import GOES_ON
from polhode.simulation.derivatives.field import EXERTED, Field, Loaded
from polhode.simulation.derivatives.gauges import FOR_COSTS
from polhode.simulation.derivatives.laws import leaps as laws
from polhode.simulation.derivatives.laws.forces import OUTCOME
from polhode.simulation.derivatives.laws.leaps import MEANS
from polhode.simulation.derivatives.laws.places import PLACE, SIGHTING
from polhode.simulation.derivatives.manner import Manner, Variant
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.program import Kept
from polhode.simulation.derivatives.steps import Step, cubic
from polhode.simulation.derivatives.touches import Touches
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME, WEIGHTS

_LENGTH, _END, _POWERS = range(3)  # What a leap keeps. Its touches' means follow.
_ITERATIONS = 3  # For a pass before the last, whose forces are not in the journal. Only a slip is not linear.


def _matrix(p: Motion, name: str, x: int) -> tuple[Array, Array, Array]:
    """The rows and the columns of its entries, and their places."""
    plan, sparsity = p.problem.matrix_plan(name, bool(p.problem.conditioning.weighted))
    pattern = sparsity.pattern
    own = [np.repeat(pattern.order, np.diff(starts.astype(int))) for starts in (pattern.lower, pattern.upper)]
    rows, columns = np.r_[np.arange(p.rows), *own], np.r_[np.arange(p.rows), pattern.column[p.rows :]]
    entries = np.unique(sparsity.places)
    return rows[entries], columns[entries], p.call(plan, x, p.new(len(rows))) + entries


def kept_count(accounts: int, slots: int) -> int:
    return _POWERS + accounts + MEANS * slots


def _means_at(p: Motion, places: Array, slots: Array) -> Kept:
    return places, MEANS, kept_count(p.accounts, 0), slots


class TimeStep:
    """That of the field's entry, from the carried state. It is solved as it is made."""

    def __init__(self, p: Motion, field: Field, manner: Manner, variant: Variant) -> None:
        self._p, self._field, self._touches, entry = p, field, field.touches, field.entry
        passes = entry.flags // PASSES
        self._leaps, self._goes_on = passes > 0, bool(passes and entry.numbers[LAST_H])
        self._beta = BETA * manner.stiff if passes else BETA
        self._x0 = p.begin(entry.x, p.layout.size if self._goes_on else None)
        self._measure(variant)
        if self._touches:
            self._place(self._touches, recalls=Variant.EARLY not in variant)
        if passes:
            self._a = self._leap(passes, manner.damped)
        else:
            self._a = self._solved(lambda a: p.plan("acceleration", self._stage(a, 0.5), p.rows), 0)
        touches = self._touches
        self._loaded = (
            Loaded(touches, self._at, self._given, touches.exerted(self._at, self._a)) if touches else None
        )
        self._kept: list[Kept] = [(self._longer, 1, _LENGTH, p.new(1))]

    def _measure(self, variant: Variant) -> None:
        """It is the shorter for a later start, and the longer for a later tick at its end."""
        p, lengths, glides = (
            self._p,
            self._field.entry.first + H,
            bool(variant & (Variant.GLIDES | Variant.AIMS)),
        )
        self._step = p.copy(lengths, p.new(4), 2)  # As `laws.leaps` has it.
        self._longer = self._step + 2
        with p.only(SHADOWS):
            p.copy(self._x0 + TIME, self._longer, glides, -1.0, self._field.entry.first + PART)
            p.copy(CARRIED + p.setting.memory, self._longer, Variant.AIMS in variant)
        if self._goes_on:
            p.recall((self._longer + 1, 1, _LENGTH, p.new(1)))
        h, self._last_h = (p.sum(1, (lengths + k, 1.0, ONE), (self._longer + k, 1.0, ONE)) for k in (0, 1))
        p.varying.update([self._last_h, *[h] * glides])
        self._h, self._h2, self._inverse_h, _ = p.spans(p.new(1), h)

    def _moved(self, change: int, share: float, width: int | None = None) -> int:
        return self._p.moved(
            self._x0, change, [(self._h, share, ONE)], width, books=not width or bool(self._p.setting.gauges)
        )

    def _stage(self, a: int, theta: float) -> int:
        p, h, x0, lag = self._p, self._h, self._x0, (0.5 - theta) * self._goes_on
        change = p.combine(
            p.new(p.to_ledger), p.moving, [(x0 + p.layout.v, 0.5, h), (a, self._beta, self._h2)]
        )
        p.combine(change + p.moving, p.states, [(a, theta, h), (x0 + p.layout.a, lag, h)])
        x = self._moved(change, 0.5, p.to_ledger)
        p.copy(a, x + p.layout.a, p.rows)
        return x

    def _before(self, touches: Touches, recalls: bool) -> Array:
        """Their places in the last step's middle, or at a restart. Those that bore no load are found by going back."""
        p, x, marks, places = self._p, self._x0, touches.table["marks"].astype(int), self._at.places
        go_on = (marks & GOES_ON > 0) & recalls
        if (~go_on & ((marks > 0) | ((touches.table["key"] >= 0) & self._leaps))).any():
            if self._goes_on:
                back = p.sum(p.moving, (x + p.layout.v, -0.5, self._last_h))
                x = p.moved(x, back, [(self._last_h, -0.5, ONE)], p.moving)
            places = touches.placed(x, jacobians=False).places
        own = p.new(PLACE * go_on.sum()) + PLACE * (np.cumsum(go_on) - 1)
        inputs = (touches.sightings[go_on], SIGHTING), (self._recalled[go_on], MEANS)
        if go_on.any():
            p.apply(laws.bygone, *inputs, to=[own[go_on]])
        return np.where(go_on, own, places)

    def _place(self, touches: Touches, *, recalls: bool) -> None:
        p, self._recalled = self._p, touches.each(MEANS)
        middle = p.sum(p.moving, (self._x0 + p.layout.v, 0.5, self._h))
        self._at = touches.placed(self._moved(middle, 0.5, p.moving))
        if self._goes_on and recalls:
            p.recall(_means_at(p, self._recalled, touches.field("earlier")))
        self._earlier, step = self._before(touches, recalls), p.copy(self._step, p.new(4), 4)
        with p.only(SHADOWS):
            p.copy(self._longer, step, 1)
        self._given = touches.stepping(self._at, self._earlier, step)

    @cached_property
    def _twists(self) -> Array:
        assert self._touches
        return self._touches.twists(self._at, self._a)

    def _centre_reactions(self, unknowns: int) -> None:
        """The journal has those of the second half alone, which are off by the order of the step."""
        p, loads, count = self._p, self._p.new(self._p.rows), self._p.rows - self._p.states
        if self._touches:
            self._touches.exerted(self._at, unknowns, loads)
        x = p.with_accelerations(self._stage(unknowns, 0.5), None)
        p.accelerate(x, loads=p.sum(p.rows, (loads, -1.0, ONE)), exactly=True)
        change = p.sum(count, (x + p.layout.a + p.states, 1.0, ONE), (unknowns + p.states, -1.0, ONE))
        p.copy(change, unknowns + p.states, count)

    def _solved(self, rows: Callable[[int], int], iterations: int) -> int:
        """`rows` gives the residual without contact."""
        p, touches = self._p, self._touches

        def guess(unknowns: int) -> None:
            p.copy(self._field.entry.other + p.layout.a, unknowns, p.rows)
            if touches:
                touches.guess(self._at, unknowns)
            if p.is_constrained and not self._leaps:
                self._centre_reactions(unknowns)

        def residual(unknowns: int) -> int:
            own = p.copy(rows(unknowns), p.new(touches.count if touches else p.rows), p.rows)
            if touches:
                touches.complete(self._at, self._given, OUTCOME, unknowns, own)
            return own

        shifts = touches.shifts(OUTCOME) if touches else p.setting.shifts
        return p.root(shifts, guess, residual, iterations=iterations)

    def _leap(self, passes: int, damped: bool) -> int:
        """Each pass takes the forces where the last has ended, and keeps the first one's matrix."""
        p, theta = self._p, THETA if damped else 0.5

        def linear(rest: int, about: int, unknowns: int) -> int:
            own, more = (
                p.sum(p.rows, (rest, 1.0, ONE)),
                p.sum(p.rows, (unknowns, 1.0, ONE), (about, -1.0, ONE)),
            )
            p.product(own + rows, more + columns, entries)
            return own

        x, weights = self._stage(a := self._x0 + p.layout.a, theta), p.new(3)
        p.product(
            weights + np.arange(3), np.array([ONE, self._h, self._h2]), factors=[1.0, theta, self._beta]
        )
        rows, columns, entries = _matrix(
            p, "damped" if damped else "mass", p.replaced(x, [(WEIGHTS, 3, weights)])
        )
        for number in range(passes):
            rest = p.plan("acceleration", self._stage(a, theta) if number else x, p.rows)
            a = self._solved(partial(linear, rest, a), _ITERATIONS * (number + 1 < passes))
        return a

    def _book(self, change: int) -> int:
        """Add the ledger's part to the step's change. Gives the change in power that shapes its interpolant."""
        p, loaded, a, each = self._p, self._loaded, self._a, np.arange(self._p.accounts)
        power = p.plan("power", self._field.gauged(self._stage(a, 0.5), FOR_COSTS, loaded), p.accounts)
        losses = p.new(2 * p.accounts)
        if loaded:
            losses = loaded.touches.losses(self._at, loaded.forces, self._given, self._twists, self._h)
        p.combine(change + p.to_ledger, p.accounts, [(power, 1.0, self._h), (losses, 1.0, self._h)])
        bend, last, whole = p.new(p.accounts), p.new(p.accounts), self._field.entry.memory + p.rows
        if self._leaps:
            each = each[each != p.setting.cost - p.layout.ledger]  # The run does not know what a cost reads.
            self._kept.append((power, p.accounts, _POWERS, p.new(1)))
            p.recall((last, p.accounts, _POWERS, p.new(1)))
            with p.only(VALUES):
                p.product(bend + each, whole + each)
            with p.only(SHADOWS):
                inputs = ((own + each, 1) for own in (whole, losses + p.accounts, power, last))
                p.apply(laws.power_change, *inputs, (self._step, 4), to=[bend + each])
        return bend

    def ended(self) -> Step:
        p, x0, a, h = self._p, self._x0, self._a, self._h
        change = p.combine(p.new(p.width), p.moving, [(x0 + p.layout.v, 1.0, h), (a, 0.5, self._h2)])
        p.combine(change + p.moving, p.states, [(a, 1.0, h)])
        bend = self._book(change) if p.setting.keeps_ledger else p.new(p.accounts)
        x1, kick = p.kicked_back(self._moved(change, 1.0), is_far=self._leaps)
        x1 = p.with_accelerations(x1, a)
        self._kept.append((x1 + TIME, 1, _END, p.new(1)))

        def polynomial(q: Motion) -> list[int]:
            whole = q.sum(p.width, (change, 1.0, ONE))
            q.copy(kick, whole + p.moving, p.moving)
            found = cubic(q, whole, x0, x1, h)
            q.copy(bend, found[1] + p.to_ledger, p.accounts, -0.5, h)
            return found

        return Step(x0, x1, self._inverse_h, polynomial, entry=self._field.entry)

    def means(self) -> Array:
        """Zeros, with the slopes of its touches' means."""
        p, loaded = self._p, self._loaded
        assert loaded
        touches, twists = loaded.touches, [(side, 6) for side in self._twists]
        inputs = (self._at.places, PLACE), (touches.sightings, SIGHTING), (loaded.forces, EXERTED)
        earlier = (self._earlier, PLACE), (self._recalled, MEANS)
        with p.only(SHADOWS):
            p.apply(laws.means, *inputs, *earlier, (self._step, 4), *twists, to=[own := touches.each(MEANS)])
        return own

    def keep(self) -> None:
        """What the next leap and the result need."""
        if self._leaps and self._touches:
            self._kept.append(_means_at(self._p, self.means(), self._touches.field("slot")))
        if self._leaps:
            self._p.keep(*self._kept)


def reported(p: Motion, step: Field, x: int, *, is_level: bool, means: Array | None = None) -> Loaded:
    """The forces at a state in a leap, or at its end. Its means are those that were kept, unless they are given."""
    touches, since = step.touches, None
    assert touches
    if means is None:
        p.recall(_means_at(p, means := touches.each(MEANS), touches.field("slot")))
    if not is_level:
        h, end = (p.sum(1, (own, 1.0, ONE)) for own in (step.entry.first + H, step.entry.other + TIME))
        p.recall((h, 1, _LENGTH, p.new(1)), (end, 1, _END, p.new(1)))
        p.apply(laws.since_the_middle, (x + TIME, 1), (end, 1), (h, 1), to=[since := p.new(1)])
    at = touches.placed(x, jacobians=False)
    return Loaded(touches, at, at.places, touches.reported(at, means, since))


def glided(p: Motion, step: Step, polynomial: Sequence[int], x: int, time: int) -> int:
    """Along the interpolant of a step that has no slopes, by a time that is zero but for its own."""
    t, moved = p.sum(1, (time, 1.0, ONE)), p.replaced(x, [])
    with p.only(VALUES):
        p.copy(x + TIME, t, 1)
    p.varying.add(t)
    along = p.interpolated(step.start, polynomial, t, step.inverse_h)
    with p.only(SHADOWS):
        return p.copy(along, moved, p.layout.a)
