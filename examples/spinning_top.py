"""A tilted top precesses at nearly m g l / (C ω), the rate of the fast-top approximation."""

import numpy as np
from scipy.spatial.transform import Rotation

import polhode as ph

SPIN, HEIGHT = 300.0, 0.04

model = ph.Model(gravity=(0, 0, -9.81))
top = model.add(
    ph.RigidBody(
        "top",
        shape=ph.Compound(ph.Part(ph.Cylinder(0.05, 0.01), (0, 0, HEIGHT))),
        density=7850,
        rotation=Rotation.from_euler("y", 30, degrees=True),
        local_angular_velocity=(0, 0, SPIN),
    )
)
model.add(ph.Spherical(model.ground, top, name="tip"))

if __name__ == "__main__":
    result = ph.simulate(model, 10.0)
    x, y, _ = result[top].center_of_mass.T
    print(result)
    print(f"precession {np.unwrap(np.arctan2(y, x))[-1] / 10:.4f} rad/s")
    print(f"fast top   {top.mass * 9.81 * HEIGHT / (top.inertia[2, 2] * SPIN):.4f} rad/s")
