"""Timing that is fair on a noisy machine: rivals take turns, and each keeps its best.

Each side has one core, unless a table says otherwise, and neither writes output between the start and the
end.
"""

import multiprocessing
import platform
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def best_times(*actions, rounds=5):
    best = [float("inf")] * len(actions)
    for _ in range(rounds):
        for i, action in enumerate(actions):
            began = time.perf_counter()
            action()
            best[i] = min(best[i], time.perf_counter() - began)
    return best


def peak_mb():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def alone(action, *arguments):
    """In a process of its own, whose peak memory is then this action's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(action, *arguments).result()


def machine():
    info = Path("/proc/cpuinfo")
    names = (
        [line.split(":")[1].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return f"{names[0] if names else platform.processor()}, {platform.system()}, Python {platform.python_version()}"


def table(headings, rows):
    print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
