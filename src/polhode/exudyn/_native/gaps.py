"""Gaps at the joints of a script's first state."""

import warnings

import numpy as np

from polhode.analysis.assemble import assemble
from polhode.errors import ModelError, ModelWarning
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.simulation.gaps import refuse_gaps
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.trajectory.restart import Restart


def closed(problem: AbsoluteProblem, x: Array, *, quietly: bool = False) -> Array:
    """Exudyn closes the gaps at joints by force, in its first step. Here they are closed before it."""
    system, x = problem.system, x.copy()
    problem.count_turns(x)
    try:
        refuse_gaps(problem, x)
    except ModelError as error:
        moved = Restart(assemble(system, x, (), {}, {}, posing=False), system.structure).onto(system)
        if not quietly and np.abs(moved - x)[HEADER : system.layout.v].max() > 1e-3:
            message = (
                f"{str(error).partition('. Correct')[0]}. The bodies are moved to close it before the run."
            )
            warnings.warn(message, ModelWarning, stacklevel=2)
        return moved
    return x
