"""Meshes that collide as their own surfaces, and floors with seams. One core.

Name any of seams, pin, parts and robots to run only those.

The times are the processor's, at the default settings unless a step is named.

- seams: each slider crosses each floor for 1.2 s at five headings. A cell gives its greatest distance from
  its own path on a plane, and the greatest ratio of steps.
- pin: a pin of 20 mm with 0.1 mm of play carries 5 kg in a faceted bush, for 1 s. It is a `Cylinder`, or a
  mesh of 64 sides. One that swings rolls from facet to facet. With 1,024 triangles each blow is located. With
  ten times as many they come too thick, and time stepping takes over.
- parts: mesh rings hang as a chain. A nut with a square thread runs down its bolt without friction.
- robots: the scenes of `robot_scenes.py` are run with each link's hull, and with its true mesh.
"""

import sys
import time
from functools import partial
from unittest import mock

import numpy as np
import shape_scenes as scenes
from timing import machine, table

import polhode as ph

HEADINGS = np.linspace(0, np.pi / 4, 5)
PIN_END, PIN_STEP = 1.0, 5e-4


def timed(model, end, **options):
    """The result, and the processor's time for the run alone: the lesser of two, as the first sets the model up."""
    times = []
    for _ in range(2):
        began = time.process_time()
        result = ph.simulate(model, end, progress=False, **options)
        times.append(time.process_time() - began)
    return result, min(times)


def crossed(slider, floor, heading):
    model, body = scenes.crossing(slider, floor, heading)
    result = ph.simulate(model, 1.2, progress=False)
    return result[body].position, result.stats.steps


def seams(slider):
    cells, on_a_plane = [slider], [crossed(slider, "plane", heading) for heading in HEADINGS]
    for floor in list(scenes.FLOORS)[1:]:
        pairs = list(zip(on_a_plane, map(partial(crossed, slider, floor), HEADINGS), strict=True))
        error = max(np.abs(own[0] - plane[0]).max() for plane, own in pairs)
        cells.append(f"{error:.0e} m, {max(own[1] / plane[1] for plane, own in pairs):.1f}×")
    return cells


def pin(case):
    cells = list(case)
    for options in ({}, {"step": PIN_STEP}):
        took = [
            timed(scenes.pin_in_a_hole(n, case[1], case[0])[0], PIN_END, **options)[1] for n in (1024, 10240)
        ]
        cells += [f"{PIN_END / took[0]:.3g}", f"{took[1] / took[0]:.1f}×"]
    return cells


def _ledger(result):
    return f"{np.abs(result.energy.residual).max() / result.energy.kinetic.max():.0e}"


def chain(options):
    result, took = timed(scenes.chain()[0], 1.0, **options)
    return "a chain of ten links, for 1 s", options.get("step", "default"), _ledger(result), "", f"{took:.2g}"


def nut(sides, options):
    model, body, acceleration, _ = scenes.nut_on_a_bolt(sides)
    result, took = timed(model, 0.3, **options)
    error = np.ptp(result[body].position[:, 2]) / (acceleration * 0.3**2 / 2) - 1
    name = f"a nut of {sides} sides, for 0.3 s"
    return name, options.get("step", "default"), _ledger(result), f"{error:+.1%}", f"{took:.2g}"


def robots():
    import robot_scenes

    makers = {name: partial(robot_scenes.legged, name, "trot") for name in robot_scenes.QUADRUPEDS}
    for name, make in (
        makers | {"Talos, falling": robot_scenes.fall, "Panda, grasping": robot_scenes.grasp}
    ).items():
        costs, ends = [], []
        for convex in (True, False):
            with mock.patch.object(robot_scenes, "read", partial(robot_scenes.read, convex=convex)):
                scene = make()
            runs = [scene.run() for _ in range(3)]
            costs.append(min(run.stats.wall_time for run in runs) * 1e6 * robot_scenes.STEP / scene.duration)
            ends.append(runs[0].final[scene.watched[0]].position)
        yield (
            name,
            f"{costs[0]:.3g}",
            f"{costs[1]:.3g} ({costs[1] / costs[0]:.1f}×)",
            f"{ph.norm(ends[1] - ends[0]):.0e}",
        )


def main(parts=()):
    print(machine())
    if not parts or "seams" in parts:
        table(["From a plane's path; steps", *list(scenes.FLOORS)[1:]], map(seams, scenes.SLIDERS))
    if not parts or "pin" in parts:
        speeds = [
            "Times real time, 1,024 triangles",
            "Cost of ten times as many",
            "At a step of 0.5 ms",
            "Cost",
        ]
        cases = [(kind, motion) for kind in ("cylinder", "mesh") for motion in ("rests", "turns", "swings")]
        table(["Pin", "Motion", *speeds], map(pin, cases))
    if not parts or "parts" in parts:
        rows = [partial(chain, {}), partial(chain, {"step": 5e-4}), partial(nut, 24, {})]
        rows += [partial(nut, sides, {"step": 1e-3}) for sides in (24, 48)]
        headings = [
            "Model",
            "Step, s",
            "Residual, of the most kinetic energy",
            "From an ideal screw",
            "Time, s",
        ]
        table(headings, (row() for row in rows))
    if not parts or "robots" in parts:
        table(["Robot", "Hulls, µs a step", "True meshes", "The ends differ by, m"], robots())


if __name__ == "__main__":
    main(sys.argv[1:])
