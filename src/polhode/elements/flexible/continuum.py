"""A linear elastic body as finite elements give it: nodes, and matrices on their displacements."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from polhode.arguments import Arguments, is_symbolic, shown
from polhode.elements.flexible.quadrature import Quadrature
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

STRAINS = ((0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1))
_ROUNDED = 1e-6  # Matrices that went through a text file have about this many digits.


@dataclass
class Continuum:
    """Displacements are ordered x₀, y₀, z₀, x₁, …, and matrices are SciPy's sparse ones.

    `mass` has one row a node, and serves each direction. `facets` are the surface's triangles, with three
    nodes or six. `strain` gives six a node (xx, yy, zz, and twice yz, xz, xy), and `elasticity` their stresses.
    `numbers` takes the user's node numbers to these, if some were left out; `sets` holds a file's named nodes.
    A mesh also has its `quadrature`, and `slopes`, which takes a value at each node to its three slopes there.
    """

    nodes: Array
    mass: Any
    stiffness: Any
    facets: Array
    damping: Any = None
    strain: Any = None
    elasticity: Array | None = None
    numbers: Array | None = None
    sets: dict[str, Array] = field(default_factory=dict)
    quadrature: Quadrature | None = None
    slopes: "csr_array | None" = None

    @property
    def center(self) -> Array:
        return self.mass.sum(axis=0) @ self.nodes / self.mass.sum()

    @property
    def whole_mass(self) -> Any:
        from scipy.sparse import eye_array, kron

        return kron(self.mass, eye_array(3), format="csr")

    @property
    def rigid_motions(self) -> Array:
        """The displacements in three translations, and in three small turns about the centre of mass."""
        turns = np.cross(np.eye(3), (self.nodes - self.center)[:, None]).transpose(0, 2, 1)
        return np.hstack([np.tile(np.eye(3), (len(self.nodes), 1)), turns.reshape(-1, 3)])

    def without_rigid_motion(self, displacements: Array) -> Array:
        rigid = self.rigid_motions
        momenta = self.whole_mass @ rigid
        return displacements - rigid @ np.linalg.solve(rigid.T @ momenta, momenta.T @ displacements)

    @property
    def neighbours(self) -> Any:
        """Which nodes the stiffness joins."""
        from scipy.sparse import csr_array

        rows, columns = self.stiffness.nonzero()
        return csr_array((np.ones(len(rows), bool), (rows // 3, columns // 3)), shape=(len(self.nodes),) * 2)


def from_matrices(
    given: Arguments, nodes: Any, mass: Any, stiffness: Any, damping: Any, faces: Any
) -> Continuum:
    nodes = checked_points(given, "nodes", nodes)
    M, K = (
        _matrix(given, "mass_matrix", mass, len(nodes)),
        _matrix(given, "stiffness_matrix", stiffness, len(nodes)),
    )
    D = None if damping is None else _matrix(given, "damping_matrix", damping, len(nodes))
    facets = (
        np.zeros((0, 3), int) if faces is None else checked_cells(given, "faces", faces, (3,), len(nodes))
    )
    continuum = Continuum(nodes, M[::3, ::3], K, facets, D)
    if abs(M - continuum.whole_mass).max() > _ROUNDED * abs(M).max():
        given.refuse(
            "mass_matrix differs between x, y and z, or couples them. Give that of solid elements or of point "
            "masses, in the order x₀, y₀, z₀, x₁, …"
        )
    if not (masses := continuum.mass.diagonal()).min() > 0:
        given.refuse(
            f"mass_matrix gives node {masses.argmin()} the mass {masses.min():g}. Give each node some."
        )
    sizes = np.linalg.svd(nodes - nodes.mean(axis=0), compute_uv=False)
    if len(nodes) < 3 or sizes[1] <= 1e-9 * sizes[0]:
        given.refuse("its nodes lie on one line, so nothing says how it turns about that. Use a Beam.")
    return continuum


def refuse_supports(given: Arguments, continuum: Continuum) -> None:
    rigid, K = continuum.rigid_motions, continuum.stiffness
    if (np.abs(K @ rigid).max(axis=0) > _ROUNDED * (abs(K) @ np.abs(rigid)).max(axis=0)).any():
        given.refuse(
            "stiffness_matrix resists a rigid motion of the nodes. Give that of the free body, in the order "
            "x₀, y₀, z₀, x₁, …, and support it by joints."
        )


def checked_points(given: Arguments, name: str, value: Any) -> Array:
    points = given.array(name, value, "a row of three numbers for each node")
    if points.ndim != 2 or points.shape[1] != 3 or not len(points) or is_symbolic(points):
        given.refuse(f"{name} has the shape {points.shape}. Give a row of three plain numbers for each node.")
    return points


def checked_cells(given: Arguments, name: str, value: Any, widths: tuple[int, ...], nodes: int) -> Array:
    wanted = f"rows of {' or '.join(map(str, widths))} node numbers"
    cells = given.array(name, value, wanted)
    if cells.ndim != 2 or cells.shape[1] not in widths or not len(cells):
        given.refuse(f"{name} has the shape {cells.shape}. Give {wanted}.")
    if (wrong := (cells < 0) | (cells >= nodes) | (cells % 1 != 0)).any():
        given.refuse(f"{name} names the node {cells[wrong][0]:g}. Give whole numbers from 0 to {nodes - 1}.")
    return cells.astype(int)


def _matrix(given: Arguments, name: str, value: Any, nodes: int) -> Any:
    from scipy.sparse import csr_array, issparse

    matrix: Any = value if issparse(value) else given.array(name, value, "a square matrix, dense or sparse")
    if matrix.shape != (3 * nodes,) * 2:
        given.refuse(
            f"{name} has the shape {matrix.shape}, but {nodes} nodes need {(3 * nodes,) * 2}. Give all matrices "
            "three rows and columns a node."
        )
    if (
        matrix.dtype.kind not in "iuf"
        or not np.isfinite((matrix := csr_array(matrix, dtype=float)).data).all()
    ):
        given.refuse(f"{name} holds more than plain, finite numbers. Check how it was computed.")
    skewed = abs(matrix - matrix.T).tocoo()
    if skewed.max() > _ROUNDED * abs(matrix).max():
        i, j = (int(x[skewed.data.argmax()]) for x in skewed.coords)
        given.refuse(
            f"{name} is not symmetric: [{i}, {j}] is {shown(matrix[i, j])}, and [{j}, {i}] is "
            f"{shown(matrix[j, i])}. Give both of its triangles."
        )
    if (diagonal := matrix.diagonal()).min() < 0:
        given.refuse(
            f"{name} has {diagonal.min():g} on its diagonal, in row {diagonal.argmin()}. Check its sign."
        )
    return (matrix + matrix.T) / 2
