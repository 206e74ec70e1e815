"""The cache of compiled code: shared, damaged, unwritable and full. benchmarks/endurance.py does more, at length."""

import gc
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from rigs import close

import polhode as ph
from polhode.compiler import cache, clock
from polhode.simulation import live

# It needs two kernels, and little time to compile either.
PENDULUM = """
import numpy as np
import polhode as ph
from polhode.compiler.cache import on_miss

model = ph.Model(gravity=(0, 0, -10))
rod = model.add(ph.RigidBody(shape=ph.Rod(1), mass=1, position=(0.5, 0, 0)))
model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0)))
with on_miss(lambda: print("miss")):
    assert abs(ph.dynamics(model).forward(*np.zeros((3, 1)))[0] - 15) < 1e-12
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("POLHODE_CACHE", str(tmp_path))
    return tmp_path


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_eight_processes_fill_an_empty_cache_and_a_flipped_bit_is_a_miss(folder):
    with ThreadPoolExecutor(8) as pool:
        assert any(list(pool.map(lambda _: python("-c", PENDULUM), range(8))))
    assert python("-c", PENDULUM) == ""
    entries = [Path(entry.path) for entry in cache.entries()]
    for entry in entries:
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 1
        entry.write_bytes(content)
    assert python("-c", PENDULUM).count("miss") == len(entries) > 1
    assert python("-c", PENDULUM) == ""


def test_a_home_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "home").write_text("")  # Unlike a folder's mode, this stops the superuser too.
    own = {name: x for name, x in os.environ.items() if name not in ("POLHODE_CACHE", "XDG_CACHE_HOME")}
    assert "miss" in python("-c", PENDULUM, env=own | {"HOME": str(tmp_path / "home")})
    assert not list(Path(ph.__file__).parent.rglob("*.nb[ic]"))


def test_the_limit_keeps_what_was_used_last(folder, monkeypatch):
    monkeypatch.setenv("POLHODE_CACHE_MB", "0.1")
    for k in range(100):
        cache.write(str(k), bytes(3000))
        for entry in cache.entries():  # A second passes, which the file system's clock is sure to see.
            os.utime(entry.path, (entry.used - 1, entry.used - 1))
        assert cache.read("0") and sum(entry.size for entry in cache.entries()) <= 1e5
    assert cache.read("75") and not cache.read("60")
    monkeypatch.setenv("POLHODE_CACHE_MB", "1 GB")
    with pytest.raises(ph.ModelError, match="POLHODE_CACHE_MB is '1 GB'"):
        cache.write("key", b"")


def test_clear_deletes_only_the_caches_own_files(folder):
    cache.write("key", b"code")
    (own := Path(cache.entries()[0].path).with_name("thesis.tex")).write_text("mine")
    assert "1 entries, 0.0 of 500 MB" in python("-m", "polhode", "cache")
    assert "Deleted 1 entries" in python("-m", "polhode", "cache", "clear")
    assert list(own.parent.iterdir()) == [own]


def swing(k):
    """x'' = -k² x + cos t from rest, with a function that needs stand-ins while it is traced."""
    model = ph.Model()
    ball = model.add(ph.PointMass(mass=1))
    model.add(ph.Force(ball, lambda t, m: np.array([max(math.cos(t), -2) - k * k * m.position[0], 0, 0])))
    result = ph.simulate(model, 1.0, times=5)
    close(result[ball].position[:, 0], (np.cos(result.t) - np.cos(k * result.t)) / (k * k - 1), 1e-8)


def test_threads_trace_functions_of_one_module_at_once():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(swing, np.linspace(2, 5, 60).tolist()))
    finally:
        sys.setswitchinterval(interval)
    assert math is sys.modules["math"] and np is sys.modules["numpy"] and "max" not in globals()


def test_changing_numbers_leave_nothing_behind():
    def objects_after(values):
        for k in values:
            swing(k)
        gc.collect()
        return len(gc.get_objects())

    before, misses = objects_after(np.linspace(2, 3, 20).tolist()), []
    with cache.on_miss(lambda: misses.append(1)):
        assert objects_after(np.linspace(3.1, 5, 100).tolist()) < before + 50
    assert not misses


def test_compiling_is_no_part_of_a_runs_wall_time(folder, monkeypatch):
    misses = []
    monkeypatch.setattr(clock, "_thread", type(clock._thread)())
    for module in (clock, live):
        monkeypatch.setattr(
            module, "perf_counter", lambda: 1000.0 * len(misses)
        )  # Only compiling takes time.
    monkeypatch.setattr(cache, "report_miss", lambda: misses.append(True))
    model = ph.Model()
    ball = model.add(ph.RigidBody(shape=ph.Sphere(1), mass=1))
    # No other test has this law, so it must be compiled.
    model.add(ph.Force(ball, lambda t, m: (math.atan(math.tanh(math.atan(t))), 0, 0)))
    simulation = ph.Simulation(model)
    simulation.advance(0.1)
    assert misses
    assert simulation.result.stats.wall_time == 0
