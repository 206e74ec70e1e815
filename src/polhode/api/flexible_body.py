"""The flexible body, with the files that its mesh may come from."""

import os
import warnings
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.elements.flexible.flexible_body import ElasticBody
from polhode.errors import ModelWarning
from polhode.io.meshes.mesh import TETRAHEDRA
from polhode.io.meshes.reading import from_meshio, read_mesh
from polhode.shapes.mesh_limits import LARGEST_PART
from polhode.symbolic.scalar import Array


@dataclass
class FlexibleBody(ElasticBody):
    """A linear elastic body whose deformation is small, in a frame that moves and turns freely.

    Every inertial coupling between the frame and the deformation is kept. It is made from a tetrahedral mesh of
    one material:

    mesh: a file, a `meshio.Mesh`, or `(points, tetrahedra)`, in body axes.
    part: the name of an instance or a part, for an Abaqus file that has several.
    young, poisson, density: in Pa, as a number (0.3 by default), and in kg/m³.
    order: 2, the default, for ten nodes a tetrahedron, which are added if need be; or 1, which is far too stiff
        in bending.
    scale: multiplies the points; give 0.001 for a file in mm. A file or a `meshio.Mesh` over 10 across is
        refused until it is given.

    or from matrices, dense or sparse, on the displacements x₀, y₀, z₀, x₁, … of the unsupported body:

    nodes, mass_matrix, stiffness_matrix, damping_matrix: the last may be left out.
    faces: the triangles of its surface, for drawing, for contact and for means by area.

    Either takes:

    interfaces: `{name: where}`, with `where` as for `over`. It then holds their markers by name.
    formulation: "free-free" modes; "craig-bampton", the default if it has interfaces; or the "full" mesh.
    modes: how many modes of vibration, 20 by default. "craig-bampton" takes them with the interfaces held, and
        adds six static shapes for each interface but one.
    basis: shapes of your own in place of modes, one in each column.
    stiffened_modes: how many shapes of a reduced mesh get geometric stiffness, up to 30. With 0 any body is
        linear in its frame: it neither stiffens nor buckles.
    damping: a time in s, by which the stiffness is multiplied to give the damping.
    damping_ratio: that of each mode of the free, reduced body.
    deflection, deflection_rate: its deformation as built, as the weights of `basis` or for each node.
    position, rotation, quaternion_wxyz, velocity, angular_velocity, local_angular_velocity: as a `RigidBody`'s.

    Once built it has `nodes`, `mass`, `mass_matrix`, `stiffness_matrix`, and if reduced `basis` and
    `frequencies`. `young`, `density` and the damping may be `Parameter`s, but not the points, `poisson` or
    `scale`. A mesh may have 100,000 nodes and a reduced body 500 modes. The matrices of a "full" body may join
    50,000 pairs of nodes.

    **Markers.** `at`, `at_world` and a joint's `at=` follow the interface that is centred at that point, or
    else the nearest node and the turn of its neighbours. See also `over` and `on_frame`.

    **Results.** For each of its `nodes` it gives the `shape` in the world and the `displacement` in the frame.
    A mesh also gives `strain` and `stress` (xx, yy, zz, yz, xz, xy, in the frame) and `von_mises`. `deflection`
    holds the weights of `basis`, to which `displacement` adds their foreshortening.

    **Geometric stiffness** comes from spin, weight, acceleration and loads at any marker but `on_frame`, with a
    `basis` of your own too. By default a reduced mesh gives it to the combinations of its shapes that buckle
    most easily: at least 12, and all up to 60 times the lowest critical stress, unless that is over 2 % of
    `young`. A blade gets 12, and four in one mesh 16. The time to run and the size of a result's file grow with
    the square of that count, and the time to compile faster. So a body that needs over 30, as a thin plate with
    more modes than that does, is refused. The message names the `modes` that fit, and the stress up to which
    `stiffened_modes=30` is right to 1 %.

    A body from matrices has no stresses, and so neither stiffens nor buckles. It says so in a `ModelWarning`
    until you give `stiffened_modes=0`. It does soften as it spins, so keep the spin well below its first
    frequency as it is held.

    **Contact.** It touches by its surface's triangles, whose edges are rounded by 1 % of the smaller ones. An
    overlap at the start of over 2 % of a triangle's size is refused. So is a body from matrices with no
    `faces`, until the `Contact`'s `exclude=` leaves it out.

    **Mesh files** give the nodes, the tetrahedra and the named sets. Their materials, supports, ties and loads
    are not read. A tetrahedron that is listed twice counts once. Node numbers in `over` count from 0 in the
    file's order.

    - Gmsh (`.msh`) is read in versions 2, 4.0 and 4.1, as text or binary. Each physical group with a name is a
      set.
    - Of Abaqus and CalculiX (`.inp`) it reads `C3D4` and `C3D10` with any suffix; parts and instances, placed
      as in the assembly; `*System`, cylindrical nodes, `*Include` and `input=`. Each `*Nset` and `*Elset` is a
      set, and an instance's own also go by names such as "Bar-1.Tip". Instances share no nodes, so a file with
      several solid ones needs `part`. An instance's name gives the assembly's axes and sets, and a part's name
      its own.
    - Of Nastran (`.bdf`, `.nas`, `.fem`, `.dat`) it reads `GRID` and `CTETRA` in small, large or free fields,
      up to `ENDDATA`; `CORD1` and `CORD2` systems, `GRDSET` and `INCLUDE`. It reads no sets.
    - Any other format, such as `.vtu`, is read by meshio, with meshio's sets.

    Included files are looked for beside the main file, and then beside the file that names them. Reference
    points and the triangles that name a surface are passed over. Shells, beams and point masses that the file
    gives a section or a mass are left out, with a `ModelWarning`. Other solids than tetrahedra are refused, as
    are Abaqus's generated meshes (`*Ngen`, `*Elgen` and the like) and spherical nodes, and Nastran's replicated
    cards and superelements.

    A file that is cut short is refused. An Abaqus file with no parts, and an included file, have no mark at
    their end. If one ends in its elements, it counts as cut when over two nodes and over 1 % of them have no
    element, when elements meet only along an edge, or when Gmsh's surface triangles lie on no tetrahedron. A
    cut that leaves a sound solid and few loose nodes does not show, which happens mostly in meshes that are one
    element thick.
    """

    _: KW_ONLY
    part: str | None = None

    def _check(self, given: Arguments) -> None:
        is_abaqus = isinstance(self.mesh, (str, os.PathLike)) and Path(self.mesh).suffix.lower() == ".inp"
        if self.part is not None and not (isinstance(self.part, str) and is_abaqus):
            given.refuse(
                f"part is {shown(self.part)}. Give a name from an Abaqus .inp file, or leave it out."
            )
        super()._check(given)

    def _tetrahedra(self, given: Arguments) -> tuple[Array, Array, dict[str, Array]]:
        if isinstance(self.mesh, (tuple, list)) and len(self.mesh) == 2:
            return self.mesh[0], self.mesh[1], {}
        if isinstance(self.mesh, (str, os.PathLike)):
            source = str(path := given.file(self.mesh, "a tetrahedral mesh"))
            mesh = read_mesh(given, path, self.part)
        elif hasattr(self.mesh, "cells_dict"):
            source, mesh = "its mesh", from_meshio(self.mesh)
        else:
            given.refuse(
                f"mesh is {shown(self.mesh)}. Give a file's path, a meshio.Mesh, or (points, tetrahedra)."
            )
        kinds = sorted(mesh.solids)
        if len(kinds) != 1 or kinds[0] not in TETRAHEDRA.values():
            given.refuse(
                f"{source} has {' and '.join(kinds) or 'no solid'} cells. Mesh the volume with one kind of tetrahedra."
            )
        # Reference points may lie far off. A node that is not there is refused later.
        sizes = np.ptp(mesh.points.take(mesh.solids[kinds[0]][:, :4].ravel(), axis=0, mode="clip"), axis=0)
        if self.scale is None and sizes.max() > LARGEST_PART:
            given.refuse(
                f"{source} states no unit, and would be {' by '.join(map(shown, sizes))} m. Give scale=0.001 if "
                "it is in mm, 0.0254 if in inches, or 1 if it is in metres."
            )
        if mesh.left_out:
            warnings.warn(
                f"{given.label}: {source} also has {' and '.join(mesh.left_out)}, which the body leaves out. "
                "Fix bodies of their mass to it.",
                ModelWarning,
                stacklevel=2,
            )
        return mesh.points, mesh.solids[kinds[0]], mesh.sets
