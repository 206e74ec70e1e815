"""Flexible bodies in contact: closed forms, steps against stiffness, and cost against size.

Usage: python benchmarks/flexible_contact.py [checks] [stiffness] [size]

- checks: runs under default settings against closed forms. What a capstan holds is found by bisection, to
  0.06 %.
- stiffness: a `Cable2D` of 20 elements falls askew on a floor, and is at rest after 1.5 s. A cell gives the
  steps, and the ledger's residual as a share of the fall's energy.
- size: the processor time of a step of 2 ms in the same fall, at E = 1e8 Pa.
"""

import sys
import time

import numpy as np
from timing import machine, table

import polhode as ph

G, STEP = 9.81, 2e-3
STEEL = {"young": 2.1e11, "density": 7850}


def capstan_slips(ratio, friction, radius):
    """Half a turn round a drum of 0.1 m, with 10 N on the light end."""
    line, tail = 0.1 + radius, 0.1

    def path(u):
        s = u * (2 * tail + np.pi * line) - tail
        angle = np.clip(s / line, 0, np.pi)
        return -line * np.cos(angle), line * np.sin(angle) - abs(s - angle * line)

    model = ph.Model()
    model.add(ph.Obstacle(ph.Cylinder(0.1, 0.2)))
    section = ph.Section(
        mass_per_length=0.1, axial_stiffness=1e6, bending_stiffness=1e-5, radius=radius or None
    )
    rope = ph.Cable2D(path=path, section=section, elements=40, stress_free=False, damping=1e-3, tension=10)
    model.add(ph.Force(model.add(rope).at(0), (0, -10, 0)))
    model.add(ph.Force(rope.at(rope.length), lambda t, m: (0, -10 - 10 * (ratio - 1) * min(10 * t, 1), 0)))
    model.add(ph.Contact(friction=friction))
    result = ph.simulate(model, 0.3, stop_when=lambda t, s: s[rope.at(0)].position[1] > 0.002 - tail)
    return result.t[-1] < 0.3


def capstan(friction, radius=0.0):
    """The largest ratio that it holds, by bisection, over the closed form."""
    expected, low, high = np.exp(friction * np.pi * 0.1 / (0.1 + radius)), 0.99, 1.01
    for _ in range(5):
        middle = (low + high) / 2
        low, high = (low, middle) if capstan_slips(middle * expected, friction, radius) else (middle, high)
    return (low + high) / 2


def bar(kind, gap):
    """Its time at the wall, over 2 L / c."""
    model, wave = ph.Model(), 2 / np.sqrt(STEEL["young"] / STEEL["density"])
    wall = model.add(ph.Obstacle(ph.Plane(normal=(1, 0, 0))))
    line = {"start": (gap, 0, 0), "end": (1 + gap, 0, 0), "velocity": (-1, 0, 0)}
    body = model.add(kind(**line, section=ph.Section.circle(0.01, **STEEL), elements=100))
    model.add(ph.Contact())
    times = gap + np.linspace(-0.2, 1.5, 3401) * wave
    result = ph.simulate(model, times[-1], times=times)
    return np.ptp(result.t[result[wall, body].force[:, 0] > 0]) / wave


def sag():
    model, section = ph.Model(gravity=(0, -G, 0)), ph.Section.circle(0.005, young=2.1e11, density=1.0)
    beam = model.add(ph.Cable2D(end=(1, 0), section=section, elements=9, damping=0.02))
    model.add(ph.Revolute(model.ground, beam, at=(0, 0)))
    model.add(ph.GenericJoint(model.ground, beam, at=(1, 0, 0), locked=(0, 1, 0, 0, 0, 0)))
    ball = model.add(ph.PlanarBody(shape=ph.Sphere(0.02), mass=1, position=(0.5, 0.025)))
    model.add(ph.Contact(friction=0.3))
    return (0.025 - ph.simulate(model, 2.0).final[ball].position[1]) * 48 * section.bending_stiffness[1] / G


def on_floor(friction=0.5):
    model = ph.Model(gravity=(0, -G, 0))
    model.add(ph.Obstacle(ph.Plane(normal=(0, 1, 0))))
    model.add(ph.Contact(friction=friction))
    return model


def slide():
    from skfem import MeshTet

    model, mesh = (
        on_floor(0.3),
        MeshTet.init_tensor(np.linspace(0, 0.2, 5), *[np.linspace(0, 0.05, 3)] * 2).oriented(),
    )
    body = model.add(ph.FlexibleBody(mesh=(mesh.p.T, mesh.t.T), **STEEL, damping=1e-5, velocity=(1, 0, 0)))
    shape = ph.simulate(model, 0.5, times=2)[body].shape
    return (shape[1] - shape[0])[:, 0].mean() * 2 * 0.3 * G


def coil():
    """The least distance between parts of the centre line, at any output time, over the diameter.

    Its ends are left out: they are flat, and so may come within one radius.
    """
    model, section = on_floor(0.6), ph.Section.circle(0.005, young=2e5, density=1000)
    line = {"section": section, "elements": 100, "damping": 5e-3, "stress_free": False}
    rope = ph.Beam(path=lambda u: (0.01 * np.sin(9 * u), 0.02 + 1.5 * u, 0.01 * np.cos(7 * u)), **line)
    model.add(rope)
    points, number = ph.simulate(model, 1.5, times=151)[rope].shape[:, 2:-2], np.arange(197)
    apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=3)
    return apart[:, abs(number[:, None] - number) > 6].min() / 0.01


def checks():
    for friction in (0.1, 0.3, 0.6):
        yield f"The most that a capstan holds, μ = {friction}", "exp(μθ)", capstan(friction)
    yield (
        "The same for a rope of 5 mm radius on a drum of 100 mm, μ = 0.3",
        "exp(μθR / (R + r))",
        capstan(0.3, 0.005),
    )
    for kind, gap in ((ph.Cable2D, 1e-3), (ph.Beam, 1e-3), (ph.Beam, 1.0)):
        yield f"A steel `{kind.__name__}`'s time at a wall, from {gap:g} m", "2L / c", bar(kind, gap)
    yield "A ball's sag of a beam, between two nodes", "PL³ / 48EI", sag()
    yield "A meshed block's way to rest", "v² / 2μg", slide()
    yield "The nearest that a coiling rope comes to itself", "its diameter", coil()


def dropped(young=1e8, damping=1e-3, kind=ph.Cable2D, elements=20):
    model, section = on_floor(), ph.Section.circle(0.005, young=young, density=1000)
    line = {"start": (0, 0.2, 0), "end": (0.9, 0.5, 0), "elements": elements, "damping": damping}
    return model, model.add(kind(section=section, **line))


def stiffness(young):
    row = [f"{young:g}"]
    for damping, step in ((1e-3, None), (1e-3, STEP), (0.0, None), (0.0, STEP)):
        model, cable = dropped(young, damping)
        result = ph.simulate(model, 2.0, step=step)
        released = cable.mass * G * 0.345
        assert result.energy.kinetic[-1] < 1e-9 * released, "It has not come to rest."
        row.append(f"{result.stats.steps:,} ({100 * result.energy.residual[-1] / released:+.1f} %)")
    return row


def size(elements):
    row = [f"{elements:,}"]
    for kind in (ph.Cable2D, ph.Beam):
        live = ph.Simulation(dropped(kind=kind, elements=elements)[0], step=STEP, record=False)
        live.advance(0.21)  # It has just touched, so all is compiled.
        for duration in (0.79, 0.2):
            began = time.process_time()
            live.advance(duration)
            row.append(f"{1e3 * (time.process_time() - began) * STEP / duration:.2g}")
    return row


def main(parts=()):
    print(machine())
    if not parts or "checks" in parts:
        table(["Case", "Reference", "Ratio to it"], ((*row[:2], f"{row[2]:.4f}") for row in checks()))
    if not parts or "stiffness" in parts:
        runs = [f"{own}, {step}" for own in ("Damped", "Undamped") for step in ("default", "`step=0.002`")]
        table(
            ["A cable's fall: steps (residual) by E in Pa", *runs], map(stiffness, 10.0 ** np.arange(6, 14))
        )
    if not parts or "size" in parts:
        cases = [f"`{kind}`, {state}" for kind in ("Cable2D", "Beam") for state in ("landing", "lying")]
        table(["Elements; ms a step", *cases], map(size, (50, 150, 500, 1000)))


if __name__ == "__main__":
    main(sys.argv[1:])
