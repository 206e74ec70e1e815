"""Large islands in which something rolls or rocks: they stay exact, and cost no more than they are worth."""

import numpy as np
import pytest
from scenes import ball, block, on_floor

import polhode as ph


def poked(count):
    model = on_floor(friction=0.3)
    cubes = [block(model, (0.2, 0.2, 0.2), (0, 0, 0.1 + 0.2 * i)) for i in range(count)]
    ball(model, 0.08, (-0.2, 0.03, 0.08), mass=0.3, velocity=(2, 0, 0), angular_velocity=(0, 25, 0))
    return model, cubes


def wall(along, high):
    model = on_floor(friction=0.5)
    for k in range(high):
        for i in range(along - k % 2):
            block(model, (0.4, 0.2, 0.1), (0.4 * i + 0.2 * (k % 2), 0, 0.05 + 0.1 * k))
    rolling = {"velocity": (0.5, 0, 0), "angular_velocity": (0, 10, 0)}
    return model, ball(model, 0.05, (0.15, 0, 0.1 * high + 0.05), mass=5, **rolling)


@pytest.mark.parametrize("count", [20, 40, 100])
def test_a_plate_rolls_on_any_count_of_balls(count):
    model = on_floor(friction=0.5)
    for i in range(count):
        ball(model, 0.05, (0.15 * (i // 2 - count / 4), 0.3 * (i % 2) - 0.15, 0.05))
    plate = block(model, (0.1 * count + 1, 0.4, 0.1), (0, 0, 0.15), mass=100)
    model.add(ph.Force(plate, (10, 0, 0)))
    result = ph.simulate(model, 1.0, step=0.002, times=2)
    assert result.final[plate].position[0] == pytest.approx(5 / (100 + 0.35 * count), rel=1e-9)
    assert abs(result.energy.dissipated[-1]) < 1e-9


@pytest.mark.parametrize(("along", "high"), [(4, 3), (6, 7)])
def test_a_ball_rolls_over_the_seam_of_a_wall_at_a_fixed_step(along, high):
    model, roller = wall(along, high)
    result = ph.simulate(model, 0.2, step=0.001, times=2)
    assert result.final[roller].velocity == pytest.approx((0.5, 0, 0), abs=1e-6)


def test_a_load_that_moves_among_redundant_points_does_not_shorten_the_steps():
    model, roller = wall(4, 3)
    result = ph.simulate(model, 0.08, method="moreau", times=2)
    assert result.final[roller].position == pytest.approx((0.19, 0, 0.35), abs=1e-8)
    assert result.stats.steps + result.stats.rejections < 100


@pytest.mark.parametrize("count", [6, 20])
def test_a_tower_that_rattles_gets_coarse_steps(count):
    model, cubes = poked(count)
    result, fine = ph.simulate(model, 0.4, times=2), ph.simulate(model, 0.4, step=2e-4, times=2)
    assert result.stats.coarse_steps > 0 and result.stats.steps < 600
    assert result.final[cubes[0]].position == pytest.approx(fine.final[cubes[0]].position, abs=1e-3)
    assert np.abs(result.energy.residual).max() < 1e-4 * result.energy.dissipated[-1]
    assert result.stats.overlap < 1e-5


def test_a_tall_tower_that_is_nudged_ends_upright_at_its_height():
    model, cubes = poked(40)
    top = ph.simulate(model, 1.5, times=2).final[cubes[-1]]
    assert top.position[2] == pytest.approx(7.9, abs=1e-5)
    assert np.abs(top.rotation[2, :2]).max() < 1e-4
