"""Mass properties by MJCF's rules."""

from dataclasses import replace
from math import pi

import numpy as np

from polhode.arguments import shown
from polhode.io.mjcf.document import Item
from polhode.io.mjcf.settings import TURNS, Settings
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Box, Capsule, Cylinder, Ellipsoid
from polhode.spatial.inertia import MassProperties, why_impossible
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array

NO_MASS = MassProperties(0.0, ZERO, np.zeros((3, 3)))
_THOMSEN = 1.6075  # The exponent of his formula for an ellipsoid's area, which MJCF takes as exact.
_GROWTH = {Box: (2, 2, 2), Cylinder: (1, 2), Capsule: (1, 0)}  # Of the sizes, as the surface moves out.


def of_triangles(corners: Array, rule: str) -> MassProperties | None:
    """At unit density. "legacy" counts each face's tetrahedron as positive, and "shell" the faces themselves."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas, middles = np.linalg.norm(normals, axis=1), corners.mean(axis=1)
    if not areas.sum():
        return None

    def weights(apex: Array) -> Array:
        volumes = np.vecdot(middles - apex, normals) / 3
        if rule == "shell":
            return areas
        return np.abs(volumes) if rule == "legacy" else volumes * np.sign(volumes.sum())

    center = areas @ middles / areas.sum()
    if not (first := weights(center)).sum() > 1e-12 * areas.sum() ** (1 if rule == "shell" else 1.5):
        return None
    if rule != "shell":
        center = center + 0.75 * first @ (middles - center) / first.sum()
    shares, arms = weights(center), corners - center
    sums = arms.sum(axis=1)
    second = np.einsum("n,nki,nkj->ij", shares, arms, arms) + np.einsum("n,ni,nj->ij", shares, sums, sums)
    second /= 12 if rule == "shell" else 20
    return MassProperties(float(shares.sum()), center, np.trace(second) * IDENTITY - second)


def of_shell(shape: Shape) -> MassProperties:
    """At unit mass for each m²: the rate at which the solid's properties grow with it. They are quintics."""
    sizes = np.array(shape._sizes())
    steps = np.linspace(-0.4, 0.4, 6)
    grown = [
        type(shape)(*sizes + sizes.min() * step * np.array(_GROWTH.get(type(shape), 1))) for step in steps
    ]
    values = [np.r_[own.mass, own.inertia.diagonal()] for own in map(type(shape)._at_unit_density, grown)]
    area, *moments = np.polynomial.polynomial.polyfit(steps, values, 5)[1] / sizes.min()
    shell = MassProperties(area, ZERO, np.diag(moments))
    if isinstance(shape, Ellipsoid):
        return shell.scaled(
            4 * pi * np.mean((sizes * np.roll(sizes, 1)) ** _THOMSEN) ** (1 / _THOMSEN) / area
        )
    return shell


def principal(inertia: Array) -> tuple[Array, Array]:
    """The moments, largest first, and their axes as the columns of a rotation."""
    moments, axes = np.linalg.eigh(inertia)
    moments, axes = moments[::-1], axes[:, ::-1]
    return moments, axes * (1.0, 1.0, np.sign(np.linalg.det(axes)))


def stated(item: Item, settings: Settings) -> tuple[MassProperties, Array]:
    """That of an `inertial`, and its axes."""
    mass, center = item.not_negative("mass"), item.numbers("pos", 3)
    if not item.has("fullinertia"):
        R = settings.rotation(item)
        return MassProperties(mass, center, R * item.numbers("diaginertia", 3, ZERO) @ R.T), R
    for other in filter(item.has, (*TURNS, "diaginertia")):
        item.refuse(f"fullinertia and {other} are both given. Keep one of them.")
    J = item.numbers("fullinertia", 6)[[0, 3, 4, 3, 1, 5, 4, 5, 2]].reshape(3, 3)
    return MassProperties(mass, center, J), principal(J)[1]


def bounded(item: Item, mass: MassProperties, compiler: Item) -> MassProperties:
    """With the compiler's least mass and moments, and balanced if it asks for that."""
    J, least = mass.inertia, compiler.number("boundinertia", 0)
    moments, axes = np.linalg.eigh(J)
    if least > 0 and moments[0] < least:
        moments = np.maximum(moments, least)
        J = axes * moments @ axes.T
    if fault := why_impossible(J):
        if moments[0] < 0 or not compiler.flag("balanceinertia"):
            item.refuse(f'{fault} Correct {shown(moments)}, or give the compiler balanceinertia="true".')
        J = IDENTITY * moments.mean()
    return replace(mass, mass=max(mass.mass, compiler.number("boundmass", 0)), inertia=0.5 * (J + J.T))
