"""Saving and loading a large result.

The result is that of a chain of 1,000 links. `growth.py` times a run that writes its file as it goes.
"""

import tempfile
import time
from pathlib import Path

import h5py
from problems import chain
from timing import machine, table

import polhode as ph

LINKS = 1000


def timed(action):
    began = time.process_time()
    return action(), f"{time.process_time() - began:.2g}"


def saving(path):
    model = chain(LINKS)
    ph.simulate(model, 0.01, step=1e-3, times=2).save(path)  # Compiles.
    for samples in (11, 101, 1001):
        result = ph.simulate(model, 1.0, step=1e-3, times=samples)
        _, save = timed(lambda result=result: result.save(path))
        _, load = timed(lambda: ph.load(path))
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            datasets = sum(isinstance(file[name], h5py.Dataset) for name in names)
        yield f"{samples:,}", save, load, datasets, f"{path.stat().st_size / 1e6:.3g}"


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        table(
            [f"Samples of {LINKS:,} links", "save, CPU s", "load, CPU s", "Datasets", "File, MB"],
            saving(Path(folder, "run.h5")),
        )
