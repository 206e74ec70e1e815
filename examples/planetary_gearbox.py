"""A planetary gearbox rattles when its input's speed ripples and its output carries too little load.

The teeth stay in touch while the load can slow the carrier as fast as the ripple slows the sun.
"""

import numpy as np

import polhode as ph

SUN, PLANET, RING, MODULE = 20, 30, 80, 0.002
SPEED, RIPPLE, FREQUENCY = 100.0, 0.004, 300.0  # The sun's: in rad/s, rad and rad/s.
RATIO, ORBIT = 1 + RING / SUN, MODULE * (SUN + PLANET) / 2
TEETH = {"module": MODULE, "backlash": 5e-5, "stiffness": 2e8, "damping": 1e3}
load = ph.Parameter("load", 0.2)  # N m

model = ph.Model()


def gear(name, teeth, spin, position=(0, 0)):
    disc = ph.Cylinder(MODULE * teeth / 2, 0.02)
    return model.add(ph.PlanarBody(name, shape=disc, density=7850, position=position, **spin))


sun = gear("sun", SUN, {"spin": SPEED})
carrier = model.add(ph.PlanarBody("carrier", mass=2, inertia=0.01, spin=SPEED / RATIO))
drive, output = (model.add(ph.Revolute(model.ground, body)) for body in (sun, carrier))
meshes = []
for k in range(3):
    c, s = np.cos(2 * np.pi * k / 3), np.sin(2 * np.pi * k / 3)
    moving = {"spin": -SPEED * SUN / (2 * PLANET), "velocity": np.array([-s, c]) * ORBIT * SPEED / RATIO}
    planet = gear(f"planet {k}", PLANET, moving, (ORBIT * c, ORBIT * s))
    model.add(ph.Revolute(carrier, planet, at=planet.position))
    meshes.append(model.add(ph.GearMesh(sun, planet, teeth=(SUN, PLANET), name=f"sun mesh {k}", **TEETH)))
    model.add(ph.GearMesh(planet, model.ground, teeth=(PLANET, -RING), name=f"ring mesh {k}", **TEETH))
model.add(ph.Motion(drive, lambda t: SPEED * t + RIPPLE * (1 - np.cos(FREQUENCY * t))))
model.add(ph.Actuator(output, -load))

if __name__ == "__main__":
    print("load N m  teeth apart  peak tooth force N")
    for load.value in (2.0, 1.2, 0.6, 0.2):
        result = ph.simulate(model, 0.3, times=np.linspace(0.2, 0.3, 10_001))
        force = result[meshes[0]].tooth_force
        print(f"{load.value:8.1f} {np.mean(force == 0):11.0%} {abs(force).max():19.0f}")
    result.plot((meshes[0], "deflection"), (meshes[0], "tooth_force"), (output, "rate"), path="rattle.png")
