"""Why a run could not go on, in words that name the element and a remedy."""

from typing import NamedTuple

import numpy as np

from polhode.compiler.misuse import MisuseError
from polhode.elements.bodies.rigid_body import RigidBody
from polhode.elements.control.sampled import Noise, Sampled
from polhode.elements.element import Element
from polhode.errors import SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.runtime.core import driver
from polhode.runtime.core.run import Run
from polhode.simulation.collapse import jumping_element, stiffest_element
from polhode.simulation.gaps import listed
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME
from polhode.system.system import System

_AHEAD = 1e-5  # Of the model's size: far beyond where steps stall, and too near to meet anything else.


class Ending(NamedTuple):
    """Where a run is, in the system's layout."""

    problem: AbsoluteProblem
    run: Run
    x: Array
    stage: Array  # The state at which the equations were last evaluated.
    worst: int  # The row with the largest error.


def not_finite(problem: AbsoluteProblem, x: Array) -> SolverError | None:
    """The error for the first element whose law gives NaN or infinity at x, if x itself is finite."""
    system, layout = problem.system, problem.layout
    state = np.zeros((1, layout.size))
    state[0, : layout.ledger] = x[: layout.ledger]
    if not np.abs(state[0, HEADER : layout.turns]).max(initial=0.0) < driver.DIVERGED:
        return None
    for callback in system.callbacks:
        callback.error = None
    for number, batch in enumerate(system.structure.batches):
        terms = np.arange(len(batch.elements))
        table = problem.table(
            "outputs", batch, system.structure.node_slots[number], terms, system.data[number], lambda _: state
        )
        for values in table.values():
            if (bad := ~np.isfinite(values[0]).reshape(len(terms), -1).all(axis=1)).any():
                return law_failed(problem, batch.elements[int(bad.argmax())], x[TIME])
    rows = np.flatnonzero(~np.isfinite(problem.vector("acceleration", state[0])))
    return law_failed(problem, layout.owner_of(rows[-1]), x[TIME]) if rows.size else None


def law_failed(problem: AbsoluteProblem, element: Element, t: float) -> SolverError:
    cause = next(
        (callback.error for callback in problem.system.callbacks if callback.error is not None), None
    )
    if isinstance(cause, MisuseError):
        raise cause
    if cause is None:
        return SolverError(f"At t = {t:.9g} s, {element!r} {element._why_not_finite()}")
    error = SolverError(
        f"At t = {t:.9g} s, the function of {element!r} raised {cause!r}. Mend it for that case."
    )
    error.__cause__ = cause
    return error


def diagnose(ending: Ending, status: int, top_rate: float) -> SolverError:
    problem, run, x, stage, _ = ending
    layout, t = problem.layout, x[TIME]
    when = f"At t = {t:.9g} s,"
    if status == driver.TOO_FAST:
        turning = max(
            k
            for k, node in enumerate(layout.nodes)
            if node.q.size and layout.q[k] <= layout.turns + run.work.fastest_turn
        )
        return SolverError(
            f"{when} {layout.owners[turning]!r} turns by more than half a turn in one step of {run.state.h:g} s. "
            "Give a shorter step, or leave step out."
        )
    if status in (driver.CHATTERING, driver.JUMPED):
        culprit = problem.system.structure.switch_owners[run.work.last_switch]
        if status == driver.JUMPED:
            return SolverError(
                f"{when} {culprit!r} makes a position or velocity jump, which takes an infinite force. "
                "Give it a function with a continuous slope, such as a SciPy CubicSpline."
            )
        return _chattering(culprit, t)
    adaptive = not run.state.fixed_step and run.work.steps
    return (
        not_finite(problem, stage)
        or (sliding(problem, x, run.state.h, top_rate) if adaptive else None)
        or (not_finite(problem, _ahead(problem, x, top_rate)) if adaptive and top_rate else None)
        or stalled(ending)
    )


def _ahead(problem: AbsoluteProblem, x: Array, top_rate: float) -> Array:
    """Steps may shrink towards the end of a law's domain, and never cross it."""
    layout = problem.layout
    return problem.moved(x, x[layout.v : layout.v + layout.moving_rows] * (_AHEAD / top_rate))


def _chattering(element: Element, t: float) -> SolverError:
    return SolverError(
        f"At t = {t:.9g} s, {element!r} switches back and forth without end, as dry friction written with sign(v) "
        "or unit(v) does once it sticks. Give a joint or a Contact friction=, or smooth the jump with "
        "np.tanh(v / 1e-4)."
    )


def sliding(problem: AbsoluteProblem, x: Array, h: float, top_rate: float) -> SolverError | None:
    """The error for a motion that is caught on a jump in a force, if it is."""
    element = jumping_element(problem, x, h, top_rate)
    return None if element is None else _chattering(element, x[TIME])


def _hurrying_clock(system: System, mean_step: float) -> Element | None:
    clocks = (x for x in system.elements if isinstance(x, Sampled | Noise))
    return next((x for x in clocks if value_of(x.period) < 4 * mean_step), None)


def crawling(ending: Ending, mean_step: float) -> SolverError:
    problem, run, x, _, worst = ending
    fault = f"the steps are down to {mean_step:.2g} s, and the rest of the run would take too many of them"
    if clock := _hurrying_clock(problem.system, mean_step):
        return SolverError(f"At t = {run.state.reached:.9g} s, {fault}. Give {clock!r} a longer period.")
    if run.state.fixed_step or mean_step > 0.5 * run.state.max_step:
        return SolverError(
            f"At t = {run.state.reached:.9g} s, {fault}. Give a longer step or max_step, or leave it out."
        )
    element = stiffest_element(problem, x, mean_step, worst)
    return stalled(ending, f"{fault}: {element!r} acts faster than all else, so make it softer or damp it")


def _lacks_inertia(element: Element) -> bool:
    return isinstance(element, RigidBody) and np.linalg.matrix_rank(value_of(element.inertia)) < 3


def stalled(ending: Ending, fault: str = "") -> SolverError:
    problem, run, x, _, row = ending
    layout, unit = problem.layout, problem.scaling.unit
    when = f"At t = {x[TIME]:.9g} s,"
    worst = repr(layout.owner_of(row)) if layout.rows else "the model"
    fault = fault or (
        f"the step of {run.state.h:g} s does not converge"
        if run.state.fixed_step
        else "the steps shrink to nothing"
    )
    message = f"{when} {fault}; the worst residual is at {worst}."
    reactions = np.nan_to_num(np.abs(x[layout.a :] * unit)[layout.state_rows :])
    strain = max(run.state.calm_strain, run.dynamics.most_strain)  # A fixed step may not measure it.
    singular = run.state.fixed_step or strain > driver.NEAR_SINGULAR * run.state.usual_strain
    if problem.may_be_redundant and singular and reactions.any():
        loaded = [
            layout.owner_of(layout.state_rows + row)
            for row in np.argsort(-reactions)
            if reactions[row] > 0.02 * reactions.max()
        ]
        drivers = [batch.elements for batch in problem.system.structure.batches if batch.laws[0].reads_time]
        if driving := [
            element for group in drivers for element in group if any(element is other for other in loaded)
        ]:
            return SolverError(
                f"{message} {listed(driving)} seems to push the mechanism past a dead point, where "
                f"{listed(element for element in loaded if element not in driving) or 'its joint'} cannot follow. "
                "Keep the motion within the mechanism's reach, or drive another joint."
            )
    if layout.rows and _lacks_inertia(layout.owner_of(row)):
        message += " It has no inertia about some axis: give it some, if its joints can turn it about that."
    shorter = (
        "Give a shorter step or a lower spectral_radius, or leave step out. " if run.state.fixed_step else ""
    )
    return SolverError(
        f"{message} {shorter}If the motion grows without bound, check the signs of stiffness, damping and "
        "feedback; if a force is singular there, soften it."
    )
