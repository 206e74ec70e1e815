"""256 live Go1 worlds beside `mujoco.rollout`: python benchmarks/live_worlds.py [speed] [resets] [avx2].

`avx2` compiles the model for a Haswell, which has four lanes.

Each world moves at its own pace, with its servos' targets as inputs, and has 37 outputs. `rollout` gets all
targets beforehand, and returns nothing. The gain of two cores is polhode's against MuJoCo's. Steps with
contact use no vector lanes, so a world is about as fast as a single run.
"""

import sys

import mujoco
import numpy as np
import robot_scenes as scenes
from mujoco import rollout
from robot_scenes import FRICTION, STEP, Servo
from robot_twins import APPLIED, REFERENCE, Twin, describe
from timing import best_times, machine, table

import polhode as ph
from polhode.compiler import kernel

WORLDS, DURATION, ROUNDS, LOOKS = 256, 1.0, 5, 101
CASES = ("stand", 10), ("trot", 10), ("trot", 1)  # With the steps of an advance.


class Herd:
    """The scene of `robot_scenes.legged`, with its servos' targets as inputs. Each world has its own pace."""

    def __init__(self, motion, steps):
        self.scene = old = scenes.legged("Go1", motion, DURATION)
        self.steps, self.dt, self.base = steps, steps * STEP, old.watched[0]
        t = np.arange(0, DURATION, self.dt)[:, None] * np.linspace(0.8, 1.2, WORLDS)
        self.targets = np.stack([servo.at(t) + 0 * t for servo in old.servos.values()], axis=-1)
        goals = ph.Parameter("goals", self.targets[0, 0])
        servos = {
            name: Servo(x.kp, x.kd, goal) for (name, x), goal in zip(old.servos.items(), goals, strict=True)
        }
        self.plant = scenes.Scene(
            old.path, height=old.height, duration=DURATION, servos=servos, watched=old.watched
        )
        outputs = [
            (self.base, name) for name in ("position", "quaternion_wxyz", "velocity", "angular_velocity")
        ]
        outputs += [
            (self.plant.model.joints[joint], name) for name in ("coordinate", "rate") for joint in servos
        ]
        self.options = {
            "step": STEP,
            "start": self.plant.start,
            "inputs": [goals],
            "outputs": outputs,
            "record": False,
        }

    def runner(self, threads):
        """The call to time, from a reset on. It gives the last outputs."""
        live = ph.Simulation(self.plant.model, worlds=WORLDS, threads=threads, **self.options)

        def run():
            live.reset()
            return [live.advance(self.dt, targets) for targets in self.targets][-1]

        return run

    def alone(self, world):
        live = ph.Simulation(self.plant.model, **self.options)
        return [live.advance(self.dt, targets[world]) for targets in self.targets][-1]

    def in_mujoco(self, twin, settings, threads):
        """One open-loop call for the whole run, which stores no states: less than a policy would need."""
        (model, _), pool = twin.configured(settings, STEP), rollout.Rollout(nthread=threads * (threads > 1))
        forces = np.zeros((WORLDS, len(self.targets) * self.steps, model.nv))
        for k, (name, servo) in enumerate(self.scene.servos.items()):
            if twin.moves:
                forces[:, :, model.joint(name).dofadr[0]] = servo.kp * self.targets[..., k].T.repeat(
                    self.steps, 1
                )
        data, starts = [mujoco.MjData(model) for _ in range(threads)], twin.start.repeat(WORLDS, 0)
        options = {"control_spec": int(APPLIED), "skip_checks": True, "nstep": forces.shape[1]}

        def run():
            pool.rollout([model] * WORLDS, data, starts, forces, **options)
            return data[0].qpos[2]

        return run


def speed(motion, steps):
    herd = Herd(motion, steps)
    twin = Twin(herd.scene)
    height = twin.track(REFERENCE, LOOKS)[:, 0, 2].mean()
    best = twin.fastest(lambda track: abs(track[:, 0, 2].mean() - height) < 0.03 * height, LOOKS)
    runs = herd.runner(1), herd.runner(2), herd.in_mujoco(twin, best, 1), herd.in_mujoco(twin, best, 2)
    one, two, peer, peer_two = WORLDS * DURATION / STEP / np.array(best_times(*runs, rounds=ROUNDS))
    last, checked = runs[1](), range(0, WORLDS, 5)
    return (
        motion,
        steps,
        f"{one:,.0f} against {peer:,.0f} ({one / peer:.2f}×)",
        f"{two / one:.2f}× against {peer_two / peer:.2f}×",
        f"{last[-1, 2]:.3f} / {runs[2]():.3f}",
        f"{max(abs(last[k] - herd.alone(k)).max() for k in checked):.0e}",
        describe(best),
    )


def resets():
    herd, random = Herd("stand", 10), np.random.default_rng(0)
    model, friction, load = herd.plant.model, ph.Parameter("friction", FRICTION), ph.Parameter("load", 1.0)
    model.replace(next(x for x in model.contacts), friction=friction)
    cargo = ph.RigidBody("cargo", mass=load, inertia=(0.01,) * 3, position=(0, 0, herd.plant.height))
    model.add(ph.Fixed(model.bodies[herd.base], model.add(cargo)))
    start = model.state(coordinates={model.joints[name]: x.target for name, x in herd.scene.servos.items()})
    live = ph.Simulation(model, worlds=WORLDS, threads=1, **herd.options | {"start": start})
    for count in (1, 16, WORLDS):
        mask = np.arange(WORLDS) < count

        def drawn(count=count):
            return {friction: random.uniform(0.5, 1, count), load: random.uniform(0.5, 2, count)}

        took = best_times(
            lambda mask=mask: live.reset(mask), lambda mask=mask: live.reset(mask, values=drawn()), rounds=20
        )
        yield count, *(f"{1e3 * x:.2f}" for x in took)


if __name__ == "__main__":
    if "avx2" in sys.argv:
        haswell = kernel.host()._replace(cpu="haswell", features="+avx,+avx2,+fma")
        kernel.host = lambda: haswell
    print(f"{machine()}, {kernel.vector_lanes()} lanes, MuJoCo {mujoco.__version__}")
    wanted = {*sys.argv[1:]} - {"avx2"} or ("speed", "resets")
    if "speed" in wanted:
        rates = f"Steps a second on one core, {kernel.vector_lanes()} lanes", "Two cores"
        checks = (
            "Last height of the last world, m",
            "Every fifth world against its single run",
            "MuJoCo's best",
        )
        table(("Motion", "Steps an advance", *rates, *checks), (speed(*case) for case in CASES))
    if "resets" in wanted:
        table(("Worlds reset", "ms", "With a new friction and mass"), resets())
