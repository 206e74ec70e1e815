"""What a tree's kernels compute from its state x: the passes that any problem has."""

from functools import cached_property

import numpy as np

from polhode.compiler.derivatives import derivatives, jacobian
from polhode.elements.equations import Moment, World
from polhode.elements.frame import Frame
from polhode.elements.node import Kind
from polhode.formulations.tree.equations import Feed, TreeEquations, add_symmetric
from polhode.formulations.tree.recursion import ByRow, Sparse, is_nothing
from polhode.formulations.tree.rows import TreeRow
from polhode.formulations.tree.terms import Attached, mechanics_of
from polhode.formulations.tree.tree import Tree
from polhode.spatial.rotations import matrix_of
from polhode.spatial.vectors import cross
from polhode.symbolic.functions import absolute, below, less, minimum, where
from polhode.symbolic.scalar import Array, Real, Scalar
from polhode.system.header import (
    GRAVITY,
    HEADER,
    HELD,
    HOLD,
    LEAST,
    LOAD,
    LOCKED,
    MOST,
    REVERSAL,
    SIGN,
    TIME,
    WEIGHTS,
)
from polhode.system.rows import FRICTION, LOWEST, Coordinate

_CLEARANCE = 1e-9  # Until the contacts give it a slack, a guard trips this far before its limit.


def zeros(count: int) -> Array:
    return np.full(count, 0.0, dtype=object)


def _guard(mode: Real, margin: Real) -> tuple[Real, Real]:
    """A switch whose mode is 1 where the margin is negative."""
    return less(margin, 0.0), where(mode, -margin, margin)


class Passes:
    def __init__(self, tree: Tree, x: Array, data: Array) -> None:
        self.tree, self.x, self.layout, self.whole = tree, x, tree.layout, tree.structure.layout
        (self.placed, term_data), self._size, layout = tree.on_data(data), data[-1], tree.layout
        self._quaternions = x[HEADER + layout.plain_rows : layout.v].reshape(-1, 4)
        q = [*x[HEADER : HEADER + layout.plain_rows]]
        for quaternion in self._quaternions:
            q += [matrix_of(quaternion), 0.0, 0.0]
        world = World(x[TIME], x[LOAD], x[GRAVITY:HEADER])
        self._feeds = [self._feed(term, own) for term, own in zip(self.placed.terms, term_data, strict=True)]
        self._v, self._a = x[layout.v : layout.v + layout.moving_rows], x[layout.a :]
        self.equations = TreeEquations(self.placed.links, q, self._v, world, self._feeds, x[LOCKED])
        self._holds = dict(zip(tree.holds, x[layout.holds : layout.slacks].reshape(-1, HOLD), strict=True))

    def turn_places(self, slot: int) -> Array:
        """Counted from the first of the turns."""
        return self.whole.q[slot] - self.whole.turns + np.arange(self.whole.q_size[slot])

    def _own(self, term: Attached, first: str, count: int) -> Array:
        return getattr(self.tree.structure.batches[term.batch], first) + term.place * count + np.arange(count)

    def _feed(self, term: Attached, data: list[Real]) -> Feed:
        x, layout, nodes = self.x, self.layout, []
        for slot, node in zip(term.nodes, term.law.nodes, strict=False):
            rows = np.array(layout.rows_at(slot), dtype=int)
            first = (
                layout.turns if node.kind is Kind.TURNS else layout.held - self.whole.held + self.whole.turns
            )
            q = x[first + self.turn_places(slot)] if node.kind >= Kind.TURNS else zeros(0)
            is_state = node.kind is Kind.STATE
            a = zeros(len(node.a)) if is_state or not len(rows) else x[layout.a + rows]
            nodes.append((q, x[layout.v + rows] if is_state else zeros(0), a))
        modes = x[layout.modes + self._own(term, "first_mode", len(term.law.switches))]
        records = x[layout.records + self._own(term, "first_record", len(term.law.callback_results))]
        return Feed(term, data, nodes, modes, records)

    def _stated(self, kind: Kind, *, differentiated: bool = False) -> list[tuple[int, Array]]:
        """By the system's slot, what the terms state for their nodes of this kind, or its rate."""
        stated = []
        for feed in self._feeds:
            law = mechanics_of(feed.term.law)
            for slot, values in law.rows(kind).items() if feed.term.bound is None else ():
                values = law.rate(values) if differentiated else values
                stated.append((feed.term.nodes[slot], self.equations.of(feed, values)))
        return stated

    def _by_row(self, kind: Kind, *, differentiated: bool = False) -> Array:
        values = zeros(self.layout.rows)
        for slot, own in self._stated(kind, differentiated=differentiated):
            values[self.layout.rows_at(slot)] += own
        return values

    def center(self, member: int) -> Frame:
        return self.equations.frame(self.tree.members[member].links[-1], self.placed.poses[member][1])

    def _declared(self, row: TreeRow) -> Coordinate:
        feed = self._feeds[row.term]
        return self.equations.of(feed, mechanics_of(feed.term.law).form["coordinates"][row.number])

    def slide(self, row: TreeRow, scale: Real) -> Frame:
        return self._declared(row).as_slide(scale)

    @cached_property
    def _slipping(self) -> list[tuple[TreeRow, int, Real]]:
        """Each friction row that follows a hold's row, that row, and the effort on it while it slips."""
        found = []
        for row in self.tree.declared:
            if row.declared.has_friction and (free := row.follows) is not None and free in self._holds:
                placed = self._declared(row)
                lever = absolute(self.equations.slopes([placed.rate])[0, free])
                found.append((row, free, -self._holds[free][SIGN] * (placed.numbers[FRICTION] * lever)))
        return found

    @cached_property
    def _friction(self) -> dict[int, Real]:
        efforts: dict[int, Real] = {}
        for _, free, effort in self._slipping:
            efforts[free] = efforts.get(free, 0.0) + effort
        return efforts

    @cached_property
    def _held(self) -> dict[int, Real]:
        return {row: numbers[HELD] for row, numbers in self._holds.items()}

    @cached_property
    def _rates(self) -> Array:
        rates = self._by_row(Kind.STATE)
        rates[: self.layout.moving_rows] = self.equations.driven[:, 2]
        for row, acceleration in self.equations.forward(self._friction, self._held).items():
            rates[row] = acceleration
        return rates

    def forward(self) -> Array:
        return self._rates

    def efforts(self) -> list[Real]:
        efforts = {row: self.equations.bias[row] for row in self._holds}
        for (i, j), value in self.equations.mass_matrix.items():
            if i in efforts:
                efforts[i] = efforts[i] + value * self._rates[j]
        return [*self._rates[: self.layout.moving_rows], *efforts.values()]

    def _motion(self) -> Array:
        """The residual's rows before the constraints'. A held row says that it has no acceleration."""
        layout, a = self.layout, self._a
        rows = zeros(layout.rows)
        rows[: layout.state_rows] = (a - self._by_row(Kind.STATE))[: layout.state_rows]
        rows[: layout.moving_rows] -= self.equations.driven[:, 2]
        for row, effort in self.equations.inverse(a).items():
            rows[row] = where(self._held.get(row, 0.0), a[row], effort - self._friction.get(row, 0.0))
        return rows

    @cached_property
    def _gap_rates(self) -> Array:
        return self._by_row(Kind.GAP, differentiated=True) + self._by_row(Kind.SLIP)

    def residual(self) -> Array:
        return self._motion() + self._by_row(Kind.GAP) + self._by_row(Kind.SLIP)

    def _moves(self, rates: Array) -> tuple[list[Scalar], Array]:
        """The positions in x, and how fast they change at these rates; a column for each motion."""
        plain, moved = self.layout.plain_rows, [rates[: self.layout.plain_rows]]
        for k, quaternion in enumerate(self._quaternions):
            halves = 0.5 * rates[plain + 3 * k : plain + 3 * k + 3].T
            turned = [
                [-(quaternion[1:] @ w), *(w * quaternion[0] + cross(quaternion[1:], w))] for w in halves
            ]
            moved.append(np.array(turned, dtype=object).T)
        return self.x[HEADER : self.layout.v].tolist(), np.vstack(moved)

    def rates_of(self, values: list[Real]) -> Array:
        """Along the motion."""
        positions, moves = self._moves(self._v[:, None])
        states = self.x[self.layout.v : self.layout.turns]
        motion = np.vstack([[[1.0]], moves, self._a[: len(states), None]])
        return derivatives(values, [self.x[TIME], *positions, *states], motion)[:, 0]

    def acceleration(self) -> Array:
        return (
            self._motion() + self.rates_of(self._gap_rates.tolist()) if self.tree.closing else self._motion()
        )

    def gaps(self) -> Array:
        reversed_ = zeros(self.layout.rows)
        for feed in self._feeds:
            for slot in feed.term.multipliers:
                aligned = self.equations.of(feed, mechanics_of(feed.term.law).form["aligned"])[0]
                reversed_[self.layout.rows_at(slot)] = below(aligned, 0.0)
        return np.column_stack([self._by_row(Kind.GAP), self._gap_rates, reversed_]).ravel()

    def driven(self) -> Array:
        return self.equations.driven[:, :2].ravel()

    def _completed(self, of_free: Sparse, of_states: Sparse) -> Sparse:
        """With the holds, the bound rows and the constraints."""
        layout, free = self.layout, {row: 1.0 - held for row, held in self._held.items()}
        matrix: Sparse = {(row, row): 1.0 for row in range(layout.state_rows)} | of_states
        matrix |= {(row, row): 0.0 for row in (*self.equations.free, *range(layout.state_rows, layout.rows))}
        for (i, j), value in of_free.items():
            if i <= j:
                both = free.get(i, 1.0) * free.get(j, 1.0)
                add_symmetric(
                    matrix, i, j, where(self._held.get(i, 0.0), 1.0, value) if i == j else value * both
                )
        gradients = self.equations.slopes(self._gap_rates[layout.state_rows :])
        for (i, j), value in np.ndenumerate(gradients):
            add_symmetric(matrix, layout.state_rows + i, j, value)
        return matrix

    def mass(self) -> Sparse:
        return self._completed(self.equations.mass_matrix, {})

    def damped(self) -> Sparse:
        """It is symmetric, and so has only each state's slope by itself."""
        by_v, by_q = self.x[WEIGHTS + 1 : WEIGHTS + 3]
        matrix, rates = dict(self.equations.mass_matrix), self._by_row(Kind.STATE)
        for place, value in self.equations.resistance(by_v, by_q).items():
            matrix[place] = matrix.get(place, 0.0) + value
        states = range(self.layout.moving_rows, self.layout.state_rows)
        slopes = {(i, i): jacobian([rates[i]], [self.x[self.layout.v + i]])[0, 0] for i in states}
        return self._completed(
            matrix, {place: 1.0 - by_v * minimum(slope, 0.0) for place, slope in slopes.items()}
        )

    def _slopes(self, rows: Array, by_a: Real, by_v: Real, by_q: Real) -> Sparse:
        layout, unit = self.layout, np.eye(self.layout.rows)
        positions, moves = self._moves(unit[: layout.moving_rows])
        inputs = [*self._a, *self.x[layout.v : layout.turns], *positions]
        found = derivatives(
            rows.tolist(), inputs, np.vstack([unit * by_a, unit[: layout.state_rows] * by_v, moves * by_q])
        )
        return {(i, j): value for (i, j), value in np.ndenumerate(found) if not is_nothing(value)}

    def tangent(self) -> Sparse:
        """Exactly, which is slow to compile. A run takes differences."""
        by_a, by_v, by_q = self.x[WEIGHTS : WEIGHTS + 3]
        return (
            self._slopes(self._motion(), by_a, by_v, by_q)
            | self._slopes(self._by_row(Kind.GAP), 0.0, 0.0, by_a)
            | self._slopes(self._by_row(Kind.SLIP), 0.0, by_a, by_v)
        )

    def acceleration_slopes(self) -> Sparse:
        return self._slopes(self.acceleration(), *self.x[WEIGHTS : WEIGHTS + 3])

    def velocity_gap_slopes(self) -> Sparse:
        return self._slopes(self._gap_rates, *self.x[WEIGHTS : WEIGHTS + 3])

    def power(self, a: ByRow | None = None) -> Array:
        layout, equations = self.layout, self.equations
        powers = zeros(layout.a - layout.ledger).reshape(-1, 2)
        booked = [feed for feed in self._feeds if feed.term.law.has_ledger]
        driven = any(feed.term.bound is not None for feed in booked)
        multipliers = equations.multipliers(self._a if a is None else a) if driven else {}
        for feed in booked:
            rates = mechanics_of(feed.term.law).ledger_rates
            multiplier = 0.0 if feed.term.bound is None else multipliers[feed.term.bound]
            powers[self._own(feed.term, "first_account", 1)] = equations.of(feed, rates, multiplier)
        for row, free, effort in self._slipping:
            powers[self.tree.account_of(row), 1] -= effort * self._v[free]
        return powers.ravel()

    def stage(self) -> Array:
        """All that an explicit method integrates: the velocities, the rates of all of v, and the powers."""
        return np.r_[self._v, self._rates, self.power(self._rates)]

    def turns(self) -> Array:
        layout, equations = self.layout, self.equations
        turns = np.r_[zeros(layout.offsets - layout.turns), self.x[layout.offsets : layout.held]]
        for member in self.tree.topology.member_of_joint.values():
            joint = member.joint
            hinges = member.rows[len(joint._free(0)) : joint._drivable()]
            pairs = [x for row in hinges for x in (equations.q[row], equations.v[row])]
            turns[self.turn_places(self.whole.slot[id(joint._turns)])] = pairs
        for slot, values in self._stated(Kind.TURNS):
            turns[self.turn_places(slot)] = values
        return turns

    def _new_held(self, moment: Moment) -> Array:
        whole, values = self.whole, zeros(self.layout.modes - self.layout.held)
        for feed in self._feeds:
            rows = mechanics_of(feed.term.law).rows(Kind.HELD) if feed.term.law.moment is moment else {}
            for slot, own in self.equations.of(feed, rows).items():
                values[self.turn_places(feed.term.nodes[slot]) + whole.turns - whole.held] = own
        return values

    def updates(self) -> Array:
        return self._new_held(Moment.SAMPLE)

    def reports(self) -> Array:
        return self._new_held(Moment.OUTPUT)

    def stored(self) -> Array:
        stored = zeros(self.layout.a - self.layout.ledger).reshape(-1, 2)
        for feed in self._feeds:
            if feed.term.law.holds_energy:
                energy = self.equations.of(feed, mechanics_of(feed.term.law).energy)
                stored[self._own(feed.term, "first_account", 1), 0] = energy
        return stored.ravel()

    def records(self) -> Array:
        records = zeros(self.layout.ledger - self.layout.records)
        for feed in self._feeds:
            results = self.equations.of(feed, mechanics_of(feed.term.law).callback_results)
            records[self._own(feed.term, "first_record", len(results))] = results
        return records

    def switches(self) -> Array:
        """Each one's own mode and its margin: the laws', and then the guards of the limits."""
        x, layout = self.x, self.layout
        switches = zeros(2 * (layout.hold_guards - layout.modes)).reshape(-1, 2)
        for feed in self._feeds:
            pairs = self.equations.of(feed, mechanics_of(feed.term.law).switches)
            for k, pair in zip(self._own(feed.term, "first_mode", len(feed.modes)), pairs, strict=True):
                switches[k] = pair
        for k, (number, side) in enumerate(self.tree.limits):
            row, slack = self._declared(self.tree.declared[number]), x[layout.slacks + k]
            gap = (row.value - row.numbers[side]) * (1.0 if side == LOWEST else -1.0)
            margin = gap + where(slack, slack, -_CLEARANCE * (1.0 if row.is_angle else self._size))
            switches[layout.limit_guards - layout.modes + k] = _guard(x[layout.limit_guards + k], margin)
        return switches.ravel()

    def hold_guards(self) -> list[Real]:
        """A held row's effort stays in its range, and a slip keeps its sign."""
        x, layout = self.x, self.layout
        switches = [*zeros(2 * (layout.hold_guards - layout.modes))]
        efforts = self.efforts()[layout.moving_rows :]
        for k, ((row, numbers), effort) in enumerate(zip(self._holds.items(), efforts, strict=True)):
            within = minimum(numbers[MOST] - effort, effort - numbers[LEAST])
            slips = where(numbers[SIGN], numbers[SIGN] * self._v[row] + numbers[REVERSAL], 1.0)
            switches += _guard(x[layout.hold_guards + k], where(numbers[HELD], within, slips))
        return switches
