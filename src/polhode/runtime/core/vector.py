"""Vectors and 3×3 matrices as plain values in compiled code, with NumPy's operators and no allocation."""

import math
from typing import Annotated, Any

from numpy.typing import NDArray

from polhode.runtime.core.jit import inlined, primitive

Vector = Annotated[NDArray[Any], (3,)]
Matrix3 = Annotated[NDArray[Any], (3, 3)]  # Indexing gives a row.

vector = primitive("vectors.vector")
filled = primitive("vectors.filled")
of_rows = primitive("vectors.of_rows")
dot = primitive("vectors.dot")
cross = primitive("vectors.cross")
norm = primitive("vectors.norm")
across = primitive("vectors.across")  # The part of a vector that lies across a unit normal.
absolute = primitive("vectors.absolute")
lesser = primitive("vectors.lesser")  # By component.
greater = primitive("vectors.greater")
largest = primitive("vectors.largest")  # Of its components.


@inlined
def in_disc(x: Vector, radius: float) -> Vector:
    size2 = dot(x, x)
    return x * (radius / math.sqrt(size2)) if size2 > radius * radius else x


@inlined
def minmod(x: Vector, y: Vector) -> Vector:
    """By component, the one nearer to zero if their signs agree, and otherwise zero."""
    return greater(lesser(x, y), lesser(greater(x, y), filled(0.0)))
