"""The states in which the Jacobians of an advance are given. Contact takes none away."""

import numpy as np

from polhode.analysis.coordinates import Candidates, candidates, own_candidates, row_name
from polhode.analysis.linearize import minimal_states
from polhode.formulations.problem import Problem
from polhode.formulations.tree.problem import TreeProblem
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array


def _centres(problem: Problem) -> dict[str, str]:
    """New names for the rows that follow a centre of mass, and not their body's origin."""
    names: dict[str, str] = {}
    for row in range(problem.layout.plain_rows):
        centre, axis = getattr(problem.layout.owner_of(row), "center_of_mass", ()), problem.name_of(row)
        with overriding(problem.system.parameters):
            if axis in ("x", "y", "z") and any(map(value_of, centre)):
                name = row_name(problem, row)
                better = f"{name.removesuffix(axis)}center_of_mass.{axis}"
                names |= {name: better, f"{name} rate": f"{better} rate"}
    return names


class StepStates:
    """Without constraints they are the problem's own rows, and the same everywhere."""

    def __init__(self, problem: Problem) -> None:
        self._problem, layout = problem, problem.layout
        self.are_fixed = layout.rows == layout.state_rows
        self._centres = {} if isinstance(problem, TreeProblem) else _centres(problem)

    def _candidates(self, x: Array) -> Candidates:
        problem = self._problem
        return (
            own_candidates(problem)
            if self.are_fixed or isinstance(problem, TreeProblem)
            else candidates(problem, x)
        )

    def between(self, before: Array, after: Array) -> tuple[Array, Array, list[str]]:
        """From the states to a perturbation of the first; from one of the second to the states; and their names."""
        start = minimal_states(self._problem, before, None, self._candidates(before))
        names = [self._centres.get(name, name) for name in start.names]
        if self.are_fixed:
            return np.rint(start.basis), np.rint(start.pick), names
        end = minimal_states(self._problem, after, None, self._candidates(after), start.chosen)
        return start.basis, end.pick, names
