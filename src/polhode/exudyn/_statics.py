"""`SolveStatic`, and the eigenvalues, matrices and freedoms of a system."""

from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.analysis import statics
from polhode.analysis.linearize import refuse_large
from polhode.api.state import State, state_of
from polhode.arguments import Arguments
from polhode.exudyn._names import unsupported
from polhode.exudyn._native.calls import Plan
from polhode.exudyn._native.gaps import closed
from polhode.exudyn._native.run_view import RunView
from polhode.exudyn._native.translation import Translation, translated
from polhode.exudyn._recorder import Recorder
from polhode.exudyn._views import Stored
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.scalar import Array
from polhode.system.header import GRAVITY, HEADER, LOAD, TIME

if TYPE_CHECKING:
    from polhode.exudyn._system import MainSystem


def _load_steps(settings: dict[str, Any]) -> tuple[float, Array, Array]:
    """The time at the start, and the time and the share of the loads at the end of each step."""
    own = {
        name.removeprefix("staticSolver."): x
        for name, x in settings.items()
        if name.startswith("staticSolver.")
    }
    given, count = Arguments("SimulationSettings.staticSolver"), own["numberOfLoadSteps"]
    if not 1 <= count <= 1e7 or count != round(count):
        given.refuse(f"numberOfLoadSteps is {count:g}. Give a whole number from 1 to 10⁷.")
    if not own["constrainODE1Coordinates"]:
        unsupported(
            "staticSolver.constrainODE1Coordinates = False",
            "Leave it True: pressures then keep their values.",
        )
    if not own["newton.active"]:
        unsupported("A static solve without Newton's method", "Leave staticSolver.newton.active True.")
    shares = np.arange(1, round(count) + 1) / count
    if own["loadStepGeometric"] and count > 1:
        shares = given.positive("loadStepGeometricRange", own["loadStepGeometricRange"]) ** np.linspace(
            -1, 0, round(count)
        )
    start = float(own["loadStepStart"])
    return (
        start,
        start + shares * own["loadStepDuration"],
        shares if own["useLoadFactor"] else np.ones(len(shares)),
    )


def solve_static(system: "MainSystem", settings: dict[str, Any]) -> tuple[State, Translation]:
    start, times, shares = _load_steps(settings)
    first = system._view("Initial").coordinates
    system._states["Current"] = Stored(system, first.changed(t=start, ODE2_tt=0 * first.ODE2_t))
    recorder, translation, version = Recorder(system, settings), None, -1
    due = dict.fromkeys(("sensors", "file"), start)

    def record(t: float) -> None:
        for name in due:
            if t >= due[name] - 1e-10 or t == times[-1]:
                due[name] += settings[f"solution.{name}.writePeriod"]
                if name == "file":
                    recorder.write(system._view(None))
                else:
                    recorder.sense(system._view(None))
                    recorder.sense_now()

    with recorder.recording():
        record(start)
        for t, share in zip(times.tolist(), shares.tolist(), strict=True):
            before, system._clock = system._view(None), t
            try:
                going = system._pre_step is None or system._pre_step(system, t) is not False
            finally:
                system._clock = None
            changed = translation is None or any(
                around.changed() for around in translation.system.surroundings
            )
            if (
                translation is None
                or changed
                or version != system._version
                or system._view(None) is not before
            ):
                translation, version = translated(system._view(None), Plan()), system._version
                problem, x = AbsoluteProblem(translation.system), translation.first_state()
            x[TIME] = t
            x = _balanced(problem, x, share)
            system._states["Current"] = RunView(translation, statics.finished(problem, x)[None])
            if system._post_step is not None:
                going = system._post_step(system, t) is not False and going
            record(t)
            if not going:
                break
    assert translation is not None
    return state_of(
        translation.model.ground, translation.system, statics.finished(problem, x), whole=True
    ), translation


def _balanced(problem: AbsoluteProblem, x: Array, share: float) -> Array:
    """As in Exudyn, the velocities stay as they are, and so dampers and centrifugal forces act."""
    layout, before = problem.layout, x
    x, speeds = closed(problem, x, quietly=True), slice(layout.v, layout.v + layout.state_rows)
    x[speeds], x[layout.a :] = before[speeds], before[layout.a :]
    x[LOAD], x[GRAVITY:HEADER] = share, share * problem.system.as_built_gravity
    problem.count_turns(x)
    return statics.equilibrium(problem, x)


class Linearized:
    """M, K, D and the constraints' gradients at the initial state, on the native velocities.

    `to_rates` takes those to the rates of Exudyn's coordinates. As in Exudyn, reactions add no stiffness.
    """

    def __init__(self, system: "MainSystem") -> None:
        translation = translated(system._view("Initial"), Plan())
        refuse_large(translation.system, "Linearisation")
        problem, x = AbsoluteProblem(translation.system), translation.first_state()
        layout, self.sizes = problem.layout, system._layout_for("Linearisation").sizes
        n = layout.moving_rows
        mass = problem.sparse("mass", x).toarray()
        self.M, self.G = mass[:n, :n], mass[layout.state_rows :, :n]
        self.holonomic = layout.gap_rows - layout.state_rows
        x[LOAD], x[GRAVITY:HEADER] = (
            1e-100,
            0.0,
        )  # Exudyn leaves the loads out too. Some laws divide by their share.
        self.K, self.D = (problem.sparse("tangent", x, w).toarray()[:n, :n] for w in ((0, 0, 1), (0, 1, 0)))
        unit_speeds = np.tile(x, (n, 1))
        unit_speeds[:, layout.v : layout.v + n] = np.eye(n)
        table = RunView(translation, unit_speeds).table(
            system._layout_for(""), accelerations=False, multipliers=False
        )
        self.to_rates = table.ODE2_t.T

    def free(self, held: Any, tolerance: float, *, constrained: bool) -> Array:
        """A basis of the motions that the constraints and the held coordinates allow."""
        from scipy.linalg import null_space

        rows = np.vstack([self.G[: len(self.G) * constrained], self.to_rates[list(held)]])
        return null_space(rows, rcond=tolerance) if len(rows) else np.eye(len(self.M))

    def eigenvalues(self, basis: Array, *, damped: bool) -> tuple[Array, Array]:
        from scipy.linalg import eig

        M, K, D = (basis.T @ matrix @ basis for matrix in (self.M, self.K, self.D))
        if damped:
            zero, one = np.zeros_like(M), np.eye(len(M))
            values, vectors = eig(np.block([[zero, one], [-K, -D]]), np.block([[one, zero], [zero, M]]))
            shapes = self.to_rates @ basis
            return values, np.vstack([shapes @ vectors[: len(M)], shapes @ vectors[len(M) :]])
        values, vectors = eig(K, M)
        vectors = vectors.real / np.sqrt(np.einsum("ik,ij,jk->k", vectors.real, M, vectors.real))
        return values.real, self.to_rates @ basis @ vectors
