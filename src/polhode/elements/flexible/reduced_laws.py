"""The energies of a reduced body. Its node i lies at s = x + Ψ ζ in a frame that has the velocity v and the spin Ω.

    T = ½ Σ mᵢⱼ wᵢ · wⱼ        w = Rᵀ v + Ω × s + ds/dt        U = ½ ζ · K ζ

T sees the mesh only through the moments Fᵀ m F of the 4 + 3k columns F = (1, x, Ψ). Written as a sum of squares,
they are those of the centre of mass and of 3 + 3k particles about it, each at a linear function of ζ. So no term
is left out, and one small law serves any number of modes.

A meshed body's nodes also move by its foreshortening. T takes the part of that which is linear in x: the frame's
spin and accelerations do work on no other. Three of the particles carry it, so T is still a sum of squares.
"""

from typing import Any

import numpy as np

from polhode.elements.equations import Equations, Inertia, Term, World
from polhode.elements.flexible.foreshortening import quadratic
from polhode.elements.frame import Frame
from polhode.elements.marker import Anchor, Marker
from polhode.elements.node import Combination, Node
from polhode.spatial.vectors import IDENTITY, ZERO, cross
from polhode.symbolic.scalar import Array, Real


def moments_of(mass: Any, nodes: Array, basis: Array) -> Array:
    """The columns are 1, then x, y and z, and then those three of each shape."""
    shapes = basis.reshape(len(nodes), 3, -1).transpose(0, 2, 1).reshape(len(nodes), -1)
    columns = np.column_stack([np.ones(len(nodes)), nodes, shapes])
    return columns.T @ (mass @ columns)


def inertia_terms(point: Node, turn: Node, modal: Node, moments: Array, density: Any = 1.0) -> list[Term]:
    center, particles = _particles(point, turn, modal, moments, density)
    return [center, *(Term(_particle_law, (density, turn, *_place(modal, row))) for row in particles)]


def foreshortened_inertia(
    point: Node, turn: Node, modal: Node, moments: Array, density: Real, amplitudes: Array, drawn_in: Array
) -> tuple[list[Term], list[Anchor]]:
    """The terms, and the frames of the three particles that `outer_term` adds to them.

    `amplitudes` are the foreshortening's, and `drawn_in` its moments Σ m xᵢ Θⱼ, by i, j and shape.
    """
    center, particles = _particles(point, turn, modal, moments, density)
    # Any orthogonal mix of the particles has the same moments. In this one, only three lie off the centre.
    outer, inner = np.split(np.linalg.qr(particles[:, :3], mode="complete")[0].T @ particles, [3])
    forms = np.linalg.solve(outer[:, :3].T, drawn_in.reshape(3, -1)).reshape(drawn_in.shape)
    anchors = []
    for row, own in zip(outer, forms, strict=True):
        moved = Combination([modal], np.vstack([row[3:].reshape(-1, 3).T, amplitudes]))
        anchors.append(Anchor(_outer_frame, (turn, row[:3], moved, own)))
    return [center, *(Term(_particle_law, (density, turn, *_place(modal, row))) for row in inner)], anchors


def outer_term(density: Real, particle: Marker) -> Term:
    """Through a marker the forces are Jᵀ m a, whose slopes take a tenth as long to compile as those from T(ζ)."""
    return Term(_outer_law, (density, particle))


def _particles(point: Node, turn: Node, modal: Node, moments: Array, density: Real) -> tuple[Term, Array]:
    """The centre's term, and a row for each particle: its place, and then its displacement in each shape."""
    mass, means = moments[0, 0], moments[0, 1:] / moments[0, 0]
    particles = square_roots(moments[1:, 1:] - mass * np.outer(means, means))
    return Term(_center_law, (density * mass, point, turn, *_place(modal, means))), particles


def _place(modal: Node, row: Array) -> tuple[Array, Node]:
    return row[:3], Combination([modal], row[3:].reshape(-1, 3).T)


def spring_terms(modal: Node, rows: Array, stiffnesses: Any, viscosities: Any) -> list[Term]:
    """A spring and a damper, which may be None, on each of the combinations of ζ in `rows`."""
    springs = zip(rows, stiffnesses, [None] * len(rows) if viscosities is None else viscosities, strict=True)
    return [Term(_spring_law, (k, c, Combination([modal], row[None]))) for row, k, c in springs]


def square_roots(matrix: Array) -> Array:
    """Rows L with Lᵀ L equal to this semidefinite matrix, and no more of them than its rank."""
    sizes = np.sqrt(np.maximum(matrix.diagonal(), 1e-24 * matrix.diagonal().max() or 1.0))
    values, vectors = np.linalg.eigh(matrix / np.outer(sizes, sizes))
    kept = values > 1e-15 * values.max()
    return (vectors[:, kept] * np.sqrt(values[kept])).T * sizes


def _center_law(world: World, mass: Any, point: Node, turn: Node, x: Array, moved: Node) -> Equations:
    s = x + moved.q
    velocity = point.v + turn.q @ (cross(turn.v, s) + moved.v)
    return Equations(
        Inertia(mass, point.q + turn.q @ s, velocity * mass, ZERO, 0.5 * mass * (velocity @ velocity), 0.0)
    )


def _particle_law(world: World, density: Any, turn: Node, x: Array, moved: Node) -> Equations:
    s = x + moved.q
    w = cross(turn.v, s) + moved.v
    return Equations(Inertia(0.0, ZERO, ZERO, turn.q @ cross(s, w) * density, 0.0, 0.5 * density * (w @ w)))


def _outer_frame(turn: Node, x: Array, moved: Node, forms: Array) -> Frame:
    """Relative to the centre of mass."""
    drawn, rate = quadratic(forms, moved.q[3:], moved.v[3:])
    s = x + moved.q[:3] + drawn
    return Frame(turn.q @ s, IDENTITY, turn.q @ (cross(turn.v, s) + moved.v[:3] + rate), ZERO)


def _outer_law(world: World, density: Real, particle: Frame) -> Equations:
    s, w = particle.position, particle.velocity
    return Equations(Inertia(0.0, ZERO, ZERO, cross(s, w) * density, 0.0, 0.5 * density * (w @ w)))


def _spring_law(world: World, stiffness: Any, viscosity: Any, stretch: Node) -> Equations:
    damping = [] if viscosity is None else [(stretch.v, -viscosity * stretch.v)]
    return Equations(elastic=0.5 * stiffness * stretch.q[0] ** 2, damping=damping)
