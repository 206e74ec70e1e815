"""A tree with its terms, at one symbolic state: its inverse and forward dynamics, and its matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeVar

import numpy as np

from polhode.compiler.derivatives import derivatives, jacobian
from polhode.elements.equations import World
from polhode.elements.frame import Frame
from polhode.elements.node import Kind
from polhode.formulations.tree.links import GROUND, Link, Pose
from polhode.formulations.tree.recursion import ByRow, Posture, Sparse, Wrench, is_nothing, solve
from polhode.formulations.tree.terms import Attached, mechanics_of
from polhode.spatial.vectors import IDENTITY, ZERO, cross, skew
from polhode.symbolic.graph import substitute
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in, with_numbers
from polhode.system.law import Law

_Nested = TypeVar("_Nested")
_Numbers = Sequence[Real] | Array


@dataclass
class Feed:
    """What a term's law reads beside the tree. `nodes` are the q, v and a of its own nodes."""

    term: Attached
    data: _Numbers
    nodes: Sequence[tuple[_Numbers, _Numbers, _Numbers]]
    modes: _Numbers = ()
    records: _Numbers = ()


@cache
def _linear_form(law: Law) -> tuple[Array, list[Real]]:
    """A constraint c · q + r(t) = 0 as c, and as r with its two derivatives."""
    mechanics = mechanics_of(law)
    (gap,), q = numbers_in(mechanics.rows(Kind.GAP)), mechanics.nodes[-1].q
    rest = substitute([gap], q, [0.0] * len(q))
    for _ in range(2):
        rest.append(jacobian(rest[-1:], [mechanics.world.t])[0, 0])
    return jacobian([gap], q)[0], rest


@cache
def _inertial_form(law: Law) -> tuple[Array, Array]:
    """The inertial load of a law whose kinetic energy reads only coordinates, as M a + bias: M, and the bias."""
    mechanics = mechanics_of(law)
    a = mechanics.nodes[-1].a
    load = mechanics.inertial_load[-len(a) :]
    return jacobian(list(load), a), np.array(substitute(list(load), a, [0.0] * len(a)), dtype=object)


@cache
def _resisting_form(law: Law) -> tuple[list[Real], Array, Array]:
    """The rates that a law exerts a load along; and its damping and its stiffness among those, made symmetric."""
    mechanics = mechanics_of(law)
    acted = [k for k, load in enumerate(mechanics.load) if not is_nothing(load)]
    loads, rates = mechanics.load[acted].tolist(), [mechanics.velocities[k] for k in acted]
    q = mechanics.nodes[-1].q
    poses = numbers_in(([(frame.position, frame.rotation) for frame in mechanics.frames], q))
    moves = np.full((len(poses), len(mechanics.velocities)), 0.0, dtype=object)
    for k, frame in enumerate(mechanics.frames):
        moves[12 * k : 12 * k + 3, 6 * k : 6 * k + 3] = IDENTITY
        for i in range(3):
            moves[12 * k + 3 : 12 * k + 12, 6 * k + 3 + i] = (skew(IDENTITY[i]) @ frame.rotation).ravel()
    moves[len(poses) - len(q) :, len(mechanics.velocities) - len(q) :] = np.eye(len(q))
    damping, stiffness = jacobian(loads, rates), derivatives(loads, poses, moves[:, acted])
    damping, stiffness = (np.where(np.eye(len(acted)), -x, -0.5 * (x + x.T)) for x in (damping, stiffness))
    return rates, damping, stiffness


def add_symmetric(matrix: Sparse, i: int, j: int, value: Real) -> None:
    if not is_nothing(value):
        matrix[i, j] = matrix[j, i] = matrix.get((i, j), 0.0) + value


class TreeEquations:
    """A row that a constraint binds is no unknown: its q and v are worked out, and those given are ignored."""

    def __init__(
        self,
        links: Sequence[Link],
        q: _Numbers,
        v: _Numbers,
        world: World,
        feeds: Sequence[Feed],
        locked: Real = 0.0,
    ) -> None:
        self.q, self.v, self._world, self.feeds, self._locked = list(q), list(v), world, feeds, locked
        # Each row's q, v and acceleration are its `driven` ones, and the free rows' times the factors in `shares`.
        self.shares: list[dict[int, Real]] = [{row: 1.0} for row in range(len(v))]
        self.driven = np.full((len(v), 3), 0.0, dtype=object)
        self._ties: list[tuple[int, dict[int, Real]]] = []
        for feed in feeds:
            if feed.term.bound is not None:
                self._bind(feed, feed.term.bound)
        bound = {row for row, _ in self._ties}
        self.free = [row for link in links for row in link.rows if row not in bound]
        self.posture = Posture(links, self.q, self.v)

    def _bind(self, feed: Feed, bound: int) -> None:
        law = mechanics_of(feed.term.law)
        old = law.world, law.data, law.locked, law.modes
        new = self._world, feed.data, self._locked, feed.modes
        form = _linear_form(feed.term.law)
        factors, rest = with_numbers(form, substitute(numbers_in(form), numbers_in(old), numbers_in(new)))
        by_row: dict[int, Real] = {}
        for row, factor in zip(feed.term.rows, factors, strict=True):
            by_row[row] = by_row.get(row, 0.0) + factor
        self._ties.append((bound, by_row))
        scale = -np.inf if is_nothing(by_row[bound]) else -1.0 / by_row[bound]
        self.shares[bound], self.driven[bound] = {}, [own * scale for own in rest]
        for row, factor in by_row.items():
            if row != bound and not is_nothing(factor):
                self.driven[bound] += self.driven[row] * (factor * scale)
                for free, share in self.shares[row].items():
                    self.shares[bound][free] = self.shares[bound].get(free, 0.0) + factor * scale * share
        self.q[bound] = self.driven[bound, 0] + self.followed(bound, self.q)
        self.v[bound] = self.driven[bound, 1] + self.followed(bound, self.v)

    def followed(self, row: int, values: ByRow) -> Real:
        """The part of a row's value that the free rows' give it."""
        return sum((share * values[free] for free, share in self.shares[row].items()), 0.0)

    def frame(self, link: int, pose: Pose) -> Frame:
        return self.posture.frame(link)._moved(*pose)

    def of(self, feed: Feed, expressions: _Nested, multiplier: Real = 0.0) -> _Nested:
        """Expressions of a term's mechanics, at this state. `multiplier` is for one that binds a row."""
        term, law = feed.term, mechanics_of(feed.term.law)
        nodes = [
            (q, v, [multiplier] if node.kind is Kind.GAP and term.bound is not None else a)
            for node, (q, v, a) in zip(law.nodes, feed.nodes, strict=False)
        ]
        coordinates = [self.q[row] for row in term.rows], [self.v[row] for row in term.rows]
        frames = [self.frame(*place) for place in term.frames]
        old = law.world, law.data, law.locked, law.modes, law.records, law.frames, law.nodes
        new = numbers_in(
            (self._world, feed.data, self._locked, feed.modes, feed.records, frames, nodes, coordinates)
        )
        return with_numbers(
            expressions, substitute(numbers_in(expressions), numbers_in(old)[: len(new)], new)
        )

    def slopes(self, rates: _Numbers) -> Array:
        """Of expressions that are linear in v, by all rows. Only those by the free rows are not zero."""
        slopes = np.full((len(rates), len(self.v)), 0.0, dtype=object)
        slopes[:, self.free] = jacobian(list(rates), np.array(self.v)[self.free].tolist())
        return slopes

    @cached_property
    def _loads(self) -> tuple[dict[int, Wrench], dict[int, Real]]:
        wrenches: dict[int, Wrench] = {}
        efforts: dict[int, Real] = {}
        for feed in self.feeds:
            if feed.term.bound is not None:
                continue
            load, count = self.of(feed, mechanics_of(feed.term.law).load), len(feed.term.frames)
            for (link, pose), wrench in zip(
                feed.term.frames, load[: 6 * count].reshape(-1, 2, 3), strict=True
            ):
                if link != GROUND:
                    force, torque = wrench @ self.posture.frame(link).rotation
                    before = wrenches.get(link, (ZERO, ZERO))
                    wrenches[link] = before[0] + force, before[1] + torque + cross(pose.position, force)
            for row, effort in zip(feed.term.rows, load[6 * count :], strict=True):
                efforts[row] = efforts.get(row, 0.0) + effort
        return wrenches, efforts

    @cached_property
    def _reflected(self) -> list[tuple[list[int], tuple[Array, Array]]]:
        """For each term with inertia: its rows, and its mass matrix and bias."""
        return [
            (feed.term.rows, self.of(feed, _inertial_form(feed.term.law)))
            for feed in self.feeds
            if feed.term.law.form["inertia"]
        ]

    def _lacking(self, free: ByRow) -> dict[int, Real]:
        """By row, what must be added to the terms' loads to give the free rows these accelerations."""
        wrenches, efforts = self._loads
        a = [self.driven[row, 2] + self.followed(row, free) for row in range(len(self.v))]
        needed = self.posture.efforts(a, self._world.gravity, wrenches)
        for rows, (matrix, bias) in self._reflected:
            for row, effort in zip(rows, matrix @ np.array([a[row] for row in rows]) + bias, strict=True):
                needed[row] = needed[row] + effort
        return {row: effort - efforts.get(row, 0.0) for row, effort in needed.items()}

    def inverse(self, a: ByRow) -> dict[int, Real]:
        """The efforts on the free rows that give them the accelerations `a`."""
        efforts: dict[int, Real] = dict.fromkeys(self.free, 0.0)
        for row, effort in self._lacking(a).items():
            for free, share in self.shares[row].items():
                efforts[free] = efforts[free] + share * effort
        return efforts

    @cached_property
    def bias(self) -> dict[int, Real]:
        return self.inverse(dict.fromkeys(self.free, 0.0))

    @cached_property
    def mass_matrix(self) -> Sparse:
        matrix: Sparse = {}
        entries = list(self.posture.mass_matrix().items())
        for rows, (own, _) in self._reflected:
            entries += [((rows[i], rows[j]), value) for (i, j), value in np.ndenumerate(own)]
        for (row, column), value in entries:
            for i, left in self.shares[row].items():
                for j, right in self.shares[column].items():
                    if i <= j:
                        add_symmetric(matrix, i, j, left * right * value)
        return matrix

    def resistance(self, by_v: Real, by_q: Real) -> Sparse:
        """by_v C + by_q K of the terms' loads, along the motions that each acts on. Their levers are held."""
        matrix: Sparse = {}
        for feed in self.feeds:
            if not feed.term.multipliers:
                rates, damping, stiffness = self.of(feed, _resisting_form(feed.term.law))
                own = damping * by_v + stiffness * by_q
                if all(map(is_nothing, own.flat)):
                    continue
                slopes = self.slopes(rates)
                moved = [row for row in self.free if not all(map(is_nothing, slopes[:, row]))]
                loads = own @ slopes[:, moved]
                for k, i in enumerate(moved):
                    for j in moved[: k + 1]:
                        add_symmetric(matrix, i, j, slopes[:, j] @ loads[:, k])
        return matrix

    def forward(self, efforts: Mapping[int, Real], held: Mapping[int, Real] | None = None) -> dict[int, Real]:
        """The free rows' accelerations, under further efforts on some. Those `held` have none."""
        right = {row: efforts.get(row, 0.0) - self.bias[row] for row in self.free}
        return solve(self.mass_matrix, right, self.free[::-1], held)

    def multipliers(self, a: ByRow) -> dict[int, Real]:
        """Those of the constraints that bind rows, by these rows, at the free rows' accelerations."""
        lacking, found = self._lacking(a), {}
        for bound, factors in reversed(self._ties):
            found[bound] = -lacking[bound] / factors[bound]
            for row, factor in factors.items():
                lacking[row] = lacking[row] + factor * found[bound]
        return found
