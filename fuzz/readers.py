"""Each file reader with a sample and a use of what it reads. Any exception but ModelError is a fault."""

import json
import tempfile
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import trimesh
from scene_files import skinned_dae, skinned_gltf

import polhode as ph
from polhode.exudyn import FEM, basicUtilities
from polhode.io.hdf5 import results as hdf5

URDF = """<?xml version="1.0"?>
<robot name="arm">
<material name="red"><color rgba="1 0 0 1"/></material>
<link name="base"><collision><geometry><box size="1 1 0.1"/></geometry></collision></link>
<link name="upper">
<inertial><origin xyz="0.5 0 0" rpy="0 0.1 0"/><mass value="2"/>
<inertia ixx="0.1" iyy="0.2" izz="0.2" ixy="0.01" ixz="0" iyz="0"/></inertial>
<visual><geometry><cylinder radius="0.1" length="1"/></geometry><material name="red"/></visual>
<visual><geometry><mesh filename="package://arm/upper.stl" scale="1 -1 1"/></geometry></visual>
</link>
<link name="slide">
<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><origin xyz="0 0 1"/><geometry><sphere radius="0.1"/></geometry></collision>
</link>
<link name="tool"/>
<!-- The joints. -->
<joint name="hinge" type="revolute"><parent link="base"/><child link="upper"/>
<origin xyz="0 0 1" rpy="0.1 0 0"/><axis xyz="0 1 0"/><dynamics damping="0.1" friction="0.2"/>
<limit lower="-1" upper="2" effort="10" velocity="1"/></joint>
<joint name="rail" type="prismatic"><parent link="upper"/><child link="slide"/>
<limit lower="0" upper="1" effort="1" velocity="1"/><mimic joint="hinge" multiplier="0.1" offset="0"/></joint>
<joint name="flange" type="fixed"><parent link="slide"/><child link="tool"/></joint>
</robot>"""
MJCF = """<mujoco model="arm">
<compiler angle="degree" eulerseq="zyx" boundmass="0" settotalmass="9"/> <option gravity="0 0 -9">
<flag limit="enable"/></option>
<default><geom size="0.1" friction="0.5"/><position kp="3"/>
<default class="thin"><joint damping="1" armature="0.1" range="-30 60"/><geom type="capsule" size="0.02"/>
</default></default>
<asset><material name="red" rgba="1 0 0 1"/><hfield name="hill" nrow="2" ncol="2" size="1 1 1 1" elevation="0 1 2 3"/>
<mesh name="tip" vertex="0 0 0 1 0 0 0 1 0 0 0 1" face="0 2 1 0 1 3 0 3 2 1 2 3"
scale="1 -1 1" refquat="1 0 0 0"/></asset>
<worldbody><geom name="floor" type="plane" condim="4"/><geom type="hfield" hfield="hill" pos="5 0 0"/>
<site name="top" pos="0 0 2"/><body name="goal" mocap="true" pos="1 0 1">
<geom name="drum" type="cylinder" size="0.1 0.2"/></body>
<body name="upper" pos="0 0 1" euler="10 0 0" childclass="thin" gravcomp="1">
<joint name="hinge" axis="0 1 0" ref="10" springdamper="1 1"/><joint name="rail" type="slide" frictionloss="1"/>
<geom name="bone" fromto="0 0 0 1 0 0" material="red" shellinertia="true"/><site name="mid" pos="0.5 0 0"/>
<frame xyaxes="0 1 0 -1 0 0"><body name="hand" zaxis="1 0 0"><joint name="wrist" type="ball" stiffness="1"/>
<geom type="mesh" mesh="tip" priority="1"/><geom type="box" mesh="tip" fitscale="1"/><site name="palm"/></body>
</frame></body>
<body name="ball" quat="1 0 0 0"><freejoint/><inertial pos="0 0 0" mass="1" fullinertia="1 1 1 0 0 0"/>
<geom type="ellipsoid" size="1 2 3" axisangle="1 0 0 30"/></body></worldbody>
<contact><pair geom1="floor" geom2="bone" friction="1 1"/><exclude body1="hand" body2="ball"/></contact>
<tendon><fixed name="belt" range="0 1"><joint joint="hinge" coef="2"/></fixed>
<spatial name="cord" stiffness="1" armature="1"><site site="top"/><geom geom="drum" sidesite="top"/><site site="mid"/>
<pulley divisor="2"/><site site="top"/><site site="palm"/></spatial></tendon>
<equality><weld body1="ball" body2="goal" relpose="0 0 0 1 0 0 0"/><connect site1="palm" site2="top" active="false"/>
<joint joint1="rail" joint2="hinge" polycoef="0 1 0"/><tendon tendon1="cord"/></equality>
<actuator><position name="servo" joint="hinge" dampratio="1" inheritrange="1"/><muscle tendon="belt"/>
<general site="palm" gear="0 0 1" dyntype="filter" dynprm="0.1" ctrlrange="0 1"/></actuator>
<sensor><touch site="palm"/><force site="mid" cutoff="1"/><framepos objtype="body" objname="hand"/>
<actuatorfrc actuator="servo"/></sensor>
<keyframe><key name="home" time="1" qpos="0.1 0" ctrl="0 1 0"/></keyframe>
</mujoco>"""
CSV = 'Rig 3;\n"Time";"Force"\n[s];[kN]\n0;0\n# a note\n0,25;-1.234,5\n\n1,5;3e2\n2;17,25\n'


class Reader(NamedTuple):
    suffix: str
    sample: Callable[[], bytes]
    use: Callable[[Path], object]

    def read(self, content, folder):
        """What it makes of the content, or None if it refuses it."""
        (path := Path(folder, f"input.{self.suffix}")).write_bytes(content)
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", ph.ModelWarning)
            try:
                return self.use(path)
            except ph.ModelError:
                return None


def use_table(path):
    table = ph.Table.from_csv(path)
    assert np.isfinite(table(table.times)).all()
    return np.column_stack([table.times, table.values]).tolist()


def use_urdf(path):
    model = ph.read_urdf(path)
    assert all(np.isfinite(body.inertia).all() for body in model.bodies)
    return [repr(model), *(float(body.mass) for body in model.bodies)]


def use_mjcf(path):
    model = ph.read_mjcf(path)
    assert all(np.isfinite(body.inertia).all() for body in model.bodies)
    return [repr(model), repr(model.keyframes), *(float(body.mass) for body in model.bodies)]


def use_mesh(path):
    mesh = ph.Mesh(path)
    assert np.isfinite(mesh.vertices).all()
    return mesh.mass_properties(density=1).inertia.round(6).tolist()


def use_result(path):
    result = ph.load(path)
    if isinstance(result, ph.State):
        return repr(result)
    points = [result[body.at((1, 2, 3))].acceleration.tolist() for body in result.model.bodies]
    return repr(result), repr(result.final), points, result.to_dataframe().to_numpy().tobytes()


@cache
def saved_result():
    model = ph.Model(gravity=(0, 0, -ph.Parameter("g", 9.81)))
    hull = ph.Compound(ph.Box(1, 1, 1), ph.Part(ph.ConvexHull(np.eye(4, 3)), (1, 0, 0), color="red"))
    boat = model.add(ph.RigidBody("boat", shape=hull, density=500))
    model.add(ph.Revolute(model.ground, boat.at((0, 0, 0), name="pin"), name="hinge"))
    sea = model.add(ph.Water(waves=ph.Wave(0.1, period=3)))
    model.add(ph.Buoyancy(boat, sea, points=[(1, 0, 0)]))
    with tempfile.TemporaryDirectory() as folder:
        ph.simulate(model, 0.1, times=3).save(path := Path(folder, "run.h5"))
        arrays = hdf5.arrays_of(path)
        return path.read_bytes(), json.dumps(json.loads(arrays["model"].tobytes()), indent=0).encode(), arrays


def use_description(path):
    """Checksums stop random damage to a result file. This puts it behind them, as a faulty writer would."""
    arrays = saved_result()[2] | {"model": np.frombuffer(path.read_bytes(), np.uint8)}
    with mock.patch.object(hdf5, "arrays_of", lambda _: arrays):
        return use_result(path)


def box(kind):
    mesh = trimesh.creation.box((1.5, 2, 3))
    if kind == "gltf":
        return trimesh.exchange.gltf.export_gltf(mesh.scene(), embed_buffers=True)["model.gltf"]
    content = mesh.export(file_type=kind)
    return content.encode() if isinstance(content, str) else content


ABAQUS = """*Heading
** One tetrahedron
*Part, name=Part-1
*Node
1, 0., 0., 0.
2, 1.5, 0., 0.
3, 0., 2.25, 0.
4, 0., 0., 1.25E-1
*Element, type=C3D4
1, 1, 2, 3, 4
*End Part
"""
ENTRIES = "1 1 2.5\n2 1 -1.25E+3\n2 2 4\n3 3 1.5\n"
ANSYS_NODES = "Node Number\tX Location (m)\tY Location (m)\tZ Location (m)\n1\t0\t0,5\t0\n2\t1,25\t0\t-3e-2\n"
ANSYS_ELEMENTS = "Element Number\tElement Type\tNodes\n1\tTet4\t1\t2\t3\t4\n2\tTet4\t2\t3\t4\t15\n"
SOLUTION = """#number of written coordinates [nODE2, nVel2, nAcc2, nODE1, nVel1, nAlgebraic, nData] = [1,1,0,0,0,0,0]
0,1.5,0
0.25,1.25,-2e-1
"""


def use_fem(method):
    def use(path):
        getattr(fem := FEM.FEMinterface(), method)(path)
        parts = fem.nodes.get("Position"), fem.elements, fem.GetSurfaceTriangles()
        return repr(parts), None if fem.massMatrix is None else repr(fem.GetMassMatrix().data)

    return use


def saved_mesh():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mesh.inp").write_text(ABAQUS)
        (fem := FEM.FEMinterface()).ImportFromAbaqusInputFile(Path(folder, "mesh.inp"))
        fem.SaveToFile(Path(folder, "mesh"))
        return Path(folder, "mesh.npz").read_bytes()


GMSH = """$MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
1
2 7 "base"
$EndPhysicalNames
$Nodes
4
1 0 0 0
2 1.5 0 0
3 0 2.25 0
4 0 0 1.25E-1
$EndNodes
$Elements
2
1 2 2 7 1 1 3 2
2 4 2 8 1 1 2 3 4
$EndElements
"""
GMSH_4 = """$MeshFormat
4.1 0 8
$EndMeshFormat
$PhysicalNames
1
3 7 "all"
$EndPhysicalNames
$Entities
0 0 0 1
1 0 0 0 1.5 2.25 0.125 1 7 0
$EndEntities
$Nodes
1 4 1 4
3 1 0 4
1 2 3 4
0 0 0
1.5 0 0
0 2.25 0
0 0 1.25E-1
$EndNodes
$Elements
1 1 1 1
3 1 4 1
1 1 2 3 4
$EndElements
"""
ASSEMBLY = """*Part, name=Plate
*System
0, 0, 1, 1, 1, 1
*Node, nset=All
1, 0., 0., 0.
2, 1.5, 0., 0.
3, 0., 2.25, 0.
4, 0., 0., 1.25E-1
15, 1, 1, 1
*Element, type=C3D4H, elset=Solid
1, 1, 2, 3, 4
** The second
2, 2, 3, 4, 15
*Nset, nset=Base, generate
1, 3, 1
*End Part
*Assembly, name=Assembly
*Instance, name=Plate-1, part=Plate
1., 0., 0.
0., 0., 0., 0., 0., 1., 90.
*End Instance
*Node
1, 5., 5., 5.
*Nset, nset=Tip, instance=Plate-1
15, Base
*End Assembly
"""
NASTRAN = """SOL 103
CEND
BEGIN BULK
$ Two tetrahedra
CORD2C,7,,0.,0.,1.,0.,0.,2.,+C
+C,1.,0.,1.
GRID    1               0.      0.      0.
GRID    2               1.5     0.      0.
GRID*   3                               0.              2.25
*       0.
GRID,4,,0.,0.,1.25-1
GRID,15,7,1.5,45.,0.
CTETRA  1       1       1       2       3       4
CTETRA,2,1,2,3,4,15
ENDDATA
"""


def binary_gmsh():
    import meshio

    with tempfile.TemporaryDirectory() as folder:
        meshio.gmsh.write(
            path := Path(folder, "a.msh"), meshio.Mesh(np.eye(4, 3)[::-1], [("tetra", [(0, 2, 1, 3)])])
        )
        return path.read_bytes()


def use_volume(path):
    body = ph.FlexibleBody(mesh=path, young=1e9, density=1000, modes=1)
    assert np.isfinite(body.frequencies).all()
    return round(float(body.mass), 6)


# Tables of text with no mark at their end: nothing shows that they were cut.
OPEN_ENDED = {
    "csv": Reader("csv", CSV.encode, use_table),
    "abaqus_matrix": Reader("mtx", ENTRIES.encode, use_fem("ReadMassMatrixFromAbaqus")),
    "ansys_matrix": Reader(
        "txt",
        f"%%MatrixMarket\n3 3 4\n{ENTRIES}".encode,
        lambda path: FEM.ReadMatrixFromAnsysMMF(path).tolist(),
    ),
    "ansys_nodes": Reader("txt", ANSYS_NODES.encode, use_fem("ReadNodalCoordinatesFromAnsys")),
    "ansys_elements": Reader("txt", ANSYS_ELEMENTS.encode, use_fem("ReadElementsFromAnsys")),
    "solution": Reader("txt", SOLUTION.encode, lambda path: repr(basicUtilities.LoadSolutionFile(path))),
}
READERS = {
    **OPEN_ENDED,
    "abaqus": Reader("inp", ABAQUS.encode, use_fem("ImportFromAbaqusInputFile")),
    "saved_mesh": Reader("npz", saved_mesh, use_fem("LoadFromFile")),
    "abaqus_assembly": Reader("inp", ASSEMBLY.encode, use_volume),
    "nastran": Reader("bdf", NASTRAN.encode, use_volume),
    "gmsh": Reader("msh", GMSH.encode, use_volume),
    "gmsh_4": Reader("msh", GMSH_4.encode, use_volume),
    "gmsh_binary": Reader("msh", binary_gmsh, use_volume),
    "urdf": Reader("urdf", URDF.encode, use_urdf),
    "mjcf": Reader("xml", MJCF.encode, use_mjcf),
    "skinned_gltf": Reader("gltf", lambda: skinned_gltf().text().encode(), use_mesh),
    "skinned_dae": Reader("dae", lambda: skinned_dae().encode(), use_mesh),
    "result": Reader("h5", lambda: saved_result()[0], use_result),
    "description": Reader("json", lambda: saved_result()[1], use_description),
    **{
        kind: Reader(kind[:3] if kind == "stl_ascii" else kind, lambda kind=kind: box(kind), use_mesh)
        for kind in ("stl", "stl_ascii", "obj", "dae", "gltf", "glb")
    },
}
