"""Time against error beside Exudyn. It writes docs/work_precision.png.

The table gives the time to an error of 1e-6. polhode has only its tolerance set. Exudyn also gets the best
spectral radius and Newton tolerance, and its setting for redundant constraints where it needs that.
"""

import contextlib
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from exudyn_peer import Twin, exu
from matplotlib.figure import Figure
from problems import BRICARD, BRICARD_POINTS, HEAVY_TOP, PLANAR_FOUR_BAR, SPATIAL_FOUR_BAR
from timing import best_times, machine, table

import polhode as ph

TARGET = 1e-6
# Each problem with its marker, the step count to begin with, and whether it is redundant.
CASES = (
    (HEAVY_TOP, lambda model: model["top"].at(), 5000, False),
    (PLANAR_FOUR_BAR, lambda model: model["crank 0"].at((0.5, 0, 0)), 5000, False),
    (SPATIAL_FOUR_BAR, lambda model: model["crank 0"].at((0.5, 0, 0)), 5000, True),
    (BRICARD, lambda model: model["bar 2"].at_world(BRICARD_POINTS[2]), 2500, True),
)


def ours(problem):
    model = problem.build()
    for tolerance in np.geomspace(1e-3, 1e-11, 17):
        run = partial(ph.simulate, model, problem.t_end, tolerance=tolerance, times=2, progress=False)
        yield problem.error(run().final), best_times(run)[0]


def theirs(problem, marker_of, steps, redundant):
    """The settings are screened on a coarse run: at second order, the least time × √error wins."""
    model = problem.build()

    def measure(node, settings, steps, rounds):
        twin = Twin(model, node)
        (seconds,) = best_times(
            partial(twin.solve, problem.t_end, steps, redundant=redundant, **settings), rounds=rounds
        )
        return np.abs(
            twin.position(marker_of(model))[: len(problem.reference)] - problem.reference
        ).max(), seconds

    screened = []
    solvers = ("EigenDense",) if redundant else ("EXUdense", "EigenSparse")
    for node, solver, radius, newton in product(("lie", "euler"), solvers, (0.8, 0.9), (1e-6, 1e-8)):
        with contextlib.suppress(exu.SolverError):
            settings = {"solver": solver, "radius": radius, "newton": newton}
            error, seconds = measure(node, settings, steps, 1)
            screened.append((seconds * error**0.5, node, settings, error))
    for _, node, settings, error in sorted(screened, key=lambda entry: entry[0]):
        needed, points = steps * (error / TARGET) ** 0.5, []
        for share in (0.1, 0.3, 1.05):
            with contextlib.suppress(exu.SolverError):
                points.append(measure(node, settings, round(needed * share), 2))
        if points and points[-1][0] < 1.5 * TARGET:
            return points, "{}, {solver}, radius {radius}, Newton {newton:g}".format(node, **settings)
    raise RuntimeError(f"Exudyn does not reach {TARGET} on {problem.name}")


def main():
    figure, rows = Figure(figsize=(11, 3.4), layout="constrained"), []
    for axes, (problem, *case) in zip(figure.subplots(1, len(CASES), sharey=True), CASES, strict=True):
        own, (peer, settings) = np.array(list(ours(problem))), theirs(problem, *case)
        error, seconds = min((point for point in own if point[0] <= TARGET), key=lambda point: point[1])
        # Exudyn gets the time at which its curve would reach the target, if that is less.
        peer_seconds = peer[-1][1] * min(1.0, (peer[-1][0] / TARGET) ** 0.5)
        rows.append(
            (
                problem.name,
                f"{seconds * 1e3:.3g} ms ({error:.0e})",
                f"{peer_seconds:.3g} s ({peer[-1][0]:.0e})",
                f"{peer_seconds / seconds:.0f}×",
                settings,
            )
        )
        axes.loglog(*own.T, "o-", markersize=3, label="polhode")
        axes.loglog(*np.array(peer).T, "s-", markersize=3, label="Exudyn")
        axes.axvline(TARGET, color="0.6", linewidth=0.8)
        axes.set(title=problem.name, xlabel="error (m)", xlim=(1e-3, 1e-12))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("time (s)")
    figure.axes[0].legend(frameon=False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "work_precision.png", dpi=100)
    print(machine())
    table(("Problem", "polhode (error)", "Exudyn (error)", "Ratio", "Exudyn's best"), rows)


if __name__ == "__main__":
    main()
