"""Each benchmark at its usual size and at ten times that.

A job's function builds its model, and gives what is to be timed. Each size has a process of its own.

A time is the best of 2 to 20 runs. The memory is the process's peak, which at a tenth of the size is nearly
all libraries. The ratios move by a third between runs, since the two sizes cannot take turns. One well below
10 shows a cost that is paid once. Those well above it have these causes:

- Modes are all coupled to each other, so a step's work grows as their square, and a factorisation's as their
  cube.
- The chain and the piles outgrow the processor's cache. Counted in operations, their work grows only a little
  more than tenfold.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import flexible
import numpy as np
import piles
import rod
import sweeps
from problems import HEAVY_TOP, chain, double_four_bar
from timing import alone, best_times, machine, peak_mb, table

import polhode as ph

simulate = partial(ph.simulate, times=2, progress=False)


def talos():
    from robot_peers import FILES, ROBOTS, read

    return read(FILES[ROBOTS["Talos"]], ignore=("mimic", "limits", "damping", "friction"))


def robot_batch(worlds):
    dynamics = ph.dynamics(talos(), threads=1)
    return partial(dynamics.forward, *np.random.default_rng(0).random((3, worlds, len(dynamics.joint_names))))


def pile(kind, count):
    across = {1000: 10, 10_000: 25, 490: 7, 4900: 14}.get(count, 2)
    return partial(piles.run, piles.pile(kind, (across, max(count // 10 // across, 1), 10)))


def reduction(cells):
    mesh = flexible.box_mesh((cells / 62, 4 / 62, 4 / 62), (cells, 4, 4))
    root = {"root": mesh[0][:, 0] == 0}
    return partial(ph.FlexibleBody, mesh=mesh, **flexible.STEEL, interfaces=root, modes=20)


def replay(bodies):
    import viewer

    result = ph.simulate(viewer.swarm(bodies), 1.0, times=61, progress=False)
    return lambda: float(viewer.frame_times(ph.Viewer(result))[0]) / 1e3


def streaming(samples):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            simulate(chain(10), samples * 5e-4, step=1e-3, times=samples, file=Path(folder, "run.h5"))

    return run


def script(stretch):
    import exudyn_scripts

    return lambda: exudyn_scripts.run("spatial_chain", "polhode", stretch / 100)[1]


# By what is counted: the usual number, and the job. One that gives a float has timed itself.
JOBS = {
    "links of a chain": (1000, lambda n: partial(simulate, chain(n), 1.0, step=1e-3)),
    "loops of a ladder": (100, lambda n: partial(simulate, double_four_bar(loops=n), 0.5)),
    "ms of the heavy top": (1000, lambda n: partial(simulate, HEAVY_TOP.build(), n / 1e3)),
    "spheres": (1000, partial(pile, "spheres")),
    "boxes": (490, partial(pile, "boxes")),
    "seconds of the bouncing rod": (20, lambda n: partial(simulate, rod.model_of_rod(), n)),
    "worlds of Talos's dynamics": (2048, robot_batch),
    "steps of Talos": (5000, lambda n: partial(simulate, talos(), n * 2e-4, method="rk4", step=2e-4)),
    "worlds of a sweep": (
        100_000,
        lambda n: partial(
            ph.sweep, sweeps.double_pendulum(), 2.0, sweeps.variants(n), times=2, progress=False
        ),
    ),
    "elements of a cable": (64, lambda n: partial(simulate, flexible.cable(n)[0], 0.5, step=5e-4)),
    "elements of a beam": (32, lambda n: partial(simulate, flexible.beam(n)[0], 0.5, step=5e-4)),
    "modes of a reduced body": (20, lambda n: partial(simulate, flexible.reduced(n)[0], 0.5, step=5e-4)),
    "cells along a meshed bar": (61, reduction),  # Ten times 62 is past the limit of 100,000 nodes.
    "bodies in a viewer's frame": (1000, replay),
    "samples written to a file": (20_000, streaming),
    "% of an Exudyn script's steps": (100, script),
}


def load_code(name):
    usual, job = JOBS[name]
    job(usual // 10)()


def measure(name, count):
    """The best time, and the peak of memory before and after."""
    load_code(name)
    before, action, own = peak_mb(), JOBS[name][1](count), []

    def run():
        found = action()
        own.extend([found] if isinstance(found, float) else [])

    times = []
    # Twice at least, since a model's first run also sets it up, and the small size's best is never that one.
    while len(times) < 2 or (sum(times) < 12 and len(times) < 20):
        times += best_times(run, rounds=1)
    return min(own or times), before, peak_mb()


def main(words):
    def row(name):
        usual = JOBS[name][0]
        alone(load_code, name)  # Or else the compiler's memory would count.
        (few, base, less), (many, _, more) = (alone(measure, name, count) for count in (usual, 10 * usual))
        times = f"{few:.3g}", f"{many:.3g}", f"{many / few:.1f}×"
        return f"{usual:,} {name}", *times, f"{base:.0f}, {less:.0f}, {more:,.0f}"

    print(machine())
    table(
        ("Usual size", "Time, s", "Tenfold, s", "Ratio", "Peak MB: a tenth, usual, tenfold"),
        (row(name) for name in JOBS if not words or any(word in name for word in words)),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
