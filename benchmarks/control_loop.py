"""The Go1 under a PD controller at 500 Hz beside MuJoCo, on one core. Name loop or memory to run only that.

In a Python loop, both engines get the same line of NumPy. With `Sampled`, polhode's steps are timed against
MuJoCo's with its own passive springs and no controller. The heights are those of polhode's loop, of `Sampled`
and of MuJoCo's loop. `memory` gives the resident size over a million advances that record nothing.
"""

import sys

import mujoco
import numpy as np
import robot_scenes as scenes
from endurance import resident_mb
from robot_scenes import STEP
from robot_twins import REFERENCE, STATE, Twin, describe
from timing import best_times, machine, table

import polhode as ph

ROUNDS, LOOKS = 7, 101
ADVANCES, MARKS = 1_000_000, (10_000, 100_000, 1_000_000)


class Loop:
    """The scene of `robot_scenes.legged`, with its servos as one digital controller."""

    def __init__(self, motion):
        self.scene = scene = scenes.legged("Go1", motion)
        self.servos = list(scene.servos.values())
        self.kp, self.kd = self.servos[0].kp, self.servos[0].kd
        self.targets = np.array([self.target(k * STEP) for k in range(round(scene.duration / STEP))])

    def target(self, t):
        return np.array([servo.at(t) for servo in self.servos])

    def plant(self):
        old = self.scene
        scene = scenes.Scene(
            old.path, height=old.height, duration=old.duration, servos={}, watched=old.watched
        )
        joints = [scene.model.joints[name] for name in old.servos]
        scene.start = scene.model.state(coordinates=dict(zip(joints, self.targets[0], strict=True)))
        return scene, joints

    def live(self, **options):
        scene, joints = self.plant()
        outputs = [(joint, quantity) for quantity in ("coordinate", "rate") for joint in joints]
        return ph.Simulation(
            scene.model, step=STEP, start=scene.start, inputs=joints, outputs=outputs, record=False, **options
        )

    def in_python(self):
        """The call to time, and one that gives the base's height."""
        live, kp, kd, n = self.live(), self.kp, self.kd, len(self.servos)
        start = live.state

        def run():
            live.state = start
            y = live.outputs
            for target in self.targets:
                y = live.advance(STEP, kp * (target - y[:n]) - kd * y[n:])

        return run, lambda: live.state[self.scene.watched[0]].position[2]

    def in_mujoco(self, settings):
        twin, kp, kd = Twin(self.plant()[0]), self.kp, self.kd
        model, data = twin.configured(settings, STEP)
        order = np.argsort([model.joint(name).id for name in self.scene.servos])
        targets, q, v, effort = self.targets[:, order], data.qpos[7:], data.qvel[6:], data.qfrc_applied[6:]

        def run():
            mujoco.mj_resetData(model, data)
            mujoco.mj_setState(model, data, twin.start[0], STATE)
            for target in targets:
                effort[:] = kp * (target - q) - kd * v
                mujoco.mj_step(model, data)

        return run, lambda: data.qpos[2]

    def sampled(self):
        (scene, joints), kp, kd = self.plant(), self.kp, self.kd

        def law(t, _, *now):
            return [
                kp * (s.at(t) - j.coordinate) - kd * j.rate for s, j in zip(self.servos, now, strict=True)
            ]

        efforts = scene.model.add(ph.Sampled(law, period=STEP, initial=np.zeros(len(joints)), reads=joints))
        for k, joint in enumerate(joints):
            scene.model.add(ph.Actuator(joint, lambda t, j, e, k=k: e.value[k], reads=[efforts]))
        return scene


def compare(motion):
    loop = Loop(motion)
    twin, compiled = Twin(loop.scene), loop.sampled()
    height = twin.track(REFERENCE, LOOKS)[:, 0, 2].mean()
    best = twin.fastest(lambda track: abs(track[:, 0, 2].mean() - height) < 0.03 * height, LOOKS)
    (ours, our_height), (theirs, their_height), stepping = loop.in_python(), loop.in_mujoco(best), []
    took = best_times(
        ours,
        theirs,
        lambda: stepping.append(compiled.run().stats.wall_time),
        twin.runner(best),
        rounds=ROUNDS,
    )
    live, peer, whole, bare, steps = 1e6 * np.array([*took, min(stepping)]) / len(loop.targets)
    heights = our_height(), compiled.run().final[loop.scene.watched[0]].position[2], their_height()
    return (
        motion,
        f"{live:.3g} against {peer:.3g} ({peer / live:.2f}×)",
        f"{steps:.3g} against {bare:.3g} ({bare / steps:.2f}×)",
        f"{bare / whole:.2f}×",
        " / ".join(f"{x:.4f}" for x in heights),
        describe(best),
    )


def memory():
    loop = Loop("squat")
    live, n, marks = loop.live(), len(loop.servos), []
    y = live.outputs
    for k in range(1, ADVANCES + 1):
        y = live.advance(STEP, loop.kp * (loop.target(live.t) - y[:n]) - loop.kd * y[n:])
        if k in MARKS:
            marks.append(f"{resident_mb():.1f}")
    return "resident MB", *marks


if __name__ == "__main__":
    print(f"{machine()}, MuJoCo {mujoco.__version__}")
    wanted = sys.argv[1:] or ("loop", "memory")
    if "loop" in wanted:
        times = "A Python loop, µs a step", "`Sampled` against bare stepping", "Whole call"
        table(("Motion", *times, "Last heights, m", "MuJoCo's best"), map(compare, scenes.MOTIONS))
    if "memory" in wanted:
        table(("Advances with `record=False`", *(f"{k:,}" for k in MARKS)), [memory()])
