"""Quadratic drag and added mass."""

import numpy as np
import pytest
from rigs import G, close, turn

import polhode as ph
from polhode.shapes.potential_flow import added_mass_of

RHO, RADIUS = 1000.0, 0.2
VOLUME, DRAG = 4 / 3 * np.pi * RADIUS**3, 0.5 * RHO * 0.47 * np.pi * RADIUS**2
ROOT = np.random.default_rng(0).normal(size=(6, 6)) * (3, 3, 3, 0.5, 0.5, 0.5)
ADDED = ROOT.T @ ROOT


def ball(density, *, water=(), body=(), **options):
    model = ph.Model(gravity=(0, 0, -G))
    sea = model.add(ph.Water(**dict(water)))
    given = {"position": (0, 0, -50)} | dict(body)
    own = model.add(ph.RigidBody("ball", shape=ph.Sphere(RADIUS), density=density, **given))
    model.add(ph.Buoyancy(own, sea, name="lift", **options))
    return model


def sinking(density, drag, t):
    """The first acceleration, the terminal speed, and the speed at t."""
    weight, inertia = (density - RHO) * VOLUME * G, (density + RHO / 2) * VOLUME
    first, terminal = weight / inertia, np.sign(weight.real) * np.sqrt(np.sign(weight.real) * weight / drag)
    return first, terminal, terminal * np.tanh(first * t / terminal)


@pytest.mark.parametrize("density", [2500.0, 400.0])
def test_a_sphere_starts_with_half_its_water_and_ends_at_its_terminal_speed(density):
    result = ph.simulate(ball(density, drag=DRAG, added_mass=True), 12.0)
    first, terminal, speed = sinking(density, DRAG, result.t)
    close(result["ball"].acceleration[0] / first, (0, 0, -1), 1e-12)
    close(result["ball"].velocity[-1] / terminal, (0, 0, -1), 1e-7)
    close(result["ball"].velocity[:, 2], -speed, 1e-7)
    close(result.energy.kinetic, 0.5 * (density + RHO / 2) * VOLUME * speed**2, 1e-5)
    close(result.energy.residual / result.energy.dissipated[-1], 0, 1e-8)
    close(result["lift"].force[:, 2], density * VOLUME * (G + result["ball"].acceleration[:, 2]), 1e-8)


def test_a_sinking_sphere_has_derivatives_by_its_drag_and_its_added_mass():
    drag, added, h = ph.Parameter("drag", DRAG), ph.Parameter("added", RHO * VOLUME / 2), 1e-30
    result = ph.simulate(ball(2500.0, drag=drag, added_mass=added), 2.0, sensitivities=[drag, added])
    by_drag = sinking(2500.0, DRAG + 1j * h, result.t)[2].imag / h
    first, terminal, _ = sinking(2500.0, DRAG, 0.0)
    by_mass = -first / (3000 * VOLUME) * result.t / np.cosh(first * result.t / terminal) ** 2
    close([result.derivative(p)["ball"].velocity[:, 2] for p in (drag, added)], [-by_drag, -by_mass], 1e-8)


@pytest.mark.parametrize("method", ["rk", "symplectic", "moreau"])
@pytest.mark.parametrize("current", [(0, 0, 0), (1.5, -0.5, 0)], ids=["still", "current"])
def test_a_tumbling_body_keeps_kirchhoffs_impulses(current, method):
    """They are those of the body and the water together, as seen from the water."""
    moving = {"velocity": (1, 2, -0.5), "angular_velocity": (2, -1, 3), "rotation": turn(0.3, 0.5, -1)}
    model = ball(RHO, water={"current": current}, body=moving, added_mass=ADDED)
    result, within = ph.simulate(model, 1.0, method=method), 1e-7 if method[0] == "r" else 1e-3
    body, R = result["ball"], result["ball"].rotation
    nu = np.einsum("nij,kni->nkj", R, [body.velocity - current, body.angular_velocity]).reshape(-1, 6)
    own = np.diag(np.repeat([1, 0.4 * RADIUS**2], 3)) * RHO * VOLUME
    P, H = np.einsum("nij,nkj->kni", R, (nu @ (own + ADDED)).reshape(-1, 2, 3))
    H = H + np.cross(body.position - body.position[0] - np.outer(result.t, current), P)
    close([P - P[0], H - H[0]], 0, within * np.abs(P).max())
    close(result.energy.residual / result.energy.kinetic[0], 0, within)
    assert np.ptp(body.velocity, axis=0).min() > 0.05


def test_a_current_turns_a_vane_by_the_munk_moment_and_drags_it_along_its_axes():
    speed, masses, drags, spring = 2.0, (5.0, 30.0, 30.0), np.array([3.0, 40.0, 0.0]), 400.0
    model = ball(RHO, water={"current": (speed, 0, 0)}, added_mass=masses, drag=drags)
    hinge = model.add(ph.Revolute(model.ground, model["ball"], at=(0, 0, -50)))
    model.add(ph.JointSpringDamper(hinge, stiffness=spring, offset=0.3))
    rest = ph.solve_static(model)
    angle = rest[hinge].coordinate
    munk = 0.5 * (masses[1] - masses[0]) * speed**2 * np.sin(2 * angle)
    close([spring * (angle - 0.3), rest["lift"].torque[2]], munk, 1e-8)
    close(rest["lift"].local_force[:2], drags[:2] * speed**2 * (np.cos(angle), -np.sin(angle)), 1e-8)
    stiffness = spring - (masses[1] - masses[0]) * speed**2 * np.cos(2 * angle)
    found = ph.modes(model, state=rest).eigenvalues
    close(abs(found) ** 2 * 0.4 * RHO * VOLUME * RADIUS**2 / stiffness, 1, 1e-8)


def test_a_wave_pushes_a_bubble_three_times_as_fast_as_the_water_and_books_its_work():
    def under(amplitude, density):
        waves = {"waves": ph.Wave(amplitude, wavelength=4 * np.pi, phase=np.pi / 2)}
        return ball(density, water=waves, body={"position": (0, 0, -3)}, added_mass=True)

    of_the_water = 0.5 * G * 1e-6 * np.exp(-1.5)
    close(under(1e-6, 1e-9).state()["ball"].acceleration[0] / of_the_water, 3, 1e-5)
    result = ph.simulate(under(0.3, RHO), 4.0)
    assert np.ptp(result.energy.work) > 0.1
    close(result.energy.residual, 0, 1e-7)


def test_drag_resists_spin_and_a_part_has_the_matrix_of_the_whole():
    """A body whose shape lies aside, and is turned, moves as the one whose matrix is moved there by hand."""
    offset, R = np.array([0.3, -0.2, 0.1]), turn(0.4, 0.2, -0.7)
    aside = ph.Compound([ph.Part(ph.Sphere(RADIUS), offset, rotation=R)])
    moving = {"velocity": (1, 2, -0.5), "angular_velocity": (2, -1, 3)}
    state = ball(RHO, body=moving, shape=aside, added_mass=ADDED, drag=(3, 5, 8)).state()
    nu, own = (
        np.r_[moving["velocity"], moving["angular_velocity"]],
        0.5 * state["ball"].momentum @ moving["velocity"],
    )
    own += 0.5 * state["ball"].angular_momentum @ moving["angular_velocity"]
    close(state.energy.kinetic, own + 0.5 * nu @ ADDED @ nu, 1e-10)
    points = offset + RADIUS * np.sqrt(0.6) * np.vstack(
        [np.eye(3), -np.eye(3)]
    )  # They have its second moments.
    speeds = nu[:3] + np.cross(nu[3:], points)
    forces = -np.sqrt((speeds**2).sum(axis=1).mean()) * speeds * (3, 5, 8) / 6 + (0, 0, RHO * VOLUME * G / 6)
    lift = ball(RHO, body=moving, shape=aside, drag=(3, 5, 8)).state()["lift"]
    close([lift.force, lift.torque], [forces.sum(axis=0), np.cross(points, forces).sum(axis=0)], 1e-10)
    lift = ball(RHO, body=moving | {"rotation": R}, points=[(0, 0, 0)], drag=(3, 5, 8)).state()["lift"]
    close(lift.force, (0, 0, RHO * VOLUME * G) - np.linalg.norm(nu[:3]) * R @ (nu[:3] @ R * (3, 5, 8)), 1e-10)
    kinetic = [
        ball(RHO, body=moving, shape=aside, added_mass=True, **where).state().energy.kinetic
        for where in ({}, {"points": points})
    ]
    close(kinetic, own + 0.25 * RHO * VOLUME * np.sum((nu[:3] + np.cross(nu[3:], offset)) ** 2), 1e-10)


@pytest.mark.parametrize("options", [{}, {"step": 1e-3}], ids=["default", "fixed step"])
def test_a_ball_that_was_built_dry_bounces_on_the_bed_with_its_added_mass(options):
    model = ball(2500.0, body={"position": (0, 0, 0.3)}, added_mass=True)
    model.add(ph.Obstacle(ph.Plane((0, 0, 1), (0, 0, -1.5))))
    model.add(ph.Contact(restitution=0.5))
    result = ph.simulate(model, 1.0, **options)
    z = RADIUS - 1.5
    speed = np.sqrt(2 * G * (2500 * (0.3 - z) + RHO * z) / 3000)  # By its energy.
    top = z + (0.5 * speed) ** 2 / (2 * G * 1500 / 3000)
    close(ph.simulate(model, 1.5, times=3001, **options)["ball"].position[1800:, 2].max(), top, 1e-4)
    close(result.energy.dissipated[-1] / (0.75 * 0.5 * 3000 * VOLUME * speed**2), 1, 1e-4)


def test_a_point_mass_that_is_included_turned_takes_its_added_mass_along():
    part, whole, R = ph.Model(gravity=(0, 0, -G)), ph.Model(gravity=(0, 0, -G)), turn(0, 0, 0.5)
    point = part.add(ph.PointMass(mass=1, position=(0, 0, -5), velocity=(1, 0, 0)))
    part.add(ph.Buoyancy(point, part.add(ph.Water()), points=[(0, 0, 0)], volume=1e-3, added_mass=(2, 9, 9)))
    whole.include(part, rotation=R)
    close(whole.state().energy.kinetic, 1.5, 1e-12)


def spheroid():
    turns, tilts = np.meshgrid(np.arange(24) * np.pi / 12, np.linspace(0, np.pi, 17))
    shape = ph.ConvexHull(
        np.c_[
            2 * np.cos(tilts).ravel(),
            (np.sin(tilts) * np.cos(turns)).ravel(),
            (np.sin(tilts) * np.sin(turns)).ravel(),
        ]
    )
    volume = shape.mass_properties(density=1).mass
    return shape, {0: 0.210 * volume, 1: 0.704 * volume, 4: 0.239 * volume}


@pytest.mark.parametrize(
    ("shape", "known", "within"),
    [
        (*spheroid(), 0.03),  # Lamb's coefficients.
        (ph.Ellipsoid(1, 1, 1e-7), {2: 8 / 3, 3: 16 / 45, 4: 16 / 45}, 1e-6),
        (ph.Ellipsoid(2, 1, 1), {0: 0.210 * 8.378, 2: 0.704 * 8.378, 5: 0.239 * 8.378}, 3e-3),
        (ph.Capsule(1, 1e-3), {0: 2 * np.pi / 3, 2: 2 * np.pi / 3}, 0.01),  # A sphere.
        (ph.Cylinder(1, 1e-3), {2: 8 / 3, 3: 16 / 45}, 0.01),  # A disc.
        (ph.Box(1, 1, 200), {0: 1.1884 * 200, 1: 1.1884 * 200}, 0.02),  # A square in the plane: 4.754 a².
    ],
    ids=["spheroid", "flat ellipsoid", "long ellipsoid", "sphere", "disc", "square bar"],
)
def test_a_shapes_added_mass_is_that_of_potential_flow(shape, known, within):
    close(added_mass_of(shape).diagonal()[[*known]] / [*known.values()], 1, within)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drag": -1}, "cannot be negative"),
        ({"drag": (1, 2)}, "one number or three"),
        ({"added_mass": -ADDED}, "opposite sign"),
        ({"added_mass": np.triu(ADDED)}, "not symmetric"),
        ({"added_mass": "shape"}, "Give True, one mass"),
        ({"added_mass": True, "shape": ph.Box(1, 1, ph.Parameter("h", 1))}, "cannot follow a Parameter"),
        ({"added_mass": True, "shape": ph.ConvexHull(np.eye(4, 3) * (1, 1, 1e-3))}, "only some .* m thick"),
        ({"added_mass": True, "points": [(0, 0, 0)], "volume": 1}, "needs a rigid shape"),
    ],
)
def test_what_is_wrong_is_refused(options, message):
    with pytest.raises(ph.ModelError, match=message):
        ball(RHO, **options)
