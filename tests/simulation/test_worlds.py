"""Worlds with contact, limits and friction, and their starts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rigs import G, close

import polhode as ph
from polhode.simulation.worlds.group import WorldGroup


def box_on_a_floor(side=0.2, height=None, speed=2.0, mass=1.0, spin=(0, 0, 0), **rule):
    model, height = ph.Model(gravity=(0, 0, -G)), side / 2 if height is None else height
    model.add(ph.Obstacle(ph.Plane(), name="floor"))
    motion = {"position": (0, 0, height), "velocity": (speed, 0, 0), "angular_velocity": spin}
    model.add(ph.RigidBody("box", shape=ph.Box(side, side, side), mass=mass, **motion))
    model.add(ph.Contact(name="rule", **rule))
    return model


def leg(mass=1.0, limit=-1.0, rubbing=0.05, **rule):
    """A floating trunk, and a foot on a hinge with a limit, dry friction and a spring."""
    model = box_on_a_floor(height=0.4, speed=0.5, mass=mass, **rule)
    foot = model.add(
        ph.RigidBody("foot", shape=ph.Sphere(0.05), mass=0.3, position=(0.25, 0, 0.2), velocity=(0.5, 0, 0))
    )
    knee = ph.Revolute(
        model["box"], foot, at=(0, 0, 0.4), axis=(0, 1, 0), limits=(limit, 1), friction=rubbing, name="knee"
    )
    model.add(ph.JointSpringDamper(model.add(knee), stiffness=0.5, damping=0.01))
    return model


def pile(friction):
    model = box_on_a_floor(spin=(0, 0, 3), friction=friction, restitution=0.3)
    for k, shape in enumerate((ph.Box(0.1, 0.2, 0.1), ph.Sphere(0.08), ph.Cylinder(0.06, 0.1))):
        model.add(ph.RigidBody(shape=shape, mass=1, position=(0.1 * k, 0, 0.3 + 0.2 * k), velocity=(1, 0, 0)))
    return model


def assert_each_is_its_own_run(model, t_end, values, **options):
    """The motion to the bit."""
    found = ph.sweep(model, t_end, values, **options)
    assert not found.failures
    for k in range(len(found)):
        for parameter, numbers in values.items():
            parameter.value = numbers[k]
        own = options | ({"start": options["start"][k]} if "start" in options else {})
        single = ph.simulate(model, t_end, **own)
        assert (found.stats.steps[k], found.stats.events[k]) == (single.stats.steps, single.stats.events)
        assert found.stats.formulation[k] == single.stats.formulation
        for body in model.bodies:
            close(found[body].position[k], single[body].position, 0)
            close(found[body].acceleration[k], single[body].acceleration, 1e-8)
            for name in ("force", "torque", "power"):
                close(getattr(found["floor", body], name)[k], getattr(single["floor", body], name), 1e-10)
            close(found.final[..., body].force[k], single.final[..., body].force, 1e-10)
        for joint in model.joints:
            for name in ("force", "limit_effort", "friction_effort"):
                close(getattr(found[joint], name)[k], getattr(single[joint], name), 1e-8)
        close(found.energy.residual[k], single.energy.residual, 1e-10)
    return found


def test_each_box_slides_as_far_as_its_friction_lets_it(set_up):
    friction, speed = ph.Parameter("friction", 0.5), ph.Parameter("speed", 1.0)
    model, random = box_on_a_floor(speed=speed, friction=friction), np.random.default_rng(0)
    frictions, speeds = random.uniform(0.2, 0.8, 300), random.uniform(0.5, 1.5, 300)
    found = ph.sweep(model, 1.0, {friction: frictions, speed: speeds}, step=1e-3, times=41, threads=2)
    close(found.final["box"].position[:, 0], speeds**2 / (2 * frictions * G), 1e-5)
    force = found["floor", "box"].force
    close(force[0], found.world(0)["floor", "box"].force, 0)
    close(force[:, 1:, 2], G, 1e-3)  # The solver's tolerance for a velocity, over one step.
    close(force[:, 1, 0], -frictions * G, 1e-3)
    assert not set_up


@pytest.mark.parametrize("rule", [{}, {"stiffness": 1e5, "damping": 100.0}])
def test_tumbling_boxes_share_one_workspace(rule, set_up):
    friction, height = ph.Parameter("friction", 0.5), ph.Parameter("height", 1.0)
    values = {friction: [0, 0.3, 0.9, 0.5], height: [0.3, 0.2, 0.5, 0.1]}
    if not rule:
        rule = {"restitution": ph.Parameter("restitution", 0.0)}
        values[rule["restitution"]] = [0.5, 0, 0.2, 0]
    model = box_on_a_floor(height=height, spin=(1, 2, 3), friction=friction, **rule)
    assert_each_is_its_own_run(model, 0.8, values, step=1e-3, times=9)
    assert not set_up


def test_legs_with_other_masses_share_one_workspace(set_up):
    mass, friction = ph.Parameter("mass", 1.0), ph.Parameter("friction", 0.5)
    values = {mass: [0.5, 1, 4], friction: [0.9, 0.1, 0.5]}
    found = assert_each_is_its_own_run(
        leg(mass, limit=-0.3, friction=friction), 0.8, values, step=1e-3, times=9
    )
    assert not set_up and found["knee"].limit_effort.any() and found["knee"].friction_effort.any()


@pytest.mark.parametrize("options", [{"step": 1e-3}, {}])
def test_parameters_act_on_shapes_limits_and_dry_friction(options):
    side, mass, limit, rubbing = (ph.Parameter(name, 0.1) for name in ("side", "mass", "limit", "rubbing"))
    model = box_on_a_floor(side, height=0.3, speed=0.1, mass=mass, friction=0.5)
    found = assert_each_is_its_own_run(model, 0.6, {side: [0.1, 0.3], mass: [2, 3]}, times=4, **options)
    close(found.final["box"].position[:, 2], (0.05, 0.15), 1e-6)
    close(found.final["floor", "box"].force[:, 2], (2 * G, 3 * G), 1e-5)
    values = {limit: [-0.2, -0.4], rubbing: [0, 0.1]}
    assert_each_is_its_own_run(leg(1, limit, rubbing, friction=0.5), 0.5, values, times=4, **options)


def test_a_world_that_comes_to_rest_gets_a_set_up_of_its_own_and_goes_on(set_up, monkeypatch):
    bounce = ph.Parameter("bounce", 0.5)
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane(), name="floor"))
    model.add(ph.RigidBody("ball", shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.6)))
    model.add(ph.Contact(restitution=bounce))
    monkeypatch.setattr(WorldGroup, "_begin", None)  # None starts again.
    found = assert_each_is_its_own_run(model, 1.5, {bounce: [0.9, 0.2, 0.8]}, times=7)
    assert len(set_up) == 1 and found.stats.method.tolist() == ["rk"] * 3
    close(found.world(0).impacts["time"], np.sqrt(1 / G) * np.array([1, 2.8, 4.42]), 1e-8)


def test_a_world_that_stops_keeps_the_forces_of_that_instant(set_up):
    friction, frictions = ph.Parameter("friction", 0.5), np.array([0.1, 0.3, 0.9])
    model = box_on_a_floor(friction=friction)
    options = {"step": 1e-3, "times": 6, "stop_when": lambda t, s: s["box"].velocity[0] < 1}
    found = ph.sweep(model, 0.5, {friction: frictions}, **options)
    close(found.final.t, np.minimum(1 / (frictions * G), 0.5), 1e-6)
    close(found.final["floor", "box"].force[:, 0], -frictions * G, 1e-3)
    sliding = np.where(found.t <= found.final.t[:, None], -frictions[:, None] * G, np.nan)
    close(found["floor", "box"].force[:, 1:, 0], sliding[:, 1:], 1e-3)
    assert not set_up


def test_more_forces_than_a_log_holds_are_all_kept(set_up):
    friction = ph.Parameter("friction", 0.5)
    model = box_on_a_floor(friction=friction)
    assert_each_is_its_own_run(model, 0.5, {friction: [0.1, 0.6]}, step=1e-3, times=2001)
    assert not set_up


def test_a_world_that_overlaps_or_jams_fails_as_it_does_alone():
    height, rate = ph.Parameter("height", 0.2), ph.Parameter("rate", 0.0)
    model = box_on_a_floor(height=height, speed=0.0)
    rail = model.add(ph.Prismatic(model.ground, model["box"], at=(0, 0, height), axis=(0, 0, 1)))
    model.add(ph.Motion(rail, lambda t: -rate * t * t))
    values = {height: [0.2, 0.09, 0.2, 0.3], rate: [0.05, 0, 1, 0.1]}
    found = ph.sweep(model, 1.0, values, step=1e-2, times=5)
    assert list(found.failures) == [1, 2]
    assert 'start="assemble"' in found.failures[1] and "cannot give way" in found.failures[2]
    for world, reason in found.failures.items():
        with pytest.raises((ph.ModelError, ph.SolverError)) as caught:
            found.world(world)
        assert str(caught.value) == reason
    close(found.final["box"].position[:, 2], (0.15, np.nan, np.nan, 0.2), 1e-9)


@pytest.mark.parametrize("height", [0.09, 0.099999])
def test_a_free_box_that_starts_in_the_floor_is_refused_or_lifted(height):
    z = ph.Parameter("z", 0.2)
    model = box_on_a_floor(height=z, speed=0.0)
    assert list(ph.sweep(model, 0.1, {z: [0.1, height]}, step=1e-3, times=2).failures) == [1]
    found = ph.sweep(model, 0.1, {z: [0.1, height]}, step=1e-3, times=2, start="assemble")
    close(found["box"].position[..., 2], 0.1, 1e-8)


def test_contact_forces_are_kept_as_outputs_and_make_a_table():
    friction = ph.Parameter("friction", 0.5)
    model, values = box_on_a_floor(friction=friction), {friction: [0.1, 0.2]}
    outputs = [(("floor", "box"), "force"), ((..., model["box"]), "power"), ("box", "velocity")]
    with ThreadPoolExecutor(1) as pool:
        found = ph.sweep(model, 0.5, values, step=1e-3, times=3, outputs=outputs, executor=pool)
    close(found[model["floor"], "box"].force[:, 1], [(-0.1 * G, 0, G), (-0.2 * G, 0, G)], 1e-6)
    table = found.to_dataframe()
    close(table["all on box.power"], table["floor on box.force.x"] * table["box.velocity.x"], 1e-6)
    with pytest.raises(ph.ModelError, match=r"did not keep \(\(.*'floor'.*'box'.*\), 'torque'\)"):
        _ = found["floor", "box"].torque
    with pytest.raises(ph.ModelError, match=r"no 'impulse'\. It has: force, torque, power"):
        ph.sweep(model, 0.5, values, outputs=(("floor", "box"), "impulse"))


def four_bar():
    length, model = ph.Parameter("length", 2.0), ph.Model(gravity=(0, -G))
    crank = model.add(ph.PlanarBody("crank", shape=ph.Rod(1), mass=1, position=(0, 0.5), angle=np.pi / 2))
    coupler = model.add(ph.PlanarBody("coupler", shape=ph.Rod(length), mass=1, position=(1, 1)))
    rocker = model.add(ph.PlanarBody("rocker", shape=ph.Rod(2), mass=1, position=(2, 0), angle=np.pi / 2))
    model.add(ph.Revolute(model.ground, crank.at((-0.5, 0)), name="pivot"))
    model.add(ph.Revolute(crank.at((0.5, 0)), coupler.at((-length / 2, 0))))
    model.add(ph.Revolute(coupler.at((length / 2, 0)), rocker.at((1, 0))))
    model.add(ph.Revolute(model.ground.at((2, -1)), rocker.at((-1, 0))))
    return model, length


def test_a_four_bar_is_assembled_for_each_length():
    (model, length), lengths = four_bar(), [1.8, 2.0, 2.3, 9.0]
    for start in (None, ph.assemble(model)):
        failures = ph.sweep(model, 0.3, {length: lengths}, times=4, start=start).failures
        assert list(failures) == [0, 2, 3]
        assert 'start="assemble"' in failures[0] and "ph.assemble" not in failures[0]
    found = ph.sweep(model, 0.3, {length: lengths}, times=4, start="assemble")
    assert list(found.failures) == [3]  # No four-bar has a link that is longer than the other three.
    ends = [found[model[name].at((x, 0))].position[:3] for name, x in (("crank", 0.5), ("rocker", 1))]
    close(np.linalg.norm(ends[0] - ends[1], axis=2), np.tile(lengths[:3], (4, 1)).T, 1e-9)
    length.value = lengths[2]
    single = ph.simulate(model, 0.3, times=4, start=ph.assemble(model))
    close(found["pivot"].rate[2], single["pivot"].rate, 1e-12)
    close(found.world(2)["pivot"].rate, single["pivot"].rate, 1e-12)


def hanging_mass():
    stiffness, model = ph.Parameter("stiffness", 100.0), ph.Model(gravity=(0, 0, -G))
    mass = model.add(ph.RigidBody("mass", mass=2, inertia=(1, 1, 1)))
    rail = model.add(ph.Prismatic(model.ground, mass, at=(0, 0, 0), axis=(0, 0, 1), name="rail"))
    model.add(ph.JointSpringDamper(rail, stiffness=stiffness))
    return model, stiffness


@pytest.mark.parametrize("remote", [False, True])
def test_each_world_starts_at_its_equilibrium_or_at_its_own_state(remote):
    (model, stiffness), values = hanging_mass(), np.linspace(50, 400, 70)
    sag, offsets = -2 * G / values[:, None], np.linspace(-1, 1, 70)[:, None]
    starts = [model.state(coordinates={model["rail"]: x}) for x in offsets[:, 0]]
    with ThreadPoolExecutor(2) as pool:
        options = {"times": 5, "executor": pool if remote else None}
        at_rest = ph.sweep(model, 1.0, {stiffness: values}, start="static", **options)
        found = ph.sweep(model, 1.0, {stiffness: values}, start=starts, **options)
    close(at_rest["rail"].coordinate, np.tile(sag, 5), 1e-9)
    swing = sag + (offsets - sag) * np.cos(np.sqrt(values / 2)[:, None] * found.t)
    close(found["rail"].coordinate, swing, 1e-8)
    close(found.world(69)["rail"].coordinate, swing[69], 1e-8)
    assert (found.stats.lanes > 1).all()


def test_legs_start_at_their_own_states(set_up):
    friction = ph.Parameter("friction", 0.5)
    model = leg(friction=friction)
    starts = [model.state(coordinates={model["knee"]: x}) for x in (-0.5, 0, 0.3)]
    assert_each_is_its_own_run(model, 0.5, {friction: [0.2, 0.5, 0.8]}, step=1e-3, times=3, start=starts)
    assert not set_up


def test_bad_starts_are_refused():
    model, stiffness = hanging_mass()
    now, later = model.state(), ph.simulate(model, 0.5).final
    for start, message in (
        ("rest", 'start is \'rest\'. Give a State, a list with one for each world, "assemble" or "static"'),
        ([now], "start has 1 state.* there are 2 worlds"),
        ([now, later], r"start\[1\] is at t = 0.5 s and start\[0\] at 0 s"),
        ([now, None], r"start\[1\] is None"),
        ([now, 3], r"start\[1\] is a int"),
        ([now, leg().state()], "does not fit this model"),
    ):
        with pytest.raises(ph.ModelError, match=message):
            ph.sweep(model, 1.0, {stiffness: [1, 2]}, start=start)
