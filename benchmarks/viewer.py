"""The viewer's cost for a frame, and its memory over ten minutes of live play.

python benchmarks/viewer.py [frames] [memory [DEMO ...]]

A websocket client stands in for the browser. A frame's time runs from its start until the client has it, so
the browser's drawing is not included. The live play has a click every second for its first five minutes.
"""

import contextlib
import gc
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import viser
from timing import machine, table
from websockets.sync.client import connect

import polhode as ph
from polhode.demos import DEMOS

FRAME = 1 / 60


@contextlib.contextmanager
def watched(viewer):
    """Its window, with a client in place of a browser, which has had the whole scene."""
    window = viewer._open(0)
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None, "max_size": None}
    try:
        with connect(window.url.replace("http", "ws"), **options) as client:
            with contextlib.suppress(TimeoutError):
                while True:
                    client.recv(timeout=0.5)
            yield window, client
    finally:
        window.server.stop()


def swarm(count):
    model, random = ph.Model(), np.random.default_rng(0)
    shapes = ph.Box(0.3, 0.2, 0.1), ph.Sphere(0.1), ph.Cylinder(0.1, 0.3)
    for k in range(count):
        position, velocity, spin = random.normal(size=(3, 3)) * [[3], [0.3], [2]]
        model.add(
            ph.RigidBody(
                shape=shapes[k % 3], mass=1, position=position, velocity=velocity, angular_velocity=spin
            )
        )
    return model


def frame_times(viewer, stepping=()):
    """From the start of a frame until the client has it, in ms; less the steps that `stepping` gathers."""
    times, sizes = [], []
    with watched(viewer) as (window, client):
        for _ in range(240):
            began = time.perf_counter()
            window.frame(FRAME)
            size, arrived = len(client.recv(timeout=10)), time.perf_counter()
            with contextlib.suppress(TimeoutError):
                while True:  # A frame may come in several messages.
                    size, arrived = size + len(client.recv(timeout=FRAME)), time.perf_counter()
            sizes.append(size)
            times.append(arrived - began - (stepping.pop() if stepping else 0))
    return [f"{1000 * x:.1f}" for x in np.percentile(times[20:], (50, 95))] + [
        f"{np.median(sizes) / 1000:.0f}"
    ]


def frames(count=1000):
    model, stepping = swarm(count), []
    result, simulation = ph.simulate(model, 5.0), ph.Simulation(model)

    def advance(dt):
        began = time.perf_counter()
        simulation.advance(dt)
        stepping.append(time.perf_counter() - began)

    yield "replay", *frame_times(ph.Viewer(result))
    yield "live, less the solver's steps", *frame_times(ph.Viewer(simulation, advance=advance), stepping)


def resident():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def memory(name, minutes=10):
    """With no wait between frames. It is clicked every second for half the time, and then left alone.

    The game begins anew before it is lost.
    """
    demo, sizes, rate = DEMOS[name], [], 20 if name == "submarine" else 60
    viewer = demo.viewer(0) if hasattr(demo, "viewer") else ph.Viewer(ph.Simulation(demo.build()))
    with watched(viewer) as (window, client):
        threading.Thread(target=lambda: all(client), daemon=True).start()
        camera = window.camera
        for second in range(1, 60 * minutes + 1):
            for _ in range(rate):
                window.frame(1 / rate)
            if second <= 30 * minutes:
                window._player.click(camera.position, -camera._axes[:, 2])
            if name == "submarine" and second % 15 == 0:
                window._restart()
            if second % 60 == 0:
                sizes.append(resident())
    return f"{name}, {60 * minutes * rate:,} frames", *(f"{sizes[k]:.1f}" for k in (0, 1, 4, -1))


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["frames", "memory"]
    print(machine())
    if "frames" in wanted:
        table(["1,000 moving bodies", "median ms", "95th percentile ms", "kB"], frames())
    if "memory" in wanted:
        with tempfile.TemporaryDirectory() as os.environ["XDG_STATE_HOME"]:  # Not the player's best score.
            names = [name for name in wanted if name in DEMOS] or ["rod", "submarine"]
            table(["resident MB after", "1 min", "2 min", "5 min", "10 min"], map(memory, names))
