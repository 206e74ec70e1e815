"""Vector algebra for users: on one vector inside a law, and on the arrays of a result."""

from typing import Any

import numpy as np

from polhode.aliases import Matrix, Vector
from polhode.arguments import Arguments, shown
from polhode.spatial import vectors
from polhode.symbolic.functions import is_zero, sqrt
from polhode.symbolic.scalar import Array


def _checked(name: str, *values: Vector | Matrix, length: int | None = None) -> list[Array]:
    arrays = [np.asarray(value) for value in values]
    for value, array in zip(values, arrays, strict=True):
        if array.ndim == 0 or array.dtype.kind not in "biufcO":
            Arguments(name).refuse(f"it was given {shown(value)}. Give a vector, or an array of them.")
        length = length or array.shape[-1]
        if array.shape[-1] != length:
            Arguments(name).refuse(
                f"an argument has the shape {array.shape}. Give vectors of {length} numbers."
            )
    return arrays


def dot(a: Vector | Matrix, b: Vector | Matrix) -> Any:
    """The scalar product of two vectors, or of arrays of them along the last axis, which broadcast."""
    a, b = _checked("dot", a, b)
    return vectors.dot(a, b) if a.ndim == b.ndim == 1 else (a * b).sum(axis=-1)


def cross(a: Vector | Matrix, b: Vector | Matrix) -> Array:
    """The vector product a × b of vectors of three numbers, or of arrays of them along the last axis."""
    a, b = (np.moveaxis(x, -1, 0) for x in _checked("cross", a, b, length=3))
    return np.moveaxis(vectors.cross(a, b), 0, -1)


def norm(a: Vector | Matrix) -> Any:
    """The length of a vector, or of each along an array's last axis. In a law its derivative at zero is zero."""
    (a,) = _checked("norm", a)
    if a.dtype != object:
        return np.linalg.norm(a, axis=-1)
    return np.frompyfunc(sqrt, 1, 1)(dot(a, a)) if a.ndim > 1 else vectors.norm(a)


def unit(a: Vector | Matrix) -> Array:
    """The direction of a vector, or of each along an array's last axis. The zero vector gives zero."""
    (a,) = _checked("unit", a)
    if a.ndim == 1:
        return vectors.unit(a)
    length = norm(a)[..., None]
    return a / (length + (np.frompyfunc(is_zero, 1, 1)(length) if a.dtype == object else length == 0))
