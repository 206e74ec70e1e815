"""Towers, a pyramid and an arch of loose blocks, which should stand still and weigh on the floor what they weigh."""

import numpy as np

import polhode as ph

G, FRICTION = 9.81, 0.5
SLAB = np.array([1.0, 1.0, 0.1])
HEYMAN = 0.1075  # The least thickness of a semicircular arch, over the radius of its middle line.


def on_floor(friction=FRICTION):
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane(), name="floor"))
    model.add(ph.Contact(friction=friction))
    return model


def tower(count, ratio=1.0):
    """Slabs of 1 kg, but for the top one."""
    model = on_floor()
    for k in range(count):
        mass = ratio if k == count - 1 else 1.0
        model.add(ph.RigidBody(shape=ph.Box(*SLAB), mass=mass, position=(0, 0, SLAB[2] * (k + 0.5))))
    return model


def pyramid(layers):
    """Of square layers, in which each block lies on four."""
    model, side, pitch = on_floor(), 0.2, 0.21
    for layer in range(layers):
        for place in np.ndindex(layers - layer, layers - layer):
            x, y = (np.array(place) - (layers - layer - 1) / 2) * pitch
            model.add(
                ph.RigidBody(shape=ph.Box(side, side, side), mass=1, position=(x, y, side * (layer + 0.5)))
            )
    return model


def arch(thickness, count=35):
    """A semicircle of radius 1, whose voussoirs cannot slide. The keystone comes last."""
    model, angles = on_floor(friction=1.0), np.linspace(0, np.pi, count + 1)
    for k in sorted(range(count), key=lambda k: -abs(2 * k + 1 - count)):
        radii, sides = (1 - thickness / 2, 1 + thickness / 2), (-0.15, 0.15)
        corners = np.array(
            [(r * np.cos(a), y, r * np.sin(a)) for a in angles[k : k + 2] for r in radii for y in sides]
        )
        middle = corners.mean(axis=0)
        model.add(ph.RigidBody(shape=ph.ConvexHull(corners - middle), mass=1, position=middle))
    return model


def shake(model, share=1e-3):
    """A load that varies in time, on the last body: across by this share of its weight, and down by a tenth."""
    top = model.bodies[-1]
    weight = top.mass * G
    model.add(
        ph.Force(top, lambda t, _: weight * np.array([share * np.sin(3 * t), 0, 0.1 * (np.cos(2 * t) - 1)]))
    )
    return lambda t: 0.1 * weight * (1 - np.cos(2 * t))


def drop(model, mass=0.1):
    """A small cube, on to the last body from 5 cm above it and a little off its middle."""
    top = model.bodies[-1]
    is_box = isinstance(top.shape, ph.Box)
    height = top.position[2] + (top.shape.lz / 2 if is_box else top.shape.vertices[:, 2].max())
    return model.add(
        ph.RigidBody(shape=ph.Box(0.04, 0.04, 0.04), mass=mass, position=(0.01, 0.02, height + 0.07))
    )


def moved(result, bodies):
    return max(np.linalg.norm(result[body].position - body.position, axis=1).max() for body in bodies)


def carried(result, model):
    """The floor's upward force."""
    return -result[..., model["floor"]].force[:, 2]
