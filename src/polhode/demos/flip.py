"""A free box spins about its middle axis, and turns over again and again."""

import polhode as ph

T_END = 10.0


def build() -> ph.Model:
    model = ph.Model()
    model.add(ph.RigidBody("box", shape=ph.Box(0.3, 0.2, 0.1), mass=12, angular_velocity=(0.1, 10, 0)))
    return model
