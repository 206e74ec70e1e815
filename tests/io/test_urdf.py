"""Reading URDF files: the format's conventions, its oddities, and its refusals."""

import os
import re

import numpy as np
import pytest
import trimesh
from rigs import G, close
from scipy.spatial.transform import Rotation
from scipy.special import ellipk
from trees import inertial, joint, link, written

import polhode as ph

RANGE = '<limit lower="-1" upper="2" effort="0" velocity="0"/>'
BASE, ARM = link("base"), link("arm", inertial(2, origin='xyz="0.5 0 0"'))
HINGE = joint("hinge", "continuous", "base", "arm", '<origin xyz="0 0 1" rpy="0.1 0 0"/><axis xyz="0 1 0"/>')
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture
def read(tmp_path):
    return lambda *lines, **options: ph.read_urdf(written(tmp_path, *lines), **options)


def volume(part):
    return ph.RigidBody(shape=part.shape, density=1).mass


def shape(role, geometry, more=""):
    return f"<{role}><geometry>{geometry}</geometry>{more}</{role}>"


@pytest.mark.parametrize(
    ("mass", "moments", "product", "rule"),
    [
        (1, (-1, 2, 2), 0, r"\(-1, 2, 2\).* -1 is negative"),
        (1, (1, 1, 3), 0, r"\(1, 1, 3\).* 3 exceeds the sum"),
        (1, (1, 1, 0.5), 0.9, r"\(0.1, 0.5, 1.9\).* 1.9 exceeds the sum"),
        (-1, (1, 1, 1), 0, r"mass .*(-1.*negative|negative.*-1)"),
    ],
)
def test_impossible_inertia_is_refused_in_code_and_in_a_file(read, mass, moments, product, rule):
    tensor = np.diag(moments) + product * np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    with pytest.raises(ph.ModelError, match=f"'lump'.*{rule}"):
        ph.RigidBody("lump", mass=mass, inertia=tensor)
    with pytest.raises(ph.ModelError, match=f"line 2: link 'lump'.*{rule}"):
        read(link("lump", inertial(mass, moments, products=(product, 0, 0))), floating=True)


def test_a_tensor_that_is_not_symmetric_is_refused():
    with pytest.raises(ph.ModelError, match=r"'lump'.*0.1.*0.2.*not symmetric"):
        ph.RigidBody("lump", mass=1, inertia=[[1, 0.1, 0], [0.2, 1, 0], [0, 0, 1]])


@pytest.mark.parametrize("scale", [1, 1e-12])
def test_a_flat_plate_is_accepted_unchanged_in_any_axes(read, scale):
    for angles in np.random.default_rng(0).uniform(-3, 3, (10, 3)):
        R, moments = Rotation.from_euler("xyz", angles).as_matrix(), scale * np.array([1, 2, 3])
        tensor, origin = R * moments @ R.T, 'rpy="{} {} {}"'.format(*angles)
        close(ph.RigidBody(mass=1, inertia=tensor).inertia, tensor, 1e-14 * scale)
        model = read(link("plate", inertial(1, moments, origin)), floating=True)
        close(model["plate"].inertia, tensor, 1e-14 * scale)


def test_a_point_mass_on_a_hinge_swings_with_the_exact_period(read):
    place = (np.sin(0.1), 0, -np.cos(0.1))
    bob = link("bob", inertial(1, (0, 0, 0), 'xyz="{} {} {}"'.format(*place)))
    in_code = ph.Model(gravity=(0, 0, -G))
    body = in_code.add(ph.RigidBody("bob", mass=1, inertia=(0, 0, 0), position=place))
    in_code.add(ph.Revolute(in_code.ground, body, at=(0, 0, 0), axis=(0, 1, 0), name="hinge"))
    period = 4 * np.sqrt(1 / G) * ellipk(np.sin(0.05) ** 2)
    close(period, 2.007321, 1e-6)
    for model in (
        in_code,
        read(BASE, bob, joint("hinge", "continuous", "base", "bob", '<axis xyz="0 1 0"/>')),
    ):
        result = ph.simulate(model, 3.0, stop_when=lambda t, s: s["hinge"].coordinate > 0.1)
        close(4 * result.final.t, period, 1e-8)


@pytest.mark.parametrize(
    ("axis", "torque"),
    [("", 0.429564533), ('<axis xyz="0 1 0"/>', 0.368275744), ('<axis xyz="0 0 1"/>', 0.312159724)],
)
def test_a_rotated_inertial_frame(read, axis, torque):
    arm = link("arm", inertial(2, (0.1, 0.2, 0.25), 'xyz="0.1 0.2 0.3" rpy="0.3 0.5 0.7"'))
    model = read(BASE, arm, joint("hinge", "continuous", "base", "arm", axis), gravity=(0, 0, 0))
    close(ph.dynamics(model).inverse([0], [0], [1]), [torque], 1e-9)


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_a_mimic_joint_is_a_true_coupling(read, formulation):
    about_z, mimic = '<axis xyz="0 0 1"/>', '<mimic joint="leader" multiplier="-2" offset="0.1"/>'
    model = read(
        BASE,
        link("small", inertial(1, (0.03, 0.03, 0.05))),
        link("large", inertial(1, (0.1, 0.1, 0.2))),
        joint("follower", "continuous", "base", "small", about_z + mimic),
        joint("leader", "continuous", "base", "large", about_z),
        gravity=(0, 0, 0),
    )
    own = ph.dynamics(model)
    assert own.joint_names == ["leader"]
    close(own.forward([0], [0], [1]), [2.5], 1e-13)
    model.add(ph.Actuator(model["leader"], 1.0))
    result = ph.simulate(model, 1.0, formulation=formulation)
    leader, follower = result["leader"].coordinate, result["follower"].coordinate
    close((leader[-1], follower[-1]), (1.25, -2.4), 1e-8)
    close(follower, -2 * leader + 0.1, 1e-9)


def test_fixed_links_merge_and_keep_their_names(read):
    model = read(
        link("A", inertial(1, (0.01, 0.02, 0.025))),
        link("B"),
        link("C", inertial(3, (0.03, 0.04, 0.05), 'xyz="0 0.2 0"')),
        joint("AB", "fixed", "A", "B", f'<origin xyz="1 0 0" rpy="0 0 {np.pi / 2}"/><axis xyz="0 0 0"/>'),
        joint("BC", "fixed", "B", "C", f'<origin xyz="0.5 0 0" rpy="{np.pi / 2} 0 0"/>'),
        floating=True,
    )
    (body,), state = model.bodies, model.state()
    close([body.mass, *body.center_of_mass], (4, 0.75, 0.375, 0.15), 1e-12)
    close(body.inertia, [[0.2775, -0.375, -0.15], [-0.375, 0.83, -0.075], [-0.15, -0.075, 1.0025]], 1e-12)
    close([state["B"].position, state["C"].position], [(1, 0, 0), (1, 0.5, 0)], 1e-12)


def test_every_type_of_joint(read):
    kinds = "floating", "planar", "prismatic", "revolute", "continuous"
    names = "world", *(f"link{k}" for k in range(5))
    model = read(
        link("world"),
        *(link(name, inertial()) for name in names[1:]),
        *(
            joint(kind, kind, *names[k : k + 2], RANGE + '<axis xyz="0 1 0"/>')
            for k, kind in enumerate(kinds)
        ),
    )
    assert model.check().degrees_of_freedom == 6 + 3 + 3
    assert [model[kind].limits for kind in kinds[2:]] == [(-1, 2), (-1, 2), None]
    own = ph.dynamics(model)
    q = np.array([float(name.endswith("quaternion_w")) for name in own.coordinate_names])
    in_plane = own.jacobian("link1", q)[:, 6:9]
    close(np.abs(in_plane).sum(axis=1), (1, 0, 1, 0, 1, 0), 1e-15)


def test_limits_damping_and_friction_are_applied_or_left_out_as_asked(read):
    inside = '<limit lower="0.5" upper="2"/><dynamics damping="3" friction="0.2"/><axis xyz="0 0 1"/>'
    lines = BASE, ARM, joint("hinge", "revolute", "base", "arm", inside)
    model = read(*lines)
    assert (model["hinge"].limits, model["hinge"].friction) == ((0.5, 2), 0.2)
    close(model.state()["hinge"].coordinate, 0.5, 1e-15)
    model = read(*lines, ignore=("limits", "friction"))
    result = ph.simulate(model, 1.0, start=model.state(rates={"hinge": 1.0}))
    close(result["hinge"].rate, np.exp(-3 / 0.6 * result.t), 1e-8)


def test_the_base_can_be_placed(read):
    model = read(BASE, ARM, HINGE, position=(1, 2, 3), rotation=Rotation.from_rotvec((np.pi / 2, 0, 0)))
    close(ph.dynamics(model).pose("arm", [0.3])[0], (1, 1, 3), 1e-15)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        lambda text: ('\n  <?xml version="1.0"?>\n' + text).encode(),
        lambda text: ('<?xml version="1.0" encoding="ISO-8859-1"?><!-- é -->' + text).encode("latin-1"),
        lambda text: text.encode("utf-16"),
        lambda text: (
            text.replace('"0 0 1"', '" 0\t0\n  1. "').replace('value="2"', "value=' +2E0 '").encode()
        ),
        lambda text: text.replace("<link", '<!-- a -- b <link name="x"/> ---><link').encode(),
        lambda text: text.replace("</robot>", '<gazebo><a:b/><link name="x"/></gazebo></robot>').encode(),
        lambda text: text.replace("<robot", '<robot xmlns:xacro="http://ros.org/wiki/xacro"').encode(),
    ],
)
def test_a_file_as_people_save_and_type_it_reads_like_the_clean_one(tmp_path, retype):
    path = written(tmp_path, HINGE, ARM, BASE)
    clean = ph.read_urdf(path)
    path.write_bytes(retype(path.read_text()))
    assert ph.read_urdf(path)._system().fingerprint == clean._system().fingerprint


def test_shapes_colours_and_packages(tmp_path):
    (folder := tmp_path / "bot" / "urdf").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    for path in ("bot/part.OBJ", "elsewhere/part.obj"):
        (tmp_path / path).write_text(TETRAHEDRON)
    shapes = (
        shape("visual", '<box size="1 2 3"/>', '<material name="red"/>')
        + shape("visual", '<mesh filename="package:///bot/part.OBJ" scale="-2 1 1"/>')
        + shape("collision", '<cylinder radius="1" length="2"/>', '<origin xyz="0 0 5"/>')
        + shape("collision", '<mesh filename="package://other/part.obj"/>')
    )
    red = '<material name="red"><color rgba="1 0 0 0.5"/></material>'
    path = written(folder, link("lump", inertial() + shapes), red)
    body = ph.read_urdf(path, packages={"other": tmp_path / "elsewhere"})["lump"]
    close([volume(part) for part in body.visual.parts], (6, 1 / 3), 1e-12)
    close([volume(part) for part in body.shape.parts], (2 * np.pi, 1 / 6), 1e-12)
    assert body.visual.parts[0].color == (1, 0, 0, 0.5) and body.shape.parts[0].position[2] == 5


def test_missing_meshes_are_one_warning_and_dynamics_go_on(read):
    addresses = "package://gone/a.stl", "b.dae", "file:///gone/c.stl", "package://gone/d.stl"
    shapes = "".join(
        shape(role, f'<mesh filename="{address}"/>')
        for address in addresses
        for role in ("visual", "collision")
    )
    with pytest.warns(ph.ModelWarning, match=r"link 'arm' \(line 3\): mesh 'package://gone/a.stl'") as caught:
        model = read(BASE, ARM.replace("</link>", shapes + "</link>"), HINGE)
    assert len(caught) == 1 and "and 1 more" in str(caught[0].message)
    close(ph.dynamics(model).inverse(0, 0, 0), -G * np.cos(0.1), 1e-13)
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact())
    with pytest.raises(ph.ModelError, match=r"link 'arm' \(line 3\): mesh .* Its shape is needed"):
        ph.simulate(model, 1.0)


def test_a_mesh_collides_as_its_convex_hull_only_if_asked(read, tmp_path):
    """A lid of two bars lies on a ball that otherwise passes between them."""
    bars = [trimesh.creation.box(bounds=[(x, -500, 0), (x + 100, 500, 100)]) for x in (-500, 400)]
    trimesh.util.concatenate(bars).export(tmp_path / "bars.stl")
    collision = shape(
        "collision", '<mesh filename="bars.stl" scale="0.001 0.001 0.001"/>', '<origin xyz="0 0 0.2"/>'
    )
    slide = joint("slide", "prismatic", "base", "lid", '<axis xyz="0 0 1"/><limit lower="-5" upper="5"/>')
    for convex in (False, True):
        model = read(BASE, link("lid", inertial(2) + collision), slide, **{"convex": True} if convex else {})
        ball = model.add(ph.Obstacle(ph.Sphere(0.1), position=(0.05, 0.1, -0.4)))
        model.add(ph.Contact())
        result = ph.simulate(model, 1.0)
        assert convex or abs(result.final["slide"].coordinate + G / 2) < 1e-7
    close(result.impacts["time"], [np.sqrt(2 * 0.5 / G)], 1e-7)
    close(result.final["slide"].coordinate, -0.5, 1e-7)
    close(result.final[ball, "lid"].force, (0, 0, 2 * G), 1e-7)


def test_a_mesh_outside_the_robots_folders_is_not_opened(tmp_path):
    (folder := tmp_path / "bot" / "urdf").mkdir(parents=True)
    (tmp_path / "part.obj").write_text(TETRAHEDRON)
    path = written(folder, link("lump", inertial() + shape("visual", '<mesh filename="../../part.obj"/>')))
    with pytest.warns(ph.ModelWarning, match="lies outside the robot's folders"):
        assert ph.read_urdf(path)["lump"].visual is None
    assert ph.read_urdf(path, packages=tmp_path)["lump"].visual is not None


def package(folder, name):
    (folder / "meshes").mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package><!-- <name>old</name> --><name>{name}</name></package>")
    (folder / "meshes" / "part.obj").write_text(TETRAHEDRON)
    return folder


def with_mesh(folder, address):
    folder.mkdir(parents=True, exist_ok=True)
    return written(folder, link("lump", inertial() + shape("visual", f'<mesh filename="{address}"/>')))


@pytest.mark.parametrize("linked", ["meshes/part.obj", "meshes"])
def test_meshes_are_found_in_a_workspace_that_is_installed_by_links(tmp_path, monkeypatch, linked):
    source, share = package(tmp_path / "src" / "bot", "bot"), tmp_path / "install" / "share" / "bot"
    (share / linked).parent.mkdir(parents=True)
    (share / linked).symlink_to(source / linked)
    address = "package://bot/meshes/part.obj"
    expanded = with_mesh(tmp_path / "build" / "urdf", address)
    (share / "linked.urdf").symlink_to(expanded)
    for path in (share / "linked.urdf", with_mesh(share / "urdf", "../meshes/part.obj"), expanded):
        monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install") if path == expanded else "")
        close(volume(ph.read_urdf(path)["lump"].visual.parts[0]), 1 / 6, 1e-15)


def test_a_link_to_another_file_outside_the_robots_folders_is_not_followed(tmp_path):
    path = with_mesh(tmp_path / "bot" / "urdf", "part.obj")
    (tmp_path / "notes.txt").write_text(TETRAHEDRON)
    path.with_name("part.obj").symlink_to(tmp_path / "notes.txt")
    with pytest.warns(ph.ModelWarning, match="lies outside the robot's folders"):
        assert ph.read_urdf(path)["lump"].visual is None


def test_a_package_is_found_at_any_depth_by_the_name_in_its_manifest(tmp_path, monkeypatch):
    workspace = tmp_path / "ws" / "src"
    wanted = package(workspace / "vendor" / "robots" / "bot-main", "bot") / "meshes" / "part.obj"
    for passed_over in (".trash/bot", "ignored/bot", "other/bot"):
        package(workspace / passed_over, "bot")
    package(workspace / "other", "other")
    (workspace / "ignored" / "CATKIN_IGNORE").touch()
    (workspace / "loop").symlink_to(workspace)
    path = with_mesh(tmp_path / "urdf", "package://bot/meshes/part.obj")
    assert ph.read_urdf(path, packages=workspace)["lump"].visual.parts[0].shape.path == wanted
    later = package(tmp_path / "underlay" / "bot", "bot").parent
    monkeypatch.setenv("ROS_PACKAGE_PATH", os.pathsep.join(map(str, (tmp_path / "gone", workspace, later))))
    assert ph.read_urdf(path)["lump"].visual.parts[0].shape.path == wanted


BALL = '<sphere radius="1"/>'


@pytest.mark.parametrize("role", ["visual", "collision"])
@pytest.mark.parametrize(
    ("geometry", "more", "fault"),
    [
        ('<mesh filename="a.stl" scale=""/>', "", "has an empty scale"),
        ("<mesh/>", "", "lacks filename"),
        ('<box size="1 2"/>', "", "needs 3 numbers"),
        ('<cylinder radius="-1" length="1"/>', "", "negative size"),
        (BALL, '<origin xyz="0,0,1"/>', "is not 3 numbers"),
    ],
)
def test_a_faulty_shape_costs_only_itself(read, role, geometry, more, fault):
    shapes = shape(role, geometry, more) + shape("visual", BALL)
    with pytest.warns(ph.ModelWarning, match=f"left out.*line 2: link 'lump'.*{fault}"):
        body = read(link("lump", inertial(2) + shapes))["lump"]
    assert body.mass == 2 and [part.shape.radius for part in body.visual.parts] == [1]
    if role == "collision":
        with pytest.raises(ph.ModelError, match=f"{fault}.*Its shape is needed"):
            _ = body.shape.parts[0].shape.vertices


def test_a_faulty_colour_costs_only_itself(read):
    visual = shape("visual", BALL, '<material name="red"><color rgba="1, 0, 0, 1"/></material>')
    with pytest.warns(ph.ModelWarning, match=r"colours are faulty.*: line 2[^;]*$"):
        (part,) = read(link("lump", inertial() + visual))["lump"].visual.parts
    assert (part.shape.radius, part.color) == (1, None)


@pytest.mark.parametrize(
    ("lines", "warning", "freedoms"),
    [
        ((ARM, HINGE.replace("continuous", "revolute")), "give no range, and are left unlimited", 1),
        ((link("arm"), HINGE), "move no mass, and are locked: joint 'hinge'", 0),
        ((ARM, HINGE.replace("0 1 0", "0 2 0")), "not of length 1", 1),
        ((ARM, HINGE.replace("<axis", '<mimic joint="none"/><axis')), "mimic no moving joint", 1),
        ((ARM, HINGE.replace("<origin", "<orgin")), "'orgin', perhaps for 'origin'", 1),
    ],
)
def test_oddities_are_accepted_with_a_warning(read, lines, warning, freedoms):
    with pytest.warns(ph.ModelWarning, match=warning):
        model = read(link("base", inertial()), *lines)
    assert model.check().degrees_of_freedom == freedoms


def test_repair_lists_what_it_changes(read):
    with pytest.warns(ph.ModelWarning, match=r"link 'lump' \(line 2\): \(1, 1, 3\) to \(1.5, 1.5, 3\)"):
        model = read(link("lump", inertial(1, (1, 1, 3))), repair_inertia=True)
    close(model["lump"].inertia, np.diag((1.5, 1.5, 3)), 1e-14)


def mimicking(name, child, leader):
    return joint(name, "continuous", "base", child, f'<mimic joint="{leader}"/>')


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((), "line 1: the robot has no links"),
        ((BASE, ARM, HINGE, joint("back", "fixed", "arm", "base")), "line 4: .* 'arm', 'base' form a cycle"),
        ((BASE, ARM, HINGE, joint("again", "fixed", "base", "arm")), "line 5: .* has a parent already"),
        ((BASE, ARM), "line 3: .* 2 roots.* 'base', 'arm'"),
        ((BASE, ARM, HINGE.replace('"arm"', '"arms"')), "line 4: .* 'arms' is no link.* Did you mean 'arm'"),
        ((BASE, BASE), "line 3: .* taken by the link of line 2"),
        ((BASE, '<xacro:property name="m" value="1"/>'), "line 3: .* xacro template. Expand it first"),
        ((link("a", inertial("${m}")),), "line 2: .* xacro template"),
        (
            (link("a", inertial("1,5")),),
            "line 2: link 'a': mass '1,5' is not a number. Write a decimal point",
        ),
        ((link("a", inertial("nan")),), "line 2: link 'a': mass must be finite"),
        ((link("a", inertial(origin='xyz="1 2"')),), "line 2: .* xyz needs 3 numbers, got 2"),
        ((ARM.replace('ixy="0"', ""),), "line 2: .* lacks ixy"),
        ((BASE, ARM, HINGE.replace("0 1 0", "0 0 0")), "line 4: joint 'hinge': the axis has zero length"),
        ((BASE, ARM, HINGE.replace("continuous", "ball")), "line 4: .* the type 'ball' is unknown"),
        ((BASE, ARM, joint("j", "revolute", "base", "arm", RANGE.replace("-1", "3"))), "lower 3 is above"),
        ((BASE, link("arm", inertial(1, (0, 0, 0))), HINGE), "line 4: .* moves nothing that has inertia"),
        (
            (BASE, ARM, link("b"), mimicking("J1", "arm", "J2"), mimicking("J2", "b", "J1")),
            "cycle: 'J1', 'J2'",
        ),
        ((BASE, "<link name='a'>"), "line 4: this is not well-formed XML.* <link> of line 3"),
        ((BASE, "<a>" * 70 + "</a>" * 70), "line 3: .* the limit of 64"),
    ],
)
def test_a_fault_is_refused_with_its_line(read, lines, message):
    with pytest.raises(ph.ModelError, match=message):
        read(*lines)


def test_an_entity_bomb_is_refused_before_it_grows(tmp_path):
    path = written(tmp_path, link("&e9;"))
    entities = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(9))
    path.write_text(f'\n<!DOCTYPE robot [<!ENTITY e0 "ha">{entities}]>\n{path.read_text()}')
    with pytest.raises(ph.ModelError, match="line 2: URDF files may not declare entities"):
        ph.read_urdf(path)


def test_the_limits_of_size_are_stated_and_can_be_raised(read):
    with pytest.raises(ph.ModelError, match=re.escape("the limit is 16,777,216. If it is meant so, raise")):
        read(BASE, " " * (16 << 20))
    with pytest.raises(ph.ModelError, match=r"line 3: .* 2 links, and the limit is 1\b.*max_links"):
        read(BASE, ARM, HINGE, max_links=1)


def test_a_long_chain_needs_no_recursion(read):
    step, count = '<origin xyz="1 0 0"/>', 2000
    joints = (joint(f"j{k}", "continuous", f"l{k}", f"l{k + 1}", step) for k in range(count - 1))
    model = read(*(link(f"l{k}", inertial()) for k in range(count)), *joints)
    close(model[f"l{count - 1}"].position, (count - 1, 0, 0), 0)


@pytest.mark.parametrize(
    ("limit", "effort", "speed"),
    [
        ('effort="3" velocity="1.5"', 3, 1.5),
        ('effort="0" velocity="-1"', np.inf, np.inf),
        ('effort="inf" velocity=""', np.inf, np.inf),
        ("", np.inf, np.inf),
    ],
)
def test_a_controller_can_keep_to_the_files_ratings(read, limit, effort, speed):
    wheel = link("wheel", inertial(1, (2, 2, 2)))
    model = read(BASE, wheel, joint("axle", "continuous", "base", "wheel", f"<limit {limit}/>"))
    axle = model["axle"]
    assert (axle.rated_effort, axle.rated_speed) == (effort, speed)
    model.add(ph.Actuator(axle, lambda t, j: np.clip(10 + t, -axle.rated_effort, axle.rated_effort)))
    close(ph.simulate(model, 2.0, times=2).final[axle].rate, min(2 * effort, 22) / 2, 1e-9)
