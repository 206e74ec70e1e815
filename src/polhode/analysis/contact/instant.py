"""The forces of contact at one state, and the modes that they act in: those with which a run would go on."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from polhode.analysis.contact.complementarity import Complementarity, directions, lengths
from polhode.analysis.contact.coulomb import Modes, solve_contact
from polhode.analysis.contact.finder import Finder
from polhode.analysis.contact.limits import agreed
from polhode.analysis.contact.touches import UNLOADED, Touches
from polhode.analysis.newton import mass_and_gradients
from polhode.arguments import Arguments
from polhode.errors import SolverError
from polhode.runtime.core.dynamics import ACCELERATE, SOLVE
from polhode.simulation.touching import TOUCHING
from polhode.symbolic.scalar import Array

# Of the acceleration that the forces alone would give. Friction that is at its limit in many places can leave
# a hundredth of this, as what sticks then barely holds.
_STIRS = 1e-4
_JAMMED = (
    "The forces of contact have no solution at this state, as when friction jams a part that slides. "
    "Give another state=, or less friction."
)


class Instant(NamedTuple):
    touches: Touches
    x: Array  # Whole, with the accelerations and the reactions that the forces leave.
    forces: Array  # By row.
    loaded: Array  # By point.
    heading: Array  # By cone: the direction of its force if it slips or begins to, and otherwise zero.
    noise: float  # In the accelerations, free of units.


def pressures(touches: Touches, rates: Array) -> tuple[Array, Array, Array]:
    """By point, the normal force if a law gives it and otherwise NaN; and its slopes by the gap and by its rate."""
    rules, depth = touches.rules, np.maximum(-touches.points["gap"], 0.0) * touches.is_compliant
    spring = rules["stiffness"] * depth - rules["damping"] * (touches.gradients @ rates)[: touches.count]
    presses = (depth > 0) & (spring > 0)
    depth, power = np.where(presses, depth, 1.0), rules["exponent"] - 1
    factor = np.where(presses, touches.points["weight"] * depth**power, 0.0)
    given = np.select([touches.is_dry, touches.is_compliant], [rules["stiffness"], factor * spring], np.nan)
    return given, -factor * (rules["stiffness"] + power * spring / depth), -factor * rules["damping"]


def instant_of(given: Arguments, finder: Finder, x: Array) -> Instant | None:
    """None if nothing touches."""
    if not len(points := finder.near(x, TOUCHING * finder.blueprint.size)):
        return None
    touches, free = finder.touches(x, points), x.copy()
    free[finder.problem.layout.a :] = 0.0

    def solved(limits: Array) -> tuple[Instant, Array]:
        instant = _with_limits(given, finder, touches, free.copy(), limits)
        return instant, instant.x

    if (found := agreed(finder.problem, touches, free, solved)) is None:
        raise SolverError(_JAMMED)
    return found


def _with_limits(given: Arguments, finder: Finder, touches: Touches, x: Array, limits: Array) -> Instant:
    """Those of dry friction, by point. x has no accelerations."""
    problem, layout, length, n = (
        finder.problem,
        finder.problem.layout,
        finder.length,
        finder.problem.layout.moving_rows,
    )
    rates, unit, count = x[layout.v :][:n].copy(), problem.scaling.unit, touches.count
    speeds, least = (touches.gradients @ rates)[:count] * touches.is_rigid, touches.least_speed(rates)
    if speeds.min() < -least:
        _refuse_impact(given, touches, int(speeds.argmin()), -speeds.min())
    normal = np.where(touches.is_dry, limits, pressures(touches, rates)[0])
    normal[speeds > least] = 0.0

    residual, (M, G) = problem.vector("acceleration", x), mass_and_gradients(problem, x)
    force, gap = -(residual * unit)[:n], -(residual / unit)[layout.state_rows :]
    bias = touches.rate_slopes(rates) @ rates / length
    # In these units the heaviest part has a mass of 1, and the largest force or acceleration is 1.
    inertia, pressed = M.diagonal().max(), np.nan_to_num(normal) * touches.is_compliant * length
    pull = np.abs(np.r_[force / inertia, pressed / inertia, gap, bias]).max() or 1.0
    driven, cones = touches.driven(rates), len(touches.owner)
    acts = (normal != 0)[touches.owner]  # A cone with no normal force has no inside.
    rows = np.r_[np.ones(count, bool), np.repeat(acts, 2)]
    equations = Complementarity(
        H=M / inertia,
        G=G,
        W=csr_array(touches.gradients @ diags_array(unit[:n] / length))[rows],
        force=force / (inertia * pull),
        gap=gap / pull,
        offset=bias[rows] / pull,
        compliance=np.zeros(count),
        given=normal * length / (inertia * pull),
        owner=touches.owner[acts],
        coefficient=touches.coefficient[acts],
        driven=driven[acts],
    )
    none = np.zeros(len(equations.owner))
    found = solve_contact(equations, Modes(np.ones(count, bool), none > 0, np.c_[none + 1, none], none, none))
    if found is None:
        raise SolverError(_JAMMED)
    forces, slips = np.zeros((2, count + 2 * cones))
    forces[rows], slips[rows] = found[0].forces * (inertia * pull / length), found[0].travels
    loaded = touches.is_dry | (forces[:count] > UNLOADED * inertia * pull / length)
    forces *= loaded[touches.point_of_row]
    begins = (lengths(touches.of_cones(slips)) > _STIRS) & ~driven.any(axis=1)
    heading = driven + directions(touches.of_cones(forces)) * begins[:, None]

    problem.serve(ACCELERATE, x)
    more = np.r_[touches.gradients.T @ forces, np.zeros(layout.rows - n)]
    problem.serve(SOLVE, x, more)
    x[layout.a :] += more
    return Instant(touches, x, forces, loaded, heading, float(_STIRS * pull))


def _refuse_impact(given: Arguments, touches: Touches, number: int, speed: float) -> None:
    point, blueprint = touches.points[number], touches.blueprint
    if point["key"] < 0:
        fault = f"{blueprint.rule_owners[point['rule']]!r} is striking its limit"
    else:
        a, b = blueprint.sides(int(point["key"]), int(point["b"]))
        fault = f"{b!r} is striking {a!r} at {speed:.3g} m/s"
    given.refuse(f"{fault}, and an impact has no slope. Give a state= from before or after it.")
