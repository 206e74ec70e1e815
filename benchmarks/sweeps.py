"""A sweep of 100,000 double pendulums: its memory, and what lanes and threads gain.

Each runs for 2 s, and its first and last states are kept. The memory is the whole process's.
"""

import time
from functools import partial

import numpy as np
from timing import best_times, machine, peak_mb, table

import polhode as ph


def double_pendulum():
    """Two rods in the x-y plane, whose first angle, second mass and second length are parameters."""
    angle, mass, length = ph.Parameter("angle", 0.0), ph.Parameter("mass", 1.0), ph.Parameter("length", 1.0)
    model, elbow = ph.Model(gravity=(0, -9.81, 0)), np.array([np.cos(angle), np.sin(angle)])
    upper = model.add(ph.PlanarBody("upper", shape=ph.Rod(1.0), mass=1, position=elbow / 2, angle=angle))
    center = (elbow[0] + length / 2, elbow[1])
    lower = model.add(ph.PlanarBody("lower", shape=ph.Rod(length), mass=mass, position=center))
    model.add(ph.Revolute(model.ground, upper.at((-0.5, 0)), name="shoulder"))
    model.add(ph.Revolute(upper.at((0.5, 0)), lower.at((-length / 2, 0)), name="elbow"))
    return model


def variants(count):
    numbers = np.random.default_rng(0).uniform((-1.5, 0.5, 0.5), (1.5, 2, 1.5), (count, 3))
    return dict(zip(("angle", "mass", "length"), numbers.T, strict=True))


def main():
    model = double_pendulum()
    run = partial(ph.sweep, model, 2.0, times=2, progress=False)
    run(variants(10))
    began = time.perf_counter()
    found = run(variants(100_000))
    tips, residual = found.final["lower"].position, np.abs(found.energy.residual).max()
    took, peak = time.perf_counter() - began, peak_mb()
    apart = max(
        np.abs(found.world(k).final["lower"].position - tips[k]).max() for k in range(0, 100_000, 500)
    )
    table(
        ("Worlds", "Time on all cores", "Peak memory", "Largest residual", "200 of them against single runs"),
        [(f"{len(found):,}", f"{took:.1f} s", f"{peak:.0f} MB", f"{residual:.0e} J", f"{apart:.0e} m")],
    )
    lanes, count = found.stats.lanes.max(), 20_000
    ways = {
        "simulate in a loop": (lambda: [found.world(k) for k in range(200)], 200),
        "one lane, one thread": (partial(run, variants(count), lanes=1, threads=1), count),
        f"{lanes} lanes, one thread": (partial(run, variants(count), threads=1), count),
        f"{lanes} lanes, two threads": (partial(run, variants(count), threads=2), count),
    }
    times = np.divide(best_times(*(way for way, _ in ways.values()), rounds=3), [n for _, n in ways.values()])
    gains = ["", *(f"{gain:.2f}×" for gain in times[:-1] / times[1:])]
    table(
        ("Way", "µs a world", "Against the row above"),
        [(name, f"{t * 1e6:.0f}", gain) for name, t, gain in zip(ways, times, gains, strict=True)],
    )


if __name__ == "__main__":
    print(machine())
    main()
