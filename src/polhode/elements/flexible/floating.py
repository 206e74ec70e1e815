"""A mesh that deforms a little in a frame that moves freely: its markers, its outputs and its surface."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.arguments import Arguments, is_symbolic, shown
from polhode.elements.bodies.rigid_body import center_frame
from polhode.elements.flexible.attachment import Attachment, Mesh, selected
from polhode.elements.flexible.continuum import STRAINS
from polhode.elements.flexible.corotation import corotated_strain
from polhode.elements.flexible.deformable import Arrays, Deformable, Reader
from polhode.elements.flexible.foreshortening import Foreshortening, quadratic
from polhode.elements.frame import Frame
from polhode.elements.marker import Anchor, Marker
from polhode.elements.node import Combination, Node
from polhode.elements.outline import Shell
from polhode.spatial.rotations import checked_pose, matrix_of
from polhode.spatial.vectors import IDENTITY, ZERO, cross, skew
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_QUARTERS = np.array([(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)])  # Of a triangle with six nodes.
_MOST_NUMBERS = 500_000_000  # In one output.


@dataclass
class Floating(Deformable):
    """Its nodes are the frame's point at `_center` and its turn, and then the coordinates of the deformation.

    `_basis` takes those to the mesh's displacements and `_strain`, if known, to its strains. Both may be sparse.
    If it stiffens, a reduced body adds its `_foreshortening` to the displacements, and a full one takes its
    strains from its `_slopes`.
    """

    _form = "floating"

    def _mount(
        self, mesh: Mesh, center: Array, basis: Any, strain: Any = None, elasticity: Any = None
    ) -> None:
        self._mesh, self._center, self._basis, self._strain, self._elasticity = (
            mesh,
            center,
            basis,
            strain,
            elasticity,
        )
        self._foreshortening: Foreshortening | None = None
        self._slopes: csr_array | None = None
        self._surfaces: list[Attachment] = []
        self._numbering: tuple[Array | None, dict[str, Array]] = None, {}
        self._record.sizes.append(float(np.ptp(mesh.nodes, axis=0).max()))

    def _pose_as_built(self) -> tuple[Array, Array]:
        point, turn = self._record.nodes[:2]
        return point.q - turn.q @ self._center, turn.q

    def over(
        self,
        where: Any,
        *,
        position: Any = None,
        rotation: Any = None,
        weights: Any = None,
        name: str | None = None,
        show: bool = True,
    ) -> Marker:
        """The marker that follows the mean motion of some nodes, and spreads its loads over them.

        `where` is their numbers, a function `f(x, y, z)` of the nodes' arrays in body axes that is true at
        them, or a set that the mesh's file names. The mean is by area where they span a part of the surface,
        or by `weights`, one for each. The marker lies at their centre, or at `position` (m) in body axes.
        """
        given = self._marker_arguments(name)
        members = selected(given, "where", where, self._mesh.nodes, *self._numbering)
        if weights is not None:
            weights = given.array(
                "weights", weights, f"one for each of the {len(members)} nodes", (len(members),)
            )
            if is_symbolic(weights) or weights.min() < 0 or not weights.any():
                given.refuse(
                    f"weights is {shown(weights)}. Give plain numbers, none negative and not all zero."
                )
        attachment = self._mesh.attachment(members, weights)
        return self._attached(
            given, attachment, attachment.point if position is None else position, rotation, name, show
        )

    def on_frame(
        self, position: Any = None, rotation: Any = None, *, name: str | None = None, show: bool = True
    ) -> Marker:
        """The marker at a position (m) in the floating frame. It sees no deformation, and causes none."""
        return self._attached(self._marker_arguments(name), None, position, rotation, name, show)

    def _attached(
        self,
        given: Arguments,
        attachment: Attachment | None,
        position: Any,
        rotation: Any,
        name: str | None,
        show: bool,
    ) -> Marker:
        p_BM, R_BM = checked_pose(given, position, rotation, None, None, planar=False)
        anchor, offset = self._anchor_at(attachment, p_BM)
        return self._marker(given, p_BM, R_BM, name, show, ZERO, (anchor, offset))

    def _anchor_for(self, position: Array) -> tuple[Anchor, Array]:
        """An interface that is centred there, or else the nearest node."""
        point = value_of(position)
        for surface in self._surfaces:
            if np.linalg.norm(surface.point - point) <= 1e-6 * self._record.sizes[0]:
                return self._anchor_at(surface, position)
        nearest = np.linalg.norm(self._mesh.nodes - point, axis=1).argmin()
        return self._anchor_at(self._mesh.attachment(np.array([nearest])), position)

    def _anchor_at(self, attachment: Attachment | None, position: Array) -> tuple[Anchor, Array]:
        point, turn, *own = self._record.nodes
        if attachment is None:
            return Anchor(center_frame, (point, turn)), position - self._center
        rows, matrix, forms = _rows(attachment.nodes, 3), attachment.matrix, None
        if isinstance(self._basis, np.ndarray):
            matrix = matrix @ self._basis[rows]
            if (drawn := self._foreshortening) is not None:
                false = attachment.false_motion(self._mesh.nodes, matrix[3:] @ drawn.mixes)
                forms = attachment.matrix @ drawn.shapes[rows] - false
                matrix = np.vstack([matrix, drawn.amplitudes])
            motion = Combination(own[:1], matrix)
        else:
            if self._slopes is not None:
                forms = -attachment.false_motion(self._mesh.nodes, np.eye(3))
                matrix = np.vstack([matrix, matrix[3:]])
            motion = Combination([own[k] for k in attachment.nodes], matrix)
        vars(motion)["attachment"] = attachment
        arguments = point, turn, motion, attachment.point - self._center
        return Anchor(
            _carried, arguments if forms is None else (*arguments, forms)
        ), position - attachment.point

    def _joined(self, outputs: Arrays, position: Array) -> Arrays:
        return {}

    def _field_names(self) -> tuple[str, ...]:
        return (
            "shape",
            "displacement",
            "deflection",
            *(() if self._strain is None else ("strain", "stress", "von_mises")),
        )

    def _field(self, name: str, read: Reader) -> Array:
        state = read("coordinates")["state"]
        if name != "deflection" and (size := 6 * len(state) * len(self._mesh.nodes)) > _MOST_NUMBERS:
            self._record.given.refuse(
                f"its {name} at {len(state):,} times would take {8e-9 * size:.3g} GB. Give times= a smaller count, "
                "or ask result.final."
            )
        return self._worked_out(name, state, slice(None))

    def _worked_out(self, name: str, state: Array, nodes: Any) -> Array:
        def at_nodes(matrix: Any, each: int, weights: Array) -> Array:
            rows = matrix if isinstance(nodes, slice) else matrix[_rows(nodes, each)]
            return _product(rows, weights.T).T.reshape(len(weights), -1, each)

        position, quaternion, deflection = np.split(state[:, : 7 + self._basis.shape[1]], [3, 7], axis=1)
        if name == "deflection":
            return deflection
        if name in ("strain", "stress", "von_mises"):
            if self._slopes is None:
                strain = at_nodes(self._strain, 6, deflection)
            else:
                gradient = np.stack(
                    [at_nodes(self._slopes, 3, deflection[:, k::3]) for k in range(3)], axis=2
                )
                strain = corotated_strain(gradient)[..., *np.transpose(STRAINS)] * np.repeat([1.0, 2.0], 3)
            stress = strain if name == "strain" else strain @ value_of(self._elasticity)
            return _von_mises(stress) if name == "von_mises" else stress
        displacement = at_nodes(self._basis, 3, deflection)
        if (drawn := self._foreshortening) is not None:
            displacement += at_nodes(drawn.shapes, 3, drawn.products(deflection))
        if name == "displacement":
            return displacement
        local = self._mesh.nodes[nodes] - self._center + displacement
        return position[:, None] + local @ matrix_of(quaternion.T).T

    @cached_property
    def _outside(self) -> tuple[Array, Array]:
        """The nodes of the surface, and its triangles on those."""
        facets = self._mesh.facets
        nodes, faces = np.unique(
            facets if facets.shape[1] == 3 else facets[:, _QUARTERS], return_inverse=True
        )
        return nodes if len(nodes) else np.arange(len(self._mesh.nodes)), faces.reshape(-1, 3)

    def _outline(self) -> Shell:
        (point, turn, *own), (nodes, triangles), drawn = (
            self._record.nodes,
            self._outside,
            self._foreshortening,
        )
        rest, rows = self._mesh.nodes[nodes] - self._center, _rows(nodes, 3)

        def by_vertex(matrix: Array) -> Array:
            return matrix[rows].reshape(len(nodes), 3, -1).transpose(0, 2, 1)

        is_reduced = isinstance(self._basis, np.ndarray)
        return Shell(
            Anchor(center_frame, (point, turn)),
            rest,
            triangles[:, ::-1] if np.linalg.det(rest[triangles]).sum() < 0 else triangles,
            own[:1] * len(nodes) if is_reduced else [own[k] for k in nodes],
            by_vertex(self._basis) if is_reduced else np.eye(3)[None],
            np.zeros((1, 0, 3)) if drawn is None else by_vertex(drawn.shapes),
            np.zeros((0, 0)) if drawn is None else drawn.amplitudes,
        )

    def _vertices_under(self, marker: Marker) -> list[int]:
        is_carried = marker._anchor.frame is _carried
        held = marker._anchor.arguments[2].attachment.nodes if is_carried else []
        return np.flatnonzero(np.isin(self._outside[0], held)).tolist()

    def _faces(self) -> tuple[Array, bool]:
        return self._outside[1], False

    def _skin(self, read: Reader) -> Arrays:
        state, nodes = read("coordinates")["state"], self._outside[0]
        skin = {"vertices": self._worked_out("shape", state, nodes)}
        if self._strain is not None:
            skin["stress"] = self._worked_out("von_mises", state, nodes)
            skin["strain"] = skin["stress"] * np.linalg.inv(value_of(self._elasticity))[0, 0]
        return skin

    def _stored(self) -> Arrays:
        stored = super()._stored() | {
            "nodes": self._mesh.nodes,
            "facets": self._mesh.facets.astype(np.uint32),
            "center": self._center,
        }
        stored |= _packed("neighbours", self._mesh.neighbours) | _packed("basis", self._basis)
        if self._strain is not None:
            stored |= _packed("strain", self._strain) | {"elasticity": value_of(self._elasticity)}
        if self._slopes is not None:
            stored |= _packed("slopes", self._slopes)
        if self._foreshortening is not None:
            stored |= {f"foreshortening_{name}": x for name, x in self._foreshortening._asdict().items()}
        for k, own in enumerate(self._surfaces):
            stored |= {
                f"point_{k}": own.point,
                f"nodes_{k}": own.nodes.astype(np.uint32),
                f"matrix_{k}": own.matrix,
            }
        return stored

    def _restore(self, stored: Arrays) -> None:
        super()._restore(stored)
        mesh = Mesh(stored["nodes"], stored["facets"].astype(int), _unpacked("neighbours", stored))
        self._mount(
            mesh,
            stored["center"],
            _unpacked("basis", stored),
            _unpacked("strain", stored),
            stored.get("elasticity"),
        )
        self._slopes = _unpacked("slopes", stored)
        if "foreshortening_shapes" in stored:
            self._foreshortening = Foreshortening(
                *(stored[f"foreshortening_{name}"] for name in Foreshortening._fields)
            )
        while f"point_{(k := len(self._surfaces))}" in stored:
            self._surfaces.append(
                Attachment(stored[f"point_{k}"], stored[f"nodes_{k}"].astype(int), stored[f"matrix_{k}"])
            )
        self.nodes = mesh.nodes

    def _placing(self, marker: Marker) -> Any:
        if marker._anchor.frame is not _carried:
            return None
        return {name: x.tolist() for name, x in vars(marker._anchor.arguments[2].attachment).items()}

    def _marker_from(
        self, placing: Any, position: Any, rotation: Any, name: str | None, show: bool
    ) -> Marker:
        attachment = (
            None if placing is None else Attachment(**{key: np.array(x) for key, x in placing.items()})
        )
        return self._attached(self._marker_arguments(name), attachment, position, rotation, name, show)


def _carried(point: Node, turn: Node, motion: Node, x: Array, forms: Array | None = None) -> Frame:
    """The small turn θ becomes a rotation by Cayley's formula, which is one at any size.

    `motion` is the displacement and θ, and then the y of which the quadratic `forms` add to those six.
    """
    q, v = motion.q[:6], motion.v[:6]
    if forms is not None:
        drawn, rate = quadratic(forms, motion.q[6:], motion.v[6:])
        q, v = q + drawn, v + rate
    s, half = x + q[:3], 0.5 * q[3:]
    scale, W = 1.0 / (1.0 + half @ half), skew(half)
    spin = (v[3:] + cross(half, v[3:])) * scale
    velocity = point.v + turn.q @ (cross(turn.v, s) + v[:3])
    return Frame(
        point.q + turn.q @ s,
        turn.q @ (IDENTITY + (W + W @ W) * (2.0 * scale)),
        velocity,
        turn.q @ (turn.v + spin),
    )


def _rows(nodes: Array, each: int) -> Array:
    return (each * nodes[:, None] + np.arange(each)).ravel()


def _product(matrix: "Array | csr_array", columns: Array) -> Array:
    """SciPy's sparse matrices take no symbols."""
    if isinstance(matrix, np.ndarray) or columns.dtype != object:
        return np.asarray(matrix @ columns)
    entries, product = matrix.tocoo(), np.zeros((matrix.shape[0], columns.shape[1]), object)
    np.add.at(product, entries.row, entries.data[:, None] * columns[entries.col])
    return product


def _von_mises(stress: Array) -> Array:
    normal, shear = stress[..., :3], stress[..., 3:]
    return np.sqrt(
        0.5 * ((normal - np.roll(normal, 1, axis=-1)) ** 2).sum(axis=-1) + 3 * (shear**2).sum(axis=-1)
    )


def _packed(name: str, matrix: Any) -> Arrays:
    if isinstance(matrix, np.ndarray):
        return {name: matrix}
    entries = matrix.tocoo()
    places = np.column_stack([entries.shape, entries.coords]).astype(np.uint32)
    return {name: entries.data.astype(float), f"{name}_places": places}


def _unpacked(name: str, stored: Arrays) -> Any:
    from scipy.sparse import csr_array

    if (places := stored.get(f"{name}_places")) is None:
        return stored.get(name)
    return csr_array((stored[name], tuple(places[:, 1:])), shape=tuple(places[:, 0]))
