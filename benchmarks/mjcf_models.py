"""MJCF beside MuJoCo: every model of gymnasium and dm-control, four robots under random controls, and a linkage.

Name any of models, runs, robots and linkage to run only those. A number sets the robots' count of steps.

`models` compares the engines at random states. A difference is a share of the largest number. Models that are
refused for a fluid are compared without it. The largest differences are in bodies whose inertia comes from
meshes.

In `robots`, the controls come from a loop in Python, and the robots are never reset. All but the cheetah ask
for RK4. MuJoCo's Euler method is of first order, and takes the forces once. After each new control, polhode
takes them and solves the contacts twice, which keeps its second order.
"""

import re
import sys
import time
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np
from mjcf_twin import Twin, folder_of, models_of, quietly
from timing import machine, table

import polhode as ph

PACKAGES = "gymnasium", "dm_control"
ROBOTS = {"ant": 5, "hopper": 4, "half_cheetah": 5, "humanoid": 5}  # With their environments' frame skips.
STATES = 3
TURNS = 20  # The rivals take turns, so that a noisy machine slows all alike.


def opens_in_mujoco(path):
    try:
        mujoco.MjModel.from_xml_path(str(path))
    except ValueError:
        return False
    return True


def models():
    counts, errors = {package: Counter() for package in PACKAGES}, {package: [] for package in PACKAGES}
    for package in PACKAGES:
        for path in models_of(package):
            counts[package]["files"] += 1
            if not opens_in_mujoco(path):
                continue
            counts[package]["sound"] += 1
            try:
                quietly(path)
                features = []
            except ph.ModelError as error:
                features = re.findall(r"'(\w+)'", str(error).partition("ignore=")[2])
                if not features:
                    raise
            counts[package][" and ".join(features) or "read"] += 1
            if "adhesion" not in features:
                errors[package] += differences(Twin(path, features))
    rows = []
    for package, own in counts.items():
        refused = ", ".join(
            f"{n} for {why}" for why, n in own.items() if why not in ("files", "sound", "read")
        )
        rows.append([package, own["files"], own["sound"], own["read"], refused])
    table(["Package", "Files", "MuJoCo opens", "Of those, polhode reads", "Refused"], rows)
    headings = "Poses", "Mass matrix", "Bias forces", "Tendons", "Actuator forces", "Accelerations", "Sensors"
    rows = [[package, *(f"{x:.0e}" for x in np.max(own, axis=0))] for package, own in errors.items()]
    table(["Largest difference", *headings], rows)


def differences(twin):
    random = np.random.default_rng(0)
    for _ in range(STATES if twin.m.nv else 0):
        state = twin.randomise(random)
        forces = twin.tendons(state), twin.actuators(state), twin.accelerations(state)
        yield twin.poses(state), *twin.inertia(), *forces, max(twin.sensors(state).values(), default=0.0)


def runs():
    counts, rows = (100, 200, 400, 800), []
    paths = [folder_of("gymnasium") / f"envs/mujoco/assets/{name}.xml" for name in ROBOTS]
    for path in (
        *paths,
        *(folder_of("dm_control") / f"suite/{name}.xml" for name in ("quadruped", "finger")),
    ):
        twin = Twin(path)
        errors = twin.runs(twin.randomise(np.random.default_rng(0)), 0.2, counts)
        rows.append([path.stem, *(f"{error:.0e}" for error in errors)])
    table(["Distance from MuJoCo's RK4 after 0.2 s", *(f"{count} steps" for count in counts)], rows)


def mujoco_model(path, integrator=None):
    m = mujoco.MjModel.from_xml_path(str(path))
    if integrator is not None:
        m.opt.integrator, m.opt.solver = integrator, mujoco.mjtSolver.mjSOL_NEWTON
    return m


def our_loop(model, step, hold):
    live, dt = ph.Simulation(model, step=step, inputs=[model.controls], record=False), hold * step

    def run(controls):
        for u in controls:
            live.advance(dt, u)

    return run


def their_loop(m, hold):
    d = mujoco.MjData(m)

    def run(controls):
        for u in controls:
            d.ctrl = u
            mujoco.mj_step(m, d, hold)

    return run


def robots(count=100_000):
    """The controls come from a loop in Python: at every step, and as seldom as in Gymnasium's environments."""
    rows = []
    for name, hold in ((name, hold) for name, skip in ROBOTS.items() for hold in (1, skip)):
        path = folder_of("gymnasium") / f"envs/mujoco/assets/{name}.xml"
        m, fastest = mujoco_model(path), mujoco_model(path, mujoco.mjtIntegrator.mjINT_EULER)
        rivals = (
            our_loop(ph.read_mjcf(path), m.opt.timestep, hold),
            their_loop(m, hold),
            their_loop(fastest, hold),
        )
        controls = np.random.default_rng(0).uniform(*m.actuator_ctrlrange.T, (count // hold, m.nu))
        took = np.zeros(len(rivals))
        for run in rivals:
            run(controls[:3])  # The first ones load compiled code.
        for part in np.array_split(controls, TURNS):
            for k, run in enumerate(rivals):
                began = time.process_time()
                run(part)
                took[k] += time.process_time() - began
        ours, *theirs = took * 1e6 / count
        ratios = (f"{t:.3g} ({t / ours:.2f}×)" for t in theirs)
        rows.append([name, f"{1e3 * m.opt.timestep:g}", hold, f"{ours:.3g}", *ratios])
    times = "polhode, µs a step", "MuJoCo, as the file asks", "MuJoCo, Euler and Newton"
    table([f"{count:,} steps", "Step, ms", "Steps a control", *times], rows)


def linkage():
    """Its crank is driven round for 10 s."""
    path = Path(__file__).parents[1] / "examples" / "linkage.xml"
    model, m = ph.read_mjcf(path), mujoco_model(path, mujoco.mjtIntegrator.mjINT_IMPLICITFAST)
    model.controls.value, pin, rows = [10.0], model["pin"], []
    for title, options in (("polhode", {}), ("polhode, 2 ms", {"step": 0.002})):
        result = ph.simulate(model, 10.0, **options)
        gaps = np.linalg.norm(result[pin.a].position - result[pin.b].position, axis=1)
        rows.append([title, f"{gaps.max():.0e}"])
    d, gaps = mujoco.MjData(m), []
    d.ctrl = 10.0
    while d.time < 10:
        mujoco.mj_step(m, d)
        gaps.append(np.linalg.norm(d.efc_pos))
    table(["A linkage closed by `connect`", "Largest gap, m"], [*rows, ["MuJoCo, 2 ms", f"{max(gaps):.0e}"]])


if __name__ == "__main__":
    print(machine())
    for part in (models, runs, robots, linkage):
        if part.__name__ in sys.argv or not any(map(str.isalpha, sys.argv[1:])):
            part(*[int(x) for x in sys.argv[1:] if x.isdigit() and part is robots])
