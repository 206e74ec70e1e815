"""The inertia of the water that a body moves. With ν its velocity through the water and its spin, in its own axes:

    T = wet νᵀ M ν / 2

Kirchhoff's equations follow, and with them the Munk moment, and the push of a flow that accelerates.
Source: Lamb, Hydrodynamics, chapter 6.
"""

import numpy as np

from polhode.arguments import Arguments, is_given, is_symbolic, shown
from polhode.elements.equations import Equations, ReflectedInertia
from polhode.elements.frame import Frame
from polhode.shapes.potential_flow import added_mass_of, why_unresolved
from polhode.shapes.shape import Shape
from polhode.shapes.solids import Sphere
from polhode.spatial.vectors import ZERO, skew
from polhode.symbolic.scalar import Array, Real

_ROUNDING = 1e-9  # Of the largest entry.


def checked_added_mass(given: Arguments, value: object) -> Array | bool:
    """A 6×6 matrix; or whether it is to come from the shape."""

    def check(matrix: Array) -> None:
        roots = np.sqrt(np.abs(matrix.diagonal()))
        scaled = matrix / np.outer(*[np.where(roots > 0, roots, roots.max() or 1.0)] * 2)  # Free of units.
        if np.abs(scaled - scaled.T).max() > _ROUNDING:
            given.refuse(
                f"added_mass {shown(matrix)} is not symmetric. Give the mean of it and its transpose."
            )
        if np.linalg.eigvalsh(scaled)[0] < -_ROUNDING:
            given.refuse(
                "added_mass is negative for some motion. Give masses: they have the opposite sign to "
                "hydrodynamic derivatives."
            )

    if value is None or isinstance(value, (bool, np.bool_)):
        return bool(value)
    wanted = "True, one mass, three, six numbers or a 6×6 matrix"
    array = given.array("added_mass", value, wanted, (), (3,), (6,), (3, 3), (6, 6))
    own = array if array.ndim == 2 else np.diag(array * np.ones(array.size if array.ndim else 3))
    matrix = np.zeros((6, 6), own.dtype)
    matrix[: len(own), : len(own)] = own
    matrix = matrix + 0.0
    given.require(check, matrix)
    return matrix if any(map(is_given, matrix.ravel().tolist())) else False


def of_solid(given: Arguments, shape: Shape) -> Array:
    """At unit density, about its centroid."""
    if not isinstance(shape, Sphere) and is_symbolic(shape._at_unit_density().mass):
        given.refuse(
            f"added_mass=True cannot follow a Parameter in the size of {shape!r}. Give it as a matrix."
        )
    if fault := why_unresolved(shape):
        given.refuse(f"added_mass=True cannot take {shape!r}: {fault}, or a matrix.")
    return added_mass_of(shape)


def moved_to(added: Array, p_AB: Array, R_AB: Array) -> Array:
    """The matrix for the velocities of a frame B, from that for a frame A on the same body."""
    to_A = np.block([[R_AB, skew(p_AB) @ R_AB], [np.zeros((3, 3)), R_AB]])
    return to_A.T @ added @ to_A


def added_mass_law(added: Array, wet: Real, frame: Frame, flow: Array, acts_on: Frame) -> Equations:
    """T is split by its powers of the frame's own velocities. The part with none acts as a potential."""
    v, w, u = (np.asarray(x) @ frame.rotation for x in (frame.velocity, frame.angular_velocity, flow))
    along, mixed, about = added[:3, :3], added[:3, 3:], added[3:, 3:]
    momentum = along @ v + mixed @ w
    return Equations(
        ReflectedInertia(
            translation_energy=0.5 * wet * (v @ momentum),
            rotation_energy=0.5 * wet * (v @ mixed @ w + w @ about @ w),
            drift=-wet * (u @ momentum),
        ),
        potential=-0.5 * wet * (u @ along @ u),
        acts_on=acts_on,
        outputs={"point": acts_on.position, "volume": 0.0, "moment": ZERO},
    )
