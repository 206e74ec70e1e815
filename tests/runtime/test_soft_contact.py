"""Compliant contact between shapes."""

import numpy as np
import pytest
from rigs import G
from scenes import SHAPE_KINDS, ball, block, on_floor, random_body

import polhode as ph

pytestmark = pytest.mark.usefixtures("_each_way_to_last")


def bounce(**rule):
    model = on_floor(gravity=(0, 0, 0), **rule)
    own = ball(model, 0.1, (0, 0, 0.101), velocity=(0, 0, -1))
    result = ph.simulate(model, 0.06, times=6001)
    assert np.abs(result.energy.residual).max() < 1e-5
    return result, own, np.ptp(result.t[result["floor", own].force[:, 2] > 0])


def test_a_linear_contact_is_half_a_swing_of_a_spring():
    result, own, duration = bounce(stiffness=1e4)
    assert duration == pytest.approx(np.pi / 100, abs=3e-5)
    assert 0.1 - result[own].position[:, 2].min() == pytest.approx(0.01, rel=1e-5)
    assert result[own].velocity[-1, 2] == pytest.approx(1, abs=1e-5)
    assert result.energy.elastic.max() == pytest.approx(0.5, rel=1e-5)


def test_a_hertzian_contact_has_hertzs_depth_and_duration():
    result, own, duration = bounce(stiffness=1e6, exponent=1.5)
    depth = (1.25 / 1e6) ** 0.4
    assert 0.1 - result[own].position[:, 2].min() == pytest.approx(depth, rel=1e-5)
    assert duration == pytest.approx(2.943275 * depth, abs=3e-5)


def test_a_damped_contact_lets_go_where_it_would_pull():
    """Schwager and Pöschel, Granular Matter 9 (2007), 465."""
    result, own, _ = bounce(stiffness=1e4, damping=40)
    zeta, root = 0.2, np.sqrt(0.96)
    wanted = np.exp(-zeta / root * (np.pi - np.arctan(2 * zeta * root / (1 - 2 * zeta**2))))
    assert result[own].velocity[-1, 2] == pytest.approx(wanted, abs=2e-5)
    assert result["floor", own].force[:, 2].min() >= 0


def test_a_face_has_the_stiffness_of_a_point_and_friction_still_sticks():
    model = on_floor(gravity=(2, 0, -G), stiffness=1e4, damping=200, friction=0.5)
    own = block(model, (0.4, 0.4, 0.02), (0, 0, 0.01))
    result = ph.simulate(model, 10, times=[0, 1, 10])
    assert 0.01 - result[own].position[-1, 2] == pytest.approx(G / 1e4, rel=1e-4)
    assert np.abs(np.diff(result[own].position[1:], axis=0)).max() < 1e-9
    assert result["floor", own].force[-1] == pytest.approx([-2, 0, G], abs=1e-6)


@pytest.mark.parametrize("kind", range(SHAPE_KINDS))
def test_every_shape_is_thrown_back_by_a_compliant_box(kind):
    model = ph.Model()
    own = model.add(
        random_body(np.random.default_rng(kind), kind, mass=1, position=(0, 0, 0.4), velocity=(0, 0, -1))
    )
    block(model, (2, 2, 0.2), (0, 0, -0.1), mass=50)
    model.add(ph.Contact(stiffness=1e5))
    result = ph.simulate(model, 1)
    assert result[own].velocity[-1, 2] > -0.9
    assert np.abs(result.momentum - (0, 0, -1)).max() < 1e-10
    assert abs(result.energy.residual[-1]) < 1e-4
