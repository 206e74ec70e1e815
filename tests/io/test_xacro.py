import subprocess
import sys

import numpy as np
import pytest

import polhode as ph

pytest.importorskip("xacro", reason="the extra xacro is not installed")

HEAD = '<robot name="chain" xmlns:xacro="http://www.ros.org/wiki/xacro">'
PARTS = f"""{HEAD}
<xacro:macro name="chain" params="n parent"><xacro:if value="${{n > 0}}">
  <link name="link${{n}}">
    <inertial><mass value="${{sizes['mass'] * n}}"/>
      <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><mesh filename="file://$(find parts)/corner.obj"/></geometry></collision>
  </link>
  <joint name="joint${{n}}" type="continuous">
    <parent link="${{parent}}"/><child link="link${{n}}"/><origin xyz="$(arg length) 0 0" rpy="0 0 ${{pi / 2}}"/>
  </joint>
  <xacro:chain n="${{n - 1}}" parent="link${{n}}"/>
</xacro:if></xacro:macro></robot>"""
ROBOT = f"""{HEAD}
<xacro:arg name="links" default="2"/><xacro:arg name="length" default="1"/><xacro:arg name="tool" default="false"/>
<xacro:property name="sizes" value="${{xacro.load_yaml('sizes.yaml')}}"/>
<xacro:include filename="$(find parts)/parts.xacro"/>
<link name="base"/><xacro:chain n="$(arg links)" parent="base"/>
<xacro:if value="$(arg tool)"><link name="pinça"/>
  <joint name="flange" type="fixed"><parent link="link1"/><child link="pinça"/></joint></xacro:if>
</robot>"""


@pytest.fixture
def robot(tmp_path):
    """Its package of parts lies far from it, in a folder of another name."""
    parts, own = tmp_path / "far" / "src" / "vendor", tmp_path / "own" / "robot" / "urdf"
    for folder in (parts, own):
        folder.mkdir(parents=True)
    (parts / "package.xml").write_text("<package><name>parts</name></package>")
    (parts / "parts.xacro").write_text(PARTS)
    (parts / "corner.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )
    (own / "sizes.yaml").write_text("mass: 1.5")
    (own / "robot.urdf.xacro").write_text(ROBOT, encoding="utf-8")
    return own / "robot.urdf.xacro"


def test_arguments_packages_and_expressions_make_the_robot(robot, tmp_path):
    arguments = {"links": 3, "length": 0.25, "tool": True}
    model = ph.read_xacro(robot, arguments=arguments, packages=tmp_path / "far", position=(0, 0, 2))
    assert [model[f"link{n}"].mass for n in (1, 2, 3)] == [1.5, 3, 4.5]
    assert np.allclose(model.state()["pinça"].position, (0, 0.25, 2))
    assert ph.RigidBody(shape=model["link1"].shape, density=6).mass == pytest.approx(1)
    robot.write_text(ROBOT, encoding="utf-16")
    assert "link3" not in ph.read_xacro(robot, packages={"parts": tmp_path / "far" / "src" / "vendor"})


def test_a_misspelt_argument_is_named_and_meshes_are_found_as_ros_finds_them(robot, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "far"))
    with pytest.warns(
        ph.ModelWarning, match="does not use the argument 'lenght'. Did you mean 'length'"
    ) as caught:
        model = ph.read_xacro(robot, arguments={"lenght": 2})
    assert [warning.filename for warning in caught] == [__file__]
    assert ph.RigidBody(shape=model["link1"].shape, density=6).mass == pytest.approx(1)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (
            '<xacro:include filename="$(find lost)/a.xacro"/>',
            {},
            "no folder is known for the package 'lost'.*packages=",
        ),
        ('<link name="$(arg side)"/>', {}, "side. Give it in arguments="),
        (
            '<xacro:macro name="m"><link name="${1 / 0}"/></xacro:macro><xacro:m/>',
            {},
            "macro 'm'.*division by zero",
        ),
        ('<xacro:include filename="bad.xacro"/>', {}, "calls itself without end"),
        ('<xacro:include filename="none.xacro"/>', {}, "No such file.*none.xacro"),
        ("<link>", {}, "mismatched tag: line 1"),
        ('<link name="a"/><link name="${chr(97)}"/>', {}, "name 'chr' is not defined"),
        ('<link name="a"/><link name="${\'a\'}"/>', {}, "of its expansion, '<link name=\"a\"/>'"),
        ("<link name=\"${'a' * 2000}\"/>", {"max_bytes": 1000}, "the limit is 1,000"),
        ("", {"arguments": {"a": [1, 2]}}, "arguments holds 'a'"),
        ("", {"arguments": ["a:=1"]}, "Give a dictionary"),
    ],
)
def test_a_fault_is_named(body, options, message, tmp_path):
    (path := tmp_path / "bad.xacro").write_text(f"{HEAD}{body}</robot>")
    with pytest.raises(ph.ModelError, match=message):
        ph.read_xacro(path, **options)


def test_the_command_line_expands_only_when_told(robot, tmp_path, monkeypatch):
    def check(*options):
        command = sys.executable, "-m", "polhode", "check", robot, *options
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stdout + done.stderr

    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "far"))
    assert "--xacro" in check() and "degree(s)" not in check()
    assert "4 degree(s) of freedom" in check("--xacro", "--argument", "links:=4")
    assert "Give --xacro too" in check("--argument", "links:=4")
