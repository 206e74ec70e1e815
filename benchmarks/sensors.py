"""What sensors add to a step of the Go1, on one core. Name readings, state or memory to run only that."""

import sys

import numpy as np
import robot_scenes as scenes
from endurance import resident_mb
from robot_scenes import STEP
from timing import best_times, machine, table

import polhode as ph

ROUNDS, STEPS, LOOKS, WORLDS = 15, 1000, 100, 64
MARKS = 10_000, 100_000, 1_000_000


def sensors(scene):
    """Outputs, by the kind of sensor."""
    model = scene.model
    imu = model.bodies[scene.watched[0]].at((0.01, 0, 0.02))
    feet = [model.bodies[f"{leg}_calf"] for leg in scenes.QUADRUPEDS["Go1"].legs]
    kinds = {
        "foot forces": [((scene.floor, foot), "force") for foot in feet],
        "an IMU": [(imu, "proper_acceleration"), (imu, "local_angular_velocity")],
        "joint forces and torques": [
            (model.joints[x], part) for x in scene.servos for part in ("force", "torque")
        ],
    }
    return kinds | {"all three": [output for outputs in kinds.values() for output in outputs]}


def stepping(scene, outputs, steps, **many):
    """A call that goes on by so many steps, one at a time."""
    live = ph.Simulation(scene.model, step=STEP, start=scene.start, outputs=outputs, record=False, **many)

    def run():
        for _ in range(steps):
            live.advance(STEP)

    return run


def readings():
    """It stands in a live run. The last row is a trot, with no Python between its steps."""
    scene = scenes.legged("Go1", "stand")
    kinds = sensors(scene)
    for label, steps, many in (("", STEPS, {}), (f", {WORLDS} worlds", 50, {"worlds": WORLDS, "threads": 1})):
        runs = [stepping(scene, outputs, steps, **many) for outputs in ([], *kinds.values())]
        bare, *took = 1e6 * np.array(best_times(*runs, rounds=ROUNDS)) / (steps * many.get("worlds", 1))
        yield from (
            (name + label, f"{x:.3g}", f"{bare:.3g}", f"{x / bare:.2f}×")
            for name, x in zip(kinds, took, strict=True)
        )

    scene, other = (scenes.legged("Go1", "trot") for _ in range(2))
    items, names = zip(*sensors(other)["all three"], strict=True)

    def law(t, _, *now):
        return sum(getattr(item, name) for item, name in zip(now, names, strict=True))

    other.model.add(ph.Sampled(law, period=STEP, initial=np.zeros(3), reads=items))
    runs = (lambda own=own: own.run(5 * STEPS * STEP) for own in (scene, other))
    bare, x = 1e6 * np.array(best_times(*runs, rounds=ROUNDS)) / (5 * STEPS)
    yield "all three, in a `Sampled`", f"{x:.3g}", f"{bare:.3g}", f"{x / bare:.2f}×"


def state():
    scene, push = scenes.legged("Go1", "stand"), ph.Parameter("push", np.zeros(12))
    joints = [scene.model.joints[name] for name in scene.servos]
    for joint, effort in zip(joints, push, strict=True):
        scene.model.add(ph.Actuator(joint, effort))
    live = ph.Simulation(scene.model, step=STEP, start=scene.start, record=False)
    looks = {
        "an advance alone": lambda: None,
        "and `state[body].position`": lambda: live.state[scene.watched[0]].position,
        "and twelve `state[joint].coordinate`": lambda: [live.state[joint].coordinate for joint in joints],
        "and `state[joint].force`": lambda: live.state[joints[0]].force,
        "and `set` of twelve efforts": lambda: live.set(push, np.full(12, 1e-3 * live.t)),
    }
    runs = [lambda look=look: [(live.advance(STEP), look()) for _ in range(LOOKS)] for look in looks.values()]
    return zip(looks, (f"{1e6 * x / LOOKS:.3g}" for x in best_times(*runs, rounds=ROUNDS)), strict=True)


def memory():
    scene = scenes.legged("Go1", "squat")
    run, marks = stepping(scene, sensors(scene)["all three"], MARKS[0]), []
    for count in range(MARKS[0], MARKS[-1] + 1, MARKS[0]):
        run()
        marks += [f"{resident_mb():.1f}"] * (count in MARKS)
    return "resident MB", *marks


if __name__ == "__main__":
    print(machine())
    wanted = sys.argv[1:] or ("readings", "state", "memory")
    if "readings" in wanted:
        table(("Read at each step", "µs a step", "Without", "Ratio"), readings())
    if "state" in wanted:
        table(("A live run", "µs"), state())
    if "memory" in wanted:
        table(("Advances with `record=False`", *(f"{k:,}" for k in MARKS)), [memory()])
