"""Aim a spinning ball so that it bounces once on a table, and drops into a cup."""

import numpy as np

import polhode as ph

CUP, RIM = np.array([1.5, 0.2]), 0.12
aim = ph.Parameter("aim", [1.5, 0.0])  # The level velocity, in m/s.
model = ph.Model(gravity=(0, 0, -9.81))
table = model.add(ph.Obstacle(ph.Plane(), name="table"))
throw = {"position": (0, 0, 0.6), "velocity": (*aim, 1.0), "angular_velocity": (30, 20, 0)}
ball = model.add(ph.RigidBody("ball", shape=ph.Sphere(0.02), mass=0.003, **throw))
model.add(ph.Contact(between=(table, ball), restitution=0.85, friction=0.2))


def comes_down(t, s):
    return (t > 0.6) & (s[ball].velocity[2] < 0) & (s[ball].position[2] < RIM)


for _ in range(6):  # Newton's method on the place where it comes down to the rim.
    result = ph.simulate(model, 2.0, stop_when=comes_down, sensitivities=[aim], times=2)
    miss = result.final[ball].position[:2] - CUP
    aim.value = aim.value - np.linalg.solve(result.derivative(aim).final[ball].position[:2], miss)
print(
    f"thrown at {aim.value.round(3)} m/s, after {len(result.impacts)} bounce it misses by {np.hypot(*miss):.0e} m"
)

walls = [
    ph.Part(ph.Box(*sides, RIM), (*place, RIM / 2))
    for sense in (-1, 1)
    for sides, place in (((0.004, 0.1), (0.048 * sense, 0)), ((0.1, 0.004), (0, 0.048 * sense)))
]
felt = ph.Part(ph.Box(0.1, 0.1, 0.01), (0, 0, 0.005))
cup = model.add(ph.Obstacle(ph.Compound([*walls, felt]), position=(*CUP, 0), name="cup"))
model.add(ph.Contact(between=(cup, ball), restitution=0.1, friction=0.5, rolling_friction=0.002))
result = ph.simulate(model, 2.0)
if abs(result.final[ball].position - (*CUP, 0.03)).max() < 0.03:
    print("and it rests in the cup")
