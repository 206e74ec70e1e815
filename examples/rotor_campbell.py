"""An overhung fan on a steel shaft: its Campbell diagram, and its critical speeds."""

import numpy as np

import polhode as ph

rpm = ph.Parameter("speed (rpm)", 0.0)
speed = rpm * np.pi / 30
spin = {"angular_velocity": (speed, 0, 0)}

model = ph.Model()
steel = ph.Section.circle(0.0125, young=2.1e11, density=7850)
shaft = model.add(ph.Beam("shaft", end=(0.8, 0, 0), section=steel, elements=8, **spin))
fan = model.add(ph.RigidBody("fan", mass=8, inertia=(0.16, 0.08, 0.08), position=(0.8, 0, 0), **spin))
model.add(ph.Fixed(shaft, fan, at=(0.8, 0, 0)))
for x in (0, 0.6):
    model.add(ph.CartesianSpringDamper(model.ground, shaft, at=(x, 0, 0), stiffness=2e7, damping=200))

if __name__ == "__main__":
    diagram = ph.campbell(model, rpm, np.linspace(0, 9000, 13), count=4)
    print(diagram)
    diagram.plot("campbell.png")
