"""Which programs replay some pages of a journal, and in what order."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from polhode.elements.control.sampled import clocked
from polhode.errors import DerivativeError
from polhode.runtime.core.run import ARRIVED, FIRING, ON_STEP, SAMPLED, STEPPED, TICKING, TOUCHING
from polhode.runtime.replay.journal import (
    AHEAD,
    COUNT,
    FLAGS,
    KEY,
    KIND,
    LAST_H,
    LENGTH,
    METHOD,
    PART,
    SLOTS,
    STEPPING,
    STIFF,
    UNTIL,
    H,
)
from polhode.simulation.derivatives.entries import Pages
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.manner import Variant
from polhode.simulation.options import METHODS, STEPPING_KINDS
from polhode.symbolic.scalar import Array

_SLIVER = (
    1e-4  # Of an implicit step. A part so short is explicit, as gaps over its square would be all rounding.
)
_VARIANT_BITS = len(Variant)
_RESUME, _AIM, _OWN, _DENSE, _COLUMNS = range(5)  # The programs of one entry, in their order.
_OF_METHODS = {
    "rk4": Variant.CLASSICAL,
    "radau": Variant.IMPLICIT,
    "alpha": Variant.ALPHA,
    "leapfrog": Variant.LEAPS,
}


@dataclass
class Chunk:
    """Its own entries begin at `first`, with a step. Those before are the step before that and what followed it."""

    pages: Pages
    first: int


class Chunker:
    """It cuts a journal before steps, so that no instant is parted from the step that leads to it."""

    def __init__(self, left: Chunk | None = None) -> None:
        self._left = left

    def copy(self) -> "Chunker":
        return Chunker(self._left)

    def rest(self, pages: Pages) -> Chunk:
        """All that is left, with these."""
        return (
            Chunk(Pages.joined([self._left.pages, pages]), self._left.first)
            if self._left
            else Chunk(pages, 0)
        )

    def cut(self, pages: Pages) -> Chunk | None:
        self._left = whole = self.rest(pages)
        steps = np.flatnonzero(whole.pages.column(KIND) == STEPPED).tolist()
        if len(steps) < 2 or steps[-2] < whole.first:
            return None
        self._left = Chunk(
            Pages.joined([whole.pages.between(steps[-2], len(whole.pages))]), steps[-1] - steps[-2]
        )
        return Chunk(whole.pages.between(0, steps[-1]), whole.first)


@cache
def _variant_of(address: int) -> int:
    for method in (*METHODS.values(), *STEPPING_KINDS.values()):
        if (entry := method.module.method).is_loaded and entry.address == address:
            return _OF_METHODS.get(method.file or method.name, 0)
    raise LookupError("a step was taken by no method")


class Schedule:
    """`rows` has each program's number and its place in the `journal`, and `entries` the number of its entry."""

    def __init__(self, library: Library, chunk: Chunk, *, samples: bool, last: str | None = None) -> None:
        """`last` names a program for the last entry."""
        self._library, self._first, self.pages = library, chunk.first, chunk.pages
        pages, setting = self.pages, library.setting
        self.kinds, self._each = pages.column(KIND).astype(int), np.arange(len(pages))
        self._keys, self._lengths = pages.column(KEY).astype(np.int64), pages.column(LENGTH).astype(int)
        self.flags, self.is_step = pages.column(FLAGS).astype(int), self.kinds == STEPPED
        self.t = pages.numbers[pages.states]
        self._last_step = self._last(self.is_step)
        self.programs = np.full((len(pages), _COLUMNS), -1)
        self._places = pages.starts[:, None].repeat(_COLUMNS, axis=1)
        self._extra: list[Array] = []
        self._length = len(pages.numbers)
        timing = [
            vars(own).get(name, 0.0)
            for own in clocked(setting.system.elements)
            for name in ("period", "delay")
        ]
        self._ticks_move = bool(timing) and setting.numbers.vary(timing)
        self._glides = self._since((self.kinds == ARRIVED) | ((self.kinds == TICKING) & self._ticks_move))
        # Under time stepping, samples and gauges read a step's forces, and a moving instant follows its course.
        moves = (self.kinds == ARRIVED) | ((self.kinds == TICKING) & (self._glides | self._ticks_move))
        reads = setting.reads_contact | ((self.kinds == SAMPLED) & (samples and setting.has_contact))
        self._needs_step = (self.flags & (STEPPING | AHEAD) == STEPPING) & (moves | reads)
        self._add_steps(is_advance=last == "arrival")
        self._add_instants()
        if samples:
            self._add_samples()
        if last:
            self._add_joined(last, len(pages) - 1, len(pages), 0)
        self.programs[: self._first] = -1
        self.entries, column = np.nonzero(self.programs >= 0)
        self.rows = np.column_stack([self.programs[self.entries, column], self._places[self.entries, column]])
        self.journal = np.concatenate([pages.numbers, *self._extra]) if self._extra else pages.numbers

    def _last(self, chosen: Array) -> Array:
        """For each entry, the last chosen one before it, or -1."""
        return np.concatenate([[-1], np.maximum.accumulate(np.where(chosen, self._each, -1))[:-1]])

    def _since(self, chosen: Array) -> Array:
        """Whether there was one since the last step."""
        return self._last(chosen) > self._last_step

    def _leads_to(self, chosen: Array) -> Array:
        """Whether it is the last step before one."""
        found = np.zeros(len(chosen) + 1, bool)
        found[self._last_step[chosen]] = True
        return found[:-1]

    def _numbers(self, k: int) -> Array:
        return self.pages.numbers[self.pages.starts[k] :][: self._lengths[k]]

    def _add(
        self, kind: str, chosen: Array, variants: Array | int, column: int, parents: Array | int = -1
    ) -> None:
        if not len(chosen := np.flatnonzero(chosen[self._first :]) + self._first):
            return
        variants, parents = (np.broadcast_to(x, len(self.pages))[chosen] for x in (variants, parents))
        keys = self._keys[chosen] * (kind != "dense")
        mixed = (keys << _VARIANT_BITS | variants) + parents * 0x1E3779B97F4A7C15
        _, examples, which = np.unique(mixed, return_index=True, return_inverse=True)
        programs = [
            self._library.get(
                kind,
                int(keys[k]),
                int(variants[k]),
                self._numbers(chosen[k])[: None if keys[k] else 0],
                int(parents[k]),
            )
            for k in examples
        ]
        self.programs[chosen, column] = np.array(programs)[which]

    def _add_steps(self, *, is_advance: bool) -> None:
        """In an advance by fixed steps, a first time step deals with a tangent that opens gaps."""
        setting, keeps_gaps = self._library.setting, is_advance and not self._library.manner.is_adaptive
        pages, is_step, is_stepping = self.pages, self.is_step, self.flags & STEPPING > 0
        addresses, which = np.unique(pages.column(METHOD), return_inverse=True)
        variants = np.array([_variant_of(int(address)) for address in addresses], dtype=int)[which]
        share = (pages.column(UNTIL) - self.t) / np.where(is_step, pages.column(H), 1.0)
        if self._library.manner.is_adaptive:
            is_implicit = (variants & (Variant.IMPLICIT | Variant.ALPHA) > 0) | (self.flags & STIFF > 0)
            variants = np.where(is_stepping, variants, is_implicit * Variant.IMPLICIT)
        variants[share < _SLIVER] &= ~Variant.IMPLICIT
        remembers = is_stepping | (variants & Variant.ALPHA > 0)
        variants |= remembers * (
            (pages.column(LAST_H) == 0) * Variant.FRESH | (share < 1 - 1e-9) * Variant.CUT
        )
        self.in_step = (
            self.is_step[self._last(self.kinds != SAMPLED)] & (self._last_step >= 0) & (self.kinds == SAMPLED)
        )
        leaps = is_step & (variants & Variant.LEAPS > 0)
        if leaps.any():
            from polhode.simulation.derivatives.stepping import kept_count

            layout, slots = setting.layout, int(pages.column(SLOTS).max())
            self._library.computer.reserve(kept_count(layout.a - layout.ledger, slots))
        # An event is found on a leap's interpolant as it is.
        is_met = leaps & self._leads_to(self.kinds == ARRIVED)
        variants |= ((variants & Variant.CUT > 0) & ~is_met) * Variant.PROJECTS
        # A fixed time step after an event is the shorter for a later instant, and sees to that itself.
        is_fixed = leaps & (not self._library.manner.is_adaptive)
        shortens = is_fixed & (self._glides | (pages.column(PART)[self._last_step] < 1))
        variants |= self._add_aims(is_fixed) * Variant.AIMS
        variants |= shortens * Variant.GLIDES
        is_last = (
            is_advance and not setting.reads_contact and self._each == np.flatnonzero(is_step)[-1:].sum()
        )
        self.variants = variants | leaps * (is_last * Variant.LAST | (self._last_step < 0) * Variant.EARLY)
        self._add("step", is_step, self.variants, _OWN)
        has_touches, is_first = pages.column(COUNT) > 0, (self._last_step < 0) & ~(is_stepping & keeps_gaps)
        closes = has_touches & (is_first | self._since(self.kinds >= TOUCHING))
        changes = has_touches & ~is_stepping & (self._keys != self._keys[self._last_step])
        resumes = is_step & (self._glides | closes | changes | self._since(self.kinds == FIRING))
        self._add(
            "resume", resumes, (self._glides & ~shortens) * Variant.GLIDES | closes * Variant.CLOSES, _RESUME
        )

    def _add_aims(self, is_fixed: Array) -> Array:
        """Gives which of these steps end on a tick that may move."""
        aims, before = np.zeros(len(is_fixed), bool), self._last(self.kinds != SAMPLED)
        for tick in np.flatnonzero((self.kinds == TICKING) & is_fixed[before] & self._ticks_move).tolist():
            if (step := before[tick]) >= self._first:
                aims[step], self._places[step, _AIM] = True, self.pages.starts[tick]
                self.programs[step, _AIM] = self._library.get(
                    "aim", int(self._keys[tick]), 0, self._numbers(tick)
                )
                if self.pages.column(PART)[self._last_step[step]] < 1:
                    raise DerivativeError(
                        f"At t = {self.t[tick]:.9g} s, a clock that a parameter moves ends a fixed step that was taken "
                        "in parts, which gives no derivative. Give a shorter step=, or leave it out."
                    )
        return aims

    def _add_samples(self) -> None:
        self._add("dense", self._leads_to(self.in_step), 0, _DENSE, self.programs[:, _OWN])
        parents = np.where(self.in_step, self.programs[self._last_step, _DENSE], -1)
        moved = ~self.in_step & self._since((self.kinds == TICKING) & self._ticks_move)
        step, until, h = (
            x[self._last_step] for x in (self.variants, self.pages.column(UNTIL), self.pages.column(H))
        )
        is_rough = (step & Variant.IMPLICIT > 0) | (self.flags & STEPPING > 0)
        is_rough |= (step & Variant.ALPHA > 0) & (
            (np.abs(self.t - until) > ON_STEP * h) | (step & Variant.CUT > 0)
        )
        variants = (is_rough & self.in_step) * Variant.PROJECTS | moved * Variant.CHECKS
        is_joined = (self.kinds == SAMPLED) & self._needs_step & ~self.in_step
        self._add("sample", (self.kinds == SAMPLED) & ~is_joined, variants, _OWN, parents)
        for k in np.flatnonzero(is_joined[self._first :]).tolist():
            self._add_joined("sample", self._first + k, self._first + k + 1, int(variants[self._first + k]))

    def _add_joined(self, kind: str, first: int, end: int, variant: int, key: object = None) -> None:
        """For entries in a row. Some need the last step's too, or the next one's if time stepping has just begun."""
        numbers, keys = self.pages.between(first, end).numbers, self._keys[first:end].tolist()
        step = self._last_step[first]
        if self.flags[first] & STEPPING and (step < 0 or not self.flags[step] & STEPPING):
            step, variant = first + self.is_step[first:].argmax(), variant | Variant.EARLY
        if self._needs_step[first] and self.is_step[step] and self.flags[step] & STEPPING:
            numbers, keys = np.r_[numbers, self._numbers(step)], [*keys, self._keys[step]]
            self._places[first, _OWN], self._length = self._length, self._length + len(numbers)
            self._extra.append(numbers)
        self.programs[first, _OWN] = self._library.get(kind, (*keys, key), variant, numbers)

    def _add_instants(self) -> None:
        kinds, setting = self.kinds, self._library.setting
        is_plain = ~self._needs_step & (np.r_[kinds[1:], 0] < TOUCHING)
        glides = (self._glides | self._ticks_move) * Variant.GLIDES
        self._add("tick", (kinds == TICKING) & is_plain, glides, _OWN)
        self._add("event", (kinds == ARRIVED) & is_plain, 0, _OWN)
        ends = np.r_[np.flatnonzero(kinds < TOUCHING), len(kinds)]
        for k in np.flatnonzero(
            (((kinds == TICKING) | (kinds == ARRIVED)) & ~is_plain) | (kinds == FIRING)
        ).tolist():
            if k >= self._first and kinds[k] == FIRING:
                self._add_joined(
                    "firing",
                    k,
                    k + 1,
                    0,
                    setting.verdicts(self.pages.numbers[self.pages.states[k] :]),
                )
            elif k >= self._first:
                end = int(ends[np.searchsorted(ends, k, side="right")])
                self._add_joined(
                    *(("tick", k, end, int(glides[k])) if kinds[k] == TICKING else ("event", k, end, 0))
                )
