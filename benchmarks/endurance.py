"""The cache and memory under long use: python benchmarks/endurance.py. It needs Linux, for /proc.

It loops over simulations with changing numbers. Then it strains the cache with many processes, with threads
and with flipped bits, and counts the answers that have the usual bits.
"""

import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from timing import machine, table

import polhode as ph
from polhode.compiler import cache

RUNS, WARM = 1000, 50


def pendulum(length, torque):
    model = ph.Model(gravity=(0, 0, -9.81))
    rod = model.add(ph.RigidBody("rod", shape=ph.Rod(length), mass=2, position=(length / 2, 0, 0)))
    hinge = model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0), name="hinge"))
    model.add(ph.Actuator(hinge, torque))
    return model


def by_parameter():
    length = ph.Parameter("length", 1.0)
    model = pendulum(length, 0.5)

    def changed(x):
        length.value = x
        return model

    return changed


def tabled(x):
    times = np.arange(20 + int(9 * x)) / 10
    return pendulum(x, ph.Table(times, np.sin(x * times)))


def floating(x):
    model = ph.Model(gravity=(0, 0, -9.81))
    sea = model.add(ph.Water(waves=ph.Wave(x / 10, period=3 * x)))
    model.add(
        ph.Buoyancy(model.add(ph.RigidBody("raft", shape=ph.Box(x, 1, 0.4), density=500)), sea, damping=x)
    )
    return model


LOOPS = {
    "one model, a Parameter": by_parameter,
    "a new model and function": lambda: lambda x: pendulum(x, lambda t, j: math.sin(x * t) - x * j.rate),
    "a new model and Table": lambda: tabled,
    "a new floating body": lambda: floating,
}


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def loop(name):
    build, marks = LOOPS[name](), []
    for k, x in enumerate(np.random.default_rng(0).uniform(1, 2, WARM + RUNS).tolist(), 1):
        result = ph.simulate(build(x), 0.5, times=101)
        assert np.isfinite(result.energy.residual).all()
        if k in (WARM, WARM + RUNS // 2, WARM + RUNS):
            marks.append((f"{resident_mb():.1f}", len(cache.entries())))
    print(*(" / ".join(map(str, column)) for column in zip(*marks, strict=True)), sep=";")


def swing():
    return ph.simulate(pendulum(1.0, lambda t, j: math.sin(t)), 5.0).final["hinge"].coordinate.hex()


def child(*arguments):
    return subprocess.run(
        [sys.executable, __file__, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def flip_a_bit_in_each_entry():
    for path in (Path(entry.path) for entry in cache.entries()):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)


def answers():
    cache.shrink(0)
    with ThreadPoolExecutor(8) as pool:
        yield "eight processes on an empty cache", "".join(pool.map(child, ["swing"] * 8))
    flip_a_bit_in_each_entry()
    yield "a flipped bit in every entry", child("swing")
    cache.shrink(0)
    yield "two threads on an empty cache", child("threads")


def main():
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POLHODE_CACHE"] = folder
        rows = ((name, *child(name).strip().split(";")) for name in LOOPS)
        table(
            [f"After 0 / {RUNS // 2} / {RUNS} runs, past the first {WARM}", "Resident MB", "Cache entries"],
            rows,
        )
        right = child("swing").strip()
        rows = ((name, f"{found.split().count(right)} of {len(found.split())}") for name, found in answers())
        table(["Case", "Answers with the usual bits"], rows)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    elif sys.argv[1] == "swing":
        print(swing())
    elif sys.argv[1] == "threads":
        with ThreadPoolExecutor(2) as threads:
            print(*threads.map(lambda _: swing(), range(2)))
    else:
        loop(sys.argv[1])
