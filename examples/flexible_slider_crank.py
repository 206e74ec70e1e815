"""How far a slender connecting rod bends at 150 rad/s, as a beam and as a reduced mesh."""

import numpy as np
from skfem import MeshTet

import polhode as ph

RADIUS, LENGTH, SIDE, SPEED = 0.15, 0.3, 0.008, 150.0
STEEL = {"young": 2.1e11, "poisson": 0.3, "density": 7850}
SPIN = -SPEED * RADIUS / LENGTH  # The rod's, at the dead centre where it starts.


def beam():
    section = ph.Section.rectangle(SIDE, SIDE, **STEEL)
    ends = {"start": (RADIUS, 0), "end": (RADIUS + LENGTH, 0)}
    return ph.Beam2D("rod", **ends, section=section, damping=1e-5, velocity=(0, SPEED * RADIUS), spin=SPIN)


def mesh():
    across = np.array([-SIDE / 2, SIDE / 2])
    box = MeshTet.init_tensor(np.linspace(0, LENGTH, 21), across, across).oriented()
    eyes = {"big": lambda x, y, z: np.isclose(x, 0), "small": lambda x, y, z: np.isclose(x, LENGTH)}
    motion = {"velocity": (0, SPEED * RADIUS, 0), "angular_velocity": (0, 0, SPIN)}
    return ph.FlexibleBody(
        "rod",
        mesh=(box.p.T, box.t.T),
        **STEEL,
        interfaces=eyes,
        modes=6,
        damping=1e-5,
        position=(RADIUS, 0, 0),
        **motion,
    )


def engine(rod):
    model = ph.Model()
    crank = model.add(ph.PlanarBody("crank", mass=1.0, inertia=1e-3, spin=SPEED))
    piston = model.add(ph.Slider("piston", mass=0.05, position=(RADIUS + LENGTH, 0, 0)))
    model.add(rod)
    model.add(ph.Revolute(crank, rod, at=(RADIUS, 0, 0)))
    model.add(ph.Spherical(rod, piston, at=(RADIUS + LENGTH, 0, 0)))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, crank)), lambda t: SPEED * t))
    return model


if __name__ == "__main__":
    for build in (beam, mesh):
        rod = build()
        result = ph.simulate(engine(rod), 4 * np.pi / SPEED)
        big, middle, small = (result[rod.at_world((RADIUS + s * LENGTH, 0, 0))].position for s in (0, 0.5, 1))
        bow = np.cross(small - big, middle - big)[:, 2] / LENGTH
        stress = result[rod].von_mises.max()
        print(f"{build.__name__}: bows by {1e3 * abs(bow).max():.2f} mm, at up to {stress / 1e6:.0f} MPa")
    result.render("flexible_slider_crank.png", time=result.t[abs(bow).argmax()])
