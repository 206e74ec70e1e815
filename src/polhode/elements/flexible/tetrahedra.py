"""A tetrahedral mesh as a continuum of unit stiffness and density. scikit-fem assembles it."""

import importlib
from typing import Any

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.elements.flexible.continuum import STRAINS, Continuum, checked_cells, checked_points
from polhode.elements.flexible.quadrature import Quadrature
from polhode.symbolic.scalar import Array

MOST_NODES = 100_000
_EDGES = np.array(
    [(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)]
)  # Those of nodes 4 to 9, in both libraries.
_FACETS = np.array(
    [(0, 2, 1, 6, 5, 4), (0, 1, 3, 4, 8, 7), (1, 2, 3, 5, 9, 8), (0, 3, 2, 7, 9, 6)]
)  # Outwards.
_STRAIGHT = 1e-9  # An edge's middle node lies off its middle by less than this share of its length.


def from_mesh(
    given: Arguments, points: Array, cells: Array, poisson: float, order: Any, scale: float
) -> Continuum:
    points = checked_points(given, "the mesh's array of points", points) * scale
    cells = checked_cells(given, "the mesh's array of tetrahedra", cells, (4, 10), len(points))
    if order not in (1, 2):
        given.refuse(f"order is {shown(order)}. Give 2 for ten nodes a tetrahedron, or 1 for four.")
    sides = points[cells[:, 1:4]] - points[cells[:, :1]]
    _refuse_inverted(given, cells, np.linalg.det(sides) / 6, 1e-12 * np.abs(sides).max(axis=(1, 2)) ** 3)
    # Files list a tetrahedron once for each group that it is in.
    cells = cells[np.sort(np.unique(np.sort(cells[:, :4]), axis=0, return_index=True)[1])]
    used, renumbered = np.unique(cells[:, : 4 if order == 1 else 10], return_inverse=True)
    numbers = np.full(len(points), -1)
    numbers[used] = np.arange(len(used))
    nodes, own = points[used], renumbered.reshape(len(cells), -1)
    if order == 2 and own.shape[1] == 4:
        edges, middles = np.unique(
            np.sort(own[:, _EDGES], axis=2).reshape(-1, 2), axis=0, return_inverse=True
        )
        nodes, own = (
            np.vstack([nodes, nodes[edges].mean(axis=1)]),
            np.hstack([own, len(nodes) + middles.reshape(-1, 6)]),
        )
    if len(nodes) > MOST_NODES:
        given.refuse(
            f"its mesh has {len(nodes):,} nodes, and the limit is {MOST_NODES:,}. Give a coarser one."
        )
    continuum = _assembled(given, nodes, own, cells, poisson)
    continuum.numbers = numbers
    return continuum


def _refuse_inverted(given: Arguments, cells: Array, volumes: Array, least: Any) -> None:
    if (bad := np.flatnonzero(~(volumes > least))).size:
        others = f", as are {len(bad) - 1:,} more" if len(bad) > 1 else ""
        given.refuse(
            f"tetrahedron {bad[0]}, of the nodes {cells[bad[0]].tolist()}, is inverted or flat{others}: its volume "
            f"is {volumes[bad[0]]:.3g}. Seen from its fourth node, the first three must run anticlockwise."
        )


def fem_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(
            'A mesh needs scikit-fem and meshio. Install them: python -m pip install "polhode[fem]"'
        ) from error


def _assembled(given: Arguments, nodes: Array, cells: Array, as_given: Array, poisson: float) -> Continuum:
    """From the scalar forms ∫ ∂ₐu ∂ᵦv, which cost a tenth of the vector form: K = λ Gₐᵦ + μ Gᵦₐ + μ δₐᵦ tr G."""
    from scipy.sparse import csr_array, kron

    skfem = fem_library("skfem")
    corners, own = np.unique(cells[:, :4], return_inverse=True)
    mesh = skfem.MeshTet1(np.ascontiguousarray(nodes[corners].T), np.ascontiguousarray(own.reshape(-1, 4).T))
    element = skfem.ElementTetP1() if cells.shape[1] == 4 else skfem.ElementTetP2()
    node_of = np.zeros(len(nodes), int)  # For each of scikit-fem's unknowns.
    if len(nodes) != (dofs := skfem.Dofs(mesh, element)).N:
        given.refuse(
            "its tetrahedra do not share the nodes in the middle of their edges. Merge the mesh's nodes."
        )
    node_of[dofs.element_dofs] = cells.T
    if as_given.shape[1] == cells.shape[1] == 10:
        mesh = skfem.MeshTet2(np.ascontiguousarray(nodes[node_of].T), mesh.t)
    basis, ours = skfem.Basis(mesh, element, intorder=5), np.argsort(node_of)
    _refuse_inverted(given, as_given, basis.mapping.detDF(basis.X).min(axis=1) / 6, 0.0)

    def assemble(form: Any) -> Any:
        return csr_array(skfem.BilinearForm(form).assemble(basis))[ours][:, ours]

    G = {(a, b): assemble(lambda u, v, _, a=a, b=b: v.grad[a] * u.grad[b]) for a, b in STRAINS}
    G |= {(b, a): matrix.T for (a, b), matrix in G.items()}
    shear, lame, axes = 0.5 / (1 + poisson), poisson / ((1 + poisson) * (1 - 2 * poisson)), np.eye(3)
    blocks = {
        (a, b): lame * np.outer(axes[a], axes[b]) + shear * (np.outer(axes[b], axes[a]) + (a == b) * axes)
        for a, b in G
    }
    stiffness = sum(kron(G[pair], csr_array(block), format="csr") for pair, block in blocks.items())
    at_nodes = skfem.Basis(mesh, element, quadrature=(element.doflocs.T, np.ones(cells.shape[1])))
    elasticity = shear * np.diag([2.0, 2, 2, 1, 1, 1]) + lame * np.pad(np.ones((3, 3)), (0, 3))
    strain, slopes = _nodal_strains(at_nodes, cells, basis.dx.sum(axis=1))
    mass = assemble(lambda u, v, _: u * v)
    # Fewer points give the same stiffness, unless edges are curved.
    if cells.shape[1] == 4:
        basis = skfem.Basis(mesh, element, quadrature=(np.full((3, 1), 1 / 4), np.array([1 / 6])))
    elif _has_straight_edges(nodes, cells):
        basis = skfem.Basis(mesh, element, intorder=2)
    at_points = np.array([function[0].grad for function in basis.basis]).transpose(2, 3, 1, 0)
    return Continuum(
        nodes,
        mass,
        stiffness,
        _surface(cells),
        strain=strain,
        elasticity=elasticity,
        quadrature=Quadrature(cells, at_points, basis.dx, float(lame), float(shear)),
        slopes=slopes,
    )


def _has_straight_edges(nodes: Array, cells: Array) -> bool:
    first, last = nodes[cells[:, _EDGES[:, 0]]], nodes[cells[:, _EDGES[:, 1]]]
    bows = np.linalg.norm(nodes[cells[:, 4:]] - (first + last) / 2, axis=2)
    return bool((bows <= _STRAIGHT * np.linalg.norm(last - first, axis=2)).all())


def _nodal_strains(at_nodes: Any, cells: Array, volumes: Array) -> Any:
    """At each node, the means by volume over the tetrahedra that meet there: of the strains, and of the slopes."""
    from scipy.sparse import csr_array, kron

    shares = volumes[:, None] / np.bincount(cells.ravel(), np.repeat(volumes, cells.shape[1]))[cells]
    slopes = (
        np.array([function[0].grad for function in at_nodes.basis]) * shares
    )  # Function, axis, cell, node.
    rows, columns = (x.ravel() for x in np.broadcast_arrays(cells, cells.T[:, :, None]))
    picks = np.zeros((3, 6, 3))
    for k, (a, b) in enumerate(STRAINS):
        picks[a, k, b] = picks[b, k, a] = 1.0
    along = [csr_array((slopes[:, a].ravel(), (rows, columns))) for a in range(3)]
    return tuple(
        sum(kron(along[a], csr_array(own[a]), format="csr") for a in range(3))
        for own in (picks, np.eye(3)[:, :, None])
    )


def _surface(cells: Array) -> Array:
    size = 3 if cells.shape[1] == 4 else 6
    facets = cells[:, _FACETS[:, :size]].reshape(-1, size)
    _, first, count = np.unique(np.sort(facets[:, :3], axis=1), axis=0, return_index=True, return_counts=True)
    return facets[first[count == 1]]
