"""Models that the tests of statics and of linearisation with contact share."""

import numpy as np
from rigs import G

import polhode as ph

Y = (0, 1, 0)


def on_a_floor(slope=0.0, **rule):
    """Gravity leans towards +x, as on a slope."""
    model = ph.Model(gravity=G * np.array([np.sin(slope), 0, -np.cos(slope)]))
    floor = model.add(ph.Obstacle(ph.Plane(), name="floor"))
    model.add(ph.Contact(name="rule", **rule))
    return model, floor


def box(model, position, mass=2.0, sides=(0.4, 0.3, 0.2), name="box", **options):
    return model.add(ph.RigidBody(name, shape=ph.Box(*sides), mass=mass, position=position, **options))


def arm(**options):
    """Its weight has the moment G cos(angle), and a positive angle lowers it."""
    model = ph.Model(gravity=(0, 0, -G))
    rod = model.add(ph.RigidBody("rod", shape=ph.Rod(1.0), mass=2, position=(0.5, 0, 0)))
    return model, model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=Y, name="hinge", **options))
