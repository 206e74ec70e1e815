"""The added mass of a solid in an ideal fluid that has no bounds.

With the potential φₖ of the flow for a unit of each velocity, ∂φₖ/∂n = (n, r × n)ₖ on the surface, and
Mₖₗ = -density ∮ φₖ ∂φₗ/∂n dS. Green's identity gives φ there, as a constant on each flat panel.
"""

from functools import lru_cache
from math import pi

import numpy as np

from polhode.shapes.panels import FEWEST, panels
from polhode.shapes.polyhedra import Polyhedron
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid, Sphere
from polhode.symbolic.scalar import Array

_MOST_PANELS = 4000  # Their matrix is dense.
_THINNEST = 0.25  # Of a panel's side. The two faces of a thinner plate need panels that lie over each other.
_AT_ONCE = 32  # Points whose rows of the matrices are found together, within the processor's cache.
_NO_AREA = 1e-12  # Of the largest panel's.
_SHIFT = 1e-9  # In a flooded cavity the potential has no level of its own.


def _integrals(points: Array, corners: Array, normals: Array) -> tuple[Array, Array]:
    """By point and panel: the solid angle, and ∫ dS / r."""
    a, b, c = rays = corners.transpose(1, 2, 0)[:, :, None] - points.T[:, :, None]
    ra, rb, rc = lengths = np.sqrt((rays * rays).sum(axis=1))
    sides = np.roll(corners, -1, axis=1) - corners
    twice_area = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    height = (a * normals.T[:, None]).sum(axis=0)
    mixed = (a * b).sum(axis=0) * rc + (b * c).sum(axis=0) * ra + (c * a).sum(axis=0) * rb
    angle = 2 * np.arctan2(height * twice_area, ra * rb * rc + mixed)
    single = -height * angle
    for k in range(3):
        side = np.linalg.norm(sides[:, k], axis=1)
        outward, both = np.cross(sides[:, k], normals).T / side, lengths[k] + lengths[(k + 1) % 3]
        slack = np.maximum(both - side, _NO_AREA * side)
        single += (rays[k] * outward[:, None]).sum(axis=0) * np.log((both + side) / slack)
    return angle, single


@lru_cache(maxsize=32)
def _of_bytes(content: bytes) -> Array:
    corners = np.frombuffer(content).reshape(-1, 3, 3)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    kept = areas > _NO_AREA * areas.max()
    corners, areas, normals = corners[kept], areas[kept], normals[kept] / (2 * areas[kept, None])
    centers = corners.mean(axis=1)
    flows = np.hstack([normals, np.cross(centers, normals)])
    matrix, right = np.empty((len(areas), len(areas))), np.empty(flows.shape)
    for first in range(0, len(areas), _AT_ONCE):
        rows = slice(first, first + _AT_ONCE)
        matrix[rows], single = _integrals(centers[rows], corners, normals)
        right[rows] = -single @ flows
    np.fill_diagonal(matrix, 2 * pi + _SHIFT)
    added = -np.linalg.solve(matrix, right).T @ (flows * areas[:, None])
    return (added + added.T) / 2


def why_unresolved(shape: Shape) -> str | None:
    """If its panels would not do, the reason and a remedy, without a full stop."""
    if not isinstance(shape, Polyhedron):
        return None
    if len(shape.faces) > _MOST_PANELS:
        return f"it has {len(shape.faces):,} triangles, and the limit is {_MOST_PANELS:,}. Give a coarser one as shape="
    corners = shape.vertices[shape.faces]
    area = (
        np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1).sum()
        / 2
    )
    thickness, side = (
        2 * shape._at_unit_density().mass / area,
        np.sqrt(4 * area / max(len(corners), 4 * FEWEST)),
    )
    if thickness < _THINNEST * side:
        return f"it is only some {thickness:.2g} m thick. Give its outer hull, a Box or a Cylinder as shape="
    return None


def _by_panels(shape: Shape, center: Array) -> Array:
    """The error from sharp edges is of first order in the panels' size, so two sizes take most of it out."""
    coarse, fine = (panels(shape, fineness) - center for fineness in (1, 2))
    added = _of_bytes(fine.tobytes())
    if isinstance(shape, (Box, Cylinder)) or (isinstance(shape, Polyhedron) and len(coarse) <= FEWEST):
        added = 2 * added - _of_bytes(coarse.tobytes())
    size = np.abs(fine).max()
    scale = np.outer(*[np.repeat([1.0, size], 3)] * 2)
    values, vectors = np.linalg.eigh(added / scale)  # No error may make an energy negative.
    return (vectors * np.maximum(values, 0.0)) @ vectors.T * scale


def _ellipsoid(radii: Array) -> Array:
    """The diagonal for each m³. Source: Lamb, Hydrodynamics, articles 114 and 115."""
    from scipy.special import elliprd

    a, b, c = (np.roll(radii**2, -k) for k in range(3))
    alpha = 2 / 3 * radii.prod() * elliprd(b, c, a)
    apart = np.roll(alpha, -2) - np.roll(alpha, -1)
    divisor = 2 * (b - c) - (b + c) * apart
    about = np.divide((b - c) ** 2 * apart / 5, divisor, out=np.zeros(3), where=divisor != 0)
    return np.r_[alpha / (2 - alpha), np.abs(about)]


def added_mass_of(shape: Shape) -> Array:
    """At unit density: 6×6, for the velocity of a solid's centroid and then its spin.

    Only a sphere's follows parameters. What a plain solid's symmetry makes zero or equal is exactly so.
    """
    solid = shape._at_unit_density()
    if isinstance(shape, Sphere):
        return np.diag(np.array([solid.mass / 2] * 3 + [0.0] * 3))
    if isinstance(shape, Ellipsoid):
        return np.diag(_ellipsoid(np.array([shape.rx, shape.ry, shape.rz])) * solid.mass)
    added = _by_panels(shape, solid.center_of_mass)
    if isinstance(shape, Box):
        sizes = np.array([shape.lx, shape.ly, shape.lz])
        alike = sizes[:, None] == sizes
        return np.diag((added.diagonal().reshape(2, 3) @ alike / alike.sum(axis=0)).ravel())
    if isinstance(shape, (Cylinder, Capsule)):
        return np.diag(added.diagonal()[[0, 0, 2, 3, 3, 5]] * (1, 1, 1, 1, 1, 0))
    return added
