"""The torque that turns an engine's crank at 3,000 rpm, and the load on its main bearing."""

import numpy as np

import polhode as ph

RADIUS, LENGTH, SPEED = 0.04, 0.14, 100 * np.pi

model = ph.Model()
crank = model.add(ph.PlanarBody("crank", mass=2.0, inertia=4e-3))
rod = model.add(ph.PlanarBody("rod", shape=ph.Rod(LENGTH), mass=0.5, position=(RADIUS + LENGTH / 2, 0)))
piston = model.add(ph.Slider("piston", mass=0.4, position=(RADIUS + LENGTH, 0, 0)))
bearing = model.add(ph.Revolute(model.ground, crank, name="bearing"))
model.add(ph.Revolute(crank, rod, at=(RADIUS, 0)))
model.add(ph.Revolute(rod, piston, at=(RADIUS + LENGTH, 0)))
drive = model.add(ph.Motion(bearing, lambda t: SPEED * t, name="drive"))

if __name__ == "__main__":
    result = ph.simulate(model, 2 * np.pi / SPEED)
    print(f"peak torque {abs(result[drive].effort).max():.1f} N m")
    print(f"peak bearing load {np.linalg.norm(result[bearing].force, axis=1).max():.0f} N")
    result.plot((piston, "acceleration"), (drive, "effort"), (bearing, "force"), path="slider_crank.png")
