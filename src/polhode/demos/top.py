"""A heavy top spins at 150 rad/s on a ball joint, and precesses in place of falling."""

import polhode as ph

T_END = 2.0


def build() -> ph.Model:
    model = ph.Model(gravity=(0, 0, -9.81))
    top = ph.RigidBody(
        "top",
        mass=15,
        inertia=(0.234375, 0.46875, 0.234375),
        center_of_mass=(0, 1, 0),
        angular_velocity=(0, 150, -4.61538),
    )
    model.add(ph.Spherical(model.ground, model.add(top), name="pivot"))
    return model
