"""The energies of a whole mesh in a floating frame, as one term for each pair of nodes that a matrix joins.

Node i lies at s = x + u from the centre of mass, in a frame with the velocity v and the spin Ω. Six conditions
keep the frame in the middle of the deformation: Σ mᵢⱼ uⱼ = 0 and Σ mᵢⱼ xᵢ × uⱼ = 0. With y = Ω × s + du/dt:

    T = ½ m v² + ½ Σ mᵢⱼ yᵢ · yⱼ - Ω · Σ mᵢⱼ xᵢ × duⱼ/dt        U = ½ u · K u

The last part of T is zero under those conditions. Without it the mass matrix would be singular.
Source: Zwölfer and Gerstmayr, Multibody Syst. Dyn. 49 (2020), 291-313.

A mesh that stiffens takes U from its corotated strain in place of K, as a term for each point of quadrature.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polhode.elements.equations import Equations, Inertia, Term, World
from polhode.elements.flexible.continuum import Continuum
from polhode.elements.flexible.corotation import corotated_rate, corotated_strain
from polhode.elements.flexible.quadrature import Quadrature
from polhode.elements.node import Node
from polhode.spatial.vectors import IDENTITY, ZERO, cross
from polhode.symbolic.scalar import Array, Real


def joined_pairs(continuum: Continuum) -> Array:
    """Each pair of nodes once, and each node with itself."""
    from scipy.sparse import triu

    pairs = [np.transpose(triu(continuum.mass).nonzero())]
    pairs += [
        np.transpose(triu(x).nonzero()) // 3
        for x in (continuum.stiffness, continuum.damping)
        if x is not None
    ]
    return np.unique(np.vstack(pairs), axis=0)


def mesh_terms(
    point: Node,
    turn: Node,
    displacements: Sequence[Node],
    conditions: Node,
    continuum: Continuum,
    density: Any,
    young: Any,
    damping: Any,
    quadrature: Quadrature | None,
) -> list[Term]:
    """`density` and `young` multiply the matrices. `damping` is a time, or None. With no `quadrature` it is linear."""
    x, mass, pairs = continuum.nodes - continuum.center, continuum.mass.sum(), joined_pairs(continuum)
    halves = np.where(pairs[:, 0] == pairs[:, 1], 0.5, 1.0)
    rows, columns = np.broadcast_arrays(
        3 * pairs[:, :1, None] + np.arange(3)[:, None], 3 * pairs[:, 1:, None] + np.arange(3)
    )

    def blocks(matrix: Any) -> Any:
        if matrix is None:
            return [None] * len(pairs)
        return matrix[rows.ravel(), columns.ravel()].reshape(-1, 3, 3) * halves[:, None, None]

    terms = [Term(_center_law, (mass * density, point))]
    shares, moments = continuum.mass.sum(axis=0) / mass, continuum.mass @ x
    for u, share, moment in zip(displacements, shares.tolist(), moments, strict=True):
        terms.append(Term(_node_law, (density, turn, conditions, u, share, moment)))
    masses = (continuum.mass[pairs[:, 0], pairs[:, 1]] * halves).tolist()
    springs = blocks(continuum.stiffness if quadrature is None else None)
    for (i, j), m, K, D in zip(pairs, masses, springs, blocks(continuum.damping), strict=True):
        ends = x[i], displacements[i], x[j], displacements[j]
        terms.append(Term(_pair_law, (density, young, damping, m, K, D, turn, *ends)))
    if quadrature is not None:
        moduli = quadrature.lame, quadrature.shear
        for cell, slopes, volumes in zip(
            quadrature.cells, quadrature.slopes, quadrature.volumes.tolist(), strict=True
        ):
            own = [displacements[k] for k in cell]
            terms += [
                Term(_strain_law, (young, damping, *moduli, *at, own))
                for at in zip(volumes, slopes, strict=True)
            ]
    return terms


def _strain_law(
    world: World,
    young: Real,
    damping: "Real | None",
    lame: Real,
    shear: Real,
    volume: Real,
    slopes: Array,
    nodes: Sequence[Node],
) -> Equations:
    """Hooke's law, and a viscosity of the same form."""

    def stress(strain: Array) -> Array:
        return (strain * (2.0 * shear) + IDENTITY * (lame * np.trace(strain))) * (young * volume)

    gradient = np.array([u.q for u in nodes]).T @ slopes.T
    strain = corotated_strain(gradient)
    equations = Equations(elastic=0.5 * (strain * stress(strain)).sum())
    if damping is not None:
        rate = corotated_rate(gradient, np.array([u.v for u in nodes]).T @ slopes.T)
        equations.damping = [(rate.ravel(), stress(rate).ravel() * -damping)]
    return equations


def _center_law(world: World, mass: Any, point: Node) -> Equations:
    return Equations(Inertia(mass, point.q, point.v * mass, ZERO, 0.5 * mass * (point.v @ point.v), 0.0))


def _node_law(
    world: World, density: Any, turn: Node, conditions: Node, u: Node, share: Any, moment: Array
) -> Equations:
    spin = cross(moment, u.v) * -density
    gaps = [*(u.q * share), *cross(moment, u.q)]
    return Equations(Inertia(0.0, ZERO, ZERO, turn.q @ spin, 0.0, turn.v @ spin), rows=[(conditions, gaps)])


def _pair_law(
    world: World,
    density: Any,
    young: Any,
    damping: Any,
    m: Any,
    K: Array | None,
    D: Array | None,
    turn: Node,
    x_i: Array,
    i: Node,
    x_j: Array,
    j: Node,
) -> Equations:
    s_i, s_j, m = x_i + i.q, x_j + j.q, m * density
    y_i, y_j = cross(turn.v, s_i) + i.v, cross(turn.v, s_j) + j.v
    spin = turn.q @ (cross(s_i, y_j) + cross(s_j, y_i)) * m
    equations = Equations(Inertia(0.0, ZERO, ZERO, spin, 0.0, m * (y_i @ y_j)))
    if K is None:
        return equations
    equations.elastic = young * (i.q @ K @ j.q)
    if damping is not None or D is not None:
        C = (0.0 if D is None else D) + K * (0.0 if damping is None else damping * young)
        equations.damping = [(i.v, -C @ j.v), (j.v, -C.T @ i.v)]
    return equations
