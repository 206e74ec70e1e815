"""Flexible bodies from meshes and from matrices."""

import meshio
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import skfem
from mesh_rigs import STEEL, bar, box_mesh, ends
from rigs import G, close, order, turn
from scipy.sparse.csgraph import connected_components
from skfem.models.elasticity import lame_parameters, linear_elasticity

import polhode as ph
from polhode.elements.flexible.dissection import dissected
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.trajectory.skin import skin_of

TUMBLING = {"velocity": (1, -2, 0.5), "angular_velocity": (3, 5, -4), "rotation": turn(0.3, -0.2, 0.5)}
FULL = {"formulation": "full"}
LINEAR = {"stiffened_modes": 0}


def alone(body, **options):
    model = ph.Model(**options)
    return model, model.add(body)


def clamped(gravity=(0, 0, 0), **options):
    model, body = alone(bar(interfaces=ends(), **options), gravity=gravity)
    model.add(ph.Fixed(model.ground, body.interfaces["root"], name="root"))
    return model, body, body.interfaces["tip"]


def test_a_free_bars_frequencies_are_those_of_the_elements_and_of_beam_theory():
    """The elements' own come from scikit-fem's vector form and a dense solver."""
    sizes, counts = (1, 0.02, 0.03), (16, 1, 1)
    points, cells = box_mesh(sizes, counts)
    basis = skfem.Basis(
        skfem.MeshTet(points.T.copy(), cells.T.copy()), skfem.ElementVector(skfem.ElementTetP2())
    )
    K = linear_elasticity(*lame_parameters(2.1e11, 0.3)).assemble(basis)
    M = skfem.BilinearForm(lambda u, v, _: 7850 * (u * v).sum(axis=0)).assemble(basis)
    expected = np.sqrt(scipy.linalg.eigh(K.toarray(), M.toarray(), subset_by_index=(6, 13))[0]) / (2 * np.pi)
    model, body = alone(bar(counts, sizes, modes=8))
    assert body.frequencies == pytest.approx(expected, rel=1e-7)
    close(ph.modes(model).frequencies, np.r_[np.zeros(6), body.frequencies], 1e-6)
    bernoulli = (
        np.outer([4.730041**2, 7.853205**2], sizes[1:]).ravel() * np.sqrt(2.1e11 / 7850 / 12) / (2 * np.pi)
    )
    assert body.frequencies[:4] == pytest.approx(bernoulli, rel=6e-3)
    assert body.mass == pytest.approx(7850 * 0.02 * 0.03)


def test_the_full_body_has_the_frequencies_of_its_matrices():
    model, body = alone(bar((2, 1, 1), **FULL))
    squares = scipy.linalg.eigvalsh(body.stiffness_matrix.toarray(), body.mass_matrix.toarray())
    assert ph.modes(model, 12).frequencies == pytest.approx(
        np.r_[np.zeros(6), np.sqrt(squares[6:12])] / (2 * np.pi), rel=1e-7
    )


def test_a_clamped_bar_bends_stretches_twists_and_is_stressed_as_beam_theory_says():
    model, body, tip = clamped(counts=(24, 4, 3), sizes=(1, 0.04, 0.02), modes=2)
    load = np.array([ph.Parameter(name, 0.0) for name in ("pull", "twist", "push")])
    model.add(ph.Force(tip, (load[0], 0, load[2])))
    model.add(ph.Torque(tip, (load[1], 0, 0)))
    load[0].value = 1000.0
    state = ph.solve_static(model)
    assert state[tip].position[0] - 1 == pytest.approx(1000 / (2.1e11 * 8e-4), rel=1e-6)
    close(state[body].stress - (1000 / 8e-4, 0, 0, 0, 0, 0), 0, 1)
    close(state[body].strain * 2.1e11 * 8e-4 / 1000 - (1, -0.3, -0.3, 0, 0, 0), 0, 1e-6)
    load[0].value, load[1].value = 0.0, 1.0
    assert ph.solve_static(model)[tip].rotation[2, 1] == pytest.approx(
        2.6 / (0.229 * 2.1e11 * 0.04 * 0.02**3), rel=0.03
    )
    load[1].value, load[2].value = 0.0, 1.0
    state, moment = ph.solve_static(model), 0.04 * 0.02**3 / 12
    assert state[tip].position[2] == pytest.approx(1 / (3 * 2.1e11 * moment), rel=2e-3)
    x, _, z = body.nodes.T
    close(state[body].stress[:, 0], -(1 - x) * z / moment, 0.02 * 0.01 / moment)
    assert state[body].von_mises.max() == pytest.approx(0.01 / moment, rel=0.02)
    assert ph.modes(model, 1).frequencies == pytest.approx(
        1.875104**2 * 0.02 * np.sqrt(2.1e11 / 7850 / 12) / (2 * np.pi), rel=2e-3
    )


def test_craig_bampton_is_exact_for_loads_at_interfaces():
    def sag(**options):
        model, _, tip = clamped(counts=(2, 1, 1), **options)
        model.add(ph.Force(tip, (5, 2, -3)))
        model.add(ph.Torque(tip, (1, -1, 2)))
        return ph.solve_static(model)[tip].position - (1, 0, 0)

    assert sag(modes=0) == pytest.approx(sag(**FULL), rel=1e-5)


@pytest.mark.parametrize("formulation", ["free-free", "craig-bampton"])
def test_the_reduced_body_converges_to_the_full_one(formulation):
    def path(**options):
        model, body = alone(
            bar((3, 1, 1), order=1, young=2e6, damping=1e-3, interfaces=ends(), **options | LINEAR),
            gravity=(0, 2, -G),
        )
        model.add(ph.Revolute(model.ground, body.interfaces["root"], axis=(0, 1, 0)))
        return ph.simulate(model, 0.5, times=11, step=1e-3, tolerance=1e-11)[body].shape

    full, most = path(**FULL), 42 if formulation == "free-free" else 36
    errors = [np.abs(path(formulation=formulation, modes=count) - full).max() for count in (2, 10, 25, most)]
    assert errors[0] > errors[1] > errors[2] > 1e3 * errors[3]
    assert errors[3] < 1e-8


def test_it_becomes_a_rigid_body_as_it_stiffens():
    def path(body):
        model, _ = alone(body, gravity=(0, 0, -G))
        model.add(ph.SpringDamper(model.ground.at((0, 0, 1)), body.at((1, 0.05, 0.03)), stiffness=500))
        return ph.simulate(model, 0.5, times=6, step=5e-4)[body.at((0, -0.05, 0.03))].position

    shape = ph.Compound(ph.Part(ph.Box(1, 0.1, 0.06), (0.5, 0, 0)))
    rigid, moduli = path(ph.RigidBody(shape=shape, density=7850, **TUMBLING)), np.array([1e10, 1e11, 1e12])
    errors = [
        np.abs(path(bar(young=young, modes=6, damping_ratio=0.5, **TUMBLING)) - rigid).max()
        for young in moduli
    ]
    assert order(moduli, errors) == pytest.approx(-1, abs=0.1)
    assert errors[-1] < 1e-5


@pytest.mark.parametrize(
    "options", [{"modes": 10}, {"modes": 3, "interfaces": ends()}, FULL], ids=["free", "held", "full"]
)
def test_in_free_flight_it_keeps_its_momenta_and_energy(options):
    model, _ = alone(bar((2, 1, 1), order=1, young=1e6, **TUMBLING, **options))
    result = ph.simulate(model, 1.0, tolerance=1e-9, times=21)
    assert result.energy.elastic.max() > 0.01 * result.energy.rotation[0]
    close(result.energy.residual / result.energy.total[0], 0, 1e-8)
    close(result.momentum - result.momentum[0], 0, 1e-8)
    close(result.angular_momentum() - result.angular_momentum()[0], 0, 1e-7)


@pytest.mark.parametrize("kind", [LINEAR, {}], ids=["linear", "stiffening"])
@pytest.mark.parametrize("options", [{"modes": 10}, FULL], ids=["reduced", "full"])
def test_its_energy_and_momenta_are_those_of_its_nodes(options, kind):
    model, body = alone(bar((2, 1, 1), order=1, young=1e6, **TUMBLING, **options, **kind))
    result, step = (
        ph.simulate(model, 0.2 + 1e-5, tolerance=1e-11, times=0.2 + 1e-5 * np.array([-1, 0, 1])),
        1e-5,
    )
    before, now, after = result[body].shape
    momenta = (body.mass_matrix @ (after - before).ravel() / (2 * step)).reshape(-1, 3)
    assert result.energy.kinetic[1] == pytest.approx(
        (momenta * (after - before)).sum() / (4 * step), rel=1e-7
    )
    close(result.angular_momentum()[1], np.cross(now, momenta).sum(axis=0), 1e-5)
    u = result[body].displacement[1].ravel()
    if kind is LINEAR:
        assert result.energy.elastic[1] == pytest.approx(u @ body.stiffness_matrix @ u / 2, rel=1e-9)
    node = result[body.at(body.nodes[5])]
    close([node.position[1], node.velocity[1]], [now[5], (after - before)[5] / (2 * step)], 1e-6)
    spin = (node.rotation[2] - node.rotation[0]) / (2 * step) @ node.rotation[1].T
    close(node.angular_velocity[1], spin[[2, 0, 1], [1, 2, 0]], 1e-5)
    twists = (
        np.concatenate([node.position_jacobian[1], node.rotation_jacobian[1]])
        @ result[body].velocity_coordinates[1]
    )
    close(twists, np.r_[node.velocity[1], node.angular_velocity[1]], 1e-12)


def test_dissection_ends_on_a_plane_that_parts_the_rest():
    points, cells = box_mesh((2, 1, 1), (12, 4, 4))
    pairs = np.repeat(cells, 4, axis=1).ravel(), np.tile(cells, 4).ravel()
    joined = scipy.sparse.csr_array((np.ones(len(pairs[0]), bool), pairs))
    found = dissected(points, joined)
    assert sorted(found) == list(range(len(points)))
    assert np.ptp(points[found[-25:], 0]) == 0
    assert connected_components(joined[found[:-25]][:, found[:-25]])[0] == 2
    everything = scipy.sparse.csr_array(np.ones(joined.shape, bool))
    for nodes in (points, 0 * points):
        assert sorted(dissected(nodes, everything)) == list(range(len(points)))


OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])


def equations_of(model):
    """The mass matrix's diagonal, and the forces."""
    system = model._system()
    problem, moving = AbsoluteProblem(system), system.layout.moving_rows
    return problem.sparse("mass", system.as_built).diagonal()[:moving], -problem.vector(
        "residual", system.as_built
    )[:moving]


def test_six_unit_masses_give_the_worked_numbers():
    """Exudyn's, whose Euler parameters have four times the inertia and twice the torque. The turn comes last here."""
    matrices = {"nodes": OCTAHEDRON, "mass_matrix": np.eye(18), **LINEAR}
    model, body = alone(ph.FlexibleBody(**matrices, stiffness_matrix=np.zeros((18, 18)), **FULL))
    close(equations_of(model)[0], [6] * 3 + [1] * 18 + [16 / 4] * 3, 1e-13)
    # Exudyn leaves the mesh's rows of a force on the frame unset.
    model.add(ph.Force(body.on_frame((1, 0, 0)), (0, 6, 0)))
    close(equations_of(model)[1], [0, 6, 0] + [0] * 18 + [0, 0, 6], 1e-13)

    matrices |= {"stiffness_matrix": 100 * np.eye(18), "basis": OCTAHEDRON.reshape(-1, 1)}
    masses, forces = equations_of(
        alone(ph.FlexibleBody(**matrices, deflection=[0.1], angular_velocity=(0, 0, 2)))[0]
    )
    close(masses, [6] * 4 + [19.36 / 4] * 3, 1e-12)
    close(forces[3], -42.4, 1e-12)
    model, body = alone(ph.FlexibleBody(**matrices))
    model.add(ph.Force(body.on_frame((1, 0, 0)), (0, 6, 0)))
    close(equations_of(model)[1], (0, 6, 0, 0, 0, 0, 12 / 2), 1e-13)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_lowest_modes_of_a_large_model_do_not_depend_on_the_unit_of_an_integral(unit):
    model, _ = alone(bar((8, 1, 1), order=2, young=1e7, **FULL))
    rail = model.add(ph.Prismatic(model.ground, model.add(ph.PlanarBody(mass=1, inertia=1))))
    integral = model.add(ph.ODE(lambda t, z, j: -unit * j.coordinate, initial=[0.0], reads=[rail]))
    model.add(
        ph.Actuator(
            rail, lambda t, j, z: 2000 * z.value / unit - 100 * j.coordinate - 10 * j.rate, reads=[integral]
        )
    )
    roots = np.roots([1, 10, 100, 2000])
    close(ph.modes(model, 8).eigenvalues, [0] * 6 + sorted(roots[roots.imag >= 0], key=abs), 1e-7)


@pytest.mark.parametrize("options", [{"modes": 5}, FULL], ids=["reduced", "full"])
def test_matrices_give_what_the_mesh_gives_and_each_damping_its_ratio(options):
    meshed = bar((2, 1, 1), order=1, young=1e7, damping=1e-4, **options)
    K, M = meshed.stiffness_matrix, meshed.mass_matrix
    own = ph.FlexibleBody(
        nodes=meshed.nodes,
        mass_matrix=M.toarray(),
        stiffness_matrix=K,
        damping_matrix=1e-4 * K,
        **options | LINEAR,
    )
    first, second = (ph.modes(alone(body)[0], 9) for body in (meshed, own))
    close(second.eigenvalues, first.eigenvalues, 1e-6)
    close(first.damping_ratios[6:], 1e-4 * np.pi * first.frequencies[6:], 1e-8)


def test_the_material_may_be_parameters():
    young, density, ratio = (
        ph.Parameter("young", 1e9),
        ph.Parameter("density", 1000),
        ph.Parameter("ratio", 0.02),
    )
    model, body = alone(bar(young=young, density=density, damping_ratio=ratio, modes=3))
    before = body.frequencies
    young.value, density.value, ratio.value = 8e9, 2000, 0.05
    modes = ph.modes(model)
    close(modes.frequencies[6:] / before, 2, 1e-9)
    close(modes.damping_ratios[6:], 0.05, 1e-9)


@pytest.mark.parametrize("options", [{"modes": 4}, FULL], ids=["reduced", "full"])
def test_a_file_follows_any_marker_and_has_the_fields(options, tmp_path):
    model, body, _ = clamped((0, 0, -G), counts=(2, 1, 1), young=1e9, **options)
    body.over([0, 1, 6], weights=[1, 2, 3], name="patch"), body.on_frame((1, 2, 3), name="frame")
    result = ph.simulate(model, 0.02, times=3, step=1e-3)
    result.save(tmp_path / "bar.h5")
    loaded = ph.load(tmp_path / "bar.h5")
    stand_in = loaded.model["bar"]
    for here, there in [
        ("patch",) * 2,
        ("frame",) * 2,
        *((body.at(p), stand_in.at(p)) for p in ((1, 0, 0), (0.5, 0.05, 0.1))),
    ]:
        for name in ("position", "rotation", "acceleration", "rotation_jacobian"):
            close(getattr(loaded[there], name), getattr(result[here], name), 1e-10)
    close(loaded["bar"].stress, result[body].stress, 1e-6)
    skin = skin_of(loaded._history, stand_in)
    assert np.linalg.det(skin.vertices[0][skin.faces]).sum() / 6 == pytest.approx(0.1 * 0.06)
    assert skin.fields["stress"].max() == pytest.approx(result[body].von_mises.max())


@pytest.mark.parametrize("name", ["bar.vtu", "bar.vtk", "bar.msh", "bar.inp", "bar.mesh"])
def test_a_mesh_file_is_read_without_its_loose_points(name, tmp_path):
    points, cells = box_mesh((1000, 100, 60), (4, 1, 1))
    mesh = meshio.Mesh(np.vstack([(5, 5, 5), points]), [("tetra", cells + 1)])
    mesh.write(tmp_path / name, **({"file_format": "gmsh"} if name.endswith("msh") else {}))
    body = ph.FlexibleBody(mesh=tmp_path / name, scale=0.001, modes=3, **STEEL)
    assert body.frequencies == pytest.approx(bar(modes=3).frequencies, rel=1e-8)
    close(body.over([1]).local_position, points[0] / 1000, 1e-15)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "utf-8"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.inp", "*Node\n1,0,0,0\n2,1,0,0\n3,0,2,0\n4,0,0,3\n** Träger\n*Element, type=C3D4\n1,1,2,3,4\n"),
        (
            "a.msh",
            '$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n3 1 "Träger"\n$EndPhysicalNames\n$Nodes\n4\n'
            "1 0 0 0\n2 1 0 0\n3 0 2 0\n4 0 0 3\n$EndNodes\n$Elements\n1\n1 4 2 1 1 1 2 3 4\n$EndElements\n",
        ),
    ],
    ids=["abaqus", "gmsh"],
)
def test_a_mesh_file_is_read_as_windows_saves_it(name, text, encoding, tmp_path):
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    assert ph.FlexibleBody(mesh=tmp_path / name, modes=1, **STEEL).mass == pytest.approx(7850 * 1 * 2 * 3 / 6)


def test_a_files_named_surfaces_are_interfaces(tmp_path):
    points, cells = box_mesh((1, 0.1, 0.06), (4, 1, 1))
    tags = [np.array([7, 7]), np.full(len(cells), 7)]
    blocks, names = [("triangle", [(16, 17, 19), (16, 19, 18)]), ("tetra", cells)], {"tip": np.array([7, 2])}
    mesh = meshio.Mesh(
        points, blocks, cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags}, field_data=names
    )
    mesh.write(tmp_path / "bar.msh", file_format="gmsh22", binary=False)
    body = ph.FlexibleBody(mesh=tmp_path / "bar.msh", interfaces={"end": "tip"}, modes=2, **STEEL)
    close(body.interfaces["end"].local_position, (1, 0, 0), 1e-15)
    with pytest.raises(ph.ModelError, match="where is 'top', but the mesh's named sets are: 'tip'"):
        body.over("top")


def test_ten_node_tetrahedra_keep_their_curved_edges():
    points, cells = box_mesh((1, 0.2, 0.1), (4, 1, 1))
    pairs = np.sort(cells[:, [(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)]], axis=2).reshape(-1, 2)
    edges, middles = np.unique(pairs, axis=0, return_inverse=True)
    x, y, z = np.vstack([points, points[edges].mean(axis=1)]).T
    bent = np.column_stack([(1 - y) * np.sin(2 * x), (y - 1) * np.cos(2 * x), z])
    body = ph.FlexibleBody(
        mesh=(bent, np.hstack([cells, len(points) + middles.reshape(-1, 6)])), modes=1, **STEEL
    )
    assert body.mass == pytest.approx(7850 * 2 * 0.2 * 0.1, rel=5e-4)  # Straight edges would lose 4 %.


def test_a_damaged_mesh_file_is_refused(tmp_path):
    for name, text in (("a.msh", "$MeshFormat\n2.2"), ("b.vtu", "<"), ("c.txt", "1"), ("d.vtk", "")):
        (tmp_path / name).write_text(text)
        with pytest.raises(ph.ModelError, match=name):
            ph.FlexibleBody(mesh=tmp_path / name, **STEEL)
    with pytest.raises(FileNotFoundError, match=r"none\.msh"):
        ph.FlexibleBody(mesh=tmp_path / "none.msh", **STEEL)


POINTS, CELLS = box_mesh((1, 1, 1), (1, 1, 1))


def cube(points=POINTS, cells=CELLS, **options):
    return ph.FlexibleBody("cube", mesh=(points, cells), **STEEL | options)


def from_matrices(**changes):
    body = cube(order=1, modes=1)
    own = {"nodes": body.nodes, "mass_matrix": body.mass_matrix, "stiffness_matrix": body.stiffness_matrix}
    return ph.FlexibleBody("cube", **own | {name: change(own[name]) for name, change in changes.items()})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: from_matrices(stiffness_matrix=lambda K: K[:21, :21]),
            "'cube': stiffness_matrix has the shape (21, 21), but 8 nodes need (24, 24)",
        ),
        (lambda: from_matrices(mass_matrix=lambda M: np.eye(27)), "mass_matrix has the shape (27, 27)"),
        (lambda: from_matrices(stiffness_matrix=scipy.sparse.triu), "stiffness_matrix is not symmetric: ["),
        (
            lambda: from_matrices(mass_matrix=lambda M: np.diag(np.arange(1.0, 25))),
            "mass_matrix differs between x, y and z",
        ),
        (lambda: from_matrices(mass_matrix=lambda M: M * np.nan), "finite numbers"),
        (lambda: from_matrices(stiffness_matrix=lambda K: -K), "on its diagonal"),
        (lambda: from_matrices(stiffness_matrix=lambda K: K + 1e9 * np.eye(24)), "resists a rigid motion"),
        (
            lambda: cube(cells=np.vstack([CELLS[:4], CELLS[4:5, [1, 0, 2, 3]]])),
            "'cube': tetrahedron 4, of the nodes",
        ),
        (lambda: cube(points=POINTS * (1, 1, 0)), "is inverted or flat, as are 5 more"),
        (lambda: cube(cells=CELLS + 1), "names the node 8"),
        (
            lambda: cube(np.vstack([POINTS, POINTS + 2]), np.vstack([CELLS, CELLS + 8])),
            "a part of it can move with no stiffness",
        ),
        (lambda: cube(interfaces={"far": lambda x, y, z: x > 2}), "'cube': the interface 'far' is empty"),
        (lambda: cube(interfaces={"none": []}), "the interface 'none' is empty"),
        (lambda: cube(interfaces={"a": [99]}), "names the node 99"),
        (lambda: cube(interfaces={"a": [0, 1, 2, 3], "b": [0, 1, 2, 3]}), "repeat others"),
        (lambda: cube(modes=76), "modes is 76, but its 27 nodes have 75"),
        (lambda: cube(modes=0), "use a RigidBody"),
        (lambda: cube(formulation="craig-bampton"), "it has no interfaces"),
        (lambda: cube(basis=np.ones((81, 1))), "or to a rigid motion"),
        (lambda: cube(young=None), "it has no young"),
        (lambda: cube(nodes=POINTS), "mesh and nodes are both given"),
        (lambda: cube(poisson=ph.Parameter("nu", 0.3)), "cannot be Parameters"),
        (
            lambda: ph.FlexibleBody(mesh=meshio.Mesh(POINTS, [("hexahedron", [np.arange(8)])]), **STEEL),
            "hexahedron cells",
        ),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ph.ModelError) as caught:
        build()
    assert message in str(caught.value)
