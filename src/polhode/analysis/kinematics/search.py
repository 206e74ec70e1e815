"""Setting up the compiled search for a mechanism's poses, and running it on many goals."""

import threading
from collections.abc import Sequence
from math import pi

import numpy as np

from polhode.analysis.kinematics.mechanism import Mechanism
from polhode.analysis.kinematics.rows import Aim, Rows
from polhode.elements.node import Unit
from polhode.errors import ModelError
from polhode.formulations.tree.links import Move
from polhode.runtime.core.dynamics import EPSILON
from polhode.runtime.core.posing import Posing, pose
from polhode.simulation.threads import on_threads
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER

STARTS = 100  # Beside the given one. Few targets need ten, but one out of reach takes them all.
_NEAR = 0.15  # The share of the spread for the first of them: enough to leave a straight arm's saddle.
_BASE_SPREAD = 0.1  # In rad. A floating base has no limits to get round, only saddles.
# In rad or model sizes. The second is short enough to stay on one branch of a loop.
_LONGEST_TURN, _LONGEST_IN_A_LOOP = 1.0, 0.3
_CLOSED = 1e-13  # A gap, free of units, that counts as none; and so does one within some roundings:
_ROUNDINGS = 16
_EXACT = 1e-12  # A miss, free of units, that is not worth another step.
_WORLDS_AT_ONCE = 256  # Between looks for Ctrl-C, and for one thread.


class Search:
    """For one mechanism, and one list of what is asked of which links."""

    def __init__(self, mechanism: Mechanism, aims: Sequence[Aim], places: Array, x: Array) -> None:
        """The markers' `places` in their links, and the tree's state x, are examples to scale by."""
        self.mechanism, self.tree, layout = mechanism, mechanism.tree, mechanism.tree.layout
        self.rows = rows = Rows(self.tree, aims)
        self._kernel, n = rows.kernel(), layout.moving_rows
        self._is_curved = rows.gaps > rows.targets or not all(row.is_linear for row in rows.bounded)
        self._plain_unit = np.where(layout.units[:n] == Unit.LENGTH, mechanism.size, 1.0)

        argument = np.r_[np.hstack([places, places]).ravel(), np.ones(rows.count + n)]
        results = mechanism.problem.run(
            mechanism.problem.planned(self._kernel, argument), x, sum(rows.result_sizes)
        )
        _, slopes, _, lowest, highest, shares = np.split(results, np.cumsum(rows.result_sizes)[:-1])
        self._shares = np.eye(n)
        self._shares[rows.bound] = shares.reshape(-1, n)
        # A geared coordinate is measured by what it does to the links that matter.
        moving = self._moving_rows(aims)
        gains = np.abs(self._shares[moving] / self._plain_unit[moving, None]).max(axis=0, initial=0.0)
        self._matters = gains > 0
        self._unit = np.divide(1.0, gains, out=self._plain_unit.copy(), where=self._matters)
        self.factors = self._factors(aims, slopes.reshape(-1, n) * self._unit)
        self._settings = self._by_coordinate() | {
            "lowest": lowest * self.factors,
            "highest": highest * self.factors,
            "follows": np.array(
                [*[n] * rows.gaps, *(_or(row.follows, n) for row in rows.bounded)], np.uint32
            ),
        }

    def _moving_rows(self, aims: Sequence[Aim]) -> list[int]:
        """Those that move a target, and those in a loop with any of them."""
        under, free = self.tree.dependence.rows_under, self.tree.dependence.free
        moving = {row for aim in aims for row in under(aim.link)}
        loops = []
        for term in (term for term in self.tree.terms if term.closes or term.law.coordinates):
            paths = [set(under(link)) for link, _ in term.frames] if term.closes or not term.rows else []
            around = set.union(*paths) - set.intersection(*paths) if len(paths) > 1 else set().union(*paths)
            loops.append(around | set(term.rows if term.closes else ()))
        while joined := [x for x in loops if not x <= moving and {*free([*x])} & {*free([*moving])}]:
            moving = moving.union(*joined)
        return sorted(moving)

    def _factors(self, aims: Sequence[Aim], slopes: Array) -> Array:
        """By row: what makes it free of units."""
        layout, per_size = self.tree.layout, 1 / self.mechanism.size
        targets = [
            x for aim in aims for x in [per_size] * 3 * aim.has_position + [1.0] * 3 * aim.has_rotation
        ]
        units = np.r_[
            layout.units[layout.state_rows : layout.gap_rows],
            [Unit.ANGLE if row.declared.is_angle else Unit.LENGTH for row in self.rows.bounded],
        ]
        sizes = np.linalg.norm(slopes[len(targets) :], axis=1)
        own = np.divide(1.0, sizes, out=np.ones(len(sizes)), where=sizes > EPSILON * sizes.max(initial=0.0))
        return np.r_[targets, np.select([units == Unit.LENGTH, units == Unit.ANGLE], [per_size, 1.0], own)]

    def _by_coordinate(self) -> dict[str, Array]:
        tree, n = self.tree, self.tree.layout.moving_rows
        is_angle = tree.layout.units[:n] == Unit.ANGLE
        of_base = np.isin(np.arange(n), [row for x in tree.members if x.joint is None for row in x.rows])
        of_base &= np.isin(np.arange(n), [row for x in tree.members if len(x.rows) > 1 for row in x.rows])
        is_limited = np.isin(np.arange(n), [_or(row.follows, n) for row in self.rows.bounded])
        is_geared = np.abs(self._shares[self.rows.bound]).any(axis=0)
        is_hinge = np.isin(
            np.arange(n), [link.row for link in tree.topology.links if link.move is Move.HINGE]
        )
        is_simple = not self._is_curved and all(
            row.follows is not None or not row.free for row in self.rows.bounded
        )
        longest = np.where(is_angle | is_geared, _LONGEST_TURN, np.inf)
        if self._is_curved:
            longest = np.where(of_base & ~is_angle, np.inf, _LONGEST_IN_A_LOOP)
        may_vary = is_angle | is_limited | is_geared | self._is_curved
        spread = np.where(of_base, _BASE_SPREAD * is_angle, pi * may_vary) * self._matters
        starts = np.random.default_rng(0).uniform(-1, 1, (STARTS if spread.any() else 0, 1 + n))
        starts[:, 0] = 1.0
        starts[:1, 0] = _NEAR
        return {
            "unit": self._unit,
            "longest": longest,
            "spread": spread,
            "starts": starts,
            "shifts": np.flatnonzero(of_base & ~is_angle).astype(np.uint32),
            "wraps": np.flatnonzero(is_hinge & ~is_geared & self._matters & is_simple).astype(np.uint32),
        }

    def _record(self, closed: float, enough: float) -> Posing:
        layout, rows, n = self.tree.layout, self.rows, self.tree.layout.moving_rows
        scratch = {
            **dict.fromkeys(("x", "trial", "best"), layout.size),
            **dict.fromkeys(("results", "trial_results"), sum(rows.result_sizes)),
            **dict.fromkeys(("low", "high", "heading", "wish", "step", "move"), n),
            **dict.fromkeys(("wanted", "multipliers"), rows.count),
            "goal": sum(rows.argument_sizes),
        }
        return Posing(
            kernel=self._kernel.address,
            data=self.mechanism.problem.data.ctypes.data,
            plain=layout.plain_rows,
            moving=n,
            turns=layout.turns,
            turn_count=layout.held - layout.turns,
            targets=rows.targets,
            gaps=rows.gaps,
            rows=rows.count,
            is_curved=self._is_curved,
            closed=closed,
            exact=min(_EXACT, enough) ** 2,
            enough=enough**2,
            held=np.zeros(rows.count, np.uint32),
            factor=np.zeros((rows.count, rows.count)),
            **self._settings,
            **{name: np.zeros(size) for name, size in scratch.items()},
        )

    def run(self, goals: Array, places: Array, states: Array, tolerance: float, threads: int) -> Array:
        """Move the tree's `states` to the `goals`, which are by world and aim. Gives the misses in m and rad."""
        count, size = len(states), self.mechanism.size
        poses = np.concatenate([goals, np.broadcast_to(places, goals.shape)], axis=2).reshape(count, -1)
        arguments = np.hstack([poses, np.tile(np.r_[self.factors, self._unit], (count, 1))])
        plain = np.abs(states[:, HEADER : HEADER + self.tree.layout.plain_rows]).max(axis=0)
        farthest = self.mechanism.distance / size + (plain / self._plain_unit[: len(plain)]).max(initial=0.0)
        if len(self._settings["shifts"]):
            farthest += np.abs(goals[..., :3]).max() / size
        closed = _CLOSED + _ROUNDINGS * EPSILON * farthest
        misses, halt = np.zeros((count, self.rows.targets)), threading.Event()
        firsts = iter(range(0, count, _WORLDS_AT_ONCE))

        def work() -> None:
            record = self._record(closed, tolerance / max(size, 1.0))
            for first in firsts:
                own = slice(first, first + _WORLDS_AT_ONCE)
                record.goals, record.states, record.misses = arguments[own], states[own], misses[own]
                if halt.is_set():
                    return
                if pose(record) >= 0:
                    raise ModelError(
                        "inverse_kinematics: the start has gaps or is past limits, and no pose near it is free of "
                        "them. model.check() and ph.assemble(model) name the joints."
                    )

        on_threads(work, min(threads, count // _WORLDS_AT_ONCE), halt)
        return misses / self.factors[: self.rows.targets]


def _or(row: int | None, none: int) -> int:
    return none if row is None else row
