"""Flexible bodies that touch: closed forms, what must not collide, and what else takes or refuses them."""

import numpy as np
import pytest

import polhode as ph

G = 9.81
STEEL = {"young": 2.1e11, "density": 7850}
LINES = [
    (ph.Cable2D, None),
    (ph.Beam2D, "quadratic"),
    (ph.Beam2D, "linear"),
    (ph.Beam, "exact"),
    (ph.Beam, "ancf"),
]


def on_floor(shape=None, position=(0, 0, 0), **rule):
    """With y upwards, so that it serves planar bodies too."""
    model = ph.Model(gravity=(0, -G, 0))
    floor = model.add(ph.Obstacle(shape or ph.Plane(normal=(0, 1, 0)), position=position, name="floor"))
    model.add(ph.Contact(**{"friction": 0.5} | rule))
    return model, floor


def rope(young=1e7, kind=ph.Cable2D, section=None, **changes):
    section = section or ph.Section.circle(0.005, young=young, density=1000)
    line = {"start": (0, 0.05, 0), "end": (0.5, 0.15, 0), "elements": 8, "damping": 1e-3}
    return kind("rope", section=section, **line | changes)


def block(name="block", **changes):
    """0.2 by 0.05 by 0.1 m, with its bottom at y = 0. It weighs 1 kg, and each face is two triangles."""
    from skfem import MeshTet

    mesh = MeshTet.init_tensor(*np.array([(-0.1, 0.1), (0, 0.05), (-0.05, 0.05)])).oriented()
    own = {"young": 1e8, "density": 1000, "damping": 1e-3, "order": 1}
    reduced = {} if changes.get("formulation") == "full" else {"modes": 4, "stiffened_modes": 2}
    return ph.FlexibleBody(name, mesh=(mesh.p.T, mesh.t.T), **own | reduced | changes)


@pytest.mark.parametrize(("kind", "formulation"), LINES)
@pytest.mark.parametrize("is_round", [True, False])
def test_a_beam_falls_on_the_floor_and_rests_on_its_section(kind, formulation, is_round):
    model, floor = on_floor()
    section = None if is_round else ph.Section.rectangle(0.01, 0.03, young=1e7, density=1000)
    beam = model.add(rope(kind=kind, formulation=formulation, section=section))
    result = ph.simulate(model, 1.0)
    assert result.final[beam].shape[:, 1] == pytest.approx(0.005, abs=2e-5)
    assert result.final[floor, beam].force == pytest.approx((0, beam.mass * G, 0), abs=1e-4 * beam.mass * G)
    assert result.energy.dissipated[-1] == pytest.approx(beam.mass * G * 0.095, rel=0.03)
    assert result.stats.overlap < 1e-5 and {*result.impacts["b"], *result.contact_points["b"]} == {"rope"}


def test_the_step_does_not_shrink_with_the_stiffness():
    counts = []
    for young in (1e6, 1e9, 1e12):
        model, _ = on_floor()
        cable = model.add(rope(young))
        default, fixed = ph.simulate(model, 1.0), ph.simulate(model, 1.0, step=0.002)
        assert fixed.stats.steps <= 502
        assert all(abs(own.final[cable].shape[:, 1] - 0.005).max() < 2e-5 for own in (default, fixed))
        counts.append(default.stats.steps)
    assert max(counts) < 1.5 * counts[0] < 3000


def capstan(ratio, radius=None):
    """Half a turn, with 10 N on the light end. The other's load rises to `ratio` times that in 0.1 s."""
    drum, tail = 0.1, 0.1
    line = drum + (radius or 0.0)

    def path(u):
        s = u * (2 * tail + np.pi * line) - tail
        angle = np.clip(s / line, 0, np.pi)
        return -line * np.cos(angle), line * np.sin(angle) - abs(s - angle * line)

    model = ph.Model()
    model.add(ph.Obstacle(ph.Cylinder(drum, 0.2)))
    section = ph.Section(mass_per_length=0.1, axial_stiffness=1e6, bending_stiffness=1e-5, radius=radius)
    cable = ph.Cable2D(path=path, section=section, elements=32, stress_free=False, damping=1e-3, tension=10)
    model.add(ph.Force(model.add(cable).at(0), (0, -10, 0)))
    model.add(ph.Force(cable.at(cable.length), lambda t, m: (0, -10 - 10 * (ratio - 1) * min(10 * t, 1), 0)))
    model.add(ph.Contact(friction=0.3))
    return ph.simulate(model, 0.2, step=0.002).final[cable.at(0)].velocity[1]


@pytest.mark.parametrize("radius", [None, 0.005])
def test_a_capstan_holds_the_exponential_and_no_more(radius):
    """Friction acts at the drum's radius, and the tension at the centre line's."""
    most = np.exp(0.3 * np.pi * 0.1 / (0.1 + (radius or 0.0)))
    assert abs(capstan(0.995 * most, radius)) < 1e-3
    assert capstan(1.005 * most, radius) > 0.05


@pytest.mark.parametrize("kind", [ph.Cable2D, ph.Beam])
def test_a_bar_stays_on_a_wall_until_its_wave_is_back(kind):
    model, speed = ph.Model(), np.sqrt(STEEL["young"] / STEEL["density"])
    wall = model.add(ph.Obstacle(ph.Plane(normal=(1, 0, 0))))
    section = ph.Section.circle(0.01, **STEEL)
    bar = kind(start=(1e-4, 0, 0), end=(1.0001, 0, 0), section=section, elements=50, velocity=(-1, 0, 0))
    model.add(bar)
    model.add(ph.Contact())
    result = ph.simulate(model, 6e-4, times=3001)
    force = result[wall, bar].force[:, 0] / (section.mass_per_length * speed)
    assert np.ptp(result.t[force > 0]) == pytest.approx(2 / speed, rel=0.02)
    assert force[600:1700].mean() == pytest.approx(1, rel=1e-3)  # The mesh rings about it.


def bridge(section, top, elements, x=0.5, **ball):
    """A light beam of 1 m on two supports, and a ball of 1 kg on it."""
    model = ph.Model(gravity=(0, -G, 0))
    beam = model.add(ph.Cable2D(end=(1, 0), section=section, elements=elements, damping=0.02))
    model.add(ph.Revolute(model.ground, beam, at=(0, 0), name="pin"))
    model.add(ph.GenericJoint(model.ground, beam, at=(1, 0, 0), locked=(0, 1, 0, 0, 0, 0)))
    model.add(ph.Contact(friction=0.3))
    return (
        model,
        beam,
        model.add(ph.PlanarBody(shape=ph.Sphere(0.02), mass=1, position=(x, 0.02 + top), **ball)),
    )


ROUND = ph.Section.circle(0.005, young=2.1e11, density=1.0), 0.005
FLAT = ph.Section.rectangle(0.006, 0.02, young=2.1e11, density=1.0), 0.003


@pytest.mark.parametrize(("section", "top"), [ROUND, FLAT])
def test_a_ball_between_two_nodes_sags_a_beam_by_the_closed_form(section, top):
    model, beam, ball = bridge(section, top, 9)
    final = ph.simulate(model, 2.0).final
    assert final[ball].position[1] - 0.02 - top == pytest.approx(
        -G / 48 / section.bending_stiffness[1], rel=1e-3
    )
    assert final[beam, ball].force[1] == pytest.approx(G, rel=1e-4)
    assert final["pin"].force[1] == pytest.approx(G / 2, rel=1e-3)
    assert abs(final[ball].acceleration).max() < 1e-3


@pytest.mark.parametrize(("section", "top"), [ROUND, FLAT])
def test_a_ball_rolls_along_a_beam_without_bumps(section, top):
    model, beam, ball = bridge(section, top, 4, x=0.1, velocity=(0.4, 0), spin=-20)
    result = ph.simulate(model, 1.4, step=0.001, times=1401)
    force = result[beam, ball].force[300:]
    assert result.final[ball].position[0] > 0.65
    assert abs(np.diff(force, 2, axis=0)).max() < 1e-3 * G
    assert abs(result[beam, ball].power[300:]).max() < 1e-4  # It rolls.


def test_a_cable_hangs_across_another():
    model, section = ph.Model(gravity=(0, 0, -G)), ph.Section.circle(0.004, young=1e7, density=1000)
    line = model.add(
        ph.Beam(start=(-0.2, 0, 0), end=(0.2, 0, 0), section=section, elements=5, damping=0.05, tension=5)
    )
    for x in (-0.2, 0.2):
        model.add(ph.Fixed(model.ground, line, at=(x, 0, 0)))
    soft = ph.Section.circle(0.004, young=1e6, density=1000)
    over = model.add(
        ph.Beam(start=(0.01, -0.15, 0.03), end=(0.02, 0.15, 0.03), section=soft, elements=11, damping=0.05)
    )
    model.add(ph.Contact(friction=0.5))
    result = ph.simulate(model, 3.0, step=0.004)
    assert result[line, over].force[500:, 2].mean() == pytest.approx(over.mass * G, rel=0.01)
    above = result.final[over].shape[:, 2].max() - result.final[line].shape[:, 2].min()
    assert above == pytest.approx(0.008, abs=3e-4)


@pytest.mark.parametrize("excluded", [False, True])
def test_a_folded_cable_lies_on_itself(excluded):
    def hairpin(u):
        angle = np.clip((u - 0.4) * 5, 0, 1) * np.pi
        return 0.03 * np.sin(angle) - 0.47 * max(abs(u - 0.5) - 0.1, 0), 0.036 - 0.03 * np.cos(angle)

    model, _ = on_floor()
    cable = model.add(rope(1e5, start=None, end=None, path=hairpin, elements=24, damping=0.02))
    if excluded:
        model.replace(model.contacts[0], exclude=(cable, cable))
    result = ph.simulate(model, 1.0, step=0.002)
    assert result.final[cable].shape[-1, 1] == pytest.approx(0.005 if excluded else 0.015, abs=1e-4)


@pytest.mark.parametrize("formulation", ["free-free", "full"])
def test_a_meshed_block_slides_with_mu_g_and_rests(formulation):
    model, floor = on_floor(ph.Box(3, 1, 3), (0, -0.5, 0), friction=0.3)
    body = model.add(block(formulation=formulation, velocity=(0.8, 0, 0.6)))
    result = ph.simulate(model, 0.5)
    moved = (result.final[body].shape - result[body].shape[0]).mean(axis=0)
    assert moved == pytest.approx(np.array([0.8, 0, 0.6]) / (2 * 0.3 * G), abs=1e-4)
    assert result.final[floor, body].force == pytest.approx((0, G, 0), abs=1e-3)
    assert result[floor, body].power[100] == pytest.approx(-0.3 * G * (1 - 0.3 * G * 0.05), rel=1e-3)
    assert abs(result.energy.residual).max() < 1e-4


def test_a_small_ball_and_a_second_block_rest_on_a_large_face():
    model, floor = on_floor()
    lower, upper = model.add(block()), model.add(block("upper", position=(0.06, 0.055, 0.01)))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.003), mass=0.1, position=(0.03, 0.2, 0.02)))
    model.replace(model.contacts[0], rolling_friction=1e-3)
    final = ph.simulate(model, 0.6, step=0.002).final
    assert final[ball].position == pytest.approx((0.03, 0.103, 0.02), abs=1e-4)
    assert final[lower, upper].force[1] == pytest.approx(1.1 * G, rel=1e-3)
    assert final[floor, lower].force[1] == pytest.approx(2.1 * G, rel=1e-3)


SQUARE = ph.Mesh(vertices=[(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)], faces=[(0, 2, 1), (0, 3, 2)])


@pytest.mark.parametrize("make", [rope, lambda: rope(section=FLAT[0]), lambda: block(position=(0, 0.01, 0))])
def test_each_kind_of_surface_rests_on_a_mesh(make):
    model, floor = on_floor(SQUARE)
    body = model.add(make())
    assert ph.simulate(model, 1.0, step=0.002).final[floor, body].force[1] == pytest.approx(
        body.mass * G, rel=1e-3
    )


def test_a_strip_slides_on_an_open_mesh_as_on_a_plane():
    model, _ = on_floor(SQUARE, friction=0.2)
    strip = model.add(rope(section=FLAT[0], start=(-0.3, 0.003), end=(0.2, 0.003), velocity=(1, 0)))
    result = ph.simulate(model, 0.6)
    assert result.final[strip.at(0)].position[0] == pytest.approx(1 / (0.4 * G) - 0.3, abs=1e-5)


STRING = ph.Section(mass_per_length=0.1, axial_stiffness=1e4, bending_stiffness=1e-6)


@pytest.mark.parametrize("x", [0.2, 0.55])
def test_a_string_falls_neither_through_an_open_mesh_nor_through_its_border(x):
    model, _ = on_floor(SQUARE, friction=0.8)
    section = ph.Section(mass_per_length=0.1, axial_stiffness=1e4, bending_stiffness=1e-4)
    line = {"start": (x, 0.05), "end": (x + 0.5, 0.15), "velocity": (0.3, 0)}
    string = model.add(rope(section=section, elements=40, damping=3e-3, **line))
    heights = ph.simulate(model, 0.8).final[string].shape[:60, 1]
    assert heights.min() > 0 and heights[:30] == pytest.approx(string.length / 40 / 40, abs=1e-5)


@pytest.mark.parametrize(
    "line",
    [
        {"end": (0.5, 0)},
        {"start": (0, 0.11), "end": (0, -0.1)},
        {"start": (0, 0.11), "through": (0.1, 0.1), "end": (0.2, -0.1)},
    ],
)
def test_a_string_that_is_built_in_or_through_an_open_mesh_is_refused(line):
    model, _ = on_floor(SQUARE)
    model.add(rope(section=STRING, **{"start": (0, 0)} | line))
    with pytest.raises(ph.ModelError, match="'rope' and Obstacle 'floor' overlap"):
        ph.simulate(model, 0.1)


def over_a_bar(bar, section, elements):
    model, _ = on_floor(bar, friction=0.8)
    cable = model.add(
        rope(section=section, start=(-0.246, 0.01), end=(0.254, 0.01), elements=elements, damping=0.03)
    )
    model.replace(model.contacts[0], exclude=(cable, cable))
    return ph.simulate(model, 0.6), cable


@pytest.mark.parametrize("bar", [ph.Capsule(3e-4, 1), ph.Box(5e-4, 5e-4, 1)])
def test_a_tape_that_bends_by_more_than_its_thickness_in_a_facet_stays_on_a_wire(bar):
    result, tape = over_a_bar(bar, ph.Section.rectangle(0.001, 0.02, young=1e7, density=8000), 8)
    assert result.final[tape].shape[:, 1].max() == pytest.approx(0, abs=1e-3)
    assert result.stats.overlap < 1e-5 and abs(result.energy.residual).max() < 1e-4


def test_a_string_that_folds_on_a_wire_stays_and_dissipates_no_more_than_its_fall_gives():
    result, string = over_a_bar(ph.Capsule(3e-4, 1), STRING, 32)
    assert result.final[string].shape[:, 1].max() == pytest.approx(0, abs=1e-3)
    assert result.energy.dissipated[-1] < 2 * (result.energy.total[0] - result.energy.total[-1])


@pytest.mark.parametrize("elements", [8, 9, 16, 24])
def test_a_string_that_is_too_coarse_for_its_fold_does_not_fall_through_a_wire_in_silence(elements):
    with pytest.raises(
        ph.SolverError, match=f"'rope' has slipped through .*'floor'.* {elements} .*more elements"
    ):
        over_a_bar(ph.Capsule(3e-4, 1), STRING, elements)


def test_a_folded_string_may_be_lifted_off_its_wire():
    model, wire = on_floor(ph.Capsule(3e-4, 1), friction=0.8)
    string = model.add(
        rope(section=STRING, start=(-0.246, 0.01), end=(0.254, 0.01), elements=32, damping=0.03)
    )
    model.replace(model.contacts[0], exclude=(string, string))
    model.add(ph.Force(string.at(0.25), lambda t, m: (0, 2 * string.mass * G * (t > 0.5), 0)))
    result = ph.simulate(model, 0.9, step=0.002, times=10)
    assert result[wire, string].force[4:6, 1].max() > 0 and result.final[string].shape[:, 1].min() > 0.1


def test_a_slight_overlap_at_rest_costs_no_steps():
    model, floor = on_floor()
    cable = model.add(rope(start=(0, 0.0048), end=(0.5, 0.0048)))
    result = ph.simulate(model, 0.3)
    assert result.stats.steps < 100
    assert result.final[floor, cable].force[1] == pytest.approx(cable.mass * G, rel=1e-6)


def test_a_rope_lies_on_terrain_and_its_force_can_be_plotted(tmp_path):
    x, _ = np.meshgrid(np.linspace(-1, 1, 41), np.linspace(-0.5, 0.5, 11))
    model = ph.Model(gravity=(0, 0, -G))
    ground = model.add(ph.Obstacle(ph.HeightField(0.04 * np.cos(8 * x), size=(2, 1))))
    cable = model.add(
        rope(1e6, ph.Beam, start=(-0.5, 0, 0.05), end=(0.5, 0.1, 0.05), elements=20, damping=0.01)
    )
    model.add(ph.Contact(friction=0.8))
    result = ph.simulate(model, 1.0, step=0.002)
    x, _, z = result.final[cable].shape.T
    assert (z - 0.04 * np.cos(8 * x)) / np.hypot(1, 0.32 * np.sin(8 * x)) == pytest.approx(0.005, abs=2e-4)
    curves = result.plot(((ground, cable), "force"), path=tmp_path / "force.png").axes[0].lines
    assert curves[2].get_ydata()[-1] == pytest.approx(cable.mass * G, rel=1e-2)


def test_a_round_profile_lifts_a_leaf_spring_by_the_closed_form():
    angle = np.linspace(0, 2 * np.pi, 36, endpoint=False)
    model = ph.Model()
    disc = ph.Profile(0.05 * np.c_[np.cos(angle), np.sin(angle)] - (0, 0.001), thickness=0.03)
    cam = model.add(ph.PlanarBody(shape=disc, density=7850))
    shaft = model.add(ph.Revolute(model.ground, cam, at=(0, 0)))
    model.add(ph.Motion(shaft, lambda t: np.pi / 2 * (1 - np.cos(np.pi * t))))
    section = ph.Section.rectangle(0.002, 0.02, **STEEL)
    leaf = model.add(rope(section=section, start=(-0.4, 0.05), end=(0.1, 0.05), elements=9))
    model.add(ph.Fixed(model.ground, leaf, at=(-0.4, 0.05)))
    model.add(ph.Contact())
    force = ph.simulate(model, 1.0, step=0.002).final[cam, leaf].force[1]
    assert force == pytest.approx(3 * section.bending_stiffness[1] * 0.002 / 0.4**3, rel=5e-3)


def test_a_running_belt_carries_a_box_along():
    model, section = ph.Model(gravity=(0, -G, 0)), ph.Section.rectangle(0.004, 0.1, young=1e9, density=1000)
    belt = ph.Cable2D(
        end=(1, 0), section=section, elements=6, formulation="ale", speed=0.5, tension=2e4, damping=1e-4
    )
    for x in (0, 1):
        model.add(ph.Revolute(model.ground, belt if x else model.add(belt), at=(x, 0)))
    box = model.add(ph.PlanarBody(shape=ph.Box(0.1, 0.02, 0.05), mass=0.1, position=(0.2, 0.012)))
    model.add(ph.Contact(friction=0.2))
    speeds = ph.simulate(model, 0.4, step=0.001, times=5)[box].velocity[:, 0]
    assert speeds == pytest.approx(np.minimum(0.2 * G * np.linspace(0, 0.4, 5), 0.5), abs=5e-3)


@pytest.mark.parametrize("sunk", [0.0, 0.1])
def test_a_beam_in_a_wall_with_a_mass_at_its_tip_meets_only_the_floor(sunk):
    def tip_of(**rule):
        model, _ = on_floor(position=(0, -1, 0), **rule)
        model.add(ph.Obstacle(ph.Box(1, 1, 1), position=(sunk - 0.5, 0, 0)))
        beam = model.add(rope(1e10, ph.Beam, start=(0, 0, 0), end=(1, 0, 0), damping=0.02))
        mass = model.add(ph.RigidBody(shape=ph.Sphere(0.03), mass=0.1, position=(1, 0, 0)))
        model.add(ph.Fixed(model.ground, beam.at(0)))
        model.add(ph.Fixed(beam.at(1), mass))
        return model, mass

    model, mass = tip_of(jointed=True)
    result = ph.simulate(model, 0.1)
    assert result.stats.method == "radau" and not len(result.contact_points)
    sag = ph.solve_static(model)[mass].position
    model.replace(model.contacts[0], exclude=[(model.bodies, model.obstacles)], jointed=False)
    assert sag == pytest.approx(ph.solve_static(model)[mass].position, abs=1e-9)


def test_a_beam_on_a_limit_keeps_the_step_and_rests_with_its_weight_on_it():
    model = ph.Model(gravity=(0, -G, 0))
    beam = model.add(
        rope(kind=ph.Beam2D, section=ph.Section.circle(0.01, **STEEL), start=(0, 0), end=(1, 0), damping=0.02)
    )
    hinge = model.add(ph.Revolute(model.ground, beam, at=(0, 0), limits=(-0.3, 0.3)))
    result = ph.simulate(model, 1.5, step=0.01)
    assert result.stats.steps <= 152
    assert result.final[hinge].coordinate == pytest.approx(-0.3, abs=1e-6)
    assert result.final[hinge].limit_effort == pytest.approx(beam.mass * G * np.cos(0.3) / 2, rel=2e-3)


def test_rigid_bodies_keep_their_rules_beside_a_cable_that_lies_on_the_floor():
    model, floor = on_floor()
    model.add(rope(start=(0, 0.005), end=(0.5, 0.005)))
    ball, soft = (
        model.add(ph.RigidBody(shape=ph.Sphere(0.05), mass=1, position=(x, y, 0)))
        for x, y in ((1, 0.25), (2, 0.05))
    )
    slider = model.add(ph.RigidBody(mass=2, inertia=(1, 1, 1), position=(3, 1, 0), velocity=(1, 0, 0)))
    model.add(ph.Prismatic(model.ground, slider, at=(3, 1, 0), axis=(1, 0, 0), friction=8))
    model.add(ph.Contact(between=(floor, ball), restitution=0.5))
    model.add(ph.Contact(between=(floor, soft), stiffness=1e4, damping=100))
    result = ph.simulate(model, 0.39)
    assert result[ball].position[550:, 1].max() == pytest.approx(0.1, abs=3e-4)
    assert result.final[soft].position[1] == pytest.approx(0.05 - G / 1e4, abs=1e-6)
    assert result.final[slider].position[0] == pytest.approx(3.125, abs=1e-4)
    assert abs(result.energy.residual[-1]) < 2e-3


def test_a_ball_bounces_off_a_held_beam_by_its_restitution():
    model = ph.Model()
    beam = model.add(rope(1e14, start=(0, 0), end=(0.1, 0), elements=2))
    for s in (0, 0.1):
        model.add(ph.Fixed(model.ground, beam, at=(s, 0)))
    ball = model.add(ph.PlanarBody(shape=ph.Sphere(0.02), mass=0.01, position=(0.03, 0.1), velocity=(0, -1)))
    model.add(ph.Contact(restitution=0.6))
    result = ph.simulate(model, 0.2, step=0.001)
    assert result.final[ball].velocity[1] == pytest.approx(0.6, abs=2e-3)
    assert result.impacts["loss"].sum() == pytest.approx(0.005 * (1 - 0.36), rel=0.01)


def test_a_saved_run_a_live_one_and_a_sweep_go_as_a_single_run(tmp_path):
    friction = ph.Parameter("friction", 0.5)
    model, floor = on_floor(friction=friction)
    cable = model.add(rope(velocity=(1, 0)))
    whole = ph.simulate(model, 0.4, step=0.002, times=5)
    ph.simulate(model, 0.2, step=0.002).final.save(tmp_path / "state.h5")
    rest = ph.simulate(model, 0.4, step=0.002, start=ph.load(tmp_path / "state.h5"))
    assert (rest.final[cable].shape == whole.final[cable].shape).all()
    whole.save(tmp_path / "result.h5")
    loaded = ph.load(tmp_path / "result.h5")
    assert (loaded["floor", "rope"].power == whole[floor, cable].power).all()

    signals = {"outputs": [((floor, cable), "force"), (cable.at(0), "position")], "step": 0.002}
    expected = np.r_[whole.final[floor, cable].force, whole.final[cable.at(0)].position]
    assert ph.Simulation(model, **signals).advance(0.4) == pytest.approx(expected, abs=1e-6)
    worlds = ph.Simulation(model, worlds=2, values={friction: [0.5, 0.0]}, **signals).advance(0.4)
    assert worlds[0] == pytest.approx(expected, abs=1e-6) and worlds[1, 3] > worlds[0, 3] + 0.05
    runs = ph.sweep(model, 0.4, values={friction: [0.5, 0.0]}, step=0.002, times=5)
    assert runs[cable.at(0)].position[:, -1] == pytest.approx(worlds[:, 3:], abs=1e-9)


def test_an_event_can_take_the_floor_away():
    model, _ = on_floor()
    cable = model.add(rope(start=(0, 0.005), end=(0.5, 0.005)))
    model.add(ph.Event(lambda t: t > 0.1, release=[model.contacts[0]]))
    assert ph.simulate(model, 0.3).final[cable].shape[:, 1] == pytest.approx(0.005 - G * 0.02, abs=1e-4)


def test_what_cannot_take_these_contacts_refuses_them():
    model, floor = on_floor()
    cable = model.add(rope(start=(0, 0.005), end=(0.5, 0.005)))
    for analysis in (ph.solve_static, ph.linearize, lambda m: ph.modes(m, 1), lambda m: m.ode()):
        with pytest.raises(ph.ModelError, match=r"'rope' and Obstacle 'floor' touch.*simulate"):
            analysis(model)
    with pytest.raises(ph.ModelError, match=r"cannot see Cable2D 'rope'.*ignore="):
        model.state().raycast((0, 1, 0), (0, -1, 0))
    with pytest.raises(ph.ModelError, match="'rope' is flexible"):
        model.state().distance(floor, cable)
    model.replace(model.contacts[0], stiffness=1e4)
    with pytest.raises(ph.ModelError, match=r"has a stiffness.*'rope'.*exclude="):
        ph.simulate(model, 0.1)


def test_statics_does_not_sag_a_beam_through_a_thin_bar():
    model, _ = on_floor(ph.Capsule(0.001, 1), (0.4, -0.01, 0))
    model.add(ph.Fixed(model.ground, model.add(rope(1e8, start=(0, 0), end=(0.5, 0))).at(0)))
    with pytest.raises(ph.ModelError, match="'rope' and Obstacle 'floor' would touch"):
        ph.solve_static(model)


def test_a_centre_line_on_the_floor_is_an_overlap_even_at_a_pin():
    model, _ = on_floor()
    model.add(ph.Revolute(model.ground, model.add(rope(start=(0, 0), end=(0.5, 0))), at=(0, 0)))
    for analysis in (lambda m: ph.simulate(m, 0.1), ph.assemble):
        with pytest.raises(ph.ModelError, match=r"'rope' and Obstacle 'floor' overlap by 0\.005 m"):
            analysis(model)


def test_a_body_from_matrices_needs_faces_or_an_exclusion():
    own = block()
    matrices = {"nodes": own.nodes, "mass_matrix": own.mass_matrix, "stiffness_matrix": own.stiffness_matrix}
    model, floor = on_floor()
    body = model.add(ph.FlexibleBody("bare", **matrices, modes=2, stiffened_modes=0))
    with pytest.raises(ph.ModelError, match=r"'bare' has no surface.*faces=.*exclude="):
        ph.simulate(model, 0.1)
    model.replace(model.contacts[0], exclude=(body, floor))
    assert ph.simulate(model, 0.1).final[body].shape[:, 1].min() == pytest.approx(-G / 200, rel=1e-4)
