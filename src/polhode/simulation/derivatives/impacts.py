"""The programs of impulses: an impact's phases, and what puts a tangent back on the touches that last."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from polhode.runtime.core.run import COMPRESSED, TOUCHING
from polhode.runtime.replay.journal import KIND
from polhode.runtime.replay.machine import SHADOWS
from polhode.runtime.replay.sightings import GIVEN, IS_CUT, SETTLES, STRIKES, Sighting
from polhode.simulation.derivatives.crossings import Instant
from polhode.simulation.derivatives.entries import Entry
from polhode.simulation.derivatives.laws.forces import HEADING, LOOSENED, OUTCOME
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.touches import PRESSED, Touches
from polhode.symbolic.scalar import Array

_SHARE = Sighting.dtype.fields["elastic"][1] // 8
_RESTITUTION = 1  # In a rule.


def _kicked(p: Motion, x: int, kick: int, losses: int | None = None) -> int:
    """A driver that is struck does work."""
    change = p.new(p.width)
    p.copy(kick, change + p.moving, p.moving)
    if losses is not None:
        p.copy(losses, change + p.to_ledger, p.accounts)
        for a, sense in ((kick, 1.0), (None, -1.0)):
            p.copy(
                p.plan("power", p.with_accelerations(p.freed(x), a), p.accounts),
                change + p.to_ledger,
                p.accounts,
                sense,
            )
    return p.moved(x, change)


class _Phase:
    """An expansion is given the compression before it. If it is cut, its share is one more unknown."""

    def __init__(self, p: Motion, touches: Touches, x: int, before: "_Phase | None") -> None:
        self._p, self._touches, self._before, self._free = p, touches, before, p.freed(x)
        self._at, self._is_cut = (
            touches.placed(self._free),
            bool(before and (touches.table["marks"] == IS_CUT).any()),
        )
        self._sprung = np.flatnonzero(touches.table["mode"] == GIVEN)
        shifts = np.r_[touches.shifts(OUTCOME), [0.0] * self._is_cut]
        self.unknowns = touches.root(shifts, self._guess, self._residual, iterations=2)
        forces, twists = touches.exerted(self._at, self.unknowns), touches.twists(self._at, self.unknowns)
        self.losses = touches.losses(self._at, forces, touches.moving(self._at), twists)
        self.impulses = self.unknowns + touches.firsts
        self.x = _kicked(p, x, self.unknowns, self.losses)

    def _guess(self, unknowns: int) -> None:
        self._touches.guess(self._at, unknowns)
        if self._is_cut:
            self._p.copy(self._touches.sightings[self._sprung[0]] + _SHARE, unknowns + self._touches.count, 1)

    def _given(self, unknowns: int) -> Array:
        p, touches, own = self._p, self._touches, self._sprung
        given = touches.moving(self._at)
        if self._before:
            whole = p.new(len(own)) + np.arange(len(own))
            p.product(whole, self._before.impulses[own], touches.rules[own] + _RESTITUTION)
            p.product(given[own] + PRESSED, whole, (unknowns + touches.count) * self._is_cut)
        return given

    def _residual(self, unknowns: int) -> int:
        p, touches, given = self._p, self._touches, self._given(unknowns)
        residual = p.copy(p.response(self._free, unknowns), p.new(touches.count + 1), p.rows)
        forces, twists = touches.complete(self._at, given, OUTCOME, unknowns, residual)
        if self._before and self._is_cut:  # It gives back just what was stored.
            for losses in (self._before.losses, touches.losses(self._at, forces, given, twists)):
                p.product(residual + touches.count, losses + np.arange(p.accounts))
        return residual


def _gaps(touches: Touches, chosen: Array, x: int) -> list[int]:
    return touches.placed(x, jacobians=False).places[chosen].tolist()


def strike(instant: Instant, entries: Sequence[Entry]) -> None:
    """Islands do not feel each other, so each has an instant of its own."""
    p, islands, last = instant.p, set[int](), None
    for entry in (entry for entry in entries if entry.count):
        touches, (island, expands) = Touches(p, entry), divmod(int(entry.numbers[KIND]) - COMPRESSED, 2)
        is_onset = entry.numbers[KIND] == TOUCHING
        if (is_onset or not expands) and island not in islands:
            islands.add(island)
            if len(striking := np.flatnonzero(touches.table["marks"] == STRIKES)):
                instant.arrive(partial(_gaps, touches, striking), is_known=True)
            elif len(settling := np.flatnonzero(touches.table["marks"] == SETTLES)):
                instant.arrive(partial(_gaps, touches, settling), is_known=True, may_graze=False)
        if not is_onset:
            instant.land()
            last = _Phase(p, touches, instant.x, last if expands else None)
            instant.x = last.x


def closed(p: Motion, touches: Touches, x: int) -> int:
    """With a tangent that opens no gap that bears."""
    free = p.freed(x)
    at = touches.placed(free)
    shift, change = (
        touches.solve(at, touches.closing(at), LOOSENED, lambda u: p.response(free, u), iterations=0),
        p.new(p.moving),
    )
    with p.only(SHADOWS):
        p.copy(shift, change, p.moving)
    return p.projected(p.moved(x, change, width=p.moving))


def held(p: Motion, touches: Touches, x: int) -> int:
    """With a tangent that moves nothing that is held.

    A touch that comes to be held takes up a little speed sooner or later, by just such an impulse.
    """
    free = p.freed(x)
    at = touches.placed(free)
    kick = touches.solve(
        at, given := touches.moving(at), HEADING, lambda u: p.response(free, u), iterations=0
    )
    return _kicked(p, x, kick, touches.losses(at, touches.exerted(at, kick), given))
