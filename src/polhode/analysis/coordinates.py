"""A system's constraints together with its joints' coordinates, for analyses that need both gradients.

These are in absolute coordinates, where every joint's coordinates are measured alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polhode.analysis.absolute import by_own_rows
from polhode.elements.element import Element
from polhode.elements.joints.joint import Joint
from polhode.elements.joints.motion import Motion
from polhode.elements.machines.tie import Tie
from polhode.elements.node import Kind
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.problem import Problem
from polhode.formulations.tree.problem import TreeProblem
from polhode.symbolic.scalar import Array
from polhode.system.system import Freezer, System


class JointCoordinates:
    """The system with every joint coordinate held at zero: the gaps of those rows are the coordinates.

    `own` and `measures` are the system's own constraints and the added ones, counted from the first
    multiplier. `lags` are the rows of any `ties`. The added rows change nothing in x but its length.
    """

    def __init__(
        self, system: System, joints: Sequence[Joint] | None = None, ties: Sequence[Tie] = ()
    ) -> None:
        joints = (
            [element for element in system.elements if isinstance(element, Joint)]
            if joints is None
            else joints
        )
        self.keys = [(joint, index) for joint in joints for index in range(joint._drivable())]
        holds = [Motion(joint, 0.0, index=index) for joint, index in self.keys]
        elements = [*system.elements, *holds, *ties]
        self.problem = AbsoluteProblem(
            Freezer(system.book).freeze(elements, system.gravity) if holds or ties else system
        )
        layout = self.problem.layout
        self.measures = np.array([layout.rows_of(hold)[0] for hold in holds], dtype=int) - layout.state_rows
        self.lags = (
            np.array([row for tie in ties for row in layout.rows_of(tie)], dtype=int) - layout.state_rows
        )
        self.own = np.setdiff1d(np.arange(layout.rows - layout.state_rows), np.r_[self.measures, self.lags])
        self.unit = self.problem.scaling.unit[layout.state_rows :]

    def extended(self, x: Array) -> Array:
        layout = self.problem.layout
        return np.r_[x[: layout.a], np.zeros(layout.rows)]

    def gaps(self, x: Array) -> tuple[Array, Array, Array]:
        """In position and in velocity, free of units; and which axes are reversed."""
        positions, velocities, reversed_axes = (
            self.problem.vector("gaps", x).reshape(-1, 3)[self.problem.layout.state_rows :].T
        )
        return positions / self.unit, velocities / self.unit, reversed_axes


class Candidates(NamedTuple):
    """The coordinates that may serve as states: the first `joints` of them are joints', and the rest bodies'."""

    names: list[str]
    joints: int
    unit: Array
    slopes: Array  # By the problem's δq, and so those of their rates by its δv.
    rate_slopes: Array  # Of their rates, by its δq.


def candidates(problem: Problem, x: Array) -> Candidates:
    joints, layout = JointCoordinates(problem.system), problem.system.layout
    n, rows, wide = (
        layout.moving_rows,
        layout.state_rows + joints.measures,
        joints.extended(problem.expanded(x)),
    )
    by_q, by_v = (
        joints.problem.sparse("velocity_gap_slopes", wide, weights)[rows, :n].toarray()
        for weights in ((0, 0, 1), (0, 1, 0))
    )
    names = [_title(joint) + (f"[{index}]" if joint._drivable() > 1 else "") for joint, index in joints.keys]
    return Candidates(
        names + [row_name(joints.problem, row) for row in range(n)],
        len(rows),
        joints.problem.scaling.unit[np.r_[rows, :n]],
        by_own_rows(problem, x, np.vstack([by_v, np.eye(n)])),
        by_own_rows(problem, x, np.vstack([by_q, np.zeros((n, n))])),
    )


def own_candidates(problem: Problem) -> Candidates:
    """The problem's own rows: those of a tree's joints in the model's order, and then the bodies'."""
    layout, n = problem.system.layout, problem.layout.moving_rows
    names = {row: row_name(problem, row) for row in range(n)}
    if isinstance(problem, TreeProblem):
        members, order, names = problem.tree.topology.members.values(), problem.system.elements, {}
        for own in sorted(
            members, key=lambda x: (x.joint is None, order.index(x.body if x.joint is None else x.joint))
        ):
            if own.joint is None:
                rows = layout.rows_of(own.body, Kind.VECTOR, Kind.ROTATION).tolist()
                titles = [row_name(AbsoluteProblem(problem.system), row) for row in rows]
            else:
                titles = [_title(own.joint) + f"[{k}]" * (len(own.rows) > 1) for k in range(len(own.rows))]
            names.update(zip(own.rows, titles, strict=True))
    rows = [*names]
    return Candidates(
        [*names.values()], len(rows), problem.scaling.unit[rows], np.eye(n)[rows], np.zeros((len(rows), n))
    )


def row_name(problem: Problem, row: int) -> str:
    return f"{_title(problem.layout.owner_of(row))}.{problem.name_of(row)}"


def _title(element: Element) -> str:
    return element.name or repr(element)
