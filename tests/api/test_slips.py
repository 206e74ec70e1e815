"""What newcomers do: it works, or they are told why not."""

import copy
import pickle

import numpy as np
import pytest
from rigs import G, close

import polhode as ph
from polhode.io.hdf5 import datasets


def falling(*others, gravity=(0, 0, -G)):
    model = ph.Model(gravity=gravity)
    model.add(ph.PointMass("ball", mass=2, position=(0, 0, 10)))
    for element in others:
        model.add(element)
    return model


def swept():
    mass = ph.Parameter("mass", 1)
    bodies = ph.PointMass("a", mass=mass), ph.PointMass("b", mass=ph.Parameter("mass", 5))
    return ph.sweep(falling(*bodies), 0.1, {mass: [3.0]}, times=2)


@pytest.fixture(scope="module")
def result():
    return ph.simulate(falling(), 1.0, times=3)


@pytest.mark.parametrize("read_at_once", [datasets.READ_AT_ONCE, 0])
def test_a_result_and_a_state_can_be_pickled(result, read_at_once, monkeypatch):
    monkeypatch.setattr(datasets, "READ_AT_ONCE", read_at_once)
    run, state = pickle.loads(pickle.dumps((result, result.final)))
    close(run["ball"].velocity[:, 2], -G * np.array([0, 0.5, 1]), 1e-9)
    close(ph.simulate(falling(), 2.0, start=state).final["ball"].position[2], 10 - 2 * G, 1e-9)


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_result_knows_the_models_bodies(result, copied):
    close(copied(result)[result.model["ball"]].velocity[-1, 2], -G, 1e-9)


def test_arithmetic_in_place_leaves_the_ledger_alone(result, tmp_path):
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.PointMass(mass=ph.Parameter("mass", 2), position=(0, 0, 10)))
    runs = ph.sweep(model, 1.0, {"mass": [2.0]}, times=3)
    for run in (result, runs):
        total, gravity = run.energy.total, run.energy.gravity
        total -= 20 * G
        gravity /= 1000
    result.save(tmp_path / "run.h5")
    for run in (result, runs, ph.load(tmp_path / "run.h5")):
        close(run.energy.total, 20 * G, 1e-8)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda r: r.save("run.csv"), r"run\.csv would hold HDF5.* End it in \.h5"),
        (lambda r: r.to_csv("run.xlsx"), r"run\.xlsx would hold CSV.* End it in \.csv"),
        (lambda r: ph.simulate(falling(), 1.0, file="run.CSV"), "would hold HDF5"),
        (lambda r: r.to_csv(("ball", "position")), "Give the name of the file"),
        (lambda r: r.plot(path="run"), r"plot: run has no known ending.*\.png"),
        (lambda r: r.plot(r["ball"].position), "An array of numbers names no quantity"),
        (lambda r: r.to_csv("run.csv", r.t), "An array of numbers names no quantity"),
        (lambda r: falling().state(coordinates=np.zeros(1)), "Give a dictionary"),
        (lambda r: swept()["a", "b"], "has no shape that collides"),
        (lambda r: falling().state(rates=np.ones(2)), "Give a dictionary"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(result, slip, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ph.ModelError, match=message):
        slip(result)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("idle", "note"),
    [
        (lambda: ph.Obstacle(ph.Plane()), "no Contact"),
        (ph.Water, "no Buoyancy"),
        (lambda: ph.PlanarBody(mass=1, inertia=1), "does not move planar bodies"),
    ],
)
def test_the_summary_says_what_has_no_effect(idle, note, tmp_path):
    result = ph.simulate(model := falling(idle()), 0.1, times=2)
    result.save(tmp_path / "run.h5")
    assert all(note in repr(x) for x in (model, result, ph.load(tmp_path / "run.h5")))


def test_the_summary_has_a_note_only_where_something_is_idle():
    assert "no body has a shape" in repr(falling(ph.Contact()))
    disc, lake = ph.PlanarBody(shape=ph.Sphere(1), mass=1), ph.Water()
    parts = disc, lake, ph.Buoyancy(disc, lake), ph.Obstacle(ph.Plane()), ph.Contact()
    assert "note" not in repr(falling(*parts, gravity=(0, -G)))


def test_the_summary_notes_limits_in_degrees():
    def summary(limits):
        model = falling(door := ph.RigidBody(shape=ph.Box(1, 1, 1), mass=1))
        model.add(ph.Revolute(model.ground, door, limits=limits))
        return repr(model)

    assert all("degrees" in summary(limits) for limits in ((-90, 90), (0, 135)))
    assert not any("degrees" in summary(limits) for limits in (None, (0, None), (-1.57, 1.57), (-100, 100)))


def test_a_right_angle_at_a_joint_is_not_reported_as_its_sine():
    model = ph.Model()
    beam = model.add(ph.Beam(end=(0, 2, 0), section=ph.Section.circle(0.01, young=2e11, density=7800)))
    model.add(ph.Fixed(model.ground, beam.at(0)))
    with pytest.raises(ph.ModelError, match=r"1 rad or more.*give the joint the bodies and the point at="):
        ph.solve_static(model)


def test_assemble_keeps_all_of_a_catalog():
    model = falling()
    close(ph.assemble(model, keep=model.bodies)["ball"].position, (0, 0, 10), 0)


def test_parameters_of_one_name_are_all_listed(tmp_path):
    (runs := swept()).world(0).save(tmp_path / "run.h5")
    for listed in (runs.parameters, ph.load(tmp_path / "run.h5").parameters):
        assert set(listed) == {"mass", "mass (2)"} and sorted(listed.values()) == [3, 5]


def test_a_model_tells_what_is_in_it():
    model = falling()
    assert "ball" in model and model["ball"] in model and model.ground.at((1, 0, 0)) in model
    assert "bell" not in model and falling()["ball"] not in model


def test_a_beams_curves_have_units(tmp_path):
    model = ph.Model()
    beam = model.add(ph.Cable2D(end=(1, 0), section=ph.Section.circle(0.01, young=1e9, density=1000)))
    curves = [(beam, name) for name in ("section_force", "section_torque", "curvature")]
    figure = ph.simulate(model, 0.01, times=2).plot(*curves, path=tmp_path / "beam.png")
    labels = [axes.get_ylabel() for axes in figure.axes]
    assert labels == ["section force (N)", "section torque (N m)", "curvature (1/m)"]
