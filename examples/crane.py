"""A slewing crane snatches a load off the ground, hoists it on two falls, and swings it round.

The rope runs from a winch over the mast's head and the jib's tip, down round the hook's sheave, and back to the jib.
"""

import numpy as np

import polhode as ph

G, LOAD, RADIUS, Y = 9.81, 500.0, 0.25, (0, 1, 0)


def ramp(t, start, duration):
    """From 0 to 1, with no jump in its rate."""
    u = np.clip((t - start) / duration, 0, 1)
    return u - np.sin(2 * np.pi * u) / (2 * np.pi)


model = ph.Model(gravity=(0, 0, -G))
steel = ph.Compound(
    ph.Part(ph.Box(0.3, 0.3, 6), (0, 0.3, 3), density=800),
    ph.Part(ph.Box(5.5, 0.2, 0.25), (2.25, 0.3, 6), density=800),
)
tower = model.add(ph.RigidBody("tower", shape=steel))
slew = model.add(ph.Revolute(model.ground, tower, at=(0, 0.3, 0), name="slew"))
load = model.add(ph.RigidBody("load", shape=ph.Box(0.8, 0.8, 0.6), mass=LOAD, position=(4.5, 0, 0.3)))


def wheel(name, carrier, centre):
    """A disc about y, and its hinge."""
    disc = ph.Compound(
        ph.Part(ph.Cylinder(RADIUS, 0.1), rotation=[(1, 0, 0), (0, 0, 1), (0, -1, 0)], mass=40)
    )
    body = model.add(ph.RigidBody(name, shape=disc, position=centre))
    return body, model.add(ph.Revolute(carrier, body, at=centre, axis=Y, name=f"{name} pin"))


drum, winch = wheel("drum", tower, (-0.5, 0, 1))
sheaves = [
    wheel("head", tower, (-0.5, 0, 6)),
    wheel("tip", tower, (4, 0, 6)),
    wheel("hook", load, (4.5, 0, 1)),
]
path = [
    ph.Drum(drum, radius=RADIUS, axis=(0, -1, 0)),
    *(ph.Pulley(body, radius=RADIUS, axis=Y) for body, _ in sheaves),
    tower.at_world((4.75, 0, 6), show=False),
]
rope = model.add(ph.Rope(path, length=21.4, stiffness=1e5, damping=300, name="rope"))
motor = model.add(ph.Motion(winch, lambda t: -20 * ramp(t, 0, 5), name="motor"))
model.add(ph.Motion(slew, lambda t: np.pi / 2 * ramp(t, 4, 6)))
model.add(ph.Contact(between=(model.add(ph.Obstacle(ph.Plane())), load), friction=0.6))

if __name__ == "__main__":
    result = ph.simulate(model, 12.0, times=2401, method="rk")
    tension, height = result[rope].tension.max(axis=1), result[load].position[:, 2] - 0.3
    print(f"lifts off at {result.t[np.argmax(height > 1e-6)]:.2f} s, and ends {height[-1]:.1f} m up")
    print(
        f"peak tension {tension.max():.0f} N, {tension.max() / ((LOAD + 40) * G / 2):.2f} times that at rest"
    )
    print(f"peak power {result[motor].power.max() / 1e3:.1f} kW")
    result.plot((rope, "tension"), (load, "position"), "energy", path="crane.png")
    result.render("crane_view.png", time=6.0)
