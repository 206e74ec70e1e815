"""Profiles and height fields as shapes: their mass, their triangles, their files and their refusals."""

import pickle

import numpy as np
import pytest

import polhode as ph
from polhode.shapes.triangles import moments, open_edges

ANGLES = np.arange(90) * 2 * np.pi / 90
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
STAR = CIRCLE * (1 + 0.4 * np.cos(5 * ANGLES))[:, None]


@pytest.mark.parametrize("points", [CIRCLE, CIRCLE[::-1], np.r_[CIRCLE, CIRCLE[:1]]])
def test_an_ellipse_with_a_hole_weighs_what_the_two_differ_by(points):
    own = ph.Profile(points * (0.3, 0.2) + (1, 2), 0.05, holes=[points * 0.1 + (1, 2)]).mass_properties(
        density=1
    )
    areas = np.pi * np.array([0.06, -0.01])
    x, y, z = areas @ [0.09, 0.01] / 4, areas @ [0.04, 0.01] / 4, areas.sum() * 0.05**2 / 12
    assert own.mass == pytest.approx(0.05 * areas.sum(), rel=1e-10)
    assert own.center_of_mass == pytest.approx([1, 2, 0], abs=1e-12)
    assert own.inertia == pytest.approx(0.05 * np.diag([y + z, x + z, x + y]), abs=1e-13)


def test_uneven_points_give_the_same_circle():
    angles = np.sort((ANGLES + np.random.default_rng(0).uniform(-0.025, 0.025, 90)) % (2 * np.pi))
    loop = ph.Profile(np.column_stack([np.cos(angles), np.sin(angles)]), 0.1)._loops[0]
    assert loop.curvature == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        (lambda: ph.Profile(STAR, 0.1, holes=[0.2 * CIRCLE]), 0.1 * np.pi * (1.08 - 0.04)),
        (lambda: ph.HeightField([[0, 1, 2], [0, 1, 2]], size=(2, 3), depth=0.5, smooth=False), 9.0),
        (lambda: ph.HeightField(np.ones((5, 4)), size=(2, 3), depth=0.5), 3.0),
    ],
)
def test_its_triangles_enclose_it(shape, volume):
    own = shape()
    assert not open_edges(own.faces) and moments(own.vertices, own.faces)[0] == pytest.approx(
        volume, rel=1e-3
    )


def test_they_come_back_from_a_file_and_a_pickle(tmp_path):
    model = ph.Model()
    heights = np.random.default_rng(0).normal(0, 0.1, (4, 6))
    model.add(ph.Obstacle(ph.HeightField(heights, size=(6, 4)), name="ground"))
    model.add(
        ph.RigidBody("cam", shape=ph.Profile(STAR, 0.1, holes=[0.2 * CIRCLE]), mass=1, position=(0, 0, 1))
    )
    result = ph.simulate(model, 0.1, times=2)
    result.save(tmp_path / "run.h5")
    origins = np.c_[np.linspace(-2, 2, 30), np.full(30, 0.1), np.full(30, 2)]
    wanted = result.final.raycast(origins, (0, 0, -1)).distance
    for state in (ph.load(tmp_path / "run.h5").final, pickle.loads(pickle.dumps(model)).state()):
        assert state.raycast(origins, (0, 0, -1)).distance == pytest.approx(wanted, abs=1e-12)


def stadium():
    half = np.linspace(-np.pi / 2, np.pi / 2, 30)
    end = np.column_stack([5 + np.cos(half), np.sin(half)])
    return np.r_[end, -end]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ph.Profile(np.c_[CIRCLE, ANGLES], 0.1), r"points has the shape \(90, 3\)"),
        (lambda: ph.Profile([(0, 0), (1, 1), (2, 2)], 0.1), "encloses no area"),
        (lambda: ph.Profile(CIRCLE, 0), "thickness"),
        (
            lambda: ph.Profile(np.c_[np.cos(ANGLES + 0.1), np.sin(2 * ANGLES + 0.2)], 0.1),
            "cross or touch near",
        ),
        (lambda: ph.Profile(CIRCLE, 0.1, holes=[0.1 * CIRCLE + 3]), "hole lies outside"),
        (lambda: ph.Profile(np.r_[CIRCLE, CIRCLE], 0.1), "cross or touch near"),
        (lambda: ph.HeightField(np.ma.masked_equal(np.eye(3), 1), size=1), "3 of its heights are masked"),
        (lambda: ph.Profile(CIRCLE, 0.1, holes=0.1 * CIRCLE), "Give a list"),
        (lambda: ph.Profile(stadium(), 0.1), "swings out by .* Spread the points"),
        (lambda: ph.HeightField([1, 2, 3], size=1), r"heights has the shape \(3,\)"),
        (lambda: ph.HeightField([[0, np.nan], [0, 0]], size=1), "heights"),
        (lambda: ph.HeightField(np.zeros((2, 2)), size=(1, 1, 1)), "size"),
        (lambda: ph.HeightField(np.zeros((2, 2)), size=(1, -1)), "size"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ph.ModelError, match=message):
        make()
