"""The contacts of a linearisation, each in the mode that it has at the state.

A loaded rigid point and a stuck cone are *held*: they are constraints, with multipliers ν. The other forces
follow laws, so the change in all of them is

    δf = spread δν + by_position δq + by_velocity δv.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import block_array, csc_array, csr_array, diags_array, eye_array
from scipy.sparse.linalg import SuperLU, splu

from polhode.analysis.contact.complementarity import GIVE, JOINT_GIVE, ROUNDS, lengths
from polhode.analysis.contact.finder import Finder, Sharing, matches
from polhode.analysis.contact.instant import Instant, pressures
from polhode.analysis.contact.touches import Touches
from polhode.analysis.turning import STEADY_WITHIN, Observer
from polhode.elements.element import Element
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.constraints.springs import SHEAR
from polhode.runtime.core.dynamics import SOLVE
from polhode.symbolic.scalar import Array

_MOMENT = 1e-4  # The move, free of units, over which the rows of an unsteady motion are seen to change.
_ROUNDINGS = 64  # A gap that an input changes by no more than so many has not moved.
_OPENS = 1e-8  # Of one side's response. Joints that hold both sides of a fit leave them far less.


class Held:
    """By cone, `sliding` and `free` mark those that are not stuck, and `rolling` those that stick as they turn.

    The first `in_position` of the held rows also hold the positions. The others only hold the velocities.
    """

    def __init__(
        self, finder: Finder, observer: Observer, instant: Instant, free: Collection[Element]
    ) -> None:
        self._finder, self._observer, self._problem = finder, observer, finder.problem
        self.touches, self.x, self.forces, self.loaded, self._heading, self.noise = instant
        touches, layout = self.touches, finder.problem.layout
        self._n, self._rates = layout.moving_rows, self.x[layout.v :][: layout.moving_rows]
        self._unit, acts = finder.problem.scaling.unit[: self._n], self.loaded[touches.owner]
        is_free = np.array([owner in free for owner in touches.blueprint.rule_owners])[touches.points["rule"]]
        self.sliding = acts & self._heading.any(axis=1)
        self.free = acts & ~self.sliding & is_free[touches.owner]
        stuck, pressed = acts & ~self.sliding & ~self.free, self.loaded & touches.is_rigid
        self._fits = self._unloaded_fits()
        pressed, self.loaded = pressed | self._fits, self.loaded | self._fits
        self._drifts = touches.rate_slopes(self._rates)
        self.rolling = stuck & self._turns_over()
        still = np.r_[pressed, np.repeat(stuck & ~self.rolling, 2)]
        turning = np.r_[np.zeros(touches.count, bool), np.repeat(self.rolling, 2)]
        acts_on = abs(touches.gradients).sum(axis=1) > 0
        self._rows = np.r_[np.flatnonzero(still & acts_on), np.flatnonzero(turning & acts_on)]
        self.in_position = int(np.count_nonzero(still & acts_on))
        pairs = np.c_[touches.points["a"], touches.points["b"]][touches.point_of_row[self._rows]]
        self.most_constraints = int(np.minimum(np.unique(pairs, axis=0, return_counts=True)[1], 6).sum())
        self._spread, self._by_position, self._by_velocity = self._laws()

    def _unloaded_fits(self) -> Array:
        """By point, whether it is a declared row that another opposes, and neither bears a load."""
        blueprint, points = self.touches.blueprint, self.touches.points
        is_opposed = (
            np.r_[np.zeros(1 + len(blueprint.bodies)), [row.is_opposed for row in blueprint.rows]] > 0
        )
        accounts = blueprint.rules["account"][points["rule"]]
        return is_opposed[points["b"]] & ~np.isin(accounts, accounts[self.loaded])

    def loose_fit(self) -> Element | None:
        """The owner of an unloaded fit whose two sides can open together. What holds then depends on the motion."""
        touches, layout = self.touches, self._problem.layout
        rules, lightness = touches.points["rule"], self._unit**2 / self._problem.scaling.inertia[: self._n]
        accounts = touches.blueprint.rules["account"][rules]
        for account in np.unique(accounts[self._fits]):
            own = np.flatnonzero(self._fits & (accounts == account))
            sides, loads = touches.gradients[own].toarray(), np.zeros((2, layout.rows))
            loads[:, : self._n] = sides.sum(axis=0), sides[0]
            answers = loads.copy()
            self._problem.serve(SOLVE, np.array([self.x, self.x]), answers)
            both, one = np.vecdot(loads, answers)
            if len(own) > 1 and both > _OPENS * (one + sides[0] ** 2 @ lightness):
                return touches.blueprint.rule_owners[rules[own[0]]]
        return None

    def _turns_over(self) -> Array:
        """By cone, whether its slip is the rate of no position. About rest it always is, to first order."""
        touches, least = self.touches, self.touches.least_speed(self._rates)
        spins = np.linalg.norm(touches.relative(self._rates)[1], axis=1) * touches.blueprint.size
        drift = abs(self._drifts - touches.gradients @ self._observer.terms(self.x)[0]) @ self._unit
        return (
            np.where(touches.is_dry[touches.owner], lengths(touches.of_cones(drift)), spins[touches.owner])
            > least
        )

    def _drag(self, touches: Touches) -> csr_array:
        """From the normal forces to those of the sliding cones."""
        values = self._heading * (touches.coefficient * self.sliding)[:, None]
        rows = np.arange(touches.count, len(self.forces))
        return csr_array((values.ravel(), (rows, touches.point_of_row[rows])), shape=(len(self.forces),) * 2)

    def _laws(self) -> tuple[csr_array, csr_array, csr_array]:
        touches, W, rows = self.touches, self.touches.gradients, len(self.forces)
        _, by_gap, by_rate = (
            diags_array(np.r_[np.nan_to_num(own) * self.loaded, np.zeros(rows - touches.count)])
            for own in pressures(touches, self._rates)
        )
        # A sliding force turns with its slip, as a damper across it would have it.
        speeds, limits = lengths(touches.of_cones(W @ self._rates)), lengths(touches.of_cones(self.forces))
        slips = self.sliding & (speeds > touches.least_speed(self._rates))
        across, cones = self._heading[:, ::-1] * (-1, 1), np.arange(len(speeds))
        places = np.repeat(cones, 2), np.arange(touches.count, rows)
        sideways = csr_array((across.ravel(), places), shape=(len(cones), rows))
        damping = np.divide(limits, speeds, out=np.zeros(len(cones)), where=slips)
        with_drag = csr_array(eye_array(rows) + self._drag(touches))
        by_rates = with_drag @ by_rate - sideways.T @ diags_array(damping) @ sideways
        by_position = with_drag @ by_gap @ W + by_rates @ self._drifts
        return with_drag[:, self._rows], csr_array(by_position), csr_array(by_rates @ W)

    @cached_property
    def _loads(self) -> tuple[csr_array, csr_array, csr_array]:
        """The slopes of the loads on the coordinates, by ν, by the positions and by the velocities."""
        Wt = self.touches.gradients.T
        by_position = Wt @ self._by_position + self.touches.load_slopes(self.forces)
        return csr_array(Wt @ self._spread), csr_array(by_position), csr_array(Wt @ self._by_velocity)

    def constraints(self) -> tuple[Array, Array]:
        """The slopes of the held rows' rates, by the velocities and by the positions, free of units."""
        factors = self._unit / self._finder.length
        return self.touches.gradients[self._rows].toarray() * factors, self._drifts[
            self._rows
        ].toarray() * factors

    def _row_slopes(self) -> tuple[csr_array, csr_array]:
        """Of the held rows' accelerations, by the positions and by the velocities."""
        problem, x, n, layout = self._problem, self.x, self._n, self._problem.layout
        W, drifts, speed = self.touches.gradients, self._drifts, np.abs(self._rates / self._unit).max()
        pull = self._observer.unsteadiness(x)[:n].max()
        if pull <= self.noise + STEADY_WITHIN * speed**2:  # The observer then sees rows that do not change.
            on_q, on_v = self._observer.terms(x)
            return csr_array(drifts @ on_q)[self._rows], csr_array(drifts + W @ on_v)[self._rows]
        time, accelerations = _MOMENT / max(speed, np.sqrt(pull)), x[layout.a :][:n]
        later, earlier = (self.touches.at(problem.moved(x, h * self._rates)) for h in (time, -time))
        change = later.rate_slopes(self._rates) - earlier.rate_slopes(self._rates)
        turning = Observer(problem, np.zeros(3)).terms(x)[1]
        by_position = change / (2 * time) + self.touches.rate_slopes(accelerations) - drifts @ turning
        by_velocity = drifts + (later.gradients - earlier.gradients) / (2 * time)
        return csr_array(by_position)[self._rows], csr_array(by_velocity)[self._rows]

    def _widened(self, matrix: csr_array, rows: int, columns: int) -> csr_array:
        matrix = matrix.tocoo()
        return csr_array((matrix.data, (matrix.row, matrix.col)), shape=(rows, columns))

    def _bordered(self, matrix: csr_array, reactions: csr_array | None, rows: csr_array | None) -> csr_array:
        """A matrix on the problem's rows, with a column and a row for each held one."""
        size, count = self._problem.layout.rows, len(self._rows)
        right = csr_array((size, count)) if reactions is None else self._widened(reactions, size, count)
        below = csr_array((count, size)) if rows is None else self._widened(rows, count, size)
        return block_array([[matrix, right], [below, csr_array((count, count))]], format="csr")

    def added_to(self, by_a: csr_array, by_v: csr_array, by_q: csr_array) -> list[csr_array]:
        """The three parts of the problem's tangent, with the held rows among its gaps and slips."""
        layout, size, (by_multiplier, by_position, by_velocity) = (
            self._problem.layout,
            by_a.shape[0],
            self._loads,
        )
        middle, end = size + self.in_position, size + len(self._rows)
        order = np.r_[: layout.gap_rows, size:middle, layout.gap_rows : size, middle:end]
        parts = (
            self._bordered(by_a, -by_multiplier, self.touches.gradients[self._rows]),
            self._bordered(by_v - self._widened(by_velocity, size, size), None, self._drifts[self._rows]),
            self._bordered(by_q - self._widened(by_position, size, size), None, None),
        )
        return [part[order][:, order] for part in parts]

    @cached_property
    def _factors(self) -> tuple[SuperLU, csr_array, Array, Array, Array]:
        """Of the mass matrix with all constraints: it, the factors on its rows and columns, and what the rows give."""
        problem, layout, n, count = self._problem, self._problem.layout, self._n, len(self._rows)
        mass, states = problem.sparse("mass", self.x), layout.state_rows
        inertia = (mass.diagonal()[:n] * self._unit**2).max()
        unit = np.r_[problem.scaling.unit, np.full(count, self._finder.length)]
        by_row, by_column = (
            np.r_[unit[:n] / inertia, 1 / unit[n:]],
            np.r_[unit[:states], inertia / unit[states:]],
        )
        matrix = self._bordered(mass, -self._loads[0], self.touches.gradients[self._rows])
        matrix = csr_array(diags_array(by_row) @ matrix @ diags_array(by_column))
        held = np.where(self._rows < self.touches.count, GIVE, GIVE / SHEAR)
        give = np.r_[np.zeros(states), np.full(layout.rows - states, -JOINT_GIVE), held]
        return splu(csc_array(matrix + diags_array(give))), matrix, by_row, by_column, give

    def response(
        self, residuals: Array, positions: Array | None = None, velocities: Array | None = None
    ) -> tuple[Array, Array]:
        """The changes in the accelerations and in the forces. Each column is one of the problem's own residual,
        and of the departures in position and velocity that cause it, if any do.
        """
        layout, count = self._problem.layout, residuals.shape[1]
        right, forces = (
            -np.vstack([residuals, np.zeros((len(self._rows), count))]),
            np.zeros((len(self.forces), count)),
        )
        if positions is not None and velocities is not None:
            by_position, by_velocity = self._row_slopes()
            right[: self._n] += self._loads[1] @ positions + self._loads[2] @ velocities
            right[layout.rows :] = -(by_position @ positions + by_velocity @ velocities)
            forces = self._by_position @ positions + self._by_velocity @ velocities
        factors, matrix, by_row, by_column, give = self._factors
        right, found = right * by_row[:, None], np.zeros(right.shape)
        # The joints are made rigid first, so that they take what either could.
        for giving in [np.maximum(give, 0.0)] * (1 + ROUNDS) + [0 * give] * ROUNDS if count else ():
            found += factors.solve(right - matrix @ found - giving[:, None] * found)
        found *= by_column[:, None]
        return found[: layout.state_rows], forces + self._spread @ found[layout.rows :]

    @property
    def notes(self) -> Notes:
        return self.touches.notes(self.forces, self.loaded)

    def notes_at(self, states: Sequence[Array], changes: Sequence[Array]) -> Notes:
        """For states near by, with these changes in the forces."""
        parts = [
            self.touches.at(x).notes(self.forces + change, self.loaded)
            for x, change in zip(states, changes, strict=True)
        ]
        return Notes.joined([replace(part, sample=part.sample + k) for k, part in enumerate(parts)])

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing(self._problem.system)

    def under(self, problem: Problem, x: Array) -> tuple[Touches, Array, float]:
        """For other values of the parameters: the points, the forces for the same ν, and how far a held one moves."""
        assert isinstance(problem, AbsoluteProblem)
        own = self.touches
        if self._finder.serves(problem):
            return own, self.forces, 0.0
        finder = Finder(problem)
        points = finder.near(x, own.blueprint.size)
        if (same := matches(own.points, points)).min() < 0:
            return own, self.forces, np.inf
        touches = finder.touches(x, points[same]).aligned_with(own)
        if len(touches.owner) != len(own.owner):
            return own, self.forces, np.inf
        given, forces = pressures(touches, self._rates)[0], self.forces.copy()
        forces[: own.count] = np.where(np.isnan(given) | ~self.loaded, forces[: own.count], given)
        touches.of_cones(forces)[self.sliding] = 0.0
        shifts = np.abs(touches.points["gap"] - own.points["gap"])[self.loaded & own.is_rigid]
        blur = _ROUNDINGS * problem.rounding(x) * finder.length
        return touches, forces + self._drag(touches) @ forces, float(shifts[shifts > blur].max(initial=0.0))
