"""A mass on a spring and a dashpot is shaken close to resonance."""

import math

import polhode as ph

T_END = 10.0


def build() -> ph.Model:
    model = ph.Model()
    mass = model.add(ph.Slider("mass", mass=2.0, position=(1, 0, 0)))
    model.add(ph.SpringDamper(model.ground, mass, stiffness=200, damping=2, name="spring"))
    model.add(ph.Force(mass, lambda t, m: (5 * math.sin(9 * t), 0, 0), name="shaker"))
    return model
