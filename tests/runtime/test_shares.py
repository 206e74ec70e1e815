"""Forces that rigid contact leaves open are those of least norm, whatever came before."""

import numpy as np
import pytest
from rigs import G
from scenes import block, on_floor

import polhode as ph

each_method = pytest.mark.parametrize("options", [{}, {"method": "moreau"}, {"step": 0.002}], ids=str)


def last_forces(result):
    points = result.contact_points
    last = points["sample"] == len(result.t) - 1
    return points["point"][last], points["force"][last]


@each_method
@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_pads_that_squeeze_a_box_leave_its_weight_to_the_floor(formulation, options):
    model = on_floor(friction=0.8)
    box, pads = block(model, (0.06, 0.06, 0.06), (0, 0, 0.03), mass=0.2), []
    for side, gap in ((1, 0.002), (-1, 0.002)):
        pads.append(pad := block(model, (0.04, 0.01, 0.04), (0, side * (0.035 + gap), 0.035), mass=0.05))
        model.add(ph.Prismatic(model.ground, pad, at=pad.position, axis=(0, 1, 0)))
        model.add(ph.Force(pad, (0, -20 * side, 0)))
    final = ph.simulate(model, 0.2, formulation=formulation, **options).final
    for pad, side in zip(pads, (1, -1), strict=True):
        assert final[pad, box].force == pytest.approx([0, -20 * side, 0], abs=0.03)
    assert final["floor", box].force == pytest.approx([0, 0, 0.2 * G], abs=0.05)


@each_method
@pytest.mark.parametrize("offset", [(0.03, 0.01), (0.12, 0.07)])
@pytest.mark.parametrize("dropped", [False, True])
def test_a_box_loads_its_corners_as_springs_would(dropped, offset, options):
    """Far off the middle, one corner lifts."""
    model = on_floor(friction=0.5)
    start = {"position": (0, 0, 0.07), "velocity": (0.3, 0.1, 0)} if dropped else {"position": (0, 0, 0.05)}
    box = block(model, (0.4, 0.3, 0.1), center_of_mass=(*offset, 0), inertia=(0.01, 0.01, 0.02), **start)
    result = ph.simulate(model, 0.5, times=2, **options)
    points, forces = last_forces(result)
    corners = (points - result.final[box].position) @ result.final[box].rotation
    assert len(corners) == (4 if offset[0] < 0.1 else 3)
    expected = np.linalg.pinv(np.c_[np.ones(len(corners)), corners[:, :2]].T) @ (G * np.array([1, *offset]))
    assert forces == pytest.approx(expected[:, None] * (0, 0, 1), abs=1e-6)


@each_method
def test_a_sliding_box_shares_its_load_evenly_between_its_sides(options):
    model = on_floor(friction=0.4)
    block(model, (0.4, 0.3, 0.1), (0, 0, 0.05), velocity=(2, 0, 0))
    points, forces = last_forces(ph.simulate(model, 0.2, times=2, **options))
    ahead = np.sign(points[:, 0] - points[:, 0].mean())
    assert forces == pytest.approx(np.outer(G / 4 * (1 + ahead * 0.4 * 0.1 / 0.4), (-0.4, 0, 1)), abs=1e-6)


@each_method
@pytest.mark.parametrize("height", [0.05, 1.0])
def test_walls_that_just_touch_a_box_do_not_hold_it(height, options):
    model = on_floor(friction=2.0)
    walls = [model.add(ph.Obstacle(ph.Plane((side, 0, 0), (-0.05 * side, 0, 0)))) for side in (1, -1)]
    box = block(model, (0.1, 0.1, 0.1), (0, 0, height))
    final = ph.simulate(model, 0.2, times=2, **options).final
    assert final[box].position[2] == pytest.approx(max(height - 0.02 * G, 0.05), abs=1e-8)
    for wall in walls:
        assert np.abs(final[wall, box].force).max() < 1e-6


@pytest.mark.parametrize("options", [{}, {"method": "moreau"}, {"step": 0.002}], ids=str)
def test_a_box_in_a_snug_guide_rubs_only_on_the_wall_that_it_is_pushed_to(options):
    model = on_floor(friction=0.3)
    for side in (1, -1):
        model.add(ph.Obstacle(ph.Plane((0, -side, 0), (0, side * 0.1, 0))))
    box = block(model, (0.3, 0.2, 0.2), (0, 0, 0.1), velocity=(2, 0, 0))
    model.add(ph.Force(box, lambda t, _: (0, 3 * np.sin(20 * t), 0)))
    final = ph.simulate(model, np.pi / 10, **options).final
    assert final[box].velocity[0] == pytest.approx(
        2 - 0.3 * (G * np.pi / 10 + 0.6), abs=1e-4 if options else 1e-9
    )


@pytest.mark.parametrize("method", [None, "moreau"])
def test_a_push_of_a_few_micrometres_a_second_takes_the_whole_friction(method):
    model = on_floor(friction=0.3)
    block(model, (0.2, 0.2, 0.1), (0, 0, 0.05))
    pusher = model.add(ph.RigidBody(shape=ph.Sphere(0.01), mass=1, position=(-0.11, 0.03, 0.03)))
    motion = model.add(
        ph.Motion(model.add(ph.Prismatic(model.ground, pusher, at=pusher.position)), lambda t: 1e-5 * t)
    )
    result = ph.simulate(model, 5.0 if method else 1000.0, times=11, method=method)
    assert result[motion].effort[1:] == pytest.approx(0.27 * G, abs=0.03 * G)
    assert method or result.stats.steps < 1000


@pytest.mark.parametrize("options", [{}, {"method": "moreau"}, {"step": 0.01}], ids=str)
def test_a_stop_on_a_contact_force_waits_for_it(options):
    model = on_floor(friction=0.5)
    box = block(model, (0.2, 0.2, 0.2), (0, 0, 0.1))
    model.add(ph.Force(box, lambda t, _: (0, 0, t)))
    result = ph.simulate(model, 6.0, stop_when=lambda t, s: s["floor", box].force[2] < 5, **options)
    assert result.t[-1] == pytest.approx(G - 5, abs=1e-6)


def test_a_limit_and_dry_friction_share_a_load_in_a_run_as_in_statics():
    model = ph.Model(gravity=(0, 0, -5))
    slider = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1)))
    rail = model.add(ph.Prismatic(model.ground, slider, axis=(0, 0, 1), limits=(0, 1), friction=2))
    run, rest = ph.simulate(model, 0.1).final[rail], ph.solve_static(model)[rail]
    assert (run.limit_effort, run.friction_effort) == pytest.approx((rest.limit_effort, rest.friction_effort))


@pytest.mark.parametrize("method", [None, "moreau"])
def test_a_plate_rolls_on_forty_balls_as_exactly_as_on_few(method):
    model = on_floor(friction=0.5)
    for place in np.indices((20, 2)).reshape(2, -1).T:
        model.add(
            ph.RigidBody(shape=ph.Sphere(0.05), mass=1, position=(*(0.15 * place - (1.425, 0.075)), 0.05))
        )
    plate = block(model, (5, 0.4, 0.1), (0, 0, 0.15), mass=100)
    model.add(ph.Force(plate, (10, 0, 0)))
    result = ph.simulate(model, 1.0, times=2, method=method)
    assert result.final[plate].position == pytest.approx([5 / (100 + 40 * 0.35), 0, 0.15], abs=1e-9)
