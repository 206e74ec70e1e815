"""A linear problem with unilateral rows and Coulomb's friction, and its equations once their laws are made linear.

    H step + Gᵀ λ - Wᵀ f = force        G step = gap        u = W step + offset + (compliance + give) f

A normal force is given, or obeys 0 ≤ f ⟂ u ≥ 0. A cone's force lies within a disc, whose radius is its coefficient
times the normal force. If its u is not zero, the force is on the edge, and opposes that. All is free of units.

Every row gives a little, and friction more, as in a run. So the forces that rigid bodies leave open are those of least
norm, and no normal force arises that nothing presses for. Joints give far less, and take what they can.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import splu

from polhode.runtime.constraints.springs import SHEAR
from polhode.symbolic.scalar import Array

GIVE, JOINT_GIVE = 1e-8, 1e-11
ROUNDS = 4  # Of refinement. Each leaves a thousandth of what the joints give, at the worst.
# Points that lie close together need more, which go on while each leaves less than this share of the last.
_MOST_ROUNDS, _GAINING, _ROUNDING = 60, 0.8, 1e-14


@dataclass
class Complementarity:
    """The rows are the normals, and then two for each cone."""

    H: csr_array
    G: csr_array
    W: csr_array
    force: Array
    gap: Array
    offset: Array
    compliance: Array  # By point,
    given: Array  # as is the normal force, which is NaN if it is to be found.
    owner: Array  # By cone,
    coefficient: Array
    driven: Array  # as is the direction of its force if it slips whatever happens, and otherwise zero.

    def split(self, values: Array) -> tuple[Array, Array]:
        return values[: len(self.given)], values[len(self.given) :].reshape(-1, 2)

    @cached_property
    def is_driven(self) -> Array:
        return lengths(self.driven) > 0

    @cached_property
    def give(self) -> Array:
        return np.where(np.arange(len(self.offset)) < len(self.given), GIVE, GIVE / SHEAR)

    def level(self, forces: Array) -> float:
        """The largest load or force. One that is given may be only a limit, far above all that acts."""
        normal, friction = self.split(forces)
        return float(
            np.abs(np.r_[self.force, normal[np.isnan(self.given)], friction.ravel()]).max(initial=0.0)
        )

    @property
    def first_force(self) -> int:
        """Among the unknowns, which are the step, the reactions and the forces."""
        return len(self.force) + len(self.gap)

    @cached_property
    def balance(self) -> tuple[Array, Array, Array]:
        """The rows, columns and entries of the equations that do not depend on the laws."""
        H, G, W, n, first = self.H.tocoo(), self.G.tocoo(), self.W.tocoo(), len(self.force), self.first_force
        joints = np.arange(n, first)
        return (
            np.concatenate([H.row, G.col, W.col, G.row + n, joints]),
            np.concatenate([H.col, G.row + n, W.row + first, G.col, joints]),
            np.concatenate([H.data, G.data, -W.data, G.data, np.full(len(joints), -JOINT_GIVE)]),
        )

    @cached_property
    def travel(self) -> csr_array:
        """From all the unknowns to u, less its offset."""
        W, own, first = self.W.tocoo(), np.arange(len(self.offset)), self.first_force
        softness = self.give + np.r_[self.compliance, np.zeros(2 * len(self.owner))]
        entries = np.r_[W.data, softness], (np.r_[W.row, own], np.r_[W.col, first + own])
        return csr_array(entries, shape=(len(own), first + len(own)))


class Laws(NamedTuple):
    """For each row, on_force f + on_travel u = right, with a cone's two taken along and across its `heading`.

    Along it, `drag` times the normal force is added to `right`.
    """

    on_force: Array
    on_travel: Array
    right: Array
    heading: Array
    drag: Array


class Solution(NamedTuple):
    step: Array
    reactions: Array
    forces: Array
    travels: Array


class Factors:
    """Raises `RuntimeError` if the equations are singular."""

    def __init__(self, problem: Complementarity, laws: Laws) -> None:
        self.problem, points, rows = problem, len(problem.given), len(problem.offset)
        along, (cosine, sine) = np.arange(points, rows, 2), laws.heading.T
        at = np.r_[:points, along, along, along + 1, along + 1]
        by = np.r_[:points, along, along + 1, along, along + 1]
        turn, first = np.r_[np.ones(points), cosine, sine, -sine, cosine], problem.first_force
        self._on_travel = csr_array((turn * laws.on_travel[at], (at, by)), shape=(rows, rows))
        own, (above, beside, entries) = (self._on_travel @ problem.travel).tocoo(), problem.balance
        places = (
            np.concatenate([above, first + own.row, first + at, first + along]),
            np.concatenate([beside, own.col, first + by, first + problem.owner]),
        )
        entries = np.concatenate([entries, own.data, turn * laws.on_force[at], -laws.drag])
        self._matrix = csc_array((entries, places), shape=(first + rows,) * 2)
        self._matrix.eliminate_zeros()
        self._factors = splu(self._matrix)
        self._right = np.r_[problem.force, problem.gap, laws.right - self._on_travel @ problem.offset]

    def solve(self, start: Solution | None = None) -> Solution:
        """With a `start`, the rows give only for what their forces differ from its, and so in the end not at all."""
        problem, n, first = self.problem, len(self.problem.force), self.problem.first_force
        found = self._factors.solve(self._right) if start is None else np.concatenate(start[:3])
        least, before = ROUNDS if first > n or start is not None else 1, np.inf
        for done in range(1, _MOST_ROUNDS if start is not None else least + 1):
            miss = self._right - self._matrix @ found
            miss[n:first] -= JOINT_GIVE * found[n:first]
            if start is not None:
                miss[first:] += self._on_travel @ (problem.give * found[first:])
            found = found + (change := self._factors.solve(miss))
            size = np.abs(change[first:]).max()
            if done >= least and not _ROUNDING * problem.level(found[first:]) < size < _GAINING * before:
                break
            before = size
        travels = problem.travel @ found + problem.offset - (start is not None) * problem.give * found[first:]
        return Solution(found[:n], found[n:first], found[first:], travels)


def lengths(pairs: Array) -> Array:
    return np.hypot(pairs[:, 0], pairs[:, 1])


def directions(pairs: Array) -> Array:
    """Of length 1, and along the first axis for a zero."""
    sizes = lengths(pairs)[:, None]
    return np.where(sizes > 0, pairs / np.where(sizes > 0, sizes, 1.0), (1.0, 0.0))
