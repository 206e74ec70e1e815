"""The rates of a state, with the modes of one entry held."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from polhode.runtime.replay.journal import HOLDING, PASSES, STEPPING
from polhode.runtime.replay.machine import VALUES
from polhode.simulation.derivatives.entries import Entry
from polhode.simulation.derivatives.motion import Motion
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.simulation.derivatives.touches import Placed, Touches

EXERTED = 13  # What a touch exerts: its force, couple, position and normal, and the energy in its spring.


class Loaded(NamedTuple):
    """The touches at a state, with their forces."""

    touches: "Touches"
    at: "Placed"
    given: Array
    forces: Array


class Field:
    """A tree's holds are in its kernels, and count as touches only for their efforts and for impulses."""

    def __init__(self, p: Motion, entry: Entry) -> None:
        self.p, self.entry, self.touches = p, entry, None
        self.is_stepping = bool(entry.flags & STEPPING)
        self.is_mean = entry.flags >= PASSES  # Whether its accelerations are those of a whole leap.
        if entry.count:
            from polhode.simulation.derivatives.touches import Touches

            self.touches = Touches(p, entry)
        self.lasting = None if entry.flags & (HOLDING | STEPPING) else self.touches
        self.step = self.touches if self.is_stepping else None  # Those of the time step that it lies in.
        self.reported: Callable[[int], Loaded] | None = None  # The forces that a leap leaves, at a state.

    def solved(self, x: int) -> tuple[Loaded, int]:
        """With the accelerations."""
        from polhode.simulation.derivatives.laws.forces import PRESENT

        p, touches, free = self.p, self.touches, self.p.freed(x)
        assert touches
        at = touches.placed(free, rates=True)
        given = touches.accelerating(at, free)
        unknowns = touches.solve(
            at,
            given,
            PRESENT,
            lambda a: p.plan("acceleration", p.with_accelerations(free, a), p.rows),
            iterations=1,
        )
        return Loaded(touches, at, given, touches.exerted(at, unknowns)), unknowns

    def loaded(self, x: int) -> Loaded | None:
        """With the forces that a result has at this state."""
        return self.reported(x) if self.reported else self.solved(x)[0] if self.touches else None

    def gauged(self, x: int, request: int, loaded: Loaded | None = None) -> int:
        """With the gauges of a request filled in."""
        p, setting, sums = self.p, self.p.setting, None
        if not (setting.gauges and setting.formulas.has(request)):
            return x
        if setting.formulas.reads_contact(request) and (loaded := loaded or self.loaded(x)):
            sums = setting.formulas.summed(p, loaded)
        return setting.formulas.filled(p, x, request, sums)

    def collected(self, x: int, change: int | None, loaded: Loaded | None, *, books: bool = True) -> int:
        """The rates of a change, at a state that has its accelerations. The ledger's come last, if it `books`."""
        from polhode.simulation.derivatives.gauges import FOR_COSTS

        p, rates = self.p, self.p.new(self.p.width if books else self.p.to_ledger)
        p.turn_rates(rates, change, x + p.layout.v)
        p.copy(x + p.layout.a, rates + p.moving, p.states)
        if not books:
            return rates
        p.call(p.problem.plan("power"), self.gauged(x, FOR_COSTS, loaded), rates + p.to_ledger)
        if loaded:
            p.copy(
                loaded.touches.losses(loaded.at, loaded.forces, loaded.given), rates + p.to_ledger, p.accounts
            )
        return rates

    def rates(self, x: int, change: int | None = None, *, books: bool = True) -> int:
        """At a state that nothing has read yet, which gets its accelerations. A leap has its mean ones."""
        p, loaded = self.p, None
        if self.is_mean:
            p.copy(self.entry.other + p.layout.a, x + p.layout.a, p.rows)
        elif self.lasting or self.step:
            loaded, a = self.solved(x)
            p.copy(a, x + p.layout.a, p.rows)
        else:
            p.accelerate(x)
        rates = self.collected(x, change, loaded, books=books)
        if self.is_mean and self.step and p.setting.keeps_ledger:
            with p.only(VALUES):
                at, unknowns = self.step.placed(free := p.freed(x), rates=True), p.new(self.step.count)
                self.step.guess(at, unknowns)
                losses = self.step.losses(
                    at, self.step.exerted(at, unknowns), self.step.accelerating(at, free)
                )
                p.copy(losses, rates + p.to_ledger, p.accounts)
        return rates

    def rates_at(self, x: int) -> int:
        return self.rates(self.p.with_accelerations(x, None))
