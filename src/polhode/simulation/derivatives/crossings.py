"""Events whose instants move with the parameters.

Each is met by a *glide*: a move along the motion, by a time that is zero but for its slopes. The time's own slope is
then carried on, and the next step glides back along the new motion. That is the saltation matrix.
"""

from collections.abc import Callable, Sequence

import numpy as np

from polhode.runtime.core.run import FOR_CONDITIONS
from polhode.runtime.replay.journal import DETAIL, H
from polhode.runtime.replay.machine import NOTES, ONE, VALUES
from polhode.simulation.derivatives.field import Field
from polhode.simulation.derivatives.gauges import FOR_COSTS
from polhode.simulation.derivatives.laws import motion as laws
from polhode.simulation.derivatives.motion import Motion
from polhode.system.header import LOCKED

COST, COST_DOUBT, CROSSED, GRAZED = range(NOTES)  # A program's notes.
_MOST_IN_TURN = 8  # Switches that change at one instant, and may each have an instant of their own.
Margins = Callable[[int], Sequence[int]]  # Their places, at a state.


class Instant:
    """`x` is the state as far as it has got."""

    def __init__(self, p: Motion, field: Field, x: int) -> None:
        self.p, self.field, self.x = p, field, x
        p.fields["notes"] = self._notes = p.new(NOTES)
        self._checks: list[int] = []
        self.first_rates: int | None = None
        # In a leap: what glides a state along its interpolant, which has not been put on the constraints yet.
        self.course: Callable[[int, int], int] | None = None

    def land(self) -> None:
        """Leave the interpolant."""
        if self.course:
            self.x, self.course = self.p.kicked_back(self.x, is_far=True)[0], None

    def check(self, *places: int) -> None:
        """There is no derivative unless their slopes are zero. They are free of units."""
        self._checks += places

    def finish(self) -> None:
        p, count = self.p, len(self._checks)
        p.product((checks := p.new(count)) + np.arange(count), np.array(self._checks, dtype=int))
        p.fields |= {"checks": checks, "check_count": count}
        p.finish(self.x)

    def _look(self, rates: int, look: int, sense: float, margins: Margins) -> Sequence[int]:
        p = self.p
        change = p.combine(
            p.sum(p.width, (rates, sense, look)), p.moving, [(rates + p.moving, 1.0, look + 1)] * bool(sense)
        )
        return margins(p.moved(self.x, change, [(look, sense, ONE)]))

    def arrive(self, margins: Margins, *, is_known: bool = False, may_graze: bool = True) -> None:
        """Where the first margin is zero. Any others must reach zero with it."""
        p, rates = self.p, self.field.rates_at(self.x)
        self.first_rates = rates if self.first_rates is None else self.first_rates
        with p.only(VALUES):
            p.apply(laws.looks, (p.entry.first + H, 1), (p.setting.span, 1), to=[look := p.new(2)])
            seen = [np.array(self._look(rates, look, sense, margins)) for sense in (-1.0, 0.0, 1.0)]
            verdicts = p.new(3 * len(seen[0])) + 3 * np.arange(len(seen[0]))
            p.apply(laws.crossing, *((own, 1) for own in seen), to=[verdicts], flags=is_known)
            p.copy(verdicts[0], self._notes + CROSSED, 1 + may_graze)

        def glided(time: int) -> int:
            return self.course(self.x, time) if self.course else p.glided(self.x, rates, time)

        def residual(time: int) -> int:
            margin = margins(glided(time))[0]
            p.apply(laws.either, (verdicts[0], 1), (margin, 1), (time, 1), to=[own := p.new(1)])
            return own

        self.x = glided(p.root(np.zeros(1), lambda _: None, residual, iterations=0))
        if count := len(verdicts) - 1:
            others, late = np.array(margins(self.x)[1:]), p.new(count) + np.arange(count)
            p.apply(laws.lateness, (others, 1), (verdicts[1:], 3), (look, 1), (p.setting.span, 1), to=[late])
            self.check(*late.tolist())
        self.land()

    def _switches(self, numbers: Sequence[int]) -> Margins:
        p, layout = self.p, self.p.layout

        def margins(x: int) -> list[int]:
            x, found = (
                self.field.gauged(self.field.gauged(x, FOR_COSTS), FOR_CONDITIONS),
                p.new(2 * (layout.holds - layout.modes)),
            )
            for name in {
                "switches" if k < layout.hold_guards - layout.modes else "hold_guards" for k in numbers
            }:
                p.call(p.problem.plan(name), x, found)
            return [found + 2 * k + 1 for k in numbers]

        return margins

    def pass_switches(self) -> None:
        """Those of the entry. What they change adds up, so each may come at its own instant."""
        p, layout, entry = self.p, self.p.layout, self.p.entry
        count, first = layout.limit_guards - layout.modes, int(entry.numbers[DETAIL]) - 1
        before, after = (entry.at(x + layout.modes, count) for x in (entry.x, entry.other))
        changed = [k for k in np.flatnonzero(before != after).tolist() if k != first]
        numbers = [first, *changed] if first >= 0 else []
        self.x = p.replaced(self.x, [(LOCKED, 1, ONE)])
        for own in [[k] for k in numbers] if len(numbers) <= _MOST_IN_TURN else [numbers[:1], numbers[1:]]:
            self.arrive(self._switches(own), may_graze=own[0] < count)
            modes = [(layout.modes + k, 1, entry.other + layout.modes + k) for k in own if k < count]
            self.x = p.replaced(p.counted(self.x), modes)

    def pass_modes(self) -> None:
        """Where a touch runs off its feature, or its slip ends. No other change of mode makes a force jump."""
        from polhode.runtime.replay.sightings import LEAVES, STOPS
        from polhode.simulation.derivatives.laws.forces import forward_speed
        from polhode.simulation.derivatives.laws.places import PLACE

        p, touches = self.p, self.field.lasting
        assert touches
        marks = touches.table["marks"].astype(int)
        if not len(marked := np.flatnonzero(marks >= LEAVES)):
            return
        k = marked[np.argmax(marks[marked] % STOPS > 0)].item()

        def margins(x: int) -> list[int]:
            at = touches.placed(x, jacobians=False)
            if marks[k] % STOPS:
                return [at.places[k] + PLACE - 1]
            flags = touches.modes[k], (int(marks[k]) // STOPS).bit_length() - 1
            p.apply(forward_speed, *touches.own(at, np.array([k]))[:2], to=[speed := p.new(1)], flags=flags)
            return [speed]

        self.arrive(margins, is_known=True, may_graze=False)
