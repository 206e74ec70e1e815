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

    It is made from a tetrahedral mesh of one material:

    mesh: a file of Gmsh, Abaqus, Nastran or meshio; a `meshio.Mesh`; or `(points, tetrahedra)`, in body axes.
    part: the name of an instance or a part, for an Abaqus file that has several.
    young, poisson, density: in Pa, as a number, and in kg/m³.
    order: 2 for ten nodes a tetrahedron, which are added if need be; or 1, which is far too stiff in bending.
    scale: multiplies the points; give 0.001 for a file in mm. A file over 10 across needs it.

    or from matrices, dense or sparse, on the displacements x₀, y₀, z₀, x₁, … of the free body:

    nodes, mass_matrix, stiffness_matrix, damping_matrix: the last may be left out.
    faces: the triangles of its surface, for drawing and for means by area.

    Either takes:

    interfaces: `{name: where}`, with `where` as for `over`. It then holds their markers by name.
    formulation: "free-free" modes; "craig-bampton", the default if it has interfaces; or the "full" mesh.
    modes: how many modes of vibration, 20 by default. "craig-bampton" adds six for each interface but one.
    basis: shapes of your own in place of modes, one in each column.
    stiffened_modes: how many shapes of a reduced mesh get geometric stiffness; by default 12, and more if it has
        several slender members. With 0 any body is linear in its frame: it neither stiffens nor buckles. One from
        matrices always is, and warns until given 0.
    damping: a time in s, by which the stiffness is multiplied to give the damping.
    damping_ratio: that of each mode of the free, reduced body.
    deflection, deflection_rate: its deformation as built, as the weights of `basis` or for each node.
    position, rotation, quaternion_wxyz, velocity, angular_velocity, local_angular_velocity: as a `RigidBody`'s.

    Once built it has `nodes`, `mass`, `mass_matrix`, `stiffness_matrix`, and if reduced `basis` and `frequencies`.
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
