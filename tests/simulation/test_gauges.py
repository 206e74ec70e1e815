"""What a run reads of forces, accelerations and rays is what its result reports."""

import gc
import tracemalloc

import numpy as np
import pytest
from rigs import G, close, four_bar

import polhode as ph
from polhode.trajectory.measure import OF_THE_WHOLE

INERTIA = (0.02, 0.03, 0.04)


def walker(**contact):
    """A box that slides on a floor, with an arm that falls on its limit, and a ball on the box."""
    model = ph.Model(gravity=(0, 0, -G))
    floor = model.add(ph.Obstacle(ph.Plane(), position=(0.3, 0, 0)))
    box = model.add(
        ph.RigidBody("box", shape=ph.Box(0.4, 0.4, 0.2), mass=5, position=(0, 0, 0.1), velocity=(1, 0.3, 0))
    )
    arm = model.add(
        ph.RigidBody("arm", mass=0.5, inertia=INERTIA, position=(0.1, 0, 0.5), velocity=(1, 0.3, 0))
    )
    ball = model.add(ph.RigidBody("ball", shape=ph.Sphere(0.05), mass=1, position=(0.1, 0.05, 0.25)))
    model.add(
        ph.Revolute(box, arm, at=(0, 0, 0.5), axis=(0, 1, 0), limits=(-1, 0.05), friction=0.05, armature=0.01)
    )
    model.add(ph.RangeFinder(arm.at((0, 0.05, 0)), [(0, 0, -1), (1, 0, -0.2), (-0.1, -0.1, -1), (0, 0, 1)]))
    model.add(ph.Contact(friction=0.3, **contact))
    model.add(ph.Contact(between=(box, ball), friction=0.1, rolling_friction=0.001, **contact))
    return model, [(floor, box), (box, floor), (..., box), ([floor, ball], box), (box, ball), (floor, ball)]


def chain():
    """Each kind of joint, some of them reversed, with springs, a driver and a gear."""
    model = ph.Model(gravity=(1, 2, -G))
    kinds = ph.Revolute, ph.Prismatic, ph.Universal, ph.Spherical, ph.Fixed, ph.Cylindrical, ph.Revolute
    bodies, joints = [model.ground], []
    for k, kind in enumerate(kinds):
        place = np.array([0.2 * k + 0.1, 0.05 * k, 0.1 * (k % 2)])
        bodies.append(model.add(ph.RigidBody(mass=1 + k, inertia=INERTIA, position=place)))
        joints.append(model.add(kind(*bodies[-2:][:: -1 if k % 3 == 1 else 1], at=place - (0.1, 0.03, 0.02))))
    model.add(ph.JointSpringDamper(joints[1], stiffness=300, damping=5))
    model.add(ph.SpringDamper(bodies[2].at((0, 0.1, 0)), bodies[6].at((0, 0, 0.1)), stiffness=200, damping=1))
    model.add(ph.Actuator(joints[2], 2.0, index=1))
    model.add(ph.Gear(joints[6], (joints[5], 1), ratio=2, name="gear"))
    model.add(ph.Torque(bodies[3], (1, 2, 3)))
    model.add(ph.Actuator(joints[6], lambda t, joint: np.sin(9 * t) - joint.coordinate))
    model.add(ph.Motion(joints[0], lambda t: 4 * t**3, name="driver"))
    return model, []


def linkage():
    return four_bar(), []


def quantities(model, pairs, without=()):
    example = ph.simulate(model, 1e-9, times=2, step=1e-9)
    elements = [*model.bodies, *model.joints, *model.drivers, *model.forces, *model.contacts, *model.sensors]
    items = [x for x in (*elements, model.bodies[0].at((0.1, 0.2, 0))) if x.name not in without]
    own = [(x, name) for x in items for name in dir(example[x]) if not name.endswith("jacobian")]
    return [*own, *((pair, name) for pair in pairs for name in ("force", "torque", "power")), *OF_THE_WHOLE]


def reported(result, output):
    if output == "angular_momentum":
        return result.angular_momentum()
    if isinstance(output, str):
        return getattr(result if output == "momentum" else result.energy, output)
    values = getattr(result[output[0]], output[1])
    return values * np.sign(values[:, :1]) if output[1] == "quaternion_wxyz" else values


def assert_as_reported(model, outputs, *, compiled=True, **options):
    live = ph.Simulation(model, outputs=outputs, **options)
    assert live._run.integrator.calls_python != compiled
    found = np.array([live.outputs, *(live.advance(0.0213) for _ in range(8))])
    result, first = live.result, 0
    for output in outputs:
        wanted = reported(result, output).reshape(len(found), -1)
        own, first = found[:, first : first + wanted.shape[1]], first + wanted.shape[1]
        np.testing.assert_allclose(own, wanted, rtol=1e-9, atol=1e-8, err_msg=str(output))
    assert first == found.shape[1]
    return result


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
@pytest.mark.parametrize(
    ("contact", "options"),
    [({}, {}), ({}, {"step": 2e-3}), ({"stiffness": 1e5, "damping": 50}, {"step": 1e-3})],
)
def test_every_quantity_under_contact(contact, options, formulation):
    model, pairs = walker(**contact)
    result = assert_as_reported(model, quantities(model, pairs), formulation=formulation, **options)
    assert result[model.joints[0]].limit_effort[-1] < -0.1 and result[pairs[0]].power.min() < -1


@pytest.mark.parametrize(
    "options",
    [
        {"formulation": "tree"},
        {"formulation": "absolute"},
        {"method": "radau"},
        {"method": "alpha", "step": 2e-3},
        {"method": "symplectic", "step": 2e-3},
        {"method": "rk4", "step": 2e-3},
        {"method": "moreau", "step": 2e-3},
    ],
    ids=str,
)
def test_every_quantity_of_a_chain_under_every_method(options):
    model, _ = chain()
    assert_as_reported(model, quantities(model, [], without=["driver", "gear"]), **options)


@pytest.mark.parametrize("make", [chain, linkage])
def test_a_tree_with_constraints_that_are_not_its_joints(make):
    model, _ = make()
    assert_as_reported(model, quantities(model, []), formulation="tree")


def test_planar_bodies_and_a_state_of_first_order_in_a_tree():
    model = ph.Model(gravity=(0, -G))
    upper = model.add(ph.PlanarBody(shape=ph.Rod(1), mass=1, position=(0.5, 0)))
    lower = model.add(ph.PlanarBody(shape=ph.Rod(1), mass=2, position=(1.5, 0)))
    hinge = model.add(ph.Revolute(model.ground, upper, at=(0, 0), friction=0.5))
    model.add(ph.Revolute(upper, lower, at=(1, 0)))
    lag = model.add(ph.ODE(lambda t, z, joint: joint.rate - z, initial=0.0, reads=[hinge]))
    model.add(ph.Actuator(hinge, lambda t, joint, z: -z.value, reads=[lag]))
    of_lag = [(lag, name) for name in dir(model.state()[lag])]
    assert_as_reported(model, [*quantities(model, []), *of_lag], formulation="tree")
    assert_as_reported(
        model, [(lower, "acceleration"), (hinge, "friction_effort"), *of_lag], formulation="tree"
    )


def test_a_mesh_has_compiled_markers_and_fields_that_are_read_in_python():
    model = ph.Model(gravity=(0, -G))
    section = ph.Section(mass_per_length=0.1, axial_stiffness=1e4, bending_stiffness=1)
    cable = model.add(ph.Cable2D(end=(1, 0), section=section, elements=3))
    pin, tip = model.add(ph.Revolute(model.ground, cable.at((0, 0)))), cable.at((1, 0))
    outputs = [(tip, "acceleration"), (pin, "force"), "elastic"]
    assert_as_reported(model, outputs, step=2e-3)
    more = [(cable, "shape"), (tip, "position_jacobian"), "momentum"]
    assert_as_reported(model, [*outputs, *more], compiled=False, step=2e-3)


def test_the_contact_of_a_flexible_body_is_compiled():
    model = ph.Model(gravity=(0, -G))
    section = ph.Section(mass_per_length=0.1, axial_stiffness=1e4, bending_stiffness=1, radius=0.005)
    cable = model.add(ph.Cable2D(start=(0, 0.02), end=(1, 0.02), section=section, elements=3))
    pin, floor = (
        model.add(ph.Revolute(model.ground, cable, at=(0, 0.02))),
        model.add(ph.Obstacle(ph.Plane((0, 1)))),
    )
    model.add(ph.Contact(friction=0.3))
    outputs = [*(((floor, cable), name) for name in ("force", "torque", "power")), (pin, "force")]
    result = assert_as_reported(model, outputs, step=2e-3)
    assert result[floor, cable].force[-1, 1] > 0.1


def test_a_sampled_value_reads_a_force_that_python_works_out():
    model = ph.Model()
    body = model.add(ph.RigidBody(mass=2, inertia=INERTIA))
    push = model.add(ph.Force(body, lambda t, _: (float(f"{1 + t:.17g}"), 0, 0)))
    seen = model.add(
        ph.Sampled(
            lambda t, _, f, b: (f.force[0], b.acceleration[0]), period=0.1, initial=(0, 0), reads=[push, body]
        )
    )
    with pytest.warns(ph.SlowFunctionWarning):
        result = ph.simulate(model, 0.35, times=2)
    close(result.final[seen].value, (1.3, 0.65), 1e-12)


def dropped(mass=1.0):
    """A ball with an altimeter, at 1 m over a floor."""
    model = ph.Model(gravity=(0, 0, -G))
    floor = model.add(ph.Obstacle(ph.Plane()))
    ball = model.add(ph.RigidBody(mass=mass, shape=ph.Sphere(0.1), position=(0, 0, 1)))
    model.add(ph.Contact())
    return model, floor, ball, model.add(ph.RangeFinder(ball, (0, 0, -1)))


def test_an_event_is_located_by_a_range_finder():
    model, _, _, altimeter = dropped()
    model.add(ph.Event(lambda t, eye: eye.distance < 0.5, reads=[altimeter]))
    close(ph.simulate(model, 0.4).events["time"], [G**-0.5], 1e-10)


def whirled():
    """An arm that turns at 2 rad/s about a vertical axis, 0.3 m from its centre. `lever` is a length and a force."""
    mass, lever, model = ph.Parameter("mass", 1.0), ph.Parameter("lever", 0.5), ph.Model(gravity=(0, 0, -G))
    motion = {"position": (0.3, 0, 0), "velocity": (0, 0.6, 0), "angular_velocity": (0, 0, 2)}
    arm = model.add(ph.RigidBody(mass=mass, inertia=INERTIA, **motion))
    hinge = model.add(ph.Revolute(model.ground, arm, at=(0, 0, 0)))
    pull = model.add(ph.Force(arm, (0, 0, lever)))
    return model, mass, lever, [hinge, arm.at((lever, 0, 0)), pull]


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
@pytest.mark.parametrize("heaviest", [1, 2])
def test_each_of_many_worlds_reads_its_own_numbers(formulation, heaviest):
    def read(t, _, joint, tip, load):
        return joint.force[2], tip.proper_acceleration[0], load.force[2]

    model, mass, lever, items = whirled()
    masses, levers = np.linspace(1, heaviest, 12), np.linspace(0.2, 0.7, 12)
    values, wanted = {mass: masses, lever: levers}, np.c_[G * masses - levers, -4 * (0.3 + levers), levers]
    outputs = [*zip(items, ("force", "proper_acceleration", "force"), strict=True)]
    live = ph.Simulation(model, outputs=outputs, worlds=12, values=values, formulation=formulation)
    close(live.advance(0.1)[:, [2, 3, 8]], wanted, 1e-7)
    seen = model.add(ph.Sampled(read, period=0.05, initial=np.zeros(3), reads=items))
    close(ph.sweep(model, 0.12, values, times=2, formulation=formulation)[seen].value[:, -1], wanted, 1e-7)


def test_a_sensor_moves_when_its_parameter_is_set():
    model, _, lever, (_, tip, _) = whirled()
    live = ph.Simulation(model, outputs=[(tip, "proper_acceleration")])
    live.set(lever, 0.2)
    close(live.advance(0.1), (-2, 0, G), 1e-8)
    close(live.state[tip].proper_acceleration, (-2, 0, G), 1e-8)

    model, _, _, _ = dropped()
    model.add(ph.Force(model.bodies[0], (lever, 0, 0)))
    eye = model.add(ph.RangeFinder(model.bodies[0].at((0, 0, lever)), (0, 0, -1)))
    live = ph.Simulation(model, outputs=[(eye, "distance")])
    live.set(lever, 0.2)
    close(live.outputs, [1.2], 1e-12)


def test_memory_stays_flat():
    model, floor, ball, altimeter = dropped()
    model.add(ph.Sampled(lambda t, _, touch: touch.force[2], period=0.01, reads=[(floor, ball)]))
    outputs = [((floor, ball), "force"), (ball, "proper_acceleration"), (altimeter, "distance")]
    live, sizes = ph.Simulation(model, outputs=outputs, record=False, step=2e-3), []
    tracemalloc.start()
    for _ in range(3):
        for _ in range(40):
            for _ in range(128):
                y = live.advance(2e-3)
            close(live.state[ball.at((0.1, 0, 0))].acceleration, y[3:6] - (0, 0, G), 1e-9)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    close(y, (0, 0, G, 0, 0, G, 0.1), 1e-6)
    assert sizes[2] - sizes[1] < 20_000
