"""A run makes room for as many points of contact as it finds."""

import numpy as np
import pytest

import polhode as ph
from polhode.formulations.contact import blueprint
from polhode.simulation import contact


def cubes(across, high):
    model = ph.Model(gravity=(0, 0, -9.81))
    model.add(ph.Obstacle(ph.Plane()))
    for place in np.indices((across, across, high)).reshape(3, -1).T:
        model.add(ph.RigidBody(shape=ph.Box(0.1, 0.1, 0.1), mass=1, position=0.11 * place + (0, 0, 0.06)))
    model.add(ph.Contact(friction=0.5))
    return model


def heights(state, model):
    return np.array([state[body].position[2] for body in model.bodies])


@pytest.fixture
def _little_room(monkeypatch):
    monkeypatch.setattr(blueprint, "_POINTS_PER_PART", 0)
    monkeypatch.setattr(blueprint, "_SPARE_POINTS", 8)


def test_a_thousand_cubes_a_centimetre_apart_fall_into_their_columns():
    model = cubes(10, 10)
    final = ph.simulate(model, 0.25, times=2).final
    assert heights(final, model) == pytest.approx(0.05 + 0.1 * (np.arange(1000) % 10), abs=1e-3)


@pytest.mark.usefixtures("_little_room")
@pytest.mark.parametrize("options", [{}, {"method": "moreau"}, {"step": 0.002}])
def test_a_run_that_outgrows_its_room_loses_no_impact_and_goes_on_from_a_file(options, tmp_path):
    model = cubes(2, 3)
    result = ph.simulate(model, 0.3, times=31, **options)
    assert (result.t == np.linspace(0, 0.3, 31)).all()
    assert heights(result.final, model) == pytest.approx(0.05 + 0.1 * (np.arange(12) % 3), abs=1e-6)
    assert result.energy.dissipated[-1] == pytest.approx(4 * 9.81 * 0.06, rel=0.02 if options else 1e-8)

    ph.simulate(model, 0.07, **options).final.save(tmp_path / "state.h5")
    rest = ph.simulate(model, 0.3, start=ph.load(tmp_path / "state.h5"), **options)
    assert (heights(rest.final, model) == heights(result.final, model)).all()


@pytest.mark.usefixtures("_little_room")
def test_live_worlds_outgrow_their_room():
    model = cubes(2, 3)
    top = list(model.bodies)[-1]
    live = ph.Simulation(model, step=0.002, worlds=3, outputs=[(top, "position")])
    for _ in range(30):
        outputs = live.advance(0.01)
    assert outputs[:, 2] == pytest.approx(0.25, abs=1e-6)


@pytest.mark.usefixtures("_little_room")
def test_only_memory_limits_the_points(monkeypatch):
    monkeypatch.setattr(contact, "physical_memory", lambda: 1000)
    with pytest.raises(ph.SolverError, match="over 8 contact points, and this machine's memory") as caught:
        ph.simulate(cubes(2, 3), 0.3)
    assert caught.value.result.t[-1] < 0.3
