"""A mesh collides as its own surface, fixed or moving."""

import copy
import pickle

import numpy as np
import pytest
from rigs import close
from scipy.spatial.transform import Rotation
from shape_scenes import (
    DOWN,
    Z_AS_Y,
    G,
    bush,
    chain,
    cup,
    flat_mesh,
    nut_on_a_bolt,
    pin_in_a_hole,
    ring,
    turned,
)

import polhode as ph
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import blueprint_of
from polhode.runtime.collision.collide import collide
from polhode.runtime.collision.geometry import HULL, MESH, Geometry

CUP = cup(sides=12)
WEIGHED = {"mass": 1, "inertia": np.eye(3), "center_of_mass": (0, 0, 0)}
HOLLOW = {
    "cup": cup(sides=7),
    "ring": ring(0.04, 0.012, 9, 6),
    "open bowl": turned([(0, 0), (0.03, 0.005), (0.05, 0.02), (0.06, 0.05)], 9, closed=False),
}
OTHERS = HOLLOW | {
    "ball": ph.Sphere(0.02),
    "capsule": ph.Capsule(0.01, 0.06),
    "box": ph.Box(0.03, 0.04, 0.06),
    "cylinder": ph.Cylinder(0.02, 0.05),
    "hull": ph.ConvexHull(np.random.default_rng(1).normal(size=(12, 3)) * 0.015),
}


def in_a_cup(shape=CUP, content=None, at=(0.01, 0, 0.1), **rule):
    model = ph.Model(gravity=DOWN)
    floor, vessel = model.add(ph.Obstacle(ph.Plane())), model.add(ph.RigidBody("cup", shape=shape, mass=0.2))
    ball = model.add(ph.RigidBody("ball", shape=content or ph.Sphere(0.02), mass=0.05, position=at))
    model.add(ph.Contact(**{"friction": 0.3} | rule))
    return model, floor, vessel, ball


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("mesh", HOLLOW)
def test_the_detector_agrees_with_the_distance_of_the_triangles(mesh, other):
    model, rng = ph.Model(), np.random.default_rng(len(mesh + other))
    a = model.add(ph.RigidBody(shape=HOLLOW[mesh], **WEIGHED))
    b = model.add(ph.RigidBody(shape=OTHERS[other], position=(0, 0, 1), **WEIGHED))
    model.add(ph.Contact())
    geometry = blueprint_of(AbsoluteProblem(model._system()).system).geometry(Geometry)
    ports, apart = geometry.ports[1:], 0

    def gap(position, margin):
        ports["position"][1], ports["margin"] = position, margin
        collide(geometry, 0)
        return geometry.points["gap"][: geometry.point_count].min(initial=np.inf)

    for _ in range(14):
        rotation, position = Rotation.random(rng=rng).as_matrix(), rng.normal(size=3) * 0.06
        ports["rotation"] = np.eye(3), rotation
        found = model.state(poses={b: (position, rotation)}).distance(a, b)
        if found.distance < 0:
            assert gap(position, 1e-9) < -1e-7
            continue
        apart += 1
        close(gap(position, 0.2), found.distance, 1e-7)
        # A corner that is pushed into an edge has a shorter way out than it came by.
        assert -1.01e-5 < gap(position - found.normal * (found.distance + 1e-5), 1e-9) < -1e-6
    assert apart


@pytest.mark.parametrize("options", [{}, {"step": 0.001}, {"method": "moreau"}], ids=str)
def test_a_ball_rests_on_the_bottom_of_a_free_cup(options):
    model, floor, vessel, ball = in_a_cup(restitution=0.3)
    result = ph.simulate(model, 0.5, **options)
    close(result.final[ball].position[2], 0.025, 1e-8)
    close([result[vessel, ball].force[-1, 2], result[floor, vessel].force[-1, 2]], [0.05 * G, 0.25 * G], 1e-6)
    assert np.abs(result.energy.residual).max() < 1e-7


def test_a_compliant_cup_is_as_stiff_as_a_plane():
    model, _, vessel, ball = in_a_cup(at=(0, 0, 0.025), stiffness=1e4, damping=30)
    final = ph.simulate(model, 0.3).final
    close(
        [final[vessel].position[2], final[ball].position[2] - 0.025], np.array([-0.25, -0.3]) * G / 1e4, 1e-8
    )


@pytest.mark.parametrize("rule", [{}, {"stiffness": 1e4}], ids=str)
def test_statics_finds_the_bottom_of_the_cup(rule):
    model, *_, ball = in_a_cup(at=(0.0 if rule else 0.01, 0, 0.06), **rule)
    close(ph.solve_static(model)[ball].position[2], 0.025 - 0.3 * G / rule.get("stiffness", np.inf), 1e-8)


@pytest.mark.parametrize("friction", [0.0, 0.05])
def test_statics_hangs_a_ring_in_the_corner_between_two_facets(friction):
    angle = np.arange(8) * np.pi / 4
    link = turned(np.column_stack([0.03 + 0.005 * np.cos(angle), 0.005 * np.sin(angle)]), 16)
    model, across = ph.Model(gravity=DOWN), Rotation.from_euler("y", np.pi / 2).as_matrix()
    model.add(ph.Obstacle(link, rotation=Z_AS_Y))
    body = model.add(ph.RigidBody(shape=link, mass=0.1, position=(0.006, 0.003, -0.04), rotation=across))
    model.add(ph.Contact(friction=friction))
    close(ph.solve_static(model)[body].position, (0, 0, -0.05), 1e-7)


def test_a_frame_on_a_knife_swings_as_a_pendulum():
    model, inner = ph.Model(gravity=DOWN), 0.04
    shape = bush(inner, 0.1, 0.02, 4)
    model.add(
        ph.Obstacle(
            ph.ConvexHull([(x, y, z) for y in (-1, 1) for x, z in ((0, 0), (-0.002, -0.01), (0.002, -0.01))])
        )
    )
    model.add(
        ph.RigidBody(
            shape=shape,
            mass=1,
            position=(0, 0, -inner),
            rotation=Rotation.from_euler("x", 90, degrees=True).as_matrix(),
        )
    )
    model.add(ph.Contact(friction=1.0))
    inertia = shape.mass_properties(mass=1).inertia[2, 2] + inner**2
    close(ph.modes(model).frequencies[0], np.sqrt(G * inner / inertia) / (2 * np.pi), 1e-6)


def test_a_mesh_that_asks_for_its_hull_is_shut(tmp_path):
    hull = ph.Mesh(vertices=CUP.vertices, faces=CUP.faces, convex=True)
    model, *_ = in_a_cup(pickle.loads(pickle.dumps(copy.deepcopy(hull))), at=(0.01, 0, 0.11))
    result = ph.simulate(model.copy(), 0.2)
    close(result.final["ball"].position[2], 0.1, 1e-8)
    result.save(tmp_path / "run.h5")
    assert ph.load(tmp_path / "run.h5").final.distance("cup", "ball").distance < 1e-8
    for shape, depth in ((hull, 0.08), (CUP, 0.005)):
        model = ph.Model()
        model.add(ph.Obstacle(shape))
        close(model.state().raycast((0, 0.001, 1), (0, 0, -1)).distance, 1 - depth, 1e-12)
    with pytest.raises(ph.ModelError, match="convex is 'yes'"):
        ph.Mesh(vertices=CUP.vertices, faces=CUP.faces, convex="yes")


@pytest.mark.parametrize(("dent", "kind"), [(0.0, HULL), (1e-8, HULL), (1e-5, MESH)])
def test_a_convex_mesh_takes_the_path_of_a_hull(dent, kind):
    model = in_a_cup(turned([(0, 0), (0.05, 0), (0.05, 0.08), (0, 0.08 - dent)], 12, closed=False))[0]
    assert blueprint_of(model._system()).parts.table["kind"][0] == kind


def test_a_ring_drops_over_a_peg():
    model = ph.Model(gravity=DOWN)
    (
        model.add(ph.Obstacle(flat_mesh(1.0, 3))),
        model.add(ph.Obstacle(ph.Cylinder(0.01, 0.1), position=(0, 0, 0.05))),
    )
    turn = Rotation.from_euler("y", 0.3).as_matrix()
    body = model.add(
        ph.RigidBody(
            shape=ring(0.03, 0.005),
            density=1000,
            position=(0.005, 0.003, 0.11),
            velocity=(0.15, 0, 0),
            rotation=turn,
        )
    )
    model.add(ph.Contact(friction=0.1))
    result = ph.simulate(model, 1.5)
    # Its rattle ends in coarse steps, which take back any overlap beyond 1e-6 of its size.
    assert -1e-6 * 0.035 < result.final[body].position[2] - 0.005 < 1e-8
    assert np.hypot(*result.final[body].position[:2]) < 0.0155
    assert np.abs(result.energy.residual).max() < 1e-4 * result.energy.dissipated[-1]


def test_a_chain_of_ten_links_hangs_and_swings():
    model, links = chain()
    result = ph.simulate(model, 0.6, step=5e-4)
    positions = np.stack([result[link].position for link in links], axis=1)
    assert np.linalg.norm(np.diff(positions, axis=1), axis=2).max() < 0.033
    assert positions[0, -1, 0] > 0.09 and positions[:, -1, 0].min() < -0.06
    assert np.abs(result.energy.residual).max() < 1e-3 * result.energy.kinetic.max()


def test_a_nut_turns_down_its_bolt():
    model, nut, acceleration, lead = nut_on_a_bolt(24)
    result = ph.simulate(model, 0.3, step=0.001)
    drop, spin = result[nut].position[0, 2] - result[nut].position[-1, 2], result[nut].angular_velocity[:, 2]
    assert drop == pytest.approx(acceleration * 0.3**2 / 2, rel=0.02)
    assert np.trapezoid(spin, result.t) == pytest.approx(-2 * np.pi * drop / lead, rel=0.02)


def test_a_nut_with_less_play_than_a_coarse_steps_overlap_does_not_jam():
    model, nut, acceleration, _ = nut_on_a_bolt(24)
    result = ph.simulate(model, 0.06)
    assert result.stats.coarse_steps
    assert result.final[nut].velocity[2] == pytest.approx(-acceleration * 0.06, rel=0.1)


@pytest.mark.parametrize("pin", ["cylinder", "mesh"])
def test_a_pin_carries_its_load_in_its_hole(pin):
    model, hole, body = pin_in_a_hole(1024, "rests", pin)
    result = ph.simulate(model, 1.0)
    close(result.final[body].position, (0, 0, -1e-4), 1e-9)
    close(result[hole, body].force[-1], (0, 0, 5 * G), 1e-6)
    assert result.stats.steps < 50


@pytest.mark.parametrize("triangles", [1024, 8192])
def test_a_shaft_in_its_hole_is_braked_as_a_journal_is(triangles):
    model, _, body = pin_in_a_hole(triangles, "turns")
    result = ph.simulate(model, 0.3, step=5e-4, times=4)
    torque = -0.02 * np.diff(result[body].angular_velocity[1::2, 1])[0] / 0.2
    assert torque == pytest.approx(5 * G * 0.01 * np.sin(np.arctan(0.1)), rel=0.01)


@pytest.mark.parametrize(
    ("shape", "at"),
    [
        (ph.Sphere(0.001), (0.01, 0, 0.003)),
        (ph.Box(0.002, 0.002, 0.002), (0.01, 0, 0.003)),
        (ring(0.01, 0.001, 8, 4), (0.01, 0, 0.003)),
        (ph.Sphere(0.02), (0.01, 0, 0.024)),
        (ph.Cylinder(0.02, 0.01), (0.01, 0, 0.009)),
        (ph.Box(0.02, 0.02, 0.02), (0.01, 0, 0.013)),
    ],
    ids=["ball within", "box within", "ring within", "ball", "cylinder", "box"],
)
def test_an_overlap_is_refused_and_assembled(shape, at):
    model = ph.Model()
    vessel, body = model.add(ph.Obstacle(CUP)), model.add(ph.RigidBody(shape=shape, mass=1, position=at))
    model.add(ph.Contact())
    assert model.state().distance(vessel, body).distance < -9e-4
    with pytest.raises(ph.ModelError, match="overlap by"):
        ph.simulate(model, 0.1)
    close(ph.assemble(model).distance(vessel, body).distance, 0, 1e-8)


@pytest.mark.parametrize(
    "shape", [CUP, ph.Rod(0.3), ph.Box(0.3, 0.01, 0.01), ph.Cylinder(0.005, 0.3), ph.Box(1, 1, 1)], ids=repr
)
def test_what_passes_right_through_is_refused(shape):
    model = ph.Model()
    model.add(ph.RigidBody(shape=CUP, **WEIGHED))
    model.add(ph.RigidBody(shape=shape, position=(0, 0, 0.0 if shape is CUP else 0.04), **WEIGHED))
    model.add(ph.Contact())
    with pytest.raises(ph.ModelError, match="overlap by"):
        ph.simulate(model, 0.1)


def test_a_cavity_holds_what_is_in_it():
    outer, inner = (ph.Box(x, x, x)._surfaces()[0] for x in (1.0, 0.8))
    faces = np.concatenate([outer.faces, inner.faces[:, ::-1] + len(outer.vertices)])
    model = ph.Model()
    shell = model.add(
        ph.RigidBody(
            shape=ph.Mesh(vertices=np.concatenate([outer.vertices, inner.vertices]), faces=faces), mass=1
        )
    )
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, velocity=(1, 0, 0)))
    model.add(ph.Contact(restitution=1))
    result = ph.simulate(model, 1.0)
    close(result.impacts["time"], [0.3, 0.9], 1e-9)
    close([result.final[x].position[0] for x in (shell, ball)], [0.6, 0.4], 1e-9)


def test_a_flat_mesh_cannot_be_a_body():
    model = ph.Model()
    model.add(ph.RigidBody("sheet", shape=flat_mesh(1.0, 2), **WEIGHED)), model.add(ph.Contact())
    with pytest.raises(ph.ModelError, match=r"'sheet': its Mesh is flat"):
        ph.simulate(model, 0.1)


def test_a_cup_on_a_joint_carries_a_ball_in_many_worlds():
    model, mass = ph.Model(gravity=DOWN), ph.Parameter("mass", 0.05)
    vessel = model.add(ph.RigidBody(shape=CUP, mass=0.2))
    slide = model.add(ph.Prismatic(model.ground, vessel, axis=(0, 0, 1)))
    model.add(ph.JointSpringDamper(slide, stiffness=1000, damping=30))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.02), mass=mass, position=(0, 0, 0.05)))
    model.add(ph.Contact(friction=0.3))
    masses = np.array([0.05, 0.1, 0.15])
    swept = ph.sweep(model, 1.0, {mass: masses}, step=0.002)
    close(swept.final[ball].position[:, 2], 0.025 - (0.2 + masses) * G / 1000, 1e-7)
