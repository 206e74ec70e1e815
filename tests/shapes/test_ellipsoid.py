"""An ellipsoid is smooth: in its mass, under water, to rays, and against every other shape."""

import numpy as np
import pytest
from rigs import G, close, turn

import polhode as ph

RADII = np.array([0.3, 0.2, 0.1])
EGG, TILT = ph.Ellipsoid(*RADII), turn(0.3, -0.4, 0.2)
SHEET = ph.Mesh(vertices=[(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)], faces=[(0, 1, 2), (0, 2, 3)])


def height(rotation):
    return np.linalg.norm(rotation[..., 2, :] * RADII, axis=-1)


def lying_on(shape, below=0.0, rotation=None, friction=1.0, **state):
    model, rotation = ph.Model(gravity=(0, 0, -G)), np.eye(3) if rotation is None else rotation
    model.add(ph.Obstacle(shape, position=(0, 0, -below)))
    egg = ph.RigidBody(
        "egg", shape=EGG, mass=2, position=(0, 0, height(rotation)), rotation=rotation, **state
    )
    model.add(egg)
    model.add(ph.Contact(friction=friction))
    return model


def test_its_mass_its_rays_and_its_distances():
    own = EGG.mass_properties(density=3)
    close(own.mass, 4 * np.pi * RADII.prod(), 1e-15)
    close(own.inertia, np.diag(RADII @ RADII - RADII**2) * own.mass / 5, 1e-15)
    model = lying_on(ph.Plane(), below=0.5, rotation=TILT)
    ball = model.add(ph.Obstacle(ph.Sphere(0.1), position=(0, 0, height(TILT)) + TILT[:, 1]))
    state, ways = model.state(), np.random.default_rng(0).normal(size=(20, 3))
    hits = state.raycast(state["egg"].position, ways)
    local = (hits.point - state["egg"].position) @ TILT
    close(np.linalg.norm(local / RADII, axis=1), 1, 1e-13)
    close(np.cross(hits.normal @ TILT, local / RADII**2), 0, 1e-12)
    close([state.distance("egg", x).distance for x in model.obstacles], [0.5, 0.7], 1e-12)
    close(state.distance("egg", ball).point_a, state["egg"].position + 0.2 * TILT[:, 1], 1e-7)


def test_it_floats_with_the_volume_of_its_cap():
    model = ph.Model(gravity=(0, 0, -G))
    egg = model.add(ph.RigidBody(shape=EGG, mass=1, position=(0, 0, 0.4 * height(TILT)), rotation=TILT))
    lift = model.add(ph.Buoyancy(egg, model.add(ph.Water(density=1000))))
    close(model.state()[lift].force[2], 1000 * G * np.pi * RADII.prod() * 0.6**2 * (1 - 0.6 / 3), 1e-10)


@pytest.mark.parametrize(
    ("shape", "below"), [(ph.Plane(), 0), (ph.Box(4, 4, 1), 0.5), (SHEET, 0)], ids=["plane", "box", "mesh"]
)
def test_it_rolls_about_on_a_floor_with_no_loss(shape, below):
    model = lying_on(shape, below, TILT, friction=5.0)
    result = ph.simulate(model, 1.5)
    assert result.stats.method == "rk" and not len(result.impacts) and result.energy.kinetic.max() > 0.5
    close(result["egg"].position[:, 2], height(result["egg"].rotation), 1e-9)
    close(result.energy.total, result.energy.total[0], 1e-7)
    stepped = ph.simulate(model, 0.5, step=2e-4, times=2).final["egg"]
    close(stepped.rotation, ph.simulate(model, 0.5).final["egg"].rotation, 1e-4)


def test_it_rocks_at_the_frequencies_of_its_curvatures():
    a, b, c = RADII
    expected = [np.sqrt(G * (r * r / c - c) / ((r * r + c * c) / 5 + c * c)) / (2 * np.pi) for r in (b, a)]
    close(np.sort(ph.modes(lying_on(ph.Plane())).frequencies)[-2:], sorted(expected), 1e-6)


@pytest.mark.parametrize(
    ("shape", "rotation", "top"),
    [
        (ph.Sphere(0.5), None, 0.5),
        (ph.Ellipsoid(0.4, 0.9, 0.3), turn(0, 0, 0.5), 0.3),
        (ph.Capsule(0.2, 3), turn(np.pi / 2, 0, 0), 0.2),
        (ph.Cylinder(0.2, 3), turn(np.pi / 2, 0, 0), 0.2),
        (ph.Box(1, 3, 1), turn(0, np.pi / 4, 0), np.sqrt(0.5)),
        (ph.Cylinder(0.5, 1), turn(0, np.pi / 4, 0), np.sqrt(0.5)),
    ],
    ids=["sphere", "ellipsoid", "capsule", "cylinder", "edge", "rim"],
)
@pytest.mark.parametrize("is_free", [False, True])
def test_it_slides_over_curves_and_edges_with_no_loss(shape, rotation, top, is_free):
    """The other shape is fixed, or turns on a hinge."""
    model = ph.Model(gravity=(0, 0, -G))
    pose = {"position": (0, 0, -top), "rotation": rotation}
    other = model.add(ph.RigidBody(shape=shape, mass=5, **pose) if is_free else ph.Obstacle(shape, **pose))
    if is_free:
        model.add(ph.Revolute(model.ground, other, at=(0, 0, -top), axis=(1, 1, 0)))
    motion = {"velocity": (0.1, 0.05, 0), "angular_velocity": (0.4, -0.6, 1)}
    egg = model.add(ph.RigidBody(shape=EGG, mass=2, position=(0, 0, RADII[2]), **motion))
    model.add(ph.Contact())
    result = ph.simulate(model, 0.2, times=11)
    assert (
        result.stats.method == "rk" and result.stats.steps < 30 and result[other, egg].force[:, 2].min() > 1
    )
    close(result.final.distance(other, egg).distance, 0, 1e-9)
    close(result.energy.total, result.energy.total[0], 1e-8)
