"""Whether a run at a fixed step has diverged. Nothing bounds its error, so the ledger must show it."""

from typing import NamedTuple

import numpy as np

from polhode.errors import SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.core import audit
from polhode.symbolic.scalar import Array
from polhode.system.header import LOCKED, TIME
from polhode.system.layout import Layout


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


class Audit:
    """It looks at the ledger each time that the speeds have grown."""

    def __init__(self, problem: AbsoluteProblem, x: Array, start: Lines) -> None:
        self._problem, self._x, self._start = problem, x.copy(), np.array(start)
        self._memory = np.array([0.0, 1.0])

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
        start, lines = self._start, np.array(now)
        with np.errstate(all="ignore"):
            switched_in = 0.0 if audit.is_sound(start, lines) else self._switched_in(t)
            if growth := audit.next_growth(self._memory, start, lines, switched_in, overshoot):
                return growth
            residual = audit.residual_of(start, lines)
        raise DivergedError(
            f"At t = {t:.9g} s, the run has diverged: the ledger is out by {residual:.2g} J, which "
            f"no load or driver put in. The step of {step:g} s is too long for the stiffest part of the model. "
            "Give a shorter step, or leave step and method out."
        )
