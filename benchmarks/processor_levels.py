"""What it costs that the runtime is built for a level of x86-64, and not for the very processor.

x86-64-v3 is set against code for this processor, which must have AVX2. Plain x86-64 serves only those that have not, so
it is set against code for Ivy Bridge, Intel's last of them. The four take turns, each in a process of its own, and a
cost is the median of the turns' ratios of processor time.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial

import numpy as np
from piles import pile
from problems import chain
from robot_scenes import legged
from timing import machine, table

import polhode as ph
from polhode.compiler import targets

ROUNDS = 61
simulate = partial(ph.simulate, times=2, progress=False)
RUNS = {
    "A Go1 trots on a floor": lambda: partial(legged("Go1", "trot").run, 6.0),
    "A chain of 100 links": lambda: partial(simulate, chain(100), 0.5, step=1e-3),
    "A pile of 96 spheres": lambda: partial(simulate, pile("spheres", (4, 4, 6)), 0.6, step=2e-3),
}


def use(target):
    """For the runtime alone. A model's kernels are always made for the processor at hand."""
    targets.baseline = lambda: target


@cache
def prepared(name):
    (run := RUNS[name]())()
    return run


def seconds(name):
    run = prepared(name)
    began = time.process_time()
    run()
    return time.process_time() - began


def rows():
    host = targets.host()
    others = [targets.Target(host.triple, cpu) for cpu in ("x86-64-v3", "ivybridge", "x86-64")]
    with ExitStack() as stack:
        workers = [
            stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), use, [target]))
            for target in (host, *others)
        ]
        for name in RUNS:
            rounds = [[worker.submit(seconds, name).result() for worker in workers] for _ in range(ROUNDS)]
            own, level_3, older, plain = np.transpose(rounds)
            costs = np.median([level_3 / own, plain / older], axis=1) - 1
            yield name, *(f"{100 * cost:+.0f} %" for cost in costs)


if __name__ == "__main__":
    print(machine())
    table(("Run", f"x86-64-v3 against {targets.host().cpu}", "x86-64 against ivybridge"), rows())
