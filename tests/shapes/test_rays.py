"""Rays and range finders, against closed forms and against stepping along each ray."""

import numpy as np
import pytest
import trimesh
from rigs import G, close, turn
from solids import SOLIDS, TURN, holding

import polhode as ph

PLACE = np.array([0.3, -0.2, 0.5])


def fan(count, seed=0):
    """Rays that pass near PLACE. Some start within the shapes."""
    origins, aims = PLACE + np.random.default_rng(seed).normal(size=(2, count, 3)) * [[[0.6]], [[0.25]]]
    return origins, ph.unit(aims - origins)


@pytest.mark.parametrize("moving", [True, False])
@pytest.mark.parametrize("name", SOLIDS)
def test_a_ray_stops_where_stepping_along_it_first_crosses_the_surface(name, moving):
    (shape, level), model = SOLIDS[name], ph.Model()
    owner = holding(model, shape, PLACE, TURN, moving=moving)
    origins, directions = fan(300)
    hits = model.state().raycast(origins, 7 * directions)

    def height(points):
        return level((points - PLACE) @ TURN)

    steps = np.linspace(0, 4, 2001)
    inside = height(origins[:, None] + steps[:, None] * directions[:, None]) < 0
    crossed = inside != inside[:, :1]
    met, stepped = np.isfinite(hits.distance), crossed.any(axis=1)
    assert 40 < stepped.sum() < 300 and inside[:, 0].any() and (met != stepped).sum() <= 1
    close(hits.distance[stepped], steps[crossed.argmax(axis=1)][stepped] - 1e-3, 1.001e-3)
    close(height(hits.point[met]), 0, 1e-13)
    slopes = np.transpose(
        [height(hits.point[met] + h) - height(hits.point[met] - h) for h in 1e-7 * np.eye(3)]
    )
    close(hits.normal[met], ph.unit(slopes) * np.where(inside[met, :1], -1, 1), 1e-7)
    assert hits.element.tolist() == [owner if own else None for own in met]
    assert np.isnan(hits.point[~met]).all() and np.isnan(hits.normal[~met]).all()


@pytest.mark.parametrize("name", ["box", "cylinder", "capsule", "sphere", "mesh"])
def test_rays_along_the_axes_meet_the_ends(name):
    model, half = ph.Model(), {"box": (0.4, 0.25, 0.15), "mesh": (0.4, 0.25, 0.15), "sphere": (0.3,) * 3}
    holding(model, SOLIDS[name][0], (0, 0, 0), None)
    half = half.get(name, (0.2, 0.2, 0.35 if name == "cylinder" else 0.55))
    axes = np.vstack([np.eye(3), -np.eye(3)])
    hits = model.state().raycast(2 * axes, -axes)
    close(hits.distance, 2 - np.tile(half, 2), 1e-14)
    close(hits.normal, axes, 1e-14)
    assert np.isinf(model.state().raycast(2 * axes, axes).distance).all()


@pytest.mark.parametrize("moving", [True, False])
def test_a_ring_of_triangles_has_a_hole_and_no_leaks(moving):
    ring, model = trimesh.creation.torus(0.5, 0.15, 24, 12), ph.Model()
    vertices = ring.vertices + np.array([0.1, 0, 0])
    holding(model, ph.Mesh(vertices=vertices, faces=ring.faces), PLACE, TURN, moving=moving)
    state, corners = model.state(), PLACE + vertices[ring.faces] @ TURN.T
    origins, directions = fan(200)
    edges = np.broadcast_to(corners[:, 1:] - corners[:, :1], (200, len(corners), 2, 3))
    matrices = np.concatenate([edges, np.broadcast_to(-directions[:, None, None], edges[:, :, :1].shape)], 2)
    u, v, t = np.linalg.solve(matrices.mT, (origins[:, None] - corners[:, 0])[..., None])[..., 0].T
    expected = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0), t, np.inf).min(axis=0)
    close(state.raycast(origins, directions).distance, expected, 1e-11)
    assert state.raycast(PLACE + TURN @ (0.1, 0, 2), -TURN[:, 2]).distance == np.inf
    within = PLACE + TURN @ (0.6, 0, 0)
    seams = np.concatenate([corners, (corners + np.roll(corners, 1, axis=1)) / 2]) - within
    assert (state.raycast(within, seams).distance <= ph.norm(seams) + 1e-12).all()


def test_the_nearest_of_many_shapes_is_hit():
    rng, model = np.random.default_rng(1), ph.Model()
    centers, floor = rng.uniform(-2, 2, (60, 3)), model.add(ph.Obstacle(ph.Plane(point=(0, 0, -3))))
    pairs = [ph.Compound(*(ph.Part(ph.Sphere(0.2), c) for c in two)) for two in centers.reshape(-1, 2, 3)]
    owners = [holding(model, pair, (0, 0, 0), None, moving=k % 2) for k, pair in enumerate(pairs)]
    origin, directions = np.array([0, 0, 3.0]), ph.unit(rng.normal(size=(50, 80, 3)) - (0, 0, 2))
    along = directions @ (centers - origin).T
    room = 0.04 - ph.norm(centers - origin) ** 2 + along**2
    to_floor = np.where(directions[..., 2:] < 0, -6 / directions[..., 2:], np.inf)
    every = np.dstack([np.where((room > 0) & (along > 0), along - np.abs(room) ** 0.5, np.inf), to_floor])
    state, nearest = model.state(), every.min(axis=2)
    hits = state.raycast(origin, directions)
    np.testing.assert_allclose(hits.distance, nearest, rtol=1e-11)
    names = np.array([*np.repeat(owners, 2), floor])
    assert (hits.element == np.where(nearest < np.inf, names[every.argmin(axis=2)], None)).all()
    near = state.raycast(origin, directions, max_distance=3).distance
    close(near, np.where(nearest <= 3, nearest, np.inf), 1e-11)
    np.testing.assert_allclose(state.raycast(origin, directions, ignore=owners).distance, to_floor[..., 0])


def test_one_ray_gives_plain_values_and_none_gives_none():
    model = ph.Model()
    assert model.state().raycast((0, 0, 0), (1, 0, 0)).element is None
    floor = model.add(ph.Obstacle(ph.Plane(), name="floor"))
    model.add(ph.RigidBody("rod", shape=ph.Rod(1.0), mass=1, position=(0, 0, 1)))
    hit = model.state().raycast((0, 0, 2), (0, 0, -1))
    assert isinstance(hit.distance, float) and hit.distance == 2 and hit.element is floor
    assert model.state().raycast((0, 0, 2), (1, 0, 0)).distance == np.inf
    assert model.state().raycast((0, 0, 2), (0, 0, -1), ignore="floor").distance == np.inf
    assert model.state().raycast((0, 0, 2), np.zeros((0, 3))).point.shape == (0, 3)


def test_a_state_keeps_the_shapes_of_its_own_parameters_also_in_a_file(tmp_path):
    radius, model = ph.Parameter("radius", 0.5), ph.Model()
    ball = ph.RigidBody(
        "ball", shape=ph.Sphere(radius), mass=1, center_of_mass=(0.1, 0, 0), velocity=(1, 0, 0)
    )
    model.add(ball)
    first = ph.simulate(model, 1.0, times=2).final
    radius.value = 0.25
    first.save(tmp_path / "state.h5")
    for state, expected in ((model.state(), 2.75), (first, 1.5), (ph.load(tmp_path / "state.h5"), 1.5)):
        hit = state.raycast((3, 0, 0), (-1, 0, 0))
        close(hit.distance, expected, 1e-12)
        assert hit.element is state.model["ball"]


def drone(height=2.0, **options):
    """It falls and turns about y. Its range finder is inside its shape, and has its x axis down."""
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane(point=(0, 0, -height))))
    body = model.add(ph.RigidBody("drone", shape=ph.Sphere(0.3), mass=1, angular_velocity=(0, 1, 0)))
    marker = body.at((0, 0, -0.1), turn(0, np.pi / 2, 0))
    return model, model.add(
        ph.RangeFinder(marker, [(2, 0, 0), (1, 1, 0), (-1, 0, 0)], name="lidar", **options)
    )


def readings(t, height=2.0):
    down = (height - G * t**2 / 2) / np.cos(t) - 0.1
    return np.stack([down, down * 2**0.5, np.inf + down], axis=-1)


def test_a_range_finder_is_read_from_results_states_files_and_tables(tmp_path):
    model, lidar = drone()
    result = ph.simulate(model, 0.5, times=11)
    result.save(tmp_path / "run.h5")
    streamed = ph.simulate(model, 0.5, times=11, file=tmp_path / "streamed.h5")
    for run in (result, streamed, ph.load(tmp_path / "run.h5")):
        close(run["lidar"].distance, readings(result.t), 1e-8)
        close(run.final["lidar"].distance, readings(0.5), 1e-8)
        assert run.model.sensors.keys() == ["lidar"]
    live = ph.Simulation(model)
    live.advance(0.2)
    close(live.state[lidar].distance, readings(0.2), 1e-8)
    close(live.result[lidar].distance, readings(live.result.t), 1e-8)
    close(result.to_dataframe()["lidar.distance.1"], readings(result.t)[:, 1], 1e-8)


def test_a_range_finder_looks_through_what_it_ignores_and_refuses_a_shape_that_it_cannot_use():
    model, lidar = drone()
    cage = model.add(ph.RigidBody("cage", shape=ph.Sphere(0.5), mass=1))
    close(model.state()[lidar].distance[0], 0.4, 1e-14)
    sheet = model.add(ph.RigidBody("sheet", shape=ph.Plane(), mass=1, inertia=(1, 1, 1)))
    other = model.add(ph.RangeFinder(lidar.marker, lidar.directions, ignore=[cage, sheet]))
    close(model.state()[other].distance, readings(0.0), 1e-14)
    with pytest.raises(ph.ModelError, match=r"'lidar'.*ignore=.*'sheet'"):
        _ = model.state()[lidar].distance


def test_a_range_finder_follows_a_model_that_is_copied_changed_and_included():
    model, lidar = drone()
    twin, whole = model.copy(), ph.Model()
    twin.replace(twin.obstacles[0], shape=ph.Plane(point=(0, 0, -5)))
    whole.include(model, "a_", position=(1, 2, 3), rotation=TURN)
    close(twin.state()[lidar].distance, readings(0.0, 5.0), 1e-13)
    close(whole.state()["a_lidar"].distance, readings(0.0), 1e-13)


def test_each_world_of_a_sweep_has_its_own_obstacles_and_range():
    height, most = ph.Parameter("height", 2.0), ph.Parameter("most", 9.0)
    model, lidar = drone(height, max_distance=most)
    heights, ranges = np.array([1.5, 2.0, 3.0]), np.array([9.0, 2.0, 3.5])
    runs = ph.sweep(model, 0.5, {height: heights, most: ranges}, outputs=[(lidar, "distance")], times=6)
    expected = readings(runs.t, heights[:, None])
    close(runs[lidar].distance, np.where(expected <= ranges[:, None, None], expected, np.inf), 1e-8)


def test_one_on_the_ground_sees_bodies_and_obstacles_and_is_an_output_of_a_linearisation():
    model = ph.Model()
    model.add(ph.Slider(shape=ph.Box(1, 1, 1), mass=1, position=(3, 0, 0), axis=(1, 0, 0)))
    model.add(ph.Obstacle(ph.Sphere(1.0), position=(-4, 0, 0)))
    ahead, behind = (model.add(ph.RangeFinder(model.ground, (x, 0.1, 0))) for x in (1, -1e9))
    close([model.state()[finder].distance for finder in (ahead, behind)], (2.5 * 1.01**0.5, 3), 1e-12)
    close(ph.linearize(model, outputs=[(ahead, "distance")]).C, [[1.01**0.5, 0]], 1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.raycast((0, 0), (1, 0, 0)), r"origins has the shape \(2,\)"),
        (lambda s: s.raycast((0, 0, np.nan), (1, 0, 0)), "origins .* not finite"),
        (lambda s: s.raycast((0, 0, 0), [(1, 0, 0), (0, 0, 0)]), r"directions\[1\] is \(0, 0, 0\)"),
        (lambda s: s.raycast(np.ones((2, 3)), np.ones((4, 3))), "one for each direction"),
        (lambda s: s.raycast((0, 0, 0), (1, 0, 0), max_distance=-1), "max_distance is -1"),
        (lambda s: s.raycast((0, 0, 0), (1, 0, 0), ignore=["lidar"]), "'lidar' has no shape"),
        (lambda s: ph.RangeFinder(s.model["drone"], np.zeros((0, 3))), "directions is empty"),
        (lambda s: ph.RangeFinder(s.model["drone"], (1, 0, 0), ignore="floor"), "ignore holds 'floor'"),
        (lambda s: ph.RangeFinder("drone", (1, 0, 0)), "Give a body, or a marker"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ph.ModelError, match=message):
        call(drone()[0].state())
