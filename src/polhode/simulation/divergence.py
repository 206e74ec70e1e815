"""Whether a run at a fixed step has diverged. Nothing bounds its error, so the ledger must show it."""

import math
from typing import NamedTuple

from polhode.errors import SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.scalar import Array
from polhode.system.header import LOCKED, TIME
from polhode.system.layout import Layout

STILL = 1e-6  # Of the model's size, in a step. Below that the energy may be all rounding.
_LEAST_RATIO, _SPEED_RATIO = (
    1.2,
    10.0,
)  # Of the speeds at two audits: the less, the nearer the energy is to its bound.
_UNSOUND = 0.25  # The residual's share of the energy in play at which the ledger no longer adds up.
_GROWTH = 100.0  # Of all that was put in.
# A user's law books its power as work, which then diverges too. No sudden load keeps the ledger unsound
# while the speeds grow by so much.
_MOST_UNSOUND_GROWTH = 1e4


class DivergedError(SolverError):
    """A shorter step from where the run is would not help."""


class Lines(NamedTuple):
    """Of the ledger at one state, in J."""

    stored: float  # In motion and strain.
    potential: float
    work: float
    dissipated: float


def lines_of(layout: Layout, x: Array, energies: Array) -> Lines:
    """`energies` is the pass "total_energies" at x."""
    booked = x[layout.ledger : layout.a].tolist()
    stored, potential = energies.tolist()
    return Lines(stored, potential, sum(booked[::2]), sum(booked[1::2]))


class Balance:
    """The ledger from one state to another."""

    def __init__(self, start: Lines, now: Lines) -> None:
        gained, raised, work, dissipated = (after - before for before, after in zip(start, now, strict=True))
        self.supplied = abs(start.stored) + abs(work) + max(-raised, 0.0)
        self.in_play = max(abs(now.stored), abs(gained), abs(raised), abs(work), abs(dissipated))
        self.residual = gained + raised - work + dissipated
        self.is_sound = abs(self.residual) <= _UNSOUND * self.in_play


class Audit:
    """It looks at the ledger each time that the speeds have grown."""

    def __init__(self, problem: AbsoluteProblem, x: Array, start: Lines) -> None:
        self._problem, self._x, self._start = problem, x.copy(), start
        self._most, self._unsound_growth = 0.0, 1.0

    def _switched_in(self, t: float) -> float:
        """The energy that the first state has gained by the time alone. No power books a law's jump in it."""
        later = self._x.copy()
        later[TIME], later[LOCKED] = t, 0.0
        before = self._problem.total_energies(self._x).copy()
        return float(abs(self._problem.total_energies(later) - before).sum())

    def next_growth(self, now: Lines, t: float, step: float, overshoot: float) -> float:
        """By how much the speeds may grow before the next audit. Raises if the run has diverged.

        It is 1 while only the method's `overshoot`, a factor, excuses the energy.
        """
        ledger = Balance(self._start, now)
        if ledger.is_sound:
            self._most, self._unsound_growth = max(self._most, ledger.in_play), 1.0
            return _SPEED_RATIO
        self._most = max(self._most, self._switched_in(t))
        allowed = _GROWTH * max(self._most, ledger.supplied)
        if allowed < ledger.residual < allowed * overshoot:
            return 1.0
        if ledger.residual <= allowed and self._unsound_growth < _MOST_UNSOUND_GROWTH:
            growth = min(max(math.sqrt(allowed / abs(ledger.residual)), _LEAST_RATIO), _SPEED_RATIO)
            self._unsound_growth *= growth
            return growth
        raise DivergedError(
            f"At t = {t:.9g} s, the run has diverged: the ledger is out by {ledger.residual:.2g} J, which "
            f"no load or driver put in. The step of {step:g} s is too long for the stiffest part of the model. "
            "Give a shorter step, or leave step and method out."
        )
