"""A four-legged robot learns to move forward: the cross-entropy method tries a gait in each of many worlds."""

from itertools import product

import numpy as np

import polhode as ph

LINK, BEND, FOOT = 0.16, 0.7, 0.025  # m, rad, m
HEIGHT = 2 * LINK * np.cos(BEND) + FOOT
DT, DURATION = 0.02, 4.0  # s

model = ph.Model(gravity=(0, 0, -9.81))
floor = model.add(ph.Obstacle(ph.Plane(), name="floor"))
trunk = model.add(ph.RigidBody("trunk", shape=ph.Box(0.44, 0.18, 0.08), mass=4, position=(0, 0, HEIGHT)))
goals = ph.Parameter("goals", np.zeros((4, 2)))  # For each leg's hip and knee, in rad from the stance.


def servo(goal):
    return lambda t, j: np.clip(30 * (goal - j.coordinate) - 0.6 * j.rate, -10, 10)


for (x, y), (hip, knee) in zip(product((0.19, -0.19), (0.12, -0.12)), goals, strict=True):
    parent, top = trunk, np.array([x, y, HEIGHT])
    for angle, goal, radius in ((BEND, hip, 0.02), (-BEND, knee, FOOT)):
        down = np.array([-np.sin(angle), 0, -np.cos(angle)])
        pose = {
            "position": top + LINK / 2 * down,
            "quaternion_wxyz": (np.cos(angle / 2), 0, np.sin(angle / 2), 0),
        }
        link = model.add(ph.RigidBody(shape=ph.Capsule(radius, LINK), mass=0.3, **pose))
        joint = model.add(ph.Revolute(parent, link, at=top, axis=(0, 1, 0), limits=(-1, 1)))
        model.add(ph.Actuator(joint, servo(goal)))
        parent, top = link, top + LINK * down
model.add(ph.Contact(between=(floor, list(model.bodies)), friction=0.8))

OPTIONS = {"step": 0.004, "inputs": [goals], "outputs": [(trunk, "position"), (trunk, "rotation")]}
SIZE = 1 + 8 * 6  # Of a gait: its frequency, and each joint's weights on six signals.


def walk(live, gaits):
    """For each world, how far its trunk gets while it stays upright, less how far it strays."""
    y, frequencies, weights = live.reset(), 2 + 0.5 * gaits[:, 0], 0.2 * gaits[:, 1:].reshape(-1, 8, 6)
    scores, is_upright = np.zeros(len(gaits)), np.ones(len(gaits), bool)
    for t in np.arange(0, DURATION, DT):
        phase, rotation = 2 * np.pi * frequencies * t, y[:, 3:].reshape(-1, 3, 3)
        pitch, roll, heading = rotation[:, 2, 0], rotation[:, 2, 1], rotation[:, 1, 0]
        signals = np.stack([np.ones(len(y)), np.sin(phase), np.cos(phase), pitch, roll, heading], axis=1)
        y = live.advance(DT, min(1, 2 * t) * np.einsum("wjs,ws->wj", weights, signals))
        is_upright &= (y[:, 2] > 0.6 * HEIGHT) & (y[:, -1] > 0.8)  # False for the NaN of a failure.
        scores[is_upright] = (y[:, 0] - abs(y[:, 1]))[is_upright]
    return scores


def learn(generations=30, worlds=256):
    live, random = ph.Simulation(model, worlds=worlds, record=False, **OPTIONS), np.random.default_rng(0)
    mean, spread = np.zeros(SIZE), np.ones(SIZE)
    for generation in range(generations):
        gaits = random.normal(mean, spread, (worlds, SIZE))
        scores = walk(live, gaits)
        elite = gaits[np.argsort(scores)[-worlds // 8 :]]
        mean, spread = elite.mean(axis=0), elite.std(axis=0) + 0.03  # The addition keeps it searching.
        print(
            f"generation {generation}: median {np.median(scores):.2f} m, best {scores.max():.2f} m",
            flush=True,
        )
    return elite[-1]


def main(**search):
    live = ph.Simulation(model, worlds=1, **OPTIONS)
    walk(live, learn(**search)[None])
    result = live.result[0]
    print(f"it goes {result.final[trunk].position[0]:.2f} m in {DURATION:g} s")
    result.render("walk.html", hide="forces")
    middle = result[trunk].position[len(result.t) // 2]
    camera = ph.Camera(np.add(middle, (0.7, -1.2, 0.35)), np.add(middle, (0, 0, -0.1)))
    result.render("walk.png", time=DURATION / 2, size=(800, 500), camera=camera, hide=["forces", "contacts"])


if __name__ == "__main__":
    main()
