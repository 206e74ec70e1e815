"""Programs on a problem's states: moving them, their rates, and their constraints.

A *change* has a turn or a shift for each moving row, then a change for each of v, and then for the ledger.
"""

from collections.abc import Callable, Sequence

import numpy as np

from polhode.formulations.problem import Problem
from polhode.runtime.replay.machine import CARRIED, FACTORIZE, ONE, PROJECT, SHADOWS, SOLVE, VALUES
from polhode.simulation.derivatives.entries import Entry
from polhode.simulation.derivatives.laws import motion as laws
from polhode.simulation.derivatives.program import BOTH, Program, Term
from polhode.simulation.derivatives.setting import FIXED, Setting
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME

_WORTH_SKIPPING = 24  # Numbers. Fewer cost less than one more operation.
_SUDDEN = 2.0**26  # In 1/s. An impulse that acts so fast is not lost in the rounding of the other forces.


class Motion(Program):
    """States are never changed once they are read: what moves one gives another."""

    def __init__(self, setting: Setting, numbers: Array, read: int, parent: "Motion | None" = None) -> None:
        """It reads so many of these `numbers`, which begin with an entry. What its `parent` has left stays there."""
        super().__init__(setting.numbers, parent.high if parent else CARRIED + setting.carried + FIXED, read)
        self.setting, self.problem, self.layout = setting, setting.problem, setting.layout
        layout, self.stored = self.layout, parent.stored if parent else 0
        self.entry = Entry(numbers[:read].copy(), self.low, layout.size)
        self.varying = set(parent.varying if parent else ())
        self.moving, self.states, self.rows = layout.moving_rows, layout.state_rows, layout.rows
        self.accounts = layout.a - layout.ledger
        self.to_ledger = self.moving + self.states
        self.width = self.to_ledger + self.accounts
        self.is_constrained = self.rows > self.states
        self.loaded: dict[object, int] = {}  # The places of the data that it has loaded.

    def copy_state(
        self, source: int, target: int, first: int, end: int, problem: Problem | None = None
    ) -> int:
        """That part of one. Modes have no slopes, nor has a ledger that is not kept, so their shadows are skipped."""
        layout = (problem or self.problem).layout
        low, high = (
            min(max(x, first), end)
            for x in (layout.modes, layout.ledger if self.setting.keeps_ledger else layout.a)
        )
        if high - low < _WORTH_SKIPPING:
            low = high = end
        for passes, start, stop in ((BOTH, first, low), (VALUES, low, high), (BOTH, high, end)):
            with self.only(passes):
                self.copy(source + start, target + start, stop - start)
        return target

    def begin(self, values: int, count: int | None = None) -> int:
        """The state with these values and the carried slopes. By default it has no accelerations."""
        x, count = self.new(self.layout.size), self.layout.a if count is None else count
        with self.only(VALUES):
            self.copy(values, x, count)
        with self.only(SHADOWS):
            return self.copy_state(CARRIED, x, 0, count)

    def finish(self, x: int, *, memory: int | None = None, result: int | None = None) -> None:
        """Carry these on. What is not given stays as it was."""
        setting, end = self.setting, self.new(self.setting.carried)
        self.fields["state"] = self.copy_state(x, end, 0, self.layout.size)
        firsts = setting.memory, setting.result, setting.carried
        with self.only(SHADOWS):
            for own, first, last in zip((memory, result), firsts, firsts[1:], strict=False):
                self.copy(CARRIED + first if own is None else own, end + first, last - first)

    def replaced(
        self, x: int, parts: Sequence[tuple[int, int, int | None]], problem: Problem | None = None
    ) -> int:
        """Each part has its place in x, its length, and what is to stand there: None for zeros."""
        size = (problem or self.problem).layout.size
        new, first = self.new(size), 0
        for place, count, source in (*sorted(parts, key=lambda part: part[:2]), (size, 0, None)):
            self.copy_state(x, new, first, place, problem)
            if source is not None:
                self.copy(source, new + place, count)
            first = place + count
        return new

    def with_accelerations(self, x: int, a: int | None) -> int:
        return self.replaced(x, [(self.layout.a, self.rows, a)])

    def _rotations(self, x: int, change: int) -> tuple[Array, Array]:
        each = np.arange((self.moving - self.layout.plain_rows) // 3)
        return x + HEADER + self.layout.plain_rows + 4 * each, change + self.layout.plain_rows + 3 * each

    def _add_plain(self, x: int, change: int, width: int) -> None:
        layout = self.layout
        self.copy(change, x + HEADER, layout.plain_rows)
        self.copy(change + self.moving, x + layout.v, min(width - self.moving, self.states))
        self.copy(change + self.to_ledger, x + layout.ledger, max(width - self.to_ledger, 0))

    def moved(
        self,
        start: int,
        change: int,
        time: Sequence[Term] = (),
        width: int | None = None,
        *,
        books: bool = True,
    ) -> int:
        """With no accelerations, and unless it `books` no ledger. Only so much of the change counts."""
        layout, x = self.layout, self.new(self.layout.size)
        end = layout.a if books else layout.ledger
        if layout.plain_rows == self.moving:
            self.copy_state(start, x, 0, end)
        else:
            self.copy(start, x, HEADER + layout.plain_rows)
            self.copy_state(start, x, layout.v, end)
            quaternions, turns = self._rotations(start, change)
            self.apply(laws.turned, (quaternions, 4), (turns, 3), to=[quaternions + x - start])
        self._add_plain(x, change, self.width if width is None else width)
        with self.only(BOTH if any(term[0] in self.varying for term in time) else VALUES):
            self.combine(x + TIME, 1, time)
        return x

    def displacement(self, x: int, change: int, width: int) -> int:
        """What a small change does to the carried numbers."""
        moved = self.new(self.setting.carried)
        quaternions, turns = self._rotations(x, change)
        self.apply(laws.nudged, (quaternions, 4), (turns, 3), to=[quaternions + moved - x])
        self._add_plain(moved, change, width)
        return moved

    def departure(self, x: int, usual: int, target: int) -> None:
        """Numbers whose slopes are those of the change, up to the ledger, from a state with the same values to x."""
        quaternions, turns = self._rotations(0, target)
        self.copy(x + HEADER, target, self.layout.plain_rows)
        self.apply(laws.turn_between, (usual + quaternions, 4), (x + quaternions, 4), to=[turns])
        self.copy(x + self.layout.v, target + self.moving, self.states)

    def glided(self, x: int, rates: int, time: int, sense: float = 1.0) -> int:
        """By a time that is zero but for its slopes."""
        change, each = self.new(self.width), np.arange(self.width)
        self.product(change + each, rates + each, time, sense)
        moved = self.moved(x, change)
        self.copy(time, moved + TIME, 1, sense)
        return moved

    def turn_rates(self, target: int, change: int | None, v: int) -> None:
        """Those of a change's moving rows, at the velocities v."""
        plain = self.moving if change is None else self.layout.plain_rows
        self.copy(v, target, plain)
        if change is not None:
            turns = self._rotations(0, 0)[1]
            self.apply(laws.turn_rate, (change + turns, 3), (v + turns, 3), to=[target + turns])

    def plan(self, name: str, x: int, count: int, problem: Problem | None = None) -> int:
        return self.call((problem or self.problem).plan(name), x, self.new(count))

    def _factorize(self, kind: int, x: int, problem: Problem) -> dict[str, int]:
        dynamics = self.setting.dynamics(problem)
        fields = {"index": dynamics.address, "store": self.stored, "count": problem.layout.rows}
        self.stored += 2 * len(dynamics.mass.entries)
        self.add(kind, source=x, passes=VALUES, **fields)
        return fields

    def accelerate(
        self, x: int, problem: Problem | None = None, loads: int | None = None, *, exactly: bool = False
    ) -> None:
        """Fill in those of a state that nothing has read yet. `exactly` leaves the reactions of least norm."""
        problem = problem or self.problem
        rows, a = problem.layout.rows, x + problem.layout.a
        if loads is None and len(forward := problem.plan("forward")):
            self.call(forward, x, a)
            return
        matrix = self._factorize(FACTORIZE, x, problem)
        for passes in (VALUES, SHADOWS):
            with self.only(passes):
                residual = self.plan("acceleration", x, rows, problem)
                if loads is not None:
                    self.copy(loads, residual, rows, -1.0)
                self.add(SOLVE, source=residual, target=a, is_strict=exactly, **matrix)

    def _gap_rows(self, x: int, level: int, problem: Problem) -> int:
        """The gaps or their rates, in the rows of the constraints."""
        rows, own = problem.layout.rows, np.arange(problem.layout.state_rows, problem.layout.rows)
        gaps, right = self.plan("gaps", x, 3 * rows, problem), self.new(rows)
        self.product(right + own, gaps + 3 * own + level)
        return right

    def _shifted(self, x: int, matrix: dict[str, int], problem: Problem) -> int:
        """With slopes that keep to the constraints, which its values do already."""
        layout, shifted = problem.layout, self.replaced(x, [], problem)
        each = np.arange((layout.moving_rows - layout.plain_rows) // 3)
        with self.only(SHADOWS):
            self.add(
                SOLVE, source=self._gap_rows(x, 0, problem), target=(step := self.new(layout.rows)), **matrix
            )
            self.copy(step, shifted + HEADER, layout.plain_rows)
            quaternions, turns = HEADER + layout.plain_rows + 4 * each, step + layout.plain_rows + 3 * each
            self.apply(laws.nudged, (x + quaternions, 4), (turns, 3), to=[shifted + quaternions])
        return shifted

    def projected(self, x: int, problem: Problem | None = None) -> int:
        """Onto the constraints, from which it is off by no more than the tolerance."""
        problem = problem or self.problem
        layout = problem.layout
        if layout.rows == layout.state_rows:
            return x
        x = self.replaced(x, [(layout.a, layout.rows, None)], problem)
        x = self._shifted(x, matrix := self._factorize(PROJECT, x, problem), problem)
        with self.only(SHADOWS):
            self.add(
                SOLVE, source=self._gap_rows(x, 1, problem), target=(kick := self.new(layout.rows)), **matrix
            )
        x = self.replaced(x, [], problem)
        with self.only(SHADOWS):
            self.copy(kick, x + layout.v, layout.moving_rows)
        return x

    def _correction(self, right: int, x: int, matrix: dict[str, int], *, is_strict: bool = False) -> int:
        """The least change that makes up for these gaps. Its slopes count those of the matrix, which is that of x."""
        change = self.new(self.rows)
        with self.only(VALUES):
            self.add(SOLVE, source=right, target=change, is_strict=is_strict, **matrix)
        struck = self._struck(x, change)
        with self.only(SHADOWS):
            self.add(
                SOLVE, source=self.copy(right, self._response(x, struck), self.rows), target=change, **matrix
            )
        return change

    def kicked_back(self, x: int, *, is_far: bool = False) -> tuple[int, int]:
        """As `projected`, where the velocities may be off by any amount. Gives their change too.

        If x `is_far`, as a fixed time step leaves it, the slopes are exact but for the square of its gaps.
        """
        if not self.is_constrained:
            return x, self.new(self.rows)
        v, closed = self.layout.v, self.with_accelerations(x, None)
        matrix = self._factorize(PROJECT, closed, self.problem)
        if is_far:
            shift = self._correction(self._gap_rows(x, 0, self.problem), closed, matrix, is_strict=True)
            near, far, closed = self.moved(x, shift, width=self.moving), closed, self.new(self.layout.size)
            for passes, source in ((VALUES, far), (SHADOWS, near)):
                with self.only(passes):
                    self.copy(source, closed, self.layout.a)
        closed = self.replaced(self._shifted(closed, matrix, self.problem), [(v, self.moving, x + v)])
        kick = self._correction(self._gap_rows(closed, 1, self.problem), closed, matrix)
        return self.replaced(
            closed, [(v, self.moving, self.sum(self.moving, (x + v, 1.0, ONE), (kick, 1.0, ONE)))]
        ), kick

    def counted(self, x: int) -> int:
        """With its turns, and all else that is remembered from step to step, up to date."""
        count = self.layout.held - self.layout.turns
        return self.replaced(x, [(self.layout.turns, count, self.plan("turns", x, count))]) if count else x

    def expanded(self, x: int) -> int:
        """In the system's layout, with no accelerations."""
        whole = self.setting.whole
        if whole is self.problem:
            return self.with_accelerations(x, None)
        return self.plan("expanded", x, whole.layout.size)

    def response(self, free: int, unknowns: int) -> int:
        """The mass matrix, with the constraints' gradients, times the unknowns."""
        return self._response(free, self._struck(free, unknowns))

    def _struck(self, free: int, unknowns: int) -> int:
        return self.with_accelerations(free, self.sum(self.rows, (unknowns, _SUDDEN, ONE)))

    def _response(self, free: int, struck: int) -> int:
        own, rest = (self.plan("acceleration", x, self.rows) for x in (struck, free))
        return self.sum(self.rows, (own, 1 / _SUDDEN, ONE), (rest, -1 / _SUDDEN, ONE))

    def freed(self, x: int) -> int:
        """With no accelerations and no holds."""
        layout = self.layout
        return self.replaced(
            x, [(layout.holds, layout.records - layout.holds, None), (layout.a, self.rows, None)]
        )

    def _derived(
        self, law: Callable[..., Sequence[object]], count: int, *places: int, varies: bool
    ) -> tuple[int, ...]:
        """The places of factors that a law makes of single numbers."""
        with self.only(BOTH if varies else VALUES):
            self.apply(law, *((place, 1) for place in places), to=[first := self.new(count)])
        self.varying.update(range(first, first + count * varies))
        return tuple(range(first, first + count))

    def spans(self, start: int, end: int) -> tuple[int, ...]:
        """The places of a step, of its square, and of their inverses."""
        return self._derived(laws.spans, 4, start, end, varies=end in self.varying)

    def interpolated(self, start: int, polynomial: Sequence[int], t: int, inverse_h: int) -> int:
        """At the time t. The polynomial has a change for each function of `laws.basis`."""
        varies = not self.varying.isdisjoint((t, inverse_h))
        weights = self._derived(laws.basis, laws.ORDERS, t, start + TIME, inverse_h, varies=varies)
        change = self.sum(self.width, *zip(polynomial, [1.0] * laws.ORDERS, weights, strict=False))
        self.varying.update([t] * varies)
        return self.moved(start, change, [(t, 1.0, ONE), (start + TIME, -1.0, ONE)])
