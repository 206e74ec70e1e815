"""Ten scripts for Exudyn, unchanged and with their own settings, on Exudyn and on polhode.exudyn.

With a script's name and an engine as arguments, it runs that once and exits.

The times are those of a script's solver calls, the best of five, with a warm cache. The ratio is polhode's
time over Exudyn's. The difference is the largest in any answer, as a share of its largest value. The last
column gives Exudyn's whole process, and then polhode's.

Each solve costs polhode some milliseconds to translate and set up, which shows in `rotor_speeds`.
`cable_release` spends most of its time in the static solver, whose iterations are written in Python, on
SciPy's sparse matrices.
"""

import contextlib
import io
import math
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from timing import machine, table

SCRIPTS = {
    path.stem: path for path in sorted(Path(__file__).resolve().with_name("exudyn_models").glob("*.py"))
}
# What the star-imports of Exudyn 1.11 brought, and those of 1.13 do not.
FORMER_NAMES = {
    "np": np,
    "GraphicsDataRectangle": lambda *corners: {"type": "Line", "color": [0, 0, 0, 1], "data": [0] * 6},
    "NormL2": lambda vector: math.hypot(*vector),
    "ScalarMult": lambda factor, vector: [factor * x for x in vector],
    "color4steelblue": [0.4, 0.4, 0.9, 1.0],
}


@contextlib.contextmanager
def timed_solves(exu, stretch=1):
    """Gives a list that gets the duration of every call of a solver. Runs last `stretch` times as long."""
    durations = []

    def timed(solve):
        def call(*arguments, **options):
            for given in (*arguments, *options.values()):
                if stretch != 1 and (span := getattr(given, "timeIntegration", None)):
                    span.endTime, span.numberOfSteps = (
                        stretch * span.endTime,
                        round(stretch * span.numberOfSteps),
                    )
            began = time.perf_counter()
            try:
                return solve(*arguments, **options)
            finally:
                durations.append(time.perf_counter() - began)

        return call

    names = "SolveDynamic", "SolveStatic", "ComputeODE2Eigenvalues"
    solvers = [(owner, name, getattr(owner, name)) for owner in (exu, exu.MainSystem) for name in names]
    for owner, name, solve in solvers:
        setattr(owner, name, timed(solve))
    try:
        yield durations
    finally:
        for owner, name, solve in solvers:
            setattr(owner, name, solve)


def run(name, engine, stretch=1):
    """A script's `answers`, and the time that its solves took."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if engine == "polhode":
            from polhode.exudyn._modules import as_exudyn

            stack.enter_context(as_exudyn())
        else:
            stack.enter_context(warnings.catch_warnings(action="ignore"))  # About its own older names.
        import exudyn

        durations = stack.enter_context(timed_solves(exudyn, stretch))
        names = runpy.run_path(str(SCRIPTS[name]), {} if engine == "polhode" else FORMER_NAMES, "__main__")
    return names["answers"], sum(durations)


def difference(expected, found):
    """The largest difference in any answer, as a share of its largest value. Times are compared apart."""
    shares = []
    for name in expected:
        a, b = np.array(expected[name]), np.array(found[name])
        assert a.shape == b.shape, f"{name}: {a.shape} and {b.shape}"
        parts = [(a[:, 0], b[:, 0]), (a[:, 1:], b[:, 1:])] if a.ndim == 2 else [(a, b)]
        shares += [np.abs(x - y).max() / np.abs(x).max() for x, y in parts]
    return max(shares)


def whole_process(name, engine):
    began = time.perf_counter()
    subprocess.run([sys.executable, __file__, name, engine], check=True, capture_output=True)
    return time.perf_counter() - began


def main():
    rows, ratios, engines = [], [], ("exudyn", "polhode")
    for name in SCRIPTS:
        runs = [[run(name, engine) for engine in engines] for _ in range(5)]
        theirs, ours = (min(pair[k][1] for pair in runs) for k in (0, 1))
        miss, whole = (
            difference(runs[0][0][0], runs[0][1][0]),
            [whole_process(name, engine) for engine in engines],
        )
        ratios.append(ours / theirs)
        times = f"{1e3 * theirs:.0f}", f"{1e3 * ours:.0f}", f"{ours / theirs:.2f}"
        rows.append((f"`{name}`", *times, f"{miss:.0e}", "{:.1f} / {:.1f}".format(*whole)))
    rows.append(("the median", "", "", f"{statistics.median(ratios):.2f}", "", ""))
    print(machine())
    table(("Script", "Exudyn, ms", "polhode, ms", "Ratio", "Difference", "Whole process, s"), rows)


if __name__ == "__main__":
    sys.exudynFast = True  # Selects its build without range checks.
    run(*sys.argv[1:]) if len(sys.argv) == 3 else main()
