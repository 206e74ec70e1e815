"""UR5, Panda and Talos beside Pinocchio and MuJoCo, on one core each side.

Name any of forward, threads, stepping, stops, first and agreement to run only those. `avx2` compiles for a Haswell.

In `forward` and `stepping`, all engines leave out mimic joints, limits, damping and friction, and so solve
the same equations.

- forward: the time for one world in a batch of 2,048, beside Pinocchio's `abaInParallel`. On lanes, the
  ratios move by a quarter between runs.
- threads: the median gain in 60 pairs of batches. Both cores must be idle. These batches stream through
  memory, so the gain varies widely on a shared host.
- stepping: a limp fall of 1 s, in steps of 0.2 ms.
- stops: the same fall at the default tolerance, with the file's damping and mimic joints. As loaded, the
  Panda strikes its limits and rests on them, and Talos has dry friction. The error is the largest in any
  joint, against "radau" at a tolerance of 1e-12.
- first: the time from the start of Python, with the loading of the file. Forward dynamics has an empty cache.
  The simulation has no limits or friction, and finds nothing of the robot in the cache.
- agreement: the largest relative differences from Pinocchio on the files of example-robot-data, at three
  random states each. That in forward dynamics is iCub's, whose mass matrix is nearly singular.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import mujoco
import numpy as np
import pinocchio
from robot_peers import (
    ALL_FILES,
    EMPTY,
    FILES,
    IMPOSSIBLE,
    ROBOTS,
    disagreement,
    has_joints,
    mujoco_model,
    read,
)
from timing import best_times, machine, table

import polhode as ph
from polhode.compiler import kernel

WORLDS, CALLS, STEPS, STEP = 2048, 2000, 5000, 2e-4
BARE = ("mimic", "limits", "damping", "friction")  # So that all three solve the same equations.


def forward(name):
    path = FILES[ROBOTS[name]]
    model, twin = read(path, ignore=BARE), pinocchio.buildModelFromUrdf(str(path))
    narrow, wide = ph.dynamics(model, lanes=1, threads=1), ph.dynamics(model, threads=1)
    assert narrow.joint_names == list(twin.names)[1:]
    states = np.random.default_rng(0).uniform(-1, 1, (3, WORLDS, twin.nv))
    pool, data, columns = pinocchio.ModelPool(twin, 1), twin.createData(), [x.T for x in states]
    theirs = partial(pinocchio.abaInParallel, 1, pool, *columns)
    apart = np.abs(wide.forward(*states) - theirs().T).max() / np.abs(theirs()).max()
    (q, v, tau), own_call, aba = states[:, 0], narrow.forward, pinocchio.aba

    def own_calls():
        for _ in range(CALLS):
            own_call(q, v, tau)

    def their_calls():
        for _ in range(CALLS):
            aba(twin, data, q, v, tau)

    batches = partial(narrow.forward, *states), partial(wide.forward, *states), theirs
    one, lanes, peer = np.array(best_times(*batches, rounds=40)) * 1e6 / WORLDS
    call, peer_call = np.array(best_times(own_calls, their_calls, rounds=20)) * 1e6 / CALLS
    return (
        name,
        f"{peer:.3g}",
        f"{one:.3g} ({peer / one:.1f}×)",
        f"{lanes:.3g} ({peer / lanes:.1f}×)",
        f"{call:.3g} against {peer_call:.3g} ({peer_call / call:.1f}×)",
        f"{apart:.0e}",
    )


def threads(name):
    """The median of pairs: a shared core's speed changes from second to second, so two bests do not compare."""
    model = read(FILES[ROBOTS[name]], ignore=BARE)
    one, two = (ph.dynamics(model, threads=count) for count in (1, 2))
    n = len(one.joint_names)
    states = np.random.default_rng(0).uniform(-1, 1, (3, 1500 // n * WORLDS, n))
    calls = partial(one.forward, *states), partial(two.forward, *states)
    gain = np.median([np.divide(*best_times(*calls, rounds=1)) for _ in range(60)])
    return name, f"{states.shape[1]:,}", f"{gain:.2f}×"


def stepping(name):
    """The robot falls limp for a second, from rest."""
    path = FILES[ROBOTS[name]]
    model, twin = read(path, ignore=BARE), mujoco_model(path, STEP)
    data = mujoco.MjData(twin)

    def theirs(steps=STEPS):
        mujoco.mj_resetData(twin, data)
        mujoco.mj_step(twin, data, steps)

    def ours(method, steps=STEPS):
        return ph.simulate(model, steps * STEP, method=method, step=STEP, times=2, progress=False)

    theirs(1000)
    final = ours("rk4", 1000).final
    apart = max(
        abs(final[j].coordinate - data.joint(j.name).qpos[0]) for j in model.joints if hasattr(j, "axis")
    )
    peer, same, high = (
        np.array(best_times(theirs, partial(ours, "rk4"), partial(ours, "rk"), rounds=10)) * 1e6 / STEPS
    )
    return (
        name,
        f"{peer:.3g}",
        f"{same:.3g} ({peer / same:.1f}×)",
        f"{high:.3g} ({peer / high:.1f}×)",
        f"{apart:.0e}",
    )


def stops(name):
    """The same fall at the default tolerance, without and with the file's limits and dry friction."""
    bare, loaded = (read(FILES[ROBOTS[name]], ignore=ignore) for ignore in (("limits", "friction"), ()))
    free, held = best_times(*(partial(ph.simulate, x, 1.0, times=2, progress=False) for x in (bare, loaded)))
    hinges = [joint for joint in loaded.joints if isinstance(joint, ph.Revolute | ph.Prismatic)]
    usual, exact = (
        ph.simulate(loaded, 1.0, times=101, progress=False, **options)
        for options in ({}, {"method": "radau", "tolerance": 1e-12})
    )
    error = max(abs(usual[joint].coordinate - exact[joint].coordinate).max() for joint in hinges)
    return name, f"{free * 1e3:,.1f}", f"{held * 1e3:,.1f}", f"{held / free:.1f}×", f"{error:.0e}"


FIRST_USE = """
import sys, time, warnings
began = time.perf_counter()
import numpy as np, polhode as ph
warnings.simplefilter("ignore")
model = ph.read_urdf(sys.argv[1], ignore="friction")
if sys.argv[2] == "dynamics":
    own = ph.dynamics(model)
    for shape in ((), (8,)):
        own.forward(np.zeros((*shape, len(own.joint_names))), 0, 0)
else:
    ph.Simulation(ph.read_urdf(sys.argv[1], ignore=("friction", "limits"))).advance(0.01)
print(time.perf_counter() - began)
"""


def first_use(name, task, cache):
    command = sys.executable, "-c", FIRST_USE, FILES[ROBOTS[name]], task
    return float(subprocess.check_output(command, env=os.environ | {"POLHODE_CACHE": cache}))


def first_uses():
    """A simulation also needs the solver, which is compiled once for all models."""
    with tempfile.TemporaryDirectory() as shared:
        code = "import polhode as ph, polhode.demos.double_pendulum as demo\n"
        code += "ph.Simulation(demo.build()).advance(0.1)"
        subprocess.check_call((sys.executable, "-c", code), env=os.environ | {"POLHODE_CACHE": shared})
        for name in ROBOTS:
            with tempfile.TemporaryDirectory() as empty:
                yield (
                    name,
                    *(f"{first_use(name, *task):.1f} s" for task in (("dynamics", empty), ("run", shared))),
                )


if __name__ == "__main__":
    print(f"{machine()}, Pinocchio {pinocchio.__version__}, MuJoCo {mujoco.__version__}")
    wanted = {*sys.argv[1:]} - {"avx2"} or ("forward", "threads", "stepping", "stops", "first", "agreement")
    if "avx2" in sys.argv:
        haswell = kernel.host()._replace(cpu="haswell", features="+avx,+avx2,+fma")
        kernel.host = lambda: haswell
    if "forward" in wanted:
        lanes = f"{kernel.vector_lanes()} lanes"
        headings = "Robot", "Pinocchio, µs", "One lane", lanes, "One call from Python", "Apart"
        table(headings, map(forward, ROBOTS))
    if "threads" in wanted:
        table(("Robot", "Worlds", "Two threads against one"), map(threads, ROBOTS))
    if "stepping" in wanted:
        headings = "Robot", "MuJoCo's RK4, µs a step", '"rk4"', '"rk", of order 8', "Apart after 0.2 s, rad"
        table(headings, map(stepping, ROBOTS))
    if "stops" in wanted:
        headings = "Robot", "No limits or friction, ms", "As loaded, ms", "Ratio", "Error as loaded, rad"
        table(headings, map(stops, ROBOTS))
    if "first" in wanted:
        table(("Robot", "First forward dynamics", "First simulation"), first_uses())
    if "agreement" in wanted:
        paths = [path for path in ALL_FILES if path.name not in (EMPTY, *IMPOSSIBLE)]
        worst = np.max([disagreement(path, floating=not has_joints(path)) for path in paths], axis=0)
        table(("Files", "Forward", "Inverse", "Mass matrix"), [(len(paths), *(f"{x:.0e}" for x in worst))])
