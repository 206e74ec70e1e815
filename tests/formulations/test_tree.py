"""Minimal coordinates, against absolute ones and against closed forms."""

import numpy as np
import pytest
from problems import chain
from rigs import G, close, order, pendulum
from scipy.interpolate import CubicSpline
from trees import random_tree

import polhode as ph
from polhode.compiler.cache import on_miss


def agree(model, t_end=0.5, within=1e-7, **options):
    tree, absolute = (
        ph.simulate(model, t_end, tolerance=1e-11, times=11, formulation=name, **options)
        for name in ("tree", "absolute")
    )
    assert (tree.stats.formulation, absolute.stats.formulation) == ("tree", "absolute")
    close(tree.t, absolute.t, within)
    for items, names in (
        (model.bodies, ("position", "rotation", "velocity", "angular_velocity", "acceleration")),
        (model.joints, ("coordinate", "rate", "force", "torque")),
    ):
        for item in items:
            for name in names:
                close(getattr(tree[item], name), getattr(absolute[item], name), within)
    for line in ("total", "work", "dissipated"):
        close(getattr(tree.energy, line), getattr(absolute.energy, line), within)
    close(tree.energy.residual, 0, within)
    return tree, absolute


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_move_and_react_as_in_absolute_coordinates(seed):
    model = random_tree(seed, floating=seed % 2 == 1)
    first, last = model.bodies[0], model.bodies[-1]
    model.add(ph.SpringDamper(model.ground, last.at((0.1, 0.2, 0)), stiffness=30, damping=1, rest_length=0.2))
    model.add(ph.Torque(first, (0.3, 0.1, -0.2), local=True, reaction=last))
    agree(model, start=ph.simulate(model, 0.2, formulation="absolute").final)


def arm():
    return random_tree(1, 4, kinds=[lambda a, b, u, **more: ph.Revolute(a, b, axis=u, **more)])


def test_drivers_gears_states_and_branches():
    model = arm()
    first, second, third, fourth = model.joints
    drive = model.add(ph.Motion(first, lambda t: 1 - np.cos(5 * t)))
    model.add(ph.Gear(first, second, ratio=-0.5))
    current = model.add(ph.ODE(lambda t, i, j: 5 * (1 - i - j.rate), initial=[0.0], reads=[third]))
    model.add(ph.Actuator(third, lambda t, j, i: i.value - max(j.coordinate, 0.05), reads=[current]))
    model.add(ph.JointSpringDamper(fourth, stiffness=3, damping=0.2, offset=0.4))
    model.add(ph.TorsionalSpringDamper(fourth.a, fourth.b, axis=fourth.axis, stiffness=1))
    tree, absolute = agree(model, 1.0)
    close(tree[drive].effort, absolute[drive].effort, 1e-7)
    close(tree[current].value, absolute[current].value, 1e-9)
    assert abs(tree[drive].work).max() > 0.1


def test_a_driver_that_starts_at_speed_strikes_the_other_joints():
    model = arm()
    model.add(ph.Motion(model.joints[0], lambda t: 2 * t))
    tree, _ = agree(model)
    assert max(abs(tree[joint].rate[0]) for joint in model.joints[1:]) > 0.1


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_the_classical_method_is_of_order_four_also_between_its_steps(formulation):
    model, steps, times = random_tree(0), (0.008, 0.004, 0.002), np.linspace(0, 0.3, 98)
    exact = ph.simulate(model, 0.3, tolerance=1e-13, times=times)["body4"].velocity
    runs = (
        ph.simulate(model, 0.3, method="rk4", step=h, times=times, formulation=formulation) for h in steps
    )
    close(order(steps, [np.abs(run["body4"].velocity - exact).max() for run in runs]), 4, 0.2)
    with pytest.raises(ph.ModelError, match="Give step="):
        ph.simulate(model, 0.3, method="rk4")


def test_a_spline_drives_it_and_a_kink_is_refused():
    model, _, hinge = pendulum()
    spline = CubicSpline([0, 0.2, 0.5, 1], [0, 0.3, -0.2, 0.4], bc_type="clamped")
    model.add(ph.Motion(hinge, lambda t: spline(t)))
    agree(model, 1.0)
    model, _, hinge = pendulum()
    model.add(ph.Motion(hinge, lambda t: max(t - 0.5, 0.0)))
    with pytest.raises(ph.SolverError, match=r"At t = 0.5 s, Motion .* jump"):
        ph.simulate(model, 1.0, formulation="tree")


def test_bodies_of_every_kind():
    model = ph.Model(gravity=(0, -G, 0))
    cart = model.add(ph.Slider("cart", mass=2, axis=(1, 0.2, 0)))
    disc = model.add(
        ph.Rotor("disc", mass=1, inertia=0.2, center_of_mass=(0.1, 0, 0), axis=(0, 1, 1), angle=7)
    )
    ball = model.add(ph.PointMass("ball", mass=1, position=(0, 0, 1)))
    for carrier in (cart, disc, ball):
        pole = model.add(ph.RigidBody(shape=ph.Box(1, 0.1, 0.1), mass=1, position=(0.5, 0, 1)))
        model.add(ph.Revolute(pole, carrier, at=(0, 0, 1)))
    upper = model.add(ph.PlanarBody("upper", mass=1, inertia=0.1, position=(0.5, 0), angle=8))
    lower = model.add(ph.PlanarBody("lower", mass=1, inertia=0.1, position=(1.5, 0), angle=-7))
    model.add(ph.Revolute(model.ground, upper, at=(0, 0), axis=(0, 0, -1)))
    model.add(ph.Revolute(lower, upper, at=(1, 0)))
    tree, absolute = agree(model)
    for body in (disc, upper, lower):
        close(tree[body].angle, absolute[body].angle, 1e-9)


def test_a_floating_robot_keeps_its_momenta():
    model = random_tree(2, 6, floating=True, gravity=(0, 0, 0))
    for joint in model.joints:
        if isinstance(joint, (ph.Revolute, ph.Prismatic)):
            model.add(ph.Actuator(joint, lambda t, j: np.sin(4 * t) - j.coordinate))
    live = ph.Simulation(model)
    live.apply_impulse(model.bodies[2].at((0.2, 0, 0)), (1, 2, -1))
    result = ph.simulate(model, 5.0, start=live.state)
    assert result.stats.formulation == "tree" and np.ptp(result.energy.kinetic) > 0.1
    close(result.momentum, np.tile((1, 2, -1), (1001, 1)), 1e-8)
    close(result.angular_momentum() - result.angular_momentum()[0], 0, 1e-7)


def limited_pendulum(limits):
    model = ph.Model(gravity=(0, 0, -G))
    rod = model.add(ph.RigidBody("rod", shape=ph.Rod(1.0), mass=2, position=(0.5, 0, 0)))
    model.add(
        ph.Revolute(
            model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0), name="hinge", limits=limits, restitution=1
        )
    )
    return model


def test_limits_that_are_not_touched_keep_the_high_order_method():
    result, free = ph.simulate(limited_pendulum((-1, 4)), 5.0), ph.simulate(pendulum()[0], 5.0)
    assert (result.stats.formulation, result.stats.method) == ("tree", "rk")
    assert result.stats.steps < 1.2 * free.stats.steps
    close(result["hinge"].coordinate, free["hinge"].coordinate, 1e-8)


def knocking_arm():
    """Its first hinge is driven to and fro, and rests for a while at each of its limits."""
    kinds = [lambda a, b, u, **more: ph.Revolute(a, b, axis=u, limits=(-0.3, 0.3), **more)]
    model = random_tree(1, 4, kinds=kinds, gravity=(0, 0, 0))
    for joint in model.joints[1:]:
        model.add(ph.JointSpringDamper(joint, stiffness=200, damping=2))
    model.add(
        ph.Actuator(model.joints[0], lambda t, j: 60 * (0.4 * np.sin(3 * t) - j.coordinate) - 8 * j.rate)
    )
    return model


def test_stays_at_a_limit_are_held_under_the_high_order_method():
    model = knocking_arm()
    tree, absolute = (ph.simulate(model, 3.3, formulation=name) for name in ("tree", "absolute"))
    assert (tree.stats.formulation, tree.stats.method, tree.stats.events) == ("tree", "rk", 6)
    assert np.count_nonzero(np.diff(np.sign(tree["joint0"].limit_effort.round(9)))) == 6
    for name, within in (("coordinate", 1e-6), ("rate", 1e-4), ("limit_effort", 1e-2), ("dissipated", 1e-5)):
        close(getattr(tree["joint0"], name), getattr(absolute["joint0"], name), within)
    close(tree.impacts["time"], absolute.impacts["time"], 1e-6)
    close(tree.impacts["impulse"], absolute.impacts["impulse"], 1e-5)
    close(tree.energy.residual, 0, 1e-8 * tree.energy.work[-1])


def test_holds_and_releases_do_not_depend_on_how_time_is_cut_up():
    model = knocking_arm()
    whole = ph.simulate(model, 2.5, times=np.arange(41) / 16)
    live, state = ph.Simulation(model), None
    for t in whole.t[1:]:
        live.advance(1 / 16)
        state = ph.simulate(model, t, start=state, times=2).final
    assert whole["joint0"].limit_effort.any() and live.result.stats.steps == whole.stats.steps
    close(state["joint0"].rate, whole.final["joint0"].rate, 0)
    for name in ("coordinate", "limit_effort"):
        close(getattr(live.result["joint0"], name), getattr(whole["joint0"], name), 0)
    close(live.result.impacts["time"], whole.impacts["time"], 0)


def test_posing_a_floating_mechanism_leaves_its_base_as_built():
    model = random_tree(2, 6, floating=True)
    hinge = next(joint for joint in model.joints if isinstance(joint, ph.Revolute))
    built, posed = model.state(), model.state(coordinates={hinge: 1.0}, rates={hinge: 2.0})
    close((posed[hinge].coordinate, posed[hinge].rate), (1, 2), 1e-10)
    for name in ("position", "rotation", "velocity", "angular_velocity"):
        close(getattr(posed["body0"], name), getattr(built["body0"], name), 1e-14)


def test_a_stop_condition_beside_limits():
    result = ph.simulate(limited_pendulum((-1, 4)), 5.0, stop_when=lambda t, s: s["hinge"].coordinate > 1)
    assert result.stats.stopped and result.stats.formulation == "tree"
    close(result.final["hinge"].rate, np.sqrt(3 * G * np.sin(1)), 1e-8)


def test_a_stiff_model_keeps_its_tree():
    model, _, hinge = pendulum()
    model.add(ph.JointSpringDamper(hinge, damping=1e5))
    result = ph.simulate(model, 10.0)
    assert (result.stats.formulation, result.stats.method) == ("tree", "radau")
    assert "proved stiff" in result.stats.reason and result.stats.steps < 500
    close(result.t, np.linspace(0, 10, 1001), 0)
    close(result[hinge].coordinate[1:], G / 1e5 * (result.t[1:] - 2 / 3e5), 1e-9)


def test_a_small_tree_is_chosen_and_a_large_one_is_not():
    assert ph.simulate(chain(3), 0.01).stats.formulation == "tree"
    assert ph.simulate(chain(3), 0.01, step=1e-3).stats.formulation == "absolute"
    assert ph.simulate(chain(70), 0.01).stats.formulation == "absolute"
    model, rod, _ = pendulum()
    for k in range(100):
        model.add(ph.SpringDamper(model.ground.at((k, 1, 0)), rod, stiffness=1, damping=1))
    assert ph.simulate(model, 0.01).stats.formulation == "absolute"
    with pytest.raises(ph.ModelError, match="a chain of 70 freedoms, and the limit is 64"):
        ph.Simulation(chain(70), formulation="tree")


def test_other_numbers_compile_nothing():
    ph.simulate(random_tree(3), 0.1)
    with on_miss(pytest.fail):
        ph.simulate(random_tree(3, gravity=(0, 0, 0)), 0.1)


@pytest.mark.parametrize(
    ("add", "options", "why"),
    [
        (
            lambda m: ph.Spherical(m.ground, m.add(ph.PointMass("bob", mass=1))),
            {},
            "held both by its own kind",
        ),
        (lambda m: ph.Actuator(m["hinge"], 1.0), {"method": "symplectic"}, "'symplectic' needs absolute"),
    ],
)
def test_a_tree_that_is_asked_for_in_vain_says_why(add, options, why):
    model = pendulum()[0]
    model.add(add(model))
    with pytest.raises(ph.ModelError, match=why):
        ph.simulate(model, 1.0, formulation="tree", **options)
