"""Modes and state space with limits, dry friction and shapes held in their modes."""

from dataclasses import dataclass

import numpy as np
import pytest
from contact_rigs import Y, arm, box, on_a_floor
from mesh_rigs import bar
from rigs import G, close, turn
from robot_scenes import legged
from scipy.linalg import expm, solve_continuous_are

import polhode as ph
from polhode.elements.connector import Connector
from polhode.elements.equations import Bounded, Equations

X_AXIS = turn(np.pi / 2, 0, 0)  # It lays a cylinder's axis along y.


def assert_has(found, *expected, within=1e-8):
    """These eigenvalues, and otherwise only zeros."""
    values = found.eigenvalues[(found.eigenvalues != 0) & (found.eigenvalues.imag >= 0)]
    expected = np.array(expected, dtype=complex)
    close(*(own[np.argsort(own.real + 10 * own.imag)] for own in (values, expected)), within)


def held(found):
    return sorted(set(zip(found.contact_modes["kind"], found.contact_modes["mode"], strict=True)))


def test_a_two_link_arm_on_its_shoulders_stop_swings_its_forearm():
    model = ph.Model(gravity=(0, 0, -G))
    upper, lower = (
        box(model, (x, 0, 0), m, (s, 0.04, 0.04), None) for x, m, s in ((0.3, 2, 0.6), (0.8, 1, 0.4))
    )
    model.add(ph.Revolute(model.ground, upper, at=(0, 0, 0), axis=Y, limits=(-0.5, 0.5), name="shoulder"))
    model.add(ph.Revolute(upper, lower, at=(0.6, 0, 0), axis=Y, name="elbow"))
    found = ph.modes(model)
    assert_has(found, 1j * np.sqrt(0.2 * G / ((0.4**2 + 0.04**2) / 12 + 0.2**2)))
    close(found.frequencies, [0.9641], 5e-5)
    close(found.contact_modes["force"], [-1.2 * G * np.cos(0.5)], 1e-9)
    close(found.state["shoulder"].limit_effort, -1.2 * G * np.cos(0.5), 1e-9)
    assert "upper limit of shoulder: closed" in repr(found)
    linear = ph.linearize(model, inputs=["shoulder"], outputs=[("shoulder", "limit_effort")])
    assert linear.state_names == ["elbow", "elbow rate"] and "shoulder: closed" in repr(linear)
    close([*linear.B.ravel(), linear.D.item()], (0, 0, -1), 1e-8)


def test_what_touches_and_bears_nothing_is_open():
    model, hinge = arm(limits=(np.pi / 2, 3))
    found = ph.modes(model, state=model.state(coordinates={hinge: np.pi / 2}))
    assert_has(found, 1j * np.sqrt(1.5 * G))
    assert held(found) == [("lower limit", "open")]


def test_a_joint_that_sticks_is_held_unless_it_is_named_free():
    model, hinge = arm(friction=3.0)
    assert len((found := ph.modes(model)).frequencies) == 0 and held(found) == [("friction", "stuck")]
    with pytest.warns(ph.ModelWarning, match=r"'hinge.effort' can move nothing.*'hinge' sticks.*free="):
        assert ph.linearize(model, inputs=[hinge]).A.shape == (0, 0)
    linear = ph.linearize(model, inputs=[hinge], free=hinge)
    close(np.c_[linear.A, linear.B], [[0, 1, 0], [-1.5 * np.sqrt(G**2 - 9), 0, 1.5]], 1e-7)
    assert held(linear) == [("friction", "free")]
    assert_has(ph.modes(model, free=[hinge]), 1j * np.sqrt(1.5 * np.sqrt(G**2 - 9)))
    with pytest.raises(ph.ModelError, match="free has RigidBody 'rod'"):
        ph.modes(model, free=["rod"])


def rocker(shape, friction):
    """Its centre of mass lies 3 cm below its middle."""
    model, floor = on_a_floor(friction=friction)
    shape = ph.Compound(ph.Part(shape, (0, 0, 0.03), rotation=X_AXIS))
    body = model.add(
        ph.RigidBody(
            shape=shape, mass=2, center_of_mass=(0, 0, 0), inertia=(0.01,) * 3, position=(0, 0, 0.07)
        )
    )
    return model, floor, body


@pytest.mark.parametrize("friction", [0.0, 0.5])
@pytest.mark.parametrize(
    ("shape", "count"), [(ph.Cylinder(0.1, 0.3), 1), (ph.Sphere(0.1), 2)], ids=["cylinder", "ball"]
)
def test_an_eccentric_body_rocks(shape, count, friction):
    rate = np.sqrt(2 * G * 0.03 / (0.01 + 2 * 0.07**2 * (friction > 0)))
    assert_has(found := ph.modes(rocker(shape, friction)[0]), *[1j * rate] * count)
    assert held(found) == [("contact", "stuck" if friction else "closed")]


def test_an_input_gives_the_motion_and_the_contact_force_of_a_run():
    model, floor, body = rocker(ph.Cylinder(0.1, 0.3), 0.8)
    model.add(ph.Torque(body, (0, 0.2, 0)))
    model.add(ph.Force(body, (push := ph.Parameter("push", 0.0), 0, 0)))
    outputs = [((floor, body), "force"), (body, "position"), (body, "acceleration")]
    linear = ph.linearize(model, inputs=[push], outputs=outputs)
    assert linear.output_names[0].startswith("floor on ")
    push.value, n = 1e-3, len(linear.A)
    run = ph.simulate(model, 0.5, start=linear.state, times=6, step=2e-4)
    whole = np.block([[linear.A, linear.B], [np.zeros((1, n + 1))]])
    expected = np.array([np.c_[linear.C, linear.D] @ expm(whole * t)[:, -1] for t in run.t])
    found = np.hstack([getattr(run[x], name) - getattr(linear.state[x], name) for x, name in outputs]) / 1e-3
    close(found[1:], expected[1:], 3e-3)
    assert abs(expected[:, 2]).max() > 0.02


@pytest.mark.parametrize("height", [0.1, 0.5])
def test_a_plank_on_a_log_rocks_if_it_is_thin_and_falls_if_it_is_thick(height):
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Cylinder(0.2, 1.0), rotation=X_AXIS))
    box(model, (0, 0, 0.2 + height / 2), 1.0, (1, 0.3, height))
    model.add(ph.Contact(friction=0.5))
    root = np.sqrt(complex(G * (height / 2 - 0.2) / ((1 + height**2) / 12 + height**2 / 4)))
    assert_has(ph.modes(model), *([root] if root.imag else [root, -root]))


def test_a_ball_rolls_off_a_ball():
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Sphere(0.5)))
    model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.6)))
    model.add(ph.Contact(friction=0.5))
    assert_has(ph.modes(model), *np.sqrt(G / (1.4 * 0.6)) * np.array([1, 1, -1, -1]))


@dataclass
class Bowl(Connector):
    radius: float = 1.0

    kind = "force"

    def _equations(self, world):
        return Equations(bounded=[Bounded(ph.norm(self.b.position - self.a.position), None, self.radius)])


def test_a_bead_falls_into_a_declared_bowl_and_swings_there():
    model = ph.Model(gravity=(0, 0, -G))
    bead = model.add(ph.PointMass(mass=1, position=(0.3, 0.1, 0.1)))
    model.add(Bowl(model.ground, bead, radius=0.5))
    assert_has(found := ph.modes(model), *[1j * np.sqrt(G / 0.5)] * 2)
    close(found.state[bead].position, (0, 0, -0.5), 1e-12)


@pytest.mark.parametrize("speed", [0.9, 1.1, 3.0])
def test_a_rolling_disc_is_stable_above_its_critical_speed(speed):
    """It is thin, and leans just so far that its centre lies above its rim. `speed` is by √(g R / 3)."""
    model, _ = on_a_floor(friction=1.0)
    radius, thickness = 0.3, 1e-3
    spin, lean = speed * np.sqrt(G / (3 * radius)), np.arctan(thickness / 2 / radius)
    axes = turn(lean - np.pi / 2, 0, 0)
    motion = {"velocity": (spin * radius, 0, 0), "angular_velocity": axes[:, 2] * spin}
    height = np.hypot(radius, thickness / 2)
    model.add(
        ph.RigidBody(
            shape=ph.Cylinder(radius, thickness), mass=2, position=(0, 0, height), rotation=axes, **motion
        )
    )
    root = np.sqrt(complex(0.8 * G / radius - 2.4 * spin**2))
    assert_has(found := ph.modes(model), *([root] if root.imag else [root, -root]), within=2e-4)
    assert held(found) == [("contact", "rolling")]


@pytest.mark.parametrize("exponent", [1, 1.5])
def test_a_compliant_contact_gives_its_stiffness_and_damping(exponent):
    stiffness = ph.Parameter("stiffness", 1e4)
    model, floor = on_a_floor(stiffness=stiffness, damping=30, exponent=exponent)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=2, position=(0, 0, 0.1)))
    factor = (2 * G / 1e4) ** (1 - 1 / exponent)
    assert_has(ph.modes(model), np.roots([2, 30 * factor, 1e4 * factor * exponent])[0])
    linear = ph.linearize(model, inputs=[stiffness], outputs=[((floor, ball), "force")])
    close([linear.B.sum(), linear.D[2, 0]], (G / 1e4, 2 * G / 1e4), 1e-9)
    close(np.sort(linear.C[2])[:2], (-1e4 * factor * exponent, -30 * factor), 1e-4)


def test_a_block_on_a_belt_has_friction_that_damps_it_only_across_the_slip():
    model, friction = ph.Model(gravity=(0, 0, -G)), ph.Parameter("friction", 0.3)
    belt = box(model, (0, 0, -0.1), sides=(9, 9, 0.2), name="belt")
    block = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=2, position=(0, 0, 0.1)))
    model.add(ph.Motion(model.add(ph.Prismatic(model.ground, belt, at=belt.position)), lambda t: 2 * t))
    model.add(ph.GenericJoint(model.ground.at((0, 0, 0.1)), block, locked=(False,) * 3 + (True,) * 3))
    model.add(ph.CartesianSpringDamper(model.ground.at((0, 0, 0.1)), block, stiffness=(50, 50, 0)))
    model.add(ph.Contact(friction=friction))
    steady = ph.solve_static(model, frame=model.ground)
    assert_has(found := ph.modes(model, state=steady), 5j, np.roots([2, 0.3 * 2 * G / 2, 50])[0])
    assert held(found) == [("contact", "sliding")]
    linear = ph.linearize(
        model, steady, inputs=[friction, (block, "force")], outputs=[(block, "acceleration")]
    )
    close(linear.D[0], (G, 0.5, 0, -0.15), 1e-7)


def test_a_box_on_a_turntable_turns_with_it():
    model = ph.Model(gravity=(0, 0, -G))
    table = box(model, (0, 0, -0.1), sides=(3, 3, 0.2), name="table", angular_velocity=(0, 0, 2))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, table, at=table.position)), lambda t: 2 * t))
    body = box(model, (0.5, 0, 0.1), velocity=(0, 1, 0), angular_velocity=(0, 0, 2))
    model.add(ph.Contact(friction=0.5))
    found = ph.modes(model, frame=table)
    assert not len(found.frequencies) and held(found) == [("contact", "stuck")]
    close(found.state[table, body].force, (-4, 0, 2 * G), 1e-8)


def test_an_unsteady_state_has_the_slopes_of_its_instant():
    """A bead that passes the side of its bowl, against the same held by a joint."""

    def slopes(link):
        model = ph.Model(gravity=(0, 0, -G))
        bead = model.add(ph.PointMass(mass=1, position=(0.3, 0, -0.4), velocity=(0.8, 0.5, 0.6)))
        model.add(link(model.ground, bead))
        with pytest.warns(ph.ModelWarning, match="for this instant only"):
            return ph.linearize(model).A

    close(slopes(lambda a, b: Bowl(a, b, radius=0.5)), slopes(ph.Distance), 1e-5)


def test_an_impact_and_an_input_that_moves_a_loaded_limit_are_refused():
    model, hinge = arm(limits=(-1, stop := ph.Parameter("stop", 0.5)))
    with pytest.raises(ph.ModelError, match="'hinge' is striking its limit"):
        ph.modes(model, state=model.state(coordinates={hinge: 0.5}, rates={hinge: 1.0}))
    with pytest.raises(ph.ModelError, match=r"'stop'.* moves a constraint"):
        ph.linearize(model, inputs=[stop])


def test_the_end_of_a_run_has_the_modes_of_the_equilibrium():
    model, _, body = rocker(ph.Cylinder(0.1, 0.3), 0.8)
    model.add(ph.Torque(body, lambda t, m: np.array([0, 0.2, 0]) - 0.2 * m.angular_velocity))
    final, rest = ph.simulate(model, 5.0).final, ph.solve_static(model)
    close(final[body].position, rest[body].position, 1e-5)
    close(ph.modes(model, state=final).eigenvalues, ph.modes(model).eigenvalues, 1e-6)


def test_a_beam_that_leans_on_a_stop_has_the_modes_of_a_propped_one():
    def frequencies(**options):
        model = ph.Model(gravity=(0, 0, -G))
        section = ph.Section.rectangle(0.02, 0.03, young=2e11, density=7800, poisson=0.3)
        beam = model.add(ph.Beam(start=(0, 0, 0), end=(1, 0, 0), section=section, elements=30))
        tip = model.add(ph.RigidBody(mass=0.1, position=(1, 0, 0)))
        model.add(ph.Fixed(model.ground, beam, at=(0, 0, 0)))
        model.add(ph.Spherical(tip, beam, at=(1, 0, 0)))
        guide = model.add(
            ph.Prismatic(model.ground.at((1, 0, 0)), tip.at((0, 0, 0)), axis=(0, 0, 1), **options)
        )
        if not options:
            model.add(ph.Motion(guide, 0.0))
        return ph.modes(model, 4).frequencies

    close(frequencies(limits=(0, 1)) / frequencies(), 1, 1e-7)


def test_a_few_modes_of_a_beam_with_a_ball_on_the_floor_are_the_lowest_of_all():
    model, _ = on_a_floor(friction=0.5)
    section = ph.Section.rectangle(0.02, 0.03, young=2e11, density=7800, poisson=0.3)
    beam = model.add(ph.Beam(start=(0, 0, 0.05), end=(1, 0, 0.05), section=section, elements=30))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.05), mass=1, position=(1, 0, 0.05)))
    model.add(ph.Fixed(model.ground, beam, at=(0, 0, 0.05)))
    model.add(ph.Fixed(ball, beam, at=(1, 0, 0.05)))
    close(ph.modes(model, 4).frequencies / ph.modes(model).frequencies[:4], 1, 1e-7)


def test_a_reduced_body_on_its_hinges_stop_has_the_modes_of_a_clamped_one():
    def frequencies(joint, **options):
        model, faces = ph.Model(gravity=(0, 0, -G)), {"root": lambda x, y, z: x < 0.01}
        material = {"young": 1e8, "density": 1000, "poisson": 0.0}
        body = model.add(
            bar((4, 1, 1), np.array([1, 0.2, 0.2]), order=1, interfaces=faces, modes=2, **material)
        )
        model.add(joint(model.ground, body, at=(0, 0, 0), **options))
        return ph.modes(model).frequencies

    close(frequencies(ph.Revolute, axis=Y, limits=(-1, 0)) / frequencies(ph.Fixed), 1, 1e-7)


def test_a_box_that_slides_steadily_has_its_turn_and_its_sideslip_damped():
    model, _ = on_a_floor(slope := np.arctan(0.3), friction=0.3)
    box(model, (0, 0, 0.1), velocity=(2, 0, 0))
    found = ph.modes(model)
    assert held(found) == [("contact", "sliding")] and len(found.eigenvalues) == 5
    close(found.eigenvalues[:4], (0, 0, 0, -G * np.sin(slope) / 2), 1e-9)


def test_the_go1_stands_and_a_regulator_from_its_linearisation_keeps_it_up():
    pytest.importorskip("robot_peers", reason="needs example-robot-data: pip install '.[peers]'")
    scene = legged("Go1", "stand")
    model, trunk, joints = scene.model, scene.watched[0], list(scene.model.joints)
    rest, weight = ph.solve_static(model, start=scene.start), G * sum(body.mass for body in model.bodies)
    close(rest[..., scene.floor].force, (0, 0, -weight), 1e-10 * weight)
    assert len(rest.contact_points) == 4
    close(ph.simulate(model, 0.5, start=rest, step=0.002).final[trunk].position, rest[trunk].position, 1e-7)

    assert held(ph.modes(model, state=rest)) == [("contact", "stuck"), ("friction", "stuck")]

    # The servos give way to their constant efforts, with which alone it falls.
    efforts = [s.kp * (s.target - rest[model.joints[name]].coordinate) for name, s in scene.servos.items()]
    for servo in [x for x in model.forces if isinstance(x, ph.JointSpringDamper) and x.stiffness]:
        model.replace(servo, stiffness=0.0, damping=0.0)
    for name, effort in zip(scene.servos, efforts, strict=True):
        model.add(ph.Actuator(model.joints[name], effort))
    outputs = [(joint, name) for name in ("coordinate", "rate") for joint in joints]
    linear = ph.linearize(model, rest, inputs=joints, outputs=outputs, free=joints)
    assert linear.A.shape == (12, 12) and linear.eigenvalues.real.max() > 1
    cost = linear.C.T @ np.diag([3000.0] * 12 + [1.0] * 12) @ linear.C
    gain = linear.B.T @ solve_continuous_are(linear.A, linear.B, cost, np.eye(12)) @ np.linalg.pinv(linear.C)

    def pushed(gain):
        live = ph.Simulation(
            model, start=rest, step=0.002, inputs=[*joints, (trunk, "force")], outputs=outputs
        )
        goal = y = live.outputs.copy()
        for k in range(1000):
            y = live.advance(0.002, np.r_[gain @ (goal - y), np.array([30, 30, 0]) * (k < 50)])
        return np.linalg.norm(live.state[trunk].position - rest[trunk].position)

    assert pushed(gain) < 0.005 and pushed(0 * gain) > 0.1
