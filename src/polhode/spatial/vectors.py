"""Vectors of three numbers."""

from typing import Any

import numpy as np

from polhode.symbolic.functions import below, is_zero, sqrt, where
from polhode.symbolic.scalar import Array, Real


def _fixed(array: Array) -> Array:
    array.flags.writeable = False
    return array


ZERO = _fixed(np.zeros(3))
IDENTITY = _fixed(np.eye(3))


def vector(*components: Real) -> Array:
    return np.array(components)


def dot(a: Array, b: Array) -> Any:
    """The scalar product."""
    return a @ b


def cross(a: Array, b: Array) -> Array:
    """The vector product a × b."""
    return vector(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def norm(a: Array) -> Any:
    """The length. Its derivative at zero is zero."""
    return sqrt(a @ a)


def unit(a: Array) -> Array:
    """The direction, or zero for the zero vector."""
    length = norm(a)
    return a * (1.0 / (length + is_zero(length)))


def skew(a: Array) -> Array:
    """The matrix of the cross product: skew(a) @ b is a × b."""
    return np.array([[0.0, -a[2], a[1]], [a[2], 0.0, -a[0]], [-a[1], a[0], 0.0]])


def axial(matrix: Array) -> Array:
    """The vector of a matrix's skew part: the inverse of `skew`."""
    m = matrix
    return 0.5 * vector(m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1])


def basis_about(z: Array) -> Array:
    """A rotation whose third column is the unit vector z; the identity if that is the z axis.

    Source: Duff et al., J. Comput. Graph. Tech. 6 (2017), 1-8.
    """
    s = where(below(z[2], 0.0), -1.0, 1.0)
    a = -1.0 / (s + z[2])
    b = z[0] * z[1] * a
    return np.array(
        [[1.0 + s * z[0] * z[0] * a, b, z[0]], [s * b, s + z[1] * z[1] * a, z[1]], [-s * z[0], -z[1], z[2]]]
    )
