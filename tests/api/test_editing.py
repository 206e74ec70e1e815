"""An edited model is checked against the same one built by hand, and an included one by invariance."""

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from mesh_rigs import bar, ends
from rigs import ARM, G, close, four_bar, pendulum, turn

import polhode as ph

URDF = Path(__file__).parents[2] / "examples" / "arm.urdf"
SHIFT, TURN, YAW = np.array([0.7, -1.1, 0.4]), turn(0.4, -0.9, 1.3), turn(0, 0, np.pi)


def same(a, b, t_end=0.3):
    """To the bit."""
    assert repr(a) == repr(b)
    first, second = (ph.simulate(model, t_end, times=3) for model in (a, b))
    for x, y in zip(a.bodies, b.bodies, strict=True):
        close(first[x].position, second[y].position, 0)
        close(first[x].angular_velocity, second[y].angular_velocity, 0)
    close(first.energy.work, second.energy.work, 0)


def crane(arm=None, hinge=None, gear=2.0):
    model = ph.Model(gravity=(0, 0, -G))
    arm = {"shape": ph.Box(1, 0.1, 0.1), "density": 500, "position": (0.5, 0, 1)} | (arm or {})
    arm = model.add(ph.RigidBody("arm", **arm))
    hinge = {"at": (0, 0, 1), "axis": (0, 1, 0)} | (hinge or {})
    hinge = model.add(ph.Revolute(model.ground, arm, name="hinge", **hinge))
    wheel = model.add(ph.RigidBody("wheel", mass=1, inertia=(0.1, 0.1, 0.1), position=(0, 1, 1)))
    axle = model.add(ph.Revolute(model.ground, wheel, at=(0, 1, 1), axis=(0, 1, 0)))
    model.add(ph.Gear(hinge, axle, ratio=gear, name="gear"))
    tip = arm.at((0.5, 0, 0), name="tip")
    model.add(ph.SpringDamper(model.ground.at((1, 0, 2), name="hook"), tip, stiffness=20))
    lag = model.add(ph.ODE(lambda t, x, j, m: j.rate + m.position[2] - x, initial=[0.0], reads=[hinge, tip]))
    model.add(ph.Actuator(hinge, lambda t, j, x: -x.value, reads=lag))
    model.add(ph.Force(arm.at_world((0.8, 0, 1)), (0, 0, 3)))
    return model


@pytest.mark.parametrize(
    ("name", "changes", "by_hand"),
    [
        ("arm", {"density": 900}, {"arm": {"density": 900}}),
        ("arm", {"mass": 2}, {"arm": {"mass": 2, "density": None}}),
        ("arm", {"position": (0.6, 0, 1.1)}, {"arm": {"position": (0.6, 0, 1.1)}}),
        ("arm", {"center_of_mass": (0.2, 0, 0)}, {"arm": {"center_of_mass": (0.2, 0, 0)}}),
        ("hinge", {"at": (0.2, 0, 1)}, {"hinge": {"at": (0.2, 0, 1)}}),
        ("gear", {"ratio": -3.0}, {"gear": -3.0}),
    ],
)
def test_a_replacement_is_the_model_built_by_hand(name, changes, by_hand):
    model = crane()
    old = model[name]
    new = model.replace(old, **changes)
    assert new is model[name] and new is not old
    same(model, crane(**by_hand))


def test_old_handles_stand_for_the_new_elements_and_old_results_stay():
    model, by_hand = crane(), crane(arm={"density": 900})
    arm, hinge, tip = model["arm"], model["hinge"], model["tip"]
    before = ph.simulate(model, 0.3, times=3)
    for density in (100, 900):
        model.replace("arm", density=density)
    for own, body in ((model, arm), (by_hand, by_hand["arm"])):
        own.add(ph.Torque(body.at_world((0.3, 0, 1), name="late"), (0, 2, 0)))
    same(model, by_hand)
    after, expected = (ph.simulate(own, 0.3, times=3) for own in (model, by_hand))
    close(after[hinge].coordinate, expected["hinge"].coordinate, 0)
    close(after[tip].position, expected["tip"].position, 0)
    close(after[arm.at((0, 1, 0))].position, expected[by_hand["arm"].at((0, 1, 0))].position, 0)
    assert model["late"].body is model["arm"] and arm in model
    close(before[hinge].force, ph.simulate(crane(), 0.3, times=3)["hinge"].force, 0)
    stopped = ph.simulate(model, 1.0, stop_when=lambda t, s: s[tip].position[2] < 0.9)
    close(stopped.final["tip"].position[2], 0.9, 1e-8)


def bouncing(radius=0.1, listed=list):
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.RigidBody("ball", shape=ph.Sphere(radius), mass=1, position=(0, 0, 0.3)))
    floor = model.add(ph.Obstacle(ph.Plane(), name="floor"))
    model.add(ph.Contact(between=(listed(model.bodies), floor), restitution=0.5))
    return model


@pytest.mark.parametrize("listed", [list, iter, lambda catalog: catalog])
def test_a_contact_rule_follows_its_body(listed):
    model = bouncing(listed=listed)
    model.replace("ball", shape=ph.Sphere(0.2))
    same(model, bouncing(0.2))


def test_an_array_that_is_used_again_does_not_change_a_recipe():
    model, place = ph.Model(), np.zeros(3)
    for k in range(2):
        place[0] = k
        model.add(ph.PointMass(f"p{k}", mass=1, position=place)).at(place, name=f"m{k}")
    close(model.copy().state()["m0"].position, (0, 0, 0), 0)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.replace("arm", weight=3), "RigidBody 'arm' cannot be made again with weight=.*density"),
        (lambda m: m.replace("arm", density=-1), "density is -1"),
        (lambda m: m.replace("arm", name="wheel"), "already has a body named 'wheel'"),
        (lambda m: m.replace("tip", name="end"), "Replace the element that is attached"),
        (lambda m: m.replace(m.ground, name="floor"), "cannot be replaced"),
        (lambda m: m.replace(crane()["arm"], mass=1), "another model"),
        (lambda m: m.replace("hinge", b=crane()["arm"]), "of another model"),
        (lambda m: m.replace(m.odes[0], reads=[m.odes[0]]), "would refer to itself"),
        (lambda m: m.include(crane()), "already has a body named 'arm'. Give another prefix"),
        (lambda m: m.include(crane(), 3), "prefix is 3"),
        (lambda m: m.include("arm.urdf"), "Give a polhode.Model"),
        (lambda m: m.include(planar(), "a", rotation=TURN), "PlanarBody 'disc' lies in the x-y plane"),
        (lambda m: m.include(afloat(), "a", rotation=TURN), "keeps it level"),
    ],
)
def test_a_refused_edit_leaves_the_model_as_it_was(edit, message):
    model = crane()
    elements = [*model.bodies, *model.joints, *model.markers]
    with pytest.raises(ph.ModelError, match=message):
        edit(model)
    assert {*model.bodies, *model.joints, *model.markers} == set(elements)
    assert len(model.copy().markers) == 2


@pytest.mark.parametrize("edit", [lambda m: m.replace("rod", mass=3), lambda m: m.include(m, "other_")])
def test_a_live_run_says_that_it_misses_an_edit(edit):
    live = ph.Simulation(model := pendulum()[0])
    edit(model)
    with pytest.warns(ph.ModelWarning, match="goes on without"):
        live.advance(0.01)


@pytest.mark.parametrize("copied", [ph.Model.copy, copy.copy])
def test_a_copy_is_changed_alone_but_shares_its_parameters(copied):
    density = ph.Parameter("density", 500)
    model = crane(arm={"density": density})
    twin = copied(model)
    same(twin, model)
    twin.replace(model["gear"], ratio=-3.0)
    density.value = 900
    same(twin, crane(arm={"density": density}, gear=-3.0))
    twin.add(ph.Force(model["tip"], (0, 0, 1)))
    twin.add(ph.SpringDamper(model.ground, model["arm"], stiffness=1))
    same(model, crane(arm={"density": density}))
    assert len(twin.forces) == len(model.forces) + 2


def test_two_robots_are_those_that_are_read_at_their_poses():
    robot, cell = ph.read_urdf(URDF), ph.Model(gravity=(0, 0, -G))
    poses = {"left_": {"position": SHIFT, "rotation": TURN}, "right_": {"position": (5, 0, 0)}}
    parts = {prefix: cell.include(robot, prefix=prefix, **pose) for prefix, pose in poses.items()}
    result = ph.simulate(cell, 0.3, times=3, tolerance=1e-11)
    for prefix, pose in poses.items():
        alone = ph.simulate(ph.read_urdf(URDF, **pose), 0.3, times=3, tolerance=1e-11)
        for item in (*robot.bodies, *robot.markers):
            assert parts[prefix][item] is cell[prefix + item.name] is parts[prefix][item.name]
            close(result[prefix + item.name].position, alone[item.name].position, 1e-8)
        close(parts[prefix].ground.local_position, pose["position"], 0)
        assert len(list(parts[prefix])) == len(robot._elements)
    same(robot, ph.read_urdf(URDF))
    (merged,) = robot["lower"]._record.merged
    with pytest.raises(ph.ModelError, match="merged into RigidBody 'left_lower'"):
        cell.copy()[f"left_{merged}"]
    heavier = cell.replace(parts["left_"]["upper"], mass=9)
    assert parts["left_"]["upper"] is heavier and cell["right_upper"].mass != 9


@dataclass
class Trough(ph.ForceElement):
    """It is written in world axes, and one of its hooks calls another."""

    stiffness: float

    def energy(self, a, b):
        return self.stiffness * b.position[0] ** 2

    def applied_force(self, a, b, t):
        return [t, self.energy(a, b), -b.velocity[2]]


@dataclass
class OnSlope(ph.Constraint):
    def gap(self, a, b):
        return b.position[2] - 0.3 * b.position[0]


def in_world_axes():
    model = ph.Model(gravity=(0, 0, -G))
    box = model.add(
        ph.RigidBody(
            "box",
            mass=1,
            inertia=(1, 2, 2.5),
            quaternion_wxyz=(0.6, 0.8, 0, 0),
            local_angular_velocity=(1, 2, 0),
        )
    )
    bead = model.add(ph.PointMass("bead", mass=1, position=(1, 0, 0.3), velocity=(0, 1, 0)))
    model.add(OnSlope(model.ground, bead))
    model.add(Trough(model.ground, box, stiffness=5.0))
    model.add(ph.Bushing(model.ground, box, at=(0.1, 0, 0), stiffness=(9, 5, 1, 3, 2, 1)))
    model.add(ph.Force(box, (1, 2, 3), reaction=model.ground))
    model.add(ph.Force(bead, (1, 0, 0), local=True))
    model.add(ph.Force(box, lambda t, m, b: (b.position[1], 0, -m.position[2] * t), reads=[bead]))
    model.add(ph.Force(box, lambda t, m: (m.velocity[2], 0, 0), local=True))
    model.add(ph.Torque(box, ph.Table([0, 1], [(0, 0, 1), (2, 0, 0)])))
    height = model.add(ph.ODE(lambda t, x, m: m.position[2], initial=[0.0], reads=[box]))
    model.add(ph.Torque(box, lambda t, m, x: (x.value, 0, 0), reads=[height]))
    return model


def guided():
    model = ph.Model(gravity=(0, 0, -G))
    rotor = model.add(ph.Rotor("rotor", mass=1, inertia=0.2, axis=(0, 1, 0), angle=7.0, spin=2.0))
    slider = model.add(ph.Slider("slider", mass=1, position=(1, 0, 0), axis=(1, 0, 1), velocity=0.5))
    point = model.add(ph.PointMass("point", shape=ph.Box(1, 2, 3), mass=1, center_of_mass=(0.1, 0, 0)))
    model.add(ph.Prismatic(model.ground, point, axis=(0, 1, 1)))
    model.add(ph.SpringDamper(rotor.at((0.2, 0, 0)), slider, stiffness=30))
    model.add(ph.SpringDamper(point.at((0, 0.5, 0)), slider, stiffness=30))
    model.add(ph.TorsionalSpringDamper(model.ground, rotor, axis=(0, 1, 0), stiffness=1))
    return model


def planar():
    model = ph.Model(gravity=(0, -G, 0))
    model.ground.at((1, 0), name="post")
    disc = model.add(ph.PlanarBody("disc", mass=1, inertia=0.1, angle=9.0, velocity=(1, 0), spin=1))
    model.add(ph.TorsionalSpringDamper(model.ground, disc, stiffness=0.1))
    model.add(ph.Force(disc, lambda t, m: (-m.position[0], 1)))
    model.add(ph.Torque(disc, lambda t, m: m.position[1]))
    section = ph.Section.circle(0.02, young=1e7, density=1000)
    cable = model.add(ph.Cable2D("cable", start=(1, 0), end=(2, 0), section=section, elements=2))
    model.add(ph.Fixed(model["post"], cable.at(0)))
    model.add(ph.DistributedLoad(cable, (1, 2)))
    return model


def flexible():
    model, section = ph.Model(gravity=(0, 0, -G)), ph.Section.rectangle(0.1, 0.03, young=1e7, density=1000)
    beam = model.add(ph.Beam("beam", end=(1, 0, 0), section=section, elements=2))
    model.add(ph.Fixed(model.ground, beam, at=(0, 0, 0)))
    model.add(ph.DistributedLoad(beam, lambda t, m, s: (0, 20 * m.position[0], 0)))
    beam.at(1.0, offset=(0.05, 0), name="corner")
    for name, line in (
        ("arc", {"end": (1, 1, 0), "through": (0.7, 0.3, 0)}),
        ("curve", {"path": lambda u: (u, 0.2 * u * u, 1)}),
    ):
        own = model.add(ph.Beam(name, section=section, elements=2, angular_velocity=(0, 1, 2), **line))
        own.at(0.5, offset=(0.05, 0), name=f"on_{name}")
    return model


def meshed():
    model = ph.Model(gravity=(0, 0, -G))
    body = model.add(bar(counts=(2, 1, 1), interfaces=ends(), modes=2, young=1e7, order=1))
    root = next(iter(body.interfaces.values()))
    model.add(ph.Spherical(model.ground.at(root.local_position), root))
    body.over(lambda x, y, z: x > 0.9, name="end")
    body.on_frame((0.3, 0, 0), name="framed")
    return model


def afloat():
    model = ph.Model(gravity=(0, 0, -G))
    waves = [ph.Wave(0.1, wavelength=3, direction=(1, 1, 0)), ph.Wave(0.05, period=2)]
    water = model.add(ph.Water(level=0.1, waves=waves, current=(0.3, 0, 0)))
    buoy = model.add(ph.RigidBody("buoy", shape=ph.Sphere(0.3), density=500))
    model.add(ph.Buoyancy(buoy, water, damping=50))
    return model


def on_a_floor():
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.RigidBody("ball", shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.2), velocity=(1, 0, 0)))
    model.add(ph.Obstacle(ph.Plane(), rotation=turn(0.1, 0, 0)))
    model.add(ph.Contact(restitution=0.8, friction=0.2))
    return model


@pytest.mark.parametrize(
    ("build", "R"),
    [
        *((build, TURN) for build in (crane, in_world_axes, guided, flexible, meshed, afloat, on_a_floor)),
        (four_bar, TURN),
        (planar, YAW),
        (planar, turn(0, 0, -2)),
        (in_world_axes, np.eye(3)),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_an_included_model_moves_as_before_if_gravity_turns_too(build, R, nested):
    other = build()
    whole = ph.Model(gravity=R @ other.gravity)
    if nested:
        middle = ph.Model(gravity=whole.gravity)
        middle.include(other, "b/", rotation=R)
        whole.include(middle, "a/", position=SHIFT)
        whole = whole.copy()
    else:
        whole.include(other, "a/b/", position=SHIFT, rotation=R)
    method = "rk" if build is flexible else None  # A turned beam's tangent takes half a minute to compile.
    alone, moved = (
        ph.simulate(model, 0.2, times=3, tolerance=1e-10, method=method) for model in (other, whole)
    )
    for item in (*other.bodies, *other.markers):
        found, expected = moved[f"a/b/{item.name}"], alone[item]
        close(found.position, SHIFT + expected.position @ R.T, 1e-7)
        close(found.angular_velocity, expected.angular_velocity @ R.T, 1e-5)
    close(moved.energy.elastic, alone.energy.elastic, 1e-6)


def test_the_pose_of_an_included_model_may_be_a_parameter():
    other, x, whole = in_world_axes(), ph.Parameter("x", 0.0), ph.Model(gravity=(0, 0, -G))
    part = whole.include(other, position=(x, 0, 0))
    x.value = 2.0
    alone, moved = (ph.simulate(model, 0.2, times=2) for model in (other, whole))
    close(moved[part["box"]].position, alone["box"].position + np.array([2, 0, 0]), 1e-7)


def test_an_included_rule_holds_among_the_included_shapes():
    whole, lone = bouncing(), ph.Model()
    whole.include(on_a_floor(), "far_", position=(5, 0, -1))
    alone, together = (ph.simulate(model, 0.3, times=2) for model in (bouncing(), whole))
    close(together["ball"].position, alone["ball"].position, 1e-8)
    lone.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1))
    lone.add(ph.Contact())
    with pytest.warns(ph.ModelWarning, match="Contact is left out"):
        whole.include(lone)


@pytest.fixture
def arm(tmp_path):
    (path := tmp_path / "arm.urdf").write_text(ARM.replace('<link name="base"/>', BASE))
    return path


BASE = """<link name="base"><inertial><origin xyz="0.1 0.2 0"/><mass value="3"/>
    <inertia ixx="0.2" iyy="0.3" izz="0.4" ixy="0" ixz="0" iyz="0"/></inertial></link>"""


def test_a_floating_robot_is_posed_as_if_it_were_read_there(arm):
    joints = {"coordinates": {"shoulder": 7.0, "reach": 0.2}, "rates": {"shoulder": 2.0}}
    state = ph.read_urdf(arm, floating=True).state(poses={"base": (SHIFT, TURN)}, **joints)
    by_hand = ph.read_urdf(arm, floating=True, position=SHIFT, rotation=TURN).state(**joints)
    for quantity in ("position", "rotation", "velocity", "angular_velocity"):
        close(getattr(state["hand"], quantity), getattr(by_hand["hand"], quantity), 1e-8)
    close(state["shoulder"].coordinate, 7, 1e-9)


@pytest.mark.parametrize("key", [lambda m: "base", lambda m: m["hand"].at((0.1, 0.2, 0.3), turn(1, 0, 0))])
def test_any_link_may_be_given_a_pose_and_a_velocity(arm, key):
    model, v, w = ph.read_urdf(arm, floating=True), (1, 2, 3), (0.5, -1, 2)
    key = key(model)
    state = model.state(
        poses={key: (SHIFT, TURN)},
        velocities={key: (v, w)},
        coordinates={"reach": 0.2},
        rates={"shoulder": 2},
    )
    for found in (state, ph.simulate(model, 1e-13, start=state, times=2).final):  # A run refuses gaps.
        close([found[key].position, found[key].velocity, found[key].angular_velocity], [SHIFT, v, w], 1e-9)
        close(found[key].rotation, TURN, 1e-9)
        close([found["reach"].coordinate, found["reach"].rate, found["shoulder"].rate], [0.2, 0, 2], 1e-6)


def test_what_is_not_given_stays_as_built():
    model = ph.Model()
    body = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1), velocity=(1, 0, 0), angular_velocity=(0, 2, 0)))
    point = model.add(ph.PointMass(mass=1, position=(1, 1, 1)))
    state = model.state(poses={body: (None, TURN)}, velocities={point: (0, 0, 3)})
    close([state[body].position, state[body].velocity], [(0, 0, 0), (1, 0, 0)], 1e-14)
    close([state[body].angular_velocity, state[point].position], [(0, 2, 0), (1, 1, 1)], 1e-14)
    close(state[point].velocity, (0, 0, 3), 0)


def test_a_planar_body_takes_an_angle_with_its_whole_turns():
    model = planar()
    state = model.state(poses={"disc": ((1, 2), -8.0)}, velocities={"disc": ((3, 4), 5.0)})
    model.replace("disc", position=(1, 2), angle=-8.0, velocity=(3, 4), spin=5.0)
    by_hand = model.state()
    close([state["disc"].angle, state["disc"].spin], [-8, 5], 1e-12)
    close(state["disc"].acceleration, by_hand["disc"].acceleration, 1e-12)
    close(state[model.forces[0]].torque, by_hand[model.forces[0]].torque, 1e-12)


@pytest.mark.parametrize("formulation", ["exact", "ancf"])
def test_a_beam_and_a_point_mass_follow_their_hub_without_strain(formulation):
    model, section = ph.Model(), ph.Section.circle(0.02, young=1e7, density=1000)
    hub = model.add(ph.RigidBody("hub", mass=1, inertia=(1, 1, 1)))
    beam = model.add(ph.Beam(end=(1, 0, 0), section=section, elements=2, formulation=formulation))
    weight = model.add(ph.PointMass(mass=1, position=(0, 1, 0)))
    model.add(ph.Fixed(hub, beam.at(0)))
    model.add(ph.Distance(hub, weight))
    state = model.state(poses={hub: (SHIFT, TURN)}, velocities={hub: (None, (0, 0, 2))})
    for marker, arm in ((beam.at(1.0), TURN[:, 0]), (weight, TURN[:, 1])):
        close([state[marker].position, state[marker].velocity], [SHIFT + arm, np.cross((0, 0, 2), arm)], 1e-9)
    close(state[beam].section_force, 0, 1e-8)


@pytest.mark.parametrize(
    ("build", "asked", "message"),
    [
        (
            crane,
            {"poses": {"arm": (0, 0, 0)}},
            "RigidBody 'arm' is no free body: its joints tie it to Ground",
        ),
        (guided, {"velocities": {"slider": (1, 0, 1)}}, "cannot move freely"),
        (crane, {"poses": {"hinge": (0, 0, 0)}}, "Give a body"),
        (crane, {"poses": [1, 2, 3]}, "Give a dictionary"),
        (planar, {"poses": {"disc": (0, 0, 1)}}, "out of its plane"),
        (planar, {"velocities": {"disc": (None, (1, 0, 0))}}, "out of its plane"),
        (afloat, {"poses": {"buoy": (0, 0)}}, r"poses\[RigidBody 'buoy'\]: the position.*three numbers"),
        (afloat, {"poses": {"buoy": (None, 2 * TURN)}}, "is no rotation"),
        (lambda: ph.read_urdf(URDF, True), {"poses": {"upper": SHIFT, "lower": SHIFT}}, "in one mechanism"),
    ],
)
def test_what_is_not_free_is_refused(build, asked, message):
    with pytest.raises(ph.ModelError, match=message):
        build().state(**asked)


def test_included_controllers_and_events_read_every_quantity_in_their_own_world():
    other = ph.Model()
    ball = other.add(ph.RigidBody("ball", mass=2, inertia=(1, 1, 1), velocity=(1, 0, 0)))
    push = other.add(ph.Force(ball, (0, 3, 0)))

    def readings(t, _, b, f):
        return (
            *b.position,
            *b.acceleration,
            *b.center_of_mass,
            *b.rotation[:, 0],
            *f.force,
            *b.quaternion_wxyz,
        )

    seen = other.add(ph.Sampled(readings, period=0.5, initial=np.zeros(19), reads=[ball, push]))
    other.add(ph.Event(lambda t, b: b.position[0] > 0.25, reads=[ball]))
    whole = ph.Model()
    part = whole.include(other, position=SHIFT, rotation=TURN)
    alone, moved = (ph.simulate(model, 1.1) for model in (other, whole))
    close(moved.final[part[seen]].value, alone.final[seen].value, 1e-9)
    close(moved.events["time"], [0.25], 1e-9)
