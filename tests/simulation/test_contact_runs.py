"""Which pairs collide, what is refused, and how runs with contact are kept and taken up again."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rigs import G
from scenes import UNITS, ball, block, falling_cubes, on_floor

import polhode as ph


def test_the_last_rule_that_matches_a_pair_holds():
    model = on_floor(gravity=(0, 0, 0), restitution=0.2)
    balls = [ball(model, 0.1, (x, 0, 0.2), velocity=(0, 0, -1)) for x in range(3)]
    model.add(ph.Contact(restitution=0.5, between=(balls[1:], model["floor"])))
    last = model.add(ph.Contact(restitution=0.9, between=(model["floor"], balls[2])))
    result = ph.simulate(model, 1)
    assert [result[own].velocity[-1, 2] for own in balls] == pytest.approx([0.2, 0.5, 0.9])
    assert result[last].dissipated[-1] == pytest.approx(0.5 * (1 - 0.81))


def test_shapes_that_no_rule_names_pass_through_each_other():
    model = ph.Model(gravity=(0, 0, -G))
    floor = model.add(ph.Obstacle(ph.Plane()))
    held, falling = (ball(model, 0.1, (0, 0, z)) for z in (0.1, 0.15))
    rule = model.add(ph.Contact(between=(floor, held)))
    result = ph.simulate(model, 1)
    assert result[falling].position[-1, 2] == pytest.approx(0.15 - G / 2)
    assert result[rule].force[-1] == pytest.approx([0, 0, G])


@pytest.mark.parametrize("asked", [False, True, "by name"])
def test_jointed_bodies_collide_only_when_asked(asked):
    model = ph.Model()
    first, second = ball(model, 0.1, (0, 0, 0), velocity=(1, 0, 0)), ball(model, 0.1, (0.5, 0, 0))
    model.add(ph.Prismatic(first, second, at=(0, 0, 0)))
    model.add(
        ph.Contact(
            restitution=1, **{"between": (first, second)} if asked == "by name" else {"jointed": asked}
        )
    )
    assert ph.simulate(model, 1).final[second].velocity[0] == pytest.approx(1 if asked else 0, abs=1e-10)


def test_a_ball_is_held_inside_a_hollow_mesh():
    corners = np.array([(0, 0, 0), (1, 1, 1), (-1, 1, 1), (-1, -1, 1), (1, -1, 1)])
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Mesh(vertices=corners, faces=[(0, k, k % 4 + 1) for k in range(1, 5)])))
    own = ball(model, 0.1, (0.3, 0.1, 0.8))
    model.add(ph.Contact(restitution=0.3))
    final = ph.simulate(model, 10).final
    assert final[own].position == pytest.approx([0, 0, 0.1 * np.sqrt(2)], abs=1e-7)
    assert final[..., own].force == pytest.approx([0, 0, G], abs=1e-6)


@pytest.mark.parametrize("unit", UNITS)
def test_an_overlap_at_the_start_is_refused_and_a_touch_is_not(unit):
    model = on_floor(unit)
    block(model, (0.2,) * 3, (0, 0, 0.1), unit, name="low")
    assert not ph.simulate(model, 0.1).stats.overlap * unit > 1e-12
    ball(model, 0.1, (0, 0, 0.299), unit, name="high")
    with pytest.raises(
        ph.ModelError, match=f"RigidBody 'high' and RigidBody 'low' overlap by {0.001 / unit:g} m"
    ):
        ph.simulate(model, 1)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"restitution": 1.1}, "restitution is 1.1. Give one from 0"),
        ({"restitution": -0.1}, "restitution is -0.1"),
        ({"friction": -0.5}, "friction is -0.5"),
        ({"rolling_friction": -1}, "rolling_friction is -1"),
        ({"stiffness": 1e4, "restitution": 0.5}, "restitution is for rigid contact"),
        ({"damping": 3}, "Give stiffness= too"),
        ({"simultaneous": "all"}, "Give 'reflections' or 'sequential'"),
    ],
)
def test_bad_rules_are_refused(rule, message):
    with pytest.raises(ph.ModelError, match=message):
        ph.Contact(**rule)


@pytest.mark.parametrize("e", [0, 1])
def test_a_press_that_crushes_a_ball_ends_the_run(e):
    model = on_floor(restitution=e, friction=0.3)
    ball(model, 0.1, (0, 0, 0.15), name="ball")
    ram = block(model, (1, 1, 0.2), (0, 0, 0.5))
    model.add(
        ph.Motion(model.add(ph.Prismatic(model.ground, ram, at=(0, 0, 0), axis=(0, 0, 1))), lambda t: -t)
    )
    with pytest.raises(ph.SolverError, match=r"At t = 0\.(2|1999).*'ball'.*cannot give way") as failure:
        ph.simulate(model, 1)
    assert failure.value.result.t[-1] == pytest.approx(0.2, abs=1e-4)


def test_a_ball_that_rattles_in_a_slot_of_no_width_does_not_hang():
    model = on_floor(gravity=(0, 0, 0), restitution=1)
    model.add(ph.Obstacle(ph.Plane((0, 0, -1), (0, 0, 0.2))))
    own = ball(model, 0.1, (0, 0, 0.1), velocity=(1, 0, 1))
    result = ph.simulate(model, 1)
    assert result[own].position[-1] == pytest.approx([1, 0, 0.1], abs=1e-8)
    assert result.energy.dissipated[-1] == pytest.approx(0.5)


def test_endless_fast_bounces_do_not_hang():
    model = on_floor(gravity=(0, 0, 0), restitution=1)
    model.add(ph.Obstacle(ph.Plane((0, 0, -1), (0, 0, 0.2 + 1e-7))))
    ball(model, 0.1, (0, 0, 0.1), velocity=(1, 0, 1))
    result = ph.simulate(model, 10)
    assert result.stats.coarse_steps
    assert "coarse" in repr(result)
    assert np.abs(result.energy.residual).max() < 1e-6


def state_bits(state):
    names = ("position", "rotation", "velocity", "angular_velocity")
    return b"".join(getattr(state[f"cube {i}"], name).tobytes() for i in range(5) for name in names)


@pytest.mark.parametrize("unit", UNITS)
def test_a_restored_run_goes_on_to_the_same_bits(unit):
    unbroken = state_bits(ph.simulate(falling_cubes(unit), 2).final)
    live = ph.Simulation(falling_cubes(unit))
    live.advance(0.6)
    saved = live.state
    for _ in range(2):
        live.advance(1.4)
        assert state_bits(live.state) == unbroken
        live.state = saved


def test_another_process_goes_on_to_the_same_bits(tmp_path):
    ph.simulate(falling_cubes(), 0.6).final.save(tmp_path / "half.h5")
    script = f"""
import polhode as ph
from scenes import falling_cubes
from test_contact_runs import state_bits
for start in (None, ph.load({str(tmp_path / "half.h5")!r})):
    print(state_bits(ph.simulate(falling_cubes(), 2, start=start).final).hex())
"""
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment
    )
    assert printed.decode().split() == [state_bits(ph.simulate(falling_cubes(), 2).final).hex()] * 2


def test_impacts_and_forces_are_saved(tmp_path):
    result = ph.simulate(falling_cubes(), 1, times=21)
    result.save(tmp_path / "cubes.h5")
    loaded = ph.load(tmp_path / "cubes.h5")
    for table in ("impacts", "contact_points"):
        assert len(getattr(result, table)) > 10
        for name, column in dict(getattr(result, table)).items():
            assert np.array_equal(getattr(loaded, table)[name], column)
    assert np.array_equal(loaded["floor", "cube 0"].force, result["floor", "cube 0"].force)
    assert np.array_equal(loaded.final[..., "cube 0"].torque, result[..., "cube 0"].torque[-1])
    assert loaded.stats == result.stats


def test_a_live_run_takes_pushes_and_new_coefficients():
    e = ph.Parameter("e", 0.0)
    model = on_floor(restitution=e)
    own = ball(model, 0.1, (0, 0, 0.1))
    live = ph.Simulation(model)
    live.advance(1)
    live.set(e, 1.0)
    live.apply_impulse(own, (0, 0, G / 2))
    for _ in range(5):
        live.advance(0.45)
    result = live.result
    assert result.impacts["time"] == pytest.approx([2, 3])
    assert result["floor", own].force[:, 2] == pytest.approx([G] * 3 + [0] * 6)
    assert np.abs(result.energy.residual).max() < 1e-9


def test_a_sweep_keeps_each_worlds_contacts():
    e, mass = ph.Parameter("e", 0.5), ph.Parameter("mass", 1.0)
    model = on_floor(restitution=e)
    own = model.add(ph.RigidBody("ball", shape=ph.Sphere(0.1), mass=mass, position=(0, 0, 0.2)))
    swept = ph.sweep(model, 1, {e: [0, 0.3], mass: [1, 2]})
    assert swept[own].position[:, -1, 2] == pytest.approx([0.1] * len(swept))
    assert swept[own].acceleration[:, -1] == pytest.approx(0, abs=1e-8)


def test_a_state_as_built_has_the_forces_with_which_a_run_would_begin():
    model = on_floor(friction=0.5)
    sliding, flying = ball(model, 0.1, (0, 0, 0.1), velocity=(1, 0, 0)), ball(model, 0.1, (1, 0, 1))
    for state in (model.state(), ph.assemble(model)):
        assert state[..., sliding].force == pytest.approx(sliding.mass * G * np.array([-0.5, 0, 1]))
        assert state[sliding].acceleration == pytest.approx([-0.5 * G, 0, 0], abs=1e-9)
        assert state[flying].acceleration == pytest.approx([0, 0, -G])


def test_the_plain_ode_refuses_shapes_that_touch():
    model = on_floor()
    own = ball(model, 0.1, (0, 0, 0.1), name="ball")
    model.add(ph.Bushing(model.ground.at((0, 0, 0.1)), own, stiffness=[100] * 6))
    with pytest.raises(ph.ModelError, match=r"'ball' and Obstacle 'floor'.*simulate"):
        model.ode()
