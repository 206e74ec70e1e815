"""Signed distances, against closed forms and against a search over all directions."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
import trimesh
from rigs import close, turn
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from solids import BRICK, CLOUD, SOLIDS, TURN, holding

import polhode as ph

# How far each shape reaches along unit vectors.
REACH = {
    "sphere": lambda n: 0.3 + 0 * n[..., 0],
    "box": lambda n: np.abs(n) @ (0.4, 0.25, 0.15),
    "cylinder": lambda n: 0.2 * np.hypot(n[..., 0], n[..., 1]) + 0.35 * np.abs(n[..., 2]),
    "capsule": lambda n: 0.2 + 0.35 * np.abs(n[..., 2]),
    "hull": lambda n: (n @ CLOUD.T).max(axis=-1),
}
DIRECTIONS = ph.unit(np.random.default_rng(0).normal(size=(20_000, 3)))


def between(first, second, position, rotation=None, *, moving=(True, True)):
    model = ph.Model()
    a = holding(model, first, (0, 0, 0), None, moving=moving[0])
    b = holding(model, second, position, rotation, moving=moving[1])
    found, back = model.state().distance(a, b), model.state().distance(b, a)
    close(back.distance, float(found), 1e-9)
    close(found.point_b - found.point_a, found.distance * found.normal, 1e-14)
    return found


@pytest.mark.parametrize(("first", "second"), list(combinations_with_replacement(REACH, 2)))
def test_it_is_the_widest_gap_along_any_direction(first, second):
    rng, signs = np.random.default_rng(1), set()
    for spread in (0.05, 0.15, 0.3, 0.4, 1.0):
        p, R = rng.normal(size=3) * spread, Rotation.random(rng=rng).as_matrix()
        found = between(SOLIDS[first][0], SOLIDS[second][0], p, R, moving=(spread < 0.2, True))

        def gap(n, p=p, R=R):
            n = n / np.linalg.norm(n, axis=-1, keepdims=True)
            return n @ p - REACH[first](n) - REACH[second](-n @ R)

        start, fine = DIRECTIONS[gap(DIRECTIONS).argmax()], {"xatol": 1e-10, "fatol": 1e-12}
        searched = -minimize(lambda n: -gap(n), start, method="Nelder-Mead", options=fine).fun
        assert found.distance >= searched - 1e-9
        close(gap(found.normal), found.distance, 1e-7)
        close((SOLIDS[first][1](found.point_a), SOLIDS[second][1]((found.point_b - p) @ R)), 0, 1e-6)
        signs.add(np.sign(found.distance))
    assert signs == {-1, 1}


@pytest.mark.parametrize(
    ("first", "second", "position", "rotation", "expected"),
    [
        (ph.Sphere(1.0), ph.Sphere(0.5), (0, 0, 0), None, -1.5),
        (ph.Box(1, 1, 1), ph.Box(1, 1, 1), (0, 0, 1), None, 0),
        (ph.Box(1, 1, 1), ph.Box(1, 1, 1), (0.2, 0, 0.9), None, -0.1),
        (ph.Box(1, 2, 3), ph.Box(1, 2, 3), (0, 0, 0), None, -1),
        (ph.Box(1, 1, 1), ph.Box(1, 1, 1), (2, 2, 2), None, 3**0.5),
        (ph.Box(100, 100, 1), ph.Sphere(1e-3), (3, 4, 0.4), None, -0.101),
        (ph.Cylinder(0.5, 4), ph.Cylinder(0.3, 4), (0, 0, 0), None, -0.8),
        (ph.Cylinder(0.5, 4), ph.Cylinder(0.3, 4), (0.6, 0, 0), turn(np.pi / 2, 0, 0), -0.2),
        (ph.Cylinder(0.5, 4), ph.Sphere(0.1), (0, 0, 0.3), None, -0.6),
        (ph.Capsule(0.5, 4), ph.Capsule(0.3, 4), (0, 0, 0), turn(1, 0, 0), -0.8),
        (ph.Capsule(0.5, 4), ph.Capsule(0.3, 4), (0, 0, 1), None, -0.8),
        (ph.Rod(2.0), ph.Rod(2.0), (0, 0, 0.25), turn(0, 0, 1), 0.25),
        (ph.Rod(2.0), ph.Rod(2.0), (0, 0, 0), turn(0, 0, 1), 0),
    ],
)
def test_shapes_that_are_aligned_or_just_touch(first, second, position, rotation, expected):
    found = between(first, second, position, rotation)
    close((found.distance, ph.norm(found.normal)), (expected, 1), 1e-11)


@pytest.mark.parametrize("name", REACH)
@pytest.mark.parametrize("height", [1.0, 0.05, -2.0])
def test_the_lowest_point_is_the_nearest_to_a_plane(name, height):
    found = between(ph.Plane(), SOLIDS[name][0], (1, 2, height), TURN, moving=(False, True))
    close(found.distance, height - REACH[name](-TURN[2]), 1e-14)
    close((*found.normal, found.point_a[2]), (0, 0, 1, 0), 1e-14)
    close(SOLIDS[name][1]((found.point_b - (1, 2, height)) @ TURN), 0, 1e-14)


def test_a_compound_is_as_near_as_its_nearest_part():
    rng = np.random.default_rng(2)
    for shift in ((0, 0, 0), (1, 0, 0), (5, 1, 0)):
        p, q = rng.uniform(-1, 1, (2, 12, 3))
        first, second = (ph.Compound(*(ph.Part(ph.Sphere(0.3), c) for c in own)) for own in (p, q))
        expected = ph.norm(p[:, None] - (q @ TURN.T + shift)).min() - 0.6
        close(between(first, second, shift, TURN).distance, expected, 1e-13)


def test_a_mesh_counts_by_its_triangles_unless_it_asks_for_its_hull():
    ring = trimesh.creation.torus(0.5, 0.15, 24, 12)
    mesh, triangles = ph.Mesh(vertices=ring.vertices, faces=ring.faces), ring.vertices[ring.faces]
    for center in np.random.default_rng(3).normal(size=(12, 3)) * 0.3:
        nearest = trimesh.triangles.closest_point(triangles, np.tile(center, (len(triangles), 1)))
        found = between(mesh, ph.Sphere(0.1), center, moving=(center[0] > 0, True))
        close(found.distance, ph.norm(nearest - center).min() - 0.1, 1e-12)
        close(found.point_a, nearest[ph.norm(nearest - center).argmin()], 1e-9)
    hull = ph.Mesh(vertices=ring.vertices, faces=ring.faces, convex=True)
    close(between(hull, ph.Sphere(0.1), (0, 0, 0)).distance, -0.25, 1e-12)
    lowest = (ring.vertices @ TURN[2]).min()
    close(between(ph.Plane(), mesh, (0, 0, 1), TURN, moving=(False, False)).distance, 1 + lowest, 1e-14)


def floor(side):
    """The corners and the triangles of a square, cut to this size."""
    square = np.array([(-3, -3, 0), (3, -3, 0), (3, 3, 0), (-3, 3, 0.0)]), np.array([(0, 1, 2), (0, 2, 3)])
    return trimesh.remesh.subdivide_to_size(*square, side)


@pytest.mark.parametrize("name", REACH)
@pytest.mark.parametrize(("gap", "side"), [(0.3, 0.3), (-0.02, 10.0)])
def test_a_floor_of_triangles_is_as_a_plane(name, gap, side):
    vertices, faces = floor(side)
    mesh, place = ph.Mesh(vertices=vertices, faces=faces), (1.13, 0.21, REACH[name](-TURN[2]) + gap)
    found = between(mesh, SOLIDS[name][0], place, TURN, moving=(False, True))
    close((found.distance, *found.normal), (gap, 0, 0, 1), 1e-6)


@pytest.mark.parametrize("name", REACH)
def test_the_depth_in_a_mesh_is_that_of_the_deepest_triangle(name):
    (vertices, faces), model = floor(0.3), ph.Model()
    body = holding(model, SOLIDS[name][0], (0.13, 0.21, REACH[name](-TURN[2]) - 0.1), TURN)
    near = faces[ph.norm(vertices[faces].mean(axis=1) - (0.13, 0.21, 0)) < 0.8]
    whole, *each = (
        model.add(ph.Obstacle(ph.Mesh(vertices=vertices, faces=x))) for x in (faces, *near[:, None])
    )
    state = model.state()
    close(state.distance(body, whole).distance, min(state.distance(body, x).distance for x in each), 1e-11)
    assert -0.1 - 1e-12 <= state.distance(body, whole).distance < -0.05


def test_two_meshes_are_as_far_apart_as_the_boxes_that_they_bound():
    fine = BRICK.subdivide().subdivide()
    mesh, box = ph.Mesh(vertices=fine.vertices, faces=fine.faces), SOLIDS["box"][0]
    found = between(mesh, mesh, (0.5, 0.9, 0.4), TURN, moving=(False, False))
    close(found.distance, between(box, box, (0.5, 0.9, 0.4), TURN).distance, 1e-12)
    assert found.distance > 0 > between(mesh, mesh, (0.2, 0.1, 0), TURN, moving=(False, False)).distance


def test_it_follows_a_run_into_a_file_whatever_the_other_shapes(tmp_path):
    model = ph.Model()
    model.add(ph.RigidBody("ball", shape=ph.Sphere(0.5), mass=1, velocity=(1, 0, 0)))
    model.add(ph.Obstacle(ph.Box(2, 2, 2), position=(4, 0, 0), name="wall"))
    model.add(ph.RigidBody("sheet", shape=ph.Plane(), mass=1, inertia=(1, 1, 1)))
    final = ph.simulate(model, 2.0, times=2).final
    final.save(tmp_path / "state.h5")
    for state in (final, ph.load(tmp_path / "state.h5")):
        found = state.distance("ball", "wall")
        close((found.distance, *found.point_a, *found.point_b), (0.5, 2.5, 0, 0, 3, 0, 0), 1e-10)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("floor", "wall", "both have a Plane"),
        ("floor", "floor", "are both"),
        ("floor", "bare", "'bare' has no shape"),
        ("tip", "floor", "Give its body, 'bare'"),
    ],
)
def test_what_has_no_distance_is_refused(a, b, message):
    model = ph.Model()
    model.add(ph.Obstacle(ph.Plane(), name="floor"))
    model.add(ph.Obstacle(ph.Plane((1, 0, 0)), name="wall"))
    model.add(ph.PointMass("bare", mass=1)).at((0, 0, 0), name="tip")
    with pytest.raises(ph.ModelError, match=message):
        model.state().distance(a, b)
