"""What a straight step of a static solve passes: the switches' margins tell, where its two ends cannot."""

import numpy as np

from polhode.formulations.problem import Problem
from polhode.symbolic.scalar import Array
from polhode.system.header import LOCKED

_MOST_SAMPLES = 200  # Enough to find a few features of a billionth of the step.
_STRAIGHT = 0.25  # The most that a margin may bend over two intervals, as a share of its distance from zero.
_UNSEEN = 1e-4  # Of its change: what a margin that starts from zero may bend.
_ROUNDING = 1e-14
_FINEST = 1e-9  # A margin that jumps never looks straight.


def switch_count(problem: Problem) -> int:
    """Those of the laws. The guards of limits, which follow them, are for runs."""
    return problem.layout.limit_guards - problem.layout.modes


def _switches(problem: Problem, x: Array) -> Array:
    """A row for each switch, with its own mode and its margin in the mode that x holds."""
    return problem.vector("switches", x).reshape(-1, 2)[: switch_count(problem)]


def modes_at(problem: Problem, x: Array) -> Array:
    return _switches(problem, x)[:, 0] if switch_count(problem) else np.zeros(0)


class Crossings:
    """`margins` has a row for each of `shares` of the move from x, with the switches held as they are at x.

    The samples lie so close that no margin can reach zero between them unseen.
    """

    def __init__(self, problem: Problem, x: Array, move: Array) -> None:
        layout, held = problem.layout, x.copy()
        held[layout.modes : layout.limit_guards], held[LOCKED] = modes_at(problem, x), 1.0

        def margins(share: float) -> Array:
            return np.nan_to_num(_switches(problem, problem.moved(held, share * move))[:, 1], posinf=1.0)

        found, pending = {0.0: margins(0.0), 1.0: margins(1.0)}, [(0.0, 1.0)]
        while pending and len(found) < _MOST_SAMPLES:
            start, end = pending.pop()
            middle = (start + end) / 2
            found[middle] = margins(middle)
            a, b, c = found[start], found[middle], found[end]
            depth = np.where(a * c > 0, np.abs([a, b, c]).min(axis=0), -np.minimum(a, c))
            bent = np.abs(a - 2 * b + c) > _STRAIGHT * depth + _UNSEEN * np.abs(c - a) + _ROUNDING
            if bent.any() and end - start > _FINEST:
                pending += [(middle, end), (start, middle)]
        self.shares = np.array(sorted(found))
        self.margins = np.array([found[share] for share in self.shares])

    @property
    def passes_through(self) -> bool:
        """Whether a switch changes and then heads back, as a contact does whose far side is reached."""
        least = np.minimum.accumulate(self.margins)
        return bool(((least < 0) & (self.margins > least / 2)).any())

    @property
    def comes_close(self) -> bool:
        """Whether a margin more than halves, and then rises again."""
        least = self.margins.min(axis=0)
        return bool(((least < self.margins[0] / 2) & (self.margins[-1] > least + _ROUNDING)).any())

    @property
    def changes_much(self) -> bool:
        """Whether a switch changes or its margin more than doubles, as when a contact closes or is pressed in."""
        return bool(((self.margins < 0) | (self.margins > 2 * self.margins[0] + _ROUNDING)).any())

    @property
    def shares_and_entries(self) -> Array:
        """`shares`, and more just past where switches change: a sample may lie beyond a contact's far side."""
        before, after = self.margins[:-1], self.margins[1:]
        at, switches = np.nonzero((before >= 0) & (after < 0))
        zeros = before[at, switches] / (before - after)[at, switches]
        first = np.ones(len(before))
        np.minimum.at(first, at, zeros)
        return np.unique(np.r_[self.shares, (self.shares[:-1] + np.diff(self.shares) * (1 + first) / 2)[at]])

    @property
    def leaves_on_the_far_side(self) -> bool:
        """Whether a switch first moves away from changing and then changes, as a contact that is closed may."""
        return bool(((self.margins.max(axis=0) > self.margins[0]) & (self.margins[-1] < 0)).any())
