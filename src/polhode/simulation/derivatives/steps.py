"""The programs of a step under each smooth method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polhode.runtime.methods import dop853, rk4
from polhode.runtime.replay.journal import LAST_H, UNTIL, H
from polhode.runtime.replay.machine import CARRIED, ONE, SHADOWS, VALUES
from polhode.simulation.derivatives.entries import Entry
from polhode.simulation.derivatives.field import Field, Loaded
from polhode.simulation.derivatives.gauges import FOR_COSTS
from polhode.simulation.derivatives.motion import Motion
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

_END = 12  # The row of the weights of the method of order 8.
_NODES = {3: np.array([0.4 - 0.1 * 6**0.5, 0.4 + 0.1 * 6**0.5, 1.0]), 2: np.array([1 / 3, 1.0])}  # Radau's.
_ITERATIONS = 25
# A step's doubt may be a factor times a power of the tolerance. Its estimate is of a lower order than its error.
EXPLICIT_DOUBT, IMPLICIT_DOUBT = (0.1, 2 / 3), (0.1, 2 / 3)
_FROM_POWERS = np.linalg.inv([[1.0, 1.0, 0.0], [0.0, -1.0, 1.0], [0.0, 0.0, -1.0]])  # To `laws.motion.basis`.


@dataclass
class Step:
    """`polynomial` writes into a program that follows this one, and gives the interpolant's changes."""

    start: int
    end: int
    inverse_h: int
    polynomial: Callable[[Motion], list[int]]
    doubt: int = 0
    memory: int | None = None
    entry: Entry | None = None  # That of a time step.


def _hermite(p: Motion, change: int, first: int, last: int, h: int) -> list[int]:
    return [
        change,
        p.sum(p.width, (first, 1.0, h), (change, -1.0, ONE)),
        p.sum(p.width, (change, 2.0, ONE), (first, -1.0, h), (last, -1.0, h)),
    ]


def explicit(p: Motion, field: Field, *, is_classical: bool) -> Step:
    entry, (A, C, end) = p.entry, (rk4.A, rk4.C, rk4.END) if is_classical else (dop853.A, dop853.C, _END)
    x0, (h, _, inverse_h, _) = p.begin(entry.x), p.spans(entry.x + TIME, entry.first + UNTIL)
    rates: list[int] = []

    def combined(q: Motion, weights: Array) -> int:
        return q.sum(
            p.width, *((own, weight, h) for own, weight in zip(rates, weights.tolist(), strict=False))
        )

    def take_stage(q: Motion, own: Field, s: int) -> None:
        change = combined(q, A[s])
        x = q.moved(x0, change, [(h, C[s], ONE)])
        rates.append(
            own.rates(q.projected(x) if p.is_constrained and p.problem.may_be_redundant else x, change)
        )

    for s in range(end):
        take_stage(p, field, s)
    change = combined(p, A[end])
    x1 = p.projected(p.moved(x0, change, [(h, 1.0, ONE)]))

    def polynomial(q: Motion) -> list[int]:
        own = Field(q, entry)
        del rates[end:]
        for s in range(end, len(C)):
            take_stage(q, own, s)
        higher = [] if is_classical else [combined(q, weights) for weights in dop853.DENSE]
        return [*_hermite(q, change, rates[0], rates[end], h), *higher]

    doubt = 0 if is_classical else p.displacement(x1, combined(p, dop853.ERROR[0]))
    return Step(x0, x1, inverse_h, polynomial, doubt)


def _scaled_residual(p: Motion, x: int, target: int, inverse_h: int, inverse_h2: int) -> None:
    """With the gaps and the slips as accelerations."""
    residual, gaps = p.plan("residual", x, p.rows), p.layout.gap_rows
    for first, end, by in ((0, p.states, ONE), (p.states, gaps, inverse_h2), (gaps, p.rows, inverse_h)):
        p.copy(residual + first, target + first, end - first, by=by)


class _Collocation:
    """A stage's unknowns are its accelerations, the touches' forces, and its turns over the step's square."""

    def __init__(self, p: Motion, field: Field, x0: int, spans: tuple[int, ...], stages: int) -> None:
        from polhode.simulation.derivatives.laws.forces import PRESENT

        self._p, self._field, self._x0, self._spans, self._opposes = p, field, x0, spans, PRESENT
        self._nodes, self._plain = _NODES[stages], p.layout.plain_rows
        self.integrals = (
            np.linalg.inv(np.vander(self._nodes, increasing=True)) / np.arange(1, stages + 1)[:, None]
        )
        self._A = (self._nodes[:, None] * np.vander(self._nodes, increasing=True)) @ self.integrals
        shifts = field.lasting.shifts(PRESENT) if field.lasting else p.setting.shifts
        self._turns, self._size = len(shifts), len(shifts) + p.moving - self._plain
        weights = np.zeros(self._size)
        weights[: p.states], weights[self._turns :] = 1 / p.problem.scaling.unit[: p.states], 1.0
        shifts, weights = (
            np.tile(np.r_[shifts, np.zeros(p.moving - self._plain)], stages),
            np.tile(weights, stages),
        )
        self._unknowns = p.root(
            shifts, self._guess, self._residual, iterations=_ITERATIONS, weights=weights, scale=spans[1]
        )

    def _guess(self, unknowns: int) -> None:
        p, entry, touches = self._p, self._p.entry, self._field.lasting
        at = touches and touches.placed(self._x0, jacobians=False)
        for k, node in enumerate(self._nodes.tolist()):
            own, a = unknowns + k * self._size, p.layout.a
            p.combine(own, p.rows, [(entry.x + a, 1 - node, ONE), (entry.other + a, node, ONE)])
            p.copy(
                self._x0 + p.layout.v + self._plain,
                own + self._turns,
                p.moving - self._plain,
                node,
                self._spans[2],
            )
            if touches and at:
                touches.guess(at, own)

    def _stages(self, unknowns: int) -> list[tuple[int, int, int]]:
        """Each one's unknowns, its change, and its state with its accelerations."""
        p, (h, h2, *_), v0 = self._p, self._spans, self._x0 + self._p.layout.v
        own, found = [unknowns + k * self._size for k in range(len(self._nodes))], []
        for first, node, row, square in zip(
            own, self._nodes.tolist(), self._A, self._A @ self._A, strict=True
        ):
            change = p.new(p.width)
            p.combine(
                change, self._plain, [(v0, node, h), *zip(own, square.tolist(), [h2] * 3, strict=False)]
            )
            p.copy(first + self._turns, change + self._plain, p.moving - self._plain, by=h2)
            p.combine(change + p.moving, p.states, [*zip(own, row.tolist(), [h] * 3, strict=False)])
            found.append((first, change, p.moved(self._x0, change, [(h, node, ONE)])))
        return found

    def _residual(self, unknowns: int) -> int:
        p, touches, (_, _, inverse_h, inverse_h2), rates = self._p, self._field.lasting, self._spans, []
        residual, turns = p.new(len(self._nodes) * self._size), self._p.moving - self._plain
        for own, change, free in self._stages(unknowns):
            target = residual + own - unknowns
            _scaled_residual(p, p.with_accelerations(free, own), target, inverse_h, inverse_h2)
            if touches:
                at = touches.placed(free, rates=True)
                touches.complete(at, touches.accelerating(at, free), self._opposes, own, target)
            p.copy(own + self._turns, target + self._turns, turns)
            rates.append(p.new(p.moving) + self._plain)
            if turns:
                p.turn_rates(rates[-1] - self._plain, change, free + p.layout.v)
        for k, row in enumerate(self._A):
            p.combine(
                residual + k * self._size + self._turns,
                turns,
                [*zip(rates, (-row).tolist(), [inverse_h] * 3, strict=False)],
            )
        return residual

    def rates(self) -> list[int]:
        p, touches, rates = self._p, self._field.lasting, []
        for own, change, free in self._stages(self._unknowns):
            loaded = None
            if touches:
                at = touches.placed(free, rates=True)
                loaded = Loaded(touches, at, touches.accelerating(at, free), touches.exerted(at, own))
            rates.append(self._field.collected(p.with_accelerations(free, own), change, loaded))
        return rates

    def changes(self, weights: Array) -> list[int]:
        """For each row of weights of the powers of s."""
        rates, h = self.rates(), self._spans[0]
        return [
            self._p.sum(self._p.width, *zip(rates, row, [h] * 3, strict=False))
            for row in (weights @ self.integrals).tolist()
        ]


def implicit(p: Motion, field: Field, *, is_judged: bool) -> Step:
    """Radau's method of order 5. That of order 3 gives the doubt."""
    entry = p.entry
    x0, spans = p.begin(entry.x), p.spans(entry.x + TIME, entry.first + UNTIL)
    x0 = p.projected(
        p.moved(x0, p.new(p.width))
    )  # The two methods would not agree on what lies off the constraints.
    polynomial, doubt = _Collocation(p, field, x0, spans, 3).changes(_FROM_POWERS), 0
    x1, _ = p.kicked_back(p.moved(x0, polynomial[0], [(spans[0], 1.0, ONE)]))
    if is_judged:
        (change,) = _Collocation(p, field, x0, spans, 2).changes(np.ones((1, 2)))
        rough, _ = p.kicked_back(p.moved(x0, change, [(spans[0], 1.0, ONE)]))
        doubt = p.combine(p.new(p.setting.carried), p.layout.a, [(x1, 1.0, ONE), (rough, -1.0, ONE)])
    return Step(x0, x1, spans[2], lambda _: polynomial, doubt)


def cubic(p: Motion, change: int, x0: int, x1: int, h: int) -> list[int]:
    """The positions' interpolant, and a straight line for the rest."""
    first, last = p.sum(p.width, (change, 1.0, h + 2)), p.sum(p.width, (change, 1.0, h + 2))
    for rates, x, turn in ((first, x0, None), (last, x1, change)):
        p.copy(change, rates, p.moving, -1.0, h + 2)
        p.turn_rates(rates, turn, x + p.layout.v)
    return _hermite(p, change, first, last, h)


def alpha(p: Motion, field: Field, radius: float) -> Step:
    """As `runtime/methods/alpha.py` has it, at the accelerations that the run found."""
    entry, layout, bar0 = p.entry, p.layout, p.new(p.rows)
    alpha_m, alpha_f = (2 * radius - 1) / (radius + 1), radius / (radius + 1)
    gamma = 0.5 + alpha_f - alpha_m
    beta, (h, h2, inverse_h, inverse_h2) = 0.25 * (gamma + 0.5) ** 2, p.spans(p.new(1), entry.first + H)
    if entry.numbers[LAST_H]:
        x0 = p.begin(entry.x, layout.size)
        for passes, source in ((VALUES, entry.memory), (SHADOWS, CARRIED + p.setting.memory)):
            with p.only(passes):
                p.copy(source, bar0, p.rows)
    else:
        p.accelerate(x0 := p.begin(entry.x))
        p.copy(x0 + layout.a, bar0, p.rows)

    def reached(a: int) -> tuple[int, int, int]:
        shares = np.array([1 - alpha_f, alpha_f, -alpha_m]) / (1 - alpha_m)
        bar, change = (
            p.sum(p.rows, *zip((a, x0 + layout.a, bar0), shares.tolist(), [ONE] * 3, strict=True)),
            p.new(p.width),
        )
        p.combine(change, p.moving, [(x0 + layout.v, 1.0, h), (bar0, 0.5 - beta, h2), (bar, beta, h2)])
        p.combine(change + p.moving, p.states, [(bar0, 1 - gamma, h), (bar, gamma, h)])
        return p.with_accelerations(p.moved(x0, change, [(h, 1.0, ONE)]), a), bar, change

    def residual(a: int) -> int:
        _scaled_residual(p, reached(a)[0], own := p.new(p.rows), inverse_h, inverse_h2)
        return own

    a1 = p.root(p.setting.shifts, lambda a: p.copy(entry.other + layout.a, a, p.rows), residual, iterations=0)
    x1, bar1, change = reached(a1)
    powers = [p.plan("power", field.gauged(x, FOR_COSTS), p.accounts) for x in (x0, x1)]
    whole = p.sum(p.width, (change, 1.0, ONE))
    p.combine(whole + p.to_ledger, p.accounts, [(own, 0.5, h) for own in powers])
    booked = p.sum(p.accounts, (x0 + layout.ledger, 1.0, ONE), (whole + p.to_ledger, 1.0, ONE))

    def polynomial(q: Motion) -> list[int]:
        found = cubic(q, whole, x0, x1, h)
        q.combine(found[1] + p.moving, p.states, [(x0 + layout.a, 0.5, h), (a1, -0.5, h)])
        q.combine(found[1] + p.to_ledger, p.accounts, [(powers[0], 0.5, h), (powers[1], -0.5, h)])
        return found

    return Step(x0, p.replaced(x1, [(layout.ledger, p.accounts, booked)]), inverse_h, polynomial, memory=bar1)
