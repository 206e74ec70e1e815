"""The states in which the Jacobians of an advance are given. Contact takes none away."""

import numpy as np

from polhode.analysis.coordinates import Candidates, candidates, own_candidates
from polhode.analysis.linearize import minimal_states
from polhode.formulations.problem import Problem
from polhode.formulations.tree.problem import TreeProblem
from polhode.symbolic.scalar import Array


class StepStates:
    """Without constraints they are the problem's own rows, and the same everywhere."""

    def __init__(self, problem: Problem) -> None:
        self._problem, layout = problem, problem.layout
        self.are_fixed = layout.rows == layout.state_rows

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
        if self.are_fixed:
            return np.rint(start.basis), np.rint(start.pick), start.names
        end = minimal_states(self._problem, after, None, self._candidates(after), start.chosen)
        return start.basis, end.pick, start.names
