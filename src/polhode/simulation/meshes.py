"""How the error of a run is judged if it has flexible bodies.

Any sudden load makes a mesh ring in all its modes. The highest are far from the continuum's and hold almost no
energy, but they turn the sections fast. To follow them would take steps ten times shorter.
"""

from dataclasses import replace

import numpy as np

from polhode.elements.node import Unit
from polhode.formulations.problem import Problem
from polhode.runtime.core.dynamics import SOLVE
from polhode.simulation.options import Options
from polhode.symbolic.scalar import Array
from polhode.system.system import System

DEFAULT_TOLERANCE = 1e-5
_POWERS = 30


def has_mesh(system: System) -> bool:
    return any(element._meshed for element in system.elements)


def loosened(options: Options) -> Options:
    """At a fixed step the tolerance is Newton's, whose errors add up over many steps: it stays as it is."""
    adaptive = options.default_tolerance and not options.step
    return replace(options, tolerance=DEFAULT_TOLERANCE) if adaptive else options


def slack(problem: Problem) -> Array:
    """For each angle of a mesh, the spin that holds as much energy as a unit speed of its heaviest node."""
    layout, scaling = problem.system.layout, problem.scaling
    masses, slack = scaling.own_inertia / scaling.unit**2, np.zeros(layout.rows)
    for element in problem.system.elements:
        rows = layout.rows_of(element) if element._meshed else np.zeros(0, int)
        angles = rows[(layout.units[rows] == Unit.ANGLE) & (masses[rows] > 0)]
        slack[angles] = np.sqrt(
            masses[rows[layout.units[rows] == Unit.LENGTH]].max(initial=0.0) / masses[angles]
        )
    return slack[: layout.moving_rows]


def quickest_step(problem: Problem) -> float:
    """1 over the highest angular frequency as built. No shorter step shows anything new."""
    x, moving = problem.system.as_built, problem.layout.moving_rows
    stiffness = problem.sparse("tangent", x, (0.0, 0.0, 1.0))[:moving, :moving]
    shape, square = np.random.default_rng(0).normal(size=moving), 0.0
    for _ in range(_POWERS):
        loads = np.zeros(problem.layout.rows)
        loads[:moving] = stiffness @ shape
        problem.serve(SOLVE, x.copy(), loads)
        if not (square := float(np.linalg.norm(loads[:moving]))):
            return np.inf
        shape = loads[:moving] / square
    return square**-0.5
