"""Shapes bounded by triangles."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from polhode.arguments import is_symbolic, shown
from polhode.shapes import triangles
from polhode.shapes.mesh_colors import UNPAINTED, in_one_color_each
from polhode.shapes.mesh_file import WITHOUT_UNIT, checked_path, read_triangles
from polhode.shapes.mesh_limits import LARGEST_PART, MOST_FACES
from polhode.shapes.shape import Shape
from polhode.shapes.surface import Surface
from polhode.spatial.inertia import MassProperties
from polhode.spatial.vectors import IDENTITY
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

_FLAT = 1e-12  # A volume below this share of the size cubed is rounding.


class _Unstated(float):
    """A default that can be told from the same number given."""


_AS_WRITTEN = _Unstated(1)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Polyhedron(Shape):
    """Its corners are numbers. Only `scale`, three factors, may hold parameters."""

    scale: Any

    @property
    def vertices(self) -> Array:
        """The corners in m, scaled, of shape (n, 3)."""
        return self._unscaled[0] * value_of(self.scale)

    @property
    def faces(self) -> Array:
        """Rows of three indices into `vertices`, anticlockwise seen from outside."""
        faces = self._unscaled[1]
        return (faces if value_of(self.scale).prod() > 0 else faces[:, ::-1]).copy()

    @cached_property
    def _unscaled(self) -> tuple[Array, Array]:
        raise NotImplementedError

    @cached_property
    def _moments(self) -> tuple[float, Array, Array]:
        return triangles.moments(*self._unscaled)

    def _set_scale(self, scale: Any) -> None:
        def check(factors: Array) -> None:
            if not factors.all():
                given.refuse(f"scale is {shown(factors)}, which flattens it. Give factors other than zero.")

        given = self._given
        vars(self)["scale"] = given.array("scale", scale, "one number or three", (), (3,)) * np.ones(3)
        given.require(check, self.scale)

    def _checked_points(self, name: str, points: Any) -> Array:
        given, wanted = self._given, "rows of three numbers"
        array = given.array(name, points, wanted)
        if is_symbolic(array):
            given.refuse(f"{name} holds a Parameter. Give numbers, and the Parameter as scale=.")
        if array.ndim != 2 or array.shape[1] != 3 or not len(array):
            given.refuse(f"{name} has the shape {array.shape}. Give {wanted}.")
        return array

    def _at_unit_density(self) -> MassProperties:
        volume, centroid, second = self._moments
        stretch = abs(self.scale[0] * self.scale[1] * self.scale[2])
        second = second * np.outer(self.scale, self.scale) * stretch
        return MassProperties(volume * stretch, centroid * self.scale, IDENTITY * np.trace(second) - second)

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        return [Surface(self.vertices, self.faces)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self._unscaled[0])} vertices, {len(self._unscaled[1])} faces)"


class ConvexHull(Polyhedron):
    """The least convex solid around `points` (m), of shape (n, 3), times `scale`: one factor or three."""

    def __init__(self, points: Any, *, scale: Any = 1.0) -> None:
        from scipy.spatial import ConvexHull as Qhull
        from scipy.spatial import QhullError

        self._set_scale(scale)
        points = self._checked_points("points", points)
        try:
            hull = Qhull(points - points.mean(axis=0))
        except QhullError:
            self._given.refuse(
                f"its {len(points)} point(s) enclose no volume. Give four or more that are not in one plane."
            )
        # Neighbours settle the winding: a sliver's own normal is rounding.
        vertices, faces = points[hull.vertices], np.searchsorted(hull.vertices, hull.simplices)
        vars(self)["_unscaled"] = vertices, triangles.outward(vertices, faces)


class Mesh(Polyhedron):
    """Triangles from an STL, OBJ, DAE or glTF file, or from `vertices` (m) and `faces` (rows of three indices).

    `scale` is one factor or three: 0.001 for a file in mm. A negative one mirrors. Vertices that coincide
    are joined, and the faces of a closed mesh are turned outward. Only a closed mesh has mass properties.
    STL and OBJ have no unit, so a body of such a file that would be over 10 m across needs `scale`.

    It collides as its own surface, with its holes and cavities. A closed mesh is a solid, and one that is also convex
    takes the faster path of a `ConvexHull` by itself. An open mesh is a sheet with two sides and no thickness, and a
    body's may not be flat. With `convex=True` it is its convex hull for contact, rays and distances, but not for mass
    properties, buoyancy or drawing.

    By default each blow on a facet is located, so a finer mesh has more events, until they come so thick that steps
    pass over them. With `step=` the cost depends little on the number of triangles.

    A pair with a mesh keeps 16 points that touch and 16 that may, and in a large pile 8 of each. Compliant points on
    faces within 30° of each other share one stiffness. If the overlap is over about 1 % of a faceted shape, points
    come and go under load, and the ledger's residual shows that.
    """

    path: Path | None
    convex: bool = False
    _unit_is_assumed = False

    def __init__(
        self,
        path: Any = None,
        *,
        scale: Any = _AS_WRITTEN,
        vertices: Any = None,
        faces: Any = None,
        convex: bool = False,
    ) -> None:
        given = self._given
        if not isinstance(convex, (bool, np.bool_)):
            given.refuse(f"convex is {shown(convex)}. Give True or False.")
        vars(self)["convex"] = bool(convex)
        if (path is None) == (vertices is None) or (vertices is None) != (faces is None):
            given.refuse("give either a file's path, or both vertices= and faces=.")
        if path is not None:
            self._name_file(path, scale)
            _ = self._unscaled
        else:
            self._set_scale(scale)
            vars(self)["path"] = None
            vars(self)["_contents"] = self._tidied(vertices, faces)

    @classmethod
    def _painted(cls, vertices: Array, faces: Array, colors: Array, *, convex: bool = False) -> Self:
        mesh = object.__new__(cls)
        mesh._set_scale(1.0)
        vars(mesh).update(path=None, convex=convex, _contents=mesh._tidied(vertices, faces, colors))
        return mesh

    @classmethod
    def _deferred(cls, path: Any, scale: Any = 1.0, *, convex: bool = False) -> Self:
        """The file's name, format and size are checked now. It is read when its triangles are first needed."""
        mesh = object.__new__(cls)
        mesh._name_file(path, scale)
        vars(mesh)["convex"] = convex
        return mesh

    def _name_file(self, path: Any, scale: Any) -> None:
        given = self._given
        if not isinstance(path, (str, os.PathLike)):
            given.refuse(f"the path is {shown(path)}. Give a file's path, or both vertices= and faces=.")
        given.label = f"Mesh {os.fspath(path)!r}"
        self._set_scale(scale)
        vars(self)["path"] = file = checked_path(given, path)
        vars(self)["_unit_is_assumed"] = scale is _AS_WRITTEN and file.suffix[1:].lower() in WITHOUT_UNIT

    def _why_size_is_unclear(self) -> str | None:
        if not self._unit_is_assumed or (sizes := np.ptp(self._unscaled[0], axis=0)).max() <= LARGEST_PART:
            return None
        return (
            f"{self._given.label} states no unit, and would be {' by '.join(map(shown, sizes))} m. Give the Mesh "
            "scale=0.001 if the file is in mm, 0.0254 if in inches, or 1 if it is in metres"
        )

    @cached_property
    def _contents(self) -> tuple[Array, Array, Array]:
        """The vertices before scaling, the faces, and each face's colour."""
        assert self.path is not None
        return self._tidied(*read_triangles(self._given, self.path))

    @cached_property
    def _unscaled(self) -> tuple[Array, Array]:
        return self._contents[:2]

    def _surfaces(self, extent: float = 10.0) -> list[Surface]:
        return list(in_one_color_each(self.vertices, self.faces, self._contents[2]))

    def _tidied(self, vertices: Any, faces: Any, colors: Array | None = None) -> tuple[Array, Array, Array]:
        given, wanted = self._given, "rows of three indices into the vertices, counted from 0"
        vertices, faces = self._checked_points("vertices", vertices), given.array("faces", faces, wanted)
        if faces.ndim != 2 or faces.shape[1] != 3 or not len(faces) or is_symbolic(faces):
            given.refuse(f"faces has the shape {faces.shape}. Give {wanted}.")
        if len(faces) > MOST_FACES:
            given.refuse(f"it has {len(faces):,} triangles, and the limit is {MOST_FACES:,}. Simplify it.")
        if (bad := (faces < 0) | (faces >= len(vertices)) | (faces % 1 != 0)).any():
            given.refuse(f"faces holds {faces[bad][0]:g}, with {len(vertices)} vertices. Give {wanted}.")
        vertices, faces, left = triangles.welded(vertices, faces.astype(np.int64))
        if not len(faces):
            given.refuse("no triangle has three different corners. Check the vertices and their unit.")
        colors = np.full(len(faces), UNPAINTED, np.int32) if colors is None else colors[left]
        return vertices, triangles.outward(vertices, faces), colors

    @cached_property
    def _is_hull(self) -> bool:
        """Whether it collides as its hull: because it is asked to, or because that is the same."""
        return self.convex or (not self._fault and triangles.is_convex(*self._unscaled))

    def _why_not_solid(self) -> str | None:
        return self._fault

    @cached_property
    def _fault(self) -> str | None:
        remedy = "Close it in a mesh editor, or use ConvexHull(mesh.vertices)"
        if count := triangles.open_edges(self._unscaled[1]):
            return f"{self._given.label} is not closed: {count} edge(s) lack a face on one side. {remedy}"
        if self._moments[0] <= _FLAT * np.ptp(self._unscaled[0], axis=0).max() ** 3:
            return f"{self._given.label} is a sheet, and encloses no volume. Give it a thickness"
        return None

    def __repr__(self) -> str:
        return super().__repr__() if self.path is None else f"Mesh({str(self.path)!r})"
