"""More bodies than have their impacts located."""

import numpy as np
import piles
import pytest
from rigs import G
from scenes import ball, block, on_floor
from scipy.spatial.distance import pdist

import polhode as ph


def positions(result, model):
    return np.stack([result[body].position for body in model.bodies], axis=1)


def test_spheres_settle_without_overlap_and_twice_alike():
    model = piles.pile("spheres", (4, 4, 6))
    result = ph.simulate(model, 6, times=31)
    again = ph.simulate(model, result.t[5], times=result.t[:6])
    places, energy = positions(result, model), result.energy
    assert np.array_equal(places[:6], positions(again, model))
    assert min(pdist(frame).min() for frame in places) > 0.1 - 3e-4
    assert places.min() > 0.05 - 3e-4
    assert energy.kinetic[-1] < 1e-3 * energy.kinetic.max()
    assert np.abs(energy.residual).max() < 0.005 * energy.dissipated[-1]


def test_columns_of_boxes_land_and_stand_still():
    model = piles.pile("boxes", (2, 2, 10))
    result = ph.simulate(model, 5, step=2e-3, times=[0, 1, 5])
    places = positions(result, model)
    assert places[-1, :, 2] == pytest.approx(np.repeat(0.05 + 0.1 * np.arange(10), 4), abs=3e-4)
    assert np.abs(places[2] - places[1]).max() < 1e-5
    assert result[..., model.bodies[-1]].force[-1] == pytest.approx([0, 0, G], abs=1e-2)


def test_a_wall_of_bricks_stands_as_one_island():
    model = on_floor(friction=0.6)
    for row, column in np.ndindex(8, 8):
        block(model, (0.2, 0.1, 0.06), (0.205 * column + 0.09 * (row % 2), 0, 0.03 + 0.06 * row))
    result = ph.simulate(model, 3, times=2)
    assert np.abs(np.diff(positions(result, model), axis=0)).max() < 1e-3
    assert abs(result.energy.residual[-1]) < 1e-3 * result.energy.total[0]


@pytest.mark.parametrize(("step", "within"), [(None, 1e-4), (0.002, 0.03)])
def test_balls_in_a_crowd_still_bounce(step, within):
    model = on_floor(restitution=0.8)
    block(model, (0.1,) * 3, (-1, 0, 0.05))
    balls = [ball(model, 0.05, (k, 0, 1.05 + 0.01 * k)) for k in range(40)]
    result = ph.simulate(model, 1.2, times=601, step=step)
    assert bool(result.stats.coarse_steps) == bool(step)
    tops = [result[own].position[result.t > 0.6, 2].max() - 0.05 for own in balls]
    assert tops == pytest.approx(0.64 * (1 + 0.01 * np.arange(40)), rel=within)


def test_a_ball_that_is_struck_in_a_crowd_finds_the_next_one_in_time():
    """At rest it has no margin that reaches so far."""
    model = on_floor(gravity=(0, 0, 0))
    for k in range(40):
        ball(model, 0.05, (k, 5, 1))
    block(model, (0.1,) * 3, (0, 2, 0.05))
    ball(model, 0.05, (-0.2, 0, 1), mass=100, velocity=(5, 0, 0))
    far = [ball(model, 0.05, (0.108 * k, 0, 1)) for k in range(2)][-1]
    result = ph.simulate(model, 0.1, step=2e-3, times=2)
    assert result.stats.coarse_steps and result.stats.overlap < 2e-4
    assert result.final[far].velocity[0] == pytest.approx(500 / 102)
