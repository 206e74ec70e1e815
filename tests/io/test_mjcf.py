"""`read_mjcf` against closed forms, and what it refuses."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from mjcf_rigs import DRIVES, written
from rigs import G, close, turn

import polhode as ph

BOB = '<body name="bob"><joint name="hinge" axis="0 1 0" {}/><geom size=".1" pos="1 0 0" mass="2"/></body>'
ARM = f"<worldbody>{BOB.format('')}</worldbody>"
INERTIA = 2 * (1 + 0.4 * 0.1**2)


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: ph.read_mjcf(written(tmp_path, content), **options)


def test_a_linkage_stays_closed():
    model = ph.read_mjcf(Path(__file__).parents[2] / "examples" / "linkage.xml")
    model.controls.value = [10.0]
    result, pin = ph.simulate(model, 3.0), model["pin"]
    assert result.final["axle"].coordinate > 4 * np.pi
    close(result[pin.a].position, result[pin.b].position, 1e-9)
    close(result.energy.residual, 0, 1e-7)


def test_controls_are_clipped_geared_and_lagged(read):
    model = read(
        f"""<option gravity="0 0 0"/>{ARM}<actuator><motor name="motor" joint="hinge" gear="3" ctrlrange="-1 1"/>
        <general name="lag" joint="hinge" dyntype="filter" dynprm=".5"/>
        <general name="tank" joint="hinge" dyntype="integrator" actrange="0 .4" gainprm="0"/></actuator>"""
    )
    outputs = [("hinge", "rate"), ("lag", "activation"), ("tank", "activation")]
    live = ph.Simulation(model, inputs=[model.controls], outputs=outputs)
    lagged = 2 * (1 - np.exp(-2))
    close(live.advance(1.0, [5, 2, 1]), [(3 + 2 - 0.5 * lagged) / INERTIA, lagged, 0.4], 1e-8)
    close(live.advance(0.1, [0, 0, -1])[2], 0.3, 1e-8)  # It has not wound up.
    close(live.result.energy.residual, 0, 1e-8)


def test_a_keyframe_carries_its_state_and_controls_through_edits(read):
    model = read(
        f"""<option gravity="0 0 0"/>{ARM}<actuator><motor joint="hinge"/></actuator>
        <keyframe><key name="wound" time="2" qpos="7" qvel=".5" ctrl="3"/><key/></keyframe>"""
    )
    assert list(model.keyframes) == ["wound", "key1"] and "other" not in model.keyframes
    edited = model.copy()
    edited.replace("bob", color="red")
    edited.add(ph.RigidBody(mass=1, inertia=(1, 1, 1)))
    for own in (model, edited, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        final = ph.simulate(own, 3.0, start=own.keyframes["wound"]).final
        close(final["hinge"].coordinate, 7.5 + 1.5 / INERTIA, 1e-8)
    assert model.controls.value == [0] and model.keyframes["wound"]["actuator0"].effort == 3
    with pytest.raises(ph.ModelError, match=r"no keyframe named 'wond'. Did you mean 'wound'"):
        model.keyframes["wond"]
    assert ph.Model().controls is None and not ph.Model().keyframes


def test_a_joint_starts_as_near_to_its_ref_as_its_limits_allow(read):
    content = "<worldbody>" + BOB.format('ref="10" range="30 70"') + "</worldbody>"
    state = read(content).state()
    close(state["hinge"].coordinate, np.radians(30), 1e-14)
    close(state["bob"].rotation, turn(0, np.radians(20), 0), 1e-14)
    close(read(content, ignore="limits").state()["bob"].rotation, np.eye(3), 1e-14)


def test_a_mocap_body_carries_what_is_welded_to_it(read):
    model = read(
        """<worldbody><body name="hand" mocap="true" pos="0 0 1"><geom name="glove" size=".1" contype="0"
        conaffinity="0"/></body><body name="cup" pos=".2 0 1"><freejoint/><geom size=".05"/></body></worldbody>
        <equality><weld body1="cup" body2="hand"/></equality>
        <keyframe><key name="up" mpos="0 0 2" qpos=".2 0 2"/></keyframe>"""
    )
    position, quaternion = model.mocap["hand"]
    live = ph.Simulation(model)
    live.set(position, (0, 0.1, 1))
    live.set(quaternion, (1, 0, 0, 0.2))
    live.advance(0.1)
    close(live.state["cup"].position, (0, 0.1, 1) + turn(0, 0, 2 * np.arctan(0.2)) @ (0.2, 0, 0), 1e-9)
    close(ph.simulate(model, 0.1, start=model.keyframes["up"]).final["hand"].position, (0, 0, 2), 1e-12)


def test_sensors_feel_contact_in_results_files_and_live_outputs(read, tmp_path):
    """A table on a slide stands on two feet, of which only one has a rule of its own."""
    model = read(
        """<worldbody><geom name="floor" type="plane" size="1 1 1"/>
        <body name="top" pos="0 0 1"><joint type="slide"/><geom size=".1" mass="3"/><site name="eye" zaxis="0 1 -1"/>
          <body name="leg" pos="0 0 -.9"><geom size=".05" pos="0 0 .2" mass="0"/>
            <geom name="sole" size=".1" mass="1" friction="2"/>
            <site name="ankle"/><site name="pad" type="box" size=".1 .1 .01" pos="0 0 -.12"/></body></body></worldbody>
        <sensor><touch name="pad" site="pad"/><touch name="beside" site="ankle"/><force name="ankle" site="ankle"/>
          <rangefinder name="eye" site="eye"/><rangefinder name="sky" site="pad" cutoff=".01"/>
          <accelerometer name="imu" site="eye"/></sensor>"""
    )
    expected = [4 * G, 0, 0, 0, -3 * G, np.sqrt(2), 0.01, 0, -G / np.sqrt(2), -G / np.sqrt(2)]
    live = ph.Simulation(model, step=0.002, outputs=[(sensor, "value") for sensor in model.sensors])
    close(live.advance(0.1), expected, 1e-7)
    live.result.save(tmp_path / "run.h5")
    for result in (live.result, ph.load(tmp_path / "run.h5")):
        close(np.hstack([result[x].value[-1] for x in result.model.sensors]), expected, 1e-7)
    close(live.state["floor", "sole"].force, (0, 0, 4 * G), 1e-7)


def test_a_tendons_limit_and_friction_are_rigid(read):
    model = read(
        """<worldbody><site name="hook"/><body name="weight" pos="0 0 -.5"><joint type="slide"/>
        <geom size=".1" mass="2"/><site name="eye"/></body></worldbody>
        <tendon><spatial name="cord" range="0 1" frictionloss="5"><site site="hook"/><site site="eye"/>
        </spatial></tendon>
        <sensor><tendonlimitfrc name="pull" tendon="cord"/></sensor>"""
    )
    result = ph.simulate(model, 1.0)
    close(result.impacts["time"], [np.sqrt(2 * 0.5 / (G - 2.5))], 1e-9)
    close([result.final["cord"].length, result["cord"].dissipated[-1]], [1, 2 * G * 0.5], 1e-8)
    close(result.final["pull"].value - result.final["cord"].friction_effort, 2 * G, 1e-7)


def test_a_ball_joint_rests_on_its_cone_and_sticks_by_its_friction(read):
    def swung(attributes):
        return ph.simulate(
            read("<worldbody>" + BOB.format(f'type="ball" {attributes}') + "</worldbody>"), 1.0
        )

    final = swung('range="0 30"').final["hinge"]
    close(final.coordinate, (0, np.pi / 6, 0), 1e-8)
    close([final.limit_effort, *final.torque], np.array([1, 0, -1, 0]) * 2 * G * np.cos(np.pi / 6), 1e-7)
    final = swung('frictionloss="20"').final["hinge"]
    close([*final.coordinate, *final.friction_effort], (0, 0, 0, 0, -2 * G, 0), 1e-7)


def test_an_included_model_acts_as_its_source(read):
    source, model = read(DRIVES, ignore=["limits", "contact"]), ph.Model(gravity=turn(1, 0, 0) @ (0, 0, -G))
    source.controls.value = np.linspace(-1, 1, len(source.controls))
    part = model.include(source, "left_", position=(1, 2, 3), rotation=turn(1, 0, 0))
    own, moved = source.state(), model.state()
    for body in source.bodies:
        close(moved[part[body]].acceleration, turn(1, 0, 0) @ own[body].acceleration, 1e-9)
    for sensor in source.sensors:
        close(moved[part[sensor]].value, own[sensor].value, 1e-12)


def test_flags_and_ignore_switch_things_off(read):
    joint = BOB.format('range="0 9" damping="1" frictionloss="1"')
    content = f"""<worldbody><geom type="plane" size="1 1 1"/>{joint}</worldbody>
        <equality><joint joint1="hinge"/></equality><sensor><clock/></sensor>"""

    def present(model):
        hinge = model["hinge"]
        own = hinge.limits, model.forces, hinge.friction, model.contacts, model.drivers, model.sensors
        return [bool(x) for x in own]

    assert all(present(read(content)))
    flags = "limit", "damper", "frictionloss", "contact", "equality", "sensor"
    for k, word in enumerate(("limits", "damping", "friction", "contact", "equality", "sensors")):
        flagged = read(f'<option><flag {flags[k]}="disable"/></option>{content}')
        assert present(flagged) == present(read(content, ignore=word)) == [n != k for n in range(6)]


UNREAD = {
    "fluid": f'<option viscosity=".1"/>{ARM}',
    "flex": '<worldbody><flexcomp name="cloth" type="grid"/></worldbody>',
    "plugin": f'{ARM}<actuator><plugin plugin="mujoco.pid" joint="hinge"/></actuator>',
    "replicate": '<worldbody><replicate count="2"><geom size="1"/></replicate></worldbody>',
    "adhesion": f'{ARM}<actuator><adhesion body="bob" ctrlrange="0 1"/></actuator>',
    "user": f'{ARM}<actuator><general joint="hinge" gaintype="user"/></actuator>',
    "delay": f'{ARM}<actuator><motor joint="hinge" delay=".1" nsample="3"/></actuator>',
    "polynomial": "<worldbody>" + BOB.format('stiffness="1 0 2"') + "</worldbody>",
    "surfacevel": '<worldbody><geom size="1" surfacevel="1 0 0 0 0 0"/></worldbody>',
    "anisotropy": """<worldbody><geom name="a" size="1"/><geom name="b" size="1"/></worldbody>
        <contact><pair geom1="a" geom2="b" friction="1 .1"/></contact>""",
    "actuatorfrcrange": "<worldbody>"
    + BOB.format('actuatorfrcrange="-1 2"')
    + '</worldbody><actuator><motor joint="hinge"/><motor joint="hinge"/></actuator>',
}


@pytest.mark.parametrize("feature", UNREAD)
def test_physics_that_is_not_read_is_refused_by_name_unless_ignored(feature, read):
    with pytest.raises(ph.ModelError, match=rf"model.xml, line \d: .*give ignore=\['{feature}'\]"):
        read(UNREAD[feature])
    model = read(UNREAD[feature], ignore=feature)
    assert len(model.drivers) == UNREAD[feature].count(' joint="hinge"') + (feature == "adhesion")


def test_one_error_names_every_such_feature_and_a_sensor_only_warns(read):
    with pytest.raises(ph.ModelError, match=r"ignore=\['flex', 'fluid'\]"):
        read(UNREAD["fluid"] + UNREAD["flex"])
    with pytest.raises(ph.ModelError, match=r"has the plugin 'mujoco.elasticity.cable'"):
        read('<extension><plugin plugin="mujoco.elasticity.cable"/></extension>')
    with pytest.warns(ph.ModelWarning, match=r"not read, and are left out: user 'mood' \(line 2\)"):
        assert not read('<sensor><user name="mood" dim="1"/></sensor>').sensors


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('mass="2"', 'mas="2"', "the attribute 'mas', by MJCF's rules. Did you mean 'mass'?"),
        ("<geom", "<gem", "<gem> has no place in <body>, by MJCF's rules. Did you mean 'geom'?"),
        ('size=".1"', 'size="0,1"', "geom size '0,1' is not a number"),
        ('size=".1"', 'size=".1" type="box"', "a box needs 3 size(s) above zero, and has (0.1, 0, 0)"),
        ('size=".1"', 'size=".1" class="thin"', "class is 'thin', but no default class has that name"),
        ('size=".1"', 'type="plane"', "a plane cannot move"),
        ('mass="2"', 'mass="-2"', "mass must be finite and not negative"),
        ('mass="2"', 'mass="nan"', "must be finite"),
        ('mass="2"', 'quat="1 0 0 0" euler="0 0 0"', "quat and euler are both given"),
        ('axis="0 1 0"', 'axis="0 0 0"', "joint 'hinge': axis is '0 0 0', which has no direction"),
        ('axis="0 1 0"', 'range="2 1"', "range is 2 to 1. Give the lower first"),
        ('axis="0 1 0"', 'type="hing"', "type is 'hing'. Give one of hinge, slide, ball, free"),
        ("<geom", '<joint name="hinge"/><geom', "there is already a joint named 'hinge'"),
        ("<geom", "<freejoint/><geom", "a free joint is the only joint of a child of the world"),
        ("<geom", '<inertial pos="0 0 0" mass="1" diaginertia="1 1 3"/><geom', "balanceinertia"),
        ("</worldbody>", '</worldbody><actuator><motor joint="hing"/></actuator>', "Did you mean 'hinge'?"),
        ("</worldbody>", '</worldbody><sensor><clock cutof="1"/></sensor>', "Did you mean 'cutoff'?"),
        ("</worldbody>", '</worldbody><keyframe><key qpos="1 2"/></keyframe>', "qpos has 2 numbers"),
    ],
)
def test_a_fault_is_refused_with_its_line(old, new, message, read):
    with pytest.raises(ph.ModelError, match=r"model.xml, line 2: .*" + re.escape(message)):
        read(ARM.replace(old, new))


def test_includes_and_meshes_are_found_from_the_first_file_or_their_own(tmp_path):
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    faces = np.int32([0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3])
    written(tmp_path, '<geom type="mesh" mesh="near"/><geom type="mesh" mesh="old"/>', "parts/geoms.xml")
    content = """<asset><mesh file="near.obj"/><mesh file="..\\old.msh"/></asset>
        <worldbody><body name="lump"><freejoint/><include file="geoms.xml"/></body></worldbody>"""
    written(tmp_path, content, "parts/robot.xml")
    (tmp_path / "meshes").mkdir()
    (tmp_path / "parts/near.obj").write_text(corners)
    (tmp_path / "old.msh").write_bytes(
        np.int32([4, 0, 0, 4]).tobytes() + np.eye(4, 3, -1, "f4").tobytes() + faces.tobytes()
    )
    path = written(tmp_path, '<include file="parts/robot.xml"/><compiler meshdir="meshes"/>')
    close(ph.read_mjcf(path)["lump"].mass, 2000 / 6, 1e-9)


def test_a_missing_mesh_is_refused_only_if_its_mass_is_needed(read):
    content = '<asset><mesh file="gone.stl"/></asset>' + ARM.replace(
        "<geom", '<geom type="mesh" mesh="gone" {}/><geom'
    )
    with pytest.warns(ph.ModelWarning, match=r"'gone.stl' was not found"):
        assert read(content.format('density="0"'))["bob"].mass == 2
    with pytest.raises(ph.ModelError, match=r"'gone.stl' was not found"):
        read(content.format(""))


def test_limits_of_size_nesting_and_paths(tmp_path):
    def refused(content, message, **options):
        with pytest.raises(ph.ModelError, match=message):
            ph.read_mjcf(written(tmp_path, content, "robots/arm/model.xml"), **options)

    def beside(name, content):
        written(tmp_path, content, f"robots/arm/{name}.xml")
        return f'<include file="{name}.xml"/>'

    refused(beside("a", beside("b", '<include file="a.xml"/>')), "the cycle a.xml > b.xml > a.xml")
    refused('<include file="model.xml"/>', "includes itself")
    refused(2 * beside("c", ""), "'c.xml' is included twice")
    refused(beside("d", " " * 2000), "bytes with d.xml, and the limit is 2,000", max_bytes=2000)
    refused("<worldbody>" + "<body/>" * 4 + "</worldbody>", "over 3 bodies or joints", max_bodies=3)
    refused("<worldbody>" + "<site/>" * 31 + "</worldbody>", "over 30 geoms and sites", max_bodies=3)
    inner, chain = beside("e", "<body>" * 40 + "</body>" * 40), ""
    refused(f"<worldbody>{'<body>' * 40}{inner}{'</body>' * 40}</worldbody>", "deeper than the limit of 64")
    for k in range(70):
        chain = beside(f"f{k}", chain)
    refused(chain, "deeper than the limit of 64")
    outside = written(tmp_path, ARM, "elsewhere/arm.xml")
    refused(f'<include file="{outside}"/>', "lies outside the robot's folders, and is not opened. folders=")
    assert "bob" in ph.read_mjcf(tmp_path / "robots/arm/model.xml", folders=tmp_path / "elsewhere")
    refused('<include file="https://example.org/arm.xml"/>', "nothing is fetched")
    outside.write_text('<!DOCTYPE m [<!ENTITY a "b">]><mujoco/>')
    with pytest.raises(ph.ModelError, match="MJCF files may not declare entities"):
        ph.read_mjcf(outside)
    outside.write_text("<robot/>")
    with pytest.raises(ph.ModelError, match="Read it with read_urdf"):
        ph.read_mjcf(outside)


def test_a_run_that_keeps_no_record_finds_the_same_forces_when_asked(read):
    model = read(
        f"""{ARM}<worldbody><geom name="floor" type="plane" size="1 1 1" pos="0 0 -.2"/></worldbody>
        <actuator><motor joint="hinge"/></actuator>"""
    )
    runs = [ph.Simulation(model, step=0.002, inputs=[model.controls], record=x) for x in (True, False)]
    for torque in np.linspace(0, 5, 200):
        for live in runs:
            live.advance(0.004, [torque])
    kept, unkept = (live.result["floor", "bob"].force[-1] for live in runs)
    assert kept[2] > 2 * G and (kept == unkept).all()


def test_a_keyframe_brings_its_controls_and_mocap_poses_to_each_analysis(read):
    model = read(
        f"""<option gravity="0 0 0"/>{ARM}<worldbody><body name="goal" mocap="true"/></worldbody>
        <actuator><general name="servo" joint="hinge" gaintype="affine" gainprm="8 -4" biastype="affine"
        biasprm="0 -6"/>
        </actuator><keyframe><key name="key" ctrl=".5" mpos="0 0 2"/><key name="other" ctrl="1"/></keyframe>"""
    )
    key, stiffness = model.keyframes["key"], 6 + 4 * 0.5
    rest = ph.solve_static(model, start=key, sensitivities=[model.controls])
    close(rest["hinge"].coordinate, 8 * 0.5 / stiffness, 1e-9)
    close(rest.derivative(model.controls)["hinge"].coordinate, [48 / stiffness**2], 1e-7)
    close(ph.modes(model, state=rest).frequencies, [np.sqrt(stiffness / INERTIA) / (2 * np.pi)], 1e-8)
    linear = ph.linearize(model, rest, inputs=[model.controls])
    close([linear.A[1, 0], linear.B[1, 0]], [-stiffness / INERTIA, (8 - 4 * 0.5) / INERTIA], 1e-8)
    posed = ph.inverse_kinematics(model, {"bob": (None, turn(0, 0.5, 0))}, start=key)
    close(posed["servo"].effort, 0, 1e-8)
    for start in (rest, posed, ph.assemble(model, start=rest)):
        final = ph.simulate(model, 0.3, start=start).final
        close([final["hinge"].coordinate, final["goal"].position[2]], [0.5, 2], 1e-7)
    both = ph.inverse_kinematics(model, {"bob": (None, np.eye(3))}, start=list(model.keyframes.values()))
    close([ph.solve_static(model, start=own)["hinge"].coordinate for own in both], [0.5, 0.8], 1e-9)
    assert model.controls.value == [0]


@pytest.mark.parametrize(
    ("defaults", "tag", "effort"),
    [
        ('<velocity kv="7"/><default class="c"/>', "position", 2 - 0.5),
        ('<position kp="7" kv="3"/><default class="c"/>', "velocity", 2 - 0.25),
        ('<position kp="7"/><default class="c"><motor/></default>', "position", 7 * (2 - 0.5)),
        ('<general gainprm="5"/><default class="c"><position kp="7"/></default>', "velocity", 5 * (2 - 0.25)),
        ('<position kp="7"/><default class="c"/>', "general", 7 * (2 - 0.5)),
        ('<general gainprm="5 1 2"/><default class="c"/>', "damper", 0),
    ],
)
def test_an_actuator_takes_the_gains_of_its_own_kind_or_of_a_general(read, defaults, tag, effort):
    model = read(
        f"""<default>{defaults}</default>{ARM}<actuator><{tag} class="c" joint="hinge" ctrlrange="0 9"/></actuator>
        <keyframe><key qpos=".5" qvel=".25" ctrl="2"/></keyframe>"""
    )
    close(model.keyframes["key0"]["actuator0"].effort, effort, 1e-12)


@pytest.mark.parametrize("geom", ["", '<geom size=".1" contype="0" conaffinity="0"/>'])
def test_a_mocap_body_that_touches_nothing_moves_in_a_live_run(read, geom):
    model = read(f'{ARM}<worldbody><body name="goal" mocap="true">{geom}</body></worldbody>')
    live = ph.Simulation(model)
    live.set(model.mocap["goal"][0], (1, 2, 3))
    live.advance(0.01)
    close([live.state["goal"].position, live.result["goal"].position[-1]], [(1, 2, 3)] * 2, 0)


def test_margins_hold_shapes_apart(read):
    geoms = ['size=".1"', 'type="capsule" size=".05 .05"', 'type="box" size=".2 .2 .1"']
    geoms += ['type="cylinder" size=".2 .1"', 'type="ellipsoid" size=".2 .2 .1"']
    bodies = "".join(
        f'<body pos="{k} 0 .1"><freejoint/><geom {geom} margin=".02" gap=".004" mass="1"/></body>'
        for k, geom in enumerate(geoms)
    )
    world = f'<worldbody><geom name="floor" type="plane" size="1 1 1" margin=".01"/>{bodies}</worldbody>'
    override = '<option o_margin=".07"><flag override="enable"/></option>'
    for model, height in (
        (read(world), 0.03),
        (read(override + world), 0.07),
        (read(world, ignore="margin"), 0),
    ):
        state = model.state()
        close([state.distance("floor", body).distance for body in model.bodies], [-height] * 5, 1e-9)
        close(model.bodies[0].inertia, 0.004 * np.eye(3), 1e-15)


def test_a_puck_on_slides_may_lie_within_a_tables_margin(read):
    text = """<default><geom margin=".002" condim="1"/></default><worldbody><geom type="plane" size="1 1 1"/>
        <body name="puck" pos="0 0 .1"><joint type="slide" axis="{}"/><geom size=".1"/></body></worldbody>"""
    for axis, height in (("1 0 0", 0.1), ("1 0 1", 0.104)):
        close(ph.assemble(read(text.format(axis)))["puck"].position[2], height, 1e-9)


def test_margins_narrow_limits(read):
    model = read(
        f"""<worldbody>{BOB.format('range="0 90" margin=".1"')}
        <body><joint name="ball" type="ball" range="0 90" margin=".2"/><geom size=".1"/></body></worldbody>
        <tendon><fixed name="cord" range="-1 1" margin=".3"><joint joint="hinge" coef="1"/></fixed></tendon>"""
    )
    close(model["hinge"].limits, [0.1, np.pi / 2 - 0.1], 1e-15)
    close(model["cord"].limits, [-0.7, 0.7], 1e-15)
    close([model["ball"].max_angle, model.state()["hinge"].coordinate], [np.pi / 2 - 0.2, 0.1], 1e-12)


@pytest.mark.parametrize(
    "more",
    [
        '<contact><pair geom1="floor" geom2="ball"/></contact>',
        '<sensor><rangefinder site="eye"/></sensor>',
        """<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>
        <worldbody><geom type="mesh" mesh="m" margin=".1"/></worldbody>""",
    ],
)
def test_a_margin_that_no_shape_can_hold_is_refused(read, more):
    text = f"""<worldbody><geom name="floor" type="plane" size="1 1 1" margin=".01"/>
        <body pos="0 0 2"><freejoint/><geom name="ball" size=".1"/><site name="eye"/></body></worldbody>{more}"""
    with pytest.raises(ph.ModelError, match=r"ignore=\['margin'\]"):
        read(text)
    assert read(text, ignore="margin")["floor"].position[2] == 0


def test_gravity_is_compensated_only_where_the_file_lets_it(read):
    def lifted(joint):
        return f"<worldbody>{BOB.format(joint)}</worldbody>".replace('"bob"', '"bob" gravcomp="1"')

    model = read('<option><flag spring="disable" damper="disable"/></option>' + lifted(""))
    close(model.state()["bob"].angular_acceleration[1], 2 * G / INERTIA, 1e-9)
    off = '<option><flag actuation="disable"/></option>'
    for text in (
        off + lifted('actuatorgravcomp="true"'),
        lifted('actuatorgravcomp="true" actuatorfrcrange="-5 5"'),
    ):
        with pytest.raises(ph.ModelError, match=r"ignore=\['actuatorgravcomp'\]"):
            read(text)
