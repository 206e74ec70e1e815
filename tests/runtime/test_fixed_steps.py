"""Contact, limits and dry friction with `step=`, in both formulations."""

import numpy as np
import pytest
from rigs import G, close, order, turn
from scenes import ball, block, on_floor
from scipy.optimize import brentq

import polhode as ph

in_both = pytest.mark.parametrize("formulation", ["tree", "absolute"])


def stepped(model, t_end, step, formulation, **options):
    result = ph.simulate(model, t_end, step=step, formulation=formulation, **options)
    stats = result.stats
    assert (stats.formulation, stats.method, stats.unconverged) == (formulation, "moreau", 0)
    return result


def shake(model, body, size):
    model.add(ph.Force(body, lambda t, m: (size * np.cos(5 * t), 0, 0)))


@in_both
@pytest.mark.parametrize("rolls", [False, True], ids=["sliding", "rolling"])
def test_a_shaken_body_converges_at_second_order(formulation, rolls):
    if rolls:
        model = on_floor(friction=1)
        body = ball(model, 0.1, (0, 0, 0.1), velocity=(3, 0, 0), angular_velocity=(0, 30, 0))
    else:
        model = on_floor(friction=0.2)
        body = block(model, (0.4, 0.3, 0.1), (0, 0, 0.05), velocity=(3, 0, 0))
    shake(model, body, 2.0)
    mass, drag = (1.4, 0.0) if rolls else (1.0, 0.2 * G)
    exact = 3 * 0.8 - drag * 0.8**2 / 2 + 2 / mass * (1 - np.cos(5 * 0.8)) / 25

    steps = np.array([0.008, 0.004, 0.002])
    results = [stepped(model, 0.8, h, formulation) for h in steps]
    errors = [abs(result.final[body].position[0] - exact) for result in results]
    assert [result.stats.steps for result in results] == [100, 200, 400]
    assert order(steps, errors) == pytest.approx(2, abs=0.1) and errors[-1] < 1e-5
    close(results[-1]["rule"].dissipated[-1], drag * exact, 1e-4)


@in_both
def test_a_block_that_is_shaken_on_a_slope_does_not_creep(formulation):
    """At the peaks it needs 96 % of its friction."""
    model = on_floor(gravity=(0, 3, -9), friction=0.5)
    box = block(model, (0.4, 0.3, 0.1), (0, 0, 0.05), rotation=turn(0, 0, 0.4))
    shake(model, box, 3.1)
    result = stepped(model, 60, 0.005, formulation)
    close(result[box].position - (0, 0, 0.05), 0, 1e-6)
    close(result[box].rotation - turn(0, 0, 0.4), 0, 1e-6)


def test_a_small_part_does_not_shorten_the_step_of_a_tree():
    model = on_floor(friction=0.1)
    shape = ph.Compound(ph.Box(0.2, 0.2, 0.1), ph.Box(1e-3, 1e-3, 1e-3))
    box = model.add(ph.RigidBody(shape=shape, mass=1, position=(0, 0, 0.05), velocity=(2, 0, 0)))
    result = stepped(model, 1.0, 0.002, "tree")
    assert result.stats.steps == 500
    close(result.final[box].position, (2 - 0.1 * G / 2, 0, 0.05), 1e-8)


def arm(**joint):
    """Of 3 kg and 1 m, hinged at one end."""
    model = ph.Model(gravity=(0, 0, -G))
    link = model.add(ph.RigidBody(mass=3, inertia=(0.01, 0.25, 0.25), position=(0.5, 0, 0)))
    return model, model.add(ph.Revolute(model.ground, link, at=(0, 0, 0), axis=(0, 1, 0), **joint))


@in_both
@pytest.mark.parametrize("kind", ["spring", "actuator"])
def test_a_stiff_pd_joint_settles_at_a_long_step(formulation, kind):
    """A step is 10 radians of its vibration, and 20 times its damper's time constant."""
    (model, hinge), kp, kd = arm(limits=(-2, 2)), 1e6, 2e3
    if kind == "spring":
        model.add(ph.JointSpringDamper(hinge, stiffness=kp, damping=kd, offset=0.05))
    else:
        model.add(ph.Actuator(hinge, lambda t, j: kp * (0.05 - j.coordinate) - kd * j.rate))
    result = stepped(model, 2.0, 0.01, formulation)
    rest = brentq(lambda q: kp * (q - 0.05) - 1.5 * G * np.cos(q), 0, 1, xtol=1e-15)
    assert result.stats.steps == 200 and np.abs(result[hinge].coordinate - 0.05).max() < 0.05 + 1e-9
    close(result.final[hinge].coordinate, rest, 1e-9)


@in_both
def test_joint_friction_bears_a_load_and_then_slips(formulation):
    model = ph.Model()
    cart = model.add(ph.RigidBody(mass=2, inertia=(1, 1, 1)))
    rail = model.add(ph.Prismatic(model.ground, cart, friction=3))
    model.add(ph.Actuator(rail, lambda t, j: 6 * t))
    result = stepped(model, 1.0, 0.002, formulation, times=[0.1, 0.3, 0.45, 0.6, 1.0])
    travel = np.maximum(result.t - 0.5, 0) ** 3 / 2
    close(result[rail].coordinate[:3], 0, 1e-9)
    close(result[rail].coordinate, travel, 1e-6)
    close(result[rail].friction_effort, -np.minimum(6 * result.t, 3), 1e-6)
    close(result[rail].dissipated, 3 * travel, 3e-6)


@in_both
@pytest.mark.parametrize("ratio", [3.0, -0.5])
def test_the_friction_of_both_gears_stops_them(formulation, ratio):
    model, hinges = ph.Model(), []
    for x, inertia, spin, friction in ((0, 0.5, 4.0, 0.7), (1, 0.1, 4.0 * ratio, 0.4)):
        wheel = ph.RigidBody(
            mass=1, inertia=(inertia,) * 3, position=(x, 0, 0), angular_velocity=(0, 0, spin)
        )
        hinges.append(model.add(ph.Revolute(model.ground, model.add(wheel), at=(x, 0, 0), friction=friction)))
    model.add(ph.Gear(*hinges, ratio=ratio))
    slowing = (0.7 + 0.4 * abs(ratio)) / (0.5 + 0.1 * ratio**2)

    result = stepped(model, 4.0, 0.002, formulation, times=[0, 1, 2, 3.5, 4])
    t = np.minimum(result.t, 4 / slowing)
    angle, (leader, follower) = 4 * t - slowing * t**2 / 2, (result[hinge] for hinge in hinges)
    close(leader.coordinate, angle, slowing * 0.002**2)  # It stops within a step.
    close(leader.coordinate[-1], leader.coordinate[-2], 1e-12)
    close(leader.friction_effort[:3], -0.7, 1e-6)
    close(follower.friction_effort[:3], -0.4 * np.sign(ratio), 1e-6)
    close(leader.dissipated, 0.7 * angle, 1e-5)
    close(follower.dissipated, 0.4 * abs(ratio) * angle, 1e-5)
    close(result.energy.residual, 0, 1e-8)


def sweeping_arm():
    model = on_floor(friction=0.4)
    link = block(model, (1, 0.1, 0.06), (0.5, 0, 0.05), mass=2, name="arm")
    hinge = model.add(ph.Revolute(model.ground, link, at=(0, 0, 0.05), friction=0.2, name="hinge"))
    model.add(ph.JointSpringDamper(hinge, stiffness=8, damping=3, offset=1.0))
    return model


def test_a_tree_pushes_a_free_body_as_in_absolute_coordinates():
    """A ball, since the shares of a box's corners in its load are not unique, and so neither is its path."""
    model = sweeping_arm()
    pushed = ball(model, 0.05, (0.5, 0.1, 0.05), mass=0.5)
    model.add(ph.Contact(between=(model["arm"], pushed)))
    tree, absolute = stepped(model, 1.0, 0.001, "tree"), ph.simulate(model, 1.0, formulation="absolute")
    assert np.linalg.norm(tree.final[pushed].position - (0.5, 0.1, 0.05)) > 0.3
    close(tree[pushed].position, absolute[pushed].position, 1e-4)
    close(tree["hinge"].coordinate, absolute["hinge"].coordinate, 1e-4)
    close(tree["rule"].dissipated, absolute["rule"].dissipated, 1e-4)


def test_a_loop_folds_onto_the_floor_as_in_absolute_coordinates():
    """A parallelogram on two cranks, whose coupler lands flat."""
    model, lean = on_floor(friction=0.5), 0.4
    way = 0.5 * np.array([np.sin(lean), 0, np.cos(lean)])
    coupler = block(model, (1.0, 0.1, 0.4), np.add(way, (0.5, 0, 0.1)), mass=2)
    for x in (0, 1):
        foot = np.array([x, 0, 0.1])
        crank = model.add(ph.RigidBody(mass=1, inertia=(0.02, 0.02, 0.02), position=foot + way / 2))
        model.add(ph.Revolute(model.ground, crank, at=foot, axis=(0, 1, 0)))
        model.add(ph.Revolute(crank, coupler, at=foot + way, axis=(0, 1, 0)))
    tree, absolute = ph.simulate(model, 1.0, step=0.001), ph.simulate(model, 1.0)
    assert (tree.stats.formulation, absolute.stats.formulation) == ("tree", "absolute")
    assert tree.stats.unconverged == 0 and tree.stats.constraint_error < 1e-8
    close(tree[coupler].position, absolute[coupler].position, 2e-3)
    close(tree.final[coupler].position, (0.5 + np.sqrt(0.5**2 - 0.1**2), 0, 0.2), 1e-6)
    close(tree["rule"].dissipated[-1], 3 * G * (way[2] - 0.1), 1e-2)


@in_both
def test_stacks_that_branch_and_join_bear_their_weights(formulation):
    """Two columns on a slab carry a lintel, and a third stands free. Their matrix has branches, a band and fill."""
    model = on_floor(friction=0.6)
    slab = block(model, (2, 0.4, 0.1), (0, 0, 0.05), mass=0.01)
    columns = [
        [block(model, (0.2,) * 3, (x, 0, z), mass=mass) for z, mass in ((0.2, 0.1), (0.4, 3))]
        for x in (-0.7, -0.1, 0.7)
    ]
    lintel = block(model, (0.8, 0.2, 0.1), (-0.4, 0, 0.55), mass=100)
    result = stepped(model, 0.5, 0.005, formulation)
    final = result.final
    close(final["floor", slab].force / G, (0, 0, 109.31), 1e-3)
    close(sum(final[top, lintel].force for _, top in columns[:2]) / G, (0, 0, 100), 1e-3)
    close(final[tuple(columns[2])].force / G, (0, 0, 3), 1e-3)
    close(final[lintel].position, (-0.4, 0, 0.55), 1e-6)


@in_both
@pytest.mark.parametrize("step", [0.002, None])
def test_a_hull_of_many_corners_rolls_and_never_enters_the_floor(formulation, step):
    corners = np.random.default_rng(0).normal(size=(300, 3))
    corners *= (0.12, 0.1, 0.09) / np.linalg.norm(corners, axis=1)[:, None]
    model = on_floor(gravity=(1, 0, -G), friction=0.8)
    moving = {"velocity": (1, 0.3, 0), "angular_velocity": (-3, 10, 2)}
    hull = model.add(ph.RigidBody(shape=ph.ConvexHull(corners), mass=1, position=(0, 0, 0.1), **moving))
    result = ph.simulate(model, 1.5, step=step, formulation=formulation, times=3001)
    heights = result[hull].position[:, 2:] + result[hull].rotation[:, 2] @ corners.T
    assert len(set(heights.argmin(axis=1))) > 30
    assert heights.min() > -1e-3 * 0.2 and np.median(heights.min(axis=1)) < 2e-3


@in_both
def test_a_saved_run_goes_on_to_the_same_bits(formulation, tmp_path):
    model = sweeping_arm()
    block(model, (0.2, 0.2, 0.1), (0.7, 0.2, 0.05), mass=0.5, name="box")
    unbroken = stepped(model, 1.0, 0.002, formulation).final
    for t in (0.3, 0.4011):  # At the end of a step, and within one.
        stepped(model, t, 0.002, formulation).final.save(tmp_path / "half.h5")
        final = stepped(model, 1.0, 0.002, formulation, start=ph.load(tmp_path / "half.h5")).final
        for name in ("position", "rotation", "velocity", "angular_velocity"):
            close(*([getattr(x[body], name) for body in ("arm", "box")] for x in (final, unbroken)), 0)
        assert final["hinge"].friction_effort == unbroken["hinge"].friction_effort != 0


@in_both
@pytest.mark.parametrize("gravity", [0.0, 1e-12])
def test_a_stop_bears_its_load_without_gravity(formulation, gravity):
    model = ph.Model(gravity=(0, 0, -gravity))
    wheel = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1)))
    axle = model.add(ph.Revolute(model.ground, wheel, limits=(-0.1, 0.1)))
    model.add(ph.Actuator(axle, 1.1))
    result = stepped(model, 1.0, 0.002, formulation, times=[0.6, 1.0])
    close(result[axle].limit_effort, [-1.1, -1.1], 1e-7)


@pytest.mark.parametrize(("stiffness", "gap", "t_end"), [(1e6, 0.05, 2.0), (1e7, -1e-3, 0.5)])
def test_an_elastic_blow_keeps_its_energy(stiffness, gap, t_end):
    """Ten bounces, and a start from a pressed contact."""
    model = on_floor(stiffness=stiffness)
    sphere = ball(model, 0.1, (0, 0, 0.1 + gap))
    top = stepped(model, t_end, 0.002, "absolute")[sphere].position[-500:, 2].max() - 0.1
    close(top / (gap + stiffness * min(gap, 0) ** 2 / 2 / G), 1, 0.05)
