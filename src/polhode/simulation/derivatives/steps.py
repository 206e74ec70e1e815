"""The programs of a step under each smooth method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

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
_NODES = np.array([0.4 - 0.1 * 6**0.5, 0.4 + 0.1 * 6**0.5, 1.0])  # Radau's.
_LAGRANGE = np.linalg.inv(np.vander(_NODES, increasing=True))  # By power of s.
_INTEGRALS = _LAGRANGE / np.arange(1, 4)[:, None]
_A = (_NODES[:, None] * np.vander(_NODES, increasing=True)) @ _INTEGRALS
_values, _vectors = np.linalg.eig(_A)
_real = np.argmin(abs(_values.imag))
_MU, _REAL = (
    float(_values[_real].real),
    _vectors[:, _real].real / _vectors[-1, _real].real,
)  # Its real eigenpair.
_TO_ORDER_3 = 218 / 72  # From the embedded estimate to the error of Radau's method of that order.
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
    width = p.width if p.setting.gauges else p.to_ledger  # Of a stage's change. Only gauges read the ledger.

    def combined(q: Motion, weights: Array, width: int = p.width) -> int:
        return q.sum(width, *((own, weight, h) for own, weight in zip(rates, weights.tolist(), strict=False)))

    def take_stage(q: Motion, own: Field, s: int) -> None:
        change = combined(q, A[s], width)
        x = q.moved(x0, change, [(h, C[s], ONE)], width, books=width == p.width)
        x = q.projected(x) if p.is_constrained and p.problem.may_be_redundant else x
        rates.append(own.rates(x, change, books=bool(width == p.width or s >= end or A[end][s])))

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

    judged = p.width if p.setting.cost else p.to_ledger
    doubt = 0 if is_classical else p.displacement(x1, combined(p, dop853.ERROR[0], judged), judged)
    return Step(x0, x1, inverse_h, polynomial, doubt)


def _scaled_residual(p: Motion, x: int, target: int, inverse_h: int, inverse_h2: int) -> None:
    """With the gaps and the slips as accelerations."""
    residual, gaps = p.plan("residual", x, p.rows), p.layout.gap_rows
    for first, end, by in ((0, p.states, ONE), (p.states, gaps, inverse_h2), (gaps, p.rows, inverse_h)):
        p.copy(residual + first, target + first, end - first, by=by)


class _Collocation:
    """A stage's unknowns are its accelerations, the touches' forces, and its turns over the step's square."""

    def __init__(self, p: Motion, field: Field, x0: int, spans: tuple[int, ...]) -> None:
        from polhode.simulation.derivatives.laws.forces import PRESENT

        self._p, self._field, self._x0, self._spans, self._opposes = p, field, x0, spans, PRESENT
        self._plain = p.layout.plain_rows
        shifts = field.lasting.shifts(PRESENT) if field.lasting else p.setting.shifts
        self._idle = np.zeros(0, int)
        if not (field.lasting or p.problem.may_be_redundant):
            # Shifts would make each solution four. Rows that hold nothing get theirs in the residual.
            shifts, self._idle = (
                0 * shifts,
                p.states + np.flatnonzero(~p.problem.scaling.constrains[p.states :]),
            )
        self._turns, self._size = len(shifts), len(shifts) + p.moving - self._plain
        weights = np.zeros(self._size)
        weights[: p.states], weights[self._turns :] = 1 / p.problem.scaling.unit[: p.states], 1.0
        shifts, weights = (
            np.tile(np.r_[shifts, np.zeros(p.moving - self._plain)], 3),
            np.tile(weights, 3),
        )
        self._unknowns = p.root(
            shifts, self._guess, self._residual, iterations=_ITERATIONS, weights=weights, scale=spans[1]
        )

    def _guess(self, unknowns: int) -> None:
        """The parabola through the accelerations at the ends that gives the run's change in velocity."""
        p, entry, touches = self._p, self._p.entry, self._field.lasting
        at = touches and touches.placed(self._x0, jacobians=False)
        v, a, inverse_h = p.layout.v, p.layout.a, p.spans(entry.x + TIME, entry.other + TIME)[2]
        ends = (entry.x + a, -0.5, ONE), (entry.other + a, -0.5, ONE)
        bulge = p.sum(p.states, (entry.other + v, 1.0, inverse_h), (entry.x + v, -1.0, inverse_h), *ends)
        for k, node in enumerate(_NODES.tolist()):
            own = p.copy(bulge, unknowns + k * self._size, p.states, 6 * node * (1 - node))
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
        own, found = [unknowns + k * self._size for k in range(3)], []
        for first, node, row, square in zip(own, _NODES.tolist(), _A, _A @ _A, strict=True):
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
        residual, turns = p.new(3 * self._size), self._p.moving - self._plain
        for own, change, free in self._stages(unknowns):
            target = residual + own - unknowns
            _scaled_residual(p, p.with_accelerations(free, own), target, inverse_h, inverse_h2)
            if touches:
                at = touches.placed(free, rates=True)
                touches.complete(at, touches.accelerating(at, free), self._opposes, own, target)
            p.product(target + self._idle, own + self._idle, factors=p.setting.shifts[self._idle])
            p.copy(own + self._turns, target + self._turns, turns)
            rates.append(p.new(p.moving) + self._plain)
            if turns:
                p.turn_rates(rates[-1] - self._plain, change, free + p.layout.v)
        for k, row in enumerate(_A):
            p.combine(
                residual + k * self._size + self._turns,
                turns,
                [*zip(rates, (-row).tolist(), [inverse_h] * 3, strict=False)],
            )
        return residual

    def _rates_at(self, own: int, change: int | None, free: int) -> int:
        p, touches, loaded = self._p, self._field.lasting, None
        if touches:
            at = touches.placed(free, rates=True)
            loaded = Loaded(touches, at, touches.accelerating(at, free), touches.exerted(at, own))
        return self._field.collected(p.with_accelerations(free, own), change, loaded)

    @cached_property
    def _rates(self) -> list[int]:
        return [self._rates_at(*stage) for stage in self._stages(self._unknowns)]

    @property
    def last_accelerations(self) -> int:
        return self._unknowns + 2 * self._size

    def polynomial(self) -> list[int]:
        p, h = self._p, self._spans[0]
        rows = (_FROM_POWERS @ _INTEGRALS).tolist()
        return [p.sum(p.width, *zip(self._rates, row, [h] * 3, strict=True)) for row in rows]

    def _at_start(self, places: list[int], count: int) -> int:
        """The stages' numbers, extrapolated."""
        return self._p.sum(count, *zip(places, _LAGRANGE[0].tolist(), [ONE] * 3, strict=True))

    def _defect(self, own: int, start: int) -> int:
        """Slopes alone: the change that an implicit Euler step of μ h makes of the defect at this start.

        The root's matrix serves for that step, since along `_REAL` it is M + μ h C + (μ h)² K.
        """
        p, touches, size, (h, h2, *inverses) = self._p, self._field.lasting, self._size, self._spans
        lag = p.sum(
            p.moving, (start + p.layout.v, 1.0, ONE), (self._at_start(self._rates, p.moving), -1.0, ONE)
        )
        change = p.copy(p.slopes(lag, p.moving), p.new(p.width), p.moving, _MU, h)
        free, defect = p.moved(start, change, width=p.moving), p.new(size)
        x, right = p.with_accelerations(free, own), p.new(3 * size)
        if touches:
            at = touches.placed(free, rates=True)
            touches.complete(at, touches.accelerating(at, free), self._opposes, own, defect)
        with p.only(SHADOWS):
            _scaled_residual(p, x, defect, *inverses)
            for k, share in enumerate(_REAL.tolist()):
                p.copy(defect, right + k * size, size, share)
        missed, error = p.solved_again(self._unknowns, right) + 2 * size, p.sum(p.width, (change, 1.0, ONE))
        p.copy(missed, error, p.moving, _MU**2, h2)
        p.copy(missed, error + p.moving, p.states, _MU, h)
        return error

    def error(self, *, is_adjoint: bool) -> int:
        """A change, by the embedded formula of order 3.

        A tangent has settled in the stiff modes. An adjoint answers to any start, so a second round damps those.

        Source: Hairer and Wanner, Solving Ordinary Differential Equations II, section IV.8.
        """
        p, x0 = self._p, self._x0
        own = self._at_start([self._unknowns + k * self._size for k in range(3)], self._size)
        error = self._defect(own, x0)
        error = self._defect(own, p.moved(x0, error, width=p.to_ledger)) if is_adjoint else error
        if p.setting.cost:
            cost = p.to_ledger + p.setting.cost - p.layout.ledger
            p.copy(self._rates_at(own, None, x0) + cost, error + cost, 1, _MU, self._spans[0])
            p.copy(self._at_start([x + cost for x in self._rates], 1), error + cost, 1, -_MU, self._spans[0])
        return p.sum(p.width, (error, _TO_ORDER_3, ONE))


def implicit(p: Motion, field: Field, *, is_judged: bool, is_adjoint: bool) -> Step:
    """Radau's method of order 5.

    Its adjoint is judged by the velocities, through which forces act. A whole unit of length along a stiff mode is
    nothing that a parameter could cause.
    """
    entry = p.entry
    x0, spans = p.begin(entry.x), p.spans(entry.x + TIME, entry.first + UNTIL)
    x0 = p.projected(x0)  # What lies off the constraints would look like an error.
    collocation = _Collocation(p, field, x0, spans)
    polynomial = collocation.polynomial()
    x1, _ = p.kicked_back(p.moved(x0, polynomial[0], [(spans[0], 1.0, ONE)]))
    with p.only(VALUES):
        p.copy(
            collocation.last_accelerations, x1 + p.layout.a, p.rows
        )  # A guess, if the step is a part of one.
    doubt = p.displacement(x1, collocation.error(is_adjoint=is_adjoint), p.width) if is_judged else 0
    p.fields["first_judged"] = p.layout.v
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
