"""Cables and beams against closed forms and published values."""

import numpy as np
import pytest
from beam_rigs import KINDS, ORDERS, RUBBER, SHEARLESS, SPATIAL, STEEL, cantilever, planar_pose
from rigs import G, close, order, turn

import polhode as ph

every_kind = pytest.mark.parametrize("kind", KINDS)


def tip_pose(*arguments, **options):
    model, _, tip = cantilever(*arguments, **options)
    return planar_pose(ph.solve_static(model), tip)


# Exudyn 1.13.6 on one element: the tip's x, y and angle under a force of 30 N, and under a torque of 50 N m.
CABLE = (0.9944043856, 0.0989337301, 0.1487226430), (0.9589511971, 0.2447957196, 0.4998732764)
WORKED = {
    "cable": CABLE,
    "ale": CABLE,
    "ancf": ((0.9970231657, 0.0801605962, 0.1484740530), (0.9731041134, 0.2303657625, 0.4649070762)),
    "linear": ((0.9969822656, 0.0806872695, 0.1495473398), (0.9689124217, 0.2474039593, 0.5)),
    "quadratic": ((0.9938727030, 0.1049091033, 0.1487019300), (0.9588370941, 0.2448313057, 0.5)),
    "exact": ((0.9960759786, 0.0803900425, 0.1491116085), (0.9588510772, 0.2448348762, 0.5)),
}


@every_kind
def test_one_element_gives_the_worked_numbers(kind):
    section = ph.Section(
        mass_per_length=1,
        axial_stiffness=1e4,
        shear_stiffness=(5e3, 4e3),
        torsional_stiffness=80,
        bending_stiffness=(90, 100),
    )
    options = {"quadrature": "full"} if kind in SHEARLESS else {}
    for load, expected in zip(({"force": (0, 30, 0)}, {"torque": (0, 0, 50)}), WORKED[kind], strict=True):
        model, beam, tip = cantilever(kind, 1, section, **load, **options)
        if kind == "ancf":  # There the root's section cannot deform either.
            model.add(ph.Spherical(model.ground.at((0, 1, 0)), beam.at(0, offset=(1, 0))))
            model.add(ph.Spherical(model.ground.at((0, 0, 1)), beam.at(0, offset=(0, 1))))
        close(planar_pose(ph.solve_static(model), tip), expected, 2e-10)


def elastica(kind):
    """Under 1,750 N, by shooting on the rod's equations with stretch, and with shear where the kind has it."""
    if kind in SHEARLESS:
        return np.array([1 - 0.554985893, 0.810675625, 1.430302244])
    return np.array([1 - 0.555016174, 0.810727836, 1.430250115])


@every_kind
def test_the_elastica_is_reached_at_the_order_of_the_element(kind):
    counts = np.array([16, 24, 36])
    errors = [np.abs(tip_pose(kind, n, force=(0, 1750, 0)) - elastica(kind))[:2].max() for n in counts]
    assert order(1 / counts, errors) == pytest.approx(ORDERS[kind], abs=0.1)
    assert errors[-1] < (1e-6 if ORDERS[kind] == 4 else 1e-3)


@pytest.mark.parametrize(
    ("force", "expected"),
    [
        (175, (0.056433236, 0.301720774, 0.461351950)),
        (350, (0.160641721, 0.493457480, 0.781749832)),
        (875, (0.387628361, 0.713791524, 1.215368118)),
        (1750, (0.554995598, 0.810609025, 1.430285539)),
    ],
)
def test_a_cable_that_hardly_stretches_is_the_closed_form_elastica(force, expected):
    section = ph.Section(mass_per_length=1, axial_stiffness=1e11, bending_stiffness=175)
    x, y, angle = tip_pose("cable", 64, section, force=(0, force, 0))
    close((1 - x, y, angle), expected, 1e-7)


@every_kind
def test_a_thin_beam_does_not_lock(kind):
    """With PL²/EI = 10 at any thickness, the error of a coarse mesh stays what it is for a thick beam."""

    def error(side):
        section = ph.Section.rectangle(side, side, young=2.1e11, density=7850)
        force = (0, 10 * section.bending_stiffness[1], 0)
        return np.abs(tip_pose(kind, 8, section, force=force)[:2] - (1 - 0.554995598, 0.810609025)).max()

    thin, thick = error(1e-4), error(1e-3)
    assert thin == pytest.approx(thick, rel=0.1)
    assert thin < (3e-4 if ORDERS[kind] == 4 else 1.5e-2)


def test_a_fully_integrated_cable_does_lock():
    thin = ph.Section.rectangle(1e-4, 1e-4, young=2.1e11, density=7850)
    y = tip_pose("cable", 8, thin, force=(0, 10 * thin.bending_stiffness[1], 0), quadrature="full")[1]
    assert y < 0.81 - 0.01


@pytest.mark.parametrize("kind", ["cable", "exact"])
def test_a_long_wire_finds_its_hanging_rest(kind):
    model = ph.Model(gravity=(0, -G, 0))
    wire = model.add(
        KINDS[kind](end=(10, 0, 0), section=ph.Section.circle(1e-3, young=2.1e11, density=7850), elements=40)
    )
    model.add(ph.Spherical(model.ground, wire))
    close(ph.solve_static(model)[wire.at(10)].position, (0, -10 - 7850 * G * 50 / 2.1e11, 0), 1e-8)


@pytest.mark.parametrize("kind", ["cable", "quadratic", "exact", "ancf"])
def test_the_lowest_modes_of_a_fine_free_beam(kind):
    model = ph.Model()
    model.add(KINDS[kind](end=(1, 0, 0), section=STEEL, elements=400))
    zeros, copies = (6, 2) if kind in SPATIAL else (3, 1)
    found = ph.modes(model, zeros + 2 * copies).frequencies
    assert not found[:zeros].any()
    expected = np.array([4.730040745, 7.853204624]) ** 2 * np.sqrt(175 / 0.785) / (2 * np.pi)
    assert found[zeros:] == pytest.approx(np.repeat(expected, copies), rel=1e-6 if kind == "cable" else 2e-3)


def test_a_few_modes_are_the_first_of_all():
    """With damping, a gyroscopic wheel, a rolling disc and a first-order state."""
    model, _, tip = cantilever("exact", 26, RUBBER, damping=1e-4)
    wheel = model.add(
        ph.RigidBody(mass=0.2, inertia=(2e-3, 1e-3, 1e-3), position=(1, 0, 0), angular_velocity=(50, 0, 0))
    )
    model.add(ph.Revolute(tip, wheel, axis=(1, 0, 0)))
    lag = model.add(ph.ODE(lambda t, x, m: 20 * (m.position[2] - x), initial=[0.0], reads=[tip]))
    model.add(ph.Force(tip, lambda t, m, x: (0, 0, -30 * x.value), reads=[lag]))
    disc = model.add(ph.RigidBody(mass=2, inertia=(0.09, 0.045, 0.045), position=(3, 0, 0.3)))
    model.add(ph.RollingDisc(model.ground, disc, radius=0.3, axis=(1, 0, 0)))
    model.add(ph.Bushing(model.ground, disc, at=(3, 0, 0.3), stiffness=(50, 60, 70, 1, 2, 3)))
    few, every = ph.modes(model, 12), ph.modes(model)
    close(few.eigenvalues, every.eigenvalues[:12], 1e-6)
    vibrating = few.eigenvalues.imag > 0
    close(np.abs(few.shapes[vibrating]), np.abs(every.shapes[:12][vibrating]), 1e-6)


@every_kind
def test_a_moment_rolls_it_into_a_circle(kind):
    def error(count, angle):
        x, y, _ = tip_pose(kind, count, torque=(0, 0, 175 * angle))
        return np.hypot(x - np.sin(angle) / angle, y - (1 - np.cos(angle)) / angle)

    counts = np.array([24, 36, 54])
    errors = [error(n, np.pi) for n in counts]
    if kind == "exact":
        assert max(errors) < 1e-12
    else:
        assert order(1 / counts, errors) == pytest.approx(ORDERS[kind], abs=0.1)
    # Two-node elements close the ring as a regular polygon.
    assert error(54, 2 * np.pi) < {"cable": 2e-6, "ale": 2e-6, "ancf": 5e-3}.get(kind, 1e-11)


@every_kind
def test_a_cantilevers_frequencies(kind):
    bernoulli = np.array([8.35516594, 52.36093119, 146.61212349, 287.30124714])
    timoshenko = np.array([8.35449941, 52.33181830, 146.41801935, 286.59947634])
    counts, copies = np.array([12, 18, 27]), 2 if kind in SPATIAL else 1
    found = np.array([ph.modes(cantilever(kind, n)[0], 4 * copies).frequencies for n in counts])
    close(found[:, ::copies], found[:, copies - 1 :: copies], 1e-5)
    errors = np.abs(found[:, ::copies] / (bernoulli if kind in SHEARLESS else timoshenko) - 1)
    assert order(1 / counts, errors[:, 2]) == pytest.approx(ORDERS[kind], abs=0.1)
    assert errors[-1].max() < (1e-4 if ORDERS[kind] == 4 else 2.5e-2)


@pytest.mark.parametrize("kind", SPATIAL)
def test_the_45_degree_bend(kind):
    """The reference is by shooting on the Simo–Reissner rod."""
    section = ph.Section(
        mass_per_length=1,
        axial_stiffness=1e7,
        shear_stiffness=5e6,
        torsional_stiffness=1e7 / 12,
        bending_stiffness=1e7 / 12,
    )
    end, through = (100 * np.array([np.sin(a), 1 - np.cos(a), 0]) for a in (np.pi / 4, 0.3))
    counts = np.array([16, 32, 64])
    for force, expected in (
        (300, (58.779122, 22.244781, 40.191892)),
        (600, (47.150439, 15.684801, 53.474859)),
    ):
        tips = []
        for n in counts:
            model, _, tip = cantilever(kind, n, section, force=(0, 0, force), end=end, through=through)
            tips.append(ph.solve_static(model)[tip].position)
        errors = np.linalg.norm(np.array(tips) - expected, axis=1)
        assert order(1 / counts, errors) == pytest.approx(2, abs=0.1)
        close((4 * tips[2] - tips[1]) / 3, expected, 1e-4 if kind == "ancf" else 1e-5)


def moving(speed, bending, elements, **options):
    model = ph.Model()
    section = ph.Section(mass_per_length=1, axial_stiffness=1e7, bending_stiffness=bending)
    band = model.add(
        KINDS["ale"](end=(1, 0), section=section, elements=elements, tension=100, speed=speed, **options)
    )
    for x in (0, 1):
        model.add(ph.Revolute(model.ground, band, at=(x, 0)))
    return model, band


@pytest.mark.parametrize(
    ("bending", "speed", "expected"),
    [
        (0, 0, (5, 10, 15)),
        (0, 5, (3.75, 7.5, 11.25)),
        (0, 8, (1.8, 3.6, 5.4)),
        (1, 0, (5.24093514, 11.81009812, 20.61211996)),
        (1, 5, (4.21336024, 10.45186929, 19.26030356)),
        (1, 8, (2.58495910, 8.27251039, 17.09690759)),
    ],
)
def test_the_moving_string_and_beam(bending, speed, expected):
    counts = np.array([12, 24, 48])
    errors = np.array(
        [np.abs(ph.modes(moving(speed, bending, n)[0], 3).frequencies / expected - 1) for n in counts]
    )
    assert errors[-1].max() < 5e-5
    assert order(1 / counts, errors[:, 2]) == pytest.approx(4, abs=0.3)


def test_the_moving_beam_buckles_at_its_critical_speed():
    critical = np.sqrt(100 + np.pi**2)
    below, above = (ph.modes(moving(critical * (1 + x), 1, 16)[0], 2).eigenvalues for x in (-1e-4, 1e-4))
    assert below.real.max() < 1e-4 and above.real.max() > 0.1


def test_the_moving_cable_gives_its_worked_forces():
    """Exudyn's case: L = 1, ρA = 2, slopes (1, ±0.1), at 3 m/s."""
    from polhode.formulations.absolute.problem import AbsoluteProblem

    model = ph.Model()
    section = ph.Section(mass_per_length=2, axial_stiffness=1e-40, bending_stiffness=0)
    model.add(KINDS["ale"](end=(1, 0), section=section, elements=1, speed=3, driven=False))
    system = model._system()
    x = system.as_built.copy()
    x[system.layout.q[[1, 3]] + 1] = 0.1, -0.1
    close(-AbsoluteProblem(system).vector("residual", x), (0, 1.8, 0, 0.3, 0, 1.8, 0, -0.3, 0), 1e-13)


def test_a_moving_cable_that_nothing_holds_or_drives_is_refused():
    model = ph.Model()
    model.add(KINDS["ale"](end=(1, 0), section=RUBBER, elements=3, speed=1, driven=False))
    with pytest.raises(ph.ModelError, match="Its mesh can slide along its material"):
        ph.simulate(model, 0.1)


def test_a_pipe_flutters_at_the_published_speed():
    """A cantilever with β = 0.2 of its mass flowing loses stability at u = v L √(μ/EI) = 5.6.

    Source: Gregory and Païdoussis, Proc. R. Soc. A 293 (1966).
    """
    section = ph.Section(mass_per_length=1, axial_stiffness=1e6, bending_stiffness=1)

    def growth(u):
        model = cantilever("ale", 10, section, speed=u / np.sqrt(0.2), moving_share=0.2)[0]
        return ph.modes(model, 4).eigenvalues.real.max()

    assert growth(5.5) < 0 < growth(5.7)


def test_what_flows_through_a_moving_cable_is_in_the_ledger():
    model, band = moving(lambda t: 2 + 3 * t, 0.1, 6, damping=1e-5)
    model.gravity = (1, -G)
    result = ph.simulate(model, 0.5, tolerance=1e-7)
    close(result[band].travel, 2 * result.t + 1.5 * result.t**2, 1e-7)
    assert result[band].drive_force[100:].mean() == pytest.approx(3 - 1, rel=0.05)  # m (a - g)
    assert result.energy.work[-1] > 1 and result.energy.dissipated[-1] > 0
    close(result.energy.residual, 0, 1e-6)


@every_kind
def test_a_rigid_turn_of_any_size_makes_no_strain(kind):
    curve = {"end": (1, 0.4, 0.2), "through": (0.5, 0.1, 0), "twist": 1} if kind in SPATIAL else {}
    curve |= {"end": (1, 0.4), "through": (0.5, 0.1)} if kind in ("cable", "linear", "quadratic") else {}
    model = ph.Model()
    beam = model.add(KINDS[kind](section=STEEL, elements=4, **{"end": (1, 0, 0)} | curve))
    axis = np.array([1, 2, -2]) / 3 if kind in SPATIAL else np.array([0, 0, 1])
    hinge = model.add(ph.Revolute(model.ground, beam, at=(0, 0, 0), axis=axis))
    angle, state = ph.Parameter("angle", 0.0), model.state()
    model.add(ph.Motion(hinge, angle))
    built = state[beam].shape
    for angle.value in np.arange(1, 21) * 0.5:
        state = ph.solve_static(model, start=ph.assemble(model, start=state))
        close(state[beam].shape, built @ turn(*axis * angle.value).T, 1e-10)
        close([state[beam].strain, state[beam].curvature], 0, 1e-10)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ale"])
def test_in_free_flight_it_keeps_its_momenta_and_energy(kind):
    model = ph.Model()
    spin = {"angular_velocity": (4, -2, 6)} if kind in SPATIAL else {"spin": 6}
    beam = model.add(
        KINDS[kind](
            end=(1, 0, 0), section=RUBBER, elements=4, velocity=(1, 2, 0), through=(0.5, 0.1, 0), **spin
        )
    )
    result = ph.simulate(model, 1.0, tolerance=1e-9, times=11)
    assert result.energy.elastic.max() > 1e-3
    close(result.energy.residual, 0, 1e-7)
    close(result.momentum - result.momentum[0], 0, 1e-9)
    close(result.angular_momentum() - result.angular_momentum()[0], 0, 1e-7)
    close(
        result[beam].center_of_mass,
        result[beam].center_of_mass[0] + np.outer(result.t, result.momentum[0] / beam.mass),
        1e-9,
    )


@pytest.mark.parametrize("kind", SPATIAL)
def test_the_sections_inertia_does_not_depend_on_the_direction(kind):
    """A bar that spins about its own axis has T = ρ I_p L ω² / 2."""
    for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1), (2 / 3, -1 / 3, 2 / 3)):
        model = ph.Model()
        beam = model.add(
            KINDS[kind](end=axis, section=RUBBER, elements=3, angular_velocity=5 * np.array(axis))
        )
        polar = 1000 * 0.05 * 0.04 * (0.05**2 + 0.04**2) / 12
        assert model.state().energy.kinetic == pytest.approx(polar * 25 / 2, rel=1e-12)
        close(model.state()[beam].angular_momentum, polar * 5 * np.array(axis), 1e-14)


@every_kind
def test_damping_gives_each_mode_its_ratio_and_is_booked(kind):
    model, beam, _ = cantilever(kind, 6, RUBBER, damping=0.01, gravity=(0, -0.01, 0))
    modes = ph.modes(model, 2)
    close(modes.damping_ratios, 0.01 * np.pi * modes.frequencies, 1e-5)
    model.gravity = (0, -G, 0)
    result = ph.simulate(model, 1.0, tolerance=1e-7)
    assert result.energy.dissipated_by_element[beam][-1] > 0.1
    close(result.energy.residual, 0, 1e-6)


@every_kind
def test_a_marker_between_nodes_moves_with_its_own_velocity(kind):
    model, beam, _ = cantilever(kind, 3, RUBBER, gravity=(0, -G, -3 * (kind in SPATIAL)), damping=0.01)
    marker, step = beam.at(0.8, turn(0.1, 0.2, 0.3), offset=(0.1, 0.05)), 1e-4
    close(model.state()[marker].position, (0.8, 0.1, 0.05), 1e-14)
    motion = ph.simulate(model, 0.3 + step, times=0.3 + step * np.array([-1, 0, 1]), tolerance=1e-10)[marker]
    close(motion.velocity[1], (motion.position[2] - motion.position[0]) / (2 * step), 1e-5)
    close(motion.acceleration[1], (motion.velocity[2] - motion.velocity[0]) / (2 * step), 1e-3)
    spin = (motion.rotation[2] - motion.rotation[0]) / (2 * step) @ motion.rotation[1].T
    close(motion.angular_velocity[1], spin[[2, 0, 1], [1, 2, 0]], 1e-5)


@every_kind
def test_a_distributed_load_gives_the_textbook_deflection_forces_and_stress(kind):
    model, beam, tip = cantilever(kind, 40)
    load = model.add(ph.DistributedLoad(beam, (0, 0.1, 0)))
    state, left = ph.solve_static(model), 1 - beam.stations
    assert state[tip].position[1] == pytest.approx(0.1 / (8 * 175), rel=5e-4)
    close(state[beam].section_force[:, 1], 0.1 * left, 0.1 * (0.02 if kind in SHEARLESS else 1e-5))
    close(state[beam].section_torque[:, 2], 0.05 * left**2, 1e-4)
    close(state[beam].curvature[:, 2], 0.05 * left**2 / 175, 1e-6)
    assert state[beam].stress[0] == pytest.approx(0.05 * 6 / 0.01**3, rel=1e-3)
    close([state[load].force, state[load].torque], [(0, 0.1, 0), (0, 0, 0.05)], 1e-8)
    close(state["root"].force, (0, -0.1, 0), 1e-7)


def test_a_load_may_vary_follow_the_sections_and_cover_a_part():
    model, beam, tip = cantilever("cable", 7)
    model.add(ph.DistributedLoad(beam, lambda t, m, s: (0, s), between=(0.2, 0.75)))
    # By reciprocity, a force at s deflects the tip by s² (3 - s) / 6 EI.
    expected = np.diff([3 * s**4 / 4 - s**5 / 5 for s in (0.2, 0.75)])[0] / (6 * 175)
    assert ph.solve_static(model)[tip].position[1] == pytest.approx(expected, rel=1e-6)

    model = ph.Model()
    ring = model.add(
        ph.Cable2D(path=lambda u: (np.cos(2 * np.pi * u), np.sin(2 * np.pi * u)), section=STEEL, elements=64)
    )
    model.add(ph.Fixed(ring.at(0), ring.at(ring.length)))
    model.add(ph.Fixed(model.ground, ring, at=(1, 0)))
    model.add(ph.DistributedLoad(ring, (0, -100), local=True))
    close(ph.solve_static(model)[ring].section_force[:, 0], 100, 0.02)  # The hoop force is p R.


def test_a_shaft_twists_by_saint_venant():
    """Timoshenko and Goodier's factors for sides of 2 to 1: 0.229 for the twist and 0.246 for the stress."""
    section = ph.Section.rectangle(0.02, 0.01, young=2.6e11, poisson=0.3, density=1)
    model, beam, _ = cantilever("exact", 3, section, torque=(5, 0, 0))
    state = ph.solve_static(model)
    assert state[beam].curvature[:, 0] == pytest.approx(5 / (0.229 * 1e11 * 0.02 * 0.01**3), rel=2e-3)
    assert state[beam].von_mises == pytest.approx(np.sqrt(3) * 5 / (0.246 * 0.02 * 0.01**2), rel=2e-3)


def test_sections_have_their_handbook_values():
    material = {"young": 2.6, "poisson": 0.3, "density": 2}
    flat, tube = ph.Section.rectangle(3, 1, **material), ph.Section.tube(1, 1e-4, **material)
    close(flat.bending_stiffness, 2.6 * np.array([3 / 12, 27 / 12]), 1e-14)
    close(flat.inertia_per_length, (5, 0.5, 4.5), 1e-14)
    assert ph.Section.rectangle(1, 1, **material).torsional_stiffness == pytest.approx(0.140577, rel=1e-5)
    assert tube.torsional_stiffness == pytest.approx(2 * np.pi * 1e-4, rel=1e-3)
    assert tube.shear_stiffness == pytest.approx(2 * 1.3 / 4.9 * 2 * np.pi * 1e-4, rel=1e-3)
    assert ph.Section.circle(2, **material).shear_stiffness == pytest.approx(7.8 / 8.8 * 4 * np.pi)


def test_a_helical_spring_has_its_rate():
    """k = G d⁴ / (8 D³ n), for close coils of thin wire."""
    wire = ph.Section.circle(0.001, young=2.08e11, poisson=0.3, density=7850)

    def helix(u):
        return 0.02 * np.cos(8 * np.pi * u), 0.02 * np.sin(8 * np.pi * u), 0.012 * u

    model = ph.Model()
    spring = model.add(ph.Beam(path=helix, section=wire, elements=160))
    assert spring.length == pytest.approx(np.hypot(0.16 * np.pi, 0.012), rel=1e-10)
    model.add(ph.Fixed(model.ground, spring, at=helix(0)))
    cap = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1), position=(0, 0, 0.012)))
    model.add(ph.Fixed(spring, cap, at=helix(1)))
    model.add(ph.Force(cap, (0, 0, 0.01)))
    assert 0.01 / (ph.solve_static(model)[cap].position[2] - 0.012) == pytest.approx(
        8e10 * 0.002**4 / (8 * 0.04**3 * 4), rel=5e-3
    )


def test_a_tapered_beam_and_a_nonlinear_material():
    def taper(s):
        return ph.Section(mass_per_length=1, axial_stiffness=1e6, bending_stiffness=2 - s)

    assert tip_pose("cable", 40, taper, torque=(0, 0, 1))[2] == pytest.approx(np.log(2), rel=1e-4)

    def hardening(t, s, strain, rate):
        return 1e6 * strain[0], 0, 0, 0, 0, strain[5] + strain[5] ** 3

    model, beam, tip = cantilever("cable", 16, torque=(0, 0, 0.625), material=hardening)
    state = ph.solve_static(model)
    assert planar_pose(state, tip)[2] == pytest.approx(0.5, rel=1e-6)
    close(state[beam].section_torque[:, 2], 0.625, 1e-3)


def test_a_beam_that_is_built_bent_springs_to_its_rest_shape():
    close(
        tip_pose("exact", 5, end=(1, 1, 0), through=(0.6, 0.2, 0), stress_free=False),
        (np.pi / 2, 0, 0),
        1e-10,
    )
    close(tip_pose("exact", 5, rest_curvature=(0, 0, 1)), (np.sin(1), 1 - np.cos(1), 1), 1e-10)


@pytest.mark.parametrize("kind", ["cable", "quadratic", "exact"])
def test_a_spinning_blade_stiffens(kind):
    """Wright et al. (1982): at Ω = 6 √(EI/ρAL⁴), the flap frequency is 7.3604; in the plane, Ω² less in its square."""
    section = ph.Section(
        mass_per_length=1,
        axial_stiffness=1e7,
        shear_stiffness=1e7,
        torsional_stiffness=1,
        bending_stiffness=1,
    )
    model = ph.Model()
    spin = {"angular_velocity": (0, 0, 6)} if kind in SPATIAL else {"spin": 6}
    blade = model.add(KINDS[kind](end=(1, 0, 0), section=section, elements=24, **spin))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, blade)), lambda t: 6 * t))
    found = 2 * np.pi * ph.modes(model, 2, frame=blade).frequencies
    assert found[0] == pytest.approx(np.sqrt(7.3604**2 - 36), rel=2e-3)
    assert kind not in SPATIAL or found[1] == pytest.approx(7.3604, rel=2e-3)


def test_a_spinning_bar_is_pulled_by_its_own_mass():
    model = ph.Model()
    blade = model.add(ph.Cable2D("blade", end=(1, 0), section=STEEL, spin=30))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, blade, name="hub")), lambda t: 30 * t))
    state, wave = ph.solve_static(model, frame=blade), 30 * np.sqrt(7850 / 2.1e11)
    pull = 2.1e7 * (np.cos(wave * blade.stations) / np.cos(wave) - 1)
    close(state[blade].section_force[:, 0], pull, 2e-3 * pull[0])
    close(state["hub"].force, (-pull[0], 0, 0), 1e-4)
    close(ph.simulate(model, 0.1, start=state)[blade].section_force - state[blade].section_force, 0, 0.01)

    model = ph.Model()
    blade = model.add(ph.Cable2D("blade", end=(1, 0), section=STEEL))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, blade)), lambda t: 30 * t))
    with pytest.raises(ph.ModelError, match="'blade' is built at rest, but a driver moves it"):
        ph.modes(model, 1, frame=blade)


def test_parameters_size_a_beam():
    length, side = ph.Parameter("length", 1.0), ph.Parameter("side", 0.01)
    section = ph.Section.rectangle(side, side, young=2.1e11, density=7850)
    model, beam, tip = cantilever("cable", 4, section, force=(0, 0.01, 0), end=(length, 0, 0))
    middle = beam.at(0.4 * length)
    for length.value, side.value in ((1.0, 0.01), (2.0, 0.03)):
        state, compliance = ph.solve_static(model), 0.01 * length.value**3 / (2.1e11 * side.value**4 / 12)
        assert state[tip].position[1] == pytest.approx(compliance / 3, rel=1e-6)
        assert state[middle].position[1] == pytest.approx(compliance * 0.16 * 2.6 / 6, rel=1e-6)
        assert state[beam].stress[0] == pytest.approx(0.06 * length.value / side.value**3, rel=1e-5)
    side.value = -1.0
    with pytest.raises(ph.ModelError, match=r"Section.rectangle: width is -1"):
        ph.solve_static(model)


@every_kind
def test_a_file_follows_any_marker_and_has_the_skin(kind, tmp_path):
    from polhode.trajectory.skin import skin_of

    model, beam, _ = cantilever(kind, 3, RUBBER, gravity=(0, -G, -3 * (kind in SPATIAL)), damping=0.01)
    result = ph.simulate(model, 0.2, times=5)
    result.save(tmp_path / "beam.h5")
    loaded = ph.load(tmp_path / "beam.h5")
    stand_in = loaded.model["beam"]
    for name in ("position", "rotation", "velocity", "angular_acceleration", "position_jacobian"):
        here, there = (
            getattr(r[b.at(0.8, offset=(0.1, 0.05))], name) for r, b in ((result, beam), (loaded, stand_in))
        )
        close(there, here, 1e-10)
    close(loaded["tip"].position, result["tip"].position, 1e-14)
    close(loaded["beam"].von_mises, result[beam].von_mises, 0)
    close(stand_in.stations, beam.stations, 1e-15)
    skin, again = skin_of(result._history, beam), skin_of(loaded._history.at(-1), stand_in)
    close(again.vertices[0], skin.vertices[-1], 1e-14)
    assert np.linalg.det(skin.vertices[0][skin.faces]).sum() / 6 == pytest.approx(0.05 * 0.04)
    assert skin.fields["stress"].max() == pytest.approx(result[beam].von_mises.max())
    close(
        ph.simulate(model, 0.3, start=loaded.final).final[beam].shape,
        ph.simulate(model, 0.3).final[beam].shape,
        1e-12,
    )


def steel_beam(kind="exact", **options):
    return KINDS[kind]("rod", **{"end": (1, 0, 0), "section": STEEL} | options)


STRING = ph.Section(mass_per_length=1, axial_stiffness=1, bending_stiffness=0, shear_stiffness=1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ph.Section.rectangle(0.1, -0.2, young=1, density=1), "Section.rectangle: height is -0.2"),
        (lambda: ph.Section.circle(0, young=1, density=1), "Section.circle: radius is 0"),
        (lambda: ph.Section.circle(1, young=-5, density=1), "Section.circle: young is -5"),
        (lambda: ph.Section.circle(1, young=1, poisson=0.5, density=1), "poisson is 0.5"),
        (lambda: ph.Section.tube(1, 2, young=1, density=1), "thickness is 2, over the radius of 1"),
        (
            lambda: ph.Section(mass_per_length=1, axial_stiffness=0, bending_stiffness=1),
            "axial_stiffness is 0",
        ),
        (
            lambda: ph.Section(mass_per_length=1, axial_stiffness=1, bending_stiffness=(1, -2)),
            "bending_stiffness is -2",
        ),
        (lambda: steel_beam(section=STRING), "Beam 'rod': its section has no torsional_stiffness"),
        (lambda: steel_beam("linear", section=STRING), "Beam2D 'rod': its section has the stiffnesses"),
        (lambda: steel_beam(section=[STEEL] * 3), "section lists 3 for 10 elements"),
        (lambda: steel_beam(section=0.1), "a section is 0.1"),
        (
            lambda: steel_beam().at(1.2),
            "Marker on 'rod': the arc length 1.2 is off the beam. Give one from 0 to 1",
        ),
        (lambda: steel_beam().at(-0.1), "the arc length -0.1 is off the beam"),
        (lambda: steel_beam().at_world((1.5, 0, 0)), "lies 0.5 m beyond the end"),
        (lambda: steel_beam(end=(0, 0, 0)), "start and end are both"),
        (lambda: steel_beam(elements=0), "elements is 0"),
        (lambda: steel_beam(elements=10**7), "from 1 to 100,000"),
        (lambda: ph.Beam(end=(1, 0, 0), section=STEEL, formulation="ale"), "Give 'exact' or 'ancf'"),
        (lambda: steel_beam(y_axis=(2, 0, 0)), "along the beam"),
        (lambda: steel_beam(through=(0.5, 0, 0)), "lie on one line"),
        (lambda: steel_beam(through=(0.5, 2, 0), elements=2), "Give more elements"),
        (lambda: steel_beam("cable", end=(1, 0, 1)), "Keep it level"),
        (lambda: steel_beam("cable", speed=3), "Add formulation='ale'"),
        (
            lambda: ph.DistributedLoad(steel_beam(), (0, 0, 1), between=(0.5, 2)),
            "the arc length 2 is off the beam",
        ),
        (lambda: ph.DistributedLoad(ph.PointMass(mass=1), (0, 0, 1)), "Give a Cable2D"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ph.ModelError) as caught:
        build()
    assert message in str(caught.value)
