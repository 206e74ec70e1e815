"""`model.check()`: freedoms, redundant constraints, and reactions that are not unique, in absolute coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from polhode.analysis.linearize import refuse_large
from polhode.analysis.newton import RANK_TOLERANCE, mass_and_gradients, null_space
from polhode.elements.element import Element
from polhode.elements.node import Kind
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.gaps import CLOSED_QUIETLY, described, listed
from polhode.symbolic.scalar import Array

_TAKES_PART = 1e-7  # A row with less in the self-stresses, which have length one, has only their rounding.


@dataclass(frozen=True)
class Mobility:
    """What `model.check()` finds. Equations that say nothing, as z does for planar bodies, are not counted.

    `redundant_joints` repeat some of what the joints added before them demand. Rigid bodies do not
    determine the reactions of the `undetermined_joints`: results give those of least norm, with
    torques divided by the model's size. `gaps` describes the joints that are open as built.
    """

    coordinates: int
    constraints: int
    rank: int
    redundant_joints: tuple[Element, ...]
    undetermined_joints: tuple[Element, ...]
    gaps: dict[Element, str]

    @property
    def degrees_of_freedom(self) -> int:
        """The number of `coordinates`, less the `rank` of the constraints."""
        return self.coordinates - self.rank

    @property
    def redundant_constraints(self) -> int:
        """How many of the equations, of which there are `constraints`, repeat the others."""
        return self.constraints - self.rank

    def __repr__(self) -> str:
        lines = [
            f"{self.degrees_of_freedom} degree(s) of freedom: {self.coordinates} coordinates, and "
            f"{self.constraints} constraint equations of rank {self.rank}."
        ]
        if self.redundant_joints:
            lines.append(
                f"{self.redundant_constraints} equation(s) are redundant, in {listed(self.redundant_joints)}."
            )
            lines.append(
                f"Reactions are not unique, and those of least norm are given, at {listed(self.undetermined_joints)}."
            )
        return "\n".join(
            lines + [f"{joint!r} is open by {gap} as built." for joint, gap in self.gaps.items()]
        )


def mobility(problem: AbsoluteProblem, as_built: Array, closed: Array) -> Mobility:
    layout = problem.layout
    refuse_large(problem.system, "check")
    G = mass_and_gradients(problem, closed)[1].toarray()
    for element in problem.system.elements:  # A joint's own rows may repeat each other on a planar body.
        if len(own := layout.rows_of(element, Kind.GAP, Kind.SLIP) - layout.state_rows):
            G[own] = np.linalg.svd(G[own] @ G[own].T)[0].T @ G[own]
    rows = np.flatnonzero(np.linalg.norm(G, axis=1) > RANK_TOLERANCE)
    self_stress = null_space(G[rows].T)
    order = {id(element): k for k, element in enumerate(problem.system.elements)}
    owners = [layout.owner_of(layout.state_rows + row) for row in rows]

    def each_once(picked: Iterable[int]) -> tuple[Element, ...]:
        return tuple(sorted({owners[k] for k in picked}, key=lambda element: order[id(element)]))

    # From the last joint back: a row is redundant if it takes part in a self-stress that is still left.
    left, redundant = self_stress.copy(), []
    for k in sorted(range(len(rows)), key=lambda k: -order[id(owners[k])]):
        if (size := np.linalg.norm(left[k])) > _TAKES_PART:
            redundant.append(k)
            left -= np.outer(left @ left[k], left[k]) / size**2
    gaps = problem.vector("gaps", as_built)[::3]
    is_open = {
        layout.owner_of(row): None
        for row in np.flatnonzero(np.abs(gaps) > CLOSED_QUIETLY * problem.scaling.unit)
    }
    return Mobility(
        layout.moving_rows,
        len(rows),
        len(rows) - self_stress.shape[1],
        each_once(redundant),
        each_once(np.flatnonzero(np.linalg.norm(self_stress, axis=1) > _TAKES_PART)),
        {joint: described(layout, joint, gaps) for joint in is_open},
    )
